//! The vISA of each operation.

use attrium_attributes::payload::Field;

use super::layout::slot;
use super::variables::{Held, lower_case, mnemonic};
use super::{Emitter, SCALAR, put};
use crate::mir::{Addressing, Alu, Class, GRF_BYTES, Inst, Message, Op, Reg, Rounding, Shape, Src, Ty, View};

/// The type of a field, and the byte where it starts.
fn position(field: Field) -> (Ty, u32) {
    if field == Field::Base { (Ty::Q, 0) } else { (Ty::D, 4 * (field as u32 + 1)) }
}

/// How many uniform sources one move can take to `offset`, and the region that has them.
fn longest_run(srcs: &[Src], offset: u32) -> (usize, Src) {
    let (first, size) = (srcs[0], srcs[0].ty().bytes());
    let shapes = [16, 8, 4, 2].into_iter().flat_map(|count| [0, 1, 2, 4].map(|stride| (count, stride)));
    let found = shapes
        .filter(|&(count, _)| count as usize <= srcs.len() && offset.is_multiple_of(count * size))
        .find(|&(count, stride)| {
            let nth = |index| {
                first.view().map_or(first, |view| {
                    Src::View(View { offset: view.offset + index * stride * size, ..view })
                })
            };
            let is_within =
                first.view().is_none_or(|view| view.offset % GRF_BYTES + count * stride * size <= GRF_BYTES);
            is_within
                && count * size <= GRF_BYTES
                && (0..count).all(|index| srcs[index as usize] == nth(index))
        });
    let (count, stride) = found.unwrap_or((1, 0));
    (count as usize, first.view().map_or(first, |view| Src::View(View { stride, ..view })))
}

impl Message {
    /// The unit and the execution size, the suffix of the address, and the suffix of the data.
    fn spell(self, masked: &str) -> [String; 3] {
        let (unit, address) = if self.is_local { ("slm", "a32") } else { ("ugm", "a64") };
        if self.addressing == Addressing::Unaligned {
            return [format!("{unit} (M1_NM, {})", self.count), address.into(), "d32".into()];
        }
        let lanes = if self.addressing == Addressing::Lanes { masked } else { SCALAR };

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
            Class::Payload => ("(M1_NM, 8)".into(), 1, 1),
            class => (self.execution(class), to.1.components, u32::from(class == Class::Varying)),
        };
        let step = to.1.component_bytes(self.lanes());
        for offset in (0..components).map(|index| index * step) {
            let variables = &mut self.variables;
            let (dst, src) = (
                variables.destination(to, to.1.ty, offset, 1),
                variables.source(from, to.1.ty, offset, stride),
            );
            put!(self, "mov {lanes} {dst} {src}");
        }
    }

    /// Whether the control register bears on the result. A plain move keeps every bit.
    fn computes_with_floats(&self, inst: &Inst) -> bool {
        let Some(result) = inst.dst.map(|dst| self.code.function.shapes[dst].ty) else { return false };
        let is_plain = |src: &Src| {
            src.ty() == result && src.view().is_none_or(|view| !view.is_negated && !view.is_absolute)
        };
        match inst.op {
            Op::Alu(Alu::Mov) if inst.srcs.iter().all(is_plain) => false,
            Op::Reduce(_) | Op::Scan { .. } | Op::Dpas { .. } => result.is_float(),
            op => op.is_pure() && (result.is_float() || inst.srcs.iter().any(|src| src.ty().is_float())),
        }
    }

    pub(super) fn instruction(&mut self, inst: &Inst) {
        let result = inst.dst.map(|dst| self.code.function.component(dst, 0));
        let (operand, masked) = (|index: usize| inst.srcs.get(index).copied(), self.masked());
        let is_float = self.computes_with_floats(inst);
        self.computes_floats |= is_float;
        match inst.op {
            Op::Rounded(_, rounding) => self.round(rounding),
            Op::Call(_) | Op::Enter | Op::Leave => self.round(Rounding::Nearest),
            _ if is_float => self.round(Rounding::Nearest),
            _ => {}
        }
        match inst.op {
            Op::WriteCell => self.write_cell(&inst.srcs),
            Op::Copy | Op::Undefined | Op::Get(_) | Op::Put(_) => {}
            Op::Synchronise(text) => put!(self, "{text}"),
            Op::Call(routine) => put!(self, "call {masked} routine_{routine}"),
            Op::Enter => {
                let name = format!("instance_{}", self.routines.len());
                put!(self, "call {masked} {name}");
                self.begin_routine(&name);
            }
            Op::Leave => self.end_routine(),
            Op::Load(message) | Op::LoadCells(message) => {
                let ([unit, size, data], address) =
                    (message.spell(&masked), self.address(message, inst.srcs[0]));
                put!(
                    self,
                    "lsc_load.{unit} {}:{data} flat[{address}]:{size}",
                    self.raw(result.or(operand(1)))
                );
            }
            Op::Store(message) => {
                let ([unit, size, data], address) =
                    (message.spell(&masked), self.address(message, inst.srcs[0]));
                put!(self, "lsc_store.{unit} flat[{address}]:{size} {}:{data}", self.raw(operand(1)));
            }
            Op::Atomic(name, message) => {
                let [unit, size, data] = message.spell(&masked);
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
                put!(self, "dpas.{wide}.{narrow}.8.{rows} {masked} {result}.0 {sum}.0 {b}.0 {a}(0,0)");
            }
            _ => inst.dst.into_iter().for_each(|dst| self.computation(inst, dst)),
        }
    }

    /// The variable with the addresses of a message.
    fn address(&mut self, message: Message, first: Src) -> String {
        if message.addressing != Addressing::Unaligned {
            return self.raw(Some(first));
        }
        let (count, ty) = (message.count, first.ty());
        let [steps, all] =
            [(); 2].map(|()| self.variables.scratch(Shape { class: Class::Uniform, ty, components: count }));
        let [indices, offsets] = [(all, 1), (steps, ty.bytes() / 2)].map(|(held, stride)| {
            [
                self.variables.destination(held, Ty::Uw, 0, stride),
                self.variables.source(held, Ty::Uw, 0, stride),
            ]
        });
        put!(self, "mov (M1_NM, {count}) {} 0x76543210:uv", indices[0]);
        put!(self, "shl (M1_NM, {count}) {} {} 0x2:uw", offsets[0], indices[1]);
        put!(
            self,
            "add (M1_NM, {count}) {} {} {}",
            self.variables.destination(all, ty, 0, 1),
            self.source(first),
            offsets[1]
        );
        self.variables.name(all, ty, 0, true)
    }

    fn plain(&mut self, opcode: &str, dst: Reg, srcs: &[Src]) {
        let sources: Vec<_> = srcs.iter().map(|&src| self.source(src)).collect();
        put!(
            self,
            "{opcode} {} {} {}",
            self.execution(self.held(dst).1.class),
            self.result(dst),
            sources.join(" ")
        );
    }

    fn computation(&mut self, inst: &Inst, dst: Reg) {
        let (held, srcs) = (self.held(dst), &inst.srcs[..]);
        match inst.op {
            Op::Alu(alu) | Op::Rounded(alu, _) => self.plain(&mnemonic(alu), dst, srcs),
            Op::Logic(table) => self.plain(&format!("bfn.x{table:x}"), dst, srcs),
            Op::Compare(relation) => self.plain(&format!("cmp.{}", lower_case(relation)), dst, srcs),
            Op::Select => {
                let guard = self.guard(srcs[0]);
                self.plain(&format!("{guard}sel"), dst, &srcs[1..]);
            }
            Op::Gather => self.gather(dst, srcs),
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
            Op::ActiveLanes => self.active_lanes(dst),
            Op::ReadCell => self.read_cell(dst, srcs),
            Op::Shuffle => srcs[0].view().into_iter().for_each(|value| self.shuffle(dst, value, srcs[1])),
            Op::Reduce(alu) => self.reduce(alu, dst, srcs),
            Op::Scan { alu, is_exclusive } => self.scan(alu, is_exclusive, dst, srcs),
            _ => self.plain("mov", dst, srcs),
        }
    }

    /// Uniform sources that are alike, or that lie at equal steps in one register, are moved together.
    fn gather(&mut self, dst: Reg, srcs: &[Src]) {
        let (held, shape, mut index) = (self.held(dst), self.code.function.shapes[dst], 0);
        while let Some(&src) = srcs.get(index) {
            let (offset, stride) = slot(shape, src.ty(), index, self.lanes());
            let is_done = |src: &Src| {
                matches!(src, Src::Undefined(_)) || src.reg().is_some_and(|reg| self.layout.is_placed(reg))
            };
            if is_done(&src) {
                index += 1;
                continue;
            }
            let (mut run, mut lanes, mut src) = (1, self.execution(shape.class), src);
            if shape.class == Class::Uniform {
                (run, src) = longest_run(&srcs[index..], offset);
                lanes = format!("(M1_NM, {run})");
            }
            put!(
                self,
                "mov {lanes} {} {}",
                self.variables.destination(held, src.ty(), offset, stride),
                self.source(src)
            );
            index += run;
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
}
