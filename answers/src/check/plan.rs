//! Finds the code that each rule is about: the matching definitions, and what has been inlined.

use std::collections::BTreeMap;

use attrium_ir::{GlobalId, MdId};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Findings, Requirement, Rule};
use crate::{Name, Names, Pattern, Source};

/// One function that a requirement is about.
pub(super) struct Target {
    /// Its definition, unless it is inlined everywhere.
    pub function: Option<GlobalId>,
    /// The debug info of the inlined copies that the definition does not stand for.
    pub inlined: Vec<MdId>,
    pub finding: usize,
}

/// One requirement of one rule.
pub(super) struct Task<'r> {
    pub rule: &'r Rule,
    pub requirement: &'r Requirement,
    pub targets: Vec<Target>,
}

/// What the patterns of a rule match.
#[derive(Default)]
struct Matches<'p> {
    definitions: BTreeMap<GlobalId, Vec<MdId>>,
    only_inlined: BTreeMap<&'p str, (&'p Name, Vec<MdId>)>,
}

struct Planner<'p> {
    source: &'p Source<'p>,
    names: &'p Names,
    inlined: Vec<(MdId, Name)>,
}

impl Planner<'_> {
    /// Adds what one pattern matches, or says why that is nothing to check.
    fn add<'p>(&'p self, rule: &Rule, pattern: &Pattern, matches: &mut Matches<'p>) -> Result<(), String> {
        let (source, is_exception) =
            (self.source, |name: &Name| rule.allow.iter().any(|allowed| allowed.names(name)));
        let inlined: Vec<_> = self.inlined.iter().filter(|entry| pattern.may_mean(&entry.1)).collect();
        let mut found = match pattern.definitions(source.module, self.names) {
            Err(error) if inlined.is_empty() => return Err(error.to_string()),
            found => found.unwrap_or_default(),
        };
        let mut by_name: FxHashMap<&str, Vec<GlobalId>> = FxHashMap::default();
        for &function in &found {
            let (name, path) = (source.name(function), source.name(function).short());
            let spellings: FxHashSet<&str> =
                [name.whole(), path.rsplit("::").next().unwrap_or(path)].into_iter().collect();
            spellings.into_iter().for_each(|spelling| by_name.entry(spelling).or_default().push(function));
        }
        found.retain(|&function| !is_exception(source.name(function)));
        found.iter().for_each(|&function| _ = matches.definitions.entry(function).or_default());
        let mut has_inlined = false;
        for (id, name) in inlined.into_iter().filter(|entry| !is_exception(&entry.1)) {
            let Some(functions) = by_name.get(name.whole()) else {
                matches.only_inlined.entry(name.whole()).or_insert((name, Vec::new())).1.push(*id);
                has_inlined = true;
                continue;
            };
            // A visible function is judged for any caller, which covers its copies.
            for function in functions.iter().filter(|&&function| source.module[function].linkage.is_local()) {
                matches.definitions.get_mut(function).into_iter().for_each(|copies| copies.push(*id));
            }
        }
        let lacks_position =
            |requirement: &&Requirement| !found.iter().any(|&function| self.applies(requirement, function));
        match rule.requirements.iter().find(lacks_position) {
            _ if has_inlined => Ok(()),
            _ if found.is_empty() => Err("the rule allows every function that it is about".into()),
            Some(requirement) => Err(format!("it has no position at which `{requirement}` can hold")),
            None => Ok(()),
        }
    }

    fn applies(&self, requirement: &Requirement, function: GlobalId) -> bool {
        !matches!(requirement, Requirement::Fact(fact) if fact.claims(self.source.module, function).is_empty())
    }
}

/// The tasks, each with an undecided finding for each function. A pattern that matches none gets a finding too.
pub(super) fn plan<'r>(
    source: &Source<'_>,
    names: &Names,
    rules: &'r [Rule],
    findings: &mut Findings,
) -> Vec<Task<'r>> {
    let inlined =
        source.places.all_inlined().into_par_iter().map(|id| (id, source.places.name_of_subprogram(id)));
    let (planner, mut tasks) = (Planner { source, names, inlined: inlined.collect() }, Vec::new());
    for rule in rules.iter().filter(|rule| !rule.requirements.iter().all(Requirement::is_about_data)) {
        let mut matches = Matches::default();
        for pattern in &rule.functions {
            planner
                .add(rule, pattern, &mut matches)
                .unwrap_or_else(|message| findings.add_missing(rule, pattern, message));
        }
        for requirement in rule.requirements.iter().filter(|each| !each.is_about_data()) {
            let defined = matches.definitions.iter().filter(|entry| planner.applies(requirement, *entry.0));
            let defined = defined.map(|(&id, inlined)| (Some(id), source.name(id), inlined));
            let target = |(function, name, inlined): (Option<GlobalId>, &Name, &Vec<MdId>)| {
                let place = function.and_then(|function| source.places.of_function(function));
                Target {
                    function,
                    inlined: inlined.clone(),
                    finding: findings.add(rule, requirement, name, place),
                }
            };
            let only_inlined = matches.only_inlined.values().map(|(name, inlined)| (None, *name, inlined));
            tasks.push(Task {
                rule,
                requirement,
                targets: defined.chain(only_inlined).map(target).collect(),
            });
            findings.warnings.extend(requirement.warning(source, names));
        }
    }
    tasks
}
