//! Writes blocks and records, picking for each record the first abbreviation that fits it.

use std::ops::Range;

use super::{
    Abbrev, CHAR6, DEFINE_ABBREV, END_BLOCK, ENTER_BLOCK, FIRST_ABBREV, SET_BLOCK_ID, Scalar, Sink, Tail,
    UNABBREVIATED,
};
use crate::codes::block;

/// Each byte's index in [`CHAR6`], or 64.
const CHAR6_INDEX: [u8; 256] = {
    let mut table = [64; 256];
    let mut index = 0;
    while index < CHAR6.len() {
        table[CHAR6[index] as usize] = index as u8;
        index += 1;
    }
    table
};

/// A kind of block, with the abbreviations for its records.
pub struct Format {
    id: u32,
    width: u32,
    abbrevs: Vec<Abbrev>,
    /// The abbreviations for each record code.
    by_code: Vec<Range<usize>>,
}

impl Format {
    /// The width of its abbreviation ids.
    pub fn width(&self) -> u32 {
        self.width
    }

    /// Of several abbreviations for one code, an earlier one is preferred.
    pub fn new(id: u32, mut abbrevs: Vec<Abbrev>) -> Self {
        let code = |abbrev: &Abbrev| if let Scalar::Literal(code) = abbrev.code { code } else { 0 };
        abbrevs.sort_by_key(code);
        let first = |wanted| abbrevs.partition_point(|abbrev| code(abbrev) < wanted);
        let by_code = (0..=abbrevs.last().map_or(0, code)).map(|code| first(code)..first(code + 1)).collect();
        let width = (FIRST_ABBREV + abbrevs.len() as u64 - 1).ilog2() + 1;
        Self { id, width, abbrevs, by_code }
    }
}

impl Scalar {
    #[inline(always)]
    fn holds(self, value: u64) -> bool {
        match self {
            Self::Literal(literal) => value == literal,
            Self::Fixed(width) => value >> width == 0,
            Self::Vbr(_) => true,
            Self::Char6 => CHAR6_INDEX.get(value as usize).is_some_and(|&index| index < 64),
        }
    }

    #[inline(always)]
    fn write(self, sink: &mut Sink, value: u64) {
        match self {
            Self::Literal(_) => {}
            Self::Fixed(width) => sink.fixed(value, width),
            Self::Vbr(width) => sink.vbr(value, width),
            Self::Char6 => sink.fixed(CHAR6_INDEX[usize::from(value as u8)].into(), 6),
        }
    }

    fn define(self, sink: &mut Sink) {
        let (encoding, width) = match self {
            Self::Literal(value) => {
                sink.fixed(1, 1);
                return sink.vbr(value, 8);
            }
            Self::Fixed(width) => (1, Some(width)),
            Self::Vbr(width) => (2, Some(width)),
            Self::Char6 => (4, None),
        };
        sink.fixed(encoding << 1, 4);
        width.inspect(|&width| sink.vbr(width.into(), 5));
    }
}

impl Abbrev {
    #[inline(always)]
    fn holds(&self, fields: &[u64]) -> bool {
        let Some((scalars, rest)) = fields.split_at_checked(self.scalars.len()) else { return false };
        let tail_fits = match self.tail {
            Tail::None => rest.is_empty(),
            Tail::Array(Scalar::Vbr(_)) => true,
            Tail::Array(element) => rest.iter().all(|&field| element.holds(field)),
            Tail::Blob => false,
        };
        tail_fits && self.scalars.iter().zip(scalars).all(|(scalar, &field)| scalar.holds(field))
    }

    fn define(&self, sink: &mut Sink, width: u32) {
        let tail_len = match self.tail {
            Tail::None => 0,
            Tail::Blob => 1,
            Tail::Array(_) => 2,
        };
        sink.fixed(DEFINE_ABBREV, width);
        sink.vbr(1 + self.scalars.len() as u64 + tail_len, 5);
        self.code.define(sink);
        self.scalars.iter().for_each(|scalar| scalar.define(sink));
        match self.tail {
            Tail::None => {}
            Tail::Blob => sink.fixed(5 << 1, 4),
            Tail::Array(element) => {
                sink.fixed(3 << 1, 4);
                element.define(sink);
            }
        }
    }
}

/// Writes the entries of one block.
pub struct BlockWriter<'a> {
    sink: &'a mut Sink,
    format: &'a Format,
    /// Where the contents start, just after the word for their length.
    start: usize,
}

impl<'a> BlockWriter<'a> {
    /// Starts a block inside one whose abbreviation ids are `outer_width` bits wide.
    pub fn enter(sink: &'a mut Sink, outer_width: u32, format: &'a Format) -> Self {
        sink.fixed(ENTER_BLOCK, outer_width);
        sink.vbr(format.id.into(), 8);
        sink.vbr(format.width.into(), 4);
        sink.align();
        sink.raw(&[0; 4]);
        Self::resume(sink, format)
    }

    /// Writes a run of entries whose block is started and ended elsewhere.
    pub fn resume(sink: &'a mut Sink, format: &'a Format) -> Self {
        Self { start: sink.position(), sink, format }
    }

    /// Starts a block inside this one.
    pub fn nest<'b>(&'b mut self, format: &'b Format) -> BlockWriter<'b> {
        BlockWriter::enter(self.sink, self.format.width, format)
    }

    pub fn sink(&mut self) -> &mut Sink {
        self.sink
    }

    /// Defines the abbreviations of a format that was not [shared](Self::share_abbrevs).
    pub fn define_abbrevs(&mut self) {
        self.format.abbrevs.iter().for_each(|abbrev| abbrev.define(self.sink, self.format.width));
    }

    /// Defines the abbreviations of these formats once, for all later blocks of their kinds.
    pub fn share_abbrevs(&mut self, formats: &[&Format]) {
        let info = Format::new(block::INFO, Vec::new());
        let mut block = self.nest(&info);
        for format in formats {
            block.record(SET_BLOCK_ID, &[format.id.into()]);
            format.abbrevs.iter().for_each(|abbrev| abbrev.define(block.sink, info.width));
        }
        block.end();
    }

    pub fn record(&mut self, code: u32, fields: &[u64]) {
        let Self { sink, format, .. } = self;
        let mut candidates = format.by_code.get(code as usize).cloned().unwrap_or_default();
        let Some(index) = candidates.find(|&index| format.abbrevs[index].holds(fields)) else {
            sink.fixed(UNABBREVIATED, format.width);
            sink.vbr(code.into(), 6);
            sink.vbr(fields.len() as u64, 6);
            return fields.iter().for_each(|&field| sink.vbr(field, 6));
        };
        let abbrev = &format.abbrevs[index];
        sink.fixed(FIRST_ABBREV + index as u64, format.width);
        abbrev.scalars.iter().zip(fields).for_each(|(scalar, &field)| scalar.write(sink, field));
        if let Tail::Array(element) = abbrev.tail {
            let rest = &fields[abbrev.scalars.len()..];
            sink.vbr(rest.len() as u64, 6);
            rest.iter().for_each(|&field| element.write(sink, field));
        }
    }

    /// A record of `fields` followed by one field for each byte of `text`.
    pub fn text_record(&mut self, code: u32, fields: &[u64], text: &[u8]) {
        let fields = fields.iter().copied().chain(text.iter().map(|&byte| byte.into()));
        self.record(code, &fields.collect::<smallvec::SmallVec<[u64; 128]>>());
    }

    /// A record whose abbreviation ends in a blob.
    pub fn blob_record(&mut self, code: u32, fields: &[u64], blob: &[u8]) {
        let index = self.format.by_code[code as usize].start;
        self.sink.fixed(FIRST_ABBREV + index as u64, self.format.width);
        let scalars = self.format.abbrevs[index].scalars.iter();
        scalars.zip(fields).for_each(|(scalar, &field)| scalar.write(self.sink, field));
        self.sink.vbr(blob.len() as u64, 6);
        self.sink.align();
        self.sink.raw(blob);
        self.sink.raw(&[0; 3][..blob.len().wrapping_neg() % 4]);
    }

    /// Ends a block whose last entries, whole blocks of `bytes` in all, were written elsewhere. They must follow
    /// another block. Returns the offset at which they belong.
    pub fn end_after_gap(self, bytes: usize) -> usize {
        let gap = self.sink.position() / 8;
        self.sink.fixed(END_BLOCK, self.format.width);
        self.sink.align();
        let words = (self.sink.position() - self.start) / 32 + bytes / 4;
        self.sink.patch(self.start - 32, words as u32);
        gap
    }

    pub fn end(self) {
        self.end_after_gap(0);
    }
}
