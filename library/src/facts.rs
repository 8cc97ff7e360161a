//! The facts as tables, by the ids of [`ir`](crate::ir). They borrow nothing, so a rewrite can read them while it edits.
//!
//! ```
//! # use attrium_library as attrium;
//! use attrium::{Options, facts, ir};
//!
//! let module = ir::parse("f.ll", "
//!     define internal i8 @half(i8 %x) {
//!       %y = udiv i8 %x, 2
//!       ret i8 %y
//!     }
//!     define i8 @f() {
//!       %y = call i8 @half(i8 8)
//!       ret i8 %y
//!     }")?;
//! let facts = facts::prove(&module, &Options::default().for_rewrites(true))?;
//! let half = facts.function(module.find_global("half").unwrap()).unwrap();
//! let constants = half.simplifications().constants.iter().map(|&(_, known)| module.pools.as_signed(known));
//! assert_eq!(constants.flatten().collect::<Vec<_>>(), [4, 8]);
//! # Ok::<(), attrium::Error>(())
//! ```

pub use attrium_attributes::{Facts as ModuleFacts, FunctionFacts, IndirectCall, Returned, Simplifications};
use attrium_ir::Module;

use crate::error::Error;
use crate::options::Options;
use crate::pool::in_pool;

fn checked(facts: ModuleFacts) -> Result<ModuleFacts, Error> {
    match facts.unstable() {
        Some(place) => Err(Error::Internal(format!("the facts are not a fixpoint: {place}"))),
        None => Ok(facts),
    }
}

/// Proves facts about a valid module. They are the same for any number of threads.
///
/// # Errors
/// [`Error::Internal`] if Attrium has caught a fault of its own.
pub fn prove(module: &Module, options: &Options) -> Result<ModuleFacts, Error> {
    checked(in_pool(|| attrium_attributes::analyze(module, &options.0)))
}

/// On a GPU: the address spaces that generic pointers come from.
pub mod address_spaces {
    pub use attrium_attributes::address_spaces::{Origin, Origins, Spaces, Target, derives};
    use attrium_attributes::{Deduction, Solved};
    use attrium_ir::{GlobalId, Module, SecondaryMap};

    use super::{Error, Options, checked, in_pool};

    /// The origins in each function of a valid module, unless the options skip them.
    ///
    /// # Errors
    /// [`Error::Internal`] if Attrium has caught a fault of its own.
    pub fn solve(
        module: &Module,
        target: Target,
        options: &Options,
    ) -> Result<Option<SecondaryMap<GlobalId, Origins>>, Error> {
        let (options, contracts) = (options.0.clone().keep(&[Deduction::AddressSpaces]), Default::default());
        in_pool(|| {
            let solved = Solved::new(module, &contracts, &options);
            let origins = solved.address_spaces(target);
            checked(solved.into_facts()).map(|_| origins)
        })
    }
}
