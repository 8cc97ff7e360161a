//! A needless `convergent`: the function reaches no convergent operation.
//!
//! Dead calls count too, because the rules for convergence tokens concern the text of a body. Any one
//! convergent operation lies finitely many calls deep, so assuming the fact around a cycle is sound.

use attrium_ir::{CallId, EntityRef};
use attrium_program::contract::Traits;
use rustc_hash::FxHashSet;

use crate::framework::{Analysis, Call, Context, Function, Holds, Registered, Stage};

pub(super) const CONVERGENT: Registered = Registered { deduce, ..Registered::flag(&NotConvergent(None)) };

/// With the functions that have a convergence token in use, at either end of a call. They have to stay as they are.
#[derive(Default)]
struct NotConvergent(Option<FxHashSet<usize>>);

impl Analysis for NotConvergent {
    type State = Holds;

    const NAME: &str = "convergent";
    const RULE: &str = "reaches no convergent operation";
    const BREACH: &str = "it does need `convergent`";

    fn update(&self, function: Function<'_>, cx: &Context<'_, Holds>) -> Holds {
        let is_free = Holds(self.0.as_ref().is_none_or(|controlled| !controlled.contains(&function.node)));
        let count = function.scope().map_or(0, |scope| scope.view.sites.len());
        let calls = (0..count).map(|index| function.call(CallId::new(index)));
        let judge = |call: Call<'_>| match call.live().1.site {
            site if site.callee.is_none() && !site.contract.has(Traits::NOT_CONVERGENT) => {
                cx.may_break(call.instruction(), "makes an indirect call that is marked convergent")
            }
            _ => cx.call_unless(call, |_| Some("calls {}, which is convergent")),
        };
        cx.all([is_free].into_iter().chain(calls.map(judge)))
    }
}

fn deduce(stage: &mut Stage<'_>) {
    let (tag, mut controlled) =
        (stage.program.module.pools.find_symbol("convergencectrl"), FxHashSet::default());
    for scope in (0..stage.graph.len()).filter_map(|node| stage.scope(node)) {
        let bundled = (0..).zip(&scope.view.sites).filter(|_| scope.view.has_bundles);
        for (call, _) in bundled.filter(|entry| scope.view.call(entry.1).bundles().any(|b| Some(b.0) == tag))
        {
            controlled
                .extend(stage.graph.target(scope.node, CallId::new(call)).into_iter().chain([scope.node]));
        }
    }
    stage.deduce(&NotConvergent(Some(controlled)), Traits::NOT_CONVERGENT);
}
