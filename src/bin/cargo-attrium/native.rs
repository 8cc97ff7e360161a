//! The libraries and objects that build scripts and `rustflags` add to the link.

use std::collections::HashSet;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use attrium_frontend::input::Kind;

use crate::artifacts::{Crate, Inputs};
use crate::record::Record;
use crate::{Failure, c_code, files_in};

/// How a file comes to be in the link.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    /// All of it is asked for.
    Whole,
    /// It is named as a library.
    Named,
    /// It lies where the package has rustc look, so a `#[link]` attribute may name it.
    Nearby,
}

/// The directories of `-L [KIND=]PATH`, other than those of crates.
fn search_path(record: &Record) -> impl Iterator<Item = PathBuf> {
    record.values("-L").filter_map(|value| match value.split_once('=') {
        Some(("dependency" | "crate" | "framework", _)) => None,
        Some(("native" | "all", path)) => Some(record.directory.join(path)),
        _ => Some(record.directory.join(value)),
    })
}

/// The file that `-l [KIND[:MODIFIERS]=]NAME[:RENAME]` means; or else, for one of the system's, the linker's option.
fn find(library: &str, directories: &[PathBuf]) -> Result<(PathBuf, Use), String> {
    let (kind, name) = library.split_once('=').unwrap_or(("", library));
    let name = name.rsplit(':').next().unwrap_or(name);
    let endings = if kind.starts_with("static") { &["a"][..] } else { &["so", "dylib", "a"] };
    let mut names: Vec<String> = endings.iter().map(|ending| format!("lib{name}.{ending}")).collect();
    names.push(if kind.contains("+verbatim") { name.into() } else { format!("{name}.lib") });
    let mut paths = directories.iter().flat_map(|directory| names.iter().map(|name| directory.join(name)));
    let path = paths.find(|path| path.is_file()).filter(|path| kind_of(path).is_some());
    let how = if kind.contains("+whole-archive") { Use::Whole } else { Use::Named };
    path.map(|path| (path, how)).ok_or_else(|| format!("-l{name}"))
}

/// Whether it is an archive or an object. A library may also be a linker script.
fn kind_of(path: &Path) -> Option<Kind> {
    let mut head = Vec::new();
    fs::File::open(path).ok()?.take(512).read_to_end(&mut head).ok()?;
    Some(Kind::of(&head)).filter(|kind| matches!(kind, Kind::Archive | Kind::Object | Kind::Bitcode))
}

fn has_extension(path: &Path, wanted: &[&str]) -> bool {
    path.extension().is_some_and(|extension| wanted.iter().any(|wanted| extension == *wanted))
}

/// Adds the crates' native code, as IR where its source is known. Returns what a linker needs besides that IR.
pub fn add(inputs: &mut Inputs, crates: &[&Crate], work: &Path) -> Result<Vec<String>, Failure> {
    let (mut files, mut nearby, mut system) = (Vec::new(), Vec::new(), Vec::new());
    for Crate { record, .. } in crates {
        let directories: Vec<PathBuf> = search_path(record).collect();
        let mut libraries: Vec<&str> = record.values("-l").collect();
        let for_linker =
            record.settings("link-arg").chain(record.settings("link-args").flat_map(str::split_whitespace));
        let mut is_whole = false;
        for word in for_linker.flat_map(|word| word.split(',')) {
            is_whole = word == "--whole-archive" || is_whole && word != "--no-whole-archive";
            libraries.extend(word.strip_prefix("-l"));
            let path = record.directory.join(word);
            if has_extension(&path, &["o", "obj", "a", "lib", "so", "dylib"]) && kind_of(&path).is_some() {
                let is_whole = is_whole || has_extension(&path, &["o", "obj"]);
                files.push((path, if is_whole { Use::Whole } else { Use::Named }));
            }
        }
        for library in libraries {
            find(library, &directories).map_or_else(|option| system.push(option), |file| files.push(file));
        }
        let roots = [work, &record.directory, &record.package_directory];
        nearby.extend(directories.into_iter().filter(|path| roots.iter().any(|root| path.starts_with(root))));
    }
    nearby.sort();
    nearby.dedup();
    let nearby = nearby.iter().flat_map(|directory| files_in(directory));
    let nearby =
        nearby.filter(|path| has_extension(path, &["a", "lib", "so", "dylib"]) && kind_of(path).is_some());
    files.extend(nearby.map(|path| (path, Use::Nearby)));

    let (mut seen, mut for_linker) = (HashSet::new(), Vec::new());
    for (path, how) in files.into_iter().filter(|file| seen.insert(file.0.clone())) {
        let is_shared = how != Use::Whole && kind_of(&path) == Some(Kind::Object);
        // What is only nearby may be left from an earlier build, so its code is not taken for the program's.
        let as_ir = if is_shared || how == Use::Nearby { None } else { c_code::as_ir(&path, work)? };
        if as_ir.as_ref().is_none_or(|ir| !ir.is_complete) {
            for_linker.push(path.to_string_lossy().into_owned());
        }
        let list = match how {
            _ if is_shared => &mut inputs.native,
            Use::Whole => &mut inputs.program,
            Use::Named | Use::Nearby => &mut inputs.libraries,
        };
        list.push(as_ir.map_or(path, |ir| ir.path));
    }
    let mut seen = HashSet::new();
    for_linker.extend(system.into_iter().filter(|option| seen.insert(option.clone())));
    Ok(for_linker)
}
