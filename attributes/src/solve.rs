//! The order of the whole solve.
//!
//! The effects and the values feed each other: ranges rule out paths, and what a callee cannot do keeps a value's
//! facts alive. So both are solved twice, the second time on what the first has proved.

use std::sync::Arc;

use attrium_engine::{Solver, meter};
use attrium_ir::{GlobalId, Module, SecondaryMap, Value};
use attrium_pointers::Copies;
use attrium_program::models::Library;
use attrium_program::points_to::PointsTo;
use attrium_program::reach::{Liveness, Reach};
use attrium_program::{Contracts, DeadBlocks, Program};
use tracing::debug_span;

use crate::effects::refine;
use crate::facts::Facts;
use crate::flow::liveness::ConstantPropagation;
use crate::flow::returned;
use crate::framework::{
    Analysis, Function, Proof, Registered, Solution, Stage, ValueAnalysis, ValueSolution,
};
use crate::gpu::GpuFacts;
use crate::gpu::address_spaces::{self, Origins, Target};
use crate::gpu::payload::Payloads;
use crate::gpu::uniformity::Uniformity;
use crate::options::{Deduction, Options};
use crate::values::Values;
use crate::why::Examiner;
use crate::{arguments, registry, relations};

const VALUES: [Deduction; 6] = [
    Deduction::NonNull,
    Deduction::Align,
    Deduction::Dereferenceable,
    Deduction::NoUndef,
    Deduction::Range,
    Deduction::NoFpClass,
];

/// No other fact rests on these, so the first pass leaves them out.
const UNREAD: [Deduction; 2] = [Deduction::Convergent, Deduction::NoRecurse];

/// A module with all its states, on which further analyses can be solved.
pub struct Solved<'m> {
    pub(crate) stage: Stage<'m>,
    pub(crate) values: Option<Values<'m>>,
    gpu: GpuFacts,
    /// For explanations: what was live when the effects were last solved. The values may have ruled out more since.
    reach_of_effects: Vec<Reach>,
}

fn deduce(stage: &mut Stage<'_>, attributes: impl IntoIterator<Item = &'static Registered>) {
    for attribute in attributes {
        let options = &stage.options;
        if options.runs(attribute.name) || attribute.also.iter().any(|&kind| options.runs(kind)) {
            (attribute.deduce)(stage);
        }
    }
}

/// Solves a module of which the `dead` blocks are known never to run.
fn solve<'m>(
    module: &'m Module,
    contracts: &'m Contracts,
    options: &Options,
    dead: DeadBlocks,
) -> Solved<'m> {
    let library = Library::bind(module, &options.models);
    let mut program = debug_span!("prepare").in_scope(|| Program::new(module, library, contracts));
    program.for_rewrites = options.for_rewrites;
    program.dead = dead;
    let points_to = debug_span!("points-to").in_scope(|| match options.runs(Deduction::Callees) {
        true => attrium_pointers::solve(&program, options.assumes_types),
        false => PointsTo::conservative(module),
    });
    program.set_points_to(points_to);
    let program = &Arc::new(program);
    let (solver, finds_dead_code) = (Solver::new(options.check_fixpoint), options.runs(Deduction::Liveness));
    let mut stage = Stage::new(program, options, solver, Liveness::everything(program));
    if finds_dead_code {
        let liveness = stage.solve_values(&ConstantPropagation).liveness(&stage, options.for_rewrites);
        stage = Stage::new(program, options, stage.solver, liveness);
    }
    // These are defined on the code as the constants leave it, whatever ranges rule out later.
    let lists_returned = options.reports(Deduction::Returned) && !options.only_for_writing;
    let returned = if lists_returned { returned::list(&stage) } else { Vec::new() };

    let mut values =
        VALUES.iter().any(|&kind| options.runs(kind)).then(|| Values::new(&stage, finds_dead_code));
    let mut reach_of_effects = Vec::new();
    // A second pass feeds on the paths that the first rules out, and on what that sees stored.
    let is_single = !finds_dead_code && !options.runs(Deduction::Callees);
    for is_last in [false, true].into_iter().skip(usize::from(is_single)) {
        let is_final = is_last || values.is_none();
        let is_due = |attribute: &&Registered| {
            !attribute.is_property() && (is_final || !UNREAD.iter().any(|kind| kind.name() == attribute.name))
        };
        deduce(&mut stage, registry::in_each_pass().filter(is_due));
        if is_final {
            deduce(&mut stage, arguments::ATTRIBUTES.iter().filter(|attribute| !attribute.is_property()));
        }
        if options.for_people {
            reach_of_effects.clone_from(&stage.reach);
        }
        let Some(values) = &mut values else { break };
        values.deduce(&mut stage, is_last);
        if is_last {
            refine::by_values(&mut stage, |scope, position| values.parameter(scope, position));
        }
        if options.proves_checks && !is_last {
            debug_span!("relations").in_scope(|| relations::deduce(&mut stage, values));
        }
    }
    stage.facts = debug_span!("collect").in_scope(|| Facts::collect(&stage, values.as_ref(), returned));
    deduce(&mut stage, registry::all().filter(|attribute| options.for_people && attribute.is_property()));
    Facts::add_properties(&mut stage);
    let gpu = if options.for_people { GpuFacts::solve(&stage) } else { GpuFacts::default() };
    Facts::account(&mut stage);
    Solved { stage, values, gpu, reach_of_effects }
}

impl<'m> Solved<'m> {
    /// Solves a module, as [`analyze`] does. `contracts` must serve no other module.
    pub fn new(module: &'m Module, contracts: &'m Contracts, options: &Options) -> Self {
        solve(module, contracts, options, DeadBlocks::default())
    }

    /// The handle of a function.
    pub fn function(&self, id: GlobalId) -> Option<Function<'_>> {
        self.stage.program.number(id).map(|node| self.stage.function(node))
    }

    /// Finds the least fixpoint of one more analysis.
    pub fn solve<P: Proof<A::State>, A: Analysis<P>>(&self, analysis: &A) -> Solution<A::State> {
        Solution(self.stage.solve(analysis))
    }

    /// The same for an analysis over values.
    pub fn solve_values<'a, A: ValueAnalysis>(&self, analysis: &'a A) -> ValueSolution<'a, A> {
        self.stage.solve_values(analysis)
    }

    /// The facts so far.
    pub fn facts(&self) -> &Facts {
        &self.stage.facts
    }

    /// Under [`Options::keep_ranges`]: arguments and instructions of a function, each with the least and the greatest
    /// signed number that it or its elements can be, unless that is poison.
    pub fn ranges(&self, id: GlobalId) -> Vec<(Value, [i64; 2])> {
        let scope = self.stage.program.number(id).and_then(|node| self.stage.scope(node));
        let Some((scope, values)) = scope.zip(self.values.as_ref()) else { return Vec::new() };
        let original = |value: Value| {
            value.as_inst().map_or(Some(value), |inst| scope.view.original(inst).map(Value::from))
        };
        values.locals[scope.node]
            .ranges
            .iter()
            .filter_map(|&(value, range)| Some((original(value)?, range)))
            .collect()
    }

    /// What is uniform in one run of a kernel, in the functions that it reaches by direct calls.
    pub fn uniformity(&self, kernel: GlobalId) -> Uniformity {
        Uniformity::solve(&self.stage, Some(kernel))
    }

    /// The payloads in one run of a kernel.
    pub fn payloads(&self, kernel: GlobalId) -> Payloads {
        Payloads::solve(&self.stage, Some(kernel))
    }

    /// Where the generic pointers of each function come from, unless that is skipped.
    pub fn address_spaces(&self, target: Target) -> Option<SecondaryMap<GlobalId, Origins>> {
        let is_wanted = self.stage.options.runs(Deduction::AddressSpaces);
        is_wanted.then(|| address_spaces::solve(&self.stage, target))
    }

    fn examine<R>(self, ask: impl FnOnce(&Facts, &Examiner<'_>) -> R) -> R {
        let Self { stage, values, gpu, reach_of_effects } = &self;
        let (values, library, callers) = (values.as_ref(), &stage.program.library, Default::default());
        let result = ask(
            &stage.facts,
            &Examiner { stage, values, gpu, library, reach_of_effects, callers, losses: Default::default() },
        );
        self.into_facts();
        result
    }

    /// The facts, with what all the solves took. All else is freed, on all threads.
    pub fn into_facts(self) -> Facts {
        let Self { mut stage, values, .. } = self;
        Facts::account(&mut stage);
        let (facts, program) = (std::mem::take(&mut stage.facts), stage.program.clone());
        meter::join(|| drop(values), || drop(stage));
        Arc::into_inner(program).into_iter().for_each(Program::free);
        facts
    }
}

/// Proves facts about a module, on rayon's current pool. The module must have passed the verifier.
///
/// The result is the same for any number of threads and any order of the definitions.
pub fn analyze(module: &Module, options: &Options) -> Facts {
    Solved::new(module, &Contracts::default(), options).into_facts()
}

/// Like [`analyze`], and lets `ask` question the result.
pub fn examine<R>(module: &Module, options: &Options, ask: impl FnOnce(&Facts, &Examiner<'_>) -> R) -> R {
    Solved::new(module, &Contracts::default(), &options.clone().for_people()).examine(ask)
}

/// Like [`examine`], with a copy of each small helper for each of its calls, and without the cases of callbacks that no
/// call selects. The module is then no longer one to write. It is `None` if there is nothing to copy or leave out.
pub fn examine_closely<R>(
    module: &mut Module,
    options: &Options,
    ask: impl FnOnce(&Facts, &Examiner<'_>, &Copies) -> R,
) -> Option<R> {
    let copies = attrium_pointers::copy_helpers(module);
    let liveness = |program: &Arc<Program<'_>>| {
        let stage = Stage::new(program, options, Solver::default(), Liveness::everything(program));
        stage.solve_values(&ConstantPropagation).liveness(&stage, false)
    };
    let library = Library::bind(module, &options.models);
    let dead = attrium_pointers::dead_cases(module, &library, options.assumes_types, liveness);
    (!copies.is_empty() || !dead.is_empty()).then(|| {
        solve(module, &Contracts::default(), &options.clone().for_people(), dead)
            .examine(|facts, examiner| ask(facts, examiner, &copies))
    })
}
