//! The callees that a rule forbids or allows: a built-in set, or those that match a pattern.

use std::fmt;

use attrium_attributes::models::{Activities, Library, Models};
use attrium_attributes::why::Ruling;
use attrium_ir::{GlobalId, InstId, MdId};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Name, Names, Pattern, Source};

/// The ways into a Rust panic. `nounwind` says nothing of them, since with `panic=abort` all code has it.
const PANICS: [&str; 8] = [
    "core::panicking::*",
    "*rust_begin_unwind",
    "std::panicking::begin_panic*",
    "std::panicking::panic_with_hook",
    "std::panicking::rust_panic*",
    "std::panicking::resume_unwind",
    "std::panic::resume_unwind",
    "std::panic::panic_any",
];

/// Where Rust's locks wait. They do so by a bare system call, which no model could tell from any other.
const WAITS: [&str; 4] = [
    "std::sys::*::futex_wait",
    "std::sys::sync::*_contended",
    "std::sys::sync::*::park*",
    "std::sys::sync::once::*::call",
];

/// Some functions.
#[derive(Clone, Debug)]
pub enum Callees {
    /// `@alloc`: whatever takes memory from the heap or gives it back.
    Alloc,
    /// `@lock`: whatever takes a lock or waits for another thread.
    Lock,
    /// `@io`: whatever uses files, devices or other processes.
    Io,
    /// `@panic`: whatever starts a Rust panic.
    Panic,
    /// Those with a matching name.
    Matching(Pattern),
}

const SETS: [(&str, Callees); 4] =
    [("@alloc", Callees::Alloc), ("@lock", Callees::Lock), ("@io", Callees::Io), ("@panic", Callees::Panic)];

impl Callees {
    /// A set's name, or a pattern.
    pub fn parse(text: &str) -> Result<Self, String> {
        match SETS.into_iter().find(|set| set.0 == text) {
            Some((_, set)) => Ok(set),
            None if text.starts_with('@') || text.is_empty() => Err(format!(
                "`{}` is no set; they are @alloc, @lock, @io and @panic, and a function is named without `@`",
                text.escape_debug()
            )),
            None => Ok(Self::Matching(Pattern::new(text))),
        }
    }

    pub(super) fn activities(&self) -> Activities {
        match self {
            Self::Alloc => Activities::ALLOCATE | Activities::FREE,
            Self::Lock => Activities::LOCK,
            Self::Io => Activities::IO,
            Self::Panic | Self::Matching(_) => Activities::empty(),
        }
    }

    /// The activities of the one set that a function is there for, which is the set that can allow it.
    fn purpose(does: Activities, is_known: bool) -> Option<Activities> {
        let set = match does - Activities::LOCK {
            rest if rest.contains(Activities::IO) => Self::Io,
            rest if rest == Activities::ALLOCATE || (is_known && !rest.is_empty()) => Self::Alloc,
            _ if does == Activities::LOCK => Self::Lock,
            _ => return None,
        };
        Some(set.activities())
    }

    /// Whether it is a pattern that matches this name.
    pub(crate) fn names(&self, name: &Name) -> bool {
        matches!(self, Self::Matching(pattern) if pattern.matches(name))
    }
}

impl fmt::Display for Callees {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_this = |set: &(&str, Self)| std::mem::discriminant(&set.1) == std::mem::discriminant(self);
        match self {
            Self::Matching(pattern) => pattern.fmt(f),
            _ => f.write_str(SETS.into_iter().find(is_this).map_or("", |set| set.0)),
        }
    }
}

/// What one prohibition says of each function.
pub(super) struct Judge<'j> {
    source: &'j Source<'j>,
    functions: FxHashMap<GlobalId, Ruling>,
    inlined: FxHashMap<MdId, Ruling>,
    panics: FxHashSet<GlobalId>,
}

impl<'j> Judge<'j> {
    pub fn new(
        source: &'j Source<'j>,
        names: &Names,
        (models, library): (&Models, &Library),
        forbidden: &Callees,
        allowed: &[Callees],
    ) -> Self {
        let (panics, waits) = (PANICS.map(Pattern::new), WAITS.map(Pattern::new));
        let is_among = |patterns: &[Pattern], name: &Name| {
            name.plain().contains([':', '_']) && patterns.iter().any(|p| p.matches(name))
        };
        let allows_panics = allowed.iter().any(|callees| matches!(callees, Callees::Panic));
        let by_name =
            |name: &Name| match (allowed.iter().any(|callees| callees.names(name)), forbidden.names(name)) {
                (true, _) => Some(Ruling::Allowed),
                (false, is_named) => is_named.then_some(Ruling::Named),
            };
        let ruling = |name: &Name, id| {
            let own = models
                .of_allocator(name.symbol.as_bytes())
                .or(is_among(&waits, name).then_some(Activities::LOCK));
            let purpose =
                own.or(library.activities(id)).and_then(|does| Callees::purpose(does, own.is_some()));
            let is_allowed = allowed.iter().any(|callees| Some(callees.activities()) == purpose);
            let panic = is_among(&panics, name).then_some(if allows_panics {
                Ruling::Allowed
            } else {
                Ruling::Panics
            });
            by_name(name).or(panic).or(is_allowed.then_some(Ruling::Allowed)).or(own.map(Ruling::Does))
        };
        let mut rulings: Vec<_> =
            names.of_functions().filter_map(|(name, id)| Some((id, ruling(name, id)?))).collect();
        // A function and its aliases are one, and a pattern that names any of them comes first.
        rulings.sort_by_key(|entry| (entry.1 == Ruling::Allowed, entry.1 == Ruling::Named));
        let has_patterns =
            allowed.iter().chain([forbidden]).any(|callees| matches!(callees, Callees::Matching(_)));
        let subprograms = if has_patterns { source.places.all_inlined() } else { Vec::new() };
        Self {
            source,
            functions: rulings.into_iter().collect(),
            inlined: subprograms
                .into_par_iter()
                .filter_map(|id| Some((id, by_name(&source.places.name_of_subprogram(id))?)))
                .collect(),
            panics: names
                .of_functions()
                .filter(|entry| is_among(&panics, entry.0))
                .map(|entry| entry.1)
                .collect(),
        }
    }

    pub fn of_function(&self, function: GlobalId) -> Option<Ruling> {
        self.functions.get(&self.source.original(function)).copied()
    }

    /// The outermost inlined function of which anything is said decides.
    pub fn of_inlined(&self, function: GlobalId, inst: InstId) -> Option<Ruling> {
        if self.inlined.is_empty() {
            return None;
        }
        self.source.places.inlined_from(function, inst).filter_map(|id| self.inlined.get(&id).copied()).last()
    }

    pub fn starts_panic(&self, function: GlobalId) -> bool {
        self.panics.contains(&self.source.original(function))
    }
}
