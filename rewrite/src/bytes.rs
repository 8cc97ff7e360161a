//! Guesses how many bytes of machine code an instruction takes. Only the choice of rewrites rests on this.
//!
//! The numbers are those of x86-64, whose instructions vary the most. They rank the choices well enough elsewhere.

use attrium::ir::{AttrKind, AttrSet, BinaryOp, Body, CastOp, InstId, Module, Op, Through, Value};

/// A call, without its arguments.
pub(crate) const CALL: i32 = 5;

/// A function's entry in the unwind tables, with the registers that it is likely to save.
const UNWIND_ENTRY: i32 = 24;

/// Whether a function with these attributes has unwind tables. They grow with each register that it saves.
pub(crate) fn has_unwind_table(attributes: &AttrSet) -> bool {
    attributes.has(AttrKind::UWTable) || !attributes.has(AttrKind::NoUnwind)
}

/// What one more function takes besides its instructions.
pub(crate) fn of_function(attributes: &AttrSet) -> i32 {
    8 + if has_unwind_table(attributes) { UNWIND_ENTRY } else { 0 }
}

fn is_on_stack(module: &Module, body: &Body, pointer: Value) -> bool {
    let mut bases =
        module.pointer_chain(Some(body), pointer, Through::OFFSETS).take(4).filter_map(Value::as_inst);
    bases.any(|base| matches!(body[base].op, Op::Alloca { .. }))
}

/// What it takes to put a constant in a register.
pub(crate) fn of_constant(module: &Module, constant: Value) -> i32 {
    match module.pools.as_signed(constant) {
        Some(-128..=127) => 3,
        Some(number) => {
            if i32::try_from(number).is_ok() {
                5
            } else {
                10
            }
        }
        None => {
            if module.pools.constant_kind(constant).is_some_and(|kind| kind.operands().is_empty()) {
                3
            } else {
                7
            }
        }
    }
}

/// What it takes to pass a value.
pub(crate) fn of_argument(module: &Module, body: &Body, value: Value) -> i32 {
    match value {
        _ if value.is_constant() => of_constant(module, value),
        _ if is_on_stack(module, body, value) => 6,
        _ => 3,
    }
}

pub(crate) fn of_instruction(module: &Module, body: &Body, inst: InstId) -> i32 {
    let operands = body.operands(inst);
    let access = |pointer: Value| match pointer {
        _ if pointer.is_constant() => 7,
        _ if is_on_stack(module, body, pointer) => 6,
        _ => 4,
    };
    let immediate = |value: Value| if value.is_constant() { of_constant(module, value) - 2 } else { 0 };
    if let Some(call) = body.call(inst) {
        let name = call.callee.as_global().map_or(&b""[..], |id| module.name(id));
        let length = call.args.get(2).and_then(|&length| module.pools.as_unsigned(length));
        return match (name.strip_prefix(b"llvm."), length) {
            (Some([b'm', b'e', b'm', b's', ..]), Some(length @ ..=64)) => 3 + 5 * length.div_ceil(16) as i32,
            (Some([b'm', b'e', b'm', ..]), Some(length @ ..=32)) => 10 * length.div_ceil(16) as i32,
            (Some([b'm', b'e', b'm', ..]), _) => 16,
            (Some(name), _) => {
                if name.starts_with(b"lifetime.") {
                    0
                } else {
                    5
                }
            }
            (None, _) => CALL + call.args.iter().map(|&value| of_argument(module, body, value)).sum::<i32>(),
        };
    }
    match body[inst].op {
        Op::Load(_) => access(operands[0]),
        Op::Store(_) => access(operands[1]) + immediate(operands[0]),
        Op::AtomicRmw(..) | Op::CmpXchg(..) => 6,
        Op::Gep(_) if operands[1..].iter().all(|index| index.is_constant()) => 0,
        Op::Binary(BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::URem | BinaryOp::SRem) => 7,
        Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_) => 2 + immediate(operands[1]).max(1),
        Op::Cast(CastOp::Trunc | CastOp::PtrToInt | CastOp::IntToPtr | CastOp::BitCast) => 0,
        Op::Alloca { .. } | Op::ExtractValue | Op::InsertValue | Op::Freeze | Op::Unreachable => 0,
        Op::Br | Op::Phi | Op::Cast(_) => 2,
        Op::Switch => 3 * (operands.len() as i32 - 2).min(8),
        Op::Select => 5,
        _ => 3,
    }
}
