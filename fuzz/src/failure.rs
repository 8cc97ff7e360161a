//! How a property reports that it does not hold.

use std::fmt;

/// A property that does not hold.
#[derive(Clone, Debug)]
pub struct Failure {
    /// What has gone wrong, in words that stay the same while the module shrinks.
    pub kind: String,
    /// Where.
    pub detail: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.kind, self.detail)
    }
}

pub(crate) fn failure(kind: impl Into<String>, detail: impl ToString) -> Failure {
    Failure { kind: kind.into(), detail: detail.to_string() }
}
