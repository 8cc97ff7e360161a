//! The function that a rewrite of single instructions works on.

use attrium::edit::BodyEditor;
use attrium::ir::{Body, GlobalId, InstId, Module};

use crate::naming::Naming;
use crate::remarks::{Log, Rewrite};

/// One body, which is copied for editing only when a rewrite wants to change it.
pub(crate) struct Site<'a> {
    pub module: &'a Module,
    pub id: GlobalId,
    /// What the facts are about.
    pub old: &'a Body,
    pub naming: &'a Naming,
    pub log: &'a Log,
    pub edited: Option<BodyEditor>,
}

impl Site<'_> {
    pub fn body(&mut self) -> &mut BodyEditor {
        self.edited.get_or_insert_with(|| BodyEditor::new(self.old))
    }

    pub fn is_removed(&self, inst: InstId) -> bool {
        self.edited.as_ref().is_some_and(|body| body.is_removed(inst))
    }

    pub fn note(&self, rewrite: Rewrite, inst: InstId, message: impl FnOnce() -> String) {
        self.log.note_at(self.module, rewrite, self.id, inst, message);
    }
}
