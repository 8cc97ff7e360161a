//! What the outside can see of an execution, so that a module can be compared with its optimised form.
//!
//! The world here chooses from its own seed and from what it has been shown, never from the module's text or
//! attributes. So it treats alike two modules that behave alike. At each call and return it looks at the values
//! and at all memory that they, or the visible variables, lead to.

use std::hash::BuildHasher;

use attrium_ir::attributes::{CaptureParts, Location, MemoryEffects, ModRef};
use attrium_ir::{AttrKind, GlobalId, Linkage, Module, TypeId, Value};
use fastrand::Rng;
use rustc_hash::FxBuildHasher;

use super::clause::{Clause, Owner, Position, attributes_of};
use super::memory::{Storage, join, split};
use super::scalar::{Datum, Scalar, State};
use super::{CALLS_PER_RUN, Claims, FUEL, Flow, Machine, Stop};

/// One thing that the outside sees.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// `undef` or poison, for which an optimised module may show anything.
    Anything,
    /// The bits of a number.
    Number(u64),
    /// An address in memory.
    Pointer {
        /// The objects are numbered as they are met.
        object: usize,
        /// In bytes.
        offset: u64,
    },
    /// The address of a function, or something that happens.
    Named(String),
}

/// All that was seen, and why it could not be followed to its end, if so.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Observation {
    /// In order.
    pub events: Vec<Event>,
    /// The undefined behaviour or the limit that stopped the last call, of which nothing is among the events.
    pub cut_short: Option<&'static str>,
    /// The most bytes of the machine's stack that recursion held meanwhile.
    pub recursive_bytes: u64,
    /// In an optimised module, the attribute that was broken.
    pub broken: Option<String>,
}

pub(super) struct Observer {
    seed: u64,
    /// What the original module showed. Where that was undefined, this one is not looked at.
    expected: Vec<Event>,
    events: Vec<Event>,
    /// The world's own function and records.
    own: Vec<Scalar>,
    variables: Vec<Scalar>,
    functions: Vec<Scalar>,
    calls_left: usize,
}

impl Observer {
    /// A choice that depends on nothing but the world and `key`.
    fn chooser(&self, key: impl std::hash::Hash) -> Rng {
        Rng::with_seed(FxBuildHasher.hash_one((self.seed, key)))
    }
}

/// Runs `module` in the world that `world` chooses. `chance` chooses what the semantics leave open.
pub fn observe(module: &Module, world: u64, chance: u64, expected: &Observation) -> Observation {
    let claims = Claims::written_in(module);
    let mut machine = Machine::new(module, &claims, chance);
    let (events, own, variables, functions) = Default::default();
    let (expected, calls_left) = (
        expected.events.clone(),
        if expected.events.is_empty() { CALLS_PER_RUN } else { calls_in(expected) },
    );
    machine.observer =
        Some(Observer { seed: world, expected, events, own, variables, functions, calls_left });
    let mut seen = Observation::default();
    let mut result = machine.load_program().and_then(|()| machine.settle_world());
    while result.is_ok() && machine.observer().calls_left > 0 {
        machine.fuel = FUEL;
        machine.observer().calls_left -= 1;
        machine.note(ENTER);
        result = machine.call_in(&[]);
        match result {
            Err(Stop::Unwind(_)) => result = machine.look("unwound", &[]).map(drop),
            Err(Stop::Halt) => machine.note("halted"),
            // One module may be seen to repeat itself a round sooner than the other.
            Err(Stop::Diverge) => result = Err(Stop::Inconclusive("a call that never ends")),
            Ok(()) | Err(Stop::Jump { .. } | Stop::Inconclusive(_)) => {}
        }
        if !matches!(result, Err(Stop::Inconclusive(_))) {
            seen.events = machine.observer().events.clone();
            seen.recursive_bytes = machine.recursive_bytes;
        }
    }
    if let Err(Stop::Inconclusive(why)) = result {
        seen.cut_short = Some(why);
        seen.broken = machine.suspected.map(|contradiction| contradiction.to_string());
    }
    seen
}

/// Why an execution that freezes `undef` is cut short: an optimiser may pick any value for it.
pub(super) const FROZEN: &str = "a frozen undefined value";

const ENTER: &str = "the world calls in";

fn calls_in(observation: &Observation) -> usize {
    observation.events.iter().filter(|event| matches!(event, Event::Named(name) if name == ENTER)).count()
}

impl Machine<'_> {
    fn observer(&mut self) -> &mut Observer {
        self.observer.as_mut().expect("an execution that is observed")
    }

    /// A choice of the linker or the machine, which is the same for any module that is observed.
    pub(super) fn world_decides(&mut self, question: &[u8]) -> bool {
        self.observer.as_ref().map_or_else(|| self.rng.bool(), |observer| observer.chooser(question).bool())
    }

    /// Whether the module is an optimised one, whose attributes were deduced.
    pub(super) fn is_observing_a_rewrite(&self) -> bool {
        self.observer.as_ref().is_some_and(|observer| !observer.expected.is_empty())
    }

    /// The state of the world, which is part of any state that is to come round again.
    pub(super) fn time(&self) -> Scalar {
        let events = self.observer.as_ref().map_or(0, |observer| observer.events.len());
        Scalar::new((events + self.jumps.landings.len()) as u64)
    }

    fn note(&mut self, what: impl Into<String>) {
        self.observer().events.push(Event::Named(what.into()));
    }

    /// Lets the world's own choices stand in for chance while `act` runs.
    fn as_world<T>(&mut self, key: impl std::hash::Hash, act: impl FnOnce(&mut Self) -> T) -> T {
        let chooser = self.observer().chooser(key);
        let chance = std::mem::replace(&mut self.rng, chooser);
        let result = act(self);
        self.rng = chance;
        result
    }

    /// Gives all that the world defines contents that do not depend on the module's other symbols.
    fn settle_world(&mut self) -> Flow {
        let module = self.module;
        let own = self.forget_module();
        let mut ids: Vec<GlobalId> =
            module.globals.keys().filter(|id| self.addresses.contains_key(id)).collect();
        ids.sort_by_key(|&id| module.name(id));
        for (index, &record) in own.iter().enumerate().skip(1) {
            self.as_world(index, |machine| machine.invent_contents(record, TypeId::VOID, b""))?;
        }
        for id in ids {
            let (global, address) = (&module[id], self.addresses[&id]);
            if global.variable().is_some() && self.replaced.contains(&id) {
                let name = module.name(id);
                self.as_world(name, |machine| machine.invent_contents(address, global.value_type, name))?;
            }
            // The others may go when the module no longer uses them.
            if !global.is_declaration()
                && matches!(global.linkage, Linkage::External | Linkage::WeakAny | Linkage::WeakOdr)
            {
                let observer = self.observer();
                if global.variable().is_some() { &mut observer.variables } else { &mut observer.functions }
                    .push(address);
            }
        }
        self.observer().own = own;
        Ok(())
    }

    /// Looks at one value, and adds the object that it points to to those `met`.
    fn see(&mut self, value: Scalar, met: &mut Vec<Scalar>) {
        let observer = self.observer();
        let is_hidden = observer.expected.get(observer.events.len()) == Some(&Event::Anything);
        let event = match value.object.map(|id| &self.memory.objects[id]) {
            _ if is_hidden || value.state != State::Defined => Event::Anything,
            None => Event::Number(value.bits),
            Some(object) if object.freed || object.dormant => Event::Anything,
            Some(object) => {
                let known = met.iter().position(|other| other.object == value.object);
                met.extend(known.is_none().then_some(Scalar::new(object.address).based_on(value)));
                match object.storage {
                    Storage::Code(Some(id)) => Event::Named(self.module.display_name(id).into()),
                    _ => Event::Pointer {
                        object: known.unwrap_or(met.len() - 1),
                        offset: value.bits.wrapping_sub(object.address),
                    },
                }
            }
        };
        self.observer().events.push(event);
    }

    /// Records what happens, its values and the memory in reach. Returns the start of each object that it met.
    fn look(&mut self, what: &str, values: &[Scalar]) -> Flow<Vec<Scalar>> {
        self.note(what);
        let observer = self.observer();
        let (mut met, mut next) = (Vec::new(), 0);
        for value in [values, &observer.variables, &observer.own].concat() {
            self.see(value, &mut met);
        }
        while let Some(id) = met.get(next).and_then(|start| start.object) {
            self.outlive(self.origins(met[next]), CaptureParts::READ_PROVENANCE)?;
            next += 1;
            let bytes: Vec<Scalar> = self.memory.objects[id].bytes.iter().map(|byte| byte.value).collect();
            for word in bytes.chunks(8) {
                // As many events either way, so that they stay in step with the expected ones.
                let is_pointer = word.iter().any(|byte| byte.object.is_some());
                let is_whole = word.len() == 8 && word.iter().all(|byte| byte.object == word[0].object);
                for (index, &byte) in word.iter().enumerate() {
                    let pointer = if index == 0 && is_whole { join(word) } else { Scalar::POISON };
                    self.see(if is_pointer { pointer } else { byte }, &mut met);
                }
            }
        }
        Ok(met)
    }

    /// Calls a visible function, or one of those that the world has `met`.
    fn call_in(&mut self, met: &[Scalar]) -> Flow {
        let (module, observer) = (self.module, self.observer());
        let (time, known) =
            (observer.events.len(), [&observer.own, &observer.variables, &observer.functions, met].concat());
        let defined = |&pointer: &Scalar| match self.memory.storage(pointer)? {
            Storage::Code(Some(id)) if !self.replaced.contains(&id) => {
                Some((pointer, id, module[id].body()?))
            }
            _ => None,
        };
        let functions: Vec<_> = known.iter().filter_map(defined).collect();
        let Some((pointer, id, body)) = self.observer().chooser(("callee", time)).choice(functions) else {
            return Ok(());
        };
        let argument = |(position, &ty): (u32, &TypeId)| {
            let name = body.name(Value::arg(position)).unwrap_or_default();
            Ok((ty, self.as_world((time, position), |machine| machine.invent(ty, name, &known))?))
        };
        let arguments = (0..).zip(body.arg_types()).map(argument).collect::<Flow<Vec<_>>>()?;
        let result = self.call(pointer, module[id].value_type, &arguments, None)?;
        let count = module.signature(id).map_or(Ok(0), |signature| self.part_count(signature.ret))?;
        self.look("returned", &result[..count]).map(drop)
    }

    fn part_count(&self, ty: TypeId) -> Flow<usize> {
        if ty == TypeId::VOID { Ok(0) } else { Ok(self.parts(ty)?.len()) }
    }

    /// The body of an unknown function. One that promises anything about memory leaves memory alone.
    pub(super) fn act_observed(&mut self, arguments: &[(TypeId, Datum)], result_type: TypeId) -> Flow<Datum> {
        let current = &self.activations[self.stack[self.stack.len() - 1]];
        let function = current.function;
        let name = function.map(|id| self.module.display_name(id).into_owned()).unwrap_or_default();
        let promises: Vec<_> =
            function.into_iter().flat_map(|id| attributes_of(self.module, Owner::Callee(id))).collect();
        let has = |kind| promises.iter().any(|entry| entry.1.kind() == Some(kind));
        let about_memory = [AttrKind::Memory, AttrKind::WriteOnly, AttrKind::ReadNone];
        let forbids_writes = |clause: &Clause| {
            clause.kind == AttrKind::Memory
                && !MemoryEffects::from_int(clause.number())
                    .at(Location::Inaccessible)
                    .contains(ModRef::WRITE)
        };
        // A call that cannot change the world may be removed, with all the calls within it.
        let may_write =
            !self.stack.iter().flat_map(|&index| &self.activations[index].clauses).any(forbids_writes);
        let is_modest =
            !may_write || current.clauses.iter().any(|clause| about_memory.contains(&clause.kind));
        let mut values = Vec::new();
        for (ty, datum) in arguments {
            values.extend(&datum[..self.part_count(*ty)?]);
        }
        let mut met = Vec::new();
        if !is_modest {
            met = self.look(&name, &values)?;
        } else if may_write {
            self.note(&name);
        }
        let time = if may_write { self.observer().events.len() } else { 0 };
        let mut chooser = self.observer().chooser((&name, time));
        let is_free = !is_modest
            && promises
                .iter()
                .all(|entry| entry.0 == Position::Function || entry.1.kind() == Some(AttrKind::NonNull));
        let target = chooser.choice(&met).map(|start| start.offset(8)).filter(|&field| {
            self.memory.locate(field, 8).is_some() && self.memory.storage(field) != Some(Storage::Constant)
        });
        match (chooser.u8(..8), target) {
            (0..3, Some(field)) if is_free => {
                self.write(field, &split(Scalar::new(chooser.u64(..9)), 4), true)?
            }
            (3, _) if is_free && !has(AttrKind::NoCallback) && self.stack.len() < 8 => self.call_in(&met)?,
            (4, _) if !is_modest && !has(AttrKind::NoUnwind) => {
                return Err(Stop::Unwind(self.observer().own[1]));
            }
            _ => {}
        }
        if has(AttrKind::NoReturn) {
            return if has(AttrKind::NoUnwind) {
                self.halt()
            } else {
                Err(Stop::Unwind(self.observer().own[1]))
            };
        }
        let returned = promises.iter().find(|entry| entry.1.kind() == Some(AttrKind::Returned));
        if let Some(&(Position::Argument(position), _)) = returned {
            return Ok(arguments[position].1);
        }
        let own = self.observer().own.clone();
        self.as_world((&name, time), |machine| machine.invent(result_type, b"", &own))
    }
}
