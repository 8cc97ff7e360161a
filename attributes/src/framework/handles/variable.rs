//! Global variables.

use std::fmt;

use attrium_ir::{GlobalId, Type};

use super::Variable;
use crate::framework::stage::Stage;

impl Stage<'_> {
    /// The handle of a global that is a variable.
    pub fn variable(&self, id: GlobalId) -> Option<Variable<'_>> {
        self.program.module.globals.get(id)?.variable().map(|_| Variable { stage: self, id })
    }
}

impl<'f> Variable<'f> {
    /// Its id in the tables of the IR, which have its linkage and its initialiser.
    pub fn id(self) -> GlobalId {
        self.id
    }

    /// Its symbol, without `@`.
    pub fn symbol(self) -> std::borrow::Cow<'f, str> {
        self.stage.program.module.display_name(self.id)
    }

    /// The type of its contents.
    pub fn ty(self) -> &'f Type {
        let module = self.stage.program.module;
        module.pools.ty(module[self.id].value_type)
    }

    /// False if it is `constant`, or if nothing writes it. To find the second takes `Options::for_rewrites`.
    pub fn may_be_written(self) -> bool {
        let is_constant = self.stage.program.module[self.id].variable().is_some_and(|own| own.constant);
        !is_constant && self.stage.facts.unwritten_variables.binary_search(&self.id).is_err()
    }
}

impl PartialEq for Variable<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id && std::ptr::eq(self.stage.program.module, other.stage.program.module)
    }
}

impl Eq for Variable<'_> {}

impl fmt::Debug for Variable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "@{}", self.symbol())
    }
}
