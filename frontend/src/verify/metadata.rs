//! The metadata that states facts about values, and the module flags that a link merges.

use attrium_ir::{Align, Attachment, CastOp, ConstantKind, InstId, MdKind, MdRef, Op, TypeId};
use rustc_hash::FxHashSet;

use super::{Check, Context, Definition, within};
use crate::intrinsics::TypeClass;

impl Definition<'_> {
    #[inline]
    pub(super) fn attachment(&self, id: InstId, attachment: Attachment) -> Check {
        self.attached_node(id, attachment).or_else(|fault| {
            let name = self.pools.bytes(self.module.metadata.kinds[attachment.kind]);
            within(Err(fault), format_args!("!{}", name.escape_ascii()))
        })
    }

    fn attached_node(&self, id: InstId, Attachment { kind, node }: Attachment) -> Check {
        let (inst, pools) = (&self.body[id], self.pools);
        let operands = || self.module.metadata.node(node).references();
        let (is_load, is_call) = (matches!(inst.op, Op::Load(_)), inst.op.call_id().is_some());
        let only_number = || match operands() {
            [only] => only.as_constant().filter(|&n| self.type_of_constant(n) == TypeId::I64),
            _ => None,
        };
        match kind {
            MdKind::TBAA => ensure!(
                is_load
                    || is_call
                    || matches!(inst.op, Op::Store(_) | Op::VaArg | Op::AtomicRmw(..) | Op::CmpXchg(..)),
                "it applies only to an access to memory"
            ),
            MdKind::RANGE => {
                ensure!(is_load || is_call, "it applies only to a load or a call");
                self.ranges(operands(), self.shape(inst.ty).0)?;
            }
            MdKind::NONNULL | MdKind::ALIGN | MdKind::DEREFERENCEABLE | MdKind::DEREFERENCEABLE_OR_NULL => {
                let may_cast = !matches!(kind, MdKind::NONNULL | MdKind::ALIGN);
                ensure!(
                    is_load || (may_cast && inst.op == Op::Cast(CastOp::IntToPtr)),
                    "it applies only to a load"
                );
                self.expect_class("value", TypeClass::Pointer, inst.ty)?;
                let number = only_number().and_then(|number| pools.as_unsigned(number));
                match kind {
                    MdKind::NONNULL => ensure!(operands().is_empty(), "expected an empty node"),
                    MdKind::ALIGN => {
                        ensure!(
                            number.and_then(Align::from_bytes).is_some(),
                            "expected one i64, a power of two"
                        );
                    }
                    _ => ensure!(number.is_some(), "expected one i64"),
                }
            }
            MdKind::INVARIANT_GROUP => {
                ensure!(is_load || matches!(inst.op, Op::Store(_)), "it applies only to a load or a store");
            }
            MdKind::ALIAS_SCOPE | MdKind::NOALIAS => {
                ensure!(
                    operands().iter().all(|scope| scope.as_node().is_some()),
                    "expected a list of scopes"
                );
            }
            MdKind::PROF => self.profile(id, operands())?,
            _ => {}
        }
        Ok(())
    }

    fn ranges(&self, bounds: &[MdRef], ty: TypeId) -> Check {
        ensure!(!bounds.is_empty() && bounds.len().is_multiple_of(2), "expected pairs of bounds");
        for bound in bounds {
            let kind = bound.as_constant().and_then(|bound| self.pools.constant_kind(bound));
            ensure!(
                matches!(kind, Some(ConstantKind::Int(_) | ConstantKind::WideInt(_))),
                "expected integers"
            );
            self.expect("bound", ty, bound.as_constant().map_or(ty, |bound| self.type_of_constant(bound)))?;
        }
        ensure!(bounds.chunks(2).all(|pair| pair[0] != pair[1]), "a range cannot be empty or full");
        // Only the last range may wrap, and not as far as the first.
        let numbers: Vec<i64> =
            bounds.iter().filter_map(|bound| self.pools.as_signed(bound.as_constant()?)).collect();
        if let [first, .., last_start, last_end] = numbers[..] {
            let last_fits = last_start < last_end || last_end < first;
            let rest = &numbers[..numbers.len() - 1];
            ensure!(rest.is_sorted_by(|a, b| a < b) && last_fits, "the ranges must be in order and apart");
        }
        Ok(())
    }

    fn profile(&self, id: InstId, operands: &[MdRef]) -> Check {
        let Some(name) = operands.first().and_then(|first| first.as_string()) else {
            return Err(super::fault(format_args!("expected a name first")));
        };
        if self.pools.bytes(name) != b"branch_weights" {
            return Ok(());
        }
        let weights = &operands[operands.iter().take(2).filter(|each| each.as_string().is_some()).count()..];
        let expected = match self.body[id].op {
            Op::Invoke(_) if weights.len() == 1 => 1,
            Op::Call(_) => 1,
            Op::Select => 2,
            Op::Br | Op::CondBr | Op::Switch | Op::IndirectBr | Op::Invoke(_) | Op::CallBr(_) => {
                self.flow.cfg.successors(self.body.block_of(id)).len()
            }
            _ => return Err(super::fault(format_args!("this instruction has no branch weights"))),
        };
        ensure!(weights.len() == expected, "expected {expected} weights, got {}", weights.len());
        let is_integer = |weight: &MdRef| {
            weight
                .as_constant()
                .is_some_and(|weight| self.pools.int_bits(self.type_of_constant(weight)).is_some())
        };
        ensure!(weights.iter().all(is_integer), "a weight must be an integer");
        Ok(())
    }
}

impl Context<'_> {
    pub(super) fn module_flags(&self) -> Check {
        let (metadata, pools) = (&self.module.metadata, self.pools);
        let number = |reference: MdRef| pools.as_unsigned(reference.as_constant()?);
        let mut seen = FxHashSet::default();
        for (position, &flag) in metadata.named_nodes(pools, "llvm.module.flags").iter().enumerate() {
            let parts = match metadata.tuple(flag) {
                Some(&[behavior, key, value]) => number(behavior).zip(key.as_string()).zip(Some(value)),
                _ => None,
            };
            let Some(((behavior @ 1..=8, key), value)) = parts else {
                return Err(super::fault(format_args!(
                    "module flag {position}: expected a behavior from 1 to 8, a name and a value"
                )));
            };
            let name = pools.bytes(key).escape_ascii();
            let node = value.as_node().map(|node| metadata.node(node).references());
            let (valid, expected) = match behavior {
                3 => (matches!(node, Some([key, _]) if key.as_string().is_some()), "a name and a value"),
                5 | 6 => (node.is_some(), "a node"),
                7 | 8 => (number(value).is_some(), "an integer"),
                _ => (true, ""),
            };
            ensure!(valid, "module flag \"{name}\": its behavior needs {expected}");
            ensure!(behavior == 3 || seen.insert(key), "module flag \"{name}\": it is given twice");
        }
        Ok(())
    }
}
