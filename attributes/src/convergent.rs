//! A needless `convergent`: the function reaches no convergent operation.
//!
//! Dead calls count too, because the rules for convergence tokens concern the text of a body. Any one
//! convergent operation lies finitely many calls deep, so assuming the fact around a cycle is sound.

use attrium_ir::{CallId, EntityRef};

use crate::contract::Traits;
use crate::stage::Stage;

pub(crate) fn deduce(stage: &mut Stage<'_>) {
    // A function with a token in use, at either end of a call, has to stay as it is.
    let mut controlled = vec![false; stage.graph.len()];
    let tag = stage.program.module.pools.find_symbol("convergencectrl");
    for scope in (0..stage.graph.len()).filter_map(|node| stage.scope(node)) {
        let bundled = (0..).zip(&scope.view.sites).filter(|_| scope.view.has_bundles);
        for (call, _) in bundled.filter(|entry| scope.view.call(entry.1).bundles().any(|b| Some(b.0) == tag))
        {
            controlled[scope.node] = true;
            let callee = stage.graph.target(scope.node, CallId::new(call));
            callee.into_iter().for_each(|callee| controlled[callee] = true);
        }
    }
    stage.deduce("convergent", Traits::NOT_CONVERGENT, |scope, assumed| {
        let calls = (0..scope.view.sites.len()).map(|call| scope.call(CallId::new(call)));
        // An indirect call keeps its own `convergent`, and so must its caller.
        let is_free = |call: crate::stage::LiveCall<'_>| {
            call.site.contract.has(Traits::NOT_CONVERGENT) || (call.site.callee.is_some() && assumed(call))
        };
        !controlled[scope.node] && calls.into_iter().all(is_free)
    });
}
