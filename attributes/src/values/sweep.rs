//! Evaluates one body, in sweeps down its dominator tree until the values on its back edges settle.
//!
//! A value that arithmetic carries round a loop is rounded up on the back edge, to thresholds that are
//! fixed beforehand. So the result is a monotone function of the inputs. One last sweep from the exact
//! values wins back most of what the rounding lost.

mod calls;

use attrium_engine::Lattice;
use attrium_ir::effects::Effects;
use attrium_ir::{BlockId, CallId, EntityRef, InstId, IntPredicate, Op, TypeId, Value};
use attrium_program::budgets::Budget;
use attrium_program::contract::Need;
use attrium_program::contract::Traits;
use attrium_program::points_to::CellSetId;
use attrium_program::reach::Reach;
use attrium_program::{Detail, View};
use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::fact::{Fact, Marks, Shape};
use super::frame::Frame;
use super::int::Int;
use super::points::{Point, note_points};
use super::slice::Role;
use crate::arguments::needs::needs_of;
use crate::framework::{LiveCall, Scope};

/// The most phis on back edges times instructions for which loops are solved. A chain of n phis can take n
/// sweeps, so beyond this they are taken to be anything.
const SIZE_LIMIT: usize = 1 << 24;

/// What a call to a node may return, if it can.
pub(super) type Callee<'r> = &'r dyn Fn(InstId, usize) -> Option<Fact>;

/// The loop-carried state of a body: what its back edges bring to the phis, and which headers they reach.
#[derive(Clone, Default)]
pub(super) struct Carried {
    phis: Vec<(InstId, Fact)>,
    reentered: Vec<BlockId>,
}

impl Carried {
    /// Any values, round every loop.
    pub fn anything(view: &View<'_>) -> Self {
        let phis = headers(view).flat_map(|block| view.body.phis(block));
        // Only the header of an irreducible loop can be reached from behind alone.
        let has_side_door = |&header: &BlockId| {
            let is_side = |&from: &BlockId| {
                view.cfg.is_retreating(from, header) && !view.dominators.dominates(header, from)
            };
            view.cfg.predecessors(header).iter().any(is_side)
        };
        Self {
            phis: phis.map(|phi| (phi, Fact::UNKNOWN)).collect(),
            reentered: headers(view).filter(has_side_door).collect(),
        }
    }

    /// Whether one of these instructions is a phi in it.
    pub fn has_any(&self, insts: &FixedBitSet) -> bool {
        self.phis.iter().any(|entry| insts.contains(entry.0.index()))
    }

    /// What is left of it, if a later sweep has `found` that some back edges bring nothing any more.
    pub fn without_dead_loops(&self, found: &Self) -> Option<Self> {
        (found.phis.len() < self.phis.len()).then(|| {
            let live: FxHashSet<InstId> = found.phis.iter().map(|entry| entry.0).collect();
            let phis = self.phis.iter().copied().filter(|entry| live.contains(&entry.0)).collect();
            Self { phis, reentered: self.reentered.clone() }
        })
    }
}

fn headers<'v>(view: &'v View<'_>) -> impl Iterator<Item = BlockId> + 'v {
    view.dominator_order().iter().filter(|entry| entry.is_header).map(|entry| entry.block)
}

fn is_too_large(view: &View<'_>) -> bool {
    headers(view).map(|block| view.body.phis(block).count() + 1).sum::<usize>() * view.body.inst_count()
        > SIZE_LIMIT
}

/// How much an evaluation is to show. Each includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Extent {
    /// What the body returns, and what its loops carry.
    Result,
    /// Its live code, and what it hands on to other bodies.
    Flows,
    /// All that can be written in it.
    Locals,
}

/// What an evaluation shows.
#[derive(Default)]
pub(super) struct Findings {
    pub reach: Reach,
    /// The loop-carried state that the last sweep assumed, if this evaluation had to find its fixpoint.
    pub solved: Option<Carried>,
    /// The loop-carried state that the last sweep computed.
    pub carried: Carried,
    /// What it may return, if it can.
    pub result: Option<Fact>,
    /// Each live call, with the place in `arguments` where its own begin.
    pub calls: Vec<(CallId, usize)>,
    pub arguments: Vec<Fact>,
    pub stores: Vec<(CellSetId, Fact)>,
    /// The accesses whose pointer has more low zero bits than they say.
    pub alignments: Vec<(InstId, u8)>,
    /// If they are wanted: the values that are one integer, or null.
    pub constants: Vec<(Value, u64)>,
    /// If they are wanted: the least and the greatest of each integer, as signed numbers.
    pub ranges: Vec<(Value, [i64; 2])>,
    /// If they are wanted: the ranges of arguments, loads, phis and calls.
    pub bounds: Vec<(Value, (u64, u64))>,
    /// If they are wanted: what is learnt of integers, and where.
    pub points: Vec<Point>,
}

/// What is true on an edge, because its branch has taken it.
#[derive(Clone, Copy)]
enum Condition {
    Nothing,
    Is(Value, bool),
    Within(Value, Int),
    /// The `switch` that ends this block, on this many bits, takes its default.
    Default(BlockId, u32),
}

#[derive(Clone, Copy, Default)]
struct BlockState {
    /// The epoch in which it starts, once an edge has reached it.
    epoch: Option<u32>,
    /// Whether its terminator was reached.
    passed: bool,
    /// The index in `conditions` of what is true on the one edge into it.
    edge_condition: Option<u32>,
}

pub(super) struct Sweeper<'s, 'r> {
    frame: Frame<'s, 'r>,
    callee: Callee<'r>,
    /// For the result alone, only what leads to a `ret` matters.
    extent: Extent,
    /// Whether anything is wanted of each value.
    notes_definitions: bool,
    /// Before the last sweep, only what leads to a back edge matters.
    is_last: bool,
    blocks: Vec<BlockState>,
    /// What the one way into some blocks teaches.
    conditions: Vec<Condition>,
    /// What reaches phis along back edges: as assumed for this sweep, and as found in it.
    assumed: FxHashMap<InstId, Fact>,
    carried: FxHashMap<InstId, Fact>,
    reentered: FxHashSet<BlockId>,
    /// What the phis take along the edge in hand.
    moved: Vec<(InstId, Fact)>,
    may_free: bool,
    epochs: u32,
    findings: Findings,
}

/// Whether memory may be freed during a call, by it or by a thread that it lets run.
pub(super) fn call_may_free(scope: &Scope<'_>, call: LiveCall<'_>) -> bool {
    !scope.call_has(call, Traits::NO_FREE | Traits::NO_SYNC)
}

const FREEING: Effects = Effects::FREE.union(Effects::SYNC);

impl<'s, 'r> Sweeper<'s, 'r> {
    pub fn run(
        frame: Frame<'s, 'r>,
        callee: Callee<'r>,
        arguments: &[Fact],
        known: Option<&Carried>,
        extent: Extent,
    ) -> Findings {
        let scope = frame.scope;
        let mut sweeper = Self {
            frame,
            callee,
            extent: Extent::Result,
            notes_definitions: false,
            is_last: false,
            blocks: Vec::new(),
            conditions: Vec::with_capacity(scope.view.body.block_count()),
            assumed: FxHashMap::default(),
            carried: FxHashMap::default(),
            reentered: FxHashSet::default(),
            may_free: scope.may(FREEING) || scope.calls().any(|call| call_may_free(&scope, call)),
            epochs: 0,
            moved: Vec::with_capacity(16),
            findings: Findings::default(),
        };
        match known {
            None if !is_too_large(scope.view) => sweeper.solve_loops(arguments),
            Some(known) => sweeper.start_from(known),
            None => {
                scope.exceeds(Budget::LoopValues);
                sweeper.start_from(&Carried::anything(scope.view));
            }
        }
        let solved = (known.is_none() && extent == Extent::Result).then(|| Carried {
            phis: sweeper.assumed.iter().map(|(&phi, &fact)| (phi, fact)).collect(),
            reentered: sweeper.reentered.iter().copied().collect(),
        });
        Findings { solved, ..sweeper.last_sweep(arguments, extent) }
    }

    fn start_from(&mut self, known: &Carried) {
        self.assumed.extend(known.phis.iter().copied());
        self.reentered.extend(&known.reentered);
    }

    fn solve_loops(&mut self, arguments: &[Fact]) {
        let mut rose = headers(self.frame.scope.view).next().is_some();
        while rose {
            let known = self.reentered.len();
            self.sweep(arguments);
            // A block that was passed over may have been reached from behind since.
            rose = self.reentered.len() > known
                && self.reentered.iter().any(|b| self.blocks[b.index()].epoch.is_none());
            for (&phi, fact) in &self.carried {
                let rounded = fact.rounded(Marks::GROWS_IN_LOOP);
                rose |= self.assumed.entry(phi).or_insert_with(Fact::bottom).join(&rounded);
            }
        }
        self.assumed = std::mem::take(&mut self.carried);
    }

    fn last_sweep(mut self, arguments: &[Fact], extent: Extent) -> Findings {
        let (stage, view) = (self.frame.scope.stage, self.frame.scope.view);
        (self.is_last, self.extent) = (true, extent);
        if extent >= Extent::Flows {
            self.frame.wanted = Role::OWN;
            self.findings.reach = Reach::none(view);
            self.findings.calls.reserve(view.sites.len());
            self.findings.arguments.reserve(3 * view.sites.len());
            self.notes_definitions =
                stage.options.keeps_ranges || stage.options.keeps_bounds() || stage.program.for_rewrites;
        }
        self.sweep(arguments);
        let settled = |(phi, fact): (InstId, Fact)| (phi, Fact { marks: fact.marks & Marks::UNDEF, ..fact });
        let phis = self.carried.into_iter().map(settled).collect();
        Findings {
            carried: Carried { phis, reentered: self.reentered.into_iter().collect() },
            ..self.findings
        }
    }

    fn new_epoch(&mut self) -> u32 {
        self.epochs += 1;
        self.epochs
    }

    fn sweep(&mut self, arguments: &[Fact]) {
        let view = self.frame.scope.view;
        self.findings.result = None;
        self.carried.clear();
        self.conditions.clear();
        self.frame.arrivals.clear();
        self.blocks.clear();
        self.blocks.resize(view.body.block_count(), BlockState::default());
        self.frame.roll_back(0);
        self.frame.epoch = self.new_epoch();
        self.blocks[0].epoch = Some(self.frame.epoch);
        arguments.iter().zip(0..).for_each(|(&fact, position)| self.frame.define(Value::arg(position), fact));
        (0..arguments.len() as u32).for_each(|position| self.note_definition(Value::arg(position)));
        let mut open = SmallVec::<[(BlockId, usize); 32]>::new();
        for entry in view.dominator_order() {
            let (block, parent) = (entry.block, view.dominators.parent(entry.block));
            let is_reached = self.blocks[block.index()].epoch.is_some()
                || (entry.is_header && self.reentered.contains(&block));
            let matters =
                if self.is_last { self.extent >= Extent::Flows || entry.leads_out } else { entry.leads_back };
            if !(is_reached && matters) || parent.is_some_and(|parent| !self.blocks[parent.index()].passed) {
                continue;
            }
            while let Some(&(_, checkpoint)) = open.last().filter(|top| Some(top.0) != parent) {
                self.frame.roll_back(checkpoint);
                open.pop();
            }
            open.push((block, self.frame.checkpoint()));
            self.block(block, entry.is_header);
        }
    }

    fn block(&mut self, block: BlockId, is_header: bool) {
        let (view, allowed) = (self.frame.scope.view, self.frame.scope.reach);
        let arrived = self.blocks[block.index()].epoch;
        self.frame.epoch =
            arrived.filter(|_| !(is_header && self.may_free)).unwrap_or_else(|| self.new_epoch());
        self.blocks[block.index()].epoch = Some(self.frame.epoch);
        let mut noted = (self.extent == Extent::Locals && self.frame.scope.stage.options.for_queries)
            .then(|| self.frame.checkpoint());
        if let Some(edge_condition) = self.blocks[block.index()].edge_condition
            && !self.assume(self.conditions[edge_condition as usize])
        {
            for &from in view.cfg.predecessors(block).iter().filter(|_| self.extent >= Extent::Flows) {
                self.findings.reach.edges.remove(view.cfg.edge(from, block));
            }
            return;
        }
        let (body, is_all_live) = (self.frame.body, allowed.is_live(self.frame.body.terminator(block)));
        for id in body.block_insts(block).take_while(|&id| is_all_live || allowed.is_live(id)) {
            if self.extent >= Extent::Flows {
                self.findings.reach.insts.insert(id.index());
            }
            if let Some(checkpoint) = &mut noted {
                note_points(&self.frame, checkpoint, id, &mut self.findings.points);
            }
            let inst = &body[id];
            let passes = match inst.op {
                Op::Phi if !self.frame.computes(id.into()) => true,
                Op::Phi if !is_header && inst.flags.is_empty() && arrived.is_some() => {
                    self.frame.gathered(id);
                    true
                }
                Op::Phi => {
                    self.phi(id, arrived.is_some(), is_header);
                    true
                }
                op if op.is_terminator() => {
                    self.blocks[block.index()].passed = true;
                    self.terminator(block, id);
                    false
                }
                Op::Call(call) => self.call(self.frame.scope.call(call)),
                Op::Gep(_) | Op::Binary(_) | Op::ICmp(_) | Op::Cast(_) | Op::Select => self.compute(id),
                _ => self.access(id),
            };
            if !passes {
                return;
            }
            self.note_definition(id.into());
        }
    }

    #[inline(never)]
    fn phi(&mut self, id: InstId, has_arrived: bool, is_header: bool) {
        let mut fact = if has_arrived { *self.frame.gathered(id) } else { Fact::bottom() };
        if is_header {
            let limit = self.frame.limit_of_counter(id, &fact);
            if !self.is_last
                && let Some(start) = self.frame.head_start(id, &fact)
            {
                self.assumed.entry(id).or_insert_with(Fact::bottom).join(&start);
            }
            self.assumed.get(&id).inspect(|assumed| _ = fact.join(assumed));
            limit.inspect(|limit| fact.restrict(limit));
            fact.marks |= Marks::LOOPED;
        }
        if !self.frame.body[id].flags.is_empty() {
            fact = self.frame.float_result(id, fact.spelled_out(), fact.spelled_out().classes(), false);
        }
        self.frame.define(id.into(), fact);
    }

    /// Looks at a value that has just been defined.
    #[inline]
    fn note_definition(&mut self, value: Value) {
        if self.notes_definitions && self.frame.computes(value) {
            self.note_value(value);
        }
    }

    fn note_value(&mut self, value: Value) {
        if self.frame.scope.stage.options.keeps_ranges
            && let Shape::Int(set) = self.frame.get(value).shape
        {
            self.findings.ranges.push((value, [set.smin, set.smax]));
        }
        let is_computed = |inst: InstId| {
            !matches!(self.frame.scope.view.body[inst].op, Op::Load(_) | Op::Phi | Op::Call(_))
        };
        if self.frame.scope.stage.options.keeps_bounds()
            && !value.as_inst().is_some_and(is_computed)
            && let Shape::Int(set) = self.frame.operand(value).shape
        {
            self.findings.bounds.extend(set.as_wrapped().map(|range| (value, range)));
        }
        if self.frame.scope.stage.program.for_rewrites {
            let constant = match self.frame.get(value).shape {
                Shape::Int(set) => set.as_constant(),
                Shape::Pointer(set) => (!set.may_be_other).then_some(0),
                _ => None,
            };
            self.findings.constants.extend(constant.map(|constant| (value, constant)));
        }
    }

    /// Narrows the operands of `id` to what it needs, and returns whether any values are left.
    fn require_needs(&mut self, id: InstId) -> bool {
        let scope = self.frame.scope;
        let mut needed = SmallVec::<[(Value, Need); 8]>::new();
        let of_callee = |callee: usize, position: usize| {
            scope.stage.needs[callee].get(position).copied().unwrap_or_default()
        };
        needs_of(
            &scope,
            id,
            |value| self.frame.heeds(value),
            of_callee,
            |value, need, _| needed.push((value, need)),
        );
        needed.iter().all(|&(value, need)| self.frame.require(value, need))
    }

    /// Runs any other instruction, and returns whether control may pass it.
    #[inline(never)]
    fn access(&mut self, id: InstId) -> bool {
        let (view, inst) = (self.frame.scope.view, &self.frame.body[id]);
        if let Detail::Access { cells, size, pointer, demand } = view.detail(id) {
            if self.extent == Extent::Locals
                && let Some(align) = self.frame.alignment(pointer)
                && align > demand.align
            {
                self.findings.alignments.push((id, align));
            }
            if (self.extent >= Extent::Flows || pointer.is_constant() || self.frame.heeds(pointer))
                && !self.frame.require(pointer, demand.need(size))
            {
                return false;
            }
            if let (Op::Store(_), Some(_)) = (inst.op, cells) {
                self.frame.note_written(pointer, &[(0, size.into())]);
            }
            if let (Op::Store(_), Some(cells), true) = (inst.op, cells, self.extent >= Extent::Flows) {
                self.findings.stores.push((cells, *self.frame.latest(self.frame.body.operands(id)[0])));
            }
        }
        if self.may_free && inst.effects().intersects(FREEING) {
            self.frame.epoch = self.new_epoch();
        }
        inst.ty == TypeId::VOID || self.compute(id)
    }

    /// Runs an instruction that only makes a value.
    #[inline]
    fn compute(&mut self, id: InstId) -> bool {
        if self.frame.computes(id.into()) {
            let fact = self.frame.result(id);
            self.frame.define(id.into(), fact);
        }
        true
    }

    fn assume(&mut self, edge_condition: Condition) -> bool {
        match edge_condition {
            Condition::Nothing => true,
            Condition::Is(value, truth) => self.frame.assume(value, truth),
            Condition::Within(value, set) => self.frame.assume_within(value, set),
            Condition::Default(block, bits) => {
                let body = &self.frame.scope.view.body;
                self.frame.assume_default(body.operands(body.terminator(block)), bits)
            }
        }
    }

    #[inline(never)]
    fn terminator(&mut self, block: BlockId, id: InstId) {
        let scope = self.frame.scope;
        let (op, operands) = (self.frame.body[id].op, self.frame.body.operands(id));
        let is_typed = matches!(op, Op::Ret | Op::Switch);
        let bits = operands
            .first()
            .filter(|_| is_typed)
            .and_then(|&value| self.frame.int_bits(self.frame.type_of(value)));
        match (op, bits) {
            (Op::Br, _) => self.take_edge(block, operands[0], Condition::Nothing),
            (Op::CondBr | Op::Switch, _) if !self.frame.require(operands[0], Need::DEFINED) => {}
            (Op::Ret, _) => {
                let fact = operands.first().map_or(Fact::UNKNOWN, |&value| *self.frame.latest(value));
                self.findings.result.join(&Some(fact.promised(&scope.function.contract.result, || bits)));
            }
            (Op::CondBr, _) => {
                let condition = self.frame.get(operands[0]).int(1);
                for (bit, to) in [(1, operands[1]), (0, operands[2])] {
                    let edge_condition = Condition::Is(operands[0], bit == 1);
                    if condition.is_some_and(|set| set.contains(bit)) {
                        self.take_edge(
                            block,
                            to,
                            if operands[1] == operands[2] { Condition::Nothing } else { edge_condition },
                        );
                    }
                }
            }
            (Op::Switch, Some(bits)) => self.switch(block, operands, bits),
            (Op::Invoke(call) | Op::CallBr(call), _) => {
                let call = scope.call(call);
                let destinations = scope.view.call(call.site).destinations;
                if self.enter(call) {
                    let returns = self.leave(call);
                    let skipped = usize::from(!returns && matches!(op, Op::Invoke(_)));
                    destinations[skipped..]
                        .iter()
                        .for_each(|&to| self.take_edge(block, to, Condition::Nothing));
                }
            }
            _ => {
                self.frame.define(id.into(), Fact::UNKNOWN);
                if scope.view.body[id].effects().intersects(FREEING) {
                    self.frame.epoch = self.new_epoch();
                }
                operands.iter().for_each(|&to| self.take_edge(block, to, Condition::Nothing));
            }
        }
    }

    #[inline(never)]
    fn switch(&mut self, block: BlockId, operands: &[Value], bits: u32) {
        let Some(condition) = self.frame.get(operands[0]).int(bits) else { return };
        let pools = &self.frame.module.pools;
        let mut cases: Vec<(Value, u64)> =
            operands[2..].chunks(2).filter_map(|c| Some((c[1], pools.as_unsigned(c[0])?))).collect();
        cases.sort_unstable_by_key(|case| case.1);
        // The cases can only wear the default's values away from the ends.
        let mut rest = Some(condition);
        for case in cases.iter().chain(cases.iter().rev()) {
            rest = rest.and_then(|set| set.satisfying(IntPredicate::Ne, &Int::constant(bits, case.1)));
        }
        cases.sort_by_key(|case| case.0);
        let mut default_is_open = rest.is_some();
        for same in cases
            .chunk_by(|a, b| a.0 == b.0)
            .filter(|same| same.iter().any(|case| condition.contains(case.1)))
        {
            let members = same.iter().map(|case| Int::constant(bits, case.1));
            match members.reduce(|all, member| all.hull(&member)) {
                Some(set) if same[0].0 != operands[1] => {
                    self.take_edge(block, same[0].0, Condition::Within(operands[0], set))
                }
                _ => default_is_open = true,
            }
        }
        if default_is_open {
            let is_also_a_case = cases.iter().any(|case| case.0 == operands[1]);
            self.take_edge(
                block,
                operands[1],
                if is_also_a_case { Condition::Nothing } else { Condition::Default(block, bits) },
            );
        }
    }

    fn take_edge(&mut self, from: BlockId, to: Value, edge_condition: Condition) {
        let (view, allowed) = (self.frame.scope.view, self.frame.scope.reach);
        let Some(to) = to.as_block() else { return };
        let edge = view.cfg.edge(from, to);
        if !allowed.edges.contains(edge) {
            return;
        }
        let moves = view.moves(edge);
        self.moved.clear();
        if moves.iter().any(|entry| self.frame.computes(entry.0.into())) {
            let checkpoint = self.frame.checkpoint();
            let possible = self.assume(edge_condition);
            let computed = moves.iter().filter(|entry| self.frame.computes(entry.0.into()));
            self.moved.extend(computed.map(|&(phi, value)| (phi, *self.frame.latest(value))));
            self.frame.roll_back(checkpoint);
            if !possible {
                return;
            }
        }
        if self.extent >= Extent::Flows {
            self.findings.reach.edges.insert(edge);
        }
        if view.cfg.is_retreating(from, to) {
            self.reentered.insert(to);
            for (phi, fact) in &mut self.moved {
                fact.resize(|pointer| pointer.written = 0);
                self.carried.entry(*phi).or_insert_with(Fact::bottom).join(fact);
            }
            return;
        }
        self.frame.note_arrival(to, &self.moved);
        let before = self.blocks[to.index()].epoch;
        self.moved.iter().for_each(|(phi, fact)| self.frame.gather(*phi, fact, before.is_none()));
        let epoch = self.frame.epoch;
        self.blocks[to.index()].epoch =
            Some(if before.is_none_or(|other| other == epoch) { epoch } else { self.new_epoch() });
        if !matches!(edge_condition, Condition::Nothing) && view.has_one_way_in(to) {
            self.blocks[to.index()].edge_condition = Some(self.conditions.len() as u32);
            self.conditions.push(edge_condition);
        }
    }
}
