//! Attributes: where each may stand, on which types, and which exclude each other.

use attrium_ir::{AttrKind, Attribute, Pools, Type, TypeId};

/// Whether a value of type `ty` may have `attribute`.
pub(crate) fn fits_type(pools: &Pools, attribute: &Attribute, ty: TypeId) -> bool {
    use AttrKind::*;
    let scalar = || pools.scalar_type(ty);
    match (attribute, attribute.kind()) {
        (Attribute::Range(lower, _), _) => {
            lower.as_const().map(|id| pools.constant_type(id)) == Some(scalar())
        }
        (_, Some(AllocAlign)) => pools.int_bits(ty).is_some(),
        (_, Some(SExt | ZExt)) => pools.int_bits(ty).is_some(),
        (_, Some(Alignment)) => pools.is_pointer(scalar()),
        (
            _,
            Some(
                NoAlias
                | NonNull
                | ReadNone
                | ReadOnly
                | Dereferenceable
                | DereferenceableOrNull
                | Writable
                | DeadOnUnwind
                | DeadOnReturn
                | Initializes
                | Captures
                | Nest
                | SwiftError
                | Preallocated
                | InAlloca
                | ByVal
                | StructRet
                | ByRef
                | ElementType
                | AllocatedPointer,
            ),
        ) => pools.is_pointer(ty),
        (_, Some(NoFPClass)) => holds_floats(pools, ty),
        (_, Some(NoUndef)) => ty != TypeId::VOID,
        _ => true,
    }
}

/// Whether `ty` is a float, a vector or array of them, or a literal struct of one such type.
pub(super) fn holds_floats(pools: &Pools, mut ty: TypeId) -> bool {
    if let Type::Struct(body) = pools.ty(ty) {
        let Some(&first) = body.fields.first() else { return false };
        return body.fields.iter().all(|&field| field == first)
            && matches!(pools.ty(pools.scalar_type(first)), Type::Float(_));
    }
    while let Type::Array { element, .. } = *pools.ty(ty) {
        ty = element;
    }
    matches!(pools.ty(pools.scalar_type(ty)), Type::Float(_))
}
