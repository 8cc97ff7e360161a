//! Clean-ups of arithmetic. An instruction under a mask may move to a dominator, where at least its lanes are active.

use attrium_ir::{BlockId, EntityRef};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::mir::{Alu, Class, Exit, Function, Op, Reg, Relation, Src, Ty};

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

/// A comparison of dwords can give all ones or zeros itself, with no flag and no select.
pub(super) fn compare_into_masks(function: &mut Function) {
    for block in 0..function.blocks.len() {
        let mut comparisons = FxHashMap::default();
        for inst in &mut function.blocks[block].insts {
            let Some(dst) = inst.dst else { continue };
            match (inst.op, &inst.srcs[..]) {
                (Op::Compare(relation), &[left, right])
                    if left.ty().bytes() == 4 && right.ty().bytes() == 4 =>
                {
                    comparisons.insert(dst, (relation, [left, right]));
                }
                (Op::Select, &[Src::View(flag), then, otherwise])
                    if [then, otherwise] == [-1, 0].map(|bits| Src::int(bits, Ty::D)) =>
                {
                    let inverse = |(relation, sides)| match relation {
                        _ if !flag.is_negated => Some((relation, sides)),
                        Relation::Eq => Some((Relation::Ne, sides)),
                        Relation::Ne => Some((Relation::Eq, sides)),
                        _ => None,
                    };
                    if let Some((relation, sides)) = comparisons.get(&flag.reg).copied().and_then(inverse) {
                        (inst.op, inst.srcs) = (Op::Compare(relation), sides[..].into());
                        function.shapes[dst].ty = if sides[0].ty().is_float() { Ty::F } else { Ty::D };
                    }
                }
                _ => {}
            }
        }
    }
    remove_dead(function);
}

/// Computes a scalar in all lanes at once if it would only be copied to them. The finalizer then drops the copy.
pub(super) fn broadcast_early(function: &mut Function) {
    let (counts, mut scalars) = (function.use_counts(), FxHashSet::default());
    for index in 0..function.blocks.len() {
        // The same lanes are active only as long as one block just follows another.
        let follows = matches!(function.blocks[index].predecessors[..], [from]
            if from + 1 == index && matches!(function.blocks[from].exit, Exit::Goto(_)));
        if !follows {
            scalars.clear();
        }
        for inst in &mut function.blocks[index].insts {
            let shape = inst.dst.map(|dst| function.shapes[dst]);
            let copied = match (inst.op, &mut inst.srcs[..]) {
                (Op::Alu(Alu::Mov), [Src::View(view)])
                    if shape
                        .is_some_and(|to| to.class == Class::Varying && to.ty.bytes() == view.ty.bytes()) =>
                {
                    Some(view)
                }
                (Op::WriteCell, [_, Src::View(view)]) => Some(view),
                _ => None,
            };
            if let Some(view) = copied.filter(|view| scalars.contains(&(view.reg, view.ty.bytes()))) {
                (function.shapes[view.reg].class, view.stride) = (Class::Varying, 1);
            }
            if let (Op::Alu(Alu::Add) | Op::Select, Some((dst, shape))) = (inst.op, inst.dst.zip(shape))
                && shape.class == Class::Uniform
                && counts[dst] == 1
            {
                scalars.insert((dst, shape.ty.bytes()));
            }
        }
    }
}
