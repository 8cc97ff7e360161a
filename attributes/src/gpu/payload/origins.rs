//! Where the value of each field comes from: that tells which fields are constant, and which stay the same in a loop.
//!
//! One forward pass gives every live field a merge where paths meet. Those with one origin alone are then dissolved.

use std::collections::BTreeMap;

use attrium_engine::Lattice;
use attrium_engine::lattice::Flat;
use attrium_ir::{BlockId, EntityRef, InstId, Value};
use rustc_hash::FxHashMap;

use super::liveness::Live;
use super::merges::{dissolve, resolve};
use super::steps::{Flow, Step};
use super::{FIELD_COUNT, Field};
use crate::framework::{Analysis, Context, Direction, Function};
use crate::gpu::functions::Functions;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Origin {
    /// No execution gets here, or the payload is undefined.
    Nowhere,
    Constant(i64),
    /// The same field of the argument at this position, as the function started.
    Argument(usize),
    /// This operand was assigned.
    Operand(Value),
    /// What this instruction left in the payload with this name.
    Step(InstId, Value),
    Merge(usize),
}

pub(super) type Origins = [Origin; FIELD_COUNT];
type State = BTreeMap<Value, Origins>;

/// For each field of each argument, and then of the result: a constant, an argument, or anything.
type Summary = Vec<Flat<Origin>>;

pub(super) struct Summaries {
    pub entries: Vec<Summary>,
    pub exits: Vec<Summary>,
}

/// The origins in one function.
#[derive(Default)]
pub(super) struct Trace {
    merges: Vec<(Origin, Vec<Origin>)>,
    /// The block of each merge.
    blocks: Vec<BlockId>,
    /// What the needless merges have turned out to be.
    same: FxHashMap<Origin, Origin>,
    /// The payloads that an instruction makes or touches, as it leaves them.
    pub after: BTreeMap<(InstId, Value), Origins>,
    /// For each call, its callee and what it passes; for each `ret`, no callee and what it leaves.
    boundaries: Vec<(Option<usize>, Vec<Origins>)>,
}

fn lookup(state: &State, name: Option<Value>) -> Origins {
    name.and_then(|name| state.get(&name)).copied().unwrap_or([Origin::Nowhere; FIELD_COUNT])
}

impl Trace {
    pub fn new(flow: &Flow<'_>, starts: &[Live], exit_of: impl Fn(usize) -> Summary) -> Self {
        let (mut trace, loops) = (Self::default(), &flow.node.loops);
        let mut ends = vec![State::new(); starts.len()];
        let mut merged = Vec::new();
        for &block in loops.order() {
            let mut state: State =
                flow.args().map(|(position, arg)| (arg, [Origin::Argument(position); FIELD_COUNT])).collect();
            if block != BlockId::ENTRY {
                let phis = flow.node.body.phis(block).filter_map(|phi| flow.names.of(phi.into()));
                let names: Vec<_> =
                    state.keys().chain(starts[block.index()].keys()).copied().chain(phis).collect();
                state.clear();
                for name in names {
                    let origins = *state.entry(name).or_insert_with(|| {
                        merged.push((block, name, trace.merges.len()));
                        Field::ALL.map(|_| trace.merge(block, Vec::new()))
                    });
                    if let Some(phi) = name.as_inst().filter(|&inst| flow.node.body.block_of(inst) == block) {
                        trace.after.insert((phi, name), origins);
                    }
                }
            }
            for (inst, step) in flow.steps(block) {
                trace.step(flow, &mut state, *inst, step, &exit_of);
            }
            ends[block.index()] = state;
        }
        for (block, name, first) in merged {
            for &from in
                loops.cfg().predecessors(block).iter().filter(|&&from| loops.position(from).is_some())
            {
                let source = flow.phis(block, from).find(|phi| phi.0 == name).map_or(Some(name), |phi| phi.1);
                // A name that is dead at the end of `from` was not followed, and a constant payload is not read.
                let unknown = [Origin::Step(flow.node.body.terminator(from), name); FIELD_COUNT];
                let origins = source.and_then(|source| ends[from.index()].get(&source)).unwrap_or(&unknown);
                origins
                    .iter()
                    .zip(&mut trace.merges[first..])
                    .for_each(|(&origin, merge)| merge.1.push(origin));
            }
        }
        dissolve(&trace.merges, Some(Origin::Nowhere), &mut trace.same);
        trace.merges.iter().for_each(|merge| _ = resolve(&mut trace.same, merge.0));
        trace
    }

    fn merge(&mut self, block: BlockId, inputs: Vec<Origin>) -> Origin {
        let merge = Origin::Merge(self.merges.len());
        self.merges.push((merge, inputs));
        self.blocks.push(block);
        merge
    }

    fn step(
        &mut self,
        flow: &Flow<'_>,
        state: &mut State,
        inst: InstId,
        step: &Step,
        exit_of: impl Fn(usize) -> Summary,
    ) {
        let assigned = |value| flow.constant(value).map_or(Origin::Operand(value), Origin::Constant);
        let unknown = |name| [Origin::Step(inst, name); FIELD_COUNT];
        let known = |state: &State, name: Option<Value>| {
            name.and_then(|name| state.get(&name).copied()).unwrap_or(unknown(inst.into()))
        };
        let mut changed: Vec<(Value, Origins)> = Vec::new();
        let result = flow.names.of(inst.into());
        match *step {
            Step::Create { fields, shape } => {
                let origin = |field| {
                    fields
                        .get(field as usize)
                        .map_or(Origin::Constant(shape.into()), |&value| assigned(value))
                };
                changed.extend(result.map(|name| (name, Field::ALL.map(origin))));
            }
            Step::Choose(ref sources) => {
                let block = flow.node.body.block_of(inst);
                let inputs =
                    |field| sources.iter().map(|&source| known(state, source)[field as usize]).collect();
                changed.extend(
                    result.map(|name| (name, Field::ALL.map(|field| self.merge(block, inputs(field))))),
                );
            }
            Step::Update { target, source, field, value, adds } => {
                let mut origins = known(state, source);
                origins[field as usize] = if adds { Origin::Step(inst, target) } else { assigned(value) };
                changed.push((target, origins));
            }
            Step::Call { callee, ref args } => {
                let passed: Vec<_> = args.iter().map(|&arg| known(state, arg)).collect();
                let exit = exit_of(callee);
                for (position, name) in args.iter().chain([&result]).enumerate() {
                    let Some(name) = *name else { continue };
                    let left = |field| match exit
                        .get(position * FIELD_COUNT + field as usize)
                        .map_or(Some(&[][..]), Flat::members)
                    {
                        Some([]) => Origin::Nowhere,
                        Some(&[Origin::Argument(position)]) => passed[position][field as usize],
                        Some(&[constant]) => constant,
                        _ => Origin::Step(inst, name),
                    };
                    let is_unchanged = position < args.len() && !flow.is_pointer(name);
                    changed.push((name, if is_unchanged { passed[position] } else { Field::ALL.map(left) }));
                }
                self.boundaries.push((Some(callee), passed));
            }
            Step::Return(name) => {
                let args = (0..flow.node.body.arg_types().len() as u32)
                    .map(|position| lookup(state, Some(Value::arg(position))));
                self.boundaries.push((None, args.chain([known(state, name)]).collect()));
            }
            Step::Read(ref names) => {
                changed.extend(names.iter().map(|&name| (name, known(state, Some(name)))));
                changed.extend(result.map(|name| (name, unknown(name))));
            }
        }

        // Another pointer to the same payload may or may not have seen the change.
        if matches!(step, Step::Update { .. } | Step::Call { .. }) {
            let block = flow.node.body.block_of(inst);
            for &(name, origins) in changed.iter().filter(|change| Some(change.0) != result) {
                for alias in flow.aliases(name, state.keys().copied()) {
                    let (own, mut others) = (known(state, Some(name)), known(state, Some(alias)));
                    for field in 0..FIELD_COUNT {
                        if origins[field] != own[field] {
                            others[field] = self.merge(block, vec![others[field], origins[field]]);
                        }
                    }
                    state.insert(alias, others);
                }
            }
        }
        let sources = match step {
            Step::Choose(sources) => sources.as_slice(),
            Step::Update { source, .. } => std::slice::from_ref(source),
            _ => &[],
        };
        self.after.extend(sources.iter().flatten().map(|&name| ((inst, name), known(state, Some(name)))));
        self.after.extend(changed.iter().map(|&(name, origins)| ((inst, name), origins)));
        state.extend(changed);
    }

    fn resolve(&self, origin: Origin) -> Origin {
        self.same.get(&origin).copied().unwrap_or(origin)
    }

    /// The block that gives a field its value; `None` if it has it from the start.
    pub fn home(&self, flow: &Flow<'_>, origin: Origin) -> Option<BlockId> {
        match self.resolve(origin) {
            Origin::Nowhere | Origin::Constant(_) | Origin::Argument(_) => None,
            Origin::Operand(value) => value.as_inst().map(|inst| flow.node.body.block_of(inst)),
            Origin::Step(inst, _) => Some(flow.node.body.block_of(inst)),
            Origin::Merge(index) => Some(self.blocks[index]),
        }
    }

    /// The constants that a field may have, given those that the callers pass.
    pub fn constants(&self, flow: &Flow<'_>, entry: &Summary, origin: Origin, field: usize) -> Flat<Origin> {
        match self.resolve(origin) {
            Origin::Argument(_) if flow.node.is_exposed => Flat::TOP,
            Origin::Argument(position) => {
                entry.get(position * FIELD_COUNT + field).cloned().unwrap_or_else(Flat::bottom)
            }
            other => self.summarise(other),
        }
    }

    fn summarise(&self, origin: Origin) -> Flat<Origin> {
        match self.resolve(origin) {
            Origin::Nowhere => Flat::bottom(),
            known @ (Origin::Constant(_) | Origin::Argument(_)) => [known].into_iter().collect(),
            Origin::Operand(_) | Origin::Step(..) | Origin::Merge(_) => Flat::TOP,
        }
    }
}

/// What each function leaves in its arguments and its result.
#[derive(Clone, Copy)]
struct Exits<'a> {
    functions: &'a Functions<'a>,
    flows: &'a [Flow<'a>],
    starts: &'a [Vec<Live>],
}

impl Analysis for Exits<'_> {
    type State = Summary;

    const NAME: &'static str = "payload results";

    fn update(&self, function: Function<'_>, cx: &Context<'_, Summary>) -> Summary {
        let (index, mut exit) = (self.functions.index(function), Summary::bottom());
        let trace =
            Trace::new(&self.flows[index], &self.starts[index], |callee| cx.get(self.functions.node(callee)));
        for (_, left) in trace.boundaries.iter().filter(|boundary| boundary.0.is_none()) {
            exit.join(&left.as_flattened().iter().map(|&origin| trace.summarise(origin)).collect());
        }
        exit
    }
}

/// What each function is passed, given what each leaves.
struct Entries<'a>(Exits<'a>, &'a [Summary]);

impl Analysis for Entries<'_> {
    type State = Summary;

    const NAME: &'static str = "payload arguments";
    const DIRECTION: Direction = Direction::TopDown;

    fn update(&self, function: Function<'_>, cx: &Context<'_, Summary>) -> Summary {
        let (Self(Exits { functions, flows, starts }, exits), entry) = (self, cx.of(function));
        let flow = &flows[functions.index(function)];
        let trace = Trace::new(flow, &starts[flow.index], |callee| exits[callee].clone());
        for (callee, passed) in &trace.boundaries {
            let Some(callee) = *callee else { continue };
            let fields = passed.as_flattened().iter().enumerate();
            let constants =
                fields.map(|(slot, &origin)| trace.constants(flow, &entry, origin, slot % FIELD_COUNT));
            cx.raise(functions.node(callee), &constants.collect());
        }
        entry
    }
}

pub(super) fn solve(functions: &Functions<'_>, flows: &[Flow<'_>], starts: &[Vec<Live>]) -> Summaries {
    let analysis = Exits { functions, flows, starts };
    let exits = functions.solve(&analysis);
    Summaries { entries: functions.solve(&Entries(analysis, &exits)), exits }
}
