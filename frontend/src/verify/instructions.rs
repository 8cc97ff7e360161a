//! The types and operands of each instruction.

use attrium_ir::{
    Access, AtomicOrdering, BlockId, ConstantKind, Flags, InstId, Op, Release, RmwOp, SyncScope, Type,
    TypeId, Value, ValueKind,
};

use super::attributes::holds_floats;
use super::{Check, Definition, Worker, fault};
use crate::intrinsics::TypeClass;

impl Definition<'_> {
    pub(super) fn instruction(&self, worker: &mut Worker, block: BlockId, id: InstId) -> Check {
        let (inst, operands) = (&self.body[id], self.body.operands(id));
        if inst.op == Op::Phi {
            return self.phi(worker, block, id);
        }
        match self.body.call(id) {
            Some(call) => self.call(worker, block, id, &call),
            None => {
                self.operands(worker, block, id, operands)?;
                self.operation(worker, block, id, operands)
            }
        }
    }

    /// What holds for any operand but a callee, whatever its type.
    #[inline]
    pub(super) fn operands(
        &self,
        worker: &mut Worker,
        block: BlockId,
        user: InstId,
        operands: &[Value],
    ) -> Check {
        for &operand in operands {
            match operand.kind() {
                ValueKind::Inst(def) => self.dominance(def, block, user)?,
                ValueKind::Global(_) | ValueKind::Const(_) => self.constant(worker, operand)?,
                ValueKind::Arg(_) | ValueKind::Block(_) | ValueKind::Metadata(_) | ValueKind::Index(_) => {}
            }
        }
        Ok(())
    }

    fn operation(&self, worker: &mut Worker, block: BlockId, id: InstId, operands: &[Value]) -> Check {
        let (inst, pools) = (&self.body[id], self.pools);
        let (ty, type_of) = (inst.ty, |value| self.type_of(value));
        let pointer = |value| self.expect_class("pointer", TypeClass::Pointer, type_of(value));
        match (inst.op, operands) {
            (Op::Ret, [] | [_]) => {
                let expected = self.module.signature(self.id).map_or(TypeId::VOID, |signature| signature.ret);
                operands.iter().try_for_each(|&value| self.expect_value("value", type_of(value)))?;
                self.expect("value", expected, operands.first().map_or(TypeId::VOID, |&value| type_of(value)))
            }
            (Op::Br, [_]) => self.labels(operands),
            (Op::CondBr, &[condition, _, _]) => {
                self.expect("condition", TypeId::I1, type_of(condition))?;
                self.labels(&operands[1..])
            }
            (Op::Switch, &[condition, _, ref cases @ ..]) if cases.len() % 2 == 0 => {
                self.labels(operands[1..].iter().step_by(2))?;
                self.switch(worker, type_of(condition), cases)
            }
            (Op::IndirectBr, &[address, ref labels @ ..]) => {
                pointer(address).and_then(|()| self.labels(labels))
            }
            (Op::Unreachable, []) => Ok(()),
            (Op::FNeg, &[value]) => {
                self.expect_class("operand", TypeClass::Float, type_of(value))?;
                self.expect("result", type_of(value), ty)
            }
            (Op::Binary(op), &[left, right]) => self.binary(op, type_of(left), type_of(right), ty),
            (Op::Cast(op), &[value]) => self.cast(op, type_of(value), ty),
            (Op::ICmp(_) | Op::FCmp(_), &[left, right]) => {
                let compared = type_of(left);
                let (scalar, lanes) = self.shape(compared);
                if matches!(inst.op, Op::FCmp(_)) {
                    self.expect_class("operand 0", TypeClass::Float, compared)?;
                } else {
                    let holds = pools.int_bits(scalar).is_some() || pools.is_pointer(scalar);
                    self.expect_that("operand 0", holds, "integers or pointers", compared)?;
                }
                self.expect("operand 1", compared, type_of(right))?;
                self.expect("result", self.shaped(TypeId::I1, lanes), ty)
            }
            (Op::Alloca { allocated, .. }, &[count]) => {
                self.expect_fit_for_stack("allocated type", allocated)?;
                ensure!(
                    allocated <= TypeId::DOUBLE || *pools.ty(allocated) != Type::X86Amx,
                    "it cannot hold x86_amx"
                );
                self.expect_scalar_integer("count", type_of(count))?;
                if inst.flags.contains(Flags::SWIFTERROR) {
                    self.expect_class("a swifterror slot", TypeClass::Pointer, allocated)?;
                    ensure!(pools.as_unsigned(count) == Some(1), "a swifterror slot cannot be an array");
                }
                ensure!(
                    !self.is_amdgpu || pools.address_space(ty) == Some(5),
                    "on this target the stack is in addrspace(5)"
                );
                self.expect_class("result", TypeClass::Pointer, ty)
            }
            (Op::Load(access), &[from]) => {
                pointer(from)?;
                self.load_or_store(access, ty, AtomicOrdering::Release)
            }
            (Op::Store(access), &[value, to]) => {
                pointer(to)?;
                self.load_or_store(access, type_of(value), AtomicOrdering::Acquire)
            }
            (Op::Fence(ordering, _), []) => {
                ensure!(ordering >= AtomicOrdering::Acquire, "a fence must acquire, release or both");
                Ok(())
            }
            (Op::CmpXchg(access, failure), &[at, expected, new]) => {
                use AtomicOrdering::{Acquire, Monotonic, SeqCst};
                pointer(at)?;
                ensure!(access.ordering >= Monotonic, "the ordering must be at least monotonic");
                ensure!(
                    matches!(failure, Monotonic | Acquire | SeqCst),
                    "the ordering on failure must be monotonic, acquire or seq_cst"
                );
                let value = type_of(expected);
                let holds = pools.int_bits(value).is_some() || pools.is_pointer(value);
                self.expect_that("compared value", holds, "an integer or a pointer", value)?;
                self.expect("new value", value, type_of(new))?;
                let is_pair = pools.struct_body(ty).is_some_and(|body| *body.fields == [value, TypeId::I1]);
                self.expect_that("result", is_pair, "the value and an i1", ty)?;
                self.atomic_size(value)
            }
            (Op::AtomicRmw(op, access), &[at, value]) => {
                pointer(at)?;
                ensure!(
                    access.ordering >= AtomicOrdering::Monotonic,
                    "the ordering must be at least monotonic"
                );
                self.expect("result", type_of(value), ty)?;
                if self.body[id].flags.contains(Flags::ELEMENTWISE) {
                    let (element, lanes) = self.shape(ty);
                    self.expect_that("value", matches!(lanes, Some((_, false))), "a fixed vector", ty)?;
                    ensure!(
                        access.ordering != AtomicOrdering::SeqCst,
                        "it cannot be elementwise and seq_cst"
                    );
                    return self.read_modify_write(op, element);
                }
                self.read_modify_write(op, ty)
            }
            (Op::Gep(source), [_, ..]) => self.gep(source, operands, type_of, ty),
            (Op::Select, &[condition, then, otherwise]) => {
                self.expect_value("operand 1", type_of(then))?;
                self.expect("operand 2", type_of(then), type_of(otherwise))?;
                self.expect("result", type_of(then), ty)?;
                ensure!(ty != TypeId::TOKEN, "it cannot choose between tokens");
                self.fast_math(id)?;
                let lanes = self.shape(type_of(condition)).1.and(self.shape(ty).1);
                self.expect("condition", self.shaped(TypeId::I1, lanes), type_of(condition))
            }
            (Op::Freeze, &[value]) => {
                self.expect_value("operand", type_of(value))?;
                self.expect("result", type_of(value), ty)
            }
            (Op::VaArg, &[list]) => {
                self.expect_value("list", type_of(list))?;
                self.expect_value("result", ty)
            }
            (Op::ExtractElement, &[vector, index]) => {
                self.expect("result", self.lane(type_of(vector), type_of(index))?, ty)
            }
            (Op::InsertElement, &[vector, element, index]) => {
                self.expect("element", self.lane(type_of(vector), type_of(index))?, type_of(element))?;
                self.expect("result", type_of(vector), ty)
            }
            (Op::ShuffleVector, &[left, right, mask]) => {
                self.shuffle(type_of(left), type_of(right), mask, ty)
            }
            (Op::ExtractValue, &[aggregate, _, ..]) => {
                self.expect_value("result", ty)?;
                self.expect("result", self.member(type_of(aggregate), &operands[1..])?, ty)
            }
            (Op::InsertValue, &[aggregate, element, _, ..]) => {
                self.expect("element", self.member(type_of(aggregate), &operands[2..])?, type_of(element))?;
                self.expect("result", type_of(aggregate), ty)
            }
            _ => self.exception_handling(block, id, operands),
        }
    }

    /// The flags of a call, a phi or a select.
    #[inline]
    pub(super) fn fast_math(&self, id: InstId) -> Check {
        let inst = &self.body[id];
        let holds = !inst.flags.intersects(Flags::FAST) || holds_floats(self.pools, inst.ty);
        self.expect_that("a result with fast-math flags", holds, "floating-point numbers", inst.ty)
    }

    fn switch(&self, worker: &mut Worker, condition: TypeId, cases: &[Value]) -> Check {
        self.expect_scalar_integer("condition", condition)?;
        worker.scratch.clear();
        for (position, &case) in (0..).zip(cases.iter().step_by(2)) {
            self.expect(format_args!("case {position}"), condition, self.type_of(case))?;
            let kind = self.pools.constant_kind(case);
            ensure!(
                matches!(kind, Some(ConstantKind::Int(_) | ConstantKind::WideInt(_))),
                "case {position}: expected a number"
            );
            worker.scratch.push((case, Value::index(position)));
        }
        worker.scratch.sort_unstable();
        let repeats = worker.scratch.windows(2).filter(|pair| pair[0].0 == pair[1].0);
        match repeats.filter_map(|pair| pair[1].1.as_index().zip(pair[0].1.as_index())).min() {
            Some((later, earlier)) => {
                Err(fault(format_args!("case {later} has the value of case {earlier}")))
            }
            None => Ok(()),
        }
    }

    fn member(&self, aggregate: TypeId, indices: &[Value]) -> Check<TypeId> {
        indices
            .iter()
            .try_fold(aggregate, |ty, index| self.field(ty, index.as_index().map_or(u64::MAX, u64::from)))
    }

    /// `wrong` is the half of `acq_rel` that does not apply.
    #[inline]
    fn load_or_store(&self, access: Access, ty: TypeId, wrong: AtomicOrdering) -> Check {
        self.expect_sized("value", ty)?;
        let ordering = access.ordering;
        if ordering == AtomicOrdering::NotAtomic {
            ensure!(access.scope == SyncScope::SYSTEM, "only an atomic access has a syncscope");
            return Ok(());
        }
        ensure!(
            ordering != wrong && ordering != AtomicOrdering::AcqRel,
            "it cannot be {}",
            ordering.keyword()
        );
        self.expect_that(
            "atomic value",
            self.is_number_or_pointer(self.shape(ty).0) || self.pools.byte_bits(self.shape(ty).0).is_some(),
            "numbers or pointers",
            ty,
        )?;
        self.atomic_size(ty)
    }

    fn is_number_or_pointer(&self, ty: TypeId) -> bool {
        self.pools.int_bits(ty).or(self.float_bits(ty)).or(self.pools.address_space(ty)).is_some()
    }

    fn read_modify_write(&self, op: RmwOp, ty: TypeId) -> Check {
        use RmwOp::*;
        match op {
            Xchg => self.expect_that("value", self.is_number_or_pointer(ty), "a number or a pointer", ty)?,
            FAdd | FSub | FMax | FMin | FMaximum | FMinimum | FMaximumNum | FMinimumNum => {
                self.expect_class("value", TypeClass::Float, ty)?
            }
            _ if self.module.release >= Release::Llvm23 => {
                self.expect_class("value", TypeClass::Integer, ty)?
            }
            _ => self.expect_scalar_integer("value", ty)?,
        }
        self.atomic_size(ty)
    }

    fn atomic_size(&self, ty: TypeId) -> Check {
        let holds =
            self.module.layout.bit_size(self.pools, ty).is_some_and(|n| n >= 8 && n.is_power_of_two());
        self.expect_that("atomic value", holds, "a size in bytes that is a power of two", ty)
    }
}
