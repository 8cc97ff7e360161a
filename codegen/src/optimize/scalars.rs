//! Clean-ups of arithmetic. An instruction under a mask may move to a dominator, where at least its lanes are active.

use attrium_ir::{BlockId, EntityRef};
use rustc_hash::FxHashMap;

use crate::mir::{Alu, Class, Function, Inst, Op, Reg, Src, Ty};

/// Removes what no effect and no branch depends on.
pub(super) fn remove_dead(function: &mut Function) {
    let mut sources: Vec<Vec<Reg>> = vec![Vec::new(); function.shapes.len()];
    let mut pending = Vec::new();
    for block in &function.blocks {
        pending.extend(block.flag());
        block.phis.iter().for_each(|phi| sources[phi.dst].clone_from(&phi.sources));
        for inst in &block.insts {
            match inst.dst {
                Some(dst) if !inst.op.has_effect() => sources[dst].extend(inst.uses()),
                _ => pending.extend(inst.uses()),
            }
        }
    }
    let mut is_used = vec![false; function.shapes.len()];
    while let Some(reg) = pending.pop() {
        is_used[reg] = true;
        pending.append(&mut sources[reg]);
    }
    for block in &mut function.blocks {
        block.phis.retain(|phi| is_used[phi.dst]);
        block.insts.retain(|inst| inst.op.has_effect() || inst.dst.is_some_and(|dst| is_used[dst]));
        // An atomic that returns nothing need not be waited for.
        for inst in block.insts.iter_mut().filter(|inst| matches!(inst.op, Op::Atomic(..))) {
            inst.dst = inst.dst.filter(|&dst| is_used[dst]);
        }
    }
}

/// Moves pure instructions out of the loops that do not change them, and computes each only once.
pub(super) fn hoist_and_share(function: &mut Function) {
    let (dominators, mut homes) = (function.dominators(), function.homes());
    let mut same: Vec<Reg> = (0..function.shapes.len()).collect();
    let mut known = FxHashMap::default();
    for block in 0..function.blocks.len() {
        for mut inst in std::mem::take(&mut function.blocks[block].insts) {
            inst.srcs.iter_mut().for_each(|src| src.rename(|reg| same[reg]));
            let mut target = block;
            if let Some(dst) = inst.dst.filter(|_| inst.op.is_pure()) {
                let is_flag = matches!(function.shapes[dst].class, Class::Flag { .. });
                let latest =
                    if is_flag { block } else { inst.uses().map(|reg| homes[reg]).max().unwrap_or(0) };
                let left = function.loops_around(block).take_while(|around| latest < around.blocks.start);
                target = left.last().map_or(block, |outermost| outermost.blocks.start - 1);
                let key = (inst.op, function.shapes[dst], inst.srcs.clone(), is_flag.then_some(block));
                if let Some(&earlier) = known.get(&key).filter(|&&earlier| {
                    dominators.dominates(BlockId::new(homes[earlier]), BlockId::new(block))
                }) {
                    same[dst] = earlier;
                    continue;
                }
                known.insert(key, dst);
                homes[dst] = target;
            }
            function.blocks[target].insts.push(inst);
        }
    }
    function.rename(|reg| same[reg]);
}

/// Turns a dword sum of a sum or of a short product, that nothing else uses, into one instruction.
pub(super) fn fuse_sums(function: &mut Function) {
    let counts = function.use_counts();
    // An instruction of three sources has room for 16 bits of a constant.
    let fits = |src: &Src| match src.constant() {
        Some(value) => i16::try_from(value).is_ok(),
        None => src.view().is_some_and(|view| view.ty.bytes() == 4 && view.stride <= 1),
    };
    for block in 0..function.blocks.len() {
        let mut insts = std::mem::take(&mut function.blocks[block].insts);
        let mut inner: FxHashMap<Src, Inst> = FxHashMap::default();
        for inst in &mut insts {
            let Some(dst) =
                inst.dst.filter(|&dst| function.shapes[dst].ty == Ty::D && inst.srcs.iter().all(fits))
            else {
                continue;
            };
            let is_alike =
                |first: &Inst| first.dst.is_some_and(|reg| function.shapes[reg] == function.shapes[dst]);
            let fusible = |side: usize| {
                Some((inner.get(&inst.srcs[side]).filter(|first| is_alike(first))?, inst.srcs[1 - side]))
            };
            if inst.op == Op::Alu(Alu::Add)
                && let Some((first, other)) = fusible(0).or_else(|| fusible(1))
            {
                inst.op = Op::Alu(if first.op == inst.op { Alu::Add3 } else { Alu::Mad });
                let short = |src: Src| src.constant().map_or(src, |value| Src::int(value, Ty::W));
                inst.srcs = [first.srcs[0], first.srcs[1], other].map(short).into();
            } else if counts[dst] == 1
                && (inst.op == Op::Alu(Alu::Add)
                    || inst.op == Op::Alu(Alu::Mul) && inst.srcs[1].constant().is_some())
            {
                inner.insert(function.component(dst, 0), inst.clone());
            }
        }
        function.blocks[block].insts = insts;
    }
}
