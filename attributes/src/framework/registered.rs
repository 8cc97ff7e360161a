//! How an attribute joins the solve, the command line and the explanations.

use attrium_program::contract::Traits;

use super::analysis::{Analysis, Proof};
use super::handles::Function;
use super::holds::{YesOrNo, replay};
use super::stage::Stage;
use super::steps::Trace;
use crate::options::Deduction;

/// Declares the modules of a folder of attributes, and lists them as `ATTRIBUTES` in the order in which they are solved.
macro_rules! register {
    ($($module:ident => $entry:expr,)*) => {
        $(pub(crate) mod $module;)*
        pub(crate) const ATTRIBUTES: &[Registered] = &[$($entry),*];
    };
}
pub(crate) use register;

/// How a fact that holds or does not is explained.
#[derive(Clone, Copy)]
pub(crate) struct Flag {
    /// As [`Analysis::RULE`] and [`Analysis::BREACH`].
    pub rule: &'static str,
    pub breach: &'static str,
    /// As [`Analysis::IS_BY_CALLS`].
    pub is_by_calls: bool,
    pub replay: fn(Function<'_>) -> Trace,
}

/// An attribute, as the solve knows it.
#[derive(Clone, Copy)]
pub(crate) struct Registered {
    pub name: &'static str,
    /// The other kinds of fact that it gives.
    pub also: &'static [Deduction],
    /// Solves it, and stores the result in the stage.
    pub deduce: fn(&mut Stage<'_>),
    pub flag: Option<Flag>,
}

impl Registered {
    /// An attribute that stores its own result.
    pub const fn new(kind: Deduction, deduce: fn(&mut Stage<'_>)) -> Self {
        Self { name: kind.name(), also: &[], deduce, flag: None }
    }

    /// A fact about a whole function that holds or does not.
    pub const fn flag<P: Proof<A::State>, A: Analysis<P, State: YesOrNo> + Default>(_: &A) -> Self {
        let deduce: fn(&mut Stage<'_>) = |stage| stage.deduce(&A::default(), Traits::named(A::NAME));
        let flag =
            Flag { rule: A::RULE, breach: A::BREACH, is_by_calls: A::IS_BY_CALLS, replay: replay::<P, A> };
        Self { name: A::NAME, also: &[], deduce, flag: Some(flag) }
    }

    /// Whether it is a fact for which LLVM has no attribute, so that only people ask for it.
    pub fn is_property(&self) -> bool {
        self.flag.is_some() && Traits::named(self.name).is_empty()
    }
}
