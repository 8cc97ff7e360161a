//! 2D block accesses and matrix products: what they mean, and random programs that use them.

pub(crate) mod block;
pub(crate) mod matrix;
