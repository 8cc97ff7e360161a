//! The messages for 2D blocks, and the accesses that `cl_intel_subgroup_2d_block_io` and `SPV_INTEL_2d_block_io` publish.

use attrium_ir::{Module, Value};

use super::{Lowering, Parts};
use crate::error::{Result, unsupported};
use crate::mir::{Builder, Class, GRF_BYTES, Op, Shape, Src, Ty};

/// How an access lays its blocks out.
#[derive(Clone, Copy)]
pub(super) struct Format {
    pub element_bits: u32,
    /// The width of a block in elements, its height in rows, and the number of blocks.
    pub shape: [u32; 3],
    pub transpose: bool,
    pub vnni: bool,
    pub cache: u32,
}

impl Format {
    /// The bytes of each row of one block in the registers, and the number of those rows.
    fn rows(self) -> [u32; 2] {
        let ([width, height, _], bytes) = (self.shape, self.element_bits / 8);
        match () {
            () if self.transpose => [height.next_power_of_two() * bytes, width],
            () if self.vnni => [width.next_power_of_two() * 4, height.div_ceil(4 / bytes)],
            () => [width.next_power_of_two() * bytes, height],
        }
    }

    /// The registers that the blocks fill.
    fn registers(self, writes: bool) -> Result<u32> {
        let ([width, height, blocks], bytes) = (self.shape, self.element_bits / 8);
        let most_blocks = if writes || self.transpose { 1 } else { 8 / bytes.max(2) };
        let is_valid = [8, 16, 32, 64].contains(&self.element_bits)
            && (1..=if writes { 8 } else { 32 }).contains(&height)
            && (4..=GRF_BYTES).contains(&width.saturating_mul(bytes))
            && blocks.is_power_of_two()
            && blocks <= most_blocks
            && width * bytes * blocks <= GRF_BYTES
            && !(self.vnni && (bytes > 2 || self.transpose))
            && !(writes && (self.vnni || self.transpose))
            && self.cache < 8;
        if !is_valid {
            return unsupported(
                "a 2D block access of a shape or with a cache control that the hardware does not have",
            );
        }
        let [row, count] = self.rows();
        Ok((row * count).div_ceil(GRF_BYTES) * blocks)
    }
}

impl Builder {
    /// What a write sends, padded to the size of its message.
    pub(super) fn block_data(&mut self, format: Format, mut parts: Parts) -> Result<Src> {
        let Some(ty) = parts.first().map(|part| part.ty()) else {
            return unsupported("a 2D block write of nothing");
        };
        parts.resize(
            (format.registers(true)? * GRF_BYTES).div_ceil(ty.bytes() * self.lanes()) as usize,
            Src::Undefined(ty),
        );
        Ok(self.contiguous(&parts, Class::Varying, ty))
    }

    /// A write of `data`, a read of so many components of a type, or else a prefetch.
    pub(super) fn send_block(
        &mut self,
        format: Format,
        payload: Src,
        data: Option<Src>,
        wanted: Option<(Ty, usize)>,
    ) -> Result<Parts> {
        let registers = format.registers(data.is_some())?;
        let [sent, received] =
            [data.is_some(), wanted.is_some()].map(|moves| if moves { registers } else { 0 });
        let descriptor = if data.is_some() { 7 } else { 3 }
            | u32::from(format.vnni) << 7
            | (format.element_bits / 8).ilog2() << 9
            | u32::from(format.transpose) << 15
            | format.cache << 17
            | received.min(31) << 20
            | 1 << 25;
        let (op, srcs): (_, Parts) =
            (Op::Block2d { descriptor, sent, received }, [payload].into_iter().chain(data).collect());
        let Some((ty, count)) = wanted else {
            self.push(op, None, &srcs);
            return Ok(Vec::new());
        };
        let components = (count as u32).max((received * GRF_BYTES).div_ceil(ty.bytes() * self.lanes()));
        let image = self.make(op, Shape { class: Class::Varying, ty, components }, &srcs);
        Ok(self.components(image, ty, count))
    }
}

/// An access in one of the published forms, with the positions of its arguments.
pub(super) struct Published {
    pub format: Format,
    /// The base, which the surface's width, height and pitch and the coordinates follow.
    surface: usize,
    /// The pointer to each lane's part of the blocks.
    pub private: Option<usize>,
    writes: bool,
}

impl Published {
    pub fn of(module: &Module, name: &str, args: &[Value]) -> Option<Result<Self>> {
        let has = |words: [&str; 2]| words.iter().any(|word| name.contains(word));
        let (writes, prefetches) = (has(["_write_", "Store"]), has(["_prefetch_", "Prefetch"]));
        let (sizes, first) = if name.starts_with("__spirv_Subgroup2DBlock") {
            let number = |at: usize| u32::try_from(module.pools.as_unsigned(*args.get(at)?)?).ok();
            ([number(0).and_then(|bytes| bytes.checked_mul(8)), number(1), number(2), number(3)], 4)
        } else {
            // The name ends as in `16b_8r16x1c`.
            let numbers = name
                .strip_prefix("intel_sub_group_2d_block_")?
                .split(|letter: char| !letter.is_ascii_digit());
            let numbers: Vec<_> = numbers.filter_map(|digits| digits.parse().ok()).collect();
            ([0, 2, 1, 3].map(|at| numbers.get(at).copied().filter(|_| numbers.len() == 4)), 0)
        };
        let (&[Some(element_bits), Some(width), Some(height), Some(count)], true) =
            (&sizes, args.len() == first + 5 + usize::from(!prefetches))
        else {
            return Some(unsupported(
                "a 2D block access whose shape is not constant, or that has other arguments",
            ));
        };
        let (transpose, vnni) = (has(["_transpose_", "Transpose"]), has(["_transform_", "Transform"]));
        let format = Format { element_bits, shape: [width, height, count], transpose, vnni, cache: 0 };
        let (surface, private) = if writes && first > 0 { (first + 1, first) } else { (first, first + 5) };
        Some(Ok(Self { format, surface, private: Some(private).filter(|_| !prefetches), writes }))
    }
}

impl Lowering<'_, '_> {
    pub(super) fn published_access(&mut self, access: &Published, args: &[Value]) -> Result<Parts> {
        let (format, surface, lanes) = (access.format, &args[access.surface..], self.b.lanes());
        let (registers, [row, rows]) = (format.registers(access.writes)?, format.rows());
        // A lane has neighbouring elements of a row that is wider than the subgroup.
        let (blocks, element) = (format.shape[2], format.element_bits / 8);
        let unit = (row / lanes).max(if format.vnni { 4 } else { element });
        let (image, count) = (registers / blocks * GRF_BYTES, (row * rows).div_ceil(unit * lanes) as usize);
        if unit > 8 || blocks > 1 && image % (unit * lanes) != 0 {
            return unsupported("a 2D block access of this shape in subgroups of this size");
        }
        let (unit, stride) = (Ty::int(unit, true), image.div_ceil(unit * lanes) as usize);
        let private =
            access.private.map(|position| self.pointer(args[position], element.into())).transpose()?;
        let data = private.filter(|_| access.writes).map(|source| {
            let parts = self.b.load_run(source, unit, count)?;
            self.b.block_data(format, parts)
        });
        let data = data.transpose()?;

        let mut fields = vec![self.in_first_lane(surface[0], Ty::Q)?];
        for &size in &surface[1..4] {
            let size = self.in_first_lane(size, Ty::D)?;
            fields.push(self.b.add(size, Src::int(-1, Ty::D)));
        }
        let coordinates = self.operand(surface[4])?;
        if coordinates.len() != 2 || coordinates[0].ty() != Ty::D {
            return unsupported("a 2D block access whose coordinates are no <2 x i32>");
        }
        fields.extend(coordinates.into_iter().map(|part| self.b.shuffle(part, Src::Imm(0, Ty::D))));
        fields.push(Src::Imm(attrium_ir::block2d::pack_shape(format.shape).into(), Ty::D));
        let payload = self.b.make(Op::Create, Shape::PAYLOAD, &fields);

        let target = private.filter(|_| !access.writes);
        let parts =
            self.b.send_block(format, payload, data, target.map(|_| (unit, stride * blocks as usize)))?;
        let parts: Parts = parts.chunks(stride).flat_map(|block| &block[..count]).copied().collect();
        target.map_or(Ok(()), |target| self.b.store_run(target, &parts)).map(|()| Vec::new())
    }
}
