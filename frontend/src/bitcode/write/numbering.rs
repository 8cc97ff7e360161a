//! Numbers the types, attributes, constants and metadata that a module uses, in the order of first use.

use attrium_ir::metadata::{FieldType, MdRefKind, Node};
use attrium_ir::{
    AttrList, AttrListId, AttrSetId, EntityRef, MdId, MdRef, Module, Pools, Symbol, TypeId, Value, Variable,
};

use super::uses::{Ordered, Uses, add_constant};
use crate::codes::attribute::FUNCTION_POSITION;

const UNNUMBERED: u32 = u32::MAX;
/// A node whose operands are being numbered.
const OPEN: u32 = u32::MAX - 1;

/// Globals are numbered by their ids, and the constants follow. Metadata is strings, constants, then nodes.
#[derive(Default)]
pub struct Numbering {
    /// Each comes after its parts.
    pub types: Vec<TypeId>,
    type_numbers: Vec<u32>,
    pub attribute_lists: Ordered<AttrListId>,
    pub attribute_groups: Ordered<(u64, AttrSetId)>,
    pub bundle_tags: Ordered<Symbol>,
    global_count: u64,
    pub constants: Ordered<Value>,
    pub md_strings: Vec<Symbol>,
    /// By symbol.
    string_numbers: Vec<u32>,
    pub md_constants: Ordered<Value>,
    pub nodes: Vec<MdId>,
    node_numbers: Vec<u32>,
}

/// The sets of a list that are not empty, each with its position.
pub fn groups(list: &AttrList) -> impl Iterator<Item = (u64, AttrSetId)> {
    let sets = [(FUNCTION_POSITION, list.function), (0, list.ret)].into_iter();
    sets.chain((1..).zip(list.params.iter().copied())).filter(|group| group.1 != AttrSetId::EMPTY)
}

/// A variable's attributes are stored as if they were a function's.
pub fn variable_attributes(pools: &Pools, variable: &Variable) -> AttrListId {
    if variable.attributes == AttrSetId::EMPTY {
        return AttrListId::EMPTY;
    }
    pools.intern_attr_list(AttrList { function: variable.attributes, ..AttrList::default() })
}

/// The references that a node's record gives as numbers of metadata. Big integers, which come last, it spells out.
fn operands(node: Node<'_>) -> &[MdRef] {
    let all = node.references();
    let ends_in_constant = all.last().is_some_and(|last| last.as_constant().is_some());
    let fields = if ends_in_constant { node.kind().fields() } else { &[] };
    &all[..all.len() - fields.iter().filter(|spec| spec.ty == FieldType::BigInt).count()]
}

impl Numbering {
    pub fn new(module: &Module, bodies: &[Uses]) -> Self {
        let pools = &module.pools;
        let mut numbering = Self {
            type_numbers: vec![UNNUMBERED; pools.type_count()],
            node_numbers: vec![UNNUMBERED; module.metadata.node_count()],
            string_numbers: vec![UNNUMBERED; pools.symbol_count()],
            global_count: module.globals.len() as u64,
            ..Self::default()
        };
        (0..=TypeId::DOUBLE.index()).for_each(|index| numbering.add_type(pools, TypeId::new(index)));
        let mut roots: Vec<MdRef> = Vec::new();
        roots.extend(
            module.metadata.named.iter().flat_map(|named| &named.nodes).map(|&node| MdRef::from(node)),
        );
        for global in module.globals.values() {
            [global.ty, global.value_type].into_iter().for_each(|ty| numbering.add_type(pools, ty));
            global.operands().for_each(|value| numbering.add_constant(pools, value));
            let of_variable = global.variable().map(|variable| variable_attributes(pools, variable));
            let list = of_variable.or(global.function().map(|function| function.attributes));
            numbering.add_attributes(pools, list.unwrap_or_default());
            roots.extend(global.attachments.iter().map(|attachment| MdRef::from(attachment.node)));
        }
        for body in bodies {
            body.types.iter().for_each(|&ty| numbering.add_type(pools, ty));
            body.attribute_lists.iter().for_each(|&list| numbering.add_attributes(pools, list));
            body.bundle_tags.iter().for_each(|&tag| _ = numbering.bundle_tags.add(tag));
            roots.extend(&body.metadata);
        }
        numbering.add_metadata(module, roots);
        numbering
    }

    fn add_type(&mut self, pools: &Pools, ty: TypeId) {
        if self.type_numbers[ty.index()] != UNNUMBERED {
            return;
        }
        pools.type_parts(ty).for_each(|part| self.add_type(pools, part));
        self.type_numbers[ty.index()] = self.types.len() as u32;
        self.types.push(ty);
    }

    fn add_constant(&mut self, pools: &Pools, value: Value) {
        let mut constants = std::mem::take(&mut self.constants);
        add_constant(pools, value, &mut constants, &mut |ty| self.add_type(pools, ty));
        self.constants = constants;
    }

    fn add_attributes(&mut self, pools: &Pools, list: AttrListId) {
        if list == AttrListId::EMPTY || !self.attribute_lists.add(list) {
            return;
        }
        for group in groups(pools.attr_list(list)) {
            if self.attribute_groups.add(group) {
                for attribute in pools.attr_set(group.1).as_slice() {
                    if let Some(ty) = attribute.ty() {
                        self.add_type(pools, ty);
                    }
                }
            }
        }
    }

    /// LLVM reads a forward reference cheaply only in a distinct node. So a distinct node is numbered when it
    /// is met, and any other after its operands.
    fn add_metadata(&mut self, module: &Module, mut waiting: Vec<MdRef>) {
        waiting.reverse();
        let mut open: Vec<(MdId, &[MdRef])> = Vec::new();
        loop {
            let next = match open.last_mut() {
                Some((id, rest)) => rest.split_off_first().copied().ok_or(*id),
                None => match waiting.pop() {
                    Some(root) => Ok(root),
                    None => return,
                },
            };
            match next.map(MdRef::kind) {
                Err(finished) => {
                    open.pop();
                    self.add_node(finished);
                }
                Ok(MdRefKind::String(text)) if self.string_numbers[text.index()] == UNNUMBERED => {
                    self.string_numbers[text.index()] = self.md_strings.len() as u32;
                    self.md_strings.push(text);
                }
                Ok(MdRefKind::Constant(value)) if self.md_constants.add(value) => {
                    self.add_constant(&module.pools, value);
                }
                Ok(MdRefKind::Node(id)) if self.node_numbers[id.index()] == UNNUMBERED => {
                    let node = module.metadata.node(id);
                    if node.is_distinct() {
                        self.add_node(id);
                        waiting.extend(operands(node).iter().rev());
                    } else {
                        self.node_numbers[id.index()] = OPEN;
                        open.push((id, operands(node)));
                    }
                }
                Ok(_) => {}
            }
        }
    }

    fn add_node(&mut self, id: MdId) {
        self.node_numbers[id.index()] = self.nodes.len() as u32;
        self.nodes.push(id);
    }

    #[inline]
    pub fn ty(&self, ty: TypeId) -> u64 {
        self.type_numbers[ty.index()].into()
    }

    /// Lists are numbered from 1.
    #[inline]
    pub fn attributes(&self, list: AttrListId) -> u64 {
        self.attribute_lists.find(list).map_or(0, |index| index + 1)
    }

    /// The number of a global, or of a constant that is used outside the bodies.
    #[inline]
    pub fn find_value(&self, value: Value) -> Option<u64> {
        let constant = || Some(self.global_count + self.constants.find(value)?);
        value.as_global().map(|id| id.index() as u64).or_else(constant)
    }

    pub fn value(&self, value: Value) -> u64 {
        self.find_value(value).expect("every constant in use has been numbered")
    }

    pub fn value_count(&self) -> u64 {
        self.global_count + self.constants.len() as u64
    }

    /// One more than the number of `reference`; zero for null.
    #[inline]
    pub fn metadata_or_null(&self, reference: MdRef) -> u64 {
        let strings = self.md_strings.len() as u64;
        match reference.kind() {
            MdRefKind::Null => 0,
            MdRefKind::String(text) => 1 + u64::from(self.string_numbers[text.index()]),
            MdRefKind::Constant(value) => 1 + strings + self.md_constants.number(value),
            MdRefKind::Node(id) => {
                1 + strings + self.md_constants.len() as u64 + u64::from(self.node_numbers[id.index()])
            }
        }
    }

    #[inline]
    pub fn metadata(&self, reference: impl Into<MdRef>) -> u64 {
        self.metadata_or_null(reference.into()).wrapping_sub(1)
    }

    pub fn metadata_count(&self) -> u64 {
        (self.md_strings.len() + self.md_constants.len() + self.nodes.len()) as u64
    }
}
