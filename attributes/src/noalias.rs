//! `noalias`, on results and on arguments.
//!
//! A result is `noalias` if it is null or based on a fresh allocation that the function lets out in no
//! other way. An argument is if every call passes a pointer into an object that nothing else can reach
//! during the call: a stack slot, a fresh allocation or the caller's own `noalias` argument, not let out
//! before the call, and shared with another argument only for reading. A second way to the object arises
//! finitely many calls away, so assuming either fact around a cycle is sound.
//!
//! A function that calls `setjmp` neither gets nor passes `noalias` arguments. A `longjmp` leads back to code that reads
//! them, and LLVM would delete the stores before it as if it could not.

use attrium_engine::{Optimistic, Table, meter};
use attrium_ir::attributes::{CaptureParts, ModRef};
use attrium_ir::{BlockId, CastOp, EntityRef, InstId, Op, Value};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::budgets::Budget;
use crate::captures::walk;
use crate::contract::{Traits, Uses};
use crate::graph::Node;
use crate::stage::{LiveCall, Scope, Stage};

/// The most uses of one object that are examined, and the most offsets that are looked through.
const MAX_USES: usize = 4096;
const MAX_OFFSETS: usize = 16;

/// Shows `found` the uses of an object. Returns false if there are too many.
fn walk_object(scope: Scope<'_>, object: Value, mut found: impl FnMut(InstId, usize, Uses)) -> bool {
    let mut count = 0;
    walk(
        scope,
        object,
        |call, position| scope.call_uses(call, position),
        |inst, index, uses| {
            found(inst, index, uses);
            count += 1;
            count < MAX_USES
        },
    );
    if count >= MAX_USES {
        scope.exceeds(Budget::Uses);
    }
    count < MAX_USES
}

fn returns_fresh(scope: Scope<'_>, assumed: &dyn Fn(LiveCall<'_>) -> bool) -> bool {
    let (view, module) = (scope.view, scope.stage.program.module);
    if !module.signature(scope.function.id).is_some_and(|signature| module.pools.is_pointer(signature.ret)) {
        return false;
    }
    let mut work: Vec<Value> = scope.returns().map(|ret| view.body.operands(ret)[0]).collect();
    let mut seen = FxHashSet::default();
    while let Some(value) = work.pop() {
        if !seen.insert(value) || scope.stage.program.points_nowhere(value) {
            continue;
        }
        let Some(inst) = value.as_inst() else { return false };
        match (view.body[inst].op, scope.call_at(inst)) {
            (Op::Gep(_) | Op::Cast(CastOp::AddrSpaceCast | CastOp::BitCast), _) => {
                work.push(view.body.operands(inst)[0])
            }
            (Op::Select, _) => work.extend(&view.body.operands(inst)[1..]),
            (Op::Phi, _) => work.extend(scope.reach.incoming(view, inst)),
            (_, Some(call)) if let Some(position) = scope.call_returned(call) => {
                work.push(view.call(call.site).args[position]);
            }
            (_, Some(call)) if assumed(call) => {
                let mut leaks = false;
                if !walk_object(scope, value, |_, _, uses| leaks |= uses.leaks()) || leaks {
                    return false;
                }
            }
            _ => return false,
        }
    }
    true
}

/// For each block, the first place in reverse postorder that can be reached after it.
fn earliest_after(scope: Scope<'_>) -> Vec<u32> {
    let view = scope.view;
    let mut earliest = vec![u32::MAX; view.body.block_count()];
    for (&block, position) in view.cfg.reverse_postorder().iter().zip(0..) {
        let mut work = vec![block];
        while let Some(to) = work.pop() {
            for &from in view.cfg.predecessors(to) {
                if earliest[from.index()] == u32::MAX && scope.reach.is_taken(view, from, to) {
                    earliest[from.index()] = position;
                    work.push(from);
                }
            }
        }
    }
    earliest
}

/// Where one object is let out and passed on.
#[derive(Default)]
struct Spread {
    /// The first place in reverse postorder that can be reached after a block that lets it out.
    leaked_from: Option<u32>,
    first_leaks: FxHashMap<BlockId, InstId>,
    /// For each call, the operands that may point into it, with what the callee does through them.
    passed: FxHashMap<InstId, Vec<(usize, Uses)>>,
}

impl Spread {
    fn new(scope: Scope<'_>, object: Value, earliest: &[u32]) -> Option<Self> {
        let mut spread = Self::default();
        let complete = walk_object(scope, object, |inst, index, uses| {
            let block = scope.view.block(inst);
            if uses.leaks() {
                spread.leaked_from =
                    Some(earliest[block.index()].min(spread.leaked_from.unwrap_or(u32::MAX)));
                let first = spread.first_leaks.entry(block).or_insert(inst);
                *first = inst.min(*first);
            }
            if scope.view.body[inst].op.call_id().is_some() {
                spread.passed.entry(inst).or_default().push((index, uses));
            }
        });
        complete.then_some(spread)
    }

    /// Whether the operand number `index` of `call` is the only way to change the object during the call.
    fn is_sole_way(&self, scope: Scope<'_>, call: InstId, index: usize) -> bool {
        let block = scope.view.block(call);
        let leaked = self.leaked_from.is_some_and(|from| Some(from) <= scope.view.cfg.position(block))
            || self.first_leaks.get(&block).is_some_and(|&first| first < call);
        let passed = self.passed.get(&call).map_or(&[][..], Vec::as_slice);
        let is_idle = |uses: Uses| {
            uses.access.is_empty() && !uses.frees && !uses.captures.ret.intersects(CaptureParts::PROVENANCE)
        };
        let only_reads = |uses: Uses| !uses.access.contains(ModRef::WRITE) && !uses.frees;
        !leaked
            && (passed.iter().all(|&(other, uses)| other == index || is_idle(uses))
                || passed.iter().all(|entry| only_reads(entry.1)))
    }
}

/// When an argument of one call is `noalias`.
#[derive(Clone, Copy)]
enum Verdict {
    Always,
    IfOwnArgumentIs(usize),
    Never,
}

/// The verdicts on the arguments of each live call whose callee may gain from them.
fn judge_calls(scope: Scope<'_>) -> Vec<(usize, Vec<Verdict>)> {
    let (stage, view) = (scope.stage, scope.view);
    let earliest = std::cell::LazyCell::new(|| earliest_after(scope));
    let mut spreads = FxHashMap::default();
    let mut judge = |call: LiveCall<'_>, position: usize, mut object: Value| {
        if !call.site.plain || call.site.contract.parameter(position).copied {
            return Verdict::Never;
        }
        if scope.stage.program.points_nowhere(object) {
            return Verdict::Always;
        }
        for _ in 0..MAX_OFFSETS {
            let Some(gep) = object
                .as_inst()
                .filter(|&inst| matches!(view.body[inst].op, Op::Gep(_) | Op::Cast(CastOp::BitCast)))
            else {
                break;
            };
            object = view.body.operands(gep)[0];
        }
        let is_fresh = |inst: InstId| {
            matches!(view.body[inst].op, Op::Alloca { .. })
                || scope.call_at(inst).is_some_and(|call| scope.call_has(call, Traits::FRESH))
        };
        let verdict = match object
            .as_arg()
            .map(|own| (own as usize, scope.function.contract.parameter(own as usize)))
        {
            Some((_, parameter)) if parameter.noalias || parameter.copied => Verdict::Always,
            Some((own, _)) if !scope.function.open_arguments => Verdict::IfOwnArgumentIs(own),
            None if object.as_inst().is_some_and(is_fresh) => Verdict::Always,
            _ => return Verdict::Never,
        };
        let module = stage.program.module;
        // After a second return, what was let out later has been let out before.
        if view.returns_twice
            || !scope.function.exact
            || !module.pools.is_pointer(module.type_of(&view.body, object))
        {
            return Verdict::Never;
        }
        let spread = spreads.entry(object).or_insert_with(|| Spread::new(scope, object, &earliest));
        let is_sole =
            spread.as_ref().is_some_and(|spread| spread.is_sole_way(scope, call.site.inst, position + 1));
        if is_sole { verdict } else { Verdict::Never }
    };
    let judged = |call: LiveCall<'_>| {
        let callee = stage.graph.target(scope.node, call.id)?;
        if stage.program.functions.get(callee).is_some_and(|function| function.open_arguments) {
            return None;
        }
        let args = view.call(call.site).args.iter().enumerate().take(stage.arity(callee));
        Some((callee, args.map(|(position, &value)| judge(call, position, value)).collect()))
    };
    scope.calls().filter_map(judged).collect()
}

fn deduce_arguments(stage: &mut Stage<'_>) {
    let count = stage.graph.len();
    let judged = |node| stage.scope(node).filter(|_| stage.called[node]).map(judge_calls).unwrap_or_default();
    let calls: Vec<Vec<(usize, Vec<Verdict>)>> =
        (0..count).into_par_iter().map(meter::each(judged)).collect();
    let mut open: Vec<bool> = (0..count)
        .map(|node| {
            stage.program.functions.get(node).is_some_and(|f| f.open_arguments || !stage.called[node])
                || stage.scope(node).is_some_and(|scope| scope.view.returns_twice)
        })
        .collect();
    (0..count).flat_map(|node| stage.graph.callbacks(node)).for_each(|callback| open[callback.node] = true);
    let may_alias: Table<Vec<bool>, Optimistic> =
        (0..count).map(|node| vec![open[node]; stage.arity(node)]).collect();
    stage.solver.solve("noalias arguments", stage.graph.order.top_down(), |node, cx| {
        let own = cx.get(&may_alias, node);
        if let Node::Group(group) = stage.graph.node(node) {
            for (member, matches) in stage.graph.members(group) {
                cx.join(
                    &may_alias,
                    member,
                    &if matches { own.clone() } else { vec![true; stage.arity(member)] },
                );
            }
        }
        for (callee, verdicts) in &calls[node] {
            let aliased = verdicts.iter().map(|verdict| match *verdict {
                Verdict::Always => false,
                Verdict::IfOwnArgumentIs(position) => own[position],
                Verdict::Never => true,
            });
            cx.join(&may_alias, *callee, &aliased.collect());
        }
    });
    stage.noalias = may_alias.finish();
    stage.noalias.iter_mut().flatten().for_each(|aliased| *aliased = !*aliased);
}

pub(crate) fn deduce(stage: &mut Stage<'_>) {
    stage.deduce("noalias results", Traits::FRESH, returns_fresh);
    deduce_arguments(stage);
}
