//! What lies outside functions: types, constants and the like, interned from many threads.
//!
//! Their ids depend on the schedule. They are numbered in the order in which the units first use them.

use attrium_ir::{FloatKind, GlobalId, MdId, Symbol, TypeId, Value};
use dashmap::DashMap;
use rspirv::spirv::{BuiltIn, Op, StorageClass};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::code::{Id, Ty, Val, Word};

/// A type of SPIR-V.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    Void,
    Bool,
    Int(u32),
    Float(FloatKind),
    Vector(Ty, u32),
    /// The element, and the constant that gives the length.
    Array(Ty, Id),
    /// The members, and the struct of the IR that gives the name, the packing and the members' decorations.
    Struct(Box<[Ty]>, Option<TypeId>),
    /// A struct with no body.
    Incomplete(Symbol),
    Pointer(StorageClass, Ty),
    Function(Ty, Box<[Ty]>),
    /// The sampled type, and the other operands of `OpTypeImage`.
    Image(Ty, [u32; 7]),
    SampledImage(Ty),
    /// A cooperative matrix: its element, and the constants that give its scope, rows, columns and use.
    Matrix(Ty, [Val; 4]),
    /// A pipe, with its access qualifier.
    Pipe(u32),
    /// An opaque type with no operands.
    Handle(Op),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    pub op: Op,
    pub ty: Ty,
    pub operands: SmallVec<[Word; 2]>,
    pub spec_id: Option<u32>,
}

impl Constant {
    /// Whether its value is known only once the module is specialised and linked.
    pub fn is_specialised(&self) -> bool {
        use Op::*;
        matches!(
            self.op,
            SpecConstant | SpecConstantTrue | SpecConstantFalse | SpecConstantComposite | SpecConstantOp
        )
    }
}

/// How much of a node of debug information is described.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Detail {
    Full,
    /// Structs are only declared, which ends a cycle, and expressions are empty.
    Outline,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Item {
    Type(Shape),
    Constant(Constant),
    /// A function or variable of the IR, which its unit defines.
    Global(GlobalId),
    /// A variable of the storage class `Input`, with the type of its address.
    BuiltIn(BuiltIn, Ty),
    /// A read-only variable, with the type of its address and its contents.
    ReadOnly(Ty, Val),
    String(Box<[u8]>),
    /// The import of a set of extended instructions.
    Import(&'static str),
    /// What inline assembly is written for.
    AsmTarget,
    /// Inline assembly, with the type of its result, its signature, its target and its constant in the IR.
    Asm([Id; 3], Value),
    /// An alias domain, a scope or a list of scopes. A node of the IR tells apart those with equal operands.
    Aliasing(Op, Option<MdId>, Box<[Id]>),
    /// The description of a node of debug information. It is defined once all that are used are known.
    Debug(MdId, Detail),
}

/// An item, and for a type what follows from its parts.
struct Entry {
    item: Item,
    has_null: bool,
    struct_depth: u32,
}

#[derive(Default)]
pub struct Items {
    items: boxcar::Vec<Entry>,
    ids: DashMap<Item, Id, FxBuildHasher>,
}

impl Items {
    pub fn intern(&self, item: &Item) -> Id {
        let entry =
            || Entry { item: item.clone(), has_null: self.nullable(item), struct_depth: self.nesting(item) };
        let add = || Id::item(self.items.push(entry()));
        *self.ids.entry(item.clone()).or_insert_with(add)
    }

    /// How many structs lie one within another in this item.
    pub fn nesting(&self, item: &Item) -> u32 {
        let depth = |ty: &Ty| self.items[ty.0.index() as usize].struct_depth;
        match item {
            Item::Type(Shape::Array(element, _)) => depth(element),
            Item::Type(Shape::Struct(members, _)) => 1 + members.iter().map(depth).max().unwrap_or(0),
            _ => 0,
        }
    }

    fn nullable(&self, item: &Item) -> bool {
        match item {
            Item::Type(Shape::Array(element, _)) => self.has_null(*element),
            Item::Type(Shape::Struct(members, _)) => members.iter().all(|&member| self.has_null(member)),
            Item::Type(Shape::Handle(op)) => {
                matches!(op, Op::TypeEvent | Op::TypeDeviceEvent | Op::TypeReserveId | Op::TypeQueue)
            }
            Item::Type(shape) => {
                matches!(
                    shape,
                    Shape::Bool
                        | Shape::Int(_)
                        | Shape::Float(_)
                        | Shape::Vector(..)
                        | Shape::Pointer(..)
                        | Shape::Matrix(..)
                )
            }
            _ => false,
        }
    }

    /// Whether `OpConstantNull` may have this type.
    pub fn has_null(&self, ty: Ty) -> bool {
        self.items[ty.0.index() as usize].has_null
    }

    pub fn count(&self) -> usize {
        self.items.count()
    }

    pub fn get(&self, index: usize) -> &Item {
        &self.items[index].item
    }

    pub fn shape(&self, ty: Ty) -> &Shape {
        match self.get(ty.0.index() as usize) {
            Item::Type(shape) => shape,
            _ => unreachable!("a `Ty` is made only for a type"),
        }
    }

    pub fn constant(&self, id: Id) -> Option<&Constant> {
        if let Item::Constant(constant) = self.get(id.as_item()?) { Some(constant) } else { None }
    }
}
