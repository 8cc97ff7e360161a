//! The calls of a module as its text shows them. These take no solve, so they serve on one that has just been edited.

use attrium_engine::{Order, meter};
use attrium_ir::cfg::reachable_along;
use attrium_ir::{Body, EntityRef, GlobalId, InstId, MdKind, Module, TypeId};
use rustc_hash::FxHashMap;

use super::scan::scan_definitions;

/// For each global: whether it is visible outside, or is used otherwise than as the callee of a call.
pub fn address_taken(module: &Module) -> Vec<bool> {
    let taken = attrium_program::address_taken::address_taken(module);
    (0..module.globals.len()).map(|index| taken.contains(index)).collect()
}

/// The direct calls of a module, each as its caller and its callee.
fn direct_calls(module: &Module) -> impl Iterator<Item = (u32, u32)> {
    let callees = |_, body: &Body| {
        Some(body.calls().filter_map(|(_, call)| module.direct_callee(call.callee)).collect::<Vec<_>>())
    };
    let edges = |(caller, all): (GlobalId, Vec<GlobalId>)| {
        all.into_iter().map(move |callee| (caller.as_u32(), callee.as_u32()))
    };
    scan_definitions(module, callees).into_iter().flat_map(edges)
}

/// For each global: whether it is one that `is_wanted` picks, or reaches one by direct calls.
pub fn direct_ancestors(module: &Module, is_wanted: impl Fn(GlobalId) -> bool + Sync) -> Vec<bool> {
    let is_wanted = meter::map(0..module.globals.len(), |index| is_wanted(GlobalId::new(index)));
    if !is_wanted.contains(&true) {
        return is_wanted;
    }
    let backwards: Vec<_> = direct_calls(module).map(|(caller, callee)| (callee, caller)).collect();
    reachable_along(is_wanted.len(), (0..is_wanted.len()).filter(|&index| is_wanted[index]), &backwards)
}

/// The definitions, each after those that it calls directly unless they call it back.
pub fn callees_first(module: &Module) -> Vec<GlobalId> {
    let order = Order::new(module.globals.len(), direct_calls(module));
    order.successors_first().map(GlobalId::new).filter(|&id| module[id].body().is_some()).collect()
}

/// The cycles of calls within a module, to judge what a larger frame may cost. It is no proof: a declaration is taken to
/// call nothing, and a pointer without `!callees` to lead to any function of its type whose address is taken.
pub struct Recursions {
    order: Order,
    /// The nodes after those of the globals.
    pointers: FxHashMap<(TypeId, Option<attrium_ir::MdId>), usize>,
}

impl Recursions {
    /// Finds them.
    pub fn new(module: &Module) -> Self {
        let (mut edges, mut pointers) = (Vec::from_iter(direct_calls(module)), FxHashMap::default());
        let (is_taken, count) = (address_taken(module), module.globals.len());
        for (id, body) in module.definitions() {
            for (inst, call) in body.calls().filter(|(_, call)| !call.callee.is_constant()) {
                let (key, next) = (
                    (call.info.function_type, body.attachment(inst, MdKind::CALLEES)),
                    count + pointers.len(),
                );
                let node = *pointers.entry(key).or_insert(next) as u32;
                let listed =
                    key.1.filter(|_| node as usize == next).and_then(|list| module.metadata.tuple(list));
                let targets =
                    listed.into_iter().flatten().filter_map(|target| target.as_constant()?.as_global());
                edges.extend(targets.map(|target| (node, target.as_u32())).chain([(id.as_u32(), node)]));
            }
        }
        for (id, _) in module.definitions().filter(|(id, _)| is_taken[id.index()]) {
            edges
                .extend(pointers.get(&(module[id].value_type, None)).map(|&node| (node as u32, id.as_u32())));
        }
        Self { order: Order::new(count + pointers.len(), edges), pointers }
    }

    /// Whether a function is on a cycle.
    pub fn has(&self, function: GlobalId) -> bool {
        self.order.is_cyclic(function.index())
    }

    /// Whether an instruction of a function is a call that may lead back to it.
    pub fn has_call(&self, module: &Module, function: GlobalId, body: &Body, inst: InstId) -> bool {
        let callee = body.call(inst).and_then(|call| match module.direct_callee(call.callee) {
            Some(callee) => Some(callee.index()),
            None => {
                self.pointers.get(&(call.info.function_type, body.attachment(inst, MdKind::CALLEES))).copied()
            }
        });
        callee
            .is_some_and(|callee| self.has(function) && self.order.share_component(function.index(), callee))
    }
}
