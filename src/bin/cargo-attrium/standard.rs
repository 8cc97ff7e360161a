//! The standard library, whose rlibs carry their bitcode.

use std::path::Path;
use std::process::Command;

use crate::artifacts::Crate;
use crate::build::Inputs;
use crate::record::Record;
use crate::{Failure, files_in, name_of, output_of};

/// The crates whose bodies the questions about a program need.
const MAIN_CRATES: [&str; 3] = ["core", "alloc", "std"];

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
