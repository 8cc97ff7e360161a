//! Types. Equal types have equal ids, except that each identified struct is a type of its own.

use std::sync::OnceLock;

use crate::{Pools, Symbol};

entity!(
    /// An interned type.
    TypeId, "type"
);

keywords! {
    /// A floating-point format.
    FloatKind {
        Half = "half", BFloat = "bfloat", Float = "float", Double = "double",
        X86Fp80 = "x86_fp80", Fp128 = "fp128", PpcFp128 = "ppc_fp128",
    }
}

impl FloatKind {
    /// The width of the format's encoding.
    pub const fn bits(self) -> u32 {
        match self {
            Self::Half | Self::BFloat => 16,
            Self::Float => 32,
            Self::Double => 64,
            Self::X86Fp80 => 80,
            Self::Fp128 | Self::PpcFp128 => 128,
        }
    }
}

/// The fields of a struct.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct StructBody {
    /// The field types, in order.
    pub fields: Box<[TypeId]>,
    /// Whether the fields are laid out with no padding.
    pub packed: bool,
}

/// A function's signature.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FunctionType {
    /// The return type.
    pub ret: TypeId,
    /// The types of the fixed parameters.
    pub params: Box<[TypeId]>,
    /// Whether `...` follows them.
    pub variadic: bool,
}

/// What a [`TypeId`] stands for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the variants and fields are LLVM's own")]
pub enum Type {
    Void,
    Label,
    Metadata,
    Token,
    X86Amx,
    /// An integer of this many bits.
    Int(u32),
    /// This many bits of raw memory, which may be those of a pointer. A constant is zero, or a `bitcast`.
    Byte(u32),
    Float(FloatKind),
    /// A pointer into this address space.
    Ptr(u32),
    Vector {
        element: TypeId,
        len: u32,
        scalable: bool,
    },
    Array {
        element: TypeId,
        len: u64,
    },
    /// A literal struct.
    Struct(StructBody),
    /// An identified struct, made by [`Pools::new_named_struct`]. An empty name prints as a number.
    Named(Symbol),
    Function(FunctionType),
    Target {
        name: Symbol,
        types: Box<[TypeId]>,
        ints: Box<[u32]>,
    },
}

pub(crate) struct StoredType {
    ty: Type,
    named_body: OnceLock<StructBody>,
}

macro_rules! common_types {
    ($($name:ident = $index:literal: $ty:expr;)*) => {
        impl TypeId {
            $(#[doc = concat!("`", stringify!($ty), "`, which has the same id in every module.")]
            pub const $name: Self = Self($index);)*
        }

        impl Pools {
            pub(crate) fn seed_types(&self) {
                $(assert_eq!(self.intern_type($ty), TypeId::$name);)*
            }
        }
    };
}

// The integers come first: small constants store these ids in three bits.
common_types! {
    I1 = 0: Type::Int(1);
    I8 = 1: Type::Int(8);
    I16 = 2: Type::Int(16);
    I32 = 3: Type::Int(32);
    I64 = 4: Type::Int(64);
    PTR = 5: Type::Ptr(0);
    VOID = 6: Type::Void;
    LABEL = 7: Type::Label;
    METADATA = 8: Type::Metadata;
    TOKEN = 9: Type::Token;
    FLOAT = 10: Type::Float(FloatKind::Float);
    DOUBLE = 11: Type::Float(FloatKind::Double);
}

impl TypeId {
    /// The width of `i1`, `i8`, `i16`, `i32` or `i64`, which needs no lookup.
    #[inline]
    pub(crate) fn common_int_bits(self) -> Option<u32> {
        [1, 8, 16, 32, 64].get(self.0 as usize).copied()
    }
}

impl Pools {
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
}
