//! The branches and loops that a lowering adds in the middle of a block.

use attrium_ir::{BinaryOp, IntPredicate};
use rspirv::spirv::Op;

use super::Result;
use super::builder::Builder;
use super::code::{Id, Val};

impl Builder<'_> {
    pub fn start_block(&mut self, label: Id) {
        self.effect(Op::Label, words![label]);
        self.label = label;
    }

    /// Runs what `then` adds only if `condition` holds.
    pub fn when(&mut self, condition: Val, then: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let (inside, after) = (self.fresh(), self.fresh());
        self.effect(Op::BranchConditional, words![condition, inside, after]);
        self.start_block(inside);
        then(self)?;
        self.effect(Op::Branch, words![after]);
        self.start_block(after);
        Ok(())
    }

    /// A choice between values that `OpSelect` does not take.
    pub fn select_by_branch(&mut self, condition: Val, then: Val, otherwise: Val) -> Val {
        let (before, inside, after) = (self.label, self.fresh(), self.fresh());
        self.effect(Op::BranchConditional, words![condition, inside, after]);
        self.start_block(inside);
        self.effect(Op::Branch, words![after]);
        self.start_block(after);
        self.op(Op::Phi, then.ty, words![then, inside, otherwise, before])
    }

    /// A loop that runs at least once. From the value so far, `step` gives the next and whether to go on.
    /// The result is the value that the last round started from.
    pub fn repeat(
        &mut self,
        first: Val,
        step: impl FnOnce(&mut Self, Val) -> Result<(Val, Val)>,
    ) -> Result<Val> {
        let (before, header, after) = (self.label, self.fresh(), self.fresh());
        self.effect(Op::Branch, words![header]);
        self.start_block(header);
        let current = self.op(Op::Phi, first.ty, words![first, before, first, before]);
        let back_edge = self.unit.code.words.len() - 2;
        let (next, again) = step(self, current)?;
        self.unit.code.words[back_edge..][..2].copy_from_slice(words![next, self.label]);
        self.effect(Op::BranchConditional, words![again, header, after]);
        self.start_block(after);
        Ok(current)
    }

    /// Runs what `each` adds for every index below `count`.
    pub fn count_up(&mut self, count: Val, each: impl FnOnce(&mut Self, Val) -> Result<()>) -> Result<()> {
        let (any, zero) = (self.truth(count), self.int(count.ty, 0));
        let step = |this: &mut Self, index| {
            each(this, index)?;
            let next = this.binary_with(BinaryOp::Add, index, 1);
            Ok((next, this.compare(IntPredicate::Ult, next, count)))
        };
        self.when(any, |this| this.repeat(zero, step).map(drop))
    }
}
