//! The words of a module, cut into instructions.
//!
//! rspirv gives the grammar. Its parser is not used: that allocates for every operand, and refuses constants
//! of unusual widths. Here an instruction is a view of the words, and each access to an operand is checked.

use std::borrow::Cow;
use std::fmt;

use rspirv::grammar::{OperandKind, OperandQuantifier};
use rspirv::spirv::{MAGIC_NUMBER, Op};
use smallvec::SmallVec;

use super::fault::{Fault, Result};
use crate::{Error, Options, Version, grammar};

pub type Id = u32;

/// The bytes of a literal string.
pub type Text = SmallVec<[u8; 32]>;

const HEADER_WORDS: usize = 5;

/// The bound on ids that SPIR-V lets any module have. A module with more words may have as many ids.
const UNIVERSAL_BOUND: usize = 4_194_303;

/// With this many words, every id and every count of instructions fits in an operand of the IR.
const MAX_WORDS: usize = 1 << 26;

const MAX_SHOWN_OPERANDS: usize = 12;

#[derive(Clone, Copy)]
struct Start {
    offset: u32,
    op: Op,
    has_type: bool,
    has_id: bool,
}

pub struct Binary {
    words: Vec<u32>,
    starts: Vec<Start>,
    /// For each id, one more than the index of its instruction, or zero. Other tables go by that index,
    /// which is dense where ids need not be.
    definitions: Vec<u32>,
}

#[derive(Clone, Copy)]
pub struct Instruction<'b> {
    pub index: u32,
    pub op: Op,
    /// The result's type, or zero.
    pub ty: Id,
    /// The result, or zero.
    pub id: Id,
    /// The words after those.
    pub operands: &'b [u32],
}

impl Binary {
    /// Cuts a module into instructions for `read`, and gives a fault its place.
    pub fn inspect<T>(
        bytes: &[u8],
        options: &Options,
        read: impl FnOnce(&Self) -> Result<T>,
    ) -> std::result::Result<T, Error> {
        let mut binary = Self::new(bytes, options).map_err(|fault| fault.into_error(|_| None))?;
        let outcome = binary.scan().and_then(|()| read(&binary));
        let locate = |index| Some((binary.offset(index), binary.instruction(index).to_string()));
        outcome.map_err(|fault| fault.into_error(locate))
    }

    /// Checks the header.
    fn new(bytes: &[u8], options: &Options) -> Result<Self> {
        let (chunks, rest) = bytes.as_chunks::<4>();
        let is_swapped = match chunks.first().map(|&magic| u32::from_le_bytes(magic)) {
            Some(MAGIC_NUMBER) => false,
            Some(magic) if magic.swap_bytes() == MAGIC_NUMBER => true,
            _ => bail!("word 0: this is not a SPIR-V module, which would start with {MAGIC_NUMBER:#010x}"),
        };
        ensure!(
            rest.is_empty() && chunks.len() >= HEADER_WORDS,
            "word {}: this SPIR-V module is cut short",
            chunks.len()
        );
        ensure!(chunks.len() <= MAX_WORDS, "word {MAX_WORDS}: a module may have no more words");
        let mut words: Vec<u32> = chunks.iter().map(|&word| u32::from_le_bytes(word)).collect();
        if is_swapped {
            words.iter_mut().for_each(|word| *word = word.swap_bytes());
        }
        let Some(version) = Version::from_word(words[1]) else {
            bail!("word 1: {:#010x} is none of SPIR-V's versions 1.0 to 1.6", words[1]);
        };
        let newest = options.max_version;
        ensure!(version <= newest, "word 1: this is SPIR-V {version}, and the newest allowed is {newest}");
        Ok(Self { words, starts: Vec::new(), definitions: Vec::new() })
    }

    /// Finds the instructions and what they define.
    fn scan(&mut self) -> Result {
        let bound = (self.words[3] as usize).min(self.words.len().max(UNIVERSAL_BOUND));
        self.starts.reserve(self.words.len() / 4);
        let mut offset = HEADER_WORDS;
        while let Some(&first) = self.words.get(offset) {
            let (len, opcode) = ((first >> 16) as usize, first & 0xffff);
            let Some(op) = Op::from_u32(opcode) else {
                bail!("word {offset}: no instruction has the opcode {opcode}")
            };
            let kinds = grammar::instruction(op).operands;
            let is = |at: usize, kind| kinds.get(at).is_some_and(|operand| operand.kind == kind);
            let has_type = is(0, OperandKind::IdResultType);
            let has_id = is(has_type.into(), OperandKind::IdResult);
            let results = usize::from(has_type) + usize::from(has_id);
            ensure!(len > results, "word {offset}: Op{op:?} cannot have {len} words");
            ensure!(len <= self.words.len() - offset, "word {offset}: the module ends within Op{op:?}");
            let index = self.starts.len() as u32;
            self.starts.push(Start { offset: offset as u32, op, has_type, has_id });
            if has_id {
                self.define(self.words[offset + results], index, bound)
                    .map_err(|f| f.at_index(Some(index)))?;
            }
            offset += len;
        }
        Ok(())
    }

    fn define(&mut self, id: Id, index: u32, bound: usize) -> Result {
        let slot = id as usize;
        ensure!((1..bound).contains(&slot), "%{id} is outside the bound on ids, which is {bound}");
        if self.definitions.len() <= slot {
            self.definitions.resize(slot + 1, 0);
        }
        ensure!(self.definitions[slot] == 0, "%{id} is defined twice");
        self.definitions[slot] = index + 1;
        Ok(())
    }

    pub fn header(&self) -> &[u32] {
        &self.words[..HEADER_WORDS]
    }

    pub fn word_count(&self) -> usize {
        self.words.len()
    }

    pub fn instruction_count(&self) -> u32 {
        self.starts.len() as u32
    }

    /// The number of the tool that wrote the module, and its version.
    pub fn generator(&self) -> (u32, u32) {
        (self.words[2] >> 16, self.words[2] & 0xffff)
    }

    /// Where an instruction starts; for the one after the last, where the module ends.
    pub fn offset(&self, index: u32) -> usize {
        self.starts.get(index as usize).map_or(self.words.len(), |start| start.offset as usize)
    }

    #[inline]
    pub fn op(&self, index: u32) -> Op {
        self.starts[index as usize].op
    }

    #[inline]
    pub fn instruction(&self, index: u32) -> Instruction<'_> {
        let Start { offset, op, has_type, has_id } = self.starts[index as usize];
        let words = &self.words[offset as usize..];
        let mut operands = &words[1..(words[0] >> 16) as usize];
        let mut take =
            |present: bool| if present { operands.split_off_first().map_or(0, |&id| id) } else { 0 };
        let (ty, id) = (take(has_type), take(has_id));
        Instruction { index, op, ty, id, operands }
    }

    /// The index of the instruction that defines `id`.
    #[inline]
    pub fn index_of(&self, id: Id) -> Result<u32> {
        let index = self.definitions.get(id as usize).and_then(|slot| slot.checked_sub(1));
        index.ok_or_else(|| Fault::new(format!("%{id} is not defined")))
    }

    #[inline]
    pub fn definition(&self, id: Id) -> Result<Instruction<'_>> {
        Ok(self.instruction(self.index_of(id)?))
    }

    /// The definition of `id`, which must be an `op`.
    pub fn definition_by(&self, id: Id, op: Op) -> Result<Instruction<'_>> {
        let definition = self.definition(id)?;
        ensure!(definition.op == op, "%{id} should be an Op{op:?}, but is an Op{:?}", definition.op);
        Ok(definition)
    }

    /// The members of a struct type or a composite, with those in the instructions that continue it.
    pub fn members<'b>(&'b self, inst: Instruction<'b>) -> Cow<'b, [Id]> {
        let mut members = Cow::Borrowed(inst.operands);
        for index in (inst.index + 1..self.instruction_count()).take_while(|&at| is_continuation(self.op(at)))
        {
            members.to_mut().extend(self.instruction(index).operands);
        }
        members
    }
}

pub fn is_continuation(op: Op) -> bool {
    matches!(
        op,
        Op::TypeStructContinuedINTEL
            | Op::ConstantCompositeContinuedINTEL
            | Op::SpecConstantCompositeContinuedINTEL
            | Op::CompositeConstructContinuedINTEL
    )
}

/// The string that starts `words`, and the words after it.
pub fn split_text(words: &[u32]) -> Result<(Text, &[u32])> {
    let text: Text = words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect();
    let rest = words.get(text.len() / 4 + 1..).ok_or_else(|| Fault::new("a string has no end"))?;
    Ok((text, rest))
}

impl<'b> Instruction<'b> {
    #[inline]
    pub fn word(&self, position: usize) -> Result<u32> {
        self.operands.get(position).copied().ok_or_else(|| Fault::new("an operand is missing"))
    }

    /// The operands from `position` on, which may be none.
    #[inline]
    pub fn rest(&self, position: usize) -> &'b [u32] {
        self.operands.get(position..).unwrap_or_default()
    }

    pub fn text(&self, position: usize) -> Result<Text> {
        Ok(split_text(self.rest(position))?.0)
    }

    /// Each operand, with whether it is an id. An operand of several words counts as several literals.
    pub fn classified(&self) -> impl Iterator<Item = (u32, bool)> + use<'b> {
        use OperandKind::*;
        let all = grammar::instruction(self.op).operands;
        let kinds =
            &all[all.iter().take_while(|each| matches!(each.kind, IdResultType | IdResult)).count()..];
        let tail_has_ids = kinds.last().is_some_and(|last| match last.kind {
            IdRef => last.quantifier == OperandQuantifier::ZeroOrMore,
            kind => matches!(kind, ImageOperands | PairIdRefIdRef),
        });
        self.operands.iter().enumerate().map(move |(position, &word)| match kinds.get(position) {
            Some(each) => (word, matches!(each.kind, IdRef | IdScope | IdMemorySemantics | PairIdRefIdRef)),
            None => (word, tail_has_ids),
        })
    }
}

impl fmt::Display for Instruction<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.id != 0 {
            write!(f, "%{} = ", self.id)?;
        }
        write!(f, "Op{:?}", self.op)?;
        if self.ty != 0 {
            write!(f, " %{}", self.ty)?;
        }
        for (word, is_id) in self.classified().take(MAX_SHOWN_OPERANDS) {
            write!(f, " {}{word}", if is_id { "%" } else { "" })?;
        }
        f.write_str(if self.operands.len() > MAX_SHOWN_OPERANDS { " ..." } else { "" })
    }
}

impl Fault {
    /// The same fault at `inst`, unless it has a place.
    pub fn at(self, inst: Instruction) -> Self {
        self.at_index(Some(inst.index))
    }
}
