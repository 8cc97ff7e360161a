//! LLVM's intrinsics.

use attrium_ir::{BinaryOp, Flags, TypeId};
use num_bigint::BigInt;
use num_traits::FromPrimitive;

use super::builtin::Builtin;
use super::compute::float;
use super::integer::{function, saturate};
use super::value::{Datum, Shape, elementwise, fits};
use super::{Device, Flow, require};

/// The name without the types at its end.
fn base_name(name: &str) -> &str {
    let is_type =
        |part: &str| part.trim_start_matches(['v', 'i', 'f', 'b', 'p']).starts_with(char::is_numeric);
    name.match_indices('.').find(|&(at, _)| is_type(&name[at + 1..])).map_or(name, |(at, _)| &name[..at])
}

/// A name such as `umax` without its first letter, and whether that says signed.
fn split_sign(name: &str) -> (&str, bool) {
    match name.split_at_checked(1) {
        Some((sign @ ("s" | "u"), rest)) => (rest, sign == "s"),
        _ => (name, name == "abs"),
    }
}

impl Device<'_> {
    /// One step of a reduction, such as `add` or `max`.
    pub(super) fn combine(
        &self,
        name: &str,
        shape: Shape,
        signed: bool,
        a: &Datum,
        b: &Datum,
    ) -> Flow<Datum> {
        let keyword = if shape.format.is_some() { format!("f{name}") } else { name.into() };
        match BinaryOp::from_keyword(&keyword) {
            Some(op) => self.binary(op, Flags::empty(), shape, a, b),
            None => self.apply(name, [shape; 2], signed, Flags::empty(), &[a.clone(), b.clone()]),
        }
    }

    /// A function of integers or of floats, element by element.
    pub(super) fn apply(
        &self,
        name: &str,
        [from, to]: [Shape; 2],
        signed: bool,
        flags: Flags,
        data: &[Datum],
    ) -> Flow<Datum> {
        if from.format.is_some() && to.format.is_some() {
            return self.maths(name, to, flags, data);
        }
        elementwise(data, |x| {
            Ok(function(name, from.width, signed, x)?.map_or(Datum::Poison, |n| Datum::wrap(&n, to.width)))
        })
    }

    /// Rounds towards zero, to the nearest number that fits. NaN gives zero.
    pub(super) fn clamp_to_integer(number: f64, width: u32, signed: bool) -> Datum {
        let whole = BigInt::from_f64(number.clamp(f64::MIN, f64::MAX)).unwrap_or_default();
        Datum::wrap(&saturate(whole, width, signed), width)
    }

    fn copy_or_fill(&mut self, name: &str, data: &[Datum]) -> Flow {
        let size = data[2].bits()? as usize;
        if size == 0 {
            return Ok(());
        }
        let to = data[0].bits()?;
        self.memory.read(to, size)?;
        let bytes = match name {
            "memset" => self.image(TypeId::I8, &data[1])?.0.repeat(size),
            _ => {
                let from = data[1].bits()?;
                let apart = from == to || from.abs_diff(to) >= size as u64;
                require(name == "memmove" || apart, "a copy onto its own source")?;
                self.memory.read(from, size)?.to_vec()
            }
        };
        self.memory.write(to, &bytes)
    }

    /// `masked.load`, `masked.store`, `masked.gather` or `masked.scatter`.
    fn masked(&mut self, name: &str, call: &Builtin) -> Flow<Datum> {
        let (stores, data) = (matches!(name, "store" | "scatter"), &call.data);
        let (ty, pointer, mask, values) = match stores {
            true => (call.types[0], &data[1], &data[data.len() - 1], &data[0]),
            false => (call.ty, &data[0], &data[data.len() - 2], &data[data.len() - 1]),
        };
        let element = self.module.pools.scalar_type(ty);
        let (size, mut values) = (self.store_size(element)?, values.elements().to_vec());
        for (index, (value, enabled)) in values.iter_mut().zip(mask.elements()).enumerate() {
            if enabled.bits()? == 1 {
                let address = match pointer {
                    Datum::List(pointers) => pointers[index].bits()?,
                    _ => pointer.bits()? + (index * size) as u64,
                };
                if stores {
                    self.store(element, address, value)?
                } else {
                    *value = self.load(element, address)?
                }
            }
        }
        Ok(Datum::List(values.into()))
    }

    pub(super) fn intrinsic(&mut self, name: &str, call: &Builtin) -> Flow<Datum> {
        let (name, data) = (base_name(name), &call.data[..]);
        let (family, rest) = name.split_once('.').unwrap_or((name, ""));
        match family {
            "dbg" | "donothing" | "sideeffect" | "prefetch" | "invariant" | "var" | "stacksave"
            | "stackrestore" => {
                return Ok(Datum::Poison);
            }
            "experimental" if rest == "noalias.scope.decl" => return Ok(Datum::Poison),
            "lifetime" => return Ok(Datum::Poison),
            "assume" => return require(data[0].bits()? == 1, "a false assumption").map(|()| Datum::Poison),
            "trap" => return require(false, "a trap").map(|()| Datum::Poison),
            "expect" | "annotation" | "ptr" | "launder" | "strip" | "ssa" => return Ok(data[0].clone()),
            "memcpy" | "memmove" | "memset" => {
                return self.copy_or_fill(family, data).map(|()| Datum::Poison);
            }
            "masked" if matches!(rest, "load" | "store" | "gather" | "scatter") => {
                return self.masked(rest, call);
            }
            _ => {}
        }
        let from = self.shape(*call.types.first().ok_or_else(|| call.unknown())?)?;
        if let Some(reduction) = name.strip_prefix("vector.reduce.") {
            let (op, signed) =
                if from.format.is_some() { (&reduction[1..], false) } else { split_sign(reduction) };
            let mut elements = data.iter().flat_map(Datum::elements);
            let first = elements.next().cloned().unwrap_or(Datum::Poison);
            return elements.try_fold(first, |sum, element| self.combine(op, from, signed, &sum, element));
        }
        let (op, signed) =
            if from.format.is_some() { (name, name == "fptosi.sat") } else { split_sign(name) };
        match (name, from.format) {
            ("vector.reverse", _) => Ok(data[0].elements().iter().rev().cloned().collect()),
            ("is.fpclass", Some(_)) => {
                let classes = data[1].bits()?;
                let test = |bits| classes >> crate::number::float_class(bits, from.width) & 1;
                elementwise(&data[..1], |x| Ok(x[0].bits().ok().map(test).into()))
            }
            ("ptrmask", _) => self.binary(BinaryOp::And, Flags::empty(), from, &data[0], &data[1]),
            (_, None) if rest == "with.overflow" => {
                let overflows = elementwise(data, |x| {
                    Ok(function(op, from.width, signed, x)?
                        .map(|n| (!fits(&n, from.width, signed)).into())
                        .into())
                })?;
                Ok([self.apply(op, [from; 2], signed, call.flags, data)?, overflows].into_iter().collect())
            }
            ("fptosi.sat" | "fptoui.sat", Some(format)) => {
                let width = self.shape(call.ty)?.width;
                let one = |x: &Datum| {
                    float(x, format, call.flags).map(|x| Self::clamp_to_integer(x, width, signed))
                };
                elementwise(data, |x| Ok(one(&x[0]).unwrap_or(Datum::Poison)))
            }
            ("ldexp" | "powi", Some(format)) => {
                let width = self.shape(call.types[1])?.width;
                elementwise(data, |x| {
                    let power = x[1].bits().ok().map(|bits| crate::number::signed(bits, width) as i32);
                    let result = float(&x[0], format, call.flags).zip(power).map(|(x, power)| match name {
                        "powi" => x.powi(power),
                        _ => x * 2f64.powi(power / 2) * 2f64.powi(power - power / 2),
                    });
                    Ok(self.rounded(result, from, call.flags))
                })
            }
            _ => self.apply(op, [from, self.shape(call.ty)?], signed, call.flags, data),
        }
    }
}
