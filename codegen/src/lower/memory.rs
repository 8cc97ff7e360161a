//! Loads, stores and copies of memory.
//!
//! Private and constant memory are reached like global memory. A generic pointer to local memory has one high bit
//! set, which an access tests unless the pointer's origin is plain to see.

use attrium_ir::{BinaryOp, Through, TypeId, Value};

use super::values::{Scalar, layout};
use super::{Lowering, Parts};
use crate::error::{Result, unsupported};
use crate::mir::{Addressing, Alu, Builder, Class, Message, Op, Relation, Shape, Src, Ty};

pub(super) const LOCAL: u32 = 3;
const GENERIC: u32 = 4;
const LOCAL_TAG: u64 = 1 << 62;

/// How far back a generic pointer is traced to its address space.
const MAX_TRACE: usize = 16;

/// The most bytes that are copied or set without a loop.
const MAX_UNROLLED: i64 = 256;

/// An address, with what is known of it.
#[derive(Clone, Copy)]
pub(super) struct Pointer {
    pub address: Src,
    /// `None` if only the address tells.
    is_local: Option<bool>,
    align: u64,
}

impl Pointer {
    pub fn global(address: Src, align: u64) -> Self {
        Self { address, is_local: Some(false), align }
    }

    pub fn may_be_local(self) -> bool {
        self.is_local != Some(false)
    }
}

impl Builder {
    pub(super) fn change_space(&mut self, pointer: Src, is_from_local: bool, is_to_local: bool) -> Src {
        if is_from_local == is_to_local {
            return pointer;
        }
        let offset = self.dword(pointer).cast(Ty::Ud);
        if is_to_local {
            return self.widen(offset);
        }
        let (is_null, tagged) = (
            self.compare(Relation::Eq, offset, Src::Imm(0, Ty::Ud)),
            self.alu(Alu::Or, Ty::Q, &[pointer, Src::Imm(LOCAL_TAG, Ty::Q)]),
        );
        let generic = self.select(is_null, pointer, tagged);
        self.halves.insert(generic, (offset, false));
        generic
    }

    /// `pointer` moved on by `bytes`, which is a multiple of `step`.
    pub(super) fn advance(&mut self, pointer: Pointer, bytes: Src, step: u64) -> Pointer {
        let align = pointer.align.min(1 << step.trailing_zeros().min(32));
        Pointer { address: self.add(pointer.address, bytes), align, ..pointer }
    }

    pub(super) fn at(&mut self, pointer: Pointer, offset: u64) -> Pointer {
        self.advance(pointer, Src::Imm(offset, Ty::Q), offset)
    }

    /// Calls `send` with the address as a message wants it and with whether it is local, for the lanes of each kind.
    pub(super) fn in_its_space(
        &mut self,
        pointer: Pointer,
        class: Class,
        mut send: impl FnMut(&mut Self, Src, bool) -> Parts,
    ) -> Result<Parts> {
        let mut arm = |b: &mut Self, is_local| {
            let address = if is_local { b.dword(pointer.address) } else { pointer.address };
            let address = b.contiguous(&[address], class, address.signed(false).ty());
            Ok(send(b, address, is_local))
        };
        if let Some(is_local) = pointer.is_local {
            return arm(self, is_local);
        }
        let is_local = self.compare(Relation::Ge, pointer.address.cast(Ty::Uq), Src::Imm(LOCAL_TAG, Ty::Uq));
        self.either(is_local, arm)
    }

    /// Calls `body` with each multiple of `step` below `length`, both qwords, in a loop.
    fn repeat(
        &mut self,
        length: Src,
        step: u64,
        body: impl FnOnce(&mut Self, Src) -> Result<()>,
    ) -> Result<()> {
        let [header, work, latch, done] = [(); 4].map(|()| self.label());
        let counter = self.variable(Shape::scalar(Class::Uniform, Ty::Q));
        self.put(counter, Src::Imm(0, Ty::Q));
        self.open_loop(header);
        let offset = self.get(counter);
        let has_more = self.compare(Relation::Lt, offset, length);
        self.branch(has_more, [work, done]);
        self.begin(work);
        body(self, offset)?;
        let next = self.add(offset, Src::Imm(step, Ty::Q));
        self.put(counter, next);
        self.goto(latch);
        self.close_loop(latch, header);
        self.begin(done);
        Ok(())
    }

    /// Loads `count` neighbours of type `ty`.
    pub(super) fn load_run(&mut self, pointer: Pointer, ty: Ty, count: usize) -> Result<Parts> {
        let class = Class::of(pointer.address.is_uniform());
        let (unit, messages) = messages(pointer, ty, count, class);
        let mut units = Vec::new();
        for (first, count) in messages {
            let pointer = self.at(pointer, first as u64 * u64::from(unit.bytes()));
            units.extend(self.in_its_space(pointer, class, |b, address, is_local| {
                let addressing = match class {
                    Class::Varying => Addressing::Lanes,
                    _ if unit.bytes() < 4 => Addressing::Scalar,
                    _ => Addressing::Block,
                };
                let message = Message { is_local, addressing, bytes: unit.bytes(), count: count as u32 };
                let held =
                    if unit.bytes() == ty.bytes() && unit.bytes() >= 4 { ty } else { unit.container() };
                let loaded = b.make(
                    Op::Load(message),
                    Shape { class, ty: held, components: count as u32 },
                    &[address],
                );
                b.components(loaded, held, count)
                    .into_iter()
                    .map(|part| if unit.bytes() < 4 { part.cast(unit) } else { part })
                    .collect()
            })?);
        }
        Ok(self.reinterpret(&units, ty))
    }

    /// Stores neighbours of one size.
    pub(super) fn store_run(&mut self, pointer: Pointer, parts: &[Src]) -> Result<()> {
        let Some(ty) = parts.first().map(|part| part.ty()) else { return Ok(()) };
        let class = Class::of(pointer.address.is_uniform() && parts.iter().all(|part| part.is_uniform()));
        let (unit, messages) = messages(pointer, ty, parts.len(), class);
        let pieces = if unit.bytes() < ty.bytes() { self.reinterpret(parts, unit) } else { parts.to_vec() };
        let per_unit = (unit.bytes() / pieces[0].ty().bytes()) as usize;
        for (first, count) in messages {
            let pointer = self.at(pointer, first as u64 * u64::from(unit.bytes()));
            let data =
                self.contiguous(&pieces[first * per_unit..][..count * per_unit], class, unit.container());
            let addressing = match class {
                Class::Varying => Addressing::Lanes,
                _ if count == 1 => Addressing::Scalar,
                _ => Addressing::Block,
            };
            self.in_its_space(pointer, class, |b, address, is_local| {
                b.push(
                    Op::Store(Message { is_local, addressing, bytes: unit.bytes(), count: count as u32 }),
                    None,
                    &[address, data],
                );
                Vec::new()
            })?;
        }
        Ok(())
    }

    /// Copies `length` bytes from `source`, or else sets them to `byte`. With `may_overlap`, as `memmove` does.
    pub(super) fn fill(
        &mut self,
        target: Pointer,
        source: std::result::Result<Pointer, Src>,
        length: Src,
        may_overlap: bool,
    ) -> Result<()> {
        let align = source.map_or(target.align, |source| source.align.min(target.align));
        let size = length.constant();
        let unit = if align >= 4 && size.is_some_and(|size| size % 4 == 0) { Ty::D } else { Ty::B };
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
            Some(size @ 0..=MAX_UNROLLED) if unit == Ty::D || size <= 16 => {
                run(self, Src::Imm(0, Ty::Q), size as u64)
            }
            _ => {
                let step = size.filter(|_| unit == Ty::D).map_or(1, |size| 1 << size.trailing_zeros().min(5));
                let Some(source) = source.ok().filter(|_| may_overlap) else {
                    return self.repeat(length, step, |b, offset| run(b, offset, step));
                };
                // The shift drops the tag, which only one of two local addresses may have.
                let [to, from] = [target, source].map(|pointer| {
                    self.binary(BinaryOp::Shl, 64, pointer.address, Src::Imm(2, Ty::Q)).signed(false)
                });
                let goes_down = self.compare(Relation::Gt, to, from);
                let goes_down = self.boolean(goes_down);
                let last = self.subtract(length.signed(true), Src::Imm(step, Ty::Q));
                self.repeat(length, step, |b, offset| {
                    let mirrored = b.subtract(last, offset.signed(true));
                    let offset = b.choose(goes_down, mirrored, offset.signed(true), 64);
                    run(b, offset, step)
                })
            }
        }
    }
}

/// The unit in which a run is moved, and the first unit and the number of units of each message.
fn messages(pointer: Pointer, ty: Ty, count: usize, class: Class) -> (Ty, Vec<(usize, usize)>) {
    let total = count * ty.bytes() as usize;
    let fits = |&bytes: &usize| {
        bytes as u64 <= pointer.align && total.is_multiple_of(bytes) && (bytes < 8 || ty.bytes() == 8)
    };
    let bytes = [8, 4, 2].into_iter().find(fits).unwrap_or(1);
    let most = if bytes < 4 {
        1
    } else if class == Class::Varying {
        32 / bytes
    } else {
        16
    };
    let (mut found, mut first) = (Vec::new(), 0);
    while let Some(count) =
        [16, 8, 4, 3, 2, 1].into_iter().find(|&count| count <= most && first + count <= total / bytes)
    {
        found.push((first, count));
        first += count;
    }
    (Ty::int(bytes as u32, true), found)
}

impl Lowering<'_, '_> {
    pub(super) fn pointer(&mut self, value: Value, align: u64) -> Result<Pointer> {
        let (module, pools) = (self.cx.module, &self.cx.module.pools);
        let spaces = module
            .pointer_chain(Some(self.body), value, Through::CASTS | Through::OFFSETS)
            .take(MAX_TRACE)
            .map(|value| pools.address_space(self.type_of(value)));
        let is_local = match spaces.flatten().find(|&space| space != GENERIC) {
            Some(space) => Some(space == LOCAL),
            None => (!self.shared.storage.has_generic_local).then_some(false),
        };
        let address = self.integer(value)?;
        if address.ty() != Ty::Q {
            return unsupported("a call with another type where a pointer belongs");
        }
        Ok(Pointer { address, is_local, align })
    }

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

    /// For `vload` and `vstore`: the pointer to the vector with this index, of `count` elements of `bytes` bytes.
    pub(super) fn vector_at(
        &mut self,
        base: Value,
        index: Value,
        count: usize,
        bytes: u32,
    ) -> Result<Pointer> {
        let (pointer, index, size) = (
            self.pointer(base, bytes.into())?,
            self.integer_as(index, Ty::Uq)?,
            count as u64 * u64::from(bytes),
        );
        let offset = self.b.multiply(index, Src::Imm(size, Ty::Q));
        Ok(self.b.advance(pointer, offset, size))
    }
}
