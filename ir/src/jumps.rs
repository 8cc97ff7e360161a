//! Control that reaches a function along no edge of its control-flow graph.

use crate::{AttrKind, Call, GlobalId, Module};

/// The personalities of Windows' structured exception handling: `__try` and `__except`.
const STRUCTURED_PERSONALITIES: [&[u8]; 3] =
    [b"__C_specific_handler", b"_except_handler3", b"_except_handler4"];

impl Module {
    /// Whether a call may return a second time, as `setjmp` does when something calls `longjmp`.
    pub fn returns_twice(&self, call: &Call<'_>) -> bool {
        let pools = &self.pools;
        let is_marked = |list| pools.function_attrs(list).has(AttrKind::ReturnsTwice);
        is_marked(call.info.attributes)
            || self.direct_callee(call.callee).is_some_and(|callee| {
                self[callee].function().is_some_and(|function| is_marked(function.attributes))
                    // This is `__builtin_setjmp`, which has no attribute to say so.
                    || self.name(callee) == b"llvm.eh.sjlj.setjmp"
            })
    }

    /// False if no call can [return twice](Self::returns_twice), which takes no look at the bodies.
    #[doc(hidden)]
    pub fn may_return_twice(&self) -> bool {
        let mut lists = (0..self.pools.attr_list_count() as u32).map(crate::AttrListId::from_u32);
        lists.any(|list| self.pools.attr_set(self.pools.attr_list(list).function).has(AttrKind::ReturnsTwice))
            || self.pools.find_symbol("llvm.eh.sjlj.setjmp").is_some()
    }

    /// Whether the handlers of a function also catch what leaves `nounwind` code, and faults such as a bad access.
    pub fn catches_faults(&self, function: GlobalId) -> bool {
        let Some(personality) = self[function].function().and_then(|function| function.personality) else {
            return false;
        };
        personality.as_global().is_some_and(|id| STRUCTURED_PERSONALITIES.contains(&self.name(id)))
            || self.metadata.module_flag(&self.pools, "eh-asynch").is_some()
    }
}
