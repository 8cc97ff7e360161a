//! The facts about one body's values at the present point of a walk down its dominator tree.

use std::borrow::Cow;

use attrium_engine::Lattice;
use attrium_ir::{BlockId, Body, EntityRef, InstId, Module, Op, Value};
use attrium_program::Detail;
use attrium_program::contract::Need;
use attrium_program::points_to::CellId;
use rustc_hash::FxHashMap;

use super::constants::Constants;
use super::fact::{Fact, Marks, Shape};
use super::slice::{Role, Slice};
use crate::framework::Scope;

/// A fact, and the epoch in which it was learnt. Nothing is freed within an epoch.
#[derive(Clone, Copy)]
struct Slot {
    fact: Fact,
    epoch: u32,
}

pub(super) struct Frame<'s, 'r> {
    pub scope: Scope<'s>,
    pub module: &'s Module,
    /// That of the view.
    pub body: &'s Body,
    pub constants: &'s Constants<'s>,
    /// What a load from a cell may yield.
    pub cell: &'r dyn Fn(CellId) -> &'r Fact,
    pub slice: &'r Slice,
    /// The values with this role are computed. The others are anything.
    pub wanted: Role,
    pub flushes_subnormals: bool,
    pub epoch: u32,
    /// For some blocks, what their phis have taken along each edge so far.
    pub arrivals: FxHashMap<BlockId, Vec<Vec<(InstId, Fact)>>>,
    slots: Vec<Slot>,
    /// What the slots held before they were narrowed for a part of the tree.
    undo: Vec<(usize, Slot)>,
}

impl<'s, 'r> Frame<'s, 'r> {
    pub fn new(
        scope: Scope<'s>,
        slice: &'r Slice,
        constants: &'s Constants<'s>,
        cell: &'r dyn Fn(CellId) -> &'r Fact,
    ) -> Self {
        let slots = vec![Slot { fact: Fact::UNKNOWN, epoch: 0 }; scope.view.slot_count()];
        let (module, flushes_subnormals) = (scope.stage.program.module, scope.function.flushes_subnormals);
        Self {
            scope,
            module,
            body: &scope.view.body,
            constants,
            cell,
            slice,
            wanted: Role::STEERS,
            flushes_subnormals,
            epoch: 0,
            arrivals: FxHashMap::default(),
            slots,
            undo: Vec::with_capacity(64),
        }
    }

    /// Whether this sweep computes a local value.
    #[inline]
    pub fn computes(&self, value: Value) -> bool {
        self.scope.view.slot(value).is_some_and(|slot| self.slice.role(slot).contains(self.wanted))
    }

    /// Whether anything in this sweep can gain from narrowing a value.
    #[inline]
    pub fn narrows(&self, value: Value) -> bool {
        self.scope
            .view
            .slot(value)
            .is_some_and(|slot| self.slice.role(slot).contains(self.wanted | Role::SHARED))
    }

    /// The same, for what a condition says of one of its operands.
    #[inline]
    pub fn learns(&self, value: Value) -> bool {
        let role = if self.wanted == Role::STEERS { Role::STEERS_AGAIN } else { Role::OWN | Role::SHARED };
        self.scope.view.slot(value).is_some_and(|slot| self.slice.role(slot).contains(role))
    }

    #[inline(always)]
    pub fn get(&self, value: Value) -> Cow<'_, Fact> {
        match self.scope.view.slot(value).map(|slot| &self.slots[slot]) {
            Some(slot) if slot.epoch == self.epoch || !slot.fact.can_age() => Cow::Borrowed(&slot.fact),
            Some(slot) => Cow::Owned(aged(&slot.fact)),
            None => Cow::Owned(self.constants.fact(value)),
        }
    }

    /// Like [`Self::get`], with a shape that holds every value that `undef` may take.
    #[inline(always)]
    pub fn operand(&self, value: Value) -> Cow<'_, Fact> {
        let mut fact = self.get(value);
        if fact.marks.contains(Marks::UNDEF) {
            spell_out(&mut fact);
        }
        fact
    }

    /// Whether a local value is already known to have what a use needs.
    #[inline]
    pub fn has(&self, value: Value, need: Need) -> bool {
        self.scope.view.slot(value).map(|slot| &self.slots[slot]).is_some_and(|Slot { fact, epoch }| {
            fact.is_defined()
                && match &fact.shape {
                    Shape::Pointer(pointer) => {
                        let bytes = if *epoch == self.epoch { pointer.now } else { pointer.lasting };
                        pointer.may_be_other
                            && !(need.nonnull && pointer.may_be_null)
                            && pointer.align >= need.align
                            && bytes >= need.bytes
                    }
                    Shape::None => false,
                    _ => need == Need::DEFINED,
                }
        })
    }

    /// What has been gathered in a phi's slot, which is taken to be true now. Each part of it was true at the end of its
    /// own edge.
    #[inline]
    pub fn gathered(&mut self, phi: InstId) -> &mut Fact {
        let slot = &mut self.slots[phi.index()];
        slot.epoch = self.epoch;
        &mut slot.fact
    }

    /// Adds what a phi takes along one edge.
    #[inline]
    pub fn gather(&mut self, phi: InstId, fact: &Fact, is_first: bool) {
        if is_first { *self.gathered(phi) = *fact } else { _ = self.gathered(phi).join(fact) }
    }

    /// Like [`Self::get`], and an offset or a `select` gains from what has been learnt of its operands since.
    #[inline]
    pub fn latest(&self, value: Value) -> Cow<'_, Fact> {
        match value.as_inst().map(|inst| (inst, self.body[inst].op)) {
            Some((inst, Op::Select)) => Cow::Owned(self.reselected(inst)),
            Some((inst, Op::Gep(_) | Op::Cast(_)))
                if let Detail::Offset { .. } = self.scope.view.detail(inst) =>
            {
                Cow::Owned(self.latest_offset(inst))
            }
            _ => self.get(value),
        }
    }

    /// The number of low zero bits that [`Self::latest`] gives a pointer other than null.
    #[inline]
    pub fn alignment(&self, pointer: Value) -> Option<u8> {
        self.latest(pointer).pointer().filter(|pointer| pointer.may_be_other).map(|pointer| pointer.align)
    }

    fn latest_offset(&self, inst: InstId) -> Fact {
        let derived = self.offset(inst).spelled_out();
        if !self.computes(inst.into()) {
            return derived;
        }
        let mut own = *self.operand(inst.into());
        own.restrict(&derived.shape);
        own.poison &= derived.poison;
        own.unstable &= derived.unstable;
        own.marks |= derived.marks;
        own
    }

    /// Sets the fact about a value where it is defined.
    #[inline]
    pub fn define(&mut self, value: Value, fact: Fact) {
        if let Some(slot) = self.scope.view.slot(value) {
            self.slots[slot] = Slot { fact, epoch: self.epoch };
        }
    }

    /// Changes the fact about a value from here on, until [`Self::roll_back`]. Returns whether any values are left.
    #[inline]
    pub fn narrow(&mut self, value: Value, change: impl FnOnce(&mut Fact)) -> bool {
        let mut constant;
        let fact = match self.scope.view.slot(value) {
            Some(slot) => self.save(slot),
            None => {
                constant = self.constants.fact(value);
                &mut constant
            }
        };
        change(fact);
        !matches!(fact.shape, Shape::None)
    }

    fn save(&mut self, index: usize) -> &mut Fact {
        let slot = &mut self.slots[index];
        self.undo.push((index, *slot));
        if std::mem::replace(&mut slot.epoch, self.epoch) != self.epoch && slot.fact.can_age() {
            slot.fact.age();
        }
        &mut slot.fact
    }

    pub fn checkpoint(&self) -> usize {
        self.undo.len()
    }

    /// The values that have been narrowed since a checkpoint.
    pub fn narrowed_since(&self, checkpoint: usize) -> impl Iterator<Item = Value> {
        let count = self.body.inst_count();
        self.undo[checkpoint..].iter().map(move |&(slot, _)| match slot.checked_sub(count) {
            Some(position) => Value::arg(position as u32),
            None => InstId::new(slot).into(),
        })
    }

    pub fn roll_back(&mut self, checkpoint: usize) {
        for (slot, before) in self.undo[checkpoint..].iter().rev() {
            self.slots[*slot] = *before;
        }
        self.undo.truncate(checkpoint);
    }
}

#[cold]
fn spell_out(fact: &mut Cow<'_, Fact>) {
    *fact = Cow::Owned(fact.spelled_out());
}

#[inline(never)]
fn aged(fact: &Fact) -> Fact {
    let mut fact = *fact;
    fact.age();
    fact
}
