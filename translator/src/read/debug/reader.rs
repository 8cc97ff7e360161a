//! The instructions of debug information, and their operands.

use attrium_ir::metadata::{Field, NodeBuilder, NodeKind};
use attrium_ir::{MdId, MdRef};
use rustc_hash::FxHashMap;

use crate::debug_info::{self, DebugOp, Slot};
use crate::read::binary::{Id, Instruction};
use crate::read::context::Context;
use crate::read::fault::Result;
use crate::read::notes::InstructionSet;

/// How far a chain of scopes or of types is followed. This also ends a cycle.
pub const MAX_STEPS: usize = 256;

/// The operands of an extended instruction start after its set and its number.
pub const FIRST: usize = 2;

pub struct Reader<'r, 'b> {
    pub context: &'r mut Context<'b>,
    nodes: FxHashMap<Id, MdId>,
    files: FxHashMap<Id, MdRef>,
    /// The compile unit of what names none.
    pub unit: Option<MdId>,
}

impl<'r, 'b> Reader<'r, 'b> {
    pub fn new(context: &'r mut Context<'b>) -> Self {
        let mut reader =
            Self { context, nodes: FxHashMap::default(), files: FxHashMap::default(), unit: None };
        for &inst in &reader.context.notes.descriptions {
            let has_node = |op| {
                matches!(op, DebugOp::DebugCompilationUnit | DebugOp::DebugExpression)
                    || debug_info::layout(op).is_some()
            };
            if reader.op(inst).is_some_and(has_node) && !reader.is_void(inst) {
                reader.nodes.insert(inst.id, reader.context.module.metadata.reserve(1));
            }
        }
        reader
    }

    fn is_void(&self, inst: Instruction) -> bool {
        let is_named_so = || Some(*self.context.string(inst.word(FIRST).ok()?).ok()? == *debug_info::VOID);
        self.op(inst) == Some(DebugOp::DebugTypeBasic) && is_named_so() == Some(true)
    }

    /// The number of an instruction of debug information.
    pub fn opcode(&self, inst: Instruction) -> Option<u32> {
        inst.word(1)
            .ok()
            .filter(|_| matches!(self.context.notes.set_of(inst), Some(InstructionSet::Debug(_))))
    }

    pub fn op(&self, inst: Instruction) -> Option<DebugOp> {
        DebugOp::from_u32(self.opcode(inst)?)
    }

    /// The version of the non-semantic set, if `inst` is of that.
    pub fn version(&self, inst: Instruction) -> Option<u32> {
        if let Some(InstructionSet::Debug(version)) = self.context.notes.set_of(inst) {
            version
        } else {
            None
        }
    }

    pub fn all(&self, op: DebugOp) -> impl Iterator<Item = Instruction<'b>> {
        self.context.notes.descriptions.iter().copied().filter(move |&inst| self.op(inst) == Some(op))
    }

    /// The instruction that `id` stands for. A template stands for its instance, and a discriminator for its block.
    pub fn definition(&self, id: Id) -> Option<Instruction<'b>> {
        let binary = self.context.binary;
        let inner = |inst: &Instruction| match self.op(*inst)? {
            DebugOp::DebugTypeTemplate => binary.definition(inst.word(FIRST).ok()?).ok(),
            DebugOp::DebugLexicalBlockDiscriminator => binary.definition(inst.word(FIRST + 2).ok()?).ok(),
            _ => None,
        };
        std::iter::successors(binary.definition(id).ok(), inner).take(MAX_STEPS).last()
    }

    /// The node for `id`; null for `DebugInfoNone`, `void`, and what has no translation.
    pub fn node(&self, id: Id) -> MdRef {
        self.definition(id).and_then(|inst| self.nodes.get(&inst.id)).map_or(MdRef::NULL, |&node| node.into())
    }

    /// The same, but null unless it is one of `kinds`. The IR's verifier does not check those.
    pub fn node_among(&self, id: Id, kinds: &[DebugOp]) -> MdRef {
        let op = self.definition(id).and_then(|inst| self.op(inst));
        if op.is_some_and(|op| kinds.contains(&op)) { self.node(id) } else { MdRef::NULL }
    }

    /// The same for a node that cannot be null.
    pub fn required(&self, id: Id, kinds: &[DebugOp]) -> Result<MdRef> {
        let node = self.node_among(id, kinds);
        ensure!(!node.is_null(), "%{id} is no {:?}", kinds[0]);
        Ok(node)
    }

    /// A function, or a block within one.
    pub fn local_scope(&self, id: Id) -> Result<MdRef> {
        let is_namespace =
            |inst| self.op(inst) == Some(DebugOp::DebugLexicalBlock) && !self.operands(inst).1.is_empty();
        let is_local = self.enclosing(id, DebugOp::DebugFunction).is_some()
            && !self.definition(id).is_some_and(is_namespace);
        ensure!(is_local, "%{id} is in no function");
        self.required(id, &[DebugOp::DebugFunction, DebugOp::DebugLexicalBlock])
    }

    /// A line or a column. The Khronos translator sometimes writes no constant for one that it does not know.
    pub fn position(&self, inst: Instruction, word: u32) -> u32 {
        self.number(inst, word).unwrap_or(0)
    }

    /// An operand of `inst` that is a literal in one set and a constant in the other.
    pub fn number(&self, inst: Instruction, word: u32) -> Result<u32> {
        if self.version(inst).is_some() {
            self.context.number(word).map(|number| number as u32)
        } else {
            Ok(word)
        }
    }

    /// The operands that `inst` always has, and the rest.
    pub fn operands(&self, inst: Instruction<'b>) -> (Vec<(Slot, u32)>, &'b [u32]) {
        let mut slots: Vec<Slot> = self
            .op(inst)
            .into_iter()
            .flat_map(|op| debug_info::slots(op, self.version(inst).is_some()))
            .collect();
        if self.op(inst) == Some(DebugOp::DebugInlinedAt) && self.version(inst) == Some(200) {
            slots.insert(1, Slot::Number(Field::Column));
        }
        let rest = inst.rest(FIRST + slots.len());
        (slots.into_iter().zip(inst.rest(FIRST).iter().copied()).collect(), rest)
    }

    pub fn operand(&self, inst: Instruction<'b>, slot: Slot) -> Option<u32> {
        self.operands(inst).0.into_iter().find(|entry| entry.0 == slot).map(|entry| entry.1)
    }

    /// The first instruction of this kind among `id` and the scopes around it.
    pub fn enclosing(&self, id: Id, op: DebugOp) -> Option<Instruction<'b>> {
        let chain = std::iter::successors(self.definition(id), |&inst| {
            self.definition(self.operand(inst, Slot::Parent)?)
        });
        chain.take(MAX_STEPS).find(|&inst| self.op(inst) == Some(op))
    }

    /// The string that names the file of a `DebugSource`, or `id` itself if it is none.
    pub fn path(&self, id: Id) -> Id {
        let source = self.definition(id).filter(|&inst| self.op(inst) == Some(DebugOp::DebugSource));
        source.and_then(|inst| inst.word(FIRST).ok()).unwrap_or(id)
    }

    /// The file for a `DebugSource` or an `OpString`.
    pub fn file(&mut self, id: Id) -> MdRef {
        let id = self.path(id);
        if let Some(&known) = self.files.get(&id) {
            return known;
        }
        let Ok(path) = self.context.string(id) else { return MdRef::NULL };
        let slash = path.iter().rposition(|&byte| byte == b'/').filter(|&slash| slash > 0);
        let (directory, name) =
            slash.map_or((&[][..], &path[..]), |slash| (&path[..slash], &path[slash + 1..]));
        let mut file = NodeBuilder::new(NodeKind::File, false);
        file.reference(Field::Filename, self.text(name)).reference(Field::Directory, self.text(directory));
        let file = self.add(&file);
        self.files.insert(id, file);
        file
    }

    /// A field holds an empty string as null.
    pub fn text(&self, text: &[u8]) -> MdRef {
        if text.is_empty() { MdRef::NULL } else { self.context.md_text(text) }
    }

    pub fn add(&mut self, node: &NodeBuilder) -> MdRef {
        self.context.module.metadata.add(node).into()
    }

    pub fn tuple(&mut self, operands: &[MdRef]) -> MdRef {
        self.context.module.metadata.add_tuple(operands).into()
    }
}
