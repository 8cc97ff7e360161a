//! Cooperative matrices: their type, and the instructions on numbers that take them too.

use attrium_ir::{FloatKind, TypeId};
use rspirv::spirv::{Capability, CooperativeMatrixUse, Op, Scope};

use super::Result;
use super::builder::Builder;
use super::code::{Ty, Val, Word};
use super::constants::Words;
use super::items::Shape;
use super::needs::Needs;
use crate::grammar;

impl Builder<'_> {
    pub fn matrix_shape(&mut self, element: TypeId, sizes: [u32; 4]) -> Result<Shape> {
        Needs::default().capability(
            self.cx.options,
            Capability::CooperativeMatrixKHR,
            "a cooperative matrix",
        )?;
        let (element, [scope, rows, columns, role]) = (self.ty(element)?, sizes);
        if !matches!(self.shape(element), Shape::Int(_) | Shape::Float(_)) {
            refuse!("a cooperative matrix cannot hold {}", self.describe(element));
        }
        if scope > Scope::Invocation as u32
            || rows.min(columns) == 0
            || CooperativeMatrixUse::from_u32(role).is_none()
        {
            refuse!("no cooperative matrix has the scope, rows, columns and use {sizes:?}");
        }
        Ok(Shape::Matrix(element, sizes.map(|size| self.uint(size))))
    }

    pub fn matrix_parts(&self, ty: Ty) -> Option<(Ty, [Val; 4])> {
        if let Shape::Matrix(element, sizes) = *self.shape(ty) { Some((element, sizes)) } else { None }
    }

    /// Checks that A, B, C and the result of a multiply-add fit each other.
    pub fn check_product(&mut self, types: [Ty; 4]) -> Result<()> {
        let sizes = types.map(|ty| self.matrix_parts(ty).unwrap_or_default().1);
        let ([scope, m, k, _], n) = (sizes[0], sizes[1][2]);
        let [a, b, sum] = [0, 1, 2].map(|role| self.uint(role));
        if sizes != [[scope, m, k, a], [scope, k, n, b], [scope, m, n, sum], [scope, m, n, sum]] {
            refuse!(
                "a multiply-add takes an M by K matrix A, a K by N matrix B and an M by N accumulator, of one scope"
            );
        }
        Ok(())
    }

    /// `None` unless `op` is an instruction on numbers or composites that is given matrices.
    pub fn on_matrices(&mut self, op: Op, ty: Ty, args: &[Val]) -> Result<Option<Val>> {
        use Op::*;
        let first = args.first().and_then(|first| self.matrix_parts(first.ty));
        let (fits, words): (bool, Words) = match (op, self.matrix_parts(ty), first, args) {
            (CompositeConstruct, Some((element, _)), _, &[value]) => {
                // SYCL passes its classes for `half` and `bfloat` in memory.
                let value =
                    if self.pointer_parts(value).is_ok() { self.load(value, element, &[])? } else { value };
                (value.ty == element, words![value][..].into())
            }
            (CooperativeMatrixLengthKHR, _, Some(_), &[matrix]) => {
                (*self.shape(ty) == Shape::Int(32), words![matrix.ty][..].into())
            }
            (CompositeExtract, _, Some((element, _)), &[matrix, index]) => {
                (ty == element, words![matrix, self.literal(index)?][..].into())
            }
            (CompositeInsert, Some((element, _)), _, &[value, matrix, index]) => (
                value.ty == element && matrix.ty == ty,
                words![value, matrix, self.literal(index)?][..].into(),
            ),
            // The instruction itself needs a capability of shaders.
            (MatrixTimesScalar, Some((element, _)), _, &[matrix, factor])
                if matrix.ty == ty && factor.ty == element =>
            {
                let factors = self.op(CompositeConstruct, ty, words![factor]);
                return Ok(Some(self.op(
                    if self.is_float(element) { FMul } else { IMul },
                    ty,
                    words![matrix, factors],
                )));
            }
            (VectorExtractDynamic, _, Some(_), &[matrix, index]) => {
                let element = self.spilled_element(matrix, index)?.1;
                return self.load(element, ty, &[]).map(Some);
            }
            (VectorInsertDynamic, _, Some(_), &[matrix, value, index]) => {
                let (slot, element) = self.spilled_element(matrix, index)?;
                self.store(element, value, &[])?;
                return self.load(slot, matrix.ty, &[]).map(Some);
            }
            (_, Some((to, sizes)), Some((from, first_sizes)), _) => {
                let (same, floats) =
                    (args.iter().all(|arg| arg.ty == ty), [from, to].map(|ty| self.is_float(ty)));
                let is_conversion = args.len() == 1 && sizes == first_sizes && from != to;
                let fits = match op {
                    FNegate | SNegate => same && args.len() == 1 && floats[0] == (op == FNegate),
                    FAdd | FSub | FMul | FDiv => same && args.len() == 2 && floats[0],
                    IAdd | ISub | IMul | SDiv | UDiv => same && args.len() == 2 && !floats[0],

                    ConvertFToS | ConvertFToU => is_conversion && floats == [true, false],
                    ConvertSToF | ConvertUToF => is_conversion && floats == [false, true],
                    SConvert | UConvert => is_conversion && floats == [false, false],
                    FConvert => is_conversion && floats == [true, true],
                    ConvertFToBF16INTEL | ConvertBF16ToFINTEL | RoundFToTF32INTEL => {
                        self.require(grammar::instruction(op).capabilities[0], &format!("Op{op:?}"))?;
                        let (float, short) = (self.shaped(Shape::Float(FloatKind::Float)), self.int_type(16));
                        let wanted = [ConvertBF16ToFINTEL, ConvertFToBF16INTEL]
                            .map(|each| if op == each { short } else { float });
                        args.len() == 1 && sizes == first_sizes && [from, to] == wanted
                    }
                    Bitcast => is_conversion && self.bits(from) == self.bits(to),
                    _ => return Ok(None),
                };
                (fits, args.iter().map(|&arg| Word::from(arg)).collect())
            }
            _ => return Ok(None),
        };
        if !fits {
            refuse!("the call does not fit Op{op:?} on cooperative matrices");
        }
        Ok(Some(self.op(op, ty, &words)))
    }

    /// A slot that holds `matrix`, and the address of an element in it. Only memory can be indexed at run time.
    fn spilled_element(&mut self, matrix: Val, index: Val) -> Result<(Val, Val)> {
        let slot = self.local_variable(matrix.ty, None);
        self.store(slot, matrix, &[])?;
        Ok((slot, self.element_address(slot, matrix.ty, index)?))
    }

    /// The address of one of this work-item's elements of the `matrix` that lies at `pointer`.
    pub fn element_address(&mut self, pointer: Val, matrix: Ty, index: Val) -> Result<Val> {
        let (Some((element, _)), Shape::Int(_)) = (self.matrix_parts(matrix), self.shape(index.ty)) else {
            refuse!("an access chain in a call takes the address of a cooperative matrix, and an integer");
        };
        let pointer = self.pointer_to(pointer, matrix)?;
        let ty = self.pointer_type(self.pointer_parts(pointer)?.0, element);
        Ok(self.op(Op::AccessChain, ty, words![pointer, index]))
    }
}
