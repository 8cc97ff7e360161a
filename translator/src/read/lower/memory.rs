//! Variables, addresses, loads, stores and copies.

use attrium_ir::{
    Align, AttrKind, Attribute, EntityRef, Flags, Inst, MdKind, Op as IrOp, Type, TypeId, Value,
};
use rspirv::spirv::{MemoryAccess, Op};
use smallvec::{SmallVec, smallvec};

use super::convert::is_reinterpretation;
use super::emit::plain_access;
use super::{Lowering, Operand};
use crate::read::binary::{Id, Instruction};
use crate::read::context::{Entity, alignment_of};
use crate::read::fault::{Fault, Result};

/// The memory operands of an access.
#[derive(Clone, Copy, Default)]
struct Access {
    align: Option<Align>,
    is_volatile: bool,
    is_nontemporal: bool,
    /// The lists of the scopes that it is in, and of those that it does not alias.
    scopes: [Option<Id>; 2],
}

impl Access {
    /// Takes the first set of operands off `words`, if there is one.
    fn take(words: &mut &[u32]) -> Result<Option<Self>> {
        let Some(&mask) = words.split_off_first() else { return Ok(None) };
        let mask = MemoryAccess::from_bits_truncate(mask);
        let plain = MemoryAccess::VOLATILE | MemoryAccess::NONTEMPORAL | MemoryAccess::NON_PRIVATE_POINTER;
        let operands = words.split_off(..(mask - plain).bits().count_ones() as usize);
        let operands = operands.ok_or_else(|| Fault::new("a memory operand is missing"))?;
        // Each operand comes after those of the lower flags.
        let operand = |flag: MemoryAccess| {
            let earlier = ((mask - plain).bits() & (flag.bits() - 1)).count_ones();
            mask.contains(flag).then(|| operands[earlier as usize])
        };
        Ok(Some(Self {
            scopes: [MemoryAccess::ALIAS_SCOPE_INTEL_MASK, MemoryAccess::NO_ALIAS_INTEL_MASK].map(operand),
            align: if mask.contains(MemoryAccess::ALIGNED) {
                alignment_of(operands[0].into())?
            } else {
                None
            },
            is_volatile: mask.contains(MemoryAccess::VOLATILE),
            is_nontemporal: mask.contains(MemoryAccess::NONTEMPORAL),
        }))
    }
}

/// An access chain of any kind.
pub struct Chain<'c> {
    pub base: Id,
    /// What the base points to.
    pub source: TypeId,
    /// The index that steps over whole objects.
    pub element: Option<Id>,
    pub indices: &'c [Id],
    flags: Flags,
}

impl<'c> Lowering<'c> {
    /// Lowers `inst` if it is an access chain, or a cast of an address in a built-in variable.
    pub(super) fn address(&mut self, inst: Instruction<'c>, ty: TypeId) -> Result<Option<Entity>> {
        let variable = |this: &Self, id| -> Result<_> {
            Ok(if let Entity::VariablePointer(pointer) = this.entity(id)? { Some(pointer) } else { None })
        };
        if (is_reinterpretation(inst.op) || inst.op == Op::CopyObject) && self.pools.is_pointer(ty) {
            return Ok(variable(self, inst.word(0)?)?.map(Entity::VariablePointer));
        }
        let Some(chain) = self.chain(inst)? else { return Ok(None) };
        if let Some(pointer) = variable(self, chain.base)?.filter(|_| self.pools.is_pointer(ty))
            && let Some(pointer) = self.step_into_variable(pointer, &chain)?
        {
            return Ok(Some(Entity::VariablePointer(pointer)));
        }
        let is_into_matrix =
            !chain.indices.is_empty() && matches!(self.pools.ty(chain.source), Type::Target { .. });
        let address = if is_into_matrix { self.spirv_call(inst, ty)? } else { self.walk(&chain)? };
        Ok(Some(address.into()))
    }

    fn chain(&self, inst: Instruction<'c>) -> Result<Option<Chain<'c>>> {
        let (is_untyped, has_element, is_in_bounds) = match inst.op {
            Op::AccessChain => (false, false, false),
            Op::InBoundsAccessChain => (false, false, true),
            Op::PtrAccessChain => (false, true, false),
            Op::InBoundsPtrAccessChain => (false, true, true),
            Op::UntypedAccessChainKHR => (true, false, false),
            Op::UntypedInBoundsAccessChainKHR => (true, false, true),
            Op::UntypedPtrAccessChainKHR => (true, true, false),
            Op::UntypedInBoundsPtrAccessChainKHR => (true, true, true),
            _ => return Ok(None),
        };
        let (context, at) = (self.context, usize::from(is_untyped));
        let base = inst.word(at)?;
        let pointer = context.binary.definition(base)?.ty;
        // With SPV_INTEL_masked_gather_scatter the base may be a vector of pointers.
        let lane = || context.binary.definition_by(pointer, Op::TypeVector)?.word(0);
        let pointee = || context.pointee(pointer).or_else(|fault| context.pointee(lane().or(Err(fault))?));
        Ok(Some(Chain {
            base,
            source: if is_untyped { context.value_type(inst.word(0)?)? } else { pointee()? },
            element: has_element.then(|| inst.word(at + 1)).transpose()?,
            indices: inst.rest(at + 1 + usize::from(has_element)),
            flags: if is_in_bounds { Flags::INBOUNDS | Flags::NSW } else { Flags::empty() },
        }))
    }

    /// The address that `chain` leads to. It is split at each annotated member, whose address is annotated.
    fn walk(&mut self, chain: &Chain) -> Result<Operand> {
        let (mut pointer, zero) = (self.operand(chain.base)?, self.int32(0));
        let element = chain.element.map_or(Ok(zero), |id| self.operand(id))?;
        let (mut source, mut current) = (chain.source, chain.source);
        let mut operands: SmallVec<[Value; 6]> = smallvec![pointer.value, element.value];
        let mut ty = self.widen(pointer.ty, element.ty);
        let gep = |source, ty| Inst { op: IrOp::Gep(source), ty, flags: chain.flags };
        for (position, &id) in chain.indices.iter().enumerate() {
            let is_struct = self.pools.struct_body(current).is_some();
            let member = if is_struct { self.context.small_number(id)? } else { 0 };
            let index = if is_struct { self.int32(member) } else { self.operand(id)? };
            let annotations = self.member_annotations(current, member);
            let Some(next) = self.pools.element_type(current, member.into()) else {
                bail!("index {position} leads to nothing in {}", self.context.spell(current));
            };
            (current, ty) = (next, self.widen(ty, index.ty));
            operands.push(index.value);
            if !annotations.is_empty() {
                pointer = self.emit_with(gep(source, ty), &operands)?;
                pointer = self.chain_annotations(pointer, annotations)?;
                if position + 1 == chain.indices.len() {
                    return Ok(pointer);
                }
                (source, operands) = (current, smallvec![pointer.value, zero.value]);
            }
        }
        self.emit_with(gep(source, ty), &operands)
    }

    /// A vector of indices gives a vector of addresses.
    fn widen(&self, pointer: TypeId, index: TypeId) -> TypeId {
        if self.pools.is_pointer(pointer) { self.context.shaped(pointer, index) } else { pointer }
    }

    pub(super) fn memory(&mut self, inst: Instruction, ty: TypeId) -> Result<Option<Entity>> {
        let result = match inst.op {
            Op::Variable | Op::UntypedVariableKHR => {
                let ((allocated, initializer), align) =
                    (self.context.variable_contents(inst)?, self.context.alignment(inst)?);
                let slot = self.stack_slot(allocated, align)?;
                if let Some(id) = initializer {
                    let value = self.operand(id)?;
                    self.store(value, slot, align)?;
                }
                slot
            }
            Op::VariableLengthArrayINTEL | Op::UntypedVariableLengthArrayINTEL => {
                let is_typed = inst.op == Op::VariableLengthArrayINTEL;
                let allocated =
                    if is_typed { self.context.pointee(inst.ty)? } else { self.context.ty(inst.word(0)?)? };
                let count = self.operand_at(inst, usize::from(!is_typed))?;
                let align =
                    self.context.alignment(inst)?.unwrap_or_else(|| self.natural_alignment(allocated));
                self.emit(IrOp::Alloca { allocated, align }, ty, &[count.value])?
            }
            Op::Load => {
                if let Some(entity) = self.load_variable(inst.word(0)?, ty)? {
                    return Ok(Some(entity));
                }
                let [pointer] = self.operands(inst)?;
                self.access(
                    Access::take(&mut inst.rest(1))?,
                    self.context.value_type(inst.ty)?,
                    pointer,
                    None,
                )?
            }
            Op::Store => {
                let [pointer, value] = self.operands(inst)?;
                self.access(Access::take(&mut inst.rest(2))?, value.ty, pointer, Some(value))?
            }
            Op::CopyMemory | Op::CopyMemorySized => self.copy(inst)?,
            Op::LifetimeStart | Op::LifetimeStop => {
                // IR marks the lifetimes of whole stack slots only. Without the marks a slot lives longer.
                let [pointer] = self.operands(inst)?;
                let op = pointer.value.as_inst().map(|id| self.code.insts[id.index()].inst.op);
                if !matches!(op, Some(IrOp::Alloca { .. })) {
                    return Ok(Some(Entity::None));
                }
                let name = if inst.op == Op::LifetimeStart { "lifetime.start" } else { "lifetime.end" };
                self.intrinsic(name, &[pointer.ty], &[pointer], TypeId::VOID)?
            }
            _ => return Ok(None),
        };
        Ok(Some(result.into()))
    }

    /// Stores the `stored` value of type `ty`, or loads one.
    fn access(
        &mut self,
        access: Option<Access>,
        ty: TypeId,
        pointer: Operand,
        stored: Option<Operand>,
    ) -> Result<Operand> {
        let Access { align, is_volatile, is_nontemporal, scopes } = access.unwrap_or_default();
        let access = plain_access(align.unwrap_or_else(|| self.natural_alignment(ty)));
        let flags = if is_volatile { Flags::VOLATILE } else { Flags::empty() };
        let result = match stored {
            Some(value) => self.emit_with(
                Inst { op: IrOp::Store(access), ty: TypeId::VOID, flags },
                &[value.value, pointer.value],
            ),
            None => self.emit_with(Inst { op: IrOp::Load(access), ty, flags }, &[pointer.value]),
        }?;
        if is_nontemporal {
            let node = self.code.tuple(&[self.context.md_int(1)]);
            self.code.attach(result.value, MdKind::NONTEMPORAL, node);
        }
        self.attach_scopes(result.value, scopes)?;
        Ok(result)
    }

    pub(super) fn attach_scopes(&mut self, access: Value, lists: [Option<Id>; 2]) -> Result {
        for (kind, list) in [MdKind::ALIAS_SCOPE, MdKind::NOALIAS].into_iter().zip(lists) {
            if let Some(list) = list {
                self.code.attach_shared(
                    access,
                    kind,
                    self.context.alias_node(list, Op::AliasScopeListDeclINTEL)?,
                );
            }
        }
        Ok(())
    }

    fn copy(&mut self, inst: Instruction) -> Result<Operand> {
        let [target, source] = self.operands(inst)?;
        let is_sized = inst.op == Op::CopyMemorySized;
        let mut words = inst.rest(2 + usize::from(is_sized));
        let writing = Access::take(&mut words)?;
        let reading = Access::take(&mut words)?.or(writing);
        let size = if is_sized {
            self.operand_at(inst, 2)?
        } else {
            let ty =
                self.context.pointee(target.declared).or_else(|_| self.context.pointee(source.declared))?;
            match self.context.size_of(ty) {
                Ok(size) => self.int(self.context.size_type, size as i64)?,
                // An opaque type has a size only once there is a target.
                Err(_) => {
                    let value = self.access(reading, ty, source, None)?;
                    return self.access(writing, ty, target, Some(value));
                }
            }
        };
        let [writing, reading] = [writing, reading].map(Option::unwrap_or_default);
        let is_volatile = self.int(TypeId::I1, (writing.is_volatile || reading.is_volatile).into())?;
        let call = self.intrinsic(
            "memcpy",
            &[target.ty, source.ty, size.ty],
            &[target, source, size, is_volatile],
            TypeId::VOID,
        )?;
        let alignment = |access: Access| Some(Attribute::Int(AttrKind::Alignment, access.align?.bytes()));
        self.set_argument_attributes(call, &[writing, reading].map(alignment));
        Ok(call)
    }
}
