//! Has a function that is called from many places save the registers that its callers would, where the least code is
//! asked for.
//!
//! Under LLVM's `preserve_most`, a callee keeps nearly all general registers. That costs it some pushes once, and spares
//! each call the moves and spills of what lives across it. Only a function whose every use is a direct call changes, and
//! all its calls with it. It must be `nounwind`, because an unwinder restores only the registers that C saves. It must
//! not rely on tail calls, which it loses, nor recurse, since its frame grows.

use attrium::edit::{BodyEditor, Editor};
use attrium::ir::{
    AttrKind, Body, CallingConv, EntityRef, GlobalId, InstId, Module, Op, Recursions, declared_attributes,
};

use crate::attributes::{is_frozen, of_function};
use crate::bytes::has_unwind_table;
use crate::callers::Callers;
use crate::likeness::calls_intrinsic;
use crate::remarks::{Log, Rewrite};

const FAST: CallingConv = CallingConv(8);
const PRESERVE_MOST: CallingConv = CallingConv(14);

/// The bytes that one call is taken to save; and one after which its function ends.
const SAVED: i64 = 10;
const SAVED_AT_END: i64 = 2;
/// The bytes that it costs a function that makes no call, one that makes some, and one that would have only jumped.
const COSTS: [i64; 3] = [19, 19, 30];
const COSTS_WITH_TABLES: [i64; 3] = [30, 70, 90];

/// Whether its function does nothing more after an instruction.
fn is_last(module: &Module, body: &Body, inst: InstId) -> bool {
    let rest = (inst.index() + 1..body.inst_count()).map(InstId::new);
    let next = rest.take(8).find(|&next| !calls_intrinsic(module, body, next, "llvm.lifetime."));
    let leaves = |inst: InstId| matches!(body[inst].op, Op::Ret | Op::Unreachable);
    next.is_some_and(|next| match (body[next].op, body.operands(next)) {
        (Op::Br, &[to]) => to.as_block().is_some_and(|to| leaves(body.first_non_phi(to))),
        _ => leaves(next),
    })
}

/// The calls in a body that are calls in its machine code too.
fn real_calls(module: &Module, body: &Body) -> impl Iterator<Item = (InstId, Option<GlobalId>)> {
    let is_real = |id: GlobalId| !module.name(id).starts_with(b"llvm.");
    body.calls()
        .map(|(inst, call)| (inst, call.callee.as_global()))
        .filter(move |call| call.1.is_none_or(is_real))
}

/// `may_change` tells the functions whose frames may change.
pub(crate) fn run(editor: &mut Editor<'_>, may_change: &impl Fn(&Module, GlobalId) -> bool, log: &Log) {
    let (module, triple): (&Module, _) = (editor, editor.pools.bytes(editor.triple));
    // Other targets lack `preserve_most`, or save other registers than the estimates here assume.
    if !triple.starts_with(b"x86_64")
        || triple.windows(7).any(|word| word == b"windows")
        || triple.ends_with(b"uefi")
    {
        return;
    }
    let (callers, recursions) = (Callers::new(editor), Recursions::new(module));
    let mut saved = vec![0; module.globals.len()];
    for (id, body) in module.definitions() {
        for (inst, callee) in real_calls(module, body).filter_map(|(inst, callee)| Some((inst, callee?))) {
            saved[callee.index()] += match is_last(module, body, inst) {
                _ if is_frozen(module, id) => i64::from(i32::MIN),
                true => SAVED_AT_END,
                false => SAVED,
            };
        }
    }
    let changes = |id: GlobalId| {
        let (function, body) = (module[id].function()?, module[id].body()?);
        let (own, all) = (of_function(module, id), module.pools.attr_list(declared_attributes(module, id)));
        let is_free = callers.is_private(id)
            && may_change(module, id)
            && [CallingConv::C, FAST].contains(&function.calling_conv)
            && own.has(AttrKind::NoUnwind)
            && (own.has(AttrKind::NoRecurse) || !recursions.has(id))
            && !own.has(AttrKind::NoReturn)
            && !all.params.iter().any(|&set| {
                module.pools.attr_set(set).is_special() && !module.pools.attr_set(set).has(AttrKind::ByVal)
            });
        let calls: Vec<bool> =
            real_calls(module, body).map(|(inst, _)| is_last(module, body, inst)).collect();
        let [leaf, caller, jumper] = if has_unwind_table(own) { COSTS_WITH_TABLES } else { COSTS };
        let cost = match &calls[..] {
            [] => leaf,
            all if all.iter().all(|&is_last| is_last) => jumper,
            _ => caller,
        };
        Some(is_free && saved[id.index()] > cost)
    };
    let changed: Vec<bool> = module.globals.keys().map(|id| changes(id) == Some(true)).collect();
    for id in module.globals.keys().filter(|id| changed[id.index()]) {
        log.note(module, Rewrite::Conventions, id, || "now saves the registers that its callers did".into());
    }
    editor.edit_bodies(|_, _, body| {
        let mut calls = body
            .calls()
            .filter(|(_, call)| call.callee.as_global().is_some_and(|id| changed[id.index()]))
            .peekable();
        let mut edited = calls.peek().map(|_| BodyEditor::new(body))?;
        calls.for_each(|(inst, _)| {
            edited[inst].call.iter_mut().for_each(|info| info.calling_conv = PRESERVE_MOST)
        });
        Some(edited)
    });
    for id in editor.globals.keys().filter(|id| changed[id.index()]) {
        // The signature stays the same. Setting it marks the function `DW_CC_nocall`, so that debuggers do not call it.
        editor.set_signature(id, editor[id].value_type, declared_attributes(editor, id));
        editor.module_mut().globals[id]
            .function_mut()
            .into_iter()
            .for_each(|it| it.calling_conv = PRESERVE_MOST);
    }
}
