//! Stands between cargo and rustc, and makes each crate of the program leave its bitcode.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::{env, fs};

use crate::record::{Record, value_of};
use crate::{Failure, cannot_run, files_in, hand_over, name_of, status_of};

/// Set in cargo's environment, so that this program knows its role. It names the directory of the records.
pub const MARKER: &str = "ATTRIUM_WRAPS_RUSTC";

/// In cargo's environment, the options that make LLVM leave the calls of the allocator, with spaces between.
pub const KEPT_APART: &str = "ATTRIUM_KEEPS_APART";

/// Cargo tells rustc nothing of whether a crate is for the program, or for a build script or a macro. So the
/// profile gives those of the second kind this number of codegen units, which no one would choose.
pub const BUILD_TIME_UNITS: &str = "251";

pub fn is_for_the_build(record: &Record) -> bool {
    record.settings("codegen-units").any(|units| units == BUILD_TIME_UNITS)
}

pub fn run(given: Vec<OsString>, records: &Path) -> Result<ExitStatus, Failure> {
    let (rustc, arguments) = given.split_first().ok_or_else(|| Failure::usage(format!("{MARKER} is set")))?;
    let mut original = Command::new(rustc);
    original.args(arguments);
    // Cargo puts a command that is too long into a file.
    let expand = |word: &OsString| {
        let word = word.to_string_lossy();
        let listed = word.strip_prefix('@').and_then(|file| fs::read_to_string(file).ok());
        listed.map_or_else(|| vec![word.to_string()], |text| text.lines().map(String::from).collect())
    };
    let record = Record {
        directory: env::current_dir().unwrap_or_default(),
        package_directory: env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default().into(),
        words: given.iter().flat_map(expand).collect(),
    };
    // The probes of cargo and of build scripts have no `--json`.
    if record.values("--json").next().is_none() {
        return hand_over(&mut original);
    }

    let _ = fs::remove_file(record.path(records));
    let status = if is_for_the_build(&record) {
        status_of(&mut original)?
    } else {
        let mut words = for_bitcode(&record);
        if record.words.len() > given.len() {
            let (file, first) = (records.with_file_name("arguments").join(record.stem()), given.len() - 1);
            fs::write(&file, words.split_off(first).join("\n")).map_err(Failure::io(&file))?;
            words.push(format!("@{}", file.display()));
        }
        let _ = (fs::remove_file(record.bitcode()), fs::remove_file(record.allocator()));
        let mut changed = Command::new(rustc);
        changed.args(&words[1..]);
        if record.is_linked() {
            link(&record, &mut changed, &mut original)?
        } else {
            status_of(&mut changed)?
        }
    };
    if status.success() {
        record.write(records)?;
    }
    Ok(status)
}

fn for_bitcode(record: &Record) -> Vec<String> {
    let (mut kept, mut words) = (Vec::new(), record.words.iter().peekable());
    while let Some(word) = words.next() {
        // Link-time optimisation would remove the package's own small functions.
        match value_of("-C", word, words.peek().copied()).and_then(|setting| setting.split('=').next()) {
            Some("lto" | "linker-plugin-lto") => _ = words.next_if(|_| word == "-C"),
            _ => kept.push(word.as_str()),
        }
    }
    // The last flag makes rustc emit every function that is not generic, even one that it inlines everywhere.
    kept.extend(["--emit=llvm-bc", "-Ccodegen-units=1", "-Clink-dead-code"]);
    let has_lines = record.settings("debuginfo").last().is_some_and(|level| !matches!(level, "0" | "none"));
    if !has_lines && !kept.contains(&"-g") {
        kept.push("-Cdebuginfo=line-tables-only");
    }
    let apart = env::var(KEPT_APART).unwrap_or_default();
    let for_llvm = apart.split_whitespace().map(|option| format!("-Cllvm-args={option}"));
    kept.into_iter().map(String::from).chain(for_llvm).collect()
}

/// Compiles a crate that is linked, and keeps the bitcode of its allocator, which is among rustc's temporary files.
fn link(record: &Record, changed: &mut Command, original: &mut Command) -> Result<ExitStatus, Failure> {
    changed.arg("-Csave-temps").stdout(Stdio::inherit());
    let output = changed.output().map_err(|error| cannot_run(changed, error))?;
    let (bitcode, start) = (fs::read(record.bitcode()).ok(), record.stem() + ".");
    let is_temporary = |path: &PathBuf| name_of(path).starts_with(&start) && name_of(path).contains(".rcgu.");
    for path in files_in(&record.output_directory()).into_iter().filter(is_temporary) {
        let is_allocator = name_of(&path).ends_with(".rcgu.bc") && fs::read(&path).ok() != bitcode;
        let done = if is_allocator { fs::rename(&path, record.allocator()) } else { fs::remove_file(&path) };
        done.map_err(Failure::io(&path))?;
    }
    // With its dead code, firmware may not fit its memory, and a program may name symbols that nothing defines.
    if !output.status.success() && bitcode.is_some() {
        return status_of(original);
    }
    let _ = std::io::stderr().write_all(&output.stderr);
    Ok(output.status)
}

/// Removes the directories that `-Csave-temps` left. They do not say whose they are, so no rustc may be running.
pub fn sweep(record: &Record) {
    for path in files_in(&record.output_directory()) {
        let random = name_of(&path).strip_prefix("rustc").or(name_of(&path).strip_prefix("rmeta"));
        if random.is_some_and(|random| random.len() == 6) {
            let _ = fs::remove_dir_all(path);
        }
    }
}
