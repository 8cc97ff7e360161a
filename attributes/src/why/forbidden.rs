//! Whether a function can reach certain callees, over the live call graph.
//!
//! Code that cannot be seen into counts as a way to them. A library function does what its model lists, and
//! calls what its model says. Calls that the IR does not show count too: those inside `libraries`, those of `handlers`, those that
//! `lowering` adds, an optimiser's `additions`, and those that an optimiser has taken out.

mod additions;
mod exits;
mod handlers;
mod hazards;
mod idioms;
mod libraries;
mod lowering;
mod notes;
mod polling;
mod ration;
mod refine;
mod renamings;
mod spins;
mod unanimous;

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use attrium_frontend::link::{has_entry_point, is_in_c_library, ways_to_other_libraries};
use attrium_ir::attributes::{Location, ModRef};
use attrium_ir::{EntityRef, GlobalId, InstId, Symbol};
use attrium_program::contract::{Contract, Traits};
use attrium_program::function_attributes;
use attrium_program::graph::Node;
use attrium_program::models::{Activities, Flow, Hazards, is_from_compiler};
use attrium_program::outline::INTRINSICS;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use self::exits::{Exits, FatalPaths};
use self::handlers::Handlers;
pub use self::handlers::functions_in;
use self::idioms::{IDIOMS, Idioms};
pub use self::libraries::aborts;
use self::lowering::Target;
pub use self::lowering::is_shared_library;
pub(crate) use self::notes::{Record, Recorder};
use self::polling::Pollings;
use self::ration::Ration;
pub use self::ration::{FEW_FAILURES, Survey};
pub use self::renamings::replaced_by;
use super::edges::calls_its_operand;
use super::search::Exploration;
use super::{Chains, Examiner, Optimised, Step};
use crate::Deduction;
use crate::control::nounwind::throws;
use crate::framework::{LiveCall, Reason, Scope};
use crate::relations::CellBounds;

const RENAMED: &str = "has a call that the optimiser may have made from one of {}; check unoptimised code";
const INLINABLE: &str = "is optimised, and may hold an inlined copy of {}; check unoptimised code";
const UNANIMOUS: &str = "calls through a pointer whose every target breaks the rule, such as {}";
const FOREIGN_HANDLER: &str = "may run a handler that the code behind {} installs; give its IR, or a model";
const SPINS: &str = "spins until another thread writes";
const BLIND_CALLBACK: &str = "calls {}, which calls back through a pointer whose targets are not known";

/// What a rule says of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ruling {
    /// It is an exception, and so is all that it does.
    Allowed,
    /// The rule names it. It counts on every path.
    Named,
    /// It starts a panic, which allocates, locks and prints.
    Panics,
    /// It panics if other code has begun to unwind.
    PanicsAgain,
    /// It does these, whatever its body is.
    Does(Activities),
    /// It is in the forbidden set of [`Hazards`], whatever its body is.
    Hazard,
    /// It drops an `io::Error` of Rust, and so calls the destructor of whatever error that wraps.
    DropsError,
}

/// What must not be reached.
pub struct Prohibition<'p> {
    /// What no library function may do.
    pub activities: Activities,
    /// The sets that no library function may be in.
    pub hazards: Hazards,
    /// Whether a panic counts, on every path.
    pub panics: bool,
    /// Whether a cycle of calls counts.
    pub recursion: bool,
    /// Whether code that cannot be seen into is taken to call nothing. What is found then is no proof.
    pub ignores_unknown_code: bool,
    /// The program's functions that a panic may run: its handler, and whatever formats its message. `None` is a hook
    /// that is not known.
    pub run_by_panics: &'p [Option<GlobalId>],
    /// The destructors of the errors that the program may wrap in an `io::Error`.
    pub error_destructors: &'p [GlobalId],
    /// Whether the activities and unknown code count even on paths that end the process.
    pub includes_exits: bool,
    /// Whether the relations between values may rule a way out.
    pub is_refined: bool,
    /// The survey that the rule is a part of, if its steps for that are rationed.
    pub survey: Option<Survey>,
    /// Whether what is found decides no verdict, and so does not count in that survey.
    pub is_for_note: bool,
    /// For each subject, the number of the verdict that it bears on. Only the worst subject of each is sure to get its chain.
    pub verdicts: Option<&'p [usize]>,
    /// Runs the later searches of that survey, if it has any, until it [is settled](Searcher::is_settled). What they find
    /// is to be dropped.
    pub look_ahead: Option<&'p (dyn Fn() + Sync)>,
    /// Whether a way through each place is wanted, and not only the shortest.
    pub wants_each_place: bool,
    /// Whether the locks that the allocator and a `throw` take are excused.
    pub allows_allocator: bool,
    /// What tells optimised bodies from others.
    pub optimised: Optimised<'p>,
    /// The symbol of a forbidden function of which any optimised body may hold a copy.
    pub inlinable: Option<Symbol>,
    /// Whether an instruction has no line in the source, so that it may come from any function.
    pub is_untraced: &'p (dyn Fn(GlobalId, InstId) -> bool + Sync),
    /// What the rule's patterns say of a symbol, whether or not the module has it.
    pub of_symbol: &'p (dyn Fn(&str) -> Option<Ruling> + Sync),
    /// What is said of a function.
    pub of_function: &'p (dyn Fn(GlobalId) -> Option<Ruling> + Sync),
    /// What is said of the functions that an instruction was inlined from.
    pub of_inlined: &'p (dyn Fn(GlobalId, InstId) -> Option<Ruling> + Sync),
}

/// What is known of the way by which a function was reached.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Way {
    /// All that it does counts.
    Whole,
    Plain,
    /// An exception that leaves it ends the process.
    Guarded,
    /// The process is ending.
    Doomed,
    /// A panic is writing its message, so a call through a pointer goes to its buffer or to another formatter.
    Message,
}

/// Code that a rule is about: a function, or some of its instructions.
#[derive(Clone, Debug)]
pub struct Subject {
    /// The function.
    pub function: GlobalId,
    /// The instructions, sorted; `None` for all.
    pub part: Option<Vec<InstId>>,
}

/// Which of a node's code is meant.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Part {
    Body,
    /// The instructions of the subject with this number.
    Subject(usize),
    /// What a library function calls, as far as that is known without its body.
    Library,
}

type Visit = (usize, Way, Part);

/// What is worked out once about a body, for all the rules and for all the functions that are inlined in it.
#[derive(Default)]
struct BodyFacts {
    /// If an exception may leave it, and if that ends the process.
    fatal_paths: [OnceLock<FatalPaths>; 2],
    target: OnceLock<Target>,
    is_optimised: OnceLock<bool>,
    polls: OnceLock<Vec<InstId>>,
}

/// What the searches of one program share.
pub struct Searcher<'s> {
    examiner: &'s Examiner<'s>,
    exits: Exits<'s>,
    handlers: Handlers,
    recoveries: Vec<GlobalId>,
    missing: Vec<GlobalId>,
    polling: OnceLock<Pollings>,
    cell_bounds: OnceLock<CellBounds>,
    idioms: OnceLock<Idioms>,
    ration: OnceLock<Mutex<Ration>>,
    /// By node.
    bodies: Vec<BodyFacts>,
    /// The definitions that a library or generated code would call in place of its own, by symbol.
    exported: FxHashMap<&'s [u8], usize>,
    has_lazy_thread_locals: bool,
}

struct Search<'s> {
    examiner: &'s Examiner<'s>,
    shared: &'s Searcher<'s>,
    rule: &'s Prohibition<'s>,
    /// The variables through which the environment is reached, if that is forbidden.
    environment: Vec<GlobalId>,
    subjects: &'s [Subject],
    /// Those of the program, if the rule minds what an optimiser may make of them.
    idioms: Option<&'s Idioms>,
    /// The groups of indirect calls whose every target is certain to lead to a cause.
    unanimous: FxHashSet<Visit>,
}

/// The functions that a call through a pointer goes to in one context, if that tells.
type Resolved<'r> = &'r dyn Fn(InstId) -> Option<Vec<usize>>;

impl Prohibition<'_> {
    fn is_pattern(&self) -> bool {
        !self.panics && !self.recursion && self.activities.is_empty() && self.hazards.is_empty()
    }

    fn forbids_waiting(&self) -> bool {
        self.activities.contains(Activities::LOCK) || self.hazards.contains(Hazards::BLOCK)
    }

    /// What is wrong with a panic, for a rule that is not about panics as such.
    fn objection_to_panic(&self) -> Option<&'static str> {
        match self.recursion {
            true => Some("calls {}, which panics, and so may recurse"),
            false if self.activities.is_empty() => hazards::of_panic(self.hazards),
            false => Some("calls {}, which panics, and so may allocate, lock and print"),
        }
    }
}

/// What a library function does of the `wanted` activities, and whether that is its purpose.
fn activity_text(does: Activities, wanted: Activities) -> Option<(&'static str, bool)> {
    let is_for_io = does.contains(Activities::IO);
    Some(match does & wanted {
        hit if hit.contains(Activities::IO) => ("calls {}, which does I/O", true),
        hit if hit.contains(Activities::ALLOCATE) && is_for_io => ("calls {}, which may allocate", false),
        hit if hit.contains(Activities::ALLOCATE) => ("calls {}, which allocates", true),
        hit if hit.contains(Activities::FREE) && is_for_io => ("calls {}, which may free memory", false),
        hit if hit.contains(Activities::FREE) => ("calls {}, which frees memory", true),
        hit if hit.contains(Activities::LOCK) && does == hit => {
            ("calls {}, which takes a lock or waits", true)
        }
        hit if hit.contains(Activities::LOCK) => ("calls {}, which may take a lock", false),
        _ => return None,
    })
}

/// Whether code with this contract can only compute.
fn is_inert(contract: &Contract) -> bool {
    let elsewhere =
        contract.memory.with(Location::Argument, ModRef::empty()).with(Location::Errno, ModRef::empty());
    contract.has(Traits::NO_SYNC | Traits::NO_FREE | Traits::NO_UNWIND | Traits::WILL_RETURN)
        && !elsewhere.anywhere().contains(ModRef::WRITE)
}

impl Search<'_> {
    /// What is wrong with calling the function `name`, which `does` this.
    fn objection(&self, name: &[u8], mut does: Activities, way: Way) -> Option<(&'static str, bool)> {
        let uses_heap = does.intersects(Activities::ALLOCATE | Activities::FREE);
        if !self.rule.allows_allocator {
            does.set(Activities::LOCK, uses_heap || does.contains(Activities::LOCK));
        } else if throws(name) {
            does -= Activities::LOCK;
        }
        activity_text(does, self.rule.activities).filter(|_| way != Way::Doomed)
    }

    /// What is wrong with calling the library function `name`, for the sets that it is in.
    fn hazard(&self, name: &[u8], way: Way) -> Option<(&'static str, bool)> {
        let wanted = Some(self.rule.hazards).filter(|wanted| !wanted.is_empty() && way != Way::Doomed)?;
        hazards::of_function(self.examiner.stage.options.library(), name, wanted)
    }

    /// The program's own code that a panic runs. What the standard library does inside one is not asked for.
    fn panic_reasons(&self, step: Step, reasons: &mut Vec<Reason<Visit>>) {
        let step = |text, other| Step { text, other, is_certain: false, ..step };
        reasons.extend(self.rule.run_by_panics.iter().filter_map(|&function| {
            let Some(function) = function else {
                return Some(Reason::cause(step("panics, which runs the program's panic hook", None)));
            };
            let next = (self.examiner.stage.program.number(function)?, Way::Message, Part::Body);
            Some(Reason::link(step("panics, which may run {}", Some(function)), next))
        }));
    }

    /// Judges a call of `callee`, and returns false if that takes a look at its body or its attributes. `is_modelled`
    /// tells whether its model holds at the call.
    fn judge(
        &self,
        callee: GlobalId,
        is_modelled: bool,
        step: Step,
        way: Way,
        reasons: &mut Vec<Reason<Visit>>,
    ) -> bool {
        let (examiner, rule, name) = (self.examiner, self.rule, self.examiner.module().name(callee));
        let found = |(text, is_certain): (&'static str, bool)| {
            Reason::cause(Step {
                text,
                other: Some(callee),
                is_certain: is_certain && step.is_certain,
                ..step
            })
        };
        let objection = match (rule.of_function)(callee) {
            Some(Ruling::Allowed) => return true,
            Some(Ruling::Named) => Some(("calls {}", true)),
            Some(Ruling::Panics) if rule.panics => Some(("calls {}, which panics", true)),
            Some(Ruling::PanicsAgain) if rule.panics => Some(("calls {}, which panics", false)),
            Some(Ruling::Panics | Ruling::PanicsAgain) if !rule.is_pattern() => {
                match rule.objection_to_panic() {
                    _ if way == Way::Doomed => {}
                    Some(text) => reasons.push(found((text, false))),
                    None => self.panic_reasons(step, reasons),
                }
                return true;
            }
            Some(Ruling::Does(does)) => self.objection(name, does, way),
            Some(Ruling::Hazard) if way != Way::Doomed => hazards::text(rule.hazards, true),
            Some(Ruling::Panics | Ruling::PanicsAgain | Ruling::Hazard | Ruling::DropsError) | None => None,
        };
        let does = examiner.library.activities(callee);
        // The program's own `connect` is judged by its body, but its own `abort` is still one.
        let is_of_library = does.is_some() || examiner.module()[callee].is_declaration() || aborts(name);
        let objection = objection
            .or_else(|| self.objection(name, does?, way))
            .or_else(|| self.hazard(name, way).filter(|_| is_of_library));
        reasons.extend(objection.map(found));
        // No program has a `strlen` of its own that does more than compute, and its own `operator new` would be an input.
        let is_described = does.is_some()
            && (is_modelled || name.starts_with(b"_Z") || examiner.library.only_computes(callee));
        if let Some(node) = examiner.stage.program.number(callee).filter(|_| is_described) {
            let text = if step.text.is_empty() && step.inst.is_some() { "calls {}" } else { step.text };
            reasons
                .push(Reason::link(Step { text, other: Some(callee), ..step }, (node, way, Part::Library)));
        }
        is_described || objection.is_some()
    }

    /// Judges a call that the IR does not show. `step` has the text, in which `{}` stands for `symbol`.
    /// `is_hazard` tells whether the library's function of that name is in a forbidden set.
    fn hidden_call(
        &self,
        (symbol, does): (&str, Activities),
        is_hazard: bool,
        step: Step,
        way: Way,
        reasons: &mut Vec<Reason<Visit>>,
    ) {
        let step = Step { is_certain: false, ..step };
        let cause = || {
            Reason::cause(Step { symbol: Some(self.examiner.module().pools.intern_symbol(symbol)), ..step })
        };
        match ((self.rule.of_symbol)(symbol), self.shared.exported.get(symbol.as_bytes())) {
            (Some(Ruling::Named), _) => reasons.push(cause()),
            (Some(_), _) => {}
            (None, _) if is_hazard && aborts(symbol.as_bytes()) => reasons.push(cause()),
            (None, Some(&node)) => {
                self.follow(Step { other: Some(self.examiner.id(node)), ..step }, node, way, reasons)
            }
            (None, None) if is_hazard => reasons.push(cause()),
            (None, None) => reasons.extend(self.objection(symbol.as_bytes(), does, way).map(|_| cause())),
        }
    }

    fn library_reasons(&self, node: usize, way: Way) -> Vec<Reason<Visit>> {
        let (examiner, mut reasons) = (self.examiner, Vec::new());
        let id = examiner.id(node);
        let (name, does) = (examiner.module().name(id), examiner.library.activities(id).unwrap_or_default());
        let step = |text| Step { is_certain: false, ..examiner.stage.step(node, None, text) };
        // What a library does inside is not what its caller asks for, but an abort there ends the process all the same.
        let forbids_abort = self.rule.hazards.contains(Hazards::ABORT);
        for symbol in libraries::inner_calls(name, does) {
            let is_hazard = forbids_abort && aborts(symbol.as_bytes());
            self.hidden_call(
                (symbol, Activities::empty()),
                is_hazard,
                step("may call {}"),
                way,
                &mut reasons,
            );
        }
        if libraries::is_fortified(name) {
            let way = if way == Way::Whole { way } else { Way::Doomed };
            self.hidden_call(
                ("abort", Activities::IO),
                forbids_abort,
                step("may report an overflow and call {}"),
                way,
                &mut reasons,
            );
        }
        for (event, handler) in self.shared.handlers.run_by(name, does) {
            let way = match way {
                Way::Plain | Way::Guarded if event.is_failure() => Way::Doomed,
                Way::Guarded => Way::Plain,
                _ => way,
            };
            match handler {
                Some(handler) => {
                    let step = Step { other: Some(examiner.id(handler)), ..step("may run the handler {}") };
                    self.follow(step, handler, way, &mut reasons);
                }
                None if way == Way::Doomed => {}
                None => reasons.push(Reason::cause(step("may run a handler that the program installs"))),
            }
        }
        if let Some(&unseen) = self.shared.missing.first()
            && way != Way::Doomed
            && handlers::runs_global_handlers(name, does)
        {
            let symbol = Some(examiner.module()[unseen].name);
            reasons.push(Reason::cause(Step { symbol, ..step(FOREIGN_HANDLER) }));
        }
        reasons
    }

    fn callback_reasons(
        &self,
        scope: Scope<'_>,
        call: LiveCall<'_>,
        way: Way,
        reasons: &mut Vec<Reason<Visit>>,
    ) {
        let (examiner, program) = (self.examiner, &*self.examiner.stage.program);
        let step =
            |text| Step { is_certain: false, ..examiner.stage.step(scope.node, Some(call.site.inst), text) };
        let way = if way == Way::Guarded { Way::Plain } else { way };
        for callback in examiner.stage.graph.callbacks_at(scope.node, call.id) {
            let link = Step {
                other: Some(examiner.id(callback.node)),
                ..step("hands {} to a function that calls it")
            };
            self.follow(link, callback.node, way, reasons);
        }
        let flows = call.site.callee.map_or(&[][..], |callee| examiner.library.flows(callee));
        let expected = flows.iter().filter(|flow| matches!(flow, Flow::Calls { .. })).count();
        if program.points_to.callbacks(scope.function.id, call.id).len() < expected && way != Way::Doomed {
            reasons.push(Reason::cause(Step { other: call.site.callee, ..step(BLIND_CALLBACK) }));
        }
    }

    fn follow(&self, step: Step, node: usize, way: Way, reasons: &mut Vec<Reason<Visit>>) {
        let library = self.examiner.library;
        let callee = self.examiner.stage.program.functions.get(node).map(|callee| callee.id);
        let is_judged =
            |&id: &GlobalId| self.judge(id, library.holds_behind_pointers(id), step, way, reasons);
        let Some(callee) = callee.filter(is_judged) else {
            return reasons.push(Reason::link(step, (node, way, Part::Body)));
        };
        // Its callbacks are known only where a call names it.
        let calls_back = library.flows(callee).iter().any(|flow| matches!(flow, Flow::Calls { .. }));
        if calls_back && (self.rule.of_function)(callee) != Some(Ruling::Allowed) && way != Way::Doomed {
            reasons.push(Reason::cause(Step { text: BLIND_CALLBACK, is_certain: false, ..step }));
        }
    }

    /// The call that the source may have made, where an optimiser has put this one.
    fn renaming_reasons(&self, scope: Scope<'_>, call: LiveCall<'_>, reasons: &mut Vec<Reason<Visit>>) {
        let module = self.examiner.module();
        let Some(callee) = call.site.callee else { return };
        let mut originals = replaced_by(module.name(callee), libraries::is_given_text(scope, call));
        if let Some(original) = originals.find(|name| (self.rule.of_symbol)(name) == Some(Ruling::Named)) {
            let step = self.examiner.stage.step(scope.node, Some(call.site.inst), RENAMED);
            let symbol = Some(module.pools.intern_symbol(original));
            reasons.push(Reason::cause(Step { symbol, is_certain: false, ..step }));
        }
    }

    fn call_reasons(
        &self,
        scope: Scope<'_>,
        call: LiveCall<'_>,
        way: Way,
        resolved: Resolved<'_>,
        reasons: &mut Vec<Reason<Visit>>,
    ) {
        let examiner = self.examiner;
        let callee = call.site.callee;
        if let Some(callee) =
            callee.filter(|&callee| (self.rule.of_function)(callee) == Some(Ruling::Allowed))
        {
            // A set excuses what `nftw` or `pthread_once` is there for, but not the function that it is given.
            let calls_back =
                examiner.library.flows(callee).iter().any(|flow| matches!(flow, Flow::Calls { .. }));
            if calls_back
                && (self.rule.of_symbol)(&examiner.module().display_name(callee)) != Some(Ruling::Allowed)
            {
                self.callback_reasons(scope, call, way, reasons);
            }
            return;
        }
        // Inside a panic, a pattern is still looked for, as far as the code is known.
        let is_pattern_rule = self.rule.is_pattern();
        let starts_panic = callee.is_some_and(|callee| self.shared.exits.panics.contains(&callee));
        let way = if is_pattern_rule && starts_panic { Way::Doomed } else { way };
        self.callback_reasons(scope, call, way, reasons);
        if let Some(callee) = callee {
            self.replacement_reasons(scope, (call, examiner.module().name(callee)), way, reasons);
        }
        if let Some(targets) = callee.is_none().then(|| resolved(call.site.inst)).flatten() {
            return targets.into_iter().for_each(|node| {
                self.follow(examiner.stage.call_step(scope, call, node), node, way, reasons)
            });
        } else if let Some(node) = examiner.stage.graph.target(scope.node, call.id) {
            let mut step = examiner.stage.call_step(scope, call, node);
            if !step.is_certain && self.unanimous.contains(&(node, way, Part::Body)) {
                step = Step { text: UNANIMOUS, is_certain: true, ..step };
            }
            return self.follow(step, node, way, reasons);
        }
        let direct = examiner.stage.step(scope.node, Some(call.site.inst), "");
        if self.rule.hazards.contains(Hazards::ABORT) && hazards::throws_in_vain(scope, call) {
            let text = "calls {}, which may throw where nothing catches";
            reasons.push(Reason::cause(Step { text, other: callee, is_certain: false, ..direct }));
        }
        let is_by_name = is_pattern_rule || self.rule.hazards.contains(Hazards::SIGNAL_UNSAFE);
        if let Some(does) = libraries::futex(scope, call).filter(|_| !is_by_name) {
            let is_wrong = !does.is_empty() && self.rule.forbids_waiting() && way != Way::Doomed;
            return reasons
                .extend(is_wrong.then(|| Reason::cause(Step { text: "waits on a futex", ..direct })));
        }
        let direct =
            Step { is_certain: !libraries::may_stay_in_memory(scope, call, examiner.library), ..direct };
        if callee.is_some_and(|callee| {
            self.judge(callee, examiner.stage.is_modelled_at(scope, call), direct, way, reasons)
        }) {
            if self.objection(b"", Activities::all(), way).is_some() && libraries::loads_locale(scope, call) {
                let text = "calls {} with a format for which it may load a part of the locale";
                reasons.push(Reason::cause(Step { text, other: callee, is_certain: false, ..direct }));
            }
            return;
        }
        if callee.is_none() && self.drops_error(scope, call) {
            let step = Step { text: "drops an error, which may run {}", is_certain: false, ..direct };
            for &destructor in self.rule.error_destructors {
                let (step, node) = (Step { other: Some(destructor), ..step }, examiner.node(destructor));
                node.into_iter().for_each(|node| self.follow(step, node, way, reasons));
            }
            return;
        }
        let contract = call.site.contract;
        let is_straight_assembly = call.site.is_contained_asm && contract.has(Traits::NO_CALLBACK);
        let may_spin = is_straight_assembly && !contract.has(Traits::WILL_RETURN) && way != Way::Doomed;
        if may_spin && self.rule.forbids_waiting() {
            reasons.push(Reason::cause(Step {
                text: "runs assembly that may wait",
                is_certain: false,
                ..direct
            }));
        }
        let is_plain_intrinsic = call.site.intrinsic.is_some() && !calls_its_operand(scope, call);
        let is_harmless = is_straight_assembly
            || is_plain_intrinsic
            || callee.is_some_and(|callee| self.is_harmless(callee, contract))
            || (way == Way::Message && !scope.view.call(call.site).callee.is_constant());
        if way != Way::Doomed && !is_harmless {
            reasons.push(Reason::cause(examiner.stage.blind_call(scope, call)));
        }
    }

    fn drops_error(&self, scope: Scope<'_>, call: LiveCall<'_>) -> bool {
        let (id, original) = (scope.function.id, scope.view.original(call.site.inst));
        let rulings =
            [(self.rule.of_function)(id), original.and_then(|inst| (self.rule.of_inlined)(id, inst))];
        rulings.contains(&Some(Ruling::DropsError))
    }

    /// Whether a function with no body keeps the rule by its attributes. Those that a compiler makes of `const` and `pure`
    /// do not count: they promise the same result each time, and the function may well build a table on its first call.
    fn is_harmless(&self, function: GlobalId, contract: &Contract) -> bool {
        let module = self.examiner.module();
        let has_arguments = module.signature(function).is_some_and(|signature| !signature.params.is_empty());
        let is_promised_in_source = is_from_compiler(function_attributes(module, function))
            && !self.examiner.stage.is_described(function);
        // One that only computes may still call another.
        let calls_nothing_forbidden =
            contract.has(Traits::NO_CALLBACK) || has_arguments && !self.rule.is_pattern();
        is_inert(contract) && calls_nothing_forbidden && !is_promised_in_source
    }

    fn reasons(&self, (node, way, part): Visit, resolved: Resolved<'_>) -> Vec<Reason<Visit>> {
        let (examiner, stage, mut reasons) = (self.examiner, self.examiner.stage, Vec::new());
        let function = match stage.graph.node(node) {
            Node::Function(_) if part == Part::Library => return self.library_reasons(node, way),
            Node::Function(function) => function,
            Node::Group(group) => {
                for (member, _) in stage.graph.members(group) {
                    self.follow(examiner.stage.to_member(member, ()).step, member, way, &mut reasons);
                }
                return reasons;
            }
        };
        let is_opaque = !function.has_all_calls
            && way != Way::Doomed
            && !(function.view.is_none() && self.is_harmless(function.id, function.contract));
        reasons.extend(is_opaque.then(|| examiner.stage.opaque(node)));
        let Some(scope) = stage.scope(node) else { return reasons };
        let part =
            if let Part::Subject(subject) = part { self.subjects[subject].part.as_deref() } else { None };
        self.body_reasons(scope, way, part, resolved, &mut reasons);
        if self.rule.hazards.contains(Hazards::ABORT)
            && examiner.module().name(function.id) == b"main"
            && !scope.has(Traits::NO_UNWIND)
        {
            let step = stage.step(node, None, "may let an exception out, which ends the process");
            reasons.push(Reason::cause(step.in_doubt()));
        }
        reasons
    }

    fn body_reasons(
        &self,
        scope: Scope<'_>,
        way: Way,
        part: Option<&[InstId]>,
        resolved: Resolved<'_>,
        reasons: &mut Vec<Reason<Visit>>,
    ) {
        let (examiner, rule, id) = (self.examiner, self.rule, scope.function.id);
        let (shared, facts) = (self.shared, &self.shared.bodies[scope.node]);
        let fatal_paths =
            matches!(way, Way::Plain | Way::Guarded).then(|| shared.fatal_paths(scope, way == Way::Guarded));
        let in_view = |&original: &InstId| {
            let inst = scope.view.value_of(original.into()).as_inst();
            inst.filter(|&inst| scope.view.original(inst) == Some(original))
        };
        let whole = part.is_none().then(|| scope.view.body.insts()).into_iter().flatten();
        let meant = whole.chain(part.into_iter().flatten().filter_map(in_view));
        let target =
            facts.target.get_or_init(|| Target::of(examiner.module(), id, shared.has_lazy_thread_locals));
        let is_optimised = (rule.is_pattern() || rule.inlinable.is_some())
            && *facts.is_optimised.get_or_init(|| rule.optimised.contains(id));
        let polling = shared.polling.get().filter(|_| rule.forbids_waiting() && way != Way::Doomed);
        let polls = polling.map_or(&[][..], |all| facts.polls.get_or_init(|| spins::polls_in(scope, all)));
        let is_operation = |callee| examiner.module().name(callee).starts_with(INTRINSICS.as_bytes());
        let is_untraced = scope.function.outline.is_some_and(|marks| marks.has("untraced"));
        let mut hides_copy = rule.is_pattern() || is_untraced && way != Way::Doomed;
        for inst in meant.filter(|&inst| scope.reach.is_live(inst)) {
            let (original, step) =
                (scope.view.original(inst), |text| examiner.stage.step(scope.node, Some(inst), text));
            match original.and_then(|original| (rule.of_inlined)(id, original)) {
                Some(Ruling::Allowed) => continue,
                Some(Ruling::Named) => reasons.push(Reason::cause(step("runs it, inlined"))),
                Some(Ruling::Does(does)) if let Some((_, is_certain)) = self.objection(b"", does, way) => {
                    reasons.push(Reason::cause(Step { is_certain, ..step("is in the forbidden set") }));
                }
                Some(Ruling::Hazard) if way != Way::Doomed => {
                    reasons.push(Reason::cause(step("is in the forbidden set")))
                }
                _ => {}
            }
            if way != Way::Doomed && hazards::names_any(scope, inst, &self.environment) {
                reasons.push(Reason::cause(step("uses the variable environ")));
            }
            // An allocator or a lock writes memory, so a copy of one leaves at least a write with no line.
            let access = examiner.module().memory_access(&scope.view.body, inst);
            hides_copy |= is_optimised
                && way != Way::Doomed
                && access.is_some_and(|access| access.kind.contains(ModRef::WRITE))
                && original.is_some_and(|original| (rule.is_untraced)(id, original));
            let is_device =
                access.is_some_and(|it| it.volatile && polling::is_fixed_address(scope, it.pointer));
            if is_device && way != Way::Doomed && rule.activities.contains(Activities::IO) {
                reasons.push(Reason::cause(step("accesses a device's register")));
            }
            if polls.contains(&inst) {
                reasons.push(Reason::cause(Step { is_certain: false, ..step(SPINS) }));
            }
            let call = scope.call_at(inst);
            let own_way = way;
            let way = match (&fatal_paths, call) {
                (Some(fatal_paths), Some(call)) if fatal_paths.doomed.contains(call.id.index()) => {
                    Way::Doomed
                }
                (Some(fatal_paths), Some(call)) if fatal_paths.guarded.contains(call.id.index()) => {
                    Way::Guarded
                }
                (Some(_), _) => Way::Plain,
                (None, _) => way,
            };
            match call {
                Some(call)
                    if scope.function.outline.is_some() && call.site.callee.is_some_and(is_operation) =>
                {
                    self.note_reasons(scope, call, [way, own_way], reasons);
                    continue;
                }
                Some(call) => self.call_reasons(scope, call, way, resolved, reasons),
                None => {}
            }
            for (symbol, does) in lowering::calls(scope, target, inst) {
                let is_hazard = self.hazard(symbol.as_bytes(), way).is_some();
                let step = step("may be compiled to a call of {}");
                self.hidden_call((&symbol, does), is_hazard, step, way, reasons);
            }
            if let Some(call) = call.filter(|_| is_optimised && rule.is_pattern()) {
                self.renaming_reasons(scope, call, reasons);
            }
        }
        self.idiom_reasons(scope, way, reasons);
        if is_optimised && hides_copy && rule.inlinable.is_some() && !rule.ignores_unknown_code {
            let step = examiner.stage.step(scope.node, None, INLINABLE);
            reasons.push(Reason::cause(Step { symbol: rule.inlinable, is_certain: false, ..step }));
        }
    }
}

impl<'s> Searcher<'s> {
    /// `panics` are the functions that start a panic, even if a rule allows them.
    pub fn new(examiner: &'s Examiner<'s>, panics: FxHashSet<GlobalId>) -> Self {
        let (module, functions) = (examiner.module(), examiner.stage.program.functions.iter().enumerate());
        let exported = functions
            .filter(|(_, function)| function.view.is_some() && !module[function.id].linkage.is_local());
        let (exits, handlers) = (Exits::solve(examiner, panics), Handlers::find(examiner));
        let is_library = !has_entry_point(module);
        let mut missing = if is_library { Vec::new() } else { ways_to_other_libraries(module) };
        // A model tells all that a function does, but nothing of a library that it loads.
        missing.retain(|&id| !examiner.stage.is_described(id) || is_in_c_library(module.name(id)));
        let recoveries = handlers.recoveries(examiner.stage, &exits, is_library || !missing.is_empty());
        Self {
            examiner,
            recoveries,
            missing,
            exits,
            handlers,
            polling: OnceLock::new(),
            cell_bounds: OnceLock::new(),
            idioms: OnceLock::new(),
            ration: OnceLock::new(),
            bodies: (0..examiner.stage.graph.len()).map(|_| BodyFacts::default()).collect(),
            exported: exported.map(|(node, function)| (module.name(function.id), node)).collect(),
            has_lazy_thread_locals: lowering::has_lazy_thread_locals(module),
        }
    }

    fn idioms(&self) -> &Idioms {
        self.idioms.get_or_init(|| Idioms::find(self.examiner.stage))
    }

    /// The handlers by which the program may go on after an abort, or their installers. With any, no path is sure to end
    /// the process.
    pub fn recoveries(&self) -> &[GlobalId] {
        &self.recoveries
    }

    /// The declarations behind which a program has code that might install such a handler. A library has none, since its
    /// users are not known anyway.
    pub fn missing_code(&self) -> &[GlobalId] {
        &self.missing
    }

    fn ration(&self, survey: Survey) -> MutexGuard<'_, Ration> {
        let ration =
            self.ration.get_or_init(|| Ration::new(self.examiner.stage, refine::INSTRUCTIONS, survey).into());
        ration.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether so many subjects of a survey have failed for good that its outcome is settled.
    pub fn is_settled(&self, survey: Survey) -> bool {
        self.ration(survey).is_settled()
    }

    /// Whether one of those failures is also certain, so that no closer analysis can save the survey.
    pub fn is_lost(&self, survey: Survey) -> bool {
        self.ration.get().is_some() && self.ration(survey).is_lost()
    }

    /// Whether a subject of a survey has failed for which the relations have had less than their full steps.
    pub fn has_saved_steps(&self, survey: Survey) -> bool {
        self.ration.get().is_some() && self.ration(survey).tally.is_short
    }

    fn fatal_paths(&self, scope: Scope<'_>, is_guarded: bool) -> &FatalPaths {
        self.bodies[scope.node].fatal_paths[usize::from(is_guarded)]
            .get_or_init(|| self.exits.fatal_paths(scope, is_guarded))
    }

    /// For each subject, the chains by which it may reach what `rule` forbids.
    pub fn reach(&self, subjects: &[Subject], rule: &Prohibition<'_>) -> Chains {
        let stage = self.examiner.stage;
        if rule.forbids_waiting() {
            self.polling.get_or_init(|| Pollings::solve(stage, None));
        }
        let environment = match rule.hazards.contains(Hazards::ENVIRONMENT) {
            true => hazards::environment_variables(self.examiner.module()),
            false => Vec::new(),
        };
        let mut search = Search {
            examiner: self.examiner,
            shared: self,
            rule,
            environment,
            subjects,
            idioms: None,
            unanimous: FxHashSet::default(),
        };
        if IDIOMS.iter().flat_map(|idiom| idiom.1).any(|symbol| search.minds(symbol)) {
            search.idioms = Some(self.idioms());
        }
        let start = |(index, subject): (usize, &Subject)| {
            let scope = stage.scope(stage.program.number(subject.function)?)?;
            let way = match rule.ignores_unknown_code {
                true => Way::Doomed,
                // A function that can only end the process has nothing else to be judged by.
                false if rule.includes_exits || self.fatal_paths(scope, false).is_doomed => Way::Whole,
                false => Way::Plain,
            };
            Some((scope.node, way, subject.part.as_ref().map_or(Part::Body, |_| Part::Subject(index))))
        };
        let reasons = |visit| {
            let mut reasons = search.reasons(visit, &|_| None);
            // No call counts on a path that ends the process, and so no cycle does.
            reasons.retain(|reason| !rule.recursion || reason.next.is_none_or(|next| next.1 != Way::Doomed));
            reasons
        };
        let mut starts: Vec<_> = subjects.par_iter().enumerate().map(start).collect();
        if let Some(ration) = rule.survey.map(|survey| self.ration(survey)).filter(|it| it.is_looking_ahead())
        {
            starts.iter_mut().for_each(|start| *start = start.filter(|visit| ration.is_small(visit.0)));
        }
        let (mut found, numbers) = Exploration::new(starts.iter().copied(), reasons);
        if !rule.recursion {
            search.unanimous = unanimous::settle(stage, &mut found, &numbers);
        }
        if rule.is_refined && !rule.recursion && stage.options.runs(Deduction::Relations) {
            refine::refine(&search, &mut found, &numbers, &starts);
        }
        Chains::new(found, rule.recursion)
    }
}
