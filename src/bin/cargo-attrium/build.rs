//! Runs cargo, and turns what it built into attrium's inputs.

use std::collections::{HashMap, HashSet};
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
const METADATA_FLAGS: [&str; 9] = [
    "--manifest-path",
    "--features",
    "--all-features",
    "--no-default-features",
    "--config",
    "--locked",
    "--offline",
    "--frozen",
    "-Z",
];

#[derive(Deserialize)]
struct Metadata {
    target_directory: PathBuf,
    workspace_members: HashSet<String>,
    resolve: Resolve,
}

#[derive(Deserialize)]
struct Resolve {
    nodes: Vec<Node>,
}

#[derive(Deserialize)]
struct Node {
    id: String,
    dependencies: Vec<String>,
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
    query.args(["metadata", "--format-version=1", "--filter-platform", &target]);
    // In a workspace, features belong to the packages that the build picks, which this command cannot.
    let features = ["--features", "--no-default-features"];
    query.args(arguments.for_cargo(|flag| METADATA_FLAGS.contains(&flag) && !features.contains(&flag)));
    if arguments.has("--features") && !arguments.has("--all-features") {
        query.arg("--all-features");
    }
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

    let mut inputs = Vec::new();
    for artifact in program(&built, &metadata, arguments)? {
        if !metadata.workspace_members.contains(&artifact.package_id) {
            inputs.push("--library".into());
        }
        inputs.push(artifact.bitcode()?.into());
    }
    let mut rustc = Command::from(config.rustc());
    rustc.args(["--print=target-libdir", "--target", &target]).env_remove(wrapper::MARKER);
    let libraries = output(&mut rustc, Failure::usage("cannot find the standard library"))?;
    inputs.extend(standard_library(Path::new(libraries.trim_end())));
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

/// The crates of one program: an executable with the libraries that it depends on, or else all libraries.
fn program<'a>(
    built: &'a [Artifact],
    metadata: &Metadata,
    arguments: &Arguments,
) -> Result<Vec<&'a Artifact>, Failure> {
    let (mut executables, mut libraries): (Vec<_>, Vec<_>) =
        built.iter().partition(|a| a.executable.is_some());
    // Cargo builds a package's binaries for its tests and benchmarks to run.
    if arguments.has("--test") || arguments.has("--bench") {
        executables.retain(|artifact| artifact.kind() != "bin" || arguments.has("--bin"));
    }
    match executables.as_slice() {
        [] if libraries.is_empty() => Err(Failure::usage("there is no library or executable to analyse")),
        [] => Ok(libraries),
        [executable] => {
            let graph: HashMap<_, _> =
                metadata.resolve.nodes.iter().map(|node| (&node.id, &node.dependencies)).collect();
            let (mut used, mut pending) = (HashSet::new(), vec![&executable.package_id]);
            while let Some(package) = pending.pop() {
                if used.insert(package) {
                    pending.extend(graph.get(package).copied().into_iter().flatten());
                }
            }
            libraries.retain(|library| used.contains(&library.package_id));
            Ok([executables, libraries].concat())
        }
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
