//! Tells which release of LLVM a module comes from, and so must go back to.

use attrium_ir::{Module, Release};

use crate::intrinsics::Intrinsic;

/// Builds from before a branch call themselves `N.0`, and may lack anything that release `N` has.
const FIRST_LLVM_23: (u32, u32) = (23, 1);
const FIRST_RUST_ON_LLVM_23: (u32, u32) = (1, 99);

/// The major and minor numbers that `text` starts with.
pub(crate) fn version(text: &str) -> Option<(u32, u32)> {
    let mut numbers = text.split(|c: char| !c.is_ascii_digit()).map(str::parse);
    numbers.next()?.ok().zip(numbers.next()?.ok())
}

fn release_if(is_llvm_23: bool) -> Release {
    if is_llvm_23 { Release::Llvm23 } else { Release::Llvm22 }
}

/// The release of bitcode that names this producer.
pub(crate) fn of_producer(producer: &str) -> Release {
    release_if(producer.strip_prefix("LLVM").and_then(version) >= Some(FIRST_LLVM_23))
}

/// The producer to name in bitcode, so that it is read as the same release again.
pub(crate) fn producer(release: Release) -> &'static str {
    match release {
        Release::Llvm22 => concat!("Attrium", env!("CARGO_PKG_VERSION")),
        Release::Llvm23 => concat!("LLVM23.1-Attrium", env!("CARGO_PKG_VERSION")),
    }
}

/// Text names no producer. Where its syntax does not tell, the compiler's name or an intrinsic may.
pub(crate) fn of_text(module: &Module) -> Release {
    let idents = module.metadata.named_nodes(&module.pools, "llvm.ident").iter();
    let mut idents = idents.filter_map(|&node| module.metadata.tuple(node)?.first()?.as_string());
    release_if(
        idents.any(|ident| is_on_llvm_23(&String::from_utf8_lossy(module.pools.bytes(ident))))
            || module.globals.keys().any(|id| Intrinsic::is_new(module.name(id))),
    )
}

fn is_on_llvm_23(ident: &str) -> bool {
    let after = |words| ident.split_once(words).and_then(|(_, rest)| version(rest));
    // Apple numbers its compilers in its own way.
    after("clang version ") >= Some(FIRST_LLVM_23) && !ident.starts_with("Apple")
        || after("flang version ") >= Some(FIRST_LLVM_23)
        || after("rustc version ") >= Some(FIRST_RUST_ON_LLVM_23)
}
