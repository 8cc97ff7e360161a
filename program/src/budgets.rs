//! The limits that keep the cost linear, and where a program has gone over one.
//!
//! Each depends on the size of the input or on a value, and beyond it the analysis knows less.
//! `docs/reference/attributes.md` has their sizes.

use std::collections::BTreeSet;

use parking_lot::Mutex;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Budget {
    PointerObjects,
    PointerFunctions,
    ObjectAccesses,
    StackSlots,
    Arguments,
    Uses,
    LoopEnds,
    LoopValues,
}

const NAMES: [(Budget, &str); 8] = [
    (Budget::PointerObjects, "pointer-objects"),
    (Budget::PointerFunctions, "pointer-functions"),
    (Budget::ObjectAccesses, "object-accesses"),
    (Budget::StackSlots, "stack-slots"),
    (Budget::Arguments, "arguments"),
    (Budget::Uses, "uses"),
    (Budget::LoopEnds, "loop-ends"),
    (Budget::LoopValues, "loop-values"),
];

/// Each place counts once, however often it is met, so the counts do not depend on the schedule.
#[derive(Debug, Default)]
pub struct Overruns(Mutex<BTreeSet<(Budget, u32)>>);

impl Overruns {
    /// `place` is the number of a function, or for the points-to analysis that of a pointer or an object.
    #[cold]
    pub fn note(&self, budget: Budget, place: u32) {
        self.0.lock().insert((budget, place));
    }

    pub fn absorb(&self, other: &Self) {
        self.0.lock().append(&mut other.0.lock());
    }

    pub fn counts(&self) -> Vec<(&'static str, usize)> {
        let places = self.0.lock();
        NAMES.map(|(budget, name)| (name, places.range((budget, 0)..=(budget, u32::MAX)).count())).into()
    }
}
