//! Checks that a module is valid LLVM IR.

mod attributes;

pub(crate) use attributes::fits_type;
