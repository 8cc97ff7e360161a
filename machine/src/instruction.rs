//! What an instruction does, as far as the stack and the calls go.

/// The number of a general register.
pub(crate) type Register = u8;

/// An operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    Number(i64),
    Register(Register),
    Other,
}

/// Where control goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Destination {
    Address(u64),
    /// The address in a register, plus an offset.
    Register(Register, i64),
    /// The address that memory holds at this one.
    Slot(u64),
    /// An entry of a table of branches.
    Case,
    Other,
}

/// One effect of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Op {
    Add(Register, Source, Source),
    Subtract(Register, Source, Source),
    /// Keeps the bits of a mask.
    And(Register, Source, i64),
    ShiftLeft(Register, Source, i64),
    /// Loads a constant that lies among the code at this address.
    LoadLiteral(Register, u64),
    /// Loads a pointer from this address.
    LoadSlot(Register, u64),
    /// Takes what was pushed, which may be the return address.
    Restore(Register),
    /// Sets the register to anything.
    Clobber(Register),
    /// Accesses memory at this offset from a register.
    Touch(Register, i64),
    /// Computes an address from a register, or hands its value on.
    Expose(Register),
    Compare(Register, Register),
    Call(Destination),
    Jump(Destination),
    Return,
    /// Control does not get past it: a trap, or data.
    Stop,
    /// The disassembler does not know it.
    Invalid,
}

/// An instruction.
#[derive(Debug, Default)]
pub(crate) struct Instruction {
    pub ops: Vec<Op>,
    /// Whether it may also do nothing.
    pub is_conditional: bool,
    /// Whether it is of those that fill the gaps between code.
    pub is_padding: bool,
}

impl From<Vec<Op>> for Instruction {
    fn from(ops: Vec<Op>) -> Self {
        Self { ops, ..Self::default() }
    }
}

impl Instruction {
    pub fn padding(ops: Vec<Op>) -> Self {
        Self { ops, is_conditional: false, is_padding: true }
    }

    pub fn conditional(ops: Vec<Op>) -> Self {
        Self { ops, is_conditional: true, is_padding: false }
    }
}

impl Op {
    pub fn copy(to: Register, from: Source) -> Self {
        Self::Add(to, from, Source::Number(0))
    }

    pub fn advance(register: Register, bytes: i64) -> Self {
        Self::Add(register, Source::Register(register), Source::Number(bytes))
    }

    /// The register that it sets.
    pub fn result(self) -> Option<Register> {
        match self {
            Self::Add(to, ..) | Self::Subtract(to, ..) | Self::And(to, ..) | Self::ShiftLeft(to, ..) => {
                Some(to)
            }
            Self::LoadLiteral(to, _) | Self::LoadSlot(to, _) | Self::Restore(to) | Self::Clobber(to) => {
                Some(to)
            }
            _ => None,
        }
    }
}

/// An instruction as a disassembler spells it.
pub(crate) struct Spelling<'s> {
    pub address: u64,
    pub mnemonic: &'s str,
    /// Split at the commas that no bracket encloses.
    pub operands: Vec<&'s str>,
    pub comment: &'s str,
}

/// A number in decimal, or in hexadecimal after `0x`.
pub(crate) fn number(text: &str) -> Option<i64> {
    let text = text.trim_start_matches(['#', '$']);
    let (is_negative, digits) = text.strip_prefix('-').map_or((false, text), |digits| (true, digits));
    let value =
        digits.strip_prefix("0x").map_or_else(|| digits.parse(), |digits| u64::from_str_radix(digits, 16));
    value.ok().map(|value| if is_negative { (value as i64).wrapping_neg() } else { value as i64 })
}

/// An address, which is always in hexadecimal.
pub(crate) fn address(text: &str) -> Option<u64> {
    u64::from_str_radix(text.split_whitespace().next()?.trim_start_matches("0x"), 16).ok()
}

impl<'s> Spelling<'s> {
    /// `comments` are the ways in which one starts.
    pub fn new(address: u64, text: &'s str, comments: &[&str]) -> Self {
        let start = comments.iter().filter_map(|start| Some((text.find(start)?, start.len()))).min();
        let (text, comment) = start.map_or((text, ""), |(at, length)| (&text[..at], &text[at + length..]));
        // The name of a branch's target follows its address.
        let text = text.split(" <").next().unwrap_or(text).trim();
        let (mnemonic, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        let mut depth = 0;
        let is_separator = |c: char| {
            depth += i32::from("([{".contains(c)) - i32::from(")]}".contains(c));
            c == ',' && depth == 0
        };
        let operands =
            rest.split(is_separator).map(str::trim).filter(|operand| !operand.is_empty()).collect();
        Self { address, mnemonic, operands, comment }
    }

    /// Its operand at a position, or nothing.
    pub fn operand(&self, position: usize) -> &'s str {
        self.operands.get(position).copied().unwrap_or_default()
    }

    /// Where a branch goes whose last operand is an address.
    pub fn label(&self) -> Destination {
        self.operands.last().and_then(|last| address(last)).map_or(Destination::Other, Destination::Address)
    }

    /// Whether its mnemonic is one of these words.
    pub fn is(&self, words: &str) -> bool {
        words.split(' ').any(|word| word == self.mnemonic)
    }
}
