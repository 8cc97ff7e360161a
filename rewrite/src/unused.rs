//! Removes what no effect of the program depends on: instructions, calls, arguments and results.
//!
//! Everything starts out unused. Effects make their operands needed, and need spreads backwards through
//! arguments and results. So a value that is only passed round a recursion, or from one unused argument to
//! the next, goes too.

use attrium::edit::{BodyEditor, Editor, NewSignature};
use attrium::ir::{
    AttrKind, Body, EntityRef, GlobalId, InstId, Module, Op, SecondaryMap, TypeId, Value, ValueKind,
};

use crate::attributes::{Promises, has_any, is_frozen, of_function, of_parameter};
use crate::callers::Callers;
use crate::options::Options;
use crate::remarks::{Log, Rewrite};

/// An argument or the result of a function.
#[derive(Clone, Default)]
struct Port {
    is_needed: bool,
    /// The values that flow through it, and become needed when it does.
    feeders: Vec<(GlobalId, Value)>,
}

#[derive(Clone, Default)]
struct Needs {
    /// The instructions that stay.
    runs: Vec<bool>,
    /// The arguments, then the result.
    ports: Vec<Port>,
}

struct Marker<'m> {
    module: &'m Module,
    functions: SecondaryMap<GlobalId, Needs>,
    pending: Vec<(GlobalId, Value)>,
}

/// Whether a call does nothing but compute its result.
fn is_pure_call(module: &Module, body: &Body, inst: InstId) -> bool {
    body.call(inst).is_some_and(|call| {
        let promises = Promises::of(module, &call);
        let is_assembly = module.pools.is_assembly(call.callee);
        promises.returns()
            && !promises.may_write()
            && !promises.has(AttrKind::Convergent)
            && !promises.has(AttrKind::ReturnsTwice)
            && call.info.tail != attrium::ir::TailKind::MustTail
            && call.bundles().len() == 0
            && !is_assembly
    })
}

fn has_effect(module: &Module, body: &Body, inst: InstId, removes_calls: bool) -> bool {
    match body[inst].op {
        Op::Call(_) => !removes_calls || !is_pure_call(module, body, inst),
        Op::Store(_) | Op::CmpXchg(..) | Op::AtomicRmw(..) | Op::LandingPad { .. } => true,
        op => op.is_terminator() || !body[inst].effects().is_empty(),
    }
}

impl Marker<'_> {
    fn open(&mut self, function: GlobalId, port: usize) {
        let port = &mut self.functions[function].ports[port];
        port.is_needed = true;
        self.pending.append(&mut port.feeders);
    }

    fn feed(&mut self, function: GlobalId, port: usize, value: (GlobalId, Value)) {
        match self.functions[function].ports.get_mut(port).filter(|port| !port.is_needed) {
            Some(port) => port.feeders.push(value),
            None => self.pending.push(value),
        }
    }

    fn run(&mut self, id: GlobalId, body: &Body, inst: InstId) {
        if std::mem::replace(&mut self.functions[id].runs[inst.index()], true) {
            return;
        }
        let callee = body.call(inst).and_then(|call| call.callee.as_global());
        let count = callee.map_or(0, |callee| self.functions[callee].ports.len().saturating_sub(1));
        for (index, &operand) in body.operands(inst).iter().enumerate().filter(|entry| !entry.1.is_constant())
        {
            match callee {
                Some(callee) if (1..=count).contains(&index) => self.feed(callee, index - 1, (id, operand)),
                _ if body[inst].op == Op::Ret => self.feed(id, body.arg_types().len(), (id, operand)),
                _ => self.pending.push((id, operand)),
            }
        }
    }

    fn settle(&mut self) {
        while let Some((id, value)) = self.pending.pop() {
            match (value.kind(), self.module[id].body()) {
                (ValueKind::Arg(position), _) => self.open(id, position as usize),
                (ValueKind::Inst(inst), Some(body)) => {
                    self.run(id, body, inst);
                    let callee = body[inst].op.call_id().and_then(|_| body.operands(inst)[0].as_global());
                    if let Some((callee, count)) =
                        callee.map(|callee| (callee, self.functions[callee].ports.len()))
                    {
                        count.checked_sub(1).into_iter().for_each(|result| self.open(callee, result));
                    }
                }
                _ => {}
            }
        }
    }
}

fn mark(
    module: &Module,
    may_change: impl Fn(GlobalId) -> bool,
    removes_calls: bool,
) -> SecondaryMap<GlobalId, Needs> {
    let mut marker = Marker { module, functions: SecondaryMap::new(), pending: Vec::new() };
    for (id, body) in module.definitions() {
        let by_register = [AttrKind::SwiftError, AttrKind::SwiftSelf, AttrKind::SwiftAsync, AttrKind::Nest];
        let is_fixed = !may_change(id);
        let port = |position| Port {
            is_needed: is_fixed || has_any(of_parameter(module, id, position), &by_register),
            feeders: Vec::new(),
        };
        let ports = (0..=body.arg_types().len()).map(port).collect();
        marker.functions[id] = Needs { runs: vec![false; body.inst_count()], ports };
    }
    for (id, body) in module.definitions() {
        let is_frozen = is_frozen(module, id);
        for inst in body.insts().filter(|&inst| is_frozen || has_effect(module, body, inst, removes_calls)) {
            marker.run(id, body, inst);
            marker.settle();
        }
    }
    marker.functions
}

pub(crate) fn remove(editor: &mut Editor<'_>, options: &Options, log: &Log) {
    let callers = Callers::new(editor);
    let may_change = |id| {
        options.makes(Rewrite::UnusedArguments)
            && callers.is_private(id)
            && !is_frozen(editor, id)
            && !has_any(of_function(editor, id), &[AttrKind::AllocKind, AttrKind::AllocSize])
    };
    let needs = mark(editor, may_change, options.makes(Rewrite::DeadCalls));

    let mut signatures = Vec::new();
    for (id, body) in editor.definitions() {
        let mut signature = NewSignature::of(id);
        for (position, _) in needs[id].ports.iter().enumerate().filter(|entry| !entry.1.is_needed) {
            if position < body.arg_types().len() {
                signature.remove_parameter(position);
                log.note(editor, Rewrite::UnusedArguments, id, || {
                    format!("removed argument {}", position + 1)
                });
            } else if editor.signature(id).is_some_and(|signature| signature.ret != TypeId::VOID) {
                signature.remove_result();
                log.note(editor, Rewrite::UnusedArguments, id, || "removed the result".into());
            }
        }
        signatures.extend((!signature.is_unchanged()).then_some(signature));
    }
    editor.edit_bodies(|module, id, body| {
        let mut unused = body.insts().filter(|inst| !needs[id].runs[inst.index()]).peekable();
        let mut edited = unused.peek().map(|_| BodyEditor::new(body))?;
        for inst in unused {
            edited.remove(inst);
            if body.call(inst).is_some() {
                log.note_at(module, Rewrite::DeadCalls, id, inst, || {
                    "removed a call that has no effect".into()
                });
            }
        }
        Some(edited)
    });
    editor.change_signatures(&signatures, &());
}
