//! The debug information within a function: lines, scopes, and where variables are.

mod describe;
mod order;

use attrium_ir::cfg::{Cfg, Dominators};
use attrium_ir::metadata::{Field, Node, NodeKind};
use attrium_ir::{
    ConstantKind, DebugRecord, DebugRecordKind, InstId, MdId, MdKind, MdOperand, MdRef, Module, Value,
    ValueKind,
};
use rspirv::spirv::Op;

use super::builder::Builder;
use super::code::{Id, Val, Word};
use super::items::{Detail, Item, Shape};
use crate::DebugInfo;
use crate::debug_info::{DebugOp, FUNCTION_DEFINITION, NON_SEMANTIC_SET, OPENCL_SET};

/// What is known of a function that has debug information.
pub struct Places {
    /// Found only if a variable's place must be checked.
    dominators: Option<Dominators>,
}

/// The path of the file that a node is in.
fn path(module: &Module, node: Node<'_>) -> Option<Vec<u8>> {
    let file = module.metadata.node_of_kind(node.reference(Field::File), NodeKind::File)?;
    let [name, directory] =
        [Field::Filename, Field::Directory].map(|field| module.pools.bytes(file.string(field)));
    let is_absolute = name.starts_with(b"/") || name.get(1) == Some(&b':');
    Some(if is_absolute || directory.is_empty() { name.into() } else { [directory, b"/", name].concat() })
}

impl Builder<'_> {
    fn is_non_semantic(&self) -> bool {
        self.cx.options.debug_info == DebugInfo::NonSemantic
    }

    fn debug_instruction(&mut self, id: Id, number: u32, operands: &[Word]) {
        let set =
            self.intern(Item::Import(if self.is_non_semantic() { NON_SEMANTIC_SET } else { OPENCL_SET }));
        let void = self.shaped(Shape::Void);
        self.unit.code.push_with(Op::ExtInst, words![void, id, set, number], operands.iter().copied());
    }

    fn debug_effect(&mut self, number: u32, operands: &[Word]) -> Id {
        let id = self.fresh();
        self.debug_instruction(id, number, operands);
        id
    }

    fn described(&mut self, node: MdId) -> Id {
        self.intern(Item::Debug(node, Detail::Full))
    }

    /// `None` if the function has no debug information.
    pub fn begin_debug_info(&mut self, cfg: &Cfg) -> Option<Places> {
        let attached = self.module[self.global].attachments.iter().find(|each| each.kind == MdKind::DBG)?;
        let subprogram = self.described(attached.node);
        self.unit.described.push(subprogram);
        if self.is_non_semantic() {
            let function = self.intern(Item::Global(self.global));
            self.debug_effect(FUNCTION_DEFINITION, words![subprogram, function]);
        }
        Some(Places { dominators: (!self.body.all_debug_records().is_empty()).then(|| Dominators::new(cfg)) })
    }

    /// Adds the debug records before an instruction, and says where in the source it is from.
    pub fn locate(&mut self, inst: InstId, places: &Option<Places>) {
        let Some(places) = places else { return };
        for record in self.body.debug_records(inst) {
            self.debug_record(record, places);
        }
        self.move_to(self.body.location(inst));
    }

    fn move_to(&mut self, location: MdRef) {
        let (module, before) = (self.module, std::mem::replace(&mut self.location, location));
        if before == location {
            return;
        }
        let [before, place] =
            [before, location].map(|each| module.metadata.node_of_kind(each, NodeKind::Location));
        let scope_of =
            |place: Option<Node<'_>>| Some((place?.node(Field::Scope)?, place?.node(Field::InlinedAt)));
        let (Some(place), Some((scope, inlined_at))) = (place, scope_of(place)) else {
            self.debug_effect(DebugOp::DebugNoScope as u32, &[]);
            return self.effect(Op::NoLine, &[]);
        };
        if scope_of(before) != Some((scope, inlined_at)) {
            let nodes = describe::lexical_scope(module, Some(scope)).into_iter().chain(inlined_at);
            let operands: Vec<Word> = nodes.map(|node| self.described(node).into()).collect();
            self.debug_effect(DebugOp::DebugScope as u32, &operands);
        }
        let file = self.string(&path(module, module.metadata.node(scope)).unwrap_or_default());
        self.effect(
            Op::Line,
            words![file, place.number(Field::Line) as u32, place.number(Field::Column) as u32],
        );
    }

    fn debug_record(&mut self, record: &DebugRecord, places: &Places) {
        let (Some(variable), Some(expression)) = (record.variable.as_node(), record.expression.as_node())
        else {
            return;
        };
        let is_expressible = describe::operations(self.module.metadata.node(expression)).is_some();
        let source = if let MdOperand::Value(value) = record.value { Some(value) } else { None };
        let value =
            source.filter(|_| is_expressible).and_then(|value| self.available(value, record.before, places));
        let (op, value) = match (record.kind, value) {
            (DebugRecordKind::Declare, Some(slot))
                if self.variables.contains(&slot.id)
                    || source.is_some_and(|each| each.as_arg().is_some()) =>
            {
                (DebugOp::DebugDeclare, slot)
            }
            (DebugRecordKind::Declare, _) => return,
            (_, Some(value)) => (DebugOp::DebugValue, value),
            // A debugger must not go on showing the value before.
            (_, None) => {
                let ty = self.int_type(32);
                (DebugOp::DebugValue, self.undef(ty))
            }
        };
        self.move_to(record.location);
        let expression =
            self.intern(Item::Debug(expression, if is_expressible { Detail::Full } else { Detail::Outline }));
        let variable = self.described(variable);
        self.debug_effect(op as u32, words![variable, value, expression]);
    }

    /// A value, if it exists before `inst` and naming it changes nothing else in the module.
    fn available(&mut self, value: Value, inst: InstId, places: &Places) -> Option<Val> {
        let exists = match value.kind() {
            ValueKind::Arg(_) => true,
            ValueKind::Inst(definition) => {
                let (from, to) = (self.body.block_of(definition), self.body.block_of(inst));
                if from == to { definition < inst } else { places.dominators.as_ref()?.dominates(from, to) }
            }
            ValueKind::Const(id) => {
                matches!(self.pools.constant(id).kind, ConstantKind::Int(_) | ConstantKind::Float(_))
            }
            _ => false,
        };
        let value = exists.then(|| self.value(value).ok())??;
        (!matches!(self.shape(value.ty), Shape::SampledImage(_))).then_some(value)
    }
}
