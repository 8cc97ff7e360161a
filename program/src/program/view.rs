//! One body with the side tables that the analyses share.

use std::borrow::Cow;

use attrium_ir::cfg::{Adjacency, Cfg, Dominators};
use attrium_ir::effects::Effects;
use attrium_ir::prefetch::prefetch;
use attrium_ir::{
    BlockId, Body, Call, CallId, CastOp, EntityRef, Flags, GepSum, GlobalId, InstId, MdKind, Op, TypeId,
    Value,
};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{Intrinsic, Preparer, Site, promote};
use crate::budgets::Budget;
use crate::contract::Demand;
use crate::points_to::CellSetId;

const VALUE_METADATA: [MdKind; 7] = [
    MdKind::NOUNDEF,
    MdKind::NONNULL,
    MdKind::ALIGN,
    MdKind::DEREFERENCEABLE,
    MdKind::DEREFERENCEABLE_OR_NULL,
    MdKind::RANGE,
    MdKind::NOFPCLASS,
];

/// What is worked out once about an instruction.
#[derive(Clone, Copy, Debug)]
pub enum Detail {
    None,
    /// A `getelementptr` or `bitcast` that, with those before it, adds a constant to `root`.
    Offset {
        root: Value,
        offset: i32,
        /// Whether every step is `inbounds`.
        inbounds: bool,
        /// Whether some step has a flag that may make poison.
        checked: bool,
    },
    /// A `getelementptr` that adds a constant and some of [`View::terms`].
    Indexed {
        offset: i32,
        first: u32,
        count: u8,
    },
    /// A load, a store or an atomic operation. Its size is 0 if unknown.
    Access {
        size: u32,
        cells: Option<CellSetId>,
        pointer: Value,
        demand: Demand,
    },
}

/// A reachable block, in the order of [`View::dominator_order`].
#[derive(Clone, Copy)]
pub struct Visit {
    pub block: BlockId,
    /// Whether a retreating edge ends in it.
    pub is_header: bool,
    /// Whether a retreating edge can be reached from it.
    pub leads_back: bool,
    /// Whether a `ret` can be reached from it, along edges that do not retreat.
    pub leads_out: bool,
}

bitflags::bitflags! {
    /// The tables of a view that a pass will read, so that they are worth prefetching.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Tables: u8 {
        const SITES = 1;
        /// The body itself.
        const CODE = 1 << 1;
        const USERS = 1 << 2;
        const DETAILS = 1 << 3;
        /// The control-flow graph and the dominators.
        const BLOCKS = 1 << 4;
        /// What a sweep goes by: its order, and the phis of each edge.
        const MOVES = 1 << 5;
    }
}

/// A body as the analyses see it: private stack slots are replaced by the values that they hold.
pub struct View<'a> {
    /// It has the blocks and the calls of the original, under the same ids.
    pub body: Cow<'a, Body>,
    /// The module's own body, which has the operands that are metadata.
    pub own_body: &'a Body,
    /// If slots were replaced: how its instructions go with the original's.
    renaming: Option<promote::Renaming>,
    pub cfg: Cfg,
    pub dominators: Dominators,
    /// Indexed by [`CallId`].
    pub sites: Vec<Site<'a>>,
    /// The instructions with [`Effects`], other than calls.
    pub effectful: Vec<InstId>,
    pub returns_twice: bool,
    /// Whether a stack slot may become uninitialised again in more than one place.
    pub restarts_lifetimes: bool,
    /// Whether any of its memory ends with the call.
    pub has_frame: bool,
    /// Whether any instruction has metadata that says what its result is.
    pub has_value_metadata: bool,
    /// Whether any call has an operand bundle.
    pub has_bundles: bool,
    /// Whether any call may be of inline assembly.
    pub has_assembly: bool,
    inst_count: usize,
    dominator_order: Vec<Visit>,
    returns: SmallVec<[InstId; 4]>,
    blocks: Vec<BlockId>,
    details: Vec<Detail>,
    terms: Vec<(Value, i64)>,
    users: Adjacency<(InstId, u32)>,
    moves: Adjacency<(InstId, Value)>,
}

fn order_by_dominators(body: &Body, cfg: &Cfg, dominators: &Dominators) -> Vec<Visit> {
    let blank = Visit { block: BlockId::ENTRY, is_header: false, leads_back: false, leads_out: false };
    let mut visits = vec![blank; body.block_count()];
    for &block in cfg.reverse_postorder().iter().rev() {
        let goes_back = |&from: &BlockId| cfg.position(from).is_some() && cfg.is_retreating(from, block);
        let next = || cfg.successors(block).iter().map(|&to| (to, visits[to.index()]));
        visits[block.index()] = Visit {
            block,
            is_header: cfg.predecessors(block).iter().any(goes_back),
            leads_back: next().any(|(to, visit)| visit.leads_back || cfg.is_retreating(block, to)),
            leads_out: next().any(|(_, visit)| visit.leads_out) || body[body.terminator(block)].op == Op::Ret,
        };
    }
    let (mut order, mut next_child) =
        (vec![blank; cfg.reverse_postorder().len()], vec![0; body.block_count()]);
    for &block in cfg.reverse_postorder() {
        let mut place = 0;
        if let Some(parent) = dominators.parent(block) {
            place = next_child[parent.index()];
            next_child[parent.index()] += dominators.span(block).len();
        }
        next_child[block.index()] = place + 1;
        order[place] = visits[block.index()];
    }
    order
}

impl<'a> View<'a> {
    pub(super) fn new(
        preparer: &Preparer<'a, '_>,
        id: GlobalId,
        body: &'a Body,
        null_is_valid: bool,
    ) -> Self {
        let (module, own_body) = (preparer.module, body);
        let cfg = Cfg::new(body);
        let dominators = Dominators::new(&cfg);
        let (mut sites, mut has_bundles) = (Vec::with_capacity(body.call_count()), false);
        for (inst, call) in body.calls() {
            sites.push(preparer.site(id, inst, &call, null_is_valid));
            has_bundles |= call.bundles().len() > 0;
        }
        let returns_twice = sites.iter().any(|site| site.returns_twice);
        // After a second return, a slot holds what was last stored, wherever that was.
        let overrun = || preparer.overruns.note(Budget::StackSlots, id.as_u32());
        let promoted =
            (!returns_twice).then(|| promote::promote(module, body, &cfg, &dominators, &sites, overrun));
        let (body, renaming) = match promoted.flatten() {
            Some((body, renaming)) => {
                sites.iter_mut().zip(body.calls()).for_each(|(site, (inst, _))| site.inst = inst);
                (Cow::Owned(body), Some(renaming))
            }
            None => (Cow::Borrowed(body), None),
        };
        let params = &module.pools.attr_list(super::declared_attributes(module, id)).params;
        let owns_copy = |&set| {
            module.pools.attr_set(set).as_slice().iter().any(|a| a.kind().is_some_and(|k| k.takes_type()))
        };
        let terminators = cfg.reverse_postorder().iter().map(|&block| body.terminator(block));
        let mut blocks = Vec::with_capacity(body.inst_count());
        body.blocks().for_each(|block| blocks.resize(body.terminator(block).index() + 1, block));
        let mut view = Self {
            blocks,
            inst_count: body.inst_count(),
            effectful: body
                .insts()
                .filter(|&inst| !(body[inst].effects() - Effects::CALL).is_empty())
                .collect(),
            has_frame: params.iter().any(owns_copy),
            has_value_metadata: body
                .all_attachments()
                .iter()
                .any(|entry| VALUE_METADATA.contains(&entry.1.kind)),
            has_bundles,
            has_assembly: sites
                .iter()
                .any(|site| site.callee.is_none() && body.operands(site.inst)[0].is_constant()),
            details: vec![Detail::None; body.inst_count()],
            dominator_order: order_by_dominators(&body, &cfg, &dominators),
            returns: terminators.filter(|&inst| body[inst].op == Op::Ret).collect(),
            terms: Vec::new(),
            users: Adjacency::default(),
            moves: Adjacency::default(),
            body,
            own_body,
            renaming,
            cfg,
            dominators,
            sites,
            returns_twice,
            restarts_lifetimes: false,
        };
        view.link_values();
        let is_marker = |inst: InstId| {
            view.body[inst]
                .op
                .call_id()
                .is_some_and(|call| view.site(call).intrinsic == Some(Intrinsic::Lifetime))
        };
        let is_used = |slot: InstId| !view.users(slot.into()).iter().all(|user| is_marker(user.0));
        view.has_frame |=
            view.body.insts().any(|inst| matches!(view.body[inst].op, Op::Alloca { .. }) && is_used(inst));
        let starts = view.sites.iter().filter(|site| site.intrinsic == Some(Intrinsic::Lifetime));
        let starts = starts
            .filter(|site| site.callee.is_some_and(|id| module.name(id).starts_with(b"llvm.lifetime.start")));
        let mut started = FxHashSet::default();
        view.restarts_lifetimes = returns_twice
            || !starts.into_iter().all(|site| started.insert(view.call(site).args.last().copied()));
        for position in 0..view.cfg.reverse_postorder().len() {
            for inst in view.body.block_insts(view.cfg.reverse_postorder()[position]) {
                view.details[inst.index()] =
                    view.describe(preparer, inst, null_is_valid).unwrap_or(Detail::None);
            }
        }
        view
    }

    fn link_values(&mut self) {
        let body = &*self.body;
        let mut uses = Vec::with_capacity(body.all_operands().len());
        let mut moves = Vec::with_capacity(self.cfg.edge_count());
        for &block in self.cfg.reverse_postorder() {
            for inst in body.block_insts(block) {
                let operands = body.operands(inst).iter().zip(0..);
                for (&value, index) in operands {
                    if let Some(slot) = self.slot(value) {
                        uses.push((slot as u32, (inst, index)));
                    }
                }
                if matches!(body[inst].op, Op::Phi) {
                    let edge = |from| self.cfg.edge(from, block) as u32;
                    moves.extend(body.incoming(inst).map(|(value, from)| (edge(from), (inst, value))));
                }
            }
        }
        self.users = Adjacency::new(self.slot_count(), &uses);
        self.moves = Adjacency::new(self.cfg.edge_count(), &moves);
    }

    fn describe(&mut self, preparer: &Preparer<'_, '_>, inst: InstId, null_is_valid: bool) -> Option<Detail> {
        let (module, body) = (preparer.module, &*self.body);
        let is_copy = body[inst].op == Op::Cast(CastOp::BitCast)
            && module.type_of(body, body.operands(inst)[0]) == body[inst].ty;
        let Some(source) =
            (if let Op::Gep(source) = body[inst].op { Some(source) } else { is_copy.then_some(TypeId::I8) })
        else {
            let access = module.memory_access(body, inst)?;
            let size = module.layout.store_size(&module.pools, access.ty);
            let size = size.and_then(|size| size.try_into().ok()).unwrap_or(0);
            let null_is_invalid = !null_is_valid && module.type_of(body, access.pointer) == TypeId::PTR;
            let demand = Demand {
                align: access.access.align.log2() as u8,
                is_volatile: access.volatile,
                null_is_invalid,
            };
            return Some(Detail::Access { size, cells: None, pointer: access.pointer, demand });
        };
        // Narrower offsets would wrap within the range that is handled here.
        module.pools.address_space(body[inst].ty).filter(|&space| module.layout.index_bits(space) >= 32)?;
        let (&base, indices) = body.operands(inst).split_first()?;
        let GepSum { constant, terms, turns, .. } = module.gep_sum(source, indices)?;
        let offset =
            i32::try_from(constant).ok().filter(|_| !turns || constant < 0 || body[inst].flags.is_empty())?;
        if !terms.is_empty() {
            let (first, count) = (self.terms.len() as u32, terms.len().try_into().ok()?);
            self.terms.extend(terms);
            return Some(Detail::Indexed { offset, first, count });
        }
        let flags = body[inst].flags;
        let (inbounds, checked) = (flags.contains(Flags::INBOUNDS) || offset == 0, !flags.is_empty());
        if let Some(Detail::Offset { root, offset: before, inbounds: all, checked: any }) =
            base.as_inst().map(|base| self.detail(base))
            && (offset == 0 || (before >= 0 && offset >= 0) || before == 0)
            && let Some(offset) = before.checked_add(offset)
        {
            return Some(Detail::Offset { root, offset, inbounds: inbounds && all, checked: checked || any });
        }
        Some(Detail::Offset { root: base, offset, inbounds, checked })
    }

    /// `found` has the cells of loads and stores of the module's own body.
    pub(super) fn set_cells(&mut self, found: &[(InstId, CellSetId)]) {
        for &(original, set) in found {
            let inst = self.value_of(original.into()).as_inst().expect("the analysis saw it in this view");
            if let Detail::Access { cells, .. } = &mut self.details[inst.index()] {
                *cells = Some(set);
            }
        }
    }

    /// Starts to load some tables into the cache, and the record that leads to the body's.
    pub(super) fn prefetch(&self, tables: Tables) {
        prefetch(&*self.sites);
        if tables.contains(Tables::CODE) {
            prefetch::<Body>(&self.body);
        }
        if tables.contains(Tables::USERS) {
            self.users.prefetch();
        }
        if tables.contains(Tables::DETAILS) {
            prefetch(&*self.details);
        }
        if tables.contains(Tables::BLOCKS) {
            self.cfg.prefetch(&self.dominators);
        }
        if tables.contains(Tables::MOVES) {
            prefetch(&*self.dominator_order);
            prefetch(&*self.blocks);
            self.moves.prefetch();
        }
    }

    /// A preorder of the dominator tree in which only retreating edges go backwards.
    pub fn dominator_order(&self) -> &[Visit] {
        &self.dominator_order
    }

    /// Whether control always first comes to a block from its immediate dominator.
    pub fn has_one_way_in(&self, block: BlockId) -> bool {
        let parent = self.dominators.parent(block);
        self.cfg
            .predecessors(block)
            .iter()
            .all(|&from| Some(from) == parent || self.dominators.dominates(block, from))
    }

    /// The number of instructions and arguments.
    pub fn slot_count(&self) -> usize {
        self.body.slot_count()
    }

    /// The place of an instruction or argument in a table of [`Self::slot_count`] entries.
    #[inline]
    pub fn slot(&self, value: Value) -> Option<usize> {
        // As `Body::slot`, but this is hot, and does not look into the `Cow`.
        let argument = || Some(self.inst_count + value.as_arg()? as usize);
        value.as_inst().map(InstId::index).or_else(argument)
    }

    /// The reachable instructions that use a local value, each with the number of that operand.
    #[inline]
    pub fn users(&self, value: Value) -> &[(InstId, u32)] {
        self.slot(value).map_or(&[], |slot| self.users.get(slot))
    }

    /// The phis at the end of an edge, each with the value that it takes there.
    #[inline]
    pub fn moves(&self, edge: usize) -> &[(InstId, Value)] {
        self.moves.get(edge)
    }

    /// The edge along which a phi takes its operand number `index`.
    pub fn phi_edge(&self, phi: InstId, index: u32) -> usize {
        let from = self.body.operands(phi)[index as usize + 1].as_block().unwrap_or(BlockId::ENTRY);
        self.cfg.edge(from, self.block(phi))
    }

    #[inline]
    pub fn block(&self, inst: InstId) -> BlockId {
        self.blocks[inst.index()]
    }

    #[inline]
    pub fn detail(&self, inst: InstId) -> Detail {
        self.details[inst.index()]
    }

    /// The indices and strides that a [`Detail::Indexed`] names.
    pub fn terms(&self, first: u32, count: u8) -> &[(Value, i64)] {
        &self.terms[first as usize..][..count.into()]
    }

    /// A pointer as a root and a constant offset, and whether both lie in one object.
    #[inline]
    pub fn base(&self, pointer: Value) -> (Value, i64, bool) {
        match pointer.as_inst().map(|inst| self.detail(inst)) {
            Some(Detail::Offset { root, offset, inbounds, .. }) => {
                (root, offset.into(), inbounds || offset == 0)
            }
            _ => (pointer, 0, true),
        }
    }

    /// Whether the body had stack slots that an optimiser would have replaced.
    pub fn had_slots(&self) -> bool {
        self.renaming.is_some()
    }

    /// The instruction of the module's own body that `inst` stands for.
    pub fn original(&self, inst: InstId) -> Option<InstId> {
        self.renaming.as_ref().map_or(Some(inst), |renaming| renaming.originals[inst.index()])
    }

    /// The value that stands for one of the module's own body.
    pub fn value_of(&self, original: Value) -> Value {
        let renamed = self.renaming.as_ref().zip(original.as_inst());
        renamed.map_or(original, |(renaming, inst)| renaming.values[inst.index()])
    }

    #[inline]
    pub fn site(&self, call: CallId) -> &Site<'a> {
        &self.sites[call.index()]
    }

    /// The operands of a site.
    #[inline(always)]
    pub fn call(&self, site: &Site<'_>) -> Call<'_> {
        self.body.call(site.inst).expect("a site is a call")
    }

    /// The `ret` instructions that are live.
    pub fn returns(&self, is_live: impl Fn(InstId) -> bool) -> impl Iterator<Item = InstId> {
        self.returns.iter().copied().filter(move |&inst| is_live(inst))
    }
}
