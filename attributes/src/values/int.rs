//! Integers of up to 64 bits: an unsigned interval, a signed interval and known bits.
//!
//! A wrapped range would be no lattice, since its join is not associative. This product is one. Each
//! operation ends in one fixed round of reduction, which keeps it monotone. `None` is the empty set.

use attrium_ir::IntPredicate;

use attrium_ir::fold::{sign_extend, truncate};

/// A non-empty set of integers of one width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Int {
    pub bits: u32,
    pub umin: u64,
    pub umax: u64,
    pub smin: i64,
    pub smax: i64,
    pub zeros: u64,
    pub ones: u64,
}

impl Int {
    #[inline]
    pub fn full(bits: u32) -> Self {
        let umax = truncate(u64::MAX, bits);
        let smax = (umax >> 1) as i64;
        Self { bits, umin: 0, umax, smin: !smax, smax, zeros: 0, ones: 0 }
    }

    #[inline]
    pub fn constant(bits: u32, value: u64) -> Self {
        let (value, signed) = (truncate(value, bits), sign_extend(value, bits));
        Self {
            bits,
            umin: value,
            umax: value,
            smin: signed,
            smax: signed,
            zeros: truncate(!value, bits),
            ones: value,
        }
    }

    /// The range from `first` up to `last`, which may wrap.
    pub fn wrapped(bits: u32, first: u64, last: u64) -> Self {
        let (first, last, mut set) = (truncate(first, bits), truncate(last, bits), Self::full(bits));
        if first <= last {
            (set.umin, set.umax) = (first, last);
        }
        if sign_extend(first, bits) <= sign_extend(last, bits) {
            (set.smin, set.smax) = (sign_extend(first, bits), sign_extend(last, bits));
        }
        set.reduce().unwrap_or(set)
    }

    /// The first and last member of the shortest range that is known to hold it, unless that is all.
    pub fn as_wrapped(&self) -> Option<(u64, u64)> {
        let (unsigned, signed) = (self.umax - self.umin, self.smax.abs_diff(self.smin));
        let as_signed = (truncate(self.smin as u64, self.bits), truncate(self.smax as u64, self.bits));
        (unsigned.min(signed) < self.mask()).then_some(if signed < unsigned {
            as_signed
        } else {
            (self.umin, self.umax)
        })
    }

    #[inline]
    pub fn mask(&self) -> u64 {
        truncate(u64::MAX, self.bits)
    }

    #[inline]
    pub fn as_constant(&self) -> Option<u64> {
        (self.umin == self.umax).then_some(self.umin)
    }

    pub fn contains(&self, value: u64) -> bool {
        (self.umin..=self.umax).contains(&value)
            && (self.smin..=self.smax).contains(&sign_extend(value, self.bits))
            && value & self.zeros == 0
            && !value & self.ones == 0
    }

    /// The number of low bits that are known to be zero; 64 for zero itself.
    pub fn trailing_zeros(&self) -> u32 {
        (!self.zeros & self.mask()).trailing_zeros()
    }

    #[inline]
    pub fn hull(&self, other: &Self) -> Self {
        Self {
            bits: self.bits,
            umin: self.umin.min(other.umin),
            umax: self.umax.max(other.umax),
            smin: self.smin.min(other.smin),
            smax: self.smax.max(other.smax),
            zeros: self.zeros & other.zeros,
            ones: self.ones & other.ones,
        }
    }

    pub fn meet(&self, other: &Self) -> Option<Self> {
        if let Some(value) = other.as_constant() {
            return (self.contains(value) && other.contains(value)).then(|| Self::constant(self.bits, value));
        }
        let both = Self {
            bits: self.bits,
            umin: self.umin.max(other.umin),
            umax: self.umax.min(other.umax),
            smin: self.smin.max(other.smin),
            smax: self.smax.min(other.smax),
            zeros: self.zeros | other.zeros,
            ones: self.ones | other.ones,
        };
        both.reduce()
    }

    /// Lets each of the three parts narrow the others.
    pub fn reduce(self) -> Option<Self> {
        let (mask, bits) = (self.mask(), self.bits);
        let sign = mask ^ (mask >> 1);
        let most = !self.zeros & mask;
        // Most sets have no negative member.
        if self.smin >= 0 || self.umax < sign {
            let umin = self.umin.max(self.smin.max(0) as u64).max(self.ones);
            let umax = self.umax.min(u64::try_from(self.smax).ok()?).min(most & !sign);
            return self.between((umin <= umax).then_some((umin, umax))?, (umin as i64, umax as i64));
        }
        // The members with one value of the sign bit, as an unsigned interval.
        let half = |top: u64, low: i64, high: i64| {
            let first = truncate(low as u64, bits).max(self.umin).max(self.ones | top);
            let last = truncate(high as u64, bits).min(self.umax).min(most & (top | !sign));
            (low <= high && first <= last).then_some((first, last))
        };
        let positive = half(0, self.smin.max(0), self.smax);
        let negative = half(sign, self.smin, self.smax.min(-1));
        let (lower, upper) = (positive.or(negative)?, negative.or(positive)?);
        self.between((lower.0, upper.1), (sign_extend(upper.0, bits), sign_extend(lower.1, bits)))
    }

    /// The set with these bounds, and with the high bits that they have in common.
    #[inline(always)]
    fn between(self, (umin, umax): (u64, u64), (smin, smax): (i64, i64)) -> Option<Self> {
        let common = self.mask() & !u64::MAX.checked_shr((umin ^ umax).leading_zeros()).unwrap_or(0);
        let (zeros, ones) = (self.zeros | (!umin & common), self.ones | (umin & common));
        (zeros & ones == 0).then_some(Self { bits: self.bits, umin, umax, smin, smax, zeros, ones })
    }

    /// Whether some member may stand in the relation `predicate` to some member of `other`.
    #[inline]
    pub fn may_satisfy(&self, predicate: IntPredicate, other: &Self) -> bool {
        // A narrow set may lose its last member to its known bits, which only the long way finds.
        let is_wide = (self.zeros | self.ones) & 1 == 0;
        let surely = match predicate {
            IntPredicate::Ne => self.umin != self.umax,
            IntPredicate::Ult | IntPredicate::Ule => self.umin < other.umax,
            IntPredicate::Ugt | IntPredicate::Uge => self.umax > other.umin,
            IntPredicate::Slt | IntPredicate::Sle => self.smin < other.smax,
            IntPredicate::Sgt | IntPredicate::Sge => self.smax > other.smin,
            IntPredicate::Eq => false,
        };
        (surely && is_wide) || self.satisfying(predicate, other).is_some()
    }

    /// The members that stand in the relation `predicate` to some member of `other`.
    pub fn satisfying(&self, predicate: IntPredicate, other: &Self) -> Option<Self> {
        let mut set = *self;
        match predicate {
            IntPredicate::Eq => return self.meet(other),
            IntPredicate::Ne => {
                let Some(value) = other.as_constant() else { return self.reduce() };
                let signed = sign_extend(value, self.bits);
                set.umin = set.umin.checked_add((set.umin == value).into())?;
                set.umax = set.umax.checked_sub((set.umax == value).into())?;
                set.smin = set.smin.checked_add((set.smin == signed).into())?;
                set.smax = set.smax.checked_sub((set.smax == signed).into())?;
            }
            IntPredicate::Ult => set.umax = set.umax.min(other.umax.checked_sub(1)?),
            IntPredicate::Ule => set.umax = set.umax.min(other.umax),
            IntPredicate::Ugt => set.umin = set.umin.max(other.umin.checked_add(1)?),
            IntPredicate::Uge => set.umin = set.umin.max(other.umin),
            IntPredicate::Slt => set.smax = set.smax.min(other.smax.checked_sub(1)?),
            IntPredicate::Sle => set.smax = set.smax.min(other.smax),
            IntPredicate::Sgt => set.smin = set.smin.max(other.smin.checked_add(1)?),
            IntPredicate::Sge => set.smin = set.smin.max(other.smin),
        }
        set.reduce()
    }

    /// A larger set, out of few enough that a value which grows around a cycle soon settles.
    pub fn rounded(&self) -> Self {
        let full = Self::full(self.bits);
        let smax = full.smax as u64;
        Self {
            bits: self.bits,
            umin: self.umin.min(1),
            umax: if self.umax <= smax { smax } else { full.umax },
            smin: if self.smin >= -1 { self.smin.min(1) } else { full.smin },
            smax: if self.smax <= 0 { self.smax.max(-1) } else { full.smax },
            zeros: self.zeros & !(u64::MAX << self.trailing_zeros().min(6)),
            ones: 0,
        }
    }
}
