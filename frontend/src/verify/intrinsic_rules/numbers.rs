//! Arithmetic, with that under a strict floating-point environment.

use attrium_ir::{CastOp, FloatPredicate, TypeId};

use super::Site;
use crate::verify::Check;

/// The last is not known until the program runs.
const ROUNDING_MODES: [&str; 6] = [
    "round.tonearest",
    "round.tonearestaway",
    "round.downward",
    "round.upward",
    "round.towardzero",
    "round.dynamic",
];

impl Site<'_, '_> {
    pub(super) fn numbers(&self, name: &str) -> Check {
        let result = self.result;
        let bits = || self.pools.int_bits(self.shape(result).0).unwrap_or_default();
        match name {
            "bswap" => self.expect_that("return value", bits() % 16 == 0, "an even number of bytes", result),
            "is.fpclass" => self.at_most(1, 0x3ff),
            "smul.fix" | "smul.fix.sat" | "sdiv.fix" | "sdiv.fix.sat" => {
                self.at_most(2, u64::from(bits()) - 1)
            }
            "umul.fix" | "umul.fix.sat" | "udiv.fix" | "udiv.fix.sat" => self.at_most(2, bits().into()),
            "scmp" | "ucmp" => {
                self.expect_that("return value", bits() >= 2, "at least two bits", result)?;
                self.same_lanes()
            }
            "lrint" | "llrint" | "lround" | "llround" => self.same_lanes(),
            "fptrunc.round" => self.one_of(1, &ROUNDING_MODES[..5]),
            "stepvector" => {
                self.expect_that("return value", bits() >= 8, "integers of 8 bits or more", result)
            }
            "get.active.lane.mask" => {
                self.expect_that("return value", self.shape(result).1.is_some(), "a vector", result)?;
                self.expect("the return value's elements", TypeId::I1, self.shape(result).0)
            }
            "get.vector.length" => {
                ensure!(
                    self.pools.as_signed(self.args[1]) > Some(0),
                    "argument 1: expected a positive number"
                );
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// `llvm.experimental.constrained.*`
    pub(super) fn constrained(&self, operation: &str) -> Check {
        let last = self.args.len() - 1;
        self.one_of(last, &["fpexcept.ignore", "fpexcept.maytrap", "fpexcept.strict"])?;
        if matches!(operation, "fcmp" | "fcmps") {
            return self.float_predicate(2);
        }
        if self.arg_type(last - 1) == TypeId::METADATA {
            self.one_of(last - 1, &ROUNDING_MODES)?;
        }
        match operation {
            "lrint" | "llrint" | "lround" | "llround" => {
                self.expect("argument 0", self.shape(self.arg_type(0)).0, self.arg_type(0))?;
                self.same_lanes()
            }
            // This one rounds towards zero, and is not the cast of that name.
            "trunc" => Ok(()),
            _ => CastOp::from_keyword(operation)
                .map_or(Ok(()), |op| self.cast(op, self.arg_type(0), self.result)),
        }
    }

    pub(super) fn float_predicate(&self, position: usize) -> Check {
        // All but `false` and `true`.
        let names: [&str; 14] = std::array::from_fn(|at| FloatPredicate::ALL[at + 1].keyword());
        self.one_of(position, &names)
    }

    /// Checks that the result has as many lanes as the first argument.
    pub(super) fn same_lanes(&self) -> Check {
        let expected = self.shaped(self.shape(self.result).0, self.shape(self.arg_type(0)).1);
        self.expect("return value", expected, self.result)
    }
}
