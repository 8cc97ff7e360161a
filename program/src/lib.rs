//! What all analyses start from: a module's library models, its declared attributes, its bodies in SSA form, and
//! its call graph.

#![expect(missing_docs, reason = "an item here has a comment where its name does not say it all")]

pub mod address_taken;
pub mod budgets;
pub mod contract;
pub mod graph;
pub mod initializers;
pub mod models;
pub mod outline;
pub mod points_to;
mod program;
pub mod reach;
pub mod source;
pub mod stand_in;
pub mod summary;

pub use attrium_ir::{declared_attributes, function_attributes, parameter_attributes};
pub use program::{
    Contracts, DeadBlocks, Detail, Function, Intrinsic, Program, Site, Tables, View, Visit,
    has_operating_system, promise_of_copy,
};
