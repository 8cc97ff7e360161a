//! compile_commands.json as the tools that write it do: with launchers, repeats, modules and cross compilers.

use serde_json::json;

use crate::builds::sandbox::{Sandbox, assert_has};
use crate::builds::sh;

const DATABASE: &str = "compile_commands.json";

/// A directory with these files, and a database of these commands, each of which ends with its source.
fn project(files: &[(&str, &str)], commands: &[&str]) -> Sandbox {
    let sandbox = Sandbox::with(files);
    set_commands(&sandbox, commands);
    sandbox
}

fn set_commands(sandbox: &Sandbox, commands: &[&str]) {
    let entry = |line: &&str| json!({ "directory": sandbox.path(""), "file": line.rsplit(' ').next(), "command": line });
    sandbox.write(DATABASE, json!(commands.iter().map(entry).collect::<Vec<_>>()).to_string());
}

#[track_caller]
fn assert_ir(sandbox: &Sandbox, options: &str, pieces: &[&str]) {
    sandbox.attrium(&format!("link {DATABASE} {options} -o -")).prints(pieces);
}

#[test]
fn the_compiler_is_found_from_the_entrys_directory_and_gets_its_variables() {
    let entry = r#"[{"directory": ".", "file": "../a.c", "command": "env CPATH=../inc ccache ../tools/clang -c ../a.c"}]"#;
    let sandbox = Sandbox::with(&[
        ("tools/clang", "#!/bin/sh\nexec clang-22 -DOWN=12 \"$@\"\n"),
        ("inc/é.h", "#define FOUND 34"),
        ("a.c", "#include <é.h>\nint sum = OWN + FOUND;"),
    ]);
    sh(&sandbox, "chmod +x tools/clang");
    let utf16: Vec<u8> =
        "\u{feff}\r\n".encode_utf16().chain(entry.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    for bytes in [entry.as_bytes(), &utf16] {
        sandbox.write("out/compile_commands.json", bytes);
        sandbox.attrium("link out/compile_commands.json -o -").prints(&["i32 46"]).exits(0, &["not warning"]);
    }
}

#[test]
fn nothing_is_written_into_the_build() {
    let writers = "-O2 -g -MD -MJ a.json --write-user-dependencies -Wp,-MMD,wp.d,-DKEPT=7 -save-temps=obj -save-stats \
        -Xclang -dependency-file -Xclang x.d -Xclang -MT -Xclang a.o -foptimization-record-file=a.yaml -ftime-trace \
        -fproc-stat-report=a.csv -gen-cdb-fragment-path cdb --serialize-diagnostics a.dia -fstack-usage -coverage \
        -gsplit-dwarf -fmodules -fmodules-cache-path=cache -fno-integrated-as --output=a.obj";
    let commands = [format!("clang-22 {writers} -c a.c"), format!("clang-22 {writers} -c b.S")];
    let sandbox =
        project(&[("a.c", "int kept = KEPT;"), ("b.S", ".data\n.long KEPT")], &[&commands[0], &commands[1]]);
    assert_ir(&sandbox, "", &["@kept = dso_local global i32 7"]);
    assert_eq!(sh(&sandbox, "ls -A"), "a.c\nb.S\ncompile_commands.json\n");
}

#[test]
fn a_file_that_is_compiled_twice_counts_once_unless_its_code_differs() {
    let source = "#ifdef NAME\nint NAME = 1;\n#elif FAST\nint speed = 99;\n#else\nint speed = 11;\n#endif";
    let libtool =
        ["clang-22 -fPIC -DPIC -o .libs/a.o -c a.c", "clang-22 -o a.o -c a.c", "clang-22 -MM -DFAST a.c"];
    let sandbox = project(&[("a.c", source)], &libtool);
    assert_ir(&sandbox, "", &["i32 11"]);

    set_commands(&sandbox, &["clang-22 -DNAME=left -o l.o -c a.c", "clang-22 -DNAME=right -o r.o -c a.c"]);
    assert_ir(&sandbox, "", &["@left", "@right"]);
    set_commands(&sandbox, &["clang-22 -o a.o -c a.c", "clang-22 -DFAST -o a.o -c a.c"]);
    assert_ir(&sandbox, "", &["i32 99"]);

    set_commands(&sandbox, &["clang-22 -o slow.o -c a.c", "clang-22 -DFAST -o fast.o -c a.c"]);
    let run = sandbox.attrium(&format!("verify {DATABASE}"));
    run.exits(1, &["defined twice", "--variant=slow.o or --variant=-DFAST", "not --source"]);
    assert_ir(&sandbox, "--variant=slow.o", &["i32 11"]);
    assert_ir(&sandbox, "--variant -DFAST", &["i32 99"]);
    sandbox.attrium(&format!("verify {DATABASE} --variant=-DFAT")).exits(2, &["no command", "-DFAT"]);
}

#[test]
fn what_bear_records_of_make_is_one_program() {
    let sandbox = Sandbox::with(&[
        (
            "Makefile",
            "all:\n\tclang-22 -MM main.c > deps\n\tcd lib && clang-22 -c side.c\n\tclang-22 main.c hook.S lib/side.o -o app -lm",
        ),
        ("main.c", "int side(void);\nint hooked;\nint main(void) { return side(); }"),
        ("hook.S", ".data\n.quad hooked\n"),
        ("lib/side.c", "int side(void) { return 1234; }"),
    ]);
    sh(&sandbox, "bear -- make");
    let whole = ["@main(", "internal i32 @side(", "@hooked = dso_local global"];
    assert_ir(&sandbox, "--closed-world", &whole);

    // Where bear does not know the driver by its name, it sees only the front end.
    let mut entries: Vec<serde_json::Value> = serde_json::from_slice(&sandbox.read(DATABASE)).unwrap();
    entries.retain(|entry| {
        entry["arguments"][1] == "-cc1" && entry["file"].as_str().unwrap().ends_with("main.c")
    });
    sandbox.write(DATABASE, json!(entries).to_string());
    assert_ir(&sandbox, "", &["@main(", "!DILocation(line: 3"]);
    let check = format!("check {DATABASE} --function main --never-calls side");
    assert_has(&sandbox.attrium(&check).exits(1, &[]).stdout, &["main.c:3:25: main calls side"]);
}

#[test]
fn modules_are_compiled_anew_whatever_the_build_has_left() {
    let files = [
        ("part.ixx", "export module m:part;\nexport constexpr int factor = 3;"),
        ("m.cpp", "export module m;\nexport import :part;\nexport int scaled(int x) { return x * factor; }"),
        ("use.cpp", "import m;\nint use() { return scaled(factor + 100); }"),
        ("use.modmap", "-fmodule-file=m=m.pcm"),
        ("m.pcm", "stale"),
    ];
    let commands = |compiler: &str| {
        ["use.cpp", "m.cpp", "part.ixx"].map(|file| {
            let stem = file.split('.').next().unwrap();
            format!("{} -std=c++20 -o {stem}.o -c {file}", compiler.replace("STEM", stem))
        })
    };
    let sandbox = Sandbox::with(&files);
    for compiler in
        ["g++ -fmodules-ts -fmodule-mapper=STEM.map -fdeps-format=p1689r5 -x c++", "clang++-22 @STEM.modmap"]
    {
        set_commands(&sandbox, &commands(compiler).each_ref().map(String::as_str));
        assert_ir(&sandbox, "", &["define dso_local noundef i32 @_ZW1m6scaledi(", "i32 noundef 103"]);
    }
    assert_ir(&sandbox, "--source use.cpp", &["declare noundef i32 @_ZW1m6scaledi("]);
    assert_eq!(sh(&sandbox, "ls -A").lines().count(), files.len() + 1);
    sandbox.write("part.ixx", "export module m:part;\nint broken = ;");
    sandbox.attrium(&format!("verify {DATABASE} --source use.cpp")).exits(1, &["part.ixx:2:"]);
}

#[test]
fn the_source_of_a_precompiled_header_takes_its_place() {
    let files = [("pch/all.h", "#define SIZE 12"), ("a.c", "int size = SIZE;"), ("app.p/all.h.pch", "stale")];
    // As Meson has them.
    for commands in [
        ["gcc -o app.p/all.h.gch -c pch/all.h", "gcc -Iapp.p -include all.h -c a.c"],
        ["clang-22 -o app.p/all.h.pch -c pch/all.h", "clang-22 -include-pch app.p/all.h.pch -c a.c"],
    ] {
        assert_ir(&project(&files, &commands), "", &["i32 12"]);
    }
}

#[test]
fn a_cross_compiler_lends_its_target_its_headers_and_its_types() {
    let source = "#include <newlib.h>\n#include <stdatomic.h>\n#include <stdint.h>\n#include <gcov.h>\n\
        enum small { ONE };\nint enum_bytes = sizeof(enum small);\n\
        int is_long = _Generic((int32_t)0, long: 1, default: 0);\n\
        #if defined _NANO_FORMATTED_IO && !defined __ARM_FP\nint nano_and_soft;\n#endif";
    let command = "arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -mthumb-interwork --specs=nano.specs -c a.c";
    let sandbox = project(&[("a.c", source), ("b.c", "#ifdef __AVR__\nint on_avr;\n#endif")], &[command]);
    let globals =
        ["@enum_bytes = dso_local global i32 1", "@is_long = dso_local global i32 1", "@nano_and_soft"];
    assert_ir(&sandbox, "", &[&globals[..], &["thumbv7em-unknown-none-eabi"]].concat());

    // One that is not installed is known by its name. What clang cannot compile for is not compiled for another machine.
    set_commands(&sandbox, &["/absent/avr-gcc -mmcu=atmega328p -c b.c"]);
    assert_ir(&sandbox, "", &["@on_avr"]);
    for (command, code, cause) in [
        ("/absent/rl78-elf-gcc -c b.c", 1, "rl78"),
        ("arm-none-eabi-gcc -mcpu=fa526 -c b.c", 1, "fa526"),
        ("sdcc -mmcs51 -c b.c", 2, "sdcc"),
    ] {
        set_commands(&sandbox, &[command]);
        sandbox.attrium(&format!("verify {DATABASE}")).exits(code, &[cause]);
    }
}

#[test]
fn a_finding_names_the_true_file_in_a_reproducible_build() {
    let source = "void *malloc(unsigned long);\nvoid *get(void) { return malloc(1); }";
    let sandbox = project(&[("src/a.c", source)], &["clang-22 -ffile-prefix-map=src=/usr/src -c src/a.c"]);
    let run = sandbox.attrium(&format!("check {DATABASE} --function get --never-calls @alloc"));
    assert_has(&run.exits(1, &[]).stdout, &["  src/a.c:2:26:"]);
}
