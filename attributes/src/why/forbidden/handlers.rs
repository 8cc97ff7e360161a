//! The functions of the program that a library keeps, and runs later from inside some other call.

use std::cell::LazyCell;

use attrium_ir::{ConstantKind, EntityRef, GlobalId, Module, Op, TypeId, Value};
use attrium_program::address_taken::{address_taken, address_used};
use attrium_program::models::Activities;
use rustc_hash::FxHashSet;

use super::exits::Exits;
use super::libraries::{aborts, is_among, is_stream, mentions};
use crate::control::nounwind::throws;
use crate::framework::{LiveCall, Scope, Stage};
use crate::why::Examiner;

/// How many functions a signal's number is followed through.
const MAX_WRAPPERS: usize = 2;

/// When the library runs a handler.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Event {
    Exit,
    Fork,
    OutOfMemory,
    /// The last reference to an exception goes.
    EndOfCatch,
    StreamAccess,
    /// A C++ stream calls its buffer.
    BufferAccess,
    /// C++ code uses or destroys a locale or a stream.
    LocaleAccess,
    /// The process signals itself, or waits for a signal.
    Signal,
    /// `std::terminate` is called.
    Termination,
    /// An abort or a trap raises its signal.
    FatalSignal,
}

/// Where a call has the handler that it installs.
#[derive(Clone, Copy)]
enum Place {
    Argument(usize),
    /// In the struct that this argument points to.
    Behind(usize),
    Unknown,
}

/// The functions that install a handler.
const INSTALLERS: [(&str, Place, &[Event]); 13] = [
    ("atexit at_quick_exit on_exit __cxa_atexit __cxa_at_quick_exit", Place::Argument(0), &[Event::Exit]),
    ("__cxa_thread_atexit __cxa_thread_atexit_impl", Place::Argument(0), &[Event::Exit]),
    ("__aeabi_atexit", Place::Argument(1), &[Event::Exit]),
    ("pthread_atfork __register_atfork", Place::Unknown, &[Event::Fork]),
    ("_ZSt15set_new_handlerPFvvE", Place::Argument(0), &[Event::OutOfMemory]),
    ("__cxa_throw __cxa_init_primary_exception", Place::Argument(2), &[Event::EndOfCatch]),
    ("fopencookie funopen", Place::Unknown, &[Event::StreamAccess]),
    (
        "_ZNSt6locale5_Impl16_M_install_facetEPKNS_2idEPKNS_5facetE \
         _ZNSt3__16locale14__install_ctorERKS0_PNS0_5facetEl \
         _ZNSt6__ndk16locale14__install_ctorERKS0_PNS0_5facetEl",
        Place::Unknown,
        &[Event::LocaleAccess],
    ),
    (
        "_ZNSt8ios_base17register_callbackEPFvNS_5eventERS_iEi \
         _ZNSt3__18ios_base17register_callbackEPFvNS0_5eventERS0_iEi \
         _ZNSt6__ndk18ios_base17register_callbackEPFvNS0_5eventERS0_iEi",
        Place::Argument(1),
        &[Event::LocaleAccess],
    ),
    ("_ZSt13set_terminatePFvvE", Place::Argument(0), &[Event::Termination]),
    (
        "signal __sysv_signal sysv_signal bsd_signal ssignal sigset",
        Place::Argument(1),
        &[Event::Signal, Event::FatalSignal],
    ),
    ("sigaction __sigaction", Place::Behind(1), &[Event::Signal, Event::FatalSignal]),
    ("register_printf_function register_printf_specifier", Place::Argument(1), &[Event::StreamAccess]),
];

impl Event {
    /// Whether the process is ending with an error.
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Termination | Self::FatalSignal)
    }

    fn happens_in(self, name: &[u8], does: Activities) -> bool {
        let is_cxx = name.starts_with(b"_Z");
        match self {
            Self::Exit => {
                is_among(name, "exit quick_exit __cxa_finalize err errx verr verrx error error_at_line")
            }
            Self::Fork => is_among(name, "fork forkpty daemon"),
            Self::OutOfMemory => is_cxx && does.contains(Activities::ALLOCATE),
            Self::EndOfCatch => {
                is_among(name, "__cxa_end_catch __cxa_decrement_exception_refcount")
                    || is_cxx
                        && does.contains(Activities::FREE)
                        && mentions(name, "exception_ptr _Result_base nested_exception")
            }
            Self::StreamAccess => is_stream(does),
            Self::BufferAccess => is_cxx && is_stream(does),
            Self::LocaleAccess => {
                is_cxx && (is_stream(does) || mentions(name, "5ctype"))
                    || is_cxx
                        && !does.is_empty()
                        && mentions(name, "locale _ios ios_base stream stringbuf _ZNSo _ZNSi _ZNSd")
            }
            Self::Signal => is_among(
                name,
                "raise kill killpg tgkill sigqueue pthread_kill pthread_sigqueue pause sigsuspend sigpause",
            ),
            Self::Termination | Self::FatalSignal => aborts(name) || throws(name),
        }
    }
}

/// Whether a library function runs handlers of the whole process, which any other library may have installed.
pub(super) fn runs_global_handlers(name: &[u8], does: Activities) -> bool {
    [Event::Exit, Event::Fork, Event::OutOfMemory].iter().any(|event| event.happens_in(name, does))
}

/// The functions that a constant names, itself or in its parts.
pub fn functions_in(module: &Module, constant: Value) -> Vec<GlobalId> {
    let (mut found, mut pending, mut seen) = (Vec::new(), vec![constant], FxHashSet::default());
    while let Some(value) = pending.pop() {
        match module.pools.constant_kind(value) {
            _ if !seen.insert(value) => {}
            Some(ConstantKind::Aggregate(parts) | ConstantKind::PtrAuth(parts)) => pending.extend(parts),
            Some(ConstantKind::Expr(expression)) => pending.extend(expression.operands),
            Some(ConstantKind::DsoLocalEquivalent(id) | ConstantKind::NoCfi(id)) => pending.push(id.into()),
            _ => match value.as_global() {
                Some(id) if module[id].function().is_some() => found.push(id),
                // An alias.
                Some(id) if module[id].variable().is_none() => pending.extend(module[id].operands()),
                _ => {}
            },
        }
    }
    found
}

/// The functions that a `struct sigaction` may hold, if it is a constant, or a local that only this body fills.
fn functions_behind(scope: Scope<'_>, pointer: Value) -> Option<Vec<GlobalId>> {
    const HARMLESS: &str =
        "sigaction sigemptyset sigfillset sigaddset sigdelset sigprocmask pthread_sigmask memset";
    let (module, view) = (scope.stage.program.module, scope.view);
    let is_constant =
        |root: Value| root.as_global().and_then(|id| module[id].variable()).filter(|it| it.constant);
    let of_constant = |pointer| Some(functions_in(module, is_constant(view.base(pointer).0)?.initializer?));
    let root = view.base(pointer).0;
    match root.as_inst().map(|inst| view.body[inst].op) {
        Some(Op::Alloca { .. }) => {}
        _ if matches!(module.pools.constant_kind(root), Some(ConstantKind::Zero)) => return Some(Vec::new()),
        _ => return of_constant(root),
    }
    let (mut found, mut pending) = (Vec::new(), vec![root]);
    while let Some(part) = pending.pop() {
        for &(inst, position) in view.users(part) {
            let operands = view.body.operands(inst);
            let callee = scope
                .call_at(inst)
                .and_then(|call| Some((module.name(call.site.callee?), view.call(call.site).args)));
            let is_flags = |value| {
                module
                    .pools
                    .int_bits(module.type_of(&view.body, value))
                    .is_some_and(|bits| bits < module.layout.pointer_bits(0))
            };
            match (view.body[inst].op, callee) {
                (Op::Gep(_), _) => pending.push(inst.into()),
                (Op::Load(_), _) => {}
                (Op::Store(_), _) if position == 1 && operands[0].is_constant() => {
                    found.extend(functions_in(module, operands[0]))
                }
                (Op::Store(_), _) if position == 1 && is_flags(operands[0]) => {}
                (_, Some((name, args))) if name.starts_with(b"llvm.memcpy") && args[0] == part => {
                    found.extend(of_constant(args[1])?)
                }
                (_, Some((name, _)))
                    if is_among(name, HARMLESS) || mentions(name, "llvm.lifetime llvm.memset") => {}
                _ => return None,
            }
        }
    }
    Some(found)
}

/// Whether a signal's number may be that of an abort or a trap. It is followed out of `depth` wrappers.
fn may_be_fatal(examiner: &Examiner<'_>, scope: Scope<'_>, number: Value, depth: usize) -> bool {
    /// `SIGILL`, `SIGTRAP` and `SIGABRT`, and `SIGABRT` on Windows.
    const FATAL: [u64; 3] = [4, 5, 6];
    const ON_WINDOWS: u64 = 22;
    let module = examiner.module();
    if let Some(number) = module.pools.as_unsigned(number) {
        return FATAL.contains(&number)
            || number == ON_WINDOWS && mentions(module.pools.bytes(module.triple), "windows");
    }
    let position = number.as_arg().filter(|_| depth > 0 && !scope.function.open_arguments);
    position.is_none_or(|position| {
        examiner.calls_of(scope.node).any(|(caller, call)| {
            let passed = caller.view.call(call.site).args.get(position as usize).filter(|_| call.site.fits);
            passed.is_none_or(|&number| may_be_fatal(examiner, caller, number, depth - 1))
        })
    })
}

/// Whether a call installs a handler for a signal that is not that of an abort or a trap.
pub(super) fn is_for_mild_signal(examiner: &Examiner<'_>, scope: Scope<'_>, call: LiveCall<'_>) -> bool {
    let is_for_signal = |callee| {
        let mut of_signals = INSTALLERS.iter().filter(|entry| entry.2.contains(&Event::FatalSignal));
        of_signals.any(|entry| is_among(examiner.module().name(callee), entry.0))
    };
    let number =
        scope.view.call(call.site).args.first().filter(|_| call.site.callee.is_some_and(is_for_signal));
    scope.marks_at(call).has("mild")
        || number.is_some_and(|&number| !may_be_fatal(examiner, scope, number, MAX_WRAPPERS))
}

/// The failure whose handlers have the signature of a function.
fn event_by_signature(module: &Module, id: GlobalId) -> Option<Event> {
    match module.signature(id).filter(|it| it.ret == TypeId::VOID)?.params[..] {
        [] => Some(Event::Termination),
        [number] | [number, _, _] => module.pools.int_bits(number).map(|_| Event::FatalSignal),
        _ => None,
    }
}

/// The virtual functions of the program's own stream buffers.
fn buffer_methods(module: &Module) -> impl Iterator<Item = GlobalId> {
    let tables = module
        .globals
        .iter()
        .filter(|&(id, _)| mentions(module.name(id).get(..4).unwrap_or_default(), "_ZTV _ZTC"));
    let methods = tables.filter_map(|(_, table)| Some(functions_in(module, table.variable()?.initializer?)));
    let is_of_buffer = |&id: &GlobalId| mentions(module.name(id), "9showmanycE 6xsputnE 9pbackfailE");
    methods
        .filter(move |methods| methods.iter().any(is_of_buffer))
        .flatten()
        .filter(|&id| !module[id].is_declaration() || !module.name(id).starts_with(b"_ZNSt"))
}

/// The handlers that the program may install.
pub(super) struct Handlers {
    /// Each is a node, or `None` if it is not known which function it is.
    installed: Vec<(Event, Option<usize>)>,
    /// The functions that install the latter.
    blind_installers: Vec<(Event, GlobalId)>,
}

impl Handlers {
    pub fn find(examiner: &Examiner<'_>) -> Self {
        let stage = examiner.stage;
        let (program, module) = (&*stage.program, stage.program.module);
        let installer = |id| INSTALLERS.iter().find(|entry| is_among(module.name(id), entry.0));
        let finalisers =
            module.find_global("llvm.global_dtors").into_iter().flat_map(|list| module[list].operands());
        let mut found: Vec<_> = finalisers
            .flat_map(|list| functions_in(module, list))
            .map(|id| (Event::Exit, program.number(id)))
            .collect();
        found.extend(buffer_methods(module).map(|id| (Event::BufferAccess, program.number(id))));

        let installers: Vec<_> =
            program.functions.iter().filter_map(|f| Some((f.id, installer(f.id)?))).collect();
        let mut blind_installers = Vec::new();
        for &(id, &(_, _, events)) in &installers {
            if program.number(id).is_some_and(|node| stage.graph.has_callers.contains(node)) {
                found.extend(events.iter().map(|&event| (event, None)));
                blind_installers.extend(events.iter().map(|&event| (event, id)));
            }
        }
        let running =
            (0..program.functions.len()).filter(|&node| stage.called[node] && !installers.is_empty());
        for scope in running.filter_map(|node| stage.scope(node)) {
            for call in scope.calls() {
                let Some(&(_, &(_, place, events))) =
                    installers.iter().find(|entry| Some(entry.0) == call.site.callee)
                else {
                    continue;
                };
                let argument = |position: usize| scope.view.call(call.site).args.get(position).copied();
                let handlers = match place {
                    // A constant such as `SIG_IGN` names none.
                    Place::Argument(position) => {
                        argument(position).and_then(|handler| match handler.as_const() {
                            Some(_) => Some(functions_in(module, handler)),
                            None => Some(vec![module.direct_callee(handler)?]),
                        })
                    }
                    Place::Behind(position) => {
                        argument(position).and_then(|pointer| functions_behind(scope, pointer))
                    }
                    Place::Unknown => None,
                };
                let nodes =
                    handlers.map_or(vec![None], |all| all.into_iter().map(|id| program.number(id)).collect());
                let events = events.iter().filter(|&&event| {
                    event != Event::FatalSignal || !is_for_mild_signal(examiner, scope, call)
                });
                let blind = events.clone().filter(|_| nodes.contains(&None));
                blind_installers.extend(blind.map(|&event| (event, scope.function.id)));
                found.extend(events.flat_map(|&event| nodes.iter().map(move |&node| (event, node))));
            }
        }
        found.sort_unstable();
        found.dedup();
        Self { installed: found, blind_installers }
    }

    /// The handlers of a failure that may recover. One that is not known may be any function whose address is taken and
    /// whose parameters fit, and its installer stands for it.
    ///
    /// If the process `has_other_code` than the inputs and the standard libraries, that may supply such a handler. It may
    /// also install a function that it is handed, which is taken for a handler if it fits and jumps out.
    pub fn recoveries(&self, stage: &Stage<'_>, exits: &Exits<'_>, has_other_code: bool) -> Vec<GlobalId> {
        let (program, module) = (&*stage.program, stage.program.module);
        let (mut found, taken) = (Vec::new(), LazyCell::new(|| address_taken(module)));
        let (recovers, jumps) = (exits.recovers(), exits.jumps());
        let fitting = |event| {
            let functions = program.functions.iter().enumerate();
            functions.filter(move |(_, function)| event_by_signature(module, function.id) == Some(event))
        };
        let is_taken = |id: GlobalId| taken.contains(id.index());
        for &(event, handler) in self.installed.iter().filter(|it| it.0.is_failure()) {
            match handler {
                Some(node) => found.extend(recovers(node).then(|| program.functions[node].id)),
                None if has_other_code
                    || fitting(event).any(|(node, it)| is_taken(it.id) && recovers(node)) =>
                {
                    found.extend(self.blind_installers.iter().filter(|it| it.0 == event).map(|it| it.1))
                }
                None => {}
            }
        }
        let of_cxx = fitting(Event::Termination).filter(|(_, it)| module.name(it.id).starts_with(b"_Z"));
        // The program's own installer has told what its handler is for.
        let is_installed = |node| self.installed.iter().any(|it| it.1 == Some(node));
        let offered = fitting(Event::FatalSignal).chain(of_cxx).filter(|&(node, it)| {
            has_other_code && it.view.is_some() && it.unknown_callers && !is_installed(node) && jumps(node)
        });
        // A function that is only exported is there to be called, as a library's own way to report an error is.
        let used = LazyCell::new(|| address_used(module));
        found.extend(offered.map(|it| it.1.id).filter(|id| used.contains(id.index())));
        found
    }

    /// Those that the library function `name`, which `does` this, may run.
    pub fn run_by(&self, name: &[u8], does: Activities) -> impl Iterator<Item = (Event, Option<usize>)> {
        self.installed.iter().copied().filter(move |handler| handler.0.happens_in(name, does))
    }
}
