//! Builds the graph of flows: those of globals, constants and plain instructions.

use attrium_ir::{Body, CastOp, GlobalId, GlobalKind, InstId, Module, Op, TypeId, Value, ValueKind};
use attrium_pointers::{Extent, Object, Places};
use attrium_program::models::Library;
use attrium_program::outline;
use attrium_program::points_to::{CellId, PointsTo, TargetSetId};
use rustc_hash::FxHashMap;

use super::chains::repaired;
use super::graph::{Edge, Frame, Graph, Node, Site, Source};
use super::sources::{Annotation, global_annotations};
use crate::options::Options;

/// The targets of indirect calls, their signature and their number of arguments.
pub(super) type HubKey = (TargetSetId, TypeId, usize);

pub(super) struct Builder<'a> {
    pub module: &'a Module,
    pub library: &'a Library,
    pub points_to: &'a PointsTo,
    pub places: Places,
    pub graph: Graph,
    /// What is being visited.
    pub site: Site,
    pub place_nodes: Vec<Node>,
    /// For each object, all that it holds and all that can be reached from it.
    pub object_nodes: FxHashMap<Object, Node>,
    pub cell_nodes: FxHashMap<CellId, Node>,
    /// The nodes that all indirect calls with the same targets and signature share.
    pub hubs: FxHashMap<HubKey, (Vec<[Node; 2]>, Node)>,
    /// The value that was last stored at each address in this block, while nothing else can have been.
    pub stored: FxHashMap<Value, Value>,
    constants: FxHashMap<Value, Node>,
    indices: FxHashMap<Annotation, usize>,
}

pub(super) fn build(module: &Module, options: &Options) -> Graph {
    let library = Library::bind(module, &options.models);
    let (places, points_to) = Places::solve(module, &library);
    let (place_nodes, object_nodes, cell_nodes, hubs, stored, constants, indices) = Default::default();
    let (graph, site) = (Graph::new(module), (GlobalId::from_u32(0), None));
    let (library, points_to) = (&library, &points_to);
    let mut builder = Builder {
        module,
        library,
        points_to,
        places,
        graph,
        site,
        place_nodes,
        object_nodes,
        cell_nodes,
        hubs,
        stored,
        constants,
        indices,
    };
    for (id, annotation) in global_annotations(module) {
        builder.site = (id, None);
        builder.annotate(Node::global(id), annotation);
        if module.name(id).starts_with(outline::ANNOTATED.as_bytes()) {
            builder.mix(Node::global(id), Node::OUTSIDE);
        }
    }
    for id in module.globals.keys() {
        builder.global(id);
    }
    builder.connect_memory();
    builder.graph
}

impl Builder<'_> {
    pub fn frame(&self) -> Frame {
        self.graph.frame(self.site.0)
    }

    pub fn flow(&mut self, from: Node, to: Node, is_exact: bool, site: Option<Site>) {
        if is_exact || from != Node::PLAIN {
            self.graph.edges.push(Edge { from, to, is_exact, site });
        }
    }

    /// `to` may be the value of `from`.
    pub fn copy(&mut self, from: Node, to: Node) {
        self.flow(from, to, true, Some(self.site));
    }

    /// `to` may be computed from `from`.
    pub fn mix(&mut self, from: Node, to: Node) {
        self.flow(from, to, false, Some(self.site));
    }

    pub fn annotate(&mut self, node: Node, annotation: Annotation) {
        let annotation = *self.indices.entry(annotation).or_insert_with_key(|annotation| {
            self.graph.annotations.push(annotation.clone());
            self.graph.annotations.len() - 1
        });
        self.graph.sources.push(Source { node, annotation, site: self.site });
    }

    /// Recurses only as deep as the readers let constants nest.
    pub fn node(&mut self, value: Value) -> Node {
        let module = self.module;
        let kind = match value.kind() {
            ValueKind::Inst(inst) => return self.frame().inst(inst),
            ValueKind::Arg(position) => return self.frame().arg(position),
            ValueKind::Global(id) => return Node::global(id),
            ValueKind::Const(id) => module.pools.constant(id).kind,
            _ => return Node::PLAIN,
        };
        if let attrium_ir::ConstantKind::DsoLocalEquivalent(id) | attrium_ir::ConstantKind::NoCfi(id) = kind {
            return Node::global(id);
        }
        if kind.operands().is_empty() {
            return Node::PLAIN;
        }
        if let Some(&known) = self.constants.get(&value) {
            return known;
        }
        let node = self.graph.add_node();
        let is_exact = module.operation(None, value).is_some_and(|(op, operands)| self.is_cast(op, operands));
        for (index, &operand) in kind.operands().iter().enumerate() {
            let from = self.node(operand);
            self.flow(from, node, is_exact && index == 0, None);
        }
        self.constants.insert(value, node);
        node
    }

    /// Whether the result stands for the first operand: a cast of it, or a zero offset from it.
    fn is_cast(&self, op: Op, operands: &[Value]) -> bool {
        use CastOp::*;
        match op {
            Op::Freeze
            | Op::Cast(Trunc | ZExt | SExt | PtrToInt | PtrToAddr | IntToPtr | BitCast | AddrSpaceCast) => {
                true
            }
            Op::Gep(source) => self.module.gep_offset(source, &operands[1..]) == Some(0),
            _ => false,
        }
    }

    fn global(&mut self, id: GlobalId) {
        let (module, global) = (self.module, &self.module[id]);
        self.site = (id, None);
        if module.name(id).starts_with(b"llvm.") {
            return;
        }
        if !global.linkage.is_local() && global.function().is_none() {
            self.mix(Node::global(id), Node::OUTSIDE);
        }
        match &global.kind {
            &GlobalKind::Alias(target) | &GlobalKind::IFunc(target) => {
                let is_exact = matches!(global.kind, GlobalKind::Alias(_)) && module.has_exact_definition(id);
                let target = self.node(target);
                self.flow(target, Node::global(id), is_exact, Some(self.site));
            }
            GlobalKind::Variable(variable) => {
                let contents = variable.initializer.map_or(Node::PLAIN, |value| self.node(value));
                self.write_places(id.into(), Extent::Object, contents);
                if self.places.shared_constants.binary_search(&id).is_ok() {
                    self.mix(contents, Node::OUTSIDE);
                }
            }
            GlobalKind::Function(function) => {
                self.unknown_callers(id);
                let Some(body) = function.body.as_deref() else { return };
                if outline::is_outline(module, id) {
                    self.outline(body);
                }
                let repaired = repaired(module, body);
                let body = repaired.as_ref().unwrap_or(body);
                for inst in body.insts() {
                    self.site = (id, Some(inst));
                    self.instruction(body, inst);
                    if body[inst].op.is_terminator() {
                        self.stored = FxHashMap::default();
                    }
                }
            }
        }
    }

    /// An outline does not say what is computed from what, so all that it calls is called by unknown code.
    fn outline(&mut self, body: &Body) {
        let (module, frame) = (self.module, self.frame());
        for inst in body.insts().filter(|&inst| body[inst].op == Op::Freeze) {
            self.mix(Node::OUTSIDE, frame.inst(inst));
        }
        let is_operation = |id| module.name(id).starts_with(outline::INTRINSICS.as_bytes());
        let calls = body.calls().filter(|(_, call)| !call.callee.as_global().is_some_and(is_operation));
        let mut given: Vec<Node> = calls.map(|(inst, _)| frame.inst(inst)).collect();
        if !given.is_empty() {
            given.extend(
                (0..=frame.params).flat_map(|position| [frame.arg(position), frame.pointee(position)]),
            );
        }
        given.into_iter().for_each(|node| self.mix(node, Node::OUTSIDE));
    }

    fn unknown_callers(&mut self, id: GlobalId) {
        let (frame, is_defined) = (self.frame(), self.module[id].body().is_some());
        if is_defined && !self.points_to.has_unknown_callers(id) {
            return;
        }
        // `main` is called first, and with what the user typed.
        let is_main = self.module.name(id) == b"main";
        let source = if is_main || !is_defined { Node::PLAIN } else { Node::OUTSIDE };
        let is_variadic = self.module.signature(id).is_some_and(|signature| signature.variadic);
        for position in 0..frame.params + u32::from(is_variadic) {
            self.flow(source, frame.arg(position), true, None);
            if !is_main {
                self.flow(Node::UNKNOWN_CALLEE, frame.arg(position), false, None);
                self.flow(Node::UNKNOWN_CALLEE_POINTEES, frame.pointee(position), false, None);
            }
        }
        if !is_main {
            self.flow(frame.result(), Node::OUTSIDE, false, None);
        }
    }

    fn instruction(&mut self, body: &Body, inst: InstId) {
        let (op, operands, result) = (body[inst].op, body.operands(inst), self.frame().inst(inst));
        let (copied, mixed, to): (&[Value], &[Value], Node) = match op {
            Op::Load(_) | Op::Store(_) | Op::CmpXchg(..) | Op::AtomicRmw(..) | Op::VaArg | Op::Fence(..) => {
                return self.access(body, inst);
            }
            Op::Call(_) | Op::Invoke(_) | Op::CallBr(_) => return self.call(body, inst),
            // Which way control goes is no flow, and neither is which operand is chosen.
            Op::Br | Op::CondBr | Op::Switch | Op::IndirectBr | Op::Unreachable | Op::Alloca { .. } => return,
            Op::Select => (&operands[1..], &[], result),
            Op::Phi => {
                for (value, _) in body.incoming(inst) {
                    let from = self.node(value);
                    self.copy(from, result);
                }
                return;
            }
            Op::Ret => (operands, &[], self.frame().result()),
            Op::Resume | Op::CleanupRet | Op::CatchRet | Op::CatchSwitch { .. } => {
                (&[], operands, Node::OUTSIDE)
            }
            // An exception passes through unknown code. The operands of a pad escape, so it fills them too.
            Op::LandingPad { .. } | Op::CatchPad | Op::CleanupPad => return self.mix(Node::OUTSIDE, result),
            _ if self.is_cast(op, operands) => (&operands[..1], &[], result),
            Op::FNeg
            | Op::Binary(_)
            | Op::Cast(_)
            | Op::ICmp(_)
            | Op::FCmp(_)
            | Op::Gep(_)
            | Op::Freeze
            | Op::ExtractElement
            | Op::InsertElement
            | Op::ShuffleVector
            | Op::ExtractValue
            | Op::InsertValue => (&[], operands, result),
        };
        for (operands, is_exact) in [(copied, true), (mixed, false)] {
            for &operand in operands {
                let from = self.node(operand);
                self.flow(from, to, is_exact, Some(self.site));
            }
        }
    }
}
