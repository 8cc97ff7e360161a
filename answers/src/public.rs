//! `@public`: the functions that a library's users can call.
//!
//! In C and C++ the linkage tells. In Rust it does not: a public function that is small is hidden, since each user gets
//! a copy, and a private one that such a copy calls is not. So `cargo attrium` lists them, and they are marked.

use attrium_ir::{AttrKind, GlobalId, Linkage, Module, Visibility};
use attrium_program::function_attributes;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;

use crate::own::Owner;
use crate::{Name, Names, Place, Source};

const KEY: &str = "attrium-public";

/// A function that a crate exports.
#[derive(Clone, Debug, Deserialize)]
pub struct Export {
    /// The last part of its path.
    pub name: String,
    /// Its source file, with the whole path.
    pub file: std::path::PathBuf,
    /// Its first line and its last.
    pub lines: [u32; 2],
}

impl Export {
    pub(crate) fn place(&self) -> Place {
        Place::at_line(&self.file, self.lines[0])
    }
}

/// Marks the exported functions, makes private ones internal, and returns the exports that have no code.
pub fn mark(module: &mut Module, exports: Vec<Export>) -> Vec<Export> {
    let (names, mut marked, mut absent) = (Names::new(module), Vec::new(), Vec::new());
    let source = Source::new(module, &names);
    let own = names.of_functions().filter(|&(_, id)| source.owner(id) == Owner::User);
    let mut by_last_part: FxHashMap<&str, Vec<(&Name, GlobalId)>> = FxHashMap::default();
    let own: Vec<_> = own.collect();
    let is_own: FxHashSet<GlobalId> = own.iter().map(|entry| entry.1).collect();
    for (name, id) in own {
        for path in name.paths() {
            by_last_part.entry(path.rsplit("::").next().unwrap_or(path)).or_default().push((name, id));
        }
    }
    for export in exports {
        let (file, [first, last]) = (export.place().file, export.lines);
        let namesakes = by_last_part.get(&*export.name).map_or(&[][..], Vec::as_slice);
        let is_there = |id| {
            source
                .places
                .of_function(id)
                .is_some_and(|at| at.file == file && (first..=last).contains(&at.line))
        };
        // A function that was merged with another is an alias, which has no place. One from a macro has the macro's.
        let is_alias = |&(name, id): &(&Name, GlobalId)| name.symbol != names[id].symbol;
        let is_placed = namesakes.iter().any(|entry| is_there(entry.1));
        let meant = namesakes.iter().filter(|entry| !is_placed || is_there(entry.1) || is_alias(entry));
        let is_certain = is_placed || namesakes.iter().any(is_alias);
        let is_by_macro = || {
            let text = std::fs::read_to_string(&export.file).unwrap_or_default();
            let mut lines =
                text.lines().skip(first.saturating_sub(1) as usize).take((last - first + 1) as usize);
            !lines.any(|line| line.contains(&format!("fn {}", export.name)))
        };
        match !namesakes.is_empty() && (is_certain || is_by_macro()) {
            true => marked.extend(meant.map(|entry| entry.1)),
            false => absent.push(export),
        }
    }
    // That the key exists tells that there was a list, even if nothing is marked.
    module.pools.intern_symbol(KEY);
    marked.sort_unstable();
    marked.dedup();
    // No other crate can name a hidden function. It can only get a copy, by way of a generic function that calls it.
    let has_generics = !absent.is_empty() || marked.iter().any(|&id| names[id].is_instance);
    for id in module
        .globals
        .keys()
        .filter(|&id| names[id].is_rust() && marked.binary_search(&id).is_err())
        .collect::<Vec<_>>()
    {
        let is_copied = has_generics && !function_attributes(module, id).has(AttrKind::NoInline);
        let global = &mut module.globals[id];
        if global.visibility == Visibility::Hidden
            && global.body().is_some()
            && is_own.contains(&id)
            && !is_copied
        {
            (global.linkage, global.visibility, global.comdat) =
                (Linkage::Internal, Visibility::Default, None);
        }
    }
    marked.into_iter().for_each(|id| attrium_program::stand_in::mark(module, id, KEY, ""));
    absent
}

/// The public definitions, in order.
pub(crate) fn definitions(module: &Module, names: &Names) -> Vec<GlobalId> {
    let (source, key) = (Source::new(module, names), module.pools.find_symbol(KEY));
    let is_public = |&(name, id): &(&Name, GlobalId)| {
        let symbol = module.find_global(&name.symbol).map_or(&module[id], |named| &module[named]);
        source.owner(id) == Owner::User
            && match key {
                Some(key) if function_attributes(module, id).string(key).is_some() => true,
                Some(_) if name.is_rust() => false,
                _ => {
                    !symbol.linkage.is_local() && (symbol.visibility != Visibility::Hidden || name.is_rust())
                }
            }
    };
    let mut found: Vec<GlobalId> = names.of_functions().filter(is_public).map(|entry| entry.1).collect();
    found.sort_unstable();
    found.dedup();
    found
}
