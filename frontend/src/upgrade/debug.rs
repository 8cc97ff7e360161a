//! Debug info of earlier releases.

use attrium_ir::metadata::NodeKind;
use attrium_ir::{Attachment, GlobalId, MdId, MdKind, MdOperand, MdRef, Metadata, Module};
use rustc_hash::FxHashMap;

use crate::words::{OPERATIONS, argument_count};

const DEBUG_INFO_VERSION: u64 = 3;
const DW_OP_DEREF: u64 = 0x06;

/// For the expression in each call of `marker`, one that gives the value at the address that it computes.
pub(super) fn dereference_expressions(module: &mut Module, marker: GlobalId) -> FxHashMap<MdRef, MdRef> {
    let mut dereferenced = FxHashMap::default();
    let (bodies, metadata, _) = super::bodies_mut(module);
    for body in bodies {
        for (_, call) in body.calls().filter(|(_, call)| call.callee == marker.into()) {
            if let Some(operand) = call.args.get(2).and_then(|arg| arg.as_metadata())
                && let MdOperand::Ref(old) = *body.md_operand(operand)
                && let Some(node) = metadata.node_of_kind(old, NodeKind::Expression)
                && !dereferenced.contains_key(&old)
            {
                let elements = with_dereference(node.elements().collect());
                let new = metadata.add_with(|chunk| chunk.push_expression(&elements, false));
                dereferenced.insert(old, new.into());
            }
        }
    }
    dereferenced
}

/// Adds a `DW_OP_deref`, before the operations that must come last.
fn with_dereference(mut elements: Vec<u64>) -> Vec<u64> {
    let mut at = 0;
    while let Some(&operation) = elements.get(at) {
        match OPERATIONS.name(operation) {
            Some("stack_value" | "LLVM_fragment") => break,
            name => at += 1 + name.map_or(0, argument_count),
        }
    }
    elements.insert(at.min(elements.len()), DW_OP_DEREF);
    elements
}

/// Drops debug info that does not declare the one version that LLVM reads.
pub(super) fn strip_if_outdated(module: &mut Module) {
    let flag = module.metadata.module_flag(&module.pools, "Debug Info Version");
    let version = flag.and_then(|flag| module.pools.as_unsigned(flag.as_constant()?));
    let metadata = &module.metadata;
    if version == Some(DEBUG_INFO_VERSION) {
        return;
    }
    let has_specialised_nodes = metadata.ids().any(|id| metadata.node(id).kind() != NodeKind::Tuple);
    module.metadata.named.retain(|named| {
        let name = module.pools.bytes(named.name);
        !name.starts_with(b"llvm.dbg.") && name != b"llvm.gcov"
    });
    if !has_specialised_nodes {
        return;
    }
    for global in module.globals.values_mut() {
        global.attachments.retain(|attachment| attachment.kind != MdKind::DBG);
    }
    let (bodies, metadata, pools) = super::bodies_mut(module);
    let heap_site = metadata.kinds.iter().find(|kind| pools.bytes(*kind.1) == b"heapallocsite").map(|k| k.0);
    let mut loops = FxHashMap::<MdId, Option<MdId>>::default();
    for body in bodies {
        body.strip_debug_info(|Attachment { kind, node }| match kind {
            MdKind::LOOP => *loops.entry(node).or_insert_with(|| loop_without_locations(metadata, node)),
            _ if kind == MdKind::DIASSIGNID || Some(kind) == heap_site => None,
            _ => Some(node),
        });
    }
}

/// A loop's id without its source range; `None` if that was all it had.
fn loop_without_locations(metadata: &mut Metadata, id: MdId) -> Option<MdId> {
    let Some(old) = metadata.tuple(id) else { return Some(id) };
    let is_kept = |operand: &MdRef| metadata.node_of_kind(*operand, NodeKind::Location).is_none();
    let mut operands: Vec<MdRef> = old.iter().copied().filter(is_kept).collect();
    if operands.len() == old.len() {
        return Some(id);
    }
    (operands.len() > 1).then(|| {
        let new = metadata.reserve(1);
        operands[0] = new.into();
        metadata.replace_with(new, |chunk| chunk.push_tuple(&operands, true));
        new
    })
}
