//! The calls that a library function makes of others, which a rule may name or the program may replace, and what one
//! does at a call whose arguments tell more than its model.

use attrium_ir::{ConstantKind, Module, Value};
use attrium_program::models::{Activities, Library};

use crate::control::nounwind::throws;
use crate::framework::{LiveCall, Scope};

const ABORTS: [&[u8]; 19] = [
    b"__assert",
    b"__assert_perror_fail",
    b"__chk_fail",
    b"__stack_chk_fail_local",
    b"_ZNSt3__122__libcpp_verbose_abortEPKcz",
    b"_ZNSt6__ndk122__libcpp_verbose_abortEPKcz",
    b"abort",
    b"llvm.trap",
    b"llvm.ubsantrap",
    b"__assert_fail",
    b"__assert_rtn",
    b"__assert_func",
    b"_wassert",
    b"__stack_chk_fail",
    b"__cxa_pure_virtual",
    b"__cxa_deleted_virtual",
    b"__cxa_call_terminate",
    b"_ZSt9terminatev",
    b"_ZSt21__glibcxx_assert_failPKciS0_S0_",
];

/// Whether the library function of this name ends the process with an error.
pub fn aborts(name: &[u8]) -> bool {
    ABORTS.contains(&name)
}

const C_ALLOCATORS: [&str; 3] = ["malloc", "calloc", "realloc"];
const NEW: [&str; 4] = ["_Znwm", "_Znwj", "_ZnwmSt11align_val_t", "_ZnwjSt11align_val_t"];
const DELETE: [&str; 4] = ["_ZdlPv", "_ZdlPvm", "_ZdlPvj", "_ZdlPvSt11align_val_t"];
/// With an underscore, these are what firmware defines for newlib.
const UNDER_STREAMS: [&str; 10] =
    ["open", "read", "write", "lseek", "close", "_open", "_read", "_write", "_lseek", "_close"];
const UNDER_CXX_STREAMS: [&str; 8] =
    ["fopen", "fclose", "fread", "fwrite", "fflush", "getc", "putc", "writev"];

/// Functions of the C library, and those that they call or that a header has put them in the place of.
const BEHIND_C: [(&str, &str); 23] = [
    ("system popen wordexp", "fork posix_spawn execve waitpid"),
    ("daemon forkpty", "fork setsid _exit"),
    ("execl execle execlp execv execvp execvpe fexecve posix_spawn posix_spawnp", "execve"),
    ("err errx verr verrx error error_at_line", "exit"),
    ("sleep usleep thrd_sleep", "nanosleep"),
    ("mtx_lock", "pthread_mutex_lock"),
    ("cnd_wait", "pthread_cond_wait"),
    ("thrd_create", "pthread_create"),
    ("thrd_join", "pthread_join"),
    ("syslog vsyslog __syslog_chk __vsyslog_chk getaddrinfo gethostbyname", "socket connect send"),
    ("getline __getdelim __getline", "getline getdelim"),
    ("__overflow __swbuf_r", "putc putc_unlocked fputc_unlocked putchar_unlocked"),
    ("__uflow __srget_r", "getc getc_unlocked fgetc_unlocked getchar_unlocked"),
    ("dcgettext dcngettext", "gettext dgettext ngettext dngettext"),
    ("__xstat __xstat64", "stat"),
    ("__fxstat __fxstat64", "fstat"),
    ("__lxstat __lxstat64", "lstat"),
    ("__posix_getopt", "getopt"),
    ("__register_atfork", "pthread_atfork"),
    ("read", "_read"),
    ("write", "_write"),
    ("kill raise", "_kill"),
    ("malloc calloc realloc sbrk", "_sbrk"),
];

/// Parts of the mangled names of the C++ library's functions, and what those call.
const BEHIND_CXX: [(&str, &str); 9] = [
    ("basic_string _ZNSs _ZNKSs", "memcpy memmove memset memchr memcmp strlen"),
    (
        "4stoi 4stol 5stoll 5stoul 6stoull 4stof 4stod 5stold",
        "strtol strtoll strtoul strtoull strtof strtod strtold",
    ),
    ("condition_variable4wait condition_variable15__do_timed", "pthread_cond_wait pthread_cond_timedwait"),
    ("condition_variable10notify", "pthread_cond_signal pthread_cond_broadcast"),
    ("6thread4join", "pthread_join"),
    ("6threadD", "_ZSt9terminatev"),
    ("sleep_for", "nanosleep"),
    ("_clock3now", "clock_gettime"),
    ("10filesystem", "stat lstat opendir readdir mkdir remove unlink rename link symlink chmod chdir getcwd"),
];

/// Whether one of the `words` is part of `name`.
pub(super) fn mentions(name: &[u8], words: &str) -> bool {
    words.split(' ').any(|word| name.windows(word.len()).any(|part| part == word.as_bytes()))
}

/// Whether `name` is one of the `words`.
pub(super) fn is_among(name: &[u8], words: &str) -> bool {
    words.split(' ').any(|word| word.as_bytes() == name)
}

/// The bytes of a constant string.
pub(super) fn constant_text(module: &Module, pointer: Value) -> Option<&[u8]> {
    let variable = module[pointer.as_global()?].variable().filter(|variable| variable.constant)?;
    match module.pools.constant_kind(variable.initializer?)? {
        ConstantKind::Data(bytes) => Some(bytes),
        _ => None,
    }
}

/// Whether an argument of a call is a constant string.
pub(super) fn is_given_text(scope: Scope<'_>, call: LiveCall<'_>) -> bool {
    let is_text = |&argument: &Value| constant_text(scope.stage.program.module, argument).is_some();
    scope.marks_at(call).has("text") || scope.view.call(call.site).args.iter().any(is_text)
}

/// Whether a call of `sprintf`, `sscanf` or their like has a format for which it may load a part of the locale: a wide
/// character or string, or `%m`, the text of `errno`.
pub(super) fn loads_locale(scope: Scope<'_>, call: LiveCall<'_>) -> bool {
    let module = scope.stage.program.module;
    let name = call
        .site
        .callee
        .filter(|&callee| module[callee].is_declaration())
        .map_or(&[][..], |id| module.name(id));
    let prints = mentions(name, "printf");
    let has_such_conversion = |format: &[u8]| {
        let mut rest = format.iter().copied();
        while rest.any(|byte| byte == b'%') {
            match rest.find(|byte| !b"0123456789$#-+ '.*".contains(byte)) {
                Some(b'S' | b'C') => return true,
                Some(b'm') if prints => return true,
                Some(b'l') if matches!(rest.next(), Some(b's' | b'c' | b'[')) => return true,
                _ => {}
            }
        }
        false
    };
    let texts =
        || scope.view.call(call.site).args.iter().filter_map(|&argument| constant_text(module, argument));
    let is_formatted = !name.starts_with(b"_Z") && (prints || mentions(name, "scanf"));
    is_formatted && (scope.marks_at(call).has("locale") || texts().any(has_such_conversion))
}

/// Whether a library function is one of those that `_FORTIFY_SOURCE` puts in, which report an overflow and abort.
pub(super) fn is_fortified(name: &[u8]) -> bool {
    name.starts_with(b"__")
        && (name.ends_with(b"_chk") || name.starts_with(b"__open") && name.ends_with(b"_2"))
}

pub(super) fn is_stream(does: Activities) -> bool {
    does.contains(Activities::IO | Activities::ALLOCATE)
}

/// Whether a call of a C++ stream may be one of a string stream, since it is given none of the standard ones.
pub(super) fn may_stay_in_memory(scope: Scope<'_>, call: LiveCall<'_>, library: &Library) -> bool {
    let module = scope.stage.program.module;
    let is_of_stream = |callee| {
        let name = module.name(callee);
        let is_general = || {
            ["_ZNSo", "_ZNSi", "_ZNSd", "_ZStls", "_ZStrs"]
                .iter()
                .any(|start| name.starts_with(start.as_bytes()))
                || mentions(name, "basic_ostream basic_istream basic_ios basic_streambuf")
        };
        library.activities(callee).is_some_and(is_stream) && is_general()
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
    let is_operator = name.starts_with(b"_Zn") || name.starts_with(b"_Zd");
    let locks = does.contains(Activities::LOCK) && is_cxx && !is_operator && !throws(name);
    let lists: [(bool, &[&str]); 12] = [
        (allocates && is_cxx && !mentions(name, "nothrow_t"), &["__cxa_allocate_exception", "__cxa_throw"]),
        (is_stream(does) && is_cxx, &UNDER_CXX_STREAMS),
        (allocates, if is_basic { &C_ALLOCATORS[..1] } else { &C_ALLOCATORS }),
        (allocates && is_cxx, &NEW),
        (name.starts_with(b"_Zna"), &["_Znam", "_Znaj"]),
        // GCC calls this before it, if the length is bad.
        (name.starts_with(b"_Zna") && !mentions(name, "nothrow_t"), &["__cxa_throw_bad_array_new_length"]),
        (frees, &["free"]),
        (frees && is_cxx, &DELETE),
        (name.starts_with(b"_Zda"), &["_ZdaPv"]),
        (is_stream(does), &UNDER_STREAMS),
        (locks || name.starts_with(b"__cxa_guard_"), &["pthread_mutex_lock"]),
        (aborts(name) && !name.starts_with(b"llvm."), &["abort"]),
    ];
    let called = lists.into_iter().filter(|list| list.0).flat_map(|list| list.1.iter().copied());
    let of_c = BEHIND_C.iter().filter(|entry| is_among(name, entry.0));
    let of_cxx = BEHIND_CXX.iter().filter(move |entry| is_cxx && mentions(name, entry.0));
    called
        .chain(of_c.chain(of_cxx).flat_map(|entry| entry.1.split(' ')))
        .filter(move |called| called.as_bytes() != name)
}
