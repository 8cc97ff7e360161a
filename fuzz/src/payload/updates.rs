//! Statements that make, change and use payloads, in every form that they have.

use fastrand::Rng;

use super::function::{Function, Variable};
use super::types::{Kind, Shape, Type};

const INTRINSIC: &str = "llvm.genx.GenISA.LSC2DBlock";
const BUILTIN: &str = "__builtin_IB_subgroup_";

pub fn any_payload(rng: &mut Rng) -> Kind {
    let shapes = [
        (32, [16, 1, 1], "", 32, 1),
        (32, [16, 2, 1], "", 32, 2),
        (32, [8, 2, 1], "", 32, 1),
        (32, [8, 2, 2], "", 32, 2),
        (64, [8, 2, 1], "", 64, 1),
        (16, [16, 2, 1], "", 16, 2),
        (16, [16, 2, 2], "", 16, 4),
        (8, [32, 2, 1], "", 16, 2),
        (16, [16, 4, 1], "_transform", 32, 2),
        (8, [16, 4, 1], "_transform", 32, 1),
        (32, [2, 16, 1], "_transpose", 32, 2),
    ];
    let (bits, sizes, order, unit, len) = shapes[rng.usize(..shapes.len())];
    let shape = Shape { bits, sizes, order, ty: Type { bits: unit, is_float: false, len } };
    Kind::Payload { shape, is_pointer: rng.bool() }
}

impl Function<'_> {
    /// A value for a field, with its type. Any choice of them together makes a valid surface.
    fn field(&mut self, field: usize) -> String {
        let choices: &[&str] = match field {
            1 if self.one_in(4) => return format!("i64 {}", self.emit("add i64 %a, 64".into())),
            1 => return format!("i64 {}", self.pick(&["%a", "%b"])),
            2 => &["63", "79", "95", "95"],
            3 => &["7", "11", "15", "15"],
            4 => &["95", "111", "127", "127"],
            5 if self.one_in(2) => &["0", "4", "8", "-4"],
            5 => {
                let uniform = self.uniform();
                let small = self.emit(format!("and i32 {uniform}, 3"));
                return format!("i32 {}", self.emit(format!("shl i32 {small}, 2")));
            }
            _ => return format!("i32 {}", self.uniform()),
        };
        let (first, second) = (self.pick(choices), self.pick(choices));
        if !self.one_in(6) {
            return format!("i32 {first}");
        }
        let condition = self.condition(false);
        format!("i32 {}", self.emit(format!("select i1 {condition}, i32 {first}, i32 {second}")))
    }

    /// What to add to a coordinate.
    fn step(&mut self, field: usize) -> String {
        match field {
            _ if self.one_in(4) => self.field(field),
            5 => format!("i32 {}", self.pick(&[4, 4, -4])),
            _ => format!("i32 {}", self.pick(&[1, 2, -1])),
        }
    }

    pub fn create(&mut self, shape: Shape, is_pointer: bool) -> String {
        let mut operands: Vec<String> = (1..=6).map(|field| self.field(field)).collect();
        operands.extend(shape.sizes.map(|size| format!("i32 {size}")));
        match is_pointer {
            true if self.one_in(4) => {
                self.call("ptr", &format!("{BUILTIN}createBlock2DAddressPayload"), &operands)
            }
            true => self.call("ptr", &format!("{INTRINSIC}CreateAddrPayload.p0"), &operands),
            false => self.call("<8 x i32>", &format!("{INTRINSIC}CreateAddrPayload"), &operands),
        }
    }

    /// The operands that say which block of a payload's surface is meant.
    fn place(&mut self, is_pointer: bool, payload: &str) -> Vec<String> {
        let [x, y] = [5, 6].map(|field| if self.one_in(6) { self.step(field) } else { "i32 0".into() });
        vec![format!("{} {payload}", if is_pointer { "ptr" } else { "<8 x i32>" }), x, y]
    }

    pub fn read(&mut self, shape: Shape, is_pointer: bool, payload: &str) {
        let (mut operands, cache) = (self.place(is_pointer, payload), self.pick(&[0, 0, 1, 4]));
        let (Shape { bits, sizes: [width, height, count], order, ty }, form) =
            (shape, if is_pointer { ".p0" } else { "" });
        let name = if is_pointer && self.one_in(4) {
            operands.push(format!("i32 {cache}"));
            format!("{BUILTIN}block_read_ap{order}_u{bits}_m{height}k{width}v{count}")
        } else {
            operands.extend(shape.operands(cache));
            format!("{INTRINSIC}ReadAddrPayload.{}{form}", ty.suffix())
        };
        let tile = self.call(&ty.to_string(), &name, &operands);
        self.observe(ty, tile);
    }

    /// A store if the shape allows one, or else a prefetch.
    fn write(&mut self, shape: Shape, is_pointer: bool, payload: &str) {
        let mut operands = [self.place(is_pointer, payload), shape.operands(0)].concat();
        let name = if shape.order.is_empty() && shape.sizes[2] == 1 && !self.one_in(4) {
            operands.push(format!("{} {}", shape.ty, self.value(shape.ty, 0)));
            format!(
                "{INTRINSIC}WriteAddrPayload{}.{}",
                if is_pointer { ".p0" } else { "" },
                shape.ty.suffix()
            )
        } else {
            format!("{INTRINSIC}PrefetchAddrPayload.{}", if is_pointer { "p0" } else { "isVoid" })
        };
        self.call("void", &name, &operands);
    }

    /// One or two reads that name their surface themselves.
    fn read_without_payload(&mut self, shape: Shape) {
        let mut fields: Vec<String> = (1..=6).map(|field| self.field(field)).collect();
        for _ in 0..self.unit.rng.usize(1..3) {
            let name = format!("{INTRINSIC}Read.{}", shape.ty.suffix());
            let tile = self.call(&shape.ty.to_string(), &name, &[fields.clone(), shape.operands(0)].concat());
            self.observe(shape.ty, tile);
            let changed = self.pick(&[1, 3, 5, 5, 6, 6]);
            fields[changed - 1] = self.field(changed);
        }
    }

    fn set_in_place(&mut self, payload: &str) {
        let field = self.pick(&[1, 2, 3, 4, 5, 5, 5, 6, 6, 6]);
        let adds = field >= 5 && !self.one_in(3);
        let (payload, value) =
            (format!("ptr {payload}"), if adds { self.step(field) } else { self.field(field) });
        if self.one_in(4) {
            let field = ["Base", "Width", "Height", "Pitch", "BlockX", "BlockY"][field - 1];
            let name = format!("{BUILTIN}{}Block2DAddressPayload{field}", if adds { "add" } else { "set" });
            self.call("void", &name, &[payload, value]);
        } else {
            let name = format!("{INTRINSIC}SetAddrPayloadField.p0.{}", &value[..3]);
            self.call("void", &name, &[payload, format!("i32 {field}"), value, format!("i1 {adds}")]);
        }
    }

    fn moved(&mut self, payload: &str) -> String {
        let (field, adds) = (self.pick(&[5, 6]), !self.one_in(3));
        let value = if adds { self.step(field) } else { self.field(field) };
        let operands =
            [format!("<8 x i32> {payload}"), value, format!("i1 {adds}"), format!("i1 {}", field == 5)];
        self.call("<8 x i32>", &format!("{INTRINSIC}SetBlockXY"), &operands)
    }

    pub fn payload_statement(&mut self) {
        let found = self.find(|variable| matches!(variable.kind, Kind::Payload { .. }));
        let Some(Variable { kind: kind @ Kind::Payload { shape, is_pointer }, value: payload, .. }) =
            found.map(|index| self.variables[index].clone())
        else {
            let kind = self.pick(&self.unit.payloads.clone());
            let payload = self.operand(kind);
            return self.declare(kind, payload);
        };
        let new = match self.unit.rng.u32(..20) {
            0..5 => return self.read(shape, is_pointer, &payload),
            5 => return self.write(shape, is_pointer, &payload),
            6 | 7 => return self.read_without_payload(shape),
            8 => self.create(shape, is_pointer),
            9 => {
                let (condition, other, ty) = (self.condition(false), self.operand(kind), kind.ty());
                self.emit(format!("select i1 {condition}, {ty} {payload}, {ty} {other}"))
            }
            10..13 if is_pointer => {
                let name =
                    self.pick(&[[INTRINSIC, "CopyAddrPayload.p0"], [BUILTIN, "copyBlock2DAddressPayload"]]);
                self.call("ptr", &name.concat(), &[format!("ptr {payload}")])
            }
            _ if is_pointer => return self.set_in_place(&payload),
            _ => self.moved(&payload),
        };
        // Reading the old one after the new one is made is what a careless merge gets wrong.
        if self.one_in(4) {
            self.read(shape, is_pointer, &payload);
        }
        self.assign(kind, new);
    }
}
