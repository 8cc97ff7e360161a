//! Which functions may be given another signature or be cloned, from how the module uses them.

use attrium::edit::Editor;
use attrium::ir::{
    AttrKind, Body, Call, ComdatKind, ConstantKind, EntityRef, GlobalId, InstId, Linkage, MdKind, Module, Op,
    TailKind, ThreadLocal, Value, address_taken,
};
use rayon::prelude::*;

use crate::attributes::{declared, has_any, of_function};

/// What may be done to each function.
pub(crate) struct Callers {
    is_private: Vec<bool>,
    is_clonable: Vec<bool>,
}

/// The function that a call names, if it calls it as it is declared and could call another in its place.
pub(crate) fn plain_callee(module: &Module, call: &Call<'_>) -> Option<GlobalId> {
    let id = call.callee.as_global()?;
    let agrees = module[id].function()?.calling_conv == call.info.calling_conv
        && module[id].value_type == call.info.function_type;
    let is_bare = || call.bundles().all(|(tag, _)| module.pools.bytes(tag) == b"funclet");
    (agrees && call.info.tail != TailKind::MustTail && is_bare()).then_some(id)
}

/// Whether code anywhere in the module may name a constant, and mean the same by it.
pub(crate) fn is_portable(module: &Module, value: Value) -> bool {
    value.as_global().map(|id| &module[id]).is_none_or(|global| {
        // The linker may drop the group, and a local symbol with it.
        let may_vanish = |comdat| module.comdats[comdat].kind != ComdatKind::NoDeduplicate;
        global.thread_local == ThreadLocal::No
            && !(global.linkage.is_local() && global.comdat.is_some_and(may_vanish))
    })
}

/// The globals that named metadata lists, as `!nvvm.annotations` does.
pub(crate) fn listed_in_metadata(module: &Module) -> impl Iterator<Item = GlobalId> {
    let entries = module.metadata.named.iter().flat_map(|named| &named.nodes);
    let operands = entries.filter_map(|&entry| module.metadata.tuple(entry)).flatten();
    operands.filter_map(|operand| operand.as_constant()?.as_global())
}

/// Whether the body could do its work under another name and with other parameters.
fn is_ordinary(module: &Module, id: GlobalId, calls: &[(InstId, Call<'_>)]) -> bool {
    let Some((function, signature)) = module[id].function().zip(module.signature(id)) else { return false };
    let odd = [
        AttrKind::Naked,
        AttrKind::PresplitCoroutine,
        AttrKind::ReturnsTwice,
        AttrKind::NoDuplicate,
        AttrKind::NoIpa,
    ];
    let lies_in_frame =
        |&set| has_any(module.pools.attr_set(set), &[AttrKind::InAlloca, AttrKind::Preallocated]);
    let is_tied = |call: &Call<'_>| {
        let name = call.callee.as_global().map_or(&b""[..], |callee| module.name(callee));
        call.info.tail == TailKind::MustTail
            || [&b"llvm.localescape"[..], b"llvm.experimental.deoptimize", b"llvm.coro."]
                .iter()
                .any(|prefix| name.starts_with(prefix))
    };
    let list = declared(module, id);
    let mut sets = [&list.function, &list.ret].into_iter().chain(&list.params);
    !signature.variadic
        && !function.calling_conv.is_entry_point()
        && function.prefix.is_none()
        && function.prologue.is_none()
        && !has_any(of_function(module, id), &odd)
        && !sets.any(|&set| module.pools.attr_set(set).has_unknown())
        && !list.params.iter().any(lies_in_frame)
        && module[id].attachments.iter().all(|attachment| attachment.kind != MdKind::CALLBACK)
        && !calls.iter().any(|(_, call)| is_tied(call))
}

/// Whether a second copy of the body would be wrong.
fn must_be_single(module: &Module, body: &Body, calls: &[(InstId, Call<'_>)]) -> bool {
    calls.iter().any(|&(inst, ref call)| {
        let forbids = |set| module.pools.attr_set(set).has(AttrKind::NoDuplicate);
        let text = match module.pools.constant_kind(call.callee) {
            Some(ConstantKind::InlineAsm(asm)) => module.pools.bytes(asm.text),
            _ => b"",
        };
        // Assembly may define a label. In PTX, one belongs to its function.
        (text.contains(&b':') && !module.pools.bytes(module.triple).starts_with(b"nvptx"))
            || matches!(body[inst].op, Op::CallBr(_))
            || forbids(module.pools.attr_list(call.info.attributes).function)
            || call.callee.as_global().is_some_and(|callee| forbids(declared(module, callee).function))
    })
}

impl Callers {
    pub fn new(editor: &Editor<'_>) -> Self {
        let module: &Module = editor;
        let taken = address_taken(module);
        let mut has_local_member = vec![false; module.comdats.len()];
        for id in module.globals.keys().filter(|&id| !is_portable(module, id.into())) {
            module[id].comdat.into_iter().for_each(|comdat| has_local_member[comdat.index()] = true);
        }
        let describe = |index| {
            let id = GlobalId::new(index);
            let calls: Vec<_> = module[id].body().into_iter().flat_map(Body::calls).collect();
            let odd = calls.iter().filter(|(_, call)| plain_callee(module, call).is_none());
            let odd: Vec<GlobalId> = odd.filter_map(|(_, call)| call.callee.as_global()).collect();
            let Some(body) = module[id].body().filter(|_| is_ordinary(module, id, &calls)) else {
                return ((false, false), odd);
            };
            let is_clonable = !module.is_interposable(id)
                && module[id].linkage != Linkage::AvailableExternally
                && !editor.has_labels(id)
                && !module.has_section(id)
                && module[id].comdat.is_none_or(|comdat| !has_local_member[comdat.index()])
                && !must_be_single(module, body, &calls);
            ((!taken[index], is_clonable), odd)
        };
        let ((mut is_private, is_clonable), oddly_called): ((Vec<bool>, _), Vec<_>) =
            (0..module.globals.len()).into_par_iter().map(describe).collect();
        for id in oddly_called.into_iter().flatten().chain(listed_in_metadata(module)) {
            is_private[id.index()] = false;
        }
        Self { is_private, is_clonable }
    }

    /// Whether every use of a definition is a [plain call](plain_callee), so that its signature may change.
    pub fn is_private(&self, function: GlobalId) -> bool {
        self.is_private[function.index()]
    }

    /// Whether a plain call may go to a copy of the definition, with any signature.
    pub fn is_clonable(&self, function: GlobalId) -> bool {
        self.is_clonable[function.index()]
    }
}

/// For each global, the number of calls that name it.
pub(crate) fn call_counts(module: &Module) -> Vec<usize> {
    let mut counts = vec![0; module.globals.len()];
    let callees = module
        .definitions()
        .flat_map(|(_, body)| body.calls())
        .filter_map(|(_, call)| call.callee.as_global());
    callees.for_each(|id| counts[id.index()] += 1);
    counts
}

/// Whether LLVM has simplified and inlined the module, after which it marks tail calls.
pub(crate) fn is_optimised(module: &Module) -> bool {
    module.definitions().any(|(_, body)| body.calls().any(|(_, call)| call.info.tail == TailKind::Tail))
}
