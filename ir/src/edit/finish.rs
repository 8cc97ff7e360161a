//! Turns an edited body back into a compact one: drops what cannot be reached, repairs phis and renumbers.

use super::{BodyEditor, Instruction};
use crate::cfg::Adjacency;
use crate::{
    BlockId, Body, BodyBuilder, ConstantKind, DebugRecord, EntityRef, Inst, InstId, MdOperand, Module, Op,
    SecondaryMap, TypeId, Value, ValueKind,
};

/// A finished body, with the new ids of what it kept.
pub struct Finished {
    /// The body.
    pub body: Body,
    /// By the id in the editor.
    pub blocks: SecondaryMap<BlockId, Option<BlockId>>,
    /// By the id in the editor.
    pub insts: SecondaryMap<InstId, Option<InstId>>,
}

struct Finisher<'a> {
    module: &'a Module,
    editor: &'a BodyEditor,
    builder: BodyBuilder,
    arguments: Vec<Option<Value>>,
    insts: SecondaryMap<InstId, Option<InstId>>,
    blocks: SecondaryMap<BlockId, Option<BlockId>>,
    /// `None` if phis stay as they are.
    predecessors: Option<Adjacency<BlockId>>,
    /// While a phi is repaired: how many edges from each block lack a value, and the value from that block.
    edges: SecondaryMap<BlockId, (u32, Option<Value>)>,
}

/// The blocks that the entry reaches, and the edges between them, keyed by their ends.
fn reachable(editor: &BodyEditor) -> (Vec<bool>, Adjacency<BlockId>) {
    let (mut reached, mut edges) = (vec![false; editor.blocks.len()], Vec::new());
    let mut pending = vec![BlockId::ENTRY];
    reached[0] = true;
    while let Some(block) = pending.pop() {
        for next in editor.successors(block) {
            edges.push((next.as_u32(), block));
            pending.extend((!std::mem::replace(&mut reached[next.index()], true)).then_some(next));
        }
    }
    (reached, Adjacency::new(editor.blocks.len(), &edges))
}

impl BodyEditor {
    /// Makes the new body. `labels` are the blocks whose address is taken, sorted: they stay even if nothing leads
    /// to them.
    pub fn finish(&self, module: &Module, labels: &[BlockId]) -> Finished {
        let (reached, predecessors) = reachable(self);
        finish(module, self, &reached, labels, Some(predecessors))
    }

    /// Makes the new body, but drops no block and repairs no phi. So `blockaddress` stays right if blocks were added
    /// only at the end, and invalid IR stays invalid for the verifier to report.
    pub fn finish_verbatim(&self, module: &Module) -> Finished {
        finish(module, self, &vec![true; self.blocks.len()], &[], None)
    }
}

fn finish(
    module: &Module,
    editor: &BodyEditor,
    reached: &[bool],
    labels: &[BlockId],
    predecessors: Option<Adjacency<BlockId>>,
) -> Finished {
    let is_kept = |block: &BlockId| reached[block.index()] || labels.binary_search(block).is_ok();
    let kept: Vec<BlockId> = editor.blocks().filter(is_kept).collect();
    let mut finisher = Finisher {
        module,
        editor,
        builder: BodyBuilder::default(),
        arguments: vec![None; editor.argument_types.len()],
        insts: SecondaryMap::with_capacity(editor.slots.len()),
        blocks: SecondaryMap::new(),
        predecessors,
        edges: SecondaryMap::new(),
    };
    let mut types = Vec::new();
    for position in editor.arguments.iter().filter_map(|argument| argument.as_arg()) {
        finisher.arguments[position as usize] = Some(Value::arg(types.len() as u32));
        types.push(editor.argument_types[position as usize]);
    }
    let mut count = 0;
    for (number, &block) in kept.iter().enumerate() {
        finisher.blocks[block] = Some(BlockId::new(number));
        count += usize::from(!reached[block.index()]);
        for inst in editor.block_insts(block).filter(|_| reached[block.index()]) {
            finisher.insts[inst] = Some(InstId::new(count));
            count += 1;
        }
    }

    finisher.builder.start(&types);
    for block in kept {
        if reached[block.index()] {
            finisher.block(block);
        } else {
            finisher.push(block, &Instruction::unreachable());
        }
        assert!(
            finisher.builder.current_block().index()
                == finisher.blocks[block].map_or(0, |new| new.index() + 1),
            "every block must end in its one terminator"
        );
    }
    for (&value, name) in &editor.names {
        if let Some(new) = finisher.local(value).filter(|_| editor.type_of(module, value) != TypeId::VOID) {
            finisher.builder.set_name(new, name);
        }
    }
    Finished { body: finisher.builder.finish(), blocks: finisher.blocks, insts: finisher.insts }
}

impl Finisher<'_> {
    /// The new name of a value, unless it is gone.
    fn local(&self, value: Value) -> Option<Value> {
        match value.kind() {
            ValueKind::Inst(inst) => self.insts[inst].map(Value::from),
            ValueKind::Arg(position) => self.arguments[position as usize],
            ValueKind::Block(block) => self.blocks[block].map(Value::from),
            _ => Some(value),
        }
    }

    fn poison(&self, ty: TypeId) -> Value {
        let kind = if ty == TypeId::TOKEN { ConstantKind::Zero } else { ConstantKind::Poison };
        self.module.pools.intern_constant(ty, kind)
    }

    fn value(&self, value: Value) -> Value {
        let value = self.editor.resolve(value);
        self.local(value).unwrap_or_else(|| self.poison(self.editor.type_of(self.module, value)))
    }

    fn metadata(&self, operand: &MdOperand) -> MdOperand {
        match operand {
            MdOperand::Ref(reference) => MdOperand::Ref(*reference),
            MdOperand::Value(value) => MdOperand::Value(self.value(*value)),
            MdOperand::List(values) => {
                MdOperand::List(values.iter().map(|&value| self.value(value)).collect())
            }
        }
    }

    fn block(&mut self, block: BlockId) {
        let editor = self.editor;
        let mut records: Vec<&DebugRecord> = Vec::new();
        for inst in std::iter::successors(editor.blocks[block].first, |&inst| editor.slots[inst].next) {
            let slot = &editor.slots[inst];
            records.extend(&slot.records);
            if slot.is_removed {
                continue;
            }
            let before = self.push(block, &slot.instruction);
            if slot.instruction.op == Op::Phi && self.predecessors.is_some() {
                continue;
            }
            for record in records.drain(..) {
                let assignment =
                    record.assignment.as_ref().map(|a| Box::new((a.0, self.metadata(&a.1), a.2)));
                let value = self.metadata(&record.value);
                self.builder.add_debug_record(DebugRecord { before, value, assignment, ..*record });
            }
        }
    }

    /// The operands of a phi, with one value for each edge that there now is.
    fn incoming(&mut self, block: BlockId, phi: &Instruction) -> Vec<Value> {
        let predecessors = self.predecessors.as_ref().map_or(&[][..], |all| all.get(block.index()));
        predecessors.iter().for_each(|&from| self.edges[from] = (self.edges[from].0 + 1, None));
        let listed =
            phi.operands.chunks_exact(2).filter_map(|pair| Some((Some(pair[0]), pair[1].as_block()?)));
        let mut operands = Vec::with_capacity(2 * predecessors.len());
        for (value, from) in listed.chain(predecessors.iter().map(|&from| (None, from))) {
            let (missing, known) = self.edges[from];
            if missing > 0 {
                let value = known.or(value);
                self.edges[from] = (missing - 1, value);
                operands.push(value.map_or_else(|| self.poison(phi.ty), |value| self.value(value)));
                operands.push(self.value(from.into()));
            }
        }
        operands
    }

    fn push(&mut self, block: BlockId, instruction: &Instruction) -> InstId {
        let mut op = instruction.op;
        if let (Op::Call(id) | Op::Invoke(id) | Op::CallBr(id), Some(info)) = (&mut op, instruction.call) {
            *id = self.builder.add_call(info, &instruction.bundles);
        }
        let operands: smallvec::SmallVec<[Value; 8]> = if op == Op::Phi && self.predecessors.is_some() {
            self.incoming(block, instruction).into()
        } else {
            let operand = |&value: &Value| match value.as_metadata() {
                Some(id) => self.builder.add_md_operand(self.metadata(&self.editor.metadata[&id])),
                None => self.value(value),
            };
            instruction.operands.iter().map(operand).collect()
        };
        let id = self.builder.push(Inst { op, ty: instruction.ty, flags: instruction.flags }, &operands);
        if !instruction.location.is_null() {
            self.builder.set_location(id, instruction.location);
        }
        instruction.attachments.iter().for_each(|&attachment| self.builder.attach(id, attachment));
        id
    }
}
