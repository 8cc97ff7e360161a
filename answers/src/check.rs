//! Holds a program against rules: functions must have a fact, or must never reach certain callees.
//!
//! What the usual analysis leaves undecided is tried again on a copy of the program in which each call of a helper
//! has a helper of its own, and virtual calls are bounded by the class hierarchy.

mod advice;
mod callees;
mod inlined;
mod output;
mod plan;
mod receives;
mod rules;
mod sarif;
mod sets;

use attrium_attributes::why::{self, Examiner, Optimised, Prohibition, Subject};
use attrium_attributes::{Facts, Options};
use attrium_frontend::link;
use attrium_ir::{GlobalId, Module};
use attrium_pointers::Copies;
use rustc_hash::FxHashMap;

pub use callees::Callees;
pub use output::{Finding, Findings};
pub use rules::{Requirement, Rule, read_rules};

use crate::{Link, Name, Names, Place, Source, Verdict};
use callees::{Judge, Known};
use plan::{Target, Task, plan};
use sets::Sets;

const INLINED: &str =
    "could not be ruled out: it is inlined, and a fact can be checked only on a whole function";
const GENERIC: &str =
    "could not be ruled out: it is generic, and only the instances in this library were judged";

/// What is found for one copy of a function.
struct Outcome {
    verdict: Verdict,
    chain: Vec<Link>,
    breach: &'static str,
    left_out: Vec<Link>,
    advice: Option<String>,
}

impl Outcome {
    fn new(verdict: Verdict, chain: Vec<Link>) -> Self {
        Self { verdict, chain, breach: "it does", left_out: Vec::new(), advice: None }
    }

    /// The worst outcome among a function's copies counts.
    fn badness(&self) -> (u8, usize) {
        match self.verdict {
            Verdict::Holds => (0, self.left_out.len().min(1)),
            Verdict::Broken => (2, usize::MAX - self.chain.len()),
            _ => (1, usize::MAX - self.chain.len()),
        }
    }
}

struct Checker<'c> {
    source: Source<'c>,
    known: Known<'c>,
    facts: &'c Facts,
    examiner: &'c Examiner<'c>,
    is_closed: bool,
}

impl Checker<'_> {
    fn outcome(&self, forest: &why::Forest, causes: why::Causes, requirement: &Requirement) -> Outcome {
        let (verdict, first) = (Verdict::of(causes), causes.certain.or(causes.possible));
        let steps: Vec<_> = first
            .filter(|_| verdict == Verdict::Undecided)
            .into_iter()
            .flat_map(|first| forest.chain(first))
            .collect();
        let advice = advice::next_step(&self.source, &steps, requirement, self.is_closed);
        Outcome { advice, ..Outcome::new(verdict, self.source.chain(forest, first)) }
    }

    fn has_fact(&self, task: &Task<'_>, fact: &crate::Fact, functions: &[GlobalId]) -> Vec<Outcome> {
        let unmet = |&function: &GlobalId| {
            let claims = fact.claims(self.source.module, function);
            claims
                .iter()
                .find(|&&claim| !self.examiner.holds(function, claim))
                .map(|&claim| (function, claim))
        };
        let unmet: Vec<_> = functions.iter().map(unmet).collect();
        let forest = self.examiner.why_not(&unmet.iter().flatten().copied().collect::<Vec<_>>());
        let mut causes = forest.causes.iter();
        let mut outcome = |unmet: Option<(GlobalId, why::Claim)>| {
            let (claim, causes) = (unmet?.1, *causes.next()?);
            let (verdict, breach) = (
                if causes.certain.is_some() { Verdict::Broken } else { Verdict::Undecided },
                claim.property.breach(),
            );
            Some(Outcome { verdict, breach, ..self.outcome(&forest, causes, task.requirement) })
        };
        unmet
            .into_iter()
            .map(|unmet| outcome(unmet).unwrap_or(Outcome::new(Verdict::Holds, Vec::new())))
            .collect()
    }

    fn never_calls(&self, task: &Task<'_>, callees: &Callees, subjects: &[Subject]) -> Vec<Outcome> {
        let rule = task.rule;
        let is_about_async = task.targets.iter().any(|target| target.is_async_body);
        let judge =
            Judge::new(&self.source, &self.known, (callees, &rule.allow), rule.include_exits, is_about_async);
        let search = |includes_exits| {
            let prohibition = Prohibition {
                activities: callees.activities(),
                panics: matches!(callees, Callees::Panic),
                includes_exits,
                allows_allocator: rule.allow.iter().any(|callees| matches!(callees, Callees::Alloc)),
                optimised: self.known.optimised,
                inlinable: judge.inlinable,
                is_untraced: &|function, inst| self.source.places.is_untraced(function, inst),
                of_symbol: &|symbol| judge.by_name(&Name::of(symbol.into())),
                of_function: &|function| judge.of_function(function),
                of_inlined: &|function, inst| judge.of_inlined(function, inst),
                starts_panic: &|function| judge.starts_panic(function),
            };
            self.examiner.reach(subjects, &prohibition)
        };
        let (forest, whole) = (search(rule.include_exits), search(true));
        let outcome = |(&causes, all): (&why::Causes, &why::Causes)| {
            let verdict = Verdict::of(causes);
            Outcome {
                left_out: self
                    .source
                    .chain(&whole, all.certain.or(all.possible).filter(|_| verdict == Verdict::Holds)),
                ..self.outcome(&forest, causes, task.requirement)
            }
        };
        forest.causes.iter().zip(&whole.causes).map(outcome).collect()
    }

    /// Fills in the findings of a task that are still undecided.
    fn run(&self, task: &Task<'_>, findings: &mut [Finding]) {
        let open: Vec<&Target> = task
            .targets
            .iter()
            .filter(|target| findings[target.finding].verdict == Verdict::Undecided)
            .collect();
        let by_function: FxHashMap<GlobalId, usize> =
            open.iter().filter_map(|target| Some((target.function?, target.finding))).collect();
        let called = self
            .facts
            .functions()
            .iter()
            .filter(|function| function.is_called())
            .map(|function| function.id());
        let owned = |id| Some((*by_function.get(&self.source.original(id))?, id));
        let (mut owners, copies): (Vec<usize>, Vec<GlobalId>) = called.clone().filter_map(owned).unzip();
        let outcomes = match task.requirement {
            _ if open.is_empty() => Vec::new(),
            Requirement::Fact(fact) => self.has_fact(task, fact, &copies),
            Requirement::NeverCalls(callees) => {
                let mut subjects: Vec<Subject> =
                    copies.into_iter().map(|function| Subject { function, part: None }).collect();
                for (owner, subject) in inlined::copies(&self.source, &open, called) {
                    owners.push(owner);
                    subjects.push(subject);
                }
                self.never_calls(task, callees, &subjects)
            }
            Requirement::NeverReceives(_) => unreachable!("`plan` makes no task of it"),
        };
        let mut worst: FxHashMap<usize, Outcome> = FxHashMap::default();
        for (finding, outcome) in owners.into_iter().zip(outcomes) {
            if worst.get(&finding).is_none_or(|known| known.badness() < outcome.badness()) {
                worst.insert(finding, outcome);
            }
        }
        for target in open {
            let (outcome, finding) = (worst.remove(&target.finding), &mut findings[target.finding]);
            let is_unseen = matches!(task.requirement, Requirement::Fact(_)) && !target.inlined.is_empty();
            match outcome.unwrap_or(Outcome::new(Verdict::Unreachable, Vec::new())) {
                outcome if is_unseen && outcome.chain.is_empty() => finding.message = INLINED.into(),
                outcome if target.has_other_instances && outcome.chain.is_empty() => {
                    finding.message = GENERIC.into()
                }
                outcome => {
                    finding.decide(outcome.verdict, outcome.breach, outcome.chain, outcome.left_out);
                    finding.advice = outcome.advice;
                }
            }
        }
    }
}

/// A wildcard over a library's functions does not fail for those that the program never calls, if it judges any.
fn leave_out_unused(tasks: &[Task<'_>], findings: &mut Findings) {
    let mut is_left_out = vec![false; findings.results.len()];
    for task in tasks {
        let is_unused = |target: &&Target| findings.results[target.finding].verdict == Verdict::Unreachable;
        let unused: Vec<&Target> =
            task.targets.iter().filter(is_unused).filter(|target| target.is_by_wildcard).collect();
        if let Some(first) = unused.first().filter(|_| !task.targets.iter().all(|target| is_unused(&target)))
        {
            let (count, first) = (unused.len(), &findings.results[first.finding].demangled);
            findings.warnings.push(format!(
                "`{}` is not checked on {count} matching functions that are never called, such as {first}",
                task.requirement
            ));
            unused.iter().for_each(|target| is_left_out[target.finding] = true);
        }
    }
    let mut is_left_out = is_left_out.into_iter();
    findings.results.retain(|_| is_left_out.next() == Some(false));
}

/// What is known of a program besides its IR.
#[derive(Default)]
pub struct Surroundings {
    /// Whether the module is the whole program.
    pub is_closed: bool,
    /// The text and the place of each annotation in the source, as far as that was read.
    pub annotations: Vec<(String, Place)>,
}

/// Checks the rules. Afterwards the module is not one to write.
pub fn check(
    module: &mut Module,
    names: &Names,
    options: &Options,
    &Surroundings { is_closed, ref annotations }: &Surroundings,
    rules: &[Rule],
) -> Findings {
    let about_data = receives::check(&Source::new(module, names), names, options, annotations, rules);
    let (options, mut findings) = (options.clone().opaque_locks(), Findings::default());
    let (inlined, sets) = (crate::Places::new(module).inlined_names(), Sets::new(module, options.library()));
    let tasks = plan(&Source::new(module, names), (names, &inlined, options.library()), rules, &mut findings);
    let run = |findings: &mut Findings, facts: &Facts, examiner: &Examiner<'_>, copies: &Copies| {
        let source = Source::new(examiner.module(), names).with_copies(copies);
        let (library, optimised) = (examiner.library(), Optimised::new(examiner.module()));
        let known = Known { names, inlined: &inlined, sets: &sets, library, optimised };
        let checker = Checker { source, known, facts, examiner, is_closed };
        let suits = |task: &&Task<'_>| {
            copies.is_empty()
                || !matches!(task.requirement, Requirement::Fact(fact) if fact.is_about_recursion())
        };
        tasks.iter().filter(suits).for_each(|task| checker.run(task, &mut findings.results));
    };
    if findings.has_undecided() {
        attrium_attributes::examine(module, &options, |facts, examiner| {
            run(&mut findings, facts, examiner, &Copies::default())
        });
    }
    if findings.has_undecided() {
        // A plug-in may derive from the program's classes.
        let has_all_classes = is_closed && !link::loads_libraries(module);
        attrium_attributes::examine_closely(module, &options, has_all_classes, |facts, examiner, copies| {
            run(&mut findings, facts, examiner, copies)
        });
    }
    leave_out_unused(&tasks, &mut findings);
    findings.results.extend(about_data.results);
    findings.warnings.extend(about_data.warnings);
    findings.finish()
}
