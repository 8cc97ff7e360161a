//! The instruction that describes one node of debug information.

use attrium_ir::metadata::{Field, Node, NodeKind};
use attrium_ir::{GlobalId, MdId, MdRef, Module, Symbol};
use rspirv::spirv::{SourceLanguage, StorageClass};
use rustc_hash::FxHashMap;

use crate::debug_info::{
    self, COMPOSITES, DebugOp, FLAGS, FUNCTION_FLAGS, OPERATIONS, QUALIFIERS, Slot, flag, tag,
};
use crate::opencl;

/// How many nodes that have no instruction are stepped over. This also ends a cycle.
const MAX_STEPS: usize = 64;

/// The most lanes that `DebugTypeVector` may have. Longer vectors are described as arrays.
const MAX_LANES: u64 = 4;

/// DWARF's numbers for C++ of several years, and for HIP and C++ for OpenCL.
const CPLUSPLUS: [u64; 9] = [0x04, 0x19, 0x1a, 0x21, 0x2a, 0x2b, 0x30, 0x37, 0x3a];

/// An operand that has no id yet.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Operand {
    Text(Vec<u8>),
    /// A literal, or a constant in the non-semantic set.
    Number(u32),
    Constant(u64),
    Type(MdId),
    /// A scope, or what else must be described first and has no outline.
    Scope(MdId),
    /// One of the members of a struct, which the set for OpenCL lets come later.
    Member(MdId),
    Global(GlobalId),
    /// An instruction with no node of its own.
    Inner(Description),
    /// `OpTypeVoid`
    Void,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Description(pub DebugOp, pub Vec<Operand>);

fn none() -> Operand {
    Operand::Inner(Description(DebugOp::DebugInfoNone, Vec::new()))
}

fn tag_of(node: Node<'_>) -> u32 {
    node.number(Field::Tag) as u32
}

fn is_composite(node: Node<'_>) -> bool {
    node.kind() == NodeKind::CompositeType && COMPOSITES.iter().any(|entry| entry.1 == tag_of(node))
}

/// The first node from `start` on, along `field`, that `is_wanted`.
fn follow(
    module: &Module,
    start: Option<MdId>,
    field: Field,
    is_wanted: impl Fn(Node<'_>) -> bool,
) -> Option<MdId> {
    let chain = std::iter::successors(start, |&id| module.metadata.node(id).node(field));
    chain.take(MAX_STEPS).find(|&id| is_wanted(module.metadata.node(id)))
}

/// The nearest scope that can hold others in SPIR-V.
pub fn lexical_scope(module: &Module, scope: Option<MdId>) -> Option<MdId> {
    follow(module, scope, Field::Scope, |node| {
        matches!(node.kind(), NodeKind::CompileUnit | NodeKind::Namespace)
            || matches!(
                instruction(node),
                Some(DebugOp::DebugFunction | DebugOp::DebugLexicalBlock | DebugOp::DebugTypeComposite)
            )
    })
}

/// The operations of an expression, if SPIR-V has them all.
pub fn operations(expression: Node<'_>) -> Option<Vec<Operand>> {
    let (mut elements, mut operations) = (expression.elements(), Vec::new());
    while let Some(element) = elements.next() {
        let number = OPERATIONS.iter().position(|entry| entry.0 == element)?;
        let operands = [number as u64].into_iter().chain(elements.by_ref().take(OPERATIONS[number].1));
        let operands =
            operands.map(|each| each.try_into().ok().map(Operand::Number)).collect::<Option<_>>()?;
        operations.push(Operand::Inner(Description(DebugOp::DebugOperation, operands)));
    }
    Some(operations)
}

fn instruction(node: Node<'_>) -> Option<DebugOp> {
    use DebugOp::*;
    Some(match (node.kind(), tag_of(node)) {
        (NodeKind::BasicType, _) => DebugTypeBasic,
        (NodeKind::DerivedType, tag::POINTER | tag::REFERENCE | tag::RVALUE_REFERENCE) => DebugTypePointer,
        (NodeKind::DerivedType, tag::TYPEDEF) => DebugTypedef,
        (NodeKind::DerivedType, tag::MEMBER) => DebugTypeMember,
        (NodeKind::DerivedType, tag::INHERITANCE) => DebugTypeInheritance,
        (NodeKind::DerivedType, tag::POINTER_TO_MEMBER) => DebugTypePtrToMember,
        (NodeKind::DerivedType, tag) if QUALIFIERS.iter().any(|entry| entry.1 == tag) => DebugTypeQualifier,
        (NodeKind::CompositeType, tag::ARRAY) => DebugTypeArray,
        (NodeKind::CompositeType, tag::ENUMERATION) => DebugTypeEnum,
        _ if is_composite(node) => DebugTypeComposite,
        (NodeKind::SubroutineType, _) => DebugTypeFunction,
        (NodeKind::Subprogram, _) if node.number(Field::SpFlags) as u32 & flag::DEFINITION != 0 => {
            DebugFunction
        }
        (NodeKind::Subprogram, _) => DebugFunctionDeclaration,
        (NodeKind::GlobalVariable, _) => DebugGlobalVariable,
        (NodeKind::LocalVariable, _) => DebugLocalVariable,
        (NodeKind::LexicalBlock | NodeKind::Namespace, _) => DebugLexicalBlock,
        (NodeKind::Location, _) => DebugInlinedAt,
        (NodeKind::Expression, _) => DebugExpression,
        (NodeKind::CompileUnit, _) => DebugCompilationUnit,
        _ => return None,
    })
}

pub struct Describer<'m> {
    pub module: &'m Module,
    pub is_non_semantic: bool,
    /// The compile unit of what names none.
    pub unit: MdId,
    /// The function or variable that is written for a node.
    pub definitions: FxHashMap<MdId, GlobalId>,
    /// For a type with no name of its own, that of a `typedef` of it.
    pub nicknames: FxHashMap<MdId, Symbol>,
}

pub fn nicknames(module: &Module) -> FxHashMap<MdId, Symbol> {
    let typedefs =
        module.metadata.ids().map(|id| module.metadata.node(id)).filter(|&node| tag_of(node) == tag::TYPEDEF);
    let mut names: Vec<_> =
        typedefs.filter_map(|node| Some((node.node(Field::BaseType)?, node.string(Field::Name)))).collect();
    names.retain(|&(id, _)| module.metadata.node(id).string(Field::Name).is_empty());
    names.sort_by_key(|&(_, name)| module.pools.bytes(name));
    names.into_iter().collect()
}

impl<'m> Describer<'m> {
    fn node(&self, id: MdId) -> Node<'m> {
        self.module.metadata.node(id)
    }

    /// The nodes in the tuple that a field holds.
    pub fn list(&self, node: Node<'_>, field: Field) -> &'m [MdRef] {
        node.node(field).and_then(|list| self.module.metadata.tuple(list)).unwrap_or_default()
    }

    /// What stands for no type.
    pub fn void(&self) -> Operand {
        let operands = [Operand::Text(debug_info::VOID.into()), Operand::Constant(0), Operand::Number(0)];
        let flags = self.is_non_semantic.then_some(Operand::Number(0));
        Operand::Inner(Description(DebugOp::DebugTypeBasic, operands.into_iter().chain(flags).collect()))
    }

    /// The basic type that a `typedef` names. spirv-val lets it name no other.
    fn named_basic_type(&self, typedef: Node<'_>) -> Option<MdId> {
        let named = follow(self.module, typedef.node(Field::BaseType), Field::BaseType, |node| {
            tag_of(node) != tag::TYPEDEF
        });
        named.filter(|&id| self.node(id).kind() == NodeKind::BasicType)
    }

    /// A type that has no instruction is described as the one that it is based on.
    fn ty(&self, ty: Option<MdId>) -> Operand {
        use DebugOp::{DebugTypeBasic, DebugTypeComposite, DebugTypePtrToMember};
        let is_type =
            |op: DebugOp| (DebugTypeBasic..=DebugTypeComposite).contains(&op) || op == DebugTypePtrToMember;
        let found = follow(self.module, ty, Field::BaseType, |node| match instruction(node) {
            Some(DebugOp::DebugTypedef) => self.named_basic_type(node).is_some(),
            op => op.is_some_and(is_type),
        });
        found.map_or_else(|| self.void(), Operand::Type)
    }

    fn count(&self, reference: MdRef) -> Option<u64> {
        self.module.pools.as_signed(reference.as_constant()?)?.try_into().ok()
    }

    fn source(&self, node: Node<'_>) -> Operand {
        let path = super::path(self.module, node).or_else(|| super::path(self.module, self.node(self.unit)));
        Operand::Inner(Description(DebugOp::DebugSource, vec![Operand::Text(path.unwrap_or_default())]))
    }

    fn flags(&self, node: Node<'_>) -> u32 {
        let mut own = node.number(Field::Flags) as u32;
        own |= match tag_of(node) {
            tag::REFERENCE => flag::LVALUE_REFERENCE,
            tag::RVALUE_REFERENCE => flag::RVALUE_REFERENCE,
            _ => 0,
        };
        let [is_local, is_defined] =
            [Field::IsLocal, Field::IsDefinition].map(|field| node.number(field) as u32);
        let kind =
            node.number(Field::SpFlags) as u32 | (is_local * flag::LOCAL) | (is_defined * flag::DEFINITION);
        let translate = |table: &[(u32, u32)], bits| {
            table.iter().filter(|entry| bits & entry.1 != 0).map(|entry| entry.0).sum::<u32>()
        };
        translate(&FLAGS, own) | translate(&FUNCTION_FLAGS, kind)
    }

    fn operand(&self, id: MdId, op: DebugOp, slot: Slot) -> Operand {
        let node = self.node(id);
        let composite = |field| follow(self.module, node.node(field), Field::BaseType, is_composite);
        match slot {
            Slot::Text(Field::Name) if let Some(&name) = self.nicknames.get(&id) => {
                Operand::Text(self.module.pools.bytes(name).into())
            }
            Slot::Type(_) if op == DebugOp::DebugTypedef => self.ty(self.named_basic_type(node)),
            Slot::Text(field) => Operand::Text(self.module.pools.bytes(node.string(field)).into()),
            Slot::Type(field) if op == DebugOp::DebugTypeInheritance => self.ty(composite(field)),
            Slot::Type(field) if op == DebugOp::DebugTypeEnum && node.node(field).is_none() => none(),
            Slot::Type(Field::Type)
                if node.kind() == NodeKind::Subprogram && node.node(Field::Type).is_none() =>
            {
                Operand::Inner(Description(
                    DebugOp::DebugTypeFunction,
                    vec![Operand::Number(0), Operand::Void],
                ))
            }
            Slot::Type(field) => self.ty(node.node(field)),
            // Khronos's reader gives every block of this set a column, and LLVM then wants a line.
            Slot::Number(field @ Field::Line)
                if self.is_non_semantic && node.kind() == NodeKind::LexicalBlock =>
            {
                Operand::Number((node.number(field) as u32).max(1))
            }
            Slot::Number(field) => Operand::Number(node.number(field) as u32),
            Slot::Coded(field, table) => Operand::Number(
                table
                    .iter()
                    .find(|entry| node.number(field) == u64::from(entry.1))
                    .map_or(0, |entry| entry.0),
            ),
            Slot::Bits(field) => match self.count(node.reference(field)).unwrap_or(0) {
                // One that is only declared has no size, and SPIR-V wants one.
                0 if op == DebugOp::DebugTypeEnum => Operand::Constant(32),
                bits => Operand::Constant(bits),
            },
            Slot::Source => self.source(node),
            Slot::Parent => {
                let scope = lexical_scope(self.module, node.node(Field::Scope));
                Operand::Scope(scope.or(node.node(Field::Unit)).unwrap_or(self.unit))
            }
            Slot::Flags => Operand::Number(self.flags(node)),
            Slot::StorageClass => {
                let space = (node.number(Field::DwarfAddressSpace) as u32).saturating_sub(1);
                Operand::Number(
                    opencl::storage_class(space).filter(|_| space <= 4).unwrap_or(StorageClass::Function)
                        as u32,
                )
            }
            Slot::Owner => self.ty(composite(Field::Scope)),
            Slot::Definition => {
                self.definitions.get(&id).map_or_else(none, |&global| Operand::Global(global))
            }
        }
    }

    pub fn describe(&self, id: MdId, is_outline: bool) -> Description {
        use DebugOp::*;
        let node = self.node(id);
        let Some(op) = instruction(node) else { return Description(DebugInfoNone, Vec::new()) };
        // spirv-val refuses every base class in the non-semantic set, so there it is a member with no name.
        let op = if op == DebugTypeInheritance && self.is_non_semantic { DebugTypeMember } else { op };
        let slots = || debug_info::slots(op, self.is_non_semantic);
        let mut operands: Vec<Operand> = slots().map(|slot| self.operand(id, op, slot)).collect();
        let elements = self.list(node, Field::Elements).iter().filter_map(|element| element.as_node());
        match op {
            DebugCompilationUnit => return self.compilation_unit(node),
            DebugTypeArray => return self.array(node, operands.remove(0)),
            DebugExpression if !is_outline => operands.extend(operations(node).unwrap_or_default()),
            DebugTypeBasic if self.is_non_semantic => operands.push(Operand::Number(0)),
            DebugTypeFunction => {
                let (result, params) =
                    self.list(node, Field::Types).split_first().unwrap_or((&MdRef::NULL, &[]));
                operands.push(if result.is_null() { Operand::Void } else { self.ty(result.as_node()) });
                operands.extend(
                    params.iter().filter_map(|param| param.as_node()).map(|param| self.ty(Some(param))),
                );
            }
            DebugTypeEnum => {
                for enumerator in elements.map(|element| self.node(element)) {
                    let value = enumerator.reference(Field::Value).as_constant();
                    let value = value.and_then(|value| self.module.pools.as_signed(value)).unwrap_or(0);
                    let name = self.module.pools.bytes(enumerator.string(Field::Name));
                    operands.extend([Operand::Constant(value as u64), Operand::Text(name.into())]);
                }
            }
            DebugTypeComposite if is_outline => {
                for (slot, operand) in slots().zip(&mut operands) {
                    match slot {
                        Slot::Flags => *operand = Operand::Number(FLAGS[2].0),
                        Slot::Text(Field::Identifier) => *operand = Operand::Text(Vec::new()),
                        _ => {}
                    }
                }
            }
            DebugTypeComposite => {
                operands.extend(elements.filter(|&each| self.is_member(each)).map(Operand::Member))
            }
            DebugLexicalBlock if node.kind() == NodeKind::Namespace => {
                operands.push(self.operand(id, op, Slot::Text(Field::Name)))
            }
            DebugFunction => operands.extend(node.node(Field::Declaration).map(Operand::Scope)),
            DebugInlinedAt => operands.extend(node.node(Field::InlinedAt).map(Operand::Scope)),
            DebugLocalVariable if node.number(Field::Arg) > 0 => {
                operands.push(Operand::Number(node.number(Field::Arg) as u32))
            }
            _ => {}
        }
        Description(op, operands)
    }

    /// Whether a struct lists this element. Its functions name the struct themselves.
    fn is_member(&self, id: MdId) -> bool {
        let node = self.node(id);
        let composite = |field| follow(self.module, node.node(field), Field::BaseType, is_composite);
        let is_class = |field| composite(field).is_some_and(|id| tag_of(self.node(id)) != tag::UNION);
        match instruction(node) {
            Some(DebugOp::DebugTypeMember) => composite(Field::Scope).is_some(),
            Some(DebugOp::DebugTypeInheritance) => is_class(Field::Scope) && is_class(Field::BaseType),
            _ => false,
        }
    }

    fn compilation_unit(&self, node: Node<'_>) -> Description {
        const VERSION: u32 = 1 << 16;
        let flag = self.module.metadata.module_flag(&self.module.pools, "Dwarf Version");
        let dwarf = flag.and_then(|flag| self.count(flag)).unwrap_or(4) as u32;
        let is_cplusplus = CPLUSPLUS.contains(&node.number(Field::Language));
        let language = if is_cplusplus { SourceLanguage::CPP_for_OpenCL } else { SourceLanguage::OpenCL_C };
        let operands = vec![
            Operand::Number(VERSION),
            Operand::Number(dwarf),
            self.source(node),
            Operand::Number(language as u32),
        ];
        Description(DebugOp::DebugCompilationUnit, operands)
    }

    /// Each dimension gets an instruction, because Khronos's reader takes half of the counts for lower bounds. A length
    /// that is not a constant is written as 1, since it must be a positive one.
    fn array(&self, node: Node<'_>, element: Operand) -> Description {
        let ranges =
            self.list(node, Field::Elements).iter().filter_map(|range| range.as_node()).take(MAX_STEPS);
        let mut counts: Vec<u64> = ranges
            .map(|range| self.count(self.node(range).reference(Field::Count)).unwrap_or(1).max(1))
            .collect();
        let innermost = counts.pop().unwrap_or(1);
        let is_vector = node.number(Field::Flags) as u32 & flag::VECTOR != 0
            && matches!(element, Operand::Type(id) if self.node(id).kind() == NodeKind::BasicType);
        let first = match innermost {
            ..=MAX_LANES if is_vector => {
                Description(DebugOp::DebugTypeVector, vec![element, Operand::Number(innermost as u32)])
            }
            _ => Description(DebugOp::DebugTypeArray, vec![element, Operand::Constant(innermost)]),
        };
        counts.into_iter().rfold(first, |inner, count| {
            Description(DebugOp::DebugTypeArray, vec![Operand::Inner(inner), Operand::Constant(count)])
        })
    }
}
