//! `UserSemantic` decorations as calls of the annotation intrinsics.
//!
//! Several on one value form a chain: each call takes the result of the one before, and the last result stands
//! for the value from then on. A member's decorations are applied wherever that member's address is taken.

use attrium_ir::{Symbol, TypeId};
use rspirv::spirv::Op;

use super::{Lowering, Operand};
use crate::read::binary::{Id, Instruction};
use crate::read::code::Import;
use crate::read::fault::Result;
use crate::read::link::ANNOTATION_SPACE;

impl<'c> Lowering<'c> {
    /// What stands for the `result` of `inst` once its own annotations are applied.
    pub(super) fn annotate(&mut self, inst: Instruction, result: Operand) -> Result<Operand> {
        let texts = self.context.annotations(inst)?;
        if !matches!(inst.op, Op::Variable | Op::UntypedVariableKHR) {
            return self.chain_annotations(result, &texts);
        }
        for text in texts {
            self.annotation("var.annotation", result, text, TypeId::VOID)?;
        }
        Ok(result)
    }

    /// IR annotates only pointers and integers.
    pub(super) fn chain_annotations(&mut self, value: Operand, texts: &[Symbol]) -> Result<Operand> {
        let name = match (self.pools.address_space(value.ty), self.pools.int_bits(value.ty)) {
            (Some(_), _) => "ptr.annotation",
            (_, Some(_)) => "annotation",
            _ => return Ok(value),
        };
        texts.iter().try_fold(value, |last, &text| self.annotation(name, last, text, value.ty))
    }

    fn annotation(&mut self, name: &str, value: Operand, text: Symbol, ret: TypeId) -> Result<Operand> {
        let pointer = self.pools.ptr_type(ANNOTATION_SPACE);
        let text = Operand::new(self.import(Import::Text(text)), pointer);
        let null = Operand::new(self.pools.zero(pointer), pointer);
        // SPIR-V keeps no file, line or arguments. The intrinsic for integers takes no arguments.
        let args = [value, text, null, self.int32(0), null];
        self.intrinsic(name, &[value.ty, pointer], &args[..if name == "annotation" { 4 } else { 5 }], ret)
    }

    /// There are none in a constant, which must stay one.
    pub(super) fn member_annotations(&self, ty: TypeId, member: u32) -> &'c [Symbol] {
        let texts = self.context.member_annotations.get(&(ty, member)).filter(|_| !self.is_folding);
        texts.map_or(&[], Vec::as_slice)
    }

    /// Annotates `pointer` if its cast from the type `from` to `to` leads to a first member.
    pub(super) fn annotate_first_member(&mut self, pointer: Operand, from: Id, to: Id) -> Result<Operand> {
        let context = self.context;
        if context.member_annotations.is_empty() {
            return Ok(pointer);
        }
        let (Ok(mut current), Ok(wanted)) = (context.pointee(from), context.pointee(to)) else {
            return Ok(pointer);
        };
        // A pointer to bytes is how any object is copied or cleared.
        if wanted == TypeId::I8 {
            return Ok(pointer);
        }
        let mut texts = Vec::new();
        while current != wanted {
            let own = self.member_annotations(current, 0);
            self.budget.spend(1 + own.len())?;
            texts.extend(own);
            let Some(first) = self.pools.element_type(current, 0) else { return Ok(pointer) };
            current = first;
        }
        self.chain_annotations(pointer, &texts)
    }
}
