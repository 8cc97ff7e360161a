//! The order in which nodes are best updated. It affects the cost of a solve, never its result.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use petgraph::visit::DfsPostOrder;

/// The strongly connected components of a graph, and its nodes with successors first.
#[derive(Clone, Debug)]
pub struct Order {
    nodes: Vec<u32>,
    positions: Vec<u32>,
    components: Vec<u32>,
    levels: Vec<u32>,
    cyclic: Vec<bool>,
}

/// An [`Order`], and the end of it that a solve starts from.
#[derive(Clone, Copy, Debug)]
pub struct Sweep<'a> {
    order: &'a Order,
    reversed: bool,
}

impl Order {
    /// Orders the nodes below `count`. In a call graph, an edge goes from the caller to the callee.
    pub fn new(count: usize, edges: impl IntoIterator<Item = (u32, u32)>) -> Self {
        let mut graph = DiGraph::<(), ()>::with_capacity(count, 0);
        for _ in 0..count {
            graph.add_node(());
        }
        let mut cyclic = vec![false; count];
        for (from, to) in edges {
            cyclic[from as usize] |= from == to;
            graph.add_edge(from.into(), to.into(), ());
        }

        // Components of one level do not depend on each other, so neighbours in the order run in parallel.
        let mut components = vec![0; count];
        let mut levels = vec![0u32; count];
        for (number, members) in kosaraju_scc(&graph).iter().enumerate() {
            let successors = members.iter().flat_map(|&member| graph.neighbors(member));
            let level = successors.map(|successor| levels[successor.index()]).max().unwrap_or(0) + 1;
            for member in members {
                components[member.index()] = number as u32;
                levels[member.index()] = level;
                cyclic[member.index()] |= members.len() > 1;
            }
        }

        let mut nodes = Vec::with_capacity(count);
        let mut walk = DfsPostOrder::empty(&graph);
        for root in graph.node_indices() {
            walk.move_to(root);
            nodes.extend(std::iter::from_fn(|| walk.next(&graph)).map(|node| node.index() as u32));
        }
        nodes.sort_by_key(|&node| levels[node as usize]);
        let mut positions = vec![0; count];
        for (position, &node) in nodes.iter().enumerate() {
            positions[node as usize] = position as u32;
        }
        Self { nodes, positions, components, levels, cyclic }
    }

    /// Successors first: for facts that flow from callees to callers.
    pub fn bottom_up(&self) -> Sweep<'_> {
        Sweep { order: self, reversed: false }
    }

    /// Predecessors first: for facts that flow from callers to callees.
    pub fn top_down(&self) -> Sweep<'_> {
        Sweep { order: self, reversed: true }
    }

    /// The nodes, each after its successors unless they share a cycle.
    pub fn successors_first(&self) -> impl DoubleEndedIterator<Item = usize> {
        self.nodes.iter().map(|&node| node as usize)
    }

    /// The number of components on the longest path from a node. The nodes are in the order of their levels.
    pub fn level(&self, node: usize) -> usize {
        self.levels[node] as usize
    }

    /// Whether the node lies on a cycle.
    pub fn is_cyclic(&self, node: usize) -> bool {
        self.cyclic[node]
    }

    /// The number of a node's strongly connected component. No edge leads to a higher one.
    pub fn component(&self, node: usize) -> usize {
        self.components[node] as usize
    }

    /// Whether each of the two nodes reaches the other.
    pub fn share_component(&self, a: usize, b: usize) -> bool {
        self.components[a] == self.components[b]
    }
}

impl Sweep<'_> {
    pub(crate) fn len(self) -> usize {
        self.order.nodes.len()
    }

    fn orient(self, position: usize) -> usize {
        if self.reversed { self.len() - 1 - position } else { position }
    }

    pub(crate) fn position(self, node: usize) -> usize {
        self.orient(self.order.positions[node] as usize)
    }

    pub(crate) fn node(self, position: usize) -> usize {
        self.order.nodes[self.orient(position)] as usize
    }
}
