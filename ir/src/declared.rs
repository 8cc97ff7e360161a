//! The attributes that a function is declared with.

use crate::{AttrKind, AttrListId, AttrSet, Attribute, GlobalId, Module};

/// The attributes of a function at all its positions; none for another global.
pub fn declared_attributes(module: &Module, id: GlobalId) -> AttrListId {
    module[id].function().map_or(AttrListId::EMPTY, |function| function.attributes)
}

/// The attributes of a function itself.
pub fn function_attributes(module: &Module, id: GlobalId) -> &AttrSet {
    module.pools.function_attrs(declared_attributes(module, id))
}

/// The attributes of one of a function's parameters.
pub fn parameter_attributes(module: &Module, id: GlobalId, position: usize) -> &AttrSet {
    module.pools.param_attrs(declared_attributes(module, id), position)
}

impl Module {
    /// Takes the attributes of the `removed` kinds off a function itself, and gives it the `added` ones.
    pub fn change_function_attributes(&mut self, id: GlobalId, removed: &[AttrKind], added: &[Attribute]) {
        if let Some(function) = self.globals[id].function_mut() {
            function.attributes = self.pools.change_function_attrs(function.attributes, removed, added);
        }
    }
}
