//! The place in the source of each instruction of a function, and of its variables.

use std::collections::hash_map::Entry;

use attrium_ir::metadata::{Field, NodeBuilder, NodeKind};
use attrium_ir::{Attachment, DebugRecordKind, MdKind, MdRef};
use rspirv::spirv::{NonsemanticShaderDebuginfo100Op as NonSemantic, Op};
use rustc_hash::FxHashMap;

use super::reader::{FIRST, MAX_STEPS, Reader};
use crate::debug_info::{DebugOp, Slot};
use crate::read::binary::{Id, Instruction};
use crate::read::context::{Definition, VariablePlace};
use crate::read::fault::Result;

/// What the last line and the last scope have said. Both end with their block.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Place {
    /// The string of the file, the line and the column.
    line: Option<[u32; 3]>,
    /// The scope, and where it was inlined.
    scope: Option<(Id, Option<Id>)>,
}

impl<'b> Reader<'_, 'b> {
    pub fn locate_all(&mut self, definitions: &[Definition]) -> Result {
        let mut described = FxHashMap::default();
        for &inst in &self.context.notes.descriptions {
            if self.opcode(inst) == Some(NonSemantic::DebugFunctionDefinition as u32) {
                described.insert(inst.word(FIRST + 1)?, inst.word(FIRST)?);
            } else if self.op(inst) == Some(DebugOp::DebugFunction) {
                described.extend(self.operand(inst, Slot::Definition).map(|function| (function, inst.id)));
            }
        }
        self.context.locations = vec![MdRef::NULL; self.context.binary.instruction_count() as usize];
        for definition in definitions.iter().filter(|definition| !definition.is_wrapper) {
            let function = self.context.binary.instruction(definition.instructions.start);
            if let Some(&subprogram) = described.get(&function.id)
                && let Some(node) = self.node_among(subprogram, &[DebugOp::DebugFunction]).as_node()
            {
                self.context.module.globals[definition.global]
                    .attachments
                    .insert(0, Attachment { kind: MdKind::DBG, node });
                self.locate(definition, subprogram)?;
            }
        }
        Ok(())
    }

    fn locate(&mut self, definition: &Definition, subprogram: Id) -> Result {
        let (mut place, mut known) = (Place::default(), FxHashMap::default());
        for index in definition.instructions.clone() {
            let inst = self.context.binary.instruction(index);
            match (inst.op, self.opcode(inst).and_then(NonSemantic::from_u32)) {
                (Op::Label, _) => place = Place::default(),
                (Op::Line, _) => place.line = Some([inst.word(0)?, inst.word(1)?, inst.word(2)?]),
                (_, Some(NonSemantic::DebugLine)) => {
                    let [line, column] = [1, 3]
                        .map(|position| inst.word(FIRST + position).map(|word| self.position(inst, word)));
                    place.line = Some([self.path(inst.word(FIRST)?), line?, column?]);
                }
                (Op::NoLine, _) | (_, Some(NonSemantic::DebugNoLine)) => place.line = None,
                (_, Some(NonSemantic::DebugScope)) => {
                    place.scope = Some((inst.word(FIRST)?, inst.word(FIRST + 1).ok()))
                }
                (_, Some(NonSemantic::DebugNoScope)) => place.scope = None,
                // LLVM wants a location on each call that it might inline.
                (op, None) if place.line.is_none() && op != Op::FunctionCall => {}
                (_, op) => {
                    let scope = place.scope.unwrap_or((subprogram, None));
                    let location = match known.entry(place) {
                        Entry::Occupied(known) => *known.get(),
                        Entry::Vacant(new) => *new.insert(self.location(place.line, scope, subprogram)?),
                    };
                    self.context.locations[index as usize] = location;
                    if matches!(op, Some(NonSemantic::DebugDeclare | NonSemantic::DebugValue)) {
                        self.place_variable(inst, scope.0, location)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn location(
        &mut self,
        line: Option<[u32; 3]>,
        (scope, inlined_at): (Id, Option<Id>),
        subprogram: Id,
    ) -> Result<MdRef> {
        let calls = std::iter::successors(inlined_at.and_then(|id| self.definition(id)), |&call| {
            self.definition(*self.operands(call).1.first()?)
        });
        let outermost =
            calls.take(MAX_STEPS).filter_map(|call| self.operand(call, Slot::Parent)).last().unwrap_or(scope);
        let function =
            self.enclosing(outermost, DebugOp::DebugFunction).map(|function| self.node(function.id));
        ensure!(function == Some(self.node(subprogram)), "%{scope} is a scope of another function");
        let (mut node, [path, line, column]) = (self.local_scope(scope)?, line.unwrap_or_default());
        let own = self
            .definition(scope)
            .and_then(|scope| self.operand(scope, Slot::Source))
            .map(|source| self.path(source));
        // Producers spell one path in several ways, so only another name counts as another file.
        let name = |id| {
            self.context
                .string(id)
                .ok()
                .and_then(|path| path.rsplit(|&byte| byte == b'/').next().map(<[u8]>::to_vec))
        };
        if line > 0 && own.is_some_and(|own| own != path && name(own) != name(path)) {
            let mut included = NodeBuilder::new(NodeKind::LexicalBlockFile, false);
            included.reference(Field::Scope, node).reference(Field::File, self.file(path));
            node = self.add(&included);
        }
        let mut location = NodeBuilder::new(NodeKind::Location, false);
        location
            .number(Field::Line, line.into())
            .number(Field::Column, u16::try_from(column).unwrap_or(0).into());
        location.reference(Field::Scope, node).reference(
            Field::InlinedAt,
            inlined_at.map_or(MdRef::NULL, |id| self.node_among(id, &[DebugOp::DebugInlinedAt])),
        );
        Ok(self.add(&location))
    }

    /// Keeps what a `DebugDeclare` or a `DebugValue` says, if LLVM can say it.
    fn place_variable(&mut self, inst: Instruction<'b>, scope: Id, location: MdRef) -> Result {
        let (variable, value, expression) = (inst.word(FIRST)?, inst.word(FIRST + 1)?, inst.word(FIRST + 2)?);
        let operations = self.context.binary.definition(expression)?;
        self.context.budget.spend(operations.operands.len())?;
        let is_whole = operations.rest(FIRST).is_empty() || !self.elements(operations)?.is_empty();
        let function = |id| self.enclosing(id, DebugOp::DebugFunction).map(|function| function.id);
        if function(variable) == function(scope) && inst.rest(FIRST + 3).is_empty() {
            let is_address = self.op(inst) == Some(DebugOp::DebugDeclare);
            let kind = if is_address { DebugRecordKind::Declare } else { DebugRecordKind::Value };
            let variable = self.required(variable, &[DebugOp::DebugLocalVariable])?;
            let expression = self.required(expression, &[DebugOp::DebugExpression])?;
            // No id is 0, so the variable shows as optimised out.
            let value = if is_whole { value } else { 0 };
            self.context
                .variable_places
                .insert(inst.index, VariablePlace { kind, value, variable, expression, location });
        }
        Ok(())
    }
}
