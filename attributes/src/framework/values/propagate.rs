//! Sparse propagation through one body. Its state lasts between updates, so each redoes only what changed.

use attrium_engine::{Context, Lattice, Optimistic};
use attrium_ir::{BlockId, Call, CallId, ConstantKind, EntityRef, InstId, Module, Op, Value};
use attrium_program::contract::{Promise, Traits};
use attrium_program::reach::Reach;
use attrium_program::{Detail, Intrinsic, View};

use super::tables::{EVERYTHING, Entry, Exit, Tables, ValueAnalysis};
use crate::framework::handles;
use crate::framework::stage::Scope;

const BOTTOM: u32 = 0;
const TOP: u32 = 1;

fn is_undef(module: &Module, value: Value) -> bool {
    module.pools.constant_kind(value) == Some(ConstantKind::Undef)
}

/// What is known of one body so far.
pub(super) struct State<S> {
    reach: Reach,
    /// For each slot of the view, its place in `states`. Most values share [`BOTTOM`] or [`TOP`].
    places: Vec<u32>,
    states: Vec<S>,
}

impl<S: Lattice> State<S> {
    #[inline]
    pub fn value<A: ValueAnalysis<State = S>>(&self, analysis: &A, scope: Scope<'_>, value: Value) -> S {
        match scope.view.slot(value) {
            Some(slot) => self.states[self.places[slot] as usize].clone(),
            None => analysis.constant(handles::Value { function: scope.stage.function(scope.node), value }),
        }
    }

    /// The functions that an indirect call may reach, if its callee is one of a few constants.
    fn callees<A: ValueAnalysis<State = S>>(
        &self,
        analysis: &A,
        scope: Scope<'_>,
        call: &Call<'_>,
    ) -> Option<Vec<u32>> {
        let (program, function) = (&scope.stage.program, scope.function);
        let bound =
            program.points_to.targets(function.id, call.id).map(|set| program.points_to.target_set(set));
        let mut callees = Vec::new();
        for &callee in A::constants(&self.value(analysis, scope, call.callee))? {
            if callee.as_global().is_none() && (is_undef(program.module, callee) || !function.null_is_valid) {
                continue;
            }
            let id = program.module.direct_callee(callee)?;
            let number = program.number(id)?;
            // Keep only what the call could also reach once its callee is unknown, or the rule would not be monotone.
            if bound
                .map_or(program.functions[number].unknown_callers, |bound| bound.binary_search(&id).is_ok())
            {
                callees.push(number as u32);
            }
        }
        callees.sort_unstable();
        callees.dedup();
        Some(callees)
    }

    /// The instructions and arguments that are one constant, or else `undef`.
    pub fn constants<A: ValueAnalysis<State = S>>(&self, scope: Scope<'_>) -> Vec<(Value, Value)> {
        let (module, body) = (scope.stage.program.module, &scope.view.body);
        let arguments = (0..body.arg_types().len() as u32).map(Value::arg);
        let only = |(value, &place): (Value, &u32)| {
            let mut members = A::constants(&self.states[place as usize])?
                .iter()
                .filter(|&&member| !is_undef(module, member));
            members.next().filter(|_| members.next().is_none()).map(|&constant| (value, constant))
        };
        body.insts().map(Value::from).chain(arguments).zip(&self.places).filter_map(only).collect()
    }

    /// The live part of the body, and the indirect calls whose callees are constants.
    pub fn finish<A: ValueAnalysis<State = S>>(
        self,
        analysis: &A,
        scope: Scope<'_>,
    ) -> (Reach, Vec<(CallId, Vec<u32>)>) {
        let indirect =
            scope.view.sites.iter().filter(|site| site.callee.is_none() && self.reach.is_live(site.inst));
        let calls = indirect.map(|site| scope.view.call(site));
        let callees =
            calls.filter_map(|call| Some((call.id, self.callees(analysis, scope, &call)?))).collect();
        (self.reach, callees)
    }
}

struct Propagation<'p, 'c, A: ValueAnalysis> {
    tables: &'p Tables<'p, A>,
    cx: &'p mut Context<'c, Optimistic>,
    scope: Scope<'p>,
    module: &'p Module,
    view: &'p View<'p>,
    muted: bool,
    state: &'p mut State<A::State>,
    /// Live instructions to evaluate.
    pending: Vec<InstId>,
    /// Values that have risen.
    risen: Vec<Value>,
    /// Whether the values that rise have yet to be passed by control, so that nothing can have used them.
    is_first_visit: bool,
    exit: Exit<A::State>,
}

/// Brings the state of a function up to date. A muted one runs with unknown arguments and tells nobody.
pub(super) fn update<A: ValueAnalysis>(
    tables: &Tables<'_, A>,
    cx: &mut Context<'_, Optimistic>,
    scope: Scope<'_>,
    muted: bool,
    state: &mut Option<State<A::State>>,
) {
    let Scope { node, function, view, .. } = scope;
    let (topics, unknown) = (cx.changed_topics(), tables.analysis.unknown());
    let mut arguments = None;
    if state.is_none() || topics.contains(&EVERYTHING) {
        arguments =
            if muted { tables.unknown_arguments(node) } else { cx.watch(&tables.entries, node, EVERYTHING) };
        if arguments.is_none() {
            return;
        }
    }
    let state = state.get_or_insert_with(|| {
        let mut states = Vec::with_capacity(8 + view.body.block_count() / 2);
        states.extend([A::State::bottom(), unknown.clone()]);
        State { reach: Reach::none(view), places: vec![BOTTOM; view.slot_count()], states }
    });
    let watched = topics.into_iter().filter(|&topic| topic != EVERYTHING);
    let mut pending: Vec<InstId> = watched.map(|topic| InstId::new(topic as usize)).collect();
    pending.retain(|&inst| state.reach.is_live(inst));
    pending.sort_unstable();
    pending.dedup();
    let (module, risen, exit) = (scope.stage.program.module, Vec::new(), Exit::bottom());
    let mut run = Propagation {
        tables,
        cx,
        scope,
        module,
        view,
        muted,
        state,
        pending,
        risen,
        is_first_visit: false,
        exit,
    };
    for (position, value) in arguments.into_iter().flatten().enumerate().take(view.body.arg_types().len()) {
        let copied = function.contract.parameter(position).copied;
        run.raise(Value::arg(position as u32), if copied { &unknown } else { &value });
    }
    run.reach(view.body.first_inst(BlockId::ENTRY));
    run.settle();
    let (returns, unwinds) = tables.widest_exit(function.contract.traits);
    let exit = (returns.and(run.exit.0), unwinds && run.exit.1);
    if function.exact {
        cx.join(&tables.exits, node, &exit);
    }
}

impl<A: ValueAnalysis> Propagation<'_, '_, A> {
    fn value(&self, value: Value) -> A::State {
        self.state.value(self.tables.analysis, self.scope, value)
    }

    fn unknown(&self) -> A::State {
        self.tables.analysis.unknown()
    }

    fn transfer(&self, inst: InstId) -> A::State {
        let instruction = self.scope.stage.function(self.scope.node).instruction(inst);
        self.tables
            .analysis
            .transfer(instruction, |position| self.value(self.view.body.operands(inst)[position]))
    }

    /// The state without `undef` if one of the promises makes that undefined behaviour.
    fn promised(&self, state: A::State, promises: &[Promise]) -> A::State {
        let is_undef = |member: &Value| is_undef(self.module, *member);
        match A::constants(&state) {
            Some(members)
                if promises.iter().any(|promise| promise.noundef) && members.iter().any(is_undef) =>
            {
                let mut defined = A::State::bottom();
                members.iter().filter(|it| !is_undef(it)).for_each(|&it| _ = defined.join(&self.value(it)));
                defined
            }
            _ => state,
        }
    }

    fn raise(&mut self, value: Value, to: &A::State) {
        let Some(slot) = self.view.slot(value) else { return };
        let State { places, states, .. } = &mut *self.state;
        match places[slot] {
            TOP => return,
            _ if to.is_top() && states[TOP as usize].is_top() => places[slot] = TOP,
            BOTTOM if *to == states[BOTTOM as usize] => return,
            BOTTOM => {
                places[slot] = states.len() as u32;
                states.push(to.clone());
            }
            place if states[place as usize].join(to) => {}
            _ => return,
        }
        if !self.is_first_visit {
            self.risen.push(value);
        }
    }

    /// Marks an instruction as live, and returns whether that is new.
    #[inline]
    fn mark(&mut self, inst: InstId) -> bool {
        self.scope.reach.is_live(inst) && !self.state.reach.insts.put(inst.index())
    }

    fn reach(&mut self, inst: InstId) {
        if self.mark(inst) {
            self.pending.push(inst);
        }
    }

    /// Goes on from an instruction that control has passed, through all after it that were not live yet.
    fn run_on(&mut self, mut inst: InstId) {
        let body = &self.view.body;
        loop {
            inst = InstId::new(inst.index() + 1);
            if !self.mark(inst) {
                return;
            }
            // A terminator raises the phis of other blocks too.
            self.is_first_visit = !body[inst].op.is_terminator();
            let passes = self.evaluate(inst) && self.is_first_visit;
            self.is_first_visit = false;
            if !passes {
                return;
            }
        }
    }

    fn take_edge(&mut self, from: InstId, to: Value) {
        let Some(to) = to.as_block() else { return };
        let edge = self.view.cfg.edge(self.view.block(from), to);
        if self.scope.reach.edges.contains(edge) && !self.state.reach.edges.put(edge) {
            for &(phi, value) in self.view.moves(edge) {
                self.raise(phi.into(), &self.value(value));
            }
            self.reach(self.view.body.first_inst(to));
        }
    }

    fn settle(&mut self) {
        let view = self.view;
        let mut passed: Option<InstId> = None;
        loop {
            while let Some(value) = self.risen.pop() {
                for &(user, index) in view.users(value) {
                    let op = view.body[user].op;
                    if matches!(op, Op::Phi) {
                        if self.state.reach.edges.contains(view.phi_edge(user, index)) {
                            self.raise(user.into(), &self.value(value));
                        }
                    } else if self.state.reach.is_live(user)
                        && (self.state.places[user.index()] != TOP || op.call_id().is_some())
                        && self.pending.last() != Some(&user)
                    {
                        self.pending.push(user);
                    }
                }
            }
            // Control moves on only once the risen values are handled, or the next instruction would be queued again as
            // one of their users.
            if let Some(inst) = passed.take() {
                self.run_on(inst);
                continue;
            }
            let Some(inst) = self.pending.pop() else { return };
            passed = Some(inst).filter(|&inst| self.evaluate(inst) && !view.body[inst].op.is_terminator());
        }
    }

    /// Evaluates a live instruction, and returns whether control may pass it.
    fn evaluate(&mut self, id: InstId) -> bool {
        let view = self.view;
        let (inst, operands) = (&view.body[id], view.body.operands(id));
        let result = match inst.op {
            Op::Phi => return true,
            Op::Call(_) | Op::Invoke(_) | Op::CallBr(_) => return self.call(id),
            Op::Select => {
                let condition = self.value(operands[0]);
                let may_be = |bit: u64| {
                    let allows = |&member: &Value| self.module.pools.as_unsigned(member) != Some(1 - bit);
                    A::constants(&condition).is_none_or(|members| members.iter().any(allows))
                };
                let mut result = A::State::bottom();
                for (bit, operand) in [(1, operands[1]), (0, operands[2])] {
                    if may_be(bit) {
                        result.join(&self.value(operand));
                    }
                }
                result
            }
            Op::Load(_) => match view.detail(id) {
                Detail::Access { cells: Some(cells), .. } if !self.muted => {
                    let mut all = A::State::bottom();
                    for cell in self.scope.stage.program.points_to.cell_set(cells) {
                        all.join(&self.cx.watch(&self.tables.cells, cell.index(), id.index() as u32));
                        if all.is_top() {
                            break;
                        }
                    }
                    all
                }
                _ => self.transfer(id),
            },
            Op::Store(_) => {
                if let Detail::Access { cells: Some(cells), .. } = view.detail(id)
                    && !self.muted
                {
                    let stored = self.value(operands[0]);
                    for cell in self.scope.stage.program.points_to.cell_set(cells) {
                        self.cx.join(&self.tables.cells, cell.index(), &stored);
                    }
                }
                return true;
            }
            Op::CondBr | Op::Switch => {
                self.branch(id, operands);
                return false;
            }
            Op::Ret => {
                let value = operands.first().map_or(self.unknown(), |&value| self.value(value));
                let value = Some(self.promised(value, &self.scope.function.contract.result));
                self.exit.0.join(&value);
                return false;
            }
            op if op.is_terminator() => {
                self.exit.1 |= matches!(op, Op::Resume | Op::CleanupRet | Op::CatchSwitch { .. });
                self.raise(id.into(), &self.unknown());
                operands.iter().for_each(|&operand| self.take_edge(id, operand));
                return false;
            }
            _ => self.transfer(id),
        };
        self.raise(id.into(), &result);
        true
    }

    fn branch(&mut self, id: InstId, operands: &[Value]) {
        let condition = self.value(operands[0]);
        let Some(members) = A::constants(&condition) else {
            return operands.iter().for_each(|&operand| self.take_edge(id, operand));
        };
        // A branch on `undef` is undefined behaviour.
        for &member in members.iter().filter(|&&member| !is_undef(self.module, member)) {
            let destination = match self.view.body[id].op {
                Op::CondBr => operands[if self.module.pools.as_unsigned(member) == Some(1) { 1 } else { 2 }],
                _ => {
                    operands[2..].chunks(2).find(|case| case[0] == member).map_or(operands[1], |case| case[1])
                }
            };
            self.take_edge(id, destination);
        }
    }

    fn call(&mut self, id: InstId) -> bool {
        let view = self.view;
        let Some(call) = view.body.call(id) else { return true };
        let site = view.site(call.id);
        let (mut returns, mut unwinds) = self.run_callee(id, &call);
        if !site.plain {
            (returns, unwinds) = self.tables.widest_exit(Traits::empty());
        }
        returns = returns.filter(|_| !site.contract.has(Traits::NO_RETURN));
        unwinds &= !site.contract.has(Traits::NO_UNWIND);
        if let Some(value) = &returns {
            let value = match site.intrinsic {
                Some(Intrinsic::Identity) => self.value(call.args[0]),
                _ => self.promised(value.clone(), &site.contract.result),
            };
            self.raise(id.into(), &value);
        }
        match (view.body[id].op, call.destinations) {
            (Op::Invoke(_), &[normal, unwind]) => {
                if returns.is_some() {
                    self.take_edge(id, normal);
                }
                // Under asynchronous exceptions, a pad also catches the faults of code that never unwinds.
                let pad = unwind.as_block().map(|block| view.body[view.body.first_non_phi(block)].op);
                if unwinds || !matches!(pad, Some(Op::LandingPad { .. })) {
                    self.take_edge(id, unwind);
                }
                // An exception that the pad does not catch passes it by.
                self.exit.1 |= unwinds;
            }
            (_, destinations) => {
                self.exit.1 |= unwinds;
                destinations.iter().for_each(|&destination| self.take_edge(id, destination));
            }
        }
        returns.is_some()
    }

    /// Passes the arguments on to all that the call may reach, and reads how those may end.
    fn run_callee(&mut self, id: InstId, call: &Call<'_>) -> Exit<A::State> {
        let (Scope { stage, node, .. }, tables, topic) = (self.scope, self.tables, id.index() as u32);
        let (functions, site) = (&stage.program.functions, self.view.site(call.id));
        for callback in stage.graph.callbacks_at(node, call.id).filter(|_| !self.muted) {
            self.cx.join(&tables.entries, callback.node, &tables.unknown_arguments(callback.node));
        }
        let target = stage.graph.target(node, call.id);
        let listed =
            site.callee.is_none().then(|| self.state.callees(tables.analysis, self.scope, call)).flatten();
        let argument = |(position, &value): (usize, &Value)| match site.contract.parameter(position) {
            parameter if parameter.copied => self.unknown(),
            parameter => self.promised(self.value(value), &parameter.promises),
        };
        let is_closed = |node: usize| functions.get(node).is_none_or(|callee| !callee.unknown_callers);
        let is_heard = !self.muted && (listed.is_some() || target.is_some_and(is_closed));
        let entry: Entry<_> = is_heard.then(|| call.args.iter().enumerate().map(argument).collect());
        match (listed, target) {
            (Some(listed), _) => listed.into_iter().fold(Exit::bottom(), |mut exit, callee| {
                let fits = functions[callee as usize].signature == call.info.function_type;
                exit.join(&tables.call(self.cx, (callee as usize, fits), &entry, topic));
                exit
            }),
            (None, Some(node)) if node < functions.len() => tables.call(self.cx, (node, true), &entry, topic),
            (None, Some(group)) => {
                self.cx.join(&tables.entries, group, &entry);
                self.cx.watch(&tables.exits, group, topic)
            }
            (None, None) => (Some(self.transfer(id)), true),
        }
    }
}
