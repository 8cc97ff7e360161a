//! The inline functions whose copies differ, as when two files set a macro differently.

use std::collections::BTreeSet;

use attrium_ir::{AttrKind, Body, Module, function_attributes};
use rustc_hash::FxHashMap;

use super::Unit;

/// The symbols that a body calls, but for intrinsics and what ends the process, such as a failed assertion.
fn callees<'m>(module: &'m Module, body: &'m Body) -> BTreeSet<&'m [u8]> {
    let named = body.calls().filter_map(|(_, call)| call.callee.as_global());
    let returning = named.filter(|&id| {
        !(function_attributes(module, id).has(AttrKind::NoReturn)
            && function_attributes(module, id).has(AttrKind::NoUnwind))
    });
    returning.map(|id| module.name(id)).filter(|name| !name.starts_with(b"llvm.")).collect()
}

/// The symbols of which two units have unoptimised copies that call different functions. An optimiser makes such
/// differences by itself, so a copy counts only if it is `optnone` or all are known to be unoptimised.
pub(crate) fn differing_copies(units: &[Unit], are_unoptimised: bool) -> BTreeSet<Vec<u8>> {
    let (mut first, mut differing) = (FxHashMap::default(), BTreeSet::new());
    for Unit { module, .. } in units {
        for (id, body) in module.definitions().filter(|&(id, _)| module[id].linkage.is_odr()) {
            if are_unoptimised || function_attributes(module, id).has(AttrKind::OptimizeNone) {
                let own = callees(module, body);
                if *first.entry(module.name(id)).or_insert_with(|| own.clone()) != own {
                    differing.insert(module.name(id).into());
                }
            }
        }
    }
    differing
}
