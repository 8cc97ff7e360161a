//! What the work-items of a subgroup do together. All of them must take part.

use attrium_ir::TypeId;
use num_bigint::BigInt;

use super::builtin::{Builtin, DPAS, short_name};
use super::integer::saturate;
use super::memory::Image;
use super::step::Item;
use super::value::{Datum, Shape};
use super::{Device, Flow, require};
use crate::launch::LANES;
use crate::matrix::{Precision, multiply_add};

/// An argument that must be the same in every lane.
fn uniform<'a>(calls: &'a [Builtin], position: usize) -> Flow<&'a Datum> {
    let first = &calls[0].data[position];
    require(calls.iter().all(|call| call.data[position] == *first), "lanes differ in a uniform operand")?;
    Ok(first)
}

impl Device<'_> {
    /// Performs the operation that a subgroup waits at.
    pub(super) fn meet(&mut self, items: &mut [Item]) -> Flow {
        let together = items.iter().all(|item| item.is_with(&items[0]));
        require(together, "only some lanes reach a subgroup operation")?;
        let calls: Vec<Builtin> = items.iter_mut().filter_map(|item| item.pending.take()).collect();
        let name = calls[0].name;
        let results = match short_name(name) {
            Some(name) => self.block_access(name, &calls)?,
            None => self.collective(name.split_once("sub_group_").map_or(name, |parts| parts.1), &calls)?,
        };
        let results = results.into_iter().chain(std::iter::repeat(Datum::Poison));
        items.iter_mut().zip(results).for_each(|(item, result)| item.resume(result));
        Ok(())
    }

    /// An argument as it lies in registers: each component for all the lanes, and then the next.
    pub(super) fn interleave(&self, calls: &[Builtin], position: usize) -> Flow<Image> {
        require(calls.len() == LANES, "the subgroup is not full")?;
        let element = self.module.pools.scalar_type(calls[0].types[position]);
        let size = self.size(element)?;
        let mut image = Image::unset(size * LANES * calls[0].data[position].elements().len());
        for (lane, call) in calls.iter().enumerate() {
            for (index, component) in call.data[position].elements().iter().enumerate() {
                self.encode(element, component, &mut image, 8 * size * (index * LANES + lane))?;
            }
        }
        Ok(image)
    }

    /// The inverse of [`Self::interleave`]. What lies past the image is not set.
    pub(super) fn deal(&self, ty: TypeId, mut image: Image) -> Flow<Vec<Datum>> {
        let (element, parts) = (self.module.pools.scalar_type(ty), self.parts(ty)?);
        let size = self.size(element)?;
        image.0.extend(Image::unset((LANES * self.size(ty)?).saturating_sub(image.0.len())).0);
        let unit =
            |index: usize, lane: usize| self.decode(element, &image, 8 * size * (index * LANES + lane));
        let value = |lane| match &parts {
            Some(parts) => (0..parts.len()).map(|index| unit(index, lane)).collect(),
            None => unit(0, lane),
        };
        (0..LANES).map(value).collect()
    }

    /// `A_B_matrix_mad_kN(a, b, sums)`, or the intrinsic `dpas(sums, a, b, A, B, ...)`.
    fn matrix_mad(&self, name: &str, calls: &[Builtin]) -> Flow<Vec<Datum>> {
        let is_intrinsic = name.starts_with(DPAS);
        let precision = |factor: usize| match is_intrinsic {
            true => Precision::named(match calls[0].data.get(3 + factor)?.bits().ok()? {
                1 => "u8",
                4 => "s8",
                11 => "bf",
                12 => "hf",
                _ => return None,
            }),
            false => Precision::named(name.split('_').nth(factor)?),
        };
        let (a_type, b_type) = precision(0).zip(precision(1)).ok_or_else(|| calls[0].unknown())?;
        if self.shape(calls[0].ty)?.width != 32 {
            return Err(calls[0].unknown());
        }
        let operand = |position: usize| {
            self.interleave(calls, (position + usize::from(is_intrinsic)) % 3).map(|image| image.defined())
        };
        let (Some(a), Some(b), Some(sums)) = (operand(0)?, operand(1)?, operand(2)?) else {
            return Ok(vec![self.build(calls[0].ty, &|_| Datum::Poison)?; LANES]);
        };
        let mut sums: Vec<u32> = sums.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)).collect();
        multiply_add(&mut sums, (&a, a_type), (&b, b_type));
        self.deal(calls[0].ty, Image::of(&sums.into_iter().flat_map(u32::to_le_bytes).collect::<Vec<_>>()))
    }

    /// What leaves a value as it is under `add`, `min` or `max`.
    fn identity(op: &str, shape: Shape, signed: bool) -> Datum {
        let side: i8 = if op == "add" {
            0
        } else if op == "min" {
            1
        } else {
            -1
        };
        match shape.format {
            Some(format) if side != 0 => Datum::Bits(format.encode(f64::from(side) * f64::INFINITY)),
            _ => Datum::wrap(&saturate(BigInt::from(side) << 64, shape.width, signed), shape.width),
        }
    }

    fn collective(&mut self, name: &str, calls: &[Builtin]) -> Flow<Vec<Datum>> {
        let first = &calls[0];
        if name.contains("_matrix_mad_") || name.starts_with(DPAS) {
            return self.matrix_mad(name, calls);
        }
        if name.starts_with("block_read") {
            let count = self.parts(first.ty)?.map_or(1, |parts| parts.len());
            let size = LANES * count * self.size(self.module.pools.scalar_type(first.ty))?;
            let address = self.address(first.types[0], uniform(calls, 0)?, 4)?;
            return self.deal(first.ty, Image(self.memory.read(address, size)?.into()));
        }
        if name.starts_with("block_write") {
            let (address, image) =
                (self.address(first.types[0], uniform(calls, 0)?, 16)?, self.interleave(calls, 1)?);
            return self.memory.write(address, &image.0).map(|()| Vec::new());
        }
        if let Some((kind @ ("reduce" | "scan_inclusive" | "scan_exclusive"), op)) = name.rsplit_once('_') {
            let shape = self.shape(first.ty)?;
            let mut sums = vec![Self::identity(op, shape, first.signed()), first.data[0].clone()];
            for (lane, call) in calls.iter().enumerate().skip(1) {
                sums.push(self.combine(op, shape, first.signed(), &sums[lane], &call.data[0])?);
            }
            return Ok(match kind {
                "reduce" => vec![sums[calls.len()].clone(); calls.len()],
                _ => sums.split_off(usize::from(kind == "scan_inclusive")),
            });
        }
        let from = |lane: u64, position: usize| match calls.get(lane as usize) {
            Some(call) => Ok(call.data[position].clone()),
            None => self.build(first.ty, &|width| self.any(width)),
        };
        let votes = || calls.iter().map(|call| Ok(call.data[0].bits()? != 0)).collect::<Flow<Vec<_>>>();
        let lanes = LANES as u64;
        let result = |(lane, call): (u64, &Builtin)| match (name, &call.data[..]) {
            ("barrier", _) => Ok(Datum::Poison),
            ("any", _) => Ok(Datum::Bits(votes()?.contains(&true).into())),
            ("all", _) => Ok(Datum::Bits((!votes()?.contains(&false)).into())),
            ("ballot", _) => {
                let bits = votes()?.iter().rfold(0, |high, &vote| high << 1 | u64::from(vote));
                Ok([bits, 0, 0, 0].into_iter().map(Datum::Bits).collect())
            }
            ("broadcast", _) => from(uniform(calls, 1)?.bits()?, 0),
            ("shuffle", [_, source]) => from(source.bits()?, 0),
            ("shuffle_xor", [_, mask]) => from(lane ^ mask.bits()?, 0),
            ("shuffle_down", [_, delta]) => from(lane + delta.bits()?, 0),
            ("shuffle_up", [_, delta]) => from(lane.wrapping_sub(delta.bits()?), 0),
            ("shuffle_down", [_, _, delta]) => match lane + delta.bits()? {
                source if source < lanes => from(source, 0),
                source => from(source - lanes, 1),
            },
            ("shuffle_up", [_, _, delta]) => match lane.checked_sub(delta.bits()?) {
                Some(source) => from(source, 1),
                None => from((lane + lanes).wrapping_sub(delta.bits()?), 0),
            },
            _ => Err(call.unknown()),
        };
        (0..).zip(calls).map(result).collect()
    }
}
