//! What is done with an argument that is stored only in stack slots, its *holders*, and loaded from there.
//!
//! Such a copy ends with the call, so it captures nothing. If every use of the holder is in sight, so is every load of the
//! copy, and the argument's uses are those of all the loads together. The search looks into callees, and rests only on
//! finished facts.

use std::cell::{Cell, RefCell};

use attrium_engine::Lattice;
use attrium_ir::attributes::{CaptureParts, Captures, ModRef};
use attrium_ir::effects::PointerUse;
use attrium_ir::{InstId, Op, Value};
use attrium_program::contract::Uses;
use attrium_program::{Detail, Intrinsic};
use smallvec::SmallVec;

use super::uses::walk;
use crate::framework::{LiveCall, Scope};

/// The most uses that are looked at for one argument, and the most calls deep that they lie.
const MAX_USES: u32 = 1024;
const MAX_DEPTH: u32 = 4;

/// The bytes at a constant offset from a stack slot or an argument.
#[derive(Clone, Copy, PartialEq)]
struct Place {
    root: Value,
    offset: i64,
    size: u32,
}

/// Where the pointer is to be found in one body.
#[derive(Clone, Copy, PartialEq)]
enum Lead {
    Value(Value),
    Stored(Place),
}

/// The search in one call.
struct Search<'s> {
    scope: Scope<'s>,
    budget: &'s Cell<u32>,
    depth: u32,
    leads: RefCell<SmallVec<[Lead; 4]>>,
}

fn is_slot(scope: Scope<'_>, value: Value) -> bool {
    value.as_inst().is_some_and(|inst| matches!(scope.view.body[inst].op, Op::Alloca { .. }))
}

/// The size of an access that is neither volatile nor ordered.
fn plain_size(scope: Scope<'_>, inst: InstId) -> Option<u32> {
    match scope.view.detail(inst) {
        Detail::Access { size: size @ 1.., .. } if scope.view.body[inst].effects().is_empty() => Some(size),
        _ => None,
    }
}

impl<'s> Search<'s> {
    fn new(scope: Scope<'s>, budget: &'s Cell<u32>, depth: u32, first: Lead) -> Self {
        Self { scope, budget, depth, leads: RefCell::new([first].into_iter().collect()) }
    }

    fn spend(&self) -> Option<()> {
        self.budget.get().checked_sub(1).map(|rest| self.budget.set(rest))
    }

    fn add(&self, lead: Lead) {
        let mut leads = self.leads.borrow_mut();
        if !leads.contains(&lead) {
            leads.push(lead);
        }
    }

    /// Notes that the pointer is stored at `offset` from `address`. The function's own arguments outlive it.
    fn store(&self, address: Value, offset: i64, size: u32) -> Option<()> {
        let (root, base, _) = self.scope.view.base(address);
        let is_held = is_slot(self.scope, root) || (root.as_arg().is_some() && self.depth > 0);
        is_held.then(|| self.add(Lead::Stored(Place { root, offset: base + offset, size })))
    }

    /// All that is done with the pointer, unless it gets out of sight.
    fn run(&self) -> Option<Uses> {
        let mut all = Uses::bottom();
        for index in 0.. {
            let Some(lead) = self.leads.borrow().get(index).copied() else { break };
            let mut uses = match lead {
                Lead::Value(value) => self.uses_of(value)?,
                // The caller follows its own memory, into this call too.
                Lead::Stored(place) if index > 0 && place.root.as_arg().is_some() => continue,
                Lead::Stored(place) => self.loads_of(place)?,
            };
            // What was stored may have been at an offset from the pointer.
            if index > 0 && !uses.captures.other.is_empty() {
                uses.captures |= Captures::anywhere(CaptureParts::ADDRESS);
            }
            all.join(&uses);
        }
        Some(all)
    }

    /// What a callee does, given the lead that it starts from. Its stores to arguments become leads here.
    fn enter(&self, call: LiveCall<'_>, first: Lead) -> Option<Uses> {
        let callee = self
            .scope
            .stage
            .exact_scope(call.summary?)
            .filter(|_| call.site.fits && self.depth < MAX_DEPTH)?;
        let (args, inner) =
            (self.scope.view.call(call.site).args, Search::new(callee, self.budget, self.depth + 1, first));
        let uses = inner.run()?;
        for &lead in &inner.leads.borrow()[1..] {
            if let Lead::Stored(Place { root, offset, size }) = lead
                && let Some(position) = root.as_arg()
            {
                self.store(args[position as usize], offset, size)?;
            }
        }
        Some(uses)
    }

    fn uses_of(&self, value: Value) -> Option<Uses> {
        let (scope, view) = (self.scope, self.scope.view);
        let callee_uses = |call: LiveCall<'_>, position: usize| {
            let known = scope.call_uses(call, position);
            let has_holder = || {
                self.depth > 0 || view.call(call.site).args.iter().any(|&it| is_slot(scope, view.base(it).0))
            };
            let is_worth_it = known.leaks()
                && position < call.summary.map_or(0, |it| scope.stage.arity(it))
                && has_holder();
            let is_passed = !call.site.contract.parameter(position).copied;
            let found = (is_worth_it && is_passed)
                .then(|| self.enter(call, Lead::Value(Value::arg(position as u32))));
            found.flatten().unwrap_or(known)
        };
        let mut all = Some(Uses::bottom());
        walk(scope, value, callee_uses, |inst, _, uses| {
            all = all.and_then(|mut all| {
                self.spend()?;
                match view.body[inst].op {
                    _ if !uses.leaks() => _ = all.join(&uses),
                    Op::Store(_) => self.store(view.body.operands(inst)[1], 0, plain_size(scope, inst)?)?,
                    _ => return None,
                }
                Some(all)
            });
            all.is_some()
        });
        all
    }

    /// Finds the loads from a place. Returns what callees do with theirs.
    fn loads_of(&self, place: Place) -> Option<Uses> {
        let (scope, view, module) = (self.scope, self.scope.view, self.scope.stage.program.module);
        let (mut all, mut addresses) = (Uses::bottom(), vec![place.root]);
        while let Some(address) = addresses.pop() {
            let (root, base, _) = view.base(address);
            let offset = (root == place.root).then_some(place.offset - base)?;
            for (user, index) in scope.reach.users(view, address) {
                self.spend()?;
                match module.pointer_use(&view.body, user, index) {
                    PointerUse::Derive => addresses.push(user.into()),
                    PointerUse::Compare(_) | PointerUse::Access(ModRef::WRITE, _) => {}
                    PointerUse::Access(ModRef::READ, _) => {
                        let size = plain_size(scope, user)?;
                        if offset == 0 && size == place.size && module.pools.is_pointer(view.body[user].ty) {
                            self.add(Lead::Value(user.into()));
                        } else if offset < size.into() && offset + i64::from(place.size) > 0 {
                            return None;
                        }
                    }
                    PointerUse::Argument(position) => {
                        all.join(&self.loads_in_call(
                            scope.call_at(user)?,
                            position,
                            Place { offset, ..place },
                        )?);
                    }
                    _ => return None,
                }
            }
        }
        Some(all)
    }

    /// What a call does with the pointer, which is stored at the offset of `place` from one of its arguments.
    fn loads_in_call(&self, call: LiveCall<'_>, position: usize, place: Place) -> Option<Uses> {
        let has_provenance =
            |uses: Uses| (uses.captures.other | uses.captures.ret).intersects(CaptureParts::PROVENANCE);
        let of_holder = self.scope.call_uses(call, position);
        let reads =
            of_holder.access.contains(ModRef::READ) && call.site.intrinsic != Some(Intrinsic::Lifetime);
        if !has_provenance(of_holder) && !reads {
            return Some(Uses::bottom());
        }
        if call.site.contract.parameter(position).copied || position >= self.scope.stage.arity(call.summary?)
        {
            return None;
        }
        let uses = self.enter(call, Lead::Stored(Place { root: Value::arg(position as u32), ..place }))?;
        let captures = Captures::anywhere(uses.captures.other | uses.captures.ret);
        (!has_provenance(uses)).then_some(Uses { captures, ..uses })
    }
}

/// What is done with an argument, if it is let out only to holders.
pub(super) fn uses(scope: Scope<'_>, argument: Value) -> Option<Uses> {
    Search::new(scope, &Cell::new(MAX_USES), 0, Lead::Value(argument)).run()
}
