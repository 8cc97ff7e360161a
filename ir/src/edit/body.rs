//! A body that can be changed. Instructions and blocks are in linked lists, so ids last and edits are cheap.

use std::cell::Cell;
use std::ops::{Index, IndexMut};

use rustc_hash::FxHashMap;

use super::Instruction;
use crate::{
    BlockId, Body, DebugRecord, EntityRef, InstId, MdOperand, MdOperandId, Module, Op, PrimaryMap, TypeId,
    Value, ValueKind,
};

#[derive(Clone, Debug)]
pub(super) struct Slot {
    pub instruction: Instruction,
    /// A removed instruction stays in its list, as the place of its debug records.
    pub is_removed: bool,
    pub records: Vec<DebugRecord>,
    pub next: Option<InstId>,
    previous: Option<InstId>,
    block: BlockId,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Block {
    pub first: Option<InstId>,
    last: Option<InstId>,
    next: Option<BlockId>,
    /// The operands of phis that may name it.
    mentions: Vec<(InstId, usize)>,
}

/// A copy of a [`Body`] to change.
///
/// The ids of the original stay valid throughout, so facts about it can be applied in any order. Index the
/// editor with an id to read or change an [`Instruction`]. [`Self::finish`] then makes a new body, in which:
///
/// - uses are [replaced](Self::replace_uses), in debug records too;
/// - blocks that cannot be reached are dropped, and phis lose the values of edges that are gone;
/// - whatever still uses a removed value gets `poison`, which a debugger shows as optimised out.
#[derive(Clone, Debug)]
pub struct BodyEditor {
    pub(super) slots: PrimaryMap<InstId, Slot>,
    pub(super) blocks: PrimaryMap<BlockId, Block>,
    pub(super) argument_types: Vec<TypeId>,
    /// Those that the finished body takes.
    pub(super) arguments: Vec<Value>,
    pub(super) names: FxHashMap<Value, Box<[u8]>>,
    pub(super) metadata: FxHashMap<MdOperandId, MdOperand>,
    replacements: FxHashMap<Value, Cell<Value>>,
    /// The phis whose operands are not yet among the `mentions`.
    unindexed: Vec<InstId>,
}

impl Index<InstId> for BodyEditor {
    type Output = Instruction;

    fn index(&self, id: InstId) -> &Instruction {
        &self.slots[id].instruction
    }
}

impl IndexMut<InstId> for BodyEditor {
    fn index_mut(&mut self, id: InstId) -> &mut Instruction {
        if self[id].op == Op::Phi && self.unindexed.last() != Some(&id) {
            self.unindexed.push(id);
        }
        &mut self.slots[id].instruction
    }
}

impl BodyEditor {
    /// Starts from `body`.
    pub fn new(body: &Body) -> Self {
        let metadata = body.all_operands().iter().filter_map(|operand| operand.as_metadata());
        let next_of = |block: BlockId| {
            Some(BlockId::new(block.index() + 1)).filter(|next| next.index() < body.block_count())
        };
        let mut editor = Self {
            slots: PrimaryMap::with_capacity(body.inst_count()),
            blocks: body.blocks().map(|block| Block { next: next_of(block), ..Block::default() }).collect(),
            argument_types: body.arg_types().to_vec(),
            arguments: (0..body.arg_types().len() as u32).map(Value::arg).collect(),
            names: body.names().map(|(value, name)| (value, name.into())).collect(),
            metadata: metadata.map(|id| (id, body.md_operand(id).clone())).collect(),
            replacements: FxHashMap::default(),
            unindexed: Vec::new(),
        };
        for block in body.blocks() {
            for inst in body.block_insts(block) {
                editor.link(block, editor.blocks[block].last, Instruction::of(body, inst));
            }
        }
        body.all_debug_records()
            .iter()
            .for_each(|record| editor.slots[record.before].records.push(record.clone()));
        editor
    }

    /// The blocks, in layout order.
    pub fn blocks(&self) -> impl Iterator<Item = BlockId> {
        std::iter::successors(Some(BlockId::ENTRY), |&block| self.blocks[block].next)
    }

    /// The instructions of a block, in order.
    pub fn block_insts(&self, block: BlockId) -> impl Iterator<Item = InstId> {
        let all = std::iter::successors(self.blocks[block].first, |&inst| self.slots[inst].next);
        all.filter(|&inst| !self.is_removed(inst))
    }

    /// All instructions, in layout order.
    pub fn insts(&self) -> impl Iterator<Item = InstId> {
        self.blocks().flat_map(|block| self.block_insts(block))
    }

    /// The block that holds `inst`.
    pub fn block_of(&self, inst: InstId) -> BlockId {
        self.slots[inst].block
    }

    /// The terminator of a block, if it has one yet.
    pub fn terminator(&self, block: BlockId) -> Option<InstId> {
        let mut backwards = std::iter::successors(self.blocks[block].last, |&inst| self.slots[inst].previous);
        backwards.find(|&inst| !self.is_removed(inst)).filter(|&inst| self[inst].op.is_terminator())
    }

    /// The blocks that `block` may pass control to, once for each edge.
    pub fn successors(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        let operands = self.terminator(block).map_or(&[][..], |terminator| &self[terminator].operands);
        operands.iter().filter_map(|operand| operand.as_block())
    }

    /// The type of an operand.
    pub fn type_of(&self, module: &Module, value: Value) -> TypeId {
        match value.kind() {
            ValueKind::Inst(inst) => self[inst].ty,
            ValueKind::Arg(position) => self.argument_types[position as usize],
            _ => module.type_of(&Body::default(), value),
        }
    }

    /// Makes every use of the instruction or argument `old` a use of `new`, later ones included.
    ///
    /// Operands change only when the body is finished: until then, read them through [`Self::resolve`].
    pub fn replace_uses(&mut self, old: impl Into<Value>, new: impl Into<Value>) {
        let (old, new) = (old.into(), self.resolve(new.into()));
        if old != new {
            self.replacements.insert(old, Cell::new(new));
        }
    }

    /// What the uses of `value` have become.
    pub fn resolve(&self, value: Value) -> Value {
        let mut end = value;
        while let Some(next) = self.replacements.get(&end) {
            end = next.get();
        }
        let mut step = value;
        while let Some(next) = self.replacements.get(&step) {
            step = next.replace(end);
        }
        end
    }

    /// Removes an instruction. A block must have a terminator again before the body is finished.
    pub fn remove(&mut self, inst: InstId) {
        self.slots[inst].is_removed = true;
    }

    /// Whether an instruction has been removed.
    pub fn is_removed(&self, inst: InstId) -> bool {
        self.slots[inst].is_removed
    }

    /// Puts another instruction in the place of `inst`, with its id, its name and its uses.
    pub fn replace(&mut self, inst: InstId, mut instruction: Instruction) {
        if instruction.location.is_null() {
            instruction.location = self[inst].location;
        }
        self.unindexed.extend((instruction.op == Op::Phi).then_some(inst));
        self.slots[inst].instruction = instruction;
    }

    /// Replaces `inst` and the rest of its block by `unreachable`.
    pub fn truncate(&mut self, inst: InstId) {
        self.insert_before(inst, Instruction::unreachable());
        let mut rest = Some(inst);
        while let Some(inst) = rest {
            self.slots[inst].records.clear();
            self.remove(inst);
            rest = self.slots[inst].next;
        }
    }

    fn link(&mut self, block: BlockId, previous: Option<InstId>, instruction: Instruction) -> InstId {
        let (id, is_phi) = (self.slots.next_key(), instruction.op == Op::Phi);
        let next = match previous {
            Some(previous) => self.slots[previous].next.replace(id),
            None => self.blocks[block].first.replace(id),
        };
        match next {
            Some(next) => self.slots[next].previous = Some(id),
            None => self.blocks[block].last = Some(id),
        }
        self.unindexed.extend(is_phi.then_some(id));
        self.slots.push(Slot { instruction, is_removed: false, records: Vec::new(), next, previous, block })
    }

    fn insert(
        &mut self,
        neighbour: InstId,
        previous: Option<InstId>,
        mut instruction: Instruction,
    ) -> InstId {
        if instruction.location.is_null() && !matches!(instruction.op, Op::Alloca { .. }) {
            instruction.location = self[neighbour].location;
        }
        self.link(self.block_of(neighbour), previous, instruction)
    }

    /// Inserts an instruction just before another.
    pub fn insert_before(&mut self, next: InstId, instruction: Instruction) -> InstId {
        self.insert(next, self.slots[next].previous, instruction)
    }

    /// Inserts an instruction just after another.
    pub fn insert_after(&mut self, previous: InstId, instruction: Instruction) -> InstId {
        self.insert(previous, Some(previous), instruction)
    }

    /// Inserts a phi at the start of a block, or anything else after its phis and its exception pad.
    pub fn prepend(&mut self, block: BlockId, instruction: Instruction) -> InstId {
        let leads = |op| matches!(op, Op::Phi | Op::LandingPad { .. } | Op::CatchPad | Op::CleanupPad);
        let next = self.block_insts(block).find(|&inst| instruction.op == Op::Phi || !leads(self[inst].op));
        match next {
            Some(next) => self.insert_before(next, instruction),
            None => self.append(block, instruction),
        }
    }

    /// Adds an instruction at the end of a block that has no terminator.
    pub fn append(&mut self, block: BlockId, instruction: Instruction) -> InstId {
        match self.blocks[block].last {
            Some(last) => self.insert_after(last, instruction),
            None => self.link(block, None, instruction),
        }
    }

    /// Adds an empty block, laid out just after another.
    pub fn add_block(&mut self, previous: BlockId) -> BlockId {
        let id = self.blocks.next_key();
        let next = self.blocks[previous].next.replace(id);
        self.blocks.push(Block { next, ..Block::default() })
    }

    /// Moves `inst` and the rest of its block to a new block, which the old one then jumps to.
    ///
    /// This takes time for each instruction that moves, so split one block from its end to its start.
    pub fn split_block(&mut self, inst: InstId) -> BlockId {
        let head = self.block_of(inst);
        let tail = self.add_block(head);
        let jump = self.insert_before(inst, Instruction::jump(tail));
        (self.slots[jump].next, self.slots[inst].previous) = (None, None);
        self.blocks[tail].first = Some(inst);
        self.blocks[tail].last = self.blocks[head].last.replace(jump);
        let mut rest = Some(inst);
        while let Some(moved) = rest {
            self.slots[moved].block = tail;
            rest = self.slots[moved].next;
        }
        let mentions = self.take_mentions(head);
        mentions.iter().for_each(|&(phi, index)| self.slots[phi].instruction.operands[index] = tail.into());
        self.blocks[tail].mentions = mentions;
        tail
    }

    /// Puts a new block, laid out after `previous`, on the edge by which an `invoke` returns. Gives its jump.
    pub fn split_normal_edge(&mut self, invoke: InstId, previous: BlockId) -> InstId {
        let (from, edge, at) =
            (self.block_of(invoke), self.add_block(previous), self[invoke].operands.len() - 2);
        let normal = std::mem::replace(&mut self[invoke].operands[at], edge.into());
        for (phi, index) in self.take_mentions(from) {
            let source = if normal == self.block_of(phi).into() { edge } else { from };
            self.slots[phi].instruction.operands[index] = source.into();
            self.blocks[source].mentions.push((phi, index));
        }
        self.append(edge, Instruction::jump(normal))
    }

    /// The operands of phis that name `block`.
    fn take_mentions(&mut self, block: BlockId) -> Vec<(InstId, usize)> {
        for phi in std::mem::take(&mut self.unindexed) {
            for (index, operand) in self.slots[phi].instruction.operands.iter().enumerate() {
                operand.as_block().into_iter().for_each(|from| self.blocks[from].mentions.push((phi, index)));
            }
        }
        let mut mentions = std::mem::take(&mut self.blocks[block].mentions);
        mentions.retain(|&(phi, index)| {
            self[phi].op == Op::Phi && self[phi].operands.get(index) == Some(&block.into())
        });
        mentions.sort_unstable();
        mentions.dedup();
        mentions
    }

    /// Gives a phi the value that it takes when control comes from the block `from`.
    pub fn add_incoming(&mut self, phi: InstId, value: Value, from: BlockId) {
        let operands = &mut self.slots[phi].instruction.operands;
        operands.extend([value, from.into()]);
        self.blocks[from].mentions.push((phi, operands.len() - 1));
    }

    /// Makes the phis of `target` take the same values from the block `new` as they do from `old`.
    pub fn copy_incoming(&mut self, target: BlockId, old: BlockId, new: BlockId) {
        let mentions = self.take_mentions(old);
        for &(phi, index) in &mentions {
            if self.block_of(phi) == target {
                self.add_incoming(phi, self[phi].operands[index - 1], new);
            }
        }
        self.blocks[old].mentions.extend(mentions);
    }

    /// Turns an `invoke` into a `call` and a jump to its normal destination.
    pub fn invoke_to_call(&mut self, invoke: InstId) {
        let Op::Invoke(id) = self[invoke].op else { return };
        let call = &mut self[invoke];
        let destinations = call.operands.split_off(call.operands.len() - 2);
        call.op = Op::Call(id);
        call.detach(&[crate::MdKind::PROF]);
        self.insert_after(invoke, Instruction::jump(destinations[0]));
    }

    /// Makes an argument that the body does not take until [`Self::set_arguments`] lists it.
    pub fn add_argument(&mut self, ty: TypeId) -> Value {
        self.argument_types.push(ty);
        Value::arg(self.argument_types.len() as u32 - 1)
    }

    /// Chooses the arguments that the finished body takes, in order.
    pub fn set_arguments(&mut self, arguments: Vec<Value>) {
        self.arguments = arguments;
    }

    /// The type of every argument that there has been.
    pub fn argument_types(&self) -> &[TypeId] {
        &self.argument_types
    }

    /// Changes the type of an argument, and nothing that uses it.
    pub fn set_argument_type(&mut self, position: usize, ty: TypeId) {
        self.argument_types[position] = ty;
    }
}
