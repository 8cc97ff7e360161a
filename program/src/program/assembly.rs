//! Reads the template of inline assembly, to tell whether it calls anything.
//!
//! Assembly may call, loop or trap into the kernel, so in general it is unknown code. Barriers, interrupt masks, spin
//! locks and feature tests call nothing, and they stand at the bottom of most call chains in systems code. Only listed
//! instructions are trusted, since any other word may be a macro.

/// Where control may go in a piece of assembly, from the best case to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Control {
    /// It always reaches its end.
    Straight,
    /// It stays inside, but may loop or wait.
    Local,
    Unknown,
}

/// The mnemonics of one architecture. A `*` at the end of one stands for any letters.
struct Architecture {
    triples: &'static [&'static str],
    comment: &'static str,
    straight: &'static str,
    /// Those that may wait or fault.
    waiting: &'static str,
    /// Those whose last operand is a label.
    branches: &'static str,
    /// The letters that may follow any of these, for a size or a condition.
    suffixes: &'static str,
}

const DIRECTIVES: &str =
    ".align .balign .p2align .syntax .intel_syntax .att_syntax .arch .arch_extension .option";

const ARCHITECTURES: [Architecture; 4] = [
    Architecture {
        triples: &["x86_64", "i386", "i486", "i586", "i686"],
        comment: "#",
        straight: "adc adcx add* adox and* bs* bt btc btr bts bzhi clc cld clflush* cli cmov* cmp* cpuid crc32 cvt* dec \
            emms fld* fnst* fst* imul inc ldmxcsr lea lfence lods* lzcnt max* mfence min* mov* mul* neg nop not or* p* \
            rdrand rdseed rdtsc rdtscp rol ror* sar* sbb set* sfence shl* shr* sqrt* sti stmxcsr stos* sub* test tzcnt \
            vadd* vld* vmov* vmul* vp* vst* vxor* vzero* xadd xchg xgetbv xor*",
        waiting: "div idiv hlt monitor mwait rdmsr wrmsr",
        branches: "j* loop*",
        suffixes: "b w l q",
    },
    Architecture {
        triples: &["aarch64", "arm64"],
        comment: "//",
        straight: "adc add adr adrp aes* and asr bfi bic cas* ccmp clrex clz cmn cmp crc32* csel cset csinc dc dmb dsb \
            eor extr f* ic isb ld* lsl lsr madd mov* mrs msr msub mul mvn neg nop orn orr pmull* prfm rbit rev* ror sbc \
            sev sevl sha* smulh st* sub swp* sxt* tst ubfx umulh uxt* yield",
        waiting: "wfe wfi",
        branches: "b cbz cbnz tbz tbnz",
        suffixes: "s",
    },
    Architecture {
        triples: &["arm", "thumb"],
        comment: "@",
        straight: "adc add and asr bfc bfi bic clrex clz cmn cmp cpsid cpsie dmb dsb eor isb it* ld* lsl lsr mcr mla mov* \
            mrc mrs msr mul mvn nop orn orr pkh* pld pop push q* rbit rev* ror rrx rsb sadd* sbc sel sev sh* sml* smm* smu* \
            ssat* ssub* st* sub sxt* teq tst uadd* ubfx uh* uml* umull uq* usa* usub* uxt* v* yield",
        waiting: "wfe wfi sdiv udiv",
        branches: "b cbz cbnz",
        suffixes: "s eq ne cs cc hs lo mi pl vs vc hi ls ge lt gt le",
    },
    Architecture {
        triples: &["riscv"],
        comment: "#",
        straight: "add* amo* and* auipc csr* div* f* la lb* ld lh* li lr lui lw* mul* mv neg* nop not or* pause rdcycle* \
            rdinstret* rdtime* rem* sb sc sd seqz sfence sh sll* slt* snez sra* srl* sub* sw xor*",
        waiting: "wfi",
        branches: "j beq* bne* blt* bge* bgt* ble*",
        suffixes: "",
    },
];

fn is_in(list: &str, word: &str) -> bool {
    list.split_whitespace()
        .any(|entry| entry.strip_suffix('*').map_or(entry == word, |start| word.starts_with(start)))
}

/// Whether an operand is a numbered label such as `1b`, which cannot lie in another function.
fn is_local_label(operand: &str) -> bool {
    operand.strip_suffix(['b', 'f']).is_some_and(|number| number.parse::<u32>().is_ok())
}

impl Architecture {
    fn has(&self, list: &str, mnemonic: &str) -> bool {
        let mut stems = self.suffixes.split_whitespace().filter_map(|suffix| mnemonic.strip_suffix(suffix));
        is_in(list, mnemonic) || stems.any(|stem| is_in(list, stem))
    }

    fn control(&self, statement: &str) -> Control {
        let mut words =
            statement.split(|c: char| c.is_whitespace() || ",{}".contains(c)).filter(|word| !word.is_empty());
        let is_prefix = |word: &str| word.ends_with(':') || is_in("lock rep repe repz repne repnz", word);
        let Some(first) = words.find(|word| !is_prefix(word)) else { return Control::Straight };
        let operands: Vec<&str> = words.collect();
        // What follows a dot gives a width, a condition or an ordering.
        let mnemonic = first.split('.').next().unwrap_or_default();
        match () {
            // On Arm, any instruction can write the program counter.
            () if operands
                .iter()
                .any(|operand| operand.ends_with("pc") || *operand == "r15" && self.comment == "@") =>
            {
                Control::Unknown
            }
            () if is_in(DIRECTIVES, first) => Control::Straight,
            () if self.has(self.branches, mnemonic)
                && operands.last().is_some_and(|label| is_local_label(label)) =>
            {
                Control::Local
            }
            () if self.has(self.waiting, mnemonic) => Control::Local,
            () if self.has(self.straight, mnemonic) => Control::Straight,
            () => Control::Unknown,
        }
    }
}

fn without_block_comments(text: &str) -> String {
    let mut parts = text.split("/*");
    let first = parts.next().unwrap_or_default();
    std::iter::once(first)
        .chain(parts.map(|part| part.split_once("*/").map_or(part, |split| split.1)))
        .collect()
}

/// Where control may go in a template, on the target with this triple.
pub(super) fn control(triple: &[u8], text: &[u8]) -> Control {
    let text = without_block_comments(&String::from_utf8_lossy(text)).to_ascii_lowercase();
    let is_target =
        |known: &&Architecture| known.triples.iter().any(|name| triple.starts_with(name.as_bytes()));
    // Elsewhere the same words may mean a branch.
    let Some(architecture) = ARCHITECTURES.iter().find(is_target) else {
        return if text.trim().is_empty() { Control::Straight } else { Control::Unknown };
    };
    let lines = text.lines().map(|line| line.split(architecture.comment).next().unwrap_or_default());
    let statements = lines.flat_map(|line| line.split(';'));
    statements.map(|statement| architecture.control(statement)).max().unwrap_or(Control::Straight)
}

#[cfg(test)]
mod tests {
    use super::{Control, control};

    #[test]
    fn only_listed_instructions_are_trusted() {
        let straight: &[(&str, &str)] = &[
            ("m68k", ""),
            ("x86_64", "\tlock\t\n\txchgb\t$0,$1\n"),
            ("x86_64", "rep; nop # a call"),
            ("x86_64", "/* ${0:q} */"),
            ("x86_64", ".p2align 6"),
            ("thumbv7em", "MRS $0, primask\n\tcpsid i"),
            ("thumbv7em", "dsb 0xF; moveq r0, #1"),
            ("arm64", "mrs $0, cntvct_el0"),
            ("riscv32", "csrrc $0, mstatus, 8\nfence.i"),
        ];
        let local: &[(&str, &str)] = &[
            ("x86_64", "1: pause\njmp 1b"),
            ("thumbv6m", "wfi"),
            ("thumbv7m", "1: subs $0, #1\nbne 1b"),
            ("aarch64", "1: ldxr w0, [x1]\nb.ne 1b"),
        ];
        let unknown: &[(&str, &str)] = &[
            ("m68k", "bsr f"),
            ("x86_64", "call f"),
            ("x86_64", "nop; syscall"),
            ("x86_64", "rep ret"),
            ("x86_64", "jmp f"),
            ("x86_64", ".byte 0xe8"),
            ("x86_64", "vmcall"),
            ("thumbv7m", "cpsid i\nbl f"),
            ("thumbv7m", "bls f"),
            ("thumbv7m", "svc 0"),
            ("thumbv7m", "pop {r4, pc}"),
            ("thumbv7m", "ldr pc, [r0]"),
            ("aarch64", "bl 1f"),
            ("riscv64", "ecall"),
            ("riscv64", "jalr t0"),
        ];
        for (expected, cases) in
            [(Control::Straight, straight), (Control::Local, local), (Control::Unknown, unknown)]
        {
            for (triple, text) in cases {
                assert_eq!(control(triple.as_bytes(), text.as_bytes()), expected, "{triple}: {text}");
            }
        }
    }
}
