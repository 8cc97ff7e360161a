//! What a function does with each pointer argument: `captures(...)`, `readnone`, `readonly`, `writeonly`
//! and `nofree`.
//!
//! All that is done through a pointer is done by a live use of a value that is derived from it, or through
//! a copy that such a use let out. A copy with provenance may then be used for anything that the provenance
//! allows, and that the function does through any pointer of unknown origin. Any one use lies finitely many calls deep,
//! so assuming the facts around a cycle is sound.

use attrium_engine::{Lattice, meter};
use attrium_ir::Value;
use attrium_ir::attributes::ModRef;
use attrium_ir::effects::PointerUse;
use attrium_program::Tables;
use attrium_program::budgets::Budget;
use attrium_program::contract::{Uses, most_uses};
use rayon::prelude::*;

use super::nofree::known_to_free;
use super::refine;
use super::uses::{MAX_ARGUMENTS, walk};
use crate::framework::{
    Analysis, Context, Function, LiveCall, Reason, Registered, Scope, Stage, Step, Target,
};
use crate::options::Deduction;

pub(super) const CAPTURES: Registered = Registered {
    also: &[Deduction::Access, Deduction::NoFree],
    ..Registered::new(Deduction::Captures, deduce)
};

/// The most that a function can do with an argument, by what is `known` of that and by its other facts so far.
fn bound(stage: &Stage<'_>, node: usize, position: usize, known: Uses) -> Uses {
    let function = &stage.program.functions[node];
    let parameter = function.contract.parameter(position);
    // Facts about a copied argument are facts about the callee's copy, which is not its to free.
    if parameter.copied {
        return Uses { frees: false, ..known };
    }
    let result = stage.program.module.pools.function_type(function.signature).map(|signature| signature.ret);
    let most = most_uses(stage.traits[node], stage.memory[node], result == Some(attrium_ir::TypeId::VOID));
    known.meet(parameter.uses).meet(most)
}

/// Narrows what is known of each argument to what the function's own effects allow, and by following its copies.
pub(super) fn narrow(stage: &mut Stage<'_>) {
    let mut all = std::mem::take(&mut stage.uses);
    let functions = all.par_iter_mut().take(stage.program.functions.len()).enumerate().with_min_len(64);
    functions.for_each(meter::each(|(node, uses): (usize, &mut Vec<Uses>)| {
        (0..).zip(uses).for_each(|(position, uses)| *uses = bound(stage, node, position, *uses));
    }));
    stage.uses = all;
    refine::by_copies(stage);
}

struct ArgumentUses;

impl Analysis for ArgumentUses {
    type State = Vec<Uses>;

    const NAME: &str = "captures";
    const READS: Tables = Tables::CODE.union(Tables::USERS);

    fn update(&self, function: Function<'_>, cx: &Context<'_, Vec<Uses>>) -> Vec<Uses> {
        let (stage, count) = (function.stage, function.stage.arity(function.node));
        let callee_uses = |call: LiveCall<'_>, position: usize| {
            let parameter = call.site.contract.parameter(position);
            let callee = call.summary.filter(|_| !parameter.copied && parameter.uses != Uses::bottom());
            let Some(callee) = callee.filter(|&callee| position < stage.arity(callee)) else {
                return parameter.uses;
            };
            parameter.uses.meet(cx.read(callee, |all| seen_by_caller(stage, callee, position, all)))
        };
        let of_argument = |position: usize| {
            let known = stage.uses[function.node].get(position).copied();
            let known = known.filter(|_| !function.prepared().contract.parameter(position).copied);
            let (most, mut all) =
                (bound(stage, function.node, position, known.unwrap_or(Uses::ALL)), Uses::bottom());
            let is_pointer = |scope: &Scope<'_>| {
                position < MAX_ARGUMENTS
                    && stage.program.module.pools.is_pointer(scope.view.body.arg_types()[position])
            };
            let scope = function.exact_scope().filter(|scope| most != all && is_pointer(scope));
            let Some(scope) = scope else { return most };
            walk(scope, Value::arg(position as u32), callee_uses, |_, _, uses| {
                all.join(&uses.meet(most));
                all != most
            });
            all
        };
        if let Some(scope) = function.exact_scope().filter(|_| count > MAX_ARGUMENTS) {
            scope.exceeds(Budget::Arguments);
        }
        (0..count).map(of_argument).collect()
    }

    fn at_target(
        &self,
        Target { function, fits, argument_count, .. }: Target<'_>,
        all: Vec<Uses>,
    ) -> Vec<Uses> {
        let uses =
            |at| if fits { seen_by_caller(function.stage, function.node, at, &all) } else { Uses::ALL };
        (0..argument_count).map(uses).collect()
    }
}

/// What a callee with these uses does with its caller's pointer. Of a copied argument, it uses only its own copy.
fn seen_by_caller(stage: &Stage<'_>, callee: usize, position: usize, all: &[Uses]) -> Uses {
    match stage.program.functions.get(callee).map(|function| function.contract.parameter(position)) {
        Some(parameter) if parameter.copied => parameter.uses,
        _ => all.get(position).copied().unwrap_or_else(Uses::bottom),
    }
}

fn deduce(stage: &mut Stage<'_>) {
    let mut uses = stage.solve(&ArgumentUses);
    (0..).zip(&mut uses).for_each(|(node, all)| all.resize(stage.arity(node), Uses::bottom()));
    stage.uses = uses;
}

/// Why a function does more with an argument than `bound` allows: the uses that do it. `keeps` tells whether a node
/// keeps to the bound at a position.
pub(crate) fn reasons(
    scope: Scope<'_>,
    (position, bound): (usize, Uses),
    keeps: impl Fn((usize, usize)) -> bool,
) -> Vec<Reason<(usize, usize)>> {
    let (stage, mut reasons) = (scope.stage, Vec::new());
    let blame = |inst, index, uses: Uses| {
        let step = |text| stage.step(scope.node, Some(inst), text);
        // A copy that is let out is a capture, and whatever else may follow from it is only possible.
        let let_out = |text| Step {
            is_certain: !bound.allows(Uses { captures: uses.captures, ..bound }),
            ..step(text)
        };
        Reason::cause(
            match (stage.program.module.pointer_use(&scope.view.body, inst, index), scope.call_at(inst)) {
                (PointerUse::Argument(at), Some(call)) => match call.summary {
                    Some(callee) if at < stage.arity(callee) && !keeps((callee, at)) => {
                        return Reason::link(stage.call_step(scope, call, callee), (callee, at));
                    }
                    Some(_) => let_out("passes it to a function that lets it out"),
                    None => {
                        let blind = stage.blind_call(scope, call);
                        let handle = stage.function(scope.node).instruction(inst).as_call();
                        let frees = handle.and_then(known_to_free).filter(|_| !bound.frees);
                        frees.map_or(blind, |text| Step { text, is_certain: true, ..blind })
                    }
                },
                (PointerUse::Access(access, _), _) if (access - bound.access).contains(ModRef::WRITE) => {
                    step("writes through it")
                }
                (PointerUse::Access(access, _), _) if !bound.access.contains(access) => {
                    step("reads through it")
                }
                (PointerUse::Access(..), _) => let_out("makes a volatile access through it"),
                (PointerUse::Compare(_), _) => step("compares its address"),
                (PointerUse::Return, _) => step("returns it"),
                (PointerUse::Callee, _) => step("calls it"),
                _ => let_out("stores it, or turns it into another value"),
            },
        )
    };
    walk(
        scope,
        Value::arg(position as u32),
        |call, at| scope.call_uses(call, at),
        |inst, index, uses| {
            reasons.extend((!bound.allows(uses)).then(|| blame(inst, index, uses)));
            true
        },
    );
    reasons.sort_by_key(|reason| reason.step.inst);
    reasons
}
