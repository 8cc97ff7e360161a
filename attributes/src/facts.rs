//! The results of an analysis, and writing them into the module.

mod calls;
mod edit;
mod function;
mod openings;
mod tail_calls;

use std::ops::Range;
use std::sync::Arc;

use attrium_engine::Stratum;
use attrium_engine::meter;
use attrium_ir::{
    Align, Attachment, AttrListId, CallId, EntityRef, Global, GlobalId, GlobalKind, InstId, MdKind, MdRef,
    Module, Op, Value,
};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::models::Library;
use crate::norecurse::repeating_frames;
use crate::options::{Deduction, Options};
use crate::program::Program;
use crate::returned::Returned;
use crate::stage::{Scope, Stage};
use crate::values::Values;
use function::Reporter;
pub use openings::Openings;

/// An indirect call whose possible callees are all known.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct IndirectCall {
    /// The call.
    pub inst: InstId,
    /// The number of its set of callees, for [`Facts::callee_sets`].
    pub callees: usize,
}

/// What is proved of one function definition.
#[derive(Clone, Debug)]
pub struct FunctionFacts {
    id: GlobalId,
    attributes: AttrListId,
    /// The same, without those that would make LLVM lose a tail call.
    written: AttrListId,
    is_exact: bool,
    is_called: bool,
    relies_on_tail_calls: bool,
    returned: Returned,
    dead_code: Vec<Range<InstId>>,
    indirect_calls: Vec<IndirectCall>,
    /// The calls whose attributes change, sorted.
    calls: Vec<(CallId, AttrListId)>,
    alignments: Vec<(InstId, Align)>,
    openings: Openings,
}

impl FunctionFacts {
    /// The function.
    pub fn id(&self) -> GlobalId {
        self.id
    }

    /// Its attributes: those that it had, and those that are proved.
    pub fn attributes(&self) -> AttrListId {
        self.attributes
    }

    /// Whether its body says all that a call does. If the linker may replace the body, or it is naked or a
    /// coroutine, nothing is proved of the symbol, and the other results here are about this body alone.
    pub fn is_exact(&self) -> bool {
        self.is_exact
    }

    /// False if no execution of the program calls it.
    pub fn is_called(&self) -> bool {
        self.is_called
    }

    /// What it may return.
    pub fn returned(&self) -> &Returned {
        &self.returned
    }

    /// The runs of instructions that never execute, in order. Each ends with its block.
    pub fn dead_code(&self) -> &[Range<InstId>] {
        &self.dead_code
    }

    /// False if an instruction never executes.
    pub fn is_live(&self, inst: InstId) -> bool {
        let after = self.dead_code.partition_point(|run| run.end <= inst);
        self.dead_code.get(after).is_none_or(|run| inst < run.start)
    }

    /// Its live indirect calls whose callees are all known, in order.
    pub fn indirect_calls(&self) -> &[IndirectCall] {
        &self.indirect_calls
    }

    /// What a rewrite could simplify in it.
    pub fn openings(&self) -> &Openings {
        &self.openings
    }

    /// Whether the program may rely on its tail calls to run in constant stack. A simpler body could lose them.
    pub fn relies_on_tail_calls(&self) -> bool {
        self.relies_on_tail_calls
    }
}

/// What is proved of a module.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    /// Sorted by id.
    functions: Vec<FunctionFacts>,
    callee_sets: Vec<Arc<[GlobalId]>>,
    unwritten_variables: Vec<GlobalId>,
    strata: Vec<Stratum>,
    overruns: Vec<(&'static str, usize)>,
    unstable: Option<String>,
}

fn dead_code(scope: Scope<'_>) -> Vec<Range<InstId>> {
    let Some(body) = scope.stage.program.module[scope.function.id].body() else { return Vec::new() };
    let view = scope.view;
    let dead_run = |block| {
        let last_live = scope.reach.insts_of(view, block).next_back().and_then(|inst| view.original(inst));
        let start = last_live.map_or(body.first_inst(block), |inst| InstId::new(inst.index() + 1));
        start..InstId::new(body.terminator(block).index() + 1)
    };
    body.blocks().filter(|&block| !scope.reach.is_live(view.body.terminator(block))).map(dead_run).collect()
}

impl Facts {
    pub(crate) fn collect(
        stage: &Stage<'_>,
        values: Option<&Values<'_>>,
        mut returned: Vec<Returned>,
        library: &Library,
        options: &Options,
    ) -> Self {
        let reporter = Reporter::new(stage, values, options);
        let count = stage.program.functions.len();
        let repeating = if options.for_rewrites { repeating_frames(stage, library) } else { Vec::new() };
        let attributes: Vec<AttrListId> =
            (0..count).into_par_iter().map(meter::each(|node| reporter.function(node))).collect();
        returned.resize(count, Returned::default());
        let describe = |(node, returned): (usize, Returned)| {
            let scope = stage.scope(node)?;
            Some(FunctionFacts {
                id: scope.function.id,
                attributes: attributes[node],
                written: reporter.written(node, attributes[node]),
                is_exact: scope.function.exact,
                is_called: stage.called[node] || !options.reports(Deduction::Liveness),
                relies_on_tail_calls: reporter.tail_calls.are_relied_on(node),
                returned,
                dead_code: if options.reports(Deduction::Liveness) { dead_code(scope) } else { Vec::new() },
                indirect_calls: reporter.indirect_calls(scope),
                calls: reporter.calls(scope, &attributes),
                alignments: reporter.alignments(scope),
                openings: match options.for_rewrites {
                    true => Openings::of(scope, values, library, repeating[node]),
                    false => Openings::default(),
                },
            })
        };
        let functions = returned.into_par_iter().enumerate().filter_map(meter::each(describe)).collect();
        let unwritten_variables = stage.program.points_to.usage.unwritten_variables.clone();
        let mut facts = Self { functions, unwritten_variables, ..Self::default() };

        // So far a call names a node of the call graph.
        let (mut by_node, mut by_members) = (FxHashMap::default(), FxHashMap::default());
        for call in facts.functions.iter_mut().flat_map(|function| &mut function.indirect_calls) {
            call.callees = *by_node.entry(call.callees).or_insert_with(|| {
                let members: Arc<[GlobalId]> = reporter.callees(call.callees).into();
                *by_members.entry(members.clone()).or_insert_with(|| {
                    facts.callee_sets.push(members);
                    facts.callee_sets.len() - 1
                })
            });
        }
        facts
    }

    pub(crate) fn record(&mut self, program: &Program<'_>, strata: Vec<Stratum>) {
        self.unstable = strata.iter().find_map(|stratum| {
            let function = program.functions.get(stratum.unstable?);
            let place = function
                .map_or("an indirect call".into(), |f| format!("@{}", program.module.display_name(f.id)));
            Some(format!("{} at {place}", stratum.name))
        });
        self.strata = strata;
        self.overruns = program.points_to.overruns.counts();
    }

    /// The results for each function definition, in the order of the module.
    pub fn functions(&self) -> &[FunctionFacts] {
        &self.functions
    }

    /// The results for one function definition.
    pub fn function(&self, id: GlobalId) -> Option<&FunctionFacts> {
        self.functions
            .binary_search_by_key(&id, |function| function.id)
            .ok()
            .map(|index| &self.functions[index])
    }

    /// The distinct sets of callees of indirect calls, each sorted by name.
    pub fn callee_sets(&self) -> impl ExactSizeIterator<Item = &[GlobalId]> {
        self.callee_sets.iter().map(|set| &**set)
    }

    /// Under [`Options::for_rewrites`]: the variables that are not `constant`, but that nothing writes.
    pub fn unwritten_variables(&self) -> &[GlobalId] {
        &self.unwritten_variables
    }

    /// For each limit that keeps the cost linear: its name, and at how many places the program goes over it.
    pub fn overruns(&self) -> &[(&'static str, usize)] {
        &self.overruns
    }

    /// What each solve took.
    pub fn strata(&self) -> &[Stratum] {
        &self.strata
    }

    /// Under [`Options::check_fixpoint`]: the first analysis and function that one more sweep changed. That
    /// is a fault in Attrium, and the facts must then not be used.
    pub fn unstable(&self) -> Option<&str> {
        self.unstable.as_deref()
    }

    /// Adds the facts to the module that was analysed, as attributes, alignments and `!callees`. A module that is to
    /// go on to LLVM needs `attrium_rewrite::annotate`, which does this and more.
    pub fn write(&self, module: &mut Module) {
        let tuple_of = |set: &Arc<[GlobalId]>| {
            let operands: Vec<MdRef> = set.iter().map(|&id| MdRef::constant(Value::from(id))).collect();
            module.metadata.add_tuple(&operands)
        };
        let tuples: Vec<_> = self.callee_sets.iter().map(tuple_of).collect();
        module.globals.iter_mut().collect::<Vec<_>>().into_par_iter().for_each(meter::each(
            |(id, global): (GlobalId, &mut Global)| {
                let (GlobalKind::Function(function), Some(facts)) = (&mut global.kind, self.function(id))
                else {
                    return;
                };
                function.attributes = facts.written;
                let Some(body) = &mut function.body else { return };
                for &(call, attributes) in &facts.calls {
                    body.set_call_attributes(call, attributes);
                }
                for &(inst, align) in &facts.alignments {
                    if let Op::Load(access) | Op::Store(access) = &mut body.inst_mut(inst).op {
                        access.align = align;
                    }
                }
                let unmarked = facts
                    .indirect_calls
                    .iter()
                    .filter(|call| body.attachment(call.inst, MdKind::CALLEES).is_none());
                let added: Vec<_> = unmarked
                    .map(|call| (call.inst, Attachment { kind: MdKind::CALLEES, node: tuples[call.callees] }))
                    .collect();
                if !added.is_empty() {
                    body.attach(added);
                }
            },
        ));
    }
}
