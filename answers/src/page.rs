//! One HTML file with every function's facts, their explanations and the call graph.
//!
//! The data is JSON inside the page, and its script draws one function at a time. Chains share their tails and
//! texts are listed once, so the size is linear. The script puts names into the page as text only.

use attrium_attributes::why::{Claim, Examiner, Step};
use attrium_attributes::{Facts, FunctionFacts};
use attrium_ir::{GlobalId, SecondaryMap};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::dot::Callees;
use crate::fact::{Question, Usual};
use crate::summary::Summary;
use crate::{Palette, Place, Source};

/// The most grounds of one fact that are kept.
const MAX_GROUNDS: usize = 6;

/// The number of a text, a function or a link; -1 for none.
type Index = i32;
const NONE: Index = -1;

/// The function, its text, the other function, the file, the line and the next link.
type Link = [Index; 6];

/// The fact, its verdict (holds, broken or undecided), its first link and that of a shorter doubt.
type Answer = [Index; 4];

#[derive(Serialize)]
struct Function<'d> {
    name: &'d str,
    #[serde(skip_serializing_if = "Option::is_none")]
    whole: Option<&'d str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    symbol: Option<&'d str>,
    place: [Index; 2],
    /// `declared`, `uncalled` or `called`.
    state: &'static str,
    facts: Vec<Answer>,
    calls: Vec<Index>,
    sets: Vec<usize>,
    unknown: usize,
}

#[derive(Serialize, Default)]
struct Data<'d> {
    title: &'d str,
    summary: String,
    texts: Vec<String>,
    functions: Vec<Function<'d>>,
    links: Vec<Link>,
    sets: Vec<Vec<Index>>,
}

struct Builder<'d> {
    source: &'d Source<'d>,
    data: Data<'d>,
    numbers: SecondaryMap<GlobalId, Index>,
    texts: FxHashMap<String, Index>,
    links: FxHashMap<Link, Index>,
}

fn place_of(source: &Source<'_>, step: &Step) -> Option<Place> {
    let own = step.inst.and_then(|inst| source.places.of_instruction(step.function, inst));
    own.or_else(|| source.places.of_function(step.function))
}

impl Builder<'_> {
    fn text(&mut self, text: &str) -> Index {
        self.texts.get(text).copied().unwrap_or_else(|| {
            self.data.texts.push(text.into());
            *self.texts.entry(text.into()).or_insert(self.data.texts.len() as Index - 1)
        })
    }

    fn place(&mut self, place: Option<Place>) -> [Index; 2] {
        place.map_or([NONE, 0], |place| [self.text(&place.file), place.line as Index])
    }

    fn link(&mut self, step: &Step, next: Index) -> Index {
        let ([file, line], text) = (self.place(place_of(self.source, step)), self.text(step.text));
        let link = [
            self.numbers[step.function],
            text,
            step.other.map_or(NONE, |other| self.numbers[other]),
            file,
            line,
            next,
        ];
        *self.links.entry(link).or_insert_with(|| {
            self.data.links.push(link);
            self.data.links.len() as Index - 1
        })
    }

    /// The answers of each definition.
    fn answers(&mut self, facts: &Facts, examiner: &Examiner<'_>) -> Vec<Vec<Answer>> {
        let (usual, source) = (Usual::new(), self.source);
        let ask = |function: &FunctionFacts| {
            let with_grounds = |question: Question| {
                let holds = examiner.holds(function.id(), question.claim);
                let grounds =
                    holds.then(|| examiner.why(function.id(), question.claim).into_iter().take(MAX_GROUNDS));
                (question, grounds.map(Iterator::collect::<Vec<Step>>))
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
        // A link comes after the one that it leads to.
        let mut links: Vec<Index> = Vec::with_capacity(forest.links.len());
        for (step, next) in &forest.links {
            links.push(self.link(step, next.map_or(NONE, |next| links[next as usize])));
        }
        let mut causes = forest
            .causes
            .iter()
            .map(|causes| [causes.certain, causes.possible].map(|c| c.map_or(NONE, |c| links[c as usize])));
        let mut answer = |(question, grounds): (Question, Option<Vec<Step>>)| {
            let (label, [certain, possible]) =
                (self.text(&question.label()), causes.next().unwrap_or([NONE; 2]));
            match grounds {
                Some(grounds) => {
                    [label, 0, grounds.iter().rfold(NONE, |next, step| self.link(step, next)), NONE]
                }
                None if certain != NONE => [label, 1, certain, possible],
                None => [label, 2, possible, NONE],
            }
        };
        asked.into_iter().map(|(_, list)| list.into_iter().map(&mut answer).collect()).collect()
    }
}

fn collect<'d>(title: &'d str, source: &'d Source<'d>, facts: &Facts, examiner: &Examiner<'_>) -> Data<'d> {
    let ids: Vec<GlobalId> =
        source.module.globals.keys().filter(|&id| source.module[id].function().is_some()).collect();
    let mut builder = Builder {
        source,
        data: Data::default(),
        numbers: SecondaryMap::new(),
        texts: FxHashMap::default(),
        links: FxHashMap::default(),
    };
    ids.iter().zip(0..).for_each(|(&id, number)| builder.numbers[id] = number);
    let mut answers = builder.answers(facts, examiner).into_iter();
    for &id in &ids {
        let (name, callees) = (source.name(id), Callees::of(source, facts, id));
        let function = Function {
            name: name.short(),
            whole: Some(name.whole()).filter(|&whole| whole != name.short()),
            symbol: Some(&*name.symbol).filter(|&symbol| symbol != name.whole()),
            place: builder.place(source.places.of_function(id)),
            state: facts
                .function(id)
                .map_or("declared", |facts| if facts.is_called() { "called" } else { "uncalled" }),
            facts: facts.function(id).and_then(|_| answers.next()).unwrap_or_default(),
            calls: callees.direct.iter().map(|&callee| builder.numbers[callee]).collect(),
            sets: callees.sets.into_iter().collect(),
            unknown: callees.unknown,
        };
        builder.data.functions.push(function);
    }
    let mut summary = Vec::new();
    let _ = Summary::new(source, facts, examiner.library()).print(Palette { is_on: false }, &mut summary);
    let sets = facts.callee_sets().map(|set| set.iter().map(|&id| builder.numbers[id]).collect()).collect();
    Data { title, summary: String::from_utf8_lossy(&summary).into_owned(), sets, ..builder.data }
}

/// The page.
pub fn render(title: &str, source: &Source<'_>, facts: &Facts, examiner: &Examiner<'_>) -> String {
    let mut data = Vec::new();
    crate::write_json(&collect(title, source, facts, examiner), &mut data).expect("it has no map");
    // With no `<` in it, nothing in the data can end its element or open a comment.
    let data = String::from_utf8_lossy(&data).replace('<', "\\u003c");
    let (style, script) = (include_str!("page/page.css"), include_str!("page/page.js"));
    format!(include_str!("page/page.html"), style = style, data = data, script = script)
}
