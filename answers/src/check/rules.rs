//! Rules, and the TOML files that hold them. `docs/using/check.md` defines the format.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use attrium_frontend::Error;
use serde::Deserialize;
use toml::Spanned;

use super::Callees;
use crate::{Fact, Pattern, Place};

const VERSION: u32 = 1;

/// One thing that a rule asks.
#[derive(Clone, Debug)]
pub enum Requirement {
    /// The function has this fact.
    Fact(Fact),
    /// It never reaches these.
    NeverCalls(Callees),
    /// No value with this annotation reaches its arguments.
    NeverReceives(String),
    /// With all that it calls, it uses no more bytes of stack than this.
    MaxStack(u64),
}

/// What some functions must keep to.
#[derive(Clone, Debug, Default)]
pub struct Rule {
    /// What to call it in the output.
    pub name: Option<String>,
    /// Where it is written, if in a file.
    pub place: Option<Place>,
    /// The functions.
    pub functions: Vec<Pattern>,
    /// What it asks of each.
    pub requirements: Vec<Requirement>,
    /// The exceptions: these are not checked, and may be called whatever they do.
    pub allow: Vec<Callees>,
    /// Whether paths that end the process count too.
    pub include_exits: bool,
    /// Whether to report each place that breaks it, and not only the nearest.
    pub all: bool,
    /// The file that lists the findings to excuse.
    pub baseline: Option<PathBuf>,
    /// Whether to write that file anew.
    pub update_baseline: bool,
}

/// What a rules file holds.
#[derive(Default)]
pub struct RulesFile {
    /// Its rules.
    pub rules: Vec<Rule>,
    /// The sets that it defines, after those that it was given.
    pub sets: Vec<Callees>,
}

impl Requirement {
    pub(super) fn is_about_recursion(&self) -> bool {
        match self {
            Self::Fact(fact) => fact.is_about_recursion(),
            Self::NeverCalls(callees) => callees.members().iter().any(|it| matches!(it, Callees::Recursion)),
            _ => false,
        }
    }

    /// Whether each place that breaks it can be listed. If not, a known one would hide a new one, so none is excused.
    pub(super) fn has_places(&self) -> bool {
        match self {
            Self::Fact(fact) => !fact.is_about_recursion(),
            Self::NeverCalls(_) => true,
            _ => false,
        }
    }

    /// Whether it is about what a function is given, and not about what it does.
    pub fn is_about_data(&self) -> bool {
        matches!(self, Self::NeverReceives(_))
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fact(fact) => fact.fmt(f),
            Self::NeverCalls(callees) => write!(f, "never calls {callees}"),
            Self::NeverReceives(text) => write!(f, "never receives {text:?}"),
            Self::MaxStack(bytes) => write!(f, "uses at most {bytes} bytes of stack"),
        }
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
enum Words {
    One(String),
    Many(Vec<String>),
}

type Entry = Option<Spanned<Words>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Table {
    name: Option<String>,
    function: Entry,
    require: Entry,
    never_calls: Entry,
    never_receives: Entry,
    max_stack: Option<u64>,
    allow: Entry,
    #[serde(default)]
    include_exits: bool,
    all: Option<bool>,
    baseline: Option<PathBuf>,
    update_baseline: Option<bool>,
}

#[derive(Deserialize)]
struct Header {
    version: Option<Spanned<u32>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct File {
    #[serde(rename = "version")]
    _version: Option<u32>,
    #[serde(default)]
    rule: Vec<Spanned<Table>>,
    #[serde(default)]
    sets: BTreeMap<String, Spanned<Words>>,
    /// These three are the defaults of its rules.
    all: Option<bool>,
    baseline: Option<PathBuf>,
    update_baseline: Option<bool>,
}

/// A mistake, at a byte offset.
type Mistake = (usize, String);

fn parse_each<T, E: ToString>(entry: Entry, parse: impl Fn(&str) -> Result<T, E>) -> Result<Vec<T>, Mistake> {
    let Some(entry) = entry else { return Ok(Vec::new()) };
    let words = match entry.get_ref() {
        Words::One(word) => std::slice::from_ref(word),
        Words::Many(words) => words,
    };
    words.iter().map(|word| parse(word).map_err(|error| (entry.span().start, error.to_string()))).collect()
}

/// Adds the sets of a file to `known`. One may be made of those above it.
fn define(sets: BTreeMap<String, Spanned<Words>>, known: &mut Vec<Callees>) -> Result<(), Mistake> {
    let mut sets: Vec<_> = sets.into_iter().collect();
    sets.sort_by_key(|set| set.1.span().start);
    for (name, members) in sets {
        let (name, at) = (format!("@{}", name.trim_start_matches('@')), members.span().start);
        if name == "@public" || Callees::parse_with(&name, known).is_ok() {
            return Err((at, format!("there already is a set `{}`", name.escape_debug())));
        }
        let members = parse_each(Some(members), |member| Callees::parse_with(member, known))?;
        let members: Vec<Callees> = members.iter().flat_map(Callees::members).cloned().collect();
        if members.is_empty() {
            return Err((at, "this set has no member".into()));
        }
        known.push(Callees::Union(name, members));
    }
    Ok(())
}

fn rule(table: Spanned<Table>, place: Place, sets: &[Callees]) -> Result<Rule, Mistake> {
    let (start, table) = (table.span().start, table.into_inner());
    let mut requirements = parse_each(table.require, |fact| Fact::parse(fact).map(Requirement::Fact))?;
    requirements.extend(parse_each(table.never_calls, |callees| {
        Callees::parse_with(callees, sets).map(Requirement::NeverCalls)
    })?);
    requirements.extend(parse_each(table.never_receives, |text| {
        Ok::<_, String>(Requirement::NeverReceives(text.into()))
    })?);
    requirements.extend(table.max_stack.map(Requirement::MaxStack));
    let functions = parse_each(table.function, |pattern| Ok::<_, String>(Pattern::new(pattern)))?;
    if functions.is_empty() {
        return Err((start, "this rule has no `function`".into()));
    } else if requirements.is_empty() {
        return Err((
            start,
            "this rule asks nothing; give it `require`, `never-calls`, `never-receives` or `max-stack`"
                .into(),
        ));
    }
    let allow = parse_each(table.allow, |text| Callees::parse_allowed(text, sets))?.concat();
    Ok(Rule {
        name: table.name,
        place: Some(place),
        functions,
        requirements,
        allow,
        include_exits: table.include_exits,
        all: table.all.unwrap_or_default(),
        baseline: table.baseline,
        update_baseline: table.update_baseline.unwrap_or_default(),
    })
}

fn rules(file: &str, text: &str, mut sets: Vec<Callees>) -> Result<RulesFile, Mistake> {
    let mistake = |error: toml::de::Error| {
        (error.span().map_or(0, |span| span.start), error.message().trim_end().to_owned())
    };
    if let Some(version) =
        toml::from_str::<Header>(text).map_err(mistake)?.version.filter(|v| *v.get_ref() != VERSION)
    {
        return Err((version.span().start, format!("this release reads rules of version {VERSION} only")));
    }
    let contents = toml::from_str::<File>(text).map_err(mistake)?;
    if contents.rule.is_empty() && contents.sets.is_empty() {
        return Err((0, "there is no `[[rule]]` here".into()));
    }
    define(contents.sets, &mut sets)?;
    let line_starts: Vec<usize> = text.match_indices('\n').map(|(at, _)| at + 1).collect();
    let placed = |mut table: Spanned<Table>| {
        let own = table.get_mut();
        (own.all, own.update_baseline) =
            (own.all.or(contents.all), own.update_baseline.or(contents.update_baseline));
        let beside = |name: &PathBuf| Path::new(file).parent().unwrap_or("".as_ref()).join(name);
        own.baseline = own.baseline.as_ref().or(contents.baseline.as_ref()).map(beside);
        let at = table.get_ref().function.as_ref().map_or(table.span(), Spanned::span).start;
        let line = line_starts.partition_point(|&start| start <= at) + 1;
        rule(table, Place::at_line(file.as_ref(), line as u32), &sets)
    };
    Ok(RulesFile { rules: contents.rule.into_iter().map(placed).collect::<Result<_, _>>()?, sets })
}

/// Reads a rules file, which may use the `sets` of earlier ones.
pub fn read_rules(file: &str, bytes: &[u8], sets: Vec<Callees>) -> Result<RulesFile, Error> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let text = std::str::from_utf8(bytes)
        .map_err(|error| (error.valid_up_to(), "a rules file must be UTF-8".into()));
    text.and_then(|text| rules(file, text, sets))
        .map_err(|(offset, message)| Error::at(file, bytes, offset, message))
}
