//! The types that each instruction takes, for those that a call of a built-in can ask for.
//!
//! rspirv's grammar says which operands are optional, and which capability and extension an instruction needs, but of
//! an operand only that it is an id. So an instruction takes one row here, and one that has none is refused.

use rspirv::spirv::{Op, OpenclStd100Op, StorageClass};

use crate::grammar;

/// What a result or an operand must be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// There is no result.
    Nothing,
    Bool,
    /// A Boolean or a vector of them, and likewise below.
    Bools,
    BoolVector,
    Int,
    Ints,
    Int32,
    Int32s,
    Float,
    Floats,
    FloatVector,
    /// Floats with at most four lanes.
    Point,
    Number,
    Numbers,
    NumberVector,
    /// Numbers or Booleans.
    Plain,
    /// `size_t`, to which any integer is converted.
    Size,
    /// Four 32-bit integers.
    Ballot,
    /// An integer, or a vector of two or three.
    LocalId,
    /// A struct of two equal integer types.
    Pair,
    Handle(Op),
    /// A pipe with this access, or with any.
    Pipe(Option<u32>),
    Image,
    SampledImage,
    /// A cooperative matrix.
    Matrix,
    /// Two 32-bit integers.
    Coordinate,
    /// A 64-bit integer, or its two halves.
    Clock,

    /// The type of the result.
    Same,
    /// The type of the result's lanes, or of its first member.
    Part,
    /// A vector of the result's type.
    VectorOfSame,
    /// The type of an earlier operand.
    Like(usize),
    /// As many Booleans as the result has lanes, and likewise below.
    BoolLanes,
    IntLanes,
    Int32Lanes,
    FloatLanes,
    /// As many integers as the result has lanes, as wide as those divided by this.
    IntLanesNarrower(u32),
    /// As many integers as the result has lanes, of this width.
    IntLanesOf(u32),
    FloatLanesOf(u32),
    /// Other numbers than the result's, of the same kind and with as many lanes.
    Resized,

    Pointer,
    /// A pointer that is cast to the generic storage class.
    Generic,
    /// A pointer that is cast to one to bytes in this storage class.
    Bytes(StorageClass),
    /// A generic pointer to device events.
    DeviceEvents,
    Events,
    /// A pointer to the result, in memory that can be written.
    ToSame,
    /// A pointer to a 32-bit integer for each lane of the result.
    ToInt32Lanes,
    ToInt32,
    /// A pointer to the type of a later operand.
    To(usize),
    /// A pointer to the lanes of the result.
    ToPart,
    /// A pointer to the lanes of an operand.
    ToPartOf(usize),
    ToHalf,

    Scope,
    /// The scope of a group: a work-group or a subgroup.
    Group,
    Semantics,
    /// Semantics that cannot release.
    ReadSemantics,
    /// Semantics that cannot acquire.
    WriteSemantics,
    /// A constant below this, which becomes a literal.
    Literal(u32),
    /// A literal that is the number of the result's lanes.
    LaneCount,
    /// A 32-bit constant, which may be specialised.
    Constant,
    /// The literal flags of a memory access. An [`Self::Alignment`] follows if they announce one.
    Access,
    Alignment,
    /// A constant power of two.
    ClusterSize,
}

pub struct Signature {
    pub result: Kind,
    pub operands: &'static [Kind],
    /// How many of the operands cannot be left out.
    pub required: usize,
}

pub fn of_instruction(op: Op) -> Option<Signature> {
    use Kind::*;
    use Op::*;
    const EVENT: Kind = Handle(TypeEvent);
    const DEVICE_EVENT: Kind = Handle(TypeDeviceEvent);
    const RESERVATION: Kind = Handle(TypeReserveId);
    const READ: Kind = Pipe(Some(0));
    const WRITE: Kind = Pipe(Some(1));
    const SIZE: Kind = Kind::Constant;
    const GLOBAL: Kind = Bytes(StorageClass::CrossWorkgroup);
    const PRIVATE: Kind = Bytes(StorageClass::Function);
    let (result, operands): (Kind, &[Kind]) = match op {
        SNegate | Not | BitReverse => (Ints, &[Same]),
        IAdd | ISub | IMul | UDiv | SDiv | UMod | SRem | SMod | BitwiseOr | BitwiseXor | BitwiseAnd => {
            (Ints, &[Same, Same])
        }
        ShiftRightLogical | ShiftRightArithmetic | ShiftLeftLogical => (Ints, &[Same, IntLanes]),
        BitCount | SatConvertSToU | SatConvertUToS => (Ints, &[IntLanes]),
        BitFieldInsert => (Ints, &[Same, Same, Int, Int]),
        BitFieldSExtract | BitFieldUExtract => (Ints, &[Same, Int, Int]),
        IAddCarry | ISubBorrow | UMulExtended | SMulExtended => (Pair, &[Part, Part]),
        FNegate => (Floats, &[Same]),
        FAdd | FSub | FMul | FDiv | FRem | FMod => (Floats, &[Same, Same]),
        VectorTimesScalar => (FloatVector, &[Same, Part]),
        Dot => (Float, &[VectorOfSame, Like(0)]),
        ConvertFToU | ConvertFToS => (Ints, &[FloatLanes]),
        ConvertSToF | ConvertUToF => (Floats, &[IntLanes]),
        UConvert | SConvert => (Ints, &[Resized]),
        FConvert => (Floats, &[Resized]),
        VectorExtractDynamic => (Number, &[VectorOfSame, Int]),
        VectorInsertDynamic => (NumberVector, &[Same, Part, Int]),

        Any | All => (Bool, &[BoolVector]),
        IsNan | IsInf | IsFinite | IsNormal | SignBitSet => (Bools, &[FloatLanes]),
        Ordered
        | Unordered
        | FOrdEqual
        | FUnordEqual
        | FOrdNotEqual
        | FUnordNotEqual
        | FOrdLessThan
        | FUnordLessThan
        | FOrdGreaterThan
        | FUnordGreaterThan
        | FOrdLessThanEqual
        | FUnordLessThanEqual
        | FOrdGreaterThanEqual
        | FUnordGreaterThanEqual => (Bools, &[FloatLanes, Like(0)]),
        IEqual | INotEqual | UGreaterThan | SGreaterThan | UGreaterThanEqual | SGreaterThanEqual
        | ULessThan | SLessThan | ULessThanEqual | SLessThanEqual => (Bools, &[IntLanes, Like(0)]),
        LogicalNot => (Bools, &[BoolLanes]),
        LogicalEqual | LogicalNotEqual | LogicalOr | LogicalAnd => (Bools, &[BoolLanes, BoolLanes]),
        Select => (Plain, &[BoolLanes, Same, Same]),
        PtrEqual | PtrNotEqual => (Bool, &[Pointer, Like(0)]),
        PtrDiff => (Int, &[Pointer, Like(0)]),
        GenericPtrMemSemantics => (Int32, &[Generic]),
        SizeOf => (Int32, &[Pointer]),

        ControlBarrier | ControlBarrierArriveINTEL | ControlBarrierWaitINTEL => {
            (Nothing, &[Scope, Scope, Semantics])
        }
        NamedBarrierInitialize => (Handle(TypeNamedBarrier), &[Int32]),
        MemoryNamedBarrier => (Nothing, &[Handle(TypeNamedBarrier), Scope, Semantics]),
        MemoryBarrier => (Nothing, &[Scope, Semantics]),
        AtomicLoad => (Number, &[ToSame, Scope, ReadSemantics]),
        AtomicStore => (Nothing, &[To(3), Scope, WriteSemantics, Number]),
        AtomicExchange => (Number, &[ToSame, Scope, Semantics, Same]),
        AtomicCompareExchange => (Int, &[ToSame, Scope, Semantics, ReadSemantics, Same, Same]),
        AtomicIIncrement | AtomicIDecrement => (Int, &[ToSame, Scope, Semantics]),
        AtomicIAdd | AtomicISub | AtomicSMin | AtomicUMin | AtomicSMax | AtomicUMax | AtomicAnd
        | AtomicOr | AtomicXor => (Int, &[ToSame, Scope, Semantics, Same]),
        AtomicFAddEXT | AtomicFMinEXT | AtomicFMaxEXT => (Float, &[ToSame, Scope, Semantics, Same]),
        AtomicFlagTestAndSet => (Bool, &[ToInt32, Scope, Semantics]),
        AtomicFlagClear => (Nothing, &[ToInt32, Scope, WriteSemantics]),

        GroupAsyncCopy => (EVENT, &[Scope, Pointer, Pointer, Size, Size, EVENT]),
        GroupWaitEvents => (Nothing, &[Scope, Int32, Events]),
        GroupAll | GroupAny => (Bool, &[Scope, Bool]),
        GroupNonUniformAll | GroupNonUniformAny => (Bool, &[Group, Bool]),
        GroupBroadcast => (Plain, &[Scope, Same, LocalId]),
        GroupIAdd | GroupUMin | GroupSMin | GroupUMax | GroupSMax | GroupIMulKHR | GroupBitwiseAndKHR
        | GroupBitwiseOrKHR | GroupBitwiseXorKHR => (Ints, &[Scope, Literal(3), Same]),
        GroupFAdd | GroupFMin | GroupFMax | GroupFMulKHR => (Floats, &[Scope, Literal(3), Same]),
        GroupLogicalAndKHR | GroupLogicalOrKHR | GroupLogicalXorKHR => {
            (Bools, &[Scope, Literal(3), BoolLanes])
        }
        GroupNonUniformElect => (Bool, &[Group]),
        GroupNonUniformAllEqual => (Bool, &[Group, Plain]),
        GroupNonUniformBroadcastFirst => (Plain, &[Group, Same]),
        GroupNonUniformBroadcast
        | GroupNonUniformShuffle
        | GroupNonUniformShuffleXor
        | GroupNonUniformShuffleUp
        | GroupNonUniformShuffleDown => (Plain, &[Group, Same, Int]),
        GroupNonUniformRotateKHR => (Plain, &[Group, Same, Int, ClusterSize]),
        GroupNonUniformBallot => (Ballot, &[Group, Bool]),
        GroupNonUniformInverseBallot => (Bool, &[Group, Ballot]),
        GroupNonUniformBallotBitExtract => (Bool, &[Group, Ballot, Int]),
        GroupNonUniformBallotBitCount => (Int, &[Group, Literal(3), Ballot]),
        GroupNonUniformBallotFindLSB | GroupNonUniformBallotFindMSB => (Int, &[Group, Ballot]),
        GroupNonUniformIAdd
        | GroupNonUniformIMul
        | GroupNonUniformSMin
        | GroupNonUniformUMin
        | GroupNonUniformSMax
        | GroupNonUniformUMax
        | GroupNonUniformBitwiseAnd
        | GroupNonUniformBitwiseOr
        | GroupNonUniformBitwiseXor => (Ints, &[Group, Literal(4), Same, ClusterSize]),
        GroupNonUniformFAdd | GroupNonUniformFMul | GroupNonUniformFMin | GroupNonUniformFMax => {
            (Floats, &[Group, Literal(4), Same, ClusterSize])
        }
        GroupNonUniformLogicalAnd | GroupNonUniformLogicalOr | GroupNonUniformLogicalXor => {
            (Bools, &[Group, Literal(4), BoolLanes, ClusterSize])
        }

        ReadPipe => (Int32, &[READ, Generic, Int32, Int32]),
        WritePipe => (Int32, &[WRITE, Generic, Int32, Int32]),
        ReservedReadPipe => (Int32, &[READ, RESERVATION, Int32, Generic, Int32, Int32]),
        ReservedWritePipe => (Int32, &[WRITE, RESERVATION, Int32, Generic, Int32, Int32]),
        ReserveReadPipePackets => (RESERVATION, &[READ, Int32, Int32, Int32]),
        ReserveWritePipePackets => (RESERVATION, &[WRITE, Int32, Int32, Int32]),
        CommitReadPipe => (Nothing, &[READ, RESERVATION, Int32, Int32]),
        CommitWritePipe => (Nothing, &[WRITE, RESERVATION, Int32, Int32]),
        GroupReserveReadPipePackets => (RESERVATION, &[Scope, READ, Int32, Int32, Int32]),
        GroupReserveWritePipePackets => (RESERVATION, &[Scope, WRITE, Int32, Int32, Int32]),
        GroupCommitReadPipe => (Nothing, &[Scope, READ, RESERVATION, Int32, Int32]),
        GroupCommitWritePipe => (Nothing, &[Scope, WRITE, RESERVATION, Int32, Int32]),
        CreatePipeFromPipeStorage => (Pipe(None), &[Handle(TypePipeStorage)]),
        IsValidReserveId => (Bool, &[RESERVATION]),
        GetNumPipePackets | GetMaxPipePackets => (Int32, &[Pipe(None), Int32, Int32]),

        GetDefaultQueue => (Handle(TypeQueue), &[]),
        EnqueueMarker => (Int32, &[Handle(TypeQueue), Int32, DeviceEvents, DeviceEvents]),
        RetainEvent | ReleaseEvent => (Nothing, &[DEVICE_EVENT]),
        CreateUserEvent => (DEVICE_EVENT, &[]),
        IsValidEvent => (Bool, &[DEVICE_EVENT]),
        SetUserEventStatus => (Nothing, &[DEVICE_EVENT, Int32]),
        CaptureEventProfilingInfo => (Nothing, &[DEVICE_EVENT, Int32, Pointer]),

        SubgroupShuffleINTEL | SubgroupShuffleXorINTEL => (Numbers, &[Same, Int32]),
        SubgroupShuffleDownINTEL | SubgroupShuffleUpINTEL => (Numbers, &[Same, Same, Int32]),
        SubgroupBlockReadINTEL => (Ints, &[ToPart]),
        SubgroupBlockWriteINTEL => (Nothing, &[ToPartOf(1), Ints]),
        SubgroupBlockPrefetchINTEL => (Nothing, &[GLOBAL, Int32, Access, Alignment]),
        SubgroupImageBlockReadINTEL => (Ints, &[Kind::Image, Coordinate]),
        SubgroupImageBlockWriteINTEL => (Nothing, &[Kind::Image, Coordinate, Ints]),
        SubgroupImageMediaBlockReadINTEL => (Ints, &[Kind::Image, Coordinate, Int32, Int32]),
        SubgroupImageMediaBlockWriteINTEL => (Nothing, &[Kind::Image, Coordinate, Int32, Int32, Ints]),
        Subgroup2DBlockLoadINTEL | Subgroup2DBlockLoadTransformINTEL | Subgroup2DBlockLoadTransposeINTEL => {
            (Nothing, &[SIZE, SIZE, SIZE, SIZE, GLOBAL, Int32, Int32, Int32, Coordinate, PRIVATE])
        }
        Subgroup2DBlockPrefetchINTEL => {
            (Nothing, &[SIZE, SIZE, SIZE, SIZE, GLOBAL, Int32, Int32, Int32, Coordinate])
        }
        Subgroup2DBlockStoreINTEL => {
            (Nothing, &[SIZE, SIZE, SIZE, SIZE, PRIVATE, GLOBAL, Int32, Int32, Int32, Coordinate])
        }
        SubgroupMatrixMultiplyAccumulateINTEL => {
            (Numbers, &[SIZE, Numbers, Numbers, Numbers, Literal(1 << 14)])
        }
        CooperativeMatrixLoadKHR => (Matrix, &[Pointer, Kind::Constant, Int, Access, Alignment]),
        CooperativeMatrixStoreKHR => (Nothing, &[Pointer, Matrix, Kind::Constant, Int, Access, Alignment]),
        CooperativeMatrixMulAddKHR => (Matrix, &[Matrix, Matrix, Matrix, Literal(1 << 5)]),

        ConvertFToBF16INTEL => (IntLanesOf(16), &[FloatLanesOf(32)]),
        ConvertBF16ToFINTEL => (FloatLanesOf(32), &[IntLanesOf(16)]),
        RoundFToTF32INTEL => (FloatLanesOf(32), &[Same]),
        ArithmeticFenceEXT => (Floats, &[Same]),
        FmaKHR => (Floats, &[Same, Same, Same]),
        BitwiseFunctionINTEL => (Ints, &[Same, Same, Same, Kind::Constant]),
        ReadClockKHR => (Clock, &[Scope]),
        ConvertHandleToImageINTEL => (Kind::Image, &[Size]),
        ConvertHandleToSamplerINTEL => (Handle(TypeSampler), &[Size]),
        ConvertHandleToSampledImageINTEL => (Kind::SampledImage, &[Size]),
        AssumeTrueKHR => (Nothing, &[Bool]),
        _ => return None,
    };
    Some(Signature { result, operands, required: grammar::required_operands(op) })
}

/// `printf` has none, as it takes anything.
pub fn of_extended(op: OpenclStd100Op) -> Option<Signature> {
    use Kind::*;
    use OpenclStd100Op::*;
    let (result, operands): (Kind, &[Kind]) = match op {
        acos | acosh | acospi | asin | asinh | asinpi | atan | atanh | atanpi | cbrt | ceil | cos | cosh
        | cospi | erfc | erf | exp | exp2 | exp10 | expm1 | fabs | floor | lgamma | log | log2 | log10
        | log1p | logb | rint | round | rsqrt | sin | sinh | sinpi | sqrt | tan | tanh | tanpi | tgamma
        | trunc | half_cos | half_exp | half_exp2 | half_exp10 | half_log | half_log2 | half_log10
        | half_recip | half_rsqrt | half_sin | half_sqrt | half_tan | native_cos | native_exp
        | native_exp2 | native_exp10 | native_log | native_log2 | native_log10 | native_recip
        | native_rsqrt | native_sin | native_sqrt | native_tan | degrees | radians | sign => {
            (Floats, &[Same])
        }
        atan2 | atan2pi | copysign | fdim | fmax | fmin | fmod | hypot | maxmag | minmag | nextafter
        | pow | powr | remainder | half_divide | half_powr | native_divide | native_powr | fmax_common
        | fmin_common | step => (Floats, &[Same, Same]),
        fma | mad | fclamp | mix | smoothstep => (Floats, &[Same, Same, Same]),
        fract | modf | sincos => (Floats, &[Same, ToSame]),
        frexp | lgamma_r => (Floats, &[Same, ToInt32Lanes]),
        remquo => (Floats, &[Same, Same, ToInt32Lanes]),
        ilogb => (Int32s, &[FloatLanes]),
        ldexp | pown | rootn => (Floats, &[Same, Int32Lanes]),
        nan => (Floats, &[IntLanesNarrower(1)]),
        cross => (Point, &[Same, Same]),
        normalize | fast_normalize => (Point, &[Same]),
        length | fast_length => (Float, &[Point]),
        distance | fast_distance => (Float, &[Point, Like(0)]),
        s_abs | u_abs | clz | ctz | popcount => (Ints, &[Same]),
        s_abs_diff | u_abs_diff | s_add_sat | u_add_sat | s_hadd | u_hadd | s_rhadd | u_rhadd | s_max
        | u_max | s_min | u_min | s_mul_hi | u_mul_hi | rotate | s_sub_sat | u_sub_sat => {
            (Ints, &[Same, Same])
        }
        s_clamp | u_clamp | s_mad_hi | u_mad_hi | s_mad_sat | u_mad_sat => (Ints, &[Same, Same, Same]),
        s_mul24 | u_mul24 => (Int32s, &[Same, Same]),
        s_mad24 | u_mad24 => (Int32s, &[Same, Same, Same]),
        s_upsample | u_upsample => (Ints, &[IntLanesNarrower(2), Like(0)]),
        vloadn => (NumberVector, &[Size, ToPart, LaneCount]),
        vstoren => (Nothing, &[NumberVector, Size, ToPartOf(0)]),
        vload_half => (Float, &[Size, ToHalf]),
        vload_halfn | vloada_halfn => (FloatVector, &[Size, ToHalf, LaneCount]),
        vstore_half => (Nothing, &[Float, Size, ToHalf]),
        vstore_half_r => (Nothing, &[Float, Size, ToHalf, Literal(4)]),
        vstore_halfn | vstorea_halfn => (Nothing, &[FloatVector, Size, ToHalf]),
        vstore_halfn_r | vstorea_halfn_r => (Nothing, &[FloatVector, Size, ToHalf, Literal(4)]),
        shuffle => (NumberVector, &[NumberVector, IntLanesNarrower(1)]),
        shuffle2 => (NumberVector, &[NumberVector, Like(0), IntLanesNarrower(1)]),
        prefetch => (Nothing, &[Pointer, Size]),
        bitselect => (Numbers, &[Same, Same, Same]),
        select => (Numbers, &[Same, Same, IntLanesNarrower(1)]),
        printf => return None,
    };
    Some(Signature { result, operands, required: operands.len() })
}
