//! Uses that must execute: what an argument has to be, for the call not to have undefined behaviour.
//!
//! If every path from the entry reaches a load through an argument before anything that may not come back,
//! the argument is defined, non-null, aligned and dereferenceable. Its object existed at the entry, since
//! the pointer did. The rule is inductive: assumed around a cycle of calls, it would prove anything of
//! endless recursion. A path round a loop counts only if the loop is known to end.

use attrium_engine::lattice::Meet;
use attrium_engine::{Inductive, Lattice};
use attrium_ir::effects::Effects;
use attrium_ir::{BlockId, EntityRef, Flags, InstId, Op, Value};
use attrium_program::Tables;
use attrium_program::contract::{Need, Traits};
use attrium_program::{Detail, Intrinsic, View};

use crate::effects::uses::MAX_ARGUMENTS;
use crate::framework::{Analysis, Context, Function, LiveCall, Scope, Stage, Target};

/// The most offsets that are looked through.
const MAX_OFFSETS: usize = 8;

/// Whether a value, or a pointer that it is an offset from, is `wanted`.
#[inline]
pub(crate) fn any_base(view: &View<'_>, mut value: Value, wanted: impl Fn(Value) -> bool) -> bool {
    for _ in 0..=MAX_OFFSETS {
        value = match value.as_inst() {
            _ if wanted(value) => return true,
            Some(inst) => match view.detail(inst) {
                Detail::Offset { root, .. } => root,
                Detail::Indexed { .. } => view.body.operands(inst)[0],
                _ => break,
            },
            None => break,
        };
    }
    false
}

/// The pointer that `value` is an offset from, and what a `need` of `value` asks of that one.
#[inline(always)]
pub(crate) fn need_of_base(scope: &Scope<'_>, value: Value, need: Need) -> Option<(Value, Need)> {
    let (view, inst) = (scope.view, value.as_inst()?);
    let (base, offset, inbounds, strides) = match view.detail(inst) {
        Detail::Offset { root, offset: 0, .. } => return Some((root, need)),
        Detail::Offset { root, offset, inbounds, .. } => (root, offset, inbounds, 0),
        Detail::Indexed { offset, first, count } => {
            let strides = view.terms(first, count).iter().fold(i64::MIN, |bits, term| bits | term.1);
            (view.body.operands(inst)[0], offset, view.body[inst].flags.contains(Flags::INBOUNDS), strides)
        }
        _ => return None,
    };
    let inside = inbounds && scope.function.null_is_invalid(view.body[inst].ty);
    let reaches = inbounds && strides == 0 && need.bytes > 0 && (need.nonnull || inside);
    let of_base = Need {
        defined: need.defined,
        nonnull: inside && (need.nonnull || (need.defined && strides == 0)),
        align: need.align.min((i64::from(offset) | strides).trailing_zeros() as u8),
        bytes: if reaches { need.bytes.saturating_add_signed(offset) } else { 0 },
    };
    Some((base, of_base))
}

/// Shows `found` what executing `inst` needs of the operands that are `wanted`. `of_callee` tells what a callee's body
/// needs.
#[inline]
pub(crate) fn needs_of(
    scope: &Scope<'_>,
    inst: InstId,
    wanted: impl Fn(Value) -> bool,
    of_callee: impl Fn(usize, usize) -> Need,
    mut found: impl FnMut(Value, Need, Option<LiveCall<'_>>),
) {
    let (body, module) = (&scope.view.body, scope.stage.program.module);
    if let Detail::Access { size, pointer, demand, .. } = scope.view.detail(inst) {
        if wanted(pointer) {
            found(pointer, demand.need(size), None);
        }
        return;
    }
    let Some(call) = scope.call_at(inst) else {
        if matches!(body[inst].op, Op::CondBr | Op::Switch) && wanted(body.operands(inst)[0]) {
            found(body.operands(inst)[0], Need::DEFINED, None);
        }
        return;
    };
    let operands = scope.view.call(call.site);
    if wanted(operands.callee) {
        let nonnull = scope.function.null_is_invalid(module.type_of(body, operands.callee));
        found(operands.callee, Need { nonnull, ..Need::DEFINED }, None);
    }
    let length = match call.site.intrinsic {
        Some(Intrinsic::MemCopy | Intrinsic::MemSet) if call.site.contract.has(Traits::QUIET) => module
            .pools
            .as_unsigned(operands.args[2])
            .and_then(|length| u32::try_from(length).ok())
            .unwrap_or(0),
        _ => 0,
    };
    for (position, &value) in operands.args.iter().enumerate().filter(|entry| wanted(*entry.1)) {
        let parameter = call.site.contract.parameter(position);
        let mut need = parameter.need;
        if length > 0 && module.pools.is_pointer(module.type_of(body, value)) {
            let nonnull = scope.function.null_is_invalid(module.type_of(body, value));
            let align = parameter.promises.iter().map(|promise| promise.align).max().unwrap_or(0);
            need.join(&Need { defined: true, nonnull, align, bytes: length });
        }
        if let Some(callee) = call.summary.filter(|_| !parameter.copied) {
            need.join(&of_callee(callee, position));
        }
        if need.defined {
            found(value, need, Some(call));
        }
    }
}

/// Whether control may fail to go on from an instruction.
pub(crate) fn is_barrier(scope: &Scope<'_>, inst: InstId) -> bool {
    match scope.call_at(inst) {
        Some(call) => !scope.call_has(call, Traits::WILL_RETURN | Traits::NO_UNWIND),
        None => {
            attrium_program::contract::effects(scope.stage.program.module.release, &scope.view.body[inst])
                .intersects(Effects::HALT | Effects::UNWIND)
        }
    }
}

/// Adds what a block itself needs of each argument, and returns whether control is sure to go on from it.
fn block_needs(
    scope: Scope<'_>,
    block: BlockId,
    needs: &mut [Need],
    proved: &impl Fn(usize, usize) -> Need,
) -> bool {
    let mut record = |mut value: Value, mut need: Need, call: Option<LiveCall<'_>>| {
        let callee = call.and_then(|call| call.summary);
        for _ in 0..MAX_OFFSETS {
            let Some(base) = need_of_base(&scope, value, need) else { break };
            (value, need) = base;
            // An offset around a cycle of calls would make the size grow without end.
            if callee.is_some_and(|callee| scope.stage.graph.order.share_component(scope.node, callee)) {
                need.bytes = 0;
            }
        }
        if let Some(all) = value.as_arg().and_then(|position| needs.get_mut(position as usize)) {
            all.join(&need);
        }
    };
    let is_of_argument = |value| any_base(scope.view, value, |base| base.as_arg().is_some());
    for inst in scope.reach.insts_of(scope.view, block) {
        if matches!(
            scope.view.body[inst].op,
            Op::Gep(_) | Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::Phi
        ) {
            continue;
        }
        needs_of(&scope, inst, is_of_argument, proved, &mut record);
        if let (Op::Ret, &[value]) = (scope.view.body[inst].op, scope.view.body.operands(inst)) {
            record(value, Need::of_promises(&scope.function.contract.result), None);
        }
        if is_barrier(&scope, inst) || matches!(scope.view.body[inst].op, Op::Ret) {
            return false;
        }
    }
    true
}

fn entry_needs(scope: Scope<'_>, count: usize, proved: &impl Fn(usize, usize) -> Need) -> Vec<Need> {
    let view = scope.view;
    // The needs of each block that is reached lie side by side, the entry's first.
    let (mut needs, mut starts) = (Vec::with_capacity(8 * count), vec![usize::MAX; view.body.block_count()]);
    let (mut work, mut passed) = (vec![BlockId::ENTRY], Vec::new());
    while let Some(block) = work.pop() {
        if starts[block.index()] == usize::MAX {
            starts[block.index()] = needs.len();
            needs.resize(needs.len() + count, Need::default());
            if block_needs(scope, block, &mut needs[starts[block.index()]..], proved) {
                work.extend(scope.reach.successors(view, block));
                passed.push(block);
            }
        }
    }
    passed.sort_unstable_by_key(|&block| std::cmp::Reverse(view.cfg.position(block)));
    let mut after = Vec::new();
    for block in passed {
        after.clear();
        after.resize(count, Need::IMPOSSIBLE);
        for next in scope.reach.successors(view, block) {
            if !view.cfg.is_retreating(block, next) {
                after
                    .iter_mut()
                    .zip(&needs[starts[next.index()]..])
                    .for_each(|(all, &need)| *all = all.meet(&need));
            } else if !(scope.stage.endless_loops[scope.node].is_none()
                && view.dominators.dominates(next, block))
            {
                after.fill(Need::default());
            }
        }
        needs[starts[block.index()]..].iter_mut().zip(&after).for_each(|(own, later)| _ = own.join(later));
    }
    needs[..count].to_vec()
}

struct Needs;

impl Analysis<Inductive> for Needs {
    type State = Vec<Need>;

    const NAME: &str = "needs";
    const READS: Tables = Tables::CODE.union(Tables::DETAILS).union(Tables::BLOCKS);

    fn update(&self, function: Function<'_>, cx: &Context<'_, Vec<Need>>) -> Vec<Need> {
        let proved = |callee, position| cx.read(callee, |all| all.get(position).copied().unwrap_or_default());
        let count = function.stage.arity(function.node).min(MAX_ARGUMENTS);
        let scope = function.exact_scope().filter(|scope| count > 0 && !scope.function.speculatable);
        let mut needs =
            scope.map_or_else(|| vec![Need::default(); count], |scope| entry_needs(scope, count, &proved));
        for (position, need) in needs.iter_mut().enumerate() {
            let parameter = function.prepared().contract.parameter(position);
            need.join(&parameter.need);
            // The callee's copy says nothing of the caller's pointer.
            *need = if parameter.copied { Need::default() } else { *need };
        }
        needs
    }

    fn at_target(&self, target: Target<'_>, needs: Vec<Need>) -> Vec<Need> {
        if target.fits { needs } else { Vec::new() }
    }
}

pub(crate) fn deduce(stage: &mut Stage<'_>) {
    stage.needs = stage.solve(&Needs);
    // Anything is true of a call that always has undefined behaviour, and none of it is worth saying.
    let is_vacuous = |need: &&mut Need| need.align > 32 || need.bytes > u32::MAX / 2;
    stage.needs.iter_mut().flatten().filter(is_vacuous).for_each(|need| *need = Need::default());
}
