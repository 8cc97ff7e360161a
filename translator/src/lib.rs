//! Translates LLVM IR to SPIR-V and back.

mod annotations;
mod debug_info;
mod error;
mod extensions;
mod grammar;
pub mod legalize;
mod opencl;
mod options;
mod read;
mod write;

pub use error::Error;
pub use extensions::check_extension;
pub use options::{Contraction, DebugInfo, Options, SpecConstant, TargetEnv, Version};
pub use read::{from_spirv, from_spirv_or_warn, from_text, list_spec_constants, to_text};
pub use write::to_spirv;
