//! Translates LLVM IR to SPIR-V and back.

#[allow(dead_code)]
mod error;
#[allow(dead_code)]
mod grammar;
pub mod legalize;
#[allow(dead_code)]
mod opencl;
#[allow(dead_code)]
mod options;
mod read;

pub use error::Error;
pub use options::{Options, TargetEnv, Version};
pub use read::{SpecConstant, from_spirv};
