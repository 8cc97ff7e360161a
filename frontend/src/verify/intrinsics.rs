//! Calls of intrinsics: the type of the declaration, and immediate arguments.

use std::sync::atomic::{AtomicBool, Ordering};

use attrium_ir::{
    AttrKind, Attribute, BlockId, Call, ConstantKind, EntityRef, GlobalId, GlobalKind, InstId, Module, Op,
    Type, TypeId,
};
use rustc_hash::FxHashMap;

use super::mismatch::spell_declaration;
use super::{Check, Context, Definition, Violation, Worker, within};
use crate::intrinsics::{Intrinsic, Mismatch};

/// The globals whose names start with `llvm.`.
pub(super) struct Declarations {
    roles: Vec<Role>,
    known: FxHashMap<GlobalId, DeclaredIntrinsic>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Ordinary,
    Intrinsic,
    /// `llvm.used`, or another list that LLVM reads.
    List,
}

struct DeclaredIntrinsic {
    intrinsic: Intrinsic,
    mismatch: Option<Mismatch>,
    /// As in LLVM, a wrong declaration that nothing calls is no error.
    is_called: AtomicBool,
}

impl Declarations {
    pub fn new(module: &Module) -> Self {
        let role = |id| match (module.name(id).strip_prefix(b"llvm."), &module[id].kind) {
            (Some(_), GlobalKind::Function(_)) => Role::Intrinsic,
            (
                Some(b"used" | b"compiler.used" | b"global_ctors" | b"global_dtors"),
                GlobalKind::Variable(_),
            ) => Role::List,
            _ => Role::Ordinary,
        };
        let roles: Vec<Role> = module.globals.keys().map(role).collect();
        let known = |id: GlobalId| {
            let intrinsic =
                Intrinsic::declared(module.release, &module.pools, module.name(id), module.signature(id)?)?;
            let mismatch = intrinsic.matches(&module.pools, module.signature(id)?).err();
            Some((id, DeclaredIntrinsic { intrinsic, mismatch, is_called: AtomicBool::new(false) }))
        };
        let intrinsics = module.globals.keys().filter(|id| roles[id.index()] == Role::Intrinsic);
        Self { known: intrinsics.filter_map(known).collect(), roles }
    }

    #[inline]
    pub fn is_reserved(&self, id: GlobalId) -> bool {
        self.roles[id.index()] == Role::Intrinsic
    }

    pub fn is_list(&self, id: GlobalId) -> bool {
        self.roles[id.index()] == Role::List
    }

    #[inline]
    pub fn has_address(&self, id: GlobalId) -> bool {
        self.roles[id.index()] == Role::Ordinary
    }

    /// The first of the functions that stand for the intrinsic `name`.
    pub fn first_of(&self, name: &str) -> Option<GlobalId> {
        self.known.iter().filter(|(_, known)| known.intrinsic.name() == name).map(|(&id, _)| id).min()
    }
}

impl Context<'_> {
    /// The wrong declarations that the bodies have called.
    pub(super) fn called_mismatches(&self) -> impl Iterator<Item = Violation> {
        let called =
            self.intrinsics.known.iter().filter(|(_, known)| known.is_called.load(Ordering::Relaxed));
        called.filter_map(|(&id, known)| {
            let (mismatch, name) = (known.mismatch.as_ref()?, self.module.name(id));
            let correct = known.intrinsic.correct_declaration(self.pools, name, self.module.signature(id)?);
            let correct = correct.map(|(name, ty)| spell_declaration(self.pools, &name, &ty));
            Some(Violation {
                global: Some(id),
                inst: None,
                message: format!("{}: {}", name.escape_ascii(), mismatch.describe(self.pools)),
                hint: correct.map(|declaration| format!("the declaration should be: {declaration}")),
                mismatch: Some(mismatch.clone()),
            })
        })
    }
}

/// Whether the intrinsic may unwind, and so be invoked.
fn can_be_invoked(name: &str) -> bool {
    matches!(name, "donothing" | "coro.resume" | "coro.destroy" | "wasm.throw" | "wasm.rethrow" | "fake.use")
        || ["seh.", "coro.await.suspend.", "experimental.patchpoint", "experimental.gc.statepoint"]
            .iter()
            .any(|start| name.starts_with(start))
}

impl Definition<'_> {
    pub(super) fn intrinsic_call(
        &self,
        worker: &mut Worker,
        block: BlockId,
        id: InstId,
        call: &Call<'_>,
        callee: GlobalId,
    ) -> Check {
        let known = self.intrinsics.known.get(&callee);
        let name = known.map_or("", |known| known.intrinsic.name());
        self.operands(worker, block, id, call.args)?;
        let check = || {
            self.expect("type", self.module[callee].value_type, call.info.function_type)?;
            if let Some(known) = known.filter(|known| known.mismatch.is_some()) {
                known.is_called.store(true, Ordering::Relaxed);
                return Ok(());
            }
            let fits = match self.body[id].op {
                Op::Invoke(_) => can_be_invoked(name),
                Op::CallBr(_) => name == "amdgcn.kill",
                _ => true,
            };
            ensure!(fits, "it can only be called");
            self.immediates(call, callee)?;
            if !known.is_some_and(|known| known.intrinsic.is_llvm()) {
                return Ok(());
            }
            let is_tile = |ty| ty > TypeId::DOUBLE && *self.pools.ty(ty) == Type::X86Amx;
            let mut constants = call.args.iter().filter_map(|arg| arg.as_const());
            ensure!(!constants.any(|arg| is_tile(self.pools.constant_type(arg))), "x86_amx has no constants");
            self.own_rules(name, id, call)
        };
        within(check(), self.module.name(callee).escape_ascii())
    }

    fn immediates(&self, call: &Call<'_>, callee: GlobalId) -> Check {
        let pools = self.pools;
        let declared = self.module[callee].function().map(|function| function.attributes).unwrap_or_default();
        for (position, (&set, &arg)) in pools.attr_list(declared).params.iter().zip(call.args).enumerate() {
            let set = pools.attr_set(set);
            if !set.has(AttrKind::ImmArg) {
                continue;
            }
            use ConstantKind::{Float, Int, WideInt};
            ensure!(
                matches!(pools.constant_kind(arg), Some(Int(_) | WideInt(_) | Float(_))),
                "argument {position}: expected a constant number, since it is immarg"
            );
            if let Some(&Attribute::Range(lower, upper)) = set.get(AttrKind::Range)
                && let [Some(lower), Some(upper), Some(value)] =
                    [lower, upper, arg].map(|n| pools.as_signed(n))
            {
                ensure!(
                    (value.wrapping_sub(lower) as u64) < upper.wrapping_sub(lower) as u64,
                    "argument {position}: expected a constant from {lower} to {}, got {value}",
                    upper.wrapping_sub(1)
                );
            }
        }
        Ok(())
    }
}
