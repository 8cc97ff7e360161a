//! The machine code of a build: each entry as the build's own compiler compiles it, and that compiler's libraries.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use attrium_frontend::Error;
use attrium_frontend::input::Role;
use rayon::prelude::*;

use super::command::{Compiler, is_compiler};
use super::entry::Entry;
use crate::cli::Failure;

/// The C libraries that firmware may be linked with. The link is not known, so the one that takes more stack counts.
const OF_FIRMWARE: [&str; 3] = ["libc.a", "libc_nano.a", "libm.a"];

/// A file of machine code, with its name and its rank in the search for a symbol.
pub type Object = (String, Vec<u8>, usize);

fn command(entry: &Entry) -> Command {
    let Compiler { program, directory, environment } = &entry.compiler;
    let mut command = Command::new(program);
    command.args(&entry.flags).current_dir(directory).envs(environment.clone()).stdin(Stdio::null());
    command
}

fn compile(entry: &Entry) -> Result<Object, Failure> {
    const REMEDY: &str = "build the program, and give the executable with --machine-code";
    let last_lto = entry.words.iter().rfind(|word| word.starts_with("-flto") || *word == "-fno-lto");
    let by_profile = entry.words.iter().find(|word| word.starts_with("-fprofile-use"));
    if let Some(flag) = last_lto.filter(|flag| *flag != "-fno-lto").or(by_profile) {
        return Err(Failure::Usage(format!("with {flag}, only the real build has the frames; {REMEDY}")));
    } else if !is_compiler(entry.compiler.name()) {
        return Err(Failure::Usage(format!("{} is no known compiler; {REMEDY}", entry.compiler.name())));
    }
    let cannot =
        |error| Failure::Usage(format!("cannot run {}: {error}; {REMEDY}", entry.compiler.program.display()));
    let directory = tempfile::tempdir().map_err(cannot)?;
    let (object, mut command) = (directory.path().join("code.o"), command(entry));
    command
        .args(["-w", if entry.is_front_end() { "-emit-obj" } else { "-c" }, "-o"])
        .arg(&object)
        .args(&entry.input);
    tracing::debug!(?command, "compiling");
    let output = command.output().map_err(cannot)?;
    match std::fs::read(&object) {
        Ok(bytes) if output.status.success() => {
            Ok((entry.name.clone(), bytes, usize::from(entry.role != Role::Program)))
        }
        _ => {
            let said = String::from_utf8_lossy(&output.stderr);
            let message =
                format!("{} cannot compile this; {REMEDY}:\n{}", entry.compiler.name(), said.trim_end());
            Err(Error::new(&entry.name, message).into())
        }
    }
}

/// The static libraries that the compiler would add to a link.
fn libraries(entry: &Entry, is_firmware: bool) -> Vec<PathBuf> {
    let names = OF_FIRMWARE.iter().filter(|_| is_firmware).map(|name| format!("-print-file-name={name}"));
    let ask = |question: String| {
        let answer = command(entry).arg(question).output().ok()?.stdout;
        Some(PathBuf::from(String::from_utf8(answer).ok()?.trim_end())).filter(|path| path.is_absolute())
    };
    names.chain(["-print-libgcc-file-name".into()]).filter_map(ask).collect()
}

/// The entries' objects; and the libraries, of which those for another processor are of no use.
pub fn of(entries: &[Entry], is_firmware: bool) -> Result<[Vec<Object>; 2], Failure> {
    const LIBRARY_RANK: usize = 3;
    let objects = entries
        .par_iter()
        .with_max_len(1)
        .map(compile)
        .collect::<Vec<_>>()
        .into_iter()
        .collect::<Result<_, _>>()?;
    let paths: BTreeSet<PathBuf> =
        entries.iter().take(1).flat_map(|entry| libraries(entry, is_firmware)).collect();
    let read = |path: PathBuf| Some((path.display().to_string(), std::fs::read(&path).ok()?, LIBRARY_RANK));
    Ok([objects, paths.into_iter().filter_map(read).collect()])
}
