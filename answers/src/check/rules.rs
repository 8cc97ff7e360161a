//! Rules, and the TOML files that hold them. `docs/using/check.md` defines the format.

use std::fmt;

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
}

impl Requirement {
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
    allow: Entry,
    #[serde(default)]
    include_exits: bool,
}

#[derive(Deserialize)]
struct Header {
    version: Option<Spanned<u32>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: Option<u32>,
    #[serde(default)]
    rule: Vec<Spanned<Table>>,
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

fn rule(table: Spanned<Table>, place: Place) -> Result<Rule, Mistake> {
    let (start, table) = (table.span().start, table.into_inner());
    let mut requirements = parse_each(table.require, |fact| Fact::parse(fact).map(Requirement::Fact))?;
    requirements.extend(parse_each(table.never_calls, |callees| {
        Callees::parse(callees).map(Requirement::NeverCalls)
    })?);
    requirements.extend(parse_each(table.never_receives, |text| {
        Ok::<_, String>(Requirement::NeverReceives(text.into()))
    })?);
    let functions = parse_each(table.function, |pattern| Ok::<_, String>(Pattern::new(pattern)))?;
    if functions.is_empty() {
        return Err((start, "this rule has no `function`".into()));
    } else if requirements.is_empty() {
        return Err((
            start,
            "this rule asks nothing; give it `require`, `never-calls` or `never-receives`".into(),
        ));
    }
    let allow = parse_each(table.allow, Callees::parse)?;
    Ok(Rule {
        name: table.name,
        place: Some(place),
        functions,
        requirements,
        allow,
        include_exits: table.include_exits,
    })
}

fn rules(file: &str, text: &str) -> Result<Vec<Rule>, Mistake> {
    let mistake = |error: toml::de::Error| {
        (error.span().map_or(0, |span| span.start), error.message().trim_end().to_owned())
    };
    if let Some(version) =
        toml::from_str::<Header>(text).map_err(mistake)?.version.filter(|v| *v.get_ref() != VERSION)
    {
        return Err((version.span().start, format!("this release reads rules of version {VERSION} only")));
    }
    let tables = toml::from_str::<File>(text).map_err(mistake)?.rule;
    if tables.is_empty() {
        return Err((0, "there is no `[[rule]]` here".into()));
    }
    let line_starts: Vec<usize> = text.match_indices('\n').map(|(at, _)| at + 1).collect();
    let placed = |table: Spanned<Table>| {
        let at = table.get_ref().function.as_ref().map_or(table.span(), Spanned::span).start;
        let line = line_starts.partition_point(|&start| start <= at) + 1;
        rule(table, Place::at_line(file.as_ref(), line as u32))
    };
    tables.into_iter().map(placed).collect()
}

/// Reads a rules file.
pub fn read_rules(file: &str, bytes: &[u8]) -> Result<Vec<Rule>, Error> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let text = std::str::from_utf8(bytes)
        .map_err(|error| (error.valid_up_to(), "a rules file must be UTF-8".into()));
    text.and_then(|text| rules(file, text))
        .map_err(|(offset, message)| Error::at(file, bytes, offset, message))
}
