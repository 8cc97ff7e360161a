//! `check` on programs of which a part has no IR, and the options that say what is part of a program.

use serde_json::json;

use crate::builds::sandbox::Sandbox;
use crate::builds::sh;

fn write_database(sandbox: &Sandbox, commands: &[&str]) {
    let entry = |line: &&str| json!({ "directory": sandbox.path(""), "file": line.rsplit(' ').next(), "command": line });
    sandbox.write("compile_commands.json", json!(commands.iter().map(entry).collect::<Vec<_>>()).to_string());
}

#[test]
fn the_native_part_of_an_executable_may_call_any_function() {
    let main = "#include <stdio.h>\nvoid poll_driver(void);\nvoid on_event(int kind) { if (kind == 7) puts(\"fault\"); }\n\
        int main(void) { on_event(1); poll_driver(); }";
    let driver = "void on_event(int); void poll_driver(void) { on_event(KIND); }";
    let sandbox = Sandbox::with(&[("main.c", main), ("driver.c", driver)]);
    let check = || sandbox.attrium("check app --closed-world --function on_event --never-calls @io");
    for flags in ["", "-fvisibility=hidden"] {
        sh(&sandbox, &format!("clang-22 {flags} -fembed-bitcode -c main.c"));
        sh(&sandbox, &format!("clang-22 {flags} -DKIND=7 driver.c main.o -o app"));
        check().exits(1, &["has no IR for `poll_driver`"]);
    }
    sh(&sandbox, "clang-22 -fembed-bitcode -DKIND=2 driver.c main.c -o app");
    check().exits(0, &["not warning"]);
    sh(&sandbox, "llvm-strip-22 --keep-section=.llvmbc app");
    check().exits(1, &["is stripped"]);
}

#[test]
fn an_optimised_inline_function_does_not_speak_for_its_native_copy() {
    let probe = "__attribute__((noinline)) inline int probe(int x) { int *p = new int(x); int y = *p; delete p; return y + 1; }\n\
        int USER(int x) { return probe(x); }";
    let sandbox = Sandbox::with(&[("probe.cpp", probe)]);
    sh(&sandbox, "clang++-22 -O0 -DUSER=other -c probe.cpp -o other.o");
    sh(&sandbox, "clang++-22 -O2 -DUSER=tick -g -c -emit-llvm probe.cpp -o tick.bc");
    let check =
        |inputs: &str| sandbox.attrium(&format!("check {inputs} --function tick --never-calls @alloc"));
    check("tick.bc").exits(0, &[]);
    check("other.o tick.bc").exits(1, &[]);
}

#[test]
fn a_plug_in_may_derive_from_the_programs_classes() {
    let main = "#include <dlfcn.h>\nstruct Effect { virtual int run(int x) = 0; };\n\
        struct Gain : Effect { int run(int x) override { return x * 2; } };\nint render(Effect *e) { return e->run(1); }\n\
        int main() { Gain gain; render(&gain); render(((Effect *(*)())dlsym(dlopen(\"./a.so\", RTLD_NOW), \"make\"))()); }";
    let sandbox = Sandbox::with(&[("main.cpp", main)]);
    for command in ["clang++-22 -c main.cpp", "clang++-22 -fno-rtti -c main.cpp"] {
        write_database(&sandbox, &[command]);
        let run =
            sandbox.attrium("check compile_commands.json --closed-world --function render --never-calls @io");
        run.exits(1, &[]);
    }
}

#[test]
fn gcc_throws_at_an_array_new_of_a_bad_length() {
    let source = "#include <cstdio>\n#include <new>\n\
        int *quiet(long n) { return new (std::nothrow) int[n]; }\nint *outer(long n) { return quiet(n); }\n\
        int *placed(void *at, long n) { return new (at) int[n]; }\n\
        void caught(long n) { try { quiet(n); } catch (...) { puts(\"bad\"); } }\n\
        int *bounded(unsigned n) { return new (std::nothrow) int[n]; }\nint *usual(long n) { return new int[n]; }";
    let sandbox = Sandbox::with(&[("a.cpp", source)]);
    let check = |rule: &str| sandbox.attrium(&format!("check compile_commands.json --function {rule}"));
    let rules = ["outer --require nounwind", "placed --never-calls @alloc", "caught --never-calls @io"];
    write_database(&sandbox, &["g++ -O2 -c a.cpp"]);
    for rule in rules {
        assert!(check(rule).exits(1, &[]).stdout.contains("GCC throws"), "{rule}");
    }
    check("usual --never-calls __cxa_throw_bad_array_new_length").exits(1, &[]);
    check("usual --function bounded --never-calls @io").exits(0, &[]);
    for command in ["clang++-22 -O2 -c a.cpp", "g++ -O2 -fno-exceptions -Dtry= -Dcatch(...)=if(0) -c a.cpp"] {
        write_database(&sandbox, &[command]);
        check(rules[1]).exits(0, &[]);
    }
}

#[test]
fn flags_are_added_and_removed_and_files_left_out() {
    let tick = "#include <stdio.h>\nvoid helper(void);\nvoid tick(void) {\n#if defined TRACE && !defined QUIET\nputs(\"tick\");\n#endif\nhelper(); }";
    let sandbox = Sandbox::with(&[("tick.c", tick), ("helper.c", "void helper(void) {}")]);
    write_database(&sandbox, &["clang-22 -DTRACE=1 -c tick.c", "clang-22 -c helper.c"]);
    let check = |options: &str| {
        sandbox.attrium(&format!("check compile_commands.json --function tick --never-calls @io {options}"))
    };
    check("").exits(1, &[]);
    check("--add-flag=-DQUIET").exits(0, &[]);
    check("--remove-flag=-DTRACE*").exits(0, &["not warning"]);
    check("--remove-flag=-DOTHER").exits(1, &["no flag of the build matches"]);
    check("--add-flag=-DQUIET --exclude helper.c").exits(1, &["leaving out"]);
    check("--exclude other.c").exits(2, &["no file of the build matches"]);
}

#[test]
fn a_builds_shared_library_can_be_taken_as_ir() {
    let project = "cmake_minimum_required(VERSION 3.16)\nproject(p C)\nadd_library(dsp SHARED dsp.c)\n\
        add_executable(app main.c)\ntarget_link_libraries(app dsp)";
    let main =
        "int gain(int); int tick(int x) { return gain(x); } int main(int n, char **v) { return tick(n); }";
    let sandbox = Sandbox::with(&[
        ("CMakeLists.txt", project),
        ("dsp.c", "int gain(int x) { return 2 * x; }"),
        ("main.c", main),
    ]);
    sh(&sandbox, "cmake -B build -DCMAKE_C_COMPILER=clang-22 -DCMAKE_EXPORT_COMPILE_COMMANDS=ON");
    let check = "check build/compile_commands.json --build-target app --function tick --never-calls @alloc";
    sandbox.attrium(check).exits(1, &[]);
    sandbox.attrium(&format!("{check} --shared-as-ir")).exits(0, &[]);
}

#[test]
fn a_root_may_be_a_pattern_of_demangled_names() {
    let source =
        "namespace api { int open() { return 1; } int close() { return 2; } } int spare() { return 3; }";
    let sandbox = Sandbox::with(&[("a.cpp", source)]);
    sh(&sandbox, "clang++-22 -c -emit-llvm a.cpp");
    let closed = |root: &str| sandbox.attrium(&format!("link a.bc --closed-world --root {root} -o -"));
    let (open, close) = ("dso_local noundef i32 @_ZN3api4openEv", "i32 @_ZN3api5closeEv");
    closed("api::*").prints(&[
        open,
        &format!("dso_local noundef {close}"),
        "internal noundef i32 @_Z5sparev",
    ]);
    closed("api::open").prints(&[open, &format!("internal noundef {close}")]);
    closed("api::opem").exits(2, &["no symbol `api::opem`", "did you mean `api::open`"]);
}

#[test]
fn what_only_the_builds_own_compiler_calls_is_not_passed() {
    let source = "#include <stdlib.h>\n#include <assert.h>\nvoid *volatile sink;\n\
        void by_version(void) {\n#if __GNUC__ >= 5\nsink = malloc(1);\n#endif\n}\n\
        #ifdef __clang__\n#define TAKE(n) 0\n#else\n#define TAKE(n) malloc(n)\n#endif\nvoid by_macro(void) { sink = TAKE(1); }\n\
        #ifdef __clang__\nvoid by_twin(void) {}\n#else\nvoid by_twin(void) { sink = calloc(1, 1); }\n#endif\n\
        int harmless(int x) {\nassert(x);\n#if __GNUC__ >= 5\nreturn __builtin_clz(x);\n#else\nreturn abs(x);\n#endif\n}\n";
    let sandbox = Sandbox::with(&[("a.c", source)]);
    write_database(&sandbox, &["gcc -O2 -c a.c"]);
    let check = |name| {
        sandbox.attrium(&format!("check compile_commands.json --function {name} --never-calls @alloc"))
    };
    for name in ["by_version", "by_macro", "by_twin"] {
        assert!(check(name).exits(1, &[]).stdout.contains("the build's own compiler"), "{name}");
    }
    check("harmless").exits(0, &[]);
}

#[test]
fn copies_of_an_inline_function_that_differ_are_not_trusted() {
    let source = "#include <cstdio>\ninline void step() {\n#ifdef TRACE\nstd::puts(\"step\");\n#endif\n}\n";
    let user = |name| format!("#include \"step.h\"\nvoid {name}() {{ step(); }}");
    let sandbox = Sandbox::with(&[("step.h", source), ("a.cpp", &user("plain")), ("b.cpp", &user("traced"))]);
    for (flag, status) in [("-DTRACE", 1), ("-DOTHER", 0)] {
        write_database(&sandbox, &["clang++-22 -O2 -c a.cpp", &format!("clang++-22 -O2 {flag} -c b.cpp")]);
        sandbox.attrium("check compile_commands.json --function traced --never-calls @io").exits(status, &[]);
    }
}

#[test]
fn a_symbol_that_the_link_redirects_is_not_trusted() {
    let source = "#include <stdio.h>\n__attribute__((weak)) void hook(void) {}\nvoid real(void) { puts(\"a\"); }\n\
        void tick(void) { hook(); }\nint main(void) { tick(); }";
    let project = "cmake_minimum_required(VERSION 3.20)\nproject(x C)\nadd_executable(app a.c)\n\
        target_link_options(app PRIVATE -Wl,--defsym=hook=real)";
    let sandbox = Sandbox::with(&[("a.c", source), ("CMakeLists.txt", project)]);
    sh(&sandbox, "cmake -GNinja -B b -DCMAKE_C_COMPILER=clang-22 -DCMAKE_EXPORT_COMPILE_COMMANDS=ON");
    let rule = "--build-target app --closed-world --function tick --never-calls @io";
    assert!(
        sandbox
            .attrium(&format!("check b/compile_commands.json {rule}"))
            .exits(1, &[])
            .stdout
            .contains("--defsym")
    );
}

#[test]
fn an_annotation_that_clang_drops_leaves_the_rule_undecided() {
    for (member, status) in [("unsigned pin : 12", 1), ("unsigned pin", 0)] {
        let source = format!(
            "struct login {{ {member} __attribute__((annotate(\"secret\"))); }} user;\n\
            void show(int x) {{}}\nint main(void) {{ user.pin = 7; show(1); }}"
        );
        let sandbox = Sandbox::with(&[("a.c", &source)]);
        write_database(&sandbox, &["clang-22 -c a.c"]);
        let check = "check compile_commands.json --closed-world --function show --never-receives secret";
        sandbox.attrium(check).exits(status, &[]);
    }
}
