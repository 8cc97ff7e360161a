//! Calls of functions, and the way to intrinsics and built-ins.

use attrium_ir::{AttrKind, Call, ConstantKind, EntityRef, GlobalId, InlineAsm, TypeId, Value};
use rspirv::spirv::{Capability, Op};

use super::Result;
use super::builder::Builder;
use super::code::{self, Ty, Val, Word};
use super::constants::Words;
use super::items::{Item, Shape};
use super::recognize::underlying_global;

impl<'a> Builder<'a> {
    /// A call whose result has type `ty`.
    pub fn call(&mut self, call: Call<'a>, ty: TypeId) -> Result<Option<Val>> {
        let callee =
            underlying_global(self.module, call.callee).filter(|&id| self.module[id].function().is_some());
        let result = match callee {
            Some(callee) if self.module.name(callee).starts_with(b"llvm.") => {
                self.intrinsic(callee, call, ty)?
            }
            Some(callee) if let Some(builtin) = &self.cx.builtins[callee.index()] => {
                self.builtin(builtin, callee, call, ty)?
            }
            Some(callee) => Some(self.direct_call(callee, call.args, ty)?),
            None if let Some(ConstantKind::InlineAsm(asm)) = self.pools.constant_kind(call.callee) => {
                Some(self.assembly(asm, call, ty)?)
            }
            None => Some(self.indirect_call(call, ty)?),
        };
        match result {
            _ if ty == TypeId::VOID => Ok(None),
            Some(result) if self.pools.is_pointer(ty) && self.bits(result.ty) == 0 => {
                // It may have any pointee, or be the opaque type that an older pointer stands for.
                if let Shape::Pointer(class, _) = *self.shape(result.ty) {
                    let space = self.pools.address_space(ty).unwrap_or(0);
                    let is_copy = callee.is_some_and(|callee| self.module.name(callee).starts_with(b"llvm."));
                    if !is_copy && class != self.storage_class(space)? {
                        refuse!(
                            "the call gives {}, not one into address space {space}",
                            self.describe(result.ty)
                        );
                    }
                }
                Ok(Some(result))
            }
            Some(result) => {
                let ty = self.ty(ty)?;
                self.coerce(result, ty).map(Some)
            }
            None => refuse!("the call has a result, which its callee has not"),
        }
    }

    pub fn direct_call(&mut self, callee: GlobalId, args: &[Value], ty: TypeId) -> Result<Val> {
        let (result, params) = self.signature_parts(callee)?;
        if params.len() != args.len()
            || (ty != TypeId::VOID && self.module.signature(callee).is_some_and(|s| s.ret != ty))
        {
            refuse!("the call does not have the type of `@{}`", self.module.display_name(callee));
        }
        let mut words = Words::from_slice(words![self.intern(Item::Global(callee))]);
        for (&arg, &param) in args.iter().zip(params) {
            words.push(self.value_as(arg, param)?.into());
        }
        self.unit.callees.push(callee);
        let call = self.op(Op::FunctionCall, result, &words);
        self.decorate_alias_scopes(call);
        Ok(call)
    }

    fn assembly(&mut self, asm: InlineAsm, call: Call<'_>, ty: TypeId) -> Result<Val> {
        self.require(Capability::AsmINTEL, "inline assembly")?;
        if !code::is_string(
            &[asm.text, asm.constraints, self.module.triple].map(|text| self.pools.bytes(text)).concat(),
        ) {
            refuse!("inline assembly must be UTF-8 with no zero byte, and below 256 KB");
        }
        let (result, args) = (self.result_type(ty)?, self.exact_values(call.args)?);
        let signature = self.shaped(Shape::Function(result, args.iter().map(|arg| arg.ty).collect()));
        let target = self.intern(Item::AsmTarget);
        let mut words =
            Words::from_slice(words![self.intern(Item::Asm([result.0, signature.0, target], call.callee))]);
        words.extend(args.into_iter().map(Word::from));
        Ok(self.op(Op::AsmCallINTEL, result, &words))
    }

    fn indirect_call(&mut self, call: Call<'_>, ty: TypeId) -> Result<Val> {
        let callee = self.value(call.callee)?;
        self.require(Capability::FunctionPointersINTEL, "an indirect call")?;
        if self.pools.function_type(call.info.function_type).is_some_and(|signature| signature.variadic) {
            refuse!("SPIR-V has no variadic functions");
        }
        // Only a function can say `ByVal`, so the caller would pass an address where the callee expects a copy.
        let params = &self.pools.attr_list(call.info.attributes).params;
        if params.iter().any(|&set| self.pools.attr_set(set).has(AttrKind::ByVal)) {
            refuse!("an indirect call cannot pass an argument `byval`");
        }
        let (result, args) = (self.result_type(ty)?, self.exact_values(call.args)?);
        let params: Box<[Ty]> = args.iter().map(|arg| arg.ty).collect();
        let signature = self.shaped(Shape::Function(result, params));
        let mut words = Words::from_slice(words![self.pointer_to(callee, signature)?]);
        words.extend(args.into_iter().map(Word::from));
        self.unit.forbids_contraction = true;
        Ok(self.op(Op::FunctionPointerCallINTEL, result, &words))
    }
}
