//! Translates the ids of one input to those of the linked module.
//!
//! Each string, type, constant and attribute is interned on its first use and then remembered. Threads
//! that race on one entry intern the same thing and so store the same id, which is why no lock is needed.

use std::sync::atomic::{AtomicU32, Ordering};

use attrium_ir::metadata::{MdChunk, MdRefKind, NamedMetadata};
use attrium_ir::{
    Attachment, AttrKind, AttrList, AttrListId, AttrSetId, Attribute, ComdatId, ConstantExpr, ConstantKind,
    EntityRef, FunctionType, Global, GlobalId, GlobalKind, InlineAsm, MdId, MdKind, MdRef, Metadata, Module,
    Pools, Remap, StructBody, Symbol, SyncScope, Type, TypeId, Value, ValueKind,
};
use rayon::prelude::*;
use smallvec::SmallVec;

/// How many metadata nodes one task moves.
const NODES_PER_TASK: usize = 1 << 14;

/// New ids by old index. Zero means "not yet", so ids are stored plus one.
pub(super) struct IdMap(Box<[AtomicU32]>);

impl IdMap {
    fn new(len: usize) -> Self {
        Self((0..len).map(|_| AtomicU32::new(0)).collect())
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<u32> {
        self.0[index].load(Ordering::Acquire).checked_sub(1)
    }

    pub fn set(&self, index: usize, id: u32) {
        self.0[index].store(id + 1, Ordering::Release);
    }

    #[inline]
    fn get_or(&self, index: usize, make: impl FnOnce() -> u32) -> u32 {
        self.get(index).unwrap_or_else(|| self.fill(index, make))
    }

    #[inline(never)]
    fn fill(&self, index: usize, make: impl FnOnce() -> u32) -> u32 {
        let id = make();
        self.set(index, id);
        id
    }

    #[inline]
    fn entity<K: EntityRef>(&self, old: K, make: impl FnOnce() -> K) -> K {
        K::new(self.get_or(old.index(), || make().index() as u32) as usize)
    }
}

/// What became of one global.
#[derive(Clone, Copy)]
pub(super) struct Target {
    /// What its uses now refer to.
    pub address: Value,
    /// Where its own definition went, which may be a private copy if another won the name.
    pub definition: Option<GlobalId>,
}

/// The translation of one input. The linker fills in the public parts before anything reads them.
pub(super) struct Tables {
    symbols: IdMap,
    pub types: IdMap,
    constants: IdMap,
    attr_sets: IdMap,
    attr_lists: IdMap,
    pub globals: Vec<Target>,
    pub scopes: Vec<SyncScope>,
    pub kinds: Vec<MdKind>,
    pub first_node: MdId,
}

impl Tables {
    pub fn new(module: &Module) -> Self {
        let pools = &module.pools;
        Self {
            symbols: IdMap::new(pools.symbol_count()),
            types: IdMap::new(pools.type_count()),
            constants: IdMap::new(pools.constant_count()),
            attr_sets: IdMap::new(pools.attr_set_count()),
            attr_lists: IdMap::new(pools.attr_list_count()),
            globals: Vec::new(),
            scopes: Vec::new(),
            kinds: Vec::new(),
            first_node: MdId::new(0),
        }
    }
}

/// A type with its parts mapped. An identified struct has no parts, in this sense.
pub(super) fn map_type(
    from: &Pools,
    to: &Pools,
    ty: TypeId,
    mut part: impl FnMut(TypeId) -> TypeId,
) -> TypeId {
    let mut all = |types: &[TypeId]| types.iter().copied().map(&mut part).collect();
    to.intern_type(match *from.ty(ty) {
        Type::Vector { element, len, scalable } => Type::Vector { element: part(element), len, scalable },
        Type::Array { element, len } => Type::Array { element: part(element), len },
        Type::Struct(StructBody { ref fields, packed }) => {
            Type::Struct(StructBody { fields: all(fields), packed })
        }
        Type::Function(FunctionType { ret, ref params, variadic }) => {
            Type::Function(FunctionType { params: all(params), ret: part(ret), variadic })
        }
        Type::Target { name, ref types, ref ints } => {
            Type::Target { name: to.intern_symbol(from.bytes(name)), types: all(types), ints: ints.clone() }
        }
        Type::Named(_) => unreachable!("identified structs are merged before anything moves"),
        ref plain => plain.clone(),
    })
}

#[derive(Clone, Copy)]
pub(super) struct Mover<'a> {
    from: &'a Pools,
    pub to: &'a Pools,
    tables: &'a Tables,
}

impl<'a> Mover<'a> {
    pub fn new(from: &'a Pools, to: &'a Pools, tables: &'a Tables) -> Self {
        Self { from, to, tables }
    }

    /// Moves all that a global holds but its name and comdat.
    pub fn global(&self, global: &mut Global, comdat: Option<ComdatId>) {
        let is_intrinsic = self.from.bytes(global.name).starts_with(b"llvm.");
        let constant = |value: &mut Option<Value>| *value = value.map(|value| self.constant(value));
        (global.ty, global.value_type) = (self.ty(global.ty), self.ty(global.value_type));
        (global.section, global.partition) = (self.symbol(global.section), self.symbol(global.partition));
        global.comdat = comdat;
        global.attachments.iter_mut().for_each(|attachment| *attachment = self.attachment(*attachment));
        match &mut global.kind {
            GlobalKind::Function(function) => {
                function.attributes = if is_intrinsic {
                    self.attr_list(function.attributes)
                } else {
                    self.attributes(function.attributes)
                };
                function.gc = self.symbol(function.gc);
                [&mut function.prefix, &mut function.prologue, &mut function.personality]
                    .into_iter()
                    .for_each(constant);
                if let Some(body) = &mut function.body {
                    body.remap(self);
                }
            }
            GlobalKind::Variable(variable) => {
                constant(&mut variable.initializer);
                variable.code_model = self.symbol(variable.code_model);
                variable.attributes = self.attr_set(variable.attributes);
            }
            GlobalKind::Alias(target) | GlobalKind::IFunc(target) => *target = self.aliasee(*target),
        }
    }

    /// An alias names the definition that stood beside it, even if that lost its own name to another.
    fn aliasee(&self, value: Value) -> Value {
        match value.kind() {
            ValueKind::Global(id) => {
                let target = self.tables.globals[id.index()];
                target.definition.map_or(target.address, Value::from)
            }
            _ => self.rebuild(value, &|operand| self.aliasee(operand)),
        }
    }

    fn rebuild(&self, value: Value, operand: &dyn Fn(Value) -> Value) -> Value {
        let Some(constant) = value.as_const().map(|id| self.from.constant(id)) else { return value };
        let operands: SmallVec<[Value; 8]> = constant.kind.operands().iter().copied().map(operand).collect();
        let target = |id: GlobalId| self.tables.globals[id.index()];
        let renamed =
            |id, wrap: fn(GlobalId) -> ConstantKind<'static>| target(id).address.as_global().map(wrap);
        let kind = match constant.kind {
            ConstantKind::Aggregate(_) => Some(ConstantKind::Aggregate(&operands)),
            ConstantKind::PtrAuth(_) => Some(ConstantKind::PtrAuth(&operands)),
            ConstantKind::Splat(_) => Some(ConstantKind::Splat(operands[0])),
            ConstantKind::Expr(expr) => Some(ConstantKind::Expr(ConstantExpr {
                op: expr.op.remapped(self),
                operands: &operands,
                ..expr
            })),
            ConstantKind::BlockAddress(function, block) => {
                target(function).definition.map(|function| ConstantKind::BlockAddress(function, block))
            }
            ConstantKind::DsoLocalEquivalent(id) => renamed(id, ConstantKind::DsoLocalEquivalent),
            ConstantKind::NoCfi(id) => renamed(id, ConstantKind::NoCfi),
            ConstantKind::InlineAsm(asm) => Some(ConstantKind::InlineAsm(InlineAsm {
                function_type: self.ty(asm.function_type),
                text: self.symbol(asm.text),
                constraints: self.symbol(asm.constraints),
                ..asm
            })),
            plain @ (ConstantKind::Int(_)
            | ConstantKind::WideInt(_)
            | ConstantKind::Float(_)
            | ConstantKind::Zero
            | ConstantKind::Undef
            | ConstantKind::Poison
            | ConstantKind::Data(_)) => Some(plain),
        };
        match (kind, constant.kind) {
            (None, ConstantKind::DsoLocalEquivalent(id) | ConstantKind::NoCfi(id)) => target(id).address,
            // Only metadata can still name a block of a function that was dropped.
            _ => self.to.intern_constant(self.ty(constant.ty), kind.unwrap_or(ConstantKind::Poison)),
        }
    }

    fn attribute(&self, attribute: &Attribute) -> Attribute {
        match *attribute {
            Attribute::Type(kind, ty) => Attribute::Type(kind, self.ty(ty)),
            Attribute::Range(lower, upper) => Attribute::Range(self.constant(lower), self.constant(upper)),
            Attribute::Unknown(text) => Attribute::Unknown(self.symbol(text)),
            Attribute::UnknownTyped(name, ty) => Attribute::UnknownTyped(self.symbol(name), self.ty(ty)),
            Attribute::String(key, value) => Attribute::String(self.symbol(key), self.symbol(value)),
            Attribute::Flag(_) | Attribute::Int(..) | Attribute::Initializes(_) => attribute.clone(),
        }
    }

    fn attr_set(&self, set: AttrSetId) -> AttrSetId {
        self.tables.attr_sets.entity(set, || {
            self.to.intern_attr_set(
                self.from.attr_set(set).as_slice().iter().map(|a| self.attribute(a)).collect(),
            )
        })
    }

    fn attr_list(&self, list: AttrListId) -> AttrListId {
        self.to.intern_attr_list(self.moved_list(list))
    }

    fn moved_list(&self, list: AttrListId) -> AttrList {
        let AttrList { function, ret, params } = self.from.attr_list(list);
        let params = params.iter().map(|&set| self.attr_set(set)).collect();
        AttrList { function: self.attr_set(*function), ret: self.attr_set(*ret), params }
    }

    fn node(&self, id: MdId) -> MdId {
        MdId::new(self.tables.first_node.index() + id.index())
    }

    /// Every node, in order, in chunks that are to be appended.
    pub fn nodes(&self, metadata: &Metadata) -> Vec<MdChunk> {
        let count = metadata.node_count();
        let chunk = |task: usize| {
            let mut chunk = MdChunk::default();
            for index in task * NODES_PER_TASK..count.min((task + 1) * NODES_PER_TASK) {
                chunk.push_copy(metadata.node(MdId::new(index)), |reference| self.metadata(reference));
            }
            chunk
        };
        (0..count.div_ceil(NODES_PER_TASK)).into_par_iter().map(chunk).collect()
    }

    pub fn named_metadata(&self, module: &Module) -> Vec<NamedMetadata> {
        let moved = |named: &NamedMetadata| NamedMetadata {
            name: self.symbol(named.name),
            nodes: named.nodes.iter().map(|&node| self.node(node)).collect(),
        };
        module.metadata.named.iter().map(moved).collect()
    }
}

impl Remap for Mover<'_> {
    #[inline]
    fn symbol(&self, symbol: Symbol) -> Symbol {
        self.tables.symbols.entity(symbol, || self.to.intern_symbol(self.from.bytes(symbol)))
    }

    #[inline]
    fn ty(&self, ty: TypeId) -> TypeId {
        self.tables.types.entity(ty, || map_type(self.from, self.to, ty, |part| self.ty(part)))
    }

    #[inline]
    fn constant(&self, constant: Value) -> Value {
        if let Some(id) = constant.as_global() {
            return self.tables.globals[id.index()].address;
        }
        let Some(index) = constant.as_const().and_then(|id| id.pool_index()) else { return constant };
        let make = || self.rebuild(constant, &|operand| self.constant(operand)).to_bits();
        Value::from_bits(self.tables.constants.get_or(index, make))
    }

    /// Drops `nocallback`: it promises not to call back into the caller's module, which is about to grow.
    #[inline]
    fn attributes(&self, list: AttrListId) -> AttrListId {
        self.tables.attr_lists.entity(list, || {
            let mut list = self.moved_list(list);
            let set = self.to.attr_set(list.function);
            if set.has(AttrKind::NoCallback) {
                let others = set.as_slice().iter().filter(|a| a.kind() != Some(AttrKind::NoCallback));
                list.function = self.to.intern_attr_set(others.cloned().collect());
            }
            self.to.intern_attr_list(list)
        })
    }

    #[inline]
    fn scope(&self, scope: SyncScope) -> SyncScope {
        self.tables.scopes[usize::from(scope.0)]
    }

    #[inline]
    fn metadata(&self, reference: MdRef) -> MdRef {
        match reference.kind() {
            MdRefKind::Null => reference,
            MdRefKind::Node(id) => self.node(id).into(),
            MdRefKind::String(text) => self.symbol(text).into(),
            MdRefKind::Constant(value) => MdRef::constant(self.constant(value)),
        }
    }

    #[inline]
    fn attachment(&self, Attachment { kind, node }: Attachment) -> Attachment {
        Attachment { kind: self.tables.kinds[kind.index()], node: self.node(node) }
    }
}
