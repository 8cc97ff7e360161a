//! Reads a module's block: its tables in order, then all the function bodies at once.

use std::sync::Arc;

use attrium_engine::meter;
use attrium_ir::{
    AsmProperties, BlockId, DataLayout, EntityRef, GlobalId, MdId, MdKind, MdRef, Module, Symbol, SyncScope,
};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::attributes::Groups;
use super::budget::Budget;
use super::constants::ConstantReader;
use super::function::FunctionReader;
use super::globals::GlobalReader;
use super::metadata;
use super::tables::{Tables, Values};
use super::types::Types;
use crate::bitcode::fault::{Result, bail, ensure, fault};
use crate::bitcode::stream::{Entry, Fields, Record, Span, Stream};
use crate::codes::{self, block, module};
use crate::limits::{MAX_ENTITIES, MAX_SYNC_SCOPES};

struct ModuleReader<'a> {
    stream: Stream<'a>,
    module: Module,
    tables: Tables,
    groups: Groups,
    globals: GlobalReader<'a>,
    constants: ConstantReader,
    bodies: Vec<Span>,
    /// Those of the next record of assembly.
    asm_properties: AsmProperties,
    versioned: bool,
}

pub fn read(bytes: &[u8], span: Span, strings: &[u8], budget: Arc<Budget>) -> Result<Module> {
    let mut reader = ModuleReader {
        stream: Stream::new(bytes),
        module: Module::default(),
        groups: Groups::default(),
        globals: GlobalReader::new(strings, budget.clone()),
        tables: Tables { budget, ..Tables::default() },
        constants: ConstantReader::default(),
        bodies: Vec::new(),
        asm_properties: Vec::new(),
        versioned: false,
    };
    let outer = Stream::new(bytes);
    let (mut block, mut record) = (outer.open(span), Record::default());
    loop {
        let outcome = match block.next(&mut record)? {
            Entry::Record(code) => reader.record(code, record.fields()),
            Entry::Block(span) => reader.block(span, &mut record),
            Entry::End => return reader.finish(),
        };
        outcome.map_err(|fault| block.locate(fault))?;
    }
}

impl ModuleReader<'_> {
    fn record(&mut self, code: u32, mut fields: Fields<'_>) -> Result<()> {
        let pools = &self.module.pools;
        match code {
            module::VERSION => {
                let version = fields.next()?;
                ensure!(
                    version == module::CURRENT_VERSION,
                    "version {version} of the format is not supported"
                );
                self.versioned = true;
            }
            _ if !self.versioned => bail!("the module does not start with its version"),
            module::TRIPLE => self.module.triple = pools.intern_symbol(fields.text()),
            module::SOURCE_FILENAME => self.module.source_filename = pools.intern_symbol(fields.text()),
            module::DATA_LAYOUT => {
                let layout = DataLayout::parse(&String::from_utf8_lossy(&fields.text()));
                self.module.layout =
                    layout.map_err(|error| fault!("{}", error.to_string().escape_debug()))?;
            }
            module::ASM_PROPERTY => {
                let text = fields.text();
                let Some(end) = text.iter().position(|&byte| byte == 0) else {
                    bail!("a property of the module's assembly has no value")
                };
                let (key, value) = (&text[..end], &text[end + 1..]);
                ensure!(crate::text::is_word(key), "`{}` is no property of assembly", key.escape_ascii());
                self.asm_properties.push((key.into(), value.into()));
            }
            module::ASM => self.module.append_asm(&fields.text(), std::mem::take(&mut self.asm_properties)),
            _ => self.globals.record(code, fields, &mut self.module, &mut self.tables)?,
        }
        Ok(())
    }

    fn block(&mut self, span: Span, record: &mut Record) -> Result<()> {
        if span.id == block::INFO {
            return self.stream.read_shared_abbrevs(span);
        }
        let Self { module, tables, .. } = self;
        let (block, pools) = (&mut self.stream.open(span), &module.pools);
        match span.id {
            block::FUNCTION => self.bodies.push(span),
            block::TYPES => tables.types = Types::read(block, record, pools)?,
            block::ATTRIBUTE_GROUPS => {
                block.for_each(record, |code, fields| self.groups.add(code, fields, pools, tables))?;
            }
            block::ATTRIBUTE_LISTS => block.for_each(record, |code, fields| {
                tables.attribute_lists.push(self.groups.list(code, fields, pools, &tables.budget)?);
                Ok(())
            })?,
            block::CONSTANTS => {
                let mut values = Values { shared: &[], own: std::mem::take(&mut tables.values) };
                self.constants.read(block, record, module, tables, &mut values)?;
                tables.values = values.own;
            }
            block::METADATA => metadata::read_module_block(block, record, module, tables)?,
            block::METADATA_KINDS => {
                let kinds = &mut module.metadata.kinds;
                let mut known: FxHashMap<Symbol, MdKind> =
                    kinds.iter().map(|(id, &name)| (name, id)).collect();
                block.for_each(record, |_, mut fields| {
                    let (number, name) = (fields.next()?, pools.intern_symbol(fields.text()));
                    ensure!(!name.is_empty(), "metadata kind {number} has no name");
                    tables.kinds.insert(number, *known.entry(name).or_insert_with(|| kinds.push(name)));
                    Ok(())
                })?;
            }
            block::BUNDLE_TAGS => block.for_each(record, |_, fields| {
                tables.bundle_tags.push(pools.intern_symbol(fields.text()));
                Ok(())
            })?,
            block::SYNC_SCOPES => block.for_each(record, |code, fields| {
                ensure!(code == codes::SOLE_RECORD, "record {code} is unknown");
                let (name, scopes) = (pools.intern_symbol(fields.text()), &mut module.sync_scopes);
                let index = scopes.iter().take_while(|&&scope| scope != name).count();
                ensure!(index < MAX_SYNC_SCOPES, "there are more than {MAX_SYNC_SCOPES} scopes");
                scopes.extend((index == scopes.len()).then_some(name));
                tables.scopes.push(SyncScope(index as u8));
                Ok(())
            })?,
            // Summaries, symbol offsets and the order of uses say nothing about what the program does.
            _ => {}
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Module> {
        ensure!(self.versioned, "the module is empty");
        if self.tables.scopes.is_empty() {
            self.tables.scopes = vec![SyncScope::SINGLE_THREAD, SyncScope::SYSTEM];
        }
        let defined = self.globals.finish(&mut self.module, &self.tables)?;
        let (found, expected) = (self.bodies.len(), defined.len());
        ensure!(found == expected, "the module defines {expected} functions but has {found} bodies");

        let Self { stream, mut module, tables, bodies, constants, .. } = self;
        let mut block_addresses = constants.block_addresses;
        let read = |reader: &mut FunctionReader<'_>, (&id, &span): (&GlobalId, &Span)| {
            reader.read(id, span).map_err(|fault| fault.in_function(&module.display_name(id)))
        };
        let new_reader = || FunctionReader::new(&stream, &module, &tables);
        let functions: Vec<_> = defined
            .par_iter()
            .zip(&bodies)
            .with_min_len(8)
            .map_init(new_reader, meter::each_with(read))
            .collect();
        let mut functions = functions.into_iter().collect::<Result<Vec<_>>>()?;

        // Each function numbered its nodes as if it were the first.
        let shared = module.metadata.node_count();
        let mut total = shared;
        let shifts = functions.iter().map(|function| {
            total += function.nodes.len();
            total - function.nodes.len() - shared
        });
        let shifts: Vec<usize> = shifts.collect();
        ensure!(total <= MAX_ENTITIES, "there are more than {MAX_ENTITIES} metadata nodes");
        let moved = functions.par_iter_mut().zip(shifts).with_min_len(64);
        moved.filter(|(function, shift)| *shift > 0 && !function.nodes.is_empty()).for_each(meter::each(
            |(function, shift): (&mut super::function::Function, usize)| {
                let node = |id: MdId| if id.index() < shared { id } else { MdId::new(id.index() + shift) };
                let reference =
                    |reference: MdRef| reference.as_node().map_or(reference, |id| node(id).into());
                function.nodes.map_references(reference);
                function.body.map_metadata(reference);
                function
                    .attachments
                    .iter_mut()
                    .for_each(|attachment| attachment.node = node(attachment.node));
            },
        ));
        for (id, function) in defined.into_iter().zip(functions) {
            module.metadata.append(function.nodes);
            block_addresses.extend(function.block_addresses);
            let global = &mut module.globals[id];
            global.attachments.extend(function.attachments);
            global.function_mut().expect("only functions have bodies").body = Some(function.body);
        }
        check_block_addresses(&module, &block_addresses)?;
        Ok(module)
    }
}

fn check_block_addresses(module: &Module, addresses: &[(GlobalId, BlockId)]) -> Result<()> {
    for &(function, block) in addresses {
        ensure!(
            module[function].body().is_some_and(|body| block.index() < body.block_count()),
            "a block address names block {} of @{}, which has no such block",
            block.index(),
            module.display_name(function).escape_debug()
        );
    }
    Ok(())
}
