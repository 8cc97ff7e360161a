//! What a `getelementptr` adds to its pointer.

use smallvec::SmallVec;

use crate::{Module, TypeId, Value};

/// A `getelementptr` as a sum.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GepSum {
    /// What its constant indices add, in bytes.
    pub constant: i64,
    /// Its other indices, with their strides.
    pub terms: SmallVec<[(Value, i64); 2]>,
    /// Whether its constant steps go both ways, so that it may leave an object and come back.
    pub turns: bool,
}

impl Module {
    /// The sum that a `getelementptr` over `source` with these indices adds to a scalar pointer.
    pub fn gep_sum(&self, source: TypeId, indices: &[Value]) -> Option<GepSum> {
        let (pools, layout) = (&self.pools, &self.layout);
        let (mut constant, mut terms, mut ty) = (0i64, SmallVec::new(), source);
        let (mut forwards, mut backwards) = (false, false);
        for (depth, &index) in indices.iter().enumerate() {
            let known = pools.as_signed(index);
            (forwards, backwards) =
                (forwards || known > Some(0), backwards || known.is_some_and(|known| known < 0));
            if depth > 0 && pools.struct_body(ty).is_some() {
                let offset = *layout.struct_layout(pools, ty)?.offsets.get(usize::try_from(known?).ok()?)?;
                constant = constant.checked_add(offset.try_into().ok()?)?;
                ty = pools.element_type(ty, known? as u64)?;
                continue;
            }
            let mut stride = None;
            if depth > 0 {
                let in_vector = pools.scalar_type(ty) != ty;
                ty = pools.element_type(ty, 0)?;
                stride = layout.store_size(pools, ty).filter(|_| in_vector);
            }
            let stride = i64::try_from(stride.or_else(|| layout.alloc_size(pools, ty))?).ok()?;
            match known {
                Some(known) => constant = constant.checked_add(known.checked_mul(stride)?)?,
                None => terms.push((index, stride)),
            }
        }
        Some(GepSum { constant, terms, turns: forwards && backwards })
    }

    /// The same, if all the indices are constants.
    pub fn gep_offset(&self, source: TypeId, indices: &[Value]) -> Option<i64> {
        self.gep_sum(source, indices).filter(|sum| sum.terms.is_empty()).map(|sum| sum.constant)
    }

    /// The type of the element that these indices pick.
    pub fn gep_element(&self, source: TypeId, indices: &[Value]) -> Option<TypeId> {
        let step = |ty, &index| self.pools.element_type(ty, self.pools.as_unsigned(index).unwrap_or(0));
        indices.iter().skip(1).try_fold(source, step)
    }
}
