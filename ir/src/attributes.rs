//! Attributes: single ones, the set at one position, and the list for a function or call.

mod kind;
mod payload;

pub use kind::AttrKind;
pub use payload::{CaptureParts, Captures, FpClass, Location, MemoryEffects, ModRef};

use crate::{Symbol, TypeId, Value};

/// One attribute.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Attribute {
    /// One with no payload.
    Flag(AttrKind),
    /// One with a type.
    Type(AttrKind, TypeId),
    /// One with a number, packed as LLVM packs it; an alignment is in bytes.
    Int(AttrKind, u64),
    /// `range`: integer constants for the lower bound and the exclusive upper bound. It may wrap.
    Range(Value, Value),
    /// `initializes`: sorted, disjoint, half-open spans of bytes.
    Initializes(Box<[(i64, i64)]>),
    /// One from a release after LLVM 23, as it was spelled, payload included.
    Unknown(Symbol),
    /// The name of such a one, and its payload: a type that the module names.
    UnknownTyped(Symbol, TypeId),
    /// `"key"="value"`
    String(Symbol, Symbol),
}

impl Attribute {
    /// Its kind, if LLVM knows it by name.
    pub fn kind(&self) -> Option<AttrKind> {
        match *self {
            Self::Flag(kind) | Self::Type(kind, _) | Self::Int(kind, _) => Some(kind),
            Self::Range(..) => Some(AttrKind::Range),
            Self::Initializes(_) => Some(AttrKind::Initializes),
            Self::Unknown(_) | Self::UnknownTyped(..) | Self::String(..) => None,
        }
    }

    /// The type that it carries.
    pub fn ty(&self) -> Option<TypeId> {
        if let Self::Type(_, ty) | Self::UnknownTyped(_, ty) = *self { Some(ty) } else { None }
    }
}

entity!(
    /// An interned [`AttrSet`].
    AttrSetId, "attrs"
);
entity!(
    /// An interned [`AttrList`].
    AttrListId, "attrlist"
);

impl AttrSetId {
    /// No attributes.
    pub const EMPTY: Self = Self(0);
}

impl AttrListId {
    /// No attributes at any position.
    pub const EMPTY: Self = Self(0);
}

impl Default for AttrSetId {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl Default for AttrListId {
    fn default() -> Self {
        Self::EMPTY
    }
}

/// The attributes at one position, in the order that LLVM prints them.
#[derive(Debug)]
pub struct AttrSet {
    pub(crate) kinds: u128,
    pub(crate) attributes: Box<[Attribute]>,
}

impl AttrSet {
    /// Whether a parameter with these attributes is more to the calling convention than its value.
    pub fn is_special(&self) -> bool {
        use AttrKind::*;
        [ByVal, ByRef, InAlloca, Preallocated, SwiftError, SwiftSelf, SwiftAsync, Nest]
            .iter()
            .any(|&kind| self.has(kind))
    }

    /// All of them.
    pub fn as_slice(&self) -> &[Attribute] {
        &self.attributes
    }

    /// Whether there is one of this kind.
    #[inline]
    pub fn has(&self, kind: AttrKind) -> bool {
        self.kinds >> kind as u8 & 1 != 0
    }

    /// The one of this kind.
    #[inline]
    pub fn get(&self, kind: AttrKind) -> Option<&Attribute> {
        let before = self.kinds & ((1 << kind as u8) - 1);
        self.has(kind).then(|| &self.attributes[before.count_ones() as usize])
    }

    /// The number that the one of this kind carries.
    #[inline]
    pub fn int(&self, kind: AttrKind) -> Option<u64> {
        if let Attribute::Int(_, value) = self.get(kind)? { Some(*value) } else { None }
    }

    /// The type that the one of this kind carries.
    pub fn ty(&self, kind: AttrKind) -> Option<TypeId> {
        self.get(kind)?.ty()
    }

    /// The value of the string attribute `key`.
    pub fn string(&self, key: Symbol) -> Option<Symbol> {
        self.attributes.iter().find_map(|attribute| match *attribute {
            Attribute::String(k, value) if k == key => Some(value),
            _ => None,
        })
    }

    /// Whether one of them is from a newer LLVM.
    pub fn has_unknown(&self) -> bool {
        let unnamed = &self.attributes[self.kinds.count_ones() as usize..];
        matches!(unnamed.first(), Some(Attribute::Unknown(_) | Attribute::UnknownTyped(..)))
    }

    /// What `memory(...)` allows; everything if it is absent.
    pub fn memory(&self) -> MemoryEffects {
        self.int(AttrKind::Memory).map_or(MemoryEffects::ALL, MemoryEffects::from_int)
    }

    /// What `captures(...)` allows; everything if it is absent.
    pub fn captures(&self) -> Captures {
        self.int(AttrKind::Captures).map_or(Captures::ALL, Captures::from_int)
    }
}

/// The attributes of a function or call, by position.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct AttrList {
    /// Those of the function itself.
    pub function: AttrSetId,
    /// Those of the return value.
    pub ret: AttrSetId,
    /// Those of the arguments. An interned list has no empty sets at the end.
    pub params: smallvec::SmallVec<[AttrSetId; 4]>,
}

impl AttrList {
    /// Those of the argument at `position`.
    #[inline]
    pub fn param(&self, position: usize) -> AttrSetId {
        self.params.get(position).copied().unwrap_or_default()
    }

    /// Replaces those of the argument at `position`.
    pub fn set_param(&mut self, position: usize, set: AttrSetId) {
        if self.params.len() <= position {
            self.params.resize(position + 1, AttrSetId::EMPTY);
        }
        self.params[position] = set;
    }
}
