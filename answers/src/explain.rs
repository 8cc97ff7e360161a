//! Why facts hold or do not, and what unknown code costs.

use std::io::{self, Write};

use attrium_attributes::Facts;
use attrium_attributes::why::{Claim, Examiner, Unknown};
use attrium_frontend::printable;
use attrium_ir::GlobalId;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use crate::fact::{Question, Usual};
use crate::{Fact, Link, Palette, Place, SCHEMA, Source, Verdict};

/// The most grounds of one fact that are kept, and that the text lists.
const MAX_GROUNDS: usize = 100;
const MAX_PRINTED_GROUNDS: usize = 8;

/// The outcome of a fact whose chain is not a list of grounds.
const WAY: &str = "it comes this way";

/// The output of `attrium explain`.
#[derive(Serialize, JsonSchema)]
pub struct Explanations {
    /// Always 1.
    schema: u32,
    /// The functions that were asked about.
    pub functions: Vec<Explained>,
    /// With `--rank`: the unknown code, the most costly first.
    pub ranking: Vec<Ranked>,
}

/// The answers about one function.
#[derive(Serialize, JsonSchema)]
pub struct Explained {
    /// Its symbol.
    pub name: String,
    /// Its name in the source.
    pub demangled: String,
    /// Where it is defined.
    pub place: Option<Place>,
    /// False if no execution calls it.
    pub called: bool,
    /// One for each fact.
    pub facts: Vec<Answer>,
}

/// Why one fact holds, or does not.
#[derive(Serialize, JsonSchema)]
pub struct Answer {
    /// The fact, as `--fact` takes it.
    pub fact: String,
    /// Whether it holds.
    pub verdict: Verdict,
    /// If it holds, its grounds. If not, the shortest chain to a cause, and to a certain one if there is any.
    pub chain: Vec<Link>,
    /// If it is broken: a shorter chain to a cause that could not be ruled out.
    pub shorter_doubt: Vec<Link>,
    #[serde(skip)]
    breach: &'static str,
    #[serde(skip)]
    pub(crate) outcome: &'static str,
}

/// An unknown function or call.
#[derive(Serialize, JsonSchema)]
pub struct Ranked {
    /// The symbol of the function, or of the one that makes the call.
    pub function: String,
    /// What it is, in words.
    pub text: String,
    /// Where the call is.
    pub place: Option<Place>,
    /// The number of facts that it stands in the way of, leaving out those that live code breaks anyway.
    pub facts: usize,
    /// How many of them no other unknown code stands in the way of.
    pub alone: usize,
    /// Their number, if each is shared equally among all the unknown code in its way.
    pub cost: f64,
}

impl Answer {
    /// An answer from another source than the attributes.
    pub fn new(fact: String, verdict: Verdict, chain: Vec<Link>) -> Self {
        Self { fact, verdict, chain, shorter_doubt: Vec::new(), breach: "it does", outcome: "holds" }
    }

    /// A fact whose chain is one way, to be shown whole.
    pub(crate) fn with_way(fact: String, chain: Vec<Link>) -> Self {
        Self { outcome: WAY, ..Self::new(fact, Verdict::Holds, chain) }
    }

    fn print(&self, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
        let (sign, outcome) = match self.verdict {
            Verdict::Holds => ("", self.outcome),
            Verdict::Broken => ("not ", self.breach),
            Verdict::Unreachable => ("", "not put to the test, since it is never called"),
            Verdict::Undecided | Verdict::Missing => ("not ", "could not be ruled out"),
        };
        let (position, attribute) =
            self.fact.split_once(": ").filter(|split| !split.0.contains('(')).unwrap_or(("", &self.fact));
        let position = if position.is_empty() { String::new() } else { format!("{}: ", printable(position)) };
        let (sign, attribute) = match attribute.strip_prefix("never calls ") {
            Some(callees) if !sign.is_empty() => ("calls ", callees),
            _ => (sign, attribute),
        };
        writeln!(
            out,
            "  {position}{}: {outcome}",
            palette.verdict(self.verdict, format_args!("{sign}{attribute}"))
        )?;
        let shown = if self.verdict == Verdict::Holds && self.outcome != WAY {
            self.chain.len().min(MAX_PRINTED_GROUNDS)
        } else {
            self.chain.len()
        };
        Link::print_all(&self.chain[..shown], "    ", palette, out)?;
        if shown < self.chain.len() {
            writeln!(out, "    and more")?;
        }
        if !self.shorter_doubt.is_empty() {
            writeln!(out, "   and, nearer, this is in doubt:")?;
        }
        Link::print_all(&self.shorter_doubt, "    ", palette, out)
    }
}

impl Default for Explanations {
    fn default() -> Self {
        Self { schema: SCHEMA, functions: Vec::new(), ranking: Vec::new() }
    }
}

impl Explanations {
    /// Answers `wanted` for each of the `functions`. With `None`, it answers for the facts that each has and the
    /// usual ones that it lacks.
    pub fn answer(
        &mut self,
        source: &Source<'_>,
        facts: &Facts,
        examiner: &Examiner<'_>,
        functions: &[GlobalId],
        wanted: Option<&[Fact]>,
    ) {
        let usual = Usual::new();
        let functions: Vec<_> = functions.iter().filter_map(|&id| facts.function(id)).collect();
        let questions_of = |function: &&attrium_attributes::FunctionFacts| match wanted {
            None => usual.questions(source, examiner, function),
            Some(wanted) => {
                wanted.iter().flat_map(|fact| fact.questions(source.module, function.id())).collect()
            }
        };
        let questions: Vec<Vec<Question>> = functions.par_iter().map(questions_of).collect();
        let claims: Vec<(GlobalId, Claim)> = functions
            .iter()
            .zip(&questions)
            .flat_map(|(function, list)| list.iter().map(|q| (function.id(), q.claim)))
            .collect();
        let forest = examiner.why_not(&claims);
        let mut causes = forest.causes.iter();
        for (function, questions) in functions.iter().zip(questions) {
            let id = function.id();
            let answer = |(question, &causes): (Question, _)| {
                let (verdict, chain) = match Verdict::of(causes) {
                    _ if examiner.holds(id, question.claim) => (
                        Verdict::Holds,
                        examiner
                            .why(id, question.claim)
                            .iter()
                            .take(MAX_GROUNDS)
                            .flat_map(|step| source.links(step))
                            .collect(),
                    ),
                    Verdict::Broken => (Verdict::Broken, source.chain(&forest, causes.certain)),
                    _ => (Verdict::Undecided, source.chain(&forest, causes.possible)),
                };
                Answer {
                    shorter_doubt: source.chain(&forest, causes.certain.and(causes.possible)),
                    breach: question.claim.property.breach(),
                    ..Answer::new(question.label(), verdict, chain)
                }
            };
            self.functions.push(Explained {
                name: source.name(id).symbol.clone(),
                demangled: source.name(id).whole().into(),
                place: source.places.of_function(id),
                called: function.is_called(),
                facts: questions.into_iter().zip(&mut causes).map(answer).collect(),
            });
        }
    }

    /// Lists the `count` unknowns that cost these functions the most of the `wanted` facts, or of the usual ones.
    pub fn rank(
        &mut self,
        source: &Source<'_>,
        examiner: &Examiner<'_>,
        functions: &[GlobalId],
        wanted: &[Fact],
        count: usize,
    ) {
        let usual = Usual::new();
        let claims_of = |&function: &GlobalId| {
            let claims: Vec<Claim> = match wanted {
                [] => usual.lacking(examiner, function).into_iter().map(|question| question.claim).collect(),
                _ => wanted.iter().flat_map(|fact| fact.claims(source.module, function)).collect(),
            };
            claims.into_iter().map(move |claim| (function, claim))
        };
        let claims: Vec<_> = functions.par_iter().flat_map_iter(claims_of).collect();
        for cost in examiner.costs(&claims).into_iter().take(count) {
            let (Unknown::Function(function) | Unknown::Call(function, _)) = cost.unknown;
            let name = source.name(function);
            let (text, place) = match cost.unknown {
                Unknown::Function(_) if source.module[function].is_declaration() => {
                    (format!("{}, which has no model", name.short()), None)
                }
                Unknown::Function(_) => (
                    format!("{}, whose body need not be what runs", name.short()),
                    source.places.of_function(function),
                ),
                Unknown::Call(_, inst) => {
                    let callee = source.module[function]
                        .body()
                        .map(|body| body.operands(inst)[0])
                        .filter(|callee| !callee.is_constant());
                    let through = callee
                        .zip(source.speller.function(function))
                        .map(|(callee, locals)| locals.operand(callee));
                    let what = through
                        .map_or("inline assembly".into(), |callee| format!("the call through {callee}"));
                    (format!("{what} in {}", name.short()), source.places.of_instruction(function, inst))
                }
            };
            let (facts, alone, cost) = (cost.blocked, cost.alone, (cost.share * 100.0).round() / 100.0);
            self.ranking.push(Ranked { function: name.symbol.clone(), text, place, facts, alone, cost });
        }
    }

    /// Prints it for people.
    pub fn print(&self, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
        for function in &self.functions {
            let place = function.place.as_ref().map(|place| palette.faint(format_args!(" at {place}")));
            let uncalled = if function.called { "" } else { " (never called)" };
            writeln!(out, "{}{}{uncalled}", palette.strong(&function.demangled), place.unwrap_or_default())?;
            function.facts.iter().try_for_each(|answer| answer.print(palette, out))?;
        }
        if !self.ranking.is_empty() {
            writeln!(out, "{}", palette.strong("    cost    facts    alone  unknown code"))?;
        }
        self.ranking.iter().try_for_each(|Ranked { text, place, facts, alone, cost, .. }| {
            let place = place.as_ref().map(|place| palette.faint(format_args!(" at {place}")));
            writeln!(out, "{cost:8.1} {facts:8} {alone:8}  {}{}", printable(text), place.unwrap_or_default())
        })
    }
}
