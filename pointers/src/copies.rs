//! Gives each call of a small helper a copy of its own, so that the analyses tell its callers apart.
//!
//! Unoptimised C++ passes every pointer through shared helpers such as `std::swap`, which mix all that they are
//! given. A copy behaves as its original does, so facts about the result are facts about the program.

use std::collections::VecDeque;

use attrium_engine::Order;
use attrium_ir::{EntityRef, GlobalId, InstId, Linkage, Module, Op, SecondaryMap, TypeId};
use attrium_program::address_taken::address_taken;

/// The most instructions that are added, and that one call's copies may have.
const TOTAL_BUDGET: u64 = 1 << 20;
const LARGEST_TREE: u64 = 1 << 14;

/// Which function each copy was made from.
#[derive(Debug, Default)]
pub struct Copies {
    first: usize,
    originals: Vec<GlobalId>,
}

impl Copies {
    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.originals.is_empty()
    }

    /// The function of the input that `function` is, or is a copy of.
    pub fn original(&self, function: GlobalId) -> GlobalId {
        let index = function.index().checked_sub(self.first);
        index.and_then(|index| self.originals.get(index)).copied().unwrap_or(function)
    }
}

fn direct_calls(module: &Module, caller: GlobalId) -> Vec<(InstId, GlobalId)> {
    let calls = module[caller].body().into_iter().flat_map(|body| body.calls());
    calls.filter_map(|(inst, call)| Some((inst, module.direct_callee(call.callee)?))).collect()
}

fn may_be_copied(module: &Module, function: GlobalId) -> bool {
    let (Some(body), Some(signature)) = (module[function].body(), module.signature(function)) else {
        return false;
    };
    let carries_pointers =
        |&ty: &TypeId| module.pools.is_pointer(ty) || module.pools.struct_body(ty).is_some();
    // A block's address belongs to the original.
    let jumps_by_address =
        body.blocks().any(|block| matches!(body[body.terminator(block)].op, Op::IndirectBr));
    module.has_exact_definition(function)
        && signature.params.iter().chain([&signature.ret]).any(carries_pointers)
        && !jumps_by_address
}

/// Copies the call trees of the helpers, the smallest first, as far as a fixed budget goes. A copy has
/// the name of its original, so the module is no longer one to write.
pub fn copy_helpers(module: &mut Module) -> Copies {
    let first = module.globals.len();
    let calls: Vec<_> = module.globals.keys().map(|id| direct_calls(module, id)).collect();
    let edges =
        (0..).zip(&calls).flat_map(|(from, list)| list.iter().map(move |call| (from, call.1.as_u32())));
    let order = Order::new(first, edges);
    let is_helper: Vec<bool> =
        module.globals.keys().map(|id| !order.is_cyclic(id.index()) && may_be_copied(module, id)).collect();

    let taken = address_taken(module);

    // The size of each helper's tree of copies, if it is at most `limit`; and the cost of making all of them.
    let plan = |limit: u64| {
        let mut sizes: SecondaryMap<GlobalId, Option<u64>> = SecondaryMap::new();
        let mut total = 0;
        for node in order.successors_first() {
            let id = GlobalId::new(node);
            let below: u64 = calls[node].iter().filter_map(|call| sizes[call.1]).sum();
            let size = below + module[id].body().map_or(0, |body| body.inst_count() as u64);
            sizes[id] = Some(size).filter(|&size| is_helper[node] && size <= limit);
            total += if sizes[id].is_none() || taken.contains(node) { below } else { 0 };
        }
        (sizes, total)
    };
    let limits = std::iter::successors(Some(LARGEST_TREE), |limit| Some(limit / 2).filter(|&half| half > 0));
    let Some((sizes, _)) = limits.map(plan).find(|plan| plan.1 <= TOTAL_BUDGET) else {
        return Copies::default();
    };

    // A helper that only calls name is itself the copy for the first of them, and one that has no call left is not
    // looked into. So a chain of such helpers costs nothing.
    let is_root = |id: &GlobalId| sizes[*id].is_none() || taken.contains(id.index());
    let mut pending: VecDeque<GlobalId> = module.globals.keys().filter(is_root).collect();
    let mut is_spare: Vec<bool> = module.globals.keys().map(|id| !is_root(&id)).collect();
    let mut copies = Copies { first, originals: Vec::new() };
    while let Some(caller) = pending.pop_front() {
        for &(inst, callee) in
            calls[copies.original(caller).index()].iter().filter(|call| sizes[call.1].is_some())
        {
            let mut copy = callee;
            if !std::mem::take(&mut is_spare[callee.index()]) {
                let global =
                    attrium_ir::Global { linkage: Linkage::Internal, comdat: None, ..module[callee].clone() };
                copy = module.globals.push(global);
                copies.originals.push(callee);
            }
            pending.push_back(copy);
            if let Some(body) =
                module.globals[caller].function_mut().and_then(|function| function.body.as_mut())
            {
                body.operands_mut(inst)[0] = copy.into();
            }
        }
    }
    copies
}
