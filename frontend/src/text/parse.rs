//! The parser.
//!
//! 1. [`outline`] finds the top-level items and what they define, in parallel.
//! 2. [`scope`] numbers the globals and nodes, and reads the types and attribute groups, which are few.
//! 3. [`batch`] parses all the rest in parallel: with every name known, no item waits for another.
//!
//! Each step reports its first fault in the order of the text, so errors do not depend on the schedule.

mod attributes;
mod batch;
mod body;
mod calls;
mod constants;
mod cursor;
mod globals;
mod instructions;
mod locate;
mod memory;
mod metadata;
mod nodes;
mod outline;
mod scope;
mod types;
mod typing;

use std::borrow::Cow;
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering;

use attrium_ir::{
    AttrList, AttrListId, AttrSetId, Attribute, BodyBuilder, Constant, EntityRef, GlobalId, MdKind, Module,
    Pools, Symbol, Type, TypeId, Value,
};
use rustc_hash::FxHashMap;

use self::cursor::{Cursor, Result, fault};
pub use self::locate::Locator;
use self::outline::Outline;
use self::scope::Scope;
use crate::Error;
use crate::limits::MAX_TEXT_BYTES;

/// Reads a module as it is written: nothing is verified, and only spellings are upgraded.
///
/// `file` names the input in errors, and is the module's `source_filename` unless it states one.
pub fn parse(file: &str, source: &[u8]) -> std::result::Result<Module, Error> {
    if source.len() > MAX_TEXT_BYTES {
        return Err(Error::new(file, "text of 4 GiB or more cannot be read: use bitcode"));
    }
    let attempt = |outline| batch::parse_module(Scope::new(file, source, outline)?);
    attempt(Outline::guess(source))
        .or_else(|_| attempt(Outline::scan(source)))
        .map_err(|fault| Error::at(file, source, fault.offset, fault.message))
}

/// What one thread has already interned, so that it seldom takes a lock of the pools.
#[derive(Default)]
struct Caches {
    types: FxHashMap<Type, TypeId>,
    signatures: FxHashMap<(TypeId, types::Types, bool), TypeId>,
    scalars: FxHashMap<Constant<'static>, Value>,
    sets: FxHashMap<Vec<Attribute>, AttrSetId>,
    lists: FxHashMap<AttrList, AttrListId>,
}

/// Parses items on one thread. It is of no more use after a fault.
struct Parser<'s, 'a> {
    cursor: Cursor<'a>,
    scope: &'s Scope<'a>,
    pools: &'s Pools,
    caches: Caches,
    batch: batch::Batch,
    /// The attachment kinds and the inline expressions that the batch has met.
    kinds: FxHashMap<Cow<'a, [u8]>, MdKind>,
    expressions: FxHashMap<Box<[u64]>, usize>,
    /// How deep the current type is nested, and the current constant or node.
    type_depth: usize,
    depth: usize,
    /// The attributes at the current position.
    attributes: Vec<Attribute>,
    /// The current function.
    return_type: TypeId,
    is_variadic: bool,
    builder: BodyBuilder,
    locals: body::Locals<'a>,
    /// The operands of the current instruction.
    operands: Vec<Value>,
    /// Whether this parse only serves to learn a function's labels, or `inst_starts`.
    is_probe: bool,
    inst_starts: Vec<usize>,
}

impl<'a> Deref for Parser<'_, 'a> {
    type Target = Cursor<'a>;

    #[inline]
    fn deref(&self) -> &Cursor<'a> {
        &self.cursor
    }
}

impl DerefMut for Parser<'_, '_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.cursor
    }
}

impl<'s, 'a> Parser<'s, 'a> {
    fn new(scope: &'s Scope<'a>) -> Self {
        let mut batch = batch::Batch::default();
        batch.sync_scopes.clone_from(&scope.module.sync_scopes);
        Self {
            cursor: Cursor::new(&[], 0),
            scope,
            pools: &scope.module.pools,
            caches: Caches::default(),
            batch,
            kinds: FxHashMap::default(),
            expressions: FxHashMap::default(),
            type_depth: 0,
            depth: 0,
            attributes: Vec::new(),
            return_type: TypeId::VOID,
            is_variadic: false,
            builder: BodyBuilder::default(),
            locals: body::Locals::default(),
            operands: Vec::new(),
            is_probe: false,
            inst_starts: Vec::new(),
        }
    }

    /// A parser that has just read one global.
    fn probe(scope: &'s Scope<'a>, global: GlobalId) -> Result<Self> {
        let mut parser = Self { is_probe: true, ..Self::new(scope) };
        parser.item(&scope.outline.items[scope.global_items[global.index()].0])?;
        Ok(parser)
    }

    /// Reads elements with commas between them, up to and including `close`.
    #[inline]
    fn list(&mut self, close: u8, mut element: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        let mut more = self.peek() != close;
        while more {
            element(self)?;
            more = self.eat(b',');
        }
        if self.eat(close) {
            Ok(())
        } else {
            Err(self.expected(format_args!("',' or '{}'", char::from(close))))
        }
    }

    /// Notes that what has just been read is new in LLVM 23.
    fn needs_llvm_23(&self) {
        // Threads would fight over the cache line if each kept writing it.
        if !self.scope.needs_llvm_23.load(Ordering::Relaxed) {
            self.scope.needs_llvm_23.store(true, Ordering::Relaxed);
        }
    }

    fn symbol(&mut self) -> Result<Symbol> {
        Ok(self.pools.intern_symbol(self.string()?))
    }

    #[cold]
    fn undefined(&mut self, start: usize, what: impl fmt::Display) {
        self.batch.undefined.get_or_insert_with(|| fault(start, format_args!("{what} is not defined")));
    }
}
