//! Stack slots, loads, stores and addresses.

use attrium_ir::{Access, Align, AtomicOrdering, BinaryOp, Flags, InstId, MdKind, Type, TypeId, Value};
use rspirv::spirv::{Capability, Decoration, MemoryAccess, Op, StorageClass};

use super::Result;
use super::builder::Builder;
use super::code::{Ty, Val, Word};
use super::constants::Words;
use super::flow;
use super::items::{Constant, Shape};
use super::pointees::Class;
use super::vectors::MAX_INDICES;

/// An alignment as a literal, which has no room for the largest.
pub fn alignment(align: Align) -> u32 {
    1 << align.log2().min(31)
}

/// The memory operands of an access.
pub fn memory_operands(align: Align, is_volatile: bool, is_nontemporal: bool) -> [Word; 2] {
    let mut mask = MemoryAccess::ALIGNED;
    mask.set(MemoryAccess::VOLATILE, is_volatile);
    mask.set(MemoryAccess::NONTEMPORAL, is_nontemporal);
    *words![mask.bits(), alignment(align)]
}

/// Whether this is a specialisation constant with a default that an array can have.
fn is_array_length(constant: &Constant) -> bool {
    constant.op == Op::SpecConstant && constant.operands.iter().any(|&word| word != Word::Literal(0))
}

impl<'a> Builder<'a> {
    /// A variable of this function.
    pub fn local_variable(&mut self, ty: Ty, initializer: Option<Val>) -> Val {
        let (ty, id) = (self.pointer_type(StorageClass::Function, ty), self.fresh());
        let first = words![ty, id, StorageClass::Function as u32];
        self.unit.head.push_with(Op::Variable, first, initializer.map(Word::from));
        self.variables.insert(id);
        Val { id, ty }
    }

    /// The type of the memory that a variable takes. It is never empty, so that it has an address.
    pub fn storage_type(&mut self, class: Option<Class<'a>>, ty: TypeId) -> Result<Ty> {
        match *self.pools.ty(ty) {
            Type::Array { element, len: 0 } => {
                let element = self.ty(element)?;
                Ok(self.array_type(element, 1))
            }
            Type::Ptr(_) => self.inferred_type(class.and_then(Class::content), ty),
            _ => self.ty(ty),
        }
    }

    pub fn alloca(&mut self, inst: InstId, allocated: TypeId, align: Align) -> Result<Val> {
        if self.body[inst].ty != TypeId::PTR {
            refuse!("an `alloca` must be in address space 0");
        }
        let element = self.storage_type(self.cx.pointees.of_value(self.global, inst.into()), allocated)?;
        let count = self.value(self.body.operands(inst)[0])?;
        let is_fixed = self.cx.items.constant(count.id).is_some();
        let slot = match self.known_bits(count) {
            // Each turn of the loop gets new memory, and an earlier turn's may still be in use.
            _ if is_fixed && flow::is_in_loop(self.body, inst) && self.is_exposed(inst.into()) => {
                self.dynamic_slot(element, count, "an `alloca` in a loop, whose address may outlive a turn,")?
            }
            Some(0 | 1) => self.local_variable(element, None),
            Some(count) => {
                let array = self.array_type(element, count);
                self.local_variable(array, None)
            }
            None if self.cx.items.constant(count.id).is_some_and(is_array_length) => {
                let array = self.shaped(Shape::Array(element, count.id));
                self.local_variable(array, None)
            }
            None => self.dynamic_slot(element, count, "an `alloca` of a variable size")?,
        };
        self.decorate(slot.id, Decoration::Alignment, words![alignment(align)]);
        Ok(slot)
    }

    fn dynamic_slot(&mut self, element: Ty, count: Val, what: &str) -> Result<Val> {
        self.require(Capability::VariableLengthArrayINTEL, what)?;
        let (ty, count) =
            (self.pointer_type(StorageClass::Function, element), self.widen_bools(count, false));
        Ok(self.op(Op::VariableLengthArrayINTEL, ty, words![count]))
    }

    fn access_operands(&mut self, inst: InstId, access: Access) -> Words {
        let is_nontemporal = self.body.attachment(inst, MdKind::NONTEMPORAL).is_some();
        let is_volatile = self.body[inst].flags.contains(Flags::VOLATILE);
        let mut operands = Words::from_slice(&memory_operands(access.align, is_volatile, is_nontemporal));
        self.add_alias_scopes(inst, &mut operands);
        operands
    }

    pub fn load_inst(&mut self, inst: InstId, access: Access) -> Result<Val> {
        let (ty, source) = (self.result_type(self.body[inst].ty)?, self.body.operands(inst)[0]);
        if let Some(value) = self.read_variable(source, ty)? {
            return Ok(value);
        }
        let pointer = self.value(source)?;
        if access.ordering != AtomicOrdering::NotAtomic {
            return self.atomic_load(pointer, ty, access);
        }
        let operands = self.access_operands(inst, access);
        self.load(pointer, ty, &operands)
    }

    pub fn load(&mut self, pointer: Val, ty: Ty, operands: &[Word]) -> Result<Val> {
        let mut words = Words::from_slice(words![self.pointer_to(pointer, ty)?]);
        words.extend_from_slice(operands);
        Ok(self.op(Op::Load, ty, &words))
    }

    pub fn store_inst(&mut self, inst: InstId, access: Access) -> Result<()> {
        let operands = self.body.operands(inst);
        let (mut value, pointer) = (self.exact_value(operands[0])?, self.value(operands[1])?);
        if access.ordering != AtomicOrdering::NotAtomic {
            return self.atomic_store(pointer, value, access);
        }
        // A pointer that is stored takes the type of its slot, so that the slot needs no cast.
        let slot = self.pointer_parts(pointer)?.1;
        match (self.shape(value.ty), self.shape(slot), self.constant_opcode(value)) {
            (Shape::Pointer(from, _), Shape::Pointer(to, _), _) if from == to => {
                value = self.coerce(value, slot)?
            }
            (Shape::Pointer(..), Shape::Handle(_), Some(Op::ConstantNull)) => value = self.null(slot),
            _ => {}
        }
        let operands = self.access_operands(inst, access);
        self.store(pointer, value, &operands)
    }

    pub fn store(&mut self, pointer: Val, value: Val, operands: &[Word]) -> Result<()> {
        self.check_writable(pointer)?;
        let pointer = self.pointer_to(pointer, value.ty)?;
        self.unit.code.push_with(Op::Store, words![pointer, value], operands.iter().copied());
        Ok(())
    }

    pub fn check_writable(&self, pointer: Val) -> Result<()> {
        match self.pointer_parts(pointer)?.0 {
            class @ (StorageClass::UniformConstant | StorageClass::Input) => {
                refuse!("{class:?} memory is read-only")
            }
            _ => Ok(()),
        }
    }

    /// A `getelementptr`.
    pub fn element_pointer(&mut self, source: TypeId, flags: Flags, operands: &[Value]) -> Result<Val> {
        let (base, indices) = (self.value(operands[0])?, &operands[1..]);
        let Some((_, inner)) = indices.split_first() else { return Ok(base) };
        if indices.iter().any(|&index| self.pools.int_bits(self.module.type_of(self.body, index)).is_none()) {
            refuse!("SPIR-V has no vectors of pointers");
        }
        let step = |ty, &index| {
            let element = self.pools.element_type(ty, self.pools.as_unsigned(index).unwrap_or(0))?;
            (!self.is_empty_array(ty) && !self.is_empty_array(element)).then_some(element)
        };
        let (class, pointee) = self.pointer_parts(base)?;
        let typed = inner.iter().try_fold(source, step).filter(|_| inner.len() < MAX_INDICES);
        let Some((target, Ok(mut element))) = typed.map(|target| (target, self.ty(source))) else {
            return self.offset_by_bytes(base, source, indices);
        };
        let mut target = self.ty(target)?;
        // Stepping over pointers is the same whatever they point to.
        if let (Shape::Pointer(a, _), Shape::Pointer(b, _)) = (self.shape(element), self.shape(pointee))
            && a == b
        {
            (element, target) = (pointee, pointee);
        }
        let mut words = Words::from_slice(words![self.pointer_to(base, element)?]);
        for &index in indices {
            let index = self.value(index)?;
            words.push(self.widen_bools(index, true).into());
        }
        let op =
            if flags.contains(Flags::INBOUNDS) { Op::InBoundsPtrAccessChain } else { Op::PtrAccessChain };
        let ty = self.pointer_type(class, target);
        Ok(self.op(op, ty, &words))
    }

    /// A `getelementptr` over a type that SPIR-V lacks.
    fn offset_by_bytes(&mut self, base: Val, source: TypeId, indices: &[Value]) -> Result<Val> {
        let (layout, pools, size) = (&self.module.layout, self.pools, self.size_type());
        let (mut pointer, mut outer) = (self.byte_pointer(base)?, None);
        for &index in indices {
            let field = pools.as_unsigned(index).unwrap_or(0);
            let element = outer.and_then(|outer| pools.element_type(outer, field)).unwrap_or(source);
            let offset = if let Some(fields) = outer.and_then(|outer| layout.struct_layout(pools, outer)) {
                self.int(size, fields.offsets[field as usize])
            } else {
                let Some(stride) = layout.alloc_size(pools, element) else {
                    refuse!("SPIR-V has no types of a variable size");
                };
                let index = self.value(index)?;
                let index = self.resize(index, size, true);
                self.binary_with(BinaryOp::Mul, index, stride)
            };
            pointer = self.op(Op::PtrAccessChain, pointer.ty, words![pointer, offset]);
            outer = Some(element);
        }
        Ok(pointer)
    }
}
