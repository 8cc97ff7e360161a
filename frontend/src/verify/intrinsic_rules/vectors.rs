//! Operations on whole vectors, predicated ones, and matrices.

use attrium_ir::{AttrKind, CastOp, IntPredicate, Release, TypeId};

use super::Site;
use crate::intrinsics::TypeClass;
use crate::verify::Check;

impl Site<'_, '_> {
    /// The length of a vector, or the least that a scalable one has for a `vscale` of 1.
    fn len(&self, ty: TypeId) -> u64 {
        self.shape(ty).1.map_or(1, |lanes| lanes.0.into())
    }

    /// The length of the result for the least `vscale` that the caller may run with.
    fn least_len(&self) -> u64 {
        let caller = self.module[self.definition.id].function().map(|f| f.attributes).unwrap_or_default();
        let range = self.pools.function_attrs(caller).int(AttrKind::VScaleRange);
        self.len(self.result) * range.map_or(1, |packed| (packed >> 32).max(1))
    }

    /// `llvm.vector.*`
    pub(super) fn vector(&self, operation: &str) -> Check {
        let first = self.arg_type(0);
        match operation {
            "reduce.fadd" | "reduce.fmul" => {
                self.expect_class("argument 1", TypeClass::Float, self.arg_type(1))
            }
            "reduce.fmax" | "reduce.fmin" => self.expect_class("argument 0", TypeClass::Float, first),
            _ if operation.strip_prefix("reduce.").is_some_and(|rest| !rest.starts_with('f')) => {
                self.expect_class("argument 0", TypeClass::Integer, first)
            }
            "partial.reduce.add" | "partial.reduce.fadd" => {
                for ty in [first, self.arg_type(1)] {
                    self.expect_that("its arguments", self.shape(ty).1.is_some(), "vectors to add up", ty)?;
                }
                let fits = self.len(self.arg_type(1)).is_multiple_of(self.len(first));
                self.expect_that(
                    "argument 1",
                    fits,
                    "a multiple of the length of argument 0",
                    self.arg_type(1),
                )
            }
            "extract" => self.part(self.result, 1),
            "insert" => self.part(self.arg_type(1), 2),
            "splice.left" | "splice.right" if self.module.release == Release::Llvm22 => {
                let len = if self.is_scalable(first) { self.least_len() } else { self.len(first) };
                self.at_most(2, len.saturating_sub((operation == "splice.left").into()))
            }
            "match" => {
                self.expect_class("argument 0", TypeClass::Integer, first)?;
                let (element, lanes) = self.shape(self.arg_type(1));
                self.expect("the elements of argument 1", self.shape(first).0, element)?;
                self.expect_that(
                    "argument 1",
                    matches!(lanes, Some((_, false))),
                    "a fixed vector",
                    self.arg_type(1),
                )
            }
            _ => Ok(()),
        }
    }

    /// `part` is taken from or put into argument 0, at the lane that the argument at `position` gives.
    fn part(&self, part: TypeId, position: usize) -> Check {
        let whole = self.arg_type(0);
        self.expect("the part's elements", self.shape(whole).0, self.shape(part).0)?;
        // LLVM reads only the lower half of the index.
        let (start, len) = (u64::from(self.immediate(position) as u32), self.len(part));
        ensure!(start.is_multiple_of(len), "argument {position}: expected a multiple of {len}, got {start}");
        ensure!(
            self.is_scalable(whole) != self.is_scalable(part) || start + len <= self.len(whole),
            "argument {position}: the part runs past the end of {}",
            self.spell(whole)
        );
        Ok(())
    }

    /// `llvm.vp.*`
    pub(super) fn predicated(&self, operation: &str) -> Check {
        match operation {
            "fcmp" => self.float_predicate(2),
            "icmp" => self.one_of(2, &Vec::from_iter(IntPredicate::ALL.iter().map(|each| each.keyword()))),
            "is.fpclass" => self.at_most(1, 0x3ff),
            "splice" => {
                let (offset, len) =
                    (self.pools.as_signed(self.args[2]).unwrap_or_default(), self.least_len());
                ensure!(
                    offset.unsigned_abs() < len + u64::from(offset < 0),
                    "argument 2: expected a constant from -{len} to below {len}, got {offset}"
                );
                Ok(())
            }
            _ => CastOp::from_keyword(operation)
                .map_or(Ok(()), |op| self.cast(op, self.arg_type(0), self.result)),
        }
    }

    /// `llvm.matrix.*`
    pub(super) fn matrix(&self, operation: &str) -> Check {
        let whole = if self.result == TypeId::VOID { self.arg_type(0) } else { self.result };
        let element = self.shape(whole).0;
        self.expect_that("the elements", !self.pools.is_pointer(element), "numbers", element)?;
        let has_shape = |what: &str, ty: TypeId, rows: usize, columns: usize| {
            let (rows, columns) = (self.immediate(rows), self.immediate(columns));
            self.expect(format_args!("the elements of {what}"), element, self.shape(ty).0)?;
            ensure!(self.len(ty) == rows * columns, "{what} is no matrix of {rows} by {columns}");
            Ok(())
        };
        let strided = |stride: usize| {
            let rows = self.immediate(stride + 2);
            let bits = self.pools.int_bits(self.arg_type(stride));
            self.expect_that("the stride", bits <= Some(64), "64 bits at most", self.arg_type(stride))?;
            ensure!(
                self.pools.as_unsigned(self.args[stride]).is_none_or(|stride| stride >= rows),
                "argument {stride}: the stride is less than the number of rows"
            );
            has_shape("the vector", whole, stride + 2, stride + 3)
        };
        match operation {
            "multiply" => {
                has_shape("argument 0", self.arg_type(0), 2, 3)?;
                has_shape("argument 1", self.arg_type(1), 3, 4)?;
                has_shape("the return value", whole, 2, 4)
            }
            "transpose" => has_shape("argument 0", whole, 1, 2),
            "column.major.load" => strided(1),
            "column.major.store" => strided(2),
            _ => Ok(()),
        }
    }
}
