//! `attrium analyze`: prints the facts, for people, as JSON or as a call graph.

use attrium_answers::listing::{self, Listing};
use attrium_answers::summary::Summary;
use attrium_answers::{Names, Source, dot};
use attrium_attributes::annotations::Annotations;

use crate::cli::{Analysis, Failure, Inputs, Session, World, output, palette, pick, print_json};

/// The most functions whose details come with the summary.
const SMALL_PROGRAM: usize = 40;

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
        let module = &*self.inputs.load(&self.world, session)?;
        let names = Names::new(module);
        let wanted = pick(module, &names, &self.function)?;
        let source = Source::new(module, &names);
        analyser.examine(module, session, |facts, examiner| {
            let listing = || {
                Listing::new(&source, facts, examiner.gpu, &Annotations::solve(module, &analyser.0), &wanted)
            };
            session.phase("report", || match self.format {
                Format::Json => print_json(&listing()),
                Format::Dot => output::print(|out| dot::draw(&source, facts, &wanted, out)),
                Format::Text if !self.function.is_empty() => {
                    output::print(|out| listing::print_text(&listing(), palette(), out))
                }
                Format::Text => output::print(|out| {
                    Summary::new(&source, facts, examiner.library()).print(palette(), out)?;
                    writeln!(out)?;
                    match wanted.len() {
                        ..=SMALL_PROGRAM => listing::print_text(&listing(), palette(), out),
                        _ => writeln!(out, "For the facts of a function, add --function PATTERN."),
                    }
                }),
            })
        })
    }
}
