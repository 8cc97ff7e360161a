//! Writes one function's block: its constants, operands, debug information, names and attachments.

use attrium_ir::metadata::{Field, Node};
use attrium_ir::{
    Attachment, Body, DebugRecord, DebugRecordKind, EntityRef, GlobalId, InstId, MdKind, MdOperand, Module,
    TypeId, Value, ValueKind,
};
use rustc_hash::FxHashMap;

use super::formats::Formats;
use super::numbering::Numbering;
use super::uses::{inline_location, md_operands};
use super::{constants, metadata};
use crate::bitcode::stream::{BlockWriter, Sink};
use crate::codes::{self, inst, name};

/// Writes bodies one after another, reusing its buffers.
pub struct FunctionWriter<'a> {
    pub module: &'a Module,
    pub numbering: &'a Numbering,
    formats: &'a Formats,
    /// Those of the record that is being written.
    pub fields: Vec<u64>,
    /// The number that the next value will have.
    pub next_value: u64,
    inst_numbers: Vec<u64>,
    constant_numbers: FxHashMap<Value, u64>,
    /// The numbers of the metadata that holds values, and of lists of those.
    md_values: FxHashMap<Value, u64>,
    md_lists: FxHashMap<&'a [Value], u64>,
}

impl<'a> FunctionWriter<'a> {
    pub fn new(module: &'a Module, numbering: &'a Numbering, formats: &'a Formats) -> Self {
        let (fields, inst_numbers, constant_numbers, md_values, md_lists) = Default::default();
        Self {
            module,
            numbering,
            formats,
            fields,
            next_value: 0,
            inst_numbers,
            constant_numbers,
            md_values,
            md_lists,
        }
    }

    /// The block for `body`, which uses `constants`.
    pub fn write(&mut self, id: GlobalId, body: &'a Body, mut constants: Vec<Value>) -> Vec<u8> {
        let (module, numbering, formats) = (self.module, self.numbering, self.formats);
        module.prefetch_after(id);
        self.number_values(body, &mut constants);
        let mut sink = Sink::with_capacity(8 * body.inst_count());
        let mut block = BlockWriter::enter(&mut sink, formats.module.width(), &formats.function);
        block.record(inst::DECLARE_BLOCKS, &[body.block_count() as u64]);
        if !constants.is_empty() {
            constants::write(block.nest(&formats.constants), module, numbering, &constants, |value| {
                self.number(value)
            });
        }
        self.value_metadata(&mut block, body);

        let mut attachments = body.all_attachments().to_vec();
        let (mut records, mut last_location) = (body.all_debug_records(), None);
        for inst in body.insts() {
            self.instruction(&mut block, body, inst);
            self.next_value += u64::from(body[inst].ty != TypeId::VOID);
            match inline_location(module, body.location(inst)) {
                Some(node) if last_location.replace(node) == Some(node) => {
                    block.record(inst::SAME_LOCATION, &[])
                }
                Some(node) => self.location(&mut block, node),
                None => {
                    let node = body.location(inst).as_node();
                    attachments.extend(node.map(|node| (inst, Attachment { kind: MdKind::DBG, node })));
                }
            }
            while let [record, rest @ ..] = records
                && record.before == inst
            {
                self.debug_record(&mut block, record);
                records = rest;
            }
        }
        self.names(&mut block, body);
        self.attachments(&mut block, &module[id].attachments, &attachments);
        block.end();
        sink.into_bytes()
    }

    /// Numbers the arguments, then the constants that the module lacks, which are left in `constants`, then the rest.
    fn number_values(&mut self, body: &Body, constants: &mut Vec<Value>) {
        let (module, numbering) = (self.module, self.numbering);
        self.constant_numbers = FxHashMap::with_capacity_and_hasher(constants.len(), Default::default());
        constants.retain(|&value| {
            numbering.find_value(value).map(|number| self.constant_numbers.insert(value, number)).is_none()
        });
        constants.sort_by_key(|&value| module.constant_type(value).map(|ty| numbering.ty(ty)));
        let first = numbering.value_count() + body.arg_types().len() as u64;
        self.constant_numbers.extend(constants.iter().copied().zip(first..));
        self.next_value = first + constants.len() as u64;
        let mut next = self.next_value;
        self.inst_numbers.clear();
        for inst in body.insts() {
            self.inst_numbers.push(next);
            next += u64::from(body[inst].ty != TypeId::VOID);
        }
    }

    /// The number of a value, or of a block among blocks, or a literal index.
    #[inline]
    pub fn number(&self, value: Value) -> u64 {
        match value.kind() {
            ValueKind::Inst(id) => self.inst_numbers[id.index()],
            ValueKind::Arg(position) => self.numbering.value_count() + u64::from(position),
            ValueKind::Const(_) => self.constant_numbers[&value],
            ValueKind::Global(id) => id.index() as u64,
            ValueKind::Block(id) => id.index() as u64,
            ValueKind::Index(index) => index.into(),
            ValueKind::Metadata(_) => unreachable!("only a call has metadata for an operand"),
        }
    }

    /// How far back `number` lies. LLVM computes it in 32 bits.
    #[inline]
    pub fn distance(&self, number: u64) -> u64 {
        u64::from(self.next_value.wrapping_sub(number) as u32)
    }

    pub fn md_number(&self, operand: &MdOperand) -> u64 {
        match operand {
            MdOperand::Ref(reference) => self.numbering.metadata(*reference),
            MdOperand::Value(value) => self.md_values[value],
            MdOperand::List(values) => self.md_lists[&values[..]],
        }
    }

    fn value_metadata(&mut self, function: &mut BlockWriter<'_>, body: &'a Body) {
        (self.md_values, self.md_lists) = Default::default();
        let mut operands =
            md_operands(body).filter(|operand| !matches!(operand, MdOperand::Ref(_))).peekable();
        if operands.peek().is_none() {
            return;
        }
        let mut block = function.nest(&self.formats.metadata);
        let mut numbers = self.numbering.metadata_count()..;
        for operand in operands {
            let (values, is_list) = match operand {
                MdOperand::Value(value) => (std::slice::from_ref(value), false),
                MdOperand::List(values) => (&values[..], true),
                MdOperand::Ref(_) => continue,
            };
            for &value in values {
                if !self.md_values.contains_key(&value) {
                    let ty = self.numbering.ty(self.module.type_of(body, value));
                    block.record(codes::metadata::VALUE, &[ty, self.number(value)]);
                    self.md_values.extend(numbers.next().map(|number| (value, number)));
                }
            }
            if is_list && !self.md_lists.contains_key(values) {
                let fields: Vec<u64> = values.iter().map(|value| self.md_values[value]).collect();
                block.record(codes::metadata::ARG_LIST, &fields);
                self.md_lists.extend(numbers.next().map(|number| (values, number)));
            }
        }
        block.end();
    }

    fn location(&self, block: &mut BlockWriter<'_>, node: Node<'_>) {
        use Field::{AtomGroup, AtomRank, Column, InlinedAt, IsImplicitCode, Line, Scope};
        let [line, column, implicit, group, rank] =
            [Line, Column, IsImplicitCode, AtomGroup, AtomRank].map(|field| node.number(field));
        let [scope, inlined_at] =
            [Scope, InlinedAt].map(|field| self.numbering.metadata_or_null(node.reference(field)));
        let fields = [line, column, scope, inlined_at, implicit, group, rank];
        block.record(inst::LOCATION, if group | rank == 0 { &fields[..5] } else { &fields });
    }

    fn debug_record(&mut self, block: &mut BlockWriter<'_>, record: &DebugRecord) {
        let nodes =
            [record.location, record.variable, record.expression].map(|node| self.numbering.metadata(node));
        let code = match (record.kind, &record.value) {
            (DebugRecordKind::Label, _) => return block.record(inst::DBG_LABEL, &nodes[..2]),
            (DebugRecordKind::Value, &MdOperand::Value(value)) if self.number(value) < self.next_value => {
                let fields = [nodes[0], nodes[1], nodes[2], self.distance(self.number(value))];
                return block.record(inst::DBG_SIMPLE_VALUE, &fields);
            }
            (DebugRecordKind::Value, _) => inst::DBG_VALUE,
            (DebugRecordKind::Declare, _) => inst::DBG_DECLARE,
            (DebugRecordKind::DeclareValue, _) => inst::DBG_DECLARE_VALUE,
            (DebugRecordKind::Assign, _) => inst::DBG_ASSIGN,
        };
        self.fields.clear();
        self.fields.extend(nodes);
        self.fields.push(self.md_number(&record.value));
        if let Some((id, address, expression)) = record.assignment.as_deref() {
            let (id, expression) = (self.numbering.metadata(*id), self.numbering.metadata(*expression));
            self.fields.extend([id, expression, self.md_number(address)]);
        }
        block.record(code, &self.fields);
    }

    fn names(&self, function: &mut BlockWriter<'_>, body: &Body) {
        if body.names().len() == 0 {
            return;
        }
        let mut block = function.nest(&self.formats.names);
        for (value, text) in body.names() {
            let code = if value.as_block().is_some() { name::BLOCK } else { name::VALUE };
            block.text_record(code, &[self.number(value)], text);
        }
        block.end();
    }

    fn attachments(
        &mut self,
        function: &mut BlockWriter<'_>,
        own: &[Attachment],
        rest: &[(InstId, Attachment)],
    ) {
        if own.is_empty() && rest.is_empty() {
            return;
        }
        let (numbering, fields) = (self.numbering, &mut self.fields);
        let mut block = function.nest(&self.formats.attachments);
        if !own.is_empty() {
            fields.clear();
            fields.extend(own.iter().flat_map(|&each| metadata::attachment(numbering, each)));
            block.record(codes::metadata::ATTACHMENT, fields);
        }
        for run in rest.chunk_by(|left, right| left.0 == right.0) {
            fields.clear();
            fields.push(run[0].0.index() as u64);
            fields.extend(run.iter().flat_map(|each| metadata::attachment(numbering, each.1)));
            block.record(codes::metadata::ATTACHMENT, fields);
        }
        block.end();
    }
}
