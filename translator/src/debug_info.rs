//! What both directions know of debug information: the operand of each instruction that a field of a node becomes.
//!
//! `OpenCL.DebugInfo.100` and `NonSemantic.Shader.DebugInfo.100` have nearly the same instructions. The second has
//! constants where the first has literals, and leaves out the operands that would refer forwards.

use attrium_ir::metadata::{Field, NodeKind};
pub use rspirv::spirv::OpenclDebuginfo100Op as DebugOp;

pub const OPENCL_SET: &str = "OpenCL.DebugInfo.100";
pub const NON_SEMANTIC_SET: &str = "NonSemantic.Shader.DebugInfo.100";

/// The instruction of the non-semantic set that ties a `DebugFunction` to its `OpFunction`.
pub const FUNCTION_DEFINITION: u32 =
    rspirv::spirv::NonsemanticShaderDebuginfo100Op::DebugFunctionDefinition as u32;

/// The name of the basic type that stands for no type, where an operand must be one.
pub const VOID: &[u8] = b"void";

/// An operand of an instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Slot {
    Text(Field),
    /// The description of a type.
    Type(Field),
    Number(Field),
    /// A number that SPIR-V and DWARF count differently, with the pairs of those.
    Coded(Field, &'static [(u32, u32)]),
    /// A constant that counts bits.
    Bits(Field),
    Source,
    Parent,
    Flags,
    StorageClass,
    /// The struct of a member or a base. Only the set for OpenCL has it.
    Owner,
    /// The variable or, only in the set for OpenCL, the function that is described.
    Definition,
}

/// DWARF's tags.
pub mod tag {
    pub const ARRAY: u32 = 0x01;
    pub const ENUMERATION: u32 = 0x04;
    pub const MEMBER: u32 = 0x0d;
    pub const POINTER: u32 = 0x0f;
    pub const REFERENCE: u32 = 0x10;
    pub const TYPEDEF: u32 = 0x16;
    pub const UNION: u32 = 0x17;
    pub const INHERITANCE: u32 = 0x1c;
    pub const POINTER_TO_MEMBER: u32 = 0x1f;
    pub const BASE: u32 = 0x24;
    pub const UNSPECIFIED: u32 = 0x3b;
    pub const RVALUE_REFERENCE: u32 = 0x42;
}

/// LLVM's `DIFlag*` and `DISPFlag*` bits.
pub mod flag {
    pub const DECLARATION: u32 = 1 << 2;
    pub const VECTOR: u32 = 1 << 11;
    pub const STATIC_MEMBER: u32 = 1 << 12;
    pub const LVALUE_REFERENCE: u32 = 1 << 13;
    pub const RVALUE_REFERENCE: u32 = 1 << 14;
    pub const BIT_FIELD: u32 = 1 << 19;
    pub const LOCAL: u32 = 1 << 2;
    pub const DEFINITION: u32 = 1 << 3;
    pub const OPTIMIZED: u32 = 1 << 4;
}

/// Class, struct and union.
pub const COMPOSITES: [(u32, u32); 3] = [(0, 0x02), (1, 0x13), (2, tag::UNION)];

/// `const`, `volatile`, `restrict` and `_Atomic`.
pub const QUALIFIERS: [(u32, u32); 4] = [(0, 0x26), (1, 0x35), (2, 0x37), (3, 0x47)];

/// Address, Boolean, float, signed, signed character, unsigned, unsigned character and a unit of Unicode.
const ENCODINGS: [(u32, u32); 8] = [(1, 1), (2, 2), (3, 4), (4, 5), (5, 6), (6, 7), (7, 8), (6, 0x10)];

/// SPIR-V's flags and LLVM's: protected, private, declaration, artificial, explicit, prototyped, object pointer, static
/// member, the two references, enum class, and passed by value or by reference.
pub const FLAGS: [(u32, u32); 13] = [
    (1, 1 << 1),
    (1 << 1, 1),
    (1 << 4, flag::DECLARATION),
    (1 << 5, 1 << 6),
    (1 << 6, 1 << 7),
    (1 << 7, 1 << 8),
    (1 << 8, 1 << 10),
    (1 << 9, flag::STATIC_MEMBER),
    (1 << 11, flag::LVALUE_REFERENCE),
    (1 << 12, flag::RVALUE_REFERENCE),
    (1 << 14, 1 << 24),
    (1 << 15, 1 << 22),
    (1 << 16, 1 << 23),
];

/// SPIR-V's flags, and those that LLVM has for functions.
pub const FUNCTION_FLAGS: [(u32, u32); 3] =
    [(1 << 2, flag::LOCAL), (1 << 3, flag::DEFINITION), (1 << 13, flag::OPTIMIZED)];

/// By SPIR-V's number for an operation of an expression: DWARF's, and how many operands it has.
pub const OPERATIONS: [(u64, usize); 10] = [
    (0x06, 0),
    (0x22, 0),
    (0x1c, 0),
    (0x23, 1),
    (0x9d, 2),
    (0x16, 0),
    (0x18, 0),
    (0x9f, 0),
    (0x10, 1),
    (0x1000, 2),
];

/// The kind of node that an instruction describes, its tag if that is fixed, and the operands that it always has.
pub fn layout(op: DebugOp) -> Option<(NodeKind, u32, &'static [Slot])> {
    use DebugOp::*;
    use NodeKind::{BasicType, CompositeType, DerivedType, Subprogram};
    use Slot::*;
    const NAME: Slot = Text(Field::Name);
    const SYMBOL: Slot = Text(Field::LinkageName);
    const BASE: Slot = Type(Field::BaseType);
    const TYPE: Slot = Type(Field::Type);
    const LINE: Slot = Number(Field::Line);
    const COLUMN: Slot = Number(Field::Column);
    const SIZE: Slot = Bits(Field::Size);
    const OFFSET: Slot = Bits(Field::Offset);
    Some(match op {
        DebugTypeBasic => (BasicType, tag::BASE, &[NAME, SIZE, Coded(Field::Encoding, &ENCODINGS)]),
        DebugTypePointer => (DerivedType, tag::POINTER, &[BASE, StorageClass, Flags]),
        DebugTypeQualifier => (DerivedType, 0, &[BASE, Coded(Field::Tag, &QUALIFIERS)]),
        DebugTypeArray | DebugTypeVector => (CompositeType, tag::ARRAY, &[BASE]),
        DebugTypedef => (DerivedType, tag::TYPEDEF, &[NAME, BASE, Source, LINE, COLUMN, Parent]),
        DebugTypeFunction => (NodeKind::SubroutineType, 0, &[Flags]),
        DebugTypeEnum => {
            (CompositeType, tag::ENUMERATION, &[NAME, BASE, Source, LINE, COLUMN, Parent, SIZE, Flags])
        }
        DebugTypeComposite => (
            CompositeType,
            0,
            &[
                NAME,
                Coded(Field::Tag, &COMPOSITES),
                Source,
                LINE,
                COLUMN,
                Parent,
                Text(Field::Identifier),
                SIZE,
                Flags,
            ],
        ),
        DebugTypeMember => {
            (DerivedType, tag::MEMBER, &[NAME, BASE, Source, LINE, COLUMN, Owner, OFFSET, SIZE, Flags])
        }
        DebugTypeInheritance => (DerivedType, tag::INHERITANCE, &[Owner, BASE, OFFSET, SIZE, Flags]),
        DebugTypePtrToMember => (DerivedType, tag::POINTER_TO_MEMBER, &[BASE, Type(Field::ExtraData)]),
        DebugGlobalVariable => (
            NodeKind::GlobalVariable,
            0,
            &[NAME, TYPE, Source, LINE, COLUMN, Parent, SYMBOL, Definition, Flags],
        ),
        DebugFunctionDeclaration => {
            (Subprogram, 0, &[NAME, TYPE, Source, LINE, COLUMN, Parent, SYMBOL, Flags])
        }
        DebugFunction => (
            Subprogram,
            0,
            &[NAME, TYPE, Source, LINE, COLUMN, Parent, SYMBOL, Flags, Number(Field::ScopeLine), Definition],
        ),
        DebugLexicalBlock => (NodeKind::LexicalBlock, 0, &[Source, LINE, COLUMN, Parent]),
        DebugInlinedAt => (NodeKind::Location, 0, &[LINE, Parent]),
        DebugLocalVariable => {
            (NodeKind::LocalVariable, 0, &[NAME, TYPE, Source, LINE, COLUMN, Parent, Flags])
        }
        _ => return None,
    })
}

/// The operands of `op` in one of the two sets.
pub fn slots(op: DebugOp, is_non_semantic: bool) -> impl Iterator<Item = Slot> {
    let refers_forwards =
        move |slot| slot == Slot::Owner || (slot == Slot::Definition && op == DebugOp::DebugFunction);
    let all = layout(op).map_or(&[][..], |layout| layout.2).iter().copied();
    all.filter(move |&slot| !(is_non_semantic && refers_forwards(slot)))
}
