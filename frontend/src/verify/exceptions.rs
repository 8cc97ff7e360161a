//! Exception handling: unwind edges, and only they, lead to pads.

use attrium_ir::{BlockId, ConstantKind, EntityRef, InstId, Op, Type, TypeId, Value};

use super::{Check, Definition, fault};

fn is_pad(op: Op) -> bool {
    matches!(op, Op::LandingPad { .. } | Op::CatchPad | Op::CleanupPad | Op::CatchSwitch { .. })
}

impl Definition<'_> {
    /// Also rejects any other instruction, since it comes here only with the wrong number of operands.
    pub(super) fn exception_handling(&self, block: BlockId, id: InstId, operands: &[Value]) -> Check {
        let inst = &self.body[id];
        let op_of = |value: Value| value.as_inst().map(|inst| self.body[inst].op);
        let values = |all: &[Value]| {
            let mut values = all.iter().filter(|each| each.as_metadata().is_none());
            values.try_for_each(|&each| self.expect_value("operand", self.type_of(each)))
        };
        let parent = |value| {
            let is_none = self.type_of(value) == TypeId::TOKEN
                && self.pools.constant_kind(value) == Some(ConstantKind::Zero);
            ensure!(
                is_none || matches!(op_of(value), Some(Op::CatchPad | Op::CleanupPad)),
                "its parent must be a catchpad, a cleanuppad or none"
            );
            Ok(())
        };
        match (inst.op, operands) {
            (Op::Resume, &[exception]) => self.expect_value("operand", self.type_of(exception))?,
            (Op::LandingPad { cleanup }, clauses) => {
                self.expect_value("result", inst.ty)?;
                ensure!(cleanup || !clauses.is_empty(), "it needs a clause or `cleanup`");
                for (position, &clause) in clauses.iter().enumerate() {
                    let ty = self.type_of(clause);
                    let holds = matches!(self.pools.ty(ty), Type::Ptr(_) | Type::Array { .. });
                    self.expect_that(format_args!("clause {position}"), holds, "a pointer or an array", ty)?;
                    ensure!(clause.is_constant(), "clause {position}: expected a constant");
                    ensure!(
                        self.pools.is_pointer(ty)
                            || matches!(
                                self.pools.constant_kind(clause),
                                Some(ConstantKind::Aggregate(_) | ConstantKind::Zero)
                            ),
                        "clause {position}: expected a list of the types that may pass"
                    );
                }
            }
            (Op::CatchPad, &[switch, ref args @ ..]) => {
                ensure!(
                    matches!(op_of(switch), Some(Op::CatchSwitch { .. })),
                    "it must be within a catchswitch"
                );
                values(args)?;
            }
            (Op::CleanupPad, &[within, ref args @ ..]) => parent(within).and_then(|()| values(args))?,
            (Op::CatchRet, &[pad, _]) => {
                ensure!(op_of(pad) == Some(Op::CatchPad), "it must leave a catchpad");
                self.labels(&operands[1..])?;
            }
            (Op::CleanupRet, &[pad, ref unwind @ ..]) if unwind.len() <= 1 => {
                ensure!(op_of(pad) == Some(Op::CleanupPad), "it must leave a cleanuppad");
                self.unwind_destinations(unwind)?;
            }
            (Op::CatchSwitch { unwinds_to_caller }, &[within, ref labels @ ..]) => {
                parent(within)?;
                let (handlers, unwind) =
                    labels.split_at(labels.len().saturating_sub(usize::from(!unwinds_to_caller)));
                ensure!(!handlers.is_empty(), "it needs a handler");
                self.labels(handlers)?;
                self.unwind_destinations(unwind)?;
                for &handler in handlers {
                    ensure!(
                        self.opening(handler) == Some(Op::CatchPad),
                        "{} is no catchpad",
                        self.local(handler)
                    );
                }
            }
            _ => return Err(fault(format_args!("it cannot have {} operands", operands.len()))),
        }
        if is_pad(inst.op) {
            self.pad(block, id)?;
        }
        let has_personality = self.module[self.id].function().is_some_and(|f| f.personality.is_some());
        ensure!(has_personality, "the function needs a personality");
        Ok(())
    }

    /// The first operation of a block, phis aside.
    fn opening(&self, label: Value) -> Option<Op> {
        Some(self.body[self.body.first_non_phi(label.as_block()?)].op)
    }

    pub(super) fn unwind_destinations(&self, labels: &[Value]) -> Check {
        self.labels(labels)?;
        for &label in labels {
            ensure!(
                self.opening(label).is_some_and(is_pad),
                "it unwinds to {}, which is no pad",
                self.local(label)
            );
        }
        Ok(())
    }

    fn pad(&self, block: BlockId, id: InstId) -> Check {
        let (body, op) = (self.body, self.body[id].op);
        ensure!(block != BlockId::ENTRY, "the entry block cannot be a pad");
        ensure!(
            id == body.first_inst(block) || body[InstId::new(id.index() - 1)].op == Op::Phi,
            "only phis may come before it in its block"
        );
        for &from in self.flow.cfg.predecessors(block) {
            let terminator = body.terminator(from);
            let is_last = self.flow.cfg.successors(from).last() == Some(&block);
            let is_valid = match (body[terminator].op, op) {
                (_, Op::CatchPad) => {
                    body.operands(id)[0] == terminator.into()
                        && !(is_last && body[terminator].op == Op::CatchSwitch { unwinds_to_caller: false })
                }
                (Op::Invoke(_), _) => self.flow.cfg.successors(from).first() != Some(&block),
                (_, Op::LandingPad { .. }) => false,
                (Op::CleanupRet, _) => true,
                (Op::CatchSwitch { unwinds_to_caller }, _) => is_last && !unwinds_to_caller,
                _ => false,
            };
            ensure!(is_valid, "{} enters this pad by an edge that cannot lead to it", self.local(from));
        }
        Ok(())
    }
}
