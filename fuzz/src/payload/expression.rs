//! Scalar and vector expressions. None is poison, and none shows the bits of a NaN.

use super::function::{DIGEST, Function};
use super::types::{Kind, Type};

impl Function<'_> {
    pub fn any_element(&mut self, len: u32) -> Type {
        let is_float = self.one_in(4);
        Type {
            bits: self.pick(if is_float { &[16, 32, 32, 64] } else { &[1, 8, 16, 32, 32, 32, 64] }),
            is_float,
            len,
        }
    }

    pub fn any_type(&mut self) -> Type {
        let len = self.pick(&[1, 1, 1, 1, 1, 2, 3, 4]);
        self.any_element(len)
    }

    fn constant(&mut self, ty: Type) -> String {
        if ty.len > 1 {
            let elements: Vec<_> =
                (0..ty.len).map(|_| format!("{} {}", ty.element(), self.constant(ty.element()))).collect();
            return format!("<{}>", elements.join(", "));
        }
        if ty.is_float {
            return self.pick(&["0.0", "-0.0", "1.0", "-1.5", "0.375", "3.0", "100.0", "-2047.0"]).into();
        }
        let (random, top) = (self.unit.rng.i64(..), i64::MIN >> (64 - ty.bits));
        let number = self.pick(&[0, 1, -1, 2, 3, 7, 16, 100, top, !top, random, random]);
        (number << (64 - ty.bits) >> (64 - ty.bits)).to_string()
    }

    /// Calls an intrinsic whose operands have one type.
    fn intrinsic(&mut self, name: &str, ty: Type, operands: &[String]) -> String {
        let mut typed: Vec<String> = operands.iter().map(|operand| format!("{ty} {operand}")).collect();
        typed.extend(matches!(name, "abs" | "ctlz" | "cttz").then(|| "i1 false".into()));
        self.call(&ty.to_string(), &format!("llvm.{name}.{}", ty.suffix()), &typed)
    }

    /// An integer below `bound`, which is a power of two.
    pub fn index(&mut self, bound: u32) -> String {
        let value = if self.one_in(2) { self.uniform() } else { self.value(Type::I32, 0) };
        self.emit(format!("and i32 {value}, {}", bound - 1))
    }

    fn position(&mut self, len: u32) -> String {
        if self.one_in(3) { self.index(1 << len.ilog2()) } else { self.unit.rng.u32(..len).to_string() }
    }

    fn resize(&mut self, from: Type, value: String, len: u32) -> String {
        let to = Type { len, ..from };
        match (from.len, len) {
            _ if from == to => value,
            (_, 1) => {
                let position = self.position(from.len);
                self.emit(format!("extractelement {from} {value}, i32 {position}"))
            }
            (1, _) => {
                let (rest, position) = (self.existing(Kind::Data(to)), self.position(len));
                let rest = rest.unwrap_or_else(|| self.constant(to));
                self.emit(format!("insertelement {to} {rest}, {from} {value}, i32 {position}"))
            }
            _ => {
                let mask: Vec<_> =
                    (0..len).map(|_| format!("i32 {}", self.unit.rng.u32(..2 * from.len))).collect();
                let other = self.value(from, 0);
                self.emit(format!(
                    "shufflevector {from} {value}, {from} {other}, <{len} x i32> <{}>",
                    mask.join(", ")
                ))
            }
        }
    }

    /// A value of any type, from one of any other.
    pub fn convert(&mut self, from: Type, value: String, to: Type) -> String {
        let plain = |ty: Type| !ty.is_float && ty.bits > 1;
        if from != to && plain(from) && plain(to) && from.bits * from.len == to.bits * to.len {
            return self.emit(format!("bitcast {from} {value} to {to}"));
        }
        let (value, from) = (self.resize(from, value, to.len), Type { len: to.len, ..from });
        let op = match (from.is_float, to.is_float) {
            _ if from == to => return value,
            (true, false) if to.bits == 1 => return self.compare(from, value, 0),
            (true, false) if self.one_in(2) => {
                let name = format!(
                    "llvm.{}.sat.{}.{}",
                    self.pick(&["fptosi", "fptoui"]),
                    to.suffix(),
                    from.suffix()
                );
                return self.call(&to.to_string(), &name, &[format!("{from} {value}")]);
            }
            (true, false) => {
                let (op, low) = self.pick(&[("fptosi", "-120.0"), ("fptoui", "0.5")]);
                let [low, high] = [low, "120.0"].map(|bound| from.splat(bound));
                let above = self.intrinsic("maxnum", from, &[value, low]);
                let within = self.intrinsic("minnum", from, &[above, high]);
                return self.emit(format!("{op} {from} {within} to {to}"));
            }
            (false, true) => self.pick(&["sitofp", "uitofp"]),
            (true, true) => ["fptrunc", "fpext"][usize::from(from.bits < to.bits)],
            _ if from.bits < to.bits => self.pick(&["sext", "zext"]),
            _ => "trunc",
        };
        self.emit(format!("{op} {from} {value} to {to}"))
    }

    fn compare(&mut self, ty: Type, value: String, depth: u32) -> String {
        let other = self.value(ty, depth);
        let (op, predicates) = match ty.is_float {
            true => ("fcmp", "oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une"),
            false => ("icmp", "eq ne ugt uge ult ule sgt sge slt sle"),
        };
        let predicate = self.pick(&predicates.split(' ').collect::<Vec<_>>());
        self.emit(format!("{op} {predicate} {ty} {value}, {other}"))
    }

    fn float_operation(&mut self, ty: Type, [a, b]: [String; 2]) -> String {
        match self.pick(&["fadd", "fadd", "fsub", "fmul", "fmul", "fdiv", "fneg", "fma", "unary"]) {
            "fneg" => self.emit(format!("fneg {ty} {a}")),
            "fma" => {
                let c = self.value(ty, 0);
                self.intrinsic("fma", ty, &[a, b, c])
            }
            "unary" => {
                let name = self.pick(&["fabs", "floor", "ceil", "trunc", "rint", "round", "sqrt"]);
                self.intrinsic(name, ty, &[a])
            }
            op => self.emit(format!("{op} {ty} {a}, {b}")),
        }
    }

    fn integer_operation(&mut self, ty: Type, [a, mut b]: [String; 2]) -> String {
        let names = match self.unit.rng.u32(..8) {
            _ if ty.bits == 1 => "and or xor",
            0..4 => "add add sub mul and or xor",
            4 => "shl lshr ashr",
            5 => "udiv sdiv urem srem",
            6 => "smin smax umin umax uadd.sat sadd.sat usub.sat ssub.sat",
            _ => "abs ctpop ctlz cttz bitreverse bswap fshl fshr",
        };
        let op = self.pick(&names.split(' ').collect::<Vec<_>>());
        match op {
            "shl" | "lshr" | "ashr" if self.one_in(2) => b = ty.splat(self.unit.rng.u32(..ty.bits)),
            "shl" | "lshr" | "ashr" => b = self.emit(format!("and {ty} {b}, {}", ty.splat(ty.bits - 1))),
            "udiv" | "sdiv" | "urem" | "srem" if self.one_in(2) => {
                b = ty.splat(self.pick(&[1, 2, 3, 7, 8, 10, -4, -5]))
            }
            "udiv" | "sdiv" | "urem" | "srem" => {
                // Neither 0 nor -1.
                let [clear, set] = [-3, 1].map(|bits| ty.splat(bits));
                let cleared = self.emit(format!("and {ty} {b}, {clear}"));
                b = self.emit(format!("or {ty} {cleared}, {set}"));
            }
            "add" | "sub" | "mul" | "and" | "or" | "xor" => {}
            "bswap" if ty.bits == 8 => return a,
            "abs" | "ctpop" | "ctlz" | "cttz" | "bitreverse" | "bswap" => {
                return self.intrinsic(op, ty, &[a]);
            }
            "fshl" | "fshr" => {
                let (low, count) = (self.pick(&[a.clone(), b]), self.value(ty, 0));
                return self.intrinsic(op, ty, &[a, low, count]);
            }
            _ => return self.intrinsic(op, ty, &[a, b]),
        }
        self.emit(format!("{op} {ty} {a}, {b}"))
    }

    fn leaf(&mut self, ty: Type) -> String {
        if let Some(known) = self.existing(Kind::Data(ty)).filter(|_| !self.one_in(3)) {
            return known;
        }
        let source = self.find(|variable| !matches!(variable.kind, Kind::Payload { .. })).unwrap_or(DIGEST);
        match (self.unit.rng.u32(..6), self.variables[source].kind) {
            (0 | 1, _) => self.constant(ty),
            (2, _) => self.convert(Type::I32, "%lane".into(), ty),
            (_, Kind::Data(from)) => self.convert(from, self.variables[source].value.clone(), ty),
            _ => self.convert(Type::I32, self.variables[source].value.clone(), ty),
        }
    }

    /// An expression with operations nested so deep.
    pub fn value(&mut self, ty: Type, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(ty) };
        if ty.bits == 1 && !self.one_in(3) {
            let compared = self.any_element(ty.len);
            let value = self.value(compared, depth);
            return self.compare(compared, value, 0);
        }
        let operands = [self.value(ty, depth), self.leaf(ty)];
        if self.one_in(8) {
            let test = Type::int(1, self.pick(&[1, ty.len]));
            let (condition, [a, b]) = (self.value(test, 1), operands);
            return self.emit(format!("select {test} {condition}, {ty} {a}, {ty} {b}"));
        }
        if ty.is_float { self.float_operation(ty, operands) } else { self.integer_operation(ty, operands) }
    }

    /// Folds every bit of an integer, or of a vector of them, into the digest.
    pub fn observe(&mut self, ty: Type, value: String) {
        let words = Type::int(32, (ty.bits * ty.len).div_ceil(32));
        let (ty, value) = match ty.bits * ty.len % 32 {
            0 => (words, self.convert(ty, value, words)),
            _ => (Type::int(32, ty.len), self.convert(ty, value, Type::int(32, ty.len))),
        };
        for index in 0..ty.len {
            let word = if ty.len == 1 {
                value.clone()
            } else {
                self.emit(format!("extractelement {ty} {value}, i32 {index}"))
            };
            let kept = self.emit(format!("mul i32 {}, 31", self.variables[DIGEST].value));
            self.variables[DIGEST].value = self.emit(format!("add i32 {kept}, {word}"));
        }
    }
}
