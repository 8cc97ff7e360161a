//! Decides whether the paths of an evaluation can be taken.
//!
//! A loop's invariants are looked for only when a goal needs them. All guesses are assumed at once, and those that the
//! entry or a turn does not keep are weakened or dropped until the rest keep each other, as in Flanagan and Leino's
//! Houdini.

mod elimination;
mod invariants;
mod search;

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use self::invariants::{Candidates, Status};
use self::search::{Footprint, Goal, Search};
use crate::linear::{Linear, Var};
use crate::terms::{Definition, Literal, LoopId, PathId, Terms};

/// The most steps for a goal, and for one check of an invariant.
const STEPS_FOR_GOAL: usize = 40_000;
const STEPS_FOR_INVARIANT: usize = 8_000;

/// The same for a first try at a goal, and for one that is unlikely to be refuted.
const STEPS_AT_ONCE: usize = 800;
const STEPS_IF_LOOSE: usize = 100;

/// How often a goal may ask for the invariants of more variables.
const MAX_ROUNDS: usize = 3;

/// How deep in nested merges an arm that can be taken is looked for.
const MAX_NESTING: u32 = 32;

pub(crate) struct Prover {
    pub terms: Terms,
    /// The steps that are left. With none, nothing more is proved.
    pub fuel: usize,
    candidates: Vec<Candidates>,
    /// The variables of loops whose invariants have been looked for.
    wanted: FxHashSet<Var>,
    /// By path: whether its last literal may hold after the others.
    feasible: Vec<Option<bool>>,
}

impl Prover {
    pub fn new(terms: Terms, fuel: usize) -> Self {
        let candidates = terms.loops.iter().map(|_| Candidates::default()).collect();
        Self {
            candidates,
            wanted: FxHashSet::default(),
            feasible: vec![None; terms.path_count()],
            terms,
            fuel,
        }
    }

    fn search(&mut self, path: PathId, goal: Goal<'_>, limit: usize) -> (bool, Footprint) {
        if self.fuel == 0 {
            return (false, Footprint::default());
        }
        let found = Search::refutes(&self.terms, &self.candidates, path, goal, limit.min(self.fuel));
        self.fuel = self.fuel.saturating_sub(found.1.work + 8);
        found
    }

    /// Whether a form is at most zero when the loop is entered, and after each turn. It adds to `seen`.
    fn is_kept(&mut self, id: LoopId, form: &Linear, seen: &mut Footprint) -> bool {
        for way in 0..=self.terms[id].latches.len() {
            let (of_loop, latch) = (&self.terms[id], way.checked_sub(1));
            let value = |var: Var| match (of_loop.carried.iter().find(|it| it.var == var), latch) {
                (Some(recurrence), None) => recurrence.first.clone(),
                (Some(recurrence), Some(latch)) => recurrence.next[latch].clone(),
                (None, None) if var == of_loop.turns => Linear::default(),
                (None, _) => Linear::from(var).plus((var == of_loop.turns).into()),
            };
            let start = Linear::from(1 - form.constant);
            let broken = form
                .terms
                .iter()
                .try_fold(start, |sum, term| Linear::combine(1, &sum, -term.1, &value(term.0)));
            let (Some(broken), path) = (broken, latch.map_or(of_loop.entry, |latch| of_loop.latches[latch]))
            else {
                return false;
            };
            let is_loose = self.has_loose_variable(path, &broken);
            let (is_refuted, footprint) = self.search(
                path,
                Goal::AtMost(&broken),
                if is_loose { STEPS_IF_LOOSE } else { STEPS_FOR_INVARIANT },
            );
            seen.loop_vars.extend(footprint.loop_vars.into_iter().filter(|_| !is_loose));
            seen.invariants.extend(footprint.invariants);
            if !is_refuted {
                return false;
            }
        }
        true
    }

    /// Looks for invariants of some loops, and returns the variables that failed guesses have met.
    fn find_invariants(&mut self, loops: &BTreeSet<LoopId>, goal: &Linear) -> Vec<Var> {
        let (mut open, mut met) = (BTreeSet::new(), Vec::new());
        for &id in loops {
            let candidates = &mut self.candidates[id.0 as usize];
            let before = candidates.0.len();
            self.fuel = self.fuel.saturating_sub(candidates.extend(&self.terms, id, &self.wanted, goal));
            open.extend((before..candidates.0.len()).map(|index| (id, index)));
        }
        let all: Vec<_> = open.iter().copied().collect();
        let mut users: FxHashMap<(LoopId, usize), Vec<(LoopId, usize)>> = FxHashMap::default();
        while let Some(key @ (id, index)) = open.pop_first() {
            let candidate = &self.candidates[id.0 as usize].0[index];
            if candidate.status == Status::Failed {
                continue;
            }
            let (mut form, constants, mut seen) =
                (candidate.form.clone(), candidate.constants.clone(), Footprint::default());
            // Most guesses are wrong altogether, which the weakest constant shows at once.
            let mut strongest = None;
            for &constant in constants.iter().rev() {
                form.constant = constant;
                if !self.is_kept(id, &form, &mut seen) {
                    break;
                }
                strongest = Some(constant);
            }
            let candidate = &mut self.candidates[id.0 as usize].0[index];
            seen.invariants.iter().for_each(|&used| users.entry(used).or_default().push(key));
            if strongest != Some(candidate.form.constant) {
                candidate.constants.retain(|&constant| Some(constant) <= strongest);
                match strongest {
                    Some(constant) => candidate.form.constant = constant,
                    None => candidate.status = Status::Failed,
                }
                open.extend(users.remove(&key).into_iter().flatten());
                met.extend(seen.loop_vars);
            }
        }
        for (id, index) in all {
            let status = &mut self.candidates[id.0 as usize].0[index].status;
            *status = if *status == Status::Assumed { Status::Proved } else { *status };
        }
        met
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
        form.vars().any(is_loose)
    }

    /// Whether a goal is refuted in a few steps, with the invariants that are known.
    pub fn refutes_at_once(&mut self, base: PathId, path: PathId) -> bool {
        let steps: Vec<(PathId, Literal)> = self.terms.literals(path, base).collect();
        steps.into_iter().any(|(step, literal)| {
            matches!(literal, Literal::Taken(test) if self.search(self.terms[step].parent, Goal::Test(test), STEPS_AT_ONCE).0)
        })
    }

    fn refutes(&mut self, path: PathId, goal: Goal<'_>) -> bool {
        let form = match goal {
            Goal::Test(test) => self.terms[test].form.clone(),
            Goal::AtMost(form) => form.clone(),
        };
        if self.has_loose_variable(path, &form) {
            return self.search(path, goal, STEPS_IF_LOOSE).0;
        }
        let (mut met, mut loops) = (Vec::new(), BTreeSet::new());
        for round in 0.. {
            let (is_refuted, footprint) = self.search(path, goal, STEPS_FOR_GOAL);
            if is_refuted || round == MAX_ROUNDS {
                return is_refuted;
            }
            met.extend(footprint.loop_vars);
            met.retain(|&var| self.wanted.insert(var));
            if met.is_empty() {
                break;
            }
            loops.extend(met.iter().filter_map(|&var| match self.terms[var].definition {
                Definition::Carried(id) | Definition::Turns(id) => Some(id),
                _ => None,
            }));
            met = self.find_invariants(&loops, &form);
        }
        false
    }

    /// Whether a form is shown to be at most zero at the end of a path.
    pub fn shows_at_most_zero(&mut self, path: PathId, form: &Linear) -> bool {
        self.refutes(path, Goal::AtMost(&(-form).plus(1)))
    }

    fn may_extend(&mut self, path: PathId, nesting: u32) -> bool {
        if let Some(known) = self.feasible[path.0 as usize] {
            return known;
        }
        let is_feasible = match self.terms[path].literal {
            Some(Literal::Taken(test)) => !self.refutes(self.terms[path].parent, Goal::Test(test)),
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
