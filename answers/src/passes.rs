//! Analyses a program for a question: first as usual, and then with more pains if that leaves the question open.

use attrium_attributes::why::Examiner;
use attrium_attributes::{Deduction, Facts, Options};
use attrium_ir::{GlobalId, Module};

use crate::{Names, Source};

/// The results of one analysis.
pub(crate) struct Pass<'p> {
    pub source: Source<'p>,
    pub facts: &'p Facts,
    pub examiner: &'p Examiner<'p>,
    /// Whether helpers have been copied, so that one function of the source may be several.
    pub has_copies: bool,
}

impl Pass<'_> {
    /// The definitions that may be called, copies too.
    pub fn called(&self) -> impl Iterator<Item = GlobalId> + Clone {
        self.facts.functions().iter().filter(|function| function.is_called()).map(|function| function.id())
    }
}

/// `ask` returns whether it is content. If it is not the first time, the module is no longer one to write.
pub(crate) fn examine(
    module: &mut Module,
    names: &Names,
    options: &Options,
    mut ask: impl FnMut(&Pass<'_>) -> bool,
) {
    let options = options.clone().opaque_locks().skip(Deduction::Uniformity).skip(Deduction::Payloads);
    let is_content = attrium_attributes::examine(module, &options, |facts, examiner| {
        ask(&Pass { source: Source::examined(examiner, names), facts, examiner, has_copies: false })
    });
    if !is_content {
        attrium_attributes::examine_closely(module, &options, |facts, examiner, copies| {
            let source = Source::examined(examiner, names).with_copies(copies);
            ask(&Pass { source, facts, examiner, has_copies: !copies.is_empty() })
        });
    }
}
