//! What an evaluation says of a program: variables with their definitions, tests, and the paths that tests make.
//!
//! A variable stands for a number in one execution, and in a loop for that of the latest turn. What is recorded of a
//! variable is true unless the value that it was made for is poison. A branch on poison is undefined behaviour, so all
//! that the tests of a path lead to, through the arms that were taken, can be relied on.

use std::hash::{BuildHasher, Hash};
use std::ops::Index;

use attrium_ir::{BinaryOp, GlobalId};
use hashbrown::HashTable;
use num_integer::Integer;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::linear::{Interval, Linear, Var, balanced};

/// The most variables that count as near to another, or to a test.
const MAX_NEAR: usize = 10;

/// How many literals of a merge's arm its support covers.
const ARM_SUPPORT: usize = 8;

macro_rules! ids {
    ($($(#[$doc:meta])* $id:ident => $field:ident: $item:ty;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub(crate) struct $id(pub u32);

        impl Index<$id> for Terms {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$field[id.0 as usize]
            }
        }
    )*};
}

ids! {
    /// Its lowest bit tells a test from its negation.
    TestId => tests: Test;
    /// A conjunction of literals. The default is the empty one.
    PathId => paths: Path;
    MergeId => merges: Merge;
    LoopId => loops: Loop;
}

/// A hash that names the same thing in each evaluation of a function.
pub(crate) type Name = u64;

pub(crate) fn name(parts: impl Hash) -> Name {
    FxBuildHasher.hash_one(parts)
}

/// A Bloom filter of the variables that something depends on.
pub(crate) type Support = u128;

/// A piece of memory that is told apart from the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct ObjectId(pub u32);

/// An operation that is not linear, with the forms that bound its result.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Bounded {
    pub op: BinaryOp,
    pub bits: u32,
    pub operands: [Linear; 2],
    pub at_least: Vec<Linear>,
    pub at_most: Vec<Linear>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Definition {
    /// Any number of its range.
    Free,
    /// `undef`, poison, or memory that was never written.
    Undefined,
    /// The address of a constant or a function, divided by its alignment.
    Constant(GlobalId, i128),
    /// The address of an object, divided by its alignment.
    Address(ObjectId),
    /// A form divided by a positive number, and rounded down.
    Quotient(Linear, i128),
    /// The form for the arm by which a merge was reached.
    Choice(MergeId, Box<[Linear]>),
    Bounded(Box<Bounded>),
    /// A phi or a place in memory, at the start of a turn.
    Carried(LoopId),
    /// How many turns a loop has finished.
    Turns(LoopId),
}

pub(crate) struct Variable {
    pub definition: Definition,
    pub range: Interval,
    /// The time from which on it is fixed. It does not vary in a loop that starts later.
    pub born: u32,
    pub name: Name,
    /// Itself, and the variables that it is made of without a branch.
    pub near: SmallVec<[Var; 4]>,
    pub support: Support,
    /// Whether what is recorded of it holds even if it stands for poison.
    pub is_sure: bool,
    /// Whether it is a quotient that counts how often arithmetic has wrapped.
    pub wraps: bool,
    /// How many choices lie between it and the nearest address of an object or a constant, or undefined value.
    pub to_base: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Relation {
    AtMost,
    Equal,
    Differs,
}

impl Relation {
    /// Whether it holds between zero and all of `values`, or none.
    pub fn decide(self, values: Interval) -> Option<bool> {
        match self {
            Self::AtMost => (values.high <= 0 || values.low > 0).then_some(values.high <= 0),
            _ if !values.contains(0) => Some(self == Self::Differs),
            _ => (values.low == values.high).then_some(self == Self::Equal),
        }
    }
}

/// A relation between a form and zero.
pub(crate) struct Test {
    pub form: Linear,
    pub relation: Relation,
    /// Forms that are at most zero whichever way it goes, because its operands are not poison.
    pub given: Vec<Linear>,
    pub near: SmallVec<[Var; 4]>,
    pub support: Support,
}

impl TestId {
    pub fn negated(self) -> Self {
        Self(self.0 ^ 1)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Condition {
    Known(bool),
    Test(TestId),
}

impl Condition {
    pub fn negated(self) -> Self {
        match self {
            Self::Known(truth) => Self::Known(!truth),
            Self::Test(test) => Self::Test(test.negated()),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Literal {
    /// A branch went this way.
    Taken(TestId),
    /// Anything else would be undefined behaviour.
    Assumed(TestId),
    /// One of a merge's arms was taken.
    Merged(MergeId),
}

pub(crate) struct Path {
    pub parent: PathId,
    pub depth: u32,
    /// `None` for the empty path.
    pub literal: Option<Literal>,
}

/// Some paths that meet. All of them start with `base`.
pub(crate) struct Merge {
    pub base: PathId,
    pub arms: Box<[PathId]>,
    /// For a `select`, the test that holds on the first arm and fails on the second.
    pub selector: Option<TestId>,
    pub born: u32,
    pub name: Name,
    pub support: Support,
}

/// What a carried variable is when the loop is entered, and at each latch.
pub(crate) struct Recurrence {
    pub var: Var,
    pub first: Linear,
    pub next: Vec<Linear>,
}

pub(crate) struct Loop {
    pub start: u32,
    pub entry: PathId,
    pub latches: Vec<PathId>,
    pub turns: Var,
    pub carried: Vec<Recurrence>,
}

pub(crate) struct Terms {
    variables: Vec<Variable>,
    tests: Vec<Test>,
    paths: Vec<Path>,
    merges: Vec<Merge>,
    pub loops: Vec<Loop>,
    /// These two find what has been made before. Each entry has its hash.
    defined: HashTable<(u64, Var)>,
    tested: HashTable<(u64, TestId)>,
    selections: FxHashMap<TestId, MergeId>,
    /// It advances when a loop starts.
    pub now: u32,
    /// Names what is made next.
    pub place: Name,
}

impl Index<Var> for Terms {
    type Output = Variable;

    fn index(&self, var: Var) -> &Variable {
        &self.variables[var.0 as usize]
    }
}

impl Default for Terms {
    fn default() -> Self {
        let (variables, tests, merges, loops, defined, tested, selections) = Default::default();
        let paths = vec![Path { parent: PathId(0), depth: 0, literal: None }];
        Self { variables, tests, paths, merges, loops, defined, tested, selections, now: 0, place: 0 }
    }
}

fn add_near(near: &mut SmallVec<[Var; 4]>, more: impl IntoIterator<Item = Var>) {
    for var in more {
        if near.len() < MAX_NEAR && !near.contains(&var) {
            near.push(var);
        }
    }
}

impl Terms {
    pub fn variable_mut(&mut self, var: Var) -> &mut Variable {
        &mut self.variables[var.0 as usize]
    }

    /// Each test, without its negation.
    pub fn tests(&self) -> impl DoubleEndedIterator<Item = &Test> {
        self.tests.iter().step_by(2)
    }

    pub fn path_count(&self) -> usize {
        self.paths.len()
    }

    pub fn is_undefined(&self, form: &Linear) -> bool {
        matches!(form.terms[..], [(var, 1)] if self[var].definition == Definition::Undefined)
    }

    pub fn born(&self, form: &Linear) -> u32 {
        form.vars().map(|var| self[var].born).max().unwrap_or(0)
    }

    pub fn name(&self, form: &Linear) -> Name {
        // The order of variables may differ between evaluations.
        form.terms
            .iter()
            .fold(name(form.constant), |sum, term| sum.wrapping_add(name((self[term.0].name, term.1))))
    }

    fn next_name(&mut self) -> Name {
        self.place = name((self.place, 1));
        self.place
    }

    /// A new variable that is made of no others.
    pub fn variable(&mut self, definition: Definition, range: Interval) -> Var {
        let (var, name) = (Var(self.variables.len() as u32), self.next_name());
        self.variables.push(Variable {
            is_sure: !matches!(definition, Definition::Carried(_) | Definition::Turns(_)),
            to_base: match definition {
                Definition::Address(_) | Definition::Constant(..) | Definition::Undefined => 0,
                _ => u8::MAX,
            },
            definition,
            range,
            born: self.now,
            name,
            near: SmallVec::from_slice(&[var]),
            support: 1 << (var.0 % Support::BITS),
            wraps: false,
        });
        var
    }

    /// The one variable with this quotient, choice or bounded operation as its definition.
    pub fn define(&mut self, definition: Definition, range: Interval) -> Var {
        let key = (definition, range);
        let hash = name(&key);
        if let Some(&(_, var)) =
            self.defined.find(hash, |&(_, var)| self[var].definition == key.0 && self[var].range == range)
        {
            return var;
        }
        let (forms, merge, kind) = match &key.0 {
            Definition::Quotient(dividend, divisor) => (std::slice::from_ref(dividend), None, name(divisor)),
            Definition::Choice(merge, arms) => (&arms[..], Some(&self[*merge]), self[*merge].name),
            Definition::Bounded(bounded) => (&bounded.operands[..], None, name(bounded.op)),
            _ => unreachable!("only these are made of other variables"),
        };
        let var = Var(self.variables.len() as u32);
        let parts = || forms.iter().flat_map(Linear::vars).map(|part| &self[part]);
        let mut near = SmallVec::from_slice(&[var]);
        if merge.is_none_or(|merge| merge.selector.is_some()) {
            add_near(&mut near, parts().flat_map(|part| part.near.iter().copied()));
            add_near(
                &mut near,
                merge.and_then(|merge| merge.selector).iter().flat_map(|&test| self[test].near.clone()),
            );
        }
        let own: Support = 1 << (var.0 % Support::BITS);
        let variable = Variable {
            born: parts().map(|part| part.born).chain(merge.map(|merge| merge.born)).max().unwrap_or(0),
            name: forms.iter().fold(kind, |all, form| name((all, self.name(form)))),
            support: parts()
                .fold(own | merge.map_or(0, |merge| merge.support), |all, part| all | part.support),
            is_sure: matches!(key.0, Definition::Quotient(..)) && parts().all(|part| part.is_sure),
            to_base: merge
                .and_then(|_| parts().map(|part| part.to_base).min())
                .map_or(u8::MAX, |least| least.saturating_add(1)),
            definition: key.0,
            range,
            near,
            wraps: false,
        };
        self.variables.push(variable);
        self.defined.insert_unique(hash, (hash, var), |entry| entry.0);
        var
    }

    /// The values that a form may have, by the ranges of its variables.
    pub fn interval(&self, form: &Linear) -> Interval {
        let mut best = form.interval(|var| self[var].range);
        // A dividend less a multiple of its quotient is a remainder, which is far smaller than either.
        let (mut rest, mut remainders) = (None::<Linear>, Interval::at(0));
        for var in form.terms.iter().rev().map(|term| term.0) {
            let (Definition::Quotient(dividend, divisor), current) =
                (&self[var].definition, rest.as_ref().unwrap_or(form))
            else {
                continue;
            };
            let (factor, excess) = current.coefficient(var).div_rem(divisor);
            let others = current.filter(|other, _| other != var);
            if let Some(shorter) = Linear::combine(1, &others, factor, dividend).filter(|_| excess == 0)
                && shorter.terms.len() < current.terms.len()
            {
                remainders = remainders + Interval::new(0, divisor - 1).times(-factor);
                best = best.meet(shorter.interval(|var| self[var].range) + remainders);
                rest = Some(shorter);
            }
        }
        best
    }

    /// A modest form divided by a positive number below 2^65, and rounded down.
    pub fn quotient(&mut self, dividend: &Linear, divisor: i128) -> Linear {
        let mut whole = dividend.filter(|_, coefficient| coefficient % divisor == 0);
        let mut rest = dividend.filter(|_, coefficient| coefficient % divisor != 0);
        rest.constant = balanced(dividend.constant, divisor);
        whole.terms.iter_mut().for_each(|term| term.1 /= divisor);
        whole.constant = (dividend.constant - rest.constant) / divisor;
        let range = self.interval(&rest).divided(divisor);
        if let Some(constant) = range.as_constant() {
            return whole.plus(constant);
        }
        let common = rest.divisor().gcd(&divisor);
        rest.terms.iter_mut().for_each(|term| term.1 /= common);
        rest.constant = rest.constant.div_euclid(common);
        let mut divisor = divisor / common;
        if let [(inner, 1)] = rest.terms[..]
            && let Definition::Quotient(first, by) = &self[inner].definition
            && let Some(both) = by.checked_mul(divisor).filter(|&both| both <= 1 << 64)
        {
            (rest, divisor) = (first.plus(by * rest.constant), both);
        }
        &whole + &self.define(Definition::Quotient(rest, divisor), range).into()
    }

    /// The values of a form, if it is one of a few constants.
    pub fn constants(&self, form: &Linear) -> Option<SmallVec<[i128; 8]>> {
        let all = self.alternatives(form, 16, |_| true);
        all.iter().map(Linear::as_constant).collect()
    }

    /// Forms of which `form` is one, with at most `limit` of the choices that `opens` accepts replaced by their arms.
    pub fn alternatives(&self, form: &Linear, limit: usize, opens: impl Fn(Var) -> bool) -> Vec<Linear> {
        let (mut all, mut next, mut budget) = (vec![form.clone()], 0, limit);
        while let Some(form) = all.get(next) {
            let arms = form.vars().find_map(|var| match &self[var].definition {
                Definition::Choice(_, arms)
                    if budget > 0 && all.len() + arms.len() <= 2 * limit && opens(var) =>
                {
                    let arms = arms.iter().map(|arm| form.substitute(var, arm).filter(Linear::is_modest));
                    arms.collect::<Option<Vec<_>>>()
                }
                _ => None,
            });
            let Some(arms) = arms else {
                next += 1;
                continue;
            };
            budget -= 1;
            all.remove(next);
            for arm in arms {
                if !all.contains(&arm) {
                    all.push(arm);
                }
            }
        }
        all
    }

    /// The condition that `form`, whose values lie in `range`, stands in a relation to zero.
    pub fn test(
        &mut self,
        form: Linear,
        range: Interval,
        relation: Relation,
        given: Vec<Linear>,
    ) -> Condition {
        if let Some(truth) = relation.decide(range.meet(self.interval(&form))) {
            return Condition::Known(truth);
        }
        if let [(var, coefficient)] = form.terms[..]
            && let Definition::Choice(merge, arms) = &self[var].definition
        {
            let on = |arm: &Linear| {
                relation.decide(self.interval(arm).times(coefficient) + Interval::at(form.constant))
            };
            match (arms.iter().map(on).collect::<Option<SmallVec<[bool; 4]>>>(), self[*merge].selector) {
                (Some(truths), _) if truths.iter().all(|&truth| truth == truths[0]) => {
                    return Condition::Known(truths[0]);
                }
                (Some(truths), Some(test)) => {
                    return Condition::Test(if truths[0] { test } else { test.negated() });
                }
                _ => {}
            }
        }
        let (form, opposite) = match relation {
            Relation::AtMost => {
                let form = form.tightened();
                let opposite = (-&form).plus(1);
                (form, (opposite, relation))
            }
            _ => {
                let Some(form) = form.into_equation() else {
                    return Condition::Known(relation == Relation::Differs);
                };
                let form = if form.terms.first().is_some_and(|term| term.1 < 0) { -&form } else { form };
                (
                    form.clone(),
                    (form, if relation == Relation::Equal { Relation::Differs } else { Relation::Equal }),
                )
            }
        };
        let hashes = [name((&form, relation, &given)), name((&opposite.0, opposite.1, &given))];
        let is_same = |test: &Test| test.form == form && test.relation == relation && test.given == given;
        if let Some(&(_, test)) = self.tested.find(hashes[0], |entry| is_same(&self[entry.1])) {
            return Condition::Test(test);
        }
        let (test, mut near) = (TestId(self.tests.len() as u32), SmallVec::new());
        add_near(&mut near, form.vars());
        add_near(&mut near, form.vars().flat_map(|var| self[var].near.iter().copied()));
        let support = form.vars().fold(0, |all, var| all | self[var].support);
        self.tests.push(Test { form, relation, given: given.clone(), near: near.clone(), support });
        self.tests.push(Test { form: opposite.0, relation: opposite.1, given, near, support });
        for entry in hashes.into_iter().zip([test, test.negated()]) {
            self.tested.insert_unique(entry.0, entry, |entry| entry.0);
        }
        Condition::Test(test)
    }

    fn extend(&mut self, parent: PathId, literal: Literal) -> PathId {
        self.paths.push(Path { parent, depth: self[parent].depth + 1, literal: Some(literal) });
        PathId(self.paths.len() as u32 - 1)
    }

    /// A path on which a condition holds too, unless that cannot be.
    pub fn follow(
        &mut self,
        path: PathId,
        condition: Condition,
        literal: fn(TestId) -> Literal,
    ) -> Option<PathId> {
        match condition {
            Condition::Known(truth) => truth.then_some(path),
            Condition::Test(test) => Some(self.extend(path, literal(test))),
        }
    }

    /// The literals of a path, the latest first, as far as its prefix `base`.
    pub fn literals(&self, path: PathId, base: PathId) -> impl Iterator<Item = (PathId, Literal)> {
        let chain = std::iter::successors(Some(path), |&path| Some(self[path].parent));
        chain.take_while(move |&path| path != base).map_while(|path| Some((path, self[path].literal?)))
    }

    pub fn support(&self, literal: Literal) -> Support {
        match literal {
            Literal::Taken(test) | Literal::Assumed(test) => self[test].support,
            Literal::Merged(merge) => self[merge].support,
        }
    }

    fn common_prefix(&self, mut a: PathId, mut b: PathId) -> PathId {
        while a != b {
            let deeper = if self[a].depth > self[b].depth { &mut a } else { &mut b };
            *deeper = self[*deeper].parent;
        }
        a
    }

    /// Whether one of the arms is sure to be taken after `base`, as when they are the two sides of a branch.
    fn are_exhaustive(&self, base: PathId, arms: &[PathId]) -> bool {
        let mut open: Vec<PathId> = arms.to_vec();
        open.sort_unstable();
        // A path has a higher number than its prefixes.
        while let Some(last) = open.pop().filter(|_| open.first() != Some(&base)) {
            let parent = self[last].parent;
            match self[last].literal.filter(|_| last != base) {
                None => return true,
                Some(_) if open.last() == Some(&last) => continue,
                Some(Literal::Assumed(_)) => {}
                Some(Literal::Taken(test)) => {
                    let is_other = |other: &PathId| {
                        self[*other].parent == parent
                            && self[*other].literal == Some(Literal::Taken(test.negated()))
                    };
                    // The two sides of a branch are made one after the other.
                    if open.pop_if(|other| is_other(other)).is_none() {
                        return false;
                    }
                }
                Some(Literal::Merged(_)) => return false,
            }
            open.insert(open.partition_point(|&other| other < parent), parent);
        }
        true
    }

    /// Joins two or more paths.
    pub fn merge(&mut self, arms: Box<[PathId]>) -> (MergeId, PathId) {
        // The latest first, so that the exits from a long chain of tests take one walk along it.
        let base = arms.iter().copied().rev().reduce(|a, b| self.common_prefix(a, b)).unwrap_or_default();
        let literals = arms.iter().flat_map(|&arm| self.literals(arm, base).take(ARM_SUPPORT));
        let support = literals.fold(0, |all, (_, literal)| all | self.support(literal));
        let (id, says_nothing) = (MergeId(self.merges.len() as u32), self.are_exhaustive(base, &arms));
        let name = self.next_name();
        self.merges.push(Merge { base, arms, selector: None, born: self.now, name, support });
        (id, if says_nothing { base } else { self.extend(base, Literal::Merged(id)) })
    }

    /// The merge of a test and its negation, in that order.
    pub fn selection(&mut self, test: TestId) -> MergeId {
        if let Some(&merge) = self.selections.get(&test) {
            return merge;
        }
        let (id, base) = (MergeId(self.merges.len() as u32), PathId::default());
        let arms = [test, test.negated()].map(|test| self.extend(base, Literal::Taken(test))).into();
        let Test { form, given, support, .. } = &self[test];
        let born = given.iter().chain([form]).map(|form| self.born(form)).max().unwrap_or(0);
        self.merges.push(Merge {
            base,
            arms,
            selector: Some(test),
            born,
            name: self.name(form),
            support: *support,
        });
        self.selections.insert(test, id);
        id
    }
}
