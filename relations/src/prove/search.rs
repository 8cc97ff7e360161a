//! Shows that a goal cannot hold at the end of a path, by splitting cases over linear constraints.
//!
//! The search starts from the goal alone. It takes in the definitions of the variables that it meets, and those
//! literals of the path and those invariants that share a variable with what it has. So its cost follows the goal, and
//! not the size of the function. A contradiction names the splits that it rests on, and the others are not tried again.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::elimination::{self, Bounds, Ranges, Reasons, Row};
use super::invariants::{Candidates, Key, Status};
use crate::linear::{INFINITE, Interval, Linear, Var};
use crate::terms::{Definition, Literal, LoopId, MergeId, PathId, Relation, Support, Terms, TestId};

const MAX_VARIABLES: usize = 96;
pub(super) const MAX_DEPTH: u32 = 24;

/// How many steps from the goal something is. Beyond the limit for its kind, it is not looked into.
type Distance = u8;
const RELEVANT_WITHIN: Distance = 6;
const CORE: Distance = 2;

/// The most literals that are taken in because their choices may depend on the goal's variables.
const MAX_INDIRECT: usize = 8;

/// How many of an arm's latest tests are taken in whatever they are about.
const GUARDS: usize = 2;

/// The bits that the splits leave over stand for the guesses, of which several may share one.
fn reason_for_guess(number: usize) -> Reasons {
    1 << (MAX_DEPTH + number as u32 % (Reasons::BITS - MAX_DEPTH))
}

/// Why something holds, and how far from the goal it is.
#[derive(Clone, Copy)]
struct Origin {
    reasons: Reasons,
    distance: Distance,
}

impl Origin {
    fn further(self, steps: Distance) -> Self {
        Self { distance: self.distance.saturating_add(steps), ..self }
    }

    fn and(self, reasons: Reasons) -> Self {
        Self { reasons: self.reasons | reasons, ..self }
    }
}

/// Something that is true, and waits until it is relevant.
#[derive(Clone, Copy)]
enum Hypothesis {
    Literal(Literal, Reasons),
    Invariant(LoopId, usize),
}

#[derive(Clone)]
enum Split {
    Merge(MergeId),
    /// The form, over the search's own variables, is below zero, zero if the flag says so, or above zero.
    Sign(Linear, bool),
}

/// The numbers of some of a split's cases.
type Cases = SmallVec<[usize; 4]>;

/// What a search can be taken back to.
struct Mark {
    lengths: [usize; 6],
    progress: Progress,
}

#[derive(Clone, Default)]
struct Progress {
    ranges: Ranges,
    selected: FixedBitSet,
    split: FixedBitSet,
    /// How many variables have had their definitions taken in.
    expanded: usize,
    indirect: usize,
    support: Support,
    core: Support,
}

/// How far a search goes.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    /// It splits no more cases after this many steps, or within this many others.
    pub steps: usize,
    pub depth: u32,
    /// Whether it may use invariants that are not proved yet.
    pub takes_guesses: bool,
}

/// What a search has looked at.
#[derive(Default)]
pub(super) struct Footprint {
    /// The variables of loops near the goal.
    pub loop_vars: Vec<Var>,
    /// The guessed invariants that it has taken in. After a contradiction, those that this rests on.
    pub guesses: Vec<Key>,
    pub work: usize,
}

pub(super) struct Search<'s> {
    terms: &'s Terms,
    candidates: &'s [Candidates],
    limits: Limits,
    /// The search numbers the variables that it meets anew.
    known: Vec<(Var, Origin)>,
    numbers: FxHashMap<Var, Var>,
    rows: Vec<Row>,
    hypotheses: Vec<Hypothesis>,
    splits: Vec<(Split, Origin)>,
    /// The arm that each merge has taken.
    decided: Vec<(MergeId, usize, Reasons)>,
    loops: Vec<LoopId>,
    progress: Progress,
    footprint: Footprint,
}

/// A goal: a test, or that a form is at most zero.
#[derive(Clone, Copy)]
pub(super) enum Goal<'g> {
    Test(TestId),
    AtMost(&'g Linear),
}

impl<'s> Search<'s> {
    /// Whether `goal` is shown to be false at the end of `path`.
    pub fn refutes(
        terms: &'s Terms,
        candidates: &'s [Candidates],
        path: PathId,
        goal: Goal<'_>,
        limits: Limits,
    ) -> (bool, Footprint) {
        let (known, numbers, rows, splits, decided, loops, progress, footprint) = Default::default();
        let hypotheses = terms
            .literals(path, PathId::default())
            .map(|(_, literal)| Hypothesis::Literal(literal, 0))
            .collect();
        let mut search = Self {
            terms,
            candidates,
            limits,
            known,
            numbers,
            rows,
            hypotheses,
            splits,
            decided,
            loops,
            progress,
            footprint,
        };
        let origin = Origin { reasons: 0, distance: 0 };
        let start = match goal {
            Goal::Test(test) => search.assert_test(test, origin),
            Goal::AtMost(form) => search.assert(form, Relation::AtMost, origin),
        };
        let Err(reasons) = start.and_then(|()| search.run(0)) else { return (false, search.footprint) };
        let mut bits = (0..).map(reason_for_guess);
        search.footprint.guesses.retain(|_| bits.next().is_some_and(|bit| reasons & bit != 0));
        (true, search.footprint)
    }

    fn number(&mut self, var: Var, origin: Origin) -> Var {
        *self.numbers.entry(var).or_insert_with(|| {
            self.known.push((var, origin));
            self.progress
                .ranges
                .0
                .push(Bounds { range: self.terms[var].range, reasons: [origin.reasons; 2] });
            self.progress.support |= 1 << (var.0 % Support::BITS);
            self.progress.core |= Support::from(origin.distance <= CORE) << (var.0 % Support::BITS);
            Var(self.known.len() as u32 - 1)
        })
    }

    fn add(&mut self, form: Linear, is_equation: bool, reasons: Reasons) -> Result<(), Reasons> {
        match form.terms[..] {
            [] if form.constant > 0 || is_equation && form.constant != 0 => return Err(reasons),
            [] => {}
            [(var, coefficient)] => {
                self.progress.ranges.restrict((var, coefficient), form.constant, reasons)?;
                if is_equation {
                    self.progress.ranges.restrict((var, -coefficient), -form.constant, reasons)?;
                }
            }
            _ => self.rows.push(Row { form, is_equation, reasons }),
        }
        Ok(())
    }

    fn assert(&mut self, form: &Linear, relation: Relation, origin: Origin) -> Result<(), Reasons> {
        let mut own = form.clone();
        own.terms.iter_mut().for_each(|term| term.0 = self.number(term.0, origin));
        own.terms.sort_unstable();
        match relation {
            Relation::Differs => self.splits.push((Split::Sign(own, false), origin)),
            _ => self.add(own, relation == Relation::Equal, origin.reasons)?,
        }
        Ok(())
    }

    fn assert_test(&mut self, test: TestId, origin: Origin) -> Result<(), Reasons> {
        let test = &self.terms[test];
        self.assert(&test.form, test.relation, origin)?;
        test.given.iter().try_for_each(|form| self.assert(form, Relation::AtMost, origin.further(2)))
    }

    fn assert_merge(&mut self, merge: MergeId, origin: Origin) {
        match self.splits.iter_mut().find(|entry| matches!(entry.0, Split::Merge(other) if other == merge)) {
            Some(entry) => entry.1.distance = entry.1.distance.min(origin.distance),
            None => self.splits.push((Split::Merge(merge), origin)),
        }
    }

    fn assert_arm(&mut self, var: Var, origin: Origin, arm: usize) -> Result<(), Reasons> {
        let Definition::Choice(_, arms) = &self.terms[var].definition else { return Ok(()) };
        // A constant tells nothing of the goal's own variables, so only a form costs a step.
        self.assert(&(&arms[arm] - &var.into()), Relation::Equal, origin.further(1))
    }

    /// Takes in what the definition of a variable says.
    fn expand(&mut self, var: Var, origin: Origin) -> Result<(), Reasons> {
        let (variable, own) = (&self.terms[var], Linear::from(var));
        match &variable.definition {
            Definition::Quotient(dividend, divisor) => {
                let Some(remainder) = Linear::combine(1, dividend, -divisor, &own) else { return Ok(()) };
                self.assert(&-&remainder, Relation::AtMost, origin)?;
                self.assert(&remainder.plus(1 - divisor), Relation::AtMost, origin)?;
                self.splits
                    .extend(variable.wraps.then(|| (Split::Sign(self.numbers[&var].into(), true), origin)));
            }
            Definition::Bounded(bounded) => {
                let (below, above) =
                    (bounded.at_least.iter().map(|it| it - &own), bounded.at_most.iter().map(|it| &own - it));
                below
                    .chain(above)
                    .try_for_each(|form| self.assert(&form, Relation::AtMost, origin.further(1)))?;
            }
            &Definition::Choice(merge, _) => match self.decided.iter().find(|entry| entry.0 == merge) {
                Some(&(_, arm, reasons)) => self.assert_arm(var, origin.and(reasons), arm)?,
                None => self.assert_merge(merge, origin),
            },
            &(Definition::Carried(id) | Definition::Turns(id)) => {
                if origin.distance <= 2 * CORE && !self.footprint.loop_vars.contains(&var) {
                    self.footprint.loop_vars.push(var);
                }
                if !self.loops.contains(&id) {
                    self.loops.push(id);
                    let standing = self.candidates[id.0 as usize].standing(self.limits.takes_guesses);
                    self.hypotheses.extend(standing.map(|index| Hypothesis::Invariant(id, index)));
                }
            }
            Definition::Free | Definition::Undefined | Definition::Constant(..) | Definition::Address(_) => {}
        }
        Ok(())
    }

    fn origin(&self, var: Var) -> Option<Origin> {
        self.numbers.get(&var).map(|number| self.known[number.0 as usize].1)
    }

    /// Takes in a literal if it is relevant, and returns whether it was.
    fn select_literal(
        &mut self,
        literal: Literal,
        reasons: Reasons,
        is_direct: bool,
    ) -> Result<bool, Reasons> {
        let (terms, support) = (self.terms, self.terms.support(literal));
        let distance = match literal {
            _ if support & if is_direct { self.progress.support } else { self.progress.core } == 0 => None,
            Literal::Taken(test) | Literal::Assumed(test) if is_direct => {
                let distances = terms[test].near.iter().filter_map(|&var| Some(self.origin(var)?.distance));
                distances.min().filter(|&distance| distance <= RELEVANT_WITHIN)
            }
            _ if is_direct || self.progress.indirect >= MAX_INDIRECT => None,
            Literal::Taken(test) | Literal::Assumed(test) => {
                let is_choice = |&var: &Var| matches!(terms[var].definition, Definition::Choice(..));
                terms[test].near.iter().any(is_choice).then_some(CORE)
            }
            Literal::Merged(_) => Some(CORE + 1),
        };
        let Some(distance) = distance else { return Ok(false) };
        self.progress.indirect += usize::from(!is_direct);
        self.assert_literal(literal, Origin { reasons, distance: distance + 2 }).map(|()| true)
    }

    fn assert_literal(&mut self, literal: Literal, origin: Origin) -> Result<(), Reasons> {
        match literal {
            Literal::Taken(test) | Literal::Assumed(test) => return self.assert_test(test, origin),
            Literal::Merged(merge) => self.assert_merge(merge, origin),
        }
        Ok(())
    }

    /// The same for an invariant, which holds only if none of its variables is poison.
    fn select_invariant(&mut self, id: LoopId, index: usize) -> Result<bool, Reasons> {
        let (form, turns) = (self.candidates[id.0 as usize].form(index), self.terms[id].turns);
        let (mut reasons, mut distance) = (0, None::<Distance>);
        for var in form.vars() {
            let Some(origin) = self.origin(var) else {
                if var == turns || self.terms[var].is_sure {
                    continue;
                }
                return Ok(false);
            };
            reasons |= origin.reasons;
            if self.terms[var].born >= self.terms[id].start {
                distance = Some(distance.unwrap_or(Distance::MAX).min(origin.distance));
            }
        }
        let Some(distance) = distance else { return Ok(false) };
        if self.candidates[id.0 as usize].0[index].status == Status::Guessed {
            let guesses = &mut self.footprint.guesses;
            let number = guesses.iter().position(|&key| key == (id, index)).unwrap_or(guesses.len());
            guesses.extend((number == guesses.len()).then_some((id, index)));
            reasons |= reason_for_guess(number);
        }
        self.assert(form, Relation::AtMost, Origin { reasons, distance }.further(1)).map(|()| true)
    }

    /// Takes in the definitions of new variables, and all that has become relevant.
    fn gather(&mut self) -> Result<(), Reasons> {
        let mut is_direct = true;
        loop {
            while let Some(&(var, origin)) =
                self.known[..self.known.len().min(MAX_VARIABLES)].get(self.progress.expanded)
            {
                self.progress.expanded += 1;
                self.expand(var, origin)?;
            }
            let count = self.known.len();
            self.progress.selected.grow(self.hypotheses.len());
            self.footprint.work += self.hypotheses.len() / 16;
            for index in 0..self.hypotheses.len() {
                let is_selected = self.progress.selected.contains(index)
                    || match self.hypotheses[index] {
                        Hypothesis::Invariant(id, index) => self.select_invariant(id, index)?,
                        Hypothesis::Literal(..) if self.known.len() >= MAX_VARIABLES => false,
                        Hypothesis::Literal(literal, reasons) => {
                            self.select_literal(literal, reasons, is_direct)?
                        }
                    };
                self.progress.selected.set(index, is_selected);
            }
            match (self.known.len() > count, is_direct) {
                (true, _) => is_direct = true,
                (false, true) => is_direct = false,
                (false, false) => return Ok(()),
            }
        }
    }

    /// Narrows the bounds of variables by the short rows.
    fn propagate(&mut self) -> Result<(), Reasons> {
        let ranges = &mut self.progress.ranges;
        for _ in 0..3 {
            let mut has_changed = false;
            self.footprint.work += self.rows.len() / 2;
            for row in self.rows.iter().filter(|row| row.form.terms.len() <= 3) {
                for sign in [1, -1].into_iter().take(1 + usize::from(row.is_equation)) {
                    for &(var, coefficient) in &row.form.terms {
                        let (mut rest, mut reasons) = (Interval::at(sign * row.form.constant), row.reasons);
                        for &(other, factor) in row.form.terms.iter().filter(|term| term.0 != var) {
                            let bounds = ranges.0[other.0 as usize];
                            rest = rest + bounds.range.times(sign * factor);
                            reasons |= bounds.reasons[usize::from(sign * factor < 0)];
                        }
                        if rest.low != -INFINITE {
                            has_changed |= ranges.restrict((var, sign * coefficient), rest.low, reasons)?;
                        }
                    }
                }
            }
            if !has_changed {
                break;
            }
        }
        Ok(())
    }

    /// The values of a form over the evaluation's variables, and what they rest on.
    fn values(&self, form: &Linear) -> (Interval, Reasons) {
        let bounds =
            |var: Var| self.numbers.get(&var).map(|number| self.progress.ranges.0[number.0 as usize]);
        let reasons = form.vars().filter_map(bounds).fold(0, |all, it| all | it.reasons[0] | it.reasons[1]);
        (form.interval(|var| bounds(var).map_or(self.terms[var].range, |it| it.range)), reasons)
    }

    fn choices_of(&self, merge: MergeId) -> impl Iterator<Item = (Var, Origin, &'s [Linear])> {
        let terms = self.terms;
        self.known[..self.progress.expanded].iter().filter_map(move |&(var, origin)| {
            match &terms[var].definition {
                Definition::Choice(of, arms) if *of == merge => Some((var, origin, &arms[..])),
                _ => None,
            }
        })
    }

    /// The cases of a split that the bounds allow, and why they rule out the others.
    fn cases(&self, split: &Split) -> (Cases, Reasons) {
        let merge = match split {
            Split::Merge(merge) => &self.terms[*merge],
            Split::Sign(form, may_be_zero) => {
                let (ranges, values) = (&self.progress.ranges, self.progress.ranges.interval(form));
                let possible = [*may_be_zero && values.contains(0), values.low < 0, values.high > 0];
                let below = if values.low < 0 { 0 } else { ranges.reasons_of_least(form) };
                let above = if values.high > 0 { 0 } else { ranges.reasons_of_least(&-form) };
                return ((0..3).filter(|&case| possible[case]).collect(), below | above);
            }
        };
        let Split::Merge(id) = split else { unreachable!("it has just been matched") };
        let choices: SmallVec<[_; 4]> = self
            .choices_of(*id)
            .map(|(var, origin, arms)| (self.values(&var.into()), origin, arms))
            .collect();
        let objection = |arm: usize| {
            let by_value = choices.iter().find_map(|((wanted, why), origin, arms)| {
                let (values, reasons) = self.values(&arms[arm]);
                values.meet(*wanted).is_empty().then_some(reasons | why | origin.reasons)
            });
            by_value.or_else(|| {
                self.terms.literals(merge.arms[arm], merge.base).take(GUARDS).find_map(|(_, literal)| {
                    let (Literal::Taken(test) | Literal::Assumed(test)) = literal else { return None };
                    let (values, reasons) = self.values(&self.terms[test].form);
                    (self.terms[test].relation.decide(values) == Some(false)).then_some(reasons)
                })
            })
        };
        let mut reasons = 0;
        let cases =
            (0..merge.arms.len()).filter(|&arm| objection(arm).map(|why| reasons |= why).is_none()).collect();
        (cases, reasons)
    }

    fn take_case(&mut self, index: usize, case: usize, reasons: Reasons) -> Result<(), Reasons> {
        let (split, origin) = self.splits[index].clone();
        let origin = origin.and(reasons);
        self.progress.split.insert(index);
        let merge = match (split, case) {
            (Split::Merge(merge), _) => merge,
            (Split::Sign(form, _), 0) => return self.add(form, true, origin.reasons),
            (Split::Sign(form, _), 1) => return self.add(form.plus(1), false, origin.reasons),
            (Split::Sign(form, _), _) => return self.add((-&form).plus(1), false, origin.reasons),
        };
        self.decided.push((merge, case, origin.reasons));
        for (var, own, _) in self.choices_of(merge).collect::<SmallVec<[_; 4]>>() {
            self.assert_arm(var, own.and(origin.reasons), case)?;
        }
        let terms = self.terms;
        for (place, (_, literal)) in terms.literals(terms[merge].arms[case], terms[merge].base).enumerate() {
            match place < GUARDS {
                true => self.assert_literal(
                    literal,
                    origin.further(if terms[merge].selector.is_some() { 0 } else { 1 + place as u8 }),
                )?,
                false => self.hypotheses.push(Hypothesis::Literal(literal, origin.reasons)),
            }
        }
        Ok(())
    }

    /// Takes each split that has one case left, and returns the nearest of the others with its cases.
    fn settle(&mut self) -> Result<Option<(usize, Cases, Reasons)>, Reasons> {
        let mut gathered = None;
        loop {
            let size = Some((self.known.len(), self.hypotheses.len()));
            if gathered != size {
                self.gather()?;
                gathered = Some((self.known.len(), self.hypotheses.len()));
            }
            self.propagate()?;
            self.progress.split.grow(self.splits.len());
            let (mut nearest, mut has_taken) = (None::<(Distance, _)>, false);
            for index in 0..self.splits.len() {
                let (split, origin) = &self.splits[index];
                if self.progress.split.contains(index) || origin.distance > RELEVANT_WITHIN + 4 {
                    continue;
                }
                let (cases, reasons) = self.cases(split);
                let (rank, size) = match split {
                    Split::Merge(merge) => (origin.distance, self.terms[*merge].arms.len()),
                    Split::Sign(_, is_wrap) => {
                        (origin.distance.saturating_add(if *is_wrap { 2 } else { 4 }), 1)
                    }
                };
                self.footprint.work += size;
                match cases[..] {
                    [] => return Err(origin.reasons | reasons),
                    [case] => {
                        self.take_case(index, case, reasons)?;
                        has_taken = true;
                    }
                    _ if rank <= RELEVANT_WITHIN + 2 && nearest.as_ref().is_none_or(|best| rank < best.0) => {
                        nearest = Some((rank, (index, cases, reasons)));
                    }
                    _ => {}
                }
            }
            if !has_taken || self.footprint.work > self.limits.steps {
                return Ok(nearest.map(|best| best.1).filter(|_| !has_taken));
            }
        }
    }

    fn mark(&self) -> Mark {
        let lengths = [
            self.known.len(),
            self.rows.len(),
            self.hypotheses.len(),
            self.splits.len(),
            self.decided.len(),
            self.loops.len(),
        ];
        Mark { lengths, progress: self.progress.clone() }
    }

    fn go_back(
        &mut self,
        Mark { lengths: [known, rows, hypotheses, splits, decided, loops], progress }: Mark,
    ) {
        self.known.drain(known..).for_each(|(var, _)| _ = self.numbers.remove(&var));
        self.rows.truncate(rows);
        self.hypotheses.truncate(hypotheses);
        self.splits.truncate(splits);
        self.decided.truncate(decided);
        self.loops.truncate(loops);
        self.progress = progress;
    }

    /// Fails with the reasons of a contradiction, and succeeds if it finds none.
    fn run(&mut self, depth: u32) -> Result<(), Reasons> {
        let next =
            self.settle()?.filter(|_| depth < self.limits.depth && self.footprint.work < self.limits.steps);
        // A contradiction that is found late still undoes only the splits that it needs.
        if next.is_none() || depth == 0 || depth.is_power_of_two() {
            elimination::check(&self.rows, &self.progress.ranges, &mut self.footprint.work)?;
        }
        let Some((index, cases, reasons)) = next else { return Ok(()) };
        let (decision, mut all) = (1 << depth, reasons | self.splits[index].1.reasons);
        for case in cases {
            let mark = self.mark();
            let Err(reasons) = self.take_case(index, case, decision).and_then(|()| self.run(depth + 1))
            else {
                return Ok(());
            };
            self.go_back(mark);
            if reasons & decision == 0 {
                return Err(reasons);
            }
            all |= reasons & !decision;
        }
        Err(all)
    }
}
