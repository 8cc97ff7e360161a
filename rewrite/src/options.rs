//! Which rewrites to make, and from which facts.

use crate::remarks::Rewrite;

/// The settings of `optimize`. By default it makes every rewrite, with every fact.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub(crate) analysis: attrium::Options,
    pub(crate) disabled: Vec<Rewrite>,
    pub(crate) remarks: bool,
}

impl Options {
    /// Computes the facts with these settings.
    #[must_use]
    pub fn analysis(mut self, analysis: impl Into<attrium::Options>) -> Self {
        self.analysis = analysis.into();
        self
    }

    /// Leaves out one kind of rewrite.
    #[must_use]
    pub fn disable(mut self, rewrite: Rewrite) -> Self {
        self.disabled.push(rewrite);
        self
    }

    /// Whether to fill [`Report::remarks`](crate::Report::remarks).
    #[must_use]
    pub fn remarks(mut self, wanted: bool) -> Self {
        self.remarks = wanted;
        self
    }

    pub(crate) fn makes(&self, rewrite: Rewrite) -> bool {
        !self.disabled.contains(&rewrite)
    }
}
