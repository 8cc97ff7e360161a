//! Decides whether the paths of an evaluation can be taken.
//!
//! A loop's invariants are guessed only when a goal needs them. The goal is tried with all guesses assumed. Those that its
//! proof rests on are held against the entry and the turns, and are weakened or dropped until the rest keep each other.
//! That is Flanagan and Leino's Houdini, but a guess that no proof uses costs nothing.

mod elimination;
mod invariants;
mod search;

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use self::invariants::{Candidate, Candidates, Key, Status, on_arrival};
use self::search::{Footprint, Goal, Limits, MAX_DEPTH, Search};
use crate::linear::{Linear, Var};
use crate::terms::{Definition, Literal, LoopId, PathId, Terms};

/// The most steps for a first try at a goal, and for one that is unlikely to be refuted.
const STEPS_AT_ONCE: usize = 800;
const STEPS_IF_LOOSE: usize = 100;

/// How far the proof of one goal goes.
#[derive(Clone, Copy)]
pub struct ProofLimits {
    /// The most steps for one search about the goal, and for one about an invariant.
    for_goal: usize,
    for_invariant: usize,
    /// The most steps for all of them together.
    in_all: usize,
    /// How often the goal may ask for the invariants of more variables.
    rounds: usize,
    /// The most cases within each other.
    depth: u32,
}

impl ProofLimits {
    /// For what a user has asked.
    pub const THOROUGH: Self =
        Self { for_goal: 40_000, for_invariant: 8_000, in_all: usize::MAX, rounds: 3, depth: MAX_DEPTH };
    /// For all the checks of a program, most of which can fail.
    pub const QUICK: Self = Self { for_goal: 2_000, for_invariant: 800, in_all: 10_000, rounds: 2, depth: 6 };
}

/// How deep in nested merges an arm that can be taken is looked for.
const MAX_NESTING: u32 = 32;

pub(crate) struct Prover {
    pub terms: Terms,
    /// The steps that are left. With none, nothing more is proved.
    pub fuel: usize,
    proof_limits: ProofLimits,
    candidates: Vec<Candidates>,
    /// The variables of loops whose invariants have been looked for.
    wanted: FxHashSet<Var>,
    /// By path: whether its last literal may hold after the others.
    feasible: Vec<Option<bool>>,
    /// For a path whose last literal has had its first try: the variables of loops that this has met.
    tried: FxHashMap<PathId, Vec<Var>>,
}

impl Prover {
    pub fn new(terms: Terms, fuel: usize, proof_limits: ProofLimits) -> Self {
        let candidates = terms.loops.iter().map(|_| Candidates::default()).collect();
        Self {
            candidates,
            wanted: FxHashSet::default(),
            feasible: vec![None; terms.path_count()],
            tried: FxHashMap::default(),
            terms,
            fuel,
            proof_limits,
        }
    }

    fn search(
        &mut self,
        path: PathId,
        goal: Goal<'_>,
        limit: usize,
        takes_guesses: bool,
    ) -> (bool, Footprint) {
        if self.fuel == 0 {
            return (false, Footprint::default());
        }
        let limits = Limits { steps: limit.min(self.fuel), depth: self.proof_limits.depth, takes_guesses };
        let found = Search::refutes(&self.terms, &self.candidates, path, goal, limits);
        self.fuel = self.fuel.saturating_sub(found.1.work + 8 + self.terms[path].depth as usize / 16);
        found
    }

    fn candidate(&self, (id, index): Key) -> &Candidate {
        &self.candidates[id.0 as usize].0[index]
    }

    /// The guesses with which a form is at most zero when the loop is entered, and after each turn. If it is not shown to be,
    /// the variables of loops that the failure has met.
    fn premises(&mut self, id: LoopId, form: &Linear) -> Result<Vec<Key>, Vec<Var>> {
        let mut premises = Vec::new();
        for way in 0..=self.terms[id].latches.len() {
            let (of_loop, latch) = (&self.terms[id], way.checked_sub(1));
            let path = latch.map_or(of_loop.entry, |latch| of_loop.latches[latch]);
            let broken = (-&on_arrival(of_loop, form, latch).ok_or(Vec::new())?).plus(1);
            if broken.as_constant().is_some_and(|constant| constant > 0) {
                continue;
            }
            let is_loose = self.has_loose_variable(path, &broken);
            let limit = if is_loose { STEPS_IF_LOOSE } else { self.proof_limits.for_invariant };
            let found = self.search(path, Goal::AtMost(&broken), limit, true);
            match found {
                (true, footprint) => premises.extend(footprint.guesses),
                (false, footprint) => return Err(if is_loose { Vec::new() } else { footprint.loop_vars }),
            }
        }
        Ok(premises)
    }

    /// Gives a guess the strongest of its constants that the loop keeps. It adds the variables that a failure meets to `met`.
    fn verify(&mut self, key @ (id, index): Key, met: &mut Vec<Var>) {
        let Candidate { form, constants, premises, .. } = self.candidate(key);
        let (mut form, mut constants, was_kept) = (form.clone(), constants.clone(), premises.is_some());
        // Most guesses are wrong altogether, which the weakest constant shows at once. One that has been kept is seldom wrong.
        if !was_kept {
            constants.reverse();
        }
        let (mut kept, mut hopeless) = (None, None);
        for constant in constants {
            form.constant = constant;
            let outcome = self.premises(id, &form);
            if outcome.is_err() && self.fuel == 0 {
                return;
            }
            let is_last = outcome.is_ok() == was_kept;
            match outcome {
                Ok(premises) => kept = Some((constant, premises)),
                Err(vars) => {
                    hopeless =
                        vars.iter().all(|var| self.wanted.contains(var)).then_some(constant).or(hopeless);
                    met.extend(vars);
                }
            }
            if is_last {
                break;
            }
        }
        let with_constant = |&premise: &Key| (premise, self.candidate(premise).form.constant);
        let premises = kept.as_ref().map(|kept| kept.1.iter().map(with_constant).collect());
        let candidate = &mut self.candidates[id.0 as usize].0[index];
        (candidate.premises, candidate.hopeless) = (premises, hopeless.or(candidate.hopeless));
        match kept {
            Some((strongest, _)) => {
                candidate.constants.retain(|&constant| constant <= strongest);
                candidate.form.constant = strongest;
            }
            None => candidate.status = Status::Failed,
        }
    }

    /// Whether a guess is still as it was when it had this constant.
    fn stands(&self, &(key, constant): &(Key, i128)) -> bool {
        self.candidate(key).status != Status::Failed && self.candidate(key).form.constant == constant
    }

    /// Proves some guesses, with all that they rest on. Returns false as soon as one of them has had to give way.
    fn confirm(&mut self, guesses: &[Key], met: &mut Vec<Var>) -> bool {
        let claimed: Vec<_> = guesses.iter().map(|&key| (key, self.candidate(key).form.constant)).collect();
        while self.fuel > 0 && claimed.iter().all(|guess| self.stands(guess)) {
            let (mut all, mut next) = (guesses.to_vec(), 0);
            while let Some(premises) = all.get(next).and_then(|&key| self.candidate(key).premises.as_ref())
                && premises.iter().all(|premise| self.stands(premise))
            {
                for &(key, _) in premises.iter().filter(|it| self.candidate(it.0).status == Status::Guessed) {
                    all.extend((!all.contains(&key)).then_some(key));
                }
                next += 1;
            }
            self.fuel = self.fuel.saturating_sub(all.len());
            let Some(&open) = all.get(next) else {
                all.iter()
                    .for_each(|&(id, index)| self.candidates[id.0 as usize].0[index].status = Status::Proved);
                return true;
            };
            self.verify(open, met);
        }
        false
    }

    /// Whether a form has a variable that nothing on the path says anything of. That is so for most checks that can fail.
    fn has_loose_variable(&self, path: PathId, form: &Linear) -> bool {
        let terms = &self.terms;
        let is_chosen = |var: Var| matches!(terms[var].definition, Definition::Choice(..));
        let is_loose = |var: Var| {
            let mentions = |literal: Literal| match literal {
                _ if terms.support(literal) & terms[var].support == 0 => false,
                Literal::Taken(test) | Literal::Assumed(test) => {
                    let near = &terms[test].near;
                    near.len() > 1 && near.contains(&var) || near.iter().copied().any(is_chosen)
                }
                Literal::Merged(_) => true,
            };
            let may_follow = |other: Var| match terms[other].definition {
                Definition::Carried(id) => terms[var].born < terms[id].start,
                Definition::Turns(id) => {
                    let mut tested =
                        terms[id].latches.iter().flat_map(|&latch| terms.literals(latch, terms[id].entry));
                    terms[var].born < terms[id].start && tested.any(|entry| mentions(entry.1))
                }
                _ => other != var && !terms[other].wraps && terms[other].support & terms[var].support != 0,
            };
            terms[var].definition == Definition::Free
                && !form.vars().any(may_follow)
                && !terms.literals(path, PathId::default()).any(|entry| mentions(entry.1))
        };
        self.fuel > 0 && form.vars().any(is_loose)
    }

    /// Whether a branch between `base` and `path` is refuted in a few steps, with the invariants that are known.
    pub fn refutes_at_once(&mut self, base: PathId, path: PathId) -> bool {
        for (step, literal) in self.terms.literals(path, base).collect::<Vec<_>>() {
            let (Literal::Taken(test), parent) = (literal, self.terms[step].parent) else { continue };
            let is_loose = self.has_loose_variable(parent, &self.terms[test].form);
            let limit = if is_loose { STEPS_IF_LOOSE } else { STEPS_AT_ONCE };
            let (is_refuted, footprint) = self.search(parent, Goal::Test(test), limit, false);
            if is_refuted {
                self.feasible[step.0 as usize] = Some(false);
                return true;
            } else if is_loose || footprint.work < limit && footprint.loop_vars.is_empty() {
                self.feasible[step.0 as usize].get_or_insert(true);
            } else {
                self.tried.insert(step, footprint.loop_vars);
            }
        }
        false
    }

    /// Whether a goal is refuted with invariants that are proved, or that can be among those guessed so far.
    fn refutes_with_guesses(&mut self, path: PathId, goal: Goal<'_>, met: &mut Vec<Var>) -> bool {
        loop {
            let (is_refuted, footprint) = self.search(path, goal, self.proof_limits.for_goal, true);
            met.extend(footprint.loop_vars);
            if !is_refuted || footprint.guesses.is_empty() || self.confirm(&footprint.guesses, met) {
                return is_refuted;
            }
        }
    }

    /// Guesses invariants for those of `met` that have none yet, and adds their loops to `loops`. Returns whether there are any.
    fn guess(&mut self, mut met: Vec<Var>, loops: &mut BTreeSet<LoopId>, goal: &Linear) -> bool {
        met.retain(|&var| self.wanted.insert(var));
        loops.extend(met.iter().filter_map(|&var| match self.terms[var].definition {
            Definition::Carried(id) | Definition::Turns(id) => Some(id),
            _ => None,
        }));
        for &id in loops.iter().filter(|_| !met.is_empty()) {
            let work = self.candidates[id.0 as usize].extend(&self.terms, id, &self.wanted, goal);
            self.fuel = self.fuel.saturating_sub(work);
        }
        !met.is_empty()
    }

    /// `tried` has the variables of loops that a first try has met, if there was one.
    fn refutes_with_invariants(
        &mut self,
        path: PathId,
        goal: Goal<'_>,
        form: &Linear,
        tried: Option<Vec<Var>>,
    ) -> bool {
        let (mut loops, first) = (BTreeSet::new(), usize::from(tried.is_some()));
        tried.into_iter().for_each(|met| _ = self.guess(met, &mut loops, form));
        for round in first.. {
            let mut met = Vec::new();
            if self.refutes_with_guesses(path, goal, &mut met) {
                return true;
            } else if round >= self.proof_limits.rounds
                || self.fuel == 0
                || !self.guess(met, &mut loops, form)
            {
                break;
            }
        }
        false
    }

    fn refutes(&mut self, path: PathId, goal: Goal<'_>, tried: Option<Vec<Var>>) -> bool {
        let form = match goal {
            Goal::Test(test) => self.terms[test].form.clone(),
            Goal::AtMost(form) => form.clone(),
        };
        if self.fuel == 0 || tried.is_none() && self.has_loose_variable(path, &form) {
            return self.search(path, goal, STEPS_IF_LOOSE, false).0;
        }
        let reserve = self.fuel.saturating_sub(self.proof_limits.in_all);
        self.fuel -= reserve;
        let is_refuted = self.refutes_with_invariants(path, goal, &form, tried);
        self.fuel += reserve;
        is_refuted
    }

    /// Whether a form is shown to be at most zero at the end of a path.
    pub fn shows_at_most_zero(&mut self, path: PathId, form: &Linear) -> bool {
        self.refutes(path, Goal::AtMost(&(-form).plus(1)), None)
    }

    fn may_extend(&mut self, path: PathId, nesting: u32) -> bool {
        if let Some(known) = self.feasible[path.0 as usize] {
            return known;
        }
        let is_feasible = match self.terms[path].literal {
            Some(Literal::Taken(test)) => {
                let tried = self.tried.remove(&path);
                !self.refutes(self.terms[path].parent, Goal::Test(test), tried)
            }
            Some(Literal::Merged(merge)) if nesting < MAX_NESTING => {
                let (base, arms) = (self.terms[merge].base, self.terms[merge].arms.clone());
                arms.iter().any(|&arm| self.may_lead(base, arm, nesting + 1))
            }
            _ => true,
        };
        self.feasible[path.0 as usize] = Some(is_feasible);
        is_feasible
    }

    fn may_lead(&mut self, base: PathId, path: PathId, nesting: u32) -> bool {
        let steps: Vec<PathId> = self.terms.literals(path, base).map(|entry| entry.0).collect();
        steps.iter().all(|step| self.feasible[step.0 as usize] != Some(false))
            && steps.into_iter().all(|step| self.may_extend(step, nesting))
    }

    /// False if one of the branches between `base` and `path` cannot go the way that it does there.
    pub fn may_take(&mut self, base: PathId, path: PathId) -> bool {
        self.may_lead(base, path, 0)
    }
}
