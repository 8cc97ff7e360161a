//! `attrium stack`: prints the most stack that functions can use.

use attrium_answers::Names;
use attrium_answers::check::Callees;
use attrium_answers::stack::{Request, Stacks};

use crate::cli::{Analysis, Failure, Format, Inputs, MachineCode, Session, World, pick};

#[derive(clap::Args)]
pub struct Args {
    /// The functions to bound; `*` and `?` are wildcards [default: the program's entries]
    #[arg(long, value_name = "PATTERN")]
    function: Vec<String>,
    /// Do not count these functions or what they call: a pattern, or a set such as @panic
    #[arg(long, value_name = "PATTERN", value_parser = Callees::parse)]
    allow: Vec<Callees>,
    /// Count the functions that end the process too, such as `abort`
    #[arg(long)]
    include_exits: bool,
    /// How to print the bounds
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
    pub fn run(self, session: &Session) -> Result<(), Failure> {
        let (analyser, mut inputs) = (self.analysis.prepare(session)?, self.inputs.for_checking());
        inputs.build.compares_source = true;
        let module = inputs.load_for_questions(&self.world, session)?;
        let (names, code) = (Names::new(module), self.machine_code.load(&inputs, module, session)?);
        let request = Request {
            functions: &if self.function.is_empty() {
                Vec::new()
            } else {
                pick(module, &names, &self.function)?
            },
            allow: &self.allow,
            includes_exits: self.include_exits,
            is_closed: self.world.closed_world,
        };
        let stacks = session.phase("stack", || Stacks::find(module, &names, &analyser.0, &code, &request));
        self.format.print(&stacks.map_err(Failure::Usage)?, Stacks::print)
    }
}
