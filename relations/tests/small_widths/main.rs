//! Holds the analysis against runs of random functions on all their inputs.
//!
//! `ATTRIUM_SEEDS=FIRST..END` runs other seeds, for a longer campaign.

mod generate;
mod run;

use attrium_frontend::{text, upgrade, verify};
use attrium_ir::attributes::MemoryEffects;
use attrium_ir::{CallId, Value};
use attrium_program::contract::{Traits, Uses};
use attrium_program::models::{Library, Models};
use attrium_program::reach::{Liveness, Reach};
use attrium_program::{Contracts, Program, Site};
use attrium_relations::{Activation, Effort, Facts, ProofLimits, Relations};

use self::generate::Generator;
use self::run::{Run, Seen};

/// Knows only what the module says.
struct Declared<'d>(&'d Program<'d>, Liveness);

impl Declared<'_> {
    fn site(&self, function: usize, call: CallId) -> &Site<'_> {
        self.0.functions[function].view.as_deref().unwrap().site(call)
    }
}

impl Facts for Declared<'_> {
    fn reach(&self, function: usize) -> &Reach {
        &self.1.reach[function]
    }

    fn callee(&self, function: usize, call: CallId) -> Option<usize> {
        self.0.number(self.site(function, call).callee?)
    }

    fn effects(&self, function: usize, call: CallId) -> (Traits, MemoryEffects) {
        let contract = self.site(function, call).contract;
        (contract.traits, contract.memory)
    }

    fn uses(&self, function: usize, call: CallId, position: usize) -> Uses {
        self.site(function, call).contract.parameter(position).uses
    }

    fn range(&self, _: usize, _: Value) -> Option<(u64, u64)> {
        None
    }
}

#[derive(Debug, Default)]
struct Tally {
    unreached: usize,
    proved: usize,
    flags: usize,
}

fn check(seed: u64, tally: &mut Tally) {
    let (bits, count) = [(3, 3), (4, 2), (3, 2), (2, 3)][seed as usize % 4];
    let source = Generator::module(seed, bits, count);
    let mut module =
        text::parse("random", source.as_bytes()).unwrap_or_else(|error| panic!("{error}\n{source}"));
    upgrade::upgrade(&mut module);
    assert_eq!(verify::verify(&module).len(), 0, "{source}");
    let (root, mut seen) = (module.find_global("f").unwrap(), Seen::default());
    for input in 0..1u32 << (bits * count as u32) {
        let arguments: Vec<_> =
            (0..count as u32).map(|at| Some((input >> (bits * at) & ((1 << bits) - 1)).into())).collect();
        let random = fastrand::Rng::with_seed(input.into());
        Run { module: &module, seen: &mut seen, memory: Vec::new(), fuel: 150, random }
            .call(root, &arguments);
    }

    let contracts = Contracts::default();
    let program = Program::new(&module, Library::bind(&module, &Models::none()), &contracts);
    let facts = Declared(&program, Liveness::everything(&program));
    let matters = &|_| !seed.is_multiple_of(5);
    let view = program.functions[program.number(root).unwrap()].view.as_deref().unwrap();
    // A third of the functions are evaluated as for `optimize`: in part, and in haste.
    let (is_brisk, mut random) = (seed.is_multiple_of(3), fastrand::Rng::with_seed(seed));
    let asked: Vec<_> = view.body.blocks().filter(|_| !is_brisk || random.u8(..4) == 0).collect();
    let mut effort = Effort {
        instructions: 10_000,
        steps: 200_000,
        small_callee: 0,
        matters,
        notes_flags: true,
        ..Effort::default()
    };
    if is_brisk {
        (effort.asked, effort.proof_limits) = (Some(&asked[..]), ProofLimits::QUICK);
        effort.guessing_attempts = random.usize(..3);
    }
    let mut evaluation =
        Relations::new(&program, &facts).evaluate(program.number(root).unwrap(), effort).unwrap();
    for &block in &asked {
        let may_run =
            evaluation.starts(Activation::ROOT, block).into_iter().any(|point| evaluation.may_reach(point));
        let has_run = seen.blocks.contains(&(root, block));
        let name = view.own_body.name(block.into()).map(<[u8]>::escape_ascii);
        assert!(may_run || !has_run, "seed {seed}: {} is said to be dead in\n{source}", name.unwrap());
        tally.unreached += usize::from(!has_run);
        tally.proved += usize::from(!may_run);
    }
    for (inst, flags) in evaluation.missing_flags(100_000) {
        let inst = view.original(inst).unwrap();
        let broken = seen.broken.get(&(root, inst)).copied().unwrap_or_default();
        let name = view.own_body.name(inst.into()).map(<[u8]>::escape_ascii);
        assert!(!broken.intersects(flags), "seed {seed}: %{} is given {flags:?} in\n{source}", name.unwrap());
        tally.flags += 1;
    }
}

#[test]
fn no_run_reaches_what_is_proved_dead_and_most_dead_code_is_proved_so() {
    let seeds = std::env::var("ATTRIUM_SEEDS").unwrap_or("0..400".into());
    let (first, end) = seeds.split_once("..").unwrap();
    let mut tally = Tally::default();
    (first.parse().unwrap()..end.parse().unwrap()).for_each(|seed| check(seed, &mut tally));
    println!("{tally:?}");
    assert!(tally.proved * 2 > tally.unreached && tally.flags > 100, "{tally:?}");
}
