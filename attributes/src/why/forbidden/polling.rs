//! What an instruction or a function does with the memory that threads share, as far as waiting goes.

use attrium_ir::attributes::ModRef;
use attrium_ir::{
    AtomicOrdering, BlockId, CastOp, ConstantKind, EntityRef, Flags, InstId, Op, RmwOp, Through, Value,
};
use attrium_program::contract::Traits;
use attrium_program::outline::Marks;
use attrium_program::{Intrinsic, View};
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashSet;

use crate::framework::{LiveCall, Scope, Stage};

/// What some code may do with memory that outlives it.
#[derive(Clone, Copy, Default)]
pub(super) struct Polling {
    /// It reads what another thread writes.
    pub polls: bool,
    /// It changes what other threads poll.
    pub advances: bool,
    pub writes: bool,
    /// It is a function that may also return without advancing.
    pub idles: bool,
    /// Whether its result is then other than zero, if that is known.
    pub idle_result: Option<bool>,
    /// The arguments that are, and those that point to, the value that its compare-and-swap expects: a bit for each.
    expects: [u64; 2],
}

impl Polling {
    pub const POLL: Self = Self {
        polls: true,
        advances: false,
        writes: false,
        idles: false,
        idle_result: None,
        expects: [0; 2],
    };
    const ADVANCE: Self = Self { advances: true, writes: true, ..Self::POLL };

    fn and(self, other: Self) -> Self {
        Self {
            polls: self.polls || other.polls,
            advances: self.advances || other.advances,
            writes: self.writes || other.writes,
            idles: self.idles || other.idles,
            idle_result: None,
            expects: [0, 1].map(|way| self.expects[way] | other.expects[way]),
        }
    }

    /// The marks that an outline has in its place.
    fn marks(self) -> impl Iterator<Item = String> {
        let flags = [
            (self.polls, "polls"),
            (self.advances, "advances"),
            (self.writes, "writes"),
            (self.idles, "idles"),
        ];
        let result = self.idle_result.map(|result| format!("idle-result={result}"));
        let expects =
            ["expects", "expects-behind"].into_iter().zip(self.expects).filter(|entry| entry.1 != 0);
        let flags = flags.into_iter().filter(|flag| flag.0).map(|flag| flag.1.into());
        flags.chain(result).chain(expects.map(|(key, bits)| format!("{key}={bits}")))
    }

    fn from_marks(marks: Marks<'_>) -> Self {
        let [polls, advances, writes, idles] =
            ["polls", "advances", "writes", "idles"].map(|mark| marks.has(mark));
        let expects = ["expects", "expects-behind"]
            .map(|key| marks.values(key).find_map(|it| it.parse().ok()).unwrap_or(0));
        Self {
            polls,
            advances,
            writes,
            idles,
            idle_result: marks.values("idle-result").find_map(|it| it.parse().ok()),
            expects,
        }
    }

    fn of_body(scope: Scope<'_>, of_nodes: &Pollings) -> Self {
        let (view, blocks) = (scope.view, scope.reach.blocks(scope.view).map(BlockId::index).collect());
        let region = Region { is_whole_body: true, ..Region::new(scope, &blocks, of_nodes) };
        let all = region.insts().map(|inst| region.of(inst)).fold(Self::default(), Self::and);
        if !all.advances {
            return all;
        }
        let is_idle = |&block: &BlockId| {
            scope
                .reach
                .insts_of(view, block)
                .map(|inst| region.of(inst))
                .all(|own| !own.advances || own.idles)
        };
        let idle = flood(BlockId::ENTRY, |from| scope.reach.successors(view, from).filter(is_idle));
        let is_reached = |block: BlockId| idle.contains(block.index()) && is_idle(&BlockId::ENTRY);
        let mut results = Vec::new();
        for ret in scope.returns().filter(|&ret| is_reached(view.block(ret))) {
            let value = view.body.operands(ret).first().copied();
            match value.and_then(Value::as_inst).filter(|&inst| view.body[inst].op == Op::Phi) {
                Some(phi) => results
                    .extend(view.body.incoming(phi).filter(|way| is_reached(way.1)).map(|way| Some(way.0))),
                None => results.push(value),
            }
        }
        let pools = &scope.stage.program.module.pools;
        let truths = results.iter().map(|&value| pools.as_unsigned(value?).map(|number| number != 0));
        let idle_result = truths.reduce(|all, one| all.filter(|_| all == one)).flatten();
        Self { idles: !results.is_empty(), idle_result, ..all }
    }
}

/// The polling of each node of the call graph.
pub(super) struct Pollings {
    pub nodes: Vec<Polling>,
    /// The outlines that poll in code which their own summary did not see.
    pub poll_outside: FixedBitSet,
    /// While a summary is being made: what the calls that leave the library are taken to do.
    outside: Option<Polling>,
}

impl Pollings {
    /// Callees come first, and a recursion is not followed round.
    pub fn solve(stage: &Stage<'_>, outside: Option<Polling>) -> Self {
        let count = stage.graph.len();
        let mut all = Self {
            nodes: vec![Polling::default(); count],
            poll_outside: FixedBitSet::with_capacity(count),
            outside,
        };
        for node in stage.graph.order.successors_first() {
            all.nodes[node] = match stage.scope(node).map(|scope| (scope, scope.function.outline)) {
                Some((scope, Some(marks)))
                    if scope.calls().any(|call| all.polls_outside(scope, marks, call)) =>
                {
                    all.poll_outside.insert(node);
                    Polling::POLL
                }
                Some((_, Some(marks))) => Polling::from_marks(marks),
                Some((scope, None)) => Polling::of_body(scope, &all),
                None => {
                    let members = stage.graph.successors(node, |_| true);
                    members
                        .iter()
                        .map(|&member| all.nodes[member as usize])
                        .fold(Polling::default(), Polling::and)
                }
            };
        }
        all
    }

    fn polls_outside(&self, scope: Scope<'_>, own: Marks<'_>, call: LiveCall<'_>) -> bool {
        let is_inside = |callee: usize| {
            let theirs = scope.stage.program.functions.get(callee).and_then(|function| function.outline);
            call.site.callee.is_some()
                && theirs.is_some_and(|theirs| theirs.values("library").eq(own.values("library")))
        };
        call.summary.is_some_and(|callee| {
            self.nodes[callee].polls && (self.poll_outside[callee] || !is_inside(callee))
        })
    }

    pub fn marks(&self, node: usize) -> impl Iterator<Item = String> {
        self.nodes[node].marks()
    }
}

/// Whether a pointer is made from a number, as that of a device's register is.
pub(super) fn is_fixed_address(scope: Scope<'_>, pointer: Value) -> bool {
    let (module, body) = (scope.stage.program.module, &*scope.view.body);
    let base = module.pointer_base(Some(body), pointer, Through::CASTS | Through::OFFSETS);
    let number = match (module.pools.constant_kind(base), base.as_inst()) {
        (Some(ConstantKind::Expr(expr)), _) if expr.op == Op::Cast(CastOp::IntToPtr) => expr.operands[0],
        (_, Some(cast)) if body[cast].op == Op::Cast(CastOp::IntToPtr) => body.operands(cast)[0],
        _ => return false,
    };
    module.pools.as_unsigned(number).is_some()
}

/// The pointer that was put into a C++ reference, which unoptimised code keeps in a stack slot of its own.
fn referent(view: &View<'_>, pointer: Value) -> Value {
    const MAX_REFERENCES: usize = 8;
    let body = &view.body;
    let stored = |pointer: &Value| {
        let slot = body.operands(pointer.as_inst().filter(|&inst| matches!(body[inst].op, Op::Load(_)))?)[0];
        slot.as_inst().filter(|&inst| matches!(body[inst].op, Op::Alloca { .. }))?;
        let mut others = view.users(slot).iter().filter(|user| !matches!(body[user.0].op, Op::Load(_)));
        match (others.next(), others.next()) {
            (Some(&(store, 1)), None) if matches!(body[store].op, Op::Store(_)) => {
                Some(body.operands(store)[0])
            }
            _ => None,
        }
    };
    std::iter::successors(Some(pointer), stored).take(MAX_REFERENCES).last().unwrap_or(pointer)
}

/// The blocks that `next` leads to from `start`, which is one of them.
pub(super) fn flood<I: Iterator<Item = BlockId>>(start: BlockId, next: impl Fn(BlockId) -> I) -> FixedBitSet {
    let (mut found, mut pending) = (FixedBitSet::new(), vec![start]);
    while let Some(block) = pending.pop() {
        if !found.contains(block.index()) {
            found.grow_and_insert(block.index());
            pending.extend(next(block));
        }
    }
    found
}

/// A loop, or a whole body.
pub(super) struct Region<'r> {
    pub scope: Scope<'r>,
    pub blocks: &'r FixedBitSet,
    of_nodes: &'r Pollings,
    /// The stack slots that it sets to a constant.
    reset: FxHashSet<Value>,
    is_whole_body: bool,
}

impl<'r> Region<'r> {
    pub fn new(scope: Scope<'r>, blocks: &'r FixedBitSet, of_nodes: &'r Pollings) -> Self {
        let (body, region) = (
            &scope.view.body,
            Self { scope, blocks, of_nodes, reset: Default::default(), is_whole_body: false },
        );
        let stores = region
            .insts()
            .filter(|&inst| matches!(body[inst].op, Op::Store(_)))
            .map(|inst| body.operands(inst));
        let reset = stores
            .filter(|store| store[0].is_constant() && region.is_slot(store[1]))
            .map(|store| store[1])
            .collect();
        Self { reset, ..region }
    }

    pub fn insts(&self) -> impl Iterator<Item = InstId> {
        self.blocks.ones().flat_map(|block| self.scope.reach.insts_of(self.scope.view, BlockId::new(block)))
    }

    pub fn contains(&self, inst: InstId) -> bool {
        self.blocks.contains(self.scope.view.block(inst).index())
    }

    fn is_slot(&self, pointer: Value) -> bool {
        let view = self.scope.view;
        view.base(referent(view, pointer))
            .0
            .as_inst()
            .is_some_and(|inst| matches!(view.body[inst].op, Op::Alloca { .. }))
    }

    /// A compare-and-swap that expects what has just been read is an update, and advances. One that expects the same
    /// each time waits for it. `expected` are values, each with whether it only points to what is expected.
    fn swap(&self, mut expected: Vec<(Value, bool)>) -> Polling {
        let (body, mut seen, mut expects) = (&self.scope.view.body, FxHashSet::default(), [0; 2]);
        while let Some((value, is_pointer)) = expected.pop() {
            let value = referent(self.scope.view, value);
            let argument = value.as_arg().filter(|&position| position < u64::BITS && self.is_whole_body);
            match (argument, value.as_inst().filter(|&inst| self.contains(inst))) {
                _ if !seen.insert((value, is_pointer)) || self.reset.contains(&value) => {}
                (Some(position), _) => expects[usize::from(is_pointer)] |= 1 << position,
                _ if is_pointer => return Polling::ADVANCE,
                (None, Some(inst)) => match body[inst].op {
                    Op::Load(access) if access.ordering == AtomicOrdering::NotAtomic => {
                        expected.push((body.operands(inst)[0], true))
                    }
                    Op::Load(_) | Op::CmpXchg(..) | Op::AtomicRmw(..) | Op::Call(_) | Op::Invoke(_) => {
                        return Polling::ADVANCE;
                    }
                    _ => expected.extend(body.operands(inst).iter().map(|&operand| (operand, false))),
                },
                (None, None) => {}
            }
        }
        if expects == [0; 2] { Polling::POLL } else { Polling { expects, ..Polling::ADVANCE } }
    }

    fn of_call(&self, call: LiveCall<'_>) -> Polling {
        let (module, parts) = (self.scope.stage.program.module, self.scope.view.call(call.site));
        let is_pointer =
            |&value: &Value| module.pools.is_pointer(module.type_of(&self.scope.view.body, value));
        let writes = |writes| Polling { writes, ..Polling::default() };
        let stage = self.scope.stage;
        let leaves = || match call.summary {
            Some(node) => stage.program.functions.get(node).is_some_and(|callee| !callee.exact),
            None => {
                !call.site.is_contained_asm
                    && !call.site.callee.is_some_and(|callee| stage.is_described(callee))
            }
        };
        match (call.summary.map(|node| self.of_nodes.nodes[node]), call.site.intrinsic) {
            // What a failed assertion does is no part of the wait.
            _ if self.scope.call_has(call, Traits::NO_RETURN) => Polling::default(),
            (theirs, _) if let Some(outside) = self.of_nodes.outside.filter(|_| leaves()) => {
                Polling { polls: outside.polls || theirs.is_some_and(|theirs| theirs.polls), ..outside }
            }
            (Some(theirs), _) if theirs.expects != [0; 2] => {
                let ways = (0..u64::BITS)
                    .zip(parts.args)
                    .flat_map(|(at, &value)| [(at, value, false), (at, value, true)]);
                let expected = ways.filter(|&(at, _, way)| theirs.expects[usize::from(way)] >> at & 1 == 1);
                let own = self.swap(expected.map(|(_, value, way)| (value, way)).collect());
                if own.advances { Polling { expects: own.expects, ..theirs } } else { own }
            }
            (Some(theirs), _) => theirs,
            (None, Some(Intrinsic::MemCopy | Intrinsic::MemSet)) => writes(!self.is_slot(parts.args[0])),
            (None, Some(_)) => Polling::default(),
            // Assembly that is handed memory may be an exchange. One that is not may be a `pause`.
            (None, None) if call.site.is_contained_asm => {
                Polling { polls: parts.args.iter().any(is_pointer), ..Polling::default() }
            }
            (None, None) => writes(call.site.contract.memory.anywhere().contains(ModRef::WRITE)),
        }
    }

    /// What one of its instructions does.
    pub fn of(&self, inst: InstId) -> Polling {
        let (pools, view) = (&self.scope.stage.program.module.pools, self.scope.view);
        let (body, operands) = (&view.body, view.body.operands(inst));
        let is_flag =
            |pointer| body[inst].flags.contains(Flags::VOLATILE) && !is_fixed_address(self.scope, pointer);
        match (body[inst].op, self.scope.call_at(inst)) {
            (Op::Load(access), _) if access.ordering != AtomicOrdering::NotAtomic || is_flag(operands[0]) => {
                Polling { polls: !self.is_slot(operands[0]), ..Polling::default() }
            }
            (Op::Store(access), _) if access.ordering != AtomicOrdering::NotAtomic => Polling::ADVANCE,
            (Op::Store(_), _) => Polling { writes: !self.is_slot(operands[1]), ..Polling::default() },
            // To exchange for zero takes what is there. Any other update may be a test-and-set, or only count the tries.
            (Op::AtomicRmw(RmwOp::Xchg, _), _) if operands[1] == pools.zero(body[inst].ty) => {
                Polling::ADVANCE
            }
            (Op::CmpXchg(..), _) => self.swap(vec![(operands[1], false)]),
            (Op::AtomicRmw(..), _) => Polling::POLL,
            (_, Some(call)) => self.of_call(call),
            _ => Polling::default(),
        }
    }
}
