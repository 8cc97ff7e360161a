//! Joins the arrays that have `appending` linkage, such as `llvm.used` and `llvm.global_ctors`.

use attrium_ir::{ConstantKind, GlobalKind, Linkage, Module, Remap, Symbol, Type, TypeId, Value, canonical};
use rustc_hash::FxHashMap;

use super::mover::Mover;
use super::resolve::Resolution;
use super::{Origin, Unit, quoted};
use crate::Error;
use crate::limits::MAX_NODE_OPERANDS;

/// One unit's share of an array.
pub(super) struct Part {
    pub origin: Origin,
    element_type: TypeId,
    pub elements: Vec<Value>,
}

/// A whole array, in the linked module's terms.
pub(super) struct Array {
    first: Origin,
    element_type: TypeId,
    elements: Vec<Value>,
}

/// The parts of all arrays, in order.
pub(super) fn collect(units: &[Unit]) -> Result<Vec<Part>, Error> {
    let mut parts = Vec::new();
    for (unit, Unit { module, .. }) in units.iter().enumerate() {
        let pools = &module.pools;
        for (id, global) in module.globals.iter().filter(|(_, global)| global.linkage == Linkage::Appending) {
            let initializer = global.variable().and_then(|variable| variable.initializer);
            let (&Type::Array { element, len }, Some(initializer)) =
                (pools.ty(global.value_type), initializer)
            else {
                continue;
            };
            let elements = match pools.constant_kind(initializer) {
                Some(ConstantKind::Aggregate(elements)) => elements.to_vec(),
                Some(ConstantKind::Data(bytes)) => {
                    let size = canonical::data_element_size(pools, element).unwrap_or(1);
                    bytes.chunks(size).map(|bytes| canonical::data_element(pools, element, bytes)).collect()
                }
                _ if len > MAX_NODE_OPERANDS as u64 => {
                    let name = quoted(module.name(id));
                    return Err(
                        units[unit].error(format!("{name} has over {MAX_NODE_OPERANDS} elements to append"))
                    );
                }
                Some(kind @ (ConstantKind::Undef | ConstantKind::Poison)) => {
                    vec![pools.intern_constant(element, kind); len as usize]
                }
                _ => vec![pools.zero(element); len as usize],
            };
            parts.push(Part { origin: Origin { unit, global: id }, element_type: element, elements });
        }
    }
    Ok(parts)
}

/// A constructor or destructor runs only if the global that is its key comes from the same unit.
pub(super) fn drop_orphaned_constructors(units: &[Unit], resolution: &Resolution, parts: &mut [Part]) {
    for Part { origin, elements, .. } in parts {
        let (unit, module) = (origin.unit, &units[origin.unit].module);
        if matches!(module.name(origin.global), b"llvm.global_ctors" | b"llvm.global_dtors") {
            elements.retain(|&entry| {
                let key =
                    module.pools.constant_kind(entry).and_then(|kind| kind.operands().get(2)?.as_global());
                key.map(|global| Origin { unit, global })
                    .is_none_or(|key| resolution.winner(key) == key && !resolution.lost_its_comdat(key))
            });
        }
    }
}

/// The arrays by name.
pub(super) fn concatenate<'a>(
    units: &[Unit],
    parts: &[Part],
    mover: impl Fn(usize) -> Mover<'a>,
) -> Result<FxHashMap<Symbol, Array>, Error> {
    let mut arrays = FxHashMap::default();
    for part in parts.iter().filter(|part| !part.origin.of(units).name.is_empty()) {
        let (global, mover) = (part.origin.of(units), mover(part.origin.unit));
        let element_type = mover.ty(part.element_type);
        let new = Array { first: part.origin, element_type, elements: Vec::new() };
        let array = arrays.entry(mover.symbol(global.name)).or_insert(new);
        let properties = |origin: Origin| {
            let global = origin.of(units);
            let constant = global.variable().is_some_and(|variable| variable.constant);
            (constant, global.align, units[origin.unit].module.pools.bytes(global.section))
        };
        if element_type != array.element_type || properties(part.origin) != properties(array.first) {
            let unit = &units[part.origin.unit];
            return Err(unit.error(format!(
                "cannot append to {}: its element type, constness, alignment or section differs in {}",
                quoted(unit.module.name(part.origin.global)),
                units[array.first.unit].name
            )));
        }
        array.elements.extend(part.elements.iter().map(|&element| mover.constant(element)));
    }
    Ok(arrays)
}

/// Makes the arrays the initial values of their globals.
pub(super) fn install(arrays: FxHashMap<Symbol, Array>, module: &mut Module) {
    for global in module.globals.values_mut().filter(|global| global.linkage == Linkage::Appending) {
        if let (Some(array), GlobalKind::Variable(variable)) = (arrays.get(&global.name), &mut global.kind) {
            let ty = Type::Array { element: array.element_type, len: array.elements.len() as u64 };
            global.value_type = module.pools.intern_type(ty);
            variable.initializer =
                Some(canonical::aggregate(&module.pools, global.value_type, &array.elements));
        }
    }
}
