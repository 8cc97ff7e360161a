//! The instructions of one function while it is lowered.
//!
//! A [`Body`] is built front to back, but lowering finds out late that the entry block needs a stack slot or
//! a constant, and what a phi's operands are. Until it is assembled, code also has provisional ids for what
//! only the module can give it: globals beyond the module's own are imports, and nodes count from zero.

use std::ops::Range;

use attrium_ir::metadata::MdChunk;
use attrium_ir::{
    Attachment, AttrListId, Body, BodyBuilder, CallInfo, CallingConv, DebugRecord, EntityRef, GlobalId, Inst,
    InstId, MdId, MdKind, MdOperand, MdRef, Op, Symbol, TypeId, Value, ValueKind,
};
use rustc_hash::FxHashMap;

use super::binary::Text;
use super::context::VariablePlace;
use super::names::{Names, shortened};

/// A global that lowering needs, and SPIR-V does not declare.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Import {
    Function {
        name: Symbol,
        ty: TypeId,
        calling_conv: CallingConv,
        attributes: AttrListId,
    },
    /// A built-in variable whose address is used.
    Variable {
        name: Symbol,
        ty: TypeId,
        value_type: TypeId,
    },
    /// The string of an annotation.
    Text(Symbol),
}

pub struct Pending {
    pub inst: Inst,
    pub call: Option<CallInfo>,
    pub operands: Range<u32>,
    /// The index of the SPIR-V instruction that it comes from.
    pub origin: u32,
    /// Whether it goes to the start of the entry block.
    pub is_hoisted: bool,
}

#[derive(Default)]
pub struct Code {
    pub insts: Vec<Pending>,
    pub operands: Vec<Value>,
    pub names: Vec<(Value, Text)>,
    pub imports: Vec<Import>,
    import_positions: FxHashMap<Import, usize>,
    /// Each with whether its node is one of this function's.
    attachments: Vec<(InstId, Attachment, bool)>,
    /// The debug records, each with the number of instructions before it, and its value.
    pub records: Vec<(usize, Value, VariablePlace)>,
    pub metadata: MdChunk,
}

impl Code {
    pub fn add_operands(&mut self, operands: impl IntoIterator<Item = Value>) -> Range<u32> {
        let start = self.operands.len() as u32;
        self.operands.extend(operands);
        start..self.operands.len() as u32
    }

    /// The position of `import` among those of this function.
    pub fn import(&mut self, import: Import) -> usize {
        *self.import_positions.entry(import).or_insert_with(|| {
            self.imports.push(import);
            self.imports.len() - 1
        })
    }

    pub fn tuple(&mut self, operands: &[MdRef]) -> MdId {
        MdId::new(self.metadata.push_tuple(operands, false))
    }

    /// A distinct tuple that starts with itself, as names a loop.
    pub fn loop_node(&mut self, properties: &[MdRef]) -> MdId {
        let node = MdId::new(self.metadata.len());
        self.metadata.push_tuple(&[&[node.into()], properties].concat(), true);
        node
    }

    pub fn attach(&mut self, inst: Value, kind: MdKind, node: MdId) {
        self.attachments.extend(inst.as_inst().map(|inst| (inst, Attachment { kind, node }, true)));
    }

    /// Attaches a node that the module has already.
    pub fn attach_shared(&mut self, inst: Value, kind: MdKind, node: MdId) {
        self.attachments.extend(inst.as_inst().map(|inst| (inst, Attachment { kind, node }, false)));
    }

    /// The body, and the origin of each of its instructions. `global` and `node` give the final ids.
    pub fn assemble(
        &self,
        builder: &mut BodyBuilder,
        params: &[TypeId],
        locations: &[MdRef],
        global: impl Fn(GlobalId) -> GlobalId,
        node: impl Fn(MdId) -> MdId,
    ) -> (Body, Vec<u32>) {
        let part =
            |is_hoisted| (0..self.insts.len()).filter(move |&at| self.insts[at].is_hoisted == is_hoisted);
        let order: Vec<usize> = part(true).chain(part(false)).collect();
        let mut ids = vec![InstId::new(0); order.len()];
        order.iter().enumerate().for_each(|(id, &at)| ids[at] = InstId::new(id));
        let place = |value: Value| match value.kind() {
            ValueKind::Inst(id) => ids[id.index()].into(),
            ValueKind::Global(id) => global(id).into(),
            _ => value,
        };

        builder.start(params);
        for pending in order.iter().map(|&at| &self.insts[at]) {
            let op = pending.call.map_or(pending.inst.op, |info| Op::Call(builder.add_call(info, &[])));
            let Range { start, end } = pending.operands;
            builder.push(Inst { op, ..pending.inst }, &self.operands[start as usize..end as usize]);
        }
        builder.map_values(place);
        let mut names = Names::default();
        for (value, name) in &self.names {
            builder.set_name(place(*value), &names.take(shortened(name)));
        }
        for &(inst, attachment, is_own) in &self.attachments {
            let node = if is_own { node(attachment.node) } else { attachment.node };
            builder.attach(ids[inst.index()], Attachment { node, ..attachment });
        }
        for (pending, &id) in self.insts.iter().zip(&ids) {
            if let Some(&location) =
                locations.get(pending.origin as usize).filter(|location| !location.is_null())
            {
                builder.set_location(id, location);
            }
        }
        let mut places = part(false).filter(|&at| self.insts[at].inst.op != Op::Phi).peekable();
        for &(count, value, VariablePlace { kind, variable, expression, location, .. }) in &self.records {
            while places.next_if(|&at| at < count).is_some() {}
            let Some(&next) = places.peek() else { break };
            let (before, value) = (ids[next], MdOperand::Value(place(value)));
            builder.add_debug_record(DebugRecord {
                before,
                kind,
                value,
                variable,
                expression,
                location,
                assignment: None,
            });
        }
        (builder.finish(), order.iter().map(|&at| self.insts[at].origin).collect())
    }
}
