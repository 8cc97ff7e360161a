//! Inline assembly that is plainly a straight run of instructions.
//!
//! Assembly may call, loop or trap into the kernel, so in general it is unknown code. Barriers, spin locks
//! and feature tests do none of that, and they stand at the bottom of most call chains in systems code.

/// The instructions and directives of x86 and AArch64 that always pass on to the next one.
const STRAIGHT: &[&str] = &[
    ".align", ".balign", ".p2align", "add", "and", "bsf", "bsr", "bswap", "bt", "btr", "bts", "cmp",
    "cmpxchg", "cpuid", "dec", "dmb", "dsb", "inc", "isb", "lfence", "lock", "lzcnt", "mfence", "nop", "or",
    "pause", "popcnt", "rdtsc", "rdtscp", "rep", "rol", "ror", "sete", "setne", "setnz", "setz", "sfence",
    "sub", "tzcnt", "xadd", "xchg", "xgetbv", "xor", "yield",
];

fn is_straight(mnemonic: &str) -> bool {
    STRAIGHT.contains(&mnemonic)
        || mnemonic.strip_suffix(['b', 'w', 'l', 'q']).is_some_and(|bare| STRAIGHT.contains(&bare))
}

/// Whether the text calls nothing and always reaches its end.
pub(super) fn runs_straight(text: &[u8]) -> bool {
    let Ok(text) = std::str::from_utf8(text) else { return false };
    text.split(['\n', ';']).all(|statement| {
        let mut words =
            statement.split(|c: char| c.is_whitespace() || c == ',').filter(|word| !word.is_empty());
        // On 32-bit ARM, arithmetic on the program counter is a jump.
        !words.clone().any(|word| word.eq_ignore_ascii_case("pc") || word.eq_ignore_ascii_case("r15"))
            && words.find(|word| !matches!(*word, "lock" | "rep")).is_none_or(is_straight)
    })
}

#[cfg(test)]
mod tests {
    use super::runs_straight;

    #[test]
    fn only_listed_instructions_run_straight() {
        for text in ["", "\tlock\t\n\txchgb\t$0,$1\n", "rep; nop", "lock; addl $$0,0(%rsp)", ".p2align 6"] {
            assert!(runs_straight(text.as_bytes()), "{text}");
        }
        for text in ["call f", "nop; syscall", "1: pause\njmp 1b", "rep ret", ".byte 0xe8", "add pc, r0"] {
            assert!(!runs_straight(text.as_bytes()), "{text}");
        }
    }
}
