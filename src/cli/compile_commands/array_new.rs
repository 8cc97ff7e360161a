//! The array `new`s at which GCC throws and clang does not.
//!
//! If the length is negative or too large, GCC calls `__cxa_throw_bad_array_new_length`. Clang asks for `SIZE_MAX` bytes
//! instead. Where that cannot throw, as with `std::nothrow` or a placement, its IR has neither the exception nor the
//! handlers and cleanups that this would run.

use std::collections::{BTreeSet, HashMap};

use attrium_ir::{
    AttrKind, AttrListId, Body, CastOp, GlobalId, InstId, Module, Op, Value, function_attributes,
};
use attrium_program::stand_in::StandIn;

/// Whether a test for overflow is of a 32-bit unsigned length and a small constant, in 64 bits.
fn never_overflows(module: &Module, body: &Body, test: Value) -> bool {
    let made_by =
        |value: Value, op| value.as_inst().filter(|&inst| body[inst].op == op).map(|it| body.operands(it)[0]);
    let product = made_by(test, Op::ExtractValue).and_then(|pair| body.call(pair.as_inst()?));
    let Some(&[length, size]) = product.map(|call| call.args) else { return false };
    let bits = |value| module.pools.int_bits(module.type_of(body, value));
    made_by(length, Op::Cast(CastOp::ZExt)).is_some_and(|narrow| bits(narrow) <= Some(32))
        && bits(length) == Some(64)
        && module.pools.as_unsigned(size).is_some_and(|size| size < 1 << 30)
}

fn is_nounwind(module: &Module, list: AttrListId) -> bool {
    module.pools.function_attrs(list).has(AttrKind::NoUnwind)
}

fn hides_throw(module: &Module, body: &Body) -> bool {
    let is_size = |&inst: &InstId| match (body[inst].op, body.operands(inst)) {
        (Op::Select, &[test, most, size]) => {
            module.pools.as_signed(most) == Some(-1)
                && !size.is_constant()
                && !never_overflows(module, body, test)
        }
        _ => false,
    };
    let mut sizes: BTreeSet<InstId> = body.insts().filter(is_size).collect();
    for (_, call) in body.calls() {
        // The usual `operator new[]` is taken to throw, even if the program has its own.
        let throws = module.direct_callee(call.callee).is_some_and(|callee| {
            let attributes = function_attributes(module, callee);
            module.name(callee).starts_with(b"_Zna")
                && (module[callee].is_declaration() || attributes.has(AttrKind::NoBuiltin))
                && !attributes.has(AttrKind::NoUnwind)
        });
        call.args
            .first()
            .and_then(|size| size.as_inst())
            .filter(|_| throws)
            .inspect(|size| _ = sizes.remove(size));
    }
    !sizes.is_empty()
}

/// Marks the functions that have such a `new`, and takes back the `nounwind` that clang has inferred of them and of
/// their callers. A call of a function that is declared `noexcept` has the attribute itself, and keeps it.
pub fn mark(module: &mut Module) {
    let mut pending: Vec<GlobalId> =
        module.definitions().filter(|entry| hides_throw(module, entry.1)).map(|entry| entry.0).collect();
    pending.iter().for_each(|&id| StandIn::OtherArrayNew.mark(module, id));
    let mut callers: HashMap<GlobalId, Vec<GlobalId>> = HashMap::new();
    for (caller, body) in module.definitions().filter(|_| !pending.is_empty()) {
        let calls = body.calls().filter(|(_, call)| !is_nounwind(module, call.info.attributes));
        for callee in calls.filter_map(|(_, call)| module.direct_callee(call.callee)) {
            callers.entry(callee).or_default().push(caller);
        }
    }
    while let Some(id) = pending.pop() {
        if function_attributes(module, id).has(AttrKind::NoUnwind) {
            module.change_function_attributes(id, &[AttrKind::NoUnwind], &[]);
            pending.extend(callers.remove(&id).unwrap_or_default());
        }
    }
}
