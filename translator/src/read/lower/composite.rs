//! Vectors, arrays and structs as values.

use attrium_ir::{ConstantKind, Op as IrOp, Type, TypeId, Value, canonical};
use rspirv::spirv::Op;
use smallvec::SmallVec;

use super::{Lowering, Operand};
use crate::read::binary::Instruction;
use crate::read::context::Entity;
use crate::read::fault::Result;

/// The component of `OpVectorShuffle` that has no source.
const NO_LANE: u32 = u32::MAX;

/// Where literal indices lead in a composite.
struct Path {
    /// The indices into structs and arrays.
    members: SmallVec<[Value; 4]>,
    /// The type that they lead to.
    ty: TypeId,
    /// The last index, if that is a vector's.
    lane: Option<u32>,
}

impl Lowering<'_> {
    pub(super) fn composite(&mut self, inst: Instruction, ty: TypeId) -> Result<Option<Operand>> {
        let result = match inst.op {
            Op::CompositeConstruct | Op::CompositeConstructReplicateEXT => self.construct(inst, ty),
            Op::CompositeExtract | Op::VectorExtractDynamic
                if let Entity::VariableVector(pointer) = self.entity(inst.word(0)?)? =>
            {
                let is_literal = inst.op == Op::CompositeExtract;
                let lane = if is_literal { self.int32(inst.word(1)?) } else { self.operand_at(inst, 1)? };
                self.variable_lane(pointer, lane)
            }
            Op::CompositeExtract => self.extract(inst, ty),
            Op::CompositeInsert => self.replace(inst),
            Op::VectorExtractDynamic => {
                let [vector, lane] = self.operands(inst)?;
                self.emit(IrOp::ExtractElement, ty, &[vector.value, lane.value])
            }
            Op::VectorInsertDynamic => {
                let [vector, element, lane] = self.operands(inst)?;
                self.emit(IrOp::InsertElement, ty, &[vector.value, element.value, lane.value])
            }
            Op::VectorShuffle => self.vector_shuffle(inst),
            Op::CopyLogical => {
                let [operand] = self.operands(inst)?;
                self.copy_logical(operand, ty)
            }
            _ => return Ok(None),
        };
        result.map(Some)
    }

    pub(super) fn construct(&mut self, inst: Instruction, ty: TypeId) -> Result<Operand> {
        if matches!(self.pools.ty(ty), Type::Target { .. }) {
            return self.spirv_call(Instruction { op: Op::CompositeConstruct, ..inst }, ty);
        }
        let Some(count) = self.context.pools().element_count(ty) else {
            bail!("{} is not a composite", self.context.spell(ty))
        };
        self.budget.spend(count.try_into().unwrap_or(usize::MAX))?;
        let mut parts: SmallVec<[Operand; 8]> = SmallVec::new();
        for &id in self.context.binary.members(inst).iter() {
            let part = self.operand(id)?;
            // A vector may be made of shorter vectors.
            match self.context.lanes(ty).and(self.context.lanes(part.ty)) {
                Some(lanes) => (0..lanes)
                    .try_for_each(|lane| self.extract_lane(part, lane).map(|each| parts.push(each)))?,
                None => parts.push(part),
            }
        }
        if let Op::CompositeConstructReplicateEXT
        | Op::ConstantCompositeReplicateEXT
        | Op::SpecConstantCompositeReplicateEXT = inst.op
            && let [part] = parts[..]
        {
            parts.resize(count as usize, part);
        }
        ensure!(parts.len() as u64 == count, "it has {} constituents, but its type has {count}", parts.len());
        if let Some(at) =
            (0..count).find(|&at| self.pools.element_type(ty, at) != Some(parts[at as usize].ty))
        {
            bail!("constituent {at} cannot be of type {}", self.context.spell(parts[at as usize].ty));
        }
        if parts.iter().all(|part| self.context.is_constant(part.value)) && self.may_nest(&parts) {
            let values: SmallVec<[Value; 16]> = parts.iter().map(|part| part.value).collect();
            return Ok(Operand::new(canonical::aggregate(self.pools, ty, &values), ty));
        }
        (0..)
            .zip(parts)
            .try_fold(self.poison(ty), |whole, (position, part)| self.insert(whole, position, part))
    }

    /// Only the constants outside functions are measured, so those within may hold no other composite.
    fn may_nest(&self, parts: &[Operand]) -> bool {
        let is_plain = |part: &Operand| {
            self.context.pools().element_count(part.ty).is_none()
                && !matches!(self.pools.constant_kind(part.value), Some(ConstantKind::Expr(_)))
        };
        self.locals.is_empty() || parts.iter().all(is_plain)
    }

    fn path(&self, mut ty: TypeId, indices: &[u32]) -> Result<Path> {
        let mut members = SmallVec::new();
        for (position, &index) in indices.iter().enumerate() {
            let exists =
                index <= Value::MAX_INDEX && Some(u64::from(index)) < self.context.pools().element_count(ty);
            let Some(element) = self.pools.element_type(ty, index.into()).filter(|_| exists) else {
                bail!("{} has no element {index}", self.context.spell(ty));
            };
            if self.context.lanes(ty).is_some() && position + 1 == indices.len() {
                return Ok(Path { members, ty, lane: Some(index) });
            }
            members.push(Value::index(index));
            ty = element;
        }
        Ok(Path { members, ty, lane: None })
    }

    fn extract_member(&mut self, whole: Operand, path: &Path) -> Result<Operand> {
        if path.members.is_empty() {
            return Ok(whole);
        }
        self.emit(IrOp::ExtractValue, path.ty, &[&[whole.value], &path.members[..]].concat())
    }

    fn extract(&mut self, inst: Instruction, ty: TypeId) -> Result<Operand> {
        let [whole] = self.operands(inst)?;
        if matches!(self.pools.ty(whole.ty), Type::Target { .. }) {
            return self.spirv_call(inst, ty);
        }
        let path = self.path(whole.ty, inst.rest(1))?;
        let member = self.extract_member(whole, &path)?;
        path.lane.map_or(Ok(member), |lane| self.extract_lane(member, lane))
    }

    fn replace(&mut self, inst: Instruction) -> Result<Operand> {
        let [mut part, whole] = self.operands(inst)?;
        let path = self.path(whole.ty, inst.rest(2))?;
        if let Some(lane) = path.lane {
            let vector = self.extract_member(whole, &path)?;
            part = self.insert(vector, lane, part)?;
        }
        if path.members.is_empty() {
            return Ok(part);
        }
        self.emit(IrOp::InsertValue, whole.ty, &[&[whole.value, part.value], &path.members[..]].concat())
    }

    fn vector_shuffle(&mut self, inst: Instruction) -> Result<Operand> {
        let [left, right] = self.operands(inst)?;
        let (Some(left_len), Some(right_len)) = (self.context.lanes(left.ty), self.context.lanes(right.ty))
        else {
            bail!("its operands must be vectors");
        };
        let components = inst.rest(2);
        let exists = |&lane: &u32| lane == NO_LANE || lane < left_len + right_len;
        ensure!(
            !components.is_empty() && components.iter().all(exists),
            "it selects a component that is not there"
        );
        // In IR both operands have one length.
        let len = left_len.max(right_len);
        let mut widen = |vector: Operand, own_len| {
            let lanes = (0..len).map(|lane| if lane < own_len { lane } else { NO_LANE });
            if own_len == len { Ok(vector) } else { self.shuffle(vector, self.poison(vector.ty), lanes) }
        };
        let (left, right) = (widen(left, left_len)?, widen(right, right_len)?);
        let moved =
            |&lane: &u32| if lane < left_len || lane == NO_LANE { lane } else { lane - left_len + len };
        self.shuffle(left, right, components.iter().map(moved))
    }

    fn shuffle(
        &mut self,
        left: Operand,
        right: Operand,
        lanes: impl Iterator<Item = u32>,
    ) -> Result<Operand> {
        let lane = |lane| if lane == NO_LANE { self.poison(TypeId::I32) } else { self.int32(lane) }.value;
        let mask: SmallVec<[Value; 16]> = lanes.map(lane).collect();
        self.budget.spend(mask.len())?;
        let vector_of = |element| self.context.vector_type(element, mask.len() as u32);
        let (ty, mask) = (
            vector_of(self.pools.scalar_type(left.ty)),
            canonical::aggregate(self.pools, vector_of(TypeId::I32), &mask),
        );
        self.emit(IrOp::ShuffleVector, ty, &[left.value, right.value, mask])
    }

    /// Copies member by member, as deep as the types differ.
    fn copy_logical(&mut self, source: Operand, ty: TypeId) -> Result<Operand> {
        if source.ty == ty {
            return Ok(source);
        }
        let is_vector = self.context.lanes(ty).or(self.context.lanes(source.ty)).is_some();
        let count = self.context.pools().element_count(ty).filter(|_| !is_vector);
        let Some(count) = count.filter(|&count| self.context.pools().element_count(source.ty) == Some(count))
        else {
            bail!("{} does not match {}", self.context.spell(source.ty), self.context.spell(ty));
        };
        let mut copy = self.poison(ty);
        for position in (0..=u32::MAX).take_while(|&position| u64::from(position) < count) {
            let member = self.extract_member(source, &self.path(source.ty, &[position])?)?;
            let member = self.copy_logical(member, self.path(ty, &[position])?.ty)?;
            copy = self.insert(copy, position, member)?;
        }
        Ok(copy)
    }
}
