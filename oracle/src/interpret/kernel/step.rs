//! One work-item: its stack, its control flow, and the instructions that touch memory.

use attrium_ir::{
    AttrKind, AttrSet, BlockId, Body, EntityRef, GlobalId, InstId, Op, RmwOp, Value, ValueKind,
};

use super::builtin::{Builtin, Data, Status, Types};
use super::memory::Image;
use super::value::Datum;
use super::{Device, Fault, Flow, require, unsupported};

struct Frame<'m> {
    function: GlobalId,
    body: &'m Body,
    at: InstId,
    arguments: Vec<Datum>,
    results: Vec<Datum>,
    slots: Vec<u64>,
}

pub struct Item<'m> {
    /// Its place in the work-group, as one number and as three.
    pub index: usize,
    pub id: [u32; 3],
    pub status: Status,
    /// The subgroup operation that it waits at.
    pub pending: Option<Builtin<'m>>,
    stack: Vec<Frame<'m>>,
}

impl<'m> Item<'m> {
    pub fn new(index: usize, id: [u32; 3]) -> Self {
        Self { index, id, status: Status::Running, pending: None, stack: Vec::new() }
    }

    /// Whether both are at one instruction, by way of the same calls.
    pub fn is_with(&self, other: &Self) -> bool {
        let place = |frame: &Frame| (frame.function, frame.at);
        self.stack.iter().map(place).eq(other.stack.iter().map(place))
    }

    /// Ends the present instruction with this result.
    pub fn resume(&mut self, result: Datum) {
        self.status = Status::Done;
        if let Some(frame) = self.stack.last_mut() {
            frame.results[frame.at.index()] = result;
            frame.at = InstId::new(frame.at.index() + 1);
            self.status = Status::Running;
        }
    }
}

fn replace(aggregate: &Datum, path: &[Value], element: &Datum) -> Datum {
    let Some((index, rest)) = path.split_first() else { return element.clone() };
    let one = |(at, old): (u32, &Datum)| match index.as_index() == Some(at) {
        true => replace(old, rest, element),
        false => old.clone(),
    };
    (0..).zip(aggregate.elements()).map(one).collect()
}

impl<'m> Device<'m> {
    /// Adds the work-item and its instruction to a message.
    pub(super) fn locate(&self, mut fault: Fault, item: &Item) -> Fault {
        if let (Fault::Undefined(what) | Fault::Unsupported(what), Some(frame)) =
            (&mut fault, item.stack.last())
        {
            let name = frame.body.name(frame.at.into()).map(|name| format!("%{}", name.escape_ascii()));
            let name =
                name.unwrap_or_else(|| format!("{} ({})", frame.at, frame.body[frame.at].op.keyword()));
            let function = self.module.display_name(frame.function);
            *what += &format!(", at {name} in @{function}, in work-item {}", item.index);
        }
        fault
    }

    pub(super) fn parameter(&self, function: GlobalId, position: usize) -> &'m AttrSet {
        let pools = &self.module.pools;
        let list = self.module[function].function().map(|function| function.attributes);
        pools.attr_set(pools.attr_list(list.unwrap_or(attrium_ir::AttrListId::EMPTY)).param(position))
    }

    pub(super) fn enter(
        &mut self,
        item: &mut Item<'m>,
        function: GlobalId,
        mut arguments: Vec<Datum>,
    ) -> Flow {
        let body = self.module[function].body().ok_or_else(|| unsupported("a call with no body"))?;
        require(arguments.len() == body.arg_types().len(), "a call with the wrong signature")?;
        let mut slots = Vec::new();
        for (position, argument) in arguments.iter_mut().enumerate() {
            if let Some(ty) = self.parameter(function, position).ty(AttrKind::ByVal) {
                let copy = Image(self.memory.read(argument.bits()?, self.size(ty)?)?.into());
                *argument = self.memory.allocate(copy, 128, 0)?;
                slots.push(argument.bits()?);
            }
        }
        let (at, results) = (body.first_inst(BlockId::ENTRY), vec![Datum::Poison; body.inst_count()]);
        item.stack.push(Frame { function, body, at, arguments, results, slots });
        Ok(())
    }

    /// Runs a work-item until it ends or has to wait.
    pub(super) fn advance(&mut self, item: &mut Item<'m>) -> Flow {
        while item.status == Status::Running {
            self.step(item).map_err(|fault| self.locate(fault, item))?;
        }
        Ok(())
    }

    fn operand(&mut self, frame: &Frame, value: Value) -> Flow<Datum> {
        match value.kind() {
            ValueKind::Inst(inst) => Ok(frame.results[inst.index()].clone()),
            ValueKind::Arg(position) => Ok(frame.arguments[position as usize].clone()),
            ValueKind::Global(_) | ValueKind::Const(_) => self.constant(value),
            ValueKind::Block(_) | ValueKind::Index(_) | ValueKind::Metadata(_) => Ok(Datum::Poison),
        }
    }

    fn jump(&mut self, frame: &mut Frame, label: Value) -> Flow {
        let (body, to) = (frame.body, label.as_block().ok_or_else(|| unsupported("invalid IR"))?);
        let from = body.block_of(frame.at);
        let edges = body.phis(to).filter_map(|phi| body.incoming(phi).find(|edge| edge.1 == from));
        let incoming = edges.map(|(value, _)| self.operand(frame, value)).collect::<Flow<Vec<_>>>()?;
        body.phis(to).zip(incoming).for_each(|(phi, datum)| frame.results[phi.index()] = datum);
        frame.at = body.first_non_phi(to);
        Ok(())
    }

    fn step(&mut self, item: &mut Item<'m>) -> Flow {
        self.fuel = self.fuel.checked_sub(1).ok_or_else(|| unsupported("so long a run"))?;
        let frame = item.stack.last_mut().ok_or_else(|| unsupported("invalid IR"))?;
        let (inst, operands) = (frame.body[frame.at], frame.body.operands(frame.at));
        let (mut types, mut data) = (Types::new(), Data::new());
        for &operand in frame.body.call(frame.at).map_or(operands, |call| call.args) {
            types.push(self.module.type_of(frame.body, operand));
            data.push(self.operand(frame, operand)?);
        }
        let result = match inst.op {
            Op::Br => return self.jump(frame, operands[0]),
            Op::CondBr => return self.jump(frame, operands[2 - data[0].bits()? as usize]),
            Op::Switch => {
                data[0].bits()?;
                let case = (2..data.len()).step_by(2).find(|&case| data[case] == data[0]);
                return self.jump(frame, operands[case.map_or(1, |case| case + 1)]);
            }
            Op::Ret => {
                frame.slots.iter().for_each(|&slot| self.memory.free(slot));
                item.stack.pop();
                data.pop().unwrap_or(Datum::Poison)
            }
            Op::Unreachable => return require(false, "unreachable"),
            Op::Call(_) => {
                let pointer = operands[0].as_global().is_none().then(|| self.operand(frame, operands[0]));
                let callee = self.callee(operands[0], pointer.transpose()?)?;
                if self.module[callee].body().is_some() {
                    return self.enter(item, callee, data.into_vec());
                }
                let builtin = Builtin::new(self.module.name(callee), inst, types, data);
                item.status = builtin.waits();
                if item.status != Status::Running {
                    item.pending = Some(builtin);
                    return Ok(());
                }
                self.builtin(&builtin, item)?
            }
            Op::Alloca { allocated, align } => {
                let image = Image::unset(self.size(allocated)? * data[0].bits()? as usize);
                let slot =
                    self.memory.allocate(image, align.bytes(), self.module.layout.alloca_address_space)?;
                frame.slots.push(slot.bits()?);
                slot
            }
            Op::Load(access) => {
                self.load(inst.ty, self.address(types[0], &data[0], access.align.bytes())?)?
            }
            Op::Store(access) => {
                let address = self.address(types[1], &data[1], access.align.bytes())?;
                self.store(types[0], address, &data[0]).map(|()| Datum::Poison)?
            }
            Op::AtomicRmw(op, access) => {
                let address = self.address(types[0], &data[0], access.align.bytes())?;
                self.update(op, types[1], address, &data[1])?
            }
            Op::CmpXchg(access, _) => {
                let address = self.address(types[0], &data[0], access.align.bytes())?;
                let old = self.load(types[1], address)?;
                let equal = old.bits().and(data[1].bits()).map(|_| old == data[1])?;
                if equal {
                    self.update(RmwOp::Xchg, types[1], address, &data[2])?;
                }
                [old, Datum::Bits(equal.into())].into_iter().collect()
            }
            Op::Fence(..) => Datum::Poison,
            Op::ExtractValue => {
                let path = operands.iter().filter_map(|index| index.as_index());
                path.fold(&data[0], |datum, index| &datum.elements()[index as usize]).clone()
            }
            Op::InsertValue => replace(&data[0], &operands[2..], &data[1]),
            op => self.compute(op, inst.flags, inst.ty, &types, &data)?,
        };
        item.resume(result);
        Ok(())
    }

    fn callee(&self, named: Value, pointer: Option<Datum>) -> Flow<GlobalId> {
        let pointed_to = |id: &GlobalId| self.constants.get(&(*id).into()) == pointer.as_ref();
        (named.as_global().or_else(|| self.module.globals.keys().find(pointed_to)))
            .ok_or_else(|| Fault::Undefined("a call of something that is no function".into()))
    }
}
