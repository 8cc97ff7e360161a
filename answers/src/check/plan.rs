//! Finds the code that each rule is about: the matching definitions, and what has been inlined.

use std::collections::{BTreeMap, BTreeSet};

use attrium_ir::{GlobalId, MdId};
use attrium_program::models::Models;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::seeker::{NameIndex, SearchOptions};
use super::{Callees, Findings, Requirement, Rule};
use crate::public::Export;
use crate::{Name, Names, Pattern, Source};

const NO_CODE: &str =
    "could not be ruled out: it has no code here, as a generic function with no instance has none";

/// One function that a requirement is about.
#[derive(Clone)]
pub(super) struct Target {
    /// Its definition, unless it is inlined everywhere.
    pub function: Option<GlobalId>,
    /// The debug info of the inlined copies that the definition does not stand for.
    pub inlined: Vec<MdId>,
    pub finding: usize,
    /// Whether only wildcards have picked it.
    pub is_by_wildcard: bool,
    pub is_async_body: bool,
    /// Whether it stands for a generic function that the users of a library may instantiate in other ways.
    pub has_other_instances: bool,
}

/// One requirement of one rule.
pub(super) struct Task<'r> {
    pub rule: &'r Rule,
    pub requirement: &'r Requirement,
    pub targets: Vec<Target>,
}

impl Task<'_> {
    /// What the rule says of how to search.
    pub fn search_options(&self) -> SearchOptions<'_> {
        SearchOptions {
            allow: &self.rule.allow,
            includes_exits: self.rule.include_exits,
            ..SearchOptions::default()
        }
    }

    /// Whether each place that breaks the requirement gets a finding.
    pub fn wants_each_place(&self) -> bool {
        (self.rule.all || self.rule.baseline.is_some()) && self.requirement.has_places()
    }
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
    inlined: &'p [(MdId, Name)],
    /// The definitions that each pattern of the rules spells exactly, so that many rules take one pass over the names.
    spelled: FxHashMap<String, Vec<GlobalId>>,
    /// Likewise, the numbers of the inlined functions that have each key of those patterns.
    inlined_by_key: FxHashMap<&'p str, Vec<usize>>,
}

fn inlined_by_key<'r>(inlined: &[(MdId, Name)], rules: &'r [Rule]) -> FxHashMap<&'r str, Vec<usize>> {
    let patterns = rules.iter().flat_map(|rule| &rule.functions).filter(|pattern| !pattern.has_wildcard());
    let mut found: FxHashMap<_, _> = patterns.flat_map(Pattern::keys).map(|key| (key, Vec::new())).collect();
    for (number, (_, name)) in inlined.iter().enumerate().take(if found.is_empty() { 0 } else { usize::MAX })
    {
        for key in Pattern::keys_of(name) {
            found.get_mut(key).into_iter().for_each(|numbers| numbers.push(number));
        }
    }
    found
}

fn spelled(source: &Source<'_>, names: &Names, rules: &[Rule]) -> FxHashMap<String, Vec<GlobalId>> {
    let patterns = rules.iter().flat_map(|rule| &rule.functions);
    let mut found: FxHashMap<String, Vec<GlobalId>> =
        patterns.map(|pattern| (pattern.to_string(), Vec::new())).collect();
    let defined = names.of_functions().filter(|entry| source.module[entry.1].body().is_some());
    let hits = defined.flat_map_iter(|(name, id)| {
        name.spellings().filter(|&it| found.contains_key(it)).map(move |it| (id, it))
    });
    for (id, spelling) in hits.collect::<BTreeSet<_>>() {
        found.entry(spelling.into()).or_default().push(id);
    }
    found
}

impl Planner<'_> {
    /// Adds what one pattern matches, or says why that is nothing to check.
    fn add<'p>(&'p self, rule: &Rule, pattern: &Pattern, matches: &mut Matches<'p>) -> Result<(), String> {
        let (source, is_exception) =
            (self.source, |name: &Name| rule.allow.iter().any(|allowed| allowed.names(name)));
        let exact = self.spelled.get(&*pattern.to_string()).filter(|ids| !ids.is_empty());
        let is_defined_match =
            |(name, id): (&Name, GlobalId)| source.module[id].body().is_some() && pattern.spells(name);
        let is_taken = exact.is_some() || self.names.of_functions().any(is_defined_match);
        let candidates: BTreeSet<usize> = match pattern.has_wildcard() {
            true => (0..self.inlined.len()).collect(),
            false => pattern.keys().flat_map(|key| &self.inlined_by_key[key]).copied().collect(),
        };
        let candidates = candidates.into_iter().map(|number| &self.inlined[number]);
        let inlined: Vec<_> = candidates.filter(|entry| pattern.may_mean(&entry.1, is_taken)).collect();
        let mut found =
            match exact.cloned().map_or_else(|| pattern.definitions(source.module, self.names), Ok) {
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
    (name_index, models): (&NameIndex<'_>, &Models),
    absent_exports: &[Export],
    rules: &'r [Rule],
    findings: &mut Findings,
) -> Vec<Task<'r>> {
    let (names, inlined, mut tasks) = (name_index.names, &name_index.inlined, Vec::new());
    let (spelled, inlined_by_key) = (spelled(source, names, rules), inlined_by_key(inlined, rules));
    let (planner, mut absences) =
        (Planner { source, names, inlined, spelled, inlined_by_key }, FxHashMap::default());
    let is_library = source.module.find_global("main").is_none();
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
                let names_it = |pattern: &&Pattern| pattern.may_mean(name, false);
                Target {
                    is_by_wildcard: rule.functions.iter().filter(names_it).all(Pattern::has_wildcard),
                    is_async_body: name.is_async_body,
                    has_other_instances: is_library
                        && name.is_instance
                        && !rule.functions.iter().filter(names_it).any(Pattern::is_of_instance),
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
            if rule.functions.iter().any(Pattern::is_public) {
                for export in absent_exports {
                    let name = Name::of(export.name.clone());
                    if !rule.allow.iter().any(|allowed| allowed.ends_in(&export.name)) {
                        let index = findings.add(rule, requirement, &name, Some(export.place()));
                        findings.results[index].message = NO_CODE.into();
                    }
                }
            }
            let Requirement::NeverCalls(callees) = requirement else { continue };
            for member in callees.members() {
                let Callees::Matching(pattern) = member else { continue };
                match absences
                    .entry(pattern.to_string())
                    .or_insert_with(|| name_index.absence(pattern, models))
                    .clone()
                {
                    Some(Ok(warning)) => findings.warnings.push(warning),
                    Some(Err(message)) => findings.add_missing(rule, pattern, message),
                    None => {}
                }
            }
        }
    }
    tasks
}

/// Joins the tasks that differ only in their functions, so that they share one search.
pub(super) fn merged<'r>(tasks: &[Task<'r>]) -> Vec<Task<'r>> {
    let mut merged: BTreeMap<_, Task<'r>> = BTreeMap::new();
    for task in tasks {
        let Task { rule, requirement, ref targets } = *task;
        let allow: Vec<String> = rule.allow.iter().map(Callees::to_string).collect();
        let is_about_async = targets.iter().any(|target| target.is_async_body);
        let key =
            (requirement.to_string(), allow, rule.include_exits, task.wants_each_place(), is_about_async);
        merged
            .entry(key)
            .or_insert(Task { rule, requirement, targets: Vec::new() })
            .targets
            .extend_from_slice(targets);
    }
    merged.into_values().collect()
}
