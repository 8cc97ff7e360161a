//! Memory that is given back to the system, before loads whose guards then keep them from running.

use super::Dialect;
use super::writer::Writer;

pub fn scene(w: &mut Writer) -> String {
    // The C library maps a block this large by itself, and unmaps it when it is freed.
    let mapping = "mmap(0, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)";
    let (allocate, release) = match w.choose("allocator", "malloc malloc calloc new munmap mprotect") {
        "calloc" => ("calloc(1 << 10, 1 << 10)", "free(p);"),
        "new" if w.is(Dialect::Cxx) => ("new int[1 << 18]", "delete[] p;"),
        "munmap" => (mapping, "munmap(p, 1 << 20);"),
        "mprotect" => (mapping, "mprotect(p, 1 << 20, PROT_NONE);"),
        _ => ("malloc(1 << 20)", "free(p);"),
    };
    let cell = w.pick("cell", &["p[0]", "p[0]", "p[3]"]);
    let check = w.pick("check", &["if (!p) abort();", "if (!p) return p;", ""]);
    let make = w
        .function("int *@make(int n)", &format!("int *p = (int *){allocate}; {check} {cell} = 7; return p;"));
    let made = w.call(&make, "0");

    w.text.shared.push("extern char @wanted[3];".into());
    w.declare("char @wanted[3];");
    w.text.setup.push("@wanted[1] = zero;".into());
    let mut trim = format!("if (!@wanted[0] && !@wanted[1] && !@wanted[2]) {release}");
    if w.choose("release", "callee callee inline") == "callee" {
        let callee = w.function_anywhere("void @trim(int *p)", &trim);
        trim = w.call(&callee, "p") + ";";
    }
    let mut read = match w.choose("guard", "loop loop select") {
        "loop" => format!("for (int i = 0; i < n; i++) sum += @wanted[i] ? {cell} : 1;"),
        _ => format!("sum += @wanted[n - 2] ? {cell} : 1;"),
    };
    if w.choose("reader", "inline inline callee") == "callee" {
        let reader = w.function("int @read(int *p, int n)", &format!("int sum = 0; {read} return sum;"));
        read = format!("sum += {};", w.call(&reader, "p, n"));
    }
    let early = w.maybe("read-before", format!("sum = {cell};"));
    let rest = format!("int sum = 0; {early} {trim} {read} return sum;");

    let source = match w.choose("source", "result result result argument out-parameter variable") {
        "result" => format!("int *p = {made};"),
        "argument" => {
            let total = w.function("int @total(int *p, int n)", &rest);
            return format!("show({});", w.call(&total, &format!("{made}, 3 + zero")));
        }
        "out-parameter" => {
            w.function("void @fetch(int **to)", &format!("*to = {made};"));
            "int *p; @fetch(&p);".into()
        }
        _ => {
            w.declare("static int *@block;");
            w.text.setup.push(format!("@block = {made};"));
            w.function("int *@current()", "return @block;");
            "int *p = @current();".into()
        }
    };
    let total = w.function("int @total(int n)", &format!("{source} {rest}"));
    format!("show({});", w.call(&total, "3 + zero"))
}
