//! A simulator for vISA, the assembly of Intel's GPUs.
//!
//! It is written from the specifications and depends on no other part of Attrium, so that it cannot repeat a mistake of
//! the code generator. The reference interpreter for kernels shares its launches, numbers, 2D blocks and matrices.

pub mod block;
pub mod launch;
pub mod matrix;
pub mod number;
pub mod visa;
