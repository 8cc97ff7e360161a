//! Computes operations on constants, for `OpSpecConstantOp`: its result may be the length of an array or part
//! of an initializer. What has no defined value is poison, and what has the wrong type is not folded.

use attrium_frontend::canonical;
use attrium_ir::{
    BinaryOp, CastOp, ConstantExpr, ConstantKind, FloatKind, Inst, IntPredicate, Op, Type, TypeId, Value,
};
use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Status};

use super::context::Context;
use super::fault::Budget;

/// Evaluates `$body` with `$format` as the type of floats of this kind.
macro_rules! with_format {
    ($kind:expr, $format:ident => $body:expr) => {
        with_format!($kind, $format => $body; Half = Half, BFloat = BFloat, Float = Single, Double = Double)
    };
    ($kind:expr, $format:ident => $body:expr; $($variant:ident = $ty:ty),*) => {
        match $kind {
            $(FloatKind::$variant => {
                type $format = $ty;
                $body
            })*
            _ => None,
        }
    };
}

/// The constant that `inst` gives for these constant operands.
pub fn fold(context: &Context, budget: &mut Budget, inst: Inst, operands: &[Value]) -> Option<Value> {
    let mut folder = Folder { context, budget };
    folder.evaluate(inst, operands).or_else(|| folder.expression(inst, operands))
}

struct Folder<'f> {
    context: &'f Context<'f>,
    budget: &'f mut Budget,
}

impl Folder<'_> {
    fn type_of(&self, value: Value) -> Option<TypeId> {
        self.context.module.constant_type(value)
    }

    fn evaluate(&mut self, Inst { op, ty, .. }: Inst, operands: &[Value]) -> Option<Value> {
        let pools = self.context.pools();
        let index = |value: &Value| value.as_index().map(u64::from).or_else(|| pools.as_unsigned(*value));
        match (op, operands) {
            (Op::ExtractValue | Op::ExtractElement, [whole, path @ ..]) => {
                path.iter().try_fold(*whole, |whole, at| self.element(whole, index(at)?))
            }
            (Op::InsertValue | Op::InsertElement, &[whole, part, ref path @ ..]) => {
                self.insert(whole, part, &path.iter().map(index).collect::<Option<Vec<_>>>()?)
            }
            (Op::ShuffleVector, &[left, right, mask]) => {
                let both = [self.elements(left)?, self.elements(right)?].concat();
                let poison = pools.intern_constant(pools.scalar_type(ty), ConstantKind::Poison);
                let choose = |lane| index(lane).map_or(Some(poison), |at| both.get(at as usize).copied());
                let chosen = self.elements(mask)?.iter().map(choose).collect::<Option<Vec<_>>>()?;
                self.aggregate(ty, &chosen)
            }
            (Op::Select, &[condition, then, otherwise]) if index(&condition).is_some() => {
                Some(if index(&condition)? != 0 { then } else { otherwise })
            }
            (Op::Cast(CastOp::BitCast), &[value]) => self.reinterpret(value, ty),
            _ if self.context.lanes(ty).is_some() => {
                self.budget.spend(self.context.lanes(ty)? as usize).ok()?;
                let lane = |at| {
                    let scalars =
                        operands.iter().map(|&each| self.element(each, at)).collect::<Option<Vec<_>>>()?;
                    self.scalar(op, pools.scalar_type(ty), &scalars)
                };
                self.aggregate(
                    ty,
                    &(0..self.context.element_count(ty)?).map(lane).collect::<Option<Vec<_>>>()?,
                )
            }
            _ => self.scalar(op, ty, operands),
        }
    }

    /// One of the constant expressions that LLVM has, for operands that hold an address.
    fn expression(&self, Inst { op, ty, flags }: Inst, operands: &[Value]) -> Option<Value> {
        use CastOp::{AddrSpaceCast, BitCast, IntToPtr, PtrToInt, Trunc};
        let exists = matches!(
            op,
            Op::Gep(_)
                | Op::Cast(Trunc | PtrToInt | IntToPtr | BitCast | AddrSpaceCast)
                | Op::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Xor)
        );
        let expression = ConstantKind::Expr(ConstantExpr { op, flags, operands, in_range: None });
        exists.then(|| self.context.pools().intern_constant(ty, expression))
    }

    fn element(&self, whole: Value, at: u64) -> Option<Value> {
        let (pools, ty) = (self.context.pools(), self.type_of(whole)?);
        let element = pools.element_type(ty, at).filter(|_| Some(at) < self.context.element_count(ty))?;
        match pools.constant_kind(whole)? {
            ConstantKind::Zero => Some(self.context.zero(element)),
            kind @ (ConstantKind::Undef | ConstantKind::Poison) => Some(pools.intern_constant(element, kind)),
            ConstantKind::Splat(value) => Some(value),
            ConstantKind::Aggregate(values) => values.get(at as usize).copied(),
            ConstantKind::Data(bytes) => {
                let size = canonical::data_element_size(pools, element)?;
                Some(canonical::data_element(pools, element, bytes.chunks(size).nth(at as usize)?))
            }
            _ => None,
        }
    }

    fn elements(&mut self, whole: Value) -> Option<Vec<Value>> {
        let count = self.context.element_count(self.type_of(whole)?)?;
        self.budget.spend(count.try_into().ok()?).ok()?;
        (0..count).map(|at| self.element(whole, at)).collect()
    }

    fn aggregate(&self, ty: TypeId, elements: &[Value]) -> Option<Value> {
        let pools = self.context.pools();
        let fits = self.context.element_count(ty) == Some(elements.len() as u64)
            && (0..).zip(elements).all(|(at, &element)| pools.element_type(ty, at) == self.type_of(element));
        fits.then(|| canonical::aggregate(pools, ty, elements))
    }

    /// Recurses as deep as the type nests.
    fn insert(&mut self, whole: Value, part: Value, path: &[u64]) -> Option<Value> {
        let Some((&at, path)) = path.split_first() else { return Some(part) };
        let mut elements = self.elements(whole)?;
        let element = elements.get_mut(usize::try_from(at).ok()?)?;
        *element = self.insert(*element, part, path)?;
        self.aggregate(self.type_of(whole)?, &elements)
    }

    fn bits(&self, value: Value) -> Option<u64> {
        match self.context.pools().constant_kind(value)? {
            ConstantKind::Int(bits) => Some(bits),
            ConstantKind::Float(bits) => Some(bits as u64),
            _ => None,
        }
    }

    fn reinterpret(&mut self, value: Value, ty: TypeId) -> Option<Value> {
        let (pools, from) = (self.context.pools(), self.type_of(value)?);
        let size = canonical::data_element_size(pools, pools.scalar_type(from))?;
        let lanes = if self.context.lanes(from).is_some() { self.elements(value)? } else { vec![value] };
        let mut bytes = Vec::new();
        for lane in lanes {
            bytes.extend_from_slice(&self.bits(lane)?.to_le_bytes()[..size]);
        }
        let size = canonical::data_element_size(pools, pools.scalar_type(ty))?;
        match self.context.lanes(ty) {
            Some(len) => (bytes.len() == size * len as usize).then(|| canonical::data(pools, ty, &bytes)),
            None => (bytes.len() == size).then(|| canonical::data_element(pools, ty, &bytes)),
        }
    }

    fn scalar(&self, op: Op, ty: TypeId, operands: &[Value]) -> Option<Value> {
        let pools = self.context.pools();
        let float = |value| if let Type::Float(kind) = *pools.ty(value) { Some(kind) } else { None };
        let poison = || Some(pools.intern_constant(ty, ConstantKind::Poison));
        let has = |kind| operands.iter().position(|&each| pools.constant_kind(each) == Some(kind));
        if matches!(op, Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) | Op::FNeg) {
            if has(ConstantKind::Poison).is_some() {
                return poison();
            }
            // Zero is one of the values that `undef` may have.
            if let Some(at) = has(ConstantKind::Undef) {
                let mut chosen = operands.to_vec();
                chosen[at] = pools.zero(self.type_of(operands[at])?);
                return self.scalar(op, ty, &chosen);
            }
        }
        let (first, from) = (*operands.first()?, self.type_of(*operands.first()?)?);
        let is_same = |value| self.type_of(value) == Some(from);
        let int = |number: i64| pools.int_bits(ty).filter(|&bits| bits <= 64).map(|_| pools.int(ty, number));
        let bits = match (op, operands) {
            (Op::Select, &[_, then, otherwise]) => {
                return Some(if pools.as_unsigned(first)? != 0 { then } else { otherwise });
            }
            (Op::ICmp(predicate), &[_, right]) if is_same(right) => {
                return int(self.compare(predicate, first, right)?.into());
            }
            (Op::Binary(op), &[_, right]) if from == ty && is_same(right) => match float(ty) {
                Some(kind) => float_binary(op, kind, self.bits(first)?, self.bits(right)?)?,
                None if op.is_float() || pools.as_signed(first).and(pools.as_signed(right)).is_none() => {
                    return None;
                }
                None => {
                    return self.int_binary(op, first, right, pools.int_bits(ty)?).map_or_else(poison, int);
                }
            },
            (Op::FNeg, [_]) if from == ty => u128::from(self.bits(first)?) ^ 1 << (float(ty)?.bits() - 1),
            (Op::Cast(CastOp::Trunc | CastOp::ZExt), [_]) => return int(pools.as_unsigned(first)? as i64),
            (Op::Cast(CastOp::SExt), [_]) => return int(pools.as_signed(first)?),
            (Op::Cast(cast @ (CastOp::FpToSi | CastOp::FpToUi)), [_]) => {
                let number = widen(float(from)?, self.bits(first)?)?.to_i128(128);
                let bits = pools.int_bits(ty).filter(|&bits| bits <= 64)?;
                let range =
                    if cast == CastOp::FpToSi { -(1 << (bits - 1))..1 << (bits - 1) } else { 0..1 << bits };
                let is_valid = !number.status.contains(Status::INVALID_OP) && range.contains(&number.value);
                return if is_valid { int(number.value as i64) } else { poison() };
            }
            (Op::Cast(cast @ (CastOp::SiToFp | CastOp::UiToFp)), [_]) => {
                let is_signed = cast == CastOp::SiToFp;
                let number =
                    if is_signed { pools.as_signed(first)?.into() } else { pools.as_unsigned(first)?.into() };
                with_format!(float(ty)?, F => Some(F::from_i128(number).value.to_bits()))?
            }
            (Op::Cast(CastOp::FpExt | CastOp::FpTrunc), [_]) => {
                let number = widen(float(from)?, self.bits(first)?)?;
                with_format!(float(ty)?, F => Some(FloatConvert::<F>::convert(number, &mut false).value.to_bits()))?
            }
            (Op::FCmp(predicate), &[_, right]) if is_same(right) => {
                let [left, right] = [first, right].map(|value| widen(float(from)?, self.bits(value)?));
                let bit = left?.partial_cmp(&right?).map_or(8, |order| [4, 1, 2][(order as i8 + 1) as usize]);
                return int((predicate as u8 & bit != 0).into());
            }
            _ => return None,
        };
        Some(pools.intern_constant(ty, ConstantKind::Float(bits)))
    }

    fn compare(&self, predicate: IntPredicate, left: Value, right: Value) -> Option<bool> {
        use IntPredicate::*;
        let pools = self.context.pools();
        let order = match predicate {
            Sgt | Sge | Slt | Sle => pools.as_signed(left)?.cmp(&pools.as_signed(right)?),
            _ => pools.as_unsigned(left)?.cmp(&pools.as_unsigned(right)?),
        };
        Some(match predicate {
            Eq => order.is_eq(),
            Ne => order.is_ne(),
            Ugt | Sgt => order.is_gt(),
            Uge | Sge => order.is_ge(),
            Ult | Slt => order.is_lt(),
            Ule | Sle => order.is_le(),
        })
    }

    fn int_binary(&self, op: BinaryOp, left: Value, right: Value, bits: u32) -> Option<i64> {
        let pools = self.context.pools();
        let (a, b) = (pools.as_signed(left)?, pools.as_signed(right)?);
        let (unsigned_a, unsigned_b) = (pools.as_unsigned(left)?, pools.as_unsigned(right)?);
        let shift = (unsigned_b < bits.into()).then_some(unsigned_b);
        Some(match op {
            BinaryOp::Add => a.wrapping_add(b),
            BinaryOp::Sub => a.wrapping_sub(b),
            BinaryOp::Mul => a.wrapping_mul(b),
            BinaryOp::UDiv => unsigned_a.checked_div(unsigned_b)? as i64,
            BinaryOp::URem => unsigned_a.checked_rem(unsigned_b)? as i64,
            BinaryOp::SDiv => a.checked_div(b)?,
            BinaryOp::SRem => a.checked_rem(b)?,
            BinaryOp::Shl => a << shift?,
            BinaryOp::LShr => (unsigned_a >> shift?) as i64,
            BinaryOp::AShr => a >> shift?,
            BinaryOp::And => a & b,
            BinaryOp::Or => a | b,
            BinaryOp::Xor => a ^ b,
            BinaryOp::FAdd | BinaryOp::FSub | BinaryOp::FMul | BinaryOp::FDiv | BinaryOp::FRem => {
                return None;
            }
        })
    }
}

fn widen(kind: FloatKind, bits: u64) -> Option<Double> {
    with_format!(kind, F => Some(F::from_bits(bits.into()).convert(&mut false).value))
}

fn float_binary(op: BinaryOp, kind: FloatKind, left: u64, right: u64) -> Option<u128> {
    with_format!(kind, F => {
        let (a, b) = (F::from_bits(left.into()), F::from_bits(right.into()));
        let result = match op {
            BinaryOp::FAdd => a + b,
            BinaryOp::FSub => a - b,
            BinaryOp::FMul => a * b,
            BinaryOp::FDiv => a / b,
            BinaryOp::FRem => a % b,
            _ => return None,
        };
        Some(result.value.to_bits())
    })
}
