//! Constants: their parts have the types that their own type demands.

use attrium_ir::canonical::{data_element_size, is_zero};
use attrium_ir::{
    AttrKind, Body, Constant, ConstantExpr, ConstantKind, EntityRef, GlobalKind, Op, Through, Type, TypeId,
    Value, ValueKind, target_types,
};

use super::{Check, Context, Worker, fault, within};
use crate::intrinsics::TypeClass;
use crate::limits::MAX_CONSTANT_DEPTH;

impl Context<'_> {
    /// Checks a global or another constant that is used as data: not as a callee.
    #[inline]
    pub(super) fn constant(&self, worker: &mut Worker, value: Value) -> Check {
        match value.kind() {
            ValueKind::Global(id) => {
                ensure!(self.intrinsics.has_address(id), "the intrinsic {} has no address", self.name(id));
                Ok(())
            }
            ValueKind::Const(id) if id.pool_index().is_none() => Ok(()),
            ValueKind::Const(id) => match self.pools.constant(id) {
                Constant { kind: ConstantKind::Int(_), ty } if ty <= TypeId::I64 => Ok(()),
                Constant { kind: ConstantKind::Zero, ty: TypeId::PTR } => Ok(()),
                _ if worker.valid_constants.contains(&value) => Ok(()),
                constant => {
                    self.composite(worker, constant)?;
                    worker.valid_constants.insert(value);
                    Ok(())
                }
            },
            _ => Err(fault(format_args!("a constant refers to a local value"))),
        }
    }

    pub(super) fn type_of_constant(&self, value: Value) -> TypeId {
        self.module.constant_type(value).unwrap_or(TypeId::VOID)
    }

    /// The pointer that `value` only passes on: by casts, offsets of zero and `returned` arguments.
    pub(super) fn behind_casts(&self, body: Option<&Body>, value: Value) -> Value {
        let returned = |value: Value| {
            let call = body?.call(value.as_inst()?)?;
            (0..call.args.len())
                .find(|&at| self.argument_has(&call, at, AttrKind::Returned))
                .map(|at| call.args[at])
        };
        let through = Through::CASTS | Through::ZERO_OFFSETS;
        let source =
            |&value: &Value| self.module.pointer_source(body, value, through).or_else(|| returned(value));
        // Unreachable code may have a cycle.
        std::iter::successors(Some(value), source).take(MAX_CONSTANT_DEPTH).last().unwrap_or(value)
    }

    /// Like [`Self::behind_casts`] for a constant, and through aliases too.
    pub(super) fn behind_aliases(&self, constant: Value) -> Value {
        let aliasee = |value: &Value| match self.module[value.as_global()?].kind {
            GlobalKind::Alias(target) => Some(self.behind_casts(None, target)),
            _ => None,
        };
        let chain = std::iter::successors(Some(self.behind_casts(None, constant)), aliasee);
        chain.take(self.module.globals.len()).last().unwrap_or(constant)
    }

    /// Recurses only as deep as the readers let constants nest.
    fn composite(&self, worker: &mut Worker, Constant { ty, kind }: Constant<'_>) -> Check {
        let pools = self.pools;
        kind.operands().iter().try_for_each(|&operand| self.constant(worker, operand))?;
        let count = || match *pools.ty(ty) {
            Type::Array { len, .. } => Some(len),
            Type::Vector { len, scalable: false, .. } => Some(len.into()),
            _ => pools.struct_body(ty).map(|body| body.fields.len() as u64),
        };
        let fits = match kind {
            ConstantKind::Int(_) => pools.int_bits(ty).is_some_and(|bits| bits <= 64),
            ConstantKind::WideInt(words) => {
                pools.int_bits(ty).is_some_and(|bits| bits > 64 && bits.div_ceil(64) as usize == words.len())
            }
            ConstantKind::Float(_) => self.float_bits(ty).is_some(),
            ConstantKind::Zero
                if target_types::properties(pools, ty).is_some_and(|all| all & target_types::ZERO == 0) =>
            {
                false
            }
            ConstantKind::Zero | ConstantKind::Undef | ConstantKind::Poison => {
                return self.expect_value("constant", ty);
            }
            ConstantKind::Data(bytes) => {
                let size = pools.element_type(ty, 0).and_then(|element| data_element_size(pools, element));
                let total = size.zip(count()).and_then(|(size, count)| count.checked_mul(size as u64));
                pools.struct_body(ty).is_none() && total == Some(bytes.len() as u64)
            }
            ConstantKind::Aggregate(elements) => {
                let has_type =
                    |(at, &element)| pools.element_type(ty, at) == Some(self.type_of_constant(element));
                count() == Some(elements.len() as u64) && (0..).zip(elements).all(has_type)
            }
            ConstantKind::Splat(element) => {
                matches!(self.shape(ty), (scalar, Some(_)) if scalar == self.type_of_constant(element))
            }
            ConstantKind::Expr(expr) => {
                return within(self.expression(expr, ty), format_args!("constant {}", expr.op.keyword()));
            }
            ConstantKind::BlockAddress(function, block) => {
                let blocks = self.module[function].body().map_or(0, |body| body.block_count());
                ensure!(block.index() < blocks, "blockaddress: {} has no such block", self.name(function));
                ensure!(block.index() > 0, "blockaddress: the entry block has no address");
                pools.is_pointer(ty)
            }
            ConstantKind::DsoLocalEquivalent(id) => {
                let global = &self.module[id];
                ensure!(
                    self.module.signature(id).is_some(),
                    "dso_local_equivalent: {} is no function",
                    self.name(id)
                );
                self.constant(worker, id.into())?;
                ty == global.ty
            }
            ConstantKind::NoCfi(id) => self.constant(worker, id.into()).map(|()| ty == self.module[id].ty)?,
            ConstantKind::PtrAuth(operands) => {
                let types: Vec<TypeId> = operands.iter().map(|&each| self.type_of_constant(each)).collect();
                matches!(types[..], [base, TypeId::I32, TypeId::I64, ref rest @ ..]
                    if base == ty && rest.iter().chain([&ty]).all(|&each| pools.is_pointer(each)))
                    && operands[1..3].iter().all(|&number| pools.as_unsigned(number).is_some())
                    && operands
                        .get(4)
                        .is_none_or(|&symbol| symbol.as_global().is_some() || is_zero(pools, symbol))
            }
            ConstantKind::InlineAsm(_) => return Err(fault(format_args!("inline assembly has no address"))),
        };
        ensure!(fits, "a constant does not fit its type {}", self.spell(ty));
        Ok(())
    }

    fn expression(&self, expr: ConstantExpr<'_>, ty: TypeId) -> Check {
        let type_of = |value| self.type_of_constant(value);
        match (expr.op, expr.operands) {
            (Op::Cast(op), &[value]) => self.cast(op, type_of(value), ty),
            (Op::Binary(op), &[left, right]) => self.binary(op, type_of(left), type_of(right), ty),
            (Op::Gep(source), [_, ..]) => {
                self.expect_that("source element", !self.is_scalable(source), "a fixed size", source)?;
                self.gep(source, expr.operands, type_of, ty)
            }
            (Op::ExtractElement, &[vector, index]) => {
                self.expect("result", self.lane(type_of(vector), type_of(index))?, ty)
            }
            (Op::InsertElement, &[vector, element, index]) => {
                self.expect("element", self.lane(type_of(vector), type_of(index))?, type_of(element))?;
                self.expect("result", type_of(vector), ty)
            }
            (Op::ShuffleVector, &[left, right, mask]) => {
                self.shuffle(type_of(left), type_of(right), mask, ty)
            }
            (Op::FNeg, &[value]) => {
                self.expect_class("operand", TypeClass::Float, ty)?;
                self.expect("operand", ty, type_of(value))
            }
            _ => Err(fault(format_args!("there is no such constant expression"))),
        }
    }
}
