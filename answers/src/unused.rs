//! The user's functions that no entry reaches.

use std::collections::BTreeMap;
use std::io::{self, Write};

use attrium_attributes::Options;
use attrium_attributes::why::Optimised;
use attrium_frontend::printable;
use attrium_ir::{GlobalId, Module};
use attrium_program::stand_in::StandIn;
use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::Serialize;

use crate::calls::Mention;
use crate::own::Owner;
use crate::passes::{self, Pass};
use crate::{Names, Palette, Place, SCHEMA};

/// The output of `attrium unused`.
#[derive(Serialize, JsonSchema)]
pub struct Unused {
    /// Always 1.
    schema: u32,
    /// The files that have functions which never run, in the order of their names.
    files: Vec<File>,
    /// The functions that nothing calls, but that may have been inlined, or be called by code that the IR lacks.
    undecided: Vec<Mention>,
    /// How many of the user's functions there are in all.
    total: usize,
}

/// One source file.
#[derive(Serialize, JsonSchema)]
struct File {
    /// Its name, unless there is no debug info.
    file: Option<String>,
    /// Its functions that never run, in the order of their lines.
    functions: Vec<Mention>,
}

impl Unused {
    fn of(pass: &Pass<'_>, has_unseen_callers: bool) -> Self {
        let (source, optimised) = (&pass.source, Optimised::new(pass.source.module));
        let called: FxHashSet<GlobalId> = pass.called().map(|id| source.original(id)).collect();
        // The instances of a template, and the copies of a static function in a header, are one function of the source.
        let identity = |id| Some((source.places.of_function(id)?, source.name(id).plain()));
        let mut used: FxHashSet<(Place, &str)> = called.iter().filter_map(|&id| identity(id)).collect();
        let inlined = source.places.inlined_names();
        let inlined: FxHashSet<&str> = inlined.iter().map(|entry| entry.1.plain()).collect();
        // The body that the real build has may call any function.
        let has_unseen_callers =
            has_unseen_callers || called.iter().any(|&id| StandIn::of(source.module, id).is_some());
        let (mut files, mut undecided, mut total) = (BTreeMap::<_, Vec<Mention>>::new(), Vec::new(), 0);
        let ids = source.module.definitions().map(|entry| entry.0);
        for id in ids.filter(|&id| source.original(id) == id && source.owner(id) == Owner::User) {
            total += 1;
            if called.contains(&id) || is_made_by_compiler(source.module.name(id)) {
                continue;
            }
            if identity(id).is_some_and(|identity| !used.insert(identity)) {
                continue;
            }
            let (mention, name) = (Mention::new(source, id), source.name(id).plain());
            let last_part = name.rsplit("::").next().unwrap_or(name);
            let may_be_inlined =
                optimised.may_have_inlined(id) || inlined.contains(name) || inlined.contains(last_part);
            match may_be_inlined || has_unseen_callers {
                true => undecided.push(mention),
                false => files.entry(mention.place.clone().map(|it| it.file)).or_default().push(mention),
            }
        }
        let file = |(file, mut functions): (_, Vec<Mention>)| {
            functions.sort_by_key(|function| function.place.as_ref().map(|place| place.line));
            File { file, functions }
        };
        Self { schema: SCHEMA, files: files.into_iter().map(file).collect(), undecided, total }
    }

    /// Finds them. `has_unseen_callers` tells whether the source has entries that the IR lacks.
    pub fn find(module: &mut Module, names: &Names, options: &Options, has_unseen_callers: bool) -> Self {
        let mut found = None;
        passes::examine(module, names, options, |pass| {
            found = Some(Self::of(pass, has_unseen_callers));
            true
        });
        found.expect("there is at least one pass")
    }

    /// Prints them for people.
    pub fn print(&self, palette: Palette, out: &mut dyn Write) -> io::Result<()> {
        for File { file, functions } in &self.files {
            writeln!(out, "{}", palette.strong(file.as_deref().unwrap_or("Without debug info")))?;
            for function in functions {
                let line =
                    function.place.iter().map(|place| palette.faint(format_args!("{}:", place.line)) + " ");
                writeln!(out, "  {}{}", line.collect::<String>(), printable(&function.demangled))?;
            }
        }
        let count: usize = self.files.iter().map(|file| file.functions.len()).sum();
        writeln!(out, "{count} of {} functions never run.", self.total)?;
        match self.undecided.len() {
            0 => Ok(()),
            more => writeln!(
                out,
                "{more} more are not called here, but may be inlined or be called by code that the IR lacks; \
                 --format json lists them."
            ),
        }
    }
}

/// Thunks, and the deleting form of a virtual destructor, have no source to remove.
fn is_made_by_compiler(symbol: &[u8]) -> bool {
    symbol.starts_with(b"_ZT") || symbol.starts_with(b"_ZN") && symbol.ends_with(b"D0Ev")
}
