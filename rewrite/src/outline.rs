//! Moves code that stands in several places into one function, where the least code is asked for.
//!
//! Most such code was inlined from one source. A *region* is a run of instructions, in an order of the blocks that keeps
//! inlined code together. It has one way in and at most two ways out, and may hold branches and loops. Regions that do
//! the same, up to their inputs and a few constants, become calls of one function, which returns the values that are
//! used later and which way to go on.
//!
//! The same instructions then run on the same values, in another frame. So none may depend on its frame, and the stack
//! slots stay with the caller. An exception leaves the new function, and lands where it did before: all the calls of a
//! region that may unwind have one landing pad, or none, and that reads nothing that the region computes. A call
//! that may recurse is in no region, or each level would take one more frame.

mod code;
mod extract;
mod lifetimes;
mod region;
mod search;

use attrium::edit::Editor;
use attrium::ir::{AttrKind, EntityRef, GlobalId, Module, Recursions};
use rayon::prelude::*;

use crate::attributes::{Promises, of_function};
use crate::bytes;
use crate::callers::call_counts;
use crate::remarks::Log;
use code::Code;

/// LLVM inlines a function of about this size, and that of its arguments, even for the least code.
const INLINED_BYTES: i32 = 12;

/// For each global: whether LLVM is likely to inline it. What a call of it takes is then not known yet.
fn bound_for_inlining(module: &Module) -> Vec<bool> {
    let is_inlined = |(id, calls): (GlobalId, usize)| {
        module[id].body().filter(|_| !of_function(module, id).has(AttrKind::NoInline)).is_some_and(|body| {
            let size =
                body.insts().take(64).map(|inst| bytes::of_instruction(module, body, inst)).sum::<i32>();
            (calls == 1 && module[id].linkage.is_local())
                || size <= INLINED_BYTES + 3 * body.arg_types().len() as i32
        })
    };
    module.globals.keys().zip(call_counts(module)).map(is_inlined).collect()
}

/// Returns whether it changed anything. `may_change` tells the functions whose frames may change.
pub(crate) fn run(
    editor: &mut Editor<'_>,
    may_change: &impl Fn(&Module, GlobalId) -> bool,
    log: &Log,
) -> bool {
    let eligible: Vec<GlobalId> = editor
        .definitions()
        .map(|(id, _)| id)
        .filter(|&id| may_change(editor, id) && !editor.has_labels(id))
        .collect();
    let module: &Module = editor;
    let (is_inlined, recursions) = (bound_for_inlining(module), Recursions::new(module));
    let code = |id: GlobalId| {
        let may_recur = !of_function(module, id).has(AttrKind::NoRecurse);
        Code::of(module, id, |body, inst| {
            let Some(call) = body.call(inst) else { return false };
            let fails = [AttrKind::NoReturn, AttrKind::Cold]
                .iter()
                .all(|&kind| Promises::of(module, &call).has(kind));
            call.callee.as_global().is_some_and(|callee| is_inlined[callee.index()])
                || (may_recur && !fails && recursions.has_call(module, id, body, inst))
        })
    };
    let codes: Vec<Code<'_>> = eligible.into_par_iter().filter_map(code).collect();
    let plan = extract::Plan::new(module, &codes, &search::choose(module, &codes), log);
    plan.apply(editor)
}
