//! Writes the summary of a library: a model of each function that its users can call, and an outline of every function.
//!
//! Nothing is analysed here. The library is solved in an open world, so its facts hold for any user. The models have
//! the attributes that `annotate` would write. The outlines have the points-to analysis's own constraints, and the
//! notes that the search of `check` and the rules of the attributes make.

mod entries;
mod outline;
mod symbols;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use attrium_ir::{GlobalId, Linkage, SecondaryMap};
use attrium_pointers::Outliner;
use attrium_program::source::Places;
use attrium_program::summary::{quote, symbol};
use rayon::prelude::*;

pub use self::entries::Entries;
use self::symbols::Symbols;
use crate::why::{Examiner, Recorder, Searcher};

/// What a summary has besides what the solve tells.
pub struct Extras<'e> {
    /// The models.
    pub entries: &'e Entries,
    /// The linkage of each global, before the one-definition rule was trusted.
    pub linkages: &'e SecondaryMap<GlobalId, Option<Linkage>>,
    /// The files of the summaries that the library was solved with.
    pub uses: &'e [String],
    /// The most stack that a function takes, and whether that leaves out the functions that end the process.
    pub stacks: BTreeMap<GlobalId, (u64, bool)>,
    /// The sets that a function is sure to reach, for the reader.
    pub sets: BTreeMap<GlobalId, Vec<String>>,
}

/// The text of the file. It depends only on the facts and on their lines in the source.
pub fn write(examiner: &Examiner<'_>, searcher: &Searcher<'_>, extras: &Extras<'_>) -> String {
    let (stage, module) = (examiner.stage, examiner.module());
    let (places, outliner) = (Places::new(module), Outliner::new(&stage.program));
    let (symbols, recorder) =
        (Symbols::new(module, &outliner, extras.linkages), Recorder::new(searcher, &places));
    let writer = outline::Writer {
        examiner,
        places: &places,
        outliner: &outliner,
        recorder: &recorder,
        symbols: &symbols,
        entries: extras.entries,
    };
    let outlined = symbols.sorted.par_iter().filter(|_| symbols.has_outlines);
    let outlines: Vec<_> =
        outlined.filter_map(|&id| Some(writer.outline(stage.scope(stage.program.number(id)?)?))).collect();

    let mut text = format!("attrium-models 2\n\n{}\nsummary\n", extras.entries.text(module, &extras.sets));
    _ = writeln!(text, "target {} {}", quote(module.pools.bytes(module.triple)), quote(module.layout.text()));
    _ = writeln!(text, "noted{}", symbols::spaced(crate::registry::by_calls()));
    BTreeSet::from_iter(extras.uses).into_iter().for_each(|file| _ = writeln!(text, "uses {}", quote(file)));
    let lowered = outlines.iter().flat_map(|outline| &outline.lowered).map(String::as_bytes);
    for (kind, names) in examiner.library.assumptions(module, stage.options.library(), lowered) {
        if !names.is_empty() {
            _ = writeln!(
                text,
                "{kind} {}",
                names.iter().map(|name| symbol(name)).collect::<Vec<_>>().join(" ")
            );
        }
    }
    for &id in &symbols.sorted {
        let stack = module.direct_callee(id.into()).and_then(|function| extras.stacks.get(&function));
        if let Some(&(bytes, leaves_out)) =
            stack.filter(|stack| stack.0 <= u32::MAX.into() && extras.entries.has(id))
        {
            _ = writeln!(
                text,
                "stack {} {bytes}{}",
                symbols.name(id),
                if leaves_out { " without-exits" } else { "" }
            );
        }
    }
    text += &symbols.text();
    outlines.iter().for_each(|outline| text += &outline.text);
    text + "end\n"
}
