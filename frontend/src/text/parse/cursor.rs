//! Reads tokens straight from the bytes, as the grammar asks for them. No token is ever stored.

use std::borrow::Cow;
use std::fmt;

/// What is wrong, and at which byte.
#[derive(Clone, Debug)]
pub struct Fault {
    pub offset: usize,
    pub message: String,
}

pub type Result<T> = std::result::Result<T, Box<Fault>>;

#[cold]
pub fn fault(offset: usize, message: impl fmt::Display) -> Box<Fault> {
    Box::new(Fault { offset, message: message.to_string() })
}

/// Fails at `offset` unless `condition` holds.
#[inline]
pub fn ensure(condition: bool, offset: usize, message: &str) -> Result<()> {
    if condition { Ok(()) } else { Err(fault(offset, message)) }
}

/// What follows a `%`, `@` or `$`, or comes before a label's colon.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Name<'a> {
    Number(u32),
    Text(Cow<'a, [u8]>),
}

impl Name<'_> {
    /// The name to store: a number is none.
    pub fn text(&self) -> &[u8] {
        if let Self::Text(text) = self { text } else { &[] }
    }
}

impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => f.write_str(&excerpt(text)),
        }
    }
}

/// Text from the input, short and printable enough for a message.
pub fn excerpt(text: &[u8]) -> String {
    const LONGEST: usize = 200;
    let shown =
        String::from_utf8_lossy(&text[..text.len().min(LONGEST)]).replace(char::is_control, "\u{fffd}");
    if text.len() > LONGEST { shown + "..." } else { shown }
}

static NAME_BYTES: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'$' | b'.' | b'_');
        byte += 1;
    }
    table
};

/// Whether a name without quotes may hold this byte.
#[inline]
pub fn is_name_byte(byte: u8) -> bool {
    NAME_BYTES[usize::from(byte)]
}

/// Replaces `\\` and `\XX`. Any other backslash stands for itself.
fn unescape(mut text: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    loop {
        let (byte, rest) = match text {
            [b'\\', b'\\', rest @ ..] => (b'\\', rest),
            [b'\\', high, low, rest @ ..]
                if let [Some(high), Some(low)] =
                    [*high, *low].map(|digit| char::from(digit).to_digit(16)) =>
            {
                ((high << 4 | low) as u8, rest)
            }
            [byte, rest @ ..] => (*byte, rest),
            [] => return bytes,
        };
        bytes.push(byte);
        text = rest;
    }
}

/// A place in the text, always at the start of a token or at the end.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    /// The input from its first byte, up to the end of what is being read.
    pub source: &'a [u8],
    pub at: usize,
    /// Where the last token ended.
    pub previous_end: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(source: &'a [u8], at: usize) -> Self {
        let mut cursor = Self { source, at, previous_end: at };
        cursor.advance(0);
        cursor
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        &self.source[self.at..]
    }

    pub fn at_end(&self) -> bool {
        self.at == self.source.len()
    }

    /// The byte this far ahead; zero beyond the end.
    #[inline]
    pub fn ahead(&self, distance: usize) -> u8 {
        self.source.get(self.at + distance).copied().unwrap_or(0)
    }

    #[inline]
    pub fn peek(&self) -> u8 {
        self.ahead(0)
    }

    /// Steps over a token of `len` bytes and the space after it.
    #[inline]
    pub fn advance(&mut self, len: usize) {
        self.at += len;
        self.previous_end = self.at;
        self.at += usize::from(self.peek() == b' ');
        if matches!(self.peek(), 0..=b' ' | b';' | b'/') {
            self.skip_space();
        }
    }

    fn skip_space(&mut self) {
        loop {
            self.at += match self.rest() {
                [b' ' | b'\n' | b'\t' | b'\r' | 0, ..] => 1,
                rest @ [b';', ..] => memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()),
                [b'/', b'*', rest @ ..] => match memchr::memmem::find(rest, b"*/") {
                    Some(len) => len + 4,
                    None => return,
                },
                _ => return,
            };
        }
    }

    #[cold]
    pub fn expected(&self, what: impl fmt::Display) -> Box<Fault> {
        match self.rest() {
            [b'/', b'*', ..] => fault(self.at, "this comment is never closed"),
            [0x80..=0xff, ..] => {
                fault(self.at, format_args!("expected {what}; only quotes can hold this character"))
            }
            // The next line may be fine: what is missing belongs after the last token.
            [] => fault(self.previous_end, format_args!("expected {what}")),
            _ => fault(self.at, format_args!("expected {what}")),
        }
    }

    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        if found {
            self.advance(1);
        }
        found
    }

    #[inline]
    pub fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.expected(format_args!("'{}'", char::from(byte)))) }
    }

    /// Steps over a comma, unless an attachment follows it.
    #[inline]
    pub fn eat_operand_comma(&mut self) -> bool {
        let mut next = *self;
        let found = next.eat(b',') && next.peek() != b'!';
        if found {
            *self = next;
        }
        found
    }

    /// The bytes from `skip` bytes ahead for as long as they are `wanted`.
    #[inline]
    pub fn run(&self, skip: usize, wanted: impl Fn(u8) -> bool) -> &'a [u8] {
        let rest = self.source.get(self.at + skip..).unwrap_or_default();
        &rest[..rest.iter().position(|&byte| !wanted(byte)).unwrap_or(rest.len())]
    }

    /// The word that comes next, without stepping over it.
    #[inline]
    pub fn word(&self) -> &'a [u8] {
        self.run(0, is_name_byte)
    }

    /// Whether `word` comes next, and not as a label.
    #[inline]
    pub fn at_word(&self, word: &str) -> bool {
        self.rest().starts_with(word.as_bytes()) && {
            let next = self.ahead(word.len());
            !is_name_byte(next) && next != b':'
        }
    }

    #[inline]
    pub fn eat_word(&mut self, word: &str) -> bool {
        let found = self.at_word(word);
        if found {
            self.advance(word.len());
        }
        found
    }

    #[inline]
    pub fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected(format_args!("'{word}'"))) }
    }

    /// Steps over `word:`.
    #[inline]
    pub fn eat_label(&mut self, word: &str) -> bool {
        let found = self.ahead(word.len()) == b':' && self.rest().starts_with(word.as_bytes());
        if found {
            self.advance(word.len() + 1);
        }
        found
    }

    /// Steps over the next word if `lookup` knows it.
    #[inline]
    pub fn eat_known<T>(&mut self, lookup: impl FnOnce(&[u8]) -> Option<T>) -> Option<T> {
        let word = Some(self.word()).filter(|word| !word.is_empty() && self.ahead(word.len()) != b':')?;
        let found = lookup(word)?;
        self.advance(word.len());
        Some(found)
    }

    #[inline]
    pub fn eat_keyword<T>(&mut self, from_keyword: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        self.eat_known(|word| from_keyword(str::from_utf8(word).ok()?))
    }

    #[inline]
    pub fn keyword<T>(&mut self, from_keyword: impl FnOnce(&str) -> Option<T>, what: &str) -> Result<T> {
        self.eat_keyword(from_keyword).ok_or_else(|| self.expected(what))
    }

    /// A decimal number of at most `max` that starts `skip` bytes ahead.
    #[inline]
    pub fn digits(&mut self, skip: usize, max: u64) -> Result<u64> {
        let (mut len, mut number) = (skip, 0u64);
        while let digit @ b'0'..=b'9' = self.ahead(len) {
            number = number.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
            len += 1;
        }
        if len == skip || len > 19 || number > max {
            return self.unusual_digits(skip, max);
        }
        self.advance(len);
        Ok(number)
    }

    #[cold]
    fn unusual_digits(&mut self, skip: usize, max: u64) -> Result<u64> {
        let (skip, radix) = if self.rest().starts_with(b"u0x") { (3, 16) } else { (skip, 10) };
        let digits = self.run(skip, |byte| char::from(byte).is_digit(radix));
        let number = u64::from_str_radix(&String::from_utf8_lossy(digits), radix).ok().filter(|&n| n <= max);
        let number = number.ok_or_else(|| match digits {
            [] => self.expected("a number"),
            _ => fault(self.at, format_args!("this number is too large: the limit is {max}")),
        })?;
        self.advance(skip + digits.len());
        Ok(number)
    }

    #[inline]
    pub fn unsigned(&mut self, max: u64) -> Result<u64> {
        self.digits(0, max)
    }

    #[inline]
    pub fn u32(&mut self) -> Result<u32> {
        Ok(self.unsigned(u32::MAX.into())? as u32)
    }

    pub fn signed(&mut self) -> Result<i64> {
        let negative = self.peek() == b'-';
        let magnitude = self.digits(negative.into(), i64::MAX as u64 + u64::from(negative))? as i64;
        Ok(if negative { magnitude.wrapping_neg() } else { magnitude })
    }

    /// The number after a sigil such as `!` or `#`.
    #[inline]
    pub fn numbered(&mut self) -> Result<u32> {
        Ok(self.digits(1, u32::MAX.into())? as u32)
    }

    /// A quoted string that starts `skip` bytes ahead.
    pub fn quoted(&mut self, skip: usize) -> Result<Cow<'a, [u8]>> {
        if self.ahead(skip) != b'"' {
            return Err(self.expected("a string"));
        }
        let rest = &self.rest()[skip + 1..];
        let unclosed = || fault(self.at, "this string is never closed");
        let mut len = memchr::memchr2(b'"', b'\\', rest).ok_or_else(unclosed)?;
        let mut text = Cow::Borrowed(&rest[..len]);
        if rest[len] == b'\\' {
            len += memchr::memchr(b'"', &rest[len..]).ok_or_else(unclosed)?;
            text = unescape(&rest[..len]).into();
        }
        self.advance(skip + len + 2);
        Ok(text)
    }

    pub fn string(&mut self) -> Result<Cow<'a, [u8]>> {
        self.quoted(0)
    }

    /// The name after `sigil`.
    #[inline]
    pub fn name(&mut self, sigil: u8) -> Result<Name<'a>> {
        if self.peek() != sigil {
            return Err(self.expected(format_args!("a name that starts with '{}'", char::from(sigil))));
        }
        if self.ahead(1).is_ascii_digit() {
            return self.numbered().map(Name::Number);
        }
        let text = self.run(1, is_name_byte);
        if text.is_empty() {
            return self.quoted_name(1);
        }
        self.advance(1 + text.len());
        Ok(Name::Text(text.into()))
    }

    pub fn quoted_name(&mut self, skip: usize) -> Result<Name<'a>> {
        let start = self.at;
        ensure(self.ahead(skip) == b'"', start, "expected a name; one with unusual characters needs quotes")?;
        let text = self.quoted(skip)?;
        ensure(!text.contains(&0), start, "a name cannot hold a zero byte")?;
        Ok(Name::Text(text))
    }

    /// The name after `!`.
    pub fn metadata_name(&mut self) -> Result<Cow<'a, [u8]>> {
        let text = self.run(1, |byte| is_name_byte(byte) || byte == b'\\');
        if self.peek() != b'!' || text.first().is_none_or(u8::is_ascii_digit) {
            return Err(self.expected("a metadata name"));
        }
        self.advance(1 + text.len());
        Ok(if text.contains(&b'\\') { unescape(text).into() } else { text.into() })
    }

    /// Steps over one token of any kind. A string or comment that is never closed takes all the rest.
    pub fn skip_token(&mut self) {
        let sigil = usize::from(matches!(self.peek(), b'%' | b'@' | b'$' | b'!' | b'#' | b'^'));
        let len = match &self.rest()[sigil..] {
            [b'"', rest @ ..] => memchr::memchr(b'"', rest).map_or(rest.len(), |len| len + 1) + 1,
            rest @ [b'/', b'*', ..] if sigil == 0 => rest.len(),
            _ => self.run(sigil, |byte| is_name_byte(byte) || byte == b'\\').len(),
        };
        self.advance((sigil + len).max(1).min(self.rest().len()));
    }

    /// Steps over `(...)`, whatever it holds.
    pub fn skip_parentheses(&mut self) -> Result<()> {
        let (start, mut depth) = (self.at, 1usize);
        self.expect(b'(')?;
        while depth > 0 {
            ensure(!self.at_end(), start, "this parenthesis is never closed")?;
            depth = depth + usize::from(self.peek() == b'(') - usize::from(self.peek() == b')');
            self.skip_token();
        }
        Ok(())
    }
}
