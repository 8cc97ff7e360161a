//! All the attributes, in the order in which they are solved.

use crate::framework::{Flag, Registered};
use crate::options::Deduction;
use crate::{arguments, control, effects, flow};

/// The attributes that each pass solves before the values.
pub(crate) fn in_each_pass() -> impl Iterator<Item = &'static Registered> {
    [flow::ATTRIBUTES, control::ATTRIBUTES, effects::ATTRIBUTES].into_iter().flatten()
}

pub(crate) fn all() -> impl Iterator<Item = &'static Registered> {
    in_each_pass().chain(arguments::ATTRIBUTES)
}

/// The names of the facts that are decided on outlines.
pub(crate) fn by_calls() -> impl Iterator<Item = &'static str> {
    all().filter(|entry| entry.flag.is_some_and(|flag| flag.is_by_calls)).map(|entry| entry.name)
}

/// The fact with this name that holds of a whole function or does not.
pub(crate) fn flag(name: &str) -> Option<(&'static str, Flag)> {
    all().find(|entry| entry.name == name).and_then(|entry| Some((entry.name, entry.flag?)))
}

/// The names of all kinds of fact.
pub fn kinds() -> impl Iterator<Item = &'static str> {
    let properties = all().filter(|entry| entry.is_property()).map(|entry| entry.name);
    Deduction::ALL.iter().map(|kind| kind.name()).chain(properties)
}
