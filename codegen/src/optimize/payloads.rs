//! Leaves in a loop only the writes to a payload that change it, and nowhere a write that is never read.

use attrium_attributes::payload::Field;
use attrium_attributes::payload::merges::resolve;
use rustc_hash::FxHashMap;

use super::scalars::remove_dead;
use crate::error::Place;
use crate::mir::{Function, Inst, Op, Reg, Shape, Src, Ty};
use crate::out_of_ssa::{FieldOrigins, demanded_fields};

/// Appends to `block` an instruction that makes a payload.
fn append(function: &mut Function, block: usize, op: Op, srcs: &[Src], place: Place) -> Reg {
    let dst = function.new_reg(Shape::PAYLOAD);
    function.blocks[block].insts.push(Inst { op, dst: Some(dst), srcs: srcs.into(), place });
    dst
}

fn append_update(
    function: &mut Function,
    block: usize,
    payload: Reg,
    field: Field,
    value: Src,
    place: Place,
) -> Reg {
    let srcs = [function.component(payload, 0), value];
    append(function, block, Op::Update { field, adds: false }, &srcs, place)
}

/// Removes the updates and the initial values of fields that nothing reads.
pub(super) fn remove_dead_fields(function: &mut Function) {
    let demanded = demanded_fields(function);
    let mut same = FxHashMap::default();
    for inst in function.blocks.iter_mut().flat_map(|block| &mut block.insts) {
        let Some(dst) = inst.dst else { continue };
        match inst.op {
            Op::Update { field, .. } if !demanded[dst].contains(field) => {
                same.extend(inst.carried().map(|source| (dst, source)))
            }
            Op::Create => {
                let dead =
                    inst.srcs.iter_mut().zip(Field::ALL).filter(|(_, field)| !demanded[dst].contains(*field));
                dead.for_each(|(src, _)| *src = Src::Undefined(src.ty()));
            }
            _ => {}
        }
    }
    function.rename(|reg| resolve(&mut same, reg));
    remove_dead(function);
}

/// Builds each payload that is only accessed outside all loops, and sets each field in the outermost loop that knows
/// its value. Accesses that differ only in what is set just before them share the payload.
pub(super) fn hoist_creates(function: &mut Function) {
    let (counts, homes) = (function.use_counts(), function.homes());
    let mut accesses = vec![0; counts.len()];
    let sends = function
        .blocks
        .iter()
        .flat_map(|block| &block.insts)
        .filter(|inst| matches!(inst.op, Op::Block2d { .. }));
    sends.filter_map(|inst| inst.srcs[0].reg()).for_each(|payload| accesses[payload] += 1);

    let (mut same, mut templates) = (FxHashMap::default(), FxHashMap::default());
    for block in 0..function.blocks.len() {
        let mut sites: Vec<_> = function.loops_around(block).map(|around| around.blocks.start - 1).collect();
        sites.reverse();
        sites.push(block);
        let innermost = sites.len() - 1;
        let mut previous: FxHashMap<_, (Reg, Vec<Src>)> = FxHashMap::default();
        let mut insts = std::mem::take(&mut function.blocks[block].insts).into_iter().peekable();
        while let Some(inst) = insts.next() {
            let Some(dst) = inst.dst.filter(|&dst| inst.op == Op::Create && accesses[dst] == counts[dst])
            else {
                function.blocks[block].insts.push(inst);
                continue;
            };
            let level = |field: Field| match inst.srcs[field as usize].reg() {
                _ if innermost == 0 => usize::from(matches!(field, Field::X | Field::Y)),
                Some(reg) => sites.partition_point(|&site| site < homes[reg]).min(innermost),
                None => 0,
            };
            let up_to = |last| {
                Field::ALL.map(|field| match inst.srcs[field as usize] {
                    src if level(field) <= last => src,
                    src => Src::Undefined(src.ty()),
                })
            };
            let is_brief =
                counts[dst] == 1 && insts.peek().is_some_and(|next| next.uses().any(|reg| reg == dst));
            let outer = up_to(innermost.saturating_sub(1));
            let key = (function.blocks[block].within, outer, (!is_brief).then_some(dst));

            let (mut payload, held) = previous.remove(&key).unwrap_or_else(|| match innermost {
                0 => (append(function, block, Op::Create, &inst.srcs, inst.place), inst.srcs.to_vec()),
                _ => {
                    let template = *templates.entry(key).or_insert_with(|| {
                        let mut payload = append(function, sites[0], Op::Create, &up_to(0), inst.place);
                        let mut later: Vec<_> = Field::ALL
                            .into_iter()
                            .filter(|&field| (1..innermost).contains(&level(field)))
                            .collect();
                        later.sort_by_key(|&field| level(field));
                        for field in later {
                            payload = append_update(
                                function,
                                sites[level(field)],
                                payload,
                                field,
                                inst.srcs[field as usize],
                                inst.place,
                            );
                        }
                        payload
                    });
                    (template, outer.to_vec())
                }
            });
            for field in
                Field::ALL.into_iter().filter(|&field| held[field as usize] != inst.srcs[field as usize])
            {
                payload =
                    append_update(function, block, payload, field, inst.srcs[field as usize], inst.place);
            }
            previous.insert(key, (payload, inst.srcs.to_vec()));
            same.insert(dst, payload);
        }
    }
    function.rename(|reg| resolve(&mut same, reg));
}

/// Joins the additions of constants to a field between which nothing looks at the payload.
pub(super) fn merge_additions(function: &mut Function) {
    let counts = function.use_counts();
    let mut same = FxHashMap::default();
    for block in &mut function.blocks {
        // For each payload with one use: the additions to its X and Y whose results nothing has read yet.
        let mut unseen: FxHashMap<Reg, FxHashMap<Field, usize>> = FxHashMap::default();
        for index in 0..block.insts.len() {
            let inst = block.insts[index].clone();
            let (Op::Update { field, adds }, Some(dst), Some(source)) = (inst.op, inst.dst, inst.carried())
            else {
                continue;
            };
            let mut additions = unseen.remove(&source).unwrap_or_default();
            let earlier = additions.remove(&field).map(|earlier| &block.insts[earlier]);
            if let Some(mut sum) = inst.srcs[1].constant().filter(|_| adds) {
                if let Some(earlier) = earlier {
                    sum += earlier.srcs[1].constant().unwrap_or(0);
                    same.extend(earlier.dst.zip(earlier.carried()));
                }
                block.insts[index].srcs[1] = Src::int(sum, Ty::D);
                same.extend((sum == 0).then_some((dst, source)));
                additions.insert(field, index);
            }
            unseen.extend((counts[dst] == 1).then_some((dst, additions)));
        }
    }
    function.rename(|reg| resolve(&mut same, reg));
    remove_dead(function);
}

/// Moves before a loop an update that gives a field the same value each time, if nothing reads what it had before.
pub(super) fn hoist_updates(function: &mut Function) {
    while function.shapes.contains(&Shape::PAYLOAD) {
        let (demanded, homes, mut origins) =
            (demanded_fields(function), function.homes(), FieldOrigins::new(function));
        let mut found = Vec::new();
        for (index, block) in function.blocks.iter().enumerate() {
            let Some(around) = function.loops_around(index).next() else { continue };
            let header = around.blocks.start;
            for inst in &block.insts {
                let (Op::Update { field, adds: false }, Some(dst), Some(source)) =
                    (inst.op, inst.dst, inst.carried())
                else {
                    continue;
                };
                let before = origins.origin(source, field);
                let Some(phi) = function.blocks[header].phis.iter().position(|phi| phi.dst == before) else {
                    continue;
                };
                let is_invariant = inst.srcs[1].reg().is_none_or(|reg| homes[reg] < header);
                let repeated = function.blocks[header].phis[phi].sources[1];
                if is_invariant && !demanded[before].contains(field) && origins.origin(repeated, field) == dst
                {
                    found.push((header, phi, field, inst.clone()));
                }
            }
        }
        if found.is_empty() {
            return;
        }
        let mut same = FxHashMap::default();
        for (header, phi, field, inst) in found {
            let first = function.blocks[header].phis[phi].sources[0];
            function.blocks[header].phis[phi].sources[0] =
                append_update(function, header - 1, first, field, inst.srcs[1], inst.place);
            same.extend(inst.dst.zip(inst.carried()));
        }
        function.rename(|reg| resolve(&mut same, reg));
        remove_dead(function);
    }
}
