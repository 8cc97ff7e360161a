//! Translates a body into constraints, and lists the loads, stores and other writes that cells are made of.
//!
//! An operation without a rule of its own lets its operands escape and has an unknown result.

mod arithmetic;
mod calls;
mod intrinsics;
mod outline;

use std::ops::RangeInclusive;

use attrium_ir::{
    AttrKind, AttrSet, Attribute, BinaryOp, Body, CastOp, ConstantKind, EntityRef, Flags, GlobalId, InstId,
    IntPredicate, Module, Op, RmwOp, TypeId, Value, ValueKind,
};
use attrium_program::initializers::element;
use attrium_program::{View, parameter_attributes};

use super::builder::Builder;
use super::constraint::{Action, Allocation, At, Base, Cause, Node, Origin, Word, Words};
use super::notes::{Fill, Role};
use super::program::Program;
use super::shape::Part;
use super::span::{Region, Span};

/// The state of one instruction's result.
#[derive(Clone, Copy)]
enum Slot {
    Unseen,
    /// It was used before its definition, which must copy its words to these nodes.
    Promised(Node),
    /// Its words start here.
    Defined(u32),
}

struct Translator<'b, 'a> {
    b: &'b mut Builder<'a>,
    program: &'a Program<'a>,
    module: &'a Module,
    function: GlobalId,
    view: Option<&'a View<'a>>,
    body: &'a Body,
    is_outline: bool,
    slots: Vec<Slot>,
    param_starts: Vec<u32>,
    words: Vec<Word>,
    /// The words of each `ret`.
    returned: Vec<Word>,
}

/// Adds the constraints of a function whose arguments have these words, and returns the words of its result.
pub(super) fn translate(b: &mut Builder<'_>, function: GlobalId, args: &[Word]) -> Words {
    let (program, module, view) = (b.program, b.program.module, b.program.view(function));
    let (Some(body), Some(signature)) = (module[function].body(), module.signature(function)) else {
        return Words::new();
    };
    let body = view.map_or(body, |view| &view.body);
    b.null_is_valid = program.function_has(function, AttrKind::NullPointerIsValid);
    b.notes.functions.push(function);
    b.out.cause = Cause::Global(function);
    let mut this = Translator {
        b,
        program,
        module,
        function,
        view,
        body,
        is_outline: attrium_program::outline::is_outline(module, function),
        slots: vec![Slot::Unseen; body.inst_count()],
        param_starts: Vec::new(),
        words: Vec::with_capacity(body.inst_count()),
        returned: Vec::new(),
    };
    this.b.reserve(body.inst_count());
    this.parameters(args);
    let blocks = view.map_or_else(|| body.blocks().collect(), |view| view.cfg.reverse_postorder().to_vec());
    let dead = program.source.dead.get(&function);
    blocks
        .into_iter()
        .filter(|block| dead.is_none_or(|dead| !dead.contains(block.index())))
        .flat_map(|block| body.block_insts(block))
        .for_each(|inst| this.define(inst));
    if program.traces_data {
        this.note_addresses();
    } else if program.notes_pointers {
        this.note_pointers();
    }
    let returned = std::mem::take(&mut this.returned);
    this.merge_columns(signature.ret, &returned)
}

impl Translator<'_, '_> {
    fn parameters(&mut self, args: &[Word]) {
        let mut args = args.iter().copied();
        for (position, &ty) in self.body.arg_types().iter().enumerate() {
            let attributes = parameter_attributes(self.module, self.function, position);
            self.param_starts.push(self.words.len() as u32);
            for mut word in args.by_ref().take(self.program.word_count(ty)) {
                // The copy is read as the original too. It has an object since the original may be constant.
                if attributes.has(AttrKind::ByVal) {
                    let copy =
                        self.b.object(Allocation { origin: Origin::Copied, is_on_heap: false, align: 1 });
                    word = self.b.merge(&[word, copy]);
                }
                self.note_initializes(word, attributes);
                if leaves_poison(attributes, !self.program.function_has(self.function, AttrKind::NoUnwind)) {
                    self.b.touch(word, Region::ALL, Role::Fill(Fill::Poison));
                }
                self.words.push(word);
            }
        }
    }

    /// An instruction, as the module has it. A phi that stands for a stack slot has the place of its block's end.
    fn at(&self, inst: InstId) -> At {
        let original = |view: &View<'_>| {
            view.original(inst).or_else(|| view.original(self.body.terminator(view.block(inst))))
        };
        (self.function, self.view.and_then(original).unwrap_or(inst))
    }

    fn define(&mut self, inst: InstId) {
        if self.program.explains {
            self.b.out.cause = Cause::At(self.at(inst));
        }
        let mut result = self.instruction(inst);
        debug_assert_eq!(result.len(), self.program.word_count(self.body[inst].ty));
        if self.program.explains {
            // A node remembers where it became unknown, and a bare word does not.
            result
                .iter_mut()
                .filter(|word| word.base == Base::Unknown)
                .for_each(|word| *word = self.b.node_of(*word).into());
        }
        if let Slot::Promised(first) = self.slots[inst.index()] {
            first.run(result.len()).zip(&result).for_each(|(node, &word)| self.b.out.copy(node, word));
        }
        self.slots[inst.index()] = Slot::Defined(self.words.len() as u32);
        self.words.extend_from_slice(&result);
    }

    /// Notes each pointer that is accessed or passed to a function.
    fn note_addresses(&mut self) {
        let body = self.body;
        let accesses =
            |op| matches!(op, Op::Load(_) | Op::Store(_) | Op::CmpXchg(..) | Op::AtomicRmw(..) | Op::VaArg);
        for inst in body.insts().filter(|&inst| accesses(body[inst].op) || body[inst].op.call_id().is_some())
        {
            for &operand in body.operands(inst) {
                if self.module.pools.is_pointer(self.type_of(operand))
                    && !self.b.notes.addresses.contains_key(&operand)
                {
                    let word = self.pointer(operand);
                    self.b.notes.addresses.insert(operand, word);
                }
            }
        }
    }

    fn note_pointers(&mut self) {
        let body = self.body;
        let arguments = (0..body.arg_types().len() as u32).map(Value::arg);
        let constants = body.all_operands().iter().copied().filter(|operand| operand.is_constant());
        for value in arguments.chain(body.insts().map(Value::from)).chain(constants) {
            if self.module.pools.is_pointer(self.type_of(value)) {
                let word = self.pointer(value);
                self.b.notes.addresses.insert(value, word);
            }
        }
    }

    fn type_of(&self, value: Value) -> TypeId {
        self.module.type_of(self.body, value)
    }

    fn words(&mut self, value: Value) -> Words {
        let ty = self.type_of(value);
        let count = self.program.word_count(ty);
        let start = match value.kind() {
            ValueKind::Global(_) | ValueKind::Const(_) => {
                let mut words = Words::new();
                self.program.constant_words(value, ty, &mut words, self.b.out);
                return words;
            }
            ValueKind::Arg(position) => self.param_starts[position as usize],
            ValueKind::Inst(inst) if count > 0 => match self.slots[inst.index()] {
                Slot::Defined(start) => start,
                Slot::Promised(first) => return first.run(count).map(Word::from).collect(),
                Slot::Unseen => {
                    self.slots[inst.index()] = Slot::Promised(self.b.nodes(count));
                    return self.words(value);
                }
            },
            _ => 0,
        };
        Words::from_slice(&self.words[start as usize..][..count])
    }

    fn word(&mut self, value: Value) -> Word {
        let count = self.program.word_count(self.type_of(value));
        let start = match value.kind() {
            ValueKind::Arg(position) => Some(self.param_starts[position as usize]),
            ValueKind::Inst(inst) if let Slot::Defined(start) = self.slots[inst.index()] => Some(start),
            _ => None,
        };
        if let Some(start) = start.filter(|_| count == 1) {
            return self.words[start as usize];
        }
        let words = self.words(value);
        self.b.scalar(&words)
    }

    /// The word of a pointer that is about to be accessed or called.
    fn pointer(&mut self, value: Value) -> Word {
        let word = self.word(value);
        self.b.pointer(&[word], self.module.type_of(self.body, value))
    }

    fn escape(&mut self, value: Value) {
        let is_wordless = |inst: InstId| self.program.word_count(self.body[inst].ty) == 0;
        if !value.as_inst().is_some_and(is_wordless) && value.as_block().is_none() {
            let words = self.words(value);
            self.b.out.escape_all(&words);
        }
    }

    /// The words that hold all of some values of one type.
    fn merge_columns(&mut self, ty: TypeId, all: &[Word]) -> Words {
        let count = self.program.word_count(ty);
        let column = |first| all.iter().skip(first).step_by(count).copied().collect::<Vec<_>>();
        (0..count)
            .map(|first| if count == 1 { self.b.merge(all) } else { self.b.merge(&column(first)) })
            .collect()
    }

    fn choice(&mut self, ty: TypeId, values: impl Iterator<Item = Value>) -> Words {
        let all: Vec<Word> = values.flat_map(|value| self.words(value)).collect();
        self.merge_columns(ty, &all)
    }

    /// Of the bytes that `initializes` names, those that the callee does not write become `undef`.
    fn note_initializes(&mut self, pointer: Word, attributes: &AttrSet) {
        let Some(Attribute::Initializes(spans)) = attributes.get(AttrKind::Initializes) else { return };
        for &(start, end) in spans.iter() {
            let region = Region::bytes(Span::at(start), Some(end.abs_diff(start)));
            self.b.touch(pointer, region, Role::Fill(Fill::Undefined));
        }
    }

    fn region(&self, ty: TypeId, align: u64) -> Region {
        let size = self.module.layout.store_size(&self.module.pools, ty);
        Region::bytes(Span::ZERO, size).with_align(align.min(self.program.trusted_align))
    }

    fn load(&mut self, pointer: Word, ty: TypeId, align: u64) -> Words {
        let align = align.min(self.program.trusted_align);
        let shape = self.program.shape(ty);
        shape.bytes.iter().for_each(|part| self.b.out.read_bytes(pointer, part_region(part, align)));
        shape.words.iter().map(|part| self.b.read(pointer, part_region(part, align))).collect()
    }

    fn store(&mut self, pointer: Word, value: Value, align: u64) {
        let align = align.min(self.program.trusted_align);
        let shape = self.program.shape(self.type_of(value));
        for (part, word) in shape.words.iter().zip(self.words(value)) {
            self.b.out.access(pointer, part_region(part, align), Action::Write(word));
        }
        // Zeros make no pointer.
        let kind = self.module.pools.constant_kind(value);
        if !matches!(kind, Some(ConstantKind::Zero | ConstantKind::Int(0) | ConstantKind::Float(0))) {
            shape.bytes.iter().for_each(|part| self.b.out.write_bytes(pointer, part_region(part, align)));
        }
    }

    /// The pointer of a load, store or atomic operation. Anything may happen to the bytes of a volatile access, but not
    /// to their neighbours.
    fn accessed(&mut self, inst: InstId, pointer: Value, region: Region) -> Word {
        let pointer = self.pointer(pointer);
        if !self.body[inst].flags.contains(Flags::VOLATILE) || self.program.traces_data {
            return pointer;
        }
        self.b.out.read_bytes(pointer, region);
        self.b.touch(pointer, region, Role::Inspect);
        self.b.scribble(pointer, region);
        Word::UNKNOWN
    }

    /// Signed bounds of an index, from the few instructions that made it.
    fn bounds(&self, index: Value, at: InstId, depth: u32) -> RangeInclusive<i64> {
        let pools = &self.module.pools;
        let any = i64::MIN..=i64::MAX;
        if let Some(constant) = pools.as_signed(index) {
            return constant..=constant;
        } else if let Some(most) = self.checked_bound(index, at) {
            return 0..=most;
        }
        let Some(inst) = index.as_inst().filter(|_| depth < 3) else { return any };
        let operands = self.body.operands(inst);
        let operand = |position: usize| self.bounds(operands[position], at, depth + 1);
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
        if matches!(base.base, Base::Nothing | Base::Unknown) {
            return base;
        }
        let bits =
            self.module.layout.index_bits(self.module.pools.address_space(self.body[inst].ty).unwrap_or(0));
        let shift = self.program.gep_shift(source, flags, bits, indices, |index| self.bounds(index, inst, 0));
        self.b.shifted(base, shift.unwrap_or(Span::ANY))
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
            Op::ICmp(IntPredicate::Eq | IntPredicate::Ne) if self.compares_two_integers(operands) => {}
            // These reveal an address, which gives no right to access it.
            Op::ICmp(_) | Op::CondBr | Op::Switch | Op::Cast(CastOp::PtrToAddr) => return self.b.unknown(ty),
            Op::Cast(CastOp::PtrToInt) if self.is_rust_formatter() => return self.b.unknown(ty),
            Op::Alloca { align, .. } => {
                return one(self.b.object(Allocation {
                    origin: Origin::Uninitialised,
                    is_on_heap: false,
                    align: align.bytes(),
                }));
            }
            Op::Binary(op) => {
                if let Some(result) = self.arithmetic(inst, op) {
                    return one(result);
                }
            }
            Op::Ret => {
                let words = operands.first().map(|&value| self.words(value)).unwrap_or_default();
                self.returned.extend(words);
                return Words::new();
            }
            Op::Load(access) => {
                let (align, at) = (access.align.bytes(), self.at(inst));
                let region = self.region(ty, align);
                let pointer = self.accessed(inst, operands[0], region);
                self.b.touch(pointer, region, Role::Load(at, ty));
                if ty == TypeId::I16 && self.program.word_count(ty) == 0 && self.is_rust_formatter() {
                    return Words::new();
                }
                return self.load(pointer, ty, align);
            }
            Op::Store(access) => {
                let (align, at, stored) = (access.align.bytes(), self.at(inst), self.type_of(operands[0]));
                let region = self.region(stored, align);
                let pointer = self.accessed(inst, operands[1], region);
                self.b.touch(pointer, region, Role::Store(at, stored));
                self.store(pointer, operands[0], align);
                return Words::new();
            }
            op @ (Op::CmpXchg(access, _) | Op::AtomicRmw(_, access)) => {
                let (value, align) = (operands[operands.len() - 1], access.align.bytes());
                let region = self.region(self.type_of(value), align);
                let pointer = self.accessed(inst, operands[0], region);
                if matches!(op, Op::CmpXchg(..) | Op::AtomicRmw(RmwOp::Xchg, _)) {
                    self.b.touch(pointer, region, Role::Fill(Fill::Anything));
                    self.store(pointer, value, align);
                    return self.load(pointer, self.type_of(value), align);
                }
                self.escape(value);
                self.b.out.read_bytes(pointer, region);
                self.b.scribble(pointer, region);
                return self.b.unknown(ty);
            }
            Op::Gep(source) if self.module.pools.is_pointer(ty) => {
                return one(self.gep(inst, source, operands[0], &operands[1..]));
            }
            Op::Phi => return self.choice(ty, body.incoming(inst).map(|incoming| incoming.0)),
            Op::Select => return self.choice(ty, operands[1..].iter().copied()),
            Op::Freeze if self.is_outline => {}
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
        self.b.unknown(ty)
    }
}

/// Whether what a call stores through an argument with these attributes may be poison once it has ended.
fn leaves_poison(attributes: &AttrSet, may_unwind: bool) -> bool {
    attributes.has(AttrKind::DeadOnReturn) || (may_unwind && attributes.has(AttrKind::DeadOnUnwind))
}

/// Where a part lies in a value whose address is a multiple of `align`.
fn part_region(part: &Part, align: u64) -> Region {
    Region::bytes(Span::at(part.offset as i64), part.size)
        .with_align(1 << (align | part.offset).trailing_zeros())
}
