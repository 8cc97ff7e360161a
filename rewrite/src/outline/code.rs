//! A body as a list of *steps*, in which inlined copies of one source look alike.
//!
//! What costs no bytes, and so lies anywhere, is no step: hints, the bounds of lifetimes, and constant offsets from a
//! pointer. An operand is read through the last, as a root and an offset.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use attrium::edit::attributes::without;
use attrium::ir::cfg::{Adjacency, Cfg, Dominators};
use attrium::ir::{
    AttrKind, AttrSetId, BlockId, Body, CallId, CallingConv, ConstantKind, EntityRef, Flags, GlobalId,
    InstId, Module, Op, TailKind, TypeId, Value, declared_attributes,
};

use crate::attributes::{Promises, has_any};
use crate::bytes;
use crate::callers::is_portable;
use crate::likeness::{Shape, calls_intrinsic, hints, without_promises};

/// The intrinsics that do the same in any frame, by how their names start after `llvm.`.
const PORTABLE: &str = "memcpy memmove memset. abs. umin. umax. smin. smax. ucmp. scmp. ctlz. cttz. ctpop. bswap. \
    bitreverse. fshl. fshr. uadd. sadd. usub. ssub. umul. smul. fabs. fmuladd. sqrt. floor. ceil. prefetch. vector.reduce.";

/// Where an exception from a step lands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unwind {
    Caller,
    Pad(BlockId),
}

pub(super) struct Step {
    pub inst: InstId,
    pub block: BlockId,
    /// An `invoke` has that of a call. `None` if the step must stay in its function.
    pub shape: Option<Shape>,
    pub unwind: Option<Unwind>,
    pub bytes: i32,
}

pub(super) struct Code<'m> {
    pub module: &'m Module,
    pub id: GlobalId,
    pub body: &'m Body,
    /// The attributes that say how it is compiled. Code is shared only among functions that agree in these.
    pub environment: AttrSetId,
    pub steps: Vec<Step>,
    pub cfg: Cfg,
    pub dominators: Dominators,
    pub is_hint: Vec<bool>,
    /// For each block, whether a landing pad leads to it.
    pub follows_pad: Vec<bool>,
    /// For each step: the steps that use its result, each with the number of that operand.
    pub users: Adjacency<(u32, u32)>,
    spans: Vec<Range<usize>>,
    positions: Vec<Option<u32>>,
    offsets: Vec<Option<(Value, i64)>>,
}

/// A topological order that follows the layout, but has a dead end right after its branch, and landing pads last.
fn order(body: &Body, cfg: &Cfg) -> Vec<BlockId> {
    let goes_on = |from: BlockId, to: BlockId| cfg.position(from).is_some() && !cfg.is_retreating(from, to);
    let mut waits = vec![0; body.block_count()];
    for &from in cfg.reverse_postorder() {
        cfg.successors(from).iter().filter(|&&to| goes_on(from, to)).for_each(|to| waits[to.index()] += 1);
    }
    let rank = |block: BlockId| match (body[body.first_non_phi(block)].op, cfg.predecessors(block)) {
        (Op::LandingPad { .. }, _) => 2,
        (_, &[from]) if matches!(body[body.terminator(from)].op, Op::Invoke(_)) => 0,
        _ => u8::from(body[body.terminator(block)].op != Op::Unreachable),
    };
    let (mut ready, mut order) = (BinaryHeap::from([Reverse((0, BlockId::ENTRY))]), Vec::new());
    while let Some(Reverse((_, from))) = ready.pop() {
        order.push(from);
        for &to in cfg.successors(from).iter().filter(|&&to| goes_on(from, to)) {
            waits[to.index()] -= 1;
            ready.extend((waits[to.index()] == 0).then(|| Reverse((rank(to), to))));
        }
    }
    order
}

fn constant_offset(module: &Module, body: &Body, inst: InstId) -> Option<(Value, i64)> {
    let (Op::Gep(source), TypeId::PTR, [base, indices @ ..]) =
        (body[inst].op, body[inst].ty, body.operands(inst))
    else {
        return None;
    };
    let offset = module.gep_offset(source, indices)?;
    (!base.is_constant() && i16::try_from(offset).is_ok()).then_some((*base, offset))
}

/// Whether an instruction does the same in another function's frame.
fn is_movable(module: &Module, body: &Body, inst: InstId) -> bool {
    let is_neutral = |&value: &Value| {
        let kind = module.pools.constant_kind(value);
        let parts = kind.iter().flat_map(ConstantKind::operands).chain([&value]);
        let is_swift_slot = value.as_inst().is_some_and(|slot| body[slot].flags.contains(Flags::SWIFTERROR));
        parts.copied().all(|part| is_portable(module, part))
            && value.as_metadata().is_none()
            && !matches!(kind, Some(ConstantKind::InlineAsm(_) | ConstantKind::BlockAddress(..)))
            && !is_swift_slot
    };
    let is_plain_call = |call: attrium::ir::Call<'_>| {
        let name = call.callee.as_global().and_then(|id| module.name(id).strip_prefix(b"llvm."));
        let (promises, tied) =
            (Promises::of(module, &call), [AttrKind::Convergent, AttrKind::NoDuplicate, AttrKind::NoMerge]);
        let is_in_frame =
            |at| promises.parameter(at).iter().any(|set| set.is_special() && !set.has(AttrKind::ByVal));
        name.is_none_or(|name| PORTABLE.split(' ').any(|prefix| name.starts_with(prefix.as_bytes())))
            && call.bundles().len() == 0
            && call.info.tail != TailKind::MustTail
            && !call.info.calling_conv.guarantees_tail_calls()
            && !tied.into_iter().any(|kind| promises.has(kind))
            && !(0..call.args.len()).any(is_in_frame)
    };
    let is_listed = match body[inst].op {
        Op::Call(_) | Op::Invoke(_) => body.call(inst).is_some_and(is_plain_call),
        Op::Phi => !matches!(body[body.first_non_phi(body.block_of(inst))].op, Op::LandingPad { .. }),
        Op::Br | Op::CondBr | Op::Switch | Op::Unreachable | Op::Select | Op::Freeze | Op::Gep(_) => true,
        Op::FNeg | Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) => true,
        Op::Load(_) | Op::Store(_) | Op::Fence(..) | Op::CmpXchg(..) | Op::AtomicRmw(..) => true,
        Op::ExtractElement | Op::InsertElement | Op::ShuffleVector | Op::ExtractValue | Op::InsertValue => {
            true
        }
        _ => false,
    };
    is_listed && body.operands(inst).iter().all(is_neutral)
}

/// What new code must have to be compiled as the function is; `None` if its code must stay in it.
fn environment(module: &Module, id: GlobalId, body: &Body) -> Option<AttrSetId> {
    let (function, pools) = (module[id].function()?, &module.pools);
    let list = pools.attr_list(without_promises(pools, declared_attributes(module, id)));
    let is_funclet = |inst| matches!(body[inst].op, Op::CatchSwitch { .. } | Op::CleanupPad | Op::CatchPad);
    let is_tied = module.has_section(id)
        || !function.gc.is_empty()
        || ![CallingConv::C, CallingConv(8)].contains(&function.calling_conv)
        || has_any(
            pools.attr_set(list.function),
            &[AttrKind::NoOutline, AttrKind::StrictFP, AttrKind::Convergent],
        )
        || list.params.iter().any(|&set| pools.attr_set(set).has(AttrKind::SwiftError))
        || body.insts().any(is_funclet);
    use AttrKind::{AllocKind, AllocSize, AlwaysInline, Flatten, NoBuiltin, NoInline, ReturnsTwice};
    (!is_tied).then(|| {
        without(
            pools,
            list.function,
            &[AlwaysInline, NoInline, AllocKind, AllocSize, Flatten, NoBuiltin, ReturnsTwice],
        )
    })
}

impl<'m> Code<'m> {
    /// `stays` picks more instructions that are to be in no region.
    pub fn of(module: &'m Module, id: GlobalId, stays: impl Fn(&Body, InstId) -> bool) -> Option<Self> {
        let body = module[id].body()?;
        let (environment, cfg, is_hint) =
            (environment(module, id, body)?, Cfg::new(body), hints(module, body));
        let (mut steps, mut spans) = (Vec::new(), vec![0..0; body.block_count()]);
        let (mut positions, mut offsets) = (vec![None; body.inst_count()], vec![None; body.inst_count()]);
        // A slot that came to stand after a branch would no longer be part of the frame.
        let last_slot =
            body.block_insts(BlockId::ENTRY).rfind(|&inst| matches!(body[inst].op, Op::Alloca { .. }));
        for block in order(body, &cfg) {
            let start = steps.len();
            for inst in body.block_insts(block) {
                let is_marker = calls_intrinsic(module, body, inst, "llvm.lifetime.")
                    && body
                        .call(inst)?
                        .args
                        .last()?
                        .as_inst()
                        .is_some_and(|slot| matches!(body[slot].op, Op::Alloca { .. }));
                if is_hint[inst.index()] || is_marker {
                    continue;
                } else if let Some((base, offset)) = constant_offset(module, body, inst) {
                    let (root, before) =
                        base.as_inst().and_then(|base| offsets[base.index()]).unwrap_or((base, 0));
                    offsets[inst.index()] = Some((root, before + offset));
                    continue;
                }
                let shape = (is_movable(module, body, inst) && !stays(body, inst) && Some(inst) > last_slot)
                    .then(|| {
                        let mut shape = Shape::of(module, body, inst);
                        shape.op = shape.op.call_id().map_or(shape.op, |_| Op::Call(CallId::new(0)));
                        shape
                    });
                let unwind = body.call(inst).and_then(|call| match call.destinations {
                    [_, pad] => pad.as_block().map(Unwind::Pad),
                    _ => (!Promises::of(module, &call).has(AttrKind::NoUnwind)).then_some(Unwind::Caller),
                });
                positions[inst.index()] = Some(steps.len() as u32);
                let falls_through = body[inst].op == Op::Br
                    && cfg.successors(block).iter().all(|&next| cfg.predecessors(next).len() == 1);
                let bytes = if falls_through { 0 } else { bytes::of_instruction(module, body, inst) };
                steps.push(Step { inst, block, shape, unwind, bytes });
            }
            spans[block.index()] = start..steps.len();
        }
        let is_pad = |&block: &BlockId| matches!(body[body.first_non_phi(block)].op, Op::LandingPad { .. });
        let follows_pad = cfg.reached_from(body.blocks().filter(is_pad));
        let (dominators, users) = (Dominators::new(&cfg), Adjacency::default());
        let mut code = Self {
            module,
            id,
            body,
            environment,
            steps,
            cfg,
            dominators,
            is_hint,
            follows_pad,
            users,
            spans,
            positions,
            offsets,
        };
        let mut uses = Vec::new();
        for (step, user) in code.steps.iter().zip(0..) {
            let defined = body
                .operands(step.inst)
                .iter()
                .zip(0..)
                .map(|(&value, index)| (code.position(code.root(value).0), index));
            uses.extend(defined.filter_map(|(defined, index)| Some((defined? as u32, (user, index)))));
        }
        code.users = Adjacency::new(code.steps.len(), &uses);
        Some(code)
    }

    /// A value as another one and a constant number of bytes from it.
    pub fn root(&self, value: Value) -> (Value, i64) {
        value.as_inst().and_then(|inst| self.offsets[inst.index()]).unwrap_or((value, 0))
    }

    /// The step whose result a value is.
    pub fn position(&self, value: Value) -> Option<usize> {
        Some(self.positions[value.as_inst()?.index()]? as usize)
    }

    /// The first step of a block that can be reached.
    pub fn first_step(&self, block: BlockId) -> usize {
        self.spans[block.index()].start
    }

    /// The last step of a block; `None` if no path leads to it.
    pub fn last_step(&self, block: BlockId) -> Option<usize> {
        self.spans[block.index()].clone().next_back()
    }

    /// Whether to go to a block is undefined behaviour.
    pub fn is_nowhere(&self, block: BlockId) -> bool {
        self.body[self.body.first_inst(block)].op == Op::Unreachable
    }

    /// The operands of a step, without the labels of an `invoke`.
    pub fn operands(&self, position: usize) -> &'m [Value] {
        let (inst, all) = (self.steps[position].inst, self.body.operands(self.steps[position].inst));
        if matches!(self.body[inst].op, Op::Invoke(_)) { &all[..all.len() - 2] } else { all }
    }

    /// The block that a step returns to, if it is an `invoke`.
    pub fn normal_destination(&self, position: usize) -> Option<BlockId> {
        self.body.call(self.steps[position].inst)?.destinations.first()?.as_block()
    }

    /// The instructions among some steps that are no steps themselves.
    pub fn between(&self, steps: Range<usize>) -> impl Iterator<Item = InstId> {
        (steps.start + 1..steps.end).flat_map(|position| {
            let (previous, step) = (&self.steps[position - 1], &self.steps[position]);
            let first = if previous.block == step.block {
                previous.inst.index() + 1
            } else {
                self.body.first_inst(step.block).index()
            };
            (first..step.inst.index()).map(InstId::new)
        })
    }
}
