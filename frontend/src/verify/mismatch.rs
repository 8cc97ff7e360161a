//! Puts into words how a declaration differs from its intrinsic's signature.

use std::fmt;

use attrium_ir::{FunctionType, Pools, TypeId};

use crate::intrinsics::{Constraint, Mismatch, Position, TypeClass};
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

pub(super) fn spell_declaration(pools: &Pools, name: &[u8], ty: &FunctionType) -> String {
    let mut params: Vec<String> = ty.params.iter().map(|&param| spell_type(pools, param)).collect();
    params.extend(ty.variadic.then(|| "...".into()));
    format!("declare {} @{}({})", spell_type(pools, ty.ret), name.escape_ascii(), params.join(", "))
}
