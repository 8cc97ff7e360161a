//! Finds the accesses that are in bounds and alive, for AddressSanitizer.
//!
//! Bytes around a pointer are addressable
//!
//! - for as long as a call lasts, if they are in a variable, or in a live stack slot of a caller;
//! - until something may be freed, if they have just been allocated, or have passed a check.
//!
//! A parameter has the bytes that all its calls give it. That may be assumed around a recursion, since each call comes
//! from finitely many earlier ones.
//!
//! A check that others rest on must stay, so its access is *pinned*, by making it volatile. That would hinder an
//! optimiser that has its work ahead of it, and so is done only in code that LLVM has optimised.

use attrium::ir::{EntityRef, GlobalId, InstId, Module, Value};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::pointer::Pointer;
use super::quiet::Quiet;
use super::spans::Spans;
use super::survey::{Known, Summary, Survey, Use};
use crate::attributes::of_parameter;
use crate::callers::{Callers, is_optimised};

/// A parameter that has lost bytes so often, as to a recursion that steps through an array, is given none.
const MAX_CHANGES: u32 = 8;

type Place = (GlobalId, InstId);

/// What each parameter has from all its calls.
fn parameters(module: &Module, callers: &Callers, summaries: &[Summary]) -> Vec<Vec<Option<Known>>> {
    let initial = |id: GlobalId| {
        let is_given = |at| callers.is_private(id) && !of_parameter(module, id, at).is_special();
        (0..module[id].body().map_or(0, |body| body.arg_types().len()))
            .map(|at| (!is_given(at)).then(Known::default))
            .collect()
    };
    let mut all: Vec<Vec<Option<Known>>> = module.globals.keys().map(initial).collect();
    let (mut changes, mut is_pending) = (FxHashMap::default(), vec![true; all.len()]);
    let mut pending: std::collections::VecDeque<usize> = (0..all.len()).collect();
    while let Some(caller) = pending.pop_front() {
        is_pending[caller] = false;
        for &(callee, position, ref passed) in &summaries[caller].arguments {
            let Some(passed) = passed.known(&all[caller]) else { continue };
            let old = &mut all[callee.index()][position];
            let new =
                old.as_ref().map_or_else(|| passed.clone(), |old| old.combined(&passed, Spans::intersection));
            if old.as_ref() != Some(&new) {
                let count =
                    changes.entry((callee, position, caller)).and_modify(|count| *count += 1).or_insert(0);
                *old = Some(if *count < MAX_CHANGES { new } else { Known::default() });
                pending.extend(
                    (!std::mem::replace(&mut is_pending[callee.index()], true)).then_some(callee.index()),
                );
            }
        }
    }
    all
}

/// For each function and root: the bytes whose checks some marked access may rest on.
fn demands<'s>(
    summaries: &'s [Summary],
    mut pending: Vec<(usize, &'s Use, Spans)>,
) -> Vec<FxHashMap<Value, Spans>> {
    let mut calls: FxHashMap<(usize, usize), Vec<(usize, &Use)>> = FxHashMap::default();
    for (caller, summary) in summaries.iter().enumerate() {
        summary.arguments.iter().for_each(|(callee, at, passed)| {
            calls.entry((callee.index(), *at)).or_default().push((caller, passed))
        });
    }
    let (mut demands, mut asked) =
        (vec![FxHashMap::<Value, Spans>::default(); summaries.len()], FxHashMap::default());
    while let Some((function, used, bytes)) = pending.pop() {
        let ([near, far], spread) =
            (used.pointers, |Pointer(_, [least, most]), bytes: &Spans| bytes.seen_from([-least, -most]));
        let bytes: Spans = bytes.iter().filter(|span| !used.unchecked.now.covers(span)).collect();
        let own = demands[function].entry(near.0).or_default();
        *own = own.union(&spread(near, &bytes.intersection(&used.checked)));
        let Some(position) = far.0.as_arg().filter(|_| used.is_fresh).map(|at| at as usize) else { continue };
        let rest = spread(far, &bytes.iter().filter(|span| !used.checked.covers(span)).collect());
        let (before, count): &mut (Spans, u32) = asked.entry((function, position)).or_default();
        if rest.iter().any(|span| !before.covers(&span)) {
            *count += 1;
            *before = if *count < 16 * MAX_CHANGES {
                before.union(&rest)
            } else {
                std::iter::once(i64::MIN..i64::MAX).collect()
            };
            pending.extend(
                calls
                    .get(&(function, position))
                    .into_iter()
                    .flatten()
                    .map(|&(caller, passed)| (caller, passed, before.clone())),
            );
        }
    }
    demands
}

/// The accesses that need no check, and those that must be pinned for that. Both are sorted by function.
pub(super) fn find(module: &Module, callers: &Callers) -> (Vec<Place>, Vec<Place>) {
    let poisons = |id| {
        ["__asan_", "__sanitizer_annotate"].iter().any(|start| module.name(id).starts_with(start.as_bytes()))
    };
    let may_pin = is_optimised(module);
    let survey = Survey {
        module,
        callers,
        quiet: Quiet::new(module),
        trusts_sizes: !module.globals.keys().any(poisons),
        may_pin,
    };
    let summary =
        |index| module[GlobalId::new(index)].body().map(|body| survey.summary(GlobalId::new(index), body));
    let summaries: Vec<Summary> =
        (0..module.globals.len()).into_par_iter().map(|index| summary(index).unwrap_or_default()).collect();
    let parameters = parameters(module, callers, &summaries);

    let (mut safe, mut checked, mut resting) = (Vec::new(), Vec::new(), Vec::new());
    for (function, summary) in summaries.iter().enumerate() {
        for &(inst, size, ref used) in &summary.accesses {
            match used.known(&parameters[function]).filter(|known| known.now.covers(&(0..size))) {
                Some(known) => {
                    safe.push((GlobalId::new(function), inst));
                    resting.extend(
                        (!known.lasting.covers(&(0..size)))
                            .then(|| (function, used, std::iter::once(0..size).collect())),
                    );
                }
                None => checked.push((function, inst, used.pointers[0], size)),
            }
        }
    }
    // A marked access passes on what it rests on, and that has been asked for on its own account.
    let demands = demands(&summaries, resting);
    checked.retain(|&(function, _, near, size)| {
        demands[function].get(&near.0).is_some_and(|bytes| bytes.overlaps(&near.bytes(size)))
    });
    (safe, checked.into_iter().map(|(function, inst, ..)| (GlobalId::new(function), inst)).collect())
}
