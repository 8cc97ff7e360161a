//! The abstract attributes of Attrium: one file for each analysis, which opens with its meaning and with
//! why its rule is sound.
//!
//! [`analyze`] runs them in strata. Each reads only the finished facts of those before it. Since they feed
//! each other in a circle, the later ones run twice, the second time on what the first has proved.

pub mod annotations;
mod budgets;
mod captures;
mod contract;
mod convergent;
mod facts;
mod graph;
mod initializes;
mod liveness;
mod memory;
pub mod models;
mod mustprogress;
mod needs;
mod noalias;
mod nofree;
mod norecurse;
mod noreturn;
mod nosync;
mod nounwind;
mod objects;
mod options;
pub mod payload;
pub mod points_to;
mod program;
mod returned;
mod stage;
pub mod uniformity;
mod values;
pub mod why;
mod willreturn;

use attrium_engine::{Solver, meter};
use attrium_ir::Module;
use tracing::debug_span;

pub use facts::{Facts, FunctionFacts, IndirectCall, Openings};
pub use liveness::fold_constants;
pub use options::{Deduction, Options};
pub use program::has_operating_system;
pub use returned::Returned;

use liveness::Liveness;
use models::Library;
use points_to::PointsTo;
use program::{Contracts, Program};
use stage::Stage;
use values::Values;

/// An analysis, and the kinds of fact that it serves.
type Analysis = (fn(&mut Stage<'_>), &'static [Deduction]);

/// The analyses of what functions do, in their order.
const EFFECTS: &[Analysis] = &[
    (returned::deduce, &[Deduction::Returned]),
    (convergent::deduce, &[Deduction::Convergent]),
    (nounwind::deduce, &[Deduction::NoUnwind]),
    (noreturn::deduce, &[Deduction::NoReturn]),
    (nosync::deduce, &[Deduction::NoSync]),
    (nofree::deduce, &[Deduction::NoFree]),
    (norecurse::deduce, &[Deduction::NoRecurse]),
    (willreturn::deduce, &[Deduction::WillReturn]),
    (mustprogress::deduce, &[Deduction::MustProgress]),
    (captures::deduce, &[Deduction::Captures, Deduction::Access, Deduction::NoFree]),
    (memory::deduce, &[Deduction::Memory]),
    (captures::narrow, &[Deduction::Captures, Deduction::Access, Deduction::NoFree]),
];

/// The analyses that run only in the last pass.
const LATE: &[Analysis] =
    &[(noalias::deduce, &[Deduction::NoAlias]), (initializes::deduce, &[Deduction::Initializes])];

const VALUES: &[Deduction] = &[
    Deduction::NonNull,
    Deduction::Align,
    Deduction::Dereferenceable,
    Deduction::NoUndef,
    Deduction::Range,
    Deduction::NoFpClass,
];

/// Proves facts about a module, on rayon's current pool. The module must have passed the verifier.
///
/// The result is the same for any number of threads and any order of the definitions.
pub fn analyze(module: &Module, options: &Options) -> Facts {
    solve(module, options, None, |facts, _| facts)
}

/// With `examined_without`, it keeps what explanations need, and takes those blocks to be dead.
fn solve<R>(
    module: &Module,
    options: &Options,
    examined_without: Option<&points_to::Skipped>,
    finish: impl FnOnce(Facts, &why::Examiner<'_>) -> R,
) -> R {
    let wanted = |kinds: &[Deduction]| kinds.iter().any(|&kind| options.runs(kind));
    let run = |stage: &mut Stage<'_>, analyses: &[Analysis]| {
        analyses.iter().filter(|analysis| wanted(analysis.1)).for_each(|analysis| analysis.0(stage));
    };
    let library = Library::bind(module, &options.models);
    let points_to = debug_span!("points-to").in_scope(|| match options.runs(Deduction::Callees) {
        true => PointsTo::solve_with(
            module,
            &library,
            examined_without.unwrap_or(&Default::default()),
            options.for_rewrites,
        ),
        false => PointsTo::conservative(module),
    });
    let contracts = Contracts::default();
    let mut program =
        debug_span!("prepare").in_scope(|| Program::new(module, &library, &points_to, &contracts));
    program.for_rewrites = options.for_rewrites;
    let solver = Solver::new(options.check_fixpoint);
    let finds_dead_code = options.runs(Deduction::Liveness);
    let liveness =
        if finds_dead_code { liveness::solve(&program, &solver) } else { Liveness::everything(&program) };
    let mut stage = Stage::new(&program, &solver, liveness);
    // These are defined on the code as the constants leave it, whatever ranges rule out later.
    let returned = if options.reports(Deduction::Returned) { returned::list(&stage) } else { Vec::new() };

    let mut values = wanted(VALUES).then(|| Values::new(&stage, finds_dead_code));
    let mut reach_of_effects = Vec::new();
    // A second pass feeds on the paths that the first rules out, and on what that sees stored.
    let is_single = !finds_dead_code && !options.runs(Deduction::Callees);
    for is_last in [false, true].into_iter().skip(usize::from(is_single)) {
        run(&mut stage, EFFECTS);
        if is_last || values.is_none() {
            run(&mut stage, LATE);
        }
        if examined_without.is_some() {
            reach_of_effects.clone_from(&stage.reach);
        }
        let Some(values) = &mut values else { break };
        needs::deduce(&mut stage);
        values.deduce(&mut stage, is_last);
    }

    let mut facts = debug_span!("collect")
        .in_scope(|| Facts::collect(&stage, values.as_ref(), returned, &library, options));
    facts.record(&program, solver.strata());
    let examiner = why::Examiner {
        stage: &stage,
        values: values.as_ref(),
        library: &library,
        options,
        reach_of_effects,
        callers: Default::default(),
    };
    let result = finish(facts, &examiner);
    meter::join(|| drop(values), || drop(stage));
    program.free();
    result
}
