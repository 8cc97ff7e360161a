//! Which writes a read may see, whatever their types: what it takes to follow data, and not only pointers.
//!
//! A *place* is a region of an object that is read, or one that is written. All memory that has escaped is one
//! region, which is left to the user of this module.

use attrium_ir::{EntityRef, GlobalId, Module, SecondaryMap, Value};
use attrium_program::models::Library;
use attrium_program::points_to::PointsTo;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::constraint::{Base, Constraints, Object, Word};
use super::function_sets::FunctionSet;
use super::program::Program;
use super::results;
use super::solver::{Marks, Solver};
use super::span::{Region, RegionIndex, Span};

/// The bytes that are accessed through a pointer.
#[derive(Clone, Copy)]
pub enum Extent {
    /// From this offset on, so many or all that follow.
    Bytes(u64, Option<u64>),
    /// Any in its object.
    Object,
}

type Regions = SmallVec<[(Object, Region); 2]>;

/// The objects that a pointer may point into.
#[derive(Clone, Default)]
struct Address {
    objects: SmallVec<[(Object, Span); 1]>,
    /// Whether it points to nothing that has escaped.
    is_private: bool,
}

impl Address {
    fn of(solver: &Solver<'_>, word: Word) -> Self {
        let (mut objects, mut is_private): (SmallVec<[_; 1]>, _) = match word.base {
            Base::Object(object) => ([(object, word.shift)].into(), true),
            Base::Node(node) => {
                let state = solver.node(node);
                let objects =
                    state.pointees.iter().map(|pointee| (pointee.object, pointee.offsets + word.shift));
                (
                    objects.collect(),
                    !solver.marks(node).contains(Marks::UNKNOWN) && state.functions == FunctionSet::EMPTY,
                )
            }
            Base::Nothing | Base::Small | Base::Function(_) => (SmallVec::new(), true),
            Base::Unknown => (SmallVec::new(), false),
        };
        is_private &= !objects.iter().any(|&(object, _)| solver.is_lost(object));
        objects.retain(|&mut (object, _)| !solver.is_lost(object));
        Self { objects, is_private }
    }
}

/// The places of a module. They are numbered as they are first asked for.
#[derive(Default)]
pub struct Places {
    addresses: SecondaryMap<GlobalId, FxHashMap<Value, Address>>,
    /// Each place, and whether it is written.
    places: Vec<(Object, Region, bool)>,
    /// The places that are read, and those that are written.
    indices: FxHashMap<Object, [RegionIndex<bool>; 2]>,
    /// The pointers that each object may hold, and where.
    held: FxHashMap<Object, Vec<(Region, Address)>>,
    /// The variables that have escaped, but cannot change.
    pub shared_constants: Vec<GlobalId>,
}

impl Places {
    /// Solves the pointers of a module.
    pub fn solve(module: &Module, library: &Library) -> (Self, PointsTo) {
        let contracts = Default::default();
        let source = attrium_program::Program::new(module, library.clone(), &contracts);
        let mut program = Program::new(&source);
        program.trace_data();
        let (solver, mut places) = (Solver::solve(&program), Self::default());
        for notes in &solver.notes {
            let addresses = notes.addresses.iter().map(|(&value, &word)| (value, Address::of(&solver, word)));
            places.addresses[notes.functions[0]] = addresses.collect();
        }
        for (id, _) in module.globals.iter().filter(|(_, global)| global.variable().is_some()) {
            places.addresses[id].insert(id.into(), Address::of(&solver, program.address(id).into()));
            for initializer in module[id].operands() {
                let mut named = Constraints::default();
                program.escape_mentioned(initializer, &mut named);
                let pointers = named
                    .escapes
                    .into_iter()
                    .map(|(base, _)| (Region::ALL, Address::of(&solver, base.into())));
                places.held.entry(Object(id.as_u32())).or_default().extend(pointers);
            }
            places.shared_constants.extend(solver.has_escaped(id.index()).then_some(id));
        }
        for (object, region, node) in solver.written_words() {
            places.held.entry(object).or_default().push((region, Address::of(&solver, node.into())));
        }
        (places, results::points_to(&solver, false))
    }

    /// The places that an access in `owner` may touch, and whether it may touch escaped memory as well.
    /// A variable owns its own address.
    pub fn access(
        &mut self,
        owner: GlobalId,
        pointer: Value,
        extent: Extent,
        writes: bool,
    ) -> (SmallVec<[usize; 2]>, bool) {
        let Some((regions, is_private)) = self.regions(owner, pointer, extent) else {
            return (SmallVec::new(), true);
        };
        (
            regions.into_iter().map(|(object, region)| self.place(object, region, writes)).collect(),
            !is_private,
        )
    }

    fn regions(&self, owner: GlobalId, pointer: Value, extent: Extent) -> Option<(Regions, bool)> {
        let address = self.addresses[owner].get(&pointer)?;
        let region = |&(object, offsets): &(Object, Span)| match extent {
            Extent::Bytes(offset, size) => {
                Some((object, Region::bytes(Span::at(offset as i64), size).placed_at(offsets)?))
            }
            Extent::Object => Some((object, Region::ALL)),
        };
        Some((address.objects.iter().filter_map(region).collect(), address.is_private))
    }

    fn place(&mut self, object: Object, region: Region, writes: bool) -> usize {
        let index = &mut self.indices.entry(object).or_default()[usize::from(writes)];
        let place = index.insert(region, false, self.places.len() as u32) as usize;
        self.places.extend((place == self.places.len()).then_some((object, region, writes)));
        place
    }

    /// The place that a read of all of an object touches.
    pub fn read_whole(&mut self, object: Object) -> usize {
        self.place(object, Region::ALL, false)
    }

    fn held(&self, regions: &[(Object, Region)]) -> (Vec<Object>, bool) {
        let in_region = |&(object, region): &(Object, Region)| {
            self.held
                .get(&object)
                .into_iter()
                .flatten()
                .filter(move |held| held.0.overlaps(region))
                .map(|held| &held.1)
        };
        let pointers = || regions.iter().flat_map(in_region);
        let mut objects: Vec<Object> =
            pointers().flat_map(|pointer| &pointer.objects).map(|entry| entry.0).collect();
        objects.sort_unstable();
        objects.dedup();
        (objects, pointers().any(|pointer| !pointer.is_private))
    }

    /// The objects that the pointers in some bytes may point into, and whether they may point to escaped memory as well.
    pub fn held_at(&self, owner: GlobalId, pointer: Value, extent: Extent) -> (Vec<Object>, bool) {
        self.held(&self.regions(owner, pointer, extent).unwrap_or_default().0)
    }

    /// The same for all of an object.
    pub fn held_in(&self, object: Object) -> (Vec<Object>, bool) {
        self.held(&[(object, Region::ALL)])
    }

    /// Pairs of places, where what is in the first may be seen in the second.
    pub fn flows(&self) -> Vec<(usize, usize)> {
        let (mut flows, mut hubs) = (Vec::new(), FxHashMap::default());
        for (place, &(object, region, writes)) in self.places.iter().enumerate() {
            let indices = &self.indices[&object];
            if indices.iter().any(RegionIndex::is_crowded) {
                // Too many to pair up: all go through the first.
                let hub = *hubs.entry(object).or_insert(place);
                flows.push(if writes { (place, hub) } else { (hub, place) });
            } else if !writes {
                flows.extend(indices[1].overlapping(region).map(|written| (written as usize, place)));
            }
        }
        flows
    }
}
