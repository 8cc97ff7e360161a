//! Reads, links, verifies and writes LLVM IR.

pub mod bitcode;
pub mod canonical;
mod error;
pub mod limits;

pub use error::{Error, Location};

pub mod intrinsics;
pub mod text;
pub mod upgrade;
pub mod verify;
pub mod input;
pub mod link;
