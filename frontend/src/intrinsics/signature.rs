//! What an intrinsic demands of each of its types.

use attrium_ir::{FloatKind, FunctionType, Pools, StructBody, Type, TypeId};

use super::{mangle, table};

/// A place in a signature. Counting starts at 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Position {
    /// The only return value.
    Return,
    /// One of several return values, which are the fields of a struct.
    ReturnField(usize),
    /// An argument.
    Argument(usize),
}

/// The types among which a declaration may choose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TypeClass {
    /// Any type.
    Any,
    /// An integer, or a vector of them.
    Integer,
    /// A floating-point number, or a vector of them.
    Float,
    /// A vector.
    Vector,
    /// A pointer.
    Pointer,
}

/// What one type must be. Most are derived from the type at another position.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Constraint {
    /// This very type.
    Exactly(TypeId),
    /// Any type of a class: an overloaded type.
    AnyOf(TypeClass),
    /// The same type.
    SameAs(Position),
    /// That type, with elements twice as wide.
    Wider(Position),
    /// That type, with elements half as wide.
    Narrower(Position),
    /// The element type of that vector.
    ElementOf(Position),
    /// That vector, with integers as wide as its elements.
    IntegersOf(Position),
    /// That vector, with each element split into this many.
    Subdivided(Position, u32),
    /// That vector, with its length divided by this number.
    PartOf(Position, u32),
    /// A vector as long as that one, of such elements; if that type is a scalar, one such element.
    LanesOf(Position, Box<Constraint>),
    /// A vector as long as that one, of pointers into any address space: an overloaded type.
    PointersFor(Position),
}

impl Constraint {
    /// Whether a declaration chooses this type, and so has a suffix for it in its name.
    pub fn is_overloaded(&self) -> bool {
        matches!(self, Self::AnyOf(_) | Self::PointersFor(_))
    }

    /// The position that this type is derived from.
    pub fn source(&self) -> Option<Position> {
        match *self {
            Self::Exactly(_) | Self::AnyOf(_) => None,
            Self::SameAs(source)
            | Self::Wider(source)
            | Self::Narrower(source)
            | Self::ElementOf(source)
            | Self::IntegersOf(source)
            | Self::Subdivided(source, _)
            | Self::PartOf(source, _)
            | Self::LanesOf(source, _)
            | Self::PointersFor(source) => Some(source),
        }
    }

    /// The one type that meets this, given the types at other positions. It is `None` for an
    /// overloaded type, and if nothing can be derived from the source's type.
    pub fn resolve(&self, pools: &Pools, type_at: &dyn Fn(Position) -> Option<TypeId>) -> Option<TypeId> {
        let Some(source) = self.source() else {
            return if let Self::Exactly(ty) = self { Some(*ty) } else { None };
        };
        let source = type_at(source)?;
        let (element, lanes) = match *pools.ty(source) {
            Type::Vector { element, len, scalable } => (element, Some((len, scalable))),
            _ => (source, None),
        };
        let shaped = |element, lanes: Option<(u32, bool)>| match lanes {
            Some((len, scalable)) => pools.intern_type(Type::Vector { element, len, scalable }),
            None => element,
        };
        Some(match self {
            Self::Exactly(_) | Self::AnyOf(_) | Self::PointersFor(_) => return None,
            Self::SameAs(_) => source,
            Self::Wider(_) => shaped(pools.int_type(2 * pools.int_bits(element)?), lanes),
            Self::Narrower(_) if lanes.is_none() && pools.int_bits(element).is_none() => return None,
            Self::Narrower(_) => shaped(halved(pools, element)?, lanes),
            Self::ElementOf(_) => lanes.map(|_| element)?,
            Self::IntegersOf(_) => match *pools.ty(element) {
                Type::Int(_) => lanes.map(|_| source)?,
                Type::Float(kind) => shaped(pools.int_type(kind.bits()), Some(lanes?)),
                _ => return None,
            },
            Self::Subdivided(_, parts) => {
                let (len, scalable) = lanes?;
                let element = (0..parts.ilog2()).try_fold(element, |element, _| halved(pools, element))?;
                shaped(element, Some((len.checked_mul(*parts)?, scalable)))
            }
            Self::PartOf(_, parts) => {
                let (len, scalable) = lanes.filter(|(len, _)| len % parts == 0)?;
                shaped(element, Some((len / parts, scalable)))
            }
            Self::LanesOf(_, element) => shaped(element.resolve(pools, type_at)?, lanes),
        })
    }

    fn parse(pools: &Pools, word: &str, results: usize) -> Self {
        let Some((name, rest)) = word.strip_suffix(')').and_then(|word| word.split_once('(')) else {
            return class(word).map_or_else(|| Self::Exactly(fixed_type(pools, word)), Self::AnyOf);
        };
        let (source, extra) = rest.split_once(',').unwrap_or((rest, ""));
        let source = position(table::number(source), results);
        match name {
            "same" => Self::SameAs(source),
            "wider" => Self::Wider(source),
            "narrower" => Self::Narrower(source),
            "element" => Self::ElementOf(source),
            "bits" => Self::IntegersOf(source),
            "halves" => Self::Subdivided(source, 2),
            "quarters" => Self::Subdivided(source, 4),
            "part" => Self::PartOf(source, table::number(extra)),
            "lanes" => Self::LanesOf(source, Box::new(Self::parse(pools, extra, results))),
            "pointers" => Self::PointersFor(source),
            _ => unreachable!("the table has the constraint `{word}`"),
        }
    }
}

fn halved(pools: &Pools, scalar: TypeId) -> Option<TypeId> {
    match *pools.ty(scalar) {
        Type::Int(bits) if bits > 1 => Some(pools.int_type(bits / 2)),
        Type::Float(FloatKind::Double) => Some(TypeId::FLOAT),
        Type::Float(FloatKind::Float) => Some(pools.intern_type(Type::Float(FloatKind::Half))),
        _ => None,
    }
}

fn class(word: &str) -> Option<TypeClass> {
    Some(match word {
        "any" => TypeClass::Any,
        "int" => TypeClass::Integer,
        "float" => TypeClass::Float,
        "vector" => TypeClass::Vector,
        "pointer" => TypeClass::Pointer,
        _ => return None,
    })
}

fn fixed_type(pools: &Pools, word: &str) -> TypeId {
    let target = |name| {
        pools.intern_type(Type::Target { name: pools.intern_symbol(name), types: [].into(), ints: [].into() })
    };
    match word {
        "void" => TypeId::VOID,
        "token" => TypeId::TOKEN,
        "metadata" => TypeId::METADATA,
        "{}" => pools.intern_type(Type::Struct(StructBody { fields: [].into(), packed: false })),
        "svcount" => target("aarch64.svcount"),
        "externref" => target("wasm.externref"),
        "funcref" => target("wasm.funcref"),
        _ => mangle::parse_suffix(pools, word).unwrap_or_else(|| unreachable!("the table has `{word}`")),
    }
}

fn position(index: usize, results: usize) -> Position {
    match index.checked_sub(results) {
        Some(argument) => Position::Argument(argument),
        None if results == 1 => Position::Return,
        None => Position::ReturnField(index),
    }
}

/// Whether a signature of the table has an overloaded type.
pub(super) fn is_overloaded(text: &str) -> bool {
    text.split(' ').any(|word| class(word).is_some())
}

/// The constraints on an intrinsic's return values and arguments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    /// The results, then the arguments.
    constraints: Vec<Constraint>,
    results: usize,
    variadic: bool,
}

impl Signature {
    pub(super) fn parse(pools: &Pools, text: &str) -> Self {
        let results = text.split(' ').take_while(|&word| word != ":").count();
        let words = text.split(' ').filter(|&word| word != ":" && word != "...");
        let constraints = words.map(|word| Constraint::parse(pools, word, results)).collect();
        Self { constraints, results, variadic: text.ends_with("...") }
    }

    /// The constraints on the return values. `void` counts as one.
    pub fn results(&self) -> &[Constraint] {
        &self.constraints[..self.results]
    }

    /// The constraints on the fixed arguments.
    pub fn arguments(&self) -> &[Constraint] {
        &self.constraints[self.results..]
    }

    /// Whether more arguments may follow.
    pub fn is_variadic(&self) -> bool {
        self.variadic
    }

    /// Every constraint with its position: the return values first.
    pub fn constraints(&self) -> impl Iterator<Item = (Position, &Constraint)> + Clone {
        self.constraints.iter().enumerate().map(|(index, each)| (position(index, self.results), each))
    }

    /// The function type that has these overloaded types, in order, if that is a valid one.
    pub fn instantiate(&self, pools: &Pools, overloads: &[TypeId]) -> Option<FunctionType> {
        let open = self.constraints().filter(|(_, constraint)| constraint.is_overloaded());
        if open.clone().count() != overloads.len() {
            return None;
        }
        let chosen = |wanted| open.clone().position(|(at, _)| at == wanted).map(|index| overloads[index]);
        let types = self.constraints().map(|(at, each)| chosen(at).or_else(|| each.resolve(pools, &chosen)));
        let types: Vec<TypeId> = types.collect::<Option<_>>()?;
        let ret = match &types[..self.results] {
            [only] => *only,
            fields => pools.intern_type(Type::Struct(StructBody { fields: fields.into(), packed: false })),
        };
        let ty = FunctionType { ret, params: types[self.results..].into(), variadic: self.variadic };
        self.matches(pools, &ty).is_ok().then_some(ty)
    }
}
