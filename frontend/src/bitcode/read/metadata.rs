//! Reads blocks of metadata, the module's and each function's.
//!
//! Records number strings, values and nodes alike, and may refer forward. So a node is first stored with
//! the numbers in its record, and gets its real references when the block ends.

use attrium_ir::metadata::{Field, FieldType, MdChunk, NamedMetadata, NodeBuilder, NodeKind};
use attrium_ir::{Attachment, ConstantKind, EntityRef, MdId, MdRef, Module, Pools, Symbol, TypeId, Value};

use super::budget::Budget;
use super::constants::integer;
use super::tables::{Slot, Tables};
use super::types::int_width;
use crate::bitcode::fault::{Result, bail, ensure, fault, pick};
use crate::bitcode::nodes::{Layout, NAMED_LANGUAGE, PTR_AUTH, Part};
use crate::bitcode::stream::{Bits, Block, Fields, Record};
use crate::codes::metadata;
use crate::limits::{MAX_ENTITIES, MAX_NODE_OPERANDS};
use crate::words::{Words, must_be_distinct};

/// The kind of fixed-point type that has a numerator and a denominator.
const RATIONAL: u64 = 2;

/// The module's metadata by number, followed by one function's.
#[derive(Default)]
pub struct Numbered<'a> {
    shared: &'a [MdRef],
    /// Null for what only a function's operands can use.
    pub own: Vec<MdRef>,
    /// The nodes among `own`, and the id of the first.
    pub nodes: MdChunk,
    first_id: usize,
    operands: Vec<MdRef>,
}

/// A constant as metadata. An expression that needs code has nowhere to run, so its value is lost.
pub fn constant(pools: &Pools, slot: Slot) -> Value {
    if slot.needs_code { pools.intern_constant(slot.ty, ConstantKind::Poison) } else { slot.value }
}

/// Stands for the metadata with one less than this number, until the block ends.
#[inline]
fn provisional(number: u64) -> MdRef {
    number
        .checked_sub(1)
        .map_or(MdRef::NULL, |number| MdId::new(number.min(MAX_ENTITIES as u64) as usize).into())
}

impl<'a> Numbered<'a> {
    pub fn new(shared: &'a [MdRef], first_id: usize) -> Self {
        Self { shared, first_id, ..Self::default() }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.shared.len() + self.own.len()
    }

    #[inline]
    pub fn get(&self, number: u64) -> Result<MdRef> {
        let found = match (number as usize).checked_sub(self.shared.len()) {
            Some(own) => self.own.get(own).copied().filter(|found| !found.is_null()),
            None => Some(self.shared[number as usize]),
        };
        found.ok_or_else(|| fault!("there is no metadata {number}"))
    }

    #[inline]
    pub fn node(&self, number: u64) -> Result<MdId> {
        self.get(number)?.as_node().ok_or_else(|| fault!("metadata {number} is not a node"))
    }

    /// The id of the node at `position` in `self.nodes`.
    #[inline]
    pub fn id(&self, position: usize) -> Result<MdId> {
        ensure!(self.first_id + position < MAX_ENTITIES, "there are more than {MAX_ENTITIES} metadata nodes");
        Ok(MdId::new(self.first_id + position))
    }

    #[inline]
    pub fn attachment(&self, tables: &Tables, [kind, node]: [u64; 2]) -> Result<Attachment> {
        Ok(Attachment { kind: tables.kind(kind)?, node: self.node(node)? })
    }

    /// Reads a block into an empty `self.nodes`. `other` takes the records that are neither strings nor nodes.
    pub fn read(
        &mut self,
        block: &mut Block<'_>,
        record: &mut Record,
        pools: &Pools,
        budget: &Budget,
        mut other: impl FnMut(&mut Self, u32, Fields<'_>) -> Result<()>,
    ) -> Result<()> {
        while let Some(code) = block.next_record(record)? {
            let outcome = if code == metadata::STRINGS {
                let blob = block.blob(record);
                self.strings(record.fields(), blob, pools)
            } else if matches!(code, metadata::TUPLE | metadata::DISTINCT_TUPLE)
                || Layout::of_code(code).is_some()
            {
                self.add_node(code, record.fields(), pools, budget)
            } else {
                other(self, code, record.fields())
            };
            outcome.map_err(|fault| block.locate(fault))?;
        }
        let (mut nodes, mut outcome) = (std::mem::take(&mut self.nodes), Ok(()));
        nodes.map_references(|reference| match reference.as_node().map(|id| self.get(id.index() as u64)) {
            None => reference,
            Some(Ok(found)) => found,
            Some(Err(fault)) => {
                outcome = Err(fault);
                MdRef::NULL
            }
        });
        self.nodes = nodes;
        outcome.map_err(|fault| block.locate(fault))
    }

    /// The blob holds the lengths as bits, then the text.
    fn strings(&mut self, mut fields: Fields<'_>, blob: &[u8], pools: &Pools) -> Result<()> {
        let (count, offset) = (fields.next()?, fields.next()?);
        let overrun = || fault!("the metadata strings run past their record");
        let (lengths, mut text) = blob.split_at_checked(offset as usize).ok_or_else(overrun)?;
        let mut bits = Bits::new(lengths, 0);
        for _ in 0..count {
            let string =
                text.split_off(..bits.vbr(6) as usize).filter(|_| bits.position <= lengths.len() * 8);
            self.own.push(pools.intern_symbol(string.ok_or_else(overrun)?).into());
        }
        Ok(())
    }

    fn add_node(&mut self, code: u32, mut fields: Fields<'_>, pools: &Pools, budget: &Budget) -> Result<()> {
        ensure!(fields.len() < MAX_NODE_OPERANDS, "a node has more than {MAX_NODE_OPERANDS} operands");
        let position = if let Some(layout) = Layout::of_code(code) {
            let header = fields.next()?;
            let (kind, distinct) = (layout.kind, header & 1 != 0);
            ensure!(
                header & layout.version == layout.version,
                "a {} has an unsupported form",
                kind.keyword()
            );
            match kind {
                NodeKind::Expression => self.nodes.push_expression(fields.rest(), distinct),
                NodeKind::Generic => {
                    let (tag, _version, name) =
                        (fields.next()?, fields.next()?, self.string(fields.next()?)?);
                    let operands: Vec<MdRef> = fields.rest().iter().copied().map(provisional).collect();
                    self.nodes.push_generic(u32::from(tag as u16), name, &operands, distinct)
                }
                kind => {
                    let position = self.nodes.push(&self.specialised(layout, header, fields, pools, budget)?);
                    let flags = || self.nodes.node(position).number(Field::SpFlags);
                    ensure!(
                        distinct || !must_be_distinct(kind, flags),
                        "this {} must be distinct",
                        kind.keyword()
                    );
                    position
                }
            }
        } else {
            self.operands.clear();
            self.operands.extend(fields.rest().iter().copied().map(provisional));
            self.nodes.push_tuple(&self.operands, code == metadata::DISTINCT_TUPLE)
        };
        self.own.push(self.id(position)?.into());
        Ok(())
    }

    /// Null, or the string with one less than this number. Strings come before the nodes that use them.
    #[inline]
    fn string(&self, number: u64) -> Result<MdRef> {
        let Some(number) = number.checked_sub(1) else { return Ok(MdRef::NULL) };
        let found = self.get(number)?;
        ensure!(found.as_string().is_some(), "metadata {number} is not a string");
        Ok(found)
    }

    fn specialised(
        &self,
        layout: &Layout,
        header: u64,
        mut fields: Fields<'_>,
        pools: &Pools,
        budget: &Budget,
    ) -> Result<NodeBuilder> {
        let mut node = NodeBuilder::new(layout.kind, header & 1 != 0);
        let big = |bits: u64, words: &[u64]| {
            let bits = int_width(bits)?;
            budget.spend_on_integer(bits)?;
            Ok(MdRef::constant(integer(pools, pools.int_type(bits), bits, words)))
        };
        // Text can spell only these, and the rest mean nothing.
        let known = |field: Field, value: u64| {
            if let Some(FieldType::Enum(vocabulary)) = layout.kind.field(field).map(|spec| spec.ty) {
                let kind = layout.kind.keyword();
                ensure!(
                    value <= Words::of(vocabulary).1,
                    "the {} of a {kind} cannot be {value}",
                    field.keyword()
                );
            }
            Ok(value)
        };
        let is_required = |part: &Part| match *part {
            Part::Plain(field) => layout.kind.field(field).is_some_and(|spec| spec.ty == FieldType::Node),
            _ => matches!(part, Part::Required(_) | Part::Enumerator),
        };
        let lacks_one = layout.parts.iter().skip(fields.len()).any(is_required);
        ensure!(!lacks_one, "a {} has too few fields", layout.kind.keyword());
        if let Some(field) = layout.flag {
            node.number(field, header >> 1 & 1);
        }
        let mut is_rational = false;
        for &part in layout.parts {
            let Some(value) = fields.optional() else { break };
            if let Part::Plain(Field::Kind) = part {
                is_rational = value == RATIONAL;
            }
            match part {
                Part::Plain(field) => match layout.kind.field(field).expect("layouts follow the schema").ty {
                    FieldType::Size if header & layout.metadata_sizes == 0 => {
                        node.reference(field, MdRef::constant(pools.int(TypeId::I64, value as i64)))
                    }
                    FieldType::String | FieldType::Text => node.reference(field, self.string(value)?),
                    FieldType::Node if value == 0 => {
                        bail!("a {} has no {}", layout.kind.keyword(), field.keyword())
                    }
                    ty if ty.is_reference() => node.reference(field, provisional(value)),
                    ty => node.number(field, known(field, narrow(ty, value))?),
                },
                Part::Required(field) => node.reference(field, provisional(value.saturating_add(1))),
                Part::Unless(field, absent) => {
                    node.number(field, if value == absent { 0 } else { known(field, value)?.wrapping_add(1) })
                }
                Part::Unused => continue,
                Part::Language if value & NAMED_LANGUAGE == 0 => {
                    node.number(Field::Language, known(Field::Language, value)?)
                }
                Part::Language => node.number(
                    Field::SourceLanguageName,
                    known(Field::SourceLanguageName, value & !NAMED_LANGUAGE)?,
                ),
                Part::PtrAuth => PTR_AUTH.iter().fold(&mut node, |node, &(field, shift, width)| {
                    node.number(field, value >> shift & ((1 << width) - 1))
                }),
                Part::Enumerator => node
                    .reference(Field::Name, self.string(fields.next()?)?)
                    .reference(Field::Value, big(value, fields.rest())?),
                Part::Wide(_) if !is_rational => {
                    fields.take(value >> 32)?;
                    continue;
                }
                Part::Wide(field) => {
                    node.reference(field, big(value & u64::from(u32::MAX), fields.take(value >> 32)?)?)
                }
            };
        }
        Ok(node)
    }
}

/// A number as a field of type `ty` holds it. As in LLVM, a column that does not fit is unknown.
#[inline]
pub fn narrow(ty: FieldType, value: u64) -> u64 {
    match ty {
        FieldType::Bool => (value != 0).into(),
        FieldType::U8 => value & 0xff,
        FieldType::U16 if value > 0xffff => 0,
        _ => value,
    }
}

pub fn read_module_block(
    block: &mut Block<'_>,
    record: &mut Record,
    module: &mut Module,
    tables: &mut Tables,
) -> Result<()> {
    let Module { pools, globals, metadata: store, .. } = module;
    let mut numbered = Numbered::new(&tables.metadata, store.node_count());
    let mut name = Symbol::EMPTY;
    numbered.read(block, record, pools, &tables.budget, |numbered, code, mut fields| {
        match code {
            metadata::VALUE => {
                let (ty, slot) =
                    (tables.types.get(fields.next()?)?, pick(&tables.values, fields.next()?, "value")?);
                ensure!(ty == slot.ty, "a value in metadata has the wrong type");
                numbered.own.push(MdRef::constant(constant(pools, slot)));
            }
            metadata::NAME => name = pools.intern_symbol(fields.text()),
            metadata::NAMED => {
                ensure!(!name.is_empty(), "named metadata has no name");
                let nodes = fields.map(|number| numbered.node(number))?;
                store.named.push(NamedMetadata { name: std::mem::take(&mut name), nodes });
            }
            metadata::GLOBAL_ATTACHMENT => {
                let id = pick(&tables.values, fields.next()?, "value")?.value.as_global();
                let global = &mut globals[id.ok_or_else(|| fault!("metadata is attached to a constant"))?];
                for &pair in fields.rest().as_chunks().0 {
                    global.attachments.push(numbered.attachment(tables, pair)?);
                }
            }
            metadata::INDEX | metadata::INDEX_OFFSET => {}
            _ => bail!("metadata record {code} is unknown or out of place"),
        }
        Ok(())
    })?;
    let Numbered { own, mut nodes, .. } = numbered;
    nodes.shrink_to_fit();
    store.append(nodes);
    tables.metadata.extend(own);
    Ok(())
}
