//! Random functions over integers so narrow that every input can be run.
//!
//! Variables live in stack slots, which the analysis turns into SSA values. `@fail` never returns.

use std::fmt::Write;

use fastrand::Rng;

const VARIABLES: usize = 4;
const PREDICATES: [&str; 10] = ["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"];
const OPERATIONS: [&str; 28] = [
    "add",
    "add",
    "add nuw",
    "add nsw",
    "add nuw nsw",
    "sub",
    "sub",
    "sub nuw",
    "sub nsw",
    "sub nuw nsw",
    "mul",
    "mul nuw",
    "mul nsw",
    "shl",
    "shl nuw",
    "shl nsw",
    "shl nuw nsw",
    "lshr",
    "lshr exact",
    "ashr",
    "udiv",
    "urem",
    "sdiv",
    "srem",
    "and",
    "or",
    "or disjoint",
    "xor",
];

pub struct Generator {
    random: Rng,
    bits: u32,
    text: String,
    count: u32,
    may_call: bool,
}

impl Generator {
    /// A module whose `@f` takes `arguments` integers of `bits` bits.
    pub fn module(seed: u64, bits: u32, arguments: usize) -> String {
        let mut this =
            Self { random: Rng::with_seed(seed), bits, text: String::new(), count: 0, may_call: false };
        let endian = this.pick(&["e", "E"]);
        this.line(format!("target datalayout = \"{endian}\"\ndeclare void @fail() noreturn"));
        this.function("helper", 2, ", ptr %bytes", 3);
        this.may_call = true;
        this.function("f", arguments, "", 7);
        this.text
    }

    fn pick<T: Copy>(&mut self, all: &[T]) -> T {
        all[self.random.usize(..all.len())]
    }

    fn line(&mut self, line: String) {
        writeln!(self.text, "{line}").unwrap();
    }

    fn name(&mut self) -> String {
        self.count += 1;
        format!("t{}", self.count)
    }

    fn value(&mut self, definition: String) -> String {
        let name = format!("%{}", self.name());
        self.line(format!("{name} = {definition}"));
        name
    }

    fn function(&mut self, name: &str, arguments: usize, more: &str, statements: usize) {
        let bits = self.bits;
        let parameters: Vec<_> =
            (0..arguments).map(|at| format!("i{bits} {} %a{at}", self.pick(&["", "noundef"]))).collect();
        self.line(format!("define i{bits} @{name}({}{more}) {{", parameters.join(", ")));
        if more.is_empty() {
            self.line("%bytes = alloca [4 x i8]\nstore i32 0, ptr %bytes".into());
        }
        for at in 0..VARIABLES {
            let first = if at < arguments { format!("%a{at}") } else { "0".into() };
            self.line(format!("%v{at} = alloca i{bits}\nstore i{bits} {first}, ptr %v{at}"));
        }
        self.statements(statements, 2);
        let result = self.expression(1);
        self.line(format!("ret i{bits} {result}\n}}"));
    }

    fn variable(&mut self) -> String {
        let at = self.random.usize(..VARIABLES);
        self.value(format!("load i{}, ptr %v{at}", self.bits))
    }

    fn operand(&mut self, depth: u32) -> String {
        match self.random.u8(..5) {
            0 => self.random.i64(..).rem_euclid(1 << self.bits).to_string(),
            1 => self.pick(&["1", "1", "2", "-1", "0"]).into(),
            _ => self.expression(depth),
        }
    }

    /// The address of `size` of the four bytes.
    fn address(&mut self, size: u32) -> String {
        let index = match self.random.u8(..3) {
            0 if size == 1 => {
                let (bits, variable) = (self.bits, self.variable());
                let wide = self.value(format!("zext i{bits} {variable} to i64"));
                self.value(format!("and i64 {wide}, {}", 1 + 2 * u8::from(self.count.is_multiple_of(2))))
            }
            _ => self.random.u32(..=4 - size).to_string(),
        };
        let flags = self.pick(&["", "inbounds", "inbounds nuw"]);
        self.value(format!("getelementptr {flags} i8, ptr %bytes, i64 {index}"))
    }

    fn expression(&mut self, depth: u32) -> String {
        let (bits, Some(depth)) = (self.bits, depth.checked_sub(1)) else { return self.variable() };
        let (a, b) = (self.expression(depth), self.operand(depth));
        let definition = match self.random.u8(..20) {
            0..9 => format!("{} i{bits} {a}, {b}", self.pick(&OPERATIONS)),
            9 => format!("select i1 {}, i{bits} {a}, i{bits} {b}", self.condition(depth)),
            10 | 11 => {
                let name = self.pick(&["umin", "umax", "smin", "smax", "uadd.sat", "usub.sat"]);
                format!("call i{bits} @llvm.{name}.i{bits}(i{bits} {a}, i{bits} {b})")
            }
            12 => match self.pick(&["abs", "ctlz", "cttz", "ctpop"]) {
                "ctpop" => format!("call i{bits} @llvm.ctpop.i{bits}(i{bits} {a})"),
                name => format!("call i{bits} @llvm.{name}.i{bits}(i{bits} {a}, i1 {})", self.random.bool()),
            },
            13 | 14 => {
                let [a, b] = [a, b].map(|operand| {
                    let extension = self.pick(&["zext", "zext nneg", "sext"]);
                    self.value(format!("{extension} i{bits} {operand} to i8"))
                });
                let operation = self.pick(&OPERATIONS);
                let wide = self.value(format!("{operation} i8 {a}, {b}"));
                format!("trunc {} i8 {wide} to i{bits}", self.pick(&["", "", "nuw", "nsw"]))
            }
            15 => {
                let size = self.pick(&[1, 1, 2]);
                let address = self.address(size);
                let wide = self.value(format!("load i{}, ptr {address}", 8 * size));
                let shift = 8 * self.random.u32(..size);
                let part = self.value(format!("lshr i{} {wide}, {shift}", 8 * size));
                format!("trunc i{} {part} to i{bits}", 8 * size)
            }
            16 if self.may_call => format!("call i{bits} @helper(i{bits} {a}, i{bits} {b}, ptr %bytes)"),
            17 => format!("freeze i{bits} {a}"),
            _ => return a,
        };
        self.value(definition)
    }

    fn condition(&mut self, depth: u32) -> String {
        let (bits, a, b) = (self.bits, self.expression(depth), self.operand(depth.saturating_sub(1)));
        let definition = match self.random.u8(..12) {
            0 => {
                let name = self.pick(&["uadd", "sadd", "usub", "ssub", "umul", "smul"]);
                let pair = self.value(format!(
                    "call {{i{bits}, i1}} @llvm.{name}.with.overflow.i{bits}(i{bits} {a}, i{bits} {b})"
                ));
                format!("extractvalue {{i{bits}, i1}} {pair}, 1")
            }
            1 => format!(
                "{} i1 {}, {}",
                self.pick(&["and", "or", "xor"]),
                self.condition(0),
                self.condition(0)
            ),
            2 => format!(
                "select i1 {}, i1 {}, i1 {}",
                self.condition(0),
                self.condition(depth),
                self.random.bool()
            ),
            3 => format!("icmp samesign {} i{bits} {a}, {b}", self.pick(&PREDICATES)),
            _ => format!("icmp {} i{bits} {a}, {b}", self.pick(&PREDICATES)),
        };
        self.value(definition)
    }

    fn step(&mut self, at: usize) {
        let (bits, operation) = (self.bits, self.pick(&["add", "add nuw", "add nsw", "sub", "sub nuw"]));
        let (old, by) = (self.value(format!("load i{bits}, ptr %v{at}")), self.pick(&[1, 1, 1, 2, -1]));
        let new = self.value(format!("{operation} i{bits} {old}, {by}"));
        self.line(format!("store i{bits} {new}, ptr %v{at}"));
    }

    fn statements(&mut self, count: usize, depth: u32) {
        for _ in 0..count {
            let (bits, at) = (self.bits, self.random.usize(..VARIABLES));
            let [first, second, after] = [(); 3].map(|()| self.name());
            match self.random.u8(..if depth > 0 { 13 } else { 8 }) {
                0 | 1 => {
                    let value = self.expression(2);
                    self.line(format!("store i{bits} {value}, ptr %v{at}"));
                }
                2 => self.step(at),
                3 => {
                    let (size, value) = (self.pick(&[1, 1, 2]), self.expression(1));
                    let (wide, address) =
                        (self.value(format!("sext i{bits} {value} to i{}", 8 * size)), self.address(size));
                    self.line(format!("store i{} {wide}, ptr {address}", 8 * size));
                }
                4..8 => {
                    let depth = self.random.u32(..2);
                    let condition = self.condition(depth);
                    self.line(format!("br i1 {condition}, label %{first}, label %{after}"));
                    let end = if self.random.u8(..6) == 0 {
                        "call void @fail()\nunreachable".into()
                    } else {
                        format!("br label %{after}")
                    };
                    self.line(format!("{first}:\n{end}\n{after}:"));
                }
                8 | 9 => {
                    let (condition, value) = (self.condition(1), self.expression(1));
                    let cases = [0, 1, 3].map(|case| {
                        format!("i{bits} {case}, label %{}", self.pick(&[&first, &first, &after]))
                    });
                    match self.random.u8(..4) {
                        0 => self
                            .line(format!("switch i{bits} {value}, label %{second} [ {} ]", cases.join(" "))),
                        _ => self.line(format!("br i1 {condition}, label %{first}, label %{second}")),
                    }
                    for arm in [first, second] {
                        self.line(format!("{arm}:"));
                        self.statements(2, depth - 1);
                        self.line(format!("br label %{after}"));
                    }
                    self.line(format!("{after}:"));
                }
                _ => {
                    let is_rotated = self.random.bool();
                    self.line(format!("br label %{}\n{first}:", if is_rotated { &second } else { &first }));
                    let (counter, bound) = (self.value(format!("load i{bits}, ptr %v{at}")), self.operand(0));
                    let predicate = self.pick(&["ult", "ult", "ne", "slt", "ugt"]);
                    let goes_on = self.value(format!("icmp {predicate} i{bits} {counter}, {bound}"));
                    self.line(format!("br i1 {goes_on}, label %{second}, label %{after}\n{second}:"));
                    self.statements(3, depth - 1);
                    self.step(at);
                    self.line(format!("br label %{first}\n{after}:"));
                }
            }
        }
    }
}
