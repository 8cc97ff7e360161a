//! A function for a processor feature beside a portable one, and a choice between them at run time.

use super::writer::Writer;

/// Each feature, with statements that cannot be compiled without it.
const FEATURES: [(&str, &str); 5] = [
    ("bmi2", "return __builtin_ia32_pext_si(p[0] + 77, 0x5a);"),
    ("sse4.2", "return __builtin_ia32_crc32si(p[0], p[1]) & 255;"),
    ("avx2", "@wide v; memcpy(&v, p, sizeof v); return __builtin_ia32_phaddd256(v, v)[0];"),
    ("aes", "@pair v = {p[0], p[1]}; return __builtin_ia32_aesenc128(v, v)[0] & 255;"),
    // Few processors have this one, so it shows code that runs on the wrong side of the test.
    ("xop", "@pair v = {p[0], p[1]}; return __builtin_ia32_vpshlq(v, v)[0] & 255;"),
];

const PORTABLE: &str = "int sum = 0; for (int i = 0; i < 8; i++) sum += p[i] << p[7 - i]; return sum;";

pub fn scene(w: &mut Writer) -> String {
    let (feature, special) = w.pick("feature", &FEATURES);
    let body = if w.choose("body", "special special same") == "same" { PORTABLE } else { special };
    w.declare("typedef int @wide __attribute__((vector_size(32))), @kernel(const int *);");
    w.declare("typedef long long @pair __attribute__((vector_size(16)));");
    let inlining = w.choose("inlining", "always_inline always_inline noinline cold");
    let specifiers = format!("__attribute__(({inlining}, target(\"{feature}\"))) static");
    let fast = w.function_with(&specifiers, "int @fast(const int *p)", body);
    let cold = if inlining == "cold" { "__attribute__((cold)) " } else { "" };
    w.function(&format!("{cold}int @portable(const int *p)"), PORTABLE);

    let supported = format!("__builtin_cpu_supports(\"{feature}\")");
    let choice = format!("{supported} ? @fast : @portable");
    let call = match w.choose("dispatch", "hook hook result guard ifunc") {
        "hook" => {
            w.declare("static @kernel *@chosen;");
            w.function("void @choose()", &format!("@chosen = {choice};"));
            w.text.setup.push("@choose();".into());
            "@chosen(p)".into()
        }
        "result" => {
            w.function("@kernel *@choose()", &format!("return {choice};"));
            "@choose()(p)".into()
        }
        "guard" => format!("{supported} ? {} : @portable(p)", w.call_indirectly(&fast, "p")),
        _ => {
            w.function_with("", "@kernel *@choose()", &format!("__builtin_cpu_init(); return {choice};"));
            w.declare("int @chosen(const int *) __attribute__((ifunc(\"@choose\")));");
            "@chosen(p)".into()
        }
    };
    let (create, release) = w.object("local malloc static global", 8);
    format!("{create} for (int i = 0; i < 8; i++) p[i] = i + zero; show({call}); {release}")
}
