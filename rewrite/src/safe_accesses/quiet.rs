//! Which instructions leave all memory addressable that was so before them.
//!
//! An instruction is *quiet* if it frees nothing, and does not learn of another thread's `free`. A volatile access cannot
//! tell of that without a race. A call is quiet if its attributes say so, or if it returns only from bodies whose ways to
//! a `ret` are quiet. That may be assumed around a recursion, since a `free` lies finitely many calls deep.

use attrium::ir::cfg::{Cfg, reachable_along};
use attrium::ir::effects::Effects;
use attrium::ir::{AtomicOrdering, AttrKind, Body, EntityRef, GlobalId, InstId, MdKind, Module, Op};

use crate::attributes::{Promises, of_function};
use crate::likeness::calls_intrinsic;

/// The functions on which it depends whether an instruction is quiet; `None` if it is not.
fn conditions(module: &Module, body: &Body, inst: InstId) -> Option<Vec<GlobalId>> {
    let Some(call) = body.call(inst) else {
        let is_plain = matches!(body[inst].op, Op::Load(access) | Op::Store(access) if access.ordering == AtomicOrdering::NotAtomic);
        return (is_plain || !body[inst].effects().intersects(Effects::SYNC | Effects::FREE)).then(Vec::new);
    };
    let (promises, callee) = (Promises::of(module, &call), module.direct_callee(call.callee));
    let allocates = callee
        .is_some_and(|id| module[id].is_declaration() && matches!(module.name(id), b"malloc" | b"calloc"));
    if !promises.may_write()
        || (promises.has(AttrKind::NoFree) && promises.has(AttrKind::NoSync))
        || calls_intrinsic(module, body, inst, "llvm.mem")
        || allocates
    {
        return Some(Vec::new());
    }
    // An `invoke` also goes on after a path that does not return.
    let listed = || {
        module
            .metadata
            .tuple(body.attachment(inst, MdKind::CALLEES)?)?
            .iter()
            .map(|it| it.as_constant()?.as_global())
            .collect()
    };
    callee
        .map(|callee| vec![callee])
        .or_else(listed)
        .filter(|_| matches!(body[inst].op, Op::Call(_)) && call.bundles().len() == 0)
}

/// The instructions from which a `ret` can be reached.
fn returning(body: &Body) -> impl Iterator<Item = InstId> {
    let returns =
        Cfg::new(body).leading_to(body.blocks().filter(|&block| body[body.terminator(block)].op == Op::Ret));
    body.blocks().filter(move |block| returns[block.index()]).flat_map(|block| body.block_insts(block))
}

/// For each global, whether a call of it that returns has been quiet.
pub(super) struct Quiet(Vec<bool>);

impl Quiet {
    pub fn new(module: &Module) -> Self {
        let (mut calls, mut loud) = (Vec::new(), Vec::new());
        for id in module.globals.keys() {
            let is_opaque = [AttrKind::Naked, AttrKind::PresplitCoroutine]
                .iter()
                .any(|&kind| of_function(module, id).has(kind));
            let body = module[id].body().filter(|_| module.has_exact_definition(id) && !is_opaque);
            // After a second return, it has been down a path that leads to no `ret`.
            let body = body.filter(|body| !body.calls().any(|(_, call)| module.returns_twice(&call)));
            match body.and_then(|body| {
                returning(body).map(|inst| conditions(module, body, inst)).collect::<Option<Vec<_>>>()
            }) {
                Some(callees) => {
                    calls.extend(callees.into_iter().flatten().map(|callee| (callee.as_u32(), id.as_u32())))
                }
                None => loud.push(id.index()),
            }
        }
        let is_loud = reachable_along(module.globals.len(), loud, &calls);
        Self(is_loud.into_iter().map(|is_loud| !is_loud).collect())
    }

    pub fn holds(&self, module: &Module, body: &Body, inst: InstId) -> bool {
        conditions(module, body, inst)
            .is_some_and(|callees| callees.iter().all(|callee| self.0[callee.index()]))
    }
}
