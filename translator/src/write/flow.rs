//! The branches and loops that a lowering adds in the middle of a block.

use attrium_ir::{BinaryOp, Body, InstId, IntPredicate, MdRef};
use rspirv::spirv::{MemoryAccess, Op, StorageClass};
use rustc_hash::FxHashSet;

use super::Result;
use super::builder::Builder;
use super::code::{Id, Val};

/// Whether an instruction can run twice in one call. The loop need not have a single entry.
pub fn is_in_loop(body: &Body, inst: InstId) -> bool {
    let start = body.block_of(inst);
    if start == attrium_ir::BlockId::ENTRY {
        return false;
    }
    let (mut seen, mut open) = (FxHashSet::default(), vec![start]);
    while let Some(block) = open.pop().filter(|_| !seen.contains(&start)) {
        open.extend(body.successors(block).filter(|&next| seen.insert(next)));
    }
    seen.contains(&start)
}

impl Builder<'_> {
    pub fn start_block(&mut self, label: Id) {
        self.effect(Op::Label, words![label]);
        self.label = label;
        self.location = MdRef::NULL;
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

    /// Never goes on. SPIR-V cannot end a kernel, and `OpUnreachable` would let a driver drop the test before it.
    /// So this stores to the null address, which ends the kernel on a device that checks it, and does so for ever.
    pub fn trap(&mut self) -> Result<()> {
        let (zero, boolean) = (self.uint(0), self.int_type(1));
        let pointer = self.pointer_type(StorageClass::CrossWorkgroup, zero.ty);
        let (nowhere, always) = (self.null(pointer), self.int(boolean, 1));
        let step = |this: &mut Self, same| {
            this.store(nowhere, zero, words![MemoryAccess::VOLATILE.bits()])?;
            Ok((same, always))
        };
        self.repeat(zero, step).map(drop)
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
