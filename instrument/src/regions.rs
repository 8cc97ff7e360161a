//! Facts about all that happens during a call: `norecurse`, `nounwind`, `nofree` and `memory`.
//!
//! A function or call with such a fact is a region, which runtime.ll keeps on a list for each
//! thread. Exceptions and `longjmp` skip the ends of regions. So the list is emptied where one
//! takes off, and set right where one lands: either is enough to rule out a false alarm.

use attrium_ir::attributes::{Location, ModRef};
use attrium_ir::{
    Access, Align, AtomicOrdering, AttrKind, Attribute, BodyBuilder, CallInfo, CallingConv, Flags, Inst,
    InstId, Op, SyncScope, TailKind, ThreadLocal, Type, TypeId, Value,
};

use crate::checker::{Checker, Subject};
use crate::facts::Position;
use crate::insert::Place;

/// The fields of `%attrium.region`.
const REGION_WORDS: u64 = 9;

/// The facts of a region, in the order that `__attrium_enter` takes them.
type Promises<'m> = [Option<&'m Attribute>; 4];

impl<'m> Checker<'m, '_> {
    fn promises(&self, subject: &Subject<'m>) -> Promises<'m> {
        let fact = |kind| subject.checked(Position::Function, kind);
        let count = subject.call.map_or(self.body.arg_types().len(), |(_, call)| call.args.len());
        let memory = fact(AttrKind::Memory).and_then(|attribute| match *attribute {
            Attribute::Int(_, bits) => Some(attrium_ir::attributes::MemoryEffects::from_int(bits)),
            _ => None,
        });
        // A callee may write to its copy of an argument, which lies in the caller's frame.
        let reads_only = memory.is_some_and(|memory| !memory.anywhere().contains(ModRef::WRITE))
            && !(0..count).any(|index| subject.is_copied(index));
        let spares_globals = memory.is_some_and(|memory| !memory.at(Location::Other).contains(ModRef::WRITE));
        [
            fact(AttrKind::NoUnwind).filter(|_| self.runtime.watches_unwinding),
            fact(AttrKind::NoFree),
            fact(AttrKind::Memory).filter(|_| reads_only),
            fact(AttrKind::Memory).filter(|_| spares_globals && !reads_only),
        ]
    }

    /// The promises of a call that nothing else checks.
    fn call_promises(&self, subject: &Subject<'m>, inst: InstId) -> Promises<'m> {
        let mut promises = self.promises(subject);
        if self.promises(&self.own)[0].is_some() && matches!(self.body[inst].op, Op::Call(_)) {
            promises[0] = None;
        }
        // What a function from elsewhere does to memory cannot be seen.
        if subject.callee.is_some() && !subject.callee_is_checked {
            promises[1..].fill(None);
        }
        if subject.has(Position::Function, AttrKind::ReturnsTwice) || self.leaves_regions(subject) {
            promises.fill(None);
        }
        promises
    }

    fn leaves_regions(&self, subject: &Subject) -> bool {
        let name = subject.call.and_then(|(_, call)| call.callee.as_global()).map(|id| self.module.name(id));
        let jumps = ["longjmp", "_longjmp", "siglongjmp", "__longjmp_chk", "swapcontext", "setcontext"];
        jumps.iter().any(|jump| name == Some(jump.as_bytes()))
    }

    fn new_slot(&mut self) -> Value {
        let pools = &self.module.pools;
        let allocated = pools.intern_type(Type::Array { element: TypeId::I64, len: REGION_WORDS });
        let op = Op::Alloca { allocated, align: self.module.layout.preferred_align(pools, TypeId::I64) };
        self.inserter.add(Place::Allocas, op, TypeId::PTR, &[pools.int(TypeId::I32, 1)])
    }

    fn enter(&mut self, place: Place, subject: &Subject, slot: Value, stack: Value, promises: Promises) {
        let null = self.null();
        let messages = promises
            .map(|fact| fact.map_or(null, |fact| self.message_for(subject, Position::Function, fact)));
        self.notify(
            place,
            "enter",
            &[&[slot, self.regions.owner.unwrap_or(null), stack], &messages[..]].concat(),
        );
    }

    pub fn enter_function(&mut self) {
        let (pools, own, entry) = (&self.module.pools, self.own, Place::Entry);
        let mut promises = self.promises(&own);
        let norecurse = own.checked(Position::Function, AttrKind::NoRecurse);
        let has_call_regions = self.body.insts().any(|inst| {
            self.subject(inst)
                .is_some_and(|subject| self.call_promises(&subject, inst).iter().any(Option::is_some))
        });
        if norecurse.is_none() && promises.iter().all(Option::is_none) && !has_call_regions {
            return;
        }
        let slot = self.new_slot();
        self.regions.call = has_call_regions.then(|| self.new_slot());
        let owner = self.runtime.flag(pools, ThreadLocal::No);
        let stack =
            self.call(entry, "llvm.frameaddress.p0", TypeId::PTR, &[(TypeId::I32, pools.zero(TypeId::I32))]);
        if let Some(attribute) = norecurse {
            let flag = self.runtime.flag(pools, ThreadLocal::GeneralDynamic);
            let message = self.message_for(&own, Position::Function, attribute);
            self.notify(entry, "norecurse", &[flag, owner, stack, message]);
            self.regions.entered = Some(flag);
        }
        self.regions.nounwind =
            promises[0].take().map(|fact| self.message_for(&own, Position::Function, fact));
        self.regions.outer = Some(self.call(entry, "current", TypeId::PTR, &[]));
        (self.regions.owner, self.regions.own) = (Some(owner), Some(slot));
        self.enter(entry, &own, slot, stack, promises);
    }

    pub fn leave_function(&mut self, place: Place) {
        if let Some(flag) = self.regions.entered {
            let access =
                Access { align: Align::ONE, ordering: AtomicOrdering::NotAtomic, scope: SyncScope::SYSTEM };
            self.inserter.add(
                place,
                Op::Store(access),
                TypeId::VOID,
                &[self.module.pools.zero(TypeId::I1), flag],
            );
        }
        if let (Some(slot), Some(outer)) = (self.regions.own, self.regions.outer) {
            self.notify(place, "leave", &[slot, outer]);
        }
    }

    /// Control has come back to this function, past the ends of any regions.
    pub fn resynchronize(&mut self, place: Place) {
        let top = match self.regions.own.or(self.regions.outer) {
            Some(top) => top,
            None => self.call(Place::Entry, "current", TypeId::PTR, &[]),
        };
        self.regions.outer.get_or_insert(top);
        self.notify(place, "restore", &[top]);
    }

    pub fn enter_call(&mut self, subject: &Subject<'m>, inst: InstId) {
        let (before, after) = (Place::Before(inst), Place::After(inst));
        let promises = self.call_promises(subject, inst);
        if self.leaves_regions(subject) || subject.has(Position::Function, AttrKind::ReturnsTwice) {
            self.resynchronize(after);
            if self.leaves_regions(subject) {
                self.notify(before, "restore", &[self.null()]);
            }
        } else if let (Some(slot), Some(own)) = (self.regions.call, self.regions.own)
            && promises.iter().any(Option::is_some)
        {
            let stack = self.call(before, "llvm.stacksave.p0", TypeId::PTR, &[]);
            self.enter(before, subject, slot, stack, promises);
            self.notify(after, "leave", &[slot, own]);
            if promises[2].is_some() {
                self.inserter.forbid_inlining(inst);
            }
        }
    }

    pub fn check_resume(&mut self, inst: InstId) {
        if let Some(attribute) = self.own.checked(Position::Function, AttrKind::NoUnwind) {
            let message = self
                .regions
                .nounwind
                .unwrap_or_else(|| self.message_for(&{ self.own }, Position::Function, attribute));
            self.fail(Place::Before(inst), message);
        }
        self.leave_function(Place::Before(inst));
    }

    /// A personality that reports to the runtime, and then does what the function's own does.
    /// Unlike a landing pad, this needs no unwinding library where the program has none.
    pub fn personality(&mut self) -> Option<Value> {
        let owner = self.regions.owner.filter(|_| self.runtime.watches_unwinding)?;
        let original = self.module[self.id].function()?.personality.unwrap_or(self.null());
        let types = [
            TypeId::I32,
            TypeId::I32,
            TypeId::I64,
            TypeId::PTR,
            TypeId::PTR,
            TypeId::PTR,
            TypeId::PTR,
            TypeId::PTR,
        ];
        let (callee, function_type) =
            self.runtime.function(&self.module.pools, "unwind", TypeId::I32, &types);
        let extra = [original, owner, self.regions.nounwind.unwrap_or(self.null())];
        let operands: Vec<Value> = [callee].into_iter().chain((0..5).map(Value::arg)).chain(extra).collect();

        let mut builder = BodyBuilder::default();
        builder.start(&types[..5]);
        let (attributes, calling_conv, tail) = (Default::default(), CallingConv::C, TailKind::None);
        let call =
            builder.add_call(CallInfo { function_type, attributes, arg_count: 8, calling_conv, tail }, &[]);
        let reason =
            builder.push(Inst { op: Op::Call(call), ty: TypeId::I32, flags: Flags::empty() }, &operands);
        builder.push(Inst { op: Op::Ret, ty: TypeId::VOID, flags: Flags::empty() }, &[reason.into()]);
        Some(self.runtime.personality(self.module, self.id, builder.finish()))
    }
}
