//! Building nodes away from the module, so that many threads can do it at once.

use super::MdRef;
use super::node::{self, Node};
use super::schema::{Field, FieldSpec, FieldType, MAX_SLOTS, NodeKind};

/// The fields of one specialised node. They start null or zero, whatever their default in text.
///
/// Setting a field that the kind lacks, or has with the other sort of value, is a bug and panics.
#[derive(Clone, Debug)]
pub struct NodeBuilder {
    kind: NodeKind,
    /// Whether the node is `distinct`.
    pub distinct: bool,
    slots: [MdRef; MAX_SLOTS],
}

impl NodeBuilder {
    /// A node of a kind other than a tuple, a `DIExpression` or a `GenericDINode`.
    #[inline]
    pub fn new(kind: NodeKind, distinct: bool) -> Self {
        debug_assert!(kind.has_fixed_shape());
        Self { kind, distinct, slots: [MdRef::NULL; MAX_SLOTS] }
    }

    /// A copy of `node` to change; `None` for a tuple, a `DIExpression` or a `GenericDINode`.
    pub fn copy_of(node: Node<'_>) -> Option<Self> {
        node.kind().has_fixed_shape().then(|| {
            let mut copy = Self::new(node.kind(), node.is_distinct());
            copy.slots[..node.words.len() - 1].copy_from_slice(&node.words[1..]);
            copy
        })
    }

    /// The kind of the node.
    pub fn kind(&self) -> NodeKind {
        self.kind
    }

    #[inline]
    fn spec(&self, field: Field) -> &'static FieldSpec {
        self.kind.field(field).expect("a field of this kind of node")
    }

    /// Sets a field that holds a node, string or constant.
    #[inline]
    pub fn reference(&mut self, field: Field, reference: MdRef) -> &mut Self {
        let spec = self.spec(field);
        assert!(spec.ty.is_reference());
        self.slots[usize::from(spec.slot)] = reference;
        self
    }

    /// Sets a field that holds a number, flag or enumerator. Only a [`FieldType::U64`] keeps the upper half.
    #[inline]
    pub fn number(&mut self, field: Field, number: u64) -> &mut Self {
        let spec = self.spec(field);
        assert!(!spec.ty.is_reference());
        self.slots[usize::from(spec.slot)] = MdRef(number as u32);
        if spec.ty == FieldType::U64 {
            self.slots[usize::from(spec.slot) + 1] = MdRef((number >> 32) as u32);
        }
        self
    }
}

/// Nodes that have no ids yet. Each `push` returns the node's position in the chunk.
///
/// [`Metadata::append`](super::Metadata::append) and [`Metadata::place`](super::Metadata::place) take it
/// without a copy. References are stored as given, so a reader that does not know its ids yet uses
/// provisional ones and calls [`Self::map_references`] once it does.
#[derive(Clone, Debug, Default)]
pub struct MdChunk {
    words: Vec<MdRef>,
    starts: Vec<u32>,
}

impl MdChunk {
    pub(super) fn over(words: Vec<MdRef>) -> Self {
        Self { words, starts: Vec::new() }
    }

    pub(super) fn into_parts(self) -> (Vec<MdRef>, Vec<u32>) {
        (self.words, self.starts)
    }

    /// The number of nodes.
    pub fn len(&self) -> usize {
        self.starts.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.starts.is_empty()
    }

    /// The node at `position`.
    #[inline]
    pub fn node(&self, position: usize) -> Node<'_> {
        Node::at(&self.words[self.starts[position] as usize..])
    }

    #[inline]
    fn start(&mut self, header: MdRef) -> usize {
        self.starts.push(self.words.len() as u32);
        self.words.push(header);
        self.starts.len() - 1
    }

    /// Adds a specialised node.
    #[inline]
    pub fn push(&mut self, node: &NodeBuilder) -> usize {
        let mut len = node.kind.slot_count();
        while len > node.kind.reference_count() && node.slots[len - 1].is_null() {
            len -= 1;
        }
        let position = self.start(node::header(node.kind, node.distinct, len));
        self.words.extend_from_slice(&node.slots[..len]);
        position
    }

    /// Adds `!{...}`, with at most [`Metadata::MAX_OPERANDS`](super::Metadata::MAX_OPERANDS) operands.
    pub fn push_tuple(&mut self, operands: &[MdRef], distinct: bool) -> usize {
        let position = self.start(node::header(NodeKind::Tuple, distinct, operands.len()));
        self.words.extend_from_slice(operands);
        position
    }

    /// Adds a `DIExpression`, within the same limit.
    pub fn push_expression(&mut self, elements: &[u64], distinct: bool) -> usize {
        let position = self.start(node::header(NodeKind::Expression, distinct, 2 * elements.len()));
        self.words.extend(elements.iter().flat_map(|&e| [MdRef(e as u32), MdRef((e >> 32) as u32)]));
        position
    }

    /// Adds a `GenericDINode`, within the same limit.
    pub fn push_generic(&mut self, tag: u32, header: MdRef, operands: &[MdRef], distinct: bool) -> usize {
        let position = self.start(node::header(NodeKind::Generic, distinct, operands.len() + 2));
        self.words.push(header);
        self.words.extend_from_slice(operands);
        self.words.push(MdRef(tag));
        position
    }

    /// Adds a copy of a node of any kind, perhaps another module's, with each reference mapped.
    pub fn push_copy(&mut self, node: Node<'_>, map: impl FnMut(MdRef) -> MdRef) -> usize {
        let position = self.start(node.words[0]);
        let references = node.references();
        self.words.extend(references.iter().copied().map(map));
        self.words.extend_from_slice(&node.words[1 + references.len()..]);
        position
    }

    /// Makes the node at `position` distinct, or not.
    pub fn set_distinct(&mut self, position: usize, distinct: bool) {
        let node = self.node(position);
        let header = node::header(node.kind(), distinct, node.words.len() - 1);
        self.words[self.starts[position] as usize] = header;
    }

    /// Removes the last node, as when it turns out to equal an earlier one.
    pub fn pop(&mut self) {
        if let Some(start) = self.starts.pop() {
            self.words.truncate(start as usize);
        }
    }

    /// Replaces every reference in every node.
    pub fn map_references(&mut self, mut map: impl FnMut(MdRef) -> MdRef) {
        for &start in &self.starts {
            for reference in node::references_mut(&mut self.words[start as usize..]).0 {
                *reference = map(*reference);
            }
        }
    }

    /// Gives back spare capacity.
    pub fn shrink_to_fit(&mut self) {
        self.words.shrink_to_fit();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{EntityRef, MdId, Module};

    #[test]
    fn every_field_of_every_kind_has_a_slot_of_its_own() {
        for &kind in NodeKind::ALL.iter().filter(|kind| kind.has_fixed_shape()) {
            let reference = |index| MdRef::from(MdId::new(index));
            let number = |index, ty| index as u64 + if ty == FieldType::U64 { 1 << 40 } else { 1 };
            let mut builder = NodeBuilder::new(kind, true);
            for (index, spec) in kind.fields().iter().enumerate() {
                if spec.ty.is_reference() {
                    builder.reference(spec.field, reference(index));
                } else {
                    builder.number(spec.field, number(index, spec.ty));
                }
            }
            let mut metadata = Module::default().metadata;
            let id = metadata.add(&builder);
            let node = metadata.node(id);
            assert!(node.is_distinct() && node.kind() == kind);
            assert!(node.references().iter().all(|reference| reference.as_node().is_some()));
            for (index, spec) in kind.fields().iter().enumerate() {
                if spec.ty.is_reference() {
                    assert_eq!(node.reference(spec.field), reference(index), "{kind:?} {spec:?}");
                } else {
                    assert_eq!(node.number(spec.field), number(index, spec.ty), "{kind:?} {spec:?}");
                }
            }
        }
    }

    #[test]
    fn a_chunk_is_placed_at_reserved_ids_and_only_references_are_mapped() {
        let mut metadata = Module::default().metadata;
        let first = metadata.reserve(3);
        let mut chunk = MdChunk::default();
        chunk.push_expression(&[u64::MAX, 6], false);
        chunk.push_generic(17, MdRef::NULL, &[MdRef::NULL], false);
        chunk.map_references(|_| first.into());
        metadata.place(chunk, [MdId::new(2), first]);
        assert!(metadata.is_reserved(MdId::new(1)));
        assert_eq!(metadata.node(MdId::new(2)).elements().collect::<Vec<_>>(), [u64::MAX, 6]);
        assert_eq!(metadata.node(first).references(), [first.into(); 2]);
        assert_eq!(metadata.node(first).number(Field::Tag), 17);
    }
}
