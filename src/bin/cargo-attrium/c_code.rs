//! The C and C++ that build scripts compile.
//!
//! Each compiler on `PATH` is shadowed by a script that runs it through this program, which notes the command under
//! a digest of the object that it made. An object with those very bytes can later be traded for the IR of its source.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::{env, fs};

use object::read::archive::ArchiveFile;
use rayon::prelude::*;

use crate::{
    Failure, attrium, cannot_run, digest, files_in, hand_over, name_of, say, status_of, this_program,
};

/// The first argument with which a script runs this program.
pub const OPTION: &str = "--watch-compiler";

/// The variables that add to a compiler's search for headers.
const VARIABLES: [&str; 4] = ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "SDKROOT"];

fn scripts(work: &Path) -> PathBuf {
    work.join("compilers")
}

/// The note about an object, or with another extension what is made of it.
fn note(work: &Path, object: &[u8]) -> PathBuf {
    work.join("c").join(digest(object) + ".json")
}

fn search_path() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect()
}

/// Puts the scripts first on `cargo`'s `PATH`, where there is a shell to run them.
pub fn watch_compilers(cargo: &mut Command, work: &Path) -> Result<(), Failure> {
    let (scripts, directories) = (scripts(work), search_path());
    let path = env::join_paths([&scripts].into_iter().chain(&directories));
    let (true, Ok(path)) = (cfg!(unix), path) else { return Ok(()) };
    let is_compiler = |name: &String| {
        let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.' || c == '-');
        ["cc", "c++", "gcc", "g++", "clang", "clang++"]
            .contains(&unversioned.rsplit('-').next().unwrap_or_default())
    };
    let names =
        directories.iter().flat_map(|directory| files_in(directory)).map(|path| name_of(&path).to_owned());
    let _ = fs::remove_dir_all(&scripts);
    fs::create_dir(&scripts).map_err(Failure::io(&scripts))?;
    let this = this_program()?;
    for name in names.filter(is_compiler).collect::<BTreeSet<_>>() {
        let command = shlex::try_join([&*this.to_string_lossy(), OPTION, &work.to_string_lossy(), &name]);
        let (script, text) =
            (scripts.join(name), format!("#!/bin/sh\nexec {} \"$@\"\n", command.unwrap_or_default()));
        fs::write(&script, text).map_err(Failure::io(&script))?;
        #[cfg(unix)]
        fs::set_permissions(&script, std::os::unix::fs::PermissionsExt::from_mode(0o755))
            .map_err(Failure::io(&script))?;
    }
    cargo.env("PATH", path);
    Ok(())
}

/// Runs the real compiler of this name, and notes how it made each object.
pub fn watch(work: &Path, name: &OsStr, arguments: &[OsString]) -> Result<ExitStatus, Failure> {
    let path = env::join_paths(search_path().into_iter().filter(|directory| *directory != scripts(work)));
    let mut compiler = Command::new(name);
    compiler.args(arguments).env("PATH", path.unwrap_or_default());
    let words: Option<Vec<&str>> =
        [name].into_iter().chain(arguments.iter().map(|word| &**word)).map(OsStr::to_str).collect();
    let Some(words) = words.filter(|words| words.contains(&"-c")) else { return hand_over(&mut compiler) };
    let status = status_of(&mut compiler)?;

    let output = words.iter().enumerate().rev().find_map(|(at, word)| match word.strip_prefix("-o")? {
        "" => words.get(at + 1).copied(),
        joined => Some(joined),
    });
    let is_source = |word: &&&str| {
        !word.starts_with('-')
            && word.rsplit_once('.').is_some_and(|(_, end)| ["c", "cc", "cpp", "cxx", "C"].contains(&end))
    };
    let sources: Vec<&&str> = words.iter().filter(is_source).collect();
    for source in sources.iter().filter(|_| status.success() && (output.is_none() || sources.len() == 1)) {
        let object =
            output.map_or_else(|| Path::new(name_of(source.as_ref())).with_extension("o"), PathBuf::from);
        let Some(bytes) = Some(object).filter(|path| path.is_file()).and_then(|path| fs::read(path).ok())
        else {
            continue;
        };
        let variables = VARIABLES.iter().filter_map(|name| Some(format!("{name}={}", env::var(name).ok()?)));
        let command: Vec<String> = variables.chain(words.iter().map(|&word| word.into())).collect();
        let directory = env::current_dir().unwrap_or_default();
        let database = serde_json::json!([{ "directory": directory.to_string_lossy(), "file": source, "arguments": command }]);
        let note = note(work, &bytes);
        let _ = fs::remove_file(note.with_extension("bc"));
        fs::write(&note, database.to_string()).map_err(Failure::io(&note))?;
    }
    Ok(status)
}

/// An object or archive with IR in place of machine code.
pub struct Ir {
    pub path: PathBuf,
    /// Whether no machine code is left.
    pub is_complete: bool,
}

/// The bitcode for an object that has a note, which is compiled on first use, and what that had to say.
fn bitcode(object: &[u8], work: &Path) -> Result<(Option<PathBuf>, String), Failure> {
    let note = note(work, object);
    let (bitcode, mut said) = (note.with_extension("bc"), String::new());
    if note.exists() && !bitcode.exists() {
        let mut link = attrium();
        link.args(["link", "-j1", "-o"]).args([&bitcode, &note]).env_remove("RUST_LOG");
        let output = link.output().map_err(|error| cannot_run(&link, error))?;
        said = String::from_utf8_lossy(&output.stderr).into_owned();
        if !output.status.success() {
            let cause = said.lines().rfind(|line| line.contains("error: ")).unwrap_or_default();
            said = format!("warning: C code that does not compile to IR counts as native code: {cause}");
        }
    }
    Ok((Some(bitcode).filter(|path| path.exists()), said))
}

/// The file with IR for each of its objects whose source is known, if there is any such.
pub fn as_ir(file: &Path, work: &Path) -> Result<Option<Ir>, Failure> {
    let bytes = fs::read(file).map_err(Failure::io(file))?;
    let archive = ArchiveFile::parse(&*bytes).ok();
    let members: Option<Vec<(&[u8], &[u8])>> = match &archive {
        Some(archive) if archive.is_thin() => None,
        Some(archive) => archive
            .members()
            .map(|member| Some((member.as_ref().ok()?.name(), member.ok()?.data(&*bytes).ok()?)))
            .collect(),
        None => Some(vec![(b"", &bytes)]),
    };
    let Some(members) = members else { return Ok(None) };
    let compiled = members.par_iter().with_max_len(1).map(|member| bitcode(member.1, work));
    let (bitcodes, said): (Vec<Option<PathBuf>>, Vec<String>) = compiled.collect::<Result<_, _>>()?;
    said.iter().flat_map(|text| text.lines()).collect::<BTreeSet<_>>().into_iter().for_each(say);
    let Some(first) = bitcodes.iter().flatten().next() else { return Ok(None) };
    let is_complete = bitcodes.iter().all(Option::is_some);
    if archive.is_none() {
        return Ok(Some(Ir { path: first.clone(), is_complete }));
    }

    let path = work.join("c").join(format!("{}-{}", digest(file), name_of(file)));
    let write = || {
        let mut archive = ar::Builder::new(Vec::new());
        for ((name, object), bitcode) in members.iter().zip(&bitcodes) {
            let contents = bitcode.as_ref().map_or_else(|| Ok(object.to_vec()), fs::read)?;
            archive.append(&ar::Header::new(name.to_vec(), contents.len() as u64), &*contents)?;
        }
        // An earlier run may still be reading the file.
        let draft = work.join("c/draft");
        fs::write(&draft, archive.into_inner()?).and_then(|()| fs::rename(draft, &path))
    };
    write().map_err(Failure::io(&path))?;
    Ok(Some(Ir { path, is_complete }))
}
