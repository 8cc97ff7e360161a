//! What a symbol's name says about who may use it.

use std::sync::LazyLock;

use attrium_ir::Module;
use memchr::memmem;
use rustc_hash::FxHashSet;

/// What the C library defines and what compilers call unasked, other than reserved names.
static C_LIBRARY: LazyLock<FxHashSet<&[u8]>> = LazyLock::new(|| {
    let lines = include_str!("runtime-names.txt").lines().filter(|line| !line.starts_with('#'));
    // glibc links the first statically, and only the BSDs have the second.
    lines
        .flat_map(str::split_whitespace)
        .chain(["at_quick_exit", "timingsafe_bcmp"])
        .map(str::as_bytes)
        .collect()
});

/// What a loader, start-up code or a well-known library looks for in a program, and does without in silence
/// or with a default of its own.
const HOOKS: &str = "main wmain WinMain wWinMain DllMain _start _init _fini _initialize mainCRTStartup \
    wmainCRTStartup WinMainCRTStartup wWinMainCRTStartup efi_main SDL_main android_main \
    ANativeActivity_onCreate MAIN__ _matherr matherr malloc_conf je_malloc_conf _rjem_malloc_conf \
    malloc_message malloc_options ompt_start_tool yywrap yyerror xerbla_ cblas_xerbla LAPACKE_xerbla \
    allow_severity deny_severity";

/// The same, for families of names.
const HOOK_PREFIXES: &str = "llvm. LLVMFuzzer rust_eh_ rust_begin_unwind DW.ref. JNI_On Java_ MPI_";

/// How `operator new` and `delete` start, for Itanium's ABI and MSVC's.
const ALLOCATION_OPERATORS: &str = "_Znw _Zna _Zdl _Zda ??2@ ??3@ ??_U@ ??_V@";

fn starts_with_any(name: &[u8], prefixes: &str) -> bool {
    prefixes.split(' ').any(|prefix| name.starts_with(prefix.as_bytes()))
}

/// `\01` asks for a name exactly as it is; without it, some systems put `_` in front.
pub(super) fn plain(name: &[u8]) -> &[u8] {
    name.strip_prefix(b"\x01").unwrap_or(name)
}

/// Whether the C library defines a function or a variable of this name.
pub fn is_in_c_library(name: &[u8]) -> bool {
    C_LIBRARY.contains(name)
}

/// Whether it is a function of the C library or an allocation operator: one that a program may replace.
pub fn is_standard(name: &[u8]) -> bool {
    let is_reserved = matches!(name, [b'_', b'_' | b'A'..=b'Z', ..]) && !is_mangled(name);
    is_reserved || is_in_c_library(name) || starts_with_any(name, ALLOCATION_OPERATORS)
}

/// Whether code that is no input of the program calls or reads it, if the program defines it.
pub fn is_hook(name: &[u8]) -> bool {
    static EXACT: LazyLock<FxHashSet<&[u8]>> =
        LazyLock::new(|| HOOKS.split(' ').map(str::as_bytes).collect());
    match name {
        [b'_', b'Z', ..] => starts_with_any(name, ALLOCATION_OPERATORS),
        // Rust's allocator and panic hooks, which code that rustc adds at link time calls.
        [b'_', b'R', b'A'..=b'Z', ..] => memmem::find(name, b"7___rustc").is_some(),
        _ => is_standard(name) || EXACT.contains(name) || starts_with_any(name, HOOK_PREFIXES),
    }
}

/// Whether start-up code, a vendor's library or newlib is likely to have a weak default for it.
pub(super) fn is_firmware_hook(name: &[u8]) -> bool {
    let lower = name.to_ascii_lowercase();
    let mut parts = "handler irq isr vect callback hook systeminit".split(' ');
    !is_mangled(name)
        && (name.starts_with(b"_") || parts.any(|part| memmem::find(&lower, part.as_bytes()).is_some()))
}

/// Whether C++ or Rust mangled it.
pub(super) fn is_mangled(name: &[u8]) -> bool {
    matches!(name, [b'_', b'Z', ..] | [b'_', b'R', b'A'..=b'Z', ..] | [b'?', ..])
}

/// Whether Rust mangled it. Such a name holds a hash, so only the crates that depend on its own can spell it.
pub fn is_rust(name: &[u8]) -> bool {
    let has_hash = |at: usize| name.get(at + 19) == Some(&b'E');
    match name {
        [b'_', b'Z', b'N', ..] => memmem::find_iter(name, b"17h").any(has_hash),
        _ => matches!(name, [b'_', b'R', b'A'..=b'Z', ..]),
    }
}

/// Whether it is in `std`, or in a namespace that C++ reserves, such as `__gnu_cxx`.
pub fn is_in_cxx_library(name: &[u8]) -> bool {
    // These letters mark a guard variable, a local static, a nested name and a method's qualifiers.
    let Some(rest) = name.strip_prefix(b"_Z") else { return false };
    let path = &rest[rest.iter().take_while(|byte| b"GVZNKRO".contains(byte)).count()..];
    path.starts_with(b"S")
        || path[path.iter().take_while(|byte| byte.is_ascii_digit()).count()..].starts_with(b"__")
}

/// Whether the module is for a processor with no operating system.
pub(super) fn is_firmware(module: &Module) -> bool {
    let triple = module.pools.bytes(module.triple);
    let system = triple.split(|&byte| byte == b'-').nth(2);
    !triple.is_empty()
        && !starts_with_any(triple, "spir nvptx amdgcn r600 dxil")
        && matches!(system, None | Some(b"none" | b"unknown" | b"elf" | b"eabi" | b"eabihf"))
}

/// Whether the module is a program, and no library.
pub fn has_entry_point(module: &Module) -> bool {
    entry_points(module)
        .iter()
        .filter_map(|name| module.find_global(name))
        .any(|id| !module[id].is_declaration())
}

/// The symbols that the start-up code or the linker asks for.
pub(super) fn entry_points(module: &Module) -> &'static [&'static str] {
    if is_firmware(module) {
        &["main", "_start", "Reset_Handler"]
    } else {
        &["main", "wmain", "WinMain", "wWinMain"]
    }
}
