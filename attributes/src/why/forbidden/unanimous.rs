//! A call through a pointer is certain to break a rule if each of its targets is.

use attrium_program::graph::Node;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Part, UNANIMOUS, Visit};
use crate::framework::{Reason, Stage, Step};
use crate::why::search::Exploration;

/// How many such calls may follow each other in a certain chain.
const MAX_ROUNDS: usize = 4;

/// Makes the steps into such groups of targets certain, and returns the groups.
pub(super) fn settle(
    stage: &Stage<'_>,
    found: &mut Exploration,
    numbers: &FxHashMap<Visit, u32>,
) -> FxHashSet<Visit> {
    let mut settled = FxHashSet::default();
    for _ in 0..MAX_ROUNDS {
        let is_certain = std::cell::LazyCell::new(|| found.has_certain_cause());
        let is_unanimous = |&(visit, &number): &(&Visit, &u32)| {
            let (Node::Group(group), Part::Body) = (stage.graph.node(visit.0), visit.2) else { return false };
            let leads_on = |reason: &&Reason<u32>| {
                reason.step.is_certain && reason.next.is_none_or(|next| is_certain[next as usize])
            };
            let breaking: FxHashSet<_> = found.reasons[number as usize]
                .iter()
                .filter(leads_on)
                .map(|reason| reason.step.function)
                .collect();
            !settled.contains(visit) && !breaking.is_empty() && breaking.len() == group.members.len()
        };
        let new: FxHashMap<u32, Visit> =
            numbers.iter().filter(is_unanimous).map(|(&visit, &number)| (number, visit)).collect();
        if new.is_empty() {
            break;
        }
        for reason in found.reasons.iter_mut().flatten().filter(|reason| !reason.step.is_certain) {
            if reason.next.is_some_and(|next| new.contains_key(&next)) {
                reason.step = Step { text: UNANIMOUS, is_certain: true, ..reason.step };
            }
        }
        settled.extend(new.into_values());
    }
    settled
}
