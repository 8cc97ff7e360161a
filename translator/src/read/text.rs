//! The text format of the Khronos translator, and other listings of a module.
//!
//! Each line has the number of words, the name of the instruction and its words in decimal. Strings are quoted, and
//! capabilities, decorations, linkages and extended instructions have their names.

use std::collections::VecDeque;
use std::io::Write;

use rspirv::dr::Operand;
use rspirv::grammar::{LogicalOperand, OperandKind};
use rspirv::spirv::{
    Capability, Decoration, LinkageType, NonsemanticShaderDebuginfo100Op, Op, OpenclStd100Op,
};

use super::binary::{Binary, Instruction, split_text};
use super::fault::Result;
use super::notes::{InstructionSet, Notes};
use crate::grammar::{self, AuxData};
use crate::{Error, Options};

/// No set has an instruction with a number above this.
const LAST_EXTENDED: u32 = 256;

fn extended_name(set: Option<InstructionSet>, number: u32) -> Option<String> {
    match set? {
        InstructionSet::OpenCl => Some(grammar::extended(OpenclStd100Op::from_u32(number)?).opname.into()),
        InstructionSet::Debug(_) => Some(format!("{:?}", NonsemanticShaderDebuginfo100Op::from_u32(number)?)),
        InstructionSet::AuxData => Some(
            format!("NonSemanticAuxData{:?}", AuxData::ALL.get(number as usize)?)
                .replace("Variable", "GlobalVariable"),
        ),
        _ => None,
    }
}

fn write_line(out: &mut Vec<u8>, notes: &Notes<'_>, inst: Instruction) -> Result {
    let entry = grammar::instruction(inst.op);
    let words: Vec<u32> =
        [inst.ty, inst.id].into_iter().filter(|&id| id != 0).chain(inst.operands.iter().copied()).collect();
    let (mut kinds, mut rest): (VecDeque<LogicalOperand>, _) =
        (entry.operands.iter().cloned().collect(), &words[..]);
    let _ = write!(out, "{} {} ", words.len() + 1, entry.opname);
    while let Some(&word) = rest.first() {
        let name = match kinds.pop_front().map(|operand| operand.kind) {
            Some(OperandKind::LiteralString) => {
                let text;
                (text, rest) = split_text(rest)?;
                out.push(b'"');
                text.iter()
                    .for_each(|&byte| out.extend((byte == b'"').then_some(b'\\').into_iter().chain([byte])));
                out.extend(b"\" ");
                continue;
            }
            Some(OperandKind::Capability) => Capability::from_u32(word).map(|each| format!("{each:?}")),
            Some(OperandKind::LinkageType) => LinkageType::from_u32(word).map(|each| format!("{each:?}")),
            Some(OperandKind::LiteralExtInstInteger) => extended_name(notes.set_of(inst), word),
            Some(OperandKind::Decoration) => Decoration::from_u32(word).map(|each| {
                kinds = Operand::Decoration(each).additional_operands().into();
                format!("{each:?}")
            }),
            _ => None,
        };
        let _ = write!(out, "{} ", name.unwrap_or_else(|| word.to_string()));
        rest = &rest[1..];
    }
    out.push(b'\n');
    Ok(())
}

/// Spells a module in the text format of the Khronos translator.
pub fn to_text(bytes: &[u8], options: &Options) -> std::result::Result<Vec<u8>, Error> {
    Binary::inspect(bytes, options, |binary| {
        let (notes, mut out) = (Notes::new(binary, options)?, Vec::new());
        binary.header().iter().for_each(|word| _ = write!(out, "{word} "));
        out.push(b'\n');
        for inst in (0..binary.instruction_count()).map(|index| binary.instruction(index)) {
            write_line(&mut out, &notes, inst).map_err(|fault| fault.at(inst))?;
        }
        Ok(out)
    })
}

/// Takes the next word or quoted string off `text`, after spaces and comments. A string keeps its first quote.
fn token(text: &mut &[u8], line: &mut usize) -> Option<Vec<u8>> {
    let mut is_comment = false;
    while let Some(&byte) =
        text.first().filter(|&&byte| is_comment || byte == b';' || byte.is_ascii_whitespace())
    {
        (is_comment, *text) = (byte != b'\n' && (is_comment || byte == b';'), &text[1..]);
        *line += usize::from(byte == b'\n');
    }
    let mut token = vec![*text.split_off_first()?];
    loop {
        match (token[0], *text) {
            (b'"', [b'\\', b'"', rest @ ..]) => (_, *text) = (token.push(b'"'), rest),
            (b'"', [b'"', rest @ ..]) => break *text = rest,
            (first, [byte, rest @ ..]) if first == b'"' || !byte.is_ascii_whitespace() => {
                *line += usize::from(*byte == b'\n');
                (_, *text) = (token.push(*byte), rest);
            }
            _ => break,
        }
    }
    Some(token)
}

/// The number that `name` stands for as the word at `position` of an `op`.
fn enumerant(op: Op, position: usize, name: &str) -> Option<u32> {
    let sets = [InstructionSet::OpenCl, InstructionSet::Debug(None), InstructionSet::AuxData];
    match (op, position) {
        (Op::Capability, _) => name.parse::<Capability>().ok().map(|each| each as u32),
        (Op::ExtInst | Op::ExtInstWithForwardRefsKHR, _) => (0..LAST_EXTENDED).find(|&number| {
            sets.iter().any(|&set| extended_name(Some(set), number).as_deref() == Some(name))
        }),
        (_, ..=3) if let Ok(decoration) = name.parse::<Decoration>() => Some(decoration as u32),
        _ => name.parse::<LinkageType>().ok().map(|each| each as u32),
    }
}

/// The inverse of [`to_text`].
pub fn from_text(mut text: &[u8]) -> std::result::Result<Vec<u8>, Error> {
    let (mut words, mut line) = (Vec::<u32>::new(), 1);
    // Where the instruction that is being read starts and ends. The header comes first.
    let (mut op, mut start, mut end) = (Op::Nop, 0, 5);
    while let Some(first) = token(&mut text, &mut line) {
        let name = String::from_utf8_lossy(&first);
        let wrong = |line, what| {
            Error::new(format!("line {line}: `{:.40}` is not {what}", name.escape_debug().to_string()))
        };
        if words.len() == end {
            let count = name
                .parse::<u16>()
                .ok()
                .filter(|&count| count > 0)
                .ok_or_else(|| wrong(line, "a number of words"))?;
            let named = token(&mut text, &mut line)
                .and_then(|name| grammar::instruction_named(std::str::from_utf8(&name).ok()?));
            op = named.ok_or_else(|| wrong(line, "followed by the name of an instruction"))?;
            (start, end) = (words.len(), words.len() + usize::from(count));
            words.push(u32::from(count) << 16 | op as u32);
        } else if let Some(string) = first.strip_prefix(b"\"") {
            words.extend(
                [string, &[0; 4]].concat().as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)),
            );
            if words.len() > end {
                return Err(wrong(line, "short enough for its instruction"));
            }
        } else {
            let word = name.parse().ok().or_else(|| enumerant(op, words.len() - start, &name));
            words.push(word.ok_or_else(|| wrong(line, "an operand"))?);
        }
    }
    if words.len() != end {
        return Err(Error::new(format!("line {line}: this SPIR-V module is cut short")));
    }
    Ok(words.into_iter().flat_map(u32::to_le_bytes).collect())
}

/// The id of each specialisation constant, and its type as `--spec-const` spells it.
pub fn list_spec_constants(
    bytes: &[u8],
    options: &Options,
) -> std::result::Result<Vec<(u32, char, u32)>, Error> {
    Binary::inspect(bytes, options, |binary| {
        let (notes, mut found) = (Notes::new(binary, options)?, Vec::new());
        for inst in (0..binary.instruction_count()).map(|index| binary.instruction(index)) {
            let Some(id) = notes.word(inst, Decoration::SpecId)? else { continue };
            let ty = binary.definition(inst.ty).map_err(|fault| fault.at(inst))?;
            found.push((id, if ty.op == Op::TypeFloat { 'f' } else { 'i' }, ty.word(0).unwrap_or(1)));
        }
        Ok(found)
    })
}
