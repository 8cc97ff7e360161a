//! `--assume`: what the analyses may trust besides the IR, and saying so in every answer.

use std::sync::OnceLock;

#[derive(Clone, Copy, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Assumption {
    /// A call reaches only functions of its type, and a function pointer stays in its field
    Types,
}

/// A run has one command, so whatever prints or compiles for it can look here.
static ASSUMED: OnceLock<Assumption> = OnceLock::new();

impl Assumption {
    pub const TEXT: &str = "This assumes types: a call reaches only functions of its type, and a function pointer stays in its field.";

    pub fn make(self) {
        ASSUMED.get_or_init(|| self);
    }

    pub fn current() -> Option<Self> {
        ASSUMED.get().copied()
    }
}
