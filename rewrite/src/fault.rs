//! The faults in Attrium itself that a rewrite can catch.

use attrium_attributes::Facts;

/// A fault in Attrium itself. The module must then not be used.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}; please report this")]
pub struct Fault(pub(crate) String);

impl Fault {
    pub(crate) fn if_unstable(facts: &Facts) -> Result<(), Self> {
        facts.unstable().map_or(Ok(()), |place| Err(Self(format!("the facts are not a fixpoint: {place}"))))
    }
}
