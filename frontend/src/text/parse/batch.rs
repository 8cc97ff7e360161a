//! Parses runs of items in parallel, and joins the results in the order of the text.
//!
//! A batch numbers the attachment kinds, synchronisation scopes and inline nodes that it meets by itself.
//! They are renumbered when all batches are done, so every id is the same at any number of threads.

use std::sync::{Mutex, PoisonError};

use attrium_engine::meter;
use attrium_ir::metadata::{MdChunk, NamedMetadata};
use attrium_ir::{
    Attachment, AttrListId, EntityRef, Function, Global, GlobalId, GlobalKind, MdId, MdKind, MdRef, Module,
    Release, Remap, Symbol, SyncScope, TypeId, Value,
};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Parser;
use super::cursor::{Fault, Result, ensure, excerpt, fault};
use super::outline::{Item, ItemKind};
use super::scope::Scope;
use crate::limits::{MAX_ENTITIES, MAX_SYNC_SCOPES};

/// What a run of items defines.
#[derive(Default)]
pub struct Batch {
    start: usize,
    pub globals: Vec<Global>,
    named: Vec<NamedMetadata>,
    /// The id of the first of `numbered`.
    pub first_node: usize,
    pub numbered: MdChunk,
    pub inline: MdChunk,
    /// The attachment kinds beyond the fixed ones.
    pub kinds: Vec<Symbol>,
    pub sync_scopes: Vec<Symbol>,
    /// Each global that is used, the type that it is used with, and where.
    pub global_uses: Vec<(GlobalId, TypeId, u32)>,
    /// Intrinsics that are called but not declared, with their types.
    pub undeclared: Vec<(Symbol, TypeId)>,
    /// The first use of something that is not defined. A later fault may have hidden the definition.
    pub undefined: Option<Box<Fault>>,
}

pub fn intern_scope(scopes: &mut Vec<Symbol>, name: Symbol) -> Option<SyncScope> {
    let index = scopes.iter().position(|&known| known == name).unwrap_or_else(|| {
        scopes.push(name);
        scopes.len() - 1
    });
    (index < MAX_SYNC_SCOPES).then_some(SyncScope(index as u8))
}

impl<'a> Parser<'_, 'a> {
    pub fn item(&mut self, item: &Item<'a>) -> Result<()> {
        self.cursor = item.cursor(self.scope.source);
        match item.kind {
            ItemKind::Setting | ItemKind::Type | ItemKind::Comdat | ItemKind::AttributeGroup => return Ok(()),
            ItemKind::Preamble => {}
            ItemKind::Function => self.function().map(|global| self.batch.globals.push(global))?,
            ItemKind::Data => self.data().map(|global| self.batch.globals.push(global))?,
            ItemKind::NamedMetadata => self.named_metadata().map(|named| self.batch.named.push(named))?,
            ItemKind::Nodes(count) => {
                for _ in 0..count {
                    self.node_definition()?;
                    while self.skip_use_list_order()? {}
                }
            }
            // `^N = kind: ...`, which describes the module to a linker and is no part of it.
            ItemKind::Summary => {
                self.numbered()?;
                self.expect(b'=')?;
                self.skip_token();
                self.expect(b':')?;
                if self.peek() == b'(' {
                    self.skip_parentheses()?
                } else {
                    self.unsigned(u64::MAX).map(drop)?
                }
            }
        }
        self.end_item()
    }
}

fn parse_batches<'a>(scope: &Scope<'a>) -> Result<Vec<Batch>> {
    let batch_bytes = (scope.source.len() / 64).clamp(16 << 10, 512 << 10);
    let (mut runs, mut rest, mut first_node) = (Vec::new(), &scope.outline.items[..], 0);
    while let Some(first) = rest.first() {
        let run;
        (run, rest) = rest.split_at(rest.partition_point(|item| item.start < first.start + batch_bytes));
        runs.push((run, first_node));
        first_node += run
            .iter()
            .map(|item| if let ItemKind::Nodes(count) = item.kind { count as usize } else { 0 })
            .sum::<usize>();
    }
    // Each batch takes over the caches of one that is done, so there are only as many as threads.
    let idle_caches = Mutex::new(Vec::new());
    let idle_caches = || idle_caches.lock().unwrap_or_else(PoisonError::into_inner);
    let parse_run = |&(run, first_node): &(&[Item<'a>], usize)| {
        let mut parser = Parser::new(scope);
        parser.caches = idle_caches().pop().unwrap_or_default();
        (parser.batch.start, parser.batch.first_node) = (run[0].start, first_node);
        for item in run {
            parser.item(item)?;
        }
        parser.batch.numbered.shrink_to_fit();
        idle_caches().push(parser.caches);
        Ok(parser.batch)
    };
    let results: Vec<Result<Batch>> = runs.par_iter().with_max_len(1).map(meter::each(parse_run)).collect();
    let mut batches = results.into_iter().collect::<Result<Vec<Batch>>>()?;
    batches.iter_mut().find_map(|batch| batch.undefined.take()).map_or(Ok(batches), Err)
}

/// Parses all that `scope` has not, and returns the whole module.
pub fn parse_module(mut scope: Scope<'_>) -> Result<Module> {
    let mut batches = parse_batches(&scope)?;
    let implicit = declare_intrinsics(&mut scope, &batches);
    if !implicit.is_empty() {
        batches = parse_batches(&scope)?;
    }
    check_global_uses(&scope, &batches)?;
    let numbered_count = scope.node_count();
    let mut module = scope.module;
    let renumberings = Renumbering::of_all(&mut module, &batches, numbered_count)?;
    batches.par_iter_mut().zip(renumberings).for_each(|(batch, renumbering)| renumbering.apply(batch));

    let mut globals = Vec::with_capacity(scope.global_items.len() + implicit.len());
    let mut named_positions = FxHashMap::default();
    let metadata = &mut module.metadata;
    metadata.reserve(numbered_count);
    for mut batch in batches {
        globals.append(&mut batch.globals);
        metadata.place(batch.numbered, (batch.first_node..).map(MdId::new));
        metadata.append(batch.inline);
        for NamedMetadata { name, nodes } in batch.named {
            let position = *named_positions.entry(name).or_insert_with(|| {
                metadata.named.push(NamedMetadata { name, nodes: Vec::new() });
                metadata.named.len() - 1
            });
            metadata.named[position].nodes.extend(nodes);
        }
    }
    globals.extend(implicit);
    module.globals = globals.into();
    module.release =
        if scope.needs_llvm_23.into_inner() { Release::Llvm23 } else { crate::release::of_text(&module) };
    Ok(module)
}

/// Makes the declarations that calls of intrinsics imply. They come last, by name, as in LLVM.
fn declare_intrinsics(scope: &mut Scope<'_>, batches: &[Batch]) -> Vec<Global> {
    let pools = &scope.module.pools;
    let mut calls: Vec<_> = batches.iter().flat_map(|batch| &batch.undeclared).collect();
    calls.sort_by_key(|call| pools.bytes(call.0));
    let pointer = pools.ptr_type(scope.module.layout.program_address_space);
    let mut declarations = Vec::new();
    for &(name, ty) in calls {
        scope.implicit.entry((name, ty)).or_insert_with(|| {
            declarations.push(Global::new(name, pointer, ty, GlobalKind::Function(Function::default())));
            GlobalId::new(scope.global_items.len() + declarations.len() - 1)
        });
    }
    declarations
}

fn check_global_uses(scope: &Scope<'_>, batches: &[Batch]) -> Result<()> {
    let types: Vec<TypeId> =
        batches.iter().flat_map(|batch| &batch.globals).map(|global| global.ty).collect();
    let wrong = batches
        .par_iter()
        .find_map_first(|batch| batch.global_uses.iter().find(|&&(id, ty, _)| types[id.index()] != ty));
    let Some(&(id, ty, start)) = wrong else { return Ok(()) };
    let mut parser = Parser::new(scope);
    parser.cursor = super::cursor::Cursor::new(scope.source, start as usize);
    parser.skip_token();
    let name = excerpt(&scope.source[start as usize..parser.previous_end]);
    Err(parser.mismatch(start as usize, format_args!("'{name}'"), types[id.index()], ty))
}

/// The module's ids for those of one batch.
struct Renumbering {
    numbered_count: usize,
    /// How many inline nodes the earlier batches have.
    earlier_inline: usize,
    fixed_kinds: usize,
    kinds: Vec<MdKind>,
    sync_scopes: Vec<SyncScope>,
}

impl Renumbering {
    fn of_all(module: &mut Module, batches: &[Batch], numbered_count: usize) -> Result<Vec<Self>> {
        let (fixed_kinds, mut inline_count) = (module.metadata.kinds.len(), 0);
        let mut known_kinds = FxHashMap::default();
        let renumber = |batch: &Batch| {
            let earlier_inline = inline_count;
            inline_count += batch.inline.len();
            ensure(
                numbered_count + inline_count <= MAX_ENTITIES,
                batch.start,
                "the module has too many metadata nodes",
            )?;
            let kind = |&name| *known_kinds.entry(name).or_insert_with(|| module.metadata.kinds.push(name));
            let kinds = batch.kinds.iter().map(kind).collect();
            let scopes: Option<_> =
                batch.sync_scopes.iter().map(|&name| intern_scope(&mut module.sync_scopes, name)).collect();
            let sync_scopes =
                scopes.ok_or_else(|| fault(batch.start, "the module has too many synchronisation scopes"))?;
            Ok(Self { numbered_count, earlier_inline, fixed_kinds, kinds, sync_scopes })
        };
        batches.iter().map(renumber).collect()
    }

    fn node(&self, id: MdId) -> MdId {
        if id.index() < self.numbered_count { id } else { MdId::new(id.index() + self.earlier_inline) }
    }

    fn kind(&self, kind: MdKind) -> MdKind {
        kind.index().checked_sub(self.fixed_kinds).map_or(kind, |index| self.kinds[index])
    }

    fn apply(&self, batch: &mut Batch) {
        let nodes_move = self.earlier_inline > 0 && !batch.inline.is_empty();
        let kinds_move = self.kinds.iter().zip(self.fixed_kinds..).any(|(kind, index)| kind.index() != index);
        let scopes_move =
            self.sync_scopes.iter().enumerate().any(|(index, scope)| usize::from(scope.0) != index);
        if nodes_move {
            batch.numbered.map_references(|reference| self.metadata(reference));
            batch.inline.map_references(|reference| self.metadata(reference));
            batch
                .named
                .iter_mut()
                .flat_map(|named| &mut named.nodes)
                .for_each(|node| *node = self.node(*node));
        }
        for global in &mut batch.globals {
            global.attachments.iter_mut().for_each(|attachment| *attachment = self.attachment(*attachment));
            global.attachments.sort_by_key(|attachment| attachment.kind);
            if let Some(Function { body: Some(body), .. }) = global.function_mut()
                && (nodes_move || kinds_move || scopes_move)
            {
                body.remap(self);
            }
        }
    }
}

impl Remap for Renumbering {
    fn symbol(&self, symbol: Symbol) -> Symbol {
        symbol
    }

    fn ty(&self, ty: TypeId) -> TypeId {
        ty
    }

    fn constant(&self, constant: Value) -> Value {
        constant
    }

    fn attributes(&self, list: AttrListId) -> AttrListId {
        list
    }

    fn scope(&self, scope: SyncScope) -> SyncScope {
        self.sync_scopes[usize::from(scope.0)]
    }

    fn metadata(&self, reference: MdRef) -> MdRef {
        reference.as_node().map_or(reference, |id| self.node(id).into())
    }

    fn attachment(&self, attachment: Attachment) -> Attachment {
        Attachment { kind: self.kind(attachment.kind), node: self.node(attachment.node) }
    }
}
