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

use std::sync::OnceLock;

use attrium_ir::attributes::{CaptureParts, ModRef};
use attrium_ir::{BlockId, CallId, EntityRef, InstId, Op, Value};
use attrium_program::Tables;
use attrium_program::budgets::Budget;
use attrium_program::contract::{Traits, Uses};
use rustc_hash::FxHashMap;

use crate::effects::objects::{before_offsets, result_starts_from};
use crate::effects::uses::walk;
use crate::framework::{
    Analysis, Context, Direction, Function, Holds, LiveCall, Registered, Scope, Stage, Target,
};
use crate::options::Deduction;

pub(super) const NO_ALIAS: Registered = Registered::new(Deduction::NoAlias, deduce);

/// The most uses of one object that are examined.
const MAX_USES: usize = 4096;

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
    result_starts_from(scope, |value, _| {
        let mut leaks = false;
        value.as_inst().and_then(|inst| scope.call_at(inst)).is_some_and(assumed)
            && walk_object(scope, value, |_, _, uses| leaks |= uses.leaks())
            && !leaks
    })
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
type Verdicts = Vec<(CallId, Vec<Verdict>)>;

fn judge_calls(scope: Scope<'_>) -> Verdicts {
    let (stage, view) = (scope.stage, scope.view);
    let earliest = std::cell::LazyCell::new(|| earliest_after(scope));
    let mut spreads = FxHashMap::default();
    let mut judge = |call: LiveCall<'_>, position: usize, pointer: Value| {
        if !call.site.plain || call.site.contract.parameter(position).copied {
            return Verdict::Never;
        }
        if scope.stage.program.points_nowhere(pointer) {
            return Verdict::Always;
        }
        let object = before_offsets(view, pointer);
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
        // After `setjmp` returns again, an escape that comes later in the code may have happened already.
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
        Some((call.id, args.map(|(position, &value)| judge(call, position, value)).collect()))
    };
    scope.calls().filter_map(judged).collect()
}

struct FreshResult;

impl Analysis for FreshResult {
    type State = Holds;

    const NAME: &str = "noalias results";

    fn update(&self, function: Function<'_>, cx: &Context<'_, Holds>) -> Holds {
        let is_fresh = |call: LiveCall<'_>| {
            call.site.contract.has(Traits::FRESH) || call.summary.is_some_and(|callee| cx.get(callee).0)
        };
        cx.all(function.scope().into_iter().map(|scope| Holds(returns_fresh(scope, &is_fresh))))
    }

    fn at_target(&self, target: Target<'_>, state: Holds) -> Holds {
        Holds(state.0 && target.fits)
    }
}

/// Which arguments may alias. It keeps the verdicts on the calls of each function between updates.
struct MayAlias(Vec<OnceLock<Verdicts>>);

impl Analysis for MayAlias {
    type State = Vec<bool>;

    const NAME: &str = "noalias arguments";
    const READS: Tables = Tables::CODE.union(Tables::USERS);
    const DIRECTION: Direction = Direction::TopDown;

    fn update(&self, function: Function<'_>, cx: &Context<'_, Vec<bool>>) -> Vec<bool> {
        let (stage, node) = (function.stage, function.node);
        let scope = function.scope().filter(|_| stage.called[node]);
        let is_open = function.has_unknown_callers() || scope.is_none_or(|scope| scope.view.returns_twice);
        let own = if is_open { vec![true; stage.arity(node)] } else { cx.of(function) };
        for (call, verdicts) in self.0[node].get_or_init(|| scope.map(judge_calls).unwrap_or_default()) {
            let aliased = verdicts.iter().map(|verdict| match *verdict {
                Verdict::Always => false,
                Verdict::IfOwnArgumentIs(position) => own.get(position) == Some(&true),
                Verdict::Never => true,
            });
            cx.pass(function.call(*call), &aliased.collect());
        }
        own
    }

    fn at_target(&self, Target { function, fits, .. }: Target<'_>, aliased: Vec<bool>) -> Vec<bool> {
        if fits { aliased } else { vec![true; function.stage.arity(function.node)] }
    }
}

fn deduce(stage: &mut Stage<'_>) {
    stage.deduce(&FreshResult, Traits::FRESH);
    let aliased = stage.solve(&MayAlias(stage.program.functions.iter().map(|_| OnceLock::new()).collect()));
    let negate = |(node, aliased): (usize, Vec<bool>)| {
        (0..stage.arity(node)).map(|position| aliased.get(position) != Some(&true)).collect()
    };
    stage.noalias = aliased.into_iter().enumerate().map(negate).collect();
}
