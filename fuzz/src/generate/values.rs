//! Statements that compute, and touch no memory.

use super::Kind;
use super::function::Writer;

impl Writer<'_> {
    fn integer_kind(&mut self) -> Kind {
        match self.kind_in_scope() {
            kind @ (Kind::Byte | Kind::Long) => kind,
            _ => Kind::Int,
        }
    }

    pub fn arithmetic(&mut self) {
        let kind = self.integer_kind();
        let operations = [
            "add", "add", "add", "sub", "mul", "shl", "lshr", "ashr", "and", "and", "or", "xor", "udiv",
            "sdiv", "urem", "srem",
        ];
        let operation = self.pick(&operations);
        let flag = self.flag(match operation {
            "add" | "sub" | "mul" | "shl" => &["nsw ", "nuw ", "nuw nsw "],
            "lshr" | "ashr" | "udiv" | "sdiv" => &["exact "],
            "or" => &["disjoint "],
            _ => &[],
        });
        let mut operands = [self.value(kind), self.operand(kind)];
        if self.one_in(5) {
            operands.reverse();
        }
        self.define(kind, format!("{operation} {flag}{} {}", kind.ty(), operands.join(", ")));
    }

    pub fn conversion(&mut self) {
        let widths = [Kind::Bool, Kind::Byte, Kind::Int, Kind::Long];
        let source = self.kind_in_scope();
        let from = widths.iter().position(|&kind| kind == source).unwrap_or(2);
        let to = if from != 2 && self.rng.bool() { 2 } else { (from + self.rng.usize(1..4)) % 4 };
        let (operation, flags): (_, &[_]) = match self.rng.bool() {
            _ if to < from => ("trunc", &["nuw ", "nsw "]),
            true => ("zext", &["nneg "]),
            false => ("sext", &[]),
        };
        let (flag, value) = (self.flag(flags), self.value(widths[from]));
        self.define(
            widths[to],
            format!("{operation} {flag}{} {value} to {}", widths[from].ty(), widths[to].ty()),
        );
    }

    pub fn integer_intrinsic(&mut self) {
        let kind = self.integer_kind();
        let (ty, a, b) = (kind.ty(), self.value(kind), self.operand(kind));
        let name = self.pick(&[
            "umin", "umax", "smin", "smax", "usub.sat", "uadd.sat", "expect", "abs", "ctlz", "cttz", "ctpop",
            "",
        ]);
        let rest = match name {
            "abs" | "ctlz" | "cttz" => format!(", i1 {}", self.plan.poisonous && self.rng.bool()),
            "ctpop" => String::new(),
            "" => {
                let name = self.pick(&["sadd", "uadd", "usub", "smul", "umul"]);
                let pair = self.temporary(format!(
                    "call {{ {ty}, i1 }} @llvm.{name}.with.overflow.{ty}({ty} {a}, {ty} {b})"
                ));
                self.define(kind, format!("extractvalue {{ {ty}, i1 }} {pair}, 0"));
                self.define(Kind::Bool, format!("extractvalue {{ {ty}, i1 }} {pair}, 1"));
                return;
            }
            _ => format!(", {ty} {b}"),
        };
        self.define(kind, format!("call {ty} @llvm.{name}.{ty}({ty} {a}{rest})"));
    }

    pub fn real_arithmetic(&mut self) {
        let (a, b) = (self.value(Kind::Real), self.operand(Kind::Real));
        let flag = self.flag(&["nnan ", "ninf ", "nsz ", "nnan ninf "]);
        let instruction = match self.rng.u8(..12) {
            0..5 => format!(
                "{} {flag}double {a}, {b}",
                self.pick(&["fadd", "fsub", "fmul", "fmul", "fdiv", "frem"])
            ),
            5 => format!("fneg {flag}double {a}"),
            6 | 7 => {
                format!("call double @llvm.{}.f64(double {a})", self.pick(&["fabs", "fabs", "sqrt", "floor"]))
            }
            8 => {
                let name = self.pick(&["copysign", "minnum", "maxnum"]);
                format!("call double @llvm.{name}.f64(double {a}, double {b})")
            }
            9 => {
                let kind = self.integer_kind();
                format!("{} {} {} to double", self.pick(&["sitofp", "uitofp"]), kind.ty(), self.value(kind))
            }
            10 => format!("fpext float {} to double", self.temporary(format!("fptrunc double {a} to float"))),
            _ => {
                let operation = self.pick(&["fptosi", "fptoui"]);
                return drop(self.define(Kind::Int, format!("{operation} double {a} to i32")));
            }
        };
        self.define(Kind::Real, instruction);
    }

    pub fn condition(&mut self) -> String {
        let kind = self.kind_in_scope();
        let (a, b) = (self.value(kind), self.operand(kind));
        let instruction = match kind {
            Kind::Bool if self.rng.bool() => return a,
            Kind::Bool => {
                let other = self.condition();
                match self.pick(&["and", "or", "xor", "all", "any"]) {
                    "all" => format!("select i1 {a}, i1 {other}, i1 false"),
                    "any" => format!("select i1 {a}, i1 true, i1 {other}"),
                    operation => format!("{operation} i1 {a}, {other}"),
                }
            }
            Kind::Real => {
                let predicate =
                    self.pick(&["oeq", "ogt", "oge", "olt", "one", "ord", "uno", "ueq", "ult", "uge", "une"]);
                format!("fcmp {predicate} double {a}, {b}")
            }
            Kind::Record | Kind::IntPointer | Kind::Callback => {
                let b = if self.rng.bool() { "null" } else { &b };
                format!("icmp {} ptr {a}, {b}", self.pick(&["eq", "ne", "eq", "ne", "ult"]))
            }
            Kind::Byte | Kind::Int | Kind::Long => {
                let flag = if self.one_in(4) { self.flag(&["samesign "]) } else { "" };
                let predicate =
                    self.pick(&["eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle"]);
                let (a, b) = if self.one_in(5) { (b, a) } else { (a, b) };
                format!("icmp {flag}{predicate} {} {a}, {b}", kind.ty())
            }
        };
        self.define(Kind::Bool, instruction)
    }

    pub fn select(&mut self) {
        let kind = self.kind_in_scope();
        let (condition, ty) = (self.condition(), kind.ty());
        let mut arms = [self.value(kind), self.operand(kind)];
        self.rng.shuffle(&mut arms);
        self.define(kind, format!("select i1 {condition}, {ty} {}, {ty} {}", arms[0], arms[1]));
    }

    pub fn freeze(&mut self) {
        let kind = self.kind_in_scope();
        let value = self.value(kind);
        self.define(kind, format!("freeze {} {value}", kind.ty()));
    }

    /// Passes a value through a struct in registers.
    pub fn pair(&mut self) {
        let kind = self.kind_in_scope();
        let (ty, a, b) = (kind.ty(), self.value(kind), self.operand(kind));
        let half = self.temporary(format!("insertvalue {{ {ty}, {ty} }} poison, {ty} {a}, 0"));
        let whole = self.temporary(format!("insertvalue {{ {ty}, {ty} }} {half}, {ty} {b}, 1"));
        let field = self.rng.u8(..2);
        self.define(kind, format!("extractvalue {{ {ty}, {ty} }} {whole}, {field}"));
    }

    pub fn assume(&mut self) {
        let condition = self.condition();
        self.emit(format!("call void @llvm.assume(i1 {condition})"));
    }
}
