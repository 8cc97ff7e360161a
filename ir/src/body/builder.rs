//! Builds a body from front to back.

use super::{Body, Bundle, CallInfo, DebugRecord, MdOperand};
use crate::{Attachment, BlockId, CallId, Inst, InstId, MdRef, TypeId, Value};

/// Builds bodies one after another, reusing its buffers. A terminator ends the current block.
#[derive(Debug, Default)]
pub struct BodyBuilder {
    body: Body,
}

impl BodyBuilder {
    /// Drops whatever was built so far, and starts a body with these arguments.
    pub fn start(&mut self, arg_types: &[TypeId]) {
        let body = &mut self.body;
        body.arg_types = arg_types.into();
        body.insts.clear();
        body.operands.clear();
        body.calls.clear();
        body.bundles.clear();
        body.names.clear();
        body.locations.clear();
        body.attachments.clear();
        body.debug_records.clear();
        body.md_operands.clear();
        for starts in [&mut body.operand_starts, &mut body.block_starts] {
            starts.clear();
            starts.push(0);
        }
    }

    /// What has been built so far. Its last block counts only once it is terminated.
    pub fn body(&self) -> &Body {
        &self.body
    }

    /// The id that the next instruction will have.
    pub fn next_inst(&self) -> InstId {
        InstId(self.body.insts.len() as u32)
    }

    /// The block that the next instruction will be in.
    pub fn current_block(&self) -> BlockId {
        BlockId(self.body.block_count() as u32)
    }

    /// Whether the next instruction will start a block.
    pub fn at_block_start(&self) -> bool {
        self.body.block_starts.last() == Some(&self.next_inst().0)
    }

    /// Appends an instruction.
    #[inline]
    pub fn push(&mut self, inst: Inst, operands: &[Value]) -> InstId {
        let id = self.next_inst();
        self.body.insts.push(inst);
        self.body.operands.extend(operands.iter().copied());
        self.body.operand_starts.push(self.body.operands.len() as u32);
        if inst.op.is_terminator() {
            self.body.block_starts.push(id.0 + 1);
        }
        id
    }

    /// Records the details of the call that is pushed next.
    pub fn add_call(&mut self, info: CallInfo, bundles: &[Bundle]) -> CallId {
        let id = self.body.calls.push(info);
        self.body.bundles.extend(bundles.iter().map(|&bundle| (id, bundle)));
        id
    }

    /// Makes an operand of type `metadata`.
    pub fn add_md_operand(&mut self, operand: MdOperand) -> Value {
        self.body.md_operands.push(operand).into()
    }

    /// Appends a debug record. Records come in the order of their instructions.
    pub fn add_debug_record(&mut self, record: DebugRecord) {
        self.body.debug_records.push(record);
    }

    /// Names an argument, block or instruction, once.
    pub fn set_name(&mut self, value: Value, name: &[u8]) {
        self.body.names.push(value, name);
    }

    /// Sets an instruction's `!dbg`.
    pub fn set_location(&mut self, inst: InstId, location: MdRef) {
        let index = inst.0 as usize;
        if self.body.locations.len() <= index {
            self.body.locations.resize(index + 1, MdRef::NULL);
        }
        self.body.locations[index] = location;
    }

    /// Adds an attachment other than `!dbg`.
    pub fn attach(&mut self, inst: InstId, attachment: Attachment) {
        self.body.attachments.push((inst, attachment));
    }

    /// Replaces every value used so far, in debug records too: this resolves forward references.
    pub fn map_values(&mut self, map: impl FnMut(Value) -> Value) {
        self.body.map_values(map);
    }

    /// The finished body, with no spare capacity. The last instruction must be a terminator.
    pub fn finish(&mut self) -> Body {
        debug_assert!(self.at_block_start());
        self.body.names.finish();
        self.body.sort_attachments();
        self.body.clone()
    }
}

impl Body {
    /// Replaces every value that is used, in metadata operands and debug records too.
    pub fn map_values(&mut self, mut map: impl FnMut(Value) -> Value) {
        for operand in &mut self.operands {
            *operand = map(*operand);
        }
        let in_records = self.debug_records.iter_mut().flat_map(|record| {
            std::iter::once(&mut record.value).chain(record.assignment.as_mut().map(|a| &mut a.1))
        });
        for operand in self.md_operands.values_mut().chain(in_records) {
            match operand {
                MdOperand::Ref(_) => {}
                MdOperand::Value(value) => *value = map(*value),
                MdOperand::List(values) => values.iter_mut().for_each(|value| *value = map(*value)),
            }
        }
    }

    /// Replaces every reference to metadata. A node must stay a node; null is passed too.
    pub fn map_metadata(&mut self, mut map: impl FnMut(MdRef) -> MdRef) {
        self.locations.iter_mut().for_each(|location| *location = map(*location));
        for (_, attachment) in &mut self.attachments {
            attachment.node = map(attachment.node.into()).as_node().expect("a node stays a node");
        }
        let mut operands: Vec<&mut MdOperand> = self.md_operands.values_mut().collect();
        for record in &mut self.debug_records {
            for reference in [&mut record.variable, &mut record.expression, &mut record.location] {
                *reference = map(*reference);
            }
            operands.push(&mut record.value);
            if let Some((id, address, expression)) = record.assignment.as_deref_mut() {
                (*id, *expression) = (map(*id), map(*expression));
                operands.push(address);
            }
        }
        for operand in operands {
            if let MdOperand::Ref(reference) = operand {
                *reference = map(*reference);
            }
        }
    }
}
