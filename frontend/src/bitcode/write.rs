//! Writes a module: numbers all that it uses, then writes its tables, and its bodies in parallel.

mod attributes;
mod constants;
mod formats;
mod function;
mod globals;
mod instruction;
mod metadata;
mod numbering;
mod types;
mod uses;

use std::io::{self, BufWriter, Write};

use attrium_engine::meter;
use attrium_ir::{EntityRef, Module, Symbol};
use rayon::prelude::*;

use self::formats::Formats;
use self::function::FunctionWriter;
use self::numbering::Numbering;
use self::uses::Uses;
use super::stream::{BlockWriter, Format, Sink};
use crate::codes::{self, MAGIC, SOLE_RECORD, block, identification, module};

/// The width of abbreviation ids outside any block.
const TOP_LEVEL: u32 = 2;
/// Most bodies are too small for a system call each.
const BUFFER_BYTES: usize = 1 << 18;

pub fn write_file(module: &Module, output: &mut dyn Write) -> io::Result<()> {
    let definitions: Vec<_> = module.definitions().collect();
    let uses = meter::map(0..definitions.len(), |index| {
        module.prefetch_after(definitions[index].0);
        Uses::of(module, definitions[index].1)
    });
    let numbering = Numbering::new(module, &uses);
    let formats = Formats::new(numbering.types.len());
    let write_bodies = || {
        let new_writer = || FunctionWriter::new(module, &numbering, &formats);
        let write = meter::each_with(|writer, (&(id, body), uses): (_, Uses)| {
            FunctionWriter::write(writer, id, body, uses.constants)
        });
        definitions.par_iter().zip(uses).map_init(new_writer, write).collect::<Vec<Vec<u8>>>()
    };

    let mut sink = Sink::default();
    sink.raw(&MAGIC);
    let format = Format::new(block::IDENTIFICATION, Vec::new());
    let mut block = BlockWriter::enter(&mut sink, TOP_LEVEL, &format);
    block.text_record(identification::PRODUCER, &[], crate::release::producer(module.release).as_bytes());
    block.record(identification::EPOCH, &[0]);
    block.end();

    let mut block = BlockWriter::enter(&mut sink, TOP_LEVEL, &formats.module);
    let write_constants = || {
        apart(&formats, |block| {
            let (constants, number) = (numbering.constants.items(), |value| numbering.value(value));
            constants::write(block.nest(&formats.constants), module, &numbering, constants, number);
        })
    };
    let write_metadata = || apart(&formats, |block| write_metadata(block, module, &numbering, &formats));
    let ((strings, constants), (metadata, bodies)) = meter::join(
        || meter::join(|| write_tables(&mut block, module, &numbering, &formats), write_constants),
        || meter::join(write_metadata, write_bodies),
    );
    let blocks = || [&constants, &metadata].into_iter().chain(&bodies).map(Vec::as_slice);
    let gap = block.end_after_gap(blocks().map(<[u8]>::len).sum());

    let mut block = BlockWriter::enter(&mut sink, TOP_LEVEL, &formats.strings);
    block.define_abbrevs();
    block.blob_record(SOLE_RECORD, &[], &strings);
    block.end();
    let (rest, mut output) = (sink.into_bytes(), BufWriter::with_capacity(BUFFER_BYTES, output));
    [&rest[..gap]]
        .into_iter()
        .chain(blocks())
        .chain([&rest[gap..]])
        .try_for_each(|part| output.write_all(part))?;
    output.flush()
}

/// The bytes of some blocks of the module, to follow another block.
fn apart(formats: &Formats, write: impl FnOnce(&mut BlockWriter<'_>)) -> Vec<u8> {
    let mut sink = Sink::default();
    write(&mut BlockWriter::resume(&mut sink, &formats.module));
    sink.into_bytes()
}

/// Writes all that comes before the constants, and returns the string table.
fn write_tables(
    block: &mut BlockWriter<'_>,
    module: &Module,
    numbering: &Numbering,
    formats: &Formats,
) -> Vec<u8> {
    let pools = &module.pools;
    block.record(module::VERSION, &[module::CURRENT_VERSION]);
    block.define_abbrevs();
    block.share_abbrevs(&[&formats.constants, &formats.function, &formats.names, &formats.metadata]);
    types::write(block.nest(&formats.types), pools, numbering);
    attributes::write(block, module, numbering);
    for (code, text) in [
        (module::TRIPLE, pools.bytes(module.triple)),
        (module::DATA_LAYOUT, module.layout.text_for_bitcode(pools.bytes(module.triple)).as_bytes()),
        (module::SOURCE_FILENAME, pools.bytes(module.source_filename)),
    ] {
        block.text_record(code, &[], text);
    }
    for (text, properties) in module.asm_parts() {
        for (key, value) in properties {
            block.text_record(module::ASM_PROPERTY, &[], &[key, &[0][..], value].concat());
        }
        block.text_record(module::ASM, &[], text);
    }
    let strings = globals::write(block, module, numbering);

    let mut names = |id, names: &[Symbol]| {
        let format = Format::new(id, Vec::new());
        let mut block = block.nest(&format);
        names.iter().for_each(|&name| block.text_record(SOLE_RECORD, &[], pools.bytes(name)));
        block.end();
    };
    names(block::BUNDLE_TAGS, numbering.bundle_tags.items());
    names(block::SYNC_SCOPES, &module.sync_scopes);
    strings
}

fn write_metadata(block: &mut BlockWriter<'_>, module: &Module, numbering: &Numbering, formats: &Formats) {
    let pools = &module.pools;
    let format = Format::new(block::METADATA_KINDS, Vec::new());
    let mut kinds = block.nest(&format);
    for (kind, &name) in module.metadata.kinds.iter() {
        kinds.text_record(codes::metadata::KIND, &[kind.index() as u64], pools.bytes(name));
    }
    kinds.end();
    metadata::write(block.nest(&formats.metadata), module, numbering, &formats.metadata);
}
