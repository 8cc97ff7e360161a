//! RISC-V, with 32 or 64 bits.

use crate::instruction::{Destination, Instruction, Op, Register, Source, Spelling, number};

pub(super) const SP: Register = 2;
const RA: Register = 1;

const NAMES: &str =
    "zero ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 t3 t4 t5 t6";
const BRANCHES: &str = "beq bne blt bge bltu bgeu bgt ble bgtu bleu beqz bnez blez bgez bltz bgtz";

fn register(name: &str) -> Option<Register> {
    NAMES.split(' ').position(|known| known == name).map(|number| number as Register)
}

fn source(operand: &str) -> Source {
    match register(operand) {
        Some(0) => Source::Number(0),
        Some(register) => Source::Register(register),
        None => number(operand).map_or(Source::Other, Source::Number),
    }
}

/// `BASE` or `OFFSET(BASE)`
fn pointer(operand: &str) -> Destination {
    let (offset, base) = operand.trim_end_matches(')').split_once('(').unwrap_or(("0", operand));
    register(base)
        .zip(number(offset))
        .map_or(Destination::Other, |(base, offset)| Destination::Register(base, offset))
}

pub(super) fn decode(at: u64, text: &str) -> Instruction {
    let it = Spelling::new(at, text, &["#"]);
    let (first, last) = (register(it.operand(0)), it.operands.last().copied().unwrap_or_default());
    let (left, right) = (source(it.operand(1)), source(it.operand(2)));
    let upper = || number(it.operand(1)).map(|bits| i64::from((bits << 12) as i32));
    let op = match (it.mnemonic, first, right) {
        ("nop", ..) => return Instruction::padding(Vec::new()),
        ("unimp", ..) => return Instruction::padding(vec![Op::Stop]),
        _ if it.is("ret mret sret cm.popret cm.popretz") => Op::Return,
        ("jr", Some(RA), _) => Op::Return,
        ("j", ..) => Op::Jump(it.label()),
        ("jr", ..) => Op::Jump(pointer(last)),
        ("jal", ..) => Op::Call(it.label()),
        ("jalr", ..) => Op::Call(pointer(last)),
        ("cm.jt" | "cm.jalt", ..) => Op::Invalid,
        _ if it.is(BRANCHES) => {
            let compare = first.zip(register(it.operand(1))).map(|(left, right)| Op::Compare(left, right));
            return Instruction::conditional(compare.into_iter().chain([Op::Jump(it.label())]).collect());
        }
        ("cm.push" | "cm.pop", ..) => Op::Add(SP, Source::Register(SP), source(last)),
        ("add" | "addi" | "addw" | "addiw", Some(to), _) => Op::Add(to, left, right),
        ("sub", Some(to), _) => Op::Subtract(to, left, right),
        ("and" | "andi", Some(to), Source::Number(mask)) => Op::And(to, left, mask),
        ("sll" | "slli", Some(to), Source::Number(by)) => Op::ShiftLeft(to, left, by),
        ("mv" | "li", Some(to), _) => Op::copy(to, left),
        ("lui", Some(to), _) if let Some(bits) = upper() => Op::copy(to, Source::Number(bits)),
        ("auipc", Some(to), _) if let Some(bits) = upper() => {
            Op::copy(to, Source::Number(bits.wrapping_add_unsigned(it.address)))
        }
        (_, Some(to), _) if !it.is("sb sh sw sd sfence.vma") => Op::Clobber(to),
        _ => return Instruction::default(),
    };
    vec![op].into()
}
