//! `attrium-ld` and `--library` beside lld, on the same inputs.

use fastrand::Rng;
use rayon::prelude::*;

use crate::builds::sandbox::Sandbox;
use crate::builds::sh;

const LINKER: &str = env!("CARGO_BIN_EXE_attrium-ld");
const PLAIN: &str = "linked without optimising";

/// What can be seen of a link from outside.
#[derive(Debug, PartialEq)]
struct Outcome {
    /// The kind, name and version of each exported symbol.
    exports: Vec<String>,
    /// What a program prints.
    printed: String,
}

/// The outcome, unless the link fails, and the linker's messages.
fn link(sandbox: &Sandbox, linker: &str, arguments: &str) -> (Option<Outcome>, String) {
    let line = format!("-w -O2 -fuse-ld=lld '--ld-path={linker}' -o out {arguments}");
    let output = sandbox.command("clang-22", &line).output().unwrap();
    let outcome = || {
        let exports = sh(sandbox, "llvm-nm-22 -D --defined-only out");
        let exports = exports.lines().map(|line| line.split_once(' ').unwrap().1.into()).collect();
        let printed = if arguments.contains("-shared") { String::new() } else { sh(sandbox, "./out") };
        Outcome { exports, printed }
    };
    (output.status.success().then(outcome), String::from_utf8_lossy(&output.stderr).into())
}

/// Requires that both linkers give these exports and this output, and returns what `attrium-ld` said.
#[track_caller]
fn both_give(sandbox: &Sandbox, arguments: &str, exports: &[&str], printed: &str) -> String {
    let expected =
        Outcome { exports: exports.iter().map(|&line| line.into()).collect(), printed: printed.into() };
    let mut said = String::new();
    for linker in ["ld.lld-22", LINKER] {
        let outcome;
        (outcome, said) = link(sandbox, linker, arguments);
        assert_eq!(outcome.as_ref(), Some(&expected), "{linker} {arguments}: {said}");
    }
    said
}

#[track_caller]
fn optimised(sandbox: &Sandbox, arguments: &str, exports: &[&str], printed: &str) {
    assert_eq!(both_give(sandbox, arguments, exports, printed), "", "{arguments}");
}

#[test]
fn a_shared_library_keeps_its_exports_and_versions() {
    let sandbox = Sandbox::with(&[
        ("api.c", "int vendored(int), inner(int);\nint api(int x) { return vendored(x) + inner(x); }"),
        (
            "lib.c",
            "__attribute__((visibility(\"hidden\"))) int secret(void);\nstatic void *unused = secret;\n\
             __attribute__((visibility(\"hidden\"))) int dead(void) { return secret(); }\n\
             int helper(int x) { return x + 1; }\n__attribute__((weak)) int inner(int x) { return helper(x); }",
        ),
        ("secret.c", "int secret(void) { return 1; }"),
        (
            "vendored.c",
            "int vendored(int x) { return 3 * x; }\n__attribute__((used)) int w1;\n__asm__(\".globl w2; w2: nop\");",
        ),
        ("old.c", "int old(void) { return 1; }\n__asm__(\".symver old, api@V1\");"),
        ("versions", "V1 { local: helper; old; }; V2 { global: api; vendored; local: *; } V1;"),
        ("missing", "{ global: no_such_symbol; };"),
    ]);
    sh(&sandbox, "clang-22 -O2 -fPIC -flto=full -c lib.c vendored.c old.c");
    sh(&sandbox, "clang-22 -O2 -fPIC -c api.c secret.c");
    sh(&sandbox, "llvm-ar-22 rc libvendored.a vendored.o");
    let inputs = "-shared api.o lib.o secret.o libvendored.a";
    let all = ["T api", "T helper", "W inner", "T vendored", "B w1", "T w2"];
    for (options, exports) in [
        ("-Wl,--lto-partitions=3", &all[..]),
        ("-Wl,--exclude-libs=ALL", &all[..3]),
        ("-Wl,--exclude-libs,libother.a:libvendored.a", &all[..3]),
        ("-Wl,--exclude-libs=libother.a", &all),
        ("old.o -Wl,--version-script=versions", &["T api@@V2", "T api@V1", "T vendored@@V2"]),
    ] {
        optimised(&sandbox, &format!("{inputs} {options}"), exports, "");
    }
    let both = format!("{inputs} old.o -Wl,--version-script=versions,--exclude-libs=ALL");
    let said = both_give(&sandbox, &both, &["T api@@V2", "T api@V1", "T vendored@@V2"], "");
    assert!(said.contains(PLAIN) && said.contains("`vendored`"), "{said}");
    let (outcome, said) = link(&sandbox, LINKER, &format!("{inputs} -Wl,--version-script=missing"));
    assert!(outcome.is_none() && said.contains("no_such_symbol") && !said.contains(PLAIN), "{said}");
}

#[test]
fn a_redirected_or_native_function_gets_no_model() {
    let sandbox = Sandbox::with(&[
        (
            "main.c",
            "int printf(const char *, ...), getpid(void);\nlong calls;\nint mock(void) { return ++calls; }\n\
             __attribute__((noinline)) int twice(void) { return getpid() + getpid(); }\n\
             int main(void) { calls = 0; int sum = twice(); printf(\"%ld %d\", calls, sum); }",
        ),
        ("wrap.c", "int mock(void);\nint __wrap_getpid(void) { return mock(); }"),
        ("own.c", "int mock(void);\nint getpid(void) { return mock(); }"),
        ("script", "getpid = mock;"),
        (
            "arguments",
            "'main.o' --defsym \"getpid=mock\"\n--dependency-file=a\\ list --attrium-disable=specialize",
        ),
    ]);
    sh(&sandbox, "clang-22 -O2 -flto=full -c main.c wrap.c");
    sh(&sandbox, "clang-22 -O2 -fPIC -c own.c");
    sh(&sandbox, "clang-22 -shared own.o -o libown.so");
    for (inputs, exports) in [
        ("wrap.o -Wl,--wrap=getpid", &[][..]),
        ("own.o", &["T getpid"]),
        ("./libown.so", &["T mock"]),
        ("-Wl,script", &["T getpid"]),
    ] {
        optimised(&sandbox, &format!("main.o {inputs}"), exports, "2 3");
    }
    let (outcome, said) = link(&sandbox, LINKER, "-Wl,@arguments");
    assert_eq!((outcome.unwrap().printed, said), ("2 3".into(), String::new()));
    let list = String::from_utf8(sandbox.read("a list")).unwrap();
    assert!(list.contains("main.o") && !list.contains("attrium-ld-"), "{list}");

    for others in ["own.o", "wrap.o"] {
        sandbox.attrium(&format!("optimize main.o {others} -o all.bc")).prints(&[]);
        let native = if others == "own.o" { others } else { "-Wl,--wrap=getpid" };
        assert_eq!(link(&sandbox, "ld.lld-22", &format!("all.bc {native}")).0.unwrap().printed, "2 3");
    }
}

#[test]
fn the_c_library_as_an_input_keeps_its_models() {
    let sandbox = Sandbox::with(&[(
        "f.ll",
        "declare i64 @strlen(ptr)\ndefine i64 @f(ptr %s) {\n%n = call i64 @strlen(ptr %s)\nret i64 %n\n}",
    )]);
    for library in ["libc.a", "libc.so.6"] {
        let path = sh(&sandbox, &format!("clang-22 -print-file-name={library}"));
        sandbox.attrium(&format!("analyze f.ll --native {}", path.trim())).prints(&["memory(argmem: read)"]);
    }
}

#[test]
fn passes_that_need_the_whole_program_run_once() {
    let sandbox = Sandbox::with(&[
        (
            "main.cpp",
            "#include \"shape.h\"\nextern \"C\" int printf(const char *, ...);\nint (*volatile print)(const char *, ...) = printf;\n\
             int main(int count, char **) { Shape *shape = make(count); print(\"%d\", shape->area());\n\
             if (count > 1) ((Shape *)new Stranger)->area(); }",
        ),
        (
            "shape.h",
            "struct Shape { virtual int area() = 0; virtual int spare() { return 0; } };\nShape *make(int);\nstruct Stranger { virtual int area() { return 7; } };",
        ),
        (
            "make.cpp",
            "#include \"shape.h\"\nvolatile int side = 4;\nstruct Square : Shape { int area() override { return side * side; } };\n\
             struct Line : Shape { int area() override { return side - 4; } };\n\
             __attribute__((noinline)) Shape *make(int n) { return n < 9 ? (Shape *)new Square : new Line; }",
        ),
    ]);
    let build = "-flto=full -fvisibility=hidden main.cpp make.cpp -lstdc++";
    optimised(&sandbox, &format!("{build} -funified-lto"), &[], "16");
    optimised(
        &sandbox,
        &format!("{build} -fwhole-program-vtables -fvirtual-function-elimination"),
        &[],
        "16",
    );
    for flags in ["-fsanitize=cfi", "-fsanitize=cfi -fwhole-program-vtables"] {
        optimised(&sandbox, &format!("{build} {flags} -fno-sanitize-ignorelist"), &[], "16");
        assert_eq!(sandbox.command("./out", "stranger").output().unwrap().status.code(), None, "{flags}");
    }
}

#[test]
fn a_build_target_has_the_members_that_its_link_takes() {
    let member = |name: &str, symbol: &str| {
        format!(
            "int puts(const char *), {symbol};\n__attribute__((constructor)) static void start(void) {{ puts(\"{name}\"); }}"
        )
    };
    let sandbox = Sandbox::with(&[
        ("main.c", "extern int device;\nint main(void) { return device; }"),
        (
            "CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.24)\nproject(p C)\nadd_library(real real.c forced.c idle.c)\n\
             add_library(mock mock.c)\nadd_library(plugins plugin.c)\nadd_executable(app main.c)\n\
             target_link_libraries(app $<LINK_LIBRARY:WHOLE_ARCHIVE,plugins> mock real)\n\
             target_link_options(app PRIVATE LINKER:-u,anchor)",
        ),
    ]);
    for (name, symbol) in
        [("real", "device"), ("mock", "device"), ("forced", "anchor"), ("idle", "a"), ("plugin", "b")]
    {
        sandbox.write(&format!("{name}.c"), member(name, symbol));
    }
    for (build, generator) in [("make", "'Unix Makefiles'"), ("ninja", "Ninja")] {
        sh(
            &sandbox,
            &format!(
                "cmake -B {build} -G {generator} -DCMAKE_C_COMPILER=clang-22 -DCMAKE_EXPORT_COMPILE_COMMANDS=ON"
            ),
        );
        sandbox
            .attrium(&format!("link {build}/compile_commands.json --build-target app -o app.bc"))
            .prints(&[]);
        sh(&sandbox, "clang-22 app.bc -o app");
        assert_eq!(sh(&sandbox, "./app"), "plugin\nmock\nforced\n", "{generator}");
    }
}

/// A member that says when it is linked, defines `s{index}`, and refers to or overrides some others.
fn random_member(rng: &mut Rng, index: usize, count: usize) -> String {
    let mut source = format!(
        "int printf(const char *, ...);\n{} int s{index} = {index};\n",
        if rng.u8(..4) == 0 { "__attribute__((weak))" } else { "" }
    );
    let mut printed = String::new();
    for other in (0..count).filter(|&other| other != index) {
        let (declaration, value) = match rng.u8(..16) {
            0 | 1 => (format!("extern int s{other};"), format!("s{other}")),
            2 | 3 => (format!("extern int s{other}; int *anchor{index}_{other} = &s{other};"), "0".into()),
            4 => {
                (format!("extern int s{other} __attribute__((weak));"), format!("&s{other} ? s{other} : -1"))
            }
            5 => (format!("__attribute__((weak)) int s{other} = {index}{other};"), format!("s{other}")),
            6 if rng.bool() => (
                format!(
                    "extern __attribute__((visibility(\"hidden\"))) int s{other}; int *h{index}_{other} = &s{other};"
                ),
                "0".into(),
            ),
            _ => continue,
        };
        source += &format!("{declaration}\n");
        printed += &format!("printf(\" %d\", {value}); ");
    }
    let start =
        if index == 0 { "int main(void)" } else { "__attribute__((constructor)) static void start(void)" };
    source + &format!("{start} {{ printf(\"\\n{index}:\"); {printed}}}")
}

/// Whether `attrium-ld` optimised the program, if it links at all.
fn random_link(seed: u64) -> Option<bool> {
    const COUNT: usize = 7;
    let (mut rng, sandbox) = (Rng::with_seed(seed), Sandbox::with(&[]));
    let is_all_bitcode = seed.is_multiple_of(3);
    let mut archives = [String::new(), String::new()];
    for index in 0..COUNT {
        sandbox.write(&format!("m{index}.c"), random_member(&mut rng, index, COUNT));
        let kind = if index == 0 || is_all_bitcode || rng.bool() { "-flto=full" } else { "" };
        sh(&sandbox, &format!("clang-22 -O1 -fPIC -c {kind} m{index}.c"));
        if index > 0 {
            archives[rng.usize(..2)] += &format!(" m{index}.o");
        }
    }
    sh(&sandbox, &format!("llvm-ar-22 rc liba.a{}", archives[0]));
    sh(&sandbox, &format!("llvm-ar-22 rc libb.a{}", archives[1]));
    let options = ["", "-Wl,--gc-sections", "-rdynamic", "-rdynamic -Wl,--exclude-libs=liba.a", "-shared"];
    let arguments = format!("m0.o liba.a libb.a {}", rng.choice(options).unwrap());
    let (expected, _) = link(&sandbox, "ld.lld-22", &arguments);
    let (found, said) = link(&sandbox, LINKER, &arguments);
    assert_eq!(found, expected, "seed {seed}: {arguments}: {said}");

    let printed = expected?.printed;
    if is_all_bitcode && !arguments.contains("-shared") {
        sandbox.attrium("link m0.o --library liba.a --library libb.a -o all.bc").prints(&[]);
        sh(&sandbox, "clang-22 all.bc -o all");
        assert_eq!(sh(&sandbox, "./all"), printed, "seed {seed}");
    }
    Some(!said.contains(PLAIN))
}

#[test]
fn random_archives_give_the_members_and_definitions_that_lld_takes() {
    let links: Vec<bool> = (0..9).into_par_iter().filter_map(random_link).collect();
    let optimised = links.iter().filter(|&&is_optimised| is_optimised).count();
    assert!(optimised >= 7, "{optimised} of {} were optimised", links.len());
}
