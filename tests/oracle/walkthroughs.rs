//! Runs the commands of `docs/using/walkthroughs.md`, and holds their output to what it shows.

use std::path::Path;
use std::process::Command;

use crate::support::{TempDir, pipe, repository, run, tempdir};

const WALKTHROUGHS: &str = include_str!("../../docs/using/walkthroughs.md");

/// Whether `text` is `pattern`, in which `...` stands for anything.
fn fits(text: &str, pattern: &str) -> bool {
    let Some((first, rest)) = pattern.split_once("...") else { return text == pattern };
    text.strip_prefix(first).is_some_and(|text| text.char_indices().any(|(at, _)| fits(&text[at..], rest)))
}

fn examples() -> TempDir {
    let directory = tempdir().unwrap();
    run(Command::new("cp").arg("-r").arg(repository("examples/.")).arg(directory.path()));
    directory
}

/// The standard output of a script that finds the built commands on its path.
fn shell(directory: &Path, script: &str) -> String {
    let tools = Path::new(env!("CARGO_BIN_EXE_attrium")).parent().unwrap();
    let path = format!("{}:{}", tools.display(), std::env::var("PATH").unwrap());
    let mut bash = Command::new("bash");
    let output = pipe(
        bash.args(["-c", script]).current_dir(directory).env("PATH", path).env_remove("CARGO_TARGET_DIR"),
        b"",
    );
    eprintln!("{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn walk(heading: &str, directory: &Path) {
    let section = WALKTHROUGHS.split("\n## ").find(|section| section.starts_with(heading)).unwrap();
    let lines =
        section.split("```console\n").skip(1).flat_map(|block| block.split("```").next().unwrap().lines());
    let (commands, shown): (Vec<&str>, Vec<&str>) = lines.partition(|line| line.starts_with("$ "));
    let script: Vec<&str> = commands.iter().map(|command| &command[2..]).collect();
    let printed = shell(directory, &script.join("\n"));
    assert!(shown.len() > 3 && fits(&printed, &(shown.join("\n") + "\n")), "{printed}");
}

#[test]
fn the_audio_callback() {
    walk("Can my audio callback", examples().path());
}

#[test]
fn the_rust_library() {
    let directory = examples();
    walk("Can my library panic", directory.path());
    walk("Does my async function block", directory.path());
}

#[test]
fn the_firmware() {
    walk("How much stack", examples().path());
}

#[test]
fn the_logger() {
    let directory = examples();
    for heading in
        ["What can a dependency", "Does it recurse", "Is my signal", "Who reaches", "How do I start"]
    {
        walk(heading, directory.path());
    }
}

#[test]
fn sqlite() {
    let mut metadata = Command::new(env!("CARGO"));
    metadata.args(["metadata", "--format-version=1", "--locked", "--manifest-path"]);
    let metadata: serde_json::Value =
        serde_json::from_str(&run(metadata.arg(repository("bench/corpus/clibs/Cargo.toml")))).unwrap();
    let package = metadata["packages"]
        .as_array()
        .unwrap()
        .iter()
        .find(|package| package["name"] == "libsqlite3-sys")
        .unwrap();
    let directory = examples();
    let source = Path::new(package["manifest_path"].as_str().unwrap()).with_file_name("sqlite3/sqlite3.c");
    std::fs::copy(source, directory.path().join("sqlite3.c")).unwrap();
    walk("Why is this not", directory.path());
}

#[test]
fn an_allocation_behind_a_virtual_call_or_a_std_function_is_found() {
    let check = "attrium check build/compile_commands.json --closed-world --never-calls @alloc --function Engine::render";
    let cases = [
        (
            "Debug",
            "sed -i 's/{ level = peak; }/{ level = *new float(peak); }/' audio/src/main.cpp",
            "std::_Function_handler",
        ),
        (
            "Release",
            "sed -i 's/at = (at + 1)/line.push_back(0); &/' audio/src/effects.cpp",
            "may call (anonymous namespace)::Delay::process",
        ),
        ("Release", "true", "1 passed"),
    ];
    for (build_type, change, expected) in cases {
        let configure =
            format!("cmake -S audio -B build -DAUDIO_GCC_FLAGS=ON -DCMAKE_BUILD_TYPE={build_type}");
        let printed = shell(examples().path(), &format!("{change} && {configure} && {check}"));
        assert!(printed.contains(expected), "{printed}");
        assert_eq!(printed.contains("calls operator"), change != "true", "{printed}");
    }
}
