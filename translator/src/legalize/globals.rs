//! The functions and declarations that legalisation adds to the module.

use std::cell::RefCell;

use attrium_ir::{Global, GlobalId, Module, Symbol};
use rustc_hash::FxHashMap;

/// The globals to append to the module, in the order of their first use.
pub(super) struct Helpers {
    pub first: usize,
    pub existing: FxHashMap<Symbol, GlobalId>,
    pub by_name: RefCell<FxHashMap<Vec<u8>, GlobalId>>,
    pub added: RefCell<Vec<Global>>,
}

impl Helpers {
    pub fn new(module: &Module) -> Self {
        let existing = module.globals.iter().map(|(id, global)| (global.name, id)).collect();
        Self { first: module.globals.len(), existing, by_name: RefCell::default(), added: RefCell::default() }
    }

    /// A name that starts with `name` and that the module does not use.
    pub fn unused_name(&self, module: &Module, mut name: Vec<u8>) -> Symbol {
        while self.existing.contains_key(&module.pools.intern_symbol(&name)) {
            name.push(b'_');
        }
        module.pools.intern_symbol(name)
    }

    pub fn into_globals(self) -> Vec<Global> {
        self.added.into_inner()
    }
}
