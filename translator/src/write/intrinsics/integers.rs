//! The intrinsics on integers, for scalars and vectors alike.

use attrium_ir::BinaryOp::{self, AShr, Add, And, LShr, Mul, Or, Shl, Sub, Xor};
use attrium_ir::IntPredicate;
use rspirv::spirv::{Capability, Op, OpenclStd100Op};

use crate::write::Result;
use crate::write::builder::Builder;
use crate::write::code::{Ty, Val};

/// The predicate under which a minimum or a maximum is its left operand, and its instruction.
fn extremum(name: &str) -> Option<(IntPredicate, OpenclStd100Op)> {
    Some(match name {
        "smax" => (IntPredicate::Sgt, OpenclStd100Op::s_max),
        "smin" => (IntPredicate::Slt, OpenclStd100Op::s_min),
        "umax" => (IntPredicate::Ugt, OpenclStd100Op::u_max),
        "umin" => (IntPredicate::Ult, OpenclStd100Op::u_min),
        _ => return None,
    })
}

impl Builder<'_> {
    pub(super) fn integer_intrinsic(&mut self, name: &str, args: &[Val], ty: Ty) -> Result<Option<Val>> {
        use OpenclStd100Op::*;
        let is_signed = name.starts_with('s');
        Ok(Some(match (name, args) {
            ("abs" | "ctpop" | "bitreverse", &[value, ..])
            | ("fshl", &[value, ..])
            | ("fshr", &[_, value, _])
                if self.is_bool(ty) =>
            {
                value
            }
            ("ctlz" | "cttz", &[value, _]) if self.is_bool(ty) => self.binary_with(Xor, value, 1),
            ("sadd.sat" | "uadd.sat", &[left, right]) if self.is_bool(ty) => self.binary(Or, left, right),
            ("ssub.sat" | "usub.sat", &[left, right]) if self.is_bool(ty) => {
                self.compare(IntPredicate::Ugt, left, right)
            }
            ("abs", &[value, _]) => self.checked_extended(s_abs, ty, &[value])?,
            ("ctpop", &[value]) => self.op(Op::BitCount, ty, words![value]),
            ("ctlz", &[value, _]) => self.checked_extended(clz, ty, &[value])?,
            ("cttz", &[value, _]) => self.checked_extended(ctz, ty, &[value])?,
            ("sadd.sat", _) => self.checked_extended(s_add_sat, ty, args)?,
            ("uadd.sat", _) => self.checked_extended(u_add_sat, ty, args)?,
            ("ssub.sat", _) => self.checked_extended(s_sub_sat, ty, args)?,
            ("usub.sat", _) => self.checked_extended(u_sub_sat, ty, args)?,
            (_, &[left, right]) if let Some((predicate, op)) = extremum(name) => match self.is_bool(ty) {
                true => self.choose(predicate, left, right),
                false => self.checked_extended(op, ty, args)?,
            },
            ("bswap", &[value]) => self.reverse(value, 8),
            ("bitreverse", &[value]) if self.try_capability(Capability::BitInstructions) => {
                self.op(Op::BitReverse, ty, words![value])
            }
            ("bitreverse", &[value]) => self.reverse(value, 1),
            ("fshl" | "fshr", &[high, low, amount]) => self.funnel_shift(name == "fshl", high, low, amount),
            ("sshl.sat" | "ushl.sat", &[value, amount]) => self.saturating_shift(is_signed, value, amount),
            ("scmp" | "ucmp", &[left, right]) => {
                let above = if is_signed { IntPredicate::Sgt } else { IntPredicate::Ugt };
                let (above, below) = (self.compare(above, left, right), self.compare(above, right, left));
                let (above, below) = (self.resize(above, ty, false), self.resize(below, ty, false));
                self.binary(Sub, above, below)
            }
            (_, &[left, right]) if let Some(name) = name.strip_suffix(".with.overflow") => {
                let op = BinaryOp::from_keyword(&name[1..]).unwrap_or(Mul);
                let (result, overflows) = self.overflowing(op, is_signed, left, right)?;
                self.composite(ty, &[result, overflows])?
            }
            (_, &[vector])
                if let Some(name) =
                    name.strip_prefix("vector.reduce.").filter(|name| !name.starts_with('f')) =>
            {
                match (BinaryOp::from_keyword(name), extremum(name)) {
                    (Some(op), _) => self.reduce(vector, |this, a, b| Ok(this.binary(op, a, b)))?,
                    (_, Some((predicate, _))) => {
                        self.reduce(vector, |this, a, b| Ok(this.choose(predicate, a, b)))?
                    }
                    _ => return Ok(None),
                }
            }
            _ => return Ok(None),
        }))
    }

    /// Reverses the order of the groups of `group` bits, by swapping halves, then quarters, and so on.
    fn reverse(&mut self, value: Val, group: u32) -> Val {
        (group.ilog2()..self.bits(value.ty).ilog2()).fold(value, |value, level| {
            let width = 1 << level;
            let lower_halves = u64::MAX / ((1 << width) + 1);
            let (low, high) =
                (self.binary_with(And, value, lower_halves), self.binary_with(LShr, value, width));
            let (low, high) = (self.binary_with(Shl, low, width), self.binary_with(And, high, lower_halves));
            self.binary(Or, low, high)
        })
    }

    fn funnel_shift(&mut self, is_left: bool, high: Val, low: Val, amount: Val) -> Val {
        let largest = u64::from(self.bits(high.ty) - 1);
        let amount = self.binary_with(And, amount, largest);
        let rest = self.binary_with(Xor, amount, largest);
        let ((near, towards), (far, away)) =
            if is_left { ((high, Shl), (low, LShr)) } else { ((low, LShr), (high, Shl)) };
        // In two steps, because a shift by the whole width is undefined.
        let far = self.binary_with(away, far, 1);
        let (near, far) = (self.binary(towards, near, amount), self.binary(away, far, rest));
        self.binary(Or, near, far)
    }

    fn saturating_shift(&mut self, is_signed: bool, value: Val, amount: Val) -> Val {
        let shifted = self.binary(Shl, value, amount);
        let back = self.binary(if is_signed { AShr } else { LShr }, shifted, amount);
        let (fits, bits) = (self.compare(IntPredicate::Eq, back, value), u64::from(self.bits(value.ty)));
        let limit = if is_signed {
            let sign = self.binary_with(AShr, value, bits - 1);
            self.binary_with(Xor, sign, (1 << (bits - 1)) - 1)
        } else {
            self.int(value.ty, u64::MAX)
        };
        self.select(fits, shifted, limit)
    }

    /// The wrapped result, and whether it has wrapped.
    fn overflowing(&mut self, op: BinaryOp, is_signed: bool, left: Val, right: Val) -> Result<(Val, Val)> {
        let result = self.binary(op, left, right);
        let overflows = match (op, is_signed) {
            (Add, false) => self.compare(IntPredicate::Ult, result, left),
            (Sub, false) => self.compare(IntPredicate::Ult, left, right),
            (Add | Sub, true) => {
                // The result moves away from `left` in the direction that the sign of `right` says, unless it wraps.
                let moved =
                    self.compare(if op == Add { IntPredicate::Slt } else { IntPredicate::Sgt }, result, left);
                let is_negative = self.compare_with(IntPredicate::Slt, right, 0);
                self.binary(Xor, moved, is_negative)
            }
            (_, true) if self.is_bool(left.ty) => result,
            (_, false) if self.is_bool(left.ty) => self.null(left.ty),
            (_, true) => {
                let high = self.checked_extended(OpenclStd100Op::s_mul_hi, left.ty, &[left, right])?;
                let sign = self.binary_with(AShr, result, u64::from(self.bits(left.ty) - 1));
                self.compare(IntPredicate::Ne, high, sign)
            }
            (_, false) => {
                let high = self.checked_extended(OpenclStd100Op::u_mul_hi, left.ty, &[left, right])?;
                self.truth(high)
            }
        };
        Ok((result, overflows))
    }
}
