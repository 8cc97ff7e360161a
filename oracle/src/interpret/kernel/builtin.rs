//! A call of a function that has no body, with its arguments evaluated.

use attrium_ir::{Flags, Inst, TypeId};
use smallvec::SmallVec;

use super::value::Datum;
use super::{Fault, unsupported};

pub const DPAS: &str = "llvm.genx.GenISA.sub.group.dpas";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Running,
    AtSubgroup,
    AtBarrier,
    Done,
}

pub type Types = SmallVec<[TypeId; 4]>;

pub type Data = SmallVec<[Datum; 4]>;

/// A call of an intrinsic or built-in function.
pub struct Builtin<'m> {
    /// The callee's name, and what its mangling says of the parameters.
    pub name: &'m str,
    pub parameters: &'m str,
    pub ty: TypeId,
    pub flags: Flags,
    pub types: Types,
    pub data: Data,
}

impl<'m> Builtin<'m> {
    pub fn new(symbol: &'m [u8], inst: Inst, types: Types, data: Data) -> Self {
        let symbol = str::from_utf8(symbol).unwrap_or_default();
        let demangled = symbol.strip_prefix("_Z").and_then(|rest| {
            let (length, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
            rest.split_at_checked(length.parse().ok()?)
        });
        let (name, parameters) = demangled.unwrap_or((symbol, ""));
        Self { name, parameters, ty: inst.ty, flags: inst.flags, types, data }
    }

    /// Whether the first parameter is a signed integer, or a vector of them or a pointer to one.
    pub fn signed(&self) -> bool {
        let rest = self.parameters.split_once("_Atomic").map_or(self.parameters, |parts| parts.1);
        !rest.chars().find(|&c| c.is_ascii_lowercase() && c != 'v').is_some_and(|c| "htjm".contains(c))
    }

    /// For whom it has to wait.
    pub fn waits(&self) -> Status {
        match self.name {
            "barrier" | "work_group_barrier" => Status::AtBarrier,
            name if name.starts_with(DPAS) => Status::AtSubgroup,
            name if is_access(name) || name.contains("sub_group_") && !name.starts_with("get_") => {
                Status::AtSubgroup
            }
            _ => Status::Running,
        }
    }

    pub fn unknown(&self) -> Fault {
        unsupported(format!("the function {}", self.name))
    }
}

/// The name of one of these functions, without its prefix and types.
pub fn short_name(name: &str) -> Option<&str> {
    let rest = name.strip_prefix("llvm.genx.GenISA.LSC2DBlock");
    rest.or_else(|| name.strip_prefix("__builtin_IB_subgroup_"))?.split('.').next()
}

/// Whether the function loads, stores or prefetches a block.
pub fn is_access(name: &str) -> bool {
    short_name(name)
        .is_some_and(|name| ["Read", "Write", "Prefetch", "block_"].iter().any(|s| name.starts_with(s)))
}
