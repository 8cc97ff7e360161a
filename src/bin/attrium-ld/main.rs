//! `attrium-ld`: a linker that runs `attrium optimize` between lld's LTO link and its code generation.
//!
//! lld makes every decision. A first run resolves the symbols and stops at the whole program's IR, in which it
//! has made internal all that it may. That IR is optimised, and takes the place of the bitcode. A second run
//! shows whether lld then loads the same native code and picks the same definitions, and a third links.
//! If any of this fails or shows a difference, lld links the original inputs.

mod arguments;
mod inputs;
mod lld;
#[path = "../../signals.rs"]
mod signals;
mod symbols;

use std::ffi::OsString;
use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{ExitCode, ExitStatus, Stdio};

use attrium_frontend::limits::STACK_BYTES;
use attrium_frontend::{bitcode, link, printable_lines, verify};
use attrium_ir::Module;
use attrium_rewrite::{Options, optimize};

use arguments::Arguments;
use inputs::Contents;
use lld::{Decisions, Extra, Input, Lld, NESTED, base_name, joined};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const LINKERS: [&str; 2] = ["ld.lld-22", "ld.lld"];

const HELP: &str = "\
Optimises a program with Attrium between lld's LTO link and its code generation.

Usage: clang -flto=full -fuse-ld=lld --ld-path=/path/to/attrium-ld ...

It takes the options of ld.lld, and these, which clang passes on after -Wl,:
  --attrium-remarks         Say on standard error what each rewrite did, and where
  --attrium-disable=NAME    Do not make this rewrite; may be repeated
  --attrium-linker=PATH     The lld to run [default: ld.lld-22, or else ld.lld]";

struct Link<'a> {
    lld: Lld,
    arguments: Arguments,
    options: Options,
    /// For temporary files.
    directory: &'a Path,
}

fn say(line: impl std::fmt::Display) {
    let _ = writeln!(std::io::stderr(), "{}", printable_lines(&line.to_string()));
}

fn exit_code(status: ExitStatus) -> ExitCode {
    ExitCode::from(status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1))
}

/// The one valid module in a file that lld wrote.
fn read_module(path: &Path) -> Result<Module, String> {
    let bytes = inputs::read(path).map_err(|_| "none of the bitcode is used")?;
    let modules = bitcode::read("the linked IR", &bytes).map_err(|error| error.to_string())?;
    let module = modules.into_iter().next().unwrap_or_default();
    match verify::verify(&module).first() {
        Some(violation) => Err(format!("the linked IR is not valid: {}", violation.message)),
        None => Ok(module),
    }
}

impl<'a> Link<'a> {
    fn new(given: Vec<OsString>, directory: &'a Path) -> Result<Self, String> {
        let (mut programs, mut options) = (LINKERS.map(OsString::from).to_vec(), Options::default());
        let mut arguments = Arguments::new(given);
        for word in std::mem::take(&mut arguments.words) {
            match word.to_str().and_then(|text| text.strip_prefix("--attrium-")) {
                None => arguments.words.push(word),
                Some("remarks") => options = options.remarks(true),
                Some(own) => match own.split_once('=') {
                    Some(("linker", path)) => programs = vec![path.into()],
                    Some(("disable", name)) => options = options.disable(name.parse()?),
                    _ => return Err(format!("unknown option --attrium-{own}\n\n{HELP}")),
                },
            }
        }
        let has_flavor = matches!(&arguments.words[..], [first, _, ..] if first == "-flavor");
        let flavor = arguments.words.drain(..if has_flavor { 2 } else { 0 }).collect();
        let words = arguments.for_lld(&directory.join("arguments"));
        let words = words.map_err(|error| format!("cannot write to {}: {error}", directory.display()))?;
        Ok(Self { lld: Lld { programs, flavor, arguments: words }, arguments, options, directory })
    }

    /// Under ThinLTO lld writes one module after another to `linked`, and does not say that it did.
    fn join_modules(&self, contents: &Contents, linked: &Path) -> Result<(), String> {
        let Some(thin) = contents.modules.iter().find(|module| module.is_thin && contents.modules.len() > 1)
        else {
            return Ok(());
        };
        let asks_for_thin = self.arguments.values("lto").last().is_some_and(|kind| kind == "thin");
        if asks_for_thin || !contents.modules.iter().all(|module| module.is_unified) {
            return Err(format!(
                "{} was compiled for ThinLTO, which never joins the program into one module; compile with \
                 -flto=full (not CMake's INTERPROCEDURAL_OPTIMIZATION), or set Cargo's `lto` to \"fat\"",
                thin.file
            ));
        }
        self.lld.decide(&Extra { after: vec!["--lto=full".into()], ..Extra::default() }, linked).map(drop)
    }

    /// The symbols that `--exclude-libs` hides for coming from an archive, as the optimised module will not.
    fn excluded<'d>(&self, module: &Module, decisions: &'d Decisions) -> Result<Vec<&'d [u8]>, String> {
        let lists = self.arguments.values("exclude-libs").filter_map(|list| list.to_str());
        let names: Vec<&str> = lists.flat_map(|list| list.split([',', ':'])).collect();
        let excluded = symbols::excluded(module, decisions, |Input { file, member }| {
            !member.is_empty() && names.iter().any(|&name| name == "ALL" || name == base_name(file))
        });
        let is_relocatable =
            ["r", "i", "relocatable"].iter().any(|name| self.arguments.position(name).is_some());
        match excluded.iter().min() {
            Some(name) if is_relocatable || self.arguments.may_set_versions() => Err(format!(
                "cannot tell whether --exclude-libs hides `{}` beside a script or -r",
                name.escape_ascii()
            )),
            _ => Ok(excluded),
        }
    }

    /// Links with the optimised IR, or says why that could not be done.
    fn link_optimized(&self) -> Result<(), Option<String>> {
        let [linked, optimized, unused] =
            ["linked.bc", "optimized.bc", "unused.bc"].map(|name| self.directory.join(name));
        if self.arguments.is_incomplete() {
            return Err(Some("cannot read a response file as UTF-8 with POSIX quoting".into()));
        }
        let first = self.lld.decide(&Extra::default(), &linked)?;
        if first.bitcode.is_empty() {
            // With no inputs at all, lld was only asked for its version or the like.
            return Err(first
                .native
                .first()
                .map(|_| "no input is LLVM bitcode; compile with -flto=full".into()));
        }
        let takes_fat_objects =
            self.arguments.position("fat-lto-objects") > self.arguments.position("no-fat-lto-objects");
        let contents = Contents::read(&first, takes_fat_objects, self.directory)?;
        self.join_modules(&contents, &linked)?;

        let mut module = read_module(&linked)?;
        let excluded = self.excluded(&module, &first)?;
        let redirected =
            first.symbols.iter().filter(|symbol| symbol.1.is_redirected).map(|symbol| &**symbol.0);
        link::mark_replaced(&mut module, redirected.chain(contents.own_symbols.iter().map(|name| &**name)));
        let report = optimize(&mut module, &self.options).map_err(|fault| fault.to_string())?;
        symbols::carry_over(&mut module, &contents.modules, &first, &excluded);
        let written = fs::File::create(&optimized).and_then(|mut file| bitcode::write(&module, &mut file));
        written.map_err(|error| format!("cannot write {}: {error}", optimized.display()))?;
        drop(module);

        let swaps = contents.substitutes.write_list(self.directory)?;
        // The first run has checked the version script, some of whose symbols are now gone.
        let after = vec![
            joined("--remap-inputs-file=", &swaps),
            "--undefined-version".into(),
            "--lto=default".into(),
        ];
        let extra = Extra { before: vec![optimized.clone().into()], after };
        if let Some(difference) = symbols::difference(&first, &self.lld.decide(&extra, &unused)?) {
            return Err(Some(difference));
        }
        let last = self.lld.run(&extra, Stdio::inherit, Stdio::piped)?;
        if !last.status.success() {
            return Err(Some(format!("lld could not link the optimised IR: {}", lld::complaint(&last))));
        }
        if let Some(path) = self.arguments.values("dependency-file").last() {
            contents.substitutes.restore_dependencies(Path::new(path), &[&optimized, &swaps])?;
        }
        let warnings = String::from_utf8_lossy(&last.stderr);
        first.warnings.lines().filter(|line| !warnings.contains(line)).chain(warnings.lines()).for_each(say);
        report.remarks.iter().for_each(say);
        Ok(())
    }

    fn run(&self) -> Result<ExitCode, String> {
        let Err(reason) = self.link_optimized() else { return Ok(ExitCode::SUCCESS) };
        signals::give_way();
        let status = self.lld.run(&Extra::default(), Stdio::inherit, Stdio::inherit)?.status;
        // If the plain link fails too, lld has said why.
        if let Some(reason) = reason.filter(|_| status.success()) {
            say(format_args!("attrium-ld: warning: linked without optimising: {reason}"));
        }
        Ok(exit_code(status))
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
        let directory = signals::temporary_directory("attrium-ld-");
        let directory = directory.map_err(|error| format!("cannot make a temporary directory: {error}"))?;
        let link = Link::new(given, directory.path())?;
        pool.map_err(|error| format!("cannot start threads: {error}"))?.install(|| link.run())
    };
    run().unwrap_or_else(|message: String| {
        say(format_args!("attrium-ld: error: {message}"));
        ExitCode::FAILURE
    })
}
