//! The buffer with the program's variables. All kernels share it, whichever of them are compiled.

use attrium_ir::{CastOp, ConstantKind, GlobalId, Module, Op, ThreadLocal, TypeId, Value};
use rustc_hash::FxHashMap;

use crate::error::{Fault, Result, unsupported};

/// The address space of local memory.
pub const LOCAL: u32 = 3;

const MAX_BYTES: u64 = 1 << 24;

#[derive(Default)]
pub struct Globals {
    pub bytes: Vec<u8>,
    /// The places in `bytes` with an offset into them, to which the loader adds the buffer's address.
    pub addresses: Vec<u64>,
    /// Where each variable is, or what a kernel that uses it is told.
    offsets: FxHashMap<GlobalId, Result<u64>>,
}

/// The offset of `size` more bytes after `end`, which moves on.
pub fn reserve(end: &mut u64, size: Option<u64>, align: u64, limit: u64, what: &str) -> Result<u64> {
    let Some(size) = size else { return unsupported("a variable of a type that has no size") };
    let start = end.next_multiple_of(align);
    match start.checked_add(size) {
        Some(new_end) if new_end <= limit && align <= limit => *end = new_end,
        _ => return unsupported(format_args!("a kernel with more than {limit} bytes of {what}")),
    }
    Ok(start)
}

/// The size and the alignment of a variable.
pub fn extent(module: &Module, id: GlobalId) -> (Option<u64>, u64) {
    let global = &module[id];
    let size = module.layout.alloc_size(&module.pools, global.value_type);
    let preferred = module.layout.preferred_align(&module.pools, global.value_type).bytes();
    // llvm-spirv copies from byte arrays as if they were aligned like the copy's target.
    let generous = size.map_or(1, |size| 1 << size.trailing_zeros().min(7));
    (size, global.align.map_or(preferred.max(generous).max(8), |align| align.bytes()))
}

/// The global that a constant points into, and how far.
pub fn address(module: &Module, mut value: Value) -> Option<(GlobalId, u64)> {
    let (pools, layout, mut offset) = (&module.pools, &module.layout, 0u64);
    while let Some((op, operands)) = module.operation(None, value) {
        match op {
            Op::Gep(source) => {
                offset = offset.wrapping_add_signed(module.gep_offset(source, &operands[1..])?)
            }
            Op::Cast(CastOp::BitCast | CastOp::AddrSpaceCast | CastOp::PtrToInt | CastOp::IntToPtr)
                if layout.bit_size(pools, module.constant_type(value)?) == Some(64) => {}
            _ => return None,
        }
        value = operands[0];
    }
    Some((value.as_global()?, offset))
}

impl Globals {
    pub fn new(module: &Module) -> Self {
        let (mut globals, mut end, mut placed) = (Self::default(), 0, Vec::new());
        for (id, global) in module.globals.iter() {
            let is_shared = module.pools.address_space(global.ty) != Some(LOCAL)
                && global.thread_local == ThreadLocal::No
                && !module.name(id).starts_with(b"llvm.");
            if let Some(initializer) = global.variable().filter(|_| is_shared).and_then(|it| it.initializer) {
                let (size, align) = extent(module, id);
                let offset = reserve(&mut end, size, align, MAX_BYTES, "global variables");
                placed.extend(offset.iter().map(|&offset| (id, initializer, offset)));
                globals.offsets.insert(id, offset);
            }
        }
        globals.bytes.resize(end as usize, 0);
        let (mut holders, mut failed) = (FxHashMap::<_, Vec<_>>::default(), Vec::new());
        for (id, initializer, offset) in placed {
            let mut targets = Vec::new();
            failed.extend(
                globals.write(module, initializer, offset, &mut targets).err().map(|fault| (id, fault)),
            );
            targets.into_iter().for_each(|target| holders.entry(target).or_default().push(id));
        }
        // A kernel can get to a variable by an address in another.
        while let Some((id, fault)) = failed.pop() {
            failed.extend(holders.remove(&id).into_iter().flatten().map(|holder| (holder, fault.clone())));
            globals.offsets.insert(id, Err(fault));
        }
        globals
    }

    pub fn offset(&self, module: &Module, id: GlobalId) -> Result<u64> {
        self.offsets.get(&id).cloned().unwrap_or_else(|| {
            let name = module.display_name(id);
            let name = name.escape_debug();
            Err(Fault::new(format!(
                "cannot compile the address of @{name}, which is no variable defined in global memory"
            )))
        })
    }

    /// Writes a constant over the zeros at `start`, and notes the variables that it points to.
    fn write(
        &mut self,
        module: &Module,
        value: Value,
        start: u64,
        targets: &mut Vec<GlobalId>,
    ) -> Result<()> {
        let (pools, layout) = (&module.pools, &module.layout);
        let ty = module.constant_type(value).unwrap_or(TypeId::VOID);
        let size = layout.store_size(pools, ty).unwrap_or(0);
        let element_size = pools.element_type(ty, 0).and_then(|ty| layout.alloc_size(pools, ty)).unwrap_or(0);
        let is_packed = pools.scalar_type(ty) != ty
            && layout.bit_size(pools, pools.scalar_type(ty)) != Some(8 * element_size);
        let data: Vec<u8> = match pools.constant_kind(value) {
            Some(ConstantKind::Zero | ConstantKind::Undef | ConstantKind::Poison) => Vec::new(),
            Some(ConstantKind::Int(bits)) => bits.to_le_bytes().into(),
            Some(ConstantKind::WideInt(words)) => words.iter().flat_map(|word| word.to_le_bytes()).collect(),
            Some(ConstantKind::Float(bits)) => bits.to_le_bytes().into(),
            Some(ConstantKind::Data(data)) => data.into(),
            Some(ConstantKind::Splat(element)) if !is_packed => {
                return (0..size / element_size).try_for_each(|index| {
                    self.write(module, element, start + index * element_size, targets)
                });
            }
            Some(ConstantKind::Aggregate(elements)) if !is_packed => {
                let fields = layout.struct_layout(pools, ty);
                return elements.iter().enumerate().try_for_each(|(index, &element)| {
                    let offset = fields.map_or(index as u64 * element_size, |fields| fields.offsets[index]);
                    self.write(module, element, start + offset, targets)
                });
            }
            _ if let Some((target, offset)) = address(module, value) => {
                let offset = self.offset(module, target)?.wrapping_add(offset);
                self.addresses.push(start);
                targets.push(target);
                offset.to_le_bytes().into()
            }
            _ => {
                return unsupported(
                    "a variable whose initial value holds an expression or a vector of odd integers",
                );
            }
        };
        self.bytes[start as usize..][..size as usize]
            .iter_mut()
            .zip(data)
            .for_each(|(byte, new)| *byte = new);
        Ok(())
    }
}
