//! The data layout: the size and alignment of every type on the target.

mod targets;

use std::fmt;
use std::sync::OnceLock;

use crate::{Align, Pools, Type, TypeId};

/// A part of a `target datalayout` string that makes no sense.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LayoutError(String);

impl fmt::Display for LayoutError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "malformed data layout specification `{}`", self.0.escape_debug())
    }
}

impl std::error::Error for LayoutError {}

#[derive(Clone, Copy, Debug)]
struct Alignments {
    abi: Align,
    preferred: Align,
}

#[derive(Clone, Copy, Debug)]
struct PointerSpec {
    bits: u32,
    index_bits: u32,
    align: Alignments,
}

/// Where the fields of a struct lie.
#[derive(Clone, Debug)]
pub struct StructLayout {
    /// The offset of each field in bytes.
    pub offsets: Box<[u64]>,
    /// The size in bytes, tail padding included.
    pub size: u64,
    align: Align,
}

/// A parsed `target datalayout`. It remembers struct layouts, so it serves one [`Pools`] only.
#[derive(Debug)]
pub struct DataLayout {
    text: String,
    /// Whether the most significant byte comes first.
    pub big_endian: bool,
    /// The address space of functions.
    pub program_address_space: u32,
    /// The address space of allocas.
    pub alloca_address_space: u32,
    /// The default address space of new globals.
    pub globals_address_space: u32,
    /// The alignment of every function pointer, and whether a function's own alignment adds to it.
    pub function_pointer_align: Option<(Align, bool)>,
    ints: Vec<(u32, Alignments)>,
    floats: Vec<(u32, Alignments)>,
    vectors: Vec<(u32, Alignments)>,
    /// Whether a vector is aligned as its elements are.
    aligns_vectors_by_element: bool,
    pointers: Vec<(u32, PointerSpec)>,
    aggregate: Alignments,
    /// Indexed by type, in chunks that double in size, so that reading takes no lock.
    structs: [OnceLock<StructChunk>; 32],
}

type StructChunk = Box<[OnceLock<Option<StructLayout>>]>;

fn natural(bits: u64) -> Alignments {
    let align = Align::from_bytes(bits.div_ceil(8).next_power_of_two()).unwrap_or(Align::MAX);
    Alignments { abi: align, preferred: align }
}

fn set<T>(table: &mut Vec<(u32, T)>, key: u32, value: T) {
    match table.binary_search_by_key(&key, |entry| entry.0) {
        Ok(index) => table[index].1 = value,
        Err(index) => table.insert(index, (key, value)),
    }
}

impl Default for DataLayout {
    fn default() -> Self {
        let naturals = |widths: &[u32]| widths.iter().map(|&bits| (bits, natural(bits.into()))).collect();
        let mut ints: Vec<_> = naturals(&[8, 16, 32]);
        ints.push((64, Alignments { abi: natural(32).abi, ..natural(64) }));
        Self {
            text: String::new(),
            big_endian: false,
            program_address_space: 0,
            alloca_address_space: 0,
            globals_address_space: 0,
            function_pointer_align: None,
            ints,
            floats: naturals(&[16, 32, 64, 128]),
            vectors: naturals(&[64, 128]),
            aligns_vectors_by_element: false,
            pointers: vec![(0, PointerSpec { bits: 64, index_bits: 64, align: natural(64) })],
            aggregate: Alignments { abi: Align::ONE, ..natural(64) },
            structs: Default::default(),
        }
    }
}

fn parse_align(bits: &str) -> Option<Align> {
    let bits = parse_24_bits(bits).filter(|&bits| bits % 8 == 0 && bits < 1 << 16)?;
    Align::from_bytes((bits / 8).into())
}

/// `abi` or `abi:preferred`.
fn parse_alignments(fields: &[&str]) -> Option<Alignments> {
    let abi = parse_align(fields.first()?)?;
    let preferred = parse_align(fields.last()?)?;
    (preferred >= abi && fields.len() <= 2).then_some(Alignments { abi, preferred })
}

fn parse_24_bits(text: &str) -> Option<u32> {
    text.parse().ok().filter(|&number| number < 1 << 24 && !text.starts_with('+'))
}

impl DataLayout {
    /// Parses the string of a `target datalayout`.
    pub fn parse(text: &str) -> Result<Self, LayoutError> {
        let mut layout = Self { text: text.into(), ..Self::default() };
        for spec in text.split('-').filter(|_| !text.is_empty()) {
            layout.apply(spec).ok_or_else(|| LayoutError(spec.into()))?;
        }
        Ok(layout)
    }

    fn apply(&mut self, spec: &str) -> Option<()> {
        let (letter, rest) = spec.split_at_checked(1)?;
        let fields: Vec<&str> = rest.split(':').collect();
        let width = |text: &str| parse_24_bits(text).filter(|&bits| bits > 0);
        match letter {
            "e" | "E" if rest.is_empty() => self.big_endian = letter == "E",
            "P" => self.program_address_space = parse_24_bits(rest)?,
            "A" => self.alloca_address_space = parse_24_bits(rest)?,
            "G" => self.globals_address_space = parse_24_bits(rest)?,
            "i" if fields[0] == "8" && fields.get(1) != Some(&"8") => return None,
            "i" => set(&mut self.ints, width(fields[0])?, parse_alignments(&fields[1..])?),
            "f" => set(&mut self.floats, width(fields[0])?, parse_alignments(&fields[1..])?),
            "v" if rest == "e" => self.aligns_vectors_by_element = true,
            "v" => set(&mut self.vectors, width(fields[0])?, parse_alignments(&fields[1..])?),
            "a" if matches!(fields[0], "" | "0") => {
                // Only here may an alignment be 0, which means one byte.
                let abi = fields.get(1).map(|&bits| if bits == "0" { "8" } else { bits })?;
                self.aggregate = parse_alignments(&[&[abi], &fields[2..]].concat())?;
            }
            "p" => {
                let space = self.pointer_space(fields[0])?;
                let bits = width(fields.get(1)?)?;
                let align = parse_alignments(&fields[2..fields.len().min(4)])?;
                let index_bits = fields.get(4).map_or(Some(bits), |text| width(text))?;
                (index_bits <= bits && fields.len() <= 5).then_some(())?;
                set(&mut self.pointers, space, PointerSpec { bits, index_bits, align });
            }
            "F" => {
                let (kind, bits) = rest.split_at_checked(1).filter(|parts| matches!(parts.0, "i" | "n"))?;
                self.function_pointer_align = Some((parse_align(bits)?, kind == "n"));
            }
            // Mangling, native widths and stack alignment do not change any layout.
            "m" if matches!(fields[..], ["", "a" | "e" | "l" | "m" | "o" | "w" | "x"]) => {}
            "n" if fields.len() > 1
                && fields[0] == "i"
                && fields[1..].iter().all(|&n| width(n).is_some()) => {}
            "n" if fields.iter().all(|&bits| width(bits).is_some()) => {}
            "S" if parse_align(rest).is_some() => {}
            "s" => {}
            _ => return None,
        }
        Some(())
    }

    /// The address space in what follows a `p`: its flags, its number and `(name)`, each of them optional.
    fn pointer_space(&self, text: &str) -> Option<u32> {
        // Unstable, with external state, and since LLVM 23 with a null of all zeros or all ones.
        let rest = text.trim_start_matches(['u', 'e', 'z', 'o']);
        let (number, name) = rest.split_at(rest.find('(').unwrap_or(rest.len()));
        let space = if number.is_empty() { 0 } else { parse_24_bits(number)? };
        let is_special = text[..text.len() - rest.len()].contains(['u', 'e']);
        let is_new_name = name.ends_with(')')
            && !matches!(name, "()" | "(A)" | "(G)" | "(P)")
            && self.text.matches(name).nth(1).is_none();
        ((name.is_empty() || is_new_name) && (space != 0 || !is_special)).then_some(space)
    }

    /// The string that was parsed.
    pub fn text(&self) -> &str {
        &self.text
    }

    fn pointer(&self, address_space: u32) -> &PointerSpec {
        &self.pointers.iter().find(|entry| entry.0 == address_space).unwrap_or(&self.pointers[0]).1
    }

    /// The width of a pointer.
    pub fn pointer_bits(&self, address_space: u32) -> u32 {
        self.pointer(address_space).bits
    }

    /// The width in which `getelementptr` computes offsets.
    pub fn index_bits(&self, address_space: u32) -> u32 {
        self.pointer(address_space).index_bits
    }

    /// The number of bits in a value. Like all sizes, it is `None` for an unsized or scalable type.
    pub fn bit_size(&self, pools: &Pools, ty: TypeId) -> Option<u64> {
        match *pools.ty(ty) {
            Type::Int(bits) | Type::Byte(bits) => Some(bits.into()),
            Type::Float(kind) => Some(kind.bits().into()),
            Type::Ptr(space) => Some(self.pointer_bits(space).into()),
            Type::X86Amx => Some(8192),
            Type::Vector { element, len, scalable: false } => {
                self.bit_size(pools, element)?.checked_mul(len.into())
            }
            Type::Array { element, len } => self.alloc_size(pools, element)?.checked_mul(len)?.checked_mul(8),
            Type::Struct(_) | Type::Named(_) => self.struct_layout(pools, ty)?.size.checked_mul(8),
            _ => None,
        }
    }

    /// The number of bytes that a store of the type may overwrite.
    #[inline]
    pub fn store_size(&self, pools: &Pools, ty: TypeId) -> Option<u64> {
        Some(ty.common_int_bits().map(u64::from).or_else(|| self.bit_size(pools, ty))?.div_ceil(8))
    }

    /// The distance in bytes between elements of the type in an array.
    pub fn alloc_size(&self, pools: &Pools, ty: TypeId) -> Option<u64> {
        match pools.ty(ty) {
            Type::Int(8) => Some(1),
            // An array's size is a multiple of its alignment already; asking would walk it twice per level.
            Type::Array { .. } => self.store_size(pools, ty),
            Type::Struct(_) | Type::Named(_) if self.aggregate.abi == Align::ONE => {
                Some(self.struct_layout(pools, ty)?.size).filter(|size| size.checked_mul(8).is_some())
            }
            _ => self.abi_align(pools, ty).round_up(self.store_size(pools, ty)?),
        }
    }

    fn alignments(&self, pools: &Pools, ty: TypeId) -> Alignments {
        let exact = |table: &[(u32, Alignments)], bits: u64| {
            table
                .iter()
                .find(|entry| u64::from(entry.0) == bits)
                .map_or_else(|| natural(bits), |entry| entry.1)
        };
        match *pools.ty(ty) {
            Type::Int(bits) | Type::Byte(bits) => {
                let wide_enough = self.ints.iter().find(|entry| entry.0 >= bits);
                wide_enough.or(self.ints.last()).map_or(natural(8), |entry| entry.1)
            }
            Type::Float(kind) => exact(&self.floats, kind.bits().into()),
            Type::Ptr(space) => self.pointer(space).align,
            // The target types that may be in memory are laid out as pointers, as far as alignment goes.
            Type::Label | Type::Target { .. } => self.pointer(0).align,
            Type::X86Amx => natural(512),
            Type::Vector { element, .. } if self.aligns_vectors_by_element => self.alignments(pools, element),
            Type::Vector { element, len, .. } => {
                exact(&self.vectors, self.bit_size(pools, element).unwrap_or(8) * u64::from(len))
            }
            Type::Array { element, .. } => self.alignments(pools, element),
            Type::Struct(_) | Type::Named(_) => {
                let fields = match self.struct_layout(pools, ty) {
                    Some(layout) => layout.align,
                    None => self.widest_field(pools, ty),
                };
                let packed = pools.struct_body(ty).is_some_and(|body| body.packed);
                let abi = if packed { Align::ONE } else { fields.max(self.aggregate.abi) };
                Alignments { abi, preferred: fields.max(self.aggregate.preferred) }
            }
            Type::Void | Type::Metadata | Type::Token | Type::Function(_) => natural(8),
        }
    }

    /// The alignment of a struct that has no fixed layout, such as one of scalable vectors.
    fn widest_field(&self, pools: &Pools, ty: TypeId) -> Align {
        let fields = pools.struct_body(ty).map_or(&[][..], |body| &body.fields);
        let leaves = fields.iter().filter(|&&field| pools.struct_body(field).is_none());
        leaves.map(|&field| self.abi_align(pools, field)).max().unwrap_or(Align::ONE)
    }

    /// The alignment that the ABI demands for the type.
    pub fn abi_align(&self, pools: &Pools, ty: TypeId) -> Align {
        self.alignments(pools, ty).abi
    }

    /// The alignment that an `alloca` of the type has by default.
    pub fn preferred_align(&self, pools: &Pools, ty: TypeId) -> Align {
        self.alignments(pools, ty).preferred
    }

    /// Where a struct's fields lie; `None` if it is opaque, scalable or too large, or no struct.
    pub fn struct_layout(&self, pools: &Pools, ty: TypeId) -> Option<&StructLayout> {
        let body = pools.struct_body(ty)?;
        let position = ty.0 as usize + 1;
        let chunk = position.ilog2();
        let slots =
            self.structs[chunk as usize].get_or_init(|| (0..1 << chunk).map(|_| OnceLock::new()).collect());
        let compute = || {
            let (mut size, mut align) = (0, Align::ONE);
            let mut offsets = Vec::with_capacity(body.fields.len());
            for &field in &body.fields {
                let field_align = if body.packed { Align::ONE } else { self.abi_align(pools, field) };
                let offset = field_align.round_up(size)?;
                offsets.push(offset);
                size = offset.checked_add(self.alloc_size(pools, field)?)?;
                align = align.max(field_align);
            }
            Some(StructLayout { offsets: offsets.into(), size: align.round_up(size)?, align })
        };
        slots[position - (1 << chunk)].get_or_init(compute).as_ref()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{FloatKind, StructBody};

    const X86_64: &str = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128";

    #[test]
    fn structs_are_padded_as_the_target_says() {
        let pools = Pools::default();
        let long_double = pools.intern_type(Type::Float(FloatKind::X86Fp80));
        let fields = [TypeId::I8, TypeId::I64, long_double, TypeId::I1];
        let of = |packed| pools.intern_type(Type::Struct(StructBody { fields: fields.into(), packed }));
        let layout = DataLayout::parse(X86_64).unwrap();
        assert_eq!(*layout.struct_layout(&pools, of(false)).unwrap().offsets, [0, 8, 16, 32]);
        assert_eq!(layout.alloc_size(&pools, of(false)), Some(48));
        assert_eq!(layout.alloc_size(&pools, of(true)), Some(26));
        assert_eq!(layout.store_size(&pools, long_double), Some(10));
        assert_eq!(layout.pointer_bits(270), 32);
        assert_eq!(DataLayout::default().struct_layout(&pools, of(false)).unwrap().offsets[1], 4);
    }

    #[test]
    fn a_malformed_part_is_named() {
        for (text, part) in
            [("e-i64:63", "i64:63"), ("p:0:8", "p:0:8"), ("e--m:e", ""), ("é", "é"), ("p", "p")]
        {
            assert_eq!(DataLayout::parse(text).unwrap_err(), LayoutError(part.into()));
        }
        let parts = "m:q m S0 n0 ni:0 a1:0 a:0:0 i8:16 i16:0 f32:32:32:32 pu:8:8 px1:8:8 p1(A):8:8 A+1";
        for part in parts.split(' ') {
            assert_eq!(DataLayout::parse(part).unwrap_err(), LayoutError(part.into()));
        }
        assert!(DataLayout::parse("m:o-S64-n8:7-ni:1:2-a0:0:64-i8:8:32-pu1(a):8:8-s0:64").is_ok());
    }
}
