//! The instructions that compute with split values: lane by lane, part by part, or by moving parts about.

use std::ops::Range;

use attrium_ir::{Access, AtomicOrdering, CastOp, Flags, Inst, IntPredicate, Op, TypeId, Value};
use smallvec::smallvec;

use super::Lowered;
use super::code::{Code, Values};
use super::function::{Lowering, Outcome};
use super::integer::Int;
use super::memory::Place;

/// One lane of an operand: its old type, and its limbs.
pub(super) type Scalar<'a> = (TypeId, &'a [Value]);

impl Code<'_> {
    /// An operation on scalars. `inst` has the old type of the result.
    pub fn scalar(&mut self, inst: Inst, operands: &[Scalar<'_>]) -> Lowered<Values> {
        let types = self.types;
        let int = |index: usize| Int::new(types.width(operands[index].0), operands[index].1);
        let is_legal =
            !types.is_lowered(inst.ty) && operands.iter().all(|operand| !types.is_lowered(operand.0));
        Ok(match inst.op {
            Op::Gep(source) => {
                let (op, mut values) = self.indices(source, inst.ty, &operands[1..])?;
                values.insert(0, operands[0].1[0]);
                smallvec![self.push(Inst { op, ..inst }, &values)]
            }
            _ if is_legal => {
                smallvec![self.push(inst, &operands.iter().map(|operand| operand.1[0]).collect::<Values>())]
            }
            Op::Binary(op) => self.arithmetic(op, &int(0), &int(1)).limbs,
            Op::ICmp(predicate) => smallvec![self.compare_ints(predicate, &int(0), &int(1))],
            Op::Cast(op) => self.cast_scalar(op, operands[0].0, operands[0].1, inst.ty)?,
            Op::Select => self.select_each(operands[0].1[0], operands[1].1, operands[2].1),
            op => unreachable!("`{}` has no integer operand", op.keyword()),
        })
    }
}

impl<'a> Lowering<'a> {
    /// Calls `each` for every lane of the operands. A scalar among vectors is the same in every lane.
    pub fn for_each_lane(
        &mut self,
        operands: &[Value],
        mut each: impl FnMut(&mut Code<'a>, &[Scalar<'_>]) -> Lowered<()>,
    ) -> Lowered<()> {
        let mut split = Vec::new();
        for &operand in operands {
            split.push((self.types.lanes(self.type_of(operand)), self.lanes(operand)?));
        }
        for lane in 0..split.iter().map(|((_, len), _)| *len as usize).max().unwrap_or(1) {
            let scalars = split.iter().map(|((ty, len), limbs)| {
                let size = limbs.len() / *len as usize;
                (*ty, &limbs[lane % *len as usize * size..][..size])
            });
            each(&mut self.code, &scalars.collect::<Vec<_>>())?;
        }
        Ok(())
    }

    /// An instruction or constant expression that has, or takes, an illegal type.
    pub fn operation(&mut self, inst: Inst, operands: &[Value]) -> Lowered<Outcome> {
        let types = self.types;
        types.parts(inst.ty)?;
        let first = operands.first().map_or(inst.ty, |&operand| self.type_of(operand));
        let is_plain = |access: Access| access.ordering == AtomicOrdering::NotAtomic;
        Ok(match inst.op {
            Op::Load(access) if is_plain(access) => Outcome::Parts(self.load(inst, access, operands[0])?),
            Op::Store(access) if is_plain(access) => {
                let (parts, pointer) = (self.parts(operands[0])?, self.single(operands[1])?);
                self.code.store(first, &parts, Place::new(pointer, access, inst.flags))?;
                Outcome::Parts(Values::new())
            }
            Op::Cast(CastOp::BitCast) => {
                let lanes = self.lanes(operands[0])?;
                Outcome::Lanes(self.code.bit_cast(first, &lanes, inst.ty))
            }
            Op::Freeze => {
                let parts = self.parts(operands[0])?;
                Outcome::Parts(self.code.freeze(inst.ty, &parts)?)
            }
            Op::Select if first == TypeId::I1 => {
                let (condition, then) = (self.single(operands[0])?, self.parts(operands[1])?);
                let otherwise = self.parts(operands[2])?;
                Outcome::Parts(self.code.select_each(condition, &then, &otherwise))
            }
            Op::FNeg | Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) | Op::Select | Op::Gep(_) => {
                let (inst, mut lanes) = (Inst { ty: types.lanes(inst.ty).0, ..inst }, Values::new());
                self.for_each_lane(operands, |code, scalars| {
                    code.scalar(inst, scalars).map(|limbs| lanes.extend(limbs))
                })?;
                Outcome::Lanes(lanes)
            }
            Op::ExtractElement => {
                let (lanes, size) = (self.lanes(operands[0])?, types.parts(inst.ty)?.len());
                let mut chosen = Values::from(&lanes[..size]);
                for (is_chosen, lane) in
                    self.lane_tests(operands[1], first)?.into_iter().zip(lanes.chunks(size))
                {
                    chosen = self.code.select_each(is_chosen, lane, &chosen);
                }
                Outcome::Lanes(chosen)
            }
            Op::InsertElement => {
                let (mut lanes, new) = (self.lanes(operands[0])?, self.lanes(operands[1])?);
                for (is_chosen, lane) in
                    self.lane_tests(operands[2], first)?.into_iter().zip(lanes.chunks_mut(new.len()))
                {
                    let chosen = self.code.select_each(is_chosen, &new, lane);
                    lane.copy_from_slice(&chosen);
                }
                Outcome::Lanes(lanes)
            }
            Op::ShuffleVector => {
                let mask = self.lanes(operands[2])?;
                let picks = mask.iter().map(|&index| types.pools.as_unsigned(index));
                Outcome::Lanes(self.pick(&operands[..2], picks)?)
            }
            Op::ExtractValue => {
                let (parts, (range, rest)) = (self.parts(operands[0])?, self.member(first, &operands[1..])?);
                Outcome::Parts(match rest {
                    [] => parts[range].into(),
                    _ => smallvec![self.code.push(inst, &[&parts[range], rest].concat())],
                })
            }
            Op::InsertValue => {
                let (mut parts, mut new) = (self.parts(operands[0])?, self.parts(operands[1])?);
                let (range, rest) = self.member(first, &operands[2..])?;
                if !rest.is_empty() {
                    let outer = parts[range.start];
                    new[0] =
                        self.code.op(inst.op, self.code.type_of(outer), &[&[outer, new[0]], rest].concat());
                }
                parts[range].copy_from_slice(&new);
                Outcome::Parts(parts)
            }
            op => {
                let all = operands.iter().map(|&operand| self.type_of(operand)).chain([inst.ty]);
                let ty = types.spell(all.into_iter().find(|&ty| types.is_lowered(ty)).unwrap_or(inst.ty));
                let atomic = if matches!(op, Op::Load(_) | Op::Store(_)) { " atomic" } else { "" };
                return Err(format!(
                    "SPIR-V has no type {ty}, and `{}{atomic}` cannot be split",
                    op.keyword()
                ));
            }
        })
    }

    /// The lanes at these positions in the vectors, laid end to end. Any other is poison.
    pub fn pick(&mut self, vectors: &[Value], picks: impl Iterator<Item = Option<u64>>) -> Lowered<Values> {
        let parts = self.types.parts(self.types.lanes(self.type_of(vectors[0])).0)?;
        let poison: Values = parts.iter().map(|part| self.code.poison(part.ty)).collect();
        let mut all = Values::new();
        for &vector in vectors {
            all.extend(self.lanes(vector)?);
        }
        let lane = |pick: Option<u64>| pick.and_then(|index| all.chunks(parts.len()).nth(index as usize));
        Ok(picks.flat_map(|pick| lane(pick).unwrap_or(&poison)).copied().collect())
    }

    /// For each lane of a vector, whether the index names it. One beyond the last gives poison, so its upper limbs do not count.
    fn lane_tests(&mut self, index: Value, vector: TypeId) -> Lowered<Vec<Value>> {
        let mut index = self.single(index)?;
        if self.types.width(self.code.type_of(index)) < 32 {
            index = self.code.convert(index, TypeId::I32, false);
        }
        Ok((0..self.types.lanes(vector).1)
            .map(|lane| self.code.compare_to(IntPredicate::Eq, index, lane))
            .collect())
    }

    /// Where a member lies among the parts of an aggregate. A legal member is one part, so the path into it is left over.
    fn member<'p>(&self, mut ty: TypeId, mut path: &'p [Value]) -> Lowered<(Range<usize>, &'p [Value])> {
        let mut start = 0;
        while let Some(index) =
            path.first().and_then(|index| index.as_index()).filter(|_| self.types.is_lowered(ty))
        {
            path = &path[1..];
            for earlier in 0..index {
                start += self.types.parts(self.types.element(ty, earlier.into()))?.len();
            }
            ty = self.types.element(ty, index.into());
        }
        Ok((start..start + self.types.parts(ty)?.len(), path))
    }

    /// If the memory is known to hold a legal vector, that is loaded and its lanes are regrouped.
    /// A built-in variable, for one, can be read in no other way.
    fn load(&mut self, inst: Inst, access: Access, pointer: Value) -> Lowered<Values> {
        let types = self.types;
        let is_numbers = |ty| types.vector(ty).is_some_and(|(element, _)| !types.pools.is_pointer(element));
        if let Some((object, held)) = self.pointee(pointer)
            && is_numbers(inst.ty)
            && is_numbers(held)
            && !types.is_lowered(held)
            && types.width(held) == types.width(inst.ty)
            && !inst.flags.contains(Flags::VOLATILE)
        {
            let object = self.single(object)?;
            let vector = self.code.load(held, Place::new(object, access, inst.flags))?[0];
            let lanes = self.take_apart(vector);
            return Ok(self.code.bit_cast(held, &lanes, inst.ty));
        }
        let pointer = self.single(pointer)?;
        self.code.load(inst.ty, Place::new(pointer, access, inst.flags))
    }

    /// The variable, slot or member behind a pointer's casts, with its type.
    fn pointee(&self, mut pointer: Value) -> Option<(Value, TypeId)> {
        /// Keeps many loads through one long chain of casts linear. Beyond it, lanes are loaded one by one.
        const MAX_CASTS: usize = 256;
        let module = self.types.module;
        for _ in 0..MAX_CASTS {
            let Some((op, operands)) = module.operation(Some(self.old), pointer) else {
                return Some((pointer, module[pointer.as_global()?].value_type));
            };
            match op {
                Op::Cast(CastOp::BitCast | CastOp::AddrSpaceCast) => pointer = operands[0],
                Op::Alloca { allocated, .. } => return Some((pointer, allocated)),
                Op::Gep(source) => return Some((pointer, module.gep_element(source, &operands[1..])?)),
                _ => return None,
            }
        }
        None
    }
}
