//! The built-in rewrites, for [`Program::optimize_with`](crate::Program::optimize_with): which to make, and what they did.

pub use attrium_rewrite::{Options, Remark, Report, Rewrite};
