//! Where variables are: registers, each lane's frame, local memory, and the buffer of globals.
//!
//! No function is recursive, so every `alloca` can have a place of its own in one frame.

use attrium_engine::Order;
use attrium_ir::{AttrKind, BlockId, CastOp, ConstantKind, GlobalId, Op, Value, function_attributes};
use rustc_hash::{FxHashMap, FxHashSet};

use super::pointer::{Cells, Home, Pointer, Space};
use super::promotion::{Promotion, copied};
use super::{Context, Lowering};
use crate::error::{Result, unsupported};
use crate::globals::{LOCAL, extent, reserve};
use crate::mir::{Alu, Class, Fixed, Shape, Src, Ty};

const MAX_PRIVATE_BYTES: u64 = 1 << 18;
const MAX_LOCAL_BYTES: u64 = 1 << 17;

/// The most bytes of registers for one variable whose offsets are constants, and for all the other variables together.
const MAX_CELL_BYTES: u64 = 8 << 10;
const MAX_ARRAY_BYTES: u64 = 4 << 10;

/// A function of at most this many instructions costs little more than its call.
const SMALL: usize = 10;

/// No variable is at the null pointer.
const FIRST_LOCAL_BYTE: u64 = 16;

#[derive(Clone, Copy)]
enum Slot {
    /// With its offset and its alignment.
    Frame(u64, u64),
    Registers(Cells),
}

#[derive(Default)]
pub(super) struct Storage {
    pub private_bytes: u64,
    pub local_bytes: u64,
    pub strings: Vec<u8>,
    /// Whether a generic pointer may point to local memory.
    pub has_generic_local: bool,
    /// The functions that are best lowered in the place of their calls.
    pub inlined: FxHashSet<GlobalId>,
    slots: FxHashMap<(GlobalId, Value), Slot>,
    /// The offsets in local memory. `None` is the room in which subgroups exchange values.
    locals: FxHashMap<Option<GlobalId>, u64>,
}

/// A private variable: its function, its address, its size and its alignment.
type Private = (GlobalId, Value, Option<u64>, u64);

impl Storage {
    /// Lays out the frame, and refuses recursion.
    pub fn plan(cx: Context<'_>, kernel: GlobalId) -> Result<Self> {
        let (module, pools) = (cx.module, &cx.module.pools);
        let reached: Vec<_> = module
            .definitions()
            .filter_map(|(id, body)| Some((id, body, cx.uniformity.function(id)?.loops())))
            .collect();
        let index_of = |id| reached.binary_search_by_key(&id, |function| function.0).ok();
        let has_local_variable =
            module.globals.values().any(|global| pools.address_space(global.ty) == Some(LOCAL));
        let (mut storage, mut calls, mut privates) = (Self::default(), Vec::new(), Vec::new());
        for (index, &(id, body, loops)) in reached.iter().enumerate() {
            for position in 0..body.arg_types().len() {
                let arg = Value::arg(position as u32);
                privates.extend(
                    copied(module, id, position).map(|(size, align)| (id, arg, Some(size), align.max(16))),
                );
            }
            for (block, inst) in
                loops.order().iter().flat_map(|&block| body.block_insts(block).map(move |inst| (block, inst)))
            {
                let operands = body.operands(inst);
                if let Op::Alloca { allocated, align } = body[inst].op {
                    let runs_once = block == BlockId::ENTRY
                        || loops.innermost(block).is_none() && !loops.is_irreducible();
                    let Some(count) = pools.as_unsigned(operands[0]).filter(|_| runs_once) else {
                        return unsupported("an alloca in a loop or of a variable size")
                            .map_err(|fault| fault.at((id, Some(inst))));
                    };
                    let is_event = super::values::is_event(pools, allocated);
                    let size = module
                        .layout
                        .alloc_size(pools, allocated)
                        .or(is_event.then_some(8))
                        .and_then(|size| size.checked_mul(count));
                    privates.push((id, inst.into(), size, align.bytes()));
                }
                let is_expression =
                    |&operand: &Value| matches!(pools.constant_kind(operand), Some(ConstantKind::Expr(_)));
                let is_local = |operand| {
                    pools.address_space(pools.scalar_type(module.type_of(body, operand))) == Some(LOCAL)
                };
                storage.has_generic_local |= body[inst].op == Op::Cast(CastOp::AddrSpaceCast)
                    && is_local(operands[0])
                    || has_local_variable
                        && operands.iter().any(|operand| is_expression(operand) && !is_local(*operand));
                let callee = body.call(inst).and_then(|call| index_of(call.callee.as_global()?));
                calls.extend(callee.map(|callee| (index, callee, inst)));
            }
        }
        let arguments = module[kernel].body().map_or(&[][..], |body| body.arg_types());
        if arguments.iter().any(|&ty| pools.address_space(ty) == Some(LOCAL)) {
            storage.local_bytes = FIRST_LOCAL_BYTE;
        }

        let order = Order::new(reached.len(), calls.iter().map(|call| (call.0 as u32, call.1 as u32)));
        let mut callers = vec![Vec::new(); reached.len()];
        for (caller, callee, inst) in calls {
            if order.share_component(caller, callee) || reached[callee].0 == kernel {
                return unsupported("a recursive call")
                    .map_err(|fault| fault.at((reached[caller].0, Some(inst))));
            }
            callers[callee].push(caller);
        }
        for (&(id, body, _), callers) in reached.iter().zip(&callers) {
            let is_leaf = body.calls().all(|(_, call)| call.callee.as_global().and_then(index_of).is_none());
            let pays = callers.len() == 1 || is_leaf && body.inst_count() <= SMALL;
            if (pays || function_attributes(module, id).has(AttrKind::AlwaysInline))
                && !function_attributes(module, id).has(AttrKind::NoInline)
            {
                storage.inlined.insert(id);
            }
        }
        storage.place(cx, privates)?;
        Ok(storage)
    }

    fn place(&mut self, cx: Context<'_>, privates: Vec<Private>) -> Result<()> {
        let is_inlined = |id| self.inlined.contains(&id);
        let (mut promotion, mut most_aligned, mut room) =
            (Promotion::new(cx.module, &is_inlined), 4, MAX_ARRAY_BYTES);
        for (id, value, size, align) in privates {
            let in_registers = |(usage, size): (super::promotion::Usage, u64)| {
                let unit = Ty::int(
                    1 << (usage.unit | align | size)
                        .trailing_zeros()
                        .min(2 + u32::from(value.as_inst().is_some())),
                    true,
                );
                let count = size / u64::from(unit.bytes());
                let bytes = count
                    .checked_mul((unit.container().bytes() * cx.modes.lanes).into())
                    .filter(|&bytes| bytes > 0)?;
                let home = match usage.is_indexed {
                    true => room
                        .checked_sub(bytes)
                        .map(|rest| room = rest)
                        .map(|()| Home::Array(self.slots.len()))?,
                    false => (bytes <= MAX_CELL_BYTES).then_some(Home::Variables(0))?,
                };
                Some(Slot::Registers(Cells { unit, count: count as u32, align, home }))
            };
            let slot = match promotion.usage(id, value, 0).zip(size).and_then(in_registers) {
                Some(slot) => slot,
                None => {
                    most_aligned = align.max(most_aligned);
                    let offset =
                        reserve(&mut self.private_bytes, size, align, MAX_PRIVATE_BYTES, "private memory");
                    Slot::Frame(offset.map_err(|fault| fault.at((id, value.as_inst())))?, align)
                }
            };
            self.slots.insert((id, value), slot);
        }
        self.private_bytes = self.private_bytes.next_multiple_of(most_aligned);
        Ok(())
    }

    pub fn local(&mut self, id: Option<GlobalId>, (size, align): (Option<u64>, u64)) -> Result<Src> {
        if !self.locals.contains_key(&id) {
            self.local_bytes = self.local_bytes.max(FIRST_LOCAL_BYTE);
            self.locals
                .insert(id, reserve(&mut self.local_bytes, size, align, MAX_LOCAL_BYTES, "local memory")?);
        }
        Ok(Src::Imm(self.locals[&id], Ty::Q))
    }
}

impl Lowering<'_, '_> {
    /// Whether a pointer is into a variable in registers, even if its `alloca` is yet to be lowered.
    pub(super) fn stays_in_registers(&self, pointer: Value) -> bool {
        let is_placed =
            |value| matches!(self.shared.storage.slots.get(&(self.id, value)), Some(Slot::Registers(_)));
        self.origins(pointer).any(|value| self.in_registers.contains_key(&value) || is_placed(value))
    }

    /// Makes room for an `alloca`, or for the copy of a `byval` argument.
    pub(super) fn private_variable(&mut self, value: Value) -> Pointer {
        let storage = &self.shared.storage;
        let (offset, align) = match storage.slots.get(&(self.id, value)).copied().unwrap_or(Slot::Frame(0, 1))
        {
            Slot::Frame(offset, align) => (offset, align),
            Slot::Registers(mut cells) => {
                if let Home::Variables(first) = &mut cells.home {
                    let shape = Shape::scalar(Class::Varying, cells.unit.container());
                    *first = (0..cells.count).map(|_| self.b.variable(shape)).min().unwrap_or(0);
                }
                self.in_registers.insert(value, cells);
                return Pointer::new(Space::Registers(cells), Src::Imm(0, Ty::Q), cells.align);
            }
        };
        let (size, thread, lane) = (storage.private_bytes, self.b.predefined("%hw_id"), self.b.lane());
        let first = self.b.multiply(thread, Src::int(self.b.lanes().into(), Ty::D));
        let index = self.b.add(first, lane).cast(Ty::Ud);
        let start = self.b.alu(Alu::Mul, Ty::Uq, &[index, Src::int(size as i64, Ty::Ud)]).cast(Ty::Q);
        let buffer = self.b.fixed(Fixed::Private, Shape::scalar(Class::Uniform, Ty::Q));
        let frame = self.b.add(buffer, start);
        Pointer::new(Space::Global, self.b.add(frame, Src::Imm(offset, Ty::Q)), align)
    }

    pub(super) fn global_address(&mut self, id: GlobalId) -> Result<Src> {
        let module = self.cx.module;
        if module.pools.address_space(module[id].ty) != Some(LOCAL) {
            let offset = Src::Imm(self.cx.globals.offset(module, id)?, Ty::Q);
            let buffer = self.b.fixed(Fixed::Globals, Shape::scalar(Class::Uniform, Ty::Q));
            return Ok(self.b.add(buffer, offset));
        }
        let initializer = module[id].variable().and_then(|variable| variable.initializer);
        match initializer.and_then(|value| module.pools.constant_kind(value)) {
            Some(ConstantKind::Undef | ConstantKind::Poison) => {
                self.shared.storage.local(Some(id), extent(module, id))
            }
            _ => unsupported("a variable in local memory that has an initial value, or no definition"),
        }
    }
}
