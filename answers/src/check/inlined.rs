//! The copies of functions that the compiler has inlined, as far as the debug info tells.

use std::collections::BTreeMap;

use attrium_attributes::why::Subject;
use attrium_ir::metadata::Field;
use attrium_ir::{GlobalId, InstId, MdId};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::Source;

/// The calls that each of the `functions` has left in one of the `callers`, each after that function.
pub(super) fn copies(
    source: &Source<'_>,
    functions: impl Iterator<Item = GlobalId>,
    callers: impl Iterator<Item = GlobalId>,
) -> Vec<(GlobalId, Subject)> {
    let mut by_name: FxHashMap<&str, Vec<GlobalId>> = FxHashMap::default();
    // A visible function is judged for any caller, which covers its copies.
    for function in functions.filter(|&function| source.module[function].linkage.is_local()) {
        // Without a linkage name, the debug info has only the last part of a path.
        let (name, last) = (source.name(function), source.name(function).plain().rsplit("::").next());
        for spelling in [name.whole()].into_iter().chain(last.filter(|&last| last != name.whole())) {
            by_name.entry(spelling).or_default().push(function);
        }
    }
    let places = &source.places;
    let owners = |id| Some((id, by_name.get(places.name_of_subprogram(id).whole())?));
    let owners: FxHashMap<MdId, &Vec<GlobalId>> =
        places.all_inlined().into_par_iter().filter_map(owners).collect();
    let in_caller = |caller: GlobalId| {
        let (mut parts, mut merged): (BTreeMap<GlobalId, Vec<InstId>>, Vec<InstId>) = Default::default();
        let body = source.module[caller].body();
        for inst in body.iter().flat_map(|body| body.insts()) {
            // A call that was merged from several places has no line, and may be any copy's.
            let is_call = body.is_some_and(|body| body[inst].op.call_id().is_some());
            merged.extend(
                (is_call
                    && places.locations(caller, inst).next().is_some_and(|at| at.number(Field::Line) == 0))
                .then_some(inst),
            );
            for &owner in
                places.inlined_from(caller, inst).filter_map(|id| owners.get(&id)).copied().flatten()
            {
                parts.entry(owner).or_default().push(inst);
            }
        }
        parts.into_iter().map(move |(owner, mut part)| {
            part.extend(&merged);
            part.sort_unstable();
            (owner, Subject { function: caller, part: Some(part) })
        })
    };
    callers
        .filter(|_| !owners.is_empty())
        .collect::<Vec<_>>()
        .into_par_iter()
        .flat_map_iter(in_caller)
        .collect()
}
