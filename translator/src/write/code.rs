//! Instructions whose ids have no numbers yet.

use rspirv::spirv::Op;

/// The most words in one instruction.
pub const MAX_WORDS: usize = 0xffff;

const ITEM: u32 = 1 << 31;

/// The result of an instruction: an item of the module, or something local to one unit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Id(u32);

impl Id {
    pub fn local(index: u32) -> Self {
        Self(index)
    }

    pub fn item(index: usize) -> Self {
        Self(index as u32 | ITEM)
    }

    pub fn as_item(self) -> Option<usize> {
        (self.0 & ITEM != 0).then_some(self.index() as usize)
    }

    /// Its place among the items, or among the locals of its unit.
    pub fn index(self) -> u32 {
        self.0 & !ITEM
    }
}

/// The id of a type. Equal types have equal ids.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Ty(pub Id);

/// A value and its type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Val {
    pub id: Id,
    pub ty: Ty,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Word {
    Id(Id),
    Literal(u32),
}

impl Word {
    pub fn as_item(self) -> Option<usize> {
        if let Self::Id(id) = self { id.as_item() } else { None }
    }
}

impl From<Id> for Word {
    fn from(id: Id) -> Self {
        Self::Id(id)
    }
}

impl From<Ty> for Word {
    fn from(ty: Ty) -> Self {
        Self::Id(ty.0)
    }
}

impl From<Val> for Word {
    fn from(value: Val) -> Self {
        Self::Id(value.id)
    }
}

impl From<u32> for Word {
    fn from(literal: u32) -> Self {
        Self::Literal(literal)
    }
}

/// The words of a literal string, with its terminator.
pub fn string(text: &[u8]) -> impl Iterator<Item = Word> {
    (0..=text.len() / 4).map(|index| {
        let bytes = text[index * 4..].iter().take(4).rev();
        Word::Literal(bytes.fold(0, |word, &byte| word << 8 | u32::from(byte)))
    })
}

/// Whether `text` can be a literal string, with room for a few other operands.
pub fn is_string(text: &[u8]) -> bool {
    text.len() < (MAX_WORDS - 8) * 4 && !text.contains(&0) && std::str::from_utf8(text).is_ok()
}

/// A sequence of instructions.
#[derive(Debug, Default)]
pub struct Code {
    pub words: Vec<Word>,
    /// Whether an instruction was too long to encode.
    pub overflowed: bool,
}

impl Code {
    pub fn push(&mut self, op: Op, operands: &[Word]) {
        self.push_with(op, &[], operands.iter().copied());
    }

    /// Appends an instruction whose operands are `first` and then `rest`.
    pub fn push_with(&mut self, op: Op, first: &[Word], rest: impl IntoIterator<Item = Word>) {
        let start = self.words.len();
        self.words.push(Word::Literal(0));
        self.words.extend_from_slice(first);
        self.words.extend(rest);
        let len = self.words.len() - start;
        self.overflowed |= len > MAX_WORDS;
        self.words[start] = Word::Literal((len as u32) << 16 | op as u32);
    }

    pub fn append(&mut self, other: Self) {
        self.words.extend(other.words);
        self.overflowed |= other.overflowed;
    }

    /// The items that it refers to, with repeats.
    pub fn items(&self) -> impl Iterator<Item = usize> {
        self.words.iter().filter_map(|word| word.as_item())
    }
}
