//! Interns constants, and looks them up.

use crate::constants::{Constant, ConstantKind, sign_extend, truncate};
use crate::{ConstId, ConstantExpr, Pools, TypeId, Value};

/// The owned form of the one slice that a constant may borrow.
enum Slices {
    None,
    Words(Box<[u64]>),
    Values(Box<[Value]>),
    Bytes(Box<[u8]>),
}

impl Slices {
    fn of(kind: ConstantKind<'_>) -> Self {
        match kind {
            ConstantKind::WideInt(words) => Self::Words(words.into()),
            ConstantKind::Data(bytes) => Self::Bytes(bytes.into()),
            ConstantKind::Aggregate(_) | ConstantKind::PtrAuth(_) | ConstantKind::Expr(_) => {
                Self::Values(kind.operands().into())
            }
            _ => Self::None,
        }
    }

    fn words(&self) -> &[u64] {
        if let Self::Words(words) = self { words } else { &[] }
    }

    fn values(&self) -> &[Value] {
        if let Self::Values(values) = self { values } else { &[] }
    }

    fn bytes(&self) -> &[u8] {
        if let Self::Bytes(bytes) = self { bytes } else { &[] }
    }
}

impl ConstantKind<'_> {
    /// The same kind of constant over another slice.
    fn with_slices<'b>(self, slices: &'b Slices) -> ConstantKind<'b> {
        match self {
            Self::WideInt(_) => ConstantKind::WideInt(slices.words()),
            Self::Aggregate(_) => ConstantKind::Aggregate(slices.values()),
            Self::PtrAuth(_) => ConstantKind::PtrAuth(slices.values()),
            Self::Data(_) => ConstantKind::Data(slices.bytes()),
            Self::Expr(ConstantExpr { op, flags, in_range, .. }) => {
                ConstantKind::Expr(ConstantExpr { op, flags, in_range, operands: slices.values() })
            }
            Self::Int(value) => ConstantKind::Int(value),
            Self::Float(bits) => ConstantKind::Float(bits),
            Self::Zero => ConstantKind::Zero,
            Self::Undef => ConstantKind::Undef,
            Self::Poison => ConstantKind::Poison,
            Self::Splat(element) => ConstantKind::Splat(element),
            Self::BlockAddress(function, block) => ConstantKind::BlockAddress(function, block),
            Self::DsoLocalEquivalent(function) => ConstantKind::DsoLocalEquivalent(function),
            Self::NoCfi(function) => ConstantKind::NoCfi(function),
            Self::InlineAsm(asm) => ConstantKind::InlineAsm(asm),
        }
    }
}

pub(crate) struct StoredConstant {
    ty: TypeId,
    /// With empty slices, which `slices` fills.
    kind: ConstantKind<'static>,
    slices: Slices,
}

impl StoredConstant {
    #[inline]
    fn view(&self) -> Constant<'_> {
        Constant { ty: self.ty, kind: self.kind.with_slices(&self.slices) }
    }
}

// A small integer is its own id: this flag, three bits of type and 25 bits of signed value.
// Most operands that are constants then need neither a lock nor a lookup.
const INLINE: u32 = 1 << 28;

const INLINE_BITS: u32 = 25;

impl ConstId {
    /// Its index below [`Pools::constant_count`]; `None` for a small integer, whose id is the same in every module.
    #[inline]
    pub fn pool_index(self) -> Option<usize> {
        (self.0 & INLINE == 0).then_some(self.0 as usize)
    }

    fn inline(ty: TypeId, value: u64) -> Option<Self> {
        let signed = sign_extend(value, ty.common_int_bits()?);
        (sign_extend(signed as u64, INLINE_BITS) == signed)
            .then(|| Self(INLINE | ty.0 << INLINE_BITS | truncate(signed as u64, INLINE_BITS) as u32))
    }

    #[inline]
    fn as_inline(self) -> Option<(TypeId, u64)> {
        if self.0 & INLINE == 0 {
            return None;
        }
        let ty = TypeId(self.0 >> INLINE_BITS & 7);
        let signed = sign_extend(self.0.into(), INLINE_BITS);
        Some((ty, truncate(signed as u64, ty.common_int_bits()?)))
    }
}

impl Pools {
    /// The value for a constant, exactly as given: readers bring aggregates to LLVM's canonical form first.
    pub fn intern_constant(&self, ty: TypeId, kind: ConstantKind<'_>) -> Value {
        if let ConstantKind::Int(value) = kind
            && let Some(id) = ConstId::inline(ty, value)
        {
            return id.into();
        }
        let constant = Constant { ty, kind };
        let make = || StoredConstant { ty, kind: kind.with_slices(&Slices::None), slices: Slices::of(kind) };
        ConstId(self.constants.intern(&constant, |stored| stored.view() == constant, make)).into()
    }

    /// The constant of the scalar integer type `ty` that `value` truncates or sign-extends to.
    pub fn int(&self, ty: TypeId, value: i64) -> Value {
        let bits = self.int_bits(ty).expect("an integer type");
        if bits <= 64 {
            return self.intern_constant(ty, ConstantKind::Int(truncate(value as u64, bits)));
        }
        let mut words = vec![(value >> 63) as u64; bits.div_ceil(64) as usize];
        words[0] = value as u64;
        if let Some(top) = words.last_mut() {
            *top = truncate(*top, (bits - 1) % 64 + 1);
        }
        self.intern_constant(ty, ConstantKind::WideInt(&words))
    }

    /// The constant of type `ty` whose bits are all zero.
    pub fn zero(&self, ty: TypeId) -> Value {
        match self.ty(ty) {
            crate::Type::Int(_) => self.int(ty, 0),
            crate::Type::Float(_) => self.intern_constant(ty, ConstantKind::Float(0)),
            _ => self.intern_constant(ty, ConstantKind::Zero),
        }
    }

    /// What `id` stands for.
    #[inline(always)]
    pub fn constant(&self, id: ConstId) -> Constant<'_> {
        match id.as_inline() {
            Some((ty, value)) => Constant { ty, kind: ConstantKind::Int(value) },
            None => self.pooled_constant(id),
        }
    }

    #[inline(never)]
    fn pooled_constant(&self, id: ConstId) -> Constant<'_> {
        self.constants.get(id.0).view()
    }

    /// One more than the largest [`ConstId::pool_index`] so far, for sizing side tables.
    pub fn constant_count(&self) -> usize {
        self.constants.len()
    }

    /// Whether a `blockaddress` has ever been made. If not, no search for one is needed.
    #[doc(hidden)]
    pub fn has_block_addresses(&self) -> bool {
        self.constants.items().any(|stored| matches!(stored.kind, ConstantKind::BlockAddress(..)))
    }

    /// The type of a constant.
    #[inline]
    pub fn constant_type(&self, id: ConstId) -> TypeId {
        id.as_inline().map_or_else(|| self.constants.get(id.0).ty, |(ty, _)| ty)
    }

    /// The contents of `value`, if it is a constant other than a global.
    #[inline]
    pub fn constant_kind(&self, value: Value) -> Option<ConstantKind<'_>> {
        value.as_const().map(|id| self.constant(id).kind)
    }

    /// Whether `value` is inline assembly.
    #[inline]
    pub fn is_assembly(&self, value: Value) -> bool {
        matches!(self.constant_kind(value), Some(ConstantKind::InlineAsm(_)))
    }

    /// The zero-extended value of an integer constant of at most 64 bits.
    #[inline]
    pub fn as_unsigned(&self, value: Value) -> Option<u64> {
        self.as_int(value.as_const()?).map(|(_, bits)| bits)
    }

    /// The type and the zero-extended value of an integer constant of at most 64 bits.
    #[inline]
    pub fn as_int(&self, id: ConstId) -> Option<(TypeId, u64)> {
        id.as_inline().or_else(|| match *self.constants.get(id.0) {
            StoredConstant { ty, kind: ConstantKind::Int(bits), .. } => Some((ty, bits)),
            _ => None,
        })
    }

    /// The sign-extended value of an integer constant of at most 64 bits.
    #[inline]
    pub fn as_signed(&self, value: Value) -> Option<i64> {
        let (ty, bits) = self.as_int(value.as_const()?)?;
        Some(sign_extend(bits, self.int_bits(ty)?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_read_back_on_both_sides_of_the_inline_limit() {
        let pools = Pools::default();
        for bits in [1, 7, 8, 16, 32, 33, 64] {
            for value in [0, 1, -1, (1 << 24) - 1, 1 << 24, -(1 << 24), -(1 << 24) - 1, i64::MIN, i64::MAX] {
                let constant = pools.int(pools.int_type(bits), value);
                assert_eq!(pools.as_signed(constant), Some(sign_extend(value as u64, bits)));
                assert_eq!(pools.as_unsigned(constant), Some(truncate(value as u64, bits)));
                assert_eq!(constant, pools.int(pools.int_type(bits), value));
            }
        }
    }

    #[test]
    fn a_wide_integer_keeps_its_unused_bits_clear() {
        let pools = Pools::default();
        let minus_one = pools.int(pools.int_type(65), -1);
        assert_eq!(pools.constant_kind(minus_one), Some(ConstantKind::WideInt(&[u64::MAX, 1])));
    }
}
