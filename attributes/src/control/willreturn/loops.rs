//! Loops that provably end, provided that their calls do.
//!
//! An endless execution takes some back edge for ever. Its loop ends for one of four reasons:
//! - It must make progress, and does nothing observable.
//! - A variable moves one way without wrapping, and each round uses it where poison is undefined behaviour.
//! - A variable moves by a constant, and each round tests for one of the values that it must come to.
//! - A variable is shifted or divided towards zero, and each round tests for zero.

use attrium_ir::effects::Effects;
use attrium_ir::loops::Loops;
use attrium_ir::metadata::MdRef;
use attrium_ir::{BinaryOp, BlockId, CastOp, EntityRef, Flags, InstId, IntPredicate, MdKind, Op, Value};
use attrium_program::Detail;
use attrium_program::budgets::Budget;
use attrium_program::contract::Traits;
use fixedbitset::FixedBitSet;

use crate::framework::Scope;

/// The most values that one question about a variable looks at.
const SEARCH_LIMIT: usize = 48;

/// How many operations are looked through for low bits that are zero.
const ALIGNMENT_DEPTH: u32 = 3;

/// The most loops times blocks in a body whose loops are examined.
const SIZE_LIMIT: usize = 1 << 26;

/// A natural loop.
pub(crate) struct Loop<'s> {
    scope: Scope<'s>,
    pub header: BlockId,
    latches: Vec<BlockId>,
    pub blocks: FixedBitSet,
}

/// How far a value lies from a variable's value at the start of the round.
#[derive(Clone, Copy)]
struct Advance {
    least: i64,
    most: i64,
    /// The flags that every step has, such as `nsw`.
    flags: Flags,
}

/// The header of each live cycle, with its loop unless it has another way in or the body is too large.
pub(crate) fn natural_loops(scope: Scope<'_>) -> impl Iterator<Item = (BlockId, Option<Loop<'_>>)> {
    let (view, reach) = (scope.view, scope.reach);
    let latches_of = |header: BlockId| {
        let is_latch =
            |&&from: &&BlockId| view.cfg.is_retreating(from, header) && reach.is_taken(view, from, header);
        (header, view.cfg.predecessors(header).iter().filter(is_latch).copied().collect::<Vec<_>>())
    };
    let cycles: Vec<_> = reach.blocks(view).map(latches_of).filter(|entry| !entry.1.is_empty()).collect();
    let is_small = cycles.len() * view.body.block_count() <= SIZE_LIMIT;
    if !is_small {
        scope.exceeds(Budget::LoopEnds);
    }
    let loops = (is_small && !cycles.is_empty())
        .then(|| Loops::along(view.cfg.clone(), &view.dominators, |from, to| reach.is_taken(view, from, to)));
    cycles.into_iter().map(move |(header, latches)| {
        let is_natural = latches.iter().all(|&latch| view.dominators.dominates(header, latch));
        let found = loops.as_ref().filter(|_| is_natural).and_then(|loops| {
            let mut blocks = FixedBitSet::with_capacity(view.body.block_count());
            blocks.extend(loops.blocks(loops.headed_by(header)?).iter().map(|block| block.index()));
            Some(Loop { scope, header, latches, blocks })
        });
        (header, found)
    })
}

/// The header of the first loop that is not shown to end.
pub(crate) fn endless_loop(scope: Scope<'_>) -> Option<BlockId> {
    if scope.has(Traits::MUST_PROGRESS | Traits::QUIET) {
        return None;
    }
    natural_loops(scope)
        .find_map(|(header, found)| (!found.is_some_and(|found| found.ends())).then_some(header))
}

impl Loop<'_> {
    fn ends(&self) -> bool {
        self.ends_by_progress()
            || self.scope.view.body.phis(self.header).any(|phi| self.ends_by_variable(phi))
    }

    fn ends_by_progress(&self) -> bool {
        let (scope, body) = (self.scope, &self.scope.view.body);
        let module = scope.stage.program.module;
        let is_progress = |property: &MdRef| {
            let name = property.as_node().and_then(|node| module.metadata.tuple(node)?.first()?.as_string());
            name.is_some_and(|name| module.pools.bytes(name) == b"llvm.loop.mustprogress")
        };
        let is_marked = |&latch: &BlockId| {
            let terminator = body.terminator(latch);
            let properties =
                body.attachment(terminator, MdKind::LOOP).and_then(|node| module.metadata.tuple(node));
            // If a latch closes two loops, it is not known which of them its metadata is about.
            let goes_back = |&&to: &&BlockId| to != self.header && scope.view.cfg.is_retreating(latch, to);
            properties.is_some_and(|properties| properties.iter().any(is_progress))
                && !scope.view.cfg.successors(latch).iter().any(|to| goes_back(&to))
        };
        let is_quiet = |inst: InstId| match scope.call_at(inst) {
            Some(call) => scope.call_has(call, Traits::QUIET),
            None => !body[inst].effects().contains(Effects::OBSERVABLE),
        };
        (scope.has(Traits::MUST_PROGRESS) || self.latches.iter().all(is_marked))
            && self
                .blocks
                .ones()
                .all(|block| scope.reach.insts_of(scope.view, BlockId::new(block)).all(is_quiet))
    }

    fn ends_by_variable(&self, phi: InstId) -> bool {
        let is_back = |entry: &(Value, BlockId)| self.latches.contains(&entry.1);
        let next: Vec<Value> =
            self.scope.view.body.incoming(phi).filter(is_back).map(|entry| entry.0).collect();
        let mut budget = SEARCH_LIMIT;
        if let Some(step) = self.merged_advance(phi, next.iter().copied(), &mut budget) {
            let one_way = step.least > 0 || step.most < 0;
            if one_way && !step.flags.is_empty() && self.poison_is_undefined(phi) {
                return true;
            }
            let is_offset =
                |value| self.advance(phi, value, &mut { SEARCH_LIMIT }).is_some_and(|a| a.least == a.most);
            // An even step takes only the values that agree with the start in the bits below it.
            let low_bits = step.least.trailing_zeros();
            let mut starts = self.scope.view.body.incoming(phi).filter(|entry| !is_back(entry));
            let is_aligned = |value| self.trailing_zeros(value, ALIGNMENT_DEPTH) >= low_bits;
            let is_stepped = |value| value == phi.into() || next.contains(&value);
            let meets =
                |stay, bound| stay == IntPredicate::Ne && self.may_fail(stay, bound) && is_aligned(bound);
            return step.least == step.most
                && match low_bits {
                    0 => self.has_exit(phi, is_offset, |stay, bound| self.may_fail(stay, bound)),
                    64 => false,
                    _ => starts.all(|start| is_aligned(start.0)) && self.has_exit(phi, is_stepped, meets),
                };
        }
        let fails_at_zero = |stay: IntPredicate, bound: Value| {
            let bound = self.scope.stage.program.module.pools.as_signed(bound);
            bound.is_some_and(|bound| match stay {
                IntPredicate::Ne => bound == 0,
                IntPredicate::Ugt => true,
                IntPredicate::Uge => bound != 0,
                IntPredicate::Sgt => bound >= 0,
                IntPredicate::Sge => bound > 0,
                _ => false,
            })
        };
        let shrinks = |value| self.shrinks(phi, value);
        next.iter().all(|&value| value == next[0] && shrinks(value))
            && self.has_exit(phi, |value| value == phi.into() || shrinks(value), fails_at_zero)
    }

    fn merged_advance(
        &self,
        phi: InstId,
        values: impl Iterator<Item = Value>,
        budget: &mut usize,
    ) -> Option<Advance> {
        let advances = values.map(|value| self.advance(phi, value, budget)).collect::<Option<Vec<_>>>()?;
        let merge = |a: Advance, b: Advance| Advance {
            least: a.least.min(b.least),
            most: a.most.max(b.most),
            flags: a.flags & b.flags,
        };
        advances.into_iter().reduce(merge)
    }

    fn advance(&self, phi: InstId, value: Value, budget: &mut usize) -> Option<Advance> {
        *budget = budget.checked_sub(1)?;
        let (view, pools) = (self.scope.view, &self.scope.stage.program.module.pools);
        let inst = value.as_inst()?;
        if inst == phi {
            return Some(Advance { least: 0, most: 0, flags: Flags::NSW | Flags::NUW });
        }
        let (operands, flags) = (view.body.operands(inst), view.body[inst].flags);
        let (from, step, flags) = match (view.body[inst].op, view.detail(inst)) {
            (Op::Binary(op @ (BinaryOp::Add | BinaryOp::Sub)), _) => {
                let amount = pools.as_signed(operands[1])?;
                let flags = if amount < 0 { flags - Flags::NUW } else { flags };
                (operands[0], if op == BinaryOp::Add { amount } else { amount.checked_neg()? }, flags)
            }
            (_, Detail::Offset { root, offset, inbounds, .. }) => {
                (root, offset.into(), if inbounds { Flags::NSW } else { Flags::empty() })
            }
            (Op::Phi, _) if view.block(inst) != self.header => {
                return self.merged_advance(phi, self.scope.reach.incoming(view, inst), budget);
            }
            (Op::Select, _) => return self.merged_advance(phi, operands[1..].iter().copied(), budget),
            _ => return None,
        };
        let before = self.advance(phi, from, budget)?;
        let (least, most) = (before.least.checked_add(step)?, before.most.checked_add(step)?);
        Some(Advance { least, most, flags: before.flags & flags })
    }

    /// The number of low bits that are plainly zero.
    fn trailing_zeros(&self, value: Value, depth: u32) -> u32 {
        let (body, pools) = (&self.scope.view.body, &self.scope.stage.program.module.pools);
        let Some(inst) = value.as_inst().filter(|_| depth > 0) else {
            return pools.as_unsigned(value).map_or(0, u64::trailing_zeros);
        };
        let of = |index: usize| self.trailing_zeros(body.operands(inst)[index], depth - 1);
        match body[inst].op {
            Op::Binary(BinaryOp::And | BinaryOp::Mul) => of(0).max(of(1)),
            Op::Binary(BinaryOp::Add | BinaryOp::Sub) => of(0).min(of(1)),
            Op::Binary(BinaryOp::Shl) => {
                pools.as_unsigned(body.operands(inst)[1]).map_or(0, |by| by.min(64) as u32)
            }
            Op::Cast(CastOp::ZExt | CastOp::SExt | CastOp::Trunc) => of(0),
            _ => 0,
        }
    }

    fn shrinks(&self, phi: InstId, value: Value) -> bool {
        let (body, pools) = (&self.scope.view.body, &self.scope.stage.program.module.pools);
        value.as_inst().is_some_and(|inst| match (body[inst].op, body.operands(inst)) {
            (Op::Binary(op), &[left, right]) if left == phi.into() => {
                let least = match op {
                    BinaryOp::LShr | BinaryOp::Shl => 1,
                    BinaryOp::UDiv | BinaryOp::SDiv => 2,
                    _ => return false,
                };
                pools.as_signed(right).is_some_and(|amount| amount >= least)
            }
            _ => false,
        })
    }

    fn runs_every_round(&self, block: BlockId) -> bool {
        let dominators = &self.scope.view.dominators;
        self.blocks.contains(block.index())
            && self.latches.iter().all(|&latch| dominators.dominates(block, latch))
    }

    /// Whether a round that starts with poison in `phi` cannot finish.
    fn poison_is_undefined(&self, phi: InstId) -> bool {
        let view = self.scope.view;
        let mut poisoned = vec![phi];
        let mut next = 0;
        while let Some(&value) = poisoned.get(next).filter(|_| next < SEARCH_LIMIT) {
            next += 1;
            for (user, index) in self.scope.reach.users(view, value.into()) {
                if view.body[user].defined_operand() == Some(index) && self.runs_every_round(view.block(user))
                {
                    return true;
                }
                let op = view.body[user].op;
                if matches!(op, Op::Binary(_) | Op::Cast(_) | Op::ICmp(_) | Op::Gep(_))
                    || (op, index) == (Op::Select, 0)
                {
                    poisoned.push(user);
                }
            }
        }
        false
    }

    /// Whether some value of the variable makes `variable STAY bound` false, whatever the fixed bound is.
    fn may_fail(&self, stay: IntPredicate, bound: Value) -> bool {
        let pools = &self.scope.stage.program.module.pools;
        let is_fixed =
            bound.as_inst().is_none_or(|inst| !self.blocks.contains(self.scope.view.block(inst).index()));
        // `i <= bound` never fails if the bound is the type's extreme. A small one is not, in a type of 8 bits or more.
        let small = pools.as_signed(bound).filter(|bound| (-127..127).contains(bound));
        let is_wide = bound.as_const().and_then(|id| pools.int_bits(pools.constant_type(id))) >= Some(8);
        match stay {
            IntPredicate::Ule => pools.as_signed(bound).is_some_and(|bound| bound != -1),
            IntPredicate::Uge => pools.as_signed(bound).is_some_and(|bound| bound != 0),
            IntPredicate::Sle | IntPredicate::Sge => small.is_some() && is_wide,
            _ => is_fixed,
        }
    }

    /// Whether every round compares a value that `is_variable` accepts, and leaves unless a test that
    /// `can_fail` accepts holds.
    fn has_exit(
        &self,
        phi: InstId,
        is_variable: impl Fn(Value) -> bool,
        can_fail: impl Fn(IntPredicate, Value) -> bool,
    ) -> bool {
        let (view, module) = (self.scope.view, self.scope.stage.program.module);
        let ty = view.body[phi].ty;
        // A pointer that is wider than its offsets does not take every value.
        let wraps_whole = |space| module.layout.index_bits(space) == module.layout.pointer_bits(space);
        if !module.pools.address_space(ty).is_none_or(wraps_whole) {
            return false;
        }
        let leaves =
            |label: Value| label.as_block().is_some_and(|block| !self.blocks.contains(block.index()));
        let is_exit = |block: BlockId| {
            let terminator = view.body.terminator(block);
            let (Op::CondBr, &[condition, then, otherwise]) =
                (view.body[terminator].op, view.body.operands(terminator))
            else {
                return false;
            };
            let mut tests = vec![(condition, leaves(otherwise))];
            let mut budget = if leaves(then) || leaves(otherwise) { SEARCH_LIMIT } else { 0 };
            while let Some((test, stays_if)) = tests.pop().filter(|_| budget > 0) {
                budget -= 1;
                let Some(test) = test.as_inst() else { continue };
                match (view.body[test].op, view.body.operands(test)) {
                    (Op::ICmp(predicate), &[left, right]) => {
                        let stay = if stays_if { predicate } else { predicate.inverse() };
                        let ends = |variable, stay, bound| is_variable(variable) && can_fail(stay, bound);
                        if ends(left, stay, right) || ends(right, stay.swapped(), left) {
                            return true;
                        }
                    }
                    _ => tests.extend(crate::values::implied_conditions(module, &view.body, test, stays_if)),
                }
            }
            false
        };
        self.blocks.ones().map(BlockId::new).any(|block| self.runs_every_round(block) && is_exit(block))
    }
}
