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
