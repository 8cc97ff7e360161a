//! Offsets within an object: strided intervals, the bytes that an access through them touches, and an
//! index that finds the accesses that overlap.

use std::collections::BTreeMap;
use std::ops::{Add, RangeInclusive};

/// Offsets beyond this are not told apart. It stands for "no bound".
const FAR: i64 = 1 << 30;

fn gcd(mut a: u64, mut b: u64) -> u64 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}

/// The offsets from `lo` to `hi` that equal `phase` modulo `stride`. One offset has a stride of zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Span {
    lo: i32,
    hi: i32,
    stride: u32,
    phase: i32,
}

impl Span {
    pub const ZERO: Self = Self { lo: 0, hi: 0, stride: 0, phase: 0 };
    pub const ANY: Self = Self { lo: -FAR as i32, hi: FAR as i32, stride: 1, phase: 0 };

    fn new(lo: i64, hi: i64, stride: u64, member: i64) -> Self {
        if lo >= FAR || hi <= -FAR || stride >= FAR as u64 {
            Self::ANY
        } else if lo == hi {
            Self { lo: lo as i32, hi: hi as i32, stride: 0, phase: lo as i32 }
        } else {
            let stride = stride.max(1);
            let phase = member.rem_euclid(stride as i64) as i32;
            Self { lo: lo.max(-FAR) as i32, hi: hi.min(FAR) as i32, stride: stride as u32, phase }
        }
    }

    /// Its least offset, its greatest, its stride and its phase.
    pub fn parts(self) -> [i64; 4] {
        [self.lo.into(), self.hi.into(), self.stride.into(), self.phase.into()]
    }

    /// The span with these [parts](Self::parts), or any offset if there is none.
    pub fn from_parts([lo, hi, stride, phase]: [i64; 4]) -> Self {
        if lo <= hi && stride >= 0 { Self::new(lo, hi, stride as u64, phase) } else { Self::ANY }
    }

    /// Whether an offset is one, and does not stand for the lack of a bound.
    pub fn is_bound(offset: i64) -> bool {
        offset.abs() < FAR
    }

    /// Every offset in a range.
    pub fn between(range: RangeInclusive<i64>) -> Self {
        Self::multiples(1, range)
    }

    /// One offset.
    pub fn at(offset: i64) -> Self {
        Self::new(offset, offset, 0, offset)
    }

    /// `stride` times each of `indices`.
    pub fn multiples(stride: u64, indices: RangeInclusive<i64>) -> Self {
        let scaled = |index: i64| index.saturating_mul(stride.min(FAR as u64) as i64);
        Self::new(scaled(*indices.start()), scaled(*indices.end()), stride, 0)
    }

    fn lo(self) -> i64 {
        if i64::from(self.lo) == -FAR { i64::MIN / 4 } else { self.lo.into() }
    }

    fn hi(self) -> i64 {
        if i64::from(self.hi) == FAR { i64::MAX / 4 } else { self.hi.into() }
    }

    /// The offset, if there is only one.
    pub fn point(self) -> Option<i64> {
        (self.stride == 0).then_some(self.lo.into())
    }

    /// Whether all offsets lie in `range`.
    pub fn within(self, range: RangeInclusive<i64>) -> bool {
        range.contains(&self.lo()) && range.contains(&self.hi())
    }

    /// The least span that holds both. It is associative, so the order of joins does not matter.
    pub fn join(self, other: Self) -> Self {
        let apart = self.phase.abs_diff(other.phase).into();
        let stride = gcd(gcd(self.stride.into(), other.stride.into()), apart);
        // A huge stride would become `ANY` in one order of joins and not in another.
        let (lo, hi) = (self.lo().min(other.lo()), self.hi().max(other.hi()));
        if lo == hi {
            return self;
        }
        let phase = i64::from(self.phase).rem_euclid(stride as i64) as i32;
        Self { lo: lo.max(-FAR) as i32, hi: hi.min(FAR) as i32, stride: stride as u32, phase }
    }

    /// `grown`, which holds this span, without the bounds that have moved.
    pub fn widen(self, grown: Self) -> Self {
        Self {
            lo: if grown.lo < self.lo { Self::ANY.lo } else { grown.lo },
            hi: if grown.hi > self.hi { Self::ANY.hi } else { grown.hi },
            ..grown
        }
    }

    /// The offsets that lie in `range`, in order.
    pub fn members(self, range: RangeInclusive<i64>) -> impl Iterator<Item = i64> {
        let stride = i64::from(self.stride.max(1));
        let from = self.lo().max(*range.start());
        let first = from + (i64::from(self.phase) - from).rem_euclid(stride);
        (first..=self.hi().min(*range.end())).step_by(stride as usize)
    }

    /// Whether an offset of `other` may lie `distance` above one of these.
    pub fn may_precede(self, other: Self, distance: RangeInclusive<i64>) -> bool {
        let least = (other.lo() - self.hi()).max(*distance.start());
        let most = (other.hi() - self.lo()).min(*distance.end());
        let step = gcd(self.stride.into(), other.stride.into()).max(1) as i64;
        least + (i64::from(other.phase) - i64::from(self.phase) - least).rem_euclid(step) <= most
    }
}

impl Add for Span {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        if other == Self::ZERO {
            self
        } else if self == Self::ZERO {
            other
        } else {
            self.sum(other)
        }
    }
}

impl Span {
    #[inline(never)]
    fn sum(self, other: Self) -> Self {
        let stride = gcd(self.stride.into(), other.stride.into());
        let member = i64::from(self.phase) + i64::from(other.phase);
        Self::new(self.lo() + other.lo(), self.hi() + other.hi(), stride, member)
    }
}

/// The bytes that an access may touch: `size` of them, from one of `starts`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Region {
    pub starts: Span,
    pub size: u32,
    /// Whether the address is a multiple of the size, which rules out a partial overlap with its like.
    pub aligned: bool,
}

impl Region {
    /// A whole object.
    pub const ALL: Self = Self { starts: Span::ANY, size: 1, aligned: false };

    /// `size` bytes from `starts`, or all that follow if the size is unknown.
    pub fn bytes(starts: Span, size: Option<u64>) -> Self {
        match size {
            Some(size) if size < FAR as u64 => Self { starts, size: size as u32, aligned: false },
            _ => Self { starts: starts + Span::multiples(1, 0..=FAR), size: 1, aligned: false },
        }
    }

    /// The same, for an address that is a multiple of `align`.
    pub fn with_align(self, align: u64) -> Self {
        Self { aligned: self.size > 0 && align.is_multiple_of(self.size.into()), ..self }
    }

    /// This region from a base at `offsets`; `None` if it then lies before the object.
    pub fn placed_at(self, offsets: Span) -> Option<Self> {
        let starts = offsets + self.starts;
        let first = starts.members(0..=i64::MAX / 4).next()?;
        let starts =
            if starts.lo < 0 { Span::new(first, starts.hi(), starts.stride.into(), first) } else { starts };
        Some(Self { starts, ..self })
    }

    /// Leaves out the starts at which the access would be misaligned, in an object with this alignment. That undoes
    /// the few bytes of doubt that come from tagging a pointer and masking the tag off.
    #[inline]
    pub fn without_misaligned(self, align: impl FnOnce() -> u64) -> Self {
        let (Span { lo, hi, stride, .. }, size) = (self.starts, i64::from(self.size));
        if stride != 1
            || !self.aligned
            || i64::from(hi - lo) >= 4 * size
            || !align().is_multiple_of(size as u64)
        {
            return self;
        }
        let (first, last) = ((i64::from(lo) + size - 1) / size * size, i64::from(hi) / size * size);
        if first > last { self } else { Self { starts: Span::new(first, last, size as u64, 0), ..self } }
    }

    /// From the first byte that it may touch to the last.
    pub fn extent(self) -> RangeInclusive<i64> {
        self.starts.lo()..=self.starts.hi() + i64::from(self.size) - 1
    }

    /// Whether it may touch every byte of its extent.
    pub fn is_solid(self) -> bool {
        self.starts.stride <= self.size
    }

    /// Whether the two may share a byte.
    pub fn overlaps(self, other: Self) -> bool {
        self.size > 0
            && other.size > 0
            && self.starts.may_precede(other.starts, 1 - i64::from(other.size)..=i64::from(self.size) - 1)
    }

    /// Whether one of `edges` may fall strictly inside an access.
    pub fn is_cut_by(self, edges: Span) -> bool {
        self.starts.may_precede(edges, 1..=i64::from(self.size) - 1)
    }

    /// Whether the two share all their bytes whenever they share one.
    pub fn lines_up_with(self, other: Self) -> bool {
        self.size == other.size
            && (self.aligned && other.aligned
                || !self.is_cut_by(other.starts) && !other.is_cut_by(self.starts))
    }
}

/// Regions of one object, each with a number. A tag tells equal regions apart; its default is its least.
#[derive(Debug)]
pub(super) struct RegionIndex<Tag> {
    /// Those with one start and a small size, by start.
    narrow: BTreeMap<(i32, u8, bool, Tag), u32>,
    wide: BTreeMap<(Region, Tag), u32>,
}

impl<Tag> Default for RegionIndex<Tag> {
    fn default() -> Self {
        Self { narrow: BTreeMap::new(), wide: BTreeMap::new() }
    }
}

impl<Tag: Copy + Default + Ord> RegionIndex<Tag> {
    const NARROW_BYTES: u32 = 32;
    /// Each wide region is compared with every other region, so an object may have only so many.
    const MAX_WIDE: usize = 256;

    /// The number of the region, which is `new` if it had none.
    pub fn insert(&mut self, region: Region, tag: Tag, new: u32) -> u32 {
        if region.starts.stride == 0 && region.size <= Self::NARROW_BYTES {
            *self.narrow.entry((region.starts.lo, region.size as u8, region.aligned, tag)).or_insert(new)
        } else {
            *self.wide.entry((region, tag)).or_insert(new)
        }
    }

    /// Whether searches would no longer be cheap.
    pub fn is_crowded(&self) -> bool {
        self.wide.len() > Self::MAX_WIDE
    }

    /// Every number.
    pub fn numbers(&self) -> impl Iterator<Item = u32> {
        self.narrow.values().chain(self.wide.values()).copied()
    }

    /// The numbers of the regions that may overlap `region`.
    pub fn overlapping(&self, region: Region) -> impl Iterator<Item = u32> {
        let (first, last) = region.extent().into_inner();
        let from = ((first - i64::from(Self::NARROW_BYTES)).max(-FAR) as i32, 0, false, Tag::default());
        let near = self.narrow.range(from..).take_while(move |(key, _)| i64::from(key.0) <= last);
        let near =
            near.map(|(key, &number)| (Region::bytes(Span::at(key.0.into()), Some(key.1.into())), number));
        let candidates = near.chain(self.wide.iter().map(|(key, &number)| (key.0, number)));
        candidates.filter(move |candidate| candidate.0.overlaps(region)).map(|candidate| candidate.1)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn span() -> impl Strategy<Value = Span> {
        let end = prop_oneof![4 => 0..5i64, 1 => Just(i64::MAX)];
        (-20..20i64, 0..13u64, end.clone(), end)
            .prop_map(|(at, stride, down, up)| Span::at(at) + Span::multiples(stride, -down..=up))
    }

    fn members(span: Span) -> Vec<i64> {
        span.members(-100..=100).collect()
    }

    fn holds(span: Span, offset: i64) -> bool {
        span.members(offset..=offset).next().is_some()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn join_is_an_upper_bound_in_any_order(a in span(), b in span(), c in span()) {
            prop_assert_eq!(a.join(b), b.join(a));
            prop_assert_eq!(a.join(b).join(c), a.join(b.join(c)));
            prop_assert_eq!(a.join(a), a);
            prop_assert!(members(b).into_iter().all(|x| holds(a.join(b), x) && holds(a.widen(a.join(b)), x)));
        }

        #[test]
        fn a_sum_holds_every_sum(a in span(), b in span()) {
            for x in members(a) {
                prop_assert!(members(b).into_iter().all(|y| holds(a + b, x + y)));
            }
        }

        #[test]
        fn no_overlap_is_missed(a in span(), b in span(), size_a in 1..9u32, size_b in 1..9u32) {
            let [first, second] = [(a, size_a), (b, size_b)].map(|(at, size)| Region::bytes(at, Some(size.into())));
            let mut index = RegionIndex::default();
            index.insert(first, (), 7);
            let (found, lined_up) = (index.overlapping(second).eq([7]), first.lines_up_with(second));
            for x in members(a) {
                prop_assert!(x < 0 || holds(first.placed_at(Span::ZERO).unwrap().starts, x));
                for y in members(b).into_iter().filter(|&y| x < y + i64::from(size_b) && y < x + i64::from(size_a)) {
                    prop_assert!(found && (!lined_up || x == y && size_a == size_b));
                }
            }
        }
    }

    #[test]
    fn fields_of_array_elements_stay_apart() {
        let field = |offset| Region::bytes(Span::multiples(24, 0..=i64::MAX) + Span::at(offset), Some(8));
        assert!(!field(0).overlaps(field(8)) && field(0).overlaps(field(48)));
        assert!(field(0).lines_up_with(field(48)) && !field(0).lines_up_with(field(4)));
    }
}
