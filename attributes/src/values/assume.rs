//! What follows from a condition being true, or from a use not being undefined behaviour.
//!
//! Each function here narrows values from the present point on, and answers false if none is left.

use attrium_ir::attributes::FpClass;
use attrium_ir::{
    BinaryOp, Body, CastOp, Flags, FloatPredicate, InstId, IntPredicate, Module, Op, TypeId, Value,
};
use attrium_program::contract::Need;
use attrium_program::{Detail, Intrinsic};
use smallvec::{SmallVec, smallvec};

use super::arithmetic;
use super::fact::{Fact, Marks, Pointer, Shape};
use super::float;
use super::frame::Frame;
use super::int::Int;
use super::slice::Role;
use crate::arguments::needs::{any_base, need_of_base};

/// How many operations are looked through.
const DEPTH: u32 = 6;
/// The members of a set are tried one by one if they lie this close together.
const FEW: u64 = 8;

pub(super) fn inverse(predicate: FloatPredicate) -> FloatPredicate {
    FloatPredicate::ALL[15 - predicate as usize]
}

fn swapped(predicate: FloatPredicate) -> FloatPredicate {
    let bits = predicate as usize;
    FloatPredicate::ALL[bits & 9 | (bits & 2) << 1 | (bits & 4) >> 1]
}

/// The conditions that must have these values for the logical operation `inst` to be `truth`.
pub(crate) fn implied_conditions(
    module: &Module,
    body: &Body,
    inst: InstId,
    truth: bool,
) -> SmallVec<[(Value, bool); 2]> {
    let is = |value, bit: bool| module.pools.as_unsigned(value) == Some(bit.into());
    match (body[inst].op, body.operands(inst)) {
        _ if body[inst].ty != TypeId::I1 => SmallVec::new(),
        (Op::Binary(BinaryOp::And), &[a, b]) if truth => smallvec![(a, true), (b, true)],
        (Op::Binary(BinaryOp::Or), &[a, b]) if !truth => smallvec![(a, false), (b, false)],
        (Op::Binary(BinaryOp::Xor), &[a, b]) if is(b, true) => smallvec![(a, !truth)],
        (Op::Select, &[condition, a, b]) if is(b, !truth) => smallvec![(condition, true), (a, truth)],
        (Op::Select, &[condition, a, b]) if is(a, !truth) => smallvec![(condition, false), (b, truth)],
        _ => SmallVec::new(),
    }
}

impl Frame<'_, '_> {
    /// `look`'s answer if `condition` is `truth`; `None` if it cannot be.
    pub(super) fn supposing<R>(
        &mut self,
        condition: Value,
        truth: bool,
        look: impl FnOnce(&Self) -> R,
    ) -> Option<R> {
        let checkpoint = self.checkpoint();
        let answer = self.assume(condition, truth).then(|| look(self));
        self.roll_back(checkpoint);
        answer
    }

    /// The condition is `truth`, whatever any `undef` in it is taken for.
    pub(super) fn assume(&mut self, condition: Value, truth: bool) -> bool {
        self.assume_within(condition, Int::constant(1, truth.into()))
    }

    /// The integer lies in `allowed`, and is neither poison nor `undef`.
    pub(super) fn assume_within(&mut self, value: Value, allowed: Int) -> bool {
        if self.learns(value) && !self.has(value, Need::DEFINED) {
            self.narrow(value, Fact::assume_defined);
        }
        self.confine(value, allowed, DEPTH)
    }

    /// The condition of a `switch` with these operands is none of its cases.
    pub(super) fn assume_default(&mut self, operands: &[Value], bits: u32) -> bool {
        let pools = &self.module.pools;
        let is_case =
            |value: u64| operands[2..].iter().step_by(2).any(|&case| pools.as_unsigned(case) == Some(value));
        let selector = operands[0].as_inst().filter(|&inst| matches!(self.body[inst].op, Op::Phi));
        let full = Int::full(bits);
        let allowed =
            if is_case(0) { full.satisfying(IntPredicate::Ne, &Int::constant(bits, 0)) } else { Some(full) };
        let takes_default = |set: Int| {
            set.umax - set.umin >= FEW
                || (set.umin..=set.umax).any(|value| set.contains(value) && !is_case(value))
        };
        allowed.is_some_and(|allowed| self.assume_within(operands[0], allowed))
            && selector.is_none_or(|phi| self.correlate(phi, bits, takes_default))
    }

    /// Narrows the shape of a value that is not poison, by a rule that was worked out from values with `marks`. Unless it
    /// `spells_out` what `undef` may be, that is ruled out too.
    #[inline]
    fn restrict(
        &mut self,
        value: Value,
        spells_out: bool,
        marks: Marks,
        rule: impl FnOnce(&mut Fact),
    ) -> bool {
        self.narrow(value, |fact| {
            if spells_out && fact.marks.contains(Marks::UNDEF) {
                *fact = fact.spelled_out();
            }
            rule(fact);
            // With one value left, there is nothing for two uses to differ in.
            let is_settled = match &fact.shape {
                Shape::None => true,
                Shape::Int(set) => set.as_constant().is_some(),
                _ => false,
            };
            (fact.poison, fact.marks) = (0, (fact.marks | marks) - Marks::UNDEF);
            fact.unstable = if is_settled { 0 } else { fact.unstable };
        })
    }

    /// Narrows a scalar integer and what it is made from. `allowed` must not depend on any fact, or the way
    /// down would change as facts rise.
    fn confine(&mut self, value: Value, allowed: Int, depth: u32) -> bool {
        if value.is_constant() || self.learns(value) {
            // If `undef` could be outside the set, the program would have had undefined behaviour.
            let spells_out = allowed == Int::full(allowed.bits);
            if !self.restrict(value, spells_out, Marks::empty(), |fact| fact.restrict(&Shape::Int(allowed))) {
                return false;
            }
        }
        self.confine_operands(value, allowed, depth)
    }

    /// Whether [`Self::confine_operands`] may learn anything.
    #[inline]
    fn has_operands_to_confine(&self, value: Value) -> bool {
        value.as_inst().is_some_and(|inst| match self.body[inst].op {
            Op::Load(_) => false,
            Op::Phi => self.slice.is_correlated(self.scope.view.block(inst)),
            Op::Call(call) => self.scope.view.site(call).intrinsic.is_some(),
            // Bits of a field that is loaded for this test alone.
            Op::Cast(_) | Op::Binary(BinaryOp::And) if self.body[inst].ty != TypeId::I1 => {
                let source = self.body.operands(inst)[0];
                self.learns(source)
                    || source.as_inst().is_some_and(|it| !matches!(self.body[it].op, Op::Load(_)))
            }
            _ => true,
        })
    }

    fn confine_operands(&mut self, value: Value, allowed: Int, depth: u32) -> bool {
        let (body, pools) = (self.body, &self.module.pools);
        let Some((inst, depth)) = value.as_inst().zip(depth.checked_sub(1)) else { return true };
        let (op, operands, truth) =
            (body[inst].op, body.operands(inst), allowed.as_constant().map(|bit| bit == 1));
        let constant = |index: usize| Some(Int::constant(allowed.bits, pools.as_unsigned(operands[index])?));
        let (source, set) = match (op, truth.filter(|_| allowed.bits == 1)) {
            (Op::Phi, _) => return self.correlate(inst, allowed.bits, |set| set.meet(&allowed).is_some()),
            (Op::ICmp(predicate), Some(truth)) => {
                return self.compared(
                    if truth { predicate } else { predicate.inverse() },
                    operands[0],
                    operands[1],
                    depth,
                );
            }
            (Op::FCmp(predicate), Some(truth)) if (body[inst].flags - Flags::CONTRACT).is_empty() => {
                let predicate = if truth { predicate } else { inverse(predicate) };
                return self.float_compared(predicate, operands[0], operands[1])
                    && self.float_compared(swapped(predicate), operands[1], operands[0]);
            }
            (Op::Binary(_) | Op::Select, Some(truth)) => {
                let implied = implied_conditions(self.module, body, inst, truth);
                return implied
                    .into_iter()
                    .all(|(part, truth)| self.confine(part, Int::constant(1, truth.into()), depth));
            }
            (Op::Select, None) => {
                let is_ruled_out =
                    |index: usize| constant(index).is_some_and(|set| set.meet(&allowed).is_none());
                let Some(taken) = [1, 2].into_iter().find(|&index| is_ruled_out(3 - index)) else {
                    return true;
                };
                if !self.confine(operands[0], Int::constant(1, (taken == 1).into()), depth) {
                    return false;
                }
                (operands[taken], Some(allowed))
            }
            (Op::Cast(op @ (CastOp::ZExt | CastOp::SExt)), _)
                if let Some(bits) = self.int_bits(self.type_of(operands[0])) =>
            {
                let image = arithmetic::cast(op, Flags::empty(), &Int::full(bits), allowed.bits).0;
                let within = image.and_then(|image| image.meet(&allowed));
                (
                    operands[0],
                    within.and_then(|set| arithmetic::cast(CastOp::Trunc, Flags::empty(), &set, bits).0),
                )
            }
            (Op::Binary(op @ (BinaryOp::Add | BinaryOp::Sub)), _) if let Some(amount) = constant(1) => {
                let undo = if op == BinaryOp::Add { BinaryOp::Sub } else { BinaryOp::Add };
                (operands[0], arithmetic::binary(undo, Flags::empty(), &allowed, &amount).0)
            }
            (Op::Binary(BinaryOp::And), _) if let Some(mask) = constant(1) => {
                let (zeros, ones) = (allowed.zeros & mask.ones, allowed.ones & mask.ones);
                (operands[0], Int { umin: allowed.umin, zeros, ones, ..Int::full(allowed.bits) }.reduce())
            }
            (Op::Call(call), _) if self.scope.view.site(call).intrinsic == Some(Intrinsic::Identity) => {
                (operands[1], Some(allowed))
            }
            _ => return true,
        };
        set.is_some_and(|set| self.confine(source, set, depth))
    }

    fn compared(&mut self, predicate: IntPredicate, left: Value, right: Value, depth: u32) -> bool {
        let teaches = |value, other: Value| {
            self.learns(value) || (other.is_constant() && self.has_operands_to_confine(value))
        };
        if !teaches(left, right) && !teaches(right, left) {
            return true;
        }
        let is_equality = matches!(predicate, IntPredicate::Eq | IntPredicate::Ne);
        let read = |value| *self.compared_operand(value, is_equality);
        let (a, b) = ((!right.is_constant()).then(|| read(left)), read(right));
        self.related(left, predicate, (right, &b), depth)
            && a.as_ref().is_none_or(|a| self.related(right, predicate.swapped(), (left, a), depth))
    }

    /// Narrows one side of a comparison that is true.
    #[inline]
    fn related(
        &mut self,
        value: Value,
        predicate: IntPredicate,
        (other, bound): (Value, &Fact),
        depth: u32,
    ) -> bool {
        let (ty, spells_out) =
            (self.type_of(value), !matches!(predicate, IntPredicate::Eq | IntPredicate::Ne));
        let Some(bits) = self.int_bits(ty) else {
            let allowed = bound.pointer().map(|bound| match predicate {
                IntPredicate::Eq if bound.may_be_other => {
                    Pointer { may_be_null: bound.may_be_null, align: bound.align, ..Pointer::ANY }
                }
                IntPredicate::Eq => Pointer::NULL,
                IntPredicate::Ne if !bound.may_be_other => Pointer::NON_NULL,
                IntPredicate::Ugt => Pointer::NON_NULL,
                _ => Pointer::ANY,
            });
            let allowed = if self.module.pools.is_pointer(ty) { allowed.into() } else { Shape::Any };
            return !self.learns(value)
                || self.restrict(value, spells_out, bound.marks, |fact| fact.restrict(&allowed));
        };
        let satisfying = |set: Option<Int>| set?.satisfying(predicate, &bound.int(bits)?);
        let narrow = |fact: &mut Fact| fact.shape = satisfying(fact.int(bits)).and_then(Int::reduce).into();
        (!self.learns(value) || self.restrict(value, spells_out, bound.marks, narrow))
            && (!(other.is_constant() && self.has_operands_to_confine(value))
                || satisfying(Some(Int::full(bits)))
                    .is_some_and(|set| self.confine_operands(value, set, depth)))
    }

    fn float_compared(&mut self, predicate: FloatPredicate, value: Value, other: Value) -> bool {
        let mut allowed = float::satisfying(FpClass::all(), predicate, self.classes(&self.operand(other)));
        if self.flushes_subnormals && allowed.intersects(FpClass::ZERO) {
            allowed |= FpClass::SUB;
        }
        self.float_kind(self.type_of(value)).is_none()
            || self.restrict(value, true, Marks::empty(), |fact| fact.restrict(&allowed.into()))
    }

    /// Whether [`Self::require`] may learn anything from a use of a local value.
    #[inline]
    pub(super) fn heeds(&self, value: Value) -> bool {
        any_base(self.scope.view, value, |base| self.computes(base))
    }

    /// A use with this need is not undefined behaviour.
    #[inline]
    pub(super) fn require(&mut self, mut value: Value, mut need: Need) -> bool {
        for _ in 0..DEPTH {
            if (value.is_constant() || self.computes(value)) && !self.has(value, need) {
                if !self.get(value).allows(need) {
                    return false;
                }
                if self.narrows(value) {
                    let nonnull = need.nonnull || (need.defined && self.replaces_null(value));
                    self.narrow(value, |fact| fact.require(Need { nonnull, ..need }));
                }
            }
            if let Some(Detail::Indexed { first, count, .. }) =
                value.as_inst().map(|it| self.scope.view.detail(it))
                && need.defined
                && self.wanted == Role::OWN
            {
                self.scope.view.terms(first, count).iter().for_each(|term| self.rule_out_poison(term.0));
            }
            let Some(base) = need_of_base(&self.scope, value, need) else { break };
            (value, need) = base;
        }
        true
    }

    /// Whether a value is `p ? p : &global`. If `p` may be `undef`, it need not be the same in the test and in the result,
    /// so this is sure not to be null only where it is known to be defined.
    fn replaces_null(&self, value: Value) -> bool {
        let parts = |value: Value| value.as_inst().map(|inst| (self.body[inst].op, self.body.operands(inst)));
        let Some((Op::Select, &[test, then, otherwise])) = parts(value) else { return false };
        let (tested, null, kept, other) = match parts(test) {
            Some((Op::ICmp(IntPredicate::Ne), &[tested, null])) => (tested, null, then, otherwise),
            Some((Op::ICmp(IntPredicate::Eq), &[tested, null])) => (tested, null, otherwise, then),
            _ => return false,
        };
        let constant = |value: Value| value.is_constant().then(|| self.operand(value).shape);
        tested == kept
            && constant(null) == Some(Shape::Pointer(Pointer::NULL))
            && matches!(constant(other), Some(Shape::Pointer(pointer)) if !pointer.may_be_null)
            && self.module.pools.is_pointer(self.type_of(value))
    }

    /// An index of an address that is used is not poison, and nor is what it is computed from.
    fn rule_out_poison(&mut self, mut index: Value) {
        for _ in 0..DEPTH {
            // It gains nothing for a value that may be `undef` anyway.
            if self.narrows(index) && matches!(*self.get(index), Fact { poison: 1.., unstable: 0, .. }) {
                self.narrow(index, |fact| fact.poison = 0);
            }
            match index.as_inst().map(|inst| (inst, self.body[inst].op)) {
                Some((inst, Op::Cast(CastOp::ZExt | CastOp::SExt | CastOp::Trunc) | Op::Binary(_))) => {
                    index = self.body.operands(inst)[0]
                }
                _ => break,
            }
        }
    }

    /// What an `llvm.assume` says, by its condition and its bundles.
    pub(super) fn assume_call(&mut self, inst: InstId) -> bool {
        let (pools, view) = (&self.module.pools, self.scope.view);
        let Some(call) = view.body.call(inst) else { return true };
        self.assume(call.args[0], true)
            && call.bundles().all(|(tag, operands)| {
                let Some(&value) = operands.first() else { return true };
                let amount = operands
                    .get(1)
                    .and_then(|&amount| pools.as_unsigned(amount))
                    .filter(|_| operands.len() == 2);
                let defined = Need { defined: true, ..Need::default() };
                let need = match (pools.bytes(tag), amount) {
                    (b"noundef", _) => defined,
                    _ if !pools.is_pointer(self.type_of(value)) => return true,
                    (b"nonnull", _) => Need { nonnull: true, ..defined },
                    (b"align", Some(align)) if align.is_power_of_two() => {
                        Need { align: align.trailing_zeros().min(32) as u8, ..defined }
                    }
                    (b"dereferenceable", Some(bytes @ 1..0x7fff_ffff)) => Need {
                        nonnull: self.scope.function.null_is_invalid(self.type_of(value)),
                        bytes: bytes as u32,
                        ..defined
                    },
                    _ => return true,
                };
                self.require(value, need)
            })
    }
}
