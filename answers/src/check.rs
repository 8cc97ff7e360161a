//! Holds a program against rules: functions must have a fact, or must never reach certain callees.
//!
//! What the usual analysis leaves undecided is tried again on a copy of the program in which each call of a helper
//! has a helper of its own. A survey, which asks about many functions, is spared that once it has clearly failed.

mod advice;
mod baseline;
mod callees;
mod inlined;
mod output;
mod plan;
mod progress;
mod receives;
mod rules;
mod sarif;
mod seeker;
mod sets;

use std::sync::OnceLock;

use attrium_attributes::Options;
use attrium_attributes::why::{
    Causes, Chains, Claim, FEW_FAILURES, Forest, STEPS_AT_EACH_END, Step, Subject, Survey, Unknown,
};
use attrium_ir::{GlobalId, Module};
use attrium_machine::Code;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

pub use baseline::Baseline;
pub use callees::Callees;
pub use output::{Finding, Findings};
pub use rules::{Requirement, Rule, RulesFile, read_rules};
pub(crate) use seeker::{NameIndex, SearchOptions, Seeker};

use crate::depth::Bound;
use crate::passes::{self, Pass};
use crate::public::Export;
use crate::{Name, Names, Place, Source, Verdict};
use plan::{Target, Task, plan};
use progress::{Outcome, Progress};

const SPARED: &str = "the run fails anyway, so not every failure was examined closely; \
    for that, ask about fewer functions or add --all";

struct Checker<'c> {
    pass: &'c Pass<'c>,
    seeker: Seeker<'c>,
    surroundings: &'c Surroundings,
    survey: Option<Survey>,
    /// Whether the broken rules about calls are judged again, because an earlier analysis may have saved steps too soon.
    retries: bool,
}

impl Checker<'_> {
    fn outcome(&self, task: &Task<'_>, steps: Vec<Step>, is_certain: bool) -> Outcome {
        let source = &self.pass.source;
        let doubtful: Vec<&Step> = steps.iter().filter(|_| !is_certain).collect();
        let lacks_body = |step: &Step| matches!(step.unknown, Some(Unknown::Function(callee)) if source.module[callee].is_declaration());
        Outcome {
            is_lasting: steps.iter().all(|step| step.is_certain || lacks_body(step)) || is_certain,
            advice: advice::next_step(source, &doubtful, task.requirement, self.surroundings.is_closed),
            site: source.site(&steps),
            chain: source.chain_of(steps),
            ..Outcome::new(if is_certain { Verdict::Broken } else { Verdict::Undecided })
        }
    }

    /// For each question, its nearest cause; and then one outcome for each place, if `chains` are given.
    fn outcomes(&self, task: &Task<'_>, forest: &Forest, chains: Option<&Chains>) -> Vec<Vec<Outcome>> {
        let is_own = |step: &Step| self.pass.source.is_own(step);
        let mut places = chains.map(|chains| chains.through_each_place(is_own)).unwrap_or_default();
        places.resize(forest.causes.len(), Vec::new());
        let sites = OnceLock::new();
        let of_question = |(causes, places): (&Causes, Vec<Vec<Step>>)| {
            let site = |first: u32| sites.get_or_init(|| forest.last_links(is_own))[first as usize];
            let nearest =
                causes.certain.or(causes.possible).map(|first| forest.abridged(first, || site(first)));
            let nearest = nearest.map(|steps| self.outcome(task, steps, causes.certain.is_some()));
            let places = places.into_iter().map(|steps| {
                let is_certain = steps.iter().all(|step| step.is_certain);
                self.outcome(task, steps, is_certain)
            });
            nearest.into_iter().chain(places).collect()
        };
        forest.causes.par_iter().zip(places).map(of_question).collect()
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

    /// Keeps the causes of only the worst subject of each owner, since no other is shown.
    fn keep_worst(&self, forest: &mut Forest, owners: &[usize]) {
        let places = &self.pass.source.places;
        let frames =
            |step: &Step| step.inst.map_or(1, |inst| places.locations(step.function, inst).count().max(1));
        let mut worst: FxHashMap<usize, (bool, usize, usize)> = FxHashMap::default();
        for (index, (causes, &owner)) in forest.causes.iter().zip(owners).enumerate() {
            let Some(first) = causes.certain.or(causes.possible) else { continue };
            let length = forest.chain(first).take(2 * STEPS_AT_EACH_END).map(frames).sum();
            let rank = (causes.certain.is_none(), length, index);
            worst.entry(owner).and_modify(|known| *known = rank.min(*known)).or_insert(rank);
        }
        for (index, (causes, owner)) in forest.causes.iter_mut().zip(owners).enumerate() {
            if worst.get(owner).is_some_and(|worst| worst.2 != index) {
                *causes = Causes::default();
            }
        }
    }

    /// A function of an incomplete program that may let it recover from an abort, unless those paths count anyway.
    fn missing_code(&self, task: &Task<'_>) -> Option<&Name> {
        let matters = !self.surroundings.is_closed && !matches!(task.requirement, Requirement::Fact(_));
        self.seeker.missing_code(task.search_options()).filter(|_| matters)
    }

    fn search_options<'t>(&self, task: &'t Task<'_>) -> SearchOptions<'t> {
        let (options, wants_each_place) = (self.seeker.adapt(task.search_options()), task.wants_each_place());
        SearchOptions {
            // A baseline could excuse the other places, and the function would pass in spite of the doubt.
            includes_exits: options.includes_exits || wants_each_place && self.missing_code(task).is_some(),
            is_about_async: task.targets.iter().any(|target| target.is_async_body),
            is_refined: true,
            survey: self.survey.filter(|_| !wants_each_place),
            wants_each_place,
            ..options
        }
    }

    /// Searches on behalf of tasks that are still to come, only to have their failures counted.
    fn look_ahead(&self, tasks: &[&Task<'_>]) {
        let called: FxHashSet<GlobalId> = self.pass.called().collect();
        let is_settled = || self.survey.is_none_or(|survey| self.seeker.searcher().is_settled(survey));
        for task in tasks.iter().filter(|task| !task.wants_each_place()) {
            let Requirement::NeverCalls(callees) = task.requirement else { continue };
            let subject = |target: &Target| {
                let function = target.function.filter(|id| called.contains(id))?;
                Some((target.finding, Subject { function, part: None }))
            };
            let (owners, subjects): (Vec<_>, Vec<_>) = task.targets.iter().filter_map(subject).unzip();
            let options = SearchOptions { verdicts: Some(&owners), ..self.search_options(task) };
            for member in callees.members().iter().take_while(|_| !is_settled()) {
                self.seeker.search(member, options, false, &subjects);
            }
        }
    }

    /// The outcomes, each after the number of its subject. `owners` has the finding of each subject.
    fn never_calls(
        &self,
        (task, later): (&Task<'_>, &[&Task<'_>]),
        callees: &Callees,
        subjects: &[Subject],
        owners: &[usize],
    ) -> Vec<(usize, Outcome)> {
        let look_ahead: &(dyn Fn() + Sync) = &|| self.look_ahead(later);
        let options = SearchOptions {
            look_ahead: (!later.is_empty()).then_some(look_ahead),
            verdicts: (!task.wants_each_place()).then_some(owners),
            ..self.search_options(task)
        };
        let mut found = Vec::new();
        for member in callees.members() {
            let chains = self.seeker.search(member, options, options.includes_exits, subjects);
            let mut forest = chains.shortest();
            if !task.wants_each_place() {
                self.keep_worst(&mut forest, owners);
            }
            let outcomes = self.outcomes(task, &forest, task.wants_each_place().then_some(&chains));
            let failing: FxHashSet<usize> = owners
                .iter()
                .zip(&outcomes)
                .filter(|entry| !entry.1.is_empty())
                .map(|entry| *entry.0)
                .collect();
            for (index, outcomes) in outcomes.into_iter().enumerate() {
                found.extend(outcomes.into_iter().map(|outcome| (index, outcome)));
            }
            let passing: Vec<usize> =
                (0..subjects.len()).filter(|&index| !failing.contains(&owners[index])).collect();
            // For those that pass: what the paths that end the process would have shown.
            let mut whole = Forest::default();
            if !options.includes_exits && !member.counts_on_every_path() && !passing.is_empty() {
                let (subjects, owners): (Vec<_>, Vec<_>) =
                    passing.iter().map(|&index| (subjects[index].clone(), owners[index])).unzip();
                let options = SearchOptions {
                    wants_each_place: false,
                    is_for_note: self.missing_code(task).is_none(),
                    verdicts: Some(&owners),
                    ..options
                };
                whole = self.seeker.search(member, options, true, &subjects).shortest();
                self.keep_worst(&mut whole, &owners);
            }
            for (number, index) in passing.into_iter().enumerate() {
                let first = whole.causes.get(number).and_then(|causes| causes.certain.or(causes.possible));
                let left_out = self.pass.source.chain(&whole, first);
                found.push((index, Outcome { left_out, ..Outcome::new(Verdict::Holds) }));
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
        Ok(self
            .seeker
            .stack(code, task.search_options(), is_closed, functions)?
            .into_iter()
            .map(outcome)
            .collect())
    }

    /// Fills in the findings of a task that are still undecided. The `later` ones will be run after it.
    fn run(&self, task: &Task<'_>, later: &[&Task<'_>], progress: &mut Progress) -> Result<(), String> {
        let source = &self.pass.source;
        let retries = self.retries
            && matches!(task.requirement, Requirement::NeverCalls(_))
            && !task.wants_each_place();
        let is_open = |finding: usize| {
            progress.is_open(finding)
                || retries && progress.findings.results[finding].verdict == Verdict::Broken
        };
        let open: Vec<&Target> = task.targets.iter().filter(|target| is_open(target.finding)).collect();
        if open.is_empty() {
            return Ok(());
        }
        let mut by_function: FxHashMap<GlobalId, Vec<usize>> = FxHashMap::default();
        for (function, finding) in open.iter().filter_map(|target| Some((target.function?, target.finding))) {
            by_function.entry(function).or_default().push(finding);
        }
        let owned =
            |id| by_function.get(&source.original(id)).into_iter().flatten().map(move |&owner| (owner, id));
        let (mut owners, copies): (Vec<usize>, Vec<GlobalId>) = self.pass.called().flat_map(owned).unzip();
        let mut outcomes = match task.requirement {
            Requirement::Fact(fact) => self.has_fact(task, fact, &copies),
            Requirement::NeverCalls(callees) => {
                let mut subjects: Vec<Subject> =
                    copies.into_iter().map(|function| Subject { function, part: None }).collect();
                for (owner, subject) in inlined::copies(source, &open, self.pass.called()) {
                    owners.push(owner);
                    subjects.push(subject);
                }
                self.never_calls((task, later), callees, &subjects, &owners)
            }
            &Requirement::MaxStack(limit) => {
                self.fits_stack(task, limit, &copies)?.into_iter().enumerate().collect()
            }
            Requirement::NeverReceives(_) => unreachable!("`plan` makes no task of it"),
        };
        if let Some(handler) = self.seeker.recovery(task.search_options())
            && !matches!(task.requirement, Requirement::Fact(_))
            && outcomes.iter().any(|outcome| outcome.1.verdict != Verdict::Holds)
        {
            progress.warn(format!(
                "`{}` is or installs a handler that may recover from an abort, so the paths that abort count too; \
                if none does, allow that function",
                handler.plain()
            ));
        }
        if let Some(advice) = self.missing_code(task).map(advice::about_missing_code) {
            outcomes.iter_mut().for_each(|outcome| outcome.1.doubt_exits(&advice));
            if task.wants_each_place() && outcomes.iter().any(|outcome| outcome.1.verdict != Verdict::Holds) {
                progress.warn(advice);
            }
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
    let name_index = NameIndex::new(module, names, options.library());
    let tasks =
        plan(&source, (&name_index, options.library()), absent_exports, rules, &mut progress.findings);
    let (searches, mut status, mut is_first) = (plan::merged(&tasks), Ok(()), true);
    let verdicts = progress.findings.results.len();
    let mut survey = (verdicts > FEW_FAILURES).then_some(Survey { verdicts, is_lost: false });
    let (instructions, mut is_spared) =
        (module.definitions().map(|(_, body)| body.inst_count()).sum(), false);
    if progress.has_open(&searches) {
        passes::examine(module, names, options, |pass| {
            // The failures that settled the survey may all be cleared now, unless one of them was certain.
            let retries = is_spared && survey.is_some_and(|survey| !survey.is_lost);
            is_spared &= !retries;
            let checker =
                Checker { pass, seeker: Seeker::new(pass, &name_index), surroundings, survey, retries };
            // A function that is entered again may be another copy of it, which hides the cycle.
            let suited: Vec<&Task<'_>> = searches
                .iter()
                .filter(|task| !(pass.has_copies && task.requirement.is_about_recursion()))
                .collect();
            status = (0..suited.len())
                .try_for_each(|at| checker.run(suited[at], &suited[at + 1..], &mut progress));
            let is_open = progress.has_open(&searches);
            let gives_up =
                std::mem::take(&mut is_first) && progress.has_clearly_failed(&searches, instructions);
            is_spared |= is_open && gives_up;
            if let Some(survey) = &mut survey {
                is_spared |= checker.seeker.searcher().has_saved_steps(*survey);
                survey.is_lost |= checker.seeker.searcher().is_lost(*survey);
            }
            status.is_err() || !is_open || gives_up
        });
    }
    status?;
    if is_spared {
        progress.warn(SPARED.into());
    }
    let Progress { mut findings, mut places, .. } = progress;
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
