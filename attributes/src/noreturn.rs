//! `noreturn`: the function never returns normally. It may still unwind.
//!
//! Liveness has already followed calls that do not return, so the fact holds if no `ret` is live.

use crate::contract::Traits;
use crate::stage::Stage;

pub(crate) fn deduce(stage: &mut Stage<'_>) {
    stage.deduce("noreturn", Traits::NO_RETURN, |scope, _| scope.returns().next().is_none());
}
