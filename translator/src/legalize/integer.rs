//! Arithmetic on integers of any width.
//!
//! An integer of up to 64 bits lives in the next legal width, and a wider one in limbs of 64. The spare bits of
//! the top limb are always zero. Nothing here branches, so poison stays poison and never becomes undefined behaviour.

use attrium_ir::BinaryOp::{self, AShr, Add, And, LShr, Mul, Or, SDiv, SRem, Shl, Sub, UDiv, URem, Xor};
use attrium_ir::IntPredicate::{self, Eq, Ne, Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
use attrium_ir::{TypeId, Value};

use super::code::{Code, Values};

#[derive(Clone)]
pub(super) struct Int {
    pub bits: u32,
    /// The lowest first.
    pub limbs: Values,
}

impl Int {
    pub fn new(bits: u32, limbs: &[Value]) -> Self {
        Self { bits, limbs: limbs.into() }
    }

    pub fn low(&self) -> Value {
        self.limbs[0]
    }
}

/// A string of bits, held in legal integers whose spare bits are zero.
#[derive(Default)]
pub(super) struct Bits {
    /// Each with the positions at which it starts and ends.
    runs: Vec<(u32, u32, Value)>,
}

impl Bits {
    pub fn append(&mut self, code: &Code<'_>, int: &Int) {
        for (part, &limb) in code.types.limbs(int.bits).zip(&int.limbs) {
            let start = self.runs.last().map_or(0, |run| run.1);
            self.runs.push((start, start + part.bits.unwrap_or(0), limb));
        }
    }

    pub fn of(code: &Code<'_>, int: &Int) -> Self {
        let mut bits = Self::default();
        bits.append(code, int);
        bits
    }

    /// The integer in `bits` bits from `from` on. Beyond the end they are zero.
    pub fn field(&self, code: &mut Code<'_>, mut from: u32, bits: u32) -> Int {
        let limbs = code.types.limbs(bits).map(|part| {
            let to = from + part.bits.unwrap_or(0);
            let mut limb = code.pools.zero(part.ty);
            let first = self.runs.partition_point(|run| run.1 <= from);
            for &(start, end, run) in self.runs[first..].iter().take_while(|run| run.0 < to) {
                let run = if start < from { code.by(LShr, run, from - start) } else { run };
                let run = code.convert(run, part.ty, false);
                let run = if start > from { code.by(Shl, run, start - from) } else { run };
                let run = if end > to { code.clean(run, part) } else { run };
                limb = if start <= from { run } else { code.binary(Or, limb, run) };
            }
            from = to;
            limb
        });
        Int { bits, limbs: limbs.collect() }
    }
}

impl Code<'_> {
    /// The integer with these limbs, whatever their spare bits hold.
    pub fn wrap(&mut self, bits: u32, limbs: &[Value]) -> Int {
        let limbs = self.types.limbs(bits).zip(limbs).map(|(part, &limb)| self.clean(limb, part));
        Int { bits, limbs: limbs.collect() }
    }

    pub fn int(&mut self, bits: u32, number: i64) -> Int {
        let limb = |index| if index == 0 { number } else { number >> 63 };
        let limbs =
            self.types.limbs(bits).enumerate().map(|(index, part)| self.pools.int(part.ty, limb(index)));
        self.wrap(bits, &limbs.collect::<Values>())
    }

    /// The least signed number, or the greatest.
    pub fn signed_limit(&mut self, bits: u32, greatest: bool) -> Int {
        let (one, amount) = (self.int(bits, 1), self.int(bits, i64::from(bits) - 1));
        let least = self.arithmetic(Shl, &one, &amount);
        if greatest { self.arithmetic(Sub, &least, &one) } else { least }
    }

    /// The limbs, with the spare bits filled with the sign.
    pub fn signed_limbs(&mut self, int: &Int) -> Values {
        let width = self.types.width(self.types.carrier(int.bits));
        let (spare, mut limbs) = (int.bits.next_multiple_of(width) - int.bits, int.limbs.clone());
        if let Some(top) = limbs.last_mut().filter(|_| spare > 0) {
            let raised = self.by(Shl, *top, spare);
            *top = self.by(AShr, raised, spare);
        }
        limbs
    }

    /// Truncates or extends.
    pub fn resize(&mut self, int: &Int, bits: u32, signed: bool) -> Int {
        if !signed || bits <= int.bits {
            return Bits::of(self, int).field(self, 0, bits);
        }
        let mut limbs = self.signed_limbs(int);
        let top = limbs.last_mut().expect("an integer has a limb");
        *top = self.convert(*top, self.types.carrier(bits), true);
        let fill = self.by(AShr, *top, 63);
        limbs.resize(self.types.limbs(bits).count(), fill);
        self.wrap(bits, &limbs)
    }

    pub fn choose(&mut self, condition: Value, then: &Int, otherwise: &Int) -> Int {
        Int { bits: then.bits, limbs: self.select_each(condition, &then.limbs, &otherwise.limbs) }
    }

    pub fn is_negative(&mut self, int: &Int) -> Value {
        Bits::of(self, int).field(self, int.bits - 1, 1).low()
    }

    pub fn negate_if(&mut self, condition: Value, int: &Int) -> Int {
        let zero = self.int(int.bits, 0);
        let negated = self.arithmetic(Sub, &zero, int);
        self.choose(condition, &negated, int)
    }

    /// The absolute value, and whether the integer is negative.
    pub fn magnitude(&mut self, int: &Int) -> (Int, Value) {
        let negative = self.is_negative(int);
        (self.negate_if(negative, int), negative)
    }

    pub fn compare_ints(&mut self, predicate: IntPredicate, left: &Int, right: &Int) -> Value {
        let unsigned = match predicate {
            Sgt => Ugt,
            Sge => Uge,
            Slt => Ult,
            Sle => Ule,
            _ => predicate,
        };
        let [left, right] = [left, right]
            .map(|int| if unsigned == predicate { int.limbs.clone() } else { self.signed_limbs(int) });
        let mut result = None;
        for (index, (&a, &b)) in left.iter().zip(&right).enumerate() {
            let here = self.compare(if index + 1 == left.len() { predicate } else { unsigned }, a, b);
            result = Some(result.map_or(here, |below| {
                let same = self.compare(Eq, a, b);
                self.select(same, below, here)
            }));
        }
        result.expect("an integer has a limb")
    }

    pub fn arithmetic(&mut self, op: BinaryOp, left: &Int, right: &Int) -> Int {
        let (bits, is_wide) = (left.bits, left.limbs.len() > 1);
        let limbs = match op {
            Add | Sub if is_wide => self.carry_chain(op, &left.limbs, &right.limbs),
            Mul if is_wide => self.multiply(&left.limbs, &right.limbs),
            Shl | LShr if is_wide => self.shift(op, &left.limbs, right.low()),
            AShr if is_wide => {
                let limbs = self.signed_limbs(left);
                self.shift(op, &limbs, right.low())
            }
            UDiv | URem if is_wide => self.divide(&left.limbs, &right.limbs, op == URem),
            SDiv | SRem if is_wide => {
                let [(left, left_sign), (right, right_sign)] = [left, right].map(|int| self.magnitude(int));
                let limbs = self.divide(&left.limbs, &right.limbs, op == SRem);
                let negative = if op == SRem { left_sign } else { self.binary(Xor, left_sign, right_sign) };
                return self.negate_if(negative, &Int { bits, limbs });
            }
            AShr | SDiv | SRem => {
                let left = self.signed_limbs(left)[0];
                let right = if op == AShr { right.low() } else { self.signed_limbs(right)[0] };
                Values::from_elem(self.binary(op, left, right), 1)
            }
            _ => left.limbs.iter().zip(&right.limbs).map(|(&a, &b)| self.binary(op, a, b)).collect(),
        };
        if matches!(op, And | Or | Xor | LShr | UDiv | URem) {
            Int { bits, limbs }
        } else {
            self.wrap(bits, &limbs)
        }
    }

    /// A sum or difference of limbs, and the carry or borrow as a limb.
    fn with_carry(&mut self, op: BinaryOp, a: Value, b: Value) -> (Value, Value) {
        let result = self.binary(op, a, b);
        let carries = match op {
            _ if result == a || op == Add && result == b => self.pools.zero(TypeId::I1),
            Add => self.compare(Ult, result, a),
            _ => self.compare(Ult, a, b),
        };
        (result, self.convert(carries, TypeId::I64, false))
    }

    fn carry_chain(&mut self, op: BinaryOp, left: &[Value], right: &[Value]) -> Values {
        let mut carry = self.pools.zero(TypeId::I64);
        let mut step = |(&a, &b): (&Value, &Value)| {
            let (partial, first) = self.with_carry(op, a, b);
            let (limb, second) = self.with_carry(op, partial, carry);
            carry = self.binary(Or, first, second);
            limb
        };
        left.iter().zip(right).map(&mut step).collect()
    }

    /// The upper limb of the product of two, from the products of their halves.
    fn multiply_high(&mut self, a: Value, b: Value) -> Value {
        let halves = |code: &mut Self, limb| (code.by(And, limb, u32::MAX), code.by(LShr, limb, 32));
        let multiply_add = |code: &mut Self, a, b, c| {
            let product = code.binary(Mul, a, b);
            code.binary(Add, product, c)
        };
        let ((a0, a1), (b0, b1)) = (halves(self, a), halves(self, b));
        let lowest = self.binary(Mul, a0, b0);
        let carry = self.by(LShr, lowest, 32);
        let middle = multiply_add(self, a1, b0, carry);
        let (middle, first) = halves(self, middle);
        let middle = multiply_add(self, a0, b1, middle);
        let second = self.by(LShr, middle, 32);
        let carry = self.binary(Add, first, second);
        multiply_add(self, a1, b1, carry)
    }

    fn multiply(&mut self, left: &[Value], right: &[Value]) -> Values {
        let zero = self.pools.zero(TypeId::I64);
        let mut product = Values::from_elem(zero, left.len());
        for (row, &a) in left.iter().enumerate() {
            let mut carry = zero;
            for (limb, &b) in product[row..].iter_mut().zip(right) {
                let (low, high) = (self.binary(Mul, a, b), self.multiply_high(a, b));
                let (partial, first) = self.with_carry(Add, low, *limb);
                let (sum, second) = self.with_carry(Add, partial, carry);
                let carries = self.binary(Add, first, second);
                (*limb, carry) = (sum, self.binary(Add, high, carries));
            }
        }
        product
    }

    /// Shifts by whole limbs, in one stage for each bit of their number, and then by the rest.
    fn shift(&mut self, op: BinaryOp, limbs: &[Value], amount: Value) -> Values {
        let fill =
            if op == AShr { self.by(AShr, limbs[limbs.len() - 1], 63) } else { self.pools.zero(TypeId::I64) };
        // Ordered so that bits move towards the front.
        let mut limbs = Values::from(limbs);
        let (forward, backward) = if op == Shl { (Shl, LShr) } else { (LShr, Shl) };
        if op == Shl {
            limbs.reverse();
        }
        let later = |limbs: &Values, index: usize| limbs.get(index).copied().unwrap_or(fill);
        for stage in 0..limbs.len().next_power_of_two().ilog2() {
            let bit = self.by(And, amount, 64i64 << stage);
            let moves = self.compare_to(Ne, bit, 0);
            for index in 0..limbs.len() {
                limbs[index] = self.select(moves, later(&limbs, index + (1 << stage)), limbs[index]);
            }
        }
        let rest = self.by(And, amount, 63);
        let complement = self.by(Xor, rest, 63);
        for index in 0..limbs.len() {
            // In two steps, since a shift by 64 would be poison.
            let incoming = self.by(backward, later(&limbs, index + 1), 1);
            let incoming = self.binary(backward, incoming, complement);
            let own = self.binary(forward, limbs[index], rest);
            limbs[index] = self.binary(Or, own, incoming);
        }
        if op == Shl {
            limbs.reverse();
        }
        limbs
    }
}
