//! Ids, and the 32-bit operand that names any of them.

use std::fmt;

entity!(
    /// A function, variable, alias or ifunc of a module.
    GlobalId, "global"
);
entity!(
    /// A comdat of a module.
    ComdatId, "comdat"
);
entity!(
    /// A basic block of one body. Blocks are numbered in layout order; the entry is 0.
    BlockId, "block"
);
entity!(
    /// An instruction of one body. Instructions are numbered in layout order.
    InstId, "inst"
);
entity!(
    /// The callee type, attributes and bundles of one call in a body.
    CallId, "call"
);
entity!(
    /// An operand of type `metadata` in one body.
    MdOperandId, "mdoperand"
);

entity!(
    /// An interned string of bytes. LLVM's names and strings need not be UTF-8.
    Symbol, "symbol"
);

impl Symbol {
    /// The empty string, which also stands for "no name" and "no section".
    pub const EMPTY: Self = Self(0);

    /// Whether this is the empty string.
    pub fn is_empty(self) -> bool {
        self == Self::EMPTY
    }
}

impl Default for Symbol {
    fn default() -> Self {
        Self::EMPTY
    }
}

/// An interned constant. Small integers live in the id itself, so these ids are not dense.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ConstId(pub(crate) u32);

impl BlockId {
    /// The block where a function starts.
    pub const ENTRY: Self = Self(0);
}

/// An operand. Equal constants are equal values; locals mean something only within their body.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);

/// A [`Value`], unpacked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind {
    /// The result of an instruction.
    Inst(InstId),
    /// The function's argument at this position.
    Arg(u32),
    /// A label.
    Block(BlockId),
    /// The address of a global.
    Global(GlobalId),
    /// Any other constant, or inline assembly.
    Const(ConstId),
    /// Metadata passed to an intrinsic.
    Metadata(MdOperandId),
    /// A literal index of `extractvalue` or `insertvalue`.
    Index(u32),
}

const TAG_SHIFT: u32 = 29;

impl Value {
    /// The largest id or index that fits in a value. Readers refuse inputs that need more.
    pub const MAX_INDEX: u32 = (1 << TAG_SHIFT) - 1;

    const fn pack(tag: u32, index: u32) -> Self {
        debug_assert!(index <= Self::MAX_INDEX);
        Self(tag << TAG_SHIFT | index)
    }

    /// The argument at `position`.
    pub const fn arg(position: u32) -> Self {
        Self::pack(1, position)
    }

    /// A literal index into an aggregate.
    pub const fn index(index: u32) -> Self {
        Self::pack(6, index)
    }

    /// What this value names.
    #[inline]
    pub const fn kind(self) -> ValueKind {
        let index = self.0 & Self::MAX_INDEX;
        match self.0 >> TAG_SHIFT {
            0 => ValueKind::Inst(InstId(index)),
            1 => ValueKind::Arg(index),
            2 => ValueKind::Block(BlockId(index)),
            3 => ValueKind::Global(GlobalId(index)),
            4 => ValueKind::Const(ConstId(index)),
            5 => ValueKind::Metadata(MdOperandId(index)),
            _ => ValueKind::Index(index),
        }
    }

    /// Whether this is a global or another constant, and so means the same in every function.
    #[inline]
    pub const fn is_constant(self) -> bool {
        matches!(self.0 >> TAG_SHIFT, 3 | 4)
    }

    /// The packed form, for tables of words.
    pub const fn to_bits(self) -> u32 {
        self.0
    }

    /// The inverse of [`Self::to_bits`].
    pub const fn from_bits(bits: u32) -> Self {
        Self(bits)
    }
}

macro_rules! projections {
    ($($method:ident: $variant:ident($id:ty) $(= $tag:literal)?;)*) => {$(
        impl Value {
            #[doc = concat!("The payload, if this is a [`ValueKind::", stringify!($variant), "`].")]
            #[inline]
            pub const fn $method(self) -> Option<$id> {
                match self.kind() {
                    ValueKind::$variant(id) => Some(id),
                    _ => None,
                }
            }
        }
        $(impl From<$id> for Value {
            #[inline]
            fn from(id: $id) -> Self {
                Self::pack($tag, id.0)
            }
        })?
    )*};
}

projections! {
    as_inst: Inst(InstId) = 0;
    as_arg: Arg(u32);
    as_block: Block(BlockId) = 2;
    as_global: Global(GlobalId) = 3;
    as_const: Const(ConstId) = 4;
    as_metadata: Metadata(MdOperandId) = 5;
    as_index: Index(u32);
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.kind().fmt(f)
    }
}
