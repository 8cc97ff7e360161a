//! The facts for people, in terms of their source code: listings, explanations, checks and a report.
//!
//! Names and file names come from the user's program. Each writer here escapes them for its own format.

mod annotations;
pub mod calls;
mod chain;
pub mod check;
mod condition;
mod depth;
pub mod dot;
mod entries;
pub mod explain;
mod fact;
mod json;
pub mod listing;
mod own;
pub mod page;
mod passes;
mod pattern;
mod payloads;
pub mod public;
pub mod reach;
pub mod stack;
pub mod summarize;
pub mod summary;
mod terminal;
mod uniformity;
pub mod unused;
mod verdict;

use attrium_ir::{Linkage, Module};

pub use attrium_program::source::{Name, Names, Place, Places};
pub use chain::{Link, Source};
pub use fact::{Fact, FactError};
pub use json::write_json;
pub use pattern::{NoMatch, Pattern};
pub use terminal::Palette;
pub use verdict::Verdict;

/// The number that every JSON output starts with. Keys may be added under it, and none is removed.
const SCHEMA: u32 = 1;

/// Takes the one-definition rule at its word: whichever copy of such a function the linker picks, it does what
/// this one does. That is true of the source, though not of every optimised copy, so the module must not be written.
///
/// An optimised body may do less than its source, so it does not speak for one of the `native_copies`.
pub fn trust_one_definition(module: &mut Module, native_copies: &[attrium_ir::GlobalId]) {
    let mut is_trusted: attrium_ir::SecondaryMap<_, bool> = attrium_ir::SecondaryMap::with_default(true);
    if !native_copies.is_empty() {
        let optimised = attrium_attributes::why::Optimised::new(module);
        native_copies.iter().for_each(|&id| is_trusted[id] = !optimised.contains(id));
    }
    for (id, global) in module.globals.iter_mut() {
        if global.linkage.is_odr() && !global.is_declaration() && is_trusted[id] {
            // Outside code calls its own copy of a function that is only lent to this module.
            let is_lent = global.linkage == Linkage::AvailableExternally && global.function().is_some();
            (global.linkage, global.dso_local) =
                (if is_lent { Linkage::Internal } else { Linkage::External }, true);
        }
    }
}

/// The JSON Schema of `T`, as text.
pub fn schema_of<T: schemars::JsonSchema>() -> String {
    let settings = schemars::generate::SchemaSettings::draft2020_12().for_serialize();
    let mut schema = settings.into_generator().into_root_schema_for::<T>().to_value();
    schema["properties"]["assumes"] = serde_json::json!({
        "description": "What the answer trusts besides the IR, as `--assume` names it. Left out if nothing.",
        "type": "array",
        "items": { "type": "string" },
    });
    format!("{schema:#}\n")
}
