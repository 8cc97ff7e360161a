//! Picks functions by name.

use attrium_frontend::printable;
use attrium_ir::{GlobalId, Module};
use globset::{GlobBuilder, GlobMatcher};
use rayon::prelude::*;

use crate::demangle::plain;
use crate::{Name, Names};

const MAX_SUGGESTIONS: usize = 5;
const LEAST_LIKENESS: f64 = 0.6;

/// A name, in which `*` stands for any text and `?` for one character.
#[derive(Clone, Debug)]
pub struct Pattern {
    text: String,
    glob: Option<GlobMatcher>,
    /// If it is a path whose last part says anything: that part, without parameters.
    last_part: Option<Box<Pattern>>,
}

/// A pattern that matches no function definition.
#[derive(Clone, Debug, thiserror::Error)]
#[error("no function definition matches `{}`{}", printable(.pattern), printable(.advice))]
pub struct NoMatch {
    pattern: String,
    advice: String,
}

/// A name, and each end of it that follows a `::`.
fn endings(name: &str) -> impl Iterator<Item = &str> {
    std::iter::once(name).chain(name.match_indices("::").map(move |(at, _)| &name[at + 2..]))
}

impl Pattern {
    /// A leading `@` is left out.
    pub fn new(text: &str) -> Self {
        let text = text.strip_prefix('@').unwrap_or(text);
        let piece = |c: char| if "*?".contains(c) { c.to_string() } else { globset::escape(&c.to_string()) };
        let mut glob: String = text.chars().map(piece).collect();
        while glob.contains("**") {
            glob = glob.replace("**", "*");
        }
        let glob =
            text.contains(['*', '?']).then(|| GlobBuilder::new(&glob).backslash_escape(false).build().ok());
        let path = plain(text);
        let last = path.split('(').next().and_then(|path| path.rsplit_once("::")).map(|split| split.1);
        let last_part =
            last.filter(|last| last.contains(char::is_alphanumeric)).map(|last| Self::new(last).into());
        Self { last_part, text: text.into(), glob: glob.flatten().map(|glob| glob.compile_matcher()) }
    }

    fn fits(&self, spelling: &str) -> bool {
        spelling == self.text || self.glob.as_ref().is_some_and(|glob| glob.is_match(spelling))
    }

    /// Whether it matches a callee. If it is a path, its first parts may be left out.
    pub fn matches(&self, name: &Name) -> bool {
        name.spellings().any(|spelling| self.fits(spelling))
            || (self.text.contains("::") && endings(name.plain()).any(|ending| self.fits(ending)))
            || (name.is_last_part && self.last_part.as_ref().is_some_and(|last| last.fits(name.plain())))
    }

    /// Whether it may mean a function that has been inlined.
    pub(crate) fn may_mean(&self, name: &Name) -> bool {
        self.matches(name) || (self.glob.is_none() && endings(name.plain()).any(|ending| self.fits(ending)))
    }

    /// The definitions that it means, in order: those that it names exactly, or else those that it matches, or else
    /// those whose path ends in a match.
    pub fn definitions(&self, module: &Module, names: &Names) -> Result<Vec<GlobalId>, NoMatch> {
        let tests: [&(dyn Fn(&Name) -> bool + Sync); 3] = [
            &|name| name.spellings().any(|spelling| spelling == self.text),
            &|name| name.spellings().any(|spelling| self.fits(spelling)),
            &|name| endings(name.plain()).any(|ending| self.fits(ending)),
        ];
        for test in tests {
            let defined =
                names.of_functions().filter(|&(name, id)| module[id].body().is_some() && test(name));
            let mut found: Vec<GlobalId> = defined.map(|entry| entry.1).collect();
            found.sort_unstable();
            found.dedup();
            if !found.is_empty() {
                return Ok(found);
            }
        }
        Err(NoMatch { pattern: self.text.clone(), advice: self.advice(module, names) })
    }

    /// The names that it most resembles, as a clause; empty if there are none.
    pub fn near_matches(&self, names: &Names, is_candidate: impl Fn(GlobalId) -> bool + Sync) -> String {
        let wanted = self.text.replace(['*', '?'], "").to_lowercase();
        let likeness = |name: &Name| {
            let name = name.plain().to_lowercase();
            let is_part = wanted.len() > 2 && name.contains(&wanted);
            let close = endings(&name).filter(|ending| ending.len() <= 2 * wanted.len());
            let best = close
                .map(|ending| strsim::normalized_damerau_levenshtein(ending, &wanted))
                .fold(0.0, f64::max);
            if is_part { best.max(LEAST_LIKENESS) } else { best }
        };
        let candidates = names.of_functions().filter(|entry| is_candidate(entry.1));
        let mut near: Vec<_> = candidates
            .map(|(name, _)| (likeness(name), name.plain()))
            .filter(|near| near.0 >= LEAST_LIKENESS)
            .collect();
        near.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
        near.dedup();
        let listed: Vec<_> = near.iter().take(MAX_SUGGESTIONS).map(|near| format!("`{}`", near.1)).collect();
        if listed.is_empty() { String::new() } else { format!("; did you mean {}?", listed.join(", ")) }
    }

    fn advice(&self, module: &Module, names: &Names) -> String {
        if names.of_functions().any(|(name, _)| self.matches(name)) {
            return "; it is only declared, so give the file that defines it too".into();
        }
        let near = self.near_matches(names, |id| module[id].body().is_some());
        format!(
            " (a function has no IR if it is inlined everywhere, or generic and never instantiated){near}"
        )
    }
}

impl std::fmt::Display for Pattern {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.text)
    }
}
