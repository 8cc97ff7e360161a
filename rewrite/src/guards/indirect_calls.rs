//! Guards the indirect calls that LLVM would get wrong if it made them direct. Where Attrium can tell a call's targets,
//! LLVM often can too, once the facts are written and the symbols are internal.
//!
//! A call that may allocate gets empty assembly that writes `errno`, since LLVM 22 takes `malloc` not to. A call that
//! may reach an `always_inline` function with other target features gets `noinline`.

use attrium::edit::{BodyEditor, Editor};
use attrium::facts::{FunctionFacts, ModuleFacts};
use attrium::ir::attributes::{Location, ModRef};
use attrium::ir::{AttrKind, Attribute, EntityRef, GlobalId, InstId, Module};

use super::{empty_assembly, is_empty_assembly};
use crate::attributes::{Promises, of_function};
use crate::naming::{features, setters_of_errno};

pub(super) fn guard(module: &mut Module, facts: &ModuleFacts) {
    if facts.callee_sets().len() == 0 {
        return;
    }
    let (pools, sets_errno) = (&module.pools, setters_of_errno(module));
    // For each set of callees: whether one allocates, and the features of those that are always inlined.
    let describe = |set: &[GlobalId]| {
        let forced = set.iter().filter(|&&id| of_function(module, id).has(AttrKind::AlwaysInline));
        let mut forced: Vec<_> = forced.map(|&id| features(module, id)).collect();
        forced.dedup();
        (set.iter().any(|id| sets_errno[id.index()]), forced)
    };
    let sets: Vec<_> = facts.callee_sets().map(describe).collect();

    let guarded = |facts: &FunctionFacts| {
        let (id, body) = (facts.id(), module[facts.id()].body()?);
        let mut edited = None;
        for indirect in facts.indirect_calls() {
            let (inst, (allocates, forced)) = (indirect.inst, &sets[indirect.callees]);
            let Some(call) = body.call(inst) else { continue };
            let promises = Promises::of(module, &call);
            let is_guarded =
                inst.index() > 0 && is_empty_assembly(module, body, InstId::new(inst.index() - 1));
            if *allocates && !is_guarded && promises.memory().at(Location::Errno).contains(ModRef::WRITE) {
                // Before the call, since nothing may follow a tail call. That still hides what `errno` was.
                let assembly = empty_assembly(module, None, Location::Errno, &call);
                edited.get_or_insert_with(|| BodyEditor::new(body)).insert_before(inst, assembly);
            }
            if forced.iter().any(|&theirs| theirs != features(module, id))
                && !promises.has(AttrKind::AlwaysInline)
            {
                let list = pools.change_function_attrs(
                    call.info.attributes,
                    &[],
                    &[Attribute::Flag(AttrKind::NoInline)],
                );
                let info = &mut edited.get_or_insert_with(|| BodyEditor::new(body))[inst].call;
                info.iter_mut().for_each(|info| info.attributes = list);
            }
        }
        Some((id, edited?))
    };
    let is_optimised = |facts: &&FunctionFacts| !of_function(module, facts.id()).has(AttrKind::OptimizeNone);
    let bodies: Vec<(GlobalId, BodyEditor)> =
        facts.functions().iter().filter(is_optimised).filter_map(guarded).collect();
    if !bodies.is_empty() {
        Editor::new(module).set_bodies(bodies);
    }
}
