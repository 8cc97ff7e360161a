//! Instructions that IR lacks, as calls of built-in functions.
//!
//! Each has a spelling of its own, `__spirv_NAME`, which takes its operands in order. For the OpenCL
//! environments the function of OpenCL C is called instead, wherever there is one with the same meaning.

mod atomics;
mod extended;
mod groups;
mod images;
mod numbers;
mod queues;
mod signature;
mod spirv_ir;
mod variables;

use std::mem;

use attrium_ir::{AttrListId, CallingConv, TypeId};
use rspirv::spirv::{Op, Scope};

use super::binary::{Id, Instruction};
use super::code::Import;
use super::effects::Effects;
use super::fault::Result;
use super::lower::{Lowering, Operand, Operands};
use crate::TargetEnv;
use crate::opencl::mangling::{CType, mangle};
use signature::Argument;

pub use signature::source_name;

/// The address space of generic pointers.
const GENERIC: u32 = 4;

impl Lowering<'_> {
    pub fn builtin(&mut self, inst: Instruction, ty: TypeId) -> Result<Operand> {
        if inst.op == Op::ExtInst {
            return self.extended_instruction(inst, ty);
        }
        let families =
            [Self::on_numbers, Self::on_atomics, Self::on_groups, Self::on_images, Self::on_queues];
        let opencl = |this: &mut Self| {
            families.iter().find_map(|family| family(this, inst, ty).transpose()).transpose()
        };
        match self.in_opencl(opencl)? {
            Some(result) => Ok(result),
            None => self.spirv_call(inst, ty),
        }
    }

    /// What `lower` gives, if the environment is OpenCL's. A module that defines the function itself may do so
    /// with the very instruction that is lowered, so then there is nothing.
    fn in_opencl(
        &mut self,
        lower: impl FnOnce(&mut Self) -> Result<Option<Operand>>,
    ) -> Result<Option<Operand>> {
        if self.context.options.target_env == TargetEnv::SpirvIr {
            return Ok(None);
        }
        let outer = mem::replace(&mut self.is_shadowed, false);
        let result = lower(self)?;
        Ok(if mem::replace(&mut self.is_shadowed, outer) { None } else { result })
    }

    fn is_opencl_1(&self) -> bool {
        self.context.options.target_env == TargetEnv::OpenCl1_2
    }

    /// Calls the overload of `name` for these arguments.
    fn call_overload(
        &mut self,
        name: &str,
        args: Vec<Argument>,
        ret: TypeId,
        effects: Effects,
    ) -> Result<Operand> {
        let (operands, types): (Operands, Vec<CType>) =
            args.into_iter().map(|arg| (arg.operand, arg.c_type)).unzip();
        self.call_symbol(&mangle(name, &types), self.signature_for(&operands, ret), &operands, effects)
    }

    fn call_symbol(
        &mut self,
        symbol: &str,
        ty: TypeId,
        args: &[Operand],
        effects: Effects,
    ) -> Result<Operand> {
        self.budget.spend(symbol.len() / 8)?;
        let name = self.pools.intern_symbol(symbol);
        if self.context.exported.contains(&name) && !symbol.contains("__spirv_") {
            self.is_shadowed = true;
            let ret = self.pools.function_type(ty).map_or(TypeId::VOID, |signature| signature.ret);
            return Ok(self.poison(ret));
        }
        let attributes = self.context.builtin_attributes[effects as usize];
        let callee =
            self.import(Import::Function { name, ty, calling_conv: CallingConv::SPIR_FUNC, attributes });
        self.call(callee, ty, CallingConv::SPIR_FUNC, AttrListId::EMPTY, args)
    }

    /// Calls a function whose name is not mangled.
    fn call_plain(&mut self, name: &str, args: &[Operand], ret: TypeId, effects: Effects) -> Result<Operand> {
        self.call_symbol(name, self.signature_for(args, ret), args, effects)
    }

    /// The scope `id`, if that is a constant.
    fn scope(&self, id: Id) -> Option<Scope> {
        Scope::from_u32(self.context.small_number(id).ok()?)
    }

    fn generic_pointer(&mut self, pointer: Operand) -> Result<Operand> {
        ensure!(
            self.pools.is_pointer(pointer.ty),
            "expected a pointer, got {}",
            self.context.spell(pointer.ty)
        );
        Ok(Operand { declared: pointer.declared, ..self.reinterpret(pointer, self.pools.ptr_type(GENERIC))? })
    }
}
