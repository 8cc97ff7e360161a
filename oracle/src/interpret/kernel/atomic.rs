//! Atomic updates. Work-items take turns, so each is a load and a store.

use attrium_ir::{BinaryOp, Flags, RmwOp, TypeId};

use super::builtin::Builtin;
use super::value::{Datum, elementwise};
use super::{Device, Flow, unsupported};
use crate::number::truncate;

impl Device<'_> {
    /// Applies an operation to memory, and returns what was there.
    pub(super) fn update(&mut self, op: RmwOp, ty: TypeId, address: u64, operand: &Datum) -> Flow<Datum> {
        let (old, shape) = (self.load(ty, address)?, self.shape(ty)?);
        let new = elementwise(&[old.clone(), operand.clone()], |x| {
            let on_bits = |rule: fn(u64, u64) -> u64| {
                let operands = x[0].bits().ok().zip(x[1].bits().ok());
                Ok(operands.map(|(a, b)| truncate(rule(a, b), shape.width)).into())
            };
            match op {
                RmwOp::Xchg => Ok(x[1].clone()),
                RmwOp::Nand => on_bits(|a, b| !(a & b)),
                RmwOp::UIncWrap => on_bits(|a, b| if a >= b { 0 } else { a + 1 }),
                RmwOp::UDecWrap => on_bits(|a, b| if a == 0 || a > b { b } else { a - 1 }),
                RmwOp::USubCond => on_bits(|a, b| a.checked_sub(b).unwrap_or(a)),
                RmwOp::USubSat => on_bits(u64::saturating_sub),
                RmwOp::Max | RmwOp::Min => self.combine(op.keyword(), shape, true, &x[0], &x[1]),
                RmwOp::UMax
                | RmwOp::UMin
                | RmwOp::FMax
                | RmwOp::FMin
                | RmwOp::FMaximum
                | RmwOp::FMinimum
                | RmwOp::FMaximumNum
                | RmwOp::FMinimumNum => self.combine(&op.keyword()[1..], shape, false, &x[0], &x[1]),
                _ => {
                    let op = BinaryOp::from_keyword(op.keyword()).ok_or_else(|| unsupported(op.keyword()))?;
                    self.binary(op, Flags::empty(), shape, &x[0], &x[1])
                }
            }
        })?;
        self.store(ty, address, &new).map(|()| old)
    }

    /// OpenCL's `atomic_NAME`, old or new.
    pub(super) fn atomic_builtin(&mut self, name: &str, call: &Builtin) -> Flow<Datum> {
        let name = name.trim_start_matches("fetch_").trim_end_matches("_explicit");
        let (address, data, ty) = (self.address(call.types[0], &call.data[0], 4)?, &call.data, call.ty);
        let op = match name {
            "load" => return self.load(ty, address),
            "store" | "init" => return self.update(RmwOp::Xchg, call.types[1], address, &data[1]),
            "inc" => return self.update(RmwOp::Add, ty, address, &Datum::Bits(1)),
            "dec" => return self.update(RmwOp::Sub, ty, address, &Datum::Bits(1)),
            "cmpxchg" => {
                let old = self.load(ty, address)?;
                let new = if old.bits()? == data[1].bits()? { &data[2] } else { &old };
                return self.update(RmwOp::Xchg, ty, address, new);
            }
            "compare_exchange_strong" | "compare_exchange_weak" => {
                let (ty, expected) = (call.types[2], data[1].bits()?);
                let old = self.load(ty, address)?;
                let equal = old.bits()? == self.load(ty, expected)?.bits()?;
                if equal {
                    self.store(ty, address, &data[2])?
                } else {
                    self.store(ty, expected, &old)?
                }
                return Ok(Datum::Bits(equal.into()));
            }
            "exchange" => Some(RmwOp::Xchg),
            "add" | "sub" | "min" | "max" if self.shape(ty)?.format.is_some() => {
                RmwOp::from_keyword(&format!("f{name}"))
            }
            "min" | "max" if !call.signed() => RmwOp::from_keyword(&format!("u{name}")),
            _ => RmwOp::from_keyword(name),
        };
        self.update(op.ok_or_else(|| call.unknown())?, ty, address, &data[1])
    }
}
