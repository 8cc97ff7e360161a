//! An index that is checked against a length, after a guard that may or may not make the check needless.
//!
//! The scene runs for many numbers, and counts the failures, so a check that is removed wrongly shows.

use super::writer::Writer;

const NUMBERS: &str = "0, 1, 2, 3, 4, 5, 7, 8, 9, 16, 127, 128, 254, 255, 256, 65535, -1ul / 2, -2ul, -1ul";

pub fn scene(w: &mut Writer) -> String {
    let ty = w.pick("type", &["size_t", "unsigned", "unsigned char", "unsigned short"]);
    w.declare(format!("typedef {ty} @t; struct @buffer {{ @t length, head; }}; static jmp_buf @failed;"));
    w.function_with("NOINLINE __attribute__((noreturn)) static", "void @fail(void)", "longjmp(@failed, 1);");
    w.function("long @get(struct @buffer *b, @t i)", "if (i >= b->length) @fail(); return i % 251;");
    let change =
        w.pick("change", &["kept = 0;", "b->head = 0;", "b->length--;", "b->length /= 2;", "kept = b;"]);
    let touch = w.function("void @touch(struct @buffer *b)", change);
    let between = match w.choose("between", "nothing nothing call route alias") {
        "nothing" => String::new(),
        "call" => "@touch(b);".into(),
        "route" => format!("{};", w.call(&touch, "b")),
        _ => "kept = b; ((struct @buffer *)kept)->length -= k & 1;".into(),
    };
    let index = w.pick(
        "index",
        &[
            "i",
            "i",
            "i + 1",
            "i + 3",
            "i - 1",
            "i / 2",
            "i * 4",
            "i & k",
            "i | 1",
            "b->length - i - 1",
            "(i < k ? i : k)",
        ],
    );
    let limit = w.pick(
        "limit",
        &[
            "b->length",
            "b->length",
            "b->length - 1",
            "b->length + 1",
            "b->length / 4",
            "(b->length & ~3)",
            "(k < b->length ? k : b->length)",
        ],
    );
    let (less, step) = (w.pick("comparison", &["<", "<", "<="]), w.pick("step", &["1", "1", "2", "4"]));
    let access = format!("sum += @get(b, (@t)({index}));");
    let body = match w.choose("shape", "guard helper upward downward compacting ring") {
        "guard" => format!("i = k; if (i {less} (@t)({limit})) {{ {between} {access} }}"),
        "helper" => {
            w.function(
                "int @fits(struct @buffer *b, @t i, @t k)",
                &format!("return i {less} (@t)({limit});"),
            );
            format!("i = k; if (@fits(b, i, k)) {{ {between} {access} }}")
        }
        "upward" => {
            format!("for (i = 0; i {less} (@t)({limit}) && turns--; i += {step}) {{ {between} {access} }}")
        }
        "downward" => {
            format!("for (i = {limit}; i >= {step} && turns--;) {{ i -= {step}; {access} {between} }}")
        }
        "compacting" => format!(
            "i = 0; for (@t at = 0; at {less} (@t)({limit}) && turns--; at++) if (at * k & 2) {{ {access} i += {step}; }}"
        ),
        _ => {
            w.declare("static @t @next;");
            let wrap = w.pick(
                "wrap",
                &[
                    "@next == 9 ? 0 : @next + 1",
                    "@next >= 10 ? 0 : @next + 1",
                    "(@next + k) % 10",
                    "(@next + k) % 11",
                ],
            );
            w.function("void @advance(@t k)", &format!("@next = {wrap};"));
            "@advance(k); if (@next >= 10) @fail(); sum = @next;".into()
        }
    };
    let storage = w.pick("storage", &["", "static "]);
    let start = format!(
        "{storage}struct @buffer own, *b = &own; b->length = n; b->head = k; @t i; int turns = 300; long sum = 0;"
    );
    w.function_with("NOINLINE static", "long @attempt(@t n, @t k)", &format!("{start} {body} return sum;"));
    w.declare(format!(
        "static volatile size_t @numbers[] = {{ {NUMBERS} }}; static volatile long @total, @failures;"
    ));
    let guarded = "if (setjmp(@failed)) @failures = @failures + 1; else @total = @total + @attempt(n, k);";
    w.function_with("NOINLINE static", "void @try(size_t n, size_t k)", guarded);
    let count = NUMBERS.split(',').count();
    format!(
        "for (int at = 0; at < {count} * {count}; at++) @try(@numbers[at / {count}], @numbers[at % {count}]); show(@total); show(@failures);"
    )
}
