//! Replaces the values that are constant, those loaded from memory included.
//!
//! The facts say "this constant, or `undef`, or poison", and the constant refines all three. One thing does
//! change: memory that was reached through an argument is now reached through a global, which `memory` and
//! `noalias` tell apart. Those attributes are weakened first.

use attrium::edit::attributes::{edit_attributes, with_memory, without};
use attrium::facts::{FunctionFacts, ModuleFacts};
use attrium::ir::attributes::{Location, MemoryEffects};
use attrium::ir::{AttrKind, AttrListId, Body, ConstantKind, EntityRef, Module, Pools, TailKind, Value};

use crate::remarks::Rewrite;
use crate::site::Site;

/// The attributes that hold once some arguments are replaced by constants, each perhaps by a global.
fn weakened(pools: &Pools, old: AttrListId, replaced: impl Iterator<Item = (usize, bool)>) -> AttrListId {
    use AttrKind::{DeadOnReturn, DeadOnUnwind, Initializes, NoAlias, Returned};
    let mut list = pools.attr_list(old).clone();
    for (position, is_global) in replaced {
        // The caller may have passed `undef`, which is then no longer what is returned.
        let stale = if is_global {
            &[Returned, NoAlias, Initializes, DeadOnReturn, DeadOnUnwind][..]
        } else {
            &[Returned]
        };
        list.set_param(position, without(pools, list.param(position), stale));
        if is_global {
            let memory = pools.attr_set(list.function).memory();
            let reached = MemoryEffects::only(Location::Other, memory.at(Location::Argument));
            list.function = with_memory(pools, list.function, memory | reached);
        }
    }
    pools.intern_attr_list(list)
}

/// Weakens the attributes of each function with an argument that is constant, and of its calls.
pub(crate) fn prepare(module: &mut Module, facts: &ModuleFacts) {
    let mut replaced = vec![Vec::new(); module.globals.len()];
    for function in facts.functions() {
        let argument =
            |entry: &(Value, Value)| Some((entry.0.as_arg()? as usize, entry.1.as_global().is_some()));
        replaced[function.id().index()]
            .extend(function.simplifications().constants.iter().filter_map(argument));
    }
    if replaced.iter().all(Vec::is_empty) {
        return;
    }
    let any_global = replaced.iter().flatten().any(|entry| entry.1);
    edit_attributes(module, |pools, callee, list| match callee.map(|callee| &replaced[callee.index()]) {
        Some(replaced) if replaced.is_empty() => list,
        Some(replaced) => weakened(pools, list, replaced.iter().copied()),
        None => weakened(pools, list, (0..=pools.attr_list(list).params.len()).map(|at| (at, any_global))),
    });
}

pub(crate) fn spell(module: &Module, constant: Value) -> String {
    match (constant.as_global(), module.pools.constant_kind(constant)) {
        (Some(id), _) => format!("@{}", module.display_name(id)),
        (_, Some(ConstantKind::Zero)) => "null".into(),
        (_, Some(ConstantKind::Int(bits @ (0 | 1)))) => bits.to_string(),
        _ => module.pools.as_signed(constant).map_or("the same".into(), |number| number.to_string()),
    }
}

/// Whether the body may name a global where it had another pointer.
fn takes_globals(module: &Module, body: &Body) -> bool {
    // A direct call may not have this bundle.
    let tag = module.pools.find_symbol("ptrauth");
    tag.is_none() || body.calls().all(|(_, call)| call.bundles().all(|bundle| Some(bundle.0) != tag))
}

pub(crate) fn replace(site: &mut Site<'_>, facts: &FunctionFacts) {
    let (module, old, id) = (site.module, site.old, site.id);
    let constants = &facts.simplifications().constants;
    if constants.is_empty() {
        return;
    }
    let mut is_used = vec![false; old.inst_count() + old.arg_types().len()];
    let slot = |value: Value| {
        value.as_inst().map(EntityRef::index).or(value.as_arg().map(|at| old.inst_count() + at as usize))
    };
    old.all_operands().iter().filter_map(|&operand| slot(operand)).for_each(|slot| is_used[slot] = true);
    let takes_globals = takes_globals(module, old);
    for &(value, constant) in constants {
        let must_be_returned = value
            .as_inst()
            .and_then(|inst| old.call(inst))
            .is_some_and(|call| call.info.tail == TailKind::MustTail);
        let fits = constant.as_global().is_none() || (takes_globals && site.naming.allows(module, constant));
        if must_be_returned || !fits || !slot(value).is_some_and(|slot| is_used[slot]) {
            continue;
        }
        site.body().replace_uses(value, constant);
        let always = |what: String| format!("{what} is always {}", spell(module, constant));
        match (value.as_inst(), value.as_arg()) {
            (Some(inst), _) => site.note(Rewrite::Constants, inst, || {
                always(format!("the result of `{}`", old[inst].op.keyword()))
            }),
            (_, position) => site.log.note(module, Rewrite::Constants, id, || {
                always(format!("argument {}", position.unwrap_or(0) + 1))
            }),
        }
    }
}
