//! The intrinsics on integers, for any width.

use attrium_ir::BinaryOp::{AShr, Add, And, LShr, Mul, Or, Shl, Sub, URem};
use attrium_ir::IntPredicate::{Eq, Ne, Sgt, Slt, Ugt, Ult};
use attrium_ir::{BinaryOp, Flags, TypeId, Value};
use smallvec::smallvec;

use super::Lowered;
use super::code::{Code, Values};
use super::integer::{Bits, Int};
use super::operations::Scalar;

impl Code<'_> {
    /// The limbs of each result of `llvm.NAME`, whose first has the type `result`.
    pub fn integer_intrinsic(
        &mut self,
        name: &str,
        result: TypeId,
        args: &[Scalar<'_>],
    ) -> Lowered<Vec<Values>> {
        let ints: Vec<Int> = args.iter().map(|&(ty, limbs)| Int::new(self.types.width(ty), limbs)).collect();
        let (a, b, bits) = (&ints[0], &ints[ints.len().min(2) - 1], self.types.width(result));
        let signed = name.starts_with('s');
        let (less, greater) = if signed { (Slt, Sgt) } else { (Ult, Ugt) };
        let int = match name {
            "abs" => self.magnitude(a).0,
            "smin" | "umin" | "smax" | "umax" => {
                let first = self.compare_ints(if name.ends_with("min") { less } else { greater }, a, b);
                self.choose(first, a, b)
            }
            "scmp" | "ucmp" => {
                let mut order = self.int(bits, 0);
                for (predicate, number) in [(less, -1), (greater, 1)] {
                    let (holds, number) = (self.compare_ints(predicate, a, b), self.int(bits, number));
                    order = self.choose(holds, &number, &order);
                }
                order
            }
            "ctpop" | "ctlz" | "cttz" => {
                let count =
                    if name == "ctpop" { self.count_ones(a)? } else { self.count_zeros(a, name == "ctlz")? };
                self.resize(&Int::new(self.types.width(self.type_of(count)), &[count]), bits, false)
            }
            "bswap" => self.reverse(a, 8),
            "bitreverse" => self.reverse(a, 1),
            "fshl" | "fshr" => self.funnel_shift(a, b, &ints[2], name == "fshl"),
            "fptosi.sat" | "fptoui.sat" => {
                self.float_to_int_saturating(a.low(), bits, name == "fptosi.sat")?
            }
            _ => {
                let parts = name.get(1..).and_then(|rest| rest.split_once('.'));
                let Some((op, kind)) = parts.and_then(|(op, kind)| Some((BinaryOp::from_keyword(op)?, kind)))
                else {
                    return Err(format!("llvm.{name} cannot be computed on an integer that SPIR-V lacks"));
                };
                let (wrapped, overflows) = self.checked(op, a, b, signed);
                if kind == "with.overflow" {
                    return Ok(vec![wrapped.limbs, smallvec![overflows]]);
                }
                // A signed sum, difference or shift can only overflow on the side of its first operand.
                let limit = if signed {
                    let [least, greatest] = [false, true].map(|greatest| self.signed_limit(bits, greatest));
                    let negative = self.is_negative(a);
                    self.choose(negative, &least, &greatest)
                } else {
                    self.int(bits, if op == Sub { 0 } else { -1 })
                };
                self.choose(overflows, &limit, &wrapped)
            }
        };
        Ok(vec![int.limbs])
    }

    /// The wrapped result, and whether it differs from the true one.
    fn checked(&mut self, op: BinaryOp, a: &Int, b: &Int, signed: bool) -> (Int, Value) {
        if op == Shl {
            let shifted = self.arithmetic(Shl, a, b);
            let back = self.arithmetic(if signed { AShr } else { LShr }, &shifted, b);
            return (shifted, self.compare_ints(Ne, &back, a));
        }
        let room = if op == Mul { 2 * a.bits } else { a.bits + 1 };
        let [wide_a, wide_b] = [a, b].map(|int| self.resize(int, room, signed));
        let exact = self.arithmetic(op, &wide_a, &wide_b);
        let wrapped = self.resize(&exact, a.bits, false);
        let back = self.resize(&wrapped, room, signed);
        (wrapped, self.compare_ints(Ne, &back, &exact))
    }

    fn count_ones(&mut self, int: &Int) -> Lowered<Value> {
        int.limbs.iter().try_fold(self.number(int.low(), 0), |sum, &limb| {
            let ones = self.intrinsic("ctpop", self.type_of(limb), &[limb], Flags::empty())?;
            Ok(self.binary(Add, sum, ones))
        })
    }

    /// The number of leading or trailing zeros, in the type of a limb.
    pub fn count_zeros(&mut self, int: &Int, leading: bool) -> Lowered<Value> {
        let ty = self.type_of(int.low());
        let (width, mut count) = (i64::from(self.types.width(ty)), self.pools.int(ty, int.bits.into()));
        // The limb that is looked at last wins, unless it is zero.
        for step in 0..int.limbs.len() {
            let index = if leading { step } else { int.limbs.len() - 1 - step };
            let (limb, below) = (int.limbs[index], index as i64 * width);
            let (name, outside) =
                if leading { ("ctlz", i64::from(int.bits) - below - width) } else { ("cttz", below) };
            let inside = self.intrinsic(name, ty, &[limb, self.pools.zero(TypeId::I1)], Flags::empty())?;
            let (total, is_zero) = (self.by(Add, inside, outside), self.compare_to(Eq, limb, 0));
            count = self.select(is_zero, count, total);
        }
        Ok(count)
    }

    /// Reverses the order of the groups of `unit` bits, by swapping ever larger neighbours.
    fn reverse(&mut self, int: &Int, unit: u32) -> Int {
        let (width, mut bits) = (self.types.width(self.type_of(int.low())), Bits::default());
        for &(mut limb) in int.limbs.iter().rev() {
            for size in (unit.ilog2()..width.ilog2()).map(|log| 1u32 << log) {
                let mask = (u64::MAX / ((1 << size) + 1)) as i64;
                let (low, high) = (self.by(And, limb, mask), self.by(LShr, limb, size));
                let (low, high) = (self.by(Shl, low, size), self.by(And, high, mask));
                limb = self.binary(Or, low, high);
            }
            bits.append(self, &Int::new(width, &[limb]));
        }
        bits.field(self, int.bits.next_multiple_of(width) - int.bits, int.bits)
    }

    fn funnel_shift(&mut self, high: &Int, low: &Int, amount: &Int, left: bool) -> Int {
        let bits = high.bits;
        let modulus = self.int(bits, i64::from(if bits.is_power_of_two() { bits - 1 } else { bits }));
        let amount = self.arithmetic(if bits.is_power_of_two() { And } else { URem }, amount, &modulus);
        let mut joined = Bits::of(self, low);
        joined.append(self, high);
        let (joined, amount) = (joined.field(self, 0, 2 * bits), self.resize(&amount, 2 * bits, false));
        let shifted = self.arithmetic(if left { Shl } else { LShr }, &joined, &amount);
        Bits::of(self, &shifted).field(self, if left { bits } else { 0 }, bits)
    }
}
