//! Removes the stores, `memset`s and copies whose bytes nothing in the program reads.
//!
//! Points-to analysis knows every read of an object that does not escape, field by field, even in dead code.

use attrium::edit::attributes::{edit_attributes, without};
use attrium::facts::{FunctionFacts, ModuleFacts};
use attrium::ir::{AttrKind, Module, Op};

use crate::remarks::Rewrite;
use crate::site::Site;

/// Takes back `initializes`, which any of those writes may have made true. The next analysis restores it.
pub(crate) fn prepare(module: &mut Module, facts: &ModuleFacts) {
    if facts.functions().iter().all(|function| function.simplifications().unread_writes.is_empty()) {
        return;
    }
    edit_attributes(module, |pools, _, old| {
        if !pools.attr_list(old).params.iter().any(|&set| pools.attr_set(set).has(AttrKind::Initializes)) {
            return old;
        }
        let mut list = pools.attr_list(old).clone();
        list.params.iter_mut().for_each(|set| *set = without(pools, *set, &[AttrKind::Initializes]));
        pools.intern_attr_list(list)
    });
}

pub(crate) fn remove(site: &mut Site<'_>, facts: &FunctionFacts) {
    for &write in &facts.simplifications().unread_writes {
        let is_plain = site.old.call(write).is_none_or(|call| {
            matches!(site.old[write].op, Op::Call(_))
                && call.bundles().len() == 0
                && call.info.tail != attrium::ir::TailKind::MustTail
        });
        if is_plain && !site.is_removed(write) {
            site.body().remove(write);
            site.note(Rewrite::DeadStores, write, || "removed a write to memory that is never read".into());
        }
    }
}
