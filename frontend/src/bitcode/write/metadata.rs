//! Writes the module's block of metadata, which holds every node. Runs of nodes are written in parallel.

use attrium_engine::meter;
use attrium_ir::metadata::{Field, Node, NodeKind};
use attrium_ir::{Attachment, EntityRef, MdId, Module, Pools};
use rayon::prelude::*;

use super::constants::integer_words;
use super::numbering::Numbering;
use crate::bitcode::nodes::{Layout, NAMED_LANGUAGE, PTR_AUTH, Part};
use crate::bitcode::stream::{BlockWriter, Format, Sink};
use crate::codes::metadata;

const NODES_PER_TASK: usize = 4096;

pub fn attachment(numbering: &Numbering, attachment: Attachment) -> [u64; 2] {
    [attachment.kind.index() as u64, numbering.metadata(attachment.node)]
}

pub fn write(mut block: BlockWriter<'_>, module: &Module, numbering: &Numbering, format: &Format) {
    let pools = &module.pools;
    let strings = || numbering.md_strings.iter().map(|&text| pools.bytes(text));
    if strings().len() > 0 {
        let mut lengths = Sink::default();
        strings().for_each(|text| lengths.vbr(text.len() as u64, 6));
        let mut blob = lengths.into_bytes();
        let fields = [strings().len() as u64, blob.len() as u64];
        strings().for_each(|text| blob.extend_from_slice(text));
        block.blob_record(metadata::STRINGS, &fields, &blob);
    }
    for &value in numbering.md_constants.items() {
        let ty = module.constant_type(value).expect("metadata holds only constants");
        block.record(metadata::VALUE, &[numbering.ty(ty), numbering.value(value)]);
    }
    let runs = numbering.nodes.par_chunks(NODES_PER_TASK).map(meter::each(|ids: &[MdId]| {
        let (mut sink, mut fields) = (Sink::default(), Vec::new());
        let mut block = BlockWriter::resume(&mut sink, format);
        for &id in ids {
            fields.clear();
            let code = record(module.metadata.node(id), &mut fields, pools, numbering);
            block.record(code, &fields);
        }
        sink
    }));
    runs.collect::<Vec<_>>().into_iter().for_each(|run| block.sink().append(&run));
    for named in &module.metadata.named {
        block.text_record(metadata::NAME, &[], pools.bytes(named.name));
        block.record(
            metadata::NAMED,
            &named.nodes.iter().map(|&id| numbering.metadata(id)).collect::<Vec<_>>(),
        );
    }
    for (id, global) in module.globals.iter() {
        if !global.attachments.is_empty() && global.body().is_none() {
            let mut fields = vec![numbering.value(id.into())];
            fields.extend(global.attachments.iter().flat_map(|&each| attachment(numbering, each)));
            block.record(metadata::GLOBAL_ATTACHMENT, &fields);
        }
    }
    block.end();
}

fn record(node: Node<'_>, fields: &mut Vec<u64>, pools: &Pools, numbering: &Numbering) -> u32 {
    let references = node.references().iter().map(|&reference| numbering.metadata_or_null(reference));
    let Some(layout) = Layout::of_kind(node.kind()) else {
        fields.extend(references);
        return if node.is_distinct() { metadata::DISTINCT_TUPLE } else { metadata::TUPLE };
    };
    let flag = layout.flag.map_or(0, |field| node.number(field) << 1);
    fields.push(layout.version | layout.metadata_sizes | flag | u64::from(node.is_distinct()));
    fields.extend(node.elements());
    if node.kind() == NodeKind::Generic {
        fields.extend([node.number(Field::Tag), 0].into_iter().chain(references));
    }
    let big =
        |field| node.reference(field).as_constant().map_or((1, vec![0]), |value| integer_words(pools, value));
    for &part in layout.parts {
        let value = match part {
            Part::Plain(field) => match layout.kind.field(field).expect("layouts follow the schema") {
                spec if spec.ty.is_reference() => numbering.metadata_or_null(node.reference_at(spec)),
                spec => node.number_at(spec),
            },
            Part::Required(field) => numbering.metadata(node.reference(field)),
            Part::Unless(field, absent) => node.number(field).checked_sub(1).unwrap_or(absent),
            Part::Unused => 0,
            Part::Language => match node.number(Field::SourceLanguageName) {
                0 => node.number(Field::Language),
                name => NAMED_LANGUAGE | name,
            },
            Part::PtrAuth => {
                PTR_AUTH.iter().fold(0, |bits, &(field, shift, _)| bits | node.number(field) << shift)
            }
            Part::Enumerator => {
                let (bits, words) = big(Field::Value);
                fields.extend([bits, numbering.metadata_or_null(node.reference(Field::Name))]);
                fields.extend(words);
                continue;
            }
            Part::Wide(field) => {
                let (bits, words) = big(field);
                fields.push((words.len() as u64) << 32 | bits);
                fields.extend(words);
                continue;
            }
        };
        fields.push(value);
    }
    let common = fields.len() - layout.added;
    if fields[common..].iter().all(|&field| field == 0) {
        fields.truncate(common);
    }
    layout.code
}
