//! The code from which every path ends the process with an error.
//!
//! Such paths are `abort`, a failed assertion, and an exception that meets `noexcept`.
//! Whether a `throw` is one depends on the caller, so each body is judged twice. The rule is
//! inductive, and no loop counts: code that runs for ever does not end the process.
//! Nor does any path, if the program has a handler that may recover from the failure.

use attrium_engine::{Inductive, Optimistic, Solver, Table};
use attrium_ir::attributes::ModRef;
use attrium_ir::{BlockId, CallId, EntityRef, GlobalId, Op};
use attrium_program::contract::Traits;
use attrium_program::graph::Node;
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashSet;

use super::libraries::{aborts, is_among};
use crate::control::nounwind::throws;
use crate::framework::{LiveCall, Scope, Stage};
use crate::why::Examiner;

/// The library functions that may return, but may also leave for good with no error, themselves or through a handler.
const MAY_LEAVE: &str = "execl execle execlp execv execve execveat execvp execvpe fexecve daemon error \
    error_at_line err errx verr verrx pause sigsuspend pthread_cancel pthread_testcancel reboot";

const JUMPS: &str = "longjmp _longjmp siglongjmp __longjmp_chk setcontext swapcontext";

/// What follows the calls of one body.
pub(super) struct FatalPaths {
    /// Whether all of the body ends the process.
    pub is_doomed: bool,
    /// The calls from which every path ends it.
    pub doomed: FixedBitSet,
    /// The calls from which an exception ends it.
    pub guarded: FixedBitSet,
}

/// Whether a node is an outline that can be trusted, and has this mark.
fn has_mark(stage: &Stage<'_>, node: usize, mark: &str) -> bool {
    let function = stage.program.functions.get(node).filter(|function| function.has_all_calls);
    function.and_then(|function| function.outline).is_some_and(|marks| marks.is_settled() && marks.has(mark))
}

/// Knows which functions always end the process.
pub(super) struct Exits<'e> {
    examiner: &'e Examiner<'e>,
    /// The functions that start a panic.
    pub panics: FxHashSet<GlobalId>,
    /// By node: whether it ends the process anyway, and whether it does if an exception would.
    ends: Vec<(bool, bool)>,
    /// By node: whether control may never come back from it with no error, as by `longjmp`, `exit` or a loop.
    strays: Vec<bool>,
}

impl<'e> Exits<'e> {
    pub fn solve(examiner: &'e Examiner<'e>, panics: FxHashSet<GlobalId>) -> Self {
        let (stage, mut unsolved) =
            (examiner.stage, Self { examiner, panics, ends: Vec::new(), strays: Vec::new() });
        unsolved.strays = unsolved.solve_strays(false);
        let table = Table::<(bool, bool), Inductive>::new(stage.graph.len());
        Solver::default().solve("exits", stage.graph.order.bottom_up(), |node, cx| {
            let Some(scope) = stage.exact_scope(node).filter(|scope| scope.returns().next().is_none()) else {
                cx.join(
                    &table,
                    node,
                    &(has_mark(stage, node, "ends"), has_mark(stage, node, "ends-if-guarded")),
                );
                return;
            };
            let is_doomed =
                |is_guarded| unsolved.judge(scope, is_guarded, |callee| cx.get(&table, callee)).is_doomed;
            let ends = (is_doomed(false), is_doomed(true));
            cx.join(&table, node, &ends);
        });
        Self { ends: table.finish(), ..unsolved }
    }

    /// By node: whether it strays. In a handler, any end of the process will do, but an exception may be caught.
    fn solve_strays(&self, is_in_handler: bool) -> Vec<bool> {
        let stage = self.examiner.stage;
        let strays = Table::<bool, Optimistic>::new(stage.graph.len());
        Solver::default().solve("strays", stage.graph.order.bottom_up(), |node, cx| {
            let may = match (stage.graph.node(node), stage.exact_scope(node)) {
                (Node::Group(group), _) => {
                    stage.graph.members(group).any(|(member, _)| cx.get(&strays, member))
                }
                (_, Some(scope)) => {
                    let may_stray = |call: LiveCall<'_>| match call
                        .site
                        .callee
                        .filter(|_| is_in_handler)
                        .map(|id| stage.program.module.name(id))
                    {
                        Some(b"exit" | b"_exit" | b"_Exit" | b"quick_exit") => false,
                        Some(b"__cxa_throw") => !scope.has(Traits::NO_UNWIND),
                        _ => self.may_stray(scope, call, |callee| cx.get(&strays, callee)),
                    };
                    stage.endless_loops[node].is_some() || scope.calls().any(may_stray)
                }
                (_, None) => {
                    !stage.traits[node].contains(Traits::WILL_RETURN) && !has_mark(stage, node, "stays")
                }
            };
            cx.set(&strays, node, may);
        });
        strays.finish()
    }

    /// Tells whether the process may go on after a node has handled a failure: by `longjmp`, an exception, a loop or
    /// unknown code, or by a change to the context that a signal has interrupted.
    pub fn recovers(&self) -> impl Fn(usize) -> bool {
        const CONTEXT: usize = 2;
        let (stage, strays) = (self.examiner.stage, std::cell::LazyCell::new(|| self.solve_strays(true)));
        let changes_context = move |node: usize| {
            stage.arity(node) > CONTEXT
                && !stage.traits[node].contains(Traits::NO_RETURN)
                && stage.uses[node].get(CONTEXT).is_none_or(|uses| uses.access.contains(ModRef::WRITE))
        };
        move |node| strays[node] || changes_context(node)
    }

    /// Tells whether a node reaches a `longjmp` or its like by calls that are known.
    pub fn jumps(&self) -> impl Fn(usize) -> bool {
        let stage = self.examiner.stage;
        let jumps = std::cell::LazyCell::new(move || {
            let named: Vec<_> =
                JUMPS.split(' ').filter_map(|name| stage.program.module.find_global(name)).collect();
            let jumps = Table::<bool, Optimistic>::new(stage.graph.len());
            if named.is_empty() {
                return jumps.finish();
            }
            Solver::default().solve("jumps", stage.graph.order.bottom_up(), |node, cx| {
                let is_jump = |id| named.contains(&id);
                let mut calls = stage.scope(node).into_iter().flat_map(Scope::calls);
                let may = calls.any(|call| call.site.callee.is_some_and(is_jump))
                    || stage.graph.successors(node, |_| true).iter().any(|&to| cx.get(&jumps, to as usize));
                cx.set(&jumps, node, may);
            });
            jumps.finish()
        });
        move |node| jumps[node]
    }

    /// `is_guarded` tells whether an exception that leaves the body ends the process.
    pub fn fatal_paths(&self, scope: Scope<'_>, is_guarded: bool) -> FatalPaths {
        if scope.function.outline.is_none() {
            return self.judge(scope, is_guarded, |callee| self.ends[callee]);
        }
        let (is_guarded, ends) = (is_guarded || scope.has(Traits::NO_UNWIND), self.ends[scope.node]);
        let calls = FixedBitSet::with_capacity(scope.view.sites.len());
        let mut fatal_paths = FatalPaths {
            is_doomed: if is_guarded { ends.1 } else { ends.0 },
            doomed: calls.clone(),
            guarded: calls,
        };
        for call in scope.calls().filter(|_| has_mark(scope.stage, scope.node, "settled")) {
            let marks = scope.marks_at(call);
            fatal_paths
                .doomed
                .set(call.id.index(), marks.has("doomed") || is_guarded && marks.has("doomed-if-guarded"));
            fatal_paths
                .guarded
                .set(call.id.index(), marks.has("guarded") || is_guarded && !marks.has("handled"));
        }
        fatal_paths
    }

    /// What the outline of a function has in the place of its order.
    pub fn marks(&self, node: usize) -> [Option<&'static str>; 3] {
        let stays = !self.strays[node] && !self.examiner.stage.traits[node].contains(Traits::WILL_RETURN);
        [
            stays.then_some("stays"),
            self.ends[node].0.then_some("ends"),
            self.ends[node].1.then_some("ends-if-guarded"),
        ]
    }

    fn never_comes_back(&self, scope: Scope<'_>, call: LiveCall<'_>, is_guarded: bool) -> bool {
        let (module, Some(callee)) = (self.examiner.module(), call.site.callee) else { return false };
        let name = if module[callee].is_declaration() { module.name(callee) } else { &[] };
        aborts(name)
            || (is_guarded
                && (throws(name)
                    || (self.panics.contains(&callee) && scope.call_has(call, Traits::NO_RETURN))))
    }

    fn may_stray(&self, scope: Scope<'_>, call: LiveCall<'_>, strays: impl Fn(usize) -> bool) -> bool {
        let is_described = call.site.callee.is_some_and(|callee| {
            self.examiner.stage.is_described(callee)
                && !is_among(self.examiner.module().name(callee), MAY_LEAVE)
        });
        !scope.call_has(call, Traits::WILL_RETURN)
            && !self.never_comes_back(scope, call, true)
            && call.summary.map_or(!is_described || scope.call_has(call, Traits::NO_RETURN), strays)
    }

    fn judge(&self, scope: Scope<'_>, is_guarded: bool, ends: impl Fn(usize) -> (bool, bool)) -> FatalPaths {
        let (view, is_guarded) = (scope.view, is_guarded || scope.has(Traits::NO_UNWIND));
        let calls = FixedBitSet::with_capacity(view.sites.len());
        let mut fatal_paths = FatalPaths { is_doomed: false, doomed: calls.clone(), guarded: calls };
        let mut blocks = FixedBitSet::with_capacity(view.body.block_count());
        for block in scope.reach.blocks(view).rev() {
            let is_doomed_at = |next: Option<BlockId>| next.is_some_and(|next| blocks.contains(next.index()));
            let end = view.body.terminator(block);
            let mut successors = scope.reach.successors(view, block).peekable();
            let mut is_doomed =
                match view.body[end].op {
                    Op::Resume => is_guarded && scope.reach.is_live(end),
                    Op::Invoke(_) => view.body.successors(block).next().is_some_and(|next| {
                        scope.reach.is_taken(view, block, next) && is_doomed_at(Some(next))
                    }),
                    _ => successors.peek().is_some() && successors.all(|next| is_doomed_at(Some(next))),
                };
            for call in scope.reach.insts_of(view, block).rev().filter_map(|inst| scope.call_at(inst)) {
                let is_guarded = scope.call_has(call, Traits::NO_UNWIND)
                    || match view.body[call.site.inst].op {
                        Op::Invoke(_) => is_doomed_at(view.body.successors(block).next_back()),
                        _ => is_guarded,
                    };
                // Streams unwind only when a thread is cancelled.
                let does_io = call.site.callee.and_then(|callee| self.examiner.library.activities(callee));
                let stays = is_guarded
                    || does_io.is_some_and(|does| does.contains(attrium_program::models::Activities::IO));
                is_doomed = (is_doomed
                    && stays
                    && !self.may_stray(scope, call, |callee| self.strays[callee]))
                    || self.never_comes_back(scope, call, is_guarded)
                    || call.summary.map(&ends).is_some_and(|ends| if is_guarded { ends.1 } else { ends.0 });
                fatal_paths.doomed.set(CallId::index(call.id), is_doomed);
                fatal_paths.guarded.set(CallId::index(call.id), is_guarded);
            }
            blocks.set(block.index(), is_doomed);
        }
        FatalPaths { is_doomed: blocks.contains(0), ..fatal_paths }
    }
}
