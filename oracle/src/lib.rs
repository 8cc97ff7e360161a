//! Reference interpreters for LLVM IR, and a simulator for vISA. Tests hold Attrium's results against them.
//!
//! They are written from the specifications, and take only the data structures of `attrium_ir` from the rest of
//! Attrium. Sharing its effects, its constant folder or an analysis would repeat its mistakes.

mod block;
pub mod interpret;
pub mod launch;
mod matrix;
pub mod number;
pub mod visa;
