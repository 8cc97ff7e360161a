//! Turns a [`Mismatch`] into words, and finds the declaration that was meant.

use std::fmt;

use attrium_ir::{FunctionType, Pools, TypeId};

use super::{Constraint, Intrinsic, Mismatch, Position, TypeClass, mangle};
use crate::text::spell_type;

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Return => f.write_str("return value"),
            Self::ReturnField(index) => write!(f, "return value {index}"),
            Self::Argument(index) => write!(f, "argument {index}"),
        }
    }
}

impl TypeClass {
    /// What follows "expected".
    pub(crate) fn description(self) -> &'static str {
        match self {
            Self::Any => "any type",
            Self::Integer => "an integer type or a vector of integers",
            Self::Float => "a floating-point type or a vector of floating-point numbers",
            Self::Vector => "a vector",
            Self::Pointer => "a pointer",
        }
    }
}

fn description(pools: &Pools, constraint: &Constraint) -> String {
    let source = match constraint.source() {
        Some(Position::Return) => "the return value".into(),
        source => source.map(|source| source.to_string()).unwrap_or_default(),
    };
    match constraint {
        Constraint::Exactly(ty) => spell_type(pools, *ty),
        Constraint::AnyOf(class) => class.description().into(),
        Constraint::SameAs(_) => format!("the type of {source}"),
        Constraint::Wider(_) => format!("the type of {source} with integers twice as wide"),
        Constraint::Narrower(_) => format!("the type of {source} with elements half as wide"),
        Constraint::ElementOf(_) => format!("the element type of {source}"),
        Constraint::IntegersOf(_) => format!("a vector of integers with the shape of {source}"),
        Constraint::Subdivided(_, parts) => {
            format!("the type of {source} with each element split in {parts}")
        }
        Constraint::PartOf(_, parts) => format!("the type of {source} with its length divided by {parts}"),
        Constraint::LanesOf(_, element) => {
            format!("{} in each lane of {source}", description(pools, element))
        }
        Constraint::PointersFor(_) => format!("a vector of pointers as long as {source}"),
    }
}

impl Mismatch {
    /// One line that says where the type is wrong, what was expected and what was found, such as
    /// `argument 1: expected i32 (the type of the return value), got i64`.
    pub fn describe(&self, pools: &Pools) -> String {
        match self {
            Self::Type { position, constraint, expected, found } => {
                let (rule, found) = (description(pools, constraint), spell_type(pools, *found));
                let needs_reason = |&ty: &TypeId| match constraint {
                    Constraint::LanesOf(_, element) => **element != Constraint::Exactly(ty),
                    _ => constraint.source().is_some(),
                };
                match expected.map(|ty| (spell_type(pools, ty), needs_reason(&ty))) {
                    Some((ty, true)) => format!("{position}: expected {ty} ({rule}), got {found}"),
                    Some((ty, false)) => format!("{position}: expected {ty}, got {found}"),
                    None => format!("{position}: expected {rule}, got {found}"),
                }
            }
            Self::ReturnCount { expected, found } => {
                format!(
                    "return value: expected a literal struct of {expected} values, got {}",
                    spell_type(pools, *found)
                )
            }
            Self::ArgumentCount { expected: 1, found } => format!("expected 1 argument, got {found}"),
            Self::ArgumentCount { expected, found } => format!("expected {expected} arguments, got {found}"),
            Self::Variadic { expected: true } => "expected a variadic function, but `...` is missing".into(),
            Self::Variadic { expected: false } => {
                "expected a fixed number of arguments, got a variadic function".into()
            }
        }
    }
}

impl Intrinsic {
    /// The text of the declaration that one called `name` with the wrong type `found` should have been,
    /// if there is just one.
    ///
    /// The overloaded types are those that the name spells, or else those that `found` chooses. Where
    /// both give a valid declaration and they differ, the one that needs fewer changes is taken.
    pub fn correct_declaration(self, pools: &Pools, name: &[u8], found: &FunctionType) -> Option<String> {
        let signature = self.nearest_signature(pools, found);
        let candidates =
            [self.spelled_types(pools, name), Some(signature.chosen_types(pools, found).to_vec())];
        let instantiate = |types: Vec<TypeId>| Some((signature.instantiate(pools, &types)?, types));
        let valid = candidates.into_iter().flatten().filter_map(instantiate);
        let (ty, overloads) = valid.min_by_key(|(ty, _)| changes(ty, found))?;
        let name = if self.is_llvm() { self.mangle(pools, &overloads)? } else { name.to_vec() };
        let mut params: Vec<String> = ty.params.iter().map(|&param| spell_type(pools, param)).collect();
        params.extend(ty.variadic.then(|| "...".into()));
        Some(format!("declare {} @{}({})", spell_type(pools, ty.ret), name.escape_ascii(), params.join(", ")))
    }

    fn spelled_types(self, pools: &Pools, name: &[u8]) -> Option<Vec<TypeId>> {
        let suffixes = str::from_utf8(name).ok()?.strip_prefix("llvm.")?.strip_prefix(self.name())?;
        suffixes.split('.').skip(1).map(|suffix| mangle::parse_suffix(pools, suffix)).collect()
    }
}

fn changes(correct: &FunctionType, found: &FunctionType) -> usize {
    let params = correct.params.iter().zip(&found.params);
    params.chain([(&correct.ret, &found.ret)]).filter(|(correct, found)| correct != found).count()
}
