//! `nosync`: the function does not synchronise with another thread.
//!
//! Only a volatile access, an atomic one that is stronger than `monotonic`, a fence between threads or a
//! call can. A convergent declaration may, even with no memory effects. Any one synchronisation lies
//! finitely many calls deep, so assuming the fact around a cycle is sound.

use attrium_ir::effects::Effects;
use attrium_ir::{Flags, Op};
use attrium_program::models::Activities;

use crate::framework::{Analysis, Call, Context, Function, Holds};

#[derive(Default)]
pub struct NoSync;

fn known_to_lock(call: Call<'_>) -> Option<&'static str> {
    (call.activities() == Activities::LOCK).then_some("calls {}, which takes a lock or waits")
}

impl Analysis for NoSync {
    type State = Holds;

    const NAME: &str = "nosync";
    const RULE: &str = "has no live fence, volatile or ordered access, or call that has";
    const BREACH: &str = "it does synchronise";
    const IS_BY_CALLS: bool = true;

    fn update(&self, function: Function<'_>, cx: &Context<'_, Holds>) -> Holds {
        let own = function.instructions_with(Effects::SYNC).map(|inst| match inst.inst().op {
            _ if inst.inst().flags.contains(Flags::VOLATILE) => cx.breaks(inst, "makes a volatile access"),
            Op::Fence(..) => cx.breaks(inst, "has a fence"),
            _ => cx.breaks(inst, "makes an atomic access that orders others"),
        });
        cx.all(own.chain(function.live_calls().map(|call| cx.call_unless(call, known_to_lock))))
    }
}
