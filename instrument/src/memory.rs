//! Tells the runtime of writes, allocations and frees, which it holds against the running regions.
//!
//! `readonly` on an argument forbids writes *through* it, not writes to the same bytes by another
//! pointer. So its promise follows the pointers that are certainly based on it, into callees too.

use attrium_ir::attributes::ModRef;
use attrium_ir::{AtomicOrdering, AttrKind, Call, InstId, IntPredicate, Op, TypeId, Value, ValueKind};

use crate::checker::{Checker, Subject};
use crate::facts::Position;
use crate::insert::Place;

/// The length of `@__attrium_lent`.
const LENT_POSITIONS: usize = 8;

const ALLOCATORS: [&str; 7] = ["malloc", "calloc", "realloc", "aligned_alloc", "strdup", "_Znwm", "_Znam"];
const DEALLOCATORS: [&str; 7] = ["free", "realloc", "reallocarray", "_ZdlPv", "_ZdlPvm", "_ZdaPv", "_ZdaPvm"];
/// These write as many bytes as their third argument says, at their first.
const WRITERS: [&str; 3] = ["memcpy", "memmove", "memset"];
/// These hand no heap block to the program.
const PRINTERS: [&str; 8] = ["printf", "fprintf", "puts", "fputs", "putchar", "fwrite", "fflush", "write"];

impl<'m> Checker<'m, '_> {
    /// The message for a write through `pointer`: null, unless this function or a caller has ruled that out.
    fn loan(&mut self, pointer: Value) -> Option<Value> {
        let index = self.roots.of(self.module, pointer)?.as_arg()? as usize;
        let (own, position) = (self.own, Position::Argument(index));
        if self.loans[index].is_none() && !own.is_copied(index) {
            let fact =
                own.checked(position, AttrKind::ReadOnly).or(own.checked(position, AttrKind::ReadNone));
            self.loans[index] = match fact {
                Some(attribute) => Some(self.message_for(&own, position, attribute)),
                None if index < LENT_POSITIONS => {
                    let arguments = [
                        (TypeId::PTR, self.id.into()),
                        (TypeId::I32, self.module.pools.int(TypeId::I32, index as i64)),
                    ];
                    Some(self.call(Place::Entry, "borrow", TypeId::PTR, &arguments))
                }
                None => None,
            };
        }
        self.loans[index]
    }

    fn check_write(&mut self, place: Place, happens: Value, pointer: Value) {
        let root = self.roots.of(self.module, pointer).map(Value::kind);
        if self.module.type_of(self.body, pointer) != TypeId::PTR || matches!(root, Some(ValueKind::Inst(_)))
        {
            return;
        }
        if let Some(ValueKind::Arg(index)) = root
            && self.own.has(Position::Argument(index as usize), AttrKind::SwiftError)
        {
            return;
        }
        let happens = (TypeId::I1, happens);
        if let Some(promise) = self.loan(pointer) {
            self.call(place, "forbid", TypeId::VOID, &[happens, (TypeId::PTR, promise)]);
        }
        if let Some(ValueKind::Global(_)) = root {
            self.call(place, "write_global", TypeId::VOID, &[happens]);
        }
        self.call(place, "write", TypeId::VOID, &[happens, (TypeId::PTR, pointer)]);
    }

    fn declared_name(&self, call: Call) -> Option<&'m str> {
        let callee = call.callee.as_global().filter(|&id| self.module[id].is_declaration())?;
        str::from_utf8(self.module.name(callee)).ok()
    }

    /// The checks of an instruction that may access memory itself.
    pub fn check_access(&mut self, inst: InstId) {
        let (pools, operands, place) = (&self.module.pools, self.body.operands(inst), Place::Before(inst));
        let always = pools.int(TypeId::I1, 1);
        let op = self.body[inst].op;
        if let Op::Load(access) | Op::Store(access) | Op::AtomicRmw(_, access) | Op::CmpXchg(access, _) = op {
            let pointer = operands[usize::from(matches!(op, Op::Store(_)))];
            if self.baseline.body(self.id).is_some_and(|trusted| trusted[inst].op != op) {
                let holds = self.is_aligned(place, pointer, access.align.bytes());
                let message = self.message(
                    "align",
                    &format!("a {}", op.keyword()),
                    &format!("align {}", access.align.bytes()),
                );
                self.require(place, holds, message);
            }
            if access.ordering != AtomicOrdering::NotAtomic {
                // Another thread may hand over a block that it has just allocated.
                self.notify(place, "depart", &[self.null()]);
            }
            match op {
                Op::Load(_) => {}
                Op::CmpXchg(..) => {
                    let after = Place::After(inst);
                    let exchanged = self.inserter.add(
                        after,
                        Op::ExtractValue,
                        TypeId::I1,
                        &[inst.into(), Value::index(1)],
                    );
                    self.check_write(after, exchanged, pointer);
                }
                _ => self.check_write(place, always, pointer),
            }
        } else if let Some(call @ Call { args: &[pointer, _, length, ..], .. }) = self.body.call(inst)
            && let Some(name) = self.declared_name(call)
            && WRITERS
                .contains(&name.strip_prefix("llvm.").and_then(|rest| rest.split('.').next()).unwrap_or(name))
            && let ty = self.module.type_of(self.body, length)
            && pools.int_bits(ty).is_some()
        {
            let happens = self.compare(place, IntPredicate::Ne, length, pools.zero(ty));
            self.check_write(place, happens, pointer);
        }
    }

    pub fn arrive(&mut self) {
        if self.runtime.address_taken.contains(&self.id) {
            self.notify(Place::Entry, "arrive", &[self.id.into()]);
        }
    }

    fn lend_arguments(&mut self, subject: &Subject<'m>, place: Place, call: Call) {
        for (index, &argument) in call.args.iter().enumerate().take(LENT_POSITIONS) {
            if self.module.type_of(self.body, argument) != TypeId::PTR || subject.is_copied(index) {
                continue;
            }
            let position = Position::Argument(index);
            let kinds = [AttrKind::ReadOnly, AttrKind::ReadNone];
            if subject
                .callee
                .is_some_and(|(_, callee)| kinds.iter().any(|&kind| callee.checked(position, kind).is_some()))
            {
                continue;
            }
            let fact = kinds.into_iter().find_map(|kind| subject.facts.checked(position, kind));
            if let Some(promise) =
                fact.map(|fact| self.message_for(subject, position, fact)).or_else(|| self.loan(argument))
            {
                let index = self.module.pools.int(TypeId::I32, index as i64);
                self.call(
                    place,
                    "lend",
                    TypeId::VOID,
                    &[(TypeId::PTR, call.callee), (TypeId::I32, index), (TypeId::PTR, promise)],
                );
            }
        }
    }

    /// What a call may do to the heap and to the arguments. `after` is where it returns, if code may go there.
    pub fn watch_memory(&mut self, subject: &Subject<'m>, inst: InstId, call: Call, after: Option<Place>) {
        let before = Place::Before(inst);
        let is_pointer = |value: Value| self.module.type_of(self.body, value) == TypeId::PTR;
        let first = call.args.first().copied().filter(|&argument| is_pointer(argument));
        if !is_pointer(call.callee) {
            return;
        }
        let Some(name) = self.declared_name(call) else {
            if subject.callee.is_some() && !subject.callee_is_checked {
                // Its address must not be taken: a body that is there only to be inlined may have none.
                return self.notify(before, "depart", &[self.null()]);
            }
            self.lend_arguments(subject, before, call);
            if !subject.callee_is_checked
                || subject.callee.is_some_and(|(id, _)| self.module.is_interposable(id))
            {
                if let (Some(block), Some(free), None) =
                    (first, self.runtime.find("free"), call.callee.as_global())
                {
                    let frees = self.compare(before, IntPredicate::Eq, call.callee, free.into());
                    let block =
                        self.inserter.add(before, Op::Select, TypeId::PTR, &[frees, block, self.null()]);
                    self.notify(before, "release", &[block]);
                }
                self.notify(before, "depart", &[call.callee]);
            }
            return;
        };
        if let Some(block) = first.filter(|_| DEALLOCATORS.contains(&name)) {
            self.notify(before, "release", &[block]);
        }
        let writes = subject.callee.is_none_or(|(_, facts)| {
            facts.at(Position::Function).memory().anywhere().contains(ModRef::WRITE)
        });
        let result_is_pointer = self.body[inst].ty == TypeId::PTR;
        match after {
            Some(after) if ALLOCATORS.contains(&name) && result_is_pointer => {
                self.notify(after, "allocated", &[inst.into()])
            }
            _ if !writes || WRITERS.contains(&name) || PRINTERS.contains(&name) => {}
            _ if DEALLOCATORS.contains(&name) && !result_is_pointer => {}
            // The callee may call back into the program and allocate afterwards, so its return is reported too.
            _ => [Some(before), after]
                .into_iter()
                .flatten()
                .for_each(|place| self.notify(place, "depart", &[self.null()])),
        }
    }
}
