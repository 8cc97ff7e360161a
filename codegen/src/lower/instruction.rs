//! The instructions that are no calls and no terminators.

use attrium_ir::fold::truncate;
use attrium_ir::{BinaryOp, CastOp, ConstantKind, Flags, InstId, IntPredicate, MdKind, Op, TypeId, Value};

use super::pointer::Space;
use super::values::{Scalar, element, scalars};
use super::{Lowering, Parts};
use crate::error::{Result, unsupported};
use crate::globals::LOCAL;
use crate::libclc::is_from_library;
use crate::mir::{Alu, Class, Relation, Rounding, Src, Ty};

impl Lowering<'_, '_> {
    pub(super) fn instruction(&mut self, inst: InstId) -> Result<()> {
        let (this, operands) = (self.body[inst], self.body.operands(inst));
        if self.payload_instruction(inst)? {
            return Ok(());
        }
        let module = self.cx.module;
        let bits = element(module, this.ty)
            .ok()
            .filter(|scalar| scalar.ty.is_float())
            .map_or(0, |scalar| scalar.bits);
        self.b.rounding = match is_from_library(module, self.id) {
            true => Rounding::Nearest,
            false => self.cx.modes.rounding(module, self.body, inst, bits.into())?,
        };
        let parts = match this.op {
            Op::Call(_) => self.call(inst)?,
            Op::Alloca { .. } => vec![self.private_variable(inst.into()).address],
            Op::Load(_) | Op::Store(_) | Op::Fence(..) | Op::CmpXchg(..) | Op::AtomicRmw(..) => {
                self.access(inst)?
            }
            Op::Binary(BinaryOp::FAdd | BinaryOp::FSub) if let Some(fused) = self.fused(inst)? => fused,
            Op::Binary(op) if let Some(result) = self.scalar_binary(inst, op)? => vec![result],
            Op::ICmp(predicate) if let Some(predicate) = self.narrow_predicate(predicate, operands) => {
                let sides =
                    [self.integer(operands[0])?, self.integer(operands[1])?].map(|side| self.b.dword(side));
                vec![self.integer_comparison(predicate, 32, sides[0], sides[1])]
            }
            op => {
                let is_rough = self.tolerance(inst) >= 2.5;
                self.compute(
                    op,
                    this.ty,
                    if is_rough { this.flags | Flags::AFN } else { this.flags },
                    operands,
                )?
            }
        };
        self.define(inst.into(), parts)
    }

    fn scalar_binary(&mut self, inst: InstId, op: BinaryOp) -> Result<Option<Src>> {
        let operands = self.body.operands(inst);
        if self.range(inst.into()).is_none() {
            return Ok(None);
        }
        let srcs = [self.integer(operands[0])?, self.integer(operands[1])?];
        // A sum can go into an instruction of three sources.
        let op = if op == BinaryOp::Or && self.body[inst].flags.contains(Flags::DISJOINT) {
            BinaryOp::Add
        } else {
            op
        };
        Ok(self.narrow_binary(op, inst.into(), operands, srcs))
    }

    /// The error that `!fpmath` allows, in units in the last place.
    pub(super) fn tolerance(&self, inst: InstId) -> f32 {
        let (module, node) = (self.cx.module, self.body.attachment(inst, MdKind::FPMATH));
        let bound = node.and_then(|node| {
            module.pools.constant_kind(module.metadata.tuple(node)?.first()?.as_constant()?)
        });
        if let Some(ConstantKind::Float(bits)) = bound { f32::from_bits(bits as u32) } else { 0.0 }
    }

    /// A sum with a product, where both may be contracted.
    fn fused(&mut self, inst: InstId) -> Result<Option<Parts>> {
        let (body, operands) = (self.body, self.body.operands(inst));
        let may_contract = |inst: InstId| body[inst].flags.contains(Flags::CONTRACT);
        let is_product = |&product: &InstId| {
            body[product].op == Op::Binary(BinaryOp::FMul)
                && may_contract(product)
                && body.block_of(product) == self.block
        };
        let found = (0..2).find_map(|side| Some((side, operands[side].as_inst().filter(is_product)?)));
        let Some((side, product)) = found.filter(|_| may_contract(inst)) else { return Ok(None) };
        let factors = body.operands(product);
        let (left, right, other) =
            (self.operand(factors[0])?, self.operand(factors[1])?, self.operand(operands[1 - side])?);
        let fuse = |index: usize| {
            let mut srcs = [left[index], right[index], other[index]];
            if body[inst].op == Op::Binary(BinaryOp::FSub) {
                srcs[2 - 2 * side] = srcs[2 - 2 * side].negated();
            }
            self.b.rounded(Alu::Mad, srcs[0].ty(), &srcs)
        };
        Ok(Some((0..other.len()).map(fuse).collect()))
    }

    /// An instruction without effects, or a constant expression.
    pub(super) fn compute(&mut self, op: Op, ty: TypeId, flags: Flags, operands: &[Value]) -> Result<Parts> {
        let module = self.cx.module;
        let Some(&source) = operands.first() else { return unsupported(format_args!("`{}`", op.keyword())) };
        let first = self.operand(source)?;
        Ok(match op {
            Op::Freeze => {
                let freeze = |part: Src| match part {
                    Src::Undefined(ty) => Src::Imm(0, ty),
                    // A new register forgets what is known of the value's low half, which need not hold if it was
                    // poison.
                    _ if self.b.halves.contains_key(&part) => {
                        self.b.assign(Class::of(part.is_uniform()), part)
                    }
                    _ => part,
                };
                first.into_iter().map(freeze).collect()
            }
            Op::FNeg => {
                first.into_iter().map(|part| self.b.alu(Alu::Mov, part.ty(), &[part.negated()])).collect()
            }
            Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_) => {
                let (second, bits) = (self.operand(operands[1])?, self.element_of(source)?.bits);
                let each = |(left, right)| match op {
                    Op::ICmp(predicate) => Ok(self.integer_comparison(predicate, bits, left, right)),
                    Op::FCmp(predicate) => Ok(self.b.float_comparison(predicate, left, right)),
                    Op::Binary(op) if op.is_float() => self.b.float_binary(op, flags, left, right),
                    Op::Binary(op) => Ok(self.b.binary(op, bits, left, right)),
                    _ => Ok(left),
                };
                first.into_iter().zip(second).map(each).collect::<Result<_>>()?
            }
            Op::Cast(CastOp::BitCast) => {
                self.bitcast(&first, self.element_of(source)?, element(module, ty)?)?
            }
            Op::Cast(CastOp::AddrSpaceCast) => {
                let [from, to] = [self.type_of(source), ty]
                    .map(|ty| module.pools.address_space(module.pools.scalar_type(ty)) == Some(LOCAL));
                first.into_iter().map(|pointer| self.b.change_space(pointer, from, to)).collect()
            }
            Op::Cast(cast) => {
                let (from, to) = (self.element_of(source)?, element(module, ty)?);
                let is_signed = matches!(cast, CastOp::SExt | CastOp::SiToFp | CastOp::FpToSi);
                first.into_iter().map(|part| self.b.convert(part, from, to, [is_signed; 2])).collect()
            }
            Op::Select => {
                let (then, otherwise) = (self.operand(operands[1])?, self.operand(operands[2])?);
                let choose = |(index, scalar): (usize, Scalar)| {
                    self.b.choose(first[index % first.len()], then[index], otherwise[index], scalar.bits)
                };
                scalars(module, ty)?.into_iter().enumerate().map(choose).collect()
            }
            Op::Gep(pointee) => (0..scalars(module, ty)?.len())
                .map(|index| self.offset(pointee, operands, index))
                .collect::<Result<_>>()?,
            Op::ExtractElement => {
                let index = self.integer_as(operands[1], Ty::Ud)?;
                vec![self.b.element_at(&first, index, false)]
            }
            Op::InsertElement => {
                let (new, index) = (self.operand(operands[1])?[0], self.integer_as(operands[2], Ty::Ud)?);
                let replace = |(position, old)| match index.constant() {
                    Some(wanted) => {
                        if wanted == position {
                            new
                        } else {
                            old
                        }
                    }
                    None => {
                        let flag = self.b.compare(Relation::Eq, index, Src::int(position, Ty::D));
                        self.b.select(flag, new, old)
                    }
                };
                (0..).zip(first).map(replace).collect()
            }
            Op::ShuffleVector => {
                let both = [first, self.operand(operands[1])?].concat();
                let take = |index: Src| index.constant().and_then(|index| both.get(index as usize).copied());
                self.operand(operands[2])?
                    .into_iter()
                    .map(|index| take(index).unwrap_or(Src::Undefined(both[0].ty())))
                    .collect()
            }
            Op::ExtractValue => {
                let start = self.start_of_member(self.type_of(source), &operands[1..])?;
                first[start..start + scalars(module, ty)?.len()].to_vec()
            }
            Op::InsertValue => {
                let (start, new, mut all) =
                    (self.start_of_member(ty, &operands[2..])?, self.operand(operands[1])?, first);
                all[start..start + new.len()].copy_from_slice(&new);
                all
            }
            _ => return unsupported(format_args!("`{}`", op.keyword())),
        })
    }

    fn start_of_member(&self, mut ty: TypeId, path: &[Value]) -> Result<usize> {
        let (module, mut start) = (self.cx.module, 0);
        for index in path.iter().filter_map(|index| index.as_index()) {
            let member = |index: u32| module.pools.element_type(ty, index.into()).unwrap_or(TypeId::VOID);
            for before in 0..index {
                start += scalars(module, member(before))?.len();
            }
            ty = member(index);
        }
        Ok(start)
    }

    fn integer_comparison(&mut self, predicate: IntPredicate, bits: u32, left: Src, right: Src) -> Src {
        let (relation, is_signed) = match predicate {
            IntPredicate::Eq => (Relation::Eq, true),
            IntPredicate::Ne => (Relation::Ne, true),
            IntPredicate::Ugt | IntPredicate::Sgt => (Relation::Gt, predicate == IntPredicate::Sgt),
            IntPredicate::Uge | IntPredicate::Sge => (Relation::Ge, predicate == IntPredicate::Sge),
            IntPredicate::Ult | IntPredicate::Slt => (Relation::Lt, predicate == IntPredicate::Slt),
            IntPredicate::Ule | IntPredicate::Sle => (Relation::Le, predicate == IntPredicate::Sle),
        };
        let [left, right] = [left, right].map(|side| self.b.extend(side, bits, is_signed));
        if let [Some(left), Some(right)] = [left, right].map(Src::constant) {
            let holds = attrium_ir::fold::compare(
                predicate,
                bits,
                truncate(left as u64, bits),
                truncate(right as u64, bits),
            );
            return Src::int(holds.into(), Ty::D);
        }
        let flag = self.b.compare(relation, left, right);
        self.b.boolean(flag)
    }

    fn bitcast(&mut self, parts: &[Src], from: Scalar, to: Scalar) -> Result<Parts> {
        let is_whole = |scalar: Scalar| scalar.bits == 8 * scalar.ty.bytes();
        let position = |index: u32| Src::int(index.into(), Ty::D);
        if from == to || is_whole(from) && is_whole(to) {
            Ok(self.b.reinterpret(parts, to.ty))
        } else {
            // The elements do not line up, so the value moves bit by bit. Most of these instructions turn out dead.
            let mut bits = Vec::new();
            for (part, index) in
                parts.iter().flat_map(|part| (0..from.bits).map(|index| (part.signed(false), index)))
            {
                let shifted = self.b.alu(Alu::Shr, part.ty(), &[part, position(index)]);
                bits.push(if from.bits == 1 {
                    part.signed(true)
                } else {
                    self.b.resize(shifted, from.bits, 1, false)
                });
            }
            let ty = Scalar::int(to.bits).ty;
            let join = |bits: &[Src]| {
                let add = |sum: Src, (index, &bit): (u32, &Src)| {
                    if let [Some(sum), Some(bit)] = [sum, bit].map(Src::constant) {
                        return Src::int(sum | bit << index, ty);
                    }
                    let bit = self.b.alu(Alu::Shl, ty, &[bit, position(index)]);
                    self.b.alu(Alu::Or, ty, &[sum, bit])
                };
                if let [only] = *bits { only } else { (0..).zip(bits).fold(Src::Imm(0, ty), add).cast(to.ty) }
            };
            Ok(bits.chunks(to.bits as usize).map(join).collect())
        }
    }

    /// The type of dword that holds an index times `size`, if one does and that saves an instruction.
    fn scaled(&self, index: Value, size: u64) -> Option<Ty> {
        // A mask or a shift writes its dword where a shift of qwords can read it, with no move between.
        let op = |value: Value| value.as_inst().map(|inst| (self.body[inst].op, self.body.operands(inst)));
        let is_ready = matches!(op(index), Some((Op::Cast(_), &[dword]))
            if matches!(op(dword), Some((Op::Binary(BinaryOp::And | BinaryOp::LShr), _))));
        (size > 1 && !(is_ready && size.is_power_of_two())).then_some(())?;
        let [least, greatest] = self.range(index)?.map(|end| end.checked_mul(size.try_into().ok()?));
        let range = [least?, greatest?];
        [Ty::Ud, Ty::D].into_iter().find(|&ty| super::ranges::fits(range, ty))
    }

    /// One element of a `getelementptr`. Uniform terms are summed first, and offsets into small memories in 32 bits.
    fn offset(&mut self, pointee: TypeId, operands: &[Value], element: usize) -> Result<Src> {
        let (pools, layout) = (&self.cx.module.pools, &self.cx.module.layout);
        let is_local = pools.address_space(pools.scalar_type(self.type_of(operands[0]))) == Some(LOCAL);
        let is_small = is_local || matches!(self.space(operands[0]), Space::Registers(_));
        let (width, ty) = if is_small { (32, Ty::D) } else { (64, Ty::Q) };
        let (mut terms, mut constant, mut current) = (Vec::new(), 0i64, pointee);
        for (position, &operand) in operands.iter().enumerate() {
            let (parts, bits) = (self.operand(operand)?, self.element_of(operand)?.bits);
            let index = self.b.resize(parts[element % parts.len()], bits, width, true);
            let number = index.constant().unwrap_or(0);
            let fields = layout.struct_layout(pools, current).filter(|_| position > 1);
            if position > 1 {
                current = pools.element_type(current, number as u64).unwrap_or(TypeId::VOID);
            }
            let size = if position == 0 { Some(1) } else { layout.alloc_size(pools, current) };
            match (fields, size) {
                (Some(fields), _) => constant = constant.wrapping_add(fields.offsets[number as usize] as i64),
                (None, None) => return unsupported("an offset into a type without a fixed size"),
                (None, Some(size)) if index.reg().is_none() => {
                    constant = constant.wrapping_add(number.wrapping_mul(size as i64))
                }
                (None, Some(size))
                    if width == 64
                        && let Some(ty) = self.scaled(operand, size) =>
                {
                    let low = self.b.dword(index).cast(Ty::D);
                    let bytes = self.b.multiply(low, Src::int(size as i64, Ty::D));
                    terms.push(self.b.widen(bytes.cast(ty)));
                }
                (None, Some(size)) => terms.push(self.b.multiply(index, Src::int(size as i64, ty))),
            }
        }
        terms.push(Src::int(constant, ty));
        terms.sort_by_key(|term| !term.is_uniform());
        let sum = terms.into_iter().fold(Src::Imm(0, ty), |sum, term| self.b.add(sum, term));
        Ok(self.b.resize(sum, width, 64, false))
    }
}
