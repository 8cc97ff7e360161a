//! Runs cargo, and turns what it built into attrium's inputs.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde::Deserialize;

use crate::arguments::Arguments;
use crate::artifacts::{self, Crate, Inputs};
use crate::{Failure, c_code, native, output_of, say, standard, this_program, wrapper};

/// Where the build goes, below cargo's directories. Cargo does not notice a change in what the wrapper does,
/// so such a change needs a new number here, and the two kinds of build need a directory each.
fn directory(arguments: &Arguments) -> &'static str {
    if arguments.writes_program() { "attrium/2" } else { "attrium/3-questions" }
}

/// The flags that `cargo metadata` shares with `cargo build`.
const METADATA_FLAGS: [&str; 6] = ["--manifest-path", "--config", "--locked", "--offline", "--frozen", "-Z"];

#[derive(Deserialize)]
struct Metadata {
    target_directory: PathBuf,
    /// Where rustc's own outputs go. Cargo has it from release 1.91 on.
    build_directory: Option<PathBuf>,
    workspace_members: HashSet<String>,
}

fn cargo() -> Command {
    Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
}

fn metadata(arguments: &Arguments) -> Result<Metadata, Failure> {
    let mut query = cargo();
    query.args(["metadata", "--format-version=1", "--no-deps"]);
    query.args(arguments.for_cargo(|flag| METADATA_FLAGS.contains(&flag)));
    query.envs(arguments.values("--target-dir").last().map(|directory| ("CARGO_TARGET_DIR", directory)));
    serde_json::from_str(&output_of(&mut query, Failure::usage("there is no package to build"))?)
        .map_err(|error| Failure::usage(format!("cannot understand `cargo metadata`: {error}")))
}

/// Builds the package for whatever target cargo would, with rustc's outputs in `work`.
fn build(arguments: &Arguments, metadata: &Metadata, work: &Path) -> Result<Vec<Crate>, Failure> {
    let mut build = cargo();
    build.args(["build", "--message-format=json-render-diagnostics", "--target-dir"]);
    build
        .arg(metadata.target_directory.join(directory(arguments)))
        .args(arguments.for_cargo(|flag| flag != "--target-dir"));
    // A string in JSON is one in TOML too.
    let quoted = |text: &std::ffi::OsStr| serde_json::Value::from(text.to_string_lossy());
    if metadata.build_directory.is_some() {
        build.args(["--config", &format!("build.build-dir={}", quoted(work.as_ref()))]);
    }
    let (profile, units) = (quoted(arguments.profile()), wrapper::BUILD_TIME_UNITS);
    build.args(["--config", &format!("profile.{profile}.build-override.codegen-units={units}")]);
    let records = work.join("records");
    build.env("RUSTC_WRAPPER", this_program()?).env(wrapper::MARKER, &records).env("CARGO_INCREMENTAL", "0");
    // A question about the heap needs the calls of the program's own allocator, which would be inlined away.
    let apart = if arguments.writes_program() { Vec::new() } else { standard::options_to_keep_allocator()? };
    build.env(wrapper::KEPT_APART, apart.join(" "));
    c_code::watch_compilers(&mut build, work)?;
    artifacts::parse(&output_of(&mut build, Failure(1, "the package does not build".into()))?, &records)
}

/// Builds the package, and returns the arguments that give it to attrium.
pub fn inputs(arguments: &Arguments) -> Result<Vec<OsString>, Failure> {
    let metadata = metadata(arguments)?;
    let work =
        metadata.build_directory.as_ref().unwrap_or(&metadata.target_directory).join(directory(arguments));
    let _lock = prepare(&work).map_err(Failure::io(&work))?;
    let built = build(arguments, &metadata, &work)?;
    built.iter().filter(|each| each.record.is_linked()).for_each(|each| wrapper::sweep(&each.record));

    let (crates, mut inputs) = (program(&built, arguments)?, Inputs::default());
    let is_own = |each: &Crate| metadata.workspace_members.contains(&each.artifact.package_id);
    for each in &crates {
        let list = if is_own(each) { &mut inputs.program } else { &mut inputs.libraries };
        list.push(each.record.bitcode());
    }
    let linked = crates.iter().find(|each| is_own(each) && each.record.is_linked());
    let to_complete = linked.filter(|_| arguments.writes_program());
    inputs.libraries.extend(to_complete.map(|root| root.record.allocator()).filter(|path| path.exists()));
    let for_linker = native::add(&mut inputs, &crates, &work)?;
    standard::add(&mut inputs, &linked.unwrap_or(&crates[0]).record, &crates, to_complete.is_some())?;
    if to_complete.is_some() && !for_linker.is_empty() && !arguments.has("--quiet") {
        let words = shlex::try_join(for_linker.iter().map(String::as_str)).unwrap_or_default();
        say(format_args!("note: link the output with {words}"));
    }

    let optional = [("--library", inputs.libraries), ("--native", inputs.native)].into_iter();
    let optional =
        optional.flat_map(|(option, paths)| paths.into_iter().flat_map(move |path| [option.into(), path]));
    Ok(optional.chain(["--".into()]).chain(inputs.program).map(OsString::from).collect())
}

/// Makes the directories, and waits until no other `cargo attrium` builds in them.
fn prepare(work: &Path) -> std::io::Result<fs::File> {
    ["records", "arguments", "c"].iter().try_for_each(|name| fs::create_dir_all(work.join(name)))?;
    let lock = fs::File::create(work.join("lock"))?;
    if let Err(fs::TryLockError::WouldBlock) = lock.try_lock() {
        say(format_args!("waiting for another build in {}", work.display()));
        lock.lock()?;
    }
    Ok(lock)
}

/// The crates of one program: at most one executable, and then the libraries.
fn program<'a>(built: &'a [Crate], arguments: &Arguments) -> Result<Vec<&'a Crate>, Failure> {
    let (mut executables, libraries): (Vec<_>, Vec<_>) =
        built.iter().partition(|each| each.record.is_executable());
    // Cargo builds a package's binaries for its tests and benchmarks to run.
    if arguments.has("--test") || arguments.has("--bench") {
        executables.retain(|each| each.artifact.kind() != "bin" || arguments.has("--bin"));
    }
    match executables.as_slice() {
        [] if libraries.is_empty() => Err(Failure::usage("there is no library or executable to analyse")),
        [] | [_] => Ok([executables, libraries].concat()),
        _ => {
            let choice = |each: &&Crate| format!("--{} {}", each.artifact.kind(), each.artifact.target.name);
            let choices: Vec<_> = executables.iter().map(choice).collect();
            Err(Failure::usage(format!(
                "there are several programs; pick --lib or one of: {}",
                choices.join(", ")
            )))
        }
    }
}
