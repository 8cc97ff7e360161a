//! C++20 modules. The build's compiled interfaces may be missing, stale or GCC's, so they are made anew elsewhere.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use tempfile::TempDir;

use super::arguments::{Language, resolve};
use super::compiler::Clang;
use super::entry::Entry;
use super::flags::Goal;
use crate::cli::Failure;

/// A file that others can import.
pub struct Interface {
    pub entry: Entry,
    imports: Vec<String>,
}

/// Whether anything in the command speaks of modules.
fn may_use_modules(entry: &Entry) -> bool {
    let is_sign = |word: &String| {
        ["-fmodule", "-fprebuilt-module-path", "--precompile"].iter().any(|start| word.starts_with(start))
            || ["c++-module", ".modmap", ".cppm", ".ccm", ".cxxm", ".c++m"]
                .iter()
                .any(|end| word.ends_with(end))
    };
    entry.language == Language::Cxx && entry.words.iter().chain(&entry.input).any(is_sign)
}

fn without_comments(mut source: &str) -> String {
    let mut code = String::new();
    while let Some((before, after)) = source.split_once('/') {
        code += before;
        source = match after.strip_prefix('*') {
            Some(comment) => comment.split_once("*/").map_or("", |split| split.1),
            None if after.starts_with('/') => after.trim_start_matches(|c| c != '\n'),
            None => after,
        };
        code.push(' ');
    }
    code + source
}

/// The module that a source provides, if any, and those that it imports. No macro can spell these declarations.
fn declarations(source: &str) -> (Option<String>, Vec<String>) {
    let (mut module, mut provides, mut imports) = (String::new(), None, Vec::new());
    let code = without_comments(source);
    let statements = code.lines().flat_map(|line| line.split_inclusive(';'));
    for statement in statements.filter_map(|statement| statement.strip_suffix(';')) {
        let statement = statement.trim_start_matches('\u{feff}').split("[[").next().unwrap_or_default();
        let spaced = statement.replace(':', " :");
        let mut words = spaced.split_whitespace().peekable();
        let (is_exported, keyword) = (words.next_if_eq(&"export").is_some(), words.next());
        let name: String = words.collect();
        match keyword {
            _ if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || "_.:".contains(c)) => {}
            Some("module") if module.is_empty() && !name.starts_with(':') => {
                module = name.split(':').next().unwrap_or_default().into();
                provides = (is_exported || name.contains(':')).then_some(name);
            }
            Some("import") if name.starts_with(':') => imports.push(format!("{module}{name}")),
            Some("import") => imports.push(name),
            _ => {}
        }
    }
    (provides, imports)
}

/// The interfaces of the whole build by name, if the `chosen` entries may need them. Of two with one name, a chosen one counts.
pub fn find(chosen: &[Entry], all: &[Entry]) -> BTreeMap<String, Interface> {
    if !chosen.iter().any(may_use_modules) {
        return BTreeMap::new();
    }
    let interface = |entry: &Entry| {
        let (name, imports) = declarations(&String::from_utf8_lossy(&std::fs::read(&entry.source).ok()?));
        Some((name?, Interface { entry: entry.clone(), imports }))
    };
    chosen.iter().chain(all).rev().filter(|entry| may_use_modules(entry)).filter_map(interface).collect()
}

/// The interfaces, compiled.
pub struct Modules {
    _directory: TempDir,
    /// An interface that does not compile matters only if it is imported.
    failures: Vec<(String, Failure)>,
}

impl Modules {
    /// Compiles each interface after those that it imports, and points the `entries` at them.
    pub fn build(
        mut waiting: BTreeMap<String, Interface>,
        entries: &mut [Entry],
        clang: &Clang,
    ) -> Result<Self, Failure> {
        let directory = crate::signals::temporary_directory("attrium-modules-")
            .map_err(|error| Failure::Usage(format!("cannot make a temporary directory: {error}")))?;
        let names: HashSet<String> = waiting.keys().cloned().collect();
        let outputs: HashSet<PathBuf> =
            waiting.values().flat_map(|interface| outputs(&interface.entry)).collect();
        for entry in waiting.values_mut().map(|interface| &mut interface.entry) {
            entry.input.splice(..entry.input.len() - 1, ["-x".into(), "c++-module".into()]);
            redirect(entry, &names, &outputs, directory.path());
        }
        for (index, entry) in entries.iter_mut().filter(|entry| may_use_modules(entry)).enumerate() {
            // Unasked, the driver saves an interface beside its object.
            let unused = format!("-fmodule-output={}", directory.path().join(index.to_string()).display());
            entry.flags.extend((!entry.is_front_end()).then_some(unused));
            redirect(entry, &names, &outputs, directory.path());
        }

        let mut failures = Vec::new();
        while !waiting.is_empty() {
            let blocked: HashSet<String> = waiting.keys().cloned().collect();
            let is_ready = |_: &String, interface: &mut Interface| {
                !interface.imports.iter().any(|name| blocked.contains(name))
            };
            let mut ready: Vec<_> = waiting.extract_if(.., is_ready).collect();
            // Imports that are under `#if` may seem to form a circle.
            if ready.is_empty() {
                ready.extend(waiting.pop_first());
            }
            let compile = |(name, interface): (String, Interface)| {
                let file = directory.path().join(format!("{}.pcm", name.replace(':', "-")));
                Some((name, clang.run(&interface.entry, &Goal::Interface(file)).err()?))
            };
            failures.par_extend(ready.into_par_iter().with_max_len(1).filter_map(compile));
        }
        Ok(Self { _directory: directory, failures })
    }

    /// The failure of the interface that `failure` says is missing, or else `failure` itself.
    pub fn cause_of(mut self, mut failure: Failure) -> Failure {
        while let Failure::Invalid(errors) = &failure
            && let Some(at) = self.failures.iter().position(|(name, _)| {
                errors.iter().any(|error| error.message().contains(&format!("module '{name}' not found")))
            })
        {
            failure = self.failures.swap_remove(at).1;
        }
        failure
    }
}

/// Where the build may put an entry's compiled interface.
fn outputs(entry: &Entry) -> Vec<PathBuf> {
    let named = entry.words.iter().filter_map(|word| word.strip_prefix("-fmodule-output="));
    let beside = entry.output.iter().map(|object| object.with_extension("pcm"));
    named.map(|path| resolve(&entry.compiler.directory, path)).chain(beside).collect()
}

fn redirect(entry: &mut Entry, names: &HashSet<String>, outputs: &HashSet<PathBuf>, directory: &Path) {
    let is_replaced = |file: &str| match file.split_once('=') {
        Some((name, _)) => names.contains(name),
        None => outputs.contains(&resolve(&entry.compiler.directory, file)),
    };
    entry.flags.retain(|word| !word.strip_prefix("-fmodule-file=").is_some_and(is_replaced));
    // The first directory that has a module counts, and `-cc1` must stay in front.
    let front = usize::from(entry.is_front_end());
    entry.flags.insert(front, format!("-fprebuilt-module-path={}", directory.display()));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn declarations_are_found_among_comments_and_other_code() {
        let source = "/* module no;\nimport no; */ module;\n#include <a>\n// import no;\n\
            export module a.b : part [[x]]; import std;\nexport import :other;\nimport <vector>;\nmodule :private;";
        assert_eq!(declarations(source), (Some("a.b:part".into()), vec!["std".into(), "a.b:other".into()]));
        assert_eq!(declarations("module a;\nint module = 1;"), (None, Vec::new()));
    }
}
