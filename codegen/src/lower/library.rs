//! The functions of OpenCL C and the intrinsics of LLVM on one integer, and conversions.

use attrium_ir::BinaryOp;

use super::values::Scalar;
use crate::error::{Result, unsupported};
use crate::mir::{Alu, Builder, Relation, Rounding, Src, Ty};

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

        _ => (stem, true),
    }
}

/// The mode for what follows `_rt` in a built-in's name.
pub(super) fn rounding_named(letter: Option<&str>) -> Option<Rounding> {
    let modes = [("e", Rounding::Nearest), ("p", Rounding::Up), ("n", Rounding::Down), ("z", Rounding::Zero)];
    modes.into_iter().find(|known| Some(known.0) == letter).map(|known| known.1)
}

fn dword(value: u32) -> Src {
    Src::int(value.into(), Ty::D)
}

impl Builder {
    pub(super) fn clamp(&mut self, x: Src, low: Src, high: Src) -> Src {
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
            ("hadd" | "rhadd", &[a, b]) if bits >= 32 && is_whole => {
                let (shift, differences) =
                    (if is_signed { Alu::Asr } else { Alu::Shr }, self.binary(BinaryOp::Xor, bits, a, b));
                let half = self.alu(shift, ty, &[differences.cast(ty), dword(1)]).signed(true);
                let [both, rest] = if name == "hadd" {
                    [BinaryOp::And, BinaryOp::Add]
                } else {
                    [BinaryOp::Or, BinaryOp::Sub]
                };
                let common = self.binary(both, bits, a, b);
                self.binary(rest, bits, common, half)
            }
            ("mad_sat", [_, _, _]) if bits == 64 => self.saturated_multiply_add(exact[0], exact[1], exact[2]),
            ("mul_hi", [_, _]) if bits == 64 => self.high_product(exact[0], exact[1]),
            ("upsample", &[high, low]) if bits <= 32 && is_whole => {
                self.reinterpret(&[low, high], Ty::int(bits / 4, true))[0]
            }
            ("mad_hi", &[a, b, c]) => {
                let high = self.integer_function("mul_hi", is_signed, bits, &[a, b])?;
                self.add(high, c)
            }
            ("mul_hi", [_, _]) if bits == 32 => self.alu(Alu::Mulh, ty, &exact),
            ("add_sat" | "sub_sat" | "hadd" | "rhadd" | "mul_hi", [_, _]) | ("mad_sat", [_, _, _])
                if bits <= 32 && is_whole =>
            {
                self.in_more_bits(name, &exact)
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
    fn in_more_bits(&mut self, name: &str, args: &[Src]) -> Src {
        let ty = args[0].ty();
        let is_product = name.starts_with('m');
        let wide = Ty::int(if ty.bytes() == 4 { 8 } else { 4 }, ty.is_signed() || !is_product);
        let mut exact = match name {
            "sub_sat" => {
                let right =
                    if ty.bytes() == 4 { self.widen(args[1]) } else { self.alu(Alu::Mov, wide, &args[1..]) };
                self.alu(Alu::Add, wide, &[args[0], right.negated()])
            }
            _ => self.alu(if is_product { Alu::Mul } else { Alu::Add }, wide, &args[..2]),
        };
        if let Some(&term) = args.get(2).or((name == "rhadd").then_some(&Src::Imm(1, wide))) {
            exact = self.alu(Alu::Add, wide, &[exact, term]);
        }
        match name {
            "mul_hi" => exact.piece(1, ty),
            "hadd" | "rhadd" => self.alu(Alu::Asr, wide, &[exact, dword(1)]).cast(ty),
            _ => self.saturate(exact, ty),
        }
    }

    /// `mad_sat` of qwords, from both halves of the exact result.
    fn saturated_multiply_add(&mut self, left: Src, right: Src, term: Src) -> Src {
        let (high, low) =
            (self.high_product(left, right), self.multiply(left.signed(true), right.signed(true)));
        let sum = self.add(low, term.signed(true));
        let carries = self.compare(Relation::Lt, sum.signed(false), low.signed(false));
        let carry = self.boolean(carries);
        let mut high = self.alu(Alu::Add, Ty::Q, &[high, carry]);
        let (mut expected, mut limit) = (Src::Imm(0, Ty::Q), Src::int(-1, Ty::Q));
        if term.ty().is_signed() {
            let sign = |b: &mut Self, src| b.alu(Alu::Asr, Ty::Q, &[src, dword(63)]);
            let extension = sign(self, term);
            high = self.add(high, extension);
            (expected, limit) = (sign(self, sum), sign(self, high));
            limit = self.alu(Alu::Xor, Ty::Q, &[limit, Src::int(i64::MAX, Ty::Q)]);
        }
        let fits = self.compare(Relation::Eq, high, expected);
        self.select(fits, sum, limit)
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
        if high == low && width >= 32 && is_left {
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
        } else {
            self.rounding = rounding_named(mode).unwrap_or(self.rounding);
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
