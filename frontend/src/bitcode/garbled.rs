//! Damaged input gives an error or a module that is safe to walk, and never a panic. If that module
//! is valid too, it can be written and read back.
//!
//! A flipped bit mostly derails the container, so records are also changed and packed again.

use attrium_ir::metadata::MdRefKind;
use attrium_ir::{Body, ConstantKind, EntityRef, MdOperand, MdRef, Module, Op, Value, ValueKind};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::read::expand::is_constant_op;
use super::stream::{Abbrev, BlockWriter, Entry, Format, Record, Scalar, Sink, Span, Stream, Tail};
use crate::codes::{MAGIC, block, constant, inst, module, ty};
use crate::text::to_string;
use crate::verify::verify;

const SAMPLES: [&[u8]; 5] = [
    include_bytes!("../../tests/bitcode/current.bc"),
    include_bytes!("../../tests/bitcode/portable-14.bc"),
    include_bytes!("../../tests/bitcode/portable-19.bc"),
    include_bytes!("../../tests/bitcode/retired.bc"),
    include_bytes!("../../tests/bitcode/edges.bc"),
];

/// A block's start, with its id; a record, with its code, fields and blob; or a block's end.
#[derive(Clone)]
enum Item {
    Enter(u32),
    Record(u32, Vec<u64>, Vec<u8>),
    End,
}

fn unpack_block(shared: &mut Stream<'_>, span: Span, items: &mut Vec<Item>) {
    if span.id == block::INFO {
        return shared.read_shared_abbrevs(span).unwrap();
    }
    items.push(Item::Enter(span.id));
    let (mut entries, mut record) = (Vec::new(), Record::default());
    let mut block = shared.open(span);
    loop {
        entries.push(match block.next(&mut record).unwrap() {
            Entry::Record(code) => {
                Ok(Item::Record(code, record.fields.clone(), block.blob(&mut record).into()))
            }
            Entry::Block(span) => Err(span),
            Entry::End => break,
        });
    }
    for entry in entries {
        match entry {
            Ok(item) => items.push(item),
            Err(span) => unpack_block(shared, span, items),
        }
    }
    items.push(Item::End);
}

fn unpack(bytes: &[u8]) -> Vec<Item> {
    let (mut stream, mut items, mut offset) = (Stream::new(bytes), Vec::new(), MAGIC.len());
    while offset < bytes.len() {
        let span = stream.top_level_block(offset).unwrap();
        unpack_block(&mut stream, span, &mut items);
        offset = span.end / 8;
    }
    items
}

/// Has an abbreviation for each blob in `items`.
fn format(id: u32, items: &[Item]) -> Format {
    let own = items.iter().take_while(|item| matches!(item, Item::Record(..)));
    let blobs = own.filter_map(|item| match item {
        Item::Record(code, fields, blob) if !blob.is_empty() => {
            Some(Abbrev::new(*code, &vec![Scalar::Vbr(6); fields.len()], Tail::Blob))
        }
        _ => None,
    });
    Format::new(id, blobs.collect())
}

fn pack_block(mut block: BlockWriter<'_>, items: &mut &[Item]) {
    block.define_abbrevs();
    while let Some(item) = items.split_off_first() {
        match item {
            Item::Enter(id) => pack_block(block.nest(&format(*id, items)), items),
            Item::Record(code, fields, blob) if blob.is_empty() => block.record(*code, fields),
            Item::Record(code, fields, blob) => block.blob_record(*code, fields, blob),
            Item::End => break,
        }
    }
    block.end();
}

fn pack(mut items: &[Item]) -> Vec<u8> {
    let mut sink = Sink::default();
    sink.raw(&MAGIC);
    while let Some(Item::Enter(id)) = items.split_off_first() {
        pack_block(BlockWriter::enter(&mut sink, 2, &format(*id, items)), &mut items);
    }
    sink.into_bytes()
}

struct Random(TestRng);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0.next_u64() as usize % bound
    }

    fn near(&mut self, number: u64) -> u64 {
        match self.below(6) {
            0 => number.wrapping_add(1),
            1 => number.wrapping_sub(1),
            2 => number ^ 1 << self.below(64),
            3 => u64::MAX >> self.below(64),
            _ => self.below(70) as u64,
        }
    }

    fn change_record(&mut self, items: &mut Vec<Item>) {
        let (at, other) = (self.below(items.len()), self.below(items.len()));
        let is_plain = |item: &Item| matches!(item, Item::Record(_, _, blob) if blob.is_empty());
        let (movable, other) = (is_plain(&items[at]), Some(items[other].clone()).filter(is_plain));
        let Item::Record(code, fields, _) = &mut items[at] else { return };
        match self.below(12) {
            0 if movable => *code = self.below(70) as u32,
            1 => fields.truncate(self.below(fields.len() + 1)),
            2 => fields.push(self.near(0)),
            3 => _ = items.remove(at),
            4 => items.splice(at..at, other).for_each(drop),
            _ if fields.is_empty() => {}
            _ => {
                let position = self.below(fields.len());
                fields[position] = self.near(fields[position]);
            }
        }
    }
}

fn check_constant(module: &Module, value: Value) {
    assert!(module.constant_type(value).is_some());
    let Some(kind) = module.pools.constant_kind(value) else { return };
    kind.operands().iter().for_each(|&part| check_constant(module, part));
    match kind {
        ConstantKind::BlockAddress(id, block) => {
            assert!(block.index() < module[id].body().unwrap().block_count())
        }
        ConstantKind::Expr(expr) => {
            assert!(is_constant_op(expr.op) && suits(expr.op, &"v".repeat(expr.operands.len())))
        }
        _ => {}
    }
}

fn check_reference(module: &Module, reference: MdRef) {
    match reference.kind() {
        MdRefKind::Node(id) => assert!(id.index() < module.metadata.node_count()),
        MdRefKind::Constant(value) => check_constant(module, value),
        MdRefKind::Null | MdRefKind::String(_) => {}
    }
}

fn check_value(module: &Module, body: &Body, value: Value) {
    match value.kind() {
        ValueKind::Inst(id) => assert!(id.index() < body.inst_count()),
        ValueKind::Arg(position) => assert!((position as usize) < body.arg_types().len()),
        ValueKind::Block(id) => assert!(id.index() < body.block_count()),
        ValueKind::Global(_) | ValueKind::Const(_) => check_constant(module, value),
        ValueKind::Metadata(id) => check_md_operand(module, body, body.md_operand(id)),
        ValueKind::Index(_) => {}
    }
}

fn check_md_operand(module: &Module, body: &Body, operand: &MdOperand) {
    match operand {
        MdOperand::Ref(reference) => check_reference(module, *reference),
        MdOperand::Value(value) => check_value(module, body, *value),
        MdOperand::List(values) => values.iter().for_each(|&value| check_value(module, body, value)),
    }
}

/// Whether `shape`, with a letter for each operand (`b`lock, `i`ndex, `m`etadata or `v`alue), suits `op`.
fn suits(op: Op, shape: &str) -> bool {
    let is = |start: &str, repeated: &str| {
        shape.strip_prefix(start).is_some_and(|rest| rest.trim_start_matches(repeated).is_empty())
    };
    match op {
        Op::Unreachable | Op::Fence(..) => shape.is_empty(),
        Op::Ret => matches!(shape, "" | "v"),
        Op::Br => shape == "b",
        Op::CondBr => shape == "vbb",
        Op::CatchRet => shape == "vb",
        Op::CleanupRet => matches!(shape, "v" | "vb"),
        Op::Switch => is("vb", "vb"),
        Op::Phi => is("", "vb"),
        Op::IndirectBr | Op::CatchSwitch { unwinds_to_caller: true } => is("v", "b"),
        Op::CatchSwitch { .. } => is("vb", "b"),
        Op::Resume | Op::FNeg | Op::Cast(_) | Op::Alloca { .. } | Op::Load(_) | Op::Freeze | Op::VaArg => {
            shape == "v"
        }
        Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_) | Op::Store(_) | Op::AtomicRmw(..) | Op::ExtractElement => {
            shape == "vv"
        }
        Op::CmpXchg(..) | Op::Select | Op::InsertElement | Op::ShuffleVector => shape == "vvv",
        Op::Gep(_) | Op::CatchPad | Op::CleanupPad => is("v", "v"),
        Op::LandingPad { .. } => is("", "v"),
        Op::ExtractValue => is("vi", "i"),
        Op::InsertValue => is("vvi", "i"),
        Op::Call(_) => shape.starts_with('v'),
        Op::Invoke(_) => shape.starts_with('v') && shape.ends_with("bb"),
        Op::CallBr(_) => shape.starts_with('v') && shape.ends_with('b'),
    }
}

fn check_body(module: &Module, body: &Body) {
    assert_eq!(body.blocks().next_back().map(|block| body.terminator(block)), body.insts().next_back());
    for inst in body.insts() {
        let letter = |operand: &Value| match operand.kind() {
            ValueKind::Block(_) => 'b',
            ValueKind::Index(_) => 'i',
            ValueKind::Metadata(_) => 'm',
            _ => 'v',
        };
        let shape: String = body.operands(inst).iter().map(letter).collect();
        assert!(suits(body[inst].op, &shape), "{:?} has operands {shape}", body[inst].op);
        check_reference(module, body.location(inst));
    }
    for (_, call) in body.calls() {
        assert!(call.args.len() >= module.pools.function_type(call.info.function_type).unwrap().params.len());
    }
    body.all_operands().iter().for_each(|&operand| check_value(module, body, operand));
    body.names().for_each(|(value, _)| check_value(module, body, value));
    body.all_attachments().iter().for_each(|(_, each)| check_reference(module, each.node.into()));
    for record in body.all_debug_records() {
        [record.variable, record.expression, record.location]
            .iter()
            .for_each(|&each| check_reference(module, each));
        check_md_operand(module, body, &record.value);
    }
}

/// Returns whether `bytes` were accepted.
fn read_and_check(bytes: &[u8]) -> bool {
    let Ok(modules) = super::read("garbled.bc", bytes) else { return false };
    for module in &modules {
        module
            .globals
            .values()
            .flat_map(|global| global.operands())
            .for_each(|each| check_constant(module, each));
        module.definitions().for_each(|(_, body)| check_body(module, body));
        let references = module.metadata.ids().flat_map(|id| module.metadata.node(id).references());
        references.for_each(|&reference| check_reference(module, reference));
        if verify(module).is_empty() {
            let mut written = Vec::new();
            super::write(module, &mut written).unwrap();
            let (before, after) =
                (to_string(module), to_string(&super::read("written.bc", &written).unwrap()[0]));
            assert_eq!(before.lines().zip(after.lines()).find(|(before, after)| before != after), None);
        }
    }
    true
}

/// How many of the inputs that `damage` makes are accepted, in percent. `ATTRIUM_ROUNDS` asks for a longer run.
fn accepted(mut damage: impl FnMut(&mut Random, usize) -> Vec<u8>) -> usize {
    let rounds = std::env::var("ATTRIUM_ROUNDS").map_or(2000, |rounds| rounds.parse().unwrap());
    let mut random = Random(TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    (0..rounds).filter(|round| read_and_check(&damage(&mut random, round % SAMPLES.len()))).count() * 100
        / rounds
}

#[test]
fn changed_records_are_refused_or_safe() {
    let samples = SAMPLES.map(unpack);
    assert!(samples.iter().all(|items| read_and_check(&pack(items))));
    let percent = accepted(|random, sample| {
        let mut items = samples[sample].clone();
        (0..=random.below(3)).for_each(|_| random.change_record(&mut items));
        pack(&items)
    });
    assert!((10..90).contains(&percent), "{percent}% were accepted, so one outcome is hardly tested");
}

#[test]
fn flipped_bits_are_refused_or_safe() {
    let percent = accepted(|random, sample| {
        let mut bytes = SAMPLES[sample].to_vec();
        bytes[random.below(SAMPLES[sample].len())] ^= 1 << random.below(8);
        bytes
    });
    assert!((10..90).contains(&percent), "{percent}% were accepted, so one outcome is hardly tested");
}

type Records = Vec<(u32, Vec<u64>)>;

/// The error for a module with these blocks. Records under the module's id are its own.
fn error_of(blocks: &[(u32, Records)]) -> String {
    let mut items = vec![Item::Enter(block::MODULE), Item::Record(module::VERSION, vec![2], Vec::new())];
    for (id, records) in blocks {
        items.extend((*id != block::MODULE).then_some(Item::Enter(*id)));
        items.extend(records.iter().map(|(code, fields)| Item::Record(*code, fields.clone(), Vec::new())));
        items.extend((*id != block::MODULE).then_some(Item::End));
    }
    items.extend([Item::End, Item::Enter(block::STRING_TABLE), Item::End]);
    super::read("made.bc", &pack(&items)).err().expect("an error").message().to_owned()
}

#[test]
fn cycles_deep_nesting_and_huge_counts_are_named() {
    let int = (ty::INTEGER, vec![64]);
    let arrays =
        |element: fn(u64) -> u64| (1..100_000).map(move |number| (ty::ARRAY, vec![1, element(number)]));
    for element in [|number| number - 1, |number| number, |number| number + 1] as [fn(u64) -> u64; 3] {
        let error = error_of(&[(block::TYPES, [int.clone()].into_iter().chain(arrays(element)).collect())]);
        assert!(error.contains("contains itself, or nests more than 256 deep"), "{error}");

        let sums = (1..100_000).map(|number| (constant::BINARY, vec![0, 0, element(number)]));
        let error =
            error_of(&[(block::CONSTANTS, [(constant::UNDEF, vec![])].into_iter().chain(sums).collect())]);
        assert!(error.contains("contains itself, or nests more than 256 deep"), "{error}");
    }
    let error = error_of(&[
        (block::TYPES, vec![int, (ty::FUNCTION, vec![0, 0])]),
        (block::MODULE, vec![(module::FUNCTION, vec![0, 0, 1, 0, 0, 0, 0, 0, 0, 0])]),
        (block::FUNCTION, vec![(inst::DECLARE_BLOCKS, vec![200_000_000]), (inst::UNREACHABLE, vec![])]),
    ]);
    assert!(error.contains("declares 200000000 blocks but ends 1"), "{error}");

    let integers = (0..100_000).map(|number| (constant::INTEGER, vec![number]));
    let constants = [(constant::SET_TYPE, vec![0])].into_iter().chain(integers).collect();
    let error =
        error_of(&[(block::TYPES, vec![(ty::INTEGER, vec![1 << 23])]), (block::CONSTANTS, constants)]);
    assert!(error.contains("wide integers would take far more memory"), "{error}");
}
