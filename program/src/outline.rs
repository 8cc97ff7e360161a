//! Outlines: the bodies that stand for the functions of a [summarised](crate::summary) library.
//!
//! An outline has its function's calls, what it does with pointers, and *notes* of whatever else a rule may ask about.
//! It has no order and no numbers, so it proves nothing about values or memory. Each call is in a block of its own, and
//! the rest are calls of the intrinsics `llvm.attrium.*`. What the IR cannot say is in *marks*, which are the words of
//! one string attribute, so that the copies of a function keep them.

use attrium_ir::{AttrListId, Call, GlobalId, Module};

pub(crate) const MARKS: &str = "attrium-outline";
pub(crate) const TEXT: &str = "attrium-text";

/// How the names of the intrinsics start.
pub const INTRINSICS: &str = "llvm.attrium.";
/// The named metadata of a module in which a summarised library may come by code that no IR shows.
pub const FINDS_CODE: &str = "attrium.finds_code";
/// How the names start of the variables that carry a library's annotations.
pub const ANNOTATED: &str = "attrium.annotated";

/// The marks of an outline, or of one of its calls or notes. Each is a word, or is `KEY=VALUE`.
#[derive(Clone, Copy, Default)]
pub struct Marks<'m> {
    words: &'m str,
    /// What a note is about.
    pub text: &'m str,
}

impl<'m> Marks<'m> {
    fn of(module: &'m Module, list: AttrListId) -> Option<Self> {
        let (pools, set) = (&module.pools, module.pools.function_attrs(list));
        let value = |key| std::str::from_utf8(pools.bytes(set.string(pools.find_symbol(key)?)?)).ok();
        Some(Self { words: value(MARKS)?, text: value(TEXT).unwrap_or_default() })
    }

    /// `None` unless the function's body is an outline.
    pub fn of_function(module: &'m Module, id: GlobalId) -> Option<Self> {
        Self::of(module, module[id].function()?.attributes)
    }

    pub fn of_call(module: &'m Module, call: &Call<'_>) -> Self {
        Self::of(module, call.info.attributes).unwrap_or_default()
    }

    pub fn has(self, mark: &str) -> bool {
        self.words.split(' ').any(|word| word == mark)
    }

    pub fn values(self, key: &str) -> impl Iterator<Item = &'m str> {
        self.words.split(' ').filter_map(move |word| word.strip_prefix(key)?.strip_prefix('='))
    }

    /// Whether the program leaves true all that the function's summary rests on.
    pub fn is_settled(self) -> bool {
        self.has("settled")
    }
}

pub fn is_outline(module: &Module, id: GlobalId) -> bool {
    Marks::of_function(module, id).is_some()
}

pub fn has_outlines(module: &Module) -> bool {
    module.pools.find_symbol(MARKS).is_some()
}
