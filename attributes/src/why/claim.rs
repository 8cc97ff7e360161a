//! What can be asked of a function, and whether it is proved.

use attrium_ir::attributes::{Captures, FpClass, MemoryEffects, ModRef};
use attrium_ir::{AttrKind, AttrSet, Attribute, GlobalId, Module, Pools, Type, TypeId};
use attrium_program::contract::{Promise, Traits, Uses, decode_uses};
use attrium_program::graph::Node;

use super::Examiner;
use crate::options::Deduction;
use crate::registry;
use attrium_ir::fold::truncate;

/// What a claim is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Position {
    /// The whole function.
    Function,
    /// Its result.
    Result,
    /// The argument with this number, from 0.
    Argument(usize),
}

/// A bound on a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ValueBound {
    promise: Promise,
    /// The width of its range, if it has one.
    bits: Option<u32>,
}

/// What a claim says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Property {
    /// A fact about a whole function that holds or does not, by its name. `convergent` stands for its being needless.
    Flag(&'static str),
    /// `memory(...)`, or better.
    Memory(MemoryEffects),
    /// `captures(...)`, `readnone`, `readonly`, `writeonly` or `nofree`, on an argument.
    Uses(Uses),
    /// An attribute of a value. If it has a payload and the bound says nothing, any payload will do.
    Value(AttrKind, ValueBound),
    /// `noalias`
    NoAlias,
    /// `returned`
    Returned,
    /// `initializes`, with any bytes.
    Initializes,
}

/// A property at a position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the types say it")]
pub struct Claim {
    pub position: Position,
    pub property: Property,
}

/// A claim about a node of the call graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Goal {
    pub node: usize,
    pub claim: Claim,
}

impl Property {
    /// `norecurse`, the one property that the copies of a function can have without its having it.
    pub const NO_RECURSE: Self = Self::Flag(Deduction::NoRecurse.name());

    /// The yes-or-no fact with this name, if there is one.
    pub fn flag(name: &str) -> Option<Self> {
        registry::flag(name).map(|(name, _)| Self::Flag(name))
    }

    /// What the attribute `kind` of `set` says of a function, or else of a value. It need not be in the set:
    /// it then stands for the best of its kind on `memory` and `captures`, and for any of its kind elsewhere.
    pub fn of(pools: &Pools, set: &AttrSet, kind: AttrKind, on_function: bool) -> Option<Self> {
        use AttrKind::*;
        let only = |access| Some(Self::Memory(MemoryEffects::everywhere(access)));
        let uses = |uses| Some(Self::Uses(uses));
        match (kind, on_function) {
            (_, true) if let Some(flag) = Self::flag(kind.keyword()) => Some(flag),
            (Memory, true) if set.has(kind) => Some(Self::Memory(set.memory())),
            (Memory | ReadNone, true) => only(ModRef::empty()),
            (ReadOnly, true) => only(ModRef::READ),
            (WriteOnly, true) => only(ModRef::WRITE),
            (_, true) => None,
            (AttrKind::Captures, _) if set.has(kind) => uses(Uses { captures: set.captures(), ..Uses::ALL }),
            (AttrKind::Captures, _) => {
                uses(Uses { captures: attrium_ir::attributes::Captures::NONE, ..Uses::ALL })
            }
            (ReadNone, _) => uses(Uses { access: ModRef::empty(), ..Uses::ALL }),
            (ReadOnly, _) => uses(Uses { access: ModRef::READ, ..Uses::ALL }),
            (WriteOnly, _) => uses(Uses { access: ModRef::WRITE, ..Uses::ALL }),
            (NoFree, _) => uses(Uses { frees: false, ..Uses::ALL }),
            (
                NonNull | NoUndef | Alignment | Dereferenceable | DereferenceableOrNull | Range | NoFPClass,
                _,
            ) => {
                let bits = match set.get(Range) {
                    Some(&Attribute::Range(low, _)) => {
                        low.as_const().and_then(|low| pools.int_bits(pools.constant_type(low)))
                    }
                    _ => None,
                };
                Some(Self::Value(kind, ValueBound { promise: Promise::decode(pools, set, false), bits }))
            }
            (NoAlias, _) => Some(Self::NoAlias),
            (Returned, _) => Some(Self::Returned),
            (Initializes, _) => Some(Self::Initializes),
            _ => None,
        }
    }

    /// The positions of a function at which it can hold.
    pub fn positions(self, module: &Module, function: GlobalId) -> Vec<Position> {
        let (pools, Some(signature)) = (&module.pools, module.signature(function)) else { return Vec::new() };
        let fits = |ty: TypeId, is_result: bool| match self {
            Self::Flag(_) | Self::Memory(_) => false,
            Self::Value(AttrKind::NoUndef, _) => ty != TypeId::VOID,
            Self::Value(AttrKind::Range, bound) => pools
                .int_bits(pools.scalar_type(ty))
                .is_some_and(|bits| bound.bits.is_none_or(|own| own == bits)),
            Self::Value(AttrKind::NoFPClass, _) => matches!(pools.ty(pools.scalar_type(ty)), Type::Float(_)),
            Self::Value(..) | Self::NoAlias => pools.is_pointer(ty),
            Self::Uses(_) | Self::Initializes => !is_result && pools.is_pointer(ty),
            Self::Returned => !is_result && ty == signature.ret,
        };
        let whole = matches!(self, Self::Flag(_) | Self::Memory(_)).then_some(Position::Function);
        let arguments = signature.params.iter().enumerate().filter(|entry| fits(*entry.1, false));
        let result = fits(signature.ret, true).then_some(Position::Result);
        whole.into_iter().chain(result).chain(arguments.map(|entry| Position::Argument(entry.0))).collect()
    }

    /// What is said of a function that is sure to lack it.
    pub fn breach(self) -> &'static str {
        match self {
            Self::Flag(name) => registry::flag(name).map_or("it does not", |(_, flag)| flag.breach),
            Self::Memory(_) => "it does access more",
            Self::Uses(_) => "it does more with the pointer",
            _ => "it does have other values",
        }
    }

    /// The kind of fact that it is, by its name.
    pub(super) fn kind(self) -> &'static str {
        Deduction::name(match self {
            Self::Flag(name) => return name,
            Self::Value(kind, _) => Deduction::from_name(kind.keyword()).unwrap_or(Deduction::Align),
            Self::Memory(_) => Deduction::Memory,
            Self::Uses(uses) if uses.captures != Captures::ALL => Deduction::Captures,
            Self::Uses(uses) if uses.frees => Deduction::Access,
            Self::Uses(_) => Deduction::NoFree,
            Self::NoAlias => Deduction::NoAlias,
            Self::Returned => Deduction::Returned,
            Self::Initializes => Deduction::Initializes,
        })
    }
}

impl ValueBound {
    /// Whether a value of this many bits, of which `known` is true, has the attribute `kind`.
    pub(super) fn follows_from(self, kind: AttrKind, known: Promise, bits: u32) -> bool {
        let (wanted, has_size) = (self.promise, known.bytes >= self.promise.bytes.max(1));
        match kind {
            AttrKind::NonNull => known.nonnull,
            AttrKind::NoUndef => known.noundef,
            AttrKind::Alignment => known.align >= wanted.align.max(1),
            AttrKind::Dereferenceable => has_size && known.nonnull && known.noundef,
            AttrKind::DereferenceableOrNull => has_size && known.noundef,
            AttrKind::NoFPClass => {
                known.nofpclass != FpClass::empty() && known.nofpclass.contains(wanted.nofpclass)
            }
            _ => known.range.filter(|_| !wanted.has_odd_range).is_some_and(|(first, last)| {
                wanted.range.is_none_or(|(low, high)| {
                    let from_low = |value: u64| truncate(value.wrapping_sub(low), bits);
                    from_low(first) <= from_low(last) && from_low(last) <= from_low(high)
                })
            }),
        }
    }
}

impl Claim {
    pub(super) fn is_about_recursion(self) -> bool {
        self.property == Property::NO_RECURSE
    }
}

impl Goal {
    pub fn at(self, node: usize, position: Position) -> Self {
        Self { node, claim: Claim { position, ..self.claim } }
    }
}

impl Examiner<'_> {
    /// The width of the integer at a goal's position.
    pub(super) fn bits(&self, goal: Goal) -> u32 {
        let pools = &self.module().pools;
        let signature = match self.stage.graph.node(goal.node) {
            Node::Function(function) => function.signature,
            Node::Group(group) => group.signature,
        };
        let ty = pools.function_type(signature).and_then(|signature| match goal.claim.position {
            Position::Argument(at) => signature.params.get(at).copied(),
            _ => Some(signature.ret),
        });
        ty.and_then(|ty| pools.int_bits(pools.scalar_type(ty))).map_or(64, |bits| bits.min(64))
    }

    /// Whether the input's attributes, or a model, already say so.
    pub(super) fn is_given(&self, goal: Goal) -> bool {
        let Some(function) = self.stage.program.functions.get(goal.node) else { return false };
        let contract = function.contract;
        let says = |promises: &[Promise], kind, bound: ValueBound| {
            promises.iter().any(|&known| bound.follows_from(kind, known, self.bits(goal)))
        };
        match (goal.claim.property, goal.claim.position) {
            (Property::Flag(name), _) => contract.traits.intersects(Traits::named(name)),
            (Property::Memory(bound), _) => contract.memory & bound == contract.memory,
            (Property::Value(kind, bound), Position::Argument(at)) => {
                says(&contract.parameter(at).promises, kind, bound)
            }
            (Property::Value(kind, bound), _) => says(&contract.result, kind, bound),
            (Property::Uses(bound), Position::Argument(at)) if contract.parameter(at).copied => {
                let set = attrium_program::parameter_attributes(self.module(), function.id, at);
                bound.allows(decode_uses(set))
            }
            (Property::Uses(bound), Position::Argument(at)) => bound.allows(contract.parameter(at).uses),
            (Property::NoAlias, Position::Argument(at)) => {
                contract.parameter(at).noalias || contract.parameter(at).copied
            }
            (Property::NoAlias, _) => contract.has(Traits::FRESH),
            (Property::Returned, Position::Argument(at)) => contract.returned == Some(at),
            (Property::Initializes, Position::Argument(at)) => !contract.parameter(at).initializes.is_empty(),
            _ => false,
        }
    }

    pub(super) fn meets(&self, goal: Goal) -> bool {
        let (stage, node) = (self.stage, goal.node);
        let is_deduced = match (goal.claim.property, goal.claim.position) {
            (Property::Flag(name), _) => stage.holds(name, node),
            (Property::Memory(bound), _) => stage.memory[node] & bound == stage.memory[node],
            (Property::Value(kind, bound), position) => self.values.is_some_and(|values| {
                let known = match position {
                    Position::Argument(at) => {
                        stage.exact_scope(node).map(|scope| values.parameter(scope, at))
                    }
                    _ => Some(values.result(node)),
                };
                known.is_some_and(|known| bound.follows_from(kind, known, self.bits(goal)))
            }),
            (Property::Uses(bound), Position::Argument(at)) => {
                stage.uses[node].get(at).is_some_and(|&uses| bound.allows(uses))
            }
            (Property::NoAlias, Position::Argument(at)) => {
                stage.noalias[node].get(at) == Some(&true) && stage.called.get(node) != Some(&false)
            }
            (Property::NoAlias, _) => stage.traits[node].contains(Traits::FRESH),
            (Property::Returned, Position::Argument(at)) => stage.returned[node] == Some(at),
            (Property::Initializes, Position::Argument(at)) => {
                stage.initializes[node].get(at).is_some_and(|spans| !spans.0.is_empty())
            }
            _ => false,
        };
        is_deduced || self.is_given(goal)
    }
}
