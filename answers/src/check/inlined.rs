//! The copies of functions that the compiler has inlined, as far as the debug info tells.

use std::collections::BTreeMap;

use attrium_attributes::why::Subject;
use attrium_ir::metadata::Field;
use attrium_ir::{GlobalId, InstId, MdId};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::plan::Target;
use crate::Source;

/// The code that each of the `targets` has left in one of the `callers`, each after the number of its finding.
pub(super) fn copies(
    source: &Source<'_>,
    targets: &[&Target],
    callers: impl Iterator<Item = GlobalId>,
) -> Vec<(usize, Subject)> {
    let (places, mut owners) = (&source.places, FxHashMap::<MdId, Vec<usize>>::default());
    for target in targets {
        target.inlined.iter().for_each(|&id| owners.entry(id).or_default().push(target.finding));
    }
    let in_caller = |caller: GlobalId| {
        let (mut parts, mut merged): (BTreeMap<usize, Vec<InstId>>, Vec<InstId>) = Default::default();
        // The instructions in one scope of one inlined call have the same owners.
        let (body, mut known) = (source.module[caller].body(), FxHashMap::<_, Vec<usize>>::default());
        for inst in body.iter().flat_map(|body| body.insts()) {
            // A call that was merged from several places has no line, and may be any copy's.
            let is_call = body.is_some_and(|body| body[inst].op.call_id().is_some());
            merged.extend((is_call && places.is_untraced(caller, inst)).then_some(inst));
            let Some(location) = places.locations(caller, inst).next() else { continue };
            let of_scope = known.entry([Field::InlinedAt, Field::Scope].map(|field| location.node(field)));
            let find = || {
                places
                    .inlined_from(caller, inst)
                    .filter_map(|id| owners.get(&id))
                    .flatten()
                    .copied()
                    .collect()
            };
            for &owner in &*of_scope.or_insert_with(find) {
                parts.entry(owner).or_default().push(inst);
            }
        }
        parts.into_iter().map(move |(owner, mut part)| {
            part.extend(&merged);
            part.sort_unstable();
            part.dedup();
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
