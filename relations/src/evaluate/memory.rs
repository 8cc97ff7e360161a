//! Memory as a chain of writes, which a load walks back along until it knows what it reads.

use attrium_ir::{BinaryOp, Flags, TypeId};
use attrium_program::initializers::{self, load_initializer};
use smallvec::SmallVec;

use super::state::{Cell, Change, Content, Evaluator, Memory, MemoryId, Place, State, Symbolic, Write};
use crate::linear::{Interval, Linear, Var, balanced};
use crate::number::{Definedness, Number, Provenance};
use crate::terms::{Definition, LoopId, MergeId, Recurrence, name};

/// How many merges, copies and choices one load looks through, one inside the other.
const MAX_DEPTH: usize = 96;

/// The most objects that one access may choose from, and the most choices within each other.
const MAX_ARMS: usize = 8;
const MAX_CHOICES: u8 = 3;

/// Loads go on a little longer than calls are evaluated, so that the active functions can finish.
const OVERDRAFT: usize = 4;

enum Overlap {
    None,
    /// The read starts this far after the write does.
    At(i128),
    Maybe,
}

impl Evaluator<'_> {
    pub fn push(&mut self, before: MemoryId, change: Change) -> MemoryId {
        self.memories.push(Memory { before, born: self.terms.now, change });
        MemoryId(self.memories.len() as u32 - 1)
    }

    pub fn merge_memories(&mut self, merge: MergeId, arms: Box<[MemoryId]>) -> MemoryId {
        let common = |mut a: MemoryId, mut b: MemoryId| {
            while a != b {
                let later = if a > b { &mut a } else { &mut b };
                *later = self.memories[later.0 as usize].before;
            }
            a
        };
        let before = arms.iter().copied().rev().reduce(common).unwrap_or_default();
        if arms.iter().all(|&arm| arm == before) {
            before
        } else {
            self.push(before, Change::Merge(merge, arms))
        }
    }

    pub fn offset(&mut self, address: &Number, by: i128) -> Number {
        Number { form: address.form.plus(by), range: address.range + Interval::at(by), ..address.clone() }
    }

    /// If an address is a choice among objects: the merge, and the address on each arm where an access is defined.
    pub fn arms_of(&mut self, address: &Number) -> Option<(MergeId, Vec<Option<Number>>)> {
        let picks_object = |var: Var| {
            self.terms[var].to_base <= MAX_CHOICES
                || !address.provenance.is_foreign
                    && self
                        .terms
                        .alternatives(&var.into(), 4, |_| true)
                        .iter()
                        .filter_map(Linear::as_constant)
                        .eq([0])
        };
        let (var, merge, arms) =
            address.form.terms.iter().find_map(|&(var, coefficient)| match &self.terms[var].definition {
                Definition::Choice(merge, arms)
                    if coefficient == 1 && arms.len() <= MAX_ARMS && picks_object(var) =>
                {
                    Some((var, *merge, arms.clone()))
                }
                _ => None,
            })?;
        let on_arm = |arm: &Linear| {
            let Some(form) = address.form.substitute(var, arm).filter(|form| form.is_modest()) else {
                return Some(Number {
                    provenance: address.provenance.clone(),
                    ..self.terms.any(address.bits)
                });
            };
            let is_undefined = self.terms.is_undefined(arm);
            // Without a foreign arm, a constant can only be an offset from null.
            let is_null = form.terms.is_empty() && !address.provenance.is_foreign;
            let range = address.range.meet(self.terms.interval(&form));
            (!is_undefined && !is_null).then(|| Number { form, range, ..address.clone() })
        };
        Some((merge, arms.iter().map(on_arm).collect()))
    }

    /// The same address, as the only arm of its choices through which an access is defined.
    fn resolved(&mut self, mut address: Number) -> Number {
        for _ in 0..MAX_ARMS {
            let arms = self.arms_of(&address).map(|found| found.1.into_iter().flatten().collect::<Vec<_>>());
            match arms {
                Some(mut arms) if !arms.is_empty() && arms.iter().all(|arm| arm.form == arms[0].form) => {
                    address = arms.swap_remove(0)
                }
                _ => break,
            }
        }
        address
    }

    /// The address that a pointer operand gives an access.
    pub fn target(&mut self, pointer: Symbolic) -> Number {
        let mut address = self.as_number(pointer, self.pointer_bits);
        address.provenance.is_foreign |= address.provenance.objects.is_empty();
        self.resolved(address)
    }

    pub fn write(&mut self, state: &mut State, address: Number, size: Option<Interval>, content: Content) {
        match &content {
            Content::Value(value) => self.guesses.store(&address.provenance, &value.provenance),
            Content::Copy(source) => {
                let contents = self.guesses.contents(&source.provenance);
                self.guesses.store(&address.provenance, &contents);
            }
            _ => {}
        }
        state.memory =
            self.push(state.memory, Change::Write(Box::new(Write { address, size, content, span: None })));
    }

    /// Notes that the latest write starts at one of `offsets` from `base`.
    pub fn confine(&mut self, state: State, base: Linear, offsets: Interval) {
        if let Change::Write(write) = &mut self.memories[state.memory.0 as usize].change {
            write.span = Some((base, offsets));
        }
    }

    /// A write of anything, to any memory that has this provenance.
    pub fn clobber(&mut self, state: &mut State, provenance: Provenance, content: Content) {
        self.write(state, Number { provenance, ..Number::constant(self.pointer_bits, 0) }, None, content);
    }

    pub fn size_of(&self, ty: TypeId) -> Option<Interval> {
        self.module.layout.store_size(&self.module.pools, ty).map(|size| Interval::at(size.into()))
    }

    pub fn store(&mut self, state: &mut State, address: Number, ty: TypeId, value: Symbolic) {
        match (value, self.parts(ty)) {
            (Symbolic::Number(number), _) => {
                let size = number.bits.div_ceil(8);
                let number = if number.bits % 8 == 0 {
                    number
                } else {
                    Number { bits: 8 * size, ..self.terms.view(&number, false) }
                };
                self.write(state, address, Some(Interval::at(size.into())), Content::Value(number));
            }
            (Symbolic::Parts(values), Some(parts)) => {
                // The padding between the parts is overwritten too.
                self.write(state, address.clone(), self.size_of(ty), Content::Unknown);
                for (value, (offset, ty)) in values.into_iter().zip(parts) {
                    let address = self.offset(&address, offset.into());
                    self.store(state, address, ty, value);
                }
            }
            (value, _) => {
                self.guesses.store(&address.provenance, &value.provenance());
                self.write(state, address, self.size_of(ty), Content::Unknown);
            }
        }
    }

    pub fn load(&mut self, state: State, address: Number, ty: TypeId) -> Symbolic {
        match (self.bits(ty), self.parts(ty)) {
            (Some(bits), _) => Symbolic::Number(Number {
                bits,
                ..self.read(&Place { address, size: bits.div_ceil(8) }, state.memory, 0)
            }),
            (_, Some(parts)) => {
                let part = |&(offset, ty): &(u64, TypeId)| {
                    let address = self.offset(&address, offset.into());
                    self.load(state, address, ty)
                };
                Symbolic::Parts(parts.iter().map(part).collect())
            }
            _ => Symbolic::Opaque(self.guesses.contents(&address.provenance)),
        }
    }

    fn read_constant(&mut self, place: &Place) -> Option<Number> {
        let (module, (id, offset)) = (self.module, self.constant_at(&place.address.form)?);
        let variable =
            module[id].variable().filter(|it| !it.externally_initialized && !module.is_interposable(id))?;
        let size = module.layout.store_size(&module.pools, module[id].value_type)?;
        let offset =
            i64::try_from(offset).ok().filter(|&at| at >= 0 && at as u64 + u64::from(place.size) <= size)?;
        let bits = 8 * place.size;
        let types = (bits == self.pointer_bits)
            .then_some(TypeId::PTR)
            .into_iter()
            .chain([module.pools.int_type(bits)]);
        let initializer = variable.initializer?;
        match types.into_iter().find_map(|ty| load_initializer(module, initializer, offset, ty))? {
            initializers::Content::Constant(value) => self.constant(value).number().cloned(),
            initializers::Content::Undefined => Some(self.terms.undefined(bits)),
        }
    }

    /// `ignores_offsets` is for a write that may be of another turn than the address of `place`.
    fn overlap(&mut self, place: &Place, at: MemoryId, ignores_offsets: bool) -> Overlap {
        let Change::Write(write) = &self.memories[at.0 as usize].change else { return Overlap::None };
        let (read, size) = (&place.address, i128::from(place.size));
        let is_same_base = write.address.form.terms == read.form.terms && !ignores_offsets;
        let distance =
            is_same_base.then(|| balanced(read.form.constant - write.address.form.constant, read.modulus()));
        match (&write.content, write.size, distance) {
            // Whatever else is read there is either new too, or undefined.
            (Content::Fresh(_), _, Some(distance @ 0..)) => Overlap::At(distance),
            (Content::Fresh(_), ..) => Overlap::None,
            (Content::Errno, ..) if place.size > 4 => Overlap::None,
            _ if !self.guesses.may_clobber(&write.address.provenance, &read.provenance) => Overlap::None,
            (_, None, _) => Overlap::Maybe,
            _ if ignores_offsets => Overlap::Maybe,
            (_, Some(written), _) => {
                let distances = distance
                    .map_or_else(|| self.terms.interval(&(&read.form - &write.address.form)), Interval::at);
                // No object is as large as half of all addresses, and none wraps around their end.
                let half = read.modulus() / 2;
                let is_near = |distances: Interval| distances.is_within(Interval::new(-half, half));
                let is_apart = |distances: Interval| distances.high <= -size || distances.low >= written.high;
                let is_true = read.is_exact(false) && write.address.is_exact(false) && distance.is_none()
                    || is_near(distances);
                let is_outside = |(base, offsets): &(Linear, Interval)| {
                    let distances = self.terms.interval(&(&read.form - base)) - *offsets;
                    is_near(distances) && is_apart(distances)
                };
                match distance {
                    _ if is_true && is_apart(distances) => Overlap::None,
                    None if write.span.as_ref().is_some_and(is_outside) => Overlap::None,
                    Some(distance)
                        if written.low == written.high || (0..=written.low - size).contains(&distance) =>
                    {
                        Overlap::At(distance)
                    }
                    _ => Overlap::Maybe,
                }
            }
        }
    }

    /// Whether a write between two states may change a place.
    fn is_written(&mut self, place: &Place, from: MemoryId, end: MemoryId) -> bool {
        let (born, mut ignores_offsets) = (self.terms.born(&place.address.form), false);
        (from.0..end.0).map(MemoryId).any(|at| {
            self.work += usize::from(at.0.is_multiple_of(16));
            if let Change::Head(id) = self.memories[at.0 as usize].change {
                ignores_offsets |= born >= self.terms[id].start;
            }
            !matches!(self.overlap(place, at, ignores_offsets), Overlap::None)
        })
    }

    /// Holds the guesses about a loop that has just been evaluated against its writes.
    pub fn close_loop(&mut self, id: LoopId) {
        let end = MemoryId(self.memories.len() as u32);
        let of_loop = &mut self.loops[id.0 as usize];
        of_loop.end = Some(end);
        let (head, untouched) = (of_loop.head, std::mem::take(&mut of_loop.untouched));
        let clobbers = |memory: &Memory| {
            matches!(&memory.change, Change::Write(write)
                if write.size.is_none() && write.address.provenance.is_foreign && matches!(write.content, Content::Unknown))
        };
        if !untouched.is_empty() && self.memories[head.0 as usize..].iter().any(clobbers) {
            self.guesses.clobbering.insert(of_loop.name);
        }
        for (name, place) in untouched {
            if self.work > 2 * OVERDRAFT * self.effort.instructions || self.is_written(&place, head, end) {
                self.guesses.written.insert(name);
                self.guesses.was_wrong = true;
            }
        }
    }

    /// Reads what each latch leaves in the places that its loop carries.
    pub fn settle_cells(&mut self) {
        while let Some(Cell { name, of_loop, place, first, value, var }) = self.cells.pop() {
            let mut next = Vec::new();
            for latch in self.loops[of_loop.0 as usize].latches.clone() {
                let number = self.read(&place, latch, 0);
                self.guesses.carry(name, &value.provenance, &number.provenance);
                next.push(self.terms.view(&number, value.range.low < 0).form);
            }
            self.terms.loops[of_loop.0 as usize].carried.push(Recurrence { var, first, next });
        }
    }

    /// What a place holds in a state, of which nothing more is known.
    fn unknown_at(&mut self, place: &Place, at: MemoryId) -> Number {
        let mut number = self.terms.any(8 * place.size);
        let born = self.memories[at.0 as usize].born.max(self.terms.born(&place.address.form));
        let name = name((self.terms.name(&place.address.form), place.size));
        for var in number.form.vars() {
            let variable = self.terms.variable_mut(var);
            (variable.born, variable.name) = (born, name);
        }
        if at != MemoryId::default() {
            number.provenance = self.guesses.contents(&place.address.provenance);
            self.guesses.limit(&mut number.provenance);
        }
        number
    }

    /// What a place holds at the start of a turn; `None` if it is what the loop found there.
    fn read_at_head(&mut self, place: &Place, id: LoopId, at: MemoryId, depth: usize) -> Option<Number> {
        let of_loop = &self.loops[id.0 as usize];
        let (name, end) =
            (name((of_loop.name, self.terms.name(&place.address.form), place.size)), of_loop.end);
        let is_clobbered =
            place.address.provenance.is_foreign && self.guesses.clobbering.contains(&of_loop.name);
        let is_guessed =
            end.is_none() && (self.guesses.is_off || is_clobbered || self.guesses.written.contains(&name));
        if !is_guessed && !self.is_written(place, at, end.unwrap_or(MemoryId(self.memories.len() as u32))) {
            self.loops[id.0 as usize].untouched.extend(end.is_none().then(|| (name, place.clone())));
            return None;
        } else if self.terms.born(&place.address.form) >= self.terms[id].start {
            return Some(self.unknown_at(place, at));
        }
        let first = self.read(place, self.memories[at.0 as usize].before, depth + 1);
        // In C, most integers of this size are signed.
        let is_signed = place.size == 4 && self.pointer_bits == 64;
        let (first, range) = (self.terms.view(&first, is_signed), Interval::of_type(first.bits, is_signed));
        let var = self.terms.variable(Definition::Carried(id), range);
        let start = self.terms[id].start;
        let variable = self.terms.variable_mut(var);
        (variable.born, variable.name) = (start, name);
        let provenance = self.guesses.carried(name, &first.provenance);
        let value =
            Number { form: var.into(), range, bits: first.bits, provenance, definedness: Definedness::Undef };
        self.cells.push(Cell {
            name,
            of_loop: id,
            place: place.clone(),
            first: first.form,
            value: value.clone(),
            var,
        });
        Some(value)
    }

    /// Reads a place as two, of which the first has `size` bytes.
    fn read_in_two(&mut self, place: &Place, size: u32, at: MemoryId, depth: usize) -> Number {
        let second = Place { address: self.offset(&place.address, size.into()), size: place.size - size };
        let mut halves =
            [Place { size, ..place.clone() }, second].map(|half| self.read(&half, at, depth + 1));
        if self.module.layout.big_endian {
            halves.reverse();
        }
        let [low, high] =
            halves.each_ref().map(|half| Number { bits: 8 * place.size, ..self.terms.view(half, false) });
        let mut whole = self.terms.sum(1, &low, halves[0].modulus(), &high);
        whole.provenance.is_foreign = whole.as_unsigned() != Some(0) || low.provenance.is_foreign;
        halves.iter().for_each(|half| _ = whole.provenance.join(&half.provenance));
        Number { definedness: low.definedness.max(high.definedness), ..whole }
    }

    /// What a place holds after a write that it starts `distance` bytes after.
    fn read_written(&mut self, place: &Place, at: MemoryId, distance: i128, depth: usize) -> Number {
        let Memory { before, change: Change::Write(write), .. } = &self.memories[at.0 as usize] else {
            unreachable!("only a write overlaps");
        };
        let (bits, size, before) = (8 * place.size, i128::from(place.size), *before);
        let beyond = write.size.map_or(0, |written| distance + size - written.low);
        match &write.content {
            _ if distance < 0 => self.read_in_two(place, -distance as u32, at, depth),
            _ if beyond > 0 => self.read_in_two(place, (size - beyond) as u32, at, depth),
            Content::Value(value) if value.bits == bits => value.clone(),
            Content::Value(value) => {
                let (value, shift) =
                    (value.clone(), if self.module.layout.big_endian { -beyond } else { distance });
                let shifted = self.terms.binary(
                    BinaryOp::LShr,
                    Flags::empty(),
                    &value,
                    &Number::constant(value.bits, 8 * shift),
                );
                Number { form: shifted.form, range: shifted.range, bits, ..value }
            }
            Content::Copy(source) => {
                let address = self.offset(&source.clone(), distance);
                self.read(&Place { address, size: place.size }, before, depth + 1)
            }
            &Content::Fill(byte) => {
                self.literal(bits, (0..size).fold(0, |all, _| all << 8 | i128::from(byte)))
            }
            Content::Fresh(true) => self.terms.undefined(bits),
            Content::Fresh(false) | Content::Unknown | Content::Errno => self.unknown_at(place, at),
        }
    }

    /// The state, at or before `at`, that last may have changed a place, and how.
    fn last_change(&mut self, place: &Place, mut at: MemoryId) -> (MemoryId, Overlap) {
        loop {
            let Memory { before, change, .. } = &self.memories[at.0 as usize];
            let before = *before;
            let overlap = match change {
                Change::Write(_) => self.overlap(place, at, false),
                Change::Merge(..) => match self.is_written(place, MemoryId(before.0 + 1), at) {
                    true => Overlap::Maybe,
                    false => Overlap::None,
                },
                Change::None | Change::Head(_) => Overlap::Maybe,
            };
            self.work += usize::from(at.0.is_multiple_of(16));
            match overlap {
                Overlap::None => at = before,
                overlap => return (at, overlap),
            }
        }
    }

    /// What a place of at most eight bytes holds in a state.
    fn read(&mut self, place: &Place, at: MemoryId, depth: usize) -> Number {
        let address = &place.address;
        if let Some(number) = self.read_constant(place) {
            return number;
        } else if depth > MAX_DEPTH || self.work > OVERDRAFT * self.effort.instructions {
            return self.unknown_at(place, at);
        } else if let Some((merge, arms)) = self.arms_of(address) {
            self.work += arms.len();
            let on_arm = |arm: Option<Number>| match arm {
                Some(address) => self.read(&Place { address, size: place.size }, at, depth + 8),
                None => self.terms.undefined(8 * place.size),
            };
            let arms: Vec<Number> = arms.into_iter().map(on_arm).collect();
            return self.choose_number(merge, &arms);
        }
        let is_constant =
            self.guesses.is_constant(&address.provenance) || self.constant_at(&address.form).is_some();
        let (at, overlap) = self.last_change(place, if is_constant { MemoryId::default() } else { at });
        let key = (address.form.clone(), address.is_exact(false), address.provenance.clone(), place.size, at);
        if let Some(known) = self.loaded.get(&key) {
            return known.clone();
        }
        self.work += 1;
        let before = self.memories[at.0 as usize].before;
        let number = match (&self.memories[at.0 as usize].change, overlap) {
            (Change::Write(_), Overlap::At(distance)) => self.read_written(place, at, distance, depth),
            (Change::Merge(merge, arms), _) => {
                let (merge, arms) = (*merge, arms.clone());
                let arms: Vec<Number> = arms.iter().map(|&arm| self.read(place, arm, depth + 1)).collect();
                self.choose_number(merge, &arms)
            }
            (&Change::Head(id), _) => {
                self.read_at_head(place, id, at, depth).unwrap_or_else(|| self.read(place, before, depth + 1))
            }
            _ => self.unknown_at(place, at),
        };
        self.loaded.insert(key, number.clone());
        number
    }

    fn choose_number(&mut self, merge: MergeId, arms: &[Number]) -> Number {
        let mut number = self.terms.choose(merge, &arms.iter().collect::<SmallVec<[_; 4]>>());
        self.guesses.limit(&mut number.provenance);
        number
    }
}
