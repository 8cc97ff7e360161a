//! Kernels in OpenCL C give the right values when interpreted, and when compiled and simulated.
//!
//! Intel's own compiler is one of the two whose vISA is simulated. That holds the simulator to a
//! reading of the specification that is not this project's.

mod reference;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use attrium_codegen::Options;
use attrium_fuzz::load;
use attrium_fuzz::payload::{self, assemble, compare};
use attrium_oracle::interpret::kernel;
use attrium_oracle::launch::{Argument, Launch};
use attrium_simulator::visa;

use crate::support::{repository, run, tempdir};
use reference::Case;

fn source(case: &Case) -> PathBuf {
    repository(&format!("tests/cases/kernels/{}.cl", case.launch.kernel))
}

fn simulate(case: &Case, text: &str) {
    case.check(&visa::simulate(text, &case.launch).unwrap_or_else(|error| panic!("{error}")));
}

fn clang(source: &Path, extra: &[&str]) -> String {
    let options = ["-target", "spir64", "-cl-std=CL2.0", "-S", "-emit-llvm", "-o", "-"];
    run(Command::new("clang-22").args(options).args(extra).arg(source))
}

/// Compiles optimised and unoptimised IR, and SPIR-V.
fn by_attrium(case: Case) {
    let directory = tempdir().unwrap();
    let attrium = |command: &str| {
        run(Command::new(env!("CARGO_BIN_EXE_attrium")).args(command.split(' ')).current_dir(&directory))
    };
    for level in ["-O0", "-O2"] {
        let ir = clang(&source(&case), &[level]);
        case.check(&kernel::run(&load(&ir).unwrap(), &case.launch).unwrap());
        fs::write(directory.path().join(format!("k{level}.ll")), ir).unwrap();
    }
    attrium("spirv k-O2.ll -o k.spv");
    for input in ["k-O2.ll", "k-O2.ll --only none", "k-O0.ll", "k.spv"] {
        println!("from {input}");
        attrium(&format!("codegen --target xe-hpc {input} -o k.visaasm"));
        let text = dumped(directory.path(), ".visaasm");
        if let Err(failure) = assemble(&text) {
            // Loops that are not unrolled keep whole arrays alive.
            assert!(input == "k-O0.ll" && failure.to_string().contains("Spill memory"), "{failure}");
        }
        simulate(&case, &text);
    }
}

fn features(level: &str) {
    let source = clang(&repository("tests/cases/features.cl"), &[level, "-fwrapv"]);
    let module = load(&source).unwrap();
    let ints: Vec<i32> =
        (1..=1024).map(|index: i32| (index * index).wrapping_mul(0x2545_f491) >> (index % 5 * 7)).collect();
    let floats: Vec<f32> = ints.iter().map(|int| (int % 4000) as f32 / 16.0).collect();
    let buffers = [Argument::ints(&[0; 1024]), Argument::ints(&ints), Argument::floats(&floats)];
    let arguments = [&buffers[..], &[Argument::Local(512), Argument::int(13)]].concat();
    let kernels =
        source.lines().filter_map(|line| line.split_once("spir_kernel void @")?.1.split('(').next());
    let failures: Vec<String> = kernels
        .filter_map(|name| {
            let launch = Launch::new(name, arguments.clone()).with_size(64, 32);
            assert!(kernel::expect(&module, &launch).unwrap().bytes(0).is_some(), "{name} has no one result");
            let mut options = Options::default();
            options.kernel = Some(name.into());
            let failure = compare(&source, &launch, &options).and_then(|text| assemble(&text)).err()?;
            Some(format!("{name}: {failure}"))
        })
        .collect();
    assert!(source.contains("spir_kernel") && failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn the_features_of_opencl_compile_when_optimised() {
    features("-O2");
}

#[test]
fn the_features_of_opencl_compile_when_not_optimised() {
    features("-O0");
}

/// What `attrium codegen` prints for one kernel in OpenCL C, and its IR.
fn codegen(kernel: &str) -> (std::process::Output, String) {
    let directory = tempdir().unwrap();
    fs::write(directory.path().join("k.cl"), kernel).unwrap();
    let ir = clang(&directory.path().join("k.cl"), &["-O2"]);
    fs::write(directory.path().join("k.ll"), &ir).unwrap();
    let mut attrium = Command::new(env!("CARGO_BIN_EXE_attrium"));
    attrium.args(["codegen", "--target", "xe-hpc", "k.ll", "-o", "-"]).current_dir(&directory);
    (attrium.output().unwrap(), ir)
}

#[test]
fn a_sum_in_65_bits_compiles() {
    let (output, ir) = codegen(
        "kernel void k(global long *o, int n) { long s = 0; for (long i = 0; i < n * 99991L; i++) s += i; *o = s; }",
    );
    assert!(ir.contains("i65") && output.status.success(), "{output:?}");
    let text = String::from_utf8(output.stdout).unwrap();
    assemble(&text).unwrap_or_else(|failure| panic!("{failure}"));
    let launch = Launch::new("k", vec![Argument::ints(&[0; 2]), Argument::int(40_000)]).with_size(1, 1);
    let count = 40_000 * 99_991u128;
    let sum = visa::simulate(&text, &launch).unwrap().bytes(0).unwrap();
    assert_eq!(sum, ((count * (count - 1) / 2) as u64).to_le_bytes());
}

#[test]
fn the_finalizer_takes_random_programs() {
    for seed in 0..30 {
        let mut options = Options::default();
        if seed % 3 == 0 {
            options.analysis = options.analysis.skip("uniformity");
        }
        let text = compare(&payload::generate(seed), &payload::launch(seed), &options);
        text.and_then(|text| assemble(&text)).unwrap_or_else(|failure| panic!("seed {seed}: {failure}"));
    }
}

/// The text of the file in `directory` whose name ends so.
fn dumped(directory: &Path, ending: &str) -> String {
    let mut paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    fs::read_to_string(paths.find(|path| path.to_string_lossy().ends_with(ending)).expect(ending)).unwrap()
}

/// Gives ocloc's inputs the names that the simulator knows. It declares them in the order of its
/// kernel's parameters, after one variable of its own.
fn with_named_inputs(text: &str, ir: &str) -> String {
    let header = ir.lines().find(|line| line.starts_with("define spir_kernel")).unwrap();
    let parameters = header.split(", ").map(|parameter| parameter.rsplit('%').next().unwrap());
    let declarations = text.lines().filter(|line| line.starts_with(".decl") && !line.contains("alias="));
    let variables = declarations.skip(1).map(|line| line.split(' ').nth(1).unwrap());
    // The size of local memory is not in the text, and addresses in it have a mark that hardware ignores.
    let mut text =
        text.replacen(".function", ".kernel_attr SLMSize=4\n.function", 1).replace(" 0x10000000:d", " 0:d");
    for (position, (parameter, variable)) in parameters.zip(variables).enumerate() {
        let name = match parameter {
            "payloadHeader" => "GLOBAL_OFFSET".into(),
            "localSize" => "LOCAL_SIZE".into(),
            "enqueuedLocalSize" => "ENQUEUED_LOCAL_SIZE".into(),
            "globalSize" => "GLOBAL_SIZE".into(),
            "privateBase" => "PRIVATE".into(),
            _ => parameter
                .strip_prefix("localId")
                .map_or(format!("ARG{position}"), |axis| format!("LID_{axis}")),
        };
        text = text.replace(variable, &name);
    }
    text
}

fn by_ocloc(case: Case) {
    let directory = tempdir().unwrap();
    let mut ocloc = Command::new("ocloc");
    ocloc.args(["compile", "-q", "-device", "pvc", "-options", "-cl-std=CL2.0", "-file"]).arg(source(&case));
    run(ocloc
        .current_dir(&directory)
        .env("IGC_ShaderDumpEnable", "1")
        .env("IGC_DumpToCustomDir", directory.path()));
    let [text, ir] = [".visaasm", "_codegen.ll"].map(|ending| dumped(directory.path(), ending));
    simulate(&case, &with_named_inputs(&text, &ir));
}

macro_rules! kernels {
    ($($name:ident)*) => {$(
        mod $name {
            #[test]
            fn by_attrium() {
                super::by_attrium(super::reference::$name());
            }

            #[test]
            fn by_ocloc() {
                super::by_ocloc(super::reference::$name());
            }
        }
    )*};
}

kernels!(gemm transpose histogram softmax compact mandelbrot nbody median lookup);
