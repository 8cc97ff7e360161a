//! Whether a function keeps what is asked of it.

use attrium_attributes::why::Causes;
use schemars::JsonSchema;
use serde::Serialize;

/// The answer to a question.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, serde::Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// It is proved.
    Holds,
    /// Live code breaks it, and is reached by calls whose one target is known.
    Broken,
    /// That it is broken could not be ruled out.
    Undecided,
    /// No function has that name.
    Missing,
    /// The function is never called, so nothing about it was put to the test.
    Unreachable,
}

impl Verdict {
    /// The verdict on two functions together.
    pub(crate) fn or_worse(self, other: Self) -> Self {
        if self == Self::Holds || other == Self::Broken { other } else { self }
    }

    pub(crate) fn of(causes: Causes) -> Self {
        match (causes.certain, causes.possible) {
            (Some(_), _) => Self::Broken,
            (None, Some(_)) => Self::Undecided,
            (None, None) => Self::Holds,
        }
    }
}
