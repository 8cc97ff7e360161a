//! OpenCL C's functions of work-groups and sub-groups, with Intel's shuffles and block accesses.

use attrium_ir::{CastOp, TypeId};
use rspirv::spirv::{GroupOperation, Op, Scope};

use super::spirv_ir::{MAX_ARGUMENTS, is_unsigned};
use crate::grammar;
use crate::opencl::builtins::{GROUP_ARITHMETIC, GROUP_FUNCTIONS, GROUP_OPERATIONS};
use crate::read::binary::Instruction;
use crate::read::effects::Effects;
use crate::read::fault::Result;
use crate::read::lower::{Lowering, Operand};

/// What follows `work_group_` or `sub_group_`, and the position of the operand that is the first argument.
fn group_function(inst: Instruction) -> Option<(String, usize)> {
    let operation = inst.operands.get(1).and_then(|&word| GroupOperation::from_u32(word));
    let matches =
        |entry: &&(_, Op, Option<_>)| entry.1 == inst.op && (entry.2.is_none() || entry.2 == operation);
    if let Some((name, _, operation)) = GROUP_FUNCTIONS.iter().find(matches) {
        let is_clustered = inst.op == Op::GroupNonUniformRotateKHR && inst.operands.len() > 3;
        return Some((
            [if is_clustered { "clustered_" } else { "" }, name].concat(),
            1 + usize::from(operation.is_some()),
        ));
    }
    let (name, uniform, _) =
        GROUP_ARITHMETIC.iter().find(|entry| entry.1.contains(&inst.op) || entry.2.contains(&inst.op))?;
    let &(prefix, operation) = GROUP_OPERATIONS.iter().find(|entry| Some(entry.1) == operation)?;
    let is_plain = uniform.contains(&inst.op) || operation == GroupOperation::ClusteredReduce;
    Some(([if is_plain { "" } else { "non_uniform_" }, prefix, name].concat(), 2))
}

impl Lowering<'_> {
    pub(super) fn on_groups(&mut self, inst: Instruction, ty: TypeId) -> Result<Option<Operand>> {
        let (name, first) = match inst.op {
            Op::GroupAsyncCopy | Op::GroupWaitEvents => return self.copy_or_wait(inst, ty),
            Op::SubgroupShuffleINTEL => ("intel_sub_group_shuffle".into(), 0),
            Op::SubgroupShuffleDownINTEL => ("intel_sub_group_shuffle_down".into(), 0),
            Op::SubgroupShuffleUpINTEL => ("intel_sub_group_shuffle_up".into(), 0),
            Op::SubgroupShuffleXorINTEL => ("intel_sub_group_shuffle_xor".into(), 0),
            Op::SubgroupBlockReadINTEL | Op::SubgroupImageBlockReadINTEL => {
                (self.block_access("read", ty)?, 0)
            }
            Op::SubgroupBlockWriteINTEL | Op::SubgroupImageBlockWriteINTEL => {
                let data =
                    self.operand_at(inst, 1 + usize::from(inst.op == Op::SubgroupImageBlockWriteINTEL))?;
                (self.block_access("write", data.ty)?, 0)
            }
            op => {
                let Some((name, first)) = group_function(inst) else { return Ok(None) };
                let is_uniform = !grammar::instruction(op).opname.starts_with("GroupNonUniform");
                match self.scope(inst.word(0)?) {
                    Some(Scope::Workgroup) if is_uniform => (format!("work_group_{name}"), first),
                    Some(Scope::Subgroup) => (format!("sub_group_{name}"), first),
                    _ => return Ok(None),
                }
            }
        };
        ensure!(inst.operands.len() <= MAX_ARGUMENTS, "it has more than {MAX_ARGUMENTS} operands");
        // OpenCL passes an int where SPIR-V has a Boolean.
        let (context, pools) = (self.context, self.pools);
        let as_int =
            |ty| if pools.scalar_type(ty) == TypeId::I1 { context.shaped(TypeId::I32, ty) } else { ty };
        let mut args = Vec::new();
        for position in first..inst.operands.len() {
            let operand = self.operand_at(inst, position)?;
            let is_signed = match inst.op {
                Op::GroupNonUniformRotateKHR => position < 3,
                op => !is_unsigned(op, position),
            };
            match context.lanes(operand.ty).filter(|_| inst.op == Op::GroupBroadcast && position == 2) {
                Some(lanes) => {
                    ensure!(lanes <= 3, "a work-item has at most three coordinates");
                    for lane in 0..lanes {
                        let coordinate = self.extract_lane(operand, lane)?;
                        args.push(self.argument(coordinate, false));
                    }
                }
                None => {
                    let operand = self.cast(CastOp::ZExt, operand, as_int(operand.ty))?;
                    let argument = self.argument(operand, is_signed);
                    args.push(if inst.op == Op::SubgroupBlockReadINTEL {
                        argument.pointing_to_const()
                    } else {
                        argument
                    });
                }
            }
        }
        let result = self.call_overload(&name, args, as_int(ty), Effects::Collective)?;
        if result.ty == ty { Ok(result) } else { self.is_nonzero(result) }.map(Some)
    }

    fn block_access(&self, access: &str, data: TypeId) -> Result<String> {
        let width = match self.context.scalar_bits(data)? {
            8 => "_uc",
            16 => "_us",
            64 => "_ul",
            _ => "",
        };
        let len = self.context.lanes(data).map(|len| len.to_string()).unwrap_or_default();
        Ok(format!("intel_sub_group_block_{access}{width}{len}"))
    }

    fn copy_or_wait(&mut self, inst: Instruction, ty: TypeId) -> Result<Option<Operand>> {
        if self.scope(inst.word(0)?) != Some(Scope::Workgroup) {
            return Ok(None);
        }
        let (name, args) = if inst.op == Op::GroupWaitEvents {
            let [_, count, events] = self.operands(inst)?;
            let events = self.generic_pointer(events)?;
            let event = crate::opencl::opaque::target_type(self.pools, "Event", &[], &[]);
            (
                "wait_group_events",
                vec![self.argument(count, true), self.pointer_to(self.argument(events, true), event, true)],
            )
        } else {
            let [_, target, source, count, stride, event] = self.operands(inst)?;
            let args = vec![
                self.argument(target, true),
                self.argument(source, true).pointing_to_const(),
                self.argument(count, false),
                self.argument(stride, false),
                self.argument(event, true),
            ];
            ("async_work_group_strided_copy", args)
        };
        self.call_overload(name, args, ty, Effects::Collective).map(Some)
    }
}
