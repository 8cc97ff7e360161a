//! The graph along which annotations flow: a node for each value, and for each place in memory.

use attrium_ir::cfg::Adjacency;
use attrium_ir::{EntityRef, GlobalId, InstId, Module, ValueKind};

use super::{Annotation, Carrier};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Node(pub u32);

impl Node {
    /// Every value that carries nothing.
    pub const PLAIN: Self = Self(0);
    /// Unknown code, and all the memory that it can reach.
    pub const OUTSIDE: Self = Self(1);
    /// What is passed at calls whose callee is unknown.
    pub const UNKNOWN_CALLEE: Self = Self(2);
    /// What those arguments point to.
    pub const UNKNOWN_CALLEE_POINTEES: Self = Self(3);
    /// The annotated fields and variables in memory that has escaped. The program reads their annotations with them.
    pub const ESCAPED_STORAGE: Self = Self(4);
    const FIRST_GLOBAL: u32 = 5;

    pub fn global(id: GlobalId) -> Self {
        Self(Self::FIRST_GLOBAL + id.as_u32())
    }

    pub fn is_out_of_sight(self) -> bool {
        self == Self::OUTSIDE || self == Self::ESCAPED_STORAGE
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The instruction that makes a flow, or the global whose definition does.
pub(super) type Site = (GlobalId, Option<InstId>);

#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub from: Node,
    pub to: Node,
    /// Whether `to` may be the very value of `from`. A node's exact inputs, if it has any, are all that it can be.
    pub is_exact: bool,
    pub site: Option<Site>,
}

/// The nodes of a function: its arguments and one for the variadic ones, their pointees, its result, its instructions.
#[derive(Clone, Copy, Default)]
pub(super) struct Frame {
    first: u32,
    pub params: u32,
    insts: u32,
}

impl Frame {
    pub fn arg(self, position: u32) -> Node {
        Node(self.first + position.min(self.params))
    }

    pub fn pointee(self, position: u32) -> Node {
        Node(self.arg(position).0 + self.params + 1)
    }

    pub fn result(self) -> Node {
        Node(self.first + 2 * (self.params + 1))
    }

    pub fn inst(self, inst: InstId) -> Node {
        Node(self.result().0 + 1 + inst.as_u32())
    }
}

/// An annotation, by its index, and the node that is given it.
#[derive(Clone, Copy)]
pub(super) struct Source {
    pub node: Node,
    pub annotation: usize,
    pub site: Site,
}

pub(super) struct Graph {
    pub node_count: u32,
    frames: Vec<Frame>,
    pub edges: Vec<Edge>,
    pub annotations: Vec<Annotation>,
    /// In the order of the module.
    pub sources: Vec<Source>,
}

impl Graph {
    pub fn new(module: &Module) -> Self {
        let mut node_count = Node::FIRST_GLOBAL + module.globals.len() as u32;
        let frames = module.globals.iter().map(|(id, global)| {
            let params = module.signature(id).map_or(0, |signature| signature.params.len() as u32);
            let frame = Frame {
                first: node_count,
                params,
                insts: global.body().map_or(0, |body| body.inst_count() as u32),
            };
            node_count = frame.result().0 + 1 + frame.insts;
            frame
        });
        let frames = frames.collect();
        Self { node_count, frames, edges: Vec::new(), annotations: Vec::new(), sources: Vec::new() }
    }

    pub fn frame(&self, function: GlobalId) -> Frame {
        self.frames[function.index()]
    }

    pub fn add_node(&mut self) -> Node {
        self.node_count += 1;
        Node(self.node_count - 1)
    }

    pub fn carrier(&self, carrier: Carrier) -> Option<Node> {
        let (Carrier::Value(function, _) | Carrier::Pointee(function, _) | Carrier::Result(function)) =
            carrier;
        let frame = *self.frames.get(function.index())?;
        match carrier {
            Carrier::Result(_) => Some(frame.result()),
            Carrier::Pointee(_, position) => Some(frame.pointee(position)),
            Carrier::Value(_, value) => match value.kind() {
                ValueKind::Arg(position) => Some(frame.arg(position)),
                ValueKind::Inst(inst) => (inst.as_u32() < frame.insts).then(|| frame.inst(inst)),
                ValueKind::Global(id) => (id.index() < self.frames.len()).then(|| Node::global(id)),
                _ => None,
            },
        }
    }

    /// The indices of the edges, grouped by the node that `key` gives. Those with none are left out.
    pub fn edges_by(&self, key: impl Fn(&Edge) -> Option<Node>) -> Adjacency<u32> {
        let pairs = self.edges.iter().zip(0..).filter_map(|(edge, index)| Some((key(edge)?.0, index)));
        Adjacency::new(self.node_count as usize, &pairs.collect::<Vec<_>>())
    }
}
