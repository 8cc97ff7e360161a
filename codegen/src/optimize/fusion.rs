//! Makes one instruction of two in a block, where nothing else uses the result of the first.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::mir::{Alu, Class, Function, Inst, Op, Shape, Src, Ty};

/// A constant that needs a register pays for its move from this many uses on.
const MIN_USES: usize = 4;

type Fused = (Op, SmallVec<[Src; 3]>);

/// An instruction of three sources has room for 16 bits of a constant.
fn is_short(value: i64) -> bool {
    i16::try_from(value).is_ok()
}

fn is_dword(src: &Src) -> bool {
    src.view().is_some_and(|view| view.ty.bytes() == 4 && view.stride <= 1)
}

/// Two shifts, or two sums, with constants.
fn with_constants(outer: &Inst, inner: &Inst, ty: Ty) -> Option<Fused> {
    let (Op::Alu(alu @ (Alu::Add | Alu::Shl)), true) =
        (outer.op, outer.op == inner.op && inner.srcs[0].ty() == ty)
    else {
        return None;
    };
    let sum = outer.srcs[1].constant()?.wrapping_add(inner.srcs[1].constant()?);
    let is_plain = alu == Alu::Add
        || (0..32).contains(&sum) && [outer, inner].iter().all(|inst| inst.srcs[1].constant() >= Some(0));
    is_plain.then(|| {
        (outer.op, [inner.srcs[0], Src::int(sum, if alu == Alu::Add { ty } else { Ty::D })][..].into())
    })
}

fn sum(outer: &Inst, inner: &Inst, other: Src, fits: impl Fn(&Src) -> bool) -> Option<Fused> {
    let is_word = |src: Src| src.constant().map_or(src.ty().bytes() == 2, is_short);
    let alu = match (outer.op, inner.op) {
        (Op::Alu(Alu::Add), Op::Alu(Alu::Add)) if fits(&inner.srcs[1]) => Alu::Add3,
        (Op::Alu(Alu::Add), Op::Alu(Alu::Mul)) if is_word(inner.srcs[1]) => Alu::Mad,
        _ => return None,
    };
    (fits(&inner.srcs[0]) && fits(&other))
        .then(|| (Op::Alu(alu), [inner.srcs[0], inner.srcs[1], other].into()))
}

/// The truth table of a logical operation, given those of its sources.
fn table(inst: &Inst, mut of: impl FnMut(Src) -> Option<u8>) -> Option<u8> {
    let tables: SmallVec<[u8; 3]> = inst.srcs.iter().map(|&src| of(src)).collect::<Option<_>>()?;
    Some(match (inst.op, &tables[..]) {
        (Op::Alu(Alu::And), [a, b]) => a & b,
        (Op::Alu(Alu::Or), [a, b]) => a | b,
        (Op::Alu(Alu::Xor), [a, b]) => a ^ b,
        (Op::Logic(own), _) => (0..8).fold(0, |all, row| {
            all | (own >> tables.iter().rev().fold(0, |index, table| index << 1 | table >> row & 1) & 1)
                << row
        }),
        _ => return None,
    })
}

fn logic(outer: &Inst, inner: &Inst, result: Src, fits: impl Fn(&Src) -> bool) -> Option<Fused> {
    let mut srcs = SmallVec::<[Src; 3]>::new();
    let mut column = |src: Src| {
        if src.constant().is_some_and(|value| value as i32 == -1) {
            return Some(0xff);
        }
        if !srcs.contains(&src) {
            (fits(&src) && src.view().is_none_or(|view| !view.is_negated)).then(|| srcs.push(src))?;
        }
        [0xaa, 0xcc, 0xf0].get(srcs.iter().position(|&known| known == src)?).copied()
    };
    let first = table(inner, &mut column)?;
    let whole = table(outer, |src| if src == result { Some(first) } else { column(src) })?;
    let register = srcs.iter().copied().find(|src| src.reg().is_some())?;
    srcs.resize(3, register);
    Some((Op::Logic(whole), srcs))
}

pub(super) fn fuse(function: &mut Function) {
    let counts = function.use_counts();
    for block in 0..function.blocks.len() {
        let insts = std::mem::take(&mut function.blocks[block].insts);
        let mut uses = FxHashMap::<_, usize>::default();
        insts
            .iter()
            .flat_map(|inst| &inst.srcs)
            .filter_map(|src| src.constant())
            .for_each(|value| *uses.entry(value as i32).or_default() += 1);
        let is_common = |value: i64| uses.get(&(value as i32)) >= Some(&MIN_USES);
        let fits =
            |src: &Src| src.constant().map_or(is_dword(src), |value| is_short(value) || is_common(value));
        let (mut firsts, mut constants) = (FxHashMap::<_, Inst>::default(), FxHashMap::default());
        for mut inst in insts {
            let is_integer =
                |&dst: &usize| matches!(function.shapes[dst], Shape { ty: Ty::D | Ty::Ud | Ty::Q, .. });
            if let Some(dst) = inst.dst.filter(|_| inst.op.is_pure()).filter(is_integer) {
                let shape = function.shapes[dst];
                let fused = (0..inst.srcs.len()).find_map(|side| {
                    let (src, other) = (inst.srcs[side], inst.srcs[usize::from(side == 0) % inst.srcs.len()]);
                    let own = |reg| {
                        function.component(reg, 0).signed(src.ty().is_signed()) == src
                            && function.shapes[reg].class == shape.class
                    };
                    let inner = firsts
                        .get(&src.reg().filter(|&reg| own(reg) && src.ty().bytes() == shape.ty.bytes())?)?;
                    let in_three =
                        || sum(&inst, inner, other, fits).or_else(|| logic(&inst, inner, src, fits));
                    with_constants(&inst, inner, shape.ty)
                        .filter(|_| side == 0)
                        .or_else(|| in_three().filter(|_| shape.ty != Ty::Q))
                });
                if let Some((op, srcs)) = fused {
                    (inst.op, inst.srcs) = (op, srcs);
                    let has_three = inst.srcs.len() == 3;
                    for (src, value) in inst
                        .srcs
                        .iter_mut()
                        .filter_map(|src| src.constant().filter(|_| has_three).map(|value| (src, value)))
                    {
                        *src = if is_short(value) {
                            Src::int(value, Ty::W)
                        } else {
                            *constants.entry(value as i32).or_insert_with(|| {
                                let (dst, srcs) = (
                                    function.new_reg(Shape::scalar(Class::Uniform, Ty::D)),
                                    [Src::int(value, Ty::D)],
                                );
                                function.blocks[block].insts.push(Inst {
                                    op: Op::Alu(Alu::Mov),
                                    dst: Some(dst),
                                    srcs: srcs[..].into(),
                                    place: inst.place,
                                });
                                function.component(dst, 0)
                            })
                        };
                    }
                }
                firsts.extend((counts[dst] == 1).then(|| (dst, inst.clone())));
            }
            function.blocks[block].insts.push(inst);
        }
    }
    super::scalars::remove_dead(function);
}
