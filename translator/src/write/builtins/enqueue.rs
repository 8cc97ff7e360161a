//! Kernels that enqueue kernels: the calls that clang makes for blocks, and ranges of work-items.

use ::attrium_ir as ir;
use attrium_ir::{CastOp, TypeId, Value, ValueKind};
use rspirv::spirv::{Capability, Op, StorageClass};

use super::Site;
use crate::write::Result;
use crate::write::builder::Builder;
use crate::write::code::{Val, Word};
use crate::write::constants::{Vals, Words};
use crate::write::items::{Item, Shape};
use crate::write::recognize::underlying_global;

/// The instruction for a function that takes a block.
pub fn instruction(name: &str) -> Option<Op> {
    Some(match name {
        "__enqueue_kernel_basic"
        | "__enqueue_kernel_basic_events"
        | "__enqueue_kernel_varargs"
        | "__enqueue_kernel_events_varargs" => Op::EnqueueKernel,
        "__get_kernel_work_group_size_impl" => Op::GetKernelWorkGroupSize,
        "__get_kernel_preferred_work_group_size_multiple_impl" => Op::GetKernelPreferredWorkGroupSizeMultiple,
        "__get_kernel_max_sub_group_size_for_ndrange_impl" => Op::GetKernelNDrangeMaxSubGroupSize,
        "__get_kernel_sub_group_count_for_ndrange_impl" => Op::GetKernelNDrangeSubGroupCount,
        _ => return None,
    })
}

impl Builder<'_> {
    fn int32(&mut self, value: Value) -> Result<Word> {
        let ty = self.int_type(32);
        self.value_as(value, ty).map(Word::from)
    }

    /// The type of the variable or the slot that `pointer` is the address of.
    fn allocated_type(&self, mut pointer: Value) -> Option<TypeId> {
        for _ in 0..self.body.inst_count().min(16) {
            let ValueKind::Inst(inst) = pointer.kind() else { break };
            match self.body[inst].op {
                ir::Op::Alloca { allocated, .. } => return Some(allocated),
                ir::Op::Cast(CastOp::AddrSpaceCast | CastOp::BitCast) => {
                    pointer = self.body.operands(inst)[0]
                }
                _ => return None,
            }
        }
        Some(self.module[underlying_global(self.module, pointer)?].value_type)
    }

    /// A call with a block. Its arguments are those that clang gives, or for `__spirv_*` the operands.
    pub(super) fn block_call(&mut self, op: Op, name: &str, site: &Site<'_>) -> Result<Val> {
        self.require(Capability::DeviceEnqueue, "a block")?;
        let is_friendly = instruction(name).is_none();
        let leading = match op {
            Op::EnqueueKernel if is_friendly || name.contains("events") => 6,
            Op::EnqueueKernel => 3,
            Op::GetKernelNDrangeMaxSubGroupSize | Op::GetKernelNDrangeSubGroupCount => 1,
            _ => 0,
        };
        let Some((leading, &[function, literal, ref rest @ ..])) = site.sources.split_at_checked(leading)
        else {
            refuse!("`{name}` lacks its block");
        };
        let mut words = self.launch_operands(leading)?;
        let is_definition = |&id: &ir::GlobalId| self.module[id].body().is_some();
        let Some(function) = underlying_global(self.module, function).filter(is_definition) else {
            refuse!("the block of `{name}` must be a function that is defined");
        };
        let pointer = self.value(literal)?;
        let pointer = self.byte_pointer(pointer)?;
        words.extend([Word::from(self.intern(Item::Global(function))), pointer.into()]);
        match *rest {
            [size, align, ref local_sizes @ ..] if is_friendly => {
                words.extend([self.int32(size)?, self.int32(align)?]);
                words.extend(self.values(local_sizes)?.into_iter().map(Word::from));
            }
            _ => {
                let layout = &self.module.layout;
                let known = self
                    .allocated_type(literal)
                    .and_then(|ty| Some((layout.alloc_size(self.pools, ty)?, ty)));
                match known {
                    Some((size, ty)) => {
                        let align = layout.preferred_align(self.pools, ty).bytes();
                        words.extend([size, align].map(|number| Word::from(self.uint(number as u32))));
                    }
                    None => words.extend(self.block_header(pointer)?),
                }
                if let [count, sizes] = *rest {
                    words.extend(self.local_sizes(count, sizes)?);
                }
            }
        }
        let ty = self.int_type(32);
        Ok(self.op(op, ty, &words))
    }

    /// The size and the alignment that a block starts with.
    fn block_header(&mut self, block: Val) -> Result<[Word; 2]> {
        let ty = self.int_type(32);
        let (size, one) = (self.pointer_to(block, ty)?, self.uint(1));
        let align = self.op(Op::PtrAccessChain, size.ty, words![size, one]);
        Ok([self.load(size, ty, &[])?.into(), self.load(align, ty, &[])?.into()])
    }

    /// What comes before the block: a range, or a queue, flags, a range and events.
    fn launch_operands(&mut self, args: &[Value]) -> Result<Words> {
        let [queue, flags, range, ref events @ ..] = *args else {
            return Ok(self.values(args)?.into_iter().map(Word::from).collect());
        };
        let queue_type = self.shaped(Shape::Handle(Op::TypeQueue));
        let mut words = Words::from_slice(words![
            self.value_as(queue, queue_type)?,
            self.int32(flags)?,
            self.value(range)?
        ]);
        let null = self.pools.zero(self.pools.ptr_type(4));
        let [count, waited, returned] =
            events.try_into().unwrap_or([self.pools.zero(TypeId::I32), null, null]);
        words.push(self.int32(count)?);
        for events in [waited, returned] {
            let events = self.value(events)?;
            words.push(self.device_events(events)?.into());
        }
        Ok(words)
    }

    /// The address of each size of local memory, which is how consumers take them.
    fn local_sizes(&mut self, count: Value, sizes: Value) -> Result<Words> {
        let (count, sizes, size) = (self.value(count)?, self.value(sizes)?, self.size_type());
        let count = self.literal(count)?;
        if count > 255 || self.pointer_parts(sizes)?.0 != StorageClass::Function {
            refuse!("the sizes of a block's local memory must be a short private array");
        }
        let array = self.array_type(size, count.max(1).into());
        let (sizes, zero, ty) =
            (self.pointer_to(sizes, array)?, self.uint(0), self.pointer_type(StorageClass::Function, size));
        let address = |index| {
            let index = self.uint(index);
            Word::from(self.op(Op::PtrAccessChain, ty, words![sizes, zero, index]))
        };
        Ok((0..count).map(address).collect())
    }

    /// `ndrange_2D` and the like, which take the offset first, or `BuildNDRange_2D`, which takes it last.
    pub(super) fn ndrange(&mut self, name: &str, site: &Site<'_>) -> Result<Val> {
        self.require(Capability::DeviceEnqueue, "an `ndrange_t`")?;
        let size = self.size_type();
        let dimensions = [("2D", 2), ("3D", 3)].into_iter().find(|entry| name.ends_with(entry.0));
        let ty = dimensions.map_or(size, |entry| self.array_type(size, entry.1));
        let mut sizes = Vals::new();
        for &arg in &site.args {
            sizes.push(match self.shape(arg.ty) {
                Shape::Pointer(..) => self.load(arg, ty, &[])?,
                Shape::Int(_) if ty == size => self.resize(arg, ty, false),
                _ => self.coerce(arg, ty)?,
            });
        }
        let zero = self.null(ty);
        let [global, local, offset] = match sizes[..] {
            _ if !matches!(self.shape(site.ty), Shape::Struct(..)) => refuse!("`{name}` gives a struct"),
            [global] => [global, zero, zero],
            [global, local] => [global, local, zero],
            [offset, global, local] if name.starts_with("ndrange") => [global, local, offset],
            [global, local, offset] => [global, local, offset],
            _ => refuse!("`{name}` takes one to three sizes"),
        };
        Ok(self.op(Op::BuildNDRange, site.ty, words![global, local, offset]))
    }
}
