//! Which fields of which registers may still be read. A register that is no payload has all or none.

use attrium_attributes::payload::Fields;
use attrium_engine::Lattice;
use rustc_hash::FxHashMap;

use crate::mir::{Function, Inst, Op, Reg};

pub(super) type Live = FxHashMap<Reg, Fields>;

/// The fields of its sources that an instruction needs, if these fields of its result are needed.
fn needs(inst: &Inst, result: Fields) -> impl Iterator<Item = (Reg, Fields)> {
    let first = match inst.op {
        Op::Update { field, adds: false } => result.without(field),
        Op::Update { .. } | Op::Copy => result,
        Op::Extract(field) => [field].into_iter().collect(),
        _ => Fields::ALL,
    };
    let fields = std::iter::once(first).chain(std::iter::repeat(Fields::ALL));
    inst.srcs.iter().zip(fields).filter_map(|(src, fields)| Some((src.reg()?, fields)))
}

/// For each register, the fields that are read anywhere.
pub fn demanded_fields(function: &Function) -> Vec<Fields> {
    let mut demanded = vec![Fields::NONE; function.shapes.len()];
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for block in function.blocks.iter().rev() {
            for inst in block.insts.iter().rev() {
                let result = inst.dst.map_or(Fields::NONE, |dst| demanded[dst]);
                needs(inst, result).for_each(|(reg, fields)| changed |= demanded[reg].join(&fields));
            }
            for phi in &block.phis {
                let fields = demanded[phi.dst];
                phi.sources.iter().for_each(|&source| changed |= demanded[source].join(&fields));
            }
        }
    }
    demanded
}

/// The liveness of the registers that may share a variable.
pub(super) struct Liveness<'a> {
    function: &'a Function,
    is_followed: &'a dyn Fn(Reg) -> bool,
    /// What is live in each block after its phis.
    pub starts: Vec<Live>,
}

impl<'a> Liveness<'a> {
    pub fn new(function: &'a Function, is_followed: &'a dyn Fn(Reg) -> bool) -> Self {
        let mut liveness =
            Self { function, is_followed, starts: vec![Live::default(); function.blocks.len()] };
        let mut pending: std::collections::BTreeSet<_> = (0..function.blocks.len()).collect();
        while let Some(block) = pending.pop_last() {
            let live = liveness.walk(block, |_, _, _| {});
            if attrium_engine::lattice::replace(&mut liveness.starts[block], live) {
                pending.extend(&function.blocks[block].predecessors);
            }
        }
        liveness
    }

    /// Goes back through a block, and returns what is live at its start. `visit` sees each instruction with the live
    /// fields of its result, and all else that is live after it.
    pub fn walk(&self, index: usize, mut visit: impl FnMut(&Inst, Fields, &Live)) -> Live {
        let add = |live: &mut Live, reg: Reg, fields: Fields| {
            if !fields.is_empty() && (self.is_followed)(reg) {
                live.entry(reg).or_default().join(&fields);
            }
        };
        let (block, mut live) = (&self.function.blocks[index], Live::default());
        for &next in block.successors() {
            let (mut wanted, next) = (self.starts[next].clone(), &self.function.blocks[next]);
            let edge = next.predecessors.partition_point(|&from| from < index);
            for phi in &next.phis {
                add(&mut live, phi.sources[edge], wanted.remove(&phi.dst).unwrap_or_default());
            }
            wanted.into_iter().for_each(|(reg, fields)| add(&mut live, reg, fields));
        }
        for inst in block.insts.iter().rev() {
            let result = inst.dst.and_then(|dst| live.remove(&dst)).unwrap_or_default();
            visit(inst, result, &live);
            needs(inst, result).for_each(|(reg, fields)| add(&mut live, reg, fields));
        }
        live
    }
}
