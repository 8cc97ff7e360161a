//! Keeps one of several internal functions that have the same code, where small code is asked for.
//!
//! Bodies are compared by what they do, so structs of one layout count as the same. Callees come first, and
//! their callers may then be equal too. Metadata only adds promises, and is kept where all copies agree.

use std::collections::hash_map::Entry;

use attrium::edit::attributes::without;
use attrium::edit::constants::{Walk, map_named};
use attrium::edit::{BodyEditor, Editor};
use attrium::ir::{
    Align, AttrKind, AttrListId, Body, CallingConv, EntityRef, Flags, GlobalId, GlobalKind, InstId, MdKind,
    Module, Op, Symbol, TailKind, TypeId, UnnamedAddr, Value, callees_first,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::attributes::{is_frozen, prefers_size};
use crate::by_value::offset_of;
use crate::callers::{Callers, is_portable};
use crate::remarks::{Log, Rewrite};

/// A part of what a function does. Two functions with the same parts are interchangeable.
#[derive(PartialEq, Eq, Hash)]
enum Part {
    Header(TypeId, TypeId, CallingConv, AttrListId, Option<Value>, Option<Align>, [Symbol; 3]),
    Inst(Op, TypeId, Flags),
    /// A `getelementptr` that adds this many bytes in steps that all go forward.
    Offset(u64, TypeId, Flags),
    /// An `alloca` of elements of this size.
    Slot(u64, Align, TypeId, Flags),
    Call(TypeId, AttrListId, CallingConv, TailKind),
    Bundle(Symbol, usize),
    Operand(Value),
    /// The function calls itself.
    Recursion,
}

fn parts(module: &Module, id: GlobalId, body: &Body, kept: &[GlobalId]) -> Option<Vec<Part>> {
    let (global, function) = (&module[id], module[id].function()?);
    let places = [global.section, global.partition, function.gc];
    let (convention, personality) = (function.calling_conv, function.personality);
    let mut parts = vec![Part::Header(
        global.ty,
        global.value_type,
        convention,
        function.attributes,
        personality,
        global.align,
        places,
    )];
    for inst in body.insts() {
        let (&attrium::ir::Inst { op, ty, flags }, mut operands) = (&body[inst], body.operands(inst));
        let by_layout = match op {
            Op::Gep(source) => offset_of(module, source, &operands[1..]).map(|offset| {
                operands = &operands[..1];
                Part::Offset(offset, ty, flags)
            }),
            Op::Alloca { allocated, align } => module
                .layout
                .alloc_size(&module.pools, allocated)
                .map(|size| Part::Slot(size, align, ty, flags)),
            _ => None,
        };
        parts.push(by_layout.unwrap_or(Part::Inst(op, ty, flags)));
        if let Some(call) = body.call(inst) {
            parts.push(Part::Call(
                call.info.function_type,
                call.info.attributes,
                call.info.calling_conv,
                call.info.tail,
            ));
            parts.extend(call.bundles().map(|(tag, operands)| Part::Bundle(tag, operands.len())));
            if let Some(callee) = call.callee.as_global() {
                parts.push(if callee == id {
                    Part::Recursion
                } else {
                    Part::Operand(kept[callee.index()].into())
                });
                operands = &operands[1..];
            }
        }
        // Such an operand is only a number in a table of the body's own.
        if operands.iter().any(|operand| operand.as_metadata().is_some()) {
            return None;
        }
        parts.extend(operands.iter().copied().map(Part::Operand));
    }
    Some(parts)
}

pub(crate) fn merge(editor: &mut Editor<'_>, log: &Log) {
    let module: &Module = editor;
    if !module.definitions().any(|(id, _)| prefers_size(module, id)) {
        return;
    }
    let callers = Callers::new(editor);
    let is_eligible = |&id: &GlobalId| {
        module[id].linkage.is_local()
            && callers.is_clonable(id)
            && is_portable(module, id.into())
            && prefers_size(module, id)
            && !is_frozen(module, id)
            && module[id].attachments.iter().all(|each| [MdKind::DBG, MdKind::PROF].contains(&each.kind))
    };
    let mut kept: Vec<GlobalId> = module.globals.keys().collect();
    let mut by_parts = FxHashMap::default();
    let mut disputed: FxHashMap<GlobalId, Vec<(InstId, MdKind)>> = FxHashMap::default();
    for id in callees_first(module).into_iter().filter(is_eligible) {
        let Some((body, parts)) =
            module[id].body().and_then(|body| Some((body, parts(module, id, body, &kept)?)))
        else {
            continue;
        };
        match by_parts.entry(parts) {
            Entry::Vacant(entry) => _ = entry.insert((id, body)),
            Entry::Occupied(entry) => {
                let (first, first_body) = *entry.get();
                let differs = |entry: &&(InstId, attrium::ir::Attachment)| {
                    body.attachment(entry.0, entry.1.kind) != Some(entry.1.node)
                };
                let differing = first_body.all_attachments().iter().filter(differs);
                disputed.entry(first).or_default().extend(differing.map(|entry| (entry.0, entry.1.kind)));
                kept[id.index()] = first;
                log.note(module, Rewrite::Duplicates, id, || {
                    format!("has the same code as @{}", module.display_name(first))
                });
            }
        }
    }
    if disputed.is_empty() {
        return;
    }

    editor.edit_bodies(|_, id, body| {
        let moved = |(inst, call): (InstId, attrium::ir::Call<'_>)| {
            call.callee
                .as_global()
                .filter(|&callee| kept[callee.index()] != callee)
                .map(|callee| (inst, kept[callee.index()]))
        };
        let calls: Vec<(InstId, GlobalId)> = body.calls().filter_map(moved).collect();
        let disputed = disputed.get(&id).map_or(&[][..], Vec::as_slice);
        let mut edited = (!calls.is_empty() || !disputed.is_empty()).then(|| BodyEditor::new(body))?;
        calls.into_iter().for_each(|(call, callee)| edited[call].operands[0] = callee.into());
        disputed.iter().for_each(|&(inst, kind)| edited[inst].detach(&[kind]));
        Some(edited)
    });
    // One copy may have called another, through a pointer.
    let module = editor.module_mut();
    for (_, function) in module.globals.iter_mut().filter(|entry| disputed.contains_key(&entry.0)) {
        let Some(function) = function.function_mut() else { continue };
        let mut list = module.pools.attr_list(function.attributes).clone();
        list.function = without(&module.pools, list.function, &[AttrKind::NoRecurse]);
        function.attributes = module.pools.intern_attr_list(list);
    }
    // Where neither address means anything, pointers go to the one that is kept too.
    // An alias gives an address a name, and `llvm.used` asks for it.
    let (mut walk, mut named) = (Walk::default(), FxHashSet::default());
    for id in editor.globals.keys().filter(|&id| {
        matches!(editor[id].kind, GlobalKind::Alias(_)) || editor.name(id).starts_with(b"llvm.")
    }) {
        editor[id]
            .operands()
            .for_each(|value| walk.visit(&editor.pools, value, |part| named.extend(part.as_global())));
    }
    let is_unnamed = |id: GlobalId| editor[id].unnamed_addr == UnnamedAddr::Global && !named.contains(&id);
    let addresses: Vec<GlobalId> = editor
        .globals
        .keys()
        .zip(kept)
        .map(|(id, kept)| if is_unnamed(id) && is_unnamed(kept) { kept } else { id })
        .collect();
    map_named(editor.module_mut(), |_, value, id| {
        value.as_global().map_or(value, |_| addresses[id.index()].into())
    });
}
