//! `nofree`: the function frees no memory. For one argument, see [`crate::captures`].
//!
//! Only a call or the exception runtime can free. Any one deallocation lies finitely many calls deep, so
//! assuming the fact around a cycle is sound.

use attrium_ir::effects::Effects;

use crate::contract::Traits;
use crate::stage::Stage;

pub(crate) fn deduce(stage: &mut Stage<'_>) {
    stage.deduce("nofree", Traits::NO_FREE, |scope, assumed| {
        !scope.may(Effects::FREE) && scope.calls().all(assumed)
    });
}
