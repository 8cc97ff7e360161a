//! Turns the constant expressions that LLVM no longer has into instructions, where they are used.
//!
//! One that feeds a phi is computed in a new block on that edge, a detour. The branch has been read by
//! then, so such a body is read twice. Detours come last: the other blocks keep the numbers that block
//! addresses give them.

use std::collections::{BTreeMap, BTreeSet};

use attrium_ir::{
    BinaryOp, BlockId, Body, BodyBuilder, CastOp, ConstantKind, EntityRef, Flags, Inst, InstId, Module, Op,
    Type, TypeId, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::tables::Slot;
use crate::bitcode::fault::{Result, fault};

/// Whether LLVM 22 has constant expressions with this operation.
pub fn is_constant_op(op: Op) -> bool {
    use CastOp::{AddrSpaceCast, BitCast, IntToPtr, PtrToAddr, PtrToInt, Trunc};
    matches!(
        op,
        Op::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Xor)
            | Op::Cast(Trunc | PtrToInt | PtrToAddr | IntToPtr | BitCast | AddrSpaceCast)
            | Op::Gep(_)
            | Op::ExtractElement
            | Op::InsertElement
            | Op::ShuffleVector
    )
}

struct Detour {
    block: BlockId,
    /// The operands of phis that come this way.
    operands: Vec<(InstId, usize)>,
}

/// The expansions of one body.
#[derive(Default)]
pub struct Expansions {
    /// How many more steps they may take: many uses of one large expression could fill the memory.
    budget: usize,
    /// What was made, each with the stem of its name.
    made: Vec<(Value, &'static str)>,
    /// The edges that need a detour, as found by the first reading.
    wanted: BTreeSet<(BlockId, BlockId)>,
    /// Their detours, in the second.
    detours: BTreeMap<(BlockId, BlockId), Detour>,
    /// What the parts of the current expression became.
    done: FxHashMap<Value, Value>,
}

impl Expansions {
    /// For a body whose block has this many bits.
    pub fn new(bits: usize) -> Self {
        Self { budget: bits + 4096, ..Self::default() }
    }

    /// The expansions for a second reading, if the first, which made `blocks` blocks, calls for one.
    pub fn with_detours(&self, bits: usize, blocks: usize) -> Option<Self> {
        let detour = |index| Detour { block: BlockId::new(index), operands: Vec::new() };
        let detours = self.wanted.iter().copied().zip((blocks..).map(detour));
        (!self.wanted.is_empty()).then(|| Self { detours: detours.collect(), ..Self::new(bits) })
    }

    /// Adds to the `operands` of the next instruction, a phi, a value that comes `from` a block.
    #[inline]
    pub fn add_incoming(
        &mut self,
        slot: Slot,
        from: BlockId,
        builder: &BodyBuilder,
        operands: &mut Vec<Value>,
    ) {
        let (edge, phi) = ((from, builder.current_block()), builder.next_inst());
        match self.detours.get_mut(&edge) {
            // The cases of a switch that shared the edge now share the detour, which leaves it once.
            Some(detour) if detour.operands.last().is_some_and(|last| last.0 == phi) => {}
            Some(detour) => {
                detour.operands.push((phi, operands.len()));
                operands.extend([slot.value, detour.block.into()]);
            }
            None => {
                self.wanted.extend(slot.needs_code.then_some(edge));
                operands.extend([slot.value, from.into()]);
            }
        }
    }

    /// Where a branch `from` one block `to` another really goes.
    #[inline]
    pub fn destination(&self, from: BlockId, to: BlockId) -> BlockId {
        self.detours.get(&(from, to)).map_or(to, |detour| detour.block)
    }

    /// Appends the instructions that compute `constant`.
    #[cold]
    pub fn expand(&mut self, constant: Value, builder: &mut BodyBuilder, module: &Module) -> Result<Value> {
        self.done = FxHashMap::default();
        self.part(constant, builder, module)
    }

    fn spend(&mut self) -> Result<()> {
        let left = self.budget.checked_sub(1);
        self.budget =
            left.ok_or_else(|| fault!("old constant expressions would need too many instructions"))?;
        Ok(())
    }

    fn part(&mut self, value: Value, builder: &mut BodyBuilder, module: &Module) -> Result<Value> {
        self.spend()?;
        let pools = &module.pools;
        let Some(constant) = value.as_const().map(|id| pools.constant(id)) else { return Ok(value) };
        if let Some(&done) = self.done.get(&value) {
            return Ok(done);
        }
        let (ty, parts) = (constant.ty, constant.kind.operands());
        let operands: Vec<Value> =
            parts.iter().map(|&part| self.part(part, builder, module)).collect::<Result<_>>()?;
        let result = match constant.kind {
            ConstantKind::Expr(expr) if operands != parts || !is_constant_op(expr.op) => {
                let id = builder.push(Inst { op: expr.op, ty, flags: expr.flags }, &operands);
                self.made.push((id.into(), "constexpr"));
                id.into()
            }
            _ if operands == parts => value,
            _ => {
                let len = if let Type::Vector { len, .. } = *pools.ty(ty) { Some(len) } else { None };
                let mut whole = pools.intern_constant(ty, ConstantKind::Poison);
                // A splat has one operand for all its elements.
                for (index, &element) in
                    (0..len.unwrap_or(operands.len() as u32)).zip(operands.iter().cycle())
                {
                    self.spend()?;
                    let (op, index) = match len {
                        Some(_) => (Op::InsertElement, pools.int(TypeId::I32, index.into())),
                        None => (Op::InsertValue, Value::index(index)),
                    };
                    whole =
                        builder.push(Inst { op, ty, flags: Flags::empty() }, &[whole, element, index]).into();
                    self.made.push((whole, "constexpr.ins"));
                }
                whole
            }
        };
        self.done.insert(value, result);
        Ok(result)
    }

    /// Adds the detours, names what was made and finishes the body.
    pub fn finish(&mut self, builder: &mut BodyBuilder, module: &Module) -> Result<Body> {
        let mut computed = Vec::new();
        for ((_, to), detour) in std::mem::take(&mut self.detours) {
            self.made.push((detour.block.into(), "phi.constexpr"));
            self.done = FxHashMap::default();
            for (phi, operand) in detour.operands {
                let value = builder.body().operands(phi)[operand];
                computed.push((phi, operand, self.part(value, builder, module)?));
            }
            builder.push(Inst { op: Op::Br, ty: TypeId::VOID, flags: Flags::empty() }, &[to.into()]);
        }
        if !self.made.is_empty() {
            self.name(builder);
        }
        let mut body = builder.finish();
        computed.into_iter().for_each(|(phi, operand, value)| body.operands_mut(phi)[operand] = value);
        Ok(body)
    }

    /// Names make sure that the values which go by numbers keep theirs.
    fn name(&self, builder: &mut BodyBuilder) {
        let mut taken: FxHashSet<Vec<u8>> = builder.body().names().map(|(_, name)| name.to_vec()).collect();
        let mut suffix = 0;
        for &(value, stem) in &self.made {
            let mut name = stem.to_owned();
            while !taken.insert(name.clone().into_bytes()) {
                suffix += 1;
                name = format!("{stem}{suffix}");
            }
            builder.set_name(value, name.as_bytes());
        }
    }
}
