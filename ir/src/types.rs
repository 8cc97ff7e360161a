//! Types. Equal types have equal ids, except that each identified struct is a type of its own.

use crate::Symbol;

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
    /// An identified struct, made by [`crate::Pools::new_named_struct`]. An empty name prints as a number.
    Named(Symbol),
    Function(FunctionType),
    Target {
        name: Symbol,
        types: Box<[TypeId]>,
        ints: Box<[u32]>,
    },
}

macro_rules! common_types {
    ($($name:ident = $index:literal: $ty:expr;)*) => {
        impl TypeId {
            $(#[doc = concat!("`", stringify!($ty), "`, which has the same id in every module.")]
            pub const $name: Self = Self($index);)*
        }

        pub(crate) const COMMON_TYPES: &[(TypeId, Type)] = &[$((TypeId::$name, $ty)),*];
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
