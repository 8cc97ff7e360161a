//! Appends instructions of IR.

use attrium_ir::{
    Access, Align, AtomicOrdering, BinaryOp, CastOp, ConstantKind, EntityRef, Flags, FloatPredicate,
    GlobalId, Inst, InstId, IntPredicate, Op, SyncScope, Type, TypeId, Value, canonical, fold,
};

use super::{Lowering, Operand};
use crate::read::code::{Import, Pending};
use crate::read::fault::Result;

pub fn plain_access(align: Align) -> Access {
    Access { align, ordering: AtomicOrdering::NotAtomic, scope: SyncScope::SYSTEM }
}

impl Lowering<'_> {
    #[inline]
    pub fn emit(&mut self, op: Op, ty: TypeId, operands: &[Value]) -> Result<Operand> {
        self.emit_with(Inst { op, ty, flags: Flags::empty() }, operands)
    }

    pub fn emit_with(&mut self, inst: Inst, operands: &[Value]) -> Result<Operand> {
        self.budget.spend(1 + operands.len())?;
        if self.is_folding
            && operands.iter().all(|&each| self.context.is_constant(each) || each.as_index().is_some())
            && let Some(value) = fold::instruction(&self.context.module, inst, operands, |count| {
                self.budget.spend(count).is_ok()
            })
            && self.context.module.constant_type(value) == Some(inst.ty)
        {
            return Ok(Operand::new(value, inst.ty));
        }
        let operands = self.code.add_operands(operands.iter().copied());
        let id = InstId::new(self.code.insts.len());
        self.code.insts.push(Pending {
            inst,
            call: None,
            operands,
            origin: self.origin,
            is_hoisted: self.is_hoisting,
        });
        Ok(Operand::new(id.into(), inst.ty))
    }

    /// The address of a global that the module will have.
    pub fn import(&mut self, import: Import) -> Value {
        GlobalId::new(self.context.module.globals.len() + self.code.import(import)).into()
    }

    pub fn int32(&self, number: u32) -> Operand {
        Operand::new(self.pools.int(TypeId::I32, number.into()), TypeId::I32)
    }

    /// The constant `number` of an integer type, or in every lane of a vector of them.
    pub fn int(&self, ty: TypeId, number: i64) -> Result<Operand> {
        let scalar = self.pools.scalar_type(ty);
        ensure!(self.pools.int_bits(scalar).is_some(), "expected integers, got {}", self.context.spell(ty));
        let value = self.pools.int(scalar, number);
        Ok(Operand::new(if scalar == ty { value } else { canonical::splat(self.pools, ty, value) }, ty))
    }

    pub fn poison(&self, ty: TypeId) -> Operand {
        Operand::new(self.pools.intern_constant(ty, ConstantKind::Poison), ty)
    }

    #[inline]
    pub fn binary(&mut self, op: BinaryOp, left: Operand, right: Operand) -> Result<Operand> {
        self.emit(Op::Binary(op), left.ty, &[left.value, right.value])
    }

    pub fn compare(&mut self, predicate: IntPredicate, left: Operand, right: Operand) -> Result<Operand> {
        self.emit(Op::ICmp(predicate), self.context.shaped(TypeId::I1, left.ty), &[left.value, right.value])
    }

    pub fn compare_floats(
        &mut self,
        predicate: FloatPredicate,
        left: Operand,
        right: Operand,
    ) -> Result<Operand> {
        self.emit(Op::FCmp(predicate), self.context.shaped(TypeId::I1, left.ty), &[left.value, right.value])
    }

    pub fn is_nonzero(&mut self, number: Operand) -> Result<Operand> {
        self.compare(IntPredicate::Ne, number, self.int(number.ty, 0)?)
    }

    pub fn select(&mut self, condition: Operand, then: Operand, otherwise: Operand) -> Result<Operand> {
        self.emit(Op::Select, then.ty, &[condition.value, then.value, otherwise.value])
    }

    /// Emits nothing if `operand` has the type already.
    pub fn cast(&mut self, op: CastOp, operand: Operand, ty: TypeId) -> Result<Operand> {
        if operand.ty == ty { Ok(operand) } else { self.emit(Op::Cast(op), ty, &[operand.value]) }
    }

    /// Truncates integers, or widens them with `extension`.
    pub fn resize(&mut self, extension: CastOp, operand: Operand, ty: TypeId) -> Result<Operand> {
        let is_narrower = self.context.scalar_bits(ty)? < self.context.scalar_bits(operand.ty)?;
        self.cast(if is_narrower { CastOp::Trunc } else { extension }, operand, ty)
    }

    /// Brings a count, which is often a constant, to the width of `ty`.
    pub fn resize_count(&mut self, operand: Operand, ty: TypeId) -> Result<Operand> {
        self.folding(|this| this.resize(CastOp::ZExt, operand, ty))
    }

    pub fn extract_lane(&mut self, vector: Operand, lane: u32) -> Result<Operand> {
        self.emit(
            Op::ExtractElement,
            self.pools.scalar_type(vector.ty),
            &[vector.value, self.int32(lane).value],
        )
    }

    /// Replaces one element of a vector, array or struct.
    pub fn insert(&mut self, whole: Operand, position: u32, part: Operand) -> Result<Operand> {
        ensure!(position <= Value::MAX_INDEX, "the index {position} is too large");
        let (op, position) = match self.pools.ty(whole.ty) {
            Type::Vector { .. } => (Op::InsertElement, self.int32(position).value),
            _ => (Op::InsertValue, Value::index(position)),
        };
        self.emit(op, whole.ty, &[whole.value, part.value, position])
    }

    /// A stack slot that is allocated once, wherever it is asked for.
    pub fn stack_slot(&mut self, ty: TypeId, align: Option<Align>) -> Result<Operand> {
        let align = align.unwrap_or_else(|| self.natural_alignment(ty));
        self.hoisting(|this| {
            this.emit(Op::Alloca { allocated: ty, align }, TypeId::PTR, &[this.int32(1).value])
        })
    }

    pub fn natural_alignment(&self, ty: TypeId) -> Align {
        self.context.module.layout.abi_align(self.pools, ty)
    }

    pub fn load(&mut self, ty: TypeId, pointer: Operand) -> Result<Operand> {
        self.emit(Op::Load(plain_access(self.natural_alignment(ty))), ty, &[pointer.value])
    }

    pub fn store(&mut self, value: Operand, pointer: Operand, align: Option<Align>) -> Result<Operand> {
        let access = plain_access(align.unwrap_or_else(|| self.natural_alignment(value.ty)));
        self.emit(Op::Store(access), TypeId::VOID, &[value.value, pointer.value])
    }
}
