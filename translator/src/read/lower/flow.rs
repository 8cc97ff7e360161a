//! Blocks, terminators and phis.

use attrium_ir::{BlockId, EntityRef, MdId, MdKind, MdRef, Op as IrOp, TypeId, Value};
use rspirv::spirv::{LoopControl, Op};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Lowering, Operand};
use crate::read::binary::{Id, Instruction};
use crate::read::context::Entity;
use crate::read::fault::Result;

/// The loop controls that are kept, in the order of their operands: the property, and whether it has one.
const LOOP_PROPERTIES: [(LoopControl, Option<&str>, bool); 9] = [
    (LoopControl::UNROLL, Some("llvm.loop.unroll.enable"), false),
    (LoopControl::DONT_UNROLL, Some("llvm.loop.unroll.disable"), false),
    (LoopControl::DEPENDENCY_INFINITE, Some("llvm.loop.ivdep.enable"), false),
    (LoopControl::DEPENDENCY_LENGTH, Some("llvm.loop.ivdep.safelen"), true),
    (LoopControl::MIN_ITERATIONS, None, true),
    (LoopControl::MAX_ITERATIONS, None, true),
    (LoopControl::ITERATION_MULTIPLE, None, true),
    (LoopControl::PEEL_COUNT, None, true),
    (LoopControl::PARTIAL_COUNT, Some("llvm.loop.unroll.count"), true),
];

#[derive(Default)]
pub struct Flow<'c> {
    /// The block that has begun and has no terminator yet.
    current: Option<BlockId>,
    blocks_begun: usize,
    parameters: u32,
    /// Each phi, with its position in the code and its block.
    phis: Vec<(Instruction<'c>, usize, BlockId)>,
    /// How often a terminator names a block, where that is more than once.
    repeated_edges: FxHashMap<(BlockId, BlockId), usize>,
    /// The node of each loop, by its header.
    loops: FxHashMap<BlockId, MdId>,
    /// The node for the next branch, from `OpLoopControlINTEL`.
    next_loop: Option<MdId>,
}

impl Flow<'_> {
    pub fn is_in_block(&self) -> bool {
        self.current.is_some()
    }
}

impl<'c> Lowering<'c> {
    pub(super) fn number_blocks(&mut self) {
        let labels =
            (self.first..).zip(&mut self.locals).filter(|(at, _)| self.context.binary.op(*at) == Op::Label);
        for (block, (_, entity)) in labels.enumerate() {
            *entity = Entity::Value(BlockId::new(block).into(), TypeId::LABEL);
        }
    }

    pub(super) fn begin_block(&mut self) -> Result {
        let block = BlockId::new(self.flow.blocks_begun);
        ensure!(self.flow.current.replace(block).is_none(), "the block before it has no terminator");
        self.flow.blocks_begun += 1;
        let name = self.context.notes.name(self.context.binary.instruction(self.origin));
        self.code.names.extend(name.map(|name| (block.into(), name)));
        Ok(())
    }

    pub(super) fn parameter(&mut self, ty: TypeId) -> Result<Operand> {
        ensure!(self.flow.blocks_begun == 0, "a parameter comes after the first block");
        self.flow.parameters += 1;
        Ok(Operand::new(Value::arg(self.flow.parameters - 1), ty))
    }

    fn block(&self, id: Id) -> Result<BlockId> {
        match self.entity(id)? {
            Entity::Value(value, _) if let Some(block) = value.as_block() => Ok(block),
            _ => bail!("%{id} is not a block of this function"),
        }
    }

    /// Lowers `inst` if it ends a block or describes a loop.
    pub(super) fn control_flow(&mut self, inst: Instruction) -> Result<bool> {
        let label = |this: &Self, position| -> Result<Value> { Ok(this.block(inst.word(position)?)?.into()) };
        let mut operands: SmallVec<[Value; 4]> = SmallVec::new();
        let op = match inst.op {
            Op::Return => IrOp::Ret,
            Op::Unreachable => IrOp::Unreachable,
            Op::ReturnValue => {
                operands.push(self.operand_at(inst, 0)?.value);
                IrOp::Ret
            }
            Op::Branch => {
                operands.push(label(self, 0)?);
                IrOp::Br
            }
            Op::BranchConditional => {
                operands.extend([self.operand_at(inst, 0)?.value, label(self, 1)?, label(self, 2)?]);
                IrOp::CondBr
            }
            Op::Switch => {
                let selector = self.operand_at(inst, 0)?;
                let words = self.context.scalar_bits(selector.ty)?.div_ceil(32) as usize;
                operands.extend([selector.value, label(self, 1)?]);
                for case in inst.rest(2).chunks(words + 1) {
                    let (literal, target) = case.split_at(case.len() - 1);
                    operands
                        .extend([self.context.literal(selector.ty, literal)?, self.block(target[0])?.into()]);
                }
                IrOp::Switch
            }
            Op::LoopMerge => {
                let node = self.loop_node(inst.word(2)?, inst.rest(3));
                self.flow.loops.extend(self.flow.current.zip(node));
                return Ok(true);
            }
            Op::LoopControlINTEL => {
                self.flow.next_loop = self.loop_node(inst.word(0)?, inst.rest(1));
                return Ok(true);
            }
            _ => return Ok(false),
        };
        let terminator = self.emit(op, TypeId::VOID, &operands)?.value;
        if let (Op::BranchConditional, &[then, otherwise]) = (inst.op, inst.rest(3)) {
            let weights = [
                self.context.md_text("branch_weights"),
                self.context.md_int(then),
                self.context.md_int(otherwise),
            ];
            let node = self.code.tuple(&weights);
            self.code.attach(terminator, MdKind::PROF, node);
        }
        self.end_block(terminator, operands.iter().filter_map(|operand| operand.as_block()).collect());
        Ok(true)
    }

    fn end_block(&mut self, terminator: Value, mut targets: SmallVec<[BlockId; 4]>) {
        let Some(block) = self.flow.current.take() else { return };
        // A block comes after those that dominate it, so a branch to a header that has been seen goes back.
        let back_edge = || targets.iter().find_map(|target| self.flow.loops.get(target).copied());
        if let Some(node) = self.flow.next_loop.take().or_else(back_edge) {
            self.code.attach(terminator, MdKind::LOOP, node);
        }
        targets.sort_unstable();
        for run in targets.chunk_by(|a, b| a == b).filter(|run| run.len() > 1) {
            self.flow.repeated_edges.insert((block, run[0]), run.len());
        }
    }

    fn loop_node(&mut self, control: u32, mut numbers: &[u32]) -> Option<MdId> {
        let control = LoopControl::from_bits_truncate(control);
        let mut properties: Vec<MdRef> = Vec::new();
        for (_, name, has_number) in LOOP_PROPERTIES.into_iter().filter(|entry| control.contains(entry.0)) {
            let number =
                if has_number { Some(self.context.md_int(*numbers.split_off_first()?)) } else { None };
            if let Some(name) = name {
                let property: Vec<MdRef> = [self.context.md_text(name)].into_iter().chain(number).collect();
                properties.push(self.code.tuple(&property).into());
            }
        }
        (!properties.is_empty()).then(|| self.code.loop_node(&properties))
    }

    pub(super) fn phi(&mut self, inst: Instruction<'c>) -> Result<Operand> {
        self.flow.phis.extend(self.flow.current.map(|block| (inst, self.code.insts.len(), block)));
        self.emit(IrOp::Phi, self.context.value_type(inst.ty)?, &[])
    }

    /// SPIR-V lists each predecessor once, and IR once for each edge.
    pub(super) fn complete_phis(&mut self) -> Result {
        let mut last_phi = vec![usize::MAX; self.flow.blocks_begun];
        let mut operands = Vec::new();
        for (inst, position, block) in std::mem::take(&mut self.flow.phis) {
            self.origin = inst.index;
            let mut complete = || {
                let (pairs, []) = inst.operands.as_chunks() else { bail!("a value has no block") };
                for &[value, from] in pairs {
                    let (value, from) = (self.defined_operand(value)?, self.block(from)?);
                    if std::mem::replace(&mut last_phi[from.index()], position) != position {
                        let edges = self.flow.repeated_edges.get(&(from, block)).copied().unwrap_or(1);
                        self.budget.spend(2 * edges)?;
                        operands.extend(std::iter::repeat_n([value, from.into()], edges).flatten());
                    }
                }
                Ok(())
            };
            complete().map_err(|fault| fault.at(inst))?;
            self.code.insts[position].operands = self.code.add_operands(operands.drain(..));
        }
        Ok(())
    }
}
