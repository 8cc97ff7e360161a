//! What a function does to memory, to other threads and to the machine.

mod holders;
pub(crate) mod objects;
pub(crate) mod refine;
pub(crate) mod uses;

use crate::framework::{Registered, register};

register! {
    nosync => Registered::flag(&nosync::NoSync),
    nofree => Registered::flag(&nofree::NoFree),
    captures => captures::CAPTURES,
    memory => memory::MEMORY,
    nofloat => Registered::flag(&nofloat::NoFloat),
}
