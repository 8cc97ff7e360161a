//! Metadata: nodes as runs of words in one table, so that debug info is cheap to carry.
//!
//! A node is a header, its references in the order of LLVM's operands, then its numbers. Nothing
//! merges equal nodes as they are added: [`Metadata::representatives`] finds them when that matters.

mod chunk;
mod kind;
mod node;
mod schema;
mod unique;

pub use chunk::{MdChunk, NodeBuilder};
pub use kind::MdKind;
pub use node::Node;
pub use schema::{Field, FieldSpec, FieldType, NodeKind, Vocabulary};

use crate::{EntityRef, Pools, PrimaryMap, Symbol, Value, ValueKind};

entity!(
    /// A metadata node of a module.
    MdId, "md"
);

/// An operand of a node, in 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MdRef(u32);

/// An [`MdRef`], unpacked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MdRefKind {
    /// `null`
    Null,
    /// A node.
    Node(MdId),
    /// A string.
    String(Symbol),
    /// A global or another constant.
    Constant(Value),
}

// The tags of constants are those of `Value`, so a constant is stored as it is.
const TAG_SHIFT: u32 = 29;
const NODE: u32 = 1;
const STRING: u32 = 2;

impl MdRef {
    /// `null`
    pub const NULL: Self = Self(0);

    /// A global or another constant as metadata.
    pub fn constant(value: Value) -> Self {
        debug_assert!(matches!(value.kind(), ValueKind::Global(_) | ValueKind::Const(_)));
        Self(value.to_bits())
    }

    /// Whether this is `null`.
    #[inline]
    pub fn is_null(self) -> bool {
        self == Self::NULL
    }

    /// What this refers to.
    #[inline]
    pub fn kind(self) -> MdRefKind {
        match self.0 >> TAG_SHIFT {
            0 => MdRefKind::Null,
            NODE => MdRefKind::Node(MdId(self.0 & Value::MAX_INDEX)),
            STRING => MdRefKind::String(Symbol(self.0 & Value::MAX_INDEX)),
            _ => MdRefKind::Constant(Value::from_bits(self.0)),
        }
    }

    /// The node, if this is one.
    #[inline]
    pub fn as_node(self) -> Option<MdId> {
        if let MdRefKind::Node(id) = self.kind() { Some(id) } else { None }
    }

    /// The string, if this is one.
    pub fn as_string(self) -> Option<Symbol> {
        if let MdRefKind::String(text) = self.kind() { Some(text) } else { None }
    }

    /// The constant, if this is one.
    pub fn as_constant(self) -> Option<Value> {
        if let MdRefKind::Constant(value) = self.kind() { Some(value) } else { None }
    }
}

impl From<MdId> for MdRef {
    fn from(id: MdId) -> Self {
        Self(NODE << TAG_SHIFT | id.0)
    }
}

impl From<Symbol> for MdRef {
    fn from(text: Symbol) -> Self {
        Self(STRING << TAG_SHIFT | text.0)
    }
}

/// A node attached to an instruction or global.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attachment {
    /// The name that it is attached under.
    pub kind: MdKind,
    /// The node.
    pub node: MdId,
}

/// `!name = !{...}`
#[derive(Clone, Debug)]
pub struct NamedMetadata {
    /// The name, without `!`.
    pub name: Symbol,
    /// Its nodes.
    pub nodes: Vec<MdId>,
}

/// Where a node's header lies.
#[derive(Clone, Copy)]
struct Place {
    segment: u32,
    start: u32,
}

impl Place {
    /// The place of a node that is reserved: it reads as `!{}`.
    const RESERVED: Self = Self { segment: 0, start: 0 };
}

/// All the metadata of a module.
pub struct Metadata {
    places: Vec<Place>,
    /// The first holds nodes that were added one by one; each of the rest was an [`MdChunk`].
    segments: Vec<Vec<MdRef>>,
    /// The names of the attachment kinds.
    pub kinds: PrimaryMap<MdKind, Symbol>,
    /// The named metadata, in order.
    pub named: Vec<NamedMetadata>,
}

impl Metadata {
    /// The most operands that one node can have.
    pub const MAX_OPERANDS: usize = node::MAX_WORDS / 2;

    pub(crate) fn new(pools: &Pools) -> Self {
        let kinds = kind::FIXED_KINDS.iter().map(|name| pools.intern_symbol(name)).collect();
        let empty_tuple = node::header(NodeKind::Tuple, false, 0);
        Self { places: Vec::new(), segments: vec![vec![empty_tuple]], kinds, named: Vec::new() }
    }

    /// The number of nodes, reserved ones included. Ids are dense.
    pub fn node_count(&self) -> usize {
        self.places.len()
    }

    /// Every node's id, in order.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = MdId> + ExactSizeIterator + use<> {
        (0..self.places.len() as u32).map(MdId)
    }

    /// What `id` stands for.
    #[inline]
    pub fn node(&self, id: MdId) -> Node<'_> {
        let place = self.places[id.index()];
        Node::at(&self.segments[place.segment as usize][place.start as usize..])
    }

    /// The node that `reference` names, if it is one of this kind.
    #[inline]
    pub fn node_of_kind(&self, reference: MdRef, kind: NodeKind) -> Option<Node<'_>> {
        Some(self.node(reference.as_node()?)).filter(|node| node.kind() == kind)
    }

    /// The operands of `!{...}`; `None` for a specialised node.
    #[inline]
    pub fn tuple(&self, id: MdId) -> Option<&[MdRef]> {
        let node = self.node(id);
        (node.kind() == NodeKind::Tuple).then(|| node.references())
    }

    /// The references of a node, to replace.
    pub fn references_mut(&mut self, id: MdId) -> &mut [MdRef] {
        if self.is_reserved(id) {
            return &mut [];
        }
        let place = self.places[id.index()];
        node::references_mut(&mut self.segments[place.segment as usize][place.start as usize..]).0
    }

    /// Adds a tuple that is not `distinct`.
    pub fn add_tuple(&mut self, operands: &[MdRef]) -> MdId {
        self.add_with(|chunk| chunk.push_tuple(operands, false))
    }

    /// Adds a specialised node.
    pub fn add(&mut self, node: &NodeBuilder) -> MdId {
        self.add_with(|chunk| chunk.push(node))
    }

    /// Adds the one node that `push` pushes.
    pub fn add_with(&mut self, push: impl FnOnce(&mut MdChunk) -> usize) -> MdId {
        let id = self.reserve(1);
        self.replace_with(id, push);
        id
    }

    /// Makes `id` stand for the one node that `push` pushes.
    pub fn replace_with(&mut self, id: MdId, push: impl FnOnce(&mut MdChunk) -> usize) {
        let start = self.segments[0].len() as u32;
        let mut chunk = MdChunk::over(std::mem::take(&mut self.segments[0]));
        push(&mut chunk);
        self.segments[0] = chunk.into_parts().0;
        self.places[id.index()] = Place { segment: 0, start };
    }

    /// Sets aside `count` consecutive ids and returns the first. Each reads as `!{}` until it is placed.
    pub fn reserve(&mut self, count: usize) -> MdId {
        let first = MdId::new(self.places.len());
        self.places.resize(self.places.len() + count, Place::RESERVED);
        first
    }

    /// Whether `id` was reserved and no node has been placed there.
    pub fn is_reserved(&self, id: MdId) -> bool {
        let place = self.places[id.index()];
        place.segment == 0 && place.start == 0
    }

    /// Gives a chunk's nodes the next ids, and returns the first. Their words are not copied.
    pub fn append(&mut self, chunk: MdChunk) -> MdId {
        let first = self.reserve(chunk.len());
        self.place(chunk, (first.0..).map(MdId));
        first
    }

    /// Gives a chunk's nodes, in order, these reserved ids. Their words are not copied.
    pub fn place(&mut self, chunk: MdChunk, ids: impl IntoIterator<Item = MdId>) {
        if chunk.is_empty() {
            return;
        }
        let segment = self.segments.len() as u32;
        let (words, starts) = chunk.into_parts();
        for (start, id) in starts.into_iter().zip(ids) {
            self.places[id.index()] = Place { segment, start };
        }
        self.segments.push(words);
    }

    /// Replaces every reference in every node. Named metadata is left alone.
    pub fn map_references(&mut self, mut map: impl FnMut(MdRef) -> MdRef) {
        for id in self.ids() {
            self.references_mut(id).iter_mut().for_each(|reference| *reference = map(*reference));
        }
    }

    /// The attachment kind called `name`, which is added if it is new. This scans them all.
    pub fn intern_kind(&mut self, name: Symbol) -> MdKind {
        let known = self.kinds.iter().find(|entry| *entry.1 == name).map(|entry| entry.0);
        known.unwrap_or_else(|| self.kinds.push(name))
    }

    /// The nodes of the named metadata `name`.
    pub fn named_nodes(&self, pools: &Pools, name: &str) -> &[MdId] {
        let found = self.named.iter().find(|named| pools.bytes(named.name) == name.as_bytes());
        found.map_or(&[], |named| &named.nodes)
    }

    /// The value of the module flag `key`.
    pub fn module_flag(&self, pools: &Pools, key: &str) -> Option<MdRef> {
        let key = MdRef::from(pools.find_symbol(key)?);
        self.named_nodes(pools, "llvm.module.flags").iter().find_map(|&flag| match self.tuple(flag)? {
            &[_, name, value] if name == key => Some(value),
            _ => None,
        })
    }
}
