//! The vISA of each operation.

use attrium_attributes::payload::Field;

use super::variables::{Held, lower_case};
use super::{Emitter, put};
use crate::mir::{Addressing, Alu, Class, Inst, LANES, Message, Op, Reg, Shape, Src, Ty, View};

const SCALAR: &str = "(M1_NM, 1)";
const MASKED: &str = "(M1, 16)";
const UNMASKED: &str = "(M1_NM, 16)";

fn execution(class: Class) -> &'static str {
    match class {
        Class::Uniform | Class::Payload => SCALAR,
        Class::Varying | Class::Flag { is_uniform: false } => MASKED,
        Class::Flag { is_uniform: true } => UNMASKED,
    }
}

fn mnemonic(alu: Alu) -> String {
    if alu == Alu::MovSat { "mov.sat".into() } else { lower_case(alu) }
}

/// The type of a field, and the byte where it starts.
fn position(field: Field) -> (Ty, u32) {
    if field == Field::Base { (Ty::Q, 0) } else { (Ty::D, 4 * (field as u32 + 1)) }
}

impl Message {
    /// The unit and the execution size, the suffix of the address, and the suffix of the data.
    fn spell(self) -> [String; 3] {
        let (unit, address) = if self.is_local { ("slm", "a32") } else { ("ugm", "a64") };
        let lanes = if self.addressing == Addressing::Lanes { MASKED } else { SCALAR };
        let padding = if self.bytes < 4 { "c32" } else { "" };
        let count = if self.count > 1 { format!("x{}", self.count) } else { String::new() };
        let order = if self.addressing == Addressing::Block { "t" } else { "" };
        [format!("{unit} {lanes}"), address.into(), format!("d{}{padding}{count}{order}", 8 * self.bytes)]
    }
}

impl Emitter<'_> {
    pub(super) fn copy(&mut self, to: Reg, from: Reg) {
        let (to, from) = (self.held(to), self.held(from));
        let (lanes, components, stride) = match to.1.class {
            Class::Payload => ("(M1_NM, 8)", 1, 1),
            class => (execution(class), to.1.components, u32::from(class == Class::Varying)),
        };
        for offset in (0..components).map(|index| index * to.1.component_bytes()) {
            let variables = &mut self.variables;
            let (dst, src) = (
                variables.destination(to, to.1.ty, offset, 1),
                variables.source(from, to.1.ty, offset, stride),
            );
            put!(self, "mov {lanes} {dst} {src}");
        }
    }

    pub(super) fn instruction(&mut self, inst: &Inst) {
        let result = inst.dst.map(|dst| self.code.function.component(dst, 0));
        let operand = |index: usize| inst.srcs.get(index).copied();
        match inst.op {
            Op::Copy | Op::Undefined | Op::Get(_) | Op::Put(_) => {}
            Op::Synchronise(text) => put!(self, "{text}"),
            Op::Call(routine) => put!(self, "call {MASKED} routine_{routine}"),
            Op::Enter => {
                let name = format!("instance_{}", self.routines.len());
                put!(self, "call {MASKED} {name}");
                self.begin_routine(&name);
            }
            Op::Leave => self.end_routine(),
            Op::Load(message) => {
                let [unit, size, data] = message.spell();
                put!(
                    self,
                    "lsc_load.{unit} {}:{data} flat[{}]:{size}",
                    self.raw(result),
                    self.raw(operand(0))
                );
            }
            Op::Store(message) => {
                let [unit, size, data] = message.spell();
                put!(
                    self,
                    "lsc_store.{unit} flat[{}]:{size} {}:{data}",
                    self.raw(operand(0)),
                    self.raw(operand(1))
                );
            }
            Op::Atomic(name, message) => {
                let [unit, size, data] = message.spell();
                let [old, address, first, second] =
                    [result, operand(0), operand(1), operand(2)].map(|src| self.raw(src));
                put!(self, "lsc_atomic_{name}.{unit} {old}:{data} flat[{address}]:{size} {first} {second}");
            }
            Op::Block2d { descriptor, sent, received } => {
                let [payload, data, result] = [operand(0), operand(1), result].map(|src| self.raw(src));
                put!(
                    self,
                    "raw_sends.15.1.{sent}.{received} {SCALAR} 0x0:ud {descriptor:#x}:ud {payload}.0 {data}.0 {result}.0"
                );
            }
            Op::Dpas { precisions: [wide, narrow], rows } => {
                let [result, sum, b, a] =
                    [result, operand(0), operand(1), operand(2)].map(|src| self.raw(src));
                put!(self, "dpas.{wide}.{narrow}.8.{rows} {MASKED} {result}.0 {sum}.0 {b}.0 {a}(0,0)");
            }
            _ => inst.dst.into_iter().for_each(|dst| self.computation(inst, dst)),
        }
    }

    fn plain(&mut self, opcode: &str, dst: Reg, srcs: &[Src]) {
        let sources: Vec<_> = srcs.iter().map(|&src| self.source(src)).collect();
        put!(
            self,
            "{opcode} {} {} {}",
            execution(self.held(dst).1.class),
            self.result(dst),
            sources.join(" ")
        );
    }

    fn computation(&mut self, inst: &Inst, dst: Reg) {
        let (held, shape, srcs) = (self.held(dst), self.code.function.shapes[dst], &inst.srcs[..]);
        match inst.op {
            Op::Alu(alu) => self.plain(&mnemonic(alu), dst, srcs),
            Op::Compare(relation) => self.plain(&format!("cmp.{}", lower_case(relation)), dst, srcs),
            Op::Select => {
                let guard = self.guard(srcs[0]);
                self.plain(&format!("{guard}sel"), dst, &srcs[1..]);
            }
            Op::Gather => {
                for (index, &src) in (0..).zip(srcs).filter(|(_, src)| !matches!(src, Src::Undefined(_))) {
                    let (ty, sharing) = (src.ty(), shape.ty.bytes() / src.ty().bytes());
                    let offset = index / sharing * shape.component_bytes() + index % sharing * ty.bytes();
                    let to = self.variables.destination(
                        held,
                        ty,
                        offset,
                        if shape.class == Class::Varying { sharing } else { 1 },
                    );
                    put!(self, "mov {} {to} {}", execution(shape.class), self.source(src));
                }
            }
            Op::Create => Field::ALL
                .into_iter()
                .zip(srcs)
                .for_each(|(field, &src)| self.update(held, field, src, false)),
            Op::Update { field, adds } => self.update(held, field, srcs[1], adds),
            Op::Extract(field) => {
                let (ty, offset) = position(field);
                self.plain(
                    "mov",
                    dst,
                    &[srcs[0].view().map_or(srcs[0], |view| Src::View(View { ty, offset, ..view }))],
                );
            }
            Op::ActiveLanes => {
                let flag = self.variables.scratch(Shape::scalar(Class::Flag { is_uniform: false }, Ty::Uw));
                let flag = self.variables.name(flag, Ty::Uw, 0, false);
                put!(self, "setp {UNMASKED} {flag} 0x0:uw");
                put!(self, "cmp.eq {MASKED} {flag} %r0(0,0)<0;1,0> %r0(0,0)<0;1,0>");
                put!(self, "mov {SCALAR} {} {flag}", self.result(dst));
            }
            Op::Shuffle => srcs[0].view().into_iter().for_each(|value| self.shuffle(dst, value, srcs[1])),
            Op::Reduce(alu) => self.reduce(alu, dst, srcs),
            Op::Scan { alu, is_exclusive } => self.scan(alu, is_exclusive, dst, srcs),
            _ => self.plain("mov", dst, srcs),
        }
    }

    fn update(&mut self, payload: Held, field: Field, value: Src, adds: bool) {
        if matches!(value, Src::Undefined(_)) {
            return;
        }
        let (ty, offset) = position(field);
        let (to, value) = (self.variables.destination(payload, ty, offset, 1), self.source(value));
        match adds {
            true => put!(self, "add {SCALAR} {to} {} {value}", self.variables.source(payload, ty, offset, 0)),
            false => put!(self, "mov {SCALAR} {to} {value}"),
        }
    }

    /// The finalizer may split an indirect move, so the result goes through a variable that the value cannot be in.
    fn shuffle(&mut self, dst: Reg, value: View, byte: Src) {
        let (shape, address) = (self.code.function.shapes[dst], self.variables.address_register());
        let (lanes, region) =
            if shape.class == Class::Varying { (MASKED, "<1,0>") } else { (SCALAR, "<0;1,0>") };
        let base = self.variables.name(self.held(value.reg), value.ty, value.offset, false);
        if shape.class == Class::Varying {
            // The lanes that are off need valid addresses too.
            let bytes = self.filled(&[byte, Src::Imm(0, byte.ty())]);
            put!(
                self,
                "addr_add {UNMASKED} {address}(0)<1> &{base} {}",
                self.variables.source(bytes, byte.ty(), 0, 1)
            );
        } else {
            put!(self, "addr_add {SCALAR} {address}(0)<1> &{base} {}", self.source(byte));
        }
        let read = format!("r[{address}(0),0]{region}:{}", lower_case(value.ty));
        if self.held(dst).0 != self.held(value.reg).0 {
            return put!(self, "mov {lanes} {} {read}", self.result(dst));
        }
        let spare = self.variables.scratch(shape);
        put!(self, "mov {lanes} {} {read}", self.variables.destination(spare, shape.ty, 0, 1));
        put!(self, "mov {lanes} {} {}", self.result(dst), self.variables.source(spare, shape.ty, 0, 1));
    }

    /// A variable with the value in the active lanes, and the identity in the others.
    fn filled(&mut self, srcs: &[Src]) -> Held {
        let ty = srcs[0].ty();
        let filled = self.variables.scratch(Shape::scalar(Class::Varying, ty));
        for (lanes, src) in [(UNMASKED, srcs[1]), (MASKED, srcs[0])] {
            put!(self, "mov {lanes} {} {}", self.variables.destination(filled, ty, 0, 1), self.source(src));
        }
        filled
    }

    /// Combines `count` lanes of `held` in place with others. Each run is given by its first lane and its stride.
    fn accumulate(&mut self, alu: Alu, held: Held, count: u32, into: (u32, u32), other: (u32, u32)) {
        let ty = held.1.ty;
        let to = self.variables.destination(held, ty, into.0 * ty.bytes(), into.1);
        let [own, other] =
            [into, other].map(|(lane, stride)| self.variables.source(held, ty, lane * ty.bytes(), stride));
        put!(self, "{} (M1_NM, {count}) {to} {own} {other}", mnemonic(alu));
    }

    fn reduce(&mut self, alu: Alu, dst: Reg, srcs: &[Src]) {
        let (filled, ty) = (self.filled(srcs), srcs[0].ty());
        for half in [8, 4, 2] {
            self.accumulate(alu, filled, half, (0, 1), (half, 1));
        }
        let [first, second] = [0, ty.bytes()].map(|offset| self.variables.source(filled, ty, offset, 0));
        put!(self, "{} {SCALAR} {} {first} {second}", mnemonic(alu), self.result(dst));
    }

    /// Sklansky's prefix sum: in runs of 2, 4, 8 and 16 lanes, the upper half takes in the last of the lower.
    fn scan(&mut self, alu: Alu, is_exclusive: bool, dst: Reg, srcs: &[Src]) {
        let (mut sums, ty) = (self.filled(srcs), srcs[0].ty());
        // The finalizer crashes on doubles with a stride of 4.
        let fours: &[_] = match ty {
            Ty::Df => &[2, 6, 10, 14].map(|lane| (2, (lane, 1), (lane - 1, 0))),
            _ => &[(4, (2, 4), (1, 4)), (4, (3, 4), (1, 4))],
        };
        let rest = [(4, (4, 1), (3, 0)), (4, (12, 1), (11, 0)), (8, (8, 1), (7, 0))];
        for &(count, into, other) in [(8, (1, 2), (0, 2))].iter().chain(fours).chain(&rest) {
            self.accumulate(alu, sums, count, into, other);
        }
        if is_exclusive {
            let shifted = self.variables.scratch(sums.1);
            put!(
                self,
                "mov {SCALAR} {} {}",
                self.variables.destination(shifted, ty, 0, 1),
                self.source(srcs[1])
            );
            for count in (0..LANES.ilog2()).map(|power| 1 << power) {
                let to = self.variables.destination(shifted, ty, count * ty.bytes(), 1);
                let from = self.variables.source(sums, ty, (count - 1) * ty.bytes(), u32::from(count > 1));
                put!(self, "mov (M1_NM, {count}) {to} {from}");
            }
            sums = shifted;
        }
        put!(self, "mov {MASKED} {} {}", self.result(dst), self.variables.source(sums, ty, 0, 1));
    }
}
