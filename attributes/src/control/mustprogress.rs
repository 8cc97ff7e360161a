//! `mustprogress`: the function returns, unwinds, or does something that can be observed.
//!
//! A function that will return makes progress, and that is the only rule. It is not inherited from
//! callers: a `mustprogress` function may legally hang inside a callee that is not.

use attrium_program::contract::Traits;

use super::willreturn::WILL_RETURN;
use crate::framework::{Registered, Stage};

/// It is explained as `willreturn` is.
pub(super) const MUST_PROGRESS: Registered = Registered { name: "mustprogress", deduce, ..WILL_RETURN };

fn deduce(stage: &mut Stage<'_>) {
    let holds: Vec<bool> = stage.traits.iter().map(|traits| traits.contains(Traits::WILL_RETURN)).collect();
    stage.grant(Traits::MUST_PROGRESS, holds);
}
