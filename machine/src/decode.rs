//! From the text of an instruction to its effects, with one file for each family of processors.
//!
//! An instruction that is not listed sets its destination to anything. So an unusual way to move the stack pointer
//! leaves the frame unknown, and never too small.

mod arm;
mod riscv;
mod x86;

use object::Architecture;

use crate::instruction::{Instruction, Op, Register};

/// What the calling convention of a processor says.
pub(crate) struct Convention {
    pub stack_pointer: Register,
    /// A bit for each register that a call keeps.
    pub preserved: u32,
    /// The bytes that a call pushes.
    pub return_address: i64,
    /// The bytes below the stack pointer that a function may use if it calls none.
    pub red_zone: i64,
}

impl Convention {
    pub fn of(architecture: Architecture) -> Self {
        let plain =
            |stack_pointer, preserved| Self { stack_pointer, preserved, return_address: 0, red_zone: 0 };
        match architecture {
            Architecture::X86_64 => Self { return_address: 8, red_zone: 128, ..plain(x86::RSP, 0xf038) },
            Architecture::Aarch64 => plain(31, 0xbff8_0000),
            Architecture::Arm => plain(13, 0x2ff0),
            _ => plain(riscv::SP, 0x0ffc_0304),
        }
    }
}

pub(crate) fn decode(architecture: Architecture, address: u64, text: &str) -> Instruction {
    if [".word", ".short", ".byte", ".long"].iter().any(|data| text.starts_with(data)) {
        return Instruction::padding(vec![Op::Stop]);
    } else if text.is_empty() || text.starts_with(['.', '<', '(', ';', '@']) {
        return vec![Op::Invalid].into();
    }
    match architecture {
        Architecture::X86_64 => x86::decode(address, text),
        Architecture::Aarch64 => arm::decode_64(address, text),
        Architecture::Arm => arm::decode_32(address, text),
        _ => riscv::decode(address, text),
    }
}
