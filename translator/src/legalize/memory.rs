//! Loads and stores of split values. They touch the bytes that the original did, and no others.

use attrium_ir::{Access, Align, AtomicOrdering, Flags, Inst, Op, TypeId, Value};

use super::Lowered;
use super::code::{Code, Values};
use super::integer::{Bits, Int};

/// Where, and how, a value is loaded or stored.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pointer: Value,
    offset: u64,
    access: Access,
    flags: Flags,
}

impl Place {
    pub fn new(pointer: Value, access: Access, flags: Flags) -> Self {
        Self { pointer, offset: 0, access, flags }
    }

    pub fn plain(pointer: Value, align: Align) -> Self {
        let access =
            Access { align, ordering: AtomicOrdering::NotAtomic, scope: attrium_ir::SyncScope::SYSTEM };
        Self::new(pointer, access, Flags::empty())
    }

    fn at(self, offset: u64) -> Self {
        Self { offset: self.offset + offset, ..self }
    }
}

/// The offsets and widths, in bits, of the legal integers that cover `bits` bits, rounded up to bytes.
fn words(bits: u32) -> impl Iterator<Item = (u32, u32)> {
    let (mut start, end) = (0, bits.next_multiple_of(8));
    std::iter::from_fn(move || {
        let width = 1 << (end - start).checked_ilog2()?.min(6);
        start += width;
        Some((start - width, width))
    })
}

impl Code<'_> {
    /// The address of a piece of type `ty`. It is indexed by that type where it can be, which suits SPIR-V best.
    pub fn address(&mut self, pointer: Value, offset: u64, ty: TypeId) -> Lowered<Value> {
        if offset == 0 {
            return Ok(pointer);
        }
        let size = self.types.size(ty)?;
        let (unit, index) =
            if offset.is_multiple_of(size) { (ty, offset / size) } else { (TypeId::I8, offset) };
        let ty = self.type_of(pointer);
        Ok(self.op(Op::Gep(unit), ty, &[pointer, self.pools.int(self.index_type(ty), index as i64)]))
    }

    /// The type in which offsets from such a pointer are computed.
    pub fn index_type(&self, pointer: TypeId) -> TypeId {
        let space = self.pools.address_space(pointer).unwrap_or(0);
        self.types.carrier(self.types.module.layout.index_bits(space))
    }

    fn locate(&mut self, place: Place, ty: TypeId) -> Lowered<(Value, Access)> {
        let known = Align::from_log2(place.offset.trailing_zeros()).unwrap_or(Align::MAX);
        let access = Access { align: place.access.align.min(known), ..place.access };
        Ok((self.address(place.pointer, place.offset, ty)?, access))
    }

    /// The type and offset of each element, if each starts at a byte. Otherwise the value is a string of bits.
    fn pieces(&self, ty: TypeId) -> Lowered<Option<Vec<(TypeId, u64)>>> {
        let types = self.types;
        let offset = |index| match types.vector(ty) {
            Some((element, _)) => Ok(index * u64::from(types.width(element) / 8)),
            None => types.offset(ty, index),
        };
        let is_packed = |(element, _)| !types.width(element).is_multiple_of(8);
        if self.pools.int_bits(ty).is_some() || types.vector(ty).is_some_and(is_packed) {
            return Ok(None);
        }
        // An empty array of empty arrays may be long.
        let count = if types.parts(ty)?.is_empty() { 0 } else { types.element_count(ty) };
        (0..count).map(|index| Ok(Some((types.element(ty, index), offset(index)?)))).collect()
    }

    pub fn load(&mut self, ty: TypeId, place: Place) -> Lowered<Values> {
        let mut parts = Values::new();
        if !self.types.is_lowered(ty) {
            let (pointer, access) = self.locate(place, ty)?;
            parts.push(self.push(Inst { op: Op::Load(access), ty, flags: place.flags }, &[pointer]));
        } else if let Some(pieces) = self.pieces(ty)? {
            for (piece, offset) in pieces {
                parts.extend(self.load(piece, place.at(offset))?);
            }
        } else {
            let mut bits = Bits::default();
            for (start, width) in words(self.types.width(ty)) {
                let limbs = self.load(self.pools.int_type(width), place.at((start / 8).into()))?;
                bits.append(self, &Int { bits: width, limbs });
            }
            parts = self.lanes_of_bits(&bits, ty);
        }
        Ok(parts)
    }

    pub fn store(&mut self, ty: TypeId, mut parts: &[Value], place: Place) -> Lowered<()> {
        if !self.types.is_lowered(ty) {
            let (pointer, access) = self.locate(place, ty)?;
            self.push(
                Inst { op: Op::Store(access), ty: TypeId::VOID, flags: place.flags },
                &[parts[0], pointer],
            );
        } else if let Some(pieces) = self.pieces(ty)? {
            for (piece, offset) in pieces {
                let own;
                (own, parts) = parts.split_at(self.types.parts(piece)?.len());
                self.store(piece, own, place.at(offset))?;
            }
        } else {
            // One lane that is poison must not spoil those that share its word.
            let parts = if self.types.vector(ty).is_some() { self.freeze(ty, parts)? } else { parts.into() };
            let bits = self.bits_of_lanes(self.types.lanes(ty).0, &parts);
            for (start, width) in words(self.types.width(ty)) {
                let word = bits.field(self, start, width);
                self.store(self.pools.int_type(width), &word.limbs, place.at((start / 8).into()))?;
            }
        }
        Ok(())
    }

    pub fn freeze(&mut self, ty: TypeId, parts: &[Value]) -> Lowered<Values> {
        let shapes = self.types.parts(ty)?;
        let freeze = |(&value, &part)| match self.pools.as_unsigned(value) {
            Some(_) => value,
            None => {
                let frozen = self.op(Op::Freeze, self.type_of(value), &[value]);
                self.clean(frozen, part)
            }
        };
        Ok(parts.iter().zip(shapes.iter()).map(freeze).collect())
    }
}
