//! Who reaches a function, and how.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use attrium_attributes::Options;
use attrium_attributes::why::{Step, Subject};
use attrium_frontend::printable;
use attrium_ir::{GlobalId, Module};
use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::Serialize;

use crate::check::{Callees, NameIndex, SearchOptions, Seeker};
use crate::entries::entries;
use crate::own::Owner;
use crate::passes::{self, Pass};
use crate::{Link, Names, Palette, Pattern, Place, SCHEMA};

/// The output of `attrium calls`.
#[derive(Serialize, JsonSchema)]
pub struct Calls {
    /// Always 1.
    schema: u32,
    /// The pattern that was looked for.
    to: String,
    /// One for each function that the search started from.
    results: Vec<Start>,
    /// Without `--from`: every function, other than the standard libraries', from which known calls lead there.
    callers: Vec<Mention>,
    /// What is odd about the question.
    pub warnings: Vec<String>,
}

/// A function.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Mention {
    /// Its symbol.
    pub function: String,
    /// Its name in the source.
    pub demangled: String,
    /// Where it is defined.
    pub place: Option<Place>,
}

impl Mention {
    pub fn new(source: &crate::Source<'_>, function: GlobalId) -> Self {
        let (name, place) = (source.name(function), source.places.of_function(function));
        Self { function: name.symbol.clone(), demangled: name.whole().into(), place }
    }
}

/// Whether a function gets there.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Reaches {
    /// By calls that each have one target.
    Yes,
    /// By known calls, some of which have several targets.
    Possibly,
    /// No known call leads there, but code that cannot be seen into may.
    Unknown,
    /// It is proved not to.
    No,
}

/// What one function reaches.
#[derive(Serialize, JsonSchema)]
struct Start {
    #[serde(flatten)]
    from: Mention,
    reaches: Reaches,
    /// A chain through each place in the user's own code that leads there. If it is `unknown`, one chain to the doubt.
    chains: Vec<Vec<Link>>,
}

fn subjects(functions: impl Iterator<Item = GlobalId>) -> Vec<Subject> {
    functions.map(|function| Subject { function, part: None }).collect()
}

fn starts(pass: &Pass<'_>, seeker: &Seeker<'_>, to: &Callees, from: &[GlobalId]) -> Vec<Start> {
    let source = &pass.source;
    let wanted: FxHashSet<GlobalId> = from.iter().copied().collect();
    let called: Vec<GlobalId> = pass.called().filter(|&id| wanted.contains(&source.original(id))).collect();
    let originals: FxHashSet<GlobalId> = called.iter().map(|&copy| source.original(copy)).collect();
    // A function that is never called is asked about as if it were.
    let uncalled = from.iter().copied().filter(|id| !originals.contains(id));
    let subjects = subjects(called.iter().copied().chain(uncalled));
    let search = |ignores_unknown_code| {
        seeker.search(
            to,
            SearchOptions { ignores_unknown_code, includes_exits: true, ..SearchOptions::default() },
            true,
            &subjects,
        )
    };
    let (known, doubts) =
        (search(true).through_each_place(|step| source.is_own(step)), search(false).shortest());
    let mut found: BTreeMap<GlobalId, (Vec<Vec<Step>>, Option<u32>)> = BTreeMap::new();
    for ((subject, chains), causes) in subjects.iter().zip(known).zip(&doubts.causes) {
        let entry = found.entry(source.original(subject.function)).or_default();
        entry.0.extend(chains);
        entry.1 = entry.1.or(causes.certain).or(causes.possible);
    }
    let start = |(function, (mut chains, doubt)): (GlobalId, (Vec<Vec<Step>>, Option<u32>))| {
        let is_certain = |chain: &Vec<Step>| chain.iter().all(|step| step.is_certain);
        chains.sort_by_key(|chain| (!is_certain(chain), chain.len()));
        let mut seen = FxHashSet::default();
        chains.retain(|chain| seen.insert(source.site(chain)));
        let reaches = match (chains.first(), doubt) {
            (Some(first), _) if is_certain(first) => Reaches::Yes,
            (Some(_), _) => Reaches::Possibly,
            (None, Some(_)) => Reaches::Unknown,
            (None, None) => Reaches::No,
        };
        chains.extend(doubt.filter(|_| chains.is_empty()).map(|first| doubts.abridged(first, || None)));
        let chains = chains.into_iter().map(|steps| source.chain_of(steps)).collect();
        Start { from: Mention::new(source, function), reaches, chains }
    };
    let mut starts: Vec<Start> = found.into_iter().map(start).collect();
    starts.sort_by_key(|start| start.reaches);
    starts
}

fn callers(pass: &Pass<'_>, seeker: &Seeker<'_>, to: &Callees) -> Vec<Mention> {
    let subjects = subjects(pass.called().filter(|&id| pass.source.owner(id) != Owner::System));
    let options =
        SearchOptions { ignores_unknown_code: true, includes_exits: true, ..SearchOptions::default() };
    let forest = seeker.search(to, options, true, &subjects).shortest();
    let reaching = subjects
        .iter()
        .zip(&forest.causes)
        .filter(|(_, causes)| causes.certain.or(causes.possible).is_some());
    let originals: BTreeSet<GlobalId> =
        reaching.map(|(subject, _)| pass.source.original(subject.function)).collect();
    originals.into_iter().map(|function| Mention::new(&pass.source, function)).collect()
}

impl Calls {
    /// Searches from these functions, or if there are none from the program's entries. Afterwards the module is not one
    /// to write. It is an error, with that text, if `to` looks misspelt.
    pub fn find(
        module: &mut Module,
        names: &Names,
        options: &Options,
        to: &Pattern,
        from: &[GlobalId],
    ) -> Result<Self, String> {
        let name_index = NameIndex::new(module, names, options.library());
        let warnings = name_index.absence(to, options.library()).transpose()?.into_iter().collect();
        let origins: Vec<GlobalId> =
            if from.is_empty() { entries(module, names).into_keys().collect() } else { from.into() };
        let mut calls =
            Self { schema: SCHEMA, to: to.to_string(), results: Vec::new(), callers: Vec::new(), warnings };
        let to = Callees::Matching(to.clone());
        passes::examine(module, names, options, |pass| {
            let seeker = Seeker::new(pass, &name_index);
            calls.results = starts(pass, &seeker, &to, &origins);
            calls.callers = if from.is_empty() { callers(pass, &seeker, &to) } else { Vec::new() };
            calls.results.iter().all(|start| matches!(start.reaches, Reaches::Yes | Reaches::No))
        });
        Ok(calls)
    }

    /// Prints them for people.
    pub fn print(&self, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
        let to = printable(&self.to);
        for start in &self.results {
            let name = palette.strong(&start.from.demangled);
            match start.reaches {
                Reaches::Yes => writeln!(out, "{name} reaches {to}")?,
                Reaches::Possibly => writeln!(out, "{name} may reach {to}")?,
                Reaches::Unknown => {
                    writeln!(out, "{name} has no known way to {to}, but runs code that may have one")?
                }
                Reaches::No if self.results.len() == 1 => writeln!(out, "{name} never reaches {to}")?,
                Reaches::No => {}
            }
            for (index, chain) in start.chains.iter().enumerate() {
                if index > 0 {
                    writeln!(out, "  {}", palette.faint("and also:"))?;
                }
                Link::print_all(chain, "  ", palette, out)?;
            }
        }
        if !self.callers.is_empty() {
            writeln!(out, "{}", palette.strong(format_args!("The functions that lead to {}:", self.to)))?;
        }
        for caller in &self.callers {
            let place = caller.place.iter().map(|place| palette.faint(format_args!("{place}:")) + " ");
            writeln!(out, "  {}{}", place.collect::<String>(), printable(&caller.demangled))?;
        }
        let count = self.results.iter().filter(|start| start.reaches == Reaches::No).count();
        match self.results.len() {
            0 => writeln!(out, "The program has no entry; name the functions to start from with --from."),
            1 => Ok(()),
            all => {
                writeln!(out, "{count} of the {all} functions that the search started from never reach {to}.")
            }
        }
    }
}
