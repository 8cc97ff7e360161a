//! The IR, the facts as tables, and the editor: all that it takes to write a rewrite.
//!
//! The crate `attrium` exports everything here under the same paths, so depend on that. This part stands apart
//! because `attrium` also calls the built-in rewrites, which depend on this crate and on no other part of Attrium.

pub mod edit;
mod error;
pub mod facts;
pub mod ir;
mod options;
mod pool;

pub use attrium_attributes::Deduction;
pub use error::{Diagnostic, Error};
pub use options::Options;
#[doc(hidden)]
pub use pool::in_pool;
