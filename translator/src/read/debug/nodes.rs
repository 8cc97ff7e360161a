//! The node for each instruction that describes a type, a scope or a variable.

use attrium_ir::metadata::{Field, NodeBuilder, NodeKind};
use attrium_ir::{Attachment, MdKind, MdRef, TypeId};
use rspirv::spirv::{SourceLanguage, StorageClass};
use rustc_hash::FxHashMap;

use super::reader::{FIRST, MAX_STEPS, Reader};
use crate::debug_info::{self, DebugOp, FLAGS, FUNCTION_FLAGS, OPERATIONS, Slot, flag, tag};
use crate::opencl;
use crate::read::binary::{Id, Instruction};
use crate::read::fault::{Fault, Result};

/// The number of the Khronos translator among the producers. It follows the counts of an array by their lower bounds.
const KHRONOS: u32 = 6;

/// The instruction of version 200 that holds a lower bound, an upper bound and a count.
const SUBRANGE: u32 = 201;

const DW_LANG_OPENCL: u64 = 0x15;
const DW_LANG_CPLUSPLUS_14: u64 = 0x21;
const FULL_DEBUG: u64 = 1;

const TYPES: [DebugOp; 10] = {
    use DebugOp::*;
    [
        DebugTypeBasic,
        DebugTypePointer,
        DebugTypeQualifier,
        DebugTypeArray,
        DebugTypeVector,
        DebugTypedef,
        DebugTypeFunction,
        DebugTypeEnum,
        DebugTypeComposite,
        DebugTypePtrToMember,
    ]
};
const SCOPES: [DebugOp; 4] = [
    DebugOp::DebugCompilationUnit,
    DebugOp::DebugFunction,
    DebugOp::DebugLexicalBlock,
    DebugOp::DebugTypeComposite,
];
const MEMBERS: [DebugOp; 3] =
    [DebugOp::DebugTypeMember, DebugOp::DebugTypeInheritance, DebugOp::DebugFunctionDeclaration];

/// What refers to a node, where the node must refer back.
#[derive(Default)]
struct Lists {
    /// The struct of each member.
    owners: FxHashMap<Id, MdRef>,
    /// The enumerations and globals of a compile unit, and the variables of a function.
    members: FxHashMap<(MdRef, Field), Vec<MdRef>>,
}

fn translate_flags(table: &[(u32, u32)], flags: u32) -> u32 {
    table.iter().filter(|entry| flags & entry.0 != 0).map(|entry| entry.1).sum()
}

impl<'b> Reader<'_, 'b> {
    pub fn describe_all(&mut self) -> Result {
        let mut lists = Lists::default();
        for composite in self.all(DebugOp::DebugTypeComposite) {
            let members = self.operands(composite).1.iter();
            lists.owners.extend(members.map(|&member| (member, self.node(composite.id))));
        }
        // Functions and then compilation units come last, since each lists nodes that are read before it.
        let rank = |inst: &Instruction| {
            self.op(*inst).map(|op| (op == DebugOp::DebugCompilationUnit, op == DebugOp::DebugFunction))
        };
        let mut all = self.context.notes.descriptions.clone();
        all.sort_by_key(rank);
        for inst in all {
            let (Some(op), Some(id)) = (self.op(inst), self.node(inst.id).as_node()) else { continue };
            if op == DebugOp::DebugExpression {
                let elements = self.elements(inst)?;
                self.context
                    .module
                    .metadata
                    .replace_with(id, |chunk| chunk.push_expression(&elements, false));
            } else if !matches!(op, DebugOp::DebugTypeTemplate | DebugOp::DebugLexicalBlockDiscriminator) {
                let node = self.describe(inst, op, &mut lists)?;
                self.context.module.metadata.replace_with(id, |chunk| chunk.push(&node));
            }
        }
        Ok(())
    }

    /// The elements of an expression; none if it has an operation beyond those of the specification.
    pub fn elements(&self, expression: Instruction) -> Result<Vec<u64>> {
        let mut elements = Vec::new();
        for &id in expression.rest(FIRST) {
            let operation = self.context.binary.definition(id)?;
            let Some(&(code, count)) =
                OPERATIONS.get(self.number(operation, operation.word(FIRST)?)? as usize)
            else {
                return Ok(Vec::new());
            };
            elements.push(code);
            for position in FIRST + 1..=FIRST + count {
                elements.push(self.number(operation, operation.word(position)?)?.into());
            }
        }
        Ok(elements)
    }

    fn size(&self, bits: u64) -> MdRef {
        MdRef::constant(self.context.pools().int(TypeId::I64, bits as i64))
    }

    fn unit_of(&self, inst: Instruction) -> MdRef {
        let unit = self.enclosing(inst.id, DebugOp::DebugCompilationUnit).map(|unit| self.node(unit.id));
        unit.or(self.unit.map(MdRef::from)).unwrap_or(MdRef::NULL)
    }

    fn describe(&mut self, inst: Instruction<'b>, op: DebugOp, lists: &mut Lists) -> Result<NodeBuilder> {
        use DebugOp::*;
        let (own, (operands, rest)) = (self.node(inst.id), self.operands(inst));
        let Some((mut kind, tag, _)) = debug_info::layout(op) else { return self.compile_unit(inst, lists) };
        ensure!(
            operands.len() >= debug_info::slots(op, self.version(inst).is_some()).count(),
            "an operand is missing"
        );
        if op == DebugLexicalBlock && !rest.is_empty() {
            kind = NodeKind::Namespace;
        }
        let is_distinct =
            matches!(op, DebugFunction | DebugGlobalVariable | DebugInlinedAt | DebugTypeComposite);
        let mut node = Fields(NodeBuilder::new(kind, is_distinct || kind == NodeKind::LexicalBlock));
        node.number(Field::Tag, tag);
        let flags = self.operand(inst, Slot::Flags).map_or(Ok(0), |word| self.number(inst, word))?;
        let (mut general, special) =
            (translate_flags(&FLAGS, flags), translate_flags(&FUNCTION_FLAGS, flags));
        for (slot, word) in operands {
            self.fill(&mut node, inst, slot, word)?;
        }
        match op {
            DebugTypeBasic
                if self.operand(inst, Slot::Bits(Field::Size)).is_some_and(|size| self.bits(size) == 0) =>
            {
                node.number(Field::Tag, tag::UNSPECIFIED);
            }
            DebugTypePointer | DebugTypePtrToMember => {
                node.reference(Field::Size, self.size(self.size_of(inst.id)));
                match general & (flag::LVALUE_REFERENCE | flag::RVALUE_REFERENCE) {
                    0 => {}
                    flag::LVALUE_REFERENCE => node.number(Field::Tag, tag::REFERENCE),
                    _ => node.number(Field::Tag, tag::RVALUE_REFERENCE),
                }
                general &= !(flag::LVALUE_REFERENCE | flag::RVALUE_REFERENCE);
            }
            DebugTypeArray | DebugTypeVector => {
                let counts = self.counts(inst);
                let subrange = |count: Option<u64>| {
                    let mut subrange = NodeBuilder::new(NodeKind::Subrange, false);
                    subrange.reference(Field::Count, self.size(count.unwrap_or(u64::MAX)));
                    self.add(&subrange)
                };
                let subranges: Vec<MdRef> = counts.into_iter().map(subrange).collect();
                node.reference(Field::Elements, self.tuple(&subranges));
                node.reference(Field::Size, self.size(self.size_of(inst.id)));
                general |= if op == DebugTypeVector { flag::VECTOR } else { 0 };
            }
            DebugTypeFunction | DebugTypeComposite => {
                let nodes = rest
                    .iter()
                    .map(|&id| self.node_among(id, if op == DebugTypeFunction { &TYPES } else { &MEMBERS }));
                let nodes: Vec<MdRef> =
                    nodes.filter(|each| op == DebugTypeFunction || !each.is_null()).collect();
                node.reference(
                    if op == DebugTypeFunction { Field::Types } else { Field::Elements },
                    self.tuple(&nodes),
                );
            }
            DebugTypeEnum => {
                let enumerators =
                    rest.as_chunks().0.iter().map(|&[value, name]| self.enumerator(value, name));
                let enumerators: Vec<MdRef> = enumerators.collect::<Result<_>>()?;
                node.reference(Field::Elements, self.tuple(&enumerators));
                lists.members.entry((self.unit_of(inst), Field::Enums)).or_default().push(own);
            }
            DebugTypeMember | DebugTypeInheritance => {
                lists.owners.get(&inst.id).into_iter().for_each(|&owner| node.reference(Field::Scope, owner));
                let bits = |field| self.operand(inst, Slot::Bits(field)).map_or(0, |id| self.bits(id));
                let whole = self.operand(inst, Slot::Type(Field::BaseType)).map_or(0, |ty| self.size_of(ty));
                if op == DebugTypeMember && (1..whole).contains(&bits(Field::Size)) {
                    general |= flag::BIT_FIELD;
                    node.reference(Field::ExtraData, self.size(bits(Field::Offset) / whole * whole));
                }
            }
            DebugGlobalVariable => {
                // LLVM wants some type.
                if self
                    .operand(inst, Slot::Type(Field::Type))
                    .is_none_or(|ty| self.node_among(ty, &TYPES).is_null())
                {
                    let mut unknown = NodeBuilder::new(NodeKind::BasicType, false);
                    node.reference(
                        Field::Type,
                        self.add(unknown.number(Field::Tag, tag::UNSPECIFIED.into())),
                    );
                }
                node.number(Field::IsLocal, (special & flag::LOCAL != 0).into());
                node.number(Field::IsDefinition, (special & flag::DEFINITION != 0).into());
                let place = self.global_variable(inst);
                lists.members.entry((self.unit_of(inst), Field::Globals)).or_default().push(place);
            }
            DebugFunctionDeclaration => node.number(Field::SpFlags, special & !flag::DEFINITION),
            DebugFunction => {
                node.number(Field::SpFlags, special | flag::DEFINITION);
                node.reference(Field::Unit, self.unit_of(inst));
                let variables = lists.members.remove(&(own, Field::RetainedNodes)).unwrap_or_default();
                node.reference(Field::RetainedNodes, self.tuple(&variables));
                node.reference(Field::Declaration, self.declaration(inst, rest.first(), lists)?);
            }
            DebugLexicalBlock if let [name, ..] = *rest => {
                self.fill(&mut node, inst, Slot::Text(Field::Name), name)?
            }
            DebugInlinedAt if let [outer, ..] = *rest => {
                node.reference(Field::InlinedAt, self.node_among(outer, &[DebugInlinedAt]))
            }
            DebugLocalVariable => {
                // Older Khronos translators write a literal here in both sets.
                node.number(
                    Field::Arg,
                    rest.first().map_or(0, |&word| self.number(inst, word).unwrap_or(word)),
                );
                if let Some(function) = self.enclosing(inst.id, DebugFunction) {
                    lists
                        .members
                        .entry((self.node(function.id), Field::RetainedNodes))
                        .or_default()
                        .push(own);
                }
            }
            _ => {}
        }
        node.number(Field::Flags, general);
        Ok(node.0)
    }

    /// The declaration of a function. LLVM wants a method to have one.
    fn declaration(
        &mut self,
        function: Instruction<'b>,
        given: Option<&Id>,
        lists: &mut Lists,
    ) -> Result<MdRef> {
        let given =
            given.map_or(MdRef::NULL, |&id| self.node_among(id, &[DebugOp::DebugFunctionDeclaration]));
        let parent = self.operand(function, Slot::Parent).and_then(|id| self.op(self.definition(id)?));
        if !given.is_null() || parent != Some(DebugOp::DebugTypeComposite) {
            return Ok(given);
        }
        let declaration = self.describe(function, DebugOp::DebugFunctionDeclaration, lists)?;
        Ok(self.add(&declaration))
    }

    fn fill(&mut self, node: &mut Fields, inst: Instruction, slot: Slot, word: u32) -> Result {
        match slot {
            Slot::Text(field) => {
                let text = self.context.string(word).unwrap_or_default();
                self.context.budget.spend(text.len() / 4)?;
                node.reference(field, self.text(&text));
            }
            Slot::Type(field) if node.0.kind() == NodeKind::Subprogram => {
                node.reference(field, self.node_among(word, &[DebugOp::DebugTypeFunction]))
            }
            Slot::Type(field) => node.reference(field, self.node_among(word, &TYPES)),
            Slot::Number(field @ (Field::Line | Field::Column | Field::ScopeLine)) => {
                node.number(field, self.position(inst, word))
            }
            Slot::Number(field) => node.number(field, self.number(inst, word)?),
            Slot::Coded(field, table) => {
                let number = self.number(inst, word)?;
                node.number(field, table.iter().find(|entry| entry.0 == number).map_or(0, |entry| entry.1));
            }
            Slot::Bits(field) if self.bits(word) > 0 => node.reference(field, self.size(self.bits(word))),
            Slot::Source => node.reference(Field::File, self.file(word)),
            Slot::Parent
                if matches!(
                    node.0.kind(),
                    NodeKind::LocalVariable | NodeKind::LexicalBlock | NodeKind::Location
                ) =>
            {
                node.reference(Field::Scope, self.local_scope(word)?);
            }
            Slot::Parent | Slot::Owner => {
                // LLVM names the unit as the scope only of functions and variables.
                let is_unit = self.definition(word).and_then(|parent| self.op(parent))
                    == Some(DebugOp::DebugCompilationUnit);
                if !is_unit || matches!(node.0.kind(), NodeKind::Subprogram | NodeKind::GlobalVariable) {
                    node.reference(Field::Scope, self.node_among(word, &SCOPES));
                }
            }
            Slot::StorageClass => {
                let space = StorageClass::from_u32(self.number(inst, word)?).and_then(opencl::address_space);
                node.number(Field::DwarfAddressSpace, space.map_or(0, |space| space + 1));
            }
            Slot::Bits(_) | Slot::Flags | Slot::Definition => {}
        }
        Ok(())
    }

    fn bits(&self, constant: Id) -> u64 {
        self.context.number(constant).unwrap_or(0)
    }

    /// The length of each dimension of an array or a vector, where it is known.
    fn counts(&self, array: Instruction<'b>) -> Vec<Option<u64>> {
        let mut words = self.operands(array).1;
        if self.op(array) == Some(DebugOp::DebugTypeVector) {
            return words.iter().take(1).map(|&word| self.number(array, word).ok().map(u64::from)).collect();
        }
        if self.context.binary.generator().0 == KHRONOS && self.version(array) != Some(200) {
            words = &words[..words.len().div_ceil(2)];
        }
        let count = |&id| {
            let subrange = self.definition(id).filter(|&inst| self.opcode(inst) == Some(SUBRANGE));
            self.context.number(subrange.map_or(Ok(id), |inst| inst.word(FIRST + 2)).ok()?).ok()
        };
        words.iter().take(MAX_STEPS).map(count).collect()
    }

    /// The size of a type in bits, which SPIR-V leaves out where it follows from the parts. Zero if it is not known.
    fn size_of(&self, ty: Id) -> u64 {
        let base =
            |&inst: &Instruction<'b>| self.definition(self.operand(inst, Slot::Type(Field::BaseType))?);
        let mut count = 1u64;
        for inst in std::iter::successors(self.definition(ty), base).take(MAX_STEPS) {
            let own = match self.op(inst) {
                Some(DebugOp::DebugTypePointer | DebugOp::DebugTypePtrToMember) => {
                    self.context.scalar_bits(self.context.size_type).ok().map(u64::from)
                }
                Some(op @ (DebugOp::DebugTypeArray | DebugOp::DebugTypeVector)) => {
                    // A vector of three takes the room of four.
                    let padded = |len: u64| if op == DebugOp::DebugTypeVector && len == 3 { 4 } else { len };
                    count = self
                        .counts(inst)
                        .into_iter()
                        .fold(count, |count, len| count.wrapping_mul(padded(len.unwrap_or(0))));
                    None
                }
                _ => self.operand(inst, Slot::Bits(Field::Size)).map(|size| self.bits(size)),
            };
            if let Some(bits) = own {
                return bits.wrapping_mul(count);
            }
        }
        0
    }

    fn enumerator(&mut self, value: Id, name: Id) -> Result<MdRef> {
        let mut node = NodeBuilder::new(NodeKind::Enumerator, false);
        node.reference(Field::Name, self.text(&self.context.string(name)?));
        node.reference(Field::Value, self.size(self.context.number(value)?));
        Ok(self.add(&node))
    }

    /// The node for the place of a global variable, which the variable gets if the module has it.
    fn global_variable(&mut self, inst: Instruction<'b>) -> MdRef {
        let expression = self.context.module.metadata.add_with(|chunk| chunk.push_expression(&[], false));
        let mut place = NodeBuilder::new(NodeKind::GlobalVariableExpression, false);
        place.reference(Field::Var, self.node(inst.id)).reference(Field::Expr, expression.into());
        let node = self.context.module.metadata.add(&place);
        let global =
            self.operand(inst, Slot::Definition).and_then(|id| self.context.constant(id).ok()?.as_global());
        if let Some(global) = global.filter(|&global| self.context.module[global].variable().is_some()) {
            self.context.module.globals[global].attachments.insert(0, Attachment { kind: MdKind::DBG, node });
        }
        node.into()
    }

    fn compile_unit(&mut self, inst: Instruction, lists: &mut Lists) -> Result<NodeBuilder> {
        use SourceLanguage::{CPP_for_OpenCL, OpenCL_CPP, SYCL};
        let language = SourceLanguage::from_u32(self.number(inst, inst.word(FIRST + 3)?)?);
        let is_cplusplus = matches!(language, Some(CPP_for_OpenCL | OpenCL_CPP | SYCL));
        let file = Some(self.file(inst.word(FIRST + 2)?)).filter(|file| !file.is_null());
        let mut node = NodeBuilder::new(NodeKind::CompileUnit, true);
        node.number(Field::Language, if is_cplusplus { DW_LANG_CPLUSPLUS_14 } else { DW_LANG_OPENCL });
        node.number(Field::EmissionKind, FULL_DEBUG)
            .reference(Field::File, file.ok_or_else(|| Fault::new("it has no source"))?);
        for field in [Field::Enums, Field::Globals] {
            if let Some(members) = lists.members.remove(&(self.node(inst.id), field)) {
                node.reference(field, self.tuple(&members));
            }
        }
        Ok(node)
    }
}

/// A node that passes over the fields which its kind lacks, since SPIR-V gives every description a column and more.
struct Fields(NodeBuilder);

impl Fields {
    fn reference(&mut self, field: Field, reference: MdRef) {
        if self.0.kind().field(field).is_some_and(|spec| spec.ty.is_reference()) {
            self.0.reference(field, reference);
        }
    }

    fn number(&mut self, field: Field, number: u32) {
        let is_short = matches!(field, Field::Column | Field::Arg);
        if self.0.kind().field(field).is_some_and(|spec| !spec.ty.is_reference())
            && !(is_short && number > u16::MAX.into())
        {
            self.0.number(field, number.into());
        }
    }
}
