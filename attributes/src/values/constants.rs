//! The facts about constants, and about offsets from pointers.

use attrium_engine::Lattice;
use attrium_ir::{
    CastOp, ConstantKind, Flags, Global, GlobalId, GlobalKind, Linkage, MdKind, Module, Op, PrimaryMap,
    ThreadLocal, Type, TypeId, Value,
};

use super::fact::{Fact, Lanes, Marks, Pointer, Shape};
use super::float;
use super::int::Int;

/// The longest vector or aggregate whose elements are looked at.
const MAX_ELEMENTS: usize = 256;

/// The bit of [`Lanes`] that stands for an element.
pub(super) fn lane(index: u64) -> Lanes {
    1 << index.min(u64::from(Lanes::BITS) - 1)
}

/// What a `getelementptr` adds.
#[derive(Clone, Copy)]
pub(super) struct Offset {
    pub least: i128,
    pub most: i128,
    /// The number of low bits that are zero.
    pub align: u32,
    /// Whether it cannot wrap, nor move null.
    pub inbounds: bool,
    /// Whether it has a flag that may make poison.
    pub checked: bool,
}

impl Offset {
    pub fn constant(offset: i64, inbounds: bool, checked: bool) -> Self {
        Self { least: offset.into(), most: offset.into(), align: offset.trailing_zeros(), inbounds, checked }
    }

    /// The pointer `base` moved by this offset.
    #[inline]
    pub fn apply(&self, base: &Fact, null_is_invalid: bool) -> Fact {
        if self.least == 0 && self.most == 0 {
            return *base;
        }
        let is_undef = base.marks.contains(Marks::UNDEF);
        let (unstable, marks) = (if is_undef { !0 } else { base.unstable }, base.marks - Marks::UNDEF);
        let mut fact = Fact { shape: Shape::None, poison: base.poison, unstable, marks: marks.grown() };
        let Some(from) = (if is_undef { Some(Pointer::ANY) } else { base.pointer() }) else { return fact };
        let inbounds = self.inbounds && null_is_invalid;
        let forwards = u32::try_from(self.most).ok().filter(|_| self.least >= 0);
        let inside = !from.may_be_null && from.now > 0 && forwards.is_some_and(|most| most <= from.now);
        let moves = self.least > 0 || self.most < 0;
        let left = |bytes: u32| {
            forwards.filter(|_| inbounds || !from.may_be_null).map_or(0, |most| bytes.saturating_sub(most))
        };
        fact.shape = Shape::Pointer(Pointer {
            may_be_null: !(inbounds && (moves || !from.may_be_null)) && !(inside && null_is_invalid),
            may_be_other: true,
            align: from.align.min(self.align.min(32) as u8),
            forever: left(from.forever),
            lasting: left(from.lasting),
            now: left(from.now),
            extent: left(from.extent),
            written: forwards
                .filter(|_| self.least == self.most)
                .and_then(|by| from.written.checked_shr(by))
                .unwrap_or(0),
        });
        if inbounds && !from.may_be_other {
            fact.shape = (!moves).then_some(Pointer::NULL).into();
        }
        if self.checked && !inside {
            fact.poison = !0;
        }
        fact
    }
}

pub(super) struct Constants<'a> {
    module: &'a Module,
    globals: PrimaryMap<GlobalId, Pointer>,
}

fn address_of(module: &Module, global: &Global) -> Pointer {
    let is_absolute = global.attachments.iter().any(|attachment| attachment.kind == MdKind::ABSOLUTE_SYMBOL);
    let may_be_null = global.linkage == Linkage::ExternWeak || global.ty != TypeId::PTR;
    match global.kind {
        _ if is_absolute => Pointer::ANY,
        GlobalKind::Variable(_) => {
            let size = module.layout.store_size(&module.pools, global.value_type);
            let align =
                global.align.or(size.map(|_| module.layout.abi_align(&module.pools, global.value_type)));
            let now = size.map_or(0, |size| size.min(u64::from(u32::MAX / 2)) as u32);
            let forever = if global.thread_local == ThreadLocal::No { now } else { 0 };
            let align = align.map_or(0, |align| align.log2() as u8);
            Pointer { may_be_null, align, forever, lasting: forever, now, ..Pointer::ANY }
        }
        GlobalKind::Function(_) | GlobalKind::Alias(_) => Pointer { may_be_null, ..Pointer::ANY },
        GlobalKind::IFunc(_) => Pointer::ANY,
    }
}

impl<'a> Constants<'a> {
    pub fn new(module: &'a Module) -> Self {
        Self { module, globals: module.globals.values().map(|global| address_of(module, global)).collect() }
    }

    #[inline(never)]
    pub fn fact(&self, value: Value) -> Fact {
        let pools = &self.module.pools;
        match value.as_const().and_then(|id| pools.as_int(id)) {
            Some((ty, number)) if let Some(bits @ ..=64) = pools.int_bits(ty) => {
                Fact::defined(Shape::Int(Int::constant(bits, number)))
            }
            _ => self.nested(value, true),
        }
    }

    /// `open` tells whether to look into an aggregate. Those within are not, since they may be shared.
    #[inline(never)]
    fn nested(&self, value: Value, open: bool) -> Fact {
        let pools = &self.module.pools;
        if let Some(id) = value.as_global() {
            return Fact::defined(Shape::Pointer(self.globals[id]));
        }
        let Some(constant) = value.as_const().map(|id| pools.constant(id)) else { return Fact::UNKNOWN };
        let is_scalar = || matches!(pools.ty(constant.ty), Type::Int(_) | Type::Float(_) | Type::Ptr(_));
        match constant.kind {
            ConstantKind::Int(bits) => self.scalar(constant.ty, bits.into()),
            ConstantKind::Float(bits) => self.scalar(constant.ty, bits),
            ConstantKind::Zero => self.scalar(pools.scalar_type(constant.ty), 0),
            ConstantKind::Poison => Fact::POISON,
            ConstantKind::Undef if is_scalar() => Fact::UNDEF,
            ConstantKind::Undef => Fact::UNDEF.spelled_out(),
            ConstantKind::Splat(element) => self.nested(element, false).spelled_out(),
            ConstantKind::Data(bytes) => self.data(constant.ty, bytes),
            ConstantKind::Aggregate(elements) if open && elements.len() <= MAX_ELEMENTS => {
                let mut all = Fact::bottom();
                for (&element, index) in elements.iter().zip(0..) {
                    let fact = self.nested(element, false).spelled_out();
                    all.join(&Fact {
                        poison: fact.poison & lane(index),
                        unstable: fact.unstable & lane(index),
                        ..fact
                    });
                }
                let is_vector = pools.scalar_type(constant.ty) != constant.ty;
                Fact { shape: if is_vector { all.shape } else { Shape::Any }, ..all }
            }
            ConstantKind::Expr(expr) => match (expr.op, expr.operands) {
                (Op::Gep(source), &[base, ref indices @ ..]) if pools.is_pointer(constant.ty) => {
                    let sum =
                        self.module.gep_sum(source, indices).filter(|sum| sum.terms.is_empty() && !sum.turns);
                    sum.filter(|sum| {
                        i16::try_from(sum.constant).is_ok()
                            || constant.ty == TypeId::PTR && i32::try_from(sum.constant).is_ok()
                    })
                    .map_or(Fact::UNKNOWN, |sum| {
                        let offset = Offset::constant(
                            sum.constant,
                            expr.flags.contains(Flags::INBOUNDS),
                            !expr.flags.is_empty(),
                        );
                        let fact = offset.apply(&self.nested(base, false), constant.ty == TypeId::PTR);
                        // An access outside `inrange` is undefined, though the object goes on.
                        if expr.in_range.is_some() {
                            fact.with_sizes(|p| (p.forever, p.lasting, p.now, p.extent) = (0, 0, 0, 0))
                        } else {
                            fact
                        }
                    })
                }
                (Op::Cast(op @ (CastOp::IntToPtr | CastOp::PtrToInt)), &[operand]) => {
                    let from = self.module.constant_type(operand).unwrap_or(constant.ty);
                    let fact = self.nested(operand, false).spelled_out();
                    Fact { shape: address_cast(self.module, op, &fact, from, constant.ty), ..fact }
                }
                _ => Fact::UNKNOWN,
            },
            ConstantKind::WideInt(_) | ConstantKind::BlockAddress(..) => Fact::defined(Shape::Any),
            _ => Fact::UNKNOWN,
        }
    }

    #[inline]
    fn scalar(&self, ty: TypeId, encoding: u128) -> Fact {
        let pools = &self.module.pools;
        Fact::defined(match pools.int_bits(ty) {
            Some(bits @ ..=64) => Shape::Int(Int::constant(bits, encoding as u64)),
            _ => match *pools.ty(ty) {
                Type::Float(kind) => Shape::Float(float::classify(kind, !encoding, encoding)),
                Type::Ptr(_) => Shape::Pointer(Pointer::NULL),
                _ => Shape::Any,
            },
        })
    }

    fn data(&self, ty: TypeId, bytes: &[u8]) -> Fact {
        let element = self.module.pools.scalar_type(ty);
        let size = self.module.layout.store_size(&self.module.pools, element).unwrap_or(0) as usize;
        if element == ty || bytes.len() > MAX_ELEMENTS * size {
            return Fact::defined(Shape::Any);
        }
        bytes.chunks(size).fold(Fact::bottom(), |mut all, chunk| {
            all.join(
                &self.scalar(element, chunk.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte))),
            );
            all
        })
    }
}

/// The shape of an `inttoptr`, `ptrtoint` or `ptrtoaddr` of a scalar.
pub(super) fn address_cast(module: &Module, op: CastOp, fact: &Fact, from: TypeId, to: TypeId) -> Shape {
    let pools = &module.pools;
    let (pointer_type, int_type) = if op == CastOp::IntToPtr { (to, from) } else { (from, to) };
    let (Some(space), Some(bits @ ..=64)) = (pools.address_space(pointer_type), pools.int_bits(int_type))
    else {
        return Shape::Any;
    };
    let pointer_bits = module.layout.pointer_bits(space);
    if op == CastOp::IntToPtr {
        let address = |set: Int| {
            let may_be_null = set.contains(0) || bits > pointer_bits;
            Pointer { may_be_null, align: set.trailing_zeros().min(32) as u8, ..Pointer::ANY }
        };
        return fact.int(bits).map(address).into();
    }
    let number = |pointer: Pointer| {
        let full = Int::full(bits);
        let umin = (!pointer.may_be_null && bits >= pointer_bits).into();
        let umax = if pointer.may_be_other { full.umax } else { 0 };
        Int { umin, umax, zeros: !(u64::MAX << pointer.align) & full.umax, ..full }.reduce()
    };
    fact.pointer().and_then(number).into()
}
