//! Finds a clang, and runs it on one entry.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use attrium_frontend::Error;
use attrium_frontend::input::Role;
use rayon::prelude::*;

use super::arguments::Language;
use super::cache::{Cache, Request, Watch};
use super::command::{Compiler, is_compiler, program_name};
use super::entry::Entry;
use super::flags::{self, Goal};
use super::preprocessed::Unseen;
use super::toolchain::{Toolchain, ToolchainFlags};
use crate::cli::assumption::Assumption;
use crate::cli::{Failure, warn};

/// The releases of LLVM whose bitcode can be read.
const VERSIONS: std::ops::RangeInclusive<u32> = 14..=23;

/// Compilers whose flags and dialects are their own.
const UNSUPPORTED: &str =
    "cl clang-cl armcc armcl cl430 cl2000 cl6x iccarm iccavr icc430 iccrx iccriscv sdcc xc8-cc";

/// How many lines of clang's complaint are passed on.
const MAX_DIAGNOSTIC_LINES: usize = 30;

#[derive(Clone)]
struct Installed {
    program: PathBuf,
    version: u32,
    target: String,
}

impl Installed {
    /// `program`, if it runs and is a clang.
    fn at(program: PathBuf) -> Option<Self> {
        let output = Command::new(&program).arg("--version").stdin(Stdio::null()).output().ok()?;
        let text = String::from_utf8_lossy(&output.stdout);
        let version = text.split_once("clang version ")?.1.split('.').next()?.parse().ok()?;
        let target = text.lines().find_map(|line| line.strip_prefix("Target: ")).unwrap_or_default().into();
        Some(Self { program, version, target })
    }

    fn usable(program: PathBuf) -> Option<Self> {
        Self::at(program).filter(|clang| VERSIONS.contains(&clang.version))
    }

    fn given(program: &Path) -> Result<Self, Failure> {
        // A path must mean the same from an entry's directory. A bare name is for PATH to find.
        let absolute = std::path::absolute(program).ok().filter(|_| program.components().count() > 1);
        Self::at(absolute.unwrap_or_else(|| program.into())).ok_or_else(|| {
            Failure::Usage(format!("--clang: {} does not run, or is no clang", program.display()))
        })
    }

    fn on_path() -> Result<Self, Failure> {
        let names = VERSIONS.rev().map(|version| format!("clang-{version}")).chain(["clang".into()]);
        names.map(PathBuf::from).find_map(Self::usable).ok_or_else(|| {
            let (oldest, newest) = (VERSIONS.start(), VERSIONS.end());
            Failure::Usage(format!(
                "compile_commands.json needs clang {oldest} to {newest} on PATH, or named with --clang"
            ))
        })
    }
}

/// Runs each of the build's compilers that is a clang, and a stand-in for the others.
pub struct Clang {
    stand_in: Option<Installed>,
    imitations: HashMap<Toolchain, ToolchainFlags>,
    for_checking: bool,
    pub cache: Cache,
}

/// One run of clang, and the flags to add if it makes a certain complaint.
struct Invocation<'c> {
    program: &'c Path,
    arguments: Vec<String>,
    remedies: Vec<&'c (&'static str, Vec<String>)>,
}

impl Invocation<'_> {
    /// All that decides its result.
    fn words(&self) -> Vec<String> {
        self.arguments.iter().chain(self.remedies.iter().flat_map(|remedy| &remedy.1)).cloned().collect()
    }
}

/// What clang printed, and the flags that had to go first.
pub struct Compiled {
    pub bytes: Vec<u8>,
    pub dropped: BTreeSet<String>,
}

impl Clang {
    pub fn choose<'e>(
        given: Option<&Path>,
        entries: impl Iterator<Item = &'e Entry>,
        for_checking: bool,
        cache: Cache,
    ) -> Result<Self, Failure> {
        let mut stand_in = given.map(Installed::given).transpose()?;
        let mut by_program: BTreeMap<&Path, Vec<&Entry>> = BTreeMap::new();
        entries.for_each(|entry| by_program.entry(&entry.compiler.program).or_default().push(entry));
        let mut replaced = HashSet::new();
        for (program, entries) in by_program {
            let name = entries[0].compiler.name();
            if UNSUPPORTED.split(' ').any(|unsupported| unsupported == name) {
                return Err(Failure::Usage(format!(
                    "the build's compiler is {name}, whose flags are not supported"
                )));
            }
            if given.is_none() && is_compiler(name) && Installed::usable(program.into()).is_some() {
                continue;
            }
            let clang = &stand_in.insert(stand_in.clone().map_or_else(Installed::on_path, Ok)?).program;
            if program_name(&clang.to_string_lossy()) != name {
                let (program, clang) = (program.display(), clang.display());
                warn(format_args!(
                    "the build uses {program}, but the results describe the code as {clang} compiles it"
                ));
            }
            replaced.extend(entries.into_iter().map(Toolchain::of));
        }
        let native = stand_in.as_ref().map_or("", |clang| &clang.target);
        let imitate = |toolchain: Toolchain| {
            let extra = toolchain.imitate(native);
            (toolchain, extra)
        };
        let imitations = replaced.into_par_iter().map(imitate).collect();
        Ok(Self { stand_in, imitations, for_checking, cache })
    }

    /// Whether the build compiles an entry with GCC, as C++ with exceptions.
    pub fn has_gcc_exceptions(&self, entry: &Entry) -> bool {
        let switch =
            entry.flags.iter().rfind(|flag| matches!(flag.as_str(), "-fexceptions" | "-fno-exceptions"));
        entry.language == Language::Cxx
            && switch.is_none_or(|flag| flag == "-fexceptions")
            && self.imitations.get(&Toolchain::of(entry)).is_some_and(|extra| extra.may_be_gcc)
    }

    /// What an entry's source has that its IR may lack. That takes a look only where the build's own compiler is
    /// another, or if `wants_annotations`.
    pub fn unseen(&self, entry: &Entry, wants_annotations: bool) -> Option<Unseen> {
        let Compiler { program, directory, environment } = &entry.compiler;
        let is_source = matches!(entry.language, Language::C | Language::Cxx) && entry.role != Role::Native;
        let is_other =
            self.imitations.contains_key(&Toolchain::of(entry)) && is_compiler(entry.compiler.name());
        let asks_own = is_other && !entry.is_front_end();
        let clang =
            (is_source && (asks_own || wants_annotations)).then(|| self.invocation(entry, &Goal::Lines))?;
        let programs = [clang.program, program];
        let programs = &programs[..1 + usize::from(asks_own)];
        let request = Request { entry, programs, words: &clang.words(), preprocess: &|| None };
        let look = |watch: &mut Watch| {
            let mut command = Command::new(program);
            command.args(&entry.flags).args(["-E", "-w"]).args(&entry.input);
            command.current_dir(directory).envs(environment.clone()).stdin(Stdio::null());
            let own = asks_own.then(|| watch.output(&mut command).ok()).flatten();
            let own = own.filter(|output| output.status.success()).map(|output| output.stdout);
            if asks_own && own.is_none() {
                // What it stumbled over is not known, so the next run must try again.
                *watch = Watch::off();
            }
            let clang = (own.is_some() || wants_annotations).then(|| clang.run(entry, watch).ok());
            Ok((Unseen::new(&clang.flatten().ok_or(())?.bytes, own.as_deref(), directory), Vec::new()))
        };
        self.cache.remember::<_, ()>(&request, look).ok().map(|(unseen, _)| unseen)
    }

    pub fn run(&self, entry: &Entry, goal: &Goal) -> Result<Compiled, Failure> {
        let directory = &entry.compiler.directory;
        if !directory.is_dir() {
            let message =
                format!("the build's directory {} does not exist; configure it again", directory.display());
            return Err(Error::new(&entry.name, message).into());
        }
        let clang = self.invocation(entry, goal);
        // An assembler reads files that the compiler does not list, and an interface goes to a file.
        if entry.language == Language::Assembly
            || entry.role == Role::Native
            || matches!(goal, Goal::Interface(_))
        {
            return clang.run(entry, &mut Watch::off());
        }
        let preprocess = || {
            let text = matches!(goal, Goal::Code).then(|| self.invocation(entry, &Goal::Lines))?;
            Some(text.run(entry, &mut Watch::off()).ok()?.bytes)
        };
        let request =
            Request { entry, programs: &[clang.program], words: &clang.words(), preprocess: &preprocess };
        let compile = |watch: &mut Watch| clang.run(entry, watch).map(|it| (it.dropped, it.bytes));
        self.cache.remember(&request, compile).map(|(dropped, bytes)| Compiled { bytes, dropped })
    }

    fn invocation<'c>(&'c self, entry: &'c Entry, goal: &Goal) -> Invocation<'c> {
        let mut arguments = flags::for_clang(entry, goal, self.for_checking);
        if self.for_checking
            && arguments.iter().any(|word| word == "-emit-llvm")
            && Assumption::current().is_some()
        {
            // This marks each function and each call through a pointer with its type in the source.
            arguments.insert(0, "-fsanitize=kcfi".into());
        }
        let (mut program, mut remedies) = (&entry.compiler.program, Vec::new());
        if let Some((clang, extra)) = self.stand_in.as_ref().zip(self.imitations.get(&Toolchain::of(entry))) {
            program = &clang.program;
            if !entry.is_front_end() {
                arguments = [&extra.before[..], &arguments, &extra.after].concat();
                remedies.extend(&extra.remedies);
            }
        }
        Invocation { program, arguments, remedies }
    }
}

impl Invocation<'_> {
    fn run(self, entry: &Entry, watch: &mut Watch) -> Result<Compiled, Failure> {
        let Self { program, mut arguments, mut remedies } = self;
        let (directory, mut dropped) = (&entry.compiler.directory, BTreeSet::new());
        loop {
            let mut command = Command::new(program);
            command.args(&arguments).current_dir(directory).stdin(Stdio::null());
            tracing::debug!(?command, "compiling");
            let cannot_run = |error| Failure::Usage(format!("cannot run {}: {error}", program.display()));
            let output =
                watch.output(command.envs(entry.compiler.environment.clone())).map_err(cannot_run)?;
            if output.status.success() {
                return Ok(Compiled { bytes: output.stdout, dropped });
            }
            let diagnostics = String::from_utf8_lossy(&output.stderr);
            if let Some(at) = remedies.iter().position(|remedy| diagnostics.contains(remedy.0)) {
                arguments.extend_from_slice(&remedies.swap_remove(at).1);
                continue;
            }
            let refused = flags::refused(&diagnostics, &arguments);
            let own = || refused.iter().filter(|word| entry.flags.contains(word));
            if refused.is_empty() || own().any(|word| flags::chooses_processor(word)) {
                let shown: Vec<&str> = diagnostics.lines().take(MAX_DIAGNOSTIC_LINES).collect();
                let is_missing =
                    diagnostics.contains("file not found") || diagnostics.contains("no such file");
                let hint = if is_missing { " (if the build generates files, run it first)" } else { "" };
                let message =
                    format!("{} cannot compile this{hint}:\n{}", program.display(), shown.join("\n"));
                return Err(Error::new(&entry.name, message).into());
            }
            arguments.retain(|word| !refused.contains(word));
            dropped.extend(own().cloned());
        }
    }
}
