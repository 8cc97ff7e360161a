//! The instructions that neither call nor branch.

use attrium_ir::effects::Effects;
use attrium_ir::{
    AtomicOrdering, BinaryOp, CastOp, Flags, Inst, InstId, IntPredicate, MdKind, MdRef, Op, TypeId, Value,
};

use super::objects::Source;
use super::state::{Content, Evaluator, Frame, Obligation, State, Symbolic};
use super::values::unwrapped;
use crate::linear::{Interval, Linear};
use crate::number::{Definedness, Number, Provenance};
use crate::terms::{Condition, Definition, name};

impl Evaluator<'_> {
    /// The offset that a `getelementptr` adds, as a form and its range.
    fn gep_offset(
        &mut self,
        source: TypeId,
        flags: Flags,
        indices: &[Value],
        values: &[Symbolic],
    ) -> Option<(Linear, Interval)> {
        let (sum, bits) = (self.module.gep_sum(source, indices)?, self.pointer_bits);
        (self.module.layout.index_bits(0) == bits && (bits == 64 || i32::try_from(sum.constant).is_ok()))
            .then_some(())?;
        let (mut form, mut range) =
            (Linear::from(i128::from(sum.constant)), Interval::at(sum.constant.into()));
        for (index, stride) in sum.terms {
            let index = values[indices.iter().position(|&other| other == index)?]
                .number()
                .filter(|it| it.bits <= bits)?;
            let index = match () {
                () if index.bits < bits || flags & (Flags::NSW | Flags::NUW) == Flags::NSW => {
                    self.terms.view(index, true)
                }
                () if flags.contains(Flags::NUW) => self.terms.view(index, false),
                () => index.clone(),
            };
            form = Linear::combine(1, &form, stride.into(), &index.form)?;
            range = range + index.range.times(stride.into());
        }
        Some((form, range))
    }

    /// The base and the offsets of a store's pointer, if its own block computes that from an index. The operands then
    /// still have the values that it was computed from.
    fn span(&mut self, frame: &Frame<'_>, store: InstId, pointer: Value) -> Option<(Linear, Interval)> {
        let view = frame.view;
        let gep = pointer.as_inst().filter(|&gep| view.block(gep) == view.block(store))?;
        let (Op::Gep(source), [base, indices @ ..]) = (view.body[gep].op, view.body.operands(gep)) else {
            return None;
        };
        indices.iter().any(|index| !index.is_constant()).then_some(())?;
        let values: Vec<Symbolic> = indices.iter().map(|&index| self.value(frame, index)).collect();
        let (_, offsets) = self.gep_offset(source, view.body[gep].flags, indices, &values)?;
        Some((self.value(frame, *base).number()?.form.clone(), offsets))
    }

    fn gep(
        &mut self,
        source: TypeId,
        flags: Flags,
        operands: &[Value],
        values: &[Symbolic],
    ) -> Option<Number> {
        let base = values[0].number()?;
        values[1..].iter().for_each(|index| self.guesses.escape(&index.provenance()));
        let mut result = match self.gep_offset(source, flags, &operands[1..], &values[1..]) {
            Some((form, range)) if flags.contains(Flags::NSW) => {
                let (base, whole) = (self.terms.view(base, false), Interval::of_type(base.bits, false));
                self.terms.number(
                    base.bits,
                    Linear::combine(1, &base.form, 1, &form),
                    (base.range + range).meet(whole),
                )
            }
            Some((form, range)) => {
                self.terms.number(base.bits, Linear::combine(1, &base.form, 1, &form), base.range + range)
            }
            None => self.terms.any(base.bits),
        };
        result.provenance = base.provenance.clone();
        result.provenance.is_foreign |= base.provenance.objects.is_empty();
        Some(result)
    }

    fn cast(&mut self, op: CastOp, flags: Flags, number: &Number, bits: u32) -> Option<Number> {
        let number = match op {
            CastOp::BitCast if number.bits == bits => return Some(number.clone()),
            CastOp::Trunc if flags.intersects(Flags::NUW | Flags::NSW) => {
                let is_signed = !flags.contains(Flags::NUW);
                self.terms.narrowed(number, is_signed, Interval::of_type(bits, is_signed))
            }
            CastOp::Trunc => number.clone(),
            CastOp::ZExt if flags.contains(Flags::NNEG) => {
                let natural = Interval::new(0, Interval::of_type(number.bits, true).high);
                self.terms.narrowed(number, number.is_exact(true), natural)
            }
            CastOp::ZExt | CastOp::PtrToInt | CastOp::IntToPtr => self.terms.view(number, false),
            CastOp::SExt => self.terms.view(number, true),
            _ => return None,
        };
        // The view of an unsigned or a signed value must not be lost in the wider type.
        let number = if op == CastOp::ZExt { self.terms.view(&number, false) } else { number };
        Some(Number { bits, provenance: Provenance::foreign(), ..number })
    }

    pub fn comparison(&mut self, predicate: IntPredicate, flags: Flags, a: &Number, b: &Number) -> Condition {
        use IntPredicate::{Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
        let is_signed =
            flags.contains(Flags::SAMESIGN) && [a, b].iter().any(|it| it.range.low < 0 && it.is_exact(true));
        let predicate = match predicate {
            Ult if is_signed => Slt,
            Ule if is_signed => Sle,
            Ugt if is_signed => Sgt,
            Uge if is_signed => Sge,
            other => other,
        };
        self.terms.compare(predicate, a, b)
    }

    fn part_mut<'v>(
        whole: &'v mut Symbolic,
        path: &[Value],
        indices: &[Symbolic],
    ) -> Option<&'v mut Symbolic> {
        path.iter().zip(indices).try_fold(whole, |whole, (literal, computed)| {
            let index = literal.as_index().map(u64::from).or_else(|| computed.number()?.as_unsigned())?;
            if let Symbolic::Parts(parts) = whole { parts.get_mut(index as usize) } else { None }
        })
    }

    /// The result of an operation that has no effect. `values` are those of `operands`.
    pub fn compute(&mut self, inst: Inst, operands: &[Value], values: &[Symbolic]) -> Symbolic {
        let number = |index: usize| values.get(index).and_then(Symbolic::number);
        let mut all = Provenance::foreign();
        values.iter().for_each(|value| _ = all.join(&value.provenance()));
        let result = match (inst.op, number(0), number(1), self.bits(inst.ty)) {
            (Op::Select, Some(condition), ..) => {
                let chosen = match self.terms.truth(condition) {
                    Condition::Known(truth) => values[2 - usize::from(truth)].clone(),
                    Condition::Test(test) => {
                        let (first, merge) = (
                            1 + test.0 as usize % 2,
                            self.terms.selection(crate::terms::TestId(test.0 & !1)),
                        );
                        self.choose(merge, &[&values[first], &values[3 - first]])
                    }
                };
                return worsened(chosen, condition.definedness.max(poison_if(!inst.flags.is_empty())));
            }
            (Op::Freeze, Some(number), ..) if number.definedness == Definedness::Defined => {
                return values[0].clone();
            }
            (Op::Freeze, ..) => {
                let provenance = Provenance { is_foreign: true, ..values[0].provenance() };
                return self.build(inst.ty, &provenance, &mut |this, bits| Number {
                    provenance: provenance.clone(),
                    definedness: Definedness::Defined,
                    ..this.terms.any(bits)
                });
            }
            (Op::ExtractValue | Op::ExtractElement, ..) => {
                let part = Self::part_mut(&mut values[0].clone(), &operands[1..], &values[1..]).cloned();
                return part.unwrap_or_else(|| self.unknown(inst.ty, &all));
            }
            (Op::InsertValue | Op::InsertElement, ..) => {
                let mut whole = values[0].clone();
                let part = Self::part_mut(&mut whole, &operands[2..], &values[2..])
                    .map(|part| *part = values[1].clone());
                return part.map_or_else(|| self.unknown(inst.ty, &all), |()| whole);
            }
            (Op::Gep(source), .., Some(_)) => self.gep(source, inst.flags, operands, values),
            (Op::Binary(op), Some(a), Some(b), _) if !op.is_float() => {
                Some(Number { provenance: Provenance::foreign(), ..self.terms.binary(op, inst.flags, a, b) })
            }
            (Op::Cast(op), Some(number), _, Some(bits)) => self.cast(op, inst.flags, number, bits),
            (Op::ICmp(predicate), Some(a), Some(b), _) => {
                let condition = self.comparison(predicate, inst.flags, a, b);
                Some(self.terms.boolean(condition))
            }
            _ => None,
        };
        let keeps_objects = matches!(inst.op, Op::Gep(_) | Op::Cast(CastOp::BitCast)) && result.is_some();
        if !keeps_objects && !matches!(inst.op, Op::ICmp(_)) {
            self.guesses.escape(&all);
        }
        let Some(result) = result else { return self.unknown(inst.ty, &Provenance::foreign()) };
        let worst =
            values.iter().map(|value| value.number().map_or(Definedness::Undef, |it| it.definedness)).max();
        let definedness = worst
            .unwrap_or(Definedness::Undef)
            .max(poison_if(inst.may_make_poison() && may_be_poison(inst, &values[1..])));
        Symbolic::Number(Number { definedness, ..result })
    }

    /// A new object on the stack, or on the heap, whose bytes are undefined if the flag says so.
    pub fn allocate(&mut self, state: &mut State, align: u64, size: u64, is_undefined: bool) -> Number {
        let (object, provenance) = self.guesses.object(Source::Made(name((self.terms.place, 0))));
        let address = self.address(Definition::Address(object), align.into(), size, provenance);
        self.write(state, address.clone(), None, Content::Fresh(is_undefined));
        address
    }

    /// The intervals that an instruction's metadata gives its result, and whether that says `!noundef`.
    pub fn metadata_ranges(
        &self,
        frame: &Frame<'_>,
        inst: InstId,
        bits: u32,
    ) -> (Vec<(bool, Interval)>, bool) {
        let (module, body) = (self.module, &frame.view.body);
        if !frame.view.has_value_metadata {
            return (Vec::new(), false);
        }
        let number = |bound: Option<&MdRef>| module.pools.as_unsigned(bound?.as_constant()?);
        let bounds = body.attachment(inst, MdKind::RANGE).and_then(|node| module.metadata.tuple(node));
        let range = bounds
            .filter(|bounds| bounds.len() == 2)
            .and_then(|it| number(it.first()).zip(number(it.last())));
        let ranges = [
            range.map(|(low, high)| (low, high.wrapping_sub(1))),
            body.attachment(inst, MdKind::NONNULL).map(|_| (1, u64::MAX)),
        ];
        (
            ranges.into_iter().flatten().filter_map(|range| unwrapped(bits, range)).collect(),
            body.attachment(inst, MdKind::NOUNDEF).is_some(),
        )
    }

    fn load_instruction(
        &mut self,
        frame: &Frame<'_>,
        id: InstId,
        address: Number,
        state: &mut State,
    ) -> Symbolic {
        let value = self.load(*state, address, frame.view.body[id].ty);
        let Symbolic::Number(mut number) = value else { return value };
        let (ranges, is_defined) = self.metadata_ranges(frame, id, number.bits);
        let may_poison = |kind| frame.view.body.attachment(id, kind).is_some();
        if frame.view.has_value_metadata
            && [MdKind::RANGE, MdKind::ALIGN, MdKind::NOFPCLASS].into_iter().any(may_poison)
        {
            number.definedness = number.definedness.max(Definedness::Poison);
        }
        let found = self.found_range(frame, id.into(), number.bits);
        Symbolic::Number(self.restrict(number, ranges.into_iter().chain(found), is_defined, state))
    }

    /// Notes what would justify the flags that an instruction of the evaluated function lacks.
    fn note_obligations(&mut self, frame: &mut Frame<'_>, id: InstId, values: &[Symbolic], state: State) {
        let (inst, operands) = (frame.view.body[id], frame.view.body.operands(id));
        let is_steady =
            |value: &Symbolic| value.number().is_some_and(|number| number.definedness < Definedness::Undef);
        let mut note = |flags: Flags, within: Option<((Linear, Interval), Interval)>| {
            let at_most_zero = within
                .filter(|((form, _), _)| form.is_modest() && values.iter().all(is_steady))
                .map(|((form, range), whole)| {
                    let sides = [
                        (range.low < whole.low, (-&form).plus(whole.low)),
                        (range.high > whole.high, form.plus(-whole.high)),
                    ];
                    sides.into_iter().filter(|side| side.0).map(|side| side.1).collect()
                });
            frame.record.obligations.push(Obligation { inst: id, flags, path: state.path, at_most_zero });
        };
        match (inst.op, values) {
            (
                Op::Binary(op @ (BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul)),
                [Symbolic::Number(a), Symbolic::Number(b)],
            ) => {
                for (flag, is_signed) in [(Flags::NUW, false), (Flags::NSW, true)]
                    .into_iter()
                    .filter(|it| !inst.flags.contains(it.0))
                {
                    note(
                        flag,
                        self.terms
                            .unwrapped(op, is_signed, a, b)
                            .zip(Some(Interval::of_type(a.bits, is_signed))),
                    );
                }
            }
            (Op::Gep(source), [Symbolic::Number(_), index]) if !inst.flags.contains(Flags::INBOUNDS) => {
                let (root, start, _) = frame.view.base(operands[0]);
                let (module, offset) = (
                    self.module,
                    self.gep_offset(source, Flags::NSW, &operands[1..], std::slice::from_ref(index)),
                );
                let ty = match (
                    root.as_inst().map(|slot| (frame.view.body[slot].op, frame.view.body.operands(slot))),
                    root.as_global(),
                ) {
                    (Some((Op::Alloca { allocated, .. }, &[count])), _)
                        if module.pools.as_unsigned(count) == Some(1) =>
                    {
                        Some(allocated)
                    }
                    (_, Some(id)) if module[id].variable().is_some() && module.has_exact_definition(id) => {
                        Some(module[id].value_type)
                    }
                    _ => None,
                };
                let size = ty
                    .and_then(|ty| self.size_of(ty))
                    .map(|size| size.low)
                    .filter(|&size| (0..=size).contains(&start.into()));
                let whole = size.map(|size| Interval::new(0, size) - Interval::at(start.into()));
                note(Flags::INBOUNDS | Flags::NSW, offset.zip(whole));
            }
            _ => {}
        }
    }

    /// Evaluates an instruction that is no phi, call or terminator.
    pub fn instruction(&mut self, frame: &mut Frame<'_>, id: InstId, state: &mut State) -> Symbolic {
        let (inst, operands) = (frame.view.body[id], frame.view.body.operands(id));
        let mut values: Vec<Symbolic> = operands.iter().map(|&operand| self.value(frame, operand)).collect();
        let is_plain = |access: attrium_ir::Access| {
            access.ordering == AtomicOrdering::NotAtomic && !inst.flags.contains(Flags::VOLATILE)
        };
        match inst.op {
            Op::Alloca { allocated, align } if self.bits(inst.ty).is_some() => {
                let size =
                    self.size_of(allocated).filter(|_| self.module.pools.as_unsigned(operands[0]) == Some(1));
                Symbolic::Number(self.allocate(
                    state,
                    align.bytes(),
                    size.map_or(0, |size| size.low as u64),
                    true,
                ))
            }
            Op::Load(access) if is_plain(access) => {
                let address = self.target(values.swap_remove(0));
                self.load_instruction(frame, id, address, state)
            }
            Op::Store(access) if is_plain(access) => {
                let (address, value) = (self.target(values.swap_remove(1)), values.swap_remove(0));
                let span = value.number().and_then(|_| self.span(frame, id, operands[1]));
                self.store(state, address, self.module.type_of(&frame.view.body, operands[0]), value);
                span.into_iter().for_each(|(base, offsets)| self.confine(*state, base, offsets));
                Symbolic::Opaque(Provenance::default())
            }
            _ if !inst.effects().is_empty() || self.module.memory_access(&frame.view.body, id).is_some() => {
                // Another thread or a device may take part, so what it is given is foreign memory from now on.
                values.iter().for_each(|value| self.guesses.escape(&value.provenance()));
                let access = self.module.memory_access(&frame.view.body, id);
                match access.filter(|_| !inst.effects().contains(Effects::ANY_MEMORY)) {
                    Some(_) if matches!(inst.op, Op::Load(_)) && !inst.flags.contains(Flags::VOLATILE) => {}
                    Some(access) => {
                        let pointer = self.value(frame, access.pointer);
                        let address = self.target(pointer);
                        self.write(state, address, self.size_of(access.ty), Content::Unknown);
                    }
                    None => self.clobber(state, Provenance::foreign(), Content::Unknown),
                }
                self.unknown(inst.ty, &Provenance::foreign())
            }
            _ => {
                if self.effort.notes_flags && self.stack.len() == 1 {
                    self.note_obligations(frame, id, &values, *state);
                }
                self.compute(inst, operands, &values)
            }
        }
    }
}

fn poison_if(may_be: bool) -> Definedness {
    if may_be { Definedness::Poison } else { Definedness::Defined }
}

/// False for a shift without flags by a constant in range, which is the usual one.
fn may_be_poison(inst: Inst, rest: &[Symbolic]) -> bool {
    let amount = rest.first().and_then(Symbolic::number);
    !(matches!(inst.op, Op::Binary(_))
        && inst.flags.is_empty()
        && amount.is_some_and(|it| it.as_unsigned().is_some_and(|by| by < it.bits.into())))
}

/// The same value, no more defined than this.
pub(super) fn worsened(value: Symbolic, definedness: Definedness) -> Symbolic {
    match value {
        Symbolic::Number(number) => {
            Symbolic::Number(Number { definedness: number.definedness.max(definedness), ..number })
        }
        Symbolic::Parts(parts) => {
            Symbolic::Parts(parts.into_iter().map(|part| worsened(part, definedness)).collect())
        }
        opaque => opaque,
    }
}
