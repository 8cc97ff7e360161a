//! The facts that can be asked for by name.

use attrium_frontend::text::spell_attribute;
use attrium_ir::attributes::{Captures, ModRef};
use attrium_ir::{AttrKind, AttrSet, AttrSetId, Pools};

/// An LLVM attribute with no payload. It means what the LLVM Language Reference says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Attribute {
    /// No exception leaves the function.
    NoUnwind,
    /// It never returns normally.
    NoReturn,
    /// It returns or unwinds.
    WillReturn,
    /// It is never on a cycle of active calls.
    NoRecurse,
    /// It does not synchronise with another thread.
    NoSync,
    /// It frees nothing; on an argument, nothing through that pointer.
    NoFree,
    /// It accesses no memory that its caller can see; on an argument, none through that pointer.
    ReadNone,
    /// Likewise, it writes none.
    ReadOnly,
    /// Likewise, it reads none.
    WriteOnly,
    /// No part of the pointer argument outlives the call: `captures(none)`.
    NoCapture,
    /// The result is fresh, or nothing else reaches the argument's object during the call.
    NoAlias,
    /// The pointer is not null, or else is poison.
    NonNull,
    /// The value is neither `undef` nor poison.
    NoUndef,
    /// The function returns this argument.
    Returned,
}

impl Attribute {
    fn kind(self) -> AttrKind {
        match self {
            Self::NoUnwind => AttrKind::NoUnwind,
            Self::NoReturn => AttrKind::NoReturn,
            Self::WillReturn => AttrKind::WillReturn,
            Self::NoRecurse => AttrKind::NoRecurse,
            Self::NoSync => AttrKind::NoSync,
            Self::NoFree => AttrKind::NoFree,
            Self::ReadNone => AttrKind::ReadNone,
            Self::ReadOnly => AttrKind::ReadOnly,
            Self::WriteOnly => AttrKind::WriteOnly,
            Self::NoCapture => AttrKind::Captures,
            Self::NoAlias => AttrKind::NoAlias,
            Self::NonNull => AttrKind::NonNull,
            Self::NoUndef => AttrKind::NoUndef,
            Self::Returned => AttrKind::Returned,
        }
    }

    /// Whether the attributes of a function, an argument or a result say so.
    pub(crate) fn is_in(self, set: &AttrSet) -> bool {
        let access = if set.has(AttrKind::ReadNone) { ModRef::empty() } else { set.memory().anywhere() };
        match self {
            Self::NoCapture => set.captures() == Captures::NONE,
            _ if set.has(self.kind()) => true,
            Self::ReadNone => access.is_empty(),
            Self::ReadOnly | Self::NoFree => !access.contains(ModRef::WRITE),
            Self::WriteOnly => !access.contains(ModRef::READ),
            _ => false,
        }
    }
}

pub(crate) fn spell_all(pools: &Pools, set: AttrSetId) -> Vec<String> {
    pools.attr_set(set).as_slice().iter().map(|attribute| spell_attribute(pools, attribute)).collect()
}
