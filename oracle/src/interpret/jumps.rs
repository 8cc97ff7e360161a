//! `setjmp` and `longjmp`.
//!
//! LLVM has no edge for a jump. It takes a call that cannot unwind to return or to end the process, and so deletes a
//! store through a `noalias` argument that only a jump would let anything read. Such bytes count as lost here.

use std::collections::HashMap;

use attrium_ir::attributes::ModRef;
use attrium_ir::{AttrKind, Attribute, InstId};

use super::clause::{Clause, Position};
use super::memory::Storage;
use super::scalar::{Datum, Scalar};
use super::{Flow, Machine, Stop};

/// The bytes of a generated program's `jmp_buf`.
const BUFFER_SIZE: usize = 8;

/// A call of `setjmp`.
#[derive(Clone)]
pub struct JumpTarget {
    buffer: Scalar,
    /// The activations of its caller, and of the call itself.
    pub caller: usize,
    pub call: usize,
    /// The instruction, and the caller's values at that time.
    pub resumption: Option<(InstId, Vec<Option<Datum>>)>,
}

#[derive(Default)]
pub struct Jumps<'m> {
    pub landings: Vec<JumpTarget>,
    /// By object and offset, with the attribute that loses them.
    pub lost: HashMap<(usize, usize), Clause<'m>>,
}

impl Machine<'_> {
    pub(super) fn set_jump(&mut self, buffer: Scalar) -> Flow<Scalar> {
        let &[.., caller, call] = &self.stack[..] else {
            return Err(Stop::Inconclusive("setjmp has no caller"));
        };
        self.write(buffer, &[Scalar::new(0); BUFFER_SIZE], true)?;
        self.jumps.landings.push(JumpTarget { buffer, caller, call, resumption: None });
        Ok(Scalar::new(0))
    }

    /// The last `setjmp` on a buffer, if its caller is still running.
    pub(super) fn landing(&self, buffer: Scalar) -> Option<usize> {
        let last = self.jumps.landings.iter().rposition(|landing| landing.buffer.bits == buffer.bits)?;
        self.stack.contains(&self.jumps.landings[last].caller).then_some(last)
    }

    pub(super) fn long_jump<T>(&mut self, buffer: Scalar, value: u64) -> Flow<T> {
        self.read(buffer, BUFFER_SIZE as u64)?;
        let landing = self.landing(buffer).ok_or(Stop::Inconclusive("a jump to a call that has ended"))?;
        let JumpTarget { caller, call, .. } = self.jumps.landings[landing];
        let crossed: Vec<usize> = self.stack.iter().copied().filter(|&index| index >= caller).collect();
        self.break_where(&crossed[1..], "a jump leaves it", |machine, index, clause| {
            match (clause.attribute, clause.position) {
                (Attribute::Initializes(spans), Position::Argument(position)) => {
                    !machine.has_initialized(index, position, spans)
                }
                _ => clause.kind == AttrKind::WillReturn,
            }
        })?;
        for activation in crossed.iter().map(|&index| &self.activations[index]) {
            for (&(position, object, offset), uses) in &activation.uses {
                let is_cause =
                    |c: &&Clause| (c.kind, c.position) == (AttrKind::NoAlias, Position::Argument(position));
                let is_recent = self.memory.objects[object].bytes[offset].written > call;
                if let Some(&clause) = activation.clauses.iter().find(is_cause)
                    && uses.through.contains(ModRef::WRITE)
                    && is_recent
                {
                    self.jumps.lost.insert((object, offset), clause);
                }
            }
        }
        self.forget_locals(caller, call);
        Err(Stop::Jump { landing, value: value.max(1) })
    }

    /// The locals that a function has changed since its `call` of `setjmp` are indeterminate, unless they are volatile.
    fn forget_locals(&mut self, function: usize, call: usize) {
        let first_later = self.activations[call].older_objects;
        for id in self.activations[function].older_objects..self.memory.objects.len() {
            if self.memory.objects[id].storage != Storage::Stack {
                continue;
            }
            self.memory.objects[id].freed |= id >= first_later;
            for offset in 0..self.memory.objects[id].bytes.len() {
                let byte = self.memory.objects[id].bytes[offset];
                if byte.written > call && byte.is_plain {
                    self.memory.objects[id].bytes[offset].value = self.undef(8);
                    self.jumps.lost.remove(&(id, offset));
                }
            }
        }
    }

    /// An access to some bytes of an object, which must not read lost ones.
    pub(super) fn check_lost(
        &mut self,
        object: usize,
        offsets: std::ops::Range<usize>,
        mode: ModRef,
    ) -> Flow {
        for offset in offsets {
            match self.jumps.lost.get(&(object, offset)) {
                Some(&clause) if mode == ModRef::READ => {
                    self.broken(clause, "a store is read after a jump")?
                }
                Some(_) => _ = self.jumps.lost.remove(&(object, offset)),
                None => {}
            }
        }
        Ok(())
    }
}
