//! The functions of OpenCL C and the intrinsics of LLVM that work on each element by itself.

use std::f64::consts::{LN_2, LOG2_E, LOG10_2};

use attrium_ir::attributes::FpClass;
use attrium_ir::{BinaryOp, FloatPredicate};

use super::values::Scalar;
use crate::error::{Result, unsupported};
use crate::mir::{Alu, Builder, Relation, Src, Ty};

/// OpenCL's name for an intrinsic's stem, and whether it takes signed integers.
pub(super) fn of_intrinsic(stem: &str) -> (&str, bool) {
    match stem {
        "smin" | "smax" | "scmp" => (&stem[1..], true),
        "umin" | "umax" | "ucmp" => (&stem[1..], false),
        "sadd.sat" | "uadd.sat" => ("add_sat", stem.starts_with('s')),
        "ssub.sat" | "usub.sat" => ("sub_sat", stem.starts_with('s')),
        "ctpop" => ("popcount", false),
        "ctlz" => ("clz", false),
        "cttz" => ("ctz", false),
        "fmuladd" => ("mad", true),
        "minnum" | "minimumnum" => ("fmin", true),
        "maxnum" | "maximumnum" => ("fmax", true),
        "nearbyint" | "roundeven" => ("rint", true),
        "sqrt" => ("exact_sqrt", true),
        _ => (stem, true),
    }
}

const RELATIONS: [(&str, FloatPredicate); 9] = [
    ("isequal", FloatPredicate::Oeq),
    ("isnotequal", FloatPredicate::Une),
    ("isgreater", FloatPredicate::Ogt),
    ("isgreaterequal", FloatPredicate::Oge),
    ("isless", FloatPredicate::Olt),
    ("islessequal", FloatPredicate::Ole),
    ("islessgreater", FloatPredicate::One),
    ("isordered", FloatPredicate::Ord),
    ("isunordered", FloatPredicate::Uno),
];

fn dword(value: u32) -> Src {
    Src::int(value.into(), Ty::D)
}

impl Builder {
    /// A function of floats of one type; `None` if there is none of that name and number of arguments.
    pub(super) fn float_function(&mut self, name: &str, args: &[Src]) -> Result<Option<Src>> {
        let ty = args[0].ty();
        let one = if ty == Ty::Hf { Src::Imm(0x3c00, ty) } else { Src::float(1.0, ty) };
        let rough = name.strip_prefix("native_").or_else(|| name.strip_prefix("half_"));
        Ok(Some(match (rough.unwrap_or(name), args) {
            ("fabs", &[x]) => self.magnitude(x),
            ("fmin" | "min", [_, _]) => self.alu(Alu::Min, ty, args),
            ("fmax" | "max", [_, _]) => self.alu(Alu::Max, ty, args),
            ("clamp", &[x, low, high]) => self.clamp(x, low, high),
            ("fma" | "mad", [_, _, _]) => self.alu(Alu::Mad, ty, args),
            ("mix", &[x, y, weight]) => {
                let distance = self.alu(Alu::Add, ty, &[y, x.negated()]);
                self.alu(Alu::Mad, ty, &[distance, weight, x])
            }
            ("copysign", &[magnitude, sign]) => self.copy_sign(magnitude, sign),
            ("floor", &[x]) => self.round(Alu::Rndd, x)?,
            ("ceil", &[x]) => self.round(Alu::Rndu, x)?,
            ("trunc", &[x]) => self.round(Alu::Rndz, x)?,
            ("rint", &[x]) => self.round(Alu::Rnde, x)?,
            ("signbit", &[x]) => {
                let flag = self.compare(Relation::Lt, x.signed(true), Src::Imm(0, x.signed(true).ty()));
                self.boolean(flag)
            }
            ("step", &[edge, x]) => {
                let is_below = self.compare(Relation::Lt, x, edge);
                self.select(is_below, Src::Imm(0, ty), one)
            }
            ("sign", &[x]) => {
                let is_nonzero = self.compare(Relation::Gt, x.absolute(), Src::Imm(0, ty));
                let (magnitude, is_number) =
                    (self.select(is_nonzero, one, Src::Imm(0, ty)), self.compare(Relation::Eq, x, x));
                let signed = self.copy_sign(magnitude, x);
                self.select(is_number, signed, Src::Imm(0, ty))
            }
            (_, &[x, y]) if let Some(relation) = RELATIONS.iter().find(|relation| relation.0 == name) => {
                self.float_comparison(relation.1, x, y)
            }
            ("isnormal", &[x]) => self.is_in_classes(x, FpClass::NORM.bits().into()),
            ("bitselect", &[a, b, mask]) => {
                let bits = [a, b, mask].map(|src| src.signed(true));
                return Ok(self
                    .integer_function(name, true, 8 * ty.bytes(), &bits)
                    .map(|bits| bits.cast(ty)));
            }
            ("isnan", &[x]) => self.float_comparison(FloatPredicate::Une, x, x),
            ("isinf" | "isfinite", &[x]) => {
                let infinity =
                    if ty == Ty::Hf { Src::Imm(0x7c00, ty) } else { Src::float(f64::INFINITY, ty) };
                self.float_comparison(
                    if name == "isinf" { FloatPredicate::Oeq } else { FloatPredicate::Olt },
                    x.absolute(),
                    infinity,
                )
            }
            ("divide", [_, _]) if ty == Ty::F => self.alu(Alu::Div, ty, args),
            ("round" | "sqrt" | "exact_sqrt" | "rsqrt", [_]) => {
                self.in_single(args, |b, args| b.root_or_round(rough.unwrap_or(name), args[0]))?
            }
            (name @ ("exp" | "exp2" | "log" | "log2" | "log10"), [_]) if ty != Ty::Df => {
                self.in_single(args, |b, args| Ok(b.power_or_logarithm(name, rough.is_some(), args[0])))?
            }
            ("recip", [_]) if ty == Ty::F => self.alu(Alu::Inv, ty, args),
            ("sin", [_]) if ty == Ty::F && rough.is_some() => self.alu(Alu::Sin, ty, args),
            ("cos", [_]) if ty == Ty::F && rough.is_some() => self.alu(Alu::Cos, ty, args),
            _ => return Ok(None),
        }))
    }

    fn root_or_round(&mut self, name: &str, x: Src) -> Result<Src> {
        let ty = x.ty();
        Ok(match name {
            "round" => {
                // The number just below a half, so that the sum is not rounded up to the next integer.
                let nearly_half = if ty == Ty::F { 0.5f32.next_down().into() } else { 0.5f64.next_down() };
                let step = self.copy_sign(Src::float(nearly_half, ty), x);
                let moved = self.alu(Alu::Add, ty, &[x, step]);
                self.round(Alu::Rndz, moved)?
            }
            "sqrt" if ty == Ty::F => self.alu(Alu::Sqrt, ty, &[x]),
            "rsqrt" if ty == Ty::F => self.alu(Alu::Rsqrt, ty, &[x]),
            "rsqrt" => {
                let root = self.alu(Alu::Sqrtm, ty, &[x]);
                self.alu(Alu::Divm, ty, &[Src::float(1.0, ty), root])
            }
            _ => self.alu(Alu::Sqrtm, ty, &[x]),
        })
    }

    fn power_or_logarithm(&mut self, name: &str, is_rough: bool, x: Src) -> Src {
        let times = |b: &mut Self, src, factor| b.alu(Alu::Mul, Ty::F, &[src, Src::float(factor, Ty::F)]);
        match name {
            "exp" if !is_rough => self.exponential(x),
            "exp" | "exp2" => {
                let exponent = if name == "exp" { times(self, x, LOG2_E) } else { x };
                self.alu(Alu::Exp, Ty::F, &[exponent])
            }
            _ => {
                let binary = self.alu(Alu::Log, Ty::F, &[x]);
                if name == "log2" {
                    binary
                } else {
                    times(self, binary, if name == "log" { LN_2 } else { LOG10_2 })
                }
            }
        }
    }

    fn clamp(&mut self, x: Src, low: Src, high: Src) -> Src {
        let raised = self.alu(Alu::Max, x.ty(), &[x, low]);
        self.alu(Alu::Min, x.ty(), &[raised, high])
    }

    /// A function of integers of one width; `None` if there is none of that name and number of arguments.
    pub(super) fn integer_function(
        &mut self,
        name: &str,
        is_signed: bool,
        bits: u32,
        args: &[Src],
    ) -> Option<Src> {
        let exact: Vec<_> = args.iter().map(|&arg| self.extend(arg, bits, is_signed)).collect();
        let (ty, is_whole) = (exact[0].ty(), bits == 8 * exact[0].ty().bytes());
        let result = match (name, args) {
            _ if bits == 1 => return None,
            ("min", [_, _]) => self.alu(Alu::Min, ty, &exact),
            ("max", [_, _]) => self.alu(Alu::Max, ty, &exact),
            ("clamp", [_, _, _]) => self.clamp(exact[0], exact[1], exact[2]),
            ("abs", [_]) if is_signed => self.magnitude(exact[0]),
            ("abs", &[x]) => x,
            ("abs_diff", [_, _]) => {
                let [high, low] = [Alu::Max, Alu::Min].map(|alu| self.alu(alu, ty, &exact).signed(true));
                self.subtract(high, low)
            }
            ("cmp", [_, _]) => {
                let [above, below] =
                    [Relation::Gt, Relation::Lt].map(|relation| self.compare(relation, exact[0], exact[1]));
                let sign = self.boolean(above);
                return Some(self.select(below, Src::int(-1, Ty::D), sign));
            }
            ("mul24", &[a, b]) => self.multiply(a, b),
            ("mad24", &[a, b, c]) => {
                let product = self.multiply(a, b);
                self.add(product, c)
            }
            ("add_sat" | "sub_sat", &[a, b]) if bits == 64 => {
                let operation = format!("{}{}", if is_signed { 's' } else { 'u' }, &name[..3]);
                let [wrapped, has_overflowed] = self.with_overflow(&operation, bits, a, b)?;
                let mut limit = Src::int(-i64::from(name == "add_sat"), Ty::Q);
                if is_signed {
                    let sign = self.alu(Alu::Asr, Ty::Q, &[a, dword(63)]);
                    limit = self.alu(Alu::Xor, Ty::Q, &[sign, Src::int(i64::MAX, Ty::Q)]);
                }
                self.choose(has_overflowed, limit, wrapped, bits)
            }
            ("mul_hi", [_, _]) if bits == 64 => self.high_product(exact[0], exact[1]),
            ("upsample", &[high, low]) if bits <= 32 && is_whole => {
                self.reinterpret(&[low, high], Ty::int(bits / 4, true))[0]
            }
            ("mad_hi", &[a, b, c]) => {
                let high = self.integer_function("mul_hi", is_signed, bits, &[a, b])?;
                self.add(high, c)
            }
            ("mul_hi", [_, _]) if bits == 32 => self.alu(Alu::Mulh, ty, &exact),
            ("add_sat" | "sub_sat" | "hadd" | "rhadd" | "mul_hi", [_, _]) if bits <= 32 && is_whole => {
                self.in_qwords(name, exact[0], exact[1])
            }
            ("bitselect", &[a, b, mask]) => {
                let differences = self.binary(BinaryOp::Xor, bits, a, b);
                let chosen = self.binary(BinaryOp::And, bits, differences, mask);
                self.binary(BinaryOp::Xor, bits, a, chosen)
            }
            ("rotate", &[x, by]) if is_whole => self.funnel(x, x, by, true),
            ("fshl" | "fshr", &[high, low, by]) if is_whole => self.funnel(high, low, by, name == "fshl"),
            ("popcount" | "clz" | "ctz" | "bitreverse", &[x]) if is_whole => self.scan_bits(name, x),
            ("bswap", &[x]) if is_whole => {
                let mut bytes = self.reinterpret(&[x], Ty::B);
                bytes.reverse();
                self.reinterpret(&bytes, ty)[0]
            }
            _ => return None,
        };
        Some(result.signed(true))
    }

    /// The upper half of the product of two qwords, by long multiplication.
    fn high_product(&mut self, left: Src, right: Src) -> Src {
        let mut column = |halves: [u32; 2], carried: &[Src]| {
            let product =
                self.alu(Alu::Mul, Ty::Uq, &[left.piece(halves[0], Ty::Ud), right.piece(halves[1], Ty::Ud)]);
            carried.iter().fold(product, |sum, &carry| self.alu(Alu::Add, Ty::Uq, &[sum, carry]))
        };
        let low = column([0, 0], &[]);
        let first = column([1, 0], &[low.piece(1, Ty::Ud)]);
        let second = column([0, 1], &[first.piece(0, Ty::Ud)]);
        let mut high = column([1, 1], &[first.piece(1, Ty::Ud), second.piece(1, Ty::Ud)]).cast(Ty::Q);
        for (factor, other) in [(left, right), (right, left)].into_iter().filter(|_| left.ty().is_signed()) {
            let sign = self.alu(Alu::Asr, Ty::Q, &[factor, dword(63)]);
            let excess = self.alu(Alu::And, Ty::Q, &[sign, other]);
            high = self.subtract(high, excess);
        }
        high
    }

    /// LLVM's `NAME.with.overflow`: the result, and a boolean.
    pub(super) fn with_overflow(&mut self, name: &str, bits: u32, left: Src, right: Src) -> Option<[Src; 2]> {
        let (sign, op) = name.split_at_checked(1)?;
        let (is_signed, op) =
            (sign == "s", BinaryOp::from_keyword(op).filter(|_| bits == 8 * left.ty().bytes())?);
        let (result, zero) = (self.binary(op, bits, left, right), Src::Imm(0, left.ty()));
        let flag = match op {
            BinaryOp::Mul => {
                let high = self.integer_function("mul_hi", is_signed, bits, &[left, right])?;
                let expected =
                    if is_signed { self.alu(Alu::Asr, left.ty(), &[result, dword(bits - 1)]) } else { zero };
                self.compare(Relation::Ne, high, expected)
            }
            _ if is_signed => {
                let falls = self.compare(Relation::Lt, result, left);
                let should =
                    self.compare(if op == BinaryOp::Add { Relation::Lt } else { Relation::Gt }, right, zero);
                self.combine(Alu::Xor, [falls, should])
            }
            _ => self.compare(
                if op == BinaryOp::Add { Relation::Lt } else { Relation::Gt },
                result.signed(false),
                left.signed(false),
            ),
        };
        Some([result, self.boolean(flag)])
    }

    /// An operation whose exact result needs more bits than its operands have.
    fn in_qwords(&mut self, name: &str, left: Src, right: Src) -> Src {
        let (ty, [a, b]) = (left.ty(), [left, right].map(|side| self.widen(side)));
        let (exact, dropped) = match name {
            "mul_hi" => (self.multiply(a, b), 8 * ty.bytes()),
            "sub_sat" => (self.subtract(a, b), 0),
            _ => (self.add(a, b), u32::from(name != "add_sat")),
        };
        if dropped == 0 {
            return self.saturate(exact, ty);
        }
        let exact = self.add(exact, Src::int((name == "rhadd").into(), Ty::Q));
        self.alu(Alu::Asr, Ty::Q, &[exact, dword(dropped)]).cast(ty)
    }

    /// The value of the integer type `ty` that is nearest to `src`.
    fn saturate(&mut self, src: Src, ty: Ty) -> Src {
        let from = src.ty();
        if from.is_float() && ty.bytes() >= 4 {
            return self.alu(Alu::MovSat, ty, &[src]);
        }
        let src = if from.is_float() { self.alu(Alu::MovSat, Ty::D, &[src]) } else { src };
        let magnitude_bits = |ty: Ty| 8 * ty.bytes() - u32::from(ty.is_signed());
        let (from, mut value) = (src.ty(), src);
        if magnitude_bits(ty) < magnitude_bits(from) {
            value = self.alu(Alu::Min, from, &[value, Src::Imm(u64::MAX >> (64 - magnitude_bits(ty)), from)]);
        }
        if from.is_signed() && (!ty.is_signed() || ty.bytes() < from.bytes()) {
            let least = if ty.is_signed() { -1 << magnitude_bits(ty) } else { 0 };
            value = self.alu(Alu::Max, from, &[value, Src::int(least, from)]);
        }
        self.resize(value.signed(true), 8 * from.bytes(), 8 * ty.bytes(), from.is_signed())
    }

    /// `high` and `low` side by side, shifted left or right by `by` modulo their width.
    fn funnel(&mut self, high: Src, low: Src, by: Src, is_left: bool) -> Src {
        let (ty, width) = (high.signed(false).ty(), 8 * high.ty().bytes());
        let by = self.dword(by);
        let by = by.constant().map_or_else(
            || self.alu(Alu::And, Ty::D, &[by, dword(width - 1)]),
            |by| dword(by as u32 % width),
        );
        if high == low && width == 32 && is_left {
            return self.alu(Alu::Rol, ty, &[high.cast(ty), by]);
        }
        // The other side is shifted in two steps, because the hardware takes a shift by the width as one by 0.
        let rest = self.alu(Alu::Xor, Ty::D, &[by, dword(width - 1)]);
        let ((near, towards), (far, away)) =
            if is_left { ((high, Alu::Shl), (low, Alu::Shr)) } else { ((low, Alu::Shr), (high, Alu::Shl)) };
        let (near, far) =
            (self.alu(towards, ty, &[near.cast(ty), by]), self.alu(away, ty, &[far.cast(ty), dword(1)]));
        let far = self.alu(away, ty, &[far, rest]);
        self.alu(Alu::Or, ty, &[near, far])
    }

    fn scan_bits(&mut self, name: &str, x: Src) -> Src {
        let (ty, width) = (x.ty(), 8 * x.ty().bytes());
        let dwords = if ty == Ty::Q {
            vec![x.piece(0, Ty::Ud), x.piece(1, Ty::Ud)]
        } else {
            vec![self.dword(x.signed(false))]
        };
        let mut each = |alu| dwords.iter().map(|&half| self.alu(alu, Ty::Ud, &[half])).collect::<Vec<_>>();
        let count = match name {
            "ctz" => {
                let reversed = self.scan_bits("bitreverse", x);
                return self.scan_bits("clz", reversed);
            }
            "bitreverse" => {
                return match each(Alu::Bfrev)[..] {
                    [low, high] => self.reinterpret(&[high, low], ty)[0],
                    ref only => self.alu(Alu::Shr, Ty::Ud, &[only[0], dword(32 - width)]).cast(ty),
                };
            }
            "popcount" => {
                each(Alu::Cbit).into_iter().fold(dword(0), |sum, count| self.add(sum, count.cast(Ty::D)))
            }
            _ => match each(Alu::Lzd)[..] {
                [low, high] => {
                    let (is_empty, both) =
                        (self.compare(Relation::Eq, high, dword(32)), self.add(low, dword(32)));
                    self.select(is_empty, both, high)
                }
                ref only => self.add(only[0].cast(Ty::D), dword(32 - width).negated()),
            },
        };
        self.resize(count.cast(Ty::D), 32, width, false)
    }

    /// OpenCL's `convert_TYPE`, where `name` is what follows the underscore.
    pub(super) fn convert_by_name(
        &mut self,
        name: &str,
        src: Src,
        [from, to]: [Scalar; 2],
        is_signed: bool,
    ) -> Result<Src> {
        let (is_to_signed, mode) = (!name.starts_with('u'), name.rsplit_once("_rt").map(|parts| parts.1));
        let mut src = src;
        if from.ty.is_float() && !to.ty.is_float() {
            let rounding = [("e", Alu::Rnde), ("p", Alu::Rndu), ("n", Alu::Rndd)]
                .into_iter()
                .find(|known| Some(known.0) == mode);
            src = rounding.map_or(Ok(src), |(_, alu)| self.round(alu, src))?;
        } else if to.ty.is_float() && mode.is_some_and(|mode| mode != "e") {
            return unsupported("a conversion to floating point that does not round to nearest");
        }
        if name.contains("_sat") && !to.ty.is_float() {
            if to.bits != 8 * to.ty.bytes() {
                return unsupported("a saturating conversion to an odd integer");
            }
            let src = if from.ty.is_float() { src } else { self.extend(src, from.bits, is_signed) };
            return Ok(self.saturate(src, Ty::int(to.ty.bytes(), is_to_signed)).signed(true));
        }
        Ok(self.convert(src, from, to, [is_signed, is_to_signed]))
    }
}
