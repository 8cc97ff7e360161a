//! Linear forms and intervals over the mathematical integers.

use std::ops::{Add, Neg, Sub};

use num_integer::Integer;
use smallvec::SmallVec;

/// No coefficient or constant reaches this size, so that negating one or adding a few cannot overflow.
const LIMIT: u128 = 1 << 124;

/// An integer variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Var(pub u32);

/// A sum of variables times coefficients, and a constant.
#[derive(Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Linear {
    /// Sorted by variable. No coefficient is zero.
    pub terms: SmallVec<[(Var, i128); 2]>,
    pub constant: i128,
}

// A `SmallVec` would clone its elements one by one.
impl Clone for Linear {
    fn clone(&self) -> Self {
        self.plus(0)
    }
}

fn product(a: i128, b: i128) -> Option<i128> {
    // A checked multiplication of this width is slow, and most factors are small.
    match (i64::try_from(a), i64::try_from(b)) {
        (Ok(a), Ok(b)) => Some(i128::from(a) * i128::from(b)),
        _ => a.checked_mul(b),
    }
}

/// Takes the first term off, if it is that of `var`, and returns the variable's coefficient.
fn take_term(terms: &mut &[(Var, i128)], var: Var) -> i128 {
    match **terms {
        [(first, coefficient), ref rest @ ..] if first == var => {
            *terms = rest;
            coefficient
        }
        _ => 0,
    }
}

impl From<Var> for Linear {
    fn from(var: Var) -> Self {
        Self { terms: SmallVec::from_slice(&[(var, 1)]), constant: 0 }
    }
}

impl From<i128> for Linear {
    fn from(constant: i128) -> Self {
        Self { terms: SmallVec::new(), constant }
    }
}

impl Linear {
    pub fn as_constant(&self) -> Option<i128> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn vars(&self) -> impl Iterator<Item = Var> + Clone {
        self.terms.iter().map(|term| term.0)
    }

    pub fn coefficient(&self, var: Var) -> i128 {
        self.terms.iter().find(|term| term.0 == var).map_or(0, |term| term.1)
    }

    /// `a * x + b * y`, unless that is too large.
    pub fn combine(a: i128, x: &Self, b: i128, y: &Self) -> Option<Self> {
        Self::combine_terms(a, (&x.terms, x.constant), b, y, None)
    }

    /// The same, without the term of `left_out` in `x`.
    fn combine_terms(
        a: i128,
        (mut left, constant): (&[(Var, i128)], i128),
        b: i128,
        y: &Self,
        left_out: Option<Var>,
    ) -> Option<Self> {
        let sum = |x, y| product(a, x)?.checked_add(product(b, y)?).filter(|sum| sum.unsigned_abs() < LIMIT);
        let (mut result, mut right) = (Self::from(sum(constant, y.constant)?), &y.terms[..]);
        loop {
            let var = match (left, right) {
                ([], []) => return Some(result),
                ([(var, _), ..], []) | ([], [(var, _), ..]) => *var,
                ([(one, _), ..], [(other, _), ..]) => Var(one.0.min(other.0)),
            };
            let (x, y) = (take_term(&mut left, var), take_term(&mut right, var));
            let coefficient = sum(if left_out == Some(var) { 0 } else { x }, y)?;
            if coefficient != 0 {
                result.terms.push((var, coefficient));
            }
        }
    }

    pub fn times(&self, factor: i128) -> Option<Self> {
        Self::combine(factor, self, 0, &Self::default())
    }

    pub fn plus(&self, constant: i128) -> Self {
        Self { terms: SmallVec::from_slice(&self.terms), constant: self.constant + constant }
    }

    /// The terms that `keep` accepts, and the constant.
    pub fn filter(&self, keep: impl Fn(Var, i128) -> bool) -> Self {
        Self {
            terms: self.terms.iter().copied().filter(|term| keep(term.0, term.1)).collect(),
            constant: self.constant,
        }
    }

    pub fn substitute(&self, var: Var, value: &Self) -> Option<Self> {
        Self::combine_terms(1, (&self.terms, self.constant), self.coefficient(var), value, Some(var))
    }

    /// The greatest common divisor of the coefficients; 0 if there are none.
    pub fn divisor(&self) -> i128 {
        match self.terms.iter().any(|term| term.1.abs() == 1) {
            true => 1,
            false => self.terms.iter().fold(0, |divisor, term| term.1.gcd(&divisor)),
        }
    }

    /// The form with the least coefficients that is at most zero for just the same integers.
    pub fn tightened(mut self) -> Self {
        let divisor = self.divisor();
        if divisor > 1 {
            self.terms.iter_mut().for_each(|term| term.1 /= divisor);
            self.constant = -(-self.constant).div_euclid(divisor);
        }
        self
    }

    /// The same for being zero; `None` if no integers make it so.
    pub fn into_equation(self) -> Option<Self> {
        let divisor = self.divisor();
        (self.constant == 0 || divisor == 1 || divisor > 1 && self.constant % divisor == 0)
            .then(|| self.tightened())
    }

    /// A congruent form whose numbers lie nearest to zero.
    pub fn modulo(&self, modulus: i128) -> Self {
        let terms = self.terms.iter().map(|&(var, coefficient)| (var, balanced(coefficient, modulus)));
        Self { terms: terms.filter(|term| term.1 != 0).collect(), constant: balanced(self.constant, modulus) }
    }

    /// Whether sums of a few such forms are sure to be representable, and short enough to be worth following.
    pub fn is_modest(&self) -> bool {
        let is_small = |number: i128| number.unsigned_abs() < 1 << 100;
        self.terms.len() <= 12 && is_small(self.constant) && self.terms.iter().all(|term| is_small(term.1))
    }

    /// Its values, given those of its variables.
    pub fn interval(&self, of: impl Fn(Var) -> Interval) -> Interval {
        self.terms.iter().fold(Interval::at(self.constant), |sum, term| sum + of(term.0).times(term.1))
    }
}

/// The remainder that is above `-modulus / 2` and at most `modulus / 2`.
pub(crate) fn balanced(number: i128, modulus: i128) -> i128 {
    let half = modulus / 2;
    if -half < number && number <= half {
        return number;
    }
    let remainder = number.rem_euclid(modulus);
    if remainder > half { remainder - modulus } else { remainder }
}

impl Add for &Linear {
    type Output = Linear;

    fn add(self, other: Self) -> Linear {
        Linear::combine(1, self, 1, other).expect("the forms of values are modest")
    }
}

impl Sub for &Linear {
    type Output = Linear;

    fn sub(self, other: Self) -> Linear {
        Linear::combine(1, self, -1, other).expect("the forms of values are modest")
    }
}

impl Neg for &Linear {
    type Output = Linear;

    fn neg(self) -> Linear {
        let mut terms = SmallVec::from_slice(&self.terms);
        terms.iter_mut().for_each(|term: &mut (Var, i128)| term.1 = -term.1);
        Linear { terms, constant: -self.constant }
    }
}

/// As an upper bound it stands for none, and so does its negation as a lower bound.
pub(crate) const INFINITE: i128 = i128::MAX;

/// The integers from `low` to `high`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Interval {
    pub low: i128,
    pub high: i128,
}

impl Interval {
    pub const ALL: Self = Self::new(-INFINITE, INFINITE);

    pub const fn new(low: i128, high: i128) -> Self {
        Self { low, high }
    }

    pub const fn at(number: i128) -> Self {
        Self::new(number, number)
    }

    /// The values of an integer type.
    pub const fn of_type(bits: u32, is_signed: bool) -> Self {
        let low = if is_signed { -(1 << (bits - 1)) } else { 0 };
        Self::new(low, low + (1 << bits) - 1)
    }

    pub fn is_empty(self) -> bool {
        self.low > self.high
    }

    pub fn as_constant(self) -> Option<i128> {
        (self.low == self.high && self.low.unsigned_abs() < LIMIT).then_some(self.low)
    }

    pub fn contains(self, number: i128) -> bool {
        (self.low..=self.high).contains(&number)
    }

    pub fn is_within(self, other: Self) -> bool {
        other.low <= self.low && self.high <= other.high
    }

    pub fn meet(self, other: Self) -> Self {
        Self::new(self.low.max(other.low), self.high.min(other.high))
    }

    pub fn hull(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    #[inline]
    pub fn times(self, factor: i128) -> Self {
        match factor {
            1 => self,
            -1 => -self,
            _ => self.scaled(factor),
        }
    }

    fn scaled(self, factor: i128) -> Self {
        let Self { low, high } = if factor < 0 { -self } else { self };
        let upper = |bound: i128| match bound {
            INFINITE if factor != 0 => INFINITE,
            _ => product(bound, factor.abs()).unwrap_or(bound.signum() * INFINITE).max(-INFINITE),
        };
        Self::new(-upper(-low), upper(high))
    }

    /// The quotients by a positive number, rounded down.
    pub fn divided(self, divisor: i128) -> Self {
        let low = if self.low == -INFINITE { self.low } else { self.low.div_euclid(divisor) };
        Self::new(low, if self.high == INFINITE { self.high } else { self.high.div_euclid(divisor) })
    }
}

impl Add for Interval {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let upper = |a: i128, b: i128| {
            if a.max(b) == INFINITE { INFINITE } else { a.saturating_add(b).max(-INFINITE) }
        };
        Self::new(-upper(-self.low, -other.low), upper(self.high, other.high))
    }
}

impl Neg for Interval {
    type Output = Self;

    fn neg(self) -> Self {
        Self::new(-self.high, -self.low)
    }
}

impl Sub for Interval {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}
