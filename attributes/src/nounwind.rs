//! `nounwind`: no exception leaves the function, and no search for a handler passes it.
//!
//! An exception leaves through a `resume` or its like, or through a call that unwinds and is not sure to
//! be caught. Take the deepest frame of an execution that breaks the fact: it has such an instruction and
//! all its callees keep the fact, so assuming it around a cycle is sound.

use attrium_ir::Op;
use attrium_ir::effects::Effects;

use crate::contract::Traits;
use crate::stage::{LiveCall, Scope, Stage};

pub(crate) fn is_caught(scope: Scope<'_>, call: LiveCall<'_>) -> bool {
    let body = &scope.view.body;
    let pad = scope.view.call(call.site).destinations.last().and_then(|block| block.as_block());
    matches!(body[call.site.inst].op, Op::Invoke(_))
        && pad.is_some_and(|pad| scope.stage.program.module.catches_everything(body, body.first_non_phi(pad)))
}

pub(crate) fn deduce(stage: &mut Stage<'_>) {
    stage.deduce("nounwind", Traits::NO_UNWIND, |scope, assumed| {
        !scope.may(Effects::UNWIND)
            && scope.calls().all(|call| call.site.is_contained_asm || assumed(call) || is_caught(scope, call))
    });
}
