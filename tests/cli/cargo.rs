//! `cargo attrium`, on a package with a library, two programs, a dependency and a build script.

use crate::support::{Run, Sandbox};

const PACKAGE: [(&str, &str); 8] = [
    (
        "app/Cargo.toml",
        r#"[workspace]
        [package]
        name = "my-app"
        edition = "2021"
        [dependencies]
        helper = { path = "../helper" }
        [features]
        extra = []
        [profile.release]
        lto = "fat""#,
    ),
    ("app/.cargo/config.toml", "build.rustflags = ['--cfg', 'configured', '-Aunexpected_cfgs']"),
    ("app/build.rs", "#[no_mangle] pub fn in_build_script() {}\nfn main() {}"),
    (
        "app/src/lib.rs",
        r#"pub fn tiny(x: u32) -> u32 { x ^ 1 }
        pub fn pick(items: &[u32], index: usize) -> u32 { helper::shared(items[index]) }
        #[cfg(feature = "extra")] pub fn behind_feature() -> u8 { 1 }
        #[cfg(configured)] pub fn behind_rustflags() {}"#,
    ),
    (
        "app/src/bin/first-one.rs",
        "fn only_in_first() -> u32 { my_app::tiny(2) }\nfn main() { only_in_first(); }",
    ),
    ("app/src/bin/second.rs", "fn main() {}"),
    ("helper/Cargo.toml", "[package]\nname = \"helper\"\nedition = \"2021\""),
    (
        "helper/src/lib.rs",
        "#[inline(never)] pub fn shared(x: u32) -> u32 { x / 3 }\npub fn never_called() {}",
    ),
];

fn cargo_attrium(sandbox: &Sandbox, arguments: &str) -> Run {
    let mut command = sandbox.command(env!("CARGO_BIN_EXE_cargo-attrium"), &format!("attrium {arguments}"));
    for variable in ["CARGO_TARGET_DIR", "RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS"] {
        command.env_remove(variable);
    }
    Run::of(command.current_dir(sandbox.path("app")), b"")
}

/// The `define` lines of the linked program.
fn definitions(sandbox: &Sandbox, flags: &str) -> String {
    let text = cargo_attrium(sandbox, &format!("link {flags} -o -")).prints(&[]).stdout;
    text.lines().filter(|line| line.starts_with("define")).flat_map(|line| [line, "\n"]).collect()
}

#[test]
fn a_library_comes_with_what_it_uses_of_its_dependencies_and_of_std() {
    let sandbox = Sandbox::with(&PACKAGE);
    let always = [
        "4tiny",
        "6shared",
        "panic_bounds_check",
        "behind_rustflags",
        "not never_called",
        "not build_script",
    ];
    for (flags, feature) in
        [("", "not behind_feature"), ("-F extra", "behind_feature"), ("", "not behind_feature")]
    {
        let found = definitions(&sandbox, &format!("--release --lib {flags}"));
        crate::support::assert_has(&found, &[&always[..], &[feature]].concat());
    }
}

#[test]
fn one_command_analyses_a_package() {
    let sandbox = Sandbox::with(&PACKAGE);
    let facts =
        cargo_attrium(&sandbox, "analyze --lib --format json --function '*tiny*' --function '*pick*'");
    let facts: serde_json::Value = serde_json::from_str(&facts.prints(&[]).stdout).unwrap();
    let will_return = |name: &str| {
        let functions = facts["functions"].as_array().unwrap();
        let function = functions.iter().find(|function| function["name"].as_str().unwrap().contains(name));
        function.unwrap().to_string().contains("willreturn")
    };
    // The second can panic, on an index that is out of bounds.
    assert!(will_return("tiny") && !will_return("pick"));
}

#[test]
fn one_of_several_programs_must_be_picked() {
    let sandbox = Sandbox::with(&PACKAGE);
    cargo_attrium(&sandbox, "verify").exits(2, &["--bin first-one, --bin second"]);
    let found = definitions(&sandbox, "--bin first-one --closed-world");
    crate::support::assert_has(&found, &["define i32 @main(", "only_in_first", "lang_start_internal"]);
}

#[test]
fn mistakes_are_reported_before_or_by_the_build() {
    let sandbox = Sandbox::with(&PACKAGE);
    cargo_attrium(&sandbox, "verify --no-such-option").exits(2, &["--no-such-option", "not Compiling"]);
    cargo_attrium(&sandbox, "link -o missing/out.ll").exits(2, &["cannot write", "not Compiling"]);
    cargo_attrium(&sandbox, "verify --help").prints(&["--manifest-path", "--no-link"]);
    sandbox.write("app/src/lib.rs", "pub fn broken() -> u32 { \"text\" }");
    cargo_attrium(&sandbox, "verify --lib").exits(1, &["mismatched types", "does not build"]);
}

#[test]
fn the_target_is_the_one_that_cargo_would_build_for() {
    let sandbox = Sandbox::with(&PACKAGE);
    sandbox.write("app/other.toml", "build.target = 'msp430-none-elf'");
    // No release of Rust comes with a standard library for it.
    for flags in [r#"--config 'build.target="msp430-none-elf"'"#, "--config other.toml"] {
        cargo_attrium(&sandbox, &format!("verify --lib {flags}"))
            .exits(1, &["msp430-none-elf", "does not build"]);
    }
}

#[test]
fn a_build_directory_that_cargo_build_shares_gives_no_stale_bitcode() {
    let manifest = "[workspace]\n[package]\nname = 'app'\nedition = '2021'";
    let sandbox = Sandbox::with(&[
        ("app/Cargo.toml", manifest),
        ("app/.cargo/config.toml", "build.build-dir = 'elsewhere'"),
    ]);
    for name in ["first", "second"] {
        sandbox.write("app/src/lib.rs", format!("#![no_std]\n#[no_mangle] pub fn {name}() {{}}"));
        Run::of(sandbox.command(env!("CARGO"), "build").current_dir(sandbox.path("app")), b"").prints(&[]);
        crate::support::assert_has(&definitions(&sandbox, ""), &[&format!("@{name}(")]);
    }
    assert!(sandbox.path("app/elsewhere/attrium").is_dir());
}

#[test]
fn a_program_that_links_only_without_its_dead_code_is_analysed() {
    let source = "extern \"C\" { fn defined_nowhere(); }\n#[allow(dead_code)]\nfn unused() { unsafe { defined_nowhere() } }\nfn main() {}";
    let manifest = "[workspace]\n[package]\nname = 'app'\nedition = '2021'";
    let sandbox = Sandbox::with(&[("app/Cargo.toml", manifest), ("app/src/main.rs", source)]);
    cargo_attrium(&sandbox, "analyze --function app::unused")
        .prints(&["app::unused"])
        .exits(0, &["not error"]);
}

#[test]
fn freeing_counts_even_if_the_allocator_ignores_it() {
    let source = "use std::alloc::{GlobalAlloc, Layout, System};
        struct Leaky;
        unsafe impl GlobalAlloc for Leaky {
            unsafe fn alloc(&self, layout: Layout) -> *mut u8 { System.alloc(layout) }
            unsafe fn dealloc(&self, _: *mut u8, _: Layout) {}
        }
        #[global_allocator]
        static HEAP: Leaky = Leaky;
        pub fn release(boxed: Box<u64>) -> u64 { *boxed }";
    let manifest = "[workspace]\n[package]\nname = 'app'\nedition = '2021'";
    let sandbox = Sandbox::with(&[("app/Cargo.toml", manifest), ("app/src/lib.rs", source)]);
    let run = cargo_attrium(&sandbox, "check --release --lib --function app::release --never-calls @alloc");
    assert!(run.stdout.contains("__rust_dealloc, which frees memory"), "{}", run.stdout);
}

#[test]
fn formatting_in_a_whole_program_reaches_only_what_it_is_given() {
    let source = r#"use std::fmt::{Display, Formatter, Result, Write};
        struct Counter(usize);
        impl Write for Counter { fn write_str(&mut self, text: &str) -> Result { self.0 ^= text.len(); Ok(()) } }
        struct Calm(bool);
        impl Display for Calm { fn fmt(&self, out: &mut Formatter) -> Result { out.write_str(if self.0 { "on" } else { "off" }) } }
        struct Touchy(bool);
        impl Display for Touchy { fn fmt(&self, _: &mut Formatter) -> Result { assert!(self.0); Ok(()) } }
        pub fn calm(on: bool) -> usize { let mut out = Counter(0); _ = write!(out, "is {}.", Calm(on)); out.0 }
        pub fn touchy(on: bool) -> usize { let mut out = Counter(0); _ = write!(out, "is {}.", Touchy(on)); out.0 }"#;
    let manifest = "[workspace]\n[package]\nname = 'app'\nedition = '2021'";
    let sandbox = Sandbox::with(&[("app/Cargo.toml", manifest), ("app/src/lib.rs", source)]);
    let rule = "--function app::calm --function app::touchy --never-calls @panic";
    let run = cargo_attrium(
        &sandbox,
        &format!("check --release --lib --closed-world --root app::calm --root app::touchy {rule}"),
    );
    assert!(
        run.stdout.contains("pass app::calm") && run.stdout.contains("FAIL app::touchy"),
        "{}",
        run.stdout
    );
}
