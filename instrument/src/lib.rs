//! Compiles the facts in a module into run-time checks. docs/using/instrument.md lists them.
//!
//! This knows no analysis: it reads attributes and metadata, whoever wrote them. So it tests
//! Attrium's facts and any compiler's alike.

mod checker;
mod facts;
mod insert;
mod memory;
mod regions;
mod roots;
mod runtime;
mod strip;
mod values;

use std::collections::BTreeMap;

use attrium_frontend::Error;
use attrium_ir::{GlobalId, InstId, Module};

use checker::Checker;
pub use facts::Baseline;
use runtime::Runtime;

/// How many checks were added.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Summary {
    /// By the name of the fact.
    pub checks: BTreeMap<&'static str, usize>,
}

/// Adds a check for each fact of `module` that `baseline` lacks, and for each `dead` instruction.
///
/// `name` is what an error calls the module. After an error the module is of no further use.
pub fn instrument(
    name: &str,
    module: &mut Module,
    baseline: &Baseline,
    dead: impl Fn(GlobalId) -> Vec<InstId>,
) -> Result<Summary, Error> {
    let mut runtime = Runtime::new(name, module)?;
    let mut summary = Summary::default();
    let mut rewritten = Vec::new();
    for (id, body) in module.definitions().filter(|&(id, _)| runtime::is_checked(module, id)) {
        rewritten
            .push((id, Checker::new(module, id, body, baseline, &mut runtime, &mut summary).run(&dead(id))));
    }
    let mut framed = Vec::new();
    for (id, result) in rewritten {
        if let Some(function) = module.globals[id].function_mut() {
            function.body = Some(Box::new(result.body));
            function.personality = result.personality.or(function.personality);
        }
        framed.extend(result.has_regions.then_some(id));
    }
    runtime.add_globals(module);
    strip::facts(module);
    strip::keep_frames(module, &framed);
    runtime.link_into(module)?;
    Ok(summary)
}
