//! Which values of a body a sweep has to compute, and which are worth narrowing.
//!
//! A value that is left out is taken to be anything, so nothing here can make a fact false. It depends on the code
//! alone, which keeps the sweeps monotone.

use attrium_ir::prefetch::prefetch;
use attrium_ir::{BlockId, EntityRef, InstId, Op, Value};
use attrium_program::contract::Traits;
use attrium_program::{Detail, Intrinsic, View};
use fixedbitset::FixedBitSet;

use crate::framework::Scope;

bitflags::bitflags! {
    /// What a value is needed for.
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub(super) struct Role: u8 {
        /// A branch, a loop or the result depends on it.
        const STEERS = 1;
        /// It is more than the address of one access, which can be told from its base.
        const OWN = 2;
        /// What one use teaches of it may serve another.
        const SHARED = 4;
        /// It steers through more than one use.
        const STEERS_AGAIN = 8;
    }
}

pub(super) struct Slice {
    /// By the view's slot.
    roles: Vec<Role>,
    /// The blocks whose phis vary together.
    correlated: FixedBitSet,
    /// For each stack slot whose lifetime ends, the first place in reverse postorder that can come after that. Sorted.
    ends: Vec<(Value, Place)>,
    /// Whether `llvm.stackrestore` may end any slot.
    restores_stack: bool,
}

/// The position of a block, and an instruction in it.
type Place = (Option<u32>, InstId);

fn place(view: &View<'_>, inst: InstId) -> Place {
    (view.cfg.position(view.block(inst)), inst)
}

/// The most phi operands of a block whose edges are told apart.
const MAX_OPERANDS: usize = 256;

/// Whether a block has several phis, of which one may tell the edges apart.
fn has_selector(scope: Scope<'_>, block: BlockId) -> bool {
    let (view, pools) = (scope.view, &scope.stage.program.module.pools);
    let edges = view.cfg.predecessors(block);
    let selects = |phi: InstId| view.body.incoming(phi).any(|entry| pools.as_unsigned(entry.0).is_some());
    view.body.phis(block).nth(1).is_some()
        && view.body.phis(block).count() * edges.len() <= MAX_OPERANDS
        && view.body.phis(block).any(selects)
        && !edges.iter().any(|&from| view.cfg.is_retreating(from, block))
}

/// Whether what is known of an instruction's result may depend on this operand.
fn feeds(scope: Scope<'_>, inst: InstId, operand: Value) -> bool {
    let (view, module) = (scope.view, scope.stage.program.module);
    if let Detail::Access { cells, .. } = view.detail(inst) {
        return cells.is_some();
    }
    view.body[inst].op.call_id().map(|call| view.site(call)).is_none_or(|site| {
        let may_be_returned = module.type_of(&view.body, operand) == view.body[inst].ty;
        may_be_returned
            || site.intrinsic.is_some()
            || site.contract.has(Traits::NO_NEW_POISON)
            || site.contract.allocation_size.is_some()
    })
}

impl Slice {
    pub fn new(scope: Scope<'_>) -> Self {
        let (view, body) = (scope.view, &scope.view.body);
        // A user of the library may ask about any value at any point.
        let least = if scope.stage.options.for_queries { Role::OWN | Role::SHARED } else { Role::empty() };
        let mut slice = Self {
            roles: vec![least; view.slot_count()],
            correlated: FixedBitSet::with_capacity(body.block_count()),
            ends: Vec::new(),
            restores_stack: false,
        };
        // Apart from these phis, each use comes before its definition in the walk below.
        for header in view.dominator_order().iter().filter(|visit| visit.is_header) {
            for phi in body.phis(header.block) {
                slice.add(view, phi.into(), Role::STEERS);
                body.incoming(phi).for_each(|(value, _)| slice.add(view, value, Role::STEERS));
            }
        }
        for visit in view.dominator_order().iter().rev() {
            slice.correlated.set(visit.block.index(), has_selector(scope, visit.block));
            body.block_insts(visit.block).rev().for_each(|inst| slice.visit(scope, inst, visit.leads_back));
        }
        slice.ends.sort_unstable();
        slice.ends.dedup_by_key(|end| end.0);
        (0..body.arg_types().len() as u32).for_each(|at| slice.count_uses(view, Value::arg(at)));
        slice
    }

    #[inline]
    fn add(&mut self, view: &View<'_>, value: Value, role: Role) {
        if let Some(slot) = view.slot(value) {
            let is_again = (self.roles[slot] & role).contains(Role::STEERS);
            self.roles[slot] |= if is_again { role | Role::STEERS_AGAIN } else { role };
        }
    }

    #[inline]
    fn count_uses(&mut self, view: &View<'_>, value: Value) {
        let is_offset = |inst| matches!(view.detail(inst), Detail::Offset { .. });
        let role = match *view.users(value) {
            [] => Role::OWN,
            [(user, _)] => match view.detail(user) {
                Detail::Access { pointer, .. }
                    if pointer == value && value.as_inst().is_some_and(is_offset) =>
                {
                    Role::empty()
                }
                // What a callee needs of it is part of what is passed.
                _ if view.body[user].op.call_id().is_some() => Role::OWN | Role::SHARED,
                _ => Role::OWN,
            },
            _ => Role::OWN | Role::SHARED,
        };
        self.add(view, value, role);
    }

    #[inline]
    fn visit(&mut self, scope: Scope<'_>, inst: InstId, leads_back: bool) {
        let view = scope.view;
        self.count_uses(view, inst.into());
        let (role, op) = (self.roles[inst.index()], view.body[inst].op);
        if let Detail::Offset { root, .. } = view.detail(inst) {
            self.add(view, root, role & Role::SHARED);
        } else if op == Op::Select {
            // Each use of it looks at its operands again.
            let again = role & (Role::SHARED | Role::STEERS_AGAIN);
            view.body.operands(inst).iter().for_each(|&operand| self.add(view, operand, again));
        }
        let intrinsic = op.call_id().and_then(|call| view.site(call).intrinsic);
        let calls = |name: &[u8]| {
            let callee = view.body.operands(inst)[0].as_global();
            callee.is_some_and(|id| scope.stage.program.module.name(id).starts_with(name))
        };
        match (intrinsic, view.body.operands(inst)) {
            (Some(Intrinsic::Lifetime), &[.., slot]) if !calls(b"llvm.lifetime.start") => {
                self.ends.push((slot, if leads_back { (None, inst) } else { place(view, inst) }));
            }
            (Some(Intrinsic::Other), _) => self.restores_stack |= calls(b"llvm.stackrestore"),
            _ => {}
        }
        if role.contains(Role::STEERS)
            || matches!(op, Op::CondBr | Op::Switch | Op::Ret)
            || intrinsic == Some(Intrinsic::Assume)
        {
            for &operand in view.body.operands(inst) {
                if view.slot(operand).is_some() && feeds(scope, inst, operand) {
                    self.add(view, operand, Role::STEERS);
                }
            }
        }
    }

    /// Whether the lifetime of a stack slot may have ended when control comes to an instruction.
    pub fn may_have_ended(&self, view: &View<'_>, slot: Value, inst: InstId) -> bool {
        let found = self.ends.binary_search_by_key(&slot, |end| end.0);
        self.restores_stack || found.is_ok_and(|index| self.ends[index].1 < place(view, inst))
    }

    pub fn prefetch(&self) {
        prefetch(&*self.roles);
        prefetch(self.correlated.as_slice());
    }

    #[inline]
    pub fn role(&self, slot: usize) -> Role {
        self.roles[slot]
    }

    #[inline]
    pub fn is_correlated(&self, block: BlockId) -> bool {
        self.correlated.contains(block.index())
    }
}
