//! Guesses what constant arguments would save in one body. Only the choice of clones rests on this.

use attrium::ir::cfg::Cfg;
use attrium::ir::{BlockId, Body, EntityRef, InstId, Module, Op, Value, fold_constants};

use crate::loops::loop_depths;

/// What a direct call saves over an indirect one, in instructions: it can be inlined.
const DIRECT_CALL: u64 = 24;
/// What a division by a constant saves.
const DIVISION: u64 = 4;

/// How often code at some depth of loops is taken to run.
pub(super) fn frequency(depth: u32) -> u64 {
    8u64.pow(depth.min(3))
}

pub(super) struct Estimate {
    /// The instructions that one call no longer runs.
    pub saved: u64,
    /// The instructions that are left in the body.
    pub size: u64,
}

pub(super) struct Estimator<'m> {
    module: &'m Module,
    body: &'m Body,
    cfg: Cfg,
    depths: Vec<u32>,
}

fn folds(op: Op) -> bool {
    matches!(op, Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_) | Op::Cast(_) | Op::Select | Op::Phi)
}

/// The arguments, of the first 64, from which a condition, a divisor or a callee is computed.
pub(super) fn deciding_arguments(body: &Body) -> u64 {
    let deciding = |inst: InstId| match body[inst].op {
        Op::CondBr | Op::Switch | Op::Select | Op::Call(_) | Op::Invoke(_) => Some(body.operands(inst)[0]),
        op => is_division(op).then(|| body.operands(inst)[1]),
    };
    let (mut pending, mut seen, mut arguments): (Vec<Value>, _, _) =
        (body.insts().filter_map(deciding).collect(), vec![false; body.inst_count()], 0);
    while let Some(value) = pending.pop() {
        arguments |= value.as_arg().and_then(|position| 1u64.checked_shl(position)).unwrap_or(0);
        if let Some(inst) = value
            .as_inst()
            .filter(|&inst| folds(body[inst].op) && !std::mem::replace(&mut seen[inst.index()], true))
        {
            pending.extend(body.operands(inst));
        }
    }
    arguments
}

fn is_division(op: Op) -> bool {
    use attrium::ir::BinaryOp::{SDiv, SRem, UDiv, URem};
    matches!(op, Op::Binary(UDiv | SDiv | URem | SRem))
}

impl<'m> Estimator<'m> {
    pub fn new(module: &'m Module, body: &'m Body) -> Self {
        let cfg = Cfg::new(body);
        Self { module, body, depths: loop_depths(body, &cfg), cfg }
    }

    /// One pass in reverse postorder, with these constants at these positions.
    pub fn estimate(&self, constants: &[(usize, Value)]) -> Estimate {
        let (body, cfg) = (self.body, &self.cfg);
        let mut known: Vec<Option<Value>> = vec![None; body.inst_count()];
        let (mut taken, mut reached) = (vec![false; cfg.edge_count()], vec![false; body.block_count()]);
        let mut estimate = Estimate { saved: 0, size: 0 };
        reached[0] = true;
        for &block in cfg.reverse_postorder() {
            for inst in body.block_insts(block).filter(|_| reached[block.index()]).collect::<Vec<_>>() {
                let constant = |value: Value| match (value.as_inst(), value.as_arg()) {
                    (Some(inst), _) => known[inst.index()],
                    (_, Some(position)) => {
                        constants.iter().find(|entry| entry.0 == position as usize).map(|entry| entry.1)
                    }
                    _ => Some(value),
                };
                let (op, operands) = (body[inst].op, body.operands(inst));
                let became = |index: usize| {
                    operands
                        .get(index)
                        .filter(|value| !value.is_constant())
                        .and_then(|&value| constant(value))
                };
                let mut only: Option<BlockId> = None;
                let mut result = None;
                let saved = match op {
                    Op::Phi => {
                        let may_run =
                            |&from: &BlockId| cfg.is_retreating(from, block) || taken[cfg.edge(from, block)];
                        let mut values = body
                            .incoming(inst)
                            .filter(|entry| may_run(&entry.1))
                            .map(|entry| constant(entry.0));
                        result =
                            values.next().flatten().filter(|&first| values.all(|other| other == Some(first)));
                        0
                    }
                    Op::Select => {
                        let choice = became(0).and_then(|condition| self.module.pools.as_unsigned(condition));
                        result = choice.and_then(|bit| constant(operands[2 - bit as usize]));
                        u64::from(choice.is_some())
                    }
                    Op::CondBr | Op::Switch => {
                        only = became(0).and_then(|condition| self.destination(op, operands, condition));
                        u64::from(only.is_some())
                    }
                    Op::Call(_) | Op::Invoke(_) => became(0).map_or(0, |_| DIRECT_CALL),
                    _ if folds(op) => {
                        let pair = constant(operands[0]).zip(constant(operands[operands.len() - 1]));
                        result = pair
                            .and_then(|(left, right)| fold_constants(self.module, &body[inst], left, right));
                        if is_division(op) && became(1).is_some() {
                            DIVISION
                        } else {
                            u64::from(result.is_some())
                        }
                    }
                    _ => 0,
                };
                known[inst.index()] = result;
                estimate.saved += saved * frequency(self.depths[block.index()]);
                estimate.size +=
                    u64::from(result.is_none() && only.is_none() && !matches!(op, Op::Phi | Op::Br));
                for &next in
                    cfg.successors(block).iter().take(if op.is_terminator() { usize::MAX } else { 0 })
                {
                    if only.is_none_or(|only| only == next) {
                        (taken[cfg.edge(block, next)], reached[next.index()]) = (true, true);
                    }
                }
            }
        }
        estimate
    }

    fn destination(&self, op: Op, operands: &[Value], condition: Value) -> Option<BlockId> {
        let bits = self.module.pools.as_unsigned(condition)?;
        match op {
            Op::CondBr => operands[2 - bits as usize],
            _ => {
                operands[2..].chunks(2).find(|case| case[0] == condition).map_or(operands[1], |case| case[1])
            }
        }
        .as_block()
    }
}
