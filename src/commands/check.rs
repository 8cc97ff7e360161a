//! `attrium check`: a gate for CI, which holds functions to rules.

use std::path::PathBuf;

use attrium_answers::check::{Callees, Requirement, Rule, RulesFile};
use attrium_answers::{Fact, Names, Pattern};
use clap::ArgGroup;

use crate::cli::rules::{self, Gate};
use crate::cli::{
    Analysis, Assumption, Failure, Inputs, MachineCode, Session, World, output, palette, print_assumption,
    print_json,
};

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
    /// The functions that the rule in these flags is about; `*` and `?` are wildcards, and @public is a library's API
    #[arg(long, value_name = "PATTERN", requires = "requirement", required_unless_present = "rules")]
    function: Vec<String>,
    /// They must have this fact, as in `nounwind`, `memory(read)` or `result:nonnull`
    #[arg(long, value_name = "FACT", group = "requirement", value_parser = Fact::parse)]
    require: Vec<Fact>,
    /// They must not reach these: a pattern, a set of a rules file, @alloc, @lock, @block, @io, @file, @network,
    /// @process, @environment, @panic, @abort, @recursion or @signal-unsafe
    #[arg(long, value_name = "PATTERN", group = "requirement")]
    never_calls: Vec<String>,
    /// With all that they call, they must use no more stack than this
    #[arg(long, value_name = "BYTES", group = "requirement")]
    max_stack: Option<u64>,
    /// No value with this annotation may reach their arguments
    #[arg(long, value_name = "ANNOTATION", group = "requirement")]
    never_receives: Vec<String>,
    /// An exception: these are not checked, and may be called whatever they do
    #[arg(long, value_name = "PATTERN")]
    allow: Vec<String>,
    /// Count the paths that end the process too
    #[arg(long)]
    include_exits: bool,
    /// List each place in your own code that breaks a rule, and not only the nearest
    #[arg(long)]
    all: bool,
    /// Excuse the findings that this file lists; implies --all
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Write the present findings to that file
    #[arg(long)]
    update_baseline: bool,
    /// How to print the findings
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    machine_code: MachineCode,
    #[command(flatten)]
    world: World,
    #[command(flatten)]
    analysis: Analysis,
}

impl Args {
    fn all_rules(&self, session: &Session) -> Result<Vec<Rule>, Failure> {
        let RulesFile { mut rules, sets } = rules::read_files(&self.rules, session)?;
        let mut requirements: Vec<_> = self.require.iter().cloned().map(Requirement::Fact).collect();
        requirements.extend(self.never_receives.iter().cloned().map(Requirement::NeverReceives));
        for text in &self.never_calls {
            requirements
                .push(Requirement::NeverCalls(Callees::parse_with(text, &sets).map_err(Failure::Usage)?));
        }
        requirements.extend(self.max_stack.map(Requirement::MaxStack));
        let functions: Vec<Pattern> = self.function.iter().map(|text| Pattern::new(text)).collect();
        rules.extend((!functions.is_empty()).then(|| Rule { functions, requirements, ..Rule::default() }));
        if rules.is_empty() {
            return Err(Failure::Usage(
                "the files define only sets; add a `[[rule]]`, or give one with --function".into(),
            ));
        }
        let allow: Result<Vec<_>, _> =
            self.allow.iter().map(|text| Callees::parse_allowed(text, &sets)).collect();
        let allow = allow.map_err(Failure::Usage)?.concat();
        for rule in &mut rules {
            rule.allow.extend_from_slice(&allow);
            rule.include_exits |= self.include_exits;
            rule.all |= self.all;
            rule.baseline = self.baseline.clone().or(rule.baseline.take());
            rule.update_baseline |= self.update_baseline;
        }
        Ok(rules)
    }

    pub fn run(self, session: &Session) -> Result<(), Failure> {
        let (analyser, gate) =
            (self.analysis.prepare(session)?, Gate::new(self.all_rules(session)?, session)?);
        let inputs = gate.prepare(self.inputs);
        let module = inputs.load_for_questions(&self.world, session)?;
        let names = Names::new(module);
        let mut findings =
            gate.check((module, &names), (&inputs, &self.world, &self.machine_code), &analyser.0, session)?;
        match self.format {
            Format::Text => {
                output::print(|out| findings.print(palette(), out)).and_then(|()| print_assumption(""))?
            }
            Format::Json => print_json(&findings)?,
            Format::Sarif => {
                findings.warnings.extend(Assumption::current().map(|_| Assumption::TEXT.into()));
                let sarif = findings.to_sarif(inputs.first());
                output::print(|out| attrium_answers::write_json(&sarif, out).and_then(|()| writeln!(out)))?
            }
        }
        if findings.passed { Ok(()) } else { Err(Failure::Rule) }
    }
}
