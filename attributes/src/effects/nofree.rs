//! `nofree`: the function frees no memory. For one argument, see [`super::captures`].
//!
//! Only a call or the exception runtime can free. Any one deallocation lies finitely many calls deep, so
//! assuming the fact around a cycle is sound.

use attrium_ir::effects::Effects;
use attrium_ir::{Flags, Op};
use attrium_program::contract::Traits;
use attrium_program::models::Activities;

use crate::framework::{Analysis, Call, Context, Function, Holds, Scope};

#[derive(Default)]
pub struct NoFree;

pub(super) fn known_to_free(call: Call<'_>) -> Option<&'static str> {
    let does = call.activities() & (Activities::FREE | Activities::IO);
    (does == Activities::FREE).then_some("calls {}, which frees memory")
}

/// Whether every object outlives a call of the function. Another thread may free one only after the function has
/// released it, and a load releases nothing.
pub(crate) fn keeps_objects(scope: Scope<'_>) -> bool {
    let only_acquires = || {
        let mut own = scope.insts_with(Effects::SYNC).map(|inst| &scope.view.body[inst]);
        own.all(|inst| matches!(inst.op, Op::Load(_)) && !inst.flags.contains(Flags::VOLATILE))
            && scope.calls().all(|call| scope.call_has(call, Traits::NO_SYNC))
    };
    scope.has(Traits::NO_FREE) && (scope.has(Traits::NO_SYNC) || only_acquires())
}

impl Analysis for NoFree {
    type State = Holds;

    const NAME: &str = "nofree";
    const RULE: &str = "makes no live call that may free";
    const BREACH: &str = "it does free memory";
    const IS_BY_CALLS: bool = true;

    fn update(&self, function: Function<'_>, cx: &Context<'_, Holds>) -> Holds {
        let own = function.instructions_with(Effects::FREE).map(|inst| {
            match inst.inst().effects().contains(Effects::FREE) {
                true => cx.breaks(inst, "lets the runtime destroy an exception"),
                false => cx.may_break(inst, "synchronises with a thread that may free memory"),
            }
        });
        cx.all(own.chain(function.live_calls().map(|call| cx.call_unless(call, known_to_free))))
    }
}
