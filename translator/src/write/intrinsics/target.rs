//! `llvm.spv.*`, the intrinsics of LLVM's own SPIR-V target, as far as kernels have them.

use attrium_ir::{BinaryOp, Call};
use rspirv::spirv::{BuiltIn, GroupOperation, MemorySemantics, Op, OpenclStd100Op, Scope};

use crate::grammar;
use crate::write::Result;
use crate::write::atomics::ALL_MEMORY;
use crate::write::builder::Builder;
use crate::write::casts::is_within_generic;
use crate::write::code::{Ty, Val};
use crate::write::items::Shape;

fn variable(name: &str) -> Option<BuiltIn> {
    Some(match name {
        "thread.id" => BuiltIn::GlobalInvocationId,
        "thread.id.in.group" => BuiltIn::LocalInvocationId,
        "flattened.thread.id.in.group" => BuiltIn::LocalInvocationIndex,
        "group.id" => BuiltIn::WorkgroupId,
        "workgroup.size" => BuiltIn::WorkgroupSize,
        "num.workgroups" => BuiltIn::NumWorkgroups,
        "global.size" => BuiltIn::GlobalSize,
        "global.offset" => BuiltIn::GlobalOffset,
        "subgroup.size" | "wave.get.lane.count" => BuiltIn::SubgroupSize,
        "subgroup.max.size" => BuiltIn::SubgroupMaxSize,
        "num.subgroups" => BuiltIn::NumSubgroups,
        "subgroup.id" => BuiltIn::SubgroupId,
        "subgroup.local.invocation.id" => BuiltIn::SubgroupLocalInvocationId,
        _ => return None,
    })
}

/// The instruction of OpenCL.std that takes the same operands.
fn equivalent(name: &str) -> Option<OpenclStd100Op> {
    match name {
        "cross" | "degrees" | "distance" | "length" | "normalize" | "radians" | "rsqrt" | "smoothstep"
        | "step" => grammar::extended_named(name),
        "lerp" => Some(OpenclStd100Op::mix),
        "nclamp" => Some(OpenclStd100Op::fclamp),
        "sclamp" => Some(OpenclStd100Op::s_clamp),
        "uclamp" => Some(OpenclStd100Op::u_clamp),
        _ => None,
    }
}

/// The instruction for what follows `wave.`. It takes the scope, and a reduction its operation, first.
fn of_subgroup(name: &str, is_float: bool) -> Option<Op> {
    Some(match (name, is_float) {
        ("all", _) => Op::GroupNonUniformAll,
        ("any", _) => Op::GroupNonUniformAny,
        ("ballot", _) => Op::GroupNonUniformBallot,
        ("is.first.lane", _) => Op::GroupNonUniformElect,
        ("readlane", _) => Op::GroupNonUniformShuffle,
        ("reduce.sum", true) => Op::GroupNonUniformFAdd,
        ("reduce.sum", false) => Op::GroupNonUniformIAdd,
        ("reduce.max" | "reduce.umax", true) => Op::GroupNonUniformFMax,
        ("reduce.max", false) => Op::GroupNonUniformSMax,
        ("reduce.umax", false) => Op::GroupNonUniformUMax,
        ("reduce.min" | "reduce.umin", true) => Op::GroupNonUniformFMin,
        ("reduce.min", false) => Op::GroupNonUniformSMin,
        ("reduce.umin", false) => Op::GroupNonUniformUMin,
        _ => return None,
    })
}

impl Builder<'_> {
    /// What follows `llvm.spv.`.
    pub(super) fn target_intrinsic(&mut self, name: &str, call: Call<'_>, ty: Ty) -> Result<Option<Val>> {
        let mut args = self.values(call.args)?;
        if let Some(op) = name.strip_prefix("wave.").and_then(|name| of_subgroup(name, self.is_float(ty))) {
            let operation = name.starts_with("wave.reduce").then_some(GroupOperation::Reduce as u32);
            args.insert_many(
                0,
                [Scope::Subgroup as u32].into_iter().chain(operation).map(|each| self.uint(each)),
            );
            return self.checked(op, ty, &args).map(Some);
        }
        Ok(Some(match (name, &args[..]) {
            _ if let Some(builtin) = variable(name) => self.work_item(builtin, &args, ty)?,
            _ if let Some(op) = equivalent(name) => self.checked_extended(op, ty, &args)?,
            ("group.memory.barrier.with.group.sync", _) => {
                let semantics = self.uint((MemorySemantics::SEQUENTIALLY_CONSISTENT | ALL_MEMORY).bits());
                let group = self.uint(Scope::Workgroup as u32);
                self.checked(Op::ControlBarrier, ty, &[group, group, semantics])?
            }
            ("generic.cast.to.ptr.explicit", &[pointer]) => match *self.shape(ty) {
                Shape::Pointer(class, _) if is_within_generic(class) => {
                    self.cast_explicitly(pointer, class)?
                }
                _ => refuse!("a generic pointer cannot be cast to {}", self.describe(ty)),
            },
            ("all" | "any", &[value]) if self.is_int(value.ty) || self.is_bool(value.ty) => {
                let (op, truths) =
                    (if name == "all" { BinaryOp::And } else { BinaryOp::Or }, self.truth(value));
                self.reduce(truths, |this, a, b| Ok(this.binary(op, a, b)))?
            }
            ("isinf", _) => self.checked(Op::IsInf, ty, &args)?,
            ("isnan", _) => self.checked(Op::IsNan, ty, &args)?,
            ("fdot", _) => self.checked(Op::Dot, ty, &args)?,
            ("sdot" | "udot", &[left, right]) if left.ty == right.ty => {
                let products = self.binary(BinaryOp::Mul, left, right);
                self.reduce(products, |this, a, b| Ok(this.binary(BinaryOp::Add, a, b)))?
            }
            ("saturate", &[value]) => {
                let limits = [value, self.int(ty, 0), self.power_of_two(ty, 0)];
                self.checked_extended(OpenclStd100Op::fclamp, ty, &limits)?
            }
            _ => return Ok(None),
        }))
    }
}
