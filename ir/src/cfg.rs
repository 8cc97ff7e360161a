//! Control flow: predecessors, orders and dominators. Nothing here recurses.

use crate::prefetch::prefetch;
use crate::{BlockId, Body, EntityRef};

const NONE: u32 = u32::MAX;

/// For each of the `count` nodes of a graph: whether it is one of the `starts`, or `next` leads to it from them.
pub fn reachable<I: IntoIterator<Item = usize>>(
    count: usize,
    starts: impl IntoIterator<Item = usize>,
    next: impl Fn(usize) -> I,
) -> Vec<bool> {
    let (mut is_reached, mut pending) = (vec![false; count], Vec::from_iter(starts));
    while let Some(node) = pending.pop() {
        if !std::mem::replace(&mut is_reached[node], true) {
            pending.extend(next(node));
        }
    }
    is_reached
}

/// The same along `edges`, each from a node to a node.
pub fn reachable_along(
    count: usize,
    starts: impl IntoIterator<Item = usize>,
    edges: &[(u32, u32)],
) -> Vec<bool> {
    let next = Adjacency::new(count, edges);
    reachable(count, starts, |node| next.get(node).iter().map(|&to| to as usize))
}

/// For each of `n` keys, a list of items, all in one buffer.
#[derive(Clone, Debug)]
pub struct Adjacency<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T> Default for Adjacency<T> {
    fn default() -> Self {
        Self { starts: Vec::new(), items: Vec::new() }
    }
}

impl<T: Copy> Adjacency<T> {
    /// Groups `pairs` by their key, which is below `keys`, and keeps their order.
    pub fn new(keys: usize, pairs: &[(u32, T)]) -> Self {
        let mut starts = vec![0u32; keys + 2];
        for &(key, _) in pairs {
            starts[key as usize + 2] += 1;
        }
        for index in 2..starts.len() {
            starts[index] += starts[index - 1];
        }
        let mut items: Vec<T> = pairs.iter().map(|pair| pair.1).collect();
        for &(key, item) in pairs {
            items[starts[key as usize + 1] as usize] = item;
            starts[key as usize + 1] += 1;
        }
        starts.pop();
        Self { starts, items }
    }

    /// Starts to load it into the cache.
    #[doc(hidden)]
    pub fn prefetch(&self) {
        prefetch(&*self.starts);
        prefetch(&*self.items);
    }

    /// The items of `key`.
    #[inline]
    pub fn get(&self, key: usize) -> &[T] {
        &self.items[self.starts[key] as usize..self.starts[key + 1] as usize]
    }
}

/// A body's edges in both directions, and its reachable blocks in reverse postorder.
#[derive(Clone, Debug)]
pub struct Cfg {
    successors: Adjacency<BlockId>,
    predecessors: Adjacency<BlockId>,
    order: Vec<BlockId>,
    positions: Vec<u32>,
    /// The reachable blocks in depth-first preorder, each with the preorder number of its parent.
    preorder: Vec<(BlockId, u32)>,
}

impl Cfg {
    /// The control flow of `body`.
    pub fn new(body: &Body) -> Self {
        Self::of_graph(body.block_count(), |block| body.successors(block))
    }

    /// The control flow of any `count` blocks, such as those of machine code. The first is the entry.
    pub fn of_graph<I: Iterator<Item = BlockId>>(count: usize, successors_of: impl Fn(BlockId) -> I) -> Self {
        let mut successors =
            Adjacency { starts: Vec::with_capacity(count + 1), items: Vec::with_capacity(2 * count) };
        let mut reversed = Vec::with_capacity(2 * count);
        successors.starts.push(0);
        for block in (0..count as u32).map(BlockId) {
            for successor in successors_of(block) {
                successors.items.push(successor);
                reversed.push((successor.0, block));
            }
            successors.starts.push(successors.items.len() as u32);
        }

        let mut positions = vec![NONE; count];
        let mut order = Vec::with_capacity(count);
        let mut preorder = Vec::with_capacity(count);
        let mut stack = Vec::with_capacity(count);
        if count > 0 {
            positions[0] = 0;
            preorder.push((BlockId::ENTRY, 0));
            stack.push((BlockId::ENTRY, 0u32, successors.get(0).iter().rev()));
        }
        while let Some((block, number, rest)) = stack.last_mut() {
            let (block, number) = (*block, *number);
            match rest.find(|next| positions[next.0 as usize] == NONE) {
                Some(&next) => {
                    positions[next.0 as usize] = 0;
                    stack.push((next, preorder.len() as u32, successors.get(next.0 as usize).iter().rev()));
                    preorder.push((next, number));
                }
                None => {
                    order.push(block);
                    stack.pop();
                }
            }
        }
        order.reverse();
        for (position, block) in order.iter().enumerate() {
            positions[block.0 as usize] = position as u32;
        }
        Self { predecessors: Adjacency::new(count, &reversed), successors, order, positions, preorder }
    }

    /// The blocks that `block` may pass control to, once for each edge.
    #[inline]
    pub fn successors(&self, block: BlockId) -> &[BlockId] {
        self.successors.get(block.0 as usize)
    }

    /// The blocks that may pass control to `block`, once for each edge, in layout order.
    #[inline]
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        self.predecessors.get(block.0 as usize)
    }

    /// For each block: whether it is one of the `starts`, or a path leads to it from one.
    pub fn reached_from(&self, starts: impl IntoIterator<Item = BlockId>) -> Vec<bool> {
        self.reached_along(&self.successors, starts)
    }

    /// For each block: whether it is one of the `ends`, or a path leads from it to one.
    pub fn leading_to(&self, ends: impl IntoIterator<Item = BlockId>) -> Vec<bool> {
        self.reached_along(&self.predecessors, ends)
    }

    fn reached_along(
        &self,
        edges: &Adjacency<BlockId>,
        starts: impl IntoIterator<Item = BlockId>,
    ) -> Vec<bool> {
        let next = |block| edges.get(block).iter().map(|next| next.index());
        reachable(self.block_count(), starts.into_iter().map(BlockId::index), next)
    }

    /// Starts to load it and its dominators into the cache.
    #[doc(hidden)]
    pub fn prefetch(&self, dominators: &Dominators) {
        self.successors.prefetch();
        self.predecessors.prefetch();
        prefetch(&*self.order);
        prefetch(&*self.positions);
        prefetch(&*dominators.nodes);
    }

    /// The number of blocks, reachable or not.
    pub fn block_count(&self) -> usize {
        self.positions.len()
    }

    /// The number of edges.
    pub fn edge_count(&self) -> usize {
        self.predecessors.items.len()
    }

    /// The number of an existing edge, below [`Self::edge_count`]. Parallel edges share one.
    #[inline]
    pub fn edge(&self, from: BlockId, to: BlockId) -> usize {
        let before = match self.predecessors(to) {
            [_] => 0,
            all => all.partition_point(|&other| other < from),
        };
        self.predecessors.starts[to.0 as usize] as usize + before
    }

    /// The blocks that the entry reaches, in reverse postorder.
    #[inline]
    pub fn reverse_postorder(&self) -> &[BlockId] {
        &self.order
    }

    /// A block's place in [`Self::reverse_postorder`]; `None` if the entry does not reach it.
    #[inline]
    pub fn position(&self, block: BlockId) -> Option<u32> {
        Some(self.positions[block.0 as usize]).filter(|&position| position != NONE)
    }

    /// Whether an edge between reachable blocks goes backwards. Every cycle has such an edge.
    #[inline]
    pub fn is_retreating(&self, from: BlockId, to: BlockId) -> bool {
        self.positions[to.0 as usize] <= self.positions[from.0 as usize]
    }
}

/// The dominator tree, by the semi-NCA algorithm of Georgiadis, with constant-time queries.
#[derive(Clone, Debug)]
pub struct Dominators {
    /// Indexed by block.
    nodes: Vec<DominatorNode>,
}

#[derive(Clone, Copy, Debug)]
struct DominatorNode {
    parent: u32,
    /// The subtree's span in a preorder of the tree. Empty for an unreachable block.
    enter: u32,
    leave: u32,
}

/// The forest of blocks already processed, compressed along its paths.
struct Forest {
    ancestor: Vec<u32>,
    least_semi: Vec<u32>,
    path: Vec<u32>,
}

impl Forest {
    /// The least semidominator on the path from `node` up to the nodes below `linked`.
    fn evaluate(&mut self, node: u32, linked: u32) -> u32 {
        let mut top = node as usize;
        while self.ancestor[top] >= linked {
            self.path.push(top as u32);
            top = self.ancestor[top] as usize;
        }
        while let Some(below) = self.path.pop() {
            let below = below as usize;
            self.least_semi[below] = self.least_semi[below].min(self.least_semi[top]);
            self.ancestor[below] = self.ancestor[top];
            top = below;
        }
        self.least_semi[node as usize]
    }
}

impl Dominators {
    /// The dominators of the blocks in `cfg`.
    pub fn new(cfg: &Cfg) -> Self {
        let count = cfg.preorder.len();
        let mut numbers = vec![NONE; cfg.positions.len()];
        for (number, (block, _)) in cfg.preorder.iter().enumerate() {
            numbers[block.0 as usize] = number as u32;
        }
        let mut idom: Vec<u32> = cfg.preorder.iter().map(|entry| entry.1).collect();
        let mut semi: Vec<u32> = (0..count as u32).collect();
        let mut forest = Forest { ancestor: idom.clone(), least_semi: semi.clone(), path: Vec::new() };
        for node in (1..count).rev() {
            for predecessor in cfg.predecessors(cfg.preorder[node].0) {
                let from = numbers[predecessor.0 as usize];
                if from != NONE {
                    semi[node] = semi[node].min(forest.evaluate(from, node as u32 + 1));
                }
            }
            forest.least_semi[node] = semi[node];
        }
        for node in 1..count {
            while idom[node] > semi[node] {
                idom[node] = idom[idom[node] as usize];
            }
        }

        // A parent precedes its children in the preorder, so two sweeps number the tree.
        let mut sizes = vec![1u32; count];
        for node in (1..count).rev() {
            sizes[idom[node] as usize] += sizes[node];
        }
        let mut nodes = vec![DominatorNode { parent: NONE, enter: NONE, leave: 0 }; numbers.len()];
        let mut next_child = vec![0u32; count];
        for node in 0..count {
            let (mut parent, mut enter) = (NONE, 0);
            if node > 0 {
                let above = idom[node] as usize;
                (parent, enter) = (cfg.preorder[above].0.0, next_child[above]);
                next_child[above] += sizes[node];
            }
            next_child[node] = enter + 1;
            nodes[cfg.preorder[node].0.0 as usize] =
                DominatorNode { parent, enter, leave: enter + sizes[node] };
        }
        Self { nodes }
    }

    /// The immediate dominator; `None` for the entry and for unreachable blocks.
    #[inline]
    pub fn parent(&self, block: BlockId) -> Option<BlockId> {
        Some(BlockId(self.nodes[block.0 as usize].parent)).filter(|parent| parent.0 != NONE)
    }

    /// Whether every path from the entry to `below` passes `above`. That holds if there is no path.
    #[inline]
    pub fn dominates(&self, above: BlockId, below: BlockId) -> bool {
        let (above, below) = (self.nodes[above.0 as usize], self.nodes[below.0 as usize]);
        below.enter == NONE || (above.enter <= below.enter && below.enter < above.leave)
    }

    /// The span of the block's subtree in a preorder of the tree; empty if it is unreachable.
    #[inline]
    pub fn span(&self, block: BlockId) -> std::ops::Range<u32> {
        let node = self.nodes[block.0 as usize];
        node.enter..node.leave
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::{BodyBuilder, Flags, Inst, Op, TypeId, Value};

    fn body_with(edges: &[Vec<u32>]) -> Body {
        let mut builder = BodyBuilder::default();
        builder.start(&[TypeId::PTR]);
        for targets in edges {
            let mut operands = vec![Value::arg(0)];
            operands.extend(targets.iter().map(|target| Value::from(BlockId(target % edges.len() as u32))));
            builder.push(Inst { op: Op::IndirectBr, ty: TypeId::VOID, flags: Flags::empty() }, &operands);
        }
        builder.finish()
    }

    fn reached_without(body: &Body, removed: BlockId) -> Vec<BlockId> {
        let (mut seen, mut stack) = (Vec::new(), vec![BlockId::ENTRY]);
        while let Some(block) = stack.pop() {
            if block != removed && !seen.contains(&block) {
                seen.push(block);
                stack.extend(body.successors(block));
            }
        }
        seen
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1000, ..ProptestConfig::default() })]

        #[test]
        fn dominance_matches_its_definition(
            edges in prop::collection::vec(prop::collection::vec(0..64u32, 0..4), 1..20),
        ) {
            let body = body_with(&edges);
            let dominators = Dominators::new(&Cfg::new(&body));
            for above in body.blocks() {
                let reached = reached_without(&body, above);
                for below in body.blocks() {
                    prop_assert_eq!(dominators.dominates(above, below), !reached.contains(&below));
                }
            }
        }
    }
}
