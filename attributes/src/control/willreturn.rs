//! `willreturn`: every call returns or unwinds, unless its behaviour is undefined.
//!
//! The first rule is inductive: the body's loops end, and each live instruction and callee is already
//! proved to finish. Assuming this around a cycle would prove it of endless recursion.
//!
//! The second covers recursion. Take a set of `mustprogress` functions that do nothing observable and call
//! only each other or what is known to finish. An endless call of one would stay within them, without
//! progress, which is undefined behaviour. Membership of that set may be assumed around a cycle.

mod loops;

use attrium_engine::Inductive;
use attrium_ir::Op;
use attrium_ir::effects::Effects;
use attrium_program::Tables;
use attrium_program::contract::Traits;

pub(crate) use loops::natural_loops;

use crate::framework::{Analysis, Call, Context, Function, Holds, Proved, Registered, Stage};

pub(super) const WILL_RETURN: Registered = Registered { deduce, ..Registered::flag(&ByInduction) };

#[derive(Default)]
struct ByInduction;

fn known_not_to_return(call: Call<'_>) -> Option<&'static str> {
    let site = call.live().1.site;
    (site.callee.is_some() && site.contract.has(Traits::NO_RETURN | Traits::NO_UNWIND))
        .then_some("calls {}, which does not return")
}

impl Analysis<Inductive> for ByInduction {
    type State = Proved;

    const NAME: &str = "willreturn";
    const RULE: &str = "has only loops and calls that end";
    const BREACH: &str = "it does have a path that never returns";

    fn update(&self, function: Function<'_>, cx: &Context<'_, Proved>) -> Proved {
        let (stage, node) = (function.stage, function.node);
        let loops = function.scope().zip(stage.endless_loops[node]).into_iter().map(|(scope, header)| {
            let branch = function.instruction(scope.view.body.terminator(header));
            cx.may_break(branch, "has a loop that is not shown to end")
        });
        let halts = function.instructions_with(Effects::HALT).map(|inst| match inst.inst().op {
            Op::Load(_) => cx.may_break(inst, "makes a volatile load, which need not return"),
            _ => cx.may_break(inst, "makes a volatile store, which need not return"),
        });
        let calls = function.live_calls().map(|call| match cx.call_unless(call, known_not_to_return) {
            Proved(false) if call.is_recursive() => {
                cx.may_break(call.instruction(), "makes a recursive call that is not shown to end")
            }
            judged => judged,
        });
        cx.all(loops.chain(halts).chain(calls))
    }
}

/// The function does nothing that counts as progress.
struct Quiet;

impl Analysis for Quiet {
    type State = Holds;

    const NAME: &str = "quiet";

    fn update(&self, function: Function<'_>, cx: &Context<'_, Holds>) -> Holds {
        let own = function.instructions_with(Effects::OBSERVABLE).map(|_| Holds(false));
        cx.all(own.chain(function.live_calls().map(|call| cx.call(call))))
    }
}

struct ByProgress;

impl Analysis for ByProgress {
    type State = Holds;

    const NAME: &str = "willreturn by progress";

    fn update(&self, function: Function<'_>, cx: &Context<'_, Holds>) -> Holds {
        let own = Holds(function.stage.traits[function.node].contains(Traits::MUST_PROGRESS | Traits::QUIET));
        cx.all([own].into_iter().chain(function.live_calls().map(|call| cx.call(call))))
    }
}

fn deduce(stage: &mut Stage<'_>) {
    stage.deduce(&Quiet, Traits::QUIET);
    let endless_loop = |node: usize| {
        let known = stage.endless_loops[node]?;
        stage.exact_scope(node).map_or(Some(known), loops::endless_loop)
    };
    stage.endless_loops = stage.map(Tables::CODE | Tables::BLOCKS, endless_loop);
    stage.deduce(&ByInduction, Traits::WILL_RETURN);
    stage.deduce(&ByProgress, Traits::WILL_RETURN);
    stage.deduce(&ByInduction, Traits::WILL_RETURN);
}
