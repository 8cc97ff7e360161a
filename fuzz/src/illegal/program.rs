//! The frame of a generated kernel: its types and values, control flow, calls and memory.

use std::fmt;

use fastrand::Rng;

const HEADER: &str = r#"target datalayout = "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-G1"
target triple = "spir64-unknown-unknown"
"#;

const WIDTHS: [u32; 20] = [1, 2, 3, 7, 8, 12, 16, 17, 24, 32, 33, 48, 63, 64, 65, 72, 96, 128, 130, 200];
const LENGTHS: [u32; 11] = [1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 32];

/// The most bits in one vector, which keeps the kernels quick to interpret.
const MAX_VECTOR_BITS: u32 = 600;

/// An integer or a vector of integers.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Ty {
    pub bits: u32,
    pub lanes: Option<u32>,
}

impl Ty {
    pub fn int(bits: u32) -> Self {
        Self { bits, lanes: None }
    }

    pub fn with_bits(self, bits: u32) -> Self {
        Self { bits, ..self }
    }

    pub fn len(self) -> u32 {
        self.lanes.unwrap_or(1)
    }

    pub fn size(self) -> u32 {
        self.bits * self.len()
    }

    /// The same shape with another element.
    pub fn of(self, element: &str) -> String {
        self.lanes.map_or(element.into(), |lanes| format!("<{lanes} x {element}>"))
    }

    pub fn splat(self, number: i64) -> String {
        let number = if self.bits == 1 { number & 1 } else { number };
        self.lanes.map_or(number.to_string(), |_| format!("splat (i{} {number})", self.bits))
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.of(&format!("i{}", self.bits)))
    }
}

pub(super) struct Generator {
    pub rng: Rng,
    /// Types, globals and finished functions.
    outside: String,
    code: String,
    block: String,
    names: u32,
    /// The values that dominate the end of the code.
    pub pool: Vec<(Ty, String)>,
}

/// The text of the kernel with this seed. Intrinsics are left for the reader to declare.
pub fn generate(seed: u64) -> String {
    let (outside, code, block, pool) = (HEADER.into(), String::new(), "%entry".into(), Vec::new());
    let mut generator = Generator { rng: Rng::with_seed(seed), outside, code, block, names: 0, pool };
    let mut hashes = ["0"; 16].map(String::from);
    for step in 0..generator.rng.usize(8..20) {
        let ty = generator.ty();
        let value = generator.statement(ty, 2);
        hashes[step % 16] = generator.hash(ty, &value, &hashes[step % 16]);
    }
    for (index, hash) in hashes.iter().enumerate() {
        let slot = generator.emit(format!("getelementptr i32, ptr addrspace(1) %out, i64 {index}"));
        generator.line(format!("store i32 {hash}, ptr addrspace(1) {slot}"));
    }
    let Generator { outside, code, .. } = generator;
    format!(
        "{outside}define spir_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {{\nentry:\n{code}  ret void\n}}\n"
    )
}

impl Generator {
    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    pub fn width(&mut self) -> u32 {
        if self.rng.u8(..4) == 0 { self.rng.u32(1..=140) } else { self.pick(&WIDTHS) }
    }

    /// A vector of integers of this width.
    pub fn vector(&mut self, bits: u32) -> Ty {
        Ty { bits, lanes: Some(self.pick(&LENGTHS).min(MAX_VECTOR_BITS / bits).max(1)) }
    }

    pub fn ty(&mut self) -> Ty {
        match self.rng.u8(..8) {
            0..3 if !self.pool.is_empty() => self.pool[self.rng.usize(..self.pool.len())].0,
            0..5 => Ty::int(self.width()),
            _ => {
                let bits = if self.rng.bool() { self.width() } else { self.pick(&[1, 8, 32, 64]) };
                self.vector(bits)
            }
        }
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    pub fn line(&mut self, line: String) {
        self.code += &format!("  {line}\n");
    }

    pub fn emit(&mut self, instruction: String) -> String {
        let name = self.name("%v");
        self.line(format!("{name} = {instruction}"));
        name
    }

    fn start(&mut self, block: &str) {
        self.code += &format!("{}:\n", &block[1..]);
        self.block = block.into();
    }

    /// Random bits, or those of an edge case.
    fn number(&mut self, bits: u32) -> String {
        let (style, edge) = (self.rng.u8(..8), self.rng.u32(..bits));
        let mut bit = |position: u32| match style {
            _ if position >= bits => false,
            0 => position == bits - 1,
            1 => position != bits - 1,
            2 => position <= edge,
            3 => position == edge,
            4 => position <= edge && self.rng.bool(),
            _ => self.rng.bool(),
        };
        let mut digit =
            |index: u32| (0..4).map(|offset| u32::from(bit(4 * index + offset)) << offset).sum::<u32>();
        (0..bits.div_ceil(4)).rev().fold("u0x".into(), |text, index| format!("{text}{:X}", digit(index)))
    }

    pub fn constant(&mut self, ty: Ty) -> String {
        let Some(lanes) = ty.lanes else { return self.number(ty.bits) };
        let lanes: Vec<String> =
            (0..lanes).map(|_| format!("i{} {}", ty.bits, self.number(ty.bits))).collect();
        if self.rng.u8(..16) == 0 { "zeroinitializer".into() } else { format!("<{}>", lanes.join(", ")) }
    }

    /// Some value of this type: an earlier one, a constant, or one that depends on the input.
    pub fn value(&mut self, ty: Ty) -> String {
        let earlier: Vec<&String> =
            self.pool.iter().filter(|each| each.0 == ty).map(|each| &each.1).collect();
        if !earlier.is_empty() && self.rng.bool() {
            return earlier[self.rng.usize(..earlier.len())].clone();
        }
        let (constant, offset) = (self.constant(ty), self.rng.u32(..512));
        match self.rng.u8(..4) {
            0 => constant,
            1 if ty.size().is_multiple_of(8) => {
                let address = self.emit(format!("getelementptr i8, ptr addrspace(1) %in, i64 {offset}"));
                let loaded = self.emit(format!("load {ty}, ptr addrspace(1) {address}, align 1"));
                self.emit(format!("xor {ty} {loaded}, {constant}"))
            }
            _ => {
                let (word, other) = (self.emit("load i32, ptr addrspace(1) %in".into()), self.constant(ty));
                let condition = self.emit(format!("icmp eq i32 {word}, {}", 10 + offset % 2));
                self.emit(format!("select i1 {condition}, {ty} {constant}, {ty} {other}"))
            }
        }
    }

    /// Mixes every bit of a value into a word.
    fn hash(&mut self, ty: Ty, value: &str, so_far: &str) -> String {
        let (whole, words) = (Ty::int(ty.size()), Ty { bits: 32, lanes: Some(ty.size().div_ceil(32)) });
        let bits = self.emit(format!("bitcast {ty} {value} to {whole}"));
        let padded = self.resize(whole, &bits, words.size(), "zext");
        let lanes = self.emit(format!("bitcast i{} {padded} to {words}", words.size()));
        (0..words.len()).fold(so_far.into(), |hash, lane| {
            let word = self.emit(format!("extractelement {words} {lanes}, i32 {lane}"));
            let scaled = self.emit(format!("mul i32 {hash}, 16777619"));
            self.emit(format!("add i32 {scaled}, {word}"))
        })
    }

    /// Computes a value of this type, with statements nested to at most `depth`.
    fn statement(&mut self, ty: Ty, depth: u32) -> String {
        let value = match self.rng.u8(..20) {
            0 if depth > 0 => self.switch(ty, depth - 1),
            1 if depth > 0 => self.repeat(ty, depth - 1),
            2 if depth > 0 => self.call(ty, depth - 1),
            // Only the entry block may have slots.
            3 | 4 if self.block == "%entry" => self.through_slot(ty),
            5 => self.through_global(ty),
            _ => self.expression(ty),
        };
        self.pool.push((ty, value.clone()));
        value
    }

    fn switch(&mut self, ty: Ty, depth: u32) -> String {
        let on = Ty::int(self.width());
        let ([first, second], choice) = ([(); 2].map(|()| self.constant(on)), self.value(Ty::int(1)));
        let condition = self.emit(format!("select i1 {choice}, {on} {first}, {on} {second}"));
        let [case, default, join] = [(); 3].map(|()| self.name("%b"));
        self.line(format!("switch {on} {condition}, label {default} [ {on} {first}, label {case} ]"));
        let [case, default] = [case, default].map(|arm| {
            let known = self.pool.len();
            self.start(&arm);
            let value = self.statement(ty, depth);
            self.pool.truncate(known);
            self.line(format!("br label {join}"));
            format!("[ {value}, {} ]", self.block)
        });
        self.start(&join);
        self.emit(format!("phi {ty} {case}, {default}"))
    }

    fn repeat(&mut self, ty: Ty, depth: u32) -> String {
        let (first, before, counter) = (self.value(ty), self.block.clone(), Ty::int(self.width().max(2)));
        let [head, latch, exit, next, later] = ["%b", "%b", "%b", "%v", "%v"].map(|prefix| self.name(prefix));
        self.line(format!("br label {head}"));
        self.start(&head);
        let turn = self.emit(format!("phi {counter} [ 0, {before} ], [ {later}, {latch} ]"));
        let carried = self.emit(format!("phi {ty} [ {first}, {before} ], [ {next}, {latch} ]"));
        self.pool.push((ty, carried.clone()));
        let step = self.statement(ty, depth);
        self.line(format!("br label {latch}"));
        self.start(&latch);
        self.line(format!("{next} = sub {ty} {step}, {carried}"));
        self.line(format!("{later} = add {counter} {turn}, -1"));
        let done = self.emit(format!("icmp eq {counter} {later}, -2"));
        self.line(format!("br i1 {done}, label {exit}, label {head}"));
        self.start(&exit);
        next
    }

    /// Calls a new function that takes the type and another, and returns it alone or inside an aggregate.
    fn call(&mut self, ty: Ty, depth: u32) -> String {
        let (name, other, nested) = (self.name("@f"), self.ty(), self.rng.bool());
        let ret = if nested { format!("{{ {other}, [2 x {ty}], {{ i8, i32 }} }}") } else { ty.to_string() };
        let code = std::mem::take(&mut self.code);
        let pool = std::mem::replace(&mut self.pool, vec![(other, "%a".into()), (ty, "%b".into())]);
        let block = std::mem::replace(&mut self.block, "%entry".into());
        let inner = self.statement(ty, depth);
        let mut result = self.emit(format!("add {ty} {inner}, %b"));
        if nested {
            result = self.emit(format!("insertvalue {ret} zeroinitializer, {ty} {result}, 1, 1"));
            result = self.emit(format!("insertvalue {ret} {result}, {other} %a, 0"));
            result = self.emit(format!("insertvalue {ret} {result}, i32 7, 2, 1"));
        }
        let body = std::mem::replace(&mut self.code, code);
        (self.pool, self.block) = (pool, block);
        self.outside += &format!(
            "define internal spir_func {ret} {name}(ptr addrspace(1) %in, {other} %a, {ty} noundef %b) {{\n\
             entry:\n{body}  ret {ret} {result}\n}}\n"
        );
        let (a, b) = (self.value(other), self.value(ty));
        let result =
            self.emit(format!("call spir_func {ret} {name}(ptr addrspace(1) %in, {other} {a}, {ty} {b})"));
        if !nested {
            return result;
        }
        let first = self.emit(format!("extractvalue {ret} {result}, 0"));
        self.pool.push((other, first));
        self.emit(format!("extractvalue {ret} {result}, 1, 1"))
    }

    /// A struct with the type among others, and a constant of it.
    fn record(&mut self, ty: Ty) -> (String, String) {
        let (name, other) = (self.name("%S"), self.ty());
        let (open, close) = if self.rng.u8(..4) == 0 { ("<{", "}>") } else { ("{", "}") };
        self.outside += &format!("{name} = type {open} i8, {other}, [2 x {ty}], i16 {close}\n");
        let [a, b, c] = [other, ty, ty].map(|ty| format!("{ty} {}", self.constant(ty)));
        (name, format!("{open} i8 1, {a}, [2 x {ty}] [{b}, {c}], i16 2 {close}"))
    }

    /// Reads a member back, perhaps as another type, and adds its offset, which must not have moved.
    fn member(&mut self, ty: Ty, record: &str, pointer: &str, base: &str) -> String {
        let by = Ty::int(self.width().max(2));
        let index = self.value(by);
        let index = self.emit(format!("and {by} {index}, 1"));
        let member = self
            .emit(format!("getelementptr inbounds {record}, {pointer} {base}, i32 0, i32 2, {by} {index}"));
        let view = if ty.size().is_multiple_of(8) { self.same_size(ty) } else { ty };
        let loaded = self.emit(format!("load {view}, {pointer} {member}, align 1"));
        let loaded = self.emit(format!("bitcast {view} {loaded} to {ty}"));
        let [start, end] =
            [base, &member].map(|address| self.emit(format!("ptrtoint {pointer} {address} to i40")));
        let offset = self.emit(format!("sub i40 {end}, {start}"));
        let offset = self.resize(Ty::int(40), &offset, ty.size(), "zext");
        let offset = self.emit(format!("bitcast i{} {offset} to {ty}", ty.size()));
        self.emit(format!("add {ty} {loaded}, {offset}"))
    }

    fn through_slot(&mut self, ty: Ty) -> String {
        let ((record, constant), value) = (self.record(ty), self.value(ty));
        let [first, second] = [(); 2].map(|()| self.emit(format!("alloca {record}")));
        self.line(format!("store {record} {constant}, ptr {first}"));
        let member = self.emit(format!("getelementptr {record}, ptr {first}, i32 0, i32 2, i32 0"));
        self.line(format!("store {ty} {value}, ptr {member}, align 1"));
        let whole = self.emit(format!("load {record}, ptr {first}"));
        self.line(format!("store {record} {whole}, ptr {second}"));
        self.member(ty, &record, "ptr", &second)
    }

    fn through_global(&mut self, ty: Ty) -> String {
        let ((record, constant), name) = (self.record(ty), self.name("@g"));
        self.outside += &format!("{name} = internal addrspace(2) constant {record} {constant}\n");
        if self.rng.bool() {
            return self.member(ty, &record, "ptr addrspace(2)", &name);
        }
        let member = format!("getelementptr ({record}, ptr addrspace(2) {name}, i32 0, i32 2, i24 1)");
        self.emit(format!("load {ty}, ptr addrspace(2) {member}, align 1"))
    }
}
