//! Why a function is not `norecurse`: the shortest cycle of calls through it, or else through unknown code.

use std::collections::VecDeque;

use attrium_ir::GlobalId;
use attrium_program::graph::Node;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::claim::Goal;
use super::{Causes, Claim, Examiner, Forest, Step};
use crate::options::Deduction;

/// The functions that all the searches of one question may visit together, the same for each node of the call graph, and
/// what each search may at least.
const TOTAL_BUDGET: usize = 1 << 21;
const BUDGET_FOR_NODE: usize = 256;
const LEAST_BUDGET: usize = 16;

impl Examiner<'_> {
    /// The calls of a node that may lead back to it, each with its target or none for unknown code.
    fn ways_back(&self, node: usize) -> Vec<(Step, Option<usize>)> {
        let reasons = match self.stage.graph.node(node) {
            Node::Group(group) => self
                .stage
                .graph
                .members(group)
                .filter(|&(member, _)| self.stage.share_cycle(node, member))
                .map(|(member, _)| self.stage.to_member(member, member))
                .collect(),
            Node::Function(_) => self.replay(Deduction::NoRecurse.name(), node).reasons,
        };
        reasons.into_iter().map(|way| (way.step, way.next)).collect()
    }

    fn shortest_cycle(&self, root: usize, mut budget: usize) -> Vec<Step> {
        let doubt = |text| Step { is_certain: false, ..self.stage.step(root, None, text) };
        if !self.stage.options.runs(Deduction::NoRecurse) {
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
        let is_exact = self.stage.program.functions[root].has_all_calls;
        back.extend((cycle.is_none() && is_exact).then(|| doubt("may be reached again from that code")));
        back
    }

    pub(super) fn add_cycles(&self, claims: &[(GlobalId, Claim)], forest: &mut Forest) {
        let unmet = |(index, &(function, claim)): (usize, &(GlobalId, Claim))| {
            let node = self.stage.program.number(function).filter(|_| claim.is_about_recursion())?;
            (!self.meets(Goal { node, claim })).then_some((index, node))
        };
        let roots: Vec<(usize, usize)> = claims.iter().enumerate().filter_map(unmet).collect();
        let budget = (TOTAL_BUDGET.min(BUDGET_FOR_NODE * self.stage.graph.len()) / roots.len().max(1))
            .max(LEAST_BUDGET);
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
