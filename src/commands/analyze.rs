//! `attrium analyze`: prints the facts, for people, as JSON or as a call graph.

use attrium_answers::listing::{self, Listing};
use attrium_answers::summary::Summary;
use attrium_answers::{Names, Source, dot, reach};
use attrium_attributes::annotations::Annotations;
use attrium_ir::Module;

use crate::cli::{
    Analyser, Analysis, Failure, Inputs, Session, World, output, palette, pick, print_assumption, print_json,
};

/// The most functions whose details come with the summary.
const SMALL_PROGRAM: usize = 40;
/// The most whose sets do, since finding those takes longer than the facts.
const MEDIUM_PROGRAM: usize = 1000;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// A summary, or the details of the functions asked for
    Text,
    /// The details of each function
    Json,
    /// The call graph, for Graphviz
    Dot,
}

#[derive(clap::Args)]
pub struct Args {
    /// How to print the facts
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Print only the functions with this name; `*` and `?` are wildcards
    #[arg(long, value_name = "PATTERN")]
    function: Vec<String>,
    /// Print only the sets that each crate or library can reach; in JSON, add them
    #[arg(long)]
    sets: bool,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    world: World,
    #[command(flatten)]
    analysis: Analysis,
}

impl Args {
    /// Prints the facts, or for JSON returns them.
    fn list(
        &self,
        module: &Module,
        analyser: &Analyser,
        session: &Session,
    ) -> Result<Option<Listing>, Failure> {
        let names = Names::new(module);
        let wanted = pick(module, &names, &self.function)?;
        let source = Source::new(module, &names);
        analyser.examine(module, session, |facts, examiner| {
            let listing = || {
                Listing::new(
                    &source,
                    facts,
                    examiner.gpu,
                    &Annotations::reported(module, &analyser.0),
                    &wanted,
                )
            };
            let _phase = session.begin("report");
            match self.format {
                Format::Json => return Ok(Some(listing())),
                Format::Dot => output::print(|out| dot::draw(&source, facts, &wanted, out))?,
                Format::Text if !self.function.is_empty() => {
                    output::print(|out| listing::print_text(&listing(), palette(), out))?
                }
                Format::Text => output::print(|out| {
                    Summary::new(&source, facts, examiner.library()).print(palette(), out)?;
                    writeln!(out)?;
                    match wanted.len() {
                        ..=SMALL_PROGRAM => listing::print_text(&listing(), palette(), out)?,
                        _ => writeln!(out, "For the facts of a function, add --function PATTERN.")?,
                    }
                    writeln!(out)
                })?,
            }
            Ok(None)
        })
    }

    pub fn run(self, session: &Session) -> Result<(), Failure> {
        self.answer(session)?;
        match self.format {
            Format::Text => print_assumption(""),
            Format::Dot => print_assumption("// "),
            Format::Json => Ok(()),
        }
    }

    fn answer(&self, session: &Session) -> Result<(), Failure> {
        let analyser = self.analysis.prepare(session)?;
        let is_text = matches!(self.format, Format::Text);
        let is_summary = is_text && self.function.is_empty();
        if !self.sets && !is_summary {
            let listing = self.list(self.inputs.load(&self.world, session)?, &analyser, session)?;
            return listing.map_or(Ok(()), |listing| print_json(&listing));
        }
        // The facts are those that `annotate` would write. The sets are about the source, as the rules of `check` are.
        let mut listing = None;
        let module = self.inputs.load_for_questions_after(&self.world, session, |module| {
            listing = if is_text && self.sets { None } else { self.list(module, &analyser, session)? };
            Ok(())
        })?;
        let names = Names::new(module);
        if !self.sets && reach::function_count(module, &names) > MEDIUM_PROGRAM {
            return output::print(|out| {
                writeln!(out, "For the sets that each crate or directory can reach, add --sets.")
            });
        }
        let units = session.phase("sets", || reach::units(module, &names, &analyser.0));
        match listing {
            Some(mut listing) => {
                listing.units = units;
                print_json(&listing)
            }
            None if is_text => output::print(|out| reach::print_table(&units, palette(), out)),
            None => Ok(()),
        }
    }
}
