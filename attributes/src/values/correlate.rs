//! Phis that vary together.
//!
//! Clang leaves a scope through one block that selects, by a phi of constants, where to go next. A test of
//! that phi tells which edges control can have come along, and so narrows the other phis of the block.

use attrium_engine::Lattice;
use attrium_ir::{BlockId, InstId};

use super::fact::{Fact, Marks};
use super::frame::Frame;
use super::int::Int;

impl Frame<'_, '_> {
    /// Notes what the phis of `block` take along one edge. Every edge of a block is noted, or none.
    #[inline]
    pub(super) fn note_arrival(&mut self, block: BlockId, moved: &[(InstId, Fact)]) {
        if self.slice.is_correlated(block) {
            let mut arrival = moved.to_vec();
            arrival.iter_mut().for_each(|entry| entry.1.age());
            self.arrivals.entry(block).or_default().push(arrival);
        }
    }

    /// Narrows the other phis of its block to the edges on which `selector` takes a set that `allows`
    /// accepts. Returns false if there is none.
    pub(super) fn correlate(&mut self, selector: InstId, bits: u32, allows: impl Fn(Int) -> bool) -> bool {
        let arrivals = self.arrivals.get(&self.scope.view.block(selector));
        let Some(arrivals) = arrivals.filter(|_| self.computes(selector.into())) else { return true };
        let fits = |(phi, fact): &(InstId, Fact)| {
            *phi == selector && fact.spelled_out().int(bits).is_some_and(&allows)
        };
        let body = self.body;
        let mut possible: Vec<(InstId, Fact)> = Vec::new();
        for (phi, fact) in arrivals.iter().filter(|arrival| arrival.iter().any(fits)).flatten() {
            match possible.iter_mut().find(|entry| entry.0 == *phi) {
                Some(entry) => _ = entry.1.join(fact),
                None => possible.push((*phi, *fact)),
            }
        }
        for (phi, fact) in
            possible.iter().copied().filter(|entry| entry.0 != selector && body[entry.0].flags.is_empty())
        {
            self.narrow(phi.into(), |own| {
                own.restrict(&fact.shape);
                own.poison &= fact.poison;
                own.unstable &= fact.unstable;
                own.marks &= fact.marks | !Marks::UNDEF;
            });
        }
        !possible.is_empty()
    }
}
