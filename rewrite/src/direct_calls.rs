//! Makes an indirect call direct if it has one possible target, and a choice among direct calls if it has few.
//!
//! The facts list every target, so the last needs no test and no indirect call is left. A test tells no more of
//! the pointer than the call did, so `captures` stays true.

use attrium::edit::constants::{Walk, used_constants};
use attrium::edit::{BodyEditor, Instruction};
use attrium::facts::{FunctionFacts, ModuleFacts};
use attrium::ir::{
    AttrKind, BlockId, Call, ConstantKind, GlobalId, InstId, IntPredicate, MdKind, Module, Op, TailKind,
    TypeId, Value,
};

use crate::attributes::{Promises, prefers_size};
use crate::remarks::Rewrite;
use crate::site::Site;

const MAX_TARGETS: usize = 3;
/// More calls with the same targets are copies of one that was inlined. A choice at each would cost much code.
const MAX_CHOICES: usize = 8;

/// What the rewrite needs to know of the whole module.
pub(crate) struct Targets<'f> {
    sets: Vec<&'f [GlobalId]>,
    /// How many calls each set has.
    counts: Vec<usize>,
    /// Whether every pointer to a function equals the function, and not a stub that leads to it.
    are_comparable: bool,
}

impl<'f> Targets<'f> {
    pub fn new(module: &Module, facts: &'f ModuleFacts) -> Self {
        let sets: Vec<&[GlobalId]> = facts.callee_sets().collect();
        let (mut walk, mut are_comparable) = (Walk::default(), true);
        if sets.iter().any(|set| (2..=MAX_TARGETS).contains(&set.len())) {
            for value in module.globals.values().flat_map(used_constants) {
                walk.visit(&module.pools, value, |part| {
                    let kind = module.pools.constant_kind(part);
                    are_comparable &=
                        !matches!(kind, Some(ConstantKind::DsoLocalEquivalent(_) | ConstantKind::NoCfi(_)));
                });
            }
        }
        let mut counts = vec![0; sets.len()];
        facts
            .functions()
            .iter()
            .flat_map(FunctionFacts::indirect_calls)
            .for_each(|call| counts[call.callees] += 1);
        Self { sets, counts, are_comparable }
    }
}

fn fits(module: &Module, call: &Call<'_>, pointer: TypeId, target: GlobalId) -> bool {
    module[target].value_type == call.info.function_type
        && module[target].ty == pointer
        && module[target].function().is_some_and(|function| function.calling_conv == call.info.calling_conv)
}

fn direct(mut call: Instruction, target: GlobalId) -> Instruction {
    call.operands[0] = target.into();
    call.detach(&[MdKind::CALLEES, MdKind::PROF, MdKind::CALLEE_TYPE]);
    call
}

/// Puts a test and a direct call for each target in the place of a `call` or `invoke`.
fn branch_over(body: &mut BodyEditor, inst: InstId, targets: &[GlobalId]) {
    let original = body[inst].clone();
    let located = |mut instruction: Instruction| {
        instruction.location = original.location;
        instruction
    };
    let head = body.block_of(inst);
    let join = body.split_block(inst);
    let pad: Option<BlockId> =
        original.op.is_terminator().then(|| original.operands.last()?.as_block()).flatten();
    body.terminator(head).into_iter().for_each(|jump| body.remove(jump));
    let result =
        (original.ty != TypeId::VOID).then(|| body.prepend(join, Instruction::new(Op::Phi, original.ty, [])));

    let mut block = head;
    for (index, &target) in targets.iter().enumerate() {
        let mut calling = block;
        if index + 1 < targets.len() {
            calling = body.add_block(block);
            let (next, operands) = (body.add_block(calling), [original.operands[0], target.into()]);
            let test = body
                .append(block, located(Instruction::new(Op::ICmp(IntPredicate::Eq), TypeId::I1, operands)));
            body.append(
                block,
                Instruction::new(Op::CondBr, TypeId::VOID, [test.into(), calling.into(), Value::from(next)]),
            );
            block = next;
        }
        let call = body.append(calling, direct(original.clone(), target));
        match pad {
            Some(pad) => {
                body[call].operands[original.operands.len() - 2] = join.into();
                body.copy_incoming(pad, join, calling);
            }
            None => _ = body.append(calling, Instruction::jump(join)),
        }
        result.into_iter().for_each(|phi| body.add_incoming(phi, call.into(), calling));
    }
    if pad.is_some() {
        body.insert_after(inst, Instruction::jump(original.operands[original.operands.len() - 2]));
    }
    // If another rewrite has replaced the result by a constant, its users keep that.
    result
        .filter(|_| body.resolve(inst.into()) == inst.into())
        .into_iter()
        .for_each(|phi| body.replace_uses(inst, phi));
    body.remove(inst);
}

pub(crate) fn run(site: &mut Site<'_>, facts: &FunctionFacts, all: &Targets<'_>) {
    let (module, old) = (site.module, site.old);
    // From the end, so that splitting a block moves each instruction once.
    for indirect in facts.indirect_calls().iter().rev() {
        let (inst, targets) = (indirect.inst, all.sets[indirect.callees]);
        let Some(call) = old.call(inst).filter(|_| targets.len() <= MAX_TARGETS && !site.is_removed(inst))
        else {
            continue;
        };
        let (promises, pointer) = (Promises::of(module, &call), module.type_of(old, call.callee));
        if call.callee.is_constant()
            || call.bundles().any(|(tag, _)| module.pools.bytes(tag) != b"funclet")
            || !targets.iter().all(|&target| {
                fits(module, &call, pointer, target) && site.naming.allows(module, target.into())
            })
        {
            continue;
        }
        let is_single =
            |position| promises.parameter(position).iter().any(|set| set.has(AttrKind::Preallocated));
        let may_branch = all.are_comparable
            && all.counts[indirect.callees] <= MAX_CHOICES
            && !prefers_size(module, site.id)
            && call.info.tail != TailKind::MustTail
            && old[inst].ty != TypeId::TOKEN
            && !promises.has(AttrKind::Convergent)
            && !promises.has(AttrKind::NoDuplicate)
            && !(0..call.args.len()).any(is_single);
        match *targets {
            [only] => site.body()[inst] = direct(site.body()[inst].clone(), only),
            [_, _, ..] if may_branch => branch_over(site.body(), inst, targets),
            _ => continue,
        }
        site.note(Rewrite::DirectCalls, inst, || {
            let names: Vec<String> =
                targets.iter().map(|&id| format!("@{}", module.display_name(id))).collect();
            format!("an indirect call now goes straight to {}", names.join(" or "))
        });
    }
}
