//! Blocks, branches and phis.
//!
//! Blocks come in the order that the uniformity analysis expects. Each loop gets a block before it and one latch at
//! its end, so that all its lanes are in the same iteration.

use attrium_attributes::uniformity::source_name;
use attrium_ir::{BlockId, EntityRef, InstId, IntPredicate, Op, TypeId, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::subgroup::is_dpas;
use super::values::scalars;
use super::{Lowering, Parts};
use crate::error::{Result, unsupported};
use crate::mir::{Class, Relation, Shape, Src, Ty};

/// The most instructions in one routine. Calls that take a payload are expanded, which can multiply their number.
const MAX_SIZE: usize = 1 << 21;

/// The variables in which a value gets to a phi, or to the end of the function.
enum Merge {
    /// One for each part, with the part's type.
    Parts(Vec<(usize, Ty)>),
    /// One for all parts, because `dpas` wants them side by side.
    Whole(usize, Ty, usize),
    /// One for the low half of a qword, which is that half extended as this type says.
    Narrow(usize, Ty),
}

struct Flow {
    /// For each block, the label that enters it.
    entries: Vec<usize>,
    /// For each loop, the labels of its header and its latch.
    cycles: Vec<[usize; 2]>,
    exit: usize,
    phis: FxHashMap<InstId, Merge>,
    /// How the result gets to the exit, unless only one block goes there.
    result: Option<Merge>,
    only_result: Parts,
}

impl Lowering<'_, '_> {
    /// Lowers the body, from the current block on. Ends in the block where all lanes have returned, with the result.
    pub(super) fn blocks(&mut self) -> Result<Parts> {
        let (body, loops) = (self.body, self.lanes.loops());
        let mut flow = self.flow()?;
        let uses =
            loops.order().iter().flat_map(|&block| body.block_insts(block).map(move |inst| (block, inst)));
        let uses =
            uses.flat_map(|(block, inst)| body.operands(inst).iter().map(move |&value| (value, block)));
        let stale: FxHashSet<_> =
            uses.filter(|&(value, block)| self.lanes.is_stale_at(value, block)).map(|used| used.0).collect();

        for (position, &block) in (0..).zip(loops.order()) {
            self.block = block;
            if position > 0 {
                self.b.begin(flow.entries[block.index()]);
            }
            loops.headed_by(block).into_iter().for_each(|index| self.b.open_loop(flow.cycles[index][0]));
            let runs = self.runs_of_neighbours(block);
            for inst in body.block_insts(block) {
                self.b.place = (self.id, Some(inst));
                let lowered = match body[inst].op {
                    _ if self.b.size > MAX_SIZE => unsupported("a kernel this large"),
                    op if op.is_terminator() => self.terminator(inst, &mut flow),
                    Op::Phi => {
                        let parts = self.merged(&flow.phis[&inst]);
                        self.define(inst.into(), parts)
                    }
                    _ if let Some(run) = runs.of(inst) => self.access_run(inst, run),
                    _ => self.instruction(inst),
                };
                lowered.map_err(|fault| fault.at((self.id, Some(inst))))?;
                if let Some(parts) = self.values.get(&inst.into()).filter(|_| stale.contains(&inst.into())) {
                    let kept = parts.iter().map(|&part| self.b.per_lane(part)).collect();
                    self.kept.insert(inst.into(), kept);
                }
            }
            for index in loops.around(block).take_while(|&index| loops.all()[index].span.end == position + 1)
            {
                self.b.close_loop(flow.cycles[index][1], flow.cycles[index][0]);
            }
        }
        self.b.begin(flow.exit);
        Ok(flow.result.map_or(flow.only_result, |merge| self.merged(&merge)))
    }

    /// Gives a value its parts. Those of a payload are its register and its number.
    pub(super) fn define(&mut self, value: Value, parts: Parts) -> Result<()> {
        match parts[..] {
            [payload, number]
                if payload.reg().is_some_and(|reg| self.b.function.shapes[reg] == Shape::PAYLOAD) =>
            {
                self.hold(value, payload, number);
            }
            _ if !parts
                .iter()
                .map(|part| part.ty())
                .eq(scalars(self.cx.module, self.type_of(value))?.iter().map(|scalar| scalar.ty)) =>
            {
                return unsupported("a call whose result has another type than its callee gives");
            }
            _ => _ = self.values.insert(value, parts),
        }
        Ok(())
    }

    fn flow(&mut self) -> Result<Flow> {
        let (body, loops) = (self.body, self.lanes.loops());
        let tiles = self.tiles();
        let mut phis = FxHashMap::default();
        for phi in loops.order().iter().flat_map(|&block| body.phis(block)) {
            let (value, ty) = (phi.into(), body[phi].ty);
            let merge = match scalars(self.cx.module, ty).map_err(|fault| fault.at((self.id, Some(phi))))?[..]
            {
                ref all @ [first, _, ..]
                    if tiles.contains(&value)
                        && !self.is_payload(value)
                        && first.ty.bytes() > 1
                        && first.bits > 1 =>
                {
                    let shape = Shape { class: Class::Varying, ty: first.ty, components: all.len() as u32 };
                    Merge::Whole(self.b.variable(shape), first.ty, all.len())
                }
                _ if let Some(half) = self.as_dword(value).filter(|_| !self.is_payload(value)) => {
                    Merge::Narrow(
                        self.b.variable(Shape::scalar(Class::of(self.lanes.is_uniform(value)), Ty::D)),
                        half,
                    )
                }
                _ => self.merge(ty, self.is_payload(value), self.lanes.is_uniform(value))?,
            };
            phis.insert(phi, merge);
        }

        let ends = || loops.order().iter().filter(|&&block| loops.cfg().successors(block).is_empty());
        let is_single = ends().map(|&block| body[body.terminator(block)].op).eq([Op::Ret]);
        let ty = self.cx.module.signature(self.id).map_or(TypeId::VOID, |signature| signature.ret);
        let result = (!is_single)
            .then(|| self.merge(ty, self.returns_payload(), self.lanes.is_result_uniform()))
            .transpose()?;
        Ok(Flow {
            entries: body.blocks().map(|_| self.b.label()).collect(),
            cycles: loops.all().iter().map(|_| [self.b.label(), self.b.label()]).collect(),
            exit: self.b.label(),
            phis,
            result,
            only_result: Vec::new(),
        })
    }

    /// The vectors that go into or come out of a `dpas`, directly or through phis.
    fn tiles(&self) -> FxHashSet<Value> {
        let (module, body) = (self.cx.module, self.body);
        let is_product =
            |callee: Value| callee.as_global().is_some_and(|id| is_dpas(source_name(module.name(id)).0));
        let products = body.calls().filter(|(_, call)| is_product(call.callee));
        let mut pending: Vec<Value> =
            products.flat_map(|(inst, call)| call.args.iter().copied().chain([inst.into()])).collect();
        let mut neighbours: FxHashMap<Value, Vec<Value>> = FxHashMap::default();
        for phi in body.blocks().flat_map(|block| body.phis(block)).filter(|_| !pending.is_empty()) {
            for (value, _) in body.incoming(phi).filter(|edge| !edge.0.is_constant()) {
                neighbours.entry(value).or_default().push(phi.into());
                neighbours.entry(phi.into()).or_default().push(value);
            }
        }
        let mut tiles = FxHashSet::default();
        while let Some(value) = pending.pop() {
            pending.extend(neighbours.remove(&value).unwrap_or_default());
            tiles.extend(
                (module.pools.scalar_type(self.type_of(value)) != self.type_of(value)).then_some(value),
            );
        }
        tiles
    }

    fn merge(&mut self, ty: TypeId, is_payload: bool, is_uniform: bool) -> Result<Merge> {
        let shapes = match is_payload {
            true => vec![(Shape::PAYLOAD, Ty::D), (Shape::scalar(Class::Uniform, Ty::D), Ty::D)],
            false => {
                let shape = |ty: Ty| (Shape::scalar(Class::of(is_uniform), ty.container()), ty);
                scalars(self.cx.module, ty)?.iter().map(|scalar| shape(scalar.ty)).collect()
            }
        };
        Ok(Merge::Parts(shapes.into_iter().map(|(shape, ty)| (self.b.variable(shape), ty)).collect()))
    }

    fn send(&mut self, merge: &Merge, parts: &[Src]) {
        match *merge {
            Merge::Parts(ref variables) => {
                variables.iter().zip(parts).for_each(|(variable, &part)| self.b.put(variable.0, part))
            }
            Merge::Whole(variable, ..) => self.b.put_all(variable, parts),
            Merge::Narrow(variable, _) => {
                let half = self.b.dword(parts[0]);
                self.b.put(variable, half);
            }
        }
    }

    fn merged(&mut self, merge: &Merge) -> Parts {
        match *merge {
            Merge::Parts(ref variables) => {
                variables.iter().map(|&(variable, ty)| self.b.get(variable).cast(ty)).collect()
            }
            Merge::Narrow(variable, ty) => {
                let half = self.b.get(variable).cast(ty);
                vec![self.b.widen(half)]
            }
            Merge::Whole(variable, ty, count) => {
                let whole = self.b.get(variable);
                self.b.components(whole, ty, count)
            }
        }
    }

    fn terminator(&mut self, inst: InstId, flow: &mut Flow) -> Result<()> {
        let (body, block, loops) = (self.body, self.block, self.lanes.loops());
        let mut seen = FxHashSet::default();
        for phi in body.successors(block).filter(|&next| seen.insert(next)).flat_map(|next| body.phis(next)) {
            let Some((value, _)) = body.incoming(phi).find(|edge| edge.1 == block) else { continue };
            let parts =
                if self.is_payload(phi.into()) { self.payload(value)?.into() } else { self.operand(value)? };
            self.send(&flow.phis[&phi], &parts);
        }

        let label = |target: Value| {
            let target = target.as_block().unwrap_or(BlockId::ENTRY);
            loops
                .repeated_by(block, target)
                .map_or(flow.entries[target.index()], |index| flow.cycles[index][1])
        };
        match (body[inst].op, body.operands(inst)) {
            (Op::Br, &[target]) => self.b.goto(label(target)),
            (Op::CondBr, &[condition, yes, no]) => {
                let condition = self.integer(condition)?;
                let flag = self.b.flag(condition);
                self.b.branch(flag, [label(yes), label(no)]);
            }
            (Op::Switch, &[value, default, ref cases @ ..]) => {
                let (selector, bits) = (self.integer(value)?, self.element_of(value)?.bits);
                let selector = self.b.extend(selector, bits, false);
                for case in cases.chunks_exact(2) {
                    let (mut sides, next) =
                        ([selector, self.integer(case[0])?.signed(false)], self.b.label());
                    if self.narrow_predicate(IntPredicate::Eq, &[value, case[0]]).is_some() {
                        sides = sides.map(|side| self.b.dword(side));
                    }
                    let flag = self.b.compare(Relation::Eq, sides[0], sides[1]);
                    self.b.branch(flag, [label(case[1]), next]);
                    self.b.begin(next);
                }
                self.b.goto(label(default));
            }
            (Op::Ret, &[value]) => {
                let parts =
                    if self.returns_payload() { self.payload(value)?.into() } else { self.operand(value)? };
                match &flow.result {
                    Some(merge) => self.send(merge, &parts),
                    None if self.lanes.is_result_uniform() || self.returns_payload() => {
                        flow.only_result = parts
                    }
                    None => flow.only_result = parts.into_iter().map(|part| self.b.per_lane(part)).collect(),
                }
                self.b.goto(flow.exit);
            }
            (Op::Ret | Op::Unreachable, _) => self.b.goto(flow.exit),
            (op, _) => return unsupported(format_args!("`{}`", op.keyword())),
        }
        Ok(())
    }
}
