//! The calls that name their callee. These take no solve, so they serve on a module that has just been edited.

use attrium_ir::cfg::Adjacency;
use attrium_ir::{EntityRef, GlobalId, Module};

/// For each global: whether it is visible outside, or is used otherwise than as the callee of a call.
pub fn address_taken(module: &Module) -> Vec<bool> {
    let taken = attrium_program::address_taken::address_taken(module);
    (0..module.globals.len()).map(|index| taken.contains(index)).collect()
}

/// The direct calls of a module, each as its caller and its callee.
fn direct_calls(module: &Module) -> impl Iterator<Item = (u32, u32)> {
    module.definitions().flat_map(move |(caller, body)| {
        body.calls()
            .filter_map(move |(_, call)| Some((caller.as_u32(), module.direct_callee(call.callee)?.as_u32())))
    })
}

/// For each global: whether it is one that `is_wanted` picks, or reaches one by direct calls.
pub fn direct_ancestors(module: &Module, is_wanted: impl Fn(GlobalId) -> bool) -> Vec<bool> {
    let mut found: Vec<bool> = module.globals.keys().map(is_wanted).collect();
    let mut pending: Vec<usize> = (0..found.len()).filter(|&index| found[index]).collect();
    let calls = direct_calls(module).take_while(|_| !pending.is_empty());
    let callers =
        Adjacency::new(found.len(), &calls.map(|(from, to)| (to, from as usize)).collect::<Vec<_>>());
    while let Some(callee) = pending.pop() {
        pending.extend(
            callers.get(callee).iter().filter(|&&caller| !std::mem::replace(&mut found[caller], true)),
        );
    }
    found
}

/// The definitions, each after those that it calls directly unless they call it back.
pub fn callees_first(module: &Module) -> Vec<GlobalId> {
    let order = attrium_engine::Order::new(module.globals.len(), direct_calls(module));
    order.successors_first().map(GlobalId::new).filter(|&id| module[id].body().is_some()).collect()
}
