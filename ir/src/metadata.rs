//! Metadata: nodes as runs of words in one table, so that debug info is cheap to carry.

mod kind;

pub use kind::MdKind;

use crate::{Pools, PrimaryMap, Symbol, Value, ValueKind};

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

#[derive(Clone, Copy)]
struct Node {
    start: u32,
    len: u32,
}

/// All the metadata of a module.
pub struct Metadata {
    nodes: PrimaryMap<MdId, Node>,
    words: Vec<MdRef>,
    /// The names of the attachment kinds.
    pub kinds: PrimaryMap<MdKind, Symbol>,
    /// The named metadata, in order.
    pub named: Vec<NamedMetadata>,
}

impl Metadata {
    pub(crate) fn new(pools: &Pools) -> Self {
        let kinds = kind::FIXED_KINDS.iter().map(|name| pools.intern_symbol(name)).collect();
        Self { nodes: PrimaryMap::new(), words: Vec::new(), kinds, named: Vec::new() }
    }

    /// The operands of `!{...}`; `None` for a specialised node.
    pub fn tuple(&self, id: MdId) -> Option<&[MdRef]> {
        let node = self.nodes[id];
        Some(&self.words[node.start as usize..][..node.len as usize])
    }

    /// Adds a tuple that is not `distinct`.
    pub fn add_tuple(&mut self, operands: &[MdRef]) -> MdId {
        let node = Node { start: self.words.len() as u32, len: operands.len() as u32 };
        self.words.extend_from_slice(operands);
        self.nodes.push(node)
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
