//! A function: its parameters, its blocks in an order that puts dominators first, and its phis.

use attrium_ir::cfg::{Adjacency, Cfg, Dominators};

use attrium_ir::{
    self as ir, BinaryOp, BlockId, EntityRef, Flags, FloatKind, Function, InstId, MdKind, MdRef, Type, Value,
};
use rspirv::spirv::{Capability, LoopControl, Op};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Result;
use super::builder::Builder;
use super::code::{Id, Ty, Val, Word};
use super::constants::Words;
use super::items::{Item, Shape};
use super::metadata::Operands;
use crate::Version;

/// The limit of the specification.
const MAX_CASES: usize = 16383;

/// The first ids of a function are the labels of its blocks.
fn label(block: BlockId) -> Id {
    Id::local(block.as_u32())
}

/// A value that reaches a phi, and the label that it comes from.
struct Edge {
    phi: InstId,
    value: Val,
    from: Id,
}

/// The operands of an `OpLoopMerge`, by header.
type Loops = FxHashMap<BlockId, Words>;

impl Builder<'_> {
    pub fn function(&mut self, function: &Function) -> Result<()> {
        let (ty, (result, params)) = (self.signature(self.global)?, self.signature_parts(self.global)?);
        let id = self.intern(Item::Global(self.global));
        let control = self.function_control(function);
        self.unit.head.push(Op::Function, words![result, id, control.bits(), ty]);
        self.unit.locals = self.body.block_count() as u32;
        self.values.reserve(params.len() + self.body.inst_count());
        for &ty in params {
            let id = self.fresh();
            self.unit.head.push(Op::FunctionParameter, words![ty, id]);
            self.values.push(Val { id, ty });
        }
        self.decorate_function(id, function)?;
        if function.body.is_some() {
            self.values.resize(params.len() + self.body.inst_count(), Val::default());
            self.unit.code.words.reserve(self.body.inst_count() * 7);
            self.check_samplers(params)?;
            self.blocks(result)?;
            self.inst = None;
            self.unit.head.append(std::mem::take(&mut self.prologue));
        } else {
            self.unit.forbids_contraction = true;
        }
        self.effect(Op::FunctionEnd, &[]);
        Ok(())
    }

    /// An integer parameter that stands for a sampler is no longer a number, and can only be passed on.
    fn check_samplers(&mut self, params: &[Ty]) -> Result<()> {
        let (body, module) = (self.body, self.module);
        let is_sampler =
            |position: usize| body.arg_types()[position] == ir::TypeId::I32 && !self.is_int(params[position]);
        if !(0..params.len()).any(is_sampler) {
            return Ok(());
        }
        let passes_on = |inst| {
            let callee = body.call(inst).and_then(|call| call.callee.as_global());
            callee.is_some_and(|callee| !module.name(callee).starts_with(b"llvm."))
        };
        let uses_one = |inst| {
            body.operands(inst)
                .iter()
                .any(|operand| operand.as_arg().is_some_and(|arg| is_sampler(arg as usize)))
        };
        self.inst = body.insts().find(|&inst| uses_one(inst) && !passes_on(inst));
        if self.inst.is_some() {
            refuse!("a sampler is used as an integer");
        }
        Ok(())
    }

    fn blocks(&mut self, result: Ty) -> Result<()> {
        let (body, cfg) = (self.body, Cfg::new(self.body));
        let (outgoing, loops) = (self.outgoing_values(&cfg), self.loops(&cfg));
        let (mut edges, mut holes) = (Vec::new(), FxHashMap::default());
        let places = self.begin_debug_info(&cfg);
        for &block in cfg.reverse_postorder() {
            self.label = label(block);
            let code = if block == BlockId::ENTRY { &mut self.unit.head } else { &mut self.unit.code };
            code.push(Op::Label, words![self.label]);
            self.name(self.label, body.name(block.into()).unwrap_or_default());
            self.computed.clear();
            self.location = MdRef::NULL;
            let sources = cfg.predecessors(block).chunk_by(|a, b| a == b);
            let sources = sources.filter(|edges| cfg.position(edges[0]).is_some()).count();
            for inst in body.block_insts(block) {
                self.inst = Some(inst);
                let first_new = self.unit.locals;
                let value = match body[inst].op {
                    ir::Op::Phi => {
                        let ty = self.result_type(body[inst].ty)?;
                        holes.insert(inst, self.unit.code.words.len() + 3);
                        Some(self.op(Op::Phi, ty, &Words::from_elem(Word::Literal(0), 2 * sources)))
                    }
                    op if op.is_terminator() => {
                        self.pass_to_phis(outgoing.get(block.index()), &mut edges)?;
                        self.locate(inst, &places);
                        let merge = loops.get(&block).filter(|_| self.label == label(block));
                        self.terminator(inst, result, merge)?;
                        None
                    }
                    _ => {
                        self.locate(inst, &places);
                        self.control_caches(inst)?;
                        let value = self.instruction(inst)?;
                        self.controlled.clear();
                        value
                    }
                };
                if let Some(value) = value {
                    self.define(inst, value, first_new)?;
                }
                self.check_lengths()?;
            }
        }
        for Edge { phi, value, from } in edges {
            let hole = holes.get_mut(&phi).expect("the successor of a reachable block is reachable");
            self.unit.code.words[*hole..][..2].copy_from_slice(words![value, from]);
            *hole += 2;
        }
        Ok(())
    }

    /// For each block, what it passes to the phis of its successors: once for each, however many edges there are.
    fn outgoing_values(&self, cfg: &Cfg) -> Adjacency<(InstId, Value)> {
        let (body, mut pairs) = (self.body, Vec::new());
        let mut last_phi = vec![None; body.block_count()];
        for phi in cfg.reverse_postorder().iter().flat_map(|&block| body.phis(block)) {
            for (value, from) in body.incoming(phi) {
                if last_phi[from.index()].replace(phi) != Some(phi) {
                    pairs.push((from.as_u32(), (phi, value)));
                }
            }
        }
        Adjacency::new(body.block_count(), &pairs)
    }

    fn pass_to_phis(&mut self, outgoing: &[(InstId, Value)], edges: &mut Vec<Edge>) -> Result<()> {
        let terminator = self.inst;
        for &(phi, value) in outgoing {
            self.inst = Some(phi);
            let ty = self.result_type(self.body[phi].ty)?;
            edges.push(Edge { phi, value: self.value_as(value, ty)?, from: self.label });
        }
        self.inst = terminator;
        Ok(())
    }

    /// Records the result of an instruction. Ids from `first_new` on were made for it.
    fn define(&mut self, inst: InstId, value: Val, first_new: u32) -> Result<()> {
        let is_own = value.id.as_item().is_none() && value.id.index() >= first_new;
        if is_own {
            self.name(value.id, self.body.name(inst.into()).unwrap_or_default());
            self.bound_error(inst, value)?;
        }
        if *self.pools.ty(self.pools.scalar_type(self.body[inst].ty)) == Type::Float(FloatKind::Half) {
            self.require(Capability::Float16, "`half`")?;
        }
        if matches!(self.shape(value.ty), Shape::SampledImage(_))
            && matches!(self.body[inst].op, ir::Op::Phi | ir::Op::Select)
        {
            refuse!("SPIR-V cannot choose between sampled images");
        }
        let value = self.decorate_result(inst, value, is_own)?;
        self.values[self.body.arg_types().len() + inst.index()] = value;
        Ok(())
    }

    fn instruction(&mut self, inst: InstId) -> Result<Option<Val>> {
        let (ir::Inst { op, ty, flags }, operands) = (self.body[inst], self.body.operands(inst));
        // One such instruction is enough to forbid contraction: a driver may fuse it with a partner behind memory, a
        // phi or a call.
        self.unit.forbids_contraction |= !flags.contains(Flags::CONTRACT)
            && matches!(op, ir::Op::Binary(BinaryOp::FAdd | BinaryOp::FSub | BinaryOp::FMul));
        Ok(Some(match op {
            ir::Op::Alloca { allocated, align } => self.alloca(inst, allocated, align)?,
            ir::Op::Load(access) => self.load_inst(inst, access)?,
            ir::Op::Store(access) => return self.store_inst(inst, access).map(|()| None),
            ir::Op::Fence(ordering, scope) => {
                self.fence(ordering, scope);
                return Ok(None);
            }
            ir::Op::CmpXchg(access, failure) => self.compare_exchange(ty, operands, access, failure)?,
            ir::Op::AtomicRmw(op, access) => self.atomic_update(op, operands, access)?,
            _ if let Some(call) = self.body.call(inst) => return self.call(call, ty),
            _ => self.operation(op, flags, ty, operands)?,
        }))
    }

    fn terminator(&mut self, inst: InstId, result: Ty, merge: Option<&Words>) -> Result<()> {
        let operands = self.body.operands(inst);
        let target = |index: usize| label(operands[index].as_block().expect("the verifier saw a label here"));
        let (op, words) = match (self.body[inst].op, operands) {
            (ir::Op::Ret, []) => (Op::Return, Words::new()),
            (ir::Op::Ret, &[value]) => (Op::ReturnValue, words![self.value_as(value, result)?][..].into()),
            (ir::Op::Unreachable, _) => (Op::Unreachable, Words::new()),
            (ir::Op::Br, _) => (Op::Branch, words![target(0)][..].into()),
            (ir::Op::CondBr, [_, then, otherwise]) if then == otherwise => {
                (Op::Branch, words![target(1)][..].into())
            }
            (ir::Op::CondBr, _) => {
                (Op::BranchConditional, words![self.value(operands[0])?, target(1), target(2)][..].into())
            }
            (ir::Op::Switch, _) => {
                if operands.len() / 2 - 1 > MAX_CASES {
                    refuse!("a `switch` may have at most {MAX_CASES} cases");
                }
                let selector = self.value(operands[0])?;
                let selector = self.widen_bools(selector, false);
                let mut words = Words::from_slice(words![selector, target(1)]);
                for index in (2..operands.len()).step_by(2) {
                    let case = self.pools.as_unsigned(operands[index]).unwrap_or(0);
                    words.push((case as u32).into());
                    words.extend((self.bits(selector.ty) == 64).then(|| ((case >> 32) as u32).into()));
                    words.push(target(index + 1).into());
                }
                (Op::Switch, words)
            }
            (op, _) => refuse!("SPIR-V has no `{}`", op.keyword()),
        };
        if let (Some(merge), Op::Branch | Op::BranchConditional) = (merge, op) {
            self.effect(Op::LoopMerge, merge);
        }
        self.effect(op, &words);
        Ok(())
    }

    /// The loops that ask to be unrolled or not, and that leave from their header or their latch.
    fn loops(&mut self, cfg: &Cfg) -> Loops {
        let (body, mut loops) = (self.body, Loops::default());
        let (mut dominators, mut exits) = (None, FxHashSet::default());
        for &latch in cfg.reverse_postorder() {
            let Some(node) = body.attachment(body.terminator(latch), MdKind::LOOP) else { continue };
            let dominators = dominators.get_or_insert_with(|| Dominators::new(cfg));
            let Some(&header) = cfg.successors(latch).iter().find(|&&to| dominators.dominates(to, latch))
            else {
                continue;
            };
            let mut ways_out = cfg.successors(latch).iter().chain(cfg.successors(header));
            let exit =
                ways_out.find(|&&to| !dominators.dominates(to, latch) && dominators.dominates(header, to));
            if let Some(&exit) = exit.filter(|&exit| !exits.contains(exit))
                && let Some(control) = self.loop_control(Operands::of(self.module, node))
            {
                exits.insert(exit);
                loops.insert(
                    header,
                    words![label(exit), label(latch)].iter().copied().chain(control).collect(),
                );
            }
        }
        loops
    }

    fn loop_control(&mut self, properties: Operands<'_>) -> Option<Words> {
        properties.tuples().find_map(|property| {
            let control = match (property.string(0)?, property.int(1)) {
                (b"llvm.loop.unroll.disable", _) | (b"llvm.loop.unroll.count", Some(1)) => {
                    LoopControl::DONT_UNROLL
                }
                (b"llvm.loop.unroll.enable" | b"llvm.loop.unroll.full", _) => LoopControl::UNROLL,
                (b"llvm.loop.unroll.count", Some(count)) if self.try_version(Version::V1_4) => {
                    return Some(words![LoopControl::PARTIAL_COUNT.bits(), count][..].into());
                }
                _ => return None,
            };
            Some(words![control.bits()][..].into())
        })
    }
}
