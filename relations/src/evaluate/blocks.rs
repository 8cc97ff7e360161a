//! The blocks of an activation: joining what arrives at one, running it, and branching.

use attrium_ir::{BlockId, EntityRef, InstId, IntPredicate, Op, Value};
use attrium_program::View;

use super::state::{Arrival, Evaluator, Frame, Record, State, Symbolic};
use crate::checks::{Check, is_dead_end};
use crate::number::Number;
use crate::terms::{Condition, Literal, Name, PathId, name};

/// The most runs of cases that lead to one block and are told apart, and the most cases that a default is known to lack.
const MAX_RUNS: usize = 4;
const MAX_EXCLUDED: usize = 8;

/// By block: whether no path leads from it to one of `asked`.
fn leading_to_none(view: &View<'_>, asked: &[BlockId]) -> Vec<bool> {
    view.cfg.leading_to(asked.iter().copied()).into_iter().map(|leads| !leads).collect()
}

/// Whether an instruction is a comparison that only the branch of its own block uses. It then needs no value.
fn only_branches(view: &View<'_>, inst: InstId) -> bool {
    matches!(view.body[inst].op, Op::ICmp(_))
        && matches!(*view.users(inst.into()), [(user, _)]
            if view.body[user].op == Op::CondBr && view.block(user) == view.block(inst))
}

impl<'e> Evaluator<'e> {
    pub fn frame(&mut self, function: usize, name: Name, is_caught: bool) -> Frame<'e> {
        let relations = self.relations;
        let found = relations.program.functions[function].view.as_deref().zip(relations.loops(function));
        let (view, loops) = found.expect("only a function with loops is evaluated");
        let mut dead_ends = vec![false; view.body.block_count()];
        view.dominator_order().iter().for_each(|visit| dead_ends[visit.block.index()] = is_dead_end(visit));
        self.work += view.slot_count() / 16;
        let is_left_out = match self.effort.asked {
            Some(asked) if self.stack.is_empty() => leading_to_none(view, asked),
            Some(_) if !is_caught => dead_ends.clone(),
            _ => vec![false; dead_ends.len()],
        };
        Frame {
            function,
            view,
            reach: relations.facts.reach(function),
            loops,
            name,
            values: vec![None; view.slot_count()],
            arrivals: view.body.blocks().map(|_| Vec::new()).collect(),
            dead_ends,
            is_left_out,
            returns: Vec::new(),
            unwinds: is_caught.then(Vec::new),
            exits: Vec::new(),
            record: Record { function, ..Record::default() },
        }
    }

    /// Runs a frame whose arguments are set. Returns how it returns, and how it unwinds.
    pub fn activate(
        &mut self,
        mut frame: Frame<'e>,
        state: State,
        is_small: bool,
    ) -> (Vec<Arrival>, Vec<State>) {
        let number = self.records.len();
        self.records.push(Record::default());
        self.stack.push((frame.function, is_small));
        frame.arrivals[0].push(Arrival { state, values: Vec::new() });
        let order = frame.loops.order();
        self.run_blocks(&mut frame, order);
        self.stack.pop();
        let Frame { mut record, returns, unwinds, .. } = frame;
        record.blocks.sort_by_key(|entry| entry.0);
        record.calls.sort_by_key(|entry| entry.0);
        record.obligations.sort_by_key(|entry| (entry.inst, entry.flags.bits()));
        self.records[number] = record;
        (returns, unwinds.unwrap_or_default())
    }

    /// One arrival that stands for all of these, unless there are none.
    pub fn join(&mut self, mut arrivals: Vec<Arrival>) -> Option<Arrival> {
        if arrivals.len() <= 1 {
            return arrivals.pop();
        }
        let (merge, path) = self.terms.merge(arrivals.iter().map(|arrival| arrival.state.path).collect());
        let memory =
            self.merge_memories(merge, arrivals.iter().map(|arrival| arrival.state.memory).collect());
        let value = |index: usize| {
            self.choose(merge, &arrivals.iter().map(|arrival| &arrival.values[index]).collect::<Vec<_>>())
        };
        Some(Arrival {
            state: State { path, memory },
            values: (0..arrivals[0].values.len()).map(value).collect(),
        })
    }

    /// Takes what has arrived at a block.
    pub fn enter(&mut self, frame: &mut Frame<'_>, block: BlockId) -> Option<Arrival> {
        self.terms.place = name((frame.name, block));
        self.join(std::mem::take(&mut frame.arrivals[block.index()]))
    }

    fn note_denials(&mut self, frame: &mut Frame<'_>, at: InstId, state: State) {
        let claims = self.effort.claims;
        let first = claims.partition_point(|claim| claim.at < at);
        for (claim, number) in claims[first..].iter().take_while(|claim| claim.at == at).zip(first..) {
            let path = match claim.operands.map(|operand| self.value(frame, operand)) {
                [Symbolic::Number(a), Symbolic::Number(b)] if a.bits == b.bits => {
                    let condition = self.terms.compare(claim.predicate.inverse(), &a, &b);
                    self.terms.follow(state.path, condition, Literal::Taken)
                }
                _ => Some(state.path),
            };
            frame.record.denials.extend(path.map(|path| (number, path)));
        }
    }

    /// Runs a block, given the state and the values of its phis.
    pub fn run_block(
        &mut self,
        frame: &mut Frame<'e>,
        block: BlockId,
        Arrival { mut state, values }: Arrival,
    ) {
        let view = frame.view;
        frame.record.blocks.push((block, state.path));
        let mut phis = values.into_iter();
        for id in view.body.block_insts(block).take_while(|&id| frame.reach.is_live(id)) {
            self.work += 1;
            self.terms.place = name((frame.name, id));
            if self.stack.len() == 1 && !self.effort.claims.is_empty() {
                self.note_denials(frame, id, state);
            }
            frame.values[id.index()] = match view.body[id].op {
                Op::Phi if view.body[id].flags.is_empty() => phis.next(),
                Op::Phi => phis
                    .next()
                    .map(|value| super::instructions::worsened(value, crate::number::Definedness::Poison)),
                Op::Call(call) => {
                    let mut unwinds = frame.unwinds.take();
                    let result = self.call(frame, id, call, &mut state, unwinds.as_mut());
                    frame.unwinds = unwinds;
                    let Some(result) = result else { return };
                    Some(result)
                }
                op if op.is_terminator() => return self.terminator(frame, block, id, state),
                _ if self.effort.claims.is_empty() && only_branches(view, id) => None,
                _ => Some(self.instruction(frame, id, &mut state)),
            };
        }
    }

    /// Whether control may pass along an edge, and what follows it is evaluated.
    fn is_followed(&self, frame: &Frame<'_>, from: BlockId, to: BlockId) -> bool {
        frame.reach.is_taken(frame.view, from, to) && !frame.is_left_out[to.index()]
    }

    /// Passes along an edge, from a terminator that `before` leads to.
    fn take_edge(&mut self, frame: &mut Frame<'_>, from: BlockId, to: Value, before: PathId, state: State) {
        let Some(to) = to.as_block() else { return };
        if frame.dead_ends[to.index()] && !frame.dead_ends[from.index()] {
            frame.record.failures.push((Check { from, to }, before, state.path));
        }
        if !self.is_followed(frame, from, to) {
            return;
        }
        for (index, exits) in &mut frame.exits {
            exits.extend((!frame.loops.contains(*index, to)).then_some(state.path));
        }
        let body = &frame.view.body;
        // Parallel edges list each phi once for each of them.
        let moves = frame.view.moves(frame.view.cfg.edge(from, to)).chunk_by(|a, b| a.0 == b.0);
        let values: Vec<Symbolic> = moves.map(|same| self.value(frame, same[0].1)).collect();
        debug_assert_eq!(values.len(), body.phis(to).count());
        frame.arrivals[to.index()].push(Arrival { state, values });
    }

    fn branch(
        &mut self,
        frame: &mut Frame<'_>,
        from: BlockId,
        state: State,
        ways: &[(Value, Vec<Condition>)],
    ) {
        // All paths come first, so that the two sides of a branch are neighbours.
        let follow = |(to, conditions): &(Value, Vec<Condition>)| {
            let path = conditions
                .iter()
                .try_fold(state.path, |path, &condition| self.terms.follow(path, condition, Literal::Taken));
            Some((*to, path?))
        };
        for (to, path) in ways.iter().filter_map(follow).collect::<Vec<_>>() {
            self.take_edge(frame, from, to, state.path, State { path, ..state });
        }
    }

    /// The conditions under which a number lies between two constants.
    fn between(&mut self, number: &Number, [first, last]: [u64; 2]) -> Vec<Condition> {
        let [low, high] = [first, last].map(|bound| Number::constant(number.bits, bound.into()));
        match first == last {
            true => vec![self.terms.compare(IntPredicate::Eq, number, &low)],
            false => vec![
                self.terms.compare(IntPredicate::Uge, number, &low),
                self.terms.compare(IntPredicate::Ule, number, &high),
            ],
        }
    }

    fn switch(&mut self, number: &Number, operands: &[Value]) -> Vec<(Value, Vec<Condition>)> {
        let pools = &self.module.pools;
        let mut cases: Vec<(Value, u64)> =
            operands[2..].chunks(2).filter_map(|case| Some((case[1], pools.as_unsigned(case[0])?))).collect();
        self.work += cases.len() / 2;
        let mut has_default = true;
        if let Some(constants) = self.terms.constants(&number.form) {
            let constants: Vec<u64> =
                constants.iter().map(|value| value.rem_euclid(number.modulus()) as u64).collect();
            cases.retain(|case| constants.contains(&case.1));
            has_default = constants.iter().any(|&value| cases.iter().all(|case| case.1 != value));
        }
        cases.sort_unstable();
        let mut ways = Vec::new();
        for same in cases.chunk_by(|a, b| a.0 == b.0) {
            let runs: Vec<_> = same.chunk_by(|a, b| a.1.checked_add(1) == Some(b.1)).collect();
            for run in if runs.len() <= MAX_RUNS { runs } else { vec![same] } {
                ways.push((run[0].0, self.between(number, [run[0].1, run[run.len() - 1].1])));
            }
        }
        cases.sort_unstable_by_key(|case| case.1);
        let runs = cases.chunk_by(|a, b| a.1.checked_add(1) == Some(b.1)).take(MAX_EXCLUDED);
        let outside = |run: &[(Value, u64)]| {
            let inside: Vec<Number> = self
                .between(number, [run[0].1, run[run.len() - 1].1])
                .into_iter()
                .map(|it| self.terms.boolean(it))
                .collect();
            let both = self.terms.binary(
                attrium_ir::BinaryOp::And,
                attrium_ir::Flags::empty(),
                &inside[0],
                &inside[inside.len() - 1],
            );
            self.terms.truth(if inside.len() == 1 { &inside[0] } else { &both }).negated()
        };
        if has_default {
            ways.push((operands[1], runs.map(outside).collect()));
        }
        ways
    }

    /// The condition of a branch.
    fn condition(&mut self, frame: &Frame<'_>, value: Value) -> Condition {
        let view = frame.view;
        if let Some(inst) = value.as_inst().filter(|&inst| only_branches(view, inst))
            && let (Op::ICmp(predicate), &[a, b]) = (view.body[inst].op, view.body.operands(inst))
            && let [Symbolic::Number(a), Symbolic::Number(b)] = &[a, b].map(|it| self.value(frame, it))
        {
            return self.comparison(predicate, view.body[inst].flags, a, b);
        }
        let value = self.value(frame, value);
        let number = self.as_number(value, 1);
        self.terms.truth(&number)
    }

    fn terminator(&mut self, frame: &mut Frame<'e>, block: BlockId, id: InstId, mut state: State) {
        let (op, operands) = (frame.view.body[id].op, frame.view.body.operands(id));
        let first = operands
            .first()
            .filter(|_| matches!(op, Op::Ret | Op::Switch | Op::Resume))
            .map(|&it| self.value(frame, it));
        match (op, first.as_ref().and_then(Symbolic::number)) {
            (Op::Ret, _) => frame.returns.push(Arrival { state, values: first.into_iter().collect() }),
            (Op::Resume, _) => {
                first.into_iter().for_each(|exception| self.guesses.escape(&exception.provenance()));
                frame.unwinds.iter_mut().for_each(|unwinds| unwinds.push(state));
            }
            (Op::CondBr, _) => {
                let condition = self.condition(frame, operands[0]);
                self.branch(
                    frame,
                    block,
                    state,
                    &[(operands[1], vec![condition]), (operands[2], vec![condition.negated()])],
                );
            }
            (Op::Switch, Some(number)) => {
                let ways = self.switch(number, operands);
                self.branch(frame, block, state, &ways);
            }
            (Op::Invoke(call), _) => {
                let (&[.., normal, pad], before) = (operands, state.path) else { return };
                let mut unwinds = Vec::new();
                let is_caught = pad.as_block().is_some_and(|pad| self.is_followed(frame, block, pad));
                if let Some(result) =
                    self.call(frame, id, call, &mut state, is_caught.then_some(&mut unwinds))
                {
                    frame.values[id.index()] = Some(result);
                    self.take_edge(frame, block, normal, before, state);
                }
                // An exception that the pad does not ask for passes it by.
                let passes = pad.as_block().is_some_and(|pad| {
                    frame.view.body[frame.view.body.first_non_phi(pad)].op != Op::LandingPad { cleanup: true }
                });
                frame.unwinds.iter_mut().filter(|_| passes).for_each(|outer| outer.extend(&unwinds));
                unwinds.into_iter().for_each(|state| self.take_edge(frame, block, pad, before, state));
            }
            _ => {
                let mut targets: Vec<Value> =
                    operands.iter().copied().filter(|it| it.as_block().is_some()).collect();
                targets.sort_unstable();
                targets.dedup();
                targets.into_iter().for_each(|to| self.take_edge(frame, block, to, state.path, state));
            }
        }
    }
}
