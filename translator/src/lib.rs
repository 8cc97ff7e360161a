//! Translates LLVM IR to SPIR-V and back.

mod annotations;
mod error;
mod grammar;
pub mod legalize;
mod opencl;
mod options;
mod read;
mod write;

pub use error::Error;
pub use options::{Options, SpecConstant, TargetEnv, Version};
pub use read::from_spirv;
pub use write::to_spirv;
