//! The classes of pointers within one global, by union-find.

use attrium_engine::Lattice;
use attrium_ir::{Body, CastOp, EntityRef, GlobalId, InstId, Module, Op, TypeId, Value, ValueKind};
use rustc_hash::FxHashMap;

use super::{BestHint, CELLS_PER_SLOT, Hint, Pointee, Strength, best_of};
use crate::write::metadata::Kinds;
use crate::write::recognize::{Builtin, underlying_global};

/// The node of a function's result, or of a variable's address. The arguments and the instructions follow.
pub const RESULT: u32 = 0;

const NONE: u32 = u32::MAX;

/// That a class is a parameter, a result or a variable of `owner`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Link {
    pub root: u32,
    pub cell: u32,
    pub owner: u32,
}

#[derive(Clone, Copy)]
struct Node {
    parent: u32,
    content: u32,
    hint: BestHint,
}

/// Once built, every node's parent and content is a root.
pub struct Classes {
    nodes: Vec<Node>,
    first_inst: u32,
    /// Sorted.
    links: Vec<Link>,
}

impl Classes {
    pub fn new(
        module: &Module,
        kinds: &Kinds,
        builtins: &[Option<Builtin<'_>>],
        first_cells: &[u32],
        id: GlobalId,
    ) -> Self {
        let first_inst = 1 + module.signature(id).map_or(0, |signature| signature.params.len() as u32);
        let count = first_inst + module[id].body().map_or(0, |body| body.inst_count() as u32);
        let nodes =
            (0..count).map(|parent| Node { parent, content: NONE, hint: BestHint::default() }).collect();
        let classes = Self { nodes, first_inst, links: Vec::new() };
        let mut gatherer = Gatherer {
            module,
            builtins,
            first_cells,
            id,
            classes,
            hints: 0,
            variables: FxHashMap::default(),
        };
        gatherer.declaration(kinds);
        if let Some(body) = module[id].body() {
            body.insts().for_each(|inst| gatherer.instruction(body, inst));
        }
        gatherer.finish()
    }

    pub fn node_of(&self, value: Value) -> Option<u32> {
        match value.kind() {
            ValueKind::Arg(position) => Some(1 + position),
            ValueKind::Inst(inst) => Some(self.first_inst + inst.as_u32()),
            _ => None,
        }
    }

    pub fn root_of(&self, node: u32) -> u32 {
        self.nodes[node as usize].parent
    }

    pub(super) fn hint(&self, root: u32) -> BestHint {
        self.nodes[root as usize].hint
    }

    pub fn content(&self, root: u32) -> Option<u32> {
        Some(self.nodes[root as usize].content).filter(|&content| content != NONE)
    }

    pub fn links(&self) -> &[Link] {
        &self.links
    }

    /// Takes what the solve has found.
    pub(super) fn adopt(&mut self, cells: &[BestHint]) {
        for links in self.links.chunk_by(|a, b| a.root == b.root) {
            let hint = &mut self.nodes[links[0].root as usize].hint;
            *hint = hint.or_shared(best_of(links.iter().map(|link| cells[link.cell as usize])));
        }
    }
}

pub struct Gatherer<'a> {
    pub module: &'a Module,
    pub builtins: &'a [Option<Builtin<'a>>],
    first_cells: &'a [u32],
    pub id: GlobalId,
    classes: Classes,
    hints: u32,
    /// The nodes of the variables that are used.
    variables: FxHashMap<GlobalId, u32>,
}

impl Gatherer<'_> {
    fn add_node(&mut self) -> u32 {
        let parent = self.classes.nodes.len() as u32;
        self.classes.nodes.push(Node { parent, content: NONE, hint: BestHint::default() });
        parent
    }

    fn find(&mut self, mut node: u32) -> u32 {
        let nodes = &mut self.classes.nodes;
        while nodes[node as usize].parent != node {
            nodes[node as usize].parent = nodes[nodes[node as usize].parent as usize].parent;
            node = nodes[node as usize].parent;
        }
        node
    }

    /// Merges two classes, and so their contents too.
    pub fn unite(&mut self, mut a: u32, mut b: u32) {
        loop {
            let (kept, merged) = (self.find(a), self.find(b));
            if kept == merged {
                return;
            }
            let (kept, merged) = (kept.min(merged), kept.max(merged));
            let Node { content, hint, .. } = self.classes.nodes[merged as usize];
            self.classes.nodes[merged as usize].parent = kept;
            let kept = &mut self.classes.nodes[kept as usize];
            kept.hint.join(&hint);
            if kept.content == NONE || content == NONE {
                kept.content = kept.content.min(content);
                return;
            }
            (a, b) = (kept.content, content);
        }
    }

    pub fn content(&mut self, node: u32) -> u32 {
        let root = self.find(node) as usize;
        if self.classes.nodes[root].content == NONE {
            self.classes.nodes[root].content = self.add_node();
        }
        self.classes.nodes[root].content
    }

    pub(super) fn hint(&mut self, node: u32, strength: Strength, meaning: Pointee) {
        self.hints += 1;
        let (root, origin) = (self.find(node), (self.id.as_u32(), self.hints));
        self.classes.nodes[root as usize].hint.join(&BestHint(Some(Hint { strength, origin, meaning })));
    }

    /// Ties `node` to the result of `owner`, which is slot 0, or to one of its parameters.
    pub fn link(&mut self, node: u32, owner: GlobalId, slot: usize) {
        let cell = self.first_cells[owner.index()] + (slot * CELLS_PER_SLOT) as u32;
        let (content, owner) = (self.content(node), owner.as_u32());
        self.classes
            .links
            .extend([Link { root: node, cell, owner }, Link { root: content, cell: cell + 1, owner }]);
    }

    /// The node of a pointer, unless it is a constant that says nothing.
    pub fn node(&mut self, value: Value) -> Option<u32> {
        self.classes.node_of(value).or_else(|| {
            let variable =
                underlying_global(self.module, value).filter(|&id| self.module[id].variable().is_some())?;
            if !self.variables.contains_key(&variable) {
                let node = self.add_node();
                self.link(node, variable, 0);
                self.variables.insert(variable, node);
            }
            Some(self.variables[&variable])
        })
    }

    fn unite_with(&mut self, node: u32, value: Value) {
        if let Some(other) = self.node(value) {
            self.unite(node, other);
        }
    }

    /// Records that `value`, of type `ty`, is loaded or stored through `pointer`.
    fn access(&mut self, pointer: Value, value: Value, ty: TypeId) {
        let Some(pointer) = self.node(pointer) else { return };
        self.hint(pointer, Strength::Accessed, Pointee::PointsTo(ty));
        if self.module.pools.is_pointer(ty) {
            let content = self.content(pointer);
            self.unite_with(content, value);
        }
    }

    fn instruction(&mut self, body: &Body, inst: InstId) {
        let (module, pools) = (self.module, &self.module.pools);
        let (node, gives_pointer) =
            (self.classes.first_inst + inst.as_u32(), pools.is_pointer(body[inst].ty));
        match (body[inst].op, body.operands(inst)) {
            (Op::Alloca { allocated, .. }, _) => {
                self.hint(node, Strength::Declared, Pointee::PointsTo(allocated))
            }
            (Op::Load(_), &[pointer]) => self.access(pointer, inst.into(), body[inst].ty),
            (Op::Store(_), &[value, pointer])
            | (Op::AtomicRmw(..) | Op::CmpXchg(..), &[pointer, value, ..]) => {
                self.access(pointer, value, module.type_of(body, value));
            }
            // LLVM spells every constant offset in bytes, so those say nothing.
            (Op::Gep(source), &[base, ref indices @ ..]) if gives_pointer && source != TypeId::I8 => {
                let step = |ty, &index| pools.element_type(ty, pools.as_unsigned(index).unwrap_or(0));
                if let Some(target) = indices.iter().skip(1).try_fold(source, step) {
                    self.hint(node, Strength::Indexed, Pointee::PointsTo(target));
                }
                match self.node(base) {
                    Some(base) if indices.len() == 1 && pools.is_pointer(source) => self.unite(node, base),
                    Some(base) => self.hint(base, Strength::Indexed, Pointee::PointsTo(source)),
                    None => {}
                }
            }
            (Op::Phi | Op::Freeze | Op::Cast(CastOp::AddrSpaceCast | CastOp::BitCast), values)
            | (Op::Select, [_, values @ ..])
                if gives_pointer =>
            {
                values.iter().for_each(|&value| self.unite_with(node, value));
            }
            (Op::Ret, &[value]) if pools.is_pointer(module.type_of(body, value)) => {
                self.unite_with(RESULT, value)
            }
            (Op::Call(_), _) => self.call(body, inst, node),
            _ => {}
        }
    }

    fn call(&mut self, body: &Body, inst: InstId, node: u32) {
        let (module, pools) = (self.module, &self.module.pools);
        let Some(call) = body.call(inst) else { return };
        let Some(callee) = underlying_global(module, call.callee) else { return };
        let Some(signature) = module.signature(callee) else { return };
        if let Some(intrinsic) = module.name(callee).strip_prefix(b"llvm.") {
            if let (true, Some(&pointer)) = (intrinsic.starts_with(b"ptr.annotation"), call.args.first()) {
                self.unite_with(node, pointer);
            }
            return;
        }
        if pools.is_pointer(body[inst].ty) && signature.ret == body[inst].ty {
            self.link(node, callee, 0);
        }
        for (position, (&arg, &param)) in call.args.iter().zip(&signature.params).enumerate() {
            // Before OpenCL 2.0, a sampler was an integer.
            let may_be_sampler = param == TypeId::I32 && arg.as_arg().is_some();
            if (pools.is_pointer(param) || may_be_sampler)
                && module.type_of(body, arg) == param
                && let Some(arg) = self.node(arg)
            {
                self.link(arg, callee, 1 + position);
            }
        }
    }

    fn finish(mut self) -> Classes {
        for node in 0..self.classes.nodes.len() {
            self.classes.nodes[node].parent = self.find(node as u32);
            if let Some(content) = self.classes.content(node as u32) {
                self.classes.nodes[node].content = self.find(content);
            }
        }
        let Classes { nodes, links, .. } = &mut self.classes;
        links.iter_mut().for_each(|link| link.root = nodes[link.root as usize].parent);
        links.sort_unstable();
        links.dedup();
        self.classes
    }
}
