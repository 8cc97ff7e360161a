//! Rewrites one version of a function so that its pointers have their address spaces as their types.
//!
//! Pointer arithmetic, phis, parameters and results change type in place. Each use then asks for the form
//! that it needs, and a cast is put after the definition only where that form does not exist.

use std::collections::hash_map::Entry;

use attrium::edit::{BodyEditor, Editor, Instruction};
use attrium::facts::address_spaces::{Origins, derives};
use attrium::ir::{
    AtomicOrdering, BlockId, Body, CastOp, ConstantExpr, ConstantKind, Flags, InstId, MdKind, Module, Op,
    TypeId, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Target;
use super::version::{Version, without_null};
use crate::remarks::{Log, Rewrite};

const MEMORY_INTRINSICS: [&str; 3] = ["llvm.memcpy", "llvm.memmove", "llvm.memset"];

struct Retyper<'a> {
    module: &'a Module,
    target: Target,
    generic: TypeId,
    origins: &'a Origins,
    version: &'a Version,
    old: &'a Body,
    body: BodyEditor,
    casts: FxHashMap<(Value, TypeId), Value>,
    /// The first cast after each block's phis, so that those are stepped over only once.
    first_casts: FxHashMap<BlockId, InstId>,
    /// The casts to generic that some use has been taken from.
    bypassed: FxHashSet<InstId>,
}

/// A generic constant as one of the type `ty`. Recurses only as deep as the readers let constants nest.
fn narrow_constant(module: &Module, value: Value, ty: TypeId) -> Value {
    let pools = &module.pools;
    match pools.constant_kind(value) {
        Some(ConstantKind::Expr(expr)) if matches!(expr.op, Op::Gep(_)) => {
            let operands = &[&[narrow_constant(module, expr.operands[0], ty)], &expr.operands[1..]].concat();
            pools.intern_constant(ty, ConstantKind::Expr(ConstantExpr { operands, ..expr }))
        }
        Some(ConstantKind::Expr(cast)) => cast.operands[0],
        kind => pools.intern_constant(ty, kind.unwrap_or(ConstantKind::Poison)),
    }
}

impl Retyper<'_> {
    /// The address space of an operand that was a generic pointer.
    fn space(&self, value: Value) -> Option<u32> {
        let is_generic = self.module.type_of(self.old, value) == self.generic;
        is_generic
            .then(|| self.origins.of(self.module, self.target, value).within(&self.version.arguments))?
    }

    /// An operand that was a generic pointer, as a pointer into `space`, or as a generic one.
    fn form(&mut self, value: Value, space: Option<u32>) -> Value {
        let ty = space.map_or(self.generic, |space| self.module.pools.ptr_type(space));
        if self.body.type_of(self.module, value) == ty {
            return value;
        }
        if value.is_constant() {
            return narrow_constant(self.module, value, ty);
        }
        let inst = value.as_inst();
        if let Some(cast) = inst.filter(|&inst| self.old[inst].op == Op::Cast(CastOp::AddrSpaceCast)) {
            self.bypassed.insert(cast);
            return self.old.operands(cast)[0];
        }
        let (body, cast) = (&mut self.body, Instruction::cast(CastOp::AddrSpaceCast, value, ty));
        let first_casts = &mut self.first_casts;
        *self.casts.entry((value, ty)).or_insert_with(|| {
            Value::from(match inst {
                Some(phi) if body[phi].op == Op::Phi => match first_casts.entry(body.block_of(phi)) {
                    Entry::Occupied(first) => body.insert_after(*first.get(), cast),
                    Entry::Vacant(none) => *none.insert(body.prepend(body.block_of(phi), cast)),
                },
                Some(inst) => body.insert_after(inst, cast),
                None => body.prepend(BlockId::ENTRY, cast),
            })
        })
    }

    /// The address space through which an instruction may access what `pointer` points to.
    fn access_space(&self, pointer: Value, writes: bool, is_plain: bool) -> Option<u32> {
        self.space(pointer).filter(|&space| match space {
            _ if space == self.target.constant => !writes && is_plain,
            _ if space == self.target.private => is_plain || self.target.has_private_atomics,
            _ => true,
        })
    }

    /// The address space in which `inst` takes its operand number `index`, which was a generic pointer.
    fn wanted(&self, inst: InstId, index: usize, callee: Option<&Version>) -> Option<u32> {
        let (old, operands) = (&self.old[inst], self.old.operands(inst));
        let operand = operands[index];
        match old.op {
            op if derives(op) => self.space(inst.into()),
            Op::Ret => self.version.result,
            Op::ICmp(_) => {
                let space = self.space(operands[0]).or(self.space(operands[1]))?;
                let fits = |&value: &Value| {
                    self.origins.of(self.module, self.target, value).fits(&self.version.arguments, space)
                };
                operands.iter().all(fits).then_some(space)
            }
            Op::Cast(CastOp::AddrSpaceCast) => {
                self.space(operand).filter(|&space| self.module.pools.address_space(old.ty) == Some(space))
            }
            Op::Load(access) | Op::Store(access) | Op::CmpXchg(access, _) | Op::AtomicRmw(_, access) => {
                let is_plain =
                    access.ordering == AtomicOrdering::NotAtomic && !old.flags.contains(Flags::VOLATILE);
                let writes = !matches!(old.op, Op::Load(_));
                self.access_space(operand, writes, is_plain).filter(|_| old.defined_operand() == Some(index))
            }
            _ if self.memory_intrinsic(inst).is_some() => self.access_space(operand, index == 1, true),
            _ => *callee?.arguments.get(index.checked_sub(1)?)?,
        }
    }

    fn memory_intrinsic(&self, inst: InstId) -> Option<&'static str> {
        let call = self.old.call(inst).filter(|call| call.bundles().len() == 0)?;
        let name = self.module.name(call.callee.as_global()?);
        let is_named =
            |base: &&str| name.strip_prefix(base.as_bytes()).is_some_and(|rest| rest.starts_with(b".p"));
        let is_volatile = || self.module.pools.as_unsigned(call.args[3]) != Some(0);
        MEMORY_INTRINSICS.into_iter().find(is_named).filter(|_| !is_volatile())
    }

    fn set_types(&mut self, versions: &[Version]) {
        let pools = &self.module.pools;
        for (position, space) in self.version.arguments.iter().enumerate() {
            space.iter().for_each(|&space| self.body.set_argument_type(position, pools.ptr_type(space)));
        }
        for inst in self.old.insts() {
            let callee = self.version.calls.get(&inst).map(|&index| &versions[index]);
            let space = if derives(self.old[inst].op) {
                self.space(inst.into())
            } else {
                callee.and_then(|c| c.result)
            };
            space.into_iter().for_each(|space| self.body[inst].ty = pools.ptr_type(space));
            if let Some((callee, mut info)) =
                callee.zip(self.body[inst].call).filter(|pair| pair.0.changes_signature())
            {
                info.function_type = callee.ty(self.module, info.function_type);
                info.attributes = callee.attributes(self.module, info.attributes);
                (self.body[inst].call, self.body[inst].operands[0]) = (Some(info), callee.id.into());
            }
        }
    }

    /// Gives an instruction the operands that it needs, and returns whether it takes one narrowed.
    fn set_operands(&mut self, inst: InstId, callee: Option<&Version>) -> bool {
        let mut narrows = false;
        for (index, &operand) in self.old.operands(inst).iter().enumerate() {
            let is_callee = index == 0 && callee.is_some();
            if self.module.type_of(self.old, operand) == self.generic && !is_callee {
                let space = self.wanted(inst, index, callee);
                self.body[inst].operands[index] = self.form(operand, space);
                narrows |= space.is_some();
            }
        }
        if narrows && self.old[inst].op == Op::Cast(CastOp::AddrSpaceCast) {
            self.body.replace_uses(inst, self.body[inst].operands[0]);
            self.body.remove(inst);
        } else if narrows {
            self.body[inst].detach(&[MdKind::NOALIAS_ADDRSPACE]);
        }
        narrows
    }

    fn remove_bypassed_casts(&mut self) {
        for inst in self.body.insts() {
            self.body[inst]
                .operands
                .iter()
                .filter_map(|operand| operand.as_inst())
                .for_each(|used| _ = self.bypassed.remove(&used));
        }
        for &cast in &self.bypassed {
            // Only debug records still use it.
            self.body.replace_uses(cast, self.old.operands(cast)[0]);
            self.body.remove(cast);
        }
    }
}

/// The new body of a version, unless nothing in it changes.
pub(super) fn retype(
    editor: &mut Editor<'_>,
    target: Target,
    origins: &Origins,
    version: &Version,
    versions: &[Version],
    log: &Log,
) -> Option<BodyEditor> {
    let module: &Module = editor;
    let (old, generic) = (module[version.id].body()?, module.pools.ptr_type(target.generic));
    if !version.changes_signature()
        && !old.all_operands().iter().any(|&value| module.type_of(old, value) == generic)
        && !version.calls.values().any(|&index| versions[index].changes_signature())
    {
        return None;
    }
    let (casts, first_casts, bypassed) = Default::default();
    let mut retyper = Retyper {
        module,
        target,
        generic,
        origins,
        version,
        old,
        body: BodyEditor::new(old),
        casts,
        first_casts,
        bypassed,
    };
    retyper.set_types(versions);
    let (mut intrinsics, mut changed) = (Vec::new(), version.changes_signature());
    for inst in old.insts() {
        let callee = version.calls.get(&inst).map(|&index| &versions[index]);
        changed |= callee.is_some_and(Version::changes_signature);
        if retyper.set_operands(inst, callee) {
            changed = true;
            intrinsics.extend(retyper.memory_intrinsic(inst).map(|name| (inst, name)));
            if module.memory_access(old, inst).is_some() || retyper.memory_intrinsic(inst).is_some() {
                log.note_at(module, Rewrite::AddressSpaces, version.id, inst, || {
                    format!("a {} no longer goes through a generic pointer", old[inst].op.keyword())
                });
            }
        }
    }
    retyper.remove_bypassed_casts();

    let mut body = retyper.body;
    for (call, name) in intrinsics {
        let types: Vec<TypeId> =
            body[call].arguments().iter().map(|&value| body.type_of(editor, value)).collect();
        let callee = editor.intrinsic(name, TypeId::VOID, &types).expect("it takes pointers of any type");
        let mut info = body[call].call?;
        let mut list = editor.pools.attr_list(info.attributes).clone();
        list.params.iter_mut().for_each(|set| *set = without_null(editor, *set));
        (info.function_type, info.attributes) =
            (editor[callee].value_type, editor.pools.intern_attr_list(list));
        (body[call].call, body[call].operands[0]) = (Some(info), callee.into());
    }
    changed.then_some(body)
}
