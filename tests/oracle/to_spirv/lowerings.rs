//! Programs that use each intrinsic and instruction that SPIR-V lacks, and that fold all results into one number.

use std::fmt::Write;

/// The body of `i32 @hash(i32 %seed)`, so far.
#[derive(Default)]
pub struct Program {
    text: String,
    values: usize,
    hash: Option<String>,
}

/// The bits and the lanes of a type such as `i8`, `float` or `<4 x i16>`.
fn shape(ty: &str) -> (u32, u32) {
    let (lanes, scalar) = ty.trim_matches(['<', '>']).split_once(" x ").unwrap_or(("1", ty));
    let bits = match scalar {
        "float" => 32,
        "double" => 64,
        _ => scalar[1..].parse().unwrap(),
    };
    (bits, lanes.parse().unwrap())
}

/// A type of as many lanes as `ty`.
fn like(ty: &str, scalar: &str) -> String {
    match shape(ty).1 {
        1 => scalar.into(),
        lanes => format!("<{lanes} x {scalar}>"),
    }
}

fn splat(ty: &str, value: impl std::fmt::Display) -> String {
    let (bits, lanes) = shape(ty);
    if lanes == 1 { value.to_string() } else { format!("splat (i{bits} {value})") }
}

impl Program {
    fn add(&mut self, instruction: impl AsRef<str>) -> String {
        self.values += 1;
        writeln!(self.text, "  %v{} = {}", self.values, instruction.as_ref()).unwrap();
        format!("%v{}", self.values)
    }

    /// An entry of `@edges`, that the seed and the place in the program choose.
    fn edge(&mut self, table: &str, ty: &str) -> String {
        let scaled = self.add(format!("mul i32 %seed, {}", self.values * 2 + 1));
        let moved = self.add(format!("add i32 {scaled}, {}", self.values / 3));
        let index = self.add(format!("and i32 {moved}, 15"));
        let place = self.add(format!("getelementptr {ty}, ptr addrspace(2) @{table}, i32 {index}"));
        self.add(format!("load {ty}, ptr addrspace(2) {place}"))
    }

    /// A value of type `ty` that is often at the edge of its range.
    fn input(&mut self, ty: &str) -> String {
        match (shape(ty), ty) {
            (_, "double") => self.edge("reals", "double"),
            (_, "float") => {
                let wide = self.input("double");
                self.add(format!("fptrunc double {wide} to float"))
            }
            ((64, 1), _) => self.edge("edges", "i64"),
            ((bits, 1), _) => {
                let wide = self.input("i64");
                // The sign bit moves down, so that the least and the greatest number of each width occur.
                let (top, shift) = (self.add(format!("lshr i64 {wide}, 63")), bits - 1);
                let sign = self.add(format!("shl i64 {top}, {shift}"));
                let rest = self.add(format!("and i64 {wide}, {}", (1u64 << shift) - 1));
                let both = self.add(format!("or i64 {sign}, {rest}"));
                self.add(format!("trunc i64 {both} to {ty}"))
            }
            ((_, lanes), _) => {
                let scalar = ty.trim_end_matches('>').rsplit(' ').next().unwrap();
                (0..lanes).fold("poison".into(), |vector, lane| {
                    let value = self.input(scalar);
                    self.add(format!("insertelement {ty} {vector}, {scalar} {value}, i32 {lane}"))
                })
            }
        }
    }

    fn mix(&mut self, ty: &str, value: &str) {
        let ((bits, lanes), mut value) = (shape(ty), value.to_owned());
        let ints = like(ty, &format!("i{bits}"));
        if ints != ty {
            // NaNs differ in their payloads.
            let is_nan = self.add(format!("fcmp uno {ty} {value}, {value}"));
            let cast = self.add(format!("bitcast {ty} {value} to {ints}"));
            value = self.add(format!(
                "select {} {is_nan}, {ints} {}, {ints} {cast}",
                like(ty, "i1"),
                splat(&ints, 7)
            ));
        }
        for lane in 0..lanes {
            let mut part = value.clone();
            if lanes > 1 {
                part = self.add(format!("extractelement {ints} {value}, i32 {lane}"));
            }
            if bits < 64 {
                part = self.add(format!("zext i{bits} {part} to i64"));
            }
            let hash = self.hash.take().unwrap_or("1".into());
            let (turned, scaled) = (
                self.add(format!("lshr i64 {hash}, 29")),
                self.add(format!("mul i64 {hash}, 1099511628211")),
            );
            let both = self.add(format!("xor i64 {turned}, {scaled}"));
            self.hash = Some(self.add(format!("add i64 {both}, {part}")));
        }
    }

    /// Mixes in an instruction, in which `$` stands for `ty`, and each `?` for a new value of that type.
    fn check(&mut self, result: &str, ty: &str, instruction: &str) {
        let mut text = String::new();
        for (index, piece) in instruction.replace('$', ty).split('?').enumerate() {
            text += &if index == 0 { piece.into() } else { self.input(ty) + piece };
        }
        let value = self.add(text);
        match result.strip_prefix('{').and_then(|members| members.strip_suffix('}')) {
            Some(members) => members.split(", ").enumerate().for_each(|(index, member)| {
                let part = self.add(format!("extractvalue {result} {value}, {index}"));
                self.mix(member, &part);
            }),
            None => self.mix(result, &value),
        }
    }

    fn call(&mut self, result: &str, ty: &str, name: &str, arguments: &str) {
        self.check(result, ty, &format!("call {result} @llvm.{name}({arguments})"));
    }

    /// The module without its target, and without a caller of `@hash`.
    pub fn finish(self) -> String {
        let (hash, text) = (self.hash.unwrap(), self.text);
        format!(
            "@cells = internal addrspace(1) global [32 x i64] zeroinitializer
             @edges = internal addrspace(2) constant [16 x i64] [i64 0, i64 1, i64 -1, i64 2, i64 -2, i64 7, i64 33,
               i64 9223372036854775807, i64 -9223372036854775808, i64 81985529216486895, i64 -6148914691236517206,
               i64 100, i64 -100, i64 4294967296, i64 46341, i64 -9223372036854775807]
             @reals = internal addrspace(2) constant [16 x double] [double 0.0, double -0.0, double 1.0, double -1.5,
               double 2.5, double 0x7FF0000000000000, double 0xFFF0000000000000, double 0x7FF8000000000000, double 300.5,
               double -1.0e-40, double 1.0e-310, double 5.0e9, double -5.0e9, double 0.5, double -128.75, double 1.0e300]
             define internal i32 @hash(i32 %seed) {{\n{text}
               %high = lshr i64 {hash}, 32
               %both = xor i64 {hash}, %high
               %result = trunc i64 %both to i32
               ret i32 %result
             }}\n"
        )
    }
}

pub fn integers() -> Program {
    let mut p = Program::default();
    for ty in ["i1", "i8", "i32", "i64", "<2 x i16>"] {
        let (bits, bools) = (shape(ty).0, like(ty, "i1"));
        for name in ["smax", "umin", "sadd.sat", "uadd.sat", "ssub.sat", "usub.sat"] {
            p.call(ty, ty, name, "$ ?, $ ?");
        }
        ["abs", "ctlz", "cttz"].iter().for_each(|name| p.call(ty, ty, name, "$ ?, i1 false"));
        ["ctpop", "bitreverse"]
            .iter()
            .chain((bits > 8).then_some(&"bswap"))
            .for_each(|name| p.call(ty, ty, name, "$ ?"));
        ["fshl", "fshr"].iter().for_each(|name| p.call(ty, ty, name, "$ ?, $ ?, $ ?"));
        ["scmp", "ucmp"].iter().for_each(|name| p.call(&like(ty, "i8"), ty, name, "$ ?, $ ?"));
        for name in ["sshl.sat", "ushl.sat"] {
            p.call(ty, ty, name, &format!("$ ?, $ {}", splat(ty, bits / 3)));
        }
        for name in ["sadd", "uadd", "ssub", "usub", "smul", "umul"] {
            p.call(&format!("{{{ty}, {bools}}}"), ty, &format!("{name}.with.overflow"), "$ ?, $ ?");
        }
    }
    for (scalar, ty) in [("i1", "<4 x i1>"), ("i16", "<3 x i16>")] {
        for name in ["add", "mul", "and", "xor", "smax", "umin"] {
            p.call(scalar, ty, &format!("vector.reduce.{name}"), "$ ?");
        }
    }
    ["add", "sub", "mul", "or"].iter().for_each(|op| p.check("i1", "i1", &format!("{op} $ ?, ?")));
    ["eq", "slt", "uge"].iter().for_each(|op| p.check("<2 x i1>", "<2 x i1>", &format!("icmp {op} $ ?, ?")));
    p.check("i32", "i1", "sext $ ? to i32");
    p.check("float", "i1", "sitofp $ ? to float");
    p.check("i8", "<8 x i1>", "bitcast $ ? to i8");
    p
}

pub fn floats() -> Program {
    let mut p = Program::default();
    for (scalar, ty) in [("", "float"), ("", "double"), ("float", "<2 x float>")] {
        for name in ["maximum", "minimum", "maximumnum", "minimumnum", "copysign"] {
            p.call(ty, ty, name, if name == "copysign" { "$ ?, $ zeroinitializer" } else { "$ ?, $ ?" });
        }
        ["roundeven", "round", "floor", "fabs"].iter().for_each(|name| p.call(ty, ty, name, "$ ?"));
        for classes in [3, 4, 8, 16, 32, 64, 128, 256, 512, 0x1f8] {
            p.call(&like(ty, "i1"), ty, "is.fpclass", &format!("$ ?, i32 {classes}"));
        }
        p.call(&format!("{{{ty}, {ty}}}"), ty, "modf", "$ ?");
        ["one", "ueq", "ord", "ult"]
            .iter()
            .for_each(|op| p.check(&like(ty, "i1"), ty, &format!("fcmp {op} $ ?, ?")));
        if scalar.is_empty() {
            p.call(ty, ty, "ldexp", "$ ?, i32 %seed");
        } else {
            p.call(scalar, ty, "vector.reduce.fadd", "float 1.0, $ ?");
            p.call(scalar, ty, "vector.reduce.fmaximum", "$ ?");
        }
    }
    for result in ["i1", "i8", "i32"] {
        ["fptosi.sat", "fptoui.sat"].iter().for_each(|name| p.call(result, "float", name, "$ ?"));
    }
    p
}

pub fn memory() -> Program {
    let mut p = Program::default();
    let slot = p.add("alloca [4 x i64], align 32");
    let (first, len) = (p.input("<4 x i64>"), p.add("and i32 %seed, 15"));
    let inside = p.add(format!("getelementptr i8, ptr {slot}, i32 3"));
    for call in [
        format!("memmove(ptr {inside}, ptr {slot}, i32 {len}"),
        format!("memmove(ptr {slot}, ptr {inside}, i32 {len}"),
        format!("memmove(ptr {inside}, ptr addrspace(2) @edges, i32 {len}"),
        format!("memset(ptr {inside}, i8 90, i32 {len}"),
        format!("memset(ptr {inside}, i8 0, i32 9"),
    ] {
        writeln!(p.text, "  store <4 x i64> {first}, ptr {slot}\n  call void @llvm.{call}, i1 false)")
            .unwrap();
        p.check("<4 x i64>", "", &format!("load <4 x i64>, ptr {slot}"));
    }
    let cell = p.add("getelementptr i64, ptr addrspace(1) @cells, i32 %seed");
    let integers =
        ["nand", "uinc_wrap", "udec_wrap", "usub_cond", "usub_sat", "min", "xchg"].map(|op| (op, "i32"));
    for (op, ty) in integers.into_iter().chain(["fadd", "fsub", "fmaximum", "xchg"].map(|op| (op, "float"))) {
        let first = p.input(ty);
        writeln!(p.text, "  store atomic {ty} {first}, ptr addrspace(1) {cell} release, align 4").unwrap();
        p.check(ty, ty, &format!("atomicrmw {op} ptr addrspace(1) {cell}, $ ? seq_cst"));
        p.check(ty, ty, &format!("load atomic $, ptr addrspace(1) {cell} acquire, align 4"));
    }
    writeln!(p.text, "  store i32 0, ptr addrspace(1) {cell}").unwrap();
    p.check("{i32, i1}", "i32", &format!("cmpxchg ptr addrspace(1) {cell}, $ ?, $ ? release acquire"));
    let odd = p.add("trunc i32 %seed to i1");
    p.check(
        "{i8, i32}",
        "",
        &format!("select i1 {odd}, {{i8, i32}} {{i8 1, i32 2}}, {{i8, i32}} zeroinitializer"),
    );
    p
}

/// The intrinsics that move lanes or take a mask, on types that SPIR-V has and on others.
pub fn lanes() -> Program {
    let mut p = Program::default();
    let slot = p.add("alloca [8 x i64]");
    for ty in ["<4 x i32>", "<8 x i16>", "<2 x double>", "<6 x i8>"] {
        let (mask, scalar) = (like(ty, "i1"), ty.trim_end_matches('>').rsplit(' ').next().unwrap());
        p.check("i32", &mask, "call i32 @llvm.experimental.cttz.elts($ ?, i1 false)");
        p.check(ty, ty, "call $ @llvm.vector.reverse($ ?)");
        p.check(&mask, "i8", &format!("call {mask} @llvm.get.active.lane.mask($ ?, $ ?)"));
        for (result, call) in [
            (ty, "call $ @llvm.experimental.vector.compress($ ?, MASK, $ ?)".to_owned()),
            (
                scalar,
                format!(
                    "call {scalar} @llvm.experimental.vector.extract.last.active($ ?, MASK, {scalar} zeroinitializer)"
                ),
            ),
            (ty, format!("call $ @llvm.masked.load(ptr align 1 {slot}, MASK, $ ?)")),
            (ty, format!("call $ @llvm.masked.expandload(ptr {slot}, MASK, $ ?)")),
        ] {
            for store in ["store", "compressstore"].into_iter().filter(|_| call.contains("masked")) {
                let (first, stored, chosen) = (p.input(ty), p.input(ty), p.input(&mask));
                let before = format!("  store {ty} {first}, ptr {slot}, align 1\n");
                p.text += if store == "store" { &before } else { "" };
                writeln!(
                    p.text,
                    "  call void @llvm.masked.{store}({ty} {stored}, ptr align 1 {slot}, {mask} {chosen})"
                )
                .unwrap();
            }
            let chosen = p.input(&mask);
            p.check(result, ty, &call.replace("MASK", &format!("{mask} {chosen}")));
        }
    }
    p.check("<4 x i32>", "<4 x i32>", "call $ @llvm.vector.splice.left($ ?, $ ?, i32 1)");
    p.check("<4 x i32>", "<4 x i32>", "call $ @llvm.vector.splice.right($ ?, $ ?, i32 1)");
    p.check("<2 x i32>", "<4 x i32>", "call <2 x i32> @llvm.vector.extract($ ?, i64 2)");
    p.check("<4 x i32>", "<2 x i32>", "call <4 x i32> @llvm.vector.interleave2($ ?, $ ?)");
    p.check(
        "<4 x i1>",
        "<4 x i8>",
        "call <4 x i1> @llvm.experimental.vector.match($ ?, $ ?, <4 x i1> <i1 1, i1 0, i1 1, i1 1>)",
    );
    let (start, terms) = (p.input("<4 x i32>"), p.input("<8 x i32>"));
    let sums = p
        .add(format!("call <4 x i32> @llvm.vector.partial.reduce.add(<4 x i32> {start}, <8 x i32> {terms})"));
    p.check("i32", "", &format!("call i32 @llvm.vector.reduce.add(<4 x i32> {sums})"));
    p
}
