//! Adds facts to the attributes at one position, where they say more than is said already.

use attrium_ir::attributes::{Location, MemoryEffects, ModRef};
use attrium_ir::{AttrKind, AttrSet, AttrSetId, Attribute, ConstantKind, Pools, Type, TypeId};
use attrium_program::contract::{Promise, TRAIT_ATTRIBUTES, Traits, Uses, decode_uses};

use crate::options::{Deduction, Options};
use attrium_ir::fold::truncate;

pub(super) struct Edit<'a> {
    pools: &'a Pools,
    options: &'a Options,
    id: AttrSetId,
    pub before: &'a AttrSet,
    /// Empty until something changes.
    after: Option<Vec<Attribute>>,
}

impl<'a> Edit<'a> {
    pub fn new(pools: &'a Pools, options: &'a Options, id: AttrSetId) -> Self {
        Self { pools, options, id, before: pools.attr_set(id), after: None }
    }

    pub fn finish(self) -> AttrSetId {
        self.after.map_or(self.id, |attributes| self.pools.intern_attr_set(attributes))
    }

    fn attributes(&mut self) -> &mut Vec<Attribute> {
        self.after.get_or_insert_with(|| {
            let mut attributes = Vec::with_capacity(self.before.as_slice().len() + 8);
            attributes.extend_from_slice(self.before.as_slice());
            attributes
        })
    }

    /// Adds an attribute, or replaces the one of its kind, if facts of that kind are reported.
    pub fn put(&mut self, attribute: Attribute) {
        let Some(kind) = attribute.kind().filter(|&kind| self.before.get(kind) != Some(&attribute)) else {
            return;
        };
        if Deduction::from_name(kind.keyword()).is_some_and(|deduction| self.options.reports(deduction)) {
            self.attributes().push(attribute);
        }
    }

    pub fn flag(&mut self, kind: AttrKind, holds: bool) {
        if holds {
            self.put(Attribute::Flag(kind));
        }
    }

    pub fn remove(&mut self, kind: AttrKind) {
        if self.before.has(kind) {
            self.attributes().retain(|attribute| attribute.kind() != Some(kind));
        }
    }

    /// Adds what a function or call does. Returns the memory effects that it then has.
    pub fn effects(&mut self, traits: Traits, memory: MemoryEffects) -> MemoryEffects {
        for (wanted, kind) in TRAIT_ATTRIBUTES {
            self.flag(kind, traits.contains(wanted));
        }
        let declared = self.before.memory();
        if memory & declared == declared || !self.options.reports(Deduction::Memory) {
            return declared;
        }
        self.put(Attribute::Int(AttrKind::Memory, (memory & declared).to_int()));
        memory & declared
    }

    /// Adds what is done with a pointer argument, in a function or call with these effects.
    pub fn uses(&mut self, uses: Uses, traits: Traits, memory: MemoryEffects) {
        let declared = decode_uses(self.before);
        let uses = uses.meet(declared);
        if uses.captures != declared.captures {
            self.put(Attribute::Int(AttrKind::Captures, uses.captures.to_int()));
        }
        self.flag(
            AttrKind::NoFree,
            !uses.frees && (!traits.contains(Traits::NO_FREE) || self.before.has(AttrKind::ByVal)),
        );
        let mut writes = memory.at(Location::Argument).contains(ModRef::WRITE);
        if uses.access != declared.access && self.options.reports(Deduction::Access) {
            self.remove(AttrKind::ReadOnly);
            self.remove(AttrKind::WriteOnly);
            let kinds = [AttrKind::ReadNone, AttrKind::ReadOnly, AttrKind::WriteOnly];
            self.flag(kinds[usize::from(uses.access.bits())], true);
            writes &= uses.access.contains(ModRef::WRITE);
        }
        // It permits LLVM to add stores, which the facts would no longer cover.
        if !writes {
            self.remove(AttrKind::Writable);
        }
    }

    /// Adds what is known of a value of type `ty`, as far as `elsewhere` does not say it.
    pub fn value(&mut self, promise: Promise, ty: TypeId, elsewhere: Promise) {
        let own = Promise::decode(self.pools, self.before, false);
        self.flag(AttrKind::NoUndef, promise.noundef && !elsewhere.noundef && takes_noundef(self.pools, ty));
        if self.pools.is_pointer(ty) {
            self.flag(AttrKind::NonNull, promise.nonnull && !elsewhere.nonnull);
            if promise.align > own.align.max(elsewhere.align) {
                self.put(Attribute::Int(AttrKind::Alignment, 1 << promise.align));
            }
            let kind =
                if promise.nonnull { AttrKind::Dereferenceable } else { AttrKind::DereferenceableOrNull };
            let said = if promise.nonnull { self.before.int(kind).unwrap_or(0) } else { own.bytes.into() };
            // Beside `writable`, a size would permit stores to bytes that are only known to be read.
            if u64::from(promise.bytes) > said
                && promise.bytes > elsewhere.bytes
                && !self.before.has(AttrKind::Writable)
            {
                self.put(Attribute::Int(kind, promise.bytes.into()));
            }
        }
        if !(own.nofpclass | elsewhere.nofpclass).contains(promise.nofpclass) {
            self.put(Attribute::Int(AttrKind::NoFPClass, (promise.nofpclass | own.nofpclass).bits().into()));
        }
        let scalar = self.pools.scalar_type(ty);
        if let Some((range, bits)) =
            promise.range.zip(self.pools.int_bits(scalar)).filter(|_| !own.has_odd_range)
        {
            let span = |from: u64, to: u64| truncate(to.wrapping_sub(from), bits);
            let is_shorter = |other: (u64, u64)| span(range.0, range.1) < span(other.0, other.1);
            let is_inside =
                |other: (u64, u64)| span(other.0, range.0) <= span(other.0, other.1) - span(range.0, range.1);
            if own.range.is_none_or(|own| is_shorter(own) && is_inside(own))
                && elsewhere.range.is_none_or(is_shorter)
            {
                let number =
                    |value| self.pools.intern_constant(scalar, ConstantKind::Int(truncate(value, bits)));
                self.put(Attribute::Range(number(range.0), number(range.1.wrapping_add(1))));
            }
        }
    }
}

fn takes_noundef(pools: &Pools, ty: TypeId) -> bool {
    !matches!(pools.ty(ty), Type::Void | Type::Token | Type::Metadata | Type::Label | Type::Target { .. })
}
