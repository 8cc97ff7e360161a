//! LLVM IR as typed tables, with 32-bit ids.
//!
//! A [`Module`] has [`Global`]s, and [`Pools`] of types, constants and attributes. A function's [`Body`] has blocks and
//! instructions, each with an [`Op`] and a slice of [`Value`]s. The enums here follow LLVM and gain variants when it
//! does, so end a `match` on one with `_`.
//!
//! ```
//! # use attrium_library as attrium;
//! use attrium::ir::{self, BinaryOp, Op, loops::Loops};
//!
//! let module = ir::parse("count.ll", "
//!     define void @count(i32 %n) {
//!       br label %loop
//!     loop:
//!       %i = phi i32 [0, %0], [%next, %loop]
//!       %next = add i32 %i, 1
//!       %done = icmp eq i32 %next, %n
//!       br i1 %done, label %end, label %loop
//!     end:
//!       ret void
//!     }")?;
//! let (_, body) = module.definitions().next().unwrap();
//! let add = body.insts().find(|&inst| body[inst].op == Op::Binary(BinaryOp::Add)).unwrap();
//! assert_eq!(module.pools.as_signed(body.operands(add)[1]), Some(1));
//! assert_eq!(Loops::new(body).all()[0].header, body.block_of(add));
//! # Ok::<(), attrium::Error>(())
//! ```

mod calls;
mod scan;

pub use attrium_attributes::fold_constants;
pub use attrium_ir::{
    Access, Align, AtomicOrdering, Attachment, AttrKind, AttrList, AttrListId, AttrSet, AttrSetId, Attribute,
    BinaryOp, BlockId, Body, Bundle, Call, CallId, CallInfo, CallingConv, CastOp, Comdat, ComdatId,
    ComdatKind, ConstId, Constant, ConstantExpr, ConstantKind, DataLayout, DllStorage, EntityRef, Flags,
    FloatKind, FloatPredicate, Function, FunctionType, GepSum, Global, GlobalId, GlobalKind, InlineAsm, Inst,
    InstId, IntPredicate, Linkage, MdId, MdKind, MdRef, Metadata, Module, Op, Pools, RmwOp, Sanitizer,
    SecondaryMap, StructBody, StructLayout, Symbol, SyncScope, TailKind, ThreadLocal, Through, Type, TypeId,
    UnnamedAddr, Value, ValueKind, Variable, Visibility, attributes, cfg, effects, loops, metadata,
};
pub use attrium_program::address_taken::{is_found_without_symbol, named_in_assembly};
pub use attrium_program::{
    declared_attributes, function_attributes, has_operating_system, parameter_attributes,
};
pub use calls::{Recursions, address_taken, callees_first, direct_ancestors};
pub use scan::scan_definitions;

use attrium_frontend::input::{self, File, Role};

use crate::error::Error;
use crate::pool::in_pool;

/// Reads one module, as text or bitcode. Errors call it `name`.
///
/// # Errors
/// [`Error::Invalid`] if it is not valid.
pub fn parse(name: &str, bytes: impl Into<Vec<u8>>) -> Result<Module, Error> {
    let file = File::new(name, bytes.into(), Role::Program);
    in_pool(|| Ok(input::parse(vec![file])?.verify()?.link()?.module)).map_err(Error::of_loading)
}

/// A module as text.
pub fn to_text(module: &Module) -> String {
    in_pool(|| attrium_frontend::text::to_string(module))
}

/// Holds a module that was edited to LLVM's rules.
///
/// # Errors
/// [`Error::Edit`], with the first rule that it breaks.
pub fn verify(module: &Module) -> Result<(), Error> {
    let violations = in_pool(|| attrium_frontend::verify::verify(module));
    let Some(violation) = violations.first() else { return Ok(()) };
    let place = violation.global.map(|id| format!(" in @{}", module.display_name(id))).unwrap_or_default();
    Err(Error::Edit(format!("the edits break a rule{place}: {violation}")))
}
