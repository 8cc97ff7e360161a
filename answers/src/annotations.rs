//! Annotations for people: what a value carries, and the way by which it got there.

use attrium_attributes::annotations::{Annotation, Annotations, Carrier, Step, Trace};
use attrium_attributes::why;
use attrium_ir::{GlobalId, InstId, Op, Value};
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::Serialize;

use crate::explain::{Answer, Explanations};
use crate::{Link, Source, Verdict};

/// The texts of the annotations that a value carries.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Carried {
    /// Those that it has in every execution, in the order that they were applied.
    pub must: Vec<String>,
    /// Those that can reach it, sorted. It includes `must`.
    pub may: Vec<String>,
}

impl Carried {
    pub fn new(annotations: &Annotations, carrier: Carrier) -> Self {
        let mut may: Vec<String> =
            annotations.may(carrier).into_iter().map(|each| each.text.clone()).collect();
        may.dedup();
        Self { must: annotations.must(carrier).into_iter().map(String::from).collect(), may }
    }

    /// One phrase for each: `must carry "text"` or `may carry "text"`.
    pub fn phrases(&self) -> impl Iterator<Item = (&str, String)> {
        let possible = self.may.iter().filter(|text| !self.must.contains(text));
        let all = self.must.iter().map(|text| ("must", text)).chain(possible.map(|text| ("may", text)));
        all.map(|(verb, text)| (text.as_str(), format!("{verb} carry {text:?}")))
    }
}

fn origin(annotation: &Annotation) -> String {
    let Annotation { text, file, line, arguments, .. } = annotation;
    let arguments = if arguments.is_empty() { String::new() } else { format!(" ({})", arguments.join(", ")) };
    let place = if file.is_empty() { String::new() } else { format!(", written at {file}:{line}") };
    format!(" {text:?}{arguments}{place}")
}

/// What an instruction does with an annotated value, and the function that it calls.
fn action(source: &Source<'_>, function: GlobalId, inst: InstId) -> Option<(&'static str, Option<GlobalId>)> {
    let body = source.module[function].body()?;
    let callee = body.call(inst).and_then(|call| source.module.direct_callee(call.callee));
    let text = match body[inst].op {
        Op::Load(_) | Op::VaArg => "loads it",
        Op::Store(_) => "stores it",
        Op::CmpXchg(..) | Op::AtomicRmw(..) => "exchanges it with memory",
        Op::Ret => "returns it",
        Op::Phi | Op::Select => "may choose it",
        Op::Cast(_) | Op::Freeze => "casts it",
        Op::Gep(_) => "computes an address from it",
        Op::Resume | Op::LandingPad { .. } | Op::CatchPad | Op::CleanupPad => "handles an exception with it",
        Op::Call(_) | Op::Invoke(_) | Op::CallBr(_) if callee.is_some() => "has it in a call of {}",
        Op::Call(_) | Op::Invoke(_) | Op::CallBr(_) => "has it in a call through a pointer",
        _ => "computes with it",
    };
    Some((text, callee))
}

pub(crate) fn chain(source: &Source<'_>, annotation: &Annotation, steps: &[Step]) -> Vec<Link> {
    let mut links: Vec<Link> = Vec::new();
    for &step in steps {
        let is_first = links.is_empty();
        let (function, inst, (text, other)) = match step {
            Step::Instruction(function, inst) if is_first => (function, Some(inst), ("applies", None)),
            Step::Instruction(function, inst) => {
                (function, Some(inst), action(source, function, inst).unwrap_or_default())
            }
            Step::Global(global) => {
                (global, None, (if is_first { "is annotated" } else { "holds it" }, None))
            }
            _ => {
                let text = "unknown code, or memory that it can reach, may pass it on".into();
                let function = links.last().map(|link| link.function.clone()).unwrap_or_default();
                links.push(Link { function, text, place: None, instruction: None });
                continue;
            }
        };
        links.extend(source.links(&why::Step {
            function,
            inst,
            text,
            other,
            symbol: None,
            is_certain: false,
            unknown: None,
            check: None,
        }));
        links.last_mut().filter(|_| is_first).into_iter().for_each(|link| link.text += &origin(annotation));
    }
    links
}

/// Searches once for each text that is asked about.
pub(crate) struct Traces<'a> {
    annotations: &'a Annotations,
    by_text: FxHashMap<String, Trace<'a>>,
}

impl<'a> Traces<'a> {
    pub fn new(annotations: &'a Annotations) -> Self {
        Self { annotations, by_text: FxHashMap::default() }
    }

    pub fn way(&mut self, text: &str, carrier: Carrier) -> Option<(&'a Annotation, Vec<Step>)> {
        self.by_text.entry(text.into()).or_insert_with(|| self.annotations.trace(text)).to(carrier)
    }
}

impl Explanations {
    /// Adds what the arguments and the result of each function carry, or else the value called `only`, and why.
    /// `functions` are those that have been answered for. If `says_none`, a function with nothing to tell says so.
    /// Returns false if no function has such a value.
    pub fn add_annotations(
        &mut self,
        source: &Source<'_>,
        annotations: &Annotations,
        functions: &[GlobalId],
        (only, says_none): (Option<&str>, bool),
    ) -> bool {
        let (mut traces, mut is_found) = (Traces::new(annotations), only.is_none());
        for (&function, explained) in functions.iter().zip(&mut self.functions) {
            let Some((body, locals)) = source.module[function].body().zip(source.speller.function(function))
            else {
                continue;
            };
            let args = (0..body.arg_types().len() as u32).map(Value::arg);
            let results =
                body.insts().filter(|&inst| only.is_some() && body[inst].ty != attrium_ir::TypeId::VOID);
            let values = args.chain(results.map(Value::from));
            let carriers = values.map(|value| (locals.operand(value), Carrier::Value(function, value)));
            let carriers = carriers.chain([("result".into(), Carrier::Result(function))]);
            let before = explained.facts.len();
            for (name, carrier) in carriers.filter(|(name, _)| only.is_none_or(|only| only == name)) {
                is_found = true;
                for (text, phrase) in Carried::new(annotations, carrier).phrases() {
                    let way = traces
                        .way(text, carrier)
                        .map(|(annotation, steps)| chain(source, annotation, &steps));
                    explained
                        .facts
                        .push(Answer::with_way(format!("{name}: {phrase}"), way.unwrap_or_default()));
                }
            }
            if says_none && explained.facts.len() == before {
                explained.facts.push(Answer::new("no annotations".into(), Verdict::Holds, Vec::new()));
            }
        }
        is_found
    }
}
