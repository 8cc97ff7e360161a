//! x86-64, in AT&T's syntax: the destination comes last.

use crate::instruction::{Destination, Instruction, Op, Register, Source, Spelling, address, number};

pub(super) const RSP: Register = 4;
const RBP: Register = 5;

const PREFIXES: [&str; 12] =
    ["notrack", "bnd", "lock", "rep", "repz", "repnz", "repe", "repne", "data16", "addr32", "cs", "ds"];

/// The instructions that set registers which they do not name, or more than their last.
const WITH_MORE_RESULTS: &str = "mul div idiv cltq cltd cqto cwtl cwtd cbtw cpuid cmpxchg cmpxchg8b cmpxchg16b rdtsc \
    rdtscp rdpid rdpkru rdmsr syscall int xchg xadd mulx xgetbv lahf xlat pcmpistri pcmpestri vpcmpistri vpcmpestri in";

fn register(operand: &str) -> Option<Register> {
    const NAMES: [&str; 8] = ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di"];
    let name = operand.strip_prefix('%')?;
    if let Ok(number @ 8..=15) =
        name.strip_prefix('r').unwrap_or("").trim_end_matches(['d', 'w', 'b']).parse()
    {
        return Some(number);
    }
    let is_meant = |whole: &str| {
        let is_byte = whole.ends_with('x') && name.strip_suffix(['l', 'h']) == Some(&whole[..1]);
        is_byte || name.strip_prefix(['r', 'e']).or(name.strip_suffix('l')).unwrap_or(name) == whole
    };
    NAMES.into_iter().position(is_meant).map(|number| number as Register)
}

/// A register with all its 64 bits.
fn whole_register(operand: &str) -> Option<Register> {
    register(operand)
        .filter(|&it| operand.starts_with("%r") && (it < 8 || operand.ends_with(char::is_numeric)))
}

fn source(operand: &str) -> Source {
    let immediate = operand.strip_prefix('$').and_then(number).map(Source::Number);
    immediate.or(whole_register(operand).map(Source::Register)).unwrap_or(Source::Other)
}

/// The base and the offset of `OFFSET(BASE, ...)`, and whether it has an index.
fn memory(operand: &str) -> Option<(Register, i64, bool)> {
    let (offset, rest) = operand.trim_start_matches('*').split_once('(')?;
    let base = whole_register(rest.split([',', ')']).next()?)?;
    Some((base, if offset.is_empty() { 0 } else { number(offset)? }, rest.contains(',')))
}

pub(super) fn decode(at: u64, mut text: &str) -> Instruction {
    while let Some((first, rest)) = text.split_once(char::is_whitespace)
        && (PREFIXES.contains(&first) || first.starts_with("rex"))
    {
        text = rest.trim_start();
    }
    let it = Spelling::new(at, text, &["#"]);
    let is = |words: &str| {
        let stem = it.mnemonic.strip_suffix(['q', 'l', 'w', 'b']);
        it.is(words) || words.split_whitespace().any(|word| Some(word) == stem)
    };
    let (first, last) = (it.operand(0), it.operands.last().copied().unwrap_or_default());
    let relative = address(it.comment).filter(|_| first.ends_with("(%rip)"));
    let destination = || match (first.strip_prefix('*'), relative) {
        (None, _) => it.label(),
        (Some(_), Some(slot)) => Destination::Slot(slot),
        (Some(pointer), _) => register(pointer).map_or(Destination::Other, |it| Destination::Register(it, 0)),
    };
    let mut ops: Vec<Op> =
        it.operands.iter().filter_map(|it| memory(it)).map(|it| Op::Touch(it.0, it.1)).collect();
    let is_for_frame =
        whole_register(last) == Some(RSP) || is("mov") && (first, last) == ("%rsp", "%rbp") || is("cmp");
    for (position, operand) in it.operands.iter().enumerate().filter(|_| !is_for_frame) {
        let is_computed = operand.contains(',') || is("lea");
        let is_source = position + 1 < it.operands.len() || !is("mov lea pop");
        let parts = operand
            .split(['(', ',', ')'])
            .filter(|_| if operand.contains('(') { is_computed } else { is_source });
        ops.extend(parts.filter_map(whole_register).map(Op::Expose));
    }
    match (whole_register(last), source(first)) {
        _ if is("nop") || it.is("xchg") && first == last => return Instruction::padding(Vec::new()),
        _ if it.is("int3") => return Instruction::padding(Vec::new()),
        _ if is("ud2 ud1") => ops.push(Op::Stop),
        _ if is("ret iret sysret") => ops.push(Op::Return),
        _ if is("call") => ops.push(Op::Call(destination())),
        _ if is("jmp") => ops.push(Op::Jump(destination())),
        _ if it.mnemonic.starts_with('j') || it.is("xbegin") => {
            return Instruction::conditional(vec![Op::Jump(it.label())]);
        }
        _ if it.mnemonic.starts_with("loop") => {
            return Instruction::conditional(vec![Op::Clobber(1), Op::Jump(it.label())]);
        }
        _ if is("push pushf") => ops.push(Op::advance(RSP, -8)),
        _ if is("pop popf") => {
            ops.extend([Op::advance(RSP, 8)].into_iter().chain(register(last).map(Op::Clobber)))
        }
        _ if is("leave") => {
            ops.extend([Op::Add(RSP, Source::Register(RBP), Source::Number(8)), Op::Clobber(RBP)])
        }
        _ if is("enter lcall ljmp") => ops.push(Op::Invalid),
        (Some(right), Source::Register(left)) if is("cmp") => ops.push(Op::Compare(left, right)),
        _ if is("cmp test bt") => {}
        (Some(to), from) if is("add") => ops.push(Op::Add(to, Source::Register(to), from)),
        (Some(to), from) if is("sub") => ops.push(Op::Subtract(to, Source::Register(to), from)),
        (Some(to), Source::Number(mask)) if is("and") => ops.push(Op::And(to, Source::Register(to), mask)),
        (Some(to), from) if is("mov movabs") => {
            ops.push(relative.map_or(Op::copy(to, from), |slot| Op::LoadSlot(to, slot)));
        }
        (Some(to), _) if is("lea") => ops.push(match (memory(first), relative) {
            (Some((base, offset, false)), _) => Op::Add(to, Source::Register(base), Source::Number(offset)),
            (_, Some(address)) => Op::copy(to, Source::Number(address as i64)),
            _ => Op::Clobber(to),
        }),
        _ if is(WITH_MORE_RESULTS)
            || is("imul") && it.operands.len() == 1
            || text.contains("%es:")
            || text.contains("%ds:") =>
        {
            let named = it.operands.iter().filter_map(|operand| register(operand));
            ops.extend(named.chain([0, 1, 2, 6, 7, 11]).chain(it.is("cpuid").then_some(3)).map(Op::Clobber));
        }
        _ => ops.extend(register(last).map(Op::Clobber)),
    }
    ops.into()
}
