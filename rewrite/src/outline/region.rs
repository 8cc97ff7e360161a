//! Tells whether a run of steps can be moved out of its function, and exactly what it does.

use std::ops::Range;

use attrium::ir::{AttrSetId, BlockId, EntityRef, InstId, Op, TypeId, Value};

use super::code::{Code, Unwind};
use crate::likeness::{Shape, fits_register, may_vary};

/// So many values are passed in registers.
pub(super) const MAX_INPUTS: usize = 6;
/// So many are returned in registers, with the one that says which way to go on.
pub(super) const MAX_RESULTS: usize = 3;
pub(super) const MAX_EXITS: usize = 2;

/// Steps are counted from the first of the region.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Target {
    Step(usize),
    Exit(usize),
    Nowhere,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Operand {
    /// This many bytes from an input.
    Input(usize, i64),
    /// This many bytes from the result of a step.
    Result(usize, i64),
    Constant(Value),
    /// A constant in which regions of one form may differ.
    Hole(usize, TypeId),
    Label(Target),
    /// In a phi: the step that control comes from.
    From(usize),
}

#[derive(PartialEq, Eq, Hash)]
pub(super) struct Action {
    pub shape: Shape,
    pub operands: Vec<Operand>,
    /// Where control goes on, unless it is a branch.
    pub next: Option<Target>,
}

#[derive(PartialEq, Eq, Hash)]
pub(super) enum Output {
    /// The result of a step.
    Result(usize),
    /// What a phi behind an exit takes from each step that leads there.
    Choice(usize, TypeId, Vec<(usize, Operand)>),
}

/// All that a region does. Regions of one form can share a function.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Form {
    pub environment: AttrSetId,
    pub actions: Vec<Action>,
    pub inputs: Vec<TypeId>,
    pub outputs: Vec<Output>,
}

/// Where control goes when it leaves a region.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Exit {
    Block(BlockId),
    /// On in the same block, at this instruction.
    Rest(InstId),
}

/// What a phi outside the region is to take from it.
#[derive(Clone, Copy)]
pub(super) enum Arrival {
    Value(Value),
    Output(usize),
}

/// What ties one region to its function.
#[derive(Clone)]
pub(super) struct Region {
    /// The number of its function among the codes.
    pub code: usize,
    pub steps: Range<usize>,
    /// Each with the offset at which it is first used, from which the form counts.
    pub inputs: Vec<(Value, i64)>,
    pub holes: Vec<Value>,
    /// Each with the steps that lead there.
    pub exits: Vec<(Exit, Vec<usize>)>,
    pub pad: Option<BlockId>,
    /// The phis behind the exits and in the pad. Those of the pad have no exit.
    pub phis: Vec<(Option<usize>, InstId, Arrival)>,
}

struct Reader<'c> {
    code: &'c Code<'c>,
    region: Region,
}

impl Reader<'_> {
    /// A step's number in the region, if it is there.
    fn within(&self, position: usize) -> Option<usize> {
        self.region.steps.contains(&position).then(|| position - self.region.steps.start)
    }

    fn is_computed(&self, value: Value) -> bool {
        self.code.position(self.code.root(value).0).and_then(|position| self.within(position)).is_some()
    }

    fn exit(&mut self, from: usize, exit: Exit) -> Target {
        let exits = &mut self.region.exits;
        let index = exits.iter().position(|known| known.0 == exit).unwrap_or(exits.len());
        exits.extend((index == exits.len()).then_some((exit, Vec::new())));
        exits[index].1.push(from);
        Target::Exit(index)
    }

    fn target(&mut self, from: usize, block: BlockId) -> Target {
        match self.within(self.code.first_step(block)) {
            _ if self.code.is_nowhere(block) => Target::Nowhere,
            // A jump back to the first step is an exit too: the caller then calls the new function again.
            None | Some(0) => self.exit(from, Exit::Block(block)),
            Some(step) => Target::Step(step),
        }
    }

    fn operand(&mut self, value: Value) -> Operand {
        let (root, offset) = self.code.root(value);
        if let Some(step) = self.code.position(root).and_then(|position| self.within(position)) {
            return Operand::Result(step, offset);
        } else if root.as_inst().is_none() && root.as_arg().is_none() {
            return Operand::Constant(value);
        }
        let inputs = &mut self.region.inputs;
        let index = inputs.iter().position(|input| input.0 == root).unwrap_or(inputs.len());
        inputs.extend((index == inputs.len()).then_some((root, offset)));
        Operand::Input(index, offset - inputs[index].1)
    }

    fn operand_at(&mut self, inst: InstId, index: usize) -> Operand {
        let Code { module, body, .. } = *self.code;
        let value = body.operands(inst)[index];
        if !may_vary(module, body, inst, index) {
            return self.operand(value);
        }
        self.region.holes.push(value);
        Operand::Hole(self.region.holes.len() - 1, module.type_of(body, value))
    }

    /// The values that a phi takes from the region: each step, with the number of that operand.
    fn arrivals(&self, phi: InstId) -> Vec<(usize, usize)> {
        let sources = self.code.body.incoming(phi).enumerate();
        let mut all: Vec<_> = sources
            .filter_map(|(at, (_, from))| Some((self.within(self.code.last_step(from)?)?, 2 * at)))
            .collect();
        all.sort_unstable();
        all
    }

    fn action(&mut self, position: usize) -> Option<Action> {
        let (code, number) = (self.code, position - self.region.steps.start);
        let (step, mut operands) = (&code.steps[position], Vec::new());
        let (shape, is_phi) = (step.shape?, code.body[step.inst].op == Op::Phi);
        let is_entered =
            |&from: &BlockId| code.last_step(from).is_some_and(|last| self.within(last).is_none());
        let starts_block = code.first_step(step.block) == position;
        if (number == 0 && is_phi)
            || (number > 0 && starts_block && code.cfg.predecessors(step.block).iter().any(is_entered))
        {
            return None;
        }
        if is_phi {
            for (from, index) in self.arrivals(step.inst) {
                operands.extend([self.operand_at(step.inst, index), Operand::From(from)]);
            }
        }
        for (index, value) in code.operands(position).iter().enumerate().filter(|_| !is_phi) {
            operands.push(match value.as_block() {
                Some(block) => Operand::Label(self.target(number, block)),
                None => self.operand_at(step.inst, index),
            });
        }
        let next = match code.normal_destination(position) {
            Some(block) => Some(self.target(number, block)),
            None if code.body[step.inst].op.is_terminator() => None,
            None if position + 1 < self.region.steps.end => Some(Target::Step(number + 1)),
            None if code.body[code.steps[position + 1].inst].op == Op::Phi => return None,
            None => Some(self.exit(number, Exit::Rest(InstId::new(step.inst.index() + 1)))),
        };
        Some(Action { shape, operands, next })
    }

    /// Finds what the phis of a block that the region leads to take from it. For a pad, that must be known beforehand.
    fn read_phis(&mut self, block: BlockId, exit: Option<usize>, outputs: &mut Vec<Output>) -> Option<()> {
        let body = self.code.body;
        for phi in body.phis(block) {
            let arrivals = self.arrivals(phi);
            let first = body.operands(phi)[arrivals.first()?.1];
            let is_one = arrivals.iter().all(|&(_, index)| body.operands(phi)[index] == first);
            let arrival = match exit {
                _ if is_one && (exit.is_some() || !self.is_computed(first)) => Arrival::Value(first),
                None => return None,
                Some(exit) => {
                    let choices =
                        arrivals.into_iter().map(|(from, index)| (from, self.operand_at(phi, index)));
                    outputs.push(Output::Choice(exit, body[phi].ty, choices.collect()));
                    Arrival::Output(outputs.len() - 1)
                }
            };
            self.region.phis.push((exit, phi, arrival));
        }
        Some(())
    }

    /// Whether the result of a step is used outside the region; `None` if that may be after an exception from it.
    fn is_output(&self, position: usize) -> Option<bool> {
        let code = self.code;
        let is_outside = |&&(user, index): &&(u32, u32)| {
            let inst = code.steps[user as usize].inst;
            let is_chosen = |phi: &(_, InstId, Arrival)| phi.1 == inst && matches!(phi.2, Arrival::Output(_));
            let comes_from_here = || {
                let from = code.body.operands(inst)[index as usize + 1]
                    .as_block()
                    .and_then(|from| code.last_step(from));
                from.and_then(|from| self.within(from)).is_some()
            };
            self.within(user as usize).is_none()
                && !(self.region.phis.iter().any(is_chosen) && comes_from_here())
        };
        let mut outside = code.users.get(position).iter().filter(is_outside).peekable();
        let is_output = outside.peek().is_some();
        let reaches_pad =
            self.region.pad.is_some_and(|pad| code.dominators.dominates(code.steps[position].block, pad));
        (!reaches_pad || !outside.any(|user| code.follows_pad[code.steps[user.0 as usize].block.index()]))
            .then_some(is_output)
    }
}

/// `None` if the steps cannot be moved.
pub(super) fn read(codes: &[Code<'_>], number: usize, steps: Range<usize>) -> Option<(Form, Region)> {
    let code = &codes[number];
    let mut unwinds = code.steps[steps.clone()].iter().filter_map(|step| step.unwind);
    let unwind = unwinds.next();
    unwinds.all(|other| Some(other) == unwind).then_some(())?;
    let pad = if let Some(Unwind::Pad(pad)) = unwind { Some(pad) } else { None };
    let (inputs, holes, exits, phis) = Default::default();
    let mut reader = Reader {
        code,
        region: Region { code: number, steps: steps.clone(), inputs, holes, exits, pad, phis },
    };
    let actions = steps.clone().map(|position| reader.action(position)).collect::<Option<Vec<_>>>()?;

    let mut outputs = Vec::new();
    for index in 0..reader.region.exits.len() {
        if let Exit::Block(block) = reader.region.exits[index].0 {
            reader.read_phis(block, Some(index), &mut outputs)?;
        }
    }
    pad.map_or(Some(()), |pad| reader.read_phis(pad, None, &mut outputs))?;
    let mut types: Vec<TypeId> = outputs
        .iter()
        .filter_map(|it| if let Output::Choice(_, ty, _) = *it { Some(ty) } else { None })
        .collect();
    for position in steps.clone() {
        if reader.is_output(position)? {
            outputs.push(Output::Result(position - steps.start));
            types.push(code.body[code.steps[position].inst].ty);
        }
    }
    let region = reader.region;
    let inputs: Vec<TypeId> =
        region.inputs.iter().map(|input| code.module.type_of(code.body, input.0)).collect();
    let fits = inputs.len() <= MAX_INPUTS
        && region.exits.len() <= MAX_EXITS
        && outputs.len() + usize::from(region.exits.len() > 1) <= MAX_RESULTS
        && inputs.iter().chain(&types).all(|&ty| fits_register(&code.module.pools, ty));
    fits.then_some((Form { environment: code.environment, actions, inputs, outputs }, region))
}
