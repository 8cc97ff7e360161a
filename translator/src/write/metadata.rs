//! Reads the metadata of OpenCL and SPIR-V, none of which the verifier has checked.

use attrium_ir::{ConstantKind, GlobalId, MdId, MdKind, MdRef, Module};
use rustc_hash::FxHashMap;

/// The kinds of attachment that a module has, by name.
pub struct Kinds {
    by_name: FxHashMap<Box<[u8]>, MdKind>,
    /// `!spirv.Decorations`, which every instruction is asked for.
    pub decorations: Option<MdKind>,
    pub cache_controls: Option<MdKind>,
}

impl Kinds {
    pub fn new(module: &Module) -> Self {
        let by_name: FxHashMap<Box<[u8]>, _> = module
            .metadata
            .kinds
            .iter()
            .map(|(kind, &name)| (module.pools.bytes(name).into(), kind))
            .collect();
        let [decorations, cache_controls] = ["spirv.Decorations", "spirv.DecorationCacheControlINTEL"]
            .map(|name| by_name.get(name.as_bytes()).copied());
        Self { by_name, decorations, cache_controls }
    }

    /// A global's attachment called `name`; empty if it has none.
    pub fn attachment<'a>(&self, module: &'a Module, global: GlobalId, name: &str) -> Operands<'a> {
        let mut attachments = module[global].attachments.iter();
        match attachments.find(|attachment| self.by_name.get(name.as_bytes()) == Some(&attachment.kind)) {
            Some(attachment) => Operands::of(module, attachment.node),
            None => Operands { module, operands: &[] },
        }
    }
}

/// The operands of a tuple. One that is missing, or of another kind, is `None`.
#[derive(Clone, Copy)]
pub struct Operands<'a> {
    module: &'a Module,
    operands: &'a [MdRef],
}

impl<'a> Operands<'a> {
    pub fn of(module: &'a Module, node: MdId) -> Self {
        Self { module, operands: module.metadata.tuple(node).unwrap_or_default() }
    }

    /// The tuples of the named metadata `name`.
    pub fn named(module: &'a Module, name: &str) -> impl Iterator<Item = Self> {
        module.metadata.named_nodes(&module.pools, name).iter().map(move |&node| Self::of(module, node))
    }

    pub fn len(self) -> usize {
        self.operands.len()
    }

    pub fn constant(self, index: usize) -> Option<attrium_ir::Value> {
        self.operands.get(index)?.as_constant()
    }

    pub fn int(self, index: usize) -> Option<u32> {
        self.module.pools.as_unsigned(self.constant(index)?)?.try_into().ok()
    }

    pub fn float_bits(self, index: usize) -> Option<u32> {
        match self.module.pools.constant_kind(self.constant(index)?)? {
            ConstantKind::Float(bits) => bits.try_into().ok(),
            _ => None,
        }
    }

    /// The operands from `first` on, if they are all integers.
    pub fn ints_from(self, first: usize) -> Option<Vec<u32>> {
        (first..self.len()).map(|index| self.int(index)).collect()
    }

    pub fn string(self, index: usize) -> Option<&'a [u8]> {
        Some(self.module.pools.bytes(self.operands.get(index)?.as_string()?))
    }

    pub fn tuple(self, index: usize) -> Option<Self> {
        Some(Self::of(self.module, self.operands.get(index)?.as_node()?))
    }

    pub fn tuples(self) -> impl Iterator<Item = Self> {
        (0..self.len()).filter_map(move |index| self.tuple(index))
    }
}
