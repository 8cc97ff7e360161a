//! AArch64, and 32-bit Arm with Thumb. They spell arithmetic and addresses alike, with the destination first.

use crate::instruction::{Destination, Instruction, Op, Register, Source, Spelling, address, number};

const SP: Register = 13;
const LR: Register = 14;
const PC: Register = 15;

const CONDITIONS: [&str; 16] =
    ["eq", "ne", "cs", "hs", "cc", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le"];

/// The starts of the mnemonics whose first operand is no destination.
const WITHOUT_RESULT: [&str; 14] =
    ["st", "vst", "cmp", "cmn", "tst", "teq", "ccm", "msr", "vmsr", "mcr", "prfm", "pld", "fcmp", "vcmp"];

/// The same for those that may set any register which they name outside brackets.
const WITH_MORE_RESULTS: [&str; 18] = [
    "ld", "cas", "swp", "strex", "stlex", "stxr", "stlxr", "stxp", "stlxp", "umull", "smull", "umlal",
    "smlal", "smlsl", "umaal", "vmov", "mrc", "mrrc",
];

type Registers = fn(&str) -> Option<Register>;

fn register_32(name: &str) -> Option<Register> {
    let alias = ["sb", "sl", "fp", "ip", "sp", "lr", "pc"].iter().position(|&alias| alias == name);
    alias.map(|at| 9 + at as Register).or_else(|| name.strip_prefix('r')?.parse().ok().filter(|&it| it < 16))
}

fn register_64(name: &str) -> Option<Register> {
    match name {
        "sp" | "wsp" => Some(31),
        _ => name.strip_prefix(['x', 'w'])?.parse().ok().filter(|&it| it < 31),
    }
}

/// An operand with the shift after it.
fn source(operands: &[&str], register: Registers) -> Source {
    let shift = match operands.get(1) {
        None | Some(&"uxtx") => Some(0),
        Some(shift) => shift.strip_prefix("lsl ").and_then(number).filter(|&by| (0..64).contains(&by)),
    };
    match (operands.first(), shift) {
        (Some(first), Some(by)) if first.starts_with('#') => {
            number(first).map_or(Source::Other, |it| Source::Number(it << by))
        }
        (Some(first), Some(0)) if !first.starts_with('w') => {
            register(first).map_or(Source::Other, Source::Register)
        }
        _ => Source::Other,
    }
}

/// The effect of the arithmetic that frames are made with.
fn arithmetic(stem: &str, operands: &[&str], register: Registers) -> Option<Op> {
    let to = register(operands.first()?)?;
    // Thumb leaves out a source that is the destination.
    let (left, right) = if operands.len() == 2 { (0, 1) } else { (1, 2) };
    let (left, right) =
        (source(operands.get(left..=left)?, register), source(operands.get(right..)?, register));
    Some(match (stem, right) {
        ("mov" | "movw" | "movz", _) => Op::copy(to, source(&operands[1..], register)),
        ("add" | "addw", _) => Op::Add(to, left, right),
        ("sub" | "subw", _) => Op::Subtract(to, left, right),
        ("and", Source::Number(mask)) => Op::And(to, left, mask),
        ("bic", Source::Number(bits)) => Op::And(to, left, !bits),
        ("bfc", Source::Number(width @ 0..32)) if left == Source::Number(0) => {
            Op::And(to, Source::Register(to), -1 << width)
        }
        ("lsl", Source::Number(by)) => Op::ShiftLeft(to, left, by),
        _ => return None,
    })
}

/// The effects of any other instruction: on its destinations, and on the base of an address that it writes back.
fn other(it: &Spelling<'_>, register: Registers) -> Vec<Op> {
    let starts = |starts: &[&str]| starts.iter().any(|start| it.mnemonic.starts_with(start));
    let bracket = it.operands.iter().position(|operand| operand.starts_with('['));
    let count = match () {
        () if starts(&WITH_MORE_RESULTS) => bracket.unwrap_or(it.operands.len()),
        () => usize::from(!starts(&WITHOUT_RESULT)),
    };
    let mut ops = Vec::new();
    if let Some(at) = bracket {
        let mut parts = it.operands[at].trim_matches(['[', ']', '!']).split(", ");
        let (base, offset) =
            (parts.next().and_then(|base| register(base.split([':', ' ']).next()?)), parts.next());
        let step = if it.operands[at].ends_with('!') {
            Some(offset.unwrap_or(""))
        } else {
            it.operands.get(at + 1).copied()
        };
        if let Some((base, step)) = base.zip(step) {
            ops.push(number(step).map_or(Op::Clobber(base), |bytes| Op::advance(base, bytes)));
        }
    }
    ops.extend(it.operands.iter().take(count).filter_map(|operand| register(operand)).map(Op::Clobber));
    ops
}

pub(super) fn decode_64(at: u64, text: &str) -> Instruction {
    let it = Spelling::new(at, text, &["//"]);
    let (first, second) = (register_64(it.operand(0)), register_64(it.operand(1)));
    let pointer = first.map_or(Destination::Other, |it| Destination::Register(it, 0));
    let op = match (it.mnemonic, first) {
        ("nop", _) => return Instruction::padding(Vec::new()),
        ("udf", _) => return Instruction::padding(vec![Op::Stop]),
        ("brk", _) => Op::Stop,
        ("b", _) => Op::Jump(it.label()),
        ("bl", _) => Op::Call(it.label()),
        _ if it.is("ret retaa retab eret") => Op::Return,
        _ if it.mnemonic.starts_with("blr") => Op::Call(pointer),
        _ if it.mnemonic.starts_with("br") => Op::Jump(pointer),
        _ if it.is("cbz cbnz tbz tbnz")
            || it.mnemonic.starts_with("b.")
            || it.mnemonic.starts_with("bc.") =>
        {
            return Instruction::conditional(vec![Op::Jump(it.label())]);
        }
        ("cmp", Some(left)) if let Some(right) = second => Op::Compare(left, right),
        // It replaces 16 bits, which are zero where a frame's size is put together.
        ("movk", Some(to)) => Op::Add(to, Source::Register(to), source(&it.operands[1..], register_64)),
        _ => match arithmetic(it.mnemonic, &it.operands, register_64) {
            Some(op) => op,
            None => return other(&it, register_64).into(),
        },
    };
    vec![op].into()
}

/// The core registers of a list such as `{r4-r7, lr}` or `{d8-d15}`, and the bytes of all that it has.
fn list(operand: &str) -> Option<(Vec<Register>, i64)> {
    let (mut registers, mut bytes) = (Vec::new(), 0);
    for part in operand.strip_prefix('{')?.split('}').next()?.split(',').map(str::trim) {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        if let Some((first, last)) = register_32(first).zip(register_32(last)) {
            registers.extend(first..=last);
            bytes += 4 * (i64::from(last) - i64::from(first) + 1);
        } else {
            let count = number(last.get(1..)?)? - number(first.get(1..)?)? + 1;
            bytes += count * if first.starts_with('d') { 8 } else { 4 };
        }
    }
    Some((registers, bytes))
}

/// `push`, `pop` and the other instructions that take a list of registers.
fn multiple(it: &Spelling<'_>, mnemonic: &str) -> Option<Vec<Op>> {
    let kind = mnemonic.trim_start_matches(['v', 'f']);
    let (is_push, is_pop) = (kind.starts_with("push"), kind.starts_with("pop"));
    let is_load = is_pop || kind.starts_with("ldm");
    (is_push || is_load || kind.starts_with("stm")).then_some(())?;
    let Some((registers, bytes)) = list(it.operands.last()?) else { return Some(vec![Op::Invalid]) };
    let base =
        if is_push || is_pop { Some(SP) } else { it.operand(0).strip_suffix('!').and_then(register_32) };
    let goes_down = is_push || kind.contains("db") || kind.contains("da") || kind.starts_with("stmfd");
    let mut ops: Vec<Op> =
        base.map(|base| Op::advance(base, if goes_down { -bytes } else { bytes })).into_iter().collect();
    ops.extend(registers.iter().filter(|_| is_load).map(|&register| match (register, base) {
        (PC, Some(SP)) => Op::Return,
        (PC, _) => Op::Jump(Destination::Other),
        (_, Some(SP)) => Op::Restore(register),
        _ => Op::Clobber(register),
    }));
    Some(ops)
}

pub(super) fn decode_32(at: u64, text: &str) -> Instruction {
    const STEMS: &str = "b bl blx bx bxns blxns mov movw add addw sub subw and bic bfc lsl ldr cmp";
    let it = Spelling::new(at, text, &["@", ";"]);
    let mnemonic = it.mnemonic.split('.').next().unwrap_or_default();
    let unconditional = CONDITIONS.iter().find_map(|condition| mnemonic.strip_suffix(condition));
    let stem_of = |word: &str| {
        STEMS.split(' ').find(|&stem| word == stem || stem.len() == 3 && word.strip_suffix('s') == Some(stem))
    };
    let (stem, is_conditional) = match (stem_of(mnemonic), unconditional.and_then(stem_of)) {
        (Some(stem), _) => (stem, false),
        (None, stem) => (stem.unwrap_or_default(), unconditional.is_some()),
    };
    let (first, second) = (register_32(it.operand(0)), register_32(it.operand(1)));
    let destination = first.map_or(it.label(), |it| Destination::Register(it, 0));
    let is_literal = it.operand(1).starts_with("[pc");
    let ops = match (stem, first) {
        _ if mnemonic == "nop" => return Instruction::padding(Vec::new()),
        _ if mnemonic == "udf" || mnemonic == "trap" => vec![Op::Stop],
        _ if it.is("cbz cbnz") => return Instruction::conditional(vec![Op::Jump(it.label())]),
        _ if mnemonic.starts_with("tbb") || mnemonic.starts_with("tbh") => vec![Op::Jump(Destination::Case)],
        ("bx" | "bxns", Some(LR)) => vec![Op::Return],
        ("b" | "bx" | "bxns", _) => vec![Op::Jump(destination)],
        ("bl" | "blx" | "blxns", _) => vec![Op::Call(destination)],
        ("mov" | "sub", Some(PC)) if second == Some(LR) => vec![Op::Return],
        ("ldr", Some(PC)) if it.operand(1) == "[sp]" => vec![Op::Return],
        ("add", Some(PC)) => vec![Op::Jump(Destination::Case)],
        ("mov", Some(PC)) => {
            vec![Op::Jump(second.map_or(Destination::Other, |it| Destination::Register(it, 0)))]
        }
        ("ldr", Some(to))
            if is_literal
                && to != PC
                && let Some(literal) = address(it.comment.trim_start_matches([' ', '('])) =>
        {
            vec![Op::LoadLiteral(to, literal)]
        }
        ("cmp", Some(left)) if let Some(right) = second => vec![Op::Compare(left, right)],
        _ => multiple(&it, mnemonic)
            .or_else(|| arithmetic(stem, &it.operands, register_32).map(|op| vec![op]))
            .unwrap_or_else(|| other(&it, register_32)),
    };
    let ops =
        ops.into_iter().map(|op| if op.result() == Some(PC) { Op::Jump(Destination::Other) } else { op });
    Instruction { ops: ops.collect(), is_conditional, is_padding: false }
}
