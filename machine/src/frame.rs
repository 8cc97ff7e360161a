//! Follows the stack pointer through one function, by abstract interpretation.
//!
//! A register holds a number, an address on the stack, a function, or anything. Where paths meet, the deeper stack
//! pointer counts. Code that no known branch leads to is a case of a switch or a landing pad, and is taken to start
//! with the deepest stack pointer that it could be entered with.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Excluded, Unbounded};
use std::ops::Range;

use crate::decode::{Convention, decode};
use crate::elf::{Contents, Elf, Place, Reference, Referent};
use crate::instruction::{Destination, Instruction, Op, Register, Source};

/// How often the stack pointer may fall at one instruction, before a loop is taken to be the cause.
const MAX_FALLS: u32 = 32;
/// The most that `__riscv_save_N` pushes for its caller.
const RISCV_SAVE_BYTES: i64 = 112;
/// No frame is larger. The limit keeps the sums from overflowing.
const MAX_BYTES: i64 = 1 << 40;

const VARIABLE: &str =
    "moves the stack pointer by an amount that is not constant, as a variable `alloca` does";
const IN_LOOP: &str = "takes more stack on each turn of a loop";
const UNREADABLE: &str = "has an instruction that could not be read";

/// Where a call goes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target<F> {
    /// To a function of the same file.
    Function(F),
    /// To whatever the linker or the loader finds.
    Symbol {
        /// The symbol.
        name: String,
        /// Whether the call may go through the loader, if the symbol is a shared library's.
        may_be_lazy: bool,
    },
    /// To an address that is computed.
    Pointer {
        /// Whether it is a jump that looks like that of a switch, or like a return.
        seems_local: bool,
    },
}

/// A call, or a jump to another function.
#[derive(Clone, Debug)]
pub struct Call<F> {
    /// The bytes of the caller's that are on the stack meanwhile.
    pub depth: u64,
    /// Where it goes.
    pub target: Target<F>,
}

/// What one function does with the stack.
#[derive(Clone, Debug)]
pub struct Frame<F> {
    /// The most bytes that it uses itself, with its return address and its red zone.
    pub bytes: u64,
    /// The deepest call of each target.
    pub calls: Vec<Call<F>>,
    /// The functions and symbols whose address it takes. A call through a register may be one of these.
    pub mentions: Vec<Target<F>>,
    /// Why it has no bound, if it has none. This follows its name in a sentence.
    pub problem: Option<&'static str>,
}

impl<F> Frame<F> {
    pub(crate) fn map<G>(self, convert: impl Fn(F) -> G) -> Frame<G> {
        let target = |target| match target {
            Target::Function(function) => Target::Function(convert(function)),
            Target::Symbol { name, may_be_lazy } => Target::Symbol { name, may_be_lazy },
            Target::Pointer { seems_local } => Target::Pointer { seems_local },
        };
        let calls = self
            .calls
            .into_iter()
            .map(|call| Call { depth: call.depth, target: target(call.target) })
            .collect();
        Frame {
            bytes: self.bytes,
            calls,
            mentions: self.mentions.into_iter().map(target).collect(),
            problem: self.problem,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Value {
    Number(i64),
    /// This many bytes below the stack pointer that the caller had, or fewer.
    Depth(i64),
    /// What the reference at this place stands for.
    Named(Place),
    /// A sum of registers, or what was pushed. A function's address seldom is.
    Computed,
    Any,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct State {
    registers: [Value; 32],
    /// Whether a loop that probes the stack page by page has just been taken to its end.
    has_probed: bool,
}

struct Walk<'w> {
    elf: &'w Elf,
    contents: &'w Contents,
    convention: Convention,
    never_returns: &'w dyn Fn(&str) -> bool,
    function: usize,
    parts: Vec<Range<Place>>,
    /// The state before each instruction, and how often its stack pointer has fallen.
    states: BTreeMap<Place, (State, u32)>,
    pending: BTreeSet<Place>,
    /// The states at the deepest computed jump, and at the deepest call.
    anchors: [Option<State>; 2],
    deepest: i64,
    /// Whether it computes an address on the stack.
    has_variables: bool,
    calls: BTreeMap<Target<usize>, i64>,
    mentions: BTreeSet<Target<usize>>,
    problem: Option<&'static str>,
}

impl<'w> Walk<'w> {
    fn depth(&self, state: &State) -> i64 {
        match state.registers[usize::from(self.convention.stack_pointer)] {
            Value::Depth(depth) => depth,
            _ => unreachable!("`set` keeps it a depth"),
        }
    }

    fn instruction(&self, place: Place) -> Instruction {
        let text = self.contents.instructions.get(&place).map_or("", String::as_str);
        decode(self.elf.architecture, place.1, text)
    }

    fn after(&self, place: Place) -> Option<Place> {
        self.contents
            .instructions
            .range((Excluded(place), Unbounded))
            .next()
            .map(|it| *it.0)
            .filter(|it| it.0 == place.0)
    }

    /// The relocation in an instruction, with its place.
    fn reference(&self, place: Place) -> Option<(Place, &'w Reference)> {
        let within = place..self.after(place).unwrap_or((place.0, u64::MAX));
        self.contents
            .references
            .range(within)
            .next()
            .map(|(&at, it)| (at, it))
            .filter(|_| !self.elf.is_linked)
    }

    fn enter(&mut self, place: Place, state: State) {
        let (pointer, depth) = (usize::from(self.convention.stack_pointer), self.depth(&state));
        let Some(&(old, falls)) = self.states.get(&place) else {
            self.states.insert(place, (state, 0));
            self.pending.insert(place);
            return;
        };
        let (mut new, has_fallen) = (old, depth > self.depth(&old));
        let differing = new.registers.iter_mut().zip(state.registers).filter(|(old, new)| **old != *new);
        differing.for_each(|(joined, _)| *joined = Value::Any);
        new.registers[pointer] = Value::Depth(depth.max(self.depth(&old)));
        new.has_probed &= state.has_probed;
        if falls > MAX_FALLS {
            self.problem.get_or_insert(IN_LOOP);
        } else if new != old {
            self.states.insert(place, (new, falls + u32::from(has_fallen)));
            self.pending.insert(place);
        }
    }

    /// Whether the function returns after this place, and until then only takes things off the stack.
    fn is_leaving(&self, place: Place) -> bool {
        let pointer = self.convention.stack_pointer;
        let instructions = std::iter::successors(self.after(place), |&place| self.after(place))
            .map(|it| self.instruction(it));
        let mut ops = instructions.take_while(|it| !it.is_conditional).flat_map(|it| it.ops);
        let is_harmless = |op: &Op| match *op {
            Op::Add(to, Source::Register(from), Source::Number(1..)) if to == from => true,
            Op::Touch(..) | Op::Expose(_) => false,
            op => op.result().is_some_and(|to| to != pointer),
        };
        ops.find(|op| !is_harmless(op)) == Some(Op::Return)
    }

    fn set(&mut self, place: Place, state: &mut State, register: Register, value: Value) {
        match value {
            _ if register != self.convention.stack_pointer => state.registers[usize::from(register)] = value,
            Value::Depth(depth) if depth.abs() < MAX_BYTES => {
                state.registers[usize::from(register)] = value;
                self.deepest = self.deepest.max(depth);
            }
            // Start-up code moves to a stack at a fixed address. What it has used so far is counted for that one too.
            Value::Number(_) | Value::Named(_) => {}
            _ if self.is_leaving(place) => {}
            _ => _ = self.problem.get_or_insert(VARIABLE),
        }
    }

    /// The value that an operation gives its register.
    fn evaluate(&self, place: Place, state: &State, op: Op) -> Value {
        let value = |source| match source {
            Source::Number(number) => Value::Number(number),
            Source::Register(register) => state.registers[usize::from(register)],
            Source::Other => Value::Any,
        };
        let named = |at: Place| self.contents.references.contains_key(&at).then_some(Value::Named(at));
        if let Some((at, reference)) = self.reference(place) {
            let is_whole = reference.starts_call || reference.is_slot && matches!(op, Op::LoadSlot(..));
            return if is_whole { Value::Named(at) } else { Value::Any };
        }
        match op {
            Op::Add(_, left, Source::Number(0)) => value(left),
            Op::Add(_, left, right) => match (value(left), value(right)) {
                (Value::Number(left), Value::Number(right)) => Value::Number(left.wrapping_add(right)),
                (Value::Depth(depth), Value::Number(by)) | (Value::Number(by), Value::Depth(depth)) => {
                    Value::Depth(depth.saturating_sub(by))
                }
                (Value::Depth(_), _) | (_, Value::Depth(_)) => Value::Any,
                _ if matches!(right, Source::Number(_)) => Value::Any,
                _ => Value::Computed,
            },
            Op::Subtract(_, left, right) => match (value(left), value(right)) {
                (Value::Number(left), Value::Number(right)) => Value::Number(left.wrapping_sub(right)),
                (Value::Depth(depth), Value::Number(by)) => Value::Depth(depth.saturating_add(by)),
                _ => Value::Any,
            },
            // Aligning an address takes it down by at most the bits that are cleared.
            Op::And(_, from, mask @ -0x1_0000_0000..0) => match value(from) {
                Value::Depth(depth) => Value::Depth(depth.saturating_add(!mask & !3)),
                _ => Value::Any,
            },
            Op::ShiftLeft(_, from, by @ 0..32) => match value(from) {
                Value::Number(number) => Value::Number(number << by),
                _ => Value::Any,
            },
            Op::LoadLiteral(_, address) => named((place.0, address))
                .or_else(|| Some(Value::Number(self.elf.word_at(self.contents, (place.0, address))?.into())))
                .unwrap_or(Value::Any),
            Op::LoadSlot(_, address) if self.elf.is_linked => named((0, address)).unwrap_or(Value::Any),
            Op::Restore(_) => Value::Computed,
            _ => Value::Any,
        }
    }

    /// What a referent is as a callee; or else its place, which is no function's start.
    fn target(&self, referent: &Referent, is_direct: bool) -> Result<Target<usize>, Place> {
        let symbol = |name: &String, may_be_lazy| Target::Symbol { name: name.clone(), may_be_lazy };
        match referent {
            Referent::Symbol(name) => Ok(symbol(name, is_direct)),
            Referent::Unknown => Ok(Target::Pointer { seems_local: false }),
            &Referent::Place(place) => match self.contents.stubs.get(&place.1) {
                Some(name) => Ok(symbol(name, self.contents.binds_lazily)),
                None => self.elf.function_at(place).map(Target::Function).ok_or(place),
            },
        }
    }

    fn resolve(&self, place: Place, state: &State, destination: Destination) -> Result<Target<usize>, Place> {
        let pointer = |seems_local| Ok(Target::Pointer { seems_local });
        let at = |address: u64| self.target(&Referent::Place((place.0, address)), true);
        match (destination, self.reference(place).map(|it| it.1)) {
            (_, Some(reference)) if reference.is_tls_call => {
                self.target(&Referent::Symbol("__tls_get_addr".into()), false)
            }
            (Destination::Address(_), Some(reference)) => self.target(&reference.to, true),
            (Destination::Address(address), None) => at(address),
            (Destination::Slot(_), Some(reference)) if reference.is_slot => self.target(&reference.to, false),
            (Destination::Slot(address), None) if self.elf.is_linked => self
                .contents
                .references
                .get(&(0, address))
                .map_or(pointer(false), |slot| self.target(&slot.to, false)),
            (Destination::Register(register, offset), _) => match state.registers[usize::from(register)] {
                Value::Named(at) => {
                    let reference = &self.contents.references[&at];
                    self.target(&reference.to, reference.starts_call)
                }
                Value::Number(address) if self.elf.is_linked => {
                    let address = address.wrapping_add(offset) as u64;
                    let is_arm = self.elf.architecture == object::Architecture::Arm;
                    at(if is_arm { address & 0xffff_fffe } else { address }).or(pointer(false))
                }
                value => pointer(value == Value::Computed),
            },
            (destination, _) => pointer(destination == Destination::Case),
        }
    }

    fn name<'t>(&'t self, target: &'t Target<usize>) -> &'t str {
        match target {
            Target::Function(function) => &self.elf.names[self.elf.functions[*function].name].text,
            Target::Symbol { name, .. } => name,
            Target::Pointer { .. } => "",
        }
    }

    fn note_call(&mut self, target: Target<usize>, depth: i64) {
        // A retpoline pushes two addresses, and then returns to the callee.
        let is_thunk = ["__x86_indirect_thunk", "__llvm_retpoline", "__llvm_lvi_thunk"]
            .iter()
            .any(|it| self.name(&target).starts_with(it));
        let (target, depth) =
            if is_thunk { (Target::Pointer { seems_local: false }, depth + 8) } else { (target, depth) };
        let known = self.calls.entry(target).or_insert(0);
        *known = depth.max(*known);
    }

    fn anchor(&mut self, which: usize, state: &State) {
        if self.anchors[which].is_none_or(|known| self.depth(&known) < self.depth(state)) {
            self.anchors[which] = Some(*state);
        }
    }

    /// Returns whether control comes back.
    fn call(&mut self, place: Place, state: &mut State, destination: Destination) -> bool {
        let (depth, pointer) = (self.depth(state), self.convention.stack_pointer);
        let comes_back = match self.resolve(place, state, destination) {
            Ok(target) if self.name(&target).starts_with("__riscv_save_") => {
                self.set(place, state, pointer, Value::Depth(depth + RISCV_SAVE_BYTES));
                true
            }
            Ok(target) => {
                // Thumb's helpers for a switch return to its case.
                let is_switch = self.name(&target).starts_with("__gnu_thumb1_case");
                self.anchor(usize::from(!is_switch), state);
                let comes_back = !is_switch && !(self.never_returns)(self.name(&target));
                let is_pointer = matches!(target, Target::Pointer { .. });
                self.note_call(
                    if is_pointer { Target::Pointer { seems_local: false } } else { target },
                    depth,
                );
                comes_back
            }
            // Assembly may call a label, and Thumb calls one to jump far.
            Err(label) => {
                let mut inside = *state;
                self.set(place, &mut inside, pointer, Value::Depth(depth + self.convention.return_address));
                self.enter(label, inside);
                true
            }
        };
        let lost = state
            .registers
            .iter_mut()
            .enumerate()
            .filter(|entry| self.convention.preserved >> entry.0 & 1 == 0);
        lost.for_each(|(_, value)| *value = Value::Any);
        comes_back
    }

    fn go(&mut self, target: Result<Target<usize>, Place>, state: State) {
        match target {
            Ok(Target::Function(function)) if function == self.function => {
                self.enter(self.parts[0].start, state)
            }
            Ok(target) if self.name(&target).starts_with("__riscv_restore_") => {}
            Ok(target) => {
                if matches!(target, Target::Pointer { .. })
                    || self.name(&target).starts_with("__x86_indirect")
                {
                    self.anchor(0, &state);
                }
                self.note_call(target, self.depth(&state) - self.convention.return_address);
            }
            Err(label) => self.enter(label, state),
        }
    }

    fn step(&mut self, place: Place) {
        let (before, instruction, next) = (self.states[&place].0, self.instruction(place), self.after(place));
        let (mut state, mut goes_on) = (before, true);
        for &op in &instruction.ops {
            match op {
                Op::Touch(base, offset) => {
                    if let Value::Depth(depth) = state.registers[usize::from(base)] {
                        let end_of_red_zone = self.depth(&state) + self.convention.red_zone;
                        self.deepest = self.deepest.max(depth.saturating_sub(offset).min(end_of_red_zone));
                    }
                }
                Op::Expose(base) => {
                    self.has_variables |= matches!(state.registers[usize::from(base)], Value::Depth(_))
                }
                Op::Compare(left, right) => {
                    let pointer = self.convention.stack_pointer;
                    let other = state.registers[usize::from(if left == pointer { right } else { left })];
                    let is_probe = matches!(other, Value::Depth(limit) if limit >= self.depth(&state));
                    if (left == pointer || right == pointer) && is_probe {
                        self.set(place, &mut state, pointer, other);
                        state.has_probed = true;
                    }
                }
                Op::Jump(Destination::Address(to))
                    if state.has_probed && instruction.is_conditional && to <= place.1 =>
                {
                    state.has_probed = false;
                    return next.into_iter().for_each(|next| self.enter(next, state));
                }
                Op::Jump(destination) => {
                    (state.has_probed, goes_on) = (false, false);
                    self.go(self.resolve(place, &state, destination), state);
                }
                Op::Call(destination) => goes_on = self.call(place, &mut state, destination),
                Op::Return | Op::Stop => goes_on = false,
                Op::Invalid => _ = self.problem.get_or_insert(UNREADABLE),
                _ => {
                    let value = self.evaluate(place, &state, op);
                    self.note_mention(value);
                    op.result().into_iter().for_each(|register| self.set(place, &mut state, register, value));
                }
            }
        }
        // Compiled code does not run off its end: a call there does not return. Assembly may run into the next function.
        let is_last =
            |next: Place| self.parts.iter().any(|part| part.contains(&place) && !part.contains(&next));
        let has_ended = instruction.is_padding || instruction.ops.iter().any(|op| matches!(op, Op::Call(_)));
        let Some(next) = next.filter(|&next| !(is_last(next) && has_ended)) else { return };
        let onward = self.elf.function_at(next).map(Target::Function).ok_or(next);
        if goes_on {
            self.go(onward.clone(), state);
        }
        if instruction.is_conditional {
            self.go(onward, State { has_probed: false, ..before });
        }
    }

    fn note_mention(&mut self, value: Value) {
        let target = match value {
            Value::Named(at) => self.target(&self.contents.references[&at].to, false).ok(),
            Value::Number(address) if self.elf.is_linked => {
                self.elf.function_at((0, address as u64)).map(Target::Function)
            }
            _ => None,
        };
        self.mentions.extend(target);
    }

    fn run(&mut self) {
        while let Some(place) = self.pending.pop_first().filter(|_| self.problem.is_none()) {
            self.step(place);
        }
    }

    /// The state that code starts with if no known branch leads to it. If there is none, such code is dead.
    fn anchor_state(&self) -> Option<State> {
        let [jump, call] = self.anchors;
        let call = call.filter(|_| self.contents.has_landing_pads || jump.is_none());
        let mut state = jump.into_iter().chain(call).max_by_key(|state| self.depth(state))?;
        // Several instructions may lead to such code, and they agree only on the frame and stack pointers.
        let others = state.registers.iter_mut().filter(|value| !matches!(value, Value::Depth(_)));
        others.for_each(|value| *value = Value::Any);
        Some(state)
    }

    fn sweep(&mut self) {
        let (contents, mut seeds) = (self.contents, Vec::new());
        for (&place, _) in self.parts.clone().into_iter().flat_map(|part| contents.instructions.range(part)) {
            let state = self.anchor_state().filter(|_| !self.states.contains_key(&place));
            if let Some(state) = state.filter(|_| !self.instruction(place).is_padding) {
                seeds.push(place);
                self.enter(place, state);
                self.run();
            }
        }
        // A case of a switch may have set up the frame only then, and have a switch or a call of its own.
        if let Some(state) = self.anchor_state() {
            seeds.into_iter().for_each(|place| self.enter(place, state));
            self.run();
        }
    }
}

/// `never_returns` tells whether a call of a symbol is known not to.
pub(crate) fn measure(
    elf: &Elf,
    function: usize,
    never_returns: &dyn Fn(&str) -> bool,
) -> Result<Frame<usize>, String> {
    let (convention, own) = (Convention::of(elf.architecture), &elf.functions[function]);
    let mut state = State { registers: [Value::Any; 32], has_probed: false };
    state.registers[usize::from(convention.stack_pointer)] = Value::Depth(convention.return_address);
    let mut walk = Walk {
        elf,
        contents: elf.contents()?,
        deepest: convention.return_address,
        convention,
        never_returns,
        function,
        parts: std::iter::once(own.start..(own.start.0, own.end)).chain(own.cold.clone()).collect(),
        states: BTreeMap::new(),
        pending: BTreeSet::new(),
        anchors: [None; 2],
        has_variables: false,
        calls: BTreeMap::new(),
        mentions: BTreeSet::new(),
        problem: None,
    };
    walk.enter(own.start, state);
    walk.run();
    walk.sweep();
    let references = walk
        .parts
        .iter()
        .filter(|_| !elf.is_linked)
        .flat_map(|part| walk.contents.references.range(part.clone()));
    let mentions: Vec<_> =
        references.filter_map(|(_, reference)| walk.target(&reference.to, false).ok()).collect();
    walk.mentions.extend(mentions);
    // A computed address may lie in any part of the red zone, and only a function that makes no call has one.
    let is_leaf = walk.anchors[1].is_none();
    let lowest = walk.states.values().map(|entry| walk.depth(&entry.0)).max().unwrap_or(0);
    let red_zone = if is_leaf && walk.has_variables { walk.convention.red_zone } else { 0 };
    Ok(Frame {
        bytes: walk.deepest.max(lowest + red_zone) as u64,
        calls: walk.calls.into_iter().map(|(target, depth)| Call { depth: depth as u64, target }).collect(),
        mentions: walk
            .mentions
            .into_iter()
            .filter(|target| !matches!(target, Target::Pointer { .. }))
            .collect(),
        problem: walk.problem,
    })
}
