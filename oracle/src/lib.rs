//! Reference interpreters for LLVM IR. Tests hold Attrium's results against them.
//!
//! They are written from the specifications, and take only the data structures of `attrium_ir` from the rest of
//! Attrium. Sharing its effects, its constant folder or an analysis would repeat its mistakes.

pub mod interpret;

use attrium_simulator::{block, matrix};
pub use attrium_simulator::{launch, number};
