//! OpenCL C's atomic functions, fences and barriers.
//!
//! Those of 1.2 have no order and a fixed scope. Where an instruction asks for more, the function of 2.0 is
//! called in either environment: a weaker one would be wrong.

use std::rc::Rc;

use attrium_ir::{BinaryOp, IntPredicate, TypeId};
use rspirv::spirv::{MemorySemantics, Op, Scope};

use super::signature::Argument;
use crate::opencl::builtins::{ATOMICS, FENCES, ORDERS, SCOPES};
use crate::opencl::mangling::CType;
use crate::read::binary::{Id, Instruction};
use crate::read::effects::Effects;
use crate::read::fault::Result;
use crate::read::lower::{Lowering, Operand};

/// What follows `atomic_` in the name of a read-modify-write function.
fn operation_name(op: Op) -> Option<&'static str> {
    let op = if op == Op::AtomicCompareExchangeWeak { Op::AtomicCompareExchange } else { op };
    ATOMICS.iter().find(|entry| op != Op::Nop && entry.1.contains(&op)).map(|entry| entry.0)
}

impl Lowering<'_> {
    pub(super) fn on_atomics(&mut self, inst: Instruction, ty: TypeId) -> Result<Option<Operand>> {
        let result = match inst.op {
            Op::ControlBarrier => return self.barrier(inst),
            Op::MemoryBarrier => self.fence(inst),
            Op::AtomicLoad => self.explicit_atomic("load", inst, ty, None, ty),
            Op::AtomicStore => {
                let value = self.operand_at(inst, 3)?;
                self.explicit_atomic("store", inst, value.ty, Some(value), ty)
            }
            Op::AtomicFlagTestAndSet => {
                self.explicit_atomic("flag_test_and_set", inst, TypeId::I32, None, ty)
            }
            Op::AtomicFlagClear => self.explicit_atomic("flag_clear", inst, TypeId::I32, None, ty),
            op if let Some(name) = operation_name(op).filter(|_| ty != TypeId::VOID) => {
                self.read_modify_write(name, inst, ty)
            }
            _ => return Ok(None),
        };
        result.map(Some)
    }

    fn read_modify_write(&mut self, name: &str, inst: Instruction, ty: TypeId) -> Result<Operand> {
        // In the order of OpenCL's arguments.
        let positions: &[usize] = match name {
            "inc" | "dec" => &[],
            "cmpxchg" => &[5, 4],
            _ => &[3],
        };
        let values = positions.iter().map(|&at| self.operand_at(inst, at)).collect::<Result<Vec<_>>>()?;
        let [pointer] = self.operands(inst)?;
        let bits = self.pools.int_bits(ty).or((name == "xchg" && ty == TypeId::FLOAT).then_some(32));
        let is_plain = self.is_opencl_1()
            && matches!(self.pools.address_space(pointer.ty), Some(1 | 3))
            && self.scope(inst.word(1)?).is_some_and(|scope| scope != Scope::CrossDevice)
            && self.order(inst.word(2)?) == Some(MemorySemantics::empty());
        if let Some(bits @ (32 | 64)) = bits.filter(|_| is_plain) {
            let is_signed = is_signed(inst.op);
            let pointer = self.pointer_to(self.argument(pointer, is_signed), ty, is_signed);
            let mut args = vec![pointer.pointing_to(|value| value, false, true)];
            args.extend(values.iter().map(|&value| self.argument(value, is_signed)));
            let prefix = if bits == 32 { "atomic" } else { "atom" };
            return self.call_overload(&format!("{prefix}_{name}"), args, ty, Effects::Memory);
        }
        let (name, value) = match (name, &values[..]) {
            (_, &[expected, desired]) => return self.compare_exchange(inst, expected, desired),
            ("inc", _) => ("fetch_add".into(), self.int(ty, 1)?),
            ("dec", _) => ("fetch_sub".into(), self.int(ty, 1)?),
            ("xchg", _) => ("exchange".into(), values[0]),
            _ => (format!("fetch_{name}"), values[0]),
        };
        self.explicit_atomic(&name, inst, ty, Some(value), ty)
    }

    /// The first argument of 2.0's functions: a generic pointer to an atomic object that holds a `ty`.
    fn atomic_object(&mut self, inst: Instruction, ty: TypeId) -> Result<Argument> {
        let [pointer] = self.operands(inst)?;
        let pointer = self.generic_pointer(pointer)?;
        let pointer = self.pointer_to(self.argument(pointer, true), ty, is_signed(inst.op));
        Ok(pointer.pointing_to(|value| CType::Atomic(Rc::new(value)), false, true))
    }

    fn explicit_atomic(
        &mut self,
        name: &str,
        inst: Instruction,
        object: TypeId,
        value: Option<Operand>,
        ret: TypeId,
    ) -> Result<Operand> {
        let mut args = vec![self.atomic_object(inst, object)?];
        args.extend(value.map(|value| self.argument(value, is_signed(inst.op))));
        args.extend([self.memory_order(inst.word(2)?)?, self.memory_scope(inst.word(1)?)?]);
        self.call_overload(&format!("atomic_{name}_explicit"), args, ret, Effects::Memory)
    }

    /// OpenCL's function leaves the value that it found where the expected one was.
    fn compare_exchange(
        &mut self,
        inst: Instruction,
        expected: Operand,
        desired: Operand,
    ) -> Result<Operand> {
        let slot = self.stack_slot(expected.ty, None)?;
        self.store(expected, slot, None)?;
        let generic_slot = self.generic_pointer(slot)?;
        let args = vec![
            self.atomic_object(inst, expected.ty)?,
            self.pointer_to(self.argument(generic_slot, true), expected.ty, true),
            self.argument(desired, true),
            self.memory_order(inst.word(2)?)?,
            self.memory_order(inst.word(3)?)?,
            self.memory_scope(inst.word(1)?)?,
        ];
        self.call_overload("atomic_compare_exchange_strong_explicit", args, TypeId::I1, Effects::Memory)?;
        self.load(expected.ty, slot)
    }

    fn barrier(&mut self, inst: Instruction) -> Result<Option<Operand>> {
        let name = match self.scope(inst.word(0)?) {
            Some(Scope::Workgroup)
                if self.is_opencl_1() && self.scope(inst.word(1)?) == Some(Scope::Workgroup) =>
            {
                "barrier"
            }
            Some(Scope::Workgroup) => "work_group_barrier",
            Some(Scope::Subgroup) => "sub_group_barrier",
            _ => return Ok(None),
        };
        let mut args = vec![self.fence_flags(inst.word(2)?)?];
        if name != "barrier" {
            args.push(self.memory_scope(inst.word(1)?)?);
        }
        self.call_overload(name, args, TypeId::VOID, Effects::Collective).map(Some)
    }

    fn fence(&mut self, inst: Instruction) -> Result<Operand> {
        let (scope, semantics) = (inst.word(0)?, inst.word(1)?);
        let mut args = vec![self.fence_flags(semantics)?];
        let name = match self
            .order(semantics)
            .filter(|_| self.is_opencl_1() && self.scope(scope) == Some(Scope::Workgroup))
        {
            Some(MemorySemantics::ACQUIRE) => "read_mem_fence",
            Some(MemorySemantics::RELEASE) => "write_mem_fence",
            Some(MemorySemantics::ACQUIRE_RELEASE) => "mem_fence",
            _ => {
                args.extend([self.memory_order(semantics)?, self.memory_scope(scope)?]);
                "atomic_work_item_fence"
            }
        };
        self.call_overload(name, args, TypeId::VOID, Effects::Collective)
    }

    /// The part of the semantics `id` that is an order, if they are constant.
    fn order(&self, id: Id) -> Option<MemorySemantics> {
        let orders = ORDERS.into_iter().fold(MemorySemantics::empty(), MemorySemantics::union);
        Some(MemorySemantics::from_bits_truncate(self.context.small_number(id).ok()?) & orders)
    }

    /// Scopes and semantics need not be constant, so they are converted by instructions, which mostly fold.
    fn enumerator(
        &mut self,
        id: Id,
        convert: impl FnOnce(&mut Self, Operand) -> Result<Operand>,
    ) -> Result<Operand> {
        let operand = self.operand(id)?;
        let operand = self.resize_count(operand, TypeId::I32)?;
        self.folding(|this| convert(this, operand))
    }

    fn has_bit(&mut self, semantics: Operand, bit: MemorySemantics) -> Result<Operand> {
        let masked = self.binary(BinaryOp::And, semantics, self.int32(bit.bits()))?;
        self.is_nonzero(masked)
    }

    fn memory_order(&mut self, id: Id) -> Result<Argument> {
        let order = self.enumerator(id, |this, semantics| {
            // The first two are relaxed, and consume, which OpenCL lacks.
            (0..).zip(ORDERS).skip(2).try_fold(this.int32(0), |weaker, (order, bit)| {
                let applies = this.has_bit(semantics, bit)?;
                this.select(applies, this.int32(order), weaker)
            })
        })?;
        Ok(Argument::named(order, "memory_order"))
    }

    fn memory_scope(&mut self, id: Id) -> Result<Argument> {
        let widest = SCOPES.iter().take_while(|&&scope| scope != Scope::CrossDevice).count() as u32;
        let scope = self.enumerator(id, |this, scope| {
            (0..).zip(SCOPES).try_fold(this.int32(widest), |other, (number, each)| {
                let applies = this.compare(IntPredicate::Eq, scope, this.int32(each as u32))?;
                this.select(applies, this.int32(number), other)
            })
        })?;
        Ok(Argument::named(scope, "memory_scope"))
    }

    fn fence_flags(&mut self, id: Id) -> Result<Argument> {
        let flags = self.enumerator(id, |this, semantics| {
            FENCES.into_iter().try_fold(this.int32(0), |others, (flag, bit)| {
                let applies = this.has_bit(semantics, bit)?;
                let with_flag = this.binary(BinaryOp::Or, others, this.int32(flag))?;
                this.select(applies, with_flag, others)
            })
        })?;
        Ok(self.argument(flags, false))
    }
}

fn is_signed(op: Op) -> bool {
    !matches!(op, Op::AtomicUMin | Op::AtomicUMax)
}
