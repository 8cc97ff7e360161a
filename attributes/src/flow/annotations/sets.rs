//! Solves the two problems on the graph of flows: a union over all inputs, and an intersection over the exact ones.
//!
//! A node pushes its set to its successors, so a node with many inputs is never joined anew. Equal sets are
//! mostly one allocation.

use std::sync::Arc;

use attrium_engine::lattice::replace;
use attrium_engine::{Lattice, Optimistic, Order, Solver, Table};
use attrium_ir::cfg::Adjacency;
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::graph::{Graph, Node};

/// A set of annotations, by their indices. It rises by union if `UNION`, and else by intersection.
#[derive(Clone, Default)]
struct Set<const UNION: bool>(Option<Arc<FixedBitSet>>);

impl<const UNION: bool> Set<UNION> {
    fn members(&self) -> impl Iterator<Item = usize> {
        self.0.iter().flat_map(|bits| bits.ones())
    }

    fn is_subset(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Some(mine), Some(theirs)) => Arc::ptr_eq(mine, theirs) || mine.is_subset(theirs),
            (mine, _) => mine.as_ref().is_none_or(|bits| bits.is_clear()),
        }
    }

    fn with(mut self, members: impl Iterator<Item = usize>) -> Self {
        for member in members {
            if !self.0.as_ref().is_some_and(|bits| bits.contains(member)) {
                Arc::make_mut(self.0.get_or_insert_default()).grow_and_insert(member);
            }
        }
        self
    }
}

impl<const UNION: bool> PartialEq for Set<UNION> {
    fn eq(&self, other: &Self) -> bool {
        self.is_subset(other) && other.is_subset(self)
    }
}

/// An intersection has no least element. It is only used inside an `Option`, which gives it one.
impl<const UNION: bool> Lattice for Set<UNION> {
    fn bottom() -> Self {
        Self::default()
    }

    fn join(&mut self, other: &Self) -> bool {
        let is_below =
            |low: &Self, high: &Self| if UNION { low.is_subset(high) } else { high.is_subset(low) };
        if is_below(other, self) {
            return false;
        }
        match (is_below(self, other), &mut self.0, &other.0) {
            (false, Some(mine), Some(theirs)) if UNION => Arc::make_mut(mine).union_with(theirs),
            (false, Some(mine), Some(theirs)) => Arc::make_mut(mine).intersect_with(theirs),
            _ => return replace(self, other.clone()),
        }
        true
    }
}

pub(super) struct Solution {
    may: Vec<Set<true>>,
    /// Without a node's own annotations. A text is known by the first annotation that has it.
    must: Vec<Option<Set<false>>>,
    own_texts: Adjacency<usize>,
    /// For each node, one exact input, such that following these ends at a node with none.
    parents: Vec<Option<Node>>,
}

impl Solution {
    pub fn solve(graph: &Graph, check: bool) -> Self {
        let count = graph.node_count as usize;
        let mut firsts = FxHashMap::default();
        let texts = graph
            .annotations
            .iter()
            .enumerate()
            .map(|(index, each)| *firsts.entry(&each.text).or_insert(index));
        let texts: Vec<usize> = texts.collect();
        let own_texts: Vec<_> =
            graph.sources.iter().map(|source| (source.node.0, texts[source.annotation])).collect();
        let own_texts = Adjacency::new(count, &own_texts);

        let mut may = vec![Set::<true>::default(); count];
        for source in &graph.sources {
            may[source.node.index()] =
                std::mem::take(&mut may[source.node.index()]).with([source.annotation].into_iter());
        }
        let mut must = vec![Some(Set::<false>::default()); count];
        graph.edges.iter().filter(|edge| edge.is_exact).for_each(|edge| must[edge.to.index()] = None);
        let roots = (0..count).filter(|&node| must[node].is_some()).collect();

        let outgoing = graph.edges_by(|edge| Some(edge.from));
        let edges_of = |node| outgoing.get(node).iter().map(|&edge| &graph.edges[edge as usize]);
        let order = Order::new(count, graph.edges.iter().map(|edge| (edge.from.0, edge.to.0)));
        let (may, must): (Table<_, Optimistic>, Table<_, Optimistic>) =
            (may.into_iter().collect(), must.into_iter().collect());
        let solver = Solver::new(check);
        solver.solve("annotations", order.top_down(), |node, cx| {
            let possible = cx.get(&may, node);
            let certain = cx.get(&must, node).map(|set| set.with(own_texts.get(node).iter().copied()));
            for edge in edges_of(node) {
                if possible.0.is_some() {
                    cx.join(&may, edge.to.index(), &possible);
                }
                if edge.is_exact {
                    cx.join(&must, edge.to.index(), &certain);
                }
            }
        });
        assert!(
            solver.strata().iter().all(|stratum| stratum.unstable.is_none()),
            "annotations are not stable"
        );

        let (mut parents, mut work): (_, Vec<usize>) = (vec![None; count], roots);
        while let Some(node) = work.pop() {
            for edge in edges_of(node).filter(|edge| edge.is_exact) {
                if parents[edge.to.index()].is_none() {
                    parents[edge.to.index()] = Some(edge.from);
                    work.push(edge.to.index());
                }
            }
        }
        Self { may: may.finish(), must: must.finish(), own_texts, parents }
    }

    pub fn may(&self, node: Node) -> impl Iterator<Item = usize> {
        self.may[node.index()].members()
    }

    /// Every exact path to the node applies all of these, so any one path gives their order.
    pub fn must(&self, node: Node) -> Vec<usize> {
        let Some(inherited) = &self.must[node.index()] else { return Vec::new() };
        let mut left: FixedBitSet =
            inherited.members().chain(self.own_texts.get(node.index()).iter().copied()).collect();
        let (mut order, total) = (Vec::new(), left.count_ones(..));
        for node in std::iter::successors(Some(node), |node| self.parents[node.index()]) {
            // One text needs no order, and most values have no more.
            if total - order.len() <= 1 {
                break;
            }
            for &text in self.own_texts.get(node.index()).iter().rev() {
                if left.contains(text) {
                    left.remove(text);
                    order.push(text);
                }
            }
        }
        order.extend(left.ones());
        order.reverse();
        order
    }
}
