//! What the commands that answer people share.

use attrium_answers::{Names, Palette, Pattern, write_json};
use attrium_ir::{GlobalId, Module};

use super::{Failure, output};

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

pub fn print_json(value: &impl serde::Serialize) -> Result<(), Failure> {
    output::print(|out| {
        write_json(value, out)?;
        writeln!(out)
    })
}
