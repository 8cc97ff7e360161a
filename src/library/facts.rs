//! The result of a solve.

use std::sync::OnceLock;

use attrium_answers::{Names, Pattern, Places};
use attrium_attributes::models::Library;
use attrium_ir::{EntityRef, GlobalId, Module};

use super::error::Error;
use super::function::Function;
use super::options::Options;
use super::program::in_pool;

/// A program, and what is proved of it. A fact holds in every execution that has no undefined behaviour.
pub struct Facts<'p> {
    pub(super) module: &'p Module,
    pub(super) proved: attrium_attributes::Facts,
    pub(super) library: Library,
    pub(super) places: Places<'p>,
    pub(super) callee_sets: Vec<Vec<GlobalId>>,
    names: OnceLock<Names>,
    /// By global: whether the result of each instruction is used.
    used: Vec<OnceLock<Vec<bool>>>,
}

impl<'p> Facts<'p> {
    pub(super) fn new(module: &'p Module, options: &Options) -> Self {
        let proved = attrium_attributes::analyze(module, &options.0);
        Self {
            module,
            library: Library::bind(module, options.0.library()),
            places: Places::new(module),
            callee_sets: proved.callee_sets().map(Vec::from).collect(),
            names: OnceLock::new(),
            used: module.globals.keys().map(|_| OnceLock::new()).collect(),
            proved,
        }
    }

    pub(super) fn names(&self) -> &Names {
        // Not `get_or_init`: while this waits for the pool, its thread may run work that asks again.
        self.names.get().unwrap_or_else(|| {
            let names = in_pool(|| Names::new(self.module));
            self.names.get_or_init(|| names)
        })
    }

    pub(super) fn used(&self, function: GlobalId) -> &[bool] {
        self.used[function.index()].get_or_init(|| {
            let Some(body) = self.module[function].body() else { return Vec::new() };
            let mut used = vec![false; body.inst_count()];
            body.all_operands()
                .iter()
                .filter_map(|operand| operand.as_inst())
                .for_each(|inst| used[inst.index()] = true);
            used
        })
    }

    /// The functions that have a body, in the order of the program.
    pub fn functions(&self) -> impl Iterator<Item = Function<'_>> {
        self.module.definitions().map(|(id, _)| Function { facts: self, id })
    }

    /// The definitions whose symbol or demangled name matches, where `*` and `?` are wildcards.
    ///
    /// # Errors
    /// [`Error::Name`], with near matches, if there is none.
    pub fn matching(&self, pattern: &str) -> Result<Vec<Function<'_>>, Error> {
        let found = Pattern::new(pattern)
            .definitions(self.module, self.names())
            .map_err(|error| Error::Name(error.to_string()))?;
        Ok(found.into_iter().map(|id| Function { facts: self, id }).collect())
    }

    /// The function with this symbol, or else the one definition that [matches](Self::matching).
    ///
    /// # Errors
    /// [`Error::Name`] if there is none, or more than one.
    pub fn function(&self, name: &str) -> Result<Function<'_>, Error> {
        if let Some(id) = self.module.find_global(name).and_then(|id| self.module.direct_callee(id.into())) {
            return Ok(Function { facts: self, id });
        }
        match self.matching(name)?[..] {
            [only] => Ok(only),
            ref many => Err(Error::Name(format!("{} functions match `{}`", many.len(), name.escape_debug()))),
        }
    }
}

impl std::fmt::Debug for Facts<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Facts").field("functions", &self.proved.functions().len()).finish_non_exhaustive()
    }
}
