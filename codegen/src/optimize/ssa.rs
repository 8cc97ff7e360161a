//! Turns the reads and writes of variables into phis: one wherever a variable is live, less those with one value.

use attrium_attributes::payload::merges::{dissolve, resolve};
use rustc_hash::FxHashMap;

use crate::error::Place;
use crate::mir::{Function, Inst, Op, Phi, Reg};

/// A variable in a block.
type Key = (usize, usize);

#[derive(Default)]
struct Reaching {
    /// What a variable holds at the end of a block, or so far in it.
    latest: FxHashMap<Key, Reg>,
    /// The variables that are read at the start of a block.
    wanted: Vec<(Key, Reg, Place)>,
}

impl Reaching {
    fn read(&mut self, function: &mut Function, key: Key, like: Reg, place: Place) -> Reg {
        *self.latest.entry(key).or_insert_with(|| {
            let reg = function.new_reg(function.shapes[like]);
            self.wanted.push((key, reg, place));
            reg
        })
    }
}

pub(super) fn construct(function: &mut Function) {
    let (mut reaching, mut same) = (Reaching::default(), FxHashMap::default());
    for block in 0..function.blocks.len() {
        for inst in std::mem::take(&mut function.blocks[block].insts) {
            match (inst.op, inst.dst) {
                (Op::Get(variable), Some(dst)) => {
                    _ = same.insert(dst, reaching.read(function, (variable, block), dst, inst.place))
                }
                (Op::Put(variable), _) => {
                    reaching.latest.extend(inst.uses().map(|reg| ((variable, block), reg)))
                }
                _ => function.blocks[block].insts.push(inst),
            }
        }
    }

    let mut phis = Vec::new();
    while let Some(((variable, block), dst, place)) = reaching.wanted.pop() {
        let from = function.blocks[block].predecessors.clone();
        if from.is_empty() {
            function.blocks[block]
                .insts
                .insert(0, Inst { op: Op::Undefined, dst: Some(dst), srcs: [].as_slice().into(), place });
        } else {
            let sources: Vec<_> =
                from.into_iter().map(|from| reaching.read(function, (variable, from), dst, place)).collect();
            phis.push((block, (dst, sources)));
        }
    }
    phis.sort_unstable();
    let (blocks, merges): (Vec<_>, Vec<_>) = phis.into_iter().unzip();
    dissolve(&merges, None, &mut same);
    for (block, (dst, sources)) in
        blocks.into_iter().zip(merges).filter(|(_, merge)| !same.contains_key(&merge.0))
    {
        function.blocks[block].phis.push(Phi { dst, sources });
    }
    function.rename(|reg| resolve(&mut same, reg));
}
