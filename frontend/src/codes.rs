//! The numbers that bitcode gives to blocks, records and enumerations.

use attrium_ir::{AttrKind, BinaryOp, CastOp, Flags, Linkage, Op, RmwOp};

pub const MAGIC: [u8; 4] = *b"BC\xc0\xde";
pub const WRAPPER_MAGIC: [u8; 4] = 0x0b17_c0de_u32.to_le_bytes();

pub const MAX_CALLING_CONV: u64 = 1023;

macro_rules! codes {
    ($($name:ident = $code:literal),* $(,)?) => { $(pub const $name: u32 = $code;)* };
}

pub mod block {
    codes! {
        INFO = 0, MODULE = 8, ATTRIBUTE_LISTS = 9, ATTRIBUTE_GROUPS = 10, CONSTANTS = 11, FUNCTION = 12,
        IDENTIFICATION = 13, NAMES = 14, METADATA = 15, ATTACHMENTS = 16, TYPES = 17, THIN_SUMMARY = 20,
        BUNDLE_TAGS = 21, METADATA_KINDS = 22, STRING_TABLE = 23, SYNC_SCOPES = 26,
    }

    /// One more than the highest id of a block that is read.
    pub const COUNT: usize = 27;

    pub fn name(id: u32) -> &'static str {
        match id {
            INFO => "abbreviation",
            MODULE => "module",
            ATTRIBUTE_LISTS | ATTRIBUTE_GROUPS => "attribute",
            CONSTANTS => "constants",
            FUNCTION => "function",
            IDENTIFICATION => "identification",
            NAMES => "value name",
            METADATA => "metadata",
            ATTACHMENTS => "metadata attachment",
            TYPES => "type",
            BUNDLE_TAGS => "bundle tag",
            METADATA_KINDS => "metadata kind",
            STRING_TABLE => "string table",
            SYNC_SCOPES => "synchronisation scope",
            _ => "next",
        }
    }
}

/// The code of the one kind of record in the string table, the bundle tags and the scopes.
pub const SOLE_RECORD: u32 = 1;

pub mod identification {
    codes! { PRODUCER = 1, EPOCH = 2 }
}

pub mod module {
    codes! {
        VERSION = 1, TRIPLE = 2, DATA_LAYOUT = 3, ASM = 4, SECTION = 5, VARIABLE = 7, FUNCTION = 8, GC = 11,
        COMDAT = 12, ALIAS = 14, SOURCE_FILENAME = 16, IFUNC = 18, ASM_PROPERTY = 19,
    }

    /// The version with relative value numbers and a string table, which LLVM has written since release 5.
    pub const CURRENT_VERSION: u64 = 2;

    /// The code models, numbered from 1.
    pub const CODE_MODELS: [&str; 5] = ["tiny", "small", "kernel", "medium", "large"];
}

pub mod attribute {
    codes! { LIST = 2, GROUP = 3 }

    /// The position of a function's own attributes; the return value is 0 and the arguments follow.
    pub const FUNCTION_POSITION: u64 = u32::MAX as u64;

    // How an attribute's payload is laid out.
    pub const FLAG: u64 = 0;
    pub const INT: u64 = 1;
    pub const KEY: u64 = 3;
    pub const KEY_VALUE: u64 = 4;
    pub const NO_TYPE: u64 = 5;
    pub const TYPE: u64 = 6;
    pub const RANGE: u64 = 7;
    pub const RANGE_LIST: u64 = 8;

    // Attributes that `captures` and `memory` replaced.
    pub const NO_CAPTURE: u64 = 11;
    pub const ARG_MEM_ONLY: u64 = 45;
    pub const INACCESSIBLE_MEM_ONLY: u64 = 49;
    pub const INACCESSIBLE_OR_ARG_MEM_ONLY: u64 = 50;

    /// The highest byte of a `memory` payload is a version. Version 1 added `errnomem`, and since version 2,
    /// which LLVM 23 writes, `inaccessiblemem` no longer takes in the state of the target.
    pub const MEMORY_VERSION_SHIFT: u32 = 56;
    pub const LATEST_MEMORY_VERSION: u64 = 2;

    /// The payload of a `dead_on_return` that gives no size.
    pub const ALL_BYTES: u64 = u64::MAX;
}

pub mod ty {
    codes! {
        VOID = 2, FLOAT = 3, DOUBLE = 4, LABEL = 5, OPAQUE = 6, INTEGER = 7, TYPED_POINTER = 8, HALF = 10,
        ARRAY = 11, VECTOR = 12, X86_FP80 = 13, FP128 = 14, PPC_FP128 = 15, METADATA = 16, X86_MMX = 17,
        STRUCT = 18, NAME = 19, NAMED_STRUCT = 20, FUNCTION = 21, TOKEN = 22, BFLOAT = 23, X86_AMX = 24,
        POINTER = 25, TARGET = 26, BYTE = 27, COUNT = 1,
    }
}

pub mod name {
    codes! { VALUE = 1, BLOCK = 2 }
}

pub mod constant {
    codes! {
        SET_TYPE = 1, NULL = 2, UNDEF = 3, INTEGER = 4, WIDE_INTEGER = 5, FLOAT = 6, AGGREGATE = 7, STRING = 8,
        C_STRING = 9, BINARY = 10, CAST = 11, OLD_GEP = 12, SELECT = 13, EXTRACT_ELEMENT = 14,
        INSERT_ELEMENT = 15, SHUFFLE = 16, COMPARE = 17, RESIZING_SHUFFLE = 19, OLD_INBOUNDS_GEP = 20,
        BLOCK_ADDRESS = 21, DATA = 22, OLD_INRANGE_GEP = 24, UNARY = 25, POISON = 26, DSO_LOCAL_EQUIVALENT = 27,
        NO_CFI = 29, INLINE_ASM = 30, INRANGE_GEP = 31, GEP = 32, OLD_PTR_AUTH = 33, PTR_AUTH = 34,
        BYTE = 35, WIDE_BYTE = 36,
    }
}

pub mod inst {
    codes! {
        DECLARE_BLOCKS = 1, BINARY = 2, CAST = 3, EXTRACT_ELEMENT = 6, INSERT_ELEMENT = 7, SHUFFLE = 8, RET = 10,
        BR = 11, SWITCH = 12, INVOKE = 13, UNREACHABLE = 15, PHI = 16, ALLOCA = 19, LOAD = 20, VA_ARG = 23,
        EXTRACT_VALUE = 26, INSERT_VALUE = 27, COMPARE = 28, SELECT = 29, INDIRECT_BR = 31, SAME_LOCATION = 33,
        CALL = 34, LOCATION = 35, FENCE = 36, RESUME = 39, ATOMIC_LOAD = 41, GEP = 43,
        STORE = 44, ATOMIC_STORE = 45, CMP_XCHG = 46, LANDING_PAD = 47, CLEANUP_RET = 48, CATCH_RET = 49,
        CATCH_PAD = 50, CLEANUP_PAD = 51, CATCH_SWITCH = 52, BUNDLE = 55, UNARY = 56, CALL_BR = 57, FREEZE = 58,
        ATOMIC_RMW = 59, BLOCK_ADDRESS_USERS = 60, DBG_VALUE = 61, DBG_DECLARE = 62, DBG_ASSIGN = 63,
        DBG_SIMPLE_VALUE = 64, DBG_LABEL = 65, DBG_DECLARE_VALUE = 66,
    }

    // The bits around a call's calling convention, which starts at bit 1.
    pub const TAIL: u64 = 1;
    pub const MUST_TAIL: u64 = 1 << 14;
    pub const EXPLICIT_TYPE: u64 = 1 << 15;
    pub const NO_TAIL: u64 = 1 << 16;
    pub const HAS_FAST_MATH: u64 = 1 << 17;
    pub const INVOKE_EXPLICIT_TYPE: u64 = 1 << 13;

    // The bits amid an alloca's alignment.
    pub const INALLOCA: u64 = 1 << 5;
    pub const ALLOCA_EXPLICIT_TYPE: u64 = 1 << 6;
    pub const SWIFTERROR: u64 = 1 << 7;

    /// A bit beside the operation of an `atomicrmw`.
    pub const ELEMENTWISE: u64 = 1 << 5;

    /// Stands before a bundle operand that is metadata.
    pub const METADATA_OPERAND: u64 = 0x8000_0000;

    /// The predicates of `icmp` are numbered from here, those of `fcmp` from 0.
    pub const FIRST_INT_PREDICATE: u64 = 32;
}

pub mod metadata {
    codes! {
        VALUE = 2, TUPLE = 3, NAME = 4, DISTINCT_TUPLE = 5, KIND = 6, LOCATION = 7, NAMED = 10, ATTACHMENT = 11,
        STRINGS = 35, GLOBAL_ATTACHMENT = 36, INDEX_OFFSET = 38, INDEX = 39, ARG_LIST = 46,
    }
}

/// Declares the two directions of a numbering. Of several codes for one variant, the first is written.
macro_rules! numbering {
    ($encode:ident, $decode:ident, $ty:ident { $($variant:ident = $code:literal $(| $old:literal)*),* $(,)? }) => {
        pub const fn $encode(value: $ty) -> u64 {
            match value {
                $($ty::$variant => $code),*
            }
        }

        pub const fn $decode(code: u64) -> Option<$ty> {
            match code {
                $($code $(| $old)* => Some($ty::$variant),)*
                _ => None,
            }
        }
    };
}

numbering! {
    encode_linkage, decode_linkage, Linkage {
        External = 0, Appending = 2, Internal = 3, ExternWeak = 7, Common = 8, Private = 9,
        AvailableExternally = 12, WeakAny = 16, WeakOdr = 17, LinkOnceAny = 18, LinkOnceOdr = 19,
    }
}

numbering! {
    encode_cast, decode_cast, CastOp {
        Trunc = 0, ZExt = 1, SExt = 2, FpToUi = 3, FpToSi = 4, UiToFp = 5, SiToFp = 6, FpTrunc = 7, FpExt = 8,
        PtrToInt = 9, IntToPtr = 10, BitCast = 11, AddrSpaceCast = 12, PtrToAddr = 13,
    }
}

numbering! {
    encode_rmw, decode_rmw, RmwOp {
        Xchg = 0, Add = 1, Sub = 2, And = 3, Nand = 4, Or = 5, Xor = 6, Max = 7, Min = 8, UMax = 9, UMin = 10,
        FAdd = 11, FSub = 12, FMax = 13, FMin = 14, UIncWrap = 15, UDecWrap = 16, USubCond = 17, USubSat = 18,
        FMaximum = 19, FMinimum = 20, FMaximumNum = 21, FMinimumNum = 22,
    }
}

numbering! {
    encode_attribute, decode_attribute, AttrKind {
        Alignment = 1, AlwaysInline = 2, ByVal = 3, InlineHint = 4, InReg = 5, MinSize = 6, Naked = 7, Nest = 8,
        NoAlias = 9, NoBuiltin = 10, NoDuplicate = 12, NoImplicitFloat = 13, NoInline = 14, NonLazyBind = 15,
        NoRedZone = 16, NoReturn = 17, NoUnwind = 18, OptimizeForSize = 19, ReadNone = 20, ReadOnly = 21,
        Returned = 22, ReturnsTwice = 23, SExt = 24, StackAlignment = 25, StackProtect = 26,
        StackProtectReq = 27, StackProtectStrong = 28, StructRet = 29, SanitizeAddress = 30,
        SanitizeThread = 31, SanitizeMemory = 32, UWTable = 33, ZExt = 34, Builtin = 35, Cold = 36,
        OptimizeNone = 37, InAlloca = 38, NonNull = 39, JumpTable = 40, Dereferenceable = 41,
        DereferenceableOrNull = 42, Convergent = 43, SafeStack = 44, SwiftSelf = 46, SwiftError = 47,
        NoRecurse = 48, AllocSize = 51, WriteOnly = 52, Speculatable = 53, StrictFP = 54,
        SanitizeHWAddress = 55, NoCfCheck = 56, OptForFuzzing = 57, ShadowCallStack = 58,
        SpeculativeLoadHardening = 59, ImmArg = 60, WillReturn = 61, NoFree = 62, NoSync = 63,
        SanitizeMemTag = 64, Preallocated = 65, NoMerge = 66, NullPointerIsValid = 67, NoUndef = 68, ByRef = 69,
        MustProgress = 70, NoCallback = 71, Hot = 72, NoProfile = 73, VScaleRange = 74, SwiftAsync = 75,
        NoSanitizeCoverage = 76, ElementType = 77, DisableSanitizerInstrumentation = 78, NoSanitizeBounds = 79,
        AllocAlign = 80, AllocatedPointer = 81, AllocKind = 82, PresplitCoroutine = 83, FnRetThunkExtern = 84,
        SkipProfile = 85, Memory = 86, NoFPClass = 87, OptimizeForDebugging = 88, Writable = 89,
        CoroDestroyOnlyWhenComplete = 90, DeadOnUnwind = 91, Range = 92, SanitizeNumericalStability = 93,
        Initializes = 94, HybridPatchable = 95, SanitizeRealtime = 96, SanitizeRealtimeBlocking = 97,
        CoroElideSafe = 98, NoExt = 99, NoDivergenceSource = 100, SanitizeType = 101, Captures = 102,
        DeadOnReturn = 103, SanitizeAllocToken = 104, NoCreateUndefOrPoison = 105, DenormalFPEnv = 106,
        NoOutline = 107, Flatten = 108, NoIpa = 109,
    }
}

/// For each code, the operation on integers and the one on floating-point numbers.
const BINARY_OPS: [(BinaryOp, Option<BinaryOp>); 13] = {
    use BinaryOp::*;
    [
        (Add, Some(FAdd)),
        (Sub, Some(FSub)),
        (Mul, Some(FMul)),
        (UDiv, None),
        (SDiv, Some(FDiv)),
        (URem, None),
        (SRem, Some(FRem)),
        (Shl, None),
        (LShr, None),
        (AShr, None),
        (And, None),
        (Or, None),
        (Xor, None),
    ]
};

pub fn encode_binary(op: BinaryOp) -> u64 {
    BINARY_OPS.iter().take_while(|&&(int, float)| int != op && float != Some(op)).count() as u64
}

pub fn decode_binary(code: u64, is_float: bool) -> Option<BinaryOp> {
    let &(int, float) = BINARY_OPS.get(usize::try_from(code).ok()?)?;
    if is_float { float } else { Some(int) }
}

/// The flags that `op` can have, by their bit in its record. Fast-math's lowest bit once meant all of them.
fn flag_bits(op: Op) -> &'static [Flags] {
    use BinaryOp::*;
    static NNEG_AND_FAST_MATH: [Flags; 9] = [
        Flags::NNEG,
        Flags::FAST,
        Flags::NNAN,
        Flags::NINF,
        Flags::NSZ,
        Flags::ARCP,
        Flags::CONTRACT,
        Flags::AFN,
        Flags::REASSOC,
    ];
    match op {
        Op::Binary(Add | Sub | Mul | Shl) | Op::Cast(CastOp::Trunc) => &[Flags::NUW, Flags::NSW],
        Op::Binary(UDiv | SDiv | LShr | AShr) => &[Flags::EXACT],
        Op::Binary(Or) => &[Flags::DISJOINT],
        Op::Cast(CastOp::ZExt) => &[Flags::NNEG],
        Op::Cast(CastOp::UiToFp) => &NNEG_AND_FAST_MATH,
        Op::ICmp(_) => &[Flags::SAMESIGN],
        Op::Gep(_) => const { &[Flags::INBOUNDS.union(Flags::NSW), Flags::NSW, Flags::NUW] },
        Op::Binary(FAdd | FSub | FMul | FDiv | FRem)
        | Op::Cast(CastOp::FpTrunc | CastOp::FpExt | CastOp::SiToFp)
        | Op::FNeg
        | Op::FCmp(_)
        | Op::Phi
        | Op::Select
        | Op::Call(_) => &NNEG_AND_FAST_MATH[1..],
        _ => &[],
    }
}

#[inline]
pub fn encode_flags(op: Op, flags: Flags) -> u64 {
    if flags.is_empty() {
        return 0;
    }
    let set =
        flag_bits(op).iter().enumerate().filter(|&(_, &flag)| flag != Flags::FAST && flags.contains(flag));
    set.fold(0, |bits, (bit, _)| bits | 1 << bit)
}

#[inline]
pub fn decode_flags(op: Op, bits: u64) -> Flags {
    if bits == 0 {
        return Flags::empty();
    }
    flag_bits(op).iter().enumerate().filter(|(bit, _)| bits >> bit & 1 != 0).map(|(_, &flag)| flag).collect()
}
