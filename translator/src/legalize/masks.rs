//! The intrinsics that take or give a mask with a bit for each lane.

use attrium_ir::{Align, AttrKind, BinaryOp, Call, IntPredicate, Op, TypeId, Value};

use super::Lowered;
use super::code::Values;
use super::function::Lowering;
use super::integer::Int;

impl Lowering<'_> {
    /// The lanes of the result of `llvm.NAME`; `None` if that is no such intrinsic.
    pub fn with_mask(&mut self, name: &str, ty: TypeId, call: Call<'_>) -> Lowered<Option<Values>> {
        Ok(Some(match (name, call.args) {
            (
                "masked.load"
                | "masked.gather"
                | "masked.expandload"
                | "masked.store"
                | "masked.scatter"
                | "masked.compressstore",
                _,
            ) => self.masked(name, call)?,
            ("experimental.cttz.elts", &[vector, _]) => self.first_set_lane(vector, self.types.width(ty))?,
            ("get.active.lane.mask", &[base, count]) => {
                self.active_lanes(base, count, self.types.lanes(ty).1)?
            }
            ("experimental.vector.compress", &[vector, mask, rest]) => self.compress(vector, mask, rest)?,
            ("experimental.vector.extract.last.active", &[vector, mask, default]) => {
                let mut last = self.parts(default)?;
                self.for_each_lane(&[vector, mask], |code, lane| {
                    last = code.select_each(lane[1].1[0], lane[0].1, &last);
                    Ok(())
                })?;
                last
            }
            ("experimental.vector.match", &[vector, needles, mask]) => self.matches(vector, needles, mask)?,
            _ => return Ok(None),
        }))
    }

    fn int_lanes(&mut self, vector: Value) -> Lowered<Vec<Int>> {
        let (element, len) = self.types.lanes(self.type_of(vector));
        let (bits, limbs) = (self.types.width(element), self.lanes(vector)?);
        Ok(limbs.chunks(limbs.len() / len as usize).map(|lane| Int::new(bits, lane)).collect())
    }

    fn first_set_lane(&mut self, vector: Value, bits: u32) -> Lowered<Values> {
        let lanes = self.int_lanes(vector)?;
        let (code, mut first) = (&mut self.code, None);
        for (index, lane) in lanes.iter().enumerate().rev() {
            let (zero, here) = (code.int(lane.bits, 0), code.int(bits, index as i64));
            let later = first.unwrap_or_else(|| code.int(bits, lanes.len() as i64));
            let is_set = code.compare_ints(IntPredicate::Ne, lane, &zero);
            first = Some(code.choose(is_set, &here, &later));
        }
        Ok(first.expect("a vector has a lane").limbs)
    }

    /// Whether `base` plus each lane's number is below `count`, as if the sum could not wrap.
    fn active_lanes(&mut self, base: Value, count: Value, len: u32) -> Lowered<Values> {
        let bits = self.types.width(self.type_of(base));
        let (base, count) = (Int::new(bits, &self.parts(base)?), Int::new(bits, &self.parts(count)?));
        let code = &mut self.code;
        let (any, left) = (
            code.compare_ints(IntPredicate::Ult, &base, &count),
            code.arithmetic(BinaryOp::Sub, &count, &base),
        );
        let left = code.resize(&left, bits.max(32), false);
        let is_active = |lane: u32| {
            let lane = code.int(left.bits, lane.into());
            let is_left = code.compare_ints(IntPredicate::Ult, &lane, &left);
            code.binary(BinaryOp::And, any, is_left)
        };
        Ok((0..len).map(is_active).collect())
    }

    /// The lanes that the mask selects, moved to the front of `rest`.
    fn compress(&mut self, vector: Value, mask: Value, rest: Value) -> Lowered<Values> {
        let (mut result, mut filled, mut seen) = (self.lanes(rest)?, self.types.pools.zero(TypeId::I32), 0);
        self.for_each_lane(&[vector, mask], |code, lane| {
            let (limbs, is_selected) = (lane[0].1, lane[1].1[0]);
            seen += 1;
            for (place, index) in result.chunks_mut(limbs.len()).zip(0..seen) {
                let is_next = code.compare_to(IntPredicate::Eq, filled, index);
                let goes_here = code.binary(BinaryOp::And, is_next, is_selected);
                let chosen = code.select_each(goes_here, limbs, place);
                place.copy_from_slice(&chosen);
            }
            let step = code.convert(is_selected, TypeId::I32, false);
            filled = code.binary(BinaryOp::Add, filled, step);
            Ok(())
        })?;
        Ok(result)
    }

    /// For each lane that the mask selects, whether it is among the needles.
    fn matches(&mut self, vector: Value, needles: Value, mask: Value) -> Lowered<Values> {
        let (lanes, needles, mask) = (self.int_lanes(vector)?, self.int_lanes(needles)?, self.lanes(mask)?);
        let (code, no) = (&mut self.code, self.types.pools.zero(TypeId::I1));
        let is_found = |(lane, is_selected)| {
            let found = needles.iter().fold(no, |found, needle| {
                let is_equal = code.compare_ints(IntPredicate::Eq, lane, needle);
                code.binary(BinaryOp::Or, found, is_equal)
            });
            code.select(is_selected, found, no)
        };
        Ok(lanes.iter().zip(mask).map(is_found).collect())
    }

    fn masked(&mut self, name: &str, call: Call<'_>) -> Lowered<Values> {
        let (types, pools) = (self.types, self.types.pools);
        let is_store = matches!(name, "masked.store" | "masked.scatter" | "masked.compressstore");
        let order = if is_store { [1, 2, 0] } else { [0, 1, 2] };
        let operands = order.map(|position| call.args[position]);
        let element = types.lanes(self.type_of(operands[2])).0;
        let width = u64::from(types.width(element));
        if !width.is_multiple_of(8) {
            return Err(format!(
                "llvm.{name} cannot be split: lanes of {} have no addresses",
                types.spell(element)
            ));
        }
        let stated = pools.param_attrs(call.info.attributes, order[0]).int(AttrKind::Alignment);
        let mut align = stated.and_then(Align::from_bytes).unwrap_or(Align::ONE);
        let stride = if matches!(name, "masked.gather" | "masked.scatter") { 0 } else { width / 8 };
        // These go on in memory only for the lanes that are selected.
        let (is_dense, mut cursor) = (matches!(name, "masked.expandload" | "masked.compressstore"), None);
        align = align.min(Align::from_log2(stride.trailing_zeros()).unwrap_or(align));
        let (mut offset, mut lanes) = (0, Values::new());
        self.for_each_lane(&operands, |code, scalars| {
            let (base, is_selected) = (scalars[0].1[0], scalars[1].1[0]);
            let pointer = cursor.map_or_else(|| code.address(base, offset, TypeId::I8), Ok)?;
            offset += stride;
            if is_dense {
                let (ty, index) = (code.type_of(base), code.index_type(code.type_of(base)));
                let step = code.select(is_selected, pools.int(index, stride as i64), pools.zero(index));
                cursor = Some(code.op(Op::Gep(TypeId::I8), ty, &[pointer, step]));
            }
            lanes.extend(code.masked_access(
                is_store,
                (element, align),
                [pointer, is_selected],
                scalars[2].1,
            )?);
            Ok(())
        })?;
        Ok(lanes)
    }
}
