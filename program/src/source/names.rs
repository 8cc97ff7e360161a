//! The names of a module's functions.

use attrium_frontend::text::Speller;
use attrium_ir::{EntityRef, GlobalId, GlobalKind, Module};
use rayon::prelude::*;

use super::{Name, Places};

/// The names of the functions and aliases.
pub struct Names {
    names: Vec<Name>,
    /// Each name that can be called, with the function that it stands for.
    callable: Vec<(GlobalId, GlobalId)>,
}

impl Names {
    /// Demangles the names of a module, in parallel.
    pub fn new(module: &Module) -> Self {
        let (speller, places) = (Speller::new(module), Places::new(module));
        let name = |index| places.name_of(GlobalId::new(index), &speller);
        let function_of = |id: GlobalId| match module[id].kind {
            GlobalKind::Alias(target) => module.direct_callee(target),
            _ => module.direct_callee(id.into()),
        };
        Self {
            names: (0..module.globals.len()).into_par_iter().map(name).collect(),
            callable: module.globals.keys().filter_map(|id| Some((id, function_of(id)?))).collect(),
        }
    }

    /// Each name of a function, its aliases' too, with that function.
    pub fn of_functions(&self) -> impl ParallelIterator<Item = (&Name, GlobalId)> + Clone {
        self.callable.par_iter().map(|&(named, function)| (&self[named], function))
    }
}

impl std::ops::Index<GlobalId> for Names {
    type Output = Name;

    fn index(&self, id: GlobalId) -> &Name {
        &self.names[id.index()]
    }
}
