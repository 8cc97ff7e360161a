//! Loops: a variable for each value that one carries, or a few turns in a row where it walks over constant data.

use attrium_ir::loops::Loops;
use attrium_ir::{BinaryOp, BlockId, EntityRef, Flags, InstId, Op, Value};
use attrium_program::{Detail, Function};

use super::state::{Arrival, Change, Evaluator, Frame, LoopMemory, State, Symbolic};
use super::values::is_used_signed;
use crate::linear::{INFINITE, Interval, Linear};
use crate::number::{Definedness, Number};
use crate::terms::{Definition, Loop, LoopId, Name, PathId, Recurrence, name};

const MAX_NESTING: usize = 12;
const MAX_UNROLLED: usize = 16;

/// How many additions may lie between a phi and its next value.
const MAX_STEPS: usize = 4;

/// The loops of a function, if its control flow is of a kind that can be evaluated.
pub(crate) fn loops_of(function: &Function<'_>) -> Option<Loops> {
    let view = function.view.as_deref().filter(|view| function.exact && !view.returns_twice)?;
    let is_followed = |block| {
        let ends = view.body[view.body.terminator(block)].op;
        !matches!(ends, Op::CallBr(_) | Op::CatchSwitch { .. } | Op::CatchRet | Op::CleanupRet)
            && !matches!(view.body[view.body.first_non_phi(block)].op, Op::CleanupPad | Op::CatchPad)
    };
    let loops = Loops::along(view.cfg.clone(), &view.dominators, |_, _| true);
    let is_shallow = |of: &attrium_ir::loops::Loop| loops.around(of.header).nth(MAX_NESTING).is_none();
    (!loops.is_irreducible() && view.body.blocks().all(is_followed) && loops.all().iter().all(is_shallow))
        .then_some(loops)
}

/// A phi or a part of one, whose values at the latches are still to come.
struct Pending {
    name: Name,
    value: Symbolic,
    /// If it is a variable of its own: its first value.
    first: Option<Linear>,
}

impl<'e> Evaluator<'e> {
    /// Runs some blocks in order, each loop among them as a whole.
    pub fn run_blocks(&mut self, frame: &mut Frame<'e>, mut blocks: &[BlockId]) {
        while let Some(&block) = blocks.first() {
            let of_loop = frame.loops.headed_by(block);
            match (self.enter(frame, block), of_loop) {
                (Some(arrival), Some(index)) => self.run_loop(frame, index, arrival),
                (Some(arrival), None) => self.run_block(frame, block, arrival),
                (None, _) => {}
            }
            blocks = &blocks[of_loop.map_or(1, |index| frame.loops.blocks(index).len())..];
        }
    }

    fn run_turn(&mut self, frame: &mut Frame<'e>, index: usize, arrival: Arrival) {
        let blocks = frame.loops.blocks(index);
        self.run_block(frame, blocks[0], arrival);
        self.run_blocks(frame, &blocks[1..]);
    }

    /// Whether a phi points into constant data, as when a format is interpreted.
    fn walks_constant(&self, arrival: &Arrival) -> bool {
        let found = arrival.values.iter().filter_map(|value| self.constant_at(&value.number()?.form));
        self.has_fuel() && found.into_iter().any(|(id, _)| self.module[id].variable().is_some())
    }

    fn run_loop(&mut self, frame: &mut Frame<'e>, index: usize, arrival: Arrival) {
        if !self.walks_constant(&arrival) {
            return self.run_any_turn(frame, index, arrival);
        }
        let (view, loops, outer) = (frame.view, frame.loops, frame.name);
        let is_used_later = |&inst: &InstId| {
            view.users(inst.into()).iter().any(|user| !loops.contains(index, view.block(user.0)))
        };
        let lasting: Vec<InstId> = loops
            .blocks(index)
            .iter()
            .flat_map(|&block| view.body.block_insts(block))
            .filter(is_used_later)
            .collect();
        let (mut next, mut turns) = (Some(arrival), Vec::<(Vec<PathId>, Vec<Symbolic>)>::new());
        while let Some(arrival) = next {
            frame.name = name((outer, turns.len()));
            frame.exits.push((index, Vec::new()));
            match turns.len() < MAX_UNROLLED && self.walks_constant(&arrival) {
                true => self.run_turn(frame, index, arrival),
                false => self.run_any_turn(frame, index, arrival),
            }
            let exits = frame.exits.pop().map(|entry| entry.1).unwrap_or_default();
            let value = |&inst: &InstId| {
                frame.values[inst.index()].clone().unwrap_or_else(|| self.undefined(view.body[inst].ty))
            };
            turns.push((exits, lasting.iter().map(value).collect()));
            next = self.enter(frame, loops.blocks(index)[0]);
        }
        frame.name = outer;
        // Later code sees the values of the turn that left the loop.
        let exits: Vec<_> =
            turns.iter().flat_map(|(exits, values)| exits.iter().map(move |&path| (path, values))).collect();
        if !exits.is_empty() && !lasting.is_empty() {
            let (merge, _) = self.terms.merge(exits.iter().map(|exit| exit.0).collect());
            for (place, inst) in lasting.into_iter().enumerate() {
                frame.values[inst.index()] =
                    Some(self.choose(merge, &exits.iter().map(|exit| &exit.1[place]).collect::<Vec<_>>()));
            }
        }
    }

    /// What each turn adds to a phi, if that is one constant, and the flags that all the additions have.
    fn step_of(&self, frame: &Frame<'_>, index: usize, phi: InstId) -> Option<(i128, Flags)> {
        let (view, pools) = (frame.view, &self.module.pools);
        let step_from = |mut value: Value| {
            let (mut step, mut flags) = (0, Flags::NUW | Flags::NSW);
            for _ in 0..MAX_STEPS {
                let Some(inst) = value.as_inst().filter(|&inst| inst != phi) else { break };
                let (own, operands) = (view.body[inst].flags, view.body.operands(inst));
                let (from, added, kept) = match (view.body[inst].op, view.detail(inst)) {
                    // An address that stays in its object does not wrap, whichever way it moves.
                    (_, Detail::Offset { root, offset, inbounds, .. }) => {
                        (root, offset.into(), if inbounds { Flags::NUW } else { Flags::empty() })
                    }
                    (Op::Binary(op @ (BinaryOp::Add | BinaryOp::Sub)), _) => {
                        let amount = i128::from(pools.as_signed(operands[1])?);
                        (
                            operands[0],
                            if op == BinaryOp::Add { amount } else { -amount },
                            if amount < 0 { own - Flags::NUW } else { own },
                        )
                    }
                    _ => return None,
                };
                (value, step, flags) = (from, step + added, flags & kept);
            }
            (value == phi.into()).then_some((step, flags))
        };
        let header = view.block(phi);
        let latches = view.body.incoming(phi).filter(|&(_, from)| {
            frame.loops.contains(index, from) && frame.reach.is_taken(view, from, header)
        });
        latches
            .map(|entry| step_from(entry.0))
            .reduce(|a, b| a.zip(b).filter(|(a, b)| a.0 == b.0).map(|(a, b)| (a.0, a.1 & b.1)))
            .unwrap_or(Some((0, Flags::all())))
    }

    /// A number that starts at `first` and grows by `step` with each turn.
    fn induction(
        &mut self,
        id: LoopId,
        first: &Number,
        (step, flags): (i128, Flags),
        is_pointer: bool,
    ) -> Number {
        if step == 0 {
            return first.clone();
        }
        let is_signed = !flags.contains(Flags::NUW);
        let (start, whole) = match flags.intersects(Flags::NUW | Flags::NSW) {
            true => (self.terms.view(first, is_signed), Interval::of_type(first.bits, is_signed)),
            false => (first.clone(), Interval::ALL),
        };
        let form = Linear::combine(1, &start.form, step, &self.terms[id].turns.into());
        let mut number = self.terms.number(
            first.bits,
            form,
            (start.range + Interval::new(0, INFINITE).times(step)).meet(whole),
        );
        number.provenance = first.provenance.clone();
        number.provenance.is_foreign |= !is_pointer || first.provenance.objects.is_empty();
        Number { definedness: first.definedness.max(Definedness::Poison), ..number }
    }

    /// The value at the start of any turn, of something whose first value is given.
    fn carry(
        &mut self,
        id: LoopId,
        first: &Symbolic,
        range: Option<Interval>,
        pending: &mut Vec<Pending>,
    ) -> Symbolic {
        let name = name((self.terms.place, pending.len()));
        let (value, first) = match first {
            Symbolic::Parts(parts) => {
                return Symbolic::Parts(
                    parts.iter().map(|part| self.carry(id, part, None, pending)).collect(),
                );
            }
            Symbolic::Opaque(provenance) => (Symbolic::Opaque(self.guesses.carried(name, provenance)), None),
            Symbolic::Number(first) => {
                let range = range.unwrap_or(Interval::of_type(first.bits, false));
                let form = self.terms.variable(Definition::Carried(id), range).into();
                let provenance = self.guesses.carried(name, &first.provenance);
                let number =
                    Number { form, range, bits: first.bits, provenance, definedness: Definedness::Undef };
                (Symbolic::Number(number), Some(self.terms.view(first, range.low < 0).form))
            }
        };
        pending.push(Pending { name, value: value.clone(), first });
        value
    }

    fn leaves<'v>(value: &'v Symbolic, found: &mut Vec<&'v Symbolic>) {
        match value {
            Symbolic::Parts(parts) => parts.iter().for_each(|part| Self::leaves(part, found)),
            leaf => found.push(leaf),
        }
    }

    /// Runs one turn that stands for all, given how the first is entered.
    fn run_any_turn(&mut self, frame: &mut Frame<'e>, index: usize, Arrival { state, values }: Arrival) {
        let (view, header, id) = (frame.view, frame.loops.blocks(index)[0], LoopId(self.loops.len() as u32));
        let of_loop = name((frame.name, header, 3));
        (self.terms.now, self.terms.place) = (self.terms.now + 1, of_loop);
        let turns = self.terms.variable(Definition::Turns(id), Interval::new(0, INFINITE));
        self.terms.loops.push(Loop {
            start: self.terms.now,
            entry: state.path,
            latches: Vec::new(),
            turns,
            carried: Vec::new(),
        });
        let head = self.push(state.memory, Change::Head(id));
        self.loops.push(LoopMemory {
            name: of_loop,
            head,
            end: None,
            latches: Vec::new(),
            untouched: Vec::new(),
        });

        let (mut pending, mut is_carried) = (Vec::new(), Vec::new());
        let at_head = |(phi, first): (InstId, &Symbolic)| {
            self.terms.place = name((of_loop, phi));
            let counted = first.number().and_then(|first| Some((first, self.step_of(frame, index, phi)?)));
            is_carried.push(counted.is_none());
            match counted {
                Some((first, step)) => {
                    let mut number =
                        self.induction(id, first, step, self.module.pools.is_pointer(view.body[phi].ty));
                    if let Some((is_signed, range)) = self.found_range(frame, phi.into(), number.bits)
                        && number.is_exact(is_signed)
                    {
                        number = self.terms.narrowed(&number, is_signed, range);
                    }
                    Symbolic::Number(number)
                }
                None => {
                    let range = first.number().map(|&Number { bits, .. }| {
                        match self.found_range(frame, phi.into(), bits) {
                            Some((_, range)) => range,
                            None => Interval::of_type(bits, is_used_signed(view, phi.into())),
                        }
                    });
                    self.carry(id, first, range, &mut pending)
                }
            }
        };
        let values = view.body.phis(header).zip(&values).map(at_head).collect();
        self.run_turn(frame, index, Arrival { state: State { memory: head, ..state }, values });

        let latches = std::mem::take(&mut frame.arrivals[header.index()]);
        self.terms.loops[id.0 as usize].latches = latches.iter().map(|latch| latch.state.path).collect();
        self.loops[id.0 as usize].latches = latches.iter().map(|latch| latch.state.memory).collect();
        self.close_loop(id);
        let leaves_of = |latch| {
            let (Arrival { values, .. }, mut leaves): (&Arrival, _) = (latch, Vec::new());
            values
                .iter()
                .zip(&is_carried)
                .filter(|entry| *entry.1)
                .for_each(|entry| Self::leaves(entry.0, &mut leaves));
            leaves
        };
        let nexts: Vec<Vec<&Symbolic>> = latches.iter().map(leaves_of).collect();
        for (place, Pending { name, value, first }) in pending.into_iter().enumerate() {
            nexts.iter().for_each(|leaves| {
                self.guesses.carry(name, &value.provenance(), &leaves[place].provenance())
            });
            if let (Symbolic::Number(number), Some(first)) = (value, first) {
                let next = |leaves: &Vec<&Symbolic>| {
                    let next = self.as_number(leaves[place].clone(), number.bits);
                    self.terms.view(&next, number.range.low < 0).form
                };
                let recurrence =
                    Recurrence { var: number.form.terms[0].0, first, next: nexts.iter().map(next).collect() };
                self.terms.loops[id.0 as usize].carried.push(recurrence);
            }
        }
    }
}
