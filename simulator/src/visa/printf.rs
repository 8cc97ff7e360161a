//! Prints what a kernel has left in the buffer for `printf`, as Intel's runtime does.
//!
//! The first dword is the size in use. A record is the address of its format, and for each argument a dword with its
//! type, another with its length if it is a vector, and the value.

use fish_printf::{Arg, printf_c_locale};

use super::Flow;
use super::storage::{Bytes, Cell};
use crate::number::{Format, signed, truncate};

const BUFFER_BYTES: usize = 4 << 20;
/// Stands where a record did not fit.
const END: u64 = 0xffff_ffff;
const STRING: u64 = 5;
/// No field of a format is wider, or has more digits.
const MAX_FIELD: usize = 1 << 16;

pub fn empty_buffer() -> Bytes {
    let mut buffer = Bytes::unset(BUFFER_BYTES);
    buffer.set(0, 4, Cell::new(4));
    buffer
}

struct Reader<'a> {
    buffer: &'a Bytes,
    at: usize,
    strings: &'a [u8],
    strings_address: u64,
}

impl Reader<'_> {
    fn take(&mut self, size: usize) -> Flow<u64> {
        self.at += size;
        if self.at > self.buffer.size() {
            return Err("a record of printf is cut short".into());
        }
        self.buffer.get(self.at - size, size).known("an argument of printf")
    }

    fn string(&mut self) -> Flow<String> {
        let offset = self.take(8)?.wrapping_sub(self.strings_address);
        let rest =
            self.strings.get(offset as usize..).ok_or("printf has a string that is not among the strings")?;
        Ok(String::from_utf8_lossy(rest.split(|&byte| byte == 0).next().unwrap_or_default()).into())
    }

    /// The next argument, for a conversion such as `%-5v4hlx`.
    fn argument(&mut self, conversion: &str) -> Flow<String> {
        let (flags, rest) = conversion.split_at(conversion.find(char::is_alphabetic).unwrap_or(0));
        let letter = rest.chars().last().unwrap_or('d');
        let is_large =
            |digits: &str| !digits.is_empty() && digits.parse().ok().is_none_or(|n: usize| n > MAX_FIELD);
        let spell = |argument: Arg<'_>| {
            let mut text = String::new();
            let fits = !flags.split(|c: char| !c.is_ascii_digit()).any(is_large);
            let done =
                fits && printf_c_locale(&mut text, &*format!("{flags}{letter}"), &mut [argument]).is_ok();
            if done { Ok(text) } else { Err(format!("printf's `{conversion}` does not fit its argument")) }
        };
        let kind = self.take(4)?;
        if kind == STRING {
            return spell(Arg::String(self.string()?));
        }
        let (size, format) = match kind {
            9 => (1, None),
            10 => (2, None),
            3 | 11 => (4, None),
            6 | 7 | 12 => (8, None),
            4 | 13 => (4, Some(Format::Float)),
            8 | 14 => (8, Some(Format::Double)),
            _ => return Err("an argument of printf has no known type".into()),
        };
        let count = if kind > 8 { self.take(4)? as usize } else { 1 };
        let width = match () {
            () if rest.contains("hh") || letter == 'c' => 8,
            () if rest.contains('h') && !rest.contains("hl") => 16,
            () => 8 * size as u32,
        };
        let mut elements = Vec::new();
        for _ in 0..count {
            let bits = self.take(size)?;
            elements.push(spell(match format {
                Some(format) => Arg::Float(format.decode(bits)),
                None if matches!(letter, 'd' | 'i') => Arg::SInt(signed(bits, width), 64),
                None => Arg::UInt(truncate(bits, width)),
            })?);
        }
        // Narrow elements lie side by side, in the room of as many dwords.
        self.at += 4usize.saturating_sub(size) * count;
        Ok(elements.join(","))
    }

    fn record(&mut self, printed: &mut String) -> Flow {
        let format = self.string()?;
        let mut rest = &format[..];
        while let Some(start) = rest.find('%') {
            *printed += &rest[..start];
            let length = rest[start + 1..].find(|letter| "%diouxXaAeEfFgGcsp".contains(letter));
            let (conversion, after) =
                rest[start..].split_at(length.ok_or("a format of printf ends too soon")? + 2);
            *printed += &if conversion.ends_with('%') { "%".into() } else { self.argument(conversion)? };
            rest = after;
        }
        *printed += rest;
        Ok(())
    }
}

pub fn print(buffer: &Bytes, strings: &[u8], strings_address: u64) -> Flow<String> {
    let (mut reader, mut printed) = (Reader { buffer, at: 0, strings, strings_address }, String::new());
    let end = if buffer.size() == 0 { 0 } else { (reader.take(4)? as usize).min(BUFFER_BYTES) };
    while reader.at + 8 <= end && buffer.get(reader.at, 4).bits != END {
        reader.record(&mut printed)?;
    }
    Ok(printed)
}
