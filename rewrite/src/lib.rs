//! Rewrites LLVM IR with Attrium's facts.
