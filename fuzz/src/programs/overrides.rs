//! Definitions that nothing in the IR uses, and that the linker, the loader or a library finds by name. Losing one is
//! no link error.

use super::Dialect;
use super::writer::{Function, Writer};

const VISIBLE: &str = "__attribute__((visibility(\"default\")))";

fn looked_up(w: &mut Writer) -> String {
    w.program.flags.insert("-rdynamic");
    w.text.shared.push("#include <dlfcn.h>".into());
    let uses = if w.chance("variable") {
        w.declare(format!("{VISIBLE} int @command = 5;"));
        "show(++*(int *)found); show(@command);".into()
    } else {
        w.function_with(VISIBLE, "int @command(int n)", "return n + 1;");
        format!("show(((int (*)(int))found)(4)); {}", w.maybe("also-called", "show(@command(1));"))
    };
    let name = match w.choose("name", "literal literal table") {
        "literal" => "\"@command\"",
        _ => {
            w.declare("static const char *const @names[] = {\"@command\", \"@other\"};");
            "@names[zero & 1]"
        }
    };
    let handle = w.pick("handle", &["0", "dlopen(0, RTLD_NOW)"]);
    let found =
        w.call(&Function::new("void *dlsym(void *handle, const char *name)"), &format!("{handle}, {name}"));
    format!("void *found = {found}; if (found) {{ {uses} }} else show(-1);")
}

/// The native file has a weak default, or only a weak reference.
fn weak_default(w: &mut Writer) -> String {
    let (default, own, uses) = match w.choose("default", "function variable reference") {
        "function" => ("int @hook(int n) { return -1; }", "int @hook(int n) { return n + 1; }", "@hook(n)"),
        "variable" => ("int @hook = -1;", "int @hook = 5;", "@hook += n"),
        _ => ("int @hook(int n);", "int @hook(int n) { return n + 1; }", "@hook ? @hook(n) : -1"),
    };
    w.text.native.push(format!("__attribute__((weak)) {default}"));
    w.declare(own);
    let user = w.native_function("int @user(int n)", &format!("return {uses};"));
    format!("show({});", w.call(&user, "4"))
}

/// A symbol of the C or C++ library that is meant to be replaced: its definition, and what makes the library use it.
const HOOKS: [(Dialect, &str, &str); 5] = [
    (
        Dialect::C,
        "int opterr = 0;",
        "char *words[] = {\"p\", \"-x\", 0}; dup2(1, 2); show(getopt(2, words, \"a\"));",
    ),
    (
        Dialect::C,
        "static void @name(void) { show(1); } void (*error_print_progname)(void) = @name;",
        "void error(int, int, const char *, ...); error(0, 0, \"\");",
    ),
    (
        Dialect::Cxx,
        "extern \"C++\" { namespace std { void terminate() noexcept; }\n\
         namespace __gnu_cxx { void __verbose_terminate_handler() { show(1); exit(0); } } }",
        "if (zero) std::terminate(); else throw 1;",
    ),
    (
        Dialect::Cxx,
        "void __cxa_pure_virtual() { show(1); exit(0); }",
        "struct base { base() { base *volatile self = this; self->go(); } virtual void go() = 0; }; \
         struct derived : base { void go() override {} } object;",
    ),
    (
        Dialect::Cxx,
        "extern \"C++\" void operator delete(void *block) noexcept { if (block == kept) show(1); free(block); }",
        "kept = new char[8]; delete[] (char *)kept;",
    ),
];

fn library_hook(w: &mut Writer) -> String {
    let fitting: Vec<_> = HOOKS.into_iter().filter(|hook| w.is(hook.0)).collect();
    let (_, definition, uses) = w.pick("hook", &fitting);
    if w.claim(definition) {
        w.declare(format!("#pragma GCC visibility push(default)\n{definition}\n#pragma GCC visibility pop"));
    }
    uses.into()
}

pub fn scene(w: &mut Writer) -> String {
    match w.choose("found-by", "linker dlsym library library") {
        "linker" => weak_default(w),
        "dlsym" => looked_up(w),
        _ => library_hook(w),
    }
}
