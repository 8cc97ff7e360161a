//! How control leaves a function, and whether it comes back in.

use crate::framework::{Registered, register};

register! {
    convergent => convergent::CONVERGENT,
    nounwind => Registered::flag(&nounwind::NoUnwind),
    noreturn => Registered::flag(&noreturn::NoReturn),
    norecurse => norecurse::NO_RECURSE,
    willreturn => willreturn::WILL_RETURN,
    mustprogress => mustprogress::MUST_PROGRESS,
}
