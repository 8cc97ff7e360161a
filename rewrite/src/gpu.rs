//! The rewrites for GPU kernels.

pub(crate) mod invariant;
pub(crate) mod narrow;
mod retype;
mod version;

pub(crate) use attrium::facts::address_spaces::Target;
