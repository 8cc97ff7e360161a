//! A whole program, or one translation unit of it.

use std::borrow::Cow;
use std::ops::{Index, Range};

use crate::{
    Body, Comdat, ComdatId, DataLayout, FunctionType, Global, GlobalId, Metadata, Pools, PrimaryMap, Release,
    Symbol, TypeId, Value, ValueKind,
};

/// An LLVM module.
pub struct Module {
    /// Its interned strings, types, constants and attributes.
    pub pools: Pools,
    /// The LLVM that it is for.
    pub release: Release,
    /// `source_filename`
    pub source_filename: Symbol,
    /// `target triple`
    pub triple: Symbol,
    /// `target datalayout`
    pub layout: DataLayout,
    /// The lines of `module asm`, each ending in a newline. Only [`Self::append_asm`] may change them.
    pub asm: Vec<u8>,
    /// How those lines are divided: see [`Self::asm_parts`].
    pub asm_fragments: Vec<AsmFragment>,
    /// The names of the synchronisation scopes, indexed by [`SyncScope`](crate::SyncScope).
    pub sync_scopes: Vec<Symbol>,
    /// Its comdats.
    pub comdats: PrimaryMap<ComdatId, Comdat>,
    /// Its globals. Those of one kind are in the order of the input.
    pub globals: PrimaryMap<GlobalId, Global>,
    /// Its metadata.
    pub metadata: Metadata,
}

/// The keys and values in `module asm(target_cpu: "...", ...)`.
pub type AsmProperties = Vec<(Vec<u8>, Vec<u8>)>;

/// Lines of [`Module::asm`] that have the same properties.
#[derive(Clone, Debug)]
pub struct AsmFragment {
    bytes: Range<usize>,
    properties: AsmProperties,
}

impl Default for Module {
    fn default() -> Self {
        let pools = Pools::default();
        Self {
            release: Release::default(),
            source_filename: Symbol::EMPTY,
            triple: Symbol::EMPTY,
            layout: DataLayout::default(),
            asm: Vec::new(),
            asm_fragments: Vec::new(),
            sync_scopes: vec![pools.intern_symbol("singlethread"), Symbol::EMPTY],
            comdats: PrimaryMap::new(),
            globals: PrimaryMap::new(),
            metadata: Metadata::new(&pools),
            pools,
        }
    }
}

impl Index<GlobalId> for Module {
    type Output = Global;

    #[inline]
    fn index(&self, id: GlobalId) -> &Global {
        &self.globals[id]
    }
}

impl Module {
    /// A global's name, without `@`; empty if it has none.
    #[inline]
    pub fn name(&self, id: GlobalId) -> &[u8] {
        self.pools.bytes(self[id].name)
    }

    /// A global's name, for messages.
    pub fn display_name(&self, id: GlobalId) -> Cow<'_, str> {
        String::from_utf8_lossy(self.name(id))
    }

    /// The global called `name`. This scans them all: build a map to look up many.
    pub fn find_global(&self, name: impl AsRef<[u8]>) -> Option<GlobalId> {
        let name = self.pools.find_symbol(name).filter(|name| !name.is_empty())?;
        self.globals.iter().find(|(_, global)| global.name == name).map(|(id, _)| id)
    }

    /// The function definitions, in order.
    pub fn definitions(&self) -> impl Iterator<Item = (GlobalId, &Body)> {
        self.globals.iter().filter_map(|(id, global)| Some((id, global.body()?)))
    }

    /// For a loop over the globals that has come to `id`: starts to load the next bodies.
    #[doc(hidden)]
    pub fn prefetch_after(&self, id: GlobalId) {
        let body = |distance| self.globals.get(GlobalId(id.0 + distance))?.body();
        body(2).inspect(|&body| crate::prefetch::prefetch(body));
        body(1).inspect(|body| body.prefetch());
    }

    /// The signature of a function.
    #[inline]
    pub fn signature(&self, id: GlobalId) -> Option<&FunctionType> {
        self.pools.function_type(self[id].value_type)
    }

    /// The type of a global's address or of another constant.
    #[inline]
    pub fn constant_type(&self, value: Value) -> Option<TypeId> {
        match value.kind() {
            ValueKind::Global(id) => Some(self[id].ty),
            ValueKind::Const(id) => Some(self.pools.constant_type(id)),
            _ => None,
        }
    }

    /// The type of an operand in `body`.
    #[inline(always)]
    pub fn type_of(&self, body: &Body, value: Value) -> TypeId {
        // Most are results, and a test for that is much cheaper than a call and a jump table.
        if let Some(id) = value.as_inst() { body[id].ty } else { self.type_of_any(body, value) }
    }

    fn type_of_any(&self, body: &Body, value: Value) -> TypeId {
        match value.kind() {
            ValueKind::Inst(id) => body[id].ty,
            ValueKind::Arg(position) => body.arg_types()[position as usize],
            ValueKind::Global(id) => self[id].ty,
            ValueKind::Const(id) => self.pools.constant_type(id),
            ValueKind::Block(_) => TypeId::LABEL,
            ValueKind::Metadata(_) => TypeId::METADATA,
            ValueKind::Index(_) => TypeId::I32,
        }
    }

    /// Adds lines to the module's assembly.
    pub fn append_asm(&mut self, text: &[u8], properties: AsmProperties) {
        if text.is_empty() {
            return;
        }
        let start = self.asm.len();
        self.asm.extend_from_slice(text);
        if !text.ends_with(b"\n") {
            self.asm.push(b'\n');
        }
        match self.asm_fragments.last_mut() {
            Some(last) if last.properties == properties => last.bytes.end = self.asm.len(),
            _ => self.asm_fragments.push(AsmFragment { bytes: start..self.asm.len(), properties }),
        }
    }

    /// All of the module's assembly, cut where the properties change.
    pub fn asm_parts(&self) -> impl Iterator<Item = (&[u8], &AsmProperties)> {
        self.asm_fragments.iter().map(|part| (&self.asm[part.bytes.clone()], &part.properties))
    }
}
