//! Which sets each function, and so each crate or library, can reach.

use std::collections::BTreeMap;
use std::io::{self, Write};

use attrium_attributes::Options;
use attrium_attributes::why::{Forest, Subject};
use attrium_frontend::printable;
use attrium_ir::{GlobalId, Module};
use schemars::JsonSchema;
use serde::Serialize;

use crate::check::{Callees, NameIndex, SearchOptions, Seeker};
use crate::own::Owner;
use crate::passes::{self, Pass};
use crate::{Names, Palette, Source, Verdict};

/// For each built-in set that the program's language has, the chains from each of the `functions` to it.
///
/// A panic may allocate, lock, print, recurse and abort. It is counted as `@panic` alone, or it would hide the rest.
pub(crate) fn to_each_set(
    pass: &Pass<'_>,
    names: &Names,
    options: &Options,
    functions: &[GlobalId],
) -> Vec<(Callees, Forest)> {
    let name_index = NameIndex::new(pass.source.module, names, options.library());
    to_each_set_by(&Seeker::new(pass, &name_index), names, functions)
}

/// The same, by a seeker that exists.
pub(crate) fn to_each_set_by(
    seeker: &Seeker<'_>,
    names: &Names,
    functions: &[GlobalId],
) -> Vec<(Callees, Forest)> {
    let subjects: Vec<Subject> = functions.iter().map(|&function| Subject { function, part: None }).collect();
    let has_rust = functions.iter().any(|&id| names[id].is_rust());
    let search = |set: Callees| {
        let allow: &[Callees] = if set.is_done_by_panics() { &[Callees::Panic] } else { &[] };
        let options = SearchOptions { allow, is_about_async: true, ..SearchOptions::default() };
        let forest = seeker.search(&set, options, false, &subjects).shortest();
        (set, forest)
    };
    Callees::built_in().filter(|set| has_rust || !matches!(set, Callees::Panic)).map(search).collect()
}

/// A crate, or for C and C++ a directory of source files.
#[derive(Serialize, JsonSchema)]
pub struct Unit {
    /// Its name.
    name: String,
    /// For each set, the verdict on the rule that none of its functions reaches that set.
    sets: BTreeMap<String, Verdict>,
}

/// How many functions the units have.
pub fn function_count(module: &Module, names: &Names) -> usize {
    let source = Source::new(module, names);
    module.definitions().filter(|entry| source.owner(entry.0) != Owner::System).count()
}

/// The program's units, other than the standard libraries.
pub fn units(module: &mut Module, names: &Names, options: &Options) -> Vec<Unit> {
    let mut units: BTreeMap<String, BTreeMap<String, Verdict>> = BTreeMap::new();
    passes::examine(module, names, options, |pass| {
        let (functions, owners): (Vec<_>, Vec<_>) =
            pass.called().filter_map(|id| Some((id, pass.source.unit(id)?))).unzip();
        for (set, forest) in to_each_set(pass, names, options, &functions) {
            let mut worst: BTreeMap<&String, Verdict> = BTreeMap::new();
            for (owner, &causes) in owners.iter().zip(&forest.causes) {
                let known = worst.entry(owner).or_insert(Verdict::Holds);
                *known = known.or_worse(Verdict::of(causes));
            }
            for (owner, verdict) in worst {
                units.entry(owner.clone()).or_default().insert(set.to_string(), verdict);
            }
        }
        true
    });
    units.into_iter().map(|(name, sets)| Unit { name, sets }).collect()
}

/// Prints the units as a table.
pub fn print_table(units: &[Unit], palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    const TITLE: &str = "Can reach";
    let Some(first) = units.first() else { return Ok(()) };
    let sets: Vec<String> =
        Callees::built_in().map(|set| set.to_string()).filter(|set| first.sets.contains_key(set)).collect();
    let width =
        units.iter().map(|unit| printable(&unit.name).chars().count() + 2).fold(TITLE.len(), usize::max);
    writeln!(out, "{}", palette.strong(format_args!("{TITLE:width$} {}", sets.join(" "))))?;
    for unit in units {
        let mut row = format!("  {:1$}", printable(&unit.name), width - 2);
        for set in &sets {
            let word = match unit.sets[set] {
                Verdict::Holds => "no",
                Verdict::Broken => "yes",
                _ => "maybe",
            };
            row += &format!(
                " {}{}",
                palette.verdict(unit.sets[set], word),
                " ".repeat(set.len().saturating_sub(word.len()))
            );
        }
        writeln!(out, "{}", row.trim_end())?;
    }
    Ok(())
}
