//! Attrium proves whole-program facts about LLVM IR.

pub use attrium_attributes::models::{ModelError, Models};
pub use attrium_attributes::{Deduction, Facts, FunctionFacts, IndirectCall, Options, Returned, analyze};
pub use attrium_frontend as frontend;
pub use attrium_frontend::input::{LoadError, Program, load};
pub use attrium_ir as ir;
