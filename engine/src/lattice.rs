//! Join-semilattices, and parts to assemble them from.

use arrayvec::ArrayVec;
use fixedbitset::FixedBitSet;

/// A join-semilattice of finite height with a least element.
pub trait Lattice: Clone + PartialEq + Send + Sync {
    /// The least element.
    fn bottom() -> Self;

    /// Raises `self` to the least element above both. Returns whether that changed it.
    fn join(&mut self, other: &Self) -> bool;

    /// Whether nothing lies above. Answering `false` is always safe; `true` saves recording a dependency.
    fn is_top(&self) -> bool {
        false
    }

    /// Whether `self` lies at or below `other`.
    fn is_below(&self, other: &Self) -> bool {
        !other.clone().join(self)
    }
}

/// A lattice that also has greatest lower bounds.
pub trait Meet: Lattice {
    /// The greatest element below both.
    #[must_use]
    fn meet(&self, other: &Self) -> Self;
}

/// Element by element. Missing elements are least.
impl<L: Meet> Meet for Vec<L> {
    fn meet(&self, other: &Self) -> Self {
        self.iter().zip(other).map(|(a, b)| a.meet(b)).collect()
    }
}

/// Sets `slot` to `value`, and returns whether that changed it: the usual end of a `join`.
pub fn replace<T: PartialEq>(slot: &mut T, value: T) -> bool {
    let changed = *slot != value;
    *slot = value;
    changed
}

/// `false` below `true`.
impl Lattice for bool {
    fn bottom() -> Self {
        false
    }

    fn join(&mut self, other: &Self) -> bool {
        replace(self, *self | other)
    }

    fn is_top(&self) -> bool {
        *self
    }
}

/// The product, ordered by both parts.
impl<A: Lattice, B: Lattice> Lattice for (A, B) {
    fn bottom() -> Self {
        (A::bottom(), B::bottom())
    }

    fn join(&mut self, other: &Self) -> bool {
        self.0.join(&other.0) | self.1.join(&other.1)
    }

    fn is_top(&self) -> bool {
        self.0.is_top() && self.1.is_top()
    }
}

/// `L` lifted: `None` is a new least element, which usually means "not reached".
impl<L: Lattice> Lattice for Option<L> {
    fn bottom() -> Self {
        None
    }

    fn join(&mut self, other: &Self) -> bool {
        match (self.as_mut(), other) {
            (_, None) => false,
            (Some(mine), Some(theirs)) => mine.join(theirs),
            (None, Some(_)) => replace(self, other.clone()),
        }
    }

    fn is_top(&self) -> bool {
        self.as_ref().is_some_and(L::is_top)
    }
}

/// One value for each position. A missing position lies below every value.
impl<L: Lattice> Lattice for Vec<L> {
    fn bottom() -> Self {
        Self::new()
    }

    fn join(&mut self, other: &Self) -> bool {
        let changed = self.iter_mut().zip(other).fold(false, |changed, (a, b)| a.join(b) | changed);
        let more = other.get(self.len()..).unwrap_or_default();
        self.extend_from_slice(more);
        changed || !more.is_empty()
    }
}

/// A set of at most `N` values, or anything at all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BoundedSet<T, const N: usize>(Option<ArrayVec<T, N>>);

/// No value, one value, or anything at all.
pub type Flat<T> = BoundedSet<T, 1>;

impl<T: Copy + Ord, const N: usize> BoundedSet<T, N> {
    /// Anything at all.
    pub const TOP: Self = Self(None);

    /// The members in order; `None` for anything at all.
    pub fn members(&self) -> Option<&[T]> {
        self.0.as_deref()
    }

    /// Adds a member, and returns whether that changed the set.
    pub fn insert(&mut self, value: T) -> bool {
        let Some(members) = &mut self.0 else { return false };
        match members.binary_search(&value) {
            Ok(_) => return false,
            Err(_) if members.len() == N => self.0 = None,
            Err(position) => members.insert(position, value),
        }
        true
    }
}

impl<T: Copy + Ord, const N: usize> FromIterator<T> for BoundedSet<T, N> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        let mut set = Self(Some(ArrayVec::new()));
        for value in values {
            set.insert(value);
        }
        set
    }
}

impl<T: Copy + Ord + Send + Sync, const N: usize> Lattice for BoundedSet<T, N> {
    fn bottom() -> Self {
        Self(Some(ArrayVec::new()))
    }

    fn join(&mut self, other: &Self) -> bool {
        match other.members() {
            Some(members) => members.iter().fold(false, |changed, &value| self.insert(value) | changed),
            None => self.0.take().is_some(),
        }
    }

    fn is_top(&self) -> bool {
        self.0.is_none()
    }
}

/// A set of small numbers.
#[derive(Clone, Debug, Default)]
pub struct BitSet(FixedBitSet);

impl BitSet {
    /// Whether it has a member.
    pub fn contains(&self, member: usize) -> bool {
        self.0.contains(member)
    }

    /// The members in order.
    pub fn members(&self) -> impl Iterator<Item = usize> {
        self.0.ones()
    }
}

impl FromIterator<usize> for BitSet {
    fn from_iter<I: IntoIterator<Item = usize>>(members: I) -> Self {
        Self(members.into_iter().collect())
    }
}

impl PartialEq for BitSet {
    fn eq(&self, other: &Self) -> bool {
        self.members().eq(other.members())
    }
}

impl Lattice for BitSet {
    fn bottom() -> Self {
        Self::default()
    }

    fn join(&mut self, other: &Self) -> bool {
        let changed = !other.0.is_subset(&self.0);
        self.0.union_with(&other.0);
        changed
    }
}

/// The first lattice law that three values break, for property tests of a [`Lattice`].
pub fn broken_law<L: Lattice>(a: &L, b: &L, c: &L) -> Option<&'static str> {
    let join = |left: &L, right: &L| {
        let mut joined = left.clone();
        joined.join(right);
        joined
    };
    let both = join(a, b);
    let laws = [
        ("idempotence", join(a, a) == *a),
        ("commutativity", both == join(b, a)),
        ("associativity", join(&both, c) == join(a, &join(b, c))),
        ("bottom is the identity", join(&L::bottom(), a) == *a),
        ("order agrees with join", a.is_below(b) == (both == *b)),
        ("the change flag is honest", a.clone().join(b) == (both != *a)),
        ("top absorbs", !a.is_top() || both == *a),
    ];
    laws.into_iter().find(|law| !law.1).map(|law| law.0)
}
