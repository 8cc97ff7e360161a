//! Why an input could not be read.

use std::fmt;

use crate::{is_unprintable, printable, printable_lines};

/// The most characters of a source line that an error shows on either side of its column.
const CONTEXT: usize = 100;

/// A place in a text input.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// The line, from 1.
    pub line: usize,
    /// The column in characters, from 1.
    pub column: usize,
    /// The line, or the part of a long one around the column, with control characters replaced.
    pub source_line: String,
    /// How many characters of `source_line` come before the column.
    pub caret: usize,
}

impl Location {
    /// The place of the byte at `offset` in `source`.
    pub fn of(source: &[u8], offset: usize) -> Self {
        let (before, after) = source.split_at(offset.min(source.len()));
        let ends_line = |&at: &usize| !source[at..].starts_with(b"\r\n");
        let line = memchr::memchr2_iter(b'\n', b'\r', before).filter(ends_line).count() + 1;
        let before = match memchr::memchr2_iter(b'\n', b'\r', before).rfind(ends_line) {
            Some(newline) => &before[newline + 1..],
            None => before.strip_prefix("\u{feff}".as_bytes()).unwrap_or(before),
        };
        let after = &after[..memchr::memchr2(b'\n', b'\r', after).unwrap_or(after.len())];
        let before = String::from_utf8_lossy(before);
        let after = String::from_utf8_lossy(&after[..after.len().min(4 * CONTEXT + 4)]);
        let column = before.chars().count() + 1;
        let hidden = (column - 1).saturating_sub(CONTEXT);
        let shown = |c: char| if is_unprintable(c) && c != '\t' { char::REPLACEMENT_CHARACTER } else { c };
        let mut source_line = String::from(if hidden > 0 { "..." } else { "" });
        source_line.extend(before.chars().skip(hidden).map(shown));
        let caret = source_line.chars().count();
        source_line.extend(after.chars().take(CONTEXT).map(shown));
        if after.chars().count() > CONTEXT {
            source_line.push_str("...");
        }
        Self { line, column, source_line, caret }
    }
}

/// A fault in an input: the file, the place in it if it is text, and what is wrong.
///
/// It displays as `FILE:LINE:COLUMN: error: MESSAGE` with the source line and a caret below, or as
/// `FILE: error: MESSAGE`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    file: String,
    location: Option<Location>,
    message: String,
    hint: Option<String>,
}

impl Error {
    /// An error about a file as a whole, or one that is not text.
    pub fn new(file: impl Into<String>, message: impl Into<String>) -> Self {
        Self(Box::new(Details { file: file.into(), location: None, message: message.into(), hint: None }))
    }

    /// An error at the byte `offset` of the text `source`.
    pub fn at(file: impl Into<String>, source: &[u8], offset: usize, message: impl Into<String>) -> Self {
        let mut error = Self::new(file, message);
        error.0.location = Some(Location::of(source, offset));
        error
    }

    /// The same error with a way to put it right, which displays as a last line.
    #[must_use]
    pub fn with_hint(mut self, hint: Option<String>) -> Self {
        self.0.hint = hint;
        self
    }

    /// The name of the input.
    pub fn file(&self) -> &str {
        &self.0.file
    }

    /// The place in it, if it is text.
    pub fn location(&self) -> Option<&Location> {
        self.0.location.as_ref()
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.0.message
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { file, location, message, hint } = &*self.0;
        let (file, message) = (printable(file), printable_lines(message));
        let hint = hint.as_ref().map(|hint| format!("\nhint: {}", printable_lines(hint))).unwrap_or_default();
        let Some(Location { line, column, source_line, caret }) = location else {
            return write!(f, "{file}: error: {message}{hint}");
        };
        let indent: String =
            source_line.chars().take(*caret).map(|c| if c == '\t' { c } else { ' ' }).collect();
        write!(f, "{file}:{line}:{column}: error: {message}\n{source_line}\n{indent}^{hint}")
    }
}

impl std::error::Error for Error {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_caret_stands_under_the_column() {
        let source = "first\r\n\té x\r\nlast";
        let error = Error::at("a.ll", source.as_bytes(), source.find('x').unwrap(), "bad");
        assert_eq!(error.to_string(), "a.ll:2:4: error: bad\n\té x\n\t  ^");
    }

    #[test]
    fn a_long_line_is_cut_around_the_column() {
        let location = Location::of(&[b'a'; 10_000], 5_000);
        assert_eq!((location.column, location.caret, location.source_line.len()), (5_001, 103, 206));
    }
}
