//! OpenCL C's functions on pipes, and on the events and queues of a device.

use attrium_ir::{AttrKind, Attribute, TypeId};
use rspirv::spirv::{AccessQualifier, Op};

use super::spirv_ir::MAX_ARGUMENTS;
use crate::opencl::builtins::{DIRECT, PIPES};
use crate::opencl::mangling::mangle;
use crate::opencl::opaque;
use crate::read::binary::Instruction;
use crate::read::effects::Effects;
use crate::read::fault::Result;
use crate::read::lower::{Lowering, Operand};

impl Lowering<'_> {
    pub(super) fn on_queues(&mut self, inst: Instruction, ty: TypeId) -> Result<Option<Operand>> {
        let name = match inst.op {
            Op::BuildNDRange => return self.range(inst, ty).map(Some),
            Op::IsValidReserveId => "is_valid_reserve_id",
            Op::GetDefaultQueue
            | Op::EnqueueMarker
            | Op::RetainEvent
            | Op::ReleaseEvent
            | Op::CreateUserEvent
            | Op::IsValidEvent
            | Op::SetUserEventStatus
            | Op::CaptureEventProfilingInfo
                if let Some(entry) = DIRECT.iter().find(|entry| entry.1 == inst.op) =>
            {
                entry.0
            }
            _ => return self.on_pipes(inst, ty),
        };
        ensure!(inst.operands.len() <= MAX_ARGUMENTS, "it has more than {MAX_ARGUMENTS} operands");
        let operands = self.operand_list(inst.operands)?;
        let argument = |(position, operand)| match (inst.op, position) {
            (Op::EnqueueMarker, 1) => self.argument(operand, false),
            (Op::EnqueueMarker, 2) => self.argument(operand, true).pointing_to_const(),
            (Op::CaptureEventProfilingInfo, 2) => {
                self.pointer_to(self.argument(operand, true), TypeId::VOID, true)
            }
            _ => self.argument(operand, true),
        };
        let args = operands.into_iter().enumerate().map(argument).collect();
        self.call_overload(name, args, ty, Effects::Memory).map(Some)
    }

    /// `ndrange_2D(offset, global, local)` takes arrays by their address, and so returns its struct.
    fn range(&mut self, inst: Instruction, ty: TypeId) -> Result<Operand> {
        let [global, local, offset] = self.operands(inst)?;
        let dimensions = self.context.pools().element_count(global.ty);
        let result = self.stack_slot(self.context.value_type(inst.ty)?, None)?;
        let (mut args, mut types) = (vec![result], Vec::new());
        for sizes in [offset, global, local] {
            let mut argument = self.argument(sizes, false);
            if dimensions.is_some() {
                let slot = self.stack_slot(sizes.ty, None)?;
                self.store(sizes, slot, None)?;
                argument = self
                    .pointer_to(self.argument(slot, false), self.context.size_type, false)
                    .pointing_to_const();
            }
            args.push(argument.operand);
            types.push(argument.c_type);
        }
        let symbol = mangle(&format!("ndrange_{}D", dimensions.unwrap_or(1)), &types);
        let call =
            self.call_symbol(&symbol, self.signature_for(&args, TypeId::VOID), &args, Effects::Memory)?;
        self.set_argument_attributes(call, &[Some(Attribute::Type(AttrKind::StructRet, ty))]);
        self.load(ty, result)
    }

    fn on_pipes(&mut self, inst: Instruction, ty: TypeId) -> Result<Option<Operand>> {
        let mut candidates = PIPES.iter().filter(|entry| entry.1 == inst.op).peekable();
        let Some(is_collective) = candidates.peek().map(|entry| entry.2.is_some()) else { return Ok(None) };
        let scope = if is_collective { self.scope(inst.word(0)?) } else { None };
        let pipe = self.operand_at(inst, is_collective.into())?;
        let is_written = opaque::target_parts(self.pools, pipe.ty)
            .is_some_and(|parts| parts.2 == [AccessQualifier::WriteOnly as u32]);
        let wrong_access = if is_written { "_ro" } else { "_wo" };
        let Some((name, ..)) = candidates.find(|entry| entry.2 == scope && !entry.0.ends_with(wrong_access))
        else {
            return Ok(None);
        };
        let mut args = self.operand_list(inst.rest(is_collective.into()))?;
        for arg in args.iter_mut().filter(|arg| self.pools.is_pointer(arg.ty)) {
            *arg = self.generic_pointer(*arg)?;
        }
        self.call_plain(name, &args, ty, Effects::Collective).map(Some)
    }
}
