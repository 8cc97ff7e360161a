//! What the lanes of a subgroup do together: shuffles, votes, reductions, block accesses and matrix products.

use attrium_ir::{BinaryOp, TypeId, Value};

use super::values::{element, scalars};
use super::{Lowering, Parts};
use crate::error::{Result, unsupported};
use crate::mir::{Addressing, Alu, Builder, Class, Message, Op, Relation, Shape, Src, Ty};

/// The most bytes in one message with one address.
const MAX_BLOCK_BYTES: u32 = 256;

const MULTIPLY_ACCUMULATE: &str = "__spirv_SubgroupMatrixMultiplyAccumulateINTEL";

/// The precision of A (0) or B (1) that the operands of that instruction give, if it goes with the depth K.
fn precision_of(operands: u64, depth: u64, matrix: u32) -> Option<&'static str> {
    let is_signed = operands >> matrix & 1 == 1;
    // Its bits 2 and 3 ask for sums of `bfloat`.
    match (operands & 0xc, operands >> matrix & 0x1550, depth) {
        (0, 0x10, 32) => Some(if is_signed { "s8" } else { "u8" }),
        (0, 0x40, 64) => Some(if is_signed { "s4" } else { "u4" }),
        (0, 0x100, 8) => Some("tf32"),
        (0, 0x400, 16) => Some("hf"),
        (0, 0x1000, 16) => Some("bf"),
        _ => None,
    }
}

pub(super) fn is_dpas(name: &str) -> bool {
    name.starts_with("llvm.genx.GenISA.sub.group.dpas")
        || name == MULTIPLY_ACCUMULATE
        || name.starts_with("intel_sub_group_") && name.contains("_matrix_mad_k")
}

/// The operation with this name, and the value that it leaves unchanged.
pub(super) fn monoid(name: &str, ty: Ty) -> Option<(Alu, Src)> {
    let greatest = Src::Imm(u64::MAX >> (64 - 8 * ty.bytes() + u32::from(ty.is_signed())), ty);
    let least = Src::int(!greatest.constant().unwrap_or(0), ty);
    Some(match (name, ty.is_float()) {
        ("add", _) => (Alu::Add, Src::Imm(0, ty)),
        ("min", true) => (Alu::Min, Src::float(f64::INFINITY, ty)),
        ("max", true) => (Alu::Max, Src::float(f64::NEG_INFINITY, ty)),
        ("mul", true) => (Alu::Mul, Src::float(1.0, ty)),
        ("min", false) => (Alu::Min, greatest),
        ("max", false) => (Alu::Max, least),
        ("mul", false) if ty.bytes() < 8 => (Alu::Mul, Src::Imm(1, ty)),
        ("and", false) => (Alu::And, Src::int(-1, ty)),
        ("or", false) => (Alu::Or, Src::Imm(0, ty)),
        ("xor", false) => (Alu::Xor, Src::Imm(0, ty)),
        _ => return None,
    })
}

impl Builder {
    /// `kind` is `reduce`, `scan_inclusive` or `scan_exclusive`.
    pub(super) fn across_lanes(&mut self, kind: &str, name: &str, value: Src) -> Option<Src> {
        let ty = value.ty().for_sums();
        let (alu, identity) = monoid(name, if value.ty().is_float() { ty } else { value.ty() })?;
        let (op, class) = match kind {
            "reduce" => (Op::Reduce(alu), Class::Uniform),
            "scan_inclusive" | "scan_exclusive" => {
                (Op::Scan { alu, is_exclusive: kind == "scan_exclusive" }, Class::Varying)
            }
            _ => return None,
        };
        let wide = if ty == value.ty() { value } else { self.alu(Alu::Mov, ty, &[value]) };
        let result = self.make(op, Shape::scalar(class, ty), &[wide, identity]);
        Some(self.sum_as(result, value.ty()))
    }

    /// Undoes [`Ty::for_sums`].
    pub(super) fn sum_as(&mut self, sum: Src, ty: Ty) -> Src {
        if ty.is_float() && ty != sum.ty() { self.alu(Alu::Mov, ty, &[sum]) } else { sum.cast(ty) }
    }
}

impl Lowering<'_, '_> {
    /// A built-in, where `name` is what follows `sub_group_`.
    pub(super) fn subgroup(
        &mut self,
        name: &str,
        is_signed: bool,
        args: &[Value],
        ty: TypeId,
    ) -> Result<Option<Parts>> {
        let name = name.trim_start_matches("non_uniform_");
        Ok(match (name, args) {
            (_, &[address]) if name.starts_with("block_read") => Some(self.block_read(address, ty)?),
            (_, &[address, value]) if name.starts_with("block_write") => {
                Some(self.block_write(address, value)?)
            }
            ("broadcast_first", &[value]) => {
                Some(self.operand(value)?.into_iter().map(|part| self.b.first_active(part)).collect())
            }
            ("any" | "all", &[value]) => {
                let value = self.integer(value)?;
                let flag = self.b.flag(value);
                let vote = self.b.boolean(flag);
                self.b
                    .across_lanes("reduce", if name == "any" { "max" } else { "min" }, vote)
                    .map(|result| vec![result])
            }
            (
                "broadcast" | "shuffle" | "shuffle_xor" | "shuffle_up" | "shuffle_down",
                &[ref values @ .., index],
            ) => self.shuffle(name, values, index)?,
            (_, &[value]) if let Some((kind, operation)) = name.rsplit_once('_') => {
                let (scalar, parts) = (self.element_of(value)?, self.operand(value)?);
                let each = |part: Src| {
                    let part =
                        if scalar.ty.is_float() { part } else { self.b.extend(part, scalar.bits, is_signed) };
                    Some(self.b.across_lanes(kind, operation, part)?.cast(scalar.ty))
                };
                parts.into_iter().map(each).collect()
            }
            _ => None,
        })
    }

    /// Intel's shuffles up and down have two values, and take from the other one beyond the ends of the subgroup.
    fn shuffle(&mut self, name: &str, values: &[Value], index: Value) -> Result<Option<Parts>> {
        let (given, lane) = (self.integer_as(index, Ty::Ud)?, self.b.lane());
        let index = match name {
            "broadcast" => self.b.first_active(given),
            "shuffle_xor" => self.b.binary(BinaryOp::Xor, 32, lane, given),
            "shuffle_up" => self.b.subtract(lane, given),
            "shuffle_down" => self.b.add(lane, given),
            _ => given,
        };
        let mut taken = Vec::new();
        for &value in values {
            taken.push(
                self.operand(value)?.into_iter().map(|part| self.b.shuffle(part, index)).collect::<Parts>(),
            );
        }
        Ok(match &taken[..] {
            [only] => Some(only.clone()),
            [first, second]
                if self.type_of(values[0]) == self.type_of(values[1])
                    && matches!(name, "shuffle_up" | "shuffle_down") =>
            {
                let is_inside =
                    self.b.compare(Relation::Lt, index.cast(Ty::Ud), Src::int(self.b.lanes().into(), Ty::Ud));
                let takes_first = if name == "shuffle_down" { is_inside } else { is_inside.negated() };
                Some(
                    first
                        .iter()
                        .zip(second)
                        .map(|(&first, &second)| self.b.select(takes_first, first, second))
                        .collect(),
                )
            }
            _ => None,
        })
    }

    /// Calls `send` for each message of a block of `count` components, with its address and its range of components.
    fn block_messages(
        &mut self,
        address: Value,
        ty: Ty,
        count: usize,
        mut send: impl FnMut(&mut Builder, Message, Src, std::ops::Range<usize>) -> Parts,
    ) -> Result<Parts> {
        if !count.is_power_of_two() {
            return unsupported("a block access whose vector's length is no power of two");
        }
        let mut pointer = self.pointer(address, 4)?;
        pointer.address = self.b.shuffle(pointer.address, Src::Imm(0, Ty::D));
        let (row, mut parts) = (ty.bytes() * self.b.lanes(), Vec::new());
        let step = count.min((MAX_BLOCK_BYTES / row) as usize);
        for first in (0..count).step_by(step) {
            let pointer = self.b.at(pointer, first as u64 * u64::from(row));
            parts.extend(self.b.in_its_space(pointer, Class::Uniform, |b, address, is_local| {
                let message = Message {
                    is_local,
                    addressing: Addressing::Block,
                    bytes: 4,
                    count: step as u32 * row / 4,
                    is_volatile: false,
                };
                send(b, message, address, first..first + step)
            })?);
        }
        Ok(parts)
    }

    fn block_read(&mut self, address: Value, ty: TypeId) -> Result<Parts> {
        let (count, ty) = (scalars(self.cx.module, ty)?.len(), element(self.cx.module, ty)?.ty);
        self.block_messages(address, ty, count, |b, message, address, range| {
            let loaded = b.make(
                Op::Load(message),
                Shape { class: Class::Varying, ty, components: range.len() as u32 },
                &[address],
            );
            b.components(loaded, ty, range.len())
        })
    }

    fn block_write(&mut self, address: Value, value: Value) -> Result<Parts> {
        let (ty, parts) = (self.element_of(value)?.ty, self.operand(value)?);
        self.block_messages(address, ty, parts.len(), |b, message, address, range| {
            let data = b.contiguous(&parts[range], Class::Varying, ty);
            b.push(Op::Store(message), None, &[address, data]);
            Vec::new()
        })
    }

    /// A matrix product: `intel_sub_group_A_B_matrix_mad_kN(a, b, sum)`, or the intrinsic
    /// `dpas(sum, a, b, A, B, 8, rows, false)`.
    pub(super) fn dpas(&mut self, name: &str, args: &[Value]) -> Result<Option<Parts>> {
        let number = |value| self.cx.module.pools.as_unsigned(value);
        let (matrices, precisions) = match *args {
            [sum, a, b, first, second, depth, _, paired]
                if number(depth) == Some(8) && number(paired) == Some(0) =>
            {
                let codes =
                    [(1, "u8"), (2, "u4"), (4, "s8"), (5, "s4"), (10, "tf32"), (11, "bf"), (12, "hf")];
                (
                    [sum, b, a],
                    [second, first]
                        .map(|code| Some(codes.iter().find(|known| Some(known.0) == number(code))?.1)),
                )
            }
            [depth, a, b, sum, operands] if name == MULTIPLY_ACCUMULATE => {
                ([sum, b, a], [1, 0].map(|matrix| precision_of(number(operands)?, number(depth)?, matrix)))
            }
            [a, b, sum] => {
                let names = [
                    ("u8", "u8"),
                    ("u4", "u4"),
                    ("i8", "s8"),
                    ("i4", "s4"),
                    ("tf32", "tf32"),
                    ("bf16", "bf"),
                    ("f16", "hf"),
                ];
                (
                    [sum, b, a],
                    [4, 3].map(|word| {
                        Some(names.iter().find(|known| Some(known.0) == name.split('_').nth(word))?.1)
                    }),
                )
            }
            _ => return Ok(None),
        };
        let ([Some(wide), Some(narrow)], [sum, b, a]) = (precisions, matrices) else { return Ok(None) };
        let types = [self.element_of(sum)?.ty, self.element_of(b)?.ty, self.element_of(a)?.ty];
        let [sum, b, a] = [self.operand(sum)?, self.operand(b)?, self.operand(a)?];
        let is_integer = |precision: &str| precision.starts_with(['u', 's']);
        let (rows, bytes) = (sum.len(), |parts: &Parts| parts.len() * parts[0].ty().bytes() as usize);
        let is_alike = wide == narrow || is_integer(wide) && is_integer(narrow) && wide[1..] == narrow[1..];
        if self.b.lanes() != 16 {
            return unsupported("a matrix product in subgroups of 32");
        }
        if !is_alike
            || types[0] != if is_integer(wide) { Ty::D } else { Ty::F }
            || rows > 8
            || bytes(&b) != 32
            || bytes(&a) < 2 * rows
        {
            return unsupported(
                "a matrix product of these types: it takes 8 dwords of B, a word of A for each row, and dword sums",
            );
        }
        let is_zero = sum.iter().all(|part| matches!(part, Src::Imm(0, _)));
        let sum = if is_zero {
            Src::Undefined(types[0])
        } else {
            self.b.contiguous(&sum, Class::Varying, types[0])
        };
        let [b, a] = [(b, types[1]), (a, types[2])]
            .map(|(parts, ty)| self.b.contiguous(&parts, Class::Varying, ty).view());
        let [b, a] =
            [b, a].map(|view| view.map_or(sum, |view| Src::View(crate::mir::View { ty: Ty::Ud, ..view })));
        let shape = Shape { class: Class::Varying, ty: types[0], components: rows as u32 };
        let product =
            self.b.make(Op::Dpas { precisions: [wide, narrow], rows: rows as u32 }, shape, &[sum, b, a]);
        Ok(Some(self.b.components(product, types[0], rows)))
    }
}
