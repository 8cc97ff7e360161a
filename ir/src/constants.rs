//! Constants, and inline assembly, which is interned like one.

use crate::{BlockId, Flags, GlobalId, Op, Symbol, TypeId, Value};

/// A constant and its type, borrowed from the pools or about to be interned in them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Constant<'a> {
    /// Its type.
    pub ty: TypeId,
    /// Its contents.
    pub kind: ConstantKind<'a>,
}

/// The contents of a constant. Operands are globals or other constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ConstantKind<'a> {
    /// A scalar integer of at most 64 bits, zero-extended.
    Int(u64),
    /// A wider scalar integer: all its 64-bit words, the lowest first, with unused bits clear.
    WideInt(&'a [u64]),
    /// The encoding of a scalar floating-point number, as LLVM's `bitcastToAPInt` gives it.
    Float(u128),
    /// `null`, `none` or `zeroinitializer`, by type. Never a scalar integer or float.
    Zero,
    /// `undef`
    Undef,
    /// `poison`
    Poison,
    /// The elements of a struct, array or fixed vector.
    Aggregate(&'a [Value]),
    /// An array or fixed vector of `i8` to `i64`, `half`, `bfloat`, `float` or `double`: little-endian bytes.
    Data(&'a [u8]),
    /// A vector whose elements are all this one.
    Splat(Value),
    /// A constant expression.
    Expr(ConstantExpr<'a>),
    /// `blockaddress(@function, %block)`
    BlockAddress(GlobalId, BlockId),
    /// `dso_local_equivalent @function`
    DsoLocalEquivalent(GlobalId),
    /// `no_cfi @function`
    NoCfi(GlobalId),
    /// `ptrauth (...)`, with every optional operand filled in.
    PtrAuth(&'a [Value]),
    /// The callee of a call to inline assembly.
    InlineAsm(InlineAsm),
}

/// An operation on constants, with operands in the order of the instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ConstantExpr<'a> {
    /// The operation.
    pub op: Op,
    /// Its flags.
    pub flags: Flags,
    /// Its operands.
    pub operands: &'a [Value],
    /// The bounds of a `getelementptr`'s `inrange`.
    pub in_range: Option<(i64, i64)>,
}

/// A piece of inline assembly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the fields are LLVM's own")]
pub struct InlineAsm {
    pub function_type: TypeId,
    pub text: Symbol,
    pub constraints: Symbol,
    pub side_effects: bool,
    pub align_stack: bool,
    pub intel_dialect: bool,
    pub can_unwind: bool,
}

impl<'a> ConstantKind<'a> {
    /// The constants that this one is made of. Globals named by the other kinds are not among them.
    pub fn operands(&self) -> &[Value] {
        match self {
            Self::Aggregate(operands) | Self::PtrAuth(operands) => operands,
            Self::Expr(expr) => expr.operands,
            Self::Splat(element) => std::slice::from_ref(element),
            _ => &[],
        }
    }
}

/// The low `bits` bits of `value`, for 1 to 64 bits.
#[inline]
pub fn truncate(value: u64, bits: u32) -> u64 {
    value & (u64::MAX >> (64 - bits))
}

/// The low `bits` bits of `value` as a signed number.
#[inline]
pub fn sign_extend(value: u64, bits: u32) -> i64 {
    (value << (64 - bits)) as i64 >> (64 - bits)
}
