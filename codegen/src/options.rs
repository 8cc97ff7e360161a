//! The settings of the code generator.

use std::path::PathBuf;

/// What to compile, and how.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The name of the one kernel to compile; by default, all of them.
    pub kernel: Option<String>,
    /// The size of the subgroups of a kernel that asks for none; by default 16.
    pub subgroup_size: Option<u32>,
    /// Which facts to deduce.
    pub analysis: attrium_attributes::Options,
    /// libclc's `nvptx64--.bc`; by default, it is sought where distributions install it.
    pub libclc: Option<PathBuf>,
    /// Intel's finalizer, `GenX_IR`. With it, a binary is made, and the text serves only that.
    pub finalizer: Option<PathBuf>,
}
