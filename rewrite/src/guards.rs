//! What a module needs beside its facts, so that LLVM's known mistakes stay as harmless as they were without them.
//!
//! A guard changes nothing that the program does, and adding it twice adds it once.

mod indirect_calls;
mod promotion;
mod second_returns;

use attrium::edit::Instruction;
use attrium::facts::ModuleFacts;
use attrium::ir::attributes::{Location, MemoryEffects, ModRef};
use attrium::ir::{
    AttrKind, AttrList, Attribute, Body, Bundle, Call, CallId, CallInfo, CallingConv, ConstantKind,
    EntityRef, FunctionType, InlineAsm, InstId, Module, Op, Symbol, TailKind, Type, TypeId, Value,
};

/// Guards a module that has not changed since it was analysed, but for its attributes.
pub(crate) fn add(module: &mut Module, facts: &ModuleFacts) {
    indirect_calls::guard(module, facts);
    second_returns::guard(module);
    promotion::guard(module);
}

/// Inline assembly that makes no code, to stand beside the call `near`. LLVM must take it to write `written`, and to
/// keep a copy of the pointer if it is given one.
fn empty_assembly(
    module: &Module,
    pointer: Option<(Value, TypeId)>,
    written: Location,
    near: &Call<'_>,
) -> Instruction {
    let pools = &module.pools;
    let params = pointer.iter().map(|pointer| pointer.1).collect();
    let function_type =
        pools.intern_type(Type::Function(FunctionType { ret: TypeId::VOID, params, variadic: false }));
    let assembly = InlineAsm {
        function_type,
        text: Symbol::EMPTY,
        constraints: pools.intern_symbol(if pointer.is_some() { "r" } else { "" }),
        side_effects: true,
        align_stack: false,
        intel_dialect: false,
        can_unwind: false,
    };
    let memory = Attribute::Int(AttrKind::Memory, MemoryEffects::only(written, ModRef::WRITE).to_int());
    let function = pools.intern_attr_set(vec![Attribute::Flag(AttrKind::NoUnwind), memory]);
    let callee = pools.intern_constant(TypeId::PTR, ConstantKind::InlineAsm(assembly));
    let mut call = Instruction::new(Op::Call(CallId::new(0)), TypeId::VOID, [callee]);
    call.operands.extend(pointer.map(|pointer| pointer.0));
    call.call = Some(CallInfo {
        function_type,
        attributes: pools.intern_attr_list(AttrList { function, ..AttrList::default() }),
        arg_count: pointer.is_some().into(),
        calling_conv: CallingConv::C,
        tail: TailKind::None,
    });
    for (tag, operands) in near.bundles().filter(|bundle| pools.bytes(bundle.0) == b"funclet") {
        call.bundles.push(Bundle { tag, len: operands.len() as u32 });
        call.operands.extend(operands);
    }
    call
}

fn is_empty_assembly(module: &Module, body: &Body, inst: InstId) -> bool {
    let callee = body.call(inst).and_then(|call| module.pools.constant_kind(call.callee));
    matches!(callee, Some(ConstantKind::InlineAsm(asm)) if asm.side_effects && asm.text.is_empty())
}
