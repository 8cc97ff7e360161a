//! Drops debug info that does not declare the one version that LLVM reads.

use attrium_ir::metadata::NodeKind;
use attrium_ir::{Attachment, MdId, MdKind, MdRef, Metadata, Module};
use rustc_hash::FxHashMap;

const DEBUG_INFO_VERSION: u64 = 3;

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
