//! `nofloat`: the function neither computes with floating-point numbers nor passes any on.
//!
//! Kernel code and interrupt handlers often must not, because nothing has saved the registers. Any one such
//! instruction lies finitely many calls deep, so assuming the fact around a cycle of calls is sound.

use crate::framework::{Analysis, Context, Function, Holds, Instruction};

#[derive(Default)]
pub struct NoFloat;

/// Parts of the names of the intrinsics that use the floating-point unit although no operand shows it.
const IMPLICIT: [&str; 5] = ["va_start", "rounding", "fpenv", "fpmode", "mxcsr"];

fn has_float(inst: &Instruction<'_>) -> bool {
    inst.result().has_floats() || inst.operands().iter().any(|operand| operand.has_floats())
}

impl Analysis for NoFloat {
    type State = Holds;

    const NAME: &str = "nofloat";
    const RULE: &str = "has no live instruction with a floating-point number, and no live call that has";
    const BREACH: &str = "it does use floating point";
    const IS_BY_CALLS: bool = true;

    fn update(&self, function: Function<'_>, cx: &Context<'_, Holds>) -> Holds {
        // What such an intrinsic works on shows in its operands, which its caller has looked at.
        if function.is_operation() && !IMPLICIT.iter().any(|part| function.symbol().contains(part)) {
            return Holds(true);
        }
        let floats = function.live_instructions().filter(has_float);
        let own = floats.map(|inst| cx.breaks(inst, "uses a floating-point number"));
        cx.all(own.chain(function.live_calls().map(|call| cx.call(call))))
    }
}
