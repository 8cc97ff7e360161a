//! Inputs as real toolchains make them: objects, archives, and CMake's compilation database.

#[path = "../cli/support.rs"]
pub mod sandbox;

use sandbox::{Run, Sandbox, assert_has};

use crate::support::{corpus, llvm_text};

#[track_caller]
pub fn sh(sandbox: &Sandbox, line: &str) -> String {
    let (program, arguments) = line.split_once(' ').unwrap_or((line, ""));
    Run::of(&mut sandbox.command(program, arguments), b"").prints(&[]).stdout
}

const C_FILES: [(&str, &str); 3] = [
    ("main.c", "int twice(int);\nint main(void) { return twice(0); }"),
    (
        "twice.c",
        "int twice(int x) { return 2 * x; }\nint hook(void) { return 1; }\nint lonely(void) { return 2; }",
    ),
    ("native.c", "int hook(void);\nint call_hook(void) { return hook(); }"),
];
const WHOLE: [&str; 2] = ["define dso_local i32 @main(", "define dso_local i32 @twice("];

#[test]
fn ir_is_found_in_every_kind_of_object_and_archive() {
    let sandbox = Sandbox::with(&C_FILES);
    for flags in ["-flto", "-flto=thin", "-fembed-bitcode", "-flto -ffat-lto-objects"] {
        sh(&sandbox, &format!("clang-22 -O1 -c {flags} main.c twice.c"));
        sh(&sandbox, "rm -f lib.a thin.a bsd.a");
        sh(&sandbox, "llvm-ar-22 rcs lib.a twice.o");
        sh(&sandbox, "llvm-ar-22 rcs --thin thin.a twice.o");
        sh(&sandbox, "llvm-ar-22 rcs --format=bsd bsd.a twice.o");
        for second in ["twice.o", "lib.a", "thin.a", "bsd.a"] {
            sandbox.attrium(&format!("link main.o {second} -o -")).prints(&[
                "@main(",
                "@twice(",
                "not declare",
            ]);
        }
    }
    for target in ["arm64-apple-macos14", "x86_64-pc-windows-msvc"] {
        for flags in ["-flto", "-fembed-bitcode"] {
            sh(&sandbox, &format!("clang-22 --target={target} -c {flags} main.c twice.c"));
            sandbox.attrium("link main.o twice.o -o -").prints(&["@main(", "@twice(", "not declare"]);
        }
    }
}

#[test]
fn an_archive_that_is_cut_between_members_is_refused() {
    let sandbox = Sandbox::with(&C_FILES);
    sh(&sandbox, "clang-22 -c -flto main.c twice.c");
    sh(&sandbox, "llvm-ar-22 rcs lib.a main.o twice.o");
    let (archive, header_bytes) = (sandbox.read("lib.a"), 60);
    sandbox.write("lib.a", &archive[..archive.len() - sandbox.read("twice.o").len() - header_bytes]);
    sandbox.attrium("verify lib.a").exits(1, &["cut short"]);
}

#[test]
fn a_linked_executable_gives_the_ir_in_its_sections() {
    let sandbox = Sandbox::with(&C_FILES);
    sh(&sandbox, "clang-22 -c -fembed-bitcode main.c twice.c");
    sh(&sandbox, "ld -r main.o twice.o -o embedded");
    sandbox.attrium("link embedded -o -").prints(&WHOLE);

    // As wllvm leaves it: the section lists the paths of bitcode files.
    sh(&sandbox, "clang-22 -c -emit-llvm main.c twice.c");
    sh(&sandbox, "clang-22 main.c twice.c -o listed");
    sandbox.attrium("verify listed").exits(1, &["holds no LLVM IR"]);
    sandbox.write("paths", format!("{}\ntwice.bc\n", sandbox.path("main.bc").display()));
    sh(&sandbox, "llvm-objcopy-22 --add-section .llvm_bc=paths listed");
    sandbox.attrium("link listed -o -").prints(&WHOLE);
}

#[test]
fn a_closed_world_keeps_what_native_code_names() {
    let sandbox = Sandbox::with(&C_FILES);
    sh(&sandbox, "clang-22 -c -flto main.c twice.c");
    sh(&sandbox, "clang-22 -c native.c");
    sh(&sandbox, "clang-22 -shared -fPIC -s native.c -o native.so");
    sh(&sandbox, "clang-22 --target=arm64-apple-macos14 -c native.c -o mach.o");
    sh(&sandbox, "clang-22 -c -fembed-bitcode native.c -o embedded.o");
    for native in ["native.o", "native.so", "mach.o", "--native embedded.o"] {
        let run = sandbox.attrium(&format!("link main.o twice.o {native} --closed-world -o -"));
        run.prints(&["define dso_local i32 @hook(", "define internal i32 @lonely(", "not call_hook"]);
    }
    sh(&sandbox, "gcc -c -flto native.c");
    sandbox.attrium("verify main.o native.o").exits(1, &["native.o", "GCC"]);
}

#[test]
fn a_program_split_by_llvm_links_again_and_runs() {
    let sandbox = Sandbox::with(&[]);
    std::fs::copy(corpus("cxx.bc"), sandbox.path("whole.bc")).unwrap();
    sh(&sandbox, "llvm-split-22 -j 5 whole.bc -o part");
    let parts = "part0 part1 part2 part3 part4";
    sandbox.attrium(&format!("link {parts} -j 1 -o ours.bc")).prints(&[]);
    sandbox.attrium(&format!("link {parts} -j 8 -o again.bc")).prints(&[]);
    assert!(sandbox.read("ours.bc") == sandbox.read("again.bc"));
    let count = |file: &str| llvm_text(sandbox.path(file)).matches("\ndefine ").count();
    assert_eq!(count("ours.bc"), count("whole.bc"));
    let printed = |file: &str| {
        sh(&sandbox, &format!("clang++-22 {file} -o program"));
        sh(&sandbox, "env ./program")
    };
    assert_eq!(printed("ours.bc"), printed("whole.bc"));
}

/// Two programs, two libraries that define one name, a shared library, a
/// precompiled header, assembly and flags of GCC's own.
const PROJECT: [(&str, &str); 10] = [
    (
        "CMakeLists.txt",
        r#"cmake_minimum_required(VERSION 3.16)
        project(shapes C CXX ASM)
        set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
        add_compile_options(-Wall -Werror)
        if(CMAKE_C_COMPILER_ID STREQUAL GNU)
          add_compile_options(-fipa-pta -fno-gnu-unique -Wlogical-op)
        endif()
        add_subdirectory(lib)
        add_executable(app app.cpp shape.cpp hook.s)
        target_compile_definitions(app PRIVATE GREETING="hello there")
        target_precompile_headers(app PRIVATE <vector>)
        target_link_libraries(app real plugin)
        add_executable(mocked mocked.c)
        target_link_libraries(mocked mock)"#,
    ),
    (
        "lib/CMakeLists.txt",
        "add_library(real real.c)\nadd_library(mock mock.c)\nadd_library(plugin SHARED plugin.c)",
    ),
    ("lib/plugin.c", "int same(int);\nint plugin(void) { return same(1); }"),
    ("lib/real.c", "int side(void) { return 1234; }\nint unused(void) { return 0; }"),
    ("lib/mock.c", "int side(void) { return 5678; }"),
    ("mocked.c", "int side(void);\nint main(void) { return side(); }"),
    ("hook.s", ".data\n.quad from_assembly\n"),
    (
        "shape.h",
        "extern \"C\" int side();\ninline int area() { static int calls; std::vector<int> v(2, side()); return v[0] * v[1] + calls++; }",
    ),
    (
        "shape.cpp",
        "#include \"shape.h\"\nextern \"C\" int from_assembly() { return area(); }\nextern \"C\" int same(int x) { return x; }",
    ),
    (
        "app.cpp",
        "#include <cstdio>\n#include \"shape.h\"\nextern \"C\" int from_assembly();\nint main() { int a = area(); std::printf(GREETING \" %d\", from_assembly() - a); }",
    ),
];

#[test]
fn a_cmake_project_is_one_input() {
    for (generator, c, cxx) in [("'Unix Makefiles'", "gcc", "g++"), ("Ninja", "clang-22", "clang++-22")] {
        let sandbox = Sandbox::with(&PROJECT);
        sh(
            &sandbox,
            &format!("cmake -B build -G {generator} -DCMAKE_C_COMPILER={c} -DCMAKE_CXX_COMPILER={cxx}"),
        );
        let link = |options: &str| sandbox.attrium(&format!("link build/compile_commands.json {options}"));
        link("-o -").exits(1, &["defined twice", "--build-target: app, mock, mocked, plugin, real"]);
        link("--build-target ap -o -").exits(2, &["no target `ap`"]);
        link("--build-target mocked -o -").prints(&["5678", "not 1234"]);
        link("--source 'lib/r*.c' --source mocked.c -o -").prints(&["1234", "@unused", "@main"]);

        let warnings = link("--build-target app --closed-world -o app.ll").prints(&[]).stderr;
        let of_gcc = ["-fipa-pta -fno-gnu-unique", "g++, but the results describe"];
        assert_has(&warnings, if c == "gcc" { &of_gcc } else { &["not warning"] });
        let text = llvm_text(sandbox.path("app.ll"));
        assert_has(&text, &["internal i32 @side(", "dso_local i32 @from_assembly(", "not 5678"]);
        assert_has(&text, &["dso_local i32 @same(", "not @plugin"]);
        sh(&sandbox, "clang++-22 app.ll -o app");
        assert_eq!(sh(&sandbox, "env ./app"), "hello there 1");

        let analyze = "analyze build/compile_commands.json --build-target app --function same --format json";
        sandbox.attrium(analyze).prints(&[r#""name":"same""#, "willreturn"]);

        sandbox.write("mocked.c", "int main(void) { return missing; }");
        link("--build-target mocked -o -").exits(1, &["cannot compile this", "mocked.c:1:"]);
    }
}
