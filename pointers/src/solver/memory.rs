//! One shard of the objects. Each distinct access to an object is a *slot*; what is written to one slot
//! flows to every slot that reads the same bytes.
//!
//! A word that is read or overwritten in part is no longer followed: it escapes, and the read is unknown.

use attrium_program::budgets::Budget;
use rustc_hash::FxHashMap;

use super::post::Sender;
use super::shared::{Event, Shared};
use crate::constraint::{Access, Action, Base, Cause, Constraints, Node, Object, Word};
use crate::span::{Region, RegionIndex, Span};

#[derive(Clone, Copy)]
struct Slot {
    object: Object,
    region: Region,
    writes: bool,
    /// What is read or written, if it is a word.
    node: Option<Node>,
    /// The first access that made it, if it is bytes.
    cause: Cause,
}

/// The slots of one object, tagged with whether they are words.
#[derive(Default)]
struct Contents {
    reads: RegionIndex<bool>,
    writes: RegionIndex<bool>,
}

#[derive(Default)]
pub(super) struct MemoryShard {
    slots: Vec<Slot>,
    objects: FxHashMap<Object, Box<Contents>>,
    /// Kept for its spare nodes.
    found: Constraints,
}

impl MemoryShard {
    /// Whether a slot reads some of these bytes of an object that is not lost.
    pub fn reads(&self, object: Object, region: Region) -> bool {
        self.objects.get(&object).is_some_and(|contents| contents.reads.overlapping(region).next().is_some())
    }

    /// The words that are written to objects: where, and the node that has their pointers.
    pub fn written_words(&self) -> impl Iterator<Item = (Object, Region, Node)> {
        self.slots
            .iter()
            .filter(|slot| slot.writes)
            .filter_map(|slot| Some((slot.object, slot.region, slot.node?)))
    }

    /// From now on, unknown code may read and write the object.
    pub fn lose(&self, object: Object, out: &mut Constraints) {
        let Some(contents) = self.objects.get(&object) else { return };
        let node = |slot: u32| self.slots[slot as usize].node;
        out.unknown(contents.reads.numbers().filter_map(node));
        contents.writes.numbers().filter_map(node).for_each(|written| out.escape(written.into()));
    }
}

fn connect(write: Slot, read: Slot, out: &mut Constraints) {
    match (write.node, read.node) {
        (Some(from), Some(to)) if write.region.lines_up_with(read.region) => out.copy(to, from.into()),
        (written, read_to) => {
            out.cause = if written.is_none() { write.cause } else { read.cause };
            let read = read_to;
            written.into_iter().chain(read).for_each(|node| out.escape(node.into()));
            out.unknown(read.into_iter());
        }
    }
}

impl MemoryShard {
    /// Gives each access a slot, and connects the new slots with all that they overlap.
    pub fn receive(&mut self, accesses: Vec<Vec<Access>>, shared: &Shared<'_>, out: &mut Sender<'_>) {
        let first = self.slots.len();
        for batch in accesses {
            batch.iter().for_each(|access| self.access(access, shared));
            out.constraints(&mut self.found);
        }
        (first..self.slots.len()).for_each(|index| self.connect_slot(index, shared, out));
        out.constraints(&mut self.found);
    }

    fn access(&mut self, access: &Access, shared: &Shared<'_>) {
        let Base::Object(object) = access.base else { return };
        if shared.is_lost(object) {
            self.found.cause = Cause::Escape(object.0);
            return self.found.access(Word::UNKNOWN, access.region, access.action);
        }
        let writes = matches!(access.action, Action::Write(_) | Action::WriteBytes(_));
        let is_word = matches!(access.action, Action::Write(_) | Action::Read(_));
        // To write to a constant, or before the start of an object, is undefined behaviour.
        let Some(region) = shared
            .program
            .place(object, access.region, Span::ZERO)
            .filter(|_| !writes || !shared.program.is_constant(object))
        else {
            return;
        };
        let Self { slots, objects, .. } = self;
        let contents = objects.entry(object).or_default();
        let index = if writes { &mut contents.writes } else { &mut contents.reads };
        let slot = index.insert(region, is_word, slots.len() as u32) as usize;
        if slot == slots.len() {
            let node = is_word.then(|| self.found.nodes(&shared.program.nodes, 1));
            let cause = match access.action {
                Action::ReadBytes(cause) | Action::WriteBytes(cause) => cause,
                Action::Read(_) | Action::Write(_) => Cause::Overlap,
            };
            slots.push(Slot { object, region, writes, node, cause });
        }
        self.found.cause = slots[slot].cause;
        match (slots[slot].node, access.action) {
            (Some(slot), Action::Read(to)) => self.found.copy(to, slot.into()),
            (Some(slot), Action::Write(word)) => self.found.copy(slot, word),
            _ => {}
        }
    }

    fn connect_slot(&mut self, index: usize, shared: &Shared<'_>, out: &mut Sender<'_>) {
        let slot = self.slots[index];
        let Slot { object, region, writes, node, cause } = slot;
        let contents = &self.objects[&object];
        if contents.reads.is_crowded() || contents.writes.is_crowded() {
            shared.overruns.note(Budget::ObjectAccesses, object.0);
            out.loose.events.push(Event::Forget(object));
            return;
        }
        let others = if writes { &contents.reads } else { &contents.writes };
        for other in others.overlapping(region).filter(|&other| (other as usize) < index) {
            let other = self.slots[other as usize];
            let (write, read) = if writes { (slot, other) } else { (other, slot) };
            connect(write, read, &mut self.found);
        }
        if !writes {
            self.found.cause = shared
                .program
                .initializer(object)
                .filter(|_| node.is_some())
                .map_or(cause, |it| Cause::Global(it.0));
            let initial = shared.program.read_initializer(object, region, node.is_some(), &mut self.found);
            let Some(node) = node else { return };
            let mut functions = Vec::new();
            for word in initial {
                match word.base {
                    Base::Function(id) => functions.push(id),
                    _ => self.found.copy(node, word),
                }
            }
            if !functions.is_empty() {
                out.loose.tables.push((node, functions));
            }
        }
    }
}
