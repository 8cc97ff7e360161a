//! Lowers the instructions of one function, or of one computed constant.
//!
//! Each block of SPIR-V becomes one block of IR. The value that an id stands for always has the type that its
//! definition declares, so a use may come before the definition.

mod annotations;
mod arithmetic;
mod calls;
mod composite;
mod convert;
mod emit;
mod flow;
mod memory;

pub use calls::Operands;
pub use memory::Chain;

use std::mem;

use attrium_ir::{
    ConstantKind, EntityRef, Flags, GlobalId, MdKind, MdOperandId, MdRef, Pools, Type, TypeId, Value,
};
use rspirv::spirv::{Decoration, Op};
use rustc_hash::FxHashMap;

use super::binary::{Id, Instruction};
use super::code::Code;
use super::context::{Context, Definition, Entity};
use super::fault::{Budget, Result};

/// A value with its type.
#[derive(Clone, Copy)]
pub struct Operand {
    pub value: Value,
    pub ty: TypeId,
    /// The id of its type in SPIR-V, which knows what a pointer points to; zero if it has none.
    pub declared: Id,
}

impl Operand {
    pub fn new(value: Value, ty: TypeId) -> Self {
        Self { value, ty, declared: 0 }
    }
}

impl From<Operand> for Entity {
    fn from(operand: Operand) -> Self {
        Self::Value(operand.value, operand.ty)
    }
}

pub struct Lowering<'c> {
    pub context: &'c Context<'c>,
    pub pools: &'c Pools,
    pub code: Code,
    pub budget: Budget,
    /// The index of the first instruction that `locals` covers. It is empty outside a function.
    first: u32,
    locals: Vec<Entity>,
    /// What has been computed on entry.
    hoisted: FxHashMap<Id, Operand>,
    flow: flow::Flow<'c>,
    /// The phis and parameters whose annotations must wait for the first place where a call may stand.
    unannotated: Vec<(Instruction<'c>, Operand)>,
    /// The index of the instruction that is being lowered.
    origin: u32,
    is_hoisting: bool,
    is_folding: bool,
    /// Whether the module itself defines the function of OpenCL C that was about to be called.
    pub is_shadowed: bool,
    /// The greatest depth among the deferred constants that were used.
    deferred_depth: u32,
}

/// Stands for `id` until its definition is reached. No other operand here is metadata.
fn forward_reference(id: Id) -> Value {
    MdOperandId::new(id as usize).into()
}

impl<'c> Lowering<'c> {
    fn new(context: &'c Context<'c>, origin: u32, budget: Budget) -> Self {
        Self {
            context,
            pools: context.pools(),
            code: Code::default(),
            budget,
            first: 0,
            locals: Vec::new(),
            hoisted: FxHashMap::default(),
            flow: flow::Flow::default(),
            unannotated: Vec::new(),
            origin,
            is_hoisting: false,
            is_folding: false,
            is_shadowed: false,
            deferred_depth: 0,
        }
    }

    pub fn function(context: &'c Context<'c>, definition: &Definition) -> Result<(GlobalId, Code)> {
        let (binary, range) = (context.binary, definition.instructions.clone());
        let function = binary.instruction(range.start);
        let words = binary.offset(range.end) - binary.offset(range.start);
        let mut this = Self::new(context, range.start, Budget::for_words(words, binary.word_count()));
        if definition.is_wrapper {
            this.forward_to(function).map_err(|fault| fault.at(function))?;
            return Ok((definition.global, this.code));
        }
        this.first = range.start + 1;
        this.locals = vec![Entity::None; range.len() - 1];
        this.code.insts.reserve(range.len());
        this.code.operands.reserve(2 * range.len());
        this.number_blocks();
        for index in this.first..range.end {
            let inst = binary.instruction(index);
            this.origin = index;
            this.instruction(inst).map_err(|fault| fault.at(inst))?;
        }
        this.finish().map_err(|fault| fault.at_index(Some(range.end)))?;
        Ok((definition.global, this.code))
    }

    /// What a constant that is made of others stands for, and what is left of the module's budget.
    pub fn constant(context: &'c Context<'c>, inst: Instruction<'c>) -> Result<(Entity, Budget)> {
        let mut this = Self::new(context, inst.index, context.budget);
        let entity = match this.computed_constant(inst)? {
            Entity::Value(value, _) if !context.is_constant(value) => {
                Entity::Deferred(this.deferred_depth + 1)
            }
            entity => entity,
        };
        Ok((entity, this.budget))
    }

    fn computed_constant(&mut self, inst: Instruction<'c>) -> Result<Entity> {
        let ty = self.context.value_type(inst.ty)?;
        self.budget.spend(self.context.notes.decorations(inst).len())?;
        let entity = self.folding(|this| match inst.op {
            Op::SpecConstantOp => {
                let Some(op) = Op::from_u32(inst.word(0)?) else { bail!("no instruction has this opcode") };
                let inner = Instruction { op, operands: inst.rest(1), ..inst };
                match this.pure_instruction(inner, ty)? {
                    Some(entity) => Ok(entity),
                    None if op == Op::CooperativeMatrixLengthKHR => Ok(this.builtin(inner, ty)?.into()),
                    None => bail!("Op{op:?} cannot give a constant"),
                }
            }
            Op::ConstantSampler => Ok(this.sampler(inst, ty)?.into()),
            Op::ConstantPipeStorage => Ok(this.builtin(inst, ty)?.into()),
            Op::ConstantFunctionPointerINTEL => {
                let function = this.operand_at(inst, 0)?;
                Ok(this.reinterpret(function, ty)?.into())
            }
            _ => Ok(this.construct(inst, ty)?.into()),
        })?;
        self.check_type(entity, ty)?;
        Ok(entity)
    }

    fn instruction(&mut self, inst: Instruction<'c>) -> Result {
        match inst.op {
            _ if self.context.is_ignored(inst) => {
                self.debug_record(inst);
                return Ok(());
            }
            Op::Label => return self.begin_block(),
            Op::FunctionParameter => {}
            _ => ensure!(self.flow.is_in_block(), "this instruction is outside any block"),
        }
        if !matches!(inst.op, Op::Phi | Op::FunctionParameter) {
            for (inst, operand) in mem::take(&mut self.unannotated) {
                *self.local(inst) = self.annotate(inst, operand).map_err(|fault| fault.at(inst))?.into();
            }
        }
        let ty = if inst.ty == 0 { TypeId::VOID } else { self.context.result_type(inst.ty)? };
        let mark = self.code.insts.len();
        let entity = match self.pure_instruction(inst, ty)? {
            Some(entity) => entity,
            None if self.control_flow(inst)? => return Ok(()),
            None => self.effect(inst, ty)?,
        };
        self.check_type(entity, ty)?;
        let Entity::Value(mut value, _) = entity else {
            *self.local(inst) = entity;
            return Ok(());
        };
        if value.as_metadata().is_some() {
            // A copy of what comes later needs an instruction, or references could form a circle.
            let always = self.pools.int(TypeId::I1, 1);
            value = self.emit(attrium_ir::Op::Select, ty, &[always, value, value])?.value;
        }
        let is_new = inst.op == Op::FunctionParameter || value.as_inst().is_some_and(|id| id.index() >= mark);
        if is_new && ty != TypeId::VOID {
            self.code.names.extend(self.context.notes.name(inst).map(|name| (value, name)));
        }
        let mut result = Operand::new(value, ty);
        if !self.context.notes.decorations(inst).is_empty() {
            if is_new {
                self.decorate(inst, value)?;
            }
            if matches!(inst.op, Op::Phi | Op::FunctionParameter) {
                self.unannotated.push((inst, result));
                return Ok(());
            }
            result = self.annotate(inst, result)?;
        }
        if ty != TypeId::VOID {
            *self.local(inst) = result.into();
        }
        Ok(())
    }

    /// Notes where a variable is, if `inst` says so. What is no value by now shows as optimised out.
    fn debug_record(&mut self, inst: Instruction) {
        let Some(&place) = self.context.variable_places.get(&inst.index) else { return };
        let value = match self.entity(place.value) {
            Ok(Entity::Value(value, ty)) if ty != TypeId::LABEL && ty != TypeId::VOID => value,
            _ => self.poison(TypeId::PTR).value,
        };
        self.code.records.push((self.code.insts.len(), value, place));
    }

    /// Lowers `inst` if it only computes a value from its operands, as `OpSpecConstantOp` may.
    fn pure_instruction(&mut self, inst: Instruction<'c>, ty: TypeId) -> Result<Option<Entity>> {
        if ty == TypeId::VOID {
            return Ok(None);
        }
        if let Some(entity) = self.address(inst, ty)? {
            return Ok(Some(entity));
        }
        // Arithmetic on a cooperative matrix is a call, as is whatever else has no instruction in IR.
        let is_opaque = matches!(self.pools.ty(ty), Type::Target { .. });
        let result = match inst.op {
            Op::CopyObject => Some(self.operand_at(inst, 0)?),
            Op::Undef => Some(Operand::new(self.pools.intern_constant(ty, ConstantKind::Undef), ty)),
            Op::Select => {
                let [condition, then, otherwise] = self.operands(inst)?;
                Some(self.select(condition, then, otherwise)?)
            }
            _ if is_opaque && inst.op != Op::CompositeExtract => None,
            _ => match self.arithmetic(inst, ty)? {
                None => self
                    .conversion(inst, ty)?
                    .map_or_else(|| self.composite(inst, ty), |each| Ok(Some(each)))?,
                result => result,
            },
        };
        Ok(result.map(Entity::from))
    }

    fn effect(&mut self, inst: Instruction<'c>, ty: TypeId) -> Result<Entity> {
        if let Some(entity) = self.memory(inst, ty)? {
            return Ok(entity);
        }
        Ok(match inst.op {
            Op::FunctionParameter => self.parameter(ty)?.into(),
            Op::Phi => self.phi(inst)?.into(),
            Op::SampledImage => self.sampled_image(inst, ty)?,
            _ => match self.call_instruction(inst, ty)? {
                Some(result) => result.into(),
                None => self.builtin(inst, ty)?.into(),
            },
        })
    }

    fn check_type(&self, entity: Entity, declared: TypeId) -> Result {
        let spell = |ty| self.context.spell(ty);
        match entity {
            Entity::Value(_, ty) if ty != declared => {
                bail!("it gives {}, but its result type is {}", spell(ty), spell(declared))
            }
            _ => Ok(()),
        }
    }

    /// Applies the decorations of `inst` to the instruction that gives its result.
    fn decorate(&mut self, inst: Instruction, value: Value) -> Result {
        use attrium_ir::BinaryOp::{Add, Mul, Shl, Sub};
        use attrium_ir::Op::{Binary, FCmp, FNeg, Phi, Select};
        let Some(id) = value.as_inst() else { return Ok(()) };
        let pending = &mut self.code.insts[id.index()];
        let is_float = matches!(self.pools.ty(self.pools.scalar_type(pending.inst.ty)), Type::Float(_));
        let allowed = match pending.inst.op {
            Binary(Add | Sub | Mul | Shl) => Flags::NSW | Flags::NUW,
            FCmp(_) => Flags::FAST,
            op if is_float && (matches!(op, Binary(_) | FNeg | Select | Phi) || pending.call.is_some()) => {
                Flags::FAST
            }
            _ => Flags::empty(),
        };
        pending.inst.flags |= self.context.flags(inst)? & allowed;
        let notes = self.context.notes;
        if pending.call.is_some() {
            let [within, apart] =
                [Decoration::AliasScopeINTEL, Decoration::NoAliasINTEL].map(|kind| notes.word(inst, kind));
            self.attach_scopes(value, [within?, apart?])?;
        }
        let error = notes.word(inst, Decoration::FPMaxErrorDecorationINTEL)?;
        if let Some(bits) =
            error.filter(|&bits| is_float && f32::from_bits(bits).is_normal() && bits >> 31 == 0)
        {
            let ulp = self.pools.intern_constant(TypeId::FLOAT, ConstantKind::Float(bits.into()));
            let node = self.code.tuple(&[MdRef::constant(ulp)]);
            self.code.attach(value, MdKind::FPMATH, node);
        }
        let others = self.context.other_decorations(inst)?;
        if !others.is_empty() {
            let nodes: Vec<MdRef> = others.iter().map(|each| self.code.tuple(each).into()).collect();
            let node = self.code.tuple(&nodes);
            self.code.attach(value, self.context.decorations_kind, node);
        }
        Ok(())
    }

    /// Completes the phis, and replaces the references to what came later.
    fn finish(&mut self) -> Result {
        ensure!(!self.flow.is_in_block(), "the last block has no terminator");
        // All blocks have ended, so any code that an operand still needs is hoisted instead of appended.
        self.is_hoisting = true;
        self.complete_phis()?;
        for at in 0..self.code.insts.len() {
            for position in self.code.insts[at].operands.clone() {
                if let Some(reference) = self.code.operands[position as usize].as_metadata() {
                    self.origin = self.code.insts[at].origin;
                    let defined = self.defined_operand(reference.index() as Id);
                    self.code.operands[position as usize] =
                        defined.map_err(|fault| fault.at_index(Some(self.origin)))?;
                }
            }
        }
        Ok(())
    }

    /// The value of `id`, once the whole function is lowered.
    fn defined_operand(&mut self, id: Id) -> Result<Value> {
        let value = self.operand(id)?.value;
        ensure!(value.as_metadata().is_none(), "%{id} is not a value");
        Ok(value)
    }

    fn local(&mut self, inst: Instruction) -> &mut Entity {
        &mut self.locals[(inst.index - self.first) as usize]
    }

    #[inline]
    fn entity_at(&self, index: u32) -> (Entity, bool) {
        match self.locals.get(index.wrapping_sub(self.first) as usize) {
            Some(&entity) => (entity, true),
            None => (self.context.entities[index as usize], false),
        }
    }

    /// What `id` stands for so far.
    #[inline]
    pub fn entity(&self, id: Id) -> Result<Entity> {
        Ok(self.entity_at(self.context.binary.index_of(id)?).0)
    }

    pub fn operand(&mut self, id: Id) -> Result<Operand> {
        let inst = self.context.binary.definition(id)?;
        let declared = if inst.op == Op::Function { 0 } else { inst.ty };
        let operand = match self.entity_at(inst.index) {
            (Entity::Value(value, ty), _) if ty != TypeId::LABEL => Operand::new(value, ty),
            (Entity::None, true) if inst.ty != 0 => {
                Operand::new(forward_reference(id), self.context.value_type(inst.ty)?)
            }
            (Entity::Deferred(depth), _) if self.locals.is_empty() => {
                self.deferred_depth = self.deferred_depth.max(depth);
                Operand::new(forward_reference(id), self.context.value_type(inst.ty)?)
            }
            (Entity::Deferred(_), _) => self.on_entry(id, |this| match this.computed_constant(inst)? {
                Entity::Value(value, ty) => Ok(Operand::new(value, ty)),
                _ => bail!("%{id} is not a value"),
            })?,
            (Entity::VariablePointer(pointer), _) => {
                self.variable_address(pointer, self.context.ty(inst.ty)?)?
            }
            (Entity::VariableVector(pointer), _) => {
                self.on_entry(id, |this| this.variable_vector(pointer, this.context.ty(inst.ty)?))?
            }
            (Entity::SampledImage, _) => self.spirv_call(inst, self.context.ty(inst.ty)?)?,
            _ => bail!("%{id} is not a value that can be used here"),
        };
        Ok(Operand { declared, ..operand })
    }

    #[inline]
    pub fn operand_at(&mut self, inst: Instruction, position: usize) -> Result<Operand> {
        self.operand(inst.word(position)?)
    }

    /// The first operands of `inst`.
    #[inline]
    pub fn operands<const N: usize>(&mut self, inst: Instruction) -> Result<[Operand; N]> {
        let mut operands = [Operand::new(Value::arg(0), TypeId::VOID); N];
        for (position, operand) in operands.iter_mut().enumerate() {
            *operand = self.operand_at(inst, position)?;
        }
        Ok(operands)
    }

    /// Computes `id` once, on entry.
    fn on_entry(&mut self, id: Id, compute: impl FnOnce(&mut Self) -> Result<Operand>) -> Result<Operand> {
        if let Some(&known) = self.hoisted.get(&id) {
            return Ok(known);
        }
        let operand = self.hoisting(compute)?;
        self.hoisted.insert(id, operand);
        Ok(operand)
    }

    /// Puts what `lower` emits at the start of the entry block.
    pub fn hoisting<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let before = mem::replace(&mut self.is_hoisting, true);
        let result = lower(self);
        self.is_hoisting = before;
        result
    }

    /// Gives constants for those operations of `lower` whose operands are constant.
    pub fn folding<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let before = mem::replace(&mut self.is_folding, true);
        let result = lower(self);
        self.is_folding = before;
        result
    }
}
