//! Phis that count by a constant in each round of a loop.

use attrium_engine::Lattice;
use attrium_ir::{BinaryOp, Flags, InstId, Op, Value};

use super::fact::{Fact, Marks, Shape};
use super::frame::Frame;
use super::int::Int;

impl Frame<'_, '_> {
    /// The constant that `next` adds to a phi, and the flags of that sum.
    fn step(&self, phi: InstId, next: Value) -> Option<(i64, Flags)> {
        let (next, pools) = (next.as_inst()?, &self.module.pools);
        let step = match (self.body[next].op, self.body.operands(next)) {
            (Op::Binary(BinaryOp::Add), &[from, step]) if from == phi.into() => pools.as_signed(step),
            (Op::Binary(BinaryOp::Sub), &[from, step]) if from == phi.into() => {
                pools.as_signed(step)?.checked_neg()
            }
            _ => None,
        };
        Some((step?, self.body[next].flags))
    }

    /// Where a counter is sure to be rounded to, given its first value. Starting there lets one sweep leave the loop, so
    /// that n loops in a row do not take n sweeps.
    pub(super) fn head_start(&self, phi: InstId, first: &Fact) -> Option<Fact> {
        let (step, flags) = self.body.incoming(phi).find_map(|(next, _)| self.step(phi, next))?;
        let bits = self.module.pools.int_bits(self.body[phi].ty)?;
        let towards = Int::constant(bits, step.max(0) as u64);
        let reached = Int { zeros: towards.zeros & Int::constant(bits, step as u64).zeros, ..towards };
        let shape = Shape::Int(first.int(bits)?.hull(&reached).rounded());
        Some(Fact { shape, poison: if flags.is_empty() { 0 } else { !0 }, ..Fact::bottom() })
    }

    /// A counter that only ever steps one way, and cannot wrap, stays on that side of its first value. Rounding would
    /// lose that bound.
    pub(super) fn limit_of_counter(&self, phi: InstId, first: &Fact) -> Option<Shape> {
        let (view, bits) = (self.scope.view, self.module.pools.int_bits(self.body[phi].ty)?);
        if bits > 64 || first.marks.contains(Marks::UNDEF) {
            return None;
        }
        let (mut rises, mut falls) = (false, false);
        for (next, from) in self.body.incoming(phi) {
            if view.cfg.position(from).is_some() && view.cfg.is_retreating(from, view.block(phi)) {
                let (step, _) = self.step(phi, next).filter(|step| step.1.contains(Flags::NSW))?;
                (rises, falls) = (rises || step > 0, falls || step < 0);
            }
        }
        let limit = |first: Int| {
            let full = Int::full(bits);
            let (smin, smax) =
                (if falls { full.smin } else { first.smin }, if rises { full.smax } else { first.smax });
            Int { smin, smax, ..full }.reduce()
        };
        Some(first.int(bits).and_then(limit).into())
    }
}
