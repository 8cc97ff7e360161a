//! The facts about one body's values at the present point of a walk down its dominator tree.

use attrium_ir::{BlockId, EntityRef, InstId, Module, Value};
use attrium_program::Detail;
use attrium_program::contract::Need;
use attrium_program::points_to::CellId;
use rustc_hash::FxHashMap;

use super::constants::Constants;
use super::fact::{Fact, Shape};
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
    pub constants: &'s Constants<'s>,
    /// What a load from a cell may yield.
    pub cell: &'r dyn Fn(CellId) -> Fact,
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
        cell: &'r dyn Fn(CellId) -> Fact,
    ) -> Self {
        let slots = vec![Slot { fact: Fact::UNKNOWN, epoch: 0 }; scope.view.slot_count()];
        let (module, flushes_subnormals) = (scope.stage.program.module, scope.function.flushes_subnormals);
        Self {
            scope,
            module,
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

    #[inline]
    pub fn get(&self, value: Value) -> Fact {
        match self.scope.view.slot(value).map(|slot| &self.slots[slot]) {
            Some(slot) if slot.epoch == self.epoch => slot.fact,
            Some(slot) => slot.fact.with_sizes(|pointer| pointer.now = pointer.lasting),
            None => self.constants.fact(value),
        }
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

    /// What has been gathered in a phi's slot. Each part of it was true at the end of its own edge.
    #[inline]
    pub fn unaged(&self, phi: InstId) -> Fact {
        self.slots[phi.index()].fact
    }

    /// Takes what has been gathered in a phi's slot to be true now.
    #[inline]
    pub fn renew(&mut self, phi: InstId) {
        self.slots[phi.index()].epoch = self.epoch;
    }

    /// Like [`Self::get`], and an offset or a `select` gains from what has been learnt of its operands since.
    #[inline]
    pub fn latest(&self, value: Value) -> Fact {
        let Some(inst) =
            value.as_inst().filter(|&inst| matches!(self.scope.view.detail(inst), Detail::Offset { .. }))
        else {
            let own = self.get(value);
            return if own.is_defined() { own } else { self.reselected(value, own) };
        };
        let derived = self.offset(inst).spelled_out();
        if !self.computes(value) {
            return derived;
        }
        let own = self.get(value).spelled_out();
        let (poison, unstable) = (own.poison & derived.poison, own.unstable & derived.unstable);
        Fact { shape: own.shape.meet(&derived.shape), poison, unstable, marks: own.marks | derived.marks }
    }

    /// Sets the fact about a value where it is defined.
    #[inline]
    pub fn define(&mut self, value: Value, fact: Fact) {
        if let Some(slot) = self.scope.view.slot(value) {
            self.slots[slot] = Slot { fact, epoch: self.epoch };
        }
    }

    /// Sets the fact about a value from here on, until [`Self::roll_back`].
    #[inline]
    pub fn narrow(&mut self, value: Value, fact: Fact) {
        if let Some(slot) = self.scope.view.slot(value) {
            self.undo
                .push((slot, std::mem::replace(&mut self.slots[slot], Slot { fact, epoch: self.epoch })));
        }
    }

    pub fn checkpoint(&self) -> usize {
        self.undo.len()
    }

    /// The values that have been narrowed since a checkpoint.
    pub fn narrowed_since(&self, checkpoint: usize) -> impl Iterator<Item = Value> {
        let count = self.scope.view.body.inst_count();
        self.undo[checkpoint..].iter().map(move |&(slot, _)| match slot.checked_sub(count) {
            Some(position) => Value::arg(position as u32),
            None => InstId::new(slot).into(),
        })
    }

    pub fn roll_back(&mut self, checkpoint: usize) {
        for (slot, before) in self.undo.drain(checkpoint..).rev() {
            self.slots[slot] = before;
        }
    }
}
