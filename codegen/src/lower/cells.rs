//! Loads and stores of the private variables that are kept in registers.
//!
//! An access outside its variable is undefined behaviour. At a constant offset it does nothing.

use super::Parts;
use super::pointer::{Cells, Home, Pointer, Space};
use crate::mir::{Alu, Builder, Class, Fixed, Op, Relation, Shape, Src, Ty};

impl Cells {
    /// The cell that lies `index` after the one at a constant offset.
    fn at(self, offset: i64, index: u32) -> Option<u32> {
        let first = u32::try_from(offset).ok()? / self.unit.bytes();
        first.checked_add(index).filter(|&cell| cell < self.count)
    }
}

impl Builder {
    fn array(&mut self, cells: Cells, number: usize) -> Vec<Src> {
        let ty = cells.unit.container();
        let first =
            self.fixed(Fixed::Array(number), Shape { class: Class::Varying, ty, components: cells.count });
        self.components(first, ty, cells.count as usize)
    }

    /// The cells of an array of dwords that are exactly `size` bytes at a constant offset.
    pub(super) fn dword_cells(&mut self, pointer: Pointer, size: i64) -> Option<Parts> {
        let Space::Registers(cells @ Cells { unit: Ty::D, home: Home::Array(number), .. }) = pointer.space
        else {
            return None;
        };
        let (offset, count) = (pointer.address.constant()?, size as usize / 4);
        let first = cells.at(offset, 0).filter(|_| (offset | size) % 4 == 0)? as usize;
        Some(self.array(cells, number).get(first..first + count)?.into())
    }

    /// For each lane, the byte of its own element in the component with this index, as an indirect operand wants it.
    pub(super) fn byte_of_component(&mut self, index: Src, scale: u32, element_bytes: u32) -> Src {
        let start = self.multiply(index.cast(Ty::D), Src::int(scale.into(), Ty::D));
        if element_bytes == 0 {
            return start.cast(Ty::Uw);
        }
        let lane = self.lane();
        let own = self.multiply(lane, Src::int(element_bytes.into(), Ty::D));
        self.add(start, own).cast(Ty::Uw)
    }

    /// Where the array has the cell at `offset`: its start if that is uniform, and else each lane's element.
    fn byte_of_cell(&mut self, cells: Cells, offset: Src) -> Src {
        let (offset, element) = (self.dword(offset), cells.unit.container().bytes());
        let scale = self.lanes() * element / cells.unit.bytes();
        self.byte_of_component(offset, scale, if offset.is_uniform() { 0 } else { element })
    }

    pub(super) fn read_cells(&mut self, cells: Cells, pointer: Pointer, ty: Ty, count: usize) -> Parts {
        let (unit, offset) = (cells.unit, pointer.address);
        let read = |index: u32| match (cells.home, cells.at(offset.constant().unwrap_or(0), index)) {
            (_, None) => Src::Undefined(unit),
            (Home::Variables(first), Some(cell)) => {
                let variable = first + cell as usize;
                self.latest.get(&variable).copied().unwrap_or_else(|| self.get(variable).cast(unit))
            }
            (Home::Array(number), Some(cell)) => {
                let cell = self.array(cells, number)[cell as usize];
                if offset.reg().is_none() {
                    return self.assign(Class::Varying, cell).cast(unit);
                }
                let byte = self.byte_of_cell(cells, offset);
                let op = if byte.is_uniform() { Op::ReadCell } else { Op::Shuffle };
                self.make(op, Shape::scalar(Class::Varying, cell.ty()), &[cell, byte]).cast(unit)
            }
        };
        let pieces: Parts = (0..count as u32 * ty.bytes() / unit.bytes()).map(read).collect();
        self.reinterpret(&pieces, ty)
    }

    pub(super) fn write_cells(&mut self, cells: Cells, pointer: Pointer, parts: &[Src]) {
        let (unit, offset) = (cells.unit, pointer.address);
        for (index, piece) in (0..).zip(self.reinterpret(parts, unit)) {
            let Some(cell) = cells.at(offset.constant().unwrap_or(0), index) else { continue };
            let array = match cells.home {
                Home::Variables(first) => {
                    self.put(first + cell as usize, piece);
                    self.latest.insert(first + cell as usize, piece);
                    continue;
                }
                Home::Array(number) => self.array(cells, number),
            };
            if offset.reg().is_none() {
                self.push(Op::WriteCell, None, &[array[cell as usize], piece]);
            } else if offset.is_uniform() {
                let byte = self.byte_of_cell(cells, offset);
                self.push(Op::WriteCell, None, &[array[cell as usize], piece, byte]);
            } else {
                // No instruction writes to another place in each lane.
                let (offset, step) =
                    (self.dword(offset), pointer.align.min(cells.align) as u32 / unit.bytes());
                for first in (0..cells.count - index).step_by(step.max(1) as usize) {
                    let flag =
                        self.compare(Relation::Eq, offset, Src::int((first * unit.bytes()).into(), Ty::D));
                    self.push(Op::WriteCell, None, &[array[(first + index) as usize], piece, flag]);
                }
            }
        }
    }

    /// The one of `parts` that `index` gives, or for a larger index any if they are few, and else the last. Many are read by an indirect operand.
    pub(super) fn element_at(&mut self, parts: &[Src], index: Src, is_in_range: bool) -> Src {
        let ty = parts[0].ty();
        if parts.len() <= 3 || index.reg().is_none() || parts.len() as u32 * ty.container().bytes() > 128 {
            return self.pick(parts, index, Src::Undefined(ty));
        }
        let last = Src::int(parts.len() as i64 - 1, Ty::Ud);
        let index = if is_in_range { index } else { self.alu(Alu::Min, Ty::Ud, &[index.cast(Ty::Ud), last]) };
        let (class, held) =
            (Class::of(parts.iter().all(|part| part.is_uniform())), Ty::int(ty.bytes().max(4), true));
        let first = self.side_by_side(parts, class, held);
        let (op, scale, element) = match (class, index.is_uniform()) {
            (Class::Uniform, _) => (Op::Shuffle, held.bytes(), 0),
            (_, true) => (Op::ReadCell, held.bytes() * self.lanes(), 0),
            (_, false) => (Op::Shuffle, held.bytes() * self.lanes(), held.bytes()),
        };
        let (byte, class) = (
            self.byte_of_component(index, scale, element),
            Class::of(first.is_uniform() && index.is_uniform()),
        );
        self.make(op, Shape::scalar(class, held), &[first, byte]).cast(ty)
    }

    /// Like [`Self::contiguous`], but once for all the reads in a block.
    fn side_by_side(&mut self, parts: &[Src], class: Class, held: Ty) -> Src {
        if let Some(&known) = self.gathered.get(parts) {
            return known;
        }
        let wide =
            |part: &Src| if part.ty().bytes() < 4 { self.dword(part.signed(true)) } else { part.cast(held) };
        let wide: Parts = parts.iter().map(wide).collect();
        let first = self.contiguous(&wide, class, held);
        self.gathered.insert(parts.into(), first);
        first
    }
}
