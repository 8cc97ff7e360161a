//! Values through memory: a load yields what has been stored in its cells, or what was there at first.
//!
//! A cell is blind to order, so fresh memory would leave every load possibly `undef`. Each pointer
//! therefore carries the bytes that a store or a callee has surely written through it. They stay written
//! until the object's lifetime starts again, and then the stores that dominate a load run again too.

use attrium_engine::Lattice;
use attrium_ir::{Inst, InstId, Op, Value};
use attrium_program::points_to::CellSetId;

use super::fact::Fact;
use super::frame::Frame;
use crate::framework::LiveCall;

/// The bits for the part of a span of bytes that is followed.
fn bytes(start: i64, end: i64) -> u64 {
    let below = |offset: i64| !u64::MAX.checked_shl(offset.clamp(0, 64) as u32).unwrap_or(0);
    below(end) & !below(start)
}

impl Frame<'_, '_> {
    /// What a load of `size` bytes from some cells may yield.
    pub(super) fn contents(&self, load: InstId, cells: CellSetId, pointer: Value, size: u32) -> Fact {
        let points_to = &self.scope.stage.program.points_to;
        let (cells, mut fact) = (points_to.cell_set(cells), Fact::bottom());
        cells.iter().for_each(|&cell| _ = fact.join((self.cell)(cell)));
        if cells.iter().any(|&cell| points_to.initial(cell).uninitialised) {
            let wanted = bytes(0, size.into());
            let is_written = (1..=64).contains(&size)
                && !self.scope.view.restarts_lifetimes
                && self.latest(pointer).pointer().is_none_or(|pointer| pointer.written & wanted == wanted);
            if !is_written {
                fact.join(&Fact::UNDEF);
            } else if !self.is_alive(pointer, load) {
                // A load from a stack slot that is dead by now yields poison.
                fact.join(&Fact::POISON);
            }
        }
        fact
    }

    /// Whether a pointer that has been written through is into a slot of this frame whose lifetime lasts until `inst`.
    fn is_alive(&self, pointer: Value, inst: InstId) -> bool {
        let (view, root) = (self.scope.view, self.scope.view.base(pointer).0);
        // A call may free an `inalloca` slot.
        let is_plain = |slot: &Inst| matches!(slot.op, Op::Alloca { .. }) && slot.flags.is_empty();
        root.as_inst().is_some_and(|slot| is_plain(&self.body[slot]))
            && !view.has_bundles
            && !self.slice.may_have_ended(view, root, inst)
    }

    /// Notes that these spans of bytes behind a pointer have been written.
    pub(super) fn note_written(&mut self, pointer: Value, spans: &[(i64, i64)]) {
        let (root, offset, _) = self.scope.view.base(pointer);
        let moved =
            spans.iter().map(|span| bytes(span.0.saturating_add(offset), span.1.saturating_add(offset)));
        let written = moved.fold(0, |all, span| all | span);
        if written != 0 && self.narrows(root) {
            self.narrow(root, |fact| {
                fact.shape = fact.pointer().into();
                fact.resize(|pointer| pointer.written |= written);
            });
        }
    }

    /// Notes what a call that has returned is known to have initialised.
    pub(super) fn note_initialised(&mut self, call: LiveCall<'_>) {
        let (stage, view) = (self.scope.stage, self.scope.view);
        let Some(callee) = call.summary.filter(|_| matches!(view.body[call.site.inst].op, Op::Call(_)))
        else {
            return;
        };
        for (position, spans) in
            stage.initializes[callee].iter().enumerate().filter(|entry| !entry.1.0.is_empty())
        {
            if !call.site.contract.parameter(position).copied {
                self.note_written(view.call(call.site).args[position], &spans.0);
            }
        }
    }
}
