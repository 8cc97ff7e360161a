"""An aspect that summarises each C or C++ library, and a test that holds a target to rules."""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "use_cpp_toolchain")
load(":compile.bzl", "compile_to_ir")

AttriumInfo = provider(
    doc = "What Attrium knows of a target.",
    fields = {
        "ir": "A list of the bitcode of its own sources.",
        "objects": "A list of their machine code, if the stack is wanted.",
        "nearest": "A depset of its own summary, or if it has no sources, of the nearest ones below it.",
        "below": "A depset of the summaries of all its dependencies.",
        "all": "A depset of those and its own.",
        "native": "A depset of its own and its dependencies' code that has no IR.",
    },
)

_KINDS = ["cc_library", "cc_binary", "cc_test"]
_EDGES = ["deps", "implementation_deps"]
_ASSEMBLY = ["s", "S", "asm"]
_TOOL = attr.label(default = "@attrium_tool//:attrium", allow_single_file = True, executable = True, cfg = "exec")

def _stem(file):
    return file.basename.split(".")[0]

def _native_code(ctx, objects):
    """The target's prebuilt files, and the objects of its assembly."""
    assembled = [_stem(file) for file in ctx.rule.files.srcs if file.extension in _ASSEMBLY]
    prebuilt = [file for file in ctx.rule.files.srcs if file.extension in ["a", "lo", "o", "so"] or ".so." in file.basename]
    return prebuilt + [file for file in objects if _stem(file) in assembled]

def _own_libraries(target):
    """Those of a rule that the aspect cannot compile, such as `cc_import`."""
    inputs = target[CcInfo].linking_context.linker_inputs.to_list() if CcInfo in target else []
    libraries = [library for each in inputs if each.owner == target.label for library in each.libraries]
    files = [it.static_library or it.pic_static_library or it.dynamic_library or it.interface_library for it in libraries]
    return [file for file in files if file]

def _summarize(ctx, folder, ir, objects, native, used):
    summary, arguments = ctx.actions.declare_file("%s/%s.models" % (folder, ctx.label.name)), ctx.actions.args()
    arguments.add_all(["summarize", "-j1", "-o", summary] + ir)
    arguments.add_all(used, before_each = "--models")
    arguments.add_all(native, before_each = "--native")
    arguments.add_all(objects, before_each = "--machine-code")
    ctx.actions.run(
        executable = ctx.executable._attrium,
        arguments = [arguments],
        inputs = depset(ir + objects + native, transitive = [used]),
        outputs = [summary],
        use_default_shell_env = True,
        mnemonic = "AttriumSummarize",
        progress_message = "Summarising %{label}",
    )
    return summary

def _aspect(target, ctx):
    deps = [dep[AttriumInfo] for edge in _EDGES for dep in getattr(ctx.rule.attr, edge, []) if AttriumInfo in dep]
    nearest, below = depset(transitive = [dep.nearest for dep in deps]), depset(transitive = [dep.all for dep in deps])
    ir, objects, own = [], [], []
    if ctx.rule.kind not in _KINDS:
        native = _own_libraries(target)
    else:
        folder = ctx.label.name + (".attrium-stack" if ctx.attr.stack else ".attrium")
        built = getattr(target[OutputGroupInfo], "compilation_outputs", depset()).to_list()
        ir, native = compile_to_ir(ctx, target, folder), _native_code(ctx, built)
        objects = built if ctx.attr.stack else []

        # Only the direct dependencies are inputs, so an action's size follows its own library's.
        own = [_summarize(ctx, folder, ir, objects, native, nearest)] if ir else []
    info = AttriumInfo(
        ir = ir,
        objects = objects,
        nearest = depset(own) if own else nearest,
        below = below,
        all = depset(own, transitive = [below]),
        native = depset(native, transitive = [dep.native for dep in deps]),
    )
    return [info, OutputGroupInfo(attrium_summaries = info.all)]

attrium_aspect = aspect(
    implementation = _aspect,
    doc = "Compiles each library to IR, and summarises it from the summaries of its dependencies.",
    attr_aspects = _EDGES,
    attrs = {
        "stack": attr.bool(default = False),
        "_attrium": _TOOL,
        "_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
    },
    fragments = ["cpp"],
    toolchains = use_cpp_toolchain(),
)

def _quoted(word):
    return "'%s'" % word.replace("'", "'\\''")

def _test(ctx):
    info = ctx.attr.target[AttriumInfo]
    files = {
        "--rules": ctx.files.rules,
        "--models": ctx.files.models + info.below.to_list(),
        "--native": info.native.to_list(),
        "--machine-code": info.objects,
    }
    ir = info.ir or [ctx.file._empty]
    words = [ctx.executable._attrium.short_path, "check"] + [file.short_path for file in ir]
    words += [word for option, listed in files.items() for file in listed for word in [option, file.short_path]]
    words += ["--closed-world"] if ctx.attr.closed_world else []
    script = ctx.actions.declare_file(ctx.label.name + ".sh")
    ctx.actions.write(script, '#!/bin/sh\nexec %s "$@"\n' % " ".join([_quoted(word) for word in words]), is_executable = True)
    needed = [ctx.executable._attrium] + ir + ctx.files.data + [file for listed in files.values() for file in listed]
    return [DefaultInfo(executable = script, runfiles = ctx.runfiles(needed))]

attrium_test = rule(
    implementation = _test,
    doc = "Holds a target to rules, from its own IR and the summaries of its dependencies.",
    attrs = {
        "target": attr.label(doc = "A C or C++ library or binary.", mandatory = True, aspects = [attrium_aspect]),
        "rules": attr.label_list(doc = "The files of rules.", mandatory = True, allow_empty = False, allow_files = True),
        "closed_world": attr.bool(doc = "Whether the target and its dependencies are the whole program."),
        "stack": attr.bool(doc = "Whether a rule is about the stack, so that the summaries need the machine code."),
        "models": attr.label_list(doc = "Models of functions that have no source.", allow_files = True),
        "data": attr.label_list(doc = "Other files that the rules name, such as a baseline.", allow_files = True),
        "_attrium": _TOOL,
        "_empty": attr.label(default = ":empty.ll", allow_single_file = True),
    },
    test = True,
)
