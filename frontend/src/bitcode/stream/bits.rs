//! Numbers in a sequence of bits, the lowest first.

/// Reads bits. Past the end it reads zeros, so that a caller need check its position only once a record.
#[derive(Clone, Copy)]
pub struct Bits<'a> {
    bytes: &'a [u8],
    pub position: usize,
}

/// How many bits of [`Bits::peek`] are sure to be the stream's.
const PEEKED: u32 = 57;

impl<'a> Bits<'a> {
    pub fn new(bytes: &'a [u8], position: usize) -> Self {
        Self { bytes, position }
    }

    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    #[inline(always)]
    fn peek(&self) -> u64 {
        #[cold]
        fn padded(bytes: &[u8], start: usize) -> u64 {
            bytes.iter().skip(start).rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
        }
        let start = self.position / 8;
        let word = match self.bytes.get(start..start + 8).and_then(<[u8]>::first_chunk) {
            Some(word) => u64::from_le_bytes(*word),
            None => padded(self.bytes, start),
        };
        word >> (self.position % 8)
    }

    /// A number of at most 32 bits.
    #[inline(always)]
    pub fn fixed(&mut self, width: u32) -> u64 {
        let value = self.peek() & ((1 << width) - 1);
        self.position += width as usize;
        value
    }

    /// A number in groups of 2 to 32 bits. One that overflows moves the position past the end.
    #[inline(always)]
    pub fn vbr(&mut self, width: u32) -> u64 {
        let more = 1u64 << (width - 1);
        let mut word = self.peek();
        let mut value = word & (more - 1);
        let (mut used, mut shift) = (width, 0);
        while word & more != 0 {
            if used + width > PEEKED {
                (value, self.position) = self.long_vbr(width);
                return value;
            }
            word >>= width;
            shift += width - 1;
            value |= (word & (more - 1)) << shift;
            used += width;
        }
        self.position += used as usize;
        value
    }

    #[cold]
    fn long_vbr(mut self, width: u32) -> (u64, usize) {
        let more = 1u64 << (width - 1);
        let mut value = 0;
        for shift in (0..64).step_by(width as usize - 1) {
            let group = self.fixed(width);
            value |= (group & (more - 1)) << shift;
            if group & more == 0 {
                return (value, self.position);
            }
        }
        (0, self.bytes.len() * 8 + 1)
    }

    /// Moves on to a multiple of 32 bits.
    pub fn align(&mut self) {
        self.position = self.position.next_multiple_of(32);
    }
}

/// Collects bits.
#[derive(Default)]
pub struct Sink {
    bytes: Vec<u8>,
    /// The bits that follow `bytes`: fewer than 64.
    pending: u64,
    pending_len: u32,
}

impl Sink {
    pub fn with_capacity(bytes: usize) -> Self {
        Self { bytes: Vec::with_capacity(bytes), ..Self::default() }
    }

    /// The number of bits so far.
    pub fn position(&self) -> usize {
        self.bytes.len() * 8 + self.pending_len as usize
    }

    /// Appends a number that fits in `width` bits, at most 64.
    #[inline(always)]
    pub fn fixed(&mut self, value: u64, width: u32) {
        debug_assert!(width == 64 || value >> width == 0);
        self.pending |= value << self.pending_len;
        let len = self.pending_len + width;
        if len >= 64 {
            self.bytes.extend_from_slice(&self.pending.to_le_bytes());
            self.pending = value >> 1 >> (63 - self.pending_len);
        }
        self.pending_len = len % 64;
    }

    /// Appends a number in groups of `width` bits.
    #[inline(always)]
    pub fn vbr(&mut self, mut value: u64, width: u32) {
        let more = 1u64 << (width - 1);
        while value >= more {
            self.fixed(value & (more - 1) | more, width);
            value >>= width - 1;
        }
        self.fixed(value, width);
    }

    /// Pads to a multiple of 32 bits, and leaves nothing pending.
    pub fn align(&mut self) {
        let len = self.pending_len.next_multiple_of(32) as usize / 8;
        self.bytes.extend_from_slice(&self.pending.to_le_bytes()[..len]);
        (self.pending, self.pending_len) = (0, 0);
    }

    /// Appends whole bytes, after [`Self::align`].
    pub fn raw(&mut self, bytes: &[u8]) {
        debug_assert_eq!(self.pending_len, 0);
        self.bytes.extend_from_slice(bytes);
    }

    /// Appends the bits of another sink, wherever this one stands.
    pub fn append(&mut self, other: &Self) {
        let (words, rest) = other.bytes.as_chunks();
        self.bytes.reserve(other.bytes.len());
        words.iter().for_each(|&word| self.fixed(u64::from_le_bytes(word), 64));
        rest.iter().for_each(|&byte| self.fixed(byte.into(), 8));
        self.fixed(other.pending, other.pending_len);
    }

    /// Overwrites the aligned word that starts at bit `position`.
    pub fn patch(&mut self, position: usize, word: u32) {
        self.bytes[position / 8..][..4].copy_from_slice(&word.to_le_bytes());
    }

    /// All the bits, padded to a multiple of 32.
    pub fn into_bytes(mut self) -> Vec<u8> {
        self.align();
        self.bytes
    }
}
