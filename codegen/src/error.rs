//! Why a kernel could not be compiled, and where.

use std::fmt;

use attrium_frontend::text::Speller;
use attrium_ir::{GlobalId, InstId, Module};

/// A function, and one of its instructions.
pub(crate) type Place = (GlobalId, Option<InstId>);

/// An error on its way up. The innermost code that knows the place adds it.
#[derive(Clone, Debug)]
pub(crate) struct Fault {
    message: String,
    place: Option<Place>,
}

pub(crate) type Result<T> = std::result::Result<T, Fault>;

impl Fault {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), place: None }
    }

    pub fn at(self, place: Place) -> Self {
        Self { place: self.place.or(Some(place)), ..self }
    }

    pub fn spell(self, module: &Module) -> Error {
        let speller = Speller::new(module);
        let instruction = |(function, inst): Place| Some(speller.function(function)?.instruction(inst?));
        Error {
            message: self.message,
            function: self.place.map(|place| speller.constant(place.0)),
            instruction: self.place.and_then(instruction),
        }
    }
}

/// The fault of a construct that has no translation.
pub(crate) fn unsupported<T>(what: impl fmt::Display) -> Result<T> {
    Err(Fault::new(format!("cannot compile {what}")))
}

/// A construct that cannot be compiled, with the function and the instruction that hold it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    message: String,
    function: Option<String>,
    instruction: Option<String>,
}

impl Error {
    pub(crate) fn new(message: impl ToString) -> Self {
        Self { message: message.to_string(), function: None, instruction: None }
    }
    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The function, as `@name`.
    pub fn function(&self) -> Option<&str> {
        self.function.as_deref()
    }

    /// The instruction, as text.
    pub fn instruction(&self) -> Option<&str> {
        self.instruction.as_deref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.function {
            Some(function) => write!(f, "in {function}: {}", self.message)?,
            None => write!(f, "{}", self.message)?,
        }
        self.instruction.iter().try_for_each(|text| write!(f, "\n  {text:.200}"))
    }
}

impl std::error::Error for Error {}
