//! `nosync`: the function does not synchronise with another thread.
//!
//! Only a volatile access, an atomic one that is stronger than `monotonic`, a fence between threads or a
//! call can. A convergent declaration may, even with no memory effects. Any one synchronisation lies
//! finitely many calls deep, so assuming the fact around a cycle is sound.

use attrium_ir::effects::Effects;

use crate::contract::Traits;
use crate::stage::Stage;

pub(crate) fn deduce(stage: &mut Stage<'_>) {
    stage.deduce("nosync", Traits::NO_SYNC, |scope, assumed| {
        !scope.may(Effects::SYNC) && scope.calls().all(assumed)
    });
}
