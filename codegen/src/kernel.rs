//! A compiled kernel, with what it takes to run it.

use std::fmt;

/// Something that a kernel expects to find in its registers as it starts.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Input {
    /// `ARG0` and so on for the arguments, or one of the names that the manual lists.
    pub name: String,
    /// Where it starts in the register file, in bytes.
    pub offset: u32,
    /// Its size in bytes.
    pub size: u32,
}

/// What the host passes for one argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Argument {
    /// A pointer to global memory.
    Global,
    /// A pointer to constant memory.
    Constant,
    /// A pointer to local memory.
    Local,
    /// A value of so many bytes.
    Value(u32),
}

impl fmt::Display for Argument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Global | Self::Constant => write!(f, "buffer"),
            Self::Local => write!(f, "local"),
            Self::Value(bytes) => write!(f, "value:{bytes}"),
        }
    }
}

/// One compiled kernel.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Kernel {
    /// Its name in the assembly.
    pub name: String,
    /// Its part of the assembly.
    pub text: String,
    /// The size of its subgroups.
    pub lanes: u32,
    /// The size that its work-groups must have.
    pub group_size: Option<[u32; 3]>,
    /// Its arguments.
    pub arguments: Vec<Argument>,
    /// The inputs that it uses.
    pub inputs: Vec<Input>,
    /// The bytes at the start of local memory that its variables take.
    pub local_bytes: u64,
    /// The private memory of one lane.
    pub private_bytes: u64,
    /// Whether it uses the program's variables.
    pub uses_globals: bool,
    /// The strings that it gives to `printf`, each with a zero after it.
    pub strings: Vec<u8>,
}
