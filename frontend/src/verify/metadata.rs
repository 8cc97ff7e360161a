//! The metadata of instructions: where each kind may stand, and its form.

use attrium_ir::{Align, Attachment, CastOp, ConstantKind, InstId, MdId, MdKind, MdRef, Op, Release, TypeId};

use super::attributes::holds_floats;
use super::{Check, Context, Definition, fault, within};
use crate::intrinsics::TypeClass;

impl Definition<'_> {
    #[inline]
    pub(super) fn attachment(&self, id: InstId, Attachment { kind, node }: Attachment) -> Check {
        let check = self.attachment_place(id, kind).and_then(|()| self.attached_node(id, kind, node));
        self.under_its_name(kind, check)
    }

    #[inline]
    fn attachment_place(&self, id: InstId, kind: MdKind) -> Check {
        let op = self.body[id].op;
        let (is_load, is_store) = (matches!(op, Op::Load(_)), matches!(op, Op::Store(_)));
        let is_access =
            is_load || is_store || matches!(op, Op::AtomicRmw(..) | Op::CmpXchg(..) | Op::Call(_));
        let (is_cast, is_call) = (op == Op::Cast(CastOp::IntToPtr), op.call_id().is_some());
        let (applies, place) = match kind {
            MdKind::TBAA => (is_access || op == Op::VaArg, "an access to memory"),
            MdKind::NOALIAS_ADDRSPACE => (is_access, "an access to memory"),
            MdKind::MMRA => {
                (is_access || is_call || matches!(op, Op::Fence(..)), "an access to memory or a fence")
            }
            MdKind::RANGE => (is_load || matches!(op, Op::Call(_) | Op::Invoke(_)), "a load or a call"),
            MdKind::NONNULL | MdKind::ALIGN => (is_load, "a load"),
            MdKind::DEREFERENCEABLE | MdKind::DEREFERENCEABLE_OR_NULL => {
                (is_load || is_cast, "a load or an inttoptr")
            }
            MdKind::NOFREE => (is_cast, "an inttoptr"),
            MdKind::INVARIANT_GROUP => (is_load || is_store, "a load or a store"),
            MdKind::CAPTURES => (is_store, "a store"),
            MdKind::MEMPROF | MdKind::CALLSITE | MdKind::CALLEE_TYPE | MdKind::ALLOC_TOKEN => {
                (is_call, "a call")
            }
            _ => return Ok(()),
        };
        ensure!(applies, "it applies only to {place}");
        Ok(())
    }

    fn attached_node(&self, id: InstId, kind: MdKind, node: MdId) -> Check {
        if kind == MdKind::TBAA {
            return Ok(());
        }
        let (ty, metadata) = (self.body[id].ty, &self.module.metadata);
        let operands = metadata.node(node).references();
        let is_string = |operand: &MdRef| operand.as_string().is_some();
        let is_integer = |operand: &MdRef| self.integer_type(*operand).is_some();
        let is_list_of = |test: &dyn Fn(&MdRef) -> bool| !operands.is_empty() && operands.iter().all(test);
        let of_pointer = || self.expect_class("value", TypeClass::Pointer, ty);
        let only_number = || match *operands {
            [only] if self.integer_type(only) == Some(TypeId::I64) => self.number(only),
            _ => None,
        };
        let (is_valid, expected) = match kind {
            MdKind::RANGE => return self.ranges(operands, self.shape(ty).0),
            MdKind::NOALIAS_ADDRSPACE => return self.ranges(operands, TypeId::I32),
            MdKind::PROF => return self.profile(id, operands),
            MdKind::NONNULL | MdKind::NOFREE => {
                of_pointer().map(|()| (operands.is_empty(), "an empty node"))?
            }
            MdKind::ALIGN => {
                of_pointer()?;
                (only_number().and_then(Align::from_bytes).is_some(), "one i64, a power of two")
            }
            MdKind::DEREFERENCEABLE | MdKind::DEREFERENCEABLE_OR_NULL => {
                of_pointer().map(|()| (only_number().is_some(), "one i64"))?
            }
            MdKind::FPMATH => {
                if self.module.release == Release::Llvm22 || !holds_floats(self.pools, ty) {
                    self.expect_class("value", TypeClass::Float, ty)?;
                }
                (matches!(*operands, [only] if self.is_positive_float(only)), "one positive float")
            }
            MdKind::CAPTURES => {
                self.expect_class("value", TypeClass::Pointer, self.type_of(self.body.operands(id)[0]))?;
                let is_part = |part: &MdRef| {
                    matches!(
                        self.text(Some(part)),
                        Some(b"address" | b"address_is_null" | b"provenance" | b"read_provenance")
                    )
                };
                (is_list_of(&is_part), "what is captured, such as \"address\"")
            }
            MdKind::ALIAS_SCOPE | MdKind::NOALIAS | MdKind::CALLEE_TYPE => {
                (operands.iter().all(|each| each.as_node().is_some()), "a list of nodes")
            }
            MdKind::ACCESS_GROUP => {
                let is_group =
                    |id| metadata.node(id).is_distinct() && metadata.node(id).references().is_empty();
                (operands.iter().all(|each| each.as_node().is_some_and(is_group)), "distinct, empty nodes")
            }
            MdKind::ANNOTATION => {
                let strings = |each: &MdRef| {
                    let tuple = each.as_node().and_then(|each| metadata.tuple(each));
                    is_string(each) || tuple.is_some_and(|all| all.iter().all(is_string))
                };
                (metadata.tuple(node).is_some() && is_list_of(&strings), "strings, or lists of them")
            }
            MdKind::MMRA => {
                let is_tag = |tag: &[MdRef]| tag.len() == 2 && tag.iter().all(is_string);
                let is_list = operands.iter().all(|&each| self.operands_of(each).is_some_and(is_tag));
                (is_tag(operands) || is_list, "a pair of strings, or a list of them")
            }
            MdKind::CALLSITE => (is_list_of(&is_integer), "a list of integers"),
            MdKind::MEMPROF => {
                (is_list_of(&|&each| self.is_allocation_context(each)), "call stacks, each with a kind")
            }
            MdKind::ALLOC_TOKEN => (
                matches!(operands, [name, flag] if is_string(name) && is_integer(flag)),
                "a name and an integer",
            ),
            _ => return Ok(()),
        };
        ensure!(is_valid, "expected {expected}");
        Ok(())
    }

    fn is_positive_float(&self, operand: MdRef) -> bool {
        let float = operand.as_constant().filter(|&value| self.type_of_constant(value) == TypeId::FLOAT);
        matches!(float.and_then(|value| self.pools.constant_kind(value)),
            Some(ConstantKind::Float(bits)) if (1..f32::INFINITY.to_bits().into()).contains(&bits))
    }

    /// One entry of a `!memprof`: a call stack, a kind, and pairs of numbers.
    fn is_allocation_context(&self, context: MdRef) -> bool {
        let count_of_integers = |list: MdRef| {
            let list = self.operands_of(list)?;
            list.iter().all(|&each| self.integer_type(each).is_some()).then_some(list.len())
        };
        matches!(self.operands_of(context), Some(&[stack, kind, ref sizes @ ..])
            if count_of_integers(stack) > Some(0)
                && kind.as_string().is_some()
                && sizes.iter().all(|&pair| count_of_integers(pair) == Some(2)))
    }

    fn profile(&self, id: InstId, operands: &[MdRef]) -> Check {
        let op = self.body[id].op;
        let ways = match op {
            Op::Call(_) => 1,
            Op::Select => 2,
            Op::Br | Op::CondBr | Op::Switch | Op::IndirectBr | Op::Invoke(_) | Op::CallBr(_) => {
                self.flow.cfg.successors(self.flow.block_of(id)).len()
            }
            _ => 0,
        };
        match self.text(operands.first()) {
            Some(b"branch_weights") => {}
            Some(b"VP") => {
                // The kinds are the targets of a call, the sizes of a copy, and vtables.
                let is_valid = operands.len() >= 5 && operands.len() % 2 == 1;
                let kind =
                    operands.get(1).and_then(|&kind| self.number(kind)).filter(|&kind| is_valid && kind <= 2);
                ensure!(
                    kind.is_some(),
                    "expected a kind from 0 to 2, a total, and pairs of values and counts"
                );
                ensure!(kind == Some(2) || op.call_id().is_some(), "this kind applies only to a call");
                return Ok(());
            }
            _ => {
                ensure!(self.is_unknown_profile(operands), "expected branch weights or a value profile");
                ensure!(ways > 0, "this instruction has no branch weights");
                return Ok(());
            }
        }
        ensure!(ways > 0, "this instruction has no branch weights");
        let weights = &operands[operands.iter().take(2).filter(|each| each.as_string().is_some()).count()..];
        let found = weights.len();
        ensure!(
            found == ways || (found == 1 && matches!(op, Op::Invoke(_))),
            "expected {ways} weights, got {found}"
        );
        ensure!(weights.iter().all(|&each| self.integer_type(each).is_some()), "a weight must be an integer");
        Ok(())
    }
}

impl Context<'_> {
    /// Says in which kind of attachment a fault lies.
    #[inline]
    pub(super) fn under_its_name(&self, kind: MdKind, check: Check) -> Check {
        check.or_else(|fault| {
            let name = self.pools.bytes(self.module.metadata.kinds[kind]);
            within(Err(fault), format_args!("!{}", name.escape_ascii()))
        })
    }

    pub(super) fn operands_of(&self, node: MdRef) -> Option<&[MdRef]> {
        Some(self.module.metadata.node(node.as_node()?).references())
    }

    pub(super) fn text(&self, operand: Option<&MdRef>) -> Option<&[u8]> {
        Some(self.pools.bytes(operand?.as_string()?))
    }

    /// The value of an integer, or the greatest `u64` if it is greater.
    pub(super) fn number(&self, operand: MdRef) -> Option<u64> {
        match self.pools.constant_kind(operand.as_constant()?)? {
            ConstantKind::Int(number) => Some(number),
            ConstantKind::WideInt([low, high @ ..]) => {
                Some(if high.iter().all(|&word| word == 0) { *low } else { u64::MAX })
            }
            _ => None,
        }
    }

    /// The type of an operand that is a plain integer.
    pub(super) fn integer_type(&self, operand: MdRef) -> Option<TypeId> {
        let constant = self.pools.constant(operand.as_constant()?.as_const()?);
        matches!(constant.kind, ConstantKind::Int(_) | ConstantKind::WideInt(_)).then_some(constant.ty)
    }

    /// The width of any constant that has an integer type.
    pub(super) fn width(&self, operand: MdRef) -> Option<u32> {
        self.pools.int_bits(self.type_of_constant(operand.as_constant()?))
    }

    /// Whether a `!prof` says that a pass, which it names, could not work out the numbers.
    pub(super) fn is_unknown_profile(&self, operands: &[MdRef]) -> bool {
        matches!(operands, [kind, pass]
            if self.text(Some(kind)) == Some(b"unknown") && self.text(Some(pass)).is_some_and(|pass| !pass.is_empty()))
    }

    pub(super) fn ranges(&self, bounds: &[MdRef], ty: TypeId) -> Check {
        ensure!(!bounds.is_empty() && bounds.len().is_multiple_of(2), "expected pairs of bounds");
        for &bound in bounds {
            let found = self.integer_type(bound).ok_or_else(|| fault(format_args!("expected integers")))?;
            self.expect("bound", ty, found)?;
        }
        ensure!(bounds.chunks(2).all(|pair| pair[0] != pair[1]), "a range cannot be empty or full");
        if bounds.len() == 2 {
            return Ok(());
        }
        // Only the last range may wrap, and not as far as the first.
        let numbers: Vec<Vec<u64>> = bounds.iter().filter_map(|bound| self.signed_order(*bound)).collect();
        if let [first, .., last_start, last_end] = &numbers[..] {
            let last_fits = last_start < last_end || last_end < first;
            let rest = &numbers[..numbers.len() - 1];
            ensure!(rest.is_sorted_by(|a, b| a < b) && last_fits, "the ranges must be in order and apart");
        }
        Ok(())
    }

    /// A key that sorts integers of one type as signed: their words from the highest, with the sign flipped.
    pub(super) fn signed_order(&self, integer: MdRef) -> Option<Vec<u64>> {
        let constant = self.pools.constant(integer.as_constant()?.as_const()?);
        let mut words = match constant.kind {
            ConstantKind::Int(word) => vec![word],
            ConstantKind::WideInt(words) => words.iter().rev().copied().collect(),
            _ => return None,
        };
        *words.first_mut()? ^= 1 << ((self.pools.int_bits(constant.ty)? - 1) % 64);
        Some(words)
    }
}
