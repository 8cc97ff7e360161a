//! What a sanitizer checks.

use attrium::ir::{AtomicOrdering, AttrKind, Body, GlobalId, InstId, MdKind, Module, Op, TypeId, Value};

use crate::attributes::of_function;

/// The pointer and the size of a load or store, other than an atomic one, that a sanitizer would check.
pub(super) fn checked_access(module: &Module, body: &Body, inst: InstId) -> Option<(Value, i64)> {
    let access =
        module.memory_access(body, inst).filter(|_| matches!(body[inst].op, Op::Load(_) | Op::Store(_)))?;
    let is_plain = access.access.ordering == AtomicOrdering::NotAtomic
        && module.type_of(body, access.pointer) == TypeId::PTR
        && body.attachment(inst, MdKind::NOSANITIZE).is_none();
    let size = module.layout.store_size(&module.pools, access.ty).filter(|_| is_plain)?;
    Some((access.pointer, i32::try_from(size).ok().filter(|&size| size > 0)?.into()))
}

/// Whether this sanitizer is to check a function, and no other that heeds the mark.
pub(super) fn is_checked_by(module: &Module, id: GlobalId, sanitizer: AttrKind) -> bool {
    use AttrKind::*;
    let (set, all) = (
        of_function(module, id),
        [SanitizeAddress, SanitizeThread, SanitizeMemory, SanitizeHWAddress, SanitizeType],
    );
    all.iter().all(|&kind| set.has(kind) == (kind == sanitizer))
        && ![DisableSanitizerInstrumentation, Naked, PresplitCoroutine].iter().any(|&kind| set.has(kind))
}
