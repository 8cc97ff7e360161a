//! Keeps the stack slots alive where a region that has become a call started or ended them.
//!
//! A slot may live longer than it did, but must not start again while it holds something. So one that the region starts
//! is started before the call if it is surely dead there, and otherwise loses all its bounds. It ends behind each exit
//! at which it surely was dead.

use attrium::ir::{Body, EntityRef, InstId, Module, Value};
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use crate::likeness::calls_intrinsic;

/// The slot that an instruction bounds, and whether that is its start.
pub(super) fn marker(module: &Module, body: &Body, inst: InstId) -> Option<(Value, bool)> {
    let call = body.call(inst).filter(|_| calls_intrinsic(module, body, inst, "llvm.lifetime."))?;
    Some((*call.args.last()?, calls_intrinsic(module, body, inst, "llvm.lifetime.start")))
}

/// Which of some slots may be alive at each point.
pub(super) struct Lifetimes<'m> {
    module: &'m Module,
    body: &'m Body,
    numbers: FxHashMap<Value, usize>,
    /// At the start of each block.
    alive: Vec<FixedBitSet>,
}

impl<'m> Lifetimes<'m> {
    pub fn new(
        module: &'m Module,
        body: &'m Body,
        order: &[attrium::ir::BlockId],
        slots: impl Iterator<Item = Value>,
    ) -> Self {
        let mut numbers = FxHashMap::default();
        slots.for_each(|slot| {
            let count = numbers.len();
            numbers.entry(slot).or_insert(count);
        });
        let mut alive = vec![FixedBitSet::with_capacity(numbers.len()); body.block_count()];
        // One that is never started lives from the entry on.
        alive[0].insert_range(..);
        let starts = body.insts().filter_map(|inst| marker(module, body, inst)).filter(|marker| marker.1);
        starts.filter_map(|(slot, _)| numbers.get(&slot)).for_each(|&number| alive[0].remove(number));
        let mut this = Self { module, body, numbers, alive };
        let mut has_grown = !this.numbers.is_empty();
        while std::mem::take(&mut has_grown) {
            for &block in order {
                let at_end = this.before(body.terminator(block));
                for next in body.successors(block) {
                    has_grown |= !at_end.is_subset(&this.alive[next.index()]);
                    this.alive[next.index()].union_with(&at_end);
                }
            }
        }
        this
    }

    fn before(&self, point: InstId) -> FixedBitSet {
        let block = self.body.block_of(point);
        let mut alive = self.alive[block.index()].clone();
        let earlier = self.body.block_insts(block).take_while(|&inst| inst < point);
        for (slot, starts) in earlier.filter_map(|inst| marker(self.module, self.body, inst)) {
            self.numbers.get(&slot).into_iter().for_each(|&number| alive.set(number, starts));
        }
        alive
    }

    /// A test of whether one of the slots may be alive just before an instruction.
    pub fn at(&self, point: InstId) -> impl Fn(Value) -> bool {
        let alive = self.before(point);
        move |slot| alive.contains(self.numbers[&slot])
    }
}
