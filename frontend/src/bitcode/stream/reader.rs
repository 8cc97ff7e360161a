//! Reads blocks and records. A nested block is always stepped over, so that any thread can open it later.

use smallvec::SmallVec;

use super::{
    Abbrev, Bits, CHAR6, DEFINE_ABBREV, END_BLOCK, ENTER_BLOCK, FIRST_ABBREV, SET_BLOCK_ID, Scalar, Tail,
    UNABBREVIATED,
};
use crate::bitcode::fault::{Fault, Result, bail, ensure, fault};
use crate::codes::block;

/// Literals take no bits, so without a bound a few bytes could stand for any number of fields.
const MAX_ABBREV_FIELDS: u64 = 64;

/// Where a block's contents lie, in bits.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub id: u32,
    /// The width of its abbreviation ids.
    width: u32,
    pub start: usize,
    pub end: usize,
}

/// A buffer of bitcode, with the abbreviations that all its blocks of one kind share.
pub struct Stream<'a> {
    bytes: &'a [u8],
    shared: [Vec<Abbrev>; block::COUNT],
}

impl<'a> Stream<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, shared: Default::default() }
    }

    /// The block that starts at byte `offset`, outside any other.
    pub fn top_level_block(&self, offset: usize) -> Result<Span> {
        let mut bits = Bits::new(self.bytes, offset * 8);
        let span = match bits.fixed(2) {
            ENTER_BLOCK => read_span(&mut bits),
            _ => Err(fault!("expected the start of a block")),
        };
        let whole = span.and_then(|span| {
            let (name, end, size) = (block::name(span.id), span.end / 8, self.bytes.len());
            ensure!(end <= size, "the {name} block runs to byte {end}, but the input is cut short at {size}");
            Ok(span)
        });
        whole.map_err(|fault| fault.at(offset * 8, None))
    }

    /// Takes in the block of shared abbreviations.
    pub fn read_shared_abbrevs(&mut self, span: Span) -> Result<()> {
        let mut block = Block::new(self.bytes, span, &[]);
        let (mut record, mut owner) = (Record::default(), None);
        loop {
            let entry = block.next(&mut record)?;
            if let Some(shared) = owner.and_then(|id| self.shared.get_mut(id)) {
                Vec::append(shared, &mut block.own);
            }
            block.own.clear();
            match entry {
                Entry::End => return Ok(()),
                Entry::Record(SET_BLOCK_ID) => owner = record.fields.first().map(|&id| id as usize),
                _ => {}
            }
        }
    }

    pub fn open(&self, span: Span) -> Block<'_> {
        Block::new(self.bytes, span, self.shared.get(span.id as usize).map_or(&[], Vec::as_slice))
    }
}

/// Reads the rest of a block's header.
fn read_span(bits: &mut Bits<'_>) -> Result<Span> {
    let (id, width) = (bits.vbr(8), bits.vbr(4));
    bits.align();
    let words = bits.fixed(32) as usize;
    let (start, end) = (bits.position, bits.position + words * 32);
    let id = u32::try_from(id).unwrap_or(u32::MAX);
    // A header that lies past the end reads as zeros: its span then says what is wrong.
    let is_cut = start > bits.bytes().len() * 8;
    ensure!(is_cut || (2..=32).contains(&width), "a block's abbreviation ids are {width} bits wide");
    Ok(Span { id, width: width as u32, start, end })
}

/// The buffer that records are read into.
#[derive(Default)]
pub struct Record {
    pub fields: Vec<u64>,
    /// The bytes of the input that the last record with a blob holds.
    blob: std::ops::Range<usize>,
}

impl Record {
    #[inline]
    pub fn fields(&self) -> Fields<'_> {
        Fields(&self.fields)
    }
}

/// What comes next in a block.
pub enum Entry {
    /// A record with this code.
    Record(u32),
    Block(Span),
    End,
}

/// A position in one block.
pub struct Block<'a> {
    bits: Bits<'a>,
    span: Span,
    shared: &'a [Abbrev],
    own: Vec<Abbrev>,
    /// Where the last entry started.
    entry_start: usize,
}

impl<'a> Block<'a> {
    fn new(bytes: &'a [u8], span: Span, shared: &'a [Abbrev]) -> Self {
        Self { bits: Bits::new(bytes, span.start), span, shared, own: Vec::new(), entry_start: span.start }
    }

    /// Places a fault at the last entry.
    pub fn locate(&self, fault: Fault) -> Fault {
        fault.at(self.entry_start, Some(self.span.id))
    }

    /// The blob of the record that was just read.
    pub fn blob(&self, record: &mut Record) -> &'a [u8] {
        &self.bits.bytes()[std::mem::take(&mut record.blob)]
    }

    #[inline]
    pub fn next(&mut self, record: &mut Record) -> Result<Entry> {
        self.advance(record).map_err(|fault| self.locate(fault))
    }

    /// The code of the next record, stepping over nested blocks; `None` at the end.
    #[inline]
    pub fn next_record(&mut self, record: &mut Record) -> Result<Option<u32>> {
        loop {
            match self.next(record)? {
                Entry::Record(code) => return Ok(Some(code)),
                Entry::Block(_) => {}
                Entry::End => return Ok(None),
            }
        }
    }

    /// Visits the rest of the records, and places any fault that `visit` finds.
    pub fn for_each(
        &mut self,
        record: &mut Record,
        mut visit: impl FnMut(u32, Fields<'_>) -> Result<()>,
    ) -> Result<()> {
        while let Some(code) = self.next_record(record)? {
            visit(code, record.fields()).map_err(|fault| self.locate(fault))?;
        }
        Ok(())
    }

    fn advance(&mut self, record: &mut Record) -> Result<Entry> {
        let end = self.span.end;
        let mut bits = self.bits;
        let fields = &mut record.fields;
        fields.clear();
        let entry = loop {
            self.entry_start = bits.position;
            ensure!(bits.position < end, "the block has no end");
            match bits.fixed(self.span.width) {
                END_BLOCK => {
                    bits.align();
                    ensure!(bits.position == end, "the block ends before the length in its header");
                    break Entry::End;
                }
                ENTER_BLOCK => {
                    let span = read_span(&mut { bits })?;
                    ensure!(span.end <= end, "the {} block runs past the one it is in", block::name(span.id));
                    bits.position = span.end;
                    break Entry::Block(span);
                }
                DEFINE_ABBREV => {
                    self.bits = bits;
                    self.own.push(read_abbrev(&mut self.bits)?);
                    bits = self.bits;
                }
                UNABBREVIATED => {
                    let code = bits.vbr(6);
                    let len = read_len(&mut bits, 6, end)?;
                    fields.extend((0..len).map(|_| bits.vbr(6)));
                    break Entry::Record(u32::try_from(code).unwrap_or(u32::MAX));
                }
                id => {
                    let index = (id - FIRST_ABBREV) as usize;
                    let abbrev = self.shared.get(index).or_else(|| self.own.get(index - self.shared.len()));
                    let Some(abbrev) = abbrev else { bail!("abbreviation {id} is not defined") };
                    let code = read_scalar(&mut bits, abbrev.code);
                    fields.extend(abbrev.scalars.iter().map(|&scalar| read_scalar(&mut bits, scalar)));
                    match abbrev.tail {
                        Tail::None => {}
                        Tail::Array(element) => read_array(&mut bits, element, end, fields)?,
                        Tail::Blob => {
                            let len = read_len(&mut bits, 8, end)?;
                            bits.align();
                            record.blob = bits.position / 8..bits.position / 8 + len;
                            bits.position += len * 8;
                            bits.align();
                        }
                    }
                    break Entry::Record(u32::try_from(code).unwrap_or(u32::MAX));
                }
            }
        };
        ensure!(bits.position <= end, "an entry runs past the end of its block");
        self.bits = bits;
        Ok(entry)
    }
}

#[inline(always)]
fn read_scalar(bits: &mut Bits<'_>, scalar: Scalar) -> u64 {
    match scalar {
        Scalar::Literal(value) => value,
        Scalar::Fixed(width) => bits.fixed(width),
        Scalar::Vbr(width) => bits.vbr(width),
        Scalar::Char6 => CHAR6[bits.fixed(6) as usize].into(),
    }
}

/// Reads a count of items that each take at least `width` bits, and checks that they can fit.
#[inline(always)]
fn read_len(bits: &mut Bits<'_>, width: u32, end: usize) -> Result<usize> {
    let len = bits.vbr(6);
    let room = end.saturating_sub(bits.position) as u64;
    ensure!(len.saturating_mul(width.into()) <= room, "a record of {len} fields does not fit in its block");
    Ok(len as usize)
}

#[inline(always)]
fn read_array(bits: &mut Bits<'_>, element: Scalar, end: usize, fields: &mut Vec<u64>) -> Result<()> {
    let width = match element {
        Scalar::Fixed(width) | Scalar::Vbr(width) => width,
        Scalar::Char6 => 6,
        Scalar::Literal(_) => 1,
    };
    let len = read_len(bits, width, end)?;
    match element {
        Scalar::Fixed(_) => fields.extend((0..len).map(|_| bits.fixed(width))),
        Scalar::Vbr(_) => fields.extend((0..len).map(|_| bits.vbr(width))),
        Scalar::Char6 => fields.extend((0..len).map(|_| read_scalar(bits, Scalar::Char6))),
        Scalar::Literal(_) => bail!("an array's elements take no bits"),
    }
    Ok(())
}

#[cold]
fn read_abbrev(bits: &mut Bits<'_>) -> Result<Abbrev> {
    let count = bits.vbr(5);
    ensure!(
        count <= MAX_ABBREV_FIELDS,
        "an abbreviation has {count} fields; the limit is {MAX_ABBREV_FIELDS}"
    );
    let (mut scalars, mut tail, mut in_array) = (Vec::new(), Tail::None, false);
    for left in (0..count).rev() {
        let encoding = if bits.fixed(1) == 1 { None } else { Some(bits.fixed(3)) };
        match encoding {
            None => scalars.push(Scalar::Literal(bits.vbr(8))),
            Some(kind @ (1 | 2)) => scalars.push(match (kind, bits.vbr(5)) {
                (_, 0) => Scalar::Literal(0),
                (1, width @ 1..=32) => Scalar::Fixed(width as u32),
                (2, width @ 2..=32) => Scalar::Vbr(width as u32),
                (_, width) => bail!("an abbreviation has a field of {width} bits"),
            }),
            Some(3) if left == 1 => in_array = true,
            Some(4) => scalars.push(Scalar::Char6),
            Some(5) if left == 0 && !in_array => tail = Tail::Blob,
            Some(kind) => bail!("an abbreviation has a misplaced or unknown encoding {kind}"),
        }
    }
    if in_array && let Some(element) = scalars.pop() {
        tail = Tail::Array(element);
    }
    ensure!(!scalars.is_empty(), "an abbreviation has no record code");
    Ok(Abbrev { code: scalars.remove(0), scalars, tail })
}

/// The fields of a record that have not been taken yet.
#[derive(Clone, Copy)]
pub struct Fields<'a>(&'a [u64]);

impl<'a> Fields<'a> {
    #[inline]
    pub fn new(fields: &'a [u64]) -> Self {
        Self(fields)
    }

    /// The next field, which must be there.
    #[inline]
    pub fn next(&mut self) -> Result<u64> {
        self.optional().ok_or_else(too_short)
    }

    /// The next field, if there is one.
    #[inline]
    pub fn optional(&mut self) -> Option<u64> {
        self.0.split_off_first().copied()
    }

    /// The next field, or zero where an older LLVM wrote none.
    #[inline]
    pub fn or_zero(&mut self) -> u64 {
        self.optional().unwrap_or(0)
    }

    /// The next `len` fields.
    pub fn take(&mut self, len: u64) -> Result<&'a [u64]> {
        usize::try_from(len).ok().and_then(|len| self.0.split_off(..len)).ok_or_else(too_short)
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn rest(self) -> &'a [u64] {
        self.0
    }

    /// What `read` makes of each of the rest.
    pub fn map<T, C: FromIterator<T>>(self, read: impl FnMut(u64) -> Result<T>) -> Result<C> {
        self.0.iter().copied().map(read).collect()
    }

    /// The rest as a string, one byte a field.
    pub fn text(self) -> SmallVec<[u8; 128]> {
        self.0.iter().map(|&field| field as u8).collect()
    }
}

#[cold]
fn too_short() -> Fault {
    fault!("the record has too few fields")
}
