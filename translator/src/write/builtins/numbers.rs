//! OpenCL C's functions on numbers: conversions, loads and stores of vectors, and all of OpenCL.std.

use attrium_ir::{BinaryOp, IntPredicate};
use rspirv::spirv::{Decoration, FPRoundingMode, Op, OpenclStd100Op};

use super::Site;
use crate::grammar;
use crate::opencl::builtins::{Number, ROUNDINGS, extended_instruction};
use crate::write::Result;
use crate::write::builder::Builder;
use crate::write::code::{Ty, Val};
use crate::write::recognize::{split_lanes, split_type_name};

/// What the suffixes of a conversion ask for.
#[derive(Clone, Copy, Default)]
pub struct Conversion {
    pub saturates: bool,
    pub rounding: Option<FPRoundingMode>,
}

impl Conversion {
    /// `None` if there is more to `suffixes` than `_sat` and a rounding mode.
    pub fn parse(suffixes: &str) -> Option<Self> {
        let rest = suffixes.strip_prefix("_sat").unwrap_or(suffixes);
        let rounding = ROUNDINGS.iter().find(|entry| entry.0 == rest).map(|entry| entry.1);
        (rounding.is_some() || rest.is_empty()).then_some(Self { saturates: rest != suffixes, rounding })
    }
}

impl Builder<'_> {
    pub(super) fn number_builtin(&mut self, name: &str, site: &mut Site<'_>) -> Result<Option<Val>> {
        if let Some((target, suffixes)) = name.strip_prefix("convert_").and_then(split_type_name)
            && let (Some(conversion), &[value]) = (Conversion::parse(suffixes), &site.args[..])
        {
            return self
                .convert_number(value, !site.is_unsigned(0), site.ty, !target.is_unsigned(), conversion)
                .map(Some);
        }
        if let Some(op) = self.vector_access(name, site) {
            return self.checked_extended(op, site.ty, &site.args).map(Some);
        }
        let Some(&first) = site.args.first() else { return Ok(None) };
        match (name, &site.args[..]) {
            ("any" | "all", &[value]) if self.is_int(value.ty) => {
                let negative = self.compare_with(IntPredicate::Slt, value, 0);
                return match self.lanes(value.ty) {
                    1 if self.is_int(site.ty) && self.lanes(site.ty) == 1 => {
                        Ok(Some(self.resize(negative, site.ty, false)))
                    }
                    _ => self
                        .checked(if name == "any" { Op::Any } else { Op::All }, site.ty, &[negative])
                        .map(Some),
                };
            }
            ("dot", &[left, right])
                if left.ty == site.ty && right.ty == site.ty && self.is_float(site.ty) =>
            {
                return Ok(Some(self.binary(BinaryOp::FMul, left, right)));
            }
            // clang asks for a correctly rounded root by leaving `!fpmath` out.
            ("sqrt", &[value])
                if value.ty == site.ty
                    && let Some(root) = self.rounded_root(value)? =>
            {
                return Ok(Some(root));
            }
            ("printf", args) => {
                return self.checked_extended(OpenclStd100Op::printf, site.ty, args).map(Some);
            }
            ("prefetch", _) => self.use_declared_pointees(site)?,
            _ => {}
        }
        // A program may declare other functions of these names, for other types.
        let op = extended_instruction(name, self.number(site, 0, first.ty));
        let op = op.filter(|_| !name.starts_with("vload") && !name.starts_with("vstore"));
        Ok(op.and_then(|op| self.checked_extended(op, site.ty, &site.args).ok()))
    }

    /// The instruction for `vload4`, `vstorea_half2_rte` and the like. What the name says joins the arguments.
    fn vector_access(&mut self, name: &str, site: &mut Site<'_>) -> Option<OpenclStd100Op> {
        let stems = ["vloada_half", "vload_half", "vload", "vstorea_half", "vstore_half", "vstore"];
        let stem = stems.into_iter().find(|stem| name.starts_with(stem))?;
        let (lanes, suffix) = split_lanes(&name[stem.len()..])?;
        let rounding = Conversion::parse(suffix).filter(|conversion| !conversion.saturates)?.rounding;
        // For a single `half`, the aligned form is the same as the plain one.
        let stem = if lanes == 1 { stem.replace("a_half", "_half") } else { format!("{stem}n") };
        let op = grammar::extended_named(&format!("{stem}{}", if rounding.is_some() { "_r" } else { "" }))?;
        let count = (lanes > 1 && stem.starts_with("vload")).then_some(lanes);
        site.args.extend(count.or(rounding.map(|mode| mode as u32)).map(|literal| self.uint(literal)));
        Some(op)
    }

    pub fn convert_number(
        &mut self,
        value: Val,
        from_signed: bool,
        ty: Ty,
        to_signed: bool,
        conversion: Conversion,
    ) -> Result<Val> {
        let kind = |ty, signed| match signed {
            _ if self.is_float(ty) => Number::Float,
            true => Number::Signed,
            false => Number::Unsigned,
        };
        let op = match (kind(value.ty, from_signed), kind(ty, to_signed)) {
            (Number::Float, Number::Float) => Op::FConvert,
            (Number::Float, Number::Signed) => Op::ConvertFToS,
            (Number::Float, Number::Unsigned) => Op::ConvertFToU,
            (Number::Signed, Number::Float) => Op::ConvertSToF,
            (Number::Unsigned, Number::Float) => Op::ConvertUToF,
            (Number::Signed, Number::Unsigned) if conversion.saturates => Op::SatConvertSToU,
            (Number::Unsigned, Number::Signed) if conversion.saturates => Op::SatConvertUToS,
            (Number::Signed, _) => Op::SConvert,
            (Number::Unsigned, _) => Op::UConvert,
        };
        self.conversion(op, value, ty, conversion)
    }

    pub fn conversion(&mut self, op: Op, value: Val, ty: Ty, conversion: Conversion) -> Result<Val> {
        if value.ty == ty && matches!(op, Op::FConvert | Op::SConvert | Op::UConvert) {
            return Ok(value);
        }
        let result = self.checked(op, ty, &[value])?;
        if conversion.saturates
            && matches!(op, Op::ConvertFToS | Op::ConvertFToU | Op::SConvert | Op::UConvert)
        {
            self.decorate(result.id, Decoration::SaturatedConversion, &[]);
        }
        if let Some(mode) = conversion.rounding.filter(|_| self.is_float(value.ty) || self.is_float(ty)) {
            self.decorate(result.id, Decoration::FPRoundingMode, words![mode as u32]);
        }
        Ok(result)
    }
}
