//! Reads the records of instructions, and works out the types of their results.

use attrium_ir::{
    Access, Align, AtomicOrdering, Flags, Inst, Op, Pools, StructBody, SyncScope, Type, TypeId, Value,
};

use super::function::FunctionReader;
use super::globals::alignment;
use super::operations::{binary_op, compare_op};
use super::tables::Slot;
use super::types::address_space;
use crate::bitcode::fault::{Result, bail, ensure, fault, pick};
use crate::bitcode::stream::{Fields, unfold_sign};
use crate::codes::{decode_cast, decode_flags, decode_rmw, inst};
use crate::limits::MAX_ENTITIES;

/// A vector of `element` with the length of `shape`, if that is a vector.
#[inline]
fn vector_like(pools: &Pools, shape: TypeId, element: TypeId) -> Option<TypeId> {
    if shape <= TypeId::DOUBLE {
        return None;
    }
    let Type::Vector { len, scalable, .. } = *pools.ty(shape) else { return None };
    Some(pools.intern_type(Type::Vector { element, len, scalable }))
}

fn vector_element(pools: &Pools, ty: TypeId) -> Result<TypeId> {
    let Type::Vector { element, .. } = *pools.ty(ty) else { bail!("an operand is not a vector") };
    Ok(element)
}

fn ordering(fields: &mut Fields<'_>) -> Result<AtomicOrdering> {
    pick(&AtomicOrdering::ALL[1..], fields.next()?.wrapping_sub(1), "atomic ordering")
}

#[inline]
fn required_alignment(field: u64) -> Result<Align> {
    alignment(field)?.ok_or_else(|| fault!("an access has no alignment"))
}

#[inline]
fn flag_if(flag: Flags, field: u64) -> Flags {
    if field == 0 { Flags::empty() } else { flag }
}

#[inline]
fn plain(op: Op, ty: TypeId) -> Inst {
    Inst { op, ty, flags: Flags::empty() }
}

/// An instruction whose record may end in flags.
#[inline]
fn flagged(op: Op, ty: TypeId, mut fields: Fields<'_>) -> Inst {
    Inst { op, ty, flags: decode_flags(op, fields.or_zero()) }
}

impl FunctionReader<'_> {
    #[inline]
    pub fn instruction(&mut self, code: u32, fields: Fields<'_>) -> Result<()> {
        ensure!(
            self.builder.body().block_count() < self.block_count as usize,
            "an instruction is in no block"
        );
        self.operands.clear();
        let inst = self.decode(code, fields)?;
        ensure!(self.bundles.is_empty(), "an operand bundle has no call");
        ensure!(
            self.builder.body().inst_count() < MAX_ENTITIES,
            "there are over {MAX_ENTITIES} instructions"
        );
        let id = self.builder.push(inst, &self.operands);
        self.insts.push(id);
        if inst.ty != TypeId::VOID {
            self.values.own.push(Slot::new(id.into(), inst.ty));
        }
        Ok(())
    }

    /// Reads the type of a value.
    #[inline]
    fn ty(&self, fields: &mut Fields<'_>) -> Result<TypeId> {
        let ty = self.tables.types.get(fields.next()?)?;
        let is_function = ty > TypeId::DOUBLE && self.pools.function_type(ty).is_some();
        let has_values = !matches!(ty, TypeId::VOID | TypeId::LABEL | TypeId::METADATA) && !is_function;
        ensure!(has_values, "an instruction uses a type with no values");
        Ok(ty)
    }

    #[inline]
    fn decode(&mut self, code: u32, mut fields: Fields<'_>) -> Result<Inst> {
        let (pools, f) = (self.pools, &mut fields);
        Ok(match code {
            inst::CALL => self.call(fields)?,
            inst::INVOKE => self.invoke(fields)?,
            inst::CALL_BR => self.call_br(fields)?,
            inst::LOAD | inst::ATOMIC_LOAD => {
                self.operand(f)?;
                let ty = self.ty(f)?;
                let (access, flags) = self.access(f, code == inst::ATOMIC_LOAD)?;
                Inst { op: Op::Load(access), ty, flags }
            }
            inst::STORE | inst::ATOMIC_STORE => {
                self.operand(f)?;
                self.operand(f)?;
                self.operands.swap(0, 1);
                let (access, flags) = self.access(f, code == inst::ATOMIC_STORE)?;
                Inst { op: Op::Store(access), ty: TypeId::VOID, flags }
            }
            inst::GEP => {
                let (bits, op) = (f.next()?, Op::Gep(self.ty(f)?));
                let mut ty = self.operand(f)?;
                ensure!(
                    ty == TypeId::PTR || pools.is_pointer(pools.scalar_type(ty)),
                    "a base is not a pointer"
                );
                while !f.is_empty() {
                    let index = self.operand(f)?;
                    if pools.is_pointer(ty) {
                        ty = vector_like(pools, index, ty).unwrap_or(ty);
                    }
                }
                Inst { op, ty, flags: decode_flags(op, bits) }
            }
            inst::CAST => {
                self.operand(f)?;
                let (ty, code) = (self.ty(f)?, f.next()?);
                let op = decode_cast(code).ok_or_else(|| fault!("there is no cast {code}"))?;
                flagged(Op::Cast(op), ty, fields)
            }
            inst::BINARY => {
                let ty = self.operand(f)?;
                self.operand_of(ty, f)?;
                flagged(binary_op(pools, f.next()?, ty)?, ty, fields)
            }
            inst::COMPARE => {
                let ty = self.operand(f)?;
                self.operand_of(ty, f)?;
                flagged(
                    compare_op(f.next()?)?,
                    vector_like(pools, ty, TypeId::I1).unwrap_or(TypeId::I1),
                    fields,
                )
            }
            inst::UNARY => {
                let (ty, code) = (self.operand(f)?, f.next()?);
                ensure!(code == 0, "there is no unary operation {code}");
                flagged(Op::FNeg, ty, fields)
            }
            inst::SELECT => {
                let ty = self.operand(f)?;
                self.operand_of(ty, f)?;
                self.operand(f)?;
                self.operands.rotate_right(1);
                flagged(Op::Select, ty, fields)
            }
            inst::PHI => self.phi(fields)?,
            inst::FREEZE => plain(Op::Freeze, self.operand(f)?),
            inst::ALLOCA => self.alloca(fields)?,
            inst::VA_ARG => {
                self.operand_of(self.ty(f)?, f)?;
                plain(Op::VaArg, self.ty(f)?)
            }
            inst::FENCE | inst::CMP_XCHG | inst::ATOMIC_RMW => self.atomic(code, fields)?,
            inst::EXTRACT_ELEMENT | inst::INSERT_ELEMENT | inst::SHUFFLE => self.vector(code, fields)?,
            inst::EXTRACT_VALUE => {
                let aggregate = self.operand(f)?;
                plain(Op::ExtractValue, self.indices(aggregate, fields)?)
            }
            inst::INSERT_VALUE => {
                let (aggregate, element) = (self.operand(f)?, self.operand(f)?);
                ensure!(self.indices(aggregate, fields)? == element, "an inserted value has the wrong type");
                plain(Op::InsertValue, aggregate)
            }
            inst::LANDING_PAD | inst::CATCH_PAD | inst::CLEANUP_PAD | inst::CATCH_SWITCH => {
                self.pad(code, fields)?
            }
            _ => plain(self.terminator(code, fields)?, TypeId::VOID),
        })
    }

    fn terminator(&mut self, code: u32, mut fields: Fields<'_>) -> Result<Op> {
        let f = &mut fields;
        Ok(match code {
            inst::BR if f.len() == 1 => {
                self.label(f)?;
                Op::Br
            }
            inst::BR => {
                self.label(f)?;
                self.label(f)?;
                self.operand_of(TypeId::I1, f)?;
                self.operands.rotate_right(1);
                Op::CondBr
            }
            inst::RET => {
                if !f.is_empty() {
                    self.operand(f)?;
                }
                Op::Ret
            }
            inst::SWITCH => {
                let ty = self.ty(f)?;
                self.operand_of(ty, f)?;
                self.label(f)?;
                while let Some(number) = f.optional() {
                    let case = self.values.get(number)?;
                    let is_constant = case.value.as_const().is_some() && !case.needs_code;
                    ensure!(is_constant && case.ty == ty, "a case is not a constant of the condition's type");
                    self.operands.push(case.value);
                    self.label(f)?;
                }
                Op::Switch
            }
            inst::INDIRECT_BR => {
                self.operand_of(self.ty(f)?, f)?;
                (0..f.len()).try_for_each(|_| self.label(f))?;
                Op::IndirectBr
            }
            inst::UNREACHABLE => Op::Unreachable,
            inst::RESUME => self.operand(f).map(|_| Op::Resume)?,
            inst::CLEANUP_RET | inst::CATCH_RET => {
                self.operand_of(TypeId::TOKEN, f)?;
                if code == inst::CATCH_RET || !f.is_empty() {
                    self.label(f)?;
                }
                if code == inst::CATCH_RET { Op::CatchRet } else { Op::CleanupRet }
            }
            _ => bail!("instruction record {code} is unknown"),
        })
    }

    fn scope(&self, fields: &mut Fields<'_>) -> Result<SyncScope> {
        pick(&self.tables.scopes, fields.next()?, "synchronisation scope")
    }

    #[inline]
    fn access(&self, fields: &mut Fields<'_>, atomic: bool) -> Result<(Access, Flags)> {
        let (align, flags) = (required_alignment(fields.next()?)?, flag_if(Flags::VOLATILE, fields.next()?));
        let (ordering, scope) = match atomic {
            true => (ordering(fields)?, self.scope(fields)?),
            false => (AtomicOrdering::NotAtomic, SyncScope::SYSTEM),
        };
        Ok((Access { align, ordering, scope }, flags))
    }

    fn atomic(&mut self, code: u32, mut fields: Fields<'_>) -> Result<Inst> {
        let f = &mut fields;
        if code == inst::FENCE {
            return Ok(plain(Op::Fence(ordering(f)?, self.scope(f)?), TypeId::VOID));
        }
        self.operand(f)?;
        let ty = self.operand(f)?;
        if code == inst::ATOMIC_RMW {
            let code = f.next()?;
            let op = decode_rmw(code & !inst::ELEMENTWISE)
                .ok_or_else(|| fault!("there is no atomic operation {code}"))?;
            let flags =
                flag_if(Flags::VOLATILE, f.next()?) | flag_if(Flags::ELEMENTWISE, code & inst::ELEMENTWISE);
            let access = Access {
                ordering: ordering(f)?,
                scope: self.scope(f)?,
                align: required_alignment(f.next()?)?,
            };
            return Ok(Inst { op: Op::AtomicRmw(op, access), ty, flags });
        }
        self.operand_of(ty, f)?;
        let volatile = flag_if(Flags::VOLATILE, f.next()?);
        let (success, scope, failure) = (ordering(f)?, self.scope(f)?, ordering(f)?);
        let flags = volatile | flag_if(Flags::WEAK, f.next()?);
        let access = Access { ordering: success, scope, align: required_alignment(f.next()?)? };
        let result = StructBody { fields: [ty, TypeId::I1].into(), packed: false };
        Ok(Inst { op: Op::CmpXchg(access, failure), ty: self.pools.intern_type(Type::Struct(result)), flags })
    }

    fn alloca(&mut self, mut fields: Fields<'_>) -> Result<Inst> {
        let f = &mut fields;
        let (allocated, count_type) = (self.ty(f)?, self.ty(f)?);
        let count = self.slot(f.next()?.try_into().unwrap_or(u32::MAX), count_type)?;
        let count = self.materialize(count)?;
        self.operands.push(count);
        let bits = f.next()?;
        ensure!(bits & inst::ALLOCA_EXPLICIT_TYPE != 0, "an alloca does not give its type");
        let align = required_alignment(bits & 0x1f | (bits >> 8 & 7) << 5)?;
        let space = f.optional().map_or(Ok(self.module.layout.alloca_address_space), address_space)?;
        let flags = flag_if(Flags::INALLOCA, bits & inst::INALLOCA)
            | flag_if(Flags::SWIFTERROR, bits & inst::SWIFTERROR);
        Ok(Inst { op: Op::Alloca { allocated, align }, ty: self.pools.ptr_type(space), flags })
    }

    fn phi(&mut self, mut fields: Fields<'_>) -> Result<Inst> {
        let ty = self.ty(&mut fields)?;
        let (incoming, flags) = fields.rest().as_chunks();
        for &[distance, block] in incoming {
            let (slot, block) =
                (self.slot(self.absolute(unfold_sign(distance) as u64), ty)?, self.block(block)?);
            self.expansions.add_incoming(slot, block, &self.builder, &mut self.operands);
        }
        Ok(flagged(Op::Phi, ty, Fields::new(flags)))
    }

    fn vector(&mut self, code: u32, mut fields: Fields<'_>) -> Result<Inst> {
        let (pools, f) = (self.pools, &mut fields);
        let vector = self.operand(f)?;
        let element = vector_element(pools, vector)?;
        if code != inst::EXTRACT_ELEMENT {
            self.operand_of(if code == inst::SHUFFLE { vector } else { element }, f)?;
        }
        let last = self.operand(f)?;
        Ok(match code {
            inst::EXTRACT_ELEMENT => plain(Op::ExtractElement, element),
            inst::INSERT_ELEMENT => plain(Op::InsertElement, vector),
            _ => {
                let is_mask = self.operands[2].as_const().is_some() && pools.scalar_type(last) == TypeId::I32;
                let ty = vector_like(pools, last, element).filter(|_| is_mask);
                plain(Op::ShuffleVector, ty.ok_or_else(|| fault!("a mask is not a constant vector of i32"))?)
            }
        })
    }

    /// Reads literal indices into `ty`, and returns the type that they reach.
    fn indices(&mut self, mut ty: TypeId, fields: Fields<'_>) -> Result<TypeId> {
        ensure!(!fields.is_empty(), "an aggregate is used with no index");
        for &index in fields.rest() {
            let inner = match *self.pools.ty(ty) {
                Type::Array { element, len } => (index < len).then_some(element),
                Type::Vector { .. } => None,
                _ => self.pools.element_type(ty, index),
            };
            let inner = inner.filter(|_| index <= Value::MAX_INDEX.into());
            ty = inner.ok_or_else(|| fault!("an aggregate has no element {index}"))?;
            self.operands.push(Value::index(index as u32));
        }
        Ok(ty)
    }

    fn pad(&mut self, code: u32, mut fields: Fields<'_>) -> Result<Inst> {
        let f = &mut fields;
        if code == inst::LANDING_PAD {
            let (ty, cleanup) = (self.ty(f)?, f.next()? != 0);
            for _ in 0..f.next()? {
                let (is_filter, clause) = (f.next()? != 0, self.operand(f)?);
                let is_array = matches!(self.pools.ty(clause), Type::Array { .. });
                ensure!(is_filter == is_array, "a landing pad's clause has the wrong type");
            }
            return Ok(plain(Op::LandingPad { cleanup }, ty));
        }
        self.operand_of(TypeId::TOKEN, f)?;
        let count = f.next()?;
        let op = if code == inst::CATCH_SWITCH {
            (0..count).try_for_each(|_| self.label(f))?;
            let unwinds_to_caller = f.is_empty();
            if !unwinds_to_caller {
                self.label(f)?;
            }
            Op::CatchSwitch { unwinds_to_caller }
        } else {
            (0..count).try_for_each(|_| self.operand(f).map(drop))?;
            if code == inst::CATCH_PAD { Op::CatchPad } else { Op::CleanupPad }
        };
        Ok(plain(op, TypeId::TOKEN))
    }
}
