//! What to deduce, and what to assume while doing so.

use attrium_program::models::Models;

macro_rules! deductions {
    ($($(#[$doc:meta])* $variant:ident = $name:literal $(| $alias:literal)*,)*) => {
        /// One kind of fact.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum Deduction {
            $($(#[$doc])* $variant,)*
        }

        impl Deduction {
            /// Every kind.
            pub const ALL: &'static [Self] = &[$(Self::$variant),*];

            /// Its name on the command line.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// The kind with this name, or the one that deduces the LLVM attribute with this name.
            pub fn from_name(name: &str) -> Option<Self> {
                match name {
                    $($name $(| $alias)* => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

deductions! {
    /// Code that never runs.
    Liveness = "liveness",
    /// The targets of indirect calls, and values through memory.
    Callees = "callees",
    /// Returned values, and `returned`.
    Returned = "returned",
    /// `nounwind`
    NoUnwind = "nounwind",
    /// `noreturn`
    NoReturn = "noreturn",
    /// `nosync`
    NoSync = "nosync",
    /// `nofree`, on functions and on arguments.
    NoFree = "nofree",
    /// `norecurse`
    NoRecurse = "norecurse",
    /// `willreturn`
    WillReturn = "willreturn",
    /// `mustprogress`
    MustProgress = "mustprogress",
    /// That `convergent` is needless.
    Convergent = "convergent",
    /// `memory(...)`
    Memory = "memory",
    /// `captures(...)`
    Captures = "captures" | "nocapture",
    /// `readnone`, `readonly` and `writeonly` on arguments.
    Access = "access" | "readnone" | "readonly" | "writeonly",
    /// `initializes(...)`
    Initializes = "initializes",
    /// `noalias`
    NoAlias = "noalias",
    /// `nonnull`
    NonNull = "nonnull",
    /// `align`, on loads and stores too.
    Align = "align",
    /// `dereferenceable` and `dereferenceable_or_null`.
    Dereferenceable = "dereferenceable" | "dereferenceable_or_null",
    /// `noundef`
    NoUndef = "noundef",
    /// `range`
    Range = "range",
    /// `nofpclass`
    NoFpClass = "nofpclass",
    /// The checks that cannot fail, because of how values relate. They are looked for only on demand.
    Relations = "relations",
    /// The values that all the lanes of a GPU's subgroup agree on, across calls.
    Uniformity = "uniformity" | "uniform",
    /// The live and constant fields of 2D-block address payloads.
    Payloads = "payloads" | "payload",
    /// The address spaces that generic pointers lie in.
    AddressSpaces = "address-spaces",
    /// The annotations of the source that each value carries.
    Annotations = "annotations",
}

impl From<Deduction> for &'static str {
    fn from(deduction: Deduction) -> Self {
        deduction.name()
    }
}

/// The settings of an analysis. By default it deduces everything, with the built-in library models.
#[derive(Clone, Debug)]
pub struct Options {
    /// The names of the kinds of fact that are reported, unless all are.
    only: Option<Vec<&'static str>>,
    skipped: Vec<&'static str>,
    pub(crate) models: Models,
    pub(crate) check_fixpoint: bool,
    pub(crate) for_rewrites: bool,
    pub(crate) for_people: bool,
    pub(crate) keeps_ranges: bool,
    pub(crate) assumes_types: bool,
    pub(crate) for_queries: bool,
    pub(crate) proves_checks: bool,
    pub(crate) only_for_writing: bool,
}

impl Default for Options {
    fn default() -> Self {
        let (only, skipped, check_fixpoint, for_rewrites, for_people, keeps_ranges, assumes_types) =
            Default::default();
        Self {
            only,
            skipped,
            models: Models::builtin(),
            check_fixpoint,
            for_rewrites,
            for_people,
            keeps_ranges,
            assumes_types,
            for_queries: false,
            proves_checks: false,
            only_for_writing: false,
        }
    }
}

impl Options {
    /// Reports only these kinds of fact. The others are still deduced, since these may rest on them.
    #[must_use]
    pub fn only(mut self, kinds: impl IntoIterator<Item: Into<&'static str>>) -> Self {
        self.only = Some(kinds.into_iter().map(Into::into).collect());
        self
    }

    /// Does not report this kind of fact, and does not run an analysis that serves it alone.
    #[must_use]
    pub fn skip(mut self, kind: impl Into<&'static str>) -> Self {
        self.skipped.push(kind.into());
        self
    }

    /// Skips all kinds of fact but these, for a user that needs no others.
    #[must_use]
    pub fn keep(mut self, kinds: &[Deduction]) -> Self {
        self.skipped
            .extend(Deduction::ALL.iter().filter(|kind| !kinds.contains(kind)).map(|kind| kind.name()));
        self
    }

    /// Takes these models for the functions that the module only declares.
    #[must_use]
    pub fn models(mut self, models: Models) -> Self {
        self.models = models;
        self
    }

    /// Follows each stratum with a serial sweep that must change nothing: see [`Facts::unstable`].
    ///
    /// [`Facts::unstable`]: crate::Facts::unstable
    #[must_use]
    pub fn check_fixpoint(mut self, check: bool) -> Self {
        self.check_fixpoint = check;
        self
    }

    /// Takes it that a call through a pointer reaches only functions of its type, that a function pointer stays in the
    /// field that it is stored in, and that outside code supplies a function only where the program takes one from it.
    #[must_use]
    pub fn assume_types(mut self, assumes: bool) -> Self {
        self.assumes_types = assumes;
        self
    }

    /// Takes it that the program follows no pointer inside a POSIX lock. That is for questions about calls.
    #[must_use]
    pub fn opaque_locks(mut self) -> Self {
        self.models.hide_lock_state();
        self
    }

    /// The models that it takes.
    pub fn library(&self) -> &Models {
        &self.models
    }

    /// Also finds what only a rewrite can use: [`Simplifications`](crate::Simplifications) and unwritten variables.
    #[must_use]
    pub fn for_rewrites(mut self, wanted: bool) -> Self {
        self.for_rewrites = wanted;
        self
    }

    /// Also finds the facts for which LLVM has no attribute: see [`FunctionFacts::properties`](crate::FunctionFacts).
    #[must_use]
    pub fn for_people(mut self) -> Self {
        self.for_people = true;
        self
    }

    /// Leaves out the lists of returned values, which cannot be written into a module.
    #[must_use]
    pub fn only_for_writing(mut self) -> Self {
        self.only_for_writing = true;
        self
    }

    /// Keeps the range of each integer, for [`Solved::ranges`](crate::Solved::ranges).
    #[must_use]
    pub fn keep_ranges(mut self) -> Self {
        self.keeps_ranges = self.reports(Deduction::Range);
        self
    }

    /// Keeps what is learnt of each integer at each point, for [`Queries::range`](crate::Queries::range).
    #[must_use]
    pub fn for_queries(mut self) -> Self {
        self.for_queries = self.reports(Deduction::Range);
        self
    }

    /// Also looks for checks that cannot fail, such as those of bounds, and counts their failures as dead code.
    #[must_use]
    pub fn prove_checks(mut self, wanted: bool) -> Self {
        self.proves_checks = wanted && self.reports(Deduction::Relations) && self.runs(Deduction::Liveness);
        self
    }

    /// Whether relations may be asked for.
    pub(crate) fn keeps_bounds(&self) -> bool {
        self.proves_checks || self.for_people || self.for_queries
    }

    pub(crate) fn reports(&self, kind: impl Into<&'static str>) -> bool {
        let name = kind.into();
        !self.skipped.contains(&name) && self.only.as_ref().is_none_or(|only| only.contains(&name))
    }

    pub(crate) fn runs(&self, kind: impl Into<&'static str>) -> bool {
        let reports_any = self.only.as_ref().is_none_or(|only| only.iter().any(|&name| self.reports(name)));
        reports_any && !self.skipped.contains(&kind.into())
    }
}
