//! Translates LLVM IR to SPIR-V and back.
