//! Operations and the small values that qualify them.

use crate::{CallId, TypeId};

/// One instruction, without its operands, which its [`Body`](crate::Body) holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inst {
    /// What it does.
    pub op: Op,
    /// The type of its result; `void` if it has none.
    pub ty: TypeId,
    /// Its flags.
    pub flags: Flags,
}

/// An operation. Each variant lists its operands in the order that they are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// `[value?]`
    Ret,
    /// `[block]`
    Br,
    /// `[condition, then, else]`
    CondBr,
    /// `[condition, default, (constant, block)*]`
    Switch,
    /// `[address, block*]`
    IndirectBr,
    /// `[callee, argument*, bundle operand*, normal, unwind]`
    Invoke(CallId),
    /// `[callee, argument*, bundle operand*, fallthrough, indirect block*]`
    CallBr(CallId),
    /// `[exception]`
    Resume,
    /// `[]`
    Unreachable,
    /// `[pad, unwind block?]`
    CleanupRet,
    /// `[pad, block]`
    CatchRet,
    /// `[parent, handler*, unwind block?]`
    CatchSwitch {
        /// Whether there is no unwind block.
        unwinds_to_caller: bool,
    },
    /// `[value]`
    FNeg,
    /// `[left, right]`
    Binary(BinaryOp),
    /// `[value]`
    Cast(CastOp),
    /// `[left, right]`
    ICmp(IntPredicate),
    /// `[left, right]`
    FCmp(FloatPredicate),
    /// `[count]`; the address space is that of the result.
    Alloca {
        /// The type of one element.
        allocated: TypeId,
        /// The alignment of the slot.
        align: Align,
    },
    /// `[pointer]`
    Load(Access),
    /// `[value, pointer]`
    Store(Access),
    /// `[]`
    Fence(AtomicOrdering, SyncScope),
    /// `[pointer, expected, new]`; the access has the ordering on success, then comes that on failure.
    CmpXchg(Access, AtomicOrdering),
    /// `[pointer, value]`
    AtomicRmw(RmwOp, Access),
    /// `[pointer, index*]`, over this source element type.
    Gep(TypeId),
    /// `[(value, block)*]`
    Phi,
    /// `[condition, then, else]`
    Select,
    /// `[value]`
    Freeze,
    /// `[callee, argument*, bundle operand*]`
    Call(CallId),
    /// `[list]`
    VaArg,
    /// `[vector, index]`
    ExtractElement,
    /// `[vector, element, index]`
    InsertElement,
    /// `[left, right, mask]`; the mask is a constant vector of `i32`.
    ShuffleVector,
    /// `[aggregate, literal index+]`
    ExtractValue,
    /// `[aggregate, element, literal index+]`
    InsertValue,
    /// `[clause*]`; a clause of array type is a filter, any other a catch.
    LandingPad {
        /// Whether it has `cleanup`.
        cleanup: bool,
    },
    /// `[catchswitch, argument*]`
    CatchPad,
    /// `[parent, argument*]`
    CleanupPad,
}

impl Op {
    /// Whether this ends a block.
    #[inline]
    pub const fn is_terminator(self) -> bool {
        matches!(
            self,
            Self::Ret
                | Self::Br
                | Self::CondBr
                | Self::Switch
                | Self::IndirectBr
                | Self::Invoke(_)
                | Self::CallBr(_)
                | Self::Resume
                | Self::Unreachable
                | Self::CleanupRet
                | Self::CatchRet
                | Self::CatchSwitch { .. }
        )
    }

    /// The details of a `call`, `invoke` or `callbr`.
    #[inline]
    pub const fn call_id(self) -> Option<CallId> {
        match self {
            Self::Call(id) | Self::Invoke(id) | Self::CallBr(id) => Some(id),
            _ => None,
        }
    }

    /// The opcode's spelling in LLVM's text.
    pub const fn keyword(self) -> &'static str {
        match self {
            Self::Ret => "ret",
            Self::Br | Self::CondBr => "br",
            Self::Switch => "switch",
            Self::IndirectBr => "indirectbr",
            Self::Invoke(_) => "invoke",
            Self::CallBr(_) => "callbr",
            Self::Resume => "resume",
            Self::Unreachable => "unreachable",
            Self::CleanupRet => "cleanupret",
            Self::CatchRet => "catchret",
            Self::CatchSwitch { .. } => "catchswitch",
            Self::FNeg => "fneg",
            Self::Binary(op) => op.keyword(),
            Self::Cast(op) => op.keyword(),
            Self::ICmp(_) => "icmp",
            Self::FCmp(_) => "fcmp",
            Self::Alloca { .. } => "alloca",
            Self::Load(_) => "load",
            Self::Store(_) => "store",
            Self::Fence(..) => "fence",
            Self::CmpXchg(..) => "cmpxchg",
            Self::AtomicRmw(..) => "atomicrmw",
            Self::Gep(_) => "getelementptr",
            Self::Phi => "phi",
            Self::Select => "select",
            Self::Freeze => "freeze",
            Self::Call(_) => "call",
            Self::VaArg => "va_arg",
            Self::ExtractElement => "extractelement",
            Self::InsertElement => "insertelement",
            Self::ShuffleVector => "shufflevector",
            Self::ExtractValue => "extractvalue",
            Self::InsertValue => "insertvalue",
            Self::LandingPad { .. } => "landingpad",
            Self::CatchPad => "catchpad",
            Self::CleanupPad => "cleanuppad",
        }
    }
}

bitflags::bitflags! {
    /// The flags of an instruction or constant expression.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u32 {
        /// `nuw`
        const NUW = 1;
        /// `nsw`; on a `getelementptr` it is `nusw`.
        const NSW = 1 << 1;
        /// `exact`
        const EXACT = 1 << 2;
        /// `disjoint`
        const DISJOINT = 1 << 3;
        /// `nneg`
        const NNEG = 1 << 4;
        /// `samesign`
        const SAMESIGN = 1 << 5;
        /// `inbounds`, which always comes with [`Self::NSW`].
        const INBOUNDS = 1 << 6;
        /// `volatile`
        const VOLATILE = 1 << 7;
        /// `weak`, on a `cmpxchg`.
        const WEAK = 1 << 8;
        /// `inalloca`, on an `alloca`.
        const INALLOCA = 1 << 9;
        /// `swifterror`, on an `alloca`.
        const SWIFTERROR = 1 << 10;
        /// `reassoc`
        const REASSOC = 1 << 11;
        /// `nnan`
        const NNAN = 1 << 12;
        /// `ninf`
        const NINF = 1 << 13;
        /// `nsz`
        const NSZ = 1 << 14;
        /// `arcp`
        const ARCP = 1 << 15;
        /// `contract`
        const CONTRACT = 1 << 16;
        /// `afn`
        const AFN = 1 << 17;
        /// `fast`: all the fast-math flags.
        const FAST = 0x7f << 11;
        /// `elementwise`, on an `atomicrmw`: each lane is atomic, but not the vector as a whole.
        const ELEMENTWISE = 1 << 18;
    }
}

/// An alignment in bytes: a power of two up to 2^32.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Align(u8);

impl Align {
    /// No alignment.
    pub const ONE: Self = Self(0);
    /// The largest that LLVM allows.
    pub const MAX: Self = Self(32);

    /// The alignment of `bytes` bytes, if that is a valid one.
    pub fn from_bytes(bytes: u64) -> Option<Self> {
        bytes.is_power_of_two().then(|| Self::from_log2(bytes.trailing_zeros())).flatten()
    }

    /// The alignment of `1 << log2` bytes, if that is a valid one.
    pub fn from_log2(log2: u32) -> Option<Self> {
        (log2 <= 32).then_some(Self(log2 as u8))
    }

    /// The alignment in bytes.
    pub const fn bytes(self) -> u64 {
        1 << self.0
    }

    /// The number of low address bits that are zero.
    pub const fn log2(self) -> u32 {
        self.0 as u32
    }

    /// The smallest multiple of this alignment that is at least `offset`.
    pub fn round_up(self, offset: u64) -> Option<u64> {
        offset.checked_next_multiple_of(self.bytes())
    }
}

/// How an instruction accesses memory. `volatile` is among its [`Flags`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// The alignment that the pointer must have.
    pub align: Align,
    /// [`AtomicOrdering::NotAtomic`] for a plain access.
    pub ordering: AtomicOrdering,
    /// Whom it synchronises with.
    pub scope: SyncScope,
}

/// An index into [`Module::sync_scopes`](crate::Module::sync_scopes).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SyncScope(pub u8);

impl SyncScope {
    /// `syncscope("singlethread")`
    pub const SINGLE_THREAD: Self = Self(0);
    /// The default, whose name is empty.
    pub const SYSTEM: Self = Self(1);
}

/// A calling convention, by LLVM's number for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CallingConv(pub u16);

impl CallingConv {
    /// `ccc`
    pub const C: Self = Self(0);
    /// `spir_func`
    pub const SPIR_FUNC: Self = Self(75);
    /// `spir_kernel`
    pub const SPIR_KERNEL: Self = Self(76);

    /// Whether a `tail` call in tail position reuses its caller's frame, which programs rely on.
    pub const fn guarantees_tail_calls(self) -> bool {
        // ghccc, HiPE, tailcc and swifttailcc.
        matches!(self.0, 10 | 11 | 18 | 20)
    }

    /// Whether a GPU runtime starts such a function: a kernel or a shader stage.
    pub const fn is_entry_point(self) -> bool {
        // ptx_kernel, spir_kernel, and the AMDGPU kernel and shader conventions.
        matches!(self.0, 71 | 76 | 87..=91 | 93 | 95 | 96)
    }
}

keywords! {
    /// The marker before `call`.
    TailKind { None = "", Tail = "tail", MustTail = "musttail", NoTail = "notail" }
}

keywords! {
    /// The ordering of an atomic operation.
    AtomicOrdering {
        NotAtomic = "", Unordered = "unordered", Monotonic = "monotonic", Acquire = "acquire",
        Release = "release", AcqRel = "acq_rel", SeqCst = "seq_cst",
    }
}

keywords! {
    /// An operation on two operands of one type.
    BinaryOp {
        Add = "add", FAdd = "fadd", Sub = "sub", FSub = "fsub", Mul = "mul", FMul = "fmul",
        UDiv = "udiv", SDiv = "sdiv", FDiv = "fdiv", URem = "urem", SRem = "srem", FRem = "frem",
        Shl = "shl", LShr = "lshr", AShr = "ashr", And = "and", Or = "or", Xor = "xor",
    }
}

impl BinaryOp {
    /// Whether the operands are floating-point.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::FAdd | Self::FSub | Self::FMul | Self::FDiv | Self::FRem)
    }
}

keywords! {
    /// A conversion.
    CastOp {
        Trunc = "trunc", ZExt = "zext", SExt = "sext", FpToUi = "fptoui", FpToSi = "fptosi",
        UiToFp = "uitofp", SiToFp = "sitofp", FpTrunc = "fptrunc", FpExt = "fpext",
        PtrToInt = "ptrtoint", IntToPtr = "inttoptr", BitCast = "bitcast",
        AddrSpaceCast = "addrspacecast", PtrToAddr = "ptrtoaddr",
    }
}

keywords! {
    /// The condition of an `icmp`.
    IntPredicate {
        Eq = "eq", Ne = "ne", Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule",
        Sgt = "sgt", Sge = "sge", Slt = "slt", Sle = "sle",
    }
}

impl IntPredicate {
    /// The predicate that holds exactly when this one does not.
    pub const fn inverse(self) -> Self {
        match self {
            Self::Eq => Self::Ne,
            Self::Ne => Self::Eq,
            Self::Ugt => Self::Ule,
            Self::Uge => Self::Ult,
            Self::Ult => Self::Uge,
            Self::Ule => Self::Ugt,
            Self::Sgt => Self::Sle,
            Self::Sge => Self::Slt,
            Self::Slt => Self::Sge,
            Self::Sle => Self::Sgt,
        }
    }

    /// The predicate that says the same of the operands in the other order.
    pub const fn swapped(self) -> Self {
        match self {
            Self::Eq | Self::Ne => self,
            Self::Ugt => Self::Ult,
            Self::Uge => Self::Ule,
            Self::Ult => Self::Ugt,
            Self::Ule => Self::Uge,
            Self::Sgt => Self::Slt,
            Self::Sge => Self::Sle,
            Self::Slt => Self::Sgt,
            Self::Sle => Self::Sge,
        }
    }
}

keywords! {
    /// The condition of an `fcmp`. As a number, its bits from the lowest are: equal, greater, less, unordered.
    FloatPredicate {
        False = "false", Oeq = "oeq", Ogt = "ogt", Oge = "oge", Olt = "olt", Ole = "ole", One = "one",
        Ord = "ord", Uno = "uno", Ueq = "ueq", Ugt = "ugt", Uge = "uge", Ult = "ult", Ule = "ule",
        Une = "une", True = "true",
    }
}

keywords! {
    /// The operation of an `atomicrmw`.
    RmwOp {
        Xchg = "xchg", Add = "add", Sub = "sub", And = "and", Nand = "nand", Or = "or", Xor = "xor",
        Max = "max", Min = "min", UMax = "umax", UMin = "umin", FAdd = "fadd", FSub = "fsub",
        FMax = "fmax", FMin = "fmin", FMaximum = "fmaximum", FMinimum = "fminimum",
        UIncWrap = "uinc_wrap", UDecWrap = "udec_wrap", USubCond = "usub_cond", USubSat = "usub_sat",
        FMaximumNum = "fmaximumnum", FMinimumNum = "fminimumnum",
    }
}
