//! Runs cargo, and turns what it built into attrium's inputs.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde::Deserialize;

use crate::arguments::Arguments;
use crate::artifacts::{self, Artifact, Crate, Inputs};
use crate::{Failure, c_code, exports, native, output_of, say, standard, this_program, wrapper};

/// Where the build goes, below cargo's directories. Cargo does not notice a change in what the wrapper does,
/// so such a change needs a new number here, and the two kinds of build need a directory each.
fn directory(arguments: &Arguments) -> &'static str {
    if arguments.writes_program() { "attrium/2" } else { "attrium/3-questions" }
}

const MESSAGES: &str = "--message-format=json-render-diagnostics";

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

/// A command of cargo's that builds in a directory of attrium's, with those of the user's flags that `keep` wants.
fn cargo_in(
    command: &str,
    directory: &str,
    (arguments, metadata): (&Arguments, &Metadata),
    keep: impl Fn(&str) -> bool,
) -> Command {
    let mut build = cargo();
    build.args([command, "--target-dir"]).arg(metadata.target_directory.join(directory));
    build.args(arguments.for_cargo(|flag| flag != "--target-dir" && keep(flag)));
    // A string in JSON is one in TOML too.
    let quoted = |text: &std::ffi::OsStr| serde_json::Value::from(text.to_string_lossy());
    if let Some(work) = &metadata.build_directory {
        build.args(["--config", &format!("build.build-dir={}", quoted(work.join(directory).as_ref()))]);
    }
    // The profile is part of each symbol's hash, so it is the same in the build for IR and in that for machine code.
    let (profile, units) = (quoted(arguments.profile()), wrapper::BUILD_TIME_UNITS);
    build.args(["--config", &format!("profile.{profile}.build-override.codegen-units={units}")]);
    build.args(["--config", &format!("profile.{profile}.strip=false")]);
    build
}

/// The machine code of the program as `cargo build` makes it: the linked file if there is one, or else the rlibs.
fn machine_code(
    arguments: &Arguments,
    metadata: &Metadata,
    crates: &[&Crate],
    libraries: &[PathBuf],
) -> Result<Vec<PathBuf>, Failure> {
    let mut build = cargo_in("build", "attrium/plain", (arguments, metadata), |_| true);
    let messages = output_of(build.arg(MESSAGES), Failure(1, "the package does not build".into()))?;
    let built: Vec<Artifact> = messages.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    let files = |each: &Crate| {
        built.iter().filter(|it| it.is_like(&each.artifact)).flat_map(Artifact::code).collect::<Vec<_>>()
    };
    if let Some(linked) = crates.iter().find(|each| each.record.is_executable()) {
        return Ok(files(linked));
    }
    // The real build leaves a small function to the crates that call it, and with LTO all. The build for IR has them.
    let (plain, complete) =
        (crates.iter().flat_map(|each| files(each)), crates.iter().flat_map(|each| each.artifact.code()));
    let standard =
        libraries.iter().filter(|path| path.extension().is_some_and(|extension| extension == "rlib"));
    Ok(plain.chain(complete).chain(standard.cloned()).collect())
}

/// Lists the public functions of the workspace's libraries in a file.
fn write_exports(
    arguments: &Arguments,
    metadata: &Metadata,
    own: &[&Crate],
    file: &Path,
) -> Result<(), Failure> {
    const DIRECTORY: &str = "attrium/exports";
    const SELECTING: [&str; 11] = [
        "--package",
        "--workspace",
        "--exclude",
        "--lib",
        "--bin",
        "--bins",
        "--example",
        "--test",
        "--bench",
        "--quiet",
        "--keep-going",
    ];
    let mut all = Vec::new();
    for library in own {
        // Features are named as the chosen package's, so its dependencies get theirs from the build.
        let keep = |flag: &str| !SELECTING.contains(&flag) && !flag.contains("features");
        let mut rustdoc = cargo_in("rustdoc", DIRECTORY, (arguments, metadata), keep);
        rustdoc.args(["--no-default-features", "--features", &library.artifact.features.join(",")]);
        all.extend(exports::list(rustdoc, library, &metadata.target_directory.join(DIRECTORY))?);
    }
    fs::write(file, serde_json::Value::from(all).to_string()).map_err(Failure::io(file))
}

/// Builds the package for whatever target cargo would, with rustc's outputs in `work`.
fn build(arguments: &Arguments, metadata: &Metadata, work: &Path) -> Result<Vec<Crate>, Failure> {
    let mut build = cargo_in("build", directory(arguments), (arguments, metadata), |_| true);
    build.arg(MESSAGES);
    let records = work.join("records");
    build.env("RUSTC_WRAPPER", this_program()?).env(wrapper::MARKER, &records).env("CARGO_INCREMENTAL", "0");
    // A question about the heap needs the calls of the program's own allocator, which would be inlined away.
    let apart = if arguments.writes_program() { Vec::new() } else { standard::options_to_keep_allocator()? };
    build.env(wrapper::KEPT_APART, apart.join(" "));
    c_code::watch_compilers(&mut build, work)?;
    artifacts::parse(&output_of(&mut build, Failure(1, "the package does not build".into()))?, &records)
}

/// Builds the package, and gives it to attrium.
pub fn add_inputs(attrium: &mut Command, arguments: &Arguments) -> Result<(), Failure> {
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

    let own: Vec<&Crate> =
        crates.iter().copied().filter(|each| is_own(each) && !each.record.is_executable()).collect();
    if let Some(is_named) =
        arguments.needs_exports().filter(|&is_named| is_named || !crates[0].record.is_executable())
    {
        let file = work.join(format!("exports-{}.json", crate::digest(&inputs.program)));
        match write_exports(arguments, &metadata, &own, &file) {
            Ok(()) => _ = attrium.env("ATTRIUM_CARGO_EXPORTS", file),
            Err(Failure(_, message)) if !is_named => {
                say(format_args!("warning: {message}, so each function is an entry"))
            }
            Err(failure) => return Err(failure),
        }
    }
    let libraries = [&inputs.libraries[..], &inputs.native].concat();
    let code = if arguments.needs_machine_code() {
        machine_code(arguments, &metadata, &crates, &libraries)?
    } else {
        Vec::new()
    };

    let optional =
        [("--library", inputs.libraries), ("--native", inputs.native), ("--machine-code", code)].into_iter();
    let optional =
        optional.flat_map(|(option, paths)| paths.into_iter().flat_map(move |path| [option.into(), path]));
    attrium.args(optional.chain(["--".into()]).chain(inputs.program));
    Ok(())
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
