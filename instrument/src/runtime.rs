//! The globals that the checks need: the functions of runtime.ll, messages and flags.

use attrium_frontend::link::{Unit, link};
use attrium_frontend::{Error, text, upgrade};
use attrium_ir::walk::globals_used_as_data;
use attrium_ir::{
    Align, AttrKind, Body, ConstantKind, EntityRef, Function, FunctionType, Global, GlobalId, GlobalKind,
    Linkage, MdId, Module, Op, Pools, ThreadLocal, Type, TypeId, UnnamedAddr, Value, Variable,
};
use rustc_hash::{FxHashMap, FxHashSet};

const PREFIX: &str = "__attrium_";

/// The globals to add to a module. Each already has the id that it will get.
pub struct Runtime {
    name: String,
    first: usize,
    added: Vec<Global>,
    by_name: FxHashMap<Vec<u8>, GlobalId>,
    messages: FxHashMap<String, Value>,
    tables: FxHashMap<MdId, [Value; 2]>,
    /// The functions that get checks.
    pub checked: FxHashSet<GlobalId>,
    /// The functions that something other than a direct call names.
    pub address_taken: FxHashSet<GlobalId>,
    /// Whether the target's unwinder calls personalities as the Itanium ABI says, and takes any number of them.
    pub watches_unwinding: bool,
}

/// Whether a function gets checks. Calls cannot be added to the others, or their stack frames are not their own.
pub fn is_checked(module: &Module, id: GlobalId) -> bool {
    let (Some(function), Some(body)) = (module[id].function(), module[id].body()) else { return false };
    let attributes = module.pools.function_attrs(function.attributes);
    module[id].linkage != Linkage::AvailableExternally
        && !attributes.has(AttrKind::Naked)
        && !attributes.has(AttrKind::PresplitCoroutine)
        && !body.insts().any(|inst| matches!(body[inst].op, Op::CatchSwitch { .. } | Op::CleanupPad))
}

impl Runtime {
    pub fn new(name: &str, module: &Module) -> Result<Self, Error> {
        let triple = String::from_utf8_lossy(module.pools.bytes(module.triple));
        let begins = |prefixes: &[&str]| prefixes.iter().any(|prefix| triple.starts_with(prefix));
        if begins(&["nvptx", "amdgcn", "amdgpu", "r600", "spir", "dxil", "bpf"])
            || triple.contains("windows")
            || module.layout.alloca_address_space != 0
            || module.layout.program_address_space != 0
        {
            return Err(Error::new(
                name,
                format!("the checks need a POSIX C library, which the target {triple:?} lacks"),
            ));
        }
        let by_name: FxHashMap<_, _> =
            module.globals.keys().map(|id| (module.name(id).to_vec(), id)).collect();
        if by_name.keys().any(|name| name.starts_with(PREFIX.as_bytes())) {
            return Err(Error::new(name, "the program is already instrumented"));
        }
        Ok(Self {
            name: name.into(),
            first: module.globals.len(),
            added: Vec::new(),
            by_name,
            messages: FxHashMap::default(),
            tables: FxHashMap::default(),
            checked: module.globals.keys().filter(|&id| is_checked(module, id)).collect(),
            address_taken: globals_used_as_data(module).into_iter().collect(),
            watches_unwinding: !begins(&["arm", "thumb", "wasm"]) && !triple.contains("apple"),
        })
    }

    fn add(&mut self, global: Global) -> GlobalId {
        self.added.push(global);
        GlobalId::new(self.first + self.added.len() - 1)
    }

    fn add_local(&mut self, pools: &Pools, name: &[u8], ty: TypeId, kind: GlobalKind) -> &mut Global {
        let name = pools.intern_symbol([PREFIX.as_bytes(), name].concat());
        self.added.push_mut(Global {
            linkage: Linkage::Internal,
            dso_local: true,
            ..Global::new(name, TypeId::PTR, ty, kind)
        })
    }

    fn last(&self) -> Value {
        GlobalId::new(self.first + self.added.len() - 1).into()
    }

    pub fn find(&self, name: &str) -> Option<GlobalId> {
        self.by_name.get(name.as_bytes()).copied()
    }

    /// An intrinsic, or a function of runtime.ll by its name without the prefix; and its type.
    pub fn function(&mut self, pools: &Pools, name: &str, ret: TypeId, params: &[TypeId]) -> (Value, TypeId) {
        let name = if name.starts_with("llvm.") { name.to_owned() } else { [PREFIX, name].concat() };
        let ty =
            pools.intern_type(Type::Function(FunctionType { ret, params: params.into(), variadic: false }));
        let id = self.find(&name).unwrap_or_else(|| {
            let kind = GlobalKind::Function(Function::default());
            let id = self.add(Global::new(pools.intern_symbol(&name), TypeId::PTR, ty, kind));
            self.by_name.insert(name.into(), id);
            id
        });
        (id.into(), ty)
    }

    /// The address of a C string.
    pub fn message(&mut self, pools: &Pools, text: String) -> Value {
        if let Some(&message) = self.messages.get(&text) {
            return message;
        }
        let bytes = [text.as_bytes(), b"\0"].concat();
        let ty = pools.intern_type(Type::Array { element: TypeId::I8, len: bytes.len() as u64 });
        let initializer = Some(pools.intern_constant(ty, ConstantKind::Data(&bytes)));
        let kind = GlobalKind::Variable(Variable { initializer, constant: true, ..Variable::default() });
        let global = self.add_local(pools, format!("message.{}", self.added.len()).as_bytes(), ty, kind);
        (global.linkage, global.unnamed_addr, global.align) =
            (Linkage::Private, UnnamedAddr::Global, Some(Align::ONE));
        self.messages.insert(text, self.last());
        self.last()
    }

    /// The address and the length of a table of the functions in a `!callees` list. All its calls share that.
    pub fn callees(&mut self, module: &Module, list: MdId) -> Option<[Value; 2]> {
        if let Some(&table) = self.tables.get(&list) {
            return Some(table);
        }
        let (pools, listed) =
            (&module.pools, module.metadata.tuple(list)?.iter().filter_map(|it| it.as_constant()));
        let callees: Vec<Value> =
            listed.filter(|&it| module.constant_type(it) == Some(TypeId::PTR)).collect();
        let ty = pools.intern_type(Type::Array { element: TypeId::PTR, len: callees.len() as u64 });
        let initializer = Some(attrium_ir::canonical::aggregate(pools, ty, &callees));
        let kind = GlobalKind::Variable(Variable { initializer, constant: true, ..Variable::default() });
        self.add_local(pools, format!("callees.{}", self.added.len()).as_bytes(), ty, kind);
        let table = [self.last(), pools.int(TypeId::I64, callees.len() as i64)];
        self.tables.insert(list, table);
        Some(table)
    }

    /// A new `i1` that starts out false. Its address is like no other.
    pub fn flag(&mut self, pools: &Pools, thread_local: ThreadLocal) -> Value {
        let kind = GlobalKind::Variable(Variable {
            initializer: Some(pools.zero(TypeId::I1)),
            ..Variable::default()
        });
        let name = format!("flag.{}", self.added.len());
        self.add_local(pools, name.as_bytes(), TypeId::I1, kind).thread_local = thread_local;
        self.last()
    }

    /// A new personality. The linker merges the references to personalities of one name, even across
    /// objects, so the name comes from what tells this one from the others.
    pub fn personality(&mut self, module: &Module, function: GlobalId, body: Body) -> Value {
        use std::hash::BuildHasher;
        let pools = &module.pools;
        let identity =
            (pools.bytes(module.source_filename), module.name(function), function.index(), self.added.len());
        let name = format!("personality.{:016x}", rustc_hash::FxBuildHasher.hash_one(identity));
        let signature = FunctionType { ret: TypeId::I32, params: body.arg_types().into(), variadic: false };
        let kind = GlobalKind::Function(Function { body: Some(Box::new(body)), ..Function::default() });
        self.add_local(pools, name.as_bytes(), pools.intern_type(Type::Function(signature)), kind);
        self.last()
    }

    pub fn add_globals(&mut self, module: &mut Module) {
        self.added.drain(..).for_each(|global| _ = module.globals.push(global));
    }

    pub fn link_into(self, module: &mut Module) -> Result<(), Error> {
        let target = format!("target datalayout = \"{}\"\n", module.layout.text());
        let mut runtime = text::parse("runtime.ll", (target + include_str!("runtime.ll")).as_bytes())?;
        runtime.triple = runtime.pools.intern_symbol(module.pools.bytes(module.triple));
        upgrade::upgrade(&mut runtime);
        *module = link(vec![Unit::new(self.name, std::mem::take(module)), Unit::new("runtime.ll", runtime)])?
            .module;
        Ok(())
    }
}
