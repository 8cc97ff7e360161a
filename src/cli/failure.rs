//! The ways in which a command fails, each with its exit status.

use std::process::ExitCode;

use attrium_frontend::input::LoadError;
use attrium_frontend::{Error, printable};

use super::say;

/// The most errors that one run prints.
const MAX_ERRORS: usize = 100;

#[derive(Debug)]
pub enum Failure {
    /// The input is at fault: exit 1.
    Invalid(Vec<Error>),
    /// A rule does not hold, which the output has said: exit 1.
    Rule,
    /// The command line or the system is at fault: exit 2.
    Usage(String),
}

impl Failure {
    pub fn report(self) -> ExitCode {
        match self {
            Self::Invalid(errors) => {
                errors.iter().take(MAX_ERRORS).for_each(say);
                match errors.len() {
                    ..=1 => {}
                    count @ ..=MAX_ERRORS => say(format_args!("{count} errors")),
                    count => say(format_args!("{count} errors, of which the first {MAX_ERRORS} are shown")),
                }
                ExitCode::from(1)
            }
            Self::Rule => ExitCode::from(1),
            Self::Usage(message) => {
                say(format_args!("error: {}", printable(&message)));
                ExitCode::from(2)
            }
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Invalid(vec![error])
    }
}

impl From<LoadError> for Failure {
    fn from(error: LoadError) -> Self {
        match error {
            LoadError::Invalid(errors) => Self::Invalid(errors),
            LoadError::Io(path, error) => Self::Usage(format!("cannot read {}: {error}", path.display())),
            other => Self::Usage(other.to_string()),
        }
    }
}
