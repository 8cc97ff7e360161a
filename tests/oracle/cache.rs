//! The cache of compiled IR: it spares the compiler, and is never stale.

use std::fs;

use serde_json::json;

use crate::builds::sandbox::{ATTRIUM, Run, Sandbox};

fn sh(sandbox: &Sandbox, script: &str) {
    Run::of(&mut sandbox.command("sh", "-e"), script.as_bytes()).exits(0, &[]);
}

/// A project of the file `a.c`. Its compiler `cc.sh` logs its runs, and afterwards runs the script `after`.
fn project(flags: &str, files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::with(files);
    let script = "#!/bin/sh\ncd \"$(dirname \"$0\")\"\necho \"$*\" >>runs\nclang-22 $(cat extra) \"$@\" || exit\n\
        case \"$*\" in *a.c*) sh after; : >after;; esac";
    for (name, text) in [("cc.sh", script), ("extra", ""), ("after", "")] {
        sandbox.write(name, text);
    }
    sh(&sandbox, "chmod +x cc.sh");
    set_flags(&sandbox, flags);
    sandbox
}

fn set_flags(sandbox: &Sandbox, flags: &str) {
    let entry =
        json!({ "directory": sandbox.path(""), "file": "a.c", "command": format!("clang {flags} -c a.c") });
    sandbox.write("compile_commands.json", json!([entry]).to_string());
}

fn link(sandbox: &Sandbox, options: &str) -> std::process::Command {
    let mut command =
        sandbox.command(ATTRIUM, &format!("link compile_commands.json --clang ./cc.sh -o - {options}"));
    command.env("XDG_CACHE_HOME", sandbox.path("cache"));
    command
}

/// Requires that the variable `v` has this value, and returns whether the file was compiled.
#[track_caller]
fn compiles(sandbox: &Sandbox, options: &str, value: u32) -> bool {
    sandbox.write("runs", "");
    Run::of(&mut link(sandbox, options), b"").prints(&[&format!("@v = dso_local global i32 {value},")]);
    String::from_utf8_lossy(&sandbox.read("runs")).contains("-emit-llvm")
}

#[test]
fn whatever_changes_the_code_is_noticed() {
    let source = "#include \"sub/v.h\"\n#if __has_include(<more.h>)\n#define MORE 100\n#else\n#define MORE 0\n#endif\n\
        #ifndef X\n#define X 0\n#endif\nint v = V + MORE + X;";
    let files = [("a.c", source), ("late/sub/v.h", "#include \"w.h\""), ("late/w.h", "#define V 1")];
    let sandbox = project("-Iearly -Ilate", &files);
    assert!(compiles(&sandbox, "", 1) && !compiles(&sandbox, "", 1) && compiles(&sandbox, "--no-cache", 1));
    sh(&sandbox, "touch a.c late/w.h late/unused.h");
    assert!(!compiles(&sandbox, "", 1));
    for (change, value) in [
        // The size and the time stay.
        ("cp -p late/w.h old && echo -n '#define V 2' >late/w.h && touch -r old late/w.h", 2),
        ("mkdir early && echo '#define V 3' >early/w.h", 3),
        ("echo '#define V 4' >late/sub/w.h", 4),
        ("mkdir sub && echo '#define V 5' >sub/v.h", 5),
        ("touch late/more.h", 105),
        ("echo -DX=1000 >extra", 1105),
        ("rm -r sub late/more.h", 1004),
    ] {
        sh(&sandbox, change);
        assert!(compiles(&sandbox, "", value) && !compiles(&sandbox, "", value), "{change}");
    }
    set_flags(&sandbox, "-Iearly -Ilate -UX");
    assert!(compiles(&sandbox, "", 4));
}

#[test]
fn a_header_that_a_macro_asks_about_is_noticed() {
    let source =
        "#define STRING(x) #x\n#if __has_include(STRING(b.h))\nint v = 2;\n#else\nint v = 1;\n#endif";
    let sandbox = project("", &[("a.c", source)]);
    assert!(compiles(&sandbox, "", 1) && !compiles(&sandbox, "", 1));
    sandbox.write("b.h", "");
    assert!(compiles(&sandbox, "", 2));
}

#[test]
fn a_header_that_is_saved_during_the_compile_is_not_taken_for_compiled() {
    let sandbox = project("", &[("a.c", "#include \"v.h\"\nint v = V;"), ("v.h", "#define V 1")]);
    sandbox.write("after", "echo '#define V 2' >v.h");
    assert!(compiles(&sandbox, "", 1) && compiles(&sandbox, "", 2));
}

#[test]
fn runs_share_a_cache_and_mend_it() {
    let sandbox = project("-fipa-pta", &[("a.c", "int v = 1;")]);
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| Run::of(&mut link(&sandbox, ""), b"").prints(&["i32 1"]));
        }
    });
    Run::of(&mut link(&sandbox, "--stats"), b"").exits(0, &["cache-hits: 1", "does not take: -fipa-pta"]);
    let entries = fs::read_dir(sandbox.path("cache/attrium/ir-1")).unwrap();
    let [entry] = &entries.map(|entry| entry.unwrap().path()).collect::<Vec<_>>()[..] else {
        panic!("not one")
    };
    let whole = fs::read(entry).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() - 100] ^= 1;
    for damaged in [&whole[..whole.len() / 2], &flipped, b""] {
        fs::write(entry, damaged).unwrap();
        assert!(compiles(&sandbox, "", 1) && !compiles(&sandbox, "", 1));
    }

    Run::of(link(&sandbox, "").env("ATTRIUM_CACHE_MB", "2 GB"), b"").exits(2, &["ATTRIUM_CACHE_MB must be"]);
    sh(&sandbox, "rm -r cache && touch cache");
    assert!(compiles(&sandbox, "", 1));
    sandbox.write("a.c", "int v = ;");
    sh(&sandbox, "rm cache");
    Run::of(&mut link(&sandbox, ""), b"").exits(1, &["expected expression", "not search starts here"]);
}

#[test]
fn findings_are_kept_for_the_same_program_and_rules() {
    let source =
        "void *malloc(unsigned long); void g(void); void *p;\nvoid f(void) { g(); if (N) p = malloc(1); }";
    let sandbox = project("-DN=0", &[("a.c", source), ("g.models", "attrium-models 1\ng(): nocallback")]);
    let check = |options: &str| {
        let rule = "--clang ./cc.sh --models g.models --function f --stats --all --format sarif";
        let mut command = sandbox.command(ATTRIUM, &format!("check compile_commands.json {rule} {options}"));
        Run::of(command.env("XDG_CACHE_HOME", sandbox.path("cache")), b"")
    };
    check("--never-calls @alloc").exits(0, &["time-check"]);
    check("--never-calls @alloc").exits(0, &["not time-check"]);
    check("--never-calls @alloc --no-cache").exits(0, &["time-check"]);
    let first = check("--never-calls g").exits(1, &["time-check"]);
    assert_eq!(check("--never-calls g").exits(1, &["not time-check"]).stdout, first.stdout);
    sandbox.write("g.models", "attrium-models 1\ng(): does(allocate)");
    check("--never-calls @alloc").exits(1, &[]);
    sandbox.write("g.models", "attrium-models 1\ng(): nocallback");
    set_flags(&sandbox, "-DN=1");
    check("--never-calls @alloc").exits(1, &[]);
}
