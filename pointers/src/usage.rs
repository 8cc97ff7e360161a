//! Which writes nothing ever reads, and which variables nothing ever writes.
//!
//! Every access to an object that has not escaped is known, whether or not it can run. So these facts stay
//! true whichever other rewrites are made.

use attrium_ir::{AtomicOrdering, EntityRef, GlobalId, InstId, Op};
use attrium_program::points_to::Usage;
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::body::{Notes, Role, Touch};
use super::cells::pointees;
use super::constraint::{Base, Object};
use super::solver::Solver;
use super::span::RegionIndex;

pub(super) fn usage(solver: &Solver<'_>, notes: &[(GlobalId, Notes)]) -> Usage {
    let program = solver.program;
    let is_atomic = |function: GlobalId, inst: InstId| {
        matches!(program.module[function].body().map(|body| body[inst].op),
            Some(Op::Load(access) | Op::Store(access)) if access.ordering != AtomicOrdering::NotAtomic)
    };
    let touches = || notes.iter().flat_map(|(id, notes)| notes.touches.iter().map(|touch| (*id, touch)));
    let mut written = FixedBitSet::with_capacity(program.object_count);
    let mut read: FxHashMap<Object, RegionIndex<()>> = FxHashMap::default();
    for (function, &Touch { base, region, role }) in touches() {
        for (object, region) in pointees(solver, base, region).0 {
            if matches!(role, Role::Load(..) | Role::Inspect) {
                read.entry(object).or_default().insert(region, (), 0);
            }
            // Some targets make an atomic load with an instruction that writes.
            match role {
                Role::Load(inst, _) if !is_atomic(function, inst) => {}
                Role::Inspect => {}
                _ => written.insert(object.0 as usize),
            }
        }
    }

    let has_escaped = |object: Object| solver.has_escaped(object.0 as usize) || solver.is_lost(object);
    let mut usage = Usage::default();
    for (function, touch) in touches() {
        let (Role::Store(inst, _) | Role::Overwrite(inst)) = touch.role else { continue };
        let (targets, complete) = pointees(solver, touch.base, touch.region);
        let is_unread = targets.iter().all(|&(object, region)| {
            let is_loaded =
                |index: &RegionIndex<()>| index.is_crowded() || index.overlapping(region).next().is_some();
            !has_escaped(object) && !read.get(&object).is_some_and(is_loaded) && !solver.reads(object, region)
        });
        if complete && is_unread && !is_atomic(function, inst) {
            usage.unread_writes[function].push(inst);
        }
    }
    let is_unwritten = |&id: &GlobalId| {
        matches!(program.address(id), Base::Object(object)
            if !program.is_constant(object) && !has_escaped(object) && !written.contains(id.index()))
    };
    usage.unwritten_variables = program.module.globals.keys().filter(is_unwritten).collect();
    usage
}
