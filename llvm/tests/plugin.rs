//! Loads the plugin into opt, clang and lld.

use std::path::Path;
use std::process::{Command, Output};

use attrium::{Options, Program};

const TESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests");

/// Cargo puts it beside the test.
fn plugin() -> String {
    std::env::current_exe().unwrap().with_file_name("libattrium_llvm.so").display().to_string()
}

fn attempt(directory: &Path, words: &[&str], options: &str) -> Output {
    let output = Command::new(words[0])
        .args(&words[1..])
        .current_dir(directory)
        .env("ATTRIUM_OPTIONS", options)
        .envs([("ASAN_OPTIONS", "symbolize=0"), ("TSAN_OPTIONS", "symbolize=0")])
        .output();
    output.unwrap_or_else(|error| panic!("{}: {error}; scripts/test installs it", words[0]))
}

/// What a command that must succeed prints, and its remarks.
#[track_caller]
fn run(directory: &Path, words: &[&str]) -> (String, String) {
    let Output { status, stdout, stderr } = attempt(directory, words, "remarks");
    let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(status.success() && !stderr.contains("warning"), "{words:?}: {status}\n{stderr}");
    (stdout, stderr)
}

#[test]
fn the_passes_give_what_the_library_gives() {
    let directory = tempfile::tempdir().unwrap();
    let (directory, source, plugin) = (directory.path(), format!("{TESTS}/shapes.cpp"), plugin());
    run(directory, &["clang++-22", "-O1", "-g", "-emit-llvm", "-c", &source, "-o", "in.bc"]);
    // The order of predecessors, which is in a comment, follows the use lists.
    let code = |text: String| {
        text.lines().map(|line| line.split("; ").next().unwrap().to_owned()).collect::<Vec<_>>()
    };
    let load = || Program::load([directory.join("in.bc")]).unwrap();
    let mut annotated = load();
    annotated.annotate(&Options::default());
    let optimized = load().optimize(&Options::default()).unwrap();
    assert!(annotated.to_text() != load().to_text() && optimized.to_text() != annotated.to_text());
    for (pass, expected) in [("attrium-annotate", annotated), ("attrium-optimize", optimized)] {
        expected.write(directory.join("expected.bc")).unwrap();
        let found =
            run(directory, &["opt-22", "-load-pass-plugin", &plugin, "-passes", pass, "-S", "in.bc"]).0;
        assert_eq!(code(found), code(run(directory, &["opt-22", "-S", "expected.bc"]).0), "{pass}");
    }

    let with = |pass| {
        attempt(directory, &["opt-22", "-load-pass-plugin", &plugin, "-passes", pass, "-S", "in.bc"], "")
    };
    let remarks = |pass| String::from_utf8(with(pass).stderr).unwrap();
    assert!(remarks("attrium-optimize<remarks>").contains("shapes.cpp:"));
    assert_eq!(remarks("attrium-optimize"), "");
    for (pass, complaint) in [
        ("attrium-optimize<fast>", "unknown option `fast`"),
        ("attrium-optimize<disable=all>", "the rewrites are"),
    ] {
        assert!(!with(pass).status.success() && remarks(pass).contains(complaint), "{}", remarks(pass));
    }
}

#[test]
fn it_adds_itself_to_clang_and_to_both_kinds_of_lto() {
    let directory = tempfile::tempdir().unwrap();
    let (directory, sources) =
        (directory.path(), ["main", "shapes"].map(|name| format!("{TESTS}/{name}.cpp")));
    let (in_clang, in_lld) =
        (format!("-fpass-plugin={}", plugin()), format!("-Wl,--load-pass-plugin={}", plugin()));
    for flags in [["-fno-lto", &in_clang], ["-flto=full", &in_lld], ["-flto=thin", &in_lld]] {
        let remarks = run(
            directory,
            &["clang++-22", "-O2", "-g", "-fuse-ld=lld", flags[0], flags[1], &sources[0], &sources[1]],
        )
        .1;
        assert!(remarks.contains("count") && remarks.contains("[dead-stores]"), "{flags:?}: {remarks}");
        assert_eq!(run(directory, &["./a.out"]).0, "16\ntoo large\n", "{flags:?}");
    }
}

#[test]
fn a_function_that_a_native_object_defines_gets_no_model() {
    let directory = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| std::fs::write(directory.path().join(name), text).unwrap();
    write("own.c", "void note(void); int getpid(void) { note(); return 1; }");
    write(
        "main.c",
        "#include <stdio.h>\n#include <unistd.h>\nstatic int noted; void note(void) { noted++; }
        __attribute__((noinline)) static int ask(void) { return getpid(); }
        int main(void) { noted = 0; int id = ask(); printf(\"%d %d\", id, noted); }",
    );
    run(directory.path(), &["clang-22", "-O2", "-c", "own.c"]);
    let in_lld = format!("-Wl,--load-pass-plugin={}", plugin());
    run(directory.path(), &["clang-22", "-O2", "-flto", "-fuse-ld=lld", &in_lld, "main.c", "own.o"]);
    assert_eq!(run(directory.path(), &["./a.out"]).0, "1 1");
}

#[test]
fn sanitizers_skip_some_accesses_and_still_catch_each_bug() {
    let directory = tempfile::tempdir().unwrap();
    let (directory, source, in_clang) =
        (directory.path(), format!("{TESTS}/bugs.c"), format!("-fpass-plugin={}", plugin()));
    let address = [
        "heap-buffer-overflow",
        "stack-buffer-overflow",
        "global-buffer-overflow",
        "heap-use-after-free",
        "stack-use-after-scope",
        "stack-use-after-return",
        "heap-buffer-overflow",
    ];
    for (flag, first, reports) in
        [("-fsanitize=address", 1, &address[..]), ("-fsanitize=thread", 8, &["data race"])]
    {
        let clang = |words: &[&str]| {
            run(directory, &[&["clang-22", "-O2", "-w", "-fuse-ld=lld", flag], words].concat()).1
        };
        assert!(clang(&[&in_clang, &source, "-o", "last"]).contains("[safe-accesses]"), "{flag}");
        // The marks must also hold when LLVM optimises after them, whether or not it has before.
        clang(&["-Xclang", "-disable-llvm-passes", "-emit-llvm", "-c", &source, "-o", "first.bc"]);
        run(directory, &["opt-22", "-O2", "first.bc", "-o", "between.bc"]);
        for name in ["first", "between"] {
            let path = directory.join(name).with_extension("bc");
            let marked = Program::load([&path]).unwrap().optimize(&Options::default()).unwrap();
            assert!(marked.to_text().contains("!nosanitize"), "{flag} {name}");
            marked.write(path).unwrap();
            clang(&[&format!("{name}.bc"), "-o", name]);
        }
        for program in ["./last", "./first", "./between"] {
            run(directory, &[program]);
            for (bug, report) in (first..).zip(reports) {
                let printed =
                    String::from_utf8(attempt(directory, &[program, &bug.to_string()], "").stderr).unwrap();
                assert!(printed.contains(report), "{program} {bug} with {flag}: {printed}");
            }
        }
    }
}
