//! `attrium explain`: says why a fact holds or does not, and ranks the unknown code.

use attrium_answers::check::{self, Callees, Requirement, Rule};
use attrium_answers::explain::Explanations;
use attrium_answers::{Fact, Names, Pattern, Source};
use attrium_attributes::annotations::Annotations;

use crate::cli::{
    Analysis, Failure, Format, Inputs, Session, World, output, palette, pick, print_assumption, print_json,
};

/// What can be asked about.
#[derive(Clone)]
enum Topic {
    Fact(Fact),
    NeverCalls(Callees),
    /// The annotations on the arguments and the result, or on the value with this name.
    Annotations(Option<String>),
    /// The payloads, or the one with this name.
    Payload(Option<String>),
    /// Whether the arguments, branches and result are uniform, or the value with this name.
    Uniform(Option<String>),
}

fn topic(text: &str) -> Result<Topic, String> {
    if let Some(value) = text.strip_suffix(":annotations") {
        return Ok(Topic::Annotations(Some(value.into())));
    }
    let (value, word) =
        text.rsplit_once(':').map_or((None, text), |(value, word)| (Some(value.into()), word));
    match text {
        _ if word == "payload" => Ok(Topic::Payload(value)),
        _ if word == "uniform" => Ok(Topic::Uniform(value)),
        "annotations" => Ok(Topic::Annotations(None)),
        _ if text.starts_with('@') => Callees::parse(text).map(Topic::NeverCalls),
        _ => Fact::parse(text).map(Topic::Fact).map_err(|error| error.to_string()),
    }
}

#[derive(clap::Args)]
pub struct Args {
    /// The functions to explain; `*` and `?` are wildcards
    #[arg(long, value_name = "PATTERN", required_unless_present = "rank")]
    function: Vec<String>,
    /// An attribute, as in `nofree` or `%p:nonnull`, a set of callees, as in `@alloc`, `annotations`, `payload` or `uniform` [default: all that it has,
    /// and the usual ones that it lacks]
    #[arg(long, value_name = "FACT", value_parser = topic)]
    fact: Vec<Topic>,
    /// List the N unknown functions and indirect calls that cost the most facts
    #[arg(long, value_name = "N", num_args = 0..=1, require_equals = true, default_missing_value = "20")]
    rank: Option<usize>,
    /// How to print the answers
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    world: World,
    #[command(flatten)]
    analysis: Analysis,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<(), Failure> {
        let analyser = self.analysis.prepare(session)?;
        let (mut wanted, mut requirements, mut annotated) = (Vec::new(), Vec::new(), Vec::new());
        for topic in &self.fact {
            match topic.clone() {
                Topic::Fact(fact) => wanted.push(fact),
                Topic::NeverCalls(callees) => requirements.push(Requirement::NeverCalls(callees)),
                Topic::Annotations(value) => annotated.push(value),
                Topic::Payload(_) | Topic::Uniform(_) => {}
            }
        }
        if self.rank.is_some() && wanted.len() < self.fact.len() {
            return Err(Failure::Usage("--rank counts attributes only".into()));
        }
        let mut inputs = if requirements.is_empty() { self.inputs } else { self.inputs.for_checking() };
        inputs.build.compares_source = !requirements.is_empty();
        let module = inputs.load_for_questions(&self.world, session)?;
        let names = Names::new(module);
        let functions = pick(module, &names, &self.function)?;
        if let Some(fact) =
            wanted.iter().find(|fact| functions.iter().all(|&id| fact.claims(module, id).is_empty()))
        {
            return Err(Failure::Usage(format!("there is no position at which `{fact}` can hold")));
        }

        let mut explanations = Explanations::default();
        let gpu = analyser.examine(module, session, |facts, examiner| {
            let (source, _phase) = (Source::examined(examiner, &names), session.begin("explain"));
            match self.rank {
                Some(count) => explanations.rank(&source, examiner, &functions, &wanted, count),
                None => explanations.answer(
                    &source,
                    facts,
                    examiner,
                    &functions,
                    (!self.fact.is_empty()).then_some(&wanted),
                ),
            }
            Ok(examiner.gpu.clone())
        })?;
        // With no `--fact`, the annotations of the arguments and the result are among the default answers.
        let is_asked_for = !self.fact.is_empty();
        if !is_asked_for && self.rank.is_none() {
            annotated.push(None);
        }
        if !annotated.is_empty() {
            let solve = if is_asked_for { Annotations::solve } else { Annotations::reported };
            let (source, annotations) = (Source::new(module, &names), solve(module, &analyser.0));
            for only in annotated.iter().map(Option::as_deref) {
                if !explanations.add_annotations(&source, &annotations, &functions, (only, is_asked_for)) {
                    return Err(Failure::Usage(format!("there is no value `{}`", only.unwrap_or_default())));
                }
            }
        }
        for topic in &self.fact {
            let source = || Source::new(module, &names);
            let (only, is_found) = match topic {
                Topic::Payload(only) => {
                    (only, explanations.add_payloads(&source(), &gpu.payloads, &functions, only.as_deref()))
                }
                Topic::Uniform(only) => (
                    only,
                    explanations.add_uniformity(&source(), &gpu.uniformity, &functions, only.as_deref()),
                ),
                _ => continue,
            };
            if !is_found {
                return Err(Failure::Usage(format!(
                    "there is no such value as `{}`",
                    only.as_deref().unwrap_or_default()
                )));
            }
        }
        if !requirements.is_empty() {
            let rule = Rule {
                functions: self.function.iter().map(|text| Pattern::new(text)).collect(),
                requirements,
                ..Rule::default()
            };
            let surroundings =
                check::Surroundings { is_closed: self.world.closed_world, ..Default::default() };
            let findings =
                session.phase("check", || check::check(module, &names, &analyser.0, &surroundings, &[rule]));
            explanations.add_findings(findings.map_err(Failure::Usage)?);
        }
        match self.format {
            Format::Json => print_json(&explanations),
            Format::Text if self.rank.is_some() && explanations.ranking.is_empty() => {
                output::print(|out| writeln!(out, "No unknown code stands in the way of a fact."))
            }
            Format::Text => {
                output::print(|out| explanations.print(palette(), out)).and_then(|()| print_assumption(""))
            }
        }
    }
}
