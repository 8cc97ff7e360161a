//! Holds a program against rules: functions must have a fact, or must never reach certain callees.
//!
//! What the usual analysis leaves undecided is tried again on a copy of the program in which each call of a helper
//! has a helper of its own, and virtual calls are bounded by the class hierarchy.

mod advice;
mod baseline;
mod callees;
mod inlined;
mod output;
mod plan;
mod receives;
mod rules;
mod sarif;
mod seeker;
mod sets;

use attrium_attributes::Options;
use attrium_attributes::why::{Chains, Claim, Forest, Step, Subject};
use attrium_ir::{GlobalId, Module};
use attrium_machine::Code;
use rustc_hash::{FxHashMap, FxHashSet};

pub use baseline::Baseline;
pub use callees::Callees;
pub use output::{Finding, Findings};
pub use rules::{Requirement, Rule, RulesFile, read_rules};
pub(crate) use seeker::{Background, Manner, Seeker};

use crate::depth::Bound;
use crate::own::Site;
use crate::passes::{self, Pass};
use crate::public::Export;
use crate::{Link, Names, Place, Source, Verdict};
use plan::{Target, Task, plan};

const INLINED: &str =
    "could not be ruled out: it is inlined, and a fact can be checked only on a whole function";
const GENERIC: &str =
    "could not be ruled out: it is generic, and only the instances in this library were judged";

/// What is found for one copy of a function, or for one place below it.
#[derive(Clone)]
struct Outcome {
    verdict: Verdict,
    chain: Vec<Link>,
    breach: &'static str,
    left_out: Vec<Link>,
    advice: Option<String>,
    site: Option<Site>,
    /// For a limit on the stack: the bound, if there is one.
    stack: Option<Option<u64>>,
}

impl Outcome {
    fn new(verdict: Verdict) -> Self {
        let (chain, left_out, advice, site, stack) = Default::default();
        Self { verdict, chain, breach: "it does", left_out, advice, site, stack }
    }

    /// The worst outcome among a function's copies counts.
    fn badness(&self) -> (u8, usize) {
        match self.verdict {
            Verdict::Holds => (0, self.left_out.len().min(1)),
            Verdict::Broken => (2, usize::MAX - self.chain.len()),
            _ => (1, usize::MAX - self.chain.len()),
        }
    }

    fn fill(self, finding: &mut Finding) {
        finding.decide(self.verdict, self.breach, self.chain, self.left_out);
        (finding.advice, finding.site) = (self.advice, self.site);
        finding.stack_bytes = self.stack.flatten();
        match self.stack.filter(|_| self.verdict != Verdict::Holds) {
            Some(Some(bytes)) => finding.message = format!("it may use {bytes}"),
            Some(None) => finding.message = "it has no bound".into(),
            None => {}
        }
    }
}

/// The findings so far. Where each place is wanted, a finding has those that will take its place.
#[derive(Default)]
struct Progress {
    findings: Findings,
    places: FxHashMap<usize, Vec<Finding>>,
}

impl Progress {
    fn warn(&mut self, warning: String) {
        let warnings = &mut self.findings.warnings;
        warnings.extend((!warnings.contains(&warning)).then_some(warning));
    }

    fn is_open(&self, finding: usize) -> bool {
        let mut all =
            self.places.get(&finding).into_iter().flatten().chain([&self.findings.results[finding]]);
        all.any(|finding| finding.verdict == Verdict::Undecided)
    }
}

struct Checker<'c> {
    pass: &'c Pass<'c>,
    seeker: Seeker<'c>,
    surroundings: &'c Surroundings,
}

impl Checker<'_> {
    fn outcome(&self, task: &Task<'_>, steps: Vec<Step>, is_certain: bool) -> Outcome {
        let source = &self.pass.source;
        let doubtful: Vec<&Step> = steps.iter().filter(|_| !is_certain).collect();
        Outcome {
            advice: advice::next_step(source, &doubtful, task.requirement, self.surroundings.is_closed),
            site: source.site(&steps),
            chain: source.chain_of(steps),
            ..Outcome::new(if is_certain { Verdict::Broken } else { Verdict::Undecided })
        }
    }

    /// For each question, its nearest cause; and then one outcome for each place, if `chains` are given.
    fn outcomes(&self, task: &Task<'_>, forest: &Forest, chains: Option<&Chains>) -> Vec<Vec<Outcome>> {
        let places = chains.map(|chains| chains.through_each_place(|step| self.pass.source.is_own(step)));
        let mut places = places.into_iter().flatten();
        let of_question = |causes: &attrium_attributes::why::Causes| {
            let nearest =
                causes.certain.or(causes.possible).map(|first| forest.chain(first).copied().collect());
            let nearest = nearest.map(|steps| self.outcome(task, steps, causes.certain.is_some()));
            let places = places.next().into_iter().flatten().map(|steps: Vec<Step>| {
                let is_certain = steps.iter().all(|step| step.is_certain);
                self.outcome(task, steps, is_certain)
            });
            nearest.into_iter().chain(places).collect()
        };
        forest.causes.iter().map(of_question).collect()
    }

    /// The outcomes, each after the number of its function.
    fn has_fact(&self, task: &Task<'_>, fact: &crate::Fact, functions: &[GlobalId]) -> Vec<(usize, Outcome)> {
        let (examiner, wants_places) = (self.pass.examiner, task.wants_each_place());
        let unmet = |(index, &function): (usize, &GlobalId)| {
            let claims = fact.claims(self.pass.source.module, function).into_iter();
            let unmet = claims.filter(move |&claim| !examiner.holds(function, claim));
            unmet.take(if wants_places { usize::MAX } else { 1 }).map(move |claim| (index, (function, claim)))
        };
        let (owners, claims): (Vec<usize>, Vec<(GlobalId, Claim)>) =
            functions.iter().enumerate().flat_map(unmet).unzip();
        let chains = wants_places.then(|| examiner.all_against(&claims));
        let outcomes = self.outcomes(task, &examiner.why_not(&claims), chains.as_ref());
        let mut found: Vec<_> =
            (0..functions.len()).map(|index| (index, Outcome::new(Verdict::Holds))).collect();
        for ((owner, (_, claim)), mut outcomes) in owners.into_iter().zip(claims).zip(outcomes) {
            outcomes.extend(outcomes.is_empty().then(|| Outcome::new(Verdict::Undecided)));
            let breach = claim.property.breach();
            found.extend(outcomes.into_iter().map(|outcome| (owner, Outcome { breach, ..outcome })));
        }
        found
    }

    /// The outcomes, each after the number of its subject.
    fn never_calls(&self, task: &Task<'_>, callees: &Callees, subjects: &[Subject]) -> Vec<(usize, Outcome)> {
        let manner = Manner {
            is_about_async: task.targets.iter().any(|target| target.is_async_body),
            is_refined: true,
            wants_each_place: task.wants_each_place(),
            ..self.seeker.adapt(task.manner())
        };
        let mut found = Vec::new();
        for member in callees.members() {
            let chains = self.seeker.search(member, manner, manner.includes_exits, subjects);
            let outcomes =
                self.outcomes(task, &chains.shortest(), task.wants_each_place().then_some(&chains));
            // For those that pass: what the paths that end the process would have shown.
            let leaves_out = !manner.includes_exits && !member.counts_on_every_path();
            let passing = subjects.iter().zip(&outcomes).filter(|entry| leaves_out && entry.1.is_empty());
            let passing: Vec<Subject> = passing.map(|entry| entry.0.clone()).collect();
            let whole = self
                .seeker
                .search(member, Manner { wants_each_place: false, ..manner }, true, &passing)
                .shortest();
            let mut causes = whole.causes.iter();
            for (index, mut outcomes) in outcomes.into_iter().enumerate() {
                if outcomes.is_empty() {
                    let first = causes.next().and_then(|causes| causes.certain.or(causes.possible));
                    let left_out = self.pass.source.chain(&whole, first);
                    outcomes.push(Outcome { left_out, ..Outcome::new(Verdict::Holds) });
                }
                found.extend(outcomes.into_iter().map(|outcome| (index, outcome)));
            }
        }
        found
    }

    fn fits_stack(
        &self,
        task: &Task<'_>,
        limit: u64,
        functions: &[GlobalId],
    ) -> Result<Vec<Outcome>, String> {
        let Surroundings { is_closed, ref code, .. } = *self.surroundings;
        let outcome = |bound: Bound| match bound.bytes {
            Some(bytes) if bytes <= limit => {
                Outcome { left_out: bound.left_out, stack: Some(bound.bytes), ..Outcome::new(Verdict::Holds) }
            }
            bytes => Outcome {
                chain: bound.chain.into_iter().map(|level| level.link).collect(),
                advice: bound.advice,
                stack: Some(bytes),
                ..Outcome::new(if bound.is_certain { Verdict::Broken } else { Verdict::Undecided })
            },
        };
        Ok(self.seeker.stack(code, task.manner(), is_closed, functions)?.into_iter().map(outcome).collect())
    }

    /// Fills in the findings of a task that are still undecided.
    fn run(&self, task: &Task<'_>, progress: &mut Progress) -> Result<(), String> {
        let source = &self.pass.source;
        let open: Vec<&Target> =
            task.targets.iter().filter(|target| progress.is_open(target.finding)).collect();
        let mut by_function: FxHashMap<GlobalId, Vec<usize>> = FxHashMap::default();
        for (function, finding) in open.iter().filter_map(|target| Some((target.function?, target.finding))) {
            by_function.entry(function).or_default().push(finding);
        }
        let owned =
            |id| by_function.get(&source.original(id)).into_iter().flatten().map(move |&owner| (owner, id));
        let (mut owners, copies): (Vec<usize>, Vec<GlobalId>) = self.pass.called().flat_map(owned).unzip();
        let outcomes = match task.requirement {
            _ if open.is_empty() => Vec::new(),
            Requirement::Fact(fact) => self.has_fact(task, fact, &copies),
            Requirement::NeverCalls(callees) => {
                let mut subjects: Vec<Subject> =
                    copies.into_iter().map(|function| Subject { function, part: None }).collect();
                for (owner, subject) in inlined::copies(source, &open, self.pass.called()) {
                    owners.push(owner);
                    subjects.push(subject);
                }
                self.never_calls(task, callees, &subjects)
            }
            &Requirement::MaxStack(limit) => {
                self.fits_stack(task, limit, &copies)?.into_iter().enumerate().collect()
            }
            Requirement::NeverReceives(_) => unreachable!("`plan` makes no task of it"),
        };
        if let Some(handler) = self.seeker.recovery(task.manner())
            && !matches!(task.requirement, Requirement::Fact(_))
            && outcomes.iter().any(|outcome| outcome.1.verdict != Verdict::Holds)
        {
            progress.warn(format!(
                "the handler `{}` may recover from an abort, so the paths that abort count too; if it never does, allow it",
                handler.plain()
            ));
        }
        let mut by_finding: FxHashMap<usize, Vec<Outcome>> = FxHashMap::default();
        outcomes
            .into_iter()
            .for_each(|(index, outcome)| by_finding.entry(owners[index]).or_default().push(outcome));
        for target in open {
            progress.conclude(task, target, by_finding.remove(&target.finding).unwrap_or_default());
        }
        Ok(())
    }
}

impl Progress {
    /// Decides a finding by the outcomes of all its copies.
    fn conclude(&mut self, task: &Task<'_>, target: &Target, mut outcomes: Vec<Outcome>) {
        outcomes.sort_by_key(|outcome| std::cmp::Reverse(outcome.badness()));
        let finding = &mut self.findings.results[target.finding];
        let is_unseen = !matches!(task.requirement, Requirement::NeverCalls(_)) && !target.inlined.is_empty();
        let doubt = is_unseen.then_some(INLINED).or(target.has_other_instances.then_some(GENERIC));
        let worst = outcomes.first().cloned().unwrap_or(Outcome::new(Verdict::Unreachable));
        match doubt.filter(|_| worst.chain.is_empty()) {
            Some(doubt) => {
                Outcome::new(Verdict::Undecided).fill(finding);
                finding.message = doubt.into();
            }
            None => worst.fill(finding),
        }
        if task.wants_each_place() {
            let mut seen = FxHashSet::default();
            outcomes.retain(|outcome| outcome.verdict != Verdict::Holds && seen.insert(outcome.site.clone()));
            outcomes.sort_by_cached_key(|outcome| {
                let place = outcome.site.as_ref().and_then(|site| site.place.clone());
                place.map(|place| (place.file, place.line, place.column))
            });
            let of_place = |outcome: Outcome| {
                let mut finding = Finding { is_of_site: true, ..finding.clone() };
                outcome.fill(&mut finding);
                finding
            };
            self.places.insert(target.finding, outcomes.into_iter().map(of_place).collect());
        }
    }
}

/// A wildcard over a library's functions does not fail for those that the program never calls, if it judges any.
/// Returns whether each finding is left out.
fn leave_out_unused(tasks: &[Task<'_>], findings: &mut Findings) -> Vec<bool> {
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
    is_left_out
}

/// What is known of a program besides its IR.
#[derive(Default)]
pub struct Surroundings {
    /// Whether the module is the whole program.
    pub is_closed: bool,
    /// The text and the place of each annotation in the source, as far as that was read.
    pub annotations: Vec<(String, Place)>,
    /// The public functions of a crate that have no code.
    pub absent_exports: Vec<Export>,
    /// Its machine code, if a rule is about the stack.
    pub code: Code,
}

/// Checks the rules. Afterwards the module is not one to write. It is an error if the machine code cannot be read.
pub fn check(
    module: &mut Module,
    names: &Names,
    options: &Options,
    surroundings: &Surroundings,
    rules: &[Rule],
) -> Result<Findings, String> {
    let Surroundings { annotations, absent_exports, .. } = surroundings;
    let (source, mut progress) = (Source::new(module, names), Progress::default());
    let about_data = receives::check(&source, names, options, annotations, rules);
    let background = Background::new(module, names, options.library());
    let tasks =
        plan(&source, (&background, options.library()), absent_exports, rules, &mut progress.findings);
    let is_settled = |progress: &Progress| {
        tasks.iter().flat_map(|task| &task.targets).all(|target| !progress.is_open(target.finding))
    };
    let (searches, mut status) = (plan::merged(&tasks), Ok(()));
    if !is_settled(&progress) {
        passes::examine(module, names, options, |pass| {
            let checker = Checker { pass, seeker: Seeker::new(pass, &background), surroundings };
            // A function that is entered again may be another copy of it, which hides the cycle.
            let mut suited =
                searches.iter().filter(|task| !(pass.has_copies && task.requirement.is_about_recursion()));
            status = suited.try_for_each(|task| checker.run(task, &mut progress));
            status.is_err() || is_settled(&progress)
        });
    }
    status?;
    let Progress { mut findings, mut places } = progress;
    let is_left_out = leave_out_unused(&tasks, &mut findings);
    let kept =
        std::mem::take(&mut findings.results).into_iter().enumerate().filter(|entry| !is_left_out[entry.0]);
    for (index, finding) in kept {
        findings
            .results
            .extend(places.remove(&index).filter(|places| !places.is_empty()).unwrap_or(vec![finding]));
    }
    findings.results.extend(about_data.results);
    findings.warnings.extend(about_data.warnings);
    findings.add_fingerprints();
    findings.sum_up();
    Ok(findings)
}
