//! `cargo attrium` on a package whose build script compiles C, and what it writes.

use crate::builds::sandbox::{Run, Sandbox, assert_has};
use crate::builds::sh;

const PACKAGE: [(&str, &str); 5] = [
    ("Cargo.toml", "[workspace]\n[package]\nname = 'app'\nedition = '2021'"),
    (
        "build.rs",
        r#"fn main() {
            let out = std::env::var("OUT_DIR").unwrap();
            let script = format!("cd '{out}' && cc -fPIC -c \"$OLDPWD/driver.c\" \"$OLDPWD/tick.s\" && ar rcs libdriver.a *.o");
            assert!(std::process::Command::new("sh").args(["-c", &script]).status().unwrap().success());
            println!("cargo:rustc-link-search={out}\ncargo:rustc-link-lib=static=driver");
        }"#,
    ),
    (
        "driver.c",
        "void on_event(unsigned);\nvoid driver_poll(void) { on_event(7); }\nint twice(int x) { return 2 * x; }",
    ),
    ("tick.s", ".data\n.globl ticks\nticks: .quad on_tick\n.section .note.GNU-stack,\"\",%progbits\n"),
    (
        "src/main.rs",
        r#"use std::collections::HashMap;
        extern "C" { fn driver_poll(); fn twice(x: i32) -> i32; static ticks: extern "C" fn(u32) -> u32; }
        #[no_mangle] pub extern "C-unwind" fn on_event(kind: u32) { if kind == 7 { panic!("fault") } }
        #[no_mangle] pub extern "C" fn on_tick(count: u32) -> u32 { count + 1 }
        fn doubled(x: i32) -> i32 { unsafe { twice(x) } }
        fn main() {
            on_event(1);
            let map = HashMap::from([(doubled(21), on_tick(1) + unsafe { ticks(5) })]);
            println!("{map:?} {}", std::panic::catch_unwind(|| on_event(7)).is_err());
            if std::env::args().count() > 1 { unsafe { driver_poll() } }
        }"#,
    ),
];

#[test]
fn the_c_of_a_build_script_is_analysed_and_the_output_runs() {
    let sandbox = Sandbox::with(&PACKAGE);
    let cargo_attrium = |arguments: &str| {
        let mut command = sandbox.command(env!("CARGO_BIN_EXE_cargo-attrium"), arguments);
        Run::of(command.env_remove("CARGO_TARGET_DIR"), b"")
    };
    let check = "check --closed-world --function app::doubled --function driver_poll --never-calls @panic";
    let verdicts = cargo_attrium(check).exits(1, &[]).stdout;
    assert_has(&verdicts, &["pass app::doubled", "driver.c:2:26: driver_poll calls on_event"]);

    for command in ["optimize --closed-world", "instrument --closed-world"] {
        let notes = cargo_attrium(&format!("{command} -o out.bc")).prints(&[]).stderr;
        let (_, libraries) = notes.split_once("note: link the output with ").unwrap();
        sh(&sandbox, &format!("clang-22 out.bc -o out {libraries}"));
        assert_eq!(sh(&sandbox, "env -u RUST_BACKTRACE ./out"), "{42: 8} true\n");
    }

    sandbox.write("driver.c", "void driver_poll(void) {}\nint twice(int x) { return 2 * x; }");
    assert_has(&cargo_attrium(check).stdout, &["pass app::doubled", "not driver_poll calls"]);
}

const LIBRARY: &str = r#"
use std::hint::black_box;
use std::{env, fmt, fs, io, net, process};

#[derive(Debug)]
struct Noisy;
impl fmt::Display for Noisy {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result { black_box(env::vars_os().count()); Ok(()) }
}
impl std::error::Error for Noisy {}
impl Drop for Noisy { fn drop(&mut self) { process::abort() } }

pub fn opens(path: &str) -> bool { fs::File::open(path).is_ok() }
pub fn dials(to: &net::SocketAddr) -> bool { net::TcpStream::connect(to).is_ok() }
pub fn spawns(command: &mut process::Command) -> io::Result<process::Child> { command.spawn() }
pub fn wraps() -> io::Error { io::Error::other(Noisy) }
pub fn drops(error: io::Error) { drop(error) }
pub fn formats() { panic!("{}", Noisy) }

#[inline(never)]
fn deep(at: usize) -> u8 { let mut frame = [0; 9000]; black_box(&mut frame); frame[at] }
pub fn stacks(at: usize) -> u8 { let mut frame = [0; 500]; black_box(&mut frame); deep(at) ^ frame[3] }

mod private {
    pub fn exported() -> u8 { 1 }
    pub fn internal() -> u8 { 2 }
}
pub use private::exported;
pub fn generic<T: Default>() -> T { black_box(private::internal()); T::default() }
macro_rules! make { ($name:ident) => { pub fn $name() -> u8 { 3 } } }
make!(by_macro);
"#;

#[test]
fn the_sets_the_stack_and_the_public_functions_of_a_rust_library() {
    const RULES: &str = "rule = [
        { name = 'sets', function = ['opens', 'dials', 'spawns'], never-calls = ['@file', '@network', '@process'] },
        { name = 'hidden', function = 'lib::drops', never-calls = '@abort', allow = '@panic' },
        { name = 'hidden', function = 'lib::formats', never-calls = '@environment' },
        { name = 'stack', function = 'lib::stacks', max-stack = 9499, allow = '@panic' },
        { name = 'stack', function = 'lib::stacks', max-stack = 10500, allow = '@panic' },
        { name = 'public', function = '@public', require = 'nounwind' },
    ]";
    let manifest = "[workspace]\n[package]\nname = 'lib'\nedition = '2021'";
    let sandbox = Sandbox::with(&[("Cargo.toml", manifest), ("src/lib.rs", LIBRARY), ("rules.toml", RULES)]);
    let mut check = sandbox
        .command(env!("CARGO_BIN_EXE_cargo-attrium"), "check --release --rules rules.toml --format json");
    let printed = Run::of(check.env_remove("CARGO_TARGET_DIR"), b"").exits(1, &[]).stdout;
    let findings: serde_json::Value = serde_json::from_str(&printed).unwrap();
    let those = |rule: &str, holds: Option<bool>| {
        let all = findings["results"].as_array().unwrap().iter().filter(|it| it["rule"] == rule);
        let kept = all.filter(|it| holds.is_none_or(|holds| holds == (it["verdict"] == "holds")));
        let mut lines: Vec<_> =
            kept.map(|it| format!("{} {}", it["demangled"], it["requirement"]).replace('"', "")).collect();
        lines.sort();
        lines.join("; ").replace("lib::", "").replace("never calls ", "").replace(" nounwind", "")
    };
    assert_eq!(those("sets", Some(false)), "dials @network; opens @file; spawns @process", "{printed}");
    assert_eq!(those("hidden", Some(false)), "drops @abort; formats @environment");
    assert_eq!(those("stack", Some(false)), "stacks uses at most 9499 bytes of stack");
    assert_eq!(
        those("public", None),
        "generic; by_macro; dials; drops; formats; opens; private::exported; spawns; stacks; wraps"
    );
}
