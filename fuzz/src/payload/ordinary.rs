//! Statements that have nothing to do with payloads: arithmetic, memory and subgroup operations.

use super::DATA;
use super::function::Function;
use super::types::{Kind, Type};

impl Function<'_> {
    /// Loads integers from the data, at any alignment that they may have.
    fn load(&mut self) -> (Type, String) {
        let ty = self.any_type();
        let ty = Type::int(ty.bits.max(8), ty.len);
        let align = self.pick(&[1, ty.bits / 8, ty.bits / 8, 32]);
        let index = self.index(DATA as u32 / 2 / align);
        let pointer =
            self.emit(format!("getelementptr inbounds [{align} x i8], ptr addrspace(1) %data, i32 {index}"));
        (ty, self.emit(format!("load {ty}, ptr addrspace(1) {pointer}, align {align}")))
    }

    /// Stores to one element of private memory and loads another, perhaps by a generic pointer.
    fn exchange_privately(&mut self) -> String {
        let (mut ty, mut base) = ("ptr", "%private".to_owned());
        if self.one_in(4) {
            (ty, base) =
                ("ptr addrspace(4)", self.emit("addrspacecast ptr %private to ptr addrspace(4)".into()));
        }
        let [to, from] = [(); 2].map(|()| {
            let index = self.index(4);
            self.emit(format!("getelementptr inbounds i32, {ty} {base}, i32 {index}"))
        });
        let value = self.value(Type::I32, 0);
        self.line(format!("store i32 {value}, {ty} {to}, align 4"));
        self.emit(format!("load i32, {ty} {from}, align 4"))
    }

    fn exchange_locally(&mut self, value: &str) -> String {
        let other = self.index(16);
        let [mine, theirs] = ["%lane", &other].map(|lane| {
            self.emit(format!("getelementptr inbounds i32, ptr addrspace(3) @shared, i32 {lane}"))
        });
        self.line(format!("store i32 {value}, ptr addrspace(3) {mine}, align 4"));
        self.call("void", "_Z7barrierj", &["i32 1".into()]);
        let loaded = self.emit(format!("load i32, ptr addrspace(3) {theirs}, align 4"));
        self.call("void", "_Z7barrierj", &["i32 1".into()]);
        loaded
    }

    /// An atomic on the work-item's own output, where the order of the lanes cannot matter.
    fn atomic(&mut self) -> String {
        let (slot, value) = (self.slot(8), self.value(Type::I32, 0));
        match self.pick(&["add", "sub", "and", "or", "xor", "xchg", "min", "max", "umin", "umax", "cmpxchg"])
        {
            "cmpxchg" => {
                let pair =
                    self.emit(format!("cmpxchg {slot}, i32 0, i32 {value} monotonic monotonic, align 4"));
                let (ty, field) = self.pick(&[(Type::I32, 0), (Type::BOOL, 1)]);
                let part = self.emit(format!("extractvalue {{ i32, i1 }} {pair}, {field}"));
                self.convert(ty, part, Type::I32)
            }
            op => self.emit(format!("atomicrmw {op} {slot}, i32 {value} monotonic, align 4")),
        }
    }

    /// Something that all the lanes do together.
    fn collective(&mut self) -> String {
        let value = self.value(Type::I32, 0);
        let mut operands = vec![format!("i32 {value}")];
        let (name, parameters) = match self.unit.rng.u32(..8) {
            0 => return self.exchange_locally(&value),
            1 => (format!("sub_group_{}", self.pick(&["any", "all"])), "i"),
            2 => {
                let uniform = self.uniform();
                operands.push(format!("i32 {}", self.emit(format!("and i32 {uniform}, 15"))));
                ("sub_group_broadcast".into(), "ij")
            }
            3 => {
                operands.push(format!("i32 {}", self.index(16)));
                (format!("intel_sub_group_{}", self.pick(&["shuffle", "shuffle_xor"])), "ij")
            }
            4 => {
                let factors =
                    [Type::int(16, 1), Type::int(32, 8)].map(|ty| format!("{ty} {}", self.value(ty, 0)));
                operands.splice(..0, factors);
                let (types, parameters) =
                    self.pick(&[("i8_i8", "sDv8_ii"), ("u8_i8", "tDv8_ii"), ("i8_u8", "sDv8_ji")]);
                (format!("intel_sub_group_{types}_matrix_mad_k32"), parameters)
            }
            _ => {
                let kind = self.pick(&["reduce", "scan_inclusive", "scan_exclusive"]);
                (format!("sub_group_{kind}_{}", self.pick(&["add", "min", "max"])), self.pick(&["i", "j"]))
            }
        };
        let result = self.call("i32", &format!("_Z{}{name}{parameters}", name.len()), &operands);
        if !name.ends_with("_any") && !name.ends_with("_all") {
            return result;
        }
        // Truth may be any number but zero.
        let holds = self.emit(format!("icmp ne i32 {result}, 0"));
        self.convert(Type::BOOL, holds, Type::I32)
    }

    pub fn ordinary_statement(&mut self) {
        let (ty, value) = match self.unit.rng.u32(..16) {
            0 | 1 => self.load(),
            2 => (Type::I32, self.exchange_privately()),
            3 => (Type::I32, self.atomic()),
            4 | 5 if !self.is_divergent => (Type::I32, self.collective()),
            6 if !self.is_divergent => {
                let value = self.uniform();
                return self.assign(Kind::Uniform, value);
            }
            roll => {
                let target =
                    self.find(|variable| matches!(variable.kind, Kind::Data(_)) && !variable.is_fixed);
                let ty = match target.map(|index| self.variables[index].kind) {
                    Some(Kind::Data(ty)) if roll > 9 => ty,
                    _ => self.any_type(),
                };
                (ty, self.value(ty, 1 + roll % 2))
            }
        };
        if self.one_in(2) && ty.bits > 1 {
            let slot = self.slot(super::ROW - 32);
            self.line(format!("store {ty} {value}, {slot}"));
        } else if !ty.is_float {
            self.observe(ty, value.clone());
        }
        self.assign(Kind::Data(ty), value);
    }
}
