//! One random operation of a given type. Operands are first made safe, so that none gives poison.

use super::program::{Generator, Ty};

const PREDICATES: [&str; 10] = ["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"];

impl Generator {
    pub(super) fn expression(&mut self, ty: Ty) -> String {
        match self.rng.u8(..16) {
            0..4 => self.binary(ty),
            4 => {
                let from = ty.with_bits(self.width());
                let (value, extension) = (self.value(from), self.pick(&["zext", "sext"]));
                self.resize(from, &value, ty.bits, extension)
            }
            5 => {
                let from = self.same_size(ty);
                let value = self.value(from);
                let frozen = self.emit(format!("freeze {from} {value}"));
                self.emit(format!("bitcast {from} {frozen} to {ty}"))
            }
            6 | 7 => {
                let (compared, predicate) = (ty.with_bits(self.width()), self.pick(&PREDICATES));
                let [a, b, then, otherwise] = [compared, compared, ty, ty].map(|ty| self.value(ty));
                let condition = self.emit(format!("icmp {predicate} {compared} {a}, {b}"));
                self.emit(format!("select {} {condition}, {ty} {then}, {ty} {otherwise}", ty.with_bits(1)))
            }
            8..11 => self.lanes(ty),
            11 | 12 => self.through_float(ty),
            _ => self.intrinsic(ty),
        }
    }

    pub(super) fn resize(&mut self, from: Ty, value: &str, bits: u32, extension: &str) -> String {
        let op = [extension, "bitcast", "trunc"][(from.bits.cmp(&bits) as isize + 1) as usize];
        self.emit(format!("{op} {from} {value} to {}", from.with_bits(bits)))
    }

    /// A type with as many bits.
    pub(super) fn same_size(&mut self, ty: Ty) -> Ty {
        let lengths: Vec<u32> = (1..=32).filter(|&len| ty.size().is_multiple_of(len)).collect();
        let len = self.pick(&lengths);
        Ty { bits: ty.size() / len, lanes: (len > 1 || self.rng.bool()).then_some(len) }
    }

    /// A value whose lanes are all below `limit`.
    fn below(&mut self, ty: Ty, limit: u32) -> String {
        let value = self.value(ty);
        if ty.bits <= limit.ilog2() {
            value
        } else {
            self.emit(format!("urem {ty} {value}, {}", ty.splat(limit.into())))
        }
    }

    fn binary(&mut self, ty: Ty) -> String {
        let ops =
            ["add", "sub", "mul", "and", "or", "xor", "shl", "lshr", "ashr", "udiv", "urem", "sdiv", "srem"];
        // One bit has no safe signed divisor.
        let op = self.pick(if ty.bits == 1 { &ops[..6] } else { &ops });
        let left = self.value(ty);
        let mut right = if op.contains("sh") { self.below(ty, ty.bits) } else { self.value(ty) };
        if op.ends_with("div") || op.ends_with("rem") {
            let next = self.emit(format!("add {ty} {right}, {}", ty.splat(1)));
            let is_safe = self.emit(format!("icmp ugt {ty} {next}, {}", ty.splat(1)));
            right = self.emit(format!(
                "select {} {is_safe}, {ty} {right}, {ty} {}",
                ty.with_bits(1),
                ty.splat(1)
            ));
        }
        self.emit(format!("{op} {ty} {left}, {right}"))
    }

    /// A lane's number, with its type: a constant, or a value of any width.
    fn index(&mut self, vector: Ty) -> String {
        let ty = Ty::int(self.width().max(2));
        if self.rng.bool() {
            format!("i32 {}", self.rng.u32(..vector.len()))
        } else {
            format!("{ty} {}", self.below(ty, vector.len()))
        }
    }

    fn lanes(&mut self, ty: Ty) -> String {
        let (source, scalar) = (self.vector(ty.bits), Ty::int(ty.bits));
        match (ty.lanes, self.rng.bool()) {
            (None, true) => {
                let (vector, index) = (self.value(source), self.index(source));
                self.emit(format!("extractelement {source} {vector}, {index}"))
            }
            (None, false) => {
                let op = self.pick(&["add", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax"]);
                let vector = self.value(source);
                self.emit(format!("call {ty} @llvm.vector.reduce.{op}({source} {vector})"))
            }
            (Some(_), true) => {
                let (vector, lane, index) = (self.value(ty), self.value(scalar), self.index(ty));
                self.emit(format!("insertelement {ty} {vector}, {scalar} {lane}, {index}"))
            }
            (Some(len), false) => {
                let (a, b) = (self.value(source), self.value(source));
                let mask: Vec<String> =
                    (0..len).map(|_| format!("i32 {}", self.rng.u32(..2 * source.len()))).collect();
                self.emit(format!(
                    "shufflevector {source} {a}, {source} {b}, <{len} x i32> <{}>",
                    mask.join(", ")
                ))
            }
        }
    }

    /// From an integer to a float and back. The float may be infinite, but is never a NaN.
    fn through_float(&mut self, ty: Ty) -> String {
        let (name, bits) = self.pick(&[("float", 32), ("double", 64)]);
        let (from, float) = (ty.with_bits(self.width()), ty.of(name));
        let (value, op) = (self.value(from), self.pick(&["uitofp", "sitofp"]));
        let value = self.emit(format!("{op} {from} {value} to {float}"));
        let factor = self.pick(&["1.0", "-0.375", "0x3D70000000000000", "1024.0"]);
        let factor = ty.lanes.map_or(factor.into(), |_| format!("splat ({name} {factor})"));
        let value = match self.rng.u8(..4) {
            0 => self.emit(format!("fneg {float} {value}")),
            1 => self.emit(format!("call {float} @llvm.fabs({float} {value})")),
            _ => self.emit(format!("fmul {float} {value}, {factor}")),
        };
        if ty.bits > 1 && self.rng.bool() {
            let op = self.pick(&["fptoui", "fptosi"]);
            return self.emit(format!("call {ty} @llvm.{op}.sat({float} {value})"));
        }
        let encoding = self.emit(format!("bitcast {float} {value} to {}", ty.with_bits(bits)));
        let upper = self.emit(format!("call {0} @llvm.bswap({0} {encoding})", ty.with_bits(bits)));
        self.resize(ty.with_bits(bits), &upper, ty.bits, "zext")
    }

    fn intrinsic(&mut self, ty: Ty) -> String {
        if ty.bits == 1 {
            return self.binary(ty);
        }
        let [a, b, c] = [(); 3].map(|()| format!("{ty} {}", self.value(ty)));
        let sign = self.pick(&["s", "u"]);
        let (name, args) = match self.rng.u8(..8) {
            0 => (self.pick(&["ctlz", "cttz", "abs"]).into(), format!("{a}, i1 false")),
            1 if ty.bits.is_multiple_of(16) => ("bswap".into(), a),
            1 | 2 => (self.pick(&["ctpop", "bitreverse"]).into(), a),
            3 => (self.pick(&["fshl", "fshr"]).into(), format!("{a}, {b}, {c}")),
            4 => (format!("{sign}shl.sat"), format!("{a}, {ty} {}", self.below(ty, ty.bits))),
            5 | 6 => (
                format!("{sign}{}", self.pick(&["min", "max", "cmp", "add.sat", "sub.sat"])),
                format!("{a}, {b}"),
            ),
            _ => {
                let (op, flag) = (self.pick(&["add", "sub", "mul"]), ty.with_bits(1));
                let both =
                    self.emit(format!("call {{ {ty}, {flag} }} @llvm.{sign}{op}.with.overflow({a}, {b})"));
                let [value, overflows] =
                    [0, 1].map(|index| self.emit(format!("extractvalue {{ {ty}, {flag} }} {both}, {index}")));
                let overflows = self.resize(flag, &overflows, ty.bits, "sext");
                return self.emit(format!("xor {ty} {value}, {overflows}"));
            }
        };
        self.emit(format!("call {ty} @llvm.{name}({args})"))
    }
}
