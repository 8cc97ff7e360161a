//! Everything that a module interns.

mod attributes;
mod constants;
mod types;

use crate::Symbol;
use crate::attributes::{AttrList, AttrSet};
use crate::interner::Interner;
use constants::StoredConstant;
use types::StoredType;

/// Interned strings, types, constants and attributes. Any thread may add to them at any time.
pub struct Pools {
    strings: Interner<Box<[u8]>>,
    types: Interner<StoredType>,
    constants: Interner<StoredConstant>,
    attr_sets: Interner<AttrSet>,
    attr_lists: Interner<AttrList>,
}

impl Default for Pools {
    fn default() -> Self {
        let pools = Self {
            strings: Interner::default(),
            types: Interner::default(),
            constants: Interner::default(),
            attr_sets: Interner::default(),
            attr_lists: Interner::default(),
        };
        pools.intern_symbol("");
        pools.seed_types();
        pools.seed_attributes();
        pools
    }
}

impl Pools {
    /// Makes small pools take less memory, for a module that is one of many. Threads that add to them then wait longer.
    #[doc(hidden)]
    pub fn compact(&mut self) {
        const FEW_ITEMS: usize = 512;
        if self.strings.len() + self.constants.len() <= FEW_ITEMS {
            self.strings.join_shards();
            self.types.join_shards();
            self.constants.join_shards();
            self.attr_sets.join_shards();
            self.attr_lists.join_shards();
        }
    }

    /// The symbol for `text`.
    pub fn intern_symbol(&self, text: impl AsRef<[u8]>) -> Symbol {
        let text = text.as_ref();
        Symbol(self.strings.intern(text, |s| **s == *text, || text.into()))
    }

    /// The symbol for `text`, if anything has interned it.
    pub fn find_symbol(&self, text: impl AsRef<[u8]>) -> Option<Symbol> {
        let text = text.as_ref();
        self.strings.find(text, |s| **s == *text).map(Symbol)
    }

    /// The bytes of a symbol.
    #[inline]
    pub fn bytes(&self, symbol: Symbol) -> &[u8] {
        self.strings.get(symbol.0)
    }

    /// One more than the largest symbol so far, for sizing side tables.
    pub fn symbol_count(&self) -> usize {
        self.strings.len()
    }
}
