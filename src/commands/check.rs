//! `attrium check`: a gate for CI, which holds functions to rules.

use std::path::PathBuf;

use attrium_answers::check::{Callees, Requirement, Rule, Surroundings, check, read_rules};
use attrium_answers::{Fact, Names, Pattern};
use clap::ArgGroup;

use crate::cli::{Analysis, Failure, Inputs, Session, World, output, palette, print_json, warn};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
}

#[derive(clap::Args)]
#[command(group(ArgGroup::new("requirement").multiple(true).requires("function")))]
pub struct Args {
    /// Read rules from a TOML file
    #[arg(long, value_name = "FILE")]
    rules: Vec<PathBuf>,
    /// The functions that the rule in these flags is about; `*` and `?` are wildcards
    #[arg(long, value_name = "PATTERN", requires = "requirement", required_unless_present = "rules")]
    function: Vec<String>,
    /// They must have this fact, as in `nounwind`, `memory(read)` or `result:nonnull`
    #[arg(long, value_name = "FACT", group = "requirement", value_parser = Fact::parse)]
    require: Vec<Fact>,
    /// They must not reach these: a pattern, @alloc, @lock, @io or @panic
    #[arg(long, value_name = "PATTERN", group = "requirement", value_parser = Callees::parse)]
    never_calls: Vec<Callees>,
    /// No value with this annotation may reach their arguments
    #[arg(long, value_name = "ANNOTATION", group = "requirement")]
    never_receives: Vec<String>,
    /// An exception: these are not checked, and may be called whatever they do
    #[arg(long, value_name = "PATTERN", value_parser = Callees::parse)]
    allow: Vec<Callees>,
    /// Count the paths that end the process too
    #[arg(long)]
    include_exits: bool,
    /// How to print the findings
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
    fn all_rules(&self) -> Result<Vec<Rule>, Failure> {
        let mut rules = Vec::new();
        for path in &self.rules {
            let name = path.display().to_string();
            let bytes = std::fs::read(path)
                .map_err(|error| Failure::Usage(format!("cannot read {name}: {error}")))?;
            rules.extend(read_rules(&name, &bytes)?);
        }
        let facts = self.require.iter().cloned().map(Requirement::Fact);
        let facts = facts.chain(self.never_receives.iter().cloned().map(Requirement::NeverReceives));
        rules.extend((!self.function.is_empty()).then(|| Rule {
            functions: self.function.iter().map(|text| Pattern::new(text)).collect(),
            requirements:
                facts.chain(self.never_calls.iter().cloned().map(Requirement::NeverCalls)).collect(),
            ..Rule::default()
        }));
        for rule in &mut rules {
            rule.allow.extend_from_slice(&self.allow);
            rule.include_exits |= self.include_exits;
        }
        Ok(rules)
    }

    pub fn run(self, session: &Session) -> Result<(), Failure> {
        let (analyser, rules) = (self.analysis.prepare(session)?, self.all_rules()?);
        let mut inputs = self.inputs.for_checking();
        inputs.build.compares_source = true;
        inputs.build.wants_annotations =
            rules.iter().flat_map(|rule| &rule.requirements).any(Requirement::is_about_data);
        let module = inputs.load_for_questions(&self.world, session)?;
        let names = Names::new(module);
        let surroundings =
            Surroundings { is_closed: self.world.closed_world, annotations: inputs.build.annotations() };
        let mut findings =
            session.phase("check", || check(module, &names, &analyser.0, &surroundings, &rules));
        findings.profile = std::env::var("ATTRIUM_CARGO_PROFILE").ok();
        findings.warnings.iter().for_each(warn);
        match self.format {
            Format::Text => output::print(|out| findings.print(palette(), out))?,
            Format::Json => print_json(&findings)?,
            Format::Sarif => print_json(&findings.to_sarif(inputs.first()))?,
        }
        if findings.passed { Ok(()) } else { Err(Failure::Rule) }
    }
}
