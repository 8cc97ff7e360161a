//! Calls: their arguments, attributes and bundles.

use attrium_ir::{
    AttrKind, AttrListId, BlockId, Call, ConstantKind, Flags, Function, FunctionType, GlobalId, InstId, Op,
    TailKind, Type, TypeId, Value,
};

use super::conventions::permits_calls;
use super::{Check, Context, Definition, Worker, fault, within};
use crate::intrinsics::TypeClass;

/// The bundles of which a call may have only one.
const SINGLE_BUNDLES: [&str; 10] = [
    "deopt",
    "gc-transition",
    "gc-live",
    "funclet",
    "cfguardtarget",
    "ptrauth",
    "kcfi",
    "preallocated",
    "clang.arc.attachedcall",
    "convergencectrl",
];

impl Definition<'_> {
    pub(super) fn call(&self, worker: &mut Worker, block: BlockId, id: InstId, call: &Call<'_>) -> Check {
        let (info, inst) = (call.info, &self.body[id]);
        let Some(signature) = self.pools.function_type(info.function_type) else {
            return self.expect_that("type", false, "a function type", info.function_type);
        };
        let intrinsic = call.callee.as_global().filter(|&callee| self.intrinsics.is_reserved(callee));
        let asm = match self.pools.constant_kind(call.callee) {
            Some(ConstantKind::InlineAsm(asm)) => Some(asm),
            _ => None,
        };
        if intrinsic.is_none() && asm.is_none() {
            self.operands(worker, block, id, &[call.callee])?;
            self.expect_class("callee", TypeClass::Pointer, self.type_of(call.callee))?;
        }
        self.arguments(call, signature, intrinsic.is_some())?;
        self.expect("result", signature.ret, inst.ty)?;
        match (inst.op, call.destinations) {
            (Op::Call(_), []) => {}
            (Op::Invoke(_), [normal, unwind]) => {
                self.labels([normal])?;
                self.unwind_destinations(&[*unwind])?;
            }
            (Op::CallBr(_), [_, ..]) => {
                ensure!(asm.is_some() || intrinsic.is_some(), "its callee must be inline assembly");
                self.labels(call.destinations)?;
            }
            _ => return Err(fault(format_args!("it cannot have {} destinations", call.destinations.len()))),
        }
        ensure!(permits_calls(info.calling_conv), "its calling convention permits no calls");
        self.fast_math(id)?;
        self.call_attributes(worker, call, signature, intrinsic.is_some())?;
        if let Some(asm) = asm {
            within(self.inline_asm(asm, inst.op, call, signature), "inline assembly")?;
        }
        if call.bundles().len() > 0 {
            self.bundles(worker, block, id, call)?;
        }
        if info.tail == TailKind::MustTail {
            within(self.must_tail(id, call, signature, intrinsic.is_some()), "musttail")?;
        }
        match intrinsic {
            Some(callee) => self.intrinsic_call(worker, block, id, call, callee),
            None => self.operands(worker, block, id, call.args),
        }
    }

    fn arguments(&self, call: &Call<'_>, signature: &FunctionType, is_intrinsic: bool) -> Check {
        let (expected, found) = (signature.params.len(), call.args.len());
        ensure!(
            found == expected || (found > expected && signature.variadic),
            "expected {expected} arguments, got {found}"
        );
        for (position, &arg) in call.args.iter().enumerate() {
            let (ty, param) = (self.type_of(arg), signature.params.get(position));
            self.expect(format_args!("argument {position}"), param.copied().unwrap_or(ty), ty)?;
            if ty > TypeId::DOUBLE && param.is_some() && !is_intrinsic {
                self.expect_value(format_args!("argument {position}"), ty)?;
                self.expect_fit_for_call(format_args!("argument {position}"), ty)?;
            } else if ty > TypeId::PTR && ty <= TypeId::TOKEN {
                ensure!(ty != TypeId::VOID && ty != TypeId::LABEL, "argument {position}: expected a value");
                ensure!(
                    is_intrinsic || param.is_none(),
                    "argument {position}: only an intrinsic may take {}",
                    self.spell(ty)
                );
            }
        }
        let ret = signature.ret;
        if ret >= TypeId::TOKEN && !is_intrinsic {
            self.expect_value("result", ret)?;
            let is_special = matches!(self.pools.ty(ret), Type::Token | Type::X86Amx);
            ensure!(!is_special, "only an intrinsic may return {}", self.spell(ret));
            self.expect_fit_for_call("result", ret)?;
        }
        Ok(())
    }

    fn call_attributes(
        &self,
        worker: &mut Worker,
        call: &Call<'_>,
        ty: &FunctionType,
        is_intrinsic: bool,
    ) -> Check {
        let (pools, key) = (self.pools, (call.info.attributes, call.info.function_type));
        if worker.valid_call_attributes.contains(&key) {
            return Ok(());
        }
        let list = pools.attr_list(key.0);
        let types: Vec<TypeId> = call.args.iter().map(|&arg| self.type_of(arg)).collect();
        self.attribute_list(list, ty, &types)?;
        let mut depends_on_call = list.params.len() > ty.params.len();
        let callee = self.behind_casts(Some(self.body), call.callee).as_global();
        let declared = callee.and_then(|callee| self.module[callee].function());
        let declared = declared.map(|function| pools.attr_list(function.attributes));
        ensure!(
            !pools.attr_set(list.function).has(AttrKind::JumpTable),
            "jumptable applies only to a function"
        );
        if pools.attr_set(list.function).has(AttrKind::Speculatable) {
            depends_on_call = true;
            let agrees =
                declared.is_some_and(|list| pools.attr_set(list.function).has(AttrKind::Speculatable));
            ensure!(agrees, "it is speculatable, but its callee is not");
        }
        for (position, &set) in list.params.iter().enumerate() {
            if position >= ty.params.len() {
                // A statepoint passes on the arguments of a call that need not be variadic.
                let passes_on = |id| self.module.name(id).starts_with(b"llvm.experimental.gc.statepoint");
                ensure!(
                    !pools.attr_set(set).has(AttrKind::StructRet) || callee.is_some_and(passes_on),
                    "argument {position}: a variadic argument cannot be sret"
                );
                continue;
            }
            depends_on_call |= pools.attr_set(set).has(AttrKind::InAlloca);
            if pools.attr_set(set).has(AttrKind::InAlloca) && position + 1 == call.args.len() {
                let slot = self.behind_casts(Some(self.body), call.args[position]).as_inst();
                let slot =
                    slot.map(|slot| self.body[slot]).filter(|slot| matches!(slot.op, Op::Alloca { .. }));
                ensure!(
                    slot.is_none_or(|slot| slot.flags.contains(Flags::INALLOCA)),
                    "argument {position}: it is inalloca, but its alloca is not"
                );
            }
            if pools.attr_set(set).has(AttrKind::ImmArg) {
                depends_on_call = true;
                let agrees =
                    declared.is_some_and(|list| pools.attr_set(list.param(position)).has(AttrKind::ImmArg));
                ensure!(agrees, "argument {position}: it is immarg, but the callee's parameter is not");
            }
            if pools.attr_set(set).has(AttrKind::ElementType) {
                depends_on_call = true;
                ensure!(
                    is_intrinsic || pools.is_assembly(call.callee),
                    "argument {position}: elementtype is only for intrinsics and inline assembly"
                );
            }
        }
        if !depends_on_call {
            worker.valid_call_attributes.insert(key);
        }
        Ok(())
    }

    fn bundles(&self, worker: &mut Worker, block: BlockId, id: InstId, call: &Call<'_>) -> Check {
        let mut seen = [false; SINGLE_BUNDLES.len()];
        for (tag, operands) in call.bundles() {
            let tag = self.pools.bytes(tag);
            let name = tag.escape_ascii();
            if let Some(index) = SINGLE_BUNDLES.iter().position(|single| single.as_bytes() == tag) {
                ensure!(!std::mem::replace(&mut seen[index], true), "it has two \"{name}\" bundles");
            }
            let types: Vec<TypeId> = operands.iter().map(|&operand| self.type_of(operand)).collect();
            let is_pad = |pad: InstId| matches!(self.body[pad].op, Op::CatchPad | Op::CleanupPad);
            let is_number = |at: usize| self.pools.as_unsigned(operands[at]).is_some();
            let valid = match tag {
                b"funclet" => matches!(operands, [pad] if pad.as_inst().is_some_and(is_pad)),
                b"cfguardtarget" => operands.len() == 1,
                b"kcfi" => types == [TypeId::I32] && is_number(0),
                b"ptrauth" => {
                    ensure!(
                        self.direct_callee(call).is_none(),
                        "a direct call cannot have a \"ptrauth\" bundle"
                    );
                    types == [TypeId::I32, TypeId::I64] && is_number(0)
                }
                b"preallocated" | b"convergencectrl" => types == [TypeId::TOKEN],
                // Its operand may be an intrinsic, so it is no value like the others.
                b"clang.arc.attachedcall" if self.attached_call(call, self.body[id].ty, operands) => continue,
                b"clang.arc.attachedcall" => false,
                _ => !types.contains(&TypeId::LABEL) && !types.contains(&TypeId::VOID),
            };
            ensure!(valid, "its \"{name}\" bundle has the wrong operands");
            self.operands(worker, block, id, operands)?;
        }
        Ok(())
    }

    /// The operand of a `"clang.arc.attachedcall"` bundle is the function that takes over the call's result.
    fn attached_call(&self, call: &Call<'_>, result: TypeId, operands: &[Value]) -> bool {
        let never_returns = |list| self.pools.function_attrs(list).has(AttrKind::NoReturn);
        let takes_result = |id: GlobalId| {
            let name = self.module.name(id);
            let name = name.strip_prefix(b"llvm.objc.").or(name.strip_prefix(b"objc_"));
            let verb = name.and_then(|name| name.strip_suffix(b"AutoreleasedReturnValue"));
            self.module[id].function().is_some()
                && matches!(verb, Some(b"retain" | b"claim" | b"unsafeClaim"))
        };
        let is_valid = self.pools.is_pointer(result)
            || (result == TypeId::VOID && self.attribute_lists(call).any(never_returns));
        match operands {
            // Bitcode from LLVM 14 has such bundles, which LLVM 22 drops.
            [] => true,
            [function] => is_valid && function.as_global().is_some_and(takes_result),
            _ => false,
        }
    }
}

impl Context<'_> {
    /// The function that a call names, if the call has its type.
    fn direct_callee(&self, call: &Call<'_>) -> Option<&Function> {
        let callee = &self.module[call.callee.as_global()?];
        callee.function().filter(|_| callee.value_type == call.info.function_type)
    }

    /// The attributes of a call, and those that it gets from its callee.
    fn attribute_lists(&self, call: &Call<'_>) -> impl Iterator<Item = AttrListId> {
        std::iter::once(call.info.attributes).chain(self.direct_callee(call).map(|callee| callee.attributes))
    }

    pub(super) fn argument_has(&self, call: &Call<'_>, position: usize, kind: AttrKind) -> bool {
        self.attribute_lists(call).any(|list| self.pools.param_attrs(list, position).has(kind))
    }
}
