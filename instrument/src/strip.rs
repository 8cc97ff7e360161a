//! Removes the attributes that must not outlive instrumentation.
//!
//! The checks write memory, look at addresses and may abort, which makes some attributes false.
//! The others are the facts under test: an optimiser that believed them would delete their checks.

use attrium_ir::{AttrKind, AttrList, AttrListId, AttrSetId, Attribute, GlobalId, Linkage, Module, Pools};
use rustc_hash::FxHashMap;

fn must_go(kind: AttrKind) -> bool {
    use AttrKind as K;
    let falsified =
        matches!(kind, K::Memory | K::WillReturn | K::NoSync | K::Speculatable | K::Captures | K::NoFree);
    let of_calls =
        matches!(kind, K::NoReturn | K::NoUnwind | K::NoRecurse | K::ReadOnly | K::ReadNone | K::Returned);
    let of_values = matches!(kind, K::NonNull | K::Alignment | K::Range | K::NoFPClass);
    falsified || of_calls || of_values || matches!(kind, K::Dereferenceable | K::DereferenceableOrNull)
}

fn strip_set(pools: &Pools, id: AttrSetId) -> AttrSetId {
    let set = pools.attr_set(id);
    // Next to an attribute such as `byval(T)`, `align` is part of the calling convention.
    let is_abi = set
        .as_slice()
        .iter()
        .any(|attribute| matches!(attribute, Attribute::Type(kind, _) if *kind != AttrKind::StructRet));
    let stays = |attribute: &&Attribute| {
        attribute.kind().is_none_or(|kind| !must_go(kind) || kind == AttrKind::Alignment && is_abi)
    };
    pools.intern_attr_set(set.as_slice().iter().filter(stays).cloned().collect())
}

/// Strips every function and call, except for intrinsics and inline assembly.
pub fn facts(module: &mut Module) {
    let is_intrinsic: Vec<bool> =
        module.globals.keys().map(|id| module.name(id).starts_with(b"llvm.")).collect();
    let is_intrinsic = |id: GlobalId| is_intrinsic[attrium_ir::EntityRef::index(id)];
    let pools = &module.pools;
    let mut stripped = FxHashMap::default();
    let mut strip = |id: AttrListId| {
        *stripped.entry(id).or_insert_with(|| {
            let list = pools.attr_list(id);
            let params = list.params.iter().map(|&set| strip_set(pools, set)).collect();
            pools.intern_attr_list(AttrList {
                function: strip_set(pools, list.function),
                ret: strip_set(pools, list.ret),
                params,
            })
        })
    };
    for (id, global) in &mut module.globals {
        let Some(function) = global.function_mut().filter(|_| !is_intrinsic(id)) else { continue };
        function.attributes = strip(function.attributes);
        let Some(body) = &mut function.body else { continue };
        let calls = body.calls().map(|(_, call)| call).filter(|call| {
            !call.callee.as_global().is_some_and(is_intrinsic) && !pools.is_assembly(call.callee)
        });
        for (call, attributes) in calls.map(|call| (call.id, call.info.attributes)).collect::<Vec<_>>() {
            body.set_call_attributes(call, strip(attributes));
        }
    }
}

pub fn never_inlined(pools: &Pools, id: AttrListId) -> AttrListId {
    let list = pools.attr_list(id);
    let kept = pools
        .attr_set(list.function)
        .as_slice()
        .iter()
        .filter(|each| each.kind() != Some(AttrKind::AlwaysInline));
    let function =
        pools.intern_attr_set(kept.cloned().chain([Attribute::Flag(AttrKind::NoInline)]).collect());
    pools.intern_attr_list(AttrList { function, ..list.clone() })
}

/// Keeps these functions from being inlined: a region is told from a stale one by its frame.
pub fn keep_frames(module: &mut Module, functions: &[GlobalId]) {
    for global in module.globals.values_mut() {
        // Such a body may exist nowhere else, and cannot be inlined where the personality is now another.
        if global.linkage == Linkage::AvailableExternally
            && global.function().is_some_and(|function| function.personality.is_some())
        {
            global.linkage = Linkage::LinkOnceOdr;
        }
    }
    for &id in functions {
        if let Some(function) = module.globals[id].function_mut() {
            function.attributes = never_inlined(&module.pools, function.attributes);
        }
    }
}
