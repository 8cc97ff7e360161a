//! What the linker may still change about a symbol.

use crate::metadata::NamedMetadata;
use crate::{AttrKind, Attribute, GlobalId, GlobalKind, Module, Value, function_attributes};

/// The longest chain of aliases that is followed.
const MAX_ALIASES: usize = 16;

/// The named metadata that holds [`Module::replaced_names`]. It outlives a declaration that falls out of use.
const REPLACED: &str = "attrium.replaced";

impl Module {
    /// The names of the run-time libraries for which the program has code of its own outside this module.
    pub fn replaced_names(&self) -> impl Iterator<Item = &[u8]> {
        let lists = self.metadata.named_nodes(&self.pools, REPLACED).iter();
        let names = lists.filter_map(|&list| self.metadata.tuple(list)).flatten();
        names.filter_map(|name| Some(self.pools.bytes(name.as_string()?)))
    }

    /// Adds to [`Self::replaced_names`].
    pub fn add_replaced_names(&mut self, names: &[&[u8]]) {
        let new = names.iter().filter(|&&name| self.replaced_names().all(|known| known != name));
        let new: Vec<_> = new.map(|name| self.pools.intern_symbol(name).into()).collect();
        if !new.is_empty() {
            let (name, list) = (self.pools.intern_symbol(REPLACED), self.metadata.add_tuple(&new));
            match self.metadata.named.iter_mut().find(|named| named.name == name) {
                Some(named) => named.nodes.push(list),
                None => self.metadata.named.push(NamedMetadata { name, nodes: vec![list] }),
            }
        }
    }

    /// Whether the symbol may end up with a definition that does something else altogether.
    pub fn is_interposable(&self, id: GlobalId) -> bool {
        let global = &self[id];
        let semantic_interposition = || {
            let flag = self.metadata.module_flag(&self.pools, "SemanticInterposition");
            flag.and_then(|flag| self.pools.as_unsigned(flag.as_constant()?)).is_some_and(|flag| flag != 0)
        };
        global.linkage.is_interposable()
            || (!global.dso_local && !global.linkage.is_local() && semantic_interposition())
    }

    /// Whether the definition in this module is the one that the program will use, and may be relied on.
    pub fn has_exact_definition(&self, id: GlobalId) -> bool {
        let is_opaque = function_attributes(self, id).has(AttrKind::NoIpa);
        !self[id].is_declaration() && !self[id].linkage.is_odr() && !self.is_interposable(id) && !is_opaque
    }

    /// Whether the program has put the symbol in a section of its choice. Code may then reach it with no name:
    /// from `__start_SECTION`, from a symbol of a linker script, or as the loader runs `.init_array`.
    pub fn has_section(&self, id: GlobalId) -> bool {
        let pools = &self.pools;
        // `#pragma clang section` leaves attributes such as "data-section".
        let names_section = |attribute: &Attribute| {
            matches!(*attribute, Attribute::String(key, _)
                if pools.bytes(key).ends_with(b"-section") || pools.bytes(key) == b"implicit-section-name")
        };
        let attributes = match &self[id].kind {
            GlobalKind::Variable(variable) => variable.attributes,
            GlobalKind::Function(function) => pools.attr_list(function.attributes).function,
            GlobalKind::Alias(_) | GlobalKind::IFunc(_) => return false,
        };
        match pools.bytes(self[id].section) {
            b"" => pools.attr_set(attributes).as_slice().iter().any(names_section),
            // Clang itself puts C++'s initialisers there, only to keep them together.
            section => section != b".text.startup" && !section.starts_with(b"__TEXT,__StaticInit"),
        }
    }

    /// What an alias is sure to equal. If the linker replaces a function, its alias keeps the old body.
    pub fn aliasee(&self, id: GlobalId) -> Option<Value> {
        let GlobalKind::Alias(target) = self[id].kind else { return None };
        let may_part = target
            .as_global()
            .is_some_and(|target| self[target].body().is_some() && !self.has_exact_definition(target));
        (self.has_exact_definition(id) && !may_part).then_some(target)
    }

    /// The function that `callee` names, itself or through aliases that cannot be replaced.
    pub fn direct_callee(&self, callee: Value) -> Option<GlobalId> {
        let mut id = callee.as_global()?;
        for _ in 0..MAX_ALIASES {
            match self[id].kind {
                GlobalKind::Function(_) => return Some(id),
                GlobalKind::Alias(_) => id = self.aliasee(id)?.as_global()?,
                _ => break,
            }
        }
        None
    }
}
