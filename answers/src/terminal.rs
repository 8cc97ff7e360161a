//! Colours for a terminal.

use std::fmt::Display;

use anstyle::{AnsiColor, Style};
use attrium_frontend::printable;

use crate::Verdict;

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
