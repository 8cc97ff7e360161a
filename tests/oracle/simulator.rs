//! Kernels in OpenCL C give the right values when interpreted, and when compiled and simulated.
//!
//! Intel's own compiler is one of the two whose vISA is simulated. That holds the simulator to a
//! reading of the specification that is not this project's.

mod reference;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use attrium_fuzz::interpret::kernel;
use attrium_fuzz::{load, visa};

use crate::support::{repository, run, tempdir};
use reference::Case;

fn source(case: &Case) -> PathBuf {
    repository(&format!("tests/cases/kernels/{}.cl", case.launch.kernel))
}

fn simulate(case: &Case, text: &str) {
    case.check(&visa::simulate(text, &case.launch).unwrap_or_else(|error| panic!("{error}")));
}

fn by_attrium(case: Case) {
    let options = ["-target", "spir64", "-cl-std=CL2.0", "-O2", "-S", "-emit-llvm", "-o", "-"];
    let module = load(&run(Command::new("clang-22").args(options).arg(source(&case)))).unwrap();
    case.check(&kernel::run(&module, &case.launch).unwrap());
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
