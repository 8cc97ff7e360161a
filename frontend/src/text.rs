//! LLVM's textual IR, read and written in parallel. docs/reference/text.md says what is accepted.

mod float;
mod parse;
mod print;
mod spell;

use attrium_ir::{BinaryOp, CastOp, Flags, Global, Linkage, Op, Sanitizer, Visibility};

pub use parse::{Locator, parse};
pub use print::{print, to_string};
pub use spell::{FunctionSpeller, Speller, spell_attribute, spell_type};

const SANITIZER_WORDS: [(&str, Sanitizer); 4] = [
    ("no_sanitize_address", Sanitizer::NO_ADDRESS),
    ("no_sanitize_hwaddress", Sanitizer::NO_HWADDRESS),
    ("sanitize_memtag", Sanitizer::MEMTAG),
    ("sanitize_address_dyninit", Sanitizer::DYNINIT),
];

/// The flags that `op` can have, in the order that they are printed. A word may cover those after it.
#[inline]
fn flag_words(op: Op) -> &'static [(&'static str, Flags)] {
    use BinaryOp::{AShr, Add, LShr, Mul, Or, SDiv, Shl, Sub, UDiv};
    static FAST_MATH_AND_NNEG: [(&str, Flags); 9] = [
        ("fast", Flags::FAST),
        ("reassoc", Flags::REASSOC),
        ("nnan", Flags::NNAN),
        ("ninf", Flags::NINF),
        ("nsz", Flags::NSZ),
        ("arcp", Flags::ARCP),
        ("contract", Flags::CONTRACT),
        ("afn", Flags::AFN),
        ("nneg", Flags::NNEG),
    ];
    const INBOUNDS: Flags = Flags::INBOUNDS.union(Flags::NSW);
    match op {
        Op::Binary(Add | Sub | Mul | Shl) | Op::Cast(CastOp::Trunc) => {
            &[("nuw", Flags::NUW), ("nsw", Flags::NSW)]
        }
        Op::Binary(UDiv | SDiv | LShr | AShr) => &[("exact", Flags::EXACT)],
        Op::Binary(Or) => &[("disjoint", Flags::DISJOINT)],
        Op::Binary(op) if op.is_float() => &FAST_MATH_AND_NNEG[..8],
        Op::Cast(CastOp::FpTrunc | CastOp::FpExt | CastOp::SiToFp)
        | Op::FNeg
        | Op::FCmp(_)
        | Op::Phi
        | Op::Select
        | Op::Call(_) => &FAST_MATH_AND_NNEG[..8],
        Op::Cast(CastOp::UiToFp) => &FAST_MATH_AND_NNEG,
        Op::Cast(CastOp::ZExt) => &[("nneg", Flags::NNEG)],
        Op::ICmp(_) => &[("samesign", Flags::SAMESIGN)],
        Op::Gep(_) => &[("inbounds", INBOUNDS), ("nusw", Flags::NSW), ("nuw", Flags::NUW)],
        Op::Load(_) | Op::Store(_) => &[("volatile", Flags::VOLATILE)],
        Op::AtomicRmw(..) => &[("volatile", Flags::VOLATILE), ("elementwise", Flags::ELEMENTWISE)],
        Op::CmpXchg(..) => &[("weak", Flags::WEAK), ("volatile", Flags::VOLATILE)],
        Op::Alloca { .. } => &[("inalloca", Flags::INALLOCA), ("swifterror", Flags::SWIFTERROR)],
        _ => &[],
    }
}

/// Whether `text` can be printed as a keyword.
pub(crate) fn is_word(text: &[u8]) -> bool {
    !text.is_empty() && text.iter().all(|&byte| byte.is_ascii_lowercase() || byte == b'_')
}

/// Whether a global is `dso_local` without saying so.
fn is_implicitly_local(global: &Global) -> bool {
    global.linkage.is_local()
        || global.visibility != Visibility::Default && global.linkage != Linkage::ExternWeak
}
