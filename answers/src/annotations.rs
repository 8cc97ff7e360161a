//! Annotations for people: what a value carries, the way by which it got there, and the rule that forbids it.

use attrium_attributes::Options;
use attrium_attributes::annotations::{Annotation, Annotations, Carrier, Step, Trace, global_annotations};
use attrium_attributes::why::{self, Optimised};
use attrium_ir::{GlobalId, InstId, Module, Op, Value};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::Serialize;

use crate::check::{Findings, Requirement, Rule};
use crate::explain::{Answer, Explanations};
use crate::pattern::is_slip;
use crate::{Link, Name, Names, Pattern, Source, Verdict};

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

fn chain(source: &Source<'_>, annotation: &Annotation, steps: &[Step]) -> Vec<Link> {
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
        }));
        links.last_mut().filter(|_| is_first).into_iter().for_each(|link| link.text += &origin(annotation));
    }
    links
}

/// Searches once for each text that is asked about.
struct Traces<'a> {
    annotations: &'a Annotations,
    by_text: FxHashMap<String, Trace<'a>>,
}

impl<'a> Traces<'a> {
    fn new(annotations: &'a Annotations) -> Self {
        Self { annotations, by_text: FxHashMap::default() }
    }

    fn way(&mut self, text: &str, carrier: Carrier) -> Option<(&'a Annotation, Vec<Step>)> {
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

/// The functions that a rule's annotations must not reach. Unlike the subjects of other rules, they may be declared.
fn sinks(module: &Module, names: &Names, rule: &Rule, findings: &mut Findings) -> Vec<GlobalId> {
    // An intrinsic is an operation, and the analysis keeps no account of what it is passed.
    let is_function = |id| !module.name(id).starts_with(b"llvm.");
    let (is_optimised, mut all) = (Optimised::new(module).is_any(), Vec::new());
    for pattern in &rule.functions {
        let before = all.len();
        let stands_in = |id| {
            is_optimised
                && why::replaced_by(module.name(id), true)
                    .iter()
                    .any(|&name| pattern.covers(&Name::of(name.into())))
        };
        let matching = names
            .of_functions()
            .filter(|&(name, id)| is_function(id) && (pattern.covers(name) || stands_in(id)))
            .map(|entry| entry.1);
        all.par_extend(matching.filter(|&id| !rule.allow.iter().any(|allowed| allowed.names(&names[id]))));
        if all.len() == before {
            let message =
                format!("no function matches `{pattern}`{}", pattern.near_matches(names, is_function));
            findings.add_missing(rule, pattern, message);
        }
    }
    all.sort_unstable();
    all.dedup();
    all
}

/// Why the IR may not show all that these sinks receive: the compiler has taken a call or an annotated value away.
fn doubt(source: &Source<'_>, rule: &Rule, sinks: &[GlobalId], text: &str) -> Option<String> {
    let (module, optimised) = (source.module, Optimised::new(source.module));
    let is_sink = |name: &Name| {
        rule.functions.iter().any(|pattern| pattern.covers(name))
            && !rule.allow.iter().any(|allowed| allowed.names(name))
    };
    let inlined = source.places.inlined_names().into_iter().map(|entry| entry.1).find(is_sink);
    let inlinable =
        sinks.iter().find(|&&sink| optimised.may_have_inlined(sink)).map(|&sink| source.name(sink));
    if let Some(name) = inlined.as_ref().or(inlinable) {
        return Some(format!(
            "{} may have inlined copies, which have no arguments; check unoptimised code",
            name.short()
        ));
    }
    // Clang folds a scalar even without optimisation.
    let is_folded = |(id, annotation): &(GlobalId, Annotation)| {
        let is_scalar = module.pools.element_type(module[*id].value_type, 0).is_none();
        annotation.text == text
            && module[*id].variable().is_some_and(|it| it.constant)
            && (is_scalar || optimised.is_any())
    };
    let (constant, _) = global_annotations(module).into_iter().find(is_folded)?;
    Some(format!(
        "{} is constant, so the compiler uses its value without its annotation",
        module.display_name(constant)
    ))
}

/// Looks at a text that nothing is annotated with, which would pass if it were misspelt.
fn check_spelling(annotations: &Annotations, rule: &Rule, text: &str, findings: &mut Findings) {
    let (mut texts, missing) = (
        annotations.all().iter().map(|each| &each.text),
        format!("nothing in the program is annotated {text:?}"),
    );
    if texts.clone().all(|each| each != text) {
        match texts.find(|each| is_slip(&text.to_lowercase(), &each.to_lowercase())) {
            Some(meant) => {
                findings.add_missing(rule, &Pattern::new(text), format!("{missing}; did you mean {meant:?}?"))
            }
            None => findings.warnings.push(missing),
        }
    }
}

/// Checks the requirements that an annotation never reaches a function's arguments, or what they point to.
pub(crate) fn check(source: &Source<'_>, names: &Names, options: &Options, rules: &[Rule]) -> Findings {
    let mut findings = Findings::default();
    let rules: Vec<&Rule> =
        rules.iter().filter(|rule| rule.requirements.iter().any(Requirement::is_about_data)).collect();
    if rules.is_empty() {
        return findings;
    }
    let annotations = Annotations::solve(source.module, options);
    let mut traces = Traces::new(&annotations);
    for rule in rules {
        let sinks = sinks(source.module, names, rule, &mut findings);
        for requirement in &rule.requirements {
            let Requirement::NeverReceives(text) = requirement else { continue };
            check_spelling(&annotations, rule, text, &mut findings);
            let doubt = doubt(source, rule, &sinks, text);
            for &sink in &sinks {
                let index =
                    findings.add(rule, requirement, source.name(sink), source.places.of_function(sink));
                let fixed =
                    source.module.signature(sink).map_or(0, |signature| signature.params.len() as u32);
                let carriers = (0..=fixed).flat_map(|position| {
                    let argument = if position < fixed {
                        format!("argument {}", position + 1)
                    } else {
                        "a variadic argument".into()
                    };
                    [
                        (Carrier::Value(sink, Value::arg(position)), format!("it reaches {argument}")),
                        (Carrier::Pointee(sink, position), format!("it reaches what {argument} points to")),
                    ]
                });
                let ways =
                    carriers.filter_map(|(carrier, breach)| Some((traces.way(text, carrier)?, breach)));
                let is_guess = |steps: &[Step]| steps.contains(&Step::Outside);
                let (verdict, breach, links) =
                    match ways.min_by_key(|((_, steps), _)| (is_guess(steps), steps.len())) {
                        Some(((annotation, steps), breach)) => {
                            let verdict = if is_guess(&steps) { Verdict::Undecided } else { Verdict::Broken };
                            (verdict, breach, chain(source, annotation, &steps))
                        }
                        None => (Verdict::Holds, String::new(), Vec::new()),
                    };
                match doubt.as_ref().filter(|_| verdict == Verdict::Holds) {
                    Some(doubt) => {
                        findings.results[index].message = format!("could not be ruled out: {doubt}")
                    }
                    None => findings.results[index].decide(verdict, &breach, links, Vec::new()),
                }
            }
        }
    }
    findings
}
