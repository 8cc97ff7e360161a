//! The contents of objects. Each distinct access to an object is a *slot*; what is written to one slot
//! flows to every slot that reads the same bytes.
//!
//! A word that is read or overwritten in part is no longer followed: it escapes, and the read is unknown.

use rustc_hash::FxHashMap;

use super::constraint::{Access, Action, Base, Constraints, Node, Object, Word};
use super::solver::{Event, Solver};
use super::span::{Region, RegionIndex, Span};
use crate::budgets::Budget;

#[derive(Clone, Copy)]
struct Slot {
    object: Object,
    region: Region,
    writes: bool,
    /// What is read or written, if it is a word.
    node: Option<Node>,
}

/// The slots of one object, tagged with whether they are words.
#[derive(Default)]
struct Contents {
    reads: RegionIndex<bool>,
    writes: RegionIndex<bool>,
}

#[derive(Default)]
pub(super) struct Memory {
    slots: Vec<Slot>,
    /// How many of the slots are connected with those that they overlap.
    connected: usize,
    objects: FxHashMap<Object, Box<Contents>>,
}

impl Memory {
    /// Whether a slot reads some of these bytes of an object that is not lost.
    pub fn reads(&self, object: Object, region: Region) -> bool {
        self.objects.get(&object).is_some_and(|contents| contents.reads.overlapping(region).next().is_some())
    }

    /// From now on, unknown code may read and write the object.
    pub fn lose(&mut self, object: Object, out: &mut Constraints) {
        let Some(contents) = self.objects.remove(&object) else { return };
        let node = |slot: u32| self.slots[slot as usize].node;
        out.unknown(contents.reads.numbers().filter_map(node));
        contents.writes.numbers().filter_map(node).for_each(|written| out.escape(written.into()));
    }
}

fn connect(write: Slot, read: Slot, out: &mut Constraints) {
    match (write.node, read.node) {
        (Some(from), Some(to)) if write.region.lines_up_with(read.region) => out.copy(to, from.into()),
        (written, read) => {
            written.into_iter().chain(read).for_each(|node| out.escape(node.into()));
            out.unknown(read.into_iter());
        }
    }
}

impl Solver<'_> {
    /// The base of `access` may point to these offsets of `object`.
    pub fn access(&mut self, object: Object, offsets: Span, access: &Access) {
        if self.is_lost(object) {
            return self.found.access(Word::UNKNOWN, access.region, access.action);
        }
        let writes = matches!(access.action, Action::Write(_) | Action::WriteBytes);
        let is_word = matches!(access.action, Action::Write(_) | Action::Read(_));
        // To write to a constant, or before the start of an object, is undefined behaviour.
        let Some(region) =
            access.region.placed_at(offsets).filter(|_| !writes || !self.program.is_constant(object))
        else {
            return;
        };
        let Memory { slots, objects, .. } = &mut self.memory;
        let contents = objects.entry(object).or_default();
        let index = if writes { &mut contents.writes } else { &mut contents.reads };
        let slot = index.insert(region, is_word, slots.len() as u32) as usize;
        if slot == slots.len() {
            let node = is_word.then(|| self.found.nodes(&self.program.nodes, 1));
            slots.push(Slot { object, region, writes, node });
        }
        match (slots[slot].node, access.action) {
            (Some(slot), Action::Read(to)) => self.found.copy(to, slot.into()),
            (Some(slot), Action::Write(word)) => self.found.copy(slot, word),
            _ => {}
        }
    }

    /// Connects the slots of this round with all that they overlap.
    pub fn connect_slots(&mut self) {
        for index in
            std::mem::replace(&mut self.memory.connected, self.memory.slots.len())..self.memory.slots.len()
        {
            let slot = self.memory.slots[index];
            let Slot { object, region, writes, node } = slot;
            let contents = &self.memory.objects[&object];
            if contents.reads.is_crowded() || contents.writes.is_crowded() {
                self.overruns.note(Budget::ObjectAccesses, object.0);
                self.events.push(Event::Forget(object));
                continue;
            }
            let others = if writes { &contents.reads } else { &contents.writes };
            for other in others.overlapping(region).filter(|&other| (other as usize) < index) {
                let other = self.memory.slots[other as usize];
                let (write, read) = if writes { (slot, other) } else { (other, slot) };
                connect(write, read, &mut self.found);
            }
            if !writes {
                let initial = self.program.read_initializer(object, region, node.is_some(), &mut self.found);
                let Some(node) = node else { continue };
                let mut functions = Vec::new();
                for word in initial {
                    match word.base {
                        Base::Function(id) => functions.push(id),
                        _ => self.found.copy(node, word),
                    }
                }
                if !functions.is_empty() {
                    self.send_functions(node, functions);
                }
            }
        }
    }
}
