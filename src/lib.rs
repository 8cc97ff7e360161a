//! Attrium proves whole-program facts about LLVM IR.

pub use attrium_ir as ir;
