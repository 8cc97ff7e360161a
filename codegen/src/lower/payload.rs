//! Payloads, and the 2D block accesses of Intel's compiler.
//!
//! Each name of a payload is a variable, so that the pointer form becomes the value form. Where the analysis finds
//! that two live pointers may point to one payload, a write through one is repeated for the other if their numbers
//! are equal. In all other code the numbers are dead.

use attrium_attributes::payload::{Access, Address, Field, Operation, Point};
use attrium_ir::{InstId, Op as IrOp, TypeId, Value};

use super::block::Format;
use super::values::{Scalar, element, scalars};
use super::{Lowering, Parts};
use crate::error::{Result, unsupported};
use crate::mir::{Alu, Builder, Class, Op, Relation, Shape, Src, Ty};

fn type_of(field: Field) -> Ty {
    if field == Field::Base { Ty::Q } else { Ty::D }
}

impl Builder {
    fn update(&mut self, payload: Src, field: Field, value: Src, adds: bool) -> Src {
        self.make(Op::Update { field, adds }, Shape::PAYLOAD, &[payload, value])
    }

    fn extract(&mut self, payload: Src, field: Field) -> Src {
        self.make(Op::Extract(field), Shape::scalar(Class::Uniform, type_of(field)), &[payload])
    }
}

impl Lowering<'_, '_> {
    fn name(&self, value: Value) -> Option<Value> {
        self.payloads?.name(value)
    }

    pub(super) fn is_payload(&self, value: Value) -> bool {
        self.name(value).is_some()
    }

    fn variables(&self, value: Value) -> Option<[usize; 2]> {
        self.held.get(&self.name(value)?).copied()
    }

    fn point(&self, inst: InstId, value: Value) -> Option<&Point> {
        self.payloads?.points_at(inst).iter().find(|point| Some(point.payload) == self.name(value))
    }

    pub(super) fn hold(&mut self, name: Value, payload: Src, number: Src) {
        let variables =
            [Shape::PAYLOAD, Shape::scalar(Class::Uniform, Ty::D)].map(|shape| self.b.variable(shape));
        self.b.put(variables[0], payload);
        self.b.put(variables[1], number);
        self.held.insert(name, variables);
    }

    /// The register and the number of a payload. One that comes from memory or arithmetic is built from its dwords.
    pub(super) fn payload(&mut self, value: Value) -> Result<[Src; 2]> {
        if let Some(variables) = self.variables(value) {
            return Ok(variables.map(|variable| self.b.get(variable)));
        }
        let parts: Parts = self.operand(value)?.into_iter().map(|part| self.b.first_active(part)).collect();
        let fields = match parts[..] {
            [low, high, ref rest @ ..] if rest.len() == 6 && parts.iter().all(|part| part.ty() == Ty::D) => {
                [&self.b.reinterpret(&[low, high], Ty::Q), rest].concat()
            }
            [only] if only.reg().is_none() => Field::ALL.map(|field| Src::Undefined(type_of(field))).into(),
            _ => return unsupported("a payload that no payload operation has made"),
        };
        Ok([self.b.make(Op::Create, Shape::PAYLOAD, &fields), Src::Imm(0, Ty::D)])
    }

    /// Like [`Self::payload`], for a use that may change it. Later uses get a copy, which is dead or merged again
    /// unless it is needed: so either the old value or the new can stay in the register.
    fn payload_to_change(&mut self, value: Value) -> Result<[Src; 2]> {
        let taken = self.payload(value)?;
        if let Some([variable, _]) = self.variables(value) {
            let copy = self.b.make(Op::Copy, Shape::PAYLOAD, &[taken[0]]);
            self.b.put(variable, copy);
        }
        Ok(taken)
    }

    pub(super) fn payload_argument(&mut self, value: Value) -> Result<[Src; 2]> {
        if self.is_pointer(value) { self.payload(value) } else { self.payload_to_change(value) }
    }

    fn is_pointer(&self, value: Value) -> bool {
        self.cx.module.pools.is_pointer(self.type_of(value))
    }

    /// What the payload that `value` points to is now.
    pub(super) fn held_pointer(&mut self, value: Value) -> Option<Src> {
        let [variable, _] = self.variables(value).filter(|_| self.is_pointer(value))?;
        Some(self.b.get(variable))
    }

    /// The dwords of a payload that an ordinary instruction looks at.
    pub(super) fn payload_as_vector(&mut self, value: Value) -> Result<Option<Parts>> {
        let Some([variable, _]) = self.variables(value) else { return Ok(None) };
        if scalars(self.cx.module, self.type_of(value))? != [Scalar::int(32); 8] {
            return unsupported("this use of a payload that is no <8 x i32>");
        }
        let payload = self.b.get(variable);
        let dwords = |field| {
            let value = self.b.extract(payload, field);
            self.b.reinterpret(&[value], Ty::D)
        };
        Ok(Some(Field::ALL.into_iter().flat_map(dwords).collect()))
    }

    /// For each other live pointer that may point where `pointer` does after `inst`: if it does, gives each of
    /// `fields` the value that `new` makes from the old one.
    fn update_aliases(
        &mut self,
        inst: InstId,
        pointer: Value,
        fields: &[Field],
        new: impl Fn(&mut Builder, Field, Src) -> Src,
    ) {
        let (Some(point), Some([_, number])) = (self.point(inst, pointer), self.variables(pointer)) else {
            return;
        };
        let aliases: Vec<_> = point.aliases.iter().filter_map(|&alias| self.variables(alias)).collect();
        for [variable, other_number] in aliases {
            let (mut payload, numbers) =
                (self.b.get(variable), [self.b.get(number), self.b.get(other_number)]);
            let is_same = self.b.compare(Relation::Eq, numbers[0], numbers[1]);
            for &field in fields {
                let old = self.b.extract(payload, field);
                let changed = new(self.b, field, old);
                let value = self.b.select(is_same, changed, old);
                payload = self.b.update(payload, field, value, false);
            }
            self.b.put(variable, payload);
        }
    }

    /// After the call `inst`, the payload that `pointer` points to is `payload`.
    pub(super) fn take_back(&mut self, inst: InstId, pointer: Value, payload: Src) {
        self.update_aliases(inst, pointer, &Field::ALL[..6], |b, field, _| b.extract(payload, field));
        self.variables(pointer).into_iter().for_each(|[variable, _]| self.b.put(variable, payload));
    }

    /// An operand of a payload operation, which the subgroup must agree on.
    fn field(&mut self, field: Field, value: Value) -> Result<Src> {
        let value = self.integer_as(value, type_of(field))?;
        Ok(self.b.first_active(value))
    }

    /// The same for an access, where all lanes are active.
    pub(super) fn in_first_lane(&mut self, value: Value, ty: Ty) -> Result<Src> {
        let value = self.integer_as(value, ty)?;
        Ok(self.b.shuffle(value, Src::Imm(0, Ty::D)))
    }

    fn hold_new(&mut self, inst: InstId, payload: Src) -> Result<()> {
        if !self.is_payload(inst.into()) {
            return unsupported("a call that makes a payload and does not return it");
        }
        let last = self.b.get(self.serial);
        let number = self.b.alu(Alu::Add, Ty::D, &[last, Src::Imm(1, Ty::D)]);
        self.b.put(self.serial, number);
        self.hold(inst.into(), payload, number);
        Ok(())
    }

    /// Lowers `inst` if it is a payload operation or only passes a payload on, and returns whether it was.
    pub(super) fn payload_instruction(&mut self, inst: InstId) -> Result<bool> {
        let operation = match Operation::of(self.cx.module, self.body, inst) {
            Some(Ok(operation)) => operation,
            Some(Err(why)) => return unsupported(format_args!("this 2D block operation: {why}")),
            None if self.body[inst].op == IrOp::Select && self.is_payload(inst.into()) => {
                return self.select_payload(inst).map(|()| true);
            }
            None => return Ok(self.variables(inst.into()).is_some()),
        };
        match operation {
            Operation::Create { fields, shape } => {
                let mut srcs = Field::ALL
                    .into_iter()
                    .zip(fields)
                    .map(|(field, value)| self.field(field, value))
                    .collect::<Result<Parts>>()?;
                srcs.push(Src::Imm(shape.into(), Ty::D));
                let payload = self.b.make(Op::Create, Shape::PAYLOAD, &srcs);
                self.hold_new(inst, payload)?;
            }
            Operation::Copy(source) => {
                let [source, _] = self.payload_to_change(source)?;
                let payload = self.b.make(Op::Copy, Shape::PAYLOAD, &[source]);
                self.hold_new(inst, payload)?;
            }
            Operation::Update { payload, field, value, adds } => {
                self.update_payload(inst, payload, field, value, adds)?
            }
            Operation::Access(access) => {
                let parts = self.block_access(&access, self.body[inst].ty)?;
                self.define(inst.into(), parts)?;
            }
        }
        Ok(true)
    }

    fn update_payload(
        &mut self,
        inst: InstId,
        source: Value,
        field: Field,
        value: Value,
        adds: bool,
    ) -> Result<()> {
        let is_in_place = self.body[inst].ty == TypeId::VOID;
        if is_in_place != self.is_pointer(source) || self.is_pointer(inst.into()) {
            return unsupported("an update that neither changes a pointer's payload nor returns a new value");
        }
        let is_dead = self
            .point(inst, if is_in_place { source } else { inst.into() })
            .is_some_and(|point| point.is_dead_update);
        let [mut payload, _] =
            if is_in_place { self.payload(source)? } else { self.payload_to_change(source)? };
        if !is_dead {
            let value = self.field(field, value)?;
            payload = self.b.update(payload, field, value, adds);
            self.update_aliases(
                inst,
                source,
                &[field],
                |b, _, old| if adds { b.add(old, value) } else { value },
            );
        }
        if !is_in_place {
            return self.hold_new(inst, payload);
        }
        self.variables(source).into_iter().for_each(|[variable, _]| self.b.put(variable, payload));
        Ok(())
    }

    /// By a branch, so that a payload that is not needed afterwards is not copied.
    fn select_payload(&mut self, inst: InstId) -> Result<()> {
        let operands = self.body.operands(inst);
        let (condition, arms) =
            (self.integer(operands[0])?, [self.payload(operands[2])?, self.payload(operands[1])?]);
        let (condition, chosen) = (self.b.first_active(condition), self.b.variable(Shape::PAYLOAD));
        let flag = self.b.flag(condition);
        let number = self.b.either(flag, |b, is_set| {
            let [payload, number] = arms[usize::from(is_set)];
            b.put(chosen, payload);
            Ok(vec![number])
        })?;
        let payload = self.b.get(chosen);
        self.hold(inst.into(), payload, number[0]);
        Ok(())
    }

    fn block_access(&mut self, access: &Access, ty: TypeId) -> Result<Parts> {
        let &Access { element_bits, shape, transpose, vnni, cache, .. } = access;
        let format = Format { element_bits, shape, transpose, vnni, cache };
        let data = access.data.map(|value| self.operand(value)).transpose()?;
        let wanted = match ty {
            TypeId::VOID => None,
            _ => Some((element(self.cx.module, ty)?.ty, scalars(self.cx.module, ty)?.len())),
        };
        let data = data.map(|parts| self.b.block_data(format, parts)).transpose()?;
        let mut offsets = Vec::new();
        let mut payload = match access.address {
            Address::Payload(payload, given) => {
                for (field, offset) in [Field::X, Field::Y].into_iter().zip(given) {
                    offsets.push((field, self.in_first_lane(offset, Ty::D)?));
                }
                offsets.retain(|(_, offset)| offset.constant() != Some(0));
                self.payload(payload)?[0]
            }
            Address::Fields(fields) => self.create_for(access, &fields, None)?,
            Address::Vector(fields, coordinates) => self.create_for(access, &fields, Some(coordinates))?,
        };
        // This hardware has no offsets in the message. To add them and take them off again is cheaper than a copy.
        offsets.iter().for_each(|&(field, offset)| payload = self.b.update(payload, field, offset, true));
        let parts = self.b.send_block(format, payload, data, wanted)?;
        if let Address::Payload(name, _) = access.address
            && let Some([variable, _]) = self.variables(name)
        {
            offsets
                .iter()
                .for_each(|&(field, offset)| payload = self.b.update(payload, field, offset.negated(), true));
            self.b.put(variable, payload);
        }
        Ok(parts)
    }

    /// The payload of an access that has none.
    fn create_for(&mut self, access: &Access, fields: &[Value], coordinates: Option<Value>) -> Result<Src> {
        let mut srcs = Field::ALL
            .into_iter()
            .zip(fields)
            .map(|(field, &value)| self.in_first_lane(value, type_of(field)))
            .collect::<Result<Parts>>()?;
        for part in coordinates.map(|vector| self.operand(vector)).transpose()?.unwrap_or_default() {
            srcs.push(self.b.shuffle(part, Src::Imm(0, Ty::D)));
        }
        srcs.push(Src::Imm(access.packed_shape().into(), Ty::D));
        if !srcs.iter().map(|src| src.ty()).eq(Field::ALL.map(type_of)) {
            return unsupported("a 2D block access whose coordinates are no <2 x i32>");
        }
        Ok(self.b.make(Op::Create, Shape::PAYLOAD, &srcs))
    }
}
