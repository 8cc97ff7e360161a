//! Interned sets of functions. A table of N functions that N calls use is then stored, moved and bound once.

use std::sync::Arc;

use attrium_ir::GlobalId;
use rustc_hash::FxHashMap;

/// Its number depends on the schedule.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct FunctionSet(pub u32);

impl FunctionSet {
    pub const EMPTY: Self = Self(0);
}

pub(super) struct FunctionSets {
    sets: Vec<Arc<[GlobalId]>>,
    ids: FxHashMap<Arc<[GlobalId]>, FunctionSet>,
    unions: FxHashMap<Box<[FunctionSet]>, Option<FunctionSet>>,
}

impl FunctionSets {
    /// The most functions in a set that is larger than each of those that it is made of.
    const MAX_UNION: usize = 1024;

    pub fn new() -> Self {
        let mut sets = Self { sets: Vec::new(), ids: FxHashMap::default(), unions: FxHashMap::default() };
        sets.intern(Vec::new());
        sets
    }

    pub fn intern(&mut self, mut members: Vec<GlobalId>) -> FunctionSet {
        members.sort_unstable();
        members.dedup();
        if let Some(&id) = self.ids.get(members.as_slice()) {
            return id;
        }
        let (id, members) = (FunctionSet(self.sets.len() as u32), Arc::<[_]>::from(members));
        self.sets.push(Arc::clone(&members));
        self.ids.insert(members, id);
        id
    }

    pub fn count(&self) -> usize {
        self.sets.len()
    }

    pub fn members(&self, set: FunctionSet) -> &Arc<[GlobalId]> {
        &self.sets[set.0 as usize]
    }

    /// The union of `sets`, or `None` if it is too large.
    pub fn union(&mut self, sets: &mut Vec<FunctionSet>) -> Option<FunctionSet> {
        sets.retain(|&set| set != FunctionSet::EMPTY);
        sets.sort_unstable();
        sets.dedup();
        if sets.len() < 2 {
            return Some(sets.first().copied().unwrap_or_default());
        }
        if let Some(&known) = self.unions.get(sets.as_slice()) {
            return known;
        }
        let largest = sets.iter().copied().max_by_key(|&set| self.members(set).len())?;
        let base = self.members(largest);
        let others = sets.iter().filter(|&&set| set != largest).flat_map(|&set| self.members(set).iter());
        let mut members: Vec<GlobalId> =
            others.copied().filter(|id| base.binary_search(id).is_err()).collect();
        members.sort_unstable();
        members.dedup();
        let union = match members.len() {
            0 => Some(largest),
            added if base.len() + added > Self::MAX_UNION => None,
            _ => {
                members.extend(base.iter());
                Some(self.intern(members))
            }
        };
        self.unions.insert(sets.as_slice().into(), union);
        union
    }
}
