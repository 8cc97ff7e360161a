//! Real builds that link through `attrium-ld`.

use crate::builds::sandbox::{Run, Sandbox, assert_has};
use crate::builds::sh;

const LINKER: &str = env!("CARGO_BIN_EXE_attrium-ld");

fn link(sandbox: &Sandbox, arguments: &str) -> Run {
    let line = format!("-fuse-ld=lld '--ld-path={LINKER}' -Wl,--attrium-remarks -o program {arguments}");
    Run::of(&mut sandbox.command("clang-22", &line), b"")
}

const CMAKE_PROJECT: [(&str, &str); 4] = [
    (
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.16)\nproject(shapes CXX)\nadd_library(shapes STATIC shapes.cpp)\n\
         add_executable(app main.cpp)\ntarget_link_libraries(app shapes)",
    ),
    ("shapes.h", "struct Shape { virtual int area(int unused) const = 0; };\nconst Shape &pick(int sides);"),
    (
        "shapes.cpp",
        "#include \"shapes.h\"\n#include <cstdio>\n\
         struct Square : Shape { int area(int) const override { return 16; } };\n\
         static struct Greeter { Greeter() { std::puts(\"hello\"); } } greeter;\n\
         const Shape &pick(int sides) { static const Square square{}; if (sides != 4) throw sides; return square; }",
    ),
    (
        "main.cpp",
        "#include \"shapes.h\"\n#include <cstdio>\nint main(int count, char **) {\n\
         for (int sides : (int[]){4, 2 + count}) try { std::printf(\"%d\\n\", pick(sides).area(count)); }\n\
         catch (int wrong) { std::printf(\"no %d\\n\", wrong); } }",
    ),
];

#[test]
fn a_cmake_project_with_a_static_library_builds_and_runs() {
    let sandbox = Sandbox::with(&CMAKE_PROJECT);
    let flags = format!("-fuse-ld=lld \\\"--ld-path={LINKER}\\\" -Wl,--attrium-remarks");
    sh(
        &sandbox,
        &format!(
            "cmake -B build -G Ninja -DCMAKE_CXX_COMPILER=clang++-22 -DCMAKE_BUILD_TYPE=RelWithDebInfo -DCMAKE_CXX_FLAGS=-flto=full \"-DCMAKE_EXE_LINKER_FLAGS={flags}\""
        ),
    );
    assert_has(&sh(&sandbox, "cmake --build build"), &["main.cpp:4: @main: ", "[constants]"]);
    assert_eq!(sh(&sandbox, "build/app"), "hello\n16\nno 3\n");
}

#[test]
fn a_rust_program_with_a_build_script_builds_and_runs() {
    let sandbox = Sandbox::with(&[
        (
            "Cargo.toml",
            "[package]\nname = \"app\"\nedition = \"2021\"\n[profile.release]\nlto = \"fat\"\nopt-level = 1\n[workspace]",
        ),
        ("driver.c", "int on_event(int);\nint poll_driver(void) { return on_event(7); }"),
        (
            "build.rs",
            "fn main() {\n let out = std::env::var(\"OUT_DIR\").unwrap();\n\
             let script = \"cc -fPIC -c driver.c -o \\\"$0/d.o\\\" && ar rcs \\\"$0/libdriver.a\\\" \\\"$0/d.o\\\"\";\n\
             assert!(std::process::Command::new(\"sh\").args([\"-c\", script, &out]).status().unwrap().success());\n\
             println!(\"cargo:rustc-link-search={out}\\ncargo:rustc-link-lib=static=driver\");\n}",
        ),
        (
            "src/main.rs",
            "extern \"C\" { fn poll_driver() -> i32; }\n#[no_mangle]\nextern \"C\" fn on_event(kind: i32) -> i32 { 6 * kind }\n\
             fn main() {\n assert_eq!(unsafe { poll_driver() }, 42);\n let words: Vec<String> = (1..4).map(|n| \"x\".repeat(n)).collect();\n\
             let caught = std::panic::catch_unwind(|| words[std::env::args().count() + 7].len()).is_err();\n\
             println!(\"{words:?} {caught}\");\n}",
        ),
    ]);
    let link_arguments = ["-fuse-ld=lld", &format!("--ld-path={LINKER}"), "-Wl,--attrium-remarks"];
    let mut flags = link_arguments.map(|argument| format!("-Clink-arg={argument}")).to_vec();
    flags.extend(["-Clinker-plugin-lto", "-Clinker=clang-22", "-Wlinker-messages"].map(String::from));
    let mut cargo = sandbox.command(env!("CARGO"), "run --release --offline --target-dir target");
    let run = Run::of(cargo.env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f")), b"");
    run.exits(0, &["[unused-arguments]"]).prints(&["[\"x\", \"xx\", \"xxx\"] true"]);
}

const C_FILES: [(&str, &str); 4] = [
    ("main.c", "#include <stdio.h>\nint native(void);\nint main(void) { printf(\"%d\\n\", native()); }"),
    ("native.c", "int hook(int);\nint native(void) { return hook(20); }"),
    ("hook.c", "int hook(int x) { return 2 * x + 2; }"),
    (
        "start.c",
        "#include <stdio.h>\n__attribute__((constructor)) static void start(void) { puts(\"once\"); }",
    ),
];

#[test]
fn native_code_and_whole_archives_keep_their_parts() {
    let sandbox = Sandbox::with(&C_FILES);
    sh(&sandbox, "clang-22 -O1 -c -flto=full main.c hook.c start.c");
    sh(&sandbox, "clang-22 -O1 -c native.c");
    sh(&sandbox, "llvm-ar-22 rcs 'libmixed (1)[=].a' native.o hook.o start.o");
    sh(&sandbox, "llvm-ar-22 rcs --thin libthin.a native.o hook.o start.o");
    sandbox.write("arguments", "main.o --whole-archive -L. -lthin --no-whole-archive");
    for (inputs, printed) in [("main.o 'libmixed (1)[=].a'", "42\n"), ("-Wl,@arguments", "once\n42\n")] {
        link(&sandbox, &format!("{inputs} -Wl,--dependency-file=list")).exits(0, &[]);
        assert_eq!(sh(&sandbox, "./program"), printed);
        assert_has(&String::from_utf8(sandbox.read("list")).unwrap(), &["main.o", "not attrium-ld-"]);
    }
}

#[test]
fn what_cannot_be_optimised_is_said() {
    let sandbox = Sandbox::with(&C_FILES);
    link(&sandbox, "main.c native.c hook.c").exits(0, &["no input is LLVM bitcode"]);
    assert_eq!(sh(&sandbox, "./program"), "42\n");
    link(&sandbox, "-flto=thin main.c native.c hook.c")
        .exits(0, &["without optimising", "ThinLTO", "-flto=full"]);
    assert_eq!(sh(&sandbox, "./program"), "42\n");
    link(&sandbox, "-flto=full main.c native.c").exits(1, &["undefined symbol: hook"]);
    link(&sandbox, "main.c -Wl,--attrium-disable=nothing").exits(1, &["the rewrites are constants, "]);
    link(&sandbox, "main.c -Wl,--attrium-linker=no-such-lld").exits(1, &["cannot find no-such-lld"]);
    link(&sandbox, &format!("main.c '-Wl,--attrium-linker={LINKER}'")).exits(1, &["attrium-ld again"]);
    Run::of(&mut sandbox.command(LINKER, "--version"), b"").prints(&["LLD "]);
}
