//! A module as its authors know it: demangled names, and places in the source.

pub mod demangle;
mod name;
mod names;
mod places;

pub use name::Name;
pub use names::Names;
pub use places::{Place, Places};
