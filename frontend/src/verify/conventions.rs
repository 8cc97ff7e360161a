//! What calling conventions demand of a function or a call, and `musttail`.

use attrium_ir::{
    AttrKind, AttrList, AttrSet, Call, CallingConv, CastOp, ConstantKind, EntityRef, FunctionType, InstId,
    Op, TypeId, Value,
};

use super::{Check, Context, Definition};

const FAST: u16 = 8;
const COLD: u16 = 9;
const TAIL: u16 = 18;
const SWIFT_TAIL: u16 = 20;
const PTX_KERNEL: u16 = 71;
const PTX_DEVICE: u16 = 72;
const SPIR_KERNEL: u16 = 76;
const INTEL_OPENCL: u16 = 77;
const X86_INTERRUPT: u16 = 83;
const AMDGPU_VS: u16 = 87;
const AMDGPU_CS: u16 = 90;
const AMDGPU_KERNEL: u16 = 91;
const AMDGPU_HS: u16 = 93;
const AMDGPU_CHAIN: u16 = 104;
const AMDGPU_CHAIN_PRESERVE: u16 = 105;
const AMDGPU_WHOLE_WAVE: u16 = 124;

/// Whether a call instruction may have this convention.
pub(super) fn permits_calls(convention: CallingConv) -> bool {
    match convention.0 {
        PTX_KERNEL => true,
        AMDGPU_CHAIN | AMDGPU_CHAIN_PRESERVE | AMDGPU_WHOLE_WAVE => false,
        _ => !convention.is_entry_point(),
    }
}

impl Context<'_> {
    /// The rules for a function that has this convention.
    pub(super) fn convention(&self, convention: CallingConv, ty: &FunctionType, list: &AttrList) -> Check {
        use AttrKind::*;
        let param = |position| self.pools.attr_set(list.param(position));
        let is_kernel =
            matches!(convention.0, SPIR_KERNEL | AMDGPU_KERNEL | AMDGPU_CHAIN | AMDGPU_CHAIN_PRESERVE);
        if is_kernel {
            self.expect("the return value of a kernel", TypeId::VOID, ty.ret)?;
        }
        match convention.0 {
            _ if is_kernel || matches!(convention.0, AMDGPU_VS..=AMDGPU_CS | AMDGPU_HS) => {
                let stack = Some(self.module.layout.alloca_address_space);
                for (position, &argument) in ty.params.iter().enumerate() {
                    let is_refused = |&kind: &AttrKind| match kind {
                        _ if !param(position).has(kind) => false,
                        StructRet => true,
                        _ if convention.0 == SPIR_KERNEL => false,
                        ByRef => self.pools.address_space(argument) == stack,
                        _ => true,
                    };
                    let refused =
                        [StructRet, ByVal, Preallocated, InAlloca, ByRef].into_iter().find(is_refused);
                    ensure!(
                        refused.is_none(),
                        "argument {position}: its calling convention passes nothing on the stack, as {} does",
                        refused.map_or("", AttrKind::keyword)
                    );
                }
            }
            AMDGPU_WHOLE_WAVE => ensure!(
                ty.params.first() == Some(&TypeId::I1) && !param(0).has(InReg),
                "argument 0: its calling convention needs an i1 that is not inreg"
            ),
            FAST | COLD | PTX_KERNEL | PTX_DEVICE | INTEL_OPENCL => {}
            X86_INTERRUPT if !ty.params.is_empty() => {
                ensure!(param(0).has(ByVal), "argument 0: an interrupt handler needs byval");
                return Ok(());
            }
            _ => return Ok(()),
        }
        ensure!(!ty.variadic, "its calling convention permits no variadic arguments");
        Ok(())
    }
}

impl Definition<'_> {
    pub(super) fn must_tail(
        &self,
        id: InstId,
        call: &Call<'_>,
        callee: &FunctionType,
        is_intrinsic: bool,
    ) -> Check {
        use AttrKind::*;
        let (body, pools) = (self.body, self.pools);
        let (Some(function), Some(caller)) =
            (self.module[self.id].function(), self.module.signature(self.id))
        else {
            return Ok(());
        };
        ensure!(matches!(body[id].op, Op::Call(_)), "only a call can be one");
        ensure!(!pools.is_assembly(call.callee), "inline assembly cannot be one");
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
        let lists = [function.attributes, call.info.attributes].map(|list| pools.attr_list(list));
        if matches!(function.calling_conv.0, TAIL | SWIFT_TAIL) {
            ensure!(!caller.variadic, "its calling convention permits no variadic one");
            for (position, &set) in lists.iter().flat_map(|list| list.params.iter().enumerate()) {
                for kind in [InAlloca, InReg, SwiftError, Preallocated, ByRef] {
                    let name = kind.keyword();
                    ensure!(
                        !pools.attr_set(set).has(kind),
                        "argument {position}: its calling convention permits no {name} in the caller or the call"
                    );
                }
            }
            return Ok(());
        }
        ensure!(
            is_intrinsic || caller.params == callee.params,
            "the caller's and the callee's parameters differ"
        );
        for position in 0..caller.params.len() {
            let [ours, theirs]: [&AttrSet; 2] = lists.map(|list| pools.attr_set(list.param(position)));
            let passing = [StructRet, ByVal, ByRef, InAlloca, Preallocated, InReg, StackAlignment];
            let of_copy = (ours.has(ByVal) || ours.has(ByRef)).then_some(Alignment);
            for kind in passing.into_iter().chain([SwiftSelf, SwiftAsync, SwiftError]).chain(of_copy) {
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
