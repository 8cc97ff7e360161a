//! Conversions: those that the IR asks for, and those that give a value the type that its user wants.

use attrium_ir::{CastOp, FloatKind, IntPredicate};
use rspirv::spirv::{Op, SamplerAddressingMode, StorageClass};

use super::Result;
use super::builder::Builder;
use super::code::{Ty, Val};
use super::constants::Vals;
use super::items::Shape;

/// Whether a generic pointer may point into `class`.
pub fn is_within_generic(class: StorageClass) -> bool {
    matches!(class, StorageClass::Function | StorageClass::Workgroup | StorageClass::CrossWorkgroup)
}

impl Builder<'_> {
    /// `value` as a `ty`, where the IR has one type for both.
    pub fn coerce(&mut self, value: Val, ty: Ty) -> Result<Val> {
        if value.ty == ty {
            return Ok(value);
        }
        match (self.shape(value.ty), self.shape(ty), self.constant_opcode(value)) {
            (Shape::Pointer(..) | Shape::Struct(..), _, Some(Op::Undef)) => Ok(self.undef(ty)),
            (
                Shape::Pointer(..) | Shape::Struct(..),
                Shape::Pointer(..) | Shape::Handle(_) | Shape::Image(..) | Shape::Pipe(_),
                Some(Op::ConstantNull),
            ) => Ok(self.null(ty)),
            (&Shape::Pointer(from, _), &Shape::Pointer(to, pointee), _) if from == to => {
                self.pointer_to(value, pointee)
            }
            (&Shape::Pointer(from, _), &Shape::Pointer(StorageClass::Generic, pointee), _)
                if is_within_generic(from) =>
            {
                let value = self.pointer_to(value, pointee)?;
                Ok(self.op(Op::PtrCastToGeneric, ty, words![value]))
            }
            // An array of no elements, and the padding that stands for it.
            (Shape::Struct(members, None), Shape::Array(..), _) if members.is_empty() => Ok(self.null(ty)),
            (Shape::Int(_), Shape::Handle(Op::TypeSampler), Some(Op::Constant)) => self.sampler(value),
            _ => refuse!("{} is used as {}", self.describe(value.ty), self.describe(ty)),
        }
    }

    /// The sampler that OpenCL C's bits describe.
    pub fn sampler(&mut self, bits: Val) -> Result<Val> {
        let bits = self.literal(bits)?;
        let (normalised, addressing, is_linear) = (bits & 1, bits >> 1 & 7, bits & 0x30 == 0x20);
        if SamplerAddressingMode::from_u32(addressing).is_none() {
            refuse!("{bits:#x} describes no sampler");
        }
        let ty = self.shaped(Shape::Handle(Op::TypeSampler));
        Ok(self.constant_op(Op::ConstantSampler, ty, words![addressing, normalised, u32::from(is_linear)]))
    }

    /// The same address, as that of a `pointee`.
    pub fn pointer_to(&mut self, pointer: Val, pointee: Ty) -> Result<Val> {
        let (class, old) = self.pointer_parts(pointer)?;
        if old == pointee {
            return Ok(pointer);
        }
        let ty = self.pointer_type(class, pointee);
        let cast = self.op(Op::Bitcast, ty, words![pointer]);
        self.inherit_cache_controls(pointer, cast);
        Ok(cast)
    }

    pub fn byte_pointer(&mut self, pointer: Val) -> Result<Val> {
        let byte = self.int_type(8);
        self.pointer_to(pointer, byte)
    }

    /// The address in a pointer.
    pub fn address(&mut self, pointer: Val) -> Result<Val> {
        self.pointer_parts(pointer)?;
        let ty = self.size_type();
        Ok(self.op(Op::ConvertPtrToU, ty, words![pointer]))
    }

    /// Extends or truncates integers or Booleans.
    pub fn resize(&mut self, value: Val, ty: Ty, signed: bool) -> Val {
        if value.ty == ty {
            value
        } else if self.is_bool(value.ty) {
            let (one, zero) = (self.int(ty, if signed { u64::MAX } else { 1 }), self.int(ty, 0));
            self.op(Op::Select, ty, words![value, one, zero])
        } else if self.is_bool(ty) {
            let one = self.int(value.ty, 1);
            let low = self.op(Op::BitwiseAnd, value.ty, words![value, one]);
            self.op(Op::IEqual, ty, words![low, one])
        } else {
            self.op(if signed { Op::SConvert } else { Op::UConvert }, ty, words![value])
        }
    }

    /// Booleans as integers, since few instructions take them; other values as they are.
    pub fn widen_bools(&mut self, value: Val, signed: bool) -> Val {
        let ty = if self.is_bool(value.ty) { self.ints_like(value.ty, 32) } else { value.ty };
        self.resize(value, ty, signed)
    }

    /// `bfloat` as `float`, since it has no arithmetic; other values as they are.
    pub fn widen_bfloats(&mut self, value: Val) -> Val {
        if !self.is_bfloat(value.ty) {
            return value;
        }
        let float = self.shaped(Shape::Float(FloatKind::Float));
        let ty = self.vector_type(float, self.lanes(value.ty));
        self.convert_floats(value, ty)
    }

    pub fn convert_floats(&mut self, value: Val, ty: Ty) -> Val {
        if value.ty == ty { value } else { self.op(Op::FConvert, ty, words![value]) }
    }

    /// Whether integers are not zero.
    pub fn truth(&mut self, value: Val) -> Val {
        if self.is_bool(value.ty) { value } else { self.compare_with(IntPredicate::Ne, value, 0) }
    }

    pub fn cast(&mut self, op: CastOp, value: Val, ty: Ty) -> Result<Val> {
        Ok(match op {
            CastOp::Trunc | CastOp::ZExt => self.resize(value, ty, false),
            CastOp::SExt => self.resize(value, ty, true),
            CastOp::FpTrunc | CastOp::FpExt => self.convert_floats(value, ty),
            CastOp::FpToUi | CastOp::FpToSi => {
                let wide = if self.is_bool(ty) { self.ints_like(ty, 32) } else { ty };
                let op = if op == CastOp::FpToSi { Op::ConvertFToS } else { Op::ConvertFToU };
                let converted = self.op(op, wide, words![value]);
                self.resize(converted, ty, false)
            }
            CastOp::UiToFp | CastOp::SiToFp => {
                let value = self.widen_bools(value, op == CastOp::SiToFp);
                self.op(
                    if op == CastOp::SiToFp { Op::ConvertSToF } else { Op::ConvertUToF },
                    ty,
                    words![value],
                )
            }
            CastOp::PtrToInt | CastOp::PtrToAddr => {
                let address = self.address(value)?;
                self.resize(address, ty, false)
            }
            CastOp::IntToPtr => {
                self.pointer_parts(Val { ty, ..value })?;
                let value = self.widen_bools(value, false);
                self.op(Op::ConvertUToPtr, ty, words![value])
            }
            CastOp::BitCast if self.bits(ty) == 0 => value,
            CastOp::BitCast => self.reinterpret(value, ty)?,
            CastOp::AddrSpaceCast => match *self.shape(ty) {
                Shape::Pointer(class, _) => self.change_class(value, class)?,
                _ => self.coerce(value, ty)?,
            },
        })
    }

    /// The same bits as other numbers.
    pub fn bitcast(&mut self, value: Val, ty: Ty) -> Val {
        if value.ty == ty { value } else { self.op(Op::Bitcast, ty, words![value]) }
    }

    /// Like [`Self::bitcast`], and for vectors of Booleans too, which have no bits in SPIR-V.
    fn reinterpret(&mut self, value: Val, ty: Ty) -> Result<Val> {
        if value.ty == ty || !(self.is_bool(value.ty) || self.is_bool(ty)) {
            return Ok(self.bitcast(value, ty));
        }
        let lanes = self.lanes(if self.is_bool(ty) { ty } else { value.ty });
        let packed = self.int_type(lanes);
        let masks: Vals = (0..lanes).map(|lane| self.int(packed, 1 << lane)).collect();
        let spread = self.vector_type(packed, lanes);
        let masks = self.composite(spread, &masks)?;
        if self.is_bool(ty) {
            let value = self.bitcast(value, packed);
            let value = self.splat(value, spread);
            let bits = self.op(Op::BitwiseAnd, spread, words![value, masks]);
            return Ok(self.truth(bits));
        }
        let zero = self.null(spread);
        let bits = self.op(Op::Select, spread, words![value, masks, zero]);
        let value = self.reduce(bits, |this, a, b| Ok(this.op(Op::BitwiseOr, packed, words![a, b])))?;
        Ok(self.bitcast(value, ty))
    }

    /// The same pointer in another storage class.
    pub fn change_class(&mut self, pointer: Val, to: StorageClass) -> Result<Val> {
        let (from, pointee) = self.pointer_parts(pointer)?;
        let ty = self.pointer_type(to, pointee);
        if from == StorageClass::Generic && is_within_generic(to) {
            let cast = self.op(Op::GenericCastToPtr, ty, words![pointer]);
            self.inherit_cache_controls(pointer, cast);
            return Ok(cast);
        }
        // Code is in no storage class, and C++ keeps the addresses of virtual functions as global pointers.
        if from != to && to != StorageClass::Generic && matches!(self.shape(pointee), Shape::Function(..)) {
            let address = self.address(pointer)?;
            return Ok(self.op(Op::ConvertUToPtr, ty, words![address]));
        }
        let is_plain = from == to || (to == StorageClass::Generic && is_within_generic(from));
        if !is_plain && !matches!(self.constant_opcode(pointer), Some(Op::ConstantNull | Op::Undef)) {
            refuse!("a pointer into {from:?} cannot be cast to one into {to:?}");
        }
        self.coerce(pointer, ty)
    }
}
