//! Machine operations on virtual registers, in SSA form, with blocks in the order that they are emitted.
//!
//! A varying register holds each component for all lanes before the next, and is written under the mask of the
//! active lanes. Every other register is one for the whole subgroup, and is written whatever the mask.

mod builder;
mod operand;

use std::ops::Range;

use attrium_attributes::payload::Field;
use attrium_ir::cfg::{Cfg, Dominators};
use attrium_ir::{BlockId, EntityRef};
use smallvec::SmallVec;

use crate::error::Place;

pub use builder::Builder;
pub use operand::{Src, Ty, View};

/// The size of a hardware register.
pub const GRF_BYTES: u32 = 64;

/// A virtual register of one function.
pub type Reg = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Uniform,
    Varying,
    /// A predicate. It is used only in the block that sets it. A uniform one has all its bits alike.
    Flag {
        is_uniform: bool,
    },
    Payload,
}

impl Class {
    pub fn of(is_uniform: bool) -> Self {
        if is_uniform { Self::Uniform } else { Self::Varying }
    }

    pub fn is_uniform(self) -> bool {
        !matches!(self, Self::Varying | Self::Flag { is_uniform: false })
    }
}

/// What a register holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub class: Class,
    pub ty: Ty,
    pub components: u32,
}

impl Shape {
    pub const PAYLOAD: Self = Self { class: Class::Payload, ty: Ty::D, components: GRF_BYTES / 4 };

    pub fn scalar(class: Class, ty: Ty) -> Self {
        Self { class, ty, components: 1 }
    }

    pub fn component_bytes(self, lanes: u32) -> u32 {
        self.ty.bytes() * if self.class == Class::Varying { lanes } else { 1 }
    }

    pub fn bytes(self, lanes: u32) -> u32 {
        self.component_bytes(lanes) * self.components
    }
}

/// A variable that all the functions of a kernel share. It is outside SSA form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Fixed {
    LocalId(usize),
    Argument(usize),
    GlobalOffset,
    LocalSize,
    EnqueuedLocalSize,
    GlobalSize,
    GroupCount,
    WorkDim,
    Private,
    Globals,
    Printf,
    Strings,
    Lane,
    /// A private array that is indexed at run time.
    Array(usize),
    /// One that vISA declares itself.
    Predefined(&'static str),
    /// For a subroutine, one part of its arguments and its result.
    Passed(usize, usize),
}

/// An arithmetic instruction of vISA.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[rustfmt::skip]
pub enum Alu {
    Mov, MovSat, Add, Add3, Mul, Mulh, Mad, Min, Max, And, Or, Xor, Not, Shl, Shr, Asr, Rol, Lzd, Fbl, Cbit, Bfrev,
    Div, Divm, Inv, Sqrt, Sqrtm, Rsqrt, Exp, Log, Sin, Cos, Rndd, Rndu, Rnde, Rndz,
}

/// A rounding mode, by its number in the control register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Rounding {
    #[default]
    Nearest,
    Up,
    Down,
    Zero,
}

/// A comparison. Only `Ne` holds of a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[rustfmt::skip]
pub enum Relation { Eq, Ne, Lt, Le, Gt, Ge }

/// Whose addresses a message has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Addressing {
    Lanes,
    Scalar,
    /// One address, and consecutive data.
    Block,
    /// The same for dwords that are not aligned, each of which gets a channel.
    Unaligned,
}

/// A message to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Message {
    pub is_local: bool,
    pub addressing: Addressing,
    /// The size of a unit. One of less than four bytes has a dword to itself in the register.
    pub bytes: u32,
    pub count: u32,
    pub is_volatile: bool,
}

/// An operation, with its sources in brackets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Alu(Alu),
    /// The same in another rounding mode than to nearest.
    Rounded(Alu, Rounding),
    /// Any function of the bits of three sources, by its truth table.
    Logic(u8),
    Compare(Relation),
    /// `[flag, then, else]`
    Select,
    /// A move that stays where it is.
    Assign,
    /// A move into a fixed variable.
    Pass,
    /// Lays its sources out one after another. Narrow ones share a component.
    Gather,
    Undefined,
    /// Reads a variable, before SSA form is built.
    Get(usize),
    /// Writes a variable, before SSA form is built.
    Put(usize),
    /// `[address]`
    Load(Message),
    /// `[address, first component]` loads into an array.
    LoadCells(Message),
    /// `[address, data]`
    Store(Message),
    /// `[address, operand*]`
    Atomic(&'static str, Message),
    /// A fence or a barrier, as it is spelled.
    Synchronise(&'static str),
    /// The active lanes, as bits.
    ActiveLanes,
    /// `[value, the byte of it to read]`
    Shuffle,
    /// `[first component, a uniform byte]`: the component that starts so much later.
    ReadCell,
    /// `[component, value, where?]` writes into an array: so many uniform bytes later, or where a flag is set.
    WriteCell,
    /// `[value, identity]`
    Reduce(Alu),
    /// `[value, identity]`
    Scan {
        alu: Alu,
        is_exclusive: bool,
    },
    /// `[accumulator, b, a]`, with the precisions of b and a.
    Dpas {
        precisions: [&'static str; 2],
        rows: u32,
    },
    /// Calls the subroutine with this index.
    Call(usize),
    /// What stands between this and its `Leave` is emitted as a subroutine, for this one call.
    Enter,
    Leave,
    /// `[field*]`
    Create,
    /// `[payload]`
    Copy,
    /// `[payload, value]`
    Update {
        field: Field,
        adds: bool,
    },
    /// `[payload]`
    Extract(Field),
    /// `[payload, data?]`, with the registers that it sends and receives.
    Block2d {
        descriptor: u32,
        sent: u32,
        received: u32,
    },
}

impl Op {
    /// Whether the result depends on the sources alone.
    pub fn is_pure(self) -> bool {
        matches!(self, Self::Alu(_) | Self::Rounded(..) | Self::Logic(_) | Self::Compare(_) | Self::Select)
    }

    /// Whether it is needed even if nothing uses its result.
    pub fn has_effect(self) -> bool {
        matches!(
            self,
            Self::Pass
                | Self::WriteCell
                | Self::LoadCells(_)
                | Self::Load(Message { is_volatile: true, .. })
                | Self::Store(_)
                | Self::Atomic(..)
                | Self::Synchronise(_)
                | Self::Call(_)
                | Self::Enter
                | Self::Leave
                | Self::Block2d { received: 0, .. }
        )
    }
}

#[derive(Clone, Debug)]
pub struct Inst {
    pub op: Op,
    pub dst: Option<Reg>,
    pub srcs: SmallVec<[Src; 3]>,
    pub place: Place,
}

impl Inst {
    pub fn uses(&self) -> impl Iterator<Item = Reg> {
        self.srcs.iter().filter_map(|src| src.reg())
    }

    /// The payload whose other fields the result has.
    pub fn carried(&self) -> Option<Reg> {
        matches!(self.op, Op::Copy | Op::Update { .. }).then(|| self.srcs[0].reg()).flatten()
    }

    /// The registers that it may still read after it has begun to write its result.
    pub fn late_uses(&self) -> impl Iterator<Item = Reg> {
        let first = match self.op {
            Op::Gather => 0,
            Op::Dpas { .. } => 1,
            _ => self.srcs.len(),
        };
        self.srcs[first..].iter().filter_map(|src| src.reg())
    }
}

#[derive(Clone, Debug)]
pub struct Phi {
    pub dst: Reg,
    /// One for each predecessor.
    pub sources: Vec<Reg>,
}

#[derive(Clone, Copy, Debug, Default)]
pub enum Exit {
    Goto(usize),
    /// By a flag, to two blocks that have no other predecessor.
    Branch(Src, [usize; 2]),
    #[default]
    Return,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub predecessors: Vec<usize>,
    pub phis: Vec<Phi>,
    pub insts: Vec<Inst>,
    pub exit: Exit,
    /// The innermost loop around it.
    pub within: Option<usize>,
}

impl Block {
    pub fn successors(&self) -> &[usize] {
        match &self.exit {
            Exit::Goto(target) => std::slice::from_ref(target),
            Exit::Branch(_, targets) => targets,
            Exit::Return => &[],
        }
    }

    pub fn flag(&self) -> Option<Reg> {
        if let Exit::Branch(flag, _) = self.exit { flag.reg() } else { None }
    }
}

/// A loop. It is entered from the block before it, and repeated from its last.
#[derive(Clone, Debug)]
pub struct Loop {
    pub blocks: Range<usize>,
    pub parent: Option<usize>,
}

/// A kernel or a subroutine. Its last block is the one that returns.
#[derive(Clone, Debug, Default)]
pub struct Function {
    /// The lanes of a subgroup.
    pub lanes: u32,
    pub shapes: Vec<Shape>,
    pub fixed: Vec<Option<Fixed>>,
    pub blocks: Vec<Block>,
    pub loops: Vec<Loop>,
}

impl Function {
    /// A block that no earlier one leads to counts as an entry, since its code is emitted all the same.
    pub fn dominators(&self) -> Dominators {
        let is_entry = |&block: &usize| self.blocks[block].predecessors.iter().all(|&from| from >= block);
        Dominators::new(&Cfg::of_graph(self.blocks.len(), |block| {
            let candidates = if block == BlockId::ENTRY { 1..self.blocks.len() } else { 0..0 };
            self.blocks[block.index()]
                .successors()
                .iter()
                .copied()
                .chain(candidates.filter(is_entry))
                .map(BlockId::new)
        }))
    }

    pub fn new_reg(&mut self, shape: Shape) -> Reg {
        self.shapes.push(shape);
        self.fixed.push(None);
        self.shapes.len() - 1
    }

    /// One component of a register.
    pub fn component(&self, reg: Reg, index: u32) -> Src {
        let shape = self.shapes[reg];
        let (offset, stride) =
            (index * shape.component_bytes(self.lanes), u32::from(!shape.class.is_uniform()));
        Src::View(View { reg, offset, stride, ty: shape.ty, is_negated: false, is_absolute: false })
    }

    /// The loops around a block, from the innermost.
    pub fn loops_around(&self, block: usize) -> impl Iterator<Item = &Loop> {
        let innermost = self.blocks[block].within.map(|index| &self.loops[index]);
        std::iter::successors(innermost, |inner| inner.parent.map(|index| &self.loops[index]))
    }

    /// The block that defines each register; the first for a fixed one.
    pub fn homes(&self) -> Vec<usize> {
        let mut homes = vec![0; self.shapes.len()];
        for (index, block) in self.blocks.iter().enumerate() {
            let defined =
                block.phis.iter().map(|phi| phi.dst).chain(block.insts.iter().filter_map(|inst| inst.dst));
            defined.for_each(|reg| homes[reg] = index);
        }
        homes
    }

    /// How often each register is used.
    pub fn use_counts(&self) -> Vec<u32> {
        let mut counts = vec![0; self.shapes.len()];
        for block in &self.blocks {
            let in_phis = block.phis.iter().flat_map(|phi| phi.sources.iter().copied());
            in_phis
                .chain(block.insts.iter().flat_map(Inst::uses))
                .chain(block.flag())
                .for_each(|reg| counts[reg] += 1);
        }
        counts
    }

    /// Replaces the register in every use.
    pub fn rename(&mut self, mut new: impl FnMut(Reg) -> Reg) {
        for block in &mut self.blocks {
            block.phis.iter_mut().flat_map(|phi| &mut phi.sources).for_each(|reg| *reg = new(*reg));
            let flag = if let Exit::Branch(flag, _) = &mut block.exit { Some(flag) } else { None };
            for src in block.insts.iter_mut().flat_map(|inst| &mut inst.srcs).chain(flag) {
                src.rename(&mut new);
            }
        }
    }
}
