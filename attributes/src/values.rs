//! Facts about values: `range`, `nofpclass`, `noundef`, `nonnull`, `align` and `dereferenceable`, and the
//! paths that they rule out.
//!
//! A body is interpreted over [`Fact`]s, which branch conditions, `llvm.assume` and uses narrow for the code
//! that they dominate. Results flow up to callers in one solve, with the arguments as given. Arguments flow
//! down in another, with the results as given. Every value of an execution comes from finitely many earlier
//! ones, so starting from "no value" is sound in both. Memory holds what the previous pass saw stored.

mod arithmetic;
mod assume;
mod constants;
mod correlate;
mod counters;
mod downward;
mod fact;
mod float;
mod frame;
mod int;
mod memory;
mod points;
mod slice;
mod sweep;
mod transfer;

use std::sync::OnceLock;

use attrium_engine::{Lattice, Table, meter};
use attrium_ir::prefetch::prefetch;
use attrium_ir::{CallId, EntityRef, InstId, Op, TypeId, Value};
use attrium_program::Tables;
use attrium_program::contract::{Promise, Traits};
use attrium_program::graph::Node;
use attrium_program::points_to::CellId;
use attrium_program::reach::Reach;
use fixedbitset::FixedBitSet;
use parking_lot::Mutex;
use rayon::prelude::*;

pub(crate) use assume::implied_conditions;
use constants::Constants;
use downward::Downward;
use fact::{Fact, Marks, Shape};
use frame::Frame;
use points::Point;
use slice::Slice;
use sweep::{Callee, Carried, Extent, Findings, Sweeper, call_may_free};

use crate::arguments::needs;
use crate::effects::nofree::keeps_objects;
use crate::framework::{Analysis, Context, Function, Scope, Stage, Target};

/// The arguments of a node, once it is called.
type Arguments = Option<Vec<Fact>>;

/// What can be written inside one body.
#[derive(Default)]
pub(crate) struct Local {
    /// What is known of the arguments of calls, sorted by call and position.
    pub operands: Vec<(CallId, usize, Promise)>,
    /// The number of low zero bits in the address of an access.
    pub alignments: Vec<(InstId, u8)>,
    pub constants: Vec<(Value, u64)>,
    pub ranges: Vec<(Value, [i64; 2])>,
    /// The first and last member of a range for the integers that come from elsewhere, sorted.
    pub bounds: Vec<(Value, (u64, u64))>,
    points: Vec<Point>,
}

/// The finished facts, by node.
pub(crate) struct Values<'a> {
    constants: Constants<'a>,
    /// Whether to take the paths that it rules out from the stage's liveness.
    finds_dead_code: bool,
    /// What it may return, if it can.
    results: Vec<Option<Fact>>,
    /// What its callers pass; `None` if that is unknown.
    arguments: Vec<Arguments>,
    /// What each cell may hold, once a pass has seen all stores.
    cells: Option<Vec<Fact>>,
    /// What comes round the loops of each body, once they are solved with what its callers pass. Later evaluations
    /// start from that, and so take one sweep.
    carried: Vec<Option<Carried>>,
    slices: Vec<OnceLock<Slice>>,
    pub locals: Vec<Local>,
}

/// What is kept of the latest evaluation of a body.
type Kept = (Reach, Option<Fact>, Local, Carried);

fn int_bits(stage: &Stage<'_>, ty: TypeId) -> Option<u32> {
    let pools = &stage.program.module.pools;
    pools.int_bits(pools.scalar_type(ty)).filter(|&bits| bits <= 64)
}

/// What a function whose body says nothing may return.
fn declared_result(stage: &Stage<'_>, node: usize) -> Option<Fact> {
    let function = &stage.program.functions[node];
    let bits = int_bits(stage, stage.program.module.signature(function.id)?.ret);
    (!stage.traits[node].contains(Traits::NO_RETURN))
        .then(|| Fact::UNKNOWN.promised(&function.contract.result, || bits))
}

/// What a caller can rely on of a value that a body returns.
fn returned(scope: Scope<'_>, fact: Fact) -> Fact {
    // The pointer may be into the frame that is ending.
    let declared = scope.function.contract.result.iter().map(|promise| promise.bytes).max().unwrap_or(0);
    let fact = fact.with_sizes(|p| {
        (p.lasting, p.now) = (p.forever, if scope.view.has_frame { p.forever.max(declared) } else { p.now })
    });
    let fact = if scope.view.restarts_lifetimes { fact.unwritten() } else { fact };
    Fact { marks: fact.marks - Marks::LOOPED - Marks::GROWS_IN_LOOP, ..fact }
}

fn unmarked(fact: Fact) -> Fact {
    Fact { marks: fact.marks & Marks::UNDEF, ..fact }
}

/// The fact about a parameter at the entry, if the callers pass `given`.
fn at_entry(scope: Scope<'_>, position: usize, given: Option<&[Fact]>) -> Fact {
    let (stage, function) = (scope.stage, scope.function);
    let (parameter, ty) = (function.contract.parameter(position), scope.view.body.arg_types()[position]);
    let given = given.and_then(|given| given.get(position)).filter(|_| !parameter.copied).copied();
    let mut fact = given.unwrap_or(Fact::UNKNOWN).promised(&parameter.promises, || int_bits(stage, ty));
    if parameter.copied {
        fact.apply(&[attrium_program::promise_of_copy(stage.program.module, function, position)], || None);
    }
    fact.require(stage.needs[scope.node].get(position).copied().unwrap_or_default());
    if !matches!(fact.shape, Shape::Pointer(_)) {
        return fact;
    }
    // Even where `dereferenceable` lasts, it does not in a coroutine and in `delete this`.
    let is_kept = attrium_program::contract::dereferenceable_lasts(stage.program.module.release)
        && function.exact
        && stage.uses[scope.node].get(position).is_some_and(|uses| !uses.frees);
    let declared = parameter.promises.iter().map(|promise| promise.bytes).max().filter(|_| is_kept);
    let keeps_all = parameter.copied || keeps_objects(scope);
    fact.with_sizes(|p| {
        p.lasting = if keeps_all && function.exact { p.now } else { p.lasting.max(declared.unwrap_or(0)) }
    })
}

/// What a function may return.
struct Results<'v> {
    values: &'v Values<'v>,
    carried: Vec<Mutex<Option<Carried>>>,
}

impl Analysis for Results<'_> {
    /// Rounded, so that it settles around a cycle of calls; and exact, for the callers outside that cycle.
    type State = (Option<Fact>, Option<Fact>);

    const NAME: &'static str = "results";
    const READS: Tables = Tables::all();

    fn update(&self, function: Function<'_>, cx: &Context<'_, Self::State>) -> Self::State {
        let (stage, node) = (function.stage, function.node);
        let callee = |callee: usize| match (stage.graph.order.share_component(node, callee), cx.get(callee)) {
            (true, (rounded, _)) => rounded.map(|fact| Fact { marks: fact.marks | Marks::RECURSED, ..fact }),
            (false, (_, exact)) => exact,
        };
        let result = match function.exact_scope() {
            None => declared_result(stage, node),
            // Nobody asks, and the solve for the arguments finds its result too.
            _ if !stage.graph.has_callers.contains(node) => Some(Fact::UNKNOWN),
            Some(scope) => match scope.returns().next() {
                Some(ret) if !scope.view.body.operands(ret).is_empty() => {
                    let result = self.values.result_of_body(scope, callee, &self.carried[node]);
                    result.map(|fact| returned(scope, fact))
                }
                ret => ret.map(|_| Fact::UNKNOWN),
            },
        };
        (result.map(|fact| unmarked(fact.rounded(Marks::GROWS_IN_RECURSION))), result.map(unmarked))
    }

    fn at_target(&self, target: Target<'_>, (rounded, exact): Self::State) -> Self::State {
        let result = if target.is_recursive { rounded } else { exact };
        let result = result.map(|fact| if target.fits { fact } else { Fact::UNKNOWN });
        (result, result)
    }
}

impl<'a> Values<'a> {
    pub fn new(stage: &Stage<'a>, finds_dead_code: bool) -> Self {
        let count = stage.graph.len();
        let constants = Constants::new(stage.program.module);
        Self {
            constants,
            finds_dead_code,
            results: vec![None; count],
            arguments: vec![None; count],
            cells: None,
            carried: vec![None; count],
            slices: (0..count).map(|_| OnceLock::new()).collect(),
            locals: Vec::new(),
        }
    }

    fn prefetch(&self, stage: &Stage<'_>, node: usize, distance: usize) {
        stage.prefetch(node, distance, Tables::all() - Tables::USERS);
        match distance {
            3 => prefetch(&self.slices[node]),
            2 => self.slices[node].get().into_iter().for_each(Slice::prefetch),
            _ => {}
        }
    }

    fn evaluate(
        &self,
        scope: Scope<'_>,
        given: Option<&[Fact]>,
        known: Option<&Carried>,
        callee: Callee<'_>,
        extent: Extent,
    ) -> Findings {
        let cells = self.cells.as_ref().filter(|_| scope.stage.called[scope.node]);
        let cell = |cell: CellId| cells.map_or(&Fact::UNKNOWN, |cells| &cells[cell.index()]);
        let arguments: Vec<Fact> =
            (0..scope.view.body.arg_types().len()).map(|at| at_entry(scope, at, given)).collect();
        let slice = self.slices[scope.node].get_or_init(|| Slice::new(scope));
        let run = |known: Option<&Carried>| {
            Sweeper::run(Frame::new(scope, slice, &self.constants, &cell), callee, &arguments, known, extent)
        };
        let findings = run(known);
        match known
            .filter(|_| extent >= Extent::Flows)
            .and_then(|known| known.without_dead_loops(&findings.carried))
        {
            Some(fewer) => run(Some(&fewer)),
            None => findings,
        }
    }

    /// What a body may return, given what `callee` says that a node may.
    fn result_of_body(
        &self,
        scope: Scope<'_>,
        callee: impl Fn(usize) -> Option<Fact>,
        carried: &Mutex<Option<Carried>>,
    ) -> Option<Fact> {
        let (body, order) = (&scope.view.body, &scope.stage.graph.order);
        let mut sources = FixedBitSet::with_capacity(body.inst_count());
        let mut work: Vec<Value> = scope.returns().map(|ret| body.operands(ret)[0]).collect();
        // As long as only phis lead to constants, there is no need to evaluate anything.
        let mut constants = Some(Fact::bottom());
        while let Some(value) = work.pop() {
            match value.as_inst() {
                Some(inst) if sources.put(inst.index()) => {}
                Some(inst) if matches!(body[inst].op, Op::Phi) => {
                    work.extend(scope.reach.incoming(scope.view, inst))
                }
                Some(inst) => {
                    constants = None;
                    let returned = scope
                        .call_at(inst)
                        .filter(|call| call.summary.is_some())
                        .map(|call| scope.call_returned(call));
                    match (body[inst].op, returned) {
                        (Op::Load(_), _) => {}
                        (_, Some(position)) => work.extend(position.map(|at| body.operands(inst)[at + 1])),
                        _ => work
                            .extend(body.operands(inst).iter().filter(|operand| operand.as_inst().is_some())),
                    }
                }
                None if value.is_constant() => {
                    constants.iter_mut().for_each(|all| _ = all.join(&self.constants.fact(value)))
                }
                None => constants = None,
            }
        }
        if let Some(fact) = constants.filter(|fact| !fact.marks.contains(Marks::UNDEF)) {
            let ty = scope.stage.program.module.signature(scope.function.id)?.ret;
            return Some(fact.promised(&scope.function.contract.result, || int_bits(scope.stage, ty)));
        }
        // A recursive call that the result is not made from is not worth depending on.
        let callee = |call: InstId, node| {
            if sources.contains(call.index()) || !order.share_component(scope.node, node) {
                callee(node)
            } else {
                Some(Fact::UNKNOWN)
            }
        };
        // The solve for the arguments would find just the same of these loops. Others are solved now only if the
        // result comes round one.
        let is_final = scope.function.unknown_callers && !order.is_cyclic(scope.node);
        let known = self.carried[scope.node].as_ref();
        let skipped = (known.is_none() && !is_final).then(|| Carried::anything(scope.view));
        let known = known.or(skipped.as_ref().filter(|loops| !loops.has_any(&sources)));
        let findings =
            self.evaluate(scope, self.arguments[scope.node].as_deref(), known, &callee, Extent::Result);
        *carried.lock() = findings.solved.filter(|_| is_final);
        findings.result
    }

    /// Solves for the results, with the arguments of the previous pass.
    fn solve_results(&mut self, stage: &Stage<'_>) {
        let analysis =
            Results { values: self, carried: (0..stage.graph.len()).map(|_| Mutex::default()).collect() };
        let (results, carried) = (stage.solve(&analysis), analysis.carried);
        self.results = results.into_iter().map(|(_, exact)| exact).collect();
        for (known, found) in self.carried.iter_mut().zip(carried) {
            *known = found.into_inner().or(known.take());
        }
    }

    /// Solves for the arguments, and keeps what each body shows with them.
    fn solve_arguments(&mut self, stage: &mut Stage<'_>, is_last: bool) {
        let (count, points_to) = (stage.graph.len(), &stage.program.points_to);
        let initial = |cell| {
            let initial = points_to.initial(CellId::new(cell));
            let mut fact = if initial.poisoned { Fact::POISON } else { Fact::bottom() };
            initial
                .constants
                .iter()
                .for_each(|&constant| _ = fact.join(&self.constants.fact(constant).timeless()));
            fact
        };
        let tables = Downward {
            arguments: Table::new(count),
            exact: Table::new(count),
            cells: (0..points_to.cell_count()).map(initial).collect(),
        };
        let kept: Vec<Mutex<Option<Kept>>> = (0..count).map(|_| Mutex::new(None)).collect();
        let prefetch = |node, distance| self.prefetch(stage, node, distance);
        stage.solver.solve_prefetching(
            "arguments",
            stage.graph.order.top_down(),
            Some(&prefetch),
            |node, cx| {
                let scope = stage.scope(node);
                let is_closed =
                    scope.is_none_or(|scope| !scope.function.unknown_callers && stage.called[node]);
                let mut given = is_closed.then(|| cx.get(&tables.arguments, node));
                if given == Some(None) {
                    return;
                }
                if stage.graph.order.is_cyclic(node) {
                    given.iter_mut().flatten().flatten().for_each(|fact| fact.marks |= Marks::RECURSED);
                }
                // An uncalled function may be analysed with any arguments. Those that its dead callers pass read best.
                let is_called = stage.called.get(node) != Some(&false);
                let given = if is_called { given.flatten() } else { self.arguments[node].clone() };
                if let (Node::Group(group), Some(given)) = (stage.graph.node(node), &given) {
                    for (member, matches) in stage.graph.members(group) {
                        tables.pass(stage, cx, (node, member), |at| {
                            if matches { given[at] } else { Fact::UNKNOWN }
                        });
                    }
                }
                let Some(scope) = scope else { return };
                let extent = if is_last { Extent::Locals } else { Extent::Flows };
                let mut findings = self.evaluate(
                    scope,
                    given.as_deref(),
                    self.carried[node].as_ref(),
                    &|_, callee| self.results[callee],
                    extent,
                );
                tables.push(scope, cx, &findings);
                let mut local = if is_last { local_facts(scope, &mut findings) } else { Local::default() };
                local.bounds = findings.bounds;
                local.bounds.sort_unstable();
                *kept[node].lock() = Some((
                    findings.reach,
                    findings.result.map(|fact| unmarked(returned(scope, fact))),
                    local,
                    findings.carried,
                ));
            },
        );

        let (arguments, cells) = tables.finish();
        (self.arguments, self.cells) = (arguments, Some(cells));
        self.locals.clear();
        for (node, kept) in kept.into_iter().enumerate() {
            let Some((reach, result, local, carried)) = kept.into_inner() else {
                if let Some(called) = stage
                    .called
                    .get_mut(node)
                    .filter(|_| self.finds_dead_code && stage.program.functions[node].view.is_some())
                {
                    *called = false;
                }
                self.locals.push(Local::default());
                continue;
            };
            if self.finds_dead_code {
                stage.reach[node] = reach;
            }
            if stage.program.functions[node].exact {
                self.results[node] = result;
            }
            self.carried[node] = Some(carried);
            self.locals.push(local);
        }
    }

    /// Runs one pass. It also narrows the stage's liveness.
    pub fn deduce(&mut self, stage: &mut Stage<'_>, is_last: bool) {
        needs::deduce(stage);
        self.solve_results(stage);
        self.solve_arguments(stage, is_last);
        let of_group = |node: usize| {
            let Node::Group(group) = stage.graph.node(node) else { return self.results[node] };
            stage.graph.members(group).fold(None, |mut all, (member, matches)| {
                all.join(&self.results[member].map(|fact| if matches { fact } else { Fact::UNKNOWN }));
                all
            })
        };
        self.results = (0..stage.graph.len()).into_par_iter().map(meter::each(of_group)).collect();
    }

    /// What attributes can say of a node's result. LLVM 22 takes a size there to hold for as long as the caller
    /// runs, and moves loads past a `free` on the strength of it. So only memory that never ends has one.
    pub fn result(&self, node: usize) -> Promise {
        let never = Promise { noundef: true, ..Promise::default() };
        self.results[node].map_or(never, |fact| fact.promise(|pointer| pointer.forever))
    }

    /// What attributes can say of a constant.
    pub fn constant(&self, constant: Value) -> Promise {
        self.constants.fact(constant).promise(|pointer| pointer.lasting)
    }

    /// Whether a node's result is sure not to break these promises.
    pub fn result_keeps(&self, node: usize, promises: &[Promise]) -> bool {
        self.results[node].is_none_or(|fact| promises.iter().all(|promise| fact.keeps(promise)))
    }

    /// What attributes can say of a parameter. Its size holds for the whole call.
    pub fn parameter(&self, scope: Scope<'_>, position: usize) -> Promise {
        at_entry(scope, position, self.arguments[scope.node].as_deref()).promise(|pointer| pointer.lasting)
    }
}

fn local_facts(scope: Scope<'_>, findings: &mut Findings) -> Local {
    let mut local = Local {
        operands: Vec::with_capacity(findings.arguments.len()),
        alignments: std::mem::take(&mut findings.alignments),
        constants: std::mem::take(&mut findings.constants),
        ranges: std::mem::take(&mut findings.ranges),
        bounds: Vec::new(),
        points: points::sorted(&findings.points),
    };
    for &(id, first) in &findings.calls {
        let call = scope.call(id);
        let may_free = call_may_free(&scope, call);
        for (position, (value, fact)) in
            scope.view.call(call.site).args.iter().zip(&findings.arguments[first..]).enumerate()
        {
            if !value.is_constant()
                && let promise = fact.promise(|pointer| if may_free { pointer.lasting } else { pointer.now })
                && promise != Promise::default()
            {
                local.operands.push((id, position, promise));
            }
        }
    }
    local.operands.sort_by_key(|entry| entry.0);
    local.operands.shrink_to_fit();
    local
}

#[cfg(test)]
mod tests {
    use attrium_engine::lattice::broken_law;
    use attrium_ir::attributes::FpClass;
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed, TestRunner};

    use super::fact::Pointer;
    use super::int::Int;
    use super::*;

    pub(super) fn for_all<S: Strategy>(strategy: S, test: impl Fn(S::Value)) {
        let config = Config {
            cases: 20_000,
            rng_seed: RngSeed::Fixed(7),
            failure_persistence: None,
            ..Config::default()
        };
        let check = |value| {
            test(value);
            Ok(())
        };
        TestRunner::new(config).run(&strategy, check).unwrap();
    }

    /// A width, and two lists of two or more numbers that often lie near its edges.
    pub(super) fn numbers() -> impl Strategy<Value = (u32, Vec<u64>, Vec<u64>)> {
        prop::sample::select(&[1u32, 3, 4, 8, 32, 64]).prop_flat_map(|bits| {
            let near = move |centre: u64| (-9..9i64).prop_map(move |by| centre.wrapping_add_signed(by));
            let number = prop_oneof![3 => near(0), 1 => near(1 << (bits - 1)), 1 => any::<u64>()];
            let list = vec(number.prop_map(move |value| attrium_ir::fold::truncate(value, bits)), 2..4);
            (Just(bits), list.clone(), list)
        })
    }

    #[test]
    fn facts_obey_the_lattice_laws() {
        let pointer = |(null, align, size): (bool, u8, u32)| Pointer {
            may_be_null: null,
            align,
            now: size,
            ..Pointer::ANY
        };
        let shape = prop_oneof![
            Just(Shape::None),
            Just(Shape::Any),
            Just(Shape::Pointer(Pointer::NULL)),
            (0..16u64, 0..16u64).prop_map(|(first, last)| Shape::Int(Int::wrapped(4, first, last))),
            (any::<bool>(), 0..4u8, 0..4u32).prop_map(move |parts| Shape::Pointer(pointer(parts))),
            (1..1024u16).prop_map(|bits| Shape::Float(FpClass::from_bits_retain(bits))),
        ];
        let fact = (shape, 0..4u32, 0..4u32, 0..32u8).prop_map(|(shape, poison, unstable, marks)| Fact {
            shape,
            poison,
            unstable,
            marks: Marks::from_bits_retain(marks),
        });
        for_all(vec(fact, 3), |facts| assert_eq!(broken_law(&facts[0], &facts[1], &facts[2]), None));
    }
}
