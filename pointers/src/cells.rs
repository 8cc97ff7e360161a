//! Groups loads and stores into cells, once it is known where every pointer may point.
//!
//! A *place* is a region of an object with the type that it is accessed as. A place is *clean* if all
//! that may write to it are stores of that type that line up with it, or fills whose value is known.
//! A load has cells if all of its places are clean: one for each. A store has the cells that its places overlap.
//! Nothing is merged that need not be, so what one access may touch costs no other its precision.

use attrium_engine::meter;
use attrium_ir::{EntityRef, PrimaryMap, TypeId, Value};
use attrium_program::initializers::{Content, load_initializer};
use attrium_program::points_to::{CellId, Initial};
use fixedbitset::FixedBitSet;
use petgraph::unionfind::UnionFind;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::constraint::{At, Base, Object, Origin};
use super::function_sets::FunctionSet;
use super::notes::{Fill, Notes, Role, Touch};
use super::solver::{Marks, Solver};
use super::span::{Region, RegionIndex, Span};

/// The most offsets at which one place's initial contents are read.
const MAX_POSITIONS: usize = 1024;
/// The most cells that one stored place overlaps. Any more become one.
const MAX_READERS: usize = 16;

type Targets = SmallVec<[(Object, Region); 1]>;

#[derive(Clone, Copy)]
struct Place {
    object: Object,
    region: Region,
    ty: TypeId,
    is_stored: bool,
}

#[derive(Default)]
struct Writers {
    /// Numbered as the places are.
    stores: RegionIndex<u32>,
    fills: RegionIndex<u32>,
}

/// A load or store, with its places.
struct Member {
    at: At,
    is_load: bool,
    places: SmallVec<[u32; 2]>,
}

struct Grouping<'a> {
    solver: &'a Solver<'a>,
    places: Vec<Place>,
    fills: Vec<(Region, Fill)>,
    writers: FxHashMap<Object, Writers>,
}

/// The objects that `base` may point into and that are still followed, and whether that is all.
pub(super) fn pointees(solver: &Solver<'_>, base: Base, region: Region) -> (Targets, bool) {
    let (mut targets, mut complete) = (Targets::new(), is_all_objects(solver, base));
    let mut add = |object, offsets| match solver.is_lost(object) {
        true => complete = false,
        false => _ = solver.program.place(object, region, offsets).map(|place| targets.push((object, place))),
    };
    match base {
        Base::Object(object) => add(object, Span::ZERO),
        Base::Node(node) => solver.node(node).pointees.iter().for_each(|it| add(it.object, it.offsets)),
        _ => {}
    }
    (targets, complete)
}

/// Whether `base` holds nothing but the objects that are listed for it.
#[inline]
fn is_all_objects(solver: &Solver<'_>, base: Base) -> bool {
    match base {
        Base::Node(node) => {
            !solver.marks(node).intersects(Marks::SMALL | Marks::UNKNOWN)
                && solver.node(node).functions == FunctionSet::EMPTY
        }
        _ => matches!(base, Base::Object(_)),
    }
}

/// The targets of a touch that matter. A load that may read unknown memory has none, and is added to `blind`.
fn targets(solver: &Solver<'_>, touch: &Touch, blind: &mut Vec<At>) -> Option<(Role, Targets)> {
    let (mut targets, complete) = match touch.role {
        Role::Inspect | Role::Overwrite(_) => return None,
        Role::Load(..) if !is_all_objects(solver, touch.base) => (Targets::new(), false),
        _ => pointees(solver, touch.base, touch.region),
    };
    match touch.role {
        Role::Load(at, _) if !complete => {
            // Only a function with a summary has other instances, in which the load may look better.
            blind.extend(solver.program.summaries[at.0.index()].get().map(|_| at));
            return None;
        }
        Role::Load(..) => {}
        _ => targets.retain(|target| !solver.program.is_constant(target.0)),
    }
    (!targets.is_empty()).then_some((touch.role, targets))
}

impl Grouping<'_> {
    /// Adds what `place` holds where it overlaps `length` bytes from `to`, which hold `source` from `from`.
    fn add_constants(
        &self,
        place: &Place,
        to: i64,
        length: i64,
        (source, from): (Value, i64),
        initial: &mut Initial,
    ) -> Option<()> {
        for (count, at) in
            place.region.starts.members(to..=to + length - i64::from(place.region.size)).enumerate()
        {
            match load_initializer(self.solver.program.module, source, at - to + from, place.ty)? {
                _ if count == MAX_POSITIONS => return None,
                Content::Constant(value) => initial.constants.push(value),
                Content::Undefined => initial.uninitialised = true,
            }
        }
        Some(())
    }

    fn add_fill(&self, place: &Place, (region, fill): (Region, Fill), initial: &mut Initial) -> Option<()> {
        let program = self.solver.program;
        let edges = [region.starts, region.starts + Span::at(region.size.into())];
        if fill != Fill::Poison && edges.into_iter().any(|edge| place.region.is_cut_by(edge)) {
            return None;
        }
        let undef = || program.module.pools.intern_constant(place.ty, attrium_ir::ConstantKind::Undef);
        match fill {
            Fill::Anything => return None,
            Fill::Zeros => initial.constants.push(program.module.pools.zero(place.ty)),
            Fill::Poison => initial.poisoned = true,
            Fill::Undefined => initial.constants.push(undef()),
            Fill::CopyOf(source) => {
                let (sources, true) =
                    pointees(self.solver, source.base, Region { starts: source.shift, ..region })
                else {
                    return None;
                };
                let mut filled = Initial::default();
                for (object, copied) in sources {
                    let (_, value) = program.initializer(object).filter(|_| program.is_constant(object))?;
                    self.add_constants(
                        place,
                        region.starts.point()?,
                        region.size.into(),
                        (value, copied.starts.point()?),
                        &mut filled,
                    )?;
                }
                // An earlier store ends a cell's first `undef`, but not one that is written over it.
                initial
                    .constants
                    .extend(filled.constants.into_iter().chain(filled.uninitialised.then(undef)));
            }
        }
        Some(())
    }

    /// The initial contents of a clean place, and the stored places that it overlaps.
    fn examine(&self, place: &Place) -> Option<(Initial, Vec<u32>)> {
        let program = self.solver.program;
        let (pools, layout) = (&program.module.pools, &program.module.layout);
        // A scalable type has no fixed region.
        layout.store_size(pools, place.ty).filter(|&size| size == u64::from(place.region.size))?;
        let (mut initial, mut stored) = (Initial::default(), Vec::new());
        if let Some(writers) = self.writers.get(&place.object) {
            if writers.stores.is_crowded() || writers.fills.is_crowded() {
                return None;
            }
            for index in writers.stores.overlapping(place.region) {
                let other = &self.places[index as usize];
                (other.ty == place.ty && other.region.lines_up_with(place.region))
                    .then(|| stored.push(index))?;
            }
            for index in writers.fills.overlapping(place.region) {
                self.add_fill(place, self.fills[index as usize], &mut initial)?;
            }
        }
        match (program.initializer(place.object), program.allocation(place.object).map(|it| it.origin)) {
            (Some((_, value)), _) if pools.constant_kind(value) == Some(attrium_ir::ConstantKind::Zero) => {
                initial.constants.push(pools.zero(place.ty));
            }
            (Some((id, value)), _) => {
                let size = layout.alloc_size(pools, program.module[id].value_type)?;
                self.add_constants(place, 0, size.try_into().ok()?, (value, 0), &mut initial)?;
            }
            (None, Some(Origin::Zeroed)) => initial.constants.push(pools.zero(place.ty)),
            (None, Some(Origin::Copied)) => {}
            (None, Some(Origin::Uninitialised) | None) => initial.uninitialised = true,
        }
        Some((initial, stored))
    }
}

/// The cells. `assign` is told each load and store that has some, in the order of the module.
pub(super) fn cells(
    solver: &Solver<'_>,
    mut assign: impl FnMut(At, &[CellId]),
) -> PrimaryMap<CellId, Initial> {
    let mut grouping =
        Grouping { solver, places: Vec::new(), fills: Vec::new(), writers: FxHashMap::default() };
    let members = grouping.collect();
    let mut is_loaded = vec![false; grouping.places.len()];
    members
        .iter()
        .filter(|member| member.is_load)
        .flat_map(|load| &load.places)
        .for_each(|&place| is_loaded[place as usize] = true);
    let mut examined: Vec<_> = grouping
        .places
        .par_iter()
        .zip(is_loaded)
        .map(meter::each(|(place, is_loaded): (_, bool)| is_loaded.then(|| grouping.examine(place))?))
        .collect();

    let counts = |member: &&Member| {
        !member.is_load || member.places.iter().all(|&place| examined[place as usize].is_some())
    };
    let members: Vec<&Member> = members.iter().filter(counts).collect();
    // For each stored place, the loaded ones that it overlaps.
    let mut readers = vec![SmallVec::<[u32; 4]>::new(); grouping.places.len()];
    let mut read = Vec::new();
    for &place in members.iter().filter(|member| member.is_load).flat_map(|load| &load.places) {
        if let Some((initial, stored)) = examined[place as usize].take() {
            stored.into_iter().for_each(|stored| readers[stored as usize].push(place));
            read.push((place, initial));
        }
    }
    let mut classes = UnionFind::<u32>::new(grouping.places.len());
    for crowd in readers.iter_mut().filter(|readers| readers.len() > MAX_READERS) {
        crowd.iter().for_each(|&place| _ = classes.union(crowd[0], place));
        crowd.truncate(1);
    }
    let (mut cells, mut seen) = (PrimaryMap::<CellId, Initial>::new(), FxHashSet::default());
    let mut ids = vec![None; grouping.places.len()];
    for (place, initial) in read {
        let id = *ids[classes.find_mut(place) as usize].get_or_insert_with(|| cells.push(Initial::default()));
        cells[id].constants.extend(initial.constants.into_iter().filter(|&value| seen.insert((id, value))));
        cells[id].uninitialised |= initial.uninitialised;
        cells[id].poisoned |= initial.poisoned;
    }
    let mut own = Vec::new();
    for member in members {
        let loaded = member.places.iter().flat_map(|place| match member.is_load {
            true => std::slice::from_ref(place),
            false => &readers[*place as usize],
        });
        own.clear();
        own.extend(loaded.filter_map(|&place| ids[classes.find_mut(place) as usize]));
        own.sort_unstable();
        own.dedup();
        if !own.is_empty() {
            assign(member.at, &own);
        }
    }
    cells
}

impl Grouping<'_> {
    /// Finds the places and the writers, and returns the loads and stores.
    fn collect(&mut self) -> Vec<Member> {
        let resolve = |notes: &Notes| {
            let mut blind = Vec::new();
            (
                notes.touches.iter().filter_map(|touch| targets(self.solver, touch, &mut blind)).collect(),
                blind,
            )
        };
        let (mut resolved, blind): (Vec<Vec<_>>, Vec<_>) =
            self.solver.notes.par_iter().map(meter::each(resolve)).unzip();
        let blind: FxHashSet<At> = blind.into_iter().flatten().collect();
        resolved.par_iter_mut().for_each(meter::each(|touches: &mut Vec<(Role, Targets)>| {
            touches.retain(|touch| !matches!(touch.0, Role::Load(at, _) if blind.contains(&at)));
        }));
        // A write matters only to an object that some load may get a cell for.
        let mut loaded = FixedBitSet::with_capacity(self.solver.program.object_count());
        let loads = resolved.iter().flatten().filter(|touch| matches!(touch.0, Role::Load(..)));
        loaded.extend(loads.flat_map(|load| &load.1).map(|(object, _)| object.0 as usize));
        resolved.par_iter_mut().for_each(meter::each(|touches: &mut Vec<(Role, Targets)>| {
            touches.retain_mut(|(_, targets)| {
                targets.retain(|(object, _)| loaded.contains(object.0 as usize));
                !targets.is_empty()
            });
        }));
        let count = resolved.iter().map(Vec::len).sum();
        let (mut members, mut known_fills) = (Vec::with_capacity(count), FxHashSet::default());
        let mut numbers = FxHashMap::with_capacity_and_hasher(count / 2, Default::default());
        for (role, targets) in resolved.into_iter().flatten() {
            let (at, ty, is_load) = match role {
                Role::Load(at, ty) => (at, ty, true),
                Role::Store(at, ty) => (at, ty, false),
                Role::Inspect | Role::Overwrite(_) => continue,
                Role::Fill(fill) => {
                    for (object, region) in
                        targets.into_iter().filter(|&target| known_fills.insert((target, fill)))
                    {
                        let number = self.fills.len() as u32;
                        self.writers.entry(object).or_default().fills.insert(region, number, number);
                        self.fills.push((region, fill));
                    }
                    continue;
                }
            };
            let places = targets.into_iter().map(|(object, region)| {
                let number = *numbers.entry((object, region, ty)).or_insert_with(|| {
                    self.places.push(Place { object, region, ty, is_stored: false });
                    self.places.len() as u32 - 1
                });
                if !is_load && !std::mem::replace(&mut self.places[number as usize].is_stored, true) {
                    self.writers.entry(object).or_default().stores.insert(region, number, number);
                }
                number
            });
            members.push(Member { at, is_load, places: places.collect() });
        }
        members.par_sort_unstable_by_key(|member| member.at);
        members.dedup_by(|next, first| {
            first.places.extend(next.places.iter().copied().filter(|_| next.at == first.at));
            next.at == first.at
        });
        members
    }
}
