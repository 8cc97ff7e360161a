//! The findings of a check, as JSON and as text.

use std::io::{self, Write};
use std::path::PathBuf;

use attrium_frontend::printable;
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Requirement, Rule};
use crate::explain::{Answer, Explanations};
use crate::own::Site;
use crate::{Link, Name, Palette, Pattern, Place, SCHEMA, Verdict};

/// The output of `attrium check`.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Findings {
    /// Always 1.
    schema: u32,
    /// Whether every requirement holds, but for the findings that a baseline excuses.
    pub passed: bool,
    /// One for each requirement on each function. With `--all` or a baseline, one for each place that breaks it.
    pub results: Vec<Finding>,
    /// Under `cargo attrium`: the profile that the verdicts are about.
    pub profile: Option<String>,
    /// What is odd about the rules.
    pub warnings: Vec<String>,
    /// The lines of the baseline that no longer apply.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stale: Vec<String>,
}

/// Whether one function keeps to one requirement.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// The name of the rule, if it has one.
    pub rule: Option<String>,
    /// The function's symbol; or the pattern, if it is missing.
    pub function: String,
    /// Its name in the source.
    pub demangled: String,
    /// Where it is defined.
    pub place: Option<Place>,
    /// The requirement, such as `nofree` or `never calls @alloc`.
    pub requirement: String,
    /// Whether it holds. Every other verdict is a failure.
    pub verdict: Verdict,
    /// The verdict in words.
    pub message: String,
    /// For a failure, the shortest chain to its cause.
    pub chain: Vec<Link>,
    /// If it holds only because paths that end the process are left out: the shortest of those.
    pub left_out: Vec<Link>,
    /// If it is undecided: the one step that would most likely decide it.
    pub advice: Option<String>,
    /// For a limit on the stack: the most bytes that the function can use, if it has a bound.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stack_bytes: Option<u64>,
    /// For a failure, what names it in a baseline and in SARIF. It does not change when lines move.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
    /// Whether a baseline excuses it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub excused: bool,
    #[serde(skip)]
    pub(super) rule_place: Option<Place>,
    /// Where the chain leaves the user's own code.
    #[serde(skip)]
    pub(super) site: Option<Site>,
    /// Whether it is one of a finding for each place.
    #[serde(skip)]
    pub(super) is_of_site: bool,
    /// The file that may excuse it.
    #[serde(skip)]
    pub(super) baseline: Option<PathBuf>,
}

impl Finding {
    pub(crate) fn decide(&mut self, verdict: Verdict, breach: &str, chain: Vec<Link>, left_out: Vec<Link>) {
        let message = match verdict {
            Verdict::Holds => "holds",
            Verdict::Broken => breach,
            Verdict::Undecided | Verdict::Missing => "could not be ruled out",
            Verdict::Unreachable => "it is never called; if code outside calls it, name it with --root",
        };
        (self.verdict, self.message, self.chain, self.left_out) = (verdict, message.into(), chain, left_out);
    }

    /// The function and what is asked of it.
    pub(super) fn title(&self) -> String {
        let rule = self.rule.iter().map(|name| format!(" [{name}]")).collect::<String>();
        format!("{}: {}{rule}", self.demangled, self.requirement)
    }
}

impl Findings {
    /// All of them, with what the output leaves out, for a cache.
    pub fn to_bytes(&self) -> Option<Vec<u8>> {
        let mut shown = serde_json::to_value(self).ok()?;
        shown["stale"] = self.stale.clone().into();
        let mut hidden = Vec::new();
        for (index, Finding { excused, rule_place, site, is_of_site, baseline, .. }) in
            self.results.iter().enumerate()
        {
            shown["results"][index]["excused"] = (*excused).into();
            hidden.push((rule_place, site, is_of_site, baseline));
        }
        serde_json::to_vec(&(shown, hidden)).ok()
    }

    /// Reads what [`Self::to_bytes`] gave.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (mut findings, hidden): (Self, Vec<_>) = serde_json::from_slice(bytes).ok()?;
        for (finding, hidden) in findings.results.iter_mut().zip(hidden) {
            (finding.rule_place, finding.site, finding.is_of_site, finding.baseline) = hidden;
        }
        Some(findings)
    }
}

impl Default for Findings {
    fn default() -> Self {
        let (results, warnings, stale) = Default::default();
        Self { schema: SCHEMA, passed: false, profile: None, results, warnings, stale }
    }
}

impl Findings {
    fn push(&mut self, rule: &Rule, function: String, requirement: String) -> &mut Finding {
        self.results.push_mut(Finding {
            rule: rule.name.clone(),
            demangled: function.clone(),
            function,
            place: None,
            requirement,
            verdict: Verdict::Undecided,
            message: String::new(),
            chain: Vec::new(),
            left_out: Vec::new(),
            advice: None,
            stack_bytes: None,
            fingerprint: None,
            excused: false,
            rule_place: rule.place.clone(),
            site: None,
            is_of_site: false,
            baseline: None,
        })
    }

    /// Adds an undecided finding, and returns its number.
    pub(crate) fn add(
        &mut self,
        rule: &Rule,
        requirement: &Requirement,
        name: &Name,
        place: Option<Place>,
    ) -> usize {
        let finding = self.push(rule, name.symbol.clone(), requirement.to_string());
        (finding.demangled, finding.place) = (name.whole().into(), place);
        finding.baseline = rule.baseline.clone().filter(|_| requirement.has_places());
        self.results.len() - 1
    }

    pub(crate) fn add_missing(&mut self, rule: &Rule, pattern: &Pattern, message: String) {
        let requirements: Vec<String> = rule.requirements.iter().map(Requirement::to_string).collect();
        let finding = self.push(rule, pattern.to_string(), requirements.join(", "));
        (finding.verdict, finding.message) = (Verdict::Missing, message);
    }

    pub(super) fn sum_up(&mut self) {
        self.passed = self.results.iter().all(|finding| finding.verdict == Verdict::Holds || finding.excused);
    }

    /// Prints them for people.
    pub fn print(&self, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
        for finding in self.results.iter().filter(|finding| !finding.excused) {
            let (holds, title) = (finding.verdict == Verdict::Holds, palette.strong(finding.title()));
            let mark = palette.verdict(finding.verdict, if holds { "pass" } else { "FAIL" });
            let message = match finding.stack_bytes {
                _ if !holds => format!(": {}", printable(&finding.message)),
                Some(bytes) => format!(": its bound is {bytes}"),
                None => String::new(),
            };
            writeln!(out, "{mark} {title}{message}")?;
            Link::print_all(&finding.chain, "  ", palette, out)?;
            if let Some(advice) = &finding.advice {
                writeln!(out, "  hint: {}", printable(advice))?;
            }
            if let Some(last) = finding.left_out.last() {
                let note =
                    "  note: paths that abort are left out (--include-exits counts them), such as where";
                writeln!(out, "{} {}", palette.faint(note), palette.faint(&last.text))?;
            }
        }
        for line in &self.stale {
            writeln!(out, "{} {}", palette.strong("no longer applies:"), printable(line))?;
        }
        let excused = self.results.iter().filter(|finding| finding.excused).count();
        let known = if excused > 0 { format!(", {excused} excused by the baseline") } else { String::new() };
        let passed = self.results.iter().filter(|finding| finding.verdict == Verdict::Holds).count();
        let profile = self
            .profile
            .iter()
            .map(|name| format!(", in the {} profile", printable(name)))
            .collect::<String>();
        writeln!(out, "{passed} passed, {} failed{known}{profile}", self.results.len() - passed - excused)
    }
}

impl From<Finding> for Answer {
    fn from(finding: Finding) -> Self {
        let chain = if finding.verdict == Verdict::Holds { finding.left_out } else { finding.chain };
        let outcome = if chain.is_empty() { "holds" } else { "holds, but for paths that abort" };
        let mut answer = Self::new(finding.requirement, finding.verdict, chain);
        answer.outcome = outcome;
        answer
    }
}

impl Explanations {
    /// Adds what a check has found of the functions that are being explained.
    pub fn add_findings(&mut self, findings: Findings) {
        let places: FxHashMap<String, usize> =
            self.functions.iter().map(|function| function.name.clone()).zip(0..).collect();
        for finding in findings.results {
            if let Some(&place) = places.get(&finding.function) {
                self.functions[place].facts.push(finding.into());
            }
        }
    }
}
