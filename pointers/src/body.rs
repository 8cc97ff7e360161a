//! Translates a body into constraints, and lists the loads, stores and other writes that cells are made of.
//!
//! An operation without a rule of its own lets its operands escape and has an unknown result. So
//! arithmetic on an address is sound without being followed.

use std::ops::RangeInclusive;

use attrium_ir::{
    AttrKind, AttrSet, Attribute, BinaryOp, Body, CallId, CastOp, ConstantKind, EntityRef, Flags, GlobalId,
    InstId, Module, Op, RmwOp, Symbol, TypeId, Value, ValueKind,
};
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::constraint::{Action, Base, Constraints, Node, Object, Word, Words};
use super::program::{Interface, Program};
use super::shape::{Part, element};
use super::span::{Region, Span};

/// What a write that is no plain store leaves in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Fill {
    Anything,
    Zeros,
    Undefined,
    CopyOf(Word),
}

/// How an instruction uses memory, as far as cells are concerned.
#[derive(Clone, Copy, Debug)]
pub(super) enum Role {
    Load(InstId, TypeId),
    Store(InstId, TypeId),
    Fill(Fill),
    /// A library function reads it, and takes no pointer from it.
    Inspect,
    /// This call does nothing but write it. Its `Fill` is listed too.
    Overwrite(InstId),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Touch {
    pub base: Base,
    /// Relative to the base.
    pub region: Region,
    pub role: Role,
}

/// What a new object holds, if it is not uninitialised.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    Zeroed,
    /// A copy of what the same pointers also point to.
    Copied,
}

/// A call whose targets are wanted.
#[derive(Clone, Debug)]
pub(super) struct Query {
    pub call: CallId,
    pub callee: Node,
    /// For a callback, where its arguments come from.
    pub callback: Option<Box<[Option<u32>]>>,
}

/// What is kept of a body until the constraints are solved.
#[derive(Debug, Default)]
pub(super) struct Notes {
    pub touches: Vec<Touch>,
    pub origins: Vec<(Object, Origin)>,
    pub queries: Vec<Query>,
    pub assembly: Vec<Symbol>,
    pub addresses: FxHashMap<Value, Word>,
}

/// The state of one instruction's result.
#[derive(Clone, Copy)]
enum Slot {
    Unseen,
    /// It was used before its definition, which must copy its words to these nodes.
    Promised(Node),
    /// Its words start here.
    Defined(u32),
}

pub(super) struct Translator<'a> {
    pub program: &'a Program<'a>,
    pub module: &'a Module,
    pub function: GlobalId,
    pub body: &'a Body,
    pub interface: Interface,
    pub out: &'a mut Constraints,
    pub notes: Notes,
    null_is_valid: bool,
    slots: Vec<Slot>,
    param_starts: Vec<u32>,
    words: Vec<Word>,
    /// The order of instructions does not count, so equal reads share a node.
    reads: FxHashMap<(Base, Region), Node>,
}

pub(super) fn translate(
    program: &Program<'_>,
    function: GlobalId,
    skipped: Option<&FixedBitSet>,
    out: &mut Constraints,
) -> Option<Notes> {
    let module = program.module;
    let (body, interface) = (module[function].body()?, program.interface(function)?);
    let mut translator = Translator {
        program,
        module,
        function,
        body,
        interface,
        out,
        notes: Notes::default(),
        null_is_valid: program.function_has(function, AttrKind::NullPointerIsValid),
        slots: vec![Slot::Unseen; body.inst_count()],
        param_starts: Vec::new(),
        words: Vec::with_capacity(body.inst_count()),
        reads: FxHashMap::default(),
    };
    translator.parameters();
    let is_skipped = |inst| skipped.is_some_and(|blocks| blocks.contains(body.block_of(inst).index()));
    for inst in body.insts().filter(|&inst| !is_skipped(inst)) {
        let result = translator.instruction(inst);
        debug_assert_eq!(result.len(), program.word_count(body[inst].ty));
        if let Slot::Promised(first) = translator.slots[inst.index()] {
            first.run(result.len()).zip(&result).for_each(|(node, &word)| translator.out.copy(node, word));
        }
        translator.slots[inst.index()] = Slot::Defined(translator.words.len() as u32);
        translator.words.extend_from_slice(&result);
    }
    if program.traces_data {
        translator.note_addresses();
    }
    Some(translator.notes)
}

impl Translator<'_> {
    fn parameters(&mut self) {
        let pools = &self.module.pools;
        let attributes =
            pools.attr_list(self.module[self.function].function().map(|f| f.attributes).unwrap_or_default());
        let mut nodes = self.interface.params();
        for (position, &ty) in self.body.arg_types().iter().enumerate() {
            self.param_starts.push(self.words.len() as u32);
            for node in nodes.by_ref().take(self.program.word_count(ty)) {
                // The copy is read as the original too. It has an object since the original may be constant.
                if pools.attr_set(attributes.param(position)).has(AttrKind::ByVal) {
                    let copy = self.interface.object_of_param(self.body, position);
                    self.notes.origins.push((copy, Origin::Copied));
                    self.out.copy(node, Base::Object(copy).into());
                }
                self.note_initializes(node.into(), pools.attr_set(attributes.param(position)));
                self.words.push(node.into());
            }
        }
    }

    pub fn nodes(&mut self, count: usize) -> Node {
        self.out.nodes(&self.program.nodes, count)
    }

    pub fn type_of(&self, value: Value) -> TypeId {
        self.module.type_of(self.body, value)
    }

    pub fn words(&mut self, value: Value) -> Words {
        let ty = self.type_of(value);
        let count = self.program.word_count(ty);
        let start = match value.kind() {
            ValueKind::Global(_) | ValueKind::Const(_) => {
                let mut words = Words::new();
                self.program.constant_words(value, ty, &mut words, self.out);
                return words;
            }
            ValueKind::Arg(position) => self.param_starts[position as usize],
            ValueKind::Inst(inst) if count > 0 => match self.slots[inst.index()] {
                Slot::Defined(start) => start,
                Slot::Promised(first) => return first.run(count).map(Word::from).collect(),
                Slot::Unseen => {
                    self.slots[inst.index()] = Slot::Promised(self.nodes(count));
                    return self.words(value);
                }
            },
            _ => 0,
        };
        Words::from_slice(&self.words[start as usize..][..count])
    }

    /// The word of a scalar. The words of anything else escape.
    pub fn word(&mut self, value: Value) -> Word {
        let words = self.words(value);
        if let [word] = *words {
            return word;
        }
        self.out.escape_all(&words);
        Word::UNKNOWN
    }

    /// The word of a pointer that is about to be accessed or called.
    pub fn pointer(&mut self, value: Value) -> Word {
        let word = self.word(value);
        let null_is_valid =
            self.null_is_valid || self.module.pools.address_space(self.type_of(value)) != Some(0);
        if null_is_valid && matches!(word.base, Base::Nothing | Base::Node(_)) {
            self.merge(&[word, Word::UNKNOWN])
        } else {
            word
        }
    }

    pub fn escape(&mut self, value: Value) {
        let words = self.words(value);
        self.out.escape_all(&words);
    }

    pub fn unknown(&self, ty: TypeId) -> Words {
        Words::from_elem(Word::UNKNOWN, self.program.word_count(ty))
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

    fn choice(&mut self, ty: TypeId, values: impl Iterator<Item = Value>) -> Words {
        let count = self.program.word_count(ty);
        let all: Vec<Word> = values.flat_map(|value| self.words(value)).collect();
        let column = |first| all.iter().skip(first).step_by(count).copied().collect::<Vec<_>>();
        (0..count)
            .map(|first| if count == 1 { self.merge(&all) } else { self.merge(&column(first)) })
            .collect()
    }

    pub fn read(&mut self, pointer: Word, region: Region) -> Word {
        match pointer.base {
            Base::Nothing => return Word::NOTHING,
            Base::Object(_) | Base::Node(_) => {}
            _ => {
                self.out.access(pointer, region, Action::ReadBytes);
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

    /// Of the bytes that `initializes` names, those that the callee does not write become `undef`.
    pub fn note_initializes(&mut self, pointer: Word, attributes: &AttrSet) {
        let Some(Attribute::Initializes(spans)) = attributes.get(AttrKind::Initializes) else { return };
        for &(start, end) in spans.iter() {
            let region = Region::bytes(Span::at(start), Some(end.abs_diff(start)));
            self.touch(pointer, region, Role::Fill(Fill::Undefined));
        }
    }

    /// Bytes of unknown origin are written.
    pub fn scribble(&mut self, pointer: Word, region: Region) {
        self.out.access(pointer, region, Action::WriteBytes);
        self.touch(pointer, region, Role::Fill(Fill::Anything));
    }

    fn region(&self, ty: TypeId, align: u64) -> Region {
        let size = self.module.layout.store_size(&self.module.pools, ty);
        Region::bytes(Span::ZERO, size).with_align(align.min(self.program.trusted_align))
    }

    fn load(&mut self, pointer: Word, ty: TypeId, align: u64) -> Words {
        let align = align.min(self.program.trusted_align);
        let shape = self.program.shape(ty);
        shape
            .bytes
            .iter()
            .for_each(|part| self.out.access(pointer, part_region(part, align), Action::ReadBytes));
        shape.words.iter().map(|part| self.read(pointer, part_region(part, align))).collect()
    }

    fn store(&mut self, pointer: Word, value: Value, align: u64) {
        let align = align.min(self.program.trusted_align);
        let shape = self.program.shape(self.type_of(value));
        for (part, word) in shape.words.iter().zip(self.words(value)) {
            self.out.access(pointer, part_region(part, align), Action::Write(word));
        }
        // Zeros make no pointer.
        let kind = self.module.pools.constant_kind(value);
        if !matches!(kind, Some(ConstantKind::Zero | ConstantKind::Int(0) | ConstantKind::Float(0))) {
            shape
                .bytes
                .iter()
                .for_each(|part| self.out.access(pointer, part_region(part, align), Action::WriteBytes));
        }
    }

    /// The pointer of a load, store or atomic operation. Anything may happen to volatile memory.
    fn accessed(&mut self, inst: InstId, pointer: Value) -> Word {
        if self.body[inst].flags.contains(Flags::VOLATILE) && !self.program.traces_data {
            self.escape(pointer);
            return Word::UNKNOWN;
        }
        self.pointer(pointer)
    }

    /// Signed bounds of an index, from the few instructions that made it.
    fn bounds(&self, index: Value, depth: u32) -> RangeInclusive<i64> {
        let pools = &self.module.pools;
        let any = i64::MIN..=i64::MAX;
        if let Some(constant) = pools.as_signed(index) {
            return constant..=constant;
        }
        let Some(inst) = index.as_inst().filter(|_| depth < 3) else { return any };
        let operands = self.body.operands(inst);
        let operand = |position: usize| self.bounds(operands[position], depth + 1);
        let positive = |position: usize| Some(operand(position)).filter(|range| *range.start() >= 0);
        let found = match self.body[inst].op {
            Op::Cast(CastOp::SExt) => Some(operand(0)),
            Op::Cast(CastOp::ZExt) => positive(0).or_else(|| {
                let bits = pools.int_bits(self.type_of(operands[0])).filter(|&bits| bits < 63)?;
                Some(0..=(1 << bits) - 1)
            }),
            Op::Binary(BinaryOp::And) => positive(1).map(|mask| 0..=*mask.end()),
            Op::Binary(BinaryOp::URem) => positive(1).map(|divisor| 0..=(*divisor.end() - 1).max(0)),
            Op::Select => {
                let (first, second) = (operand(1), operand(2));
                Some(*first.start().min(second.start())..=*first.end().max(second.end()))
            }
            _ => None,
        };
        found.unwrap_or(any)
    }

    fn gep(&mut self, inst: InstId, source: TypeId, pointer: Value, indices: &[Value]) -> Word {
        let (mut base, flags) = (self.word(pointer), self.body[inst].flags);
        if !flags.contains(Flags::INBOUNDS) {
            // `getelementptr i8, ptr null, i64 %address` is a way to write `inttoptr`.
            indices.iter().for_each(|&index| self.escape(index));
            base = if base.base == Base::Nothing { Word::UNKNOWN } else { base };
        }
        match base.base {
            Base::Object(_) | Base::Node(_) | Base::Small => {}
            // A pointer into the middle of a function is no way to call it, as far as the analysis can tell.
            Base::Function(_) => {
                self.out.escape(base);
                return Word::UNKNOWN;
            }
            Base::Nothing | Base::Unknown => return base,
        }
        let bits =
            self.module.layout.index_bits(self.module.pools.address_space(self.body[inst].ty).unwrap_or(0));
        let shift = self.program.gep_shift(source, flags, bits, indices, |index| self.bounds(index, 0));
        base.shifted(shift.unwrap_or(Span::ANY))
    }

    /// The words of `whole` that belong to its element at `indices`.
    fn element_words(&self, whole: TypeId, indices: &[Value]) -> Option<std::ops::Range<usize>> {
        let (mut offset, mut ty) = (0, whole);
        for &index in indices {
            let index = index.as_index().map(u64::from).or_else(|| self.module.pools.as_unsigned(index))?;
            let at;
            (at, ty) = element(self.module, ty, index)?;
            offset = at.checked_add(offset)?;
        }
        let first = self.program.shape(whole).first_word_from(offset);
        Some(first..first + self.program.word_count(ty))
            .filter(|range| range.end <= self.program.word_count(whole))
    }

    fn compares_two_integers(&self, operands: &[Value]) -> bool {
        let pools = &self.module.pools;
        !pools.is_pointer(pools.scalar_type(self.type_of(operands[0])))
            && operands.iter().all(|&operand| pools.as_unsigned(operand).is_none())
    }

    /// Whether this is Rust's `core::fmt::write`. It tests a tag in the address of its arguments, and reads 16-bit widths
    /// from the slots that otherwise hold their functions. Neither is ever made into a pointer.
    fn is_rust_formatter(&self) -> bool {
        let name = self.module.name(self.function);
        name.starts_with(b"_RNvNtCs") && name.ends_with(b"_4core3fmt5write") && !self.program.traces_data
    }

    fn instruction(&mut self, inst: InstId) -> Words {
        let body = self.body;
        let (ty, operands) = (body[inst].ty, body.operands(inst));
        let one = |word| Words::from_elem(word, 1);
        match body[inst].op {
            Op::Br | Op::Unreachable | Op::Fence(..) => return Words::new(),
            // Equal integers are interchangeable, so either may be turned into the other's pointer.
            Op::ICmp(_) if self.compares_two_integers(operands) => {}
            // These reveal an address, which gives no right to access it.
            Op::ICmp(_) | Op::CondBr | Op::Switch | Op::Cast(CastOp::PtrToAddr) => return self.unknown(ty),
            Op::Cast(CastOp::PtrToInt) if self.is_rust_formatter() => return self.unknown(ty),
            Op::Alloca { .. } => return one(Base::Object(self.interface.object_of(inst)).into()),
            Op::Ret => {
                let words = operands.first().map(|&value| self.words(value)).unwrap_or_default();
                self.interface.results().zip(words).for_each(|(node, word)| self.out.copy(node, word));
                return Words::new();
            }
            Op::Load(access) => {
                let (pointer, align) = (self.accessed(inst, operands[0]), access.align.bytes());
                self.touch(pointer, self.region(ty, align), Role::Load(inst, ty));
                if ty == TypeId::I16 && self.program.word_count(ty) == 0 && self.is_rust_formatter() {
                    return Words::new();
                }
                return self.load(pointer, ty, align);
            }
            Op::Store(access) => {
                let (pointer, align) = (self.accessed(inst, operands[1]), access.align.bytes());
                let stored = self.type_of(operands[0]);
                self.touch(pointer, self.region(stored, align), Role::Store(inst, stored));
                self.store(pointer, operands[0], align);
                return Words::new();
            }
            op @ (Op::CmpXchg(access, _) | Op::AtomicRmw(_, access)) => {
                let (pointer, align) = (self.accessed(inst, operands[0]), access.align.bytes());
                let value = operands[operands.len() - 1];
                let region = self.region(self.type_of(value), align);
                if matches!(op, Op::CmpXchg(..) | Op::AtomicRmw(RmwOp::Xchg, _)) {
                    self.touch(pointer, region, Role::Fill(Fill::Anything));
                    self.store(pointer, value, align);
                    return self.load(pointer, self.type_of(value), align);
                }
                self.escape(value);
                self.out.access(pointer, region, Action::ReadBytes);
                self.scribble(pointer, region);
                return self.unknown(ty);
            }
            Op::Gep(source) if self.module.pools.is_pointer(ty) => {
                return one(self.gep(inst, source, operands[0], &operands[1..]));
            }
            Op::Phi => return self.choice(ty, body.incoming(inst).map(|incoming| incoming.0)),
            Op::Select => return self.choice(ty, operands[1..].iter().copied()),
            Op::Freeze => return self.words(operands[0]),
            Op::Cast(cast) if self.program.keeps_words(cast, self.type_of(operands[0]), ty) => {
                return self.words(operands[0]);
            }
            Op::ExtractValue | Op::ExtractElement => {
                if let Some(range) = self.element_words(self.type_of(operands[0]), &operands[1..]) {
                    return Words::from_slice(&self.words(operands[0])[range]);
                }
            }
            Op::InsertValue | Op::InsertElement => {
                if let Some(range) = self.element_words(ty, &operands[2..]) {
                    let mut words = self.words(operands[0]);
                    words[range].copy_from_slice(&self.words(operands[1]));
                    return words;
                }
            }
            Op::Call(_) | Op::Invoke(_) | Op::CallBr(_) => {
                if let Some(call) = body.call(inst) {
                    return self.call(inst, &call);
                }
            }
            Op::IndirectBr
            | Op::Resume
            | Op::CleanupRet
            | Op::CatchRet
            | Op::CatchSwitch { .. }
            | Op::FNeg
            | Op::Binary(_)
            | Op::Cast(_)
            | Op::FCmp(_)
            | Op::Gep(_)
            | Op::VaArg
            | Op::ShuffleVector
            | Op::LandingPad { .. }
            | Op::CatchPad
            | Op::CleanupPad => {}
        }
        operands.iter().for_each(|&operand| self.escape(operand));
        self.unknown(ty)
    }
}

/// Where a part lies in a value whose address is a multiple of `align`.
fn part_region(part: &Part, align: u64) -> Region {
    Region::bytes(Span::at(part.offset as i64), part.size)
        .with_align(1 << (align | part.offset).trailing_zeros())
}
