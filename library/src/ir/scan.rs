//! A parallel loop over the bodies of a module.

use attrium_engine::meter;
use attrium_ir::{Body, EntityRef, GlobalId, Module};

/// What `find` makes of each function definition, in the order of the module. It runs in parallel.
pub fn scan_definitions<R: Send>(
    module: &Module,
    find: impl Fn(GlobalId, &Body) -> Option<R> + Sync,
) -> Vec<(GlobalId, R)> {
    let scan = |index| {
        let id = GlobalId::new(index);
        module.prefetch_after(id);
        Some((id, find(id, module[id].body()?)?))
    };
    meter::map(0..module.globals.len(), scan).into_iter().flatten().collect()
}
