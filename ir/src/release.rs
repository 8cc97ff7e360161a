//! Which LLVM a module is for.

/// The release whose rules give a module its meaning, and which can read the module when it is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Release {
    /// LLVM 22. The readers upgrade what earlier releases wrote.
    #[default]
    Llvm22,
    /// LLVM 23, or a later one.
    Llvm23,
}
