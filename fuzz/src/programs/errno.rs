//! A library function that fails, and says why in `errno`.

use super::writer::{Function, Writer};

/// Each function, with arguments that make it fail.
const FAILURES: [(&str, &str); 12] = [
    ("void *malloc(size_t n)", "@huge"),
    ("void *calloc(size_t n, size_t size)", "@huge, 2"),
    ("void *realloc(void *old, size_t n)", "kept, @huge"),
    ("void *aligned_alloc(size_t align, size_t n)", "16, @huge"),
    ("void *valloc(size_t n)", "@huge"),
    ("long strtol(const char *text, char **end, int base)", "\"99999999999999999999\", 0, 10"),
    ("double strtod(const char *text, char **end)", "\"1e999\", 0"),
    ("double sqrt(double x)", "zero - 1.0"),
    ("double log(double x)", "zero"),
    ("double pow(double x, double y)", "zero + 10.0, 999.0"),
    ("double fmod(double x, double y)", "1.0, zero"),
    ("int close(int file)", "zero - 1"),
];

pub fn scene(w: &mut Writer) -> String {
    let (header, arguments) = w.pick("function", &FAILURES);
    let mut failing = Function::new(header);
    if failing.parameters.starts_with("double") {
        w.declare(format!("{header};"));
    }
    w.declare("static volatile size_t @huge = (size_t)1 << 61;");
    if w.choose("through", "nothing nothing wrapper") == "wrapper" {
        let body = format!("return {};", w.call(&failing, &failing.forwarded()));
        failing = w.function(&failing.header("@checked"), &body);
    }
    // An allocation whose result is unused may be made to succeed.
    let keep = match failing.result.as_str() {
        "void *" => "kept = result;",
        _ => w.pick("result", &["", "kept = (void *)(long)(result > 0);"]),
    };
    let (clear, read) = match w.choose("errno", "inline inline helpers address") {
        "inline" => ("errno = 0;", "errno"),
        "helpers" => {
            w.function("void @clear()", "errno = 0;");
            w.function("int @error()", "return errno;");
            ("@clear();", "@error()")
        }
        _ => ("int *error = &errno; *error = 0;", "*error"),
    };
    let call = match w.chance("any-route") {
        true => w.call(&failing, arguments),
        false => w.call_indirectly(&failing, arguments),
    };
    let body = format!("{clear} {}result = {call}; n = {read}; {keep} return n;", failing.result);
    let attempt = w.function("int @attempt(int n)", &body);
    format!("show({});", w.call(&attempt, "0"))
}
