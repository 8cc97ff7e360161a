//! LLVM IR in memory, as flat tables that many threads can read.
//!
//! A [`Module`] owns its [`Global`]s and its [`Pools`] of interned strings, types, constants and
//! attributes. A function's [`Body`] is a few vectors, with no allocation per instruction.
//!
//! The pools accept new entries through a shared reference, so that bodies can be built in
//! parallel. Their ids therefore depend on the schedule: **nothing that is printed or decided may
//! depend on the order of a [`Symbol`], [`TypeId`], [`ConstId`] or attribute id.** The ids of
//! globals, blocks and instructions follow the input and are stable.

#[macro_use]
mod macros;

pub mod attributes;
pub mod block2d;
mod body;
pub mod canonical;
pub mod cfg;
mod constants;
mod declared;
pub mod edit;
pub mod effects;
pub mod fold;
mod gep;
mod global;
mod instruction;
mod interner;
mod jumps;
mod layout;
mod linking;
pub mod loops;
pub mod metadata;
mod module;
mod pointers;
mod pools;
#[doc(hidden)]
pub mod prefetch;
mod release;
pub mod target_types;
mod types;
mod value;
pub mod walk;

pub use attributes::{AttrKind, AttrList, AttrListId, AttrSet, AttrSetId, Attribute};
pub use body::{Body, BodyBuilder, Bundle, Call, CallInfo, DebugRecord, DebugRecordKind, MdOperand, Remap};
pub use constants::{Constant, ConstantExpr, ConstantKind, InlineAsm};
pub use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
pub use declared::{declared_attributes, function_attributes, parameter_attributes};
pub use gep::GepSum;
pub use global::{
    Comdat, ComdatKind, DllStorage, Function, Global, GlobalKind, Linkage, Sanitizer, ThreadLocal,
    UnnamedAddr, Variable, Visibility,
};
pub use instruction::{
    Access, Align, AtomicOrdering, BinaryOp, CallingConv, CastOp, Flags, FloatPredicate, Inst, IntPredicate,
    Op, RmwOp, SyncScope, TailKind,
};
pub use layout::{DataLayout, LayoutError, StructLayout};
pub use metadata::{Attachment, MdId, MdKind, MdRef, Metadata};
pub use module::{AsmFragment, AsmProperties, Module};
pub use pointers::Through;
pub use pools::Pools;
pub use release::Release;
pub use types::{FloatKind, FunctionType, StructBody, Type, TypeId};
pub use value::{
    BlockId, CallId, ComdatId, ConstId, GlobalId, InstId, MdOperandId, Symbol, Value, ValueKind,
};
