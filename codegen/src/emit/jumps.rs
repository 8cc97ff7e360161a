//! Leaves out the blocks that have turned out empty, and the jumps to the next block.

use crate::mir::{Exit, Op};
use crate::out_of_ssa::{Allocated, Step};

/// A jump by the block's flag, with whether that is inverted; and then a jump for all other lanes.
type Exits = (Option<(bool, usize)>, Option<usize>);

pub(super) struct Jumps {
    /// The blocks to emit.
    pub kept: Vec<usize>,
    /// For each of those, its jumps.
    pub exits: Vec<Exits>,
    pub is_target: Vec<bool>,
    /// The arms of diamonds that do not follow their other arm. The finalizer crashes if it predicates one.
    pub is_far_arm: Vec<bool>,
}

impl Jumps {
    pub fn new(code: &Allocated) -> Self {
        let blocks = &code.function.blocks;
        let mere_jump = |block: usize| {
            let is_silent = |step: &Step| match *step {
                Step::Inst(index) => matches!(blocks[block].insts[index].op, Op::Copy | Op::Undefined),
                Step::Move(_) => false,
            };
            match blocks[block].exit {
                Exit::Goto(target) if block > 0 && code.steps[block].iter().all(is_silent) => Some(target),
                _ => None,
            }
        };
        let mut ends: Vec<_> = (0..blocks.len()).collect();
        for block in (0..blocks.len()).rev() {
            ends[block] =
                mere_jump(block).filter(|&target| target > block).map_or(block, |target| ends[target]);
        }
        let mut kept: Vec<_> = (0..blocks.len()).filter(|&block| ends[block] == block).collect();

        // An empty latch must stay if lanes wait there for others, so that all are in the same iteration.
        let mut sources = vec![Vec::new(); blocks.len()];
        kept.iter().for_each(|&block| {
            blocks[block].successors().iter().for_each(|&next| sources[ends[next]].push(block))
        });
        let mut shortcuts = vec![None; blocks.len()];
        for pair in kept.windows(2) {
            let is_followed_alone =
                sources[pair[1]].iter().all(|&from| from == pair[0]) && shortcuts[pair[0]].is_none();
            shortcuts[pair[1]] = mere_jump(pair[1]).filter(|_| is_followed_alone).map(|header| ends[header]);
        }
        kept.retain(|&block| shortcuts[block].is_none());
        let end = |block: usize| shortcuts[ends[block]].unwrap_or(ends[block]);

        let exits_of = |(position, &block): (usize, &usize)| {
            let next = kept.get(position + 1).copied();
            let unless_next = |target| Some(target).filter(|_| next != Some(target));
            match *blocks[block].successors().iter().map(|&target| end(target)).collect::<Vec<_>>() {
                [yes, no] if yes != no => {
                    // The conditional jump is the one that repeats a loop, or else the longer.
                    let is_inverted = if yes.min(no) <= block { no < yes } else { no > yes };
                    let (taken, other) = if is_inverted { (no, yes) } else { (yes, no) };
                    (Some((is_inverted, taken)), unless_next(other))
                }
                [target, ..] => (None, unless_next(target)),
                [] => (None, None),
            }
        };
        let exits: Vec<Exits> = kept.iter().enumerate().map(exits_of).collect();
        let mut is_target = vec![false; blocks.len()];
        for target in
            exits.iter().flat_map(|(taken, other)| taken.map(|jump| jump.1).into_iter().chain(*other))
        {
            is_target[target] = true;
        }
        let join = |arm: usize| match *blocks[arm].successors() {
            [first, ref rest @ ..] if rest.iter().all(|&other| end(other) == end(first)) => Some(end(first)),
            _ => None,
        };
        let mut is_far_arm = vec![false; blocks.len()];
        for (exit, next) in exits.iter().zip(kept.windows(3)) {
            if let (Some((_, far)), None) = *exit {
                is_far_arm[far] |= far > next[2] && join(far).is_some() && join(far) == join(next[1]);
            }
        }
        Self { kept, exits, is_target, is_far_arm }
    }
}
