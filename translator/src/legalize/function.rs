//! Rewrites one body: what each old value has become, and the instructions that only pass values along.

use attrium_ir::canonical::element;
use attrium_ir::cfg::Cfg;
use attrium_ir::{
    BlockId, Body, CallInfo, ConstantKind, EntityRef, Flags, GlobalId, Inst, InstId, IntPredicate, Op,
    TypeId, Value, ValueKind,
};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::code::{Code, Values};
use super::constants::Constants;
use super::integer::Int;
use super::memory::Place;
use super::types::Types;
use super::{Legalizer, Lowered, Refusal};

/// What an instruction has become.
pub(super) enum Outcome {
    /// The [parts](Types::parts) of its result.
    Parts(Values),
    /// The limbs of each lane, even if the vector is legal.
    Lanes(Values),
}

pub(super) struct Lowering<'a> {
    pub code: Code<'a>,
    pub types: &'a Types<'a>,
    constants: &'a Constants<'a>,
    pub old: &'a Body,
    /// The parts of a split value, or the one value that stands for another.
    values: FxHashMap<Value, Values>,
}

/// Whether an instruction does more with an illegal type than to use a constant computed through one.
pub(super) fn is_illegal(types: &Types<'_>, body: &Body, inst: Inst, operands: &[Value]) -> bool {
    let mut all = operands.iter().map(|&operand| types.module.type_of(body, operand)).chain([inst.ty]);
    match inst.op {
        Op::Alloca { allocated: ty, .. } | Op::Gep(ty) if types.is_lowered(ty) => true,
        Op::Load(_) | Op::Store(_) | Op::Cast(attrium_ir::CastOp::BitCast) => {
            all.any(|ty| types.is_lowered(ty))
        }
        _ => all.any(|ty| types.is_split(ty)),
    }
}

/// The legal body for `function`, whose new signature is given.
pub(super) fn lower(
    Legalizer { types, helpers, constants }: Legalizer<'_>,
    function: GlobalId,
    old: &Body,
    signature: TypeId,
) -> Result<Body, Refusal> {
    let params = &types.pools.function_type(signature).expect("a function type").params;
    let code = Code::new(types, helpers, params, old.block_count());
    let mut lowering = Lowering { code, types, constants, old, values: FxHashMap::default() };
    let refusal = |inst| move |message| Refusal { global: function, inst, message };
    lowering.arguments().map_err(refusal(None))?;

    // In this order every value but a phi's operand is defined before its use.
    let cfg = Cfg::new(old);
    for &block in cfg.reverse_postorder() {
        for inst in old.block_insts(block) {
            (lowering.code.block, lowering.code.origin) = (Some(block.index()), Some(inst));
            lowering.instruction(inst).map_err(refusal(Some(inst)))?;
        }
    }
    lowering.code.origin = None;
    for block in old.blocks() {
        if cfg.position(block).is_none() {
            lowering.code.block = Some(block.index());
            lowering.code.op(Op::Unreachable, TypeId::VOID, &[]);
        } else {
            old.phis(block).try_for_each(|phi| lowering.fill_phi(phi, &cfg).map_err(refusal(Some(phi))))?;
        }
    }
    let Lowering { code, values, .. } = lowering;
    Ok(code.finish(old, |value| match values.get(&value).map(|parts| &parts[..]) {
        Some(&[only]) => Some(only),
        _ => Some(value).filter(|&value| value.is_constant() && !constants.changes(value)),
    }))
}

impl Lowering<'_> {
    pub fn type_of(&self, value: Value) -> TypeId {
        self.types.module.type_of(self.old, value)
    }

    fn arguments(&mut self) -> Lowered<()> {
        for (&ty, position) in self.old.arg_types().iter().zip(0..) {
            let arg = Value::arg(position);
            let parts = if self.code.type_of(arg) == self.types.passed(ty)? {
                self.received(arg, ty)?
            } else {
                self.code
                    .load(ty, Place::plain(arg, self.types.module.layout.abi_align(self.types.pools, ty)))?
            };
            self.values.insert(arg, parts);
        }
        Ok(())
    }

    fn received(&mut self, bundle: Value, ty: TypeId) -> Lowered<Values> {
        Ok(if self.types.is_split(ty) {
            self.code.unbundle(bundle, &self.types.parts(ty)?)
        } else {
            smallvec![bundle]
        })
    }

    /// What stands for an old value: its parts if it is split, and else one value.
    fn get(&mut self, value: Value) -> Lowered<Values> {
        if let Some(known) = self.values.get(&value) {
            return Ok(known.clone());
        }
        if !self.constants.changes(value) {
            return Ok(smallvec![value]);
        }
        // No constant can trap, so what computes it may run first of all.
        let place = (self.code.block.take(), self.code.origin.take());
        let parts = self.constant(value)?;
        (self.code.block, self.code.origin) = place;
        self.values.insert(value, parts.clone());
        Ok(parts)
    }

    fn constant(&mut self, value: Value) -> Lowered<Values> {
        let (types, ty) = (self.types, self.type_of(value));
        if let Some(ConstantKind::Expr(expr)) = types.pools.constant_kind(value) {
            let inst = Inst { op: expr.op, ty, flags: expr.flags };
            if is_illegal(types, self.old, inst, expr.operands) {
                let outcome = self.operation(inst, expr.operands)?;
                return Ok(self.settle(ty, outcome));
            }
            let operands = self.all_passed(expr.operands)?;
            return Ok(smallvec![self.code.push(inst, &operands)]);
        }
        if !types.is_lowered(ty) {
            return Ok(smallvec![self.constants.stored(value)?]);
        }
        types.parts(ty)?;
        if let Some(limbs) = self.code.constant_limbs(value) {
            return Ok(limbs);
        }
        let mut parts = Values::new();
        for index in 0..types.element_count(ty) {
            let element = element(types.pools, value, index, types.element(ty, index));
            parts.extend(self.parts(element.expect("the other kinds are handled above"))?);
        }
        Ok(self.settle(ty, Outcome::Parts(parts)))
    }

    /// The value that stands for a legal one, or the lowest limb of an integer.
    pub fn single(&mut self, value: Value) -> Lowered<Value> {
        Ok(self.get(value)?[0])
    }

    pub fn parts(&mut self, value: Value) -> Lowered<Values> {
        if self.types.is_lowered(self.type_of(value)) { self.lanes(value) } else { self.get(value) }
    }

    /// The limbs of each lane of a vector, legal or not. Of anything else, its parts.
    pub fn lanes(&mut self, value: Value) -> Lowered<Values> {
        let (ty, parts) = (self.type_of(value), self.get(value)?);
        Ok(if self.types.is_split(ty) { parts } else { self.take_apart(parts[0]) })
    }

    /// The lanes of a new vector, or a new scalar itself.
    pub fn take_apart(&mut self, value: Value) -> Values {
        let pools = self.types.pools;
        let Some((ty, len)) = self.types.vector(self.code.type_of(value)) else { return smallvec![value] };
        let lane = |index: u32| {
            element(pools, value, index.into(), ty).unwrap_or_else(|| {
                self.code.op(Op::ExtractElement, ty, &[value, pools.int(TypeId::I32, index.into())])
            })
        };
        (0..len).map(lane).collect()
    }

    /// Puts a vector that is not split together again.
    pub fn settle(&mut self, ty: TypeId, outcome: Outcome) -> Values {
        let (values, are_lanes) = match outcome {
            Outcome::Parts(parts) => (parts, self.types.is_lowered(ty)),
            Outcome::Lanes(lanes) => (lanes, self.types.vector(ty).is_some()),
        };
        if !are_lanes || self.types.is_split(ty) {
            return values;
        }
        let insert = |code: &mut Code<'_>, vector, (lane, index)| {
            code.op(Op::InsertElement, ty, &[vector, lane, code.pools.int(TypeId::I32, index)])
        };
        let empty = self.code.poison(ty);
        smallvec![values.into_iter().zip(0..).fold(empty, |vector, lane| insert(
            &mut self.code,
            vector,
            lane
        ))]
    }

    /// Each operand as one value, as it crosses a call.
    pub fn all_passed(&mut self, operands: &[Value]) -> Lowered<Values> {
        let pass = |&operand: &Value| {
            let (ty, parts) = (self.types.passed(self.type_of(operand))?, self.get(operand)?);
            Ok(self.code.bundle(ty, &parts))
        };
        operands.iter().map(pass).collect()
    }

    /// Adds the current instruction itself, with these operands.
    pub fn copy(&mut self, inst: Inst, operands: &[Value], call: Option<CallInfo>) -> Value {
        let value = self.code.push(inst, operands);
        let node = self.code.node(value);
        (node.call, node.is_copy, node.is_kept) = (call, true, true);
        value
    }

    fn instruction(&mut self, id: InstId) -> Lowered<()> {
        let (types, inst, operands) = (self.types, self.old[id], self.old.operands(id));
        let is_illegal = is_illegal(types, self.old, inst, operands);
        let parts = match inst.op {
            Op::Phi if is_illegal => {
                types.parts(inst.ty)?.iter().map(|part| self.code.op(Op::Phi, part.ty, &[])).collect()
            }
            Op::Phi => smallvec![self.copy(inst, &[], None)],
            Op::Call(_) => self.call(id, is_illegal)?,
            Op::Switch if is_illegal => smallvec![self.switch(inst, operands)?],
            Op::Alloca { allocated, align } if is_illegal => {
                let op = Op::Alloca { allocated: types.stored(allocated)?.ty, align };
                let count = self.single(operands[0])?;
                smallvec![self.copy(Inst { op, ..inst }, &[count], None)]
            }
            op if is_illegal && op != Op::Ret => {
                let outcome = self.operation(inst, operands)?;
                self.settle(inst.ty, outcome)
            }
            _ => {
                let operands = self.all_passed(operands)?;
                smallvec![self.copy(inst, &operands, self.old.call(id).map(|call| *call.info))]
            }
        };
        self.values.insert(id.into(), parts);
        Ok(())
    }

    fn fill_phi(&mut self, phi: InstId, cfg: &Cfg) -> Lowered<()> {
        let phis = self.get(phi.into())?;
        let is_reached = |&(_, block): &(Value, BlockId)| cfg.position(block).is_some();
        for (value, block) in self.old.incoming(phi).filter(is_reached) {
            for (&phi, part) in phis.iter().zip(self.get(value)?) {
                self.code.node(phi).operands.extend([part, block.into()]);
            }
        }
        Ok(())
    }

    fn call(&mut self, id: InstId, is_illegal: bool) -> Lowered<Values> {
        let (types, inst) = (self.types, self.old[id]);
        let call = self.old.call(id).expect("a call");
        if let ValueKind::Global(callee) = call.callee.kind()
            && let Some(intrinsic) = super::retired_intrinsic(types, callee)
        {
            let outcome = self.intrinsic(intrinsic.name(), inst, call)?;
            return Ok(self.settle(inst.ty, outcome));
        }
        let args: Vec<TypeId> = call.args.iter().map(|&arg| self.type_of(arg)).collect();
        let mut info = *call.info;
        if is_illegal || types.in_attributes(info.attributes) {
            info.function_type = types.signature(info.function_type, false)?;
            info.attributes = types.attributes(info.attributes, inst.ty, &args, false)?;
        }
        let operands = self.all_passed(self.old.operands(id))?;
        let flags = if types.is_split(inst.ty) { Flags::empty() } else { inst.flags };
        let result =
            self.copy(Inst { op: inst.op, ty: types.passed(inst.ty)?, flags }, &operands, Some(info));
        self.received(result, inst.ty)
    }

    /// A switch on a wide integer becomes one on the number of the case that it equals.
    fn switch(&mut self, inst: Inst, old: &[Value]) -> Lowered<Value> {
        let bits = self.types.width(self.type_of(old[0]));
        let condition = Int { bits, limbs: self.get(old[0])? };
        let mut operands = old.iter().map(|&operand| self.single(operand)).collect::<Lowered<Vec<_>>>()?;
        if condition.limbs.len() > 1 {
            operands[0] = self.types.pools.zero(TypeId::I32);
            for position in (2..old.len()).step_by(2) {
                let case = Int { bits, limbs: self.get(old[position])? };
                let equal = self.code.compare_ints(IntPredicate::Eq, &condition, &case);
                operands[position] = self.types.pools.int(TypeId::I32, position as i64 / 2);
                operands[0] = self.code.select(equal, operands[position], operands[0]);
            }
        }
        Ok(self.copy(inst, &operands, None))
    }
}
