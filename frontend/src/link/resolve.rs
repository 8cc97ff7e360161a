//! Picks one of the comdats of each name, then one of the globals of each name.

use attrium_ir::{
    Align, Comdat, ComdatId, ComdatKind, ConstantKind, EntityRef, Global, GlobalId, GlobalKind, Linkage,
    Module, Pools, Remap, SecondaryMap, Symbol, UnnamedAddr, Value, Visibility,
};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::mover::{Mover, Tables};
use super::{Origin, Unit, quoted};
use crate::Error;
use crate::intrinsics::Intrinsic;

/// What all the globals of one name settle on.
#[derive(Clone, Copy)]
pub(super) struct Merged {
    pub winner: Origin,
    /// Whether the winner has a definition to give: not if it is a declaration, or its comdat lost.
    defined: bool,
    /// Whether its comdat lost, so that it serves only a use that nothing else can.
    pub is_last_resort: bool,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub unnamed_addr: UnnamedAddr,
    /// Whether a declaration says that it is not constant.
    pub declared_mutable: bool,
    /// The largest alignment of its `common` definitions.
    pub common_align: Option<Align>,
}

/// How one unit's globals and comdats fared, by their ids.
pub(super) struct Resolved {
    /// The name that each asks for in the linked module.
    pub names: Vec<Symbol>,
    /// The index in [`Resolution::symbols`] of each that links by name.
    symbols: Vec<Option<u32>>,
    /// What each comdat became; `None` if another of its name won.
    pub comdats: Vec<Option<ComdatId>>,
    comdats_of_globals: Vec<Option<ComdatId>>,
}

pub(super) struct Resolution {
    pub units: Vec<Resolved>,
    pub symbols: Vec<Merged>,
}

impl Resolution {
    /// The symbol that a global stands for, unless it is local.
    pub fn symbol(&self, origin: Origin) -> Option<&Merged> {
        Some(&self.symbols[self.units[origin.unit].symbols[origin.global.index()]? as usize])
    }

    /// The global that the uses of this one will refer to.
    pub fn winner(&self, origin: Origin) -> Origin {
        self.symbol(origin).map_or(origin, |symbol| symbol.winner)
    }

    /// Whether a global is in a comdat that lost.
    pub fn lost_its_comdat(&self, origin: Origin) -> bool {
        let unit = &self.units[origin.unit];
        unit.comdats_of_globals[origin.global.index()]
            .is_some_and(|comdat| unit.comdats[comdat.index()].is_none())
    }
}

/// The comdat of each global. That of an alias is the one of the function or variable that it points into.
pub(super) fn comdats_of_globals(module: &Module) -> Vec<Option<ComdatId>> {
    let (mut found, mut is_seen) = (vec![None; module.globals.len()], vec![false; module.globals.len()]);
    let mut path = Vec::new();
    for id in module.globals.keys() {
        let mut value = Some(Value::from(id));
        let comdat = loop {
            let Some(at) = value else { break None };
            value = match (at.as_global(), module.pools.constant_kind(at)) {
                (Some(id), _) if std::mem::replace(&mut is_seen[id.index()], true) => {
                    break found[id.index()];
                }
                (Some(id), _) => {
                    path.push(id);
                    let GlobalKind::Alias(target) = module[id].kind else { break module[id].comdat };
                    Some(target)
                }
                (_, Some(ConstantKind::Expr(expr))) => expr.operands.first().copied(),
                _ => None,
            };
        };
        path.drain(..).for_each(|id| found[id.index()] = comdat);
    }
    found
}

/// Adds the comdats to `linked`, and decides every symbol.
pub(super) fn resolve(units: &[Unit], tables: &[Tables], linked: &mut Module) -> Result<Resolution, Error> {
    let comdats = choose_comdats(units, linked)?;
    let pools = &linked.pools;
    let mover = |unit: usize| Mover::new(&units[unit].module.pools, pools, &tables[unit]);
    let resolved = comdats.into_par_iter().enumerate().map(|(unit, comdats)| {
        let globals = &units[unit].module.globals;
        let names = globals.values().map(|global| linked_name(global, mover(unit))).collect();
        let comdats_of_globals = comdats_of_globals(&units[unit].module);
        Resolved { names, symbols: vec![None; globals.len()], comdats, comdats_of_globals }
    });
    let mut resolution = Resolution { units: resolved.collect(), symbols: Vec::new() };
    let mut by_name: SecondaryMap<Symbol, Option<u32>> = SecondaryMap::with_capacity(pools.symbol_count());
    for (unit, Unit { module, .. }) in units.iter().enumerate() {
        for (id, global) in module.globals.iter() {
            let name = resolution.units[unit].names[id.index()];
            if global.linkage.is_local() || name.is_empty() {
                continue;
            }
            let origin = Origin { unit, global: id };
            let new = Merged::of(global, origin, resolution.lost_its_comdat(origin));
            if let Some(index) = by_name[name] {
                let known = &mut resolution.symbols[index as usize];
                let (first, type_of) = (known.winner, |o: Origin| mover(o.unit).ty(o.of(units).value_type));
                // A call to an intrinsic must have its exact type, so such a namesake gets another name.
                if is_intrinsic(global, name, pools) && type_of(first) != type_of(origin) {
                    continue;
                }
                known.merge(new, units)?;
            } else {
                by_name[name] = Some(resolution.symbols.len() as u32);
                resolution.symbols.push(new);
            }
            resolution.units[unit].symbols[id.index()] = by_name[name];
        }
    }
    Ok(resolution)
}

fn is_intrinsic(global: &Global, name: Symbol, pools: &Pools) -> bool {
    global.function().is_some() && pools.bytes(name).starts_with(b"llvm.")
}

/// An intrinsic's name spells its overloaded types, and a struct among those may have been renamed.
fn linked_name(global: &Global, mover: Mover<'_>) -> Symbol {
    let (name, pools) = (mover.symbol(global.name), mover.to);
    let remangled = || {
        let text = Some(pools.bytes(name)).filter(|text| text.starts_with(b"llvm."))?;
        memchr::memmem::find(text, b"s_")?;
        let intrinsic = Intrinsic::find(text).filter(|intrinsic| intrinsic.is_llvm())?;
        let overloads = intrinsic.matches(pools, pools.function_type(mover.ty(global.value_type))?).ok()?;
        Some(pools.intern_symbol(intrinsic.mangle(pools, &overloads)?))
    };
    remangled().unwrap_or(name)
}

fn size(module: &Module, global: &Global) -> u64 {
    module.layout.alloc_size(&module.pools, global.value_type).unwrap_or(0)
}

impl Merged {
    fn of(global: &Global, origin: Origin, lost_its_comdat: bool) -> Self {
        Self {
            winner: origin,
            defined: !global.is_declaration() && !lost_its_comdat,
            is_last_resort: lost_its_comdat,
            linkage: global.linkage,
            visibility: global.visibility,
            unnamed_addr: global.unnamed_addr,
            declared_mutable: global.variable().is_some_and(|v| v.initializer.is_none() && !v.constant),
            common_align: global.align.filter(|_| global.linkage == Linkage::Common),
        }
    }

    /// The higher rank wins, and of two equals the first.
    fn rank(&self) -> u8 {
        match self.linkage {
            Linkage::ExternWeak => 0,
            _ if self.is_last_resort => 2,
            _ if !self.defined => 1,
            Linkage::AvailableExternally => 3,
            Linkage::LinkOnceAny | Linkage::LinkOnceOdr => 4,
            Linkage::WeakAny | Linkage::WeakOdr => 5,
            Linkage::Common => 6,
            Linkage::External | Linkage::Appending | Linkage::Internal | Linkage::Private => 7,
        }
    }

    fn merge(&mut self, new: Self, units: &[Unit]) -> Result<(), Error> {
        let (unit, earlier) = (&units[new.winner.unit], &units[self.winner.unit]);
        let (global, known) = (new.winner.of(units), self.winner.of(units));
        let clash = |here: &str, there: &str| {
            let name = quoted(unit.module.name(new.winner.global));
            Err(unit.error(format!("{name} is {here} here, {there} in {}", earlier.name)))
        };
        let is_thread_local = |global: &Global| global.thread_local != attrium_ir::ThreadLocal::No;
        match (is_thread_local(global), is_thread_local(known)) {
            (true, false) => return clash("thread-local", "but not"),
            (false, true) => return clash("not thread-local", "but it is"),
            _ => {}
        }
        let new_wins = match (new.linkage, self.linkage) {
            (Linkage::Appending, Linkage::Appending) => false,
            (Linkage::Appending, _) if self.defined => return clash("appending", "but not"),
            (_, Linkage::Appending) if new.defined => return clash("not appending", "but it is"),
            (Linkage::Common, Linkage::Common) => size(&unit.module, global) > size(&earlier.module, known),
            (Linkage::External, Linkage::External) if new.defined && self.defined && !unit.is_library => {
                return clash("defined twice:", "and");
            }
            _ => new.rank() > self.rank(),
        };
        if new_wins {
            (self.winner, self.linkage) = (new.winner, new.linkage);
            (self.defined, self.is_last_resort) = (new.defined, new.is_last_resort);
        } else if (self.linkage, new.linkage) == (Linkage::LinkOnceOdr, Linkage::WeakOdr) {
            // The copy whose comdat lost was one that may not be dropped when unused.
            self.linkage = Linkage::WeakOdr;
        }
        if self.visibility != Visibility::Hidden && new.visibility != Visibility::Default {
            self.visibility = new.visibility;
        }
        if self.unnamed_addr != UnnamedAddr::None && new.unnamed_addr != UnnamedAddr::Global {
            self.unnamed_addr = new.unnamed_addr;
        }
        self.declared_mutable |= new.declared_mutable;
        self.common_align = self.common_align.max(new.common_align);
        Ok(())
    }
}

/// For each unit, what each of its comdats became.
fn choose_comdats(units: &[Unit], linked: &mut Module) -> Result<Vec<Vec<Option<ComdatId>>>, Error> {
    let mut resolved: Vec<Vec<_>> = units.iter().map(|unit| vec![None; unit.module.comdats.len()]).collect();
    let mut winners: FxHashMap<&[u8], (ComdatId, usize, ComdatId)> = FxHashMap::default();
    let leaders: Vec<_> = units.par_iter().map(|unit| leaders(&unit.module)).collect();
    for (index, unit) in units.iter().enumerate() {
        for (id, comdat) in unit.module.comdats.iter().filter(|(id, _)| leaders[index][id.index()].is_some())
        {
            let name = unit.module.pools.bytes(comdat.name);
            let (merged, winner, winner_id) = winners.entry(name).or_insert_with(|| {
                (linked.comdats.push(Comdat { name: linked.pools.intern_symbol(name), ..*comdat }), index, id)
            });
            let earlier = &units[*winner];
            let clash = |what: &str| {
                Err(unit.error(format!("the comdat {} has another {what} in {}", quoted(name), earlier.name)))
            };
            let leader = |unit: usize, id: ComdatId| {
                let module = &units[unit].module;
                leaders[unit][id.index()]
                    .map(|leader| (size(module, &module[leader]), contents(module, leader)))
            };
            let (ours, theirs) =
                (leader(index, id).unwrap_or_default(), leader(*winner, *winner_id).unwrap_or_default());
            let kind = &mut linked.comdats[*merged].kind;
            let wins = match (comdat.kind, *kind) {
                _ if *winner == index => true,
                (ComdatKind::Any, ComdatKind::Any) => false,
                (ComdatKind::NoDeduplicate, ComdatKind::NoDeduplicate) => true,
                (ComdatKind::Any | ComdatKind::Largest, ComdatKind::Any | ComdatKind::Largest) => {
                    *kind = ComdatKind::Largest;
                    if ours.0 > theirs.0 {
                        resolved[*winner][winner_id.index()] = None;
                        (*winner, *winner_id) = (index, id);
                    }
                    ours.0 > theirs.0
                }
                (ours, theirs) if ours != theirs => return clash("selection kind"),
                _ if ours.0 != theirs.0 => return clash("size"),
                (ComdatKind::ExactMatch, _) if ours.1 != theirs.1 => return clash("value"),
                _ => false,
            };
            resolved[index][id.index()] = wins.then_some(*merged);
        }
    }
    Ok(resolved)
}

/// For each comdat, the member that has its name or else the first; `None` if it has no members.
fn leaders(module: &Module) -> Vec<Option<GlobalId>> {
    let mut leaders = vec![None; module.comdats.len()];
    for (id, global) in module.globals.iter() {
        if let Some(comdat) = global.comdat
            && (leaders[comdat.index()].is_none() || global.name == module.comdats[comdat].name)
        {
            leaders[comdat.index()] = Some(id);
        }
    }
    leaders
}

/// The initial value of a variable in an `exactmatch` comdat, in a form that modules can compare.
fn contents(module: &Module, id: GlobalId) -> Vec<u8> {
    fn spell(module: &Module, value: Value, seen: &mut FxHashMap<Value, usize>, out: &mut Vec<u8>) {
        if let Some(id) = value.as_global() {
            return out.extend(quoted(module.name(id)).bytes());
        }
        if let Some(position) = seen.get(&value) {
            return out.extend(format!("#{position},").bytes());
        }
        seen.insert(value, out.len());
        let Some(kind) = module.pools.constant_kind(value) else { return };
        let head = match kind {
            ConstantKind::Int(_)
            | ConstantKind::WideInt(_)
            | ConstantKind::Float(_)
            | ConstantKind::Data(_) => {
                format!("{kind:?}(")
            }
            ConstantKind::Expr(expr) => format!("{}(", expr.op.keyword()),
            _ => format!("{:?}(", std::mem::discriminant(&kind)),
        };
        out.extend(head.bytes());
        kind.operands().iter().for_each(|&operand| spell(module, operand, seen, out));
        out.push(b')');
    }

    let mut out = Vec::new();
    let is_exact =
        module[id].comdat.is_some_and(|comdat| module.comdats[comdat].kind == ComdatKind::ExactMatch);
    if let Some(value) = module[id].variable().and_then(|variable| variable.initializer).filter(|_| is_exact)
    {
        spell(module, value, &mut FxHashMap::default(), &mut out);
    }
    out
}
