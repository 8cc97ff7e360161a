//! Constants, and specialisation constants, which become ordinary ones.

use attrium_frontend::limits::MAX_CONSTANT_DEPTH;
use attrium_ir::{ConstantKind, InlineAsm, Type, TypeId, Value};
use rspirv::spirv::{Decoration, Op};

use super::binary::{Id, Instruction, split_text};
use super::context::{Context, Entity, Extent};
use super::fault::{Fault, Result};
use super::lower::Lowering;
use crate::opencl::opaque;

/// How deep the constants that functions compute may nest. Lowering one recurses.
const MAX_DEFERRED_DEPTH: u32 = 32;

/// How many more elements than the module has words a constant may have when it is spelled out.
const MAX_EXPANSION: u64 = 1 << 24;

impl<'b> Context<'b> {
    /// A value that is given for no constant is a mistake.
    pub(super) fn check_spec_constants(&self) -> Result {
        for given in &self.options.spec_constants {
            let mut all = (0..self.binary.instruction_count()).map(|index| self.binary.instruction(index));
            let is_used =
                all.any(|inst| self.notes.word(inst, Decoration::SpecId).ok() == Some(Some(given.id)));
            ensure!(is_used, "no specialisation constant has the id {}", given.id);
        }
        Ok(())
    }

    pub(super) fn declare_constant(&mut self, inst: Instruction<'b>) -> Result<Entity> {
        ensure!(inst.ty != 0, "this instruction cannot stand outside a function");
        let (ty, pools) = (self.result_type(inst.ty)?, self.pools());
        if inst.op == Op::AsmINTEL {
            return Ok(Entity::Value(self.assembly(inst)?, TypeId::PTR));
        }
        ensure!(ty != TypeId::VOID, "a constant cannot be void");
        let value = match inst.op {
            Op::Undef => pools.intern_constant(ty, ConstantKind::Undef),
            Op::ConstantNull => self.zero(ty),
            Op::ConstantTrue | Op::SpecConstantTrue => self.scalar(inst, ty, &[1])?,
            Op::ConstantFalse | Op::SpecConstantFalse => self.scalar(inst, ty, &[0])?,
            Op::Constant | Op::SpecConstant => self.scalar(inst, ty, inst.operands)?,
            Op::ConstantComposite
            | Op::SpecConstantComposite
            | Op::ConstantCompositeReplicateEXT
            | Op::SpecConstantCompositeReplicateEXT
            | Op::SpecConstantOp
            | Op::ConstantSampler
            | Op::ConstantPipeStorage
            | Op::ConstantFunctionPointerINTEL => return self.computed(inst),
            _ => bail!("this instruction cannot stand outside a function"),
        };
        Ok(Entity::Value(value, ty))
    }

    /// The null value of `ty`. An image has none.
    pub fn zero(&self, ty: TypeId) -> Value {
        match opaque::target_parts(self.pools(), ty) {
            Some(("Image", ..)) => self.pools().intern_constant(ty, ConstantKind::Undef),
            _ => self.pools().zero(ty),
        }
    }

    fn scalar(&self, inst: Instruction, ty: TypeId, default: &[u32]) -> Result<Value> {
        let id = self.notes.word(inst, Decoration::SpecId)?;
        let Some(given) = self.options.spec_constants.iter().rfind(|given| Some(given.id) == id) else {
            return self.literal(ty, default);
        };
        let width = self.scalar_bits(ty)?;
        // OpenCL sets a Boolean through a byte.
        if (width, given.width) == (1, 8) {
            return self.literal(ty, &[u32::from(given.bits != 0)]);
        }
        ensure!(width == given.width, "it has {width} bits, but the value given for it has {}", given.width);
        self.literal(ty, &[given.bits as u32, (given.bits >> 32) as u32][..width.div_ceil(32) as usize])
    }

    /// The number of type `ty` that has these words, the lowest first.
    pub fn literal(&self, ty: TypeId, words: &[u32]) -> Result<Value> {
        let (pools, bits) = (self.pools(), self.scalar_bits(ty)?);
        ensure!(words.len() == bits.div_ceil(32) as usize, "the literal does not have {bits} bits");
        let join = |pair: &[u32]| pair.iter().rev().fold(0, |all, &word| all << 32 | u64::from(word));
        let top_mask = u64::MAX >> (63 - (bits - 1) % 64);
        Ok(match pools.ty(ty) {
            Type::Int(..=64) => pools.int(ty, join(words) as i64),
            Type::Int(_) => {
                let mut wide: Vec<u64> = words.chunks(2).map(join).collect();
                wide.last_mut().into_iter().for_each(|top| *top &= top_mask);
                pools.intern_constant(ty, ConstantKind::WideInt(&wide))
            }
            Type::Float(_) => pools.intern_constant(ty, ConstantKind::Float((join(words) & top_mask).into())),
            _ => bail!("a literal is a scalar, not a {}", self.spell(ty)),
        })
    }

    fn assembly(&self, inst: Instruction) -> Result<Value> {
        let pools = self.pools();
        let function_type = self.ty(self.binary.definition_by(inst.word(0)?, Op::TypeFunction)?.id)?;
        let (text, rest) = split_text(inst.rest(2))?;
        let assembly = InlineAsm {
            function_type,
            text: pools.intern_symbol(text),
            constraints: pools.intern_symbol(split_text(rest)?.0),
            side_effects: self.notes.has(inst, Decoration::SideEffectsINTEL),
            align_stack: false,
            intel_dialect: false,
            can_unwind: false,
        };
        Ok(pools.intern_constant(TypeId::PTR, ConstantKind::InlineAsm(assembly)))
    }

    /// Lowers `inst` as a function would, and keeps the result if that took no instruction.
    fn computed(&mut self, inst: Instruction<'b>) -> Result<Entity> {
        let (entity, budget) = Lowering::constant(self, inst)?;
        self.budget = budget;
        match entity {
            Entity::Value(value, _) => {
                let Extent { depth, elements } = self.extent(value);
                ensure!(depth < MAX_CONSTANT_DEPTH, "constants nest more than {MAX_CONSTANT_DEPTH} deep");
                let limit = self.binary.word_count() as u64 + MAX_EXPANSION;
                ensure!(elements <= limit, "this constant has more than {limit} elements");
            }
            Entity::Deferred(depth) => {
                ensure!(depth <= MAX_DEFERRED_DEPTH, "constants that need instructions nest too deep");
            }
            _ => {}
        }
        Ok(entity)
    }

    /// Recurses only through the levels that one instruction has added.
    fn extent(&mut self, value: Value) -> Extent {
        let Some(kind) = self.pools().constant_kind(value) else { return Extent::default() };
        if let ConstantKind::Data(bytes) = kind {
            return Extent { depth: 1, elements: bytes.len() as u64 };
        }
        if kind.operands().is_empty() {
            return Extent::default();
        }
        if let Some(&known) = self.extents.get(&value) {
            return known;
        }
        let parts = kind.operands().to_vec();
        let extent = parts.into_iter().fold(Extent::default(), |all, part| {
            let part = self.extent(part);
            let elements = all.elements.saturating_add(part.elements).saturating_add(1);
            Extent { depth: all.depth.max(part.depth + 1), elements }
        });
        self.extents.insert(value, extent);
        extent
    }

    /// The constant `id`, which must be one that IR can spell.
    pub fn constant(&self, id: Id) -> Result<Value> {
        match self.entity(id)? {
            Entity::Value(value, _) => Ok(value),
            _ => Err(Fault::new(format!("%{id} is not a constant that IR can express"))),
        }
    }
}
