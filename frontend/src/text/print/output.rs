//! A buffer, and the smallest things that go into it: numbers, strings and names.

use std::fmt;
use std::io::Write;

use attrium_ir::{Pools, Symbol, Value};

use super::slots::{Label, Locals, Slots};

pub struct Output<'p, 'm> {
    pub bytes: Vec<u8>,
    pub pools: &'m Pools,
    /// The numbers of the structs that have no name, where there is a module to give them.
    pub slots: Option<&'p Slots<'m>>,
}

/// For each byte, whether a string holds it as it is, and whether a name without quotes does.
static PLAIN: [(bool, bool); 256] = {
    let mut table = [(false, false); 256];
    let mut byte = b' ';
    while byte < 127 {
        let in_name = byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'_');
        table[byte as usize] = (!matches!(byte, b'"' | b'\\'), in_name);
        byte += 1;
    }
    table
};

impl Output<'_, '_> {
    #[inline]
    pub fn local(&mut self, locals: &Locals<'_>, value: Value) {
        match locals.label(value) {
            Label::Void => self.text("<void>"),
            Label::Number(number) => self.text("%").number(number),
            Label::Name(name) => self.text("%").name(name),
        };
    }

    #[inline]
    pub fn text(&mut self, text: &str) -> &mut Self {
        self.raw(text.as_bytes())
    }

    #[inline]
    pub fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.bytes.extend_from_slice(bytes);
        self
    }

    #[inline]
    pub fn text_if(&mut self, condition: bool, text: &str) -> &mut Self {
        if condition { self.text(text) } else { self }
    }

    /// The comma before every element but the first.
    #[inline]
    pub fn comma(&mut self, index: usize) -> &mut Self {
        self.text_if(index > 0, ", ")
    }

    /// A space and a keyword, unless the keyword is empty.
    pub fn word(&mut self, word: &str) -> &mut Self {
        if word.is_empty() { self } else { self.text(" ").text(word) }
    }

    pub fn display(&mut self, value: impl fmt::Display) -> &mut Self {
        write!(self.bytes, "{value}").expect("writing to memory cannot fail");
        self
    }

    #[inline]
    pub fn number(&mut self, number: impl Into<u64>) -> &mut Self {
        let mut number = number.into();
        let (start, len) = (self.bytes.len(), number.checked_ilog10().unwrap_or(0) as usize + 1);
        // A copy of a fixed size is cheaper than one of just the size that is needed.
        self.bytes.extend_from_slice(&[0; 20]);
        self.bytes.truncate(start + len);
        for digit in self.bytes[start..].iter_mut().rev() {
            *digit = b'0' + (number % 10) as u8;
            number /= 10;
        }
        self
    }

    #[inline]
    pub fn signed(&mut self, number: i64) -> &mut Self {
        self.text_if(number < 0, "-").number(number.unsigned_abs())
    }

    fn escape(&mut self, byte: u8) {
        let hex = |digit: u8| b"0123456789ABCDEF"[usize::from(digit)];
        self.raw(&[b'\\', hex(byte >> 4), hex(byte & 15)]);
    }

    pub fn quoted(&mut self, mut text: &[u8]) -> &mut Self {
        self.text("\"");
        while let Some(index) = text.iter().position(|&byte| !PLAIN[usize::from(byte)].0) {
            self.raw(&text[..index]);
            if text[index] == b'\\' {
                _ = self.text("\\\\")
            } else {
                self.escape(text[index])
            }
            text = &text[index + 1..];
        }
        self.raw(text).text("\"")
    }

    pub fn string(&mut self, symbol: Symbol) -> &mut Self {
        self.quoted(self.pools.bytes(symbol))
    }

    /// `prefix"string"`, unless the string is empty.
    pub fn optional_string(&mut self, prefix: &str, symbol: Symbol) -> &mut Self {
        if symbol.is_empty() { self } else { self.text(prefix).string(symbol) }
    }

    /// A name, in quotes if it needs them.
    #[inline]
    pub fn name(&mut self, name: &[u8]) -> &mut Self {
        let plain = name.first().is_some_and(|first| !first.is_ascii_digit())
            && name.iter().all(|&byte| PLAIN[usize::from(byte)].1);
        if plain { self.raw(name) } else { self.quoted(name) }
    }

    /// `!name`, which takes escapes but no quotes.
    pub fn metadata_name(&mut self, name: Symbol) -> &mut Self {
        self.text("!");
        for (index, &byte) in self.pools.bytes(name).iter().enumerate() {
            let plain =
                (PLAIN[usize::from(byte)].1 || byte == b'$') && !(index == 0 && byte.is_ascii_digit());
            if plain { self.bytes.push(byte) } else { self.escape(byte) }
        }
        self
    }
}
