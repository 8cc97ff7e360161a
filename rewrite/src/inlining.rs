//! Keeps the rewrites from setting off a wave of inlining.
//!
//! LLVM inlines a function at all its calls once it is below a threshold. So one that the rewrites have made a little
//! smaller, or have given many direct calls, could cost far more code than they saved. Such a function is marked
//! `noinline`, which changes nothing that the program does. Only in optimised code do sizes tell what LLVM would decide.

use attrium::ir::{AttrKind, Attribute, Body, CastOp, EntityRef, InstId, Module, Op, Symbol};
use rustc_hash::FxHashMap;

use crate::attributes::{has_any, of_function};
use crate::callers::{call_counts, is_optimised};
use crate::likeness::calls_intrinsic;

/// The costs below which LLVM inlines at `-O2`: any function, and one that is `inlinehint`.
const THRESHOLD: u32 = 225;
const HINTED_THRESHOLD: u32 = 325;
/// A body of this cost takes about as many bytes as a call.
const TINY: u32 = 50;
/// A function that gains this many direct calls is kept from being inlined at all of them.
const MANY_CALLS: usize = 3;

/// About what LLVM's inliner charges for a body: 5 for an instruction, and 25 more for a call.
fn cost(module: &Module, body: &Body) -> u32 {
    let of = |inst: InstId| match body[inst].op {
        Op::Phi | Op::Br | Op::Ret | Op::Unreachable | Op::Alloca { .. } | Op::ExtractValue => 0,
        Op::Cast(CastOp::Trunc | CastOp::PtrToInt | CastOp::IntToPtr | CastOp::BitCast) => 0,
        Op::Gep(_) if body.operands(inst)[1..].iter().all(|index| index.is_constant()) => 0,
        _ if calls_intrinsic(module, body, inst, "llvm.lifetime.") => 0,
        _ if calls_intrinsic(module, body, inst, "llvm.") => 5,
        _ => body.call(inst).map_or(5, |call| 30 + 5 * call.args.len() as u32),
    };
    body.insts().map(of).fold(0, u32::saturating_add)
}

/// The cost and the number of direct calls of each function, before the rewrites.
pub(crate) struct InlineCosts(FxHashMap<Symbol, (u32, usize)>);

impl InlineCosts {
    pub fn of(module: &Module) -> Self {
        let (calls, is_optimised) = (call_counts(module), is_optimised(module));
        let named = module.definitions().filter(|&(id, _)| is_optimised && !module[id].name.is_empty());
        Self(named.map(|(id, body)| (module[id].name, (cost(module, body), calls[id.index()]))).collect())
    }

    pub fn hold_back(&self, module: &mut Module) {
        for (id, calls) in module.globals.keys().zip(call_counts(module)) {
            let (Some(body), Some(&(old_cost, old_calls))) =
                (module[id].body(), self.0.get(&module[id].name))
            else {
                continue;
            };
            let (own, new_cost) = (of_function(module, id), cost(module, body));
            let threshold = if own.has(AttrKind::InlineHint) { HINTED_THRESHOLD } else { THRESHOLD };
            // Constant arguments and bonuses let LLVM inline some way above its threshold.
            let has_shrunk =
                old_cost >= threshold && new_cost < old_cost && new_cost < 3 * threshold && calls > 1;
            let has_spread = calls >= old_calls + MANY_CALLS && new_cost > TINY;
            if !(has_shrunk || has_spread) || has_any(own, &[AttrKind::AlwaysInline, AttrKind::NoInline]) {
                continue;
            }
            module.change_function_attributes(
                id,
                &[AttrKind::InlineHint],
                &[Attribute::Flag(AttrKind::NoInline)],
            );
        }
    }
}
