//! The intrinsics on floats, for scalars and vectors alike.

use attrium_ir::{BinaryOp, Call, CastOp, Flags, FloatPredicate, IntPredicate, MdOperand, TypeId};
use rspirv::spirv::{FPRoundingMode, Op, OpenclStd100Op};

use crate::grammar;
use crate::write::Result;
use crate::write::builder::Builder;
use crate::write::builtins::Conversion;
use crate::write::code::{Ty, Val};

/// The instruction of OpenCL.std that takes the same operands.
fn equivalent(name: &str) -> Option<OpenclStd100Op> {
    use OpenclStd100Op::*;
    match name {
        "acos" | "asin" | "atan" | "atan2" | "ceil" | "copysign" | "cos" | "cosh" | "exp" | "exp10"
        | "exp2" | "fabs" | "floor" | "fma" | "log" | "log10" | "log2" | "pow" | "rint" | "round" | "sin"
        | "sinh" | "sqrt" | "tan" | "tanh" | "trunc" => grammar::extended_named(name),
        "nearbyint" | "roundeven" => Some(rint),
        "fmuladd" => Some(mad),
        "maxnum" => Some(fmax),
        "minnum" => Some(fmin),
        _ => None,
    }
}

impl Builder<'_> {
    pub(super) fn float_intrinsic(&mut self, name: &str, args: &[Val], ty: Ty) -> Result<Option<Val>> {
        use OpenclStd100Op::*;
        if let ("fmuladd", &[left, right, addend], false) = (name, args, self.cx.options.fmuladd_as_mad) {
            let product = self.binary(BinaryOp::FMul, left, right);
            return Ok(Some(self.binary(BinaryOp::FAdd, product, addend)));
        }
        if let ("sqrt", &[value]) = (name, args)
            && let Some(root) = self.rounded_root(value)?
        {
            return Ok(Some(root));
        }
        if let Some(op) = equivalent(name) {
            return self.checked_extended(op, ty, args).map(Some);
        }
        Ok(Some(match (name, args) {
            ("canonicalize", &[value]) => {
                let one = self.power_of_two(ty, 0);
                self.binary(BinaryOp::FMul, value, one)
            }
            ("maximum" | "minimum" | "maximumnum" | "minimumnum", &[left, right]) => {
                self.extremum(name.starts_with("max"), !name.ends_with("num"), left, right)?
            }
            ("powi" | "ldexp", &[value, exponent]) => {
                let exponent = self.clamp_to_int32(exponent);
                self.checked_extended(if name == "powi" { pown } else { ldexp }, ty, &[value, exponent])?
            }
            ("lround" | "llround" | "lrint" | "llrint", &[value]) => {
                let rounded = self.checked_extended(
                    if name.ends_with("round") { round } else { rint },
                    value.ty,
                    args,
                )?;
                self.cast(CastOp::FpToSi, rounded, ty)?
            }
            ("fptosi.sat" | "fptoui.sat", &[value]) if self.is_bool(ty) => {
                let (one, is_signed) = (self.power_of_two(value.ty, 0), name == "fptosi.sat");
                let value = if is_signed { self.negate(value) } else { value };
                self.compare_floats(FloatPredicate::Oge, value, one)
            }
            ("fptosi.sat" | "fptoui.sat", &[value]) => {
                let op = if name == "fptosi.sat" { Op::ConvertFToS } else { Op::ConvertFToU };
                self.conversion(op, value, ty, Conversion { saturates: true, rounding: None })?
            }
            ("frexp", &[value]) => {
                let exponent = self.ints_like(value.ty, 32);
                let (fraction, exponent) = self.with_second_result(frexp, value, exponent)?;
                let exponent = self.resize(exponent, self.member_type(ty, 1)?, true);
                self.composite(ty, &[fraction, exponent])?
            }
            ("modf" | "sincos", &[value]) => {
                let (first, second) =
                    self.with_second_result(if name == "modf" { modf } else { sincos }, value, value.ty)?;
                self.composite(ty, &[first, second])?
            }
            ("sincospi", &[value]) => {
                let results = [
                    self.checked_extended(sinpi, value.ty, args)?,
                    self.checked_extended(cospi, value.ty, args)?,
                ];
                self.composite(ty, &results)?
            }
            ("is.fpclass", &[value, classes]) => self.is_in_classes(value, self.literal(classes)?),
            ("vector.reduce.fadd" | "vector.reduce.fmul", &[start, vector]) => {
                let op = if name.ends_with("fadd") { BinaryOp::FAdd } else { BinaryOp::FMul };
                self.unit.forbids_contraction |=
                    self.inst.is_some_and(|inst| !self.body[inst].flags.contains(Flags::CONTRACT));
                (0..self.lanes(vector.ty)).fold(start, |so_far, lane| {
                    let lane = self.lane(vector, lane);
                    self.binary(op, so_far, lane)
                })
            }
            ("vector.reduce.fmax" | "vector.reduce.fmin", &[vector]) => {
                let op = if name.ends_with("fmax") { fmax } else { fmin };
                self.reduce(vector, |this, a, b| this.checked_extended(op, ty, &[a, b]))?
            }
            ("vector.reduce.fmaximum" | "vector.reduce.fminimum", &[vector]) => {
                self.reduce(vector, |this, a, b| this.extremum(name.ends_with("maximum"), true, a, b))?
            }
            _ => return Ok(None),
        }))
    }

    /// What follows `llvm.fpbuiltin.`, which SYCL calls for an operation with a bound on its error.
    pub(super) fn accurate_builtin(&mut self, name: &str, call: Call<'_>, ty: TypeId) -> Result<Option<Val>> {
        let name = name.split('.').next().unwrap_or(name);
        let (mut args, ty) = (self.values(call.args)?, self.ty(ty)?);
        match (BinaryOp::from_keyword(name), grammar::extended_named(name), &args[..]) {
            (Some(op), _, &[left, right])
                if op.is_float() && self.is_float(ty) && [left.ty, right.ty] == [ty; 2] =>
            {
                self.unit.forbids_contraction = true;
                Ok(self.exact_binary(op, left, right)?.or_else(|| Some(self.binary(op, left, right))))
            }
            (_, Some(OpenclStd100Op::sqrt), &[value]) if let Some(root) = self.rounded_root(value)? => {
                Ok(Some(root))
            }
            // It stores both results, where OpenCL's gives the sine.
            (_, Some(op @ OpenclStd100Op::sincos), &[value, sine, _]) => {
                args.remove(1);
                let result = self.checked_extended(op, value.ty, &args)?;
                self.inst.map_or(Ok(()), |inst| self.bound_error(inst, result))?;
                self.store(sine, result, &[]).map(|()| Some(self.nothing()))
            }
            (_, Some(op), _) => self.checked_extended(op, ty, &args).map(Some),
            _ => Ok(None),
        }
    }

    /// An exponent as OpenCL.std takes it. Beyond that range, the result no longer changes.
    fn clamp_to_int32(&mut self, mut value: Val) -> Val {
        if self.bits(value.ty) > 32 {
            for (predicate, limit) in [(IntPredicate::Slt, i32::MAX), (IntPredicate::Sgt, i32::MIN)] {
                let limit = self.int(value.ty, i64::from(limit) as u64);
                value = self.choose(predicate, value, limit);
            }
        }
        let ty = self.ints_like(value.ty, 32);
        self.resize(value, ty, true)
    }

    /// An instruction that stores a second result, of type `second`.
    fn with_second_result(&mut self, op: OpenclStd100Op, value: Val, second: Ty) -> Result<(Val, Val)> {
        let slot = self.local_variable(second, None);
        Ok((self.checked_extended(op, value.ty, &[value, slot])?, self.load(slot, second, &[])?))
    }

    /// A maximum or minimum in which -0 is below +0, which `fmax` and `fmin` do not promise.
    pub fn extremum(&mut self, is_maximum: bool, propagates_nan: bool, left: Val, right: Val) -> Result<Val> {
        let op = if is_maximum { OpenclStd100Op::fmax } else { OpenclStd100Op::fmin };
        let (loose, ints) = (
            self.checked_extended(op, left.ty, &[left, right])?,
            self.ints_like(left.ty, self.bits(left.ty)),
        );
        let (left_bits, right_bits) = (self.bitcast(left, ints), self.bitcast(right, ints));
        let of_equals =
            self.binary(if is_maximum { BinaryOp::And } else { BinaryOp::Or }, left_bits, right_bits);
        let (of_equals, are_equal) =
            (self.bitcast(of_equals, left.ty), self.compare_floats(FloatPredicate::Oeq, left, right));
        let result = self.select(are_equal, of_equals, loose);
        if !propagates_nan {
            return Ok(result);
        }
        let (has_nan, nan) =
            (self.compare_floats(FloatPredicate::Uno, left, right), self.binary(BinaryOp::FAdd, left, right));
        Ok(self.select(has_nan, nan, result))
    }

    /// `llvm.is.fpclass`. Each class is a range of encodings.
    fn is_in_classes(&mut self, value: Val, classes: u32) -> Val {
        let (sign, normal) = (1u64 << (self.bits(value.ty) - 1), 1u64 << self.fraction_bits(value.ty));
        let (infinity, ints) = (sign - normal, self.ints_like(value.ty, self.bits(value.ty)));
        let quiet = infinity + normal / 2;
        let (bits, bools) = (self.bitcast(value, ints), self.ints_like(ints, 1));
        let magnitude = self.binary_with(BinaryOp::And, bits, sign - 1);
        let positive = [0..1, 1..normal, normal..infinity, infinity..infinity + 1];
        let negative = positive.iter().rev().map(|range| (bits, sign + range.start..sign + range.end));
        let nans = [(magnitude, infinity + 1..quiet), (magnitude, quiet..sign)];
        let ranges =
            nans.into_iter().chain(negative).chain(positive.iter().map(|range| (bits, range.clone())));
        let none = self.int(bools, 0);
        ranges.enumerate().filter(|(class, _)| classes >> class & 1 == 1).fold(
            none,
            |so_far, (_, (bits, range))| {
                let offset = self.binary_with(BinaryOp::Sub, bits, range.start);
                let is_inside = self.compare_with(IntPredicate::Ult, offset, range.end - range.start);
                self.binary(BinaryOp::Or, so_far, is_inside)
            },
        )
    }

    /// What follows `llvm.experimental.constrained.`. A kernel has no exceptions, and only conversions can round
    /// other than to nearest.
    pub(super) fn constrained(&mut self, name: &str, call: Call<'_>, ty: Ty) -> Result<Option<Val>> {
        let (values, settings) =
            call.args.split_at(call.args.iter().take_while(|arg| arg.as_metadata().is_none()).count());
        let setting =
            match settings.first().and_then(|arg| arg.as_metadata()).map(|id| self.body.md_operand(id)) {
                Some(MdOperand::Ref(reference)) => {
                    reference.as_string().map_or(&[][..], |text| self.pools.bytes(text))
                }
                _ => &[],
            };
        let (args, setting) = (self.values(values)?, std::str::from_utf8(setting).unwrap_or_default());
        let rounding = match setting {
            "round.downward" => Some(FPRoundingMode::RTN),
            "round.upward" => Some(FPRoundingMode::RTP),
            "round.towardzero" => Some(FPRoundingMode::RTZ),
            "round.tonearestaway" => refuse!("SPIR-V cannot round ties away from zero"),
            _ => None,
        };
        Ok(Some(match (name, &args[..]) {
            ("fcmp" | "fcmps", &[left, right])
                if let Some(predicate) = FloatPredicate::from_keyword(setting) =>
            {
                self.compare_floats(predicate, left, right)
            }
            (_, &[value]) if let Some(op) = CastOp::from_keyword(name) => match rounding {
                Some(_) if !self.is_bool(value.ty) => self.convert_number(
                    value,
                    op == CastOp::SiToFp,
                    ty,
                    true,
                    Conversion { saturates: false, rounding },
                )?,
                _ => self.cast(op, value, ty)?,
            },
            _ if rounding.is_some() && name != "frem" => {
                refuse!("SPIR-V has `{setting}` only for conversions")
            }
            (_, &[left, right]) if let Some(op) = BinaryOp::from_keyword(name) => {
                self.unit.forbids_contraction = true;
                self.exact_binary(op, left, right)?.unwrap_or_else(|| self.binary(op, left, right))
            }
            _ => return self.float_intrinsic(name, &args, ty),
        }))
    }
}
