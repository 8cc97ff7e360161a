//! The dominators of a function's blocks.

use std::ops::Range;

use super::Function;

/// For each block, the span of its subtree in a preorder of the dominator tree.
pub struct Dominators(Vec<Range<usize>>);

impl Dominators {
    /// By the iteration of Cooper, Harvey and Kennedy. A dominator comes before the blocks that it dominates.
    pub fn new(function: &Function) -> Self {
        let count = function.blocks.len();
        let mut parents: Vec<Option<usize>> = vec![None; count];
        parents[0] = Some(0);
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (index, block) in function.blocks.iter().enumerate().skip(1) {
                let common = |mut a: usize, mut b: usize| {
                    while a != b {
                        (a, b) = (a.min(b), parents[a.max(b)].unwrap_or(0));
                    }
                    a
                };
                let known = block.predecessors.iter().copied().filter(|&from| parents[from].is_some());
                let parent = known.reduce(common).filter(|&parent| parent < index).or(Some(0));
                changed |= std::mem::replace(&mut parents[index], parent) != parent;
            }
        }
        let parent = |block: usize| parents[block].unwrap_or(0);
        let mut sizes = vec![1; count];
        (1..count).rev().for_each(|block| sizes[parent(block)] += sizes[block]);
        let (mut spans, mut next) = (vec![0..count; count], vec![1; count]);
        for block in 1..count {
            let start = next[parent(block)];
            next[parent(block)] += sizes[block];
            (spans[block], next[block]) = (start..start + sizes[block], start + 1);
        }
        Self(spans)
    }

    pub fn dominates(&self, above: usize, below: usize) -> bool {
        self.0[above].contains(&self.0[below].start)
    }
}
