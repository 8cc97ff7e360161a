//! The operations that reach across lanes or components: shuffles, reductions, scans and arrays.

use super::variables::{Held, mnemonic, type_name};
use super::{Emitter, SCALAR, put};
use crate::mir::{Alu, Class, Reg, Shape, Src, Ty, View};

/// An indirect operand serves at most this many lanes.
const RUN: u32 = 16;

impl Emitter<'_> {
    pub(super) fn active_lanes(&mut self, dst: Reg) {
        let flag = self.variables.scratch(Shape::scalar(Class::Flag { is_uniform: false }, Ty::Uw));
        let flag = self.variables.name(flag, Ty::Uw, 0, false);
        put!(self, "setp {} {flag} 0x0:{}", self.unmasked(), type_name(Ty::int(self.lanes() / 8, false)));
        put!(self, "cmp.eq {} {flag} %r0(0,0)<0;1,0> %r0(0,0)<0;1,0>", self.masked());
        put!(self, "mov {SCALAR} {} {flag}", self.result(dst));
    }

    /// The first lane of each run, and the number of its mask.
    fn runs(&self) -> impl Iterator<Item = (u32, u32)> + use<> {
        (0..self.lanes() / RUN).map(|run| (run * RUN, 1 + run * RUN / 4))
    }

    /// A source as the lanes from `first` on see it.
    fn source_from(&mut self, src: Src, first: u32) -> String {
        let moved = |view: View| View { offset: view.offset + first * view.stride * view.ty.bytes(), ..view };
        self.source(src.view().map_or(src, |view| Src::View(moved(view))))
    }

    fn start_of(&mut self, view: View) -> String {
        self.variables.name(self.held(view.reg), view.ty, view.offset, false)
    }

    /// An address register that points a uniform number of bytes after `view`.
    fn point_at(&mut self, view: View, byte: Src) -> String {
        let address = self.variables.address_register();
        put!(self, "addr_add {SCALAR} {address}(0)<1> &{} {}", self.start_of(view), self.source(byte));
        address
    }

    pub(super) fn read_cell(&mut self, dst: Reg, srcs: &[Src]) {
        let Some(cell) = srcs[0].view() else { return };
        let (address, ty) = (self.point_at(cell, srcs[1]), self.code.function.shapes[dst].ty);
        for (first, mask) in self.runs() {
            let to = self.variables.destination(self.held(dst), ty, first * ty.bytes(), 1);
            let (offset, stride) = (first * cell.stride * cell.ty.bytes(), cell.stride);
            put!(
                self,
                "mov (M{mask}, {RUN}) {to} r[{address}(0),{offset}]<{stride};1,0>:{}",
                type_name(cell.ty)
            );
        }
    }

    pub(super) fn write_cell(&mut self, srcs: &[Src]) {
        let Some(cell) = srcs[0].view() else { return };
        let is_flag =
            |src: &Src| src.reg().is_some_and(|reg| matches!(self.held(reg).1.class, Class::Flag { .. }));
        if let Some(&byte) = srcs.get(2).filter(|src| !is_flag(src)) {
            let (address, ty) = (self.point_at(cell, byte), type_name(cell.ty));
            for (first, mask) in self.runs() {
                let (offset, value) = (first * cell.ty.bytes(), self.source_from(srcs[1], first));
                put!(self, "mov (M{mask}, {RUN}) r[{address}(0),{offset}]<1>:{ty} {value}");
            }
        } else {
            let guard = srcs.get(2).map(|&flag| self.guard(flag)).unwrap_or_default();
            let to = self.variables.destination(self.held(cell.reg), cell.ty, cell.offset, 1);
            put!(self, "{guard}mov {} {to} {}", self.masked(), self.source(srcs[1]));
        }
    }

    /// The finalizer may split an indirect move, so the result goes through a variable that the value cannot be in.
    pub(super) fn shuffle(&mut self, dst: Reg, value: View, byte: Src) {
        let (shape, ty) = (self.code.function.shapes[dst], type_name(value.ty));
        if shape.class != Class::Varying {
            let address = self.point_at(value, byte);
            return put!(self, "mov {SCALAR} {} r[{address}(0),0]<0;1,0>:{ty}", self.result(dst));
        }
        let is_in_place = self.held(dst).0 == self.held(value.reg).0;
        let target = if is_in_place { self.variables.scratch(shape) } else { self.held(dst) };
        for (first, mask) in self.runs() {
            let (address, start) = (self.variables.address_register(), self.start_of(value));
            // The lanes that are off need valid addresses too.
            put!(self, "addr_add (M1_NM, {RUN}) {address}(0)<1> &{start} 0x0:uw");
            put!(
                self,
                "addr_add (M{mask}, {RUN}) {address}(0)<1> &{start} {}",
                self.source_from(byte, first)
            );
            let to = self.variables.destination(target, shape.ty, first * shape.ty.bytes(), 1);
            put!(self, "mov (M{mask}, {RUN}) {to} r[{address}(0),0]<1,0>:{ty}");
        }
        if is_in_place {
            let from = self.variables.source(target, shape.ty, 0, 1);
            put!(self, "mov {} {} {from}", self.masked(), self.result(dst));
        }
    }

    /// A variable with the value in the active lanes, and the identity in the others.
    fn filled(&mut self, srcs: &[Src]) -> Held {
        let ty = srcs[0].ty();
        let filled = self.variables.scratch(Shape::scalar(Class::Varying, ty));
        for (lanes, src) in [(self.unmasked(), srcs[1]), (self.masked(), srcs[0])] {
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

    pub(super) fn reduce(&mut self, alu: Alu, dst: Reg, srcs: &[Src]) {
        let (filled, ty) = (self.filled(srcs), srcs[0].ty());
        for half in (1..self.lanes().ilog2()).rev().map(|power| 1 << power) {
            self.accumulate(alu, filled, half, (0, 1), (half, 1));
        }
        let [first, second] = [0, ty.bytes()].map(|offset| self.variables.source(filled, ty, offset, 0));
        put!(self, "{} {SCALAR} {} {first} {second}", mnemonic(alu), self.result(dst));
    }

    /// Sklansky's prefix sum: in runs of 2, 4, 8 and more lanes, the upper half takes in the last of the lower.
    pub(super) fn scan(&mut self, alu: Alu, is_exclusive: bool, dst: Reg, srcs: &[Src]) {
        let (mut sums, ty) = (self.filled(srcs), srcs[0].ty());
        // The finalizer crashes on doubles with a stride of 4.
        let fours: &[_] = match ty {
            Ty::Df => &[2, 6, 10, 14].map(|lane| (2, (lane, 1), (lane - 1, 0))),
            _ => &[(4, (2, 4), (1, 4)), (4, (3, 4), (1, 4))],
        };
        let rest = [(4, (4, 1), (3, 0)), (4, (12, 1), (11, 0)), (8, (8, 1), (7, 0))];
        for (first, _) in self.runs() {
            for &(count, into, other) in [(8, (1, 2), (0, 2))].iter().chain(fours).chain(&rest) {
                self.accumulate(alu, sums, count, (first + into.0, into.1), (first + other.0, other.1));
            }
            if first > 0 {
                self.accumulate(alu, sums, RUN, (first, 1), (first - 1, 0));
            }
        }
        if is_exclusive {
            let shifted = self.variables.scratch(sums.1);
            let to = self.variables.destination(shifted, ty, 0, 1);
            put!(self, "mov {SCALAR} {to} {}", self.source(srcs[1]));
            for count in (0..self.lanes().ilog2()).map(|power| 1 << power) {
                let to = self.variables.destination(shifted, ty, count * ty.bytes(), 1);
                let from = self.variables.source(sums, ty, (count - 1) * ty.bytes(), u32::from(count > 1));
                // 16 qwords that do not start at a register would span three registers, so they move in two halves.
                match (count, ty.bytes()) {
                    (RUN, 8) => [0, 8].into_iter().for_each(|first| {
                        let to = self.variables.destination(shifted, ty, (count + first) * 8, 1);
                        put!(
                            self,
                            "mov (M1_NM, 8) {to} {}",
                            self.variables.source(sums, ty, (count + first - 1) * 8, 1)
                        );
                    }),
                    _ => put!(self, "mov (M1_NM, {count}) {to} {from}"),
                }
            }
            sums = shifted;
        }
        put!(self, "mov {} {} {}", self.masked(), self.result(dst), self.variables.source(sums, ty, 0, 1));
    }
}
