//! Calls of functions with no body, and those of OpenCL C that a work-item computes alone.

use std::cmp::Ordering;

use attrium_ir::{BinaryOp, CastOp, Flags, FloatKind, Type, TypeId};
use rustc_apfloat::Round;

use super::builtin::{Builtin, short_name};
use super::compute::float;
use super::integer::saturate;
use super::step::Item;
use super::value::{Datum, Shape, elementwise};
use super::{Device, Flow};
use crate::launch::LANES;
use crate::number::float_class;

impl Device<'_> {
    fn work_item(&self, query: &str, call: &Builtin, item: &Item) -> Flow<usize> {
        let axis = call.data.first().map_or(Ok(0), Datum::bits)? as usize;
        let along = |values: [u32; 3], beyond| values.get(axis).map_or(beyond, |&value| value as usize);
        let (local, groups) = (self.launch.local, self.launch.groups);
        let global = |axis: usize| self.group[axis] * local[axis] + item.id[axis];
        let count = local.iter().product::<u32>() as usize;
        Ok(match query {
            "global_id" => along([0, 1, 2].map(|axis| global(axis) + self.launch.offset[axis]), 0),
            "local_id" => along(item.id, 0),
            "group_id" => along(self.group, 0),
            "global_offset" => along(self.launch.offset, 0),
            "work_dim" => self.launch.dimensions() as usize,
            "global_size" => along(local, 1) * along(groups, 1),
            "local_size" | "enqueued_local_size" => along(local, 1),
            "num_groups" => along(groups, 1),
            "local_linear_id" => item.index,
            "global_linear_id" => (0..3).rfold(0, |id, at| id * local[at] * groups[at] + global(at)) as usize,
            "sub_group_local_id" => item.index % LANES,
            "sub_group_id" => item.index / LANES,
            "sub_group_size" => (count - item.index / LANES * LANES).min(LANES),
            "max_sub_group_size" => LANES,
            "num_sub_groups" | "enqueued_num_sub_groups" => count.div_ceil(LANES),
            _ => return Err(call.unknown()),
        })
    }

    /// `convert_TYPE`, with its suffixes.
    fn convert(&self, target: &str, call: &Builtin, [from, to]: [Shape; 2]) -> Flow<Datum> {
        let (signed, mode) = (!target.starts_with('u'), target.split_once("_rt").map(|parts| parts.1));
        let direction = match mode {
            Some("p") => Round::TowardPositive,
            Some("n") => Round::TowardNegative,
            Some("z") => Round::TowardZero,
            _ => Round::NearestTiesToEven,
        };
        elementwise(&call.data, |x| {
            Ok(match (from.format, to.format, x[0].number(from.width, call.signed())) {
                (_, _, None) => Datum::Poison,
                (Some(format), None, _) => {
                    let number = format.decode(x[0].bits()?);
                    let whole = match mode {
                        Some("e") => number.round_ties_even(),
                        Some("p") => number.ceil(),
                        Some("n") => number.floor(),
                        _ => number,
                    };
                    Self::clamp_to_integer(whole, to.width, signed)
                }
                (None, None, Some(number)) if target.contains("_sat") => {
                    Datum::wrap(&saturate(number, to.width, signed), to.width)
                }
                (None, None, Some(number)) => Datum::wrap(&number, to.width),
                (Some(source), Some(format), _) => {
                    self.rounded(Some(format.round(source.decode(x[0].bits()?), direction)), to, call.flags)
                }
                (None, Some(format), Some(number)) => {
                    let rounded =
                        i128::try_from(number).ok().map(|number| format.round_integer(number, direction));
                    self.rounded(rounded, to, call.flags)
                }
            })
        })
    }

    /// `vloadN` and `vstoreN`, and those that keep `half` in memory.
    fn vector_access(&mut self, call: &Builtin) -> Flow<Datum> {
        let (pools, stores) = (&self.module.pools, call.name.starts_with("vstore"));
        let (ty, place) = if stores { (call.types[0], &call.data[1..]) } else { (call.ty, &call.data[..]) };
        let half = call.name.contains("_half").then(|| pools.intern_type(Type::Float(FloatKind::Half)));
        let element = half.unwrap_or(pools.scalar_type(ty));
        let (in_memory, in_value) = (self.shape(element)?, self.shape(ty)?);
        let mut value = if stores { call.data[0].clone() } else { self.build(ty, &|_| Datum::Poison)? };
        let size = self.size(element)? as u64;
        let mut address = place[1]
            .bits()?
            .wrapping_add(place[0].bits()?.wrapping_mul(size * value.elements().len() as u64));
        value = elementwise(&[value], |x| {
            let at = address;
            address += size;
            let change = |device: &Self, from, to, datum: &Datum| match half {
                Some(_) => device.cast(CastOp::FpExt, Flags::empty(), from, to, datum),
                None => datum.clone(),
            };
            match stores {
                true => {
                    self.store(element, at, &change(self, in_value, in_memory, &x[0])).map(|()| Datum::Poison)
                }
                false => Ok(change(self, in_memory, in_value, &self.load(element, at)?)),
            }
        })?;
        Ok(value)
    }

    fn dot(&self, shape: Shape, a: &Datum, b: &Datum) -> Flow<Datum> {
        let op = |op, a: &Datum, b: &Datum| self.binary(op, Flags::empty(), shape, a, b);
        let mut pairs = a.elements().iter().zip(b.elements());
        pairs.try_fold(Datum::Bits(0), |sum, (a, b)| op(BinaryOp::FAdd, &sum, &op(BinaryOp::FMul, a, b)?))
    }

    /// Functions that take or give truth: 1 for a scalar, and the top bit for an element of a vector.
    fn relational(&self, call: &Builtin, [from, to]: [Shape; 2]) -> Flow<Datum> {
        let is_vector = matches!(call.data[0], Datum::List(_));
        let top = |datum: &Datum| datum.bits().map(|bits| bits >> (from.width - 1) == 1);
        if let "any" | "all" = call.name {
            let tops = call.data[0].elements().iter().map(top).collect::<Flow<Vec<_>>>()?;
            let holds = if call.name == "any" { tops.contains(&true) } else { !tops.contains(&false) };
            return Ok(Datum::Bits(holds.into()));
        }
        elementwise(&call.data, |x| {
            let number = from.format.and_then(|format| float(&x[0], format, Flags::empty()));
            let other = from.format.and_then(|format| float(x.get(1)?, format, Flags::empty()));
            let is = |accepted: &[Option<Ordering>]| {
                number.zip(other).map(|(a, b)| accepted.contains(&a.partial_cmp(&b)))
            };
            let [less, equal, greater] = [Ordering::Less, Ordering::Equal, Ordering::Greater].map(Some);
            let holds = match call.name {
                "isequal" => is(&[equal]),
                "isnotequal" => is(&[less, greater, None]),
                "isgreater" => is(&[greater]),
                "isgreaterequal" => is(&[greater, equal]),
                "isless" => is(&[less]),
                "islessequal" => is(&[less, equal]),
                "islessgreater" => is(&[less, greater]),
                "isordered" => is(&[less, equal, greater]),
                "isunordered" => is(&[None]),
                "isnormal" => x[0].bits().ok().map(|bits| matches!(float_class(bits, from.width), 3 | 8)),
                "signbit" => top(&x[0]).ok(),
                "select" if is_vector => return Ok(x[usize::from(top(&x[2])?)].clone()),
                "select" => return Ok(x[usize::from(x[2].bits()? != 0)].clone()),
                "isnan" => number.map(f64::is_nan),
                "isinf" => number.map(f64::is_infinite),
                "isfinite" => number.map(f64::is_finite),
                _ => return Err(call.unknown()),
            };
            Ok(holds.map(|holds| u64::from(holds) * if is_vector { !0 >> (64 - to.width) } else { 1 }).into())
        })
    }

    pub(super) fn builtin(&mut self, call: &Builtin, item: &Item) -> Flow<Datum> {
        let (name, data) = (call.name, &call.data[..]);
        if let Some(name) = short_name(name) {
            return self.payload_operation(name, call);
        }
        if let Some(name) = name.strip_prefix("llvm.") {
            return self.intrinsic(name, call);
        }
        if name.ends_with("_fence") || name == "prefetch" {
            return Ok(Datum::Poison);
        }
        if name.starts_with("vload") || name.starts_with("vstore") {
            return self.vector_access(call);
        }
        let (family, rest) = name.split_once('_').unwrap_or((name, ""));
        match family {
            "get" => return Ok(Datum::Bits(self.work_item(rest, call, item)? as u64)),
            "atomic" | "atom" => return self.atomic_builtin(rest, call),
            _ => {}
        }
        let first = call.types.first().filter(|_| call.ty != TypeId::VOID).ok_or_else(|| call.unknown())?;
        let shapes @ [from, _] = [self.shape(*first)?, self.shape(call.ty)?];
        let root = |square| self.maths("sqrt", from, call.flags, &[square]);
        match if matches!(family, "native" | "half" | "fast") { rest } else { name } {
            _ if family == "convert" => self.convert(rest, call, shapes),
            "any" | "all" | "select" | "signbit" => self.relational(call, shapes),
            _ if name.starts_with("is") => self.relational(call, shapes),
            "bitselect" => elementwise(data, |x| {
                let [a, b, mask] = [0, 1, 2].map(|index| x[index].bits().ok());
                Ok(a.zip(b).zip(mask).map(|((a, b), mask)| a & !mask | b & mask).into())
            }),
            "dot" => self.dot(from, &data[0], &data[1]),
            "length" => root(self.dot(from, &data[0], &data[0])?),
            "distance" => {
                let apart =
                    elementwise(data, |x| self.binary(BinaryOp::FSub, call.flags, from, &x[0], &x[1]))?;
                root(self.dot(from, &apart, &apart)?)
            }
            "normalize" => {
                let operands = [data[0].clone(), root(self.dot(from, &data[0], &data[0])?)?];
                self.maths("divide", from, call.flags, &operands)
            }
            "ldexp" => self.intrinsic("ldexp", call),
            "pown" => self.intrinsic("powi", call),
            name => self.apply(name, shapes, call.signed(), call.flags, data),
        }
    }
}
