//! Uses that must execute: what an argument has to be, for the call not to have undefined behaviour.
//!
//! If every path from the entry reaches a load through an argument before anything that may not come back,
//! the argument is defined, non-null, aligned and dereferenceable. Its object existed at the entry, since
//! the pointer did. The rule is inductive: assumed around a cycle of calls, it would prove anything of
//! endless recursion. A path round a loop counts only if the loop is known to end.

use attrium_engine::lattice::replace;
use attrium_engine::{Inductive, Lattice, Table};
use attrium_ir::effects::Effects;
use attrium_ir::{BlockId, EntityRef, Flags, InstId, Op, Value};

use crate::captures::MAX_ARGUMENTS;
use crate::contract::{Promise, Traits};
use crate::graph::Node;
use crate::program::{Detail, Intrinsic};
use crate::stage::{LiveCall, Scope, Stage};

/// The most offsets that are looked through.
const MAX_OFFSETS: usize = 8;

/// What a value must be, on pain of undefined behaviour.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Need {
    pub defined: bool,
    pub nonnull: bool,
    pub align: u8,
    /// The dereferenceable bytes, unless it is null.
    pub bytes: u32,
}

/// What an access needs of its pointer, apart from its size.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Demand {
    pub align: u8,
    /// A volatile access may be to a device, at any address.
    pub is_volatile: bool,
    pub null_is_invalid: bool,
}

impl Demand {
    #[inline]
    pub fn need(self, size: u32) -> Need {
        let bytes = if self.is_volatile { 0 } else { size };
        Need { defined: true, nonnull: bytes > 0 && self.null_is_invalid, align: self.align, bytes }
    }
}

impl Lattice for Need {
    fn bottom() -> Self {
        Self::default()
    }

    fn join(&mut self, other: &Self) -> bool {
        let both = Self {
            defined: self.defined || other.defined,
            nonnull: self.nonnull || other.nonnull,
            align: self.align.max(other.align),
            bytes: self.bytes.max(other.bytes),
        };
        replace(self, both)
    }
}

impl Need {
    pub const DEFINED: Self = Self { defined: true, nonnull: false, align: 0, bytes: 0 };

    /// What a path that always has undefined behaviour needs.
    const IMPOSSIBLE: Self = Self { defined: true, nonnull: true, align: u8::MAX, bytes: u32::MAX };

    /// What is needed whichever of two paths is taken.
    fn either(self, other: Self) -> Self {
        Self {
            defined: self.defined && other.defined,
            nonnull: self.nonnull && other.nonnull,
            align: self.align.min(other.align),
            bytes: self.bytes.min(other.bytes),
        }
    }

    /// What these promises need. Without `noundef`, breaking one only makes poison.
    pub fn of_promises(promises: &[Promise]) -> Self {
        let mut need = Self::default();
        if promises.iter().any(|promise| promise.noundef) {
            for &Promise { nonnull, align, bytes, .. } in promises {
                need.join(&Self { defined: true, nonnull, align, bytes });
            }
        }
        need
    }

    /// The pointer that `value` is an offset from, and what this need of `value` asks of that one.
    #[inline]
    pub fn of_base(self, scope: &Scope<'_>, value: Value) -> Option<(Value, Self)> {
        let (view, inst) = (scope.view, value.as_inst()?);
        let (base, offset, inbounds, strides) = match view.detail(inst) {
            Detail::Offset { root, offset: 0, .. } => return Some((root, self)),
            Detail::Offset { root, offset, inbounds, .. } => (root, offset, inbounds, 0),
            Detail::Indexed { offset, first, count } => {
                let strides = view.terms(first, count).iter().fold(i64::MIN, |bits, term| bits | term.1);
                (
                    view.body.operands(inst)[0],
                    offset,
                    view.body[inst].flags.contains(Flags::INBOUNDS),
                    strides,
                )
            }
            _ => return None,
        };
        let inside = inbounds && scope.function.null_is_invalid(view.body[inst].ty);
        let reaches = inbounds && strides == 0 && self.bytes > 0 && (self.nonnull || inside);
        let need = Self {
            defined: self.defined,
            nonnull: inside && (self.nonnull || (self.defined && strides == 0)),
            align: self.align.min((i64::from(offset) | strides).trailing_zeros() as u8),
            bytes: if reaches { self.bytes.saturating_add_signed(offset) } else { 0 },
        };
        Some((base, need))
    }
}

/// Shows `found` what executing `inst` needs of its operands. `of_callee` tells what a callee's body needs.
#[inline]
pub(crate) fn needs_of(
    scope: &Scope<'_>,
    inst: InstId,
    of_callee: impl Fn(usize, usize) -> Need,
    mut found: impl FnMut(Value, Need, Option<LiveCall<'_>>),
) {
    let (body, module) = (&scope.view.body, scope.stage.program.module);
    if let Detail::Access { size, pointer, demand, .. } = scope.view.detail(inst) {
        return found(pointer, demand.need(size), None);
    }
    let Some(call) = scope.call_at(inst) else {
        if matches!(body[inst].op, Op::CondBr | Op::Switch) {
            found(body.operands(inst)[0], Need::DEFINED, None);
        }
        return;
    };
    let operands = scope.view.call(call.site);
    if !operands.callee.is_constant() {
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
    for (position, &value) in operands.args.iter().enumerate().filter(|entry| !entry.1.is_constant()) {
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
        None => crate::contract::effects(scope.stage.program.module.release, &scope.view.body[inst])
            .intersects(Effects::HALT | Effects::UNWIND),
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
            let Some(base) = need.of_base(&scope, value) else { break };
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
    for inst in scope.reach.insts_of(scope.view, block) {
        needs_of(&scope, inst, proved, &mut record);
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
                    .for_each(|(all, &need)| *all = all.either(need));
            } else if !(scope.stage.loops_end[scope.node] && view.dominators.dominates(next, block)) {
                after.fill(Need::default());
            }
        }
        needs[starts[block.index()]..].iter_mut().zip(&after).for_each(|(own, later)| _ = own.join(later));
    }
    needs[..count].to_vec()
}

pub(crate) fn deduce(stage: &mut Stage<'_>) {
    let table = Table::<Vec<Need>, Inductive>::new(stage.graph.len());
    stage.solver.solve("needs", stage.graph.order.bottom_up(), |node, cx| {
        let proved =
            |callee, position| cx.read(&table, callee, |all| all.get(position).copied().unwrap_or_default());
        let count = stage.arity(node).min(MAX_ARGUMENTS);
        let needs = match stage.graph.node(node) {
            Node::Group(group) => {
                let of_member = |(member, matches), position| {
                    if matches { proved(member, position) } else { Need::default() }
                };
                let common = |position| {
                    stage.graph.members(group).map(|member| of_member(member, position)).reduce(Need::either)
                };
                (0..count).map(|position| common(position).unwrap_or_default()).collect()
            }
            Node::Function(function) => {
                let scope = stage.exact_scope(node).filter(|scope| count > 0 && !scope.function.speculatable);
                let mut needs = scope
                    .map_or_else(|| vec![Need::default(); count], |scope| entry_needs(scope, count, &proved));
                for (position, need) in needs.iter_mut().enumerate() {
                    let parameter = function.contract.parameter(position);
                    need.join(&parameter.need);
                    // The callee's copy says nothing of the caller's pointer.
                    *need = if parameter.copied { Need::default() } else { *need };
                }
                needs
            }
        };
        cx.set(&table, node, needs);
    });
    stage.needs = table.finish();
    // Anything is true of a call that always has undefined behaviour, and none of it is worth saying.
    let is_vacuous = |need: &&mut Need| need.align > 32 || need.bytes > u32::MAX / 2;
    stage.needs.iter_mut().flatten().filter(is_vacuous).for_each(|need| *need = Need::default());
}
