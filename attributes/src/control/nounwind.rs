//! `nounwind`: no exception leaves the function, and no search for a handler passes it.
//!
//! An exception leaves through a `resume` or its like, or through a call that unwinds and is not sure to
//! be caught. Take the deepest frame of an execution that breaks the fact: it has such an instruction and
//! all its callees keep the fact, so assuming it around a cycle is sound.

use attrium_ir::Op;
use attrium_ir::effects::Effects;

use crate::framework::{Analysis, Call, Context, Function, Holds};

#[derive(Default)]
pub struct NoUnwind;

/// Whether the C++ runtime's function of this name always throws.
pub(crate) fn throws(name: &[u8]) -> bool {
    let is_standard = [&b"_ZSt"[..], b"_ZNSt", b"_ZNKSt"].iter().any(|start| name.starts_with(start));
    let mentions = |word: &[u8]| name.windows(word.len()).any(|part| part == word);
    is_standard && (mentions(b"__throw_") || mentions(b"17rethrow_exception"))
        || [&b"__cxa_throw"[..], b"__cxa_rethrow", b"__cxa_bad_"].iter().any(|start| name.starts_with(start))
}

/// Whether no exception gets past a call, whatever its callee does.
pub(crate) fn is_contained(call: Call<'_>) -> bool {
    let (scope, call) = call.live();
    let (body, module) = (&scope.view.body, scope.stage.program.module);
    let pad = || scope.view.call(call.site).destinations.last()?.as_block();
    call.site.is_contained_asm
        || matches!(body[call.site.inst].op, Op::Invoke(_))
            && pad().is_some_and(|pad| module.catches_everything(body, body.first_non_phi(pad)))
}

fn known_to_throw(call: Call<'_>) -> Option<&'static str> {
    match call.direct_callee()?.module().name(call.direct_callee()?.id()) {
        name if throws(name) => Some("calls {}, which throws"),
        name if name.starts_with(b"_Zn") && !call.activities().is_empty() => {
            Some("calls {}, which throws when there is no memory")
        }
        _ => None,
    }
}

impl Analysis for NoUnwind {
    type State = Holds;

    const NAME: &str = "nounwind";
    const RULE: &str = "throws nothing, and no live call lets an exception through";
    const BREACH: &str = "it does throw";
    const IS_BY_CALLS: bool = true;

    fn update(&self, function: Function<'_>, cx: &Context<'_, Holds>) -> Holds {
        let calls = function.live_calls().filter(|&call| !is_contained(call));
        let resumes = function.instructions_with(Effects::UNWIND);
        // A `resume` only passes on what a call has thrown, so the calls are blamed first.
        match cx.all(calls.map(|call| cx.call_unless(call, known_to_throw))) {
            Holds(true) => cx.all(resumes.map(|inst| cx.breaks(inst, "lets an exception leave"))),
            broken => broken,
        }
    }
}
