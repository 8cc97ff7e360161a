//! The instructions of OpenCL.std.

use attrium_ir::{FloatKind, FunctionType, Type, TypeId};
use rspirv::grammar::{OperandKind, OperandQuantifier};
use rspirv::spirv::OpenclStd100Op as Std;

use super::numbers::rounding_suffix;
use super::signature::{Argument, Dialect};
use crate::grammar;
use crate::opencl::builtins::{Number, extended_function};
use crate::read::binary::Instruction;
use crate::read::effects::Effects;
use crate::read::fault::Result;
use crate::read::lower::{Lowering, Operand};
use crate::read::notes::InstructionSet;

fn is_load(op: Std) -> bool {
    matches!(op, Std::vloadn | Std::vload_half | Std::vload_halfn | Std::vloada_halfn)
}

fn is_store(op: Std) -> bool {
    grammar::extended(op).opname.starts_with("vstore")
}

fn is_signed(op: Std, position: usize) -> bool {
    match op {
        Std::nan => false,
        Std::s_upsample | Std::shuffle | Std::prefetch => position != 1,
        Std::shuffle2 => position != 2,
        _ if is_load(op) => position != 0,
        _ if is_store(op) => position != 1,
        _ => extended_function(op).1 != Some(Number::Unsigned),
    }
}

impl Lowering<'_> {
    pub(super) fn extended_instruction(&mut self, inst: Instruction, ty: TypeId) -> Result<Operand> {
        let is_opencl = self.context.notes.sets.get(&inst.word(0)?) == Some(&InstructionSet::OpenCl);
        ensure!(is_opencl, "its set of instructions is not {}", grammar::OPENCL_STD);
        let (number, words) = (inst.word(1)?, inst.rest(2));
        let Some(op) = Std::from_u32(number) else {
            bail!("{} has no instruction {number}", grammar::OPENCL_STD)
        };
        if op == Std::printf {
            return self.printf(words, ty);
        }
        let kinds = grammar::extended(op).operands;
        debug_assert!(kinds.iter().all(|each| each.quantifier == OperandQuantifier::One));
        ensure!(words.len() == kinds.len(), "{op:?} takes {} operands", kinds.len());
        let (ids, literals) =
            words.split_at(kinds.iter().take_while(|each| each.kind == OperandKind::IdRef).count());
        let operands = self.operand_list(ids)?;
        self.extended(op, &operands, literals, ty)
    }

    pub fn extended(
        &mut self,
        op: Std,
        operands: &[Operand],
        literals: &[u32],
        ty: TypeId,
    ) -> Result<Operand> {
        let has_pointer = operands.iter().any(|operand| self.pools.is_pointer(operand.ty));
        let effects = if has_pointer { Effects::Memory } else { Effects::None };
        let opencl = |this: &mut Self| {
            let name = this.opencl_name(op, operands, literals, ty)?;
            this.call_overload(&name, this.extended_arguments(Dialect::OpenCl, op, operands, ty), ty, effects)
                .map(Some)
        };
        if let Some(result) = self.in_opencl(opencl)? {
            return Ok(result);
        }
        let mut args = self.extended_arguments(Dialect::SpirvIr, op, operands, ty);
        args.extend(literals.iter().map(|&literal| self.argument(self.int32(literal), true)));
        let suffix = if is_load(op) { self.result_suffix(ty, true) } else { String::new() };
        self.call_overload(&format!("__spirv_ocl_{op:?}{suffix}"), args, ty, effects)
    }

    /// Loads and stores have the length of their vector and their rounding mode in their names.
    fn opencl_name(&self, op: Std, operands: &[Operand], literals: &[u32], ty: TypeId) -> Result<String> {
        let name = extended_function(op).0;
        let (data, rounding) = match operands {
            _ if is_load(op) => (ty, None),
            [data, ..] if is_store(op) => (data.ty, literals.first()),
            _ => return Ok(name.into()),
        };
        let len = self.context.lanes(data).map(|len| len.to_string()).unwrap_or_default();
        let rounding = rounding.map_or(Ok(""), |&mode| rounding_suffix(mode))?;
        Ok([name.trim_end_matches("_r").trim_end_matches('n'), &len, rounding].concat())
    }

    fn extended_arguments(
        &self,
        dialect: Dialect,
        op: Std,
        operands: &[Operand],
        ty: TypeId,
    ) -> Vec<Argument> {
        let argument = |(position, &operand): (usize, &Operand)| {
            let mut argument = self.argument_in(dialect, operand, is_signed(op, position));
            if !self.pools.is_pointer(operand.ty) {
                return argument;
            }
            if self.context.pointee_id(operand.declared).is_none() {
                argument = self.pointer_to(argument, self.implied_pointee(op, operands[0].ty, ty), true);
            }
            if is_load(op) || op == Std::prefetch { argument.pointing_to_const() } else { argument }
        };
        operands.iter().enumerate().map(argument).collect()
    }

    /// What an untyped pointer must point to, given the types of the first operand and of the result.
    fn implied_pointee(&self, op: Std, first: TypeId, result: TypeId) -> TypeId {
        match op {
            Std::vloadn => self.pools.scalar_type(result),
            Std::vstoren => self.pools.scalar_type(first),
            _ if is_load(op) || is_store(op) => self.pools.intern_type(Type::Float(FloatKind::Half)),
            Std::frexp | Std::lgamma_r | Std::remquo => self.context.shaped(TypeId::I32, result),
            Std::prefetch => TypeId::I8,
            _ => result,
        }
    }

    fn printf(&mut self, ids: &[u32], ret: TypeId) -> Result<Operand> {
        let args = self.operand_list(ids)?;
        let Some(&format) = args.first() else { bail!("printf has no format") };
        let ty = self.pools.intern_type(Type::Function(FunctionType {
            ret,
            params: [format.ty].into(),
            variadic: true,
        }));
        if let Some(result) =
            self.in_opencl(|this| this.call_symbol("printf", ty, &args, Effects::Memory).map(Some))?
        {
            return Ok(result);
        }
        let format = self.pointer_to(self.argument(format, true), TypeId::I8, true);
        let symbol = super::mangle("__spirv_ocl_printf", &[format.c_type, super::CType::Ellipsis]);
        self.call_symbol(&symbol, ty, &args, Effects::Memory)
    }
}
