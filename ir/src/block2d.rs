//! Decodes the calls that make, change and use Intel's 2D-block address payloads, in all their spellings.

use crate::{Body, InstId, Module, Value};

/// A field of a payload.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Field {
    /// The address of the surface.
    Base,
    /// Its width in bytes, less one.
    Width,
    /// Its height in rows, less one.
    Height,
    /// The bytes from one row to the next, less one.
    Pitch,
    /// The column of the first block, in elements.
    X,
    /// Its row.
    Y,
    /// The width, height and number of the blocks.
    Shape,
}

impl Field {
    /// The fields, in their order in the register.
    pub const ALL: [Self; 7] =
        [Self::Base, Self::Width, Self::Height, Self::Pitch, Self::X, Self::Y, Self::Shape];

    /// Its name in reports.
    pub const fn name(self) -> &'static str {
        ["base", "width", "height", "pitch", "x", "y", "shape"][self as usize]
    }
}

/// What a payload intrinsic or built-in does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// Makes a payload.
    Create {
        /// The values of the fields from [`Field::Base`] to [`Field::Y`].
        fields: [Value; 6],
        /// The value of [`Field::Shape`].
        shape: u32,
    },
    /// Makes a payload that is equal to this one.
    Copy(Value),
    /// Changes one field: in place if the payload is a pointer, and else in the result.
    Update {
        /// What is changed.
        payload: Value,
        /// Which field.
        field: Field,
        /// Its new value, or what is added to it.
        value: Value,
        /// Whether `value` is added.
        adds: bool,
    },
    /// Reads, writes or prefetches blocks.
    Access(Access),
}

/// One access to blocks of a surface.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Access {
    /// Where the blocks are.
    pub address: Address,
    /// What a write stores. An access with neither this nor a result is a prefetch.
    pub data: Option<Value>,
    /// The size of an element.
    pub element_bits: u32,
    /// The width of a block in elements, its height in rows, and the number of blocks.
    pub shape: [u32; 3],
    /// Whether rows and columns change places.
    pub transpose: bool,
    /// Whether the elements of neighbouring rows are packed into one dword.
    pub vnni: bool,
    /// The cache control, from 0 to 7.
    pub cache: u32,
}

/// How an access names its blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Address {
    /// By a payload, and offsets in X and Y for this access alone.
    Payload(Value, [Value; 2]),
    /// By the fields from [`Field::Base`] to [`Field::Y`].
    Fields([Value; 6]),
    /// By the fields from [`Field::Base`] to [`Field::Pitch`], and a vector of X and Y.
    Vector([Value; 4], Value),
}

/// Why a call with the name of a payload operation is none.
pub type Malformed = &'static str;

const ARGUMENTS: Malformed = "it has the wrong number of arguments";

/// The last field of a payload, from the width, height and number of its blocks.
pub fn pack_shape(shape: [u32; 3]) -> u32 {
    shape.iter().rev().fold(0, |packed, size| packed << 8 | size.wrapping_sub(1) & 0xff)
}

impl Access {
    /// The value of [`Field::Shape`] that this access needs.
    pub fn packed_shape(&self) -> u32 {
        pack_shape(self.shape)
    }
}

impl Operation {
    /// Whether `symbol` has the name of a payload operation.
    pub fn is_named(symbol: &[u8]) -> bool {
        spelling(symbol).is_some()
    }

    /// What `inst` does, if it calls a declaration with the name of a payload operation.
    pub fn of(module: &Module, body: &Body, inst: InstId) -> Option<Result<Self, Malformed>> {
        let call = body.call(inst)?;
        let callee = call.callee.as_global().filter(|&id| module[id].is_declaration())?;
        let decoder = Decoder { module, args: call.args };
        Some(match spelling(module.name(callee))? {
            Spelling::Intrinsic(name) => decoder.intrinsic(name),
            Spelling::Builtin(name) => decoder.builtin(name),
        })
    }
}

enum Spelling<'a> {
    Intrinsic(&'a str),
    Builtin(&'a str),
}

/// The part of a symbol that tells payload operations apart. Suffixes of types do not count.
fn spelling(symbol: &[u8]) -> Option<Spelling<'_>> {
    if let Some(rest) = symbol.strip_prefix(b"llvm.genx.GenISA.LSC2DBlock") {
        return str::from_utf8(rest).ok()?.split('.').next().map(Spelling::Intrinsic);
    }
    let name = str::from_utf8(symbol.strip_prefix(b"__builtin_IB_subgroup_")?).ok()?;
    let is_access = name.starts_with("block_read_") || name.starts_with("block_write_");
    (is_access || name.contains("Block2DAddressPayload")).then_some(Spelling::Builtin(name))
}

struct Decoder<'a> {
    module: &'a Module,
    args: &'a [Value],
}

impl Decoder<'_> {
    fn values<const N: usize>(&self, start: usize) -> Result<[Value; N], Malformed> {
        self.args.get(start..).and_then(<[Value]>::first_chunk).copied().ok_or(ARGUMENTS)
    }

    fn numbers<const N: usize>(&self, start: usize) -> Result<[u32; N], Malformed> {
        let mut numbers = [0; N];
        for (number, value) in numbers.iter_mut().zip(self.values::<N>(start)?) {
            let constant = self.module.pools.as_unsigned(value).and_then(|bits| bits.try_into().ok());
            *number = constant.ok_or("its shape, field, mode and cache control must be constants")?;
        }
        Ok(numbers)
    }

    fn create(&self) -> Result<Operation, Malformed> {
        Ok(Operation::Create { fields: self.values(0)?, shape: pack_shape(self.numbers(6)?) })
    }

    fn intrinsic(&self, name: &str) -> Result<Operation, Malformed> {
        let [payload] = self.values(0)?;
        let (address, start) = match name {
            "CreateAddrPayload" => return self.create(),
            "CopyAddrPayload" => return Ok(Operation::Copy(payload)),
            "SetBlockXY" => {
                let ([value], [adds, is_x]) = (self.values(1)?, self.numbers(2)?);
                let field = if is_x != 0 { Field::X } else { Field::Y };
                return Ok(Operation::Update { payload, field, value, adds: adds != 0 });
            }
            "SetAddrPayloadField" => {
                let ([number], [value], [adds]) = (self.numbers(1)?, self.values(2)?, self.numbers(3)?);
                let field = (1..=6).contains(&number).then(|| Field::ALL[number as usize - 1]);
                let field = field.ok_or("its field must be from 1 to 6")?;
                // Only the coordinates can be added to: the other fields are assigned whatever the flag says.
                return Ok(Operation::Update { payload, field, value, adds: adds != 0 && field >= Field::X });
            }
            "ReadAddrPayload" | "WriteAddrPayload" | "PrefetchAddrPayload" => {
                (Address::Payload(payload, self.values(1)?), 3)
            }
            "Read" | "Write" | "Prefetch" => (Address::Fields(self.values(0)?), 6),
            _ => return Err("it is not a known 2D block intrinsic"),
        };
        let [element_bits, width, height, blocks, transpose, vnni] = self.numbers(start)?;
        // Older releases have no cache control.
        let writes = name.starts_with("Write");
        let cache = match (self.args.len() - start - 6).checked_sub(writes.into()) {
            Some(0) => 0,
            Some(1) => self.numbers::<1>(start + 6)?[0],
            _ => return Err(ARGUMENTS),
        };
        let (data, shape) = (self.args.last().copied().filter(|_| writes), [width, height, blocks]);
        let (transpose, vnni) = (transpose != 0, vnni != 0);
        Ok(Operation::Access(Access { address, data, element_bits, shape, transpose, vnni, cache }))
    }

    fn builtin(&self, name: &str) -> Result<Operation, Malformed> {
        let Some((verb, field)) = name.split_once("Block2DAddressPayload") else {
            return self.builtin_access(name);
        };
        let field = match (verb, field) {
            ("create", "") => return self.create(),
            ("copy", "") => return Ok(Operation::Copy(self.values::<1>(0)?[0])),
            ("set", "Base") => Field::Base,
            ("set", "Width") => Field::Width,
            ("set", "Height" | "Heigth") => Field::Height,
            ("set", "Pitch") => Field::Pitch,
            ("set" | "add", "BlockX") => Field::X,
            ("set" | "add", "BlockY") => Field::Y,
            _ => return Err("it is not a known payload built-in"),
        };
        let [payload, value] = self.values(0)?;
        Ok(Operation::Update { payload, field, value, adds: verb == "add" })
    }

    /// A name such as `block_read_ap_transform_u16_m8k16v1` holds the whole format.
    fn builtin_access(&self, name: &str) -> Result<Operation, Malformed> {
        let has = |word| name.split('_').any(|part| part == word);
        let (transpose, vnni) = (has("transpose"), has("transform"));
        let (element_bits, shape) = format_in(name, transpose, vnni).ok_or("its name has no block format")?;
        let (address, mut next) = match has("ap") {
            true => (Address::Payload(self.values::<1>(0)?[0], self.values(1)?), 3),
            false => (Address::Vector(self.values(0)?, self.values::<1>(4)?[0]), 5),
        };
        let data = has("write").then(|| self.values::<1>(next)).transpose()?.map(|[data]| data);
        next += usize::from(data.is_some());
        let cache = if next < self.args.len() { self.numbers::<1>(next)?[0] } else { 0 };
        Ok(Operation::Access(Access { address, data, element_bits, shape, transpose, vnni, cache }))
    }
}

fn format_in(name: &str, transpose: bool, vnni: bool) -> Option<(u32, [u32; 3])> {
    let mut parts = name.rsplit('_');
    let sizes = parts.next()?;
    let element_bits = parts.find_map(|part| part.strip_prefix('u')?.parse().ok())?;
    let size = |letter| sizes.split_once(letter)?.1.split(char::is_alphabetic).next()?.parse::<u32>().ok();
    let shape = match (size('m'), size('k')?) {
        (Some(height), width) => [width, height, size('v').unwrap_or(1)],
        // The oldest names leave out the side that the subgroup's size gives.
        (None, width) if transpose => [width, if element_bits == 64 { 8 } else { 16 }, 1],
        (None, height) if vnni => [16, height, size('v').unwrap_or(1)],
        (None, _) => return None,
    };
    Some((element_bits, shape))
}
