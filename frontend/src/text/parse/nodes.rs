//! The fields of specialised metadata nodes, as their schemas describe them.

use attrium_ir::metadata::{Field, FieldSpec, FieldType, NodeBuilder, NodeKind, Vocabulary};
use attrium_ir::{MdRef, TypeId};

use super::Parser;
use super::cursor::{Result, ensure, excerpt, fault};
use super::metadata::Home;
use crate::limits::MAX_INT_BITS;
use crate::words::{
    DEFINITION, DW_OP_CONSTS, FLAGS, SUBPROGRAM_FLAGS, VIRTUALITIES, Words, must_be_distinct,
};

// Like `DEFINITION`, these are bits of `spFlags` that older text writes as fields of their own.
const LOCAL: u64 = 1 << 2;
const OPTIMIZED: u64 = 1 << 4;

impl Parser<'_, '_> {
    /// Reads the fields and the closing parenthesis, and returns the node's position in its chunk.
    pub fn specialized_node(
        &mut self,
        kind: NodeKind,
        home: Home,
        distinct: bool,
        start: usize,
    ) -> Result<usize> {
        if kind == NodeKind::Generic {
            return self.generic_node(home, distinct, start);
        }
        let (specs, mut node) = (kind.fields(), NodeBuilder::new(kind, distinct));
        let (mut seen, mut next, mut sp_flags, mut legacy_flags) = (0u32, 0, None, DEFINITION);
        self.list(b')', |parser| {
            let start = parser.at;
            // Fields nearly always come in order.
            let mut candidates = (next..specs.len()).chain(0..next);
            let Some(index) = candidates.find(|&index| parser.eat_label(specs[index].field.keyword())) else {
                return parser.legacy_field(kind, &mut legacy_flags);
            };
            ensure(seen & 1 << index == 0, start, "this field is given twice")?;
            (seen, next) = (seen | 1 << index, index + 1);
            let spec = &specs[index];
            if spec.ty.is_reference() {
                node.reference(spec.field, parser.reference_field(spec)?);
            } else {
                let number = parser.number_field(spec)?;
                node.number(spec.field, number);
                if spec.ty == FieldType::SpFlags {
                    sp_flags = Some(number);
                }
            }
            Ok(())
        })?;
        for (_, spec) in specs.iter().enumerate().filter(|(index, _)| seen & 1 << index == 0) {
            if spec.required {
                return Err(fault(start, format_args!("this node needs a '{}' field", spec.field.keyword())));
            } else if spec.default != 0 {
                node.number(spec.field, spec.default.into());
            }
        }
        let sp_flags = sp_flags.unwrap_or(legacy_flags);
        if kind == NodeKind::Subprogram {
            node.number(Field::SpFlags, sp_flags);
        }
        ensure(distinct || !must_be_distinct(kind, || sp_flags), start, "this node must be 'distinct'")?;
        Ok(self.chunk(home).push(&node))
    }

    fn legacy_field(&mut self, kind: NodeKind, flags: &mut u64) -> Result<()> {
        let word = self.word();
        if word.is_empty() || self.ahead(word.len()) != b':' {
            return Err(self.expected("the name of a field and a colon"));
        }
        let bit = match (kind, word) {
            (NodeKind::Subprogram, b"isLocal") => LOCAL,
            (NodeKind::Subprogram, b"isDefinition") => DEFINITION,
            (NodeKind::Subprogram, b"isOptimized") => OPTIMIZED,
            (NodeKind::Subprogram, b"virtuality") => 0,
            _ => {
                return Err(fault(
                    self.at,
                    format_args!("'!{}' has no field '{}'", kind.keyword(), excerpt(word)),
                ));
            }
        };
        self.advance(word.len() + 1);
        *flags = *flags & !bit
            | if bit == 0 { self.named_number(&VIRTUALITIES, 2)? } else { bit * self.boolean()? };
        Ok(())
    }

    fn generic_node(&mut self, home: Home, distinct: bool, start: usize) -> Result<usize> {
        let (mut tag, mut header, mut operands) = (None, MdRef::NULL, Default::default());
        self.list(b')', |parser| {
            if parser.eat_label("tag") {
                let (words, max) = Words::of(Vocabulary::Tag);
                tag = Some(parser.named_number(words, max)? as u32);
            } else if parser.eat_label("header") {
                header = parser.string_field()?;
            } else if parser.eat_label("operands") {
                operands = parser.metadata_list()?;
            } else {
                return Err(parser.expected("'tag:', 'header:' or 'operands:'"));
            }
            Ok(())
        })?;
        let tag = tag.ok_or_else(|| fault(start, "this node needs a 'tag' field"))?;
        Ok(self.chunk(home).push_generic(tag, header, &operands, distinct))
    }

    fn string_field(&mut self) -> Result<MdRef> {
        self.symbol().map(|text| if text.is_empty() { MdRef::NULL } else { text.into() })
    }

    fn reference_field(&mut self, spec: &FieldSpec) -> Result<MdRef> {
        let (start, is_number) = (self.at, matches!(self.peek(), b'0'..=b'9' | b'-'));
        Ok(match spec.ty {
            FieldType::String => self.string_field()?,
            FieldType::Text => self.symbol()?.into(),
            FieldType::Size if is_number => {
                MdRef::constant(self.pools.int(TypeId::I64, self.unsigned(u64::MAX)? as i64))
            }
            FieldType::Signed if is_number => MdRef::constant(self.pools.int(TypeId::I64, self.signed()?)),
            FieldType::Bound if is_number => {
                let elements = [DW_OP_CONSTS, self.signed()? as u64];
                let position = self.inline_expression(&elements);
                self.inline_id(position)?.into()
            }
            FieldType::BigInt => {
                // With room for a sign, it reads the same whether or not the node calls it unsigned.
                let number = self.big_integer()?;
                let bits = (number.bits() as usize + 1).next_multiple_of(64);
                ensure(bits <= MAX_INT_BITS as usize, start, "this number is too large")?;
                MdRef::constant(self.wide_integer(bits, number))
            }
            _ => {
                let reference = self.metadata()?;
                ensure(
                    spec.ty != FieldType::Node || !reference.is_null(),
                    start,
                    "this field cannot be null",
                )?;
                reference
            }
        })
    }

    #[inline]
    fn number_field(&mut self, spec: &FieldSpec) -> Result<u64> {
        match spec.ty {
            FieldType::Bool => self.boolean(),
            FieldType::U8 => self.unsigned(u8::MAX.into()),
            FieldType::U16 => self.unsigned(u16::MAX.into()),
            FieldType::U32 => self.unsigned(u32::MAX.into()),
            FieldType::I32 => {
                let (start, number) = (self.at, self.signed()?);
                ensure(i32::try_from(number).is_ok(), start, "this number does not fit in 32 bits")
                    .map(|()| number as u64)
            }
            FieldType::Optional => Ok(self.u32()?.wrapping_add(1).into()),
            FieldType::Flags | FieldType::SpFlags => {
                let words = if spec.ty == FieldType::Flags { &FLAGS } else { &SUBPROGRAM_FLAGS };
                let mut flags = self.named_number(words, u32::MAX.into())?;
                while self.eat(b'|') {
                    flags |= self.named_number(words, u32::MAX.into())?;
                }
                Ok(flags)
            }
            FieldType::Enum(vocabulary) => {
                let (words, max) = Words::of(vocabulary);
                Ok(self.named_number(words, max)? + u64::from(vocabulary == Vocabulary::EnumKind))
            }
            _ => self.unsigned(u64::MAX),
        }
    }

    fn boolean(&mut self) -> Result<u64> {
        let value = self.eat_word("true");
        if value || self.eat_word("false") {
            Ok(value.into())
        } else {
            Err(self.expected("'true' or 'false'"))
        }
    }

    fn named_number(&mut self, words: &Words, max: u64) -> Result<u64> {
        if self.peek().is_ascii_digit() {
            return self.unsigned(max);
        }
        self.eat_known(|word| words.value(word)).map(u64::from).ok_or_else(|| {
            let example = words.entries().nth(1).unwrap_or_default().0;
            self.expected(format_args!("a number, or a known name such as '{}{example}'", words.prefix))
        })
    }
}
