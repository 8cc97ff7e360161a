//! What kinds of function pointer code outside the module can hand to the program.
//!
//! Outside code supplies one through the result or the arguments of a function that the program imports, through a
//! variable, or by calling a function that the program exports. The standard libraries do so only in known places.

use std::sync::atomic::Ordering;

use attrium_frontend::link::{self, names};
use attrium_ir::attributes::ModRef;
use attrium_ir::{
    AttrKind, Call, ConstantKind, EntityRef, GlobalId, GlobalKind, InstId, Linkage, Module, Op, TypeId,
};
use attrium_program::address_taken::is_visible;
use attrium_program::{View, function_attributes};
use rayon::prelude::*;

use crate::program::Program;
use crate::solver::Solver;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(super) struct Supplies: u8 {
        /// Plain pointers to functions, or to code that it has made.
        const FUNCTIONS = 1;
        /// C++ objects of any class.
        const OBJECTS = 2;
        /// C++ objects of the standard library's classes.
        const STANDARD_OBJECTS = 4;
        /// Objects that a `std::shared_ptr` of the standard library's own owns.
        const SHARED_OBJECTS = 8;
        /// Rust's trait objects.
        const TRAIT_OBJECTS = 16;
        /// Functions that it has looked up by name.
        const LOOKUPS = 32;
    }
}

/// The standard functions that hand out code, or make memory executable.
const SUPPLIERS: &str = "mmap mmap64 mremap mprotect pkey_mprotect shmat personality syscall getauxval dl_iterate_phdr \
    dladdr dladdr1 dlinfo backtrace signal bsd_signal sysv_signal __sysv_signal sigset sigaction __sigaction getcontext \
    swapcontext _ZSt13set_terminatePFvvE _ZSt13get_terminatev _ZSt15set_new_handlerPFvvE _ZSt15get_new_handlerv";

/// The standard variables that hold no function pointer that a program would call.
const PLAIN_VARIABLES: &str = "stdin stdout stderr __stdinp __stdoutp __stderrp environ __environ optarg optind opterr optopt \
    tzname timezone daylight program_invocation_name program_invocation_short_name __progname in6addr_any in6addr_loopback \
    __dso_handle __libc_single_threaded __stack_chk_guard __cpu_model __cpu_features2 signgam";

/// How the functions of the C++ runtime start that make no object with a vtable.
const PLAIN_RUNTIME: &str = "_Zn _Zd __cxa_guard __cxa_atexit __cxa_thread_atexit __cxa_pure __cxa_deleted _ZSt9terminate \
    _ZSt16__throw _ZSt17__throw _ZSt19__throw _ZSt20__throw _ZSt24__throw _ZSt25__throw _ZSt28__throw __cxa_throw \
    __cxa_rethrow __cxa_end_catch __cxa_allocate __cxa_free __cxa_call_terminate _ZSt18_Rb_tree _ZSt28_Rb_tree _ZSt29_Rb_tree \
    _ZNSt8__detail _ZNKSt8__detail _ZSt11_Hash _ZNSt7__cxx1112basic_string _ZNKSt7__cxx1112basic_string _ZNSa _ZNSt8ios_base4Init";

fn is_listed(name: &[u8], list: &str) -> bool {
    list.split(' ').any(|word| word.as_bytes() == name)
}

/// Whether a function of the C library finds other functions by their names.
pub(super) fn is_lookup(name: &[u8]) -> bool {
    is_listed(name, "dlsym dlvsym dlfunc GetProcAddress")
}

/// What a function without a body may supply, whatever it is passed.
fn of_import(program: &Program<'_>, id: GlobalId) -> Supplies {
    let (module, name) = (program.module, program.module.name(id));
    let has = |part: &[u8]| name.windows(part.len()).any(|window| window == part);
    if let Some(intrinsic) = name.strip_prefix(b"llvm.") {
        let starts = ["returnaddress", "init.trampoline", "coro.", "objc.", "read_register", "clear_cache"];
        return if starts.iter().any(|start| intrinsic.starts_with(start.as_bytes())) {
            Supplies::FUNCTIONS
        } else {
            Supplies::empty()
        };
    }
    let is_standard = program.library.is_standard(id);
    match name {
        b"dlopen" | b"dlmopen" => Supplies::all() - Supplies::LOOKUPS,
        _ if is_lookup(name) => Supplies::all() - Supplies::TRAIT_OBJECTS,
        _ if is_listed(name, SUPPLIERS) => Supplies::FUNCTIONS,
        _ if PLAIN_RUNTIME.split(' ').any(|start| name.starts_with(start.as_bytes())) => Supplies::empty(),
        _ if name.starts_with(b"__cxa_")
            || name == b"__dynamic_cast"
            || names::is_in_cxx_library(name) && !names::is_rust(name) =>
        {
            let shares = has(b"filesystem") || has(b"shared_ptr") || has(b"tzdb");
            Supplies::STANDARD_OBJECTS | if shares { Supplies::SHARED_OBJECTS } else { Supplies::empty() }
        }
        _ if link::is_absent(module, id) => Supplies::empty(),
        _ if is_standard || has(b"_personality_") => Supplies::empty(),
        _ => {
            let Some(signature) = module.signature(id) else { return Supplies::empty() };
            let has_words = |&ty: &TypeId| program.word_count(ty) > 0;
            let modelled = module.pools.function_attrs(program.library.attributes(id));
            let writes = (function_attributes(module, id).memory() & modelled.memory())
                .anywhere()
                .contains(ModRef::WRITE);
            match has_words(&signature.ret)
                || writes && (signature.variadic || signature.params.iter().any(has_words))
            {
                true if names::is_standard(name) => Supplies::FUNCTIONS,
                true => Supplies::all() - Supplies::LOOKUPS,
                false => Supplies::empty(),
            }
        }
    }
}

/// Whether this call of one of the [`SUPPLIERS`] is sure to supply nothing.
fn is_harmless(module: &Module, view: &View<'_>, inst: InstId, call: &Call<'_>, name: &[u8]) -> bool {
    const PROT_EXEC: u64 = 4;
    let is_only_compared =
        || view.users(inst.into()).iter().all(|user| matches!(view.body[user.0].op, Op::ICmp(_)));
    match (name, call.args) {
        (b"mmap" | b"mmap64" | b"mprotect", &[_, _, protection, ..]) => {
            module.pools.as_unsigned(protection).is_some_and(|bits| bits & PROT_EXEC == 0)
        }
        (b"sigaction" | b"__sigaction", &[_, _, old]) => {
            module.pools.constant_kind(old) == Some(ConstantKind::Zero)
        }
        (b"signal" | b"bsd_signal" | b"sysv_signal" | b"__sysv_signal" | b"sigset", _) => is_only_compared(),
        _ => name.starts_with(b"_ZSt1") && name.ends_with(b"PFvvE") && is_only_compared(),
    }
}

/// What outside code may supply through a global, other than by being called.
fn of_global(solver: &Solver<'_>, id: GlobalId, is_imported: impl Fn(GlobalId) -> Supplies) -> Supplies {
    let (program, module) = (solver.program, solver.program.module);
    let (global, name) = (&module[id], module.name(id));
    let anything = Supplies::all() - Supplies::LOOKUPS;
    let is_cxx_runtime = || {
        // The name of a vtable or of a table of vtables is that of its class, after a prefix.
        let class =
            name.strip_prefix(b"_ZTV").or(name.strip_prefix(b"_ZTT")).map(|class| [b"_Z", class].concat());
        names::is_in_cxx_library(class.as_deref().unwrap_or(name)) && !names::is_rust(name)
    };
    let is_main = || {
        name == b"main"
            && module
                .signature(id)
                .is_some_and(|it| it.params.first().is_none_or(|&count| count == TypeId::I32))
    };
    let is_elsewhere = global.is_declaration() || global.linkage == Linkage::AvailableExternally;
    match &global.kind {
        GlobalKind::Function(_) if is_elsewhere => {
            if solver.has_escaped(id.index()) {
                is_imported(id)
            } else {
                Supplies::empty()
            }
        }
        GlobalKind::Function(function) if function.prefix.is_some() || function.prologue.is_some() => {
            Supplies::FUNCTIONS
        }
        GlobalKind::Function(_) if program.function_has(id, AttrKind::Naked) => Supplies::FUNCTIONS,
        GlobalKind::IFunc(_) => Supplies::FUNCTIONS,
        _ if !is_visible(module, id) || name.starts_with(b"llvm.") => Supplies::empty(),
        GlobalKind::Function(_) if module.is_interposable(id) && !names::is_hook(name) => anything,
        // What the runtime calls, such as `main` or a replaced allocator, gets only data from it.
        GlobalKind::Function(_) if is_main() || names::is_standard(name) || name.starts_with(b"rust_eh_") => {
            Supplies::empty()
        }
        GlobalKind::Function(_) if name.starts_with(b"_R") && names::is_hook(name) => Supplies::empty(),
        GlobalKind::Function(_) => {
            let passes_words = module.signature(id).is_some_and(|signature| {
                signature.variadic
                    || signature.params.iter().chain([&signature.ret]).any(|&ty| program.word_count(ty) > 0)
            });
            if passes_words { anything } else { Supplies::empty() }
        }
        GlobalKind::Variable(_)
            if name.starts_with(b"_ZTI")
                || name.starts_with(b"_ZTS")
                || name.starts_with(b"_ZTVN10__cxxabi") =>
        {
            Supplies::empty()
        }
        GlobalKind::Variable(_) if is_elsewhere && is_listed(name, PLAIN_VARIABLES) => Supplies::empty(),
        GlobalKind::Variable(_) if name.starts_with(b"_ZTV") && !is_elsewhere => Supplies::empty(),
        GlobalKind::Variable(_) if is_cxx_runtime() => Supplies::STANDARD_OBJECTS,
        GlobalKind::Variable(variable)
            if variable.constant && !is_elsewhere && !module.is_interposable(id) =>
        {
            Supplies::FUNCTIONS
        }
        GlobalKind::Variable(_) if names::is_standard(name) => Supplies::FUNCTIONS,
        GlobalKind::Variable(_) | GlobalKind::Alias(_) => anything,
    }
}

/// Whether assembly may come by an address other than through its operands.
fn may_find_code(text: &[u8]) -> bool {
    text.split(|byte| b"\n;".contains(byte)).any(|line| {
        let mut words = line
            .split(|byte| !byte.is_ascii_alphanumeric() && !b"_$.".contains(byte))
            .filter(|word| !word.is_empty());
        let is_operand = |word: &[u8]| word.iter().all(|byte| byte.is_ascii_digit() || *byte == b'$');
        let leaves = |word| {
            is_listed(
                word,
                "syscall sysenter int svc swi ecall call callq bl blr blx jal jalr auipc adr pop popq",
            )
        };
        match words.next() {
            Some(directive @ [b'.', ..]) => is_listed(directive, ".byte .word .long .quad .inst .incbin"),
            first => first.is_some_and(leaves) || !words.all(is_operand),
        }
    })
}

/// Whether a module may come by code in a way that its outlines would not show.
pub fn finds_code(program: &Program<'_>) -> bool {
    let module = program.module;
    let has_code = |(id, global): (GlobalId, &attrium_ir::Global)| match &global.kind {
        GlobalKind::Function(_) if module.name(id).starts_with(b"llvm.") => {
            !of_import(program, id).is_empty()
        }
        GlobalKind::Function(it) => {
            it.prefix.is_some() || it.prologue.is_some() || program.function_has(id, AttrKind::Naked)
        }
        _ => false,
    };
    program.has_fixed_address.load(Ordering::Relaxed) || module.globals.iter().any(has_code)
}

pub(super) fn supplies(solver: &Solver<'_>) -> Supplies {
    let (program, module) = (solver.program, solver.program.module);
    let is_import =
        |id: GlobalId| module[id].is_declaration() || module[id].linkage == Linkage::AvailableExternally;
    let of_id = |id| {
        if module[id].function().is_some() && is_import(id) {
            of_import(program, id)
        } else {
            Supplies::empty()
        }
    };
    let imports: Vec<Supplies> = module.globals.keys().map(of_id).collect();
    let mut all: Supplies =
        module.globals.keys().map(|id| of_global(solver, id, |id| imports[id.index()])).collect();
    let library_finds_code =
        !module.metadata.named_nodes(&module.pools, attrium_program::outline::FINDS_CODE).is_empty();
    if !program.hosted
        || library_finds_code
        || may_find_code(&module.asm)
        || program.has_fixed_address.load(Ordering::Relaxed)
    {
        all |= Supplies::FUNCTIONS;
    }
    // An import that is called through a pointer which the analysis has followed.
    for query in solver
        .notes
        .iter()
        .flat_map(|notes| &notes.queries)
        .map(|query| solver.node(query.callee).functions)
        .collect::<rustc_hash::FxHashSet<_>>()
    {
        all |= solver.sets.members(query).iter().map(|id| imports[id.index()]).collect();
    }
    let of_body = |&function: &GlobalId| -> Supplies {
        let Some(view) = program.view(function) else { return Supplies::empty() };
        let of_site = |site: &attrium_program::Site<'_>| match (
            site.callee,
            site.callee.is_none().then(|| module.pools.constant_kind(view.call(site).callee)).flatten(),
        ) {
            (Some(callee), _)
                if imports[callee.index()] == Supplies::FUNCTIONS
                    && is_harmless(module, view, site.inst, &view.call(site), module.name(callee)) =>
            {
                Supplies::empty()
            }
            (Some(callee), _) => imports[callee.index()],
            (_, Some(ConstantKind::InlineAsm(asm))) if may_find_code(module.pools.bytes(asm.text)) => {
                Supplies::FUNCTIONS
            }
            _ => Supplies::empty(),
        };
        view.sites.iter().map(of_site).collect()
    };
    all | solver
        .live_functions()
        .par_iter()
        .map(attrium_engine::meter::each(of_body))
        .reduce(Supplies::empty, Supplies::union)
}
