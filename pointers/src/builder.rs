//! Collects the constraints and the notes of one instance of a function, or of its summary.

use attrium_ir::{CallId, TypeId};
use rustc_hash::FxHashMap;

use super::constraint::{Action, Allocation, Base, Constraints, Node, Object, Word, Words};
use super::notes::{Fill, Notes, Role, Touch};
use super::program::Program;
use super::span::{Region, Span};
use super::summary::{LOCAL, Locals};

/// The longest copy that keeps its words apart.
const MAX_COPIED_WORDS: u64 = 64;

/// Where a summarised function's calls of itself go.
pub(super) struct Recursion {
    pub params: Vec<Node>,
    pub results: Words,
}

/// A call that an outline has as it is.
#[derive(Clone)]
pub(super) struct KeptCall {
    pub id: CallId,
    pub callee: Word,
    /// One for each argument.
    pub args: Vec<Word>,
    /// Whether it passes its caller's variadic arguments on.
    pub forwards: bool,
    pub result: Option<Node>,
}

pub(super) struct Builder<'a> {
    pub program: &'a Program<'a>,
    pub out: &'a mut Constraints,
    pub notes: Notes,
    /// Present while a summary is being built.
    pub locals: Option<Locals>,
    pub recursion: Option<Recursion>,
    /// Present while an outline is being made.
    pub kept_calls: Option<Vec<KeptCall>>,
    pub null_is_valid: bool,
    /// The order of instructions does not count, so equal reads share a node.
    reads: FxHashMap<(Base, Region), Node>,
}

impl<'a> Builder<'a> {
    pub fn new(program: &'a Program<'a>, out: &'a mut Constraints) -> Self {
        Self {
            program,
            out,
            notes: Notes::default(),
            locals: None,
            recursion: None,
            kept_calls: None,
            null_is_valid: false,
            reads: FxHashMap::default(),
        }
    }

    /// Makes room for what a body of this many instructions usually adds.
    pub fn reserve(&mut self, instructions: usize) {
        self.notes.touches.reserve(instructions / 3);
        self.out.accesses.reserve(instructions / 3);
        self.reads.reserve(instructions / 8);
    }

    /// The first of `count` new nodes.
    pub fn nodes(&mut self, count: usize) -> Node {
        let Some(locals) = &mut self.locals else { return self.out.nodes(&self.program.nodes, count) };
        locals.node_count += count as u32;
        Node(LOCAL | (locals.node_count - count as u32))
    }

    pub fn object(&mut self, allocation: Allocation) -> Word {
        let Some(locals) = &mut self.locals else { return self.program.new_object(allocation).into() };
        locals.objects.push(allocation);
        Object(LOCAL | (locals.objects.len() as u32 - 1)).into()
    }

    /// A new node that holds a word.
    pub fn node_of(&mut self, word: Word) -> Node {
        let node = self.nodes(1);
        self.out.copy(node, word);
        node
    }

    pub fn unknown(&self, ty: TypeId) -> Words {
        Words::from_elem(Word::UNKNOWN, self.program.word_count(ty))
    }

    /// The word of a scalar. The words of anything else escape.
    pub fn scalar(&mut self, words: &[Word]) -> Word {
        if let [word] = *words {
            return word;
        }
        self.out.escape_all(words);
        Word::UNKNOWN
    }

    /// The word of a pointer of type `ty` that is about to be accessed or called.
    pub fn pointer(&mut self, words: &[Word], ty: TypeId) -> Word {
        let word = self.scalar(words);
        let null_is_valid = self.null_is_valid || self.program.module.pools.address_space(ty) != Some(0);
        if null_is_valid && matches!(word.base, Base::Nothing | Base::Node(_)) {
            self.merge(&[word, Word::UNKNOWN])
        } else {
            word
        }
    }

    /// A word that holds all of `words`.
    pub fn merge(&mut self, words: &[Word]) -> Word {
        let mut real = words.iter().filter(|word| word.base != Base::Nothing);
        let first = *real.next().unwrap_or(&Word::NOTHING);
        if real.all(|&word| word == first) {
            return first;
        }
        let node = self.nodes(1);
        words.iter().for_each(|&word| self.out.copy(node, word));
        node.into()
    }

    /// A word moved by `shift`. A pointer into the middle of a function is no way to call it.
    pub fn shifted(&mut self, word: Word, shift: Span) -> Word {
        if matches!(word.base, Base::Function(_)) && shift != Span::ZERO {
            self.out.escape(word);
            return Word::UNKNOWN;
        }
        word.shifted(shift)
    }

    pub fn read(&mut self, pointer: Word, region: Region) -> Word {
        match pointer.base {
            Base::Nothing => return Word::NOTHING,
            Base::Object(_) | Base::Node(_) => {}
            _ => {
                self.out.read_bytes(pointer, region);
                return Word::UNKNOWN;
            }
        }
        let key = (pointer.base, Region { starts: pointer.shift + region.starts, ..region });
        if let Some(&node) = self.reads.get(&key) {
            return node.into();
        }
        let node = self.nodes(1);
        self.reads.insert(key, node);
        self.out.access(pointer, region, Action::Read(node));
        node.into()
    }

    pub fn touch(&mut self, pointer: Word, region: Region, role: Role) {
        if matches!(pointer.base, Base::Object(_) | Base::Node(_)) {
            let region = Region { starts: pointer.shift + region.starts, ..region };
            self.notes.touches.push(Touch { base: pointer.base, region, role });
        }
    }

    /// Bytes of unknown origin are written.
    pub fn scribble(&mut self, pointer: Word, region: Region) {
        self.out.write_bytes(pointer, region);
        self.touch(pointer, region, Role::Fill(Fill::Anything));
    }

    /// Copies `length` bytes between addresses that are multiples of `align`.
    pub fn copy_memory(&mut self, to: Word, from: Word, length: Option<u64>, align: [u64; 2]) {
        let (size, align) =
            (self.program.word_size, align.map(|align| align.min(self.program.trusted_align)));
        let fill = if length.is_some() { Fill::CopyOf(from) } else { Fill::Anything };
        self.touch(to, Region::bytes(Span::ZERO, length), Role::Fill(fill));
        let mut copy_words = |starts| {
            let [written, read] = align.map(|align| Region::bytes(starts, Some(size)).with_align(align));
            let word = self.read(from, read);
            self.out.access(to, written, Action::Write(word));
        };
        match length {
            Some(length) if length / size <= MAX_COPIED_WORDS => {
                (0..length / size).for_each(|index| copy_words(Span::at((index * size) as i64)));
                if length % size != 0 {
                    let tail = Region::bytes(Span::at((length - length % size) as i64), Some(length % size));
                    self.out.read_bytes(from, tail);
                    self.out.write_bytes(to, tail);
                }
            }
            _ => {
                let last = length.and_then(|length| ((length - 1) / size).try_into().ok());
                copy_words(Span::multiples(size, 0..=last.unwrap_or(i64::MAX)));
            }
        }
    }
}
