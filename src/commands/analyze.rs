//! `attrium analyze`: prints the facts, for people or as JSON.

mod report;

use std::io::{self, Write};

use attrium_frontend::text::Speller;
use globset::{Glob, GlobBuilder};
use rayon::prelude::*;

use crate::cli::{Analysis, Failure, Inputs, Session, World, output};
use report::{Function, Position, Report};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(clap::Args)]
pub struct Args {
    /// How to print the facts
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Print only the functions with this name; `*` and `?` are wildcards
    #[arg(long, value_name = "PATTERN")]
    function: Vec<String>,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    world: World,
    #[command(flatten)]
    analysis: Analysis,
}

/// A test of a function's name. A name always matches itself, whatever characters it has.
fn matcher(pattern: &str) -> impl Fn(&str) -> bool + Sync {
    let bare = pattern.strip_prefix('@').unwrap_or(pattern);
    let glob = GlobBuilder::new(bare).backslash_escape(true).build().ok().as_ref().map(Glob::compile_matcher);
    move |name| name == pattern || name == bare || glob.as_ref().is_some_and(|glob| glob.is_match(name))
}

impl Args {
    pub fn run(self, session: &Session) -> Result<(), Failure> {
        let analyser = self.analysis.prepare()?;
        let module = &*self.inputs.load(&self.world, session)?;
        let speller = Speller::new(module);
        let matchers: Vec<_> = self.function.iter().map(|pattern| matcher(pattern)).collect();
        let name = |id| report::name(module, &speller, id);
        for (pattern, matches) in self.function.iter().zip(&matchers) {
            if !module.definitions().any(|(id, _)| matches(&name(id))) {
                return Err(Failure::Usage(format!(
                    "no function definition matches `{}`",
                    pattern.escape_debug()
                )));
            }
        }
        let facts = analyser.run(module, session)?;
        let is_wanted = |id| matchers.is_empty() || matchers.iter().any(|matches| matches(&name(id)));
        let wanted: Vec<_> =
            facts.functions().par_iter().filter(|function| is_wanted(function.id())).collect();
        session.phase("report", || {
            let report = Report::new(module, &speller, facts, &wanted);
            output::print(|out| match self.format {
                Format::Text => print_text(&report, out),
                Format::Json => {
                    serde_json::to_writer(&mut *out, &report)?;
                    writeln!(out)
                }
            })
        })
    }
}

fn print_line(out: &mut dyn Write, label: &str, words: &[String], separator: &str) -> io::Result<()> {
    if words.is_empty() { Ok(()) } else { writeln!(out, "  {label}: {}", words.join(separator)) }
}

fn print_position(out: &mut dyn Write, label: &str, position: &Position) -> io::Result<()> {
    let mut words = position.proved.clone();
    let given = position.attributes.iter().filter(|attribute| !position.proved.contains(attribute));
    let given: Vec<&str> = given.map(String::as_str).collect();
    words.extend((!given.is_empty()).then(|| format!("[given: {}]", given.join(" "))));
    print_line(out, label, &words, " ")
}

fn print_function(out: &mut dyn Write, function: &Function) -> io::Result<()> {
    let inexact = if function.exact { "" } else { " (its body need not be what runs, so it proves nothing)" };
    writeln!(out, "{}{inexact}{}", function.spelled, if function.called { "" } else { " (never called)" })?;
    print_position(out, "function", &function.function)?;
    print_position(out, "result", &function.result)?;
    for argument in &function.arguments {
        print_position(out, &argument.name, &argument.position)?;
    }
    print_line(out, "may return", &function.returned.values, ", ")?;
    print_line(out, "may return the unresolved calls", &function.returned.unresolved, ", ")?;
    print_line(out, "dead blocks", &function.dead_blocks, ", ")
}

fn print_text(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    // A long set is listed once, at the end.
    let is_short = |set: usize| report.spelled_sets[set].len() <= 4;
    for function in &report.functions {
        print_function(out, function)?;
        for call in &function.indirect_calls {
            let (label, set) = (format!("call through {} in {}", call.callee, call.block), call.callee_set);
            match is_short(set) {
                true => print_line(out, &label, &report.spelled_sets[set], ", ")?,
                false => {
                    writeln!(out, "  {label}: one of the {} in set {set}", report.spelled_sets[set].len())?
                }
            }
        }
    }
    for (set, names) in report.spelled_sets.iter().enumerate().filter(|entry| !is_short(entry.0)) {
        writeln!(out, "set {set}: {}", names.join(", "))?;
    }
    Ok(())
}
