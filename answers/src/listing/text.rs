//! A listing as text.

use std::io::{self, Write};

use attrium_frontend::printable;

use super::{Function, Listing, Operand, Position};
use crate::Palette;

fn print_line(out: &mut dyn Write, label: &str, words: &[String], separator: &str) -> io::Result<()> {
    if words.is_empty() { Ok(()) } else { writeln!(out, "  {label}: {}", printable(&words.join(separator))) }
}

fn print_position(out: &mut dyn Write, label: &str, position: &Position) -> io::Result<()> {
    let mut words = position.proved.clone();
    let given = position.attributes.iter().filter(|attribute| !position.proved.contains(attribute));
    let given: Vec<&str> = given.map(String::as_str).collect();
    words.extend((!given.is_empty()).then(|| format!("[given: {}]", given.join(" "))));
    print_line(out, label, &words, " ")
}

fn print_operand(out: &mut dyn Write, label: &str, operand: &Operand) -> io::Result<()> {
    print_position(out, label, &operand.position)?;
    print_line(out, label, &operand.annotations.phrases().map(|phrase| phrase.1).collect::<Vec<_>>(), ", ")
}

fn print_function(out: &mut dyn Write, palette: Palette, function: &Function) -> io::Result<()> {
    let inexact = if function.exact { "" } else { " (its body need not be what runs, so it proves nothing)" };
    let place =
        function.place.iter().map(|place| palette.faint(format_args!(" at {place}"))).collect::<String>();
    let name = palette.strong(if function.demangled == function.name {
        &function.spelled
    } else {
        &function.demangled
    });
    writeln!(out, "{name}{place}{inexact}{}", if function.called { "" } else { " (never called)" })?;
    print_position(out, "function", &function.function)?;
    print_operand(out, "result", &function.result)?;
    for argument in &function.arguments {
        print_operand(out, &argument.name, &argument.operand)?;
    }
    print_line(out, "may return", &function.returned.values, ", ")?;
    print_line(out, "may return the unresolved calls", &function.returned.unresolved, ", ")?;
    print_line(out, "dead blocks", &function.dead_blocks, ", ")?;
    for (label, words) in function.uniformity.iter().flat_map(|lanes| lanes.lines()) {
        print_line(out, label, words, ", ")?;
    }
    let mut payloads = function.payloads.iter().flat_map(|facts| facts.lines());
    payloads.try_for_each(|(label, words)| print_line(out, &label, &words, "; "))
}

/// Prints the facts of each function, for people.
pub fn print_text(report: &Listing, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
    // A long set is listed once, at the end.
    let is_short = |set: usize| report.spelled_sets[set].len() <= 4;
    for function in &report.functions {
        print_function(out, palette, function)?;
        for call in &function.indirect_calls {
            let (label, set) = (format!("call through {} in {}", call.callee, call.block), call.callee_set);
            match is_short(set) {
                true => print_line(out, &label, &report.spelled_sets[set], ", ")?,
                false => {
                    writeln!(out, "  {label}: one of the {} in set {set}", report.spelled_sets[set].len())?
                }
            }
        }
    }
    for (set, names) in report.spelled_sets.iter().enumerate().filter(|entry| !is_short(entry.0)) {
        writeln!(out, "set {set}: {}", printable(&names.join(", ")))?;
    }
    Ok(())
}
