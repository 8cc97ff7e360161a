//! Reads, links, verifies and writes LLVM IR.

pub mod bitcode;
mod codes;
mod error;
pub mod limits;
mod placement;
mod printable;
mod unknown;
mod words;

pub use error::{Error, Location};
pub use printable::{is_unprintable, printable, printable_lines};

pub mod input;
pub mod intrinsics;
pub mod link;
mod release;
pub mod text;
pub mod upgrade;
pub mod verify;
