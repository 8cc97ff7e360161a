//! Replaces private stack slots by the values that they hold, in a copy of the body.
//!
//! Unoptimised code keeps every variable in an `alloca`. A slot is a piece of one that is only ever
//! loaded and stored whole, with one type, through constant offsets. Phis go on the iterated dominance
//! frontier of its stores, as in Cytron et al., "Efficiently computing static single assignment form".

use attrium_ir::cfg::{Adjacency, Cfg, Dominators};
use attrium_ir::{
    BlockId, Body, BodyBuilder, Bundle, CastOp, ConstantKind, EntityRef, Flags, Inst, InstId, MdKind, Module,
    Op, TypeId, Value,
};
use rustc_hash::FxHashMap;

use super::{Intrinsic, Site};

/// The most frontier entries and phi operands for each instruction of the body.
const GROWTH_LIMIT: usize = 64;

/// The slots of a body, and the instructions that touch them.
struct Slots {
    types: Vec<TypeId>,
    /// For each load, store or lifetime marker: the slots that it touches.
    touched: FxHashMap<InstId, std::ops::Range<usize>>,
}

/// Whether a load may yield poison where the value that was stored is not.
fn may_add_poison(body: &Body, load: InstId) -> bool {
    let has = |kind| body.attachment(load, kind).is_some();
    (has(MdKind::RANGE) || has(MdKind::NONNULL) || has(MdKind::ALIGN) || has(MdKind::NOFPCLASS))
        && !has(MdKind::NOUNDEF)
}

fn find_slots(module: &Module, body: &Body, cfg: &Cfg, sites: &[Site<'_>]) -> Option<Slots> {
    let mut places = FxHashMap::default();
    for inst in body.block_insts(BlockId::ENTRY) {
        if matches!(body[inst].op, Op::Alloca { .. }) && body[inst].flags.is_empty() {
            places.insert(Value::from(inst), (inst, 0i64));
        }
    }
    let mut private: FxHashMap<InstId, bool> = places.values().map(|place| (place.0, true)).collect();
    let mut left = private.len();
    let (mut accesses, mut markers) = (Vec::new(), Vec::new());
    let insts = || cfg.reverse_postorder().iter().flat_map(|&block| body.block_insts(block));
    // Phis come last, because they may use an address that is computed later.
    let is_phi = |inst: &InstId| body[*inst].op == Op::Phi;
    for inst in insts().filter(|inst| !is_phi(inst)).chain(insts().filter(is_phi)) {
        if left == 0 {
            return None;
        }
        for (index, operand) in body.operands(inst).iter().enumerate() {
            let Some(&(alloca, offset)) = operand.as_inst().and_then(|_| places.get(operand)) else {
                continue;
            };
            let understood = match body[inst].op {
                Op::Cast(CastOp::BitCast) if module.pools.is_pointer(body[inst].ty) => {
                    places.insert(inst.into(), (alloca, offset));
                    true
                }
                Op::Gep(source) if module.pools.is_pointer(body[inst].ty) => {
                    let sum =
                        module.gep_sum(source, &body.operands(inst)[1..]).filter(|sum| sum.terms.is_empty());
                    let offset = sum.and_then(|sum| offset.checked_add(sum.constant));
                    let offset = offset.filter(|offset| (0..1 << 15).contains(offset));
                    offset.map(|offset| places.insert(inst.into(), (alloca, offset))).is_some()
                }
                Op::Load(_) | Op::Store(_)
                    if body[inst].effects().is_empty()
                        && body[inst].defined_operand() == Some(index)
                        && !may_add_poison(body, inst) =>
                {
                    let ty = module.memory_access(body, inst)?.ty;
                    let size =
                        module.layout.store_size(&module.pools, ty).and_then(|size| size.try_into().ok());
                    size.map(|size: u32| accesses.push((alloca, offset, i64::from(size), ty, inst))).is_some()
                }
                Op::Call(call) if sites[call.index()].intrinsic == Some(Intrinsic::Lifetime) => {
                    markers.push((alloca, inst));
                    true
                }
                _ => false,
            };
            if !understood && private.insert(alloca, false) == Some(true) {
                left -= 1;
            }
        }
    }

    accesses.sort_by_key(|access| (access.0, access.1, access.4));
    let mut slots = Slots { types: Vec::new(), touched: FxHashMap::default() };
    let mut of_alloca = FxHashMap::default();
    for run in accesses.chunk_by(|a, b| a.0 == b.0).filter(|run| private[&run[0].0]) {
        let tidy = |pair: &[(_, i64, i64, TypeId, _)]| {
            (pair[0].1, pair[0].3) == (pair[1].1, pair[1].3) || pair[0].1 + pair[0].2.max(1) <= pair[1].1
        };
        if run.windows(2).all(tidy) {
            let first = slots.types.len();
            for same in run.chunk_by(|a, b| a.1 == b.1) {
                let slot = slots.types.len();
                slots.touched.extend(same.iter().map(|access| (access.4, slot..slot + 1)));
                slots.types.push(same[0].3);
            }
            of_alloca.insert(run[0].0, first..slots.types.len());
        }
    }
    slots
        .touched
        .extend(markers.iter().filter_map(|(alloca, inst)| Some((*inst, of_alloca.get(alloca)?.clone()))));
    (!slots.types.is_empty()).then_some(slots)
}

/// For each block, the slots that need a phi there. `None` if that would be too many.
fn place_phis(body: &Body, cfg: &Cfg, dominators: &Dominators, slots: &Slots) -> Option<Adjacency<u32>> {
    let mut budget = GROWTH_LIMIT * body.inst_count();
    let mut frontier = Vec::new();
    let mut last_added = vec![None; body.block_count()];
    let mut stores = Vec::new();
    for &block in cfg.reverse_postorder() {
        for &predecessor in cfg.predecessors(block).iter().filter(|&&from| cfg.position(from).is_some()) {
            let mut runner = Some(predecessor);
            while let Some(at) = runner.filter(|_| runner != dominators.parent(block))
                && last_added[at.index()].replace(block) != Some(block)
            {
                budget = budget.checked_sub(1)?;
                frontier.push((at.index() as u32, block));
                runner = dominators.parent(at);
            }
        }
        for inst in body.block_insts(block).filter(|&inst| !matches!(body[inst].op, Op::Load(_))) {
            let touched = slots.touched.get(&inst).cloned().unwrap_or_default();
            budget = budget.checked_sub(touched.len())?;
            stores.extend(touched.map(|slot| (slot as u32, block)));
        }
    }
    let frontier = Adjacency::new(body.block_count(), &frontier);
    let stores = Adjacency::new(slots.types.len(), &stores);
    let mut phis = Vec::new();
    let mut has_phi = vec![None; body.block_count()];
    for slot in 0..slots.types.len() {
        let mut work = stores.get(slot).to_vec();
        work.dedup();
        while let Some(block) = work.pop() {
            for &join in frontier.get(block.index()) {
                if has_phi[join.index()].replace(slot) != Some(slot) {
                    budget = budget.checked_sub(cfg.predecessors(join).len())?;
                    phis.push((join.index() as u32, slot as u32));
                    work.push(join);
                }
            }
        }
    }
    Some(Adjacency::new(body.block_count(), &phis))
}

/// How the instructions of a body without its private slots go with those of the original.
pub(super) struct Renaming {
    /// The original of each instruction. A new phi has none.
    pub originals: Vec<Option<InstId>>,
    /// What stands for the result of each original instruction.
    pub values: Vec<Value>,
}

/// The body without its private slots.
pub(super) fn promote(
    module: &Module,
    body: &Body,
    cfg: &Cfg,
    dominators: &Dominators,
    sites: &[Site<'_>],
    on_overrun: impl FnOnce(),
) -> Option<(Body, Renaming)> {
    let slots = find_slots(module, body, cfg, sites)?;
    let Some(phis) = place_phis(body, cfg, dominators, &slots) else {
        on_overrun();
        return None;
    };
    let undefined: Vec<Value> =
        slots.types.iter().map(|&ty| module.pools.intern_constant(ty, ConstantKind::Undef)).collect();
    let is_dropped = |inst: InstId| body[inst].op.call_id().is_none() && slots.touched.contains_key(&inst);

    // Number the new instructions. A dropped load gets its value below.
    let mut originals = Vec::with_capacity(body.inst_count());
    let mut first_phi = Vec::with_capacity(body.block_count());
    let mut renamed = Vec::with_capacity(body.inst_count());
    for block in body.blocks() {
        first_phi.push(originals.len());
        originals.extend(phis.get(block.index()).iter().map(|_| None));
        for inst in body.block_insts(block) {
            renamed.push(Value::from(InstId::new(originals.len())));
            originals.extend((!is_dropped(inst)).then_some(Some(inst)));
        }
    }
    let rename =
        |renamed: &[Value], value: Value| value.as_inst().map_or(value, |inst| renamed[inst.index()]);

    // Walk down the dominator tree with the value of each slot. Blocks with no span are unreachable.
    let mut order: Vec<BlockId> = cfg.reverse_postorder().to_vec();
    order.sort_unstable_by_key(|&block| dominators.span(block).start);
    let mut current = undefined.clone();
    let mut undo: Vec<(BlockId, usize, Value)> = Vec::new();
    let mut arriving: FxHashMap<usize, Vec<Value>> = FxHashMap::default();
    for block in order {
        while let Some((_, slot, value)) = undo.pop_if(|entry| !dominators.dominates(entry.0, block)) {
            current[slot] = value;
        }
        let mut assign = |current: &mut [Value], slot: usize, value| {
            undo.push((block, slot, std::mem::replace(&mut current[slot], value)));
        };
        for (&slot, id) in phis.get(block.index()).iter().zip(first_phi[block.index()]..) {
            assign(&mut current, slot as usize, InstId::new(id).into());
        }
        for inst in body.block_insts(block) {
            for slot in slots.touched.get(&inst).cloned().unwrap_or_default() {
                match body[inst].op {
                    Op::Load(_) => renamed[inst.index()] = current[slot],
                    Op::Store(_) => assign(&mut current, slot, rename(&renamed, body.operands(inst)[0])),
                    _ => assign(&mut current, slot, undefined[slot]),
                }
            }
        }
        for &next in cfg.successors(block).iter().filter(|next| !phis.get(next.index()).is_empty()) {
            let values = || phis.get(next.index()).iter().map(|&slot| current[slot as usize]).collect();
            arriving.entry(cfg.edge(block, next)).or_insert_with(values);
        }
    }

    let mut builder = BodyBuilder::default();
    let mut operands = Vec::new();
    builder.start(body.arg_types());
    for block in body.blocks() {
        for (number, &slot) in phis.get(block.index()).iter().enumerate() {
            operands.clear();
            for &from in cfg.predecessors(block) {
                let value = arriving.get(&cfg.edge(from, block)).map(|values| values[number]);
                operands.extend([value.unwrap_or(undefined[slot as usize]), from.into()]);
            }
            builder
                .push(Inst { op: Op::Phi, ty: slots.types[slot as usize], flags: Flags::empty() }, &operands);
        }
        for inst in body.block_insts(block).filter(|&inst| !is_dropped(inst)) {
            if let Some(call) = body.call(inst) {
                let bundles =
                    call.bundles().map(|(tag, operands)| Bundle { tag, len: operands.len() as u32 });
                builder.add_call(*call.info, &bundles.collect::<Vec<_>>());
            }
            operands.clear();
            operands.extend(body.operands(inst).iter().map(|&operand| rename(&renamed, operand)));
            let copy = builder.push(body[inst], &operands);
            body.attachments(inst).for_each(|attachment| builder.attach(copy, attachment));
        }
    }
    Some((builder.finish(), Renaming { originals, values: renamed }))
}
