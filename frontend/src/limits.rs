//! The limits that the readers put on their input. Each lies far above what compilers emit.
//!
//! Code that walks a type or a constant may recurse, because no module nests deeper than this.

use attrium_ir::{Metadata, Value};

/// How deep a type may nest, through identified structs too.
pub const MAX_TYPE_DEPTH: usize = 256;

/// By about how many bytes a named type that is no struct may outgrow its definition when it is spelled out.
pub const MAX_TYPE_EXPANSION: usize = 4096;

/// How deep a constant may nest, and a metadata node that is written inside another.
pub const MAX_CONSTANT_DEPTH: usize = 256;

/// The widest integer type, as in LLVM.
pub const MAX_INT_BITS: u32 = 1 << 23;

/// The most digits in a decimal integer. Converting them takes quadratic time; hexadecimal has no limit.
pub const MAX_DECIMAL_DIGITS: usize = 100_000;

/// The largest address space, as in LLVM.
pub const MAX_ADDRESS_SPACE: u32 = (1 << 24) - 1;

/// The most globals or metadata nodes in a module, and the most instructions or blocks in a function.
pub const MAX_ENTITIES: usize = (Value::MAX_INDEX / 2) as usize;

/// The most operands in one metadata node.
pub const MAX_NODE_OPERANDS: usize = Metadata::MAX_OPERANDS;

/// How much memory bitcode may imply with short records, as for very wide integers, beyond four times its size.
pub const MAX_IMPLIED_BYTES: usize = 64 << 20;

/// The most synchronisation scopes in a module, as in LLVM.
pub const MAX_SYNC_SCOPES: usize = 256;

/// The largest text input, in bytes.
pub const MAX_TEXT_BYTES: usize = u32::MAX as usize;

/// Room for walking the deepest types and constants that the readers allow, in a debug build too.
pub const STACK_BYTES: usize = 8 << 20;
