//! Runs cargo, and turns what it built into attrium's inputs.

use std::collections::HashSet;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::Deserialize;

use crate::arguments::Arguments;
use crate::artifacts::{self, Artifact};
use crate::{Failure, cannot_run, wrapper};

/// The crates of the standard library whose bodies are linked. The rest count as native code.
const STANDARD_CRATES: [&str; 3] = ["core", "alloc", "std"];

/// The flags that `cargo metadata` shares with `cargo build`.
const METADATA_FLAGS: [&str; 6] = ["--manifest-path", "--config", "--locked", "--offline", "--frozen", "-Z"];

#[derive(Deserialize)]
struct Metadata {
    target_directory: PathBuf,
    workspace_members: HashSet<String>,
}

/// Builds the package, and returns the arguments that give it to attrium.
pub fn inputs(arguments: &Arguments) -> Result<Vec<OsString>, Failure> {
    let unreadable = |error: cargo_config2::Error| Failure::usage(format!("cargo's configuration: {error}"));
    let config = cargo_config2::Config::load().map_err(unreadable)?;
    let asked = arguments.values("--target").map(|target| target.to_string_lossy());
    let target = match config.build_target_for_cli(asked).map_err(unreadable)?.as_slice() {
        [] => config.host_triple().map_err(unreadable)?.to_owned(),
        [target] => target.clone(),
        _ => return Err(Failure::usage("a program has one target; pick it with --target")),
    };

    let mut query = Command::new(config.cargo());
    query.args(["metadata", "--format-version=1", "--no-deps"]);
    query.args(arguments.for_cargo(|flag| METADATA_FLAGS.contains(&flag)));
    let metadata: Metadata =
        serde_json::from_str(&output(&mut query, Failure::usage("there is no package to build"))?)
            .map_err(|error| Failure::usage(format!("cannot understand `cargo metadata`: {error}")))?;
    let directory = arguments.values("--target-dir").last().map_or(&*metadata.target_directory, Path::new);
    let directory = directory.join("attrium");

    let mut build = Command::new(config.cargo());
    build.args(["build", "--message-format=json-render-diagnostics", "--target", &target]);
    build.arg("--target-dir").arg(&directory);
    build.args(arguments.for_cargo(|flag| !matches!(flag, "--target" | "--target-dir")));
    let this =
        env::current_exe().map_err(|error| Failure::usage(format!("cannot find this program: {error}")))?;
    build.env("RUSTC_WRAPPER", this).env(wrapper::MARKER, "1").env("CARGO_INCREMENTAL", "0");
    let built =
        artifacts::parse(&output(&mut build, Failure(1, "the package does not build".into()))?, &target);

    let mut rustc = Command::from(config.rustc());
    rustc.args(["--print=target-libdir", "--target", &target]).env_remove(wrapper::MARKER);
    let libraries = output(&mut rustc, Failure::usage("cannot find the standard library"))?;

    let (own, dependencies): (Vec<_>, Vec<_>) = program(&built, arguments)?
        .into_iter()
        .partition(|artifact| metadata.workspace_members.contains(&artifact.package_id));
    let mut inputs = Vec::new();
    for dependency in dependencies {
        inputs.extend(["--library".into(), dependency.bitcode()?.into()]);
    }
    inputs.extend(standard_library(Path::new(libraries.trim_end())));
    inputs.push("--".into());
    for artifact in own {
        inputs.push(artifact.bitcode()?.into());
    }
    Ok(inputs)
}

/// What a command prints. It says for itself what went wrong.
fn output(command: &mut Command, failure: Failure) -> Result<String, Failure> {
    let output = command.stderr(Stdio::inherit()).output().map_err(|error| cannot_run(command, error))?;
    if output.status.success() {
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    } else {
        Err(failure)
    }
}

/// The crates of one program: the libraries, and at most one executable.
fn program<'a>(built: &'a [Artifact], arguments: &Arguments) -> Result<Vec<&'a Artifact>, Failure> {
    let (mut executables, libraries): (Vec<_>, Vec<_>) = built.iter().partition(|a| a.executable.is_some());
    // Cargo builds a package's binaries for its tests and benchmarks to run.
    if arguments.has("--test") || arguments.has("--bench") {
        executables.retain(|artifact| artifact.kind() != "bin" || arguments.has("--bin"));
    }
    match executables.as_slice() {
        [] if libraries.is_empty() => Err(Failure::usage("there is no library or executable to analyse")),
        [] | [_] => Ok([executables, libraries].concat()),
        _ => {
            let choices: Vec<_> =
                executables.iter().map(|a| format!("--{} {}", a.kind(), a.target.name)).collect();
            Err(Failure::usage(format!(
                "there are several programs; pick --lib or one of: {}",
                choices.join(", ")
            )))
        }
    }
}

fn standard_library(directory: &Path) -> Vec<OsString> {
    let entries = std::fs::read_dir(directory).into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    let arguments = |path: PathBuf| {
        let (name, _hash) =
            path.file_name()?.to_str()?.strip_prefix("lib")?.strip_suffix(".rlib")?.rsplit_once('-')?;
        let option = if STANDARD_CRATES.contains(&name) { "--library" } else { "--native" };
        Some([option.into(), path.into()])
    };
    paths.into_iter().filter_map(arguments).flatten().collect()
}
