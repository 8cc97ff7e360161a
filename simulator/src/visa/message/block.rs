//! 2D block messages: raw sends, decoded from their descriptor and payload, and the spelled-out form.

use crate::block::{Access, Payload, REGISTER, SHAPE, shape};
use crate::visa::channels::Channels;
use crate::visa::operand::{Declarations, Operand, Place, Span, bracketed, number};
use crate::visa::registers::Registers;
use crate::visa::storage::{Bytes, Memory};
use crate::visa::{Flow, require};

const LOAD: u64 = 3;
const STORE: u64 = 7;

enum Source {
    Payload(Span),
    /// The base, the three sizes of the surface and the two coordinates.
    Fields(Vec<Operand>),
}

pub struct Block {
    /// With as much of its payload as is known before it runs.
    access: Access,
    source: Source,
    /// The registers that it fills or stores, and how many of them it says that it does.
    data: Option<Span>,
    registers: Option<usize>,
}

impl Declarations<'_> {
    fn immediate(&self, text: &str) -> Flow<u64> {
        match self.operand(text, 1, false)?.place {
            Place::Immediate(bits) => Ok(bits),
            _ => Err("a descriptor is no immediate".into()),
        }
    }

    pub(super) fn raw_send(&self, mnemonic: &[&str], operands: &[&str], channels: Channels) -> Flow<Block> {
        let (&[_, "15", "1", stored, loaded], &[extended, descriptor, payload, source, destination]) =
            (mnemonic, operands)
        else {
            return Err("the send is no 2D block message".into());
        };
        let (stored, loaded, descriptor) = (number(stored)?, number(loaded)?, self.immediate(descriptor)?);
        let field = |low: u32, bits: u32| descriptor >> low & ((1 << bits) - 1);
        let is_store = field(0, 6) == STORE;
        require(is_store || field(0, 6) == LOAD, "the send is no 2D block message")?;
        let reserved = self.immediate(extended)? | field(6, 1) | field(8, 1) | field(11, 4) | field(16, 1);
        require(reserved == 0 && field(25, 7) == 1, "the descriptor has a bit that it should not")?;
        require(field(20, 5) == loaded.min(31) as u64, "the descriptor and the send differ in length")?;
        require(
            if is_store { loaded == 0 && stored > 0 } else { stored == 0 },
            "the lengths do not fit the operation",
        )?;
        require(channels.count == 1 && channels.no_mask, "a block send has one channel and no mask")?;
        let (source, destination) =
            (self.raw(source, stored * REGISTER)?, self.raw(destination, loaded * REGISTER)?);
        require(
            (source.is_some(), destination.is_some()) == (stored > 0, loaded > 0),
            "an operand has no length",
        )?;
        let (element_bytes, transpose, vnni) = (1 << field(9, 2), field(15, 1) == 1, field(7, 1) == 1);
        Ok(Block {
            access: Access { payload: Payload::default(), element_bytes, transpose, vnni, is_store },
            source: Source::Payload(self.raw(payload, size_of::<Payload>())?.ok_or("the payload is null")?),
            data: source.or(destination),
            registers: Some(stored + loaded),
        })
    }

    /// Such as `V:d16.2x16x8nn flat[base, width, height, pitch, x, y]`.
    pub(super) fn spelled_block(&self, mnemonic: &[&str], operands: &[&str]) -> Flow<Block> {
        let is_store = mnemonic[0] == "lsc_store_block2d";
        let (data, fields) = match *operands {
            [fields, data] if is_store => (data, fields),
            [data, fields] => (data, fields),
            _ => return Err("a malformed block message".into()),
        };
        let (data, bits, rest) = bracketed(data, ':', '.')?;
        let (sizes, order) = rest.split_at(rest.find(['n', 't']).unwrap_or(0));
        let mut sizes = sizes.split('x').map(|size| Ok(number(size)? as u32)).collect::<Flow<Vec<_>>>()?;
        let mut payload = Payload::default();
        let [height, width, count] = [(); 3].map(|()| sizes.pop().unwrap_or(1));
        payload[SHAPE] = shape(width, height, count);
        let field = |text: &str| match text.trim() {
            name if self.variables.contains_key(name) => {
                self.operand(&format!("{name}(0,0)<0;1,0>"), 1, false)
            }
            value => self.operand(&format!("{value}:q"), 1, false),
        };
        let fields = bracketed(fields, '[', ']')?.1.split(',').map(field).collect::<Flow<Vec<_>>>()?;
        let element_bytes = number(bits.trim_start_matches('d'))? / 8;
        require(fields.len() == 6 && matches!(element_bytes, 1 | 2 | 4 | 8), "a malformed block message")?;
        let access = Access {
            payload,
            element_bytes,
            transpose: order.starts_with('t'),
            vnni: order.ends_with('t'),
            is_store,
        };
        Ok(Block { access, source: Source::Fields(fields), data: self.raw(data, 0)?, registers: None })
    }
}

impl Registers {
    pub(super) fn move_block(&mut self, block: &Block, channels: Channels, memory: &mut Memory) -> Flow {
        let mut access = block.access;
        for (index, dword) in access.payload.iter_mut().enumerate() {
            let cell = match &block.source {
                Source::Payload(span) => self.file.get(span.start + 4 * index, 4),
                Source::Fields(_) if index == SHAPE => continue,
                Source::Fields(fields) if index < 2 => {
                    self.read(&fields[0], channels, 0)?.map(|bits| bits >> (32 * index))
                }
                Source::Fields(fields) => self.read(&fields[index - 1], channels, 0)?,
            };
            *dword = cell.known("a field of the payload")? as u32;
        }
        access.check()?;
        let Some(data) = block.data else { return Ok(()) };
        let (size, image_bytes) = (access.element_bytes, access.image_bytes());
        let fits = block.registers.is_none_or(|registers| registers * REGISTER == image_bytes);
        require(fits && image_bytes <= data.len, "the block and its registers differ in size")?;
        if !access.is_store {
            self.file.copy(data.start, &Bytes::of(&vec![0; image_bytes]), 0, image_bytes);
        }
        for (offset, address) in access.elements() {
            let (bytes, at) = memory.locate(false, address, size)?;
            match access.is_store {
                true => bytes.copy(at, &self.file, data.start + offset, size),
                false => self.file.copy(data.start + offset, bytes, at, size),
            }
        }
        Ok(())
    }
}
