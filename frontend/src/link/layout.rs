//! Gives each global that is kept its id, its name and its final linkage.

use attrium_ir::{
    CastOp, ComdatId, ConstantExpr, ConstantKind, DllStorage, EntityRef, Flags, Global, GlobalId, GlobalKind,
    Linkage, Op, Pools, Remap, Symbol, Value, Visibility,
};
use rayon::prelude::*;

use super::mover::{Mover, Tables, Target};
use super::resolve::{Merged, Resolution};
use super::{Namer, Origin, Unit};
use crate::Error;
use crate::limits::MAX_ENTITIES;

#[derive(Clone, Copy)]
enum Role {
    /// It does not link by name.
    Local,
    /// It won its name.
    Winner(Merged),
    /// It lost its name, but something needs this very definition.
    Copy,
}

/// Where a kept global goes.
#[derive(Clone, Copy)]
pub(super) struct Place {
    id: GlobalId,
    name: Symbol,
    comdat: Option<ComdatId>,
    role: Role,
}

/// For each unit, the place of each global that is kept. Also fills in [`Tables::globals`].
pub(super) fn assign(
    units: &[Unit],
    resolution: &Resolution,
    kept: &[Vec<bool>],
    tables: &mut [Tables],
    pools: &Pools,
) -> Result<Vec<Vec<Option<Place>>>, Error> {
    let mut namer = Namer::default();
    for Merged { winner, .. } in &resolution.symbols {
        namer.unique(pools, resolution.units[winner.unit].names[winner.global.index()]);
    }
    let mut count = 0;
    let mut places: Vec<Vec<Option<Place>>> = Vec::with_capacity(units.len());
    for (unit, resolved) in resolution.units.iter().enumerate() {
        let mut place = |(id, global): (GlobalId, &Global)| {
            let origin = Origin { unit, global: id };
            let wanted = resolved.names[id.index()];
            let comdat = global.comdat.and_then(|comdat| resolved.comdats[comdat.index()]);
            let (name, role) = match resolution.symbol(origin) {
                Some(merged) if merged.winner == origin => (wanted, Role::Winner(*merged)),
                Some(_) => (namer.unique(pools, wanted), Role::Copy),
                None => (namer.unique(pools, wanted), Role::Local),
            };
            count += 1;
            Place { id: GlobalId::new(count - 1), name, comdat, role }
        };
        let globals = units[unit].module.globals.iter().zip(&kept[unit]);
        places.push(globals.map(|(global, &kept)| kept.then(|| place(global))).collect());
        if count > MAX_ENTITIES {
            return Err(units[unit].error(format!("the program has over {MAX_ENTITIES} globals")));
        }
    }

    let place_of = |origin: Origin| places[origin.unit][origin.global.index()].map(|place| place.id);
    let address_space = |origin: Origin| units[origin.unit].module.pools.address_space(origin.of(units).ty);
    tables.par_iter_mut().enumerate().for_each(|(unit, tables)| {
        let module = &units[unit].module;
        let mover = Mover::new(&module.pools, pools, tables);
        let target = |(id, global): (GlobalId, &Global)| {
            let origin = Origin { unit, global: id };
            let (winner, ty) = (resolution.winner(origin), mover.ty(global.ty));
            let address = match place_of(winner).map(Value::from) {
                Some(address) if address_space(winner) == address_space(origin) => address,
                Some(address) => {
                    let op = Op::Cast(CastOp::AddrSpaceCast);
                    let cast =
                        ConstantExpr { op, flags: Flags::empty(), operands: &[address], in_range: None };
                    pools.intern_constant(ty, ConstantKind::Expr(cast))
                }
                // Only metadata can still name it.
                None => pools.zero(ty),
            };
            Target { address, definition: place_of(origin).filter(|_| !global.is_declaration()) }
        };
        tables.globals = module.globals.iter().map(target).collect();
    });
    Ok(places)
}

impl Place {
    /// The global as it stands in the linked module.
    pub fn fill(self, mut global: Global, mover: &Mover<'_>) -> Global {
        mover.global(&mut global, self.comdat);
        global.name = self.name;
        match self.role {
            Role::Local => {}
            Role::Copy => {
                make_internal(&mut global);
                global.comdat = None;
            }
            Role::Winner(merged) => {
                (global.linkage, global.unnamed_addr) = (merged.linkage, merged.unnamed_addr);
                if merged.visibility != Visibility::Default && global.dll_storage == DllStorage::Default {
                    global.visibility = merged.visibility;
                    global.dso_local |= merged.linkage != Linkage::ExternWeak;
                }
                if merged.linkage == Linkage::Common {
                    global.align = merged.common_align;
                }
                if let GlobalKind::Variable(variable) = &mut global.kind {
                    variable.constant &= variable.initializer.is_some() || !merged.declared_mutable;
                }
            }
        }
        global
    }
}

/// Gives a definition internal linkage, with all that this implies.
pub(super) fn make_internal(global: &mut Global) {
    global.linkage = Linkage::Internal;
    global.visibility = Visibility::Default;
    global.dll_storage = DllStorage::Default;
    global.dso_local = true;
}
