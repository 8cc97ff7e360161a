//! Which blocks may run while other lanes wait at a block.
//!
//! The hardware runs the earliest block that has lanes. A lane's own path is all that matters to a varying register,
//! but a scalar that waiting lanes need must also outlast whatever the others do in the meantime.

use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::FxHashSet;

use crate::mir::{Class, Exit, Function, Op, Reg};

pub struct Waits {
    /// For each block, the first that may run while lanes wait there. It is the block itself if none do.
    firsts: Vec<usize>,
    homes: Vec<usize>,
    /// The cycles, as the spans of the backward edges.
    cycles: Vec<Range<usize>>,
    has_access: Vec<bool>,
}

impl Waits {
    pub fn new(function: &Function) -> Self {
        let count = function.blocks.len();
        let mut firsts: Vec<_> = (0..count).collect();
        let mut changed = true;
        while std::mem::take(&mut changed) {
            let mut starting = vec![Vec::new(); count];
            (0..count).for_each(|block| starting[firsts[block]].push(block));
            let mut waiting = BTreeSet::new();
            for (index, block) in function.blocks.iter().enumerate() {
                waiting.extend(std::mem::take(&mut starting[index]));
                waiting.remove(&index);
                let mut wait = |at: usize, first: usize| {
                    if first < firsts[at] {
                        firsts[at] = first;
                        starting[first].push(at);
                        changed |= first <= index;
                    }
                };
                if let Exit::Branch(flag, [near, far]) = block.exit
                    && !flag.is_uniform()
                {
                    wait(far, near);
                }
                for &next in block.successors() {
                    match waiting.first() {
                        _ if next <= index => waiting.iter().for_each(|&at| wait(at, next)),
                        Some(&overtaken) => wait(next, overtaken),
                        None => {}
                    }
                }
            }
        }
        let edges = function
            .blocks
            .iter()
            .enumerate()
            .flat_map(|(from, block)| block.successors().iter().map(move |&to| to..from + 1));
        let is_access = |op| matches!(op, Op::Block2d { .. });
        let has_access =
            function.blocks.iter().map(|block| block.insts.iter().any(|inst| is_access(inst.op))).collect();
        Self {
            firsts,
            homes: function.homes(),
            cycles: edges.filter(|span| !span.is_empty()).collect(),
            has_access,
        }
    }

    /// The blocks that must leave `value` alone, if lanes that get to `block` need it.
    pub fn threats(&self, function: &Function, block: usize, value: Reg) -> Vec<usize> {
        let (class, home, mut first) = (function.shapes[value].class, self.homes[value], self.firsts[block]);
        if class == Class::Varying || first == block {
            return Vec::new();
        }
        // A scalar is used after its loop only if all lanes leave that together.
        if home >= first {
            let left = self.cycles.iter().filter(|cycle| cycle.contains(&home) && cycle.end <= block);
            first = left.map(|cycle| cycle.end).fold(first, usize::max);
        }
        // A phi is a scalar only if all lanes bring it the same value, so lanes that are still on their way may write
        // it again.
        let (mut coming, mut pending) =
            (FxHashSet::default(), Vec::from_iter((home == block).then_some(block)));
        while let Some(next) = pending.pop() {
            let before = function.blocks[next].predecessors.iter();
            pending.extend(before.filter(|&&from| (first..block).contains(&from) && coming.insert(from)));
        }
        // An access to blocks needs the whole subgroup, so nobody waits for it.
        (first..block)
            .filter(|other| !(coming.contains(other) || class == Class::Payload && self.has_access[*other]))
            .collect()
    }
}
