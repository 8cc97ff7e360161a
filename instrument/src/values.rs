//! Checks of single values: arguments, results, callees and addresses.
//!
//! A value that breaks `nonnull`, `align`, `range` or `nofpclass` is only poison, which a correct
//! program may pass around, and poison has any bits at run time. So these are checked only beside
//! `noundef`, where a violation is undefined behaviour.

use attrium_ir::{
    AttrKind, Attribute, BinaryOp, Call, CastOp, ConstantKind, FloatKind, InstId, IntPredicate, MdKind, Op,
    Type, TypeId, Value, ValueKind,
};
use rustc_hash::FxHashSet;

use crate::checker::{Checker, Subject};
use crate::facts::Position;
use crate::insert::Place;

impl<'m> Checker<'m, '_> {
    pub fn compare(&mut self, place: Place, predicate: IntPredicate, left: Value, right: Value) -> Value {
        self.inserter.add(place, Op::ICmp(predicate), TypeId::I1, &[left, right])
    }

    pub fn is_aligned(&mut self, place: Place, pointer: Value, align: u64) -> Value {
        let pools = &self.module.pools;
        let address = self.inserter.add(place, Op::Cast(CastOp::PtrToInt), TypeId::I64, &[pointer]);
        let mask = pools.int(TypeId::I64, align as i64 - 1);
        let low = self.inserter.add(place, Op::Binary(BinaryOp::And), TypeId::I64, &[address, mask]);
        self.compare(place, IntPredicate::Eq, low, pools.zero(TypeId::I64))
    }

    /// Whether a scalar has an attribute, if that can be told.
    fn test(&mut self, place: Place, attribute: &Attribute, value: Value) -> Option<Value> {
        let (pools, ty) = (&self.module.pools, self.module.type_of(self.body, value));
        let null_is_valid = self.own.has(Position::Function, AttrKind::NullPointerIsValid);
        Some(match (attribute, pools.ty(ty)) {
            (Attribute::Flag(AttrKind::NonNull), Type::Ptr(_)) => {
                self.compare(place, IntPredicate::Ne, value, pools.zero(ty))
            }
            (Attribute::Int(AttrKind::Dereferenceable, _), Type::Ptr(0)) if !null_is_valid => {
                self.compare(place, IntPredicate::Ne, value, pools.zero(ty))
            }
            (&Attribute::Int(AttrKind::Alignment, align @ 2..), Type::Ptr(_)) => {
                self.is_aligned(place, value, align)
            }
            (&Attribute::Range(low, high), Type::Int(_)) => {
                let [offset, length] = [value, high]
                    .map(|end| self.inserter.add(place, Op::Binary(BinaryOp::Sub), ty, &[end, low]));
                self.compare(place, IntPredicate::Ult, offset, length)
            }
            (&Attribute::Int(AttrKind::NoFPClass, classes), &Type::Float(kind)) => {
                let suffix = match kind {
                    FloatKind::BFloat => "bf16".into(),
                    FloatKind::PpcFp128 => "ppcf128".into(),
                    _ => format!("f{}", kind.bits()),
                };
                let allowed = pools.int(TypeId::I32, !classes as i64 & 0x3ff);
                self.call(
                    place,
                    &format!("llvm.is.fpclass.{suffix}"),
                    TypeId::I1,
                    &[(ty, value), (TypeId::I32, allowed)],
                )
            }
            _ => return None,
        })
    }

    pub fn check_value(&mut self, place: Place, subject: &Subject<'m>, position: Position, value: Value) {
        // The alignment of such an argument is that of the copy; and nothing may use a `swifterror` value.
        let is_special = matches!(position, Position::Argument(index) if subject.is_copied(index))
            || subject.has(position, AttrKind::SwiftError);
        if is_special || !subject.is_defined(position) {
            return;
        }
        use AttrKind::{Alignment, Dereferenceable, NoFPClass, NonNull, Range};
        for kind in [NonNull, Dereferenceable, Alignment, Range, NoFPClass] {
            if let Some(attribute) = subject.checked(position, kind)
                && let Some(holds) = self.test(place, attribute, value)
            {
                let message = self.message_for(subject, position, attribute);
                self.require(place, holds, message);
            }
        }
    }

    /// Whether `undef` or poison may be among the values that are merged into this one.
    fn may_be_undefined(&self, value: Value) -> bool {
        let (mut pending, mut seen) = (vec![value], FxHashSet::default());
        while let Some(value) = pending.pop() {
            match value.kind() {
                ValueKind::Inst(inst) if seen.insert(inst) => match self.body[inst].op {
                    Op::Phi | Op::Select => pending.extend(self.body.operands(inst)),
                    Op::Binary(_) | Op::Cast(_) | Op::Gep(_) | Op::FNeg => {
                        pending.extend(self.body.operands(inst))
                    }
                    Op::ICmp(_) | Op::FCmp(_) | Op::Alloca { .. } | Op::Freeze => {}
                    _ => return true,
                },
                _ if matches!(
                    self.module.pools.constant_kind(value),
                    Some(ConstantKind::Undef | ConstantKind::Poison)
                ) =>
                {
                    return true;
                }
                _ => {}
            }
        }
        false
    }

    fn check_returned(&mut self, place: Place, subject: &Subject<'m>, result: Value) {
        let (pools, ty) = (&self.module.pools, self.module.type_of(self.body, result));
        let own = (0..self.body.arg_types().len() as u32).map(Value::arg);
        let arguments: Vec<Value> =
            subject.call.map_or_else(|| own.collect(), |(_, call)| call.args.to_vec());
        for (index, argument) in arguments.into_iter().enumerate() {
            let Some(attribute) = subject.checked(Position::Argument(index), AttrKind::Returned) else {
                continue;
            };
            if argument == result
                || self.module.type_of(self.body, argument) != ty
                || !subject.is_defined(Position::Result) && self.may_be_undefined(result)
            {
                continue;
            }
            let mut sides = [result, argument];
            match pools.ty(ty) {
                Type::Int(_) | Type::Ptr(_) => {}
                Type::Float(kind) => {
                    let bits = pools.int_type(kind.bits());
                    sides =
                        sides.map(|side| self.inserter.add(place, Op::Cast(CastOp::BitCast), bits, &[side]));
                }
                _ => continue,
            }
            let same = self.compare(place, IntPredicate::Eq, sides[0], sides[1]);
            let message = self.message_for(subject, Position::Argument(index), attribute);
            self.require(place, same, message);
        }
    }

    /// The checks for when the function, or a call in it, returns.
    pub fn check_return(&mut self, place: Place, subject: &Subject<'m>, result: Option<Value>) {
        if let Some(attribute) = subject.checked(Position::Function, AttrKind::NoReturn) {
            let message = self.message_for(subject, Position::Function, attribute);
            self.fail(place, message);
        }
        if let Some(result) = result {
            self.check_value(place, subject, Position::Result, result);
            self.check_returned(place, subject, result);
        }
    }

    pub fn check_callees(&mut self, subject: &Subject, inst: InstId, call: Call) {
        let trusted = self.baseline.body(self.id).and_then(|body| body.attachment(inst, MdKind::CALLEES));
        let node = self.body.attachment(inst, MdKind::CALLEES).filter(|&node| Some(node) != trusted);
        let node = node.filter(|_| self.module.type_of(self.body, call.callee) == TypeId::PTR);
        let Some([table, count]) = node.and_then(|node| self.runtime.callees(self.module, node)) else {
            return;
        };
        let message = self.message("callees", &self.position(subject, Position::Function), "!callees");
        let arguments =
            [(TypeId::PTR, call.callee), (TypeId::PTR, table), (TypeId::I64, count), (TypeId::PTR, message)];
        self.call(Place::Before(inst), "check_listed", TypeId::VOID, &arguments);
    }
}
