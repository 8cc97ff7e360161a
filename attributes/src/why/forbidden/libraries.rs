//! The calls that a library function makes and that the IR does not show: of other library functions, which a rule may
//! name or the program may replace, and of the handlers that the program has installed.

use attrium_ir::{ConstantKind, Module, Value};
use attrium_program::models::{Activities, Library};

use super::exits::aborts;
use crate::control::nounwind::throws;
use crate::framework::{LiveCall, Scope, Stage};

const C_ALLOCATORS: [&str; 3] = ["malloc", "calloc", "realloc"];
const NEW: [&str; 4] = ["_Znwm", "_Znwj", "_ZnwmSt11align_val_t", "_ZnwjSt11align_val_t"];
const DELETE: [&str; 4] = ["_ZdlPv", "_ZdlPvm", "_ZdlPvj", "_ZdlPvSt11align_val_t"];
const UNDER_STREAMS: [&str; 5] = ["open", "read", "write", "lseek", "close"];

fn is_stream(does: Activities) -> bool {
    does.contains(Activities::IO | Activities::ALLOCATE)
}

/// Whether a call of a C++ stream may be one of a string stream, since it is given none of the standard ones.
pub(super) fn may_stay_in_memory(scope: Scope<'_>, call: LiveCall<'_>, library: &Library) -> bool {
    let module = scope.stage.program.module;
    let is_of_stream = |callee| {
        let name = String::from_utf8_lossy(module.name(callee));
        let is_general =
            ["_ZNSo", "_ZNSi", "_ZNSd", "_ZStls", "_ZStrs"].iter().any(|start| name.starts_with(start))
                || ["basic_ostream", "basic_istream", "basic_ios"].iter().any(|part| name.contains(part));
        is_general && library.activities(callee).is_some_and(is_stream)
    };
    let is_standard = |id| {
        ["cout", "cerr", "clog", "cin"]
            .iter()
            .any(|name| module.display_name(id).trim_end_matches('E').ends_with(name))
    };
    call.site.callee.is_some_and(is_of_stream)
        && !scope
            .view
            .call(call.site)
            .args
            .iter()
            .filter_map(|argument| argument.as_global())
            .any(is_standard)
}

/// What a call does if it is `syscall(SYS_futex, ...)`, which waits or wakes and is no I/O.
pub(super) fn futex(scope: Scope<'_>, call: LiveCall<'_>) -> Option<Activities> {
    const NUMBERS: [(&str, u64); 6] =
        [("x86_64", 202), ("aarch64", 98), ("riscv64", 98), ("arm", 240), ("i686", 240), ("i386", 240)];
    const WAKE: u64 = 1;
    const OPERATION_BITS: u64 = 0x7f;
    let module = scope.stage.program.module;
    call.site
        .callee
        .filter(|&callee| module.name(callee) == b"syscall" && module[callee].is_declaration())?;
    let triple = Some(String::from_utf8_lossy(module.pools.bytes(module.triple)))
        .filter(|triple| triple.contains("-linux"))?;
    let argument =
        |position: usize| module.pools.as_unsigned(*scope.view.call(call.site).args.get(position)?);
    NUMBERS.iter().find(|&&(start, number)| triple.starts_with(start) && argument(0) == Some(number))?;
    let wakes = argument(2).is_some_and(|operation| operation & OPERATION_BITS == WAKE);
    Some(if wakes { Activities::empty() } else { Activities::LOCK })
}

/// The symbols that the library function `name`, which `does` this, may call.
pub(super) fn inner_calls(name: &[u8], does: Activities) -> impl Iterator<Item = &'static str> {
    let is_cxx = name.starts_with(b"_Z");
    let allocates = does.contains(Activities::ALLOCATE) && name != b"malloc";
    let frees = does.contains(Activities::FREE) && name != b"free";
    let is_basic = name.starts_with(b"_Zn") || name == b"calloc" || name == b"realloc";
    let lists: [(bool, &[&str]); 9] = [
        (allocates, if is_basic { &C_ALLOCATORS[..1] } else { &C_ALLOCATORS }),
        (allocates && is_cxx, &NEW),
        (name.starts_with(b"_Zna"), &["_Znam", "_Znaj"]),
        (frees, &["free"]),
        (frees && is_cxx, &DELETE),
        (name.starts_with(b"_Zda"), &["_ZdaPv"]),
        (is_stream(does), &UNDER_STREAMS),
        (name.starts_with(b"__cxa_guard_"), &["pthread_mutex_lock"]),
        (aborts(name) && !name.starts_with(b"llvm."), &["abort"]),
    ];
    let called = lists.into_iter().filter(|list| list.0).flat_map(|list| list.1.iter().copied());
    called.filter(move |called| called.as_bytes() != name)
}

/// What the source may have called where optimised code calls `name`. `reads_text` tells whether the call is given a
/// constant string.
pub fn replaced_by(name: &[u8], reads_text: bool) -> &'static [&'static str] {
    let name = name
        .strip_prefix(b"llvm.")
        .map_or(name, |rest| rest.split(|&byte| byte == b'.').next().unwrap_or(rest));
    match name {
        b"puts" => &["printf"],
        b"putchar" => &["printf", "puts"],
        b"putc" => &["putchar", "printf"],
        b"getc" => &["getchar"],
        b"fputs" => &["fprintf"],
        b"fputc" => &["fprintf", "fputs", "fwrite"],
        b"fwrite" if reads_text => &["fprintf", "fputs"],
        b"vfprintf" => &["vprintf"],
        b"strcpy" => &["sprintf", "stpcpy"],
        b"stpcpy" => &["sprintf"],
        b"strlen" => &["strcat", "strncat", "strchr", "sprintf"],
        b"memcpy" if reads_text => {
            &["strcpy", "strncpy", "stpcpy", "strlcpy", "sprintf", "snprintf", "memmove", "mempcpy"]
        }
        b"memcpy" => &["memmove", "mempcpy", "bcopy"],
        b"memmove" => &["bcopy"],
        b"memset" => &["bzero"],
        b"bcmp" | b"memcmp" if reads_text => &["memcmp", "strcmp", "strncmp"],
        b"bcmp" => &["memcmp"],
        b"memchr" if reads_text => &["strchr"],
        b"strchr" => &["strstr", "strpbrk", "index"],
        b"calloc" => &["malloc", "memset"],
        b"strdup" => &["strndup"],
        b"strtol" | b"strtoll" | b"__isoc23_strtol" | b"__isoc23_strtoll" => &["atoi", "atol", "atoll"],
        b"strtod" => &["atof"],
        b"exp2" | b"exp2f" | b"exp10" | b"exp10f" | b"ldexp" | b"ldexpf" | b"powi" => &["pow", "powf"],
        _ => &[],
    }
}

/// When the library runs a handler.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Event {
    Exit,
    OutOfMemory,
    EndOfCatch,
    StreamAccess,
    /// The process is ending with an error.
    Failure,
}

/// The functions that install a handler, each with the position of that argument if it is not inside a struct.
const INSTALLERS: [(&str, Option<usize>, Event); 14] = [
    ("atexit", Some(0), Event::Exit),
    ("at_quick_exit", Some(0), Event::Exit),
    ("on_exit", Some(0), Event::Exit),
    ("__cxa_atexit", Some(0), Event::Exit),
    ("__cxa_thread_atexit", Some(0), Event::Exit),
    ("_ZSt15set_new_handlerPFvvE", Some(0), Event::OutOfMemory),
    ("__cxa_throw", Some(2), Event::EndOfCatch),
    ("__cxa_init_primary_exception", Some(2), Event::EndOfCatch),
    ("fopencookie", None, Event::StreamAccess),
    ("funopen", None, Event::StreamAccess),
    ("_ZSt13set_terminatePFvvE", Some(0), Event::Failure),
    ("signal", Some(1), Event::Failure),
    ("__sysv_signal", Some(1), Event::Failure),
    ("sigaction", None, Event::Failure),
];

impl Event {
    fn happens_in(self, name: &[u8], does: Activities) -> bool {
        match self {
            Self::Exit => name == b"exit" || name == b"quick_exit",
            Self::OutOfMemory => name.starts_with(b"_Z") && does.contains(Activities::ALLOCATE),
            Self::EndOfCatch => name == b"__cxa_end_catch",
            Self::StreamAccess => is_stream(does),
            Self::Failure => aborts(name) || throws(name),
        }
    }
}

/// The handlers that the program may install: each a node, or `None` if it is not known which function it is.
pub(super) struct Handlers(Vec<(Event, Option<usize>)>);

fn elements(module: &Module, constant: Value) -> &[Value] {
    match module.pools.constant_kind(constant) {
        Some(ConstantKind::Aggregate(elements)) => elements,
        _ => &[],
    }
}

impl Handlers {
    pub fn find(stage: &Stage<'_>) -> Self {
        let (program, module) = (stage.program, stage.program.module);
        let node = |value: Value| program.number(module.direct_callee(value)?);
        let installer = |id| INSTALLERS.iter().find(|installer| installer.0.as_bytes() == module.name(id));
        let mut found = Vec::new();

        let finalisers =
            module.find_global("llvm.global_dtors").into_iter().flat_map(|list| module[list].operands());
        let finalisers = finalisers.flat_map(|list| elements(module, list));
        found.extend(
            finalisers.filter_map(|&entry| Some((Event::Exit, node(*elements(module, entry).get(1)?)))),
        );
        let installers: Vec<_> =
            program.functions.iter().filter_map(|f| Some((f.id, installer(f.id)?))).collect();
        for &(id, &(_, _, event)) in &installers {
            let is_behind_pointer =
                program.number(id).is_some_and(|node| stage.graph.has_callers.contains(node));
            found.extend(is_behind_pointer.then_some((event, None)));
        }
        let running =
            (0..program.functions.len()).filter(|&node| stage.called[node] && !installers.is_empty());
        for scope in running.filter_map(|node| stage.scope(node)) {
            for call in scope.calls() {
                let Some((_, (_, position, event))) =
                    installers.iter().find(|entry| Some(entry.0) == call.site.callee)
                else {
                    continue;
                };
                match position.and_then(|position| scope.view.call(call.site).args.get(position).copied()) {
                    // Null, or a constant such as `SIG_IGN`.
                    Some(handler) if handler.as_const().is_some() => {}
                    handler => found.push((*event, handler.and_then(node))),
                }
            }
        }
        found.sort_by_key(|&(event, node)| (event as u8, node));
        found.dedup();
        Self(found)
    }

    /// Those that the library function `name`, which `does` this, may run.
    pub fn run_by(&self, name: &[u8], does: Activities) -> impl Iterator<Item = (Event, Option<usize>)> {
        self.0.iter().copied().filter(move |handler| handler.0.happens_in(name, does))
    }
}
