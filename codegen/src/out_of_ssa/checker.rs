//! Proves that every read in the final code finds the value that SSA form gave it. It knows nothing of liveness or
//! interference.
//!
//! Each read makes a claim: "this field of this variable holds that of this value". Claims are carried backwards
//! through the code, along every path:
//!
//! - across a move into the variable, the claim is about the move's source;
//! - across a phi, a copy or an update of another field, it is about the value that this was made from;
//! - the instruction that makes the value settles it, if it writes that very variable;
//! - any other write to the variable refutes it, also one by lanes that run while the reader waits.

use attrium_attributes::payload::Field;
use rustc_hash::{FxHashMap, FxHashSet};

use super::waits::Waits;
use super::{Allocated, Move, Step};
use crate::error::{Fault, Place, Result};
use crate::mir::{Class, Inst, Op, Reg};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Claim {
    variable: Reg,
    value: Reg,
    /// `None` for all of a value that is no payload.
    field: Option<Field>,
    /// The value that was last copied on the way to the read. It tells which waiting lanes the variable serves.
    carrier: Reg,
}

impl Claim {
    /// The same claim before some values were made from others.
    fn renamed(self, source: impl Fn(Reg) -> Option<Reg>) -> Self {
        let [value, carrier] = [self.value, self.carrier].map(|value| source(value).unwrap_or(value));
        Self { value, carrier, ..self }
    }
}

/// Claims, each with the first read that is known to make it.
type Claims = FxHashMap<Claim, Place>;

fn refuted(claim: Claim, reader: Place) -> Fault {
    let what = claim
        .field
        .map_or("an operand".into(), |field| format!("the field `{}` of its payload", field.name()));
    Fault::new(format!(
        "the checker rejects the generated code: this would read {what} after it is overwritten"
    ))
    .at(reader)
}

struct Checker<'a> {
    code: &'a Allocated,
    /// The values that need checking: any other is alone in its variable, and written by its own instruction.
    is_shared: Vec<bool>,
}

impl Checker<'_> {
    fn claim_reads(&self, claims: &mut Claims, inst: &Inst, values: impl Iterator<Item = Reg>) {
        for value in values.filter(|&value| self.is_shared[value]) {
            let fields = match (self.code.function.shapes[value].class, inst.op) {
                (Class::Payload, Op::Copy | Op::Update { .. }) => Vec::new(),
                (Class::Payload, Op::Extract(field)) => vec![Some(field)],
                (Class::Payload, _) => Field::ALL.map(Some).into(),
                _ => vec![None],
            };
            let variable = self.code.variables[value];
            claims.extend(
                fields
                    .into_iter()
                    .map(|field| (Claim { variable, value, field, carrier: value }, inst.place)),
            );
        }
    }

    /// Whether the instruction gives this field of its result a new value.
    fn sets(inst: &Inst, field: Option<Field>) -> bool {
        match inst.op {
            Op::Copy => false,
            Op::Update { field: changed, .. } => field == Some(changed),
            _ => true,
        }
    }

    fn across_result(&self, claims: &mut Claims, inst: &Inst, dst: Reg) -> Result<()> {
        let written = self.code.variables[dst];
        let touched: Vec<_> =
            claims.extract_if(|claim, _| claim.value == dst || claim.variable == written).collect();
        for (claim, reader) in touched {
            let is_set = Self::sets(inst, claim.field);
            if is_set && (claim.value, claim.variable) != (dst, written) {
                return Err(refuted(claim, reader));
            }
            if !is_set || matches!(inst.op, Op::Update { adds: true, .. }) {
                claims.insert(claim.renamed(|value| inst.carried().filter(|_| value == dst)), reader);
            }
        }
        Ok(())
    }

    /// Carries claims from the end of a block to its start, with those of its own reads the first time.
    fn across_block(&self, block: usize, mut claims: Claims, with_reads: bool) -> Result<Claims> {
        for &step in self.code.steps[block].iter().rev() {
            match step {
                Step::Move(Move { to, from, value: carrier }) => {
                    let moved: Vec<_> = claims.extract_if(|claim, _| claim.variable == to).collect();
                    claims.extend(
                        moved
                            .into_iter()
                            .map(|(claim, reader)| (Claim { variable: from, carrier, ..claim }, reader)),
                    );
                }
                Step::Inst(index) => {
                    let inst = &self.code.function.blocks[block].insts[index];
                    self.claim_reads(&mut claims, inst, inst.late_uses().filter(|_| with_reads));
                    inst.dst
                        .filter(|&dst| self.is_shared[dst])
                        .map_or(Ok(()), |dst| self.across_result(&mut claims, inst, dst))?;
                    self.claim_reads(&mut claims, inst, inst.uses().filter(|_| with_reads));
                }
            }
        }
        Ok(claims)
    }

    fn is_overwritten_in(&self, block: usize, claim: Claim) -> bool {
        self.code.steps[block].iter().any(|&step| match step {
            Step::Move(copy) => copy.to == claim.variable,
            Step::Inst(index) => {
                let inst = &self.code.function.blocks[block].insts[index];
                inst.dst.is_some_and(|dst| self.code.variables[dst] == claim.variable)
                    && Self::sets(inst, claim.field)
            }
        })
    }
}

pub(super) fn check(code: &Allocated, waits: &Waits) -> Result<()> {
    let function = &code.function;
    let mut is_shared: Vec<_> = function.shapes.iter().map(|shape| shape.class == Class::Payload).collect();
    for (value, &variable) in code.variables.iter().enumerate().filter(|(value, variable)| value != *variable)
    {
        (is_shared[value], is_shared[variable]) = (true, true);
    }
    for phi in function.blocks.iter().flat_map(|block| &block.phis) {
        phi.sources.iter().chain([&phi.dst]).for_each(|&value| is_shared[value] = true);
    }
    let checker = Checker { code, is_shared };

    let mut pending: std::collections::BTreeMap<_, _> =
        (0..function.blocks.len()).map(|block| (block, Claims::default())).collect();
    let (mut is_visited, mut seen) = (vec![false; function.blocks.len()], FxHashSet::default());
    while let Some((index, claims)) = pending.pop_last() {
        let block = &function.blocks[index];
        let phis: FxHashMap<_, _> = block.phis.iter().map(|phi| (phi.dst, &phi.sources)).collect();
        let with_reads = !std::mem::replace(&mut is_visited[index], true);
        for (claim, reader) in checker.across_block(index, claims, with_reads)? {
            if !seen.insert((index, claim)) {
                continue;
            }
            let threats = waits.threats(function, index, claim.carrier);
            if index == 0 || threats.into_iter().any(|other| checker.is_overwritten_in(other, claim)) {
                return Err(refuted(claim, reader));
            }
            for (edge, &from) in block.predecessors.iter().enumerate() {
                let earlier = claim.renamed(|value| Some(phis.get(&value)?[edge]));
                pending.entry(from).or_default().insert(earlier, reader);
            }
        }
    }
    Ok(())
}
