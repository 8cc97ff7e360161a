//! Text from an input, made safe to show on a terminal.

use std::borrow::Cow;

/// Whether `c` can move the cursor, start a line or reorder the text around it.
pub fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` on one line, with its control and bidirectional characters spelled out.
pub fn printable(text: &str) -> Cow<'_, str> {
    spell_out(text, is_unprintable)
}

/// Like [`printable`], for a message that has line breaks and tabs of its own.
pub fn printable_lines(text: &str) -> Cow<'_, str> {
    spell_out(text, |c| is_unprintable(c) && c != '\n' && c != '\t')
}

fn spell_out(text: &str, is_unwanted: impl Fn(char) -> bool) -> Cow<'_, str> {
    // With no early exit, this loop is vectorised.
    let is_plain = text.bytes().fold(true, |all, byte| all & matches!(byte, b' '..=b'~'));
    if is_plain || !text.contains(&is_unwanted) {
        return text.into();
    }
    text.chars().map(|c| if is_unwanted(c) { c.escape_default().collect() } else { c.to_string() }).collect()
}
