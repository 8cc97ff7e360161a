//! Keeps a function's debug info true when the function is copied, or its signature changes.

use attrium_ir::metadata::{Field, NodeBuilder, NodeKind};
use attrium_ir::{Body, Call, Global, GlobalId, InstId, MdId, MdKind, MdRef, Metadata, Module};
use rustc_hash::{FxHashMap, FxHashSet};

/// `DW_CC_nocall`: a debugger must not call the function by its source signature.
const NO_CALL: u64 = 3;

fn subprogram(global: &Global) -> Option<MdId> {
    global.attachments.iter().find(|attachment| attachment.kind == MdKind::DBG).map(|entry| entry.node)
}

fn set_field(metadata: &mut Metadata, id: MdId, field: Field, reference: MdRef) {
    if let Some(mut node) = NodeBuilder::copy_of(metadata.node(id)) {
        node.reference(field, reference);
        metadata.replace_with(id, |chunk| chunk.push(&node));
    }
}

/// The nodes that a body names and that may lie in its own scope.
fn roots(body: &Body) -> impl Iterator<Item = MdId> {
    let attached = body.all_attachments().iter().map(|entry| entry.1);
    let attached = attached.filter(|each| [MdKind::LOOP, MdKind::DIASSIGNID].contains(&each.kind));
    let recorded = body.all_debug_records().iter().flat_map(|record| {
        [record.variable, record.location, record.assignment.as_ref().map_or(MdRef::NULL, |parts| parts.0)]
    });
    let located = body.insts().map(|inst| body.location(inst));
    located.chain(recorded).filter_map(MdRef::as_node).chain(attached.map(|each| each.node))
}

/// The nodes that belong to this one function, in the order of their ids: its subprogram, its assignments,
/// and the scopes, locations, variables and loops that lead to these.
fn own_nodes(metadata: &Metadata, body: &Body, subprogram: MdId) -> Vec<MdId> {
    let mut pending: Vec<MdId> = roots(body).chain([subprogram]).collect();
    let (mut seen, mut own) = (FxHashSet::default(), vec![subprogram]);
    let mut users: FxHashMap<MdId, Vec<MdId>> = FxHashMap::default();
    while let Some(id) = pending.pop() {
        let node = metadata.node(id);
        match node.kind() {
            _ if !seen.insert(id) => {}
            _ if id == subprogram => pending.extend(node.node(Field::RetainedNodes)),
            NodeKind::AssignId => own.push(id),
            NodeKind::Tuple
            | NodeKind::Location
            | NodeKind::LexicalBlock
            | NodeKind::LexicalBlockFile
            | NodeKind::LocalVariable
            | NodeKind::Label
            | NodeKind::ImportedEntity => {
                for used in node.references().iter().filter_map(|reference| reference.as_node()) {
                    users.entry(used).or_default().push(id);
                    pending.push(used);
                }
            }
            _ => {}
        }
    }
    let mut next = 0;
    while let Some(id) = own.get(next) {
        own.extend(users.remove(id).unwrap_or_default());
        next += 1;
    }
    own.sort_unstable();
    own.dedup();
    own
}

/// Gives the copy of a function a subprogram of its own, since no two functions may share one.
pub(super) fn separate(metadata: &mut Metadata, copy: &mut Global) {
    let (Some(old), Some(body)) = (subprogram(copy), copy.body()) else { return };
    let own = own_nodes(metadata, body, old);
    let new_ids: FxHashMap<MdId, MdId> = own.iter().map(|&id| (id, metadata.reserve(1))).collect();
    let map = |old: MdRef| old.as_node().and_then(|id| new_ids.get(&id)).map_or(old, |&new| new.into());
    let mut chunk = attrium_ir::metadata::MdChunk::default();
    own.iter().for_each(|&id| _ = chunk.push_copy(metadata.node(id), map));
    metadata.place(chunk, own.iter().map(|id| new_ids[id]));

    let new = new_ids[&old];
    // A subprogram may retain only what lies in it, and local types stay with the original.
    if let Some(retained) =
        metadata.node(old).node(Field::RetainedNodes).and_then(|list| metadata.tuple(list))
    {
        let kept: Vec<MdRef> = retained.iter().filter(|&&old| map(old) != old).map(|&old| map(old)).collect();
        let list = metadata.add_tuple(&kept);
        set_field(metadata, new, Field::RetainedNodes, list.into());
    }
    if !metadata.node(new).string(Field::LinkageName).is_empty() {
        set_field(metadata, new, Field::LinkageName, copy.name.into());
    }
    copy.attachments.iter_mut().filter(|each| each.kind == MdKind::DBG).for_each(|each| each.node = new);
    if let Some(body) = copy.function_mut().and_then(|function| function.body.as_mut()) {
        body.map_metadata(map);
    }
}

/// Tells debuggers that the function no longer has the signature of its source.
pub(super) fn forbid_calls(metadata: &mut Metadata, function: &Global) {
    let Some(subprogram) = subprogram(function) else { return };
    let ty =
        metadata.node_of_kind(metadata.node(subprogram).reference(Field::Type), NodeKind::SubroutineType);
    if let Some(mut ty) = ty.and_then(NodeBuilder::copy_of) {
        let ty = metadata.add(ty.number(Field::Cc, NO_CALL));
        set_field(metadata, subprogram, Field::Type, ty.into());
    }
}

/// The new body of `function`, in which every call that could be inlined has the location that it must have.
pub(super) fn locate_calls(module: &mut Module, function: GlobalId, body: Body) -> Body {
    let Some(scope) = subprogram(&module[function]) else { return body };
    let lacks_location = |(inst, call): &(InstId, Call<'_>)| {
        body.location(*inst).is_null()
            && call.callee.as_global().is_some_and(|id| subprogram(&module[id]).is_some())
    };
    let calls: Vec<InstId> = body.calls().filter(lacks_location).map(|entry| entry.0).collect();
    if calls.is_empty() {
        return body;
    }
    let line_zero = module
        .metadata
        .add(NodeBuilder::new(NodeKind::Location, false).reference(Field::Scope, scope.into()));
    let mut located = super::BodyEditor::new(&body);
    calls.into_iter().for_each(|call| located[call].location = line_zero.into());
    located.finish_verbatim(module).body
}
