//! Spreads divergence through one body, from its sources along uses and branches.

use attrium_ir::block2d::Operation;
use attrium_ir::cfg::Adjacency;
use attrium_ir::{AtomicOrdering, AttrKind, BlockId, Body, EntityRef, Flags, InstId, Op, TypeId, Value};

use super::builtins::{ResultKind, gives};
use super::joins::joins;
use super::{Divergence, FunctionUniformity};
use crate::gpu::functions::{Functions, Node};

/// Past this many steps for each edge of the body, joins are no longer sought: every block counts as one.
const STEPS_PER_EDGE: usize = 256;

struct Spread<'a> {
    functions: &'a Functions<'a>,
    body: &'a Body,
    users: Adjacency<InstId>,
    found: FunctionUniformity,
    /// Uses of varying operands that are yet to be looked at.
    pending: Vec<(InstId, Divergence)>,
    steps: usize,
}

/// What varies in a function, given which of its arguments do, and which functions' results. Without `is_deduced`,
/// every phi and every branch is taken to vary.
pub(super) fn spread(
    functions: &Functions<'_>,
    node: &Node<'_>,
    varying_args: &[bool],
    is_deduced: bool,
    mut result_varies: impl FnMut(usize) -> bool,
) -> FunctionUniformity {
    let (module, body) = (functions.module, node.body);
    let found = FunctionUniformity::new(body, node.loops.clone());
    let mut uses = Vec::new();
    for inst in body.insts() {
        uses.extend(body.operands(inst).iter().filter_map(|&value| Some((found.slot(value)? as u32, inst))));
    }
    let users = Adjacency::new(found.causes.len(), &uses);
    let mut spread = Spread { functions, body, users, found, pending: Vec::new(), steps: 0 };

    let attributes = module[node.id].function().map(|function| module.pools.attr_list(function.attributes));
    for position in 0..body.arg_types().len() {
        let is_copy =
            attributes.is_some_and(|list| module.pools.attr_set(list.param(position)).has(AttrKind::ByVal));
        let cause = match () {
            () if is_copy => Divergence::Private,
            () if node.is_exposed && !node.is_kernel => Divergence::UnknownCaller,
            () if varying_args.get(position) == Some(&true) => Divergence::Caller,
            () => continue,
        };
        spread.vary(Value::arg(position as u32), cause);
    }
    for inst in node.loops.order().iter().flat_map(|&block| body.block_insts(block)) {
        if let Some(cause) = spread.source(inst, &mut result_varies) {
            spread.vary(inst.into(), cause);
        }
        if !is_deduced && body[inst].op == Op::Phi {
            spread.vary(inst.into(), Divergence::Source);
        }
        let is_unknown = !is_deduced && matches!(body[inst].op, Op::CondBr | Op::Switch);
        if is_unknown || body[inst].op.is_terminator() && body[inst].op.call_id().is_some() {
            spread.part(body.block_of(inst), Divergence::Source);
        }
    }
    // First in, first out, so that a cause is near its effect.
    while !spread.pending.is_empty() {
        for (user, cause) in std::mem::take(&mut spread.pending) {
            spread.reach(user, cause);
        }
    }
    spread.found
}

impl Spread<'_> {
    fn declared_result(&self, inst: InstId) -> ResultKind {
        let module = self.functions.module;
        let callee = self.body.operands(inst)[0].as_global().filter(|&id| module[id].is_declaration());
        match Operation::of(module, self.body, inst) {
            Some(Ok(Operation::Access(_)) | Err(_)) => ResultKind::Varying,
            Some(Ok(_)) => ResultKind::Uniform,
            None => callee.map_or(ResultKind::Varying, |id| gives(module.name(id))),
        }
    }

    /// Why an instruction varies whatever its operands are.
    fn source(&self, inst: InstId, result_varies: &mut impl FnMut(usize) -> bool) -> Option<Divergence> {
        let this = self.body[inst];
        if this.ty == TypeId::VOID {
            return None;
        }
        if let Some(call) = self.body.call(inst) {
            return match self.functions.callee(&call) {
                Some(callee) => result_varies(callee).then_some(Divergence::Callee),
                None => (self.declared_result(inst) == ResultKind::Varying).then_some(Divergence::Source),
            };
        }
        match this.op {
            Op::Alloca { .. } => Some(Divergence::Private),
            Op::Load(access) => {
                let is_plain =
                    access.ordering == AtomicOrdering::NotAtomic && !this.flags.contains(Flags::VOLATILE);
                (!is_plain).then_some(Divergence::Source)
            }
            Op::FNeg
            | Op::Binary(_)
            | Op::Cast(_)
            | Op::ICmp(_)
            | Op::FCmp(_)
            | Op::Gep(_)
            | Op::Phi
            | Op::Select
            | Op::Freeze
            | Op::ExtractElement
            | Op::InsertElement
            | Op::ShuffleVector
            | Op::ExtractValue
            | Op::InsertValue => None,
            _ => Some(Divergence::Source),
        }
    }

    fn vary(&mut self, value: Value, cause: Divergence) {
        if let Some(slot) = self.found.slot(value).filter(|&slot| self.found.causes[slot].is_none()) {
            self.found.causes[slot] = Some(cause);
            self.pending.extend(self.users.get(slot).iter().map(|&user| (user, Divergence::Operand(value))));
        }
    }

    /// An operand of `user` varies.
    fn reach(&mut self, user: InstId, cause: Divergence) {
        let block = self.body.block_of(user);
        if self.found.loops.position(block).is_none() {
            return;
        }
        match (self.body[user].op, self.body.call(user)) {
            (_, Some(call)) if self.functions.callee(&call).is_some() => {}
            (_, Some(_)) if self.declared_result(user) == ResultKind::Uniform => {}
            _ if self.body[user].ty != TypeId::VOID => self.vary(user.into(), cause),
            (Op::Ret, _) => self.vary_result(user, cause),
            (op, _) if op.is_terminator() => self.part(block, cause),
            _ => {}
        }
    }

    /// Lanes may take different ways out of `block`.
    fn part(&mut self, block: BlockId, cause: Divergence) {
        let branch = self.body.terminator(block);
        if self.found.divergent_branches.put(block.index()) {
            return;
        }
        if let Some(slot) = self.found.slot(branch.into()) {
            self.found.causes[slot].get_or_insert(cause);
        }
        if self.found.tangled_by.is_some() {
            return;
        }
        if self.found.loops.is_irreducible() {
            return self.tangle(branch);
        }
        let found = joins(self.body, &self.found.loops, block);
        self.steps += found.steps;
        if self.steps > STEPS_PER_EDGE * (self.found.loops.cfg().edge_count() + 1) {
            return self.tangle(branch);
        }
        if found.returns {
            self.vary_result(branch, Divergence::Join(branch));
        }
        found.blocks.into_iter().for_each(|join| self.join(join, branch));
        for index in found.loops {
            if self.found.divergent_loops[index].is_none() {
                self.found.divergent_loops[index] = Some(branch);
                self.reach_late_uses(self.found.loops.all()[index].span.clone(), branch);
            }
        }
    }

    fn vary_result(&mut self, inst: InstId, cause: Divergence) {
        self.found.result.get_or_insert((inst, cause));
    }

    fn join(&mut self, block: BlockId, branch: InstId) {
        for phi in self.body.phis(block) {
            self.vary(phi.into(), Divergence::Join(branch));
        }
    }

    /// Reaches the uses at which lanes see a value of these blocks from different iterations.
    fn reach_late_uses(&mut self, positions: std::ops::Range<u32>, branch: InstId) {
        for position in positions {
            for inst in self.body.block_insts(self.found.loops.order()[position as usize]) {
                let users = self.found.slot(inst.into()).map_or(&[][..], |slot| self.users.get(slot));
                let is_late =
                    |user: &&InstId| self.found.is_stale_at(inst.into(), self.body.block_of(**user));
                self.pending
                    .extend(users.iter().filter(is_late).map(|&user| (user, Divergence::Iteration(branch))));
            }
        }
    }

    /// Gives up on knowing where lanes meet.
    fn tangle(&mut self, branch: InstId) {
        self.found.tangled_by = Some(branch);
        self.vary_result(branch, Divergence::Join(branch));
        self.body.blocks().for_each(|block| self.join(block, branch));
        self.reach_late_uses(0..self.found.loops.order().len() as u32, branch);
    }
}
