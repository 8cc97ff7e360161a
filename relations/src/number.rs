//! Machine integers as linear forms, and the exact meaning of each operation on them.
//!
//! A form is only *congruent* to the value, so addition and multiplication by a constant need no care for wrapping.
//! An operation that reads the value as signed or unsigned takes a *view*, which subtracts the multiple of 2^bits that
//! a quotient says. A mask, a shift and a remainder are sums of quotients too.

use attrium_ir::{BinaryOp, Flags, IntPredicate, fold};
use smallvec::SmallVec;

use crate::linear::{Interval, Linear, balanced};
use crate::terms::{Bounded, Condition, Definition, MergeId, ObjectId, Relation, Terms};

/// The most runs of ones in a mask that is spelled out.
const MAX_RUNS: u32 = 3;

/// The memory that a value may be used to access.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Provenance {
    /// Sorted.
    pub objects: SmallVec<[ObjectId; 4]>,
    /// Whether that includes the objects that have escaped, and all memory that is no object.
    pub is_foreign: bool,
}

// A `SmallVec` would clone its elements one by one.
impl Clone for Provenance {
    fn clone(&self) -> Self {
        Self { objects: SmallVec::from_slice(&self.objects), is_foreign: self.is_foreign }
    }
}

impl Provenance {
    pub fn foreign() -> Self {
        Self { objects: SmallVec::new(), is_foreign: true }
    }

    /// Returns whether it grew.
    pub fn join(&mut self, other: &Self) -> bool {
        let before = (self.objects.len(), self.is_foreign);
        self.is_foreign |= other.is_foreign;
        for object in &other.objects {
            if let Err(place) = self.objects.binary_search(object) {
                self.objects.insert(place, *object);
            }
        }
        before != (self.objects.len(), self.is_foreign)
    }
}

/// The worst that a value may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Definedness {
    Defined,
    Poison,
    /// Each use may see another value.
    Undef,
}

/// An integer, a pointer or the bits of a float, of at most 64 bits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Number {
    /// It is modest, and congruent to the value unless that is poison.
    pub form: Linear,
    /// The values of the form, unless the number is poison.
    pub range: Interval,
    pub bits: u32,
    pub provenance: Provenance,
    pub definedness: Definedness,
}

impl Number {
    pub fn constant(bits: u32, value: i128) -> Self {
        let (form, range) = (value.into(), Interval::at(value));
        Self { form, range, bits, provenance: Provenance::foreign(), definedness: Definedness::Defined }
    }

    pub fn modulus(&self) -> i128 {
        1 << self.bits
    }

    pub fn as_unsigned(&self) -> Option<u64> {
        self.form.as_constant().map(|value| value.rem_euclid(self.modulus()) as u64)
    }

    /// Whether the form is the value itself, read as signed or unsigned.
    pub fn is_exact(&self, is_signed: bool) -> bool {
        self.range.is_within(Interval::of_type(self.bits, is_signed))
    }

    /// The same number, with a constant spelled as the one nearest to zero.
    fn balanced(&self) -> Self {
        let Some(value) = self.form.as_constant().map(|value| balanced(value, self.modulus())) else {
            return self.clone();
        };
        Self { form: value.into(), range: Interval::at(value), ..self.clone() }
    }
}

/// The least number of the shape 2^n - 1 that is at least `number`.
fn all_ones_from(number: i128) -> i128 {
    (number.max(0) as u128 + 1).next_power_of_two() as i128 - 1
}

impl Terms {
    /// A number of which nothing is known but its range.
    pub fn unknown(&mut self, bits: u32, range: Interval) -> Number {
        let form = self.variable(Definition::Free, range).into();
        Number { form, range, bits, provenance: Provenance::foreign(), definedness: Definedness::Undef }
    }

    pub fn any(&mut self, bits: u32) -> Number {
        self.unknown(bits, Interval::of_type(bits, false))
    }

    pub fn undefined(&mut self, bits: u32) -> Number {
        let range = Interval::of_type(bits, false);
        let form = self.variable(Definition::Undefined, range).into();
        Number { form, range, bits, provenance: Provenance::default(), definedness: Definedness::Undef }
    }

    /// The number with this form, if there is one, given that its values lie in `range`.
    pub fn number(&mut self, bits: u32, form: Option<Linear>, mut range: Interval) -> Number {
        let Some(mut form) = form else { return self.any(bits) };
        if !form.is_modest() {
            (form, range) = (form.modulo(1 << bits), Interval::ALL);
        }
        range = range.meet(self.interval(&form));
        match range.as_constant() {
            _ if range.is_empty() || !form.is_modest() => self.any(bits),
            Some(value) if value.unsigned_abs() < 1 << 66 => Number::constant(bits, value),
            _ => Number { form, range, ..Number::constant(bits, 0) },
        }
    }

    /// The same number, with a form that is its signed or unsigned value.
    pub fn view(&mut self, number: &Number, is_signed: bool) -> Number {
        let (whole, modulus) = (Interval::of_type(number.bits, is_signed), number.modulus());
        if number.range.is_within(whole) {
            return number.clone();
        }
        let laps = (number.range - Interval::at(whole.low)).divided(modulus).as_constant();
        let (form, range) = match laps.filter(|laps| laps.unsigned_abs() < 1 << 16) {
            Some(laps) => (number.form.plus(-laps * modulus), number.range - Interval::at(laps * modulus)),
            None => {
                let reduced = number.form.modulo(modulus);
                let laps = self.quotient(&reduced.plus(-whole.low), modulus);
                laps.vars().for_each(|var| self.variable_mut(var).wraps = true);
                let form = Linear::combine(1, &reduced, -modulus, &laps).filter(Linear::is_modest);
                (form.unwrap_or_else(|| self.variable(Definition::Free, whole).into()), whole)
            }
        };
        let range = Some(range.meet(self.interval(&form))).filter(|range| !range.is_empty()).unwrap_or(range);
        Number { form, range, ..number.clone() }
    }

    /// The number, given that it is poison unless its signed or unsigned value lies in `range`.
    pub fn narrowed(&mut self, number: &Number, is_signed: bool, range: Interval) -> Number {
        let view = self.view(number, is_signed);
        let Number { form, range, .. } = self.number(number.bits, Some(view.form), view.range.meet(range));
        Number { form, range, ..number.clone() }
    }

    /// The number for the arm by which a merge was reached.
    pub fn choose(&mut self, merge: MergeId, arms: &[&Number]) -> Number {
        let mut result = arms[0].clone();
        for arm in &arms[1..] {
            result.provenance.join(&arm.provenance);
            (result.range, result.definedness) =
                (result.range.hull(arm.range), result.definedness.max(arm.definedness));
        }
        if arms.iter().all(|arm| arm.form == result.form) {
            return result;
        }
        // A constant is spelled as the other arms are, or else so that all lie close together.
        let mut others = arms.iter().filter(|arm| arm.form.as_constant().is_none()).peekable();
        let is_signed = match others.peek() {
            Some(_) => others.any(|arm| arm.range.low < 0),
            None => result.bits > 1 && arms.iter().all(|arm| arm.balanced().range.low.abs() < 64),
        };
        let spelled = |arm: &&Number| match arm.form.as_constant() {
            Some(_) => self.view(arm, is_signed),
            None => (*arm).clone(),
        };
        let arms: SmallVec<[Number; 2]> = arms.iter().map(spelled).collect();
        result.range = arms.iter().fold(arms[0].range, |all, arm| all.hull(arm.range));
        let is_shared = |var, coefficient| arms.iter().all(|arm| arm.form.coefficient(var) == coefficient);
        let shared = Linear { constant: 0, ..arms[0].form.filter(is_shared) };
        let rests: Box<[Linear]> = arms.iter().map(|arm| &arm.form - &shared).collect();
        let range =
            rests.iter().map(|rest| self.interval(rest)).reduce(Interval::hull).unwrap_or(Interval::ALL);
        let range = if shared.terms.is_empty() { range.meet(result.range) } else { range };
        result.form = match rests.iter().all(|rest| *rest == rests[0]) {
            true => arms[0].form.clone(),
            false => &shared + &self.define(Definition::Choice(merge, rests), range).into(),
        };
        if !result.form.is_modest() {
            Number { form: result.form, range: result.range, .. } = self.any(result.bits);
        }
        result
    }

    pub fn select(&mut self, condition: Condition, then: &Number, otherwise: &Number) -> Number {
        match condition {
            Condition::Known(truth) => (if truth { then } else { otherwise }).clone(),
            // A test and its negation share one merge.
            Condition::Test(test) if test.0 & 1 == 1 => self.select(condition.negated(), otherwise, then),
            Condition::Test(test) => {
                let merge = self.selection(test);
                self.choose(merge, &[then, otherwise])
            }
        }
    }

    pub fn boolean(&mut self, condition: Condition) -> Number {
        self.select(condition, &Number::constant(1, 1), &Number::constant(1, 0))
    }

    /// The condition that a boolean is true.
    pub fn truth(&mut self, number: &Number) -> Condition {
        self.compare(IntPredicate::Ugt, number, &Number::constant(number.bits, 0))
    }

    /// The condition that the form of `a` less that of `b`, plus `offset`, stands in a relation to zero.
    pub fn relate(&mut self, a: &Number, relation: Relation, b: &Number, offset: i128) -> Condition {
        let mut given = Vec::new();
        for number in [a, b].into_iter().filter(|number| !number.form.terms.is_empty()) {
            let (plain, Interval { low, high }) = (self.interval(&number.form), number.range);
            // A view that has wrapped is within its type by definition.
            let has_wrapped = number.form.vars().any(|var| self[var].wraps);
            let is_telling = |bound: i128| {
                !has_wrapped || bound.unsigned_abs() < (number.modulus() as u128 / 2).saturating_sub(1)
            };
            given.extend((low > plain.low && is_telling(low)).then(|| (-&number.form).plus(low)));
            given.extend((high < plain.high && is_telling(high)).then(|| number.form.plus(-high)));
        }
        let range = a.range - b.range + Interval::at(offset);
        self.test((&a.form - &b.form).plus(offset), range, relation, given)
    }

    pub fn compare(&mut self, predicate: IntPredicate, a: &Number, b: &Number) -> Condition {
        use IntPredicate::{Eq, Ne, Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
        let is_signed = match predicate {
            Ne | Ugt | Uge | Sgt | Sge => return self.compare(predicate.inverse(), a, b).negated(),
            Slt | Sle => true,
            Ult | Ule => false,
            Eq => [a, b]
                .iter()
                .any(|it| it.form.as_constant().is_none() && it.range.low < 0 && it.is_exact(true)),
        };
        let difference = &a.form - &b.form;
        let cancels = difference.terms.len() < a.form.terms.len() + b.form.terms.len();
        if predicate == Eq && cancels && !(a.is_exact(is_signed) && b.is_exact(is_signed)) {
            let difference = self.number(a.bits, Some(difference), a.range - b.range);
            return self.compare(Eq, &difference, &Number::constant(a.bits, 0));
        }
        let [a, b] = [a, b].map(|number| self.view(number, is_signed));
        let relation = if predicate == Eq { Relation::Equal } else { Relation::AtMost };
        self.relate(&a, relation, &b, matches!(predicate, Ult | Slt).into())
    }

    /// `x * a + y * b`, whose range is that of the forms, and may exceed the type's.
    pub fn sum(&mut self, x: i128, a: &Number, y: i128, b: &Number) -> Number {
        self.number(a.bits, Linear::combine(x, &a.form, y, &b.form), a.range.times(x) + b.range.times(y))
    }

    /// The result of `add`, `sub` or `mul` before it wraps, as a form and its range. `None` if that is not linear.
    pub fn unwrapped(
        &mut self,
        op: BinaryOp,
        is_signed: bool,
        a: &Number,
        b: &Number,
    ) -> Option<(Linear, Interval)> {
        let [a, b] = [a, b].map(|number| self.view(number, is_signed));
        let (x, y) = match (op, a.form.as_constant(), b.form.as_constant()) {
            (BinaryOp::Add, ..) => (1, 1),
            (BinaryOp::Sub, ..) => (1, -1),
            (BinaryOp::Mul, _, Some(factor)) => (factor, 0),
            (BinaryOp::Mul, Some(factor), _) => (0, factor),
            (BinaryOp::Mul, ..) => {
                let corners = a.range.times(b.range.low).hull(a.range.times(b.range.high));
                let corners =
                    Some(corners).filter(|it| it.is_within(Interval::new(-(1 << 100), 1 << 100)))?;
                let by = |number: &Number, factor| number.form.times(factor).filter(Linear::is_modest);
                let pairs = [(&a, &b), (&b, &a)].into_iter().filter(|pair| pair.0.range.low >= 0);
                let at_least = pairs.clone().filter_map(|(x, y)| by(x, y.range.low)).collect();
                let at_most = pairs.filter_map(|(x, y)| by(x, y.range.high)).collect();
                return Some((self.bounded(op, [&a, &b], corners, at_least, at_most).form, corners));
            }
            _ => return None,
        };
        Some((Linear::combine(x, &a.form, y, &b.form)?, a.range.times(x) + b.range.times(y)))
    }

    fn bounded(
        &mut self,
        op: BinaryOp,
        [a, b]: [&Number; 2],
        range: Interval,
        at_least: Vec<Linear>,
        at_most: Vec<Linear>,
    ) -> Number {
        let operands = [a.form.clone(), b.form.clone()];
        let definition =
            Definition::Bounded(Box::new(Bounded { op, bits: a.bits, operands, at_least, at_most }));
        Number { form: self.define(definition, range).into(), range, ..Number::constant(a.bits, 0) }
    }

    fn arithmetic(&mut self, op: BinaryOp, flags: Flags, a: &Number, b: &Number) -> Number {
        if flags.intersects(Flags::NUW | Flags::NSW) {
            let is_signed = !flags.contains(Flags::NUW);
            let mut whole = Interval::of_type(a.bits, is_signed);
            if flags.contains(Flags::NUW | Flags::NSW)
                && [a, b].iter().all(|it| it.is_exact(false) && it.is_exact(true))
            {
                whole = whole.meet(Interval::of_type(a.bits, true));
            }
            if let Some((form, range)) =
                self.unwrapped(op, is_signed, a, b).filter(|result| result.0.is_modest())
            {
                return self.number(a.bits, Some(form), range.meet(whole));
            }
        }
        let (a, b) = (a.balanced(), b.balanced());
        match (op, a.form.as_constant(), b.form.as_constant()) {
            (BinaryOp::Add, ..) => self.sum(1, &a, 1, &b),
            (BinaryOp::Sub, ..) => self.sum(1, &a, -1, &b),
            (_, _, Some(factor)) => self.sum(factor, &a, 0, &b),
            (_, Some(factor), _) => self.sum(0, &a, factor, &b),
            _ => match self.unwrapped(op, a.range.low < 0 || b.range.low < 0, &a, &b) {
                Some((form, range)) => self.number(a.bits, Some(form), range),
                None => self.any(a.bits),
            },
        }
    }

    /// The quotient of a number's form by a positive constant, rounded down.
    pub fn divide(&mut self, number: &Number, divisor: i128) -> Number {
        let form = self.quotient(&number.form, divisor);
        self.number(number.bits, Some(form), number.range.divided(divisor))
    }

    /// What is left of a number's form after that.
    fn remainder(&mut self, number: &Number, divisor: i128) -> Number {
        if number.range.is_within(Interval::new(0, divisor - 1)) {
            return Number {
                form: number.form.clone(),
                range: number.range,
                ..Number::constant(number.bits, 0)
            };
        }
        let reduced = number.form.modulo(divisor);
        let quotient = self.quotient(&reduced, divisor);
        self.number(
            number.bits,
            Linear::combine(1, &reduced, -divisor, &quotient),
            Interval::new(0, divisor - 1),
        )
    }

    fn mask(&mut self, number: &Number, mask: u64) -> Option<Number> {
        if (mask & !(mask << 1)).count_ones() > MAX_RUNS {
            return None;
        }
        let (mut rest, mut sum) = (u128::from(mask), Number::constant(number.bits, 0));
        while rest != 0 {
            let start = rest.trailing_zeros();
            let end = start + (rest >> start).trailing_ones();
            let low = if end == number.bits { number.clone() } else { self.remainder(number, 1 << end) };
            let low = self.view(&low, false);
            let run = self.divide(&low, 1 << start);
            (sum, rest) = (self.sum(1, &sum, 1 << start, &run), rest >> end << end);
        }
        Some(self.view(&sum, false))
    }

    fn bitwise(&mut self, op: BinaryOp, a: &Number, b: &Number) -> Number {
        let bits = a.bits;
        if let Some(constant) = b.as_unsigned() {
            if op == BinaryOp::Xor && i128::from(constant) == a.modulus() - 1 {
                return self.sum(
                    -1,
                    a,
                    1,
                    &Number::constant(bits, if a.is_exact(false) { constant.into() } else { -1 }),
                );
            }
            if let Some(both) = self.mask(a, constant) {
                let (a, factor) = match op {
                    BinaryOp::And => return both,
                    BinaryOp::Or => (self.view(a, false), -1),
                    _ => (self.view(a, false), -2),
                };
                let most = all_ones_from(a.range.high.max(constant.into()));
                let least = if op == BinaryOp::Or { a.range.low.max(constant.into()) } else { 0 };
                let form = Linear::combine(1, &a.form.plus(constant.into()), factor, &both.form);
                return self.number(bits, form, Interval::new(least, most));
            }
        }
        if bits == 1 {
            let (condition, b) = (self.truth(a), self.view(b, false));
            let (then, otherwise) = match op {
                BinaryOp::And => (b, Number::constant(1, 0)),
                BinaryOp::Or => (Number::constant(1, 1), b),
                _ => (self.sum(1, &Number::constant(1, 1), -1, &b), b),
            };
            return self.select(condition, &then, &otherwise);
        }
        let [a, b] = [a, b].map(|number| self.view(number, false));
        let (both, total) = (vec![a.form.clone(), b.form.clone()], vec![&a.form + &b.form]);
        let most = all_ones_from(a.range.high.max(b.range.high));
        match op {
            BinaryOp::And => {
                self.bounded(op, [&a, &b], Interval::new(0, a.range.high.min(b.range.high)), Vec::new(), both)
            }
            BinaryOp::Or => {
                self.bounded(op, [&a, &b], Interval::new(a.range.low.max(b.range.low), most), both, total)
            }
            _ => self.bounded(op, [&a, &b], Interval::new(0, most), Vec::new(), total),
        }
    }

    /// An unsigned division, remainder or shift, by a number that is no constant.
    fn by_variable(&mut self, op: BinaryOp, flags: Flags, a: &Number, b: &Number) -> Number {
        let [a, b] = [a, b].map(|number| self.view(number, false));
        let (own, power) = (vec![a.form.clone()], |shift: i128| 1i128 << shift.min((a.bits - 1).into()));
        let (range, at_least, at_most) = match op {
            BinaryOp::UDiv => (Interval::new(0, a.range.high / b.range.low.max(1)), Vec::new(), own),
            BinaryOp::LShr => (
                Interval::new(a.range.low / power(b.range.high), a.range.high / power(b.range.low)),
                Vec::new(),
                own,
            ),
            BinaryOp::URem => {
                let range = Interval::new(0, a.range.high.min(b.range.high - 1).max(0));
                (range, Vec::new(), vec![a.form.clone(), b.form.plus(-1)])
            }
            _ => {
                let range = a.range.times(power(b.range.low)).hull(a.range.times(power(b.range.high)));
                let fits = range.meet(Interval::of_type(a.bits, false));
                if fits.is_empty() || fits != range && !flags.contains(Flags::NUW) {
                    return self.any(a.bits);
                }
                (fits, own, Vec::new())
            }
        };
        self.bounded(op, [&a, &b], range, at_least, at_most)
    }

    /// A signed division or remainder, which rounds toward zero.
    fn signed_division(&mut self, op: BinaryOp, a: &Number, b: &Number) -> Number {
        let unsigned = if op == BinaryOp::SDiv { BinaryOp::UDiv } else { BinaryOp::URem };
        let ([a, b], zero) = ([a, b].map(|number| self.view(number, true)), Number::constant(a.bits, 0));
        if b.range.low < 0 {
            return self.unknown(a.bits, Interval::of_type(a.bits, true));
        }
        // Each side counts only where the sign is as it expects.
        let is_negative = self.compare(IntPredicate::Slt, &a, &zero);
        let [negative, positive] = [-1, 1].map(|sign| {
            let size = self.number(
                a.bits,
                a.form.times(sign),
                a.range.times(sign).meet(Interval::of_type(a.bits, false)),
            );
            let result = self.binary(unsigned, Flags::empty(), &size, &b);
            let result = self.view(&result, false);
            self.sum(sign, &result, 0, &zero)
        });
        self.select(is_negative, &negative, &positive)
    }

    /// The result of an operation on integers. Its provenance and definedness are left to the caller.
    pub fn binary(&mut self, op: BinaryOp, flags: Flags, a: &Number, b: &Number) -> Number {
        use BinaryOp::{AShr, Add, And, LShr, Mul, Or, SDiv, SRem, Shl, Sub, UDiv, URem, Xor};
        let bits = a.bits;
        if let Some((a, b)) = a.as_unsigned().zip(b.as_unsigned()) {
            return fold::int_binary(op, bits, a, b)
                .map_or_else(|| self.any(bits), |it| Number::constant(bits, it.into()));
        }
        let shift = b.as_unsigned().filter(|&shift| shift < bits.into()).map(|shift| 1i128 << shift);
        match (op, b.as_unsigned().filter(|&divisor| divisor > 0).map(i128::from), shift) {
            (Add | Sub | Mul, ..) => self.arithmetic(op, flags, a, b),
            (Or, ..) if flags.contains(Flags::DISJOINT) && bits > 1 => {
                self.arithmetic(Add, Flags::NUW | Flags::NSW, a, b)
            }
            (And | Or | Xor, ..) if a.as_unsigned().is_some() => self.bitwise(op, b, a),
            (And | Or | Xor, ..) => self.bitwise(op, a, b),
            (Shl, _, Some(factor)) => {
                // As a signed factor, the highest power of two would be negative.
                let flags = if 2 * factor == a.modulus() { flags - Flags::NSW } else { flags };
                self.arithmetic(Mul, flags, a, &Number::constant(bits, factor))
            }
            (UDiv, Some(divisor), _) | (LShr | AShr, _, Some(divisor)) => {
                let a = self.view(a, op == AShr);
                self.divide(&a, divisor)
            }
            (URem, Some(divisor), _) => {
                let a = self.view(a, false);
                self.remainder(&a, divisor)
            }
            (UDiv | URem | LShr | Shl, ..) => self.by_variable(op, flags, a, b),
            (SDiv | SRem, ..) => self.signed_division(op, a, b),
            _ => self.any(bits),
        }
    }
}
