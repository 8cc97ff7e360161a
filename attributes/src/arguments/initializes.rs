//! `initializes(...)`: the bytes behind an argument that are written before they are read or the function
//! returns.
//!
//! Going backwards, a write adds its bytes, a read takes its bytes away, and any other use takes all. A
//! path that goes round a loop passes all that the path without that round does, so back edges add no
//! condition, and nor does a path that never returns. The rule is inductive: a call counts only for what is
//! already proved of its callee.
//!
//! A call that may `longjmp` counts as a read, if the memory may outlive the jump. The Language Reference does not ask
//! for that, but LLVM deletes a caller's earlier store as if only unwinding could keep the write from happening.

mod jumps;

use attrium_engine::lattice::Meet;
use attrium_engine::{Inductive, Lattice};
use attrium_ir::attributes::{CaptureParts, ModRef};
use attrium_ir::effects::PointerUse;
use attrium_ir::{AtomicOrdering, BlockId, EntityRef, InstId, Op, Value};
use attrium_program::Tables;
use attrium_program::budgets::Budget;
use attrium_program::contract::{Spans, Traits};
use attrium_program::{Detail, Intrinsic};
use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::smallvec;

use crate::effects::uses::MAX_ARGUMENTS;
use crate::framework::{Analysis, Context, Function, LiveCall, Registered, Scope, Stage, Target};
use crate::options::Deduction;
use jumps::{Survivors, may_jump};

pub(super) const INITIALIZES: Registered = Registered::new(Deduction::Initializes, deduce);

/// The most uses of one argument that are examined.
const MAX_USES: usize = 4096;

/// What is kept of a callee's spans that an offset has moved. Otherwise each level of calls could double them.
const SHIFTED_WINDOW: (i64, i64) = (-4096, 16384);

/// What one instruction does with the bytes behind the argument.
#[derive(Default)]
struct Touch {
    written: Spans,
    /// What it may read before anything is written.
    read: Spans,
}

/// What a call does with an argument that lies at `offset`, if that is known.
fn touch_of_call(
    scope: Scope<'_>,
    call: LiveCall<'_>,
    (position, offset): (usize, Option<i64>),
    survives: bool,
    proved: &impl Fn(usize, usize) -> Spans,
) -> Touch {
    let uses = scope.call_uses(call, position);
    let args = scope.view.call(call.site).args;
    let mut written = Spans::default();
    if let Some(offset) = offset {
        if matches!(call.site.intrinsic, Some(Intrinsic::MemCopy | Intrinsic::MemSet))
            && scope.call_has(call, Traits::QUIET)
            && let Some(length) = scope
                .stage
                .program
                .module
                .pools
                .as_signed(args[2])
                .filter(|&length| length < Spans::MAX_OFFSET)
        {
            let span = Spans::shifted(&[(0, length)], offset);
            match position {
                0 => return Touch { written: span, ..Touch::default() },
                _ if !span.0.is_empty() => return Touch { read: span, ..Touch::default() },
                _ => {}
            }
        }
        written = Spans::shifted(&call.site.contract.parameter(position).initializes, offset);
        // An offset around a cycle of calls would make the spans grow without end.
        let is_finite =
            |&callee: &usize| offset == 0 || !scope.stage.graph.order.share_component(scope.node, callee);
        if let Some(callee) =
            call.summary.filter(is_finite).filter(|_| !call.site.contract.parameter(position).copied)
        {
            let spans = Spans::shifted(&proved(callee, position).0, offset);
            written.join(&if offset == 0 { spans } else { spans.meet(&Spans(smallvec![SHIFTED_WINDOW])) });
        }
    }
    let keeps = (uses.captures.other | uses.captures.ret).intersects(CaptureParts::PROVENANCE);
    // A volatile or atomic write may no more come first than a read may.
    let harmless = if scope.call_has(call, Traits::QUIET) { ModRef::WRITE } else { ModRef::empty() };
    let may_read = !harmless.contains(uses.access) || keeps || (survives && may_jump(scope, call));
    let read = if may_read { written.complement() } else { Spans::default() };
    // An `invoke` writes on one of its two ways out only.
    match scope.view.body[call.site.inst].op {
        Op::Call(_) => Touch { written, read },
        _ if keeps => Touch { read: Spans::everything(), ..Touch::default() },
        _ => Touch { read, ..Touch::default() },
    }
}

/// Whether some path from the entry returns, or may jump, before anything can have been written behind the argument.
/// That is so for most arguments, and takes few steps to see.
fn is_left_untouched(
    scope: Scope<'_>,
    argument: Value,
    survives: bool,
    proved: &impl Fn(usize, usize) -> Spans,
) -> bool {
    let view = scope.view;
    let writes = |call: LiveCall<'_>| {
        view.call(call.site).args.iter().enumerate().any(|(position, &value)| {
            let (root, offset, _) = view.base(value);
            root == argument
                && !touch_of_call(scope, call, (position, Some(offset)), survives, proved)
                    .written
                    .0
                    .is_empty()
        })
    };
    let (mut work, mut seen) = (vec![BlockId::ENTRY], FixedBitSet::with_capacity(view.body.block_count()));
    'blocks: while let Some(block) = work.pop() {
        for inst in scope.reach.insts_of(view, block) {
            match (view.body[inst].op, scope.call_at(inst)) {
                (Op::Store(_), _) if view.base(view.body.operands(inst)[1]).0 == argument => continue 'blocks,
                (_, Some(call)) if writes(call) => continue 'blocks,
                (Op::Call(_), Some(call)) if survives && may_jump(scope, call) => return true,
                (Op::Ret, _) => return true,
                _ => {}
            }
        }
        work.extend(scope.reach.successors(view, block).filter(|next| !seen.put(next.index())));
    }
    false
}

fn touches(
    scope: Scope<'_>,
    argument: Value,
    survives: bool,
    proved: &impl Fn(usize, usize) -> Spans,
) -> Option<FxHashMap<InstId, Touch>> {
    let (view, module) = (scope.view, scope.stage.program.module);
    let mut touches: FxHashMap<InstId, Touch> = FxHashMap::default();
    let mut work = vec![argument];
    let mut seen = FxHashSet::default();
    let mut budget = MAX_USES;
    while let Some(pointer) = work.pop() {
        let (root, offset, _) = view.base(pointer);
        let offset = (root == argument).then_some(offset);
        for (user, index) in scope.reach.users(view, pointer) {
            if budget == 0 {
                scope.exceeds(Budget::Uses);
            }
            budget = budget.checked_sub(1)?;
            let span = match view.detail(user) {
                Detail::Access { size, .. } if size > 0 && view.body[user].effects().is_empty() => {
                    offset.map(|offset| Spans::shifted(&[(0, size.into())], offset))
                }
                _ => None,
            };
            let is_atomic = matches!(view.body[user].op, Op::Store(access) if access.ordering != AtomicOrdering::NotAtomic);
            let touch = match (module.pointer_use(&view.body, user, index), span, scope.call_at(user)) {
                _ if is_atomic => Touch { read: Spans::everything(), ..Touch::default() },
                (PointerUse::Derive, ..) => {
                    work.extend(seen.insert(user).then_some(Value::from(user)));
                    continue;
                }
                (PointerUse::Compare(_) | PointerUse::Return, ..)
                | (PointerUse::Access(ModRef::WRITE, _), None, _) => continue,
                (PointerUse::Access(ModRef::WRITE, _), Some(written), _) => {
                    Touch { written, ..Touch::default() }
                }
                (PointerUse::Access(ModRef::READ, _), Some(read), _) => Touch { read, ..Touch::default() },
                (PointerUse::Argument(position), _, Some(call)) => {
                    touch_of_call(scope, call, (position, offset), survives, proved)
                }
                _ => Touch { read: Spans::everything(), ..Touch::default() },
            };
            let all = touches.entry(user).or_default();
            all.written.join(&touch.written);
            all.read.join(&touch.read);
        }
    }
    if survives && touches.values().any(|touch| !touch.written.0.is_empty()) {
        for call in scope.calls().filter(|&call| may_jump(scope, call)) {
            let read = || Touch { read: Spans::everything(), ..Touch::default() };
            touches.entry(call.site.inst).or_insert_with(read);
        }
    }
    Some(touches)
}

fn initialized(scope: Scope<'_>, touches: &FxHashMap<InstId, Touch>) -> Spans {
    let view = scope.view;
    let mut written = Spans::default();
    touches.values().for_each(|touch| _ = written.join(&touch.written));
    if written.0.is_empty() {
        return written;
    }
    let mut touching: Vec<InstId> = touches.keys().copied().collect();
    touching.sort_unstable();
    let mut before = vec![Spans::default(); view.body.block_count()];
    for block in scope.reach.blocks(view).rev() {
        let after = |next: BlockId| {
            if view.dominators.dominates(next, block) { &written } else { &before[next.index()] }
        };
        let mut successors = scope.reach.successors(view, block).map(after);
        let end = view.body.terminator(block);
        let returns = view.body[end].op == Op::Ret && scope.reach.is_live(end);
        let first = if returns { Spans::default() } else { successors.next().unwrap_or(&written).clone() };
        let mut spans = successors.fold(first, |all, next| all.meet(next));
        let own = &touching[touching.partition_point(|&inst| inst < view.body.first_inst(block))..];
        for inst in own[..own.iter().take_while(|&&inst| inst <= end).count()].iter().rev() {
            spans.join(&touches[inst].written);
            spans = spans.meet(&touches[inst].read.complement());
        }
        before[block.index()] = spans;
    }
    before.swap_remove(BlockId::ENTRY.index())
}

/// The analysis, with the survivors of each node.
struct Initializes(Vec<Survivors>);

impl Analysis<Inductive> for Initializes {
    type State = Vec<Spans>;

    const NAME: &str = "initializes";
    const READS: Tables = Tables::all().difference(Tables::MOVES);

    fn update(&self, function: Function<'_>, cx: &Context<'_, Vec<Spans>>) -> Vec<Spans> {
        let (stage, node) = (function.stage, function.node);
        let proved = |callee, position| cx.read(callee, |all| all.get(position).cloned().unwrap_or_default());
        let of_argument = |position: usize| {
            let mut spans = Spans::shifted(&function.prepared().contract.parameter(position).initializes, 0);
            if let Some(scope) = function.exact_scope()
                && !scope.view.returns_twice
                && stage.program.module.pools.is_pointer(scope.view.body.arg_types()[position])
                && stage.uses[node].get(position).is_none_or(|uses| uses.access.contains(ModRef::WRITE))
                && let (argument, survives) = (Value::arg(position as u32), self.0[node].contains(position))
                && !is_left_untouched(scope, argument, survives, &proved)
                && let Some(touches) = touches(scope, argument, survives, &proved)
            {
                spans.join(&initialized(scope, &touches));
            }
            spans
        };
        (0..stage.arity(node).min(MAX_ARGUMENTS)).map(of_argument).collect()
    }

    fn at_target(&self, target: Target<'_>, spans: Vec<Spans>) -> Vec<Spans> {
        if target.fits { spans } else { Vec::new() }
    }
}

fn deduce(stage: &mut Stage<'_>) {
    let survivors = jumps::deduce(stage);
    stage.initializes = stage.solve(&Initializes(survivors));
}
