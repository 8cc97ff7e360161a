//! Leaves SSA form: values share a variable with their phis and updates where they do not interfere, and copies go
//! in where they do.
//!
//! Payloads interfere field by field. An update in place is safe if the old value of that one field is dead, however
//! long the others live.

mod affinity;
mod checker;
mod coalesce;
mod interference;
mod liveness;
#[cfg(test)]
mod tests;
mod waits;

pub use interference::FieldOrigins;
pub use liveness::demanded_fields;

use rustc_hash::FxHashSet;

use crate::error::Result;
use crate::mir::{Class, Function, Reg};
use interference::Conflicts;
use waits::Waits;

/// A copy of all of one variable to another.
#[derive(Clone, Copy, Debug)]
pub struct Move {
    pub to: Reg,
    pub from: Reg,
    /// The value that it is there to copy.
    value: Reg,
}

/// One step of the final code.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    Move(Move),
    /// The block's instruction with this index. A copy does nothing, and an update works in place.
    Inst(usize),
}

/// A function whose values have variables. A variable goes by the number of one of its values.
pub struct Allocated {
    pub function: Function,
    pub variables: Vec<Reg>,
    /// For each block, what it does before its exit.
    pub steps: Vec<Vec<Step>>,
}

pub fn allocate(function: Function) -> Result<Allocated> {
    let waits = Waits::new(&function);
    let affinities = affinity::affinities(&function);
    let conflicts = Conflicts::find(&function, &affinities, &waits);
    let variables = coalesce::coalesce(&function, &affinities, &conflicts);
    let allocated = Allocated::new(function, variables);
    checker::check(&allocated, &waits)?;
    Ok(allocated)
}

impl Allocated {
    /// Inserts the copies that these variables need.
    fn new(function: Function, variables: Vec<Reg>) -> Self {
        let mut allocated = Self { function, variables, steps: Vec::new() };
        allocated.steps =
            (0..allocated.function.blocks.len()).map(|block| allocated.steps_of(block)).collect();
        allocated
    }

    /// How many payloads, or how many other values, are copied.
    pub fn copies(&self, of_payloads: bool) -> usize {
        let is_counted = |step: &&Step| match step {
            Step::Move(copy) => (self.function.shapes[copy.to].class == Class::Payload) == of_payloads,
            Step::Inst(_) => false,
        };
        self.steps.iter().flatten().filter(is_counted).count()
    }

    fn steps_of(&mut self, block: usize) -> Vec<Step> {
        let (blocks, variables) = (&self.function.blocks, &self.variables);
        let copy = |dst: Reg, value: Reg| Move { to: variables[dst], from: variables[value], value };
        let mut steps = Vec::new();
        for (index, inst) in blocks[block].insts.iter().enumerate() {
            let needed = inst.dst.zip(inst.carried()).map(|(dst, source)| copy(dst, source));
            steps.extend(needed.filter(|copy| copy.to != copy.from).map(Step::Move));
            steps.push(Step::Inst(index));
        }
        let mut moves = Vec::new();
        for next in blocks[block].successors().iter().map(|&next| &blocks[next]) {
            let edge = next.predecessors.partition_point(|&from| from < block);
            moves.extend(next.phis.iter().map(|phi| copy(phi.dst, phi.sources[edge])));
        }
        // Phis that share a variable are equal, so one source will do: best of all, one that is there already.
        moves.sort_by_key(|copy| (copy.to, copy.to != copy.from));
        moves.dedup_by_key(|copy| copy.to);
        moves.retain(|copy| copy.to != copy.from);
        self.sequence(moves, &mut steps);
        steps
    }

    /// Orders moves that should all happen at once. A cycle goes through a new variable.
    fn sequence(&mut self, mut moves: Vec<Move>, steps: &mut Vec<Step>) {
        while let Some(&first) = moves.first() {
            let read: FxHashSet<_> = moves.iter().map(|copy| copy.from).collect();
            let before = steps.len();
            steps.extend(moves.extract_if(.., |copy| !read.contains(&copy.to)).map(Step::Move));
            if steps.len() == before {
                let spare = self.function.new_reg(self.function.shapes[first.from]);
                self.variables.push(spare);
                steps.push(Step::Move(Move { to: spare, ..first }));
                moves[0].from = spare;
            }
        }
    }
}
