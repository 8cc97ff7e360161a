//! A graph of the places that a pointer may flow through, and what may reach each.

use std::collections::VecDeque;

use attrium_engine::Lattice;
use attrium_engine::lattice::BitSet;
use attrium_ir::{GlobalId, TypeId, Value};
use rustc_hash::FxHashMap;

use super::fields::Field;

/// What a function pointer may flow through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Place {
    Value(GlobalId, Value),
    Result(GlobalId),
    /// An argument of the calls through pointers with this signature, or their result.
    Passed(TypeId, Option<usize>),
    Written(Field),
}

/// What a pointer may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Source {
    /// Any function of the right type.
    Any,
    /// It comes from outside code.
    Outside,
    /// It points to memory that outside code has filled. That is not followed along a [shared](Edge::Shared) edge, since
    /// any container would pass it on to all pointers.
    OutsideMemory,
    LookedUp,
    /// What a read of this field may see of the writes whose field is only partly known. Most reads are of data, so it
    /// is looked into only at a call.
    Contents(Field),
    Function(GlobalId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Edge {
    Copy,
    /// To a member of a struct, to a number, or through a call whose callee is only known by its type.
    Shared,
    /// To memory of no known field. Only functions get through, since no type says where another pointer goes.
    Blind,
    /// From a pointer to what is read through it, or returned by a call of it.
    Through,
}

#[derive(Default)]
pub(super) struct Graph {
    /// What the members of the sets stand for.
    pub sources: Vec<Source>,
    numbers: FxHashMap<Source, usize>,
    places: FxHashMap<Place, usize>,
    sets: Vec<BitSet>,
    edges: Vec<Vec<(usize, Edge)>>,
    /// The places that are dereferenced, and so hold no function.
    is_data: Vec<bool>,
    /// The fields that are written, and that no read names.
    pub partly_known: Vec<Field>,
}

impl Graph {
    fn place(&mut self, place: Place) -> usize {
        *self.places.entry(place).or_insert_with(|| {
            self.sets.push(BitSet::default());
            self.edges.push(Vec::new());
            self.is_data.push(false);
            if let Place::Written(
                field @ (Field::Unknown | Field::Elsewhere | Field::At(_) | Field::Inside(_)),
            ) = place
            {
                self.partly_known.push(field);
            }
            self.sets.len() - 1
        })
    }

    pub fn members(&self, place: Place) -> impl Iterator<Item = Source> {
        self.places
            .get(&place)
            .into_iter()
            .flat_map(|&place| self.sets[place].members())
            .map(|member| self.sources[member])
    }

    fn number(&mut self, source: Source) -> usize {
        *self.numbers.entry(source).or_insert_with(|| {
            self.sources.push(source);
            self.sources.len() - 1
        })
    }

    pub fn add(&mut self, place: Place, source: Source) {
        let (place, member) = (self.place(place), self.number(source));
        self.sets[place].join(&[member].into_iter().collect());
    }

    pub fn add_outside(&mut self, place: Place) {
        self.add(place, Source::Outside);
        self.add(place, Source::OutsideMemory);
    }

    pub fn flow(&mut self, from: Place, to: Place, edge: Edge) {
        let (from, to) = (self.place(from), self.place(to));
        self.edges[from].push((to, edge));
    }

    pub fn mark_as_data(&mut self, place: Place) {
        let place = self.place(place);
        self.is_data[place] = true;
    }

    pub fn spread(&mut self) {
        let [outside, memory, looked_up] =
            [Source::Outside, Source::OutsideMemory, Source::LookedUp].map(|it| self.number(it));
        let is_filled = |&place: &usize| self.sets[place].members().next().is_some();
        let mut pending: VecDeque<usize> = (0..self.sets.len()).filter(is_filled).collect();
        let mut is_pending = vec![false; self.sets.len()];
        while let Some(from) = pending.pop_front() {
            let is_outside = self.sets[from].contains(memory) || self.sets[from].contains(looked_up);
            let set = if self.is_data[from] {
                BitSet::from_iter(is_outside.then_some(memory))
            } else {
                self.sets[from].clone()
            };
            is_pending[from] = false;
            for &(to, edge) in &self.edges[from] {
                let is_function =
                    |&member: &usize| matches!(self.sources[member], Source::Function(_) | Source::LookedUp);
                let rose = match edge {
                    Edge::Through => is_outside && self.sets[to].join(&BitSet::from_iter([outside, memory])),
                    Edge::Copy if self.is_data[to] => {
                        is_outside && self.sets[to].join(&BitSet::from_iter([memory]))
                    }
                    _ if self.is_data[to] => false,
                    Edge::Shared if set.contains(memory) => {
                        self.sets[to].join(&set.members().filter(|&it| it != memory).collect())
                    }
                    Edge::Copy | Edge::Shared => self.sets[to].join(&set),
                    Edge::Blind => self.sets[to].join(&set.members().filter(is_function).collect()),
                };
                if rose && !std::mem::replace(&mut is_pending[to], true) {
                    pending.push_back(to);
                }
            }
        }
    }
}
