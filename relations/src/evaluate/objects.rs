//! The objects that an evaluation tells apart, and what it has learnt of them and of loops in earlier attempts.
//!
//! An object is a stack slot, an allocation, a variable or a `noalias` argument. Until it escapes, only pointers that
//! are seen to come from it reach it. Escaping is blind to order, so an attempt that has relied on the opposite is void.

use attrium_ir::GlobalId;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::number::Provenance;
use crate::terms::{Name, ObjectId};

/// A pointer to more objects than this lets them all escape.
const MAX_OBJECTS: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Source {
    Variable(GlobalId),
    /// An argument of the evaluated function, and whether nothing writes its memory while that runs.
    Argument(usize, bool),
    Made(Name),
}

/// What foreign pointers may do with an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Exposure {
    None,
    Read,
    Write,
}

struct Object {
    exposure: Exposure,
    is_constant: bool,
    /// The objects that pointers in it may point to.
    holds: Vec<ObjectId>,
    /// The least exposure that this attempt has taken it not to have.
    relied_below: Option<Exposure>,
    /// Whether this attempt has read `holds`.
    is_listed: bool,
}

#[derive(Default)]
pub(super) struct Guesses {
    /// Whether to take the worst for granted.
    pub is_off: bool,
    pub was_wrong: bool,
    /// The places that a loop writes.
    pub written: FxHashSet<Name>,
    /// The loops that may write any foreign memory.
    pub clobbering: FxHashSet<Name>,
    /// What the values that loops carry may point to.
    carried: FxHashMap<Name, Provenance>,
    ids: FxHashMap<Source, ObjectId>,
    objects: Vec<Object>,
}

impl Guesses {
    pub fn begin_attempt(&mut self) {
        self.objects.iter_mut().for_each(|object| (object.relied_below, object.is_listed) = (None, false));
    }

    /// An object, and the provenance of a pointer to it.
    pub fn object(&mut self, source: Source) -> (ObjectId, Provenance) {
        let id = *self.ids.entry(source).or_insert_with(|| {
            self.objects.push(Object {
                exposure: if let Source::Variable(_) = source { Exposure::Write } else { Exposure::None },
                is_constant: matches!(source, Source::Argument(_, true)),
                holds: Vec::new(),
                relied_below: None,
                is_listed: false,
            });
            ObjectId(self.objects.len() as u32 - 1)
        });
        let own = Provenance { objects: [id].into_iter().collect(), is_foreign: false };
        (id, if self.is_off { Provenance::foreign() } else { own })
    }

    pub fn is_constant(&self, provenance: &Provenance) -> bool {
        let is_constant = |id: &ObjectId| self.objects[id.0 as usize].is_constant;
        !provenance.is_foreign && !provenance.objects.is_empty() && provenance.objects.iter().all(is_constant)
    }

    pub fn expose(&mut self, objects: &[ObjectId], exposure: Exposure) {
        let mut pending: Vec<_> = objects.iter().map(|&id| (id, exposure)).collect();
        while let Some((id, exposure)) = pending.pop() {
            let object = &mut self.objects[id.0 as usize];
            if object.exposure < exposure {
                object.exposure = exposure;
                self.was_wrong |= object.relied_below.is_some_and(|limit| limit <= exposure);
                pending.extend(object.holds.iter().map(|&held| (held, Exposure::Write)));
            }
        }
    }

    pub fn escape(&mut self, provenance: &Provenance) {
        self.expose(&provenance.objects, Exposure::Write);
    }

    /// Keeps a provenance short.
    pub fn limit(&mut self, provenance: &mut Provenance) {
        if provenance.objects.len() > MAX_OBJECTS {
            self.escape(provenance);
            *provenance = Provenance::foreign();
        }
    }

    /// What a pointer that is read through `address` may point to.
    pub fn contents(&mut self, address: &Provenance) -> Provenance {
        let mut all = Provenance::foreign();
        for id in &address.objects {
            self.objects[id.0 as usize].is_listed = true;
            let holds = self.objects[id.0 as usize].holds.iter().copied();
            let private = holds.filter(|held| self.objects[held.0 as usize].exposure < Exposure::Write);
            all.join(&Provenance { objects: private.collect(), is_foreign: true });
        }
        all
    }

    /// Notes that a value is stored through `address`.
    pub fn store(&mut self, address: &Provenance, value: &Provenance) {
        let is_exposed = |id: &ObjectId| self.objects[id.0 as usize].exposure > Exposure::None;
        if address.is_foreign || address.objects.iter().any(is_exposed) {
            return self.escape(value);
        }
        for id in &address.objects {
            let object = &mut self.objects[id.0 as usize];
            for held in &value.objects {
                if !object.holds.contains(held) {
                    object.holds.push(*held);
                    self.was_wrong |= object.is_listed;
                }
            }
        }
    }

    fn is_exposed(&mut self, objects: &[ObjectId], exposure: Exposure) -> bool {
        objects.iter().any(|id| {
            let object = &mut self.objects[id.0 as usize];
            if object.exposure < exposure {
                object.relied_below = Some(object.relied_below.map_or(exposure, |limit| limit.min(exposure)));
            }
            object.exposure >= exposure
        })
    }

    /// Whether a write through one pointer may change what is read through another.
    pub fn may_clobber(&mut self, write: &Provenance, read: &Provenance) -> bool {
        write.is_foreign && read.is_foreign
            || write.objects.iter().any(|id| read.objects.contains(id))
            || write.is_foreign && self.is_exposed(&read.objects, Exposure::Write)
            || read.is_foreign && self.is_exposed(&write.objects, Exposure::Read)
    }

    /// The provenance of a value that a loop carries, given that of its first.
    pub fn carried(&mut self, name: Name, first: &Provenance) -> Provenance {
        let mut all =
            Provenance { is_foreign: first.is_foreign || first.objects.is_empty(), ..first.clone() };
        self.carried.get(&name).filter(|_| !self.is_off).into_iter().for_each(|more| _ = all.join(more));
        self.limit(&mut all);
        all
    }

    /// Holds that guess against a value at a latch.
    pub fn carry(&mut self, name: Name, guessed: &Provenance, next: &Provenance) {
        let is_covered = |id: &ObjectId| {
            guessed.objects.contains(id)
                || guessed.is_foreign && self.objects[id.0 as usize].exposure == Exposure::Write
        };
        if next.is_foreign && !guessed.is_foreign || !next.objects.iter().all(is_covered) {
            self.carried.entry(name).or_default().join(next);
            self.was_wrong = true;
        }
    }
}
