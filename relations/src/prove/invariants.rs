//! Guesses at the invariants of a loop, from its recurrences and from the tests that the program makes.

use rustc_hash::FxHashSet;

use crate::linear::{Linear, Var};
use crate::terms::{Definition, Loop, LoopId, Recurrence, Terms};

/// The most candidates that a loop gets at a time.
const MAX_NEW: usize = 32;

/// The most carried variables that are compared with each other.
const MAX_PAIRED: usize = 4;

/// A loop, and the number of one of its candidates.
pub(super) type Key = (LoopId, usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Status {
    Guessed,
    Proved,
    Failed,
}

/// The guess that a form is at most zero at the start of each turn, with weaker constants to fall back on.
pub(super) struct Candidate {
    pub form: Linear,
    /// From the strongest to the weakest.
    pub constants: Vec<i128>,
    pub status: Status,
    /// Once the loop has been shown to keep it: the guesses that this took, each with its constant at the time.
    pub premises: Option<Vec<(Key, i128)>>,
    /// The weakest constant that has failed, where no guess about another variable could have helped.
    pub hopeless: Option<i128>,
}

impl Candidate {
    /// Whether it would be idle to guess the same with this constant.
    fn covers(&self, constant: i128) -> bool {
        self.hopeless.is_some_and(|hopeless| constant >= hopeless)
            || match self.status {
                Status::Guessed => self.constants.contains(&constant),
                Status::Proved => constant <= self.form.constant,
                Status::Failed => false,
            }
    }
}

/// What a form over a loop's variables comes to on entry, or at the start of the turn after a latch.
pub(super) fn on_arrival(of_loop: &Loop, form: &Linear, latch: Option<usize>) -> Option<Linear> {
    let value = |var: Var| match (of_loop.carried.iter().find(|it| it.var == var), latch) {
        (Some(recurrence), None) => recurrence.first.clone(),
        (Some(recurrence), Some(latch)) => recurrence.next[latch].clone(),
        (None, None) if var == of_loop.turns => Linear::default(),
        (None, _) => Linear::from(var).plus((var == of_loop.turns).into()),
    };
    form.terms
        .iter()
        .try_fold(form.constant.into(), |sum, term| Linear::combine(1, &sum, term.1, &value(term.0)))
}

/// The candidates of one loop.
#[derive(Default)]
pub(super) struct Candidates(pub Vec<Candidate>);

impl Candidates {
    /// The numbers of those that are proved, and of the guesses too if the flag says so.
    pub fn standing(&self, with_guesses: bool) -> impl Iterator<Item = usize> {
        let stands =
            move |it: &Candidate| it.status == Status::Proved || with_guesses && it.status == Status::Guessed;
        self.0.iter().enumerate().filter(move |entry| stands(entry.1)).map(|entry| entry.0)
    }

    pub fn form(&self, index: usize) -> &Linear {
        &self.0[index].form
    }
}

struct Guesser<'g> {
    terms: &'g Terms,
    id: LoopId,
    carried: Vec<&'g Recurrence>,
    /// Each direction, with its constants.
    found: Vec<(Linear, Vec<i128>)>,
}

impl Guesser<'_> {
    fn is_fixed(&self, var: Var) -> bool {
        self.terms[var].born < self.terms[self.id].start
    }

    fn is_own(&self, var: Var) -> bool {
        var == self.terms[self.id].turns || self.carried.iter().any(|it| it.var == var)
    }

    /// Guesses that `form` is at most each of `bounds`.
    fn guess(&mut self, form: &Linear, bounds: &[i128]) {
        let turns = self.terms[self.id].turns;
        let is_useless =
            form.vars().all(|var| self.is_fixed(var) || var == turns && form.coefficient(var) < 0)
                || form.vars().any(|var| self.terms[var].definition == Definition::Undefined)
                || !form.vars().all(|var| self.is_own(var) || self.is_fixed(var));
        let first = (!is_useless).then(|| on_arrival(&self.terms[self.id], form, None)).flatten();
        let Some(first) = first.map(|first| self.terms.interval(&first)) else { return };
        let most = self.terms.interval(form).high;
        for &bound in bounds.iter().filter(|&&bound| first.low <= bound && bound < most) {
            let form = form.plus(-bound).tightened();
            if !form.is_modest() {
                continue;
            }
            match self.found.iter().position(|entry| entry.0.terms == form.terms) {
                Some(index) => self.found[index].1.push(form.constant),
                None if self.found.len() < MAX_NEW => self.found.push((form.clone(), vec![form.constant])),
                None => {}
            }
        }
    }

    fn guess_both_ways(&mut self, form: &Linear, bounds: &[i128]) {
        self.guess(form, bounds);
        self.guess(&-form, bounds);
    }

    /// What a form may be on the paths through a turn, if nothing wraps.
    fn plain_forms(&self, form: &Linear) -> Vec<Linear> {
        let forms = self.terms.alternatives(form, 4, |var| !self.is_fixed(var));
        forms.iter().map(|form| form.filter(|var, _| self.is_fixed(var) || !self.terms[var].wraps)).collect()
    }

    fn guess_from_recurrences(&mut self) {
        let (turns, carried) = (Linear::from(self.terms[self.id].turns), self.carried.clone());
        self.guess(&turns, &[0]);
        for (index, recurrence) in carried.iter().enumerate() {
            let (own, nexts) = (
                Linear::from(recurrence.var),
                recurrence.next.iter().flat_map(|next| self.plain_forms(next)),
            );
            let (moved, nexts): (Linear, Vec<Linear>) = (&own - &recurrence.first, nexts.collect());
            self.guess_both_ways(&moved, &[0]);
            let steps = || nexts.iter().filter_map(|next| (next - &own).as_constant());
            for (sign, step) in [(1, steps().max()), (-1, steps().min())] {
                let paced = step
                    .filter(|&step| step != 0)
                    .and_then(|step| Linear::combine(sign, &moved, -sign * step, &turns));
                paced.into_iter().for_each(|form| self.guess(&form, &[0]));
            }
            for fixed in nexts.iter().chain([&recurrence.first]).filter_map(Linear::as_constant) {
                self.guess_both_ways(&own.plus(-fixed), &[0]);
            }
            for other in carried[..index].iter().filter(|_| index < MAX_PAIRED) {
                let other_moved = &Linear::from(other.var) - &other.first;
                self.guess_both_ways(&(&moved - &other_moved), &[0]);
                self.guess_both_ways(&(&moved + &other_moved), &[0]);
            }
        }
    }

    /// What a test compares may be what the loop keeps to, give or take one step.
    fn guess_from_test(&mut self, form: &Linear, sources: &[FxHashSet<Var>]) {
        for form in self.plain_forms(form) {
            let step = form.coefficient(self.terms[self.id].turns).abs().max(1);
            self.guess_both_ways(&form, &[-step, -1, 0, 1, step - 1, step]);
            // The test may be about the next value of a variable, and not about the present one.
            let fixed = form.filter(|var, _| self.is_fixed(var));
            for (recurrence, sources) in self.carried.clone().into_iter().zip(sources) {
                let source = form.terms.iter().find(|term| !self.is_own(term.0) && sources.contains(&term.0));
                if let Some(form) =
                    source.and_then(|term| Linear::combine(1, &fixed, term.1, &recurrence.var.into()))
                {
                    self.guess_both_ways(&form, &[-1, 0, 1]);
                    self.guess_both_ways(&form.plus(-form.constant), &[-1, 0]);
                }
            }
        }
    }
}

impl Candidates {
    /// Adds guesses about the loop's turns and its `wanted` variables, and revives those that have failed.
    pub fn extend(&mut self, terms: &Terms, id: LoopId, wanted: &FxHashSet<Var>, goal: &Linear) -> usize {
        let carried = terms[id].carried.iter().filter(|it| wanted.contains(&it.var)).collect();
        let mut guesser = Guesser { terms, id, carried, found: Vec::new() };
        let sources_of = |recurrence: &&Recurrence| {
            let forms = recurrence
                .next
                .iter()
                .flat_map(|next| guesser.plain_forms(next).into_iter().chain([next.clone()]));
            forms
                .flat_map(|form| form.terms)
                .map(|term| term.0)
                .filter(|&var| !guesser.is_fixed(var) && !terms[var].wraps)
                .collect()
        };
        let sources: Vec<FxHashSet<Var>> = guesser.carried.iter().map(sources_of).collect();
        let own = guesser
            .carried
            .iter()
            .map(|it| it.var)
            .chain([terms[id].turns])
            .chain(sources.iter().flatten().copied());
        let own: FxHashSet<Var> = own.collect();
        guesser.guess_from_test(goal, &sources);
        guesser.guess_from_recurrences();
        let mut work = 0;
        for test in terms.tests() {
            let is_related = test.near.iter().any(|var| own.contains(var));
            work += if is_related { 16 } else { 1 };
            if is_related {
                guesser.guess_from_test(&test.form, &sources);
            }
        }
        for (form, mut constants) in guesser.found {
            for same in self.0.iter().filter(|it| it.form.terms == form.terms) {
                constants.retain(|&constant| !same.covers(constant));
            }
            constants.sort_unstable_by(|a, b| b.cmp(a));
            constants.dedup();
            if let Some(&constant) = constants.first() {
                self.0.push(Candidate {
                    form: Linear { constant, ..form },
                    constants,
                    status: Status::Guessed,
                    premises: None,
                    hopeless: None,
                });
            }
        }
        work / 4
    }
}
