//! Types. Pointers lose their pointees, so whoever needs one asks by the id of the pointer's type.

use attrium_frontend::limits::MAX_TYPE_DEPTH;
use attrium_ir::{FloatKind, FunctionType, StructBody, Type, TypeId};
use rspirv::spirv::{Decoration, FPEncoding, Op, StorageClass};

use super::binary::{Id, Instruction, split_text};
use super::context::{Context, Entity};
use super::fault::{Fault, Result};
use super::names::shortened;
use crate::opencl::{self, opaque};

/// Each constant of an integer type takes memory for all its bits.
const MAX_INT_BITS: u32 = 4096;

/// As many lanes as one instruction can list.
const MAX_LANES: u32 = 1 << 16;

impl<'b> Context<'b> {
    #[inline]
    pub fn ty(&self, id: Id) -> Result<TypeId> {
        if let Entity::Type(ty) = self.entity(id)? {
            return Ok(ty);
        }
        // A struct may hold a pointer whose type comes later.
        let definition = self.binary.definition(id)?;
        let is_pointer = matches!(definition.op, Op::TypePointer | Op::TypeUntypedPointerKHR);
        ensure!(is_pointer, "%{id} is not a type that is declared by now");
        self.pointer_type(definition.word(0)?)
    }

    /// The id of what a pointer of the type `pointer` points to; `None` if it is untyped, or no pointer.
    pub fn pointee_id(&self, pointer: Id) -> Option<Id> {
        self.binary
            .definition(pointer)
            .ok()
            .filter(|inst| inst.op == Op::TypePointer)?
            .operands
            .get(1)
            .copied()
    }

    pub fn pointee(&self, pointer: Id) -> Result<TypeId> {
        self.ty(self
            .pointee_id(pointer)
            .ok_or_else(|| Fault::new("expected a pointer with a pointee type"))?)
    }

    pub fn pointer_type(&self, storage_class: u32) -> Result<TypeId> {
        let space = match StorageClass::from_u32(storage_class) {
            // Functions lie in address space 0, as they do when clang compiles for SPIR.
            Some(StorageClass::CodeSectionINTEL) => Some(0),
            class => class.and_then(opencl::address_space),
        };
        let Some(space) = space else { bail!("the storage class {storage_class} is not one of kernels") };
        Ok(self.pools().ptr_type(space))
    }

    pub(super) fn declare_type(&mut self, inst: Instruction<'b>) -> Result<TypeId> {
        let pools = self.pools();
        let target = |name, types: &[TypeId], ints: &[u32]| opaque::target_type(pools, name, types, ints);
        Ok(match inst.op {
            Op::TypeVoid => TypeId::VOID,
            Op::TypeBool => TypeId::I1,
            Op::TypeInt => {
                let bits = inst.word(0)?;
                ensure!((1..=MAX_INT_BITS).contains(&bits), "an integer has 1 to {MAX_INT_BITS} bits");
                pools.int_type(bits)
            }
            Op::TypeFloat => pools.intern_type(Type::Float(float_kind(inst)?)),
            Op::TypeVector => self.vector(inst.word(0)?, inst.word(1)?)?,
            Op::TypeVectorIdEXT => self.vector(inst.word(0)?, self.small_number(inst.word(1)?)?)?,
            Op::TypeArray => self.array(inst.word(0)?, self.number(inst.word(1)?)?)?,
            Op::TypeMatrix => self.array(inst.word(0)?, inst.word(1)?.into())?,
            Op::TypeRuntimeArray => self.array(inst.word(0)?, 0)?,
            Op::TypeStruct => self.structure(inst)?,
            Op::TypeOpaque => self.named_struct(&inst.text(0)?),
            Op::TypePointer | Op::TypeUntypedPointerKHR => self.pointer_type(inst.word(0)?)?,
            Op::TypeFunction => {
                let params = inst.rest(1).iter().map(|&id| self.value_type(id)).collect::<Result<_>>()?;
                let ret = self.result_type(inst.word(0)?)?;
                pools.intern_type(Type::Function(FunctionType { ret, params, variadic: false }))
            }
            Op::TypeImage => {
                let sampled = self.ty(inst.word(0)?)?;
                ensure!(sampled == TypeId::VOID || self.is_number(sampled), "an image holds numbers or void");
                let mut ints = [0; 7];
                for (position, int) in ints[..6].iter_mut().enumerate() {
                    *int = inst.word(position + 1)?;
                }
                ints[6] = inst.operands.get(7).copied().unwrap_or(0);
                target("Image", &[sampled], &ints)
            }
            Op::TypeSampledImage | Op::TypeVmeImageINTEL => {
                let Some(("Image", types, ints)) = opaque::target_parts(pools, self.ty(inst.word(0)?)?)
                else {
                    bail!("its operand is not an image type");
                };
                target(type_name(inst.op), types, ints)
            }
            Op::TypePipe | Op::TypeBufferSurfaceINTEL => target(type_name(inst.op), &[], &[inst.word(0)?]),
            Op::TypeCooperativeMatrixKHR => {
                let element = self.ty(inst.word(0)?)?;
                ensure!(self.is_number(element), "a matrix holds numbers");
                let ints = (1..=4).map(|at| self.small_number(inst.word(at)?)).collect::<Result<Vec<_>>>()?;
                target(type_name(inst.op), &[element], &ints)
            }
            op if inst.operands.is_empty() && op != Op::Label => target(type_name(op), &[], &[]),
            _ => bail!("this is not a type of kernels"),
        })
    }

    fn is_number(&self, ty: TypeId) -> bool {
        matches!(self.pools().ty(ty), Type::Int(_) | Type::Float(_))
    }

    /// The type `id`, which a value or `void` may have.
    #[inline]
    pub fn result_type(&self, id: Id) -> Result<TypeId> {
        let ty = self.ty(id)?;
        ensure!(ty <= TypeId::DOUBLE || self.pools().function_type(ty).is_none(), "%{id} is a function type");
        Ok(ty)
    }

    /// The type `id`, which a value may have.
    #[inline]
    pub fn value_type(&self, id: Id) -> Result<TypeId> {
        let ty = self.result_type(id)?;
        ensure!(ty != TypeId::VOID, "%{id} is void, where a value's type is needed");
        Ok(ty)
    }

    fn vector(&self, element: Id, len: u32) -> Result<TypeId> {
        let element = self.ty(element)?;
        ensure!(self.is_number(element) || self.pools().is_pointer(element), "a vector holds scalars");
        ensure!((1..=MAX_LANES).contains(&len), "a vector has 1 to {MAX_LANES} components");
        Ok(self.vector_type(element, len))
    }

    fn array(&mut self, element: Id, len: u64) -> Result<TypeId> {
        let element = self.value_type(element)?;
        let ty = self.pools().intern_type(Type::Array { element, len });
        self.nest(ty, &[element])
    }

    fn structure(&mut self, inst: Instruction<'b>) -> Result<TypeId> {
        let members = self.binary.members(inst);
        let fields: Box<[TypeId]> = members.iter().map(|&id| self.value_type(id)).collect::<Result<_>>()?;
        // A literal struct is spelled out wherever it is used, which nesting would make exponential.
        let ty = self.named_struct(self.notes.name(inst).as_deref().unwrap_or_default());
        self.nest(ty, &fields)?;
        self.pools()
            .set_struct_body(ty, StructBody { fields, packed: self.notes.has(inst, Decoration::CPacked) });
        for decoration in self.notes.decorations(inst) {
            if let (Some(Decoration::UserSemantic), Some(member)) = (decoration.kind(), decoration.member) {
                let text = self.pools().intern_symbol(split_text(decoration.operands)?.0);
                self.member_annotations.entry((ty, member)).or_default().push(text);
            }
        }
        Ok(ty)
    }

    fn named_struct(&mut self, name: &[u8]) -> TypeId {
        let name = self.struct_names.take(if name.is_empty() { b"structtype" } else { shortened(name) });
        self.pools().new_named_struct(self.pools().intern_symbol(name))
    }

    /// Records that `ty` lies one level above its `parts`.
    fn nest(&mut self, ty: TypeId, parts: &[TypeId]) -> Result<TypeId> {
        // Up to three levels are not counted: a function type above, and a vector and its element below.
        let limit = MAX_TYPE_DEPTH - 4;
        let depth = 1 + parts.iter().filter_map(|part| self.type_depths.get(part)).max().unwrap_or(&0);
        ensure!(depth <= limit, "types nest more than {limit} deep");
        self.type_depths.insert(ty, depth);
        Ok(ty)
    }
}

/// What follows `spirv.` in the name of the target type for `op`.
fn type_name(op: Op) -> &'static str {
    crate::grammar::instruction(op).opname.trim_start_matches("Type")
}

fn float_kind(inst: Instruction) -> Result<FloatKind> {
    const BFLOAT: u32 = FPEncoding::BFloat16KHR as u32;
    Ok(match inst.operands {
        [16] => FloatKind::Half,
        [16, BFLOAT] => FloatKind::BFloat,
        [32] => FloatKind::Float,
        [64] => FloatKind::Double,
        _ => bail!("IR has no such floating-point type"),
    })
}
