//! What a kernel is given and what it leaves, the same for the interpreter and the simulator.

/// The work-items of a subgroup, unless a kernel asks for 32.
pub const LANES: usize = 16;

/// One argument of a kernel.
#[derive(Clone, Debug)]
pub enum Argument {
    /// A pointer to global memory with these contents.
    Buffer(Vec<u8>),
    /// A pointer to so many bytes of local memory.
    Local(usize),
    /// Any other value, as it lies in memory.
    Value(Vec<u8>),
}

impl Argument {
    /// An `i32`.
    pub fn int(value: i32) -> Self {
        Self::Value(value.to_le_bytes().into())
    }

    /// A `float`.
    pub fn float(value: f32) -> Self {
        Self::Value(value.to_le_bytes().into())
    }

    /// A buffer of `i32`.
    pub fn ints(values: &[i32]) -> Self {
        Self::Buffer(values.iter().flat_map(|value| value.to_le_bytes()).collect())
    }

    /// A buffer of `float`.
    pub fn floats(values: &[f32]) -> Self {
        Self::Buffer(values.iter().flat_map(|value| value.to_le_bytes()).collect())
    }
}

/// A kernel, its arguments and its work-items.
#[derive(Clone, Debug)]
pub struct Launch {
    /// The function's name.
    pub kernel: String,
    /// Its arguments.
    pub arguments: Vec<Argument>,
    /// The number of work-groups in each dimension.
    pub groups: [u32; 3],
    /// The work-items of a group in each dimension.
    pub local: [u32; 3],
    /// The global id of the first work-item.
    pub offset: [u32; 3],
    /// The number of dimensions, if it is more than the sizes show.
    pub least_dimensions: u32,
}

/// Every point of a box, the first coordinate changing fastest.
fn points([x, y, z]: [u32; 3]) -> impl Iterator<Item = [u32; 3]> {
    (0..x * y * z).map(move |index| [index % x, index / x % y, index / x / y])
}

impl Launch {
    /// A launch of one work-item.
    pub fn new(kernel: &str, arguments: Vec<Argument>) -> Self {
        Self {
            kernel: kernel.into(),
            arguments,
            groups: [1; 3],
            local: [1; 3],
            offset: [0; 3],
            least_dimensions: 1,
        }
    }

    /// The same with `global` work-items along one dimension, in groups of `local`.
    pub fn with_size(self, global: u32, local: u32) -> Self {
        self.with_grid([global / local, 1, 1], [local, 1, 1])
    }

    /// The same with so many groups of so many work-items.
    pub fn with_grid(self, groups: [u32; 3], local: [u32; 3]) -> Self {
        Self { groups, local, ..self }
    }

    /// The dimensions up to the last that has more than one work-item.
    pub fn dimensions(&self) -> u32 {
        let last = (1..3).rfind(|&axis| self.groups[axis] * self.local[axis] > 1);
        last.map_or(1, |axis| axis as u32 + 1).max(self.least_dimensions)
    }

    /// The work-groups, in the order in which they run.
    pub fn group_ids(&self) -> impl Iterator<Item = [u32; 3]> + use<> {
        points(self.groups)
    }

    /// The work-items of a group. They fill its subgroups in this order.
    pub fn local_ids(&self) -> Vec<[u32; 3]> {
        points(self.local).collect()
    }
}

/// The buffers after a run, in the order of the arguments. `None` is a byte with no defined value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Buffers(pub Vec<Vec<Option<u8>>>);

impl Buffers {
    /// Checks that `found` has every byte that is defined here.
    pub fn admits(&self, found: &Self) -> Result<(), String> {
        if !self.0.iter().map(Vec::len).eq(found.0.iter().map(Vec::len)) {
            return Err("the buffers differ in number or size".into());
        }
        for (buffer, (wanted, found)) in self.0.iter().zip(&found.0).enumerate() {
            if let Some(at) = wanted.iter().zip(found).position(|(w, f)| w.is_some() && w != f) {
                let word = |bytes: &[Option<u8>]| -> String {
                    let show = |byte: &Option<u8>| byte.map_or("??".into(), |byte| format!("{byte:02x}"));
                    bytes.chunks(4).nth(at / 4).into_iter().flatten().rev().map(show).collect()
                };
                let (wanted, found, start) = (word(wanted), word(found), at / 4 * 4);
                return Err(format!("buffer {buffer} has {found} at byte {start}, and should have {wanted}"));
            }
        }
        Ok(())
    }

    /// The contents of one buffer, if all are defined.
    pub fn bytes(&self, buffer: usize) -> Option<Vec<u8>> {
        self.0[buffer].iter().copied().collect()
    }
}
