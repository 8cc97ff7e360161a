//! The rule that an annotated value never reaches a function.

use std::path::Path;

use attrium_attributes::Options;
use attrium_attributes::annotations::{Annotation, Annotations, Carrier, Step, global_annotations};
use attrium_attributes::why::{self, Optimised};
use attrium_ir::{GlobalId, Module, Value};
use rayon::prelude::*;

use super::{Findings, Requirement, Rule};
use crate::annotations::{Traces, chain};
use crate::pattern::is_slip;
use crate::{Name, Names, Pattern, Place, Source, Verdict};

/// The functions that a rule's annotations must not reach. Unlike the subjects of other rules, they may be declared.
fn sinks(module: &Module, names: &Names, rule: &Rule, findings: &mut Findings) -> Vec<GlobalId> {
    // An intrinsic is an operation, and the analysis keeps no account of what it is passed.
    let is_function = |id| !module.name(id).starts_with(b"llvm.");
    let (is_optimised, mut all) = (Optimised::new(module).is_any(), Vec::new());
    for pattern in &rule.functions {
        let before = all.len();
        let stands_in = |id| {
            is_optimised
                && why::replaced_by(module.name(id), true).any(|name| pattern.covers(&Name::of(name.into())))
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

/// An annotation with this text that is `written` in the source and has left no trace in the IR.
fn dropped(annotations: &Annotations, written: &[(String, Place)], text: &str) -> Option<String> {
    // The IR has the line of the declaration's name, which its attribute may stand just above or below.
    let is_kept = |place: &Place| {
        annotations.all().iter().filter(|each| each.text == text).any(|each| {
            let is_alone =
                || !written.iter().any(|(_, other)| other.file == place.file && other.line == each.line);
            Path::new(&each.file).file_name() == Path::new(&place.file).file_name()
                && (each.line == place.line || each.line.abs_diff(place.line) == 1 && is_alone())
        })
    };
    let (_, place) = written.iter().find(|(own, place)| own == text && !is_kept(place))?;
    Some(format!(
        "the IR lacks the annotation at {place}, as it does one on a type, a bit-field or what is never named"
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
pub(super) fn check(
    source: &Source<'_>,
    names: &Names,
    options: &Options,
    written: &[(String, Place)],
    rules: &[Rule],
) -> Findings {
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
            let doubt = doubt(source, rule, &sinks, text).or_else(|| dropped(&annotations, written, text));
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
