//! Holds Attrium's facts against executions. docs/internals/soundness.md says what that shows.

pub mod differential;
mod failure;
pub mod generate;
pub mod illegal;
pub mod marks;
mod optimized;
mod parts;
pub mod payload;
pub mod programs;
pub mod properties;
pub mod reduce;
mod snapshot;
pub mod targets;

use attrium_attributes::FunctionFacts;
use attrium_frontend::{text, upgrade, verify};
use attrium_ir::{Body, InstId, Module};

pub use failure::Failure;

/// The effort from which a check does not depend on chance details of the text, as shrinking needs.
pub const THOROUGH: u64 = 128;

/// Reads and verifies a module, as the tool does.
pub fn load(source: &str) -> Result<Module, String> {
    let mut module = text::parse("generated.ll", source.as_bytes()).map_err(|error| error.to_string())?;
    upgrade::upgrade(&mut module);
    verify::verify(&module).first().map_or(Ok(()), |violation| Err(violation.to_string()))?;
    Ok(module)
}

/// The instructions that are said never to run.
fn dead_code(body: &Body, facts: &FunctionFacts) -> impl Iterator<Item = InstId> {
    body.insts().filter(|inst| !facts.is_called() || facts.dead_code().iter().any(|run| run.contains(inst)))
}
