//! Up to LLVM 16 a compile unit listed the `using` declarations of its functions. Now each function does.

use std::collections::BTreeMap;

use attrium_ir::metadata::{Field, NodeBuilder, NodeKind};
use attrium_ir::{MdId, MdRef, Metadata, Module};

use crate::limits::MAX_NODE_OPERANDS;

pub(super) fn move_to_functions(module: &mut Module) {
    let units = module.metadata.named_nodes(&module.pools, "llvm.dbg.cu").to_vec();
    let metadata = &mut module.metadata;
    for unit in units {
        let (mut kept, mut moved) = (Vec::new(), BTreeMap::<MdId, Vec<MdRef>>::new());
        for &import in list(metadata, unit, Field::Imports) {
            match enclosing_function(metadata, import) {
                Some(function) => moved.entry(function).or_default().push(import),
                None => kept.push(import),
            }
        }
        if !moved.is_empty() {
            set_list(metadata, unit, Field::Imports, &kept);
        }
        for (function, imports) in moved {
            let retained = [list(metadata, function, Field::RetainedNodes), &imports].concat();
            set_list(metadata, function, Field::RetainedNodes, &retained);
        }
    }
}

fn enclosing_function(metadata: &Metadata, import: MdRef) -> Option<MdId> {
    /// Blocks that nest deeper than this must be a cycle.
    const MAX_DEPTH: usize = 4096;
    let first = metadata.node_of_kind(import, NodeKind::ImportedEntity)?.node(Field::Scope);
    let is_block =
        |id| matches!(metadata.node(id).kind(), NodeKind::LexicalBlock | NodeKind::LexicalBlockFile);
    let scopes = std::iter::successors(first, |&scope| metadata.node(scope).node(Field::Scope));
    let outer = scopes.take(MAX_DEPTH).find(|&scope| !is_block(scope));
    outer.filter(|&scope| metadata.node(scope).kind() == NodeKind::Subprogram)
}

fn list(metadata: &Metadata, owner: MdId, field: Field) -> &[MdRef] {
    metadata.node(owner).node(field).and_then(|list| metadata.tuple(list)).unwrap_or_default()
}

fn set_list(metadata: &mut Metadata, owner: MdId, field: Field, items: &[MdRef]) {
    if let Some(mut node) =
        NodeBuilder::copy_of(metadata.node(owner)).filter(|_| items.len() < MAX_NODE_OPERANDS)
    {
        node.reference(field, metadata.add_tuple(items).into());
        metadata.replace_with(owner, |chunk| chunk.push(&node));
    }
}
