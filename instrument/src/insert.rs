//! Where checks go in a body. Blocks keep their ids, so `blockaddress` stays right.

use attrium_ir::edit::{BodyEditor, Instruction};
use attrium_ir::{
    BlockId, Body, CallingConv, EntityRef, InstId, MdKind, Module, Op, TailKind, TypeId, Value,
};
use rustc_hash::FxHashMap;

/// A place for new instructions. Those at one place run in the order that they were added.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// The very start of the function.
    Allocas,
    /// After the leading `alloca`s, which must stay in the entry block when a check is inlined.
    Entry,
    Before(InstId),
    /// After an `invoke`, this is on the edge that it returns by.
    After(InstId),
}

pub struct Inserter<'m> {
    module: &'m Module,
    body: &'m Body,
    editor: BodyEditor,
    /// Each place but `Before` ends at an anchor: the jump of a split edge, or else a removed instruction.
    allocas: InstId,
    entry: InstId,
    after: FxHashMap<InstId, InstId>,
    last_block: BlockId,
}

impl<'m> Inserter<'m> {
    pub fn new(module: &'m Module, body: &'m Body) -> Self {
        let mut editor = BodyEditor::new(body);
        let first = InstId::new(0);
        let start = body.insts().find(|&inst| !matches!(body[inst].op, Op::Alloca { .. })).unwrap_or(first);
        let [allocas, entry] = [first, start].map(|next| {
            let anchor = editor.insert_before(next, Instruction::unreachable());
            editor.remove(anchor);
            anchor
        });
        let last_block = BlockId::new(body.block_count() - 1);
        Self { module, body, editor, allocas, entry, after: FxHashMap::default(), last_block }
    }

    fn anchor_after(&mut self, inst: InstId) -> InstId {
        *self.after.entry(inst).or_insert_with(|| {
            if !self.body[inst].op.is_terminator() {
                let anchor = self.editor.insert_after(inst, Instruction::unreachable());
                self.editor.remove(anchor);
                return anchor;
            }
            let jump = self.editor.split_normal_edge(inst, self.last_block);
            self.last_block = self.editor.block_of(jump);
            jump
        })
    }

    fn insert(&mut self, place: Place, mut instruction: Instruction) -> Value {
        let (next, located_as) = match place {
            Place::Allocas => (self.allocas, self.allocas),
            Place::Entry => (self.entry, self.entry),
            Place::Before(inst) => (inst, inst),
            Place::After(inst) => (self.anchor_after(inst), inst),
        };
        instruction.location = self.editor[located_as].location;
        self.editor.insert_before(next, instruction).into()
    }

    pub fn add(&mut self, place: Place, op: Op, ty: TypeId, operands: &[Value]) -> Value {
        self.insert(place, Instruction::new(op, ty, operands))
    }

    /// `operands` are the callee and its arguments.
    pub fn call(&mut self, place: Place, function_type: TypeId, operands: Vec<Value>) -> Value {
        self.insert(
            place,
            Instruction::call_of_type(&self.module.pools, function_type, CallingConv::C, operands),
        )
    }

    /// Keeps the callee's variables out of this function's frame.
    pub fn forbid_inlining(&mut self, call: InstId) {
        if let Some(info) = &mut self.editor[call].call {
            info.attributes = crate::strip::never_inlined(&self.module.pools, info.attributes);
        }
    }

    /// The new body. `tail` says that a callee uses none of the caller's stack, which may no longer be so.
    pub fn finish(mut self, keep_tail: bool) -> Body {
        for (inst, _) in self.body.calls() {
            let call = &mut self.editor[inst];
            // If `!callees` stayed, LLVM would trust it and remove the checks of it.
            call.detach(&[MdKind::CALLEES]);
            if let Some(info) = call.call.as_mut().filter(|info| info.tail == TailKind::Tail && !keep_tail) {
                info.tail = TailKind::None;
            }
        }
        self.editor.finish_verbatim(self.module).body
    }
}
