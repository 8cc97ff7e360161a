"""Makes an installed `attrium` an input of the actions, so that a remote executor gets it too."""

def _local_attrium(ctx):
    path = ctx.os.environ.get("ATTRIUM") or ctx.which("attrium")
    if not path or not ctx.path(path).exists:
        fail("attrium is not on PATH; install it, or name it with --repo_env=ATTRIUM=/path/to/attrium")
    ctx.symlink(path, "attrium")
    ctx.file("BUILD", 'exports_files(["attrium"])\n')

local_attrium = repository_rule(
    implementation = _local_attrium,
    doc = "A repository whose file `attrium` is the program that $ATTRIUM names, or else the one on PATH.",
    environ = ["ATTRIUM", "PATH"],
    local = True,
)
