//! A reference interpreter that holds executions against claimed facts.
//!
//! It runs the *given* module, whose own attributes are law: breaking one is poison or undefined
//! behaviour. The *claimed* module has the same code and more attributes. One of those that an
//! execution breaks is a [`Contradiction`], provided that the execution turns out to be defined.
//!
//! Everything here is written from the LangRef. It must not use `attrium_ir::effects` or any
//! analysis, or it would repeat their mistakes. Where the LangRef is unclear, an execution counts
//! as undefined, which loses a test and raises no false alarm.

mod access;
mod arithmetic;
mod call;
mod clause;
mod frames;
mod jumps;
pub mod kernel;
mod library;
mod memory;
pub mod observe;
mod outside;
mod placed;
mod scalar;
mod step;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;

use attrium_ir::{GlobalId, InstId, Module, Value};
use fastrand::Rng;

use call::Activation;
pub use clause::Position;
use memory::Memory;
use scalar::{Link, Scalar};

/// Instructions for one call from outside.
const FUEL: u32 = 3000;
const MAX_DEPTH: usize = 24;
const CALLS_PER_RUN: usize = 4;

/// What an analysis says of a module.
pub struct Claims<'m> {
    /// The module, with attributes and metadata added.
    pub annotated: &'m Module,
    /// Instructions that never run.
    pub dead: HashSet<(GlobalId, InstId)>,
    /// All that a function may return: values, and the results of calls.
    pub returned: HashMap<GlobalId, Vec<Value>>,
}

impl<'m> Claims<'m> {
    /// Only what is written in `annotated`.
    pub fn written_in(annotated: &'m Module) -> Self {
        Self { annotated, dead: HashSet::new(), returned: HashMap::new() }
    }
}

/// A kind of fact: where it stands, and its name.
pub type FactKind = (&'static str, &'static str);

/// A function, an instruction in it if any, and a position there.
pub type Place = (GlobalId, Option<InstId>, Position);

/// A claim that an execution free of undefined behaviour breaks.
#[derive(Clone, Debug)]
pub struct Contradiction {
    /// The kind of the claim.
    pub kind: FactKind,
    /// Which claim it is, and what happened.
    pub description: String,
}

impl fmt::Display for Contradiction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "false {} {}: {}", self.kind.0, self.kind.1, self.description)
    }
}

/// What some executions exercised.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// How often a claim of each kind was in force in a defined execution.
    pub tested: BTreeMap<FactKind, u64>,
    /// How the calls from outside ended.
    pub endings: BTreeMap<&'static str, u64>,
    /// If present, collects the places that defined executions reach with something other than poison.
    pub reached: Option<HashSet<Place>>,
}

/// Why execution does not go on to the next instruction.
#[derive(Clone, Copy, Debug)]
enum Stop {
    Unwind(Scalar),
    /// A `longjmp` to one of the calls of `setjmp`.
    Jump {
        landing: usize,
        value: u64,
    },
    /// The process ends.
    Halt,
    /// A state came round again, so this can go on for ever.
    Diverge,
    /// Undefined behaviour, or something that the interpreter does not know. Nothing follows from it.
    Inconclusive(&'static str),
}

type Flow<T = ()> = Result<T, Stop>;

fn require(condition: bool, otherwise: &'static str) -> Flow {
    if condition { Ok(()) } else { Err(Stop::Inconclusive(otherwise)) }
}

struct Machine<'m> {
    module: &'m Module,
    claims: &'m Claims<'m>,
    /// Makes every choice that the semantics leave open.
    rng: Rng,
    memory: Memory,
    addresses: HashMap<GlobalId, Scalar>,
    /// The definitions for which the linker took another.
    replaced: HashSet<GlobalId>,
    outside: outside::EscapedPointers,
    /// Every call so far. Pointers refer to these after they have ended.
    activations: Vec<Activation<'m>>,
    stack: Vec<usize>,
    links: Vec<Link>,
    jumps: jumps::Jumps<'m>,
    /// The most that recursion has held of the machine's stack.
    recursive_bytes: u64,
    fuel: u32,
    /// Counts the volatile and synchronising operations, which are progress.
    interactions: u32,
    /// The first broken claim, and the claims in force, since the last call from outside began.
    suspected: Option<Contradiction>,
    in_force: Vec<FactKind>,
    reached: Vec<Place>,
    /// If present, it plays the outside.
    observer: Option<observe::Observer>,
}

/// Links `module` with a world that `seed` chooses, and lets that world call it a few times.
pub fn execute(module: &Module, claims: &Claims, seed: u64, tally: &mut Tally) -> Result<(), Contradiction> {
    let mut machine = Machine::new(module, claims, seed);
    let loaded = machine.load_program();
    for _ in 0..CALLS_PER_RUN {
        machine.fuel = FUEL;
        let result = loaded.and_then(|()| machine.enter_from_outside());
        let ending = match result {
            Ok(()) => "returned",
            Err(Stop::Unwind(_)) => "unwound",
            Err(Stop::Jump { .. }) => unreachable!("a jump lands in a running call"),
            Err(Stop::Halt) => "halted",
            Err(Stop::Diverge) => "diverged",
            Err(Stop::Inconclusive(why)) => why,
        };
        *tally.endings.entry(ending).or_default() += 1;
        if let Err(Stop::Inconclusive(_)) = result {
            break;
        }
        // The world could exit here, so what came before is a whole, defined execution.
        if let Some(contradiction) = machine.suspected.take() {
            return Err(contradiction);
        }
        machine.in_force.drain(..).for_each(|kind| *tally.tested.entry(kind).or_default() += 1);
        tally.reached.iter_mut().for_each(|reached| reached.extend(machine.reached.drain(..)));
        if let Err(Stop::Halt | Stop::Diverge) = result {
            break;
        }
    }
    Ok(())
}

impl<'m> Machine<'m> {
    fn new(module: &'m Module, claims: &'m Claims<'m>, seed: u64) -> Self {
        Self {
            module,
            claims,
            rng: Rng::with_seed(seed),
            memory: Memory::default(),
            addresses: HashMap::new(),
            replaced: HashSet::new(),
            outside: outside::EscapedPointers::default(),
            activations: Vec::new(),
            stack: Vec::new(),
            links: Vec::new(),
            jumps: jumps::Jumps::default(),
            recursive_bytes: 0,
            fuel: FUEL,
            interactions: 0,
            suspected: None,
            in_force: Vec::new(),
            reached: Vec::new(),
            observer: None,
        }
    }

    fn suspect(&mut self, kind: FactKind, describe: impl FnOnce(&Self) -> String) {
        if self.suspected.is_none() {
            self.suspected = Some(Contradiction { kind, description: describe(self) });
        }
    }

    /// Tests a claim about one instruction.
    fn test_at(&mut self, kind: FactKind, function: GlobalId, inst: InstId, holds: bool) {
        self.in_force.push(kind);
        if !holds {
            self.suspect(kind, |machine| machine.describe_instruction(function, inst));
        }
    }

    fn describe_instruction(&self, function: GlobalId, inst: InstId) -> String {
        let name = self.module[function].body().and_then(|body| body.name(inst.into()));
        let name = name.map_or_else(|| inst.to_string(), |name| format!("%{}", name.escape_ascii()));
        format!("{name} in @{}", self.module.display_name(function))
    }
}
