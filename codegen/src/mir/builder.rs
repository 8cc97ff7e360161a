//! Builds a function from front to back. A result is uniform if all its sources are.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{
    Alu, Block, Class, Exit, Fixed, Function, GRF_BYTES, Inst, Loop, Op, Reg, Relation, Rounding, Shape, Src,
    Ty, View,
};
use crate::error::{Place, Result};

pub struct Builder {
    pub function: Function,
    /// What the next instruction is made for.
    pub place: Place,
    /// Whether the last work-group in a dimension may be smaller than the others.
    pub has_partial_groups: bool,
    /// How many instructions have been made.
    pub size: usize,
    /// For each label, its block once that has begun.
    labels: Vec<usize>,
    open_loop: Option<usize>,
    variables: Vec<Shape>,
    fixed: FxHashMap<Fixed, Reg>,
    /// The flags of this block's booleans.
    flags: FxHashMap<Src, Src>,
    /// What this block has put into variables, before it was copied there.
    pub latest: FxHashMap<usize, Src>,
    /// The registers in which this block has laid values side by side.
    pub gathered: FxHashMap<Vec<Src>, Src>,
    /// How the instruction that is being lowered rounds.
    pub rounding: Rounding,
    /// For a 64-bit value: its low half, and whether it is that, extended as its type says.
    pub halves: FxHashMap<Src, (Src, bool)>,
    /// For a 64-bit value whose low half is zero: its high half.
    pub tops: FxHashMap<Src, Src>,
}

/// The value of type `ty` that `pieces` were taken from, if they are all of it and in order.
fn whole_of(pieces: &[Src], ty: Ty) -> Option<Src> {
    let first = pieces[0].view().filter(|first| {
        first.offset % ty.bytes() == 0 && pieces.len() as u32 * first.ty.bytes() == ty.bytes()
    })?;
    let whole = Src::View(View { ty, stride: first.stride * first.ty.bytes() / ty.bytes(), ..first });
    (0..).zip(pieces).all(|(index, piece)| whole.piece(index, piece.ty()) == *piece).then_some(whole)
}

impl Builder {
    pub fn new(place: Place, lanes: u32) -> Self {
        Self {
            function: Function { lanes, blocks: vec![Block::default()], ..Function::default() },
            place,
            has_partial_groups: false,
            size: 0,
            labels: Vec::new(),
            open_loop: None,
            variables: Vec::new(),
            fixed: FxHashMap::default(),
            flags: FxHashMap::default(),
            latest: FxHashMap::default(),
            gathered: FxHashMap::default(),
            rounding: Rounding::Nearest,
            halves: FxHashMap::default(),
            tops: FxHashMap::default(),
        }
    }

    /// The function, with its labels turned into blocks.
    pub fn finish(mut self) -> Function {
        let blocks = &mut self.function.blocks;
        for index in 0..blocks.len() {
            if let Exit::Goto(label) = &mut blocks[index].exit {
                *label = self.labels[*label];
            }
            blocks[index]
                .successors()
                .to_vec()
                .into_iter()
                .for_each(|next| blocks[next].predecessors.push(index));
        }
        self.function
    }

    pub fn lanes(&self) -> u32 {
        self.function.lanes
    }

    pub fn block(&self) -> usize {
        self.function.blocks.len() - 1
    }

    pub fn label(&mut self) -> usize {
        self.labels.push(0);
        self.labels.len() - 1
    }

    /// Starts the next block. The last one must have its exit.
    pub fn begin(&mut self, label: usize) {
        self.function.blocks.push(Block { within: self.open_loop, ..Block::default() });
        self.labels[label] = self.block();
        self.flags.clear();
        self.latest.clear();
        self.gathered.clear();
    }

    pub fn goto(&mut self, label: usize) {
        let block = self.block();
        self.function.blocks[block].exit = Exit::Goto(label);
    }

    /// Each edge gets a block, for the copies of its phis.
    pub fn branch(&mut self, flag: Src, targets: [usize; 2]) {
        let block = self.block();
        self.function.blocks[block].exit = Exit::Branch(flag, [block + 1, block + 2]);
        for target in targets {
            let edge = self.label();
            self.begin(edge);
            self.goto(target);
        }
    }

    /// Goes on in the header of a new loop.
    pub fn open_loop(&mut self, header: usize) {
        self.goto(header);
        let start = self.block() + 1;
        self.function.loops.push(Loop { blocks: start..start, parent: self.open_loop });
        self.open_loop = Some(self.function.loops.len() - 1);
        self.begin(header);
    }

    /// Ends the loop with the block `latch`, where lanes wait for each other before they go round again.
    pub fn close_loop(&mut self, latch: usize, header: usize) {
        self.begin(latch);
        self.goto(header);
        if let Some(index) = self.open_loop {
            self.function.loops[index].blocks.end = self.block() + 1;
            self.open_loop = self.function.loops[index].parent;
        }
    }

    /// Runs `arm` with true where the flag is set and with false elsewhere, and merges what it returns.
    pub fn either(
        &mut self,
        flag: Src,
        mut arm: impl FnMut(&mut Self, bool) -> Result<Vec<Src>>,
    ) -> Result<Vec<Src>> {
        let [yes, no, join] = [(); 3].map(|()| self.label());
        self.branch(flag, [yes, no]);
        let mut merged = Vec::new();
        for (label, is_set) in [(yes, true), (no, false)] {
            self.begin(label);
            for (index, part) in arm(self, is_set)?.into_iter().enumerate() {
                if is_set {
                    let class = Class::of(flag.is_uniform() && part.is_uniform());
                    merged.push((self.variable(Shape::scalar(class, part.ty().container())), part.ty()));
                }
                self.put(merged[index].0, part);
            }
            self.goto(join);
        }
        self.begin(join);
        Ok(merged.into_iter().map(|(variable, ty)| self.get(variable).cast(ty)).collect())
    }

    /// Calls `body` in a loop, with each integer from `start` on in steps of `step` that is below `end`.
    pub fn repeat(
        &mut self,
        [start, end, step]: [Src; 3],
        body: impl FnOnce(&mut Self, Src) -> Result<()>,
    ) -> Result<()> {
        let [header, work, latch, done] = [(); 4].map(|()| self.label());
        let counter = self.variable(Shape::scalar(Class::of(start.is_uniform()), start.ty()));
        self.put(counter, start);
        self.open_loop(header);
        let index = self.get(counter);
        let has_more = self.compare(Relation::Lt, index, end);
        self.branch(has_more, [work, done]);
        self.begin(work);
        body(self, index)?;
        let next = self.alu(Alu::Add, start.ty(), &[index, step]);
        self.put(counter, next);
        self.goto(latch);
        self.close_loop(latch, header);
        self.begin(done);
        Ok(())
    }

    pub fn push(&mut self, op: Op, dst: Option<Reg>, srcs: &[Src]) {
        let block = self.block();
        self.size += 1;
        self.function.blocks[block].insts.push(Inst { op, dst, srcs: srcs.into(), place: self.place });
    }

    /// An instruction with a new register for its result, of which this is the first component.
    pub fn make(&mut self, op: Op, shape: Shape, srcs: &[Src]) -> Src {
        let dst = self.function.new_reg(shape);
        self.push(op, Some(dst), srcs);
        self.function.component(dst, 0)
    }

    /// The components of the register that `first` starts.
    pub fn components(&self, first: Src, ty: Ty, count: usize) -> Vec<Src> {
        let Src::View(view) = first else { return vec![Src::Undefined(ty); count] };
        let stride = u32::from(!first.is_uniform());
        let step = ty.bytes() * if first.is_uniform() { 1 } else { self.lanes() };
        (0..count as u32)
            .map(|index| Src::View(View { offset: view.offset + index * step, stride, ty, ..view }))
            .collect()
    }

    fn lanewise(&mut self, op: Op, ty: Ty, srcs: &[Src]) -> Src {
        let class = Class::of(srcs.iter().all(|src| src.is_uniform()));
        let srcs = self.without_late_bytes(op, srcs);
        self.make(op, Shape::scalar(class, ty.container()), &srcs).cast(ty)
    }

    /// Only an instruction's first source may be a byte. The finalizer would take three moves to widen another.
    fn without_late_bytes(&mut self, op: Op, srcs: &[Src]) -> SmallVec<[Src; 3]> {
        let is_byte = |src: Src| src.ty().bytes() == 1 && !src.is_uniform();
        let (mut srcs, first) = (SmallVec::<[Src; 3]>::from_slice(srcs), usize::from(op == Op::Select));
        let commutes = matches!(op, Op::Alu(Alu::Add | Alu::Min | Alu::Max | Alu::And | Alu::Or | Alu::Xor));
        if commutes && is_byte(srcs[1]) && !is_byte(srcs[0]) && srcs[0].reg().is_some() {
            srcs.swap(0, 1);
        }
        for src in srcs.iter_mut().skip(first + 1).filter(|src| is_byte(**src)) {
            // A product with a word is one instruction.
            let bytes = if op == Op::Alu(Alu::Mul) { 2 } else { 4 };
            let is_signed = src.ty().is_signed() || src.view().is_some_and(|view| view.is_negated);
            *src = self.alu(Alu::Mov, Ty::int(bytes, is_signed), &[*src]);
        }
        srcs
    }

    pub fn alu(&mut self, alu: Alu, ty: Ty, srcs: &[Src]) -> Src {
        self.in_mode(alu, Rounding::Nearest, ty, srcs)
    }

    /// An operation of the program, which rounds as that asks.
    pub fn rounded(&mut self, alu: Alu, ty: Ty, srcs: &[Src]) -> Src {
        self.in_mode(alu, self.rounding, ty, srcs)
    }

    /// The hardware does not compute with `bfloat`, so that goes through `float`.
    pub fn in_mode(&mut self, alu: Alu, rounding: Rounding, ty: Ty, srcs: &[Src]) -> Src {
        let srcs: Vec<_> = srcs.iter().map(|&src| self.bfloat_as_float(src)).collect();
        if ty == Ty::BfBits {
            let is_single = alu == Alu::Mov && srcs[0].ty() == Ty::F;
            let single = if is_single { srcs[0] } else { self.in_mode(alu, rounding, Ty::F, &srcs) };
            return self.narrow_to_bfloat(single, rounding);
        }
        let op = if rounding == Rounding::Nearest { Op::Alu(alu) } else { Op::Rounded(alu, rounding) };
        self.lanewise(op, ty, &srcs)
    }

    /// The conversion takes no constant and no modifier, and rounds only to nearest.
    fn narrow_to_bfloat(&mut self, single: Src, rounding: Rounding) -> Src {
        let single = self.lanewise(Op::Assign, Ty::F, &[single]);
        let nearest = self.alu(Alu::Mov, Ty::Bf, &[single]).cast(Ty::BfBits);
        if rounding == Rounding::Nearest {
            return nearest;
        }
        let (bits, mut step) = (single.cast(Ty::Ud), Src::Imm(0, Ty::Ud));
        if rounding != Rounding::Zero {
            let is_negative = self.compare(Relation::Lt, bits.signed(true), Src::Imm(0, Ty::D));
            let grows = if rounding == Rounding::Down { is_negative } else { is_negative.negated() };
            step = self.select(grows, Src::Imm(0xffff, Ty::Ud), step);
        }
        let (moved, is_number) =
            (self.alu(Alu::Add, Ty::Ud, &[bits, step]), self.compare(Relation::Eq, single, single));
        self.select(is_number, moved.piece(1, Ty::BfBits), nearest)
    }

    /// Any other operand stays as it is.
    pub fn bfloat_as_float(&mut self, src: Src) -> Src {
        match src {
            _ if src.ty() != Ty::BfBits => src,
            Src::Undefined(_) => Src::Undefined(Ty::F),
            Src::Imm(bits, _) => Src::Imm(bits << 16, Ty::F),
            Src::View(view @ View { is_negated, is_absolute, .. }) => {
                let word = Src::View(View { ty: Ty::Uw, is_negated: false, is_absolute: false, ..view });
                let single = self.alu(Alu::Shl, Ty::Ud, &[word, Src::Imm(16, Ty::Ud)]).cast(Ty::F);
                let single = if is_absolute { single.absolute() } else { single };
                if is_negated { single.negated() } else { single }
            }
        }
    }

    pub fn select(&mut self, flag: Src, then: Src, otherwise: Src) -> Src {
        self.lanewise(Op::Select, then.ty(), &[flag, then, otherwise.cast(then.ty())])
    }

    fn flag_from(&mut self, op: Op, srcs: &[Src]) -> Src {
        let class = Class::Flag { is_uniform: srcs.iter().all(|src| src.is_uniform()) };
        let srcs = self.without_late_bytes(op, srcs);
        self.make(op, Shape::scalar(class, Ty::Uw), &srcs)
    }

    pub fn compare(&mut self, relation: Relation, left: Src, right: Src) -> Src {
        let srcs = [left, right].map(|side| self.bfloat_as_float(side));
        self.flag_from(Op::Compare(relation), &srcs)
    }

    /// `And`, `Or` or `Xor` of two flags.
    pub fn combine(&mut self, alu: Alu, flags: [Src; 2]) -> Src {
        let plain = flags.map(|flag| match flag.view() {
            Some(view) if view.is_negated => self.flag_from(Op::Alu(Alu::Not), &[flag.negated()]),
            _ => flag,
        });
        self.flag_from(Op::Alu(alu), &plain)
    }

    /// A flag as 0 or 1. That is dead code as long as all uses are in this block and want the flag.
    pub fn boolean(&mut self, flag: Src) -> Src {
        let value = self.select(flag, Src::int(1, Ty::D), Src::int(0, Ty::D));
        self.flags.insert(value, flag);
        value
    }

    pub fn known_flag(&self, boolean: Src) -> Option<Src> {
        self.flags.get(&boolean).copied()
    }

    pub fn flag(&mut self, boolean: Src) -> Src {
        self.known_flag(boolean)
            .unwrap_or_else(|| self.compare(Relation::Ne, boolean, Src::int(0, boolean.ty())))
    }

    pub fn fixed(&mut self, fixed: Fixed, shape: Shape) -> Src {
        let reg = *self.fixed.entry(fixed).or_insert_with(|| self.function.new_reg(shape));
        self.function.fixed[reg] = Some(fixed);
        self.function.component(reg, 0)
    }

    /// A copy that keeps what `src` is now, in each lane that is active now.
    pub fn assign(&mut self, class: Class, src: Src) -> Src {
        self.make(Op::Assign, Shape::scalar(class, src.ty().container()), &[src]).cast(src.ty())
    }

    /// A value that a lane keeps while others compute it again.
    pub fn per_lane(&mut self, src: Src) -> Src {
        if src.is_uniform() && src.reg().is_some() { self.assign(Class::Varying, src) } else { src }
    }

    pub fn variable(&mut self, shape: Shape) -> usize {
        self.variables.push(shape);
        self.variables.len() - 1
    }

    pub fn get(&mut self, variable: usize) -> Src {
        self.make(Op::Get(variable), self.variables[variable], &[])
    }

    /// Sets a variable of one component, or a payload.
    pub fn put(&mut self, variable: usize, src: Src) {
        let shape = self.variables[variable];
        let src = if shape.class == Class::Varying { src } else { self.first_active(src) };
        let whole = if self.is_whole(src, shape) { src } else { self.assign(shape.class, src) };
        self.push(Op::Put(variable), None, &[whole]);
    }

    /// Sets a varying variable of several components.
    pub fn put_all(&mut self, variable: usize, parts: &[Src]) {
        let shape = self.variables[variable];
        let whole = self.contiguous(parts, shape.class, shape.ty);
        let whole = if self.is_whole(whole, shape) { whole } else { self.make(Op::Gather, shape, parts) };
        self.push(Op::Put(variable), None, &[whole]);
    }

    fn is_whole(&self, src: Src, wanted: Shape) -> bool {
        src.view().is_some_and(|view| {
            let shape = self.function.shapes[view.reg];
            let is_alike = (shape.class, shape.ty.bytes(), shape.components)
                == (wanted.class, wanted.ty.bytes(), wanted.components);
            is_alike
                && self.function.fixed[view.reg].is_none()
                && self.function.component(view.reg, 0).cast(view.ty) == src
        })
    }

    /// The start of a register in which `parts` fill components of type `unit`, as a message needs them.
    pub fn contiguous(&mut self, parts: &[Src], class: Class, unit: Ty) -> Src {
        let per_unit = unit.bytes() / parts[0].ty().bytes();
        let shape = Shape { class, ty: unit, components: (parts.len() as u32).div_ceil(per_unit) };
        if per_unit > 1
            && let Some(units) = parts
                .chunks(per_unit as usize)
                .map(|pieces| whole_of(pieces, unit))
                .collect::<Option<Vec<_>>>()
        {
            return self.contiguous(&units, class, unit);
        }
        if let Some(first) = parts[0]
            .view()
            .filter(|view| view.offset % GRF_BYTES == 0 && self.function.fixed[view.reg].is_none())
        {
            let start = Src::View(View { ty: unit, stride: u32::from(class == Class::Varying), ..first });
            let units = self.components(start, unit, shape.components as usize);
            let is_in_place = |(index, part): (u32, &Src)| {
                units[(index / per_unit) as usize].piece(index % per_unit, part.ty()) == *part
            };
            let held = self.function.shapes[first.reg];
            if held.class == class
                && first.offset + shape.bytes(self.lanes()) <= held.bytes(self.lanes())
                && (0..).zip(parts).all(is_in_place)
            {
                return start;
            }
        }
        match *parts {
            [only] if per_unit == 1 => {
                self.make(Op::Alu(Alu::Mov), Shape { ty: only.ty(), ..shape }, parts).cast(unit)
            }
            [only] => self.make(Op::Alu(Alu::Mov), shape, &[only.signed(false)]),
            _ => self.make(Op::Gather, shape, parts),
        }
    }

    /// The same bits as values of type `ty`.
    pub fn reinterpret(&mut self, parts: &[Src], ty: Ty) -> Vec<Src> {
        let Some(from) = parts.first().map(|part| part.ty().bytes()) else { return Vec::new() };
        if from >= ty.bytes() {
            return parts
                .iter()
                .flat_map(|part| (0..from / ty.bytes()).map(move |index| part.piece(index, ty)))
                .collect();
        }
        // No instruction writes every eighth element.
        if ty.bytes() / from == 8 {
            let dwords = self.reinterpret(parts, Ty::D);
            return self.reinterpret(&dwords, ty);
        }
        let join = |pieces: &[Src]| {
            let constant =
                |bits: u64, piece: &Src| Some(bits << (8 * from) | piece.signed(false).constant()? as u64);
            match pieces.iter().rev().try_fold(0, constant) {
                Some(bits) => Src::Imm(bits, ty),
                None if let Some(whole) = whole_of(pieces, ty) => whole,
                None => self.contiguous(pieces, Class::of(pieces.iter().all(|piece| piece.is_uniform())), ty),
            }
        };
        parts.chunks((ty.bytes() / from) as usize).map(join).collect()
    }

    /// In each lane, what `src` is in the lane that `index` gives.
    pub fn shuffle(&mut self, src: Src, index: Src) -> Src {
        let Some(view) = src.view().filter(|view| view.stride != 0) else { return src };
        let step = view.stride * view.ty.bytes();
        if let Some(lane) = index.constant() {
            let element = View { offset: view.offset + lane as u32 % self.lanes() * step, stride: 0, ..view };
            return self.alu(Alu::Mov, view.ty, &[Src::View(element)]);
        }
        let lane = self.alu(
            Alu::And,
            Ty::Ud,
            &[
                index.cast(Ty::int(index.ty().bytes().min(4), false)),
                Src::int((self.lanes() - 1).into(), Ty::Ud),
            ],
        );
        let byte = self.alu(Alu::Shl, Ty::Ud, &[lane, Src::int(step.ilog2().into(), Ty::Ud)]).cast(Ty::Uw);
        self.make(
            Op::Shuffle,
            Shape::scalar(Class::of(index.is_uniform()), view.ty.container()),
            &[src, byte],
        )
        .cast(view.ty)
    }

    /// As a scalar, a value that must be the same in all active lanes.
    pub fn first_active(&mut self, src: Src) -> Src {
        if src.is_uniform() {
            return src;
        }
        let lanes = self.make(Op::ActiveLanes, Shape::scalar(Class::Uniform, Ty::Ud), &[]);
        let first = self.alu(Alu::Fbl, Ty::Ud, &[lanes]);
        self.shuffle(src, first)
    }
}
