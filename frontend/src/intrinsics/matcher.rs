//! Checks a function type against a signature, overloaded or not.

use attrium_ir::{FunctionType, Pools, Type, TypeId};
use smallvec::SmallVec;

use super::{Constraint, Position, Signature, TypeClass};

/// The types that a declaration chose, in the order of the suffixes of its name.
pub type Overloads = SmallVec<[TypeId; 4]>;

/// Why a function type does not fit an intrinsic.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mismatch {
    /// One type breaks its constraint.
    Type {
        /// Where it stands.
        position: Position,
        /// What it should have been.
        constraint: Constraint,
        /// The one type that would meet the constraint, if there is just one.
        expected: Option<TypeId>,
        /// What it is.
        found: TypeId,
    },
    /// There should be several return values: the fields of a literal struct that is not packed.
    ReturnCount {
        /// How many there should be.
        expected: usize,
        /// The return type.
        found: TypeId,
    },
    /// There are too many or too few fixed arguments.
    ArgumentCount {
        /// How many there should be.
        expected: usize,
        /// How many there are.
        found: usize,
    },
    /// `...` is missing, or should be.
    Variadic {
        /// Whether the intrinsic is variadic.
        expected: bool,
    },
}

impl TypeClass {
    /// Whether `ty` is of this class.
    pub fn contains(self, pools: &Pools, ty: TypeId) -> bool {
        match self {
            Self::Any => true,
            Self::Integer => matches!(pools.ty(pools.scalar_type(ty)), Type::Int(_)),
            Self::Float => matches!(pools.ty(pools.scalar_type(ty)), Type::Float(_)),
            Self::Vector => matches!(pools.ty(ty), Type::Vector { .. }),
            Self::Pointer => pools.is_pointer(ty),
        }
    }
}

fn type_at(pools: &Pools, ty: &FunctionType, position: Position) -> Option<TypeId> {
    match position {
        Position::Return => Some(ty.ret),
        Position::ReturnField(index) => pools.struct_body(ty.ret)?.fields.get(index).copied(),
        Position::Argument(index) => ty.params.get(index).copied(),
    }
}

fn check(pools: &Pools, ty: &FunctionType, position: Position, constraint: &Constraint) -> Option<Mismatch> {
    let found = type_at(pools, ty, position)?;
    let expected = constraint.resolve(pools, &|source| type_at(pools, ty, source));
    let fits = match *constraint {
        Constraint::AnyOf(class) => class.contains(pools, found),
        Constraint::PointersFor(source) => match (pools.ty(found), pools.ty(type_at(pools, ty, source)?)) {
            (Type::Vector { element, len, scalable }, Type::Vector { len: n, scalable: s, .. }) => {
                pools.is_pointer(*element) && (len, scalable) == (n, s)
            }
            _ => false,
        },
        _ => expected == Some(found),
    };
    (!fits).then(|| Mismatch::Type { position, constraint: constraint.clone(), expected, found })
}

impl Signature {
    /// The overloaded types that `found` chooses, or the first thing that is wrong with it.
    pub fn matches(&self, pools: &Pools, found: &FunctionType) -> Result<Overloads, Mismatch> {
        match self.mismatches(pools, found).next() {
            Some(mismatch) => Err(mismatch),
            None => Ok(self.chosen_types(pools, found)),
        }
    }

    /// The types that `found` has at the overloaded positions, right or wrong.
    pub(super) fn chosen_types(&self, pools: &Pools, found: &FunctionType) -> Overloads {
        let open = self.constraints().filter(|(_, constraint)| constraint.is_overloaded());
        open.filter_map(|(position, _)| type_at(pools, found, position)).collect()
    }

    /// How far `found` is from matching; 0 if it matches.
    pub(super) fn distance(&self, pools: &Pools, found: &FunctionType) -> usize {
        self.mismatches(pools, found).count()
    }

    /// Wrong counts come first, since they shift every position. A type that is derived from a later
    /// one comes last, so that the blame goes to that one if it is wrong itself.
    fn mismatches(&self, pools: &Pools, found: &FunctionType) -> impl Iterator<Item = Mismatch> {
        let (results, arguments) = (self.results().len(), self.arguments().len());
        let is_tuple =
            matches!(pools.ty(found.ret), Type::Struct(body) if !body.packed && body.fields.len() == results);
        let counts = [
            (results > 1 && !is_tuple)
                .then_some(Mismatch::ReturnCount { expected: results, found: found.ret }),
            (arguments != found.params.len())
                .then_some(Mismatch::ArgumentCount { expected: arguments, found: found.params.len() }),
            (self.is_variadic() != found.variadic)
                .then_some(Mismatch::Variadic { expected: self.is_variadic() }),
        ];
        let rank = |position| match position {
            Position::Return => (0, 0),
            Position::ReturnField(index) => (0, index),
            Position::Argument(index) => (1, index),
        };
        let pass = move |forward: bool| {
            self.constraints().filter(move |&(position, constraint)| {
                constraint.source().is_some_and(|source| rank(source) > rank(position)) == forward
            })
        };
        let types =
            pass(false).chain(pass(true)).map(move |(at, constraint)| check(pools, found, at, constraint));
        counts.into_iter().chain(types).flatten()
    }
}
