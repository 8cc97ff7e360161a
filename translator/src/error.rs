//! Why a module could not be translated, and where.

use std::fmt;

use attrium_frontend::text::Speller;
use attrium_ir::{GlobalId, InstId, Module};

/// The most characters of an instruction that are shown.
const MAX_SHOWN: usize = 200;

/// A construct that cannot be translated, with the global and the instruction that hold it.
///
/// The place is spelled out at once, because translating rewrites the module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Details {
    message: String,
    global: Option<String>,
    instruction: Option<String>,
    hint: Option<String>,
}

impl Error {
    /// An error with no place yet.
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Details { message: message.into(), ..Details::default() }))
    }

    /// The same error in `global`, at `inst` of its body. An error that has a place keeps it.
    #[must_use]
    pub(crate) fn at(mut self, module: &Module, global: GlobalId, inst: Option<InstId>) -> Self {
        if self.0.global.is_none() {
            let speller = Speller::new(module);
            self.0.global = Some(speller.constant(global));
            let spell = |inst| Some(speller.function(global)?.instruction(inst));
            self.0.instruction = inst.and_then(spell).map(|text| format!("{:.MAX_SHOWN$}", text.trim()));
        }
        self
    }

    /// The same error at an instruction of SPIR-V.
    #[must_use]
    pub(crate) fn with_instruction(mut self, text: String) -> Self {
        self.0.instruction = Some(text);
        self
    }

    /// The same error with a way to put it right.
    #[must_use]
    pub(crate) fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hint = Some(hint.into());
        self
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The function or variable, as LLVM's text spells it: `@name`.
    pub fn global(&self) -> Option<&str> {
        self.0.global.as_deref()
    }

    /// The instruction, as text.
    pub fn instruction(&self) -> Option<&str> {
        self.0.instruction.as_deref()
    }

    /// A way to put it right.
    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }

    /// The same error as one in the input called `file`.
    pub fn in_file(&self, file: &str) -> attrium_frontend::Error {
        attrium_frontend::Error::new(file, self.to_string()).with_hint(self.0.hint.clone())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(global) = self.global() {
            write!(f, "in {global}: ")?;
        }
        f.write_str(self.message())?;
        self.instruction().map_or(Ok(()), |instruction| write!(f, "\n  {instruction}"))
    }
}

impl std::error::Error for Error {}
