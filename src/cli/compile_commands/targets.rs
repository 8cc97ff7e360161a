//! Finds the entries that make up one target of a build.
//!
//! The database says nothing of linking, but CMake and Meson put each target's objects in a directory
//! named after it. Its libraries come from the link steps, in `link.txt` files or in `build.ninja`.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use attrium_frontend::input::Role;

use super::arguments::resolve;
use super::command::expand_responses;
use super::entry::Entry;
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

/// One run of the linker or the archiver.
#[derive(Default)]
struct Step {
    inputs: Vec<PathBuf>,
    /// The archives of which every member is linked.
    whole: HashSet<PathBuf>,
    undefined: Vec<String>,
    redirected: Vec<String>,
}

impl Step {
    /// `words` are those of its command, which runs in `directory`.
    fn new(inputs: Vec<PathBuf>, words: &[String], directory: &Path) -> Self {
        let (mut step, mut is_whole) = (Self { inputs, ..Self::default() }, false);
        let words = words.iter().flat_map(|word| word.split(','));
        let mut words = words.filter(|word| !matches!(*word, "-Wl" | "-Xlinker"));
        while let Some(word) = words.next() {
            let option = word.strip_prefix('-').map(|option| option.trim_start_matches('-'));
            match option.map(|option| option.split_once('=').unwrap_or((option, ""))) {
                Some(("whole-archive" | "all_load", _)) => is_whole = true,
                Some(("no-whole-archive" | "pop-state", _)) => is_whole = false,
                Some(("force_load", _)) => {
                    step.whole.extend(words.next().map(|path| resolve(directory, path)))
                }
                Some(("defsym", setting)) => {
                    let setting = if setting.is_empty() { words.next().unwrap_or_default() } else { setting };
                    step.redirected.extend(setting.split('=').next().map(String::from));
                    step.undefined.extend(setting.split('=').nth(1).map(String::from));
                }
                Some(("u" | "e" | "undefined" | "entry", "")) => {
                    step.undefined.extend(words.next().map(String::from))
                }
                Some(("undefined" | "entry" | "require-defined", name)) => step.undefined.push(name.into()),
                Some((option, _)) => step.undefined.extend(option.strip_prefix('u').map(String::from)),
                None => step.whole.extend(is_whole.then(|| resolve(directory, word))),
            }
        }
        step
    }
}

/// The step that makes each file.
type Steps = HashMap<PathBuf, Step>;

/// What a target's link has besides its entries.
pub struct Link {
    /// The shared libraries that are built.
    pub shared: Vec<PathBuf>,
    /// The symbols that it asks its static libraries for.
    pub undefined: Vec<String>,
    /// The symbols that it gives another meaning, with `--defsym`.
    pub redirected: Vec<String>,
}

/// Keeps the entries of `target` and of its libraries, the static ones in the order of the link.
/// `shared_as_ir` makes its shared libraries a part of the program.
pub fn select(
    entries: &mut Vec<Entry>,
    target: &str,
    build: &Path,
    shared_as_ir: bool,
) -> Result<Link, Failure> {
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
    let mut takers = steps.values().filter(|step| step.inputs.iter().any(|input| own.contains(input)));
    let Step { inputs: direct, whole, undefined, redirected } = match (takers.next(), takers.next()) {
        (Some(step), None) => step,
        _ => {
            warn(format_args!("cannot tell what {target} links with; taking only its own files"));
            &Step::default()
        }
    };
    // Each object's role, and its place among the libraries' members.
    let mut roles: HashMap<&Path, (Role, usize)> =
        own.iter().chain(direct).map(|path| (&**path, (Role::Program, 0))).collect();
    let mut shared = Vec::new();
    for input in direct {
        // Meson makes a step depend on `LIBRARY.p/LIBRARY.symbols` in place of a shared library.
        let is_stand_in = input.extension().is_some_and(|extension| extension == "symbols");
        let library =
            input.parent().filter(|_| is_stand_in).map_or(input.clone(), |up| up.with_extension(""));
        let Some(Step { inputs: objects, .. }) = steps.get(&library) else { continue };
        let is_static = library.extension().is_some_and(|extension| extension == "a" || extension == "lib");
        if !is_static && !shared_as_ir && library.is_file() {
            shared.push(library);
            continue;
        }
        let role = match is_static {
            true if whole.contains(&library) => Role::Program,
            true => Role::Library,
            false if shared_as_ir => Role::Program,
            false => Role::Native,
        };
        for object in objects {
            let place = roles.len();
            roles.entry(object).or_insert((role, place));
        }
    }
    let role_of = |entry: &Entry| roles.get(entry.output.as_deref()?).copied();
    entries.retain_mut(|entry| role_of(entry).inspect(|&(role, _)| entry.role = role).is_some());
    entries.sort_by_key(|entry| role_of(entry).map(|(_, place)| place));
    Ok(Link { shared, undefined: undefined.clone(), redirected: redirected.clone() })
}

/// The step of the target whose objects are in `directory`, from the `link.txt` that CMake writes for make.
fn makefile_step(directory: &Path) -> Option<(PathBuf, Step)> {
    let working_directory = directory.parent()?.parent()?;
    let script = fs::read_to_string(directory.join("link.txt")).ok()?;
    let words = expand_responses(shlex::split(&script)?, working_directory);
    // Either `cc ... -o OUTPUT` or `ar qc OUTPUT ...`.
    let output = words.get(words.iter().rposition(|word| word == "-o").map_or(2, |at| at + 1))?;
    let inputs = words.iter().filter(|word| !word.starts_with('-') && *word != output);
    let inputs = inputs.map(|word| resolve(working_directory, word)).collect();
    Some((resolve(working_directory, output), Step::new(inputs, &words, working_directory)))
}

/// The steps in `build.ninja`, or in CMake's file for each configuration, whose rule is a linker's.
fn ninja_steps(build: &Path) -> Steps {
    let others = fs::read_dir(build.join("CMakeFiles")).into_iter().flatten().flatten();
    let others = others
        .filter(|file| file.file_name().as_encoded_bytes().starts_with(b"impl-"))
        .map(|file| file.path());
    let text: String = others.chain([build.join("build.ninja")]).flat_map(fs::read_to_string).collect();
    let text = text.replace("$\n", "");
    let step = |statement: &str| {
        let mut lines = statement.lines();
        // Escaped spaces and colons are hidden while the line is split.
        let line = lines.next()?.replace("$$", "\0").replace("$ ", "\x01").replace("$:", "\x02");
        let path =
            |word: &str| resolve(build, word.replace('\0', "$").replace('\x01', " ").replace('\x02', ":"));
        let (outputs, rest) = line.split_once(": ")?;
        let mut words = rest.split(" || ").next()?.split_whitespace();
        words.next().filter(|rule| rule.contains("LINKER"))?;
        let inputs = words.filter(|&word| word != "|").map(path).collect();
        let variables =
            lines.take_while(|line| line.starts_with(' ')).filter_map(|line| line.split_once(" = "));
        let flags = variables.filter(|(name, _)| name.trim().starts_with("LINK_"));
        let flags: Vec<String> = flags.filter_map(|(_, value)| shlex::split(value)).flatten().collect();
        Some((path(outputs.split_whitespace().next()?), Step::new(inputs, &flags, build)))
    };
    text.split("\nbuild ").skip(1).filter_map(step).collect()
}
