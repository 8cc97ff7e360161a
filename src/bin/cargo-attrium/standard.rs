//! The standard library, whose rlibs carry their bitcode.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::artifacts::{Crate, Inputs};
use crate::record::Record;
use crate::{Failure, files_in, name_of, output_of};

/// The crates whose bodies the questions about a program need.
const MAIN_CRATES: [&str; 4] = ["core", "alloc", "std", "std_detect"];

fn rustc() -> Command {
    Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()))
}

/// The options with which LLVM leaves the calls of a `#[global_allocator]` as they are.
pub fn options_to_keep_allocator() -> Result<Vec<String>, Failure> {
    const KEEP_ARGUMENTS: &str = "-opt-disable=deadargelim";
    let mut options = Vec::new();
    let symbols = allocator_symbols()?;
    for attribute in ["noinline", "optnone"] {
        options.extend(symbols.iter().map(|symbol| format!("-force-attribute={symbol}:{attribute}")));
    }
    // If `dealloc` ignores its pointer, LLVM passes it poison, and then deletes each caller for freeing poison. A release
    // that cannot be kept from the first must not know that the function frees.
    let probe = rustc().args([&format!("-Cllvm-args={KEEP_ARGUMENTS}"), "--print=sysroot"]).output();
    match probe.is_ok_and(|probe| probe.status.success()) {
        true => options.push(KEEP_ARGUMENTS.into()),
        false => {
            options.extend(symbols.iter().map(|symbol| format!("-force-remove-attribute={symbol}:allockind")))
        }
    }
    Ok(options)
}

/// The symbols that a `#[global_allocator]` defines. They have a hash that depends on rustc's release.
fn allocator_symbols() -> Result<Vec<String>, Failure> {
    let directory =
        output_of(rustc().arg("--print=target-libdir"), Failure::usage("cannot find the standard library"))?;
    let is_alloc =
        |path: &PathBuf| name_of(path).starts_with("liballoc-") && name_of(path).ends_with(".rlib");
    let library = files_in(Path::new(directory.trim_end())).into_iter().find(is_alloc);
    let bytes = library.and_then(|path| std::fs::read(path).ok()).unwrap_or_default();
    let mut symbols = bytes.split(|&byte| byte == 0).filter_map(|word| str::from_utf8(word).ok());
    let start = symbols
        .find_map(|symbol| symbol.strip_suffix("12___rust_alloc").filter(|start| start.starts_with("_R")));
    let name = |name: &str| start.map_or(name.into(), |start| format!("{start}{}_{name}", name.len()));
    Ok(["__rust_alloc", "__rust_alloc_zeroed", "__rust_realloc", "__rust_dealloc"].map(name).into())
}

/// Adds the library that `root` was compiled with. `is_whole` asks for all that a linker would need of it.
pub fn add(inputs: &mut Inputs, root: &Record, built: &[&Crate], is_whole: bool) -> Result<(), Failure> {
    // With the crate's own arguments, since they may choose the target, the sysroot and the way to panic.
    let first_option = root.words.iter().position(|word| word.starts_with('-')).unwrap_or(1);
    let mut rustc = Command::new(&root.words[first_option.max(1) - 1]);
    rustc.args(root.target().iter().flat_map(|target| ["--target", target]));
    rustc.args(root.values("--sysroot").flat_map(|path| ["--sysroot", path]));
    rustc.args(root.values("-Z").flat_map(|flag| ["-Z", flag]));
    rustc.args(root.settings("panic").map(|strategy| format!("-Cpanic={strategy}")));
    rustc.args(["--print=target-libdir", "--print=cfg"]).current_dir(&root.directory);
    let answer = output_of(&mut rustc, Failure::usage("cannot find the standard library"))?;
    let unwinds = answer.lines().any(|line| line == r#"panic="unwind""#);

    // `-Zbuild-std` has built its own.
    if built.iter().any(|each| each.record.crate_name() == "compiler_builtins") {
        return Ok(());
    }
    for path in files_in(Path::new(answer.lines().next().unwrap_or_default())) {
        let stem = name_of(&path).strip_prefix("lib").and_then(|name| name.strip_suffix(".rlib"));
        let Some((name, _hash)) = stem.and_then(|stem| stem.rsplit_once('-')) else { continue };
        match name {
            _ if MAIN_CRATES.contains(&name) => inputs.libraries.push(path),
            _ if !is_whole => inputs.native.push(path),
            // A C compiler's runtime library has these functions too.
            "compiler_builtins" | "profiler_builtins" | "proc_macro" => {}
            "panic_unwind" if !unwinds => {}
            "panic_abort" if unwinds => {}
            "test" | "getopts" if !root.is_test() => {}
            _ => inputs.libraries.push(path),
        }
    }
    Ok(())
}
