//! The facts of a whole program at a glance.

use std::collections::BTreeMap;
use std::io::{self, Write};

use attrium_attributes::Facts;
use attrium_frontend::printable;
use attrium_ir::{AttrSetId, EntityRef, GlobalId};
use attrium_program::models::Library;

use crate::fact::is_fact;
use crate::{Palette, Source};

/// The most unknown functions that are named.
const MAX_NAMED: usize = 5;

/// How many positions have an attribute, and how many of them did not in the input.
type Tally = BTreeMap<&'static str, (usize, usize)>;

/// Counts of the facts, and of what stands in their way.
#[derive(Default)]
pub struct Summary {
    functions: usize,
    uncalled: usize,
    inexact: usize,
    instructions: usize,
    dead: usize,
    indirect: usize,
    bounded: usize,
    /// For functions, then for arguments and results.
    tallies: [Tally; 2],
    /// The declarations with no model, each after its number of live calls, the most called first.
    unknown: Vec<(usize, String)>,
}

impl Summary {
    /// Counts the facts of a module.
    pub fn new(source: &Source<'_>, facts: &Facts, library: &Library) -> Self {
        let (module, mut summary) = (source.module, Self::default());
        let mut unknown: BTreeMap<GlobalId, usize> = BTreeMap::new();
        for function in
            facts.functions().iter().filter(|it| !attrium_program::outline::is_outline(module, it.id()))
        {
            let Some((declared, body)) = module[function.id()].function().zip(module[function.id()].body())
            else {
                continue;
            };
            summary.functions += 1;
            summary.uncalled += usize::from(!function.is_called());
            summary.inexact += usize::from(!function.is_exact());
            summary.instructions += body.inst_count();
            summary.dead +=
                function.dead_code().iter().map(|run| run.end.index() - run.start.index()).sum::<usize>();
            summary.bounded += function.indirect_calls().len();
            for (_, call) in body.calls().filter(|call| function.is_live(call.0)) {
                summary.indirect += usize::from(!call.callee.is_constant());
                let is_unknown = |&id: &GlobalId| {
                    module[id].is_declaration()
                        && library.activities(id).is_none()
                        && !module.name(id).starts_with(b"llvm.")
                };
                module
                    .direct_callee(call.callee)
                    .into_iter()
                    .filter(is_unknown)
                    .for_each(|id| *unknown.entry(id).or_default() += 1);
            }
            let [before, after] =
                [declared.attributes, function.attributes()].map(|list| module.pools.attr_list(list));
            let mut count = |tally: usize, before: AttrSetId, after: AttrSetId| {
                for attribute in
                    module.pools.attr_set(after).as_slice().iter().filter(|attribute| is_fact(attribute))
                {
                    let counts = summary.tallies[tally]
                        .entry(attribute.kind().map_or("", |kind| kind.keyword()))
                        .or_default();
                    *counts = (
                        counts.0 + 1,
                        counts.1 + usize::from(!module.pools.attr_set(before).as_slice().contains(attribute)),
                    );
                }
            };
            count(0, before.function, after.function);
            count(1, before.ret, after.ret);
            (0..after.params.len()).for_each(|at| count(1, before.param(at), after.param(at)));
        }
        summary.unknown =
            unknown.into_iter().map(|(id, calls)| (calls, source.name(id).short().into())).collect();
        summary.unknown.sort_by_key(|entry| std::cmp::Reverse(entry.0));
        summary
    }

    /// Prints it for people.
    pub fn print(&self, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
        writeln!(
            out,
            "{} {} defined, {} never called",
            palette.strong("Functions:"),
            self.functions,
            self.uncalled
        )?;
        writeln!(
            out,
            "{} {}, of which {} never run",
            palette.strong("Instructions:"),
            self.instructions,
            self.dead
        )?;
        writeln!(
            out,
            "{} {}, of which {} have known targets",
            palette.strong("Indirect calls:"),
            self.indirect.max(self.bounded),
            self.bounded
        )?;
        for (title, tally) in ["On functions", "On arguments and results"]
            .into_iter()
            .zip(&self.tallies)
            .filter(|t| !t.1.is_empty())
        {
            writeln!(out, "\n{}", palette.strong(format_args!("{title:26}{:>8}{:>8}", "hold", "new")))?;
            tally.iter().try_for_each(|(name, (hold, new))| writeln!(out, "  {name:24}{hold:8}{new:8}"))?;
        }
        if self.inexact > 0 || !self.unknown.is_empty() {
            writeln!(out, "\n{}", palette.strong("In the way of more"))?;
        }
        if self.inexact > 0 {
            writeln!(
                out,
                "  Bodies that need not be what runs: {}. With a whole program, try --closed-world.",
                self.inexact
            )?;
        }
        if !self.unknown.is_empty() {
            let named: Vec<&str> = self.unknown.iter().take(MAX_NAMED).map(|entry| &*entry.1).collect();
            writeln!(
                out,
                "  Functions with no body and no model: {}. Most called: {}.",
                self.unknown.len(),
                printable(&named.join(", "))
            )?;
            writeln!(out, "  `attrium explain --rank` tells which cost the most.")?;
        }
        Ok(())
    }
}
