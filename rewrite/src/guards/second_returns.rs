//! Keeps LLVM from using the facts against a function that calls `setjmp`.
//!
//! LLVM has no edge from a `longjmp` back to its `setjmp`. So it deletes a store that only the second return reads, unless
//! the object has escaped and any call may read it. Almost any true fact can show it that an object has not: a callee's
//! `captures`, a direct call, a branch that is never taken. So no fact is withheld. The function gets empty inline
//! assembly instead, which lets out each pointer that it holds across the `setjmp`, and makes no code of its own.
//!
//! LLVM also turns a static variable into a local one if only a `norecurse` function uses it, and a local one loses its
//! value at a second return. So the function is never marked so, and lets out its own address lest LLVM deduce it.

use attrium::edit::constants::{Walk, used_constants};
use attrium::edit::{BodyEditor, Editor, Instruction};
use attrium::ir::attributes::Location;
use attrium::ir::cfg::{Cfg, Dominators};
use attrium::ir::{
    AttrKind, Body, Call, EntityRef, Flags, GlobalId, InstId, Module, Op, Through, Value, direct_ancestors,
    scan_definitions,
};
use rustc_hash::FxHashSet;

use super::{empty_assembly, is_empty_assembly};
use crate::attributes::{has_any, of_function, of_parameter};

/// Whether LLVM could come to take a value for an object that only this function reaches.
fn may_be_private(module: &Module, id: GlobalId, body: &Body, value: Value) -> bool {
    let is_own = |position: u32| {
        has_any(of_parameter(module, id, position as usize), &[AttrKind::NoAlias, AttrKind::ByVal])
    };
    match (value.as_inst(), value.as_arg()) {
        // What an argument points to has been let out by whoever stored it there.
        (Some(load), _) if matches!(body[load].op, Op::Load(_)) => module
            .pointer_base(Some(body), body.operands(load)[0], Through::OFFSETS)
            .as_arg()
            .is_none_or(is_own),
        (Some(inst), _) => !body[inst].flags.intersects(Flags::SWIFTERROR | Flags::INALLOCA),
        (_, position) => position.is_some_and(is_own),
    }
}

/// The values that are defined before `call` and may be used after it, without the offsets of pointers.
fn held_across(module: &Module, body: &Body, cfg: &Cfg, dominators: &Dominators, call: InstId) -> Vec<Value> {
    let start = body.block_of(call);
    let mut later: Vec<InstId> = body.block_insts(start).filter(|&inst| inst > call).collect();
    let (mut pending, mut is_reached) = (cfg.successors(start).to_vec(), vec![false; body.block_count()]);
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut is_reached[block.index()], true) {
            later.extend(body.block_insts(block));
            pending.extend(cfg.successors(block));
        }
    }
    let is_earlier = |value: &Value| match value.as_inst() {
        Some(inst) if body.block_of(inst) == start => inst < call,
        // The result of an `invoke` exists on one of its edges only.
        Some(inst) if body[inst].op.is_terminator() => {
            let from = body.block_of(inst);
            cfg.successors(from).first().is_some_and(|&normal| {
                let is_way_in = |&other: &_| other == from || dominators.dominates(normal, other);
                dominators.dominates(normal, start) && cfg.predecessors(normal).iter().all(is_way_in)
            })
        }
        Some(inst) => dominators.dominates(body.block_of(inst), start),
        None => value.as_arg().is_some(),
    };
    let used = later.into_iter().flat_map(|inst| body.operands(inst)).copied().filter(is_earlier);
    let mut held: Vec<Value> =
        used.map(|value| module.pointer_base(Some(body), value, Through::OFFSETS)).collect();
    held.sort_unstable();
    held.dedup();
    held
}

/// What the calls right before `call` let out already, and what it does itself.
fn let_out_at(module: &Module, body: &Body, call: InstId) -> FxHashSet<Value> {
    let is_escape =
        |&inst: &InstId| is_empty_assembly(module, body, inst) || body[inst].op == Op::ExtractValue;
    let before =
        body.block_insts(body.block_of(call)).rev().skip_while(|&inst| inst >= call).take_while(is_escape);
    let operands = before.chain([call]).flat_map(|inst| body.operands(inst));
    operands.map(|&operand| module.pointer_base(Some(body), operand, Through::OFFSETS)).collect()
}

fn guarded(module: &Module, id: GlobalId, body: &Body, uses_statics: bool) -> Option<BodyEditor> {
    let (pools, cfg) = (&module.pools, Cfg::new(body));
    let dominators = Dominators::new(&cfg);
    let mut edited = None;
    let is_wanted = |(inst, call): &(InstId, Call<'_>)| {
        module.returns_twice(call) && cfg.position(body.block_of(*inst)).is_some()
    };
    for (inst, call) in body.calls().filter(is_wanted) {
        let mut held = held_across(module, body, &cfg, &dominators, inst);
        held.retain(|&value| may_be_private(module, id, body, value));
        held.extend((uses_statics && module[id].linkage.is_local()).then_some(Value::from(id)));
        let escape = |pointer, ty| empty_assembly(module, Some((pointer, ty)), Location::Inaccessible, &call);
        let known = let_out_at(module, body, inst);
        for value in held.into_iter().filter(|value| !known.contains(value)) {
            let ty = module.type_of(body, value);
            let mut insert = |instruction| {
                edited.get_or_insert_with(|| BodyEditor::new(body)).insert_before(inst, instruction)
            };
            if pools.is_pointer(ty) {
                insert(escape(value, ty));
            }
            // A function may return a pointer beside a size.
            let fields = pools.struct_body(ty).into_iter().flat_map(|body| body.fields.iter().zip(0..));
            for (&ty, index) in fields.filter(|field| pools.is_pointer(*field.0)) {
                let field = insert(Instruction::new(Op::ExtractValue, ty, [value, Value::index(index)]));
                insert(escape(field.into(), ty));
            }
        }
    }
    edited
}

/// Whether a function names an internal variable that may change.
fn names_static(module: &Module, id: GlobalId) -> bool {
    let is_static =
        |id: GlobalId| module[id].linkage.is_local() && module[id].variable().is_some_and(|v| !v.constant);
    let (mut walk, mut found) = (Walk::default(), false);
    module[id].body().is_some()
        && used_constants(&module[id]).any(|value| {
            walk.visit(&module.pools, value, |part| found |= part.as_global().is_some_and(is_static));
            found
        })
}

pub(super) fn guard(module: &mut Module) {
    if !module.may_return_twice() {
        return;
    }
    let is_exposed = |id, body: &Body| {
        !of_function(module, id).has(AttrKind::OptimizeNone)
            && body.calls().any(|(_, call)| module.returns_twice(&call))
    };
    let exposed = scan_definitions(module, |id, body| is_exposed(id, body).then_some(()));
    let exposed: Vec<GlobalId> = exposed.into_iter().map(|entry| entry.0).collect();
    // A callee's variables become the function's own when it is inlined.
    let uses_statics = direct_ancestors(module, |id| !exposed.is_empty() && names_static(module, id));
    let edit = |id, body: &Body| {
        exposed.binary_search(&id).ok().and_then(|_| guarded(module, id, body, uses_statics[id.index()]))
    };
    let bodies = scan_definitions(module, edit);

    for id in exposed {
        module.change_function_attributes(id, &[AttrKind::NoRecurse], &[]);
    }
    if !bodies.is_empty() {
        Editor::new(module).set_bodies(bodies);
    }
}
