//! Finds the entries that make up one target of a build.
//!
//! The database says nothing of linking, but CMake and Meson put each target's objects in a directory
//! named after it. Its libraries come from the link steps, in `link.txt` files or in `build.ninja`.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use attrium_frontend::input::Role;

use super::command::expand_responses;
use super::entry::{Entry, resolve};
use crate::cli::{Failure, warn};

/// The name of an entry's target, and the directory of that target's objects.
fn target_of(entry: &Entry) -> Option<(&str, &Path)> {
    entry.output.as_deref()?.ancestors().skip(1).filter_map(target_in).last()
}

fn target_in(directory: &Path) -> Option<(&str, &Path)> {
    let name = directory.file_name()?.to_str()?;
    let cmake =
        name.strip_suffix(".dir").filter(|_| directory.parent().is_some_and(|up| up.ends_with("CMakeFiles")));
    Some((cmake.or(name.strip_suffix(".p"))?, directory))
}

pub fn names(entries: &[Entry]) -> Vec<String> {
    let names: BTreeSet<&str> = entries.iter().filter_map(|entry| Some(target_of(entry)?.0)).collect();
    names.into_iter().map(String::from).collect()
}

/// What each link step makes, and from what.
type Steps = HashMap<PathBuf, Vec<PathBuf>>;

/// Keeps the entries of `target` and of its libraries. A shared library that is built is returned instead.
pub fn select(entries: &mut Vec<Entry>, target: &str, build: &Path) -> Result<Vec<PathBuf>, Failure> {
    let is_own = |entry: &Entry| target_of(entry).is_some_and(|(name, _)| name == target);
    let own: HashSet<PathBuf> =
        entries.iter().filter(|e| is_own(e)).filter_map(|e| e.output.clone()).collect();
    if own.is_empty() {
        return Err(Failure::Usage(match names(entries).join(", ").as_str() {
            "" => "--build-target: this build does not say what its targets are; pick files with --source"
                .into(),
            names => format!("--build-target: there is no target `{target}`; the build has {names}"),
        }));
    }
    let mut steps = ninja_steps(&resolve(&std::env::current_dir().unwrap_or_default(), build));
    let directories: BTreeSet<&Path> = entries.iter().filter_map(|entry| Some(target_of(entry)?.1)).collect();
    steps.extend(directories.into_iter().filter_map(makefile_step));

    // Several steps take the objects of an object library, which then has no step of its own.
    let mut takers = steps.values().filter(|inputs| inputs.iter().any(|input| own.contains(input)));
    let direct = match (takers.next(), takers.next()) {
        (Some(inputs), None) => inputs.as_slice(),
        _ => {
            warn(format_args!("cannot tell what {target} links with; taking only its own files"));
            &[]
        }
    };
    let mut roles: HashMap<&Path, Role> =
        own.iter().chain(direct).map(|path| (&**path, Role::Program)).collect();
    let mut shared = Vec::new();
    for input in direct {
        // Meson makes a step depend on `LIBRARY.p/LIBRARY.symbols` in place of a shared library.
        let is_stand_in = input.extension().is_some_and(|extension| extension == "symbols");
        let library =
            input.parent().filter(|_| is_stand_in).map_or(input.clone(), |up| up.with_extension(""));
        let Some(objects) = steps.get(&library) else { continue };
        let is_static = library.extension().is_some_and(|extension| extension == "a" || extension == "lib");
        if !is_static && library.is_file() {
            shared.push(library);
            continue;
        }
        for object in objects {
            roles.entry(object).or_insert(if is_static { Role::Library } else { Role::Native });
        }
    }
    entries.retain_mut(|entry| {
        let role = entry.output.as_deref().and_then(|object| roles.get(object));
        role.inspect(|&&role| entry.role = role).is_some()
    });
    Ok(shared)
}

/// The step of the target whose objects are in `directory`, from the `link.txt` that CMake writes for make.
fn makefile_step(directory: &Path) -> Option<(PathBuf, Vec<PathBuf>)> {
    let working_directory = directory.parent()?.parent()?;
    let script = fs::read_to_string(directory.join("link.txt")).ok()?;
    let words = expand_responses(shlex::split(&script)?, working_directory);
    // Either `cc ... -o OUTPUT` or `ar qc OUTPUT ...`.
    let output = words.get(words.iter().rposition(|word| word == "-o").map_or(2, |at| at + 1))?;
    let inputs = words.iter().filter(|word| !word.starts_with('-') && *word != output);
    Some((resolve(working_directory, output), inputs.map(|word| resolve(working_directory, word)).collect()))
}

/// The steps in `build.ninja`, or in CMake's file for each configuration, whose rule is a linker's.
fn ninja_steps(build: &Path) -> Steps {
    let others = fs::read_dir(build.join("CMakeFiles")).into_iter().flatten().flatten();
    let others = others
        .filter(|file| file.file_name().as_encoded_bytes().starts_with(b"impl-"))
        .map(|file| file.path());
    let text: String = others.chain([build.join("build.ninja")]).flat_map(fs::read_to_string).collect();
    let text = text.replace("$\n", "");
    let step = |line: &str| {
        // Escaped spaces and colons are hidden while the line is split.
        let line =
            line.strip_prefix("build ")?.replace("$$", "\0").replace("$ ", "\x01").replace("$:", "\x02");
        let path =
            |word: &str| resolve(build, word.replace('\0', "$").replace('\x01', " ").replace('\x02', ":"));
        let (outputs, rest) = line.split_once(": ")?;
        let mut words = rest.split(" || ").next()?.split_whitespace();
        words.next().filter(|rule| rule.contains("LINKER"))?;
        Some((
            path(outputs.split_whitespace().next()?),
            words.filter(|&word| word != "|").map(path).collect(),
        ))
    };
    text.lines().filter_map(step).collect()
}
