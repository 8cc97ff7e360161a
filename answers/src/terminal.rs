//! Colours, and text that is safe to show on a terminal.

use std::borrow::Cow;
use std::fmt::Display;

use anstyle::{AnsiColor, Style};

use crate::Verdict;

/// `text` with its control characters spelled out, so that it cannot move the cursor or start a line.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return text.into();
    }
    text.chars().map(|c| if c.is_control() { c.escape_default().collect() } else { c.to_string() }).collect()
}

/// Colours text, or leaves it plain.
#[derive(Clone, Copy, Debug)]
pub struct Palette {
    /// Whether to use colour.
    pub is_on: bool,
}

impl Palette {
    fn paint(self, style: Style, text: impl Display) -> String {
        let text = text.to_string();
        let style = if self.is_on { style } else { Style::new() };
        format!("{style}{}{style:#}", printable(&text))
    }

    /// Text that stands out.
    pub fn strong(self, text: impl Display) -> String {
        self.paint(Style::new().bold(), text)
    }

    /// Text that stands back.
    pub fn faint(self, text: impl Display) -> String {
        self.paint(Style::new().dimmed(), text)
    }

    /// Text in the colour of a verdict.
    pub fn verdict(self, verdict: Verdict, text: impl Display) -> String {
        let colour = match verdict {
            Verdict::Holds => AnsiColor::Green,
            Verdict::Undecided => AnsiColor::Yellow,
            Verdict::Broken | Verdict::Missing | Verdict::Unreachable => AnsiColor::Red,
        };
        self.paint(colour.on_default().bold(), text)
    }
}
