//! Values of any type: unknown ones, constants, choices, and what attributes promise of them.

use attrium_ir::{
    ConstantKind, Flags, GlobalId, GlobalKind, Inst, Linkage, MdKind, Op, Type, TypeId, Value, fold,
};
use attrium_program::contract::Promise;
use attrium_program::initializers::element;
use attrium_program::{Intrinsic, View};
use smallvec::SmallVec;

use super::objects::Source;
use super::state::{Evaluator, Frame, State, Symbolic};
use crate::linear::{Interval, Linear};
use crate::number::{Definedness, Number, Provenance};
use crate::terms::{Definition, Literal, MergeId, Relation, name};

/// The most elements of an aggregate, lanes of a vector and bytes of either that are followed.
const MAX_ELEMENTS: u64 = 8;
const MAX_LANES: u64 = 4;
const MAX_BYTES: u64 = 64;

impl Symbolic {
    pub fn provenance(&self) -> Provenance {
        match self {
            Self::Number(Number { provenance, .. }) | Self::Opaque(provenance) => provenance.clone(),
            Self::Parts(parts) => parts.iter().fold(Provenance::default(), |mut all, part| {
                all.join(&part.provenance());
                all
            }),
        }
    }

    pub fn number(&self) -> Option<&Number> {
        if let Self::Number(number) = self { Some(number) } else { None }
    }
}

/// Whether the code reads a value as signed. Either answer is sound, but the right one spares the prover a case.
pub(super) fn is_used_signed(view: &View<'_>, value: Value) -> bool {
    use attrium_ir::IntPredicate::{Sge, Sgt, Sle, Slt};
    view.users(value).iter().take(8).any(|&(user, _)| match view.body[user].op {
        Op::ICmp(Slt | Sle | Sgt | Sge) | Op::Cast(attrium_ir::CastOp::SExt) => true,
        Op::Binary(_) => view.body[user].flags & (Flags::NSW | Flags::NUW) == Flags::NSW,
        Op::Call(call) => matches!(view.site(call).intrinsic, Some(Intrinsic::WithOverflow(_, true))),
        _ => false,
    })
}

/// A range that may wrap, as a signed or an unsigned interval if it is one.
pub(super) fn unwrapped(bits: u32, (first, last): (u64, u64)) -> Option<(bool, Interval)> {
    let (first, last) = (fold::truncate(first, bits), fold::truncate(last, bits));
    let signed = Interval::new(fold::sign_extend(first, bits).into(), fold::sign_extend(last, bits).into());
    let both = [(false, Interval::new(first.into(), last.into())), (true, signed)];
    both.into_iter()
        .find(|(is_signed, range)| !range.is_empty() && *range != Interval::of_type(bits, *is_signed))
}

/// The intervals that some promises give a number.
pub(super) fn promised(bits: u32, promises: &[Promise]) -> impl Iterator<Item = (bool, Interval)> {
    let ranges =
        promises.iter().flat_map(|promise| [promise.range, promise.nonnull.then_some((1, u64::MAX))]);
    ranges.flatten().filter_map(move |range| unwrapped(bits, range))
}

impl Evaluator<'_> {
    /// The width of a type whose values are numbers.
    pub fn bits(&self, ty: TypeId) -> Option<u32> {
        let bits = match *self.module.pools.ty(ty) {
            Type::Int(bits) => bits,
            Type::Float(kind) => kind.bits(),
            Type::Ptr(0) => self.module.layout.pointer_bits(0),
            _ => return None,
        };
        (bits <= 64).then_some(bits)
    }

    /// The offset and the type of each element of a type whose values are parts.
    pub fn parts(&self, ty: TypeId) -> Option<SmallVec<[(u64, TypeId); 4]>> {
        let (pools, count) = (&self.module.pools, self.module.pools.element_count(ty)?);
        let size =
            |ty| self.module.layout.store_size(pools, ty).filter(|size| (1..=MAX_BYTES).contains(size));
        size(ty).filter(|_| count <= if pools.lanes(ty).is_some() { MAX_LANES } else { MAX_ELEMENTS })?;
        (0..count)
            .map(|index| element(self.module, ty, index).filter(|part| size(part.1).is_some()))
            .collect()
    }

    /// A value of a type, each of whose numbers `make` makes. Its other parts have this provenance.
    pub fn build(
        &mut self,
        ty: TypeId,
        provenance: &Provenance,
        make: &mut dyn FnMut(&mut Self, u32) -> Number,
    ) -> Symbolic {
        match (self.bits(ty), self.parts(ty)) {
            (Some(bits), _) => Symbolic::Number(make(self, bits)),
            (_, Some(parts)) => {
                Symbolic::Parts(parts.iter().map(|part| self.build(part.1, provenance, make)).collect())
            }
            _ => Symbolic::Opaque(provenance.clone()),
        }
    }

    pub fn unknown(&mut self, ty: TypeId, provenance: &Provenance) -> Symbolic {
        self.build(ty, provenance, &mut |this, bits| Number {
            provenance: provenance.clone(),
            ..this.terms.any(bits)
        })
    }

    pub fn undefined(&mut self, ty: TypeId) -> Symbolic {
        self.build(ty, &Provenance::default(), &mut |this, bits| this.terms.undefined(bits))
    }

    /// A constant that came from memory or from the program's text, and so may be a null pointer.
    pub fn literal(&self, bits: u32, value: i128) -> Number {
        let is_foreign = value != 0 || !self.null_is_invalid || self.guesses.is_off;
        Number {
            provenance: Provenance { is_foreign, ..Provenance::default() },
            ..Number::constant(bits, value)
        }
    }

    /// The address of something that has `size` bytes and is not null.
    pub fn address(
        &mut self,
        definition: Definition,
        align: i128,
        size: u64,
        provenance: Provenance,
    ) -> Number {
        let last = Interval::of_type(self.pointer_bits, false).high - i128::from(size);
        let low = i128::from(self.null_is_invalid);
        let var = self.terms.variable(definition, Interval::new(low, (last / align).max(low)));
        let form = Linear { terms: [(var, align)].into_iter().collect(), constant: 0 };
        let range = self.terms.interval(&form);
        Number { form, range, bits: self.pointer_bits, provenance, definedness: Definedness::Defined }
    }

    fn global(&mut self, id: GlobalId) -> Number {
        let (module, global) = (self.module, &self.module[id]);
        let is_absolute =
            global.attachments.iter().any(|attachment| attachment.kind == MdKind::ABSOLUTE_SYMBOL);
        let is_own = !global.is_declaration() && !module.is_interposable(id) && !module.has_section(id);
        let align = global.align.filter(|_| is_own).map_or(1, |align| align.bytes().into());
        let size = module.layout.store_size(&module.pools, global.value_type).filter(|_| is_own).unwrap_or(0);
        let number = match &global.kind {
            _ if is_absolute || global.linkage == Linkage::ExternWeak => self.terms.any(self.pointer_bits),
            // Each thread has its own, and a coroutine may change its thread.
            _ if global.thread_local != attrium_ir::ThreadLocal::No => self.terms.any(self.pointer_bits),
            GlobalKind::Function(_) => self.address(Definition::Constant(id, 1), 1, 0, Provenance::foreign()),
            GlobalKind::Variable(variable) if variable.constant => {
                self.address(Definition::Constant(id, align), align, size, Provenance::foreign())
            }
            GlobalKind::Variable(_) if is_own => {
                let (object, provenance) = self.guesses.object(Source::Variable(id));
                self.address(Definition::Address(object), align, size, provenance)
            }
            _ => self.terms.any(self.pointer_bits),
        };
        for var in number.form.vars() {
            let variable = self.terms.variable_mut(var);
            (variable.born, variable.name) = (0, name(id));
        }
        Number { definedness: Definedness::Defined, ..number }
    }

    /// The constant or function that an address lies in, and how far.
    pub fn constant_at(&self, address: &Linear) -> Option<(GlobalId, i128)> {
        let [(var, coefficient)] = address.terms[..] else { return None };
        match self.terms[var].definition {
            Definition::Constant(id, align) if align == coefficient => Some((id, address.constant)),
            _ => None,
        }
    }

    pub fn constant(&mut self, value: Value) -> Symbolic {
        let (module, pools) = (self.module, &self.module.pools);
        if let Some((ty, number)) = value.as_const().and_then(|id| pools.as_int(id))
            && let Some(bits) = self.bits(ty)
        {
            return Symbolic::Number(self.literal(bits, number.into()));
        } else if let Some(known) = self.constants.get(&value) {
            return known.clone();
        }
        let ty = module.constant_type(value).unwrap_or(TypeId::VOID);
        let result = match (value.as_global(), pools.constant_kind(value), self.bits(ty), self.parts(ty)) {
            (Some(id), ..)
                if let Some(target) = module.direct_callee(value).filter(|&target| target != id) =>
            {
                self.constant(target.into())
            }
            (Some(id), _, Some(_), _) => Symbolic::Number(self.global(id)),
            (_, Some(ConstantKind::Undef | ConstantKind::Poison), ..) => self.undefined(ty),
            (_, Some(ConstantKind::Zero), Some(bits), _) => Symbolic::Number(self.literal(bits, 0)),
            (_, Some(ConstantKind::Float(encoding)), Some(bits), _) => {
                Symbolic::Number(self.literal(bits, encoding as i128))
            }
            (_, Some(ConstantKind::Expr(expr)), ..) => {
                let operands: Vec<_> = expr.operands.iter().map(|&operand| self.constant(operand)).collect();
                self.compute(Inst { op: expr.op, ty, flags: expr.flags }, expr.operands, &operands)
            }
            (.., Some(parts)) => {
                let part = |(&(_, ty), index): (&(u64, TypeId), u32)| {
                    let inst = Inst { op: Op::ExtractValue, ty, flags: Flags::empty() };
                    match fold::instruction(module, inst, &[value, Value::index(index)], |_| true) {
                        Some(part) => self.constant(part),
                        None => self.unknown(ty, &Provenance::foreign()),
                    }
                };
                Symbolic::Parts(parts.iter().zip(0..).map(part).collect())
            }
            _ => self.unknown(ty, &Provenance::foreign()),
        };
        self.constants.insert(value, result.clone());
        result
    }

    pub fn value(&mut self, frame: &Frame<'_>, value: Value) -> Symbolic {
        match frame.view.slot(value).map(|slot| &frame.values[slot]) {
            Some(Some(known)) => known.clone(),
            Some(None) => self.unknown(self.module.type_of(&frame.view.body, value), &Provenance::foreign()),
            None if value.is_constant() => self.constant(value),
            None => Symbolic::Opaque(Provenance::default()),
        }
    }

    /// A value as a number of this width, if it is one.
    pub fn as_number(&mut self, value: Symbolic, bits: u32) -> Number {
        match value {
            Symbolic::Number(number) if number.bits == bits => number,
            other => {
                let mut number = self.terms.any(bits);
                number.provenance.join(&other.provenance());
                number
            }
        }
    }

    /// The value for the arm by which a merge was reached.
    pub fn choose(&mut self, merge: MergeId, arms: &[&Symbolic]) -> Symbolic {
        self.work += arms.len() / 4;
        if let Some(numbers) = arms.iter().map(|arm| arm.number()).collect::<Option<SmallVec<[_; 4]>>>() {
            let mut number = self.terms.choose(merge, &numbers);
            self.guesses.limit(&mut number.provenance);
            return Symbolic::Number(number);
        }
        let lists = arms.iter().map(|arm| if let Symbolic::Parts(parts) = arm { Some(parts) } else { None });
        if let Some(lists) = lists.collect::<Option<Vec<_>>>() {
            let part =
                |index: usize| self.choose(merge, &lists.iter().map(|list| &list[index]).collect::<Vec<_>>());
            return Symbolic::Parts((0..lists[0].len()).map(part).collect());
        }
        let mut all = Provenance::default();
        arms.iter().for_each(|arm| _ = all.join(&arm.provenance()));
        self.guesses.limit(&mut all);
        Symbolic::Opaque(all)
    }

    /// The ranges that other analyses have found for a value.
    pub fn found_range(&self, frame: &Frame<'_>, value: Value, bits: u32) -> Option<(bool, Interval)> {
        unwrapped(bits, self.relations.facts.range(frame.function, value)?)
    }

    /// A new number that is poison unless it lies in all of `ranges`.
    pub fn unknown_within(
        &mut self,
        bits: u32,
        is_signed: bool,
        ranges: impl Iterator<Item = (bool, Interval)>,
    ) -> Number {
        let ranges: SmallVec<[_; 2]> = ranges.collect();
        let is_signed = ranges.first().map_or(is_signed, |range| range.0);
        let natural = Interval::new(0, Interval::of_type(bits, true).high);
        let fitting = ranges.iter().filter(|range| range.0 == is_signed || range.1.is_within(natural));
        let whole = Interval::of_type(bits, is_signed);
        let range =
            Some(fitting.fold(whole, |all, range| all.meet(range.1))).filter(|range| !range.is_empty());
        self.terms.unknown(bits, range.unwrap_or(whole))
    }

    /// A number that is poison unless it lies in all of `ranges`. With `is_defined`, poison is undefined behaviour.
    pub fn restrict(
        &mut self,
        mut number: Number,
        ranges: impl Iterator<Item = (bool, Interval)>,
        is_defined: bool,
        state: &mut State,
    ) -> Number {
        for (is_signed, range) in ranges {
            if number.range.is_within(range) {
                continue;
            }
            let view = self.terms.view(&number, is_signed);
            let [low, high] = [range.low, range.high].map(|bound| Number::constant(number.bits, bound));
            for (less, more) in [(&low, &view), (&view, &high)].into_iter().filter(|_| is_defined) {
                let holds = self.terms.relate(less, Relation::AtMost, more, 0);
                state.path = self.terms.follow(state.path, holds, Literal::Assumed).unwrap_or(state.path);
            }
            number = self.terms.narrowed(&view, is_signed, range);
            number.definedness = number.definedness.max(Definedness::Poison);
        }
        Number { definedness: if is_defined { Definedness::Defined } else { number.definedness }, ..number }
    }

    /// A value that has been passed or returned under these attributes.
    pub fn under_promises(&mut self, value: Symbolic, promises: &[Promise], state: &mut State) -> Symbolic {
        let Symbolic::Number(mut number) = value else { return value };
        if !promises.is_empty() {
            number.definedness = number.definedness.max(Definedness::Poison);
        }
        let (ranges, is_defined) =
            (promised(number.bits, promises), promises.iter().any(|promise| promise.noundef));
        Symbolic::Number(self.restrict(number, ranges, is_defined, state))
    }
}
