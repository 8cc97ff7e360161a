//! The code beyond the module: it calls in, and it does whatever a declaration does not rule out.
//!
//! A wild pointer only ends an execution, so the outside follows the generator's conventions. Data
//! is laid out as the fuzzer's `RECORD`. A name that starts with `fn` holds a
//! function's address, and one that starts with `int` points to an integer.

use attrium_ir::attributes::{CaptureParts, MemoryEffects};
use attrium_ir::{AttrKind, GlobalId, Type, TypeId, Value};

use super::arithmetic::from_float;
use super::memory::{Storage, join, split};
use super::scalar::{Datum, Scalar, truncate};
use super::{Flow, Machine, Stop};

const RECORD_SIZE: u64 = 32;

/// The pointers that the outside has.
#[derive(Default)]
pub struct EscapedPointers {
    /// A function of its own, which fits any signature.
    pub function: Scalar,
    /// Addresses that it knows without reading memory.
    named: Vec<Scalar>,
    /// What it has been given, and has stored away.
    pub kept: Vec<Scalar>,
}

impl Machine<'_> {
    pub(super) fn create_outside(&mut self) -> Flow {
        self.outside.function = self.allocate_code(None, 1)?;
        let mut records = Vec::new();
        for storage in [Storage::Static, Storage::Static, Storage::Heap, Storage::Heap] {
            records.push(self.allocate(storage, RECORD_SIZE, 8)?);
        }
        self.outside.named = vec![self.outside.function, records[0], records[1]];
        self.outside.kept = records[2..].to_vec();
        records.iter().try_for_each(|&record| self.fill_record(record))
    }

    fn fill_record(&mut self, record: Scalar) -> Flow {
        let known = [&self.outside.named[..], &self.outside.kept].concat();
        let fields = [
            (0, TypeId::PTR, ""),
            (8, TypeId::I32, ""),
            (12, TypeId::I32, ""),
            (16, TypeId::PTR, "fn"),
            (24, TypeId::DOUBLE, ""),
        ];
        for (offset, ty, name) in fields {
            let value = self.invent(ty, name.as_bytes(), &known)?[0];
            self.preset(record.offset(offset), &split(value, self.size(ty)?));
        }
        Ok(())
    }

    /// Gives contents to a variable that is defined outside.
    pub(super) fn invent_contents(&mut self, address: Scalar, ty: TypeId, name: &[u8]) -> Flow {
        // A weak one that is missing has none, even where there is memory at address zero.
        if address.object.is_none() {
            return Ok(());
        }
        if let Type::Array { element, len } = *self.module.pools.ty(ty) {
            let stride = self.size(element)?;
            return (0..len)
                .try_for_each(|index| self.invent_contents(address.offset(index * stride), element, name));
        }
        if self.width(ty).is_err() {
            return self.fill_record(address);
        }
        let value = self.invent(ty, name, &self.outside.named.clone())?[0];
        self.preset(address, &split(value, self.size(ty)?));
        Ok(())
    }

    /// Leaves the outside with just its own function and records, and returns those.
    pub(super) fn forget_module(&mut self) -> Vec<Scalar> {
        self.outside.named.truncate(3);
        [&self.outside.named[..], &self.outside.kept].concat()
    }

    pub(super) fn export(&mut self, address: Scalar) {
        if address.object.is_some() {
            self.outside.named.push(address);
        }
    }

    pub(super) fn is_code(&self, pointer: Scalar) -> bool {
        matches!(self.memory.storage(pointer), Some(Storage::Code(_)))
    }

    /// Any value of a type, with a liking for small and for awkward ones.
    pub(super) fn invent(&mut self, ty: TypeId, name: &[u8], known: &[Scalar]) -> Flow<Datum> {
        let mut datum = Datum::default();
        for (part, (_, ty)) in datum.iter_mut().zip(self.parts(ty)?) {
            let width = self.width(ty)?;
            *part = match self.rng.u8(..100) {
                0..2 => Scalar::POISON,
                2 => self.undef(width),
                3..8 => Scalar::new(0),
                _ if ty == TypeId::PTR => self.invent_pointer(name, known),
                _ if ty == TypeId::DOUBLE || ty == TypeId::FLOAT => {
                    let numbers =
                        [-0.0, 1.0, -2.5, 1e-310, 1e-40, -1e308, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
                    Scalar::new(from_float(numbers[self.rng.usize(..numbers.len())], width))
                }
                8..70 => Scalar::new(truncate(self.rng.i64(-2..9) as u64, width)),
                70..85 => Scalar::new(truncate(
                    (1u64 << (width - 1)).wrapping_add_signed(self.rng.i64(-2..2)),
                    width,
                )),
                _ => Scalar::new(truncate(self.rng.u64(..) >> self.rng.u32(..64), width)),
            };
        }
        Ok(datum)
    }

    fn invent_pointer(&mut self, name: &[u8], known: &[Scalar]) -> Scalar {
        let fits = |&pointer: &Scalar| match self.memory.storage(pointer) {
            Some(Storage::Code(Some(id))) => {
                name.starts_with(b"fn") && self.module.name(id).starts_with(b"callback")
            }
            Some(Storage::Code(None)) => name.starts_with(b"fn"),
            _ => !name.starts_with(b"fn") && self.memory.locate(pointer, RECORD_SIZE).is_some(),
        };
        let mut fitting: Vec<Scalar> = known.iter().copied().filter(fits).collect();
        if self.rng.u8(..16) == 0 {
            fitting = known.to_vec();
        }
        let pointer = self.rng.choice(fitting).unwrap_or_default();
        match self.rng.u8(..24) {
            _ if !name.starts_with(b"int") => pointer,
            0 => pointer.offset(9),
            1 => pointer.offset(RECORD_SIZE),
            roll => pointer.offset(8 + 4 * u64::from(roll % 2)),
        }
    }

    /// One call into the module with nothing else running, and some mischief around it.
    pub(super) fn enter_from_outside(&mut self) -> Flow {
        let mut known = [&self.outside.named[..], &self.outside.kept].concat();
        for _ in 0..self.rng.u8(..3) {
            self.meddle(&mut known);
        }
        self.call_back(&mut known)?;
        for _ in 0..self.rng.u8(..6) {
            self.meddle(&mut known);
        }
        self.keep(&known);
        Ok(())
    }

    /// Calls one of the module's functions that the outside has the address of.
    fn call_back(&mut self, known: &mut Vec<Scalar>) -> Flow {
        let module = self.module;
        let defined = |pointer: &Scalar| match self.memory.storage(*pointer)? {
            Storage::Code(Some(id)) if !self.replaced.contains(&id) => Some((*pointer, id)),
            _ => None,
        };
        let functions: Vec<(Scalar, GlobalId)> = known.iter().filter_map(defined).collect();
        let Some((pointer, id)) = self.rng.choice(functions) else { return Ok(()) };
        let Some(body) = module[id].body() else { return Ok(()) };
        let mut arguments = Vec::new();
        for (position, &ty) in (0..).zip(body.arg_types()) {
            arguments
                .push((ty, self.invent(ty, body.name(Value::arg(position)).unwrap_or_default(), known)?));
        }
        let result = self.call(pointer, module[id].value_type, &arguments, None)?;
        known.extend(result.into_iter().filter(|&part| self.memory.locate(part, 0).is_some()));
        Ok(())
    }

    /// Reads, overwrites or frees something, unless that would be undefined.
    fn meddle(&mut self, known: &mut Vec<Scalar>) {
        let data: Vec<Scalar> = known.iter().copied().filter(|&p| !self.is_code(p)).collect();
        // The latest are the arguments, and what was found behind them.
        let recent = if self.rng.bool() { data.len().saturating_sub(3) } else { 0 };
        let Some(&base) = self.rng.choice(&data[recent..]) else { return };
        let moved = base.offset([0, 0, 8, 12, 16][self.rng.usize(..5)]);
        let pointer = if self.memory.locate(moved, 4).is_some() { moved } else { base };
        let Some((object, offset)) = self.memory.locate(pointer, 4) else { return };
        let held = self.memory.objects[object].bytes[offset].value;
        let suspected = self.suspected.clone();
        let done = match self.rng.u8(..16) {
            0 => self.free(base),
            1..8 if held.object.is_none() => self.read(pointer, 4).map(drop),
            1..8 => self.read(pointer, 8).map(|bytes| known.push(join(&bytes))),
            _ if held.object.is_none() => self
                .invent(TypeId::I32, b"", known)
                .and_then(|[value, _]| self.write(pointer, &split(value, 4), true)),
            _ => {
                let value = self.invent_pointer(if self.is_code(held) { b"fn" } else { b"" }, known);
                self.capture(value, CaptureParts::all())
                    .and_then(|()| self.write(pointer, &split(value, 8), true))
            }
        };
        if done.is_err() {
            self.suspected = suspected;
        }
    }

    fn keep(&mut self, pointers: &[Scalar]) {
        for &pointer in pointers {
            let old = |old: &Scalar| (old.bits, old.provenance) == (pointer.bits, pointer.provenance);
            if self.memory.locate(pointer, 0).is_some()
                && !self.outside.named.iter().chain(&self.outside.kept).any(old)
                && self.capture(pointer, CaptureParts::all()).is_ok()
            {
                self.outside.kept.push(pointer);
            }
        }
    }

    /// The body of an unknown function.
    pub(super) fn improvise(&mut self, arguments: &[(TypeId, Datum)], result_type: TypeId) -> Flow<Datum> {
        if self.observer.is_some() {
            return self.act_observed(arguments, result_type);
        }
        let running = || self.stack.iter().map(|&index| &self.activations[index]);
        let mut clauses = running().flat_map(|activation| &activation.clauses);
        let has_state = !clauses
            .any(|c| c.given && c.kind == AttrKind::Memory && c.number() != MemoryEffects::ALL.to_int());
        let current = &self.activations[self.stack[self.stack.len() - 1]];
        let may_call_back = !running().any(|activation| activation.is_given(AttrKind::NoCallback));
        let may_unwind = !current.is_given(AttrKind::NoUnwind) && has_state;
        let may_return = !current.is_given(AttrKind::NoReturn);
        let must_return = running().any(|activation| activation.is_given(AttrKind::WillReturn));
        let returned = current.clauses.iter().find_map(|clause| match clause.position {
            super::clause::Position::Argument(position)
                if clause.given && clause.kind == AttrKind::Returned =>
            {
                Some(position)
            }
            _ => None,
        });

        let mut known = self.outside.named.clone();
        if has_state {
            self.touch_hidden_state()?;
            known.extend(&self.outside.kept);
        }
        for part in arguments.iter().flat_map(|argument| argument.1).filter(|part| part.object.is_some()) {
            self.capture(part, CaptureParts::ADDRESS).ok();
            known.push(part);
        }
        for _ in 0..self.rng.u8(..5) {
            match self.rng.u8(..10) {
                0 if has_state => _ = self.synchronize(),
                1 | 2 if may_call_back && has_state && self.stack.len() < 8 => self.call_back(&mut known)?,
                _ => self.meddle(&mut known),
            }
        }
        if has_state {
            self.keep(&known);
        }
        let buffer = known.iter().copied().find(|&pointer| self.landing(pointer).is_some());
        if let Some(buffer) = buffer.filter(|_| has_state && may_call_back && !must_return && self.rng.bool())
        {
            return self.long_jump(buffer, 1);
        }
        match self.rng.u8(..if may_return { 16 } else { 3 }) {
            0 | 1 if may_unwind => Err(Stop::Unwind(self.outside.named[1])),
            0..3 if !may_return => self.halt(),
            2 if !must_return => self.halt(),
            _ => returned
                .map_or_else(|| self.invent(result_type, b"", &known), |position| Ok(arguments[position].1)),
        }
    }
}
