//! Reading a node out of its words.

use super::schema::{Field, FieldSpec, FieldType, NodeKind};
use super::{MdId, MdRef};
use crate::Symbol;

// A header holds the kind in its low bits, then this flag, then the number of words that follow.
const DISTINCT: u32 = 1 << 6;
const LEN_SHIFT: u32 = 7;
pub(super) const MAX_WORDS: usize = (u32::MAX >> LEN_SHIFT) as usize;

pub(super) fn header(kind: NodeKind, distinct: bool, len: usize) -> MdRef {
    assert!(len <= MAX_WORDS, "readers refuse a node this large");
    MdRef(kind as u32 | if distinct { DISTINCT } else { 0 } | (len as u32) << LEN_SHIFT)
}

/// The references of the node that starts `words`, and the words after that node.
pub(super) fn references_mut(words: &mut [MdRef]) -> (&mut [MdRef], &mut [MdRef]) {
    let node = Node::at(words);
    let (count, len) = (node.references().len(), node.words.len());
    let (own, rest) = words.split_at_mut(len);
    (&mut own[1..=count], rest)
}

/// A metadata node. Two are equal if they have the same kind, distinctness and fields.
///
/// A field that the node's kind lacks reads as null or zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node<'a> {
    /// The header, the references, then the numbers without the zeros at their end.
    pub(super) words: &'a [MdRef],
}

impl<'a> Node<'a> {
    #[inline]
    pub(super) fn at(words: &'a [MdRef]) -> Self {
        Self { words: &words[..=(words[0].0 >> LEN_SHIFT) as usize] }
    }

    /// Its kind.
    #[inline]
    pub fn kind(self) -> NodeKind {
        NodeKind::ALL[(self.words[0].0 % DISTINCT) as usize]
    }

    /// Whether it is `distinct`.
    #[inline]
    pub fn is_distinct(self) -> bool {
        self.words[0].0 & DISTINCT != 0
    }

    /// All that it refers to, nulls included, in the order in which LLVM visits operands.
    /// For a `GenericDINode` that is the header, then the `operands`.
    #[inline]
    pub fn references(self) -> &'a [MdRef] {
        let words = &self.words[1..];
        match self.kind() {
            NodeKind::Tuple => words,
            NodeKind::Generic => &words[..words.len() - 1],
            kind => &words[..kind.reference_count()],
        }
    }

    #[inline]
    fn word(self, slot: usize) -> MdRef {
        self.words.get(1 + slot).copied().unwrap_or(MdRef::NULL)
    }

    /// The field that `spec`, one of this kind's fields, describes as a reference.
    #[inline]
    pub fn reference_at(self, spec: &FieldSpec) -> MdRef {
        debug_assert!(spec.ty.is_reference());
        self.word(spec.slot.into())
    }

    /// The field that `spec`, one of this kind's fields, describes as a number.
    #[inline]
    pub fn number_at(self, spec: &FieldSpec) -> u64 {
        debug_assert!(!spec.ty.is_reference());
        let slot = if self.kind() == NodeKind::Generic { self.words.len() - 2 } else { spec.slot.into() };
        let low = self.word(slot).0;
        match spec.ty {
            FieldType::U64 => u64::from(low) | u64::from(self.word(slot + 1).0) << 32,
            FieldType::I32 => i64::from(low as i32) as u64,
            _ => low.into(),
        }
    }

    /// A field that holds a node, string or constant.
    #[inline]
    pub fn reference(self, field: Field) -> MdRef {
        let spec = self.kind().field(field).filter(|spec| spec.ty.is_reference());
        spec.map_or(MdRef::NULL, |spec| self.reference_at(spec))
    }

    /// A field that holds a node.
    #[inline]
    pub fn node(self, field: Field) -> Option<MdId> {
        self.reference(field).as_node()
    }

    /// A field that holds a string; empty if it is null.
    pub fn string(self, field: Field) -> Symbol {
        self.reference(field).as_string().unwrap_or_default()
    }

    /// A field that holds a number, flag or enumerator. A signed one is sign-extended.
    #[inline]
    pub fn number(self, field: Field) -> u64 {
        let spec = self.kind().field(field).filter(|spec| !spec.ty.is_reference());
        spec.map_or(0, |spec| self.number_at(spec))
    }

    /// The elements of a `DIExpression`; none for another kind.
    pub fn elements(self) -> impl ExactSizeIterator<Item = u64> + Clone + use<'a> {
        let words = if self.kind() == NodeKind::Expression { &self.words[1..] } else { &[] };
        words.chunks_exact(2).map(|pair| u64::from(pair[0].0) | u64::from(pair[1].0) << 32)
    }
}
