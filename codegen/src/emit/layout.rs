//! The results that are written in another place than a plain variable of their own, to save a move.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::mir::{Alu, Class, Op, Reg, Shape, Src, Ty};
use crate::out_of_ssa::Allocated;

/// Where a `Gather` puts its source with this index: the byte, and the elements from one lane to the next.
pub(super) fn slot(shape: Shape, ty: Ty, index: usize, lanes: u32) -> (u32, u32) {
    let (index, sharing) = (index as u32, shape.ty.bytes() / ty.bytes());
    let offset = index / sharing * shape.component_bytes(lanes) + index % sharing * ty.bytes();
    (offset, if shape.class == Class::Varying { sharing } else { 1 })
}

#[derive(Default)]
pub(super) struct Layout {
    /// The results that only a `Gather` of their block uses. They are written straight into its slot.
    placed: FxHashMap<Reg, (Reg, (u32, u32))>,
    /// The dwords that are written as the low halves of qwords. An instruction on qwords takes no other dwords.
    spread: FxHashSet<Reg>,
}

impl Layout {
    pub fn new(code: &Allocated) -> Self {
        let (function, mut layout) = (&code.function, Self::default());
        let (counts, mut is_alone) = (function.use_counts(), vec![true; function.shapes.len()]);
        for phi in function.blocks.iter().flat_map(|block| &block.phis) {
            phi.sources.iter().chain([&phi.dst]).for_each(|&reg| is_alone[reg] = false);
        }
        let (mut is_spreadable, mut is_widened) = (vec![false; counts.len()], vec![false; counts.len()]);
        for block in &function.blocks {
            let mut computed = FxHashSet::default();
            for inst in &block.insts {
                let Some(dst) = inst.dst.filter(|&dst| is_alone[dst]) else { continue };
                let shape = function.shapes[dst];
                let is_simple = matches!(
                    inst.op,
                    Op::Alu(Alu::Add | Alu::Add3 | Alu::Shl | Alu::Shr | Alu::Asr | Alu::And | Alu::Or)
                ) || inst.op == Op::Alu(Alu::Mov) && inst.srcs[0].ty() == Ty::Uw;
                is_spreadable[dst] =
                    is_simple && shape.class == Class::Varying && matches!(shape.ty, Ty::D | Ty::Ud);
                if inst.op.is_pure()
                    && counts[dst] == 1
                    && !matches!(inst.op, Op::Alu(Alu::Divm | Alu::Sqrtm))
                {
                    computed.insert(dst);
                }
                for (index, src) in inst.srcs.iter().enumerate().filter(|_| inst.op == Op::Gather) {
                    let is_whole = |&reg: &Reg| {
                        let own = function.shapes[reg];
                        let fills = own.ty.bytes() == src.ty().bytes()
                            && (own.class == Class::Uniform || own.ty.bytes() == shape.ty.bytes());
                        own.class == shape.class && fills && function.component(reg, 0).cast(src.ty()) == *src
                    };
                    if let Some(reg) = src.reg().filter(|reg| computed.contains(reg) && is_whole(reg)) {
                        layout.placed.insert(reg, (dst, slot(shape, src.ty(), index, function.lanes)));
                    }
                }
            }
        }
        for inst in function.blocks.iter().flat_map(|block| &block.insts) {
            let makes_qword = inst.dst.is_some_and(|dst| function.shapes[dst].ty.bytes() == 8);
            for view in inst.srcs.iter().filter_map(|&src| Src::view(src)) {
                is_spreadable[view.reg] &=
                    inst.op.is_pure() && view.stride == 1 && matches!(view.ty, Ty::D | Ty::Ud);
                is_widened[view.reg] |= makes_qword;
            }
        }
        layout.spread = (0..counts.len()).filter(|&reg| is_spreadable[reg] && is_widened[reg]).collect();
        layout
    }

    pub fn is_placed(&self, reg: Reg) -> bool {
        self.placed.contains_key(&reg)
    }

    pub fn is_spread(&self, reg: Reg) -> bool {
        self.spread.contains(&reg)
    }

    /// The register that a result is written to, the byte in it, and the elements from one lane to the next.
    pub fn target(&self, reg: Reg) -> (Reg, (u32, u32)) {
        self.placed.get(&reg).copied().unwrap_or((reg, (0, 1 + u32::from(self.is_spread(reg)))))
    }
}
