//! What attributes promise about a function or a call, decoded once.
//!
//! What a declared attribute implies stands here, and so do the meanings that differ between the releases of LLVM
//! that a module can be for.

mod need;
mod spans;

use attrium_engine::Lattice;
use attrium_engine::lattice::replace;
use attrium_ir::attributes::{CaptureParts, Captures, FpClass, Location, MemoryEffects, ModRef};
use attrium_ir::effects::Effects;
use attrium_ir::{AttrKind, AttrListId, AttrSet, Attribute, Flags, Inst, Pools, Release, TypeId};
use smallvec::SmallVec;

pub use need::{Demand, Need};
pub use spans::Spans;

bitflags::bitflags! {
    /// The promises about a whole function or call that need no payload.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Traits: u16 {
        const NO_UNWIND = 1;
        const NO_RETURN = 1 << 1;
        const NO_SYNC = 1 << 2;
        const NO_FREE = 1 << 3;
        const NO_RECURSE = 1 << 4;
        const WILL_RETURN = 1 << 5;
        const MUST_PROGRESS = 1 << 6;
        const NO_CALLBACK = 1 << 7;
        const NOT_CONVERGENT = 1 << 8;
        /// `noalias` on the result.
        const FRESH = 1 << 9;
        /// It does nothing that counts as progress: no I/O, and no volatile or atomic access.
        const QUIET = 1 << 10;
        /// Its result is `undef` or poison only if an argument is.
        const NO_NEW_POISON = 1 << 11;
        /// It does not leave by `longjmp`.
        const NO_JUMP = 1 << 12;
        /// The pointer that it returns is based on its arguments alone.
        const RESULT_FROM_ARGUMENTS = 1 << 13;
    }
}

/// The attributes that say the same as one of the [`Traits`].
pub const TRAIT_ATTRIBUTES: [(Traits, AttrKind); 9] = [
    (Traits::NO_UNWIND, AttrKind::NoUnwind),
    (Traits::NO_RETURN, AttrKind::NoReturn),
    (Traits::NO_SYNC, AttrKind::NoSync),
    (Traits::NO_FREE, AttrKind::NoFree),
    (Traits::NO_RECURSE, AttrKind::NoRecurse),
    (Traits::WILL_RETURN, AttrKind::WillReturn),
    (Traits::MUST_PROGRESS, AttrKind::MustProgress),
    (Traits::NO_CALLBACK, AttrKind::NoCallback),
    (Traits::NO_NEW_POISON, AttrKind::NoCreateUndefOrPoison),
];

impl Traits {
    /// The trait that the attribute with this keyword declares; none if there is no such attribute. `convergent`
    /// stands for its being needless.
    pub fn named(keyword: &str) -> Self {
        let all = TRAIT_ATTRIBUTES.into_iter().chain([(Self::NOT_CONVERGENT, AttrKind::Convergent)]);
        all.filter(|pair| pair.1.keyword() == keyword).map(|pair| pair.0).collect()
    }
}

/// What an instruction may do, as far as the attributes of `release` are concerned.
#[inline]
pub fn effects(release: Release, inst: &Inst) -> Effects {
    let mut effects = inst.effects();
    if release >= Release::Llvm23 {
        // A volatile load may trap, like a volatile store.
        if inst.flags.contains(Flags::VOLATILE) {
            effects |= Effects::HALT;
        }
        // `nofree` also rules out a free by a thread that the function synchronises with.
        if effects.contains(Effects::SYNC | Effects::ANY_MEMORY) {
            effects |= Effects::FREE;
        }
    }
    effects
}

/// Whether an argument's `dereferenceable` holds for the whole call, and not only at the entry.
pub fn dereferenceable_lasts(release: Release) -> bool {
    release < Release::Llvm23
}

/// Whether a function with these attributes may take a subnormal number for zero.
pub(crate) fn flushes_subnormals(pools: &Pools, set: &AttrSet) -> bool {
    set.as_slice().iter().any(|attribute| match *attribute {
        Attribute::Int(AttrKind::DenormalFPEnv, modes) => modes != 0,
        Attribute::String(key, mode) => {
            pools.bytes(key).starts_with(b"denormal-fp-math")
                && !matches!(pools.bytes(mode), b"ieee" | b"ieee,ieee")
        }
        _ => false,
    })
}

/// What attributes can say of one value. Unless it is `noundef`, the value may be poison instead.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Promise {
    pub noundef: bool,
    pub nonnull: bool,
    /// The number of low address bits that are zero.
    pub align: u8,
    /// The dereferenceable bytes, unless it is null.
    pub bytes: u32,
    /// The first and last member of a range, which may wrap.
    pub range: Option<(u64, u64)>,
    /// Whether it has a range that is empty or wider than 64 bits, which any value may break.
    pub has_odd_range: bool,
    pub nofpclass: FpClass,
}

impl Promise {
    /// What `set` says. `null_is_invalid` tells whether being dereferenceable rules out null.
    pub fn decode(pools: &Pools, set: &AttrSet, null_is_invalid: bool) -> Self {
        let always = set.int(AttrKind::Dereferenceable).unwrap_or(0);
        let bytes = always.max(set.int(AttrKind::DereferenceableOrNull).unwrap_or(0));
        let range = match set.get(AttrKind::Range) {
            Some(&Attribute::Range(low, high)) => pools.as_unsigned(low).zip(pools.as_unsigned(high)),
            _ => None,
        };
        let range = range.filter(|(low, high)| low != high);
        Self {
            has_odd_range: range.is_none() && set.has(AttrKind::Range),
            noundef: set.has(AttrKind::NoUndef) || bytes > 0,
            nonnull: set.has(AttrKind::NonNull) || (always > 0 && null_is_invalid),
            align: set.int(AttrKind::Alignment).map_or(0, |align| align.trailing_zeros() as u8),
            bytes: bytes.try_into().unwrap_or(u32::MAX),
            range: range.map(|(low, high)| (low, high.wrapping_sub(1))),
            nofpclass: FpClass::from_bits_truncate(set.int(AttrKind::NoFPClass).unwrap_or(0) as u16),
        }
    }
}

/// What a function may do with a pointer argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Uses {
    pub captures: Captures,
    pub access: ModRef,
    pub frees: bool,
}

impl Uses {
    pub const ALL: Self = Self { captures: Captures::ALL, access: ModRef::all(), frees: true };

    /// What both allow.
    pub fn meet(self, other: Self) -> Self {
        let (captures, access) = (self.captures & other.captures, self.access & other.access);
        // Freeing counts as a write.
        Self { captures, access, frees: self.frees && other.frees && access.contains(ModRef::WRITE) }
    }

    /// Whether `uses` stay within these.
    pub fn allows(self, uses: Self) -> bool {
        // What may go anywhere may go into the result.
        let returned = self.captures.ret | self.captures.other;
        self.captures.other.contains(uses.captures.other)
            && returned.contains(uses.captures.ret)
            && self.access.contains(uses.access)
            && (self.frees || !uses.frees)
    }

    /// Whether memory can be reached through a copy that the function has kept.
    pub fn leaks(self) -> bool {
        self.captures.other.intersects(CaptureParts::PROVENANCE)
    }
}

impl Lattice for Uses {
    fn bottom() -> Self {
        Self { captures: Captures::NONE, access: ModRef::empty(), frees: false }
    }

    fn join(&mut self, other: &Self) -> bool {
        let (captures, access) = (self.captures | other.captures, self.access | other.access);
        replace(self, Self { captures, access, frees: self.frees || other.frees })
    }
}

/// What is promised about one argument.
#[derive(Clone, Debug)]
pub struct Parameter {
    /// One for each attribute list that says anything.
    pub promises: SmallVec<[Promise; 1]>,
    /// What they need of the value.
    pub need: Need,
    pub uses: Uses,
    /// The callee gets its own copy of the memory: `byval`, `inalloca` or `preallocated`.
    pub copied: bool,
    pub noalias: bool,
    pub initializes: Box<[(i64, i64)]>,
}

impl Parameter {
    /// Whether its attributes may turn a value into poison.
    pub fn may_poison(&self) -> bool {
        !self.promises.is_empty() && !self.promises.iter().any(|promise| promise.noundef)
    }
}

/// All that the attributes of a call site, its callee and the callee's model promise together.
#[derive(Clone, Debug)]
pub struct Contract {
    pub traits: Traits,
    pub memory: MemoryEffects,
    pub returns_twice: bool,
    /// Whether it carries an attribute of a newer LLVM, which may mean anything.
    pub has_unknown: bool,
    pub result: SmallVec<[Promise; 1]>,
    /// The argument that is marked `returned`.
    pub returned: Option<usize>,
    /// The arguments whose product is the size of the allocation that it returns.
    pub allocation_size: Option<(usize, Option<usize>)>,
    parameters: Vec<Parameter>,
    /// For arguments that have no attributes.
    plain: Parameter,
}

/// What a [`Contract`] is decoded from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ContractKey {
    pub signature: TypeId,
    pub site: AttrListId,
    pub callee: AttrListId,
    pub model: AttrListId,
    pub null_is_valid_in_caller: bool,
    pub call_kind: CallKind,
}

/// The kinds of call that do more, or less, than their attributes say.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum CallKind {
    Ordinary,
    /// An operand bundle or a `__try` lets the runtime do anything around the callee.
    Bundle,
    /// A memory intrinsic that is volatile.
    Volatile,
    /// An intrinsic or library function that is known to make no volatile or atomic access and no I/O.
    Quiet,
    /// Inline assembly that calls nothing and always reaches its end.
    StraightAssembly,
    /// Inline assembly that calls nothing, but may loop or wait.
    LocalAssembly,
}

impl Contract {
    pub(crate) fn decode(pools: &Pools, release: Release, key: ContractKey) -> Self {
        let signature = pools.function_type(key.signature);
        let lists = [key.site, key.callee, key.model].map(|list| pools.attr_list(list));
        let sets = lists.map(|list| pools.attr_set(list.function));
        let has = |kind| sets.iter().any(|set| set.has(kind));
        let null_is_invalid = |ty: Option<TypeId>| {
            ty == Some(TypeId::PTR) && !key.null_is_valid_in_caller && !has(AttrKind::NullPointerIsValid)
        };
        let promises = |sets: [&AttrSet; 3], ty| {
            let sets = sets.into_iter().filter(|set| !set.as_slice().is_empty());
            let promises = sets.map(|set| Promise::decode(pools, set, null_is_invalid(ty)));
            let mut promises: SmallVec<_> =
                promises.filter(|promise| *promise != Promise::default()).collect();
            promises.dedup();
            promises
        };

        let returns = lists.map(|list| pools.attr_set(list.ret));
        let (mut traits, memory) = decode_effects(sets, key.call_kind);
        // A model's `nofree`, like that of assembly, does not speak for other threads.
        if release >= Release::Llvm23
            && !traits.contains(Traits::NO_SYNC)
            && memory.anywhere().contains(ModRef::WRITE)
            && !sets[..2].iter().any(|set| set.has(AttrKind::NoFree))
        {
            traits -= Traits::NO_FREE;
        }
        traits.set(Traits::FRESH, returns.iter().any(|set| set.has(AttrKind::NoAlias)));
        let result_type = signature.map(|signature| signature.ret);
        let most = most_uses(traits, memory, result_type == Some(TypeId::VOID));

        let param_sets = |position| lists.map(|list| pools.attr_set(list.param(position)));
        let parameter = |position: usize| {
            let sets = param_sets(position);
            let has = |kind| sets.iter().any(|set| set.has(kind));
            let mut uses = sets.into_iter().map(decode_uses).fold(most, Uses::meet);
            match key.call_kind {
                CallKind::Bundle => uses = Uses::ALL,
                CallKind::Volatile => uses.captures |= Captures::anywhere(CaptureParts::ADDRESS),
                CallKind::Ordinary
                | CallKind::Quiet
                | CallKind::StraightAssembly
                | CallKind::LocalAssembly => {}
            }
            let initializes = sets.iter().find_map(|set| match set.get(AttrKind::Initializes) {
                Some(Attribute::Initializes(spans)) if key.call_kind != CallKind::Bundle => {
                    Some(spans.clone())
                }
                _ => None,
            });
            let promises =
                promises(sets, signature.and_then(|signature| signature.params.get(position).copied()));
            Parameter {
                need: Need::of_promises(&promises),
                promises,
                uses,
                copied: has(AttrKind::ByVal) || has(AttrKind::InAlloca) || has(AttrKind::Preallocated),
                noalias: has(AttrKind::NoAlias),
                initializes: initializes.unwrap_or_default(),
            }
        };
        let count = lists.iter().map(|list| list.params.len()).max().unwrap_or(0);
        let mut parameters: Vec<Parameter> = (0..count).map(parameter).collect();
        for (position, parameter) in parameters.iter_mut().enumerate().filter(|entry| entry.1.copied) {
            // The caller's memory is read for the copy. That of `inalloca` is the callee's to destroy.
            let by_value = param_sets(position).iter().any(|set| set.has(AttrKind::ByVal));
            parameter.uses =
                if by_value { Uses { access: ModRef::READ, ..Uses::bottom() } } else { Uses::ALL };
            parameter.promises.clear();
            parameter.need = Need::default();
            parameter.initializes = Box::default();
        }
        let is_returned = |&position: &usize| {
            !parameters[position].copied && param_sets(position).iter().any(|set| set.has(AttrKind::Returned))
        };
        let all_sets = || sets.into_iter().chain(returns).chain((0..count).flat_map(param_sets));
        Self {
            traits,
            memory,
            returns_twice: has(AttrKind::ReturnsTwice),
            has_unknown: all_sets().any(AttrSet::has_unknown),
            result: promises(returns, result_type),
            returned: (0..count).find(is_returned),
            allocation_size: sets.iter().find_map(|set| set.int(AttrKind::AllocSize)).map(|packed| {
                ((packed >> 32) as usize, Some(packed as u32).filter(|&n| n != u32::MAX).map(|n| n as usize))
            }),
            plain: parameter(count),
            parameters,
        }
    }

    pub fn parameter(&self, position: usize) -> &Parameter {
        self.parameters.get(position).unwrap_or(&self.plain)
    }

    pub fn has(&self, traits: Traits) -> bool {
        self.traits.contains(traits)
    }
}

fn decode_effects(sets: [&AttrSet; 3], call_kind: CallKind) -> (Traits, MemoryEffects) {
    let has = |kind| sets.iter().any(|set| set.has(kind));
    let mut traits: Traits = TRAIT_ATTRIBUTES.iter().filter(|pair| has(pair.1)).map(|pair| pair.0).collect();
    let mut memory = sets.iter().fold(MemoryEffects::ALL, |memory, set| memory & set.memory());
    traits.set(Traits::NOT_CONVERGENT, !has(AttrKind::Convergent));
    if traits.contains(Traits::WILL_RETURN) {
        traits |= Traits::MUST_PROGRESS;
    }
    // Freeing, and every volatile or ordered access, counts as a write.
    if !memory.anywhere().contains(ModRef::WRITE) {
        traits |= Traits::NO_FREE;
        if traits.contains(Traits::NOT_CONVERGENT) {
            traits |= Traits::NO_SYNC | Traits::QUIET;
        }
    }
    match call_kind {
        CallKind::Ordinary => {}
        CallKind::Quiet => traits |= Traits::NO_SYNC | Traits::QUIET,
        CallKind::StraightAssembly => traits |= Traits::NO_CALLBACK | Traits::NO_FREE | Traits::WILL_RETURN,
        CallKind::LocalAssembly => traits |= Traits::NO_CALLBACK | Traits::NO_FREE,
        CallKind::Volatile => {
            traits -= Traits::NO_SYNC | Traits::QUIET | Traits::WILL_RETURN;
            memory |= MemoryEffects::only(Location::Inaccessible, ModRef::all());
        }
        CallKind::Bundle => {
            traits &= Traits::NO_UNWIND | Traits::NO_RETURN | Traits::NOT_CONVERGENT;
            memory = MemoryEffects::ALL;
        }
    }
    // Whatever runs before the second return is part of the call.
    if has(AttrKind::ReturnsTwice) {
        traits -= Traits::WILL_RETURN | Traits::NO_FREE | Traits::NO_SYNC | Traits::QUIET;
    }
    (traits, memory)
}

pub fn decode_uses(set: &AttrSet) -> Uses {
    let mut access = ModRef::all();
    access.set(ModRef::READ, !set.has(AttrKind::ReadNone) && !set.has(AttrKind::WriteOnly));
    access.set(ModRef::WRITE, !set.has(AttrKind::ReadNone) && !set.has(AttrKind::ReadOnly));
    Uses { captures: set.captures(), access, frees: !set.has(AttrKind::NoFree) }
}

/// The most that a function with these effects can do with any argument.
pub fn most_uses(traits: Traits, memory: MemoryEffects, returns_void: bool) -> Uses {
    let mut captures = Captures::ALL;
    // With nowhere to put a pointer, it can only reveal the address, by not returning. Any result could hold
    // its bits, which is more than `captures(ret: ...)` allows.
    if returns_void && traits.contains(Traits::NO_UNWIND) && !memory.anywhere().contains(ModRef::WRITE) {
        let ends = traits.contains(Traits::WILL_RETURN);
        captures = if ends { Captures::NONE } else { Captures::anywhere(CaptureParts::ADDRESS) };
    }
    Uses { captures, access: memory.at(Location::Argument), frees: !traits.contains(Traits::NO_FREE) }
}
