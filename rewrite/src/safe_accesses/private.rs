//! Finds the accesses to memory that only one thread can reach, for ThreadSanitizer.
//!
//! A pointer is *confined* if it is only accessed, compared, freed, and passed to parameters that are confined too, or
//! lent to a call that neither keeps it nor synchronises. A stack slot or a fresh allocation that is confined is *private*,
//! and so is a parameter that gets only private memory. Both may be assumed around a recursion: a pointer reaches another
//! thread, and a parameter gets shared memory, by finitely many calls.

use attrium::ir::attributes::Captures;
use attrium::ir::cfg::reachable_along;
use attrium::ir::effects::PointerUse;
use attrium::ir::{AttrKind, Body, EntityRef, GlobalId, InstId, Module, Op, Value};

use super::checked::{checked_access, is_checked_by};
use crate::attributes::{Promises, of_function};
use crate::callers::{Callers, plain_callee};

/// A graph with a node for each argument and instruction, and an edge wherever a pointer is handed on.
struct Flows {
    /// Where the nodes of each global start.
    firsts: Vec<usize>,
    edges: Vec<(u32, u32)>,
    /// The nodes whose pointer gets out of sight, and those that may have one from there.
    leaks: Vec<u32>,
    foreign: Vec<u32>,
}

impl Flows {
    fn node(&self, id: GlobalId, body: &Body, value: Value) -> Option<u32> {
        let local = value
            .as_inst()
            .map(EntityRef::index)
            .or(value.as_arg().map(|at| body.inst_count() + at as usize))?;
        Some((self.firsts[id.index()] + local) as u32)
    }

    fn add(&mut self, module: &Module, callers: &Callers, id: GlobalId, body: &Body) {
        let names = |names: &[&str], inst: InstId| {
            let callee = body
                .call(inst)
                .and_then(|call| call.callee.as_global())
                .filter(|&id| module[id].is_declaration());
            callee.is_some_and(|id| names.iter().any(|name| name.as_bytes() == module.name(id)))
        };
        // A coroutine may go on in another thread.
        let is_coroutine = of_function(module, id).has(AttrKind::PresplitCoroutine);
        let open = (0..body.arg_types().len() as u32).filter(|_| !callers.is_private(id));
        self.foreign.extend(open.filter_map(|at| self.node(id, body, Value::arg(at))).collect::<Vec<_>>());
        for inst in body.insts() {
            let (own, call) = ((self.firsts[id.index()] + inst.index()) as u32, body.call(inst));
            let is_new = matches!(body[inst].op, Op::Alloca { .. })
                || names(&["malloc", "calloc", "_Znwm", "_Znam"], inst);
            let derives = matches!(body[inst].op, Op::Gep(_) | Op::Phi | Op::Select);
            self.foreign.extend((is_coroutine || !(is_new || derives)).then_some(own));
            for (index, &operand) in body.operands(inst).iter().enumerate() {
                if !module.pools.is_pointer(module.type_of(body, operand)) {
                    continue;
                }
                let to = match (module.pointer_use(body, inst, index), call) {
                    (PointerUse::Access(_, exposed), _) if exposed.is_empty() => continue,
                    (PointerUse::Compare(_), _) => continue,
                    (PointerUse::Derive, _) if derives && module.pools.is_pointer(body[inst].ty) => Some(own),
                    (PointerUse::Argument(position), Some(call)) => {
                        let (promises, callee) = (Promises::of(module, &call), plain_callee(module, &call));
                        let parameter =
                            callee.filter(|&callee| module.has_exact_definition(callee)).and_then(|callee| {
                                let body =
                                    module[callee].body().filter(|body| position < body.arg_types().len())?;
                                self.node(callee, body, Value::arg(position as u32))
                                    .filter(|_| !of_function(module, callee).has(AttrKind::Naked))
                            });
                        let is_copy = call
                            .callee
                            .as_global()
                            .is_some_and(|id| module.name(id).starts_with(b"llvm.mem"));
                        let is_lent =
                            promises.parameter(position).iter().any(|set| set.captures() == Captures::NONE)
                                && (promises.has(AttrKind::NoSync) || is_copy);
                        if parameter.is_none()
                            && (is_lent || names(&["free", "_ZdlPv", "_ZdlPvm", "_ZdaPv"], inst))
                        {
                            continue;
                        }
                        parameter
                    }
                    _ => None,
                };
                match (self.node(id, body, operand), to) {
                    (Some(from), Some(to)) => self.edges.push((from, to)),
                    (Some(from), None) => self.leaks.push(from),
                    (None, to) => self
                        .foreign
                        .extend(to.filter(|_| operand != module.pools.zero(module.type_of(body, operand)))),
                }
                self.leaks.extend(self.node(id, body, operand).filter(|_| is_coroutine));
            }
        }
    }
}

/// The accesses that need no check, sorted by function.
pub(super) fn find(module: &Module, callers: &Callers) -> Vec<(GlobalId, InstId)> {
    let (mut firsts, mut count) = (Vec::new(), 0);
    for global in module.globals.values() {
        firsts.push(count);
        count += global.body().map_or(0, |body| body.inst_count() + body.arg_types().len());
    }
    let mut flows = Flows { firsts, edges: Vec::new(), leaks: Vec::new(), foreign: Vec::new() };
    module.definitions().for_each(|(id, body)| flows.add(module, callers, id, body));
    let backwards: Vec<(u32, u32)> = flows.edges.iter().map(|&(from, to)| (to, from)).collect();
    let leaks = reachable_along(count, flows.leaks.iter().map(|&node| node as usize), &backwards);
    // What leaks anywhere is shared from its source on.
    let sources =
        (0..count).filter(|&node| leaks[node]).chain(flows.foreign.iter().map(|&node| node as usize));
    let is_shared = reachable_along(count, sources, &flows.edges);

    let mut private = Vec::new();
    for (id, body) in
        module.definitions().filter(|&(id, _)| is_checked_by(module, id, AttrKind::SanitizeThread))
    {
        let is_private = |&inst: &InstId| {
            let node =
                checked_access(module, body, inst).and_then(|(pointer, _)| flows.node(id, body, pointer));
            node.is_some_and(|node| !is_shared[node as usize])
        };
        private.extend(body.insts().filter(is_private).map(|inst| (id, inst)));
    }
    private
}
