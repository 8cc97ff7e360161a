//! A function that runs though no call names it: as a copy of its bytes, or as the start of its section.

use super::sections::place;
use super::writer::Writer;

pub fn scene(w: &mut Writer) -> String {
    // It refers to nothing, so it runs at any address.
    let body = w.pick("body", &["return a * b + a - b;", "return a + 1;", "return b > 3 ? a : a << b;"]);
    let definition = format!("NOINLINE int @stencil(int a, int b) {{ {body} }}");
    let reach = w.choose("reached-by", "copy section copy-of-section");
    let source = if reach == "copy" {
        let linkage = w.linkage();
        w.declare(format!("{linkage}{definition}"));
        match w.choose("address", "name variable result") {
            "name" => "(char *)@stencil",
            "variable" => {
                w.declare("static char *@source = (char *)@stencil;");
                "@source"
            }
            _ => {
                w.function("char *@source()", "return (char *)@stencil;");
                "@source()"
            }
        }
    } else {
        w.declare("extern char __start_@section[];");
        place(w, "text", &[definition]);
        "__start_@section"
    };
    let direct = w.maybe("also-called", "show(@stencil(2, 1));");
    let run = |address: &str| format!("show(((int (*)(int, int)){address})(6 + zero, 5)); {direct}");
    if reach == "section" {
        return run(source);
    }
    let body = w.pick("copier", &["memcpy(to, from, 96);", "for (int i = 0; i < 96; i++) to[i] = from[i];"]);
    let copy = w.function_anywhere("void @copy(char *to, const char *from)", body);
    format!(
        "char *page = (char *)mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); \
         {}; {}",
        w.call(&copy, &format!("page, {source}")),
        run("page")
    )
}
