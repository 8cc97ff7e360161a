//! Which addresses a function exposes.
//!
//! One slot can stand for many, and a copy for a constant, only while nothing keeps or compares their addresses.

use attrium_ir::attributes::Captures;
use attrium_ir::effects::PointerUse;
use attrium_ir::{AttrKind, Body, Call, InstId, Module, Op, Through, Value};
use rustc_hash::FxHashSet;

/// Whether a callee may keep or compare the pointer that it gets at `position`.
pub fn may_capture(module: &Module, call: Call<'_>, position: usize) -> bool {
    let declared = call.callee.as_global().and_then(|callee| Some(module[callee].function()?.attributes));
    !declared.into_iter().chain([call.info.attributes]).any(|list| {
        let set = module.pools.param_attrs(list, position);
        set.captures() == Captures::NONE || set.has(AttrKind::ByVal) || set.has(AttrKind::StructRet)
    })
}

fn exposes(module: &Module, body: &Body, inst: InstId, index: usize) -> bool {
    match module.pointer_use(body, inst, index) {
        PointerUse::Access(..) => false,
        PointerUse::Derive => !matches!(body[inst].op, Op::Gep(_) | Op::Cast(_)),
        PointerUse::Argument(position) => {
            body.call(inst).is_none_or(|call| may_capture(module, call, position))
        }
        _ => true,
    }
}

/// The slots and globals with whose address `body` does more than to access memory.
pub fn exposed(module: &Module, body: &Body) -> FxHashSet<Value> {
    let (mut exposed, mut open) = (FxHashSet::default(), Vec::new());
    for inst in body.insts() {
        let operands = body.operands(inst).iter().enumerate();
        open.extend(operands.filter(|&(index, _)| exposes(module, body, inst, index)).map(|(_, &each)| each));
    }
    while let Some(value) = open.pop() {
        if exposed.insert(value) {
            open.extend(module.pointer_source(Some(body), value, Through::all()));
            module.pools.constant_kind(value).inspect(|kind| open.extend(kind.operands()));
        }
    }
    exposed
}
