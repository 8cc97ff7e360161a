//! How the result of a GPU built-in or an intrinsic differs between lanes.

/// A function's name without its Itanium mangling, and the mangled parameters: `max` and `jj` for `_Z3maxjj`.
pub fn source_name(symbol: &[u8]) -> (&str, &str) {
    let symbol = str::from_utf8(symbol).unwrap_or_default();
    let demangled = || {
        let rest = symbol.strip_prefix("_Z")?;
        let (length, rest) = rest.split_at(rest.find(|letter: char| !letter.is_ascii_digit())?);
        rest.split_at_checked(length.parse().ok()?)
    };
    demangled().unwrap_or((symbol, ""))
}

/// What a call to a declaration gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ResultKind {
    /// One value for the subgroup, whatever the arguments.
    Uniform,
    /// Equal results for equal arguments.
    LikeArguments,
    /// Perhaps another value in each lane.
    Varying,
}

const UNIFORM: &str = "get_sub_group_id get_sub_group_size get_max_sub_group_size get_num_sub_groups \
    get_enqueued_num_sub_groups get_work_dim sub_group_any sub_group_all sub_group_ballot sub_group_broadcast \
    work_group_any work_group_all work_group_broadcast sub_group_broadcast_first sub_group_non_uniform_broadcast llvm.amdgcn.readfirstlane";

const UNIFORM_PREFIXES: &str = "sub_group_reduce_ sub_group_non_uniform_reduce_ work_group_reduce_ \
    llvm.amdgcn.workgroup.id. llvm.amdgcn.readfirstlane. llvm.nvvm.read.ptx.sreg.ctaid. \
    llvm.nvvm.read.ptx.sreg.nctaid. llvm.nvvm.read.ptx.sreg.ntid.";

const PURE: &str = "get_group_id get_num_groups get_local_size get_enqueued_local_size get_global_size \
    get_global_offset abs abs_diff add_sat sub_sat hadd rhadd min max clamp mul24 mad24 mul_hi mad_hi rotate clz ctz \
    popcount select bitselect any all fabs fmin fmax fma mad mix step sqrt rsqrt floor ceil trunc rint round \
    copysign exp exp2 log log2 sin cos pow dot length isnan isinf isfinite mad_sat upsample shuffle shuffle2 sign \
    signbit isnormal degrees radians smoothstep fdim maxmag minmag nextafter exp10 log10 asin acos atan atanpi asinh \
    acosh atanh sinpi cospi erf erfc tgamma";

const PURE_PREFIXES: &str = "convert_ native_ half_ vload";

/// The second part of an intrinsic's name.
const PURE_INTRINSICS: &str = "abs smin smax umin umax scmp ucmp fshl fshr ctpop ctlz cttz bswap bitreverse sadd \
    uadd ssub usub smul umul fabs fma fmuladd sqrt minnum maxnum minimum maximum floor ceil trunc rint nearbyint \
    round roundeven copysign exp exp2 log log2 sin cos pow expect vector exp10 log10 asin acos atan is ptrmask";

pub(super) fn gives(symbol: &[u8]) -> ResultKind {
    let name = source_name(symbol).0;
    let is_in = |list: &str, name| list.split(' ').any(|word| word == name);
    let starts_in = |list: &str| list.split(' ').any(|prefix| name.starts_with(prefix));
    let intrinsic = name.strip_prefix("llvm.").and_then(|rest| rest.split('.').next());
    if is_in(UNIFORM, name) || starts_in(UNIFORM_PREFIXES) {
        ResultKind::Uniform
    } else if is_in(PURE, name)
        || starts_in(PURE_PREFIXES)
        || intrinsic.is_some_and(|stem| is_in(PURE_INTRINSICS, stem))
    {
        ResultKind::LikeArguments
    } else {
        ResultKind::Varying
    }
}
