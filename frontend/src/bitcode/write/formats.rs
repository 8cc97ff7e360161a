//! The abbreviations for the common records of each block. A record that fits none is written in full.

use crate::bitcode::stream::Scalar::{self, Char6, Fixed, Literal, Vbr};
use crate::bitcode::stream::{Abbrev, Format, Tail};
use crate::codes::{SOLE_RECORD, block, constant, inst, metadata, module, name, ty};

pub struct Formats {
    pub module: Format,
    pub types: Format,
    pub constants: Format,
    pub metadata: Format,
    pub function: Format,
    pub names: Format,
    pub attachments: Format,
    pub strings: Format,
}

fn fixed(code: u32, scalars: &[Scalar]) -> Abbrev {
    Abbrev::new(code, scalars, Tail::None)
}

fn array(code: u32, scalars: &[Scalar], element: Scalar) -> Abbrev {
    Abbrev::new(code, scalars, Tail::Array(element))
}

impl Formats {
    pub fn new(type_count: usize) -> Self {
        let ty = Fixed(type_count.ilog2() + 1);
        let (value, bit) = (Vbr(6), Fixed(1));
        let module = vec![
            array(module::VARIABLE, &[Vbr(16), Vbr(6), ty], Vbr(3)),
            array(module::FUNCTION, &[Vbr(16), Vbr(6), ty], Vbr(3)),
        ];
        let types = vec![
            array(ty::NAME, &[], Char6),
            array(ty::NAME, &[], Fixed(8)),
            array(ty::FUNCTION, &[bit], Vbr(6)),
            array(ty::NAMED_STRUCT, &[bit], Vbr(6)),
            fixed(ty::ARRAY, &[Vbr(8), ty]),
        ];
        let constants = vec![
            fixed(constant::SET_TYPE, &[ty]),
            fixed(constant::NULL, &[]),
            fixed(constant::INTEGER, &[Vbr(8)]),
            array(constant::AGGREGATE, &[], Vbr(9)),
            array(constant::STRING, &[], Fixed(8)),
            array(constant::C_STRING, &[], Char6),
            array(constant::C_STRING, &[], Fixed(7)),
            array(constant::C_STRING, &[], Fixed(8)),
        ];
        let metadata = vec![
            Abbrev::new(metadata::STRINGS, &[Vbr(6), Vbr(6)], Tail::Blob),
            fixed(metadata::VALUE, &[ty, Vbr(9)]),
            array(metadata::TUPLE, &[], Vbr(9)),
            fixed(metadata::LOCATION, &[bit, Vbr(6), Vbr(8), Vbr(9), Vbr(9), bit, Vbr(2), Vbr(2)]),
        ];
        let function = vec![
            fixed(inst::LOAD, &[value, Vbr(5), Vbr(4), bit]),
            fixed(inst::STORE, &[value, value, Vbr(4), bit]),
            array(inst::GEP, &[Fixed(3), ty], value),
            array(inst::CALL, &[Vbr(6), Fixed(16), ty], value),
            array(inst::PHI, &[Vbr(5)], value),
            fixed(inst::ALLOCA, &[ty, Vbr(5), Vbr(9), Fixed(7)]),
            fixed(inst::CAST, &[value, Vbr(5), Fixed(4)]),
            fixed(inst::CAST, &[value, Vbr(5), Fixed(4), Fixed(2)]),
            fixed(inst::BINARY, &[value, value, Fixed(4)]),
            fixed(inst::BINARY, &[value, value, Fixed(4), Vbr(3)]),
            fixed(inst::COMPARE, &[value, value, Fixed(6)]),
            fixed(inst::SELECT, &[value, value, value]),
            fixed(inst::BR, &[value]),
            fixed(inst::BR, &[value, value, Vbr(3)]),
            fixed(inst::RET, &[]),
            fixed(inst::RET, &[value]),
            fixed(inst::UNREACHABLE, &[]),
            fixed(inst::SAME_LOCATION, &[]),
            fixed(inst::LOCATION, &[Vbr(6), Vbr(7), Vbr(9), Vbr(9), Literal(0)]),
            fixed(inst::DBG_SIMPLE_VALUE, &[Vbr(9), Vbr(9), Vbr(9), value]),
        ];
        let names = [name::VALUE, name::BLOCK].into_iter();
        let names = names.flat_map(|code| [array(code, &[Vbr(8)], Char6), array(code, &[Vbr(8)], Fixed(8))]);
        Self {
            module: Format::new(block::MODULE, module),
            types: Format::new(block::TYPES, types),
            constants: Format::new(block::CONSTANTS, constants),
            metadata: Format::new(block::METADATA, metadata),
            function: Format::new(block::FUNCTION, function),
            names: Format::new(block::NAMES, names.collect()),
            attachments: Format::new(block::ATTACHMENTS, Vec::new()),
            strings: Format::new(block::STRING_TABLE, vec![Abbrev::new(SOLE_RECORD, &[], Tail::Blob)]),
        }
    }
}
