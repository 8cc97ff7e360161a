//! Constants: which of them must change, and what they become in memory.
//!
//! The functions here recurse only as deep as the readers let constants nest.

use std::cell::RefCell;

use attrium_ir::canonical::aggregate;
use attrium_ir::canonical::element;
use attrium_ir::{ConstantExpr, ConstantKind, Op, TypeId, Value};
use rustc_hash::FxHashMap;

use super::Lowered;
use super::code::{Code, Values};
use super::globals::Helpers;
use super::integer::Int;
use super::types::Types;

impl Code<'_> {
    /// The limbs of an integer constant that is no expression. `undef` becomes zero, to keep the spare bits clear.
    pub fn constant_limbs(&self, constant: Value) -> Option<Values> {
        let limbs = self.types.limbs(self.pools.int_bits(self.type_of(constant))?);
        let word = |index: usize| match self.pools.constant_kind(constant)? {
            ConstantKind::Int(word) => Some(word),
            ConstantKind::WideInt(words) => Some(words[index]),
            ConstantKind::Undef | ConstantKind::Poison => Some(0),
            _ => None,
        };
        limbs.enumerate().map(|(index, part)| Some(self.pools.int(part.ty, word(index)? as i64))).collect()
    }

    /// The source type and the indices for a scalar `getelementptr` over `source`, given the indices' limbs.
    pub fn indices(
        &mut self,
        source: TypeId,
        pointer: TypeId,
        old: &[(TypeId, &[Value])],
    ) -> Lowered<(Op, Values)> {
        let (types, mut current, mut indices) = (self.types, source, Values::new());
        for (position, &(ty, limbs)) in old.iter().enumerate() {
            let mut index = limbs[0];
            if types.is_lowered(ty) {
                let bits = types.width(self.index_type(pointer));
                index = self.resize(&Int::new(types.width(ty), limbs), bits, true).low();
            }
            if position > 0 {
                let number = self.pools.as_unsigned(index).unwrap_or(0);
                if let Some(&moved) = types.stored(current)?.fields.get(number as usize) {
                    index = self.pools.int(TypeId::I32, moved.into());
                } else if types.is_lowered(current)
                    && types.vector(current).is_some()
                    && !types.is_like_array(current)
                {
                    return Err(format!("the lanes of {} have no addresses", types.spell(current)));
                }
                current = types.element(current, number);
            }
            indices.push(index);
        }
        Ok((Op::Gep(types.stored(source)?.ty), indices))
    }
}

pub(super) struct Constants<'a> {
    types: &'a Types<'a>,
    helpers: &'a Helpers,
    changing: RefCell<FxHashMap<Value, bool>>,
    stored: RefCell<FxHashMap<Value, Value>>,
}

impl<'a> Constants<'a> {
    pub fn new(types: &'a Types<'a>, helpers: &'a Helpers) -> Self {
        Self { types, helpers, changing: RefCell::default(), stored: RefCell::default() }
    }

    /// Whether a constant has, or is computed through, a type that SPIR-V lacks.
    pub fn changes(&self, value: Value) -> bool {
        let Some(id) = value.as_const().filter(|id| id.pool_index().is_some()) else { return false };
        let constant = self.types.pools.constant(id);
        let operands = constant.kind.operands();
        if self.types.is_split(constant.ty) || operands.is_empty() {
            return self.types.is_split(constant.ty);
        }
        if let Some(&known) = self.changing.borrow().get(&value) {
            return known;
        }
        let type_of = |&operand: &Value| self.types.module.constant_type(operand);
        let mentions = match constant.kind {
            ConstantKind::Expr(ConstantExpr { op: Op::Gep(source), .. }) if self.types.is_lowered(source) => {
                true
            }
            ConstantKind::Expr(_) => {
                operands.iter().filter_map(type_of).chain([constant.ty]).any(|ty| self.types.is_lowered(ty))
            }
            _ => false,
        };
        let changes = mentions || operands.iter().any(|&operand| self.changes(operand));
        self.changing.borrow_mut().insert(value, changes);
        changes
    }

    /// The constant of the [stored](Types::stored) type that has the same bytes.
    pub fn stored(&self, value: Value) -> Lowered<Value> {
        let (types, pools) = (self.types, self.types.pools);
        let Some(constant) = value.as_const().map(|id| pools.constant(id)) else { return Ok(value) };
        if !types.is_lowered(constant.ty) && !self.changes(value) {
            return Ok(value);
        }
        if let Some(&known) = self.stored.borrow().get(&value) {
            return Ok(known);
        }
        let (old, new) = (constant.ty, types.stored(constant.ty)?);
        let is_bits = types.is_lowered(old)
            && (pools.int_bits(old).is_some() || types.vector(old).is_some() && !types.is_like_array(old));
        let stored = match constant.kind {
            ConstantKind::Zero => Some(pools.zero(new.ty)),
            kind @ (ConstantKind::Undef | ConstantKind::Poison) => Some(pools.intern_constant(new.ty, kind)),
            ConstantKind::Expr(expr) if !types.is_lowered(old) => self.expression(old, expr)?,
            ConstantKind::Expr(_) | ConstantKind::PtrAuth(_) => None,
            _ if is_bits => self.words(value, old, new.ty)?,
            _ => {
                if types.vector(old).is_some() {
                    types.parts(old)?;
                }
                let zero = |index| pools.zero(types.element(new.ty, index));
                let mut elements: Vec<Value> = (0..types.element_count(new.ty)).map(zero).collect();
                for index in 0..types.element_count(old) {
                    let element = element(pools, value, index, types.element(old, index));
                    let position =
                        new.fields.get(index as usize).map_or(index as usize, |&moved| moved as usize);
                    elements[position] = self.stored(element.expect("the other kinds are handled above"))?;
                }
                Some(aggregate(pools, new.ty, &elements))
            }
        };
        let stored = stored.ok_or_else(|| {
            format!(
                "a constant of type {} is computed from an address, in a type that SPIR-V lacks",
                types.spell(old)
            )
        })?;
        self.stored.borrow_mut().insert(value, stored);
        Ok(stored)
    }

    /// An integer or a vector of bit fields, as words. Its lanes must be plain numbers.
    fn words(&self, value: Value, old: TypeId, new: TypeId) -> Lowered<Option<Value>> {
        let (types, mut code) = (self.types, Code::new(self.types, self.helpers, &[], 0));
        types.parts(old)?;
        let ((lane, len), mut limbs) = (types.lanes(old), Values::new());
        for index in 0..len {
            let scalar =
                if lane == old { Some(value) } else { element(types.pools, value, index.into(), lane) };
            let Some(scalar) = scalar.and_then(|scalar| code.constant_limbs(scalar)) else { return Ok(None) };
            limbs.extend(scalar);
        }
        let bits = code.bits_of_lanes(lane, &limbs);
        let width = types.width(types.pools.element_type(new, 0).unwrap_or(new));
        let count = types.element_count(new).max(1) as u32;
        let words: Vec<Value> =
            (0..count).map(|index| bits.field(&mut code, index * width, width).low()).collect();
        let folded = words.iter().all(|word| word.is_constant());
        Ok(folded.then(|| if count == 1 { words[0] } else { aggregate(types.pools, new, &words) }))
    }

    /// An expression of a legal type. Among its operands only the indices of a `getelementptr` may be illegal.
    fn expression(&self, ty: TypeId, mut expr: ConstantExpr<'_>) -> Lowered<Option<Value>> {
        let mut code = Code::new(self.types, self.helpers, &[], 0);
        let mut operands = Vec::new();
        for &operand in expr.operands {
            let ty = code.type_of(operand);
            let limbs = match expr.op {
                _ if !self.types.is_lowered(ty) => Some(Values::from_elem(self.stored(operand)?, 1)),
                Op::Gep(_) => code.constant_limbs(operand),
                _ => None,
            };
            let Some(limbs) = limbs else { return Ok(None) };
            operands.push((ty, limbs));
        }
        let mut values: Values = operands.iter().map(|operand| operand.1[0]).collect();
        if let Op::Gep(source) = expr.op {
            let old: Vec<_> = operands[1..].iter().map(|(ty, limbs)| (*ty, &limbs[..])).collect();
            let (op, indices) = code.indices(source, ty, &old)?;
            expr.op = op;
            values[1..].copy_from_slice(&indices);
        }
        let kind = ConstantKind::Expr(ConstantExpr { operands: &values, ..expr });
        Ok(Some(self.types.pools.intern_constant(ty, kind)))
    }
}
