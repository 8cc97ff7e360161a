//! Reads one function's block: its operands, debug information, attachments and names.
//!
//! An operand is a distance back from the next value's number. One that points ahead gets a placeholder,
//! which is replaced, and has its type checked, when the body ends.

use attrium_ir::metadata::{Field, FieldType, MdChunk, NodeBuilder, NodeKind};
use attrium_ir::{
    Attachment, BlockId, Body, BodyBuilder, Bundle, DebugRecord, DebugRecordKind, EntityRef, GlobalId,
    InstId, MdKind, MdOperand, MdRef, Module, Pools, TypeId, Value,
};
use rustc_hash::FxHashMap;

use super::constants::ConstantReader;
use super::expand::Expansions;
use super::metadata as md;
use super::metadata::Numbered;
use super::tables::{Slot, Tables, Values};
use crate::bitcode::fault::{Result, bail, ensure, fault, pick};
use crate::bitcode::stream::{Entry, Fields, Record, Span, Stream};
use crate::codes::{block, inst, metadata, name};
use crate::limits::MAX_ENTITIES;

/// A placeholder is an argument whose position is this much above the number of its value.
const AHEAD: u32 = MAX_ENTITIES as u32;

/// What a function's block holds. The ids of its nodes follow those of the module's own.
pub struct Function {
    pub body: Box<Body>,
    pub nodes: MdChunk,
    pub attachments: Vec<Attachment>,
    pub block_addresses: Vec<(GlobalId, BlockId)>,
}

/// Reads bodies one after another, reusing its buffers.
pub struct FunctionReader<'a> {
    stream: &'a Stream<'a>,
    pub module: &'a Module,
    pub pools: &'a Pools,
    pub tables: &'a Tables,
    pub builder: BodyBuilder,
    pub values: Values<'a>,
    pub expansions: Expansions,
    /// Those of the instruction that is being read.
    pub operands: Vec<Value>,
    /// Those of the next call.
    pub bundles: Vec<Bundle>,
    pub bundle_operands: Vec<Value>,
    pub block_count: u64,
    /// The instructions that came from records.
    pub insts: Vec<InstId>,
    record: Record,
    constants: ConstantReader,
    metadata: Numbered<'a>,
    /// By number, the metadata that holds the function's own values.
    local_metadata: FxHashMap<u64, MdOperand>,
    /// The values that were used before their definition, each with the type that it must have.
    ahead: Vec<(u32, TypeId)>,
    attachments: Vec<Attachment>,
    last_location: MdRef,
}

impl<'a> FunctionReader<'a> {
    pub fn new(stream: &'a Stream<'a>, module: &'a Module, tables: &'a Tables) -> Self {
        Self {
            stream,
            module,
            pools: &module.pools,
            tables,
            builder: BodyBuilder::default(),
            values: Values { shared: &tables.values, own: Vec::new() },
            expansions: Expansions::default(),
            operands: Vec::new(),
            bundles: Vec::new(),
            bundle_operands: Vec::new(),
            block_count: 0,
            insts: Vec::new(),
            record: Record::default(),
            constants: ConstantReader::default(),
            metadata: Numbered::new(&tables.metadata, module.metadata.node_count()),
            local_metadata: FxHashMap::default(),
            ahead: Vec::new(),
            attachments: Vec::new(),
            last_location: MdRef::NULL,
        }
    }

    fn start(&mut self, params: &[TypeId]) {
        self.builder.start(params);
        self.values.own.clear();
        self.values.own.extend((0..).zip(params).map(|(position, &ty)| Slot::new(Value::arg(position), ty)));
        self.bundles.clear();
        self.bundle_operands.clear();
        self.insts.clear();
        self.metadata.own.clear();
        self.metadata.nodes = MdChunk::default();
        self.local_metadata.clear();
        self.ahead.clear();
        self.attachments.clear();
        (self.block_count, self.last_location) = (0, MdRef::NULL);
    }

    pub fn read(&mut self, id: GlobalId, span: Span) -> Result<Function> {
        let bits = span.end - span.start;
        self.expansions = Expansions::new(bits);
        self.entries(id, span)?;
        if let Some(expansions) = self.expansions.with_detours(bits, self.builder.body().block_count()) {
            self.expansions = expansions;
            self.entries(id, span)?;
        }
        self.finish().map_err(|fault| fault.at(span.start, Some(span.id)))
    }

    fn entries(&mut self, id: GlobalId, span: Span) -> Result<()> {
        let params = &*self.module.signature(id).expect("functions have function types").params;
        self.tables.budget.spend(size_of_val(params), "arguments")?;
        self.start(params);
        let (mut block, mut record) = (self.stream.open(span), std::mem::take(&mut self.record));
        loop {
            let outcome = match block.next(&mut record)? {
                Entry::Record(code) => self.record(code, record.fields()),
                Entry::Block(span) => self.nested(span, &mut record),
                Entry::End => break,
            };
            outcome.map_err(|fault| block.locate(fault))?;
        }
        self.record = record;
        Ok(())
    }

    fn finish(&mut self) -> Result<Function> {
        let (found, declared) = (self.builder.body().block_count() as u64, self.block_count);
        ensure!(found == declared && found > 0, "the body declares {declared} blocks but ends {found}");
        ensure!(self.bundles.is_empty(), "an operand bundle has no call");
        for &(number, ty) in &self.ahead {
            let slot = self.values.get(number.into())?;
            ensure!(slot.ty == ty && !slot.needs_code, "value {number} is used with the wrong type");
        }
        if !self.ahead.is_empty() {
            self.builder.map_values(|value| {
                let ahead = value.as_arg().and_then(|position| position.checked_sub(AHEAD));
                ahead.and_then(|number| self.values.find(number as usize)).map_or(value, |slot| slot.value)
            });
        }
        let body = Box::new(self.expansions.finish(&mut self.builder, self.module)?);
        check_names(&body)?;
        let mut nodes = std::mem::take(&mut self.metadata.nodes);
        nodes.shrink_to_fit();
        let attachments = std::mem::take(&mut self.attachments);
        Ok(Function {
            body,
            nodes,
            attachments,
            block_addresses: self.constants.block_addresses.split_off(0),
        })
    }

    #[inline]
    fn record(&mut self, code: u32, mut fields: Fields<'_>) -> Result<()> {
        match code {
            inst::DECLARE_BLOCKS => {
                ensure!(self.block_count == 0, "the blocks are declared twice");
                self.block_count = fields.next()?;
                ensure!(self.block_count <= MAX_ENTITIES as u64, "there are more than {MAX_ENTITIES} blocks");
            }
            inst::LOCATION | inst::SAME_LOCATION => {
                if code == inst::LOCATION {
                    self.last_location = self.location(fields)?;
                }
                self.builder.set_location(self.last_inst()?, self.last_location);
            }
            inst::DBG_VALUE..=inst::DBG_DECLARE_VALUE => self.debug_record(code, fields)?,
            inst::BUNDLE => self.bundle(fields)?,
            inst::BLOCK_ADDRESS_USERS => {}
            _ => self.instruction(code, fields)?,
        }
        Ok(())
    }

    fn nested(&mut self, span: Span, record: &mut Record) -> Result<()> {
        let block = &mut self.stream.open(span);
        match span.id {
            block::CONSTANTS => {
                self.constants.read(block, record, self.module, self.tables, &mut self.values)
            }
            block::METADATA => {
                ensure!(self.metadata.nodes.is_empty(), "a block of metadata comes too late");
                let (pools, tables, mut numbered) =
                    (self.pools, self.tables, std::mem::take(&mut self.metadata));
                let other =
                    |numbered: &mut _, code, fields: Fields<'_>| self.value_metadata(numbered, code, fields);
                let outcome = numbered.read(block, record, pools, &tables.budget, other);
                self.metadata = numbered;
                outcome
            }
            block::ATTACHMENTS => block.for_each(record, |_, fields| self.attach(fields)),
            block::NAMES => block.for_each(record, |code, fields| self.name(code, fields)),
            _ => Ok(()),
        }
    }

    fn last_inst(&self) -> Result<InstId> {
        self.insts.last().copied().ok_or_else(|| fault!("debug information comes before any instruction"))
    }

    /// The number of the value that lies `distance` back. LLVM computes it in 32 bits.
    #[inline]
    pub fn absolute(&self, distance: u64) -> u32 {
        (self.values.len() as u32).wrapping_sub(distance as u32)
    }

    /// The value `number`, which must have the type `ty`, as it is stored.
    #[inline]
    pub fn slot(&mut self, number: u32, ty: TypeId) -> Result<Slot> {
        let Some(slot) = self.values.find(number as usize) else {
            ensure!(number < AHEAD, "there is no value {number}");
            self.ahead.push((number, ty));
            return Ok(Slot::new(Value::arg(AHEAD + number), ty));
        };
        ensure!(slot.ty == ty, "value {number} is used with the wrong type");
        Ok(slot)
    }

    /// A slot as an operand of the next instruction.
    #[inline]
    pub fn materialize(&mut self, slot: Slot) -> Result<Value> {
        if slot.needs_code {
            return self.expansions.expand(slot.value, &mut self.builder, self.module);
        }
        Ok(slot.value)
    }

    /// Reads an operand whose type the record implies.
    #[inline]
    pub fn operand_of(&mut self, ty: TypeId, fields: &mut Fields<'_>) -> Result<()> {
        let number = self.absolute(fields.next()?);
        let slot = self.slot(number, ty)?;
        let value = self.materialize(slot)?;
        self.operands.push(value);
        Ok(())
    }

    /// Reads an operand, whose type follows only if it lies ahead. Returns that type.
    #[inline]
    pub fn operand(&mut self, fields: &mut Fields<'_>) -> Result<TypeId> {
        let number = self.absolute(fields.next()?);
        let slot = match self.values.find(number as usize) {
            Some(slot) => slot,
            None => self.slot(number, self.tables.types.get(fields.next()?)?)?,
        };
        let value = self.materialize(slot)?;
        self.operands.push(value);
        Ok(slot.ty)
    }

    #[inline]
    pub fn block(&self, number: u64) -> Result<BlockId> {
        ensure!(number < self.block_count, "there is no block {number}");
        Ok(BlockId::new(number as usize))
    }

    /// Reads a label that the next instruction may pass control to.
    #[inline]
    pub fn label(&mut self, fields: &mut Fields<'_>) -> Result<()> {
        let block = self.expansions.destination(self.builder.current_block(), self.block(fields.next()?)?);
        self.operands.push(block.into());
        Ok(())
    }

    /// Reads a record of the metadata block that holds values.
    fn value_metadata(
        &mut self,
        numbered: &mut Numbered<'_>,
        code: u32,
        mut fields: Fields<'_>,
    ) -> Result<()> {
        let local = match code {
            metadata::VALUE => {
                let (ty, number) = (self.tables.types.get(fields.next()?)?, fields.next()?);
                let value = md::constant(self.pools, self.slot(number.try_into().unwrap_or(u32::MAX), ty)?);
                if value.is_constant() {
                    numbered.own.push(MdRef::constant(value));
                    return Ok(());
                }
                MdOperand::Value(value)
            }
            metadata::ARG_LIST => MdOperand::List(fields.map(|number| {
                match self.local_metadata.get(&number) {
                    Some(&MdOperand::Value(value)) => Ok(value),
                    _ => numbered
                        .get(number)?
                        .as_constant()
                        .ok_or_else(|| fault!("metadata {number} is not a value")),
                }
            })?),
            _ => bail!("metadata record {code} is unknown or out of place"),
        };
        self.local_metadata.insert(numbered.len() as u64, local);
        numbered.own.push(MdRef::NULL);
        Ok(())
    }

    pub fn md_operand(&self, number: u64) -> Result<MdOperand> {
        if let Some(local) = self.local_metadata.get(&number) {
            if let MdOperand::List(values) = local {
                self.tables.budget.spend(size_of_val(&**values), "lists of values")?;
            }
            return Ok(local.clone());
        }
        let reference = self.metadata.get(number)?;
        Ok(reference.as_constant().map_or(MdOperand::Ref(reference), MdOperand::Value))
    }

    fn location(&mut self, mut fields: Fields<'_>) -> Result<MdRef> {
        let (line, column) = (fields.next()?, fields.next()?);
        let scope = self.metadata.node(fields.next()?.wrapping_sub(1))?;
        let mut node = NodeBuilder::new(NodeKind::Location, false);
        node.number(Field::Line, line).number(Field::Column, md::narrow(FieldType::U16, column));
        node.reference(Field::Scope, scope.into());
        if let Some(inlined_at) = fields.next()?.checked_sub(1) {
            node.reference(Field::InlinedAt, self.metadata.node(inlined_at)?.into());
        }
        node.number(Field::IsImplicitCode, md::narrow(FieldType::Bool, fields.or_zero()));
        node.number(Field::AtomGroup, fields.or_zero());
        node.number(Field::AtomRank, md::narrow(FieldType::U8, fields.or_zero()));
        let position = self.metadata.nodes.push(&node);
        Ok(self.metadata.id(position)?.into())
    }

    /// A record comes after the instruction that it stands before.
    fn debug_record(&mut self, code: u32, mut fields: Fields<'_>) -> Result<()> {
        let node = |fields: &mut Fields<'_>| self.metadata.node(fields.next()?).map(MdRef::from);
        let mut record = DebugRecord {
            before: self.last_inst()?,
            kind: match code {
                inst::DBG_DECLARE => DebugRecordKind::Declare,
                inst::DBG_ASSIGN => DebugRecordKind::Assign,
                inst::DBG_LABEL => DebugRecordKind::Label,
                inst::DBG_DECLARE_VALUE => DebugRecordKind::DeclareValue,
                _ => DebugRecordKind::Value,
            },
            location: node(&mut fields)?,
            variable: node(&mut fields)?,
            expression: MdRef::NULL,
            value: MdOperand::Ref(MdRef::NULL),
            assignment: None,
        };
        if code != inst::DBG_LABEL {
            record.expression = node(&mut fields)?;
            record.value = if code == inst::DBG_SIMPLE_VALUE {
                MdOperand::Value(md::constant(
                    self.pools,
                    self.values.get(self.absolute(fields.next()?).into())?,
                ))
            } else {
                self.md_operand(fields.next()?)?
            };
        }
        if code == inst::DBG_ASSIGN {
            let (id, expression) = (node(&mut fields)?, node(&mut fields)?);
            record.assignment = Some(Box::new((id, self.md_operand(fields.next()?)?, expression)));
        }
        self.builder.add_debug_record(record);
        Ok(())
    }

    /// A record of odd length starts with an instruction; any other is about the function.
    fn attach(&mut self, mut fields: Fields<'_>) -> Result<()> {
        let inst =
            (fields.len() % 2 == 1).then(|| pick(&self.insts, fields.next()?, "instruction")).transpose()?;
        for &pair in fields.rest().as_chunks().0 {
            let attachment = self.metadata.attachment(self.tables, pair)?;
            match inst {
                None => self.attachments.push(attachment),
                Some(inst) if attachment.kind == MdKind::DBG => {
                    self.builder.set_location(inst, attachment.node.into())
                }
                Some(inst) => self.builder.attach(inst, attachment),
            }
        }
        Ok(())
    }

    fn name(&mut self, code: u32, mut fields: Fields<'_>) -> Result<()> {
        let value = match code {
            name::VALUE => self.values.get(fields.next()?)?.value,
            name::BLOCK => self.block(fields.next()?)?.into(),
            _ => return Ok(()),
        };
        ensure!(!value.is_constant(), "a constant has a name");
        ensure!(!fields.is_empty(), "a name is empty");
        let name = fields.text();
        super::check_name(&name)?;
        self.builder.set_name(value, &name);
        Ok(())
    }
}

/// Each name belongs to one value, and each value has one name: the text could not say anything else.
fn check_names(body: &attrium_ir::Body) -> Result<()> {
    let (mut taken, mut last) = (rustc_hash::FxHashSet::default(), None);
    for (value, name) in body.names() {
        ensure!(taken.insert(name), "two values are called %{}", name.escape_ascii());
        ensure!(last.replace(value) != Some(value), "a value has two names");
    }
    Ok(())
}
