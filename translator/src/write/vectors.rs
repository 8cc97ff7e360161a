//! The lanes of vectors and the members of aggregates.

use ::attrium_ir as ir;
use attrium_ir::{ConstantKind, TypeId, Value, canonical};
use rspirv::spirv::Op;

use super::Result;
use super::builder::Builder;
use super::code::{Val, Word};
use super::constants::Words;

/// The limit of the specification on the indices of one instruction.
pub const MAX_INDICES: usize = 255;

/// The lane of a shuffle that has no source.
const UNDEFINED_LANE: u32 = u32::MAX;

impl Builder<'_> {
    /// One lane of a vector, or a scalar itself.
    pub fn lane(&mut self, vector: Val, lane: u32) -> Val {
        let scalar = self.scalar(vector.ty);
        if scalar == vector.ty { vector } else { self.op(Op::CompositeExtract, scalar, words![vector, lane]) }
    }

    /// Combines the lanes from the first to the last.
    pub fn reduce(
        &mut self,
        vector: Val,
        combine: impl Fn(&mut Self, Val, Val) -> Result<Val>,
    ) -> Result<Val> {
        let first = self.lane(vector, 0);
        (1..self.lanes(vector.ty)).try_fold(first, |so_far, lane| {
            let next = self.lane(vector, lane);
            combine(self, so_far, next)
        })
    }

    pub fn extract_element(&mut self, vector: Val, index: Val) -> Result<Val> {
        let scalar = self.scalar(vector.ty);
        Ok(match self.known_bits(index) {
            Some(lane) if lane < self.lanes(vector.ty).into() => self.lane(vector, lane as u32),
            Some(_) => self.undef(scalar),
            None => {
                let index = self.dynamic_index(index)?;
                self.op(Op::VectorExtractDynamic, scalar, words![vector, index])
            }
        })
    }

    pub fn insert_element(&mut self, vector: Val, element: Val, index: Val) -> Result<Val> {
        Ok(match self.known_bits(index) {
            Some(lane) if lane < self.lanes(vector.ty).into() => {
                self.op(Op::CompositeInsert, vector.ty, words![element, vector, lane as u32])
            }
            Some(_) => self.undef(vector.ty),
            None => {
                let index = self.dynamic_index(index)?;
                self.op(Op::VectorInsertDynamic, vector.ty, words![vector, element, index])
            }
        })
    }

    fn dynamic_index(&mut self, index: Val) -> Result<Val> {
        if self.folding {
            refuse!("the index of a lane in an initializer must be a number");
        }
        Ok(self.widen_bools(index, false))
    }

    pub fn shuffle(&mut self, ty: TypeId, operands: &[Value]) -> Result<Val> {
        let (ty, pools) = (self.ty(ty)?, self.pools);
        let mut words: Words = self.values(&operands[..2])?.into_iter().map(Word::from).collect();
        let source = |lane: usize| match pools.constant_kind(operands[2])? {
            ConstantKind::Zero => Some(0),
            ConstantKind::Splat(index) => pools.as_unsigned(index),
            ConstantKind::Aggregate(indices) => pools.as_unsigned(indices[lane]),
            ConstantKind::Data(bytes) => {
                pools.as_unsigned(canonical::data_element(pools, TypeId::I32, &bytes[lane * 4..][..4]))
            }
            _ => None,
        };
        let sources = (0..self.lanes(ty) as usize)
            .map(|lane| source(lane).map_or(UNDEFINED_LANE, |index| index as u32));
        words.extend(sources.map(Word::from));
        Ok(self.op(Op::VectorShuffle, ty, &words))
    }

    /// An `extractvalue` or an `insertvalue`.
    pub fn access_member(&mut self, op: ir::Op, operands: &[Value]) -> Result<Val> {
        let aggregate = self.value(operands[0])?;
        let indices = || operands.iter().filter_map(|operand| operand.as_index());
        if indices().count() > MAX_INDICES {
            refuse!("an instruction may have at most {MAX_INDICES} indices");
        }
        let member = indices().try_fold(aggregate.ty, |ty, index| self.member_type(ty, index))?;
        let mut words = Words::new();
        if op == ir::Op::InsertValue {
            words.push(self.value_as(operands[1], member)?.into());
        }
        words.push(aggregate.into());
        words.extend(indices().map(Word::from));
        Ok(match op {
            ir::Op::InsertValue => self.op(Op::CompositeInsert, aggregate.ty, &words),
            _ => self.op(Op::CompositeExtract, member, &words),
        })
    }
}
