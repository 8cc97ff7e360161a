//! The order in which nodes are best updated. It affects the cost of a solve, never its result.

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

/// The successors of each node, side by side. An order is made while all other threads wait, and this takes half the
/// time of petgraph's linked lists and three searches.
struct Graph {
    starts: Vec<u32>,
    successors: Vec<u32>,
}

struct Components {
    postorder: Vec<u32>,
    /// All nodes, by component.
    members: Vec<u32>,
    numbers: Vec<u32>,
}

impl Graph {
    fn new(count: usize, edges: impl IntoIterator<Item = (u32, u32)>) -> Self {
        let mut edges = Vec::from_iter(edges);
        edges.sort_by_key(|edge| edge.0);
        let mut starts = vec![0; count + 1];
        edges.iter().for_each(|edge| starts[edge.0 as usize + 1] += 1);
        (1..=count).for_each(|node| starts[node] += starts[node - 1]);
        Self { starts, successors: edges.into_iter().map(|edge| edge.1).collect() }
    }

    fn successors(&self, node: u32) -> &[u32] {
        &self.successors[self.starts[node as usize] as usize..self.starts[node as usize + 1] as usize]
    }

    /// Tarjan's algorithm, without recursion.
    fn components(&self) -> Components {
        const UNSEEN: usize = 0;
        const PLACED: usize = usize::MAX;
        let count = self.starts.len() - 1;
        let (mut postorder, mut members, mut numbers) = (Vec::new(), Vec::new(), vec![0; count]);
        // For a node that is `open`: the least height of that stack at which a node that it reaches lies.
        let (mut lows, mut open) = (vec![UNSEEN; count], Vec::new());
        let (mut path, mut number) = (Vec::new(), 0);
        for root in 0..count as u32 {
            let mut entered = Some(root).filter(|_| lows[root as usize] == UNSEEN);
            loop {
                if let Some(node) = entered.take() {
                    open.push(node);
                    lows[node as usize] = open.len();
                    path.push((node as usize, open.len(), self.successors(node)));
                }
                let Some(&mut (node, height, ref mut rest)) = path.last_mut() else { break };
                match **rest {
                    [next, ..] if lows[next as usize] == UNSEEN => entered = Some(next),
                    [next, ..] => (lows[node], *rest) = (lows[node].min(lows[next as usize]), &rest[1..]),
                    [] => {
                        path.pop();
                        postorder.push(node as u32);
                        if lows[node] == height {
                            for member in open.drain(height - 1..) {
                                (lows[member as usize], numbers[member as usize]) = (PLACED, number);
                                members.push(member);
                            }
                            number += 1;
                        }
                    }
                }
            }
        }
        Components { postorder, members, numbers }
    }
}

impl Order {
    /// Orders the nodes below `count`. In a call graph, an edge goes from the caller to the callee.
    pub fn new(count: usize, edges: impl IntoIterator<Item = (u32, u32)>) -> Self {
        let graph = Graph::new(count, edges);
        let Components { postorder: mut nodes, members, numbers: components } = graph.components();

        // Components of one level do not depend on each other, so neighbours in the order run in parallel.
        let (mut levels, mut cyclic) = (vec![0u32; count], vec![false; count]);
        for members in members.chunk_by(|&a, &b| components[a as usize] == components[b as usize]) {
            let successors = || members.iter().flat_map(|&member| graph.successors(member));
            let level = successors().map(|&next| levels[next as usize]).max().unwrap_or(0) + 1;
            let is_cyclic = members.len() > 1 || successors().any(|&next| next == members[0]);
            for &member in members {
                (levels[member as usize], cyclic[member as usize]) = (level, is_cyclic);
            }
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
