//! Picks functions by name.

use attrium_frontend::printable;
use attrium_ir::{GlobalId, Module};
use attrium_program::source::demangle::{before_redirection, plain};
use rayon::prelude::*;

use crate::{Name, Names};

const MAX_SUGGESTIONS: usize = 5;
const LEAST_LIKENESS: f64 = 0.6;

/// A name, in which `*` stands for any text and `?` for one character.
#[derive(Clone, Debug)]
pub struct Pattern {
    text: String,
    has_wildcard: bool,
    /// If it is a path whose last part says anything: that part, without parameters.
    last_part: Option<Box<Pattern>>,
    /// Whether it is `@public`, which goes by no name.
    is_public: bool,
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

/// What is left of `text` after a start that fits `piece`, in which `?` is any character.
fn after<'t>(piece: &str, text: &'t str) -> Option<&'t str> {
    let mut rest = text.chars();
    piece
        .chars()
        .all(|wanted| rest.next().is_some_and(|it| it == wanted || wanted == '?'))
        .then_some(rest.as_str())
}

fn fits_wildcards(pattern: &str, text: &str) -> bool {
    let Some((first, pattern)) = pattern.split_once('*') else { return after(pattern, text) == Some("") };
    let Some(rest) = after(first, text) else { return false };
    let (middle, last) = pattern.rsplit_once('*').unwrap_or(("", pattern));
    let mut rest = rest.chars();
    if !last.chars().rev().all(|wanted| rest.next_back().is_some_and(|it| it == wanted || wanted == '?')) {
        return false;
    }
    // Each piece between two stars is best taken as early as it fits.
    let mut pieces = middle.split('*').filter(|piece| !piece.is_empty());
    let found = pieces.try_fold(rest.as_str(), |rest, piece| match piece.contains('?') {
        true => rest.char_indices().find_map(|(at, _)| after(piece, &rest[at..])),
        false => rest.split_once(piece).map(|split| split.1),
    });
    found.is_some()
}

/// Whether two words differ by no more than a slip of the keyboard would make them.
pub(crate) fn is_slip(typed: &str, meant: &str) -> bool {
    let allowed = match typed.len() {
        ..=3 => 0,
        4..=9 => 1,
        _ => 2,
    };
    typed.len().abs_diff(meant.len()) <= allowed && strsim::damerau_levenshtein(typed, meant) <= allowed
}

impl Pattern {
    /// Spaces around it are left out, and so is a leading `@` unless it is `@public`.
    pub fn new(text: &str) -> Self {
        let text = text.trim();
        if text == "@public" {
            return Self { text: text.into(), has_wildcard: false, last_part: None, is_public: true };
        }
        let text = text.strip_prefix('@').unwrap_or(text);
        let path = plain(text);
        let last = path.split('(').next().and_then(|path| path.rsplit_once("::")).map(|split| split.1);
        let last_part =
            last.filter(|last| last.contains(char::is_alphanumeric)).map(|last| Self::new(last).into());
        Self { last_part, text: text.into(), has_wildcard: text.contains(['*', '?']), is_public: false }
    }

    /// Whether it is `@public`.
    pub(crate) fn is_public(&self) -> bool {
        self.is_public
    }

    fn fits(&self, spelling: &str) -> bool {
        if self.has_wildcard { fits_wildcards(&self.text, spelling) } else { spelling == self.text }
    }

    /// Whether it has a `*` or a `?`.
    pub(crate) fn has_wildcard(&self) -> bool {
        self.has_wildcard
    }

    /// A text that is part of each spelling that it [matches](Self::matches), and of few others: not one bare word, if
    /// it has more.
    pub(crate) fn telling_part(&self) -> &str {
        self.text
            .split(['*', '?'])
            .max_by_key(|part| (part.contains(['_', ':']), part.len()))
            .unwrap_or_default()
    }

    /// Whether it has generic arguments, and so means one instance.
    pub(crate) fn is_of_instance(&self) -> bool {
        self.text.contains('<')
    }

    /// Whether it matches a name from its start.
    pub(crate) fn spells(&self, name: &Name) -> bool {
        name.spellings().any(|spelling| self.fits(spelling))
    }

    fn fits_ending(&self, name: &Name) -> bool {
        name.paths().flat_map(endings).any(|ending| self.fits(ending))
    }

    /// Whether it means the end of a path. `ffi::*` is the program's own module, and not the standard library's.
    fn means_ending(&self, name: &Name) -> bool {
        let is_standard =
            || ["std::", "core::", "alloc::"].iter().any(|start| name.plain().starts_with(start));
        self.fits_ending(name) && !(self.text.ends_with("::*") && is_standard())
    }

    /// Whether it surely means a function. If it is a path, its first parts may be left out.
    pub fn matches(&self, name: &Name) -> bool {
        self.spells(name) || (self.text.contains("::") && self.means_ending(name))
    }

    /// Whether it may mean a function of which only the last part of the path is known.
    fn fits_last_part(&self, name: &Name) -> bool {
        name.is_last_part && self.last_part.as_ref().is_some_and(|last| last.fits(name.plain()))
    }

    /// Whether a rule that forbids it forbids a function. Where [`Self::matches`] would doubt, this takes it to.
    pub(crate) fn covers(&self, name: &Name) -> bool {
        self.spells(name)
            || self.fits_ending(name)
            || self.fits_last_part(name)
            || name.is_plain_symbol() && before_redirection(name.plain()).is_some_and(|name| self.fits(&name))
    }

    /// Whether it is a whole namespace, which an inlined function of which only the last part is known may be in.
    pub(crate) fn may_contain(&self, name: &Name) -> bool {
        name.is_last_part && self.text.contains("::") && self.last_part.is_none()
    }

    /// Whether it may mean a function that has been inlined. The end of a path counts unless it `is_taken`.
    pub(crate) fn may_mean(&self, name: &Name, is_taken: bool) -> bool {
        self.matches(name)
            || self.fits_last_part(name)
            || (!is_taken && !self.has_wildcard && self.fits_ending(name))
    }

    /// If it has no wildcard, it [may mean](Self::may_mean) only a name that has one of these among its [`Self::keys_of`].
    pub(crate) fn keys(&self) -> impl Iterator<Item = &str> {
        [self].into_iter().chain(self.last_part.as_deref()).map(|pattern| pattern.text.as_str())
    }

    pub(crate) fn keys_of(name: &Name) -> impl Iterator<Item = &str> {
        name.spellings().chain(name.paths().flat_map(endings))
    }

    /// Of a pattern that matches nothing: what was most likely meant, if it looks like a slip.
    pub(crate) fn slip(&self, names: &Names) -> Option<String> {
        let is_in_program = |word: &str| {
            let pattern = Self::new(word);
            names.of_functions().any(|(name, _)| pattern.covers(name))
        };
        let is_list = !self.text.contains(['(', '<']) && !self.text.contains("operator");
        let mut words = self.text.split([',', ' ', '|']).filter(|word| is_list && !word.is_empty());
        if let Some(word) = words.find(|&word| word != self.text && is_in_program(word)) {
            return Some(word.into());
        }
        let wanted = self.text.trim_matches('*').to_lowercase();
        let is_near = |ending: &str| {
            let start = ending.get(..wanted.len()).filter(|_| self.text.ends_with('*')).unwrap_or(ending);
            is_slip(&wanted, &start.to_lowercase())
        };
        let near =
            names.of_functions().map(|entry| entry.0.plain()).filter(|name| endings(name).any(is_near));
        near.min().map(String::from)
    }

    /// The definitions that it means, in order: those that it names exactly, or else those that it matches, or else
    /// those whose path ends in a match.
    pub fn definitions(&self, module: &Module, names: &Names) -> Result<Vec<GlobalId>, NoMatch> {
        if self.is_public {
            let advice = " (no function of your own is visible from outside)".into();
            let found = Some(crate::public::definitions(module, names)).filter(|found| !found.is_empty());
            return found.ok_or_else(|| NoMatch { pattern: self.text.clone(), advice });
        }
        let tests: [&(dyn Fn(&Name) -> bool + Sync); 3] = [
            &|name| name.spellings().any(|spelling| spelling == self.text),
            &|name| self.spells(name),
            &|name| self.means_ending(name),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wildcards_stand_for_any_text_and_for_one_character() {
        for (pattern, fitting, others) in [
            ("*", "a ä::b", ""),
            ("a*a", "aa aba", "a ab ba"),
            ("?b", "ab äb", "b abb"),
            ("*a?c*c", "abcc xaabcyc", "abc acc"),
            ("a**b*c", "abc abbcc", "ac acb"),
            ("[a]*", "[a] [a]b", "a"),
        ] {
            let pattern = Pattern::new(pattern);
            assert!(fitting.split_whitespace().all(|name| pattern.fits(name)), "{pattern}");
            assert!(!others.split_whitespace().any(|name| pattern.fits(name)), "{pattern}");
        }
    }
}
