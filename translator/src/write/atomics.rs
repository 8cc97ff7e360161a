//! The atomic instructions of the IR. What SPIR-V has no instruction for becomes a loop of compare-exchanges.

use attrium_ir::{Access, AtomicOrdering, BinaryOp, IntPredicate, RmwOp, SyncScope, TypeId, Value};
use rspirv::spirv::{Capability, MemorySemantics, Op, OpenclStd100Op, Scope};

use super::Result;
use super::builder::Builder;
use super::code::{Ty, Val};
use super::items::Shape;

/// What an ordering of the IR applies to.
pub const ALL_MEMORY: MemorySemantics =
    MemorySemantics::WORKGROUP_MEMORY.union(MemorySemantics::CROSS_WORKGROUP_MEMORY);

/// The capability for an atomic operation on floats of `bits` bits.
pub fn float_capability(op: Op, bits: u32) -> Option<Capability> {
    Some(match (op, bits) {
        (Op::AtomicFAddEXT, 16) => Capability::AtomicFloat16AddEXT,
        (Op::AtomicFAddEXT, 32) => Capability::AtomicFloat32AddEXT,
        (Op::AtomicFAddEXT, _) => Capability::AtomicFloat64AddEXT,
        (Op::AtomicFMinEXT | Op::AtomicFMaxEXT, 16) => Capability::AtomicFloat16MinMaxEXT,
        (Op::AtomicFMinEXT | Op::AtomicFMaxEXT, 32) => Capability::AtomicFloat32MinMaxEXT,
        (Op::AtomicFMinEXT | Op::AtomicFMaxEXT, _) => Capability::AtomicFloat64MinMaxEXT,
        _ => return None,
    })
}

impl Builder<'_> {
    fn scope(&mut self, scope: SyncScope) -> Val {
        let scope = match self.pools.bytes(self.module.sync_scopes[usize::from(scope.0)]) {
            b"singlethread" | b"work_item" => Scope::Invocation,
            b"subgroup" | b"sub_group" => Scope::Subgroup,
            b"workgroup" | b"work_group" => Scope::Workgroup,
            b"device" => Scope::Device,
            _ => Scope::CrossDevice,
        };
        self.uint(scope as u32)
    }

    fn semantics(&mut self, ordering: AtomicOrdering) -> Val {
        let order = match ordering {
            AtomicOrdering::NotAtomic | AtomicOrdering::Unordered | AtomicOrdering::Monotonic => {
                return self.uint(0);
            }
            AtomicOrdering::Acquire => MemorySemantics::ACQUIRE,
            AtomicOrdering::Release => MemorySemantics::RELEASE,
            AtomicOrdering::AcqRel => MemorySemantics::ACQUIRE_RELEASE,
            AtomicOrdering::SeqCst => MemorySemantics::SEQUENTIALLY_CONSISTENT,
        };
        self.uint((order | ALL_MEMORY).bits())
    }

    /// The integer type that holds the bits of a pointer, a number or a vector.
    fn atomic_bits_type(&mut self, ty: Ty) -> Result<Ty> {
        match self.bits(ty) * self.lanes(ty) {
            0 => Ok(self.size_type()),
            bits @ (8 | 16 | 32 | 64) if !self.is_bool(ty) => Ok(self.int_type(bits)),
            _ => refuse!("SPIR-V has no atomic operations on {}", self.describe(ty)),
        }
    }

    pub fn atomic_bits(&mut self, value: Val) -> Result<Val> {
        let ty = self.atomic_bits_type(value.ty)?;
        if self.bits(value.ty) == 0 { self.address(value) } else { Ok(self.bitcast(value, ty)) }
    }

    /// The inverse of [`Self::atomic_bits`].
    pub fn atomic_value(&mut self, bits: Val, ty: Ty) -> Result<Val> {
        match self.shape(ty) {
            Shape::Pointer(..) => Ok(self.op(Op::ConvertUToPtr, ty, words![bits])),
            _ if self.bits(ty) > 0 => Ok(self.bitcast(bits, ty)),
            _ => refuse!("SPIR-V has no atomic operations on {}", self.describe(ty)),
        }
    }

    pub fn fence(&mut self, ordering: AtomicOrdering, scope: SyncScope) {
        let (scope, semantics) = (self.scope(scope), self.semantics(ordering));
        self.effect(Op::MemoryBarrier, words![scope, semantics]);
    }

    pub fn atomic_load(&mut self, pointer: Val, ty: Ty, access: Access) -> Result<Val> {
        let (scope, semantics) = (self.scope(access.scope), self.semantics(access.ordering));
        let bits = self.atomic_bits_type(ty)?;
        let loaded = self.checked(Op::AtomicLoad, bits, &[pointer, scope, semantics])?;
        self.atomic_value(loaded, ty)
    }

    pub fn atomic_store(&mut self, pointer: Val, value: Val, access: Access) -> Result<()> {
        let (scope, semantics) = (self.scope(access.scope), self.semantics(access.ordering));
        let value = self.atomic_bits(value)?;
        self.checked_effect(Op::AtomicStore, &[pointer, scope, semantics, value])
    }

    /// A `cmpxchg`. A weak one may be strong.
    pub fn compare_exchange(
        &mut self,
        ty: TypeId,
        operands: &[Value],
        access: Access,
        failure: AtomicOrdering,
    ) -> Result<Val> {
        let (ty, pointer, values) =
            (self.ty(ty)?, self.value(operands[0])?, self.exact_values(&operands[1..])?);
        let (expected, new) = (self.atomic_bits(values[0])?, self.atomic_bits(values[1])?);
        // SPIR-V wants the ordering on success to be at least that on failure.
        let success = match (access.ordering, failure) {
            (AtomicOrdering::Release, AtomicOrdering::Acquire) => AtomicOrdering::AcqRel,
            (success, failure) => success.max(failure),
        };
        let (scope, success, failure) =
            (self.scope(access.scope), self.semantics(success), self.semantics(failure));
        let old = self.checked(
            Op::AtomicCompareExchange,
            new.ty,
            &[pointer, scope, success, failure, new, expected],
        )?;
        let exchanged = self.compare(IntPredicate::Eq, old, expected);
        let old = self.atomic_value(old, self.member_type(ty, 0)?)?;
        self.composite(ty, &[old, exchanged])
    }

    /// An `atomicrmw`.
    pub fn atomic_update(&mut self, op: RmwOp, operands: &[Value], access: Access) -> Result<Val> {
        let (pointer, value) = (self.value(operands[0])?, self.exact_value(operands[1])?);
        let (scope, semantics) = (self.scope(access.scope), self.semantics(access.ordering));
        self.update_atomically(op, [pointer, scope, semantics, value])
    }

    /// Updates memory, with the operands of SPIR-V's instructions, and gives the old value.
    pub fn update_atomically(
        &mut self,
        op: RmwOp,
        [pointer, scope, semantics, value]: [Val; 4],
    ) -> Result<Val> {
        let opcode = match op {
            RmwOp::Xchg => Op::AtomicExchange,
            RmwOp::Add => Op::AtomicIAdd,
            RmwOp::Sub => Op::AtomicISub,
            RmwOp::And => Op::AtomicAnd,
            RmwOp::Or => Op::AtomicOr,
            RmwOp::Xor => Op::AtomicXor,
            RmwOp::Max => Op::AtomicSMax,
            RmwOp::Min => Op::AtomicSMin,
            RmwOp::UMax => Op::AtomicUMax,
            RmwOp::UMin => Op::AtomicUMin,
            RmwOp::FAdd | RmwOp::FSub => Op::AtomicFAddEXT,
            RmwOp::FMax => Op::AtomicFMaxEXT,
            RmwOp::FMin => Op::AtomicFMinEXT,
            _ => Op::Nop,
        };
        let is_scalar = self.lanes(value.ty) == 1;
        match float_capability(opcode, self.bits(value.ty)) {
            Some(capability) if is_scalar && self.bits(value.ty) >= 32 && self.try_capability(capability) => {
                let value = if op == RmwOp::FSub { self.negate(value) } else { value };
                return self.checked(opcode, value.ty, &[pointer, scope, semantics, value]);
            }
            None if opcode != Op::Nop && (is_scalar || op == RmwOp::Xchg) => {
                let bits = self.atomic_bits(value)?;
                let old = self.checked(opcode, bits.ty, &[pointer, scope, semantics, bits])?;
                return self.atomic_value(old, value.ty);
            }
            _ => {}
        }
        let (bits, relaxed) = (self.atomic_bits_type(value.ty)?, self.uint(0));
        let first = self.checked(Op::AtomicLoad, bits, &[pointer, scope, relaxed])?;
        let old = self.repeat(first, |this, expected| {
            let old = this.atomic_value(expected, value.ty)?;
            let new = this.updated(op, old, value)?;
            let new = this.atomic_bits(new)?;
            let found = this.checked(
                Op::AtomicCompareExchange,
                bits,
                &[pointer, scope, semantics, relaxed, new, expected],
            )?;
            Ok((found, this.compare(IntPredicate::Ne, found, expected)))
        })?;
        self.atomic_value(old, value.ty)
    }

    /// What an `atomicrmw` stores.
    fn updated(&mut self, op: RmwOp, old: Val, value: Val) -> Result<Val> {
        Ok(match op {
            RmwOp::FAdd => self.binary(BinaryOp::FAdd, old, value),
            RmwOp::FSub => self.binary(BinaryOp::FSub, old, value),
            RmwOp::FMax | RmwOp::FMaximumNum => {
                self.checked_extended(OpenclStd100Op::fmax, old.ty, &[old, value])?
            }
            RmwOp::FMin | RmwOp::FMinimumNum => {
                self.checked_extended(OpenclStd100Op::fmin, old.ty, &[old, value])?
            }
            RmwOp::FMaximum | RmwOp::FMinimum => self.extremum(op == RmwOp::FMaximum, true, old, value)?,
            RmwOp::USubSat => self.checked_extended(OpenclStd100Op::u_sub_sat, old.ty, &[old, value])?,
            RmwOp::Nand => {
                let both = self.binary(BinaryOp::And, old, value);
                self.binary_with(BinaryOp::Xor, both, u64::MAX)
            }
            RmwOp::UIncWrap => {
                let (next, zero) = (self.binary_with(BinaryOp::Add, old, 1), self.null(old.ty));
                let wraps = self.compare(IntPredicate::Uge, old, value);
                self.select(wraps, zero, next)
            }
            RmwOp::UDecWrap => {
                // Zero wraps to the largest number, which is not below `value` either.
                let previous = self.binary_with(BinaryOp::Sub, old, 1);
                self.choose(IntPredicate::Ult, previous, value)
            }
            RmwOp::USubCond => {
                let (rest, fits) =
                    (self.binary(BinaryOp::Sub, old, value), self.compare(IntPredicate::Uge, old, value));
                self.select(fits, rest, old)
            }
            _ => refuse!("SPIR-V has no `atomicrmw {}` on {}", op.keyword(), self.describe(old.ty)),
        })
    }
}
