//! The fact about an instruction's result, from those about its operands.

use std::borrow::Cow;
use std::ops::Deref;

use attrium_engine::Lattice;
use attrium_ir::attributes::FpClass;
use attrium_ir::{
    BinaryOp, CastOp, ConstantKind, Flags, FloatKind, InstId, IntPredicate, MdKind, Op, Type, TypeId, Value,
};
use attrium_program::contract::Promise;
use attrium_program::{Detail, Intrinsic};
use smallvec::SmallVec;

use super::arithmetic::{self, Outcome};
use super::constants::{Offset, address_cast, lane};
use super::fact::{Fact, Lanes, Marks, Pointer, Shape};
use super::float;
use super::frame::Frame;
use super::int::Int;

/// A result of any value that is as undefined as its operands.
#[inline(always)]
pub(super) fn combined(operands: impl IntoIterator<Item = impl Deref<Target = Fact>>) -> Fact {
    let (poison, unstable, marks) = operands.into_iter().fold((0, 0, Marks::empty()), |all, fact| {
        (all.0 | fact.poison, all.1 | fact.unstable, all.2 | fact.marks)
    });
    Fact { shape: Shape::Any, poison, unstable, marks }
}

/// The fact with no element told from another.
pub(super) fn mixed(fact: Fact) -> Fact {
    let spread = |lanes: Lanes| if lanes == 0 { 0 } else { !0 };
    Fact { poison: spread(fact.poison), unstable: spread(fact.unstable), ..fact }
}

#[inline(always)]
fn with_outcome(fact: &Fact, (set, poison): Outcome) -> Fact {
    Fact { shape: set.into(), poison: if poison { !0 } else { fact.poison }, ..*fact }
}

fn truth(may_be_false: bool, may_be_true: bool) -> Shape {
    match (may_be_false, may_be_true) {
        (false, false) => Shape::None,
        (true, true) => Shape::Int(Int::full(1)),
        _ => Shape::Int(Int::constant(1, may_be_true.into())),
    }
}

impl Frame<'_, '_> {
    /// The width of an integer of at most 64 bits, or of each in a vector.
    #[inline]
    pub(super) fn int_bits(&self, ty: TypeId) -> Option<u32> {
        let pools = &self.module.pools;
        let in_vector =
            || (ty != TypeId::PTR && ty != TypeId::VOID).then(|| pools.int_bits(pools.scalar_type(ty)))?;
        pools.int_bits(ty).or_else(in_vector).filter(|&bits| bits <= 64)
    }

    pub(super) fn float_kind(&self, ty: TypeId) -> Option<FloatKind> {
        match *self.module.pools.ty(self.module.pools.scalar_type(ty)) {
            Type::Float(kind) => Some(kind).filter(|&kind| kind != FloatKind::PpcFp128),
            _ => None,
        }
    }

    #[inline]
    pub(super) fn type_of(&self, value: Value) -> TypeId {
        self.module.type_of(self.body, value)
    }

    /// The classes that an operation may take an operand to be in.
    pub(super) fn classes(&self, fact: &Fact) -> FpClass {
        if self.flushes_subnormals { float::flushed(fact.classes()) } else { fact.classes() }
    }

    /// The result of an instruction that is no phi, call or terminator.
    #[inline]
    pub(super) fn result(&mut self, id: InstId) -> Fact {
        let (inst, operand) = (&self.body[id], |position: usize| self.body.operands(id)[position]);
        match inst.op {
            Op::Load(_) => self.load(id),
            Op::Gep(_) => self.offset(id),
            Op::Binary(op) => self.binary(id, op, operand(0), operand(1)),
            Op::ICmp(predicate) => self.compare(predicate, inst.flags, operand(0), operand(1)),
            Op::Cast(op) => self.cast(id, op, operand(0)),
            _ => self.rare_result(id),
        }
    }

    #[inline(never)]
    fn rare_result(&mut self, id: InstId) -> Fact {
        let (view, inst, operands) = (self.scope.view, &self.body[id], self.body.operands(id));
        match inst.op {
            Op::Select => self.select(id, operands[0], operands[1], operands[2]),
            Op::Alloca { allocated, align } => {
                let count = self
                    .module
                    .pools
                    .as_unsigned(operands[0])
                    .filter(|_| view.block(id) == attrium_ir::BlockId::ENTRY);
                let size = self.module.layout.alloc_size(&self.module.pools, allocated).zip(count);
                let now = size.map_or(0, |(size, count)| {
                    size.saturating_mul(count).min(u64::from(u32::MAX / 2)) as u32
                });
                let (may_be_null, align) =
                    (!self.scope.function.null_is_invalid(inst.ty), align.log2() as u8);
                Fact::defined(Shape::Pointer(Pointer {
                    may_be_null,
                    align,
                    lasting: now,
                    now,
                    extent: now,
                    ..Pointer::ANY
                }))
            }
            Op::Freeze => {
                let fact = self.operand(operands[0]);
                let shape = if fact.poison == 0 { fact.shape } else { Shape::Any };
                Fact { marks: fact.marks, ..Fact::defined(shape) }
            }
            Op::FNeg => {
                let fact = *self.operand(operands[0]);
                self.float_result(id, fact, float::negate(fact.classes()), false)
            }
            Op::FCmp(predicate) => {
                let (left, right) = (self.operand(operands[0]), self.operand(operands[1]));
                let may_be = |predicate| {
                    !float::satisfying(self.classes(&left), predicate, self.classes(&right)).is_empty()
                };
                let shape = truth(may_be(super::assume::inverse(predicate)), may_be(predicate));
                let fact = Fact {
                    shape: if inst.flags.is_empty() { shape } else { Shape::Any },
                    ..combined([left, right])
                };
                Fact { poison: if inst.may_make_poison() { !0 } else { fact.poison }, ..fact }
            }
            Op::ExtractElement | Op::ExtractValue => {
                let (from, index) = (*self.operand(operands[0]), self.lane_index(operands[0], operands[1]));
                let keep = index.map_or(!0, lane);
                let fact = mixed(Fact { poison: from.poison & keep, unstable: from.unstable & keep, ..from });
                if index.is_some() { fact } else { Fact { poison: !0, unstable: !0, ..fact } }
            }
            Op::InsertElement | Op::InsertValue => self.insert(id, operands),
            Op::ShuffleVector => self.shuffle(operands[0], operands[1], operands[2]),
            _ => Fact::UNKNOWN,
        }
    }

    #[inline]
    fn load(&self, id: InstId) -> Fact {
        let contents = || match self.scope.view.detail(id) {
            Detail::Access { cells: Some(cells), size, pointer, .. } => {
                self.contents(id, cells, pointer, size)
            }
            _ => Fact::UNKNOWN,
        };
        if self.scope.view.has_value_metadata { self.with_metadata(id, contents()) } else { contents() }
    }

    #[inline(never)]
    fn with_metadata(&self, id: InstId, mut fact: Fact) -> Fact {
        let (body, module) = (self.body, self.module);
        let mut promises = SmallVec::<[Promise; 4]>::new();
        for attachment in body.attachments(id).filter(|attachment| attachment.kind != MdKind::TBAA) {
            let operands = module.metadata.tuple(attachment.node).unwrap_or_default();
            let number = |index: usize| module.pools.as_unsigned(operands.get(index)?.as_constant()?);
            let size = number(0).and_then(|size| u32::try_from(size).ok()).unwrap_or(0);
            let mut promise = Promise::default();
            match attachment.kind {
                MdKind::NOUNDEF => promise.noundef = true,
                MdKind::NONNULL => promise.nonnull = true,
                MdKind::ALIGN => {
                    promise.align = number(0).map_or(0, |align| align.trailing_zeros().min(32) as u8)
                }
                MdKind::DEREFERENCEABLE | MdKind::DEREFERENCEABLE_OR_NULL => promise.bytes = size,
                MdKind::NOFPCLASS => promise.nofpclass = FpClass::from_bits_truncate(size as u16),
                MdKind::RANGE => self.apply_ranges(&mut fact, id),
                _ => continue,
            }
            promises.push(promise);
        }
        fact.promised(&promises, || self.int_bits(body[id].ty))
    }

    /// Lets the `!range` of a result, if it has one, make poison of the rest.
    pub(super) fn apply_ranges(&self, fact: &mut Fact, id: InstId) {
        let (body, module) = (self.body, self.module);
        let range = self.scope.view.has_value_metadata.then(|| body.attachment(id, MdKind::RANGE)).flatten();
        let Some(bounds) = range.and_then(|node| module.metadata.tuple(node)) else { return };
        let range = |pair: &[attrium_ir::MdRef]| {
            let number = |index: usize| module.pools.as_unsigned(pair.get(index)?.as_constant()?);
            Some(Int::wrapped(self.int_bits(body[id].ty)?, number(0)?, number(1)?.wrapping_sub(1)))
        };
        let allowed = bounds.chunks(2).map(range).reduce(|a, b| Some(a?.hull(&b?))).flatten();
        fact.restrict(&allowed.map_or(Shape::Any, Shape::Int));
        fact.poison = !0;
    }

    /// The result of a `getelementptr`, from what is known of its operands at present.
    pub(super) fn offset(&self, id: InstId) -> Fact {
        let (view, inst) = (self.scope.view, &self.body[id]);
        let null_is_invalid = self.scope.function.null_is_invalid(inst.ty);
        match view.detail(id) {
            Detail::Offset { root, offset, inbounds, checked } => {
                Offset::constant(offset.into(), inbounds, checked).apply(&self.get(root), null_is_invalid)
            }
            Detail::Indexed { offset, first, count } => {
                let mut sum = Offset::constant(
                    offset.into(),
                    inst.flags.contains(Flags::INBOUNDS),
                    !inst.flags.is_empty(),
                );
                let mut indices = Fact::bottom();
                let mut steps_back = offset < 0;
                for &(index, stride) in view.terms(first, count) {
                    let fact = self.operand(index);
                    indices = Fact { shape: Shape::None, ..combined([&indices, &fact]) };
                    let Some(set) =
                        self.int_bits(self.type_of(index)).map_or(Some(Int::full(64)), |bits| fact.int(bits))
                    else {
                        return Fact { poison: !0, ..indices };
                    };
                    steps_back |= set.smin < 0;
                    sum.least = sum.least.saturating_add(i128::from(set.smin) * i128::from(stride));
                    sum.most = sum.most.saturating_add(i128::from(set.smax) * i128::from(stride));
                    sum.align = sum.align.min(set.trailing_zeros() + stride.trailing_zeros());
                }
                // A large offset may wrap to anything, and a step back may leave the object for a moment.
                if sum.most > i32::MAX.into() || sum.least < i32::MIN.into() || steps_back {
                    (sum.least, sum.most) = (i128::MIN, i128::MAX);
                }
                let mut fact = sum.apply(&self.get(self.body.operands(id)[0]), null_is_invalid);
                fact.join(&Fact { marks: indices.marks.grown(), ..indices });
                fact
            }
            _ => Fact::UNKNOWN,
        }
    }

    #[inline(never)]
    fn binary(&self, id: InstId, op: BinaryOp, left: Value, right: Value) -> Fact {
        let inst = &self.body[id];
        let (a, b) = (self.operand(left), self.operand(right));
        let mut fact = combined([&*a, &*b]);
        if op.is_float() {
            let classes =
                float::binary(op, self.classes(&a), self.classes(&b), left == right && a.unstable == 0);
            return self.float_result(id, fact, classes, true);
        }
        // A mask or a remainder stays below its constant, however often it is applied.
        if !(matches!(op, BinaryOp::And | BinaryOp::URem) && right.is_constant()) {
            fact.marks = fact.marks.grown();
        }
        match self.int_bits(inst.ty).map(|bits| a.int(bits).zip(b.int(bits))) {
            Some(Some((a, b))) => with_outcome(&fact, arithmetic::binary(op, inst.flags, &a, &b)),
            Some(None) => Fact { shape: Shape::None, ..fact },
            None => Fact { poison: if inst.may_make_poison() { !0 } else { fact.poison }, ..fact },
        }
    }

    /// `fact` with these classes, as the flags of `id` and the rounding of subnormal results leave them.
    pub(super) fn float_result(
        &self,
        id: InstId,
        mut fact: Fact,
        mut classes: FpClass,
        rounds: bool,
    ) -> Fact {
        let inst = &self.body[id];
        // An approximate function keeps the classes of the exact one, as LLVM takes it to.
        let inexact = Flags::REASSOC | Flags::ARCP;
        if self.float_kind(inst.ty).is_none() || (rounds && inst.flags.intersects(inexact)) {
            classes = FpClass::all();
        }
        if rounds && self.flushes_subnormals {
            classes = float::flushed(classes);
        }
        if inst.flags.contains(Flags::NSZ) {
            // The sign of a zero operand is free, and a division turns it into that of an infinity.
            classes = if rounds {
                float::either_sign(classes)
            } else {
                classes | float::either_sign(classes & FpClass::ZERO)
            };
        }
        for (flag, excluded) in [(Flags::NNAN, FpClass::NAN), (Flags::NINF, FpClass::INF)] {
            if inst.flags.contains(flag) {
                (classes, fact.poison) = (classes - excluded, !0);
            }
        }
        Fact { shape: classes.into(), ..fact }
    }

    #[inline(never)]
    fn compare(&self, predicate: IntPredicate, flags: Flags, left: Value, right: Value) -> Fact {
        let is_equality = matches!(predicate, IntPredicate::Eq | IntPredicate::Ne);
        let (a, b) = (self.compared_operand(left, is_equality), self.compared_operand(right, is_equality));
        let (a, b) = (&*a, &*b);
        let shape = match self.int_bits(self.type_of(left)) {
            _ if matches!(a.shape, Shape::None) || matches!(b.shape, Shape::None) => Shape::None,
            Some(bits) if let (Some(a), Some(b)) = (a.int(bits), b.int(bits)) => {
                truth(a.may_satisfy(predicate.inverse(), &b), a.may_satisfy(predicate, &b))
            }
            None if is_equality && let (Some(a), Some(b)) = (a.pointer(), b.pointer()) => {
                let (same, differ) = (a.meet(&b).is_some(), a.may_be_other || b.may_be_other);
                if predicate == IntPredicate::Eq { truth(differ, same) } else { truth(same, differ) }
            }
            _ => truth(true, true),
        };
        // One of two values cannot grow, whatever it was computed from.
        let fact = Fact { shape, marks: (a.marks | b.marks) & Marks::UNDEF, ..combined([a, b]) };
        let have_one_sign = || {
            let bits = self.int_bits(self.type_of(left));
            let sets = bits.map(|bits| a.spelled_out().int(bits).zip(b.spelled_out().int(bits)));
            sets.is_some_and(|sets| {
                sets.is_none_or(|(a, b)| a.smin.min(b.smin) >= 0 || a.smax.max(b.smax) < 0)
            })
        };
        Fact { poison: if flags.is_empty() || have_one_sign() { fact.poison } else { !0 }, ..fact }
    }

    /// An operand of a comparison. Whether `undef` equals something is `undef` again.
    #[inline(always)]
    pub(super) fn compared_operand(&self, value: Value, is_equality: bool) -> Cow<'_, Fact> {
        let fact = self.get(value);
        if is_equality || !fact.marks.contains(Marks::UNDEF) { fact } else { Cow::Owned(fact.spelled_out()) }
    }

    #[inline(never)]
    fn cast(&self, id: InstId, op: CastOp, value: Value) -> Fact {
        let inst = &self.body[id];
        if let (CastOp::Trunc | CastOp::ZExt | CastOp::SExt, Some(from), Some(to)) =
            (op, self.int_bits(self.type_of(value)), self.int_bits(inst.ty))
        {
            let fact = self.operand(value);
            let resized = |set| arithmetic::cast(op, inst.flags, &set, to);
            return with_outcome(&fact, fact.int(from).map_or((None, false), resized));
        }
        self.convert(id, op, value)
    }

    /// Any cast but one between integers that are followed.
    #[inline(never)]
    fn convert(&self, id: InstId, op: CastOp, value: Value) -> Fact {
        let inst = &self.body[id];
        let (from, fact) = (self.type_of(value), *self.operand(value));
        let any =
            Fact { shape: Shape::Any, poison: if inst.may_make_poison() { !0 } else { fact.poison }, ..fact };
        let exponent_bits =
            |ty| self.float_kind(ty).map(|kind| float::format(kind).map_or(15, |format| format.0));
        match (op, self.int_bits(from), self.int_bits(inst.ty)) {
            (CastOp::IntToPtr | CastOp::PtrToInt, ..) => {
                Fact { shape: address_cast(self.module, op, &fact, from, inst.ty), ..fact }
            }
            (CastOp::AddrSpaceCast, ..) => Fact { shape: space_cast(self.module, &fact, inst.ty), ..any },
            (CastOp::UiToFp | CastOp::SiToFp, from_bits, _) => {
                let set = from_bits.and_then(|bits| fact.int(bits));
                let signed = op == CastOp::SiToFp;
                let largest = set.map(|set| {
                    if signed { set.smin.unsigned_abs().max(set.smax.unsigned_abs()) } else { set.umax }
                });
                let overflows =
                    largest.is_none_or(|largest| exponent_bits(inst.ty) < Some(8) && largest > 65504);
                let magnitudes = if overflows { FpClass::PNORM | FpClass::PINF } else { FpClass::PNORM };
                let mut classes = FpClass::empty();
                classes.set(FpClass::PZERO, set.is_none_or(|set| set.contains(0)));
                classes
                    .set(magnitudes, set.is_none_or(|set| if signed { set.smax > 0 } else { set.umax > 0 }));
                classes.set(float::negate(magnitudes), signed && set.is_none_or(|set| set.smin < 0));
                let is_empty = fact.shape == Shape::None;
                self.float_result(id, any, if is_empty { FpClass::empty() } else { classes }, false)
            }
            (CastOp::FpExt | CastOp::FpTrunc, ..) if self.float_kind(from).is_some() => {
                let same_range = exponent_bits(from) == exponent_bits(inst.ty);
                self.float_result(
                    id,
                    any,
                    float::convert(self.classes(&fact), op == CastOp::FpExt, same_range),
                    true,
                )
            }
            (CastOp::BitCast, from_bits, to_bits) => {
                let (from_kind, to_kind) = (self.float_kind(from), self.float_kind(inst.ty));
                let shape = match (from_bits.zip(to_kind), from_kind.zip(to_bits)) {
                    _ if from == inst.ty => return fact,
                    (Some((bits, kind)), _) if bits == kind.bits() => {
                        fact.int(bits).map_or(Shape::None, |set| {
                            float::classify(kind, set.zeros.into(), set.ones.into()).into()
                        })
                    }
                    (_, Some((kind, bits))) if bits == kind.bits() && self.is_magnitude(value) => {
                        Shape::Int(Int::wrapped(bits, 0, Int::full(bits).smax as u64))
                    }
                    _ => Shape::Any,
                };
                Fact { shape, ..mixed(fact) }
            }
            _ => any,
        }
    }

    /// Whether a number's sign bit is clear even if it is a NaN, which its classes cannot say.
    fn is_magnitude(&self, value: Value) -> bool {
        let call =
            value.as_inst().filter(|&inst| !self.has_flags(inst)).and_then(|inst| self.scope.call_at(inst));
        call.is_some_and(|call| call.site.intrinsic == Some(Intrinsic::FAbs))
    }

    /// The fact about a `select`. If its condition is known by now, only the operand that it took can leave it undefined.
    pub(super) fn reselected(&self, inst: InstId) -> Fact {
        let mut own = *self.get(inst.into());
        if own.is_defined() || self.has_flags(inst) {
            return own;
        }
        let operands = self.body.operands(inst);
        let chooser = self.operand(operands[0]);
        let taken = match chooser.int(1).map(|set| set.as_constant()) {
            None => Fact::bottom(),
            Some(Some(bit)) => *self.operand(operands[2 - bit as usize]),
            Some(None) => return own,
        };
        let poison = own.poison & (chooser.poison | taken.poison);
        if taken.unstable == 0 {
            own.assume_defined();
        }
        Fact { poison, ..own }
    }

    fn select(&mut self, id: InstId, condition: Value, then: Value, otherwise: Value) -> Fact {
        let chooser = *self.operand(condition);
        let mut fact = Fact { shape: Shape::None, ..chooser };
        let is_scalar = self.type_of(condition) == TypeId::I1;
        for (bit, value) in [(1, then), (0, otherwise)] {
            if chooser.int(1).is_some_and(|set| set.contains(bit)) {
                // An unstable operand need not be the same in the condition and in the result.
                let narrows = chooser.unstable == 0 && is_scalar && !value.is_constant();
                let mut chosen = *self.get(value);
                if narrows {
                    let narrowed = self.supposing(condition, bit == 1, |frame| frame.operand(value).shape);
                    chosen.restrict(&narrowed.unwrap_or(Shape::None));
                }
                fact.join(&chosen);
            }
        }
        if self.has_flags(id) {
            self.float_result(id, fact.spelled_out(), fact.spelled_out().classes(), false)
        } else {
            fact
        }
    }

    fn lane_count(&self, ty: TypeId) -> Option<u64> {
        match *self.module.pools.ty(ty) {
            Type::Vector { len, scalable, .. } => (!scalable).then_some(len.into()),
            Type::Array { len, .. } => Some(len),
            _ => self.module.pools.struct_body(ty).map(|body| body.fields.len() as u64),
        }
    }

    /// A constant index that lies within a vector or an aggregate.
    fn lane_index(&self, container: Value, index: Value) -> Option<u64> {
        let index = index.as_index().map(u64::from).or_else(|| self.module.pools.as_unsigned(index))?;
        (index < self.lane_count(self.type_of(container))?).then_some(index)
    }

    fn insert(&self, id: InstId, operands: &[Value]) -> Fact {
        let (mut fact, element) = (*self.operand(operands[0]), mixed(*self.operand(operands[1])));
        let Some(index) = self.lane_index(operands[0], operands[2]) else { return Fact::UNKNOWN };
        let count = self.lane_count(self.type_of(operands[0])).unwrap_or(u64::MAX);
        let mut kept = lane(count - 1) | (lane(count - 1) - 1);
        if operands.len() == 3 && (lane(index) != lane(u64::MAX) || count == u64::from(Lanes::BITS)) {
            kept &= !lane(index);
        }
        (fact.poison, fact.unstable) = (fact.poison & kept, fact.unstable & kept);
        fact.join(&Fact {
            poison: element.poison & lane(index),
            unstable: element.unstable & lane(index),
            ..element
        });
        if self.body[id].op == Op::InsertValue { Fact { shape: Shape::Any, ..fact } } else { fact }
    }

    fn shuffle(&self, left: Value, right: Value, mask: Value) -> Fact {
        let pools = &self.module.pools;
        let (Some(width), Some(count @ ..=256)) =
            (self.lane_count(self.type_of(left)), self.lane_count(self.type_of(mask)))
        else {
            return Fact::UNKNOWN;
        };
        let sources = [*self.operand(left), *self.operand(right)];
        let mut fact = Fact::bottom();
        for index in 0..count {
            let chosen = match pools.constant_kind(mask) {
                Some(ConstantKind::Zero) => Some(0),
                Some(ConstantKind::Splat(element)) => pools.as_unsigned(element),
                Some(ConstantKind::Aggregate(elements)) => pools.as_unsigned(elements[index as usize]),
                Some(ConstantKind::Data(bytes)) => {
                    bytes.as_chunks().0.get(index as usize).map(|&b| u32::from_le_bytes(b).into())
                }
                _ => None,
            };
            let element = chosen.map_or(Fact::POISON, |chosen| {
                let (from, keep) = (sources[usize::from(chosen >= width)], lane(chosen % width));
                mixed(Fact { poison: from.poison & keep, unstable: from.unstable & keep, ..from })
            });
            fact.join(&Fact {
                poison: element.poison & lane(index),
                unstable: element.unstable & lane(index),
                ..element
            });
        }
        fact
    }

    /// The result of an intrinsic that computes one, if it is known here.
    pub(super) fn intrinsic(&self, id: InstId, intrinsic: Intrinsic, args: &[Value]) -> Option<Fact> {
        let ty = self.body[id].ty;
        match intrinsic {
            Intrinsic::Identity | Intrinsic::ThreadLocalAddress => return Some(*self.get(args[0])),
            Intrinsic::Assume
            | Intrinsic::Lifetime
            | Intrinsic::MemCopy
            | Intrinsic::MemSet
            | Intrinsic::MaybeVolatile(_)
            | Intrinsic::Guard
            | Intrinsic::WithOverflow(..)
            | Intrinsic::Other => return None,
            _ => {}
        }
        let facts: SmallVec<[Fact; 3]> = args.iter().map(|&arg| *self.operand(arg)).collect();
        let mut fact = combined(&facts);
        let Some(bits) = self.int_bits(ty) else {
            self.float_kind(ty)?;
            let rounds = !matches!(intrinsic, Intrinsic::FAbs | Intrinsic::CopySign);
            let class = |index: usize| {
                facts
                    .get(index)
                    .map_or(FpClass::empty(), |f| if rounds { self.classes(f) } else { f.classes() })
            };
            let squares = args.get(1) == args.first() && facts[0].unstable == 0;
            let classes = float::intrinsic(intrinsic, [0, 1, 2].map(class), squares);
            return Some(self.float_result(
                id,
                fact,
                classes,
                rounds || intrinsic == Intrinsic::CopySign && self.has_flags(id),
            ));
        };
        if !matches!(
            intrinsic,
            Intrinsic::SMax | Intrinsic::SMin | Intrinsic::UMax | Intrinsic::UMin | Intrinsic::Compare
        ) {
            fact.marks = fact.marks.grown();
        }
        let last = args.len() - 1;
        let sets = facts[0]
            .int(self.int_bits(self.type_of(args[0]))?)
            .zip(facts[last].int(self.int_bits(self.type_of(args[last]))?));
        let outcome =
            sets.map_or(Some((None, false)), |(a, b)| arithmetic::intrinsic(intrinsic, &a, &b, bits))?;
        Some(with_outcome(&fact, outcome))
    }

    fn has_flags(&self, id: InstId) -> bool {
        !self.body[id].flags.is_empty()
    }
}

/// On a GPU, a pointer keeps its low bits in another address space, except that null may become all ones.
fn space_cast(module: &attrium_ir::Module, fact: &Fact, to: TypeId) -> Shape {
    const KEPT_BITS: u8 = 8;
    let triple = module.pools.bytes(module.triple);
    let is_gpu = [&b"nvptx"[..], b"amdgcn", b"amdgpu", b"spir"].iter().any(|name| triple.starts_with(name));
    let keeps_null = matches!(module.pools.address_space(to), Some(1 | 4))
        || (to == TypeId::PTR && !triple.starts_with(b"spir"));
    match fact.pointer() {
        _ if !is_gpu || !module.pools.is_pointer(to) => Shape::Any,
        Some(pointer) if pointer.may_be_null && !keeps_null => Shape::Any,
        pointer => pointer.map(|from| Pointer { align: from.align.min(KEPT_BITS), ..Pointer::ANY }).into(),
    }
}
