//! Kernels with illegal types or with annotations become valid SPIR-V, and compute the right values on PoCL.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use attrium_fuzz::{illegal, load};

use crate::support::{oracle, repository, run, tempdir};

fn cases(directory: &str) -> Vec<PathBuf> {
    let paths =
        fs::read_dir(repository("tests/cases").join(directory)).unwrap().map(|entry| entry.unwrap().path());
    let cases: Vec<PathBuf> = paths.filter(|path| path.extension().unwrap() == "ll").collect();
    assert!(cases.len() > 10);
    cases
}

fn attrium() -> Command {
    Command::new(env!("CARGO_BIN_EXE_attrium"))
}

fn words(text: &str) -> Vec<i32> {
    text.split_whitespace().map(|word| word.parse().unwrap()).collect()
}

/// What the kernel in a file of IR leaves in its output.
fn on_pocl(input: &Path) -> Vec<i32> {
    let directory = tempdir().unwrap();
    let module = directory.path().join("k.spv");
    run(attrium().arg("spirv").arg(input).arg("-o").arg(&module));
    run(oracle("spirv-val").arg(&module));
    words(&run(oracle("run-kernel").arg(&module)))
}

#[test]
fn each_vector_case_prints_what_is_expected() {
    for case in cases("vectors") {
        let expected = fs::read_to_string(case.with_extension("expected")).unwrap();
        assert_eq!(on_pocl(&case), words(&expected), "{}", case.display());
    }
}

#[test]
fn each_annotation_case_still_runs() {
    for case in cases("annotations") {
        let expected = match case.file_stem().unwrap().to_str().unwrap() {
            "cache" => 11,
            "global-two" => 42,
            _ => 10,
        };
        assert_eq!(on_pocl(&case)[0], expected, "{}", case.display());
    }
}

#[test]
fn a_cache_control_becomes_its_decoration_if_the_extension_is_allowed() {
    let directory = tempdir().unwrap();
    let module = directory.path().join("k.spv");
    for (flag, is_there) in [("--spirv-ext=+SPV_INTEL_cache_controls", true), ("--spirv-ext=-all", false)] {
        run(attrium()
            .args(["spirv", flag])
            .arg(repository("tests/cases/annotations/cache.ll"))
            .arg("-o")
            .arg(&module));
        run(oracle("spirv-val").arg(&module));
        assert_eq!(
            run(oracle("spirv-dis").arg(&module)).contains("CacheControlLoadINTEL 0 CachedINTEL"),
            is_there
        );
    }
}

#[test]
fn a_member_annotation_leaves_other_members_alone() {
    let directory = tempdir().unwrap();
    let [module, text] = ["k.spv", "k.ll"].map(|name| directory.path().join(name));
    let source = repository("tests/cases/annotations/member-decorate.spvasm");
    run(oracle("spirv-as").args(["--target-env", "spv1.4"]).arg(source).arg("-o").arg(&module));
    run(attrium().args(["spirv", "-r"]).arg(&module).arg("-o").arg(&text));
    assert!(!fs::read_to_string(&text).unwrap().contains("call ptr @llvm.ptr.annotation"));
    assert_eq!(on_pocl(&text)[0], 3);
}

/// `ATTRIUM_KERNELS` asks for more of them.
#[test]
fn generated_kernels_agree_with_the_interpreter() {
    let directory = tempdir().unwrap();
    let file = directory.path().join("k.ll");
    for seed in 0..std::env::var("ATTRIUM_KERNELS").map_or(4, |count| count.parse().unwrap()) {
        let source = illegal::generate(seed);
        fs::write(&file, &source).unwrap();
        assert_eq!(Ok(on_pocl(&file)), illegal::run(&load(&source).unwrap()), "seed {seed}");
    }
}
