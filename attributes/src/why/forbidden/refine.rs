//! Follows the ways from one subject to its causes again, and drops those that the relations between values rule out.
//!
//! The search of the call graph judges a function once for all its callers. Here the subject is evaluated with its
//! callees in place, so each call has a visit of its own. The nearest cause is tried first, and one that stands ends
//! the search. A callee that was not evaluated in place is evaluated for any arguments.

use std::cell::LazyCell;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

use attrium_ir::{BlockId, InstId};
use attrium_relations::{Activation, Effort, Evaluation, Point, Relations};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::ration::Ration;
use super::{Part, SPINS, Search, Survey, Visit, Way};
use crate::framework::{Reason, Step};
use crate::relations::{Known, cell_bounds};
use crate::why::search::{Exploration, FAR};

/// The most steps for one subject, and for all the subjects of a rule together.
const STEPS_FOR_SUBJECT: usize = 3_000_000;
const STEPS_FOR_RULE: usize = 60_000_000;

pub(super) const INSTRUCTIONS: usize = 30_000;

/// The steps that a subject must have for each instruction that it may evaluate.
const STEPS_FOR_EVALUATED: usize = 16;

const SMALL_CALLEE: usize = 400;

/// An evaluation, by its number, and an activation in it.
type Context = (usize, Activation);

/// A visit, in one context or in any.
type Question = (Visit, Option<Context>);

/// The points of an activation of which one must be reached.
type Guard = (Context, Vec<Point>);

/// What the search of the call graph has found.
struct Base<'b> {
    numbers: &'b FxHashMap<Visit, u32>,
    /// How far each question is from a cause, by certain steps and by any.
    distances: [Vec<u32>; 2],
    /// By node: whether the search has been there, and found no way to a cause.
    is_clean: Vec<Option<bool>>,
}

impl Base<'_> {
    fn distances_of(&self, visit: Visit) -> [u32; 2] {
        self.distances.each_ref().map(|all| all[self.numbers[&visit] as usize])
    }
}

#[derive(Clone, Copy)]
enum Next {
    Base(u32),
    Own(u32),
}

/// A reason that has yet to be held against the relations.
struct Lead {
    from: usize,
    reason: Reason<Question>,
    guard: Option<Guard>,
    length: u32,
    is_certain: bool,
}

struct Refiner<'r> {
    search: &'r Search<'r>,
    base: &'r Base<'r>,
    relations: &'r Relations<'r>,
    fuel: usize,
    evaluations: Vec<Evaluation>,
    roots: FxHashMap<usize, Option<usize>>,
    numbers: FxHashMap<Question, u32>,
    reasons: Vec<Vec<Reason<Next>>>,
    leads: Vec<Option<Lead>>,
    /// For each lead: how doubtful and how long its best chain looks, and its number.
    queue: BinaryHeap<Reverse<(u8, u32, usize)>>,
}

impl Refiner<'_> {
    fn root(&mut self, (node, _, part): Visit) -> Option<Context> {
        if part == Part::Library || self.search.examiner.stage.scope(node).is_none() {
            return None;
        }
        let evaluation = *self.roots.entry(node).or_insert_with(|| {
            let (instructions, matters) =
                (INSTRUCTIONS.min(self.fuel / STEPS_FOR_EVALUATED), &|node: usize| {
                    self.base.is_clean[node] != Some(true)
                });
            let effort = Effort {
                instructions,
                steps: self.fuel,
                small_callee: SMALL_CALLEE,
                matters,
                ..Effort::default()
            };
            let evaluation = self.relations.evaluate(node, effort)?;
            self.fuel = self.fuel.saturating_sub(evaluation.cost());
            self.evaluations.push(evaluation);
            Some(self.evaluations.len() - 1)
        });
        Some((evaluation?, Activation::ROOT))
    }

    fn may_reach(&mut self, evaluation: usize, points: &[Point]) -> bool {
        let evaluation = &mut self.evaluations[evaluation];
        evaluation.set_steps(self.fuel);
        let before = evaluation.cost();
        let may = points.iter().any(|&point| evaluation.may_reach(point));
        self.fuel = self.fuel.saturating_sub(evaluation.cost() - before);
        may
    }

    /// The check that may fail, if a step is in the code that follows that.
    fn failing_check(&mut self, (number, activation): Context, step: Step) -> Option<(BlockId, BlockId)> {
        let view = self.search.examiner.stage.scope(self.evaluations[number].function(activation))?.view;
        let block = view.own_body.block_of(step.inst?);
        let mut failures = self.evaluations[number].failures(activation).into_iter();
        let (check, _) = failures.find(|&(check, point)| {
            view.dominators.dominates(check.to, block) && self.may_reach(number, &[point])
        })?;
        Some((check.from, check.to))
    }

    /// The reasons of a visit, each with the context of its next visit and with its guard.
    fn leads_of(&self, visit: Visit, context: Option<Context>) -> Vec<(Reason<Question>, Option<Guard>)> {
        let stage = self.search.examiner.stage;
        let (Some((number, activation)), Some(scope)) = (context, stage.scope(visit.0)) else {
            return self
                .search
                .reasons(visit, &|_| None)
                .into_iter()
                .map(|reason| (reason.map(|next| (next, None)), None))
                .collect();
        };
        let evaluation = &self.evaluations[number];
        let resolved = |call: InstId| {
            let mut targets: Vec<usize> = evaluation
                .invocations(activation, call)
                .iter()
                .map(|way| way.resolved)
                .collect::<Option<_>>()?;
            targets.sort_unstable();
            targets.dedup();
            Some(targets).filter(|targets| !targets.is_empty())
        };
        let mut leads = Vec::new();
        for reason in self.search.reasons(visit, &resolved) {
            let plain = reason.map(|next| (next, None));
            // One poll stands for all those of its loop, so it says nothing if that one is not reached.
            let inst = reason.step.inst.filter(|_| reason.step.text != SPINS);
            let Some(inst) = inst.and_then(|inst| scope.view.value_of(inst.into()).as_inst()) else {
                leads.push((plain, None));
                continue;
            };
            let Some(call) = scope.call_at(inst) else {
                leads.push((
                    plain,
                    Some(((number, activation), evaluation.starts(activation, scope.view.block(inst)))),
                ));
                continue;
            };
            // A step to a callback, or to what a panic runs, is not about the function that the call itself goes to.
            let is_own = stage.graph.callbacks_at(scope.node, call.id).next().is_none()
                && reason.next.is_none_or(|next| next.1 != Way::Message);
            let ways = evaluation.invocations(activation, inst);
            let other = reason.step.other.filter(|_| is_own).and_then(|id| stage.program.number(id));
            let is_of_target = other.is_some() && ways.iter().any(|way| way.resolved == other);
            for way in
                ways.iter().filter(|way| !is_of_target || way.resolved.is_none() || way.resolved == other)
            {
                let inside = |next: Visit| {
                    let is_next = |&inner: &Activation| {
                        is_own && next.2 == Part::Body && evaluation.function(inner) == next.0
                    };
                    (next, way.activation.filter(is_next).map(|inner| (number, inner)))
                };
                leads.push((reason.map(inside), Some(((number, activation), vec![way.point]))));
            }
        }
        leads
    }

    /// The question for a visit. If that is new, its reasons are queued.
    fn open(&mut self, visit: Visit, context: Option<Context>, length: u32, is_certain: bool) -> Next {
        if let Some(&number) = self.numbers.get(&(visit, context)) {
            return Next::Own(number);
        } else if let Some(&number) =
            self.base.numbers.get(&visit).filter(|_| context.is_none() && self.fuel == 0)
        {
            return Next::Base(number);
        }
        let from = self.reasons.len();
        self.numbers.insert((visit, context), from as u32);
        self.reasons.push(Vec::new());
        let context = context.or_else(|| (self.fuel > 0).then(|| self.root(visit)).flatten());
        self.fuel = self.fuel.saturating_sub(
            self.search.examiner.stage.scope(visit.0).map_or(1, |scope| scope.view.body.inst_count()),
        );
        for (reason, guard) in self.leads_of(visit, context) {
            let known = reason.next.and_then(|next| self.base.numbers.get(&next.0));
            let [certain, any] = self
                .base
                .distances
                .each_ref()
                .map(|all| known.map_or(reason.next.is_some().into(), |&next| all[next as usize]));
            if any != FAR {
                let is_certain = is_certain && reason.step.is_certain;
                // In its context, a call that has several targets elsewhere may turn out to have one.
                let (doubt, rest) = match reason.next {
                    _ if is_certain && certain != FAR => (0, certain),
                    Some((_, Some(_))) if is_certain => (1, any),
                    _ => (2, any),
                };
                self.queue.push(Reverse((doubt, length + rest, self.leads.len())));
                self.leads.push(Some(Lead { from, reason, guard, length: length + 1, is_certain }));
            }
        }
        Next::Own(from as u32)
    }

    fn run(mut self, start: Visit) -> Refined {
        let (fuel, mut is_broken) = (self.fuel, false);
        self.open(start, None, 0, true);
        while let Some(Reverse((.., index))) = self.queue.pop() {
            let Some(Lead { from, mut reason, guard, length, is_certain }) = self.leads[index].take() else {
                continue;
            };
            if let Some((context, points)) = guard {
                if !self.may_reach(context.0, &points) {
                    continue;
                }
                reason.step.check = self.failing_check(context, reason.step);
            }
            let reason = reason.map(|(visit, context)| self.open(visit, context, length, is_certain));
            self.reasons[from].push(reason);
            if !matches!(reason.next, Some(Next::Own(_))) && !self.search.rule.wants_each_place {
                is_broken = is_certain
                    && !matches!(reason.next, Some(Next::Base(next)) if self.base.distances[0][next as usize] == FAR);
                break;
            }
        }
        Refined { spent: fuel - self.fuel, questions: self.reasons, is_broken }
    }
}

/// What is left of the ways of one subject.
struct Refined {
    /// The first is its own.
    questions: Vec<Vec<Reason<Next>>>,
    spent: usize,
    /// Whether it has stopped at a chain whose every step is certain.
    is_broken: bool,
}

impl Refined {
    fn passes(&self) -> bool {
        self.questions.iter().flatten().all(|reason| matches!(reason.next, Some(Next::Own(_))))
    }
}

/// A subject that has a cause: its number, and its visit.
type Failing = (usize, Visit);

/// The failing subjects of one verdict, such as the copies of a function.
struct Group {
    verdict: usize,
    /// The nearest to a cause first, and those with a certain chain before all others.
    subjects: Vec<Failing>,
}

impl Group {
    fn node(&self) -> usize {
        self.subjects[0].1.0
    }
}

/// Refines the first groups, each with its steps. The result has as many subjects of each as it took to decide it.
type RefineAll<'r> = &'r dyn Fn(&[Group], &[usize]) -> Vec<Vec<Refined>>;

/// Adds to `refined` for as long as the ration lasts.
fn spend(
    ration: &mut Ration,
    (groups, refined): (&[Group], &mut Vec<Vec<Refined>>),
    full: usize,
    may_look_ahead: bool,
    refine_all: RefineAll<'_>,
) {
    loop {
        let rest = &groups[refined.len()..];
        let steps = ration.allot(rest.iter().map(Group::node), full, may_look_ahead);
        if steps.is_empty() {
            return;
        }
        for ((results, group), &steps) in refine_all(rest, &steps).into_iter().zip(rest).zip(&steps) {
            let passes = results.iter().all(Refined::passes);
            let spent: usize = results.iter().map(|result| result.spent).sum();
            ration.record(group.verdict, spent, passes, results.iter().any(|result| result.is_broken));
            // One that has stayed far below its limits would have failed with any number of steps.
            ration.tally.is_short |= steps < full && !passes && 4 * STEPS_FOR_EVALUATED * spent > steps;
            refined.push(results);
        }
    }
}

/// Sorts the groups by size, and refines as many as the survey can afford.
fn by_ration(
    search: &Search<'_>,
    survey: Survey,
    groups: &mut [Group],
    full: usize,
    refine_all: RefineAll<'_>,
) -> Vec<Vec<Refined>> {
    let (mut ration, look_ahead, mut refined) =
        (search.shared.ration(survey), search.rule.look_ahead, Vec::new());
    groups.sort_by_key(|group| ration.size(group.node()));
    if search.rule.is_for_note {
        spend(&mut ration.for_note(), (groups, &mut refined), full, false, refine_all);
        return refined;
    }
    spend(&mut ration, (groups, &mut refined), full, look_ahead.is_some(), refine_all);
    if let Some(look_ahead) =
        look_ahead.filter(|_| refined.len() < groups.len() && ration.start_looking_ahead())
    {
        drop(ration);
        look_ahead();
        ration = search.shared.ration(survey);
        ration.stop_looking_ahead();
        spend(&mut ration, (groups, &mut refined), full, false, refine_all);
    }
    ration.tally.is_short |= refined.len() < groups.len();
    refined
}

fn grouped(search: &Search<'_>, base: &Base<'_>, mut failing: Vec<Failing>) -> Vec<Group> {
    let verdict = |subject: &Failing| search.rule.verdicts.map_or(subject.0, |verdicts| verdicts[subject.0]);
    failing.sort_by_cached_key(|subject| (verdict(subject), base.distances_of(subject.1)));
    let groups = failing.chunk_by(|one, other| verdict(one) == verdict(other));
    groups.map(|subjects| Group { verdict: verdict(&subjects[0]), subjects: subjects.to_vec() }).collect()
}

/// Lets the subjects that were not refined go by a copy of the first `count` questions, in which those that have `passed`
/// lead nowhere. The others cannot, since a refined subject has dropped its other ways once one stood.
fn share_passes(found: &mut Exploration, count: usize, passed: &[u32], others: &[Failing]) {
    let first = found.reasons.len() as u32;
    found.reasons.extend_from_within(..count);
    let copies = &mut found.reasons[first as usize..];
    copies.iter_mut().flatten().for_each(|reason| *reason = reason.map(|next| first + next));
    passed.iter().for_each(|&number| copies[number as usize].clear());
    others
        .iter()
        .for_each(|&(index, _)| found.starts[index] = found.starts[index].map(|start| first + start));
}

/// Gives each start that has a cause questions of its own, with only the reasons that stand.
pub(super) fn refine(
    search: &Search<'_>,
    found: &mut Exploration,
    numbers: &FxHashMap<Visit, u32>,
    starts: &[Option<Visit>],
) {
    let (stage, values) = (search.examiner.stage, search.examiner.values);
    let distances = [true, false].map(|only| found.distances(|step| step.is_certain || !only));
    let mut is_clean = vec![None; stage.graph.len()];
    for (visit, &number) in numbers {
        *is_clean[visit.0].get_or_insert(true) &= distances[1][number as usize] == FAR;
    }
    let failing = starts.iter().enumerate().filter_map(|(index, start)| Some((index, (*start)?)));
    let failing: Vec<Failing> =
        failing.filter(|(_, start)| distances[1][numbers[start] as usize] != FAR).collect();
    if failing.is_empty() {
        return;
    }
    let (base, full) = (
        &Base { numbers, distances, is_clean },
        STEPS_FOR_RULE.div_ceil(failing.len()).min(STEPS_FOR_SUBJECT),
    );
    let known = LazyCell::new(|| Known {
        stage,
        values,
        cells: search.shared.cell_bounds.get_or_init(|| cell_bounds(stage, values)),
    });
    let relations = LazyCell::new(|| Relations::new(&stage.program, &*known));
    let refine_all = |groups: &[Group], steps: &[usize]| {
        let relations = &*relations;
        let of_group = |(group, &fuel): (&Group, &usize)| {
            let (mut results, mut has_failed) = (Vec::new(), false);
            for &(_, start) in &group.subjects {
                // Once one has failed, another matters only if it may turn a doubt into a certainty.
                if has_failed && base.distances_of(start)[0] == FAR
                    || results.last().is_some_and(|last: &Refined| last.is_broken)
                {
                    break;
                }
                let (evaluations, roots, numbers, reasons, leads, queue) = Default::default();
                let refiner = Refiner {
                    search,
                    base,
                    relations,
                    fuel,
                    evaluations,
                    roots,
                    numbers,
                    reasons,
                    leads,
                    queue,
                };
                let result = refiner.run(start);
                has_failed |= !result.passes();
                results.push(result);
            }
            results
        };
        groups.par_iter().zip(steps).with_max_len(1).map(of_group).collect()
    };
    let mut groups = grouped(search, base, failing);
    let results = match search.rule.survey {
        Some(survey) => by_ration(search, survey, &mut groups, full, &refine_all),
        None => refine_all(&groups, &vec![full; groups.len()]),
    };
    let others: Vec<Failing> = groups.drain(results.len()..).flat_map(|group| group.subjects).collect();
    // Those that their verdict did not need are left with no chain.
    groups.iter().flat_map(|group| &group.subjects).for_each(|&(index, _)| found.starts[index] = None);
    let refined: Vec<(Failing, Refined)> = groups
        .into_iter()
        .zip(results)
        .flat_map(|(group, results)| group.subjects.into_iter().zip(results))
        .collect();
    let passed: Vec<u32> = refined.iter().filter(|it| it.1.passes()).map(|it| numbers[&it.0.1]).collect();
    if !others.is_empty() && !passed.is_empty() {
        share_passes(found, numbers.len(), &passed, &others);
    }
    for ((index, _), Refined { questions, .. }) in refined {
        let first = found.reasons.len() as u32;
        found.starts[index] = Some(first);
        let placed = |reason: Reason<Next>| {
            reason.map(|next| match next {
                Next::Base(number) => number,
                Next::Own(number) => first + number,
            })
        };
        found.reasons.extend(questions.into_iter().map(|reasons| reasons.into_iter().map(placed).collect()));
    }
}
