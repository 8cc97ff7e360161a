//! What must hold of `optimize`: its result is valid, and the outside cannot tell it from its input.

use attrium_attributes::Options;
use attrium_frontend::text;
use attrium_oracle::interpret::Tally;
use attrium_oracle::interpret::observe::{Event, Observation, observe};
use attrium_rewrite::Rewrite;

use crate::failure::{Failure, failure};
use crate::{THOROUGH, load};

/// How often the input is run again, with other addresses and other values for `undef`, before it is taken to
/// have just one behaviour in a world.
const CHANCES: u64 = 256;

/// The reasons to stop that say nothing against a module.
const LIMITS: [&str; 3] = ["out of fuel", "out of stack", "a call that never ends"];

/// How `after` fails to show all that `before` did, and how many events it takes to tell.
fn difference(before: &Observation, after: &Observation) -> Option<(usize, String, String)> {
    let differs = |(old, new): (&Event, &Event)| old != new && *old != Event::Anything;
    if let Some(at) = before.events.iter().zip(&after.events).position(differs) {
        let named = before.events[..at].iter().rev().find(|event| matches!(event, Event::Named(_)));
        let detail =
            format!("{:?} became {:?}, at {at}, after {named:?}", before.events[at], after.events[at]);
        return Some((at + 1, "other behaviour".into(), detail));
    }
    if after.recursive_bytes > before.recursive_bytes {
        let detail = format!("{} bytes became {}", before.recursive_bytes, after.recursive_bytes);
        return Some((before.events.len(), "a recursion takes more stack".into(), detail));
    }
    let why = after.cut_short.unwrap_or("it stops early");
    (after.events.len() < before.events.len() && !LIMITS.contains(&why)).then(|| {
        (
            before.events.len(),
            format!("undefined behaviour: {why}"),
            format!("after {} events {}", after.events.len(), after.broken.as_deref().unwrap_or_default()),
        )
    })
}

/// Moves some of a generated module's loads into small functions, many of them equal, some of which first
/// write to memory. Generated functions are too busy to be merged, or to have their arguments passed by value.
fn with_readers(source: &str) -> String {
    let (mut text, mut readers) = (String::new(), String::new());
    let size = if source.len().is_multiple_of(2) { "minsize" } else { "" };
    let uses_null = source.contains("null_pointer_is_valid");
    for (number, line) in source.lines().enumerate() {
        let words: Vec<&str> = line.split([' ', ',']).filter(|word| !word.is_empty()).collect();
        match words[..] {
            [name, "=", "load", ty, "ptr", pointer, "align", align] if line.len() % 3 != 0 => {
                let writes = line.len() % 4 == 0 && source.contains("@int0 = ");
                let write = if writes { "store i32 5, ptr @int0, align 4" } else { "" };
                // The number keeps these readers apart, so that it pays to move their loads into their callers.
                let null =
                    if uses_null { format!("null_pointer_is_valid \"{number}\"") } else { String::new() };
                text += &format!("  {name} = call {ty} @reader{number}(ptr {pointer})\n");
                readers += &format!(
                    "define internal {ty} @reader{number}(ptr %p) {size} {null} {{\n  {write}\n  \
                     %v = load {ty}, ptr %p, align {align}\n  ret {ty} %v\n}}\n"
                );
            }
            _ => text += &format!("{line}\n"),
        }
    }
    text + &readers
}

/// Asks for the least code, and gives each function a twin with other numbers in a few places. Generated code does not
/// repeat, and so would never be shared.
fn with_twins(source: &str) -> String {
    let (mut text, mut twins, mut is_in_body) = (String::new(), String::new(), false);
    for (number, line) in source.lines().enumerate() {
        let mut line = line.to_owned();
        if line.starts_with("define ") && !line.contains("optnone") {
            let end =
                [" section ", " personality ", " {"].iter().find_map(|next| line.rfind(next)).unwrap_or(0);
            line.insert_str(end, " minsize");
            twins += &format!("{}\n", line.replacen('@', "@twin.", 1).replacen("internal ", "", 1));
            is_in_body = true;
        } else if is_in_body {
            let varies = number % 5 == 0 && !line.contains("label") && !line.contains("getelementptr");
            twins += &format!(
                "{}\n",
                if varies {
                    line.replacen("i32 3", "i32 2", 1).replacen(" add i32", " sub i32", number % 2)
                } else {
                    line.clone()
                }
            );
            is_in_body = line != "}";
        }
        text += &format!("{line}\n");
    }
    text + &twins
}

pub(crate) fn behaves_alike(source: &str, runs: u64, tally: &mut Tally) -> Result<(), Failure> {
    let text = if source.len().is_multiple_of(3) { with_twins(source) } else { with_readers(source) };
    let input = || load(&text).map_err(|error| failure("invalid input", error));
    let (given, mut module) = (&input()?, input()?);
    let options = attrium_rewrite::Options::default().analysis(Options::default().check_fixpoint(true));
    // Whole twins would leave nothing to outline.
    let options = if source.len().is_multiple_of(6) { options.disable(Rewrite::Similar) } else { options };
    let report = attrium_rewrite::optimize(&mut module, &options)
        .map_err(|fault| failure("a fault in optimize", fault))?;
    let module =
        load(&text::to_string(&module)).map_err(|error| failure("unreadable after optimize", error))?;

    // Each module meets other worlds, except while it shrinks.
    let first = if runs < THOROUGH { (source.len() as u64) << 16 } else { 0 };
    let nothing = Observation::default();
    for world in first..first + runs {
        let before = observe(given, world, 0, &nothing);
        if before.events.is_empty() {
            continue;
        }
        let is_certain = |count| {
            (1..=CHANCES).all(|chance| {
                let again = observe(given, world, chance, &nothing);
                again.events.starts_with(&before.events[..count])
                    && again.recursive_bytes <= before.recursive_bytes
            })
        };
        match difference(&before, &observe(&module, world, 0, &before)) {
            Some((count, kind, detail)) if is_certain(count) => {
                return Err(failure(format!("after optimize, {kind}"), format!("world {world}: {detail}")));
            }
            Some(_) => {}
            None => {
                for (rewrite, _) in report.counts.iter().filter(|entry| entry.1 > 0) {
                    *tally.tested.entry(("rewrite", rewrite.name())).or_default() += 1;
                }
            }
        }
    }
    Ok(())
}
