//! OpenCL C's atomic functions, fences and barriers. Their scopes, orders and flags need not be constants.

use attrium_ir::{BinaryOp, IntPredicate, RmwOp};
use rspirv::spirv::{MemorySemantics, Op, Scope};

use super::Site;
use crate::opencl::builtins::{ATOMICS, FENCES, Number, ORDERS, SCOPES};
use crate::write::Result;
use crate::write::atomics::ALL_MEMORY;
use crate::write::builder::Builder;
use crate::write::code::Val;

const SEQUENTIAL: MemorySemantics = MemorySemantics::SEQUENTIALLY_CONSISTENT;

impl Builder<'_> {
    fn enumerator(&self, value: Val) -> Result<Option<u64>> {
        if !self.is_int(value.ty) || self.lanes(value.ty) > 1 {
            refuse!("a scope, an order or a set of flags cannot be {}", self.describe(value.ty));
        }
        Ok(self.known_bits(value))
    }

    /// The entry of `table` at `index`.
    fn look_up(&mut self, index: Val, table: &[u32]) -> Result<Val> {
        if let Some(index) = self.enumerator(index)? {
            let Some(&entry) = table.get(index as usize) else {
                refuse!("{index} is no memory scope or order")
            };
            return Ok(self.uint(entry));
        }
        let first = self.uint(table[0]);
        Ok((1..).zip(&table[1..]).fold(first, |so_far, (position, &entry)| {
            let (is_here, entry) = (self.compare_with(IntPredicate::Eq, index, position), self.uint(entry));
            self.select(is_here, entry, so_far)
        }))
    }

    fn memory_scope(&mut self, scope: Option<Val>, default: Scope) -> Result<Val> {
        match scope {
            Some(scope) => self.look_up(scope, &SCOPES.map(|scope| scope as u32)),
            None => Ok(self.uint(default as u32)),
        }
    }

    /// The semantics of an atomic access.
    fn memory_order(&mut self, order: Option<Val>) -> Result<Val> {
        match order {
            Some(order) => self.look_up(
                order,
                &ORDERS.map(|order| if order.is_empty() { 0 } else { (order | ALL_MEMORY).bits() }),
            ),
            None => Ok(self.uint((SEQUENTIAL | ALL_MEMORY).bits())),
        }
    }

    /// `order`, on the memory that `cl_mem_fence_flags` name.
    fn fence_semantics(&mut self, flags: Val, order: Val) -> Result<Val> {
        let known_flags = self.enumerator(flags)?;
        let is_named = |flags: u64| FENCES.iter().filter(move |entry| flags & u64::from(entry.0) != 0);
        if let (Some(flags), Some(order)) = (known_flags, self.known_bits(order)) {
            return Ok(self.uint(is_named(flags).fold(order as u32, |bits, entry| bits | entry.1.bits())));
        }
        Ok(FENCES.iter().fold(order, |so_far, &(flag, memory)| {
            let flag = self.binary_with(BinaryOp::And, flags, flag.into());
            let (is_set, with) =
                (self.truth(flag), self.binary_with(BinaryOp::Or, so_far, memory.bits().into()));
            self.select(is_set, with, so_far)
        }))
    }

    fn barrier(
        &mut self,
        op: Op,
        group: Scope,
        order: MemorySemantics,
        flags: Val,
        scope: Option<Val>,
    ) -> Result<Val> {
        let order = self.uint(if self.known_bits(flags) == Some(0) { 0 } else { order.bits() });
        let operands =
            [self.uint(group as u32), self.memory_scope(scope, group)?, self.fence_semantics(flags, order)?];
        self.checked_effect(op, &operands).map(|()| self.nothing())
    }

    fn memory_barrier(&mut self, flags: Val, order: Val, scope: Option<Val>) -> Result<Val> {
        let operands = [self.memory_scope(scope, Scope::Workgroup)?, self.fence_semantics(flags, order)?];
        self.checked_effect(Op::MemoryBarrier, &operands).map(|()| self.nothing())
    }

    pub(super) fn atomic_builtin(&mut self, name: &str, site: &mut Site<'_>) -> Result<Option<Val>> {
        let Some((&first, rest)) = site.args.split_first() else { return Ok(None) };
        let second = rest.first().copied();
        let fence_order = match name {
            "mem_fence" => MemorySemantics::ACQUIRE_RELEASE,
            "read_mem_fence" => MemorySemantics::ACQUIRE,
            _ => MemorySemantics::RELEASE,
        };
        Ok(Some(match name {
            "barrier" | "work_group_barrier" => {
                self.barrier(Op::ControlBarrier, Scope::Workgroup, SEQUENTIAL, first, second)?
            }
            "sub_group_barrier" => {
                self.barrier(Op::ControlBarrier, Scope::Subgroup, SEQUENTIAL, first, second)?
            }
            "intel_work_group_barrier_arrive" => self.barrier(
                Op::ControlBarrierArriveINTEL,
                Scope::Workgroup,
                MemorySemantics::RELEASE,
                first,
                second,
            )?,
            "intel_work_group_barrier_wait" => self.barrier(
                Op::ControlBarrierWaitINTEL,
                Scope::Workgroup,
                MemorySemantics::ACQUIRE,
                first,
                second,
            )?,
            "mem_fence" | "read_mem_fence" | "write_mem_fence" => {
                let order = self.uint(fence_order.bits());
                self.memory_barrier(first, order, None)?
            }
            "atomic_work_item_fence" => {
                let [flags, order, scope] = site.exactly()?;
                let order = self.look_up(order, &ORDERS.map(|order| order.bits()))?;
                self.memory_barrier(flags, order, Some(scope))?
            }
            "get_fence" => {
                let semantics = self.checked(Op::GenericPtrMemSemantics, site.ty, &site.args)?;
                self.binary_with(BinaryOp::LShr, semantics, FENCES[0].1.bits().ilog2().into())
            }
            "atomic_init" => {
                let [pointer, value] = site.exactly()?;
                self.store(pointer, value, &[]).map(|()| self.nothing())?
            }
            _ => match name.strip_prefix("atomic_").or(name.strip_prefix("atom_")) {
                Some(name) => {
                    return self.atomic_access(name.strip_suffix("_explicit").unwrap_or(name), site);
                }
                None => return Ok(None),
            },
        }))
    }

    fn atomic_access(&mut self, name: &str, site: &Site<'_>) -> Result<Option<Val>> {
        let find = |name| {
            ATOMICS
                .iter()
                .find(|entry| entry.0 == name)
                .map(|entry| entry.1[self.number(site, 0, site.ty) as usize])
        };
        let legacy = find(name);
        let (op, value_count) = match name {
            "load" => (Op::AtomicLoad, 0),
            "store" => (Op::AtomicStore, 1),
            "exchange" => (Op::AtomicExchange, 1),
            "flag_test_and_set" => (Op::AtomicFlagTestAndSet, 0),
            "flag_clear" => (Op::AtomicFlagClear, 0),
            "compare_exchange_strong" | "compare_exchange_weak" => {
                return self.compare_exchange_in_place(site).map(Some);
            }
            _ => match (legacy, name.strip_prefix("fetch_").and_then(find)) {
                (Some(op), _) => (op, site.args.len() - 1),
                (_, Some(op)) => (op, 1),
                _ => return Ok(None),
            },
        };
        let Some((values, explicit)) = site.args[1..].split_at_checked(value_count) else {
            refuse!("the atomic function lacks its value");
        };
        // The functions of OpenCL 1 order nothing.
        let semantics =
            if legacy.is_some() { self.uint(0) } else { self.memory_order(explicit.first().copied())? };
        let (pointer, scope) = (site.args[0], self.memory_scope(explicit.get(1).copied(), Scope::Device)?);
        let update = match name.trim_start_matches("fetch_") {
            "add" => Some(RmwOp::FAdd),
            "sub" => Some(RmwOp::FSub),
            "min" => Some(RmwOp::FMin),
            "max" => Some(RmwOp::FMax),
            _ => None,
        };
        Ok(Some(match (op, values, update) {
            (_, &[value], Some(update)) if self.number(site, 0, value.ty) == Number::Float => {
                self.update_atomically(update, [pointer, scope, semantics, value])?
            }
            (Op::AtomicCompareExchange, &[expected, new], _) => {
                self.checked(op, site.ty, &[pointer, scope, semantics, semantics, new, expected])?
            }
            _ => self.checked(op, site.ty, &[&[pointer, scope, semantics], values].concat())?,
        }))
    }

    /// C's compare-exchange, which leaves what it found where the expected value was.
    fn compare_exchange_in_place(&mut self, site: &Site<'_>) -> Result<Val> {
        let [pointer, slot, new, ref explicit @ ..] = site.args[..] else {
            refuse!("a compare-exchange takes at least 3 arguments");
        };
        let explicit = |index: usize| explicit.get(index).copied();
        let (success, failure) = (self.memory_order(explicit(0))?, self.memory_order(explicit(1))?);
        let (scope, new) = (self.memory_scope(explicit(2), Scope::Device)?, self.atomic_bits(new)?);
        let expected = self.load(slot, new.ty, &[])?;
        let found = self.checked(
            Op::AtomicCompareExchange,
            new.ty,
            &[pointer, scope, success, failure, new, expected],
        )?;
        // After a success, the slot may belong to another work-item.
        let failed = self.compare(IntPredicate::Ne, found, expected);
        self.when(failed, |this| this.store(slot, found, &[]))?;
        self.checked(Op::IEqual, site.ty, &[found, expected])
    }
}
