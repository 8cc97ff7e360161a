//! Marks the loads from memory that a kernel never writes `!invariant.load`, in the functions it calls too.
//!
//! A kernel's argument that is `noalias` and read-only points to such memory. So does a helper's argument if
//! every call passes such a pointer. All pointers start out trusted, and doubt spreads from the rest.

use attrium::edit::Editor;
use attrium::facts::address_spaces::derives;
use attrium::ir::cfg::{Adjacency, reachable};
use attrium::ir::{
    AtomicOrdering, Attachment, AttrKind, Body, CastOp, EntityRef, Flags, GlobalId, InstId, MdKind, Module,
    Op, SecondaryMap, Through, Value, ValueKind,
};

use crate::attributes::{is_frozen, of_parameter};
use crate::callers::Callers;
use crate::remarks::{Log, Rewrite};

/// Numbers the instructions and arguments of all bodies. Node 0 stands for any pointer that is not trusted.
struct Nodes<'m> {
    module: &'m Module,
    starts: SecondaryMap<GlobalId, usize>,
    count: usize,
}

const DOUBTED: usize = 0;

impl Nodes<'_> {
    /// The node of a pointer; `None` for a constant that points to constant memory, or to none.
    fn of(&self, function: GlobalId, body: &Body, value: Value) -> Option<usize> {
        let value = self.module.pointer_base(None, value, Through::CASTS | Through::OFFSETS);
        match value.kind() {
            ValueKind::Arg(position) => Some(self.starts[function] + position as usize),
            ValueKind::Inst(inst) => Some(self.starts[function] + body.arg_types().len() + inst.index()),
            ValueKind::Global(id) if self.module[id].variable().is_some_and(|variable| variable.constant) => {
                None
            }
            _ => Some(DOUBTED),
        }
    }
}

/// Which nodes may point to memory that changes.
fn doubted(editor: &Editor<'_>, nodes: &Nodes<'_>) -> Vec<bool> {
    let (module, callers): (&Module, _) = (editor, Callers::new(editor));
    let mut edges: Vec<(u32, usize)> = Vec::new();
    let mut is_called = SecondaryMap::<GlobalId, bool>::new();
    for (id, body) in module.definitions() {
        let mut flow = |from: Value, to| edges.extend(nodes.of(id, body, from).map(|from| (from as u32, to)));
        for (_, call) in body.calls() {
            let Some(callee) = call.callee.as_global() else { continue };
            is_called[callee] = true;
            for (position, &argument) in call.args.iter().enumerate().filter(|_| callers.is_private(callee)) {
                flow(argument, nodes.starts[callee] + position);
            }
        }
        for inst in body.insts() {
            let (op, to) = (body[inst].op, nodes.starts[id] + body.arg_types().len() + inst.index());
            if module.pools.is_pointer(body[inst].ty)
                && (derives(op) || op == Op::Cast(CastOp::AddrSpaceCast))
                && body
                    .operands(inst)
                    .get(usize::from(op == Op::Select))
                    .is_some_and(|&source| module.pools.is_pointer(module.type_of(body, source)))
            {
                let pointers = body
                    .operands(inst)
                    .iter()
                    .filter(|&&operand| module.pools.is_pointer(module.type_of(body, operand)));
                pointers.for_each(|&pointer| flow(pointer, to));
            } else {
                flow(Value::index(0), to);
            }
        }
    }
    for (id, body) in module.definitions() {
        let is_kernel = module[id].function().is_some_and(|function| function.calling_conv.is_entry_point());
        for position in 0..body.arg_types().len() {
            let set = of_parameter(module, id, position);
            let is_source =
                is_kernel && !is_called[id] && set.has(AttrKind::NoAlias) && set.has(AttrKind::ReadOnly);
            if set.is_special() || !(is_source || callers.is_private(id)) {
                edges.push((DOUBTED as u32, nodes.starts[id] + position));
            }
        }
    }
    let users = Adjacency::new(nodes.count, &edges);
    reachable(nodes.count, [DOUBTED], |node| users.get(node).iter().copied())
}

pub(crate) fn run(editor: &mut Editor<'_>, log: &Log) {
    let module: &Module = editor;
    let mut nodes = Nodes { module, starts: SecondaryMap::new(), count: DOUBTED + 1 };
    for (id, body) in module.definitions() {
        nodes.starts[id] = nodes.count;
        nodes.count += body.arg_types().len() + body.inst_count();
    }
    let doubted = doubted(editor, &nodes);
    let mut marked: Vec<(GlobalId, Vec<InstId>)> = Vec::new();
    for (id, body) in module.definitions().filter(|&(id, _)| !is_frozen(module, id)) {
        let is_invariant = |&inst: &InstId| {
            matches!(body[inst].op, Op::Load(access) if access.ordering == AtomicOrdering::NotAtomic)
                && !body[inst].flags.contains(Flags::VOLATILE)
                && body.attachment(inst, MdKind::INVARIANT_LOAD).is_none()
                && nodes.of(id, body, body.operands(inst)[0]).is_some_and(|node| !doubted[node])
        };
        let loads: Vec<InstId> = body.insts().filter(is_invariant).collect();
        for &load in &loads {
            log.note_at(module, Rewrite::InvariantLoads, id, load, || {
                "a load reads memory that the kernel never writes".into()
            });
        }
        marked.extend((!loads.is_empty()).then_some((id, loads)));
    }
    let module = editor.module_mut();
    let attachment = Attachment { kind: MdKind::INVARIANT_LOAD, node: module.metadata.add_tuple(&[]) };
    for (id, loads) in marked {
        let body = module.globals[id].function_mut().and_then(|function| function.body.as_mut());
        body.into_iter().for_each(|body| body.attach(loads.iter().map(|&load| (load, attachment))));
    }
}
