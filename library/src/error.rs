//! The ways in which the library fails.

use std::fmt;
use std::path::PathBuf;

use attrium_frontend::input::LoadError;

/// Why something could not be done.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written.
    #[error("{}: {source}", path.display())]
    #[non_exhaustive]
    Io {
        /// The file.
        path: PathBuf,
        /// What the system said.
        source: std::io::Error,
    },
    /// An input is at fault in these ways, of which there is at least one.
    #[error("{}", .0.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n"))]
    Invalid(Vec<Diagnostic>),
    /// A name means nothing in the program, or too much.
    #[error("{0}")]
    Name(String),
    /// An edit would make the program invalid.
    #[error("{0}")]
    Edit(String),
    /// What was asked for cannot be done with this program.
    #[error("{0}")]
    Unsupported(String),
    /// Attrium has caught a fault of its own.
    #[error("{0}")]
    Internal(String),
}

/// One fault of an input. It displays with its place and its line.
#[derive(Debug)]
pub struct Diagnostic(attrium_frontend::Error);

impl Diagnostic {
    /// The name of the input.
    pub fn file(&self) -> &str {
        self.0.file()
    }

    /// The line and the column, from 1, if the input is text.
    pub fn position(&self) -> Option<(usize, usize)> {
        self.0.location().map(|location| (location.line, location.column))
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        self.0.message()
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Error {
    #[doc(hidden)]
    pub fn of_input(error: attrium_frontend::Error) -> Self {
        Self::Invalid(vec![Diagnostic(error)])
    }

    #[doc(hidden)]
    pub fn of_loading(error: LoadError) -> Self {
        match error {
            LoadError::Io(path, source) => Self::Io { path, source },
            LoadError::Invalid(errors) => Self::Invalid(errors.into_iter().map(Diagnostic).collect()),
            other => Self::of_input(attrium_frontend::Error::new("attrium", other.to_string())),
        }
    }
}
