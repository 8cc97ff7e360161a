//! The constants that a module uses, and their parts. Constants share parts, so a plain recursion could take exponential time.

use rustc_hash::FxHashSet;

use crate::{Body, ConstantKind, Global, GlobalId, InstId, Module, Pools, Value};

/// The global that a constant names by itself, and not through its operands.
pub fn named_global(pools: &Pools, value: Value) -> Option<GlobalId> {
    match pools.constant_kind(value) {
        Some(
            ConstantKind::BlockAddress(id, _)
            | ConstantKind::DsoLocalEquivalent(id)
            | ConstantKind::NoCfi(id),
        ) => Some(id),
        _ => value.as_global(),
    }
}

/// The constants that a global uses, in its body too.
pub fn used_constants(global: &Global) -> impl Iterator<Item = Value> {
    let in_body = global.body().map_or(&[][..], |body| body.all_operands());
    global.operands().chain(in_body.iter().copied().filter(|operand| operand.is_constant()))
}

/// Looks inside constants, and inside each only once.
#[derive(Debug, Default)]
pub struct Walk {
    seen: FxHashSet<Value>,
    pending: Vec<Value>,
}

impl Walk {
    /// Shows `found` the globals in `value`, and the other parts of it that have not been shown before.
    #[inline]
    pub fn visit(&mut self, pools: &Pools, value: Value, mut found: impl FnMut(Value)) {
        // Most operands are globals and small integers.
        match value.as_const().map(|id| id.pool_index()) {
            None => return found(value),
            Some(None) => return,
            Some(Some(_)) => self.pending.push(value),
        }
        while let Some(value) = self.pending.pop() {
            match pools.constant_kind(value) {
                Some(ConstantKind::Int(_) | ConstantKind::Float(_) | ConstantKind::Zero) => {}
                Some(_) if !self.seen.insert(value) => {}
                kind => {
                    found(value);
                    self.pending.extend(kind.iter().flat_map(ConstantKind::operands));
                }
            }
        }
    }
}

/// The globals whose addresses are in these constants. One may be listed twice.
pub fn globals_in(pools: &Pools, constants: impl IntoIterator<Item = Value>) -> Vec<GlobalId> {
    let (mut walk, mut globals) = (Walk::default(), Vec::new());
    for constant in constants.into_iter().filter(|value| value.is_constant()) {
        walk.visit(pools, constant, |part| {
            let is_label = matches!(pools.constant_kind(part), Some(ConstantKind::BlockAddress(..)));
            globals.extend(named_global(pools, part).filter(|_| !is_label));
        });
    }
    globals
}

/// The globals that a module uses otherwise than as the callee of a call.
pub fn globals_used_as_data(module: &Module) -> Vec<GlobalId> {
    fn data(body: &Body, inst: InstId) -> &[Value] {
        &body.operands(inst)[usize::from(body[inst].op.call_id().is_some())..]
    }
    let in_bodies = module.definitions().flat_map(|(_, body)| body.insts().flat_map(|inst| data(body, inst)));
    globals_in(&module.pools, module.globals.values().flat_map(Global::operands).chain(in_bodies.copied()))
}
