//! Reading, writing, freeing and capturing, as the attributes of the running calls see them.

use attrium_ir::attributes::{CaptureParts, Captures, Location, MemoryEffects, ModRef};
use attrium_ir::{AttrKind, Attribute};

use super::clause::{Clause, Position};
use super::memory::{Byte, Storage};
use super::scalar::Scalar;
use super::{Flow, Machine, Stop, require};

/// An argument that a pointer is based on.
#[derive(Clone, Copy)]
pub struct Origin {
    pub activation: usize,
    pub argument: usize,
    /// Whether the pointer has since left that call as its result.
    pub returned: bool,
}

/// One access to allocated bytes.
struct ByteAccess {
    pointer: Scalar,
    object: usize,
    offset: usize,
    size: usize,
    mode: ModRef,
    /// Neither volatile nor atomic.
    plain: bool,
    origins: Vec<Origin>,
}

/// What happened to a byte during a call, through one argument and otherwise.
#[derive(Clone, Copy, Default)]
pub struct Uses {
    pub through: ModRef,
    otherwise: ModRef,
}

impl<'m> Machine<'m> {
    pub(super) fn origins(&self, pointer: Scalar) -> Vec<Origin> {
        let (mut origins, mut left) = (Vec::new(), Vec::new());
        let mut next = pointer.provenance;
        while let Some(link) = next.map(|index| self.links[index]) {
            let activation = link.activation;
            match link.argument {
                Some(argument) => {
                    origins.push(Origin { activation, argument, returned: left.contains(&activation) })
                }
                None => left.push(activation),
            }
            next = link.earlier;
        }
        origins
    }

    /// Breaks each clause of these calls that `forbids` picks. The given ones come first, so that an
    /// action that they rule out leaves no trace.
    pub(super) fn break_where(
        &mut self,
        activations: &[usize],
        how: &'static str,
        forbids: impl Fn(&Self, usize, &Clause<'m>) -> bool,
    ) -> Flow {
        let mut broken: Vec<Clause> = Vec::new();
        for &index in activations {
            broken
                .extend(self.activations[index].clauses.iter().filter(|clause| forbids(self, index, clause)));
        }
        broken.sort_by_key(|clause| !clause.given);
        broken.into_iter().try_for_each(|clause| self.broken(clause, how))
    }

    /// Breaks the function attribute `kind` of all running calls.
    pub(super) fn break_running(&mut self, kind: AttrKind, how: &'static str) -> Flow {
        self.break_where(&self.stack.clone(), how, |_, _, clause| clause.kind == kind)
    }

    /// Lets `parts` of a pointer out of the calls behind these origins.
    pub(super) fn leak(&mut self, origins: &[Origin], parts: CaptureParts, how: &'static str) -> Flow {
        let activations: Vec<usize> = origins.iter().map(|origin| origin.activation).collect();
        self.break_where(&activations, how, |_, index, clause| {
            clause.kind == AttrKind::Captures
                && origins.iter().any(|origin| {
                    let allowed = Captures::from_int(clause.number());
                    let allowed = if origin.returned { allowed.ret | allowed.other } else { allowed.other };
                    (origin.activation, Position::Argument(origin.argument)) == (index, clause.position)
                        && !allowed.contains(parts)
                })
        })
    }

    /// Uses `parts` of a pointer with these origins, which those calls that have ended must allow.
    pub(super) fn outlive(&mut self, mut origins: Vec<Origin>, parts: CaptureParts) -> Flow {
        origins.retain(|origin| !self.stack.contains(&origin.activation));
        self.leak(&origins, parts, "the pointer is used after the call")
    }

    pub(super) fn capture(&mut self, pointer: Scalar, parts: CaptureParts) -> Flow {
        if self.is_silent() {
            return Ok(());
        }
        self.leak(&self.origins(pointer), parts, "the pointer is inspected or kept")
    }

    /// Whether a running call has no way to tell what it finds out.
    fn is_silent(&self) -> bool {
        self.stack.iter().map(|&index| &self.activations[index]).any(|activation| {
            let has = |kind| activation.clauses.iter().any(|clause| clause.kind == kind);
            activation.is_void
                && has(AttrKind::NoUnwind)
                && has(AttrKind::WillReturn)
                && activation.clauses.iter().any(Clause::forbids_writes)
        })
    }

    /// A comparison tells something of `pointer`, unless both sides come from the same argument.
    pub(super) fn observe_comparison(&mut self, pointer: Scalar, other: Scalar) -> Flow {
        // A rewrite may choose among direct calls: that tells no more than the indirect call did.
        let is_dispatch = self.is_observing_a_rewrite() && self.is_code(pointer) && self.is_code(other);
        if self.is_silent() || is_dispatch {
            return Ok(());
        }
        let shared = self.origins(other);
        let mut origins = self.origins(pointer);
        origins.retain(|o| !shared.iter().any(|s| (s.activation, s.argument) == (o.activation, o.argument)));
        // That a `nonnull` argument is not null is no news.
        let is_nonnull = |origin: &Origin| {
            let mut clauses = self.activations[origin.activation].clauses.iter();
            clauses
                .any(|it| (it.kind, it.position) == (AttrKind::NonNull, Position::Argument(origin.argument)))
        };
        if other.bits == 0 && pointer.bits != 0 && origins.iter().any(is_nonnull) {
            return Ok(());
        }
        let parts = if other.bits == 0 { CaptureParts::ADDRESS_IS_NULL } else { CaptureParts::ADDRESS };
        self.leak(&origins, parts, "the pointer is compared")
    }

    /// Uses state that the module cannot name.
    pub(super) fn touch_hidden_state(&mut self) -> Flow {
        self.break_where(&self.stack.clone(), "inaccessible memory is used", |_, _, clause| {
            clause.kind == AttrKind::Memory
                && MemoryEffects::from_int(clause.number()).at(Location::Inaccessible).is_empty()
        })
    }

    pub(super) fn synchronize(&mut self) -> Flow {
        // LLVM's convention is that this counts as a write, so the input may not call it read-only.
        self.break_where(&self.stack.clone(), "it synchronises", |_, _, clause| {
            clause.given && clause.forbids_writes()
        })?;
        self.break_running(AttrKind::NoSync, "it synchronises")?;
        self.interactions += 1;
        Ok(())
    }

    fn forbids_touch(&self, index: usize, clause: &Clause, touch: &ByteAccess) -> bool {
        let activation = &self.activations[index];
        let object = &self.memory.objects[touch.object];
        let mut arguments = touch.origins.iter().filter(|o| o.activation == index).map(|o| o.argument);
        let offsets = touch.offset..touch.offset + touch.size;
        // Reading a constant, or what the call itself wrote, cannot be observed. That excuses a claim;
        // the input's attributes are taken strictly, as LLVM takes them when it combines them.
        let is_claim = !clause.given || self.is_observing_a_rewrite();
        let is_exempt = is_claim && object.storage.is_constant();
        let permits = |allowed: ModRef| {
            allowed.contains(touch.mode)
                || is_claim
                    && allowed == ModRef::WRITE
                    && object.bytes[offsets.clone()].iter().all(|byte| byte.written > index)
        };
        let Position::Argument(position) = clause.position else {
            let effects = MemoryEffects::from_int(clause.number());
            return clause.kind == AttrKind::Memory
                && !is_exempt
                && touch.object < activation.older_objects
                && !permits(effects.at(if arguments.next().is_some() {
                    Location::Argument
                } else {
                    Location::Other
                }));
        };
        let through = arguments.any(|argument| argument == position);
        let uses =
            |offset| activation.uses.get(&(position, touch.object, offset)).copied().unwrap_or_default();
        match clause.attribute {
            Attribute::Flag(AttrKind::ReadNone) => through && !is_exempt,
            Attribute::Flag(AttrKind::ReadOnly) => through && !permits(ModRef::READ),
            Attribute::Flag(AttrKind::WriteOnly) => through && !permits(ModRef::WRITE) && !is_exempt,
            Attribute::Flag(AttrKind::NoAlias) => offsets.clone().map(uses).any(|uses| {
                let opposite = if through { uses.otherwise } else { uses.through };
                !opposite.is_empty() && (opposite | touch.mode).contains(ModRef::WRITE)
            }),
            Attribute::Initializes(spans) if through && !(touch.plain && touch.mode == ModRef::WRITE) => {
                let start = touch.pointer.bits.wrapping_sub(activation.arguments[position].bits) as i64;
                (start..).zip(offsets.clone()).any(|(relative, offset)| {
                    spans.iter().any(|span| (span.0..span.1).contains(&relative))
                        && !uses(offset).through.contains(ModRef::WRITE)
                })
            }
            _ => false,
        }
    }

    /// Whether a running call has written all of `spans` through its argument.
    pub(super) fn has_initialized(&self, index: usize, position: usize, spans: &[(i64, i64)]) -> bool {
        let activation = &self.activations[index];
        let pointer = activation.arguments[position];
        let Some(object) = self.memory.object_of(pointer) else { return false };
        let start = pointer.bits.wrapping_sub(self.memory.objects[object].address) as i64;
        spans.iter().flat_map(|span| span.0..span.1).all(|relative| {
            let uses = activation.uses.get(&(position, object, start.wrapping_add(relative) as usize));
            uses.is_some_and(|uses| uses.through.contains(ModRef::WRITE))
        })
    }

    /// Checks an access, and gives the bytes to carry it out on.
    fn touch(&mut self, pointer: Scalar, size: u64, mode: ModRef, plain: bool) -> Flow<&mut [Byte]> {
        pointer.defined("an access through an undefined pointer")?;
        let (object, offset) =
            self.memory.locate(pointer, size).ok_or(Stop::Inconclusive("an invalid access"))?;
        let writes = mode.contains(ModRef::WRITE);
        require(!self.memory.objects[object].dormant, "an access outside a lifetime")?;
        self.check_place(object, mode)?;
        let size = size as usize;
        let touch = ByteAccess { pointer, object, offset, size, mode, plain, origins: self.origins(pointer) };

        let stack = self.stack.clone();
        let how = if writes { "memory is written" } else { "memory is read" };
        self.break_where(&stack, how, |machine, index, clause| machine.forbids_touch(index, clause, &touch))?;
        let parts = if writes { CaptureParts::PROVENANCE } else { CaptureParts::READ_PROVENANCE };
        self.outlive(touch.origins.clone(), parts)?;
        self.check_lost(object, offset..offset + size, mode)?;

        for index in stack {
            let activation = &mut self.activations[index];
            for clause in &activation.clauses {
                let (AttrKind::NoAlias | AttrKind::Initializes, Position::Argument(position)) =
                    (clause.kind, clause.position)
                else {
                    continue;
                };
                if self.memory.object_of(activation.arguments[position]) != Some(object) {
                    continue;
                }
                let through = touch.origins.iter().any(|o| (o.activation, o.argument) == (index, position));
                for offset in offset..offset + size {
                    let uses = activation.uses.entry((position, object, offset)).or_default();
                    *(if through { &mut uses.through } else { &mut uses.otherwise }) |= mode;
                }
            }
        }
        Ok(&mut self.memory.objects[object].bytes[offset..offset + size])
    }

    pub(super) fn read(&mut self, pointer: Scalar, size: u64) -> Flow<Vec<Scalar>> {
        Ok(self.touch(pointer, size, ModRef::READ, true)?.iter().map(|byte| byte.value).collect())
    }

    pub(super) fn write(&mut self, pointer: Scalar, values: &[Scalar], plain: bool) -> Flow {
        let written = self.activations.len();
        let bytes = self.touch(pointer, values.len() as u64, ModRef::WRITE, plain)?;
        bytes
            .iter_mut()
            .zip(values)
            .for_each(|(byte, &value)| *byte = Byte { value, written, is_plain: plain });
        Ok(())
    }

    /// The size of the heap block that starts at `pointer`.
    pub(super) fn block_size(&self, pointer: Scalar) -> Flow<u64> {
        match self.memory.locate(pointer, 0) {
            Some((object, 0)) if self.memory.objects[object].storage == Storage::Heap => {
                Ok(self.memory.objects[object].bytes.len() as u64)
            }
            _ => Err(Stop::Inconclusive("an invalid free")),
        }
    }

    pub(super) fn free(&mut self, pointer: Scalar) -> Flow {
        let size = self.block_size(pointer)?;
        let origins = self.origins(pointer);
        self.break_where(&self.stack.clone(), "the object is freed", |machine, index, clause| {
            let activation = &machine.activations[index];
            match (clause.kind, clause.position) {
                (AttrKind::NoFree, Position::Function) => pointer.object < Some(activation.older_objects),
                (AttrKind::NoFree, Position::Argument(position)) => {
                    origins.iter().any(|origin| (origin.activation, origin.argument) == (index, position))
                }
                (
                    AttrKind::Dereferenceable | AttrKind::DereferenceableOrNull,
                    Position::Argument(position),
                ) => activation.arguments[position].object == pointer.object,
                _ => false,
            }
        })?;
        let running = self.stack.iter().flat_map(|&index| &self.activations[index].lasting);
        let promises: Vec<Clause> =
            running.filter(|held| held.0 == pointer.object).map(|held| held.1).collect();
        for clause in promises {
            self.broken(clause, "the object is freed before the caller ends")?;
        }
        self.write(pointer, &vec![Scalar::POISON; size as usize], true)?;
        if let Some(object) = pointer.object {
            self.memory.objects[object].freed = true;
        }
        Ok(())
    }
}
