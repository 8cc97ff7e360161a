//! What the commands that answer people share.

use std::io::{self, Write};

use attrium_answers::{Names, Palette, Pattern, write_json};
use attrium_ir::{GlobalId, Module};

use super::assumption::Assumption;
use super::{Failure, output};

/// The ways to print an answer.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

impl Format {
    pub fn print<T: serde::Serialize>(
        self,
        answer: &T,
        as_text: fn(&T, Palette, &mut dyn Write) -> io::Result<()>,
    ) -> Result<(), Failure> {
        match self {
            Self::Text => {
                output::print(|out| as_text(answer, palette(), out)).and_then(|()| print_assumption(""))
            }
            Self::Json => print_json(answer),
        }
    }
}

/// Colour on a terminal, unless `NO_COLOR` or its like says otherwise.
pub fn palette() -> Palette {
    Palette { is_on: anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never }
}

/// The definitions that the patterns match, in order; all of them if there is no pattern.
pub fn pick(module: &Module, names: &Names, patterns: &[String]) -> Result<Vec<GlobalId>, Failure> {
    let mut picked = Vec::new();
    for pattern in patterns {
        let found = Pattern::new(pattern).definitions(module, names);
        picked.extend(found.map_err(|error| Failure::Usage(error.to_string()))?);
    }
    if patterns.is_empty() {
        picked.extend(module.definitions().map(|(id, _)| id));
    }
    picked.sort_unstable();
    picked.dedup();
    Ok(picked)
}

pub fn print_json(answer: &impl serde::Serialize) -> Result<(), Failure> {
    #[derive(serde::Serialize)]
    struct Assuming<T> {
        #[serde(flatten)]
        answer: T,
        #[serde(skip_serializing_if = "Option::is_none")]
        assumes: Option<[Assumption; 1]>,
    }
    let value = Assuming { answer, assumes: Assumption::current().map(|it| [it]) };
    output::print(|out| write_json(&value, out).and_then(|()| writeln!(out)))
}

/// Ends an answer in text with what it assumes, after the prefix that makes that a comment.
pub fn print_assumption(prefix: &str) -> Result<(), Failure> {
    Assumption::current()
        .map_or(Ok(()), |_| output::print(|out| writeln!(out, "{prefix}{}", Assumption::TEXT)))
}
