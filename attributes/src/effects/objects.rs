//! Underlying objects: the kinds of memory that each pointer in a body may be based on.
//!
//! A pointer is based on what its operands are based on, through offsets, casts, phis, selects and calls
//! that may return an argument. One from anywhere else is unknown.

use attrium_ir::attributes::CaptureParts;
use attrium_ir::{CastOp, ConstantKind, EntityRef, GlobalKind, InstId, Op, Value, ValueKind};
use attrium_program::contract::Traits;
use attrium_program::{Intrinsic, View};
use rustc_hash::FxHashSet;

use crate::framework::{Analysis, Context, Function, Holds, LiveCall, Scope, Target};

/// The most offsets that are looked through.
const MAX_OFFSETS: usize = 16;

bitflags::bitflags! {
    /// Kinds of memory that a caller can tell apart. The function's own frame and constants are none.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Origins: u8 {
        const ARGUMENT = 1;
        /// A global or a fresh allocation.
        const OBJECT = 2;
        /// Anything that has been let out, which may be an argument.
        const UNKNOWN = 4;
    }
}

pub(crate) struct Objects<'s> {
    scope: Scope<'s>,
    origins: Vec<Origins>,
}

impl<'s> Objects<'s> {
    pub fn new(scope: Scope<'s>) -> Self {
        let (view, pools) = (scope.view, &scope.stage.program.module.pools);
        let mut objects = Self { scope, origins: vec![Origins::empty(); view.body.inst_count()] };
        let insts = scope.reach.blocks(view).flat_map(|block| scope.reach.insts_of(view, block));
        let mut phis = Vec::new();
        for inst in insts.filter(|&inst| pools.is_pointer(view.body[inst].ty)) {
            objects.origins[inst.index()] = objects.derive(inst);
            phis.extend((matches!(view.body[inst].op, Op::Phi)).then_some(inst));
        }
        // Only a phi can have seen an operand before its time.
        let mut work = phis;
        while let Some(inst) = work.pop() {
            let origins = objects.derive(inst);
            if std::mem::replace(&mut objects.origins[inst.index()], origins) != origins {
                let users = scope.reach.users(view, inst.into()).map(|user| user.0);
                work.extend(users.filter(|&user| pools.is_pointer(view.body[user].ty)));
            }
        }
        objects
    }

    /// The origins of a scalar pointer.
    pub fn of(&self, mut pointer: Value) -> Origins {
        let module = self.scope.stage.program.module;
        loop {
            pointer = match pointer.kind() {
                ValueKind::Inst(inst) => return self.origins[inst.index()],
                ValueKind::Arg(_) => return Origins::ARGUMENT,
                ValueKind::Global(id) => match &module[id].kind {
                    GlobalKind::Variable(variable) if variable.constant => return Origins::empty(),
                    _ => return Origins::OBJECT,
                },
                _ => match module.pools.constant_kind(pointer) {
                    Some(ConstantKind::Expr(expr))
                        if matches!(expr.op, Op::Gep(_) | Op::Cast(CastOp::AddrSpaceCast)) =>
                    {
                        expr.operands[0]
                    }
                    _ if self.scope.stage.program.points_nowhere(pointer) => return Origins::empty(),
                    _ => return Origins::UNKNOWN,
                },
            };
        }
    }

    fn derive(&self, inst: InstId) -> Origins {
        let (scope, view) = (self.scope, self.scope.view);
        let module = scope.stage.program.module;
        let operands = view.body.operands(inst);
        let is_pointer = |value| module.pools.is_pointer(module.type_of(&view.body, value));
        match view.body[inst].op {
            Op::Alloca { .. } => Origins::empty(),
            Op::Gep(_) | Op::Freeze | Op::Cast(CastOp::BitCast | CastOp::AddrSpaceCast)
                if is_pointer(operands[0]) =>
            {
                self.of(operands[0])
            }
            Op::Phi => scope.reach.incoming(view, inst).map(|value| self.of(value)).collect(),
            Op::Select => self.of(operands[1]) | self.of(operands[2]),
            _ => {
                let Some(call) = scope.call_at(inst) else { return Origins::UNKNOWN };
                let args = view.call(call.site).args;
                if let Some(position) = scope.call_returned(call) {
                    return self.of(args[position]);
                }
                if call.site.intrinsic == Some(Intrinsic::ThreadLocalAddress) {
                    return Origins::OBJECT;
                }
                let own = match () {
                    () if scope.call_has(call, Traits::RESULT_FROM_ARGUMENTS) => Origins::empty(),
                    () if scope.call_has(call, Traits::FRESH) => Origins::OBJECT,
                    () => Origins::UNKNOWN,
                };
                may_return(scope, call).fold(own, |origins, value| origins | self.of(value))
            }
        }
    }
}

/// The value that a pointer is an offset from, or the pointer itself.
pub(crate) fn before_offsets(view: &View<'_>, mut pointer: Value) -> Value {
    let is_offset = |&inst: &InstId| matches!(view.body[inst].op, Op::Gep(_) | Op::Cast(CastOp::BitCast));
    for _ in 0..MAX_OFFSETS {
        let Some(offset) = pointer.as_inst().filter(is_offset) else { break };
        pointer = view.body.operands(offset)[0];
    }
    pointer
}

/// The arguments of a call that its result may be based on.
fn may_return<'s>(scope: Scope<'s>, call: LiveCall<'s>) -> impl Iterator<Item = Value> {
    let (view, module) = (scope.view, scope.stage.program.module);
    let args = view.call(call.site).args.iter().copied().enumerate();
    args.filter(move |&(position, value)| {
        let captures = || scope.call_uses(call, position).captures;
        module.pools.is_pointer(module.type_of(&view.body, value))
            && (captures().ret | captures().other).intersects(CaptureParts::PROVENANCE)
    })
    .map(|entry| entry.1)
}

/// Whether a function returns a pointer, and `accepts` each value that this may start from. It may add more to look at.
pub(crate) fn result_starts_from(
    scope: Scope<'_>,
    mut accepts: impl FnMut(Value, &mut Vec<Value>) -> bool,
) -> bool {
    let (view, module) = (scope.view, scope.stage.program.module);
    if !module.signature(scope.function.id).is_some_and(|signature| module.pools.is_pointer(signature.ret)) {
        return false;
    }
    let mut work: Vec<Value> = scope.returns().map(|ret| view.body.operands(ret)[0]).collect();
    let mut seen = FxHashSet::default();
    while let Some(value) = work.pop() {
        if !seen.insert(value) || scope.stage.program.points_nowhere(value) {
            continue;
        }
        match value.as_inst().map(|inst| (inst, view.body[inst].op, scope.call_at(inst))) {
            Some((inst, Op::Gep(_) | Op::Cast(CastOp::AddrSpaceCast | CastOp::BitCast), _)) => {
                work.push(view.body.operands(inst)[0])
            }
            Some((inst, Op::Select, _)) => work.extend(&view.body.operands(inst)[1..]),
            Some((inst, Op::Phi, _)) => work.extend(scope.reach.incoming(view, inst)),
            Some((_, _, Some(call))) if let Some(position) = scope.call_returned(call) => {
                work.push(view.call(call.site).args[position]);
            }
            _ if accepts(value, &mut work) => {}
            _ => return false,
        }
    }
    true
}

/// The pointer that the function returns is based on its arguments alone. Any one result comes up through finitely many
/// calls, so assuming this around a cycle is sound.
pub(super) struct ResultFromArguments;

impl Analysis for ResultFromArguments {
    type State = Holds;

    const NAME: &str = "result origins";

    fn update(&self, function: Function<'_>, cx: &Context<'_, Holds>) -> Holds {
        let of_body = |scope: Scope<'_>| {
            let module = scope.stage.program.module;
            Holds(result_starts_from(scope, |value, work| {
                match value.as_inst().and_then(|inst| scope.call_at(inst)) {
                    Some(call) if call.summary.is_some_and(|callee| cx.get(callee).0) => {
                        work.extend(may_return(scope, call));
                        true
                    }
                    _ => {
                        value.as_arg().is_some()
                            && module.pools.is_pointer(module.type_of(&scope.view.body, value))
                    }
                }
            }))
        };
        cx.all(function.scope().into_iter().map(of_body))
    }

    fn at_target(&self, target: Target<'_>, state: Holds) -> Holds {
        Holds(state.0 && target.fits)
    }
}
