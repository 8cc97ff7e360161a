//! Where variables are: each lane's frame, local memory, and the buffer of globals.
//!
//! No function is recursive, so every `alloca` can have a place of its own in one frame.

use attrium_engine::Order;
use attrium_ir::{AttrKind, CastOp, ConstantKind, GlobalId, Module, Op, Value};
use rustc_hash::FxHashMap;

use super::memory::LOCAL;
use super::{Context, Lowering};
use crate::error::{Result, unsupported};
use crate::mir::{Alu, Class, Fixed, LANES, Shape, Src, Ty};

const MAX_PRIVATE_BYTES: u64 = 1 << 18;
const MAX_LOCAL_BYTES: u64 = 1 << 17;
const MAX_GLOBAL_BYTES: u64 = 1 << 24;

/// No variable is at the null pointer.
const FIRST_LOCAL_BYTE: u64 = 16;

#[derive(Default)]
pub(super) struct Storage {
    pub private_bytes: u64,
    pub local_bytes: u64,
    pub globals: Vec<u8>,
    /// Whether a generic pointer may point to local memory.
    pub has_generic_local: bool,
    /// The number of calls to each function.
    pub calls: FxHashMap<GlobalId, usize>,
    slots: FxHashMap<(GlobalId, Value), u64>,
    variables: FxHashMap<GlobalId, u64>,
}

/// The size of what a `byval` argument points to.
pub(super) fn copied_size(module: &Module, function: GlobalId, position: usize) -> Option<u64> {
    let attributes = module.pools.attr_list(module[function].function()?.attributes).param(position);
    module.layout.alloc_size(&module.pools, module.pools.attr_set(attributes).ty(AttrKind::ByVal)?)
}

/// The offset of `size` more bytes after `end`, which moves on.
fn reserve(end: &mut u64, size: Option<u64>, align: u64, limit: u64, what: &str) -> Result<u64> {
    let Some(size) = size else { return unsupported("a variable of a type that has no size") };
    let start = end.next_multiple_of(align);
    match start.checked_add(size) {
        Some(new_end) if new_end <= limit && align <= limit => *end = new_end,
        _ => return unsupported(format_args!("a kernel with more than {limit} bytes of {what}")),
    }
    Ok(start)
}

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
        let (mut storage, mut calls, mut most_aligned) = (Self::default(), Vec::new(), 4);
        for (index, &(id, body, loops)) in reached.iter().enumerate() {
            let mut slot = |value: Value, size, align: u64| {
                most_aligned = align.max(most_aligned);
                let offset =
                    reserve(&mut storage.private_bytes, size, align, MAX_PRIVATE_BYTES, "private memory");
                storage.slots.insert((id, value), offset.map_err(|fault| fault.at((id, value.as_inst())))?);
                Ok(())
            };
            for position in 0..body.arg_types().len() {
                copied_size(module, id, position)
                    .map_or(Ok(()), |size| slot(Value::arg(position as u32), Some(size), 16))?;
            }
            for (block, inst) in
                loops.order().iter().flat_map(|&block| body.block_insts(block).map(move |inst| (block, inst)))
            {
                let operands = body.operands(inst);
                if let Op::Alloca { allocated, align } = body[inst].op {
                    let Some(count) =
                        pools.as_unsigned(operands[0]).filter(|_| loops.innermost(block).is_none())
                    else {
                        return unsupported("an alloca in a loop or of a variable size")
                            .map_err(|fault| fault.at((id, Some(inst))));
                    };
                    slot(
                        inst.into(),
                        module.layout.alloc_size(pools, allocated).and_then(|size| size.checked_mul(count)),
                        align.bytes(),
                    )?;
                }
                let is_expression =
                    |&operand: &Value| matches!(pools.constant_kind(operand), Some(ConstantKind::Expr(_)));
                let is_local = |operand| {
                    pools.address_space(pools.scalar_type(module.type_of(body, operand))) == Some(LOCAL)
                };
                storage.has_generic_local |= body[inst].op == Op::Cast(CastOp::AddrSpaceCast)
                    && is_local(operands[0])
                    || has_local_variable && operands.iter().any(is_expression);
                let callee = body.call(inst).and_then(|call| index_of(call.callee.as_global()?));
                calls.extend(callee.map(|callee| (index, callee, inst)));
            }
        }
        storage.private_bytes = storage.private_bytes.next_multiple_of(most_aligned);
        let arguments = module[kernel].body().map_or(&[][..], |body| body.arg_types());
        if arguments.iter().any(|&ty| pools.address_space(ty) == Some(LOCAL)) {
            storage.local_bytes = FIRST_LOCAL_BYTE;
        }

        let order = Order::new(reached.len(), calls.iter().map(|call| (call.0 as u32, call.1 as u32)));
        for (caller, callee, inst) in calls {
            if order.share_component(caller, callee) || reached[callee].0 == kernel {
                return unsupported("a recursive call")
                    .map_err(|fault| fault.at((reached[caller].0, Some(inst))));
            }
            *storage.calls.entry(reached[callee].0).or_default() += 1;
        }
        Ok(storage)
    }

    /// The offset of a variable in local memory, or else in the buffer of globals.
    fn variable(&mut self, module: &Module, id: GlobalId, is_local: bool) -> Result<u64> {
        if let Some(&offset) = self.variables.get(&id) {
            return Ok(offset);
        }
        let global = &module[id];
        let Some(initializer) = global.variable().and_then(|variable| variable.initializer) else {
            return unsupported(format_args!(
                "the address of @{}, which is no defined variable",
                module.display_name(id).escape_debug()
            ));
        };
        let size = module.layout.alloc_size(&module.pools, global.value_type);
        let preferred = module.layout.preferred_align(&module.pools, global.value_type).bytes();
        // llvm-spirv copies from byte arrays as if they were aligned like the copy's target.
        let generous = size.map_or(1, |size| 1 << size.trailing_zeros().min(7));
        let align = global.align.map_or(preferred.max(generous).max(8), |align| align.bytes());
        let offset = if is_local {
            if !matches!(
                module.pools.constant_kind(initializer),
                Some(ConstantKind::Undef | ConstantKind::Poison)
            ) {
                return unsupported("a variable in local memory with an initial value");
            }
            self.local_bytes = self.local_bytes.max(FIRST_LOCAL_BYTE);
            reserve(&mut self.local_bytes, size, align, MAX_LOCAL_BYTES, "local memory")?
        } else {
            let mut end = self.globals.len() as u64;
            let offset = reserve(&mut end, size, align, MAX_GLOBAL_BYTES, "global variables")?;
            self.globals.resize(end as usize, 0);
            write_constant(module, initializer, &mut self.globals[offset as usize..])?;
            offset
        };
        self.variables.insert(id, offset);
        Ok(offset)
    }
}

/// Writes a constant to the start of `bytes`, which are zero.
fn write_constant(module: &Module, value: Value, bytes: &mut [u8]) -> Result<()> {
    let (pools, layout) = (&module.pools, &module.layout);
    let Some(constant) = value.as_const().map(|id| pools.constant(id)) else {
        return unsupported("a variable whose initial value holds an address");
    };
    let size = layout.store_size(pools, constant.ty).unwrap_or(0) as usize;
    let element_size =
        pools.element_type(constant.ty, 0).and_then(|ty| layout.alloc_size(pools, ty)).unwrap_or(0) as usize;
    let is_packed = pools.scalar_type(constant.ty) != constant.ty
        && layout.bit_size(pools, pools.scalar_type(constant.ty)) != Some(8 * element_size as u64);
    let mut write = |data: &[u8]| bytes[..size].iter_mut().zip(data).for_each(|(byte, new)| *byte = *new);
    match constant.kind {
        ConstantKind::Zero | ConstantKind::Undef | ConstantKind::Poison => {}
        ConstantKind::Int(bits) => write(&bits.to_le_bytes()),
        ConstantKind::Float(bits) => write(&bits.to_le_bytes()),
        ConstantKind::Data(data) => write(data),
        ConstantKind::Splat(element) if !is_packed => {
            bytes[..size]
                .chunks_mut(element_size)
                .try_for_each(|bytes| write_constant(module, element, bytes))?;
        }
        ConstantKind::Aggregate(elements) if !is_packed => {
            let fields = layout.struct_layout(pools, constant.ty);
            for (index, &element) in elements.iter().enumerate() {
                let offset = fields.map_or(index * element_size, |fields| fields.offsets[index] as usize);
                write_constant(module, element, &mut bytes[offset..])?;
            }
        }
        _ => return unsupported("a variable whose initial value holds an address or an odd integer"),
    }
    Ok(())
}

impl Lowering<'_, '_> {
    /// The address of an `alloca`, or of the copy of a `byval` argument.
    pub(super) fn private_address(&mut self, value: Value) -> Src {
        let storage = &self.shared.storage;
        let (size, offset) =
            (storage.private_bytes, storage.slots.get(&(self.id, value)).copied().unwrap_or(0));
        let (thread, lane) = (self.b.predefined("%hw_id"), self.b.lane());
        let first = self.b.multiply(thread, Src::int(LANES.into(), Ty::D));
        let index = self.b.add(first, lane).cast(Ty::Ud);
        let start = self.b.alu(Alu::Mul, Ty::Uq, &[index, Src::int(size as i64, Ty::Ud)]).cast(Ty::Q);
        let buffer = self.b.fixed(Fixed::Private, Shape::scalar(Class::Uniform, Ty::Q));
        let frame = self.b.add(buffer, start);
        self.b.add(frame, Src::Imm(offset, Ty::Q))
    }

    pub(super) fn global_address(&mut self, id: GlobalId) -> Result<Src> {
        let module = self.cx.module;
        let is_local = module.pools.address_space(module[id].ty) == Some(LOCAL);
        let offset = Src::Imm(self.shared.storage.variable(module, id, is_local)?, Ty::Q);
        if is_local {
            return Ok(offset);
        }
        let buffer = self.b.fixed(Fixed::Globals, Shape::scalar(Class::Uniform, Ty::Q));
        Ok(self.b.add(buffer, offset))
    }
}
