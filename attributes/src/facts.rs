//! The results of an analysis, and writing them into the module.

use std::ops::Range;
use std::sync::Arc;

use attrium_engine::{Stratum, meter};
use attrium_ir::metadata::NamedMetadata;
use attrium_ir::{
    Align, Attachment, AttrListId, BlockId, CallId, Flags, Global, GlobalId, GlobalKind, InstId, MdKind,
    MdRef, Module, Op, Value,
};
use rayon::prelude::*;

/// The named metadata that lists what the facts in a module assume.
const ASSUMES: &str = "attrium.assumes";

/// What a function may return.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Returned {
    /// Its arguments, instructions and constants that it may return, seen through phis, selects, private
    /// stack slots and resolved calls. The order of the constants means nothing.
    pub values: Vec<Value>,
    /// The calls whose results it may return, and that are not resolved.
    pub unresolved: Vec<InstId>,
}

/// What could be simplified in one body. It is empty unless [`Options::for_rewrites`] asks for it.
///
/// [`Options::for_rewrites`]: crate::Options::for_rewrites
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Simplifications {
    /// Instructions and arguments, sorted, each with the constant that it is unless it is `undef` or poison.
    pub constants: Vec<(Value, Value)>,
    /// The edges that are never taken although their terminator runs, sorted.
    pub dead_edges: Vec<(BlockId, BlockId)>,
    /// The `nuw`, `nsw` and `inbounds` that instructions lack and could have.
    pub flags: Vec<(InstId, Flags)>,
    /// The stores, `memset`s and copies whose bytes nothing reads, in order.
    pub unread_writes: Vec<InstId>,
    /// The calls at which a library model says that heap memory is taken or given back, in order.
    pub heap_calls: Vec<InstId>,
    /// Whether a recursion may put its frame on the stack many times, or that of a caller into which it is inlined.
    pub frame_may_repeat: bool,
}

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
    pub(crate) id: GlobalId,
    pub(crate) attributes: AttrListId,
    /// The same, without those that would make LLVM lose a tail call.
    pub(crate) written: AttrListId,
    pub(crate) is_exact: bool,
    pub(crate) is_called: bool,
    pub(crate) relies_on_tail_calls: bool,
    pub(crate) returned: Returned,
    pub(crate) dead_code: Vec<Range<InstId>>,
    pub(crate) indirect_calls: Vec<IndirectCall>,
    /// The calls whose attributes change, sorted.
    pub(crate) calls: Vec<(CallId, AttrListId)>,
    pub(crate) alignments: Vec<(InstId, Align)>,
    pub(crate) simplifications: Simplifications,
    pub(crate) properties: Vec<&'static str>,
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

    /// Under [`Options::for_people`](crate::Options::for_people): the names of the facts that it has and for which LLVM has no attribute.
    pub fn properties(&self) -> &[&'static str] {
        &self.properties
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
    pub fn simplifications(&self) -> &Simplifications {
        &self.simplifications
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
    pub(crate) functions: Vec<FunctionFacts>,
    pub(crate) callee_sets: Vec<Arc<[GlobalId]>>,
    pub(crate) unwritten_variables: Vec<GlobalId>,
    pub(crate) indirect_call_counts: (usize, usize),
    pub(crate) assumes_types: bool,
    pub(crate) strata: Vec<Stratum>,
    pub(crate) overruns: Vec<(&'static str, usize)>,
    pub(crate) unstable: Option<String>,
}

impl Facts {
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

    /// Under [`Options::for_rewrites`](crate::Options::for_rewrites): the variables that are not `constant`, but that nothing writes.
    pub fn unwritten_variables(&self) -> &[GlobalId] {
        &self.unwritten_variables
    }

    /// How many calls through a pointer are live, and how many of those have known targets.
    pub fn indirect_call_counts(&self) -> (usize, usize) {
        self.indirect_call_counts
    }

    /// Whether they rest on [`Options::assume_types`](crate::Options::assume_types).
    pub fn assumes_types(&self) -> bool {
        self.assumes_types
    }

    /// For each limit that keeps the cost linear: its name, and at how many places the program goes over it.
    pub fn overruns(&self) -> &[(&'static str, usize)] {
        &self.overruns
    }

    /// What each solve took.
    pub fn strata(&self) -> &[Stratum] {
        &self.strata
    }

    /// Under [`Options::check_fixpoint`](crate::Options::check_fixpoint): the first analysis and function that one more sweep changed. That
    /// is a fault in Attrium, and the facts must then not be used.
    pub fn unstable(&self) -> Option<&str> {
        self.unstable.as_deref()
    }

    /// Adds the facts to the module that was analysed, as attributes, alignments and `!callees`. A module that is to
    /// go on to LLVM needs `attrium_rewrite::annotate`, which does this and more.
    pub fn write(&self, module: &mut Module) {
        if self.assumes_types && module.metadata.named_nodes(&module.pools, ASSUMES).is_empty() {
            let nodes = vec![module.metadata.add_tuple(&[module.pools.intern_symbol("types").into()])];
            module.metadata.named.push(NamedMetadata { name: module.pools.intern_symbol(ASSUMES), nodes });
        }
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
