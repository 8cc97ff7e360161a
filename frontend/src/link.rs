//! Links modules into one, by LLVM's rules.
//!
//! The decisions are few and are made serially, in the order of the inputs: which types are the same,
//! which definition each symbol gets, and what everything is called. The bulk of the work, moving
//! bodies, constants and metadata to the new module's tables, then runs in parallel.
//!
//! Unlike `llvm-link`, this keeps internal and `linkonce` definitions that nothing uses, since people ask
//! about them, and keeps apart structs that differ in name.

mod appending;
mod assembly;
mod close;
mod copies;
mod flags;
mod images;
mod layout;
mod lookups;
mod members;
mod mover;
pub mod names;
mod native;
mod needed;
mod replaced;
mod resolve;
#[cfg(test)]
mod tests;
mod types;

use std::sync::Arc;

use attrium_ir::metadata::NamedMetadata;
use attrium_ir::{DataLayout, EntityRef, Global, GlobalId, MdId, Module, Pools, Symbol, SyncScope};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Error;
use crate::limits::{MAX_ENTITIES, MAX_SYNC_SCOPES};
pub use close::{close, handles_interrupts, is_absent, loads_libraries, ways_to_other_libraries};
pub(crate) use copies::differing_copies;
pub(crate) use images::{Image, native_parts};
use mover::{Mover, Tables};
pub use names::{has_entry_point, is_in_c_library};
pub use native::Native;
pub use replaced::mark_replaced;

/// One module to link.
#[non_exhaustive]
pub struct Unit {
    /// What messages call it.
    pub name: Arc<str>,
    /// The module, which must be valid.
    pub module: Module,
    /// Whether it is linked only if the others need it. Its definitions yield to theirs without an error.
    pub is_library: bool,
}

impl Unit {
    /// A module that is linked whole.
    pub fn new(name: impl Into<Arc<str>>, module: Module) -> Self {
        Self { name: name.into(), module, is_library: false }
    }

    fn error(&self, message: impl Into<String>) -> Error {
        Error::new(&*self.name, message)
    }
}

/// The result of linking.
#[non_exhaustive]
pub struct Linked {
    /// The whole program.
    pub module: Module,
    /// What the inputs disagree on, short of an error.
    pub warnings: Vec<String>,
}

/// A global of one of the units.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Origin {
    unit: usize,
    global: GlobalId,
}

impl Origin {
    fn of(self, units: &[Unit]) -> &Global {
        &units[self.unit].module[self.global]
    }
}

/// Links the units, with no native code beside them. The result does not depend on the schedule.
pub fn link(units: Vec<Unit>) -> Result<Linked, Error> {
    link_beside(units, &[], &[])
}

/// Links the units of a program that also has native code, and of which outside code needs the `roots`.
pub(crate) fn link_beside(units: Vec<Unit>, natives: &[Native], roots: &[&[u8]]) -> Result<Linked, Error> {
    let mut linked = merge(members::choose(units, natives, roots))?;
    replaced::mark(&mut linked.module, natives);
    Ok(linked)
}

/// The symbols that native code may use, replace or wrap.
pub(crate) fn named_by(natives: &[Native]) -> FxHashSet<&[u8]> {
    let names = || natives.iter().flat_map(Native::names);
    names().chain(replaced::wrapped(names())).collect()
}

/// A single unit is returned as it is.
fn merge(mut units: Vec<Unit>) -> Result<Linked, Error> {
    if units.len() <= 1 {
        let module = units.pop().map(|unit| unit.module).unwrap_or_default();
        return Ok(Linked { module, warnings: Vec::new() });
    }
    let mut linked = Linked { module: Module::default(), warnings: Vec::new() };
    // This adds constants to the units, so it comes before the tables are sized.
    let mut appended = appending::collect(&units)?;
    let mut tables: Vec<Tables> = units.par_iter().map(|unit| Tables::new(&unit.module)).collect();
    merge_headers(&units, &mut tables, &mut linked)?;
    let module = &mut linked.module;
    types::merge(&units, &tables, &module.pools);

    let resolution = resolve::resolve(&units, &tables, module)?;
    appending::drop_orphaned_constructors(&units, &resolution, &mut appended);
    let kept = needed::kept(&units, &resolution, &appended);
    let places = layout::assign(&units, &resolution, &kept, &mut tables, &module.pools)?;

    let movers = |unit: usize| Mover::new(&units[unit].module.pools, &module.pools, &tables[unit]);
    let arrays = appending::concatenate(&units, &appended, movers)?;
    let named: Vec<Vec<NamedMetadata>> =
        units.iter().enumerate().map(|(index, unit)| movers(index).named_metadata(&unit.module)).collect();
    let names: Vec<Arc<str>> = units.iter().map(|unit| unit.name.clone()).collect();

    let moved: Vec<_> = (units.into_par_iter().zip(tables).zip(places))
        .map(|((unit, tables), places)| {
            let Module { pools, globals, metadata, .. } = unit.module;
            let mover = Mover::new(&pools, &module.pools, &tables);
            let globals: Vec<Global> = globals.into();
            let place = |(global, place): (Global, Option<layout::Place>)| Some(place?.fill(global, &mover));
            let globals = || globals.into_par_iter().zip(places).filter_map(place).collect::<Vec<_>>();
            rayon::join(globals, || mover.nodes(&metadata))
        })
        .collect();
    for (globals, chunks) in moved {
        for global in globals {
            module.globals.push(global);
        }
        for chunk in chunks {
            module.metadata.append(chunk);
        }
    }
    appending::install(arrays, module);
    flags::merge_named_metadata(named, &names, &mut linked)?;
    Ok(linked)
}

/// Merges what the modules say of themselves, and numbers their scopes, attachment kinds and nodes.
fn merge_headers(units: &[Unit], tables: &mut [Tables], linked: &mut Linked) -> Result<(), Error> {
    let Linked { module, warnings } = linked;
    for unit in units {
        module.release = module.release.max(unit.module.release);
        unit.module.asm_parts().for_each(|(text, properties)| module.append_asm(text, properties.clone()));
    }
    let pools = &module.pools;
    module.source_filename = pools.intern_symbol("attrium-link");
    let layout = agree(units, "data layout", |module| module.layout.text().as_bytes(), |text| text, warnings);
    module.layout = DataLayout::parse(&String::from_utf8_lossy(layout)).unwrap_or_default();
    let triple = agree(units, "target", |module| module.pools.bytes(module.triple), architecture, warnings);
    module.triple = pools.intern_symbol(triple);
    if layout.is_empty() {
        module.layout = DataLayout::assumed_for(triple);
    }

    let mut kinds: FxHashMap<Symbol, _> =
        module.metadata.kinds.iter().map(|(id, &name)| (name, id)).collect();
    let mut nodes = 0;
    for (unit, tables) in units.iter().zip(tables) {
        let symbol = |symbol: Symbol| pools.intern_symbol(unit.module.pools.bytes(symbol));
        for name in unit.module.sync_scopes.iter().copied().map(symbol) {
            let index = module.sync_scopes.iter().position(|&known| known == name).unwrap_or_else(|| {
                module.sync_scopes.push(name);
                module.sync_scopes.len() - 1
            });
            if index >= MAX_SYNC_SCOPES {
                return Err(
                    unit.error(format!("the program has over {MAX_SYNC_SCOPES} synchronisation scopes"))
                );
            }
            tables.scopes.push(SyncScope(index as u8));
        }
        for name in unit.module.metadata.kinds.values().copied().map(symbol) {
            tables.kinds.push(*kinds.entry(name).or_insert_with(|| module.metadata.kinds.push(name)));
        }
        tables.first_node = MdId::new(nodes);
        nodes += unit.module.metadata.node_count();
        if nodes > MAX_ENTITIES {
            return Err(unit.error(format!("the program has over {MAX_ENTITIES} metadata nodes")));
        }
    }
    Ok(())
}

fn architecture(triple: &[u8]) -> &[u8] {
    triple.split(|&byte| byte == b'-').next().unwrap_or_default()
}

/// The first `setting` that is not empty, with a warning for each other whose `essence` differs.
fn agree<'a>(
    units: &'a [Unit],
    what: &str,
    setting: fn(&Module) -> &[u8],
    essence: fn(&[u8]) -> &[u8],
    warnings: &mut Vec<String>,
) -> &'a [u8] {
    let mut stated = units.iter().map(|unit| (&unit.name, setting(&unit.module))).filter(|s| !s.1.is_empty());
    let Some((first, chosen)) = stated.next() else { return b"" };
    let mut seen = FxHashSet::from_iter([essence(chosen)]);
    for (name, other) in stated.filter(|(_, other)| seen.insert(essence(other))) {
        let (other, chosen) = (other.escape_ascii(), chosen.escape_ascii());
        warnings.push(format!("{name} has the {what} `{other}`; using `{chosen}`, that of {first}"));
    }
    chosen
}

/// A name, quoted for a message.
fn quoted(name: &[u8]) -> String {
    format!("`{}`", String::from_utf8_lossy(name).escape_debug())
}

/// Hands out names that nothing has yet, by adding `.1`, `.2` and so on.
#[derive(Default)]
struct Namer {
    /// For each name that is taken, the last number that was added to it.
    taken: FxHashMap<Symbol, u32>,
}

impl Namer {
    fn unique(&mut self, pools: &Pools, wanted: Symbol) -> Symbol {
        if wanted.is_empty() {
            return wanted;
        }
        let mut name = wanted;
        while self.taken.contains_key(&name) {
            let number = self.taken.entry(wanted).or_default();
            *number += 1;
            name = pools.intern_symbol([pools.bytes(wanted), format!(".{number}").as_bytes()].concat());
        }
        self.taken.insert(name, 0);
        name
    }
}
