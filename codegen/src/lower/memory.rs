//! Loads, stores and copies of memory.

use attrium_ir::{BinaryOp, InstId, TypeId, Value};

use super::pointer::{Pointer, Space};
use super::promotion::alignment_at;
use super::values::{Scalar, layout};
use super::{Lowering, Parts};
use crate::error::{Result, unsupported};
use crate::mir::{Addressing, Builder, Class, GRF_BYTES, Message, Op, Relation, Shape, Src, Ty};

/// The most bytes that are copied or set without a loop.
const MAX_UNROLLED: i64 = 256;

/// One message of a run: its offset, and so many units of this type.
type Piece = (u32, Ty, u32);

fn addressing(class: Class, pointer: Pointer, count: u32, may_be_block: bool) -> Addressing {
    match class {
        Class::Varying => Addressing::Lanes,
        _ if pointer.align >= 4 && may_be_block => Addressing::Block,
        _ if count > 1 => Addressing::Unaligned,
        _ => Addressing::Scalar,
    }
}

impl Builder {
    /// The messages that move `total` bytes of elements of type `ty`. One of a single dword need not be aligned.
    fn pieces(&self, pointer: Pointer, ty: Ty, total: u32, class: Class) -> Vec<Piece> {
        let (mut pieces, mut offset) = (Vec::new(), 0);
        while offset < total {
            let bytes = match total - offset {
                _ if ty.bytes() == 8 && pointer.align >= 8 => 8,
                rest => 1 << rest.ilog2().min(2),
            };
            let most = match class {
                Class::Uniform if bytes == 4 && pointer.align < 4 && total - offset >= 16 => 8,
                _ if bytes < 4 || pointer.align < 4 => 1,
                Class::Varying => 8 * GRF_BYTES / self.lanes() / bytes,
                _ => 16,
            };
            let fits = |&count: &u32| count <= most && offset + count * bytes <= total;
            let count = [16, 8, 4, 3, 2].into_iter().find(fits).unwrap_or(1);
            pieces.push((offset, Ty::int(bytes, true), count));
            offset += count * bytes;
        }
        pieces
    }

    /// Loads `count` neighbours of type `ty`.
    pub(super) fn load_run(&mut self, pointer: Pointer, ty: Ty, count: usize) -> Result<Parts> {
        if let Space::Registers(cells) = pointer.space {
            return Ok(self.read_cells(cells, pointer, ty, count));
        }
        let (class, mut parts) = (Class::of(pointer.address.is_uniform()), Vec::new());
        for (offset, unit, count) in self.pieces(pointer, ty, count as u32 * ty.bytes(), class) {
            let addressing = addressing(class, pointer, count, unit.bytes() >= 4);
            let (pointer, is_volatile) = (self.at(pointer, offset.into()), pointer.is_volatile);
            let units = self.in_its_space(pointer, class, |b, address, is_local| {
                let message = Message { is_local, addressing, bytes: unit.bytes(), count, is_volatile };
                let held =
                    if unit.bytes() == ty.bytes() && unit.bytes() >= 4 { ty } else { unit.container() };
                let loaded =
                    b.make(Op::Load(message), Shape { class, ty: held, components: count }, &[address]);
                let units = b.components(loaded, held, count as usize).into_iter();
                units.map(|part| if unit.bytes() < 4 { part.cast(unit) } else { part }).collect()
            })?;
            parts.extend(if unit.bytes() < ty.bytes() { units } else { self.reinterpret(&units, ty) });
        }
        Ok(self.reinterpret(&parts, ty))
    }

    /// Loads dwords straight into the cells of an array.
    fn load_cells(&mut self, source: Pointer, cells: &[Src]) -> Result<()> {
        for (offset, _, count) in self.pieces(source, Ty::D, 4 * cells.len() as u32, Class::Varying) {
            let (pointer, is_volatile) = (self.at(source, offset.into()), source.is_volatile);
            self.in_its_space(pointer, Class::Varying, |b, address, is_local| {
                let message =
                    Message { is_local, addressing: Addressing::Lanes, bytes: 4, count, is_volatile };
                b.push(Op::LoadCells(message), None, &[address, cells[offset as usize / 4]]);
                Vec::new()
            })?;
        }
        Ok(())
    }

    /// Stores neighbours of one size.
    pub(super) fn store_run(&mut self, pointer: Pointer, parts: &[Src]) -> Result<()> {
        let Some(ty) = parts.first().map(|part| part.ty()) else { return Ok(()) };
        if let Space::Registers(cells) = pointer.space {
            self.write_cells(cells, pointer, parts);
            return Ok(());
        }
        let class = Class::of(pointer.address.is_uniform() && parts.iter().all(|part| part.is_uniform()));
        let total = parts.len() as u32 * ty.bytes();
        let parts = if ty.bytes() == 8 && pointer.align < 8 {
            self.reinterpret(parts, Ty::D)
        } else {
            parts.to_vec()
        };
        for (offset, unit, count) in self.pieces(pointer, ty, total, class) {
            let [first, length] =
                [offset, count * unit.bytes()].map(|bytes| (bytes / parts[0].ty().bytes()) as usize);
            let mut data = parts[first..][..length].to_vec();
            if data.iter().all(|part| matches!(part, Src::Imm(..))) {
                data = self.reinterpret(&data, unit);
            }
            let data = self.contiguous(&data, class, unit.container());
            let addressing = addressing(class, pointer, count, count > 1);
            let (pointer, is_volatile) = (self.at(pointer, offset.into()), pointer.is_volatile);
            self.in_its_space(pointer, class, |b, address, is_local| {
                let message = Message { is_local, addressing, bytes: unit.bytes(), count, is_volatile };
                b.push(Op::Store(message), None, &[address, data]);
                Vec::new()
            })?;
        }
        Ok(())
    }

    /// Stores to the null address for ever, so the kernel faults or does not finish, and the host sees no success.
    pub(super) fn trap(&mut self) -> Result<()> {
        // The loop needs an exit that the finalizer can see. Some lane is active, so it is never taken.
        let lanes = self.make(Op::ActiveLanes, Shape::scalar(Class::Uniform, Ty::Ud), &[]);
        let zero = Src::Imm(0, Ty::Ud);
        self.repeat([zero, lanes, zero], |b, _| {
            let null = b.assign(Class::Varying, Src::Imm(0, Ty::Q));
            b.store_run(Pointer { is_volatile: true, ..Pointer::new(Space::Global, null, 4) }, &[zero])
        })
    }

    /// Copies `length` bytes from `source`, or else sets them to `byte`. With `may_overlap`, as `memmove` does.
    pub(super) fn fill(
        &mut self,
        target: Pointer,
        source: std::result::Result<Pointer, Src>,
        length: Src,
        may_overlap: bool,
    ) -> Result<()> {
        let size = length.constant();
        let unit = Ty::int(size.map_or(1, |size| 1 << size.trailing_zeros().min(2)), true);
        let is_in_registers = |pointer: Pointer| matches!(pointer.space, Space::Registers(_));
        let is_unrolled = |size| size <= 16 || unit == Ty::D && size <= MAX_UNROLLED;
        let (zero, has_cells) =
            (Src::Imm(0, Ty::Q), is_in_registers(target) || source.is_ok_and(is_in_registers));
        let run = |b: &mut Self, offset: Src, bytes: u64| {
            let (count, step) =
                ((bytes / u64::from(unit.bytes())) as usize, if offset.reg().is_some() { bytes } else { 0 });
            let parts = match source {
                Ok(source) => {
                    let source = b.advance(source, offset, step);
                    b.load_run(source, unit, count)?
                }
                Err(byte) => b.reinterpret(&vec![byte; unit.bytes() as usize], unit).repeat(count),
            };
            let target = b.advance(target, offset, step);
            b.store_run(target, &parts)
        };
        match size {
            Some(size @ 0..)
                if let Some((source, cells)) = source.ok().zip(self.dword_cells(target, size))
                    && matches!(source.space, Space::Global | Space::Local)
                    && source.align >= 4 =>
            {
                self.load_cells(source, &cells)
            }
            Some(size @ 0..) if has_cells || is_unrolled(size) => run(self, zero, size as u64),
            _ => {
                let step = size.map_or(1, |size| 1 << size.trailing_zeros().min(5));
                let range = [zero, length, Src::Imm(step, Ty::Q)];
                let Some(source) = source.ok().filter(|_| may_overlap) else {
                    return self.repeat(range, |b, offset| run(b, offset, step));
                };
                // A generic pointer's top two bits tag its address space. Only one of the two may have them, so they
                // are shifted out before comparing.
                let [to, from] = [target, source].map(|pointer| {
                    self.binary(BinaryOp::Shl, 64, pointer.address, Src::Imm(2, Ty::Q)).signed(false)
                });
                let goes_down = self.compare(Relation::Gt, to, from);
                let goes_down = self.boolean(goes_down);
                let last = self.subtract(length.signed(true), Src::Imm(step, Ty::Q));
                self.repeat(range, |b, offset| {
                    let mirrored = b.subtract(last, offset.signed(true));
                    let offset = b.choose(goes_down, mirrored, offset.signed(true), 64);
                    run(b, offset, step)
                })
            }
        }
    }
}

impl Lowering<'_, '_> {
    /// The runs of neighbours of one type in `ty`: the offset of each, its type in memory, and its scalars.
    fn runs(&self, ty: TypeId) -> Result<Vec<(u64, Ty, Vec<Scalar>)>> {
        let all = layout(self.cx.module, ty)?;
        let mut runs: Vec<(u64, Ty, Vec<Scalar>)> = Vec::new();
        for &(offset, scalar) in &all {
            let stored = if scalar.bits == 1 { Ty::B } else { scalar.ty };
            let is_packed =
                scalar.bits % 8 != 0 && all.len() > 1 && self.cx.module.pools.struct_body(ty).is_none();
            if scalar.bits.div_ceil(8) != stored.bytes() || is_packed {
                return unsupported(format_args!("an access to integers of {} bits", scalar.bits));
            }
            match runs.last_mut() {
                Some((start, ty, run))
                    if *ty == stored && *start + run.len() as u64 * u64::from(ty.bytes()) == offset =>
                {
                    run.push(scalar)
                }
                _ => runs.push((offset, stored, vec![scalar])),
            }
        }
        Ok(runs)
    }

    pub(super) fn load(&mut self, pointer: Pointer, ty: TypeId) -> Result<Parts> {
        let mut parts = Vec::new();
        for (offset, stored, scalars) in self.runs(ty)? {
            let pointer = self.b.at(pointer, offset);
            for (part, scalar) in self.b.load_run(pointer, stored, scalars.len())?.into_iter().zip(scalars) {
                parts.push(if scalar.bits == 1 { self.b.resize(part, 8, 1, false) } else { part });
            }
        }
        Ok(parts)
    }

    pub(super) fn store(&mut self, pointer: Pointer, value: Value) -> Result<()> {
        let mut parts = self.operand(value)?.into_iter();
        for (offset, stored, scalars) in self.runs(self.type_of(value))? {
            let clean = |(scalar, part): (Scalar, Src)| {
                if stored.is_float() { part } else { self.b.extend(part, scalar.bits, false).cast(stored) }
            };
            let run: Parts = scalars.into_iter().zip(&mut parts).map(clean).collect();
            let pointer = self.b.at(pointer, offset);
            self.b.store_run(pointer, &run)?;
        }
        Ok(())
    }

    /// The alignment of the `size` bytes that a call of `vload` or `vstore` accesses, which is at least `least`.
    pub(super) fn vector_alignment(&self, call: InstId, size: u64, least: u32) -> u64 {
        let args = self.body.call(call).map_or(&[][..], |call| call.args);
        let [.., index, _] = *args else { return least.into() };
        let step = self.cx.module.pools.as_unsigned(index).map_or(size, |index| index.wrapping_mul(size));
        let known = alignment_at(self.cx.module, self.body, call, args.len() - 1);
        known.min(1 << step.trailing_zeros().min(32)).max(least.into())
    }

    /// For `vload` and `vstore`: the pointer to the vector with this index, of `count` elements of `bytes` bytes.
    pub(super) fn vector_at(
        &mut self,
        base: Value,
        index: Value,
        count: usize,
        bytes: u32,
    ) -> Result<Pointer> {
        let (pointer, size) = (self.pointer(base, bytes.into())?, count as u64 * u64::from(bytes));
        let index = self.integer_as(index, Ty::Uq)?;
        let offset = self.b.multiply(index, Src::Imm(size, Ty::Q));
        Ok(self.b.advance(pointer, offset, size))
    }
}
