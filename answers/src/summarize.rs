//! The summary of a library, with what only the answers know of it: its stack, and the sets that it reaches.

use std::collections::BTreeMap;

use attrium_attributes::Options;
use attrium_attributes::summary::{self, Entries, Extras};
use attrium_attributes::why::is_shared_library;
use attrium_ir::{GlobalId, Linkage, Module, SecondaryMap};
use attrium_machine::Code;
use attrium_program::has_operating_system;

use crate::check::{NameIndex, SearchOptions, Seeker};
use crate::depth::BINDER;
use crate::passes::Pass;
use crate::{Names, Source, reach, trust_one_definition};

/// What a library is summarised from, besides its IR.
pub struct Request<'r> {
    /// The symbols of which native code has copies.
    pub native_copies: &'r [GlobalId],
    /// Its machine code, if the summary is to have its stack.
    pub code: Option<&'r Code>,
    /// The files of the other summaries among the models, as seen from this one.
    pub uses: &'r [String],
}

/// The text of the summary. Afterwards the module is not one to write. It is an error if the machine code cannot be read.
pub fn summarize(module: &mut Module, options: &Options, request: &Request<'_>) -> Result<String, String> {
    let mut linkages: SecondaryMap<GlobalId, Option<Linkage>> = SecondaryMap::new();
    let copies: Vec<GlobalId> =
        module.definitions().map(|entry| entry.0).filter(|&id| module[id].linkage.is_odr()).collect();
    module.globals.iter().for_each(|(id, global)| linkages[id] = Some(global.linkage));
    let has_copies = module.globals.values().any(|global| global.linkage.is_odr());
    let untrusting = has_copies.then(|| Entries::new(module, &attrium_attributes::analyze(module, options)));
    trust_one_definition(module, request.native_copies);

    let (module, names) = (&*module, Names::new(module));
    let name_index = NameIndex::new(module, &names, options.library());
    attrium_attributes::examine(module, options, |facts, examiner| {
        let pass = Pass { source: Source::examined(examiner, &names), facts, examiner, has_copies: false };
        let (seeker, entries) =
            (Seeker::new(&pass, &name_index), untrusting.unwrap_or_else(|| Entries::new(module, facts)));
        let functions = entries.functions(module);

        let mut sets: BTreeMap<GlobalId, Vec<String>> = BTreeMap::new();
        for (set, forest) in reach::to_each_set_by(&seeker, &names, &functions) {
            let reaching = functions.iter().zip(&forest.causes).filter(|entry| entry.1.certain.is_some());
            reaching.for_each(|(&function, _)| sets.entry(function).or_default().push(set.to_string()));
        }

        // The user's link may take another copy of an inline function, with another frame.
        let search_options = SearchOptions { replaceable: Some(&copies), ..SearchOptions::default() };
        let bounds =
            request.code.map(|code| seeker.stack(code, search_options, false, &functions)).transpose()?;
        // The first call of a shared library's function goes through the loader.
        let is_bound_lazily = is_shared_library(module) && has_operating_system(module);
        let least =
            options.library().stack(BINDER.as_bytes()).filter(|_| is_bound_lazily).map_or(0, |it| it.bytes);
        let bounded = functions.iter().zip(bounds.into_iter().flatten()).filter_map(|(&function, bound)| {
            Some((function, (bound.bytes?.max(least), !bound.left_out.is_empty())))
        });
        let extras = Extras {
            entries: &entries,
            linkages: &linkages,
            uses: request.uses,
            stacks: bounded.collect(),
            sets,
        };
        Ok(summary::write(examiner, seeker.searcher(), &extras))
    })
}
