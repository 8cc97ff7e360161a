//! Attributes: which types each may stand on, and which exclude each other.

use attrium_ir::attributes::{Location, ModRef};
use attrium_ir::{Align, AttrKind, AttrList, AttrSet, Attribute, FunctionType, Pools, Release, Type, TypeId};

use super::types::primitive_size;
use super::{Check, Context, fault, within};
use crate::placement::{Place, may_stand};

/// Whether a value of type `ty` may have `attribute`.
pub(crate) fn fits_type(pools: &Pools, attribute: &Attribute, ty: TypeId) -> bool {
    use AttrKind::*;
    let scalar = || pools.scalar_type(ty);
    match (attribute, attribute.kind()) {
        (Attribute::Range(lower, _), _) => {
            lower.as_const().map(|id| pools.constant_type(id)) == Some(scalar())
        }
        (_, Some(AllocAlign)) => pools.int_bits(ty).is_some(),
        (_, Some(SExt | ZExt)) => pools.int_bits(ty).or(pools.byte_bits(ty)).is_some(),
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

/// Pairs that cannot stand at one position.
const CLASHES: &[(AttrKind, AttrKind)] = {
    use AttrKind::*;
    &[
        (InAlloca, ReadOnly),
        (StructRet, Returned),
        (ZExt, SExt),
        (ReadNone, ReadOnly),
        (ReadNone, WriteOnly),
        (ReadOnly, WriteOnly),
        (Writable, ReadNone),
        (Writable, ReadOnly),
        (NoInline, AlwaysInline),
        (OptimizeNone, OptimizeForSize),
        (OptimizeNone, MinSize),
        (OptimizeNone, OptimizeForDebugging),
        (OptimizeForDebugging, OptimizeForSize),
        (OptimizeForDebugging, MinSize),
        (SanitizeRealtime, SanitizeRealtimeBlocking),
    ]
};

impl Context<'_> {
    /// The attributes of a function or call of type `ty`. `arguments` includes the variadic ones of a call.
    pub(super) fn attribute_list(&self, list: &AttrList, ty: &FunctionType, arguments: &[TypeId]) -> Check {
        use AttrKind::*;
        let pools = self.pools;
        let function = pools.attr_set(list.function);
        self.attribute_set(function, Place::Function, TypeId::VOID)?;
        self.function_attributes(function, ty)?;
        within(self.attribute_set(pools.attr_set(list.ret), Place::Return, ty.ret), "return value")?;
        ensure!(list.params.len() <= arguments.len(), "it has attributes for an argument that it lacks");
        let mut seen = Vec::new();
        for (position, (&set, &argument)) in list.params.iter().zip(arguments).enumerate() {
            let set = pools.attr_set(set);
            let mut check = || {
                self.attribute_set(set, Place::Argument, argument)?;
                let is_fixed = position < ty.params.len();
                for kind in [Nest, Returned, StructRet, SwiftSelf, SwiftAsync, SwiftError] {
                    if set.has(kind) && (is_fixed || matches!(kind, Nest | Returned)) {
                        ensure!(!seen.contains(&kind), "an earlier argument is {} too", kind.keyword());
                        seen.push(kind);
                    }
                }
                if set.has(Returned) && argument != ty.ret {
                    let is_vector = |ty| matches!(pools.ty(ty), Type::Vector { .. } | Type::X86Amx);
                    let bits = |ty| primitive_size(pools, ty).filter(|_| is_vector(ty));
                    ensure!(
                        bits(argument).is_some() && bits(argument) == bits(ty.ret),
                        "it is returned, but the return type is {}",
                        self.spell(ty.ret)
                    );
                }
                ensure!(
                    !set.has(StructRet) || position <= 1 || !is_fixed,
                    "only the first or second argument can be sret"
                );
                ensure!(
                    !set.has(InAlloca)
                        || position + 1 == if is_fixed { ty.params.len() } else { arguments.len() },
                    "only the last can be inalloca"
                );
                ensure!(
                    !set.has(Writable) || function.memory().at(Location::Argument).contains(ModRef::WRITE),
                    "writable clashes with {}",
                    function.memory()
                );
                Ok(())
            };
            within(check(), format_args!("argument {position}"))?;
        }
        Ok(())
    }

    fn attribute_set(&self, set: &AttrSet, place: Place, ty: TypeId) -> Check {
        use AttrKind::*;
        let known = set.as_slice().iter().map_while(|attribute| Some((attribute, attribute.kind()?)));
        for (attribute, kind) in known.clone() {
            let name = kind.keyword();
            let is_new =
                (kind, place, self.module.release) == (AttrKind::ElementType, Place::Return, Release::Llvm23);
            ensure!(may_stand(kind, place) || is_new, "{name} does not apply to {}", place.description());
            ensure!(
                place == Place::Function || fits_type(self.pools, attribute, ty),
                "{name} does not apply to {}",
                self.spell(ty)
            );
            match *attribute {
                Attribute::Type(ByVal | ByRef | InAlloca | Preallocated, pointee) => {
                    if kind == ByVal {
                        self.expect_fit_for_stack(name, pointee)?;
                    }
                    self.expect_sized(name, pointee)?;
                    let size = self.module.layout.alloc_size(self.pools, pointee);
                    self.expect_that(name, size < Some(1 << 32), "less than 4 GiB", pointee)?;
                }
                Attribute::Int(Alignment | StackAlignment, bytes) => {
                    ensure!(Align::from_bytes(bytes).is_some(), "{name} must be a power of two up to 2^32");
                }
                Attribute::Int(NoFPClass, classes) => {
                    ensure!(matches!(classes, 1..=0x3ff), "{name} names no class")
                }
                Attribute::Range(lower, upper) => {
                    self.expect_scalar_integer(name, self.type_of_constant(lower))?;
                    self.expect(name, self.type_of_constant(lower), self.type_of_constant(upper))?;
                }
                Attribute::Initializes(ref spans) => ensure!(
                    !spans.is_empty()
                        && spans.iter().flat_map(|span| [span.0, span.1]).is_sorted_by(|a, b| a < b),
                    "{name} needs spans that are in order, apart and not empty"
                ),
                _ => {}
            }
        }
        let is_alone = set.as_slice().len() == 1 + usize::from(set.has(Range));
        ensure!(!set.has(ImmArg) || is_alone, "immarg clashes with every attribute but range");
        if known.clone().nth(1).is_none() {
            return Ok(());
        }
        let clash = |a: AttrKind, b: AttrKind| {
            Err(fault(format_args!("{} clashes with {}", a.keyword(), b.keyword())))
        };
        if let Some(&(a, b)) = CLASHES.iter().find(|(a, b)| set.has(*a) && set.has(*b)) {
            return clash(a, b);
        }
        // Each says how the argument is passed; only sret and inreg go together.
        let ways =
            [ByVal, InAlloca, Preallocated, if set.has(StructRet) { StructRet } else { InReg }, Nest, ByRef];
        let mut ways = ways.into_iter().filter(|&kind| set.has(kind));
        match (ways.next(), ways.next()) {
            (Some(a), Some(b)) => clash(a, b),
            _ => Ok(()),
        }
    }

    fn function_attributes(&self, set: &AttrSet, ty: &FunctionType) -> Check {
        use AttrKind::*;
        ensure!(!set.has(OptimizeNone) || set.has(NoInline), "optnone needs noinline");
        if let Some(packed) = set.int(AllocSize) {
            let count = Some(packed as u32).filter(|&position| position != u32::MAX);
            for position in [(packed >> 32) as u32].into_iter().chain(count) {
                let is_integer =
                    ty.params.get(position as usize).and_then(|&ty| self.pools.int_bits(ty)).is_some();
                ensure!(is_integer, "allocsize: argument {position} is missing, or no integer");
            }
        }
        if let Some(kinds) = set.int(AllocKind) {
            let (alloc_realloc_free, uninitialized_zeroed) = (0b111, 0b1_1000);
            ensure!(
                (kinds & alloc_realloc_free).is_power_of_two(),
                "allockind needs one of alloc, realloc and free"
            );
            ensure!(kinds & 0b100 == 0 || kinds == 0b100, "allockind: free takes no modifier");
            ensure!(!kinds & uninitialized_zeroed != 0, "allockind: zeroed clashes with uninitialized");
        }
        if let Some(packed) = set.int(VScaleRange) {
            let (least, most) = (packed >> 32, packed & 0xffff_ffff);
            ensure!(
                packed == 0
                    || least.is_power_of_two() && (most == 0 || (most.is_power_of_two() && least <= most)),
                "vscale_range needs powers of two, in order"
            );
        }
        Ok(())
    }
}
