//! Finds a clang, and runs it on one entry.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use attrium_frontend::Error;
use attrium_frontend::input::File;

use super::entry::{Entry, program_name};
use super::flags;
use crate::cli::{Failure, warn};

/// The releases of LLVM whose bitcode can be read.
const VERSIONS: std::ops::RangeInclusive<u32> = 14..=22;

/// How many lines of clang's complaint are passed on.
const MAX_DIAGNOSTIC_LINES: usize = 30;

/// The program to run in place of each of the build's compilers.
pub struct Clang {
    replacements: Vec<(String, PathBuf)>,
}

/// The major version of `program`, if it runs and is a clang.
fn clang_version(program: &Path) -> Option<u32> {
    let output = Command::new(program).arg("--version").stdin(Stdio::null()).output().ok()?;
    let text = String::from_utf8_lossy(&output.stdout);
    text.split_once("clang version ")?.1.split('.').next()?.parse().ok()
}

fn is_usable(program: &Path) -> bool {
    clang_version(program).is_some_and(|version| VERSIONS.contains(&version))
}

/// A path that means the same from an entry's directory. A bare name is for PATH to find.
fn anchored(program: &Path) -> PathBuf {
    let absolute = std::path::absolute(program).ok().filter(|_| program.components().count() > 1);
    absolute.unwrap_or_else(|| program.into())
}

impl Clang {
    pub fn choose(given: Option<&Path>, entries: &[Entry]) -> Result<Self, Failure> {
        if let Some(program) = given.filter(|program| clang_version(program).is_none()) {
            return Err(Failure::Usage(format!(
                "--clang: {} does not run, or is no clang",
                program.display()
            )));
        }
        let mut fallback = given.map(anchored);
        let mut replacements = Vec::new();
        for compiler in entries.iter().map(|entry| &entry.compiler).collect::<BTreeSet<_>>() {
            let name = program_name(compiler);
            if matches!(name, "cl" | "clang-cl") {
                return Err(Failure::Usage(format!(
                    "the build's compiler is {name}, whose flags are not supported"
                )));
            }
            // Of the programs that a database names, only a C compiler by its usual name is ever run.
            let may_be_clang = name.contains("clang") || matches!(name, "cc" | "c++");
            if given.is_none() && may_be_clang && is_usable(Path::new(compiler)) {
                replacements.push((compiler.clone(), anchored(Path::new(compiler))));
                continue;
            }
            let on_path = VERSIONS.rev().map(|version| format!("clang-{version}")).chain(["clang".into()]);
            fallback = fallback.or_else(|| on_path.map(PathBuf::from).find(|program| is_usable(program)));
            let Some(clang) = &fallback else {
                let (oldest, newest) = (VERSIONS.start(), VERSIONS.end());
                return Err(Failure::Usage(format!(
                    "compile_commands.json needs clang {oldest} to {newest} on PATH, or named with --clang"
                )));
            };
            if program_name(&clang.to_string_lossy()) != name {
                let clang = clang.display();
                warn(format_args!(
                    "the build uses {compiler}, but the results describe the code as {clang} compiles it"
                ));
            }
            replacements.push((compiler.clone(), clang.clone()));
        }
        Ok(Self { replacements })
    }

    /// What clang makes of the entry, and the flags that had to go first.
    pub fn compile(&self, entry: &Entry) -> Result<(File, Vec<String>), Failure> {
        let replacement = self.replacements.iter().find(|(compiler, _)| *compiler == entry.compiler);
        let program = &replacement.expect("every entry's compiler has a replacement").1;
        let (directory, mut arguments) = flags::for_clang(entry);
        let (name, mut dropped) = (entry.source.to_string_lossy(), Vec::new());
        if !directory.is_dir() {
            let message =
                format!("the build's directory {} does not exist; configure it again", directory.display());
            return Err(Error::new(name, message).into());
        }
        loop {
            let mut command = Command::new(program);
            command.args(&arguments).current_dir(&directory).stdin(Stdio::null());
            tracing::debug!(?command, "compiling");
            let cannot_run = |error| Failure::Usage(format!("cannot run {}: {error}", program.display()));
            let output = command.output().map_err(cannot_run)?;
            if output.status.success() {
                return Ok((File::new(name, output.stdout, entry.role), dropped));
            }
            let diagnostics = String::from_utf8_lossy(&output.stderr);
            let refused = flags::refused(&diagnostics, &arguments);
            if refused.is_empty() {
                let shown: Vec<&str> = diagnostics.lines().take(MAX_DIAGNOSTIC_LINES).collect();
                let is_missing =
                    diagnostics.contains("file not found") || diagnostics.contains("no such file");
                let hint = if is_missing { " (if the build generates files, run it first)" } else { "" };
                let message =
                    format!("{} cannot compile this{hint}:\n{}", program.display(), shown.join("\n"));
                return Err(Error::new(name, message).into());
            }
            arguments.retain(|word| !refused.contains(word));
            dropped.extend(refused);
        }
    }
}
