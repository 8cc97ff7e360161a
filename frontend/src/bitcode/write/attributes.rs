//! Writes the groups of attributes, and the lists that are made of them.

use attrium_ir::{AttrKind, Attribute, Module, Release};

use super::constants::integer_words;
use super::numbering::{Numbering, groups};
use crate::bitcode::stream::{BlockWriter, Format, fold_sign};
use crate::codes::{attribute, block, encode_attribute};
use crate::unknown;

pub fn write(outer: &mut BlockWriter<'_>, module: &Module, numbering: &Numbering) {
    let pools = &module.pools;
    let format = Format::new(block::ATTRIBUTE_GROUPS, Vec::new());
    let mut block = outer.nest(&format);
    for (number, &(position, set)) in (1..).zip(numbering.attribute_groups.items()) {
        let mut fields = vec![number, position];
        pools.attr_set(set).as_slice().iter().for_each(|each| push(&mut fields, each, module, numbering));
        block.record(attribute::GROUP, &fields);
    }
    block.end();

    let format = Format::new(block::ATTRIBUTE_LISTS, Vec::new());
    let mut block = outer.nest(&format);
    for &list in numbering.attribute_lists.items() {
        let numbers = groups(pools.attr_list(list)).map(|group| 1 + numbering.attribute_groups.number(group));
        block.record(attribute::LIST, &numbers.collect::<Vec<_>>());
    }
    block.end();
}

fn push(fields: &mut Vec<u64>, attribute: &Attribute, module: &Module, numbering: &Numbering) {
    let pools = &module.pools;
    let code = attribute.kind().map_or(0, encode_attribute);
    // A zero ends a string, so the format cannot hold one inside it.
    let mut strings = |form, strings: &[&[u8]]| {
        fields.push(form);
        for string in strings {
            fields.extend(string.iter().map(|&byte| u64::from(byte)).filter(|&byte| byte != 0).chain([0]));
        }
    };
    match *attribute {
        Attribute::String(key, value) if value.is_empty() => strings(attribute::KEY, &[pools.bytes(key)]),
        Attribute::String(key, value) => {
            strings(attribute::KEY_VALUE, &[pools.bytes(key), pools.bytes(value)])
        }
        Attribute::Unknown(text) => match unknown::record_of(pools.bytes(text)) {
            Some(record) => fields.extend(record),
            None => strings(attribute::KEY, &[&[unknown::SPELLED, pools.bytes(text)].concat()]),
        },
        Attribute::UnknownTyped(name, ty) => match unknown::code_of(pools.bytes(name)) {
            Some(code) => fields.extend([attribute::TYPE, code, numbering.ty(ty)]),
            None => {
                let key = [unknown::SPELLED, pools.bytes(name)].concat();
                strings(attribute::KEY_VALUE, &[&key, numbering.ty(ty).to_string().as_bytes()])
            }
        },
        Attribute::Flag(_) => fields.extend([attribute::FLAG, code]),
        Attribute::Type(_, ty) => fields.extend([attribute::TYPE, code, numbering.ty(ty)]),
        Attribute::Int(AttrKind::Memory, effects) => {
            let version =
                if module.release == Release::Llvm22 { 1 } else { attribute::LATEST_MEMORY_VERSION };
            fields.extend([attribute::INT, code, version << attribute::MEMORY_VERSION_SHIFT | effects]);
        }
        Attribute::Int(_, payload) => fields.extend([attribute::INT, code, payload]),
        Attribute::Range(lower, upper) => {
            let ((bits, lower), (_, upper)) = (integer_words(pools, lower), integer_words(pools, upper));
            fields.extend([attribute::RANGE, code, bits]);
            fields.extend((bits > 64).then_some((upper.len() as u64) << 32 | lower.len() as u64));
            fields.extend(lower.into_iter().chain(upper));
        }
        Attribute::Initializes(ref spans) => {
            fields.extend([attribute::RANGE_LIST, code, spans.len() as u64, 64]);
            fields.extend(spans.iter().flat_map(|&(from, to)| [fold_sign(from), fold_sign(to)]));
        }
    }
}
