//! What to deduce, and what to assume while doing so.

use crate::models::Models;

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
}

fn mask(deductions: impl IntoIterator<Item = Deduction>) -> u64 {
    deductions.into_iter().fold(0, |mask, deduction| mask | 1 << deduction as u32)
}

/// The settings of an analysis. By default it deduces everything, with the built-in library models.
#[derive(Clone, Debug)]
pub struct Options {
    reported: u64,
    skipped: u64,
    pub(crate) models: Models,
    pub(crate) check_fixpoint: bool,
    pub(crate) for_rewrites: bool,
}

impl Default for Options {
    fn default() -> Self {
        let reported = mask(Deduction::ALL.iter().copied());
        Self { reported, skipped: 0, models: Models::builtin(), check_fixpoint: false, for_rewrites: false }
    }
}

impl Options {
    /// Reports only these kinds of fact. The others are still deduced, since these may rest on them.
    #[must_use]
    pub fn only(mut self, deductions: impl IntoIterator<Item = Deduction>) -> Self {
        self.reported = mask(deductions);
        self
    }

    /// Does not report this kind of fact, and does not run an analysis that serves it alone.
    #[must_use]
    pub fn skip(mut self, deduction: Deduction) -> Self {
        self.skipped |= mask([deduction]);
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

    /// Also finds what only a rewrite can use: [`Openings`](crate::Openings) and unwritten variables.
    #[must_use]
    pub fn for_rewrites(mut self, wanted: bool) -> Self {
        self.for_rewrites = wanted;
        self
    }

    pub(crate) fn reports(&self, deduction: Deduction) -> bool {
        self.reported & !self.skipped & mask([deduction]) != 0
    }

    pub(crate) fn runs(&self, deduction: Deduction) -> bool {
        self.reported & !self.skipped != 0 && self.skipped & mask([deduction]) == 0
    }
}
