//! Editing a module: the tools that Attrium's own rewrites are made with.
//!
//! An [`Editor`] adds, copies and removes globals, changes signatures, and takes back bodies that were
//! changed in a [`BodyEditor`]. Between them they keep phis, block addresses and debug info in step. That the
//! result means the same, and that its attributes still hold, is up to the caller.
//!
//! ```
//! # use attrium_library as attrium;
//! use attrium::edit::{BodyEditor, Editor, Instruction};
//! use attrium::ir::{self, BinaryOp, Op};
//!
//! let mut module = ir::parse("f.ll", "define i32 @f(i32 %x) {\n  %y = mul i32 %x, 2\n  ret i32 %y\n}")?;
//! Editor::new(&mut module).edit_bodies(|module, _, body| {
//!     let mut edited = BodyEditor::new(body);
//!     for inst in body.insts() {
//!         if let (Op::Binary(BinaryOp::Mul), &[x, factor]) = (body[inst].op, body.operands(inst))
//!             && module.pools.as_unsigned(factor) == Some(2)
//!         {
//!             let one = module.pools.int(body[inst].ty, 1);
//!             edited.replace(inst, Instruction::new(Op::Binary(BinaryOp::Shl), body[inst].ty, [x, one]));
//!         }
//!     }
//!     Some(edited)
//! });
//! ir::verify(&module)?;
//! assert!(ir::to_text(&module).contains("%y = shl i32 %x, 1"));
//! # Ok::<(), attrium::Error>(())
//! ```

pub mod attributes;
pub mod constants;
mod debug;
mod signature;

use std::collections::BTreeSet;
use std::ops::Deref;

use attrium_engine::meter;
use attrium_frontend::intrinsics::Intrinsic;
use attrium_ir::edit::Finished;
use attrium_ir::{
    AttrListId, BlockId, Body, BodyBuilder, ConstantKind, DllStorage, EntityRef, Function, FunctionType,
    Global, GlobalId, GlobalKind, Inst, Linkage, MdKind, MdRef, Module, Op, Pools, Symbol, Type, TypeId,
    UnnamedAddr, Value, Visibility,
};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

pub use attrium_attributes::annotations::repair_chains as repair_annotations;
pub use attrium_ir::edit::{BodyEditor, Instruction};
pub use signature::{Adapter, NewSignature, Parameter};

use constants::{Walk, map_named, used_constants};

/// A module that is being changed. It reads as that module.
///
/// The ids of globals last until [`Self::remove_globals`]; those within a body, until that body is replaced.
pub struct Editor<'m> {
    module: &'m mut Module,
    /// The blocks whose address is taken, sorted.
    labels: FxHashMap<GlobalId, Vec<BlockId>>,
    names: FxHashMap<Symbol, GlobalId>,
    /// For a name that was wanted twice, the last number that was put after it.
    suffixes: FxHashMap<Symbol, u32>,
}

impl Deref for Editor<'_> {
    type Target = Module;

    fn deref(&self) -> &Module {
        self.module
    }
}

impl<'m> Editor<'m> {
    /// Starts to edit a module that has passed the verifier. This reads all of it, so keep one editor.
    pub fn new(module: &'m mut Module) -> Self {
        let (labels, names, suffixes) = Default::default();
        let mut editor = Self { module, labels, names, suffixes };
        editor.survey();
        editor
    }

    fn survey(&mut self) {
        let module = &*self.module;
        self.names = module.globals.iter().map(|(id, global)| (global.name, id)).collect();
        self.labels.clear();
        if !module.pools.has_block_addresses() {
            return;
        }
        let find = |walk: &mut Walk, index: usize| {
            module.prefetch_after(GlobalId::new(index));
            let mut found = Vec::new();
            for value in used_constants(&module[GlobalId::new(index)]) {
                walk.visit(&module.pools, value, |part| {
                    if let Some(ConstantKind::BlockAddress(function, block)) =
                        module.pools.constant_kind(part)
                    {
                        found.push((function, block));
                    }
                });
            }
            found
        };
        let globals =
            (0..module.globals.len()).into_par_iter().map_init(Walk::default, meter::each_with(find));
        for (function, block) in globals.flatten_iter().collect::<BTreeSet<_>>() {
            self.labels.entry(function).or_default().push(block);
        }
    }

    /// The module, to change in place: attributes, linkage, initialisers, metadata and the like. Leave it to
    /// the editor to add, rename or remove globals and to replace bodies.
    pub fn module_mut(&mut self) -> &mut Module {
        self.module
    }

    /// Whether a `blockaddress` names one of the function's blocks. Such a function cannot be cloned.
    pub fn has_labels(&self, function: GlobalId) -> bool {
        self.labels.contains_key(&function)
    }

    /// Offers every definition to `edit`, in parallel, and installs the bodies that it returns. Each call
    /// sees the module as it was before any of them.
    pub fn edit_bodies(&mut self, edit: impl Fn(&Module, GlobalId, &Body) -> Option<BodyEditor> + Sync) {
        let definitions: Vec<(GlobalId, &Body)> = self.definitions().collect();
        let edited = definitions.into_par_iter().filter_map(|(id, body)| Some((id, edit(self, id, body)?)));
        self.install(edited.map(|(id, body)| self.finish(id, &body)).collect());
    }

    /// Installs edited bodies. Give many at once: it may take a pass over the module.
    pub fn set_bodies(&mut self, bodies: Vec<(GlobalId, BodyEditor)>) {
        self.install(bodies.into_par_iter().map(meter::each(|(id, body)| self.finish(id, &body))).collect());
    }

    fn finish(&self, id: GlobalId, body: &BodyEditor) -> (GlobalId, Finished) {
        (id, body.finish(self, self.labels.get(&id).map_or(&[], Vec::as_slice)))
    }

    fn install(&mut self, finished: Vec<(GlobalId, Finished)>) {
        let mut moved = FxHashMap::default();
        for (id, Finished { body, blocks, .. }) in finished {
            let body = debug::locate_calls(self.module, id, body);
            self.module.globals[id].function_mut().expect("a function").body = Some(Box::new(body));
            let Some(labels) = self.labels.get_mut(&id) else { continue };
            for label in labels.iter_mut() {
                let new = blocks[*label].expect("a block whose address is taken stays");
                moved.extend((new != *label).then_some(((id, *label), new)));
                *label = new;
            }
            labels.sort_unstable();
        }
        if !moved.is_empty() {
            map_named(self.module, |pools, value, id| match value.as_const().map(|id| pools.constant(id)) {
                Some(attrium_ir::Constant { ty, kind: ConstantKind::BlockAddress(_, block) }) => {
                    let block = moved.get(&(id, block)).copied().unwrap_or(block);
                    pools.intern_constant(ty, ConstantKind::BlockAddress(id, block))
                }
                _ => value,
            });
        }
    }

    /// Adds a global. If its name is in use, a number is put after it.
    pub fn add_global(&mut self, mut global: Global) -> GlobalId {
        let wanted = global.name;
        while !wanted.is_empty() && self.names.contains_key(&global.name) {
            let suffix = self.suffixes.entry(wanted).or_default();
            *suffix += 1;
            let pools = &self.module.pools;
            global.name =
                pools.intern_symbol([pools.bytes(wanted), format!(".{suffix}").as_bytes()].concat());
        }
        self.names.insert(global.name, self.module.globals.next_key());
        self.module.globals.push(global)
    }

    /// Adds an internal function, and gives its body to fill in and [set](Self::set_bodies). That has only its entry
    /// block, which is empty. Until it is set, the function is `unreachable`.
    ///
    /// ```
    /// # use attrium_library as attrium;
    /// use attrium::edit::{Editor, Instruction};
    /// use attrium::ir::{self, BlockId, Op, TypeId, Value};
    ///
    /// let mut module = ir::parse("empty.ll", "target triple = \"x86_64-linux-gnu\"")?;
    /// let mut editor = Editor::new(&mut module);
    /// let (same, mut body) = editor.add_function("same", TypeId::I32, &[TypeId::I32]);
    /// body.append(BlockId::ENTRY, Instruction::new(Op::Ret, TypeId::VOID, [Value::arg(0)]));
    /// editor.set_bodies(vec![(same, body)]);
    /// assert!(ir::to_text(&module).contains("@same(i32 %0) unnamed_addr {\n  ret i32 %0"));
    /// # Ok::<(), attrium::Error>(())
    /// ```
    pub fn add_function(
        &mut self,
        name: &str,
        result: TypeId,
        parameters: &[TypeId],
    ) -> (GlobalId, BodyEditor) {
        let (stub, pools) = (unreachable_body(parameters), &self.pools);
        let signature = FunctionType { ret: result, params: parameters.into(), variadic: false };
        let global = Global::new(
            pools.intern_symbol(name),
            pools.ptr_type(self.layout.program_address_space),
            pools.intern_type(Type::Function(signature)),
            GlobalKind::Function(Function { body: Some(Box::new(stub)), ..Function::default() }),
        );
        let (linkage, unnamed_addr) = (Linkage::Internal, UnnamedAddr::Global);
        (self.add_global(Global { linkage, unnamed_addr, dso_local: true, ..global }), empty_body(parameters))
    }

    /// The declaration of an intrinsic such as `llvm.memcpy`, which is added if the module lacks it. `None` if
    /// there is no such intrinsic with that signature.
    pub fn intrinsic(&mut self, name: &str, result: TypeId, parameters: &[TypeId]) -> Option<GlobalId> {
        let (intrinsic, pools) = (Intrinsic::find(name)?, &self.module.pools);
        let signature = FunctionType { ret: result, params: parameters.into(), variadic: false };
        let name = pools.intern_symbol(intrinsic.mangle(pools, &intrinsic.matches(pools, &signature).ok()?)?);
        let attributes: AttrListId = intrinsic.attributes(pools, &signature);
        let ty = pools.intern_type(Type::Function(signature));
        if let Some(&known) = self.names.get(&name) {
            return (self[known].value_type == ty).then_some(known);
        }
        let kind = GlobalKind::Function(Function { attributes, ..Function::default() });
        Some(self.add_global(Global::new(name, pools.ptr_type(self.layout.program_address_space), ty, kind)))
    }

    /// Adds an internal copy of a definition, named after it and `suffix`, with debug info of its own. The
    /// ids within its body are those of the original.
    ///
    /// # Panics
    /// If the function [has labels](Self::has_labels).
    pub fn clone_function(&mut self, function: GlobalId, suffix: &str) -> GlobalId {
        assert!(!self.has_labels(function), "a `blockaddress` would still lead into the original");
        let mut copy = Global {
            name: self.pools.intern_symbol([self.name(function), b".", suffix.as_bytes()].concat()),
            linkage: Linkage::Internal,
            visibility: Visibility::Default,
            dll_storage: DllStorage::Default,
            unnamed_addr: UnnamedAddr::Global,
            dso_local: true,
            comdat: None,
            ..self[function].clone()
        };
        let identities = [MdKind::TYPE, MdKind::KCFI_TYPE, MdKind::CALLGRAPH, MdKind::GUID];
        copy.attachments.retain(|attachment| !identities.contains(&attachment.kind));
        let id = self.add_global(copy);
        debug::separate(&mut self.module.metadata, &mut self.module.globals[id]);
        id
    }

    /// Removes the globals that `is_removed` picks, and returns the new id of each old one. What still uses
    /// a removed global gets `poison`; metadata gets `null`.
    pub fn remove_globals(&mut self, is_removed: impl Fn(GlobalId) -> bool) -> Vec<Option<GlobalId>> {
        let mut unused_ids = (0..).map(GlobalId::new);
        let new_ids: Vec<Option<GlobalId>> =
            self.globals.keys().map(|id| if is_removed(id) { None } else { unused_ids.next() }).collect();
        if new_ids.iter().all(Option::is_some) {
            return new_ids;
        }
        let is_gone = |reference: MdRef| {
            reference.as_constant().and_then(Value::as_global).is_some_and(|id| new_ids[id.index()].is_none())
        };
        self.prune_callees(is_gone);
        self.module.metadata.map_references(|old| if is_gone(old) { MdRef::NULL } else { old });
        let types: Vec<TypeId> = self.globals.values().map(|global| global.ty).collect();
        let old = std::mem::take(&mut self.module.globals).into_iter();
        self.module.globals = old.filter_map(|(id, global)| new_ids[id.index()].map(|_| global)).collect();
        map_named(self.module, |pools, value, id| {
            renamed(pools, value, types[id.index()], new_ids[id.index()])
        });
        self.survey();
        new_ids
    }

    /// A list of `!callees` has no place for a `null`.
    fn prune_callees(&mut self, is_gone: impl Fn(MdRef) -> bool) {
        let attached = self.definitions().flat_map(|(_, body)| body.all_attachments());
        let mut lists: Vec<_> =
            attached.filter(|entry| entry.1.kind == MdKind::CALLEES).map(|entry| entry.1.node).collect();
        lists.sort_unstable();
        lists.dedup();
        for list in lists {
            let Some(old) = self.metadata.tuple(list) else { continue };
            let kept: Vec<MdRef> = old.iter().copied().filter(|&callee| !is_gone(callee)).collect();
            if kept.len() < old.len() {
                self.module.metadata.replace_with(list, |chunk| chunk.push_tuple(&kept, false));
            }
        }
    }
}

fn unreachable_body(parameters: &[TypeId]) -> Body {
    let mut builder = BodyBuilder::default();
    builder.start(parameters);
    builder.push(Inst { op: Op::Unreachable, ty: TypeId::VOID, flags: <_>::default() }, &[]);
    builder.finish()
}

/// A body to fill in. It has only its entry block, which is empty.
pub fn empty_body(parameters: &[TypeId]) -> BodyEditor {
    let stub = unreachable_body(parameters);
    let mut body = BodyEditor::new(&stub);
    body.remove(stub.terminator(BlockId::ENTRY));
    body
}

/// The constant `value` once the global that it names, whose address has the type `ty`, has the id `new`.
fn renamed(pools: &Pools, value: Value, ty: TypeId, new: Option<GlobalId>) -> Value {
    let kind = match (pools.constant_kind(value), new) {
        (_, None) => ConstantKind::Poison,
        (Some(ConstantKind::BlockAddress(_, block)), Some(new)) => ConstantKind::BlockAddress(new, block),
        (Some(ConstantKind::DsoLocalEquivalent(_)), Some(new)) => ConstantKind::DsoLocalEquivalent(new),
        (Some(_), Some(new)) => ConstantKind::NoCfi(new),
        (None, Some(new)) => return new.into(),
    };
    pools.intern_constant(ty, kind)
}
