//! Sets of bytes, as `initializes(...)` lists them.

use attrium_engine::Lattice;
use attrium_engine::lattice::{Meet, replace};
use smallvec::{SmallVec, smallvec};

/// Sorted, half-open spans of bytes that do not touch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Spans(pub SmallVec<[(i64, i64); 1]>);

impl Spans {
    /// The farthest offset that is followed, which keeps all sums from overflowing.
    pub const MAX_OFFSET: i64 = 1 << 40;

    /// All bytes.
    pub fn everything() -> Self {
        Self(smallvec![(i64::MIN, i64::MAX)])
    }

    /// These spans, moved by an offset. Those that end up too far away are left out.
    pub fn shifted(spans: &[(i64, i64)], by: i64) -> Self {
        let moved = spans.iter().filter_map(|span| Some((span.0.checked_add(by)?, span.1.checked_add(by)?)));
        Self(
            moved
                .filter(|span| -Self::MAX_OFFSET < span.0 && span.0 < span.1 && span.1 < Self::MAX_OFFSET)
                .collect(),
        )
    }

    /// All other bytes.
    pub fn complement(&self) -> Self {
        let starts = std::iter::once(i64::MIN).chain(self.0.iter().map(|span| span.1));
        let ends = self.0.iter().map(|span| span.0).chain([i64::MAX]);
        Self(starts.zip(ends).filter(|span| span.0 < span.1).collect())
    }
}

impl Meet for Spans {
    fn meet(&self, other: &Self) -> Self {
        let (mut both, mut rest) = (Self::default(), &other.0[..]);
        for span in &self.0 {
            rest = &rest[rest.iter().take_while(|other| other.1 <= span.0).count()..];
            let overlapping = rest.iter().take_while(|other| other.0 < span.1);
            both.0.extend(overlapping.map(|other| (span.0.max(other.0), span.1.min(other.1))));
        }
        both
    }
}

impl Lattice for Spans {
    fn bottom() -> Self {
        Self::default()
    }

    fn join(&mut self, other: &Self) -> bool {
        if other.0.is_empty() || self == other {
            return false;
        }
        let mut all: SmallVec<[_; 8]> = self.0.iter().chain(&other.0).copied().collect();
        all.sort_unstable();
        all.dedup_by(|next, kept| {
            let touches = next.0 <= kept.1;
            kept.1 = if touches { kept.1.max(next.1) } else { kept.1 };
            touches
        });
        replace(&mut self.0, all[..].into())
    }
}
