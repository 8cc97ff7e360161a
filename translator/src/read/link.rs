//! Puts lowered functions into the module, with the declarations and the metadata that they need.

use attrium_ir::{
    BodyBuilder, CastOp, ConstantExpr, ConstantKind, EntityRef, Flags, Function, Global, GlobalId,
    GlobalKind, InstId, Linkage, MdId, Op, StructBody, Symbol, Type, TypeId, UnnamedAddr, Value, Variable,
    canonical,
};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::code::{Code, Import};
use super::context::Context;

/// Where clang puts the strings of annotations.
pub const ANNOTATION_SPACE: u32 = 1;

/// The index of the SPIR-V instruction that each global, and each instruction of a body, comes from.
pub struct Origins {
    globals: Vec<u32>,
    bodies: FxHashMap<GlobalId, Vec<u32>>,
}

impl Origins {
    pub fn of(&self, global: Option<GlobalId>, inst: Option<InstId>) -> Option<u32> {
        match inst {
            Some(inst) => self.bodies.get(&global?)?.get(inst.index()).copied(),
            None => self.globals.get(global?.index()).copied(),
        }
    }
}

struct Linker<'l, 'b> {
    context: &'l mut Context<'b>,
    symbols: FxHashMap<Symbol, GlobalId>,
    resolved: FxHashMap<Import, GlobalId>,
}

impl Context<'_> {
    pub(super) fn link(&mut self, mut functions: Vec<(GlobalId, Code)>) -> Origins {
        let own_globals = self.module.globals.len();
        let symbols = self.module.globals.iter().map(|(id, global)| (global.name, id)).collect();
        let mut linker = Linker { context: self, symbols, resolved: FxHashMap::default() };
        let links: Vec<_> = functions.iter_mut().map(|(global, code)| linker.link(*global, code)).collect();
        linker.annotate_globals();

        let (module, locations) = (&self.module, &self.locations);
        let assemble =
            |builder: &mut BodyBuilder, ((id, code), link): ((GlobalId, Code), (Vec<GlobalId>, usize))| {
                let (imports, first_node) = link;
                let params = module.signature(id).map_or(&[][..], |signature| &signature.params);
                let global = |id: GlobalId| id.index().checked_sub(own_globals).map_or(id, |at| imports[at]);
                (
                    id,
                    code.assemble(builder, params, locations, global, |node| {
                        MdId::new(first_node + node.index())
                    }),
                )
            };
        let assembled: Vec<_> =
            functions.into_par_iter().zip(links).map_init(BodyBuilder::default, assemble).collect();
        let mut bodies = FxHashMap::default();
        for (id, (body, origins)) in assembled {
            if let Some(function) = self.module.globals[id].function_mut() {
                function.body = Some(Box::new(body));
            }
            bodies.insert(id, origins);
        }
        Origins { globals: std::mem::take(&mut self.global_origins), bodies }
    }
}

impl Linker<'_, '_> {
    /// The globals that `code` imports, and the id of its first node.
    fn link(&mut self, function: GlobalId, code: &mut Code) -> (Vec<GlobalId>, usize) {
        let imports = code.imports.iter().map(|&import| self.resolve(import)).collect();
        let Context { module, global_origins, .. } = self.context;
        global_origins.resize(module.globals.len(), global_origins[function.index()]);
        let first = module.metadata.node_count();
        let mut chunk = std::mem::take(&mut code.metadata);
        chunk.map_references(|each| {
            each.as_node().map_or(each, |node| MdId::new(first + node.index()).into())
        });
        module.metadata.append(chunk);
        (imports, first)
    }

    fn resolve(&mut self, import: Import) -> GlobalId {
        if let Some(&known) = self.resolved.get(&import) {
            return known;
        }
        let id = match import {
            Import::Function { name, ty, calling_conv, attributes } => {
                let kind = GlobalKind::Function(Function { calling_conv, attributes, ..Function::default() });
                self.declare(Global::new(name, TypeId::PTR, ty, kind))
            }
            Import::Variable { name, ty, value_type } => {
                let kind = GlobalKind::Variable(Variable { constant: true, ..Variable::default() });
                self.declare(Global::new(name, ty, value_type, kind))
            }
            Import::Text(text) => {
                let pools = self.context.pools();
                let bytes = [pools.bytes(text), b"\0"].concat();
                let ty = pools.intern_type(Type::Array { element: TypeId::I8, len: bytes.len() as u64 });
                self.define(".annotation", Linkage::Private, ty, canonical::data(pools, ty, &bytes))
            }
        };
        self.resolved.insert(import, id);
        id
    }

    /// The module's own global of that name and type, or else `wanted`.
    fn declare(&mut self, wanted: Global) -> GlobalId {
        let Context { module, global_names, .. } = self.context;
        let name = wanted.name;
        let unique = module.pools.intern_symbol(global_names.take(module.pools.bytes(name)));
        let mut wanted = Global { name: unique, ..wanted };
        if let Some(&id) = self.symbols.get(&name) {
            let other = &mut module.globals[id];
            if other.linkage.is_local() {
                std::mem::swap(&mut other.name, &mut wanted.name);
                self.symbols.insert(unique, id);
            } else if (other.ty, other.value_type) == (wanted.ty, wanted.value_type) {
                return id;
            }
        }
        let name = wanted.name;
        let id = module.globals.push(wanted);
        self.symbols.insert(name, id);
        id
    }

    /// Adds a variable that only describes the program.
    fn define(&mut self, name: &str, linkage: Linkage, ty: TypeId, initializer: Value) -> GlobalId {
        let Context { module, global_names, .. } = self.context;
        let (pools, is_private) = (&module.pools, linkage == Linkage::Private);
        let name = pools.intern_symbol(global_names.take(name.as_bytes()));
        let variable =
            Variable { initializer: Some(initializer), constant: is_private, ..Variable::default() };
        module.globals.push(Global {
            linkage,
            dso_local: is_private,
            unnamed_addr: if is_private { UnnamedAddr::Global } else { UnnamedAddr::None },
            section: pools.intern_symbol("llvm.metadata"),
            ..Global::new(name, pools.ptr_type(ANNOTATION_SPACE), ty, GlobalKind::Variable(variable))
        })
    }

    fn annotate_globals(&mut self) {
        let annotations = std::mem::take(&mut self.context.global_annotations);
        if annotations.is_empty() {
            return;
        }
        let texts: Vec<GlobalId> =
            annotations.iter().map(|each| self.resolve(Import::Text(each.1))).collect();
        let (module, pools) = (&self.context.module, self.context.pools());
        let pointer = pools.ptr_type(ANNOTATION_SPACE);
        let fields = [pointer, pointer, pointer, TypeId::I32, pointer].into();
        let element = pools.intern_type(Type::Struct(StructBody { fields, packed: false }));
        let entry = |(&(global, _), text): (&(GlobalId, Symbol), GlobalId)| {
            let (op, operands) = (Op::Cast(CastOp::AddrSpaceCast), &[global.into()]);
            let cast =
                ConstantKind::Expr(ConstantExpr { op, flags: Flags::empty(), operands, in_range: None });
            let address = if module[global].ty == pointer {
                global.into()
            } else {
                pools.intern_constant(pointer, cast)
            };
            let null = pools.zero(pointer);
            canonical::aggregate(pools, element, &[address, text.into(), null, pools.zero(TypeId::I32), null])
        };
        let entries: Vec<Value> = annotations.iter().zip(texts).map(entry).collect();
        let ty = pools.intern_type(Type::Array { element, len: entries.len() as u64 });
        self.define(
            "llvm.global.annotations",
            Linkage::Appending,
            ty,
            canonical::aggregate(pools, ty, &entries),
        );
    }
}
