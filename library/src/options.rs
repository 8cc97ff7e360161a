//! The settings of a solve.

use attrium_attributes::Deduction;

use crate::error::Error;

/// What to deduce, and what to assume of external functions. By default it is everything, with the built-in models.
///
/// ```
/// # use attrium_library as attrium;
/// use attrium::{Deduction, Options};
///
/// let models = "attrium-models 1\ncrc32c(i32, ptr readonly, size) -> i32: nounwind nofree";
/// let options = Options::default().skip(Deduction::Range).models("mine.models", models)?;
/// assert!(options.models("wrong.models", "nonsense").is_err());
/// # Ok::<(), attrium::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Options(#[doc(hidden)] pub attrium_attributes::Options);

#[doc(hidden)]
impl From<attrium_attributes::Options> for Options {
    fn from(options: attrium_attributes::Options) -> Self {
        Self(options)
    }
}

impl Options {
    /// Reports only these kinds of fact. The others are still deduced, since these may rest on them.
    #[must_use]
    pub fn only(self, deductions: impl IntoIterator<Item = Deduction>) -> Self {
        Self(self.0.only(deductions))
    }

    /// Does not deduce this kind of fact.
    #[must_use]
    pub fn skip(self, deduction: Deduction) -> Self {
        Self(self.0.skip(deduction))
    }

    /// Takes it that a call through a pointer reaches only functions of its type, and that a function pointer stays in
    /// the field that it is stored in. The facts are then true only of a program that keeps to that.
    #[must_use]
    pub fn assume_types(self) -> Self {
        Self(self.0.assume_types(true))
    }

    /// Whether also to find what only a rewrite can use: [`Simplifications`](crate::facts::Simplifications), and the
    /// variables that nothing writes.
    #[must_use]
    pub fn for_rewrites(self, wanted: bool) -> Self {
        Self(self.0.for_rewrites(wanted))
    }

    /// Whether also to look for checks that cannot fail, such as those of bounds, by the relations between values. Their
    /// failures then count as dead code. This takes longer than the rest of the solve.
    #[must_use]
    pub fn prove_checks(self, wanted: bool) -> Self {
        Self(self.0.prove_checks(wanted))
    }

    /// Forgets all models so far, the built-in ones too.
    #[must_use]
    pub fn without_models(self) -> Self {
        Self(self.0.models(attrium_program::models::Models::none()))
    }

    /// Adds the models of external functions in `text`, which take precedence over earlier ones.
    ///
    /// # Errors
    /// [`Error::Invalid`] if the text is no file of models. It names the text `file`.
    pub fn models(self, file: &str, text: &str) -> Result<Self, Error> {
        let mut models = self.0.library().clone();
        models.add(file, text).map_err(|error| {
            Error::of_input(attrium_frontend::Error::at(
                file,
                text.as_bytes(),
                error.offset_in(text),
                error.message,
            ))
        })?;
        Ok(Self(self.0.models(models)))
    }
}
