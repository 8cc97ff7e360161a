//! The words of a summary's lines. Strings and symbols are spelled as in LLVM's IR.

use std::fmt::Write;
use std::str::FromStr;

/// A mistake in a summary. The line and the column count from 1.
#[derive(Debug)]
pub struct Fault {
    pub line: usize,
    pub column: usize,
    pub message: String,
}

pub(super) type Result<T> = std::result::Result<T, Fault>;

/// Any bytes, between quotes and on one line.
pub fn quote(bytes: impl AsRef<[u8]>) -> String {
    let mut text = String::from('"');
    for &byte in bytes.as_ref() {
        match byte {
            b' '..=b'~' if byte != b'"' && byte != b'\\' => text.push(byte.into()),
            _ => _ = write!(text, "\\{byte:02X}"),
        }
    }
    text + "\""
}

/// A name after its `@`.
pub fn symbol(name: &[u8]) -> String {
    let is_plain = name.first().is_some_and(|first| !first.is_ascii_digit())
        && name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_.$".contains(byte));
    format!("@{}", if is_plain { String::from_utf8_lossy(name).into() } else { quote(name) })
}

pub(super) fn unquote(word: &str) -> Option<Vec<u8>> {
    let mut parts = word.strip_prefix('"')?.strip_suffix('"')?.split('\\');
    let mut bytes = parts.next()?.as_bytes().to_vec();
    for part in parts {
        let (code, rest) = part.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(code, 16).ok()?);
        bytes.extend(rest.bytes());
    }
    Some(bytes)
}

pub(super) fn name_of(word: &str) -> Option<Box<[u8]>> {
    let name = word.strip_prefix('@').filter(|name| !name.is_empty())?;
    Some(if name.starts_with('"') { unquote(name)?.into() } else { name.as_bytes().into() })
}

/// Splits a word at the first `separator` that is outside quotes.
pub(super) fn split(word: &str, is_separator: impl Fn(char) -> bool) -> (&str, &str) {
    let mut is_quoted = false;
    let end = word.find(|c| {
        is_quoted ^= c == '"';
        !is_quoted && is_separator(c)
    });
    word.split_at(end.unwrap_or(word.len()))
}

/// A line, and how much of it has been read.
#[derive(Clone, Copy)]
pub(super) struct Line<'t> {
    text: &'t str,
    pub number: usize,
    pub is_indented: bool,
    at: usize,
    last: usize,
}

/// The lines that are neither blank nor comments.
pub(super) fn lines(text: &str, lines_before: usize) -> impl Iterator<Item = Line<'_>> {
    let numbered = text.lines().zip(lines_before + 1..).map(|(text, number)| {
        let at = text.len() - text.trim_start().len();
        Line { text, number, is_indented: at > 0, at, last: at }
    });
    numbered.filter(|line| line.at < line.text.len() && !line.text[line.at..].starts_with('#'))
}

impl<'t> Line<'t> {
    /// The next word, or nothing at the end.
    pub fn peek(&self) -> &'t str {
        let rest = &self.text[self.at..];
        match rest.starts_with(['(', ')', ',']) {
            true => &rest[..1],
            false => split(rest, |c| c.is_whitespace() || matches!(c, '(' | ')' | ',')).0,
        }
    }

    fn advance(&mut self) -> &'t str {
        let word = self.peek();
        self.last = self.at;
        self.at = self.text.len() - self.text[self.at + word.len()..].trim_start().len();
        word
    }

    /// The line as it was before its last word was read.
    pub fn back(&self) -> Self {
        Self { at: self.last, ..*self }
    }

    pub fn is_done(&self) -> bool {
        self.at == self.text.len()
    }

    pub fn expected<T>(&self, what: &str) -> Result<T> {
        let found = match self.peek() {
            "" => "the end of the line".into(),
            word => format!("`{}`", word.escape_debug()),
        };
        let column = self.text[..self.at].chars().count() + 1;
        Err(Fault { line: self.number, column, message: format!("expected {what}, found {found}") })
    }

    pub fn eat(&mut self, word: &str) -> bool {
        (self.peek() == word).then(|| self.advance()).is_some()
    }

    pub fn expect(&mut self, word: &str) -> Result<()> {
        if self.eat(word) { Ok(()) } else { self.expected(&format!("`{word}`")) }
    }

    /// Takes the next word if `meaning` knows it.
    pub fn take<T>(&mut self, what: &str, meaning: impl FnOnce(&'t str) -> Option<T>) -> Result<T> {
        let Some(found) = Some(self.peek()).filter(|word| !word.is_empty()).and_then(meaning) else {
            return self.expected(what);
        };
        self.advance();
        Ok(found)
    }

    pub fn word(&mut self) -> Result<&'t str> {
        self.take("a word", Some)
    }

    pub fn number<T: FromStr>(&mut self) -> Result<T> {
        self.take("a number", |word| word.parse().ok())
    }

    pub fn string(&mut self) -> Result<Vec<u8>> {
        self.take("a string", unquote)
    }

    pub fn symbol(&mut self) -> Result<Box<[u8]>> {
        self.take("a symbol", name_of)
    }

    pub fn symbols(&mut self) -> Result<Vec<Box<[u8]>>> {
        std::iter::from_fn(|| {
            (!self.is_done()).then(|| self.symbol().inspect_err(|_| self.at = self.text.len()))
        })
        .collect()
    }

    /// Passes over the words before the next symbol.
    pub fn first_symbol(&mut self) -> Result<Box<[u8]>> {
        while !self.is_done() && !self.peek().starts_with('@') {
            self.advance();
        }
        self.symbol()
    }

    pub fn linkage(&mut self) -> Result<&'t str> {
        const LINKAGES: [&str; 6] =
            ["external", "weak", "linkonce_odr", "available_externally", "internal", "private"];
        self.take("a linkage", |word| LINKAGES.contains(&word).then_some(word))
    }

    /// A type as the IR spells it, which is quoted unless it is one word.
    pub fn ty(&mut self) -> Result<String> {
        self.take("a type", |word| match word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            true => Some(word.into()),
            false => String::from_utf8(unquote(word)?).ok(),
        })
    }

    /// `(item, item...)`
    pub fn list(&mut self, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.expect("(")?;
        let mut is_first = true;
        while !self.eat(")") {
            if !std::mem::take(&mut is_first) {
                self.expect(",")?;
            }
            item(self)?;
        }
        Ok(())
    }

    /// The words up to `at`, `=` or the end: plain marks, and those of the form `KEY="STRING"`.
    pub fn marks(&mut self) -> Result<Marks<'t>> {
        let mut marks = Marks::default();
        while !matches!(self.peek(), "" | "at" | "=") {
            self.take("a mark", |word| {
                match word.split_once('=').filter(|_| word.contains('"')) {
                    Some((key, value)) => marks.strings.push((key, unquote(value)?)),
                    None => marks.words.push(word),
                }
                Some(())
            })?;
        }
        Ok(marks)
    }
}

#[derive(Default)]
pub(super) struct Marks<'t> {
    pub words: Vec<&'t str>,
    strings: Vec<(&'t str, Vec<u8>)>,
}

impl Marks<'_> {
    pub fn has(&self, word: &str) -> bool {
        self.words.contains(&word)
    }

    pub fn string(&self, key: &str) -> Option<&[u8]> {
        self.strings.iter().find(|entry| entry.0 == key).map(|entry| &*entry.1)
    }

    /// A string that is a piece of IR.
    pub fn ir(&self, key: &str) -> String {
        String::from_utf8_lossy(self.string(key).unwrap_or_default()).into()
    }

    /// The attributes among the marks, as the IR spells them.
    pub fn attributes(&self) -> String {
        let flags =
            self.words.iter().copied().filter(|word| attrium_ir::AttrKind::from_keyword(word).is_some());
        // A string attribute tells that a compiler has made a declaration.
        let strings = [self.when("compiled", "\"attrium-compiled\""), &self.ir("has")].join(" ");
        flags.chain([&*strings]).collect::<Vec<_>>().join(" ")
    }

    /// `word`, if the mark is there.
    pub fn when(&self, mark: &str, word: &'static str) -> &'static str {
        if self.has(mark) { word } else { "" }
    }
}
