//! Atomics and fences, as instructions of the IR and as built-ins of OpenCL C 1.2 and 2.0.

use attrium_ir::{Access, AtomicOrdering, InstId, Op as IrOp, RmwOp, TypeId, Value};

use super::memory::Pointer;
use super::values::element;
use super::{Lowering, Parts};
use crate::error::{Result, unsupported};
use crate::mir::{Addressing, Class, Message, Op, Relation, Shape, Src, Ty};

const LOCAL_FENCE: &str = "lsc_fence.slm.none.group";
const GROUP_FENCE: &str = "lsc_fence.ugm.none.group";
/// Writes back and empties the first-level cache, which only a work-group shares.
const DEVICE_FENCE: &str = "lsc_fence.ugm.evict.gpu";

/// OpenCL's `memory_scope_work_group`.
const WORK_GROUP: u64 = 1;

impl Lowering<'_, '_> {
    /// Orders the accesses to the kinds of memory in OpenCL's `flags`; to all if those are not known.
    pub(super) fn fence(&mut self, flags: Option<u64>, is_device_wide: bool) {
        let global = if is_device_wide { DEVICE_FENCE } else { GROUP_FENCE };
        for (_, fence) in [(1, LOCAL_FENCE), (2, global)]
            .into_iter()
            .filter(|(bit, _)| flags.is_none_or(|flags| flags & bit != 0))
        {
            self.b.push(Op::Synchronise(fence), None, &[]);
        }
    }

    /// A barrier or a fence of OpenCL; false if `name` is neither.
    pub(super) fn synchronise(&mut self, name: &str, args: &[Value]) -> bool {
        let constant = |position: usize| args.get(position).map(|&arg| self.cx.module.pools.as_unsigned(arg));
        let scope = match name {
            "barrier" | "work_group_barrier" | "sub_group_barrier" => constant(1),
            "mem_fence" | "read_mem_fence" | "write_mem_fence" => None,
            "atomic_work_item_fence" => constant(2),
            _ => return false,
        };
        self.fence(
            constant(0).flatten(),
            scope.is_some_and(|scope| scope.is_none_or(|scope| scope > WORK_GROUP)),
        );
        if matches!(name, "barrier" | "work_group_barrier") {
            self.b.push(Op::Synchronise("barrier"), None, &[]);
        }
        true
    }

    /// One atomic message on a value of type `ty`. Returns what the memory held.
    fn atomic(
        &mut self,
        name: &'static str,
        pointer: Pointer,
        ty: Ty,
        operands: &[Src],
        is_ordered: bool,
    ) -> Result<Src> {
        let is_arithmetic = name.starts_with('f');
        if ty.bytes() < 4
            || is_arithmetic != ty.is_float() && !matches!(name, "load" | "store" | "icas")
            || operands.iter().any(|src| src.ty() != ty)
        {
            return unsupported("an atomic operation on this type");
        }
        if is_arithmetic && (ty == Ty::Df || matches!(name, "fadd" | "fsub") && pointer.may_be_local()) {
            return unsupported("atomic arithmetic on doubles, or an atomic sum of floats in local memory");
        }
        if ty.bytes() == 8 && name != "icas" && pointer.may_be_local() {
            return unsupported(
                "an atomic operation of 64 bits in local memory, other than a compare-exchange",
            );
        }
        let flags = Some(if is_ordered { 3 } else { 0 });
        self.fence(flags, true);
        let unit = if is_arithmetic { ty } else { Ty::int(ty.bytes(), true) };
        let operands: Parts =
            operands.iter().map(|&operand| self.b.contiguous(&[operand], Class::Varying, unit)).collect();
        let old = self.b.in_its_space(pointer, Class::Varying, |b, address, is_local| {
            let message = Message { is_local, addressing: Addressing::Lanes, bytes: ty.bytes(), count: 1 };
            vec![b.make(
                Op::Atomic(name, message),
                Shape::scalar(Class::Varying, unit),
                &[&[address], &operands[..]].concat(),
            )]
        })?;
        self.fence(flags, true);
        Ok(old[0].cast(ty))
    }

    /// Returns what the memory held, and whether that was `expected`.
    fn exchange_if(
        &mut self,
        pointer: Pointer,
        expected: Src,
        new: Src,
        is_ordered: bool,
    ) -> Result<[Src; 2]> {
        let old = self.atomic("icas", pointer, new.ty(), &[expected, new], is_ordered)?;
        let is_equal = self.b.compare(Relation::Eq, old.signed(true), expected.signed(true));
        Ok([old, self.b.boolean(is_equal)])
    }

    /// An instruction that accesses memory.
    pub(super) fn access(&mut self, inst: InstId) -> Result<Parts> {
        let (this, operands, module) = (self.body[inst], self.body.operands(inst), self.cx.module);
        let (access, address): (Access, _) = match this.op {
            IrOp::Store(access) => (access, operands[1]),
            IrOp::Load(access) | IrOp::CmpXchg(access, _) | IrOp::AtomicRmw(_, access) => {
                (access, operands[0])
            }
            _ => {
                self.fence(None, true);
                return Ok(Vec::new());
            }
        };
        let (pointer, is_ordered) =
            (self.pointer(address, access.align.bytes())?, access.ordering > AtomicOrdering::Monotonic);
        let is_plain = access.ordering == AtomicOrdering::NotAtomic;
        match this.op {
            IrOp::Load(_) if is_plain => self.load(pointer, this.ty),
            IrOp::Store(_) if is_plain => self.store(pointer, operands[0]).map(|()| Vec::new()),
            IrOp::Store(_) => {
                let value = self.scalar(operands[0])?;
                self.atomic("store", pointer, value.ty(), &[value], is_ordered).map(|_| Vec::new())
            }
            IrOp::CmpXchg(_, failure) => {
                let (expected, new) = (self.scalar(operands[1])?, self.scalar(operands[2])?);
                Ok(self
                    .exchange_if(pointer, expected, new, is_ordered || failure > AtomicOrdering::Monotonic)?
                    .into())
            }
            IrOp::AtomicRmw(op, _) => {
                let value = self.scalar(operands[1])?;
                Ok(vec![self.atomic(message_name(op)?, pointer, value.ty(), &[value], is_ordered)?])
            }
            _ => Ok(vec![self.atomic("load", pointer, element(module, this.ty)?.ty, &[], is_ordered)?]),
        }
    }

    fn scalar(&mut self, value: Value) -> Result<Src> {
        match self.operand(value)?[..] {
            [only] if self.element_of(value)?.bits > 1 => Ok(only),
            _ => unsupported("an atomic operation on this type"),
        }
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
        let (name, is_explicit) = name.strip_suffix("_explicit").map_or((name, false), |name| (name, true));
        let (name, is_fetch) = name.strip_prefix("fetch_").map_or((name, false), |name| (name, true));
        let is_comparison = name.starts_with("compare_exchange_");
        let count = match name {
            "load" | "inc" | "dec" => 0,
            _ => 1 + usize::from(is_comparison || name == "cmpxchg"),
        };
        let Some((values, orders)) = args.split_at_checked(count) else { return Ok(None) };
        // The built-ins of OpenCL 1.2 order nothing; those of 2.0 do, unless they say that they are relaxed.
        let is_ordered = match is_explicit {
            true => orders
                .iter()
                .take(1 + usize::from(is_comparison))
                .any(|&order| self.cx.module.pools.as_unsigned(order) != Some(0)),
            false => is_fetch || is_comparison || matches!(name, "load" | "store" | "exchange"),
        };
        let ty = element(self.cx.module, values.last().map_or(result, |&value| self.type_of(value)))?.ty;
        let pointer = self.pointer(address, ty.bytes().into())?;
        if is_comparison {
            let (slot, new) = (self.pointer(values[0], ty.bytes().into())?, self.scalar(values[1])?);
            let expected = self.b.load_run(slot, ty, 1)?[0];
            let [old, is_equal] = self.exchange_if(pointer, expected, new, is_ordered)?;
            self.b.store_run(slot, &[old])?;
            return Ok(Some(vec![is_equal]));
        }
        let mut operands = values.iter().map(|&value| self.scalar(value)).collect::<Result<Parts>>()?;
        operands.extend(matches!(name, "inc" | "dec").then_some(Src::Imm(1, ty)));
        let by_type = |[float, signed, unsigned]: [&'static str; 3]| {
            if ty.is_float() {
                float
            } else if is_signed {
                signed
            } else {
                unsigned
            }
        };
        let message = match name {
            "add" | "inc" => by_type(["fadd", "iadd", "iadd"]),
            "sub" | "dec" => by_type(["fsub", "isub", "isub"]),
            "min" => by_type(["fmin", "smin", "umin"]),
            "max" => by_type(["fmax", "smax", "umax"]),
            "and" => "and",
            "or" => "or",
            "xor" => "xor",
            "xchg" | "exchange" | "store" | "init" => "store",
            "cmpxchg" => "icas",
            "load" => "load",
            _ => return Ok(None),
        };
        let old = self.atomic(message, pointer, ty, &operands, is_ordered)?;
        Ok(Some(Vec::from_iter((result != TypeId::VOID).then_some(old))))
    }
}

fn message_name(op: RmwOp) -> Result<&'static str> {
    Ok(match op {
        RmwOp::Xchg => "store",
        RmwOp::Add => "iadd",
        RmwOp::Sub => "isub",
        RmwOp::Max => "smax",
        RmwOp::Min => "smin",
        RmwOp::And | RmwOp::Or | RmwOp::Xor | RmwOp::UMax | RmwOp::UMin => op.keyword(),
        RmwOp::FAdd | RmwOp::FSub | RmwOp::FMax | RmwOp::FMin => op.keyword(),
        _ => return unsupported(format_args!("`atomicrmw {}`", op.keyword())),
    })
}
