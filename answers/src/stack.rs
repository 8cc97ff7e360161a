//! The most stack that each entry of a program can use.

use std::collections::BTreeMap;
use std::io::{self, Write};

use attrium_attributes::Options;
use attrium_frontend::printable;
use attrium_ir::{GlobalId, Module};
use attrium_machine::Code;
use schemars::JsonSchema;
use serde::Serialize;

use crate::calls::Mention;
use crate::check::{Callees, NameIndex, SearchOptions, Seeker};
use crate::depth::{Bound, Level};
use crate::entries::{Role, entries, roles};
use crate::{Link, Names, Palette, SCHEMA, Source, passes};

/// The output of `attrium stack`.
#[derive(Serialize, JsonSchema)]
pub struct Stacks {
    /// Always 1.
    schema: u32,
    /// One for each function, by role.
    results: Vec<Usage>,
}

/// The stack of one function, with all that it calls.
#[derive(Serialize, JsonSchema)]
struct Usage {
    #[serde(flatten)]
    function: Mention,
    /// How it comes to run.
    role: Role,
    /// The most that it can use; null if there is no bound.
    bytes: Option<u64>,
    /// The deepest chain, or else the shortest one to what has no bound.
    chain: Vec<Level>,
    /// A chain to a function that ends the process, whose own stack is not counted.
    left_out: Vec<Link>,
    /// If there is no bound: the one step that would most likely give one.
    advice: Option<String>,
}

/// What `attrium stack` is asked.
pub struct Request<'r> {
    /// The functions; none for the program's entries.
    pub functions: &'r [GlobalId],
    /// What is not to be counted.
    pub allow: &'r [Callees],
    /// Whether the functions that end the process count.
    pub includes_exits: bool,
    /// Whether the module is the whole program.
    pub is_closed: bool,
}

impl Stacks {
    /// Afterwards the module is not one to write. It is an error if the machine code cannot be read.
    pub fn find(
        module: &mut Module,
        names: &Names,
        options: &Options,
        code: &Code,
        request: &Request<'_>,
    ) -> Result<Self, String> {
        let mut wanted = if request.functions.is_empty() { entries(module, names) } else { BTreeMap::new() };
        let known = roles(&Source::new(module, names));
        wanted.extend(
            request.functions.iter().map(|id| (*id, known.get(id).copied().unwrap_or(Role::Function))),
        );
        let (functions, mut results): (Vec<GlobalId>, _) = (wanted.keys().copied().collect(), Ok(Vec::new()));
        let name_index = NameIndex::new(module, names, options.library());
        let search_options = SearchOptions {
            allow: request.allow,
            includes_exits: request.includes_exits,
            ..SearchOptions::default()
        };
        passes::examine(module, names, options, |pass| {
            let bounds =
                Seeker::new(pass, &name_index).stack(code, search_options, request.is_closed, &functions);
            let is_content =
                bounds.iter().flatten().all(|bound| !bound.has_pointers || bound.bytes.is_some());
            let usage = |(&function, bound): (&GlobalId, Bound)| {
                let Bound { bytes, chain, left_out, advice, .. } = bound;
                let (role, function) = (wanted[&function], Mention::new(&pass.source, function));
                Usage { function, role, bytes, chain, left_out, advice }
            };
            results = bounds.map(|bounds| functions.iter().zip(bounds).map(usage).collect());
            is_content
        });
        let mut results = results?;
        results.sort_by_key(|usage| usage.role);
        Ok(Self { schema: SCHEMA, results })
    }

    /// Prints them for people.
    pub fn print(&self, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
        let has_roles = self.results.iter().any(|usage| matches!(usage.role, Role::Task | Role::Interrupt));
        for (index, usage) in self.results.iter().enumerate() {
            if has_roles && self.results[..index].last().is_none_or(|last| last.role != usage.role) {
                writeln!(
                    out,
                    "{}{}",
                    if index > 0 { "\n" } else { "" },
                    palette.strong(usage.role.heading())
                )?;
            }
            let bound = usage.bytes.map_or("unbounded".into(), |bytes| format!("at most {bytes} bytes"));
            writeln!(out, "{}: {bound}", palette.strong(&usage.function.demangled))?;
            usage.chain.iter().try_for_each(|level| {
                Link::print_all(std::slice::from_ref(&level.link), "  ", palette, out)
            })?;
            if let Some(advice) = &usage.advice {
                writeln!(out, "  hint: {}", printable(advice))?;
            }
            if let Some(last) = usage.left_out.last() {
                let note = format!("  note: {}, and is not counted without --include-exits", last.text);
                writeln!(out, "{}", palette.faint(note))?;
            }
        }
        match self.results.last().map(|usage| usage.role) {
            None => writeln!(out, "The program has no entry; name functions with --function."),
            Some(Role::Interrupt) => {
                writeln!(out, "\nA stack that handlers run on also needs room for each that can nest.")
            }
            Some(_) => Ok(()),
        }
    }
}
