//! Searches the call graph for callees, on behalf of rules and of the other questions about who reaches what.

use attrium_attributes::why::{Chains, Optimised, Prohibition, Ruling, Searcher, Subject, Survey};
use attrium_ir::{GlobalId, MdId, Module};
use attrium_machine::Code;
use attrium_program::models::Models;
use rayon::prelude::*;

use super::callees::{Callees, Judge, Known};
use super::sets::{Sets, error_destructors, run_by_panics};
use crate::depth::{self, Bound, Question};
use crate::passes::Pass;
use crate::{Name, Names, Pattern, Places};

/// What is known of a program by its names alone.
pub(crate) struct NameIndex<'b> {
    pub(super) names: &'b Names,
    pub(super) inlined: Vec<(MdId, Name)>,
    sets: Sets<'b>,
    run_by_panics: Vec<Option<GlobalId>>,
    error_destructors: Vec<GlobalId>,
}

impl<'b> NameIndex<'b> {
    pub fn new(module: &Module, names: &'b Names, models: &'b Models) -> Self {
        let inlined = Places::new(module).inlined_names();
        let all = names.of_functions().map(|entry| entry.0).chain(inlined.par_iter().map(|entry| &entry.1));
        let sets = Sets::new(module, models, all);
        Self {
            names,
            inlined,
            sets,
            run_by_panics: run_by_panics(module, names),
            error_destructors: error_destructors(module, names),
        }
    }

    /// What to say of a callee that matches nothing: a warning, or an error if it looks misspelt.
    pub fn absence(&self, pattern: &Pattern, models: &Models) -> Option<Result<String, String>> {
        let is_in_program = self.names.of_functions().any(|(name, _)| pattern.covers(name))
            || self.inlined.iter().any(|entry| pattern.covers(&entry.1));
        if is_in_program {
            return None;
        }
        let (text, missing) =
            (pattern.to_string(), format!("no function of the program matches the callee `{pattern}`"));
        let is_known =
            models.has(text.as_bytes()) || attrium_frontend::link::is_in_c_library(text.as_bytes());
        Some(match pattern.slip(self.names).filter(|_| !is_known) {
            Some(meant) => Err(format!("{missing}; did you mean `{meant}`?")),
            None => Ok(missing + &pattern.near_matches(self.names, |_| true)),
        })
    }
}

/// How to search.
#[derive(Clone, Copy, Default)]
pub(crate) struct SearchOptions<'m> {
    pub allow: &'m [Callees],
    pub includes_exits: bool,
    /// Whether a subject is the body of an `async fn`.
    pub is_about_async: bool,
    pub ignores_unknown_code: bool,
    /// For a stack that is to hold in any program: the inline functions, in order.
    pub replaceable: Option<&'m [GlobalId]>,
    /// Whether to take the pains of ruling ways out by the relations between values.
    pub is_refined: bool,
    /// See [`Prohibition::survey`], and the two fields after it.
    pub survey: Option<Survey>,
    pub is_for_note: bool,
    pub verdicts: Option<&'m [usize]>,
    /// See [`Prohibition::look_ahead`].
    pub look_ahead: Option<&'m (dyn Fn() + Sync)>,
    pub wants_each_place: bool,
}

/// Searches the results of one analysis.
pub(crate) struct Seeker<'s> {
    pass: &'s Pass<'s>,
    known: Known<'s>,
    name_index: &'s NameIndex<'s>,
    searcher: Searcher<'s>,
}

impl<'s> Seeker<'s> {
    pub fn new(pass: &'s Pass<'s>, name_index: &'s NameIndex<'s>) -> Self {
        let NameIndex { names, inlined, sets, .. } = name_index;
        let (library, optimised) = (pass.examiner.library(), Optimised::new(pass.source.module));
        let mut panics: rustc_hash::FxHashSet<GlobalId> =
            names.of_functions().filter(|entry| sets.starts_panic(entry.0)).map(|entry| entry.1).collect();
        let copies: Vec<_> = pass.called().filter(|&id| panics.contains(&pass.source.original(id))).collect();
        panics.extend(copies);
        let known = Known { names, inlined, sets, library, optimised };
        Self { pass, known, name_index, searcher: Searcher::new(pass.examiner, panics) }
    }

    pub fn searcher(&self) -> &Searcher<'s> {
        &self.searcher
    }

    /// A handler that may recover from an abort and that is not allowed, unless the options count all paths anyway.
    pub fn recovery(&self, options: SearchOptions<'_>) -> Option<&'s Name> {
        self.first_unexcused(self.searcher.recoveries(), options)
    }

    /// Likewise, a function that the inputs lack, and that might install such a handler.
    pub fn missing_code(&self, options: SearchOptions<'_>) -> Option<&'s Name> {
        self.first_unexcused(self.searcher.missing_code(), self.adapt(options))
    }

    fn first_unexcused(&self, functions: &[GlobalId], options: SearchOptions<'_>) -> Option<&'s Name> {
        let mut names = functions.iter().map(|&id| self.pass.source.name(id));
        names.find(|name| !options.includes_exits && !options.allow.iter().any(|allowed| allowed.names(name)))
    }

    /// The same options, but with the paths that end the process if the program may recover from them.
    pub fn adapt<'m>(&self, options: SearchOptions<'m>) -> SearchOptions<'m> {
        SearchOptions {
            includes_exits: options.includes_exits || self.recovery(options).is_some(),
            ..options
        }
    }

    /// The most stack that each function can use. It is an error if the machine code cannot be read.
    pub fn stack(
        &self,
        code: &Code,
        options: SearchOptions<'_>,
        is_closed: bool,
        functions: &[GlobalId],
    ) -> Result<Vec<Bound>, String> {
        let options = self.adapt(options);
        let judge =
            Judge::new(&self.pass.source, &self.known, (&Callees::Recursion, options.allow), true, false);
        let allows_panics = options.allow.iter().any(|callees| matches!(callees, Callees::Panic));
        let is_allowed = |name: &Name, id: Option<GlobalId>| {
            judge.by_name(name).or_else(|| judge.of_function(id?)) == Some(Ruling::Allowed)
                || allows_panics
                    && (name.plain().starts_with("core::panicking::") || name.symbol == "_Unwind_Resume")
                || !options.includes_exits && name.plain() == "std::alloc::rust_oom"
        };
        let (models, includes_exits) = (self.known.sets.models, options.includes_exits);
        let question = Question {
            models,
            is_allowed: &is_allowed,
            includes_exits,
            is_closed,
            replaceable: options.replaceable,
        };
        depth::bounds(self.pass, (self.known.names, code), &question, functions)
    }

    /// The ways from each subject to `callees`, which must not be a union. `includes_exits` overrides that of the
    /// options, to find out what that leaves out.
    pub fn search(
        &self,
        callees: &Callees,
        options: SearchOptions<'_>,
        includes_exits: bool,
        subjects: &[Subject],
    ) -> Chains {
        let (source, options) = (&self.pass.source, self.adapt(options));
        let on_every_path = options.includes_exits || callees.counts_on_every_path();
        let judge =
            Judge::new(source, &self.known, (callees, options.allow), on_every_path, options.is_about_async);
        let prohibition = Prohibition {
            activities: callees.activities(),
            hazards: callees.hazards(),
            panics: matches!(callees, Callees::Panic),
            recursion: matches!(callees, Callees::Recursion),
            ignores_unknown_code: options.ignores_unknown_code,
            run_by_panics: &self.name_index.run_by_panics,
            error_destructors: &self.name_index.error_destructors,
            includes_exits: includes_exits || on_every_path,
            is_refined: options.is_refined,
            survey: options.survey,
            is_for_note: options.is_for_note,
            verdicts: options.verdicts,
            look_ahead: options.look_ahead,
            wants_each_place: options.wants_each_place,
            allows_allocator: options.allow.iter().any(|callees| matches!(callees, Callees::Alloc)),
            optimised: self.known.optimised,
            inlinable: judge.inlinable,
            is_untraced: &|function, inst| source.places.is_untraced(function, inst),
            of_symbol: &|symbol| judge.by_name(&Name::of(symbol.into())),
            of_function: &|function| judge.of_function(function),
            of_inlined: &|function, inst| judge.of_inlined(function, inst),
        };
        self.searcher.reach(subjects, &prohibition)
    }
}
