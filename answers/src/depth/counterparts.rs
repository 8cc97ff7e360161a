//! Which functions of the machine code come from which of the IR.
//!
//! The symbol mostly tells, less the suffix of a copy. Where it does not, the relation errs toward more pairs.

use std::collections::BTreeSet;
use std::hash::{Hash, Hasher};

use attrium_ir::metadata::{Field, NodeKind};
use attrium_ir::{GlobalId, Module};
use attrium_machine::{Code, FunctionId, Symbol};
use attrium_program::source::demangle::without_copy_suffix;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHasher};

use crate::{Name, Names, Source};

type Many<K, V> = FxHashMap<K, BTreeSet<V>>;

#[derive(Default)]
pub(super) struct Counterparts<'c> {
    pub symbols: FxHashMap<FunctionId, Vec<&'c str>>,
    /// The functions by their symbols, less the suffix of a copy.
    pub by_symbol: Many<&'c str, FunctionId>,
    pub in_ir: Many<FunctionId, GlobalId>,
    pub in_code: Many<GlobalId, FunctionId>,
    /// For a function with no code, that of the functions with which the compiler may have merged it; and the reverse.
    pub merged_into: Many<GlobalId, FunctionId>,
    pub merged_from: Many<FunctionId, GlobalId>,
}

/// The last part of the name of the file that a function was compiled from.
fn compiled_from<'m>(source: &Source<'m>, function: GlobalId) -> Option<&'m [u8]> {
    let metadata = &source.module.metadata;
    let unit = metadata.node(metadata.node(source.places.subprogram_of(function)?).node(Field::Unit)?);
    let file = metadata.node_of_kind(unit.reference(Field::File), NodeKind::File)?;
    source.module.pools.bytes(file.string(Field::Filename)).rsplit(|&byte| byte == b'/').next()
}

/// What is left of a name that two builds may mangle differently: GCC and clang for a lambda, or two runs of Cargo.
fn loose_name(name: &Name) -> Option<String> {
    match name.plain().rsplit("::").next() {
        _ if name.is_plain_symbol() || name.is_instance => None,
        _ if name.is_rust() => Some(name.whole().into()),
        Some("_FUN") => Some("__invoke".into()),
        last => last.map(String::from),
    }
}

/// Equal for two bodies that differ only in which private functions they name.
fn shape(module: &Module, function: GlobalId) -> Option<u64> {
    let (body, mut hasher) = (module[function].body()?, FxHasher::default());
    for inst in body.insts() {
        std::mem::discriminant(&body[inst].op).hash(&mut hasher);
        let is_private = |id: GlobalId| module[id].linkage.is_local() || module[id].comdat.is_some();
        let operands =
            body.operands(inst).iter().filter(|operand| !operand.as_global().is_some_and(is_private));
        operands.for_each(|operand| operand.hash(&mut hasher));
    }
    Some(hasher.finish())
}

impl<'c> Counterparts<'c> {
    fn pair(&mut self, code: FunctionId, ir: GlobalId) {
        self.in_ir.entry(code).or_default().insert(ir);
        self.in_code.entry(ir).or_default().insert(code);
    }

    pub fn new(source: &Source<'_>, names: &Names, code: &'c Code) -> Self {
        let (module, mut all) = (source.module, Self::default());
        let defined: Vec<(&Name, GlobalId)> =
            names.of_functions().filter(|it| module[it.1].body().is_some()).collect();
        let mut by_symbol: FxHashMap<&str, Vec<(&Name, GlobalId)>> = FxHashMap::default();
        for &(name, id) in &defined {
            by_symbol
                .entry(without_copy_suffix(name.symbol.trim_start_matches('\u{1}')))
                .or_default()
                .push((name, id));
        }
        let symbols: Vec<Symbol<'c>> = code.symbols().collect();
        for symbol in &symbols {
            all.symbols.entry(symbol.function).or_default().push(symbol.name);
            all.by_symbol.entry(without_copy_suffix(symbol.name)).or_default().insert(symbol.function);
            let is_picked = symbol.is_local || code.resolve(symbol.name).contains(&symbol.function);
            let namesakes = by_symbol.get(without_copy_suffix(symbol.name)).filter(|_| is_picked);
            let namesakes = namesakes.map_or(&[][..], Vec::as_slice);
            // Static functions of several files may share a name.
            let file = symbol.source.and_then(|path| path.rsplit('/').next()).map(str::as_bytes);
            let is_meant = |&&(name, id): &&(&Name, GlobalId)| match symbol.is_local {
                true => file.is_some() && compiled_from(source, id) == file,
                false => name.symbol == symbol.name,
            };
            let is_told = namesakes.iter().any(|entry| is_meant(&entry));
            namesakes
                .iter()
                .filter(|it| !is_told || is_meant(it))
                .for_each(|it| all.pair(symbol.function, it.1));
        }

        let mut by_loose_name: FxHashMap<String, Vec<GlobalId>> = FxHashMap::default();
        for &(name, id) in defined.iter().filter(|entry| !all.in_code.contains_key(&entry.1)) {
            loose_name(name).into_iter().for_each(|key| by_loose_name.entry(key).or_default().push(id));
        }
        let orphans = symbols
            .par_iter()
            .filter(|it| !by_loose_name.is_empty() && !all.in_ir.contains_key(&it.function));
        let orphans: Vec<_> =
            orphans.filter_map(|it| Some((it.function, loose_name(&Name::of(it.name.into()))?))).collect();
        for (function, key) in orphans {
            by_loose_name.get(&key).into_iter().flatten().for_each(|&id| all.pair(function, id));
        }

        let shapes: Vec<_> =
            defined.par_iter().filter_map(|&(_, id)| Some((shape(module, id)?, id))).collect();
        let mut by_shape: Many<u64, FunctionId> = Many::default();
        for (shape, id) in &shapes {
            by_shape.entry(*shape).or_default().extend(all.in_code.get(id).into_iter().flatten());
        }
        for (shape, id) in shapes.into_iter().filter(|entry| !all.in_code.contains_key(&entry.1)) {
            for &function in &by_shape[&shape] {
                all.merged_into.entry(id).or_default().insert(function);
                all.merged_from.entry(function).or_default().insert(id);
            }
        }
        all
    }
}
