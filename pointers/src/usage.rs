//! Which writes nothing ever reads, and which variables nothing ever writes.
//!
//! Every access to an object that has not escaped is known, in every function that may be called and whether or not its
//! block can run. So these facts stay true whichever other rewrites are made.

use attrium_ir::{AtomicOrdering, EntityRef, GlobalId, Op};
use attrium_program::points_to::Usage;
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::cells::pointees;
use super::constraint::{At, Base, Object};
use super::notes::{Role, Touch};
use super::solver::Solver;
use super::span::RegionIndex;

pub(super) fn usage(solver: &Solver<'_>) -> Usage {
    let program = solver.program;
    let is_atomic = |(function, inst): At| {
        matches!(program.module[function].body().map(|body| body[inst].op),
            Some(Op::Load(access) | Op::Store(access)) if access.ordering != AtomicOrdering::NotAtomic)
    };
    let touches = || solver.notes.iter().flat_map(|notes| &notes.touches);
    let mut written = FixedBitSet::with_capacity(program.object_count());
    let mut read: FxHashMap<Object, RegionIndex<()>> = FxHashMap::default();
    for &Touch { base, region, role } in touches() {
        for (object, region) in pointees(solver, base, region).0 {
            if matches!(role, Role::Load(..) | Role::Inspect) {
                read.entry(object).or_default().insert(region, (), 0);
            }
            // Some targets make an atomic load with an instruction that writes.
            match role {
                Role::Load(at, _) if !is_atomic(at) => {}
                Role::Inspect => {}
                _ => written.insert(object.0 as usize),
            }
        }
    }

    let has_escaped = |object: Object| solver.has_escaped(object.0 as usize) || solver.is_lost(object);
    let (mut usage, mut writes) = (Usage::default(), Vec::new());
    for touch in touches() {
        let (Role::Store(at, _) | Role::Overwrite(at)) = touch.role else { continue };
        let (targets, complete) = pointees(solver, touch.base, touch.region);
        let is_unread = targets.iter().all(|&(object, region)| {
            let is_loaded =
                |index: &RegionIndex<()>| index.is_crowded() || index.overlapping(region).next().is_some();
            !has_escaped(object) && !read.get(&object).is_some_and(is_loaded) && !solver.reads(object, region)
        });
        writes.push((at, complete && is_unread && !is_atomic(at)));
    }
    // A write is unread if it is so in all instances.
    writes.sort_unstable();
    writes.dedup_by_key(|write| write.0);
    writes.into_iter().filter(|write| write.1).for_each(|((id, inst), _)| usage.unread_writes[id].push(inst));
    let is_unwritten = |&id: &GlobalId| {
        matches!(program.address(id), Base::Object(object)
            if !program.is_constant(object) && !has_escaped(object) && !written.contains(id.index()))
    };
    usage.unwritten_variables = program.module.globals.keys().filter(is_unwritten).collect();
    usage
}
