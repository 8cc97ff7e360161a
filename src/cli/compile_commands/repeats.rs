//! Files that a database lists more than once.
//!
//! Entries that give the same code count once. The others are variants, which may all belong in the program,
//! as when a macro chooses the names that a file defines.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use rayon::prelude::*;

use super::arguments::options;
use super::compiler::Clang;
use super::entry::Entry;
use super::flags::Goal;
use crate::cli::Failure;

/// The starts of the flags that act only through the preprocessor, or only on how the code is placed and described.
const INCIDENTAL: [&str; 14] = [
    "-D",
    "-U",
    "-I",
    "-isystem",
    "-iquote",
    "-W",
    "-g",
    "-fPIC",
    "-fpic",
    "-fPIE",
    "-fpie",
    "-fno-pi",
    "-fno-PI",
    "-fvisibility",
];

/// The positions of each source's entries.
fn by_source(entries: &[Entry]) -> HashMap<&Path, Vec<usize>> {
    let mut groups: HashMap<&Path, Vec<usize>> = HashMap::new();
    entries.iter().enumerate().for_each(|(at, entry)| groups.entry(&entry.source).or_default().push(at));
    groups
}

fn remove(entries: &mut Vec<Entry>, unwanted: HashSet<usize>) {
    let mut positions = 0..;
    entries.retain(|_| positions.next().is_some_and(|at| !unwanted.contains(&at)));
}

/// Where some entries of a source are `preferred`, drops its others.
fn prefer(entries: &mut Vec<Entry>, is_preferred: impl Fn(&Entry) -> bool) {
    let groups =
        by_source(entries).into_values().filter(|group| group.iter().any(|&at| is_preferred(&entries[at])));
    let unwanted = groups.flatten().filter(|&at| !is_preferred(&entries[at])).collect();
    remove(entries, unwanted);
}

/// Drops what a recorder such as bear saw besides the commands that made the build's objects.
pub fn drop_side_effects(entries: &mut Vec<Entry>) {
    // The driver starts the front end, which may read a temporary file.
    entries.retain(|entry| !entry.is_front_end() || entry.source.exists());
    prefer(entries, |entry| !entry.is_front_end());
    prefer(entries, |entry| {
        !entry.words.iter().any(|word| ["-E", "-M", "-MM", "-fsyntax-only"].contains(&&**word))
    });
    // A later run wrote over the object of an earlier one.
    let mut seen = HashSet::new();
    let is_overwritten = |&at: &usize| {
        entries[at].output.as_ref().is_some_and(|object| !seen.insert((&entries[at].source, object)))
    };
    let unwanted = (0..entries.len()).rev().filter(is_overwritten).collect();
    remove(entries, unwanted);
}

/// The words by which `--variant` can pick an entry.
fn marks(entry: &Entry) -> impl Iterator<Item = &str> {
    let paths = [Some(&entry.compiler.directory), Some(&entry.compiler.program), entry.output.as_ref()];
    entry
        .flags
        .iter()
        .chain(&entry.words)
        .map(String::as_str)
        .chain(paths.into_iter().filter_map(|path| path?.to_str()))
}

pub fn select_variants(entries: &mut Vec<Entry>, words: &[String]) -> Result<(), Failure> {
    for word in words {
        let has_word = |entry: &Entry| marks(entry).any(|mark| mark == word);
        if !entries.iter().any(has_word) {
            return Err(Failure::Usage(format!("--variant: no command of the build has the word `{word}`")));
        }
        prefer(entries, has_word);
    }
    Ok(())
}

fn essential_flags(entry: &Entry) -> Vec<&[String]> {
    options(&entry.flags)
        .filter(|option| !INCIDENTAL.iter().any(|start| option[0].starts_with(start)))
        .collect()
}

/// Keeps the first of the entries that give the same code, as those for a static and a shared library do.
pub fn merge(entries: &mut Vec<Entry>, clang: &Clang) {
    let repeats_in = |group: Vec<usize>| {
        let alike = |left: &Entry, right: &Entry| {
            (&left.compiler.program, left.language, left.role)
                == (&right.compiler.program, right.language, right.role)
                && essential_flags(left) == essential_flags(right)
        };
        let texts = vec![std::cell::OnceCell::new(); group.len()];
        let text = |index: usize| {
            texts[index].get_or_init(|| Some(clang.run(&entries[group[index]], &Goal::Text).ok()?.bytes))
        };
        let repeats = |later: usize, earlier: usize| {
            let (left, right) = (&entries[group[earlier]], &entries[group[later]]);
            let is_same_command = (&left.compiler, &left.flags) == (&right.compiler, &right.flags);
            alike(left, right) && (is_same_command || text(earlier).is_some() && text(earlier) == text(later))
        };
        let repeated = (1..group.len()).filter(|&later| (0..later).any(|earlier| repeats(later, earlier)));
        repeated.map(|index| group[index]).collect::<Vec<_>>()
    };
    let groups: Vec<_> = by_source(entries).into_values().filter(|group| group.len() > 1).collect();
    let unwanted = groups.into_par_iter().flat_map_iter(repeats_in).collect();
    remove(entries, unwanted);
}

/// Names each variant after a word that picks it. Returns those names, each with the words for all of its file's variants.
pub fn name_variants(entries: &mut [Entry]) -> HashMap<String, Vec<String>> {
    let groups: Vec<_> = by_source(entries).into_values().filter(|group| group.len() > 1).collect();
    let mut choices = HashMap::new();
    for group in groups {
        let own_word = |&at: &usize| {
            let others: HashSet<&str> = group
                .iter()
                .filter(|&&other| other != at)
                .flat_map(|&other| marks(&entries[other]))
                .collect();
            Some((at, marks(&entries[at]).find(|mark| !others.contains(mark))?.to_owned()))
        };
        let (named, words): (Vec<usize>, Vec<String>) = group.iter().filter_map(own_word).unzip();
        for (at, word) in named.into_iter().zip(&words) {
            entries[at].name += &format!(" (with {word})");
        }
        choices.extend(group.iter().map(|&at| (entries[at].name.clone(), words.clone())));
    }
    choices
}
