//! The findings of a check while it runs, and how the outcomes of a function's copies decide one.

use attrium_attributes::why::FEW_FAILURES;
use rustc_hash::{FxHashMap, FxHashSet};

use super::output::{Finding, Findings};
use super::plan::{Target, Task};
use super::rules::Requirement;
use crate::own::Site;
use crate::{Link, Verdict};

const INLINED: &str =
    "could not be ruled out: it is inlined, and a fact can be checked only on a whole function";
const GENERIC: &str =
    "could not be ruled out: it is generic, and only the instances in this library were judged";

/// A large program is analysed again until its verdicts, times its failures beyond a few, exceed this.
const MOST_WEIGHT: usize = 256;

/// In instructions. For a smaller program, that limit is higher in proportion.
const LARGE_PROGRAM: usize = 1 << 15;

/// What is found for one copy of a function, or for one place below it.
#[derive(Clone)]
pub(super) struct Outcome {
    pub verdict: Verdict,
    pub chain: Vec<Link>,
    pub breach: &'static str,
    pub left_out: Vec<Link>,
    pub advice: Option<String>,
    pub site: Option<Site>,
    /// For a limit on the stack: the bound, if there is one.
    pub stack: Option<Option<u64>>,
    /// Whether it is broken, or certain calls lead to a function that has no body. A closer analysis seldom helps then.
    pub is_lasting: bool,
}

impl Outcome {
    pub fn new(verdict: Verdict) -> Self {
        let (chain, left_out, advice, site, stack) = Default::default();
        Self {
            verdict,
            chain,
            breach: "it does",
            left_out,
            advice,
            site,
            stack,
            is_lasting: verdict == Verdict::Broken,
        }
    }

    /// Takes a pass back, if it rests on paths that were left out.
    pub fn doubt_exits(&mut self, advice: &str) {
        if self.verdict == Verdict::Holds && !self.left_out.is_empty() {
            let chain = std::mem::take(&mut self.left_out);
            *self = Self {
                chain,
                advice: Some(advice.into()),
                is_lasting: true,
                ..Self::new(Verdict::Undecided)
            };
        }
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
pub(super) struct Progress {
    pub findings: Findings,
    pub places: FxHashMap<usize, Vec<Finding>>,
    /// How many failures are there to stay, and have no baseline that might excuse them.
    lasting: usize,
}

impl Progress {
    pub fn warn(&mut self, warning: String) {
        let warnings = &mut self.findings.warnings;
        warnings.extend((!warnings.contains(&warning)).then_some(warning));
    }

    pub fn has_open<'t>(&self, tasks: impl IntoIterator<Item = &'t Task<'t>>) -> bool {
        tasks.into_iter().flat_map(|task| &task.targets).any(|target| self.is_open(target.finding))
    }

    /// Whether so much is asked and fails that the rest is not worth another analysis of a program of this size. It always
    /// is while only a few failures are there to stay, or a finding is open of which each place is wanted.
    pub fn has_clearly_failed(&self, tasks: &[Task<'_>], instructions: usize) -> bool {
        let weight = self.lasting.saturating_sub(FEW_FAILURES).saturating_mul(self.findings.results.len());
        weight.saturating_mul(instructions.min(LARGE_PROGRAM)) > MOST_WEIGHT * LARGE_PROGRAM
            && !self.has_open(tasks.iter().filter(|task| task.wants_each_place()))
    }

    pub fn is_open(&self, finding: usize) -> bool {
        let mut all =
            self.places.get(&finding).into_iter().flatten().chain([&self.findings.results[finding]]);
        all.any(|finding| finding.verdict == Verdict::Undecided)
    }

    /// Decides a finding by the outcomes of all its copies.
    pub fn conclude(&mut self, task: &Task<'_>, target: &Target, mut outcomes: Vec<Outcome>) {
        outcomes.sort_by_key(|outcome| std::cmp::Reverse(outcome.badness()));
        let finding = &mut self.findings.results[target.finding];
        let is_unseen = !matches!(task.requirement, Requirement::NeverCalls(_)) && !target.inlined.is_empty();
        let doubt = is_unseen.then_some(INLINED).or(target.has_other_instances.then_some(GENERIC));
        let worst = match task.wants_each_place() {
            true => outcomes.first().cloned(),
            false => outcomes.drain(..).next(),
        };
        let worst = worst.unwrap_or(Outcome::new(Verdict::Unreachable));
        self.lasting += usize::from(worst.is_lasting && !task.wants_each_place());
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
