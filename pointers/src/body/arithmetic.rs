//! The arithmetic on addresses that keeps them in sight: differences, tags, and rounding to an alignment.

use attrium_ir::{BinaryOp, CastOp, ConstantKind, InstId, IntPredicate, Op, Value};

use super::Translator;
use crate::constraint::Word;
use crate::shape::is_word;
use crate::span::Span;

/// The most that a tag or an alignment adds to an address. Numbers this small are no addresses themselves.
const MAX_ALIGN: i64 = 4096;

/// The largest mask or divisor that is taken to test a tag or an alignment.
const MAX_TAG: u64 = 16;

/// The bits of a 64-bit word that hold an address. Those above may be a tag.
const ADDRESS_BITS: i64 = (1 << 48) - 1;

/// How many users of an index are looked at for a test of it.
const MAX_USERS: usize = 8;

/// How many operations are looked through, to tell whether a number is an address.
const MAX_STEPS: u32 = 3;

impl Translator<'_, '_> {
    /// Whether a number is made from a pointer, by at most a few operations with constants.
    fn is_from_pointer(&self, value: Value, steps: u32) -> bool {
        match (value.as_inst(), self.module.pools.constant_kind(value)) {
            (Some(inst), _) => match (self.body[inst].op, self.body.operands(inst)) {
                (Op::Cast(CastOp::PtrToInt), _) => true,
                (Op::Binary(_), &[left, right]) => {
                    right.is_constant() && steps > 0 && self.is_from_pointer(left, steps - 1)
                }
                _ => false,
            },
            (_, kind) => {
                matches!(kind, Some(ConstantKind::Expr(expr)) if expr.op == Op::Cast(CastOp::PtrToInt))
            }
        }
    }

    /// Whether a result is used, and only by instructions that `accepts` accepts.
    fn all_users(&self, inst: InstId, accepts: impl Fn(InstId) -> bool) -> bool {
        let users = self.view.map_or(&[][..], |view| view.users(inst.into()));
        !users.is_empty() && users.iter().all(|user| accepts(user.0))
    }

    /// Whether all but the lowest bits of its operands are lost in an instruction.
    fn takes_low_bits(&self, inst: InstId) -> bool {
        let right = self.body.operands(inst).get(1).and_then(|&right| self.module.pools.as_signed(right));
        match (self.body[inst].op, right) {
            (Op::Binary(BinaryOp::And), Some(0..MAX_ALIGN)) => true,
            (Op::Binary(BinaryOp::URem), Some(divisor @ 1..=MAX_ALIGN)) => divisor.count_ones() == 1,
            _ => false,
        }
    }

    /// The greatest unsigned number that `index` can be at an instruction, if a branch on the way has tested that.
    pub fn checked_bound(&self, index: Value, at: InstId) -> Option<i64> {
        let view = self.view?;
        view.users(index).iter().take(MAX_USERS).filter(|user| user.1 == 0).find_map(|&(test, _)| {
            let (Op::ICmp(predicate), &[_, limit]) = (self.body[test].op, self.body.operands(test)) else {
                return None;
            };
            let limit = self.module.pools.as_signed(limit).filter(|&limit| limit > 0)?;
            let (way, most) = match predicate {
                IntPredicate::Ult => (1, limit - 1),
                IntPredicate::Ule => (1, limit),
                IntPredicate::Uge => (2, limit - 1),
                IntPredicate::Ugt => (2, limit),
                _ => return None,
            };
            let leads_here = |&(branch, _): &(InstId, u32)| {
                let next =
                    (self.body[branch].op == Op::CondBr).then(|| self.body.operands(branch)[way].as_block());
                next.flatten().is_some_and(|next| {
                    view.cfg.predecessors(next).len() == 1 && view.dominators.dominates(next, view.block(at))
                })
            };
            view.users(test.into()).iter().take(MAX_USERS).any(leads_here).then_some(most)
        })
    }

    /// How far a mask may move an address, if it clears only a tag or the bits below an alignment.
    pub fn mask_shift(&self, mask: Value) -> Option<Span> {
        let cleared = !self.module.pools.as_signed(mask)?;
        let cleared = if self.program.word_size == 8 { cleared & ADDRESS_BITS } else { cleared };
        (0..MAX_ALIGN).contains(&cleared).then(|| Span::between(-cleared..=0))
    }

    /// The result of a binary operation; `None` if it is not followed.
    pub fn arithmetic(&mut self, inst: InstId, op: BinaryOp) -> Option<Word> {
        let &[left, right] = self.body.operands(inst) else { return None };
        if !is_word(self.module, self.body[inst].ty) {
            return None;
        }
        let feeds_low_bits = matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Or | BinaryOp::Xor)
            && self.all_users(inst, |user| self.takes_low_bits(user));
        if feeds_low_bits || self.takes_low_bits(inst) {
            // With the high bits of a neighbour, more bits than a tag has make a function's address again.
            let is_tag = |inst| {
                self.body
                    .operands(inst)
                    .get(1)
                    .is_some_and(|&mask| self.module.pools.as_unsigned(mask) <= Some(MAX_TAG))
            };
            if !(if feeds_low_bits { self.all_users(inst, is_tag) } else { is_tag(inst) }) {
                for operand in [left, right] {
                    let word = self.word(operand);
                    let moved = self.b.shifted(word, Span::at(1));
                    self.b.node_of(moved);
                }
            }
            return Some(Word::UNKNOWN);
        }
        let Some(number) = self.module.pools.as_signed(right) else {
            let is_difference =
                op == BinaryOp::Sub && [left, right].iter().all(|&it| self.is_from_pointer(it, MAX_STEPS));
            return is_difference.then(|| {
                let words = [self.word(left), self.word(right)];
                self.b.out.subtract(words);
                Word::UNKNOWN
            });
        };
        let low = if self.program.word_size == 8 { number & ADDRESS_BITS } else { number };
        let shift = match op {
            BinaryOp::And => self.mask_shift(right)?,
            BinaryOp::Add if (-MAX_ALIGN..=MAX_ALIGN).contains(&number) => Span::at(number),
            BinaryOp::Sub if (-MAX_ALIGN..=MAX_ALIGN).contains(&number) => Span::at(-number),
            BinaryOp::Or if (0..MAX_ALIGN).contains(&low) => Span::between(0..=low),
            BinaryOp::Xor if (0..MAX_ALIGN).contains(&low) => Span::between(-low..=low),
            _ => return None,
        };
        // A plain number may count its way up from zero to any address.
        let is_address = op == BinaryOp::And
            || self.is_from_pointer(left, MAX_STEPS)
            || self.all_users(inst, |user| self.body[user].op == Op::Cast(CastOp::IntToPtr));
        let word = is_address.then(|| self.word(left))?;
        let moved = self.b.shifted(word, shift);
        // Without an operating system, a small step from null may be an address, and high bits may pick a memory bank.
        Some(if self.program.hosted { moved } else { self.b.merge(&[moved, Word::UNKNOWN]) })
    }
}
