//! What an instruction may do, stated once for every analysis.
//!
//! Each match lists every operation, so that a new one fails to compile until it is classified. A call
//! does what its callee does, which only an analysis can tell: here it is just marked as a call.

use crate::attributes::{CaptureParts, ModRef};
use crate::{
    Access, AtomicOrdering, BinaryOp, Body, CastOp, ConstantKind, Flags, Inst, InstId, Module, Op, SyncScope,
    Type, TypeId, Value,
};

bitflags::bitflags! {
    /// What an instruction may do besides computing its result and a plain [`MemoryAccess`].
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Effects: u8 {
        /// Whatever its callee and its operand bundles do.
        const CALL = 1;
        /// Read and write any memory, or order the accesses of other code to it.
        const ANY_MEMORY = 1 << 1;
        /// Read and write state that the module cannot address, as a device register does.
        const HIDDEN_STATE = 1 << 2;
        /// Synchronise with another thread.
        const SYNC = 1 << 3;
        /// Be seen by another thread or a device, which counts as progress.
        const OBSERVABLE = 1 << 4;
        /// Let an exception, or the search for its handler, leave the function.
        const UNWIND = 1 << 5;
        /// Never finish.
        const HALT = 1 << 6;
        /// Free memory.
        const FREE = 1 << 7;
    }
}

fn ordering_effects(ordering: AtomicOrdering) -> Effects {
    match ordering {
        AtomicOrdering::NotAtomic | AtomicOrdering::Unordered => Effects::empty(),
        AtomicOrdering::Monotonic => Effects::OBSERVABLE,
        _ => Effects::OBSERVABLE | Effects::SYNC | Effects::ANY_MEMORY,
    }
}

impl Inst {
    /// What it may do.
    #[inline]
    pub fn effects(&self) -> Effects {
        let if_volatile = |more: Effects| {
            if self.flags.contains(Flags::VOLATILE) {
                Effects::HIDDEN_STATE | Effects::SYNC | Effects::OBSERVABLE | more
            } else {
                Effects::empty()
            }
        };
        match self.op {
            Op::Call(_) | Op::Invoke(_) | Op::CallBr(_) => Effects::CALL,
            Op::Load(access) => ordering_effects(access.ordering) | if_volatile(Effects::empty()),
            Op::Store(Access { ordering: AtomicOrdering::Unordered, .. }) => {
                Effects::OBSERVABLE | if_volatile(Effects::HALT)
            }
            Op::Store(access) | Op::AtomicRmw(_, access) => {
                ordering_effects(access.ordering) | if_volatile(Effects::HALT)
            }
            Op::CmpXchg(access, failure) => {
                ordering_effects(access.ordering) | ordering_effects(failure) | if_volatile(Effects::HALT)
            }
            Op::Fence(_, SyncScope::SINGLE_THREAD) => Effects::ANY_MEMORY | Effects::OBSERVABLE,
            Op::Fence(ordering, _) => ordering_effects(ordering),
            // It follows pointers that the list holds.
            Op::VaArg => Effects::ANY_MEMORY,
            Op::Resume | Op::CleanupPad | Op::CleanupRet => Effects::UNWIND,
            Op::CatchSwitch { unwinds_to_caller: true } => Effects::UNWIND,
            // The runtime copies and destroys the exception object.
            Op::CatchPad | Op::CatchRet => Effects::all().difference(Effects::CALL),
            Op::Ret | Op::Br | Op::CondBr | Op::Switch | Op::IndirectBr | Op::Unreachable => Effects::empty(),
            Op::CatchSwitch { unwinds_to_caller: false } | Op::LandingPad { .. } => Effects::empty(),
            Op::FNeg | Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) => Effects::empty(),
            Op::Alloca { .. } | Op::Gep(_) | Op::Phi | Op::Select | Op::Freeze => Effects::empty(),
            Op::ExtractElement | Op::InsertElement | Op::ShuffleVector => Effects::empty(),
            Op::ExtractValue | Op::InsertValue => Effects::empty(),
        }
    }

    /// Whether its flags or its operation may make poison from operands that are not.
    pub fn may_make_poison(&self) -> bool {
        let checked = Flags::NUW | Flags::NSW | Flags::EXACT | Flags::DISJOINT | Flags::NNEG;
        self.flags.intersects(checked | Flags::SAMESIGN | Flags::INBOUNDS | Flags::NNAN | Flags::NINF)
            || match self.op {
                Op::Binary(op) => matches!(op, BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr),
                Op::Cast(op) => matches!(op, CastOp::FpToUi | CastOp::FpToSi | CastOp::AddrSpaceCast),
                Op::FNeg | Op::ICmp(_) | Op::FCmp(_) | Op::Gep(_) | Op::Alloca { .. } => false,
                Op::Phi | Op::Select | Op::Freeze | Op::ExtractValue | Op::InsertValue => false,
                _ => true,
            }
    }

    /// The operand for which `undef` or poison is undefined behaviour. A call's arguments are not counted.
    #[inline]
    pub fn defined_operand(&self) -> Option<usize> {
        match self.op {
            Op::CondBr | Op::Switch | Op::IndirectBr | Op::Call(_) | Op::Invoke(_) | Op::CallBr(_) => Some(0),
            Op::Load(_) | Op::CmpXchg(..) | Op::AtomicRmw(..) => Some(0),
            Op::Store(_) => Some(1),
            _ => None,
        }
    }
}

/// An access to memory through one pointer operand.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct MemoryAccess {
    /// The address.
    pub pointer: Value,
    /// The type that is read or written.
    pub ty: TypeId,
    /// What LLVM takes it to do: a volatile or ordered access both reads and writes.
    pub kind: ModRef,
    /// Its alignment and ordering.
    pub access: Access,
    /// Whether it is volatile, so that the address need not be memory at all.
    pub volatile: bool,
}

/// What an instruction does with a pointer that is its operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PointerUse {
    /// Its result is based on the pointer.
    Derive,
    /// It accesses memory through the pointer, and may expose these parts of it.
    Access(ModRef, CaptureParts),
    /// It compares the pointer with this value.
    Compare(Value),
    /// It exposes these parts of the pointer.
    Capture(CaptureParts),
    /// It returns the pointer.
    Return,
    /// It calls the pointer.
    Callee,
    /// It passes the pointer as the argument at this position.
    Argument(usize),
    /// It passes the pointer in an operand bundle.
    Bundle,
}

fn access_kind(inst: &Inst) -> ModRef {
    let is_plain = |access: Access| {
        access.ordering <= AtomicOrdering::Unordered && !inst.flags.contains(Flags::VOLATILE)
    };
    match inst.op {
        Op::Load(access) if is_plain(access) => ModRef::READ,
        Op::Store(access) if is_plain(access) => ModRef::WRITE,
        _ => ModRef::all(),
    }
}

/// Whether an operand bundle with this tag leaves the effects of its call as they are.
pub fn is_inert_bundle(tag: &[u8]) -> bool {
    matches!(tag, b"funclet" | b"ptrauth" | b"kcfi" | b"convergencectrl")
}

impl Module {
    /// The access that a load, a store or an atomic operation makes.
    #[inline]
    pub fn memory_access(&self, body: &Body, id: InstId) -> Option<MemoryAccess> {
        let inst = &body[id];
        let operand = |index: usize| body.operands(id)[index];
        let (access, pointer, ty) = match inst.op {
            Op::Load(access) | Op::AtomicRmw(_, access) => (access, operand(0), inst.ty),
            Op::Store(access) => (access, operand(1), self.type_of(body, operand(0))),
            Op::CmpXchg(access, _) => (access, operand(0), self.type_of(body, operand(1))),
            _ => return None,
        };
        let volatile = inst.flags.contains(Flags::VOLATILE);
        Some(MemoryAccess { pointer, ty, kind: access_kind(inst), access, volatile })
    }

    /// What `id` does with the scalar pointer that is its operand number `index`.
    #[inline]
    pub fn pointer_use(&self, body: &Body, id: InstId, index: usize) -> PointerUse {
        let inst = &body[id];
        let escape = PointerUse::Capture(CaptureParts::all());
        match inst.op {
            Op::Load(_) | Op::Store(_) | Op::CmpXchg(..) | Op::AtomicRmw(..) => {
                let volatile = inst.flags.contains(Flags::VOLATILE);
                let exposed = if volatile { CaptureParts::ADDRESS } else { CaptureParts::empty() };
                let is_address = inst.defined_operand() == Some(index);
                if is_address { PointerUse::Access(access_kind(inst), exposed) } else { escape }
            }
            Op::VaArg => PointerUse::Access(ModRef::all(), CaptureParts::empty()),
            Op::Gep(_)
            | Op::Phi
            | Op::Select
            | Op::Freeze
            | Op::Cast(CastOp::BitCast | CastOp::AddrSpaceCast)
                if self.pools.is_pointer(inst.ty) =>
            {
                PointerUse::Derive
            }
            Op::Cast(CastOp::PtrToAddr) | Op::IndirectBr => PointerUse::Capture(CaptureParts::ADDRESS),
            Op::ICmp(_) => PointerUse::Compare(body.operands(id)[1 - index]),
            Op::Ret => PointerUse::Return,
            Op::Call(_) | Op::Invoke(_) | Op::CallBr(_) => match index.checked_sub(1) {
                None => PointerUse::Callee,
                Some(position) if body.call(id).is_some_and(|call| position < call.args.len()) => {
                    PointerUse::Argument(position)
                }
                Some(_) => PointerUse::Bundle,
            },
            _ => escape,
        }
    }

    /// Whether the search for a handler always stops at the exception pad `pad`.
    ///
    /// The unwinder looks past a frame that only cleans up, even if the cleanup never resumes.
    pub fn catches_everything(&self, body: &Body, pad: InstId) -> bool {
        let catches_all = |&clause: &Value| match self.pools.ty(self.type_of(body, clause)) {
            Type::Array { len, .. } => *len == 0,
            _ => self.pools.constant_kind(clause) == Some(ConstantKind::Zero),
        };
        body[pad].op == Op::LandingPad { cleanup: false } && body.operands(pad).iter().any(catches_all)
    }
}
