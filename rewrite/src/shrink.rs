//! The rewrites that trade a little time for less code, and which functions they may touch.
//!
//! They come last, since they hide constants and callees from the analysis.

use attrium::edit::Editor;
use attrium::facts::ModuleFacts;
use attrium::ir::{AttrKind, Attribute, Body, GlobalId, Module, Symbol};
use rustc_hash::FxHashMap;

use crate::attributes::{has_any, is_frozen, of_function};
use crate::options::Options;
use crate::remarks::{Log, Rewrite};
use crate::{conventions, outline, similar};

/// A second round finds what the new functions and their calls have in common.
const OUTLINING_ROUNDS: usize = 2;

/// The attributes with which a function keeps its frame and its calls: a tool reports on them, or a handler must save
/// all the registers that it uses.
fn is_watched(module: &Module, id: GlobalId) -> bool {
    let set = of_function(module, id);
    let is_special = |attribute: &Attribute| {
        let starts = [
            "interrupt",
            "signal",
            "no_caller",
            "no_callee",
            "instrument-function",
            "function-instrument",
            "xray-",
            "fentry",
            "patchable",
            "split-stack",
            "zero-call",
            "cmse_",
            "aarch64_",
            "wasm-",
            "vector-function",
        ];
        matches!(*attribute, Attribute::String(key, _) if starts.iter().any(|start| module.pools.bytes(key).starts_with(start.as_bytes())))
    };
    has_any(set, &[AttrKind::SanitizeRealtime, AttrKind::SanitizeRealtimeBlocking, AttrKind::NoIpa])
        || set.as_slice().iter().any(is_special)
}

/// Whether a body comes back to its frame, or looks at it.
fn needs_own_frame(module: &Module, body: &Body) -> bool {
    let looks = [
        "llvm.returnaddress",
        "llvm.frameaddress",
        "llvm.addressofreturnaddress",
        "llvm.sponentry",
        "llvm.eh.",
        "llvm.localescape",
        "llvm.coro.",
    ];
    body.calls().any(|(_, call)| {
        let name = call.callee.as_global().map_or(&b""[..], |id| module.name(id));
        module.returns_twice(&call)
            || (looks.iter().any(|start| name.starts_with(start.as_bytes()))
                && !name.starts_with(b"llvm.eh.typeid"))
    })
}

/// Whether any function asks for these rewrites, on a processor whose calls can pass and return what they need.
/// Those of eBPF and of GPUs cannot.
pub(crate) fn is_wanted(module: &Module) -> bool {
    let (triple, known) = (
        module.pools.bytes(module.triple),
        "x86_64 i386 i586 i686 aarch64 arm thumb riscv wasm powerpc mips loongarch s390x",
    );
    (triple.is_empty() || known.split(' ').any(|start| triple.starts_with(start.as_bytes())))
        && module.definitions().any(|(id, _)| of_function(module, id).has(AttrKind::MinSize))
}

/// Whether each function relies on tail calls. They are kept by name, since a rewrite may change the ids.
#[derive(Default)]
pub(crate) struct TailCallers(FxHashMap<Symbol, bool>);

impl TailCallers {
    pub fn of(module: &Module, facts: &ModuleFacts) -> Self {
        let mut all = FxHashMap::<Symbol, bool>::default();
        for (id, _) in module.definitions() {
            *all.entry(module[id].name).or_default() |=
                facts.function(id).is_some_and(|it| it.relies_on_tail_calls());
        }
        Self(all)
    }

    fn may_change(&self, module: &Module, id: GlobalId) -> bool {
        of_function(module, id).has(AttrKind::MinSize)
            // The linker may take another module's copy, and the new function would stay for nothing.
            && !module[id].linkage.is_odr()
            && !module.is_interposable(id)
            && !is_frozen(module, id)
            && !is_watched(module, id)
            && self.0.get(&module[id].name) != Some(&true)
            && module[id].body().is_some_and(|body| !needs_own_frame(module, body))
    }
}

/// Moves the code that functions have in common into new ones, which have no facts yet.
pub(crate) fn share_code(
    editor: &mut Editor<'_>,
    mut tail_callers: TailCallers,
    options: &Options,
    log: &Log,
) {
    // Nothing is known of a clone that was made since the last solve.
    editor.definitions().for_each(|(id, _)| _ = tail_callers.0.entry(editor[id].name).or_insert(true));
    let may_change = |module: &Module, id| tail_callers.may_change(module, id);
    if options.makes(Rewrite::Similar) {
        similar::run(editor, &may_change, log);
    }
    for _ in (0..OUTLINING_ROUNDS).take_while(|_| options.makes(Rewrite::Outline)) {
        if !outline::run(editor, &may_change, log) {
            break;
        }
    }
}

/// `facts` are those of the module as it is, and a convention changes none of them.
pub(crate) fn change_conventions(editor: &mut Editor<'_>, facts: &ModuleFacts, log: &Log) {
    let tail_callers = TailCallers::of(editor, facts);
    conventions::run(editor, &|module, id| tail_callers.may_change(module, id), log);
}
