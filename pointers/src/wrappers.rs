//! Finds the functions that only wrap an allocator, so that each call of one can have an object of its own.
//!
//! A wrapper returns null or a new object, and does nothing else with that object but compare it. So
//! nothing points to the object, or has changed it, by the time the caller receives it.

use attrium_engine::meter;
use attrium_ir::{Body, GlobalId, InstId, Module, Op, SecondaryMap, Value};
use attrium_program::models::{Flow, Library};
use rayon::prelude::*;

/// How deep wrappers of wrappers are seen through.
const MAX_DEPTH: usize = 4;
/// The most instructions in a wrapper.
const MAX_INSTS: usize = 128;

/// For each wrapper, whether its objects are zeroed.
pub(super) type Wrappers = SecondaryMap<GlobalId, Option<bool>>;

/// `is_exact` tells whether a call of a function runs the very body that the module has.
pub(super) fn find(module: &Module, library: &Library, is_exact: impl Fn(GlobalId) -> bool) -> Wrappers {
    let is_candidate = |&(id, body): &(GlobalId, &Body)| {
        body.inst_count() <= MAX_INSTS
            && module.signature(id).is_some_and(|signature| module.pools.is_pointer(signature.ret))
            && is_exact(id)
    };
    let candidates: Vec<_> = module.definitions().filter(is_candidate).collect();
    let candidates: Vec<_> = candidates
        .into_par_iter()
        .filter_map(meter::each(|(id, body)| Some((id, body, returned_calls(module, body)?))))
        .collect();
    let mut wrappers = Wrappers::new();
    for _ in 0..MAX_DEPTH {
        let known = wrappers.clone();
        for (id, body, calls) in &candidates {
            let mut kinds = calls.iter().map(|&inst| {
                let call = body.call(inst).filter(|call| call.bundles().len() == 0)?;
                let callee = call
                    .callee
                    .as_global()
                    .filter(|&callee| module[callee].value_type == call.info.function_type)?;
                match *library.flows_at(*id, &call, callee) {
                    [Flow::ReturnsNew { zeroed }] => Some(zeroed),
                    _ => known[callee],
                }
            });
            wrappers[*id] = kinds.next().flatten().filter(|&first| kinds.all(|kind| kind == Some(first)));
        }
    }
    wrappers
}

/// The calls whose results the body returns, if it returns nothing else but null and only compares them.
fn returned_calls(module: &Module, body: &Body) -> Option<Vec<InstId>> {
    let returns = body.insts().filter(|&inst| body[inst].op == Op::Ret);
    let mut pending: Vec<Value> = returns.flat_map(|inst| body.operands(inst)).copied().collect();
    let (mut seen, mut calls) = (Vec::new(), Vec::new());
    while let Some(value) = pending.pop() {
        if module.pools.constant_kind(value) == Some(attrium_ir::ConstantKind::Zero) || seen.contains(&value)
        {
            continue;
        }
        seen.push(value);
        let inst = value.as_inst()?;
        match body[inst].op {
            Op::Phi => pending.extend(body.incoming(inst).map(|incoming| incoming.0)),
            Op::Select => pending.extend(&body.operands(inst)[1..]),
            Op::Call(_) | Op::Invoke(_) => calls.push(inst),
            _ => return None,
        }
    }
    let is_harmless = |inst: InstId| match body[inst].op {
        Op::Ret | Op::ICmp(_) => true,
        Op::Phi | Op::Select if seen.contains(&inst.into()) => true,
        _ => !body.operands(inst).iter().any(|operand| seen.contains(operand)),
    };
    body.insts().all(is_harmless).then_some(calls)
}
