//! The real programs that the other tests rely on.

use crate::support::{corpus, llvm_text};

#[test]
fn the_text_and_the_bitcode_of_a_program_agree() {
    let text = llvm_text(corpus("zstd.ll"));
    assert!(text.contains("@ZSTD_compress("));
    crate::support::assert_same_text(&text, &llvm_text(corpus("zstd.bc")), "zstd");
}
