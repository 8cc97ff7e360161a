//! Replaces a branch around a few operations by selects.

use rustc_hash::FxHashMap;

use crate::mir::{Alu, Class, Exit, Function, Inst, Op, Src};

/// The most operations that lanes do in vain, to save the jumps.
const MAX_SPECULATED: usize = 5;

/// The blocks from `start` on that just follow each other, and the first that others lead to as well.
fn arm(function: &Function, start: usize) -> Option<(Vec<usize>, usize)> {
    let (mut blocks, mut next) = (Vec::new(), start);
    while function.blocks[next].predecessors.len() == 1 && blocks.len() < 64 {
        blocks.push(next);
        next = match function.blocks[next].exit {
            Exit::Goto(target) if target > next => target,
            _ => return None,
        };
    }
    Some((blocks, next))
}

fn convert(function: &mut Function, head: usize) -> Option<()> {
    let Exit::Branch(flag, starts) = function.blocks[head].exit else { return None };
    let ((yes, join), (no, other)) = (arm(function, starts[0])?, arm(function, starts[1])?);
    let (blocks, shapes, between) = (&function.blocks, &function.shapes, head + 1..join);
    let insts = || blocks[between.clone()].iter().flat_map(|block| &block.insts);
    let is_cheap = |inst: &Inst| {
        inst.op == Op::Assign || inst.op.is_pure() && !matches!(inst.op, Op::Alu(Alu::Divm | Alu::Sqrtm))
    };
    let can_select = |shape: crate::mir::Shape| {
        shape.components == 1 && (flag.is_uniform() || shape.class == Class::Varying)
    };
    let is_diamond =
        join == other && blocks[join].predecessors.len() == 2 && yes.len() + no.len() == between.len();
    (is_diamond
        && blocks[head..=join].iter().all(|block| block.within == blocks[head].within)
        && insts().all(is_cheap)
        && insts().filter(|inst| inst.op != Op::Assign).count() <= MAX_SPECULATED
        && blocks[join].phis.len() <= MAX_SPECULATED
        && blocks[join].phis.iter().all(|phi| can_select(shapes[phi.dst])))
    .then_some(())?;

    let (is_swapped, place) =
        (Some(&blocks[join].predecessors[0]) != yes.last(), blocks[head].insts.last()?.place);
    let mut insts = std::mem::take(&mut function.blocks[head].insts);
    for block in head..join {
        insts.append(&mut function.blocks[block].insts);
        function.blocks[block].exit = Exit::Goto(block + 1);
        function.blocks[block + 1].predecessors = vec![block];
    }
    let assigns = insts.iter().filter(|inst| inst.op == Op::Assign);
    let is_stable = |src: Src| src.reg().is_none_or(|reg| function.fixed[reg].is_none());
    let copies: FxHashMap<_, _> =
        assigns.filter_map(|inst| Some((inst.dst?, inst.srcs[0])).filter(|copy| is_stable(copy.1))).collect();
    for phi in std::mem::take(&mut function.blocks[join].phis) {
        let ty = function.shapes[phi.dst].ty;
        let source = |edge: bool| {
            let reg = phi.sources[usize::from(edge)];
            copies
                .get(&reg)
                .copied()
                .filter(|src| src.ty().bytes() == ty.bytes())
                .unwrap_or(function.component(reg, 0))
                .cast(ty)
        };
        insts.push(Inst {
            op: Op::Select,
            dst: Some(phi.dst),
            srcs: [flag, source(is_swapped), source(!is_swapped)].into(),
            place,
        });
    }
    function.blocks[head].insts = insts;
    Some(())
}

pub(super) fn select_instead(function: &mut Function) {
    // Inner branches come later in the order.
    (0..function.blocks.len()).rev().for_each(|head| _ = convert(function, head));
    super::scalars::remove_dead(function);
}
