//! Attributes that earlier releases spelled otherwise, or let stand where they mean nothing.

use attrium_engine::meter;
use attrium_ir::{AttrKind, AttrListId, AttrSetId, Attribute, Global, GlobalKind, Module, Pools, TypeId};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::verify::fits_type;

/// LLVM 14 marked a coroutine with a string, which later releases ignore.
pub(super) fn mark_coroutines(module: &mut Module) {
    let pools = &module.pools;
    let Some(key) = pools.find_symbol("coroutine.presplit") else { return };
    for function in module.globals.values_mut().filter_map(Global::function_mut) {
        let mut list = pools.attr_list(function.attributes).clone();
        let mark = |attribute: &Attribute| match *attribute {
            Attribute::String(found, _) if found == key => Attribute::Flag(AttrKind::PresplitCoroutine),
            _ => attribute.clone(),
        };
        list.function =
            pools.intern_attr_set(pools.attr_set(list.function).as_slice().iter().map(mark).collect());
        function.attributes = pools.intern_attr_list(list);
    }
}

pub(super) fn upgrade(module: &mut Module) {
    let pools = &module.pools;
    let globals = module.globals.values_mut().into_slice();
    globals
        .par_iter_mut()
        .for_each_init(FxHashSet::default, meter::each_with(|sound, global| function(pools, global, sound)));
}

/// `sound` remembers the lists and function types that need no change.
fn function(pools: &Pools, global: &mut Global, sound: &mut FxHashSet<(AttrListId, TypeId)>) {
    let GlobalKind::Function(function) = &mut global.kind else { return };
    function.attributes = fitted(pools, function.attributes, global.value_type);
    let is_strict = |list| pools.function_attrs(list).has(AttrKind::StrictFP);
    let caller_is_strict = is_strict(function.attributes);
    let Some(body) = &mut function.body else { return };
    let mut changed = Vec::new();
    for (_, call) in body.calls() {
        let (old, ty) = (call.info.attributes, call.info.function_type);
        if old == AttrListId::EMPTY || sound.contains(&(old, ty)) {
            continue;
        }
        let mut new = fitted(pools, old, ty);
        if is_strict(new) && !caller_is_strict {
            // It was once a way to keep a library call from being simplified.
            new = pools.change_function_attrs(
                new,
                &[AttrKind::StrictFP],
                &[Attribute::Flag(AttrKind::NoBuiltin)],
            );
        }
        if new != old {
            changed.push((call.id, new));
        } else if !is_strict(old) {
            sound.insert((old, ty));
        }
    }
    changed.into_iter().for_each(|(call, attributes)| body.set_call_attributes(call, attributes));
}

/// The list without the attributes that do not fit the types of the function type `ty`.
fn fitted(pools: &Pools, id: AttrListId, ty: TypeId) -> AttrListId {
    let Some(ty) = pools.function_type(ty) else { return id };
    let mut list = pools.attr_list(id).clone();
    let fit = |set: &mut AttrSetId, ty| {
        let old = pools.attr_set(*set).as_slice();
        let fits = |attribute: &Attribute| fits_type(pools, attribute, ty);
        if !old.iter().all(fits) {
            *set = pools.intern_attr_set(old.iter().filter(|each| fits(each)).cloned().collect());
        }
    };
    fit(&mut list.ret, ty.ret);
    list.params.iter_mut().zip(&ty.params).for_each(|(set, &ty)| fit(set, ty));
    if list == *pools.attr_list(id) { id } else { pools.intern_attr_list(list) }
}
