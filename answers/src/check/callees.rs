//! The callees that a rule forbids or allows: a built-in set, or those that match a pattern.

use std::fmt;
use std::sync::OnceLock;

use attrium_attributes::why::{Optimised, Ruling};
use attrium_ir::metadata::Field;
use attrium_ir::{EntityRef, GlobalId, InstId, MdId, Symbol};
use attrium_program::models::{Activities, Hazards, Library};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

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
    /// `@recursion`: whatever is on a cycle of calls.
    Recursion,
    /// `@block`, `@file` and the other sets that go by what a caller asks of a library.
    Hazard(Hazards),
    /// Those with a matching name.
    Matching(Pattern),
    /// A set that a rules file defines: its name with the `@`, and its members, none of which is a union.
    Union(String, Vec<Callees>),
}

const SETS: [(&str, Callees); 12] = [
    ("@alloc", Callees::Alloc),
    ("@lock", Callees::Lock),
    ("@block", Callees::Hazard(Hazards::BLOCK)),
    ("@io", Callees::Io),
    ("@file", Callees::Hazard(Hazards::FILE)),
    ("@network", Callees::Hazard(Hazards::NETWORK)),
    ("@process", Callees::Hazard(Hazards::PROCESS)),
    ("@environment", Callees::Hazard(Hazards::ENVIRONMENT)),
    ("@panic", Callees::Panic),
    ("@abort", Callees::Hazard(Hazards::ABORT)),
    ("@recursion", Callees::Recursion),
    ("@signal-unsafe", Callees::Hazard(Hazards::SIGNAL_UNSAFE)),
];

impl Callees {
    /// A built-in set's name, or a pattern.
    pub fn parse(text: &str) -> Result<Self, String> {
        Self::parse_with(text, &[])
    }

    /// The same, or the name of one of the `unions`.
    pub fn parse_with(text: &str, unions: &[Self]) -> Result<Self, String> {
        let (text, sets) = (text.trim(), || Self::built_in().chain(unions.iter().cloned()));
        match sets().find(|set| set.to_string() == text) {
            Some(set) => Ok(set),
            None if text.starts_with('@') || text.is_empty() => Err(format!(
                "`{}` is no set; they are {}, and a function is named without `@`",
                text.escape_debug(),
                sets().map(|set| set.to_string()).collect::<Vec<_>>().join(", ")
            )),
            None => Ok(Self::Matching(Pattern::new(text))),
        }
    }

    /// Likewise, for the exceptions of a rule. A union is taken apart.
    pub fn parse_allowed(text: &str, unions: &[Self]) -> Result<Vec<Self>, String> {
        let members = Self::parse_with(text, unions)?.members().to_vec();
        match members.iter().any(|member| matches!(member, Self::Recursion)) {
            true => Err("@recursion cannot be allowed; allow a function on the cycle instead".into()),
            false => Ok(members),
        }
    }

    pub(crate) fn built_in() -> impl Iterator<Item = Self> {
        SETS.into_iter().map(|set| set.1)
    }

    /// Those of a union, or else itself.
    pub(crate) fn members(&self) -> &[Self] {
        match self {
            Self::Union(_, members) => members,
            _ => std::slice::from_ref(self),
        }
    }

    pub(super) fn activities(&self) -> Activities {
        match self {
            Self::Alloc => Activities::ALLOCATE | Activities::FREE,
            Self::Lock => Activities::LOCK,
            Self::Io => Activities::IO,
            _ => Activities::empty(),
        }
    }

    pub(super) fn hazards(&self) -> Hazards {
        if let Self::Hazard(hazards) = *self { hazards } else { Hazards::empty() }
    }

    /// Whether it is about the very paths that other sets leave out.
    pub(super) fn counts_on_every_path(&self) -> bool {
        self.hazards() == Hazards::ABORT
    }

    /// Whether a panic counts against it, though it is not `@panic`.
    pub(crate) fn is_done_by_panics(&self) -> bool {
        matches!(self, Self::Alloc | Self::Lock | Self::Io | Self::Recursion)
            || self.hazards().intersects(Hazards::BLOCK | Hazards::ABORT | Hazards::SIGNAL_UNSAFE)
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

    /// Whether it is a pattern whose last part is this word.
    pub(super) fn ends_in(&self, word: &str) -> bool {
        matches!(self, Self::Matching(pattern) if pattern.to_string().rsplit("::").next() == Some(word))
    }

    /// Whether it is a pattern that surely means this name.
    pub(crate) fn names(&self, name: &Name) -> bool {
        matches!(self, Self::Matching(pattern) if pattern.matches(name))
    }
}

impl fmt::Display for Callees {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_this = |set: &(&str, Self)| {
            std::mem::discriminant(&set.1) == std::mem::discriminant(self)
                && set.1.hazards() == self.hazards()
        };
        match self {
            Self::Matching(pattern) => pattern.fmt(f),
            Self::Union(name, _) => f.write_str(name),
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
    /// By function, unless `inlined` is empty: what is said of its instructions, in their order.
    instructions: Vec<OnceLock<Vec<(InstId, Ruling)>>>,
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
        let (functions, inlined, instructions) = Default::default();
        let mut judge =
            Self { source, forbidden, allowed, functions, inlined, instructions, inlinable: None };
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
        let allowed_hazards: Hazards = allowed.iter().map(Callees::hazards).collect();
        let by_activities = |name: &Name, modelled: Option<Activities>| {
            let own = known.sets.activities(name);
            let purpose = own.or(modelled).and_then(|does| Callees::purpose(does, own.is_some()));
            let is_allowed = allowed.iter().any(|callees| Some(callees.activities()) == purpose);
            let is_allowed = is_allowed
                || !allowed_hazards.is_empty()
                    && (known.sets.has_hazard(name, allowed_hazards)
                        || modelled.is_some() && known.sets.is_listed(name, allowed_hazards));
            let is_hazard = || known.sets.has_hazard(name, forbidden.hazards()).then_some(Ruling::Hazard);
            is_allowed
                .then_some(Ruling::Allowed)
                .or_else(is_hazard)
                .or_else(|| known.sets.of_standard(name, forbidden.hazards()))
                .or(own.map(Ruling::Does))
        };
        let ruling = |(name, id): (&Name, GlobalId)| {
            // `llvm.trap` has no model.
            let modelled =
                known.library.activities(id).or(name.symbol.starts_with("llvm.").then(Activities::empty));
            let by_set = || by_panic(name).or_else(|| by_activities(name, modelled));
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
        if !judge.inlined.is_empty() {
            judge.instructions.resize_with(source.module.globals.len(), OnceLock::new);
        }
        judge.functions = rulings.into_iter().filter_map(|(id, ruling)| Some((id, ruling?))).collect();
        judge.inlinable = judge.find_inlinable(known).map(|symbol| source.module.pools.intern_symbol(symbol));
        judge
    }

    fn find_inlinable<'k>(&self, known: &Known<'k>) -> Option<&'k str> {
        let is_forbidden = |ruling: Option<&Ruling>| match ruling {
            Some(Ruling::Named | Ruling::Hazard) => true,
            Some(&Ruling::Does(does)) => does.intersects(self.forbidden.activities()),
            _ => false,
        };
        // Rust's standard library has its own allocator and locks, whose copies always end in a call.
        let is_own = |name: &Name| {
            !matches!(self.forbidden, Callees::Alloc | Callees::Lock | Callees::Hazard(_))
                || !name.plain().starts_with("std::")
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

    /// What is said of the functions that an instruction was inlined from.
    pub fn of_inlined(&self, function: GlobalId, inst: InstId) -> Option<Ruling> {
        let all = self.instructions.get(function.index())?.get_or_init(|| self.of_instructions(function));
        all.binary_search_by_key(&inst, |entry| entry.0).ok().map(|index| all[index].1)
    }

    /// Walks the debug info once for each scope of each inlined call, since a search comes back to a body many times.
    fn of_instructions(&self, function: GlobalId) -> Vec<(InstId, Ruling)> {
        let mut known = FxHashMap::default();
        let of_inst = |inst| {
            let location = self.source.places.locations(function, inst).next()?;
            let key = (location.node(Field::InlinedAt)?, location.node(Field::Scope));
            Some((inst, (*known.entry(key).or_insert_with(|| self.of_outermost(function, inst)))?))
        };
        self.source.module[function].body().iter().flat_map(|body| body.insts()).filter_map(of_inst).collect()
    }

    /// The outermost inlined function of which anything is said decides.
    fn of_outermost(&self, function: GlobalId, inst: InstId) -> Option<Ruling> {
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
}
