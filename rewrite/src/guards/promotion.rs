//! Guards `memory` against LLVM's argument promotion, which leaves that attribute as it is.
//!
//! Take a function that loads a pointer from its argument and writes through that. It has `argmem: read`. Once LLVM passes
//! the loaded pointer instead, it writes to an argument, and LLVM concludes that it writes nothing. So such a function
//! gets `argmem: readwrite`, as LLVM's own inference gives it.

use attrium::edit::attributes::{edit_attributes, with_memory};
use attrium::ir::attributes::{Location, MemoryEffects, ModRef};
use attrium::ir::{
    AttrKind, AttrListId, Body, GlobalId, InstId, Module, Op, Pools, Through, Value, declared_attributes,
    scan_definitions,
};
use rustc_hash::FxHashSet;

use crate::attributes::Promises;

/// Whether a function or call may read through an argument, and writes elsewhere but not there.
fn is_fragile(pools: &Pools, list: AttrListId) -> bool {
    let list = pools.attr_list(list);
    let memory = pools.attr_set(list.function).memory();
    let reads = memory.at(Location::Argument).contains(ModRef::READ)
        || list.params.iter().any(|&set| pools.attr_set(set).has(AttrKind::ByVal));
    reads && !(memory.at(Location::Other) - memory.at(Location::Argument)).is_empty()
}

/// Whether a body may take a pointer from behind an argument, and may access memory through one that it has loaded.
fn follows_pointers(module: &Module, body: &Body) -> bool {
    let base = |value| module.pointer_base(Some(body), value, Through::OFFSETS | Through::CASTS);
    let is_foreign = |value: Value| {
        let is_own = base(value).is_constant()
            || base(value).as_inst().is_some_and(|it| matches!(body[it].op, Op::Alloca { .. }));
        module.pools.is_pointer(module.type_of(body, value)) && !is_own
    };
    let is_loaded = |value: Value| is_foreign(value) && base(value).as_arg().is_none();
    let takes = |inst: InstId| match body[inst].op {
        // An integer or an aggregate may turn out to be a pointer.
        Op::Load(_) => {
            is_foreign(body.operands(inst)[0])
                && module.layout.store_size(&module.pools, body[inst].ty)
                    >= Some(u64::from(module.layout.pointer_bits(0) / 8))
        }
        _ => body.call(inst).is_some_and(|call| call.args.iter().any(|&value| is_foreign(value))),
    };
    let follows = |inst: InstId| match body.call(inst) {
        Some(call) => {
            !Promises::of(module, &call).memory().at(Location::Other).is_empty()
                || call.args.iter().any(|&value| is_loaded(value))
        }
        None => module.memory_access(body, inst).is_some_and(|access| is_loaded(access.pointer)),
    };
    body.insts().any(takes) && body.insts().any(follows)
}

pub(super) fn guard(module: &mut Module) {
    let follows = |id, body: &Body| {
        (is_fragile(&module.pools, declared_attributes(module, id)) && follows_pointers(module, body))
            .then_some(())
    };
    let following: FxHashSet<GlobalId> =
        scan_definitions(module, follows).into_iter().map(|it| it.0).collect();
    edit_attributes(module, |pools, callee, old| {
        if !callee.is_none_or(|id| following.contains(&id)) || !is_fragile(pools, old) {
            return old;
        }
        let mut list = pools.attr_list(old).clone();
        let memory = pools.attr_set(list.function).memory();
        list.function = with_memory(
            pools,
            list.function,
            memory | MemoryEffects::only(Location::Argument, memory.at(Location::Other)),
        );
        pools.intern_attr_list(list)
    });
}
