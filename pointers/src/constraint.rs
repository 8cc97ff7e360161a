//! The language that bodies are translated into, and that the solver reads.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

use attrium_ir::{GlobalId, InstId, TypeId};
use smallvec::SmallVec;

use super::span::{Region, Span};

/// A variable of the solver: the pointers that one word may hold. Its number depends on the schedule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Node(pub u32);

impl Node {
    /// The `count` nodes that start with this one.
    pub fn run(self, count: usize) -> impl Iterator<Item = Self> + Clone {
        (self.0..self.0 + count as u32).map(Self)
    }
}

/// All the memory that one global ever has; or, in one instance of a function, one `alloca`, allocating call, `byval`
/// parameter or list of variadic arguments. A global has its own number, and that of the others depends on the schedule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Object(pub u32);

/// An instruction of the module's own body of a function.
pub(super) type At = (GlobalId, InstId);

/// Why a pointer escapes or is unknown: a first cause, or the fact that it follows from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) enum Cause {
    /// One of the limits of the analysis.
    #[default]
    Limit,
    /// A pointer in memory is accessed in part.
    Overlap,
    /// A small number is used as an address.
    Number,
    At(At),
    /// Outside code can reach the global.
    Global(GlobalId),
    Unknown(Node),
    Leak(Node),
    /// The object or function with this number has escaped.
    Escape(u32),
}

/// Where the pointers in a word come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Base {
    /// Null, `undef` or `poison`.
    Nothing,
    /// A number so close to zero that no code lies there, such as `SIG_IGN`. Memory may.
    Small,
    /// Anything that has escaped, or that the module does not know.
    Unknown,
    Function(GlobalId),
    Object(Object),
    Node(Node),
}

/// The pointers of `base`, moved by `shift`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Word {
    pub base: Base,
    pub shift: Span,
}

impl Word {
    pub const NOTHING: Self = Self { base: Base::Nothing, shift: Span::ZERO };
    pub const UNKNOWN: Self = Self { base: Base::Unknown, shift: Span::ZERO };

    #[inline]
    pub fn shifted(self, by: Span) -> Self {
        match self.base {
            Base::Small if by != Span::ZERO => Self::UNKNOWN,
            Base::Object(_) | Base::Node(_) => Self { shift: self.shift + by, ..self },
            _ => self,
        }
    }
}

impl From<Object> for Word {
    fn from(object: Object) -> Self {
        Base::Object(object).into()
    }
}

impl From<Base> for Word {
    fn from(base: Base) -> Self {
        Self { base, shift: Span::ZERO }
    }
}

impl From<Node> for Word {
    fn from(node: Node) -> Self {
        Base::Node(node).into()
    }
}

/// The words of one value.
pub(super) type Words = SmallVec<[Word; 2]>;

/// What an access does to the pointers in memory.
#[derive(Clone, Copy, Debug)]
pub(super) enum Action {
    Read(Node),
    Write(Word),
    ReadBytes(Cause),
    WriteBytes(Cause),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Access {
    pub base: Base,
    /// Relative to the base.
    pub region: Region,
    pub action: Action,
}

/// What a call passes and receives.
#[derive(Clone, Debug)]
pub(super) struct Exchange {
    /// The types of the arguments, and last that of the result.
    pub types: SmallVec<[TypeId; 6]>,
    /// The words of all the arguments.
    pub args: SmallVec<[Word; 4]>,
    /// The first word of the result.
    pub result: Node,
}

/// A call of whatever `callee` holds.
#[derive(Clone, Debug)]
pub(super) struct Site {
    pub callee: Node,
    pub exchange: Exchange,
    pub cause: Cause,
}

/// One address is subtracted from another. Neither escapes by that while they point to the same objects, and those have
/// not escaped: the difference then leads from a pointer only to the objects that it has anyway.
#[derive(Clone, Copy, Debug)]
pub(super) struct Difference(pub [Word; 2], pub Cause);

/// Hands out the numbers of nodes, to many threads.
#[derive(Debug, Default)]
pub(super) struct NodeCounter(AtomicU32);

impl NodeCounter {
    pub fn take(&self, count: u32) -> u32 {
        self.0.fetch_add(count, Ordering::Relaxed)
    }
}

/// A list of constraints. Those with a known outcome are simplified as they are added.
#[derive(Debug, Default)]
pub(super) struct Constraints {
    /// The node holds at least the word.
    pub copies: Vec<(Node, Word)>,
    /// The node may hold anything that has escaped.
    pub unknowns: Vec<(Node, Cause)>,
    /// Unknown code may use these pointers.
    pub escapes: Vec<(Base, Cause)>,
    /// Unknown code may call the functions among these.
    pub lent: Vec<(Node, Cause)>,
    pub accesses: Vec<Access>,
    pub sites: Vec<Site>,
    pub differences: Vec<Difference>,
    /// The functions that run with what their interface holds.
    pub called: Vec<GlobalId>,
    /// The cause of the escapes and unknowns that are being added.
    pub cause: Cause,
    spare_nodes: Range<u32>,
}

impl Constraints {
    /// The first of `count` new nodes.
    pub fn nodes(&mut self, counter: &NodeCounter, count: usize) -> Node {
        if self.spare_nodes.len() < count {
            let batch = count.max(256) as u32;
            let first = counter.take(batch);
            self.spare_nodes = first..first + batch;
        }
        self.spare_nodes.start += count as u32;
        Node(self.spare_nodes.start - count as u32)
    }

    pub fn copy(&mut self, to: Node, from: Word) {
        match from.base {
            Base::Nothing => {}
            Base::Unknown => self.unknowns.push((to, self.cause)),
            _ => self.copies.push((to, from)),
        }
    }

    pub fn escape(&mut self, word: Word) {
        if !matches!(word.base, Base::Nothing | Base::Small | Base::Unknown) {
            self.escapes.push((word.base, self.cause));
        }
    }

    pub fn escape_all(&mut self, words: &[Word]) {
        words.iter().for_each(|&word| self.escape(word));
    }

    pub fn unknown(&mut self, nodes: impl Iterator<Item = Node>) {
        nodes.for_each(|node| self.copy(node, Word::UNKNOWN));
    }

    pub fn lend(&mut self, word: Word) {
        match word.base {
            Base::Function(_) => self.escape(word),
            Base::Node(node) => self.lent.push((node, self.cause)),
            _ => {}
        }
    }

    pub fn subtract(&mut self, words: [Word; 2]) {
        match words.map(|word| word.base) {
            [Base::Object(_) | Base::Node(_), Base::Object(_) | Base::Node(_)] => {
                self.differences.push(Difference(words, self.cause));
            }
            _ => self.escape_all(&words),
        }
    }

    pub fn read_bytes(&mut self, pointer: Word, region: Region) {
        self.access(pointer, region, Action::ReadBytes(self.cause));
    }

    pub fn write_bytes(&mut self, pointer: Word, region: Region) {
        self.access(pointer, region, Action::WriteBytes(self.cause));
    }

    /// An access to `region`, which is relative to `pointer`.
    pub fn access(&mut self, pointer: Word, region: Region, action: Action) {
        // Whoever reads the bytes of a function may run a copy of them.
        if let Base::Function(_) = pointer.base {
            self.escape(pointer);
        }
        match (pointer.base, action) {
            (Base::Nothing, _) | (_, Action::Write(Word { base: Base::Nothing, .. })) => {}
            (Base::Object(_) | Base::Node(_), _) => {
                let region = Region { starts: pointer.shift + region.starts, ..region };
                self.accesses.push(Access { base: pointer.base, region, action });
            }
            (_, Action::Read(node)) => self.copy(node, Word::UNKNOWN),
            (_, Action::Write(word)) => self.escape(word),
            (_, Action::ReadBytes(_) | Action::WriteBytes(_)) => {}
        }
    }
}

/// What a new object holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    Uninitialised,
    Zeroed,
    /// A copy of what the same pointers also point to.
    Copied,
}

/// What is known of an object that is no global.
#[derive(Clone, Copy, Debug)]
pub(super) struct Allocation {
    pub origin: Origin,
    pub is_on_heap: bool,
    /// Its address is a multiple of this.
    pub align: u64,
}
