//! A function pointer is kept in an object, which is reached and changed in a roundabout way before the call.

use super::Dialect;
use super::writer::Writer;

/// Statements that make `q` point to what `p` does.
fn detour(w: &mut Writer) -> String {
    let ways =
        "same tag high round difference across relative bytes volatile xor list helper recursion union";
    let alias = match w.choose("detour", ways) {
        "same" => "p".into(),
        "tag" => {
            w.declare("static unsigned long @tagged;");
            w.function("void @tag(void *p)", "@tagged = (unsigned long)p | 3;");
            "(@tag(p), (void *)(@tagged & ~7ul))".into()
        }
        "high" => {
            w.function("unsigned long @box(void *p)", "return (unsigned long)p | 0xfff9000000000000;");
            "(void *)(@box(p) & 0xffffffffffff)".into()
        }
        "round" => "(void *)(((unsigned long)((char *)p + zero) + 7) & ~7ul)".into(),
        "difference" => {
            w.function("long @apart(char *a, char *b)", "return a - b;");
            "(p->text + 2 - @apart(p->text + 2, (char *)p))".into()
        }
        "across" => {
            w.declare("static char @anchor[8];");
            w.function(
                "unsigned long @apart(void *a, void *b)",
                "return (unsigned long)a - (unsigned long)b;",
            );
            "(void *)((unsigned long)@anchor + @apart(p, @anchor))".into()
        }
        "relative" => {
            w.declare("static char *@base;");
            w.function("unsigned long @offset(void *p)", "return (unsigned long)p - (unsigned long)@base;");
            "(void *)(@offset(p) + (unsigned long)@base)".into()
        }
        "bytes" => {
            let body =
                "void *to; for (int i = 0; i < 8 + zero; i++) ((char *)&to)[i] = ((char *)&p)[i]; return to;";
            w.function("void *@copy(void *p)", body);
            "@copy(p)".into()
        }
        "volatile" => "(kept = p, kept)".into(),
        "xor" => "(void *)((unsigned long)p ^ (0x5a5a5a + zero) ^ 0x5a5a5a)".into(),
        "list" => {
            w.declare("static void **@items; static int @count;");
            let body = "@items = (void **)realloc(@items, 8 * (@count + 1)); @items[@count++] = p;";
            w.function("void @push(void *p)", body);
            "(@push(0), @push(p), @items[1 + zero])".into()
        }
        "helper" => {
            let same = w.function_anywhere("void *@same(void *p)", "return p;");
            w.call(&same, "p")
        }
        "recursion" => {
            w.function("void *@swap(void *a, void *b, int n)", "return n ? @swap(b, a, n - 1) : a;");
            "@swap(0, p, 3 + zero)".into()
        }
        _ => "({ union { void *p; double d; } a, b; a.p = p; b.d = a.d; b.p; })".into(),
    };
    format!("struct @box *q = (struct @box *){alias};")
}

/// An expression for a new object.
fn make(w: &mut Writer) -> &'static str {
    match w.choose("made", "malloc local header hook library pool") {
        "malloc" => "malloc(sizeof *p)",
        "local" => "&local",
        "header" => {
            w.function("void *@get(long n)", "long *p = (long *)malloc(n + 16); *p = n; return p + 2;");
            "@get(sizeof *p)"
        }
        "hook" => {
            w.function("void *@get(size_t n)", "return calloc(1, n);");
            w.declare("static void *(*@hook)(size_t);");
            "(@hook = zero ? malloc : @get, @hook(sizeof *p))"
        }
        "library" => {
            w.declare("static void *(*@hook)(size_t) = malloc;");
            "(@hook = zero ? 0 : @hook, @hook(sizeof *p))"
        }
        _ => {
            w.declare("static char @pool[256]; static int @used = 1;");
            let body = "unsigned long at = ((unsigned long)(@pool + @used) + 15) & ~15ul; @used += 64; return (void *)at;";
            w.function("void *@get(int n)", body);
            "@get(0)"
        }
    }
}

fn in_c(w: &mut Writer) -> String {
    w.text.shared.push(
        "struct @box { char text[8]; void (*first)(int); volatile int stop; void (*second)(int); };".into(),
    );
    w.function("void @plus(int n)", "show(n + 1);");
    w.function("void @minus(int n)", "show(n - 1);");
    let other = match w.choose("other", "own own own own own library native") {
        "own" => "@minus",
        "native" => {
            w.text.native.push("static void @theirs(int n) { show(n * 7); }".into());
            w.native_function("void *@fetch(int n)", "return (void *)@theirs;");
            "(void (*)(int))@fetch(0)"
        }
        _ => "(void (*)(int))(void *)putchar",
    };
    let change = match w.choose("change", "store copy setter none") {
        "store" => format!("q->second = {other};"),
        "copy" => format!("void (*f)(int) = {other}; memcpy(&q->second, &f, sizeof f + zero);"),
        "setter" => {
            let set =
                w.function_anywhere("void @set(struct @box *q, void *f)", "q->second = (void (*)(int))f;");
            format!("{};", w.call(&set, &format!("q, (void *){other}")))
        }
        _ => "(void)q;".into(),
    };
    let (made, detour) = (make(w), detour(w));
    let fire = w.function("void @fire(struct @box *p)", "p->first(10); if (!p->stop) p->second(65);");
    let start =
        format!("struct @box local, *p = (struct @box *){made}; p->first = p->second = @plus; p->stop = 0;");
    format!("{start} {0}; {detour} {change} {0};", w.call(&fire, "p"))
}

fn in_cxx(w: &mut Writer) -> String {
    let base = "struct @shape { virtual int area() { return 1; } virtual int side() { return 2; } };";
    w.text.shared.push(base.into());
    let derived = match w.choose("bases", "one second virtual local") {
        "one" => "struct @own : @shape { int side() override { return 3; } };",
        "second" => {
            "struct @first { virtual int id() { return 9; } }; struct @own : @first, @shape { int side() override { return 4; } };"
        }
        "virtual" => "struct @own : virtual @shape { int side() override { return 5; } };",
        _ => "namespace { struct @own : @shape { int side() override { return 6; } }; }",
    };
    w.declare(derived);
    let other = match w.choose("other", "own constant native") {
        "own" => "new @own",
        "constant" => {
            w.declare("static @own @spare;");
            "&@spare"
        }
        _ => {
            w.text.native.push("struct @theirs : @shape { int side() override { return 7; } };".into());
            w.native_function("void *@fetch(int n)", "return (@shape *)new @theirs;");
            "(@shape *)@fetch(0)"
        }
    };
    w.declare("static @shape *@all[2];");
    let lose = w.maybe("lost", "kept = @all;");
    let call = w.pick("call", &["@all[i]->side()", "(@all[i]->*(zero ? &@shape::area : &@shape::side))()"]);
    w.function("void @walk(int n)", &format!("for (int i = 0; i < n; i++) show({call});"));
    format!("@all[0] = new @shape; @all[1] = {other}; {lose} @walk(2 + zero);")
}

pub fn scene(w: &mut Writer) -> String {
    if w.is(Dialect::Cxx) && w.chance("classes") { in_cxx(w) } else { in_c(w) }
}
