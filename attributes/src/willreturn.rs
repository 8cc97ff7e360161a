//! `willreturn`: every call returns or unwinds, unless its behaviour is undefined.
//!
//! The first rule is inductive: the body's loops end, and each live instruction and callee is already
//! proved to finish. Assuming this around a cycle would prove it of endless recursion.
//!
//! The second covers recursion. Take a set of `mustprogress` functions that do nothing observable and call
//! only each other or what is known to finish. An endless call of one would stay within them, without
//! progress, which is undefined behaviour. Membership of that set may be assumed around a cycle.

mod loops;

use attrium_engine::{Inductive, Table, meter};
use attrium_ir::effects::Effects;
use rayon::prelude::*;

pub(crate) use loops::{endless_loop, natural_loops};

use crate::contract::Traits;
use crate::graph::Node;
use crate::stage::Stage;

fn prove_by_induction(stage: &mut Stage<'_>) {
    let ends: Table<bool, Inductive> =
        stage.traits.iter().map(|has| has.contains(Traits::WILL_RETURN)).collect();
    stage.solver.solve("willreturn", stage.graph.order.bottom_up(), |node, cx| {
        if stage.traits[node].contains(Traits::WILL_RETURN) {
            return;
        }
        let proved = match stage.graph.node(node) {
            Node::Group(group) => stage.graph.members(group).all(|(member, _)| cx.get(&ends, member)),
            Node::Function(_) => stage.exact_scope(node).is_some_and(|scope| {
                stage.loops_end[node]
                    && !scope.may(Effects::HALT)
                    && scope.calls().all(|call| {
                        call.site.contract.has(Traits::WILL_RETURN)
                            || call.summary.is_some_and(|to| cx.get(&ends, to))
                    })
            }),
        };
        cx.set(&ends, node, proved);
    });
    stage.grant(Traits::WILL_RETURN, ends.finish());
}

pub(crate) fn deduce(stage: &mut Stage<'_>) {
    stage.deduce("quiet", Traits::QUIET, |scope, assumed| {
        !scope.may(Effects::OBSERVABLE) && scope.calls().all(assumed)
    });
    let loops_end = |node| {
        stage.loops_end[node] || stage.exact_scope(node).is_some_and(|scope| endless_loop(scope).is_none())
    };
    stage.loops_end = (0..stage.graph.len()).into_par_iter().map(meter::each(loops_end)).collect();
    prove_by_induction(stage);
    stage.deduce("willreturn by progress", Traits::WILL_RETURN, |scope, assumed| {
        scope.has(Traits::MUST_PROGRESS | Traits::QUIET) && scope.calls().all(assumed)
    });
    prove_by_induction(stage);
}
