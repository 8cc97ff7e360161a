//! Folds the constant expressions that have no effect once pointers have no types, as LLVM does.

use attrium_ir::{CastOp, ConstantExpr, ConstantKind, Module, Op, TypeId, Value};

use crate::canonical::{is_zero, splat};

/// The constant of type `ty` that `expr` stands for. Its operands are as many as its operation takes.
pub fn expression(module: &Module, ty: TypeId, expr: ConstantExpr<'_>) -> Value {
    let (pools, first, rest) = (&module.pools, expr.operands[0], &expr.operands[1..]);
    let keeps_type = module.constant_type(first) == Some(ty);
    let folded = match expr.op {
        Op::Cast(CastOp::BitCast) => keeps_type.then_some(first),
        Op::Gep(_) => {
            let stays = expr.in_range.is_none() && rest.iter().all(|&index| is_zero(pools, index));
            (keeps_type && stays).then_some(first)
        }
        // This is how a splat of a scalable vector is stored.
        Op::ShuffleVector if is_zero(pools, rest[1]) => match pools.constant_kind(first) {
            Some(ConstantKind::Expr(ConstantExpr {
                op: Op::InsertElement,
                operands: &[_, element, at],
                ..
            })) => {
                let element_type = pools.scalar_type(ty);
                let fits = element_type != ty && module.constant_type(element) == Some(element_type);
                (fits && is_zero(pools, at)).then(|| splat(pools, ty, element))
            }
            _ => None,
        },
        _ => None,
    };
    folded.unwrap_or_else(|| pools.intern_constant(ty, ConstantKind::Expr(expr)))
}
