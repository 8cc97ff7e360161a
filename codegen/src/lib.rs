//! Compiles LLVM IR to vISA for Intel GPUs.
