//! The 2D block intrinsics and built-ins, with a payload as a value, behind a pointer, or not at all.
//!
//! Every work-item has payloads of its own. They have to be equal only when an access uses them.

use attrium_ir::TypeId;

use super::builtin::Builtin;
use super::memory::Image;
use super::value::Datum;
use super::{Device, Fault, Flow, require};
use crate::block::{Access, Payload, SHAPE, X, Y, shape};
use crate::launch::LANES;

const FIELDS: [&str; 6] = ["Base", "Width", "Height", "Pitch", "BlockX", "BlockY"];

fn words(data: &[Datum]) -> Flow<Vec<u32>> {
    data.iter().flat_map(Datum::elements).map(|datum| Ok(datum.bits()? as u32)).collect()
}

/// A payload from a base and the five fields that follow it.
fn create(base: &Datum, fields: &[u32], shape: u32) -> Flow<Payload> {
    let base = base.bits()?;
    Ok([base as u32, (base >> 32) as u32, fields[0], fields[1], fields[2], fields[3], fields[4], shape])
}

/// The element's bits, the width, height and count, transpose and VNNI, from a name that ends like `_u16_m8k16v2`.
fn described_by(name: &str) -> Option<[u32; 6]> {
    let part = |letter: char| {
        name.split('_').find_map(|p| p.strip_prefix(letter).filter(|p| p.starts_with(char::is_numeric)))
    };
    let (bits, is) = (part('u')?.parse().ok()?, |word: &str| name.contains(word));
    // A name with no `m` has as many rows as lanes when transposed, and otherwise as many columns.
    let sizes: Vec<u32> =
        part('m').or(part('k'))?.split(['k', 'v']).filter_map(|size| size.parse().ok()).collect();
    let (height, width, count) = match sizes[..] {
        [width] if is("_transpose_") => (LANES as u32, width, 1),
        [height] => (height, LANES as u32, 1),
        [height, width] => (height, width, 1),
        [height, width, count] => (height, width, count),
        _ => return None,
    };
    Some([bits, width, height, count, is("_transpose_").into(), is("_transform_").into()])
}

impl Device<'_> {
    fn payload(&self, datum: &Datum) -> Flow<Payload> {
        let mut payload = Payload::default();
        for (index, word) in payload.iter_mut().enumerate() {
            *word = match datum {
                Datum::List(words) => words[index].bits()?,
                _ => self.load(TypeId::I32, datum.bits()? + 4 * index as u64)?.bits()?,
            } as u32;
        }
        Ok(payload)
    }

    pub(super) fn payload_operation(&mut self, name: &str, call: &Builtin) -> Flow<Datum> {
        let data = &call.data[..];
        let set = |field: u64, value: &Datum, add: bool| -> Flow<Payload> {
            let (mut payload, value, field) = (self.payload(&data[0])?, value.bits()?, field as usize);
            match field {
                1 => [payload[0], payload[1]] = [value as u32, (value >> 32) as u32],
                X | Y if add => payload[field] = payload[field].wrapping_add(value as u32),
                2..=Y => payload[field] = value as u32,
                _ => require(false, "a payload has no such field")?,
            }
            Ok(payload)
        };
        let payload = match name.split_once("Block2DAddressPayload").unwrap_or((name, "")) {
            ("CreateAddrPayload" | "create", _) => {
                let fields = words(&data[1..])?;
                create(&data[0], &fields, shape(fields[5], fields[6], fields[7]))?
            }
            ("CopyAddrPayload" | "copy", _) => self.payload(&data[0])?,
            ("SetBlockXY", _) => set(Y as u64 - data[3].bits()?, &data[1], data[2].bits()? == 1)?,
            ("SetAddrPayloadField", _) => set(data[1].bits()?, &data[2], data[3].bits()? == 1)?,
            (verb @ ("set" | "add"), field) => {
                let position =
                    FIELDS.iter().position(|&known| known == field).ok_or_else(|| call.unknown())?;
                set(position as u64 + 1, &data[1], verb == "add")?
            }
            _ => return Err(call.unknown()),
        };
        let image = || Image::of(payload.map(u32::to_le_bytes).as_flattened());
        match call.ty {
            TypeId::VOID => self.memory.write(data[0].bits()?, &image().0).map(|()| Datum::Poison),
            ty if self.module.pools.is_pointer(ty) => self.memory.allocate(image(), 32, 0),
            _ => Ok(payload.into_iter().map(|word| Datum::Bits(word.into())).collect()),
        }
    }

    /// The access that one lane asks for, and which argument it stores, if any.
    fn requested(&self, name: &str, call: &Builtin) -> Flow<(Access, Option<usize>)> {
        let (data, is_builtin) = (&call.data[..], name.starts_with("block_"));
        let has_payload = name.ends_with("AddrPayload") || name.contains("_ap_");
        let placing = if has_payload {
            3
        } else if is_builtin {
            5
        } else {
            6
        };
        let [bits, width, height, count, transpose, vnni] = match is_builtin {
            true => described_by(name),
            false => data.get(placing..placing + 6).and_then(|sizes| words(sizes).ok()?.try_into().ok()),
        }
        .ok_or_else(|| call.unknown())?;
        let (place, shape) = (words(&data[1..placing])?, shape(width, height, count));
        let mut payload =
            if has_payload { self.payload(&data[0])? } else { create(&data[0], &place, shape)? };
        if has_payload {
            require(payload[SHAPE] == shape, "the payload was made for another shape")?;
            (payload[X], payload[Y]) = (payload[X].wrapping_add(place[0]), payload[Y].wrapping_add(place[1]));
        }
        let is_store = name.starts_with("Write") || name.starts_with("block_write");
        let access = Access {
            payload,
            element_bytes: bits as usize / 8,
            transpose: transpose == 1,
            vnni: vnni == 1,
            is_store,
        };
        Ok((access, is_store.then_some(if is_builtin { placing } else { data.len() - 1 })))
    }

    pub(super) fn block_access(&mut self, name: &str, calls: &[Builtin]) -> Flow<Vec<Datum>> {
        require(calls.len() == LANES, "the subgroup is not full")?;
        let (access, stored) = self.requested(name, &calls[0])?;
        for call in &calls[1..] {
            require(
                self.requested(name, call)?.0.payload == access.payload,
                "lanes differ in their payloads",
            )?;
        }
        access.check().map_err(|why| Fault::Undefined(why.into()))?;
        let size = access.element_bytes;
        if let Some(position) = stored {
            let image = self.interleave(calls, position)?;
            for (offset, address) in access.elements() {
                require(offset + size <= image.0.len(), "the value is smaller than its block")?;
                self.memory.write(address, &image.0[offset..][..size])?;
            }
        }
        if calls[0].ty == TypeId::VOID {
            return Ok(Vec::new());
        }
        let mut image = Image::of(&vec![0; access.image_bytes()]);
        for (offset, address) in access.elements() {
            image.0[offset..][..size].copy_from_slice(self.memory.read(address, size)?);
        }
        self.deal(calls[0].ty, image)
    }
}
