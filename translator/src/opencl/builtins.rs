//! OpenCL C's built-in functions, and the instructions and variables that stand for them.

use rspirv::spirv::{BuiltIn, FPRoundingMode, GroupOperation, MemorySemantics, Op, OpenclStd100Op, Scope};

use crate::grammar;

/// The type of a built-in variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Three `size_t`; its function takes the dimension.
    Sizes,
    /// One `size_t`.
    Size,
    /// One `uint`.
    Uint,
    /// A `uint4`.
    Mask,
}

/// The work-item functions, each with the variable that it reads.
pub const VARIABLES: [(&str, BuiltIn, Shape); 22] = [
    ("get_work_dim", BuiltIn::WorkDim, Shape::Uint),
    ("get_global_size", BuiltIn::GlobalSize, Shape::Sizes),
    ("get_global_id", BuiltIn::GlobalInvocationId, Shape::Sizes),
    ("get_global_offset", BuiltIn::GlobalOffset, Shape::Sizes),
    ("get_local_size", BuiltIn::WorkgroupSize, Shape::Sizes),
    ("get_enqueued_local_size", BuiltIn::EnqueuedWorkgroupSize, Shape::Sizes),
    ("get_local_id", BuiltIn::LocalInvocationId, Shape::Sizes),
    ("get_num_groups", BuiltIn::NumWorkgroups, Shape::Sizes),
    ("get_group_id", BuiltIn::WorkgroupId, Shape::Sizes),
    ("get_global_linear_id", BuiltIn::GlobalLinearId, Shape::Size),
    ("get_local_linear_id", BuiltIn::LocalInvocationIndex, Shape::Size),
    ("get_sub_group_size", BuiltIn::SubgroupSize, Shape::Uint),
    ("get_max_sub_group_size", BuiltIn::SubgroupMaxSize, Shape::Uint),
    ("get_num_sub_groups", BuiltIn::NumSubgroups, Shape::Uint),
    ("get_enqueued_num_sub_groups", BuiltIn::NumEnqueuedSubgroups, Shape::Uint),
    ("get_sub_group_id", BuiltIn::SubgroupId, Shape::Uint),
    ("get_sub_group_local_id", BuiltIn::SubgroupLocalInvocationId, Shape::Uint),
    ("get_sub_group_eq_mask", BuiltIn::SubgroupEqMask, Shape::Mask),
    ("get_sub_group_ge_mask", BuiltIn::SubgroupGeMask, Shape::Mask),
    ("get_sub_group_gt_mask", BuiltIn::SubgroupGtMask, Shape::Mask),
    ("get_sub_group_le_mask", BuiltIn::SubgroupLeMask, Shape::Mask),
    ("get_sub_group_lt_mask", BuiltIn::SubgroupLtMask, Shape::Mask),
];

/// Functions that give an integer (1, or -1 in a vector's lane) where the instruction gives a Boolean.
pub const RELATIONALS: [(&str, Op); 14] = [
    ("isequal", Op::FOrdEqual),
    ("isnotequal", Op::FUnordNotEqual),
    ("isgreater", Op::FOrdGreaterThan),
    ("isgreaterequal", Op::FOrdGreaterThanEqual),
    ("isless", Op::FOrdLessThan),
    ("islessequal", Op::FOrdLessThanEqual),
    ("islessgreater", Op::FOrdNotEqual),
    ("isordered", Op::Ordered),
    ("isunordered", Op::Unordered),
    ("isfinite", Op::IsFinite),
    ("isinf", Op::IsInf),
    ("isnan", Op::IsNan),
    ("isnormal", Op::IsNormal),
    ("signbit", Op::SignBitSet),
];

/// Functions whose arguments are the instruction's operands, in order.
pub const DIRECT: [(&str, Op); 15] = [
    ("dot", Op::Dot),
    ("bit_reverse", Op::BitReverse),
    ("bitfield_insert", Op::BitFieldInsert),
    ("bitfield_extract_signed", Op::BitFieldSExtract),
    ("bitfield_extract_unsigned", Op::BitFieldUExtract),
    ("get_image_num_mip_levels", Op::ImageQueryLevels),
    ("get_image_num_samples", Op::ImageQuerySamples),
    ("get_default_queue", Op::GetDefaultQueue),
    ("enqueue_marker", Op::EnqueueMarker),
    ("retain_event", Op::RetainEvent),
    ("release_event", Op::ReleaseEvent),
    ("create_user_event", Op::CreateUserEvent),
    ("is_valid_event", Op::IsValidEvent),
    ("set_user_event_status", Op::SetUserEventStatus),
    ("capture_event_profiling_info", Op::CaptureEventProfilingInfo),
];

/// The functions that clang calls for pipes. A group's instruction takes its scope first.
pub const PIPES: [(&str, Op, Option<Scope>); 20] = [
    ("__read_pipe_2", Op::ReadPipe, None),
    ("__write_pipe_2", Op::WritePipe, None),
    ("__read_pipe_4", Op::ReservedReadPipe, None),
    ("__write_pipe_4", Op::ReservedWritePipe, None),
    ("__reserve_read_pipe", Op::ReserveReadPipePackets, None),
    ("__reserve_write_pipe", Op::ReserveWritePipePackets, None),
    ("__commit_read_pipe", Op::CommitReadPipe, None),
    ("__commit_write_pipe", Op::CommitWritePipe, None),
    ("__get_pipe_num_packets_ro", Op::GetNumPipePackets, None),
    ("__get_pipe_num_packets_wo", Op::GetNumPipePackets, None),
    ("__get_pipe_max_packets_ro", Op::GetMaxPipePackets, None),
    ("__get_pipe_max_packets_wo", Op::GetMaxPipePackets, None),
    ("__work_group_reserve_read_pipe", Op::GroupReserveReadPipePackets, Some(Scope::Workgroup)),
    ("__work_group_reserve_write_pipe", Op::GroupReserveWritePipePackets, Some(Scope::Workgroup)),
    ("__work_group_commit_read_pipe", Op::GroupCommitReadPipe, Some(Scope::Workgroup)),
    ("__work_group_commit_write_pipe", Op::GroupCommitWritePipe, Some(Scope::Workgroup)),
    ("__sub_group_reserve_read_pipe", Op::GroupReserveReadPipePackets, Some(Scope::Subgroup)),
    ("__sub_group_reserve_write_pipe", Op::GroupReserveWritePipePackets, Some(Scope::Subgroup)),
    ("__sub_group_commit_read_pipe", Op::GroupCommitReadPipe, Some(Scope::Subgroup)),
    ("__sub_group_commit_write_pipe", Op::GroupCommitWritePipe, Some(Scope::Subgroup)),
];

/// The kinds of number by which a built-in's instruction is chosen. It indexes the tables below.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Signed,
    Unsigned,
    Float,
}

/// What follows `atomic_`, `atom_` or `atomic_fetch_`, and the instruction for each [`Number`].
/// `OpNop` stands for none.
pub const ATOMICS: [(&str, [Op; 3]); 11] = [
    ("add", [Op::AtomicIAdd, Op::AtomicIAdd, Op::AtomicFAddEXT]),
    ("sub", [Op::AtomicISub, Op::AtomicISub, Op::Nop]),
    ("min", [Op::AtomicSMin, Op::AtomicUMin, Op::AtomicFMinEXT]),
    ("max", [Op::AtomicSMax, Op::AtomicUMax, Op::AtomicFMaxEXT]),
    ("and", [Op::AtomicAnd, Op::AtomicAnd, Op::Nop]),
    ("or", [Op::AtomicOr, Op::AtomicOr, Op::Nop]),
    ("xor", [Op::AtomicXor, Op::AtomicXor, Op::Nop]),
    ("inc", [Op::AtomicIIncrement, Op::AtomicIIncrement, Op::Nop]),
    ("dec", [Op::AtomicIDecrement, Op::AtomicIDecrement, Op::Nop]),
    ("xchg", [Op::AtomicExchange; 3]),
    ("cmpxchg", [Op::AtomicCompareExchange, Op::AtomicCompareExchange, Op::Nop]),
];

/// What follows `work_group_` or `sub_group_`, and `non_uniform_` if that is there.
pub const GROUP_OPERATIONS: [(&str, GroupOperation); 4] = [
    ("reduce_", GroupOperation::Reduce),
    ("scan_inclusive_", GroupOperation::InclusiveScan),
    ("scan_exclusive_", GroupOperation::ExclusiveScan),
    ("clustered_reduce_", GroupOperation::ClusteredReduce),
];

/// What follows a group operation, and for each [`Number`] the uniform and the non-uniform instruction.
pub const GROUP_ARITHMETIC: [(&str, [Op; 3], [Op; 3]); 10] = [
    (
        "add",
        [Op::GroupIAdd, Op::GroupIAdd, Op::GroupFAdd],
        [Op::GroupNonUniformIAdd, Op::GroupNonUniformIAdd, Op::GroupNonUniformFAdd],
    ),
    (
        "mul",
        [Op::GroupIMulKHR, Op::GroupIMulKHR, Op::GroupFMulKHR],
        [Op::GroupNonUniformIMul, Op::GroupNonUniformIMul, Op::GroupNonUniformFMul],
    ),
    (
        "min",
        [Op::GroupSMin, Op::GroupUMin, Op::GroupFMin],
        [Op::GroupNonUniformSMin, Op::GroupNonUniformUMin, Op::GroupNonUniformFMin],
    ),
    (
        "max",
        [Op::GroupSMax, Op::GroupUMax, Op::GroupFMax],
        [Op::GroupNonUniformSMax, Op::GroupNonUniformUMax, Op::GroupNonUniformFMax],
    ),
    ("and", [Op::GroupBitwiseAndKHR; 3], [Op::GroupNonUniformBitwiseAnd; 3]),
    ("or", [Op::GroupBitwiseOrKHR; 3], [Op::GroupNonUniformBitwiseOr; 3]),
    ("xor", [Op::GroupBitwiseXorKHR; 3], [Op::GroupNonUniformBitwiseXor; 3]),
    ("logical_and", [Op::GroupLogicalAndKHR; 3], [Op::GroupNonUniformLogicalAnd; 3]),
    ("logical_or", [Op::GroupLogicalOrKHR; 3], [Op::GroupNonUniformLogicalOr; 3]),
    ("logical_xor", [Op::GroupLogicalXorKHR; 3], [Op::GroupNonUniformLogicalXor; 3]),
];

/// What else follows `work_group_` or `sub_group_`. The instruction takes the scope, the group operation if
/// there is one, and the arguments.
pub const GROUP_FUNCTIONS: [(&str, Op, Option<GroupOperation>); 23] = [
    ("all", Op::GroupAll, None),
    ("any", Op::GroupAny, None),
    ("broadcast", Op::GroupBroadcast, None),
    ("elect", Op::GroupNonUniformElect, None),
    ("non_uniform_all", Op::GroupNonUniformAll, None),
    ("non_uniform_any", Op::GroupNonUniformAny, None),
    ("non_uniform_all_equal", Op::GroupNonUniformAllEqual, None),
    ("non_uniform_broadcast", Op::GroupNonUniformBroadcast, None),
    ("broadcast_first", Op::GroupNonUniformBroadcastFirst, None),
    ("ballot", Op::GroupNonUniformBallot, None),
    ("inverse_ballot", Op::GroupNonUniformInverseBallot, None),
    ("ballot_bit_extract", Op::GroupNonUniformBallotBitExtract, None),
    ("ballot_bit_count", Op::GroupNonUniformBallotBitCount, Some(GroupOperation::Reduce)),
    ("ballot_inclusive_scan", Op::GroupNonUniformBallotBitCount, Some(GroupOperation::InclusiveScan)),
    ("ballot_exclusive_scan", Op::GroupNonUniformBallotBitCount, Some(GroupOperation::ExclusiveScan)),
    ("ballot_find_lsb", Op::GroupNonUniformBallotFindLSB, None),
    ("ballot_find_msb", Op::GroupNonUniformBallotFindMSB, None),
    ("shuffle", Op::GroupNonUniformShuffle, None),
    ("shuffle_xor", Op::GroupNonUniformShuffleXor, None),
    ("shuffle_up", Op::GroupNonUniformShuffleUp, None),
    ("shuffle_down", Op::GroupNonUniformShuffleDown, None),
    ("rotate", Op::GroupNonUniformRotateKHR, None),
    ("clustered_rotate", Op::GroupNonUniformRotateKHR, None),
];

/// The suffixes of `convert_*` and `vstore_half*`.
pub const ROUNDINGS: [(&str, FPRoundingMode); 4] = [
    ("_rte", FPRoundingMode::RTE),
    ("_rtz", FPRoundingMode::RTZ),
    ("_rtp", FPRoundingMode::RTP),
    ("_rtn", FPRoundingMode::RTN),
];

/// SPIR-V's scope for each `memory_scope`, by its value.
pub const SCOPES: [Scope; 5] =
    [Scope::Invocation, Scope::Workgroup, Scope::Device, Scope::CrossDevice, Scope::Subgroup];

/// SPIR-V's semantics for each `memory_order`, by its value. 1 is C's `consume`, which OpenCL lacks.
pub const ORDERS: [MemorySemantics; 6] = [
    MemorySemantics::empty(),
    MemorySemantics::ACQUIRE,
    MemorySemantics::ACQUIRE,
    MemorySemantics::RELEASE,
    MemorySemantics::ACQUIRE_RELEASE,
    MemorySemantics::SEQUENTIALLY_CONSISTENT,
];

/// The bits of `cl_mem_fence_flags`: local, global and image.
pub const FENCES: [(u32, MemorySemantics); 3] = [
    (1, MemorySemantics::WORKGROUP_MEMORY),
    (2, MemorySemantics::CROSS_WORKGROUP_MEMORY),
    (4, MemorySemantics::IMAGE_MEMORY),
];

/// What OpenCL's constants for an image's channel order exceed SPIR-V's by.
pub const CHANNEL_ORDER_BASE: u32 = 0x10B0;

/// What OpenCL's constants for an image's channel data type exceed SPIR-V's by.
pub const CHANNEL_TYPE_BASE: u32 = 0x10D0;

/// The functions on floats that OpenCL.std calls by another name.
const RENAMED: [(&str, OpenclStd100Op); 3] = [
    ("clamp", OpenclStd100Op::fclamp),
    ("max", OpenclStd100Op::fmax_common),
    ("min", OpenclStd100Op::fmin_common),
];

/// The instruction of OpenCL.std for the function `name` on such numbers. `vload*` and `vstore*` have a length
/// and a rounding mode in their names, which the caller replaces by `n` and `_r`.
pub fn extended_instruction(name: &str, number: Number) -> Option<OpenclStd100Op> {
    let specific = match number {
        Number::Signed => grammar::extended_named(&format!("s_{name}")),
        Number::Unsigned => grammar::extended_named(&format!("u_{name}")),
        Number::Float => RENAMED.iter().find(|entry| entry.0 == name).map(|entry| entry.1),
    };
    specific.or_else(|| grammar::extended_named(name).filter(|&op| extended_function(op).0 == name))
}

/// The inverse of [`extended_instruction`], with the kind of number if the instruction fixes it.
pub fn extended_function(op: OpenclStd100Op) -> (&'static str, Option<Number>) {
    let name = grammar::extended(op).opname;
    let renamed = RENAMED.iter().find(|entry| entry.1 == op).map(|entry| (entry.0, Some(Number::Float)));
    renamed
        .or_else(|| Some((name.strip_prefix("s_")?, Some(Number::Signed))))
        .or_else(|| Some((name.strip_prefix("u_")?, Some(Number::Unsigned))))
        .unwrap_or((name, None))
}
