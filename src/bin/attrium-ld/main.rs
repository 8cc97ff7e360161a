//! `attrium-ld`: a linker that runs `attrium optimize` between lld's LTO link and its code generation.
//!
//! It links twice. The first link stops at the whole program's IR, in which lld has made internal all that it
//! may. The second has the optimised IR in place of the bitcode that went into the first. lld itself says
//! which files those were, and swaps them, so its command line needs no parsing here.

mod inputs;

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{ErrorKind, Write};
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus, Output, Stdio};

use attrium_frontend::limits::STACK_BYTES;
use attrium_frontend::{bitcode, input};
use attrium_rewrite::{Options, optimize};

use inputs::Substitutes;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const LINKERS: [&str; 2] = ["ld.lld-22", "ld.lld"];
/// Set for the real linker, so that a link to this program under its name does not go round for ever.
const NESTED: &str = "ATTRIUM_LD_IS_RUNNING";

const HELP: &str = "\
Optimises a program with Attrium between lld's LTO link and its code generation.

Usage: clang -flto=full -fuse-ld=lld --ld-path=/path/to/attrium-ld ...

It takes the options of ld.lld, and these, which clang passes on after -Wl,:
  --attrium-remarks         Say on standard error what each rewrite did, and where
  --attrium-disable=NAME    Do not make this rewrite; may be repeated
  --attrium-linker=PATH     The lld to run [default: ld.lld-22, or else ld.lld]";

struct Link {
    linkers: Vec<OsString>,
    /// The arguments for lld.
    arguments: Vec<OsString>,
    options: Options,
}

fn say(line: impl std::fmt::Display) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

fn joined(option: &str, value: impl AsRef<OsStr>) -> OsString {
    [option.as_ref(), value.as_ref()].into_iter().collect()
}

fn exit_code(status: ExitStatus) -> ExitCode {
    ExitCode::from(status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1))
}

impl Link {
    fn new(given: impl Iterator<Item = OsString>) -> Result<Self, String> {
        let (mut linkers, mut options) = (LINKERS.map(OsString::from).to_vec(), Options::default());
        let mut arguments = Vec::new();
        for argument in given {
            match argument.to_str().and_then(|text| text.strip_prefix("--attrium-")) {
                None => arguments.push(argument),
                Some("remarks") => options = options.remarks(true),
                Some(own) => match own.split_once('=') {
                    Some(("linker", path)) => linkers = vec![path.into()],
                    Some(("disable", name)) => options = options.disable(name.parse()?),
                    _ => return Err(format!("unknown option --attrium-{own}\n\n{HELP}")),
                },
            }
        }
        Ok(Self { linkers, arguments, options })
    }

    /// Runs lld with more arguments around the given ones. What it prints is kept only if `is_quiet`.
    fn lld(&self, before: &[OsString], after: &[OsString], is_quiet: bool) -> Result<Output, String> {
        let stream = || if is_quiet { Stdio::piped() } else { Stdio::inherit() };
        // `-flavor gnu` has to come first.
        let flavor = if self.arguments.first().is_some_and(|first| first == "-flavor") { 2 } else { 0 };
        let (flavor, given) = self.arguments.split_at(flavor.min(self.arguments.len()));
        for linker in &self.linkers {
            let mut command = Command::new(linker);
            command.args(flavor).args(before).args(given).args(after).env(NESTED, "1");
            match command.stdout(stream()).stderr(stream()).output() {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                result => return result.map_err(|error| format!("cannot run {}: {error}", linker.display())),
            }
        }
        let names: Vec<_> = self.linkers.iter().map(|linker| linker.to_string_lossy()).collect();
        Err(format!("cannot find {}; name lld with --attrium-linker=PATH", names.join(" or ")))
    }

    fn optimize(&self, from: &Path, to: &Path) -> Result<(), String> {
        let mut module =
            input::load(&[from]).map_err(|error| format!("cannot read what lld linked: {error}"))?.module;
        let report = optimize(&mut module, &self.options).map_err(|fault| fault.to_string())?;
        report.remarks.iter().for_each(say);
        let written = fs::File::create(to).and_then(|mut file| bitcode::write(&module, &mut file));
        written.map_err(|error| format!("cannot write {}: {error}", to.display()))
    }

    /// The value of the last `NAME=VALUE` or `NAME VALUE` among the arguments.
    fn value_of(&self, name: &str) -> Option<&str> {
        let words: Vec<&str> = self.arguments.iter().map(|word| word.to_str().unwrap_or_default()).collect();
        words.iter().enumerate().rev().find_map(|(index, word)| match word.strip_prefix(name)? {
            "" => words.get(index + 1).copied(),
            rest => rest.strip_prefix('='),
        })
    }

    fn run(&self) -> Result<ExitCode, String> {
        let directory = tempfile::Builder::new().prefix("attrium-ld-").tempdir();
        let directory = directory.map_err(|error| format!("cannot make a temporary directory: {error}"))?;
        let [linked, optimized] = ["linked.bc", "optimized.bc"].map(|name| directory.path().join(name));
        let stop_early = ["--lto-O0", "--lto-emit-llvm", "--trace", "-o"].map(OsString::from);
        let first = self.lld(&[], &[&stop_early[..], &[linked.clone().into()]].concat(), true)?;
        if !first.status.success() {
            let _ = std::io::stderr().write_all(&first.stderr);
            return Ok(exit_code(first.status));
        }
        let takes_fat_objects = self.arguments.iter().any(|argument| argument == "--fat-lto-objects");
        let substitutes = Substitutes::make(&first.stdout, takes_fat_objects, directory.path())?;
        if substitutes.is_empty() {
            if !first.stdout.is_empty() && self.value_of("-o").is_some() {
                say(
                    "attrium-ld: warning: no input is LLVM bitcode, so nothing is optimised; compile with -flto=full",
                );
            }
            return Ok(exit_code(self.lld(&[], &[], false)?.status));
        }
        self.optimize(&linked, &optimized)?;

        let swaps = substitutes.write_list(directory.path())?;
        let last = self.lld(&[optimized.clone().into()], &[joined("--remap-inputs-file=", &swaps)], false)?;
        if let Some(path) = self.value_of("--dependency-file").filter(|_| last.status.success()) {
            substitutes.restore_dependencies(Path::new(path), &[&optimized, &swaps])?;
        }
        Ok(exit_code(last.status))
    }
}

fn main() -> ExitCode {
    let given: Vec<OsString> = std::env::args_os().skip(1).collect();
    if given.is_empty() || given == ["--help"] {
        let _ = writeln!(std::io::stdout(), "{HELP}");
        return ExitCode::from(if given.is_empty() { 2 } else { 0 });
    }
    let run = || {
        if std::env::var_os(NESTED).is_some() {
            return Err(
                "the linker that it ran is attrium-ld again; name lld with --attrium-linker=PATH".into()
            );
        }
        let pool = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build();
        let link = Link::new(given.into_iter())?;
        pool.map_err(|error| format!("cannot start threads: {error}"))?.install(|| link.run())
    };
    run().unwrap_or_else(|message: String| {
        say(format_args!("attrium-ld: error: {message}"));
        ExitCode::FAILURE
    })
}
