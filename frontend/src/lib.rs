//! Reads, links, verifies and writes LLVM IR.

pub mod bitcode;
pub mod canonical;
mod error;
pub mod limits;

pub use error::{Error, Location};

pub mod input;
pub mod intrinsics;
pub mod link;
pub mod text;
pub mod upgrade;
pub mod verify;
