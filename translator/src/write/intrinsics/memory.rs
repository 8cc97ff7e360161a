//! The intrinsics that copy, fill and mark memory.

use attrium_ir::{Align, AttrKind, BinaryOp, Call, CastOp, IntPredicate};
use rspirv::spirv::{Capability, Op, OpenclStd100Op, StorageClass};

use crate::write::Result;
use crate::write::builder::Builder;
use crate::write::casts::is_within_generic;
use crate::write::code::{Ty, Val, Word};
use crate::write::items::{Item, Shape};
use crate::write::memory::memory_operands;

/// The longest run of zeros that is copied from a constant. A loop writes a longer one.
const MAX_COPIED_ZEROS: u64 = 4096;

impl Builder<'_> {
    pub(super) fn memory_intrinsic(
        &mut self,
        name: &str,
        call: Call<'_>,
        args: &[Val],
        ty: Ty,
    ) -> Result<Option<Val>> {
        match (name, args) {
            (
                "memcpy" | "memcpy.inline" | "memmove" | "memset" | "memset.inline",
                &[to, from, len, volatile],
            ) => {
                self.check_writable(to)?;
                let is_volatile = self.known_bits(volatile) == Some(1);
                let align = |position| {
                    let set = self.pools.param_attrs(call.info.attributes, position);
                    set.int(AttrKind::Alignment).and_then(Align::from_bytes).unwrap_or(Align::ONE)
                };
                let whole = memory_operands(align(0).min(align(1)), is_volatile, false);
                let (byte, len) =
                    (memory_operands(Align::ONE, is_volatile, false), self.widen_bools(len, false));
                match name {
                    _ if self.known_bits(len) == Some(0) || self.constant_opcode(len) == Some(Op::Undef) => {}
                    "memset" | "memset.inline" => self.fill(to, from, len, &byte)?,
                    "memmove" if self.may_overlap(to, from)? => self.move_bytes(to, from, len, &byte)?,
                    _ => self.copy(to, from, len, &whole)?,
                }
            }
            ("lifetime.start" | "lifetime.end", &[.., pointer]) => {
                if let Shape::Pointer(StorageClass::Function, _) = self.shape(pointer.ty)
                    && pointer.id.as_item().is_none()
                {
                    let op = if name == "lifetime.start" { Op::LifetimeStart } else { Op::LifetimeStop };
                    self.effect(op, words![pointer, 0]);
                }
            }
            // Without the extension, no slot is made after the function starts, so there is nothing to restore.
            ("stacksave", []) => {
                let saves = self.try_capability(Capability::VariableLengthArrayINTEL);
                return Ok(Some(if saves { self.op(Op::SaveMemoryINTEL, ty, &[]) } else { self.null(ty) }));
            }
            ("stackrestore", &[saved]) => {
                if self.try_capability(Capability::VariableLengthArrayINTEL) {
                    self.effect(Op::RestoreMemoryINTEL, words![saved]);
                }
            }
            // OpenCL prefetches only global memory, and only data.
            ("prefetch", &[pointer, _, _, is_data]) => {
                if self.pointer_parts(pointer)?.0 == StorageClass::CrossWorkgroup
                    && self.known_bits(is_data) == Some(1)
                {
                    let operands = [self.byte_pointer(pointer)?, self.uint(1)];
                    self.checked_extended(OpenclStd100Op::prefetch, ty, &operands)?;
                }
            }
            ("ptrmask", &[pointer, mask]) => {
                let address = self.cast(CastOp::PtrToInt, pointer, mask.ty)?;
                let masked = self.binary(BinaryOp::And, address, mask);
                let (offset, pointer) =
                    (self.binary(BinaryOp::Sub, masked, address), self.byte_pointer(pointer)?);
                return Ok(Some(self.step(pointer, offset)));
            }
            _ => return Ok(None),
        }
        Ok(Some(self.nothing()))
    }

    fn step(&mut self, pointer: Val, index: Val) -> Val {
        self.op(Op::PtrAccessChain, pointer.ty, words![pointer, index])
    }

    fn copy(&mut self, to: Val, from: Val, len: Val, operands: &[Word]) -> Result<()> {
        // A constant with its sign bit set is no valid size, and a copy of that value is.
        let is_negative = self.known_bits(len).is_some_and(|bits| bits >> (self.bits(len.ty) - 1) == 1);
        let len = if is_negative { self.op(Op::CopyObject, len.ty, words![len]) } else { len };
        let (to, from) = (self.byte_pointer(to)?, self.byte_pointer(from)?);
        self.unit.code.push_with(Op::CopyMemorySized, words![to, from, len], operands.iter().copied());
        Ok(())
    }

    /// The number of bytes, wide enough not to look negative as an index.
    fn byte_count(&mut self, len: Val) -> Val {
        let size = self.size_type();
        self.resize(len, size, false)
    }

    fn fill(&mut self, to: Val, byte: Val, len: Val, operands: &[Word]) -> Result<()> {
        if let (Some(0), Some(count @ ..=MAX_COPIED_ZEROS)) = (self.known_bits(byte), self.known_bits(len)) {
            let array = self.array_type(byte.ty, count);
            let (ty, zeros) = (self.pointer_type(StorageClass::UniformConstant, array), self.null(array));
            let from = Val { id: self.intern(Item::ReadOnly(ty, zeros)), ty };
            return self.copy(to, from, len, operands);
        }
        let (to, len) = (self.byte_pointer(to)?, self.byte_count(len));
        self.count_up(len, |this, index| {
            let place = this.step(to, index);
            this.store(place, byte, operands)
        })
    }

    fn may_overlap(&self, a: Val, b: Val) -> Result<bool> {
        Ok(match (self.pointer_parts(a)?.0, self.pointer_parts(b)?.0) {
            (StorageClass::Generic, other) | (other, StorageClass::Generic) if is_within_generic(other) => {
                true
            }
            (a, b) => a == b,
        })
    }

    /// Copies upwards if the destination is the lower, and else downwards.
    fn move_bytes(&mut self, to: Val, from: Val, len: Val, operands: &[Word]) -> Result<()> {
        let (mut to, mut from, len) =
            (self.byte_pointer(to)?, self.byte_pointer(from)?, self.byte_count(len));
        if to.ty != from.ty {
            (to, from) = (
                self.change_class(to, StorageClass::Generic)?,
                self.change_class(from, StorageClass::Generic)?,
            );
        }
        let (to_address, from_address) = (self.address(to)?, self.address(from)?);
        let upwards = self.compare(IntPredicate::Ult, to_address, from_address);
        let (last, byte) = (self.binary_with(BinaryOp::Sub, len, 1), self.int_type(8));
        self.count_up(len, |this, index| {
            let mirrored = this.binary(BinaryOp::Sub, last, index);
            let index = this.select(upwards, index, mirrored);
            let (to, from) = (this.step(to, index), this.step(from, index));
            let value = this.load(from, byte, operands)?;
            this.store(to, value, operands)
        })
    }
}
