//! Calls: intrinsics, callees that are evaluated in place, and all others by their effects.

use attrium_ir::attributes::{CaptureParts, Location, ModRef};
use attrium_ir::{AttrKind, BinaryOp, CallId, Flags, InstId, IntPredicate, TypeId, Value};
use attrium_program::contract::Traits;
use attrium_program::models::Activities;
use attrium_program::{Intrinsic, parameter_attributes};

use super::instructions::worsened;
use super::objects::{Exposure, Source};
use super::state::{Arrival, Content, Evaluator, Frame, State, Symbolic};
use super::values::{is_used_signed, promised};
use crate::linear::{Interval, Linear};
use crate::number::{Definedness, Number, Provenance};
use crate::terms::{Definition, Literal, Relation, name};
use crate::{Activation, Invocation, Point};

/// How many activations may be nested, and how many of those may be there only for being small.
const MAX_CALL_DEPTH: usize = 24;
const MAX_SMALL_DEPTH: usize = 6;

/// The most functions that a call through a pointer is evaluated for.
const MAX_TARGETS: usize = 8;

impl Evaluator<'_> {
    /// Evaluates the function that the evaluation is about.
    pub fn root(&mut self, function: usize) {
        let (of_function, mut state) = (&self.relations.program.functions[function], State::default());
        let mut frame = self.frame(function, 0, false);
        let view = frame.view;
        for (position, &ty) in view.body.arg_types().iter().enumerate() {
            let (value, parameter) = (Value::arg(position as u32), of_function.contract.parameter(position));
            self.terms.place = name(position);
            let argument = self.bits(ty).map(|bits| {
                let ranges = promised(bits, &parameter.promises).chain(self.found_range(&frame, value, bits));
                let mut number = self.unknown_within(bits, is_used_signed(view, value), ranges);
                if parameter.noalias && !parameter.copied {
                    let is_constant = !parameter.uses.access.contains(ModRef::WRITE);
                    number.provenance = self.guesses.object(Source::Argument(position, is_constant)).1;
                }
                self.under_promises(Symbolic::Number(number), &parameter.promises, &mut state)
            });
            let argument = argument.unwrap_or_else(|| self.unknown(ty, &Provenance::foreign()));
            frame.values[view.body.inst_count() + position] = Some(argument);
        }
        self.activate(frame, state, false);
    }

    fn intrinsic(&mut self, intrinsic: Intrinsic, arguments: &[Symbolic]) -> Option<Symbolic> {
        let (a, b) = (arguments.first()?.number()?, arguments.get(1).and_then(Symbolic::number));
        let (terms, bits) = (&mut self.terms, a.bits);
        let (zero, whole) = (Number::constant(bits, 0), Interval::of_type(bits, false));
        let number = match intrinsic {
            Intrinsic::Identity => return Some(arguments[0].clone()),
            Intrinsic::UMin | Intrinsic::UMax | Intrinsic::SMin | Intrinsic::SMax => {
                let is_signed = matches!(intrinsic, Intrinsic::SMin | Intrinsic::SMax);
                let [a, b] = [a, b?].map(|number| terms.view(number, is_signed));
                let is_less = terms.relate(&a, Relation::AtMost, &b, 0);
                let is_min = matches!(intrinsic, Intrinsic::UMin | Intrinsic::SMin);
                let pick = if is_min { i128::min } else { i128::max };
                let range = Interval::new(pick(a.range.low, b.range.low), pick(a.range.high, b.range.high));
                let chosen = terms.select(if is_min { is_less } else { is_less.negated() }, &a, &b);
                terms.narrowed(&chosen, is_signed, range)
            }
            Intrinsic::Abs => {
                let (a, is_negative) = (terms.view(a, true), terms.compare(IntPredicate::Slt, a, &zero));
                let negated = terms.sum(-1, &a, 0, &zero);
                let range = Interval::new(0, a.range.high.max(-a.range.low));
                let chosen = terms.select(is_negative, &negated, &a);
                terms.narrowed(&chosen, false, range)
            }
            Intrinsic::UAddSat | Intrinsic::USubSat => {
                let (op, limit) = if intrinsic == Intrinsic::UAddSat {
                    (BinaryOp::Add, whole.high)
                } else {
                    (BinaryOp::Sub, 0)
                };
                let (form, range) =
                    terms.unwrapped(op, false, a, b?).filter(|result| result.0.is_modest())?;
                let (exact, limit) = (Number { form, range, ..zero.clone() }, Number::constant(bits, limit));
                let (less, more) = if op == BinaryOp::Add { (&exact, &limit) } else { (&limit, &exact) };
                let fits = terms.relate(less, Relation::AtMost, more, 0);
                let within = terms.number(bits, Some(exact.form), range.meet(whole));
                terms.select(fits, &within, &limit)
            }
            Intrinsic::WithOverflow(op, is_signed) => {
                let (form, range) =
                    terms.unwrapped(op, is_signed, a, b?).filter(|result| result.0.is_modest())?;
                let (exact, whole) = (Number { form, range, ..zero }, Interval::of_type(bits, is_signed));
                let [low, high] = [whole.low, whole.high].map(|bound| Number::constant(bits, bound));
                let [below, above] = [(&exact, &low), (&high, &exact)].map(|(less, more)| {
                    let condition = terms.relate(less, Relation::AtMost, more, 1);
                    terms.boolean(condition)
                });
                let overflows = terms.binary(BinaryOp::Or, Flags::empty(), &below, &above);
                return Some(Symbolic::Parts([exact, overflows].map(Symbolic::Number).into()));
            }
            Intrinsic::CountOnes | Intrinsic::CountLeadingZeros | Intrinsic::CountTrailingZeros => {
                let (a, width) = (terms.view(a, false), i128::from(bits));
                let length = |number: i128| i128::from(number.max(1).ilog2()) + 1;
                let range = match intrinsic {
                    Intrinsic::CountOnes => Interval::new(1, length(a.range.high)),
                    Intrinsic::CountLeadingZeros => {
                        Interval::new(width - length(a.range.high), width - length(a.range.low))
                    }
                    _ => Interval::new(0, length(a.range.high) - 1),
                };
                let (count, is_zero) =
                    (terms.unknown(bits, range), terms.compare(IntPredicate::Eq, &a, &zero));
                match b.and_then(Number::as_unsigned) {
                    Some(1) => count,
                    _ => terms.select(
                        is_zero,
                        &Number::constant(bits, if b.is_some() { width } else { 0 }),
                        &count,
                    ),
                }
            }
            _ => return None,
        };
        Some(Symbolic::Number(Number { provenance: Provenance::foreign(), ..number }))
    }

    /// Evaluates an intrinsic that has an effect, and returns whether it is one.
    fn effect_of_intrinsic(
        &mut self,
        frame: &Frame<'_>,
        call: CallId,
        arguments: &[Symbolic],
        state: &mut State,
    ) -> bool {
        let site = frame.view.site(call);
        let is_volatile =
            || arguments.get(3).and_then(Symbolic::number).and_then(Number::as_unsigned) != Some(0);
        match (site.intrinsic, arguments) {
            (Some(Intrinsic::Lifetime), [pointer @ Symbolic::Number(_)]) => {
                if site
                    .callee
                    .is_some_and(|callee| self.module.name(callee).starts_with(b"llvm.lifetime.start"))
                {
                    let address = self.target(pointer.clone());
                    self.write(state, address, None, Content::Fresh(true));
                }
            }
            (Some(Intrinsic::MemCopy | Intrinsic::MemSet), [to, from, Symbolic::Number(length), ..])
                if !is_volatile() =>
            {
                let (to, size) = (self.target(to.clone()), self.terms.view(length, false).range);
                let content = match site.intrinsic {
                    Some(Intrinsic::MemCopy) => Content::Copy(self.target(from.clone())),
                    _ => from
                        .number()
                        .and_then(Number::as_unsigned)
                        .map_or(Content::Unknown, |byte| Content::Fill(byte as u8)),
                };
                if size.high > 0 {
                    self.write(state, to, Some(size), content);
                }
            }
            _ => return false,
        }
        true
    }

    /// Makes a call whose callee is not evaluated. Returns its result.
    fn opaque_call(
        &mut self,
        frame: &Frame<'_>,
        call: CallId,
        arguments: &[Symbolic],
        state: &mut State,
    ) -> Symbolic {
        let (facts, site) = (self.relations.facts, frame.view.site(call));
        let ((traits, memory), parts) = (facts.effects(frame.function, call), frame.view.call(site));
        let mut provenance = Provenance::foreign();
        for &operand in parts.bundle_operands.iter().filter(|_| site.intrinsic != Some(Intrinsic::Assume)) {
            let value = self.value(frame, operand);
            self.guesses.escape(&value.provenance());
        }
        for (position, argument) in arguments.iter().enumerate() {
            let (uses, mut given) = (facts.uses(frame.function, call, position), argument.provenance());
            let pools = &self.module.pools;
            let ty = self.module.type_of(&frame.view.body, parts.args[position]);
            if !pools.is_pointer(ty) || uses.captures.other.contains(CaptureParts::PROVENANCE) {
                self.guesses.escape(&given);
            } else if uses.captures.other.intersects(CaptureParts::PROVENANCE) {
                self.guesses.expose(&given.objects, Exposure::Read);
            }
            if uses.captures.ret.intersects(CaptureParts::PROVENANCE) {
                provenance.join(&given);
            }
            if pools.is_pointer(pools.scalar_type(ty)) && !uses.access.is_empty() {
                let held = self.guesses.contents(&given);
                self.guesses.escape(&held);
                given.is_foreign |= given.objects.is_empty()
                    && argument.number().is_none_or(|it| it.as_unsigned() != Some(0));
                if uses.access.contains(ModRef::WRITE)
                    && memory.at(Location::Argument).contains(ModRef::WRITE)
                {
                    self.clobber(state, given, Content::Unknown);
                }
            }
        }
        // LLVM says of `malloc` that it writes only inaccessible memory, although it sets `errno`.
        let hidden = memory.with(Location::Argument, ModRef::empty()).anywhere().contains(ModRef::WRITE);
        // It also says of a lock that it writes only its argument, although other threads write while it waits.
        let does = site.callee.and_then(|callee| self.relations.program.library.activities(callee));
        let may_wait = !traits.contains(Traits::NO_SYNC)
            && site.intrinsic.is_none()
            && does.is_none_or(|does| does.intersects(Activities::LOCK | Activities::IO));
        if memory.at(Location::Other).contains(ModRef::WRITE)
            || may_wait && memory.anywhere().contains(ModRef::WRITE)
        {
            self.clobber(state, Provenance::foreign(), Content::Unknown);
        } else if hidden && site.intrinsic.is_none() {
            self.clobber(state, Provenance::foreign(), Content::Errno);
        }
        self.guesses.limit(&mut provenance);
        let ty = frame.view.body[site.inst].ty;
        let Some(bits) = self.bits(ty) else { return self.unknown(ty, &provenance) };
        let ranges =
            promised(bits, &site.contract.result).chain(self.found_range(frame, site.inst.into(), bits));
        let mut number = self.unknown_within(bits, is_used_signed(frame.view, site.inst.into()), ranges);
        if traits.contains(Traits::FRESH) && ty == TypeId::PTR && provenance.objects.is_empty() {
            let (object, own) = self.guesses.object(Source::Made(name((self.terms.place, 0))));
            for var in number.form.vars() {
                let variable = self.terms.variable_mut(var);
                (variable.definition, variable.to_base) = (Definition::Address(object), 0);
            }
            provenance = own;
            self.write(
                state,
                Number { provenance: provenance.clone(), ..number.clone() },
                None,
                Content::Fresh(false),
            );
        }
        number.provenance = provenance;
        Symbolic::Number(number)
    }

    /// Whether to evaluate a callee in place, and if so whether only for being small.
    fn inlines(&self, frame: &Frame<'_>, call: CallId, callee: usize, is_resolved: bool) -> Option<bool> {
        let (function, site) = (&self.relations.program.functions[callee], frame.view.site(call));
        let (view, signature) = (function.view.as_deref()?, self.module.signature(function.id)?);
        let is_odd = |position| {
            let set = parameter_attributes(self.module, function.id, position);
            set.has(AttrKind::InAlloca)
                || set.has(AttrKind::Preallocated)
                || site.contract.parameter(position).copied != set.has(AttrKind::ByVal)
        };
        let is_possible = self.has_fuel()
            && site.plain
            && function.exact
            && function.signature == frame.view.call(site).info.function_type
            && !signature.variadic
            && view.returns(|_| true).next().is_some()
            && self.stack.len() < MAX_CALL_DEPTH
            && self.stack.iter().all(|entry| entry.0 != callee)
            && !(0..signature.params.len()).any(is_odd);
        let matters = is_possible && (is_resolved || (self.effort.matters)(callee));
        // Most of the others are destructors, which say nothing about a check.
        let has_numbers =
            signature.ret != TypeId::VOID || signature.params.iter().any(|&ty| ty != TypeId::PTR);
        let is_small = (has_numbers || self.effort.asked.is_none())
            && view.body.inst_count() <= self.effort.small_callee
            && self.work < self.effort.instructions / 2
            && self.small_callees + view.body.inst_count() <= self.effort.small_callees
            && self.stack.iter().filter(|entry| entry.1).count() < MAX_SMALL_DEPTH;
        (is_possible && (matters || is_small) && self.relations.loops(callee).is_some()).then_some(!matters)
    }

    fn inline(
        &mut self,
        callee: usize,
        is_small: bool,
        arguments: &[Symbolic],
        mut state: State,
        unwinds: Option<&mut Vec<State>>,
    ) -> Vec<Arrival> {
        let (function, place) = (&self.relations.program.functions[callee], name((self.terms.place, callee)));
        let mut frame = self.frame(callee, place, unwinds.is_some());
        self.small_callees += if is_small { frame.view.body.inst_count() } else { 0 };
        for (position, argument) in arguments.iter().enumerate() {
            self.terms.place = name((place, position));
            let set = parameter_attributes(self.module, function.id, position);
            let argument = match set.ty(AttrKind::ByVal) {
                Some(ty) if argument.number().is_some() => {
                    let (source, copy) =
                        (self.target(argument.clone()), self.allocate(&mut state, 1, 0, false));
                    self.write(&mut state, copy.clone(), self.size_of(ty), Content::Copy(source));
                    Symbolic::Number(copy)
                }
                _ => self.under_promises(
                    argument.clone(),
                    &function.contract.parameter(position).promises,
                    &mut state,
                ),
            };
            frame.values[frame.view.body.inst_count() + position] = Some(argument);
        }
        let (mut returns, thrown) = self.activate(frame, state, is_small);
        unwinds.into_iter().for_each(|unwinds| unwinds.extend(&thrown));
        for Arrival { state, values } in &mut returns {
            *values = values
                .drain(..)
                .map(|value| self.under_promises(value, &function.contract.result, state))
                .collect();
        }
        returns
    }

    /// The functions that a pointer is one of, each with its address.
    fn targets(&self, pointer: &Number) -> Option<Vec<(usize, Linear)>> {
        let is_valid =
            |form: &Linear| !(self.terms.is_undefined(form) || *form == 0.into() && self.null_is_invalid);
        let forms =
            self.terms.alternatives(&pointer.form, MAX_TARGETS, |_| true).into_iter().filter(is_valid);
        let target = |form: Linear| {
            let (id, _) = self.constant_at(&form).filter(|found| found.1 == 0)?;
            Some((self.relations.program.number(id)?, form))
        };
        forms.map(target).collect::<Option<Vec<_>>>().filter(|all| (1..=MAX_TARGETS).contains(&all.len()))
    }

    /// Makes a call, and returns its result unless it cannot return. `unwinds` gets the states in which it throws.
    pub fn call(
        &mut self,
        frame: &mut Frame<'_>,
        id: InstId,
        call: CallId,
        state: &mut State,
        mut unwinds: Option<&mut Vec<State>>,
    ) -> Option<Symbolic> {
        let (view, facts) = (frame.view, self.relations.facts);
        let (site, ty) = (view.site(call), view.body[id].ty);
        let (parts, traits) = (view.call(site), facts.effects(frame.function, call).0);
        let invocation = Invocation { point: Point(state.path), resolved: None, activation: None };
        unwinds = unwinds.filter(|_| !traits.contains(Traits::NO_UNWIND));
        let pass = |(position, &argument): (usize, &Value)| {
            let value = self.value(frame, argument);
            self.under_promises(value, &site.contract.parameter(position).promises, state)
        };
        let arguments: Vec<Symbolic> = parts.args.iter().enumerate().map(pass).collect();
        if let Some(intrinsic) = site.intrinsic {
            let result = match (intrinsic, &arguments[..]) {
                (Intrinsic::Assume, [Symbolic::Number(condition)]) => {
                    let condition = self.terms.truth(condition);
                    state.path = self.terms.follow(state.path, condition, Literal::Assumed)?;
                    Some(Symbolic::Opaque(Provenance::default()))
                }
                _ if self.effect_of_intrinsic(frame, call, &arguments, state) => {
                    Some(Symbolic::Opaque(Provenance::default()))
                }
                _ => self.intrinsic(intrinsic, &arguments).map(|result| {
                    arguments
                        .iter()
                        .filter(|_| intrinsic != Intrinsic::Identity)
                        .for_each(|it| self.guesses.escape(&it.provenance()));
                    let worst = arguments.iter().filter_map(Symbolic::number).map(|it| it.definedness).max();
                    let may_poison = matches!(
                        intrinsic,
                        Intrinsic::Abs | Intrinsic::CountLeadingZeros | Intrinsic::CountTrailingZeros
                    );
                    worsened(
                        result,
                        worst.max(may_poison.then_some(Definedness::Poison)).unwrap_or(Definedness::Undef),
                    )
                }),
            };
            if let Some(result) = result {
                frame.record.calls.push((id, invocation));
                return Some(self.under_promises(result, &site.contract.result, state));
            }
        }
        let pointer = site.callee.is_none().then(|| self.value(frame, parts.callee));
        let resolved = pointer
            .as_ref()
            .and_then(Symbolic::number)
            .and_then(|pointer| Some((pointer, self.targets(pointer)?)));
        let ways: Vec<(Option<usize>, State)> = match &resolved {
            Some((pointer, targets)) => {
                let way = |(target, form): &(usize, Linear)| {
                    let address =
                        Number { form: form.clone(), range: self.terms.interval(form), ..(*pointer).clone() };
                    let is_chosen = self.terms.compare(IntPredicate::Eq, pointer, &address);
                    Some((
                        Some(*target),
                        State { path: self.terms.follow(state.path, is_chosen, Literal::Taken)?, ..*state },
                    ))
                };
                targets.iter().filter_map(way).collect()
            }
            None => vec![(facts.callee(frame.function, call), *state)],
        };
        let (mut returns, place) = (Vec::new(), self.terms.place);
        for (callee, mut state) in ways {
            self.terms.place = place;
            let inlined = callee
                .and_then(|callee| Some((callee, self.inlines(frame, call, callee, resolved.is_some())?)));
            let activation = inlined.map(|_| Activation(self.records.len() as u32));
            frame.record.calls.push((
                id,
                Invocation {
                    point: Point(state.path),
                    resolved: callee.filter(|_| resolved.is_some()),
                    activation,
                },
            ));
            if let Some((callee, is_small)) = inlined {
                returns.extend(self.inline(callee, is_small, &arguments, state, unwinds.as_deref_mut()));
            } else if unwinds.is_some() || !traits.contains(Traits::NO_RETURN) {
                let result = self.opaque_call(frame, call, &arguments, &mut state);
                unwinds.iter_mut().for_each(|unwinds| unwinds.push(state));
                let values = (ty != TypeId::VOID).then_some(result).into_iter().collect();
                returns.extend((!traits.contains(Traits::NO_RETURN)).then_some(Arrival { state, values }));
            }
        }
        self.terms.place = name((place, 2));
        let Arrival { state: after, mut values } = self.join(returns)?;
        *state = after;
        let result = values.pop().unwrap_or(Symbolic::Opaque(Provenance::default()));
        let result = self.under_promises(result, &site.contract.result, state);
        // Flags and metadata on the call may make poison too.
        let is_marked = !view.body[id].flags.is_empty()
            || view.has_value_metadata && view.body.attachment(id, attrium_ir::MdKind::RANGE).is_some();
        Some(if is_marked { worsened(result, Definedness::Poison) } else { result })
    }
}
