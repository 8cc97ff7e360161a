//! The code of one function.

mod builder;
mod call;
mod debug;
mod names;
mod remap;

use std::ops::{Index, Range};

pub use builder::BodyBuilder;
pub use call::{Bundle, Call, CallInfo};
pub use debug::{DebugRecord, DebugRecordKind, MdOperand};
pub use remap::Remap;

use crate::prefetch::prefetch;
use crate::{
    Attachment, BlockId, CallId, Inst, InstId, MdKind, MdOperandId, MdRef, Op, PrimaryMap, TypeId, Value,
    ValueKind,
};

/// A function's blocks and instructions, in layout order. Every block ends in its one terminator.
///
/// The shape is fixed once built: a rewrite builds a new body. Attributes and metadata can change in place.
#[derive(Clone, Debug, Default)]
pub struct Body {
    arg_types: Box<[TypeId]>,
    insts: Vec<Inst>,
    /// One longer than `insts`.
    operand_starts: Vec<u32>,
    operands: Vec<Value>,
    /// One longer than there are blocks.
    block_starts: Vec<u32>,
    calls: PrimaryMap<CallId, CallInfo>,
    /// Sorted by call.
    bundles: Vec<(CallId, Bundle)>,
    names: names::Names,
    /// Each instruction's `!dbg`. Shorter than `insts` if the rest have none.
    locations: Vec<MdRef>,
    /// All other attachments, sorted by instruction.
    attachments: Vec<(InstId, Attachment)>,
    /// Sorted by instruction.
    debug_records: Vec<DebugRecord>,
    md_operands: PrimaryMap<MdOperandId, MdOperand>,
}

/// The run of `sorted` whose key is `wanted`.
fn run_of<T, K: Ord>(sorted: &[T], wanted: K, key: impl Fn(&T) -> K) -> &[T] {
    let rest = &sorted[sorted.partition_point(|item| key(item) < wanted)..];
    &rest[..rest.iter().take_while(|item| key(item) == wanted).count()]
}

impl Index<InstId> for Body {
    type Output = Inst;

    #[inline]
    fn index(&self, id: InstId) -> &Inst {
        &self.insts[id.0 as usize]
    }
}

impl Body {
    /// Starts to load its instructions into the cache.
    #[doc(hidden)]
    pub fn prefetch(&self) {
        prefetch(&*self.arg_types);
        prefetch(&*self.insts);
        prefetch(&*self.operand_starts);
        prefetch(&*self.operands);
        prefetch(&*self.block_starts);
        prefetch(self.calls.values().as_slice());
    }

    /// The types of the function's fixed arguments.
    #[inline]
    pub fn arg_types(&self) -> &[TypeId] {
        &self.arg_types
    }

    /// The number of instructions.
    #[inline]
    pub fn inst_count(&self) -> usize {
        self.insts.len()
    }

    /// The number of instructions and arguments.
    #[inline]
    pub fn slot_count(&self) -> usize {
        self.insts.len() + self.arg_types.len()
    }

    /// The place of an instruction or an argument in a table of [`Self::slot_count`] entries.
    #[inline]
    pub fn slot(&self, value: Value) -> Option<usize> {
        match value.kind() {
            ValueKind::Inst(inst) => Some(inst.0 as usize),
            ValueKind::Arg(position) => Some(self.insts.len() + position as usize),
            _ => None,
        }
    }

    /// The number of blocks.
    #[inline]
    pub fn block_count(&self) -> usize {
        self.block_starts.len().saturating_sub(1)
    }

    /// The number of `call`, `invoke` and `callbr` instructions.
    #[inline]
    pub fn call_count(&self) -> usize {
        self.calls.len()
    }

    /// Every instruction, in order.
    pub fn insts(&self) -> impl DoubleEndedIterator<Item = InstId> + ExactSizeIterator + Clone + use<> {
        (0..self.insts.len() as u32).map(InstId)
    }

    /// Every block, in order.
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = BlockId> + ExactSizeIterator + Clone + use<> {
        (0..self.block_count() as u32).map(BlockId)
    }

    /// The instructions of a block, in order.
    #[inline]
    pub fn block_insts(
        &self,
        block: BlockId,
    ) -> impl DoubleEndedIterator<Item = InstId> + ExactSizeIterator + Clone + use<> {
        (self.block_starts[block.0 as usize]..self.block_starts[block.0 as usize + 1]).map(InstId)
    }

    /// The first instruction of a block.
    #[inline]
    pub fn first_inst(&self, block: BlockId) -> InstId {
        InstId(self.block_starts[block.0 as usize])
    }

    /// The last instruction of a block.
    #[inline]
    pub fn terminator(&self, block: BlockId) -> InstId {
        InstId(self.block_starts[block.0 as usize + 1] - 1)
    }

    /// The block that holds `inst`, by binary search.
    pub fn block_of(&self, inst: InstId) -> BlockId {
        BlockId(self.block_starts.partition_point(|&start| start <= inst.0) as u32 - 1)
    }

    #[inline]
    fn operand_range(&self, inst: InstId) -> Range<usize> {
        self.operand_starts[inst.0 as usize] as usize..self.operand_starts[inst.0 as usize + 1] as usize
    }

    /// An instruction's operands, in the order that its [`Op`] documents.
    #[inline]
    pub fn operands(&self, inst: InstId) -> &[Value] {
        &self.operands[self.operand_range(inst)]
    }

    /// An instruction's operands, to replace.
    pub fn operands_mut(&mut self, inst: InstId) -> &mut [Value] {
        let range = self.operand_range(inst);
        &mut self.operands[range]
    }

    /// The operands of all instructions, one after another.
    pub fn all_operands(&self) -> &[Value] {
        &self.operands
    }

    /// An instruction, to change its flags or alignment. Its kind must stay.
    pub fn inst_mut(&mut self, inst: InstId) -> &mut Inst {
        &mut self.insts[inst.0 as usize]
    }

    /// The blocks that `block` may pass control to, once for each edge.
    #[inline]
    pub fn successors(&self, block: BlockId) -> impl DoubleEndedIterator<Item = BlockId> + Clone {
        let terminator = self.terminator(block);
        let operands = match self.call(terminator) {
            Some(call) => call.destinations,
            None => self.operands(terminator),
        };
        operands.iter().filter_map(|operand| operand.as_block())
    }

    /// The phis at the start of a block.
    pub fn phis(&self, block: BlockId) -> impl Iterator<Item = InstId> + Clone {
        self.block_insts(block).take_while(|&inst| matches!(self[inst].op, Op::Phi))
    }

    /// The first instruction of a block that is no phi.
    pub fn first_non_phi(&self, block: BlockId) -> InstId {
        InstId(self.first_inst(block).0 + self.phis(block).count() as u32)
    }

    /// A phi's values, each with the block that it comes from.
    pub fn incoming(&self, phi: InstId) -> impl Iterator<Item = (Value, BlockId)> + Clone {
        self.operands(phi).chunks_exact(2).filter_map(|pair| Some((pair[0], pair[1].as_block()?)))
    }

    /// The name of an argument, block or instruction; `None` if it goes by a number.
    pub fn name(&self, value: Value) -> Option<&[u8]> {
        self.names.get(value)
    }

    /// All names: those of instructions, then arguments, then blocks, each in order.
    pub fn names(&self) -> impl ExactSizeIterator<Item = (Value, &[u8])> {
        self.names.iter()
    }

    /// An instruction's `!dbg` attachment, or [`MdRef::NULL`].
    #[inline]
    pub fn location(&self, inst: InstId) -> MdRef {
        self.locations.get(inst.0 as usize).copied().unwrap_or(MdRef::NULL)
    }

    /// An instruction's attachments other than `!dbg`.
    pub fn attachments(&self, inst: InstId) -> impl Iterator<Item = Attachment> {
        run_of(&self.attachments, inst, |entry| entry.0).iter().map(|entry| entry.1)
    }

    /// An instruction's attachment of one kind other than `!dbg`.
    pub fn attachment(&self, inst: InstId, kind: MdKind) -> Option<crate::MdId> {
        self.attachments(inst).find(|attachment| attachment.kind == kind).map(|attachment| attachment.node)
    }

    /// All attachments other than `!dbg`, sorted by instruction.
    pub fn all_attachments(&self) -> &[(InstId, Attachment)] {
        &self.attachments
    }

    /// Adds attachments. One of the same kind on the same instruction is replaced.
    pub fn attach(&mut self, added: impl IntoIterator<Item = (InstId, Attachment)>) {
        self.attachments.extend(added);
        self.sort_attachments();
    }

    fn sort_attachments(&mut self) {
        let key = |entry: &(InstId, Attachment)| (entry.0, entry.1.kind);
        self.attachments.sort_by_key(key);
        self.attachments.dedup_by(|later, kept| {
            let same = key(later) == key(kept);
            if same {
                *kept = *later;
            }
            same
        });
    }

    /// The debug records that stand just before `inst`.
    pub fn debug_records(&self, inst: InstId) -> &[DebugRecord] {
        run_of(&self.debug_records, inst, |record| record.before)
    }

    /// All debug records, in order.
    pub fn all_debug_records(&self) -> &[DebugRecord] {
        &self.debug_records
    }

    /// What an operand of type `metadata` holds.
    pub fn md_operand(&self, id: MdOperandId) -> &MdOperand {
        &self.md_operands[id]
    }
}
