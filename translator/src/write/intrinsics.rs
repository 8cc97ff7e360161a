//! LLVM's intrinsics. Those that SPIR-V has no instruction for are lowered in place.

mod floats;
mod integers;
mod memory;
mod target;

use attrium_frontend::intrinsics::Intrinsic;
use attrium_ir::{Call, GlobalId, TypeId};
use rspirv::spirv::{Capability, Op, Scope};

use super::Result;
use super::builder::Builder;
use super::code::Val;
use crate::Error;

/// Whether an intrinsic only tells the optimiser or the debugger something.
fn is_dropped(name: &str) -> bool {
    const NAMES: [&str; 7] = [
        "donothing",
        "sideeffect",
        "pseudoprobe",
        "fake.use",
        "var.annotation",
        "invariant.end",
        "experimental.noalias.scope.decl",
    ];
    NAMES.contains(&name) || name.starts_with("dbg.") || name.starts_with("instrprof.")
}

impl<'a> Builder<'a> {
    pub fn intrinsic(&mut self, callee: GlobalId, call: Call<'a>, ty: TypeId) -> Result<Option<Val>> {
        let symbol = self.module.name(callee);
        // The verifier has checked the types of those that LLVM knows.
        if let Some(intrinsic) = Intrinsic::find(symbol).filter(|intrinsic| intrinsic.is_llvm())
            && let Some(result) = self.known_intrinsic(intrinsic.name(), call, ty)?
        {
            return Ok(Some(result).filter(|_| ty != TypeId::VOID));
        }
        if let Some(name) = symbol.strip_prefix(b"llvm.fpbuiltin.")
            && let Some(result) = self.accurate_builtin(&String::from_utf8_lossy(name), call, ty)?
        {
            return Ok(Some(result));
        }
        if self.cx.options.unknown_intrinsics.iter().any(|prefix| symbol.starts_with(prefix.as_bytes())) {
            return self.direct_call(callee, call.args, ty).map(Some);
        }
        let error =
            Error::new(format!("the intrinsic `{}` has no translation", self.module.display_name(callee)));
        Err(error.with_hint("import it like a function with --spirv-allow-unknown-intrinsics"))
    }

    fn known_intrinsic(&mut self, name: &str, call: Call<'a>, ty: TypeId) -> Result<Option<Val>> {
        if is_dropped(name) {
            return Ok(Some(self.nothing()));
        }
        let ty = self.result_type(ty)?;
        Ok(Some(match name {
            // The other arguments are strings that only LLVM reads.
            "ptr.annotation" | "annotation" => {
                let value = self.value(call.args[0])?;
                self.op(Op::CopyObject, value.ty, words![value])
            }
            "expect"
            | "expect.with.probability"
            | "ssa.copy"
            | "launder.invariant.group"
            | "strip.invariant.group"
            | "threadlocal.address" => {
                let value = self.value(call.args[0])?;
                if name.starts_with("expect") && self.try_capability(Capability::ExpectAssumeKHR) {
                    let expected = self.value(call.args[1])?;
                    self.op(Op::ExpectKHR, ty, words![value, expected])
                } else {
                    value
                }
            }
            "trap" | "debugtrap" | "ubsantrap" => self.trap().map(|()| self.nothing())?,
            "arithmetic.fence" => {
                let value = self.value(call.args[0])?;
                match self.try_capability(Capability::ArithmeticFenceEXT) {
                    true => self.op(Op::ArithmeticFenceEXT, ty, words![value]),
                    false => self.conceal(value)?,
                }
            }
            "assume" => {
                if self.try_capability(Capability::ExpectAssumeKHR) {
                    let condition = self.value(call.args[0])?;
                    self.effect(Op::AssumeTrueKHR, words![condition]);
                }
                self.nothing()
            }
            "is.constant" => self.int(
                ty,
                self.pools.constant_kind(call.args[0]).is_some_and(|kind| kind.operands().is_empty()).into(),
            ),
            "objectsize" => {
                self.int(ty, if self.pools.as_unsigned(call.args[1]) == Some(1) { 0 } else { u64::MAX })
            }
            "allow.runtime.check" | "allow.ubsan.check" => self.int(ty, 1),
            "readcyclecounter" | "readsteadycounter" if self.try_capability(Capability::ShaderClockKHR) => {
                let scope = self
                    .uint(if name == "readcyclecounter" { Scope::Subgroup } else { Scope::Device } as u32);
                self.checked(Op::ReadClockKHR, ty, &[scope])?
            }
            "fptrunc.round" => return self.constrained("fptrunc", call, ty),
            _ if let Some(name) = name.strip_prefix("spv.") => return self.target_intrinsic(name, call, ty),
            "invariant.start" => self.null(ty),
            _ if let Some(name) = name.strip_prefix("experimental.constrained.") => {
                return self.constrained(name, call, ty);
            }
            _ if call.args.iter().any(|arg| arg.as_metadata().is_some()) => return Ok(None),
            _ => {
                let args = self.values(call.args)?;
                if let Some(result) = self.memory_intrinsic(name, call, &args, ty)? {
                    result
                } else if let Some(result) = self.integer_intrinsic(name, &args, ty)? {
                    result
                } else {
                    return self.float_intrinsic(name, &args, ty);
                }
            }
        }))
    }
}
