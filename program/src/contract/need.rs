//! What a use needs of a value, for the program not to have undefined behaviour.

use attrium_engine::Lattice;
use attrium_engine::lattice::{Meet, replace};

use super::Promise;

/// What a value must be, on pain of undefined behaviour.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Need {
    pub defined: bool,
    pub nonnull: bool,
    pub align: u8,
    /// The dereferenceable bytes, unless it is null.
    pub bytes: u32,
}

/// What an access needs of its pointer, apart from its size.
#[derive(Clone, Copy, Debug)]
pub struct Demand {
    pub align: u8,
    /// A volatile access may be to a device, at any address.
    pub is_volatile: bool,
    pub null_is_invalid: bool,
}

impl Demand {
    #[inline]
    pub fn need(self, size: u32) -> Need {
        let bytes = if self.is_volatile { 0 } else { size };
        Need { defined: true, nonnull: bytes > 0 && self.null_is_invalid, align: self.align, bytes }
    }
}

impl Lattice for Need {
    fn bottom() -> Self {
        Self::default()
    }

    fn join(&mut self, other: &Self) -> bool {
        let both = Self {
            defined: self.defined || other.defined,
            nonnull: self.nonnull || other.nonnull,
            align: self.align.max(other.align),
            bytes: self.bytes.max(other.bytes),
        };
        replace(self, both)
    }
}

/// What is needed whichever of two paths is taken.
impl Meet for Need {
    fn meet(&self, other: &Self) -> Self {
        Self {
            defined: self.defined && other.defined,
            nonnull: self.nonnull && other.nonnull,
            align: self.align.min(other.align),
            bytes: self.bytes.min(other.bytes),
        }
    }
}

impl Need {
    pub const DEFINED: Self = Self { defined: true, nonnull: false, align: 0, bytes: 0 };

    /// What a path that always has undefined behaviour needs.
    pub const IMPOSSIBLE: Self = Self { defined: true, nonnull: true, align: u8::MAX, bytes: u32::MAX };

    /// What these promises need. Without `noundef`, breaking one only makes poison.
    pub fn of_promises(promises: &[Promise]) -> Self {
        let mut need = Self::default();
        if promises.iter().any(|promise| promise.noundef) {
            for &Promise { nonnull, align, bytes, .. } in promises {
                need.join(&Self { defined: true, nonnull, align, bytes });
            }
        }
        need
    }
}
