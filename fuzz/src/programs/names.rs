//! A function of the program's own with a name that POSIX uses and ISO C does not reserve.

use super::objects::HOMES;
use super::writer::Writer;

/// Each name, with parameters that lower as those of POSIX do, and arguments for them.
const NAMES: [(&str, &str, &str); 12] = [
    ("link", "int @own(int *p, int *other)", "p, p"),
    ("symlink", "int @own(int *other, int *p)", "p, p"),
    ("chdir", "int @own(int *p)", "p"),
    ("pipe", "int @own(int *p)", "p"),
    ("unlink", "int @own(int *p)", "p"),
    ("access", "int @own(int *p, int n)", "p, 1"),
    ("truncate", "int @own(int *p, long n)", "p, 1"),
    ("bind", "int @own(int n, int *p, int size)", "1, p, 4"),
    ("connect", "int @own(int n, int *p, int size)", "1, p, 4"),
    ("send", "long @own(int n, int *p, size_t size, int flags)", "1, p, 4, 0"),
    ("write", "long @own(int n, int *p, size_t size)", "1, p, 4"),
    ("wait", "int @own(int *p)", "p"),
];

pub fn scene(w: &mut Writer) -> String {
    let (name, header, arguments) = w.pick("name", &NAMES);
    // The label gives the function its name without a clash with the headers that other scenes need.
    let label = if w.claim(name) { format!(" __asm__(\"{name}\")") } else { String::new() };
    w.text.shared.push(format!("{header}{label}; extern int *@held; int @notify(void);"));
    w.declare("int *@held; static int @notices; int @notify(void) { return ++@notices; }");
    let (body, after) = match w.choose("effect", "write write keep call-back") {
        "write" => ("return *p += 4;", ""),
        "keep" => ("@held = p; return -5;", "*@held += 4;"),
        _ => ("return @notify();", ""),
    };
    let own = match w.choose("defined", "native native native main") {
        "native" => w.native_function(header, body),
        _ => w.function_with("NOINLINE", header, body),
    };
    let mut call = w.call(&own, arguments);
    if w.choose("caller", "apart apart owner") == "apart" {
        let caller = w.function("long @caller(int *p)", &format!("return {call};"));
        call = w.call(&caller, "p");
    }
    let (create, release) = w.object(HOMES, 1);
    format!(
        "{create} *p = 1; @notices = 0; long result = {call}; {after} show(*p + @notices); show(result); {release}"
    )
}
