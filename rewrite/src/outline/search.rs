//! Finds the regions that repeat, and chooses among them.
//!
//! From each step, one walk hashes every run that starts there and may be a region. Runs with one hash are a group. The
//! groups are taken greedily, by what they may save, and only then read exactly. So no hash decides what is right, and
//! none decides an order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hash::{BuildHasher, Hash};

use attrium::ir::{Module, Op, Value, function_attributes};
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::code::Code;
use super::region::{self, Form, MAX_EXITS, MAX_INPUTS, MAX_RESULTS, Region};
use crate::bytes;
use crate::families::{Family, Prices, families};
use crate::likeness::may_vary;

/// The most steps in a region, which keeps the search linear.
const MAX_STEPS: usize = 200;
/// A walk ends when so many values or branches are open. Few runs close them all again.
const MAX_OPEN: usize = 16;

/// Of the groups that are longer and shorter forms of the same runs, so many are tried.
const MAX_VARIANTS: usize = 2;

/// The bytes that it takes to hand a value over, and to go on by one of two exits.
const OUTPUT: i32 = 3;
const BRANCH: i32 = 4;
/// What a call costs where there was none, since it clobbers registers.
const CLOBBERS: i32 = 4;
const MIN_GAIN: i32 = 4;

/// Some regions that are to share a function.
pub(super) struct Choice {
    pub form: Form,
    pub regions: Vec<Region>,
    /// For each hole, the parameter that fills it, as in a [`Family`].
    pub parameters: Vec<Option<usize>>,
    pub first_holes: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Run {
    hash: u64,
    code: u32,
    start: u32,
    length: u16,
    /// The bytes that a call in its place would save.
    saved: i16,
    /// The size of a function with its code.
    copy: i16,
}

impl Run {
    fn steps(self) -> std::ops::Range<usize> {
        self.start as usize..self.start as usize + usize::from(self.length)
    }
}

fn mix(hash: u64, more: impl Hash) -> u64 {
    let product =
        u128::from(hash ^ FxBuildHasher.hash_one(more) ^ 0x2545_f491_4f6c_dd1d) * 0x9e37_79b9_7f4a_7c15;
    (product >> 64) as u64 ^ product as u64
}

/// What does not depend on where a run starts.
struct Summary {
    /// Its shape and its fixed constants.
    hash: u64,
    /// The least and the greatest of the steps that use its result.
    users: Option<(usize, usize)>,
    is_call: bool,
}

fn summaries(code: &Code<'_>) -> Vec<Summary> {
    let summary = |position: usize| {
        let step = &code.steps[position];
        let is_fixed = |&(index, value): &(usize, &Value)| {
            let is_callee = index == 0 && code.body[step.inst].op.call_id().is_some();
            value.is_constant() && (is_callee || !may_vary(code.module, code.body, step.inst, index))
        };
        let users = || code.users.get(position).iter().map(|user| user.0 as usize);
        let is_intrinsic = |id| code.module.name(id).starts_with(b"llvm.");
        Summary {
            hash: code.operands(position).iter().enumerate().filter(is_fixed).fold(mix(0, step.shape), mix),
            users: users().min().zip(users().max()),
            is_call: code
                .body
                .call(step.inst)
                .is_some_and(|call| !call.callee.as_global().is_some_and(is_intrinsic)),
        }
    };
    (0..code.steps.len()).map(summary).collect()
}

/// The runs from one step that may be regions. `limit` is where they must end.
fn walk(
    code: &Code<'_>,
    summaries: &[Summary],
    (number, start, limit): (usize, usize, usize),
    runs: &mut Vec<Run>,
) {
    let Code { module, body, .. } = *code;
    let (mut hash, mut size, mut passing, mut has_call, mut unwind) =
        (mix(0, code.environment), 0, 0, false, None);
    let (mut inputs, mut open_values, mut open_targets, mut last_source) =
        (Vec::<(Value, i64)>::new(), Vec::new(), Vec::new(), 0);
    for (position, summary) in summaries.iter().enumerate().take(limit.min(start + MAX_STEPS)).skip(start) {
        let (step, is_phi) = (&code.steps[position], body[code.steps[position].inst].op == Op::Phi);
        if step.shape.is_none()
            || (is_phi && position == start)
            || unwind.zip(step.unwind).is_some_and(|(a, b)| a != b)
        {
            return;
        }
        if position > start && code.first_step(step.block) == position {
            for source in code.cfg.predecessors(step.block).iter().filter_map(|&from| code.last_step(from)) {
                if !(start..start + MAX_STEPS).contains(&source) {
                    return;
                }
                last_source = last_source.max(source);
            }
            open_targets.retain(|&target| target != position);
        }
        (hash, unwind) = (mix(hash, summary.hash), unwind.or(step.unwind));
        (size, has_call) = (size + step.bytes, has_call || summary.is_call);
        for &value in code
            .operands(position)
            .iter()
            .filter(|value| value.as_inst().is_some() || value.as_arg().is_some())
        {
            let (root, offset) = code.root(value);
            let source = match code.position(root).filter(|&defined| defined >= start) {
                Some(defined) => (defined - start + MAX_INPUTS, offset),
                None => {
                    let index = inputs.iter().position(|input| input.0 == root).unwrap_or(inputs.len());
                    if index == MAX_INPUTS {
                        return;
                    } else if index == inputs.len() {
                        inputs.push((root, offset));
                        passing += bytes::of_argument(module, body, root) + i32::from(offset != 0);
                    }
                    (index, offset - inputs[index].1)
                }
            };
            // The order of a phi's operands means nothing.
            hash =
                if is_phi { hash.wrapping_add(mix(0, source.0.min(MAX_INPUTS))) } else { mix(hash, source) };
        }
        let labels = code.operands(position).iter().filter(|_| !is_phi).filter_map(|value| value.as_block());
        for block in labels.chain(code.normal_destination(position)).filter(|&block| !code.is_nowhere(block))
        {
            let target = code.first_step(block);
            open_targets.extend(
                (!(start + 1..=position).contains(&target) && !open_targets.contains(&target))
                    .then_some(target),
            );
        }
        open_values.retain(|&last| last > position);
        open_values.extend(
            summary
                .users
                .map(|(first, last)| if first < start { usize::MAX } else { last })
                .filter(|&last| last > position),
        );
        if open_values.len().max(open_targets.len()) > MAX_OPEN {
            return;
        }

        let exits = open_targets.len() + usize::from(!body[step.inst].op.is_terminator());
        let branches = i32::from(exits > 1);
        if last_source <= position
            && exits <= MAX_EXITS
            && open_values.len() + branches as usize <= MAX_RESULTS
        {
            let leaving = OUTPUT * open_values.len() as i32 + BRANCH * branches;
            let saved = size - (bytes::CALL + passing + leaving + if has_call { 0 } else { CLOBBERS });
            let copy = size
                + bytes::of_function(function_attributes(module, code.id))
                + leaving
                + if has_call { 4 + 3 * inputs.len() as i32 } else { 0 };
            if let (Ok(saved @ 1..), Ok(copy)) = (i16::try_from(saved), i16::try_from(copy)) {
                let (hash, length) = (mix(hash, (exits, open_values.len())), (position + 1 - start) as u16);
                runs.push(Run { hash, code: number as u32, start: start as u32, length, saved, copy });
            }
        }
    }
}

/// The runs of all functions, sorted.
fn runs(codes: &[Code<'_>]) -> Vec<Run> {
    let summaries: Vec<Vec<Summary>> = codes.par_iter().map(summaries).collect();
    let triple = |steps: &[Summary]| steps.iter().fold(0, |hash, step| mix(hash, step.hash));
    let mut repeats: FxHashMap<u64, bool> = FxHashMap::default();
    for steps in summaries.iter().flat_map(|steps| steps.windows(3)) {
        repeats.entry(triple(steps)).and_modify(|repeats| *repeats = true).or_insert(false);
    }
    let of_code = |(number, (code, summaries)): (usize, (&Code<'_>, &Vec<Summary>))| {
        let (mut runs, mut limit) = (Vec::new(), code.steps.len());
        for start in (0..code.steps.len()).rev() {
            // If these three steps occur nowhere else, no run that contains them does.
            if summaries.get(start..start + 3).is_some_and(|steps| !repeats[&triple(steps)]) {
                limit = start + 2;
            }
            walk(code, summaries, (number, start, limit), &mut runs);
        }
        runs
    };
    let mut runs: Vec<Run> = codes.par_iter().zip(&summaries).enumerate().flat_map_iter(of_code).collect();
    runs.par_sort_unstable();
    runs
}

/// What a group saves if all its runs turn out to be equal.
fn hope(runs: &[Run]) -> i32 {
    runs.iter().map(|run| i32::from(run.saved)).fold(0, i32::saturating_add)
        - runs.first().map_or(0, |run| run.copy.into())
}

/// Keeps the most hopeful of the groups that have as many runs, and whose first runs have the same `end`.
fn drop_lesser(groups: &mut Vec<&[Run]>, end: impl Fn(Run) -> usize) {
    groups.sort_by_cached_key(|runs| {
        (runs[0].code, end(runs[0]), runs.len(), Reverse(hope(runs)), runs[0].length)
    });
    let mut kept = (None, 0);
    groups.retain(|runs| {
        let key = Some((runs[0].code, end(runs[0]), runs.len()));
        kept = (key, if kept.0 == key { kept.1 + 1 } else { 0 });
        kept.1 < MAX_VARIANTS
    });
}

/// The best family among the runs of a group, with its gain.
fn best(module: &Module, codes: &[Code<'_>], runs: &[Run]) -> Option<(i32, Choice)> {
    let mut forms: FxHashMap<Form, Vec<(Run, Region)>> = FxHashMap::default();
    for &run in runs {
        if let Some((form, region)) = region::read(codes, run.code as usize, run.steps()) {
            forms.entry(form).or_default().push((run, region));
        }
    }
    let of_form = |(form, found): (Form, Vec<(Run, Region)>)| {
        let saved = found.iter().map(|entry| i64::from(entry.0.saved)).sum::<i64>() / found.len() as i64;
        let prices = Prices {
            saved: saved as i32,
            copy: found[0].0.copy.into(),
            parameter: OUTPUT,
            max_parameters: MAX_INPUTS - form.inputs.len(),
        };
        let constants: Vec<Vec<Value>> = found.iter().map(|entry| entry.1.holes.clone()).collect();
        let family = families(module, &constants, prices).into_iter().max_by_key(|family| family.gain)?;
        let (first_holes, Family { members, parameters, gain }) = (family.first_holes(), family);
        let regions = members.iter().map(|&member| found[member].1.clone()).collect();
        Some((gain, Choice { form, regions, parameters, first_holes }))
    };
    let choices = forms.into_iter().filter(|entry| entry.1.len() > 1).filter_map(of_form);
    choices.max_by_key(|(gain, choice)| {
        (*gain, Reverse((choice.regions[0].code, choice.regions[0].steps.start)))
    })
}

/// Families of regions, none of which overlap.
pub(super) fn choose(module: &Module, codes: &[Code<'_>]) -> Vec<Choice> {
    let runs = runs(codes);
    let mut groups: Vec<&[Run]> =
        runs.chunk_by(|a, b| a.hash == b.hash).filter(|runs| runs.len() > 1 && hope(runs) > 0).collect();
    drop_lesser(&mut groups, |run| run.steps().start);
    drop_lesser(&mut groups, |run| run.steps().end);

    let mut is_taken: Vec<Vec<bool>> = codes.iter().map(|code| vec![false; code.steps.len()]).collect();
    let mut queue: BinaryHeap<_> =
        groups.iter().enumerate().map(|(index, runs)| (hope(runs), Reverse(index))).collect();
    let mut chosen = Vec::new();
    while let Some((_, Reverse(index))) = queue.pop() {
        let mut free: Vec<Run> = Vec::new();
        for &run in
            groups[index].iter().filter(|run| !is_taken[run.code as usize][run.steps()].contains(&true))
        {
            let overlaps =
                free.last().is_some_and(|last| last.code == run.code && last.steps().end > run.steps().start);
            free.extend((!overlaps).then_some(run));
        }
        // A group waits its turn again only if it has lost a good part, so none is read many times.
        let is_next = |gain: i32| queue.peek().is_none_or(|next| gain + gain / 8 >= next.0);
        let (gain, choice) = match hope(&free) {
            hope if hope < MIN_GAIN || !is_next(hope) => (hope, None),
            _ => best(module, codes, &free).map_or((0, None), |(gain, choice)| (gain, Some(choice))),
        };
        if gain < MIN_GAIN {
            continue;
        }
        if let Some(choice) = choice.filter(|_| is_next(gain)) {
            choice.regions.iter().for_each(|region| is_taken[region.code][region.steps.clone()].fill(true));
            chosen.push(choice);
        }
        queue.push((gain, Reverse(index)));
    }
    chosen
}
