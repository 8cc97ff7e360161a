//! Operands: the values of the IR, and the constants that lowerings make.

use attrium_ir::{ConstantKind, EntityRef, FloatKind, Type, TypeId, Value, ValueKind, canonical};
use rspirv::spirv::Op;
use smallvec::SmallVec;

use super::Result;
use super::builder::Builder;
use super::code::{MAX_WORDS, Ty, Val, Word};
use super::items::{Constant, Item, Shape};

/// The most constituents of one composite.
pub const MAX_CONSTITUENTS: usize = MAX_WORDS - 3;

pub type Vals = SmallVec<[Val; 6]>;
pub type Words = SmallVec<[Word; 8]>;

impl Builder<'_> {
    /// An operand, with whatever pointee it has.
    pub fn value(&mut self, value: Value) -> Result<Val> {
        let translated = self.value_or_sampled_image(value)?;
        if !self.sampled_images.is_empty() && self.sampled_images.contains_key(&translated.id) {
            refuse!("a sampled image can only be given to an image instruction");
        }
        Ok(translated)
    }

    pub fn value_or_sampled_image(&mut self, value: Value) -> Result<Val> {
        match value.kind() {
            _ if let Some(pointer) = self.controlled_pointer(value) => Ok(pointer),
            ValueKind::Arg(position) => Ok(self.values[position as usize]),
            ValueKind::Inst(inst) => Ok(self.values[self.body.arg_types().len() + inst.index()]),
            ValueKind::Global(global) => self.address_of(global),
            ValueKind::Const(id) => {
                if let Some(&known) = self.cache.constants.get(&value).or_else(|| self.computed.get(&value)) {
                    return Ok(known);
                }
                let constant = self.pools.constant(id);
                // What is inferred of the instruction's result does not hold of its operands.
                let inst = self.inst.take();
                let translated = self.constant(constant.ty, constant.kind);
                self.inst = inst;
                let translated = translated?;
                // An initializer folds what a function would compute with instructions. So only a constant that was
                // made for a function is cached for both.
                let is_lasting = !self.folding && self.cx.items.constant(translated.id).is_some();
                if is_lasting { &mut self.cache.constants } else { &mut self.computed }
                    .insert(value, translated);
                Ok(translated)
            }
            ValueKind::Block(_) | ValueKind::Metadata(_) | ValueKind::Index(_) => {
                refuse!("a label or metadata cannot be a value in SPIR-V")
            }
        }
    }

    pub fn values(&mut self, values: &[Value]) -> Result<Vals> {
        values.iter().map(|&value| self.value(value)).collect()
    }

    /// An operand whose bits are kept or compared, so that a pointer must be in the storage class of its type.
    pub fn exact_value(&mut self, value: Value) -> Result<Val> {
        let translated = self.value(value)?;
        match (self.shape(translated.ty), self.pools.address_space(self.module.type_of(self.body, value))) {
            (&Shape::Pointer(_, pointee), Some(space)) => {
                let ty = self.pointer_type(self.storage_class(space)?, pointee);
                self.coerce(translated, ty)
            }
            _ => Ok(translated),
        }
    }

    pub fn exact_values(&mut self, values: &[Value]) -> Result<Vals> {
        values.iter().map(|&value| self.exact_value(value)).collect()
    }

    /// An operand, as one of type `ty`.
    pub fn value_as(&mut self, value: Value, ty: Ty) -> Result<Val> {
        let value = self.value(value)?;
        self.coerce(value, ty)
    }

    fn constant(&mut self, source: TypeId, kind: ConstantKind<'_>) -> Result<Val> {
        let ty = self.ty(source)?;
        match kind {
            ConstantKind::Int(bits) => Ok(self.int(ty, bits)),
            ConstantKind::Float(bits) => Ok(self.int(ty, bits as u64)),
            ConstantKind::Zero => Ok(self.null(ty)),
            ConstantKind::Undef | ConstantKind::Poison => Ok(self.undef(ty)),
            ConstantKind::Splat(element) => {
                let element = self.value(element)?;
                Ok(self.splat(element, ty))
            }
            ConstantKind::Aggregate(_) | ConstantKind::Data(_) => {
                let parts = self.constituents(source, kind)?;
                if parts.len() > MAX_CONSTITUENTS {
                    refuse!("a constant may have at most {MAX_CONSTITUENTS} elements");
                }
                self.composite(ty, &parts)
            }
            ConstantKind::Expr(expr) => self.operation(expr.op, expr.flags, source, expr.operands),
            ConstantKind::DsoLocalEquivalent(function) | ConstantKind::NoCfi(function) => {
                self.address_of(function)
            }
            ConstantKind::BlockAddress(..) => refuse!("SPIR-V has no `blockaddress`"),
            ConstantKind::PtrAuth(_) => refuse!("SPIR-V has no `ptrauth`"),
            ConstantKind::InlineAsm(_) => refuse!("inline assembly can only be called"),
            ConstantKind::WideInt(_) => unreachable!("its type was refused"),
        }
    }

    /// The elements of a constant that lists them.
    pub fn constituents(&mut self, ty: TypeId, kind: ConstantKind<'_>) -> Result<Vec<Val>> {
        let (ConstantKind::Data(bytes), Type::Array { element, .. } | Type::Vector { element, .. }) =
            (kind, self.pools.ty(ty))
        else {
            return kind.operands().iter().map(|&element| self.value(element)).collect();
        };
        let size = canonical::data_element_size(self.pools, *element).unwrap_or(1);
        let element = self.ty(*element)?;
        let number = |bytes: &[u8]| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        Ok(bytes.chunks(size).map(|bytes| self.int(element, number(bytes))).collect())
    }

    /// A struct, array or vector of `parts`: a constant, if they all are.
    pub fn composite(&mut self, ty: Ty, parts: &[Val]) -> Result<Val> {
        let mut members = Vec::with_capacity(parts.len());
        for (index, &part) in parts.iter().enumerate() {
            let mut member = self.coerce(part, self.member_type(ty, index as u32)?)?;
            if self.folding && self.cx.items.constant(member.id).is_none() {
                // A variable is no constant, but a cast of it is.
                member = self.op(Op::Bitcast, member.ty, words![member]);
            }
            members.push(member);
        }
        Ok(self.construct(ty, &members))
    }

    fn construct(&mut self, ty: Ty, members: &[Val]) -> Val {
        let operands: Words = members.iter().map(|&member| member.into()).collect();
        let is_specialised =
            |any: bool, member: &Val| Some(any | self.cx.items.constant(member.id)?.is_specialised());
        match members.iter().try_fold(false, is_specialised) {
            Some(false) => self.constant_op(Op::ConstantComposite, ty, &operands),
            Some(true) => self.constant_op(Op::SpecConstantComposite, ty, &operands),
            None => self.op(Op::CompositeConstruct, ty, &operands),
        }
    }

    /// `value` in each lane of `ty`, unless it is of that type already.
    pub fn splat(&mut self, value: Val, ty: Ty) -> Val {
        if value.ty == ty {
            value
        } else {
            self.construct(ty, &Vals::from_elem(value, self.lanes(ty) as usize))
        }
    }

    pub fn constant_op(&mut self, op: Op, ty: Ty, operands: &[Word]) -> Val {
        let constant = Constant { op, ty, operands: operands.into(), spec_id: None };
        Val { id: self.intern(Item::Constant(constant)), ty }
    }

    /// The number or Boolean with the low bits of `bits`, in each lane of `ty`.
    pub fn int(&mut self, ty: Ty, bits: u64) -> Val {
        let (scalar, low) = (self.scalar(ty), bits as u32);
        let value = match self.bits(ty) {
            1 => {
                self.constant_op(if low & 1 == 1 { Op::ConstantTrue } else { Op::ConstantFalse }, scalar, &[])
            }
            width @ 2..32 => self.constant_op(Op::Constant, scalar, words![low & !(u32::MAX << width)]),
            32 => self.constant_op(Op::Constant, scalar, words![low]),
            _ => self.constant_op(Op::Constant, scalar, words![low, (bits >> 32) as u32]),
        };
        self.splat(value, ty)
    }

    pub fn uint(&mut self, number: u32) -> Val {
        let ty = self.int_type(32);
        self.int(ty, number.into())
    }

    /// Two to the power of `exponent`, which is that of a normal number, in each lane of `ty`.
    pub fn power_of_two(&mut self, ty: Ty, exponent: i32) -> Val {
        let fraction = self.fraction_bits(ty);
        let bias = (1 << (self.bits(ty) - fraction - 2)) - 1;
        self.int(ty, ((bias + exponent) as u64) << fraction)
    }

    /// The width of the fraction of a float, or of a vector's lanes.
    pub fn fraction_bits(&self, ty: Ty) -> u32 {
        match self.lane_shape(ty) {
            Shape::Float(FloatKind::Half) => 10,
            Shape::Float(FloatKind::BFloat) => 7,
            Shape::Float(FloatKind::Float) => 23,
            _ => 52,
        }
    }

    /// Zero. An image or a sampler has none, and nothing can be done with a null one.
    pub fn null(&mut self, ty: Ty) -> Val {
        if self.cx.items.has_null(ty) { self.constant_op(Op::ConstantNull, ty, &[]) } else { self.undef(ty) }
    }

    pub fn undef(&mut self, ty: Ty) -> Val {
        self.constant_op(Op::Undef, ty, &[])
    }

    /// The instruction that defines `value`, if it is a constant.
    pub fn constant_opcode(&self, value: Val) -> Option<Op> {
        self.cx.items.constant(value.id).map(|constant| constant.op)
    }

    /// The bits of a scalar constant.
    pub fn known_bits(&self, value: Val) -> Option<u64> {
        let constant = self.cx.items.constant(value.id)?;
        match (constant.op, &constant.operands[..]) {
            (Op::ConstantFalse, _) => Some(0),
            (Op::ConstantTrue, _) => Some(1),
            (Op::Constant, &[Word::Literal(low)]) => Some(low.into()),
            (Op::Constant, &[Word::Literal(low), Word::Literal(high)]) => {
                Some(u64::from(high) << 32 | u64::from(low))
            }
            _ => None,
        }
    }

    /// An argument that becomes a literal operand.
    pub fn literal(&self, value: Val) -> Result<u32> {
        match self.known_bits(value).filter(|_| !self.is_float(value.ty)).map(u32::try_from) {
            Some(Ok(literal)) => Ok(literal),
            _ => refuse!("an argument that becomes a literal must be a small integer constant"),
        }
    }
}
