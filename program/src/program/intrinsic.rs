//! The intrinsics of which the analyses know more than their attributes say.

use attrium_ir::BinaryOp;

/// An intrinsic, or a family that the analyses treat alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intrinsic {
    Assume,
    /// `llvm.lifetime.start` or `llvm.lifetime.end`
    Lifetime,
    /// `(destination, source, length, volatile)`
    MemCopy,
    /// `(destination, byte, length, volatile)`
    MemSet,
    /// Another access whose argument at this position says whether it is volatile.
    MaybeVolatile(u8),
    /// `llvm.experimental.guard`
    Guard,
    /// It yields its first argument.
    Identity,
    ThreadLocalAddress,
    SMax,
    SMin,
    UMax,
    UMin,
    Abs,
    CountOnes,
    CountLeadingZeros,
    CountTrailingZeros,
    /// It yields -1, 0 or 1.
    Compare,
    UAddSat,
    USubSat,
    /// An addition, subtraction or multiplication that also tells whether it overflowed, as signed numbers or not.
    WithOverflow(BinaryOp, bool),
    FAbs,
    CopySign,
    Sqrt,
    /// It rounds to an integral number.
    Round,
    /// It yields the lesser of two numbers; with a NaN, either.
    FMin,
    FMax,
    /// It yields the lesser of two numbers; with one NaN, the other operand.
    FMinNumber,
    FMaxNumber,
    Exp,
    /// An exponential that yields zero in place of a subnormal number.
    FlushedExp,
    Log,
    SinCos,
    Fma,
    /// One of the rest.
    Other,
}

impl Intrinsic {
    /// The intrinsic that a function's name stands for, if any.
    pub fn named(name: &[u8]) -> Option<Self> {
        let mut words = name.strip_prefix(b"llvm.")?.split(|&byte| byte == b'.');
        Some(match (words.next()?, words.next().unwrap_or_default()) {
            (b"assume", b"") => Self::Assume,
            (b"lifetime", b"start" | b"end") => Self::Lifetime,
            (b"memcpy" | b"memmove" | b"memset", b"element") => Self::Other,
            (b"memcpy" | b"memmove", _) => Self::MemCopy,
            (b"memset", _) => Self::MemSet,
            (b"expect", _) => Self::Identity,
            (b"experimental", b"guard") => Self::Guard,
            (b"experimental", b"memset") => Self::MaybeVolatile(3),
            (b"matrix", b"column") => Self::MaybeVolatile(if words.nth(1)? == b"load" { 2 } else { 3 }),
            (b"threadlocal", b"address") => Self::ThreadLocalAddress,
            (b"smax", _) => Self::SMax,
            (b"smin", _) => Self::SMin,
            (b"umax", _) => Self::UMax,
            (b"umin", _) => Self::UMin,
            (b"abs", _) => Self::Abs,
            (b"ctpop", _) => Self::CountOnes,
            (b"ctlz", _) => Self::CountLeadingZeros,
            (b"cttz", _) => Self::CountTrailingZeros,
            (b"scmp" | b"ucmp", _) => Self::Compare,
            (b"uadd", b"sat") => Self::UAddSat,
            (b"usub", b"sat") => Self::USubSat,
            (&[sign @ (b's' | b'u'), ref op @ ..], b"with") => match op {
                b"add" => Self::WithOverflow(BinaryOp::Add, sign == b's'),
                b"sub" => Self::WithOverflow(BinaryOp::Sub, sign == b's'),
                b"mul" => Self::WithOverflow(BinaryOp::Mul, sign == b's'),
                _ => Self::Other,
            },
            (b"fabs", _) => Self::FAbs,
            (b"copysign", _) => Self::CopySign,
            (b"sqrt", _) => Self::Sqrt,
            (b"floor" | b"ceil" | b"trunc" | b"rint" | b"nearbyint" | b"round" | b"roundeven", _) => {
                Self::Round
            }
            (b"minnum" | b"minimum", _) => Self::FMin,
            (b"maxnum" | b"maximum", _) => Self::FMax,
            (b"minimumnum", _) => Self::FMinNumber,
            (b"maximumnum", _) => Self::FMaxNumber,
            (b"amdgcn", b"exp2") if words.next() == Some(b"f32") => Self::FlushedExp,
            (b"exp" | b"exp2" | b"exp10", _) => Self::Exp,
            (b"log" | b"log2" | b"log10", _) => Self::Log,
            (b"sin" | b"cos", _) => Self::SinCos,
            (b"fma" | b"fmuladd", _) => Self::Fma,
            _ => Self::Other,
        })
    }
}
