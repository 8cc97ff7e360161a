//! Reads one instruction.

use smallvec::SmallVec;

use super::alu::Alu;
use super::channels::{Channels, Combine, Guard};
use super::message::Message;
use super::operand::{Declarations, Operand, Span, Variable, bracketed, integer};
use super::{Flow, require};

pub enum Action<'t> {
    Alu(Alu),
    Message(Message),
    /// Points address registers into a variable, so many bytes and an operand past its start.
    Address {
        first: usize,
        variable: Span,
        bytes: i64,
        offset: Operand,
    },
    Goto(&'t str),
    Jump(&'t str),
    Call(&'t str),
    Return,
    Barrier,
    /// Threads take turns, so there is nothing to order.
    Fence,
}

pub struct Instruction<'t> {
    pub line: usize,
    pub guard: Option<Guard>,
    pub channels: Channels,
    pub action: Action<'t>,
}

/// Splits at the spaces that are outside square brackets.
fn words(text: &str) -> SmallVec<[&str; 6]> {
    let mut inside = false;
    let separates = |c: char| {
        inside = c == '[' || inside && c != ']';
        c.is_ascii_whitespace() && !inside
    };
    text.split(separates).filter(|word| !word.is_empty()).collect()
}

impl Declarations<'_> {
    fn guard(&self, text: &str, channels: Channels) -> Flow<Guard> {
        let (name, combine) = match text.split_once('.') {
            Some((name, "any")) => (name, Combine::Any),
            Some((name, "all")) => (name, Combine::All),
            _ => (text, Combine::Each),
        };
        match self.variable(name.trim_start_matches('!'))? {
            Variable::Predicate(span) if channels.offset + channels.count <= span.len => {
                Ok(Guard { predicate: span.start, combine, inverted: name.starts_with('!') })
            }
            _ => Err(format!("{name} is no predicate for so many channels")),
        }
    }

    fn address_add(&self, [destination, base, offset]: [&str; 3], channels: usize) -> Flow<Action<'static>> {
        let base = base.strip_prefix('&').ok_or("the address of a variable is expected")?;
        let (name, bytes) = base.split_at(base.find(['+', '-', '[']).unwrap_or(base.len()));
        let bytes = if bytes.is_empty() { 0 } else { integer(bytes.trim_matches(['+', '[', ']']))? as i64 };
        let offset = self.operand(offset, channels, false)?;
        require(offset.ty.size == 2, "an address offset is no word")?;
        Ok(Action::Address {
            first: self.address(destination, channels)?,
            variable: self.general(name)?.1,
            bytes,
            offset,
        })
    }

    pub fn instruction<'t>(&self, line: usize, text: &'t str) -> Flow<Instruction<'t>> {
        let (guard, text) = match bracketed(text, '(', ')') {
            Ok(("", guard, rest)) => (Some(guard), rest),
            _ => (None, text),
        };
        let (mnemonic, channels, operands) = bracketed(text, '(', ')').unwrap_or((text, "M1, 1", ""));
        let (channels, operands) = (Channels::parse(channels, self.lanes)?, words(operands));
        let mnemonic: SmallVec<[&str; 6]> = mnemonic.trim().split('.').collect();
        let action = match (&mnemonic[..], &operands[..]) {
            (["goto"], [label]) => Action::Goto(label),
            (["jmp"], [label]) if channels.count == 1 => Action::Jump(label),
            (["call"], [label]) => Action::Call(label),
            (["ret"], []) => Action::Return,
            (["barrier"], []) => Action::Barrier,
            (["lsc_fence", "slm" | "ugm", _, _], []) => Action::Fence,
            (["addr_add"], &[destination, base, offset]) => {
                self.address_add([destination, base, offset], channels.count)?
            }
            _ => match self.message(&mnemonic, &operands, channels)? {
                Some(message) => Action::Message(message),
                None => Action::Alu(self.alu(&mnemonic, &operands, channels, guard.is_some())?),
            },
        };
        Ok(Instruction {
            line,
            guard: guard.map(|guard| self.guard(guard, channels)).transpose()?,
            channels,
            action,
        })
    }
}
