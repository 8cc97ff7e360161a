//! The attributes in force during a call, and what those on values mean.

use attrium_ir::attributes::{FpClass, MemoryEffects, ModRef};
use attrium_ir::{AttrKind, AttrListId, Attribute, GlobalId, InstId, Module, TypeId};

use super::arithmetic::float_class;
use super::scalar::{Datum, Scalar, State, truncate};
use super::{FactKind, Flow, Machine, require};

/// Where an attribute stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Position {
    /// On the function, call or instruction as a whole.
    Function,
    /// On the result.
    Result,
    /// On the argument with this index.
    Argument(usize),
}

/// What an attribute is written on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    Callee(GlobalId),
    Site(GlobalId, InstId),
}

/// One attribute that binds a call.
#[derive(Clone, Copy, Debug)]
pub struct Clause<'m> {
    /// Whether it is part of the input, and not a claim.
    pub given: bool,
    pub owner: Owner,
    pub position: Position,
    pub attribute: &'m Attribute,
    pub kind: AttrKind,
}

impl Clause<'_> {
    pub fn fact_kind(&self) -> FactKind {
        let place = match (self.owner, self.position) {
            (Owner::Callee(_), Position::Function) => "function",
            (Owner::Callee(_), Position::Result) => "result",
            (Owner::Callee(_), Position::Argument(_)) => "argument",
            (Owner::Site(..), Position::Function) => "call",
            (Owner::Site(..), Position::Result) => "call result",
            (Owner::Site(..), Position::Argument(_)) => "call argument",
        };
        (place, self.kind.keyword())
    }

    pub fn number(&self) -> u64 {
        if let Attribute::Int(_, number) = *self.attribute { number } else { 0 }
    }

    pub fn forbids_writes(&self) -> bool {
        self.kind == AttrKind::Memory
            && !MemoryEffects::from_int(self.number()).anywhere().contains(ModRef::WRITE)
    }

    pub fn is_at_site(&self) -> bool {
        matches!(self.owner, Owner::Site(..))
    }
}

/// The attributes that `module` has on `owner`.
pub fn attributes_of(module: &Module, owner: Owner) -> impl Iterator<Item = (Position, &Attribute)> {
    let list = match owner {
        Owner::Callee(id) => module[id].function().map(|function| function.attributes),
        Owner::Site(id, inst) => module[id].body().and_then(|body| Some(body.call(inst)?.info.attributes)),
    };
    let list = module.pools.attr_list(list.unwrap_or(AttrListId::EMPTY));
    let arguments = list.params.iter().enumerate().map(|(index, &set)| (Position::Argument(index), set));
    [(Position::Function, list.function), (Position::Result, list.ret)].into_iter().chain(arguments).flat_map(
        |(position, set)| {
            module.pools.attr_set(set).as_slice().iter().map(move |attribute| (position, attribute))
        },
    )
}

pub(super) fn function_attributes(module: &Module, id: GlobalId) -> impl Iterator<Item = &Attribute> {
    attributes_of(module, Owner::Callee(id))
        .filter(|entry| entry.0 == Position::Function)
        .map(|entry| entry.1)
}

pub fn null_is_valid(module: &Module, function: GlobalId) -> bool {
    function_attributes(module, function)
        .any(|attribute| attribute.kind() == Some(AttrKind::NullPointerIsValid))
}

/// The bounds of a `range`, which mean the same in both modules.
pub fn bounds(module: &Module, attribute: &Attribute) -> Option<(u64, u64)> {
    let &Attribute::Range(low, high) = attribute else { return None };
    module.pools.as_unsigned(low).zip(module.pools.as_unsigned(high))
}

pub fn in_range(bits: u64, (low, high): (u64, u64), width: u32) -> bool {
    truncate(bits.wrapping_sub(low), width) < truncate(high.wrapping_sub(low), width)
}

impl<'m> Machine<'m> {
    /// The given attributes of these owners, then those that are only claimed.
    pub(super) fn clauses(&self, owners: &[Owner]) -> Vec<Clause<'m>> {
        let mut clauses: Vec<Clause<'m>> = Vec::new();
        for (given, module) in [(true, self.module), (false, self.claims.annotated)] {
            for &owner in owners {
                for (position, attribute) in attributes_of(module, owner) {
                    let Some(kind) = attribute.kind() else { continue };
                    let repeats = |old: &Clause| {
                        (old.owner, old.position, old.kind) == (owner, position, kind)
                            && match attribute {
                                Attribute::Range(..) => {
                                    bounds(self.module, old.attribute) == bounds(module, attribute)
                                }
                                Attribute::Type(..) => true,
                                _ => old.attribute == attribute,
                            }
                    };
                    if given || !clauses.iter().any(repeats) {
                        clauses.push(Clause { given, owner, position, attribute, kind });
                    }
                }
            }
        }
        clauses
    }

    pub(super) fn reach(&mut self, owners: &[Owner], position: Position, value: Scalar) {
        self.reached.extend(owners.iter().filter(|_| !value.is_poison()).map(|owner| match *owner {
            Owner::Callee(id) => (id, None, position),
            Owner::Site(id, inst) => (id, Some(inst), position),
        }));
    }

    /// A given attribute that is broken ends the execution; a claimed one is remembered.
    pub(super) fn broken(&mut self, clause: Clause, how: &'static str) -> Flow {
        let outcome = require(!clause.given, "a given attribute is broken");
        if clause.given && !self.is_observing_a_rewrite() {
            return outcome;
        }
        self.suspect(clause.fact_kind(), |machine| {
            let owner = match clause.owner {
                Owner::Callee(id) => format!("@{}", machine.module.display_name(id)),
                Owner::Site(id, inst) => machine.describe_instruction(id, inst),
            };
            format!("{:?} of {owner}: {how}", clause.position)
        });
        outcome
    }

    /// Whether `bits` passes an attribute that makes poison of the values that do not.
    fn admits(&self, clause: &Clause, width: u32, bits: u64) -> bool {
        match clause.kind {
            AttrKind::NonNull => bits != 0,
            AttrKind::Alignment => bits.is_multiple_of(clause.number()),
            AttrKind::NoFPClass => {
                !FpClass::from_bits_truncate(clause.number() as u16).intersects(float_class(bits, width))
            }
            AttrKind::Range => {
                let module = if clause.given { self.module } else { self.claims.annotated };
                bounds(module, clause.attribute).is_none_or(|bounds| in_range(bits, bounds, width))
            }
            _ => true,
        }
    }

    /// Whether a pointer is as dereferenceable as a clause says. Null can be so only where it is an address.
    fn has_bytes(&self, pointer: Scalar, clause: &Clause) -> bool {
        let (Owner::Callee(function) | Owner::Site(function, _)) = clause.owner;
        self.memory.locate(pointer, clause.number()).is_some()
            && (pointer.bits != 0 || !clause.given && null_is_valid(self.module, function))
    }

    /// Passes a value through the attributes of its position, which may make it poison.
    pub(super) fn pass(&mut self, mut datum: Datum, ty: TypeId, clauses: &[Clause]) -> Flow<Datum> {
        let (width, parts) = (self.width(ty).unwrap_or(64), self.parts(ty)?.len());
        for clause in clauses {
            if !datum[0].satisfies(|bits| self.admits(clause, width, bits)) {
                match clause.given {
                    true => datum[0] = Scalar::POISON,
                    false => self.broken(*clause, "the value is outside it")?,
                }
            }
        }
        for &clause in clauses {
            let undefined = datum[..parts].iter().any(|part| {
                if clause.given { part.state != State::Defined } else { part.is_certainly_undefined() }
            });
            let needs_bytes = match clause.kind {
                AttrKind::NoUndef => false,
                AttrKind::Dereferenceable => true,
                AttrKind::DereferenceableOrNull => datum[0].bits != 0,
                _ => continue,
            };
            if undefined {
                self.broken(clause, "the value is undef or poison")?;
            } else if needs_bytes && !self.has_bytes(datum[0], &clause) {
                self.broken(clause, "the bytes are not allocated")?;
            }
        }
        Ok(datum)
    }
}
