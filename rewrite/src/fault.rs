//! The faults in Attrium itself that a rewrite can catch.

/// A fault in Attrium itself. The module must then not be used.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}; please report this")]
pub struct Fault(String);

impl From<attrium::Error> for Fault {
    fn from(error: attrium::Error) -> Self {
        Self(error.to_string())
    }
}
