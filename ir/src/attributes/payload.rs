//! The payloads of `memory`, `captures` and `nofpclass`. Each displays as its whole attribute.

use std::fmt;
use std::ops::{BitAnd, BitOr, BitOrAssign};

bitflags::bitflags! {
    /// Whether memory may be read, written or both.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct ModRef: u8 {
        /// It may be read.
        const READ = 1;
        /// It may be written.
        const WRITE = 2;
    }
}

impl ModRef {
    /// The spelling inside `memory(...)`.
    pub fn keyword(self) -> &'static str {
        ["none", "read", "write", "readwrite"][usize::from(self.bits())]
    }
}

keywords! {
    /// A part of memory that `memory(...)` tells apart.
    Location {
        Argument = "argmem", Inaccessible = "inaccessiblemem", Errno = "errnomem", Other = "",
        Target0 = "target_mem0", Target1 = "target_mem1",
    }
}

/// What may happen to each [`Location`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct MemoryEffects(u16);

impl MemoryEffects {
    /// `memory(none)`
    pub const NONE: Self = Self(0);
    /// `memory(readwrite)`
    pub const ALL: Self = Self(0xfff);

    /// From the number in an [`Attribute::Int`](super::Attribute::Int).
    pub const fn from_int(bits: u64) -> Self {
        Self(bits as u16 & Self::ALL.0)
    }

    /// The number for an [`Attribute::Int`](super::Attribute::Int).
    pub const fn to_int(self) -> u64 {
        self.0 as u64
    }

    /// `access` to every location.
    pub const fn everywhere(access: ModRef) -> Self {
        Self(0x555 * access.bits() as u16)
    }

    /// `access` to one location and none to the rest.
    pub const fn only(location: Location, access: ModRef) -> Self {
        Self((access.bits() as u16) << (2 * location as u16))
    }

    /// What may happen to `location`.
    pub const fn at(self, location: Location) -> ModRef {
        ModRef::from_bits_truncate((self.0 >> (2 * location as u16)) as u8)
    }

    /// These effects, with exactly `access` to `location`.
    pub const fn with(self, location: Location, access: ModRef) -> Self {
        Self(self.0 & !Self::only(location, ModRef::all()).0 | Self::only(location, access).0)
    }

    /// What may happen to any location.
    pub fn anywhere(self) -> ModRef {
        Location::ALL.iter().fold(ModRef::empty(), |access, &location| access | self.at(location))
    }
}

impl fmt::Display for MemoryEffects {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let default = self.at(Location::Other);
        let mut separator = "";
        f.write_str("memory(")?;
        if !default.is_empty() || *self == Self::NONE {
            f.write_str(default.keyword())?;
            separator = ", ";
        }
        for &location in Location::ALL.iter().filter(|&&location| self.at(location) != default) {
            write!(f, "{separator}{}: {}", location.keyword(), self.at(location).keyword())?;
            separator = ", ";
        }
        f.write_str(")")
    }
}

bitflags::bitflags! {
    /// What can be learnt or kept of a pointer.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct CaptureParts: u8 {
        /// `address_is_null`
        const ADDRESS_IS_NULL = 1;
        /// `address`
        const ADDRESS = 3;
        /// `read_provenance`
        const READ_PROVENANCE = 4;
        /// `provenance`
        const PROVENANCE = 12;
    }
}

impl fmt::Display for CaptureParts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let strongest = |choices: [(Self, &'static str); 2]| {
            choices.into_iter().find(|choice| self.contains(choice.0)).map(|choice| choice.1)
        };
        let address = strongest([(Self::ADDRESS, "address"), (Self::ADDRESS_IS_NULL, "address_is_null")]);
        let provenance =
            strongest([(Self::PROVENANCE, "provenance"), (Self::READ_PROVENANCE, "read_provenance")]);
        match (address, provenance) {
            (Some(address), Some(provenance)) => write!(f, "{address}, {provenance}"),
            _ => f.write_str(address.or(provenance).unwrap_or("none")),
        }
    }
}

/// How a function may capture a pointer argument.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Captures {
    /// Through anything but the return value.
    pub other: CaptureParts,
    /// Through the return value.
    pub ret: CaptureParts,
}

impl Captures {
    /// `captures(none)`
    pub const NONE: Self = Self::anywhere(CaptureParts::empty());
    /// The same as no attribute.
    pub const ALL: Self = Self::anywhere(CaptureParts::all());

    /// `parts`, by any way.
    pub const fn anywhere(parts: CaptureParts) -> Self {
        Self { other: parts, ret: parts }
    }

    /// From the number in an [`Attribute::Int`](super::Attribute::Int).
    pub const fn from_int(bits: u64) -> Self {
        Self {
            other: CaptureParts::from_bits_truncate((bits >> 4) as u8),
            ret: CaptureParts::from_bits_truncate(bits as u8),
        }
    }

    /// The number for an [`Attribute::Int`](super::Attribute::Int).
    pub const fn to_int(self) -> u64 {
        (self.other.bits() << 4 | self.ret.bits()) as u64
    }
}

impl fmt::Display for Captures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { other, ret } = *self;
        if other == ret {
            write!(f, "captures({other})")
        } else if other.is_empty() {
            write!(f, "captures(ret: {ret})")
        } else {
            write!(f, "captures({other}, ret: {ret})")
        }
    }
}

macro_rules! set_operators {
    ($($name:ident),*) => {$(
        impl BitOr for $name {
            type Output = Self;
            fn bitor(self, other: Self) -> Self {
                Self::from_int(self.to_int() | other.to_int())
            }
        }

        impl BitOrAssign for $name {
            fn bitor_assign(&mut self, other: Self) {
                *self = *self | other;
            }
        }

        impl BitAnd for $name {
            type Output = Self;
            fn bitand(self, other: Self) -> Self {
                Self::from_int(self.to_int() & other.to_int())
            }
        }
    )*};
}
set_operators!(MemoryEffects, Captures);

bitflags::bitflags! {
    /// Classes of floating-point values, numbered as in `nofpclass` and `llvm.is.fpclass`.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct FpClass: u16 {
        /// `nan`
        const NAN = 0x003;
        /// `snan`
        const SNAN = 0x001;
        /// `qnan`
        const QNAN = 0x002;
        /// `inf`
        const INF = 0x204;
        /// `ninf`
        const NINF = 0x004;
        /// `pinf`
        const PINF = 0x200;
        /// `zero`
        const ZERO = 0x060;
        /// `nzero`
        const NZERO = 0x020;
        /// `pzero`
        const PZERO = 0x040;
        /// `sub`
        const SUB = 0x090;
        /// `nsub`
        const NSUB = 0x010;
        /// `psub`
        const PSUB = 0x080;
        /// `norm`
        const NORM = 0x108;
        /// `nnorm`
        const NNORM = 0x008;
        /// `pnorm`
        const PNORM = 0x100;
    }
}

impl FpClass {
    /// The classes that one word inside `nofpclass(...)` names.
    pub fn from_keyword(word: &str) -> Option<Self> {
        match word {
            "all" => Some(Self::all()),
            _ if word.bytes().all(|c| c.is_ascii_lowercase()) => Self::from_name(&word.to_ascii_uppercase()),
            _ => None,
        }
    }
}

impl fmt::Display for FpClass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_all() {
            return f.write_str("nofpclass(all)");
        }
        let names: Vec<String> = self.iter_names().map(|(name, _)| name.to_ascii_lowercase()).collect();
        write!(f, "nofpclass({})", if names.is_empty() { "none".into() } else { names.join(" ") })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn payloads_are_spelled_as_llvm_spells_them() {
        let read = MemoryEffects::everywhere(ModRef::READ);
        assert_eq!(MemoryEffects::NONE.to_string(), "memory(none)");
        assert_eq!(
            read.with(Location::Argument, ModRef::all()).to_string(),
            "memory(read, argmem: readwrite)"
        );
        assert_eq!(
            MemoryEffects::only(Location::Errno, ModRef::WRITE).to_string(),
            "memory(errnomem: write)"
        );
        let returned = Captures { other: CaptureParts::ADDRESS_IS_NULL, ret: CaptureParts::all() };
        assert_eq!(returned.to_string(), "captures(address_is_null, ret: address, provenance)");
        assert_eq!((FpClass::NAN | FpClass::PINF | FpClass::ZERO).to_string(), "nofpclass(nan pinf zero)");
    }
}
