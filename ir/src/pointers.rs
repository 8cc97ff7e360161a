//! The walk from a pointer towards the object that it is derived from, within one body and its constants.

use crate::canonical::is_zero;
use crate::{Body, CastOp, ConstantKind, GlobalKind, Module, Op, Value};

/// Unreachable code may derive a pointer from itself, so a walk must be cut off.
const MAX_STEPS: usize = 1000;

bitflags::bitflags! {
    /// The steps that a walk from a pointer takes.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Through: u8 {
        /// `bitcast` and `addrspacecast`.
        const CASTS = 1;
        /// A `getelementptr` whose indices are all zero.
        const ZERO_OFFSETS = 2;
        /// Any `getelementptr`.
        const OFFSETS = 4;
        /// From an alias to its target, even if the linker may replace the alias.
        const ALIASES = 8;
    }
}

impl Module {
    /// The operation and the operands of a constant expression, or of an instruction of `body`.
    #[inline]
    pub fn operation<'m>(&'m self, body: Option<&'m Body>, value: Value) -> Option<(Op, &'m [Value])> {
        match value.as_inst() {
            Some(inst) => body.map(|body| (body[inst].op, body.operands(inst))),
            None => match self.pools.constant_kind(value)? {
                ConstantKind::Expr(expr) => Some((expr.op, expr.operands)),
                _ => None,
            },
        }
    }

    /// The value that `pointer` is derived from in one step. Without a body, only constants are looked into.
    pub fn pointer_source(&self, body: Option<&Body>, pointer: Value, through: Through) -> Option<Value> {
        if let Some(&GlobalKind::Alias(target)) = pointer.as_global().map(|id| &self[id].kind) {
            return through.contains(Through::ALIASES).then_some(target);
        }
        let (op, operands) = self.operation(body, pointer)?;
        let (&source, indices) = operands.split_first()?;
        let is_step = match op {
            Op::Cast(CastOp::BitCast | CastOp::AddrSpaceCast) => through.contains(Through::CASTS),
            Op::Gep(_) if through.contains(Through::OFFSETS) => true,
            Op::Gep(_) if through.contains(Through::ZERO_OFFSETS) => {
                indices.iter().all(|&index| is_zero(&self.pools, index))
            }
            _ => false,
        };
        is_step.then_some(source)
    }

    /// `pointer`, and then each value that it is derived from.
    pub fn pointer_chain(
        &self,
        body: Option<&Body>,
        pointer: Value,
        through: Through,
    ) -> impl Iterator<Item = Value> {
        std::iter::successors(Some(pointer), move |&pointer| self.pointer_source(body, pointer, through))
            .take(MAX_STEPS)
    }

    /// The end of [`Self::pointer_chain`]. If the chain is very long, that is not yet the object.
    pub fn pointer_base(&self, body: Option<&Body>, pointer: Value, through: Through) -> Value {
        self.pointer_chain(body, pointer, through).last().unwrap_or(pointer)
    }
}
