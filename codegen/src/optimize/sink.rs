//! Puts off making a new value until it is needed, so that the old one that it replaces is dead by then.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::mir::{Function, Inst, Op, Reg};

/// The instructions of one block that have been put off, by their old position.
#[derive(Default)]
struct Deferred {
    insts: BTreeMap<usize, Inst>,
    positions: FxHashMap<Reg, usize>,
}

impl Deferred {
    /// Takes out those that `user` depends on, in order.
    fn take_for(&mut self, user: &Inst) -> Vec<Inst> {
        let (mut taken, mut pending) = (BTreeMap::new(), Vec::from_iter(user.uses()));
        while let Some(reg) = pending.pop() {
            if let Some((position, inst)) =
                self.positions.remove(&reg).and_then(|position| self.insts.remove_entry(&position))
            {
                pending.extend(inst.uses());
                taken.insert(position, inst);
            }
        }
        taken.into_values().collect()
    }

    fn take_all(&mut self) -> impl Iterator<Item = Inst> {
        std::mem::take(self).insts.into_values()
    }
}

/// Moves down, within their block, the arithmetic that feeds a phi and the updates of payloads that are still in use.
pub(super) fn sink(function: &mut Function) {
    let mut is_shared: Vec<_> = function.use_counts().into_iter().map(|count| count > 1).collect();
    let mut feeds_phi = vec![false; is_shared.len()];
    function
        .blocks
        .iter()
        .flat_map(|block| &block.phis)
        .flat_map(|phi| &phi.sources)
        .for_each(|&source| feeds_phi[source] = true);
    for block in &mut function.blocks {
        let mut deferred = Deferred::default();
        for (position, inst) in std::mem::take(&mut block.insts).into_iter().enumerate() {
            let follows_shared = inst.carried().is_some_and(|source| is_shared[source]);
            inst.dst.into_iter().for_each(|dst| is_shared[dst] |= follows_shared);
            let may_wait = |&dst: &Reg| match inst.op {
                Op::Alu(_) => feeds_phi[dst],
                Op::Update { .. } => follows_shared,
                _ => false,
            };
            if let Some(dst) = inst.dst.filter(may_wait) {
                deferred.positions.insert(dst, position);
                deferred.insts.insert(position, inst);
                continue;
            }
            match inst.op {
                Op::Enter | Op::Leave => block.insts.extend(deferred.take_all()),
                _ => block.insts.extend(deferred.take_for(&inst)),
            }
            block.insts.push(inst);
        }
        block.insts.extend(deferred.take_all());
    }
}
