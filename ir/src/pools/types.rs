//! Interns types, and looks them up.

use std::sync::OnceLock;

use crate::types::{COMMON_TYPES, FunctionType, StructBody, Type};
use crate::{Pools, Symbol, TypeId};

pub(crate) struct StoredType {
    ty: Type,
    named_body: OnceLock<StructBody>,
}

impl Pools {
    pub(super) fn seed_types(&self) {
        for (id, ty) in COMMON_TYPES {
            assert_eq!(self.intern_type(ty.clone()), *id);
        }
    }

    /// The id of a structural type. Use [`Self::new_named_struct`] for [`Type::Named`].
    pub fn intern_type(&self, ty: Type) -> TypeId {
        debug_assert!(!matches!(ty, Type::Named(_)));
        let make = || StoredType { ty: ty.clone(), named_body: OnceLock::new() };
        TypeId(self.types.intern(&ty, |stored| stored.ty == ty, make))
    }

    /// The integer type of `bits` bits.
    pub fn int_type(&self, bits: u32) -> TypeId {
        match bits {
            1 => TypeId::I1,
            8 => TypeId::I8,
            16 => TypeId::I16,
            32 => TypeId::I32,
            64 => TypeId::I64,
            _ => self.intern_type(Type::Int(bits)),
        }
    }

    /// The type of pointers into `address_space`.
    pub fn ptr_type(&self, address_space: u32) -> TypeId {
        if address_space == 0 { TypeId::PTR } else { self.intern_type(Type::Ptr(address_space)) }
    }

    /// A new identified struct, opaque until [`Self::set_struct_body`].
    pub fn new_named_struct(&self, name: Symbol) -> TypeId {
        TypeId(self.types.push(StoredType { ty: Type::Named(name), named_body: OnceLock::new() }))
    }

    /// Gives an identified struct its fields. Returns false, and does nothing, if it has some.
    /// The caller rules out a struct that contains itself, and bounds the depth of nesting.
    pub fn set_struct_body(&self, ty: TypeId, body: StructBody) -> bool {
        self.types.get(ty.0).named_body.set(body).is_ok()
    }

    /// What `id` stands for.
    #[inline]
    pub fn ty(&self, id: TypeId) -> &Type {
        &self.types.get(id.0).ty
    }

    /// One more than the largest type id so far, for sizing side tables.
    pub fn type_count(&self) -> usize {
        self.types.len()
    }

    /// The fields of a literal or identified struct; `None` for an opaque struct or another type.
    pub fn struct_body(&self, id: TypeId) -> Option<&StructBody> {
        let stored = self.types.get(id.0);
        match &stored.ty {
            Type::Struct(body) => Some(body),
            _ => stored.named_body.get(),
        }
    }

    /// The signature, if `id` is a function type.
    #[inline]
    pub fn function_type(&self, id: TypeId) -> Option<&FunctionType> {
        match self.ty(id) {
            Type::Function(signature) => Some(signature),
            _ => None,
        }
    }

    /// The width, if `id` is a scalar integer.
    #[inline]
    pub fn int_bits(&self, id: TypeId) -> Option<u32> {
        match id {
            TypeId::PTR | TypeId::VOID => None,
            _ => id.common_int_bits().or_else(|| match self.ty(id) {
                Type::Int(bits) => Some(*bits),
                _ => None,
            }),
        }
    }

    /// The width, if `id` is a scalar of the byte type.
    pub fn byte_bits(&self, id: TypeId) -> Option<u32> {
        if let Type::Byte(bits) = self.ty(id) { Some(*bits) } else { None }
    }

    /// The address space, if `id` is a scalar pointer.
    #[inline]
    pub fn address_space(&self, id: TypeId) -> Option<u32> {
        match id {
            TypeId::PTR => Some(0),
            _ if id <= TypeId::DOUBLE => None,
            _ => match self.ty(id) {
                Type::Ptr(space) => Some(*space),
                _ => None,
            },
        }
    }

    /// Whether `id` is a scalar pointer.
    #[inline]
    pub fn is_pointer(&self, id: TypeId) -> bool {
        self.address_space(id).is_some()
    }

    /// A vector's element type, or any other type itself.
    #[inline]
    pub fn scalar_type(&self, id: TypeId) -> TypeId {
        if id == TypeId::PTR || id.common_int_bits().is_some() {
            return id;
        }
        match self.ty(id) {
            Type::Vector { element, .. } => *element,
            _ => id,
        }
    }

    /// The type at `index` in a struct, array or vector. The index of the latter two is not checked.
    pub fn element_type(&self, id: TypeId, index: u64) -> Option<TypeId> {
        match self.ty(id) {
            Type::Vector { element, .. } | Type::Array { element, .. } => Some(*element),
            _ => self.struct_body(id)?.fields.get(usize::try_from(index).ok()?).copied(),
        }
    }

    /// The types that `ty` is made of.
    pub fn type_parts(&self, ty: TypeId) -> impl DoubleEndedIterator<Item = TypeId> {
        let (first, rest): (_, &[TypeId]) = match self.ty(ty) {
            Type::Vector { element, .. } | Type::Array { element, .. } => (Some(*element), &[]),
            Type::Function(signature) => (Some(signature.ret), &signature.params),
            Type::Target { types, .. } => (None, types),
            _ => (None, self.struct_body(ty).map_or(&[], |body| &body.fields)),
        };
        first.into_iter().chain(rest.iter().copied())
    }

    /// The number of elements of a vector, or the least number if it is scalable.
    pub fn lanes(&self, ty: TypeId) -> Option<u32> {
        if let Type::Vector { len, .. } = *self.ty(ty) { Some(len) } else { None }
    }

    /// The number of elements of a vector or an array, or of fields of a struct.
    pub fn element_count(&self, ty: TypeId) -> Option<u64> {
        match *self.ty(ty) {
            Type::Vector { len, .. } => Some(len.into()),
            Type::Array { len, .. } => Some(len),
            _ => Some(self.struct_body(ty)?.fields.len() as u64),
        }
    }
}
