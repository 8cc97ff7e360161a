//! What the subgroups of a work-group do together, through local memory and barriers.

use attrium_ir::Value;

use super::pointer::{Pointer, Space};
use super::subgroup::monoid;
use super::{Lowering, Parts};
use crate::error::Result;
use crate::mir::{Alu, Class, Relation, Shape, Src, Ty};

/// A qword for each subgroup of the largest work-group.
const EXCHANGE_BYTES: u64 = 1024 / 16 * 8;

impl Lowering<'_, '_> {
    fn exchange(&mut self) -> Result<Pointer> {
        Ok(Pointer::new(Space::Local, self.shared.storage.local(None, (Some(EXCHANGE_BYTES), 8))?, 8))
    }

    /// A built-in, where `name` is what follows `work_group_`.
    pub(super) fn work_group(
        &mut self,
        name: &str,
        is_signed: bool,
        args: &[Value],
    ) -> Result<Option<Parts>> {
        let Some((&value, ids)) = args.split_first() else { return Ok(None) };
        let (scalar, parts) = (self.element_of(value)?, self.operand(value)?);
        let &[part] = &parts[..] else { return Ok(None) };
        let result = match (name, name.rsplit_once('_'), ids.len()) {
            ("broadcast", _, 1..=3) => Some(self.group_broadcast(part, ids)?),
            ("any" | "all", _, 0) if !scalar.ty.is_float() => {
                let flag = self.b.flag(part);
                let vote = self.b.boolean(flag);
                self.across_group("reduce", if name == "any" { "max" } else { "min" }, vote)?
            }
            (_, Some((kind, operation)), 0) => {
                let part =
                    if scalar.ty.is_float() { part } else { self.b.extend(part, scalar.bits, is_signed) };
                self.across_group(kind, operation, part)?.map(|result| result.cast(scalar.ty))
            }
            _ => None,
        };
        Ok(result.map(|result| vec![result]))
    }

    fn group_broadcast(&mut self, value: Src, ids: &[Value]) -> Result<Src> {
        let (slot, mut is_source) = (self.exchange()?, None);
        for (dimension, &id) in ids.iter().enumerate() {
            let wanted = self.integer_as(id, Ty::Ud)?;
            let own = self.b.in_dimension("local_id", dimension).unwrap_or(wanted);
            let is_equal = self.b.compare(Relation::Eq, own, wanted);
            is_source =
                Some(is_source.map_or(is_equal, |others| self.b.combine(Alu::And, [others, is_equal])));
        }
        if let Some(flag) = is_source {
            self.b.either(flag, |b, is_set| {
                b.store_run(slot, &[value][..is_set.into()]).map(|()| Vec::new())
            })?;
        }
        self.b.local_barrier();
        let result = self.b.load_run(slot, value.ty(), 1)?[0];
        self.b.local_barrier();
        Ok(result)
    }

    /// Each subgroup leaves its total, and then adds up all of those, or the ones before its own.
    fn across_group(&mut self, kind: &str, operation: &str, value: Src) -> Result<Option<Src>> {
        let (slots, ty, b) = (self.exchange()?, value.ty().for_sums(), &mut *self.b);
        let (Some((alu, identity)), Some(own), Some(all)) = (
            monoid(operation, if ty.is_float() { ty } else { value.ty() }),
            b.overall("sub_group_id"),
            b.overall("num_sub_groups"),
        ) else {
            return Ok(None);
        };
        let wide = b.alu(Alu::Mov, ty, &[value]);
        let (Some(total), Some(within)) =
            (b.across_lanes("reduce", operation, wide), b.across_lanes(kind, operation, wide))
        else {
            return Ok(None);
        };
        let slot = |b: &mut crate::mir::Builder, index: Src| {
            let offset = b.multiply(index, Src::Imm(8, Ty::D));
            let offset = b.widen(offset);
            b.advance(slots, offset, 8)
        };
        let own_slot = slot(b, own);
        b.store_run(own_slot, &[total])?;
        b.local_barrier();
        let sum = b.variable(Shape::scalar(Class::Uniform, ty));
        b.put(sum, identity);
        b.repeat(
            [Src::Imm(0, Ty::D), if kind == "reduce" { all } else { own }, Src::Imm(1, Ty::D)],
            |b, index| {
                let slot = slot(b, index);
                let terms = [b.get(sum), b.load_run(slot, ty, 1)?[0]];
                let next = b.alu(alu, ty, &terms);
                b.put(sum, next);
                Ok(())
            },
        )?;
        let before = b.get(sum);
        b.local_barrier();
        let result = if kind == "reduce" { before } else { b.alu(alu, ty, &[before, within]) };
        Ok(Some(b.sum_as(result, value.ty())))
    }

    /// An asynchronous copy of vectors of `count` elements. Each work-item does its share at once, so waiting is a barrier.
    pub(super) fn group_copy(
        &mut self,
        name: &str,
        ty: Ty,
        count: u32,
        args: &[Value],
    ) -> Result<Option<Parts>> {
        let (ends, length, stride, event) = match (name, args) {
            ("copy", &[target, source, length, event]) => {
                ([target, source], length, Src::Imm(1, Ty::Q), event)
            }
            ("strided_copy", &[target, source, length, stride, event]) => {
                ([target, source], length, self.integer_as(stride, Ty::Uq)?, event)
            }
            _ => return Ok(None),
        };
        let (size, length) = (u64::from(ty.bytes() * count), self.integer_as(length, Ty::Uq)?);
        let ends = [self.pointer(ends[0], size)?, self.pointer(ends[1], size)?];
        let Some(first) = self.b.overall("local_linear_id") else { return Ok(None) };
        let (first, step) = (self.b.widen(first), self.b.group_size());
        self.b.repeat([first, length, step], |b, index| {
            let [target, source] = ends.map(|end| {
                let index = if matches!(end.space, Space::Local) { index } else { b.multiply(index, stride) };
                let offset = b.multiply(index, Src::Imm(size, Ty::Q));
                b.advance(end, offset, size)
            });
            let parts = b.load_run(source, ty, count as usize)?;
            b.store_run(target, &parts)
        })?;
        self.operand(event).map(Some)
    }
}
