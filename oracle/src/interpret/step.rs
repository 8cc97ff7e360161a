//! Runs a function's body: control flow, memory instructions and calls.

use attrium_ir::attributes::CaptureParts;
use attrium_ir::{
    Access, AtomicOrdering, AttrKind, BinaryOp, BlockId, Body, ConstantKind, EntityRef, Flags, GlobalId,
    InstId, Linkage, MdKind, Module, Op, RmwOp, SyncScope, TypeId, Value, ValueKind,
};

use super::arithmetic::integer;
use super::clause::{Position, in_range};
use super::memory::{Storage, join, split};
use super::scalar::{Datum, Scalar, State, truncate};
use super::{Flow, Machine, Stop, require};

struct Frame<'m> {
    function: GlobalId,
    body: &'m Body,
    arguments: Vec<Datum>,
    results: Vec<Option<Datum>>,
    /// Every value so far of the instructions that the function is said to return.
    returnable: Vec<Datum>,
    exception: Scalar,
    back_edges: u32,
    /// A state to look for again: its fingerprint, objects and interactions.
    landmark: Option<(u64, usize, u32)>,
}

enum Next {
    Value(Datum),
    Jump(Value),
    /// A second return from this call.
    Resume(InstId, Datum),
    Return(Datum),
}

/// The constants in an instruction's attachment.
fn attached(module: &Module, function: GlobalId, inst: InstId, kind: MdKind) -> Option<Vec<Value>> {
    let node = module[function].body()?.attachment(inst, kind)?;
    Some(module.metadata.tuple(node)?.iter().filter_map(|operand| operand.as_constant()).collect())
}

impl<'m> Machine<'m> {
    pub(super) fn run_body(&mut self, function: GlobalId, arguments: &[(TypeId, Datum)]) -> Flow<Datum> {
        let body = self.module[function].body().ok_or(Stop::Inconclusive("no body"))?;
        if matches!(self.module[function].linkage, Linkage::LinkOnceOdr | Linkage::WeakOdr) {
            // The copy that the linker took may still have loads that were optimised out of this one.
            for (_, [pointer, _]) in arguments.iter().filter(|argument| argument.0 == TypeId::PTR) {
                if self.rng.bool() {
                    self.read(*pointer, 1).ok();
                }
            }
        }
        let mut frame = Frame {
            function,
            body,
            arguments: arguments.iter().map(|argument| argument.1).collect(),
            results: vec![None; body.inst_count()],
            returnable: Vec::new(),
            exception: Scalar::default(),
            back_edges: 0,
            landmark: None,
        };
        if self.claims.dead.iter().any(|dead| dead.0 == function) {
            self.in_force.push(("instruction", "dead"));
        }
        let mut inst = body.first_inst(BlockId::ENTRY);
        loop {
            self.fuel = self.fuel.checked_sub(1).ok_or(Stop::Inconclusive("out of fuel"))?;
            if self.claims.dead.contains(&(function, inst)) {
                self.test_at(("instruction", "dead"), function, inst, false);
            }
            inst = match self.step(&mut frame, inst)? {
                Next::Value(datum) => {
                    self.define(&mut frame, inst, datum);
                    InstId::new(inst.index() + 1)
                }
                Next::Resume(call, datum) => {
                    self.define(&mut frame, call, datum);
                    InstId::new(call.index() + 1)
                }
                Next::Jump(label) => self.jump(&mut frame, body.block_of(inst), label)?,
                Next::Return(datum) => return self.check_returned(&frame, inst, datum).map(|()| datum),
            };
        }
    }

    fn define(&self, frame: &mut Frame, inst: InstId, datum: Datum) {
        frame.results[inst.index()] = Some(datum);
        if self.claims.returned.get(&frame.function).is_some_and(|values| values.contains(&inst.into())) {
            frame.returnable.push(datum);
        }
    }

    fn operand(&mut self, frame: &Frame, value: Value) -> Flow<Datum> {
        match value.kind() {
            ValueKind::Inst(inst) => {
                frame.results[inst.index()].ok_or(Stop::Inconclusive("an indeterminate value"))
            }
            ValueKind::Arg(position) => Ok(frame.arguments[position as usize]),
            _ => self.constant(value),
        }
    }

    fn check_returned(&mut self, frame: &Frame, ret: InstId, datum: Datum) -> Flow {
        let (Some(values), &[operand]) =
            (self.claims.returned.get(&frame.function), frame.body.operands(ret))
        else {
            return Ok(());
        };
        let mut candidates = frame.returnable.clone();
        for &value in values.iter().filter(|value| value.as_inst().is_none()) {
            candidates.push(self.operand(frame, value)?);
        }
        let is_pointer = self.module.type_of(frame.body, operand) == TypeId::PTR;
        let listed = datum[0].state != State::Defined
            || candidates
                .iter()
                .any(|c| c[0].state != State::Defined || datum[0].is_refined_by(c[0], is_pointer));
        self.test_at(("function", "returned values"), frame.function, ret, listed);
        Ok(())
    }

    fn jump(&mut self, frame: &mut Frame, from: BlockId, label: Value) -> Flow<InstId> {
        let (body, to) = (frame.body, label.as_block().ok_or(Stop::Inconclusive("invalid IR"))?);
        let mut incoming = Vec::new();
        for phi in body.phis(to) {
            let (value, _) =
                body.incoming(phi).find(|edge| edge.1 == from).ok_or(Stop::Inconclusive("invalid IR"))?;
            incoming.push((phi, self.operand(frame, value)?));
        }
        incoming.into_iter().for_each(|(phi, datum)| self.define(frame, phi, datum));
        frame.back_edges += u32::from(to <= from);
        if to <= from && frame.back_edges >= 8 {
            // Brent's cycle detection.
            let state = |objects| {
                let values = frame.results.iter().flatten().flatten().copied();
                let mut states =
                    self.memory.fingerprints(values.chain([Scalar::new(to.index() as u64), self.time()]));
                states.nth(objects).expect("objects are never removed")
            };
            match frame.landmark {
                Some((seen, objects, interactions)) if seen == state(objects) => {
                    self.diverge(self.stack.len() - 1, interactions)?;
                }
                _ if frame.back_edges.is_power_of_two() => {
                    let objects = self.memory.objects.len();
                    frame.landmark = Some((state(objects), objects, self.interactions));
                }
                _ => {}
            }
        }
        Ok(body.first_non_phi(to))
    }

    fn step(&mut self, frame: &mut Frame<'m>, id: InstId) -> Flow<Next> {
        let body = frame.body;
        let (inst, operands) = (body[id], body.operands(id));
        if let Op::Call(_) | Op::Invoke(_) = inst.op {
            return self.step_call(frame, id);
        }
        let mut data = Vec::new();
        for &operand in operands.iter().filter(|o| o.as_block().is_none() && o.as_index().is_none()) {
            data.push((self.module.type_of(body, operand), self.operand(frame, operand)?));
        }
        let first = data.first().map_or_else(Datum::default, |operand| operand.1);
        let field = || match operands.last().and_then(|index| index.as_index()) {
            Some(index @ ..2) if operands.len() == data.len() + 1 => Ok(index as usize),
            _ => Err(Stop::Inconclusive("an unsupported type")),
        };
        Ok(Next::Value(match inst.op {
            Op::Ret => return Ok(Next::Return(first)),
            Op::Br => return Ok(Next::Jump(operands[0])),
            Op::CondBr => {
                return Ok(Next::Jump(operands[2 - first[0].defined("an undefined condition")? as usize]));
            }
            Op::Switch => {
                let value = first[0].defined("an undefined condition")?;
                let case = data[1..].iter().position(|case| case.1[0].bits == value);
                return Ok(Next::Jump(operands[case.map_or(1, |case| 2 * case + 3)]));
            }
            Op::Unreachable => return Err(Stop::Inconclusive("unreachable")),
            Op::Resume => return Err(Stop::Unwind(first[0])),
            Op::LandingPad { .. } => [frame.exception, Scalar::new(1)],
            Op::ExtractValue => first[field()?].alone(),
            Op::InsertValue => {
                let mut datum = first;
                datum[field()?] = data[1].1[0];
                datum
            }
            Op::Select if first[0].is_poison() => [Scalar::POISON; 2],
            Op::Select => [0, 1].map(|part| {
                let [taken, other] =
                    [first[0].bits, first[0].alternative].map(|c| data[2 - c as usize].1[part]);
                let state = first[0].state.max(taken.state).max(other.state);
                Scalar { alternative: other.alternative, state, ..taken }
            }),
            Op::Freeze => {
                let mut datum = first;
                for (part, (_, ty)) in datum.iter_mut().zip(self.parts(inst.ty)?) {
                    *part = match part.state {
                        State::Defined => *part,
                        _ if self.observer.is_some() => {
                            return Err(Stop::Inconclusive(super::observe::FROZEN));
                        }
                        State::Tainted => {
                            Scalar::new(if self.rng.bool() { part.bits } else { part.alternative })
                        }
                        State::Poison => Scalar::new(self.undef(self.width(ty)?).bits),
                    };
                }
                datum
            }
            Op::Alloca { allocated, align } => {
                let size = self.size(allocated)?.saturating_mul(first[0].defined("an undefined size")?);
                let slot = self.allocate(Storage::Stack, size, align.bytes())?;
                self.activations[self.stack[self.stack.len() - 1]].frame_bytes += size;
                slot.alone()
            }
            Op::Fence(_, SyncScope::SINGLE_THREAD) => first,
            Op::Fence(..) => self.synchronize().map(|()| first)?,
            Op::Load(access) | Op::Store(access) | Op::AtomicRmw(_, access) | Op::CmpXchg(access, _) => {
                self.step_access(frame, id, access, &data)?
            }
            op => {
                let scalars: Vec<_> = data.iter().map(|&(ty, datum)| (ty, datum[0])).collect();
                self.compute(op, inst.flags, inst.ty, &scalars)?.alone()
            }
        }))
    }

    /// The side effects of a volatile access.
    pub(super) fn volatile(&mut self, pointer: Scalar) -> Flow {
        self.capture(pointer, CaptureParts::ADDRESS)?;
        self.touch_hidden_state()?;
        self.synchronize()
    }

    fn step_access(
        &mut self,
        frame: &Frame,
        id: InstId,
        access: Access,
        data: &[(TypeId, Datum)],
    ) -> Flow<Datum> {
        let inst = frame.body[id];
        let is_store = matches!(inst.op, Op::Store(_));
        let pointer = data[usize::from(is_store)].1[0];
        let address = pointer.defined("an access through an undefined pointer")?;
        require(address.is_multiple_of(access.align.bytes()), "a misaligned access")?;
        self.reached.push((frame.function, Some(id), Position::Function));
        if let Some(
            Op::Load(claimed) | Op::Store(claimed) | Op::AtomicRmw(_, claimed) | Op::CmpXchg(claimed, _),
        ) = self.claims.annotated[frame.function].body().map(|body| body[id].op)
            && claimed.align > access.align
        {
            self.test_at(
                ("instruction", "align"),
                frame.function,
                id,
                address.is_multiple_of(claimed.align.bytes()),
            );
        }
        let failure = if let Op::CmpXchg(_, ordering) = inst.op { ordering } else { access.ordering };
        if access.ordering.max(failure) > AtomicOrdering::Monotonic
            && access.scope != SyncScope::SINGLE_THREAD
        {
            self.synchronize()?;
        }
        let volatile = inst.flags.contains(Flags::VOLATILE);
        if volatile {
            self.volatile(pointer)?;
            // An address with no object behind it may be a device, and a store to one need not return.
            match (inst.op, pointer.object.or(self.memory.locate(pointer, 1).map(|place| place.0))) {
                (Op::Store(_), None) => return self.halt(),
                (Op::Load(_), None) => return self.invent(inst.ty, b"", &[]),
                _ => {}
            }
        }
        let plain = !volatile && access.ordering == AtomicOrdering::NotAtomic;
        let ty = if let Op::Load(_) = inst.op { inst.ty } else { data[usize::from(!is_store)].0 };
        let mut old = Datum::default();
        for (index, (offset, ty)) in self.parts(ty)?.into_iter().enumerate() {
            let width = self.width(ty)?;
            let (pointer, size) = (pointer.offset(offset), u64::from(width.div_ceil(8)));
            if is_store {
                self.write(pointer, &split(data[0].1[index], size), plain)?;
            } else {
                let whole = join(&self.read(pointer, size)?);
                old[index] = whole.map(|bits| Some(truncate(bits, width))).based_on(whole);
            }
        }
        let new = match inst.op {
            Op::AtomicRmw(RmwOp::Xchg, _) => data[1].1[0],
            Op::AtomicRmw(op, _) => {
                let op = BinaryOp::from_keyword(op.keyword()).filter(|op| !op.is_float());
                let (op, width) =
                    (op.ok_or(Stop::Inconclusive("an unsupported instruction"))?, self.width(ty)?);
                old[0].combine(data[1].1[0], |a, b| integer(op, Flags::empty(), width, a, b))
            }
            Op::CmpXchg(..) => {
                let expected = data[1].1[0];
                self.observe_comparison(expected, old[0])?;
                let equal = old[0].defined("an undefined condition")?
                    == expected.defined("an undefined condition")?;
                old[1] = Scalar::new(
                    (equal && !(inst.flags.contains(Flags::WEAK) && self.world_decides(b"spurious"))).into(),
                );
                if old[1].bits == 0 {
                    return Ok(old);
                }
                data[2].1[0]
            }
            Op::Load(_) => return self.apply_load_metadata(frame, id, old),
            _ => return Ok(old),
        };
        self.write(pointer, &split(new, self.size(ty)?), false)?;
        Ok(old)
    }

    fn apply_load_metadata(&self, frame: &Frame, id: InstId, mut datum: Datum) -> Flow<Datum> {
        let numbers = |kind| {
            let values = attached(self.module, frame.function, id, kind)?;
            values.iter().map(|&value| self.module.pools.as_unsigned(value)).collect::<Option<Vec<u64>>>()
        };
        let width = self.width(frame.body[id].ty).unwrap_or(64);
        let admitted = datum[0].satisfies(|bits| {
            numbers(MdKind::NONNULL).is_none_or(|_| bits != 0)
                && numbers(MdKind::ALIGN).is_none_or(|align| bits.is_multiple_of(align[0]))
                && numbers(MdKind::RANGE)
                    .is_none_or(|all| all.chunks(2).any(|r| in_range(bits, (r[0], r[1]), width)))
        });
        if !admitted {
            datum[0] = Scalar::POISON;
        }
        if numbers(MdKind::NOUNDEF).is_some() {
            datum[0].defined("a given attribute is broken")?;
        }
        Ok(datum)
    }

    /// Returns a second time from a `setjmp`. A value that has changed since the first is indeterminate.
    fn land(&mut self, frame: &mut Frame<'m>, landing: usize, value: u64) -> Flow<Next> {
        let landing = self.jumps.landings[landing].clone();
        let (call, then) = landing.resumption.ok_or(Stop::Inconclusive("invalid IR"))?;
        let bits = |datum: Option<Datum>| datum.map(|parts| parts.map(|part| (part.bits, part.state)));
        for (now, then) in frame.results.iter_mut().zip(then) {
            *now = then.filter(|_| bits(*now) == bits(then));
        }
        self.in_force.push(("call", "returns_twice"));
        self.finish(landing.call, TypeId::I32, Scalar::new(value).alone())
            .map(|datum| Next::Resume(call, datum))
    }

    fn step_call(&mut self, frame: &mut Frame<'m>, id: InstId) -> Flow<Next> {
        let body = frame.body;
        let call = body.call(id).ok_or(Stop::Inconclusive("invalid IR"))?;
        if let Some(ConstantKind::InlineAsm(assembly)) = self.module.pools.constant_kind(call.callee) {
            return self.run_assembly(assembly).map(Next::Value);
        }
        let callee = self.operand(frame, call.callee)?[0];
        if let Some(listed) = attached(self.claims.annotated, frame.function, id, MdKind::CALLEES) {
            let mut addresses = listed.iter().filter_map(|value| self.addresses.get(&value.as_global()?));
            let holds = addresses.any(|address| address.object == callee.object);
            self.test_at(("call", "callees"), frame.function, id, holds);
        }
        let mut arguments = Vec::new();
        for &argument in call.args {
            arguments.push((self.module.type_of(body, argument), self.operand(frame, argument)?));
        }
        // The runtime may read what a `deopt` bundle holds, whatever the callee does.
        for (tag, operands) in call.bundles() {
            require(self.module.pools.bytes(tag) == b"deopt", "an unsupported bundle")?;
            for &operand in operands {
                let pointer = self.operand(frame, operand)?[0];
                self.read(pointer, 1).ok();
            }
        }
        let result = self.call(callee, call.info.function_type, &arguments, Some((frame.function, id)));
        if let Some(landing) = self.jumps.landings.last_mut().filter(|landing| landing.resumption.is_none()) {
            landing.resumption = Some((id, frame.results.clone()));
        }
        match (result, call.destinations) {
            (Err(Stop::Jump { landing, value }), _)
                if self.stack.last() == Some(&self.jumps.landings[landing].caller) =>
            {
                self.land(frame, landing, value)
            }
            (Ok(datum), &[normal, _]) => {
                self.define(frame, id, datum);
                Ok(Next::Jump(normal))
            }
            (Err(Stop::Unwind(exception)), &[_, label]) => {
                let pad = body.first_non_phi(label.as_block().ok_or(Stop::Inconclusive("invalid IR"))?);
                let catches_all = |clause: &Value| *clause == self.module.pools.zero(TypeId::PTR);
                let clauses = body.operands(pad);
                if !(clauses.iter().any(catches_all) || !clauses.is_empty() && self.world_decides(b"caught"))
                {
                    // The search for a handler passes this frame before any cleanup runs.
                    let current = self.stack[self.stack.len() - 1];
                    self.break_where(&[current], "an exception passes it", |_, _, c| {
                        c.kind == AttrKind::NoUnwind
                    })?;
                    if body[pad].op != (Op::LandingPad { cleanup: true }) {
                        return Err(Stop::Unwind(exception));
                    }
                }
                frame.exception = exception;
                Ok(Next::Jump(label))
            }
            _ => result.map(Next::Value),
        }
    }
}
