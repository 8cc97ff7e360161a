//! The callees that a rule forbids or allows: a built-in set, or those that match a pattern.

use std::fmt;

use attrium_attributes::why::{Optimised, Ruling};
use attrium_ir::{GlobalId, InstId, MdId, Symbol};
use attrium_program::models::{Activities, Library};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::sets::Sets;
use crate::{Name, Names, Pattern, Source};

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
        let text = text.trim();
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

    /// Whether it is a pattern that forbids this name.
    fn covers(&self, name: &Name) -> bool {
        matches!(self, Self::Matching(pattern) if pattern.covers(name))
    }

    /// Whether it is a pattern that surely means this name.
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
    forbidden: &'j Callees,
    allowed: &'j [Callees],
    functions: FxHashMap<GlobalId, Ruling>,
    inlined: FxHashMap<MdId, Ruling>,
    panics: FxHashSet<GlobalId>,
    /// The symbol of a forbidden function that an optimiser may have inlined.
    pub inlinable: Option<Symbol>,
}

/// What is known of the program's functions, whatever the rule.
pub(super) struct Known<'k> {
    pub names: &'k Names,
    pub inlined: &'k [(MdId, Name)],
    pub sets: &'k Sets<'k>,
    pub library: &'k Library,
    pub optimised: Optimised<'k>,
}

impl<'j> Judge<'j> {
    /// `is_about_async` tells whether the rule judges the body of an `async fn`.
    pub fn new(
        source: &'j Source<'j>,
        known: &Known<'_>,
        (forbidden, allowed): (&'j Callees, &'j [Callees]),
        includes_exits: bool,
        is_about_async: bool,
    ) -> Self {
        let (functions, inlined, panics) = Default::default();
        let mut judge = Self { source, forbidden, allowed, functions, inlined, panics, inlinable: None };
        let allows_panics = allowed.iter().any(|callees| matches!(callees, Callees::Panic));
        let by_panic = |name: &Name| match name.plain() {
            // It reports that there is no memory, and aborts.
            "std::alloc::rust_oom" if !includes_exits && !matches!(forbidden, Callees::Matching(_)) => {
                Some(Ruling::Allowed)
            }
            _ if !known.sets.starts_panic(name) => None,
            _ if allows_panics || (is_about_async && known.sets.is_poller_at_fault(name)) => {
                Some(Ruling::Allowed)
            }
            // A chain should end at the panic that the user wrote, which comes before these.
            "core::panicking::panic_in_cleanup" if matches!(forbidden, Callees::Panic) => {
                Some(Ruling::Allowed)
            }
            "core::panicking::panic_cannot_unwind" => Some(Ruling::PanicsAgain),
            _ => Some(Ruling::Panics),
        };
        let by_activities = |name: &Name, modelled: Option<Activities>| {
            let own = known.sets.activities(name);
            let purpose = own.or(modelled).and_then(|does| Callees::purpose(does, own.is_some()));
            let is_allowed = allowed.iter().any(|callees| Some(callees.activities()) == purpose);
            is_allowed.then_some(Ruling::Allowed).or(own.map(Ruling::Does))
        };
        let ruling = |(name, id): (&Name, GlobalId)| {
            let by_set = || by_panic(name).or_else(|| by_activities(name, known.library.activities(id)));
            (id, judge.by_name(name).or_else(by_set))
        };
        let mut rulings: Vec<(GlobalId, Option<Ruling>)> = known.names.of_functions().map(ruling).collect();
        // A function and its aliases are one. An optimiser makes aliases of functions that are alike, so one that is
        // allowed excuses no other.
        rulings.sort_by_key(|&(id, ruling)| {
            (id, ruling != Some(Ruling::Named), ruling == Some(Ruling::Allowed), ruling.is_none())
        });
        rulings.dedup_by_key(|entry| entry.0);
        let of_inlined = |(id, name): &(MdId, Name)| {
            Some((*id, judge.by_name(name).or_else(|| by_activities(name, None))?))
        };
        judge.inlined = known.inlined.par_iter().filter_map(of_inlined).collect();
        judge.functions = rulings.into_iter().filter_map(|(id, ruling)| Some((id, ruling?))).collect();
        let panics = known.names.of_functions().filter(|entry| known.sets.starts_panic(entry.0));
        judge.panics = panics.map(|entry| entry.1).collect();
        judge.inlinable = judge.find_inlinable(known).map(|symbol| source.module.pools.intern_symbol(symbol));
        judge
    }

    fn find_inlinable<'k>(&self, known: &Known<'k>) -> Option<&'k str> {
        let is_forbidden = |ruling: Option<&Ruling>| match ruling {
            Some(Ruling::Named) => true,
            Some(&Ruling::Does(does)) => does.intersects(self.forbidden.activities()),
            _ => false,
        };
        // Rust's standard library has its own allocator and locks, whose copies always end in a call.
        let is_own = |name: &Name| {
            !matches!(self.forbidden, Callees::Alloc | Callees::Lock) || !name.plain().starts_with("std::")
        };
        let defined = known.names.of_functions().filter(|&(name, id)| {
            is_forbidden(self.functions.get(&id)) && is_own(name) && known.optimised.may_have_inlined(id)
        });
        let inlined = known.inlined.par_iter().filter(|(id, name)| {
            let may_be_meant =
                matches!(self.forbidden, Callees::Matching(pattern) if pattern.may_contain(name));
            (may_be_meant || is_forbidden(self.inlined.get(id)) && is_own(name))
                && Optimised::marks(self.source.module, *id)
        });
        defined
            .map(|entry| entry.0)
            .chain(inlined.map(|entry| &entry.1))
            .map(|name| name.symbol.as_str())
            .min()
    }

    /// What the patterns say of a name.
    pub fn by_name(&self, name: &Name) -> Option<Ruling> {
        match self.allowed.iter().any(|callees| callees.names(name)) {
            true => Some(Ruling::Allowed),
            false => self.forbidden.covers(name).then_some(Ruling::Named),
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
        let rulings =
            self.source.places.inlined_from(function, inst).filter_map(|id| self.inlined.get(&id).copied());
        let decides = |ruling: &Ruling| match *ruling {
            Ruling::Does(does) => {
                does.intersects(self.forbidden.activities()) || matches!(self.forbidden, Callees::Lock)
            }
            _ => true,
        };
        rulings.filter(decides).last()
    }

    pub fn starts_panic(&self, function: GlobalId) -> bool {
        self.panics.contains(&self.source.original(function))
    }
}
