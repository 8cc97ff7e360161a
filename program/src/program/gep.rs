//! The offset that a `getelementptr` adds.

use attrium_ir::{Module, TypeId, Value};
use smallvec::SmallVec;

/// A `getelementptr` as a sum.
pub struct Sum {
    pub constant: i64,
    /// Indices, with their strides.
    pub terms: SmallVec<[(Value, i64); 2]>,
    /// Whether its constant steps go both ways, so that it may leave an object and come back.
    pub turns: bool,
}

/// The sum that a `getelementptr` over `source` with these indices adds to a scalar pointer.
pub fn gep_sum(module: &Module, source: TypeId, indices: &[Value]) -> Option<Sum> {
    let (pools, layout) = (&module.pools, &module.layout);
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
    Some(Sum { constant, terms, turns: forwards && backwards })
}
