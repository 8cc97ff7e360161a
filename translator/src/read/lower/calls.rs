//! Calls of functions, of inline assembly and of LLVM's intrinsics.

use attrium_frontend::intrinsics::Intrinsic;
use attrium_ir::{
    AttrList, AttrListId, AttrSetId, Attribute, CallId, CallInfo, CallingConv, EntityRef, FunctionType,
    Op as IrOp, TailKind, Type, TypeId, Value,
};
use rspirv::spirv::Op;
use smallvec::SmallVec;

use super::{Lowering, Operand};
use crate::read::binary::Instruction;
use crate::read::code::Import;
use crate::read::fault::{Fault, Result};

pub type Operands = SmallVec<[Operand; 6]>;

impl Lowering<'_> {
    /// Lowers `inst` if it is a call, or stands for an intrinsic.
    pub(super) fn call_instruction(&mut self, inst: Instruction, ty: TypeId) -> Result<Option<Operand>> {
        let (name, overload) = match inst.op {
            Op::FunctionCall => {
                let args = self.operand_list(inst.rest(1))?;
                let function = self.context.binary.definition_by(inst.word(0)?, Op::Function)?;
                return self.call_function(function, &args).map(Some);
            }
            Op::FunctionPointerCallINTEL | Op::AsmCallINTEL => {
                let (callee, args) = (self.operand_at(inst, 0)?, self.operand_list(inst.rest(1))?);
                let calling_conv =
                    if inst.op == Op::AsmCallINTEL { CallingConv::C } else { CallingConv::SPIR_FUNC };
                return self
                    .call(callee.value, self.signature_for(&args, ty), calling_conv, AttrListId::EMPTY, &args)
                    .map(Some);
            }
            Op::BitReverse => ("bitreverse", Some(ty)),
            Op::FmaKHR => ("fma", Some(ty)),
            Op::ExpectKHR => ("expect", Some(ty)),
            Op::ArithmeticFenceEXT => ("arithmetic.fence", Some(ty)),
            Op::AssumeTrueKHR => ("assume", None),
            Op::SaveMemoryINTEL => ("stacksave", Some(ty)),
            Op::RestoreMemoryINTEL => ("stackrestore", Some(self.operand_at(inst, 0)?.ty)),
            _ => return Ok(None),
        };
        let args = self.operand_list(inst.operands)?;
        self.intrinsic(name, overload.as_slice(), &args, ty).map(Some)
    }

    pub fn operand_list(&mut self, ids: &[u32]) -> Result<Operands> {
        ids.iter().map(|&id| self.operand(id)).collect()
    }

    fn call_function(&mut self, function: Instruction, args: &[Operand]) -> Result<Operand> {
        let callee = self.operand(function.id)?.value;
        let declared = callee.as_global().and_then(|id| self.context.module[id].function());
        let declared = declared.ok_or_else(|| Fault::new("the callee is not a function"))?;
        // Some attributes of arguments decide how they are passed, so the call repeats them.
        let list = self.pools.attr_list(declared.attributes);
        let attributes = if list.params.is_empty() && list.ret == AttrSetId::EMPTY {
            AttrListId::EMPTY
        } else {
            self.budget.spend(list.params.len())?;
            self.pools.intern_attr_list(AttrList { function: AttrSetId::EMPTY, ..list.clone() })
        };
        self.call(callee, self.context.signature(function)?, declared.calling_conv, attributes, args)
    }

    /// The whole body of a kernel that stands for `function`.
    pub(super) fn forward_to(&mut self, function: Instruction) -> Result {
        let parameter = |(position, each): (u32, Instruction)| {
            Ok(Operand::new(Value::arg(position), self.context.ty(each.ty)?))
        };
        let args =
            (0..).zip(self.context.parameters(function)).map(parameter).collect::<Result<Operands>>()?;
        self.call_function(function, &args)?;
        self.emit(IrOp::Ret, TypeId::VOID, &[]).map(drop)
    }

    pub fn signature_for(&self, args: &[Operand], ret: TypeId) -> TypeId {
        let params = args.iter().map(|arg| arg.ty).collect();
        self.pools.intern_type(Type::Function(FunctionType { ret, params, variadic: false }))
    }

    pub fn call(
        &mut self,
        callee: Value,
        function_type: TypeId,
        calling_conv: CallingConv,
        attributes: AttrListId,
        args: &[Operand],
    ) -> Result<Operand> {
        let ret = self.pools.function_type(function_type).map_or(TypeId::VOID, |signature| signature.ret);
        let operands: SmallVec<[Value; 8]> =
            [callee].into_iter().chain(args.iter().map(|arg| arg.value)).collect();
        // The call gets its own id when the body is assembled.
        let result = self.emit(IrOp::Call(CallId::new(0)), ret, &operands)?;
        let info = CallInfo {
            function_type,
            attributes,
            arg_count: args.len() as u32,
            calling_conv,
            tail: TailKind::None,
        };
        if let Some(id) = result.value.as_inst() {
            self.code.insts[id.index()].call = Some(info);
        }
        Ok(result)
    }

    /// Calls `llvm.NAME`, with the suffixes of the `overloads`.
    pub fn intrinsic(
        &mut self,
        name: &str,
        overloads: &[TypeId],
        args: &[Operand],
        ret: TypeId,
    ) -> Result<Operand> {
        let intrinsic =
            Intrinsic::find(format!("llvm.{name}")).expect("LLVM has the intrinsics that are called here");
        let ty = self.signature_for(args, ret);
        let signature =
            self.pools.function_type(ty).filter(|each| intrinsic.matches(self.pools, each).is_ok());
        let Some((signature, symbol)) =
            signature.and_then(|each| Some((each, intrinsic.mangle(self.pools, overloads)?)))
        else {
            bail!("its types do not fit llvm.{name}: {}", self.context.spell(ty));
        };
        let (name, attributes) =
            (self.pools.intern_symbol(symbol), intrinsic.attributes(self.pools, signature));
        let callee = self.import(Import::Function { name, ty, calling_conv: CallingConv::C, attributes });
        self.call(callee, ty, CallingConv::C, AttrListId::EMPTY, args)
    }

    /// Gives the first arguments of `call` one attribute each.
    pub fn set_argument_attributes(&mut self, call: Operand, attributes: &[Option<Attribute>]) {
        let params = attributes.iter().map(|each| self.pools.intern_attr_set(each.iter().cloned().collect()));
        if let Some(info) = call.value.as_inst().and_then(|id| self.code.insts[id.index()].call.as_mut()) {
            info.attributes =
                self.pools.intern_attr_list(AttrList { params: params.collect(), ..AttrList::default() });
        }
    }
}
