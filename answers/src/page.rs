//! One HTML file with the program's entries, the results of rules, and what each function can reach and is proved to do.
//!
//! The data is JSON inside the page, and its script draws one view at a time. Chains share their tails and texts are
//! listed once, so the size is linear. The script puts names into the page as text only.

mod chains;
mod sources;

use attrium_attributes::why::{Claim, Examiner, Step};
use attrium_attributes::{Facts, FunctionFacts, Options};
use attrium_ir::metadata::Field;
use attrium_ir::{GlobalId, SecondaryMap};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::check::Findings;
use crate::dot::Callees;
use crate::entries::{Role, entries};
use crate::fact::{Question, Usual};
use crate::own::Owner;
use crate::passes::Pass;
use crate::{Names, Source, reach};
use chains::{Chains, Index, Link, NONE};
use sources::Sources;

/// The fact, its verdict (holds, broken or undecided), its first link and that of a shorter doubt.
type Answer = [Index; 4];

#[derive(Serialize)]
struct Function {
    name: String,
    /// Its name with its parameters and generic arguments, if that says more.
    #[serde(skip_serializing_if = "Option::is_none")]
    whole: Option<String>,
    /// What tells it from others of that whole name, in its address.
    #[serde(skip_serializing_if = "Option::is_none")]
    suffix: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    symbol: Option<String>,
    place: [Index; 2],
    /// The user's (0), a dependency's (1) or the system's (2).
    owner: u8,
    unit: Index,
    #[serde(skip_serializing_if = "Option::is_none")]
    role: Option<Role>,
    /// `declared`, `uncalled` or `called`.
    state: &'static str,
    /// For each set: nothing, if it is proved not to reach it; or twice its first link, plus 1 if that is in doubt.
    reach: Vec<Index>,
    facts: Vec<Answer>,
    calls: Vec<Index>,
    groups: Vec<usize>,
    unknown: usize,
}

/// What a page shows.
#[derive(Serialize)]
pub struct Page {
    title: String,
    is_closed: bool,
    sets: Vec<String>,
    texts: Vec<String>,
    functions: Vec<Function>,
    links: Vec<Link>,
    /// The targets of calls through pointers.
    groups: Vec<Vec<Index>>,
    rules: Option<Findings>,
    sources: Sources,
}

/// The answers of each definition.
fn answers(chains: &mut Chains<'_>, pass: &Pass<'_>) -> Vec<Vec<Answer>> {
    let (usual, Pass { source, facts, examiner, .. }) = (Usual::new(), pass);
    let ask = |function: &FunctionFacts| {
        let with_grounds = |question: Question| {
            let grounds = examiner
                .holds(function.id(), question.claim)
                .then(|| examiner.why(function.id(), question.claim));
            (question, grounds)
        };
        (
            function.id(),
            usual.questions(source, examiner, function).into_iter().map(with_grounds).collect::<Vec<_>>(),
        )
    };
    let asked: Vec<_> = facts.functions().par_iter().map(ask).collect();
    let claims: Vec<(GlobalId, Claim)> =
        asked.iter().flat_map(|(id, list)| list.iter().map(|entry| (*id, entry.0.claim))).collect();
    let forest = examiner.why_not(&claims);
    let (mut causes, mut known) = (forest.causes.iter(), FxHashMap::default());
    let mut answer = |(question, grounds): (Question, Option<Vec<Step>>)| {
        let causes = causes.next().copied().unwrap_or_default();
        let [certain, possible] = [causes.certain, causes.possible].map(|first| match first {
            // Each function on a cycle has a chain of its own.
            Some(first) if question.attribute == "norecurse" => chains.add_start(forest.chain(first)),
            first => chains.add_tail(&forest, first, &mut known),
        });
        let label = chains.text(&question.label());
        match grounds {
            Some(grounds) => [label, 0, chains.add(&grounds, NONE), NONE],
            None if certain != NONE => [label, 1, certain, possible],
            None => [label, 2, possible, NONE],
        }
    };
    asked.into_iter().map(|(_, list)| list.into_iter().map(&mut answer).collect()).collect()
}

/// A name that tells the instances of a generic function apart. Rust's older symbols lack their types.
fn whole_name(source: &Source<'_>, function: GlobalId) -> String {
    let (module, name) = (source.module, source.name(function));
    let own = source
        .places
        .subprogram_of(function)
        .map(|id| module.pools.bytes(module.metadata.node(id).string(Field::Name)));
    let own = String::from_utf8_lossy(own.unwrap_or_default());
    match own.find('<').filter(|_| name.is_instance && name.symbol.contains("_ZN")) {
        Some(at) => format!("{}{}", name.whole(), &own[at..]),
        None if name.is_plain_symbol() => name.plain().into(),
        None => name.whole().into(),
    }
}

/// Gives each function that shares its whole name a suffix: its file, or if that is shared too, its symbol.
fn tell_apart(functions: &mut [Function], texts: &[String]) {
    let mut namesakes: FxHashMap<String, Vec<&mut Function>> = FxHashMap::default();
    for function in functions {
        namesakes.entry(function.whole.clone().unwrap_or(function.name.clone())).or_default().push(function);
    }
    for group in namesakes.into_values().filter(|group| group.len() > 1) {
        let mut counts: FxHashMap<Index, usize> = FxHashMap::default();
        group.iter().for_each(|function| *counts.entry(function.place[0]).or_default() += 1);
        for function in group {
            let file = texts.get(function.place[0] as usize).filter(|_| counts[&function.place[0]] == 1);
            function.suffix = file.or(function.symbol.as_ref()).cloned();
        }
    }
}

impl Page {
    /// Collects what is known of each function.
    pub fn new(
        title: String,
        (names, options, is_closed): (&Names, &Options, bool),
        facts: &Facts,
        examiner: &Examiner<'_>,
    ) -> Self {
        let title = if facts.assumes_types() { format!("{title}, assuming types") } else { title };
        let module = examiner.module();
        let pass = Pass { source: Source::new(module, names), facts, examiner, has_copies: false };
        let source = &pass.source;
        let ids: Vec<GlobalId> =
            module.globals.keys().filter(|&id| module[id].function().is_some()).collect();
        let mut numbers = SecondaryMap::new();
        ids.iter().zip(0..).for_each(|(&id, number)| numbers[id] = number);
        let mut chains = Chains::new(source, &numbers);

        let defined: Vec<GlobalId> = facts.functions().iter().map(FunctionFacts::id).collect();
        let (mut sets, mut reaches) = (Vec::new(), vec![Vec::new(); defined.len()]);
        for (set, forest) in reach::to_each_set(&pass, names, options, &defined) {
            let mut known = FxHashMap::default();
            for (reach, causes) in reaches.iter_mut().zip(&forest.causes) {
                let first = chains.add_tail(&forest, causes.certain.or(causes.possible), &mut known);
                reach.push(if first == NONE {
                    NONE
                } else {
                    2 * first + Index::from(causes.certain.is_none())
                });
            }
            sets.push(set.to_string());
        }

        let (mut details, roles) =
            (answers(&mut chains, &pass).into_iter().zip(reaches), entries(module, names));
        let function = |&id: &GlobalId| {
            let (name, whole, callees) =
                (source.name(id), whole_name(source, id), Callees::of(source, facts, id));
            let short = if name.is_plain_symbol() { name.plain() } else { name.short() };
            let (answers, reach) = facts.function(id).and_then(|_| details.next()).unwrap_or_default();
            Function {
                name: short.into(),
                symbol: Some(name.symbol.clone()).filter(|symbol| *symbol != whole),
                whole: Some(whole).filter(|whole| whole != short),
                suffix: None,
                place: chains.place(source.places.of_function(id)),
                owner: source.owner(id) as u8,
                unit: source.unit(id).map_or(NONE, |unit| chains.text(&unit)),
                role: roles.get(&id).copied().filter(|_| source.owner(id) != Owner::System),
                state: facts
                    .function(id)
                    .map_or("declared", |it| if it.is_called() { "called" } else { "uncalled" }),
                reach,
                facts: answers,
                calls: callees.direct.iter().map(|&callee| numbers[callee]).collect(),
                groups: callees.sets.into_iter().collect(),
                unknown: callees.unknown,
            }
        };
        let mut functions: Vec<Function> = ids.iter().map(function).collect();
        let (texts, links, sources) = chains.finish();
        tell_apart(&mut functions, &texts);
        let groups = facts.callee_sets().map(|set| set.iter().map(|&id| numbers[id]).collect()).collect();
        Self { title, is_closed, sets, texts, functions, links, groups, rules: None, sources }
    }

    /// Adds the results of rules.
    pub fn add_findings(&mut self, findings: Findings) {
        let links = findings.results.iter().flat_map(|finding| finding.chain.iter().chain(&finding.left_out));
        links.filter_map(|link| link.place.as_ref()).for_each(|place| self.sources.want(place));
        self.rules = Some(findings);
    }

    /// The HTML. `quotes_source` tells whether the lines that it mentions are read from the source files.
    pub fn render(mut self, quotes_source: bool) -> String {
        if quotes_source {
            self.sources.read();
        }
        let mut data = Vec::new();
        crate::write_json(&self, &mut data).expect("its keys are strings and numbers");
        // With no `<` in it, nothing in the data can end its element or open a comment.
        let data = String::from_utf8_lossy(&data).replace('<', "\\u003c");
        let (style, script) = (include_str!("page/page.css"), include_str!("page/page.js"));
        format!(include_str!("page/page.html"), style = style, data = data, script = script)
    }
}
