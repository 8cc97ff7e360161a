//! Which bytes of memory a 2D block access touches, and where they lie in the registers.

/// The bytes of a register.
pub const REGISTER: usize = 64;

/// An address payload, as the hardware takes it.
pub type Payload = [u32; 8];

/// The dword of a payload that holds the column.
pub const X: usize = 5;
/// The one that holds the row.
pub const Y: usize = 6;
/// The one that holds the shape.
pub const SHAPE: usize = 7;

/// The last dword of a payload, for blocks of this width and height, so many side by side.
pub fn shape(width: u32, height: u32, count: u32) -> u32 {
    let less_one = |size: u32| size.wrapping_sub(1) & 0xff;
    less_one(width) | less_one(height) << 8 | less_one(count) << 16
}

/// One load, store or prefetch.
#[derive(Clone, Copy)]
pub struct Access {
    /// Where the blocks are.
    pub payload: Payload,
    /// The size of an element.
    pub element_bytes: usize,
    /// Whether rows and columns change places.
    pub transpose: bool,
    /// Whether neighbouring rows are packed into one dword.
    pub vnni: bool,
    /// Whether it writes to memory.
    pub is_store: bool,
}

impl Access {
    fn dimensions(&self) -> [usize; 3] {
        [0, 8, 16].map(|shift| (self.payload[SHAPE] >> shift & 0xff) as usize + 1)
    }

    fn base(&self) -> u64 {
        u64::from(self.payload[0]) | u64::from(self.payload[1]) << 32
    }

    /// The surface's width in bytes, its height and its pitch.
    fn surface(&self) -> [i64; 3] {
        [2, 3, 4].map(|dword| i64::from(self.payload[dword]) + 1)
    }

    /// The rows that VNNI packs into one dword.
    fn packed_rows(&self) -> usize {
        if self.vnni { 4 / self.element_bytes } else { 1 }
    }

    /// Why the access is undefined, if it is.
    pub fn check(&self) -> Result<(), &'static str> {
        let ([width, height, count], [bytes, rows, pitch]) = (self.dimensions(), self.surface());
        let size = self.element_bytes;
        let rules = [
            (self.base().is_multiple_of(64), "the base is not aligned to 64 bytes"),
            ((64..=1 << 24).contains(&bytes) && rows <= 1 << 24, "the surface has a size out of range"),
            (pitch >= bytes && pitch % 8 == 0, "the pitch is below the width, or no multiple of 8"),
            ((self.payload[X] as usize * size).is_multiple_of(4), "the block starts within a dword"),
            ((width * size).is_multiple_of(4), "the block ends within a dword"),
            (self.payload[SHAPE] >> 24 == 0 && height <= 32, "the block is too high"),
            (width * count * size <= 64, "the blocks are too wide"),
            (count.is_power_of_two() && count <= 4 && count * size <= 8, "there are too many blocks"),
            (!self.vnni || size <= 2 && !self.transpose, "these elements cannot be packed"),
            (!self.is_store || height <= 8 && count == 1, "a store has too large a shape"),
            (!self.is_store || !self.transpose && !self.vnni, "a store cannot rearrange its block"),
        ];
        rules.iter().find(|rule| !rule.0).map_or(Ok(()), |rule| Err(rule.1))
    }

    fn block_bytes(&self) -> usize {
        let [width, height, _] = self.dimensions();
        let elements = match self.transpose {
            true => width * height.next_power_of_two(),
            false => width.next_power_of_two() * height.next_multiple_of(self.packed_rows()),
        };
        (elements * self.element_bytes).next_multiple_of(REGISTER)
    }

    /// The size of the register image, in bytes.
    pub fn image_bytes(&self) -> usize {
        self.block_bytes() * self.dimensions()[2]
    }

    /// Each element inside the surface: its offset in the image, and its address. The rest load as zero.
    pub fn elements(&self) -> Vec<(usize, u64)> {
        let ([width, height, count], [bytes, rows, pitch]) = (self.dimensions(), self.surface());
        let (size, packed, block_bytes) = (self.element_bytes, self.packed_rows(), self.block_bytes());
        let [x, y] = [X, Y].map(|dword| i64::from(self.payload[dword] as i32));
        let mut elements = Vec::with_capacity(width * height * count);
        for r in (0..height).filter(|&r| (0..rows).contains(&(y + r as i64))) {
            for across in 0..count * width {
                let (block, c) = (across / width, across % width);
                let start = (x + across as i64) * size as i64;
                let place = match self.transpose {
                    true => c * height.next_power_of_two() + r,
                    false => (r / packed * width.next_power_of_two() + c) * packed + r % packed,
                };
                if start >= 0 && start + size as i64 <= bytes {
                    let address = self.base().wrapping_add_signed((y + r as i64) * pitch + start);
                    elements.push((block * block_bytes + place * size, address));
                }
            }
        }
        elements
    }
}
