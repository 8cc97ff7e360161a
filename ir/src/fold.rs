//! The constant folder: computes operations on constants.
//!
//! Flags such as `nsw` are ignored, which only refines poison. What has no defined value is poison, and what has the
//! wrong type or over 64 bits in a number is not folded. Floats round to nearest, and keep their subnormals.

use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Status};

pub use crate::constants::{sign_extend, truncate};
use crate::{
    BinaryOp, CastOp, ConstantExpr, ConstantKind, FloatKind, Inst, IntPredicate, Module, Op, Type, TypeId,
    Value, canonical, target_types,
};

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

/// An integer operation with no flags; `None` where it is poison or undefined.
#[inline]
pub fn int_binary(op: BinaryOp, bits: u32, left: u64, right: u64) -> Option<u64> {
    let (signed_left, signed_right) = (sign_extend(left, bits), sign_extend(right, bits));
    let shift = Some(right).filter(|&shift| shift < bits.into());
    let result = match op {
        BinaryOp::Add => left.wrapping_add(right),
        BinaryOp::Sub => left.wrapping_sub(right),
        BinaryOp::Mul => left.wrapping_mul(right),
        BinaryOp::UDiv => left.checked_div(right)?,
        BinaryOp::URem => left.checked_rem(right)?,
        BinaryOp::SDiv => signed_left.checked_div(signed_right)? as u64,
        BinaryOp::SRem => signed_left.checked_rem(signed_right)? as u64,
        BinaryOp::Shl => left << shift?,
        BinaryOp::LShr => left >> shift?,
        BinaryOp::AShr => (signed_left >> shift?) as u64,
        BinaryOp::And => left & right,
        BinaryOp::Or => left | right,
        BinaryOp::Xor => left ^ right,
        BinaryOp::FAdd | BinaryOp::FSub | BinaryOp::FMul | BinaryOp::FDiv | BinaryOp::FRem => return None,
    };
    Some(truncate(result, bits))
}

/// Whether `predicate` holds of two integers of 1 to 64 bits.
pub fn compare(predicate: IntPredicate, bits: u32, left: u64, right: u64) -> bool {
    match predicate {
        IntPredicate::Eq => left == right,
        IntPredicate::Ult => left < right,
        IntPredicate::Slt => sign_extend(left, bits) < sign_extend(right, bits),
        IntPredicate::Ugt | IntPredicate::Sgt => compare(predicate.swapped(), bits, right, left),
        _ => !compare(predicate.inverse(), bits, left, right),
    }
}

/// The result of an arithmetic operation, comparison, cast or `select` on scalar constants.
pub fn scalar(module: &Module, op: Op, ty: TypeId, operands: &[Value]) -> Option<Value> {
    let pools = &module.pools;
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
            chosen[at] = pools.zero(module.constant_type(operands[at])?);
            return scalar(module, op, ty, &chosen);
        }
    }
    let (first, from) = (*operands.first()?, module.constant_type(*operands.first()?)?);
    let is_same = |value| module.constant_type(value) == Some(from);
    let int = |number: i64| pools.int_bits(ty).filter(|&bits| bits <= 64).map(|_| pools.int(ty, number));
    let bits = match (op, operands) {
        (Op::Select, &[_, then, otherwise]) => {
            return Some(if pools.as_unsigned(first)? != 0 { then } else { otherwise });
        }
        (Op::ICmp(predicate), &[_, right]) if is_same(right) => {
            let (left, right) = (pools.as_unsigned(first)?, pools.as_unsigned(right)?);
            return int(compare(predicate, pools.int_bits(from)?, left, right).into());
        }
        (Op::Binary(op), &[_, right]) if from == ty && is_same(right) => match float(ty) {
            Some(kind) => float_binary(op, kind, bits_of(module, first)?, bits_of(module, right)?)?,
            None if op.is_float() => return None,
            None => {
                let (left, right) = (pools.as_unsigned(first)?, pools.as_unsigned(right)?);
                return int_binary(op, pools.int_bits(ty)?, left, right)
                    .map_or_else(poison, |bits| int(bits as i64));
            }
        },
        (Op::FNeg, [_]) if from == ty => u128::from(bits_of(module, first)?) ^ 1 << (float(ty)?.bits() - 1),
        (Op::Cast(CastOp::Trunc | CastOp::ZExt), [_]) => return int(pools.as_unsigned(first)? as i64),
        (Op::Cast(CastOp::SExt), [_]) => return int(pools.as_signed(first)?),
        (Op::Cast(cast @ (CastOp::FpToSi | CastOp::FpToUi)), [_]) => {
            let number = widen(float(from)?, bits_of(module, first)?)?.to_i128(128);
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
            let number = widen(float(from)?, bits_of(module, first)?)?;
            with_format!(float(ty)?, F => Some(FloatConvert::<F>::convert(number, &mut false).value.to_bits()))?
        }
        (Op::FCmp(predicate), &[_, right]) if is_same(right) => {
            let [left, right] = [first, right].map(|value| widen(float(from)?, bits_of(module, value)?));
            let bit = left?.partial_cmp(&right?).map_or(8, |order| [4, 1, 2][(order as i8 + 1) as usize]);
            return int((predicate as u8 & bit != 0).into());
        }
        _ => return None,
    };
    Some(pools.intern_constant(ty, ConstantKind::Float(bits)))
}

fn bits_of(module: &Module, value: Value) -> Option<u64> {
    match module.pools.constant_kind(value)? {
        ConstantKind::Int(bits) => Some(bits),
        ConstantKind::Float(bits) => Some(bits as u64),
        _ => None,
    }
}

/// The constant that `inst` gives for these constant operands, vectors and aggregates too. For an operand that holds
/// an address, that may be a constant expression.
///
/// A short constant can stand for very many elements, so `may_expand` is asked before each is spelled out.
pub fn instruction(
    module: &Module,
    inst: Inst,
    operands: &[Value],
    mut may_expand: impl FnMut(usize) -> bool,
) -> Option<Value> {
    let mut folder = Folder { module, may_expand: &mut may_expand };
    folder.evaluate(inst, operands).or_else(|| folder.expression(inst, operands))
}

struct Folder<'f> {
    module: &'f Module,
    may_expand: &'f mut dyn FnMut(usize) -> bool,
}

impl Folder<'_> {
    fn type_of(&self, value: Value) -> Option<TypeId> {
        self.module.constant_type(value)
    }

    fn evaluate(&mut self, Inst { op, ty, .. }: Inst, operands: &[Value]) -> Option<Value> {
        let pools = &self.module.pools;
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
            _ if let Some(lanes) = pools.lanes(ty) => {
                (self.may_expand)(lanes as usize).then_some(())?;
                let lane = |at| {
                    let scalars =
                        operands.iter().map(|&each| self.element(each, at)).collect::<Option<Vec<_>>>()?;
                    scalar(self.module, op, pools.scalar_type(ty), &scalars)
                };
                self.aggregate(ty, &(0..lanes.into()).map(lane).collect::<Option<Vec<_>>>()?)
            }
            _ => scalar(self.module, op, ty, operands),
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
        exists.then(|| self.module.pools.intern_constant(ty, expression))
    }

    fn element(&self, whole: Value, at: u64) -> Option<Value> {
        let (pools, ty) = (&self.module.pools, self.type_of(whole)?);
        let element =
            pools.element_type(ty, at).filter(|_| Some(at) < self.module.pools.element_count(ty))?;
        match pools.constant_kind(whole)? {
            // An image, for one, has no zero.
            ConstantKind::Zero
                if target_types::properties(pools, element)
                    .is_some_and(|all| all & target_types::ZERO == 0) =>
            {
                Some(pools.intern_constant(element, ConstantKind::Undef))
            }
            _ => canonical::element(pools, whole, at, element),
        }
    }

    fn elements(&mut self, whole: Value) -> Option<Vec<Value>> {
        let count = self.module.pools.element_count(self.type_of(whole)?)?;
        (self.may_expand)(count.try_into().ok()?).then_some(())?;
        (0..count).map(|at| self.element(whole, at)).collect()
    }

    fn aggregate(&self, ty: TypeId, elements: &[Value]) -> Option<Value> {
        let pools = &self.module.pools;
        let fits = self.module.pools.element_count(ty) == Some(elements.len() as u64)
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

    fn reinterpret(&mut self, value: Value, ty: TypeId) -> Option<Value> {
        let (pools, from) = (&self.module.pools, self.type_of(value)?);
        let size = canonical::data_element_size(pools, pools.scalar_type(from))?;
        let lanes = if self.module.pools.lanes(from).is_some() { self.elements(value)? } else { vec![value] };
        let mut bytes = Vec::new();
        for lane in lanes {
            bytes.extend_from_slice(&bits_of(self.module, lane)?.to_le_bytes()[..size]);
        }
        let size = canonical::data_element_size(pools, pools.scalar_type(ty))?;
        match self.module.pools.lanes(ty) {
            Some(len) => (bytes.len() == size * len as usize).then(|| canonical::data(pools, ty, &bytes)),
            None => (bytes.len() == size).then(|| canonical::data_element(pools, ty, &bytes)),
        }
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
