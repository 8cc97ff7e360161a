//! Reads, links, verifies and writes LLVM IR.
