//! Atomics and fences, as instructions of the IR and as built-ins of OpenCL C 1.2 and 2.0.
//!
//! What the hardware has no message for is a loop around a compare-exchange.

use attrium_ir::{AtomicOrdering, BinaryOp, Flags, InstId, Op as IrOp, RmwOp, SyncScope, TypeId, Value};

use super::pointer::{Pointer, Space};
use super::values::element;
use super::{Lowering, Parts};
use crate::error::{Result, unsupported};
use crate::mir::{Addressing, Alu, Builder, Class, Message, Op, Relation, Shape, Src, Ty};

/// The bits of OpenCL's flags for a fence.
const LOCAL_MEMORY: u64 = 1;
const GLOBAL_MEMORY: u64 = 2;
const ALL_MEMORY: u64 = LOCAL_MEMORY | GLOBAL_MEMORY;

/// Who is to see accesses in order.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Scope {
    Group,
    Device,
    System,
}

impl Scope {
    /// By OpenCL's `memory_scope`, if that is a constant.
    fn numbered(number: Option<u64>) -> Self {
        match number {
            Some(0 | 1 | 4) => Self::Group,
            Some(2) => Self::Device,
            _ => Self::System,
        }
    }
}

/// Which accesses stay on their side of an atomic: those before it, and those after it.
#[derive(Clone, Copy)]
struct Order {
    releases: bool,
    acquires: bool,
    scope: Scope,
}

impl Order {
    fn new(orderings: &[AtomicOrdering], scope: Scope) -> Self {
        let has =
            |one| orderings.iter().any(|&ordering| ordering == one || ordering >= AtomicOrdering::AcqRel);
        Self { releases: has(AtomicOrdering::Release), acquires: has(AtomicOrdering::Acquire), scope }
    }
}

/// The hardware's name for an operation on this type, if it has it.
fn message_name(op: RmwOp, ty: Ty, may_be_local: bool) -> Option<&'static str> {
    Some(match op {
        _ if ty.bytes() == 1 || ty.bytes() == 8 && may_be_local => return None,
        RmwOp::Xchg => "store",
        RmwOp::FAdd | RmwOp::FSub if ty == Ty::F && !may_be_local => op.keyword(),
        RmwOp::FMax | RmwOp::FMin if ty == Ty::F => op.keyword(),
        RmwOp::Add => "iadd",
        RmwOp::Sub => "isub",
        RmwOp::Max => "smax",
        RmwOp::Min => "smin",
        RmwOp::And | RmwOp::Or | RmwOp::Xor | RmwOp::UMax | RmwOp::UMin => op.keyword(),
        _ => return None,
    })
}

impl Builder {
    fn fence(&mut self, flags: u64, scope: Scope) {
        // Only a work-group shares the first-level cache, so a fence of a wider scope writes it back and empties it.
        let global = ["lsc_fence.ugm.none.group", "lsc_fence.ugm.evict.gpu", "lsc_fence.ugm.evict.sysrel"];
        let fences = [(LOCAL_MEMORY, "lsc_fence.slm.none.group"), (GLOBAL_MEMORY, global[scope as usize])];
        for (_, fence) in fences.into_iter().filter(|(bit, _)| flags & bit != 0) {
            self.push(Op::Synchronise(fence), None, &[]);
        }
    }

    pub(super) fn local_barrier(&mut self) {
        self.fence(LOCAL_MEMORY, Scope::Group);
        self.push(Op::Synchronise("barrier"), None, &[]);
    }

    /// Puts the fences around an atomic. Only its work-group can see local memory, whatever scope is asked for.
    fn in_order<T>(
        &mut self,
        order: Order,
        pointer: Pointer,
        atomic: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let scope = if matches!(pointer.space, Space::Local) { Scope::Group } else { order.scope };
        self.fence(if order.releases { ALL_MEMORY } else { 0 }, scope);
        let result = atomic(self);
        self.fence(if order.acquires { ALL_MEMORY } else { 0 }, scope);
        result
    }

    /// One atomic message on a value of type `ty`. Returns what the memory held.
    fn atomic(&mut self, name: &'static str, pointer: Pointer, ty: Ty, operands: &[Src]) -> Result<Src> {
        let unit = if name.starts_with('f') { ty } else { Ty::int(ty.bytes().max(4), true) };
        let operands: Parts =
            operands.iter().map(|&operand| self.contiguous(&[operand], Class::Varying, unit)).collect();
        let old = self.in_its_space(pointer, Class::Varying, |b, address, is_local| {
            let message = Message {
                is_local,
                addressing: Addressing::Lanes,
                bytes: ty.bytes(),
                count: 1,
                is_volatile: false,
            };
            let srcs = [&[address], &operands[..]].concat();
            vec![b.make(Op::Atomic(name, message), Shape::scalar(Class::Varying, unit), &srcs)]
        })?;
        Ok(old[0].cast(ty))
    }

    /// Replaces a value by what `update` makes of it, and returns the old one. A byte goes with the other of its word.
    fn retry(
        &mut self,
        pointer: Pointer,
        ty: Ty,
        update: impl FnOnce(&mut Self, Src) -> Result<Src>,
    ) -> Result<Src> {
        let (unit, mut whole, mut shift) = (Ty::int(ty.bytes().max(2), false), pointer, Src::Imm(0, Ty::D));
        if ty.bytes() == 1 {
            whole.address = self.binary(BinaryOp::And, 64, pointer.address, Src::int(-2, Ty::Q));
            let odd = self.resize(pointer.address, 64, 1, false);
            shift = self.multiply(odd, Src::Imm(8, Ty::D));
        }
        let (guess, [header, latch, done]) =
            (self.variable(Shape::scalar(Class::Varying, unit.container())), [(); 3].map(|()| self.label()));
        let first = self.load_run(Pointer { align: unit.bytes().into(), ..whole }, unit, 1)?[0];
        self.put(guess, first);
        self.open_loop(header);
        let held = self.get(guess).cast(unit);
        let old = if ty.bytes() == 1 { self.alu(Alu::Shr, unit, &[held, shift]) } else { held }.cast(ty);
        let mut new = update(self, old)?.signed(false);
        if ty.bytes() == 1 {
            let change = self.alu(Alu::Xor, Ty::Ub, &[old.signed(false), new]);
            let change = self.alu(Alu::Shl, unit, &[change, shift]);
            new = self.alu(Alu::Xor, unit, &[held, change]);
        }
        let found = self.atomic("icas", whole, unit, &[held, new])?;
        self.put(guess, found);
        let has_failed = self.compare(Relation::Ne, found, held);
        self.branch(has_failed, [latch, done]);
        self.close_loop(latch, header);
        self.begin(done);
        Ok(old)
    }

    /// What an `atomicrmw` stores.
    fn updated(&mut self, op: RmwOp, old: Src, value: Src) -> Result<Src> {
        let (ty, bits, [low, given]) =
            (old.ty(), 8 * old.ty().bytes(), [old, value].map(|side| side.signed(false)));
        let function = |b: &mut Self, name, is_signed| match ty.is_float() {
            true => b.float_function(name, &[old, value]),
            false => Ok(b.integer_function(name, is_signed, bits, &[old, value])),
        };
        let new = match op {
            RmwOp::Xchg => Some(value),
            RmwOp::Max | RmwOp::UMax | RmwOp::FMax | RmwOp::FMaximumNum => {
                function(self, "max", op == RmwOp::Max)?
            }
            RmwOp::Min | RmwOp::UMin | RmwOp::FMin | RmwOp::FMinimumNum => {
                function(self, "min", op == RmwOp::Min)?
            }
            RmwOp::FMaximum | RmwOp::FMinimum => function(self, &op.keyword()[1..], true)?,
            RmwOp::USubSat => function(self, "sub_sat", false)?,
            RmwOp::Nand => {
                let both = self.binary(BinaryOp::And, bits, old, value);
                Some(self.binary(BinaryOp::Xor, bits, both, Src::int(-1, ty)))
            }
            RmwOp::UIncWrap => {
                let (wraps, next) = (self.compare(Relation::Ge, low, given), self.add(old, Src::Imm(1, ty)));
                Some(self.select(wraps, Src::Imm(0, ty), next))
            }
            RmwOp::UDecWrap => {
                let next = self.add(old, Src::int(-1, ty));
                let wraps = self.compare(Relation::Ge, next.signed(false), given);
                Some(self.select(wraps, value, next))
            }
            RmwOp::USubCond => {
                let (fits, rest) = (self.compare(Relation::Ge, low, given), self.subtract(old, value));
                Some(self.select(fits, rest, old))
            }
            _ => match BinaryOp::from_keyword(op.keyword()) {
                Some(op) if op.is_float() => Some(self.float_binary(op, Flags::empty(), old, value)?),
                op => op.map(|op| self.binary(op, bits, old, value)),
            },
        };
        new.map_or_else(|| unsupported(format_args!("`atomicrmw {}`", op.keyword())), Ok)
    }

    /// Returns what the memory held.
    pub(super) fn update_atomically(&mut self, op: RmwOp, pointer: Pointer, value: Src) -> Result<Src> {
        let is_plain = self.rounding == crate::mir::Rounding::Nearest;
        match message_name(op, value.ty(), pointer.may_be_local()).filter(|_| is_plain) {
            Some(name) => self.atomic(name, pointer, value.ty(), &[value]),
            None => self.retry(pointer, value.ty(), |b, old| b.updated(op, old, value)),
        }
    }

    fn load_atomically(&mut self, pointer: Pointer, ty: Ty) -> Result<Src> {
        match message_name(RmwOp::Xchg, ty, pointer.may_be_local()) {
            Some(_) => self.atomic("load", pointer, ty, &[]),
            None => self.retry(pointer, ty, |_, old| Ok(old)),
        }
    }

    fn store_atomically(&mut self, pointer: Pointer, value: Src) -> Result<()> {
        // Local memory has no cache, and writes an aligned qword at once.
        match pointer.space {
            Space::Local => self.store_run(Pointer { is_volatile: true, ..pointer }, &[value]),
            _ => self.update_atomically(RmwOp::Xchg, pointer, value).map(drop),
        }
    }

    /// Returns what the memory held, and whether that was `expected`.
    fn exchange_if(&mut self, pointer: Pointer, expected: Src, new: Src) -> Result<[Src; 2]> {
        let is_expected =
            |b: &mut Self, old: Src| b.compare(Relation::Eq, old.signed(true), expected.signed(true));
        let old = match new.ty() {
            ty if ty != expected.ty() => return unsupported("a compare-exchange of two types"),
            ty if ty.bytes() > 1 => self.atomic("icas", pointer, ty, &[expected, new])?,
            ty => self.retry(pointer, ty, |b, old| {
                let flag = is_expected(b, old);
                Ok(b.select(flag, new, old))
            })?,
        };
        let flag = is_expected(self, old);
        Ok([old, self.boolean(flag)])
    }
}

impl Lowering<'_, '_> {
    /// A barrier or a fence of OpenCL; false if `name` is neither.
    pub(super) fn synchronise(&mut self, name: &str, args: &[Value]) -> bool {
        let constant = |position: usize| args.get(position).map(|&arg| self.cx.module.pools.as_unsigned(arg));
        let (flags, scope) = match name {
            "barrier" | "work_group_barrier" | "sub_group_barrier" => (constant(0).flatten(), constant(1)),
            "mem_fence" | "read_mem_fence" | "write_mem_fence" => (constant(0).flatten(), None),
            "atomic_work_item_fence" => (constant(0).flatten(), constant(2)),
            "wait_group_events" => (None, None),
            _ => return false,
        };
        self.b.fence(flags.unwrap_or(ALL_MEMORY), scope.map_or(Scope::Group, Scope::numbered));
        if matches!(name, "barrier" | "work_group_barrier" | "wait_group_events") {
            self.b.push(Op::Synchronise("barrier"), None, &[]);
        }
        true
    }

    fn scope(&self, scope: SyncScope) -> Scope {
        let module = self.cx.module;
        match module.pools.bytes(module.sync_scopes[usize::from(scope.0)]) {
            b"singlethread" | b"subgroup" | b"wavefront" | b"workgroup" => Scope::Group,
            b"device" | b"agent" => Scope::Device,
            _ => Scope::System,
        }
    }

    /// An instruction that accesses memory.
    pub(super) fn access(&mut self, inst: InstId) -> Result<Parts> {
        let (this, operands) = (self.body[inst], self.body.operands(inst));
        let (access, address, failure) = match this.op {
            IrOp::Store(access) => (access, operands[1], access.ordering),
            IrOp::CmpXchg(access, failure) => (access, operands[0], failure),
            IrOp::Load(access) | IrOp::AtomicRmw(_, access) => (access, operands[0], access.ordering),
            IrOp::Fence(_, scope) => {
                self.b.fence(ALL_MEMORY, self.scope(scope));
                return Ok(Vec::new());
            }
            op => return unsupported(format_args!("`{}`", op.keyword())),
        };
        let is_volatile = this.flags.contains(Flags::VOLATILE);
        let pointer = Pointer { is_volatile, ..self.pointer(address, access.align.bytes())? };
        let values = match (this.op, access.ordering) {
            (IrOp::Load(_), AtomicOrdering::NotAtomic) => return self.load(pointer, this.ty),
            (IrOp::Store(_), AtomicOrdering::NotAtomic) => {
                return self.store(pointer, operands[0]).map(|()| Vec::new());
            }
            (IrOp::Store(_), _) => &operands[..1],
            _ => &operands[1..],
        };
        let ty = self.atomic_type(values.first().map_or(this.ty, |&value| self.type_of(value)), pointer)?;
        let values = values.iter().map(|&value| self.operand(value)).collect::<Result<Vec<_>>>()?.concat();
        let order = Order::new(&[access.ordering, failure], self.scope(access.scope));
        self.b.in_order(order, pointer, |b| match this.op {
            IrOp::Store(_) => b.store_atomically(pointer, values[0]).map(|()| Vec::new()),
            IrOp::CmpXchg(..) => b.exchange_if(pointer, values[0], values[1]).map(Vec::from),
            IrOp::AtomicRmw(op, _) => b.update_atomically(op, pointer, values[0]).map(|old| vec![old]),
            _ => b.load_atomically(pointer, ty).map(|old| vec![old]),
        })
    }

    fn atomic_type(&self, ty: TypeId, pointer: Pointer) -> Result<Ty> {
        let scalar = element(self.cx.module, ty)?;
        let is_whole = self.cx.module.pools.scalar_type(ty) == ty && scalar.bits == 8 * scalar.ty.bytes();
        match is_whole && pointer.align >= scalar.ty.bytes().into() {
            true => Ok(scalar.ty),
            false => unsupported("an atomic operation on this type, or with less than its alignment"),
        }
    }

    /// The order that an OpenCL built-in's last arguments give: so many orderings, and a scope.
    fn explicit_order(&self, args: &[Value], count: usize) -> Order {
        use AtomicOrdering::{Acquire, Monotonic, Release, SeqCst};
        let number = |position: usize| args.get(position).map(|&arg| self.cx.module.pools.as_unsigned(arg));
        let ordering = |position| match number(position).flatten() {
            Some(0) => Monotonic,
            Some(2) => Acquire,
            Some(3) => Release,
            _ => SeqCst,
        };
        Order::new(
            &Vec::from_iter((0..count).map(ordering)),
            number(count).map_or(Scope::Device, Scope::numbered),
        )
    }

    /// An atomic built-in, where `name` is what follows `atomic_` or `atom_`.
    pub(super) fn atomic_builtin(
        &mut self,
        name: &str,
        is_signed: bool,
        args: &[Value],
        result: TypeId,
    ) -> Result<Option<Parts>> {
        let Some((&address, args)) = args.split_first() else { return Ok(None) };
        let name = name.trim_end_matches("_explicit");
        let (name, is_fetch) = name.strip_prefix("fetch_").map_or((name, false), |name| (name, true));
        let (is_comparison, is_flag) = (name.starts_with("compare_exchange_"), name.starts_with("flag_"));
        let count = match name {
            "load" | "inc" | "dec" | "flag_test_and_set" | "flag_clear" => 0,
            _ => 1 + usize::from(is_comparison || name == "cmpxchg"),
        };
        let Some((values, orders)) = args.split_at_checked(count) else { return Ok(None) };
        // The built-ins of OpenCL 1.2 order nothing.
        let is_ordered =
            is_fetch || is_comparison || is_flag || matches!(name, "load" | "store" | "exchange");
        let order = self.explicit_order(orders, usize::from(is_ordered) + usize::from(is_comparison));
        let mut pointer = self.pointer(address, 8)?;
        let ty =
            values.last().map_or(if is_flag { TypeId::I32 } else { result }, |&value| self.type_of(value));
        let ty = self.atomic_type(ty, pointer)?;
        pointer.align = ty.bytes().into();
        let value = match values.last() {
            Some(&value) => self.operand(value)?[0],
            None => Src::Imm((name != "flag_clear").into(), ty),
        };
        if is_comparison {
            let slot = self.pointer(values[0], pointer.align)?;
            let expected = self.b.load_run(slot, ty, 1)?[0];
            let [old, is_equal] =
                self.b.in_order(order, pointer, |b| b.exchange_if(pointer, expected, value))?;
            self.b.store_run(slot, &[old])?;
            return Ok(Some(vec![is_equal]));
        }
        let by_type = |ops: [RmwOp; 3]| ops[if ty.is_float() { 0 } else { 2 - usize::from(is_signed) }];
        let op = match name {
            "add" | "inc" => by_type([RmwOp::FAdd, RmwOp::Add, RmwOp::Add]),
            "sub" | "dec" => by_type([RmwOp::FSub, RmwOp::Sub, RmwOp::Sub]),
            "min" => by_type([RmwOp::FMin, RmwOp::Min, RmwOp::UMin]),
            "max" => by_type([RmwOp::FMax, RmwOp::Max, RmwOp::UMax]),
            "and" | "or" | "xor" if !ty.is_float() => RmwOp::from_keyword(name).unwrap_or(RmwOp::Xor),
            "xchg" | "exchange" | "flag_test_and_set" | "store" | "init" | "flag_clear" | "load"
            | "cmpxchg" => RmwOp::Xchg,
            _ => return Ok(None),
        };
        let expected = if name == "cmpxchg" { self.operand(values[0])?.first().copied() } else { None };
        let old = self.b.in_order(order, pointer, |b| match (name, expected) {
            ("store" | "init" | "flag_clear", _) => b.store_atomically(pointer, value).map(|()| value),
            ("load", _) => b.load_atomically(pointer, ty),
            (_, Some(expected)) => b.exchange_if(pointer, expected, value).map(|[old, _]| old),
            _ => b.update_atomically(op, pointer, value),
        })?;
        let was_set = (name == "flag_test_and_set").then(|| self.b.flag(old));
        let old = was_set.map_or(old, |flag| self.b.boolean(flag));
        Ok(Some(Vec::from_iter((result != TypeId::VOID).then_some(old))))
    }
}
