//! Removes the code that never runs and the edges that are never taken, which also turns an `invoke` that
//! cannot unwind into a call.
//!
//! Each piece becomes `unreachable` or is dropped. No defined execution gets there, so none changes.

use attrium::edit::{BodyEditor, Instruction};
use attrium::facts::FunctionFacts;
use attrium::ir::{
    AttrKind, Attribute, BlockId, Body, EntityRef, InstId, MdKind, Module, Op, TailKind, Value,
};

use crate::attributes::Promises;
use crate::remarks::Rewrite;
use crate::site::Site;

/// Whether only a `ret` may follow the instruction.
fn must_return(module: &Module, body: &Body, inst: InstId) -> bool {
    body.call(inst).is_some_and(|call| {
        let name = call.callee.as_global().map_or(&b""[..], |id| module.name(id));
        call.info.tail == TailKind::MustTail || name.starts_with(b"llvm.experimental.deoptimize")
    })
}

/// Where a block may be cut, if it is dead from `dead` on. Its phis and its exception pad have to stay.
fn cut_at(module: &Module, body: &Body, dead: InstId) -> Option<InstId> {
    let block = body.block_of(dead);
    let is_pad =
        |op| matches!(op, Op::LandingPad { .. } | Op::CatchPad | Op::CleanupPad | Op::CatchSwitch { .. });
    let cut = body
        .block_insts(block)
        .find(|&inst| inst >= dead && body[inst].op != Op::Phi && !is_pad(body[inst].op))?;
    let is_tied = body.block_insts(block).any(|inst| inst < cut && must_return(module, body, inst));
    (body[cut].op != Op::Unreachable && !is_tied).then_some(cut)
}

fn dead_end(body: &mut BodyEditor, after: BlockId) -> Value {
    let block = body.add_block(after);
    body.append(block, Instruction::unreachable());
    block.into()
}

/// Takes dead edges out of a terminator, and returns whether any could go.
fn prune(site: &mut Site<'_>, from: BlockId, is_dead: impl Fn(Value) -> bool) -> bool {
    let (old, last) = (site.old, site.old.terminator(from));
    let operands = old.operands(last);
    let is_new = |label: Value| {
        is_dead(label) && label.as_block().is_some_and(|to| old[old.first_non_phi(to)].op != Op::Unreachable)
    };
    match (old[last].op, operands) {
        (Op::Br | Op::CondBr | Op::Switch, _) if old.successors(from).all(|to| is_dead(to.into())) => {
            site.body().truncate(last);
        }
        (Op::CondBr, &[_, then, otherwise]) => {
            let branch = &mut site.body()[last];
            (branch.op, branch.operands) = (Op::Br, vec![if is_dead(then) { otherwise } else { then }]);
            branch.detach(&[MdKind::PROF, MdKind::UNPREDICTABLE, MdKind::MAKE_IMPLICIT]);
        }
        (Op::Switch, &[condition, default, ref cases @ ..]) => {
            let kept: Vec<Value> =
                cases.chunks(2).filter(|case| !is_dead(case[1])).flatten().copied().collect();
            if kept.len() == cases.len() && !is_new(default) {
                return false;
            }
            let body = site.body();
            let default = if is_new(default) { dead_end(body, from) } else { default };
            if kept.len() < cases.len() {
                body[last].detach(&[MdKind::PROF]);
            }
            body[last].operands = [&[condition, default], &kept[..]].concat();
        }
        (Op::Invoke(_), &[.., normal, _]) if is_new(normal) => {
            let body = site.body();
            body[last].operands[operands.len() - 2] = dead_end(body, from);
        }
        _ => return false,
    }
    true
}

pub(crate) fn remove(site: &mut Site<'_>, facts: &FunctionFacts) {
    let (module, old) = (site.module, site.old);
    for edges in facts.simplifications().dead_edges.chunk_by(|a, b| a.0 == b.0) {
        let from = edges[0].0;
        let is_dead =
            |label: Value| label.as_block().is_some_and(|to| edges.binary_search(&(from, to)).is_ok());
        if prune(site, from, is_dead) {
            site.note(Rewrite::DeadBlocks, old.terminator(from), || {
                "removed a way out that is never taken".into()
            });
        }
    }
    for run in facts.dead_code() {
        let Some(cut) = cut_at(module, old, run.start) else { continue };
        site.body().truncate(cut);
        site.note(Rewrite::DeadBlocks, cut, || match run.end.index() - cut.index() {
            1 => "removed an instruction that never runs".into(),
            count => format!("removed {count} instructions that never run"),
        });
    }
}

/// Turns each `invoke` that cannot unwind into a call.
pub(crate) fn simplify_invokes(site: &mut Site<'_>, facts: &FunctionFacts) {
    let (module, old, pools) = (site.module, site.old, &site.module.pools);
    for block in old.blocks() {
        let invoke = old.terminator(block);
        let (Op::Invoke(_), Some(call)) = (old[invoke].op, old.call(invoke)) else { continue };
        let Some(pad) = call.destinations[1].as_block() else { continue };
        // Under asynchronous exceptions, other kinds of pad also catch the faults of code that never unwinds.
        let is_synchronous = matches!(old[old.first_non_phi(pad)].op, Op::LandingPad { .. });
        let is_quiet = facts.simplifications().dead_edges.binary_search(&(block, pad)).is_ok()
            || Promises::of(module, &call).has(AttrKind::NoUnwind);
        if !is_synchronous || !is_quiet || site.is_removed(invoke) {
            continue;
        }
        let quiet =
            pools.change_function_attrs(call.info.attributes, &[], &[Attribute::Flag(AttrKind::NoUnwind)]);
        let body = site.body();
        body[invoke].call.iter_mut().for_each(|info| info.attributes = quiet);
        body.invoke_to_call(invoke);
        site.note(Rewrite::Invokes, invoke, || "an invoke that cannot unwind is now a call".into());
    }
}
