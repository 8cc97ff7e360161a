//! Functions whose body only stands in for the one that the user's real build has.
//!
//! Such a body proves nothing. The mark is an attribute, so that the copies of a function keep it.

use attrium_ir::{Attribute, GlobalId, Module};

pub const KEY: &str = "attrium-stand-in";

/// Gives a function a string attribute.
pub fn mark(module: &mut Module, id: GlobalId, key: &str, value: &str) {
    let mark = Attribute::String(module.pools.intern_symbol(key), module.pools.intern_symbol(value));
    module.change_function_attributes(id, &[], &[mark]);
}

/// Why the real build has another body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StandIn {
    OtherCompiler,
    OtherArrayNew,
    OtherCopy,
    Redirected,
    Contested,
    Partial,
}

impl StandIn {
    /// It follows the function's name in an explanation.
    pub fn text(self) -> &'static str {
        match self {
            Self::OtherCompiler => "makes other calls as the build's own compiler preprocesses it",
            Self::OtherArrayNew => {
                "has an array `new` at which GCC throws if the length is bad, and clang does not"
            }
            Self::OtherCopy => {
                "has copies that make different calls, as their files are compiled differently"
            }
            Self::Redirected => "is redirected by the link's --defsym",
            Self::Contested => "is defined by a summarised library too, and a call may get either",
            Self::Partial => "has a body that does not say all that a call does",
        }
    }

    pub fn mark(self, module: &mut Module, id: GlobalId) {
        mark(module, id, KEY, self.text());
    }

    pub fn of(module: &Module, id: GlobalId) -> Option<Self> {
        let pools = &module.pools;
        let key = pools.find_symbol(KEY)?;
        let text = pools.function_attrs(module[id].function()?.attributes).string(key)?;
        let all = [
            Self::OtherCompiler,
            Self::OtherArrayNew,
            Self::OtherCopy,
            Self::Redirected,
            Self::Contested,
            Self::Partial,
        ];
        all.into_iter().find(|each| each.text().as_bytes() == pools.bytes(text))
    }
}
