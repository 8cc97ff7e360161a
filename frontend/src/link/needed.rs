//! Finds the globals that reach the linked module.
//!
//! Most do outright. The rest come only if something that comes refers to them: the globals of a crate
//! that is a library, the members of a comdat that lost, and a definition that lost its name but that an alias or a
//! `blockaddress` still means. Each unit is walked by one task, in rounds that pass requests between units.

use attrium_ir::{ConstantKind, EntityRef, GlobalId, GlobalKind, Linkage, Value};
use rayon::prelude::*;

use super::appending::Part;
use super::resolve::{Merged, Resolution};
use super::{Origin, Unit, members, names};

/// For each unit, whether each of its globals is kept.
pub(super) fn kept(units: &[Unit], resolution: &Resolution, appended: &[Part]) -> Vec<Vec<bool>> {
    let is_pruned: Vec<bool> =
        units.iter().map(|unit| unit.is_library && members::is_crate(&unit.module)).collect();
    let has_optional_symbols =
        is_pruned.contains(&true) || resolution.symbols.iter().any(|symbol| symbol.is_last_resort);
    let mut walks: Vec<Walk> =
        (0..units.len()).into_par_iter().map(|unit| Walk::new(units, resolution, &is_pruned, unit)).collect();
    if !has_optional_symbols {
        walks
            .par_iter_mut()
            .filter(|walk| walk.keeps_every_definition())
            .for_each(|walk| walk.pending.clear());
    }
    for part in appended {
        part.elements.iter().for_each(|&element| walks[part.origin.unit].value(element, false));
    }
    loop {
        let requests: Vec<Origin> = walks.par_iter_mut().flat_map_iter(Walk::drain).collect();
        requests.iter().for_each(|request| walks[request.unit].keep(request.global));
        if walks.iter().all(|walk| walk.pending.is_empty()) {
            return walks.into_iter().map(|walk| walk.kept).collect();
        }
    }
}

struct Walk<'a> {
    units: &'a [Unit],
    resolution: &'a Resolution,
    /// By unit: whether it gives only what is used. Most of a crate has names that no other code can spell.
    is_pruned: &'a [bool],
    unit: usize,
    kept: Vec<bool>,
    requested: Vec<bool>,
    /// By pool index: whether a constant was seen as a plain operand, and as an alias's target.
    seen: Vec<[bool; 2]>,
    /// By comdat, the members of those that won in a pruned unit: they come together.
    members: Vec<Vec<GlobalId>>,
    /// Kept, but not yet looked into.
    pending: Vec<GlobalId>,
    requests: Vec<Origin>,
}

impl<'a> Walk<'a> {
    fn new(units: &'a [Unit], resolution: &'a Resolution, is_pruned: &'a [bool], unit: usize) -> Self {
        let module = &units[unit].module;
        let mut walk = Self {
            units,
            resolution,
            is_pruned,
            unit,
            kept: vec![false; module.globals.len()],
            requested: vec![false; module.globals.len()],
            seen: vec![[false; 2]; module.pools.constant_count()],
            members: vec![Vec::new(); if is_pruned[unit] { module.comdats.len() } else { 0 }],
            pending: Vec::new(),
            requests: Vec::new(),
        };
        for (id, global) in module.globals.iter() {
            let origin = Origin { unit, global: id };
            if resolution.lost_its_comdat(origin) {
                continue;
            }
            let is_for_other_languages = || {
                global.linkage == Linkage::External
                    && !global.is_declaration()
                    && !names::is_rust(module.name(id))
            };
            if !is_pruned[unit] || global.linkage == Linkage::Appending || is_for_other_languages() {
                walk.refer(id);
            } else if let Some(comdat) = global.comdat {
                walk.members[comdat.index()].push(id);
            }
        }
        walk
    }

    fn keeps_every_definition(&self) -> bool {
        let globals = self.units[self.unit].module.globals.values();
        globals.zip(&self.kept).all(|(global, &kept)| kept || global.is_declaration())
    }

    fn keep(&mut self, id: GlobalId) {
        if !std::mem::replace(&mut self.kept[id.index()], true) {
            self.pending.push(id);
        }
    }

    /// Keeps whatever the name of `id` resolves to.
    fn refer(&mut self, id: GlobalId) {
        if !std::mem::replace(&mut self.requested[id.index()], true) {
            match self.resolution.symbol(Origin { unit: self.unit, global: id }) {
                None => self.keep(id),
                Some(&Merged { winner, .. }) if winner.unit == self.unit => self.keep(winner.global),
                Some(&Merged { winner, is_last_resort, .. }) => {
                    if is_last_resort || self.is_pruned[winner.unit] {
                        self.requests.push(winner);
                    }
                }
            }
        }
    }

    /// With `own`, a global in `value` means this unit's definition, whichever won the name.
    fn value(&mut self, value: Value, own: bool) {
        let module = &self.units[self.unit].module;
        if let Some(id) = value.as_global() {
            return if own && !module[id].is_declaration() { self.keep(id) } else { self.refer(id) };
        }
        let Some(index) = value.as_const().and_then(|id| id.pool_index()) else { return };
        if std::mem::replace(&mut self.seen[index][usize::from(own)], true) {
            return;
        }
        match module.pools.constant_kind(value) {
            Some(ConstantKind::BlockAddress(function, _)) => self.keep(function),
            Some(ConstantKind::DsoLocalEquivalent(id) | ConstantKind::NoCfi(id)) => self.refer(id),
            Some(kind) => kind.operands().iter().for_each(|&operand| self.value(operand, own)),
            None => {}
        }
    }

    fn drain(&mut self) -> Vec<Origin> {
        let module = &self.units[self.unit].module;
        while let Some(id) = self.pending.pop() {
            let global = &module[id];
            if global.linkage == Linkage::Appending {
                continue;
            }
            let is_alias = matches!(global.kind, GlobalKind::Alias(_) | GlobalKind::IFunc(_));
            global.operands().for_each(|operand| self.value(operand, is_alias));
            for &operand in global.body().map_or(&[][..], |body| body.all_operands()) {
                self.value(operand, false);
            }
            let members = global.comdat.and_then(|comdat| self.members.get_mut(comdat.index()));
            members.map(std::mem::take).into_iter().flatten().for_each(|member| self.refer(member));
        }
        std::mem::take(&mut self.requests)
    }
}
