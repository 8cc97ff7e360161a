//! Dot products of integers.

use rspirv::spirv::{Capability, Op};

use super::Site;
use crate::write::Result;
use crate::write::builder::Builder;
use crate::write::code::{Ty, Val, Word};
use crate::write::constants::Words;
use crate::write::items::Shape;

/// For operands that are both signed, both unsigned, and signed then unsigned: the plain instruction, and the one
/// that accumulates.
const INSTRUCTIONS: [[Op; 2]; 3] =
    [[Op::SDot, Op::SDotAccSat], [Op::UDot, Op::UDotAccSat], [Op::SUDot, Op::SUDotAccSat]];

pub fn is_integer_dot(op: Op) -> bool {
    INSTRUCTIONS.as_flattened().contains(&op)
}

impl Builder<'_> {
    /// `dot`, `dot_acc_sat`, and their forms such as `dot_4x8packed_su_int`.
    pub(super) fn dot_builtin(&mut self, name: &str, site: &mut Site<'_>) -> Result<Option<Val>> {
        let Some(rest) = name.strip_prefix("dot").filter(|_| self.is_int(site.ty) && site.args.len() > 1)
        else {
            return Ok(None);
        };
        let form = rest.strip_prefix("_acc_sat").unwrap_or(rest);
        let unsigned = match form.strip_prefix("_4x8packed_").map(str::as_bytes) {
            Some(&[left, right, ..]) => [left == b'u', right == b'u'],
            None if form.is_empty() => [site.is_unsigned(0), site.is_unsigned(1)],
            _ => return Ok(None),
        };
        if unsigned == [true, false] {
            site.args.swap(0, 1);
        }
        let signs = if unsigned[0] == unsigned[1] { usize::from(unsigned[0]) } else { 2 };
        self.integer_dot(INSTRUCTIONS[signs][usize::from(form != rest)], site.ty, &site.args).map(Some)
    }

    /// A 32-bit scalar stands for four bytes. An argument that names that format is not needed.
    pub(super) fn integer_dot(&mut self, op: Op, ty: Ty, args: &[Val]) -> Result<Val> {
        let accumulates = INSTRUCTIONS.iter().any(|pair| pair[1] == op);
        let Some(operands @ &[left, right, ref sum @ ..]) = args.get(..2 + usize::from(accumulates)) else {
            refuse!("Op{op:?} lacks an operand");
        };
        let (input, bits) = match (self.lanes(left.ty), self.bits(left.ty)) {
            (1, 32) => (Capability::DotProductInput4x8BitPacked, 8),
            (4, 8) => (Capability::DotProductInput4x8Bit, 8),
            (1, _) => refuse!("Op{op:?} takes vectors, or four bytes in an i32"),
            (_, bits) => (Capability::DotProductInputAll, bits),
        };
        let is_wide_enough = matches!(*self.shape(ty), Shape::Int(width) if width >= bits);
        if !self.is_int(left.ty)
            || left.ty != right.ty
            || !is_wide_enough
            || sum.iter().any(|sum| sum.ty != ty)
        {
            refuse!("Op{op:?} does not take {} and give {}", self.describe(left.ty), self.describe(ty));
        }
        for capability in [Capability::DotProduct, input] {
            self.require(capability, "a dot product of integers")?;
        }
        let mut words: Words = operands.iter().map(|&operand| operand.into()).collect();
        words.extend((self.lanes(left.ty) == 1).then_some(Word::from(0)));
        Ok(self.op(op, ty, &words))
    }
}
