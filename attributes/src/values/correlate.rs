//! Phis that vary together.
//!
//! Clang leaves a scope through one block that selects, by a phi of constants, where to go next. A test of
//! that phi tells which edges control can have come along, and so narrows the other phis of the block.

use attrium_engine::Lattice;
use attrium_ir::{BlockId, InstId, Value};

use super::fact::{Fact, Marks};
use super::frame::Frame;
use super::int::Int;

/// The most phi operands of a block whose edges are told apart.
const MAX_OPERANDS: usize = 256;

impl Frame<'_, '_> {
    /// Notes what the phis of `block` take along one edge.
    pub(super) fn note_arrival(&mut self, block: BlockId, moves: &[(InstId, Value)], facts: &[Fact]) {
        if moves.len() < 2 {
            return;
        }
        let (view, pools) = (self.scope.view, &self.module.pools);
        let edges = view.cfg.predecessors(block);
        let selects = |phi: InstId| view.body.incoming(phi).any(|entry| pools.as_unsigned(entry.0).is_some());
        // Every edge of a block is noted, or none: so this must not depend further on `moves`, which repeats a phi for
        // each of several edges from one block.
        if view.body.phis(block).nth(1).is_some()
            && view.body.phis(block).count() * edges.len() <= MAX_OPERANDS
            && view.body.phis(block).any(selects)
            && !edges.iter().any(|&from| view.cfg.is_retreating(from, block))
        {
            let aged = |fact: &Fact| fact.with_sizes(|pointer| pointer.now = pointer.lasting);
            let arrival = moves.iter().zip(facts).map(|(entry, fact)| (entry.0, aged(fact))).collect();
            self.arrivals.entry(block).or_default().push(arrival);
        }
    }

    /// Narrows the other phis of its block to the edges on which `selector` takes a set that `allows`
    /// accepts. Returns false if there is none.
    pub(super) fn correlate(&mut self, selector: InstId, bits: u32, allows: impl Fn(Int) -> bool) -> bool {
        let Some(arrivals) = self.arrivals.get(&self.scope.view.block(selector)) else { return true };
        let fits = |&(phi, fact): &(InstId, Fact)| {
            phi == selector && fact.spelled_out().int(bits).is_some_and(&allows)
        };
        let body = &self.scope.view.body;
        let mut possible: Vec<(InstId, Fact)> = Vec::new();
        for &(phi, fact) in arrivals.iter().filter(|arrival| arrival.iter().any(fits)).flatten() {
            match possible.iter_mut().find(|entry| entry.0 == phi) {
                Some(entry) => _ = entry.1.join(&fact),
                None => possible.push((phi, fact)),
            }
        }
        for (phi, fact) in
            possible.iter().copied().filter(|entry| entry.0 != selector && body[entry.0].flags.is_empty())
        {
            let own = self.get(phi.into());
            let (poison, unstable) = (own.poison & fact.poison, own.unstable & fact.unstable);
            let marks = own.marks & (fact.marks | !Marks::UNDEF);
            self.narrow(phi.into(), Fact { shape: own.shape.meet(&fact.shape), poison, unstable, marks });
        }
        !possible.is_empty()
    }
}
