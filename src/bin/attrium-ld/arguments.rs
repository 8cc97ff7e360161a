//! The linker's command line. lld interprets it; only a few options are looked up here.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::Path;

/// How deep response files may nest. One can name itself.
const MAX_DEPTH: usize = 16;

/// The arguments, with response files expanded.
pub struct Arguments {
    pub words: Vec<OsString>,
    had_response_file: bool,
}

/// Splits a response file as LLVM does. Unlike in a shell, a backslash also escapes within single quotes, and
/// `#` starts no comment.
fn split(text: &str) -> Vec<OsString> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut characters = text.trim_start_matches('\u{feff}').chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => word.get_or_insert_default().push(characters.next().unwrap_or('\\')),
            _ if quote == Some(character) => quote = None,
            '"' | '\'' if quote.is_none() => {
                quote = Some(character);
                word.get_or_insert_default();
            }
            ' ' | '\t' | '\r' | '\n' if quote.is_none() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.into_iter().chain(word).map(OsString::from).collect()
}

impl Arguments {
    /// A response file that cannot be expanded is left to lld.
    pub fn new(given: Vec<OsString>) -> Self {
        let mut arguments = Self { words: given, had_response_file: false };
        if arguments.values("rsp-quoting").all(|style| style == "posix") {
            std::mem::take(&mut arguments.words).into_iter().for_each(|word| arguments.add(word, 0));
        }
        arguments
    }

    fn add(&mut self, word: OsString, depth: usize) {
        let path = word.to_str().and_then(|word| word.strip_prefix('@')).filter(|_| depth < MAX_DEPTH);
        match path.and_then(|path| fs::read_to_string(path).ok()) {
            Some(text) => {
                self.had_response_file = true;
                split(&text).into_iter().for_each(|word| self.add(word, depth + 1));
            }
            None => self.words.push(word),
        }
    }

    /// Whether some options may be hidden in a response file.
    pub fn is_incomplete(&self) -> bool {
        self.words.iter().any(|word| word.as_encoded_bytes().starts_with(b"@"))
    }

    /// Each word that is an option, without its one or two dashes, and its index.
    fn options(&self) -> impl Iterator<Item = (usize, &str)> {
        let words = self.words.iter().enumerate();
        words.filter_map(|(index, word)| {
            Some((index, word.to_str()?.strip_prefix('-')?.trim_start_matches('-')))
        })
    }

    /// The position of the last option that is spelt exactly so.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.options().filter(|option| option.1 == name).last().map(|option| option.0)
    }

    /// The value of each `--NAME=VALUE` and `--NAME VALUE`.
    pub fn values<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a OsStr> {
        self.options().filter_map(move |(index, option)| match option.strip_prefix(name)? {
            "" => self.words.get(index + 1).map(OsString::as_os_str),
            rest => rest.strip_prefix('=').map(OsStr::new),
        })
    }

    /// Whether a version script or a linker script, which may hold one, is given.
    pub fn may_set_versions(&self) -> bool {
        self.options()
            .any(|(_, option)| ["version-script", "script", "T"].iter().any(|name| option.starts_with(name)))
    }

    /// What to pass to lld. Arguments that came in a response file may be too long without one.
    pub fn for_lld(&self, response_file: &Path) -> std::io::Result<Vec<OsString>> {
        if !self.had_response_file {
            return Ok(self.words.clone());
        }
        let mut text = Vec::new();
        for word in &self.words {
            text.push(b'"');
            for &byte in word.as_encoded_bytes() {
                text.extend(b"\"\\".contains(&byte).then_some(b'\\'));
                text.push(byte);
            }
            text.extend(b"\"\n");
        }
        fs::write(response_file, text)?;
        Ok(vec![crate::lld::joined("@", response_file)])
    }
}
