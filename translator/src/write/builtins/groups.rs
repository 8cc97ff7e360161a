//! OpenCL C's functions on work-groups and subgroups.

use rspirv::spirv::{GroupOperation, Op, Scope};

use super::Site;
use crate::opencl::builtins::{GROUP_ARITHMETIC, GROUP_FUNCTIONS, GROUP_OPERATIONS, Number};
use crate::write::Result;
use crate::write::builder::Builder;
use crate::write::code::Val;
use crate::write::items::Shape;

/// The instruction for what follows `work_group_` or `sub_group_`.
fn instruction(name: &str, number: Number) -> Option<(Op, Option<GroupOperation>)> {
    if let Some(&(_, op, operation)) = GROUP_FUNCTIONS.iter().find(|entry| entry.0 == name) {
        return Some((op, operation));
    }
    let rest = name.strip_prefix("non_uniform_").unwrap_or(name);
    let (arithmetic, operation) =
        GROUP_OPERATIONS.iter().find_map(|entry| Some((rest.strip_prefix(entry.0)?, entry.1)))?;
    let (_, uniform, non_uniform) = GROUP_ARITHMETIC.iter().find(|entry| entry.0 == arithmetic)?;
    let is_uniform = rest == name && operation != GroupOperation::ClusteredReduce;
    Some((if is_uniform { uniform } else { non_uniform }[number as usize], Some(operation)))
}

impl Builder<'_> {
    pub(super) fn group_builtin(&mut self, name: &str, site: &mut Site<'_>) -> Result<Option<Val>> {
        if let Some(name) = name.strip_prefix("intel_sub_group_") {
            let is_buffer =
                site.args.first().is_some_and(|arg| matches!(self.shape(arg.ty), Shape::Pointer(..)));
            // Intel's names for the forms on 8 and 16 bits.
            if ["broadcast", "reduce_", "scan_"].iter().any(|prefix| name.starts_with(prefix)) {
                return self.group_builtin(&format!("sub_group_{name}"), site);
            }
            let op = match name {
                "shuffle" => Op::SubgroupShuffleINTEL,
                "shuffle_down" => Op::SubgroupShuffleDownINTEL,
                "shuffle_up" => Op::SubgroupShuffleUpINTEL,
                "shuffle_xor" => Op::SubgroupShuffleXorINTEL,
                _ if is_buffer && name.starts_with("block_read") => Op::SubgroupBlockReadINTEL,
                _ if is_buffer && name.starts_with("block_write") => Op::SubgroupBlockWriteINTEL,
                _ => return Ok(None),
            };
            return self.checked(op, site.ty, &site.args).map(Some);
        }
        let number = site.args.first().map_or(Number::Signed, |first| self.number(site, 0, first.ty));
        let (scope, found) = match name {
            "wait_group_events" => (Scope::Workgroup, Some((Op::GroupWaitEvents, None))),
            "async_work_group_copy" | "async_work_group_strided_copy" => {
                self.use_declared_pointees(site)?;
                if site.args.len() == 4 {
                    let size = self.size_type();
                    site.args.insert(3, self.int(size, 1));
                }
                (Scope::Workgroup, Some((Op::GroupAsyncCopy, None)))
            }
            _ if let Some(name) = name.strip_prefix("work_group_") => {
                (Scope::Workgroup, instruction(name, number))
            }
            _ if let Some(name) = name.strip_prefix("sub_group_") => {
                (Scope::Subgroup, instruction(name, number))
            }
            _ => return Ok(None),
        };
        let Some((op, operation)) = found else { return Ok(None) };
        if let (Op::GroupBroadcast, [_, ids @ ..]) = (op, &site.args[..])
            && matches!(ids.len(), 2 | 3)
            && matches!(self.shape(ids[0].ty), Shape::Int(_))
        {
            let ty = self.vector_type(ids[0].ty, ids.len() as u32);
            site.args = [site.args[0], self.composite(ty, ids)?][..].into();
        }
        let leading = [scope as u32].into_iter().chain(operation.map(|operation| operation as u32));
        site.args.insert_many(0, leading.map(|number| self.uint(number)));
        self.checked(op, site.ty, &site.args).map(Some)
    }
}
