//! Compiles the plugin against the headers of LLVM 22. `LLVM_CONFIG` may name its `llvm-config`.

use std::env;
use std::process::Command;

fn ask(program: &str, flag: &str) -> Option<String> {
    let output = Command::new(program).arg(flag).output().ok().filter(|output| output.status.success())?;
    String::from_utf8(output.stdout).ok()
}

fn main() {
    println!("cargo::rerun-if-changed=src/plugin.cpp");
    println!("cargo::rerun-if-env-changed=LLVM_CONFIG");
    // Clippy links nothing, and LLVM's headers are slow to compile.
    if env::var_os("CLIPPY_ARGS").is_some() {
        return;
    }
    let programs =
        env::var("LLVM_CONFIG").map_or(vec!["llvm-config-22".into(), "llvm-config".into()], |own| vec![own]);
    let is_22 =
        |program: &&String| ask(program, "--version").is_some_and(|version| version.starts_with("22."));
    let Some((flags, headers)) =
        programs.iter().find(is_22).and_then(|it| ask(it, "--cxxflags").zip(ask(it, "--includedir")))
    else {
        println!(
            "cargo::error=the plugin needs LLVM 22 (on Debian, llvm-22-dev); name its llvm-config in LLVM_CONFIG"
        );
        return;
    };
    let include = env::var("DEP_ATTRIUM_C_INCLUDE").expect("attrium-c says where its header is");
    println!("cargo::rerun-if-changed={include}");
    let mut build = cc::Build::new();
    // It only hands the module over, so its own speed does not matter.
    build.cpp(true).opt_level(0).debug(false).flag("-fvisibility=hidden").define("NDEBUG", None);
    build.include(include).flag("-isystem").flag(headers.trim()).flags(flags.split_whitespace());
    build.file("src/plugin.cpp").compile("plugin");
    // The program that loads the plugin has LLVM's symbols.
    if env::var("CARGO_CFG_TARGET_VENDOR").is_ok_and(|vendor| vendor == "apple") {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-undefined,dynamic_lookup");
    }
}
