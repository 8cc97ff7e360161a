//! Why a function is not `norecurse`: the shortest cycle of calls through it, or else through unknown code.

use std::collections::VecDeque;

use attrium_ir::GlobalId;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::claim::Goal;
use super::{Causes, Claim, Examiner, Forest, Step};
use crate::Deduction;
use crate::contract::Traits;
use crate::graph::Node;
use crate::norecurse::may_call_back;

/// The functions that all the searches of one question may visit together, and that each may at least.
const TOTAL_BUDGET: usize = 1 << 21;
const LEAST_BUDGET: usize = 16;

impl Examiner<'_> {
    /// The calls of a node that may lead back to it, each with its target or none for unknown code.
    fn ways_back(&self, node: usize) -> Vec<(Step, Option<usize>)> {
        let is_open = |node: usize| !self.stage.traits[node].contains(Traits::NO_RECURSE);
        let scope = match (self.stage.graph.node(node), self.scope(node)) {
            (Node::Group(group), _) => {
                let members =
                    self.stage.graph.members(group).map(|member| member.0).filter(|&member| is_open(member));
                return members.map(|member| (self.to_member(member, ()).step, Some(member))).collect();
            }
            (_, Some(scope)) if scope.function.exact => scope,
            (Node::Function(function), None) if function.contract.has(Traits::NO_CALLBACK) => {
                return Vec::new();
            }
            _ => return vec![(self.opaque::<()>(node).step, None)],
        };
        let mut ways = Vec::new();
        for call in scope.calls().filter(|call| !call.site.contract.has(Traits::NO_RECURSE)) {
            let target = self.stage.graph.target(node, call.id).filter(|&target| is_open(target));
            ways.extend(target.map(|target| (self.call_step(scope, call, target), Some(target))));
            ways.extend(may_call_back(call).then(|| (self.blind_call(scope, call), None)));
        }
        ways
    }

    fn shortest_cycle(&self, root: usize, mut budget: usize) -> Vec<Step> {
        let doubt = |text| Step { is_certain: false, ..self.step(root, None, text) };
        if !self.options.runs(Deduction::NoRecurse) {
            return vec![doubt("was not analysed for this kind of fact")];
        }
        let order = &self.stage.graph.order;
        let (mut queue, mut parents) = (VecDeque::from([root]), FxHashMap::default());
        let (mut cycle, mut escape) = (None, None);
        while let Some(node) = queue.pop_front().filter(|_| cycle.is_none() && budget > 0) {
            budget -= 1;
            for (step, target) in self.ways_back(node) {
                match target {
                    Some(target) if target == root => cycle = cycle.or(Some((node, step))),
                    Some(target) if parents.contains_key(&target) => {}
                    Some(target) if escape.is_none() || order.share_component(root, target) => {
                        parents.insert(target, (node, step));
                        queue.push_back(target);
                    }
                    Some(_) => {}
                    None => escape = escape.or(Some((node, step))),
                }
            }
        }
        let Some(last) = cycle.or(escape) else { return vec![doubt("is on a long cycle of possible calls")] };
        let mut back: Vec<Step> = std::iter::successors(Some(last), |link| parents.get(&link.0).copied())
            .map(|link| link.1)
            .collect();
        back.dedup_by(|call, member| {
            let is_merged = member.is_choice();
            if is_merged {
                *member = Step { other: member.other, ..*call };
            }
            is_merged
        });
        back.reverse();
        let is_exact = self.stage.program.functions[root].exact;
        back.extend((cycle.is_none() && is_exact).then(|| doubt("may be reached again from that code")));
        back
    }

    pub(super) fn add_cycles(&self, claims: &[(GlobalId, Claim)], forest: &mut Forest) {
        let unmet = |(index, &(function, claim)): (usize, &(GlobalId, Claim))| {
            let node = self.stage.program.number(function).filter(|_| claim.is_about_recursion())?;
            (!self.meets(Goal { node, claim })).then_some((index, node))
        };
        let roots: Vec<(usize, usize)> = claims.iter().enumerate().filter_map(unmet).collect();
        let budget = (TOTAL_BUDGET / roots.len().max(1)).max(LEAST_BUDGET);
        let cycles: Vec<_> =
            roots.par_iter().map(|&(index, root)| (index, self.shortest_cycle(root, budget))).collect();
        for (index, steps) in cycles {
            let is_certain = steps.iter().all(|step| step.is_certain);
            let first = forest.push(steps.into_iter(), None);
            forest.causes[index] =
                Causes { certain: first.filter(|_| is_certain), possible: first.filter(|_| !is_certain) };
        }
    }
}
