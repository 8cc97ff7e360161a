//! Inline assembly that is plainly a straight run of instructions.
//!
//! Assembly may call, loop or trap into the kernel, so in general it is unknown code. Barriers, spin locks
//! and feature tests do none of that, and they stand at the bottom of most call chains in systems code.

/// The instructions and directives of x86 and AArch64 that always pass on to the next one.
const STRAIGHT: &str = ".align .balign .p2align adc add and bsf bsr bswap bt btr bts cmp cmpxchg cpuid crc32 dec \
    dmb dsb imul inc isb lea lfence lzcnt mfence mov mul neg nop not or pause popcnt rdtsc rdtscp rol ror sar sbb \
    sfence shl shr sub test tzcnt xadd xchg xgetbv xor yield";

/// The conditions of x86, as they follow `set` and `cmov`.
const CONDITIONS: &str = "a ae b be c e g ge l le nc ne no ns nz o s z";

fn is_straight(mnemonic: &str) -> bool {
    let is_in = |list: &str, word: &str| list.split(' ').any(|entry| entry == word);
    let is_known = |word: &str| {
        let condition = word.strip_prefix("set").or_else(|| word.strip_prefix("cmov"));
        is_in(STRAIGHT, word) || condition.is_some_and(|condition| is_in(CONDITIONS, condition))
    };
    is_known(mnemonic) || mnemonic.strip_suffix(['b', 'w', 'l', 'q']).is_some_and(is_known)
}

/// Whether the text calls nothing and always reaches its end.
pub(super) fn runs_straight(triple: &[u8], text: &[u8]) -> bool {
    let Ok(text) = std::str::from_utf8(text) else { return false };
    // Elsewhere the same words may mean a branch.
    let is_known =
        ["x86_64", "i386", "i686", "aarch64", "arm64"].iter().any(|name| triple.starts_with(name.as_bytes()));
    (is_known || text.is_empty())
        && text.split(['\n', ';']).all(|statement| {
            let mut words =
                statement.split(|c: char| c.is_whitespace() || c == ',').filter(|word| !word.is_empty());
            words.find(|word| !matches!(*word, "lock" | "rep")).is_none_or(is_straight)
        })
}

#[cfg(test)]
mod tests {
    use super::runs_straight;

    #[test]
    fn only_listed_instructions_run_straight() {
        for text in ["", "\tlock\t\n\txchgb\t$0,$1\n", "rep; nop", "lock; addl $$0,0(%rsp)", ".p2align 6"] {
            assert!(runs_straight(b"x86_64", text.as_bytes()), "{text}");
        }
        for text in ["call f", "nop; syscall", "1: pause\njmp 1b", "rep ret", ".byte 0xe8"] {
            assert!(!runs_straight(b"x86_64", text.as_bytes()), "{text}");
        }
        assert!(!runs_straight(b"m68k", b"bsr f"));
    }
}
