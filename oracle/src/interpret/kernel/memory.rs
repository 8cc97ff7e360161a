//! Objects in one flat range of addresses, values as bits, and constants.

use attrium_ir::{ConstantKind, Type, TypeId, Value};
use num_bigint::BigInt;

use super::value::Datum;
use super::{Device, Fault, Flow, require, unsupported};
use crate::number::{from_bytes, truncate};

const LOCAL: u32 = 3;
/// Left free after each object, so that an access which strays finds nothing.
const GAP: u64 = 4096;

/// Eight bits. Each is poison, never set, or has its value.
#[derive(Clone, Copy, Default)]
pub struct Byte {
    value: u8,
    poison: u8,
    unset: u8,
}

impl Byte {
    const UNSET: Self = Self { value: 0, poison: 0, unset: 0xff };
}

/// A stretch of memory or registers.
#[derive(Clone, Default)]
pub struct Image(pub Vec<Byte>);

impl Image {
    pub fn of(bytes: &[u8]) -> Self {
        Self(bytes.iter().map(|&value| Byte { value, ..Byte::default() }).collect())
    }

    pub fn unset(size: usize) -> Self {
        Self(vec![Byte::UNSET; size])
    }

    /// The bytes, unless some bit is poison or was never set.
    pub fn defined(&self) -> Option<Vec<u8>> {
        self.0.iter().map(|byte| (byte.poison | byte.unset == 0).then_some(byte.value)).collect()
    }

    /// Sets at most 64 bits; `None` is poison.
    fn put(&mut self, start: usize, width: usize, bits: Option<u64>) {
        let (mask, value) = (u128::from(truncate(!0, width as u32)), u128::from(bits.unwrap_or(0)));
        for (index, byte) in self.0[start / 8..(start + width).div_ceil(8)].iter_mut().enumerate() {
            let [mask, value] = [mask, value].map(|all| (all << (start % 8) >> (8 * index)) as u8);
            byte.value = byte.value & !mask | value;
            byte.poison = byte.poison & !mask | if bits.is_none() { mask } else { 0 };
            byte.unset &= !mask;
        }
    }
}

struct Object {
    address: u64,
    space: u32,
    image: Image,
    constant: bool,
}

/// The live objects, by rising address.
#[derive(Default)]
pub struct Memory {
    objects: Vec<Object>,
    end: u64,
}

impl Memory {
    pub fn allocate(&mut self, image: Image, align: u64, space: u32) -> Flow<Datum> {
        let address = (self.end + GAP).next_multiple_of(2 * align) + align;
        self.end = address + image.0.len() as u64;
        if self.end > u32::MAX.into() {
            return Err(unsupported("so much memory"));
        }
        self.objects.push(Object { address, space, image, constant: false });
        Ok(Datum::Bits(address))
    }

    pub fn free(&mut self, address: u64) {
        if let Ok(index) = self.objects.binary_search_by_key(&address, |object| object.address) {
            self.objects.remove(index);
        }
    }

    /// A new work-group finds nothing in local memory.
    pub fn forget_local(&mut self) {
        let local = self.objects.iter_mut().filter(|object| object.space == LOCAL && !object.constant);
        local.for_each(|object| object.image.0.fill(Byte::UNSET));
    }

    /// The object that holds `size` bytes at `address`, and their offset.
    fn find(&self, address: u64, size: usize) -> Flow<(usize, usize)> {
        let index = self.objects.partition_point(|object| object.address <= address).checked_sub(1);
        let place = index.map(|index| (index, (address - self.objects[index].address) as usize));
        place
            .filter(|&(index, offset)| offset.saturating_add(size) <= self.objects[index].image.0.len())
            .ok_or_else(|| Fault::Undefined(format!("an access to {size} bytes outside any object")))
    }

    /// The address space of the object at `address`.
    pub fn space(&self, address: u64) -> Option<u32> {
        self.find(address, 0).ok().map(|(index, _)| self.objects[index].space)
    }

    pub fn read(&self, address: u64, size: usize) -> Flow<&[Byte]> {
        let (index, offset) = self.find(address, size)?;
        Ok(&self.objects[index].image.0[offset..][..size])
    }

    pub fn write(&mut self, address: u64, bytes: &[Byte]) -> Flow {
        let (index, offset) = self.find(address, bytes.len())?;
        require(!self.objects[index].constant, "a write to a constant")?;
        self.objects[index].image.0[offset..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }
}

impl Device<'_> {
    pub(super) fn size(&self, ty: TypeId) -> Flow<usize> {
        let size = self.module.layout.alloc_size(&self.module.pools, ty);
        size.filter(|&size| size < 1 << 28)
            .map(|size| size as usize)
            .ok_or_else(|| unsupported("such a size"))
    }

    pub(super) fn store_size(&self, ty: TypeId) -> Flow<usize> {
        let size = self.module.layout.store_size(&self.module.pools, ty);
        size.map(|size| size as usize).ok_or_else(|| unsupported("an unsized type"))
    }

    fn settle(&self, byte: Byte) -> u8 {
        if byte.unset != 0 && self.choose() { byte.value | byte.unset } else { byte.value }
    }

    /// All the bytes of the object at `address`.
    pub(super) fn contents(&self, address: u64) -> Flow<Vec<Option<u8>>> {
        let bytes = &self.memory.objects[self.memory.find(address, 0)?.0].image.0;
        Ok(bytes.iter().map(|&byte| (byte.poison == 0).then(|| self.settle(byte))).collect())
    }

    /// At most 64 bits; `None` if one is poison.
    fn get(&self, image: &Image, start: usize, width: usize) -> Option<u64> {
        let (mut value, mut poison) = (0u128, 0u128);
        for &byte in image.0[start / 8..(start + width).div_ceil(8)].iter().rev() {
            (value, poison) =
                (value << 8 | u128::from(self.settle(byte)), poison << 8 | u128::from(byte.poison));
        }
        let [value, poison] = [value, poison].map(|all| truncate((all >> (start % 8)) as u64, width as u32));
        (poison == 0).then_some(value)
    }

    /// The value whose bits begin at `start`.
    pub(super) fn decode(&self, ty: TypeId, image: &Image, start: usize) -> Flow<Datum> {
        if let Some(parts) = self.parts(ty)? {
            return parts.into_iter().map(|(ty, at)| self.decode(ty, image, start + at)).collect();
        }
        let width = self.shape(ty)?.width as usize;
        if width <= 64 {
            return Ok(self.get(image, start, width).into());
        }
        let word = |at: usize| Some(BigInt::from(self.get(image, start + at, (width - at).min(64))?) << at);
        let number: Option<BigInt> = (0..width).step_by(64).map(word).sum();
        Ok(number.map_or(Datum::Poison, |number| Datum::Wide(number.into())))
    }

    pub(super) fn encode(&self, ty: TypeId, datum: &Datum, image: &mut Image, start: usize) -> Flow {
        if let Some(parts) = self.parts(ty)? {
            let mut elements = parts.into_iter().zip(datum.elements());
            return elements.try_for_each(|((ty, at), datum)| self.encode(ty, datum, image, start + at));
        }
        let width = self.shape(ty)?.width as usize;
        for at in (0..width).step_by(64) {
            let word = match datum {
                Datum::Bits(bits) => Some(*bits),
                Datum::Wide(number) => Some(number.iter_u64_digits().nth(at / 64).unwrap_or(0)),
                _ => None,
            };
            image.put(start + at, (width - at).min(64), word);
        }
        Ok(())
    }

    /// What a store of the value writes. Its padding is not set.
    pub(super) fn image(&self, ty: TypeId, datum: &Datum) -> Flow<Image> {
        let mut image = Image::unset(self.store_size(ty)?);
        self.encode(ty, datum, &mut image, 0).map(|()| image)
    }

    pub(super) fn load(&self, ty: TypeId, address: u64) -> Flow<Datum> {
        self.decode(ty, &Image(self.memory.read(address, self.store_size(ty)?)?.into()), 0)
    }

    pub(super) fn store(&mut self, ty: TypeId, address: u64, datum: &Datum) -> Flow {
        let image = self.image(ty, datum)?;
        self.memory.write(address, &image.0)
    }

    /// The address of an access through `pointer`, whose type is `ty`.
    pub(super) fn address(&self, ty: TypeId, pointer: &Datum, align: u64) -> Flow<u64> {
        let address = pointer.bits()?;
        require(address.is_multiple_of(align), "a misaligned access")?;
        // Targets differ in which of 0 and 4 is the generic address space.
        let specific = |space: Option<u32>| space.filter(|space| !matches!(space, 0 | 4));
        let spaces = specific(self.module.pools.address_space(ty)).zip(specific(self.memory.space(address)));
        require(spaces.is_none_or(|(named, real)| named == real), "an access in the wrong address space")?;
        Ok(address)
    }

    pub(super) fn constant(&mut self, value: Value) -> Flow<Datum> {
        if let Some(bits) = self.module.pools.as_unsigned(value) {
            return Ok(Datum::Bits(bits));
        }
        if let Some(known) = self.constants.get(&value) {
            return Ok(known.clone());
        }
        let module = self.module;
        let constant = module.pools.constant(value.as_const().ok_or_else(|| unsupported("such an operand"))?);
        let ty = constant.ty;
        let datum = match constant.kind {
            ConstantKind::Float(bits) => self.shape(ty).map(|_| Datum::Bits(bits as u64))?,
            ConstantKind::WideInt(words) => {
                Datum::Wide(words.iter().rfold(BigInt::ZERO, |high, &low| (high << 64) + low).into())
            }
            ConstantKind::Zero => self.build(ty, &|width| Datum::wrap(&BigInt::ZERO, width))?,
            ConstantKind::Undef => self.build(ty, &|width| self.any(width))?,
            ConstantKind::Poison => self.build(ty, &|_| Datum::Poison)?,
            ConstantKind::Aggregate(elements) => {
                elements.iter().map(|&element| self.constant(element)).collect::<Flow<_>>()?
            }
            ConstantKind::Data(bytes) => {
                let size = self.store_size(module.pools.element_type(ty, 0).unwrap_or(ty))?;
                bytes.chunks(size).map(|bytes| Datum::Bits(from_bytes(bytes))).collect()
            }
            ConstantKind::Splat(element) => {
                let element = self.constant(element)?;
                self.build(ty, &|_| element.clone())?
            }
            ConstantKind::Expr(expr) => {
                let data = expr.operands.iter().map(|&o| self.constant(o)).collect::<Flow<Vec<_>>>()?;
                let types: Vec<_> = expr.operands.iter().filter_map(|&o| module.constant_type(o)).collect();
                self.compute(expr.op, expr.flags, ty, &types, &data)?
            }
            _ => return Err(unsupported("such a constant")),
        };
        self.constants.insert(value, datum.clone());
        Ok(datum)
    }

    pub(super) fn load_globals(&mut self) -> Flow {
        let module = self.module;
        let mut initializers = Vec::new();
        for (id, global) in &module.globals {
            let (size, initializer) = match global.variable().map(|variable| variable.initializer) {
                Some(Some(value)) if module.pools.bytes(global.section) != b"llvm.metadata" => {
                    (self.size(global.value_type)?, Some(value))
                }
                None if matches!(module.pools.ty(global.value_type), Type::Function(_)) => (0, None),
                _ => continue,
            };
            let (align, space) =
                (global.align.map_or(128, |a| a.bytes()), module.pools.address_space(global.ty));
            let address = self.memory.allocate(Image::unset(size), align, space.unwrap_or(0))?;
            initializers.extend(initializer.map(|value| (global, self.memory.objects.len() - 1, value)));
            self.constants.insert(id.into(), address);
        }
        for (global, index, value) in initializers {
            if module.pools.constant_kind(value) != Some(ConstantKind::Undef) {
                let datum = self.constant(value)?;
                self.store(global.value_type, self.memory.objects[index].address, &datum)?;
            }
            self.memory.objects[index].constant = global.variable().is_some_and(|variable| variable.constant);
        }
        Ok(())
    }
}
