//! Underlying objects: the kinds of memory that each pointer in a body may be based on.
//!
//! A pointer is based on what its operands are based on, through offsets, casts, phis, selects and calls
//! that may return an argument. One from anywhere else is unknown.

use attrium_ir::attributes::CaptureParts;
use attrium_ir::{CastOp, ConstantKind, EntityRef, GlobalKind, InstId, Op, Value, ValueKind};
use attrium_program::Intrinsic;
use attrium_program::contract::Traits;

use crate::framework::Scope;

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
                let may_return = |&(position, &value): &(usize, &Value)| {
                    is_pointer(value)
                        && scope.call_uses(call, position).captures.ret.intersects(CaptureParts::PROVENANCE)
                };
                let own =
                    if scope.call_has(call, Traits::FRESH) { Origins::OBJECT } else { Origins::UNKNOWN };
                args.iter()
                    .enumerate()
                    .filter(may_return)
                    .fold(own, |origins, entry| origins | self.of(*entry.1))
            }
        }
    }
}
