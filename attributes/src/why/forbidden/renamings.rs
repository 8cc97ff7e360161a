//! The calls of library functions that an optimiser turns into calls of others, as `printf` into `puts`.
//!
//! In optimised code that may have happened, and in any code that is not kept from the optimiser it still may.

use std::sync::LazyLock;

use attrium_ir::Module;
use attrium_program::source::demangle::before_redirection;
use rustc_hash::FxHashMap;

use super::libraries::{constant_text, mentions};
use super::lowering::MATHS;
use crate::framework::{LiveCall, Scope};

/// What is called afterwards, what may have been called before, and whether the new call is given a constant string.
const RENAMINGS: [(&str, &str, bool); 24] = [
    ("puts", "printf", false),
    ("putchar", "printf puts", false),
    ("putc", "putchar printf", false),
    ("getc", "getchar", false),
    ("fputs", "fprintf", false),
    ("fputc", "fprintf fputs fwrite", false),
    ("fwrite", "fprintf fputs", true),
    ("vfprintf", "vprintf", false),
    ("strcpy", "sprintf stpcpy", false),
    ("stpcpy", "sprintf", false),
    ("strlen", "strcat strncat strchr sprintf", false),
    ("memcpy", "strcpy strncpy stpcpy strlcpy sprintf snprintf", true),
    ("memcpy", "memmove mempcpy bcopy", false),
    ("memmove", "bcopy", false),
    ("memset", "bzero", false),
    ("bcmp", "memcmp", false),
    ("bcmp memcmp", "memcmp strcmp strncmp", true),
    ("memchr", "strchr", true),
    ("strchr", "strstr strpbrk index", false),
    ("calloc", "malloc memset", false),
    ("strdup", "strndup", false),
    ("strtol strtoll __isoc23_strtol __isoc23_strtoll", "atoi atol atoll", false),
    ("strtod", "atof", false),
    ("exp2 exp2f exp10 exp10f ldexp ldexpf powi", "pow powf", false),
];

/// More of them. They are too rare to cast doubt on each call of `memset` or `strlen` in optimised code.
const RARE_RENAMINGS: [(&str, &str); 14] = [
    ("puts putchar", "vprintf"),
    ("fputs fputc fwrite", "vfprintf"),
    ("strcpy", "snprintf vsprintf strcat strncat"),
    ("stpcpy", "strcpy strcat"),
    ("memcpy", "strcat strncat strlcat stpncpy memccpy"),
    ("memmove", "memcpy"),
    ("memset", "memcpy memmove strncpy stpncpy"),
    ("strlen", "strcpy stpcpy strcspn strrchr strstr strnlen strlcpy"),
    ("strchr", "strrchr rindex"),
    ("strcmp", "strncmp memcmp"),
    ("strncmp", "strstr"),
    ("malloc calloc", "realloc"),
    ("sqrt sqrtf cbrt cbrtf exp expf", "pow powf"),
    ("sincos sincosf cexp cexpf", "sin cos sinf cosf"),
];

/// The library function that an intrinsic stands for, or else the name itself.
fn stem(name: &[u8]) -> &[u8] {
    name.strip_prefix(b"llvm.").map_or(name, |rest| rest.split(|&byte| byte == b'.').next().unwrap_or(rest))
}

/// What the source may have called where optimised code calls `name`. `reads_text` tells whether the call is given a
/// constant string.
pub fn replaced_by(name: &[u8], reads_text: bool) -> impl Iterator<Item = &'static str> + use<> {
    type Rows = FxHashMap<&'static [u8], Vec<(&'static str, bool)>>;
    static BY_REPLACEMENT: LazyLock<Rows> = LazyLock::new(|| {
        let mut all = Rows::default();
        for (after, before, needs_text) in RENAMINGS {
            after
                .split(' ')
                .for_each(|after| all.entry(after.as_bytes()).or_default().push((before, needs_text)));
        }
        all
    });
    let rows = BY_REPLACEMENT.get(stem(name)).into_iter().flatten();
    rows.filter(move |row| reads_text || !row.1).flat_map(|row| row.0.split(' '))
}

/// What an optimiser may call in the place of `name`.
pub(super) fn replacements(name: &[u8]) -> &'static [String] {
    static BY_ORIGINAL: LazyLock<FxHashMap<&[u8], Vec<String>>> = LazyLock::new(|| {
        let mut all: FxHashMap<&[u8], Vec<String>> = FxHashMap::default();
        for (after, before) in RENAMINGS.iter().map(|row| (row.0, row.1)).chain(RARE_RENAMINGS) {
            // A `memset` is only folded into the `malloc` before it.
            for before in before.split(' ').filter(|&before| before != "memset") {
                all.entry(before.as_bytes()).or_default().extend(after.split(' ').map(String::from));
            }
        }
        // `(float) floor(x)` is `floorf(x)` if `x` is a float.
        for name in MATHS.split_whitespace() {
            all.entry(name.as_bytes()).or_default().push(format!("{name}f"));
        }
        all
    });
    let is_redirected = name.starts_with(b"__");
    let plain = is_redirected.then(|| before_redirection(&String::from_utf8_lossy(name))).flatten();
    BY_ORIGINAL.get(plain.as_ref().map_or(stem(name), String::as_bytes)).map_or(&[], Vec::as_slice)
}

/// Whether a call of `printf` or its like has a format that takes more than copying one string or one character.
pub(super) fn needs_formatting(scope: Scope<'_>, call: LiveCall<'_>) -> bool {
    let (module, parts): (&Module, _) = (scope.stage.program.module, scope.view.call(call.site));
    let format = || {
        let callee = call.site.callee.filter(|&callee| mentions(module.name(callee), "printf"))?;
        // It is the last of the fixed parameters, but for a `va_list`.
        let signature = module.signature(callee)?;
        let position = signature.params.len().checked_sub(if signature.variadic { 1 } else { 2 })?;
        constant_text(module, *parts.args.get(position)?)
    };
    format().is_some_and(|format| {
        let mut rest = format.iter();
        while rest.any(|&byte| byte == b'%') {
            if rest.next() != Some(&b'%') {
                return ![&b"%s\0"[..], b"%s\n\0", b"%c\0"].contains(&format);
            }
        }
        false
    })
}
