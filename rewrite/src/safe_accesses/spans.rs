//! Sets of bytes around a pointer.

use std::ops::Range;

/// Sorted, and with gaps between them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Spans(Vec<Range<i64>>);

impl FromIterator<Range<i64>> for Spans {
    fn from_iter<I: IntoIterator<Item = Range<i64>>>(spans: I) -> Self {
        let mut spans: Vec<Range<i64>> = spans.into_iter().filter(|span| !span.is_empty()).collect();
        spans.sort_unstable_by_key(|span| span.start);
        spans.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            kept.end = if touches { kept.end.max(next.end) } else { kept.end };
            touches
        });
        Self(spans)
    }
}

impl Spans {
    pub fn iter(&self) -> impl Iterator<Item = Range<i64>> {
        self.0.iter().cloned()
    }

    /// Those that have a byte of `bytes`.
    fn around(&self, bytes: &Range<i64>) -> impl Iterator<Item = &Range<i64>> {
        let (rest, end) = (&self.0[self.0.partition_point(|span| span.end <= bytes.start)..], bytes.end);
        rest.iter().take_while(move |span| span.start < end)
    }

    pub fn covers(&self, bytes: &Range<i64>) -> bool {
        self.around(bytes).next().is_some_and(|span| span.start <= bytes.start && bytes.end <= span.end)
    }

    pub fn overlaps(&self, bytes: &Range<i64>) -> bool {
        self.around(bytes).next().is_some()
    }

    pub fn union(&self, other: &Self) -> Self {
        self.iter().chain(other.iter()).collect()
    }

    pub fn intersection(&self, other: &Self) -> Self {
        let parts = |own: Range<i64>| {
            other
                .around(&own)
                .map(|span| span.start.max(own.start)..span.end.min(own.end))
                .collect::<Vec<_>>()
        };
        self.iter().flat_map(parts).collect()
    }

    /// The bytes that are among these from each of the `offsets`, counted from there.
    pub fn seen_from(&self, [least, most]: [i64; 2]) -> Self {
        self.iter().map(|span| span.start.saturating_sub(least)..span.end.saturating_sub(most)).collect()
    }
}
