//! Questions about types, and the rules that instructions share with constant expressions.

use std::fmt::Display;
use std::sync::atomic::{AtomicU8, Ordering};

use attrium_ir::{Align, BinaryOp, CastOp, ConstantKind, Pools, Type, TypeId, Value, target_types};

use super::{Check, Context};
use crate::intrinsics::TypeClass;

const KNOWN: u8 = 1;
const UNSIZED: u8 = 2;
const SCALABLE: u8 = 4;
const NOT_GLOBAL: u8 = 8;
const NOT_LOCAL: u8 = 16;
/// It needs a greater alignment than LLVM can state.
const OVERALIGNED: u8 = 32;

/// What each type holds, worked out once: a type may name another many times over.
pub(super) struct Traits(Vec<AtomicU8>);

impl Traits {
    pub fn new(pools: &Pools) -> Self {
        Self((0..pools.type_count()).map(|_| AtomicU8::new(0)).collect())
    }

    #[inline]
    fn of(&self, pools: &Pools, ty: TypeId) -> u8 {
        match self.0.get(ty.as_u32() as usize).map_or(0, |slot| slot.load(Ordering::Relaxed)) {
            0 => self.compute(pools, ty),
            known => known,
        }
    }

    /// Recurses only as deep as the readers let types nest.
    fn compute(&self, pools: &Pools, ty: TypeId) -> u8 {
        let flag = |flag: u8, is_set: bool| if is_set { flag } else { 0 };
        let traits = KNOWN
            | match *pools.ty(ty) {
                Type::Void | Type::Label | Type::Metadata | Type::Token | Type::Function(_) => UNSIZED,
                Type::Int(_) | Type::Byte(_) | Type::Float(_) | Type::Ptr(_) | Type::X86Amx => 0,
                Type::Vector { element, len, scalable } => {
                    let bits = primitive_size(pools, element).map_or(0, |size| size.0);
                    flag(SCALABLE, scalable)
                        | flag(OVERALIGNED, bits * u64::from(len) > 8 * Align::MAX.bytes())
                }
                Type::Target { .. } => {
                    let lacks = |property| target_types::properties(pools, ty).unwrap_or(0) & property == 0;
                    flag(UNSIZED, lacks(target_types::SIZED))
                        | flag(NOT_GLOBAL, lacks(target_types::GLOBAL))
                        | flag(NOT_LOCAL, lacks(target_types::LOCAL))
                        | flag(SCALABLE, !lacks(target_types::SCALABLE))
                }
                Type::Array { element, .. } => self.of(pools, element),
                Type::Struct(_) | Type::Named(_) => pools.struct_body(ty).map_or(UNSIZED, |body| {
                    let all = body.fields.iter().fold(0, |all, &field| all | self.of(pools, field));
                    let is_tuple = || {
                        matches!(pools.ty(body.fields[0]), Type::Vector { .. })
                            && body.fields.iter().all(|&field| field == body.fields[0])
                    };
                    all & !flag(OVERALIGNED, body.packed) | flag(UNSIZED, all & SCALABLE != 0 && !is_tuple())
                }),
            };
        if let Some(slot) = self.0.get(ty.as_u32() as usize) {
            slot.store(traits, Ordering::Relaxed);
        }
        traits
    }
}

/// The width of a type that `bitcast` takes, and whether it is scalable. A pointer counts as 0 bits.
pub(super) fn primitive_size(pools: &Pools, ty: TypeId) -> Option<(u64, bool)> {
    let bits = match *pools.ty(ty) {
        Type::Vector { element, len, scalable } => {
            return primitive_size(pools, element).map(|(bits, _)| (bits * u64::from(len), scalable));
        }
        Type::Int(bits) | Type::Byte(bits) => bits,
        Type::Float(kind) => kind.bits(),
        Type::X86Amx => 8192,
        Type::Ptr(_) | Type::Target { .. } | Type::Token => 0,
        _ => return None,
    };
    Some((bits.into(), false))
}

/// A vector's length and whether it is scalable; `None` for another type.
pub(super) type Lanes = Option<(u32, bool)>;

impl Context<'_> {
    #[cold]
    pub(super) fn spell(&self, ty: TypeId) -> String {
        self.speller.ty(ty)
    }

    pub(super) fn is_scalable(&self, ty: TypeId) -> bool {
        self.types.of(self.pools, ty) & SCALABLE != 0
    }

    pub(super) fn expect_fit_for_global(&self, ty: TypeId) -> Check {
        let holds = self.types.of(self.pools, ty) & NOT_GLOBAL == 0 && *self.pools.ty(ty) != Type::X86Amx;
        self.expect_that("type", holds, "one that a variable may hold", ty)
    }

    pub(super) fn expect_fit_for_stack(&self, what: &str, ty: TypeId) -> Check {
        self.expect_sized(what, ty)?;
        self.expect_that(
            what,
            self.types.of(self.pools, ty) & NOT_LOCAL == 0,
            "a type that the stack may hold",
            ty,
        )
    }

    #[inline]
    pub(super) fn expect_fit_for_call(&self, what: impl Display, ty: TypeId) -> Check {
        let holds =
            ty <= TypeId::DOUBLE || self.types.of(self.pools, ty) & (OVERALIGNED | UNSIZED) != OVERALIGNED;
        self.expect_that(what, holds, "a type with an alignment of 2^32 at most", ty)
    }

    /// A vector's element type and its lanes, or any other type itself.
    #[inline]
    pub(super) fn shape(&self, ty: TypeId) -> (TypeId, Lanes) {
        if ty <= TypeId::DOUBLE {
            return (ty, None);
        }
        match *self.pools.ty(ty) {
            Type::Vector { element, len, scalable } => (element, Some((len, scalable))),
            _ => (ty, None),
        }
    }

    pub(super) fn shaped(&self, element: TypeId, lanes: Lanes) -> TypeId {
        lanes.map_or(element, |(len, scalable)| {
            self.pools.intern_type(Type::Vector { element, len, scalable })
        })
    }

    pub(super) fn float_bits(&self, ty: TypeId) -> Option<u32> {
        if let Type::Float(kind) = self.pools.ty(ty) { Some(kind.bits()) } else { None }
    }

    #[inline]
    pub(super) fn expect(&self, what: impl Display, expected: TypeId, found: TypeId) -> Check {
        ensure!(expected == found, "{what}: expected {}, got {}", self.spell(expected), self.spell(found));
        Ok(())
    }

    /// `holds` says whether `found` is what `expected` describes.
    #[inline]
    pub(super) fn expect_that(
        &self,
        what: impl Display,
        holds: bool,
        expected: &str,
        found: TypeId,
    ) -> Check {
        ensure!(holds, "{what}: expected {expected}, got {}", self.spell(found));
        Ok(())
    }

    #[inline]
    pub(super) fn expect_class(&self, what: impl Display, class: TypeClass, found: TypeId) -> Check {
        let holds =
            (class == TypeClass::Integer && found <= TypeId::I64) || class.contains(self.pools, found);
        self.expect_that(what, holds, class.description(), found)
    }

    #[inline]
    pub(super) fn expect_sized(&self, what: impl Display, found: TypeId) -> Check {
        self.expect_that(what, self.types.of(self.pools, found) & UNSIZED == 0, "a type with a size", found)
    }

    pub(super) fn expect_scalar_integer(&self, what: impl Display, found: TypeId) -> Check {
        self.expect_that(what, self.pools.int_bits(found).is_some(), "an integer type", found)
    }

    /// Whether an instruction may take or give a value of this type as data.
    pub(super) fn expect_value(&self, what: impl Display, found: TypeId) -> Check {
        let holds = !matches!(found, TypeId::VOID | TypeId::LABEL | TypeId::METADATA)
            && (found <= TypeId::DOUBLE
                || match self.pools.ty(found) {
                    Type::Function(_) => false,
                    Type::Named(_) => self.pools.struct_body(found).is_some(),
                    _ => true,
                });
        self.expect_that(what, holds, "the type of a value", found)
    }

    pub(super) fn binary(&self, op: BinaryOp, left: TypeId, right: TypeId, result: TypeId) -> Check {
        self.expect_class(
            "operand 0",
            if op.is_float() { TypeClass::Float } else { TypeClass::Integer },
            left,
        )?;
        self.expect("operand 1", left, right)?;
        self.expect("result", left, result)
    }

    pub(super) fn cast(&self, op: CastOp, from: TypeId, to: TypeId) -> Check {
        let pools = self.pools;
        let ((source, source_lanes), (target, target_lanes)) = (self.shape(from), self.shape(to));
        let ints = (pools.int_bits(source), pools.int_bits(target));
        let floats = || (self.float_bits(source), self.float_bits(target));
        let spaces = (pools.address_space(source), pools.address_space(target));
        let (valid, rule) = match op {
            CastOp::Trunc => (matches!(ints, (Some(a), Some(b)) if a > b), "an integer to a narrower one"),
            CastOp::ZExt | CastOp::SExt => {
                (matches!(ints, (Some(a), Some(b)) if a < b), "an integer to a wider one")
            }
            CastOp::FpTrunc => (matches!(floats(), (Some(a), Some(b)) if a > b), "a float to a narrower one"),
            CastOp::FpExt => (matches!(floats(), (Some(a), Some(b)) if a < b), "a float to a wider one"),
            CastOp::FpToUi | CastOp::FpToSi => (floats().0.and(ints.1).is_some(), "a float to an integer"),
            CastOp::UiToFp | CastOp::SiToFp => (ints.0.and(floats().1).is_some(), "an integer to a float"),
            CastOp::PtrToInt => (spaces.0.and(ints.1).is_some(), "a pointer to an integer"),
            CastOp::IntToPtr => (ints.0.and(spaces.1).is_some(), "an integer to a pointer"),
            CastOp::PtrToAddr => (
                spaces.0.is_some_and(|space| Some(self.module.layout.index_bits(space)) == ints.1),
                "a pointer to an integer as wide as its address",
            ),
            CastOp::AddrSpaceCast => {
                (matches!(spaces, (Some(a), Some(b)) if a != b), "a pointer to another address space")
            }
            CastOp::BitCast if spaces == (None, None) => {
                let size = primitive_size(pools, from);
                (
                    size.is_some() && size == primitive_size(pools, to),
                    "between types of one size that are no aggregates",
                )
            }
            CastOp::BitCast if pools.byte_bits(source).or(pools.byte_bits(target)).is_some() => (true, ""),
            CastOp::BitCast => {
                let lanes = |lanes: Lanes| lanes.unwrap_or((1, false));
                let valid = spaces.0 == spaces.1 && lanes(source_lanes) == lanes(target_lanes);
                (valid, "pointers only to as many pointers in the same address space")
            }
        };
        let cannot = || format!("cannot cast {} to {}", self.spell(from), self.spell(to));
        ensure!(valid, "{}: it casts {rule}", cannot());
        ensure!(op == CastOp::BitCast || source_lanes == target_lanes, "{}: the lanes differ", cannot());
        Ok(())
    }

    pub(super) fn gep(
        &self,
        source: TypeId,
        operands: &[Value],
        type_of: impl Fn(Value) -> TypeId,
        result: TypeId,
    ) -> Check {
        let base = type_of(operands[0]);
        let (pointer, mut lanes) = self.shape(base);
        self.expect_that("base", self.pools.is_pointer(pointer), "a pointer or a vector of pointers", base)?;
        self.expect_sized("source element", source)?;
        ensure!(
            !self.is_scalable(source) || self.pools.struct_body(source).is_none(),
            "cannot index a struct that holds a scalable vector"
        );
        let mut current = source;
        for (position, &index) in operands[1..].iter().enumerate() {
            let ty = type_of(index);
            self.expect_class(format_args!("index {position}"), TypeClass::Integer, ty)?;
            let (scalar, own_lanes) = self.shape(ty);
            lanes = lanes.or(own_lanes);
            ensure!(
                own_lanes.is_none() || own_lanes == lanes,
                "index {position}: its length differs from that of the other vectors"
            );
            if position == 0 {
                continue;
            }
            if let Type::Array { element, .. } | Type::Vector { element, .. } = *self.pools.ty(current) {
                current = element;
                continue;
            }
            let fields = self.pools.struct_body(current).map(|body| &body.fields);
            ensure!(fields.is_some(), "index {position}: {} has no elements", self.spell(current));
            let fits = scalar == TypeId::I32 && !matches!(own_lanes, Some((_, true)));
            let number = match self.pools.constant_kind(index).filter(|_| fits) {
                Some(ConstantKind::Int(number)) => Some(number),
                Some(ConstantKind::Splat(element)) => self.pools.as_unsigned(element),
                Some(ConstantKind::Zero) => Some(0),
                _ => None,
            };
            ensure!(number.is_some(), "index {position}: a field of a struct is chosen by an i32 constant");
            current = self.field(current, number.unwrap_or_default())?;
        }
        self.expect("result", self.shaped(pointer, lanes), result)
    }

    /// The type at `index` of a struct or array.
    pub(super) fn field(&self, aggregate: TypeId, index: u64) -> Check<TypeId> {
        let found = match *self.pools.ty(aggregate) {
            Type::Array { element, len } => (index < len).then_some(element),
            Type::Vector { .. } => None,
            _ => self.pools.element_type(aggregate, index),
        };
        found.ok_or_else(|| super::fault(format_args!("{} has no field {index}", self.spell(aggregate))))
    }

    /// `extractelement` and `insertelement`. Returns the type of an element.
    pub(super) fn lane(&self, vector: TypeId, index: TypeId) -> Check<TypeId> {
        self.expect_class("operand 0", TypeClass::Vector, vector)?;
        self.expect_scalar_integer("index", index)?;
        Ok(self.shape(vector).0)
    }

    pub(super) fn shuffle(&self, left: TypeId, right: TypeId, mask: Value, result: TypeId) -> Check {
        self.expect_class("operand 0", TypeClass::Vector, left)?;
        self.expect("operand 1", left, right)?;
        let (element, lanes) = self.shape(left);
        let (len, scalable) = lanes.unwrap_or_default();
        let mask_type = self.module.constant_type(mask).map(|ty| self.shape(ty));
        let Some((TypeId::I32, Some(mask_lanes))) = mask_type else {
            return Err(super::fault(format_args!("the mask must be a constant vector of i32")));
        };
        let limit = 2 * u64::from(len);
        let chooses = |lane: &Value| match self.pools.constant_kind(*lane) {
            Some(ConstantKind::Int(number)) => number < limit,
            kind => matches!(kind, Some(ConstantKind::Undef | ConstantKind::Poison)),
        };
        let valid = match self.pools.constant_kind(mask) {
            Some(ConstantKind::Zero | ConstantKind::Undef | ConstantKind::Poison) => true,
            _ if scalable => false,
            Some(ConstantKind::Data(bytes)) => {
                bytes.as_chunks().0.iter().all(|&lane| u64::from(u32::from_le_bytes(lane)) < limit)
            }
            Some(kind @ (ConstantKind::Aggregate(_) | ConstantKind::Splat(_))) => {
                kind.operands().iter().all(chooses)
            }
            _ => false,
        };
        ensure!(valid && mask_lanes.1 == scalable, "the mask chooses a lane that the operands lack");
        self.expect("result", self.shaped(element, Some(mask_lanes)), result)
    }
}
