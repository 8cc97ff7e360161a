//! Calls: their arguments, attributes, bundles and inline assembly, and `musttail`.

use attrium_ir::{
    AttrKind, BlockId, Call, CallingConv, CastOp, ConstantKind, EntityRef, FunctionType, InlineAsm, InstId,
    Op, TailKind, TypeId, Value,
};

use super::{Check, Definition, Worker, fault, within};
use crate::intrinsics::TypeClass;

const TAIL: CallingConv = CallingConv(18);
const SWIFT_TAIL: CallingConv = CallingConv(20);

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
        // Kernels and shaders, but not PTX's.
        ensure!(
            !matches!(info.calling_conv.0, 76 | 87..=91 | 93 | 95 | 96 | 104 | 105),
            "its calling convention permits no calls"
        );
        self.call_attributes(worker, call, signature, intrinsic.is_some())?;
        if let Some(asm) = asm {
            within(self.inline_asm(asm, call, signature), "inline assembly")?;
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
            if ty > TypeId::PTR && ty <= TypeId::TOKEN {
                ensure!(ty != TypeId::VOID && ty != TypeId::LABEL, "argument {position}: expected a value");
                ensure!(
                    is_intrinsic || param.is_none(),
                    "argument {position}: only an intrinsic may take {}",
                    self.spell(ty)
                );
            }
        }
        ensure!(is_intrinsic || signature.ret != TypeId::TOKEN, "only an intrinsic may return a token");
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
        let declared = call.callee.as_global().and_then(|callee| self.module[callee].function());
        let declared = declared.map(|function| pools.attr_list(function.attributes));
        if pools.attr_set(list.function).has(AttrKind::Speculatable) {
            depends_on_call = true;
            let agrees =
                declared.is_some_and(|list| pools.attr_set(list.function).has(AttrKind::Speculatable));
            ensure!(agrees || call.callee.as_const().is_some(), "it is speculatable, but its callee is not");
        }
        for (position, &set) in list.params.iter().enumerate() {
            if pools.attr_set(set).has(AttrKind::ImmArg) {
                depends_on_call = true;
                let agrees =
                    declared.is_some_and(|list| pools.attr_set(list.param(position)).has(AttrKind::ImmArg));
                ensure!(agrees, "argument {position}: it is immarg, but the callee's parameter is not");
            }
            if pools.attr_set(set).has(AttrKind::ElementType) && position < ty.params.len() {
                depends_on_call = true;
                ensure!(
                    is_intrinsic
                        || matches!(pools.constant_kind(call.callee), Some(ConstantKind::InlineAsm(_))),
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
                b"ptrauth" => types == [TypeId::I32, TypeId::I64] && is_number(0),
                b"preallocated" | b"convergencectrl" => types == [TypeId::TOKEN],
                // Its operand is an intrinsic.
                b"clang.arc.attachedcall" if matches!(operands, [one] if one.as_global().is_some()) => {
                    continue;
                }
                _ => !types.contains(&TypeId::LABEL) && !types.contains(&TypeId::VOID),
            };
            ensure!(valid, "its \"{name}\" bundle has the wrong operands");
            self.operands(worker, block, id, operands)?;
        }
        Ok(())
    }

    fn inline_asm(&self, asm: InlineAsm, call: &Call<'_>, signature: &FunctionType) -> Check {
        let pools = self.pools;
        self.expect("type", asm.function_type, call.info.function_type)?;
        ensure!(!signature.variadic, "it cannot be variadic");
        let (mut results, mut arguments, mut labels) = (0, 0, 0);
        for constraint in pools.bytes(asm.constraints).split(|&byte| byte == b',') {
            let is_indirect = matches!(constraint, [b'*', ..] | [b'=', b'*', ..]);
            match constraint {
                [] | [b'~', ..] => {}
                [b'!', ..] => labels += 1,
                [b'=', ..] if !is_indirect => results += 1,
                _ => {
                    let set = pools.attr_set(pools.attr_list(call.info.attributes).param(arguments));
                    ensure!(
                        set.has(AttrKind::ElementType) == is_indirect,
                        "argument {arguments}: an indirect constraint, and no other, needs elementtype"
                    );
                    arguments += 1;
                }
            }
        }
        let fields = pools.struct_body(signature.ret).map(|body| body.fields.len());
        let returned =
            fields.filter(|&count| count > 1).unwrap_or(usize::from(signature.ret != TypeId::VOID));
        ensure!(results == returned, "its constraints name {results} results, but it has {returned}");
        let (passed, targets) = (call.args.len(), call.destinations.len().saturating_sub(1));
        ensure!(arguments == passed, "its constraints name {arguments} arguments, but it has {passed}");
        ensure!(
            labels == 0 || labels == targets,
            "its constraints name {labels} labels, but it has {targets}"
        );
        Ok(())
    }

    fn must_tail(&self, id: InstId, call: &Call<'_>, callee: &FunctionType, is_intrinsic: bool) -> Check {
        use AttrKind::*;
        let (body, pools) = (self.body, self.pools);
        let (Some(function), Some(caller)) =
            (self.module[self.id].function(), self.module.signature(self.id))
        else {
            return Ok(());
        };
        ensure!(matches!(body[id].op, Op::Call(_)), "only a call can be one");
        ensure!(function.calling_conv == call.info.calling_conv, "the calling conventions differ");
        ensure!(caller.variadic == callee.variadic, "only one of the caller and the callee is variadic");
        self.expect("result", caller.ret, callee.ret)?;
        let next = |inst: InstId| InstId::new(inst.index() + 1);
        let is_cast =
            body[next(id)].op == Op::Cast(CastOp::BitCast) && body.operands(next(id)) == [id.into()];
        let result = if is_cast { next(id) } else { id };
        let is_result = |&value: &Value| {
            value == result.into()
                || matches!(pools.constant_kind(value), Some(ConstantKind::Undef | ConstantKind::Poison))
        };
        ensure!(
            body[next(result)].op == Op::Ret && body.operands(next(result)).iter().all(is_result),
            "a ret of its result must follow it"
        );
        if matches!(function.calling_conv, TAIL | SWIFT_TAIL) {
            return Ok(());
        }
        ensure!(
            is_intrinsic || caller.params == callee.params,
            "the caller's and the callee's parameters differ"
        );
        let lists = [function.attributes, call.info.attributes].map(|list| pools.attr_list(list));
        for position in 0..caller.params.len() {
            let [ours, theirs] = lists.map(|list| pools.attr_set(list.param(position)));
            for kind in
                [StructRet, ByVal, ByRef, InAlloca, Preallocated, InReg, SwiftSelf, SwiftAsync, SwiftError]
            {
                ensure!(
                    ours.get(kind) == theirs.get(kind),
                    "argument {position}: the caller and the call differ in {}",
                    kind.keyword()
                );
            }
        }
        Ok(())
    }
}
