//! `noreturn`: the function never returns normally. It may still unwind.
//!
//! Liveness has already followed calls that do not return, so the fact holds if no `ret` is live.

use crate::framework::{Analysis, Context, Function, Holds, Scope};

#[derive(Default)]
pub struct NoReturn;

impl Analysis for NoReturn {
    type State = Holds;

    const NAME: &str = "noreturn";
    const RULE: &str = "has no live return";
    const BREACH: &str = "it does return";

    fn update(&self, function: Function<'_>, cx: &Context<'_, Holds>) -> Holds {
        let returns = function.scope().into_iter().flat_map(Scope::returns);
        cx.all(returns.map(|ret| cx.breaks(function.instruction(ret), "returns")))
    }
}
