//! The abstract attributes of Attrium: one file for each, which opens with its meaning and with why its rule is sound.
//!
//! [`analyze`] solves them one after another, each on the finished facts of those before it.

mod arguments;
mod control;
mod effects;
mod facts;
mod flow;
pub mod framework;
mod gpu;
mod options;
mod output;
mod queries;
mod registry;
mod relations;
mod solve;
pub mod summary;
mod values;
pub mod why;

pub use facts::{Facts, FunctionFacts, IndirectCall, Returned, Simplifications};
pub use flow::annotations;
pub use flow::liveness::fold_constants;
pub use gpu::{GpuFacts, address_spaces, payload, uniformity};
pub use options::{Deduction, Options};
pub use queries::{Object, Queries, Range};
pub use registry::kinds;
pub use solve::{Solved, analyze, examine, examine_closely};
