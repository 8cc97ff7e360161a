//! Turns the constant expressions that LLVM no longer has into instructions, where they are used.
//!
//! One that feeds a phi is computed in a new block on that edge. Such blocks come last, so that the others
//! keep the numbers that block addresses give them.

use std::collections::BTreeMap;

use attrium_ir::{
    BinaryOp, BlockId, Body, BodyBuilder, CastOp, ConstantKind, Flags, Inst, InstId, Module, Op, Type,
    TypeId, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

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

/// The expansions of one body.
#[derive(Default)]
pub struct Expansions {
    /// How many more steps they may take: many uses of one large expression could fill the memory.
    budget: usize,
    /// What was made, each with the stem of its name.
    made: Vec<(Value, &'static str)>,
    /// For each edge, the operands of phis that wait for it.
    edges: BTreeMap<(BlockId, BlockId), Vec<(InstId, usize)>>,
    /// What the parts of the current expression became.
    done: FxHashMap<Value, Value>,
}

impl Expansions {
    /// For a body whose block has this many bits.
    pub fn new(bits: usize) -> Self {
        Self { budget: bits + 4096, ..Self::default() }
    }

    /// Notes that this operand of the next instruction, a phi, needs code on the edge that comes `from` a block.
    pub fn defer(&mut self, from: BlockId, builder: &BodyBuilder, operand: usize) {
        self.edges.entry((from, builder.current_block())).or_default().push((builder.next_inst(), operand));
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

    /// Adds the blocks on edges, names what was made and finishes the body.
    pub fn finish(&mut self, builder: &mut BodyBuilder, module: &Module) -> Result<Body> {
        let (mut computed, mut detours) = (Vec::new(), FxHashMap::default());
        for ((from, to), waiting) in std::mem::take(&mut self.edges) {
            let block = builder.current_block();
            self.made.push((block.into(), "phi.constexpr"));
            self.done = FxHashMap::default();
            for (phi, operand) in waiting {
                computed.push((
                    phi,
                    operand,
                    self.part(builder.body().operands(phi)[operand], builder, module)?,
                ));
            }
            builder.push(Inst { op: Op::Br, ty: TypeId::VOID, flags: Flags::empty() }, &[to.into()]);
            detours.insert((from, to), block);
        }
        if !self.made.is_empty() {
            self.name(builder);
        }
        let mut body = builder.finish();
        computed.into_iter().for_each(|(phi, operand, value)| body.operands_mut(phi)[operand] = value);
        for block in body.blocks().take_while(|_| !detours.is_empty()) {
            for inst in body.block_insts(block) {
                let op = body[inst].op;
                for operand in
                    body.operands_mut(inst).iter_mut().filter(|_| op == Op::Phi || op.is_terminator())
                {
                    let edge = operand
                        .as_block()
                        .map(|other| if op == Op::Phi { (other, block) } else { (block, other) });
                    *operand =
                        edge.and_then(|edge| detours.get(&edge)).map_or(*operand, |&detour| detour.into());
                }
            }
        }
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
